"""From candidates to answers, rules and columns, with a fake model."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import firstread as fr
from firstread.models.specialist_values import ScoredCandidates, rank_candidates, split_passages
from firstread.schema.errors import QuestionError
from firstread.schema.outputs import Candidate, Failure
from firstread.text.document import parse_document
from tests.pipeline.fakes import FakeModel

SIZE = fr.Number(instructions="How large?", unit="mm")
INTERVAL = fr.Duration(instructions="How soon?", unit="months")
WHEN = fr.Date(instructions="When?")


@pytest.fixture
def model():
    return fr.Labeller(FakeModel())


def test_a_value_is_converted_and_its_span_refers_to_the_source(model):
    text = " \r\nIt was 5 mm.\r\n\r\nNow 1.2 x\xa00.8 cm. Repeat in 3-6 months."
    result = model.ask(
        text, {"size": SIZE, "interval": INTERVAL, "q": fr.Noul(instructions="Clear?")}
    )
    size = result.answers["size"]
    assert result.decisions == {"size": 12, "interval": 3, "q": 0}
    assert text[slice(*size.span)] == size.text == "1.2 x\xa00.8 cm"
    assert (size.unit, size.confidence, size.p_absent) == pytest.approx(
        ("mm", 0.98, 0.01), abs=1e-3
    )
    assert result.evidence["size"] == "Now 1.2 x 0.8 cm."


def test_without_a_candidate_the_value_is_absent(model):
    answer = model.ask("The lungs are clear.", {"size": SIZE}).answers["size"]
    assert (answer.value, answer.span, answer.text) == (None, None, None)
    assert answer.confidence == answer.p_absent > 0.999


@pytest.mark.parametrize(
    ("text", "settings", "value", "reviewed"),
    [
        ("CT of 03/14/2024.", {}, "2024-03-14", False),
        ("CT of 03/04/2024.", {}, "2024-03-04", True),
        ("CT of 03/04/2024.", {"order": "day-first"}, "2024-04-03", False),
        ("CT of yesterday.", {}, None, True),
        ("CT of yesterday.", {"reference": "2024-03-01"}, "2024-02-29", False),
        (
            {"done": "2024-03-01", "text": "CT yesterday."},
            {"reference": "done"},
            "2024-02-29",
            False,
        ),
    ],
)
def test_an_ambiguous_date_goes_to_review(model, text, settings, value, reviewed):
    result = model.ask(text, {"when": fr.Date(instructions="When?", **settings)})
    assert (result.decisions["when"], result.review == ["when"]) == (value, reviewed)
    assert result.answers["when"].p_absent < 0.05


def test_too_many_values_or_no_text_fail_that_record_alone(model):
    many_values = " ".join(f"{size} mm;" for size in range(1, 300))
    first, second, third = model.ask_many([many_values, "", "4 mm"], {"size": SIZE})
    assert "299 different values" in first.reason
    assert isinstance(second, Failure)
    assert third.decisions == {"size": 4}


def test_line_breaks_in_json_hide_no_value(model):
    result = model.ask(
        {"report": "COMPARISON:\n03/14/2024\nNow 8\nmm."}, {"size": SIZE, "when": WHEN}
    )
    assert result.decisions == {"size": 8, "when": "2024-03-14"}


@pytest.mark.parametrize(
    "state", ["Study Date: 2024-03-01", {"study_date": "2024-03-01", "text": ""}]
)
def test_a_reference_date_without_text_fails(model, state):
    (result,) = model.ask_many([state], {"when": fr.Date(instructions="?", reference="study_date")})
    assert "no text" in result.reason


def test_long_numbers_stay_distinct(model):
    assert (
        model.ask("1234567, then 1234571", {"n": fr.Number(instructions="?")}).decisions["n"]
        == 1234571
    )


def test_an_imprecise_date_leaves_a_rule_undecided(model):
    window = create_rule_task({"of": "when", "at_least": "2024-03-01", "at_most": "2024-06-30"})
    for text in ("Last seen in 2024.", "Seen yesterday."):
        result = model.ask(text, window)
        assert (result.decisions["rule"], "rule" in result.review) == (None, True)
    assert (
        model.ask("Seen yesterday.", create_rule_task({"of": "when", "is": "absent"})).decisions[
            "rule"
        ]
        == 0
    )


def test_an_unknown_unit_is_rejected(model):
    with pytest.raises(QuestionError, match="unit"):
        model.ask("4 mm", {"size": fr.Number(instructions="How large?", unit="mm**9**9(")})


def create_rule_task(*conditions, needs="all"):
    rule = {"needs": needs, "conditions": conditions}
    questions = {"size": SIZE, "interval": INTERVAL, "when": WHEN}
    return fr.Task.model_validate({"name": "t", "questions": questions, "rules": {"rule": rule}})


@pytest.mark.parametrize(
    ("text", "expected", "probability"),
    [("0.6 cm.", 1, 0.98), ("5.9 mm.", 0, 0), ("8 mm. CT in a year.", 0, 0.02), ("Clear.", 0, 0)],
)
def test_a_rule_compares_extracted_values(model, text, expected, probability):
    task = create_rule_task({"of": "size", "at_least": "6"}, {"of": "interval", "is": "absent"})
    result = model.ask(text, task)
    columns = model.get_columns(task)
    row = dict(zip(columns.types, columns.format_row("a", result), strict=True))
    assert (row["rule"], row["review"]) == (expected, "")
    assert row["rule.p"] == pytest.approx(probability, abs=0.002)


@pytest.mark.parametrize(
    ("text", "needs", "reviewed"),
    [
        ("8 mm on 03/04/2024.", "all", True),
        ("4 mm on 03/04/2024.", "all", False),
        ("8 mm on 03/04/2024.", "any", False),
        ("8 mm in March 2024.", "all", True),
        ("8 mm in May 2024.", "all", False),
    ],
)
def test_a_rule_is_reviewed_only_if_a_flagged_answer_could_change_it(model, text, needs, reviewed):
    task = create_rule_task(
        {"of": "size", "above": 6}, {"of": "when", "above": "2024-03-14"}, needs=needs
    )
    assert ("rule" in model.ask(text, task).review) == reviewed


@pytest.mark.parametrize(
    "condition",
    [
        {"of": "x", "is": "absent"},
        {"of": "size"},
        {"of": "size", "is": "yes"},
        {"of": "when", "above": 6},
    ],
)
def test_an_invalid_condition_is_rejected(condition):
    with pytest.raises(ValueError, match=r"'x'|either|absent, present|compared"):
        create_rule_task(condition)


def test_the_largest_value_that_qualifies_is_the_answer():
    candidates = [
        Candidate(index, index + 1, value) for index, value in enumerate([4.0, 19.0, 7.0])
    ]
    odds = torch.tensor([0.9, 0.1, 0.8]).logit()
    ordered, logits = rank_candidates(
        ScoredCandidates(candidates, odds, True), SIZE.model_copy(update={"pick": "largest"})
    )
    assert [candidate.value for candidate in ordered] == [19, 7, 4]
    assert logits.exp().tolist() == pytest.approx([0.018, 0.1, 0.72, 0.162], abs=1e-6)


@given(st.text(" \r\n\xa0ab", max_size=20).map(lambda text: f"{text}z"))
def test_offsets_map_to_the_source(source):
    document = parse_document(source)
    for index, character in enumerate(document.text):
        if not character.isspace():
            assert source[slice(*document.to_source_span(index, index + 1))] == character


def test_a_span_in_markup_refers_to_the_source(model):
    source = "<html><body><p>Lung nodule <b>&lt;6</b>&nbsp;mm.</p></body></html>"
    result = model.ask(source, {"size": SIZE})
    answer = result.answers["size"]
    assert (answer.comparator, answer.value, answer.text.split()) == ("<", 6, ["6", "mm"])
    assert source[slice(*answer.span)] == "6</b>&nbsp;mm"
    assert result.evidence["size"].split() == ["Lung", "nodule", "<6", "mm."]


@given(
    st.lists(
        st.sampled_from(["Clear lungs. ", "word " * 120, "x" * 700, "\nADDENDUM: No. "]), min_size=1
    )
)
def test_passages_cover_a_report_once_and_stay_short(parts):
    text = "".join(parts).strip()
    found, _ = split_passages(text)
    assert "".join(p.text[p.start - p.offset : p.end - p.offset] for p in found) == text
    assert max(len(passage.text) for passage in found) < 1200
