"""A report's sentences and mentions, in the form that the follow-up rules match.

A passage is a sentence in lowercase, without accents, and with single spaces. It also knows
whether it is part of a quoted guideline, which states nothing about the patient.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from firstread.models.mention.batch import Rows
from firstread.models.mention.lexicon import Lexicon
from firstread.models.mention.packing import PROBABILITIES
from firstread.text.document import Document
from firstread.text.patterns import compile_spaced, compile_words, fold_characters
from firstread.text.sections import Role, Sentence
from firstread.text.sentences import Span

CERTAIN, LIKELY, DOUBTFUL, UNLIKELY, EXCLUDED = 0.98, 0.92, 0.7, 0.3, 0.01
"""The probabilities that the rules assign. `DOUBTFUL` and `UNLIKELY` send an answer to review."""

LUNG_NODULE_KINDS = frozenset({"lung nodule", "lung mass", "lung cancer", "lung metastasis"})

_MIN_CONCEPT_PROBABILITY, _MIN_NAME_PROBABILITY = 0.2, 0.75
_MAX_PASSAGE_CHARACTERS = 1500
_CURRENT_ROLES = (Role.BODY, Role.ADDENDUM)
_ABBREVIATION = compile_spaced(
    r"\b(?:rec\w?|(?P<unit>mos?|mths?|wks?|yrs?)|f/?u|rpt|eval|nod|prev|se|im)\.\Z"
)
_WRAPPED_PHRASE = compile_spaced(
    r"\n(?:months?|weeks?|years?|days?|meses|semanas|[mc]m|in \d|is recomm|recommended)\b"
    r"|\b(?:recommend|suggest|follow-?up|repeat)\n"
)
_SPACES = re.compile(r"\s\s+")


class Mention(NamedTuple):
    start: int
    end: int
    name: str
    anatomy: str | None
    kinds: frozenset[str]
    """The names of its concept and of that concept's ancestors."""
    asserted: float
    denied: float
    is_identified: bool
    """Whether its concept is likely. Even an unknown word has a likeliest concept."""
    is_name_certain: bool
    """Whether the concept is probable enough to be shown, or the mention's words name it."""
    is_known_name: bool
    """Whether its words are a name of any concept."""

    @property
    def is_lung_nodule(self) -> bool:
        return not LUNG_NODULE_KINDS.isdisjoint(self.kinds)


class Scope(IntEnum):
    """Whom a passage is about."""

    PATIENT = 0
    RULE = 1
    """One rule of a guideline, which the radiologist may have chosen for this patient."""
    LEGEND = 2
    """A guideline's table or a key of categories."""


@dataclass(repr=False, eq=False)
class Passage:
    index: int
    sentence: Sentence
    source: str
    """The folded text of the sentence, with its original whitespace."""
    gap: str
    """The folded text since the previous passage, which has any heading or list mark."""
    mentions: list[Mention] = field(default_factory=list)
    """Their offsets refer to `text`."""
    scope: Scope = Scope.PATIENT

    @cached_property
    def text(self) -> str:
        return " ".join(self.source.split())

    @property
    def is_current(self) -> bool:
        return self.sentence.role in _CURRENT_ROLES

    @property
    def may_be_current(self) -> bool:
        return self.is_current or self.sentence.alternative_role in _CURRENT_ROLES

    @property
    def is_addendum(self) -> bool:
        return self.sentence.role == Role.ADDENDUM

    @cached_property
    def _offsets(self) -> Sequence[int]:
        if len(self.text) == len(self.source):
            return range(len(self.source) + 1)
        offsets: list[int] = []
        start = 0
        for match in _SPACES.finditer(self.source):
            offsets += range(start, match.start() + 1)
            start = match.end()
        return [*offsets, *range(start, len(self.source) + 1)]

    def to_document_span(self, start: int, end: int) -> Span:
        return self.sentence.start + self._offsets[start], self.sentence.start + self._offsets[end]

    def to_passage_span(self, start: int, end: int) -> Span:
        offset = self.sentence.start
        return bisect_left(self._offsets, start - offset), bisect_left(self._offsets, end - offset)


def split_passages(document: Document, rows: Rows, lexicon: Lexicon) -> list[Passage]:
    """Return the passages in text order. `rows` are the mentions of `document`."""
    folded, passages = fold_characters(document.text), []
    previous_end = 0
    for index, sentence in enumerate(_limit_lengths(folded, _join_fragments(document))):
        source, gap = folded[sentence.start : sentence.end], folded[previous_end : sentence.start]
        passages.append(Passage(index, sentence, source.strip(), gap))
        previous_end = sentence.end
    starts = [passage.sentence.start for passage in passages]
    for mention in _list_mentions(folded, rows, lexicon):
        passage = passages[max(bisect_left(starts, mention.start + 1) - 1, 0)]
        start, end = passage.to_passage_span(mention.start, mention.end)
        passage.mentions.append(mention._replace(start=start, end=end))
    _mark_guidelines(passages)
    return passages


