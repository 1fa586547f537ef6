"""The store of an output, `OUT.store`: its records, their texts, and the raw model outputs.

Rows are derived from the model outputs, and cached for the current run configuration. A run adds
texts, outputs and rows in small commits that no reader sees. One commit then publishes its records
(see `storage.staging`), so a reader always gets the records and rows of a single run.
"""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import from_json

from firstread.schema.errors import InputError, OutputError
from firstread.schema.options import OutputLayout
from firstread.schema.outputs import (
    Cell,
    FailureKind,
    ReviewReason,
    StoredModelOutput,
    StoredOutputs,
    decode_outputs,
    encode_outputs,
    is_extraction_key,
)
from firstread.schema.states import Scan, State, get_state_text
from firstread.schema.task import Task
from firstread.storage.annotations import AnnotationStore
from firstread.storage.compression import compress_bytes, decompress_bytes
from firstread.storage.database import DatabaseFormat, get_store_path, iterate_query
from firstread.storage.migration import has_legacy_store, open_legacy_store

FOLLOW_UP_KEY_PREFIX = "follow-ups "
"""Starts the model key of each row that `storage.follow_ups` adds to the table `outputs`."""
OUTPUT_SCHEMA = """
CREATE TABLE IF NOT EXISTS outputs (
    annotation_key BLOB, model_key TEXT, text_key BLOB, payload BLOB,
    UNIQUE (annotation_key, model_key)
);
"""
RECORD_COLUMNS = """
id TEXT, kept TEXT, text_key BLOB, annotation_key BLOB, error TEXT, patient TEXT, date TEXT,
exam TEXT, failure_kind INTEGER, is_pending INTEGER, link_keys TEXT, versions_key BLOB,
documents TEXT
"""
IS_WITHDRAWN = f"failure_kind = {FailureKind.WITHDRAWN}"
"""An SQL condition on a record."""
# Format 3 had a flag for a withdrawal, and only a message for the other kinds.
_ADD_FAILURE_KINDS = f"""
ALTER TABLE records RENAME COLUMN is_withdrawn TO failure_kind;
ALTER TABLE previous_records RENAME COLUMN is_withdrawn TO failure_kind;
UPDATE records SET failure_kind = {FailureKind.ORDER_CANCELLED}
    WHERE error LIKE '%An order message cancelled the order after the report was sent.';
UPDATE records SET failure_kind = {FailureKind.ORPHAN_ADDENDUM}
    WHERE error LIKE '%This is an addendum whose report is not in the export.'
"""
STORE_FORMAT = DatabaseFormat(
    "firstread store",
    b"frss",
    4,
    f"""
CREATE TABLE run (
    configuration TEXT, metadata TEXT, previous_metadata TEXT, is_finished INTEGER,
    is_written INTEGER, written_event_id INTEGER, written_token TEXT, written_checksum TEXT,
    needs_vacuum INTEGER
);
INSERT INTO run VALUES (NULL, NULL, NULL, 1, 0, 0, NULL, NULL, 0);
CREATE TABLE records ({RECORD_COLUMNS});
CREATE TABLE previous_records ({RECORD_COLUMNS});
CREATE TABLE texts (text_key BLOB UNIQUE, content BLOB);
{OUTPUT_SCHEMA}
CREATE TABLE mentions (
    annotation_key BLOB, model_key TEXT, checksum INTEGER, payload BLOB,
    UNIQUE (annotation_key, model_key)
);
CREATE TABLE rows (
    configuration TEXT, text_key BLOB, review TEXT, outcomes TEXT, review_reasons TEXT,
    cells BLOB, is_provisional INTEGER, UNIQUE (configuration, text_key)
);
CREATE INDEX provisional_rows ON rows (configuration, text_key) WHERE is_provisional;
CREATE INDEX review_flags ON rows (configuration, text_key, review);
CREATE TABLE locations (position INTEGER PRIMARY KEY, mention_rowid INTEGER, text_rowid INTEGER);
CREATE TABLE history (configuration TEXT, record_count INTEGER, outcome_counts TEXT);
""",
    "Restore it from a backup. Or, if you have every input, rename it and label them again.",
    migrations={3: _ADD_FAILURE_KINDS},
    # A report's mentions take kilobytes. Larger pages scan faster, and make each commit larger.
    page_size=16384,
)

