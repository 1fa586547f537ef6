"""Run a model from `firstread train`: LoRA factors on a base model, and a scorer.

A scorer turns questions into tokens, and the engine's rows into logits, in the same way for
training and inference. The attribute names of its modules are keys in the stored weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from firstread.engine.branches import Tokens
from firstread.engine.forward import EngineOutput
from firstread.models import prompts
from firstread.models.chat import ChatFormat
from firstread.models.checkpoint import (
    ModelDesign,
    ModelSource,
    TrainedManifest,
    find_base_checkpoint,
)
from firstread.models.llm import (
    LanguageModel,
    QuestionPlan,
    QuestionScores,
)
from firstread.models.prompts import QuestionPrompt, format_options, get_instructions
from firstread.models.specialist import read_weights
from firstread.schema.errors import ModelError
from firstread.schema.questions import Choice, Noul, Question, Questions, Score
from firstread.schema.states import hash_json

SCORER_PREFIX = "scorer."
"""The prefix of the scorer's tensors in a weights file. LoRA factors have peft's names."""
DELIMITER_TOKEN_ID = 2**31 - 1
"""The token that ends an option. It is outside the vocabulary, so no text can contain it."""

_LORA_DOWN_SUFFIX, _LORA_UP_SUFFIX = ".lora_A.weight", ".lora_B.weight"
_INITIAL_DELIMITER_STD = 0.002
_POINTER_SIZE = 64
_INITIAL_LEVEL_WIDTH = 1.5
_MIN_LEVEL_WIDTH = 1e-3

_POINTER_SYSTEM_PROMPT = "Reply with the name of one option."
# This is for a base model without a chat template. It is trained on this layout.
_PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for message in messages %}{% if message.role == 'assistant' %}"
    "{{ 'Answer:\\n' }}{% endif %}{{ message.content + '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ 'Answer:\\n' }}{% endif %}"
)


class TrainedModel(LanguageModel):
    """A trained model for inference, with its LoRA factors merged into the base model."""

    def __init__(self, source: ModelSource) -> None:
        self._directory = source.directory
        self._manifest = manifest = TrainedManifest.from_directory(source.directory)
        self._scorer = create_scorer(manifest.design)
        self._temperatures: WeakKeyDictionary[QuestionPlan, dict[str, float]] = WeakKeyDictionary()
        base = find_base_checkpoint(source.directory, manifest.base, manifest.base_weights)
        weights = hash_json(manifest.model_dump(exclude={"base"}))
        super().__init__(source, replace(base, name=source.name, weights=weights))
        protocol = f"trained {manifest.design.kind} v{manifest.format}, {self.fingerprint.protocol}"
        self.fingerprint = replace(self.fingerprint, protocol=protocol)

    def _create_chat_format(self, tokenizer: Any) -> ChatFormat:
        return self._scorer.create_chat_format(tokenizer)

    def _load_network(self) -> Any:
        tensors = read_weights(self._directory, self._manifest.weights_file)
        model, design = super()._load_network(), self._manifest.design
        # The heads' random initialization is overwritten, and must not advance the caller's RNG.
        with torch.random.fork_rng(devices=[]):
            self._scorer.attach_to_model(model, self.chat, design)
        scorer_state = {
            name.removeprefix(SCORER_PREFIX): tensor
            for name, tensor in tensors.items()
            if name.startswith(SCORER_PREFIX)
        }
        try:
            _merge_lora(model, tensors, design.alpha / design.rank)
            self._scorer.load_state_dict(scorer_state)
        except (AttributeError, KeyError, RuntimeError):
            raise ModelError(
                f"The tensor names or shapes in {self._directory} do not match its manifest."
            ) from None
        self._scorer.requires_grad_(False).to(self._device)
        return model

    def _create_plan(self, questions: Questions, rotate: bool) -> QuestionPlan:
        plan = self._scorer.create_plan(self.chat, questions)
        get_temperature = self._manifest.get_temperature
        self._temperatures[plan] = {name: get_temperature(q) for name, q in questions.items()}
        return plan

    def _compute_scores(self, plan: QuestionPlan, output: EngineOutput) -> list[QuestionScores]:
        scores: list[QuestionScores] = [{} for _ in range(len(output.hidden) // plan.row_count)]
        for name, logits in self._scorer(plan, output).items():
            label_masses = logits.exp().sum(dim=1).clamp(max=1).tolist()
            scaled = (logits / self._temperatures[plan][name]).cpu().numpy()
            for state_scores, row, label_mass in zip(scores, scaled, label_masses, strict=True):
                state_scores[name] = (row, label_mass)
        return scores


@torch.no_grad()
def _merge_lora(model: nn.Module, tensors: Mapping[str, Tensor], scale: float) -> None:
    """Add each low-rank update to its layer, so that inference is no slower and needs no peft."""
    for name, down in tensors.items():
        if name.endswith(_LORA_DOWN_SUFFIX):
            layer = name.removesuffix(_LORA_DOWN_SUFFIX)
            weight, up = model.get_parameter(f"{layer}.weight"), tensors[layer + _LORA_UP_SUFFIX]
            weight.data = torch.addmm(weight.float(), up, down, alpha=scale).to(weight.dtype)


# Scorers


def create_scorer(design: ModelDesign) -> "_Scorer":
    return _PointerScorer() if design.kind == "pointer" else _Scorer()


class _Scorer(nn.Module):
    """The plain readout, which has no weights."""

    def create_chat_format(self, tokenizer: Any) -> ChatFormat:
        return ChatFormat(tokenizer, prompts.SYSTEM_PROMPT)

    def create_plan(self, chat: ChatFormat, questions: Questions) -> QuestionPlan:
        build_prompts = partial(prompts.build_question_prompts, style="yes-no", rotate=False)
        return QuestionPlan(chat, {name: build_prompts(q) for name, q in questions.items()})

    def attach_to_model(self, model: Any, chat: ChatFormat, design: ModelDesign) -> None:
        """Create the scorer's weights for the sizes of `model`, and add any hooks to it."""

    def forward(self, plan: QuestionPlan, output: EngineOutput) -> dict[str, Tensor]:
        """Return each question's (states, options) logits. `output` has the rows of all states."""
        log_probabilities = output.log_probabilities.unflatten(0, (-1, plan.row_count))
        logits = {}
        for name, (cells,) in plan.option_cells.items():
            values = log_probabilities[:, cells.rows, cells.columns]
            options = torch.tensor(cells.options, device=values.device)
            sums = values.new_zeros(len(values), max(cells.options) + 1)
            logits[name] = sums.index_add(1, options, values)
        return logits

    def compute_training_logits(
        self, plan: QuestionPlan, output: EngineOutput
    ) -> list[dict[str, Tensor]]:
        """Return each set of logits to which the loss applies, starting with that of `forward`."""
        return [self.forward(plan, output)]


