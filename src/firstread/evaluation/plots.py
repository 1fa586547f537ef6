"""Compute the points of the validation report's plots, which the templates draw as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from firstread.evaluation.metrics import Predictions, assign_bins
from firstread.schema.cases import Flags, Floats
from firstread.schema.questions import Noul

_AXIS_LIMITS = (0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 1.0)
_MAX_ROC_PLOTS = 8
# Finer than a printed plot can show, and keeps the page's size independent of the case count.
_CURVE_RESOLUTION = 250


@dataclass(frozen=True)
class Plot:
    """A line plot, which the template draws as SVG."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Floats]
    """For each model, rows of x and y as fractions of the axes. A third column sizes markers."""
    y_limit: float = 1.0
    guide: tuple[float, float] = (0.0, 1.0)
    """The height of the dotted reference line at each end."""


def build_roc_plots(by_model: Sequence[Predictions]) -> list[Plot]:
    """Return one plot for a noul, or one-versus-rest plots for the most frequent options."""
    question, counts = by_model[0].question, by_model[0].compute_confusion_matrix().sum(axis=1)
    top_options = sorted(by_model[0].classes, key=lambda option: -counts[option])[:_MAX_ROC_PLOTS]
    return [
        Plot(
            "ROC" if isinstance(question, Noul) else f"ROC: {question.options[option]}",
            "1 - specificity",
            "Sensitivity",
            [_compute_roc_curve(predictions, option) for predictions in by_model],
        )
        for option in sorted(top_options)
    ]


def _compute_roc_curve(predictions: Predictions, option: int) -> Floats:
    """Return rows of (false positive rate, sensitivity), or no rows if a class has no case."""
    labeled = predictions.select_cases(predictions.is_labeled)
    counts, true_positives = _count_at_thresholds(
        labeled.probabilities[:, option], labeled.labels == option
    )
    points = np.vstack([[0, 0], np.column_stack([counts - true_positives, true_positives])])
    if not points[-1].all():
        return np.empty((0, 2))
    points = points / points[-1]
    is_distinct = np.diff(np.round(points * _CURVE_RESOLUTION), axis=0).any(axis=1)
    return np.compress(np.append(True, is_distinct), points, axis=0)


def build_confidence_plots(
    by_model: Sequence[list[Predictions]], error_budget: float
) -> list[Plot]:
    """Return the reliability and risk-coverage plots, pooling each model's given questions."""
    risks = [_compute_risk_coverage_curve(questions) for questions in by_model]
    reliabilities = [_compute_reliability_curve(questions) for questions in by_model]
    limit = _round_axis_limit(max(error_budget, *(risk[:, 1].max() for risk in risks)))
    is_yes_no = all(isinstance(predictions.question, Noul) for predictions in by_model[0])
    x_label = "Probability of yes" if is_yes_no else "Probability of the answer"
    return [
        Plot("Reliability", x_label, "Observed", reliabilities),
        Plot(
            "Risk and coverage",
            "Coverage, most confident first",
            "Error",
            [risk / np.array([1, limit]) for risk in risks],
            y_limit=limit,
            guide=(error_budget / limit, error_budget / limit),
        ),
    ]


def _compute_risk_coverage_curve(questions: list[Predictions]) -> Floats:
    """Return rows of (fraction of answers accepted by descending confidence, their error rate)."""
    confidence = np.concatenate([q.confidence[q.is_labeled] for q in questions])
    is_wrong = np.concatenate([~q.is_correct[q.is_labeled] for q in questions])
    counts, errors = _count_at_thresholds(confidence, is_wrong)
    indices = np.unique(np.searchsorted(counts, np.linspace(0, counts[-1], _CURVE_RESOLUTION)[1:]))
    return np.column_stack([counts / counts[-1], errors / counts])[indices]


def _compute_reliability_curve(questions: list[Predictions]) -> Floats:
    """Return a row of (mean probability, observed rate, case count) for each non-empty bin."""
    probabilities = np.concatenate([q.forecast[0][q.is_labeled] for q in questions])
    outcomes = np.concatenate([q.forecast[1][q.is_labeled] for q in questions])
    _, bins, counts = np.unique(assign_bins(probabilities), return_inverse=True, return_counts=True)
    means = [np.bincount(bins, values) / counts for values in (probabilities, outcomes)]
    return np.column_stack([*means, counts])


def _count_at_thresholds(scores: Floats, events: Flags) -> tuple[Floats, Floats]:
    """Count the cases and the events at or above each distinct score, in descending order."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    return np.cumsum(np.bincount(ranks), dtype=float), np.cumsum(np.bincount(ranks, events))


def build_forest_plot(difference: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row of (name, AUROC difference, interval) for each question, and the axis limit."""
    entries = [*difference["questions"].items(), ("Macro average", difference["macro"])]
    rows = [(name, entry["auroc"], entry["intervals"]["auroc"]) for name, entry in entries]
    extent = max(abs(x) for _, value, interval in rows for x in (value or 0, *(interval or ())))
    title = f"{difference['model']} minus {difference['baseline']}"
    return {"title": title, "rows": rows, "limit": _round_axis_limit(extent)}


def _round_axis_limit(value: float) -> float:
    return next(limit for limit in _AXIS_LIMITS if limit >= min(value, 1))
