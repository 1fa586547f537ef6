"""Raw model outputs, their stored form, and the calibrated results that are derived from them."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import IntEnum
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, computed_field
from pydantic_core import from_json, to_json

from firstread.schema.errors import FirstreadError, QuestionTooLong, StateTooLong
from firstread.schema.questions import Change, Choice, Decision, Extraction, Noul, Question, Side
from firstread.schema.states import Content

_EXTRACTION_KEY_PREFIX = "x"

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")

Value = float | str
"""A number in the question's unit, an ISO date, or the words of a span."""
ValueStatus = Literal["present", "absent", "unresolved"]
"""`unresolved` is a mention whose value cannot be computed."""
Cell = str | int | float | None
"""One value of an output row."""
Comparator = Literal["<", "<=", ">", ">="]
"""The relation of the true quantity to a stated limit, as in FHIR's `Quantity.comparator`."""
COMPARISONS: dict[Comparator, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
FindingStatus = Literal["present", "uncertain", "negated", "unmentioned"]
Severity = Literal["mild", "moderate", "severe"]
Caveat = Literal[
    "out_of_scope",
    "ambiguous_section",
    "incomplete_context",
    "no_result",
    "unknown_name",
    "conflicting_mentions",
    "unfamiliar_device",
    "mri_statement",
    "high_risk_device",
    "remote_caveat",
]
"""A reason to review an answer whatever its probability."""
ReviewReason = Caveat | Literal["low_label_mass"]
REVIEW_REASON_MESSAGES: dict[ReviewReason, str] = {
    "out_of_scope": (
        "The input is unlike the model's training data: it may be in another language, or not be"
        " a report or an image of the expected kind."
    ),
    "ambiguous_section": "The answer depends on where a section ends, and that is unclear.",
    "incomplete_context": "The model did not read all of the addenda that may correct the answer.",
    "no_result": "The text states no result, so it may not be a report.",
    "unknown_name": (
        "The model's catalogue does not have the finding's name, so the match is uncertain."
    ),
    "conflicting_mentions": "The report both asserts and denies the finding, or retracts it.",
    "unfamiliar_device": (
        "The text is unlike the device records that the model was trained on. Give the device's"
        " type and description in English, and not only a brand or a catalogue number."
    ),
    "mri_statement": (
        "The record mentions MRI, scanning, a magnet or a contraindication. The model cannot"
        " interpret such a statement, so read it in the record."
    ),
    "high_risk_device": (
        "The record names a device or component that may be MR Unsafe, such as an active implant,"
        " an aneurysm clip, electronics or a tool. Check the labelling of each exact model."
    ),
    "remote_caveat": "The remote model's server flagged the answer for review.",
    "low_label_mass": "The model gave little probability to the allowed labels.",
}
"""The wording of each reason, for every command and page."""


@dataclass(frozen=True, slots=True)
class FindingDetails:
    """What a report states about a finding. A field is None if the report does not state it."""

    status: FindingStatus | None = None
    side: Side | None = None
    change: Change | None = None
    severity: Severity | None = None
    size_mm: float | None = None


@dataclass(frozen=True)
class Candidate:
    """A mention that may answer an extraction question, with offsets into the normalized text."""

    start: int
    end: int
    value: Value | None
    """None if it cannot be computed, as for "yesterday" with no reference date."""
    alternative: Value | None = None
    """The other value of an ambiguous mention, such as 03/04/2024 or 1,250 mm."""
    comparator: Comparator | None = None
    """Set if `value` is a limit, as in "<6 mm"."""

    @property
    def is_ambiguous(self) -> bool:
        return self.value is None or self.alternative is not None


def get_value_status(value: object, has_span: bool) -> ValueStatus:
    if value is not None:
        return "present"
    return "unresolved" if has_span else "absent"


def split_normalized_words(text: str) -> list[str]:
    """Return the words by which spans are compared: no case, punctuation or English articles."""
    words = re.findall(r"\w+", text.casefold())
    return [word for word in words if word not in ("a", "an", "the")] or words


def get_value_key(value: Value | None) -> Value | None:
    """Return a normalized form of `value`, by which two answers are compared."""
    if isinstance(value, str):
        return " ".join(split_normalized_words(value))
    return None if value is None else float(f"{value:.12g}")


@dataclass(frozen=True)
class Fingerprint:
    """The properties of a model that determine its logits. Calibration files store it."""

    name: str
    revision: str
    weights: str
    precision: str
    protocol: str

    def get_differences(self, other: "Fingerprint") -> list[str]:
        """Return the fields that differ, except the name and revision, which copying changes."""
        fields = ("weights", "precision", "protocol")
        return [name for name in fields if getattr(self, name) != getattr(other, name)]


def join_names(names: Iterable[str]) -> str:
    """Return the display name of several models, or of one of their properties."""
    return " + ".join(dict.fromkeys(names))


@dataclass(frozen=True, slots=True)
class QuestionOutput:
    """A model's output for one question on one state."""

    logits: NDArray[np.float32]
    """One for each of `question.options`. For an extraction: absence, and then `candidates`."""
    label_mass: float
    """The probability that the model gave to the allowed answers, before rescaling."""
    _: KW_ONLY
    evidence: str | None = None
    evidence_span: tuple[int, int] | None = None
    """A model may give the offsets of a mention in the normalized text, in place of `evidence`.

    The pipeline then sets `evidence` to its sentence, and this to that sentence's source offsets.
    """
    details: FindingDetails | None = None
    candidates: tuple[Candidate, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    is_explicit: bool = False
    """Whether a reader recognized a statement of the answer, which then counts as a result."""

    @property
    def effective_label_mass(self) -> float:
        """`label_mass`, or 0 with a caveat. Calibration sends an answer with low mass to review."""
        return 0.0 if self.caveats else self.label_mass

    def remove_caveat(self, caveat: Caveat) -> "QuestionOutput":
        if caveat not in self.caveats:
            return self
        return replace(self, caveats=tuple(other for other in self.caveats if other != caveat))


@dataclass(frozen=True)
class ModelOutput:
    """A model's outputs on one state, by question id."""

    by_question: dict[str, QuestionOutput]
    input_tokens: int = 0
    pack_mentions: Callable[[], bytes] | None = None
    """Returns the model's new encoding of the state, to store and pass as `ModelInput.mentions`."""
    has_quoted_evidence: bool = False
    """Whether the evidence and the caveats are final, so the state need not be parsed for them."""


class FailureKind(IntEnum):
    """The causes of a record's failure that later records depend on. Stores keep the values."""

    OTHER = 0
    WITHDRAWN = 1
    """The source has withdrawn the report, so no answer is missing."""
    ORDER_CANCELLED = 2
    ORPHAN_ADDENDUM = 3
    """A feed's addendum whose report has not arrived."""


@dataclass(frozen=True)
class Failure:
    """The reason that a state cannot be answered. It replaces that state's output or result."""

    reason: str
    too_long: bool = False
    kind: FailureKind = FailureKind.OTHER

    @classmethod
    def from_error(cls, error: FirstreadError) -> "Failure":
        return cls(str(error), isinstance(error, StateTooLong | QuestionTooLong))


def merge_outputs(parts: Sequence[ModelOutput | Failure]) -> ModelOutput | Failure:
    """Merge one state's outputs for different questions, or return the first `Failure`."""
    by_question, input_tokens = {}, 0
    for part in parts:
        if isinstance(part, Failure):
            return part
        by_question.update(part.by_question)
        input_tokens += part.input_tokens
    return ModelOutput(by_question, input_tokens)


def map_skipping_failures(
    items: Sequence[_Input | Failure],
    function: Callable[[list[_Input]], Iterable[_Output | Failure]],
) -> list[_Output | Failure]:
    """Call `function` once on the items that are not failures. Each failure keeps its index."""
    valid = [item for item in items if not isinstance(item, Failure)]
    results = iter(function(valid) if valid else ())
    return [item if isinstance(item, Failure) else next(results) for item in items]


@dataclass(repr=False)
class StoredModelOutput:
    """One model's outputs so far on one state."""

    by_question_key: dict[str, QuestionOutput] = field(default_factory=dict)
    mentions: bytes | None = None
    """Mentions have an entry of their own, under the key from `get_mention_key`."""


StoredOutputs = dict[str, StoredModelOutput]
"""One state's outputs, by model key."""


def get_question_key(question: Question) -> str:
    """Return the key of a question's output in `StoredOutputs`, which is a hash of its wording."""
    prefix = _EXTRACTION_KEY_PREFIX if isinstance(question, Extraction) else ""
    return prefix + question.wording_hash[:16]


def is_extraction_key(question_key: str) -> bool:
    """Return whether the output under this key has values from a text, and offsets into it."""
    return question_key.startswith(_EXTRACTION_KEY_PREFIX)


def encode_outputs(outputs: Mapping[str, QuestionOutput]) -> bytes:
    """Return a line of JSON, and after it all the logits as little-endian float32."""
    header = [
        [key, len(o.logits), o.label_mass, o.evidence, o.candidates, o.caveats, *_encode_details(o)]
        for key, o in outputs.items()
    ]
    logits = b"".join(output.logits.astype("<f4").tobytes() for output in outputs.values())
    return to_json(header) + b"\n" + logits


def _encode_details(output: QuestionOutput) -> tuple[object, object]:
    d = output.details
    return output.evidence_span, d and (d.status, d.side, d.change, d.severity, d.size_mm)


def decode_outputs(data: bytes) -> dict[str, QuestionOutput]:
    """Invert `encode_outputs`. Raises `ValueError` if `data` is damaged."""
    header, _, payload = data.partition(b"\n")
    logits, outputs, end = np.frombuffer(payload, "<f4"), {}, 0
    try:
        for key, count, label_mass, evidence, candidates, caveats, span, details in from_json(
            header
        ):
            outputs[key] = QuestionOutput(
                logits[end : (end := end + count)],
                label_mass,
                evidence=evidence,
                evidence_span=span and tuple(span),
                details=details and FindingDetails(*details),
                candidates=tuple(Candidate(**c) for c in candidates) if candidates else (),
                caveats=tuple(caveats),
            )
    except TypeError:
        raise ValueError("The header of the encoded outputs has an unknown structure.") from None
    if end != len(logits):
        raise ValueError(f"The encoded outputs contain {len(logits)} logits, not {end}.")
    return outputs


# The answers have the fields and the confidence formulas of TypeSafe's wire format.


class NoulAnswer(BaseModel):
    type: Literal["noul"] = "noul"
    noul: float


class ChoiceAnswer(BaseModel):
    type: Literal["choice"] = "choice"
    choice: str
    """The option of highest probability. `Result.decisions` has the calibrated decision."""
    probabilities: dict[str, float]
    confidence: float


class ScoreAnswer(BaseModel):
    type: Literal["score"] = "score"
    score: float
    legend: dict[str, Content]
    probabilities: dict[str, float]
    confidence: float


class ExtractedAnswer(BaseModel):
    type: Literal["text", "number", "date", "duration"]
    value: Value | None
    """None if it is absent, or if `text` could not be resolved."""
    comparator: Comparator | None = None
    """Set if `value` is a limit, as in "<6 mm"."""
    unit: str | None = None
    text: str | None
    span: tuple[int, int] | None
    """The character offsets of `text` in the state. The end is exclusive."""
    confidence: float
    """The probability that this answer is right, whether it is a value or absence."""
    p_absent: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> ValueStatus:
        """`unresolved` if the text has a mention whose value cannot be computed."""
        return get_value_status(self.value, self.span is not None)


Answer = NoulAnswer | ChoiceAnswer | ScoreAnswer | ExtractedAnswer


class Usage(BaseModel):
    input_tokens: int
    output_tokens: int = 0


class Result(BaseModel):
    """The answers on one state."""

    model: str
    answers: dict[str, Answer]
    usage: Usage
    decisions: dict[str, int | Value | None]
    """1 or 0, the option, the level index or the value, by any calibration's thresholds."""
    review: list[str]
    """The ids of the questions whose answers need review."""
    label_mass: dict[str, float]
    """The probability that the model gave to the allowed answers, before rescaling.

    It is 0 for an answer with a caveat, and otherwise 1 for a specialist.
    """
    evidence: dict[str, str] = {}
    """The sentence that supports each answer, if the model gives evidence."""
    answered_by: dict[str, str] = {}
    """With escalation or several models, the model that gave each answer."""
    notice: str | None = None
    caveats: dict[str, list[Caveat]] = Field(default={}, exclude_if=operator.not_)
    """The reasons to review an answer whatever its probability, for the answers that have any."""
    details: dict[str, FindingDetails] = Field(default={}, exclude_if=operator.not_)
    """What the report states about each finding, if that agrees with the decision."""
    evidence_spans: dict[str, tuple[int, int]] = Field(default={}, exclude_if=operator.not_)
    """The character offsets in the state of each answer's evidence. The end is exclusive."""


def build_answer(question: Decision, probabilities: Sequence[float]) -> Answer:
    """Return the answer with these probabilities, which follow the order of `question.options`."""
    if isinstance(question, Noul):
        return NoulAnswer(noul=probabilities[1])
    by_option = dict(zip(question.options, probabilities, strict=True))
    if isinstance(question, Choice):
        return ChoiceAnswer(
            choice=max(by_option, key=by_option.__getitem__),
            probabilities=by_option,
            confidence=compute_choice_confidence(probabilities),
        )
    return ScoreAnswer(
        score=sum(level * p for level, p in enumerate(probabilities)),
        legend=dict(zip(question.options, question.criteria, strict=True)),
        probabilities=by_option,
        confidence=compute_score_confidence(probabilities),
    )


def compute_choice_confidence(probabilities: Sequence[float]) -> float:
    """Return the top probability, rescaled so that chance is 0 and certainty is 1."""
    if len(probabilities) == 1:
        return 1.0
    chance = 1 / len(probabilities)
    return max(0.0, (max(probabilities) - chance) / (1 - chance))


def compute_score_confidence(probabilities: Sequence[float]) -> float:
    """Return 1 minus the mean deviation from the mode, relative to a uniform distribution's."""
    count = len(probabilities)
    if count == 1:
        return 1.0
    mode = max(range(count), key=probabilities.__getitem__)
    deviation = sum(p * abs(level - mode) for level, p in enumerate(probabilities))
    uniform_deviation = sum(abs(level - (count - 1) / 2) for level in range(count)) / count
    return max(0.0, 1 - deviation / uniform_deviation)
