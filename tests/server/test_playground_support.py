"""What the playground needs: question types, evidence offsets and the reasons for review."""

import pytest

import firstread as fr
from firstread.calibration.decisions import Calibration
from firstread.pipeline.predictor import Predictor, PredictorOptions
from firstread.pipeline.results import explain_review
from firstread.server.service import ModelService
from tests.pipeline.fakes import FakeModel

ALL_TYPES = ["noul", "choice", "score", "finding", "text", "number", "date", "duration"]


def test_the_model_list_has_the_question_types(chest_server, general_server):
    for server, expected in ((chest_server, ["finding"]), (general_server, ALL_TYPES)):
        for card in server.http.get("/v1/models").json()["models"]:
            assert (card["question_types"], card["fitted_questions"]) == (expected, [])


def test_a_specialist_has_only_its_fitted_questions():
    service = ModelService(PredictorOptions("chest-en", "float32"), [], [])
    assert service.list_question_types(None) == []
    assert fr.load_task("cxr").questions["pneumothorax"] in service.default_model.fitted_questions


def test_evidence_spans_index_the_source_and_not_an_earlier_copy(chest_labeller):
    prefix = " 🫁 Jose\u0301\xa0\r\nHISTORY: NO RIGHT PNEUMOTHORAX.\r\n\r\n**FINDINGS:**  "
    result = chest_labeller.ask(f"{prefix}RIGHT PNEUMOTHORAX.\r\nThe heart is normal.", "cxr")
    expected = (len(prefix), len(f"{prefix}RIGHT PNEUMOTHORAX."))
    assert result.evidence_spans["pneumothorax"] == expected


@pytest.mark.parametrize(
    ("accept_from", "entry_fields", "expected"),
    [
        (0.99, {}, "below 99.0%"),
        (None, {}, "accepts no answer"),
        (0.9, {"always_review": ["no"]}, "every answer of 'no'"),
        (0.9, {"review_no_from": 0.01}, "missed positive"),
        (0.9, {"unseen": ["no"]}, "no labeled case"),
    ],
)
def test_each_cause_of_a_flag_has_its_sentence(accept_from, entry_fields, expected):
    model, task = FakeModel(), fr.Task(name="test", questions={"q": fr.Noul(instructions="Ok?")})
    calibration = Calibration.create_identity(task, model.fingerprint, accept_from)
    calibration.questions["q"] = calibration.questions["q"].model_copy(update=entry_fields)
    (result,) = Predictor(model, calibration).predict_batch(["The lungs are clear."], task)
    assert result.review == ["q"]
    (sentence,) = explain_review(result, "q", task, calibration)
    assert expected in sentence
