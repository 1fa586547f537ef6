"""Write a table of answers as CSV, JSON Lines, Parquet, XLSX or a DataFrame."""

import csv
import json
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import date
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from firstread.formats.files import MAX_SHEET_CELL_CHARACTERS, MAX_SHEET_COLUMNS, MAX_SHEET_ROWS
from firstread.schema.errors import OutputError
from firstread.schema.outputs import Cell
from firstread.storage.files import create_private_directory, replace_atomically

if TYPE_CHECKING:
    from pandas import DataFrame

_ColumnTypes = Mapping[str, type]
_Rows = Iterable[list[Cell]]

_FORMULA_PATTERN = re.compile(r"(?![+-]\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")
_PARQUET_ROW_GROUP_SIZE = 4096
_ISO_DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d")
_FILTER_BUTTON_WIDTH, _MAX_COLUMN_WIDTH = 4, 60
_TRUNCATION_MARKER = " [cut to fit the cell]"
_SUMMARY_TYPES = {"question": str, "answer": str, "records": int, "in review": int}


def write_table(path: Path, types: _ColumnTypes, rows: _Rows) -> None:
    with replace_atomically(path) as file:
        _WRITERS[path.suffix.lower()](file, types, rows)


def check_output_format(path: Path, column_count: int = 0, row_count: int = 0) -> None:
    """Raise `OutputError` unless the format of `path` is supported and the table fits it."""
    if path.suffix.lower() not in _WRITERS:
        raise OutputError(f"Cannot write '{path.name}'. Use {', '.join(_WRITERS)}.")
    if path.suffix.lower() == ".parquet":
        # A missing extra is reported before the run, and not at its end.
        import_module("pyarrow")
    is_too_large = row_count >= MAX_SHEET_ROWS or column_count > MAX_SHEET_COLUMNS
    if is_too_large and path.suffix.lower() == ".xlsx":
        raise OutputError(
            f"A sheet is limited to {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} columns."
            " Use another format."
        )


def create_frame(rows: _Rows, types: _ColumnTypes, input_frame: "DataFrame") -> "DataFrame":
    """Return `rows` on the index of `input_frame`, in nullable types, so a failure is never 0."""
    frame = type(input_frame)(rows, columns=list(types), index=input_frame.index, dtype=object)
    dtypes = {str: "string", int: "Int64", float: "float64"}
    return frame.astype({column: dtypes[kind] for column, kind in types.items()})


def write_csv(file: TextIO, types: _ColumnTypes, rows: _Rows) -> None:
    # A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe precedes it.
    writer, is_formula = csv.writer(file), _FORMULA_PATTERN.match
    writer.writerow([f"'{name}" if is_formula(name) else name for name in types])
    text_indices = [index for index, kind in enumerate(types.values()) if kind is str]
    for cells in rows:
        for index in text_indices:
            if isinstance(cell := cells[index], str) and is_formula(cell):
                cells[index] = f"'{cell}"
        writer.writerow(cells)


def _write_json_lines(file: TextIO, types: _ColumnTypes, rows: _Rows) -> None:
    file.writelines(json.dumps(dict(zip(types, cells, strict=True))) + "\n" for cells in rows)


def _write_parquet(file: TextIO, types: _ColumnTypes, rows: _Rows) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    arrow_types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    schema, rows = pa.schema({name: arrow_types[kind] for name, kind in types.items()}), iter(rows)
    with parquet.ParquetWriter(file.buffer, schema, compression="zstd") as writer:
        while group := list(islice(rows, _PARQUET_ROW_GROUP_SIZE)):
            writer.write_batch(pa.record_batch(list(zip(*group, strict=True)), schema=schema))


