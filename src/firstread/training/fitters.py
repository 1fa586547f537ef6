"""Train one specialist network, on reports or on images. `fitting` validates and saves it."""

import copy
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeAlias, TypeVar

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from firstread.calibration.decisions import is_accepted_value
from firstread.engine import hardware
from firstread.models import encoder, specialist
from firstread.models.base import get_normalized_text
from firstread.models.checkpoint import SpecialistManifest, find_checkpoint, find_shipped_specialist
from firstread.models.extraction import build_span_candidate
from firstread.models.specialist import QuestionHeads, SentenceNetwork
from firstread.models.specialist_values import rank_candidates
from firstread.models.vision import SliceEmbeddings, SliceNetwork
from firstread.pipeline.inference import render_state
from firstread.schema.cases import NO_LABEL, AcceptedValues, Cases, Floats, Labels
from firstread.schema.errors import ModelError, QuestionError
from firstread.schema.outputs import Candidate, Failure, ModelOutput
from firstread.schema.questions import Extraction, Questions, Text, select_extractions
from firstread.schema.states import ImageState
from firstread.schema.task import Task
from firstread.tasks import DEVICE_MODEL, list_shipped_specialists
from firstread.text.document import split_report
from firstread.text.values import find_candidates
from firstread.text.vocabulary import build_vocabulary, compute_vocabulary_coverage
from firstread.training.loop import ProgressCallback, train_network
from firstread.training.saving import get_pinned_name

Item = TypeVar("Item")
"""A state as a fitter's network receives it: normalized text, mentions or slice embeddings."""
BatchPredictor: TypeAlias = Callable[[Sequence[Item], Questions], list[ModelOutput | Failure]]

_BATCH_SIZE = 8
# Training on `_TARGET_CHARACTERS` takes about 30 seconds on two cores.
_TARGET_CHARACTERS, _MIN_EPOCHS, _MAX_EPOCHS = 450_000, 3, 12
# A shipped specialist already handles negation and context, and a lower rate preserves that.
_SHIPPED_LEARNING_RATE, _BASE_LEARNING_RATE = 2e-5, 1e-4
_INITIAL_HISTORY_BIAS = -3.0
_MIN_TEXTS_PER_WORD = 3
_IMAGE_EPOCHS, _MIN_IMAGE_STEPS = 10, 300
# Divided by the number of cases, which is far smaller than the number of features.
_IMAGE_L2_PENALTY = 5.0


class Fitter(ABC, Generic[Item]):
    """Fits independent models for one `task`, each from the same initial weights."""

    task: Task
    starting_model: str | None = None
    """The name of the shipped model that supplies the initial weights, if any."""
    accept_from: float | None = None
    """The review threshold of `starting_model`."""

    @abstractmethod
    def prepare_item(self, state: object) -> Item | Failure: ...

    @abstractmethod
    def count_steps(self, items: Sequence[Item]) -> int: ...


class SpecialistFitter(Fitter[Item]):
    @abstractmethod
    def fit_network(
        self, data: "TrainingSet[Item]", on_progress: ProgressCallback
    ) -> "FittedNetwork[Item]": ...


@dataclass(frozen=True)
class TrainingSet(Generic[Item]):
    items: Sequence[Item]
    targets: Mapping[str, Floats]
    """For each decision, (items, options) probabilities. A missing label is a row of zeros."""
    values: Mapping[str, Sequence[AcceptedValues | None]]
    """For each extraction, each item's correct values. A missing label is None."""

    @classmethod
    def from_cases(cls, items: Sequence[Item], task: Task, cases: Cases) -> "TrainingSet[Item]":
        targets, values = {}, {}
        for name, labels in cases.labels.items():
            if name in cases.values:
                pairs = zip(labels, cases.values[name], strict=True)
                values[name] = [None if label == NO_LABEL else value for label, value in pairs]
            else:
                options = np.arange(len(task.questions[name].options))
                targets[name] = (labels[:, None] == options).astype(float)
        return cls(items, targets, values)

    def select_items(self, indices: Labels) -> "TrainingSet[Item]":
        return TrainingSet(
            [self.items[index] for index in indices],
            {name: rows[indices] for name, rows in self.targets.items()},
            {name: [values[index] for index in indices] for name, values in self.values.items()},
        )

    def iterate_batches(self) -> Iterator["TrainingSet[Item]"]:
        random, count = np.random.default_rng(0), len(self.items)
        while True:
            batches = np.array_split(random.permutation(count), math.ceil(count / _BATCH_SIZE))
            yield from map(self.select_items, batches)

    def compute_decision_loss(
        self, network: QuestionHeads, questions: Questions, scores: Tensor
    ) -> Tensor:
        """Return the cross-entropy per item of pooled (items, columns) `scores`."""
        terms = [
            network.select_logits(scores, questions[name]).log_softmax(1) * scores.new_tensor(rows)
            for name, rows in self.targets.items()
        ]
        return -torch.cat(terms, dim=1).sum() / len(self.items)


