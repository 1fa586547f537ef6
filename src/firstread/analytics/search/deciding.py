"""Decide a finding from its scores as `label` does: by a calibration, and then by annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from firstread.analytics.search.coverage import Coverage
from firstread.calibration.decisions import Calibration, apply_calibration
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.model import MentionModel
from firstread.models.mention.scoring import Scores
from firstread.runs.annotations import AnnotationResolver, Consensus, compute_consensus
from firstread.schema.cases import CaseLogits, Flags, Floats, Labels
from firstread.schema.errors import CalibrationError
from firstread.schema.questions import Finding, Question
from firstread.schema.task import Task
from firstread.storage.annotations import SEARCHED_FINDING_PREFIX, Annotation
from firstread.storage.scanning import ScannedRecord
from firstread.storage.store import Store

UNDECIDED = -1
"""The decision where reviewers disagree, or cannot tell."""


@dataclass(frozen=True)
class Decisions:
    """One finding's answers on a batch. Each array has one item for each report."""

    scores: Scores
    values: Labels
    """1, 0 or `UNDECIDED`."""
    probabilities: Floats
    needs_review: Flags
    is_overruled: Flags
    """Whether reviewers replaced the model's decision, so that its evidence no longer applies."""
    is_annotated: Flags
    """Whether the value is the reviewers' answer, even if it equals the model's."""
    has_conflicting_annotation: Flags
    """Whether the model's "yes" contradicts reviewers' "no" to questions that cover the finding."""


class Verdict(NamedTuple):
    """What the annotations of one record say about one question."""

    consensus: Consensus | None
    is_stale: bool
    """Whether the question has only annotations that no longer apply."""
    is_denied: bool
    """Whether reviewers answered "no" to other questions that cover the finding."""


@dataclass(frozen=True)
class VerdictFinder:
    """Selects the annotations of a question of the task, or of a finding that the task lacks."""

    question_id: str
    question: Question
    resolver: AnnotationResolver
    coverage: Coverage | None = None

    @property
    def is_in_task(self) -> bool:
        return not self.question_id.startswith(SEARCHED_FINDING_PREFIX)

    def list_annotations(self, annotation_key: bytes) -> list[Annotation]:
        """Return the question's current annotations of a text, oldest first."""
        if self.is_in_task:
            annotations = self.resolver.list_current(annotation_key)
            return [a for a in annotations if a.answer.question == self.question_id]
        # An earlier run may have had the finding as a question, under any id.
        return [
            a._replace(answer=a.answer._replace(question=self.question_id))
            for a in self.resolver.annotation_store.by_annotation_key.get(annotation_key, ())
            if a.answer.question_hash == self.question.wording_hash
        ]

    def find_verdict(self, record_id: str, annotation_key: bytes) -> Verdict:
        if annotations := self.list_annotations(annotation_key):
            return Verdict(compute_consensus(annotations)[self.question_id], False, False)
        is_stale = self.is_in_task and self.question_id in self.resolver.find_stale_questions(
            record_id, annotation_key
        )
        if not (self.coverage and self.coverage.concepts_by_question):
            return Verdict(None, is_stale, False)
        consensus = self.resolver.get_consensus(annotation_key)
        denied = (name for name, c in consensus.items() if c.answer and c.answer.value == 0)
        return Verdict(None, is_stale, self.coverage.is_covered_by(denied))