class _PointerScorer(_Scorer):
    """Lists the options in the prompt, and scores their delimiters against its last token."""

    def create_chat_format(self, tokenizer: Any) -> ChatFormat:
        return _PointerChatFormat(tokenizer)

    def create_plan(self, chat: ChatFormat, questions: Questions) -> QuestionPlan:
        return _PointerPlan(chat, questions)

    def attach_to_model(self, model: Any, chat: ChatFormat, design: ModelDesign) -> None:
        assert isinstance(chat, _PointerChatFormat)
        size = model.get_output_embeddings().in_features
        self.delimiter = _DelimiterEmbedding(model.get_input_embeddings(), chat.line_break_id)
        self.pointer = _PointerHead(size, zero_init=design.name_prior)
        self.ordinal = OrdinalHead(size) if design.score_head == "ordinal" else None
        self.prior_weight = nn.Parameter(torch.ones(())) if design.name_prior else None

    def forward(self, plan: QuestionPlan, output: EngineOutput) -> dict[str, Tensor]:
        return self._compute_logits(plan, output, self.prior_weight)

    def compute_training_logits(
        self, plan: QuestionPlan, output: EngineOutput
    ) -> list[dict[str, Tensor]]:
        # The prior leaves the pointer almost no gradient, so the loss also uses logits without it.
        no_prior = [] if self.prior_weight is None else [self._compute_logits(plan, output, None)]
        return [self.forward(plan, output), *no_prior]

    def _compute_logits(
        self, plan: QuestionPlan, output: EngineOutput, prior_weight: Tensor | None
    ) -> dict[str, Tensor]:
        assert isinstance(plan, _PointerPlan)
        hidden, logits = output.hidden.unflatten(0, (-1, plan.row_count)), {}
        for name, prior in super().forward(plan, output).items():
            decision = hidden[:, plan.decision_rows[name]]
            delimiters = hidden[:, plan.option_cells[name][0].end_rows]
            scores = self.pointer(decision, delimiters)
            if prior_weight is not None:
                scores = scores + prior_weight * prior
            if self.ordinal is not None and name in plan.score_names:
                scores = self.ordinal(decision, delimiters, scores)
            logits[name] = scores.log_softmax(dim=1)
        return logits


# Pointer prompts


@dataclass(frozen=True)
class _PointerPrompt(QuestionPrompt):
    option_lines: Sequence[str] = ()


def _build_pointer_prompt(question: Question) -> _PointerPrompt:
    lines = format_options(question)
    if isinstance(question, Choice):
        names = [name.strip() for name in question.options]
    else:
        names = ["No", "Yes"] if isinstance(question, Noul) else [line.strip() for line in lines]
    text = f" {get_instructions(question)}"
    return _PointerPrompt(text, names, uses_option_names=True, option_lines=lines)


