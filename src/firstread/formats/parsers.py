"""Parse CSV, XLSX, Parquet, JSON, document files and DataFrames into tables.

A row that cannot be parsed carries an `error`. A file that cannot be parsed raises `InputError`,
whose message never quotes the file. openpyxl, pyarrow and pandas each take 0.1 s or more to import,
so they are imported where they are used.
"""

import csv
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import ijson

from firstread.formats.column_names import (
    LINE_PATTERN,
    SECTION_COLUMN_PATTERN,
    SEQUENCE_PATTERN,
    find_columns,
    group_overflow_columns,
    is_id_name,
    is_text_name,
)
from firstread.formats.files import (
    MAX_RECORD_SIZE,
    MAX_SHEET_CELL_CHARACTERS,
    MAX_SHEET_COLUMNS,
    MAX_SHEET_ROWS,
    TOO_LARGE_MESSAGE,
    File,
    Spool,
    check_compression_ratio,
    has_undecoded_bytes,
    open_bytes,
    open_text,
    read_lines,
    read_prefix,
    resolve_encoding,
)
from firstread.formats.table import (
    DATA_CELL_PATTERN,
    InputOptions,
    Row,
    Table,
    format_cell,
    normalize_column_name,
)
from firstread.schema.errors import InputError, StateError
from firstread.schema.extras import report_missing_extra
from firstread.schema.options import InputFormat
from firstread.schema.states import MAX_NESTING, exceeds_max_nesting
from firstread.text.payloads import ENCODING_HINT, extract_text

if TYPE_CHECKING:
    from pandas import DataFrame


_NumberedRows = Iterator[tuple[int, list[str]]]

# CSV

_DELIMITERS = ",;\t|"
_UNUSED_DELIMITER = "\x1f"
_SEPARATOR_PATTERN = re.compile(r"[\t|]|[,;][^\s\d]|^\S+[,;]\S")
# A cell that continues after its closing quote, such as: "Tree-in-bud" opacities.
_LITERAL_QUOTE_PATTERN = re.compile(r'(?<![^\t|])"[^"\t|\r\n]+" *[^"\t|\s][^\t|\r\n]*')
# Database tools underline the header. They, DOS and a Markdown code fence add a last line.
_UNDERLINE_PATTERN = re.compile(r"-{2,}")
_FOOTER_PATTERN = re.compile(r"\(\d+ rows?(?:\(s\))?(?: affected)?\)|\x1a|```")
_SAMPLE_ROWS = 20
_MAX_ID_WORDS = 3
_QUOTING_HINT = "Text that contains a separator or a line break needs quotes."


