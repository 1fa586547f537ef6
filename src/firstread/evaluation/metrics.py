"""Compute metrics and their bootstrap intervals from predictions.

A bootstrap resample is a column of integer case weights. Sorting is done once, and each metric is
then a sparse matrix product, so the cost is linear in cases and in resamples. An undefined metric
is NaN.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from firstread.calibration.decisions import (
    ABSENT,
    FOUND,
    CalibratedPredictions,
    Calibration,
    apply_calibration,
    grade_labels,
    select_probabilities,
)
from firstread.evaluation.intervals import (
    Estimate,
    Estimates,
    average_margins,
    compute_macro_average,
    compute_mean_margins,
    compute_proportion_margins,
    count_independent_cases,
    generate_weights,
    subtract_estimates,
    summarize_estimates,
)
from firstread.schema.cases import (
    NO_LABEL,
    AcceptedValues,
    CaseLogits,
    Cases,
    Flags,
    Floats,
    Labels,
)
from firstread.schema.outputs import Value, split_normalized_words
from firstread.schema.questions import Extraction, Noul, Question, Text, get_answer_type
from firstread.schema.task import Task

ECE_BINS = 10
_MIN_PROBABILITY = np.finfo(float).eps
_MAX_LOG_LOSS = -math.log(_MIN_PROBABILITY)
_ISO_DATE_LENGTH = len("2024-03-14")


@dataclass(frozen=True)
class Predictions:
    """One model's answers to one question, aligned with the labels. Each array is by case."""

    question: Question
    labels: Labels
    probabilities: Floats
    decisions: Labels
    answered: Flags
    needs_review: Flags
    partial_credit: Mapping[str, Floats] = field(default_factory=dict)
    """For an extraction: each case's score by metric, or NaN where the metric does not apply."""

    @classmethod
    def from_labels(
        cls, question: Question, labels: Labels, calibrated: CalibratedPredictions, answered: Flags
    ) -> "Predictions":
        """Make each unanswered case count as wrong in every metric.

        Its label gets zero probability, and its decision is the option farthest from the label.
        """
        count = len(question.options)
        probabilities, decisions = calibrated.probabilities.copy(), calibrated.decisions.copy()
        failed = labels[~answered]
        probabilities[~answered] = (np.arange(count) != failed[:, None]) / max(count - 1, 1)
        decisions[~answered] = np.where(failed < count / 2, count - 1, 0)
        return cls(question, labels, probabilities, decisions, answered, calibrated.review)

    def select_cases(self, mask: Flags) -> "Predictions":
        arrays: dict[str, Any] = {
            name: value[mask] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        credit = {metric: scores[mask] for metric, scores in self.partial_credit.items()}
        return replace(self, **arrays, partial_credit=credit)

    @property
    def is_labeled(self) -> Flags:
        return np.not_equal(self.labels, NO_LABEL)

    @property
    def is_correct(self) -> Flags:
        return np.equal(self.decisions, self.labels) & self.answered

    @property
    def confidence(self) -> Floats:
        """The decision's probability, or -1 for an unanswered case so that it ranks last."""
        return np.where(self.answered, select_probabilities(self.probabilities, self.decisions), -1)

    @property
    def forecast(self) -> tuple[Floats, Flags]:
        """An event's probability and its outcome: yes for a noul, otherwise a correct decision."""
        if isinstance(self.question, Noul):
            return self.probabilities[:, 1], self.labels == 1
        return select_probabilities(self.probabilities, self.decisions), self.is_correct

    @property
    def classes(self) -> list[int]:
        """The indices of the options that are scored one-versus-rest."""
        if isinstance(self.question, Extraction):
            return [ABSENT]
        return [1] if isinstance(self.question, Noul) else list(range(len(self.question.options)))

    def compute_confusion_matrix(self) -> Labels:
        """Return counts by label and decision, with a last column for unanswered cases."""
        count = len(self.question.options)
        cells = self.labels * (count + 1) + np.where(self.answered, self.decisions, count)
        return np.bincount(cells[self.is_labeled], minlength=count * (count + 1)).reshape(count, -1)


def build_predictions(
    task: Task, cases: Cases, logits: Mapping[str, CaseLogits], calibration: Calibration | None
) -> dict[str, Predictions]:
    """Calibrate each question's logits, and align the answers with the labels of `cases`."""
    by_question = {}
    for name, case_logits in logits.items():
        question, labels = task.questions[name], grade_labels(cases, name, case_logits)
        calibrated = apply_calibration(task, name, case_logits, calibration)
        predictions = Predictions.from_labels(question, labels, calibrated, case_logits.answered)
        if isinstance(question, Extraction):
            credit = _compute_partial_credit(predictions, case_logits, cases.values[name])
            predictions = replace(predictions, partial_credit=credit)
        by_question[name] = predictions
    return by_question


def _compute_partial_credit(
    predictions: Predictions, case_logits: CaseLogits, accepted: Sequence[AcceptedValues]
) -> dict[str, Floats]:
    """Score inexact values. Span F1 covers the cases that have a span, and tolerance all cases."""
    question, pairs = predictions.question, []
    assert isinstance(question, Extraction)
    for index, is_present in enumerate((predictions.decisions == FOUND) & predictions.answered):
        best = case_logits.get_best_candidate(index)
        pairs.append((best.value if best and is_present else None, accepted[index]))
    if isinstance(question, Text):
        scores = [
            max((compute_span_f1(value, label) for label in labels), default=np.nan)
            for value, labels in pairs
        ]
        return {"span_f1": np.array(scores)}
    limit = question.tolerance * (1 + 1e-9)
    is_close = [
        any(_compute_distance(value, label) <= limit for label in labels) for value, labels in pairs
    ]
    return {"within_tolerance": (np.array(is_close) | predictions.is_correct).astype(float)}


def compute_span_f1(predicted: Value | None, expected: Value) -> float:
    """Return the F1 score of the overlap between the two spans' normalized words."""
    if predicted is None:
        return 0.0
    first, second = (Counter(split_normalized_words(str(span))) for span in (predicted, expected))
    return 2 * (first & second).total() / max(first.total() + second.total(), 1)


def _compute_distance(predicted: Value | None, expected: Value) -> float:
    """Return the absolute difference of two numbers or, in days, of two complete dates."""
    match predicted, expected:
        case str(first), str(second) if len(first) == len(second) == _ISO_DATE_LENGTH:
            return abs((date.fromisoformat(first) - date.fromisoformat(second)).days)
        case (int() | float()) as number, (int() | float()) as other:
            return abs(number - other)
    return np.inf


@dataclass(frozen=True)
class Scores:
    macro: Estimates
    questions: dict[str, Estimates]

    def subtract_baseline(self, baseline: "Scores") -> "Scores":
        questions = {
            n: subtract_estimates(e, baseline.questions[n]) for n, e in self.questions.items()
        }
        return Scores(subtract_estimates(self.macro, baseline.macro), questions)

    def to_summary(self) -> dict[str, Any]:
        questions = {name: summarize_estimates(each) for name, each in self.questions.items()}
        return {"macro": summarize_estimates(self.macro), "questions": questions}


def bootstrap_metrics(
    predictions: Mapping[str, Predictions], units: Labels, error_budget: float, seed: int = 0
) -> Scores:
    """Score each question, and the macro average, on the cases and on resamples of them.

    `units` contains each case's resampling unit. Equal `units` and `seed` give equal resamples, so
    differences between models are paired.
    """
    scorers = {name: Scorer(question, error_budget) for name, question in predictions.items()}
    findings = [name for name in predictions if isinstance(predictions[name].question, Noul)]
    chunks: dict[str, list[dict[str, Floats]]] = {name: [] for name in scorers}
    pooled_ece = []
    for weights in generate_weights(units, seed):
        for name, scorer in scorers.items():
            chunks[name].append(scorer(weights))
        if findings:
            sums = [scorers[name].compute_calibration_gaps(weights) for name in findings]
            pooled_ece.append(_compute_ece(*(np.sum(x, axis=0) for x in zip(*sums, strict=True))))
    questions = {
        name: _build_estimates(predictions[name], units, error_budget, parts)
        for name, parts in chunks.items()
    }
    macro = {
        metric: compute_macro_average([q[metric] for q in questions.values() if metric in q])
        for metric in dict.fromkeys(metric for each in questions.values() for metric in each)
    }
    # The headline ECE pools the yes/no questions, since a rare finding has too few cases to bin.
    ece = [estimates["ece"] for name, estimates in questions.items() if name not in findings]
    if findings:
        is_labeled = np.any([predictions[name].is_labeled for name in findings], axis=0)
        samples, size = np.concatenate(pooled_ece), count_independent_cases(units[is_labeled])
        ece.append(Estimate(samples, compute_mean_margins(samples[0], size)))
    macro["ece_per_question"], macro["ece"] = macro["ece"], compute_macro_average(ece)
    return Scores(macro, questions)


def _build_estimates(
    predictions: Predictions,
    units: Labels,
    error_budget: float,
    chunks: Sequence[Mapping[str, Floats]],
) -> Estimates:
    """Join one question's `chunks` of resampled metrics, and add what the bootstrap cannot show."""
    samples = {metric: np.concatenate([chunk[metric] for chunk in chunks]) for metric in chunks[0]}
    values = {metric: float(each[0]) for metric, each in samples.items()}
    margins = _compute_margins(predictions, units, values)
    size = count_independent_cases(units[predictions.is_labeled])
    for metric, fallback in _compute_fallback_margins(values, size, error_budget).items():
        if Estimate(samples[metric]).compute_interval() is None:
            margins[metric] = fallback
    weights = _compute_case_weights(predictions, units)
    return {m: Estimate(samples[m], margins[m], weights.get(m, math.inf)) for m in samples}


def _compute_fallback_margins(
    values: Mapping[str, float], sample_size: float, error_budget: float
) -> dict[str, Floats]:
    """Return worst-case margins, which are too wide for a metric that varies between resamples."""
    margins = {
        "log_loss": compute_mean_margins(values["log_loss"], sample_size, _MAX_LOG_LOSS),
        "coverage": compute_mean_margins(values["coverage"], sample_size),
    }
    # If unseen errors could exceed the budget, no share of the answers is known to be within it.
    if compute_mean_margins(0, sample_size)[1] > error_budget:
        margins["coverage"][0] = values["coverage"]
    if "weighted_kappa" in values:
        margins["weighted_kappa"] = compute_mean_margins(
            values["weighted_kappa"] + 1, sample_size, 2
        )
    return margins


def _compute_case_weights(predictions: Predictions, units: Labels) -> dict[str, float]:
    """Return `Estimate.case_weight` for each metric that weights a rare class like a common one."""
    labels, is_labeled = predictions.labels, predictions.is_labeled
    sizes = [
        count_independent_cases(units[mask & is_labeled])
        for index in predictions.classes
        if (labels == index).any()
        for mask in (labels == index, labels != index)
    ]
    if not sizes or not min(sizes):
        return {}
    weight = 1 / min(sizes) / (len(sizes) / 2)
    return {
        **dict.fromkeys(("auroc", "average_precision", "sensitivity"), weight),
        "balanced_accuracy": weight / 2 if len(predictions.classes) == 1 else weight,
    }


def _compute_margins(
    predictions: Predictions, units: Labels, values: Mapping[str, float]
) -> dict[str, Floats]:
    """Return the margins of each point estimate in `values`. Some metrics have none, so zeros."""
    question, labels, is_labeled = predictions.question, predictions.labels, predictions.is_labeled

    def count_cases(mask: Flags) -> float:
        return count_independent_cases(units[mask & is_labeled])

    def bound_proportion(is_success: Flags, is_trial: Flags) -> Floats:
        return compute_proportion_margins(is_success, is_trial & is_labeled, units)

    is_correct, is_extraction = predictions.is_correct, isinstance(question, Extraction)
    by_class = defaultdict(list)
    for index in [FOUND] if is_extraction else predictions.classes:
        is_positive = labels > ABSENT if is_extraction else labels == index
        is_chosen = predictions.decisions == index
        by_class["sensitivity"].append(bound_proportion(is_correct, is_positive))
        by_class["specificity"].append(bound_proportion(~is_chosen, ~is_positive))
        by_class["ppv"].append(bound_proportion(is_correct, is_chosen))
        # F1 is 2J / (1 + J), where the Jaccard index J is a proportion.
        is_either = (is_positive | is_chosen) & is_labeled
        jaccard = is_correct[is_either].sum() / max(is_either.sum(), 1)
        points = jaccard + np.insert(bound_proportion(is_correct, is_either) * [-1, 1], 1, 0)
        by_class["f1"].append(np.diff(2 * points / (1 + points)))
    for index in predictions.classes:
        positive_count, negative_count = count_cases(labels == index), count_cases(labels != index)
        # Perfect separation requires this many disjoint pairs to be ranked correctly.
        pair_count = min(positive_count, negative_count)
        for metric, count in (("auroc", pair_count), ("average_precision", positive_count)):
            by_class[metric].append(compute_mean_margins(values[metric], count))

    margins = {metric: average_margins(by_class[metric]) for metric in values}
    margins["accuracy"] = bound_proportion(is_correct, is_labeled)
    is_binary = is_extraction or isinstance(question, Noul)
    recalls = ("sensitivity", "specificity") if is_binary else ("sensitivity",)
    margins["balanced_accuracy"] = average_margins([margins[metric] for metric in recalls])
    size = count_cases(is_labeled)
    sizes_and_maxima = {
        "brier": (size, 1 if isinstance(question, Noul) else 2),
        "ece": (size, 1),
        "ece_absent": (size, 1),
        "confident_half_accuracy": (size / 2, 1),
        "mae": (size, len(question.options) - 1),
        **{name: (count_cases(~np.isnan(x)), 1) for name, x in predictions.partial_credit.items()},
    }
    for metric in sizes_and_maxima.keys() & values.keys():
        margins[metric] = compute_mean_margins(values[metric], *sizes_and_maxima[metric])
    return margins


class Scorer:
    """Computes every metric of one question, for many weightings of the cases at once."""

    def __init__(self, predictions: Predictions, error_budget: float) -> None:
        self._error_budget, self._type = error_budget, get_answer_type(predictions.question)
        self._classes = predictions.classes
        labels, is_labeled = predictions.labels, predictions.is_labeled
        probabilities, count = predictions.probabilities, len(predictions.question.options)
        self._by_label = _build_sum_matrix(labels, count, is_labeled)
        self._by_decision = _build_sum_matrix(predictions.decisions, count, is_labeled)
        self._correct_by_label = _build_sum_matrix(labels, count, predictions.is_correct)

        squared_errors = (probabilities - np.eye(count)[labels]) ** 2
        brier = squared_errors[:, 1] if self._type == "noul" else squared_errors.sum(axis=1)
        likelihood = np.maximum(select_probabilities(probabilities, labels), _MIN_PROBABILITY)
        distance = np.abs(predictions.decisions - labels)
        self._losses = np.array([brier, -np.log(likelihood), distance, distance**2]) * is_labeled
        self._gaps = _build_gap_matrix(*predictions.forecast, is_labeled)
        self._absence_gaps = _build_gap_matrix(
            probabilities[:, ABSENT], labels == ABSENT, is_labeled
        )
        self._rankings = [
            _RankingScorer(probabilities[:, index], labels == index, is_labeled)
            for index in self._classes
        ]
        self._credit = {
            metric: np.array([np.nan_to_num(scores), ~np.isnan(scores)]) * is_labeled
            for metric, scores in predictions.partial_credit.items()
        }
        levels, ranks = np.unique(-predictions.confidence, return_inverse=True)
        is_wrong = is_labeled & ~predictions.is_correct
        self._by_confidence = _build_sum_matrix(ranks, len(levels), is_labeled)
        self._wrong_by_confidence = _build_sum_matrix(ranks, len(levels), is_wrong)

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        """Return each metric's value for each column of `weights`, of shape (cases, resamples)."""
        actual, predicted = self._by_label @ weights, self._by_decision @ weights
        correct, total = self._correct_by_label @ weights, actual.sum(axis=0)
        brier, log_loss, distance, squared_distance = _divide_or_nan(self._losses @ weights, total)
        ranking_metrics = np.array([ranking(weights) for ranking in self._rankings])
        recall = _divide_or_nan(correct, actual)
        has_two_classes = (actual > 0).sum(axis=0) > 1
        by_class = {
            "sensitivity": recall,
            "specificity": _divide_or_nan(total - actual - predicted + correct, total - actual),
            "ppv": _divide_or_nan(correct, predicted),
            "f1": _divide_or_nan(2 * correct, actual + predicted),
        }
        metrics = {
            "auroc": _average_defined(ranking_metrics[:, 0]),
            "average_precision": _average_defined(ranking_metrics[:, 1]),
            "accuracy": _divide_or_nan(correct.sum(axis=0), total),
            "balanced_accuracy": np.where(has_two_classes, _average_defined(recall), np.nan),
            **{name: _average_defined(rows[self._classes]) for name, rows in by_class.items()},
            "brier": brier,
            "log_loss": log_loss,
            "ece": _compute_ece(self._gaps @ weights, total),
            **self._compute_selective_metrics(weights, total),
        }
        if self._type == "score":
            levels = np.arange(len(actual))
            by_chance = (actual * ((levels[:, None] - levels) ** 2 @ predicted)).sum(axis=0)
            metrics["mae"] = distance
            metrics["weighted_kappa"] = 1 - _divide_or_nan(squared_distance * total**2, by_chance)
        if self._credit:
            # For an extraction, a true positive is a value that is present and found exactly.
            present = total - actual[ABSENT]
            sensitivity = _divide_or_nan(correct[FOUND], present)
            metrics |= {
                "balanced_accuracy": (sensitivity + recall[ABSENT]) / 2,
                "sensitivity": sensitivity,
                "specificity": recall[ABSENT],
                "ppv": by_class["ppv"][FOUND],
                "f1": _divide_or_nan(2 * correct[FOUND], present + predicted[FOUND]),
                "ece_absent": _compute_ece(self._absence_gaps @ weights, total),
                **{name: _divide_or_nan(*(sums @ weights)) for name, sums in self._credit.items()},
            }
        return metrics

    def compute_calibration_gaps(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return each bin's sum of probability minus outcome, and the total weight."""
        return self._gaps @ weights, (self._by_label @ weights).sum(axis=0)

    def _compute_selective_metrics(self, weights: Floats, total: Floats) -> dict[str, Floats]:
        """Accept answers in descending order of confidence, interpolating within a tie."""
        accepted = _accumulate_in_place(self._by_confidence @ weights)
        wrong = _accumulate_in_place(self._wrong_by_confidence @ weights)
        covered = np.max(accepted, axis=0, where=wrong <= self._error_budget * accepted, initial=0)
        columns, median = np.arange(weights.shape[1]), (accepted < total / 2).sum(axis=0)
        count, errors = accepted[median, columns], wrong[median, columns]
        tied_count = count - (median > 0) * accepted[median - 1, columns]
        tied_errors = errors - (median > 0) * wrong[median - 1, columns]
        excess_errors = (count - total / 2) * _divide_or_nan(tied_errors, tied_count)
        return {
            "confident_half_accuracy": 1 - _divide_or_nan(errors - excess_errors, total / 2),
            "coverage": _divide_or_nan(covered, total),
        }


class _RankingScorer:
    """Computes AUROC and average precision from the weight at and between the positives' scores."""

    def __init__(self, scores: Floats, is_positive: Flags, is_labeled: Flags) -> None:
        levels = np.unique(-scores[is_positive])
        # An odd row sums the cases that tie with a level, and an even row those between two.
        rows = np.searchsorted(levels, -scores, "left") + np.searchsorted(levels, -scores, "right")
        self._positives = _build_sum_matrix(rows // 2, len(levels) + 1, is_positive)[:-1]
        self._negatives = _build_sum_matrix(rows, 2 * len(levels) + 1, is_labeled & ~is_positive)

    def __call__(self, weights: Floats) -> tuple[Floats, Floats]:
        positives = self._positives @ weights
        negatives = _accumulate_in_place(self._negatives @ weights)
        above, at_or_above = negatives[:-1:2], negatives[1::2]
        positive_total = positives.sum(axis=0)
        misordered = (positives * (above + at_or_above)).sum(axis=0) / 2
        retrieved = _accumulate_in_place(positives.copy())
        precisions = (positives * retrieved / np.maximum(retrieved + at_or_above, 1)).sum(axis=0)
        auroc = 1 - _divide_or_nan(misordered, positive_total * negatives[-1])
        return auroc, _divide_or_nan(precisions, positive_total)


def assign_bins(probabilities: Floats) -> Labels:
    return np.minimum((probabilities * ECE_BINS).astype(np.int64), ECE_BINS - 1)


def _build_sum_matrix(rows: Labels, row_count: int, values: Floats | Flags) -> csr_array:
    """Return the (row_count, cases) matrix that adds each case's weighted value to its row."""
    cases = np.flatnonzero(values)
    entries = (values[cases].astype(float), (rows[cases], cases))
    return csr_array(entries, shape=(row_count, len(rows)))


def _build_gap_matrix(probabilities: Floats, outcomes: Flags, is_labeled: Flags) -> csr_array:
    gaps = (probabilities - outcomes) * is_labeled
    return _build_sum_matrix(assign_bins(probabilities), ECE_BINS, gaps)


def _compute_ece(gaps: Floats, total: Floats) -> Floats:
    return _divide_or_nan(np.abs(gaps).sum(axis=0), total)


def _accumulate_in_place(values: Floats) -> Floats:
    return np.cumsum(values, axis=0, out=values)


def _divide_or_nan(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _average_defined(values: Floats) -> Floats:
    """Return `np.nanmean` over the rows, without its warning for an all-NaN column."""
    return _divide_or_nan(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))
