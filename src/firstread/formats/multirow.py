"""Join reports that an export stores as one row for each line or section.

The rows are grouped by id in a temporary database. The rows of one id are split into reports, and
the text of each report is sorted into sections. The lines are concatenated last, because whether
the export split them at a fixed width can be inferred only from all reports.
"""

import pickle
import re
import sqlite3
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Literal, NamedTuple

from firstread.formats.column_detection import SECTION_START_PATTERN, TableLayout, parse_line_number
from firstread.formats.column_names import (
    DATE_PATTERNS,
    LINE_PATTERN,
    WHOLE_SECTIONS,
    Section,
    find_columns,
    match_name,
    parse_section_name,
    parse_text_role,
)
from firstread.formats.files import MAX_RECORD_SIZE, TOO_LARGE_MESSAGE
from firstread.formats.report_text import ChunkSample, Passage, join_chunks, join_passages
from firstread.formats.table import (
    Row,
    Table,
    format_cell,
    is_missing,
    is_withdrawn,
    normalize_patient,
    parse_timestamp,
)
from firstread.schema.errors import InputError
from firstread.schema.plurals import format_count
from firstread.schema.states import content_to_text

JOINED_KIND = "rows joined by id"

_HEADING_PATTERN = re.compile(r"\b(history|indication|finding|impression|conclusion)s? *:", re.I)
# "None" and "N/A" are not listed: as a line of a report they are text.
_NULL_LINES = frozenset({"NULL", "\\N", "nan"})
_ROW_OVERHEAD_CHARACTERS = 100
_MAX_RUN_ROWS, _MAX_RUN_SIZE = 256, 2**20
_MAX_UNSTRUCTURED_ROWS = 200
_REPEATED_LINE_ERROR = (
    "Rows with this id repeat a line number with different text, and no column separates the"
    " reports. Add the report's own id or version to the export."
)
_MISSING_LINE_ERROR = "The line numbers of this report have a gap: a line is missing."
_SECTION_RANKS = {section: rank for rank, section in enumerate(Section)}

_Run = tuple[int, list[tuple[int, Mapping[str, object], str | None, Sequence[int], int]]]
"""The size and the fields of consecutive rows with one id. Tuples pickle faster than `Row`s."""
_Sections = Sequence[tuple[str, list[str]]]
"""The name and the lines of each section."""
_Gap = Literal["between sentences", "inside a sentence"] | None
"""Where a report's line numbers skip a value."""


class _Fragment(NamedTuple):
    """The text of one cell."""

    section_name: str
    line_number: int | None
    text: str
    addendum_key: str = ""
    """Equal for the fragments of one addendum, and empty for other sections."""


class _Report(NamedTuple):
    row: Row
    sections_by_column: Mapping[str, _Sections]
    gap: _Gap = None