def read_csv(file: File, options: InputOptions, is_quoted: bool = True) -> Table:
    """Parse text that is delimited by commas, semicolons, tabs or bars."""
    encoding = resolve_encoding(file, options.encoding)
    split_rows = partial(_split_rows, file, encoding, is_quoted)
    if options.no_header or (options.detects_no_header and _lacks_header(split_rows, options)):
        return _read_report_column(file, encoding, split_rows)
    if not (detected := _detect_delimiter(split_rows, options)):
        next(split_rows(_DELIMITERS[0]), None)  # Raises the syntax error, if there is one.
        raise InputError(f"{file.name} is empty.")
    header, delimiter = detected
    columns = header.columns
    if any(map(has_undecoded_bytes, header.cells)):
        raise InputError(f"{file.name} is not {encoding} text. {ENCODING_HINT}")
    ends_in_text = bool(columns) and is_text_column(columns[-1], options)
    if len(header.cells) == 1 and ends_in_text:
        # A single column needs no quotes, so its commas are punctuation.
        first_lines = islice(read_lines(file, encoding), _SAMPLE_ROWS)
        if not any(_SEPARATOR_PATTERN.search(line or "") for line in first_lines):
            delimiter = _UNUSED_DELIMITER
    # If an export splits a text into chunks, a space at the start of a chunk separates two words.
    has_chunks = find_columns(columns, LINE_PATTERN, SEQUENCE_PATTERN) or any(
        len(group) > 1 for group in group_overflow_columns(columns)
    )
    raw_rows = islice(_iterate_until_error(split_rows(delimiter, False)), _SAMPLE_ROWS)
    skips_spaces = not has_chunks or all(cells != header.cells for _, cells in raw_rows)

    def read_rows() -> Iterator[Row]:
        data_rows = (
            (number, cells)
            for number, cells in split_rows(delimiter, skips_spaces)
            if number > header.number
            and cells != header.cells
            and (any(cells) or len(columns) == 1)
            and not (number == header.number + 1 and all(map(_UNDERLINE_PATTERN.fullmatch, cells)))
            and not (len(cells) == 1 and _FOOTER_PATTERN.fullmatch(cells[0]))
        )
        ids_have_digits = False
        for (number, cells), (_, next_cells) in pairwise(chain(data_rows, [(0, columns)])):
            error, has_all_cells = None, len(cells) == len(next_cells) == len(columns)
            if len(cells) != len(columns) and _is_text_split(cells, columns, options):
                error = f"has {len(cells)} cells where the header has {len(columns)}"
            if ends_in_text:
                # An unquoted line break in the last column leaves the number of cells correct.
                ids_have_digits = ids_have_digits or any(map(str.isdigit, cells[0]))
                if _is_continuation(next_cells, columns, ids_have_digits):
                    error = error or "may continue on the next line"
                if _is_continuation(cells, columns, ids_have_digits):
                    # The first cell is report text, which must not become an id.
                    cells, error = [], error or "has no id"
            error = error and f"Row {number} {error}. {_QUOTING_HINT}"
            if error and has_all_cells and is_id_name(columns[0]):
                error += f" If the ids are phrases, move '{columns[0]}' to the last column."
            yield Row(number, dict(zip(columns, cells, strict=False)), error)

    return Table(file.name, columns, read_rows, kind=f"{encoding} table")


def _lacks_header(split_rows: Callable[[str], _NumberedRows], options: InputOptions) -> bool:
    """Return True for one column whose first row does not name a text column."""
    if options.text_columns or not (detected := _detect_delimiter(split_rows, options)):
        return False
    header, delimiter = detected
    sample = list(islice(_iterate_until_error(split_rows(delimiter)), _SAMPLE_ROWS))
    has_cells = [len(cells) > 1 for number, cells in sample if number > header.number]
    # One unquoted report may have a semicolon, but a table has its delimiter in most rows.
    is_named_table = any(header.score) and not any(map(DATA_CELL_PATTERN.search, header.cells))
    if len(header.columns) > 1 and 2 * sum(has_cells) + is_named_table > len(has_cells):
        return False
    first_cell, *others = sample[0][1]
    return bool(any(others) or DATA_CELL_PATTERN.search(first_cell)) or not is_text_name(first_cell)


def _read_report_column(
    file: File, encoding: str, split_rows: Callable[[str], _NumberedRows]
) -> Table:
    """Return each row as a report. A quoted empty cell is a row, and an empty line is not."""

    def read_rows() -> Iterator[Row]:
        for number, (text, *other_cells) in split_rows(","):
            has_others = any(map(str.strip, other_cells))
            error = f"Row {number} has more than one cell. {_QUOTING_HINT}" if has_others else None
            yield Row(number, {"report": text}, error)

    kind = f"{encoding} column without a header"
    return Table(file.name, ["report"], read_rows, text_columns=["report"], kind=kind)


def _detect_delimiter(
    split_rows: Callable[[str], _NumberedRows], options: InputOptions
) -> "tuple[_Header, str] | None":
    """Return the best header that any delimiter gives, with that delimiter."""
    headers = {
        delimiter: header
        for delimiter in _DELIMITERS
        if (header := _find_header(_iterate_until_error(split_rows(delimiter)), options))
    }
    # Split at a wrong delimiter, a line such as "FINDINGS" inside a report looks like a header.
    if any(len(header.cells) > 1 for header in headers.values()):
        first_number = min(header.number for header in headers.values())
        headers = {d: h for d, h in headers.items() if len(h.cells) > 1 or h.number == first_number}
    ranks = {d: (header.score, -header.number, len(header.cells)) for d, header in headers.items()}
    return (headers[best := max(ranks, key=ranks.__getitem__)], best) if ranks else None


