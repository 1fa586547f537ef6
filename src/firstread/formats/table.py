"""The types that all parsers share: input options, tables, rows, and the parsing of cell values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, Literal

from firstread.schema.errors import InputError
from firstread.schema.options import InputFormat
from firstread.schema.outputs import FailureKind
from firstread.schema.states import Scan, is_blank
from firstread.schema.task import Task

DateOrder = Literal["day-first", "month-first"]

# Matches a number, a date or a sentence, which is unlikely to be a column name.
DATA_CELL_PATTERN = re.compile(r"^[\d\W]+$|\d{4}|\.$|.{61}|(?:\S+\s+){3}\S|[\x00-\x1f]")
_MAX_LISTED_COLUMNS = 40


@dataclass(frozen=True)
class InputOptions:
    """How to read an input. A column, encoding, format or sheet that is not set is detected."""

    id_column: str | None = None
    text_columns: Sequence[str] = ()
    encoding: str | None = None
    file_format: InputFormat | None = None
    sheet: str | None = None
    patient_column: str | None = None
    date_column: str | None = None
    exam_column: str | None = None
    date_order: DateOrder | None = None
    no_header: bool = False
    """Whether a CSV file is one column of reports without a header row."""
    detects_no_header: bool = False
    """Whether a CSV file of one column has no header unless its first row names a text column."""
    label_names: Sequence[str] = ()
    """Columns with these names contain labels, and are never detected as text."""
    images: bool = False
    """Whether the records are images. The text column then contains their paths."""
    reads_context: bool = False
    """Whether history, technique and comparison columns are detected as text too."""

    def is_label_column(self, name: str) -> bool:
        return normalize_column_name(name) in map(normalize_column_name, self.label_names)

    def apply_task(self, task: Task) -> "InputOptions":
        """Return a copy with the options that `task` determines."""
        return replace(
            self,
            label_names=list(task.questions),
            images=task.images is not None,
            reads_context=task.has_extractions,
            detects_no_header="chexpert" in task.name.split("+"),
        )


@dataclass(frozen=True)
class Row:
    number: int
    """The row number that the user's editor or spreadsheet shows."""
    cells: Mapping[str, Any]
    error: str | None = None
    input_indices: Sequence[int] = ()
    """The indices of the input rows that this row represents, if rows were joined or filtered."""
    file_index: int = 0
    """The `file_index` of its table, once tables are concatenated."""
    versions: str | None = None
    """For a feed's report, JSON from which it can be resolved again with later versions."""
    failure_kind: FailureKind = FailureKind.OTHER
    """The cause of `error`."""


@dataclass(frozen=True)
class Table:
    """Named columns and a stream of rows, in any input format."""

    name: str
    columns: Sequence[str]
    read_rows: Callable[[], Iterator[Row]]
    """Starts at the first row on each call."""
    id_column: str | None = None
    text_columns: Sequence[str] = ()
    """Set, as `id_column` is, only if the format or the dataset defines it."""
    kind: str = "table"
    """A description of the format, which is shown to the user and stored in the run record."""
    superseded_count: int = 0
    """The number of earlier versions of reports, which have no row."""
    skipped_count: int = 0
    """The number of files, sheets, rows, messages and resources that are not radiology reports."""
    order_cancellation_count: int = 0
    """The number of orders that order messages cancel. These have no row, but can fail a report."""
    preliminary_count: int = 0
    iso_date_columns: Sequence[str] = ()
    """Columns that the parser fills with valid ISO dates, and therefore need no validation."""
    missing_input_messages: Sequence[str] = ()
    """One message for each part of the input that was detected as missing."""
    get_scan: Callable[[Row], Scan] | None = None
    """Returns a row's images, if the records are images. Raises `StateError`."""
    warnings: Sequence[str] = ()
    """One message, without cell values, for each part of the input that is not used."""
    pending_version_readers: Sequence[Callable[[], Iterator[str]]] = ()
    """For each feed, a reader of the `Row.versions` values of the groups that have no row."""
    file_index: int = 0
    """The index of the table's file among the input files."""

    def add_warnings(self, *messages: str) -> "Table":
        return replace(self, warnings=[*self.warnings, *messages])

    def find_column(self, name: str) -> str | None:
        """Return the column called `name`, ignoring case, spaces, hyphens and underscores."""
        normalized_name = normalize_column_name(name)
        matches = [column for column in self.columns if column == name] or [
            column for column in self.columns if normalize_column_name(column) == normalized_name
        ]
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named '{name}'. Rename one.")
        return matches[0] if matches else None

    def require_column(self, name: str) -> str:
        column = self.find_column(name)
        if column is None:
            raise InputError(f"{self.name} has no column '{name}'. {self.describe_columns()}")
        return column

    def describe_columns(self) -> str:
        # Without a header row, the names are report text, which must not appear in a message.
        if any(map(DATA_CELL_PATTERN.search, self.columns)):
            return f"Its first row has {len(self.columns)} cells, some like data. Is it a header?"
        return f"Its columns are: {format_names(self.columns, _MAX_LISTED_COLUMNS)}."


