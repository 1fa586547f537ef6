"""Read labels from a table, and read and write labelled examples as JSON Lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from firstread.formats.files import has_undecoded_bytes
from firstread.formats.parsers import read_json_lines
from firstread.formats.records import Record, Source, open_source
from firstread.formats.table import (
    SPREADSHEET_ERRORS,
    InputOptions,
    Row,
    Table,
    format_cell,
    normalize_column_name,
)
from firstread.schema.cases import (
    NO_LABEL,
    AcceptedValues,
    Cases,
    Example,
    encode_one_hot,
    parse_label,
)
from firstread.schema.errors import FirstreadError, InputError
from firstread.schema.outputs import Failure, ValueStatus
from firstread.schema.questions import (
    Choice,
    Decision,
    Extraction,
    Noul,
    Question,
    Questions,
    Score,
    parse_questions,
    select_decisions,
    select_extractions,
)
from firstread.schema.states import Scan, content_to_text, get_state_text, has_text
from firstread.storage.files import replace_atomically
from firstread.text.payloads import ENCODING_HINT
from firstread.text.values import parse_cell


def read_cases(
    source: Source,
    questions: Questions,
    group_by: str | None = None,
    stratify_by: Sequence[str] = (),
) -> Cases:
    """Return the rows that have a label, for the questions that have one in any row.

    A question's labels are in the column that is named after it. Cases are grouped by the column
    `group_by`, or else by patient if any record has one.
    """
    table = source.table
    columns = {name: column for name in questions if (column := table.find_column(name))}
    if not columns:
        message = f"{table.name} needs a column for a question: {', '.join(questions)}."
        raise InputError(f"{message} {table.describe_columns()}")
    if overlap := set(columns.values()) & set(source.text_columns):
        raise InputError(f"'{overlap.pop()}' is a label column, so it cannot also be the text.")
    group_column = table.require_column(group_by) if group_by else None
    stratum_columns = list(map(table.require_column, stratify_by))
    questions = {name: questions[name] for name in columns}
    decisions, extractions = select_decisions(questions), select_extractions(questions)
    parsers = [_create_label_parser(table, columns[n], q) for n, q in decisions.items()]

    value_columns = [columns[name] for name in extractions]
    value_columns += filter(None, [table.find_column(f"{c}.status") for c in value_columns])
    records, label_rows, row_count = [], [], 0
    for record in source:
        row_count += 1
        if record.row.error:
            # The row's cells may have shifted, so its labels are unknown too.
            raise InputError(f"{table.name}: {record.row.error}")
        row_labels = [parse_row(record.row) for parse_row in parsers]
        has_value = any(format_cell(record.row.cells.get(column)) for column in value_columns)
        if has_value or not decisions or set(row_labels) != {NO_LABEL}:
            records.append(record)
            label_rows.append(row_labels)

    rows = [record.row for record in records]
    values = {n: _read_value_labels(table, rows, columns[n], q) for n, q in extractions.items()}
    labels = dict(zip(decisions, np.reshape(label_rows, (len(rows), len(parsers))).T, strict=True))
    for name, row_values in values.items():
        labels[name] = np.array([NO_LABEL if v is None else bool(v) for v in row_values], np.int64)
    indices = np.flatnonzero((np.array(list(labels.values())) != NO_LABEL).any(axis=0))
    if not len(indices):
        raise InputError(f"{table.name} has no labelled rows.")
    records = [records[index] for index in indices]
    labels = {name: labels[name][indices] for name in columns if (labels[name] != NO_LABEL).any()}
    return Cases(
        ids=[record.id for record in records],
        states=[record.state for record in records],
        labels=labels,
        groups=_read_groups(table, records, group_column),
        strata={column: _read_column(records, column) for column in stratum_columns},
        values={n: [v[i] or () for i in indices] for n, v in values.items() if n in labels},
        unlabeled_row_count=row_count - len(records),
    )


def _read_groups(table: Table, records: Sequence[Record], column: str | None) -> list[str] | None:
    """Return each record's group. Without `column`, a record with no patient is a singleton."""
    if column is None:
        groups = [record.patient or f"(no patient {i})" for i, record in enumerate(records)]
        return groups if any(record.patient for record in records) else None
    if "" in (groups := _read_column(records, column)):
        number = records[groups.index("")].row.number
        raise InputError(f"{table.name}, row {number}, column '{column}': the group is blank.")
    return groups


def _read_column(records: Sequence[Record], column: str) -> list[str]:
    cells = [format_cell(record.row.cells.get(column)) for record in records]
    if any(map(has_undecoded_bytes, cells)):
        raise InputError(f"Column '{column}' contains bytes that are not text. {ENCODING_HINT}")
    return cells


# Labels of decisions

_NEGATIVE_LABELS = ("0", "no", "n", "false", "f", "absent", "negative", "neg")
_POSITIVE_LABELS = ("1", "yes", "y", "true", "t", "present", "positive", "pos", "sí", "si")
_MAX_QUOTED_CHARACTERS = 20


