"""The rows of a follow-up list: their columns, their keys, and the effect of reviewers' actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from firstread.analytics.follow_ups.extracting import Statement
from firstread.schema.outputs import Cell
from firstread.schema.states import hash_json
from firstread.storage.follow_up_actions import Action, ActionLog, RowState, compute_state
from firstread.storage.follow_ups import TimelineRecord

Resolution = Literal["closed", "dismissed"]
"""The statuses that only a reviewer's action gives."""
Status = Literal["overdue", "pending", "done", "optional", Resolution]

COLUMN_TYPES: dict[str, type] = {
    **dict.fromkeys(("id", "patient", "date", "finding", "modality", "region"), str),
    "interval_months": float,
    **dict.fromkeys(("due_date", "status", "completion_report_id", "evidence", "review"), str),
    **dict.fromkeys(("resolution_reason", "resolved_by", "resolved_at", "assignee"), str),
}
REASON_MESSAGES = {
    "early_examination": "A later examination covers the request, but may be too early.",
    "late_examination": "A later examination covers the request, but is long after the due date.",
    "same_day_examination": "An examination of the same day may have been before this report.",
    "undated_examination": "An examination without a date may be related.",
    "unknown_examination": "A later report has no recognizable modality or region.",
    "unreadable_examination": "A later report could not be read.",
    "incomplete_examination": "A later examination was missed, or did not assess the finding.",
    "other_modality": "A later examination imaged the region with another modality.",
    "other_site": "A later examination may not include the site, the side or every region.",
    "other_technique": "A later examination used another technique than the requested one.",
    "possible_duplicate": "A later report may be a copy of this one.",
    "possible_cancellation": "A later report ends follow-up, perhaps for another finding.",
    "possible_replacement": "A later report changes follow-up, perhaps for another finding.",
    "unknown_period": "The examination is to be repeated, but the period could not be read.",
    "doubtful_recommendation": "The model is unsure of the recommendation or of one of its fields.",
    "incomplete_recommendation": "It has no modality or no region, so no examination closes it.",
    "repeated_id": "The patient has several reports under this id, so it may have been amended.",
    "out_of_scope": "The text was not recognized as English or Spanish.",
    "no_patient": "The report has no patient, so no later report can be linked.",
    "no_date": "The report has no date, so the due date cannot be computed.",
    "future_date": "The report's date is in the future.",
    "unreadable_report": "The report could not be read, and may have a recommendation.",
    "amended_report": "The report was amended after this row was closed or dismissed.",
    "changed_recommendation": "A recommendation of this report changed after an action on it.",
    "removed_recommendation": "An addendum or an amendment retracted or changed this advice.",
    "withdrawn_report": "The report was withdrawn. Check whether its advice still applies.",
    "retracted_by_addendum": "A separate addendum retracts this advice.",
}

HASH_LENGTH = 24
"""The length of the part of a row's key that `hash_recommendation` returns."""
REMOVED_SUFFIX = "-removed"
"""Ends the key of a row that has only existed since its recommendation was removed."""
_RESOLUTIONS = get_args(Resolution)


@dataclass(slots=True)
class Derivation:
    """The records and the days from which a row was derived. A day is a date's ordinal."""

    source: TimelineRecord
    span: tuple[int, int] | None = None
    """The recommendation's offsets in the normalized text of `source`."""
    start_day: int = 0
    """For a later step of a schedule, the day on which the previous step was completed."""
    closer: TimelineRecord | None = None
    doubts: Mapping[str, TimelineRecord] = field(default_factory=dict)
    """For each reason for review that a later report gives, the first such report."""
    caveat_day: int | None = None
    """The first day on which the row has a reason for review that `closer` does not remove."""
    step: int = 1
    step_count: int | None = 1
    """The number of steps in the recommendation's schedule. None if it recurs without an end."""
    next_step: Literal["scheduled", "repeat"] | None = None
    """Whether the next step is counted from the report, or from this one's examination."""
    is_removed: bool = False
    """Whether an amendment or the withdrawal of `source` has removed the recommendation."""


