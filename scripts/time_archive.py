"""Time the commands that maintain an archive, and their peak memory. Needs Linux.

Each table is labelled, labelled again with nothing new, labelled with another calibration if one
is given, exported, and appended to.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

EXIT_PARTIAL = 3
APPENDED_RECORD_COUNT = 500


def time_command(name: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "firstread", *map(str, arguments)]
    start_time = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    if os.waitstatus_to_exitcode(status) not in (0, EXIT_PARTIAL):
        sys.exit(f"This command failed: {' '.join(command)}")
    message = f"{name}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB"
    if arguments[0] == "label":
        record = json.loads(Path(f"{arguments[-1]}.run.json").read_text())
        storage_seconds = record["seconds"] - record["seconds_answering"]
        message += f", {storage_seconds:.1f} s in input, store and output, {record['counts']}"
    print(message, flush=True)


def write_new_records(table: Path, path: Path) -> None:
    """Copy the first rows of a CSV file whose columns are an id and a text, changing both."""
    with table.open(newline="") as source, path.open("w", newline="") as target:
        header, *rows = islice(csv.reader(source), APPENDED_RECORD_COUNT + 1)
        new_rows = ([f"new-{row[0]}", f"{row[1]} Reviewed."] for row in rows)
        csv.writer(target).writerows([header[:2], *new_rows])


def time_table(table: Path, directory: Path, arguments: argparse.Namespace) -> None:
    output_path = directory / f"labels{arguments.suffix}"
    options = ["--task", arguments.task, "-o", output_path]
    for name in ("first run", "rerun"):
        time_command(f"{table.name}, {name}", "label", table, *options)
    if arguments.calibration:
        options = ["--calibration", arguments.calibration, *options]
        time_command(f"{table.name}, another calibration", "label", table, *options)
    time_command(f"{table.name}, export", "export", output_path, "-o", directory / "copy.parquet")
    write_new_records(table, night_path := directory / "night.csv")
    time_command(f"{table.name}, append", "label", night_path, "--append", *options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="files from make_reports.py")
    parser.add_argument("--task", default="cxr")
    parser.add_argument("--calibration", type=Path)
    parser.add_argument("--suffix", default=".csv", help="the output's format")
    parsed_arguments = parser.parse_args()
    for table_path in parsed_arguments.tables:
        with tempfile.TemporaryDirectory() as temporary_directory:
            time_table(table_path, Path(temporary_directory), parsed_arguments)
