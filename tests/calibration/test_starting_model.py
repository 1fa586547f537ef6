"""A model that comes with thresholds keeps them unless held-out cases show better ones."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from firstread.calibration.decisions import (
    Calibration,
    CalibrationTargets,
    Scaling,
    apply_calibration,
    apply_scaling,
)
from firstread.calibration.estimators import is_improvement, preserve_decisions
from firstread.calibration.fitting import fit_calibration
from tests.support import SIMULATED_FINGERPRINT, create_case_logits, create_cases, create_noul_task

TASK = create_noul_task(2)
SHIPPED = Calibration.create_identity(TASK, SIMULATED_FINGERPRINT, 0.9)
GRID = create_case_logits(np.linspace(-9, 9, 360))


def fit_from_shipped(odds, labels, **targets):
    """Calibrate q0 on `odds` and `labels`, beside a q1 that the model always answers correctly."""
    alternating = np.arange(len(labels)) % 2
    cases = create_cases({"q0": np.array(labels), "q1": alternating})
    logits = {"q0": create_case_logits(odds), "q1": create_case_logits(12 * alternating - 6)}
    return fit_calibration(
        TASK, cases, logits, SIMULATED_FINGERPRINT, CalibrationTargets(**targets), SHIPPED
    )


def test_a_few_false_positives_rescale_the_probabilities_and_keep_the_decisions():
    odds, labels = [-6] * 290 + [1] * 4 + [5] * 6, [0] * 294 + [1] * 6
    fitted = fit_from_shipped(odds, labels)
    assert fitted.kept_questions == ["q0", "q1"]
    before, after = (
        apply_calibration(TASK, "q0", GRID, candidate)
        for candidate in (SHIPPED, fitted.calibration)
    )
    assert (after.decisions == before.decisions).all()
    assert after.review[before.review & (before.decisions == 0)].all()
    assert after.review[(after.decisions == 1) & (after.probabilities[:, 1] < 0.5)].all()
    losses = [
        log_loss(
            labels, apply_calibration(TASK, "q0", create_case_logits(odds), candidate).probabilities
        )
        for candidate in (SHIPPED, fitted.calibration)
    ]
    assert losses[1] < losses[0]


def test_many_false_positives_move_the_threshold_and_the_changed_answers_go_to_review():
    fitted = fit_from_shipped([-6] * 230 + [1] * 40 + [5] * 30, [0] * 270 + [1] * 30)
    assert fitted.kept_questions == ["q1"]
    calibrated = apply_calibration(TASK, "q0", create_case_logits([-6, 1, 5]), fitted.calibration)
    assert calibrated.decisions.tolist() == [0, 0, 1]
    assert calibrated.review.tolist() == [False, True, False]


def test_fewer_errors_do_not_justify_lost_positives():
    fitted = fit_from_shipped([-6] * 230 + [1] * 45 + [5] * 25, [0] * 270 + [1] * 30)
    assert fitted.kept_questions == ["q0", "q1"]


def test_another_objective_replaces_the_thresholds():
    assert (
        fit_from_shipped(
            [-6] * 290 + [5] * 10, [0] * 290 + [1] * 10, decisions="balanced"
        ).kept_questions
        == []
    )


def test_a_finding_without_positives_accepts_only_a_confident_no():
    calibration = fit_from_shipped([-6] * 300, [0] * 300).calibration
    calibrated = apply_calibration(TASK, "q0", create_case_logits([-6, -1, 6]), calibration)
    assert calibrated.decisions.tolist() == [0, 0, 1]
    assert calibrated.review.tolist() == [False, True, True]


@pytest.mark.parametrize(("patient_count", "expected"), [(5, False), (6, True)])
def test_each_patient_is_one_trial_of_an_improvement(patient_count, expected):
    groups = [str(index % patient_count) for index in range(30)]
    cases, is_correct = create_cases({"q0": np.zeros(30, int)}, groups=groups), np.ones(30, bool)
    assert is_improvement(cases, ~is_correct, is_correct, ~is_correct) is expected


def test_preserved_decisions_match_for_a_choice():
    case_logits = create_case_logits(np.random.default_rng(0).normal(size=(500, 3)))
    starting = Scaling(temperature=2, bias=[0.3, -0.2, 0], decision_bias=[0, 0.4, 0])
    scaling = Scaling(temperature=0.7, bias=[-1, 0, 2], decision_bias=[0, 0, 0])
    assert (
        apply_scaling(case_logits, preserve_decisions(scaling, starting))[1]
        == apply_scaling(case_logits, starting)[1]
    ).all()
