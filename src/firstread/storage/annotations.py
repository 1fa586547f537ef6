"""The database of reviewers' annotations, OUT.people.

It is an append-only log of events. An event answers questions about one record, or undoes an
earlier event. The SQL names are part of the stored format: the table `acts` holds the events, and
the column `label_key` holds the annotation key, which is a hash of the record's normalized content.
The table `exposures` lists the records whose model answers each reviewer has been shown, and
`question_exposures` those for which it was only one question's answer.
`storage.follow_up_actions` reads and writes the table of that name.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain, product
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from firstread.schema.errors import InputError
from firstread.schema.outputs import Comparator, Value
from firstread.schema.task import Task
from firstread.storage.database import DatabaseFormat, get_annotation_path

ReviewMode = Literal["queue", "sample", "audit", "second"]
"""Every mode except `queue` is blind: it hides the answers of the model and of other reviewers."""

ExploreMode = Literal["explore", "explore_sample"]
"""A verdict on a hand-picked match, or on one of a random sample of matches. Neither is blind."""
SEARCHED_FINDING_PREFIX = "search;"
"""Starts the question id of a verdict on a finding that the task lacks. No task's id has a ";"."""

CaseId = tuple[str, bytes]
"""The id and the annotation key that a record had when it was annotated."""

_VERSION_3_SCHEMA = """
ALTER TABLE acts ADD COLUMN is_exposed INTEGER DEFAULT 0;
CREATE TABLE exposures (reader TEXT, label_key BLOB, PRIMARY KEY (reader, label_key)) WITHOUT ROWID;
CREATE TABLE follow_up_actions (
    id INTEGER PRIMARY KEY, token TEXT UNIQUE, time TEXT, reader TEXT, kind TEXT, row_key TEXT,
    record TEXT, patient TEXT, label_key BLOB, evidence TEXT, reason TEXT, assignee TEXT,
    completion_record TEXT
);
"""
_VERSION_4_SCHEMA = """
ALTER TABLE answers ADD COLUMN is_exposed INTEGER DEFAULT 0;
CREATE TABLE question_exposures (
    reader TEXT, label_key BLOB, wording TEXT, PRIMARY KEY (reader, label_key, wording)
) WITHOUT ROWID;
"""
ANNOTATION_FORMAT = DatabaseFormat(
    name="annotation database",
    application_id=b"frsp",
    version=4,
    schema=f"""
CREATE TABLE acts (
    id INTEGER PRIMARY KEY, token TEXT UNIQUE, time TEXT, reader TEXT, mode TEXT, record TEXT,
    label_key BLOB, text_key BLOB, setup TEXT, undoes INTEGER
);
CREATE TABLE answers (
    act INTEGER, question TEXT, wording TEXT, value TEXT, unsure INTEGER, span TEXT,
    settles INTEGER, definition TEXT, comparator TEXT, PRIMARY KEY (act, question)
);
CREATE TABLE cases (
    record TEXT, label_key BLOB, content, kept TEXT, patient TEXT, is_validation INTEGER,
    PRIMARY KEY (record, label_key)
);
CREATE TABLE new_ids (record TEXT, label_key BLOB, new_id TEXT, PRIMARY KEY (record, label_key));
{_VERSION_3_SCHEMA}{_VERSION_4_SCHEMA}""",
    recovery_advice="Annotations cannot be recomputed, so restore it from a backup.",
    migrations={
        1: """
ALTER TABLE answers ADD COLUMN definition TEXT;
ALTER TABLE answers ADD COLUMN comparator TEXT;
ALTER TABLE cases ADD COLUMN patient TEXT;
ALTER TABLE cases ADD COLUMN is_validation INTEGER;
CREATE TABLE new_ids (record TEXT, label_key BLOB, new_id TEXT, PRIMARY KEY (record, label_key))
""",
        2: _VERSION_3_SCHEMA,
        3: _VERSION_4_SCHEMA,
    },
)
_SELECT_EVENTS = """
SELECT id, token, undoes, time, reader, mode, record, label_key, text_key, setup,
    acts.is_exposed OR answers.is_exposed,
    question, wording, value, unsure, span, settles, definition, comparator
FROM acts LEFT JOIN answers ON act = id WHERE id >= ? ORDER BY id
"""
_INSERT_EVENT = """
INSERT OR IGNORE INTO acts (
    token, time, reader, mode, record, label_key, text_key, setup, is_exposed, undoes
) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_INSERT_ANSWER = "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_SELECT_UNDONE_QUESTIONS = """
SELECT record, label_key, question FROM acts JOIN answers ON act = undoes WHERE token = ?
"""
# A row-value IN in the select list would scan the whole subquery for each case that it lacks.
_SELECT_CASES = """
SELECT record, label_key, content, kept, patient, is_validation, mode IS NOT NULL
FROM cases LEFT JOIN (SELECT DISTINCT record, label_key, mode FROM acts WHERE mode = 'sample')
USING (record, label_key) ORDER BY label_key, record
"""
# A case keeps its first `is_validation`, because a model may already have been fitted on it.
_UPSERT_CASE = """
INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (record, label_key) DO UPDATE
SET content = excluded.content, kept = excluded.kept, patient = coalesce(excluded.patient, patient)
"""
_UPDATE_CASE_SPLIT = """
UPDATE cases SET patient = ?, is_validation = ? AND coalesce(is_validation, 1)
WHERE record = ? AND label_key = ?
"""
_ASSIGN_DEFINITION = """
UPDATE answers SET definition = ? WHERE definition IS NULL AND question = ? AND wording = ?
"""


class AnnotationEvent(NamedTuple):
    """One submission by a reviewer, which may answer several questions about a record."""

    reviewer: str
    mode: ReviewMode | ExploreMode
    record_id: str
    annotation_key: bytes
    text_key: bytes
    """The hash of the exact text to which the answers' spans refer."""
    configuration_key: str
    """The hash of the model, calibration and task that produced the reviewed answers."""
    is_exposed: bool = False
    """The reviewer had been shown the model's answer. `append_event` stores it for each answer, so
    it can differ between the annotations of one event."""

    @property
    def is_blind(self) -> bool:
        return self.mode in ("sample", "audit", "second") and not self.is_exposed

    @property
    def case_id(self) -> CaseId:
        return self.record_id, self.annotation_key