_JOIN_ROWS = "ON rows.configuration = :configuration AND rows.text_key = records.text_key"
_RECORD_FIELDS = (
    "id, kept, records.text_key, annotation_key, error, patient, date, exam, failure_kind, cells"
)
_COLUMN_TYPES = {"str": str, "int": int, "float": float}
_TEXT_PREFIX, _SCAN_PREFIX = b"t", b"s"
_REFERENCES_MARK = b"r"
HAS_REFERENCES = f"substr(cells, 1, 1) = x'{_REFERENCES_MARK.hex()}'"
"""An SQL condition: the row's `cells` cannot be decompressed without its text."""
SELECT_REFERENCED_TEXT = (
    f"(SELECT content FROM texts WHERE {HAS_REFERENCES} AND texts.text_key = rows.text_key)"
)
_SCAN_ADAPTER = TypeAdapter(Scan)
_REASONS_ADAPTER = TypeAdapter(dict[ReviewReason, list[str]])
_HASH_BYTES = 16
_CONFIGURATION_CHARACTERS = 16


class MentionSource(BaseModel):
    """The model that encoded the stored mentions, and that a search loads."""

    model: str
    """A shipped name, or an absolute path."""
    precision: str


class RunMetadata(BaseModel):
    """What a reader needs to interpret the stored records and rows."""

    task: Task
    model: str
    configuration_key: str
    records_digest: str = ""
    columns: dict[str, Annotated[str, Field(pattern="^(str|int|float)$")]]
    """The name of each column's type."""
    hidden_columns: list[str] = []
    """The detail columns, which the stored rows have and the output file omits."""
    layout: OutputLayout = "standard"
    """The layout of the output file. The stored rows are always in the standard layout."""
    kept: list[str]
    """The output names of the `--keep` columns."""
    kept_inputs: list[str]
    """The input names of the same columns."""
    has_ids: bool
    has_texts: bool = True
    """False after `--no-records`."""
    is_archive: bool = False
    """True after `--append`, when the store may contain the only copy of its records."""
    calibration_digest: str | None = None
    """Identifies a local calibration, whichever of its questions the task has."""
    finding_calibration: str | None = None
    """The JSON of the local calibration, with only its entries for the task's findings."""
    mention_source: MentionSource | None = None
    omitted_columns: list[str] = []
    """Input columns, such as a comparison, that only a task with extractions would have stored."""
    added_columns: list[str] | None = None
    """For a migrated store, the columns that are missing from its output file. Otherwise None."""
    action_source: str | None = None
    """For a follow-up list's store, the output whose actions apply, relative to the list."""

    @property
    def types(self) -> dict[str, type]:
        return {name: _COLUMN_TYPES[type_name] for name, type_name in self.columns.items()}

    @property
    def row_key(self) -> str:
        """The prefix of `configuration_key` under which rows are cached."""
        return abbreviate_key(self.configuration_key)


class StoredRecord(NamedTuple):
    id: str
    kept: str
    """A JSON list of the `--keep` cells."""
    text_key: bytes | None
    """The hash of the exact content. None if the record could not be read."""
    annotation_key: bytes | None
    """The hash of the normalized text or of the pixels, whatever the line endings."""
    error: str | None
    patient: str | None = None
    date: str | None = None
    exam: str | None = None
    failure_kind: int = FailureKind.OTHER
    """The cause of `error`."""
    cells: bytes | None = None
    """A JSON list of the row's cells after the `--keep` cells, without annotations."""
    content: str | bytes | None = None
    """The exact text, or a scan's JSON. None where it was not requested or is not stored."""

    @property
    def is_withdrawn(self) -> bool:
        return self.failure_kind == FailureKind.WITHDRAWN

    def build_row(self, metadata: RunMetadata) -> list[Cell]:
        """Return the row without annotations. Damage raises `ValueError` or `TypeError`."""
        row: list[Cell] = [self.id, *from_json(self.kept)]
        if self.error is None:
            row += from_json(self.cells or b"")
        else:
            cells = {"error": self.error, "notice": metadata.task.notice or None}
            row += map(cells.get, islice(metadata.columns, 1 + len(metadata.kept), None))
        if len(row) != len(metadata.columns):
            raise ValueError("The stored row's length differs from the number of columns.")
        return row