def join_rows(table: Table, layout: TableLayout) -> Table:
    """Return one row for each report, in order of first appearance. Rows may be in any order."""
    joiner = _RowJoiner(table.columns, layout)
    # An empty name gives a private file that is deleted even if the process is killed.
    database = sqlite3.connect("", check_same_thread=False)
    try:
        database.execute("CREATE TABLE runs (id BLOB, content BLOB)")
        database.execute("CREATE TABLE reports (input_index INTEGER PRIMARY KEY, content BLOB)")
        database.executemany("INSERT INTO runs VALUES (?, ?)", joiner.serialize_runs(table))
        database.execute("CREATE INDEX runs_by_id ON runs (id)")
        runs = database.execute("SELECT id, content FROM runs ORDER BY id, rowid")
        for _, group in groupby(runs, itemgetter(0)):
            reports = joiner.split_reports(pickle.loads(content) for _, content in group)
            values = ((report.row.input_indices[0], pickle.dumps(report)) for report in reports)
            database.executemany("INSERT INTO reports VALUES (?, ?)", values)
        database.execute("DROP TABLE runs")
    except sqlite3.Error as error:
        raise InputError(f"Cannot sort {table.name} in the temporary directory: {error}.") from None
    chunk_width = joiner.chunks.infer_width()
    # Without restarts, the line numbers count the rows of the whole table, and gaps are normal.
    has_restarts = joiner.first_line_count >= min(2, joiner.gap_counts.total())
    # Many queries drop blank lines. If this one did, a gap between sentences loses no text.
    fatal_gaps = {"inside a sentence"} | ({"between sentences"} if joiner.has_blank_rows else set())
    gap_count = joiner.gap_counts["between sentences"]
    if has_restarts and gap_count and not joiner.has_blank_rows:
        subject = format_count(gap_count, "report skips", "reports skip")
        table = table.add_warnings(
            f"{subject} a line number between sentences. The export has no blank"
            " lines, so the skipped lines are assumed to be blank."
        )

    def read_rows() -> Iterator[Row]:
        for (content,) in database.execute("SELECT content FROM reports ORDER BY input_index"):
            row, sections_by_column, gap = pickle.loads(content)
            texts = {c: _join_sections(c, s, chunk_width) for c, s in sections_by_column.items()}
            gap_error = _MISSING_LINE_ERROR if has_restarts and gap in fatal_gaps else None
            yield replace(row, cells={**row.cells, **texts}, error=row.error or gap_error)

    weakref.finalize(read_rows, database.close)
    kind = f"{table.kind}, {JOINED_KIND}" if joiner.has_joined_rows else table.kind
    return replace(table, read_rows=read_rows, kind=kind)


