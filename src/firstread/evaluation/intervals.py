"""Bootstrap resamples, and the 95% confidence interval of a metric.

A bootstrap cannot produce an outcome that the sample lacks: every resample of 2 correct answers in
2 is correct. An estimate therefore also has margins that depend on the sample size, and its
interval covers both those margins and the bootstrap's percentiles.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import betaincinv, gammaincinv

from firstread.schema.cases import Flags, Floats, Labels

RESAMPLE_COUNT = 2000
# Keeps the weights in the CPU cache, so that time is linear in the cases and memory is constant.
_WEIGHTS_PER_CHUNK = 250_000
_MIN_RESAMPLES_PER_CHUNK = 16
_TAIL_PROBABILITY = 0.025
_ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class Estimate:
    samples: Floats
    """The point estimate, followed by the metric's value on each resample. Undefined is NaN."""
    margins: Floats = field(default_factory=lambda: np.zeros(2))
    """The least distances from the point estimate to the lower and the upper confidence bound."""
    case_weight: float = math.inf
    """For a metric from 0 to 1 that a rare class dominates: the most that one case changes it."""

    @property
    def value(self) -> float:
        return float(self.samples[0])

    def compute_interval(self) -> list[float] | None:
        """Return the confidence interval, or None if it is undefined or would have no width."""
        if math.isnan(self.value):
            return None
        resampled = self.samples[1:][~np.isnan(self.samples[1:])]
        low, high = np.percentile(resampled if len(resampled) else self.value, [2.5, 97.5]).tolist()
        if self.margins.any():
            below, above = self.margins.tolist()
            low, high = min(low, self.value - below), max(high, self.value + above)
        return [low, high] if high - low > _ROUNDING_ERROR else None

    def subtract_baseline(self, baseline: "Estimate") -> "Estimate":
        """Return the paired difference. If no resample changes it, it gets Newcombe's margins.

        Those margins ignore the pairing, so they are too wide for a difference that does vary.
        """
        difference = Estimate(self.samples - baseline.samples)
        if difference.compute_interval():
            return difference
        margins, baseline_margins = (
            np.abs(np.subtract(each.compute_interval() or [each.value] * 2, each.value))
            for each in (self, baseline)
        )
        return Estimate(difference.samples, np.hypot(margins, baseline_margins[::-1]))


Estimates = dict[str, Estimate]
"""Each metric's estimate."""


def generate_weights(units: Labels, seed: int) -> Iterator[Floats]:
    """Yield (cases, resamples) chunks of weights. The first is one column of ones."""
    yield np.ones((len(units), 1))
    units = np.unique(units, return_inverse=True)[1]
    count = units.max() + 1
    if count == 1:
        return
    rng = np.random.default_rng(seed)
    chunk_size = max(_WEIGHTS_PER_CHUNK // len(units), _MIN_RESAMPLES_PER_CHUNK)
    for start in range(0, RESAMPLE_COUNT, chunk_size):
        width = min(chunk_size, RESAMPLE_COUNT - start)
        cells = rng.integers(count, size=(count, width)) * width + np.arange(width)
        draw_counts = np.bincount(cells.ravel(), minlength=count * width).reshape(count, width)
        yield draw_counts[units].astype(float)


def bootstrap_means(columns: Mapping[str, Sequence[float]], fractions: Sequence[str]) -> Estimates:
    """Return the mean of each column of independent cases, or no metrics if there is no case.

    `fractions` names the columns whose values lie between 0 and 1.
    """
    values = np.array(list(columns.values()))
    if not (count := values.shape[1]):
        return {}
    means = [values @ weights / count for weights in generate_weights(np.arange(count), 0)]
    return {
        name: Estimate(samples, compute_mean_margins(samples[0], count) * (name in fractions))
        for name, samples in zip(columns, np.concatenate(means, axis=1), strict=True)
    }


def count_independent_cases(units: Labels) -> float:
    """Return Kish's effective sample size, assuming that a unit's cases share one outcome.

    `units` contains each case's resampling unit. With units of equal size, this is their number.
    """
    return len(units) ** 2 / max(int((np.bincount(units) ** 2).sum()), 1)


def compute_mean_margins(mean: float, sample_size: float, maximum: float = 1.0) -> Floats:
    """Return the margins of a mean of values from 0 to `maximum`, or NaN if there is no case.

    They allow for the largest share of cases that the sample could lack altogether, at either
    extreme. For a mean of 0 or `maximum`, they are the Clopper-Pearson margins.
    """
    unseen_share = 1 - _TAIL_PROBABILITY ** (1 / sample_size) if sample_size else math.nan
    return np.array([unseen_share * mean, unseen_share * (maximum - mean)])


def compute_proportion_margins(is_success: Flags, is_trial: Flags, units: Labels) -> Floats:
    """Return the Clopper-Pearson margins of a proportion, or NaN if there is no trial.

    They are widened if the trials come from few `units`.
    """
    successes, failures = int((is_trial & is_success).sum()), int((is_trial & ~is_success).sum())
    if not successes + failures:
        return np.full(2, np.nan)
    proportion = successes / (successes + failures)
    low = betaincinv(successes, failures + 1, _TAIL_PROBABILITY) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - _TAIL_PROBABILITY) if failures else 1.0
    by_unit = compute_mean_margins(proportion, count_independent_cases(units[is_trial]))
    return np.maximum([proportion - low, high - proportion], by_unit)


