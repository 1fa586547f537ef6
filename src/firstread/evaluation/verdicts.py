"""Decide, for each question, whether the answers that skip review can be accepted.

An overall error rate hides a rare finding, whose answers are nearly all an easy "no". A verdict
therefore rests on two rates that do not depend on the number of such answers: the share of
positives that are missed without review, and the share of unreviewed "yes" answers that are wrong.
Each has one-sided 95% Clopper-Pearson bounds. Acceptance requires every upper bound to be within
its limit, which is an intersection-union test and needs no correction for multiple comparisons.

The field names of the dataclasses are keys of `metrics.json`.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from firstread.calibration.decisions import ABSENT, FOUND, Calibration, CalibrationTargets
from firstread.calibration.estimators import (
    DEFAULT_MAX_MISSED,
    compute_upper_bound,
    estimate_sample_size,
)
from firstread.evaluation.intervals import count_independent_cases
from firstread.evaluation.metrics import Predictions
from firstread.schema.cases import Flags, Labels
from firstread.schema.questions import Extraction, Noul, Question, Score


class Verdict(StrEnum):
    """In descending order of risk."""

    NEEDS_REVIEW = "needs review"
    TOO_FEW_CASES = "too few cases to tell"
    ACCEPTABLE = "can be accepted"


@dataclass(frozen=True)
class Limits:
    max_missed: float
    """The highest acceptable share of a finding's positives that are missed without review."""
    max_error: float
    """The highest acceptable share of a finding's unreviewed "yes" answers that are wrong."""


@dataclass(frozen=True)
class VerdictOptions:
    """A limit that is None comes from the model's local calibration, or else is the default."""

    max_missed: float | None = None
    max_error: float | None = None
    is_random_sample: bool = True

    def select_limits(self, calibration: Calibration | None) -> Limits:
        aims = calibration.aims if calibration and calibration.is_local else CalibrationTargets()
        return Limits(
            (aims.max_missed or DEFAULT_MAX_MISSED) if self.max_missed is None else self.max_missed,
            aims.max_error if self.max_error is None else self.max_error,
        )


@dataclass(frozen=True)
class Risk:
    """One error rate among the answers that skip review, compared with its limit."""

    population: str
    """The cases that `total` counts, as a plural noun phrase."""
    errors: int
    total: int
    independent_cases: int
    """The sample size behind the bounds. It is below `total` if cases share a group."""
    lower_bound: float
    upper_bound: float
    limit: float
    verdict: Verdict


@dataclass(frozen=True)
class OptionRisks:
    missed: Risk
    wrong: Risk | None
    """None if the answer always goes to review, so that it cannot be wrong without review."""


@dataclass(frozen=True)
class QuestionVerdict:
    verdict: Verdict
    reason: str
    missed: Risk
    """The highest risk of its kind in `options`, as is `wrong`."""
    wrong: Risk | None
    review_share: float
    options: dict[str, OptionRisks]


def judge_questions(
    predictions: Mapping[str, Predictions],
    units: Labels,
    limits: Limits,
    always_reviewed: Mapping[str, Collection[str]],
    is_unbiased: Flags,
) -> dict[str, QuestionVerdict]:
    """Return each question's verdict, in descending order of risk.

    `always_reviewed` contains each question's options that never skip review. A question is
    acceptable only if the cases in `is_unbiased`, which are randomly sampled and were not used for
    fitting, also show that on their own.
    """
    verdicts = {}
    for name, answers in predictions.items():
        options = always_reviewed.get(name, ())
        result = _judge_question(answers, units, limits, options)
        if result.verdict is Verdict.ACCEPTABLE and not is_unbiased.all():
            unbiased_answers = answers.select_cases(is_unbiased)
            unbiased = _judge_question(unbiased_answers, units[is_unbiased], limits, options)
            if unbiased.verdict is not Verdict.ACCEPTABLE:
                reason = (
                    "Within the limits, but only with cases that were used for fitting or were not"
                    " sampled at random."
                )
                result = replace(result, verdict=Verdict.TOO_FEW_CASES, reason=reason)
        verdicts[name] = result

    def get_sort_key(name: str) -> tuple[int, int, float]:
        result = verdicts[name]
        highest = min(filter(None, (result.missed, result.wrong)), key=_rank_risk)
        return list(Verdict).index(result.verdict), *_rank_risk(highest)

    return {name: verdicts[name] for name in sorted(verdicts, key=get_sort_key)}


def _rank_risk(risk: Risk) -> tuple[int, float]:
    """Return a sort key that puts the highest risk first."""
    return list(Verdict).index(risk.verdict), -risk.upper_bound


