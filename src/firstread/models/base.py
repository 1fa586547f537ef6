"""The interface of every model kind, and the helpers that the kinds share. Imports no torch."""

from abc import ABC, abstractmethod
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from firstread.schema.errors import StateError
from firstread.schema.outputs import Failure, Fingerprint, ModelOutput, QuestionOutput
from firstread.schema.questions import Choice, Noul, Question, Questions, Score
from firstread.schema.states import ImageState, Pooling, View, join_captions
from firstread.text.document import parse_document

NOT_FINITE = Failure("The model's output is not finite. Try --dtype float32.")
OUT_OF_MEMORY = Failure(
    "The record does not fit in the GPU's free memory, even in a batch of one. Free some of that"
    " memory, or use a smaller model or --device cpu.",
    too_long=True,
)

_NEGATIVE_OPTIONS = {"no", "none", "absent", "normal", "negative", "ausente", "ninguno", "ninguna"}

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Capabilities:
    """A model's declared capabilities, so that no caller depends on its class."""

    accepts_images: bool = False
    fitted_view: View | None = None
    """Set if the model accepts only images, to the settings of the task that it was fitted for."""
    gives_evidence: bool = False
    gives_details: bool = False
    """Whether its outputs have `FindingDetails`."""
    scores_candidates: bool = False
    """Whether it answers extraction questions. Other models get a `CandidateChoice`."""
    couples_questions: bool = False
    """Whether the output for a decision question depends on the other decision questions."""
    is_remote: bool = False
    """Whether it waits for a server, so that the inputs of a batch are answered concurrently."""


class ModelInput(NamedTuple):
    state: object
    """Text, JSON or an `ImageState`. Anything else gives a `Failure`."""
    questions: Questions
    mentions: bytes | None = None
    """The stored result of `ModelOutput.pack_mentions` for this state."""


class CandidateChoice(Choice):
    """A choice among the candidate values in a text. It must be asked of the whole text."""


class Model(ABC):
    """A model of any kind. Constructing one loads no weights, so stored outputs need none."""

    fingerprint: Fingerprint
    mention_fingerprint: Fingerprint | None = None
    """For a model that gives mentions, the properties that determine them."""
    device: str
    """A torch device name, such as `cpu` or `cuda:0`, or `remote`."""
    hardware: str
    """A description of the device, for display."""
    batch_size: int
    """States per batch: enough to fill the forward passes, and few enough to report progress."""
    overlaps_batches = False
    """Whether two threads should call `predict_batch`, as much of it is not inference."""
    capabilities = Capabilities()
    calibration_file: Path | None = None
    """The calibration that was fitted with the model."""
    accept_from: float | None = None
    """Without a calibration, the probability from which an answer needs no review."""
    fitted_questions: Sequence[Question] = ()
    """The questions of a model that answers no other wording."""

    @abstractmethod
    def check_questions(self, questions: Questions) -> None:
        """Raise `QuestionError` or `ModelError` unless the model can answer all `questions`."""

    @abstractmethod
    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        """Return an output or a `Failure` for each input, independently of the other inputs."""

    def predict_states(
        self, states: Sequence[object], questions: Questions
    ) -> list[ModelOutput | Failure]:
        """Call `predict_batch` with the same questions for every state."""
        return self.predict_batch([ModelInput(state, questions) for state in states])

    def route_questions(self, questions: Questions) -> "dict[Model, Questions]":
        """Return the models that answer `questions`, each with its own questions."""
        return {self: questions}

    def load_weights(self) -> None:  # noqa: B027
        """Load any weights now, and not in the first call of `predict_batch`."""

    def prepare_for_serving(self, cache_bytes: int) -> None:  # noqa: B027
        """Configure the model for a server, with `cache_bytes` for a cache of recent states."""

    def get_sample_question(self) -> Question:
        """Return a question that passes `check_questions`, with which a server times the model."""
        return Noul(instructions="Are the lungs clear?")

    def select_view(self, task_view: View | None) -> View | None:
        """Return the view in which to render images for this model."""
        fitted_view = self.capabilities.fitted_view
        return fitted_view.remove_tiling() if fitted_view else task_view


