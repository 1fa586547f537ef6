"""The span model, which answers extraction questions from per-token start and end scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer

from firstread.engine import hardware
from firstread.engine.cpu import CPU_LOCK
from firstread.models.base import NOT_FINITE, Capabilities, Model, ModelInput, predict_texts
from firstread.models.checkpoint import ModelSource, load_component, load_pretrained
from firstread.models.prompts import INT8_SAMPLE_TEXT
from firstread.schema.errors import QuestionError
from firstread.schema.outputs import Candidate, Failure, Fingerprint, ModelOutput, QuestionOutput
from firstread.schema.questions import (
    Extraction,
    Questions,
    Text,
    select_decisions,
    select_extractions,
)
from firstread.schema.states import content_to_text
from firstread.text.values import find_candidates

# Increment this if a change alters the span model's logits. That invalidates calibrations.
_VERSION = 1
_MAX_SPAN_TOKENS, _SPAN_COUNT = 40, 16
_WINDOW_TOKENS, _OVERLAP_TOKENS, _MAX_QUESTION_TOKENS = 384, 128, 128
# The model's span may have a few more words than the value, as in "in about 6 months".
_MARGIN_TOKENS = 3

_Indices = NDArray[np.int64]


class SpanModel(Model):
    """An encoder with a span head, as trained on SQuAD 2.0. It answers any extraction question."""

    capabilities = Capabilities(scores_candidates=True)
    batch_size = 16

    def __init__(self, source: ModelSource) -> None:
        self._checkpoint = checkpoint = source.checkpoint
        self._device = hardware.choose_device(source.options.device)
        self.device, self.hardware = str(self._device), hardware.describe_device(self._device)
        self._precision = hardware.resolve_dtype(source.options.dtype, self._device)
        self.fingerprint = Fingerprint(
            source.name,
            checkpoint.revision,
            checkpoint.weights,
            self._precision,
            f"spans v{_VERSION}",
        )
        # Specialists import this module too, and with stored outputs they need no transformers.
        from transformers import AutoTokenizer

        tokenizer = load_component(AutoTokenizer, checkpoint)
        self._has_token_types = "token_type_ids" in tokenizer.model_input_names
        self._tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._window_tokenizer = Tokenizer.from_str(self._tokenizer.to_str())
        self._window_tokenizer.enable_truncation(
            _WINDOW_TOKENS, stride=_OVERLAP_TOKENS, strategy="only_second"
        )
        self._tokenizer.encode_special_tokens = self._window_tokenizer.encode_special_tokens = True

    @cached_property
    def _network(self) -> Any:
        from transformers import AutoModelForQuestionAnswering

        from firstread.engine.inference import optimize_encoder

        network = load_pretrained(AutoModelForQuestionAnswering, self._checkpoint, torch.float32)
        network.to(self._device).requires_grad_(False)
        sample_ids = self._tokenizer.encode(INT8_SAMPLE_TEXT).ids[:_WINDOW_TOKENS]
        sample = torch.tensor([sample_ids], device=self._device)
        optimize_encoder(network.base_model, self._precision, lambda: network(sample))
        return network

    def load_weights(self) -> None:
        self._network  # noqa: B018

    def check_questions(self, questions: Questions) -> None:
        if decisions := select_decisions(questions):
            names = ", ".join(decisions)
            raise QuestionError(
                f"{self.fingerprint.name} only extracts. {names} needs a general model."
            )
        for name, question in select_extractions(questions).items():
            tokens = self._tokenizer.encode(content_to_text(question.instructions))
            if len(tokens) > _MAX_QUESTION_TOKENS:
                raise QuestionError(f"'{name}' exceeds the limit of {_MAX_QUESTION_TOKENS} tokens.")

    def get_sample_question(self) -> Text:
        return Text(instructions="Which organ is clear?")

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        self.load_weights()
        with CPU_LOCK:
            return predict_texts(inputs, self._predict_texts)

    def _predict_texts(
        self, texts: list[str], questions: Questions
    ) -> Iterator[ModelOutput | Failure]:
        self.check_questions(questions)
        for text in texts:
            outputs = {}
            for name, question in select_extractions(questions).items():
                log_odds = self._score_candidates(text, question)
                logits = np.array([0, *log_odds.values()], np.float32)
                outputs[name] = QuestionOutput(logits, 1.0, candidates=tuple(log_odds))
            is_finite = all(np.isfinite(output.logits).all() for output in outputs.values())
            yield ModelOutput(outputs) if is_finite else NOT_FINITE

    def _score_candidates(self, text: str, question: Extraction) -> dict[Candidate, float]:
        """Return each candidate's log-odds against "no answer", from its best window."""
        values = None if isinstance(question, Text) else find_candidates(text, question)
        log_odds: dict[Candidate, float] = {}
        for tokens, scores in self._score_windows(text, question) if values != [] else ():
            if values is None:
                candidates = tokens.find_best_spans(text, np.nan_to_num(scores))
            else:
                candidates = [
                    c for c in values if tokens.starts[0] < c.end and c.start < tokens.ends[-1]
                ]
            for candidate, first, last in zip(
                candidates, *tokens.get_boundary_rows(candidates), strict=True
            ):
                if values is None:
                    score = scores[first, 0] + scores[last, 1]
                else:
                    earliest = max(first - _MARGIN_TOKENS, tokens.rows[0])
                    latest = min(last + _MARGIN_TOKENS, tokens.rows[-1])
                    score = (
                        scores[earliest : last + 1, 0].max() + scores[first : latest + 1, 1].max()
                    )
                log_odds[candidate] = max(float(score), log_odds.get(candidate, -np.inf))
        return log_odds

    @torch.inference_mode()
    def _score_windows(
        self, text: str, question: Extraction
    ) -> Iterator[tuple[TokenOffsets, NDArray[np.float32]]]:
        """Yield each window's tokens, and their (tokens, 2) scores relative to "no answer"."""
        encoding = self._window_tokenizer.encode(content_to_text(question.instructions), text)
        for window in (encoding, *encoding.overflowing):
            inputs = {"input_ids": window.ids}
            if self._has_token_types:
                inputs["token_type_ids"] = window.type_ids
            output = self._network(
                **{key: torch.tensor([ids], device=self._device) for key, ids in inputs.items()}
            )
            scores = torch.stack([output.start_logits[0], output.end_logits[0]], 1).float().cpu()
            offsets = np.array(window.offsets)
            is_in_text = np.array(window.sequence_ids) == 1
            rows = np.flatnonzero(is_in_text & (offsets[:, 1] > offsets[:, 0]))
            if len(rows):
                yield TokenOffsets(rows, *offsets[rows].T), (scores - scores[0]).numpy()