class Store:
    """Reads the published run. Use it inside `open_store` or `open_finished_store`."""

    def __init__(self, database: sqlite3.Connection, path: Path | None) -> None:
        self.database, self.path = database, path

    @property
    def revision(self) -> str | None:
        """A value that changes whenever a run publishes other rows. None before the first run."""
        return self.read_run_field("metadata")  # type: ignore[no-any-return]

    def read_run_field(self, name: str) -> Any:
        with self.translate_parse_errors():
            (value,) = self.database.execute(f"SELECT {name} FROM run").fetchone()
        return value

    def get_metadata(self, field: str = "metadata") -> RunMetadata:
        with self.translate_parse_errors():
            return RunMetadata.model_validate_json(self.read_run_field(field))

    def count_records(self) -> int:
        query = "SELECT count(*) FROM records WHERE NOT is_pending"
        return int(self.database.execute(query).fetchone()[0])

    def get_record(self, index: int) -> StoredRecord:
        """Return the record at `index`, with its content."""
        query = f"""
            SELECT {_RECORD_FIELDS}, content FROM records LEFT JOIN rows {_JOIN_ROWS}
            LEFT JOIN texts ON texts.text_key = records.text_key WHERE records.rowid = :index + 1
        """
        with self.translate_parse_errors():
            (fields,) = self._iterate_query(query, index=index)
            return create_record(fields)

    def get_review_reasons(self, index: int) -> dict[ReviewReason, list[str]]:
        """Return the question ids that have each reason for review, in the record at `index`."""
        query = f"""
            SELECT review_reasons FROM records LEFT JOIN rows {_JOIN_ROWS}
            WHERE records.rowid = :index + 1
        """
        with self.translate_parse_errors():
            ((reasons,),) = self._iterate_query(query, index=index)
            return decode_review_reasons(reasons)

    def iterate_records(self) -> Iterator[StoredRecord]:
        """Yield the records in order. Only those whose cells needed it have their content."""
        fields = f"{_RECORD_FIELDS}, {SELECT_REFERENCED_TEXT}"
        with self.translate_parse_errors():
            yield from map(
                create_record, self._select_records(fields, f"LEFT JOIN rows {_JOIN_ROWS}")
            )

    def iterate_keys(self) -> Iterator[tuple[str, bytes | None]]:
        return self._select_records("id, annotation_key")

    def iterate_patients(self) -> Iterator[tuple[str, bytes | None, str | None]]:
        return self._select_records("id, annotation_key, patient")

    def iterate_review_flags(self) -> Iterator[tuple[str, bytes | None, str | None]]:
        """Yield each record's id, annotation key and `review` cell (None after a failure)."""
        join = f"LEFT JOIN rows INDEXED BY review_flags {_JOIN_ROWS}"
        return self._select_records("id, annotation_key, iif(error IS NULL, review, NULL)", join)

    def is_written(self, annotations: AnnotationStore) -> bool:
        """Return whether the output file has this run's rows and every annotation."""
        is_current = self._read_written_event_id() == annotations.last_event_id
        # A migrated store has no token.
        is_current &= self.read_run_field("written_token") in (None, annotations.last_token)
        return is_current and bool(self.read_run_field("is_written"))

    def mark_written(self, annotations: AnnotationStore, checksum: str) -> None:
        # A snapshot's read lock cannot be upgraded while a run is waiting to commit.
        self.database.commit()
        with self.database:
            self.database.execute(
                "UPDATE run SET is_written = 1, written_event_id = ?, written_token = ?,"
                " written_checksum = ?",
                [annotations.last_event_id, annotations.last_token, checksum],
            )

    def check_annotations(self, annotations: AnnotationStore) -> None:
        """Raise `InputError` if the output file may contain the last copy of some annotations."""
        if annotations.last_event_id < self._read_written_event_id():
            raise InputError(
                f"{annotations.path} is missing, or lacks annotations that the output has. Restore"
                f" it. Or rename the output and {self.path}, which has the stored reports, and"
                " label every input again."
            )

    def create_damage_error(self) -> OutputError:
        return STORE_FORMAT.create_damage_error(self.path)

    def translate_parse_errors(self) -> AbstractContextManager[None]:
        return STORE_FORMAT.translate_parse_errors(self.path)

    def _read_written_event_id(self) -> int:
        with self.translate_parse_errors():
            return int(self.read_run_field("written_event_id"))

    def _select_records(self, fields: str, join: str = "") -> Iterator[Any]:
        query = f"SELECT {fields} FROM records {join} WHERE NOT is_pending ORDER BY records.rowid"
        return self._iterate_query(query)

    def _iterate_query(self, query: str, **parameters: object) -> Iterator[Any]:
        parameters["configuration"] = self.read_run_field("configuration")
        # Without this, an error would be raised inside the consumer's own database block.
        with STORE_FORMAT.translate_errors(self.path):
            yield from iterate_query(self.database, query, parameters)


