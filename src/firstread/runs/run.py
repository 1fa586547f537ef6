"""Label a source into an output file: stage its records, predict the missing rows, and publish.

Every batch of model outputs is committed to the store, so the same command resumes a killed run.
"""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict

from firstread.formats import chexpert
from firstread.formats.column_names import CONTEXT_SECTIONS, parse_text_role
from firstread.formats.records import Source
from firstread.formats.writers import check_output_format
from firstread.pipeline.predictor import build_provenance
from firstread.runs import guard
from firstread.runs.ingestion import RecordStager, RunOptions
from firstread.runs.output import RunOutput, RunSummary
from firstread.runs.prediction import Executor
from firstread.schema.errors import InputError
from firstread.schema.questions import select_findings
from firstread.schema.states import hash_json
from firstread.storage.annotations import AnnotationStore
from firstread.storage.database import get_run_record_path, get_store_path, lock_output, lock_run
from firstread.storage.files import write_text
from firstread.storage.migration import delete_legacy_files
from firstread.storage.staging import Staging
from firstread.storage.store import RunMetadata, Store, has_store, open_store

RUN_RECORD_FORMAT = 1

_SHIFT_KEYS = ("outcome", "before", "now", "new_records")
_MAX_LISTED_IDS = 100
_ESTIMATE_SECONDS = 4
# No whitespace, and no sentence punctuation at the end.
_IDENTIFIER = re.compile(r"\S{1,128}(?<![.,:;])|row \d+")
_FILE_NAME = re.compile(r".{1,200}\.(txt|text|rtf|html?|docx|pdf|dcm|png|jpe?g|tiff?|nii|gz)", re.I)


@contextmanager
def open_run(source: Source, executor: Executor, options: RunOptions) -> Iterator["Run"]:
    """Lock the output, and stage the source. A damaged input fails here, before any inference."""
    path = options.output_path
    # A dry run creates and migrates no file.
    is_temporary = options.dry_run and not get_store_path(path).is_file()
    if is_temporary and options.append and has_store(path):
        raise InputError(
            f"--dry-run cannot preview an append to {path}, whose side files are of an earlier"
            " release and need migration. Run without --append, or without --dry-run."
        )
    with (
        nullcontext() if is_temporary else lock_run(path),
        open_store(None if is_temporary else path) as store,
    ):
        yield Run(source, executor, options, store)


