"""Extract from each stored report what linking needs, and store it as a raw model output.

Linking then reads no text, so a later run with another date or window only links. A report is
parsed only if its words may state a follow-up, and is encoded only if it also has no mentions.
"""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, get_args

from pydantic import TypeAdapter

from firstread.analytics.follow_ups.limitations import (
    LESION,
    find_limitations,
    may_have_limitation,
    states_incompleteness,
)
from firstread.analytics.follow_ups.scope import Scope, find_scope
from firstread.analytics.worker import map_with_worker
from firstread.engine import cpu
from firstread.formats.clinical.addenda import is_orphan_addendum
from firstread.formats.clinical.reports import ADDENDUM_HEADING, Observation, Report
from firstread.models.loader import load_model
from firstread.models.mention import packing
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.model import MentionModel
from firstread.models.statements.follow_up.examinations import describe_examination
from firstread.models.statements.follow_up.prefilter import (
    is_rejected_unparsed,
    list_spellings,
    may_have_statements,
)
from firstread.models.statements.follow_up.recommendations import read_follow_up
from firstread.pipeline.inference import get_mention_key
from firstread.schema.errors import ModelError, StateError
from firstread.schema.options import ModelOptions
from firstread.schema.outputs import ModelOutput
from firstread.schema.recommendations import (
    Examination,
    FollowUpStatement,
    FollowUpStatements,
    Interval,
    Modality,
    Recommendation,
    Recurrence,
    Region,
)
from firstread.schema.states import get_state_text, hash_json
from firstread.storage.compression import compress_bytes, decompress_bytes
from firstread.storage.files import hash_sources
from firstread.storage.follow_ups import FollowUpTable, PayloadKey, StoredText
from firstread.tasks import MENTION_MODEL
from firstread.text.document import Document, parse_document
from firstread.text.patterns import compile_words
from firstread.text.vocabulary import is_known_language

ReportFlag = Literal["out_of_scope", "no_result", "has_addendum", "only_addendum"]
Reference = Literal["earlier_advice", "missed_examination", "other_lesion", "whole_report"]
"""What a statement's wording says that it is about."""

_SOURCES = (
    *(f"analytics/follow_ups/{name}.py" for name in ("extracting", "limitations", "scope")),
    *("formats/clinical/*.py", "models/statements/follow_up/*.py"),
    *("schema/recommendations.py", "text/*.py"),
)
_KEY_LENGTH = 16
_PAYLOADS_PER_COMMIT = 20_000
_MIN_REPORTS_FOR_WORKER = 4000
_CONTEXT_SENTENCE_COUNT = 3
_MAX_TITLE_LINES, _MAX_TITLE_CHARACTERS = 8, 120
_SCREENING_MONTHS = 12
_BONE = compile_words(r"bones?|[oó]se[oa]")
_NEGATION = compile_words(r"no|not|normal(?:es)?|unremarkable|negative|sin")
_CANCELLED_ADVICE = compile_words(
    r"no longer|(?:previously|earlier|originally) (?:recommended|advised|suggested|planned)"
    r"|cancell?\w*|supersed\w+|withdrawn|discontinued|ya no|anulad[oa]"
)
_MISSED_EXAMINATION = compile_words(
    r"declin\w+|refus\w+|missed|did not attend|reschedul\w+|rebook\w*|postponed|rechaz\w+"
    r"|(?:was|were|been) cancell?ed|cancell?ed (?:by|because|due)"
)
_REPLACED_ADVICE = compile_words(
    r"instead|rather than|in (?:place|lieu) of|supersed\w+|replac(?:es|ing)|brought forward"
    r"|en (?:lugar|vez) de"
)
_NO_FURTHER = compile_words(r"no (?:\w+ ){0,2}(?:further|additional|m[aá]s)")
_OTHER_LESION = compile_words(
    r"tiny|punctate|scattered|separate|another|second|new|incidental\w*|nuev[oa]s?|otr[oa]s?"
    r"|(?:additional|other) (?:\w+ ){0,2}(?:nodul|lesion|cyst)\w*"
)


