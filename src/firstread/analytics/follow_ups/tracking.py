"""Track the follow-up recommendations of an input or an output: store, extract, and link.

The records of an input are kept in a store of their own beside the list, `FILE.reports.store`. It
has no rows, so its name differs from that of an output's store, which other commands would open.
"""

import datetime
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from firstread.analytics.follow_ups.extracting import (
    Extractor,
    ReportSummary,
    decode_summary,
    get_summary_key,
    load_mention_model,
)
from firstread.analytics.follow_ups.linking import Linker
from firstread.analytics.follow_ups.matching import Matcher
from firstread.analytics.follow_ups.removals import UnlistedAssignments
from firstread.analytics.follow_ups.rows import FollowUp, Status
from firstread.analytics.follow_ups.timeline import DatedReport
from firstread.formats.records import Source, open_source
from firstread.formats.table import InputOptions, Row, Table
from firstread.runs import guard
from firstread.runs.ingestion import (
    EMPTY_SOURCE,
    RecordStager,
    RunOptions,
)
from firstread.schema.errors import InputError, QuestionError
from firstread.schema.outputs import FailureKind
from firstread.schema.plurals import format_count
from firstread.schema.questions import format_validation_error
from firstread.schema.task import FollowUpSettings, Task
from firstread.storage.database import get_store_path, has_side_files, lock_run
from firstread.storage.follow_up_actions import ActionLog
from firstread.storage.follow_ups import (
    FollowUpTable,
    TimelineRecord,
    WriteLock,
    load_earlier_payloads,
)
from firstread.storage.staging import OutcomeCounts, Staging
from firstread.storage.store import (
    RunMetadata,
    Store,
    has_store,
    open_finished_store,
    open_store,
)
from firstread.tasks import MENTION_MODEL, load_task, read_yaml

_ARCHIVE_SUFFIX = ".reports"
_CONFIGURATION_KEY = "follow-ups"
_MODEL_FAILURE = "The model failed on the record. Run the command again."
_STORED_COLUMNS = ("id", "patient", "date", "exam", "report")
_GAP_MESSAGES = {
    "no_patient": "no patient, so later examinations cannot be linked. If the input has patient"
    " ids, name their column with --patient-column.",
    "no_date": "no date, so the due date cannot be computed. Name the column with --date-column,"
    " or pass --date-order if dates such as 03/04/2025 are ambiguous.",
    "future_date": "a date in the future. Correct the date, or pass --as-of.",
}


@dataclass(frozen=True)
class TrackingRequest:
    inputs: Sequence[Path] | Table
    """Files to read, or a single output of `label` or of `follow-ups`, or a table in memory."""
    input_options: InputOptions = field(default_factory=InputOptions)
    as_of: datetime.date | None = None
    """None is today. A report with a later date is then a mistake, and is listed for review."""
    settings: FollowUpSettings | None = None
    """By default, those of the output's task, or of the list's last run with `append`."""
    list_path: Path | None = None
    """The list that will be written. Without it, an input's records are not kept."""
    append: bool = False
    overwrite: bool = False


@dataclass
class TrackingCounts:
    report_count: int = 0
    later_count: int = 0
    """The reports that are dated after an explicit `as_of`, and are ignored."""
    withdrawn_count: int = 0
    unlinkable_count: int = 0
    """The reports without a patient, which cannot close any recommendation."""
    by_status: Counter[Status | None] = field(default_factory=Counter)
    review_by_status: Counter[Status | None] = field(default_factory=Counter)
    by_reason: Counter[str] = field(default_factory=Counter)
    recommendation_count: int = 0
    """Excludes the rows that stand for an unreadable report or a removed recommendation."""


