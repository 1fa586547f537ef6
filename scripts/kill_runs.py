"""Kill `firstread label`, or its Dask workers, at random times, and check the final output."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import psutil


def start_run(source: Path, output_path: Path, *options: str) -> psutil.Popen:
    command = [
        sys.executable,
        "-m",
        "firstread",
        "label",
        source,
        "--task",
        "cxr",
        "-o",
        output_path,
    ]
    return psutil.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def compare_outputs(name: str, output_path: Path, reference_path: Path) -> None:
    with output_path.open(newline="") as first, reference_path.open(newline="") as second:
        pairs = list(zip(csv.DictReader(first), csv.DictReader(second), strict=True))
    same_ids = all(row["id"] == reference_row["id"] for row, reference_row in pairs)
    max_difference = max(
        abs(float(row[column]) - float(reference_row[column]))
        for row, reference_row in pairs
        for column in row
        if column.endswith(".p")
    )
    counts = json.loads(Path(f"{output_path}.run.json").read_text())["counts"]
    print(
        f"{name}: same ids {same_ids}, maximum difference {max_difference:.2g}, {counts}",
        flush=True,
    )


def main(source: Path, kills: int, worker_kills: int, max_delay: float) -> None:
    random = Random(0)
    with tempfile.TemporaryDirectory() as directory:
        reference_path, killed_path, cluster_path = (
            Path(directory, f"{name}.csv") for name in "abc"
        )
        start_run(source, reference_path).wait()
        kill_count = 0
        for _ in range(kills):
            run = start_run(source, killed_path)
            time.sleep(random.uniform(0, max_delay))
            if run.poll() is None:
                run.kill()
                kill_count += 1
            run.wait()
        start_run(source, killed_path).wait()
        compare_outputs(f"{kill_count} kills", killed_path, reference_path)

        run, kill_count = start_run(source, cluster_path, "--workers", "2"), 0
        for _ in range(worker_kills):
            time.sleep(max_delay + random.uniform(max_delay, 2 * max_delay))
            if run.poll() is None:
                # The run's other child only tracks resources, and is small.
                max(run.children(), key=lambda child: child.memory_info().rss).kill()
                kill_count += 1
        run.wait()
        compare_outputs(f"{kill_count} workers killed", cluster_path, reference_path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--worker-kills", type=int, default=1)
    parser.add_argument("--max-delay", type=float, default=7, help="maximum seconds before a kill")
    main(**vars(parser.parse_args()))
