"""Parse the requests of the Follow-ups view, and serialize its rows and timelines.

This JSON is private to the page. Patient ids are in request bodies, since a proxy may log URLs.
"""

import datetime
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from firstread.analytics.follow_ups.rows import (
    COLUMN_TYPES,
    REASON_MESSAGES,
    FollowUp,
    list_detached_actions,
)
from firstread.analytics.follow_ups.timeline import DatedReport
from firstread.analytics.follow_ups.worklist import Category, LinkedTimeline, WorklistFilter
from firstread.schema.errors import InputError
from firstread.schema.recommendations import Modality
from firstread.schema.states import get_state_text, hash_json
from firstread.server.routes import JsonObject, RequestModel, ReviewerName
from firstread.storage.follow_up_actions import Action, ActionKind, ActionLog, get_timestamp
from firstread.storage.store import Store
from firstread.text.document import parse_document, parse_for_display

_Line = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]


class ListRequest(RequestModel):
    """The filters are those of `WorklistFilter`."""

    category: Category = "to_do"
    modality: Modality | None = None
    assignee: _Line | None = None
    patient: _Line | None = None
    as_of: datetime.date | None = None
    page: int = Field(default=1, ge=1)

    def create_filter(self) -> WorklistFilter:
        return WorklistFilter(**self.model_dump(exclude={"page"}))


class RowRequest(RequestModel):
    reviewer: ReviewerName
    key: str
    as_of: datetime.date | None = None


class ReportRequest(RowRequest):
    reference: str
    """The `reference` of a report in the row's timeline."""


class ActionRequest(RowRequest):
    token: str = Field(min_length=8, max_length=64)
    version: str
    """The `version` of the row that the reviewer saw."""
    kind: ActionKind
    reason: _Line = Field(default="", max_length=2000)
    assignee: _Line = Field(default="", max_length=80)
    completion_report_id: str | None = None


class RowView(NamedTuple):
    """A row with its patient's timeline and its actions."""

    row: FollowUp
    timeline: LinkedTimeline
    log: ActionLog

    @property
    def version(self) -> str:
        """A hash that changes with the row's cells, its report's text and its history."""
        row, action_count = self.row, len(self.log.get_history(self.row.key))
        return hash_json([row.cells, row.derivation.source.annotation_key, action_count])[:16]

    def list_allowed_kinds(self) -> Iterator[ActionKind]:
        row, history = self.row, self.log.get_history(self.row.key)
        is_finished = row.status == "done" or row.is_resolved
        # Closing or dismissing a finished row settles its reasons for review.
        if not is_finished or row.review:
            yield from ("close", "dismiss", "assign")
        if is_finished:
            yield "reopen"
        # A repeated undo would remove an action that the reviewer did not intend.
        if history and history[-1].kind != "undo":
            yield "undo"

    def list_completion_ids(self) -> list[str]:
        """Return the ids of the reports that a reviewer may name as completing the row."""
        records = (r.record for r in self.timeline.reports if not r.record.is_withdrawn)
        later = (r.id for r in records if not r.date or r.date >= (self.row.date or ""))
        return [
            record_id for record_id in dict.fromkeys(later) if record_id not in ("", self.row.id)
        ]

    def create_action(self, request: ActionRequest) -> Action:
        """Raise `InputError` unless `request` is valid for the row."""
        row, kind, report_id = self.row, request.kind, request.completion_report_id
        if kind not in self.list_allowed_kinds():
            raise InputError(f"The action '{kind}' does not apply to this row.")
        if kind != "undo" and not request.reason:
            raise InputError(f"The action '{kind}' requires a reason.")
        if report_id is not None and (
            kind != "close" or report_id not in self.list_completion_ids()
        ):
            raise InputError("completion_report_id must be a later report of this patient.")
        if kind == "assign" and request.assignee == (row.assignee or ""):
            raise InputError("Enter an assignee that differs from the current one.")
        if kind == "reopen" and not row.is_resolved:
            report_id = row.completion_report_id
        source = row.derivation.source
        return Action(
            *(request.token, get_timestamp(), request.reviewer, kind, row.key),
            *(source.id, source.patient_key, source.annotation_key, row.evidence),
            reason=request.reason or None,
            assignee=request.assignee or None if kind == "assign" else None,
            completion_report_id=report_id,
        )

    def serialize_view(self, store: Store) -> JsonObject:
        """Only the reports that determine the row include their text."""
        row, reports = self.row, []
        for report in self.timeline.reports:
            heading = self._serialize_heading(report)
            has_text = heading["is_source"] or heading["is_completion"] or heading["reasons"]
            reports.append(heading | (self.serialize_text(store, report) if has_text else {}))
        detached_actions = list_detached_actions(row, self.timeline.rows, self.log)
        return {
            "row": serialize_row(row),
            "version": self.version,
            "allowed_kinds": list(self.list_allowed_kinds()),
            "completion_ids": self.list_completion_ids(),
            "history": _serialize_actions(self.log.get_history(row.key)),
            "detached_history": _serialize_actions(detached_actions),
            "reports": reports,
        }

    def _serialize_heading(self, report: DatedReport) -> JsonObject:
        row, record = self.row, report.record
        doubts, closer = row.derivation.doubts, row.derivation.closer
        is_named = record.id == row.completion_report_id and not (closer and closer.id == record.id)
        return {
            "reference": get_reference(report),
            "id": record.id,
            "date": record.date,
            "exam": record.exam,
            "is_source": record is row.derivation.source,
            "is_completion": is_named
            or (record is closer and record.id == row.completion_report_id),
            "reasons": [REASON_MESSAGES[r] for r in row.reasons if doubts.get(r) is record],
            "recommendation_count": len(report.summary.recommendations),
        }

    def serialize_text(self, store: Store, report: DatedReport) -> JsonObject:
        """Return the report's text, with the spans of its statements about follow-up."""
        record, summary = report.record, report.summary
        content = store.get_record(record.record_index).content
        if summary.error or not isinstance(content, str):
            return {"text": content or "", "error": summary.error, "highlights": []}
        text = get_state_text(content)
        document, display = parse_document(text), parse_for_display(text)
        is_completion = self._serialize_heading(report)["is_completion"]
        own_span = self.row.derivation.span if record is self.row.derivation.source else None
        highlights = [
            {
                "span": display.to_text_span(*document.to_source_span(*statement.span)),
                "kind": "current" if is_completion or statement.span == own_span else "other",
            }
            for statement in (*summary.recommendations, *summary.cancellations)
        ]
        return {"text": display.text, "error": None, "highlights": highlights}


def get_reference(report: DatedReport) -> str:
    """Identify a report in its timeline. After a run, its index may belong to another record."""
    record = report.record
    return hash_json([record.id, record.date, record.exam, record.annotation_key])[:16]


def serialize_row(row: FollowUp) -> JsonObject:
    reasons = [REASON_MESSAGES[reason] for reason in row.reasons]
    return dict(zip(COLUMN_TYPES, row.cells, strict=True)) | {
        "key": row.key,
        "reasons": reasons,
        "step": row.derivation.step,
        "step_count": row.derivation.step_count,
        "next_step": row.derivation.next_step,
        "is_removed": row.derivation.is_removed,
    }


def _serialize_actions(actions: Sequence[Action]) -> list[JsonObject]:
    names = "timestamp reviewer kind evidence reason assignee completion_report_id".split()
    return [{name: getattr(action, name) for name in names} for action in actions]
