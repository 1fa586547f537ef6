"""Measure the effect of fitting on F1, sensitivity and missed positives, over random samples.

    python scripts/measure_fitting.py DATA --labels 300 --seeds 0 1 2
    python scripts/measure_fitting.py DATA --labels 300 --seeds 0 1 2 --command calibrate

DATA holds train.csv and test.csv, each with a text column and a label column for each question of
the task. Each sample is drawn from train.csv, and scored on the other rows of train.csv or, with
--score test, on test.csv.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

COLUMNS = ("F1", "sensitivity", "missed", "accepted", "error")


def run_firstread(*arguments: object) -> None:
    command = [sys.executable, "-m", "firstread", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=sys.stderr)


def write_rows(path: Path, rows: Sequence[Sequence[str]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def format_metrics(model: dict[str, Any]) -> str:
    outcomes = model["review"]["questions"].values()
    metrics = (
        model["macro"]["f1"],
        model["macro"]["sensitivity"],
        sum(o["missed"] for o in outcomes) / sum(o["positives"] for o in outcomes),
        model["review"]["accepted_share"],
        model["review"]["accepted_error"] or 0,
    )
    return "\t".join(f"{metric:.4f}" for metric in metrics)


def evaluate_model(table: Path, task: str, directory: Path, *options: object) -> str:
    run_firstread("eval", table, "--task", task, *options, "-o", directory / "report")
    return format_metrics(json.loads((directory / "report/metrics.json").read_text())["models"][0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--task", default="cxr")
    parser.add_argument("--command", choices=["fit", "calibrate"], default="fit")
    parser.add_argument("--labels", type=int, default=300)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--score", choices=["train", "test"], default="train")
    arguments = parser.parse_args()
    task = arguments.task
    with (arguments.data / "train.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)

    print("seed", "model", *COLUMNS, sep="\t")
    for seed in arguments.seeds:
        shuffled = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
        with TemporaryDirectory() as name:
            directory = Path(name)
            sample = write_rows(directory / "sample.csv", [header, *shuffled[: arguments.labels]])
            scored = write_rows(directory / "rest.csv", [header, *shuffled[arguments.labels :]])
            if arguments.score == "test":
                scored = arguments.data / "test.csv"
            is_fit = arguments.command == "fit"
            output = directory / ("model" if is_fit else "calibration.json")
            run_firstread(arguments.command, sample, "--task", task, "-o", output)
            option = "--model" if is_fit else "--calibration"
            print(seed, "before", evaluate_model(scored, task, directory), sep="\t")
            after = evaluate_model(scored, task, directory, option, output)
            print(seed, "after", after, sep="\t", flush=True)


if __name__ == "__main__":
    main()
