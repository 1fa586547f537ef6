"""Stream a store's records with their mentions or their rows, in batches, for a search."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

from firstread.storage.store import (
    IS_WITHDRAWN,
    SELECT_REFERENCED_TEXT,
    STORE_FORMAT,
    Store,
    StoredRecord,
    create_record,
    decompress_content,
    verify_checksum,
)

Omission = Literal["withdrawn", "failed", "no_date", "no_exam", "no_mentions"]
"""Why a record cannot be searched."""

_BATCH_SIZE, _BATCHES_PER_RANGE = 1024, 4
_ALL_POSITIONS = range(2**62)
_IN_RANGE = "records.rowid > :start AND records.rowid <= :stop"
_IN_LIST = "records.rowid IN (SELECT value + 1 FROM json_each(:positions))"
# A record that lacks a filtered field is selected, so that it can be reported.
# A rowid in `locations` counts only if its row has the key. Otherwise the index is searched.
_SELECT_RECORDS = f"""
SELECT records.rowid - 1, id, text_key, records.annotation_key, patient, date, exam, error, CASE
    WHEN error NOT NULL THEN iif({IS_WITHDRAWN}, 'withdrawn', 'failed')
    WHEN date IS NULL AND coalesce(:since, :until) NOT NULL THEN 'no_date'
    WHEN exam IS NULL AND :exam NOT NULL THEN 'no_exam'
    WHEN coalesce(located.checksum, mentions.checksum) IS NULL THEN 'no_mentions'
END, coalesce(located.checksum, mentions.checksum), coalesce(located.payload, mentions.payload),
    text_rowid
FROM records LEFT JOIN locations ON position = records.rowid
LEFT JOIN mentions AS located NOT INDEXED ON located.rowid = mention_rowid
    AND located.annotation_key = records.annotation_key AND located.model_key = :mention_key
LEFT JOIN mentions ON mentions.model_key = :mention_key
    AND mentions.annotation_key = iif(located.rowid IS NULL, records.annotation_key, NULL)
WHERE {{selection}} AND NOT is_pending
    AND coalesce(date >= :since, 1) AND coalesce(date <= :until, 1)
    AND (:exam IS NULL OR exam IS NULL OR instr(casefold(exam), casefold(:exam)))
ORDER BY records.rowid
"""
_SELECT_TEXTS = "SELECT text_key, content FROM json_each(?) CROSS JOIN texts ON texts.rowid = value"
_SELECT_FIELDS = """
SELECT id, annotation_key, patient, date, exam FROM records WHERE {selection} AND NOT is_pending
ORDER BY records.rowid
"""
_FROM_ROWS = """
FROM records LEFT JOIN rows ON configuration = :configuration AND rows.text_key = records.text_key
WHERE {selection} AND NOT is_pending ORDER BY records.rowid
"""
# `instr` may match a part of another name, so only `json_each` establishes an outcome.
_SELECT_OUTCOMES = f"""
SELECT CASE WHEN error NOT NULL OR outcomes IS NULL OR :outcome IS NULL THEN -1
    WHEN NOT instr(outcomes, json_quote(:outcome)) THEN 0
    ELSE :outcome IN (SELECT value FROM json_each(outcomes))
END, instr(';' || ifnull(review, '') || ';', ';' || :question_id || ';') > 0 {_FROM_ROWS}
"""
_SELECT_ROWS = f"""
SELECT id, kept, NULL, NULL, error, NULL, NULL, NULL, failure_kind, cells,
    {SELECT_REFERENCED_TEXT} {_FROM_ROWS}
"""


@dataclass(frozen=True)
class RecordFilter:
    exam: str | None = None
    """Text that the record's examination must contain, in any letter case."""
    since: str | None = None
    until: str | None = None
    """`since` and `until` are YYYY-MM-DD, and both are inclusive."""


class ScannedRecord(NamedTuple):
    position: int
    """The record's index in the output."""
    id: str
    text_key: bytes
    annotation_key: bytes
    patient: str | None
    date: str | None
    exam: str | None
    error: str | None
    omission: Omission | None
    checksum: int
    mentions: bytes
    """The keys, the checksum and the mentions are valid only without an `omission`."""
    text_rowid: int | None


