"""Write a store's rows, with annotations applied, and summarize how a run changed them.

Nothing here needs the input or a model.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from firstread.formats import chexpert
from firstread.formats.table import format_cell
from firstread.formats.writers import check_output_format, write_table
from firstread.runs.annotations import AnnotationApplier, AnnotationResolver, resolve_annotations
from firstread.schema.options import OutputLayout
from firstread.schema.outputs import Cell
from firstread.schema.questions import Extraction, Noul
from firstread.schema.task import Task
from firstread.storage import files
from firstread.storage.annotations import AnnotationStore
from firstread.storage.database import get_run_record_path, get_side_path, lock_output
from firstread.storage.staging import REVIEW_OUTCOME, OutcomeCounts, RowCounts, Staging
from firstread.storage.store import RunMetadata, Store, StoredRecord, open_finished_store

_PREVIEW_ROW_COUNT = 10
_CHANGE_COLUMNS = dict.fromkeys(("id", "question", "before", "after", "cause"), str)
_MIN_SHIFT_RECORDS = _MIN_CONSTANT_RECORDS = 20
_MIN_RATE_DIFFERENCE = 0.02
_MIN_ODDS_RATIO = 1.5
# p < 0.0001 for each rate, so twenty findings raise under one false alarm a year of nightly runs.
_MIN_G_STATISTIC = 15.1


@dataclass
class ChangeCounts:
    """What an `--append` run did to the archive's records, and how many answers that changed."""

    added: int = 0
    amended: int = 0
    withdrawn: int = 0
    invalidated: int = 0
    """Records that lost their text without a withdrawal, as after an order's cancellation."""
    reinstated: int = 0
    removed: int = 0
    changed_answers: int = 0


class Shift(NamedTuple):
    """An outcome whose rate among a run's new records differs markedly from earlier runs'."""

    outcome: str
    previous_rate: float
    current_rate: float
    new_record_count: int


class PreviewRow(NamedTuple):
    record_index: int
    cells: dict[str, Cell]
    is_withdrawn: bool


@dataclass
class RunSummary:
    rows: RowCounts
    preview_rows: list[PreviewRow]
    """The first rows. For an appended input, the first that it added or changed."""
    shifts: list[Shift]
    changes: ChangeCounts | None
    review_count: int
    """Records with at least one answer to review."""
    annotated_count: int = 0
    stale_count: int = 0
    """Records whose annotations no longer apply, because the text or a question changed."""
    failed_count: int = 0
    withdrawn_count: int = 0
    """The part of `failed_count` that is withdrawn reports."""
    new_failed_count: int = 0
    """As `failed_count`. An append omits withdrawals, and earlier appends' unreadable records."""
    first_error: str | None = None
    annotation_warning: str | None = None
    seconds: float = 0.0