def load_settings(task: Task | str | PathLike[str]) -> FollowUpSettings:
    """Return a task's `follow_ups`. A file that has only that key needs no questions."""
    path = None if isinstance(task, Task) else Path(task)
    content = read_yaml(path) if path and path.is_file() else None
    if not (path and isinstance(content, dict) and "questions" not in content):
        return load_task(task).follow_ups or FollowUpSettings()
    if unknown := content.keys() - {"follow_ups", "name", "description"}:
        raise QuestionError(
            f"{path.name} has the unknown key '{min(map(str, unknown))}'. Each setting must be"
            " under `follow_ups:`."
        )
    try:
        return FollowUpSettings.model_validate(content.get("follow_ups") or {})
    except ValidationError as error:
        raise QuestionError(f"{path.name}: follow_ups.{format_validation_error(error)}") from None


def get_archive_path(list_path: Path) -> Path:
    """Return the output path whose store has the records of the list at `list_path`."""
    return list_path.with_name(list_path.name + _ARCHIVE_SUFFIX)


@contextmanager
def open_tracking(request: TrackingRequest) -> Iterator["Tracking"]:
    """Lock the store that has the records, after storing those of an input in it."""
    output_path = _find_output(request)
    archive_path = request.list_path and get_archive_path(request.list_path)
    # An archive beside the list must follow its inputs, or a later append would use old records.
    has_archive = archive_path is not None and has_store(archive_path)
    action_source = None
    with ExitStack() as stack:
        if output_path:
            store = stack.enter_context(_open_output(output_path))
            metadata = store.get_metadata()
            action_source = _find_action_source(metadata, output_path)
            if not (request.append or has_archive):
                yield Tracking(store, request, metadata.task.follow_ups, ActionLog(action_source))
                return
            source = _read_stored_records(store, output_path)
        else:
            source = _open_input(request)
        _check_appendable(request, has_archive)
        if archive_path:
            stack.enter_context(lock_run(archive_path))
        store = stack.enter_context(open_store(archive_path))
        yield _store_records(store, source, request, action_source)


def _find_action_source(metadata: RunMetadata, output_path: Path) -> Path | None:
    """Return the output of `label` whose actions apply to the store of `output_path`."""
    if metadata.configuration_key != _CONFIGURATION_KEY:
        return output_path
    if metadata.action_source is None:
        return None
    return output_path.parent / metadata.action_source


def _format_action_source(action_source: Path, list_path: Path) -> str:
    """Return a relative path, which stays valid if both files are moved together."""
    path = action_source.parent.resolve() / action_source.name
    try:
        return Path(os.path.relpath(path, list_path.parent.resolve())).as_posix()
    except ValueError:  # On Windows, the paths may be on different drives.
        return str(path)


def _find_output(request: TrackingRequest) -> Path | None:
    """Return the path whose store has the input's records, if the input is an output."""
    paths = () if isinstance(request.inputs, Table) else request.inputs
    for path in (path for path in paths if path.name and not path.is_dir()):
        candidates = (path, get_archive_path(path))
        if output_path := next(filter(has_side_files, candidates), None):
            if len(paths) > 1:
                raise InputError(f"{path} is an output of firstread, so it must be the only input.")
            if request.input_options != InputOptions():
                raise InputError(
                    f"{path} is an output of firstread, whose columns are already chosen. Pass the"
                    " input options to the command that wrote it."
                )
            return output_path
    return None


def check_has_reports(store: Store, output_path: Path) -> None:
    if store.get_metadata().task.images:
        raise InputError(f"{output_path} has images, and follow-ups are read from reports.")


@contextmanager
def _open_output(path: Path) -> Iterator[Store]:
    with open_finished_store(path) as store:
        check_has_reports(store, path)
        # The run lock keeps the records as they are. A snapshot could not store the summaries.
        store.database.commit()
        with lock_run(path):
            yield store


def _open_input(request: TrackingRequest) -> Source:
    options = replace(request.input_options, reads_context=True)
    if isinstance(request.inputs, Table):
        _check_not_derived(request.inputs.name, request.inputs.columns, options)
        return Source.from_table(request.inputs, options)
    try:
        source = open_source(request.inputs, options) if request.inputs else EMPTY_SOURCE
    except InputError:
        for path in request.inputs:
            _check_not_derived(str(path), guard.read_column_names(path), options)
        raise
    _check_not_derived(source.table.name, source.table.columns, options)
    return source