class Topic(NamedTuple):
    """What a statement is about. Its scope may come from the rest of its report."""

    finding: str | None
    modalities: tuple[Modality, ...]
    regions: tuple[Region, ...]
    scope: Scope
    is_finding_ambiguous: bool = False


@dataclass(frozen=True, slots=True)
class Statement:
    """A recommendation or a cancellation."""

    topic: Topic
    evidence: str
    span: tuple[int, int] = field(compare=False)
    """The offsets of its sentences in the normalized text."""
    needs_review: bool = False
    is_conditional: bool = False
    intervals: tuple[Interval, ...] = ()
    """The steps of a schedule, or one interval, or none."""
    reference: Reference | None = None
    recurrences: tuple[Recurrence, ...] = ()

    @property
    def step_count(self) -> int | None:
        """The number of examinations that it requests. None if they recur without an end."""
        counts = [max(len(self.intervals), 1), *(each.repeat_count for each in self.recurrences)]
        return None if None in counts else sum(filter(None, counts))


@dataclass(frozen=True, slots=True)
class ReportSummary:
    recommendations: tuple[Statement, ...] = ()
    cancellations: tuple[Statement, ...] = ()
    examination: Examination | None = None
    title: str | None = None
    """`examination` and `title` are set only if the record's `exam` is not sufficient."""
    flags: frozenset[ReportFlag] = frozenset()
    is_incomplete: bool = False
    unassessed_sites: frozenset[str] = frozenset()
    """The sites that the report could not assess. "" stands for a lesion of unstated site."""
    error: str | None = None
    retractions: tuple[Statement, ...] = ()


_EMPTY_SUMMARY = ReportSummary()
_SUMMARY_ADAPTER = TypeAdapter(ReportSummary)


@lru_cache(4096)
def describe_exam_name(name: str | None) -> Examination:
    """Return what an examination covers, including the regions that its kind implies."""
    modalities, regions = describe_examination(name)
    if not regions and "MG" in modalities:
        regions = ("breast",)
    if not regions and "NM" in modalities and _BONE.search(name or ""):
        regions = get_args(Region)
    return Examination(modalities, regions)


def encode_summary(summary: ReportSummary) -> bytes:
    if summary == _EMPTY_SUMMARY:
        return b""
    return compress_bytes(_SUMMARY_ADAPTER.dump_json(summary, exclude_defaults=True))


def decode_summary(payload: bytes) -> ReportSummary:
    """Raises `ValueError` or `TypeError` if `payload` is damaged."""
    return _SUMMARY_ADAPTER.validate_json(decompress_bytes(payload)) if payload else _EMPTY_SUMMARY


def get_summary_key(model: MentionModel) -> str:
    """Return a hash of everything that determines a summary, apart from its record."""
    return hash_json([get_mention_key(model), hash_sources(*_SOURCES)])[:_KEY_LENGTH]


class _BatchResult(NamedTuple):
    payloads: dict[PayloadKey, bytes]
    record_count: int
    failed_count: int
    has_unencoded: bool


def load_mention_model(precision: Any) -> MentionModel:
    """Load the shipped model, whose mentions a fitted model has too."""
    model = load_model(ModelOptions(MENTION_MODEL, precision))
    assert isinstance(model, MentionModel)
    return model


@contextmanager
def _open_extractor(
    precision: str, summary_key: str
) -> Iterator[Callable[[Sequence[StoredText]], _BatchResult]]:
    """Open the same extractor in a worker."""
    if get_summary_key(model := load_mention_model(precision)) != summary_key:
        raise ModelError(f"The worker's summary key differs from {summary_key}.")
    yield Extractor(model).extract_batch