class RunOutput:
    """The output file of a store. The caller must hold the output lock."""

    def __init__(self, path: Path, store: Store, annotations: AnnotationStore) -> None:
        self._path, self._store, self._annotations = path, store, annotations

    @cached_property
    def _builder(self) -> "RowBuilder":
        """The builder of the published rows. A run must publish its records first."""
        return RowBuilder.from_store(self._store, self._annotations)

    def record_unedited_output(self) -> None:
        """Record the checksum of a migrated output if the stored rows reproduce it exactly."""
        path, store = self._path, self._store
        added_columns = store.get_metadata().added_columns if store.revision else None
        with files.convert_output_errors(path):
            if added_columns is None or not path.is_file() or files.read_checksums(path):
                return
            builder = RowBuilder.from_store(store, self._annotations)
            # After a kill, `remove_partial_files` finds the directory by this name.
            prefix = f"{files.get_partial_path(path).name}."
            with TemporaryDirectory(".partial", prefix, path.parent) as directory:
                write_table(copy := Path(directory, path.name), *builder.build_table(added_columns))
                if (checksum := files.compute_checksum(copy)) == files.compute_checksum(path):
                    files.write_checksums(path, [checksum])

    def write_run(self) -> None:
        """Write the published rows, unless the file already has exactly those."""
        path, record_path, store = self._path, get_run_record_path(self._path), self._store
        files.remove_partial_files(path)
        files.remove_partial_files(record_path)
        if files.has_other_content(record_path, files.RUN_RECORD_OUTPUT):
            files.move_to_backup(record_path)
        with files.convert_output_errors(path):
            checksum = files.compute_checksum(path) if path.exists() else ""
        if checksum != store.read_run_field("written_checksum") or not store.is_written(
            self._annotations
        ):
            self.write_rows()
            # If the next write fails, the old run record must not describe the new rows.
            with files.convert_output_errors(record_path):
                files.resolve_symlinks(record_path).unlink(missing_ok=True)

    def write_rows(self) -> None:
        self._builder.write_file(self._path, self._builder.metadata.layout)
        checksum = files.read_checksums(self._path)[0]
        self._store.mark_written(self._annotations, checksum)

    def summarize_run(self, staging: Staging, is_append: bool, has_input: bool) -> RunSummary:
        """Count the published rows. For `--append`, also write the file of changed answers."""
        builder = self._builder
        rows, store, resolver = staging.count_outcomes(), self._store, builder.resolver
        if not is_append:
            self._remove_changes()
        indices = (
            staging.list_new_indices(_PREVIEW_ROW_COUNT)
            if is_append and has_input
            else range(min(store.count_records(), _PREVIEW_ROW_COUNT))
        )
        summary = RunSummary(
            rows,
            list(map(self._build_preview_row, indices)),
            find_shifts(staging.read_history(), rows.new),
            self._write_changes(builder, staging) if is_append else None,
            rows.answered.by_outcome[REVIEW_OUTCOME],
        )
        flags = store.iterate_review_flags() if self._annotations.last_event_id else ()
        for index, (record_id, key, review) in enumerate(flags):
            if resolver.affects_record(record_id, key):
                summary.annotated_count += bool(resolver.list_current(key))
                summary.stale_count += bool(resolver.find_stale_questions(record_id, key))
                if review is not None:
                    row = builder.build_named_row(store.get_record(index))
                    summary.review_count += bool(row["review"]) - bool(review)
        return summary

    def _build_preview_row(self, index: int) -> PreviewRow:
        record = self._store.get_record(index)
        return PreviewRow(index, self._builder.build_named_row(record), record.is_withdrawn)

    def _remove_changes(self) -> None:
        """Delete an earlier append's unedited list of changes, which is now outdated."""
        path = get_side_path(self._path, files.CHANGES_SUFFIX)
        with files.convert_output_errors(path):
            if path.is_file() and files.compute_checksum(path) in files.read_checksums(path):
                path.unlink()

    def _write_changes(self, builder: "RowBuilder", staging: Staging) -> ChangeCounts:
        counts, store = ChangeCounts(), self._store

        def iterate_rows() -> Iterator[list[Cell]]:
            if not store.read_run_field("previous_metadata"):
                return
            metadata = store.get_metadata("previous_metadata")
            resolver = AnnotationResolver(self._annotations, metadata.task, (), metadata.has_ids)
            previous_builder = RowBuilder(store, metadata, resolver)
            for before, after in staging.iterate_changes(metadata):
                if after is None:
                    cause, counts.removed = "removed", counts.removed + 1
                elif after.is_withdrawn and not before.is_withdrawn:
                    cause, counts.withdrawn = "withdrawn", counts.withdrawn + 1
                elif before.is_withdrawn and after.text_key:
                    cause, counts.reinstated = "reinstated", counts.reinstated + 1
                elif before.text_key and not after.text_key:
                    cause, counts.invalidated = "failed", counts.invalidated + 1
                elif before.annotation_key != after.annotation_key:
                    cause, counts.amended = "amended", counts.amended + 1
                else:
                    cause = "retried" if before.error else "configuration"
                cause = "failed" if after and after.error and cause != "withdrawn" else cause
                old_answers = previous_builder.format_answers(before)
                answers = builder.format_answers(after) if after else dict.fromkeys(old_answers, "")
                for name, answer in answers.items():
                    if old_answers.get(name, answer) != answer:
                        counts.changed_answers += 1
                        yield [before.id, name, old_answers[name], answer, cause]

        path = get_side_path(self._path, files.CHANGES_SUFFIX)
        # A scheduler that repeats an append must not erase the list that the first attempt wrote.
        if store.read_run_field("is_finished") and path.exists():
            return counts
        files.remove_partial_files(path)
        write_table(path, _CHANGE_COLUMNS, iterate_rows())
        counts.added = store.count_records() - staging.count_previous_records() + counts.removed
        return counts


