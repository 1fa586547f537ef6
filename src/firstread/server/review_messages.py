"""Parse the review page's requests, and serialize its responses.

This JSON is private to the page. Record ids are sent in request bodies, because a proxy may log
URLs. In a blind mode, a serialized case contains no answer of the model or of another reviewer.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import Field

from firstread.review.plausibility import check_plausibility
from firstread.review.queues import ReviewQueues
from firstread.runs.annotations import AnnotationApplier, Consensus, compute_consensus
from firstread.schema.errors import InputError
from firstread.schema.outputs import (
    REVIEW_REASON_MESSAGES,
    ExtractedAnswer,
    NoulAnswer,
    Result,
    ReviewReason,
)
from firstread.schema.questions import (
    Choice,
    Duration,
    Extraction,
    Noul,
    Number,
    Question,
    Score,
    get_answer_type,
)
from firstread.schema.states import content_to_text
from firstread.schema.task import Task
from firstread.server.routes import JsonObject, RequestModel, ReviewerName
from firstread.storage.annotations import AnnotatedAnswer, Annotation, ReviewMode
from firstread.storage.store import StoredRecord
from firstread.text.document import parse_for_display
from firstread.text.values import parse_bounded_cell

_MAX_VALUE_CHARACTERS = 2000


class RecordReference(RequestModel):
    """Identifies a record. After a newer run, `index` alone could refer to another record."""

    index: int = Field(ge=0)
    id: str
    annotation_key: str = Field(pattern=r"^(?:[0-9a-f]{32})?$")


class ReviewerContext(RequestModel):
    reviewer: ReviewerName
    mode: ReviewMode = "queue"
    question: str | None = None
    """If set, only this question's queue is reviewed."""


class NavigateRequest(ReviewerContext):
    """Opens `target`, or else the next record with `id`, or else the next pending case."""

    target: RecordReference | None = None
    id: str | None = None
    after: RecordReference | None = None
    """The record that is open."""
    is_backward: bool = False
    """Open the case that the reviewer annotated before `after`, or else the last annotated one."""


class SubmittedAnswer(RequestModel):
    """Exactly one of `option_index`, `text`, `is_absent` and `is_unsure` must be set."""

    question: str
    question_hash: str
    definition: str = ""
    """With `question_hash`, this identifies the version of the question that was displayed."""
    option_index: int | None = Field(default=None, ge=0)
    text: str | None = Field(default=None, max_length=_MAX_VALUE_CHARACTERS)
    span: tuple[int, int] | None = None
    """The offsets of `text` in the displayed report."""
    is_absent: bool = False
    is_unsure: bool = False
    resolves_dispute: bool = False

    def to_annotated_answer(self, task: Task, report: str, is_disputed: bool) -> AnnotatedAnswer:
        """Validate the answer against `task` and `report`. Raises `InputError` if it is invalid."""
        name, question = self.question, task.questions.get(self.question)
        is_redefined = task.definitions.get(name, "").split() != self.definition.split()
        if question is None or question.wording_hash != self.question_hash or is_redefined:
            raise InputError("A newer run has changed this question. Reload the page.")
        has_option, has_text = self.option_index is not None, self.text is not None
        if has_option + has_text + self.is_absent + self.is_unsure != 1:
            raise InputError("Set exactly one of option_index, text, is_absent and is_unsure.")
        answer = AnnotatedAnswer(
            name,
            self.question_hash,
            value=None,
            is_unsure=self.is_unsure,
            resolves_dispute=self.resolves_dispute and is_disputed,
            definition_hash=task.hash_definition(name),
        )
        if self.is_unsure or (self.is_absent and isinstance(question, Extraction)):
            return answer
        if not isinstance(question, Extraction):
            index, options = self.option_index, question.options
            if index is None or index >= len(options):
                raise InputError(
                    f"Question '{name}' requires an option_index below {len(options)}."
                )
            return answer._replace(value=options[index] if isinstance(question, Choice) else index)
        document = parse_for_display(report)
        if self.span and not 0 <= self.span[0] < self.span[1] <= len(document.text):
            raise InputError(f"The selected span {self.span} is not within the report.")
        try:
            value, comparator = parse_bounded_cell(self.text, question)
            check_plausibility(value, question, document.text)
        except ValueError as error:
            raise InputError(f"That value is not saved: {error}.") from None
        span = document.to_source_span(*self.span) if self.span else None
        return answer._replace(value=value, span=span, comparator=comparator)


