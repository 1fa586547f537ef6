"""Models that pass their questions to other models."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence

from firstread.models.base import Model, ModelInput
from firstread.models.checkpoint import PINNED_REVISIONS
from firstread.schema.errors import FirstreadError
from firstread.schema.options import DEFAULT_MODEL, ModelOptions
from firstread.schema.outputs import Failure, Fingerprint, ModelOutput, join_names, merge_outputs
from firstread.schema.questions import Question, Questions
from firstread.schema.states import hash_json


class RoutedModel(Model):
    """The pipeline follows `route_questions`, so each member's outputs keep that member's key."""

    def __init__(self, members: Sequence[Model], select_model: Callable[[Question], Model]) -> None:
        self._members, self._select_model = members, select_model
        fingerprints = [member.fingerprint for member in members]
        self.fingerprint = Fingerprint(
            join_names(f.name for f in fingerprints),
            join_names(f.revision for f in fingerprints),
            hash_json([f.weights for f in fingerprints]),
            join_names(f.precision for f in fingerprints),
            join_names(f.protocol for f in fingerprints),
        )
        self.device, self.hardware = members[0].device, members[0].hardware
        self.batch_size = min(member.batch_size for member in members)

    def route_questions(self, questions: Questions) -> dict[Model, Questions]:
        groups: dict[Model, dict[str, Question]] = defaultdict(dict)
        for name, question in questions.items():
            groups[self._select_model(question)][name] = question
        return dict(groups)

    def check_questions(self, questions: Questions) -> None:
        for model, subset in self.route_questions(questions).items():
            model.check_questions(subset)

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        return [
            merge_outputs(
                [
                    model.predict_states([state], subset)[0]
                    for model, subset in self.route_questions(questions).items()
                ]
            )
            for state, questions, _ in inputs
        ]

    def load_weights(self) -> None:
        for member in self._members:
            member.load_weights()


class DeferredGeneralModel(Model):
    """The default general model, constructed at first use, because that downloads it.

    Its fingerprint follows from the pinned revision, so stored outputs need no download either.
    If the model is unavailable, its states fail, so that a run still answers all the others.
    """

    batch_size = 16

    def __init__(self, load_named_model: Callable[[str], Model], options: ModelOptions) -> None:
        """`load_named_model` must cache its models."""
        self._load_named_model, self._lock = load_named_model, threading.Lock()
        self._failure: Failure | None = None
        revision = PINNED_REVISIONS.get(DEFAULT_MODEL, "")
        weights = hash_json([DEFAULT_MODEL, revision])
        self.fingerprint = Fingerprint(DEFAULT_MODEL, revision, weights, options.dtype, "deferred")
        self.device = self.hardware = options.device

    def check_questions(self, questions: Questions) -> None:
        """Accept all questions, because the model checks them when it predicts."""

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        # The mention model's batches overlap, so two threads may arrive here.
        with self._lock:
            if self._failure is None:
                try:
                    self.load_weights()
                except FirstreadError as error:
                    reason = "The record is not recognized as a radiology report, so it needs"
                    self._failure = Failure(f"{reason} the general model. {error}")
                else:
                    return self._load_named_model(DEFAULT_MODEL).predict_batch(inputs)
            return [self._failure] * len(inputs)

    def load_weights(self) -> None:
        self._load_named_model(DEFAULT_MODEL).load_weights()
