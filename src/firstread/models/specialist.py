"""A specialist: a small encoder, fitted to a few questions, that scores a report's sentences.

In order: the model, the scorer that it calls, the network, and its weights file.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from firstread.engine import hardware
from firstread.engine.cpu import CPU_LOCK
from firstread.models.base import (
    NOT_FINITE,
    OUT_OF_MEMORY,
    Capabilities,
    LRUCache,
    Model,
    ModelInput,
    predict_texts,
)
from firstread.models.checkpoint import (
    ModelSource,
    SpecialistManifest,
    find_base_checkpoint,
    verify_weights_file,
)
from firstread.models.encoder import (
    TextEncoder,
    compute_masked_mean,
    get_option_topics,
    get_question_topics,
)
from firstread.models.prompts import INT8_SAMPLE_TEXT
from firstread.models.specialist_values import (
    CurrentText,
    ExtractionHead,
    ScoredCandidates,
    rank_candidates,
)
from firstread.schema.outputs import (
    Candidate,
    Caveat,
    Failure,
    Fingerprint,
    ModelOutput,
    QuestionOutput,
    merge_outputs,
)
from firstread.schema.questions import (
    Decision,
    Extraction,
    Noul,
    Question,
    Questions,
    select_decisions,
    select_extractions,
)
from firstread.schema.states import hash_json
from firstread.text.document import split_report
from firstread.text.sections import Role, Sentence
from firstread.text.vocabulary import compute_vocabulary_coverage

TUNED_PREFIX = "tuned."
"""The prefix of the fine-tuned network's tensor names in the weights file."""

# Increment this if a change alters a clean report's logits. That invalidates calibrations.
_VERSION = 2
_SENTENCE_CACHE_SIZE = 30_000
_MIN_SCORE, _INITIAL_BIAS = -60.0, -3.5
_HEAD_LEARNING_RATE, _HISTORY_LEARNING_RATE = 2e-3, 5e-2
# An answer depends on an ambiguous section if the other roles shift its probability this much.
_MAX_AMBIGUOUS_SHIFT = 0.1

_Scores = NDArray[np.float32]


class FittedModel(Model):
    """The part of a specialist that its manifest determines, for reports and for images."""

    capabilities = Capabilities(gives_evidence=True, scores_candidates=True)

    def __init__(self, source: ModelSource) -> None:
        self._directory = source.directory
        self._manifest = manifest = SpecialistManifest.from_directory(source.directory)
        self._device = hardware.choose_device(source.options.device)
        self.device, self.hardware = str(self._device), hardware.describe_device(self._device)
        self._precision = hardware.resolve_dtype(source.options.dtype, self._device)
        self.fingerprint = build_specialist_fingerprint(source.name, manifest, self._precision)
        self.accept_from, self.fitted_questions = manifest.accept_from, manifest.questions
        if manifest.calibration_file:
            self.calibration_file = source.directory / manifest.calibration_file

    def check_questions(self, questions: Questions) -> None:
        self._manifest.check_questions(questions, self.fingerprint.name)

    def get_sample_question(self) -> Question:
        return self._manifest.questions[0]