def decode_review_reasons(content: str | None) -> dict[ReviewReason, list[str]]:
    """Parse a `review_reasons` cell of the table `rows`. Raises `ValueError` if it is damaged."""
    return _REASONS_ADAPTER.validate_json(content) if content else {}


class OutputTable:
    """Raw model outputs by text hash, model key and question key, in any `OUTPUT_SCHEMA` table."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def load_outputs(
        self, annotation_key: bytes, text_key: bytes, model_keys: Sequence[str]
    ) -> StoredOutputs:
        """Return one state's outputs. Raises `ValueError` or `TypeError` if they are damaged."""
        query = "SELECT model_key, text_key, payload FROM outputs WHERE annotation_key = ?"
        rows = self._database.execute(query, [annotation_key]).fetchall()
        return {
            model_key: StoredModelOutput(
                {
                    question_key: output
                    for question_key, output in decode_outputs(decompress_bytes(payload)).items()
                    # The offsets of an extraction are valid only in the exact text.
                    if stored_text_key == text_key or not is_extraction_key(question_key)
                }
            )
            for model_key, stored_text_key, payload in rows
            if model_key in model_keys
        }

    def save_outputs(self, annotation_key: bytes, text_key: bytes, outputs: StoredOutputs) -> None:
        """Replace one state's outputs of each model in `outputs`. The caller commits."""
        self._database.executemany(
            "REPLACE INTO outputs VALUES (?, ?, ?, ?)",
            [
                (annotation_key, model_key, text_key, compress_bytes(encode_outputs(by_question)))
                for model_key, stored in outputs.items()
                if (by_question := stored.by_question_key)
            ],
        )


class MentionOutputTable(OutputTable):
    """A store's outputs with their mentions. Mentions encode the text, so no cache has them."""

    def load_outputs(
        self, annotation_key: bytes, text_key: bytes, model_keys: Sequence[str]
    ) -> StoredOutputs:
        outputs = super().load_outputs(annotation_key, text_key, model_keys)
        query = "SELECT model_key, checksum, payload FROM mentions WHERE annotation_key = ?"
        for model_key, checksum, payload in self._database.execute(query, [annotation_key]):
            if model_key in model_keys:
                outputs[model_key] = StoredModelOutput({}, verify_checksum(payload, checksum))
        return outputs

    def save_outputs(self, annotation_key: bytes, text_key: bytes, outputs: StoredOutputs) -> None:
        super().save_outputs(annotation_key, text_key, outputs)
        self._database.executemany(
            "INSERT INTO mentions VALUES (?, ?, ?, ?) ON CONFLICT (annotation_key, model_key)"
            " DO UPDATE SET checksum = excluded.checksum, payload = excluded.payload"
            " WHERE payload != excluded.payload",
            [
                (annotation_key, model_key, zlib.adler32(stored.mentions), stored.mentions)
                for model_key, stored in outputs.items()
                if stored.mentions
            ],
        )


def verify_checksum(payload: bytes, checksum: int) -> bytes:
    """Return a `payload` of the table `mentions`. Raises `ValueError` if it is damaged."""
    if zlib.adler32(payload) != checksum:
        raise ValueError("The stored mentions do not match their checksum.")
    return payload


def has_store(output_path: Path) -> bool:
    return get_store_path(output_path).is_file() or has_legacy_store(output_path)


@contextmanager
def open_store(output_path: Path | None) -> Iterator[Store]:
    """Open the output's store, creating or migrating it. With None, open a temporary store."""
    path = output_path and get_store_path(output_path)
    with STORE_FORMAT.open_database(path) as database:
        store = Store(database, path)
        if output_path and not store.revision and has_legacy_store(output_path):
            _import_legacy_store(store, output_path)
        yield store


