from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

import firstread as fr
from firstread.calibration.decisions import CalibrationTargets, apply_calibration
from firstread.calibration.estimators import assign_folds, fit_scalings, sample_independent_cases
from firstread.calibration.fitting import fit_calibration
from firstread.schema.errors import CalibrationError
from tests.support import (
    SIMULATED_FINGERPRINT,
    create_case_logits,
    create_cases,
    create_noul_task,
    simulate_predictions,
)


def fit_simulated(task, cases, logits, **targets):
    return fit_calibration(
        task, cases, logits, SIMULATED_FINGERPRINT, CalibrationTargets(**targets)
    )


def simulate_sequences(rng, count):
    """Ranks every class perfectly, and always prefers T2 to FLAIR."""
    labels = rng.integers(4, size=count)
    logits = 6 * np.eye(4)[labels] + 0.3 * rng.normal(size=(count, 4))
    logits[:, 3] -= 8
    logits[labels == 3, 2] += 2
    return create_cases({"sequence": labels}), {"sequence": create_case_logits(logits)}


def test_calibration_removes_the_never_chosen_class():
    question = fr.Choice(criteria=dict.fromkeys(["T1", "T1c", "T2", "FLAIR"]))
    task, rng = fr.Task(name="mri", questions={"sequence": question}), np.random.default_rng(0)
    calibration = fit_simulated(task, *simulate_sequences(rng, 200)).calibration
    cases, logits = simulate_sequences(rng, 1000)
    labels = cases.labels["sequence"]

    before = apply_calibration(task, "sequence", logits["sequence"], None)
    assert roc_auc_score(labels, before.probabilities, multi_class="ovr") == 1
    assert 3 not in before.decisions
    assert set(before.decisions[labels == 3]) == {2}

    after = apply_calibration(task, "sequence", logits["sequence"], calibration)
    assert roc_auc_score(labels, after.probabilities, multi_class="ovr") == 1
    assert (after.decisions == labels).all()


def test_calibration_corrects_probabilities_and_preserves_ranking():
    task, rng = create_noul_task(8), np.random.default_rng(0)
    calibration = fit_simulated(task, *simulate_predictions(rng, 300, 8)).calibration
    cases, logits = simulate_predictions(rng, 5000, 8)
    for name, labels in cases.labels.items():
        before, after = (
            apply_calibration(task, name, logits[name], c) for c in (None, calibration)
        )
        assert roc_auc_score(labels, after.probabilities[:, 1]) == pytest.approx(
            roc_auc_score(labels, before.probabilities[:, 1])
        )
        assert before.probabilities[:, 1].mean() > 0.5
        assert after.probabilities[:, 1].mean() == pytest.approx(0.05, abs=0.02)


def test_five_positives_do_not_degrade_a_calibrated_model():
    rng = np.random.default_rng(0)
    odds = rng.normal(-6, 2.2, 60_000)
    labels = (rng.random(len(odds)) < expit(odds)).astype(int)
    losses = []
    for _ in range(40):
        rows = np.append(
            rng.choice(np.flatnonzero(labels), 5), rng.choice(np.flatnonzero(1 - labels), 295)
        )
        data = {"q": (create_case_logits(odds[rows]).logits, labels[rows])}
        temperature, bias = fit_scalings(data, {"q"})["q"]
        losses.append(log_loss(labels, expit(odds / temperature + bias[1] - bias[0])))
    assert np.mean(losses) < 1.01 * log_loss(labels, expit(odds))


def test_an_inverted_ranking_is_reported_and_never_reversed():
    cases, logits = simulate_predictions(
        np.random.default_rng(0), 300, 1, prevalence=0.3, separation=-3
    )
    fitted = fit_simulated(create_noul_task(1), cases, logits)
    assert fitted.calibration.questions["q0"].scaling.temperature > 0
    assert any("little better than chance" in note for note in fitted.notes)


