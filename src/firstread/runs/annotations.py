"""Resolve which annotations apply to a run's records, and apply them to its rows.

An annotation is current while its record's content, its question and the question's definition are
unchanged. Otherwise it is stale, and the question returns to review. The current annotations of a
question form a consensus, which replaces the model's answer.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from firstread.pipeline.results import AnnotatedValue, RecordAnnotations, finalize_result
from firstread.pipeline.rows import Columns
from firstread.schema.outputs import Cell, Result, get_value_key
from firstread.schema.task import Task
from firstread.storage.annotations import (
    SEARCHED_FINDING_PREFIX,
    AnnotatedAnswer,
    Annotation,
    AnnotationStore,
)
from firstread.storage.store import RunMetadata, Store

StaleReason = Literal["amended", "reworded", "redefined"]

_REVIEWED_COLUMNS = (
    "reviewed",
    "reviewed.unsure",
    "reviewed.disputed",
    "reviewed.by",
    "reviewed.at",
)


class Consensus(NamedTuple):
    """The combined answer of all reviewers to one question about one text."""

    annotations: Sequence[Annotation]
    """The latest annotation of each reviewer, oldest first."""

    @property
    def is_disputed(self) -> bool:
        return len({get_comparison_key(annotation.answer) for annotation in self.annotations}) > 1

    @property
    def answer(self) -> AnnotatedAnswer | None:
        """The agreed answer, or None if the reviewers disagree or are unsure."""
        latest = self.annotations[-1].answer
        return None if self.is_disputed or latest.is_unsure else latest


def get_comparison_key(answer: AnnotatedAnswer) -> Hashable:
    """Return a key that is equal for two answers if and only if they agree."""
    return answer.is_unsure, get_value_key(answer.value), answer.comparator


def compute_consensus(annotations: Iterable[Annotation]) -> dict[str, Consensus]:
    """Return the consensus for each question, given the annotations of one text, oldest first."""
    by_question: dict[str, dict[str, Annotation]] = {}
    for annotation in annotations:
        by_reviewer = by_question.setdefault(annotation.answer.question, {})
        if annotation.answer.resolves_dispute:
            by_reviewer.clear()
        # Removing the earlier entry keeps the dictionary in chronological order.
        by_reviewer.pop(annotation.reviewer_key, None)
        by_reviewer[annotation.reviewer_key] = annotation
    return {name: Consensus([*latest.values()]) for name, latest in by_question.items()}


def compute_blind_consensus(annotations: Sequence[Annotation]) -> dict[str, Consensus]:
    """Return the consensus of the blind annotations of one text.

    A reviewer who has seen the model's answer is biased toward it, so other annotations
    count only for questions where they resolved a dispute between blind reviewers.
    """
    blind = compute_consensus(a for a in annotations if a.event.is_blind)
    overall = compute_consensus(annotations)
    resolved = {a.answer.question for a in annotations if a.answer.resolves_dispute}
    return blind | {n: overall[n] for n in resolved if n in blind and blind[n].is_disputed}


class AnnotationResolver:
    """Classifies stored annotations as current or stale, for one task and one set of records."""

    def __init__(
        self,
        annotation_store: AnnotationStore,
        task: Task,
        records: Iterable[tuple[str, bytes | None]],
        has_ids: bool,
    ) -> None:
        """`records` are ids and annotation keys. Without `has_ids`, the ids are row numbers."""
        self.annotation_store, self._has_ids = annotation_store, has_ids
        self._question_hashes = {name: q.wording_hash for name, q in task.questions.items()}
        self._definition_hashes = {name: task.hash_definition(name) for name in task.questions}
        self._names_by_hash = {h: name for name, h in reversed(self._question_hashes.items())}
        events = (annotation.event for annotation in annotation_store)
        annotated = {(annotation_store.get_current_id(e), e.annotation_key) for e in events}
        ids, keys = {record_id for record_id, _ in annotated}, {key for _, key in annotated}
        present = {r for r in (records if annotated else ()) if r[0] in ids or r[1] in keys}
        present_ids, present_keys = {r[0] for r in present}, {r[1] for r in present}
        self.superseded_keys: dict[str, set[bytes]] = {}
        """The annotation keys that each amended record had before, by record id."""
        for record_id, key in annotated - present:
            if record_id and record_id in present_ids and (has_ids or key not in present_keys):
                self.superseded_keys.setdefault(record_id, set()).add(key)

    def __iter__(self) -> Iterator[Annotation]:
        """Iterate over the annotations that match the current questions and definitions."""
        annotations = map(self._bind_question, self.annotation_store)
        return (a for a in annotations if not self._find_stale_reason(a.answer))

    def list_current(self, annotation_key: bytes | None) -> list[Annotation]:
        """Return the annotations of a text that match the current questions and definitions."""
        return [a for a in self._list_all(annotation_key) if not self._find_stale_reason(a.answer)]

    def get_consensus(self, annotation_key: bytes | None) -> dict[str, Consensus]:
        return compute_consensus(self.list_current(annotation_key))

    def affects_record(self, record_id: str, annotation_key: bytes | None) -> bool:
        """Return whether the record has any annotation, current or stale."""
        return bool(self._list_all(annotation_key)) or record_id in self.superseded_keys

    def is_superseded(self, record_id: str, annotation_key: bytes) -> bool:
        """Return whether the record now has other content. A row number cannot establish that."""
        return self._has_ids and annotation_key in self.superseded_keys.get(record_id, ())

    def find_stale_questions(
        self, record_id: str, annotation_key: bytes | None
    ) -> dict[str, StaleReason]:
        """Return the record's questions that have only stale annotations, with the reason."""
        reasons: dict[str, StaleReason | None] = {
            annotation.answer.question: "amended"
            for superseded_key in self.superseded_keys.get(record_id, ())
            for annotation in self._list_all(superseded_key)
            if self.annotation_store.get_current_id(annotation.event) == record_id
        }
        for annotation in self._list_all(annotation_key):
            reasons[annotation.answer.question] = self._find_stale_reason(annotation.answer)
        current = {annotation.answer.question for annotation in self.list_current(annotation_key)}
        unanswered = self._question_hashes.keys() - current
        return {name: reason for name, reason in reasons.items() if reason and name in unanswered}

    def _list_all(self, annotation_key: bytes | None) -> Sequence[Annotation]:
        annotations = self.annotation_store.by_annotation_key.get(annotation_key or b"")
        return list(map(self._bind_question, annotations)) if annotations else ()

    def _bind_question(self, annotation: Annotation) -> Annotation:
        """Attach a verdict on a searched finding to the question that a later run added for it."""
        answer = annotation.answer
        if not answer.question.startswith(SEARCHED_FINDING_PREFIX):
            return annotation
        name = self._names_by_hash.get(answer.question_hash, answer.question)
        return annotation._replace(answer=answer._replace(question=name))

    def _find_stale_reason(self, answer: AnnotatedAnswer) -> StaleReason | None:
        if self._question_hashes.get(answer.question) != answer.question_hash:
            return "reworded"
        is_current = answer.definition_hash in (None, self._definition_hashes[answer.question])
        return None if is_current else "redefined"