def _split_rows(
    file: File, encoding: str, is_quoted: bool, delimiter: str, skips_spaces: bool = True
) -> _NumberedRows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_SIZE))
    # The reader raises `csv.Error` at the None that represents an overlong line.
    lines: Any = read_lines(file, encoding)
    if is_quoted and delimiter in "\t|":
        lines = (line and _escape_literal_quotes(line) for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    # Without `strict`, the reports after a stray quote would merge into one.
    reader = csv.reader(
        lines, delimiter=delimiter, strict=True, quoting=quoting, skipinitialspace=skips_spaces
    )
    line_number = 1
    try:
        for number, cells in enumerate(reader, start=1):
            if any(map(str.strip, cells)):
                yield number, cells
            elif len(cells) == 1:
                yield number, [""]
            line_number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{file.name}: the row that starts on line {line_number} has an unclosed or stray"
            f" quote, or {TOO_LARGE_MESSAGE}."
        ) from None


def _escape_literal_quotes(line: str) -> str:
    """Quote the cells that contain quotes. Tab- and bar-delimited exports often quote nothing."""
    if '"' not in line:
        return line
    return _LITERAL_QUOTE_PATTERN.sub(lambda cell: '"{}"'.format(cell[0].replace('"', '""')), line)


def _iterate_until_error(rows: _NumberedRows) -> _NumberedRows:
    with suppress(InputError):
        yield from rows


def _is_text_split(cells: list[str], columns: list[str], options: InputOptions) -> bool:
    """Return True if an unquoted separator or line break may explain a wrong number of cells."""
    if len(cells) > len(columns):
        return any(map(str.strip, cells[len(columns) :]))
    return any(is_text_column(column, options) for column in columns[len(cells) - 1 :])


def _is_continuation(cells: list[str], columns: list[str], ids_have_digits: bool) -> bool:
    """Return True if `cells` look like the remainder of the previous row's text."""
    if len(cells) > 1 and cells[0].isalnum():
        return False
    word_count = len(cells[0].split(maxsplit=_MAX_ID_WORDS))
    is_unlike_id = word_count > 1 and ids_have_digits and not any(map(str.isdigit, cells[0]))
    is_prose = cells is not columns and (word_count > _MAX_ID_WORDS or is_unlike_id)
    if is_prose and is_id_name(columns[0]):
        return True
    return word_count > 0 and len(cells) == 1 < len(columns)


# Header rows, in CSV and XLSX

_MAX_TITLE_ROWS = 20


class _Header(NamedTuple):
    score: tuple[bool, bool, bool, bool]
    """Whether the row names an id and a text, an id, a text among other columns, and a text."""
    number: int
    cells: Sequence[str]

    @property
    def columns(self) -> list[str]:
        columns = [name.strip() for name in self.cells]
        while columns and not columns[-1]:
            columns.pop()
        return columns


def _find_header(rows: _NumberedRows, options: InputOptions) -> _Header | None:
    """Return the row whose cells are most like column names, or else the first row."""
    candidates: dict[tuple[str, ...], tuple[Any, _Header]] = {}
    for number, cells in islice(rows, _MAX_TITLE_ROWS):
        names = [cell for cell in cells if cell.strip()]
        has_text = any(is_text_column(name, options) for name in names)
        has_data = any(map(DATA_CELL_PATTERN.search, cells))
        has_key = any(map(is_id_name, names)) or bool(
            find_columns(names, LINE_PATTERN, SECTION_COLUMN_PATTERN)
        )
        # A data cell may contain "ID" too.
        has_id = len(names) > 1 and has_key and (has_text or not has_data)
        score = (has_id and has_text, has_id, has_text and len(names) > 1, has_text)
        # Of two rows with a text column's name, the earlier is a title such as "Report, chest CT",
        # unless the later is a record such as "1, Findings, The lungs are clear."
        rank = (score, number if score[2] and not has_data else -number)
        candidates.setdefault(tuple(cells), (rank, _Header(score, number, cells)))
    return max(candidates.values())[1] if candidates else None