def _check_not_derived(name: str, columns: Sequence[str], options: InputOptions) -> None:
    """Refuse a table of answers, whose evidence would be mistaken for whole reports."""
    has_evidence = any(column.rpartition(".")[2] == "evidence" for column in columns)
    if has_evidence and "review" in columns and not options.text_columns:
        raise InputError(
            f"{name} looks like an output of firstread without its store, so it has no reports."
            " Name the input that it came from, or the report's column with --text."
        )


def _read_stored_records(store: Store, path: Path) -> Source:
    def read_rows() -> Iterator[Row]:
        for index in range(store.count_records()):
            record = store.get_record(index)
            cells = (record.id, record.patient, record.date, record.exam, record.content)
            error = None if record.content else record.error
            named_cells = dict(zip(_STORED_COLUMNS, cells, strict=True))
            yield Row(index + 1, named_cells, error, failure_kind=FailureKind(record.failure_kind))

    table = Table(path.name, _STORED_COLUMNS, read_rows, kind="stored records")
    id_column = "id" if store.get_metadata().has_ids else None
    return Source(table, id_column, ["report"], path, [path], *_STORED_COLUMNS[1:4])


def _check_appendable(request: TrackingRequest, has_archive: bool) -> None:
    path = request.list_path
    if request.append and path and not has_archive and (path.is_file() or not request.inputs):
        raise InputError(
            f"Cannot append to {path}, because {get_store_path(get_archive_path(path))} is missing."
            " If the list came from an output of `firstread label`, append to that output and"
            " track it again. Otherwise restore the store, or name another file."
        )


def _store_records(
    store: Store, source: Source, request: TrackingRequest, action_source: Path | None
) -> "Tracking":
    path, append = request.list_path or Path(), request.append
    previous = store.get_metadata() if store.revision else None
    if append:
        guard.check_archive(path, previous)
    if append and previous and not action_source:
        action_source = _find_action_source(previous, path)
    action_log = ActionLog(action_source)
    staging = Staging(store, _CONFIGURATION_KEY, [], None)
    options = RunOptions(path, append=append, overwrite=request.overwrite)
    stager = RecordStager(source, options, store, staging)
    stager.stage_records()
    if first_error := staging.find_blocking_error(extends_archive=append and bool(previous)):
        raise InputError(f"No record of {source.table.name} can be read. The first: {first_error}")
    settings = request.settings or (previous.task.follow_ups if previous and append else None)
    metadata = RunMetadata(
        task=load_task("follow-up").model_copy(update={"follow_ups": settings}),
        model=MENTION_MODEL,
        configuration_key=_CONFIGURATION_KEY,
        columns={},
        kept=[],
        kept_inputs=[],
        has_ids=source.id_column is not None,
        is_archive=append or bool(previous and previous.is_archive and not request.overwrite),
        action_source=_format_action_source(action_source, path) if action_source else None,
    )
    staging.publish_records(metadata)
    staging.finish_run(OutcomeCounts(), has_texts=True)
    tracking = Tracking(store, request, settings, action_log)
    missing = [f"The input is incomplete: {text}" for text in source.table.missing_input_messages]
    unmatched = stager.unmatched.describe_counts()
    tracking.input_warnings = [*source.warnings, *stager.merge_warnings, *unmatched, *missing]
    has_new_failures = append and staging.count_failures(only_new=True, includes_withdrawn=False)[0]
    tracking.has_input_problems = bool(missing or stager.merge_warnings or has_new_failures)
    return tracking