class UndoRequest(ReviewerContext):
    token: str = Field(min_length=8, max_length=64)
    """An idempotency key, which is the same in each retry of a request."""


class AnnotateRequest(UndoRequest):
    record: RecordReference
    answers: list[SubmittedAnswer] = Field(min_length=1)
    should_advance: bool = False
    """If the answers complete the case, respond with the next case, which saves a round trip."""


class ImageRequest(RequestModel):
    record: RecordReference
    image_index: int = Field(default=0, ge=0)


def serialize_task(task: Task) -> JsonObject:
    questions = [
        {
            "name": name,
            "type": get_answer_type(question),
            "question_hash": question.wording_hash,
            "instructions": content_to_text(question.instructions or ""),
            "definition": task.definitions.get(name, ""),
            "unit": question.unit if isinstance(question, Number | Duration) else None,
            "options": [
                {"name": option, "description": content_to_text(description or "")}
                for option, description in _list_options(question)
            ],
        }
        for name, question in task.questions.items()
    ]
    return {"notice": task.notice, "questions": questions}


def _list_options(question: Question) -> list[tuple[str, Any]]:
    if isinstance(question, Noul):
        criteria = question.criteria or {}
        return [("No", criteria.get("false")), ("Yes", criteria.get("true"))]
    if isinstance(question, Score):
        return [(content_to_text(level), None) for level in question.criteria]
    return list(question.criteria.items()) if isinstance(question, Choice) else []