def is_text_column(name: str, options: InputOptions) -> bool:
    """Match `name` against `options.text_columns`, or else against the recognized text names."""
    if not options.text_columns:
        return is_text_name(name)
    return normalize_column_name(name) in map(normalize_column_name, options.text_columns)


# XLSX

_EXEMPT_WORKBOOK_PART_BYTES = 4 * 2**20
_NUMBER_FORMAT_TOKEN = r'0|-|"[^"]*"|\\.'
_DIGIT_FORMAT_PATTERN = re.compile(f"(?:{_NUMBER_FORMAT_TOKEN})+")


def read_workbook(file: File, options: InputOptions) -> Table:
    """Parse the sheet `options.sheet`, or else the only sheet that may contain reports."""
    import openpyxl

    with open_bytes(file) as stream, warnings.catch_warnings(action="ignore"):
        with _convert_workbook_errors(file):
            for part in zipfile.ZipFile(stream).infolist():
                sizes = part.compress_size, part.file_size
                check_compression_ratio(file, *sizes, _EXEMPT_WORKBOOK_PART_BYTES)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheet, header, skipped_count = _select_sheet(file, book.worksheets, options)
        columns, kind = header.columns, f"sheet '{sheet.title}'"
        label_numbers = {n for n, name in enumerate(columns, 1) if options.is_label_column(name)}
        # Parsing is slow and a table is read several times, so the parsed rows are kept on disk.
        rows = _validate_sheet_rows(_read_sheet_rows(file, sheet, label_numbers), header, options)
        spool = Spool(file.name, (json.dumps(row).encode() + b"\n" for row in rows))

    def read_rows() -> Iterator[Row]:
        with open_bytes(spool) as lines:
            for number, cells, error in map(json.loads, lines):
                yield Row(number, dict(zip(columns, cells, strict=True)), error)

    return Table(file.name, columns, read_rows, kind=kind, skipped_count=skipped_count)


def _select_sheet(file: File, sheets: list[Any], options: InputOptions) -> tuple[Any, _Header, int]:
    """Return the sheet, its header, and the number of other sheets that are not empty."""
    hint = f"Name one with --sheet: {', '.join(sheet.title for sheet in sheets)}."
    if options.sheet:
        title = normalize_column_name(options.sheet)
        if not (sheets := [s for s in sheets if normalize_column_name(s.title) == title]):
            raise InputError(f"{file.name} has no sheet '{options.sheet}'. {hint}")
    non_empty = [(s, h) for s in sheets if (h := _find_header(_read_sheet_rows(file, s), options))]
    candidates = [(sheet, header) for sheet, header in non_empty if any(header.score)] or non_empty
    if not candidates:
        raise InputError(f"{file.name} is empty.")
    if len(candidates) > 1:
        raise InputError(f"{file.name} has several sheets that may contain the reports. {hint}")
    return *candidates[0], len(non_empty) - 1