class _RowJoiner:
    """Converts rows to `_Report`s, and collects statistics of the whole table."""

    def __init__(self, columns: Sequence[str], layout: TableLayout) -> None:
        self.layout = layout
        self._other_columns = [column for column in columns if column not in layout.text_columns]
        self._line_columns = {
            column: _select_line_column(column, columns, layout.line_columns)
            for column in layout.text_columns
        }
        date_columns = [layout.date_column, *find_columns(columns, *DATE_PATTERNS)]
        self._date_columns = list(dict.fromkeys(filter(None, date_columns)))
        self.chunks = ChunkSample()
        self.gap_counts: Counter[_Gap] = Counter()
        self.first_line_count = 0
        """The number of reports whose line numbers start at 0 or 1."""
        self.has_joined_rows = self.has_blank_rows = False

    # Step 1: group the rows by id.

    def serialize_runs(self, table: Table) -> Iterator[tuple[bytes, bytes]]:
        """Yield the id and the pickled `_Run` of each sequence of consecutive rows with one id."""
        run: list[object] = []
        run_id, size, previous_row = b"", 0, None
        for index, row in enumerate(table.read_rows()):
            if not is_missing(value := row.cells.get(self.layout.id_column or "")):
                row_id = format_cell(value).encode(errors="backslashreplace")
            elif previous_row and self._is_continuation(previous_row, row):
                row_id = run_id
            else:
                row_id = b"\xff%d" % index  # Not valid UTF-8, so it equals no real id.
            if run and (row_id != run_id or len(run) == _MAX_RUN_ROWS or size > _MAX_RUN_SIZE):
                yield run_id, pickle.dumps((size, run))
                run, size = [], 0
            run_id, previous_row = row_id, row
            indices = row.input_indices or (index,)
            run.append((row.number, row.cells, row.error, indices, row.file_index))
            size += _ROW_OVERHEAD_CHARACTERS + len(self._get_text(row))
        if run:
            yield run_id, pickle.dumps((size, run))

    def _is_continuation(self, previous_row: Row, row: Row) -> bool:
        """Return True if `row`, which has no id, may belong to the report of `previous_row`.

        A grouped export, or a merged cell, gives the id in a report's first row only.
        """
        if self.layout.line_columns:
            is_later_line = self._get_line_number(row) > self._get_line_number(previous_row)
            return bool(row.error) or is_later_line
        return bool(self.layout.section_column and (row.error or self._get_section_name(row)))

    # Step 2: split the rows of one id into reports.

    def split_reports(self, runs: Iterator[_Run]) -> Iterator[_Report]:
        """Yield the reports in the rows of one id."""
        layout = self.layout
        is_structured = layout.line_columns or layout.section_column
        rows: list[Row] = []
        total_size = 0
        for size, run in runs:
            rows += (Row(*fields) for fields in run)
            total_size += size
            is_too_large = total_size > MAX_RECORD_SIZE
            if not is_structured and (is_too_large or len(rows) > _MAX_UNSTRUCTURED_ROWS):
                # An id with this many rows names a study or a site, and not a report.
                other_rows = (Row(*fields) for _, other_run in runs for fields in other_run)
                yield from (_Report(row, {}) for row in chain(rows, other_rows))
                return
            if is_too_large:
                yield self._create_failure(rows, f"The text with this id {TOO_LARGE_MESSAGE}.")
                return
        for patient_rows in _partition_rows(rows, layout.patient_column, normalize_patient):
            is_numbered = layout.line_columns and not self._are_whole_reports(patient_rows)
            split = self._split_numbered if is_numbered else self._split_unnumbered
            if parts := split(patient_rows):
                yield from map(self._create_report, parts)
            else:
                yield self._create_failure(patient_rows, _REPEATED_LINE_ERROR)

    def _are_whole_reports(self, rows: Sequence[Row]) -> bool:
        """Return True if the numbers in the line column count reports."""
        layout = self.layout
        if layout.section_column or len(rows) == 1:
            return False
        texts = set(map(self._get_text, rows))
        if sum({"finding", "impression"} <= _find_headings(t) for t in texts if ":" in t) > 1:
            return True
        is_sequence = not match_name(LINE_PATTERN, layout.line_columns[0])
        return is_sequence and len(_partition_rows(rows, layout.date_column, _get_day)) == len(rows)

    def _split_numbered(self, rows: list[Row]) -> list[list[Row]]:
        """Return the rows of each report, or [] if they cannot be attributed."""
        if not self._has_line_conflict(rows):
            return [rows]
        first_line = min(map(self._get_line_number, rows))

        def are_reports(parts: Sequence[Sequence[Row]]) -> bool:
            starts = {min(map(self._get_line_number, part)) for part in parts}
            return starts == {first_line} and not any(map(self._has_line_conflict, parts))

        # A version, status, date or order column may distinguish the reports.
        partitions = [
            parts
            for column in self._other_columns
            if column not in (*self.layout.line_columns, self.layout.section_column)
            if len(parts := _partition_rows(rows, column)) > 1 and are_reports(parts)
        ]
        if partitions:
            return min(partitions, key=len)
        keys = [(self._get_section_name(row), self._get_line_number(row)) for row in rows]
        if len(set(keys)) > 1 and len(list(groupby(keys))) == len(set(keys)):
            return []  # Sorted by line number, so the order of the rows carries no information.
        runs: list[list[Row]] = []
        for row, key, previous_key in zip(rows, keys, [None, *keys], strict=False):
            if key == keys[0] and (key != previous_key or len(set(keys)) == 1):
                runs.append([])
            runs[-1].append(row)
        return runs if are_reports(runs) else []

    def _has_line_conflict(self, rows: Sequence[Row]) -> bool:
        """Return True if one line number has two different texts."""
        for column in self.layout.text_columns:
            keys = [
                (fragment.section_name, fragment.addendum_key, fragment.line_number)
                for fragment in self._get_fragments(rows, column)
                if fragment.line_number is not None and fragment.text.strip()
            ]
            if len(set(keys)) < len(keys):
                return True
        return False

    def _split_unnumbered(self, rows: list[Row]) -> list[list[Row]]:
        """Start a new report wherever a section occurs for the second time."""
        if len(rows) == 1:
            return [rows]
        layout = self.layout
        row_sections = list(map(self._get_sections, rows))
        has_impression_row = any(
            sections == {Section.IMPRESSION} or self._get_leading_section(row) == Section.IMPRESSION
            for row, sections in zip(rows, row_sections, strict=True)
        )
        are_parts = self._are_sections(rows, row_sections, has_impression_row)
        days = [_get_day(row.cells.get(layout.date_column or "")) for row in rows]
        for index in range(1, len(days)):
            days[index] = days[index] or days[index - 1]
        occurrences = {
            (name, day) for names, day in zip(row_sections, days, strict=True) for name in names
        }
        if layout.section_column and len(occurrences) == len(set().union(*row_sections)):
            days = [""] * len(rows)  # No section recurs on another day.
        reports: list[list[Row]] = []
        addenda: list[Row] = []
        reports_by_day: dict[str, tuple[list[Row], set[str], set[str]]] = {}
        for row, sections, day in zip(rows, row_sections, days, strict=True):
            if sections == {Section.ADDENDUM}:
                (reports[-1] if reports else addenda).append(row)
                continue
            report, seen_sections, previous_sections = reports_by_day.get(day, ([], set(), set()))
            is_paragraph = layout.section_column and sections == previous_sections
            is_paragraph = is_paragraph and (has_impression_row or not sections & WHOLE_SECTIONS)
            if not report or not are_parts or (sections & seen_sections and not is_paragraph):
                reports.append(report := [])
                seen_sections = set()
            report.append(row)
            reports_by_day[day] = report, seen_sections | sections, sections
        return [[*reports[0], *addenda], *reports[1:]] if reports else [addenda]

    def _are_sections(
        self, rows: Sequence[Row], row_sections: Sequence[set[str]], has_impression_row: bool
    ) -> bool:
        """Return True if `rows` are parts of reports, and False if each is a whole report."""
        if self.layout.section_column:
            return True
        if len(self.layout.text_columns) > 1:
            return all(len(sections) <= 1 for sections in row_sections)
        initials = [self._get_text(row).lstrip()[:1] for row in rows]
        return has_impression_row or (initials[0].isupper() and any(map(str.islower, initials)))

    def _get_sections(self, row: Row) -> set[str]:
        """Return the names of the sections that `row` contains."""
        if name := self._get_section_name(row):
            return {parse_section_name(name) or name}
        columns = [c for c in self.layout.text_columns if not is_missing(row.cells.get(c))]
        headings = _find_headings(self._get_text(row))
        if self._get_leading_section(row) == Section.ADDENDUM and "finding" not in headings:
            return {Section.ADDENDUM}
        if len(self.layout.text_columns) == 1:
            return headings
        return {role.section if (role := parse_text_role(c)) else c for c in columns}

    def _get_leading_section(self, row: Row) -> Section | None:
        match = SECTION_START_PATTERN.match(self._get_text(row))
        return match and (Section.ADDENDUM if match["addendum"] else Section.IMPRESSION)

    # Step 3: merge the rows of one report.

    def _create_report(self, rows: list[Row]) -> _Report:
        self.has_joined_rows |= len(rows) > 1
        merged_row = self._merge_rows(rows)
        if self.layout.line_columns:
            self.first_line_count += min(map(self._get_line_number, rows)) <= 1
            # An unreadable row has no text, and so counts as blank.
            self.has_blank_rows |= not all(self._get_text(row).strip() for row in rows)
        elif len(rows) == 1 and not self.layout.section_column:
            return _Report(merged_row, {})
        else:
            rows = self._sort_addenda(rows)
        sections_by_column, gap = {}, None
        for column in self.layout.text_columns:
            fragments = _sort_fragments(self._get_fragments(rows, column))
            groups = groupby(fragments, attrgetter("section_name", "addendum_key"))
            sections_by_column[column] = [(key[0], [f.text for f in g]) for key, g in groups]
            for _, lines in sections_by_column[column]:
                self.chunks.add_chunks(lines)
            gap = gap or _find_gap(fragments)
        self.gap_counts[gap] += 1
        return _Report(merged_row, sections_by_column, gap)

    def _sort_addenda(self, rows: list[Row]) -> list[Row]:
        """Sort the rows from the first addendum on by time, if they have the same date columns."""
        starts = (i for i, row in enumerate(rows) if self._get_sections(row) == {Section.ADDENDUM})
        start = next(starts, len(rows))
        if len({len(self._get_timestamps(row)) for row in rows[start:]}) != 1:
            return rows
        return rows[:start] + sorted(rows[start:], key=self._get_timestamps)

    def _create_failure(self, rows: Sequence[Row], error: str) -> _Report:
        return _Report(replace(self._merge_rows(rows), error=error), {})

    def _merge_rows(self, rows: Sequence[Row]) -> Row:
        cells = dict(rows[0].cells)
        for column in self._other_columns:
            values = (value for row in rows if not is_missing(value := row.cells.get(column)))
            if column in self.layout.label_columns:
                # Contradictory labels become one invalid label, which the label reader reports.
                cells[column] = " / ".join(dict.fromkeys(map(format_cell, values)))
            elif column in self.layout.status_columns:
                cells[column] = max(values, key=is_withdrawn, default=cells.get(column))
            elif column in self.layout.line_columns:
                cells[column] = min(values, key=lambda v: parse_line_number(v) or 0, default=None)
            elif is_missing(cells.get(column)):
                cells[column] = next(values, cells.get(column))
        error = next((row.error for row in rows if row.error), None)
        indices = sorted(index for row in rows for index in row.input_indices)
        return Row(rows[0].number, cells, error, indices, max(row.file_index for row in rows))

    def _get_fragments(self, rows: Sequence[Row], column: str) -> list[_Fragment]:
        """Return the text of `column` without the copies that an SQL join created."""
        line_column, role = self._line_columns[column], parse_text_role(column)
        # In a table with a section column, a history column is the same on every row.
        has_sections = (
            role is None or role.section in WHOLE_SECTIONS or len(self._line_columns) == 1
        )
        fragments, addendum_key = [], ""
        for row in (row for row in rows if column in row.cells):
            name = self._get_section_name(row) if has_sections else ""
            text = _get_line_text(row.cells.get(column))
            if parse_section_name(name or column) != Section.ADDENDUM:
                addendum_key = ""
            elif line_column:
                addendum_key = self._get_timestamps(row) or addendum_key
            elif not text.lstrip()[:1].islower():
                addendum_key = text
            line_number = parse_line_number(row.cells.get(line_column)) if line_column else None
            fragments.append(_Fragment(name, line_number, text, addendum_key))
        if not line_column:
            return [group[0] for group in groupby(fragments) if group[0].text.strip()]
        if len(self.layout.text_columns) > 1:
            texts_by_line: dict[int | None, dict[str, None]] = {}
            for fragment in fragments:
                texts_by_line.setdefault(fragment.line_number, {})[fragment.text] = None
            first, *others = [*texts_by_line.values()] or [{}]
            if others and all(texts == first for texts in others):
                return [_Fragment("", None, text) for text in first]
        return list(dict.fromkeys(fragments))

    # Cell access

    def _get_text(self, row: Row) -> str:
        columns = self.layout.text_columns
        if len(columns) == 1:
            return _get_line_text(row.cells.get(columns[0]))
        return "\n".join(_get_line_text(row.cells.get(column)) for column in columns)

    def _get_section_name(self, row: Row) -> str:
        column = self.layout.section_column
        return format_cell(row.cells.get(column)).rstrip(":") if column else ""

    def _get_line_number(self, row: Row) -> int:
        numbers = (parse_line_number(row.cells.get(c)) for c in self.layout.line_columns)
        return next((number for number in numbers if number is not None), 0)

    def _get_timestamps(self, row: Row) -> str:
        order = self.layout.date_order
        return "".join(parse_timestamp(row.cells.get(c), order) or "" for c in self._date_columns)


