"""Tables of values, and their use in calibration and metrics."""

import json

import numpy as np
import openpyxl
import pytest

import firstread as fr
from firstread.calibration.decisions import CalibrationTargets, stack_logits
from firstread.calibration.fitting import fit_calibration
from firstread.evaluation.intervals import summarize_estimates
from firstread.evaluation.metrics import bootstrap_metrics, build_predictions
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.schema.errors import InputError
from firstread.schema.outputs import Candidate, ModelOutput, QuestionOutput
from tests.support import SIMULATED_FINGERPRINT, create_cases, write_csv

SIZE = fr.Number(instructions="How large?", unit="mm", tolerance=1)


def read_labels(tmp_path, cells):
    rows = [
        ("id", "text", "Size"),
        *((index, "A nodule.", cell) for index, cell in enumerate(cells)),
    ]
    source = open_source(write_csv(tmp_path / "in.csv", rows), InputOptions(label_names=["size"]))
    cases = read_cases(source, {"size": SIZE})
    return dict(zip(cases.ids, cases.values["size"], strict=True))


def test_value_labels_are_parsed_with_units_and_decimal_commas(tmp_path):
    found = read_labels(tmp_path, ["12", "1,2 cm", "", "?", "0"])
    assert found == {"0": (12,), "1": (12,), "2": (), "4": (0,)}


@pytest.mark.parametrize("blank", ["", "NA"])
def test_blanks_mixed_with_explicit_absences_are_rejected(tmp_path, blank):
    with pytest.raises(InputError, match=r"1 cells that say .* row 4\) and 2 blank .* row 3\)"):
        read_labels(tmp_path, ["12", blank, "none", blank, "4"])
    assert read_labels(tmp_path, ["12", "Absent", "none", "?"]) == {"0": (12,), "1": (), "2": ()}


def test_a_status_column_disambiguates_blanks(tmp_path):
    rows = [("6", "present"), ("", "absent"), ("", "unresolved"), ("", ""), ("none", "present")]
    table = [("text", "size", "size.status"), *(("A nodule.", *row) for row in rows)]
    cases = read_cases(open_source(write_csv(tmp_path / "in.csv", table)), {"size": SIZE})
    assert (cases.ids, cases.values["size"]) == (["1", "2", "5"], [(6,), (), ()])


def test_a_bound_in_a_label_is_graded_by_its_limit(tmp_path):
    assert read_labels(tmp_path, ["<6 mm", ">3 cm"]) == {"0": (6,), "1": (30,)}


def test_cases_are_grouped_by_patient_unless_a_group_is_named(tmp_path):
    rows = [("A nodule.", 4, patient, "north") for patient in ("p1", "", "p1", "", "p2")]
    source = open_source(write_csv(tmp_path / "in.csv", [("text", "size", "MRN", "site"), *rows]))
    groups = read_cases(source, {"size": SIZE}).groups
    assert [groups.index(group) for group in groups] == [0, 1, 0, 3, 4]
    assert read_cases(source, {"size": SIZE}, "site").groups == ["north"] * 5
    source = open_source(write_csv(tmp_path / "plain.csv", [("text", "size"), ("A nodule.", 4)]))
    assert read_cases(source, {"size": SIZE}).groups is None


def test_trailing_unlabeled_rows_are_not_absences(tmp_path):
    with pytest.raises(InputError, match="last 200 rows"):
        read_labels(tmp_path, ["12", ""] * 20 + ["4"] + [""] * 200)


def test_a_row_that_ends_early_has_absences_and_a_blank_column_no_labels(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("id", "text", "size", "other"), (1, "A nodule.", 4), (2, "Clear.")]:
        workbook.active.append(row)
    workbook.save(tmp_path / "in.xlsx")
    cases = read_cases(open_source(tmp_path / "in.xlsx"), {"size": SIZE, "other": SIZE})
    assert cases.values == {"size": [(4,), ()]}