@dataclass(frozen=True)
class FittedNetwork(Generic[Item]):
    manifest: SpecialistManifest
    serialize_weights: Callable[[], bytes]
    predict_batch: BatchPredictor[Item]


class ReportFitter(SpecialistFitter[str]):
    """Fine-tunes `base`, an encoder or a shipped specialist. By default, one that has the task."""

    shipped: SpecialistManifest | None = None
    """The manifest of `starting_model`."""

    def __init__(self, task: Task, base: str | None, device: str) -> None:
        self.task = task
        if base == DEVICE_MODEL:
            raise ModelError(f"--base {base} has no encoder to fine-tune. Omit --base.")
        base = base or find_shipped_specialist(task.questions)
        if base is None or base == DEVICE_MODEL:
            base = encoder.DEFAULT_ENCODER
        if base in list_shipped_specialists():
            self._shipped_directory = list_shipped_specialists()[base]
            self.shipped = SpecialistManifest.from_directory(self._shipped_directory)
            if unknown := self.shipped.find_unknown_questions(task.questions):
                raise QuestionError(
                    f"--base {base} does not answer {', '.join(unknown)}. Name an encoder, or omit"
                    " --base."
                )
            self.starting_model, self.accept_from = base, self.shipped.accept_from
            network = specialist.load_network(self._shipped_directory, self.shipped)
        else:
            torch.manual_seed(0)
            by_wording = {question.wording_hash: question for question in task.questions.values()}
            checkpoint = find_checkpoint(base)
            network = SentenceNetwork(encoder.TextEncoder(checkpoint), [*by_wording.values()])
            if network.decisions:
                network.initialize_from_topics()
            network.history_bias.data.fill_(_INITIAL_HISTORY_BIAS)
        self._initial_network = network.to(hardware.choose_device(device))
        self._uses_negation = bool(self.shipped and self.shipped.has_denial_scores)

    def prepare_item(self, state: object) -> str | Failure:
        return state if isinstance(state, Failure) else get_normalized_text(state)

    def count_steps(self, items: Sequence[str]) -> int:
        epochs = round(_TARGET_CHARACTERS / sum(map(len, items)))
        return int(np.clip(epochs, _MIN_EPOCHS, _MAX_EPOCHS)) * math.ceil(len(items) / _BATCH_SIZE)

    def fit_network(
        self, data: TrainingSet[str], on_progress: ProgressCallback
    ) -> FittedNetwork[str]:
        network, questions = self._copy_network(), self.task.questions
        fields = {n: q for n, q in select_extractions(questions).items() if n in data.values}

        def compute_loss(batch: TrainingSet[str]) -> Tensor:
            terms = [_compute_value_loss(network, fields, batch)] if fields else []
            if batch.targets:
                scores = self._score_reports(network, batch.items)
                terms.append(batch.compute_decision_loss(network, questions, scores))
            return torch.stack(terms).sum()

        if not self.shipped and data.targets:
            self._initialize_biases(network, data)
        rate = _SHIPPED_LEARNING_RATE if self.shipped else _BASE_LEARNING_RATE
        step_count = self.count_steps(data.items)
        train_network(network, data.iterate_batches(), compute_loss, step_count, rate, on_progress)
        return self._build_result(network, data, partial(specialist.pack_weights, network))

    def reuse_shipped(self, data: TrainingSet[str]) -> FittedNetwork[str]:
        """Return the `shipped` network unchanged, with the vocabulary of `data` as its scope."""
        assert self.shipped is not None
        read_weights = (self._shipped_directory / self.shipped.weights_file).read_bytes
        network = self._copy_network()
        return self._build_result(network, data, read_weights, self.shipped.temperature)

    def _copy_network(self) -> SentenceNetwork:
        network = copy.deepcopy(self._initial_network)
        network.encoder.tokenizer = self._initial_network.encoder.tokenizer
        return network

    def _score_reports(self, network: SentenceNetwork, texts: Sequence[str]) -> Tensor:
        """Return pooled (texts, columns) scores. Each distinct sentence is encoded once."""
        reports, indices = list(map(split_report, texts)), dict[str, int]()
        rows = [indices.setdefault(s.text, len(indices)) for report in reports for s in report]
        roles = [[sentence.role for sentence in report] for report in reports]
        scores = network.score_sentences(list(indices))[rows]
        return network.pool_scores(scores, roles, self._uses_negation)

    @torch.no_grad()
    def _initialize_biases(self, network: SentenceNetwork, data: TrainingSet[str]) -> None:
        """Set each column's bias from its base rate, which saves training steps."""
        scores = self._score_reports(network, data.items[:: math.ceil(len(data.items) / 100)])
        for name, targets in data.targets.items():
            columns = network.columns[self.task.questions[name].wording_hash]
            log_counts = scores.new_tensor(targets.sum(axis=0) + 0.5).log()
            if columns.stop - columns.start < len(log_counts):
                log_counts = log_counts[1:] - log_counts[0]
            # Pooling adds the bias twice: in the maximum, and in the mean.
            network.head.bias[columns] += (log_counts - scores[:, columns].mean(dim=0) - 1) / 2

    def _build_result(
        self,
        network: SentenceNetwork,
        data: TrainingSet[str],
        serialize_weights: Callable[[], bytes],
        temperature: float = 1.0,
    ) -> FittedNetwork[str]:
        texts, checkpoint = data.items, network.encoder.checkpoint
        # Estimate the vocabulary coverage of new reports by holding out every second text.
        vocabulary = set(build_vocabulary(texts[::2], _MIN_TEXTS_PER_WORD - 1))
        coverages = [compute_vocabulary_coverage(text, vocabulary) for text in texts[1::2]]
        manifest = SpecialistManifest(
            tasks=[self.task.name],
            questions=network.questions,
            base=get_pinned_name(checkpoint),
            base_weights=checkpoint.weights,
            temperature=temperature,
            has_denial_scores=self._uses_negation,
            # Fine-tuning invalidates the body-region column, and the vocabulary replaces it.
            has_domain_score=False,
            min_scope_score=0.9 * float(np.percentile(coverages, 2)),
            vocabulary=build_vocabulary(texts, _MIN_TEXTS_PER_WORD),
        )
        scorer = specialist.ReportScorer(network, manifest)
        return FittedNetwork(manifest, serialize_weights, scorer)


