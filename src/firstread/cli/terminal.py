"""Print messages, tables and progress. Users' text is never read as markup or control codes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

from firstread.formats.table import format_cell
from firstread.models.base import Model
from firstread.schema.cases import NO_LABEL, Cases
from firstread.schema.outputs import Fingerprint
from firstread.schema.plurals import format_count

if TYPE_CHECKING:
    from firstread.formats.records import Source
    from firstread.runs.prediction import RunConfiguration

_PLAIN_PROGRESS_SECONDS = 60

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def print_message(message: str) -> None:
    """Print to standard error, which leaves standard output to the results."""
    stderr.print(escape_control_characters(message), soft_wrap=True)


def escape_control_characters(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " for c in text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    columns = (Column(escape_control_characters(heading), overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(escape_control_characters(str(cell)) for cell in row))
    # The first column has names, so the other columns wrap before a short name is split.
    names = (headings[0], *table.columns[0].cells)
    table.columns[0].no_wrap = max(len(str(name)) for name in names) <= stdout.width // 3
    stdout.print(table)


def print_model(model: Model, role: str = "Model") -> None:
    print_message(f"{role}: {describe_model(model.fingerprint, model.hardware)}")


def print_case_counts(cases: Cases, source: "Source") -> None:
    print_message(
        f"Input: {format_count(len(cases.ids), 'labelled case')}, {source.describe_layout()}"
    )
    for warning in source.sampling_warnings:
        print_message(f"Warning: {warning}")
    if cases.groups:
        groups = format_count(len(set(cases.groups)), "group")
        print_message(
            f"Cases are resampled and held out in {groups}. A group is a patient, unless --group"
            " names a column."
        )
    for name in cases.values:
        blank_count, absent_count, value_count = np.bincount(
            cases.labels[name] - NO_LABEL, minlength=3
        )
        blank_count += cases.unlabeled_row_count
        print_message(
            f"{name}: {value_count:,} values, {absent_count:,} absent, {blank_count:,} not labelled"
        )


def print_models(configuration: "RunConfiguration") -> None:
    print_message(f"Model: {describe_model(configuration.model, configuration.hardware)}")
    if configuration.is_routed:
        counts = Counter(configuration.model_names.values())
        print_message(f"Questions by model: {', '.join(f'{m} {n:,}' for m, n in counts.items())}")
    if fallback := next(iter(configuration.fallback_names.values()), None):
        print_message(f"Records that are not radiology reports go to: {fallback}")
    if configuration.span_model:
        print_message(f"Spans come from: {configuration.span_model.partition('@')[0]}")
    if escalation := configuration.escalation:
        description = describe_model(escalation.model, escalation.hardware)
        print_message(f"Uncertain answers go to: {description}")


def print_calibration_limits(configuration: "RunConfiguration", task_options: str) -> None:
    task, calibration = configuration.task, configuration.calibration
    if task.notice:
        print_message(task.notice)
    if calibration is None or not calibration.is_local:
        effect = (
            "the review flags carry no guarantee" if calibration else "every answer goes to review"
        )
        print_message(
            f"These probabilities are not locally calibrated, so {effect}. Label a few hundred of"
            f" your cases, run `firstread calibrate LABELLED {task_options} -o FILE`, and pass"
            " --calibration FILE."
        )
    elif all(calibration.get_accept_from(name) is None for name in task.questions):
        print_message(
            "Warning: this calibration sends every answer to review, because its labelled cases did"
            " not certify its error limit. Fit or calibrate again, with more cases or a higher"
            " --max-error."
        )
    elif uncalibrated_names := [
        name for name in task.questions if name not in calibration.questions
    ]:
        print_message(f"Not calibrated, so always sent to review: {', '.join(uncalibrated_names)}.")


def describe_model(model: Fingerprint, hardware: str) -> str:
    if model.precision == "remote":
        return f"{model.name} (remote, serving {model.revision})"
    return f"{model.name} ({model.precision}, {hardware})"


def format_value(decision: object) -> str:
    """Format an extracted value that was found, which is None if it could not be resolved."""
    return "unresolved" if decision is None else format_cell(decision)


def format_percent(proportion: float | None) -> str:
    return "undefined" if proportion is None else f"{proportion:.1%}"


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback for the completed and total counts. A log file gets one line a minute."""
    from rich import progress as bars

    bar = bars.Progress(
        bars.TextColumn(description, markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        "left",
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
        speed_estimate_period=600,
        refresh_per_second=2,
    )
    task = bar.add_task(description, total=None)
    start_time = last_log_time = bar.get_time()
    start_count = 0

    def update_progress(completed_count: int, total_count: int) -> None:
        nonlocal start_time, start_count, last_log_time
        now = bar.get_time()
        # The first batch includes loading the model, and a suite reports each family from zero.
        if not start_count or completed_count < bar.tasks[0].completed:
            start_time, start_count = now, completed_count
        bar.update(task, completed=completed_count, total=total_count)
        is_due = bar.disable and now - last_log_time > _PLAIN_PROGRESS_SECONDS
        if is_due and completed_count > start_count:
            last_log_time = now
            seconds_per_record = (now - start_time) / (completed_count - start_count)
            print_message(
                f"{description}: {completed_count:,} of {total_count:,},"
                f" about {seconds_per_record * (total_count - completed_count) / 60:.0f} min left"
            )

    with bar:
        yield update_progress
