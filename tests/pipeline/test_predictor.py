"""Reuse of stored outputs, shared passes and caveats."""

import subprocess
import sys
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

import firstread as fr
from firstread.models import prompts
from firstread.models.base import Capabilities
from firstread.pipeline import inference
from firstread.pipeline.inference import Batch
from firstread.pipeline.predictor import Predictor, predict_batches
from firstread.schema.outputs import (
    Candidate,
    Failure,
    QuestionOutput,
    StoredModelOutput,
    decode_outputs,
    encode_outputs,
)
from firstread.schema.states import View
from tests.pipeline.fakes import FakeModel

EFFUSION = fr.Noul(instructions="Do the findings include an effusion?")
MASS = fr.Noul(instructions="Do the findings include a mass?")
URGENT = fr.Noul(instructions="Is it urgent?")
SIZE = fr.Number(instructions="How large?", unit="mm")
REPORTS = ["There is a nodule of <6 mm.", "The lungs are clear."]


def create_task(**questions):
    return fr.Task(name="test", questions=questions)


def round_trip(stored):
    return [
        {
            key: StoredModelOutput(decode_outputs(encode_outputs(outputs.by_question_key)))
            for key, outputs in by_model.items()
        }
        for by_model in stored
    ]


def dump_results(results):
    return [result.model_dump(exclude={"usage"}) for result in results]


def test_stored_outputs_give_the_same_results_without_the_model():
    model, task, stored = FakeModel(), create_task(effusion=EFFUSION, size=SIZE), [{}, {}]
    expected = Predictor(model).predict_batch(REPORTS, task, stored)
    results = Predictor(model).predict_batch(REPORTS, task, round_trip(stored))
    assert len(model.calls) == 1
    assert dump_results(results) == dump_results(expected)
    assert (results[0].answers["size"].comparator, results[0].decisions["size"]) == ("<", 6)


def test_only_missing_pairs_reach_the_model_whatever_the_question_ids():
    model, stored = FakeModel(), [{}, {}]
    Predictor(model).predict_batch(REPORTS[:1], create_task(old_id=EFFUSION), stored[:1])
    Predictor(model).predict_batch(REPORTS, create_task(effusion=EFFUSION, mass=MASS), stored)
    assert model.calls[1:] == [[(REPORTS[0], ["mass"]), (REPORTS[1], ["effusion", "mass"])]]


def test_a_failure_keeps_its_index_and_is_not_stored():
    states, stored = ["", Failure("Unreadable."), REPORTS[0]], [{}, {}, {}]
    results = Predictor(FakeModel()).predict_batch(states, create_task(mass=MASS), stored)
    assert results[:2] == [Failure("The record has no text."), Failure("Unreadable.")]
    assert list(map(bool, stored)) == [False, False, True]


def test_escalation_stores_its_outputs_under_its_own_key():
    first, second = FakeModel(accept_from=0.99), FakeModel(name="larger", weights="1")
    predictor = Predictor(first, escalation=Predictor(second))
    task, stored = create_task(mass=MASS), [{}, {}]
    for _ in range(2):
        results = predictor.predict_batch(REPORTS, task, stored)
        assert [(r.answered_by, r.review) for r in results] == [({"mass": "larger"}, [])] * 2
    assert (len(first.calls), len(second.calls)) == (1, 1)
    assert list(stored[0]) == predictor.get_model_keys(task)