class RowBuilder:
    """Builds the final rows of one run: the stored cells, with annotations and then rules."""

    def __init__(self, store: Store, metadata: RunMetadata, resolver: AnnotationResolver) -> None:
        self.metadata, self.resolver, self._store = metadata, resolver, store
        self._applier = AnnotationApplier(resolver, metadata)
        self.column_types = self._applier.column_types

    @classmethod
    def from_store(cls, store: Store, annotations: AnnotationStore) -> "RowBuilder":
        return cls(store, store.get_metadata(), resolve_annotations(store, annotations))

    def iterate_rows(self) -> Iterator[list[Cell]]:
        return map(self.build_row, self._store.iterate_records())

    def build_row(self, record: StoredRecord) -> list[Cell]:
        try:
            cells = record.build_row(self.metadata)
        except (ValueError, TypeError):
            raise self._store.create_damage_error() from None
        return self._applier.apply_to_row(cells, record.annotation_key, record.text_key)

    def build_named_row(self, record: StoredRecord) -> dict[str, Cell]:
        return dict(zip(self.column_types, self.build_row(record), strict=True))

    def format_answers(self, record: StoredRecord) -> dict[str, str]:
        """Return each question's and rule's decision as text, or "" where there is none."""
        row, task = self.build_named_row(record), self.metadata.task
        return {
            name: f"{row.get(f'{name}.comparator') or ''}{format_cell(row[name])}"
            for name in (*task.questions, *task.rules)
        }

    def build_table(self, omitted: Collection[str]) -> tuple[dict[str, type], Iterator[list[Cell]]]:
        """Return the column types and the rows, without the `omitted` columns."""
        if not omitted:
            return self.column_types, self.iterate_rows()
        mask = [name not in omitted for name in self.column_types]
        rows = (list(compress(row, mask)) for row in self.iterate_rows())
        return dict(compress(self.column_types.items(), mask)), rows

    def _build_chexpert_table(self) -> tuple[dict[str, type], Iterator[list[Cell]]]:
        chexpert.check_columns(self.column_types, self.metadata.has_texts)
        records = map(self._store.get_record, range(self._store.count_records()))
        return chexpert.COLUMN_TYPES, (
            chexpert.convert_row(self.build_named_row(record), record.content) for record in records
        )

    def write_file(self, path: Path, layout: OutputLayout, adds_details: bool = False) -> None:
        """Write the columns of the output and, with `adds_details`, any hidden detail columns."""
        hidden_columns = self.metadata.hidden_columns
        if adds_details:
            hidden_columns = self._applier.columns.list_hidden_columns(shows_details=True)
        is_standard = layout == "standard"
        types, rows = (
            self.build_table(hidden_columns) if is_standard else self._build_chexpert_table()
        )
        check_output_format(path, len(types), self._store.count_records())
        files.remove_partial_files(path)
        write_table(path, types, rows)


def export_rows(
    output_path: Path,
    export_path: Path,
    adds_details: bool = False,
    layout: OutputLayout = "standard",
) -> int:
    """Write the output's rows in the format of `export_path`'s suffix. Return their number."""
    with open_finished_store(output_path, needs_texts=False) as store, lock_output(export_path):
        builder = RowBuilder.from_store(store, AnnotationStore(output_path))
        builder.write_file(export_path, layout, adds_details)
        return store.count_records()


def rewrite_output(output_path: Path, force: bool = False) -> bool:
    """Write the output if it is absent or outdated, or `force` is set. Return whether it did."""
    with lock_output(output_path), open_finished_store(output_path) as store:
        annotations = AnnotationStore(output_path)
        if store.is_written(annotations) and output_path.exists() and not force:
            return False
        output = RunOutput(output_path, store, annotations)
        output.record_unedited_output()
        output.write_rows()
        return True


def find_constant_questions(task: Task, counts: OutcomeCounts) -> list[str]:
    """Return the questions to which the model gave one answer on every record."""
    if counts.record_count < _MIN_CONSTANT_RECORDS:
        return []
    constant = []
    for name, question in task.questions.items():
        if isinstance(question, Noul):
            is_constant = counts.by_outcome[name] in (0, counts.record_count)
        elif isinstance(question, Extraction):
            is_constant = not counts.by_outcome[name]
        else:
            outcomes = (f"{name}: {option}" for option in question.options)
            is_constant = any(counts.by_outcome[o] == counts.record_count for o in outcomes)
        if is_constant:
            constant.append(name)
    return constant


def find_shifts(earlier: OutcomeCounts, new: OutcomeCounts) -> list[Shift]:
    """Return the outcomes whose change of rate is both large and significant by a G-test."""
    if min(earlier.record_count, new.record_count) < _MIN_SHIFT_RECORDS:
        return []
    shifts = []
    for outcome in sorted({*earlier.by_outcome, *new.by_outcome}):
        table = [
            (c.by_outcome[outcome], c.record_count - c.by_outcome[outcome]) for c in (earlier, new)
        ]
        previous_rate, current_rate = (yes / (yes + no) for yes, no in table)
        low, high = sorted((previous_rate * (1 - current_rate), current_rate * (1 - previous_rate)))
        is_large = (
            abs(current_rate - previous_rate) >= _MIN_RATE_DIFFERENCE
            and high >= _MIN_ODDS_RATIO * low
        )
        if is_large and _compute_g_statistic(table) >= _MIN_G_STATISTIC:
            shifts.append(Shift(outcome, previous_rate, current_rate, new.record_count))
    return shifts


def _compute_g_statistic(table: list[tuple[int, int]]) -> float:
    column_totals = [sum(column) for column in zip(*table, strict=True)]
    return 2 * sum(
        count * math.log(count * sum(column_totals) / (sum(row) * column_total))
        for row in table
        for count, column_total in zip(row, column_totals, strict=True)
        if count
    )
