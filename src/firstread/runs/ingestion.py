"""Stage a source's records in a store: in place of the stored records, or merged with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path

from pydantic_core import from_json, to_json

from firstread.formats.append import (
    get_link_keys,
    is_unmatched_cancellation,
    is_unmatched_correction,
    list_documents,
    merge_records,
    read_records,
)
from firstread.formats.files import has_undecoded_bytes
from firstread.formats.merging import inherit_fields
from firstread.formats.records import Record, Source, escape_surrogates, read_pending_records
from firstread.formats.table import Row, Table, format_cell
from firstread.runs import guard
from firstread.schema.errors import InputError, StateError
from firstread.schema.options import OutputLayout
from firstread.schema.outputs import Failure, FailureKind
from firstread.schema.plurals import format_count
from firstread.schema.states import content_to_text
from firstread.storage.staging import StagedRecord, Staging
from firstread.storage.store import Store, StoredRecord, decode_state, encode_state
from firstread.text.payloads import ENCODING_HINT

EMPTY_SOURCE = Source(Table("The archive", ["id"], lambda: iter(())), "id", [])
"""Appending it answers the stored records again, under the run's own task and calibration."""


@dataclass(frozen=True)
class RunOptions:
    output_path: Path
    kept_columns: Sequence[str] = ()
    """Input columns to copy into the output."""
    append: bool = False
    overwrite: bool = False
    stores_texts: bool = True
    dry_run: bool = False
    shows_details: bool = False
    layout: OutputLayout = "standard"


@dataclass
class UnmatchedUpdates:
    """The numbers of updates that an input adds, and that match no report."""

    cancellation_count: int = 0
    correction_count: int = 0

    def count_record(self, record: Record) -> None:
        self.cancellation_count += is_unmatched_cancellation(record)
        self.correction_count += is_unmatched_correction(record)

    def describe_counts(self) -> Iterator[str]:
        """Yield a message for each count that is not 0."""
        if count := self.cancellation_count:
            subject = format_count(count, "order cancellation matches", "order cancellations match")
            yield f"{subject} no report, as when an examination was not performed."
        if count := self.correction_count:
            subject = format_count(count, "correction matches", "corrections match")
            yield (
                f"{subject} no earlier report. Each has its own row, so an original with other"
                " patient or order numbers is still answered."
            )