def get_normalized_text(state: object) -> str | Failure:
    """Return the normalized text that every model gets for `state`."""
    try:
        return parse_document(state).text
    except StateError as error:
        return Failure(str(error))


def predict_texts(
    inputs: Sequence[ModelInput],
    predict: Callable[[list[str], Questions], Iterable[ModelOutput | Failure]],
) -> list[ModelOutput | Failure]:
    """Implement `predict_batch` for a model that takes many texts with one set of questions.

    `predict` is called once for each `questions` object. A state without text gives a `Failure`.
    """
    outputs: dict[int, ModelOutput | Failure] = {}
    groups: dict[int, dict[int, str]] = defaultdict(dict)
    for index, (state, questions, _) in enumerate(inputs):
        if isinstance(text := get_normalized_text(state), Failure):
            outputs[index] = text
        else:
            groups[id(questions)][index] = text
    for texts in groups.values():
        questions = inputs[next(iter(texts))].questions
        outputs.update(zip(texts, predict(list(texts.values()), questions), strict=True))
    return [outputs[index] for index in range(len(inputs))]


def pool_image_outputs(
    state: ImageState, questions: Questions, outputs: Sequence[ModelOutput | Failure]
) -> ModelOutput | Failure:
    """Pool the outputs of the prompts of `state` into one.

    A failed prompt fails the state, because the finding may have been in that prompt.
    """
    if failure := next((output for output in outputs if isinstance(output, Failure)), None):
        return failure
    valid = [output for output in outputs if isinstance(output, ModelOutput)]
    if not valid:
        return Failure("The record has no images.")
    by_question = {}
    for name, question in questions.items():
        by_prompt = [output.by_question[name] for output in valid]
        pooled, index = _pool_question_outputs(by_prompt, question, state.pool)
        by_question[name] = replace(pooled, evidence=join_captions(state.prompts[index]) or None)
    return ModelOutput(by_question, sum(output.input_tokens for output in valid))


def _pool_question_outputs(
    outputs: Sequence[QuestionOutput], question: Question, pooling: Pooling
) -> tuple[QuestionOutput, int]:
    """Return the pooled output, and the index of the prompt that contributed most to it."""
    log_probabilities = np.array([output.logits for output in outputs], np.float64)
    log_probabilities -= np.logaddexp.reduce(log_probabilities, axis=1, keepdims=True)
    negatives = [
        i for i, name in enumerate(question.options) if name.casefold() in _NEGATIVE_OPTIONS
    ]
    # Without a negative option, no prompt can be ranked as the most positive.
    if pooling == "mean" or not (negatives or isinstance(question, Score)):
        mean = log_probabilities.mean(axis=0)
        label_mass = float(np.mean([output.label_mass for output in outputs]))
        pooled = replace(outputs[0], logits=mean.astype(np.float32), label_mass=label_mass)
        return pooled, int(log_probabilities[:, mean.argmax()].argmax())
    if isinstance(question, Score):
        index = int((np.exp(log_probabilities) @ np.arange(len(question.options))).argmax())
    else:
        index = int(np.logaddexp.reduce(log_probabilities[:, negatives], axis=1).argmin())
    return outputs[index], index


class LRUCache(Generic[_Key, _Value]):
    """A least-recently-used cache whose missing values are computed in one batch."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[_Key, _Value] = OrderedDict()

    def get_or_compute(
        self, keys: Sequence[_Key], compute: Callable[[list[_Key]], Iterable[_Value]]
    ) -> list[_Value]:
        """Return the value of each key, calling `compute` once with the distinct missing keys."""
        if missing := [key for key in dict.fromkeys(keys) if key not in self._values]:
            self._values.update(zip(missing, compute(missing), strict=True))
        for key in keys:
            self._values.move_to_end(key)
        values = [self._values[key] for key in keys]
        while len(self._values) > self._size:
            self._values.popitem(last=False)
        return values

    def clear(self) -> None:
        self._values.clear()
