"""The stored calibration, and its application to logits to get decisions and review flags.

An extraction's candidates are reduced to three outcomes: the value is absent, it is the best
candidate's, or it is another. One temperature and three biases then calibrate both `confidence`
and `p_absent`, and the review band is certified as for a choice.

The field names of the pydantic models are the file format.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from firstread.schema.cases import CaseLogits, Cases, Flags, Floats, Labels
from firstread.schema.errors import CalibrationError
from firstread.schema.options import CalibrationObjective
from firstread.schema.outputs import (
    Candidate,
    Failure,
    Fingerprint,
    ModelOutput,
    QuestionOutput,
    Value,
    get_value_key,
)
from firstread.schema.questions import Extraction, Question, format_validation_error
from firstread.schema.states import View, hash_json
from firstread.schema.task import Task

ABSENT, FOUND, OTHER = range(3)
MIN_LABEL_MASS = 0.5
"""Below this, most probability is outside the allowed answers, so the answer is unreliable."""

_CALIBRATION_FORMAT = 1
# The candidate search may have missed the mention altogether. A calibration estimates that rate.
_OUTCOME_PROBABILITY_FLOORS = np.array([1e-6, 1e-6, 1e-4])

_Probability = Annotated[float, Field(ge=0, le=1)]
_TargetRate = Annotated[float, Field(gt=0, lt=1)]


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class CalibrationTargets(_FrozenModel):
    decisions: CalibrationObjective = "least-error"
    sensitivity: _TargetRate | None = None
    max_error: _TargetRate = 0.02
    max_missed: _TargetRate | None = None

    @model_validator(mode="after")
    def _check_sensitivity_target(self) -> Self:
        if (self.decisions == "sensitivity") != (self.sensitivity is not None):
            raise ValueError("--aim sensitivity and --sensitivity require each other")
        return self


class Scaling(_FrozenModel):
    """Probabilities are `softmax(logits / temperature + bias)`."""

    temperature: float = Field(gt=0)
    bias: list[float]
    decision_bias: list[float]
    """Added to the log-probabilities before the argmax. Zeros minimize the error."""


class QuestionCalibration(_FrozenModel):
    question: Question
    scaling: Scaling
    review_no_from: _Probability | None = None
    """A "no" goes to review from this probability of yes upwards, to bound missed positives."""
    always_review: list[str] = []
    """A copy of the task's rule, so that it also applies to the question outside that task."""
    unseen: list[str] = []
    """Options with no labeled case. Scaling suppresses them, so a raw argmax there is reviewed."""
    model: Fingerprint | None = Field(default=None, exclude_if=lambda v: v is None)
    """The model that answers the question, if the calibration is for several models."""
    accept_from: _Probability | None = Field(default=None, exclude_if=lambda v: v is None)
    """The uncertified threshold of `model`, which replaces `Calibration.accept_from`."""

    @model_validator(mode="after")
    def _check_bias_lengths(self) -> Self:
        lengths = {len(self.scaling.bias), len(self.scaling.decision_bias)}
        if lengths != {len(self.question.options)}:
            raise ValueError("each option needs one bias")
        return self


