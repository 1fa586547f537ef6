"""Open input paths as a sequence of records. This is the entry point of the package.

The steps, in the order of this module:

1. `open_source` converts paths to tables (`discovery`, which calls `parsers`).
2. `Source.from_table` selects the columns (`column_detection`) and joins rows (`multirow`).
3. `Source.__iter__` converts each row to a `Record`, and assembles its text (`report_text`).
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from firstread.formats.column_detection import detect_layout, is_laboratory_row
from firstread.formats.discovery import read_tables, resolve_paths
from firstread.formats.multirow import join_rows
from firstread.formats.report_text import TextLayout
from firstread.formats.scans import TEXT_TASK_MESSAGE, bind_path_column
from firstread.formats.table import (
    DateOrder,
    InputOptions,
    Row,
    Table,
    concatenate_tables,
    format_cell,
    is_missing,
    is_withdrawn,
    normalize_patient,
    parse_date,
)
from firstread.images.scans import contains_images
from firstread.schema.errors import InputError, StateError
from firstread.schema.options import AnnotationSubset
from firstread.schema.outputs import Failure, FailureKind
from firstread.schema.states import Content, Scan

_PENDING_FAILURE = Failure("The versions belong to no imaging report yet.")


def open_source(path: Path | Sequence[Path], options: InputOptions | None = None) -> "Source":
    """Open one or several files, directories or archives as one sequence of records."""
    options = options or InputOptions()
    options = replace(options, images=options.images or options.file_format == "images")
    name, paths = resolve_paths([path] if isinstance(path, Path) else path, options)
    tables = read_tables(name, paths, options)
    source, *others = (Source.from_table(table, options, paths[0].parent) for table in tables)
    if others:
        parts = [source, *others]
        table = concatenate_tables(name, [part.table for part in parts])
        text_columns = list(dict.fromkeys(c for part in parts for c in part.text_columns))
        source = replace(source, table=table, text_columns=text_columns, parts=parts)
    is_empty_directory = paths[0].is_dir() and next(source.table.read_rows(), None) is None
    if is_empty_directory and not options.images and contains_images(paths[0]):
        raise InputError(f"{paths[0]} contains images, and {TEXT_TASK_MESSAGE}")
    return replace(source, path=paths[0], paths=paths)


@dataclass(frozen=True)
class Source:
    """A table with its columns selected. Each iteration reads it from the start."""

    table: Table
    id_column: str | None
    """If None, records are numbered from 1."""
    text_columns: Sequence[str]
    path: Path | None = None
    """The first of `paths`."""
    paths: Sequence[Path] = ()
    """Every input path that the caller passed."""
    patient_column: str | None = None
    date_column: str | None = None
    exam_column: str | None = None
    date_order: DateOrder | None = None
    has_explicit_columns: bool = True
    """False if `text_columns` were detected, and not set by the user or the format."""
    chunk_width: int | None = None
    status_columns: Sequence[str] = ()
    line_columns: Sequence[str] = ()
    section_column: str | None = None
    parts: Sequence["Source"] = ()
    """For inputs with different columns, one source for each set of columns."""
    sampling_warnings: Sequence[str] = ()
    """Reasons why labelled cases may not be a random sample."""
    annotation_subset: AnnotationSubset | None = None
    """Set if the cases are an output's annotations, whose column names are internal."""

    @classmethod
    def from_table(
        cls, table: Table, options: InputOptions, image_directory: Path = Path()
    ) -> "Source":
        """Select the columns of `table`. Relative image paths start at `image_directory`."""
        if options.images:
            named_columns = list(map(table.require_column, options.text_columns))
            if not table.get_scan or named_columns not in ([], list(table.text_columns)):
                table = bind_path_column(table, named_columns, image_directory)
        layout = detect_layout(table, options)
        has_explicit_columns = bool(options.text_columns or table.text_columns)
        table = table.add_warnings(*layout.warnings)
        if layout.is_multirow:
            table = join_rows(table, layout)
        if layout.type_columns:
            table = _skip_laboratory_rows(table, layout.type_columns)
        return cls(
            table,
            layout.id_column or (layout.text_columns[0] if options.images else None),
            layout.text_columns,
            patient_column=layout.patient_column,
            date_column=layout.date_column,
            exam_column=layout.exam_column,
            date_order=layout.date_order,
            has_explicit_columns=has_explicit_columns,
            chunk_width=layout.chunk_width,
            status_columns=layout.status_columns,
            line_columns=layout.line_columns,
            section_column=layout.section_column,
        )

    def __iter__(self) -> "Iterator[Record]":
        record_number = 0
        for part in self.parts or [self]:
            text_layout = TextLayout.from_columns(
                part.text_columns, part.has_explicit_columns, part.chunk_width
            )
            offset = record_number
            for row in part.table.read_rows():
                record_number = (
                    offset + row.input_indices[0] + 1 if row.input_indices else record_number + 1
                )
                yield part._create_record(row, record_number, text_layout)

    def _create_record(self, row: Row, record_number: int, text_layout: TextLayout) -> "Record":
        record_id = (
            format_cell(row.cells.get(self.id_column)) if self.id_column else str(record_number)
        )
        if row.error and not record_id:
            record_id = f"row {row.number}"
        date_cell = _get_cell(row, self.date_column)
        return Record(
            escape_surrogates(record_id),
            self._get_state(row, text_layout),
            row,
            normalize_patient(_get_cell(row, self.patient_column)) or None,
            date_cell and parse_date(date_cell, self.date_order),
            _get_cell(row, self.exam_column),
            row.versions,
        )

    def _get_state(self, row: Row, text_layout: TextLayout) -> Content | Scan | Failure:
        if row.error:
            return Failure(row.error, kind=row.failure_kind)
        for column in self.status_columns:
            if is_withdrawn(row.cells.get(column)):
                reason = f"The report was withdrawn, according to column '{column}'."
                return Failure(reason, kind=FailureKind.WITHDRAWN)
        if self.table.get_scan:
            try:
                return self.table.get_scan(row)
            except StateError as error:
                return Failure(escape_surrogates(str(error)))
        state = text_layout.assemble_text(row.cells)
        return Failure("The record has no text.") if state is None else state

    @property
    def warnings(self) -> Sequence[str]:
        return self.table.warnings

    def describe_layout(self) -> str:
        if self.parts:
            return "; ".join(dict.fromkeys(part.describe_layout() for part in self.parts))
        if self.annotation_subset:
            return self.table.kind
        ids = f"ids from '{self.id_column}'" if self.id_column else "numbered from 1"
        content = "images" if self.table.get_scan else "text"
        return f"{self.table.kind}, {content} from {', '.join(map(repr, self.text_columns))}, {ids}"