def format_names(names: Sequence[str], max_count: int) -> str:
    return ", ".join(names[:max_count]) + (", ..." if len(names) > max_count else "")


def normalize_column_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def concatenate_tables(name: str, tables: Sequence[Table]) -> Table:
    """Return the rows of all `tables` in order, under the union of their columns."""
    if len(tables) == 1:
        return tables[0]

    def read_rows() -> Iterator[Row]:
        for table in tables:
            for row in table.read_rows():
                if row.error or table.file_index > row.file_index:
                    error = row.error and f"{table.name}: {row.error}"
                    row = replace(row, error=error, file_index=table.file_index)
                yield row

    return replace(
        tables[0],
        name=name,
        columns=list(dict.fromkeys(column for table in tables for column in table.columns)),
        read_rows=read_rows,
        kind=" and ".join(dict.fromkeys(table.kind for table in tables)),
        superseded_count=sum(table.superseded_count for table in tables),
        skipped_count=sum(table.skipped_count for table in tables),
        order_cancellation_count=sum(table.order_cancellation_count for table in tables),
        preliminary_count=sum(table.preliminary_count for table in tables),
        missing_input_messages=[text for table in tables for text in table.missing_input_messages],
        warnings=[text for table in tables for text in table.warnings],
        pending_version_readers=[r for table in tables for r in table.pending_version_readers],
    )


def unify_column_names(tables: Sequence[Table]) -> list[Table]:
    """Give columns whose names differ only in case or spacing the first table's spelling."""
    spellings: dict[str, str] = {}

    def rename_columns(table: Table) -> Table:
        names = {c: spellings.setdefault(normalize_column_name(c), c) for c in table.columns}
        if list(names) == list(names.values()) or len(set(names.values())) < len(names):
            return table

        def read_rows() -> Iterator[Row]:
            for row in table.read_rows():
                yield replace(row, cells={names.get(k, k): v for k, v in row.cells.items()})

        return replace(
            table,
            columns=[names[column] for column in table.columns],
            read_rows=read_rows,
            id_column=table.id_column and names[table.id_column],
            text_columns=[names[column] for column in table.text_columns],
        )

    return list(map(rename_columns, tables))


# Cell values

# What databases and spreadsheets write for a missing value.
SPREADSHEET_ERRORS = ("#n/a", "#value!", "#name?", "#ref!", "#div/0!", "#num!", "#null!", "#spill!")
_NULL_VALUES = {"", "null", "nan", "n/a", "na", "\\n", "<na>", "none", *SPREADSHEET_ERRORS}
_MAX_NULL_CHARACTERS = max(map(len, _NULL_VALUES))
_WHOLE_FLOAT_PATTERN = re.compile(r"(-?\d+)\.0+")
_PLACEHOLDER_PATIENT_PATTERN = re.compile(
    r"[\W0x]*|-1|9{5,}|unk(?:nown)?|anon(?:ymous|ymi[sz]ed)?|missing|not ?available|desconocido",
    re.IGNORECASE,
)
_WITHDRAWN_PATTERN = re.compile(
    r"(?:report|result|order|exam)?(?:cancel(?:l?ed|ad[oa])?|(?:entered)?inerror|deleted|withdrawn"
    r"|retracted|void(?:ed)?|nullified|anulad[oa])"
)


def format_cell(value: object) -> str:
    """Return `value` as stripped text.

    A whole float loses its ".0", because pandas converts an integer column with blanks to floats.
    """
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        text = value.strip()
        is_null = len(text) <= _MAX_NULL_CHARACTERS and text.casefold() in _NULL_VALUES
        return is_null or (not text[0].isalnum() and is_blank(text))
    return value is None or (isinstance(value, list | dict) and not value)


def is_withdrawn(status: object) -> bool:
    return bool(_WITHDRAWN_PATTERN.fullmatch(normalize_column_name(format_cell(status))))


def normalize_patient(value: object) -> str:
    """Return a patient id without a float's ".0", or "" for a placeholder such as "unknown"."""
    text = format_cell(value)
    if match := _WHOLE_FLOAT_PATTERN.fullmatch(text):
        text = match[1]
    return "" if is_missing(value) or _PLACEHOLDER_PATIENT_PATTERN.fullmatch(text) else text


# Date cells