def _select_line_column(
    column: str, columns: Sequence[str], line_columns: Sequence[str]
) -> str | None:
    """Return the line column that is named after `column`, or else the nearest one before it."""
    role = parse_text_role(column)
    for line_column in line_columns:
        match = match_name(LINE_PATTERN, line_column)
        if role and match and parse_section_name(match[1]) == role.section:
            return line_column
    preceding = [name for name in columns[: columns.index(column)] if name in line_columns]
    return preceding[-1] if preceding else next(iter(line_columns), None)


def _get_line_text(value: object) -> str:
    if isinstance(value, str):
        return "" if value in _NULL_LINES else value
    return content_to_text(value) if isinstance(value, dict | list) else format_cell(value)


def _get_day(value: object) -> str:
    return re.split(r"[ T](?=\d\d?:)", format_cell(value))[0]


def _find_headings(text: str) -> set[str]:
    return set(map(str.lower, _HEADING_PATTERN.findall(text)))


def _partition_rows(
    rows: Sequence[Row], column: str | None, get_key: Callable[[object], str] = format_cell
) -> list[list[Row]]:
    """Group `rows` by their value in `column`. A blank cell repeats the value above it."""
    if column is None:
        return [list(rows)]
    keys = ["" if is_missing(v := row.cells.get(column)) else get_key(v) for row in rows]
    parts: dict[str, list[Row]] = {}
    current_key = next(filter(None, keys), "")
    for row, key in zip(rows, keys, strict=True):
        parts.setdefault(current_key := key or current_key, []).append(row)
    return list(parts.values())