class Specialist(FittedModel):
    """A specialist on reports. One that was fitted from a shipped one may have two networks.

    Fine-tuning changes the encoder under every question. So the weights file contains the starting
    network unchanged, and also the fine-tuned network if that improved some question.
    """

    batch_size = 256

    @cached_property
    def sentence_cache(self) -> LRUCache[str, bytes]:
        return LRUCache(_SENTENCE_CACHE_SIZE)

    @cached_property
    def _scorers(self) -> list[ReportScorer]:
        """The scorer of the starting network, and then that of any fine-tuned network."""
        scorers = [self._load_scorer(self._manifest, "", self.sentence_cache)]
        if self._manifest.tuned_questions:
            # `temperature` belongs to the starting network.
            unscaled = self._manifest.model_copy(update={"temperature": 1.0})
            scorers.append(
                self._load_scorer(unscaled, TUNED_PREFIX, LRUCache(_SENTENCE_CACHE_SIZE))
            )
        return scorers

    def _load_scorer(
        self, manifest: SpecialistManifest, prefix: str, cache: LRUCache[str, bytes]
    ) -> ReportScorer:
        # This imports transformers and Numba, which a run with stored outputs does not need.
        from firstread.engine.inference import optimize_encoder

        network = load_network(self._directory, manifest, prefix).to(self._device)
        run_sample = partial(network.score_sentences, [INT8_SAMPLE_TEXT])
        optimize_encoder(network.encoder, self._precision, run_sample)
        return ReportScorer(network, manifest, cache)

    def load_weights(self) -> None:
        self._scorers  # noqa: B018

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        self.load_weights()
        with CPU_LOCK:
            return predict_texts(inputs, self._predict_texts)

    def _predict_texts(
        self, texts: list[str], questions: Questions
    ) -> Iterable[ModelOutput | Failure]:
        self.check_questions(questions)
        tuned_hashes = self._manifest.tuned_questions
        tuned = {
            n: q for n, q in questions.items() if tuned_hashes and q.meaning_hash in tuned_hashes
        }
        untuned = {name: question for name, question in questions.items() if name not in tuned}
        parts: list[list[ModelOutput | Failure]] = [
            hardware.retry_in_halves(partial(scorer, questions=subset), texts, OUT_OF_MEMORY)
            for scorer, subset in zip(self._scorers, (untuned, tuned), strict=False)
            if subset
        ]
        return map(merge_outputs, zip(*parts, strict=True))


def build_specialist_fingerprint(
    name: str, manifest: SpecialistManifest, precision: str
) -> Fingerprint:
    weights = hash_json([manifest.base_weights, manifest.weights_file, manifest.temperature])
    return Fingerprint(name, manifest.base, weights, precision, f"specialist v{_VERSION}")


