"""The generator and verifier models of the contrastive pipeline.

A generator writes texts. A verifier estimates whether a text states one fact. Neither receives the
decision rule. Weights are loaded at the first call, so a fully cached run loads none.
"""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PureWindowsPath
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, Cache

from firstread.calibration.decisions import softmax
from firstread.engine import hardware, inference
from firstread.engine.branches import Tokens, count_shared_tokens
from firstread.engine.core import choose_sharing_strategy
from firstread.engine.forward import get_sliding_windows
from firstread.engine.inference import choose_precision
from firstread.engine.kernels import Bfloat16Linear
from firstread.models.base import Model
from firstread.models.chat import ChatFormat
from firstread.models.checkpoint import (
    SPECIALIST_MANIFEST,
    TRAINED_MANIFEST_FILE,
    Checkpoint,
    TrainedManifest,
    find_base_checkpoint,
    find_checkpoint,
    get_model_directory,
    load_component,
    load_pretrained,
)
from firstread.models.loader import load_model
from firstread.models.remote import read_concurrency
from firstread.models.remote_client import RemoteClient
from firstread.schema.errors import ModelError
from firstread.schema.options import ModelOptions, is_url
from firstread.schema.outputs import Failure
from firstread.schema.questions import Choice
from firstread.schema.states import hash_json
from firstread.synthetic.scenarios import Fact

_GENERATION_BATCH_SIZE, _ENTAILMENT_BATCH_SIZE = 64, 24
_TOP_K = 20
# A reasoning model generates up to this many tokens before its reply.
_REASONING_TOKENS = 2048
_CHOICE_INSTRUCTIONS = "According to the text, is it true that {}?"
_UNSTATED = "The text does not say."
SETTINGS_HASH = hash_json([_TOP_K, _REASONING_TOKENS, _CHOICE_INSTRUCTIONS, _UNSTATED])[:8]
"""Identifies the settings that affect replies and are not part of a request."""


# Generators


def load_generator(name: str, device: str = "auto") -> "Generator":
    if is_url(name):
        return RemoteGenerator(name)
    directory = get_model_directory(name)
    if any((directory / file).is_file() for file in (SPECIALIST_MANIFEST, TRAINED_MANIFEST_FILE)):
        raise ModelError(f"'{name}' answers questions and cannot generate text. Use a chat model.")
    return _LocalGenerator(find_checkpoint(name), device)


@dataclass(frozen=True)
class FewShotPrompt:
    system: str
    demonstrations: tuple[tuple[str, str], ...]
    """Pairs of a request and its reply."""

    def build_messages(self) -> list[dict[str, str]]:
        return [
            {"role": role, "content": content}
            for demonstration in self.demonstrations
            for role, content in zip(("user", "assistant"), demonstration, strict=True)
        ]


@dataclass(frozen=True)
class GenerationRequest:
    text: str
    seed: int
    temperature: float
    max_tokens: int


class Generator(Protocol):
    identity: "ModelIdentity"

    def generate_replies(
        self, prompt: FewShotPrompt, requests: Sequence[GenerationRequest]
    ) -> list[str | None]:
        """Return a reply to each request, or None for a reply that would be truncated."""


class RemoteGenerator:
    """A model on a server with OpenAI's chat API, such as vLLM, Ollama or llama.cpp."""

    def __init__(self, url: str, reasoning_tokens: int = _REASONING_TOKENS) -> None:
        self._client, self._reasoning_tokens = RemoteClient(url), reasoning_tokens
        name = self._client.resolve_model_name()
        self.identity = ModelIdentity(name, f"{self._client.address.base_url} {name}")

    def generate_replies(
        self, prompt: FewShotPrompt, requests: Sequence[GenerationRequest]
    ) -> list[str | None]:
        with ThreadPoolExecutor(read_concurrency()) as pool:
            return list(pool.map(partial(self._request_reply, prompt), requests))

    def _request_reply(self, prompt: FewShotPrompt, request: GenerationRequest) -> str | None:
        messages = [{"role": "system", "content": prompt.system}, *prompt.build_messages()]
        body = {
            "model": self.identity.name,
            "messages": [*messages, {"role": "user", "content": request.text}],
            "temperature": request.temperature,
            "seed": request.seed,
            "max_tokens": request.max_tokens + self._reasoning_tokens,
        }
        match self._client.complete_chat(body):
            case {"choices": [{"finish_reason": "length" | "content_filter"}, *_]}:
                return None
            case {"choices": [{"message": {"content": str() | None as content}}, *_]}:
                return content and content.rpartition("</think>")[2]
        raise ModelError(f"{self._client.address.base_url} did not answer with a chat completion.")