def _write_workbook(file: TextIO, types: _ColumnTypes, rows: _Rows) -> None:
    import xlsxwriter

    # XlsxWriter spools rows to a file, which belongs with the output and not in a shared directory.
    create_private_directory(spool := Path(file.name).with_suffix(".spool.partial"))
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, spool, ignore_errors=True)
        settings = {"constant_memory": True, "tmpdir": str(spool), "use_zip64": True}
        book = xlsxwriter.Workbook(file.buffer, settings | {"default_date_format": "yyyy-mm-dd"})
        summary = _AnswerSummary(types)
        _write_sheet(book, "labels", types, map(summary.count_row, rows))
        _write_sheet(book, "summary", _SUMMARY_TYPES, summary.list_rows())
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _write_sheet(book: Any, name: str, types: _ColumnTypes, rows: _Rows) -> None:
    sheet, widths, row_index = book.add_worksheet(name), [0] * len(types), 0
    # Only an extracted value becomes a date. An id or a --keep column remains text.
    date_indices = {index for index, column in enumerate(types) if _is_extraction(column, types)}
    for row_index, cells in enumerate(chain([list[Cell](types)], rows)):
        for index, cell in enumerate(cells):
            if not isinstance(cell, str):
                if cell is not None:
                    sheet.write_number(row_index, index, cell)
                continue
            widths[index] = max(widths[index], len(cell))
            if index in date_indices and (day := _parse_excel_date(cell)):
                sheet.write_datetime(row_index, index, day)
                continue
            if len(cell) > MAX_SHEET_CELL_CHARACTERS:
                prefix_length = MAX_SHEET_CELL_CHARACTERS - len(_TRUNCATION_MARKER)
                cell = cell[:prefix_length] + _TRUNCATION_MARKER
            # XlsxWriter copies a string of this shape into the sheet as XML.
            is_markup = cell.startswith("<r>") and cell.endswith("</r>")
            sheet.write_string(row_index, index, f"{cell} " if is_markup else cell)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, row_index, len(types) - 1)
    for index, width in enumerate(widths):
        sheet.set_column(index, index, min(width + _FILTER_BUTTON_WIDTH, _MAX_COLUMN_WIDTH))


def _is_extraction(column: str, types: _ColumnTypes) -> bool:
    """Return whether `column` has extracted values. A finding may also have a `.status` column."""
    return types.get(f"{column}.p_absent") is float and f"{column}.status" in types


def _parse_excel_date(cell: str) -> date | None:
    """Return the date of a YYYY-MM-DD cell, unless it is too early for Excel."""
    with suppress(ValueError):
        if _ISO_DATE_PATTERN.fullmatch(cell) and (day := date.fromisoformat(cell)).year > 1900:
            return day
    return None


class _AnswerSummary:
    """Counts each question's answers while the rows are written."""

    def __init__(self, types: _ColumnTypes) -> None:
        columns = list(types)
        option_prefixes = {column.partition(".p.")[0] for column in columns if ".p." in column}
        self._answer_indices = {
            name: columns.index(f"{name}.status") if _is_extraction(name, types) else index
            for index, name in enumerate(columns)
            if f"{name}.p" in types or _is_extraction(name, types) or name in option_prefixes
        }
        self._yes_no_names = {name for name in self._answer_indices if f"{name}.p" in types}
        self._review_index = columns.index("review") if "review" in types else None
        self._counts: Counter[tuple[str, Cell, bool]] = Counter()

    def count_row(self, cells: list[Cell]) -> list[Cell]:
        review = "" if self._review_index is None else cells[self._review_index]
        in_review = str(review or "").split(";")
        self._counts.update(
            (name, cells[index], name in in_review) for name, index in self._answer_indices.items()
        )
        return cells

    def list_rows(self) -> Iterator[list[Cell]]:
        for name in self._answer_indices:
            is_yes_no = name in self._yes_no_names
            observed = {answer for question, answer, _ in self._counts if question == name}
            answers = observed | ({0, 1} if is_yes_no else set())
            for answer in sorted(answers, key=lambda answer: (answer is None, str(answer))):
                text = ("yes" if answer else "no") if is_yes_no else str(answer)
                review_count = self._counts[name, answer, True]
                record_count = review_count + self._counts[name, answer, False]
                yield [name, "(no answer)" if answer is None else text, record_count, review_count]


_WRITERS: dict[str, Callable[[TextIO, _ColumnTypes, _Rows], None]] = {
    ".csv": write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
