"""Read the side files of release 0.1.0, `OUT.records` and `OUT.journal`, for import into a store.

They contain formatted rows and no raw model outputs. The imported rows serve `review` and `export`,
and the next `label` run computes the outputs. The files are deleted only after that run.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from firstread.schema.outputs import get_value_status
from firstread.schema.questions import Duration, Number, select_extractions
from firstread.schema.states import hash_json
from firstread.schema.task import Task, make_operand
from firstread.storage.annotations import AnnotationStore
from firstread.storage.compression import zstd
from firstread.storage.database import DatabaseFormat, get_side_path, iterate_query
from firstread.storage.files import (
    JOURNAL_SUFFIX,
    RECORDS_SUFFIX,
    compute_checksum,
    convert_output_errors,
    read_checksums,
    resolve_symlinks,
    write_checksums,
)

_RECORDS_FORMAT = DatabaseFormat(
    "store of records",
    b"frsr",
    2,
    "CREATE TABLE run (setup, about, labels_written, is_written)",
    "Rename it, and run `firstread label` again.",
    {1: ";".join(f"ALTER TABLE records ADD COLUMN {name}" for name in ("patient", "date", "exam"))},
)
_JOURNAL_APPLICATION_ID = b"frst"
# That release recorded a withdrawal only by this exact message.
_SELECT_RECORDS = """
SELECT id, kept, records.text_key, label_key,
    coalesce(failure, iif(review IS NULL, 'The migrated store has no answers for it.', NULL)),
    patient, date, exam, failure IS 'The report was withdrawn.'
FROM records LEFT JOIN texts ON setup = ? AND texts.text_key = records.text_key
ORDER BY records.rowid
"""
_SIZE_PREFIX_BYTES = 4


class LegacyStore(NamedTuple):
    metadata: dict[str, Any]
    """The fields of a `RunMetadata`."""
    written_state: tuple[int, int]
    """Whether the output file is current, and the last annotation event that it has."""
    records: Iterator[Any]
    texts: Iterator[tuple[bytes, str | bytes, str | None, str | None]]
    """Each text's key, content, `review` cell and JSON cells."""


def has_legacy_store(output_path: Path) -> bool:
    return get_side_path(output_path, RECORDS_SUFFIX).is_file()


@contextmanager
def open_legacy_store(output_path: Path) -> Iterator[LegacyStore | None]:
    """Yield None if the file holds no finished run."""
    path = get_side_path(output_path, RECORDS_SUFFIX)
    with (
        _RECORDS_FORMAT.open_database(path) as database,
        _RECORDS_FORMAT.translate_parse_errors(path),
    ):
        run = database.execute(
            "SELECT setup, about, is_written, labels_written FROM run"
        ).fetchone()
        if run is None:
            yield None
            return
        configuration_key, legacy_metadata = run[0], json.loads(run[1])
        upgrader = _RowUpgrader(Task.model_validate(legacy_metadata["task"]), legacy_metadata)
        _record_checksum_from_journal(output_path, legacy_metadata)
        metadata = legacy_metadata | {
            "configuration_key": legacy_metadata["setup"],
            "columns": upgrader.columns,
            "kept_inputs": [name.removeprefix("input.") for name in legacy_metadata["kept"]],
            "added_columns": [
                name for name in upgrader.columns if name not in legacy_metadata["columns"]
            ],
        }
        texts = iterate_query(
            database, "SELECT text_key, packed FROM texts WHERE setup = ?", [configuration_key]
        )
        yield LegacyStore(
            metadata,
            (int(run[2]), int(run[3])),
            iterate_query(database, _SELECT_RECORDS, [configuration_key]),
            ((text_key, *upgrader.unpack_text(packed)) for text_key, packed in texts),
        )


def delete_legacy_files(output_path: Path) -> None:
    """Delete the old databases, which would keep the text of reports that have been removed."""
    for suffix, application_id in (
        (RECORDS_SUFFIX, _RECORDS_FORMAT.application_id),
        (JOURNAL_SUFFIX, _JOURNAL_APPLICATION_ID),
    ):
        path = get_side_path(output_path, suffix)
        if _select_value(path, "PRAGMA application_id") == int.from_bytes(application_id):
            with convert_output_errors(path):
                resolve_symlinks(path).unlink()
                for log_suffix in ("", "-wal", "-journal"):
                    Path(f"{path}{log_suffix}").unlink(missing_ok=True)


