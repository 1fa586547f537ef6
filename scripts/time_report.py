"""Time the validation report for two models and 18 questions, on simulated logits."""

import tempfile
import time
from pathlib import Path

import numpy as np

import firstread as fr
from firstread.evaluation.report import EvaluatedModel, write_report
from firstread.formats.records import Source
from firstread.formats.table import Table
from firstread.runs.cases import CaseOutputs, InferenceCost
from firstread.schema.cases import CaseLogits, Cases
from firstread.schema.outputs import Fingerprint


def simulate_model(name: str, cases: Cases, random: np.random.Generator) -> EvaluatedModel:
    count = len(cases.ids)
    logits = {
        question: CaseLogits(
            2 * np.eye(2)[labels] + random.normal(size=(count, 2)),
            np.ones(count),
            np.ones(count, bool),
        )
        for question, labels in cases.labels.items()
    }
    outputs = CaseOutputs(logits, {}, InferenceCost(0, None, None, None))
    model = Fingerprint(name, "local", name, "float32", "simulated")
    return EvaluatedModel(model, "none", None, fr.load_task("ct-chest"), cases, outputs)


def main() -> None:
    random = np.random.default_rng(0)
    source = Source(Table("simulated", [], lambda: iter(())), None, [])
    for count in (1000, 10_000):
        ids = [str(number) for number in range(count)]
        labels = {q: random.binomial(1, 0.2, count) for q in fr.load_task("ct-chest").questions}
        cases = Cases(ids, list(ids), labels)
        models = [simulate_model(name, cases, random) for name in "ab"]
        with tempfile.TemporaryDirectory() as directory:
            start = time.perf_counter()
            write_report(Path(directory), models, source, error_budget=0.02, error_count=0)
        print(f"{count:,} cases: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
