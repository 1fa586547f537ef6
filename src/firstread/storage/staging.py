"""Write one run into a store: stage its records, add outputs and rows, publish, and prune.

Records are staged in temporary tables, so they are read once and never all held in memory. Until
`publish_records` commits, readers see the previous run. Its records then stay in `previous_records`
until `finish_run`, so a run that is killed in between still reports what changed when it resumes.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

from firstread.schema.outputs import Failure, ReviewReason, StoredOutputs
from firstread.schema.states import Scan
from firstread.storage.database import iterate_query, order_for_pages
from firstread.storage.follow_ups import update_earlier_payloads
from firstread.storage.store import (
    FOLLOW_UP_KEY_PREFIX,
    HAS_REFERENCES,
    IS_WITHDRAWN,
    RECORD_COLUMNS,
    SELECT_REFERENCED_TEXT,
    STORE_FORMAT,
    MentionOutputTable,
    RunMetadata,
    Store,
    StoredRecord,
    abbreviate_key,
    compress_cells,
    compress_content,
    create_record,
    decode_review_reasons,
    decode_state,
    decompress_content,
    hash_text,
)

REVIEW_OUTCOME = "review"
"""The outcome of a row that has an answer to review."""

RecordMatch = Literal["id", "text", "id and text", "row"]
"""What makes a record of the previous output the same as one of this run."""

_SCHEMA = f"""
CREATE TEMP TABLE staged_records ({RECORD_COLUMNS}, position INTEGER, is_copy INTEGER);
CREATE TEMP TABLE staged_texts (text_key BLOB UNIQUE, content BLOB);
CREATE TEMP TABLE queue (text_key BLOB UNIQUE, annotation_key BLOB);
CREATE TEMP TABLE computed (text_key BLOB PRIMARY KEY, error TEXT) WITHOUT ROWID;
CREATE TEMP TABLE links (key TEXT, position INTEGER, PRIMARY KEY (key, position)) WITHOUT ROWID;
CREATE TEMP TABLE compared (id TEXT, key BLOB);
PRAGMA main.secure_delete = ON;
PRAGMA main.cache_size = -32000;
"""
# Keys are random, so a commit rewrites most of each index. Large commits amortize that.
_ROWS_PER_COMMIT = 20_000
_MAX_BATCH_CHARACTERS = 2**22
_FIELDS = ", ".join(column.split()[0] for column in RECORD_COLUMNS.split(","))
_SELECT_STAGED = f"SELECT {_FIELDS} FROM staged_records ORDER BY is_pending, position, rowid"
_CONTENT = """coalesce(
    (SELECT content FROM texts WHERE texts.text_key = {0}),
    (SELECT content FROM staged_texts WHERE staged_texts.text_key = {0})
)"""
# Texts with stored outputs go last, so that the batches which need the model are full.
# A run without mentions may delete the texts, so it replaces the rows that refer to theirs.
_FILL_QUEUE = f"""
INSERT OR IGNORE INTO queue SELECT text_key, annotation_key FROM staged_records AS staged
WHERE text_key NOT NULL
    AND NOT EXISTS (
        SELECT 1 FROM rows WHERE configuration = ?1 AND text_key = staged.text_key
            AND (?3 NOT NULL OR {HAS_REFERENCES} IS NOT 1)
    )
    OR text_key IN (SELECT text_key FROM rows WHERE configuration = ?1 AND is_provisional)
    OR ?3 NOT NULL AND text_key NOT NULL AND NOT EXISTS (
        SELECT 1 FROM mentions WHERE annotation_key = staged.annotation_key AND model_key = ?3
    )
ORDER BY EXISTS (
    SELECT 1 FROM outputs WHERE annotation_key = staged.annotation_key AND model_key = ?2
    UNION ALL SELECT 1 FROM mentions WHERE annotation_key = staged.annotation_key AND model_key = ?3
), rowid
"""
# Records are new if the previous run lacked them, or if this configuration has no history.
# The id and the key are concatenated, because NOT IN on a pair scans the whole list at each miss.
_COUNT_OUTCOMES = """
SELECT outcomes, records.text_key IN (SELECT text_key FROM computed),
    :is_first OR NOT :is_finished AND hex(annotation_key) || id NOT IN (
        SELECT hex(annotation_key) || id FROM previous_records WHERE error IS NULL
    ),
    review_reasons, count(*)
