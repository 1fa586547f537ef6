"""Compare two models on the output of `firstread curate contrastive`. Intervals resample pairs.

    python scripts/score_pairs.py PAIRS.jsonl MODEL BASELINE

For each question, it prints the accuracy, the share of pairs with both members right, and the
share in which the member labelled yes gets the higher probability of yes.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from firstread.evaluation.intervals import (
    Estimate,
    Estimates,
    bootstrap_means,
    format_interval,
    subtract_estimates,
)
from firstread.evaluation.suite import ExampleLogits, predict_examples
from firstread.formats.labels import read_examples
from firstread.models.loader import load_model
from firstread.schema.cases import Example
from firstread.schema.options import ModelOptions


def score_pairs(examples: Sequence[Example], logits: Sequence[ExampleLogits]) -> Estimates:
    """Each `group` must have one example labelled no and one labelled yes, on every question."""
    log_odds: dict[tuple[str, str | None], dict[int, float]] = defaultdict(dict)
    for example, by_question in zip(examples, logits, strict=True):
        if by_question is None:
            raise ValueError(f"The model gave no answer to example '{example.id}'.")
        for name, (no, yes) in by_question.items():
            log_odds[name, example.group][example.get_label_index(name)] = yes - no
    columns = defaultdict(list)
    for (name, _), by_label in log_odds.items():
        correct_count = int(by_label[0] <= 0) + int(by_label[1] > 0)
        columns[f"{name}: accuracy"].append(correct_count / 2)
        columns[f"{name}: both right"].append(float(correct_count == 2))
        columns[f"{name}: ranked right"].append(float(by_label[1] > by_label[0]))
    return bootstrap_means(columns, fractions=list(columns))


def format_estimate(estimate: Estimate) -> str:
    interval = estimate.compute_interval()
    return f"{estimate.value:.3f} ({format_interval(interval) if interval else 'no interval'})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("models", nargs=2, metavar="MODEL")
    arguments = parser.parse_args()
    examples = list(read_examples(arguments.pairs))
    models = [load_model(ModelOptions(name)) for name in arguments.models]
    negated = [e for e in examples if e.labels["decision"] != e.labels["fact"]]
    for title, subset in (("pairs", examples), ("pairs whose rule negates the pivot", negated)):
        results = [
            score_pairs(subset, predict_examples(model, lambda *_: None, subset))
            for model in models
        ]
        results.append(subtract_estimates(*results))
        print(f"{len(subset) // 2} {title}", *arguments.models, "difference", sep="\t")
        for metric in results[0]:
            print(metric, *(format_estimate(result[metric]) for result in results), sep="\t")


if __name__ == "__main__":
    main()