class Scanner:
    def __init__(self, store: Store, mention_key: str | None) -> None:
        self.store, self._database, self._mention_key = store, store.database, mention_key
        self._database.create_function("casefold", 1, lru_cache(4096)(str.casefold))

    def has_field(self, name: Literal["patient", "date", "exam"]) -> bool:
        query = f"SELECT EXISTS (SELECT 1 FROM records WHERE {name} NOT NULL)"
        return bool(self._database.execute(query).fetchone()[0])

    def has_mentions(self) -> bool:
        """Return whether any text has mentions under the key or, if that is None, under any."""
        query = "SELECT EXISTS (SELECT 1 FROM mentions WHERE coalesce(model_key = ?, 1))"
        return bool(self._database.execute(query, [self._mention_key]).fetchone()[0])

    def list_common_exams(self, count: int) -> list[str]:
        query = "SELECT exam FROM records WHERE exam NOT NULL GROUP BY 1 ORDER BY -count(*), 1"
        return [exam for (exam,) in self._database.execute(f"{query} LIMIT ?", [count])]

    def list_ranges(self) -> list[range]:
        """Divide the records' positions into ranges of a few batches."""
        (count,) = self._database.execute("SELECT max(rowid) FROM records").fetchone()
        size = _BATCH_SIZE * _BATCHES_PER_RANGE
        return [range(start, start + size) for start in range(0, count or 0, size)]

    def iterate_batches(
        self, record_filter: RecordFilter, positions: Sequence[int] = _ALL_POSITIONS
    ) -> Iterator[list[ScannedRecord]]:
        """Yield the records at `positions` that the filter does not rule out, in order."""
        parameters = {"mention_key": self._mention_key, **asdict(record_filter)}
        with STORE_FORMAT.translate_errors(self.store.path):
            cursor = _select_records(self.store, _SELECT_RECORDS, positions, **parameters)
            while rows := cursor.fetchmany(_BATCH_SIZE):
                yield list(map(partial(tuple.__new__, ScannedRecord), rows))

    def verify_mentions(self, records: Sequence[ScannedRecord]) -> list[bytes]:
        with self.store.translate_parse_errors():
            return [verify_checksum(record.mentions, record.checksum) for record in records]

    def load_texts(self, records: Sequence[ScannedRecord]) -> list[str]:
        """Return `load_text` of each record, with fewer queries."""
        rowids = json.dumps([record.text_rowid for record in records])
        contents = dict(self._database.execute(_SELECT_TEXTS, [rowids]))
        return [
            str(decompress_content(content))
            if (content := contents.get(record.text_key))
            else self.load_text(record)
            for record in records
        ]

    def load_text(self, record: ScannedRecord) -> str:
        """Raises `ValueError` or `TypeError` if the store is damaged."""
        query = "SELECT content FROM texts WHERE text_key = ?"
        (content,) = self._database.execute(query, [record.text_key]).fetchone()
        return str(decompress_content(content))


def _select_records(
    store: Store, query: str, positions: Sequence[int], **parameters: object
) -> sqlite3.Cursor:
    """Execute `query`, with a condition for `positions` in place of its `{selection}`."""
    if isinstance(positions, range):
        parameters |= {"start": positions.start, "stop": positions.stop}
        return store.database.execute(query.format(selection=_IN_RANGE), parameters)
    parameters["positions"] = json.dumps(positions)
    return store.database.execute(query.format(selection=_IN_LIST), parameters)


def load_fields(store: Store, positions: range) -> list[Any]:
    """Return the id, the annotation key, the patient, the date and the exam of each record."""
    return _select_records(store, _SELECT_FIELDS, positions).fetchall()


def load_outcomes(
    store: Store, positions: range, question_id: str, outcome: str | None
) -> list[tuple[int, int]]:
    """Return whether each record has `outcome`, and whether `question_id` has a review flag.

    No cell is decompressed. The first value is -1 if the record failed, or if `outcome` is None.
    """
    configuration = store.read_run_field("configuration")
    parameters = {"configuration": configuration, "question_id": question_id, "outcome": outcome}
    return _select_records(store, _SELECT_OUTCOMES, positions, **parameters).fetchall()


def load_rows(store: Store, positions: Sequence[int]) -> list[StoredRecord]:
    """Return the records at the ascending `positions`, with their cells."""
    configuration = store.read_run_field("configuration")
    with store.translate_parse_errors():
        rows = _select_records(store, _SELECT_ROWS, positions, configuration=configuration)
        return list(map(create_record, rows))
