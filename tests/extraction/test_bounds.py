"""Bounds such as "<6 mm" in answers, rules, `pick` and the shipped `follow-up` specialist."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import firstread as fr
from firstread.models.specialist_values import (
    ScoredCandidates,
    mask_bounds,
    rank_candidates,
    select_masked_questions,
)
from firstread.text.values import find_candidates
from tests.extraction.test_answers import SIZE, WHEN, create_rule_task
from tests.pipeline.fakes import FakeModel
from tests.review.client import ReviewClient, create_app
from tests.servers import start_firstread_thread
from tests.support import ROOT, read_csv, write_csv

NODULE = "largest_nodule_mm"


@pytest.fixture(scope="module", params=["mentions", "follow-up-en-es"])
def shipped_labeller(request):
    return fr.load(request.param)


@pytest.mark.parametrize(
    ("size", "limits", "expected"),
    [
        ("<6 mm", {"at_least": 6}, 0),
        ("<6 mm", {"below": 6}, 1),
        ("≤6 mm", {"at_least": 6}, None),
        ("≤6 mm", {"above": 6}, 0),
        ("≤6 mm", {"at_most": 6}, 1),
        ("subcentimeter", {"at_least": 6}, None),
        (">3 cm", {"at_least": 6}, 1),
        (">3 cm", {"above": 30}, 1),
        (">3 cm", {"at_most": 30}, 0),
        ("≥3 cm", {"above": 30}, None),
        (">3 cm", {"at_least": 6, "below": 40}, None),
        (">3 cm", {"at_least": 6, "below": 20}, 0),
    ],
)
def test_a_rule_respects_the_comparator(size, limits, expected):
    result = fr.Labeller(FakeModel()).ask(
        f"Nodule {size}.", create_rule_task({"of": "size", **limits})
    )
    assert (result.decisions["rule"], result.review) == (expected, ["rule"] * (expected is None))
    assert result.answers["rule"].noul == pytest.approx(
        0.5 if expected is None else expected, abs=0.03
    )


def test_status_and_comparator_are_in_answers_and_rows():
    labeller = fr.Labeller(FakeModel())
    task = fr.Task(name="t", questions={"size": SIZE, "when": WHEN})
    texts = ["Was 6 mm, now <6 mm. Seen yesterday.", "Clear on 2024-03-14."]
    results, columns = labeller.ask_many(texts, task), labeller.get_columns(task)
    names = ("size", "size.status", "size.comparator", "when", "when.status")
    rows = [
        dict(zip(columns.types, columns.format_row("", result), strict=True)) for result in results
    ]
    assert [tuple(map(row.get, names)) for row in rows] == [
        (6, "present", "<", None, "unresolved"),
        (None, "absent", None, "2024-03-14", "present"),
    ]
    serialized = results[0].model_dump()["answers"]["size"]
    assert (serialized["status"], serialized["comparator"]) == ("present", "<")


@pytest.mark.parametrize(
    ("text", "pick", "expected"),
    [
        ("One is <6 mm. One is 6 mm.", "largest", (None, 6, False)),
        ("One is 6 mm. One is >6 mm.", "largest", (">", 6, False)),
        ("One is <6 mm. One is 8 mm.", "largest", (None, 8, False)),
        ("One is <10 mm. One is 4 mm.", "largest", ("<", 10, True)),
        ("One is >30 mm. One is 35 mm.", "largest", (">=", 35, True)),
        ("One is <10 mm. One is >4 mm.", "largest", (">", 4, False)),
        ("Subcentimeter nodules. The largest is 4 mm.", "largest", (None, 4, False)),
        ("A 4 mm subcentimeter nodule.", "largest", (None, 4, False)),
        ("Subcentimeter nodules and another measuring 4 mm.", "largest", ("<", 10, True)),
        ("One is <6 mm. One is 6 mm.", "smallest", ("<", 6, False)),
        ("One is <6 mm. One is 4 mm.", "smallest", ("<=", 4, True)),
        ("One is >6 mm. One is 8 mm.", "smallest", (">", 6, True)),
    ],
)
def test_pick_respects_the_comparator(text, pick, expected):
    question = SIZE.model_copy(update={"pick": pick})
    scored = ScoredCandidates(find_candidates(text, question), torch.tensor([5.0, 5.0]), True, text)
    candidates, logits = rank_candidates(scored, question)
    best = candidates[int(logits.argmax()) - 1]
    assert (best.comparator, best.value, best.is_ambiguous) == expected


@given(st.lists(st.sampled_from(["nodule", " ", "<", "6 mm", " or less", "subcm", "e\u0301", "."])))
def test_masked_characters_map_to_the_source(parts):
    text = "".join(parts)
    masked = mask_bounds(text, [SIZE])
    if masked.source_indices is None:
        assert masked.text == text
        return
    indices = masked.source_indices.tolist()
    assert indices == sorted(set(indices))
    for character, index in zip(masked.text, indices, strict=True):
        assert character in (text[index], *"8 m")


@pytest.mark.parametrize(
    ("text", "masked_text", "is_capped"),
    [
        ("A mass larger than 4 cm may be a carcinoma.", "A mass 4 cm may be a carcinoma.", False),
        (
            "Per Fleischner, the nodule <6 mm needs CT.",
            "Per Fleischner, the nodule 6 mm needs CT.",
            False,
        ),
        ("No change in nodules>6 mm.", "No change in nodules 6 mm.", False),
        ("Subcentimeter nodules.", "8 mm nodules.", False),
        ("Nodules <6 mm are usually benign.", "Nodules 6 mm are usually benign.", True),
        ("Lungs are clear of nodules >4 mm.", "Lungs are clear of nodules >4 mm.", True),
    ],
)
def test_a_comparator_is_masked_unless_it_marks_a_threshold(text, masked_text, is_capped):
    masked = mask_bounds(text, [SIZE])
    assert (masked.text, bool(masked.threshold_starts)) == (masked_text, is_capped)


def test_only_the_shipped_questions_are_masked():
    nodule = fr.load_task("follow-up").questions[NODULE]
    assert select_masked_questions([SIZE, nodule]) == [nodule]


@pytest.mark.parametrize(
    ("text", "comparator", "value", "mention"),
    [
        ("Right upper lobe mass >3 cm.", ">", 30, "3 cm"),
        ("nodule <6 mm", "<", 6, "6 mm"),
        ("Scattered pulmonary nodules smaller than 4 mm.", "<", 4, "4 mm"),
        ("No effusion. Lung nodule ≥8 mm.", ">=", 8, "8 mm"),
        ("A sub-centimetre nodule in the right middle lobe.", "<", 10, "sub-centimetre"),
        ("Pulmonary nodule <6 mm, no follow-up needed per Fleischner.", "<", 6, "6 mm"),
        ("Se observan nódulos <5 mm en ambos pulmones.", "<", 5, "5 mm"),
        ("Lung nodules less than 4 mm. A 9 mm nodule in the lingula.", None, 9, "9 mm"),
        ("No consolidation, effusion or pulmonary nodule greater than 4 mm.", None, None, None),
        ("No pulmonary nodule >4 mm is seen.", None, None, None),
        ("Sin nódulos pulmonares mayores de 5 mm.", None, None, None),
        ("Subcentimeter mediastinal lymph nodes.", None, None, None),
        ("Per Fleischner guidelines, solid nodules <6 mm are usually benign.", None, None, None),
    ],
)
def test_a_shipped_model_extracts_a_bound(shipped_labeller, text, comparator, value, mention):
    result = shipped_labeller.ask(text, "follow-up")
    answer = result.answers[NODULE]
    assert (answer.comparator, answer.value, answer.text) == (comparator, value, mention)
    assert NODULE not in result.review


@pytest.mark.parametrize(
    "text",
    [
        "Nodule <6 mm: no follow-up needed.",
        "No effusion, pulmonary nodule >1 cm.",
        "Lung-RADS 2: nodules <6 mm; Lung-RADS 3: nodules 6 mm or more.",
    ],
)
def test_a_bound_that_may_be_a_threshold_goes_to_review(shipped_labeller, text):
    assert NODULE in shipped_labeller.ask(text, "follow-up").review


def test_spans_after_a_masked_comparator_are_in_the_source(shipped_labeller):
    text = "Lung mass greater than 3 cm. Recommend chest CT in no more than 2 months."
    answers = shipped_labeller.ask(text, "follow-up").answers
    assert answers["follow_up_exam"].text == "chest CT"
    interval = answers["follow_up_months"]
    assert (interval.comparator, interval.value, interval.text) == ("<=", 2, "2 months")


def test_both_http_routes_return_status_and_comparator():
    request = {"state": "Lung mass >3 cm."}
    questions = {NODULE: fr.load_task("follow-up").questions[NODULE].model_dump()}
    with start_firstread_thread("--task", "follow-up") as server:
        responses = [
            server.http.post("/v1/tasks/follow-up", json=request),
            server.http.post("/v1/systemone", json=request | {"questions": questions}),
        ]
    for response in responses:
        answer = response.json()["answers"][NODULE]
        assert (answer["status"], answer["comparator"], answer["value"]) == ("present", ">", 30)


def test_the_output_file_has_bounds_and_their_rules(run, tmp_path):
    texts = ["Left lung mass >3 cm.", "Lung nodule <6 mm.", "Subcentimeter lung nodules."]
    write_csv(tmp_path / "in.csv", [("id", "report"), *enumerate(texts)])
    task = ROOT / "examples" / "missed-follow-up.yaml"
    assert run("label", "in.csv", "--task", task, "-o", "out.csv").code == 0
    names = (NODULE, f"{NODULE}.comparator", "missed_follow_up", "review")
    assert [tuple(map(row.get, names)) for row in read_csv(tmp_path / "out.csv")] == [
        ("30.0", ">", "1", ""),
        ("6.0", "<", "0", ""),
        ("10.0", "<", "", "missed_follow_up"),
    ]
    # The page lists questions, so it opens the value that left the rule undecided.
    reader = ReviewClient(app=create_app(tmp_path / "out.csv")).open_case()
    assert (reader.case["text"], reader.get_fields()) == (texts[2], {NODULE: True})
    (question,) = (q for q in reader.case["questions"] if q["name"] == NODULE)
    assert question["prediction"]["comparator"] == "<"