class CaseSerializer:
    """Serializes one record. Spans are converted to offsets in the displayed text."""

    def __init__(
        self,
        queues: ReviewQueues,
        index: int,
        record: StoredRecord,
        names_by_reason: Mapping[ReviewReason, Sequence[str]],
    ) -> None:
        self._names_by_reason = names_by_reason
        self._queues, self._index, self._record = queues, index, record
        self._questions = queues.metadata.task.questions
        content = record.content
        self._document = parse_for_display(content) if isinstance(content, str) else None

    def serialize_case(self, context: ReviewerContext) -> JsonObject:
        record, mask = self._record, self._queues.get_pending_mask(context.mode, context.reviewer)
        is_pending = dict(zip(self._questions, mask[:, self._index].tolist(), strict=True))
        key = (record.annotation_key or b"").hex()
        case = {
            "record": {"index": self._index, "id": record.id, "annotation_key": key},
            "text": self._document.text if self._document else None,
            "is_image": isinstance(record.content, bytes),
            "same_text_count": self._count_same_text(),
        }
        if context.mode == "queue":
            return case | self._serialize_queue_fields(is_pending)
        annotation_store = self._queues.resolver.annotation_store
        exposure = context.reviewer, record.annotation_key or b""
        exposed_hashes = annotation_store.list_exposed_questions(*exposure)
        return case | {
            "questions": self._serialize_blind_questions(context, is_pending),
            "is_exposed": annotation_store.is_exposed(*exposure),
            "exposed_questions": [
                name for name, q in self._questions.items() if q.wording_hash in exposed_hashes
            ],
        }

    def _count_same_text(self) -> int:
        """Return the number of records, including this one, to which its annotations apply."""
        key = self._record.annotation_key
        return len(self._queues.find_by_annotation_key(key)) if key else 1

    def _serialize_blind_questions(
        self, context: ReviewerContext, is_pending: Mapping[str, bool]
    ) -> list[JsonObject]:
        """Include only the annotations that this reviewer made in this mode."""
        consensus = compute_consensus(
            annotation
            for annotation in self._queues.resolver.list_current(self._record.annotation_key)
            if annotation.reviewer_key == context.reviewer.casefold()
            and self._queues.counts_toward_mode(annotation.event, context.mode)
            and (context.mode == "second" or annotation.event.record_id == self._record.id)
        )
        return [
            self._serialize_question(name, is_pending[name], consensus.get(name))
            for name in self._questions
            if (is_pending[name] or name in consensus) and context.question in (None, name)
        ]

    def _serialize_queue_fields(self, is_pending: Mapping[str, bool]) -> JsonObject:
        metadata, resolver, record = self._queues.metadata, self._queues.resolver, self._record
        applier, cells = AnnotationApplier(resolver, metadata), record.build_row(metadata)
        result = applier.parse_result(cells)
        consensus = resolver.get_consensus(record.annotation_key)
        stale_reasons = resolver.find_stale_questions(record.id, record.annotation_key)
        questions = []
        for name in self._questions if record.annotation_key else ():
            # A dispute's resolution is used for fitting and validation, so it must be blind.
            is_disputed = name in consensus and consensus[name].is_disputed
            is_visible = name in result.answers and not is_disputed
            fields = self._serialize_question(name, is_pending[name], consensus.get(name))
            fields["reason"] = "disputed" if is_disputed else stale_reasons.get(name)
            fields["prediction"] = self._serialize_prediction(name, result) if is_visible else None
            questions.append(fields)
        final_cells = applier.apply_to_row(cells, record.annotation_key, record.text_key)
        row = dict(zip(applier.column_types, final_cells, strict=True))
        flagged = str(row["review"] or "").split(";")
        return {
            "questions": questions,
            "error": record.error,
            "kept_cells": [[name, row[name]] for name in metadata.kept],
            "rules": [
                {"name": name, "value": row[name], "needs_review": name in flagged}
                for name in metadata.task.rules
            ],
            "same_id_count": len(self._queues.find_by_id(record.id)),
        }

    def _serialize_question(
        self, name: str, is_pending: bool, consensus: Consensus | None
    ) -> JsonObject:
        annotations = map(self._serialize_annotation, consensus.annotations if consensus else ())
        return {"name": name, "is_pending": is_pending, "annotations": list(annotations)}

    def _serialize_annotation(self, annotation: Annotation) -> JsonObject:
        answer, event = annotation.answer, annotation.event
        if answer.is_unsure:
            return {"reviewer": event.reviewer, "is_unsure": True}
        span = self._convert_span(annotation.get_span(self._record.text_key))
        fields = _serialize_value(self._questions[answer.question], answer.value)
        return fields | {"reviewer": event.reviewer, "comparator": answer.comparator, "span": span}

    def _serialize_prediction(self, name: str, result: Result) -> JsonObject:
        answer, evidence = result.answers[name], result.evidence.get(name)
        fields = _serialize_value(self._questions[name], result.decisions[name])
        fields |= {"evidence": evidence, "evidence_span": self._find_evidence_span(evidence)}
        fields["details"] = asdict(result.details[name]) if name in result.details else None
        fields["caveats"] = [
            REVIEW_REASON_MESSAGES[reason]
            for reason, names in self._names_by_reason.items()
            if name in names
        ]
        if isinstance(answer, ExtractedAnswer):
            return fields | {
                "is_absent": answer.status == "absent",
                "comparator": answer.comparator,
                "span": self._convert_span(answer.span),
                "probability": answer.confidence,
            }
        if isinstance(answer, NoulAnswer):
            probabilities = [1 - answer.noul, answer.noul]
        else:
            probabilities = list(answer.probabilities.values())
        probability = probabilities[fields["option_index"]]
        return fields | {"probability": probability, "probabilities": probabilities}

    def _convert_span(self, source_span: tuple[int, int] | None) -> tuple[int, int] | None:
        return self._document.to_text_span(*source_span) if self._document and source_span else None

    def _find_evidence_span(self, evidence: str | None) -> tuple[int, int] | None:
        document = self._document
        return find_quotation(document.text, evidence) if document and evidence else None


def find_quotation(text: str, evidence: str) -> tuple[int, int] | None:
    """Return the span of `text` that `evidence` quotes, ignoring whitespace."""
    characters = map(re.escape, "".join(evidence.strip("…").split()))
    match = re.search(r"\s*".join(characters), text)
    return match.span() if match else None


def _serialize_value(question: Question, value: Any) -> JsonObject:
    if isinstance(question, Extraction):
        return {"value": value, "is_absent": value is None}
    index = question.options.index(value) if isinstance(question, Choice) else value
    return {"option_index": index}
