"""Parse the Explore view's requests, and serialize its matches. The JSON is private to it."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from firstread.analytics.search.deciding import UNDECIDED
from firstread.analytics.search.exploring import NO_VERDICT, ListName, Selection
from firstread.analytics.search.subjects import DETAIL_NAMES, Description, Mention
from firstread.review.queues import estimate_error_rate
from firstread.schema.questions import Change, Side
from firstread.server.review_messages import RecordReference, find_quotation
from firstread.server.routes import JsonObject, RequestModel, ReviewerName
from firstread.storage.store import StoredRecord
from firstread.text.document import parse_document, parse_for_display

_Span = tuple[int, int]
_VERDICT_NAMES = {1: "yes", 0: "no", UNDECIDED: "undecided", NO_VERDICT: None}
_EXCERPT_CONTEXT_CHARACTERS = 90


class Query(RequestModel):
    """The page's address has the same fields. Exactly one of `finding` and `question` is set."""

    finding: str | None = None
    question: str | None = None
    answer: str | None = None
    """The option of a choice, or the index of a score's level."""
    exclude: str | None = None
    status: Literal["present", "uncertain"] | None = None
    side: Side | None = None
    change: list[Change] = Field(default=[], max_length=4)
    exam: str | None = None
    since: str | None = None
    until: str | None = None


class QueryRequest(RequestModel):
    query: Query


class ResultsRequest(QueryRequest):
    reviewer: ReviewerName | None = None
    list_name: ListName = "matches"
    page: int | None = Field(default=None, ge=1)
    """By default, the page of `position`, or of the sample's next match, or else the first."""
    position: int = -1
    by_patient: bool = False


class DownloadRequest(QueryRequest):
    version: str
    list_name: ListName = "matches"
    start: int = Field(default=0, ge=0)
    """The position of the first record to include. The header comes with position 0."""


class ReportRequest(QueryRequest):
    reviewer: ReviewerName
    record: RecordReference


class VerdictRequest(ReportRequest):
    version: str
    token: str = Field(min_length=8, max_length=64)
    """An idempotency key."""
    verdict: Literal["yes", "no", "unsure"]
    correct_option: str | None = None
    """What "no" means for a choice or a score."""
    is_sample: bool = False


class UndoVerdictRequest(RequestModel):
    reviewer: ReviewerName
    token: str = Field(min_length=8, max_length=64)
    event_id: int


def serialize_precision(selection: Selection) -> JsonObject:
    """Return the share of the sample's verdicts that confirm a match, with its 95% interval."""
    positions, verdicts = selection.sample
    decided = verdicts[verdicts != UNDECIDED].tolist()
    rate = estimate_error_rate([(verdict, 1) for verdict in decided]) if decided else None
    return {
        "population_count": len(positions),
        "confirmed_count": sum(decided),
        "decided_count": len(decided),
        "undecided_count": len(verdicts) - len(decided),
        "interval": rate and rate.interval,
    }


class MatchSerializer:
    """Serializes one record of a selection. Spans are offsets in the text that they come with."""

    def __init__(
        self,
        selection: Selection,
        position: int,
        record: StoredRecord,
        description: Description,
    ) -> None:
        self._selection, self._position, self._record = selection, position, record
        self._cells = description.cells
        self._source = record.content if isinstance(record.content, str) else ""
        self._mentions: Sequence[Mention] = [] if self._cells["error"] else description.mentions

    def serialize_row(self) -> JsonObject:
        cells, key = self._cells, (self._record.annotation_key or b"").hex()
        return {
            "record": {"index": self._position, "id": self._record.id, "annotation_key": key},
            **{name: cells[name] for name in ("patient", "date", "exam", "match", "p", "error")},
            **{name: cells[name] for name in DETAIL_NAMES},
            "answer": cells.get("answer"),
            "comparator": cells.get("comparator"),
            "reasons": cells["review"].split(";") if cells["review"] else [],
            "verdict": _VERDICT_NAMES[int(self._selection.verdicts[self._position])],
            "is_sampled": bool(self._selection.scan.is_sampled[self._position]),
            "excerpt": self._serialize_excerpt(),
        }

    def _serialize_excerpt(self) -> JsonObject:
        """Return the sentence of the first mention, shortened around it."""
        if not self._mentions:
            return {"text": self._cells["evidence"] or "", "marks": []}
        document, (start, end) = parse_document(self._source), self._mentions[0].span
        if end - start == 1:
            return {"text": document.get_evidence(start, end), "marks": []}
        # Splitting a report into sentences would be most of a page's time.
        evidence = self._cells["evidence"] or ""
        first = document.text.find(evidence, max(0, end - len(evidence)), start + len(evidence))
        first, last = (
            document.expand_span(start, end) if first < 0 else (first, first + len(evidence))
        )
        prefix, suffix = document.text[first:start], document.text[end:last]
        if len(prefix) > _EXCERPT_CONTEXT_CHARACTERS:
            prefix = "…" + prefix[-_EXCERPT_CONTEXT_CHARACTERS:].partition(" ")[2]
        mark = {"span": (len(prefix), len(prefix) + end - start), "kind": "current"}
        return {"text": prefix + document.text[start:end] + suffix, "marks": [mark]}

    def serialize_report(self) -> JsonObject:
        """Return the whole report, with each sentence of evidence and each mention marked."""
        if not self._source:
            return {"text": None, "marks": [], "is_image": self._record.content is not None}
        displayed, marks = parse_for_display(self._source), list[tuple[Any, str]]()
        if self._mentions:
            document = parse_document(self._source)

            def convert_span(span: _Span) -> _Span:
                return displayed.to_text_span(*document.to_source_span(*span))

            for index, ((start, end), _) in enumerate(self._mentions):
                sentence = convert_span(document.expand_span(start, end))
                marks.append((sentence, "other" if index else "current"))
                marks += [(convert_span((start, end)), "value")] * (end - start > 1)
        elif evidence := self._cells["evidence"]:
            marks.append((find_quotation(displayed.text, evidence), "current"))
        if self._cells.get("start") is not None:
            marks.append(
                (displayed.to_text_span(self._cells["start"], self._cells["end"]), "value")
            )
        serialized = [{"span": span, "kind": kind} for span, kind in marks if span]
        return {"text": displayed.text, "marks": serialized, "is_image": False}