def _compute_value_loss(
    network: SentenceNetwork, fields: Mapping[str, Extraction], batch: TrainingSet[str]
) -> Tensor:
    """Return the loss per item, marginalized over all candidates that have a correct value."""
    occurrences = [
        {name: _find_occurrences(text, batch.values[name][index] or ()) for name in fields}
        for index, text in enumerate(batch.items)
    ]
    # A batch without any usable label must still have a gradient.
    terms = [0 * network.fields.head.bias.sum()]
    for index, scored in enumerate(network.score_candidates(batch.items, fields, occurrences)):
        for name, question in fields.items():
            if (accepted := batch.values[name][index]) is None:
                continue
            candidates, logits = rank_candidates(scored[name], question)
            correct = [1 + i for i, c in enumerate(candidates) if _matches_label(c, accepted)]
            if correct or not accepted:
                terms.append(-logits[correct or [0]].logsumexp(dim=0))
    return torch.stack(terms).sum() / len(batch.items)


def find_unmatched_values(task: Task, cases: Cases, texts: Sequence[str]) -> dict[str, list[int]]:
    """Return the indices of cases whose text lacks their labeled value, by affected question."""
    unmatched: dict[str, list[int]] = {}
    for name, question in select_extractions(task.select_questions(cases.values).questions).items():
        for index, (text, accepted) in enumerate(zip(texts, cases.values[name], strict=True)):
            if accepted and not _is_value_in_text(text, question, accepted):
                unmatched.setdefault(name, []).append(index)
    return unmatched


