"""The Python API: `firstread.search` and `firstread.iterate_search`."""

import datetime
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from pydantic import ValidationError

from firstread.analytics.search.grouping import build_table
from firstread.analytics.search.searching import Search, SearchRequest, open_search
from firstread.calibration.decisions import Calibration
from firstread.formats.parsers import convert_to_frame
from firstread.formats.writers import create_frame
from firstread.pipeline.predictor import Predictor
from firstread.schema.errors import InputError, QuestionError
from firstread.schema.options import SearchGrouping, parse_date_option
from firstread.schema.outputs import Cell
from firstread.schema.plurals import format_count
from firstread.schema.questions import Finding, format_validation_error
from firstread.storage.scanning import RecordFilter

if TYPE_CHECKING:
    from pandas import DataFrame

_Path = str | PathLike[str]
_Date = str | datetime.date
_Table = tuple[Search, dict[str, type], Iterator[list[Cell]]]


class SearchOptions(TypedDict, total=False):
    """The options of `firstread search`, under the same names."""

    side: str | None
    change: str | Sequence[str] | None
    exclude: str | Finding | Sequence[str | Finding] | None
    exam: str | None
    since: str | datetime.date | None
    until: str | datetime.date | None
    group_by: SearchGrouping
    include_review: bool
    model: Predictor | _Path | None
    """A model from `firstread.load` saves its loading time in each of several searches."""
    calibration: _Path | None


def search(
    output_path: _Path, finding: str | Finding, **options: Unpack[SearchOptions]
) -> "DataFrame":
    """Return the table that `firstread search` writes, for an output of `firstread label`.

    There is a warning if records could not be searched, or if doubtful answers were left out.
    """
    convert_to_frame([])  # Without pandas, this fails before the search.
    with open_table(output_path, finding, **options) as (running, types, rows):
        cells = list(rows)
        _warn_about_absent_rows(running, options)
    return create_frame(cells, types, input_frame=convert_to_frame([None] * len(cells)))


def iterate_search(
    output_path: _Path, finding: str | Finding, **options: Unpack[SearchOptions]
) -> Iterator[dict[str, Cell]]:
    """Yield the rows of `search` as they are found. Its warnings follow the last row.

    A `label` run on the same output waits until the iterator is exhausted or closed.
    """
    with open_table(output_path, finding, **options) as (running, types, rows):
        for row in rows:
            yield dict(zip(types, row, strict=True))
        _warn_about_absent_rows(running, options)


@contextmanager
def open_table(
    output_path: _Path, finding: str | Finding, **options: Unpack[SearchOptions]
) -> Iterator[_Table]:
    """Validate the arguments, and yield the search with its column types and its rows."""
    if unknown := options.keys() - SearchOptions.__annotations__.keys():
        raise TypeError(f"A search has no option '{min(unknown)}'.")
    excluded, calibration = options.get("exclude") or (), options.get("calibration")
    record_filter = create_filter(options.get("exam"), options.get("since"), options.get("until"))
    request = SearchRequest(
        create_finding(finding, side=options.get("side"), change=options.get("change")),
        list(map(create_finding, [excluded] if isinstance(excluded, str | Finding) else excluded)),
        record_filter,
        options.get("include_review", False),
        Calibration.from_file(calibration) if calibration else None,
        by_lesion=options.get("group_by") == "mention",
    )
    model = options.get("model")
    selected = model.model if isinstance(model, Predictor) else fspath(model) if model else None
    with open_search(Path(output_path), request, selected) as running:
        grouping = options.get("group_by", "report")
        yield running, *build_table(running, grouping, request.includes_review)


def create_filter(exam: str | None, since: _Date | None, until: _Date | None) -> RecordFilter:
    since, until = parse_date_option("since", since), parse_date_option("until", until)
    if since and until and since > until:
        raise InputError(f"since ({since}) is after until ({until}).")
    return RecordFilter(exam or None, since, until)


def create_finding(finding: str | Finding, **fields: Any) -> Finding:
    """Return `finding`, with each of `fields` that has a value in place of its own."""
    own = finding.model_dump() if isinstance(finding, Finding) else {"name": finding}
    try:
        return Finding(**own | {name: value for name, value in fields.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "literal_error":
            name, expected = problem["loc"][0], problem["ctx"]["expected"]
            raise QuestionError(f"{name} must be {expected}, not {problem['input']!r}.") from None
        raise QuestionError(f"Invalid finding: {format_validation_error(error)}.") from None


def _warn_about_absent_rows(running: Search, options: SearchOptions) -> None:
    messages = [*running.describe_empty_filter(), *running.describe_repeated_ids()]
    messages += running.describe_omissions()
    if (count := running.counts.doubtful_others) and not options.get("include_review"):
        reports = format_count(count, "other report has", "other reports have")
        messages.append(f"{reports} a doubtful answer. Pass include_review=True to list them.")
    for message in messages:
        warnings.warn(message, stacklevel=3)