@contextmanager
def open_finished_store(output_path: Path, needs_texts: bool = True) -> Iterator[Store]:
    """Open a snapshot of the last published run. Raise `InputError` if there is none."""
    if not has_store(output_path):
        if not os.path.lexists(output_path):
            raise InputError(
                f"{output_path} is missing. Check the path of the output of `firstread label`."
            )
        raise InputError(
            f"{get_store_path(output_path)} is missing, so {output_path} is not an output of"
            " `firstread label`, or was moved without its side files. Name the file that `label`"
            " wrote, or restore its store."
        )
    with open_store(output_path) as store:
        store.database.execute("BEGIN")
        if not store.revision:
            raise InputError(
                f"The run that writes {output_path} did not finish. Wait for it, or run its"
                " `firstread label` command again."
            )
        if needs_texts and not store.get_metadata().has_texts:
            raise InputError(
                f"{output_path} was written with --no-records, so its store has no reports. Run"
                " its `firstread label` command again without --no-records."
            )
        yield store


def _import_legacy_store(store: Store, output_path: Path) -> None:
    """Copy `OUT.records` in one transaction, so that an interruption leaves nothing to repair."""
    with open_legacy_store(output_path) as legacy, store.database as database:
        database.execute("BEGIN IMMEDIATE")
        if legacy is None or store.revision:
            return
        metadata = RunMetadata.model_validate(legacy.metadata)
        database.executemany(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, NULL, NULL, NULL)",
            legacy.records,
        )
        for text_key, content, review, cells in legacy.texts:
            database.execute(
                "INSERT INTO texts VALUES (?, ?)", [text_key, compress_content(content)]
            )
            row = (metadata.row_key, text_key, review, cells and compress_cells(cells))
            database.execute("INSERT INTO rows VALUES (?, ?, ?, '[]', NULL, ?, 0)", row)
        database.execute(
            "UPDATE run SET configuration = ?, metadata = ?, is_written = ?, written_event_id = ?",
            [metadata.row_key, metadata.model_dump_json(), *legacy.written_state],
        )


def abbreviate_key(configuration_key: str) -> str:
    return configuration_key[:_CONFIGURATION_CHARACTERS]


def encode_state(state: State) -> tuple[bytes, bytes, str | bytes]:
    """Return a state's text key, annotation key and content. Raises `StateError` if it has none."""
    if isinstance(state, Scan):
        scan_json = json.dumps(asdict(state))
        return hash_text(f"\0{scan_json}"), hash_text(f"\0{state.digest}"), scan_json.encode()
    normalized_text = get_state_text(state)
    annotation_key = hash_text(normalized_text)
    if isinstance(state, str) and state != normalized_text:
        return hash_text(state), annotation_key, state
    return annotation_key, annotation_key, normalized_text


def decode_state(content: str | bytes) -> str | Scan:
    return content if isinstance(content, str) else decode_scan(content)


def decode_scan(content: bytes) -> Scan:
    return _SCAN_ADAPTER.validate_python(json.loads(content))


def hash_text(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:_HASH_BYTES]


def compress_content(content: str | bytes) -> bytes:
    if isinstance(content, bytes):
        return compress_bytes(_SCAN_PREFIX + content)
    return compress_bytes(_TEXT_PREFIX + content.encode())


def decompress_content(compressed: bytes) -> str | bytes:
    return _decode_content(decompress_bytes(compressed))


def _decode_content(content: bytes) -> str | bytes:
    return content[1:] if content.startswith(_SCAN_PREFIX) else content[1:].decode()


def compress_cells(cells: str, compressed_text: bytes | None = None) -> bytes:
    """With the `content` of the row's text, the evidence is stored as references to that text."""
    if compressed_text is None:
        return compress_bytes(cells.encode())
    return _REFERENCES_MARK + compress_bytes(cells.encode(), decompress_bytes(compressed_text))


def create_record(fields: Sequence[Any]) -> StoredRecord:
    """Decompress a selected record. Its last field is the `content` of its text, or None."""
    *leading, cells, compressed_text = fields
    text = b"" if compressed_text is None else decompress_bytes(compressed_text)
    # A record that failed may have a row from an earlier run, which is not used.
    if cells is None or leading[StoredRecord._fields.index("error")] is not None:
        cells = None
    elif cells[:1] == _REFERENCES_MARK:
        cells = decompress_bytes(cells[1:], text)
    else:
        cells = decompress_bytes(cells)
    return StoredRecord._make([*leading, cells, _decode_content(text) if text else None])
