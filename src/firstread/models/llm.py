"""Any Hugging Face chat model, scored at the first tokens of its reply.

`LanguageModel` runs plans on the engine, and `QuestionPlan` compiles questions to the branches that
follow a state.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import groupby, pairwise
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from firstread.engine import hardware
from firstread.engine.branches import Branch, BranchGroup, Tokens, count_shared_tokens
from firstread.engine.core import Engine
from firstread.engine.forward import EmbeddingInserts, EngineOutput
from firstread.engine.inference import (
    choose_precision,
    create_inference_engine,
    get_weights_dtype,
)
from firstread.models import prompts
from firstread.models.base import (
    NOT_FINITE,
    OUT_OF_MEMORY,
    LRUCache,
    Model,
    ModelInput,
    get_normalized_text,
)
from firstread.models.chat import ChatFormat
from firstread.models.checkpoint import Checkpoint, ModelSource, load_component, load_pretrained
from firstread.models.prompts import QuestionPrompt
from firstread.models.quantization import cache_preparation, is_verified_in_int8
from firstread.schema.errors import (
    ModelError,
    QuestionError,
    QuestionTooLong,
    StateTooLong,
)
from firstread.schema.outputs import (
    Failure,
    Fingerprint,
    ModelOutput,
    QuestionOutput,
    map_skipping_failures,
)
from firstread.schema.questions import Questions
from firstread.schema.states import hash_json

# Every prefix that replies share is scored, so the cost grows with the square of this.
_MAX_SHARED_TOKENS = 128
# Each branch has a copy of its state's tokens, so a long batch runs in chunks.
_STATES_PER_CHUNK = 64
_PLAN_CACHE_SIZE = 32

Reply = tuple[int, ...]
"""The token ids of the reply that represents one option."""
QuestionScores = dict[str, tuple[NDArray[np.float32], float]]
"""One state's logits and label mass, by question id."""


