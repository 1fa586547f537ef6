"""Score the span model on the squad2 rows: span F1, and AUROC for absence."""

import argparse
import json
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import firstread as fr
from firstread.evaluation.metrics import compute_span_f1
from firstread.schema.options import DEFAULT_SPAN_MODEL

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the directory that holds general/squad2")
parser.add_argument("--model", default=DEFAULT_SPAN_MODEL)
arguments = parser.parse_args()

model, results = fr.load(arguments.model), []
for line in (arguments.data / "general/squad2/test.jsonl").read_text("utf-8").splitlines():
    row = json.loads(line)
    question = fr.Text(instructions=row["state"]["question"])
    answer = model.ask(row["state"]["passage"], {"q": question}).answers["q"]
    overlaps = [compute_span_f1(answer.value, expected["text"]) for expected in row["answers"]]
    score = max(overlaps, default=float(answer.value is None))
    results.append((row["answerable"], score, answer.p_absent))

table, random = np.array(results), np.random.default_rng(0)
metrics = {
    "Span F1, answerable questions": lambda rows: rows[rows[:, 0] == 1, 1].mean(),
    "F1, all questions": lambda rows: rows[:, 1].mean(),
    "AUROC for absence": lambda rows: roc_auc_score(1 - rows[:, 0], rows[:, 2]),
}
print(f"{len(table):,} questions, {int(table[:, 0].sum()):,} answerable")
for name, compute_metric in metrics.items():
    bootstrap_estimates = [compute_metric(random.choice(table, len(table))) for _ in range(1000)]
    low, high = np.percentile(bootstrap_estimates, [2.5, 97.5])
    print(f"{name}: {compute_metric(table):.3f} ({low:.3f} to {high:.3f})")