def test_thresholds_follow_the_objective():
    task, rng = create_noul_task(1), np.random.default_rng(0)
    training = simulate_predictions(rng, 3000, 1, separation=2)
    cases, logits = simulate_predictions(rng, 50_000, 1, separation=2)
    labels = cases.labels["q0"]
    least, balanced, sensitive = (
        apply_calibration(
            task, "q0", logits["q0"], fit_simulated(task, *training, **targets).calibration
        ).decisions
        for targets in (
            {},
            {"decisions": "balanced"},
            {"decisions": "sensitivity", "sensitivity": 0.95},
        )
    )
    assert (least == labels).mean() > (balanced == labels).mean()
    assert balanced_accuracy_score(labels, balanced) == pytest.approx(0.84, abs=0.01)
    assert sensitive[labels == 1].mean() == pytest.approx(0.95, abs=0.03)


def test_blank_labels_and_failed_cases_are_skipped():
    task = create_noul_task(2)
    cases, logits = simulate_predictions(np.random.default_rng(0), 300, 2, prevalence=0.3)
    cases.labels["q0"][200:250] = -1
    cases.labels["q1"][10:] = -1
    logits["q0"].answered[250:] = False
    fitted, kept = fit_simulated(task, cases, logits), np.arange(200)
    expected = fit_simulated(
        task,
        cases.select_cases(kept),
        {n: case_logits.select_cases(kept) for n, case_logits in logits.items()},
    )
    assert fitted.calibration.questions == expected.calibration.questions
    assert "always reviewed: q1" in fitted.notes[0]
    assert apply_calibration(task, "q1", logits["q1"], fitted.calibration).review.all()


def test_too_few_cases_are_rejected():
    with pytest.raises(CalibrationError, match="at least 20"):
        fit_simulated(create_noul_task(1), *simulate_predictions(np.random.default_rng(0), 19, 1))


def test_low_mass_and_always_review_answers_go_to_review():
    task, rng = create_noul_task(1), np.random.default_rng(0)
    strict_task = task.model_copy(update={"always_review": {"q0": ["yes"]}})
    calibration = fit_simulated(
        strict_task, *simulate_predictions(rng, 600, 1, 0.5, separation=9)
    ).calibration
    case_logits = create_case_logits([-2, -2, 6])
    case_logits.label_mass[1] = 0.2
    # The calibration carries the rule, even to a task that lacks it.
    assert apply_calibration(task, "q0", case_logits, calibration).review.tolist() == [
        False,
        True,
        True,
    ]


def test_groups_and_repeated_texts_stay_together():
    rng = np.random.default_rng(0)
    cases = create_cases(
        {"q": np.zeros(200, int)}, groups=[str(index // 4) for index in range(200)]
    )
    cases = replace(cases, states=[*cases.states[:-1], " TEXT  0"])
    folds = assign_folds(cases, rng)
    assert np.ptp(folds.reshape(50, 4), axis=1).max() == 0
    assert folds[0] == folds[-1]
    assert len(set(folds)) == 5
    assert sorted(sample_independent_cases(cases, rng) // 4) == list(range(50))


def test_an_option_with_no_labeled_case_is_reviewed_and_not_suppressed():
    task, rng = create_noul_task(2), np.random.default_rng(0)
    task.questions["side"] = fr.Choice(criteria=dict.fromkeys("abc"))
    cases, logits = simulate_predictions(rng, 400, 2, prevalence=0.2, separation=8)
    cases.labels["q1"][:] = 0
    cases.labels["side"] = rng.integers(2, size=400)
    logits["side"] = create_case_logits(4 * np.eye(3)[cases.labels["side"]])
    calibration = fit_simulated(task, cases, logits).calibration
    assert apply_calibration(task, "q1", create_case_logits([-5, 6]), calibration).review.all()
    sides = create_case_logits([[4, 0, 0], [4, 0, 4.1]])
    assert apply_calibration(task, "side", sides, calibration).review.tolist() == [False, True]
