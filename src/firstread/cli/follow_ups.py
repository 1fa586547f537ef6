"""The `follow-ups` command."""

from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from typer import Argument, BadParameter, Exit, Option

from firstread.cli import options
from firstread.schema.plurals import format_count

if TYPE_CHECKING:
    from firstread.analytics.follow_ups.tracking import Tracking

_INPUT_HELP = "Files or directories of reports, or one output of `label` or `follow-ups`."
_OUT_HELP = "A .csv, .jsonl, .parquet or .xlsx file."
_AS_OF_HELP = "The day of the statuses, as YYYY-MM-DD. Later reports are ignored. Default: today."
_TASK_HELP = "A task file whose `follow_ups` section sets the window for linking."
_APPEND_HELP = "Add the input to the list's stored reports. Without an input, update the statuses."
_OVERWRITE_HELP = (
    "Replace a file that this command did not write, keeping a backup, or drop appended reports or"
    " over half of the stored ones."
)
_NO_ACTIONS_MESSAGE = (
    "No action from the Follow-ups view is applied. For those, pass the output of `firstread label`"
    " as the input."
)


def write_follow_ups(
    *,
    input_paths: Annotated[
        list[Path] | None, Argument(metavar="INPUT...", help=_INPUT_HELP)
    ] = None,
    list_path: Annotated[Path, Option("--out", "-o", help=_OUT_HELP)],
    as_of: Annotated[str | None, Option(metavar="DATE", help=_AS_OF_HELP)] = None,
    task: Annotated[str | None, Option(help=_TASK_HELP)] = None,
    append: Annotated[bool, Option("--append", help=_APPEND_HELP)] = False,
    overwrite: Annotated[bool, Option("--overwrite", help=_OVERWRITE_HELP)] = False,
    table: options.RecordArguments,
) -> None:
    """List each follow-up recommendation, and whether a later examination has completed it."""
    if not (input_paths or append):
        raise BadParameter("INPUT is required, unless --append is given.")
    if not input_paths and any(astuple(table)):
        raise BadParameter("The input options need an INPUT.")
    from firstread.analytics.follow_ups.api import parse_as_of
    from firstread.analytics.follow_ups.rows import COLUMN_TYPES
    from firstread.analytics.follow_ups.tracking import (
        TrackingRequest,
        load_settings,
        open_tracking,
    )
    from firstread.cli import terminal
    from firstread.cli.search import check_row_count
    from firstread.formats.writers import check_output_format, write_table
    from firstread.runs.guard import guard_export
    from firstread.storage.database import lock_output
    from firstread.storage.files import remove_partial_files

    request = TrackingRequest(
        input_paths or [],
        table.get_input_options(),
        parse_as_of(as_of),
        load_settings(task) if task else None,
        list_path,
        append,
        overwrite,
    )
    check_output_format(list_path)
    guard_export(list_path, overwrite, *(input_paths or ()))
    with ExitStack() as stack:
        with terminal.stderr.status("Reading the input"):
            tracking = stack.enter_context(open_tracking(request))
        for message in tracking.input_warnings:
            terminal.print_message(f"Warning: {message}")
        with terminal.show_progress("Finding recommendations") as on_progress:
            tracking.extract_statements(on_progress)
        with lock_output(list_path), terminal.stderr.status("Linking"):
            remove_partial_files(list_path)
            rows = check_row_count(list_path, (row.cells for row in tracking.iterate_rows()))
            write_table(list_path, COLUMN_TYPES, rows)
    _print_summary(tracking, list_path)
    if tracking.is_partial:
        raise Exit(options.EXIT_PARTIAL)


def _print_summary(tracking: "Tracking", list_path: Path) -> None:
    from firstread.analytics.follow_ups.rows import Resolution, Status
    from firstread.cli import terminal

    counts = tracking.counts
    hidden_if_empty = (*get_args(Resolution), None)
    statuses = [
        s for s in (*get_args(Status), None) if counts.by_status[s] or s not in hidden_if_empty
    ]
    terminal.print_table(
        ("Status", "Rows", "To review"),
        [
            (s or "not computed", f"{counts.by_status[s]:,}", f"{counts.review_by_status[s]:,}")
            for s in statuses
        ],
    )
    terminal.print_message(
        f"Read {format_count(counts.report_count, 'report')}:"
        f" {format_count(counts.recommendation_count, 'recommendation')} as of {tracking.as_of}."
        f" Wrote {list_path}."
    )
    action_log = tracking.linker.action_log
    if action_log.by_token:
        action_count = format_count(len(action_log.by_token), "action")
        terminal.print_message(f"Read {action_count} of {action_log.output_path}.")
    elif not action_log.output_path:
        terminal.print_message(_NO_ACTIONS_MESSAGE)
    if counts.by_reason:
        reasons = ", ".join(
            f"{reason} {count:,}" for reason, count in counts.by_reason.most_common()
        )
        terminal.print_message(f"Reasons for review: {reasons}.")
    ignored = {"dated after --as-of": counts.later_count, "withdrawn": counts.withdrawn_count}
    for cause, count in ignored.items():
        if count:
            terminal.print_message(f"Ignored {format_count(count, 'report')}: {cause}.")
    for message in tracking.describe_gaps():
        terminal.print_message(message)
    settings = tracking.settings
    terminal.print_message(
        f"An examination counts from {settings.earliest_fraction:.0%} of the interval until"
        f" {settings.max_late_months:g} months after the due date. Without a stated interval, a"
        f" recommendation is due after {settings.default_interval_months:g} months."
    )
