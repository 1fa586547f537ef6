"""Parses a state into a `Document`: its normalized text and sentences, with source offsets.

Every model and interface calls `parse_document`.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from firstread.schema.errors import StateError
from firstread.schema.states import get_state_text, is_blank
from firstread.text.normalization import EditedText, OffsetMap, convert_payloads, normalize_layout
from firstread.text.patterns import ASSESSMENT, CLINICAL_STEM, OBSERVATION, compile_words
from firstread.text.payloads import ENCODING_HINT
from firstread.text.sections import Role, SectionKind, Sentence, segment_text
from firstread.text.sentences import Span

MAX_EVIDENCE_CHARACTERS = 600

# A batch's documents are used by the model and again for its results, so a batch fits in the cache.
_CACHED_DOCUMENT_COUNT, _MAX_CACHED_CHARACTERS = 512, 20_000
_MIN_PROSE_WORDS = 12
_REPORT_WORD = re.compile(
    r"(?:findings|impression|conclusi[oó]n|hallazgos|indication|addendum)\W{0,4}(?:[:<\n\\]|_x)"
    r"|radiograph|x-ray|heart size|normal chest|ultrasound|sonogra"
    r"|unremarkable|intracranial|\bmri\b|\bct (?:of|scan)\b|mamm?ogra|(?:[bplt]i|lung)[ -]?rads"
)
_PLACEHOLDER = re.compile(
    r"\W{0,4}(?:(?:please )?(?:see|refer to) (?:the )?"
    r"(?:(?:attached|scanned|separate|linked|full) ?)?"
    r"(?:(?:pdf|report|document|file|attachment|link|findings|results?|above|below) ?){0,2}"
    r"|system\.byte|[cb]lob|object object|null|n/a|nan|#n/a)\W{0,4}",
    re.IGNORECASE,
)
_ADMINISTRATIVE = compile_words(
    r"not (?:be )?(?:performed|done|completed|reported|interpreted|available|dictated|acquired)"
    r"|cancell?ed|refused|declined|pending|(?:report|results?) to follow"
    r"|awaiting|did not attend|no show|rescheduled"
    r"|no (?:\w+ ){0,2}(?:interpretation|report|dictation|result)s?|imported|uploaded|storage"
    r"|wrong patient|reports? (?:\w+ ){0,2}(?:removed|deleted|withdrawn|retracted|voided)"
    r"|non-?reportable|auto-?finali[sz]ed|reported (?:separately|elsewhere|under|with|by)"
    r"|(?<!\bi )(?<!\bwe )(?<!not )(?<!can )(?:see|refer to)(?! above| below)"
    r"|pacs|scanned|attached|duplicate|placeholder|in error"
    r"|https?|www|pendiente|no realizad[oa]|anulad[oa]|cancelad[oa]|v[eé]ase|ver informe|adjunto"
)
_TITLE = re.compile(
    r"(?:xr|cxr|cr|dx|cta?|hrct|mri?|us|pet|nm|rx|tac|tc|x-?ray|portable|chest|radiograf[ií]a)\b"
    r"(?!.*(?::|\b(?:no|is|are|with (?!contrast)|tube|wall|sin|con)\b))",
    re.IGNORECASE,
)
_TOPIC = re.compile(
    r"(?:lungs?|heart|pleura|liver|kidneys?|brain|bones?|spine"
    r"|(?!.*\b(?:recommend|advis|suggest|need|no ))[a-z ]{0,40}"
    r" (?:screening|clinic|follow[ -]?up|protocol|survey))\W*",
    re.IGNORECASE,
)
_UNFILLED_FIELD = re.compile(r"[^\W\d][\w /&,-]{0,40}:\W*\Z|\b\w+:\W*(?=\w+:)")
_QUESTION_ABOUT_REPORT = re.compile(r"findings|(?:the|this|radiology) report\b|radiolog")
_QUESTION_ABOUT_PRODUCT = re.compile(r"\bthis (?:medical )?(?:device|implant|product)\b")


def parse_document(state: object) -> "Document":
    """Return the document of a text or JSON state. Raises `StateError` if it has no readable text.

    Only a radiology report has its layout normalized. Any other text, such as an email or source
    code, is unchanged, because its markup may be what a question asks about.
    """
    source = state if isinstance(state, str) else get_state_text(state)
    parse = _parse_cached if len(source) <= _MAX_CACHED_CHARACTERS else _parse_source
    return parse(source)


def _parse_source(source: str) -> "Document":
    get_state_text(source)  # Raises for blank, undecodable or oversized text.
    if "\0" in source and "\0" not in source.rstrip("\0 "):
        raise StateError(
            "The record ends in NUL characters, so it may be truncated. If they only pad a"
            " fixed-width field, remove them."
        )
    if "\0" in source:
        raise StateError(f"The record contains NUL characters, so it is not text. {ENCODING_HINT}")
    edited = EditedText(source)
    convert_payloads(edited)
    if is_report_text(edited.text):
        normalize_layout(edited)
    text, offset_maps = edited.text, edited.offset_maps
    if is_blank(text):
        raise StateError("The record has no text.")
    if is_placeholder(text):
        raise StateError("The record only refers to a report that is stored elsewhere.")
    if offset_maps:
        get_state_text(text)  # A converted document can be longer than its source.
    return Document(source, text, offset_maps)


_parse_cached = lru_cache(_CACHED_DOCUMENT_COUNT)(_parse_source)
_segment_cached = lru_cache(_CACHED_DOCUMENT_COUNT)(segment_text)


def clear_caches() -> None:
    """Forget the recent documents, so that a benchmark can time the same texts again."""
    _parse_cached.cache_clear()
    _segment_cached.cache_clear()


@dataclass(frozen=True, repr=False)
class Document:
    """A state as input to a model. Its repr omits the fields, so its text is never logged."""

    source: str
    """The state as it was given, or the JSON text of a state that is not a string."""
    text: str
    offset_maps: Sequence[OffsetMap]

    @cached_property
    def sentences(self) -> Sequence[Sentence]:
        """The sentences with their sections and roles. Their offsets refer to `text`."""
        return split_report(self.text)

    @cached_property
    def has_result(self) -> bool:
        """Whether any sentence states a result. A name, a title or a cancellation does not."""
        return any(map(_is_result_sentence, self.sentences)) or _is_unlisted_prose(self.sentences)

    def to_source_span(self, start: int, end: int) -> Span:
        """Return the span of `source` from which `text[start:end]` came."""
        span = (start, end)
        for offset_map in reversed(self.offset_maps):
            span = offset_map.map_span(span, to_input=True)
        return span

    def to_text_span(self, start: int, end: int) -> Span:
        """Return the span of `text` that came from `source[start:end]`."""
        span = (start, end)
        for offset_map in self.offset_maps:
            span = offset_map.map_span(span, to_input=False)
        return span

    def get_source_text(self, start: int, end: int) -> str:
        """Return the exact source of `text[start:end]` if it has the same words, else that text."""
        normalized = self.text[start:end]
        original = self.source[slice(*self.to_source_span(start, end))]
        return original if original.split() == normalized.split() else normalized

    def get_quotation(self, start: int, end: int) -> str:
        """Return `text[start:end]`, with the source's line breaks unless it has markup there."""
        quotation = self.text[start:end]
        if not self.offset_maps:
            return quotation
        original = self.source[slice(*self.to_source_span(start, end))]
        is_plain = "".join(original.split()) == "".join(quotation.split())
        return get_state_text(original) if is_plain and not is_blank(original) else quotation

    def expand_span(self, start: int, end: int) -> Span:
        """Return the span of the sentences that overlap `text[start:end]`."""
        starts, ends = self._sentence_bounds
        first, stop = bisect_right(ends, start), bisect_left(starts, end)
        if first >= stop:
            return start, end
        return min(start, starts[first]), max(end, ends[stop - 1])

    @cached_property
    def _sentence_bounds(self) -> tuple[list[int], list[int]]:
        return [s.start for s in self.sentences], [s.end for s in self.sentences]

    def get_evidence(self, start: int, end: int) -> str:
        """Return the sentences that overlap `text[start:end]`, within the evidence limit."""
        first, last = self.expand_span(start, end)
        # The rest of a very long sentence would be truncated anyway.
        last = min(last, start + 2 * MAX_EVIDENCE_CHARACTERS)
        context_start = start - MAX_EVIDENCE_CHARACTERS // 2
        if last - first <= MAX_EVIDENCE_CHARACTERS or first > context_start:
            return truncate_evidence(self.get_quotation(first, last))
        return truncate_evidence(f"…{self.get_quotation(context_start, last)}")


