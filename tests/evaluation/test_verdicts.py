import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import firstread as fr
from firstread.calibration.decisions import Calibration, CalibrationTargets, stack_logits
from firstread.evaluation.report import EvaluatedModel, compute_metrics
from firstread.evaluation.verdicts import Verdict, VerdictOptions, format_upper_bound, measure_risk
from firstread.runs.cases import CaseOutputs, InferenceCost
from firstread.schema.outputs import Candidate, ModelOutput, QuestionOutput
from tests.support import SIMULATED_FINGERPRINT, create_case_logits, create_cases, write_csv

NOUL = fr.Noul(instructions="Finding?")
# Log-odds of yes. Only the doubtful answer goes to review.
YES, NO, DOUBTFUL_NO = 9, -9, -0.1


@pytest.fixture(autouse=True)
def skip_resampling(monkeypatch):
    monkeypatch.setattr("firstread.evaluation.intervals.RESAMPLE_COUNT", 0)


def create_model(questions, cases, logits, **task_fields):
    task = fr.Task(name="simulated", questions=questions, **task_fields)
    calibration = Calibration.create_identity(task, SIMULATED_FINGERPRINT, accept_from=0.9)
    outputs = CaseOutputs(logits, {}, InferenceCost(0, None, None, None))
    return EvaluatedModel(SIMULATED_FINGERPRINT, "CPU", calibration, task, cases, outputs)


def create_finding_model(groups=None, **outcomes):
    """Each keyword lists a finding's (label, log-odds, count). The other cases are easy noes."""
    labels, logits = {}, {}
    for name, rows in outcomes.items():
        *columns, counts = zip(*rows, (0, NO, 400 - sum(row[2] for row in rows)), strict=True)
        labels[name], log_odds = np.repeat(columns, counts, axis=1)
        labels[name], logits[name] = labels[name].astype(int), create_case_logits(log_odds)
    return create_model(dict.fromkeys(outcomes, NOUL), create_cases(labels, groups=groups), logits)


def compute_verdicts(model, **options):
    return compute_metrics([model], 0.02, VerdictOptions(**options))["models"][0]["verdicts"]


def get_counts(risk):
    return risk["errors"], risk["total"]


@pytest.mark.parametrize(
    ("miss_count", "max_missed", "expected"),
    [
        (15, 0.04, "So far 5.0% of positives are missed, but that may be chance."),
        (11, 0.04, "Needs about 21,000 positives in total."),
        (0, 0, "No number of cases can show a limit of 0%."),
    ],
)
def test_an_undecided_verdict_has_its_reason(miss_count, max_missed, expected):
    model = create_finding_model(nodule=[(1, YES, 300 - miss_count), (1, NO, miss_count)])
    assert (
        compute_verdicts(model, max_missed=max_missed)["questions"]["nodule"]["reason"] == expected
    )


def test_findings_are_judged_on_their_positives_and_sorted_by_risk():
    model = create_finding_model(
        effusion=[(1, YES, 149), (1, DOUBTFUL_NO, 20)],
        almost=[(1, YES, 148)],
        pneumothorax=[(1, YES, 2)],
        unlucky=[(1, YES, 19), (1, NO, 1)],
        fracture=[(1, YES, 150), (1, NO, 20)],
        nodule=[(1, YES, 3), (0, YES, 3)],
    )
    verdicts = compute_verdicts(model)["questions"]
    assert [(name, entry["verdict"]) for name, entry in verdicts.items()] == [
        ("nodule", "needs review"),
        ("fracture", "needs review"),
        ("pneumothorax", "too few cases to tell"),
        ("unlucky", "too few cases to tell"),
        ("almost", "too few cases to tell"),
        ("effusion", "can be accepted"),
    ]
    assert get_counts(verdicts["nodule"]["wrong"]) == (3, 6)
    assert get_counts(verdicts["effusion"]["missed"]) == (0, 169)
    assert "may be chance" in verdicts["unlucky"]["reason"]
    assert verdicts["fracture"]["reason"] == "Too many positives are missed."
    assert verdicts["pneumothorax"]["reason"] == (
        'Needs about 74 positives and 149 unreviewed "yes" answers in total.'
    )
    missed = verdicts["fracture"]["missed"]
    assert (missed["lower_bound"], missed["upper_bound"]) == pytest.approx(
        tuple(binomtest(20, 170).proportion_ci(0.9))
    )


def test_no_evidence_and_full_review_are_never_acceptable():
    model = create_finding_model(unseen=[], flagged=[(1, DOUBTFUL_NO, 200)])
    verdicts = compute_verdicts(model)["questions"]
    assert {entry["verdict"] for entry in verdicts.values()} == {"too few cases to tell"}
    uncalibrated = compute_verdicts(replace(model, calibration=None))["questions"]["flagged"]
    assert (uncalibrated["verdict"], uncalibrated["review_share"]) == ("needs review", 1)