class Decider:
    """Decides one finding. It keeps no reference to `store`."""

    def __init__(
        self,
        finding: Finding,
        model: MentionModel,
        store: Store,
        resolver: AnnotationResolver,
        calibration: Calibration | None = None,
    ) -> None:
        metadata = store.get_metadata()
        questions = metadata.task.questions
        names = [name for name, q in questions.items() if q.meaning_hash == finding.meaning_hash]
        self._name = names[0] if names else "finding"
        self.verdict_finder = VerdictFinder(
            names[0] if names else SEARCHED_FINDING_PREFIX + finding.name,
            finding,
            resolver,
            Coverage(finding, questions, model),
        )
        always_review = {self._name: metadata.task.always_review.get(self._name, [])}
        self._task = Task(
            name="search",
            questions={self._name: finding},
            always_review=always_review if names else {},
        )
        self._query = model.compile_questions(self._task.questions)[self._name]
        with store.translate_parse_errors():
            content = metadata.finding_calibration
            stored = Calibration.model_validate_json(content) if content else None
        local = self._select_calibration(model, calibration, stored)
        self.is_calibrated = local is not None
        self._calibration = local or Calibration.create_identity(
            self._task, model.fingerprint, model.accept_from
        )

    def _select_calibration(
        self, model: MentionModel, given: Calibration | None, stored: Calibration | None
    ) -> Calibration | None:
        """Return the first that has the finding: the given one, the run's, or the model's own."""
        (name,) = self._task.questions
        own = Calibration.from_file(model.calibration_file) if model.calibration_file else None
        for candidate in filter(None, (given, stored, own)):
            bound = candidate.bind_questions(self._task)
            if not bound.questions:
                continue
            try:
                # A fitted model's own calibration applies at every precision.
                if candidate is not own:
                    bound.check_model(model.fingerprint, [name])
            except CalibrationError:
                if candidate is given:
                    raise
            else:
                return bound
        return None

    def decide_batch(self, batch: ReportBatch, records: Sequence[ScannedRecord] = ()) -> Decisions:
        """Apply the annotations of the batch's `records`. Without them, the model alone decides."""
        scores = Scores([self._query], batch)
        has_caveat = scores.caveat_masks > 0
        label_mass = (~has_caveat).astype(np.float64)
        logits = CaseLogits(scores.logits.astype(float), label_mass, np.ones_like(has_caveat))
        predicted = apply_calibration(self._task, self._name, logits, self._calibration)
        values, probabilities = predicted.decisions.copy(), predicted.probabilities[:, 1]
        needs_review, resolver = predicted.review, self.verdict_finder.resolver
        is_annotated, is_conflicting = np.zeros((2, batch.report_count), bool)
        for index, record in enumerate(records if resolver.annotation_store.last_event_id else ()):
            if not resolver.affects_record(record.id, record.annotation_key):
                continue
            verdict = self.verdict_finder.find_verdict(record.id, record.annotation_key)
            if verdict.consensus:
                answer, is_annotated[index] = verdict.consensus.answer, True
                values[index] = UNDECIDED if answer is None else answer.value == 1
                probabilities[index], needs_review[index] = values[index], answer is None
            else:
                is_conflicting[index] = values[index] == 1 and verdict.is_denied
                needs_review[index] |= is_conflicting[index] or verdict.is_stale
        is_overruled = values != predicted.decisions
        return Decisions(
            scores, values, probabilities, needs_review, is_overruled, is_annotated, is_conflicting
        )


class _Answers(Protocol):
    @property
    def values(self) -> NDArray[np.signedinteger[Any]]: ...
    @property
    def needs_review(self) -> Flags: ...


def apply_exclusions(
    decisions: _Answers, exclusions: Sequence[_Answers]
) -> tuple[Labels, Flags, Flags]:
    """Return the matches, whether an exclusion is doubtful, and whether a match is.

    A match is doubtful only if another answer to a doubtful finding could reverse it.
    """
    matches, is_doubtful = decisions.values.copy(), np.zeros_like(decisions.needs_review)
    is_certain_no = (matches == 0) & ~decisions.needs_review
    for exclusion in exclusions:
        matches[exclusion.values == 1] = 0
        matches[(exclusion.values == UNDECIDED) & (matches == 1)] = UNDECIDED
        is_certain_no |= (exclusion.values == 1) & ~exclusion.needs_review
        is_doubtful |= exclusion.needs_review
    return matches, is_doubtful, (decisions.needs_review | is_doubtful) & ~is_certain_no