class ReportScorer:
    """Computes the outputs for texts with one network, which is saved or is still being fitted."""

    def __init__(
        self,
        network: SentenceNetwork,
        manifest: SpecialistManifest,
        sentence_cache: LRUCache[str, bytes] | None = None,
    ) -> None:
        self._network, self._manifest = network, manifest
        self._sentence_cache = sentence_cache or LRUCache(0)
        self._vocabulary = frozenset(manifest.vocabulary)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str], questions: Questions) -> list[ModelOutput | Failure]:
        minimum = self._manifest.min_scope_score
        is_covered = [
            compute_vocabulary_coverage(text, self._vocabulary) >= minimum for text in texts
        ]
        parts = []
        if decisions := select_decisions(questions):
            parts.append(self._predict_decisions(texts, decisions, is_covered))
        if extractions := select_extractions(questions):
            parts.append(self._predict_extractions(texts, extractions, is_covered))
        outputs: list[ModelOutput | Failure] = []
        for text_parts in zip(*parts, strict=True):
            by_question = {name: output for part in text_parts for name, output in part.items()}
            is_finite = np.isfinite(np.concatenate([o.logits for o in by_question.values()])).all()
            outputs.append(ModelOutput(by_question) if is_finite else NOT_FINITE)
        return outputs

    def _predict_decisions(
        self, texts: Sequence[str], questions: Questions, is_covered: list[bool]
    ) -> Iterator[dict[str, QuestionOutput]]:
        network, reports = self._network, list(map(split_report, texts))
        sentence_texts = [sentence.text for report in reports for sentence in report]
        rows = self._sentence_cache.get_or_compute(sentence_texts, self._score_sentences)
        scores = np.frombuffer(bytearray().join(rows), np.float32).reshape(len(rows), -1)
        pooled = self._pool_scores(scores, [[s.role for s in report] for report in reports])
        logits = {name: network.select_logits(pooled, q).numpy() for name, q in questions.items()}
        columns = {name: network.get_deciding_columns(pooled, q) for name, q in questions.items()}
        ambiguous = self._find_ambiguous_answers(scores, reports, pooled, questions)
        by_report = np.split(scores, list(accumulate(map(len, reports)))[:-1])
        for index, sentences in enumerate(reports):
            selected = self._select_evidence(sentences, by_report[index], pooled[index])
            spans = [(sentence.start, sentence.end) for sentence in selected]
            is_in_scope = is_covered[index] and (
                not self._manifest.has_domain_score
                or np.tanh(by_report[index][:, -1] / 2).mean() > 0
            )
            yield {
                name: QuestionOutput(
                    logits[name][index],
                    1.0,
                    evidence_span=spans[columns[name][index]],
                    caveats=_list_caveats(is_in_scope, (name, index) in ambiguous),
                )
                for name in questions
            }

    def _score_sentences(self, sentences: list[str]) -> list[bytes]:
        # Long-lived small arrays would fragment the heap that the activations reuse.
        return [row.tobytes() for row in self._network.score_sentences(sentences).cpu().numpy()]

    def _pool_scores(self, scores: _Scores, roles: Sequence[Sequence[Role]]) -> Tensor:
        device_scores = torch.from_numpy(scores).to(self._network.head.bias.device)
        pooled = self._network.pool_scores(device_scores, roles, self._manifest.has_denial_scores)
        return pooled.cpu() / self._manifest.temperature

    def _find_ambiguous_answers(
        self,
        scores: _Scores,
        reports: Sequence[Sequence[Sentence]],
        pooled: Tensor,
        questions: Questions,
    ) -> set[tuple[str, int]]:
        """Return the (question id, report index) pairs that the alternative roles would change."""
        if all(s.role == s.alternative_role for report in reports for s in report):
            return set()
        roles = [[s.alternative_role for s in report] for report in reports]
        alternative, ambiguous = self._pool_scores(scores, roles), set()
        for name, question in questions.items():
            first = self._network.select_logits(pooled, question).softmax(dim=1)
            second = self._network.select_logits(alternative, question).softmax(dim=1)
            shifts = (first - second).abs().amax(dim=1).tolist()
            ambiguous |= {
                (name, i) for i, shift in enumerate(shifts) if shift > _MAX_AMBIGUOUS_SHIFT
            }
        return ambiguous

    def _select_evidence(
        self, sentences: Sequence[Sentence], scores: _Scores, pooled: Tensor
    ) -> list[Sentence]:
        """Return each column's sentence that most asserts it or, for a "no", most denies it."""
        width, roles = self._network.width, np.array([[int(s.role)] for s in sentences])
        history_bias = self._network.history_bias.cpu().numpy()
        strengths = scores[:, :width] + (roles == Role.HISTORY) * history_bias
        if self._manifest.has_denial_scores:
            with_denials = np.maximum(strengths, scores[:, width:-1])
            strengths = np.where(pooled.numpy() > 0, strengths, with_denials)
            # A denial in an addendum outranks the sentence that it corrects.
            strengths = strengths + 100 * ((roles == Role.ADDENDUM) & (strengths > 0))
        strengths[roles[:, 0] == Role.SUPERSEDED] = -np.inf
        return [sentences[index] for index in strengths.argmax(axis=0).tolist()]

    def _predict_extractions(
        self, texts: Sequence[str], questions: dict[str, Extraction], is_covered: list[bool]
    ) -> Iterator[dict[str, QuestionOutput]]:
        current_texts = list(map(CurrentText.from_text, texts))
        scores = self._network.score_candidates([c.text for c in current_texts], questions)
        for is_in_scope, current, by_question in zip(
            is_covered, current_texts, scores, strict=True
        ):
            outputs = {}
            for name, scored in by_question.items():
                log_odds = scored.log_odds.cpu() / self._manifest.temperature
                ranked, logits = rank_candidates(
                    replace(scored, log_odds=log_odds), questions[name]
                )
                outputs[name] = QuestionOutput(
                    logits.numpy(),
                    1.0,
                    candidates=tuple(map(current.restore_offsets, ranked)),
                    caveats=_list_caveats(is_in_scope, current.is_ambiguous, scored.is_complete),
                )
            yield outputs