FROM records JOIN rows ON configuration = :configuration AND rows.text_key = records.text_key
WHERE error IS NULL GROUP BY 1, 2, 3, 4
"""
_HAS_ID = "id IN (SELECT id FROM staged_records WHERE NOT is_pending)"
# A record that could not be read has no key, and is matched by its id.
_COUNT_RETAINED = {
    "id": f"SELECT count(*) FROM compared WHERE {_HAS_ID}",
    "id and text": f"""
        SELECT total(key IS NULL AND {_HAS_ID}) + (
            SELECT count(*) FROM compared WHERE (id, key) IN (
                SELECT id, annotation_key FROM staged_records WHERE annotation_key NOT NULL
            )
        ) FROM compared
    """,
    "text": """
        SELECT total(iif(key IS NULL, old_count, min(old_count, new_count))) FROM (
            SELECT key, total(is_old) AS old_count, total(NOT is_old) AS new_count FROM (
                SELECT key, 1 AS is_old FROM compared
                UNION ALL SELECT annotation_key, 0 FROM staged_records
            ) GROUP BY key
        )
    """,
}
_PRUNE_STATEMENTS = (
    """DELETE FROM texts WHERE rowid IN (
        SELECT rowid FROM texts WHERE NOT :has_texts OR text_key NOT IN (
            SELECT text_key FROM records WHERE text_key NOT NULL
            UNION ALL SELECT versions_key FROM records WHERE versions_key NOT NULL
        )
    )""",
    f"""DELETE FROM outputs WHERE rowid IN (
        SELECT rowid FROM outputs WHERE annotation_key NOT IN (
            SELECT annotation_key FROM records WHERE annotation_key NOT NULL
        ) OR NOT :has_texts AND instr(model_key, '{FOLLOW_UP_KEY_PREFIX}') = 1
    )""",
    # Mentions are large, so those of a model that this run has superseded are deleted too.
    """DELETE FROM mentions WHERE rowid IN (
        SELECT rowid FROM mentions WHERE NOT :has_texts OR annotation_key NOT IN (
            SELECT annotation_key FROM records WHERE annotation_key NOT NULL
        ) OR model_key NOT IN (SELECT value FROM json_each(:model_keys)) AND annotation_key IN (
            SELECT annotation_key FROM mentions
            WHERE model_key IN (SELECT value FROM json_each(:model_keys))
        )
    )""",
    """DELETE FROM rows WHERE rowid IN (
        SELECT rowid FROM rows WHERE configuration != :configuration OR text_key NOT IN (
            SELECT text_key FROM records WHERE text_key NOT NULL
        )
    )""",
)
# The index lookups by key would take a third of a search's time, so it tries these rowids first.
FILL_LOCATIONS = """
INSERT INTO locations SELECT rowid,
    (SELECT rowid FROM mentions WHERE annotation_key = records.annotation_key AND model_key = ?),
    (SELECT rowid FROM texts WHERE text_key = records.text_key)
FROM records
"""


class StagedRecord(NamedTuple):
    record: StoredRecord
    versions: str | None = None
    """The versions of a feed's report, with which later versions are merged."""
    is_pending: bool = False
    """True for versions that await their report. Such a record has no row."""
    link_keys: Sequence[str] | None = None
    """The identifiers by which a later version can refer to it. None until the first append."""
    documents: tuple[list[str], list[str]] | None = None
    """The names of the documents in `versions`, and of the parents that they replace or extend."""


class DerivedRow(NamedTuple):
    review: str
    outcomes: str
    """A JSON list of the findings and values that are present and the options that were chosen."""
    review_reasons: str | None
    """A JSON object with the question ids of each `ReviewReason`, or None if there is no reason."""
    cells: str
    is_provisional: bool = False
    """True if the escalation model failed on the text, so that the next run tries it again."""


@dataclass(repr=False)
class QueuedText:
    """A text that lacks a row or mentions. It has no repr, because Dask logs a task's arguments."""

    text_key: bytes
    annotation_key: bytes
    state: str | Scan
    outputs: StoredOutputs
    stores_mentions: bool = False


@dataclass(repr=False)
class Prediction:
    text_key: bytes
    annotation_key: bytes
    row: DerivedRow | Failure
    outputs: StoredOutputs | None
    """None if the stored outputs were sufficient."""


@dataclass
class OutcomeCounts:
    record_count: int = 0
    by_outcome: Counter[str] = field(default_factory=Counter)

    def add_records(self, outcomes: Iterable[str], count: int) -> None:
        self.record_count += count
        self.by_outcome.update(dict.fromkeys(outcomes, count))


