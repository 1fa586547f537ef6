from dataclasses import replace
from pathlib import Path

import pytest
from scipy.special import expit

import firstread as fr
from firstread.calibration.decisions import Calibration, apply_calibration
from firstread.schema.errors import CalibrationError
from tests.support import SIMULATED_FINGERPRINT, create_case_logits, create_noul_task

# Represents the files that users hold. It is never edited: a new format gets a new file.
FORMAT_1 = Path(__file__).with_name("format_1.json")


def test_format_1_loads_and_gives_the_same_answers():
    calibration, task = Calibration.from_file(FORMAT_1), create_noul_task(1)
    calibration.check_questions(task)
    calibration.check_model(replace(SIMULATED_FINGERPRINT, name="a copy"))
    calibrated = apply_calibration(task, "q0", create_case_logits([-2, -1, 1.5, 3]), calibration)
    assert calibrated.probabilities[:, 1] == pytest.approx(expit([-6, -4, 1, 4]))
    assert calibrated.decisions.tolist() == [0, 0, 1, 1]
    assert calibrated.review.tolist() == [False, True, True, False]


def test_format_1_is_stored_again_without_new_fields():
    """Its digest names a model's calibration file, and identifies it in provenance."""
    assert "estimated_max_missed" not in Calibration.from_file(FORMAT_1).model_dump()


@pytest.mark.parametrize("field", ["weights", "precision", "protocol"])
def test_another_model_is_rejected(field):
    with pytest.raises(CalibrationError, match=f"the {field} must match"):
        Calibration.from_file(FORMAT_1).check_model(
            replace(SIMULATED_FINGERPRINT, **{field: "other"})
        )


@pytest.mark.parametrize(
    ("name", "message"), [("q0", "another wording of 'q0'"), ("z", "simulated")]
)
def test_another_wording_is_rejected(name, message):
    with pytest.raises(CalibrationError, match=message):
        Calibration.from_file(FORMAT_1).check_questions(
            fr.Task(name="questions", questions={name: fr.Noul(instructions="Finding 0")})
        )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "Upgrade"),
        ("[1.0, -1.0]", "[1.0]", "one bias"),
        ("[1.0, -1.0]", "[1.0, NaN]", "finite"),
        ('"temperature": 0.5', '"temperature": 0', "temperature"),
        ("{", "", "not a file that"),
    ],
)
def test_a_damaged_or_newer_file_is_rejected(tmp_path, old, new, message):
    (tmp_path / "c.json").write_text(FORMAT_1.read_text().replace(old, new))
    with pytest.raises(CalibrationError, match=message):
        Calibration.from_file(tmp_path / "c.json")