def _list_caveats(
    is_in_scope: bool, is_ambiguous: bool, is_complete: bool = True
) -> tuple[Caveat, ...]:
    caveats: tuple[Caveat, ...] = () if is_in_scope else ("out_of_scope",)
    if is_ambiguous:
        caveats += ("ambiguous_section",)
    return caveats if is_complete else (*caveats, "incomplete_context")


class QuestionHeads(nn.Module):
    """The output columns of a network: one for a noul, and one for each option of the others."""

    head: nn.Linear

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__()
        self.questions = list(questions)
        self.decisions = [question for question in questions if isinstance(question, Decision)]
        widths = [1 if isinstance(q, Noul) else len(q.options) for q in self.decisions]
        self.columns = {
            question.wording_hash: slice(end - width, end)
            for question, width, end in zip(self.decisions, widths, accumulate(widths), strict=True)
        }
        self.width = sum(widths)

    def get_parameter_groups(self, encoder_rate: float) -> list[dict[str, Any]]:
        return [{"params": self.head.parameters(), "lr": _HEAD_LEARNING_RATE}]

    def select_logits(self, pooled: Tensor, question: Question) -> Tensor:
        """Return the (records, options) logits of `question` from (records, columns) scores."""
        scores = pooled[:, self.columns[question.wording_hash]]
        return nn.functional.pad(scores, (1, 0)) if isinstance(question, Noul) else scores

    def get_deciding_columns(self, pooled: Tensor, question: Question) -> list[int]:
        """Return for each record the column of `question` that has the highest score."""
        columns = self.columns[question.wording_hash]
        indices: list[int] = (pooled[:, columns].argmax(dim=1) + columns.start).tolist()
        return indices


