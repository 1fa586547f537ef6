"""Store what each report states about follow-up, and stream the records patient by patient.

A payload is a row of the table `outputs`, so `label` erases it together with its record. It
depends on the record's examination as well as on its text, so its model key ends with that name.
When a run replaces or withdraws a report, its old payload is copied to `earlier_follow_ups`.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import NamedTuple

from firstread.storage.database import iterate_query
from firstread.storage.store import (
    FOLLOW_UP_KEY_PREFIX,
    IS_WITHDRAWN,
    STORE_FORMAT,
    MentionOutputTable,
    Store,
    decompress_content,
)

PayloadKey = tuple[bytes, str | None]
"""A record's annotation key and its examination."""
ReportKey = tuple[str, str | None]
"""A record's id and its patient key."""
WriteLock = Callable[[], AbstractContextManager[object]]

_BATCH_SIZE = 256
_IS_OWN_PAYLOAD = (
    "outputs.annotation_key = records.annotation_key AND model_key = :key || coalesce(exam, '')"
)
_LACKS_PAYLOAD = f"""
NOT is_pending AND records.text_key NOT NULL
    AND NOT EXISTS (SELECT 1 FROM outputs WHERE {_IS_OWN_PAYLOAD})
"""
_SELECT_MISSING = f"""
SELECT records.rowid, annotation_key, text_key, exam, content
FROM records LEFT JOIN texts USING (text_key)
WHERE records.rowid > :start AND {_LACKS_PAYLOAD} ORDER BY records.rowid LIMIT :count
"""
# Leading zeros do not distinguish patients. No part of the order depends on the input's order.
_SELECT_TIMELINES = f"""
SELECT records.rowid - 1, ltrim(patient, '0') AS patient_key, id, patient, date, exam,
    records.annotation_key, error, {IS_WITHDRAWN}, payload
FROM records LEFT JOIN outputs ON {_IS_OWN_PAYLOAD}
WHERE NOT is_pending {{condition}}
ORDER BY patient_key NULLS LAST, iif(patient IS NULL, id, NULL), date NULLS LAST, id, exam,
    records.annotation_key, patient, error
"""
_IS_SELECTED = "AND records.rowid IN (SELECT value + 1 FROM json_each(:indices))"
_CREATE_EARLIER = "CREATE TABLE IF NOT EXISTS earlier_follow_ups (id, patient_key, payload)"
# The examination follows the first space after the prefix of a model key.
_SELECT_REPLACED = f"""
SELECT DISTINCT id, patient_key, payload FROM (
    SELECT id, ltrim(patient, '0') AS patient_key, coalesce(exam, '') AS exam, annotation_key
    FROM previous_records
    EXCEPT SELECT id, ltrim(patient, '0'), coalesce(exam, ''), annotation_key FROM records
) CROSS JOIN (
    SELECT *, substr(model_key, {len(FOLLOW_UP_KEY_PREFIX) + 1}) AS suffix FROM outputs
) USING (annotation_key)
WHERE id != '' AND length(payload) AND instr(model_key, '{FOLLOW_UP_KEY_PREFIX}') = 1
    AND substr(suffix, instr(suffix, ' ') + 1) = exam
"""
_DELETE_EARLIER = """
DELETE FROM earlier_follow_ups WHERE NOT :is_kept OR json_array(id, patient_key) NOT IN (
    SELECT json_array(id, ltrim(patient, '0')) FROM records
    WHERE id IN (SELECT id FROM earlier_follow_ups)
)
"""
_SELECT_UNMATCHED = """
SELECT id, ltrim(patient, '0'), coalesce(documents, '[[], []]') FROM {0}
WHERE id != '' AND json_array(id, ltrim(patient, '0')) NOT IN (
    SELECT json_array(id, ltrim(patient, '0')) FROM {1}
)
"""


class StoredText(NamedTuple):
    key: PayloadKey
    text: str
    mentions: bytes | None


class TimelineRecord(NamedTuple):
    record_index: int
    patient_key: str | None
    id: str
    patient: str | None
    date: str | None
    exam: str | None
    annotation_key: bytes | None
    error: str | None
    is_withdrawn: bool
    payload: bytes | None