class _LocalGenerator:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self._checkpoint, self._device = checkpoint, hardware.choose_device(device)
        self._config = load_component(AutoConfig, checkpoint)
        self._tokenizer = load_component(AutoTokenizer, checkpoint)
        self._precision = choose_precision("auto", self._config, self._device, int8_checked=False)
        key = f"{checkpoint.weights} {self._precision}"
        self.identity = ModelIdentity(checkpoint.name, key, checkpoint)

    def generate_replies(
        self, prompt: FewShotPrompt, requests: Sequence[GenerationRequest]
    ) -> list[str | None]:
        chat, tokenizer, replies = _FewShotChatFormat(self._tokenizer, prompt), self._tokenizer, []
        for start in range(0, len(requests), _GENERATION_BATCH_SIZE):
            batch = requests[start : start + _GENERATION_BATCH_SIZE]
            prompts = [chat.encode_request(request.text) for request in batch]
            length = max(map(len, prompts)) + max(request.max_tokens for request in batch)
            if length > getattr(self._config, "max_position_embeddings", length):
                raise ModelError(f"{length:,} tokens are too long for '{self.identity.name}'.")
            stop_ids = np.append(self._model.generation_config.eos_token_id, tokenizer.eos_token_id)
            replies += sample_replies(self._model, prompts, batch, set(stop_ids.tolist()))
        return [None if reply is None else str(tokenizer.decode(reply)) for reply in replies]

    @cached_property
    def _model(self) -> Any:
        dtype = inference.get_weights_dtype(self._precision)
        model = load_pretrained(AutoModelForCausalLM, self._checkpoint, dtype).to(self._device)
        if self._device.type == "cpu" and self._precision == "bfloat16":
            hardware.reuse_freed_memory()
            inference.convert_linears_to_bfloat16(model)
            inference.prepack_linears(model)
            # Each decoding step reads the whole key-value cache, so that is in bfloat16 too.
            for module in model.modules():
                if isinstance(module, Bfloat16Linear):
                    module.register_forward_hook(lambda _, __, output: output.bfloat16())
        return model.eval()


class _FewShotChatFormat(ChatFormat):
    def __init__(self, tokenizer: Any, prompt: FewShotPrompt) -> None:
        self._demonstrations = prompt.build_messages()
        super().__init__(tokenizer, prompt.system)

    def encode_request(self, text: str) -> Tokens:
        return self._encode_pieces((self.head, False), (text, True), (self.tail, False))

    def _build_messages(self, system: str | None) -> list[dict[str, str]]:
        *preamble, request = super()._build_messages(system)
        return [*preamble, *self._demonstrations, request]


@torch.inference_mode()
def sample_replies(
    model: Any,
    prompts: Sequence[Tokens],
    requests: Sequence[GenerationRequest],
    stop_ids: Collection[int],
) -> list[list[int] | None]:
    """Return each reply's tokens before one of `stop_ids`, or None if it exceeds `max_tokens`.

    transformers' `generate` would compute the shared prefix for every prompt, keep computing
    finished rows, and sample from one random stream, so that a reply would depend on its batch.
    """
    strategy = choose_sharing_strategy(model.config)
    if len(prompts) > 1 and strategy == "none":
        # Padding may affect an architecture that has no parity test.
        pairs = zip(prompts, requests, strict=True)
        return [sample_replies(model, [p], [request], stop_ids)[0] for p, request in pairs]
    # Padding goes between the shared prefix and the suffixes, which only full attention permits.
    prefix_length = 0
    if strategy == "tree" and not any(get_sliding_windows(model.config)):
        prefix_length = min(count_shared_tokens(prompts[0], prompt[:-1]) for prompt in prompts)
    decoder = _Decoder(model, 1 if prefix_length else len(prompts))
    if prefix_length:
        decoder.append_tokens(torch.tensor(prompts[0][None, :prefix_length]))
        decoder.select_rows([0] * len(prompts))
    suffixes = [torch.tensor(prompt[prefix_length:]) for prompt in prompts]
    inputs = pad_sequence(suffixes, batch_first=True, padding_value=-1, padding_side="left")

    random_streams = [Random(request.seed) for request in requests]
    replies: list[list[int]] = [[] for _ in prompts]
    active_rows = list(range(len(prompts)))
    while True:
        top_k = decoder.append_tokens(inputs).topk(_TOP_K)
        for row, logits, token_ids in zip(active_rows, *top_k, strict=True):
            index = 0
            if temperature := requests[row].temperature:
                weights = (logits / temperature).softmax(0).tolist()
                (index,) = random_streams[row].choices(range(_TOP_K), weights)
            replies[row].append(int(token_ids[index]))
        unfinished = [
            index
            for index, row in enumerate(active_rows)
            if replies[row][-1] not in stop_ids and len(replies[row]) <= requests[row].max_tokens
        ]
        if not unfinished:
            return [reply[:-1] if reply[-1] in stop_ids else None for reply in replies]
        if len(unfinished) < len(active_rows):
            decoder.select_rows(unfinished)
            active_rows = [active_rows[index] for index in unfinished]
        inputs = torch.tensor([replies[row][-1:] for row in active_rows])