class _PointerChatFormat(ChatFormat):
    def __init__(self, tokenizer: Any) -> None:
        tokenizer.chat_template = tokenizer.chat_template or _PLAIN_TEMPLATE
        super().__init__(tokenizer, _POINTER_SYSTEM_PROMPT)
        self.line_break_id = int(self._encode_pieces(("\n", False))[-1])

    def encode_pointer_prompt(self, prompt: _PointerPrompt) -> Tokens:
        parts = [self._encode_pieces((prompt.text, True), ("\nOptions:\n", False))]
        for line in prompt.option_lines:
            parts += [self._encode_pieces((line, True)), np.array([DELIMITER_TOKEN_ID], np.int32)]
        return np.concatenate([*parts, self._encode_pieces((self.tail, False))])


class _PointerPlan(QuestionPlan):
    """A plan with output rows for each option's delimiter, as well as for each option's name."""

    def __init__(self, chat: ChatFormat, questions: Questions) -> None:
        super().__init__(chat, {name: [_build_pointer_prompt(q)] for name, q in questions.items()})
        self.decision_rows = {name: min(cells.rows) for name, (cells,) in self.option_cells.items()}
        """The row of each question's last token, where the reply would start."""
        self.score_names = {name for name, q in questions.items() if isinstance(q, Score)}

    def _tokenize_prompt(self, chat: ChatFormat, prompt: QuestionPrompt) -> Tokens:
        assert isinstance(chat, _PointerChatFormat)
        assert isinstance(prompt, _PointerPrompt)
        return chat.encode_pointer_prompt(prompt)

    def _find_option_ends(
        self, chat: ChatFormat, prompt: QuestionPrompt, tokens: Tokens
    ) -> list[int]:
        return [int(position) for position in np.flatnonzero(tokens == DELIMITER_TOKEN_ID)]


# Pointer modules


class _DelimiterEmbedding(nn.Module):
    """Makes `embeddings` embed the delimiter as a line break plus a learned difference."""

    def __init__(self, embeddings: nn.Embedding, line_break_id: int) -> None:
        super().__init__()
        initial = _INITIAL_DELIMITER_STD * torch.randn(embeddings.embedding_dim)
        self.difference = nn.Parameter(initial)
        masks: list[Tensor] = []

        def replace_ids(_: nn.Module, arguments: tuple[Tensor]) -> Tensor:
            masks.append(arguments[0] == DELIMITER_TOKEN_ID)
            return arguments[0].masked_fill(masks[-1], line_break_id)

        def add_difference(_: nn.Module, __: tuple[Tensor], output: Tensor) -> Tensor:
            return (output + masks.pop()[..., None] * self.difference).to(output.dtype)

        embeddings.register_forward_pre_hook(replace_ids)
        embeddings.register_forward_hook(add_difference)


class _PointerHead(nn.Module):
    def __init__(self, size: int, zero_init: bool) -> None:
        super().__init__()
        self.query = nn.Linear(size, _POINTER_SIZE)
        self.key = nn.Linear(size, _POINTER_SIZE, bias=False)
        if zero_init:
            nn.init.zeros_(self.query.weight)
            nn.init.zeros_(self.query.bias)

    def forward(self, decision: Tensor, delimiters: Tensor) -> Tensor:
        """Map (states, size) and (states, options, size) hidden states to (states, options)."""
        size = decision.shape[-1:]
        query = self.query(nn.functional.layer_norm(decision, size))
        keys = self.key(nn.functional.layer_norm(delimiters, size))
        scores: Tensor = (keys * query[:, None]).sum(dim=-1) * _POINTER_SIZE**-0.5
        return scores


class OrdinalHead(nn.Module):
    """Models P(level <= k) as sigmoid(threshold k - position), for any number of levels.

    Each inner level's delimiter gives that level's width. The thresholds are the cumulative sum of
    the widths, so they cannot cross.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.widths = _PointerHead(size, zero_init=True)

    def forward(self, decision: Tensor, delimiters: Tensor, scores: Tensor) -> Tensor:
        """Return (states, levels) log-probabilities. The pointer's `scores` give the position."""
        if scores.shape[1] == 1:
            return scores * 0
        # The position is the mean log-odds of being above a threshold.
        above = scores.flip(1).logcumsumexp(dim=1).flip(1)[:, 1:]
        position = (above - scores.logcumsumexp(dim=1)[:, :-1]).mean(dim=1, keepdim=True)
        widths = self.widths(decision, delimiters[:, 1:-1]) + _INITIAL_LEVEL_WIDTH
        widths = nn.functional.softplus(widths) + _MIN_LEVEL_WIDTH
        thresholds = nn.functional.pad(widths.cumsum(dim=1), (1, 0))
        centered = thresholds - thresholds.mean(1, keepdim=True)
        return compute_level_log_probabilities(centered - position)


def compute_level_log_probabilities(logits: Tensor) -> Tensor:
    """Return the log of each step of the CDF `sigmoid(logits)`, finite even far into its tails."""
    pad, log_sigmoid = nn.functional.pad, nn.functional.logsigmoid
    inner = torch.log(-torch.expm1(-logits.diff(dim=1).clamp(min=_MIN_LEVEL_WIDTH)))
    return pad(log_sigmoid(logits), (0, 1)) + pad(log_sigmoid(-logits), (1, 0)) + pad(inner, (1, 1))
