"""Generate sentences about chest findings, labeled by construction for every question."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from random import Random

import snowballstemmer

from firstread.synthetic.grammar import expand_pattern, load_lexicon

_MINIMAL_PAIR_PROBABILITY, _OTHER_REGION_PROBABILITY = 0.2, 0.04
_HEDGED_CERTAINTY, _QUERIED_CERTAINTY = 0.8, 0.45
# Negating a concept negates a finding only if the two are nearly equivalent.
_MIN_EQUIVALENCE = 0.9
_MIN_TYPO_LENGTH = 7
_REMOVABLE_CONCEPTS = ("device", "sternal_wires")
# These also occur in reports of other body regions.
_NONSPECIFIC_CONCEPTS = frozenset(
    {"other", "fracture", "bone_deformity", "device", "scoliosis", "surgery", "infection", "mass"}
    | {"lymphadenopathy", "small_nodes", "arterial_calcification", "atherosclerosis"}
)
_NEGATIVE_FRAME_WEIGHTS = {
    "denied": 12,
    "withdrawn": 3,
    "mentioned": 2.5,
    "field_denied": 1.5,
    "narrowed": 0.5,
}
_EXTRA_CONCEPT_COUNTS = {
    "denied": (0, 0, 1, 1, 2, 2, 3, 5),
    "mentioned": (0, 0, 1),
    "withdrawn": (0, 0, 0, 1),
}


@dataclass(frozen=True)
class Sentence:
    """A text with one assertion target and one negation target, from 0 to 1, for each finding."""

    text: str
    assertions: list[float]
    negations: list[float]
    is_chest: float | None
    """None if the sentence does not identify its body region."""


@dataclass(frozen=True)
class _Clause:
    text: str
    asserted: dict[str, float] = field(default_factory=dict)
    """The certainty of each asserted concept."""
    negated: frozenset[str] = frozenset()

    def join_with(self, conjunction: str, other: "_Clause") -> "_Clause":
        text = self.text + conjunction + other.text
        return _Clause(text, other.asserted | self.asserted, self.negated | other.negated)


def generate_sentences(
    language: str, findings: Sequence[tuple[str, str]], seed: int, distractors: Sequence[str]
) -> Iterator[Sentence]:
    """Yield sentences forever. A finding is a report kind in meanings.yaml and a question id.

    `distractors` are irrelevant words, inserted so that a model learns to ignore unknown words.
    """
    random = Random(seed)
    generator = ClauseGenerator(language, random)
    add_noise = _TextNoise(language, random, distractors)
    weights = {
        concept: [by_kind.get(kind, {}).get(name, 0.0) for kind, name in findings]
        for concept, by_kind in load_lexicon("meanings").items()
    }
    zeros = [0.0] * len(findings)

    def label_clause(clause: _Clause) -> Sentence:
        rows = ([certainty * w for w in weights[c]] for c, certainty in clause.asserted.items())
        assertions = [max(column) for column in zip(zeros, *rows, strict=True)]
        columns = zip(assertions, zeros, *(weights[c] for c in clause.negated), strict=True)
        negations = [float(not first and max(rest) >= _MIN_EQUIVALENCE) for first, *rest in columns]
        is_chest = (clause.asserted.keys() | clause.negated) - _NONSPECIFIC_CONCEPTS
        return Sentence(add_noise(clause.text), assertions, negations, 1.0 if is_chest else None)

    while True:
        draw = random.random()
        if draw < _OTHER_REGION_PROBABILITY:
            text = expand_pattern(load_lexicon("elsewhere")[language], {}, random)
            yield Sentence(add_noise(text), zeros, zeros, 0.0)
        elif draw < _OTHER_REGION_PROBABILITY + _MINIMAL_PAIR_PROBABILITY:
            yield from map(label_clause, generator.generate_minimal_pair())
        else:
            yield label_clause(generator.generate_sentence())


class ClauseGenerator:
    """Inserts the lexicon's terms into its frames, and tracks what each clause asserts."""

    def __init__(self, language: str, random: Random) -> None:
        self._concepts = load_lexicon(f"{language}_concepts")
        self._grammar, self._random = load_lexicon(f"{language}_grammar"), random
        self._weights = list(accumulate(c.get("weight", 1) for c in self._concepts.values()))

    def generate_minimal_pair(self) -> tuple[_Clause, _Clause]:
        """Return two clauses with the same term, of which only the first asserts it."""
        concept = self._sample_concept()
        term = self._sample_term(concept, 0.6)
        frame = self._random.choice(["denied", "denied", "withdrawn", "mentioned"])
        asserted = _Clause(self._fill_frame("present", term), {concept: 1})
        return asserted, self._build_unasserted(frame, [concept], term)

    def generate_sentence(self) -> _Clause:
        draw = self._random.random()
        if draw < 0.3:
            return self._generate_positive(self._sample_concept())
        if draw < 0.58:
            return self._generate_negative(self._sample_concept())
        if draw < 0.68:
            concepts = self._sample_concepts(1, 1, 2, 3)
            negation = _Clause(self._list_terms(concepts), negated=frozenset(concepts))
            assertion = self._generate_positive(self._sample_concept())
            return assertion.join_with(self._sample_conjunction("without"), negation)
        if draw < 0.72:
            # "No left effusion" does not negate a right effusion.
            concept = self._sample_concept()
            clauses = [self._generate_positive(concept)]
            clauses.append(self._build_unasserted("narrowed", [], self._sample_term(concept, 0)))
        else:
            methods = [self._generate_positive, self._generate_negative]
            methods = self._random.choices(methods, k=self._random.choice((2, 2, 2, 3)))
            clauses = [generate(self._sample_concept()) for generate in methods]
        self._random.shuffle(clauses)
        sentence = clauses[0]
        for clause in clauses[1:]:
            sentence = sentence.join_with(self._sample_conjunction("clauses"), clause)
        return sentence

    def _generate_positive(self, concept: str) -> _Clause:
        draw, statements = self._random.random(), self._concepts[concept].get("statements")
        if statements and draw < (0.55 if concept == "other" else 0.35):
            clause = _Clause(self._expand_pattern(statements), {concept: 1})
            if self._random.random() < 0.2:
                extra, conjunction = self._sample_concept(), self._sample_conjunction("all")
                term = self._sample_term(extra, 0.7)
                return clause.join_with(conjunction, _Clause(term, {extra: 1}))
            return clause
        if draw > 0.95:
            text = self._fill_frame("field_present", self._sample_term(concept, 0))
            return _Clause(text, {concept: 1})
        if draw > 0.94:
            text = self._fill_frame("queried", self._sample_term(concept, 0.3))
            return _Clause(text, {concept: _QUERIED_CERTAINTY})
        terms = _Clause(self._sample_term(concept, 0.8), {concept: 1})
        for extra in self._sample_concepts(0, 0, 0, 1, 1, 2):
            is_hedged = self._random.random() < 0.3
            conjunction = self._sample_conjunction("hedged" if is_hedged else "all")
            asserted = {extra: _HEDGED_CERTAINTY if is_hedged else 1.0}
            terms = terms.join_with(conjunction, _Clause(self._sample_term(extra, 0.55), asserted))
        frame, limit = ("doubtful", _HEDGED_CERTAINTY) if draw > 0.9 else ("present", 1.0)
        asserted = {name: min(certainty, limit) for name, certainty in terms.asserted.items()}
        return _Clause(self._fill_frame(frame, terms.text), asserted)

    def _generate_negative(self, concept: str) -> _Clause:
        normals = self._concepts[concept].get("normals")
        if normals and self._random.random() < 0.3:
            return _Clause(self._expand_pattern(normals), negated=frozenset([concept]))
        frames = _NEGATIVE_FRAME_WEIGHTS
        (frame,) = self._random.choices(list(frames), list(frames.values()))
        concepts = [concept, *self._sample_concepts(*_EXTRA_CONCEPT_COUNTS.get(frame, (0,)))]
        if frame != "withdrawn":
            return self._build_unasserted(frame, concepts, self._list_terms(concepts))
        conjunction = self._expand_pattern(self._grammar["joins"]["all"][:2])
        terms = conjunction.join(self._sample_term(name, 0.6) for name in concepts)
        return self._build_unasserted(frame, concepts, terms)

    def _build_unasserted(self, frame: str, concepts: list[str], terms: str) -> _Clause:
        if frame == "withdrawn" and concepts[0] in _REMOVABLE_CONCEPTS:
            frame = "removed"
        negated = () if frame in ("mentioned", "narrowed") else concepts
        return _Clause(self._fill_frame(frame, terms), negated=frozenset(negated))

    def _list_terms(self, concepts: list[str]) -> str:
        *rest, last = (self._sample_term(concept, 0.1) for concept in concepts)
        if not rest:
            return last
        return self._sample_conjunction("list").join(rest) + self._sample_conjunction("none") + last

    def _sample_concept(self) -> str:
        return str(self._random.choices(list(self._concepts), cum_weights=self._weights)[0])

    def _sample_concepts(self, *possible_counts: int) -> list[str]:
        return [self._sample_concept() for _ in range(self._random.choice(possible_counts))]

    def _sample_term(self, concept: str, phrase_probability: float) -> str:
        entry = self._concepts[concept]
        is_phrase = "phrases" in entry and self._random.random() < phrase_probability
        return self._expand_pattern(entry["phrases" if is_phrase else "names"])

    def _sample_conjunction(self, kind: str) -> str:
        return self._expand_pattern(self._grammar["joins"][kind])

    def _fill_frame(self, frame: str, terms: str) -> str:
        return self._expand_pattern(self._grammar["frames"][frame]).replace("$", terms)

    def _expand_pattern(self, patterns: list[str]) -> str:
        return expand_pattern(patterns, self._grammar["rules"], self._random)