@dataclass(frozen=True)
class TokenOffsets:
    """The tokens that a span may include, in text order."""

    rows: _Indices
    """Each token's row in the array of scores."""
    starts: _Indices
    ends: _Indices

    def get_boundary_rows(self, candidates: Sequence[Candidate]) -> tuple[_Indices, _Indices]:
        """Return the rows of the candidates' first tokens, and those of their last tokens."""
        firsts = np.searchsorted(self.ends, [c.start for c in candidates], "right")
        lasts = np.searchsorted(self.starts, [c.end for c in candidates], "left") - 1
        return self.rows.take(firsts, mode="clip"), self.rows.take(lasts, mode="clip")

    def find_best_spans(self, text: str, scores: NDArray[np.float32]) -> list[Candidate]:
        """Return the top spans of whole words. `scores` is (rows, 2): start and end scores."""
        is_inside_word = [
            0 < i < len(text) and text[i - 1 : i + 1].isalnum() and text[i - 1].isascii()
            for i in (*self.starts.tolist(), *self.ends.tolist())
        ]
        is_inside = np.reshape(is_inside_word, (2, -1))
        start_scores, end_scores = np.where(is_inside, -np.inf, scores[self.rows].T)
        padded = np.pad(end_scores, (0, _MAX_SPAN_TOKENS - 1), constant_values=-np.inf)
        windows = np.lib.stride_tricks.sliding_window_view(padded, _MAX_SPAN_TOKENS)
        sums = start_scores[:, None] + windows
        best = np.argpartition(-sums, _SPAN_COUNT, axis=None)[:_SPAN_COUNT]
        firsts, lengths = np.divmod(best[np.isfinite(sums.flat[best])], _MAX_SPAN_TOKENS)
        spans = zip(self.starts[firsts].tolist(), self.ends[firsts + lengths].tolist(), strict=True)
        return [build_span_candidate(text, start, end) for start, end in sorted(set(spans))]


def build_span_candidate(text: str, start: int, end: int) -> Candidate:
    return Candidate(start, end, " ".join(text[start:end].split()))