@dataclass(frozen=True)
class Record:
    id: str
    state: Content | Scan | Failure
    row: Row
    patient: str | None = None
    date: str | None = None
    """YYYY-MM-DD."""
    exam: str | None = None
    versions: str | None = None
    """The value of `Row.versions`, which `formats.append` reads."""
    is_pending: bool = False
    """The record has no row, only `versions` that can affect a later report."""

    @property
    def error(self) -> str:
        return self.state.reason if isinstance(self.state, Failure) else ""

    @property
    def failure_kind(self) -> FailureKind:
        return self.state.kind if isinstance(self.state, Failure) else FailureKind.OTHER

    @property
    def is_withdrawn(self) -> bool:
        return self.failure_kind == FailureKind.WITHDRAWN


def read_pending_records(source: Source) -> Iterator[Record]:
    """Yield the versions that have no row but can affect a later report, such as cancellations."""
    for read_versions in source.table.pending_version_readers:
        for versions in read_versions():
            yield Record("", _PENDING_FAILURE, Row(0, {}), versions=versions, is_pending=True)


def _skip_laboratory_rows(table: Table, type_columns: Sequence[str]) -> Table:
    """Drop and count the laboratory and pathology rows of a table that has other rows too."""

    def read_rows() -> Iterator[Row]:
        for index, row in enumerate(table.read_rows()):
            if not is_laboratory_row(row, type_columns):
                yield row if row.input_indices else replace(row, input_indices=(index,))

    counts = Counter(is_laboratory_row(row, type_columns) for row in table.read_rows())
    if not counts[False]:
        return table.add_warnings("Every row is marked as a laboratory or pathology report.")
    filtered = replace(table, read_rows=read_rows, skipped_count=table.skipped_count + counts[True])
    message = f"{counts[True]:,} laboratory and pathology reports are skipped."
    return filtered.add_warnings(message) if counts[True] else table


def _get_cell(row: Row, column: str | None) -> str | None:
    if column is None or is_missing(value := row.cells.get(column)):
        return None
    return escape_surrogates(format_cell(value))


def escape_surrogates(text: str) -> str:
    """Return `text` with undecodable bytes as backslash escapes."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
