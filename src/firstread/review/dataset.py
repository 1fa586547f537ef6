"""Present an output's annotations as a labeled dataset for `fit`, `calibrate` and `eval`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from firstread.formats.labels import ABSENT_LABEL, UNKNOWN_LABEL
from firstread.formats.records import Source
from firstread.formats.table import Row, Table
from firstread.images.scans import decode_unchanged_scan
from firstread.runs.annotations import (
    AnnotationResolver,
    compute_blind_consensus,
    compute_consensus,
    resolve_annotations,
)
from firstread.schema.errors import InputError
from firstread.schema.options import AnnotationSubset
from firstread.schema.plurals import format_count
from firstread.schema.questions import Extraction, Question, Score
from firstread.schema.states import Scan, content_to_text
from firstread.schema.task import Task
from firstread.storage.annotations import (
    AnnotatedAnswer,
    AnnotatedCase,
    Annotation,
    AnnotationStore,
    CaseId,
)
from firstread.storage.database import get_annotation_path, get_run_record_path, get_store_path
from firstread.storage.store import Store, open_finished_store

_SUBSET_DESCRIPTIONS: dict[AnnotationSubset, str] = {
    "fitting": "the blind sample without its validation third",
    "validation": "the blind sample's validation third",
    "sample": "the whole blind sample",
    "everything": "every mode, so not a random sample",
}
_CONTENT_COLUMN, _PATIENT_COLUMN = "stored record", "stored patient"


def is_output(path: Path) -> bool:
    """Return whether `path` has one of the side files that `firstread label` or `review` writes."""
    getters = (get_run_record_path, get_store_path, get_annotation_path)
    return bool(path.name) and not path.is_dir() and any(get(path).exists() for get in getters)


def reject_model_answers(table: Table, task: Task) -> None:
    """Raise `InputError` if `table` has the columns of an output, though not its side files."""
    prefixes = tuple(f"{name}.{part}" for name in task.questions for part in ("p", "confidence"))
    has_probabilities = any(column.startswith(prefixes) for column in table.columns)
    if has_probabilities and {"review", "error"} <= set(table.columns):
        raise InputError(
            f"{table.name} contains a model's answers. Pass the output that `firstread review`"
            " was run on. If reviewers have checked every cell, delete its `review` column."
        )


def open_annotated_source(output_path: Path, task: Task, subset: AnnotationSubset) -> Source:
    """Return the annotated cases in `subset`, with one label column for each question of `task`."""
    annotation_store = AnnotationStore(output_path)
    if not any(annotation_store):
        raise InputError(
            f"{output_path} contains only the model's answers. Label a blind sample in `firstread"
            f" review {output_path} --sample`. If you entered labels in the file, copy it to"
            " another name."
        )
    with open_finished_store(output_path) as store:
        resolver = resolve_annotations(store, annotation_store, task)
        cases = assign_case_splits(annotation_store, store)
        if (store.get_metadata().task.images is None) != (task.images is None):
            raise InputError(
                f"Task {task.name} and {output_path} must both be on text, or both on images."
            )
    description = _SUBSET_DESCRIPTIONS[subset]
    cases = [
        case
        for case in cases
        if subset != ("fitting" if case.is_validation else "validation")
        and not resolver.is_superseded(*case.case_id)
    ]
    exposed = find_exposed_cases(a for a in resolver if a.event.mode == "sample")
    exposed_count = sum(case.case_id in exposed for case in cases)
    warnings = []
    if exposed_count and subset != "everything":
        warnings.append(
            f"Labels of {format_count(exposed_count, 'sampled case')} are excluded, because their"
            " reviewers had seen the model's answers. The sample may be biased until another"
            " reviewer labels those cases in the blind sample."
        )
    if not (rows := list(_iterate_rows(cases, resolver, task, subset))):
        raise InputError(
            f"{output_path} has no labels on {task.name}'s questions from {description}. Label more"
            f" of the blind sample in `firstread review {output_path} --sample`, or choose other"
            " --labels." + "".join(f" {warning}" for warning in warnings)
        )
    table = Table(
        output_path.name,
        list(dict.fromkeys(column for row in rows for column in row.cells)),
        lambda: iter(rows),
        kind=f"reviewers' labels from {description}",
        get_scan=_get_scan if task.images else None,
    )
    return Source(
        table,
        "id",
        [_CONTENT_COLUMN],
        output_path,
        [output_path],
        patient_column=_PATIENT_COLUMN,
        sampling_warnings=warnings,
        annotation_subset=subset,
    )


def assign_case_splits(annotation_store: AnnotationStore, store: Store) -> list[AnnotatedCase]:
    """Return the annotated cases, with their patients and splits updated from `store`.

    A case is first split by its patient or, if that is unknown, by its text. A patient who is
    identified later may then have cases in both splits, and all of them move to the fitting split.
    No case moves the other way, so no earlier model was fitted on a validation patient.
    Changes are stored, so that they persist after a record's removal from the input.
    """
    stored_cases, has_ids = annotation_store.list_cases(), store.get_metadata().has_ids
    # An amended record keeps its id. Without ids, a reordered record keeps only its text.
    identifiers = [case.record_id if has_ids else case.annotation_key for case in stored_cases]
    patient_by_identifier: dict[str | bytes | None, str | None] = dict.fromkeys(identifiers)
    patient_by_case: dict[tuple[str, bytes | None], str] = {}
    for record_id, key, patient in store.iterate_patients() if stored_cases else ():
        identifier = record_id if has_ids else key
        if patient and identifier and identifier in patient_by_identifier:
            patient_by_case[record_id, key] = patient_by_identifier[identifier] = patient
    cases = []
    for case, identifier in zip(stored_cases, identifiers, strict=True):
        patient = patient_by_case.get(case.case_id) or case.patient
        cases.append(case._replace(patient=patient or patient_by_identifier[identifier]))
    fitting_patients = {c.patient for c in cases if c.is_sampled and not c.is_validation} - {None}
    cases = [c._replace(is_validation=False) if c.patient in fitting_patients else c for c in cases]
    if changed := [new for new, old in zip(cases, stored_cases, strict=True) if new != old]:
        annotation_store.save_case_splits(changed)
    return cases


def find_exposed_cases(annotations: Iterable[Annotation]) -> set[CaseId]:
    """Return the cases with a question that has annotations, but no blind one."""
    is_blind: dict[tuple[CaseId, str], bool] = defaultdict(bool)
    for annotation in annotations:
        is_blind[annotation.event.case_id, annotation.answer.question] |= annotation.event.is_blind
    return {case_id for (case_id, _), has_blind in is_blind.items() if not has_blind}


def _iterate_rows(
    cases: Sequence[AnnotatedCase],
    resolver: AnnotationResolver,
    task: Task,
    subset: AnnotationSubset,
) -> Iterator[Row]:
    is_sample_only = subset != "everything"
    for row_number, case in enumerate(cases, start=1):
        annotations = resolver.list_current(case.annotation_key)
        consensus = (compute_blind_consensus if is_sample_only else compute_consensus)(annotations)
        answers = {
            a.answer.question: consensus[a.answer.question].answer
            for a in annotations
            if a.event.record_id == case.record_id
            and ((a.event.mode == "sample" and a.event.is_blind) or not is_sample_only)
        }
        if any(answers.values()):
            cells = {_CONTENT_COLUMN: case.content, _PATIENT_COLUMN: case.patient}
            labels = {n: _format_label(q, answers.get(n)) for n, q in task.questions.items()}
            yield Row(row_number, {"id": case.record_id, **cells, **case.kept_cells, **labels})


def _format_label(question: Question, answer: AnnotatedAnswer | None) -> object:
    if answer is None:
        return UNKNOWN_LABEL if isinstance(question, Extraction) else None
    if isinstance(question, Extraction):
        # Inside a list, the text "none" is parsed as a value and not as the label for absence.
        return ABSENT_LABEL if answer.value is None else [answer.value]
    if isinstance(question, Score):
        return content_to_text(question.criteria[int(answer.value or 0)])
    return answer.value


def _get_scan(row: Row) -> Scan:
    return decode_unchanged_scan(row.cells[_CONTENT_COLUMN])