class RowCounts(NamedTuple):
    answered: OutcomeCounts
    new: OutcomeCounts
    reused_count: int
    reason_counts: Counter[ReviewReason]
    """The number of answers that have each reason for review."""


class RecordChange(NamedTuple):
    """A record of the previous run whose text or row has changed. `after` is None if it is gone."""

    before: StoredRecord
    after: StoredRecord | None


class Staging:
    """The caller must hold the run lock."""

    def __init__(
        self,
        store: Store,
        configuration_key: str,
        model_keys: Sequence[str],
        mention_key: str | None,
    ) -> None:
        """With a `mention_key`, every text must have mentions under it, as well as a row."""
        self._store, self._database, self._mention_key = store, store.database, mention_key
        self._row_key, self._model_keys = abbreviate_key(configuration_key), model_keys
        self._outputs = MentionOutputTable(self._database)
        self._pending_predictions: list[Prediction] = []
        self._database.executescript(_SCHEMA)
        self._end_position = 0
        # A reader of the published run may load a new row, and then needs that row's text.
        has_texts = not store.revision or store.get_metadata().has_texts
        self._refers_to_texts = mention_key is not None and has_texts

    # Staging records

    def add_records(self, records: Iterable[StagedRecord]) -> None:
        records = iter(records)
        # Each commit releases the read lock, for which the review page may be waiting.
        for first in records:
            with self._database:
                self._insert_record(first, 0)
                for staged in islice(records, _ROWS_PER_COMMIT):
                    self._insert_record(staged, 0)

    def _insert_record(self, staged: StagedRecord, position: int) -> None:
        record, versions, is_pending, link_keys, documents = staged
        versions_key = None if versions is None else hash_text(versions)
        for key, content in ((record.text_key, record.content), (versions_key, versions)):
            if content is not None and not self._select_value(
                "SELECT EXISTS (SELECT 1 FROM texts WHERE text_key = ?)", key
            ):
                statement = "INSERT OR IGNORE INTO staged_texts VALUES (?, ?)"
                self._database.execute(statement, [key, compress_content(content)])
        links = None if link_keys is None else json.dumps(link_keys)
        names = documents and json.dumps(documents)
        self._database.execute(
            "INSERT INTO staged_records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
            [*record[:9], is_pending, links, versions_key, names, position],
        )

    def copy_stored_records(self, added_column_count: int) -> list[int]:
        """Stage the published records, and return the positions of those without link keys."""
        with self._database as database:
            database.execute("INSERT INTO staged_records SELECT *, rowid, 1 FROM records")
            # A record that has a text failed in the model, and is tried again.
            database.execute("UPDATE staged_records SET error = NULL WHERE text_key NOT NULL")
            for _ in range(added_column_count):
                database.execute("UPDATE staged_records SET kept = json_insert(kept, '$[#]', NULL)")
        self._end_position = self._select_value("SELECT count(*) FROM staged_records")
        query = "SELECT rowid FROM staged_records WHERE link_keys IS NULL"
        return [position for (position,) in self._database.execute(query)]

    def index_links(self, link_keys: Iterable[tuple[int, Sequence[str]]]) -> None:
        """Store the missing link keys, by position, and index those of every stored record."""
        with self._database as database:
            for position, keys in link_keys:
                statement = "UPDATE staged_records SET link_keys = ? WHERE rowid = ?"
                database.execute(statement, [json.dumps(keys), position])
            database.execute(
                "INSERT OR IGNORE INTO links"
                " SELECT value, position FROM staged_records, json_each(link_keys)"
            )

    def find_linked_positions(self, keys: Sequence[str]) -> list[int]:
        query = "SELECT DISTINCT position FROM links, json_each(?) WHERE links.key = value"
        return [position for (position,) in self._database.execute(query, [json.dumps(keys)])]

    def get_stored_record(self, position: int) -> StagedRecord:
        """Return the published record at `position`, which counts from 1, with its content."""
        contents = ", ".join(map(_CONTENT.format, ("records.text_key", "versions_key")))
        query = f"SELECT *, {contents} FROM records WHERE rowid = ?"
        row = self._database.execute(query, [position]).fetchone()
        *fields, is_pending, _, versions_key, _, content, versions = row
        record = StoredRecord(*fields)
        with self._store.translate_parse_errors():
            record = record._replace(content=record.text_key and decompress_content(content))
            versions = str(decompress_content(versions)) if versions_key else None
        return StagedRecord(record, versions, bool(is_pending))

    def replace_records(self, positions: Sequence[int], records: Sequence[StagedRecord]) -> None:
        """Stage `records` in the position of the copied records at `positions`, or at the end."""
        self._end_position += 1
        with self._database as database:
            database.executemany(
                "DELETE FROM staged_records WHERE rowid = ? AND is_copy", zip(positions)
            )
            for staged in records:
                self._insert_record(staged, min(positions, default=self._end_position))

    def count_records(self) -> int:
        return int(self._select_value("SELECT count(*) FROM staged_records WHERE NOT is_pending"))

    def list_new_indices(self, limit: int) -> list[int]:
        """Return the indices of the first `limit` records that an append has added or changed."""
        query = """
            SELECT number - 1 FROM (
                SELECT row_number() OVER (ORDER BY position, rowid) AS number, is_copy
                FROM staged_records WHERE NOT is_pending
            ) WHERE NOT is_copy ORDER BY number LIMIT ?
        """
        return [index for (index,) in self._database.execute(query, [limit])]

    def iterate_keys(self) -> Iterator[tuple[str, bytes | None]]:
        query = "SELECT id, annotation_key FROM staged_records WHERE NOT is_pending"
        return iterate_query(self._database, query)

    def iterate_repeated_ids(self) -> Iterator[tuple[str, int, bool]]:
        """Yield each repeated id, its count, and whether none of its records could be read."""
        return iterate_query(
            self._database,
            "SELECT id, count(*), min(error NOT NULL) FROM staged_records WHERE id != ''"
            " GROUP BY id HAVING count(*) > 1 ORDER BY min(rowid)",
        )

    def count_retained(
        self, previous_keys: Iterable[tuple[str, bytes | None]], match: RecordMatch
    ) -> tuple[int, int]:
        """Return the number of (id, annotation key) pairs, and how many of them are staged."""
        with self._database as database:
            database.execute("DELETE FROM compared")
            database.executemany("INSERT INTO compared VALUES (?, ?)", previous_keys)
        previous_count = self._select_value("SELECT count(*) FROM compared")
        if match == "row":
            return previous_count, previous_count
        retained_count = int(self._select_value(_COUNT_RETAINED[match]))
        return previous_count, min(retained_count, self.count_records())

    # Adding outputs and rows

    def fill_queue(self) -> int:
        """Queue each distinct text that lacks its row or its mentions. Return their count."""
        with self._database as database:
            database.execute(_FILL_QUEUE, [self._row_key, self._model_keys[0], self._mention_key])
        return int(self._select_value("SELECT count(*) FROM queue"))

    def iterate_batches(self, size: int, is_shuffled: bool = False) -> Iterator[list[QueuedText]]:
        order = "text_key" if is_shuffled else "rowid"
        query = f"""
            SELECT {order}, text_key, annotation_key, {_CONTENT.format("queue.text_key")}
            FROM queue WHERE {order} > ? ORDER BY {order} LIMIT ?
        """
        last_key = 0
        while True:
            batch, character_count = [], 0
            cursor = self._database.execute(query, [last_key, size])
            with self._store.translate_parse_errors():
                while character_count <= _MAX_BATCH_CHARACTERS and (row := cursor.fetchone()):
                    last_key, text_key, annotation_key, compressed = row
                    content = decompress_content(compressed)
                    outputs = self._outputs.load_outputs(annotation_key, text_key, self._model_keys)
                    state = decode_state(content)
                    text = QueuedText(text_key, annotation_key, state, outputs)
                    text.stores_mentions = self._mention_key is not None
                    batch.append(text)
                    character_count += len(content)
            # An open cursor would hold the read lock while the model runs.
            cursor.close()
            if not batch:
                return
            yield batch

    def save_predictions(self, predictions: Sequence[Prediction]) -> None:
        """Commit new model outputs at once. Rows alone are cheap to derive, and are buffered."""
        self._pending_predictions += predictions
        if len(self._pending_predictions) >= _ROWS_PER_COMMIT or any(
            p.outputs for p in predictions
        ):
            self.flush_predictions()

    def flush_predictions(self) -> None:
        predictions = self._pending_predictions
        sizes = [
            sum(len(o.mentions or b"") for o in (p.outputs or {}).values()) for p in predictions
        ]
        if any(sizes):
            predictions = [predictions[i] for i in order_for_pages(sizes, STORE_FORMAT.page_size)]
        with self._database as database:
            for prediction in predictions:
                text_key, row = prediction.text_key, prediction.row
                if prediction.outputs:
                    self._outputs.save_outputs(
                        prediction.annotation_key, text_key, prediction.outputs
                    )
                if isinstance(row, Failure):
                    database.execute("INSERT INTO computed VALUES (?, ?)", [text_key, row.reason])
                    continue
                if prediction.outputs:
                    database.execute("INSERT INTO computed VALUES (?, NULL)", [text_key])
                query = f"SELECT {_CONTENT.format('?1')}"
                text = self._select_value(query, text_key) if self._refers_to_texts else None
                statement = "REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)"
                with self._store.translate_parse_errors():
                    values = [*row[:3], compress_cells(row.cells, text), row.is_provisional]
                database.execute(statement, [self._row_key, text_key, *values])
        self._pending_predictions.clear()

    def mark_failed_records(self) -> None:
        """Copy each model failure to the staged records that have its text."""
        with self._database as database:
            database.execute(
                "UPDATE staged_records SET error = computed.error FROM computed"
                " WHERE computed.error NOT NULL AND computed.text_key = staged_records.text_key"
            )

    def count_failures(
        self, only_new: bool = False, includes_withdrawn: bool = True
    ) -> tuple[int, str | None]:
        """Return the number of staged records with an error, and the first error.

        `only_new` leaves out the unreadable records of earlier appends, which cannot be retried.
        """
        query = f"""
            SELECT count(*), min(rowid), error FROM staged_records
            WHERE error NOT NULL AND NOT is_pending AND NOT (? AND is_copy AND text_key IS NULL)
                AND (? OR NOT {IS_WITHDRAWN})
        """
        parameters = [only_new, includes_withdrawn]
        count, _, first_error = self._database.execute(query, parameters).fetchone()
        return count, first_error

    def find_blocking_error(self, extends_archive: bool) -> str | None:
        """Return the first error if every staged record has one, so that the run must stop.

        A withdrawal never stops a run. If `extends_archive`, only a failure of the model does: the
        input may have cancelled the last answered report, and no later input repeats that.
        """
        if self.count_failures()[0] < self.count_records():
            return None
        if not extends_archive:
            return self.count_failures(includes_withdrawn=False)[1]
        query = "SELECT min(rowid), error FROM staged_records WHERE text_key NOT NULL"
        first_error: str | None = self._database.execute(query).fetchone()[1]
        return first_error

    # Publishing

    def publish_records(self, metadata: RunMetadata) -> None:
        """Make the staged records the current run, unless they equal it."""
        if not metadata.has_texts:
            with self._database as database:
                database.execute("DELETE FROM staged_records WHERE is_pending")
                database.execute(
                    "UPDATE staged_records SET patient = NULL, date = NULL, exam = NULL,"
                    " link_keys = NULL, versions_key = NULL, documents = NULL"
                )
        # Completing a provisional row changes the output, though no record changes.
        query = "SELECT count(*) FROM rows WHERE configuration = ? AND is_provisional"
        digest = hashlib.blake2b(b"%d" % self._select_value(query, self._row_key), digest_size=16)
        for row in self._database.execute(_SELECT_STAGED):
            digest.update(repr(row).encode())
        revision = metadata.model_copy(update={"records_digest": digest.hexdigest()})
        if revision.model_dump_json() == self._store.revision:
            return
        text_count = self._select_value("SELECT max(rowid) FROM staged_texts") or 0
        for start in range(0, text_count if metadata.has_texts else 0, _ROWS_PER_COMMIT):
            with self._database as database:
                database.execute(
                    "INSERT INTO texts SELECT * FROM staged_texts WHERE rowid > ? AND rowid <= ?",
                    [start, start + _ROWS_PER_COMMIT],
                )
        with self._database as database:
            if self._store.read_run_field("is_finished"):
                database.execute("INSERT INTO previous_records SELECT * FROM records")
                database.execute("UPDATE run SET previous_metadata = metadata")
            database.execute("DELETE FROM records")
            database.execute(f"INSERT INTO records {_SELECT_STAGED}")
            database.execute(
                "UPDATE run SET configuration = ?, metadata = ?, is_finished = 0, is_written = 0",
                [self._row_key, revision.model_dump_json()],
            )

    def count_outcomes(self) -> RowCounts:
        """Count the published rows by outcome."""
        parameters = {
            "configuration": self._row_key,
            "is_first": not self.read_history().record_count,
            "is_finished": self._store.read_run_field("is_finished"),
        }
        answered, new, reused_count = OutcomeCounts(), OutcomeCounts(), 0
        reason_counts: Counter[ReviewReason] = Counter()
        with self._store.translate_parse_errors():
            for row in self._database.execute(_COUNT_OUTCOMES, parameters).fetchall():
                outcomes, is_computed, is_new, reasons, count = row
                answered.add_records(outcomes := json.loads(outcomes), count)
                new.add_records(outcomes, count * is_new)
                reused_count += count * (not is_computed)
                for reason, names in decode_review_reasons(reasons).items():
                    reason_counts[reason] += count * len(names)
        return RowCounts(answered, new, reused_count, reason_counts)

    def read_history(self) -> OutcomeCounts:
        """Return the outcomes of the records that earlier runs of this configuration added."""
        query = "SELECT record_count, outcome_counts FROM history WHERE configuration = ?"
        history = OutcomeCounts()
        with self._store.translate_parse_errors():
            for record_count, outcome_counts in self._database.execute(query, [self._row_key]):
                history.record_count += record_count
                history.by_outcome += Counter(json.loads(outcome_counts))
        return history

    def count_previous_records(self) -> int:
        table = "records" if self._store.read_run_field("is_finished") else "previous_records"
        return int(self._select_value(f"SELECT count(*) FROM {table} WHERE NOT is_pending"))

    def iterate_changes(self, previous: RunMetadata) -> Iterator[RecordChange]:
        """Pair the previous run's records with the published ones, by id and then in order."""
        numbered = """(
            SELECT rowid AS position, *,
                row_number() OVER (PARTITION BY id ORDER BY rowid) AS number
            FROM {} WHERE NOT is_pending
        )"""
        fields = (
            "{0}.id, {0}.kept, {0}.text_key, {0}.annotation_key, {0}.error, NULL, NULL, NULL,"
            " {0}.failure_kind"
        )
        source = "FROM rows WHERE configuration = {1} AND text_key = {0}.text_key"
        cells = f"(SELECT cells {source}), (SELECT {SELECT_REFERENCED_TEXT} {source})"
        query = f"""
            SELECT {fields.format("old")}, {cells.format("old", ":old")},
                {fields.format("new")}, {cells.format("new", ":new")}
            FROM {numbered.format("previous_records")} AS old
            LEFT JOIN {numbered.format("records")} AS new USING (id, number)
            WHERE :old != :new OR new.id IS NULL OR old.text_key IS NOT new.text_key
                OR old.error IS NOT new.error
            ORDER BY old.position
        """
        for row in iterate_query(
            self._database, query, {"old": previous.row_key, "new": self._row_key}
        ):
            old, new = row[: len(row) // 2], row[len(row) // 2 :]
            with self._store.translate_parse_errors():
                change = RecordChange(
                    create_record(old), None if new[0] is None else create_record(new)
                )
            yield change

    def finish_run(self, new: OutcomeCounts, has_texts: bool) -> None:
        """Record the history, and erase everything that belongs to no published record."""
        with self._database as database:
            if new.record_count:
                row = (self._row_key, new.record_count, json.dumps(+new.by_outcome))
                database.execute("INSERT INTO history VALUES (?, ?, ?)", row)
            needs_vacuum = self._select_value(
                "SELECT EXISTS (SELECT id FROM previous_records EXCEPT SELECT id FROM records)"
            )
            needs_vacuum += update_earlier_payloads(self._store)
            database.execute("DELETE FROM previous_records")
            parameters = {
                "has_texts": has_texts,
                "configuration": self._row_key,
                "model_keys": json.dumps(self._model_keys),
            }
            for statement in _PRUNE_STATEMENTS:
                needs_vacuum += database.execute(statement, parameters).rowcount
            database.execute("DELETE FROM locations")
            if self._mention_key:
                database.execute(FILL_LOCATIONS, [self._mention_key])
            database.execute(
                "UPDATE run SET is_finished = 1, previous_metadata = NULL,"
                " needs_vacuum = needs_vacuum OR ?",
                [needs_vacuum],
            )
        self._vacuum_database()

    def _vacuum_database(self) -> None:
        """Rebuild the file, because `secure_delete` misses the copies that rebalancing leaves."""
        if self._store.read_run_field("needs_vacuum"):
            self._database.executescript("VACUUM; UPDATE run SET needs_vacuum = 0")

    def _select_value(self, query: str, *parameters: object) -> Any:
        return self._database.execute(query, parameters).fetchone()[0]