class _Decoder:
    """A batch of token sequences with their key-value cache. Token -1 is padding."""

    def __init__(self, model: Any, row_count: int) -> None:
        self._model = model
        self._mask = torch.zeros(row_count, 0, dtype=torch.long, device=model.device)
        self._caches: dict[str, Cache] = {}

    def append_tokens(self, tokens: Tensor) -> Tensor:
        """Append (rows, length) tokens, and return the next token's (rows, vocabulary) logits."""
        tokens = tokens.to(self._model.device, torch.long)
        self._mask = torch.cat([self._mask, tokens >= 0], dim=1)
        output = self._model(
            input_ids=tokens.clamp(min=0),
            attention_mask=None if self._mask.all() else self._mask,
            position_ids=(self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            use_cache=True,
            logits_to_keep=1,
            **self._caches,
        )
        # A cache is passed back under its output name, which differs between releases.
        self._caches = {name: value for name, value in output.items() if isinstance(value, Cache)}
        logits: Tensor = output.logits[:, -1].float()
        return logits

    def select_rows(self, rows: list[int]) -> None:
        indices = torch.tensor(rows, device=self._model.device)
        self._mask = self._mask[indices]
        for cache in self._caches.values():
            cache.reorder_cache(indices)  # type: ignore[arg-type]


# Verifiers


def load_verifier(name: str, device: str = "auto") -> "Verifier":
    checkpoint = None if is_url(name) else _find_verifier_base(name)
    if checkpoint:
        for index, label in (checkpoint.config.get("id2label") or {}).items():
            if str(label).casefold() == "entailment":
                return _EntailmentVerifier(checkpoint, int(index), device)
    model = load_model(ModelOptions(name, device=device))
    # A remote model's revision is the model name that its server reports.
    name = name if checkpoint else model.fingerprint.revision
    return ChoiceVerifier(model, ModelIdentity(name, repr(model.fingerprint), checkpoint))


def _find_verifier_base(name: str) -> Checkpoint:
    """Return the checkpoint that determines the family: for a trained model, its base."""
    directory = get_model_directory(name)
    if (directory / SPECIALIST_MANIFEST).is_file():
        raise ModelError(f"'{name}' answers only its own questions. Use a general model.")
    if (directory / TRAINED_MANIFEST_FILE).is_file():
        manifest = TrainedManifest.from_directory(directory)
        return find_base_checkpoint(directory, manifest.base, manifest.base_weights)
    return find_checkpoint(name)


class Claim(NamedTuple):
    text: str
    fact: Fact


class ClaimProbabilities(NamedTuple):
    """These sum to less than 1 if the text appears to entail both clauses of the fact."""

    true: float
    false: float
    unknown: float


class Verifier(Protocol):
    identity: "ModelIdentity"

    def verify_claims(self, claims: Sequence[Claim]) -> list[ClaimProbabilities]: ...


@dataclass
class ChoiceVerifier:
    """Verifies with any firstread model, local or remote, by asking a three-way choice."""

    model: Model
    identity: "ModelIdentity"

    def verify_claims(self, claims: Sequence[Claim]) -> list[ClaimProbabilities]:
        probabilities = {}
        for fact in dict.fromkeys(claim.fact for claim in claims):
            yes, no = map(fact.format_sentence, (True, False))
            question = Choice(
                instructions=_CHOICE_INSTRUCTIONS.format(fact.true),
                criteria={"yes": yes, "no": no, "not stated": _UNSTATED},
            )
            texts = [claim.text for claim in claims if claim.fact == fact]
            outputs = self.model.predict_states(texts, {"fact": question})
            for text, output in zip(texts, outputs, strict=True):
                if isinstance(output, Failure):
                    raise ModelError(f"The verifier could not read a text. {output.reason}")
                logits = output.by_question["fact"].logits.astype(np.float64)
                probabilities[text, fact] = softmax(logits[None])[0].tolist()
        return [ClaimProbabilities(*probabilities[claim]) for claim in claims]


class _EntailmentVerifier:
    """Asks a natural language inference classifier whether a text entails each clause of a fact.

    The "contradiction" class is not used, because it also covers texts that omit the fact.
    """

    def __init__(self, checkpoint: Checkpoint, entailment_index: int, device: str) -> None:
        self._checkpoint, self._entailment_index = checkpoint, entailment_index
        self._device = hardware.choose_device(device)
        self._precision = hardware.resolve_dtype("auto", self._device)
        self._tokenizer = load_component(AutoTokenizer, checkpoint, split_special_tokens=True)
        key = f"{checkpoint.weights} {self._precision}"
        self.identity = ModelIdentity(checkpoint.name, key, checkpoint)

    def verify_claims(self, claims: Sequence[Claim]) -> list[ClaimProbabilities]:
        pairs = [(text, fact.format_sentence(v)) for text, fact in claims for v in (True, False)]
        by_length = sorted(dict.fromkeys(pairs), key=lambda pair: sum(map(len, pair)))
        entailment: dict[tuple[str, str], float] = {}
        for start in range(0, len(by_length), _ENTAILMENT_BATCH_SIZE):
            batch = by_length[start : start + _ENTAILMENT_BATCH_SIZE]
            entailment.update(zip(batch, self._predict_entailment(batch), strict=True))
        probabilities = [entailment[pair] for pair in pairs]
        return [
            ClaimProbabilities(true * (1 - false), false * (1 - true), (1 - true) * (1 - false))
            for true, false in zip(probabilities[::2], probabilities[1::2], strict=True)
        ]

    @cached_property
    def _model(self) -> Any:
        model_class = transformers.AutoModelForSequenceClassification
        model = load_pretrained(model_class, self._checkpoint, torch.float32)
        inference.optimize_encoder(model.to(self._device), self._precision, lambda: None)
        return model

    @torch.inference_mode()
    def _predict_entailment(self, pairs: list[tuple[str, str]]) -> list[float]:
        texts, clauses = map(list, zip(*pairs, strict=True))
        inputs = self._tokenizer(texts, clauses, padding=True, return_tensors="pt", verbose=False)
        limit = self._tokenizer.model_max_length
        limit = min(limit, getattr(self._model.config, "max_position_embeddings", limit))
        if (length := inputs["input_ids"].shape[1]) > limit:
            raise ModelError(
                f"A text has {length:,} tokens, and the limit of '{self.identity.name}' is"
                f" {limit:,}. Give each scenario fewer or shorter facts."
            )
        logits = self._model(**inputs.to(self._device)).logits
        return list(logits.softmax(-1)[:, self._entailment_index].tolist())


# Model families

# Patterns that identify each family in a model's name or architecture.
_FAMILY_PATTERNS = {
    "bart": "m?bart|distilbart",
    "bert": "(distil|modern|al|ro|xlm-ro|de)?berta?|minilm",
    "cohere": "cohere|command-[ar]|aya",
    "gemma": "(med|pali|code)?gemma|gemini",
    "glm": "(chat)?glm",
    "gpt": "(chat|distil)?gpt|o[134]",
    # SmolLM has Llama's architecture, which is all that identifies a renamed directory.
    "llama": "(tiny|code)?llama|smol(lm|vlm)|vicuna|llava",
    "mistral": "(mis|mix|minis|magis|devs|codes|pix)tral|zephyr",
    "olmo": "olmoe?",
    "phi": "phi(moe)?",
    "qwen": "qwen|qwq",
    "t5": "(m|by|um)?t5",
    **{name: name for name in ("claude", "deepseek", "granite", "kimi", "lfm")},
}


class ModelIdentity:
    """A model's name and families, and a cache `key` that changes whenever its replies can."""

    def __init__(self, name: str, key: str, checkpoint: Checkpoint | None = None) -> None:
        self.name, self.key = name, key
        # An owner or a parent directory, such as `llama.cpp/`, does not identify the model.
        path = PureWindowsPath(checkpoint.name if checkpoint else name)
        self.families = detect_families(path.name)
        if checkpoint:
            self.add_family(checkpoint.config.get("model_type"))

    def add_family(self, family: str | None) -> None:
        """Add a family from the configuration or the user. It never replaces a detected one."""
        if family and family.strip():
            self.families |= detect_families(family) or {family.strip().casefold()}


def detect_families(name: str) -> set[str]:
    patterns, name = _FAMILY_PATTERNS.items(), name.casefold()
    return {family for family, p in patterns if re.search(rf"(?<![a-z])({p})(?![a-z])", name)}


def require_independent(generator: ModelIdentity, verifier: ModelIdentity) -> None:
    """Raise `ModelError` unless both families are identified and differ."""
    for role, model in (("generator", generator), ("verifier", verifier)):
        if not model.families:
            raise ModelError(
                f"The {role} '{model.name}' has no known family. Pass --{role}-family."
            )
    if shared := generator.families & verifier.families:
        raise ModelError(
            f"'{generator.name}' and '{verifier.name}' are both of the {min(shared)} family, so"
            " their errors are correlated. Pass a --verifier from another family."
        )