def _is_value_in_text(text: str, question: Extraction, accepted: AcceptedValues) -> bool:
    if isinstance(question, Text):
        return bool(_find_occurrences(text, accepted))
    return any(_matches_label(candidate, accepted) for candidate in find_candidates(text, question))


def _matches_label(candidate: Candidate, accepted: AcceptedValues) -> bool:
    return any(is_accepted_value(v, accepted) for v in (candidate.value, candidate.alternative))


def _find_occurrences(text: str, accepted: AcceptedValues) -> list[Candidate]:
    patterns = [r"\s+".join(map(re.escape, v.split())) for v in accepted if isinstance(v, str)]
    return [
        build_span_candidate(text, *match.span())
        for pattern in patterns
        for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE)
    ]


class ImageFitter(SpecialistFitter[SliceEmbeddings]):
    """Fits linear heads on a frozen image encoder, so each image is encoded only once."""

    def __init__(self, task: Task, base: str | None, device_name: str) -> None:
        assert task.images is not None
        self.task, self._view = task, task.images.remove_tiling()
        device = hardware.choose_device(device_name)
        checkpoint = find_checkpoint(base or encoder.DEFAULT_IMAGE_ENCODER)
        precision = hardware.resolve_dtype("auto", device)
        self._encoder = encoder.ImageEncoder(checkpoint, self._view, precision, device)

    def prepare_item(self, state: object) -> SliceEmbeddings | Failure:
        if isinstance(rendered := render_state(state, self._view), Failure):
            return rendered
        assert isinstance(rendered, ImageState)
        return SliceEmbeddings.from_state(self._encoder, rendered)

    def count_steps(self, items: Sequence[SliceEmbeddings]) -> int:
        return max(_IMAGE_EPOCHS * math.ceil(len(items) / _BATCH_SIZE), _MIN_IMAGE_STEPS)

    def fit_network(
        self, data: TrainingSet[SliceEmbeddings], on_progress: ProgressCallback
    ) -> FittedNetwork[SliceEmbeddings]:
        task, items, checkpoint = self.task, data.items, self._encoder.checkpoint
        means = torch.stack([item.vectors.mean(dim=0) for item in items])
        squares = torch.stack([item.vectors.square().mean(dim=0) for item in items])
        by_wording = {question.wording_hash: question for question in task.questions.values()}
        network = SliceNetwork(means.shape[1], [*by_wording.values()], self._view.pool)
        network.centre = means.mean(dim=0)
        network.spread = (squares.mean(dim=0) - network.centre.square()).clamp(min=1e-4).sqrt()
        for parameter in network.head.parameters():
            parameter.data.zero_()

        def compute_loss(batch: TrainingSet[SliceEmbeddings]) -> Tensor:
            scores = network.pool_scores(network.score_slices(batch.items), batch.items)
            penalty = _IMAGE_L2_PENALTY * network.head.weight.square().sum() / len(items)
            return batch.compute_decision_loss(network, task.questions, scores) + penalty

        step_count = self.count_steps(items)
        train_network(network, data.iterate_batches(), compute_loss, step_count, 0, on_progress)
        threshold = 0.8 * min(map(network.compute_training_similarity, items))
        manifest = SpecialistManifest(
            tasks=[task.name],
            questions=network.questions,
            base=get_pinned_name(checkpoint),
            base_weights=checkpoint.weights,
            images=task.images,
            min_scope_score=threshold,
        )
        predict = partial(network.predict_embeddings, min_scope_score=threshold)
        return FittedNetwork(manifest, lambda: save(network.state_dict()), predict)