def _sort_fragments(fragments: list[_Fragment]) -> list[_Fragment]:
    """Sort by line number, within each section if the numbers restart in each."""
    numbers = [fragment.line_number for fragment in fragments]
    if not any(number is not None for number in numbers):
        return fragments
    if len(set(numbers)) == len(numbers) or not any(f.section_name for f in fragments):
        return sorted(fragments, key=lambda f: (f.line_number is None, f.line_number))

    def get_key(fragment: _Fragment) -> tuple[int, str, str, int]:
        section = parse_section_name(fragment.section_name) or Section.ORGAN
        rank = _SECTION_RANKS[section]
        return rank, fragment.section_name, fragment.addendum_key, fragment.line_number or 0

    return sorted(fragments, key=get_key)


def _find_gap(fragments: Sequence[_Fragment]) -> _Gap:
    lines = [(f.line_number, f.text.strip()) for f in fragments if f.line_number is not None]
    if not lines:
        return None
    # Some systems number lines 10, 20, 30.
    step = 10 if all(number % 10 == 0 for number, _ in lines) else 1
    texts_after_gaps = [
        text
        for (previous_number, _), (number, text) in pairwise([(0, ""), *lines])
        if number - previous_number > step
    ]
    if any(text[:1].islower() for text in texts_after_gaps):
        return "inside a sentence"
    return "between sentences" if texts_after_gaps else None


def _join_sections(column: str, sections: _Sections, chunk_width: int | None) -> str:
    """Return the text of one column of one report."""
    passages = []
    for name, lines in sections:
        if text := join_chunks(lines, chunk_width).strip():
            section = parse_section_name(name) if name else Section.REPORT
            heading = name if section in (None, Section.ORGAN) else str(section)
            passages.append(Passage(section, heading, text))
    if parse_section_name(column) == Section.ADDENDUM:
        # The column's heading precedes the first addendum.
        return f"\n{Section.ADDENDUM}: ".join(passage.text for passage in passages)
    if len(passages) == 1 and passages[0].section in (*WHOLE_SECTIONS, Section.PRELIMINARY, None):
        return passages[0].text
    return join_passages(passages)