class FollowUpTable:
    """The payloads under one `model_key`. Only the holder of the run lock may write them.

    If the caller does not hold that lock, `lock_writes` must acquire it.
    """

    def __init__(self, store: Store, model_key: str, lock_writes: WriteLock = nullcontext) -> None:
        self._store, self._database, self._lock_writes = store, store.database, lock_writes
        self._key = f"{FOLLOW_UP_KEY_PREFIX}{model_key} "
        self._database.execute("PRAGMA cache_size = -64000")

    def count_missing(self) -> int:
        query = f"SELECT count(*) FROM records WHERE {_LACKS_PAYLOAD}"
        return int(self._database.execute(query, {"key": self._key}).fetchone()[0])

    def iterate_missing(self, mention_key: str) -> Iterator[list[StoredText]]:
        """Yield the records that lack a payload, in batches. No lock is held between batches."""
        outputs = MentionOutputTable(self._database)
        parameters: dict[str, object] = {"key": self._key, "start": 0, "count": _BATCH_SIZE}
        while True:
            batch = []
            with self._database, self._store.translate_parse_errors():
                self._database.execute("BEGIN")
                for row in self._database.execute(_SELECT_MISSING, parameters).fetchall():
                    parameters["start"], annotation_key, text_key, exam, content = row
                    stored = outputs.load_outputs(annotation_key, text_key, [mention_key])
                    mentions = stored[mention_key].mentions if stored else None
                    text = str(decompress_content(content))
                    batch.append(StoredText((annotation_key, exam), text, mentions))
            if not batch:
                return
            yield batch

    def save_payloads(self, payloads: Mapping[PayloadKey, bytes]) -> None:
        rows = ((key, self._key + (exam or ""), value) for (key, exam), value in payloads.items())
        with self._lock_writes(), self._database:
            self._database.executemany("REPLACE INTO outputs VALUES (?, ?, NULL, ?)", rows)

    def delete_outdated(self) -> None:
        """Delete the payloads of other models and of other versions of firstread."""
        with self._lock_writes(), self._database:
            self._database.execute(
                "DELETE FROM outputs WHERE instr(model_key, ?) = 1 AND instr(model_key, ?) != 1",
                [FOLLOW_UP_KEY_PREFIX, self._key],
            )

    def iterate_timelines(
        self, record_indices: Sequence[int] | None = None
    ) -> Iterator[list[TimelineRecord]]:
        """Yield each patient's records in date order. Those without a patient are grouped by id."""
        query = _SELECT_TIMELINES.format(condition="" if record_indices is None else _IS_SELECTED)
        parameters = {"key": self._key, "indices": json.dumps(record_indices)}
        with STORE_FORMAT.translate_errors(self._store.path):
            records = map(TimelineRecord._make, iterate_query(self._database, query, parameters))
            for _, group in groupby(records, lambda r: r.patient_key or (r.id,)):
                yield list(group)


def update_earlier_payloads(store: Store) -> int:
    """Keep the payload of each text that the unfinished run replaced. The caller commits.

    Those of a report that has no record are deleted. Returns the number of deleted rows.
    """
    database, metadata = store.database, store.get_metadata()
    # A generated id is a row number, so another text under it is not an amendment.
    is_kept = metadata.has_ids and metadata.has_texts
    database.execute(_CREATE_EARLIER)
    query = "SELECT 1 FROM outputs WHERE instr(model_key, ?) = 1 LIMIT 1"
    if is_kept and database.execute(query, [FOLLOW_UP_KEY_PREFIX]).fetchall():
        database.execute(f"INSERT INTO earlier_follow_ups {_SELECT_REPLACED}")
    if is_kept and database.execute("SELECT 1 FROM earlier_follow_ups LIMIT 1").fetchall():
        new_ids = _find_replacement_ids(store)
        database.create_function("get_new_id", 2, lambda *key: new_ids.get(key))
        database.execute(
            "UPDATE earlier_follow_ups SET id = get_new_id(id, patient_key)"
            " WHERE get_new_id(id, patient_key) NOT NULL"
        )
    return database.execute(_DELETE_EARLIER, {"is_kept": is_kept}).rowcount


def _find_replacement_ids(store: Store) -> dict[ReportKey, str]:
    """Return the new id of each report that the unfinished run replaced under another id.

    The new record has the same patient, and contains a document of the old record or names one as
    a parent. A record without documents, such as a table's row, is named as a parent by its id.
    """

    def iterate_unmatched(*tables: str) -> Iterator[tuple[str, str | None, list[str], list[str]]]:
        """Yield the records of the first table whose id and patient the second table lacks."""
        query = _SELECT_UNMATCHED.format(*tables)
        with store.translate_parse_errors():
            for record_id, patient_key, names in iterate_query(store.database, query):
                documents, parents = json.loads(names)
                yield record_id, patient_key, documents, parents

    dropped = list(iterate_unmatched("previous_records", "records"))
    patient_keys = {patient_key for _, patient_key, _, _ in dropped}
    by_document, by_parent = dict[ReportKey, str](), dict[ReportKey, str]()
    added = iterate_unmatched("records", "previous_records") if dropped else ()
    for new_id, patient_key, documents, parents in added:
        if patient_key in patient_keys:
            by_document |= {(name, patient_key): new_id for name in documents}
            by_parent |= {(name, patient_key): new_id for name in parents}
    new_ids = {}
    for old_id, patient_key, documents, _ in dropped:
        matches = [by_parent.get((name, patient_key)) for name in documents or [old_id]]
        matches += [by_document.get((name, patient_key)) for name in documents]
        if any(matches):
            new_ids[old_id, patient_key] = min(filter(None, matches))
    return new_ids


def load_earlier_payloads(store: Store) -> dict[ReportKey, list[bytes]]:
    """Return the payloads of the replaced texts of each report, the newest first."""
    queries, new_ids = [], {}
    if not store.read_run_field("is_finished") and store.get_metadata().has_ids:
        queries.append(_SELECT_REPLACED)
        new_ids = _find_replacement_ids(store)
    # A migrated store has no such table until its next run.
    if store.database.execute("PRAGMA table_info(earlier_follow_ups)").fetchall():
        queries.append("SELECT * FROM earlier_follow_ups ORDER BY rowid DESC")
    payloads: dict[ReportKey, list[bytes]] = {}
    for query in queries:
        for record_id, patient_key, payload in store.database.execute(query):
            record_id = new_ids.get((record_id, patient_key), record_id)
            payloads.setdefault((record_id, patient_key), []).append(payload)
    return payloads


def list_empty_fields(store: Store) -> list[str]:
    """Return which of `patient` and `date` no record has."""
    query = "SELECT 1 FROM records WHERE NOT is_pending AND {} NOT NULL LIMIT 1"
    return [
        n for n in ("patient", "date") if not store.database.execute(query.format(n)).fetchall()
    ]