def average_margins(margins: Sequence[Floats]) -> Floats:
    """Return the margins of a mean of independent estimates. Undefined estimates are left out."""
    defined = np.array([pair for pair in margins if not np.isnan(pair).any()]).reshape(-1, 2)
    averaged: Floats = np.linalg.norm(defined, axis=0) / max(len(defined), 1)
    return averaged


def compute_macro_average(estimates: Sequence[Estimate]) -> Estimate:
    """Average one metric over the questions, or families, on which it is defined.

    A question that is undefined on a resample contributes its point estimate, so that every
    resample averages the same questions. So does a family that has no resamples.
    """
    length = max(len(estimate.samples) for estimate in estimates)
    if not (defined := [estimate for estimate in estimates if not math.isnan(estimate.value)]):
        return Estimate(np.full(length, np.nan))
    values = np.array([np.resize(estimate.samples, length) for estimate in defined])
    samples = np.where(np.isnan(values), values[:, :1], values).mean(axis=0)
    margins = average_margins([estimate.margins for estimate in defined])
    case_weight = max(estimate.case_weight for estimate in defined) / len(defined)
    if len(defined) > 1 and math.isfinite(case_weight):
        margins = np.minimum(margins, _compute_gamma_margins(samples, case_weight))
    return Estimate(samples, margins, case_weight)


def _compute_gamma_margins(samples: Floats, case_weight: float) -> Floats:
    """Return Fay and Feuer's margins for a weighted sum of rare events, from 0 to 1.

    `average_margins` allows for unseen errors in every question at once, although a sample is
    unlikely to lack them all. These margins allow for them once, at the largest `case_weight`.
    """
    observed = np.array([1 - samples[0], samples[0]])
    mean, variance = observed + case_weight, samples.var() + case_weight**2
    bounds = gammaincinv(mean**2 / variance, 1 - _TAIL_PROBABILITY) * variance / mean
    margins: Floats = bounds - observed
    return margins


def subtract_estimates(estimates: Estimates, baseline: Estimates) -> Estimates:
    return {metric: each.subtract_baseline(baseline[metric]) for metric, each in estimates.items()}


def summarize_estimates(estimates: Estimates) -> dict[str, Any]:
    """Return each point estimate, and their confidence intervals under `intervals`."""
    return {
        **{name: None if math.isnan(e.value) else e.value for name, e in estimates.items()},
        "intervals": {name: e.compute_interval() for name, e in estimates.items()},
    }


def format_interval(bounds: Sequence[float], sign: str = "") -> str:
    """Round outwards to three decimals, so that a narrow interval does not appear as a point."""
    low = math.floor(1000 * (bounds[0] + _ROUNDING_ERROR / 2)) / 1000
    high = math.ceil(1000 * (bounds[1] - _ROUNDING_ERROR / 2)) / 1000
    return f"{low:{sign}.3f} to {high:{sign}.3f}"