class SentenceNetwork(QuestionHeads):
    """An encoder with a head for sentences, and one for the candidates of extraction questions.

    A sentence has `2 * width + 1` scores: the log-odds that it asserts each column, that it denies
    each column, and that it belongs to the task's kind of report.
    """

    def __init__(self, encoder: TextEncoder, questions: Sequence[Question]) -> None:
        super().__init__(questions)
        self.encoder, hidden_size = encoder, encoder.model.config.hidden_size
        self.head = nn.Linear(hidden_size, 2 * self.width + 1)
        # Added to a history sentence's scores. A fit can raise it, for questions about the history.
        self.history_bias = nn.Parameter(torch.zeros(self.width))
        if extractions := [question for question in questions if isinstance(question, Extraction)]:
            self.fields = ExtractionHead(hidden_size, extractions)

    def get_parameter_groups(self, encoder_rate: float) -> list[dict[str, Any]]:
        # Frozen word embeddings generalize to new words, and halve the weights file.
        self.encoder.model.embeddings.requires_grad_(False)
        encoder = [p for p in self.encoder.parameters() if p.requires_grad]
        heads = [p for name, p in self.named_parameters() if name.startswith(("head.", "fields."))]
        return [
            {"params": encoder, "lr": encoder_rate},
            {"params": heads, "lr": _HEAD_LEARNING_RATE},
            {"params": [self.history_bias], "lr": _HISTORY_LEARNING_RATE},
        ]

    @torch.no_grad()
    def initialize_from_topics(self) -> None:
        """Set each column's weights to the embedding of its topic, so that few labels suffice."""
        topics = get_question_topics(self.decisions)
        column_topics = [
            text
            for question, topic in zip(self.decisions, topics, strict=True)
            for text in ([topic] if isinstance(question, Noul) else get_option_topics(question))
        ]
        vectors = self.encoder.embed_sentences(column_topics)
        self.head.weight.copy_(torch.cat([vectors, vectors, 0 * vectors[:1]]))
        self.head.bias.fill_(_INITIAL_BIAS)

    def score_candidates(
        self,
        texts: Sequence[str],
        questions: Mapping[str, Extraction],
        target_spans: Sequence[Mapping[str, Sequence[Candidate]]] = (),
    ) -> list[dict[str, ScoredCandidates]]:
        return self.fields.score_candidates(self.encoder, texts, questions, target_spans)

    def score_sentences(self, sentences: Sequence[str]) -> Tensor:
        scores: Tensor = self.encoder(sentences, self._reduce_tokens)
        return scores

    def _reduce_tokens(self, states: Tensor, mask: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            scores: Tensor = self.head(states)
        # The maximum detects one finding among several, and the mean captures the whole sentence.
        maximum = scores.masked_fill(~mask[..., None], _MIN_SCORE).logsumexp(dim=1)
        return maximum + compute_masked_mean(scores, mask)

    def pool_scores(self, scores: Tensor, roles: Sequence[Sequence[Role]], denials: bool) -> Tensor:
        """Pool the scores of all sentences, whose `roles` are by report, to (reports, columns).

        With `denials`, an addendum that denies a finding overrides the rest of the report.
        """
        groups = [len(Role) * index + role for index, report in enumerate(roles) for role in report]
        pooled = compute_grouped_logsumexp(
            scores, torch.tensor(groups, device=scores.device), len(Role) * len(roles)
        )
        body, history, addendum, _superseded = pooled.view(len(roles), len(Role), -1).unbind(dim=1)
        width = self.width
        earlier = torch.logaddexp(body[:, :width], history[:, :width] + self.history_bias)
        if denials:
            denied = addendum[:, width : 2 * width]
            # These are the log-odds of "asserted and not denied".
            earlier = earlier - torch.logaddexp(nn.functional.softplus(denied), earlier + denied)
        return torch.logaddexp(earlier, addendum[:, :width])


def compute_grouped_logsumexp(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """Reduce the rows of `values` to `count` rows, by the group index of each in `groups`.

    The result is near each group's maximum, so that a record's label suffices to train its parts.
    """
    floor = values.new_full((count, values.shape[1]), _MIN_SCORE)
    maxima = floor.scatter_reduce(0, groups[:, None].expand_as(values), values.detach(), "amax")
    sums = (floor - maxima).exp().index_add(0, groups, (values - maxima[groups]).exp())
    return maxima + sums.log()


def load_network(
    directory: Path, manifest: SpecialistManifest, prefix: str = ""
) -> SentenceNetwork:
    """Load the network whose tensor names in the weights file start with `prefix`."""
    checkpoint = find_base_checkpoint(directory, manifest.base, manifest.base_weights)
    network = SentenceNetwork(TextEncoder(checkpoint), manifest.questions)
    tensors, state = read_weights(directory, manifest.weights_file), network.state_dict()
    tensors = {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}
    for name in state.keys() & tensors.keys():
        value = tensors[name] * tensors.get(f"{name}.steps", 1)
        state[name] = state[name] + value if name.startswith("encoder.") else value
    network.load_state_dict(state)
    return network.eval()


def pack_weights(network: SentenceNetwork) -> bytes:
    """Serialize the heads, and the encoder as differences from its base (int8 for matrices)."""
    base = TextEncoder(network.encoder.checkpoint).state_dict(prefix="encoder.")
    tensors = {}
    for name, value in network.state_dict().items():
        value = value.cpu()
        if name not in base:
            tensors[name] = value
        elif (difference := value - base[name]).any() and value.dim() == 2:
            steps = difference.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            tensors[name] = (difference / steps).round().to(torch.int8)
            tensors[f"{name}.steps"] = steps
        elif difference.any():
            tensors[name] = difference
    return safetensors.torch.save(tensors)


def read_weights(directory: Path, name: str) -> dict[str, Tensor]:
    return safetensors.torch.load(verify_weights_file(directory, name).read_bytes())
