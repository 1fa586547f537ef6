"""The precision and the readout that a calibration selects for its model."""

from dataclasses import replace

import pytest

import firstread as fr
from firstread.calibration.decisions import Calibration
from firstread.models import loader
from firstread.pipeline.predictor import load_calibrated_model
from firstread.schema.options import ModelOptions
from firstread.schema.outputs import Fingerprint
from tests.pipeline.fakes import FakeModel

TASK = fr.Task(name="tickets", questions={"late": fr.Noul(instructions="Was it late?")})
CALIBRATED = Fingerprint("original", "local", "a", "float32", "yes-no")


def load_fake_model(name, options):
    model = FakeModel()
    precision = "int8" if options.dtype == "auto" else options.dtype
    protocol = "examples" if options.readout == "auto" else options.readout
    model.fingerprint = Fingerprint(name, "local", name, precision, protocol)
    return model


@pytest.mark.parametrize(
    ("options", "changes", "expected"),
    [
        (ModelOptions("a"), {}, ("float32", "yes-no")),
        (ModelOptions("b"), {}, ("int8", "examples")),
        (ModelOptions("a", "bfloat16", readout="letters"), {}, ("bfloat16", "letters")),
        (ModelOptions("a"), {"protocol": "examples"}, ("float32", "examples")),
        (ModelOptions("a"), {"precision": "bfloat16"}, ("int8", "yes-no")),
        (ModelOptions("a"), {"precision": "int8", "protocol": "older"}, ("int8", "examples")),
    ],
)
def test_a_calibration_resolves_auto_only_for_its_weights(monkeypatch, options, changes, expected):
    monkeypatch.setattr(loader, "_load_named_model", load_fake_model)
    fingerprints = [replace(CALIBRATED, weights="c"), replace(CALIBRATED, **changes)]
    calibrations = [Calibration.create_identity(TASK, f, 0.9) for f in fingerprints]
    fingerprint = load_calibrated_model(options, TASK, calibrations).fingerprint
    assert (fingerprint.precision, fingerprint.protocol) == expected
