import pytest

import firstread as fr
from firstread.schema.errors import QuestionError
from firstread.schema.outputs import (
    build_answer,
    compute_choice_confidence,
    compute_score_confidence,
)


@pytest.mark.parametrize(
    ("formula", "probabilities", "expected"),
    [
        (compute_choice_confidence, [0.8, 0.1, 0.1], 0.7),
        (compute_choice_confidence, [0.25] * 4, 0),
        (compute_choice_confidence, [1], 1),
        (compute_score_confidence, [0.1, 0.8, 0.1], 0.7),
        (compute_score_confidence, [0.8, 0.1, 0.1], 0.55),
        (compute_score_confidence, [0.5, 0.5, 0, 0], 0.5),
        (compute_score_confidence, [0.5, 0, 0.5], 0),
        (compute_score_confidence, [1], 1),
    ],
)
def test_confidence_formulas(formula, probabilities, expected):
    assert formula(probabilities) == pytest.approx(expected)


def test_a_score_answer_has_the_wire_format():
    answer = build_answer(fr.Score(criteria=["low", {"level": "high"}]), [0.25, 0.75])
    assert answer.model_dump() == {
        "type": "score",
        "score": 0.75,
        "legend": {"0": "low", "1": {"level": "high"}},
        "probabilities": {"0": 0.25, "1": 0.75},
        "confidence": 0.5,
    }


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"instructions": "Where?"}, "needs a `type`: noul, choice, score"),
        ({"type": "noul"}, "needs instructions or one criterion"),
        ({"type": "box", "instructions": "Where?"}, "'noul', 'choice', 'score'"),
        ({"type": "choice", "criteria": {}}, "at least 1"),
        ({"type": "choice", "criteria": dict.fromkeys(map(str, range(256)))}, "at most 255"),
        ({"type": "choice", "criteria": {"a": None, "a ": None}}, "must be distinct"),
        ({"type": "noul", "instructions": "Well?", "critera": {}}, "critera"),
    ],
)
def test_a_malformed_question_is_named(question, message):
    with pytest.raises(QuestionError, match=f"bad.*{message}"):
        fr.label(["Text."], {"bad": question})


def test_wording_includes_the_order_of_options():
    first, second = (fr.Choice(criteria=dict.fromkeys(names)) for names in ("ab", "ba"))
    assert first.wording_hash != second.wording_hash


@pytest.mark.parametrize(
    ("name", "count"), [("ct-chest", 18), ("cxr", 20), ("device-mri-safety", 1)]
)
def test_built_in_tasks_define_every_question(name, count):
    task = fr.load_task(name)
    assert len(task.questions) == count
    assert list(task.definitions) == list(task.questions)


def test_yaml_scalars_stay_strings(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "questions:\n"
        "  1: {type: choice, criteria: {Yes: , no: , 007: , 1.10: }}\n"
        "  b: {type: noul, criteria: {true: stated, false: denied}}\n"
        "  c: {type: score, criteria: [1, 2]}\n",
        encoding="utf-16",
    )
    questions = fr.load_task(path).questions
    assert questions["1"].options == ("Yes", "no", "007", "1.10")
    assert questions["b"].criteria == {"true": "stated", "false": "denied"}
    assert questions["c"].criteria == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("questions:\n  a: {type: noul, instructions: x}\n  a: {}\n", "line 3: 'a' is repeated"),
        ("questions:\n\ta: b", "line 2"),
        ("- a", "must contain `questions:`"),
        ("questions: {a: {type: noul, instructions: x}}\nalways_review: {a: [maybe]}", "no, yes"),
    ],
)
def test_an_invalid_task_file_reports_the_cause(tmp_path, text, message):
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(QuestionError, match=message):
        fr.load_task(tmp_path / "task.yaml")


def test_a_cached_hash_follows_a_copy_and_mutable_content():
    plain, nested = fr.Noul(instructions="A mass?"), fr.Noul(instructions={"ask": "A mass?"})
    hashes = [plain.wording_hash, nested.wording_hash]
    nested.instructions["ask"] = "A cyst?"
    copy = plain.model_copy(update={"instructions": "A cyst?"})
    assert len({*hashes, nested.wording_hash, copy.wording_hash}) == 4