def test_the_model_key_covers_what_changes_an_output():
    def get_key(model, task):
        return Predictor(model).get_model_keys(task)[0]

    task, larger_task = create_task(mass=MASS), create_task(mass=MASS, effusion=EFFUSION)
    assert get_key(FakeModel(), task) == get_key(FakeModel(name="copy"), larger_task)
    keys = [get_key(FakeModel(**{f: "x"}), task) for f in ("weights", "precision", "protocol")]
    for view in (None, View(), View(size=64)):
        keys.append(get_key(FakeModel(), task.model_copy(update={"images": view})))
    coupled = FakeModel()
    coupled.capabilities = Capabilities(couples_questions=True)
    keys += [get_key(coupled, task), get_key(coupled, larger_task)]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(
    ("package", "expected"), [("text", [1, 0]), ("images", [0, 1]), ("models/mention", [1, 1])]
)
def test_a_source_change_invalidates_only_the_tasks_that_use_it(
    package, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr("firstread.storage.files.__file__", str(tmp_path / "storage" / "files.py"))
    monkeypatch.setattr(inference, "hash_sources", inference.hash_sources.__wrapped__)
    (tmp_path / package).mkdir(parents=True)
    task = create_task(mass=MASS)
    tasks = (task, task.model_copy(update={"images": View()}))

    def compute_keys(source):
        (tmp_path / package / "module.py").write_bytes(source)
        return np.array([inference.get_model_key(FakeModel(), task) for task in tasks])

    keys = compute_keys(b"x = 1\n")
    assert (compute_keys(b"x = 1\r\n") == keys).all()
    assert (compute_keys(b"x = 2\n") != keys).tolist() == expected


def test_text_without_a_result_counts_only_against_a_task_about_reports():
    model, states, stored = FakeModel(), ["Exam cancelled."], [{}]
    (general,) = Predictor(model).predict_batch(states, create_task(urgent=URGENT), stored)
    assert (general.review, general.caveats, general.label_mass) == ([], {}, {"urgent": 1})
    assert "caveats" not in general.model_dump()
    task = create_task(urgent=URGENT, mass=MASS)
    (result,) = Predictor(model).predict_batch(states, task, round_trip(stored))
    assert model.calls[1] == [(states[0], ["mass"])]
    assert result.review == ["urgent", "mass"]
    assert (result.caveats["urgent"], result.label_mass["urgent"]) == (["no_result"], 0)


def test_an_answer_with_a_caveat_stays_in_review_after_escalation():
    predictor = Predictor(FakeModel(), escalation=Predictor(FakeModel(name="larger")))
    task = create_task(urgent=URGENT, mass=MASS)
    (result,) = predictor.predict_batch(["Exam cancelled."], task)
    assert (result.review, list(result.caveats)) == (["urgent", "mass"], ["urgent", "mass"])


def test_batches_of_different_tasks_share_one_call():
    predictor = Predictor(model := FakeModel())
    batches = [Batch(REPORTS, create_task(mass=MASS)), Batch(REPORTS[:1], create_task(size=SIZE))]
    results = predict_batches([(predictor, batch) for batch in batches])
    assert len(model.calls) == 1
    assert [[r.decisions for r in batch] for batch in results] == [[{"mass": 0}] * 2, [{"size": 6}]]


def test_a_predictor_is_immutable():
    with pytest.raises(FrozenInstanceError):
        fr.Labeller(FakeModel()).escalation = None


def test_encoding_is_lossless_and_detects_truncation():
    logits = np.array([-np.inf, 1 / 3, np.frombuffer(b"\n\n\n\n", "<f4")[0]], np.float32)
    fields = {
        "evidence": 'Línea "uno"\ndos',
        "candidates": (Candidate(0, 3, 0.1, 100.0, "<"), Candidate(4, 9, "2024")),
        "caveats": ("out_of_scope", "no_result"),
    }
    data = encode_outputs({"x1": QuestionOutput(logits, 0.1, **fields)})
    output = decode_outputs(data)["x1"]
    assert (output.logits.tobytes(), output.label_mass) == (logits.tobytes(), 0.1)
    assert {name: getattr(output, name) for name in fields} == fields
    for damaged in (*(data[:length] for length in range(len(data))), b"[1]\n", b"7\n"):
        with pytest.raises(ValueError, match=r"."):
            decode_outputs(damaged)


def test_the_released_prompts_keep_the_protocol_name_in_calibration_files():
    assert prompts.describe_protocol("yes-no", rotate=False) == "yes-no v1"
    assert prompts.describe_protocol("letters", rotate=True) == "letters rotated v1"


def test_a_changed_prompt_changes_the_protocol():
    script = (
        "from firstread.models import prompts; prompts.SYSTEM_PROMPT += '!';"
        "print(prompts.describe_protocol('yes-no', False))"
    )
    style, version = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (style, len(version)) == ("yes-no", 12)


def test_the_pipeline_imports_no_torch():
    script = "import sys, firstread.pipeline.api; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