class AnnotatedAnswer(NamedTuple):
    """A reviewer's answer to one question."""

    question: str
    question_hash: str
    value: Value | None
    """The value of the question's output column. None means absent, unless `is_unsure` is set."""
    is_unsure: bool = False
    span: Sequence[int] | None = None
    resolves_dispute: bool = False
    """The reviewer saw conflicting annotations, and this answer replaces them."""
    definition_hash: str | None = None
    """`Task.hash_definition` of the displayed definition. None in format 1, which lacked it."""
    comparator: Comparator | None = None


class Annotation(NamedTuple):
    event_id: int
    timestamp: str
    event: AnnotationEvent
    answer: AnnotatedAnswer

    @property
    def reviewer_key(self) -> str:
        """The case-insensitive identity of the reviewer."""
        return self.event.reviewer.casefold()

    def get_span(self, text_key: bytes | None) -> tuple[int, int] | None:
        """Return the answer's span if it was selected in the exact text that has `text_key`."""
        span = self.answer.span
        return (span[0], span[1]) if span and self.event.text_key == text_key else None


class AnnotatedCase(NamedTuple):
    """A copy of an annotated record, which outlives the record's removal from the input."""

    record_id: str
    annotation_key: bytes
    content: str | bytes
    kept_cells: dict[str, str | None]
    patient: str | None
    is_validation: bool
    is_sampled: bool

    @property
    def case_id(self) -> CaseId:
        return self.record_id, self.annotation_key


# SQLite does not enforce column types, so a damaged file can return any type in any cell.
_ANNOTATION_ADAPTER = TypeAdapter(Annotation)
_CASE_ADAPTER = TypeAdapter(AnnotatedCase)