class _RowUpgrader:
    """Adds the status and comparator columns that format-1 rows lack."""

    def __init__(self, task: Task, legacy_metadata: dict[str, Any]) -> None:
        self._task = task
        self._extractions = {
            name: question
            for name, question in select_extractions(task.questions).items()
            if f"{name}.status" not in legacy_metadata["columns"]
        }
        self.columns: dict[str, str] = {}
        for name, type_name in legacy_metadata["columns"].items():
            self.columns[name] = type_name
            if question := self._extractions.get(name):
                self.columns[f"{name}.status"] = "str"
                if isinstance(question, Number | Duration):
                    self.columns[f"{name}.comparator"] = "str"
        first_index = 1 + len(legacy_metadata["kept"])
        self._old_names = list(legacy_metadata["columns"])[first_index:]
        self._new_names = list(self.columns)[first_index:]

    def unpack_text(self, packed: bytes) -> tuple[str | bytes, str | None, str | None]:
        """Return the content, the `review` cell and the upgraded cells of a `texts` row."""
        try:
            unpacked = zstd.decompress(packed[_SIZE_PREFIX_BYTES:])
        except zstd.ZstdError:
            raise ValueError("The stored value is not a complete zstd frame.") from None
        cells, prefixed = unpacked.split(b"\n", 1)
        content = prefixed[1:].decode() if prefixed.startswith(b"t") else prefixed[1:]
        if not cells:
            return content, None, None
        row = dict(zip(self._old_names, json.loads(cells), strict=True))
        if self._extractions:
            self._upgrade_row(row)
        return content, row["review"], json.dumps([row.get(name) for name in self._new_names])

    def _upgrade_row(self, row: dict[str, Any]) -> None:
        operands = {name: row[name] for name in self._task.questions}
        for name, question in self._extractions.items():
            status = get_value_status(row[name], row[f"{name}.start"] is not None)
            comparator = None
            if isinstance(question, Number | Duration):
                from firstread.text.values import find_candidates

                candidates = find_candidates(row[f"{name}.evidence"] or "", question)
                comparator = next((c.comparator for c in candidates if c.value == row[name]), None)
            row |= {f"{name}.status": status, f"{name}.comparator": comparator}
            operands[name] = make_operand(row[name], status, comparator)
        # Format-1 rules took the limit of a bound, such as "<6 mm", for an exact value.
        for name, rule in self._task.rules.items():
            if any(row.get(f"{condition.of}.comparator") for condition in rule.conditions):
                is_satisfied, is_unknown = rule.evaluate_rule(self._task.questions, operands, ())
                row[name], row[f"{name}.p"] = None if is_unknown else int(is_satisfied), None
                flagged = [*row["review"].split(";"), *[name] * is_unknown]
                row["review"] = ";".join(dict.fromkeys(filter(None, flagged)))


def _record_checksum_from_journal(output_path: Path, legacy_metadata: dict[str, Any]) -> None:
    """Write the output's checksum file if the journal proves that the output is unedited."""
    with convert_output_errors(output_path):
        if not output_path.is_file() or read_checksums(output_path):
            return
        checksum = compute_checksum(output_path)
    sources = [legacy_metadata["setup"], legacy_metadata["content"], legacy_metadata["has_ids"]]
    digest = hash_json(
        [
            *sources,
            AnnotationStore(output_path).last_token,
            list(legacy_metadata["columns"]),
            checksum,
        ]
    )
    journal_path = get_side_path(output_path, JOURNAL_SUFFIX)
    if digest == _select_value(journal_path, "SELECT written FROM runs ORDER BY id DESC"):
        write_checksums(output_path, [checksum])


def _select_value(path: Path, query: str) -> object:
    """Return None if `path` is missing or is not a database that can answer `query`."""
    if path.is_file():
        with (
            suppress(sqlite3.Error, ValueError, TypeError),
            closing(sqlite3.connect(path)) as database,
        ):
            # This lets a write-ahead log work without shared memory, as on a network drive.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            return database.execute(query).fetchone()[0]
    return None
