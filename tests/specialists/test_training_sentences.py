import re
from itertools import islice
from random import Random

import pytest

import firstread as fr
from firstread.synthetic.grammar import load_lexicon
from firstread.synthetic.sentences import ClauseGenerator, generate_sentences

FINDINGS = [("cxr", name) for name in fr.load_task("cxr").questions]


def sample_sentences(language, seed=0):
    return list(islice(generate_sentences(language, FINDINGS, seed, ["stranger"]), 4000))


@pytest.mark.parametrize("language", ["en", "es"])
def test_sentences_are_seeded_fully_expanded_and_cover_every_finding(language):
    sentences = sample_sentences(language)
    assert sentences == sample_sentences(language) != sample_sentences(language, seed=1)
    assert not [s.text for s in sentences if re.search(r"[{}<>|$]", s.text)]
    for column in range(len(FINDINGS)):
        assert any(s.assertions[column] == 1 for s in sentences)
        assert any(s.negations[column] for s in sentences)
        assert not any(s.assertions[column] and s.negations[column] for s in sentences)


def test_meanings_name_real_questions():
    questions = {"cxr": fr.load_task("cxr").questions, "ct": fr.load_task("ct-chest").questions}
    assert fr.load_task("cxr-es").questions.keys() == questions["cxr"].keys()
    assert (
        load_lexicon("meanings").keys()
        == load_lexicon("en_concepts").keys()
        >= load_lexicon("es_concepts").keys()
    )
    for kinds in load_lexicon("meanings").values():
        assert all(names.keys() <= questions[kind].keys() for kind, names in kinds.items())


def test_a_minimal_pair_flips_one_concept():
    generator = ClauseGenerator("en", Random(0))
    for _ in range(100):
        present, absent = generator.generate_minimal_pair()
        assert len(present.asserted) == 1
        assert not absent.asserted
        assert absent.negated <= present.asserted.keys()