def _read_sheet_rows(file: File, sheet: Any, label_numbers: Container[int] = ()) -> _NumberedRows:
    """Yield the number of each row that has a value, and its cells up to the last value.

    An error such as #N/A becomes a blank, except in the columns `label_numbers`, in which a blank
    can mean "absent".
    """
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import WorkSheetParser

    # `iter_rows` creates every empty cell up to the last styled one, which may be in column XFD,
    # and trusts the stated range, which some programs make too small. Its parser does neither.
    with _convert_workbook_errors(file), sheet._get_source() as xml:
        parser = WorkSheetParser(
            xml,
            sheet._shared_strings,
            data_only=True,
            epoch=sheet.parent.epoch,
            date_formats=sheet.parent._date_formats,
            timedelta_formats=sheet.parent._timedelta_formats,
        )
        for number, cells in parser.parse():
            parser.row_dimensions.clear()
            texts = {
                cell["column"]: unescape(cell["value"])
                if isinstance(cell["value"], str)
                else _format_number_cell(ReadOnlyCell(sheet, **cell))
                for cell in cells
                if cell["value"] is not None and cell["data_type"] != "e"
            }
            width = max((column for column, text in texts.items() if text.strip()), default=0)
            if number > MAX_SHEET_ROWS or width > MAX_SHEET_COLUMNS:
                raise InputError(f"{file.name} has more rows or columns than the limit of a sheet.")
            if width:
                for cell in cells:
                    if cell["data_type"] == "e" and cell["column"] in label_numbers:
                        texts[cell["column"]] = cell["value"] or ""
                        width = max(width, cell["column"])
                yield number, [texts.get(column, "") for column in range(1, width + 1)]


def _format_number_cell(cell: Any) -> str:
    """Apply a format of zeros and literals, in which an id such as CT0041 is often stored."""
    text, number_format = format_cell(cell.value), cell.number_format
    if not (text.isdigit() and _DIGIT_FORMAT_PATTERN.fullmatch(number_format)):
        return text
    tokens, digits = [], list(text)
    for token in reversed(re.findall(_NUMBER_FORMAT_TOKEN, number_format)):
        tokens.append((digits.pop() if digits else "0") if token == "0" else token.strip('"\\'))
    return "".join([*digits, *reversed(tokens)]) if "0" in number_format else text


def _validate_sheet_rows(
    rows: _NumberedRows, header: _Header, options: InputOptions
) -> Iterator[tuple[int, list[str], str | None]]:
    """Yield the number, the padded cells and the error of each row below `header`."""
    columns = header.columns
    text_indices = [i for i, column in enumerate(columns) if is_text_column(column, options)]
    overflow_indices = {
        columns.index(column): columns.index(next_column)
        for group in group_overflow_columns(columns)
        for column, next_column in pairwise(group)
    }
    for number, cells in rows:
        if number <= header.number or cells == header.cells:
            continue
        error = None
        if len(cells) > len(columns):
            error = f"Row {number} has a cell beyond the header's last. Give that column a name."
        cells = [*cells[: len(columns)], *[""] * (len(columns) - len(cells))]
        for index in text_indices or range(len(columns)):
            is_continued = index in overflow_indices and cells[overflow_indices[index]]
            if len(cells[index]) == MAX_SHEET_CELL_CHARACTERS and not is_continued:
                error = f"Row {number} has a cell at Excel's limit, so its text was truncated."
        yield number, cells, error


