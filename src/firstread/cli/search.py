"""The `search` command."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from firstread.cli import options
from firstread.schema.options import SearchGrouping
from firstread.schema.plurals import format_count

if TYPE_CHECKING:
    from firstread.analytics.search.searching import Search
    from firstread.schema.outputs import Cell

_FINDING_HELP = 'A finding, such as "left ovarian cyst". If it is repeated, any of them counts.'
_OUT_HELP = "A .csv, .jsonl, .parquet or .xlsx file. Without it, the rows are printed."
_REVIEW_HELP = 'Also list each doubtful "no", and each record that could not be searched.'


@dataclass(frozen=True)
class _SearchArguments:
    """The fields are named as those of `SearchOptions`."""

    side: Annotated[str | None, Option(help="left, right or bilateral.")] = None
    change: Annotated[
        list[str] | None, Option(help="new, worse, stable or better. May be repeated.")
    ] = None
    exclude: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Leave out the reports with this finding. May be repeated."),
    ] = None
    exam: Annotated[str | None, Option(help="Text that the examination's name contains.")] = None
    since: Annotated[str | None, Option(metavar="DATE", help="The first day, as YYYY-MM-DD.")] = (
        None
    )
    until: Annotated[str | None, Option(metavar="DATE", help="The last day, as YYYY-MM-DD.")] = None
    group_by: Annotated[SearchGrouping, Option(help="What one row stands for.")] = "report"
    include_review: Annotated[bool, Option("--include-review", help=_REVIEW_HELP)] = False
    model: Annotated[
        str | None, Option(help="A mention model. Default: the one that labelled OUT.")
    ] = None
    calibration: Annotated[
        Path | None, Option(help="A file that `firstread calibrate` wrote for the finding.")
    ] = None


def search_output(
    *,
    output_path: Annotated[Path, Argument(metavar="OUT", help="An output of `firstread label`.")],
    names: Annotated[list[str], Option("--finding", metavar="NAME", help=_FINDING_HELP)],
    arguments: _SearchArguments,
    table_path: Annotated[Path | None, Option("--out", "-o", help=_OUT_HELP)] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find the reports that have a finding, in an output's store, without encoding them again."""
    from firstread.analytics.search.api import create_finding, open_table
    from firstread.cli import terminal
    from firstread.formats.table import format_cell
    from firstread.formats.writers import check_output_format, write_table
    from firstread.runs.guard import guard_export
    from firstread.storage.database import lock_output
    from firstread.storage.files import remove_partial_files

    if table_path:
        check_output_format(table_path)
        guard_export(table_path, overwrite, output_path)
    finding = create_finding(names[0], synonyms=names[1:])
    with open_table(output_path, finding, **asdict(arguments)) as (search, types, rows):
        if table_path:
            with lock_output(table_path), terminal.stderr.status("Searching"):
                remove_partial_files(table_path)
                write_table(table_path, types, check_row_count(table_path, rows))
        else:
            print("\t".join(types))
            for row in rows:
                print("\t".join(map(terminal.escape_control_characters, map(format_cell, row))))
        for message in _describe_search(search, arguments.include_review, table_path):
            terminal.print_message(message)
    if search.counts.is_partial:
        raise Exit(options.EXIT_PARTIAL)


def check_row_count(path: Path, rows: Iterable[list["Cell"]]) -> Iterator[list["Cell"]]:
    """Yield `rows`, and then raise `OutputError` if the format of `path` cannot hold them all."""
    from firstread.formats.writers import check_output_format

    row_count = 0
    for row in rows:
        row_count += 1
        yield row
    check_output_format(path, row_count=row_count)


def _describe_search(search: "Search", includes_review: bool, path: Path | None) -> Iterator[str]:
    counts = search.counts
    yield (
        f"Searched {format_count(counts.searched, 'report')}:"
        f" {format_count(counts.matches, 'match', 'matches')}, of which"
        f" {format_count(counts.doubtful_matches, 'needs', 'need')} review."
        + f" Wrote {path}."
        * bool(path)
    )
    yield from search.describe_empty_filter()
    if counts.doubtful_others:
        others = format_count(counts.doubtful_others, "other report has", "other reports have")
        advice = "" if includes_review else " --include-review lists them."
        yield f"{others} a doubtful answer.{advice}"
    if counts.annotated:
        reports = format_count(counts.annotated, "report has", "reports have")
        yield f"{reports} an annotation in place of the model's answer."
    if counts.conflicting_annotations:
        matches = format_count(counts.conflicting_annotations, "match goes", "matches go")
        yield (
            f'{matches} to review as conflicting_annotation. A reviewer answered "no" to a'
            " question that includes the finding."
        )
    yield from search.describe_repeated_ids()
    yield from search.describe_omissions()
    if not search.is_calibrated:
        yield "The finding is not locally calibrated, so the review flags carry no guarantee."
