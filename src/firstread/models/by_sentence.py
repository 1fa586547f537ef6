"""Ask a general model about only the sentences nearest to each question, which yields evidence."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import torch

from firstread.engine.cpu import CPU_LOCK
from firstread.models.base import (
    CandidateChoice,
    Capabilities,
    LRUCache,
    Model,
    ModelInput,
    predict_texts,
)
from firstread.models.checkpoint import find_checkpoint
from firstread.models.encoder import DEFAULT_ENCODER, TextEncoder, get_question_topics
from firstread.schema.outputs import Failure, ModelOutput, QuestionOutput, merge_outputs
from firstread.schema.questions import Noul, Question, Questions
from firstread.schema.states import content_to_text
from firstread.text.document import is_placeholder, split_report
from firstread.text.sections import Role, Sentence

# Increment this if a change alters a clean report's logits. That invalidates calibrations.
_VERSION = 2
_NEAREST_SENTENCE_COUNT = 3
# Apart from the nearest sentence, a noul is not asked about one that is less similar than this.
_MIN_SIMILARITY = 0.3
_CACHE_SIZE = 200_000
_HISTORY_QUESTION = re.compile(r"histor|indicat|reason|referr|symptom|antecedent|motivo", re.I)


class _Passage(NamedTuple):
    question_id: str
    text: str
    evidence_span: tuple[int, int]


class BySentenceModel(Model):
    """A noul takes its most positive sentence. Other questions get their sentences together."""

    batch_size = 16

    def __init__(self, inner: Model) -> None:
        self._inner = inner
        self.device, self.hardware = inner.device, inner.hardware
        # A question's topic omits the opening words that all the questions share.
        self.capabilities = Capabilities(
            gives_evidence=True, couples_questions=True, is_remote=inner.capabilities.is_remote
        )
        protocol = f"{inner.fingerprint.protocol}, by sentence v{_VERSION}"
        self.fingerprint = replace(inner.fingerprint, protocol=protocol)
        self._cache: LRUCache[tuple[str, str], QuestionOutput | Failure] = LRUCache(_CACHE_SIZE)

    @cached_property
    def _encoder(self) -> TextEncoder:
        return TextEncoder(find_checkpoint(DEFAULT_ENCODER))

    def check_questions(self, questions: Questions) -> None:
        self._inner.check_questions(questions)

    def load_weights(self) -> None:
        self._inner.load_weights()

    def prepare_for_serving(self, cache_bytes: int) -> None:
        # A local model needs no cache of states, because sentence outputs are cached here.
        if self.capabilities.is_remote:
            self._inner.prepare_for_serving(cache_bytes)

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        # Values are chosen from the whole text, because the largest or the latest may be anywhere.
        sentence_inputs, text_inputs = {}, {}
        subsets: dict[tuple[tuple[str, int], ...], Questions] = {}
        for index, (state, questions, _) in enumerate(inputs):
            choices = {n: q for n, q in questions.items() if isinstance(q, CandidateChoice)}
            if choices:
                text_inputs[index] = ModelInput(state, choices)
            if sentence_questions := {n: q for n, q in questions.items() if n not in choices}:
                key = tuple((name, id(question)) for name, question in sentence_questions.items())
                sentence_inputs[index] = ModelInput(
                    state, subsets.setdefault(key, sentence_questions)
                )
        parts: list[list[ModelOutput | Failure]] = [[] for _ in inputs]
        with CPU_LOCK:
            outputs = predict_texts(list(sentence_inputs.values()), self._predict_by_sentence)
            if text_inputs:
                outputs += self._inner.predict_batch(list(text_inputs.values()))
        for index, output in zip([*sentence_inputs, *text_inputs], outputs, strict=True):
            parts[index].append(output)
        return list(map(merge_outputs, parts))

    def _predict_by_sentence(
        self, texts: list[str], questions: Questions
    ) -> list[ModelOutput | Failure]:
        hashes = {name: question.wording_hash for name, question in questions.items()}
        with torch.inference_mode():
            topics = self._encoder.embed_sentences(get_question_topics(list(questions.values())))
            passages = [self._select_passages(text, questions, topics) for text in texts]
        keys = [
            (p.text, hashes[p.question_id]) for text_passages in passages for p in text_passages
        ]
        predict = partial(self._predict_passages, {hashes[n]: q for n, q in questions.items()})
        outputs = iter(self._cache.get_or_compute(keys, predict))
        return [
            _select_most_positive([(p, next(outputs)) for p in text_passages])
            for text_passages in passages
        ]

    def _select_passages(
        self, text: str, questions: Questions, topics: torch.Tensor
    ) -> list[_Passage]:
        """Return the passages to ask about. `topics` has one unit vector for each question."""
        all_sentences = split_report(text)
        sentences = [
            s for s in all_sentences if s.role != Role.SUPERSEDED and not is_placeholder(s.text)
        ] or list(all_sentences)
        similarities = topics @ self._encoder.embed_sentences([s.text for s in sentences]).T
        passages = []
        for (name, question), row in zip(questions.items(), similarities.tolist(), strict=True):
            nearest = _select_nearest_sentences(sentences, row, question)
            for group in [[s] for s in nearest] if isinstance(question, Noul) else [nearest]:
                joined = " ".join(map(_format_sentence, sorted(group, key=lambda s: s.start)))
                passages.append(_Passage(name, joined, (group[0].start, group[0].end)))
        return passages

    def _predict_passages(
        self, questions: Questions, keys: list[tuple[str, str]]
    ) -> list[QuestionOutput | Failure]:
        """Return the output for each (passage, wording hash). `questions` is keyed by that hash."""
        hashes_by_passage: dict[str, list[str]] = defaultdict(list)
        for passage, wording_hash in keys:
            hashes_by_passage[passage].append(wording_hash)
        passages_by_hashes: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for passage, hashes in hashes_by_passage.items():
            passages_by_hashes[tuple(sorted(hashes))].append(passage)
        outputs: dict[str, ModelOutput | Failure] = {}
        for group, passages in passages_by_hashes.items():
            predicted = self._inner.predict_states(passages, {key: questions[key] for key in group})
            outputs.update(zip(passages, predicted, strict=True))
        return [
            output if isinstance(output := outputs[passage], Failure) else output.by_question[key]
            for passage, key in keys
        ]


def _select_nearest_sentences(
    sentences: list[Sentence], similarities: list[float], question: Question
) -> list[Sentence]:
    ranked = sorted(zip(similarities, sentences, strict=True), key=lambda pair: -pair[0])
    if not _HISTORY_QUESTION.search(content_to_text(question.instructions or "")):
        ranked = [pair for pair in ranked if pair[1].role != Role.HISTORY] or ranked
    minimum = min(_MIN_SIMILARITY, ranked[0][0]) if isinstance(question, Noul) else -1
    return [s for similarity, s in ranked[:_NEAREST_SENTENCE_COUNT] if similarity >= minimum]


def _format_sentence(sentence: Sentence) -> str:
    return f"History: {sentence.text}" if sentence.role == Role.HISTORY else sentence.text


def _select_most_positive(
    outputs: list[tuple[_Passage, QuestionOutput | Failure]],
) -> ModelOutput | Failure:
    by_question: dict[str, list[QuestionOutput]] = defaultdict(list)
    for passage, output in outputs:
        if isinstance(output, Failure):
            return output
        by_question[passage.question_id].append(
            replace(output, evidence_span=passage.evidence_span)
        )
    return ModelOutput(
        {
            n: max(group, key=lambda o: o.logits[-1] - o.logits[0])
            for n, group in by_question.items()
        }
    )