class Extractor:
    def __init__(self, model: MentionModel) -> None:
        self._model, self._vocabulary = model, frozenset(model.manifest.vocabulary)
        self.failed_count = 0

    def fill_table(
        self, table: FollowUpTable, on_progress: Callable[[int, int], None], has_mentions: bool
    ) -> None:
        """Store each missing summary. `on_progress` receives the completed and total counts."""
        if not (total_count := table.count_missing()):
            return
        table.delete_outdated()
        payloads: dict[PayloadKey, bytes] = {}
        completed_count = 0
        on_progress(completed_count, total_count)
        # Without stored mentions, the encoder already uses every core.
        uses_worker = has_mentions and total_count >= _MIN_REPORTS_FOR_WORKER
        with closing(self._map_batches(table, uses_worker)) as results:
            for result in results:
                payloads |= result.payloads
                self.failed_count += result.failed_count
                # Encoding is slow, so its results are committed at once.
                if len(payloads) >= _PAYLOADS_PER_COMMIT or result.has_unencoded:
                    table.save_payloads(payloads)
                    payloads.clear()
                on_progress(completed_count := completed_count + result.record_count, total_count)
        table.save_payloads(payloads)

    def _map_batches(
        self, table: FollowUpTable, uses_worker: bool
    ) -> Generator[_BatchResult, None, None]:
        model = self._model
        batches = table.iterate_missing(str(get_mention_key(model)))
        if uses_worker and model.device == "cpu" and cpu.get_thread_count() > 1:
            arguments = model.fingerprint.precision, get_summary_key(model)
            open_in_worker = partial(_open_extractor, *arguments)
            yield from map_with_worker(self.extract_batch, batches, open_in_worker)
        else:
            yield from map(self.extract_batch, batches)

    def extract_batch(self, batch: Sequence[StoredText]) -> _BatchResult:
        distinct = list({text.key: text for text in batch}.values())
        summaries = dict(self._summarize_batch(distinct))
        return _BatchResult(
            {key: encode_summary(summary) for key, summary in summaries.items()},
            len(batch),
            len(distinct) - sum(not summary.error for summary in summaries.values()),
            not all(text.mentions for text in batch),
        )

    def _summarize_batch(
        self, texts: Sequence[StoredText]
    ) -> Iterator[tuple[PayloadKey, ReportSummary]]:
        """Yield no summary after a failure of the model, so that the next run tries again."""
        unencoded: list[tuple[PayloadKey, Document]] = []
        are_ordinary = iter(_check_headers([text.mentions for text in texts if text.mentions]))
        for key, text, mentions in texts:
            if mentions and next(are_ordinary) and _is_routine(text, key[1]):
                yield key, _EMPTY_SUMMARY
                continue
            try:
                document = parse_document(get_state_text(text))
            except StateError as error:
                yield key, ReportSummary(error=str(error))
                continue
            if not may_have_statements(document):
                yield key, self._summarize(document, key[1], None)
            elif mentions:
                yield key, self._summarize(document, key[1], mentions)
            else:
                unencoded.append((key, document))
        outputs = self._model.predict_states([document.source for _, document in unencoded], {})
        for (key, document), output in zip(unencoded, outputs, strict=True):
            if isinstance(output, ModelOutput) and output.pack_mentions:
                yield key, self._summarize(document, key[1], output.pack_mentions())

    def _summarize(
        self, document: Document, exam: str | None, mentions: bytes | None
    ) -> ReportSummary:
        """Without `mentions`, the report is known to have no statement."""
        is_named = all(named := describe_exam_name(exam))
        if mentions:
            statements = read_follow_up(document, mentions, self._model.lexicon, exam)
        else:
            statements = FollowUpStatements(
                named if is_named else describe_examination(exam, document)
            )
        title = None if is_named else f"{exam or ''} {_find_title(document)}"

        def convert_statements(items: Sequence[FollowUpStatement]) -> tuple[Statement, ...]:
            own = statements.examination, title or exam or ""
            return tuple(_convert_statement(item, document, *own) for item in items)

        return ReportSummary(
            convert_statements(statements.recommendations),
            convert_statements(statements.cancellations),
            None if is_named else statements.examination,
            title,
            frozenset(self._list_flags(document, bool(mentions) and not statements.caveats)),
            *find_limitations(document),
            retractions=convert_statements(statements.retractions),
        )

    def _list_flags(self, document: Document, is_ordinary: bool) -> Iterator[ReportFlag]:
        if not is_ordinary:
            # The mentions' own flag also marks a terse report, such as "The liver is normal".
            is_known = is_known_language(document.text, self._vocabulary)
            if not (is_known or states_incompleteness(document.text)):
                yield "out_of_scope"
            if not document.has_result:
                yield "no_result"
        if ADDENDUM_HEADING.search(document.text):
            is_orphan = is_orphan_addendum(Report(observations=[Observation(document.text)]))
            yield "only_addendum" if is_orphan else "has_addendum"