def test_the_reports_of_one_patient_count_once():
    groups = [str(index // 10) for index in range(400)]
    verdict = compute_verdicts(create_finding_model(groups, q=[(1, YES, 200)]))["questions"]["q"]
    assert verdict["verdict"] == "too few cases to tell"
    assert (verdict["missed"]["total"], verdict["missed"]["independent_cases"]) == (200, 20)
    assert verdict["missed"]["upper_bound"] == pytest.approx(1 - 0.05 ** (1 / 20))


@pytest.mark.parametrize("group_size", [1, 3, 30])
def test_a_rate_at_the_limit_is_accepted_with_at_most_5_percent_probability(group_size):
    """Sum over the outcomes of 270 single cases, and of 30 groups that share their errors."""
    units = np.repeat(np.arange(300), [1] * 270 + [group_size] * 30)
    probability = 0
    for single_count, group_count in product(range(25), range(10)):
        is_error = (units < single_count) | (units >= 300 - group_count)
        if measure_risk("cases", is_error, units >= 0, units, 0.04).verdict is Verdict.ACCEPTABLE:
            probability += binom.pmf([single_count, group_count], [270, 30], 0.04).prod()
    assert probability <= 0.05


def test_fitting_cases_and_a_biased_sample_cannot_justify_acceptance():
    model = create_finding_model(q=[(1, YES, 200)])
    for fitted_count, expected in ((51, "can be accepted"), (52, "too few cases to tell")):
        update = {"case_digests": model.cases.text_digests[:fitted_count]}
        fitted = compute_verdicts(
            replace(model, calibration=model.calibration.model_copy(update=update))
        )
        assert fitted["questions"]["q"]["verdict"] == expected
        assert f"{fitted_count} of the 400 cases" in fitted["caveats"][0]
    biased = compute_verdicts(model, is_random_sample=False)
    assert biased["questions"]["q"]["verdict"] == "too few cases to tell"
    assert "not a random sample" in biased["caveats"][0]


def test_limits_come_from_the_options_and_then_a_local_calibration():
    model = create_finding_model(q=[(1, YES, 40)])
    assert compute_verdicts(model)["limits"] == {"max_missed": 0.04, "max_error": 0.02}
    update = {"aims": CalibrationTargets(max_error=0.1, max_missed=0.2), "case_digests": ["0"]}
    model = replace(model, calibration=model.calibration.model_copy(update=update))
    assert compute_verdicts(model)["questions"]["q"]["verdict"] == "can be accepted"
    strictest = compute_verdicts(model, max_missed=0)
    assert strictest["limits"] == {"max_missed": 0, "max_error": 0.1}
    assert strictest["questions"]["q"]["verdict"] == "too few cases to tell"


def test_a_choice_is_judged_by_its_worst_option():
    questions = {"q": fr.Choice(criteria=dict.fromkeys(["safe", "conditional", "unsafe"]))}
    labels = np.repeat([0, 1, 2], [200, 900, 100])
    cases = create_cases({"q": labels})
    correct = {"q": create_case_logits(9 * np.eye(3)[labels])}
    model = create_model(questions, cases, correct, always_review={"q": ["unsafe"]})
    verdict = compute_verdicts(model)["questions"]["q"]
    assert (verdict["verdict"], verdict["options"]["unsafe"]["wrong"]) == ("can be accepted", None)

    answers = np.repeat([0, 1, 2], [200, 910, 90])
    model = create_model(questions, cases, {"q": create_case_logits(9 * np.eye(3)[answers])})
    verdict = compute_verdicts(model)["questions"]["q"]
    assert (verdict["verdict"], get_counts(verdict["missed"])) == ("needs review", (10, 100))
    assert verdict["reason"] == 'Too many "unsafe" cases are missed.'


def test_an_extracted_value_is_missed_if_absent_and_wrong_if_different():
    question = fr.Number(instructions="Size?")
    # Each row is the accepted values, the only candidate and its log-odds against absence.
    rows = [((7.0,), 7.0, YES), ((7.0,), 8.0, YES), ((), 8.0, YES), ((), 8.0, NO)]
    rows += [((7.0,), 7.0, NO), ((7.0,), 8.0, NO), ((7.0,), 7.0, DOUBTFUL_NO)]
    outputs = [
        QuestionOutput(np.array([0.0, log_odds]), 1, candidates=(Candidate(0, 1, value),))
        for _, value, log_odds in rows
    ]
    logits = stack_logits([ModelOutput({"q": output}, 0) for output in outputs], "q", question)
    accepted = [row[0] for row in rows]
    cases = create_cases({"q": np.array([len(a) for a in accepted])}, values={"q": accepted})
    verdict = compute_verdicts(create_model({"q": question}, cases, {"q": logits}))["questions"][
        "q"
    ]
    assert (get_counts(verdict["missed"]), get_counts(verdict["wrong"])) == ((2, 5), (2, 3))


def test_a_bound_above_its_limit_is_not_rounded_down_to_it():
    assert [format_upper_bound(x) for x in (0.02004, 0.02, 1.0)] == ["2.1%", "2%", "100%"]


def test_eval_prints_and_writes_the_verdicts(run, tmp_path):
    rows = [
        ("Large right pneumothorax.", 1),
        ("Small left pneumothorax.", 1),
        ("No pneumothorax.", 0),
    ]
    write_csv(tmp_path / "cases.csv", [("report", "pneumothorax"), *rows])
    result = run("eval", "cases.csv", "--task", "cxr", "--max-missed", 0.1, "-o", "report")
    printed = " ".join(result.out.split())
    assert "without review, limit 10%" in printed
    assert "pneumothorax too few cases to tell 0/2 (77.7%) 0/2 (77.7%)" in printed
    assert "Sensitivity 1.000 (0.158 to 1.000)" in printed
    (model,) = json.loads((tmp_path / "report" / "metrics.json").read_text())["models"]
    assert model["verdicts"]["questions"]["pneumothorax"]["verdict"] == "too few cases to tell"