def split_report(text: str) -> Sequence[Sentence]:
    """Return the sentences of a document's `text`."""
    return (_segment_cached if len(text) <= _MAX_CACHED_CHARACTERS else segment_text)(text)


def parse_for_display(source: str) -> Document:
    """Return the document to display: `source` itself, unless it has markup."""
    with suppress(StateError):
        document = parse_document(source)
        if "".join(document.text.split()) != "".join(source.split()):
            return document
    return Document(source, source, ())


def is_report_text(text: str) -> bool:
    """Return whether `text` has a report's heading or a clinical term, in any layout."""
    lowercase = text.lower()
    return bool(CLINICAL_STEM.search(lowercase) or _REPORT_WORD.search(lowercase))


def is_placeholder(text: str) -> bool:
    """Return whether all of `text` is a placeholder, such as "See attached" or "(CLOB)"."""
    return bool(_PLACEHOLDER.fullmatch(text))


def is_about_reports(instructions: str) -> bool:
    """Return whether a question's `instructions` imply that its states are radiology reports."""
    lowercase = instructions.lower()
    if _QUESTION_ABOUT_REPORT.search(lowercase):
        return True
    return is_report_text(instructions) and not _QUESTION_ABOUT_PRODUCT.search(lowercase)


def truncate_evidence(evidence: str) -> str:
    """Return at most `MAX_EVIDENCE_CHARACTERS` characters, ending in an ellipsis if truncated."""
    if len(evidence) <= MAX_EVIDENCE_CHARACTERS:
        return evidence
    return f"{evidence[: MAX_EVIDENCE_CHARACTERS - 1]}…"


def _is_result_sentence(sentence: Sentence) -> bool:
    if sentence.role in (Role.HISTORY, Role.SUPERSEDED):
        return False
    text = _UNFILLED_FIELD.sub("", sentence.text) if ":" in sentence.text else sentence.text
    has_term = bool(CLINICAL_STEM.search(text.lower()))
    if OBSERVATION.search(text):
        return has_term or not _ADMINISTRATIVE.search(text)
    if _ADMINISTRATIVE.search(text):
        return False
    is_under_result_heading = sentence.section in (SectionKind.FINDINGS, SectionKind.IMPRESSION)
    if (_TITLE.match(text) or _TOPIC.fullmatch(text)) and not is_under_result_heading:
        return False
    return has_term or bool(ASSESSMENT.search(text))


def _is_unlisted_prose(sentences: Sequence[Sentence]) -> bool:
    """Return whether the body is prose, in a vocabulary that `patterns` does not list."""
    body = " ".join(
        s.text for s in sentences if s.role == Role.BODY and s.section != SectionKind.TECHNIQUE
    )
    word_count = len(re.findall(r"\b[a-z]{3,}\b", body))
    return word_count >= _MIN_PROSE_WORDS and not _ADMINISTRATIVE.search(body)
