"""The JSON Lines format of examples, and splits by group."""

import json

import pytest

from firstread.formats.labels import read_examples, write_examples
from firstread.schema.cases import split_by_group
from firstread.schema.errors import InputError
from firstread.synthetic.examples import GENERATORS

NOUL = {"type": "noul", "instructions": "Urgent?"}
CHOICE = {"type": "choice", "criteria": {"left": None, "right": "Not left"}}
SCORE = {"type": "score", "criteria": ["low", "mid", "high"]}


def format_line(question, label, **others):
    return json.dumps(
        {"state": "SECRET", "questions": {"q": {**question, "label": label}}} | others
    )


def read_lines(tmp_path, *lines):
    (path := tmp_path / "in.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return list(read_examples(path))


@pytest.mark.parametrize(
    ("question", "label", "expected"),
    [
        (NOUL, True, (0, 1)),
        (NOUL, "no", (1, 0)),
        (NOUL, 0.25, (0.75, 0.25)),
        (CHOICE, "right", (0, 1)),
        (CHOICE, {"right": 0.75, "left": 0.25}, (0.25, 0.75)),
        (SCORE, 2, (0, 0, 1)),
        (SCORE, 1.0, (0, 1, 0)),
        (SCORE, [0.33, 0.33, 0.33], (1 / 3, 1 / 3, 1 / 3)),
    ],
)
def test_labels_round_trip(tmp_path, question, label, expected):
    (example,) = read_lines(tmp_path, "", format_line(question, label, group=7))
    assert (example.id, example.group) == ("in-2", "7")
    assert example.labels["q"] == pytest.approx(expected)
    write_examples(tmp_path / "out.jsonl", [example])
    (reloaded,) = read_examples(tmp_path / "out.jsonl")
    assert (reloaded.questions, reloaded.labels["q"]) == (
        example.questions,
        pytest.approx(expected),
    )


@pytest.mark.parametrize(
    ("invalid_line", "message"),
    [
        (format_line(NOUL, 2), "true, false"),
        (format_line(NOUL, None), "true, false"),
        (format_line(NOUL, float("nan")), "true, false"),
        (format_line(CHOICE, 0), "name of an option"),
        (format_line(CHOICE, {"up": 1}), "name of an option"),
        (format_line(SCORE, 3), "from 0 to 2"),
        (format_line(SCORE, True), "from 0 to 2"),
        (format_line(SCORE, [0.5, 0.2, 0.1]), "add up to 0.8"),
        (format_line(SCORE, [1.5, -0.5, 0]), "from 0 to 1"),
        (format_line(NOUL, True, state=" "), "no text"),
        (format_line(NOUL, True, state="SECRET \ud800"), "does not decode"),
        (format_line(NOUL, True, questions={"q": NOUL}), "needs a `label`"),
        (format_line({"type": "poem"}, True), "Invalid questions"),
        (format_line(NOUL, True, group=["a"]), "`group`"),
        (format_line(NOUL, True, format=2), "`format`"),
        ('{"text": "SECRET"}', "needs `state`"),
        (format_line(NOUL, True)[:-5], "not a JSON object"),
    ],
)
def test_an_error_names_the_line_without_its_text(tmp_path, invalid_line, message):
    with pytest.raises(InputError, match=message) as exception_info:
        read_lines(tmp_path, format_line(NOUL, True), invalid_line)
    assert "line 2" in str(exception_info.value).lower()
    assert "SECRET" not in str(exception_info.value)


def test_generated_examples_round_trip(tmp_path):
    examples = [*GENERATORS["policies"](40, 0), *GENERATORS["none_of_the_above"](20, 0)]
    assert write_examples(tmp_path / "all.jsonl", examples) == 60
    assert list(read_examples(tmp_path / "all.jsonl")) == examples


def test_a_split_keeps_groups_together_in_any_order():
    examples = list(GENERATORS["none_of_the_above"](200, 0))
    training, held_out = split_by_group(examples, 0.2, seed=1)
    assert (len(training), len(held_out)) == (160, 40)
    assert not {example.group for example in training} & {example.group for example in held_out}
    assert split_by_group(examples[::-1], 0.2, seed=1)[1] == held_out[::-1]
    assert split_by_group(examples, 0.2, seed=2)[1] != held_out


def test_equal_states_stay_together_without_a_group(tmp_path):
    examples = read_lines(
        tmp_path, *(format_line(NOUL, True, state=f"text {n % 10}") for n in range(30))
    )
    training, held_out = split_by_group(examples, 0.3)
    assert len(held_out) == 9
    assert not {example.state for example in training} & {example.state for example in held_out}