def _join_fragments(document: Document) -> list[Sentence]:
    """Undo the sentence breaks in "Rec. f/u CT in 6 mos. to confirm", and in a wrapped interval."""
    sentences: list[Sentence] = []
    for sentence in document.sentences:
        last = sentences[-1] if sentences else None
        if last and last.role == sentence.role and _is_continued(document.text, last, sentence):
            sentence = sentence._replace(start=sentences.pop().start)
        sentences.append(sentence)
    return sentences


def _is_continued(text: str, last: Sentence, sentence: Sentence) -> bool:
    gap, ending = text[last.end : sentence.start], last.text[-12:].lower()
    if gap == " " and (abbreviation := _ABBREVIATION.search(ending)):
        return not (abbreviation["unit"] and sentence.text[0].isupper())
    is_wrapped = gap.isspace() and gap.count("\n") == 1 and not ending.endswith(".")
    return is_wrapped and bool(_WRAPPED_PHRASE.search(f"{ending}\n{sentence.text[:12].lower()}"))


def _limit_lengths(text: str, sentences: Sequence[Sentence]) -> Iterator[Sentence]:
    """Cut a very long sentence, because the rules take quadratic time in a passage's length."""
    for sentence in sentences:
        while sentence.end - sentence.start > _MAX_PASSAGE_CHARACTERS:
            limit = sentence.start + _MAX_PASSAGE_CHARACTERS
            earliest = limit - _MAX_PASSAGE_CHARACTERS // 2
            cuts = (text.rfind(mark, earliest, limit) + len(mark) for mark in ("; ", ", ", " "))
            cut = next((cut for cut in cuts if cut > earliest), limit)
            yield sentence._replace(end=cut)
            sentence = sentence._replace(start=cut)
        yield sentence


def _list_mentions(text: str, rows: Rows, lexicon: Lexicon) -> Iterator[Mention]:
    fields = rows.fields
    probabilities = PROBABILITIES[fields["concept_probabilities"][:, 0]]
    columns = fields["start"], fields["length"], fields["concepts"][:, 0], probabilities
    values = zip(*columns, rows.final_by_side.sum(axis=1), rows.denied, strict=True)
    for start, length, index, probability, asserted, denied in values:
        concept = lexicon.concepts[index]
        kinds = frozenset(lexicon.concepts[ancestor].names[0] for ancestor in concept.ancestors)
        span = int(start), int(start) + int(length)
        is_certain = is_known = probability >= _MIN_NAME_PROBABILITY
        if not is_certain:
            terms = lexicon.get_name_terms(text[slice(*span)])
            names = lexicon.find_contained_names(terms)
            is_certain = any(index in lexicon.by_terms[name] for name in names)
            is_known = terms in lexicon.by_terms
        yield Mention(
            *(*span, concept.names[0], concept.anatomy, kinds, asserted, denied),
            *(probability >= _MIN_CONCEPT_PROBABILITY, is_certain, is_known),
        )


# Guidelines