def _create_label_parser(table: Table, column: str, question: Decision) -> Callable[[Row], int]:
    """Return a function from a row to the index of its option, or to `NO_LABEL`."""
    if isinstance(question, Noul):
        indices = dict.fromkeys(_NEGATIVE_LABELS, 0) | dict.fromkeys(_POSITIVE_LABELS, 1)
        expected = "1/0, yes/no, true/false, present/absent"
    else:
        indices = {option.strip(): index for index, option in enumerate(question.options)}
        if isinstance(question, Score):
            levels = [content_to_text(level).strip() for level in question.criteria]
            if any(level.isdigit() and indices.get(level) != i for i, level in enumerate(levels)):
                # With levels named 1 to 5, the cell "1" is the first level and not index 1.
                indices = {}
            indices |= {level: index for index, level in enumerate(levels)}
        expected = ", ".join(indices)
    normalized_indices: dict[str, set[int]] = {}
    for label, index in indices.items():
        normalized_indices.setdefault(_normalize_label(label), set()).add(index)

    def parse_row(row: Row) -> int:
        if (text := format_cell(row.cells.get(column))) and text in indices:
            return indices[text]
        if not text or text.casefold() in SPREADSHEET_ERRORS:
            return NO_LABEL
        if len(matches := normalized_indices.get(_normalize_label(text), ())) == 1:
            return min(matches)
        quoted = repr(text) if len(text) <= _MAX_QUOTED_CHARACTERS else "the text"
        raise InputError(
            f"{table.name}, row {row.number}, column '{column}': {quoted} is not a label."
            f" Use {expected}, or leave it blank."
        )

    return parse_row


def _normalize_label(text: str) -> str:
    # The sign is preserved, because -1 means "uncertain" in some label sets and must not become 1.
    if whole_number := re.fullmatch(r"(-?\d+)[.,]00?", text):
        return whole_number[1]
    return normalize_column_name(text) if text[:1].isalpha() and text[-1:].isalnum() else text


# Labels of extracted values

ABSENT_LABEL, UNKNOWN_LABEL = "absent", "?"

_MARKERS = dict.fromkeys(("absent", "none", "ausente", "ninguno", "ninguna"), ABSENT_LABEL)
_MARKERS |= dict.fromkeys(("", "na", "n/a", "nan", "null"), "")
_MARKERS |= dict.fromkeys((UNKNOWN_LABEL, *SPREADSHEET_ERRORS), UNKNOWN_LABEL)
_MIN_TRAILING_BLANKS_PROBABILITY = 1e-6


def _read_value_labels(
    table: Table, rows: Sequence[Row], column: str, question: Extraction
) -> list[AcceptedValues | None]:
    """Return each row's accepted values: () if the value is absent, and None if it has no label.

    A blank cell means absent, as in the output of `label`. Raise `InputError` if it may instead
    mean that the row is not labelled.
    """
    # JSON distinguishes a missing key from null. A sheet or CSV row ends at its last value.
    is_json = table.kind == "JSON"
    cells = [row.cells.get(column, UNKNOWN_LABEL if is_json else None) for row in rows]
    # Each marker is ABSENT_LABEL, UNKNOWN_LABEL, "" for a blank, or None for a value.
    markers = [_MARKERS.get(_normalize_cell(cell)) for cell in cells]
    # In a reviewed output, the column `q.status` gives the meaning of each blank.
    status_column = table.find_column(f"{column}.status")
    statuses = [_normalize_cell(row.cells.get(status_column)) for row in rows if status_column]
    if any(statuses) and set(statuses) <= {"", *get_args(ValueStatus)}:
        for index, status in enumerate(statuses):
            if markers[index] == "":
                markers[index] = ABSENT_LABEL if status == "absent" else UNKNOWN_LABEL
    if not is_json:
        if not set(markers) - {""}:
            return [None] * len(rows)
        _check_blanks(rows, markers, f"{table.name}, column '{column}'")
    values: list[AcceptedValues | None] = []
    for row, cell, marker in zip(rows, cells, markers, strict=True):
        items = [] if marker is not None else cell if isinstance(cell, list) else [cell]
        try:
            parsed = tuple(parse_cell(item, question) for item in items)
        except ValueError as error:
            location = f"{table.name}, row {row.number}, column '{column}'"
            raise InputError(f"{location}: {error}") from None
        values.append(None if marker == UNKNOWN_LABEL else parsed)
    return values


def _normalize_cell(cell: object) -> str:
    return "" if isinstance(cell, list) and not cell else normalize_column_name(format_cell(cell))


