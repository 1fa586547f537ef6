import sqlite3
from contextlib import closing

import numpy as np
import pytest

import firstread as fr
from firstread.engine.energy import EnergyMeter
from firstread.runs.cases import predict_cached, predict_cases
from firstread.schema.outputs import decode_outputs
from firstread.storage.compression import decompress_bytes
from tests.support import create_cases, create_noul_task


def test_rapl_counts_each_package_once_across_a_wrap(tmp_path):
    zones = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core", "intel-rapl:1": "package-1"}
    for zone, name in zones.items():
        (tmp_path / zone).mkdir()
        for file, text in {"name": name, "energy_uj": 9e6, "max_energy_range_uj": 10e6}.items():
            (tmp_path / zone / file).write_text(text if file == "name" else f"{text:.0f}\n")
    meter = EnergyMeter("cpu", tmp_path)
    for zone, microjoules in zip(zones, (9_500_000, 9_900_000, 1_000_000), strict=True):
        (tmp_path / zone / "energy_uj").write_text(str(microjoules))
    assert meter.measure_joules() == pytest.approx(2.5)


@pytest.mark.parametrize("device", ["cpu", "cuda:99", "mps"])
def test_without_counters_energy_is_not_measured(tmp_path, device):
    assert EnergyMeter(device, tmp_path).measure_joules() is None


@pytest.fixture
def model_calls(shallow_labeller, monkeypatch):
    """The (state, question id) pairs that reach the model."""
    calls, predict_batch = [], shallow_labeller.model.predict_batch

    def record_calls(inputs):
        calls.extend((state, name) for state, questions, _ in inputs for name in questions)
        return predict_batch(inputs)

    monkeypatch.setattr(shallow_labeller.model, "predict_batch", record_calls)
    return calls


def test_the_cache_runs_only_what_changed(shallow_labeller, model_calls):
    task, cases = (
        create_noul_task(2),
        create_cases({"q0": np.zeros(3, int), "q1": np.zeros(3, int)}),
    )
    first, second = (
        predict_cases(shallow_labeller.model, task, cases, lambda *_: None) for _ in range(2)
    )
    assert len(model_calls) == 6
    assert (first.logits["q1"].logits == second.logits["q1"].logits).all()
    assert first.cost == second.cost
    assert second.cost.timed_cases == 2

    task.questions["q1"] = fr.Noul(instructions="Reworded?")
    predict_cases(shallow_labeller.model, task, cases, lambda *_: None)
    assert sorted(model_calls[6:]) == [(f"text {index}", "q1") for index in range(3)]


def test_the_cache_holds_no_text_evidence_or_extracted_value(shallow_labeller, tmp_path):
    state = "Small left pleural effusion. A 7 mm nodule."
    specialist, task = fr.load("chest-en").model, fr.load_task("cxr")
    (output,), _ = predict_cached(specialist, task, [state], lambda *_: None)
    assert output.by_question["pleural_effusion"].evidence == "Small left pleural effusion."
    size = fr.Task(name="size", questions={"q": fr.Number(instructions="How large?", unit="mm")})
    (output,), _ = predict_cached(shallow_labeller.model, size, [state], lambda *_: None)
    assert output.by_question["q"].candidates

    (path,) = (tmp_path / "cache").glob("*.sqlite")
    assert b"effusion" not in path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        ((payload,),) = database.execute("SELECT payload FROM outputs")
    stored = decode_outputs(decompress_bytes(payload))
    assert len(stored) == len(task.questions)
    assert not any(output.evidence or output.candidates for output in stored.values())
