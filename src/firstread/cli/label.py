"""The `label` and `export` commands."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from firstread.cli import options
from firstread.schema.options import OutputLayout
from firstread.schema.plurals import format_count

_EXIT_FAILURE = 1
_ClusterOption = partial(Option, rich_help_panel="Cluster")
_OUT_HELP = "A .csv, .jsonl, .parquet or .xlsx file. Without it: NAME.labels.csv, here."
_APPEND_HELP = (
    "Add the input to the output's records, keeping the latest version of each report. Without an"
    " input, answer the stored records again."
)
_OVERWRITE_HELP = (
    "Replace a file that this command did not write, keeping a backup, or drop appended records,"
    " over half of the output's records or, with --append, questions or detail columns."
)
_Layout = Annotated[
    OutputLayout,
    Option(help="chexpert writes the CheXpert labeler's columns and codes, for --task chexpert."),
]


@dataclass(frozen=True)
class _RunArguments:
    append: Annotated[bool, Option("--append", help=_APPEND_HELP)] = False
    overwrite: Annotated[bool, Option("--overwrite", help=_OVERWRITE_HELP)] = False
    keep: Annotated[
        list[str] | None, Option(help="An input column to carry through. May be repeated.")
    ] = None
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would be read and how long it would take.")
    ] = False
    no_records: Annotated[
        bool,
        Option("--no-records", help="Keep no copy of the reports, which `review` would need."),
    ] = False


@dataclass(frozen=True)
class _ClusterArguments:
    workers: Annotated[
        int | None,
        _ClusterOption(min=1, help="Processes to start, or to wait for."),
    ] = None
    scheduler: Annotated[str | None, _ClusterOption(help="A Dask scheduler's address.")] = None
    allow_plaintext: Annotated[
        bool,
        _ClusterOption(
            "--allow-plaintext",
            help="Send reports unencrypted to a cluster on other machines.",
        ),
    ] = False


def label_records(
    *,
    questions: options.QuestionArguments,
    details: options.Details = False,
    layout: _Layout = "standard",
    input_paths: Annotated[
        list[Path] | None,
        Argument(metavar="INPUT...", help="Files, directories, or - for standard input."),
    ] = None,
    output_path: Annotated[Path | None, Option("--out", "-o", help=_OUT_HELP)] = None,
    arguments: _RunArguments,
    table: options.RecordArguments,
    predictor_arguments: options.PredictorArguments,
    cluster: _ClusterArguments,
) -> None:
    """Answer tasks and findings on every record. Run it again to resume, or to add new records."""
    append, overwrite, keep, dry_run, no_records = astuple(arguments)
    model = predictor_arguments.model
    if append and no_records:
        raise BadParameter("--append stores the reports, so it cannot be used with --no-records.")
    _check_layout_options(layout, {"--details": details, "--keep": keep, "--append": append})
    if not input_paths and not (append and output_path):
        raise BadParameter("INPUT is required, unless --append and --out are given.")
    if not input_paths and (keep or any(astuple(table))):
        raise BadParameter("--keep and the input options need an INPUT.")
    from firstread.cli import run_report, terminal
    from firstread.formats.writers import check_output_format
    from firstread.models.checkpoint import find_shipped_specialist
    from firstread.models.loader import get_image_view
    from firstread.pipeline.rows import Columns
    from firstread.runs.guard import guard_label_output
    from firstread.runs.ingestion import EMPTY_SOURCE, RunOptions
    from firstread.runs.prediction import Executor, LocalExecutor
    from firstread.runs.run import open_run

    task = questions.load_task()
    # Ids that cannot name output columns are refused before any input is read.
    Columns(task)
    if append and task.images:
        raise BadParameter("--append is for reports. The store keeps only the paths of images.")
    output_path = output_path or _get_default_output_path(input_paths or [])
    check_output_format(output_path)
    predictor_options = predictor_arguments.load_options()
    source, kept_columns = EMPTY_SOURCE, []
    if input_paths:
        source = table.open_source(input_paths, task)
        kept_columns = list(dict.fromkeys(map(source.table.require_column, keep or ())))
    run_options = RunOptions(
        output_path, kept_columns, append, overwrite, not no_records, dry_run, details, layout
    )
    if dry_run:
        if input_paths:
            run_report.print_first_records(source, run_options, get_image_view(model, task))
        if task.images and not (model or find_shipped_specialist(task.questions, task.images)):
            terminal.print_message("To time the run as well, name a model for images with --model.")
            return
    else:
        calibration_paths = (
            predictor_arguments.calibration,
            predictor_arguments.escalate_calibration,
        )
        read_paths = [*source.paths, *calibration_paths, *questions.paths]
        guard_label_output(output_path, overwrite, read_paths)

    with ExitStack() as stack:
        executor: Executor
        if cluster.workers or cluster.scheduler:
            from firstread.runs.cluster import ClusterOptions, open_cluster

            cluster_options = ClusterOptions(
                cluster.workers or 0, cluster.scheduler, cluster.allow_plaintext
            )
            executor = stack.enter_context(
                open_cluster(predictor_options, task, cluster_options, terminal.print_message)
            )
        else:
            executor = LocalExecutor(predictor_options.load_predictor(task), task)
        with terminal.stderr.status("Reading the input"):
            run = stack.enter_context(open_run(source, executor, run_options))
        for message in run_report.describe_input(run):
            terminal.print_message(message)
        terminal.print_models(run.configuration)
        if dry_run:
            with terminal.stderr.status("Timing a sample"):
                run_report.print_estimate(run, run.estimate_seconds())
            return
        with terminal.show_progress("Labelling") as on_progress:
            run.predict_rows(on_progress)
        with terminal.stderr.status("Writing the output"):
            summary = run.publish_output()
        run_report.print_results(run, summary)
    terminal.print_calibration_limits(run.configuration, questions.format_options())
    if summary.new_failed_count or run.merge_warnings or source.table.missing_input_messages:
        # Exit code 1 promises that an earlier output is unchanged.
        is_partial = summary.rows.answered.record_count or run.previous
        raise Exit(options.EXIT_PARTIAL if is_partial else _EXIT_FAILURE)


def _check_layout_options(layout: OutputLayout, values: Mapping[str, object]) -> None:
    """Refuse the options in `values` that are set, unless `layout` is the standard one."""
    if layout != "standard" and (names := [name for name, value in values.items() if value]):
        raise BadParameter(
            f"--layout {layout} has fixed columns and no ids, so it cannot be used with {names[0]}."
        )


def _get_default_output_path(input_paths: list[Path]) -> Path:
    first = input_paths[0]
    return Path("labels.csv" if first == Path("-") else f"{first.resolve().stem}.labels.csv")


def export_output(
    output_path: Annotated[Path, Argument(metavar="OUT", help="An output of `firstread label`.")],
    export_path: Annotated[
        Path, Option("--out", "-o", help="A .csv, .jsonl, .parquet or .xlsx file.")
    ],
    details: options.Details = False,
    layout: _Layout = "standard",
    overwrite: options.Overwrite = False,
) -> None:
    """Write an output's rows in another format, from its store. It needs no input and no model."""
    from firstread.cli import terminal
    from firstread.formats.writers import check_output_format
    from firstread.runs.guard import guard_export
    from firstread.runs.output import export_rows

    _check_layout_options(layout, {"--details": details})
    check_output_format(export_path)
    guard_export(export_path, overwrite, output_path)
    row_count = export_rows(output_path, export_path, details, layout)
    terminal.print_message(f"Wrote {format_count(row_count, 'row')} to {export_path}.")