def _check_headers(packed_reports: Sequence[bytes]) -> list[bool]:
    """Return whether each report is in the model's scope and states a result."""
    if not packed_reports:
        return []
    has_caveat = ReportBatch(packed_reports).has_flag(packing.OUT_OF_SCOPE | packing.NO_RESULT)
    return [not flag for flag in has_caveat.tolist()]


def _is_routine(text: str, exam: str | None) -> bool:
    """Return whether parsing `text` would add nothing to its summary."""
    if not (all(describe_exam_name(exam)) and is_rejected_unparsed(text)):
        return False
    return not (
        ADDENDUM_HEADING.search(text) or any(map(may_have_limitation, list_spellings(text)))
    )


def _find_title(document: Document) -> str:
    """Return the first of the opening lines that names a modality."""
    lines = document.text.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES]
    titles = (line[:_MAX_TITLE_CHARACTERS].partition(". ")[0] for line in lines)
    return next((title for title in titles if describe_examination(title).modalities), "")


def _convert_statement(
    item: FollowUpStatement, document: Document, examination: Examination, title: str
) -> Statement:
    region = item.region
    intervals: tuple[Interval, ...] = ()
    if isinstance(item, Recommendation) and item.interval:
        intervals = (item.interval, *item.later_intervals)
    own = find_scope(title) if region in examination.regions else Scope()
    # A bilateral study leads to a bilateral one only in screening.
    if len(own.sides) > 1 and not (intervals and intervals[0].upper_months >= _SCREENING_MONTHS):
        own = own._replace(sides=frozenset())
    # The sources of a site or a side, from the most reliable to the least.
    scopes = [find_scope(item.evidence), find_scope(item.finding or ""), own]
    preceding = _list_preceding_sentences(document, item.span[0])
    scopes += map(find_scope, preceding)
    scope = Scope(
        next(filter(None, (scope.get_sites(region) for scope in scopes)), frozenset()),
        next(filter(None, (scope.sides for scope in scopes)), frozenset()),
        scopes[0].techniques,
    )
    return Statement(
        Topic(item.finding, item.modalities, item.regions, scope, item.is_finding_ambiguous),
        item.evidence,
        item.span,
        item.needs_review,
        isinstance(item, Recommendation) and item.is_conditional,
        intervals,
        _find_reference(item, preceding),
        item.recurrences if isinstance(item, Recommendation) else (),
    )


def _find_reference(item: FollowUpStatement, preceding: Sequence[str]) -> Reference | None:
    if _MISSED_EXAMINATION.search(item.evidence):
        return "missed_examination"
    advice = _REPLACED_ADVICE if isinstance(item, Recommendation) else _CANCELLED_ADVICE
    if advice.search(item.evidence):
        return "earlier_advice"
    subject = next(filter(LESION.search, (item.evidence, *preceding)), "")
    if _OTHER_LESION.search(subject):
        return "other_lesion"
    is_general = _NO_FURTHER.search(item.evidence) and not LESION.search(item.evidence)
    return "whole_report" if is_general else None


def _list_preceding_sentences(document: Document, start: int) -> list[str]:
    """Return the affirmative sentences just before the offset `start`, the nearest first."""
    index = bisect_right(document.sentences, start, key=lambda sentence: sentence.end)
    preceding = document.sentences[max(0, index - _CONTEXT_SENTENCE_COUNT) : index]
    return [s.text for s in reversed(preceding) if not _NEGATION.search(s.text)]