_MAX_DATE_CHARACTERS = 64
_MONTH_NAMES = (
    "jan january ene enero",
    "feb february febrero",
    "mar march marzo",
    "apr april abr abril",
    "may mayo",
    "jun june junio",
    "jul july julio",
    "aug august ago agosto",
    "sep sept september septiembre",
    "oct october octubre",
    "nov november noviembre",
    "dec december dic diciembre",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_TIME = r"(?:[t\s,:_]+\d{1,2}[:.h]?\d\d.*|z|[+-]\d\d:?\d\d)?"
_TIME_SEPARATOR_PATTERN = re.compile(r"(?<=\d)[T ](?=\d\d?:\d\d)")
_TIME_OF_DAY_PATTERN = re.compile(
    r"(?:^\d{8}|[t\s](?=\d\d?:))(\d\d?):?(\d\d)[:.\d]* ?(?:([ap])\.?m)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_MONTH_NAME = r"(?P<month>[a-z]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_UNAMBIGUOUS_DATE_PATTERNS = [
    re.compile(pattern + _TIME)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?|[a-z]{3})[-/.](?P<day>\d\d?)",
        # HL7 DTM, DICOM DA and DT.
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:(?:\d\d){1,3}(?:\.\d+)?)?",
        # Includes Oracle's 05-MAR-24 and SAS's 05MAR2024.
        rf"{_WEEKDAY}{_DAY}(?: de |[-/. ]*){_MONTH_NAME}(?: de |[-/, ]*){_YEAR}",
        rf"{_WEEKDAY}{_MONTH_NAME}[-/ ]+{_DAY}[-/, ]+{_YEAR}",
    )
]
_NUMERIC_DATE_PATTERN = re.compile(rf"{_WEEKDAY}(\d\d?)[-/.] ?(\d\d?)[-/.] ?{_YEAR}{_TIME}")
# Databases store 1753-01-01, 1899-12-30, 1900-01-01 and 9999-12-31 for "no date". De-identified
# datasets shift dates up to two centuries ahead.
_MIN_DATE, _MAX_DATE = date(1900, 1, 2), date(2299, 12, 31)
_CENTURY_PIVOT = 69
_EXCEL_EPOCH = date(1899, 12, 30)
# 1982 to 2064. SAS and Stata day counts, which start in 1960, are below this range.
_EXCEL_SERIAL_PATTERN = re.compile(r"([345]\d{4})(?:[.,]\d+)?")


def parse_date(cell: object, order: DateOrder | None) -> str | None:
    """Return YYYY-MM-DD, or None if `cell` is invalid, or is ambiguous and `order` is None."""
    day_first, month_first = _parse_date_cell(cell)
    if day_first and month_first and day_first != month_first:
        return {"day-first": day_first, "month-first": month_first, None: None}[order]
    return day_first or month_first


def parse_timestamp(cell: object, order: DateOrder | None) -> str | None:
    """Return YYYY-MM-DD HH:MM, which sorts by time. A cell without a time counts as midnight."""
    if not (day := parse_date(cell, order)):
        return None
    match = _TIME_OF_DAY_PATTERN.search(format_cell(cell).casefold())
    hour, minute, period = match.groups() if match else ("0", "00", None)
    return f"{day} {int(hour) % 12 + 12 * (period == 'p') if period else int(hour):02}:{minute}"


@dataclass
class DateProfile:
    """Infers the order of day and month from the cells that are valid in only one order."""

    orders: set[DateOrder] = field(default_factory=set)
    ambiguous_count: int = 0
    """The number of cells whose date depends on the order."""
    invalid_count: int = 0

    @property
    def order(self) -> DateOrder | None:
        """None if no cell determines the order, or if cells contradict each other."""
        return next(iter(self.orders)) if len(self.orders) == 1 else None

    def add_cell(self, cell: object) -> None:
        day_first, month_first = _parse_date_cell(cell)
        if day_first == month_first:
            self.invalid_count += day_first is None and not is_missing(cell)
        elif day_first and month_first:
            self.ambiguous_count += 1
        else:
            self.orders.add("day-first" if day_first else "month-first")


def _parse_date_cell(cell: object) -> tuple[str | None, str | None]:
    # Dropping the time here lets all cells of one day share a cache entry.
    text = _TIME_SEPARATOR_PATTERN.split(format_cell(cell), maxsplit=1)[0]
    return _parse_date_text(text) if len(text) <= _MAX_DATE_CHARACTERS else (None, None)


@lru_cache(4096)
def _parse_date_text(text: str) -> tuple[str | None, str | None]:
    """Return the day-first and the month-first interpretation of `text`."""
    text = " ".join(text.casefold().split())
    for pattern in _UNAMBIGUOUS_DATE_PATTERNS:
        if match := pattern.fullmatch(text):
            parsed = _format_date(match["year"], match["month"], match["day"])
            return parsed, parsed
    if match := _NUMERIC_DATE_PATTERN.fullmatch(text):
        first, second, year = match.groups()
        # 24-01-15 is as likely to start with the year as to end with it.
        may_start_with_year = len(year) == 2 and text.startswith(f"{first}-") and int(first) > 12
        if may_start_with_year and _format_date(first, second, year):
            return None, None
        return _format_date(year, second, first), _format_date(year, first, second)
    if match := _EXCEL_SERIAL_PATTERN.fullmatch(text):
        parsed = (_EXCEL_EPOCH + timedelta(int(match[1]))).isoformat()
        return parsed, parsed
    return None, None


def _format_date(year: str, month: str, day: str) -> str | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= _CENTURY_PIVOT else 2000
    with suppress(ValueError):
        parsed = date(century + int(year), _MONTHS.get(month) or int(month), int(day))
        if _MIN_DATE <= parsed <= _MAX_DATE:
            return parsed.isoformat()
    return None
