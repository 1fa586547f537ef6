import re
from itertools import islice
from random import Random

import pytest

from firstread.schema.states import hash_json
from firstread.synthetic.follow_up import FIELDS, MAX_CHARACTERS, FollowUpGrammar, generate_passages


@pytest.fixture(scope="module")
def sample_passages():
    return list(islice(generate_passages(0, ["quince", "zeppelin"]), 4000))


def list_values(sample_passages, field):
    return [p.text[start:end] for p in sample_passages for start, end in p.spans[field]]


def test_a_seed_gives_the_same_passages(sample_passages):
    # The shipped specialists are rebuilt from this stream, which includes the chest sentences.
    assert (
        hash_json([(passage.text, passage.spans) for passage in sample_passages])[:16]
        == "4c30458c57113d7c"
    )
    assert list(islice(generate_passages(0, ["quince", "zeppelin"]), 200)) == sample_passages[:200]
    assert next(generate_passages(1, [])) != sample_passages[0]


@pytest.mark.parametrize("language", ["en", "es"])
def test_every_pattern_is_balanced_and_names_known_rules(language):
    grammar = FollowUpGrammar(language, Random(0))
    for pattern in {pattern for patterns in grammar.values() for pattern in patterns}:
        assert pattern.count("{") == pattern.count("}"), pattern
        assert pattern.count("⟦") == pattern.count("⟧"), pattern
        assert set(re.findall(r"<([a-z_]+)\d?>", pattern)) <= grammar.keys(), pattern


def test_passages_are_short_and_hold_no_notation(sample_passages):
    for passage in sample_passages:
        assert 0 < len(passage.text) <= MAX_CHARACTERS
        assert tuple(passage.spans) == FIELDS
        assert not re.search(r"[⟦⟧⊘↑¶~{}|]|<\w+>", passage.text), passage.text


@pytest.mark.parametrize("field", FIELDS)
def test_each_field_is_often_present_and_often_absent(sample_passages, field):
    assert 0.15 < sum(bool(p.spans[field]) for p in sample_passages) / len(sample_passages) < 0.5
    for value in list_values(sample_passages, field):
        assert value == value.strip()
        assert not re.search("zeppelin|xxxx|\n", value, re.IGNORECASE)


def test_sizes_are_marked_with_their_units(sample_passages):
    for value in list_values(sample_passages, "largest_nodule_mm"):
        assert re.search(r"mm|cm|m[eí]t", value.lower()), value


def test_examinations_are_marked_without_their_surroundings(sample_passages):
    outside = r"^(an?|the|una?|la|repeat) |follow-up|de control|(with|without|con|sin) contrast"
    for value in list_values(sample_passages, "follow_up_exam"):
        assert not re.search(outside, value.lower()), value


def test_some_passages_are_as_long_as_windows_of_a_report(sample_passages):
    lengths = [len(passage.text) for passage in sample_passages]
    assert 0.25 < sum(length >= 280 for length in lengths) / len(lengths) < 0.35
    assert sum(lengths) / len(lengths) <= 215


@pytest.mark.parametrize("language", ["en", "es"])
def test_a_frame_marks_a_size_only_for_a_lung_nodule(language):
    grammar = FollowUpGrammar(language, Random(0))
    for _ in range(300):
        assert "⟦0" in grammar.expand_rule("lung_frame")
        assert "⟦0" not in grammar.expand_rule("chest_frame") + grammar.expand_rule("body_frame")