_MAX_GUIDELINE_PASSAGES = 40
_NUMBER = r"\d+(?:[.,]\d+)?"
_THRESHOLD = (
    r"(?:[<>≤≥]=?|\b(?:(?:less|more|smaller|larger|greater) than(?: or equal to)?|under|over"
    rf"|below|above|(?:menor|mayor)(?:es)? (?:de|a)|(?:mas|menos) de)) ?{_NUMBER} ?[mc]m"
    rf"|(?<![\d.])(?<!from ){_NUMBER} ?(?:[mc]m )?(?:-|to|a) ?<?{_NUMBER} ?[mc]m"
    rf"|(?<![\d.]){_NUMBER} ?[mc]m (?:or|and|o) (?:less|more|\w+er|above|menos|mas)"
)
_CATEGORY = r"(?:rads|\bcategory|\bcategoria|\btr|\bbosniak)\W{0,3}(?:\d|[iv]+)[abcxf]?\b"
_ENTRY = compile_spaced(
    rf"(?P<threshold>{_THRESHOLD})|{_CATEGORY}|\b\d[abcx]? ?=|(?:^|; )\d[abcx]? ?(?::|[-,] )"
)
_ADVICE = compile_words(
    r"follow\w*|f/u|surveillance|screening|ld?ct|ct|pet|mri|biops\w+|fna|months?|years?|annual\w*"
    r"|tissue|additional imaging|seguimiento|control\w*|tc|meses|anual\w*|paaf"
)
_GUIDELINE = (
    r"(?:fleischner|guidelines?|guidance|criteria|\w+-?rads|acr|bts|white paper|guias?|criterios"
    r"|categor\w+)"
)
_KEY = r"(?:key|legend|table|categories|definitions|scale|reference|leyenda|tabla|categorias|clave)"
_KEY_HEADING = compile_spaced(
    rf"^[^:]{{0,40}}(?:{_GUIDELINE}[^:]{{0,30}}\b{_KEY}"
    rf"|\b{_KEY}\b[^:]{{0,30}}{_GUIDELINE}[^:]{{0,30}})\W{{0,3}}(?::|$)"
    rf"|^\W*(?:(?:for )?(?:your )?{_KEY}(?: only)?|como referencia)[:,]"
)
_GUIDELINE_HEADING = compile_spaced(
    rf"^(?![^:]*\b(?:per|according|based|segun)\b)[^:]{{0,60}}{_GUIDELINE}(?!\W{{0,3}}\d\w?\b)"
    r"[^:]{0,100}(?::|$)"
)
_HEADING_WORD = compile_spaced(rf"\b(?:{_GUIDELINE}|{_KEY})")
_ENTRY_MARK = compile_spaced(r"\d|rads|categor|bosniak|tr\W{0,3}[iv]")
_PATIENT = compile_words(
    r"right|left|[rl][uml]l|lobe|lingula\w*|this(?! is a| table)|series|image|seen|noted"
    r"|stable since|(?:nodule|lesion|nodulo) #?\d(?=[:,)])|derech[oa]|izquierd[oa]|lobulo"
    r"|measur(?:es|ing up)"
)
_EXACT_SIZE = compile_spaced(r"\d ?[mc]m\b")
_RISK = compile_words(r"risk|riesgo")
_OWN_ADVICE = compile_spaced(r"^(?:recomm?end\w*|plan|(?:we|i) \w+|se recomienda|suggest)\b")


def _mark_guidelines(passages: Sequence[Passage]) -> None:
    """Set the `scope` of each run of passages that has a guideline's rules."""
    index, has_category = 0, False
    while index < len(passages):
        first, text = passages[index], passages[index].text
        if not _may_start_guideline(text):
            index += 1
            continue
        is_key = bool(_KEY_HEADING.search(text))
        has_heading = is_key or bool(_GUIDELINE_HEADING.search(text))
        entries = list(_ENTRY.finditer(text))
        # The first category of a report is the patient's, even directly above a key.
        is_assessment = not has_category and len(entries) == 1 and not entries[0]["threshold"]
        has_category = has_category or any(not entry["threshold"] for entry in entries)
        end = index + 1
        if not _is_about_patient(first) and (is_key or not is_assessment):
            stop = min(index + _MAX_GUIDELINE_PASSAGES, len(passages)) * bool(
                has_heading or entries
            )
            while end < stop and _continues_rules(passages[end], has_heading):
                end += 1
            block = passages[index:end]
            rules = _list_rules(block)
            if is_key or len(set(rules)) > 1:
                for passage in block:
                    passage.scope = Scope.LEGEND
            else:
                end = index + 1
                if any(map(_EXACT_SIZE.search, _list_rules([first]))):
                    first.scope = Scope.RULE
        index = end


def _may_start_guideline(text: str) -> bool:
    """Return whether `text` has a heading or an entry. It is faster than the full patterns."""
    return bool(_HEADING_WORD.search(text) or (_ENTRY_MARK.search(text) and _ENTRY.search(text)))


def _is_about_patient(passage: Passage) -> bool:
    text = passage.text
    return bool(_PATIENT.search(text) or _EXACT_SIZE.search(_ENTRY.sub("", text)))


def _continues_rules(passage: Passage, has_heading: bool) -> bool:
    if any(map(str.isalpha, passage.gap)) or _is_about_patient(passage):
        return False
    if _ENTRY.search(passage.text) or _RISK.search(passage.text):
        return True
    max_line_breaks = 1 if has_heading else 0
    return passage.gap.count("\n") <= max_line_breaks and not _OWN_ADVICE.match(passage.text)


def _list_rules(block: Sequence[Passage]) -> list[str]:
    """Return each threshold or category that advice follows, before the next one does."""
    text = "; ".join(passage.text for passage in block)
    entries = list(_ENTRY.finditer(text))
    ends = [*(entry.start() for entry in entries[1:]), len(text)]
    pairs = zip(entries, ends, strict=False)
    return [entry[0] for entry, end in pairs if _ADVICE.search(text, entry.end(), end)]
