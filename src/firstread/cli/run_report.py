"""Print what `firstread label` reads, estimates and finds."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import islice
from pathlib import Path

from firstread.cli import terminal
from firstread.formats.chexpert import NO_ANSWER_CODE
from firstread.formats.records import Source
from firstread.pipeline.inference import render_state
from firstread.runs.ingestion import RunOptions
from firstread.runs.output import RunSummary, find_constant_questions
from firstread.runs.run import Run
from firstread.schema.errors import StateError
from firstread.schema.outputs import REVIEW_REASON_MESSAGES, Cell, Failure
from firstread.schema.plurals import format_count
from firstread.schema.questions import Extraction, Noul
from firstread.schema.states import ImageState, Scan, View
from firstread.schema.task import Task
from firstread.storage.database import get_side_path
from firstread.storage.files import CHANGES_SUFFIX, RENDERED_IMAGES_SUFFIX
from firstread.text.document import parse_document

_PREVIEW_RECORD_COUNT = _EXAMPLE_ID_COUNT = 3
_PREVIEW_CHARACTERS = 2000
_MAX_LISTED_QUESTIONS = 5


def print_first_records(source: Source, options: RunOptions, view: View | None) -> None:
    """Print the first records as the model receives them, and save their images."""
    lines = [f"Read as: {source.describe_layout()}"]
    lines += [f"Kept: '{column}'" for column in options.kept_columns]
    columns = [(p.patient_column, p.date_column, p.exam_column) for p in source.parts or [source]]
    for role, names in zip(("Patient", "Date", "Exam"), zip(*columns, strict=True), strict=True):
        quoted = ", ".join(map(repr, dict.fromkeys(filter(None, names))))
        lines.append(f"{role} column: {quoted or 'none'}")
    image_directory = Path(f"{options.output_path}{RENDERED_IMAGES_SUFFIX}")
    for number, record in enumerate(islice(source, _PREVIEW_RECORD_COUNT), start=1):
        state = render_state(record.state, view) if isinstance(record.state, Scan) else record.state
        text = _describe_state(state, image_directory, str(number))
        lines += ["", f"--- {record.id}", *text[:_PREVIEW_CHARACTERS].splitlines()]
        if len(text) > _PREVIEW_CHARACTERS:
            lines.append(f"(and {len(text) - _PREVIEW_CHARACTERS:,} more characters)")
    for line in [*lines, ""]:
        terminal.stdout.print(terminal.escape_control_characters(line), soft_wrap=True)


def _describe_state(state: object, image_directory: Path, file_stem: str) -> str:
    if isinstance(state, Failure):
        return f"ERROR: {state.reason}"
    if isinstance(state, ImageState):
        from firstread.images.render import save_images

        paths = save_images(state, image_directory, file_stem)
        if len(paths) == 1:
            return f"The model receives one image, saved as {paths[0]}."
        return f"The model receives {len(paths):,} images, saved from {paths[0]} on."
    try:
        return parse_document(state).text
    except StateError as error:
        return f"ERROR: {error}"


def describe_input(run: Run) -> Iterator[str]:
    source, table = run.source, run.source.table
    records = format_count(run.record_count, "record")
    if not run.options.append:
        yield f"Input: {records} ({source.describe_layout()})"
    elif source.paths:
        yield f"Input: {source.describe_layout()}. The archive has {records}."
    if table.superseded_count:
        yield format_count(
            table.superseded_count,
            "version or addendum was merged into its report.",
            "versions or addenda were merged into their reports.",
        )
    if table.preliminary_count:
        reports = format_count(table.preliminary_count, "report is", "reports are")
        yield f"{reports} still preliminary."
    if table.order_cancellation_count:
        yield (
            f"Read {format_count(table.order_cancellation_count, 'order cancellation')}. A report"
            " fails if its order was cancelled after it was sent."
        )
    yield from run.unmatched.describe_counts()
    if table.skipped_count and table.get_scan:
        yield "Skipped " + format_count(
            table.skipped_count,
            "file that is not an image, or is a localiser or a copy.",
            "files that are not images, or are localisers or copies.",
        )
    elif table.skipped_count:
        yield "Skipped " + format_count(
            table.skipped_count,
            "row, file, sheet or message that is not a radiology report.",
            "rows, files, sheets or messages that are not radiology reports.",
        )
    yield from (f"Warning: {message}" for message in (*source.warnings, *run.merge_warnings))
    yield from (f"The input is incomplete: {message}" for message in table.missing_input_messages)
    if run.record_count < run.previous_record_count and not run.options.append:
        yield (
            f"The last run had {run.previous_record_count:,} records. The output contains only this"
            " input's."
        )
    if run.repeat_count:
        ids = ", ".join(run.repeated_ids[:_EXAMPLE_ID_COUNT])
        examples = f", such as {ids}" if ids else ""
        repeats = format_count(run.repeat_count, "record repeats", "records repeat")
        yield f"{repeats} an earlier id{examples}. Each has its own row."
    if (previous := run.previous) and previous.configuration_key != run.metadata.configuration_key:
        fields = {"model": "model", "task": "task", "calibration_digest": "calibration"}
        old, new = dict(previous), dict(run.metadata)
        causes = ", ".join(name for field, name in fields.items() if old[field] != new[field])
        yield (
            f"The configuration has changed ({causes or 'precision, escalation or version'})."
            " Every row is derived again, and the model runs only where it has no stored output."
        )
    for description, options in run.dropped_columns:
        yield (
            f"Warning: this run drops {description}. Their model outputs and annotations stay"
            f" stored. To restore the columns, run again and add {options}."
        )


def print_estimate(run: Run, seconds: float) -> None:
    queued = format_count(run.queued_count, "distinct record needs", "distinct records need")
    terminal.stdout.print(
        f"{queued} answers. Expected run time: about"
        f" {timedelta(seconds=round(seconds))} (h:mm:ss). No answers were written.",
        soft_wrap=True,
    )


def print_results(run: Run, summary: RunSummary) -> None:
    rows = []
    for index, row, is_withdrawn in summary.preview_rows:
        is_printable = run.is_printable_id(str(row["id"]), has_failed=bool(row["error"]))
        name = row["id"] if is_printable else f"(record {index + 1})"
        flag = "; needs review" * bool(row["review"])
        if is_withdrawn:
            rows.append((name, str(row["error"])))
        else:
            rows.append((name, _format_findings(run.configuration.task, row) + flag))
    if rows:
        terminal.print_table(("Id", "Findings (probability)"), rows)
    for message in _describe_summary(run, summary):
        terminal.print_message(message)


def _describe_summary(run: Run, summary: RunSummary) -> Iterator[str]:
    path, rows = run.options.output_path, summary.rows
    reused = f" {format_count(rows.reused_count, 'was', 'were')} reused from earlier runs."
    flagged = format_count(summary.review_count, "record has", "records have")
    subject = "Whole archive:" if run.options.append else "Read"
    withdrawn = f" ({summary.withdrawn_count:,} withdrawn)" * bool(summary.withdrawn_count)
    yield (
        f"{subject} {run.record_count:,} = answered {rows.answered.record_count:,} + failed"
        f" {summary.failed_count:,}{withdrawn}, in {summary.seconds:.1f} s."
        f"{reused * bool(rows.reused_count)} {flagged} answers to review. Wrote {path}."
    )
    if run.record_count > len(summary.preview_rows):
        yield from _describe_positive_counts(run.configuration.task, rows.answered.by_outcome)
    if changes := summary.changes:
        reference = f" See {get_side_path(path, CHANGES_SUFFIX)}." * bool(changes.changed_answers)
        changed = format_count(changes.changed_answers, "earlier answer")
        optional_counts = {
            "withdrew": changes.withdrawn,
            "invalidated": changes.invalidated,
            "reinstated": changes.reinstated,
        }
        others = "".join(f", {verb} {count:,}" for verb, count in optional_counts.items() if count)
        yield (
            f"Added {format_count(changes.added, 'record')}, amended {changes.amended:,}{others}"
            f" and removed {changes.removed:,}. {changed} changed.{reference}"
        )
        if changes.reinstated:
            reports = format_count(changes.reinstated, "withdrawn report")
            yield (
                f"Warning: this input reinstates {reports}. If it is older than the withdrawal,"
                " append the withdrawal again."
            )
    if summary.annotated_count:
        annotated = format_count(summary.annotated_count, "record has", "records have")
        yield f"{annotated} annotations, which override the model."
    if summary.annotation_warning:
        yield f"Warning: {summary.annotation_warning}"
    if summary.stale_count:
        stale = format_count(summary.stale_count, "record goes", "records go")
        yield (
            f"{stale} back to review: the text, a question or its definition has changed since"
            " the annotation."
        )
    if summary.review_count and run.options.stores_texts:
        yield f"To check them: firstread review {path} (add --sample to label a blind sample first)"
    if summary.first_error and run.options.layout == "chexpert":
        yield (
            f"A failed record has the code {NO_ANSWER_CODE} in every observation."
            f" `firstread export` gives each cause. The first: {summary.first_error}"
        )
    elif summary.first_error:
        yield f"The `error` column gives each cause. The first: {summary.first_error}"
    for reason, count in rows.reason_counts.most_common():
        answers = format_count(count, "answer goes", "answers go")
        yield f"{answers} to review as {reason}. {REVIEW_REASON_MESSAGES[reason]}"
    if constant := find_constant_questions(run.configuration.task, rows.answered):
        names = _join_first_entries(constant)
        yield f"Warning: every record has the same answer to {names}. Check that this is expected."
    for shift in summary.shifts:
        yield (
            f"Marked shift in {shift.outcome}: {shift.current_rate:.1%} of "
            f"{shift.new_record_count:,} new records, against {shift.previous_rate:.1%} in earlier"
            " runs. Check the input."
        )


def _describe_positive_counts(task: Task, counts: Mapping[str, int]) -> Iterator[str]:
    """Yield the model's number of "yes" answers by question, the most frequent first."""
    names = [n for n, q in task.questions.items() if isinstance(q, Noul) and counts.get(n)]
    if names:
        names.sort(key=counts.__getitem__, reverse=True)
        entries = [f"{name} {counts[name]:,}" for name in names]
        yield f'The model\'s "yes" answers: {_join_first_entries(entries)}.'


def _join_first_entries(entries: Sequence[str]) -> str:
    other_count = len(entries) - _MAX_LISTED_QUESTIONS
    listed = ", ".join(entries[:_MAX_LISTED_QUESTIONS])
    return f"{listed} and {other_count:,} more" if other_count > 0 else listed


def _format_findings(task: Task, row: Mapping[str, Cell]) -> str:
    if row["error"]:
        return f"ERROR: {row['error']}"
    findings = []
    for name in (*task.questions, *task.rules):
        question, value = task.questions.get(name), row[name]
        if isinstance(question, Extraction):
            is_found = value is not None or row[f"{name}.start"] is not None
            text = f"{name}: {row.get(f'{name}.comparator') or ''}{terminal.format_value(value)}"
            probability = row[f"{name}.confidence"]
        elif question and not isinstance(question, Noul):
            is_found, text, probability = True, f"{name}: {value}", row.get(f"{name}.p.{value}")
        else:
            is_found, text, probability = bool(value), name, row[f"{name}.p"]
        if value is None and probability is None:
            findings.append(f"{name}: undecided")
        elif is_found:
            findings.append(text if probability is None else f"{text} ({probability:.2f})")
    return ", ".join(findings) or "none found"