class Run:
    """After construction, call `predict_rows` and then `publish_output`."""

    def __init__(
        self, source: Source, executor: Executor, options: RunOptions, store: Store
    ) -> None:
        self.source, self.options, self.configuration = source, options, executor.configuration
        self._executor, self._store = executor, store
        self._hidden_columns = self.configuration.columns.list_hidden_columns(options.shows_details)
        if options.layout == "chexpert":
            chexpert.check_columns(self.configuration.columns.types, options.stores_texts)
        self._start_time, self._prediction_seconds = time.perf_counter(), 0.0
        self.previous = store.get_metadata() if store.revision else None
        if not options.dry_run:
            guard.check_annotations(options.output_path, store)
        self.previous_record_count = store.count_records()
        self.dropped_columns = guard.list_dropped_columns(
            self.previous, self.configuration.task, self._hidden_columns
        )
        configuration = self.configuration
        mention_key = configuration.mention_key if options.stores_texts else None
        model_keys = [*configuration.model_keys, *filter(None, [mention_key])]
        self._staging = Staging(store, configuration.key, model_keys, mention_key)
        if options.append:
            self._check_append()
        stager = RecordStager(source, options, store, self._staging)
        stager.stage_records()
        self._kept_columns, self.merge_warnings = stager.kept_columns, stager.merge_warnings
        self.unmatched = stager.unmatched
        self.record_count = self._staging.count_records()
        self.metadata = self._build_metadata()
        column_count = len(self.metadata.columns) - len(self._hidden_columns)
        check_output_format(options.output_path, column_count, self.record_count)
        self.queued_count = self._staging.fill_queue()
        self.repeat_count, self.repeated_ids = 0, list[str]()
        for record_id, count, has_failed in self._staging.iterate_repeated_ids():
            self.repeat_count += count - 1
            if len(self.repeated_ids) < _MAX_LISTED_IDS and self.is_printable_id(
                record_id, has_failed
            ):
                self.repeated_ids.append(record_id)

    def _check_append(self) -> None:
        guard.check_archive(self.options.output_path, self.previous)
        if self.previous and self.configuration.task.has_extractions and not self.options.overwrite:
            guard.check_omitted_columns(self.previous)
        if not (self.options.overwrite or self.options.dry_run):
            guard.check_dropped_columns(self.options.output_path, self.dropped_columns)

    def _build_metadata(self) -> RunMetadata:
        configuration, options = self.configuration, self.options
        types = configuration.columns.get_types_with_input_columns(list(self._kept_columns))
        calibration = configuration.calibration
        was_archive = self.previous is not None and self.previous.is_archive
        if was_archive and not options.stores_texts and not options.overwrite:
            raise InputError(
                f"--no-records would delete the appended reports in {self._store.path}, which may"
                " be their only copy. Pass --overwrite as well to delete them."
            )
        return RunMetadata(
            task=configuration.task,
            model=configuration.model.name,
            configuration_key=configuration.key,
            columns={name: column_type.__name__ for name, column_type in types.items()},
            hidden_columns=self._hidden_columns,
            layout=options.layout,
            kept=list(types)[1 : 1 + len(self._kept_columns)],
            kept_inputs=list(self._kept_columns),
            has_ids=self.source.id_column is not None,
            has_texts=options.stores_texts,
            calibration_digest=hash_json(calibration.model_dump(exclude={"questions"}))
            if calibration and calibration.is_local
            else None,
            finding_calibration=self._serialize_finding_calibration(),
            mention_source=configuration.mention_source
            or (self.previous.mention_source if self.previous else None),
            omitted_columns=self._list_omitted_columns(),
            is_archive=options.append or (was_archive and not options.overwrite),
        )

    def _serialize_finding_calibration(self) -> str | None:
        """Return what a search needs to decide the task's findings as this run does."""
        calibration, task = self.configuration.calibration, self.configuration.task
        if not (calibration and calibration.is_local):
            return None
        findings = select_findings(task.questions)
        entries = {name: e for name, e in calibration.questions.items() if name in findings}
        subset = calibration.model_copy(update={"questions": entries, "case_digests": []})
        return subset.model_dump_json() if entries else None

    def _list_omitted_columns(self) -> list[str]:
        """Return the context columns, of this input and of appended ones, that are not stored."""
        if self.configuration.task.has_extractions:
            return []
        names = self.previous.omitted_columns if self.previous and self.options.append else []
        roles = {
            column: parse_text_role(column)
            for part in self.source.parts or [self.source]
            for column in part.table.columns
            if column not in part.text_columns and not part.table.text_columns
        }
        return sorted(
            {*names, *(c for c, r in roles.items() if r and r.section in CONTEXT_SECTIONS)}
        )

    def estimate_seconds(self) -> float:
        """Time loading the model and a random sample of the queue, and extrapolate."""
        batch_size = max(1, self.configuration.batch_size // 4)
        end_times, counts = [time.perf_counter()], []
        for predictions in self._executor.predict_batches(
            self._staging.iterate_batches(batch_size, is_shuffled=True)
        ):
            end_times.append(time.perf_counter())
            counts.append(len(predictions))
            if end_times[-1] - end_times[1] > _ESTIMATE_SECONDS:
                break
        # The first batch also loads the model, and the early ones find its caches empty.
        half = (len(counts) + 1) // 2
        late_count = sum(counts[half:])
        seconds_per_text = (end_times[-1] - end_times[half]) / late_count if late_count else 0.0
        return end_times[-1] - end_times[0] + seconds_per_text * (self.queued_count - sum(counts))

    def predict_rows(self, on_progress: Callable[[int, int], None]) -> None:
        """Give every queued text a row. `on_progress` receives the completed and total counts."""
        completed_count, start_time = 0, time.perf_counter()
        on_progress(completed_count, self.queued_count)
        batches = self._staging.iterate_batches(self.configuration.batch_size)
        for predictions in self._executor.predict_batches(batches):
            self._prediction_seconds += time.perf_counter() - start_time
            self._staging.save_predictions(predictions)
            completed_count += len(predictions)
            on_progress(completed_count, self.queued_count)
            start_time = time.perf_counter()
        self._staging.flush_predictions()

    def publish_output(self) -> RunSummary:
        """Publish the staged records, write the output and its run record, and prune the store."""
        path, store, staging = self.options.output_path, self._store, self._staging
        staging.mark_failed_records()
        is_append = self.options.append
        first_error = staging.find_blocking_error(extends_archive=is_append and bool(self.previous))
        if first_error and (path.exists() or self.previous):
            raise InputError(
                f"No record was answered, so {path} is unchanged. The first: {first_error}"
            )
        with lock_output(path):
            annotations = AnnotationStore(path)
            guard.assign_previous_definitions(path, store, annotations)
            replacement = None if is_append else self.source
            warning = guard.track_annotations(path, replacement, store, staging, annotations)
            output = RunOutput(path, store, annotations)
            output.record_unedited_output()
            # The store goes first, so that the review page never writes an older run over a newer.
            staging.publish_records(self.metadata)
            summary = output.summarize_run(staging, is_append, bool(self.source.paths))
            output.write_run()
        summary.failed_count = staging.count_failures()[0]
        unreadable_count = staging.count_failures(includes_withdrawn=False)[0]
        summary.withdrawn_count = summary.failed_count - unreadable_count
        summary.new_failed_count, summary.first_error = staging.count_failures(
            only_new=True, includes_withdrawn=not is_append
        )
        summary.annotation_warning = warning
        summary.seconds = time.perf_counter() - self._start_time
        run_record = json.dumps(self._build_run_record(summary), indent=2)
        write_text(get_run_record_path(path), f"{run_record}\n", is_tracked=False)
        staging.finish_run(summary.rows.new, self.metadata.has_texts)
        delete_legacy_files(path)
        return summary

    def _build_run_record(self, summary: RunSummary) -> dict[str, object]:
        source, table = self.source, self.source.table
        provenance = build_provenance(source, self.configuration.task)
        provenance["input"] |= {
            "path_digests": guard.compute_path_digests(source),
            "patient": source.patient_column,
            "date": source.date_column,
            "exam": source.exam_column,
            "read_as": table.kind,
            "incomplete": list(table.missing_input_messages),
            "warnings": [*source.warnings, *self.merge_warnings],
            "superseded": table.superseded_count,
            "preliminary": table.preliminary_count,
            "skipped": table.skipped_count,
            "order_cancellations": table.order_cancellation_count,
            "unmatched_cancellations": self.unmatched.cancellation_count,
            "unmatched_corrections": self.unmatched.correction_count,
            "repeats": self.repeat_count,
            "repeated_ids": self.repeated_ids,
        }
        return {
            "format": RUN_RECORD_FORMAT,
            **provenance,
            **self.configuration.describe_provenance(),
            "seconds": round(summary.seconds, 3),
            "seconds_answering": round(self._prediction_seconds, 3),
            "counts": {
                "read": self.record_count,
                "answered": summary.rows.answered.record_count,
                "failed": summary.failed_count,
                "reused": summary.rows.reused_count,
            },
            "appended": summary.changes and asdict(summary.changes),
            "shifts": [dict(zip(_SHIFT_KEYS, shift, strict=True)) for shift in summary.shifts],
        }

    def is_printable_id(self, record_id: str, has_failed: bool) -> bool:
        """Return False for an id that may be report text, as after a row's cells have shifted."""
        source = self.source
        if source.id_column in source.text_columns and not source.table.get_scan:
            return False
        if _FILE_NAME.fullmatch(record_id):
            return True
        # A malformed row may be a fragment of a report, with a single word in the id's position.
        if has_failed and record_id[:1].isalpha() and not any(map(str.isdigit, record_id)):
            return False
        # Some scripts write a whole sentence without spaces.
        return record_id.isascii() and bool(_IDENTIFIER.fullmatch(record_id))