class AnnotationStore:
    """The annotations of an output that have not been undone, cached in memory, oldest first.

    Annotations are indexed by annotation key, so they apply to every record with the same content.
    Several processes may append to the file; `load_new_events` reads what was appended.
    """

    def __init__(self, output_path: Path) -> None:
        self.path = get_annotation_path(output_path)
        self.last_event_id = 0
        self.last_token: str | None = None
        self.by_annotation_key: dict[bytes, list[Annotation]] = {}
        self._new_ids: dict[CaseId, str] = {}
        self.load_new_events()

    def __iter__(self) -> Iterator[Annotation]:
        return chain.from_iterable(self.by_annotation_key.values())

    def load_new_events(self) -> set[bytes]:
        """Load the events appended since the last call, and return their annotation keys.

        Raises `InputError` if the last loaded event is no longer in the file.
        """
        rows = []
        if self.path.exists():
            with ANNOTATION_FORMAT.open_database(self.path) as database:
                rows = database.execute(_SELECT_EVENTS, [self.last_event_id]).fetchall()
                new_ids = database.execute("SELECT record, label_key, new_id FROM new_ids")
                self._new_ids = {(record_id, key): new_id for record_id, key, new_id in new_ids}
        if self.last_event_id and (not rows or rows[0][1] != self.last_token):
            raise InputError(
                f"{self.path} was deleted or replaced while in use. Restore it, and restart."
            )
        loaded_event_id, changed_keys = self.last_event_id, set()
        for row in rows:
            event_id, token, undone_event_id, timestamp = row[:4]
            if event_id == loaded_event_id:
                continue
            event = AnnotationEvent._make((*row[4:10], bool(row[10])))
            annotations = self.by_annotation_key.setdefault(event.annotation_key, [])
            if undone_event_id:
                annotations[:] = [a for a in annotations if a.event_id != undone_event_id]
            else:
                with ANNOTATION_FORMAT.translate_parse_errors(self.path):
                    annotation = Annotation(event_id, timestamp, event, _decode_answer(row[11:]))
                    _ANNOTATION_ADAPTER.validate_python(annotation, strict=True)
                annotations.append(annotation)
            self.last_event_id, self.last_token = event_id, token
            changed_keys.add(event.annotation_key)
        return changed_keys

    def append_event(
        self,
        token: str,
        event: AnnotationEvent,
        answers: Sequence[AnnotatedAnswer],
        content: str | bytes,
        kept_cells: Mapping[str, str | None],
        patient: str | None,
    ) -> None:
        """Durably store `answers` and a copy of their record. A repeated `token` stores nothing."""
        event = event._replace(is_exposed=self.is_exposed(event.reviewer, event.annotation_key))
        exposed = self.list_exposed_questions(event.reviewer, event.annotation_key)
        with begin_transaction(self.path) as database:
            if event_id := _insert_event(database, token, event, undone_event_id=None):
                rows = [(event_id, *_encode_answer(a), a.question_hash in exposed) for a in answers]
                database.executemany(_INSERT_ANSWER, rows)
                is_validation = _is_validation_case(event.annotation_key, patient)
                case = (*event.case_id, content, json.dumps(kept_cells), patient, is_validation)
                database.execute(_UPSERT_CASE, case)

    def undo_last_event(
        self, token: str, reviewer: str, mode: ReviewMode
    ) -> tuple[CaseId, list[str]] | None:
        """Undo the last event of `reviewer` in `mode`, and return its case and its questions.

        Return None if there is no such event. A repeated `token` returns the same result again.
        """
        candidates = (
            a for a in self if (a.reviewer_key, a.event.mode) == (reviewer.casefold(), mode)
        )
        latest = max(candidates, key=lambda annotation: annotation.event_id, default=None)
        with begin_transaction(self.path) as database:
            if latest:
                _insert_event(database, token, latest.event, latest.event_id)
            rows = database.execute(_SELECT_UNDONE_QUESTIONS, [token]).fetchall()
        return (rows[0][:2], [question for *_, question in rows]) if rows else None

    def undo_event(self, token: str, annotation: Annotation) -> None:
        """Undo the event that stored `annotation`. A repeated `token` stores nothing."""
        with begin_transaction(self.path) as database:
            _insert_event(database, token, annotation.event, annotation.event_id)

    def save_exposures(self, reviewer: str, annotation_keys: Iterable[bytes | None]) -> None:
        """Durably record that `reviewer` is shown the model's answers for these records.

        Call it before the answers are sent. No later annotation of those records by `reviewer`
        counts as blind. A key of None, which an unreadable record has, is ignored.
        """
        if rows := [(reviewer.casefold(), key) for key in annotation_keys if key]:
            with begin_transaction(self.path) as database:
                database.executemany("INSERT OR IGNORE INTO exposures VALUES (?, ?)", rows)

    def save_question_exposures(
        self, reviewer: str, annotation_keys: Iterable[bytes | None], question_hashes: Iterable[str]
    ) -> None:
        """As `save_exposures`, but annotations of other questions stay blind."""
        if rows := list(
            product([reviewer.casefold()], filter(None, annotation_keys), question_hashes)
        ):
            with begin_transaction(self.path) as database:
                database.executemany(
                    "INSERT OR IGNORE INTO question_exposures VALUES (?, ?, ?)", rows
                )

    def list_exposed_questions(self, reviewer: str, annotation_key: bytes) -> set[str]:
        """Return the hashes that `save_question_exposures` has stored for a record."""
        if not self.path.exists():
            return set()
        with ANNOTATION_FORMAT.open_database(self.path) as database:
            query = "SELECT wording FROM question_exposures WHERE reader = ? AND label_key = ?"
            return {
                row[0] for row in database.execute(query, [reviewer.casefold(), annotation_key])
            }

    def is_exposed(self, reviewer: str, annotation_key: bytes) -> bool:
        """Return whether `reviewer` has been shown all of the model's answers for a record."""
        reviewer_key = reviewer.casefold()
        # Earlier formats have no exposures, but an annotation from the queue implies one.
        annotations = self.by_annotation_key.get(annotation_key, ())
        if any(a.reviewer_key == reviewer_key and a.event.mode == "queue" for a in annotations):
            return True
        if not self.path.exists():
            return False
        with ANNOTATION_FORMAT.open_database(self.path) as database:
            query = "SELECT 1 FROM exposures WHERE reader = ? AND label_key = ?"
            return bool(database.execute(query, [reviewer_key, annotation_key]).fetchall())

    def get_current_id(self, event: AnnotationEvent) -> str:
        """Return the id of the annotated record, which differs after a change of id column."""
        return self._new_ids.get(event.case_id, event.record_id)

    def save_new_ids(self, new_ids: Mapping[CaseId, str]) -> None:
        rows = [(*case_id, new_id) for case_id, new_id in new_ids.items()]
        with begin_transaction(self.path) as database:
            database.executemany("INSERT OR REPLACE INTO new_ids VALUES (?, ?, ?)", rows)

    def assign_definitions(self, task: Task) -> None:
        """Record that the format-1 annotations of `task`'s questions used its definitions."""
        answers = (a.answer for a in self if a.answer.definition_hash is None)
        unassigned = {(answer.question, answer.question_hash) for answer in answers}
        rows = [
            (task.hash_definition(name), name, question.wording_hash)
            for name, question in task.questions.items()
            if (name, question.wording_hash) in unassigned
        ]
        if rows:
            with begin_transaction(self.path) as database:
                database.executemany(_ASSIGN_DEFINITION, rows)
            # Reload everything, because another process may have assigned other definitions first.
            self.by_annotation_key, self.last_event_id = {}, 0
            self.load_new_events()

    def list_cases(self) -> list[AnnotatedCase]:
        """Return every case, even if its annotations were undone after a model was fitted on it."""
        if not self.last_event_id:
            return []
        with (
            ANNOTATION_FORMAT.open_database(self.path) as database,
            ANNOTATION_FORMAT.translate_parse_errors(self.path),
        ):
            return [_decode_case(row) for row in database.execute(_SELECT_CASES)]

    def save_case_splits(self, cases: Sequence[AnnotatedCase]) -> None:
        """Store each case's patient and split. A case never moves into the validation split."""
        rows = [(case.patient, case.is_validation, *case.case_id) for case in cases]
        with begin_transaction(self.path) as database:
            database.executemany(_UPDATE_CASE_SPLIT, rows)