class Tracking:
    """Use it while `store` is open. Call `extract_statements`, and then `iterate_rows`."""

    def __init__(
        self,
        store: Store,
        request: TrackingRequest,
        stored_settings: FollowUpSettings | None,
        action_log: ActionLog,
    ) -> None:
        self._store, self._request, self.counts = store, request, TrackingCounts()
        self.as_of = request.as_of or datetime.date.today()
        self.settings = request.settings or stored_settings or FollowUpSettings()
        self.input_warnings: list[str] = []
        self.has_input_problems = False
        metadata = store.get_metadata()
        source = metadata.mention_source
        self._has_mentions = source is not None
        model = load_mention_model(source.precision if source else "auto")
        self._extractor, self.summary_key = Extractor(model), get_summary_key(model)
        matcher = Matcher(self.settings, model.lexicon)
        with store.translate_parse_errors():
            earlier_versions = {
                key: list(map(decode_summary, payloads))
                for key, payloads in load_earlier_payloads(store).items()
            }
        self.linker = Linker(matcher, self.settings, action_log, metadata.has_ids, earlier_versions)
        self.unlisted_assignments = UnlistedAssignments(action_log)

    @property
    def is_partial(self) -> bool:
        """Whether a report was not read. Those of earlier appends cannot be retried."""
        is_counted = not self._request.append and self.counts.by_reason["unreadable_report"]
        return bool(is_counted or self.has_input_problems or self._extractor.failed_count)

    def extract_statements(
        self,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
        lock_writes: WriteLock = nullcontext,
    ) -> None:
        table = FollowUpTable(self._store, self.summary_key, lock_writes)
        self._extractor.fill_table(table, on_progress, self._has_mentions)

    def iterate_rows(self) -> Iterator[FollowUp]:
        """Yield the rows by patient, date and id. `counts` covers those that were consumed."""
        counts = self.counts
        for records in FollowUpTable(self._store, self.summary_key).iterate_timelines():
            reports = load_reports(self._store, records, self._request.as_of)
            current = [report.record for report in reports if not report.record.is_withdrawn]
            counts.withdrawn_count += len(reports) - len(current)
            counts.later_count += len(records) - len(reports)
            counts.unlinkable_count += sum(not record.patient for record in current)
            counts.report_count += len(current)
            rows = self.linker.link_reports(reports, self.as_of)
            self.unlisted_assignments.add_timeline(records, rows)
            for row in rows:
                counts.by_status[row.status] += 1
                counts.recommendation_count += row.derivation.span is not None
                if row.review:
                    counts.review_by_status[row.status] += 1
                    counts.by_reason.update(row.reasons)
                yield row

    def describe_gaps(self) -> Iterator[str]:
        """Yield a message for each thing that the consumed rows could not take into account."""
        counts, action_source = self.counts, self.linker.action_log.output_path
        if action_source and not has_side_files(action_source):
            yield (
                f"The actions of {action_source} are not applied, because that output is missing."
                " If it was moved, pass it as the input, with --append."
            )
        yield from self.unlisted_assignments.list_warnings()
        if count := counts.by_reason["unreadable_report"]:
            yield (
                f"{format_count(count, 'report')} could not be read, and may have recommendations."
                " Each has a row with the review reason unreadable_report, and its cause."
            )
        for reason, message in _GAP_MESSAGES.items():
            if count := counts.by_reason[reason]:
                subject = format_count(count, "recommendation has", "recommendations have")
                yield f"Status not computed: {subject} {message}"
        if 0 < counts.unlinkable_count < counts.report_count:
            subject = format_count(counts.unlinkable_count, "report has", "reports have")
            yield f"{subject} no patient, and cannot close any recommendation."


def load_reports(
    store: Store, records: Sequence[TimelineRecord], as_of: datetime.date | None = None
) -> list[DatedReport]:
    """Decode the summaries of the records that are not dated after `as_of`."""
    last_date, reports = (as_of or datetime.date.max).isoformat(), []
    for record in records:
        if (record.date or "") > last_date:
            continue
        try:
            if record.payload is None:
                summary = ReportSummary(error=record.error or _MODEL_FAILURE)
            else:
                summary = decode_summary(record.payload)
            reports.append(DatedReport(record, summary))
        except (ValueError, TypeError):
            raise store.create_damage_error() from None
    return reports