def _judge_question(
    predictions: Predictions, units: Labels, limits: Limits, always_reviewed: Collection[str]
) -> QuestionVerdict:
    options = dict(_measure_options(predictions, units, limits, always_reviewed))
    missed = min((risks.missed for risks in options.values()), key=_rank_risk)
    wrong = min(filter(None, (r.wrong for r in options.values())), key=_rank_risk, default=None)
    needs_review = predictions.needs_review[predictions.is_labeled]
    if needs_review.all():
        verdict, reason = Verdict.NEEDS_REVIEW, "Every answer already goes to review."
    else:
        verdict = min(filter(None, (missed, wrong)), key=_rank_risk).verdict
        reason = _explain_verdict(verdict, missed, wrong)
    review_share = int(needs_review.sum()) / max(len(needs_review), 1)
    return QuestionVerdict(verdict, reason, missed, wrong, review_share, options)


def _measure_options(
    predictions: Predictions, units: Labels, limits: Limits, always_reviewed: Collection[str]
) -> Iterator[tuple[str, OptionRisks]]:
    """Yield the risks of "yes", of an extracted value, or of each option against the rest."""
    question, is_extraction = predictions.question, isinstance(predictions.question, Extraction)
    is_accepted = predictions.is_labeled & predictions.answered & ~predictions.needs_review
    for index in [FOUND] if is_extraction else predictions.classes:
        option = question.options[index]
        is_positive = predictions.labels > ABSENT if is_extraction else predictions.labels == index
        is_chosen = predictions.decisions == index
        positives, answers = _name_populations(question, option)
        is_missed = is_accepted & ~is_chosen
        missed = measure_risk(positives, is_missed, is_positive, units, limits.max_missed)
        is_wrong = ~predictions.is_correct
        wrong = measure_risk(answers, is_wrong, is_accepted & is_chosen, units, limits.max_error)
        yield option, OptionRisks(missed, None if option in always_reviewed else wrong)


def _name_populations(question: Question, option: str) -> Sequence[str]:
    """Return noun phrases for the cases that have `option`, and for its unreviewed answers."""
    if isinstance(question, Noul):
        return "positives", 'unreviewed "yes" answers'
    if isinstance(question, Extraction):
        return "stated values", "unreviewed values"
    name = f"level {option}" if isinstance(question, Score) else f'"{option}"'
    return f"{name} cases", f"unreviewed {name} answers"


def measure_risk(
    population: str, is_error: Flags, is_counted: Flags, units: Labels, limit: float
) -> Risk:
    """Bound the rate of `is_error` among the cases in `is_counted`, and compare it with `limit`.

    The counts are scaled to the effective sample size, and rounded so that the bounds widen.
    """
    errors, total = int((is_error & is_counted).sum()), int(is_counted.sum())
    size = math.floor(count_independent_cases(units[is_counted]))
    upper_bound, complement_bound = (
        compute_upper_bound(math.ceil(count * size / max(total, 1)), size)
        for count in (errors, total - errors)
    )
    lower_bound, verdict = 1 - complement_bound, Verdict.TOO_FEW_CASES
    if upper_bound <= limit:
        verdict = Verdict.ACCEPTABLE
    elif lower_bound > limit:
        verdict = Verdict.NEEDS_REVIEW
    return Risk(population, errors, total, size, lower_bound, upper_bound, limit, verdict)


def _explain_verdict(verdict: Verdict, missed: Risk, wrong: Risk | None) -> str:
    if verdict is Verdict.ACCEPTABLE:
        return "Within the limits."
    outcomes = {
        r: x for r, x in ((missed, "missed"), (wrong, "wrong")) if r and r.verdict is verdict
    }
    if verdict is Verdict.NEEDS_REVIEW:
        return " ".join(f"Too many {r.population} are {x}." for r, x in outcomes.items())
    required = {risk.population: _estimate_required_total(risk) for risk in outcomes}
    if observed_rates := [
        f"{risk.errors / risk.total:.1%} of {risk.population} are {outcome}"
        for risk, outcome in outcomes.items()
        if risk.errors and required[risk.population] is None
    ]:
        return f"So far {' and '.join(observed_rates)}, but that may be chance."
    if None in required.values():
        return "No number of cases can show a limit of 0%."
    totals = " and ".join(f"{count:,} {population}" for population, count in required.items())
    return f"Needs about {totals} in total."


def _estimate_required_total(risk: Risk) -> int | None:
    """Return the `total` at which the observed rate would be acceptable, or None if it never is."""
    size = estimate_sample_size(risk.limit, risk.errors / max(risk.total, 1))
    if size is None or not risk.total:
        return size
    total = max(math.ceil(size * risk.total / risk.independent_cases), risk.total + 1)
    # An extrapolation from a few errors supports two significant digits at most.
    step: int = 10 ** max(len(str(total)) - 2, 0) if risk.errors else 1
    return math.ceil(total / step) * step


def format_upper_bound(bound: float) -> str:
    """Round a percentage up, so that a bound just above its limit never appears to equal it."""
    return f"{math.ceil(round(1000 * bound, 9)) / 10:g}%"