def resolve_annotations(
    store: Store, annotation_store: AnnotationStore, task: Task | None = None
) -> AnnotationResolver:
    """Return a resolver for the records of `store`, and for `task` or else the stored task."""
    metadata = store.get_metadata()
    store.check_annotations(annotation_store)
    annotation_store.assign_definitions(metadata.task)
    records = store.iterate_keys()
    return AnnotationResolver(annotation_store, task or metadata.task, records, metadata.has_ids)


class AnnotationApplier:
    """Converts stored rows, which hold the model's answers, to the rows of the output file."""

    def __init__(self, resolver: AnnotationResolver, metadata: RunMetadata) -> None:
        self.resolver, self._task = resolver, metadata.task
        self._stored_names = list(metadata.columns)
        self._answer_start = 1 + len(metadata.kept)
        self.columns = Columns.from_names(self._task, self._stored_names[self._answer_start :])
        names = list(_REVIEWED_COLUMNS) if resolver.annotation_store.last_event_id else []
        while any(name in metadata.columns for name in names):
            names = [f"people.{name}" for name in names]
        self.column_types = metadata.types | dict.fromkeys(names, str)
        self._empty_reviewed_cells: list[Cell] = [None] * len(names)

    def parse_result(self, cells: list[Cell]) -> Result:
        """Return the model's answers in the stored row `cells`."""
        return self.columns.parse_row(dict(zip(self._stored_names, cells, strict=True)))

    def apply_to_row(
        self, cells: list[Cell], annotation_key: bytes | None, text_key: bytes | None
    ) -> list[Cell]:
        """Return the stored row `cells` with its annotations applied and its rules reevaluated."""
        record_id = str(cells[0])
        if annotation_key is None or not self.resolver.affects_record(record_id, annotation_key):
            return cells + self._empty_reviewed_cells
        result, error = self.parse_result(cells), cells[self._stored_names.index("error")]
        consensus = self.resolver.get_consensus(annotation_key)
        values = {name: _get_value(each, text_key) for name, each in consensus.items()}
        stale_questions = self.resolver.find_stale_questions(record_id, annotation_key)
        finalize_result(self._task, result, RecordAnnotations(values, stale_questions))
        return [
            *cells[: self._answer_start],
            *self.columns.format_row(record_id, result, error)[1:],
            *(self._format_reviewed_cells(consensus) if consensus else self._empty_reviewed_cells),
        ]

    def _format_reviewed_cells(self, consensus: Mapping[str, Consensus]) -> list[Cell]:
        ordered = {name: consensus[name] for name in self._task.questions if name in consensus}
        annotations = [annotation for each in ordered.values() for annotation in each.annotations]
        return [
            ";".join(name for name, c in ordered.items() if c.answer),
            ";".join(name for name, c in ordered.items() if not c.answer and not c.is_disputed),
            ";".join(name for name, c in ordered.items() if c.is_disputed),
            ";".join(sorted({a.reviewer_key: a.event.reviewer for a in annotations}.values())),
            max(annotation.timestamp for annotation in annotations),
        ]


def _get_value(consensus: Consensus, text_key: bytes | None) -> AnnotatedValue | None:
    if (answer := consensus.answer) is None:
        return None
    span = consensus.annotations[-1].get_span(text_key)
    return AnnotatedValue(answer.value, answer.comparator, span)