class RecordStager:
    """The caller must hold the run lock, and must call `guard.check_archive` before an append."""

    def __init__(self, source: Source, options: RunOptions, store: Store, staging: Staging) -> None:
        self._source, self._options, self._store, self._staging = source, options, store, staging
        self.kept_columns = {name: name for name in options.kept_columns}
        """The name in this input of each `--keep` column, by the name that it was first given."""
        self.merge_warnings: list[str] = []
        self.unmatched = UnmatchedUpdates()

    def stage_records(self) -> None:
        if self._options.append:
            self._append_records()
        else:
            self._replace_records()

    def _replace_records(self) -> None:
        source, options, row_count = self._source, self._options, 0

        def iterate_records() -> Iterator[StagedRecord]:
            nonlocal row_count
            for record in read_records(source):
                self.unmatched.count_record(record)
                if not record.is_pending:
                    row_count += len(record.row.input_indices) or 1
                yield self._encode_record(record)

        self._staging.add_records(iterate_records())
        if not row_count:
            raise self._create_empty_input_error()
        if not options.overwrite and not options.dry_run:
            guard.check_dropped_records(
                options.output_path, source, row_count, self._store, self._staging
            )

    def _append_records(self) -> None:
        """Stage the stored records, and merge the source's into them by the version rules."""
        source, staging = self._source, self._staging
        previous = self._store.get_metadata() if self._store.revision else None
        # The stored `--keep` columns stay, even if this input renames or omits them.
        stored_names = previous.kept_inputs if previous else []
        stored = {name: source.table.find_column(name) or name for name in stored_names}
        added = {name: name for name in self.kept_columns if name not in stored.values()}
        self.kept_columns = stored | added
        positions = staging.copy_stored_records(len(added))
        if previous and not (self._options.overwrite or self._options.dry_run):
            guard.check_store_is_current(self._options.output_path, self._store, staging)
        staging.index_links((p, get_link_keys(self._load_record(p))) for p in positions)

        def find_stored(keys: Sequence[str]) -> list[tuple[int, Record]]:
            return [(p, self._load_record(p)) for p in staging.find_linked_positions(keys)]

        def validate_record(record: Record) -> Record:
            encoded = self._encode_record(record).record
            return replace(record, state=_get_failure(encoded)) if encoded.error else record

        replaced_count = 0
        for replaced, records, warning in merge_records(source, find_stored, validate_record):
            replaced_count += len(replaced)
            self.merge_warnings += filter(None, [warning])
            old_records = list(map(self._load_record, replaced))
            old_versions = {record.versions for record in old_records}
            for record in records:
                if record.versions not in old_versions:
                    self.unmatched.count_record(record)
            merged = (inherit_fields(record, old_records) for record in records)
            staging.replace_records(replaced, list(map(self._encode_record, merged)))
        has_items = source.table.skipped_count or any(chain(source, read_pending_records(source)))
        if not staging.count_records() or (source.paths and not has_items):
            raise self._create_empty_input_error()
        if not self._options.overwrite:
            guard.check_row_number_ids(source, replaced_count, self._store.count_records())

    def _encode_record(self, record: Record) -> StagedRecord:
        kept = [_format_kept_cell(record.row.cells.get(c)) for c in self.kept_columns.values()]
        text_key = annotation_key = content = error = None
        try:
            if isinstance(record.state, Failure):
                raise StateError(record.state.reason)
            if any(cell and has_undecoded_bytes(cell) for cell in kept):
                raise StateError(f"A kept cell contains bytes that are not text. {ENCODING_HINT}")
            text_key, annotation_key, content = encode_state(record.state)
        except StateError as state_error:
            error = escape_surrogates(str(state_error))
            kept = [cell and escape_surrogates(cell) for cell in kept]
        stored = StoredRecord(
            id=record.id,
            kept=to_json(kept).decode(),
            text_key=text_key,
            annotation_key=annotation_key,
            error=error,
            patient=record.patient,
            date=record.date,
            exam=record.exam,
            failure_kind=record.failure_kind,
            content=content,
        )
        link_keys = get_link_keys(record) if self._options.append else None
        documents = list_documents(record.versions) if record.versions else None
        return StagedRecord(stored, record.versions, record.is_pending, link_keys, documents)

    def _load_record(self, position: int) -> Record:
        stored, versions, is_pending, *_ = self._staging.get_stored_record(position)
        with self._store.translate_parse_errors():
            state = decode_state(stored.content) if stored.content else _get_failure(stored)
            row = Row(0, dict(zip_longest(self.kept_columns.values(), from_json(stored.kept))))
        return Record(
            stored.id, state, row, stored.patient, stored.date, stored.exam, versions, is_pending
        )

    def _create_empty_input_error(self) -> InputError:
        table = self._source.table
        item_count = table.skipped_count + table.order_cancellation_count
        items = format_count(item_count, "item is not a report", "items are not reports")
        skipped = f" Its {items}." * bool(item_count)
        if self._options.append and any(read_pending_records(self._source)):
            skipped += " Nothing was stored, so append it again once the archive has a report."
        return InputError(f"{table.name} has no records.{skipped}")


def _get_failure(record: StoredRecord) -> Failure:
    return Failure(record.error or "", kind=FailureKind(record.failure_kind))


def _format_kept_cell(value: object) -> str | None:
    if isinstance(value, str | dict | list):
        return content_to_text(value)
    return None if value is None else format_cell(value)