class FollowUp(NamedTuple):
    """A recommendation, or a report that may hide one. The fields after `key` are the columns."""

    derivation: Derivation
    key: str
    """Identifies the row across runs. See `hash_recommendation`."""
    id: str
    patient: str | None
    date: str | None
    finding: str | None = None
    modality: str | None = None
    region: str | None = None
    interval_months: float | None = None
    due_date: str | None = None
    status: Status | None = None
    """None if it cannot be computed, and `review` then says why."""
    completion_report_id: str | None = None
    evidence: str | None = None
    review: str | None = None
    resolution_reason: str | None = None
    resolved_by: str | None = None
    resolved_at: str | None = None
    assignee: str | None = None

    @property
    def cells(self) -> list[Cell]:
        return list(self[2:])

    @property
    def is_resolved(self) -> bool:
        return self.status in _RESOLUTIONS

    @property
    def reasons(self) -> list[str]:
        return self.review.split(";") if self.review else []


def hash_recommendation(record: TimelineRecord, statement: Statement | None, has_ids: bool) -> str:
    """Return the start of the key of each row of `statement`, or of an unreadable report's row.

    It does not depend on the settings, `as_of`, other reports or the rest of the report's text.
    """
    text_hash = (record.annotation_key or b"").hex()
    # Equal statements of one patient and day have one row, under the lowest of their ids.
    report = [record.patient_key, record.date]
    if not all(report):
        # A generated id is a row number, which another report may have in the next run.
        report += [record.id, None if has_ids and record.id else text_hash]
    if statement is None:
        return hash_json([report, record.id, text_hash])[:HASH_LENGTH]
    # The same sentence may recommend an examination for two findings, or for either side.
    topic, scope = statement.topic, statement.topic.scope
    subject = [topic.finding, sorted(scope.sites), sorted(scope.sides)]
    request = [topic.modalities, topic.regions, statement.intervals, statement.is_conditional]
    return hash_json([report, subject, request, statement.evidence.split()])[:HASH_LENGTH]


def apply_state(row: FollowUp, state: RowState) -> FollowUp:
    """Return `row` with its assignee and its resolution, which settles its reasons for review."""
    if state.assignee:
        row = row._replace(assignee=state.assignee)
    if not (action := state.resolution):
        return row
    # A withdrawn report has no text, and its withdrawal does not put a resolution in doubt.
    is_amended = row.derivation.source.annotation_key not in (None, action.annotation_key)
    row.derivation.caveat_day = 0 if is_amended else None
    return row._replace(
        status="closed" if action.kind == "close" else "dismissed",
        completion_report_id=action.completion_report_id or row.completion_report_id,
        review="amended_report" if is_amended else None,
        resolution_reason=action.reason,
        resolved_by=action.reviewer,
        resolved_at=action.timestamp,
    )


def list_detached_actions(row: FollowUp, rows: Sequence[FollowUp], log: ActionLog) -> list[Action]:
    """Return the actions on recommendations that `row`'s report had, and that `rows` lack."""
    source = row.derivation.source
    if not (actions := log.get_report_history(source.id, source.patient_key)):
        return []
    hashes = {r.key[:HASH_LENGTH] for r in rows if r is row or not r.derivation.is_removed}
    actions = [action for action in actions if not action.row_key.endswith(REMOVED_SUFFIX)]
    return [action for action in actions if action.row_key[:HASH_LENGTH] not in hashes]


def flag_changed_recommendation(
    row: FollowUp, rows: Sequence[FollowUp], log: ActionLog
) -> FollowUp:
    """Flag a row without actions if it may have replaced one that was resolved or assigned."""
    detached = () if log.get_history(row.key) else list_detached_actions(row, rows, log)
    states = (compute_state(log.get_history(action.row_key)) for action in detached)
    if not any(state.resolution or state.assignee for state in states):
        return row
    row.derivation.caveat_day = 0
    return row._replace(review=";".join(sorted([*row.reasons, "changed_recommendation"])))
