"""Reviewers' actions on the rows of a follow-up list, in the annotation database OUT.people.

The table is append-only. A row's state is derived from its actions, oldest first.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from firstread.schema.errors import InputError
from firstread.storage.annotations import ANNOTATION_FORMAT, begin_transaction
from firstread.storage.database import get_annotation_path

ActionKind = Literal["close", "dismiss", "assign", "reopen", "undo"]


class Action(NamedTuple):
    """The fields are in the order of the table's columns."""

    token: str
    """An idempotency key, which is the same in each retry of a request."""
    timestamp: str
    reviewer: str
    kind: ActionKind
    row_key: str
    record_id: str
    patient_key: str | None
    annotation_key: bytes | None
    """The hash of the report's text when the reviewer saw it."""
    evidence: str | None
    """A copy of the recommendation, which outlives an amendment."""
    reason: str | None = None
    assignee: str | None = None
    """For `assign`. None removes the assignee."""
    completion_report_id: str | None = None
    """The report that `close` names, or whose automatic link `reopen` rejects."""


class RowState(NamedTuple):
    """The result of a row's actions."""

    resolution: Action | None = None
    """The `close` or `dismiss` that is in effect."""
    assignee: str | None = None
    rejected_report_ids: frozenset[str] = frozenset()


_INITIAL_STATE = RowState()
# SQLite does not enforce column types, so a damaged file can return any type in any cell.
_ACTION_ADAPTER = TypeAdapter(Action)
_INSERT_ACTION = f"INSERT INTO follow_up_actions VALUES (NULL{', ?' * len(Action._fields)})"


def get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def compute_state(history: Sequence[Action], initial_assignee: str | None = None) -> RowState:
    states = [RowState(assignee=initial_assignee) if initial_assignee else _INITIAL_STATE]
    for action in history:
        state = states[-1]
        if action.kind == "undo":
            states = states[:-1] or states
        elif action.kind == "assign":
            states.append(state._replace(assignee=action.assignee))
        elif action.kind == "reopen":
            rejected = state.rejected_report_ids.union(filter(None, [action.completion_report_id]))
            states.append(state._replace(resolution=None, rejected_report_ids=rejected))
        else:
            states.append(state._replace(resolution=action))
    return states[-1]


class ActionLog:
    """The actions of an output, cached in memory. Without `output_path`, it is empty.

    Several processes may append to the file; `load_new_actions` reads what was appended.
    """

    def __init__(self, output_path: Path | None) -> None:
        self.output_path = output_path
        self._path = output_path and get_annotation_path(output_path)
        self._last_id, self._last_token = 0, ""
        self._by_row_key: dict[str, list[Action]] = {}
        self._by_report: dict[tuple[str, str | None], list[Action]] = {}
        self.by_token: dict[str, Action] = {}
        self.load_new_actions()

    def get_history(self, row_key: str) -> Sequence[Action]:
        return self._by_row_key.get(row_key, ())

    def get_report_history(self, record_id: str, patient_key: str | None) -> Sequence[Action]:
        """Return the actions on every recommendation that a report has or had."""
        return self._by_report.get((record_id, patient_key), ())

    def load_new_actions(self) -> list[Action]:
        """Load and return the actions that were appended since the last call."""
        path, rows = self._path, []
        if path and path.exists():
            with ANNOTATION_FORMAT.open_database(path) as database:
                query = "SELECT * FROM follow_up_actions WHERE id >= ? ORDER BY id"
                rows = database.execute(query, [self._last_id]).fetchall()
        if self._last_id and (not rows or rows.pop(0)[1] != self._last_token):
            raise InputError(
                f"{path} was deleted or replaced while in use. Restore it, and restart."
            )
        with ANNOTATION_FORMAT.translate_parse_errors(path):
            actions = [_ACTION_ADAPTER.validate_python(Action(*r[1:]), strict=True) for r in rows]
        for action in actions:
            self._by_row_key.setdefault(action.row_key, []).append(action)
            self._by_report.setdefault((action.record_id, action.patient_key), []).append(action)
            self.by_token[action.token] = action
        if rows:
            self._last_id, self._last_token = rows[-1][:2]
        return actions

    def append_action(self, action: Action) -> bool:
        """Durably store `action`, unless its row has an action that is not loaded yet."""
        assert self._path
        with begin_transaction(self._path) as database:
            database.execute("BEGIN IMMEDIATE")
            query = "SELECT 1 FROM follow_up_actions WHERE id > ? AND row_key = ?"
            if database.execute(query, [self._last_id, action.row_key]).fetchall():
                return False
            database.execute(_INSERT_ACTION, action)
        return True