class Calibration(_FrozenModel):
    format: Literal[1] = 1
    task: str
    model: Fingerprint
    aims: CalibrationTargets
    accept_from: _Probability | None
    """An answer at least this probable needs no review. None sends every answer to review."""
    estimated_max_missed: _TargetRate | None = Field(default=None, exclude_if=lambda v: v is None)
    """The uncertified limit on missed positives, over all findings, that set `review_no_from`."""
    questions: dict[str, QuestionCalibration]
    images: View | None = None
    data_sha256: str
    case_digests: list[str]
    """Hashes of the fitting texts, with which `eval` detects an overlap."""

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> "Calibration":
        try:
            content = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise CalibrationError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict) or "format" not in content:
            raise CalibrationError(f"{path} is not a file that `firstread calibrate` wrote.")
        if content["format"] != _CALIBRATION_FORMAT:
            raise CalibrationError(f"{path} has format {content['format']}. Upgrade firstread.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise CalibrationError(f"{path} is damaged: {format_validation_error(error)}") from None

    @classmethod
    def create_identity(cls, task: Task, model: Fingerprint, accept_from: float) -> "Calibration":
        """Return a calibration that changes no probability, with an uncertified review band."""
        questions = {}
        for name, question in task.questions.items():
            zeros = [0.0] * len(question.options)
            scaling = Scaling(temperature=1, bias=zeros, decision_bias=zeros)
            questions[name] = QuestionCalibration(question=question, scaling=scaling)
        return cls(
            task=task.name,
            model=model,
            aims=CalibrationTargets(),
            accept_from=accept_from,
            questions=questions,
            images=task.images,
            data_sha256="",
            case_digests=[],
        )

    @property
    def is_local(self) -> bool:
        """Whether it was fitted to labeled cases."""
        return bool(self.case_digests)

    def get_summary(self) -> dict[str, Any]:
        """Return the fields that identify this calibration in a result's provenance."""
        fields = self.model_dump(include={"aims", "accept_from", "data_sha256"})
        fields["estimated_max_missed"] = self.estimated_max_missed
        return {"digest": hash_json(self.model_dump()), "local": self.is_local, **fields}

    @property
    def has_several_models(self) -> bool:
        return any(entry.model for entry in self.questions.values())

    def get_model(self, name: str) -> Fingerprint:
        """Return the model for which the question `name` was calibrated."""
        return self.questions[name].model or self.model

    def get_model_names(self, task: Task) -> dict[str, str]:
        """Return the name of the model for each question of `task` that is calibrated."""
        return {
            name: self.get_model(name).name
            for name, entry in self.questions.items()
            if name in task.questions
            and entry.question.meaning_hash == task.questions[name].meaning_hash
        }

    def bind_questions(self, task: Task) -> "Calibration":
        """Return the entries that have the meaning of a question of `task`, under its id."""
        by_meaning = {entry.question.meaning_hash: entry for entry in self.questions.values()}
        hashes = {name: question.meaning_hash for name, question in task.questions.items()}
        entries = {name: by_meaning[key] for name, key in hashes.items() if key in by_meaning}
        entries |= {name: self.questions[name] for name in self.get_model_names(task)}
        return self.model_copy(update={"questions": entries})

    def get_accept_from(self, name: str) -> float | None:
        """Return the probability from which an answer to `name` needs no review."""
        entry = self.questions.get(name)
        return entry.accept_from if entry and entry.accept_from is not None else self.accept_from

    def check_model(self, model: Fingerprint, names: Iterable[str] | None = None) -> None:
        """Raise `CalibrationError` unless it is for `model`, as a whole or for these questions."""
        calibrated = [self.get_model(name) for name in names or () if name in self.questions]
        for expected in [self.model] if names is None else calibrated:
            if not (differences := expected.get_differences(model)):
                continue
            is_replaced = expected.name == model.name and "weights" in differences
            advice = "The model's weights were replaced." if is_replaced else "Use its settings."
            raise CalibrationError(
                f"The calibration is for {_describe_model(expected)}, not"
                f" {_describe_model(model)}: the {' and '.join(differences)} must match. {advice}"
                " To calibrate again, run `firstread calibrate LABELLED -o FILE` on the same"
                " labelled cases, with this command's --task, --finding and model options."
            )

    def check_questions(self, task: Task) -> None:
        """Raise `CalibrationError` on a mismatch. An unknown question is allowed, and reviewed."""
        if task.images != self.images:
            raise CalibrationError(
                "The calibration is for other `images` settings. Calibrate again."
            )
        calibrated_names = [name for name in task.questions if name in self.questions]
        if not calibrated_names:
            raise CalibrationError(f"The calibration is for the questions of '{self.task}'.")
        for name in calibrated_names:
            if self.questions[name].question.meaning_hash != task.questions[name].meaning_hash:
                raise CalibrationError(
                    f"The calibration is for another wording of '{name}'. Calibrate again."
                )


def _describe_model(model: Fingerprint) -> str:
    return f"{model.name} ({model.weights[:8]}, {model.precision}, {model.protocol})"


def stack_logits(
    outputs: Sequence[ModelOutput | Failure], name: str, question: Question
) -> CaseLogits:
    """Collect the outputs of the question `name` into arrays with one row for each state."""
    count = len(outputs)
    best = np.full(count, None) if isinstance(question, Extraction) else None
    logits = np.zeros((count, len(question.options)))
    label_mass, answered = np.zeros(count), np.zeros(count, bool)
    for index, model_output in enumerate(outputs):
        if isinstance(model_output, ModelOutput):
            output = model_output.by_question[name]
            if best is None:
                logits[index] = output.logits
            else:
                logits[index], best[index] = _reduce_candidates(output)
            label_mass[index], answered[index] = output.effective_label_mass, True
    return CaseLogits(logits, label_mass, answered, best)


def _reduce_candidates(output: QuestionOutput) -> tuple[Floats, Candidate | None]:
    """Return the logits of the three outcomes, and the likeliest mention of the likeliest value."""
    absent, *probabilities = softmax(output.logits.astype(float)[None])[0].tolist()
    by_value: dict[Value | None, list[tuple[float, Candidate]]] = defaultdict(list)
    for probability, candidate in zip(probabilities, output.candidates, strict=True):
        value_count = 1 if candidate.alternative in (None, candidate.value) else 2
        by_value[get_value_key(candidate.value)].append((probability / value_count, candidate))
    mentions = max(by_value.values(), key=lambda group: sum(p for p, _ in group), default=[])
    value_probability, best = sum(p for p, _ in mentions), None
    if mentions:
        best = max(mentions, key=lambda mention: mention[0])[1]
        ambiguous_mass = sum(
            p for p, c in mentions if c.is_ambiguous or _has_comparator_conflict(c, best)
        )
        if ambiguous_mass > value_probability / 4:
            best = replace(best, alternative=best.alternative or best.value)
    outcomes = np.array([absent, value_probability, max(1 - absent - value_probability, 0)])
    return np.log(outcomes + _OUTCOME_PROBABILITY_FLOORS), best


def _has_comparator_conflict(first: Candidate, second: Candidate) -> bool:
    """Return whether mentions of one number differ by a strict comparator, as 6 and <6 do."""
    comparators = {first.comparator, second.comparator}
    return len(comparators) > 1 and not comparators.isdisjoint(("<", ">"))


def grade_labels(cases: Cases, name: str, case_logits: CaseLogits) -> Labels:
    """Return a question's labels, with `OTHER` where an extraction's best candidate is wrong."""
    labels = cases.labels[name].copy()
    if name in cases.values:
        for index in np.flatnonzero(labels == FOUND).tolist():
            best = case_logits.get_best_candidate(index)
            if best is None or not is_accepted_value(best.value, cases.values[name][index]):
                labels[index] = OTHER
    return labels


def is_accepted_value(value: Value | None, accepted: Sequence[Value]) -> bool:
    return get_value_key(value) in map(get_value_key, accepted)


@dataclass(frozen=True)
class CalibratedPredictions:
    probabilities: Floats
    """Shape (cases, options)."""
    decisions: Labels
    review: Flags


def apply_calibration(
    task: Task, name: str, case_logits: CaseLogits, calibration: Calibration | None
) -> CalibratedPredictions:
    """Decide the question `name` on each case. If it is uncalibrated, all cases go to review."""
    if calibration is None or name not in calibration.questions:
        probabilities, decisions = apply_scaling(case_logits, None)
        return CalibratedPredictions(probabilities, decisions, np.ones(len(decisions), bool))
    entry = calibration.questions[name]
    probabilities, decisions = apply_scaling(case_logits, entry.scaling)
    review = flag_mandatory_review(entry, case_logits, decisions)
    review |= _flag_options(entry.question, task.always_review.get(name, []), decisions)
    accept_from = calibration.get_accept_from(name)
    review |= select_probabilities(probabilities, decisions) < (
        np.inf if accept_from is None else accept_from
    )
    if entry.review_no_from is not None:
        review |= (decisions == 0) & (probabilities[:, 1] >= entry.review_no_from)
    return CalibratedPredictions(probabilities, decisions, review)


def apply_scaling(case_logits: CaseLogits, scaling: Scaling | None) -> tuple[Floats, Labels]:
    """Return the (cases, options) probabilities, and the index of each case's decision."""
    logits = case_logits.logits
    if scaling:
        logits = logits / scaling.temperature + scaling.bias
    probabilities = softmax(logits)
    if case_logits.best_candidates is not None:
        # Not an argmax: probability that is split between several values must not give absence.
        is_present = (probabilities[:, ABSENT] < 0.5) & case_logits.best_candidates.astype(bool)
        return probabilities, np.where(is_present, FOUND, ABSENT)
    return probabilities, (logits + scaling.decision_bias if scaling else logits).argmax(axis=1)


def flag_mandatory_review(
    calibration: QuestionCalibration, case_logits: CaseLogits, decisions: Labels
) -> Flags:
    """Flag the answers that go to review whatever their probability."""
    question, raw_decisions = calibration.question, case_logits.logits.argmax(axis=1)
    flags = ~case_logits.answered | (case_logits.label_mass < MIN_LABEL_MASS)
    flags |= _flag_options(question, calibration.always_review, decisions)
    flags |= _flag_options(question, calibration.unseen, raw_decisions)
    if case_logits.best_candidates is not None:
        is_ambiguous = [bool(best and best.is_ambiguous) for best in case_logits.best_candidates]
        flags |= (decisions == FOUND) & np.array(is_ambiguous, bool)
    return flags


def _flag_options(question: Question, options: list[str], indices: Labels) -> Flags:
    return np.array([option in options for option in question.options])[indices]


def select_probabilities(probabilities: Floats, indices: Labels) -> Floats:
    """Return, for each row of `probabilities`, the column that `indices` gives."""
    return probabilities[np.arange(len(indices)), indices]


def softmax(logits: Floats) -> Floats:
    """Normalize each row. SciPy has this function, but is an optional dependency."""
    weights: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