@contextmanager
def _convert_workbook_errors(file: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # openpyxl propagates the errors of zlib, zipfile and the XML parser, and some quote a cell.
    except Exception:
        raise InputError(
            f"{file.name} is damaged, has a password, or is not XLSX. Save it again as XLSX or CSV."
        ) from None


# Parquet

_PARQUET_BATCH_ROWS = 64
_PARQUET_BUFFER_BYTES = 2**20


def read_parquet(file: File, options: InputOptions) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    @contextmanager
    def open_reader() -> Iterator[Any]:
        with open_bytes(file) as data:
            try:
                yield parquet.ParquetFile(data, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
            except (pa.ArrowException, OSError, ValueError, OverflowError):
                raise InputError(f"{file.name} is damaged, or is not Parquet.") from None

    def convert_column(column: Any) -> Iterator[object]:
        # `datetime` cannot represent nanoseconds.
        column = column.cast(pa.string()) if pa.types.is_timestamp(column.type) else column
        return map(_convert_parquet_value, column.to_pylist())

    def read_values() -> Iterator[Sequence[object]]:
        with open_reader() as reader:
            for batch in reader.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False):
                yield from zip(*map(convert_column, batch.columns), strict=True)

    def read_rows() -> Iterator[Row]:
        for number, cells in enumerate(read_values(), start=1):
            yield Row(number, dict(zip(columns, cells, strict=True)))

    with open_reader() as reader:
        columns, metadata = reader.schema_arrow.names, reader.metadata
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            size = chunk.total_uncompressed_size
            if size > MAX_RECORD_SIZE * max(1, group.num_rows):
                raise InputError(f"A record in {file.name} {TOO_LARGE_MESSAGE}.")
            check_compression_ratio(file, chunk.total_compressed_size, size)
    return Table(file.name, columns, read_rows, kind="Parquet")


def _convert_parquet_value(value: object) -> object:
    """Decode bytes, and convert NaN to None."""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return None if value != value else value


# JSON and JSON Lines

_FHIR_BUNDLE_KEY = "entry"
_LIST_KEYS = (_FHIR_BUNDLE_KEY, "reports", "records", "results", "rows", "items", "data")


def read_json(file: File, options: InputOptions, file_format: InputFormat = "json") -> Table:
    read_rows = open_json_rows(file, file_format, options.encoding)
    # Any row may add a key, such as a label that only the later cases have.
    columns = dict.fromkeys(key for row in read_rows() for key in row.cells)
    if not columns:
        cause = next((row.error for row in read_rows()), "the file is empty.")
        raise InputError(f"{file.name}: {cause}")
    return Table(file.name, list(columns), read_rows, kind="JSON")


read_json_lines = partial(read_json, file_format="jsonl")


def open_json_rows(
    file: File, file_format: InputFormat, encoding: str | None
) -> Callable[[], Iterator[Row]]:
    """Return a function that reads the file's objects from the start on each call."""
    read_rows = _read_json_line_rows if file_format == "jsonl" else _read_json_document_rows
    return partial(read_rows, file, resolve_encoding(file, encoding))


def _read_json_line_rows(file: File, encoding: str) -> Iterator[Row]:
    for number, line in enumerate(read_lines(file, encoding), start=1):
        if line is None:
            yield Row(number, {}, f"Line {number} {TOO_LARGE_MESSAGE}.")
        elif line.strip():
            yield _parse_json_line(number, line)


def _parse_json_line(number: int, line: str) -> Row:
    try:
        value = json.loads(line, parse_constant=lambda _: None)
        is_too_deep = line.count("[") + line.count("{") > MAX_NESTING and exceeds_max_nesting(value)
    except (RecursionError, ValueError) as error:
        value, is_too_deep = None, isinstance(error, RecursionError)
    if is_too_deep:
        return Row(number, {}, f"Line {number} nests over {MAX_NESTING} levels deep.")
    if isinstance(value, dict) and value:
        return Row(number, value)
    hint = "Try --format json." if line.startswith("[") else "Each line must contain one record."
    return Row(number, {}, f"Line {number} is not a JSON object. {hint}")


def _read_json_document_rows(file: File, encoding: str) -> Iterator[Row]:
    number = 0
    with open_text(file, encoding) as text:
        try:
            for number, value in enumerate(_JsonRecordReader(file.name, text), start=1):
                if isinstance(value, dict) and value:
                    yield Row(number, value)
                else:
                    yield Row(number, {}, f"Item {number} is not a JSON object.")
        except UnicodeError:
            raise InputError(f"{file.name} is not {encoding}. {ENCODING_HINT}") from None
        # ijson's error message quotes the text around the error.
        except ijson.JSONError:
            raise InputError(
                f"{file.name} is truncated or is not valid JSON, after {number:,} records. NaN,"
                " comments and trailing commas are not valid."
            ) from None


class _JsonRecordReader:
    """Streams the items of an array, bare or wrapped in an object, or else the object itself."""

    def __init__(self, name: str, text: TextIO) -> None:
        self._name, self._text, self._record_size = name, text, 0

    def read(self, size: int) -> bytes:
        """Supply ijson with input, and enforce `MAX_RECORD_SIZE`, because ijson has no limit."""
        self._record_size += size
        if self._record_size > MAX_RECORD_SIZE:
            raise InputError(f"A record in {self._name} {TOO_LARGE_MESSAGE}.")
        return self._text.read(size).encode()

    def __iter__(self) -> Iterator[Any]:
        depth, record_depth, key = 0, 0, None
        builder, has_list, has_text, is_bundle = ijson.ObjectBuilder(), False, False, False
        for event, value in ijson.basic_parse(self, multiple_values=True, use_float=True):
            if event == "map_key" and depth == 1:
                key, has_text = value, has_text or _is_text_key(value)
                if has_list and has_text and not is_bundle:
                    raise InputError(
                        f"{self._name} is both a record and a list. Try --format jsonl."
                    )
            elif event in ("start_map", "start_array"):
                depth += 1
                if depth > MAX_NESTING:
                    raise InputError(f"{self._name} nests over {MAX_NESTING} levels deep.")
                if depth == 1:
                    has_text = is_bundle = False
                is_wrapped = depth == 2 and not record_depth and key in _LIST_KEYS and not has_text
                if event == "start_array" and (depth == 1 or is_wrapped):
                    builder, record_depth, has_list = ijson.ObjectBuilder(), depth, True
                    is_bundle |= key == _FHIR_BUNDLE_KEY
                    continue
            elif event in ("end_map", "end_array"):
                depth -= 1
            if depth < record_depth or (has_list and not record_depth):
                # The rest of the wrapper contains no reports.
                record_depth, has_list = 0, depth > 0
                continue
            builder.event(event, value)
            if depth == record_depth:
                yield builder.value
                builder, self._record_size = ijson.ObjectBuilder(), 0


def _is_text_key(key: str) -> bool:
    name = normalize_column_name(key)
    return name == "state" or (is_text_name(key) and name not in _LIST_KEYS)


# Files that each contain one report

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_MEDIA_TYPES = {**dict.fromkeys(HTML_SUFFIXES, "text/html"), ".pdf": "application/pdf"}


def read_documents(
    name: str, file_format: InputFormat, files: Mapping[str, File], encoding: str | None
) -> Table:
    """Return a row for each text, HTML, RTF, DOCX or PDF file, with its relative path as the id."""

    def read_rows() -> Iterator[Row]:
        for number, (path, file) in enumerate(files.items(), start=1):
            cells, message = {"id": path.removesuffix(file.suffix), "file": path}, None
            try:
                if len(content := read_prefix(file, MAX_RECORD_SIZE + 1)) > MAX_RECORD_SIZE:
                    raise InputError(f"The file is past the limit of {MAX_RECORD_SIZE:,} bytes.")
                media_type = _MEDIA_TYPES.get(file.suffix.lower())
                cells["text"] = extract_text(content, media_type, encoding)
            except (InputError, StateError) as error:
                message = str(error)
            yield Row(number, cells, message)

    return Table(name, ["id", "text", "file"], read_rows, "id", ["text"], kind="text files")


# DataFrames


def convert_to_frame(reports: object) -> "DataFrame":
    """Return a DataFrame as it is, and a Series or a list of texts or of dicts as a DataFrame."""
    with report_missing_extra():
        import pandas as pd
    if isinstance(reports, pd.DataFrame):
        return reports
    if isinstance(reports, list | tuple):
        if reports and all(isinstance(report, dict) for report in reports):
            return pd.DataFrame(reports, dtype=object)
        reports = pd.Series(reports, dtype=object)
    if isinstance(reports, pd.Series):
        return reports.to_frame("report")
    raise InputError(
        f"Expected a pandas DataFrame, a Series or a list, not {type(reports).__name__}."
    )


def read_frame(frame: "DataFrame") -> Table:
    columns = [str(column) for column in frame.columns]

    def read_rows() -> Iterator[Row]:
        values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
        for index, cells in enumerate(values):
            yield Row(index + 1, dict(zip(columns, cells, strict=True)), input_indices=(index,))

    return Table("The DataFrame", columns, read_rows)
