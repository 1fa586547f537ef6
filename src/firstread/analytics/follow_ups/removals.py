"""Keep a row for each recommendation that an addendum, a new version or a withdrawal removed.

Such a row has no status and needs review, so only a reviewer takes it off the worklist.
"""

from collections.abc import Iterable, Iterator, Sequence

from firstread.analytics.follow_ups.extracting import ReportSummary, Statement
from firstread.analytics.follow_ups.rows import (
    HASH_LENGTH,
    REMOVED_SUFFIX,
    Derivation,
    FollowUp,
    apply_state,
    hash_recommendation,
)
from firstread.schema.plurals import format_count
from firstread.storage.follow_up_actions import ActionLog, RowState, compute_state
from firstread.storage.follow_ups import TimelineRecord


def find_removed_statements(
    summary: ReportSummary, earlier_versions: Sequence[ReportSummary]
) -> list[Statement]:
    """Return the unconditional recommendations that a report had, and that none has replaced."""
    if not (summary.retractions or earlier_versions):
        return []
    removed = _list_unconditional(summary.retractions)
    for version in earlier_versions:
        successors = [*_list_unconditional(summary.recommendations), *removed]
        unmatched = _list_unconditional((*version.recommendations, *version.retractions))
        # Each successor replaces one recommendation, and the closest pairs are matched first.
        for get_key in (
            lambda statement: statement.topic,
            lambda statement: (statement.topic.finding, statement.topic.regions[:1]),
            lambda statement: statement.topic.regions[:1],
        ):
            for statement in list(unmatched):
                matches = (s for s in successors if get_key(s) == get_key(statement))
                if successor := next(matches, None):
                    successors.remove(successor)
                    unmatched.remove(statement)
        removed += unmatched
    return removed


def _list_unconditional(statements: Iterable[Statement]) -> list[Statement]:
    return [statement for statement in statements if not statement.is_conditional]


def list_removed_rows(
    removed: Iterable[tuple[TimelineRecord, Statement]],
    rows: Sequence[FollowUp],
    log: ActionLog,
    has_ids: bool,
) -> list[FollowUp]:
    """Return a row for each of `removed` that `rows` lack, unless a reviewer had resolved it."""
    hashes, removed_rows = {row.key[:HASH_LENGTH] for row in rows}, []
    for record, statement in removed:
        digest, topic = hash_recommendation(record, statement, has_ids), statement.topic
        state = _compute_earlier_state(f"{digest}-1-1", record, log)
        if digest in hashes or (state.resolution and statement.step_count == 1):
            continue
        hashes.add(digest)
        row = _create_row(digest + REMOVED_SUFFIX, record, statement.evidence, log, state.assignee)
        modality, region = next(iter(topic.modalities), None), next(iter(topic.regions), None)
        removed_rows.append(row._replace(finding=topic.finding, modality=modality, region=region))
    return removed_rows


def list_assigned_rows(
    records: Iterable[TimelineRecord], rows: Sequence[FollowUp], log: ActionLog
) -> Iterator[FollowUp]:
    """Yield each assigned, unresolved row that an amendment has changed or removed from `rows`.

    It stays after an action on the amended text, so that this action can be seen and undone.
    """
    sources = _map_row_keys(records, log)
    hashes = {row.key[:HASH_LENGTH] for row in rows} if sources else ()
    for key, record in sources.items():
        state = _compute_earlier_state(key, record, log)
        if key[:HASH_LENGTH] not in hashes and state.assignee and not state.resolution:
            yield _create_row(key, record, log.get_history(key)[0].evidence, log)


def list_resolved_rows(
    records: Iterable[TimelineRecord], rows: Sequence[FollowUp], log: ActionLog
) -> list[FollowUp]:
    """Return each row that `rows` lack and that was resolved before its record lost its text.

    The causes are a withdrawal, a cancelled order and a replacement that has not arrived.
    """
    return [
        _create_row(key, record, log.get_history(key)[0].evidence, log)
        for key, record in _map_row_keys((r for r in records if r.error), log).items()
        if _compute_earlier_state(key, record, log).resolution and all(r.key != key for r in rows)
    ]


def _map_row_keys(records: Iterable[TimelineRecord], log: ActionLog) -> dict[str, TimelineRecord]:
    """Return the record of each row key that has an action."""
    return {
        action.row_key: record
        for record in records
        for action in log.get_report_history(record.id, record.patient_key)
    }


def _compute_earlier_state(key: str, record: TimelineRecord, log: ActionLog) -> RowState:
    """Return the result of the actions on other texts than the current one of `record`."""
    history = log.get_history(key)
    return compute_state([a for a in history if a.annotation_key != record.annotation_key])


def _create_row(
    key: str,
    record: TimelineRecord,
    evidence: str | None,
    log: ActionLog,
    initial_assignee: str | None = None,
) -> FollowUp:
    row = FollowUp(
        Derivation(record, caveat_day=0, is_removed=True),
        *(key, record.id, record.patient, record.date),
        evidence=evidence,
        review="withdrawn_report" if record.is_withdrawn else "removed_recommendation",
    )
    return apply_state(row, compute_state(log.get_history(key), initial_assignee))


class UnlistedAssignments:
    """Counts the assigned, unresolved rows that are not listed because their records are gone."""

    def __init__(self, log: ActionLog) -> None:
        last_actions = {action.row_key: action for action in log.by_token.values()}
        self._assignments = {
            (key[:HASH_LENGTH], (action.record_id, action.patient_key))
            for key, action in last_actions.items()
            if (state := compute_state(log.get_history(key))).assignee and not state.resolution
        }
        self._missing_hashes = {digest for digest, _ in self._assignments}
        self._missing_reports = {report for _, report in self._assignments}

    def add_timeline(self, records: Iterable[TimelineRecord], rows: Iterable[FollowUp]) -> None:
        if self._assignments:
            self._missing_hashes.difference_update(row.key[:HASH_LENGTH] for row in rows)
            self._missing_reports.difference_update((r.id, r.patient_key) for r in records)

    def list_warnings(self) -> list[str]:
        """Call it after adding every timeline."""
        count = sum(
            digest in self._missing_hashes and report in self._missing_reports
            for digest, report in self._assignments
        )
        subject = format_count(count, "assigned, open row is", "assigned, open rows are")
        message = (
            f"{subject} no longer listed, because a run dropped or replaced the report. The actions"
            " stay stored, and apply again if that report returns."
        )
        return [message] if count else []
