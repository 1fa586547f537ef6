import numpy as np
import pandas as pd
import pytest

import firstread as fr
from firstread.models.base import LRUCache
from firstread.schema.errors import QuestionError
from firstread.tasks import list_shipped_specialists
from tests.support import EXAMPLE_REPORTS, SMALL_MODEL, read_csv

REPORTS = [row["report"] for row in read_csv(EXAMPLE_REPORTS)]


def get_positives(result):
    return {name for name, decision in result.decisions.items() if decision}


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("Small left effusion without pneumothorax.", {"pleural_effusion"}),
        ("No effusion or pneumothorax, but the heart is enlarged.", {"cardiomegaly"}),
        ("HISTORY: Pneumonia.\nFINDINGS: The lungs are clear.", set()),
        ("There is no evidence of\npneumothorax.", set()),
        ("Pneumothorax:\nNone\nHiatal hernia:\nPresent", {"hiatal_hernia"}),
        ("A right pneumothorax was present. This has since resolved.", set()),
        ("No change in the right pneumothorax.", {"pneumothorax"}),
        ("Left pneumothorax. Cardiomegaly.\nAddendum: There is no pneumothorax.", {"cardiomegaly"}),
        ("No pneumothorax.\nAddendum: There is a small pneumothorax.", {"pneumothorax"}),
        ("The chest tube has been removed. Subcutaneous emphysema.", set()),
    ],
)
def test_a_sentence_is_scored_with_its_context(chest_labeller, report, expected):
    assert get_positives(chest_labeller.ask(report, "cxr")) == expected


def test_evidence_is_the_reports_own_sentence(chest_labeller):
    result = chest_labeller.ask("Normal heart.\nSmall left\neffusion. No pneumothorax.", "cxr")
    assert result.evidence["pleural_effusion"] == "Small left\neffusion."
    assert result.evidence["pneumothorax"] == "No pneumothorax."


def test_a_specialist_gives_evidence_for_every_question(english_labeller):
    result = english_labeller.ask("Small left effusion.", "cxr")
    assert result.evidence.keys() == result.answers.keys()


@pytest.mark.parametrize(
    "text",
    [
        "Kein Nachweis eines Pneumothorax. Großer Erguss links, Herz vergrößert.",
        "左侧大量胸腔积液。",
        "Thanks for your message, I will be back in the office on Monday.",
    ],
)
def test_text_outside_the_scope_is_answered_and_reviewed(chest_labeller, text):
    result = chest_labeller.ask(text, "cxr")
    assert result.review == list(result.answers)
    assert all("out_of_scope" in result.caveats[name] for name in result.review)


@pytest.mark.parametrize(
    "text",
    [
        "Cardiomegalia con derrame pleural izquierdo. No se observa neumotórax.",
        "MRI knee. Tear of the medial meniscus with a moderate joint effusion. The ACL is intact.",
    ],
)
def test_a_specialist_has_one_language_and_one_body_region(english_labeller, text):
    result = english_labeller.ask(text, "cxr")
    assert result.review == list(result.answers)
    assert all("out_of_scope" in result.caveats[name] for name in result.review)


def test_the_examples_are_mostly_accepted(chest_labeller):
    results = chest_labeller.ask_many(REPORTS, "ct-chest")
    assert sum(len(result.review) for result in results) < 0.15 * 18 * len(REPORTS)
    assert get_positives(results[4]) == set()
    assert get_positives(results[1]) == {"emphysema", "lung_nodule", "arterial_wall_calcification"}


def test_long_reports_and_sentences_are_not_truncated(chest_labeller):
    long_sentence = "the ribs are intact and " * 400 + "there is a large pneumothorax"
    assert "pneumothorax" in get_positives(chest_labeller.ask(long_sentence, "cxr"))
    assert "pneumothorax" in get_positives(
        chest_labeller.ask("The ribs are intact. " * 3000 + "Pneumothorax.", "cxr")
    )