class LanguageModel(Model):
    """A causal language model. Trained and vision models override its last four methods."""

    def __init__(self, source: ModelSource, checkpoint: Checkpoint | None = None) -> None:
        """`checkpoint` replaces that of `source`, for a model that adds weights to a base."""
        self.checkpoint = checkpoint = checkpoint or source.checkpoint
        self._options = options = source.options
        self._device = hardware.choose_device(options.device)
        self.device, self.hardware = str(self._device), hardware.describe_device(self._device)
        self.batch_size = 16 if self.device == "cpu" else 128
        self._config = load_component(AutoConfig, checkpoint)
        tokenizer = load_component(AutoTokenizer, checkpoint)
        self.chat = self._create_chat_format(tokenizer)
        self.context_length: int = getattr(
            self._config.get_text_config(), "max_position_embeddings", tokenizer.model_max_length
        )
        is_verified = is_verified_in_int8(checkpoint.weights)
        self._precision = choose_precision(options.dtype, self._config, self._device, is_verified)
        template_hash = hash_json([self.chat.head, self.chat.tail])[:12]
        protocol = (
            f"{prompts.describe_protocol(options.prompt_style, options.rotate)} {template_hash}"
        )
        self.fingerprint = Fingerprint(
            checkpoint.name, checkpoint.revision, checkpoint.weights, self._precision, protocol
        )
        self._plans: LRUCache[object, QuestionPlan] = LRUCache(_PLAN_CACHE_SIZE)
        self._plans_lock = threading.Lock()

    @property
    def cached_prefix(self) -> Tokens:
        """The tokens that the engine computes once, at loading."""
        return self.chat.prefix_tokens

    @cached_property
    def engine(self) -> Engine:
        return self._create_engine(self.cached_prefix)

    def _create_engine(self, prefix: Tokens) -> Engine:
        network, sample = self._load_network(), []
        for state, questions in prompts.INT8_SAMPLE if self._precision == "int8" else ():
            plan = self._compile_plan({str(i): q for i, q in enumerate(questions)}, rotate=False)
            sample.append(plan.build_branches(self.chat.encode_state(state)))
        try:
            with cache_preparation(self.fingerprint, prefix) as preparation:
                return create_inference_engine(
                    network.to(self._device), self._precision, prefix, sample, preparation
                )
        except torch.OutOfMemoryError:
            raise ModelError(
                f"'{self.fingerprint.name}' in {self._precision} does not fit in the free memory of"
                f" {self.device} ({self.hardware}). Use a smaller model, or --device cpu."
            ) from None

    def load_weights(self) -> None:
        self.engine  # noqa: B018

    def prepare_for_serving(self, cache_bytes: int) -> None:
        self.engine.enable_state_cache(cache_bytes)

    def check_questions(self, questions: Questions) -> None:
        self.get_plan(questions)

    def get_plan(self, questions: Questions) -> QuestionPlan:
        """Return the plan for `questions`, from a cache if they were compiled recently."""
        key = tuple((name, question.wording_hash) for name, question in questions.items())
        with self._plans_lock:
            return self._plans.get_or_compute(
                [key], lambda _: [self._compile_plan(questions, self._options.rotate)]
            )[0]

    def _compile_plan(self, questions: Questions, rotate: bool) -> QuestionPlan:
        plan = self._create_plan(questions, rotate)
        if plan.max_question_tokens >= self.context_length:
            raise QuestionTooLong(
                f"A question takes {plan.max_question_tokens:,} tokens, and the model's context"
                f" length is {self.context_length:,}."
            )
        return plan

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        question_sets = {id(questions): questions for _, questions, _ in inputs}
        plans = {key: self.get_plan(questions) for key, questions in question_sets.items()}
        outputs: list[ModelOutput | Failure] = []
        for start in range(0, len(inputs), _STATES_PER_CHUNK):
            chunk = inputs[start : start + _STATES_PER_CHUNK]
            tokenized = [self._tokenize_state(s, plans[id(questions)]) for s, questions, _ in chunk]
            outputs += map_skipping_failures(tokenized, self._predict_tokens)
        return outputs

    def _tokenize_state(
        self, state: object, plan: QuestionPlan
    ) -> tuple[Tokens, QuestionPlan] | Failure:
        if isinstance(text := get_normalized_text(state), Failure):
            return text
        tokens = self.chat.encode_state(text)
        try:
            self._check_length(len(tokens), plan)
        except StateTooLong as error:
            return Failure.from_error(error)
        return tokens, plan

    def _check_length(self, token_count: int, plan: QuestionPlan) -> None:
        if (total := token_count + plan.max_question_tokens) > self.context_length:
            raise StateTooLong(
                f"The record and its longest question take {total:,} tokens, and the model's"
                f" context length is {self.context_length:,}."
            )

    def _predict_tokens(
        self, pairs: list[tuple[Tokens, QuestionPlan]], inserts: EmbeddingInserts | None = None
    ) -> list[ModelOutput | Failure]:
        compute_outputs = partial(self.engine.compute_outputs, inserts=inserts)

        def predict_pairs(
            subset: Sequence[tuple[Tokens, QuestionPlan]],
        ) -> Iterator[ModelOutput | Failure]:
            requests = [(plan, plan.build_branches(state)) for state, plan in subset]
            with torch.inference_mode():
                runs = run_plans(compute_outputs, requests)
                all_scores = [scores for run in runs for scores in self._compute_scores(*run)]
            for (state, plan), scores in zip(subset, all_scores, strict=True):
                outputs = {name: QuestionOutput(*pair) for name, pair in scores.items()}
                is_finite = all(np.isfinite(logits).all() for logits, _ in scores.values())
                yield (
                    ModelOutput(outputs, len(state) + plan.token_count) if is_finite else NOT_FINITE
                )

        return hardware.retry_in_halves(predict_pairs, pairs, OUT_OF_MEMORY)

    def _create_chat_format(self, tokenizer: Any) -> ChatFormat:
        return ChatFormat(tokenizer, prompts.get_system_prompt(self._options.prompt_style))

    def _load_network(self) -> Any:
        dtype = get_weights_dtype(self._precision)
        return load_pretrained(AutoModelForCausalLM, self.checkpoint, dtype)

    def _create_plan(self, questions: Questions, rotate: bool) -> QuestionPlan:
        build = partial(
            prompts.build_question_prompts, style=self._options.prompt_style, rotate=rotate
        )
        return QuestionPlan(self.chat, {name: build(q) for name, q in questions.items()})

    def _compute_scores(self, plan: QuestionPlan, output: EngineOutput) -> list[QuestionScores]:
        cells = output.log_probabilities.cpu().numpy()
        return list(map(plan.compute_scores, np.split(cells, len(cells) // plan.row_count)))


class ScoringEngine(Protocol):
    """The part of `Engine` that `run_plans` and training need."""

    pass_tokens: int

    def compute_outputs(
        self, groups: Sequence[BranchGroup], token_ids: Sequence[int]
    ) -> EngineOutput: ...


def run_plans(
    compute_outputs: Callable[[Sequence[BranchGroup], Sequence[int]], EngineOutput],
    requests: Sequence[tuple[QuestionPlan, BranchGroup]],
) -> list[tuple[QuestionPlan, EngineOutput]]:
    """Run all `requests` in shared passes. Consecutive requests with one plan get one output."""
    token_ids = list(dict.fromkeys(token for plan, _ in requests for token in plan.token_ids))
    columns = {token: column for column, token in enumerate(token_ids)}
    output = compute_outputs([group for _, group in requests], token_ids)
    runs = [(plan, len(list(run))) for plan, run in groupby(plan for plan, _ in requests)]
    sizes = [plan.row_count * state_count for plan, state_count in runs]
    parts = zip(
        runs, output.hidden.split(sizes), output.log_probabilities.split(sizes), strict=True
    )
    return [
        (plan, EngineOutput(hidden, cells[:, [columns[token] for token in plan.token_ids]]))
        for (plan, _), hidden, cells in parts
    ]


@dataclass(frozen=True)
class OptionCells:
    """Cells of the engine's output. An option's log-probability is the sum of its cells."""

    options: list[int]
    rows: list[int]
    columns: list[int]
    end_rows: list[int]
    """Each option's row in the prompt, in the question's order, from `_find_option_ends`."""


@dataclass(frozen=True)
class BranchTail:
    """The tokens of one branch that do not depend on the state."""

    prompt: QuestionPrompt
    question: Tokens
    reply: Tokens
    """The start of a reply, if its later tokens are scored too."""
    positions: list[int]
    """The positions to score, relative to the end of `question`, whose last token is at -1."""

    def complete_branch(self, *parts: Tokens) -> Branch:
        """Append the reply to a prompt that consists of `parts`."""
        length = sum(map(len, parts))
        return Branch(np.concatenate([*parts, self.reply]), [length + p for p in self.positions])


class QuestionPlan:
    """Questions compiled to the tokens that follow a state, and to the cells of each option."""

    def __init__(self, chat: ChatFormat, questions: Mapping[str, Sequence[QuestionPrompt]]) -> None:
        self._tails: list[BranchTail] = []
        self._columns: dict[int, int] = {}
        self.row_count = 0
        self.option_cells: dict[str, list[OptionCells]] = {name: [] for name in questions}
        encode_reply = cache(lambda reply, end: tuple(chat.encode_reply(reply, end).tolist()))
        for name, rotations in questions.items():
            for prompt in rotations:
                replies = [encode_reply(r, prompt.uses_option_names) for r in prompt.replies]
                _check_replies(prompt, replies)
                cells = self._add_prompt(chat, prompt, _trim_to_distinct_prefixes(replies))
                self.option_cells[name].append(cells)
        self.token_ids = list(self._columns)
        lengths = [len(tail.question) + len(tail.reply) for tail in self._tails]
        self.max_question_tokens, self.token_count = max(lengths), sum(lengths)

    def build_branches(self, state: Tokens) -> list[Branch]:
        return [tail.complete_branch(state, tail.question) for tail in self._tails]

    def compute_scores(self, cells: NDArray[np.float32]) -> QuestionScores:
        """Average over rotations. `cells` is one state's (rows, token ids) log-probabilities."""
        scores = {}
        for name, rotations in self.option_cells.items():
            logits = np.array([np.bincount(r.options, cells[r.rows, r.columns]) for r in rotations])
            label_mass = min(float(np.exp(logits).sum(axis=1).mean()), 1.0)
            scores[name] = (logits.mean(axis=0).astype(np.float32), label_mass)
        return scores

    def _tokenize_prompt(self, chat: ChatFormat, prompt: QuestionPrompt) -> Tokens:
        return chat.encode_question(prompt.text)

    def _find_option_ends(
        self, chat: ChatFormat, prompt: QuestionPrompt, tokens: Tokens
    ) -> list[int]:
        """Return a position in `tokens` for each option, if a subclass needs its hidden state."""
        return []

    def _add_prompt(
        self, chat: ChatFormat, prompt: QuestionPrompt, replies: Sequence[Reply]
    ) -> OptionCells:
        """Apply the chain rule to the replies' tokens, with one row for each distinct prefix."""
        question = self._tokenize_prompt(chat, prompt)
        cells = OptionCells([], [], [], [])
        rows: dict[Reply, int] = {}
        for option, reply in sorted(enumerate(replies), key=lambda item: -len(item[1])):
            positions = []
            for length, token in enumerate(reply):
                if reply[:length] not in rows:
                    rows[reply[:length]] = self.row_count
                    self.row_count += 1
                    positions.append(length - 1)
                cells.options.append(option)
                cells.rows.append(rows[reply[:length]])
                cells.columns.append(self._columns.setdefault(token, len(self._columns)))
            if positions:
                reply_start = np.array(reply[:-1], np.int32)
                self._tails.append(BranchTail(prompt, question, reply_start, positions))
        option_ends = self._find_option_ends(chat, prompt, question)
        self._tails[-1].positions.extend(end - len(question) for end in option_ends)
        cells.end_rows.extend(range(self.row_count, self.row_count + len(option_ends)))
        self.row_count += len(option_ends)
        return cells


def _check_replies(prompt: QuestionPrompt, replies: Sequence[Reply]) -> None:
    for text, tokens in zip(prompt.replies, replies, strict=True):
        if len(tokens) != 1 and not prompt.uses_option_names:
            raise ModelError(f"The label '{text}' is {len(tokens)} tokens for this model, not one.")
    if len(set(replies)) < len(replies):
        raise QuestionError("The model's tokenizer encodes two of the options identically.")


def _trim_to_distinct_prefixes(replies: Sequence[Reply]) -> list[Reply]:
    """Cut each reply after its first distinctive token. The rest would penalize long names."""
    shared = dict.fromkeys(replies, 0)
    for first, second in pairwise(sorted(replies)):
        shared[second] = count_shared_tokens(np.array(first), np.array(second))
        shared[first] = max(shared[first], shared[second])
    if max(shared.values()) > _MAX_SHARED_TOKENS:
        raise QuestionError(f"Options must differ within their first {_MAX_SHARED_TOKENS} tokens.")
    return [reply[: shared[reply] + 1] for reply in replies]