def _check_blanks(rows: Sequence[Row], markers: list[str | None], location: str) -> None:
    """Raise `InputError` if a blank cell may mean either absent or not labelled."""
    if ABSENT_LABEL in markers and "" in markers:
        first_absent, first_blank = (rows[markers.index(m)].number for m in (ABSENT_LABEL, ""))
        raise InputError(
            f"{location} has {markers.count(ABSENT_LABEL):,} cells that say absent or none (first:"
            f" row {first_absent}) and {markers.count(''):,} blank cells (first: row"
            f" {first_blank}), so a blank is ambiguous. Fill each blank with '{ABSENT_LABEL}', or"
            f" with '{UNKNOWN_LABEL}' if the row is not labelled."
        )
    # If labelling stopped early, the blanks at the end are improbable at the rate of those before.
    trailing_count = next(index for index, marker in enumerate(reversed(markers)) if marker != "")
    blank_rate = (markers.count("") - trailing_count + 1) / (len(markers) - trailing_count + 2)
    if blank_rate**trailing_count < _MIN_TRAILING_BLANKS_PROBABILITY:
        raise InputError(
            f"{location}: the last {trailing_count:,} rows are blank, so they may be unlabelled."
            f" Delete them, or fill each blank with '{ABSENT_LABEL}', or with '{UNKNOWN_LABEL}' for"
            " no label."
        )


# Examples. In JSON Lines, each line is a request with a `label` on each question.

_FORMAT_VERSION = 1


def read_table_examples(
    path: Path,
    questions: Questions,
    options: InputOptions | None = None,
    group_by: str | None = None,
) -> list[Example | Failure]:
    """Return each labelled row with the questions that it has labels for, or its failure."""
    source = open_source(path, replace(options or InputOptions(), label_names=list(questions)))
    cases = read_cases(source, questions, group_by)
    examples: list[Example | Failure] = []
    for index, state in enumerate(cases.states):
        if isinstance(state, Failure | Scan) or not has_text(state):
            examples.append(state if isinstance(state, Failure) else Failure("It has no text."))
            continue
        labeled = {n: questions[n] for n in cases.labels if cases.labels[n][index] != NO_LABEL}
        labels = {n: encode_one_hot(q, int(cases.labels[n][index])) for n, q in labeled.items()}
        group = cases.groups[index] if cases.groups else ""
        examples.append(Example(cases.ids[index], state, labeled, labels, group=group))
    return examples


def read_examples(path: Path, encoding: str | None = None) -> Iterator[Example]:
    """Yield each line's example, ignoring unknown keys. Raise `InputError` at an invalid line."""
    for row in read_json_lines(path, InputOptions(encoding=encoding)).read_rows():
        if row.error:
            raise InputError(f"{path.name}: {row.error}")
        try:
            yield _parse_example(row.cells, f"{path.stem}-{row.number}")
        except FirstreadError as error:
            raise InputError(f"{path.name}, line {row.number}: {error}") from None


def _parse_example(line: Mapping[str, Any], default_id: str) -> Example:
    if line.get("format", _FORMAT_VERSION) != _FORMAT_VERSION:
        raise InputError(f"This version of firstread reads only `format` {_FORMAT_VERSION}.")
    if "state" not in line or not isinstance(definitions := line.get("questions"), dict):
        raise InputError("An example needs `state`, and `questions` with a question under each id.")
    if has_undecoded_bytes(json.dumps(line, ensure_ascii=False)):
        raise InputError("The text does not decode. Save the file as UTF-8.")
    get_state_text(line["state"])  # Raises `StateError` if the state is invalid.
    if not all(isinstance(fields, dict) and "label" in fields for fields in definitions.values()):
        raise InputError("Each question needs a `label`.")
    raw_labels = {name: fields.pop("label") for name, fields in definitions.items()}
    questions, labels = parse_questions(definitions), {}
    for name, question in questions.items():
        try:
            labels[name] = parse_label(question, raw_labels[name])
        except InputError as error:
            raise InputError(f"In question '{name}', {error}.") from None
    example_id, family, group = (_parse_identifier(line, key) for key in ("id", "family", "group"))
    return Example(example_id or default_id, line["state"], questions, labels, family, group)


def _parse_identifier(line: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := line.get(key), str | int | None):
        raise InputError(f"`{key}` must be text or a whole number.")
    return "" if value is None else str(value)


def write_examples(path: Path, examples: Iterable[Example]) -> int:
    """Write `examples` atomically, and return their number."""
    count = 0
    with replace_atomically(path) as file:
        for example in examples:
            print(json.dumps(serialize_example(example)), file=file)
            count += 1
    return count


def serialize_example(example: Example) -> dict[str, Any]:
    identifiers = {"id": example.id, "family": example.family, "group": example.group}
    return {
        "format": _FORMAT_VERSION,
        **{key: value for key, value in identifiers.items() if value},
        "state": example.state,
        "questions": {
            question_id: {
                **{key: value for key, value in question.model_dump().items() if value},
                "label": _serialize_label(question, example.labels[question_id]),
            }
            for question_id, question in example.questions.items()
        },
    }


def _serialize_label(question: Question, probabilities: tuple[float, ...]) -> object:
    is_one_hot = max(probabilities) == 1
    if isinstance(question, Noul):
        return bool(probabilities[1]) if is_one_hot else probabilities[1]
    if not is_one_hot:
        return dict(zip(question.options, probabilities, strict=True))
    index = probabilities.index(1)
    return question.options[index] if isinstance(question, Choice) else index