@contextmanager
def begin_transaction(path: Path) -> Iterator[sqlite3.Connection]:
    with ANNOTATION_FORMAT.open_database(path) as database:
        # EXTRA also syncs the directory, without which a power failure could lose the commit.
        database.execute("PRAGMA synchronous = EXTRA")
        with database:
            yield database


def _insert_event(
    database: sqlite3.Connection, token: str, event: AnnotationEvent, undone_event_id: int | None
) -> int | None:
    """Return the new event's id, or None if an event with `token` already exists."""
    row = (token, datetime.now(UTC).isoformat(timespec="seconds"), *event, undone_event_id)
    cursor = database.execute(_INSERT_EVENT, row)
    return cursor.lastrowid if cursor.rowcount else None


def _encode_answer(answer: AnnotatedAnswer) -> tuple[Any, ...]:
    question, question_hash, value, is_unsure, span, *rest = answer
    return question, question_hash, json.dumps(value), is_unsure, json.dumps(span), *rest


def _decode_answer(row: Sequence[Any]) -> AnnotatedAnswer:
    question, question_hash, value, is_unsure, span, resolves_dispute, *rest = row
    decoded = (json.loads(value), bool(is_unsure), json.loads(span), bool(resolves_dispute))
    return AnnotatedAnswer(question, question_hash, *decoded, *rest)


def _decode_case(row: Sequence[Any]) -> AnnotatedCase:
    record_id, key, content, kept_cells, patient, split, is_sampled = row
    # Format 1 did not store the split, and derived it from the annotation key.
    is_validation = _is_validation_case(key, None) if split is None else split > 0
    cells = json.loads(kept_cells)
    case = AnnotatedCase(record_id, key, content, cells, patient, is_validation, bool(is_sampled))
    _CASE_ADAPTER.validate_python(case, strict=True)
    return case


def _is_validation_case(annotation_key: bytes, patient: str | None) -> bool:
    """Return True for a third of patients or, if `patient` is None, for a third of texts."""
    digest = annotation_key if patient is None else hashlib.sha256(patient.encode()).digest()
    return int.from_bytes(digest) % 3 == 0