def test_a_value_that_is_always_right_can_be_calibrated():
    assert (
        compute_metrics(SIZE, [(7.0,)] * 200, [(0, {7.0: 5})] * 200, calibrate=True)["accuracy"]
        == 1
    )


def test_an_invalid_cell_is_reported_with_its_row_and_column(tmp_path):
    with pytest.raises(InputError, match="row 3, column 'Size'"):
        read_labels(tmp_path, ["12", "large"])


def test_json_distinguishes_a_missing_key_from_null(tmp_path):
    rows = [{"exam": ["CT", "chest CT"]}, {"exam": None}, {}]
    lines = [
        json.dumps({"id": index, "text": "Chest CT.", **row}) for index, row in enumerate(rows)
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    cases = read_cases(open_source(tmp_path / "in.jsonl"), {"exam": fr.Text(instructions="?")})
    assert cases.values == {"exam": [("CT", "chest CT"), ()]}


def compute_metrics(question, accepted, scores, calibrate=False):
    """`scores` has for each case the logit of absence, and each candidate's logit by value."""
    task = fr.Task(name="t", questions={"q": question})
    cases = create_cases({"q": np.array([bool(a) for a in accepted], int)}, values={"q": accepted})
    outputs = [
        QuestionOutput(
            np.array([absent, *by_value.values()]),
            1,
            candidates=tuple(Candidate(0, 1, v) for v in by_value),
        )
        for absent, by_value in scores
    ]
    logits = stack_logits([ModelOutput({"q": output}, 0) for output in outputs], "q", question)
    fitted = (
        calibrate
        and fit_calibration(
            task, cases, {"q": logits}, SIMULATED_FINGERPRINT, CalibrationTargets()
        ).calibration
    )
    predictions = build_predictions(task, cases, {"q": logits}, fitted or None)
    return summarize_estimates(bootstrap_metrics(predictions, cases.resampling_units, 0.02).macro)


def test_the_metrics_of_a_number():
    scores = [(0, {7.0: 5}), (0, {7.5: 5}), (0, {}), (0, {9.0: -5}), (0, {9.0: 2})]
    metrics = compute_metrics(SIZE, [(7.0,), (7.0,), (7.0,), (), ()], scores)
    expected = {"accuracy": 0.4, "within_tolerance": 0.6, "sensitivity": 1 / 3, "specificity": 0.5}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert metrics["auroc"] == pytest.approx(4 / 6)


def test_span_f1_counts_words_in_the_cases_that_have_a_span():
    accepted = [("low-dose chest CT",), ("MRI", "cardiac MRI"), ("PET",), ()]
    scores = [(0, {"chest CT": 5}), (0, {"the Cardiac MRI.": 5}), (5, {"PET": 0}), (0, {"CT": 5})]
    metrics = compute_metrics(fr.Text(instructions="Which?"), accepted, scores)
    assert (metrics["span_f1"], metrics["accuracy"]) == pytest.approx(((2 / 3 + 1) / 3, 0.25))


def test_uncertainty_between_values_is_not_absence():
    assert compute_metrics(SIZE, [()], [(0.3, {4.0: 0, 5.0: 0, 6.0: 0})])["accuracy"] == 0


def test_calibration_corrects_both_probabilities():
    random = np.random.default_rng(0)
    true_logits = random.normal(0, 1.5, (1500, 3))
    truth = (true_logits + random.gumbel(size=true_logits.shape)).argmax(axis=1)
    accepted = [(float(index),) if index else () for index in truth]
    scores = [(3 * row[0] - 2, {1.0: 3 * row[1], 2.0: 3 * row[2]}) for row in true_logits]
    before, after = (
        compute_metrics(SIZE, accepted, scores, calibrate) for calibrate in (False, True)
    )
    assert min(before["ece"], before["ece_absent"]) > 0.1
    assert max(after["ece"], after["ece_absent"]) < 0.04
