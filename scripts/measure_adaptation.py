"""Measure what `firstread fit` gains on Open-i by adapting the mention model.

    python scripts/measure_adaptation.py TRAIN.csv

It fits on the table's first 48 and first 300 rows, and scores rows 1,000 to 1,600. Besides `cxr`,
it fits a finding with a local definition: emphysema, or any report with the word "hyperinflated"
or "hyperexpanded" in some form. A third fit has 48 rows, half of them positives of that finding.
"""

import argparse
import csv
import json
import re
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from measure_fitting import run_firstread, write_rows

LOCAL_ID = "pulmonary_emphysema"
QUESTION_OPTIONS = ("--task", "cxr", "--finding", "pulmonary emphysema")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    with parser.parse_args().table.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        has_wording = re.search("hyper(infl|expan)", row[header.index("report")], re.IGNORECASE)
        row.append("1" if has_wording else row[header.index("emphysema")])
    header.append(LOCAL_ID)
    by_label = [[row for row in rows[:1000] if row[-1] == label][:24] for label in "01"]
    samples = {
        "first-48": rows[:48],
        "first-300": rows[:300],
        "selected-48": [*by_label[0], *by_label[1]],
    }

    with TemporaryDirectory() as name:
        directory, models = Path(name), ["--model", "mentions"]
        for sample_name, sample in samples.items():
            table = write_rows(directory / "sample.csv", [header, *sample])
            run_firstread("fit", table, *QUESTION_OPTIONS, "-o", directory / sample_name)
            models += ["--model", str(directory / sample_name)]
        table = write_rows(directory / "scored.csv", [header, *rows[1000:1600]])
        run_firstread("eval", table, *QUESTION_OPTIONS, *models, "-o", directory / "report")
        metrics = json.loads((directory / "report/metrics.json").read_text())

    print("model", "cxr F1", "cxr AUROC", "local F1", "local AUROC", sep="\t")
    for model in metrics["models"]:
        local = model["questions"].pop(LOCAL_ID)
        figures = [
            fmean(q[key] for q in questions if q[key] is not None)
            for questions in (model["questions"].values(), [local])
            for key in ("f1", "auroc")
        ]
        print(Path(model["name"]).name, *(f"{figure:.3f}" for figure in figures), sep="\t")


if __name__ == "__main__":
    main()
