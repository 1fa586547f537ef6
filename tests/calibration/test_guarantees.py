from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from firstread.calibration import estimators
from firstread.calibration.decisions import CalibrationTargets, apply_calibration
from firstread.calibration.fitting import fit_calibration
from tests.support import SIMULATED_FINGERPRINT, create_noul_task, simulate_predictions


def test_a_two_percent_limit_needs_149_cases():
    assert estimators.estimate_sample_size(0.02) == 149
    assert (
        estimators.count_allowed_events(148, 0.02),
        estimators.count_allowed_events(149, 0.02),
    ) == (
        -1,
        0,
    )


@pytest.mark.parametrize(("events", "trials"), [(0, 5), (3, 40), (40, 40)])
def test_the_bound_is_clopper_pearson(events, trials):
    expected = binomtest(events, trials, alternative="less").proportion_ci(0.95).high
    assert estimators.compute_upper_bound(events, trials) == pytest.approx(expected)


@pytest.mark.parametrize("cluster_size", [1, 4, 20])
def test_an_error_just_over_the_limit_rarely_passes(cluster_size):
    """Even when a case's answers all fail at once, which invalidates a test that pools answers."""
    rng, accepted = np.random.default_rng(0), np.full(300, 20.0)
    passed = [
        estimators.is_error_within_limit(
            0.02, cluster_size * rng.binomial(20 // cluster_size, 0.0201, 300), accepted, 20
        )
        for _ in range(2000)
    ]
    assert np.mean(passed) <= 0.05


@pytest.mark.parametrize(
    ("questions", "shared", "case_count", "max_missed"),
    [(1, 0, 600, 0.1), (6, 0, 400, None), (6, 0.9, 400, None)],
)
def test_the_error_bound_holds_across_200_samples(questions, shared, case_count, max_missed):
    targets = CalibrationTargets(max_error=0.04, max_missed=max_missed)
    task, rng = create_noul_task(questions), np.random.default_rng(0)
    population = {"prevalence": 0.15, "separation": 2.5, "shared": shared}
    test, logits = simulate_predictions(rng, 20_000, questions, **population)
    errors, shares = [], []
    for _ in range(200):
        sample = simulate_predictions(rng, case_count, questions, **population)
        calibration = fit_calibration(task, *sample, SIMULATED_FINGERPRINT, targets).calibration
        calibrated = {
            name: apply_calibration(task, name, case_logits, calibration)
            for name, case_logits in logits.items()
        }
        is_error = np.concatenate(
            [(v.decisions != test.labels[n])[~v.review] for n, v in calibrated.items()]
        )
        assert len(is_error), "the band accepts no answer, so its error is undefined"
        errors.append(is_error.mean())
        shares.append(len(is_error) / (20_000 * questions))
    # 17 or more failures in 200 would be a 2% event at the certified rate.
    assert sum(error > 0.04 for error in errors) < 17
    assert np.median(shares) > 0.5


def test_the_miss_threshold_bounds_misses():
    rng = np.random.default_rng(0)
    # With uniform scores, the threshold itself is the fraction of positives below it.
    thresholds = np.array(
        [estimators.certify_miss_threshold(rng.random(100), 0.1) for _ in range(2000)]
    )
    assert (thresholds > 0.1).mean() <= 0.05
    assert np.median(thresholds) > 0.04


def test_a_rare_finding_shows_its_misses_and_what_would_bound_them():
    task = create_noul_task(1)
    cases, logits = simulate_predictions(
        np.random.default_rng(0), 1500, 1, prevalence=0.01, separation=0.5
    )
    default = fit_calibration(task, cases, logits, SIMULATED_FINGERPRINT, CalibrationTargets())
    # Always answering "no" would meet the error limit, and miss every positive.
    counts = default.workload.questions["q0"]
    assert counts.missed == 0 < counts.positives
    assert counts.missed_bound > 0.1
    assert apply_calibration(task, "q0", logits["q0"], default.calibration).review.mean() > 0.8

    strict = fit_calibration(
        task, cases, logits, SIMULATED_FINGERPRINT, CalibrationTargets(max_missed=0.02)
    )
    assert any("requires 149 positives" in note for note in strict.notes)
    assert apply_calibration(task, "q0", logits["q0"], strict.calibration).review.all()


@pytest.mark.parametrize(("question_count", "prevalence"), [(8, 0.06), (1, 0.06), (1, 0.3)])
def test_the_default_band_limits_missed_positives_on_new_cases(question_count, prevalence):
    task, rng = create_noul_task(question_count), np.random.default_rng(0)
    test, logits = simulate_predictions(rng, 20_000, question_count, prevalence)
    is_positive = np.concatenate([labels == 1 for labels in test.labels.values()])
    missed_shares, accepted_shares = [], []
    for _ in range(15):
        sample = simulate_predictions(rng, 500, question_count, prevalence)
        calibration = fit_calibration(
            task, *sample, SIMULATED_FINGERPRINT, CalibrationTargets()
        ).calibration
        assert calibration.estimated_max_missed == 0.04
        calibrated = [
            apply_calibration(task, name, case_logits, calibration)
            for name, case_logits in logits.items()
        ]
        is_accepted_no = np.concatenate([(v.decisions == 0) & ~v.review for v in calibrated])
        missed_shares.append(is_accepted_no[is_positive].mean())
        accepted_shares.append(1 - np.mean([v.review for v in calibrated]))
    assert np.quantile(missed_shares, 0.8) < 0.04
    assert np.median(accepted_shares) > 0.5


def test_enough_positives_bound_the_misses_on_new_cases():
    task, rng = create_noul_task(1), np.random.default_rng(0)
    sample = simulate_predictions(rng, 2000, 1, prevalence=0.2)
    targets = CalibrationTargets(max_error=0.1, max_missed=0.02)
    calibration = fit_calibration(task, *sample, SIMULATED_FINGERPRINT, targets).calibration
    test, logits = simulate_predictions(rng, 50_000, 1, prevalence=0.2)
    calibrated = apply_calibration(task, "q0", logits["q0"], calibration)
    assert ((calibrated.decisions == 0) & ~calibrated.review)[test.labels["q0"] == 1].mean() < 0.02
    assert calibrated.review.mean() < 0.5


def test_too_few_cases_accept_nothing_and_say_how_many_are_needed():
    sample = simulate_predictions(np.random.default_rng(0), 100, 5, separation=8)
    fitted = fit_calibration(
        create_noul_task(5), *sample, SIMULATED_FINGERPRINT, CalibrationTargets()
    )
    assert fitted.calibration.accept_from is None
    assert "at least 149 cases" in fitted.notes[0]


def test_the_errors_of_a_large_group_count_in_full():
    cases, logits = simulate_predictions(
        np.random.default_rng(0), 1500, 1, prevalence=0.5, separation=9
    )
    cases = replace(cases, groups=[*map(str, range(1000)), *["large"] * 500])

    def compute_workload():
        return fit_calibration(
            create_noul_task(1), cases, logits, SIMULATED_FINGERPRINT, CalibrationTargets()
        ).workload

    assert compute_workload().accepted_share == 1
    # One group in 1,001 has errors, but they are 6.7% of the answers at every confidence.
    cases.labels["q0"][1000:1100] ^= 1
    assert compute_workload().accepted_share == 0
    # At a low confidence, the same errors leave a band that excludes them.
    logits["q0"].logits[1000:1100, 1] = np.random.default_rng(0).normal(1.8, 0.05, 100)
    workload = compute_workload()
    assert workload.accepted_share > 0.9
    assert workload.accepted_error <= 0.02


def test_one_patients_positives_count_once():
    cases, logits = simulate_predictions(
        np.random.default_rng(0), 1000, 1, prevalence=0.2, separation=9
    )
    groups = [str(i % 4 if label else i + 4) for i, label in enumerate(cases.labels["q0"])]
    cases = replace(cases, groups=groups)
    fitted = fit_calibration(
        create_noul_task(1),
        cases,
        logits,
        SIMULATED_FINGERPRINT,
        CalibrationTargets(max_missed=0.02),
    )
    assert fitted.workload.questions["q0"].missed_bound > 0.5
    assert any("149 positives" in note and "q0 (4)" in note for note in fitted.notes)