class _TextNoise:
    """Adds the artifacts of typing, dictation, templates, stemming and de-identification."""

    def __init__(self, language: str, random: Random, distractors: Sequence[str]) -> None:
        self._grammar = load_lexicon(f"{language}_grammar")
        self._random, self._distractors = random, distractors
        self._stemming = self._grammar.get("stemming")
        self._stemmer = self._stemming and snowballstemmer.stemmer(self._stemming["language"])

    def __call__(self, text: str) -> str:
        random = self._random
        for spelling, variant in self._grammar["spellings"].items():
            if spelling in text and random.random() < 0.12:
                text = text.replace(spelling, variant)
        if self._stemming and random.random() < 0.3:
            return self._stem_words(text)
        words, redactable = text.split(), self._grammar["redactable"]
        if redactable and random.random() < 0.1:
            words = ["XXXX" if w in redactable and random.random() < 0.35 else w for w in words]
            words.insert(random.randint(0, len(words)), "XXXX")
        if random.random() < 0.15:
            words.insert(random.randint(0, len(words)), random.choice(self._distractors))
        if random.random() < 0.12:
            index = random.randrange(len(words))
            if len(words[index]) >= _MIN_TYPO_LENGTH:
                words[index] = add_typo(words[index], random, ["{1}", "{1}{0}", "{0}{0}{1}"])
        text = " ".join(words) + ("." if random.random() < 0.8 else "")
        if random.random() < 0.02:
            text = f"[{text}]"
        if random.random() < 0.12:
            text = f"{random.choice(self._grammar['headings'])}: {text}"
        return text

    def _stem_words(self, text: str) -> str:
        if self._random.random() < 0.5:
            text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        words = [w for w in re.findall(r"\w+", text.lower()) if w not in self._stemming["dropped"]]
        return " ".join(self._stemmer.stemWords(words)) + " ."


def add_typo(word: str, random: Random, edits: Sequence[str]) -> str:
    """Rewrite two adjacent letters by one of the format strings `edits`: "{1}{0}" swaps them."""
    index = random.randrange(2, len(word) - 1)
    return word[:index] + random.choice(edits).format(*word[index : index + 2]) + word[index + 2 :]