@pytest.mark.parametrize("dtype", ["float32", "auto"])
def test_batching_and_precision_stay_within_tolerance(english_labeller, dtype):
    batched = fr.load("chest-en", dtype=dtype)
    if dtype == "auto" and batched.model.fingerprint.precision == "float32":
        pytest.skip("dtype auto selects float32 on this hardware")
    errors = [
        abs(answer.noul - alone.answers[name].noul)
        for report, together in zip(REPORTS, batched.ask_many(REPORTS, "ct-chest"), strict=True)
        for alone in [english_labeller.ask(report, "ct-chest")]
        for name, answer in together.answers.items()
    ]
    assert np.mean(errors) < 0.01
    assert max(errors) < 0.05


def test_an_unfitted_question_is_rejected(english_labeller):
    with pytest.raises(QuestionError, match="not fitted for the wording of 'cardiomegaly'"):
        english_labeller.ask(
            "Cardiomegaly.", {"cardiomegaly": fr.Noul(instructions="Is the heart small?")}
        )


def test_the_spanish_task_has_a_default_model():
    frame = pd.DataFrame({"informe": ["Cardiomegalia. No se observa derrame pleural."]})
    with pytest.warns(UserWarning, match="Not locally calibrated"):
        row = fr.label(frame, "cxr-es").iloc[0]
    assert (row["cardiomegaly"], row["pleural_effusion"]) == (1, 0)
    assert row["cardiomegaly.evidence"] == "Cardiomegalia."


def test_each_specialist_is_small_and_has_a_model_card():
    for directory in list_shipped_specialists().values():
        assert sum(file.stat().st_size for file in directory.iterdir()) < 12e6
        card = (directory / "README.md").read_text(encoding="utf-8")
        assert ("CC BY" if directory.name.startswith("mri-") else "model-written") in card


def test_only_uncertain_answers_are_escalated(english_labeller, float32_labeller):
    escalating = fr.Labeller(english_labeller.model, escalation=float32_labeller)
    report = "Borderline heart size. No pneumothorax."
    first, result = english_labeller.ask(report, "cxr"), escalating.ask(report, "cxr")
    assert first.review == result.review == ["cardiomegaly"]
    assert result.answered_by["cardiomegaly"] == SMALL_MODEL
    assert result.answered_by["pneumothorax"] == "chest-en"
    expected = float32_labeller.ask(report, "cxr").answers["cardiomegaly"].noul
    assert result.answers["cardiomegaly"].noul == pytest.approx(expected, abs=1e-4)
    assert result.answers["pneumothorax"] == first.answers["pneumothorax"]


def test_the_cache_computes_a_key_once_and_is_bounded():
    computed, cache = [], LRUCache(2)

    def compute_values(keys):
        computed.extend(keys)
        return [key.upper() for key in keys]

    assert cache.get_or_compute(list("abac"), compute_values) == list("ABAC")
    assert cache.get_or_compute(list("cab"), compute_values) == list("CAB")
    assert computed == list("abcb")


def test_english_is_outside_the_spanish_scope():
    result = fr.load("chest-es").ask("Cardiomegaly with a left pleural effusion.", "cxr-es")
    assert result.review == list(result.answers)


def test_label_takes_a_series_or_a_list_and_a_dict_of_questions(chest_labeller):
    texts = ["Large right pneumothorax.", "The lungs are clear.", None]
    questions = {"pneumothorax": fr.load_task("cxr").questions["pneumothorax"]}
    series = pd.Series(texts, index=[7, 8, 9], name="notes")
    for reports in (series, texts, [{"report": text} for text in texts]):
        labels = fr.label(reports, questions, model=chest_labeller)
        assert labels["pneumothorax"].tolist() == [1, 0, pd.NA]
        assert labels.index.tolist() == ([7, 8, 9] if reports is series else [0, 1, 2])
    with pytest.raises(fr.FirstreadError, match="a Series or a list, not str"):
        fr.label(texts[0], questions, model=chest_labeller)
