"""The Python API: `firstread.track_follow_ups` and `firstread.iterate_follow_ups`."""

import datetime
import warnings
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from firstread.analytics.follow_ups.rows import COLUMN_TYPES
from firstread.analytics.follow_ups.tracking import TrackingRequest, load_settings, open_tracking
from firstread.formats.parsers import convert_to_frame, read_frame
from firstread.formats.table import DateOrder, InputOptions
from firstread.formats.writers import create_frame
from firstread.schema.options import parse_date_option
from firstread.schema.outputs import Cell
from firstread.schema.task import Task

if TYPE_CHECKING:
    from pandas import DataFrame

_Path = str | PathLike[str]


class FollowUpOptions(TypedDict, total=False):
    """The options of `firstread follow-ups`. The columns are named as in `firstread.label`."""

    as_of: str | datetime.date | None
    task: Task | _Path | None
    id: str | None
    text: str | Sequence[str]
    patient_column: str | None
    date_column: str | None
    exam_column: str | None
    date_order: DateOrder | None


def track_follow_ups(
    reports: "_Path | DataFrame", **options: Unpack[FollowUpOptions]
) -> "DataFrame":
    """Return the table that `firstread follow-ups` writes, for an input, an output or a DataFrame.

    There is a warning for whatever could not be read or computed.
    """
    convert_to_frame([])  # Without pandas, this fails before any report is read.
    cells = list(_iterate_cells(reports, options))
    return create_frame(cells, COLUMN_TYPES, input_frame=convert_to_frame([None] * len(cells)))


def iterate_follow_ups(
    reports: "_Path | DataFrame", **options: Unpack[FollowUpOptions]
) -> Iterator[dict[str, Cell]]:
    """Yield the rows of `track_follow_ups`. Its warnings follow the last row.

    An output stays locked against `label` until the iterator is exhausted or closed.
    """
    for cells in _iterate_cells(reports, options):
        yield dict(zip(COLUMN_TYPES, cells, strict=True))


def _iterate_cells(reports: "_Path | DataFrame", options: FollowUpOptions) -> Iterator[list[Cell]]:
    if unknown := options.keys() - FollowUpOptions.__annotations__.keys():
        raise TypeError(f"Follow-up tracking has no option '{min(unknown)}'.")
    text, task = options.get("text", ()), options.get("task")
    request = TrackingRequest(
        [Path(reports)]
        if isinstance(reports, str | PathLike)
        else read_frame(convert_to_frame(reports)),
        InputOptions(
            id_column=options.get("id"),
            text_columns=[text] if isinstance(text, str) else text,
            patient_column=options.get("patient_column"),
            date_column=options.get("date_column"),
            exam_column=options.get("exam_column"),
            date_order=options.get("date_order"),
        ),
        parse_as_of(options.get("as_of")),
        load_settings(task) if task else None,
    )
    with open_tracking(request) as tracking:
        tracking.extract_statements()
        yield from (row.cells for row in tracking.iterate_rows())
    for message in (*tracking.input_warnings, *tracking.describe_gaps()):
        warnings.warn(message, stacklevel=3)


def parse_as_of(value: str | datetime.date | None) -> datetime.date | None:
    date = parse_date_option("The as-of date", value)
    return datetime.date.fromisoformat(date) if date else None
