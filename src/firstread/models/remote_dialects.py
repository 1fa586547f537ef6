"""What differs between chat servers: how to request token probabilities and identify weights."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from http import HTTPStatus
from pathlib import PureWindowsPath
from typing import Any, ClassVar

from firstread.models.remote import (
    encode_base64,
    encode_data_url,
    join_text_parts,
    list_images,
)
from firstread.models.remote_client import (
    RemoteClient,
    RequestRefusedError,
    ServerUnavailableError,
)
from firstread.schema.errors import ModelError, StateTooLong
from firstread.schema.states import ImagePrompt

_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}
_DEFAULT_TOP_LOGPROBS = 20
_EXACT_LABELS = 0
"""A value of `top_logprobs` that requests the labels by token id."""
OLLAMA_INITIAL_CONTEXT = 4096

Messages = list[dict[str, Any]]


@dataclass(frozen=True)
class TokenRequest:
    """A request for the distribution of the token that follows `messages`."""

    messages: Messages
    labels: Sequence[str]
    """The tokens to request by id, if the dialect can."""
    top_logprobs: int
    parameters: Mapping[str, Any]
    """Further fields of the request body."""


@dataclass(frozen=True)
class TokenDistribution:
    probabilities: dict[str, float]
    """The listed probabilities, by the text of each token."""
    unlisted_bound: float
    """The highest probability that an unlisted token can have."""
    prompt_tokens: int


def choose_dialect(client: RemoteClient) -> "_OpenAiDialect":
    model = client.resolve_model_name()
    by_owner = {"llamacpp": _LlamaCppDialect, "vllm": _VllmDialect, "sglang": _SglangDialect}
    if dialect := by_owner.get(client.owner):
        return dialect(client, model)
    if "version" in client.get_optional_json("api/version"):
        return _OllamaDialect(client, model)
    if not client.listing and not client.address.route:
        raise ModelError(
            f"{client.address.base_url} lists no models. Give the full URL of its endpoint, ending"
            " in /v1/systemone or /v1/chat/completions."
        )
    return _OpenAiDialect(client, model)


class _OpenAiDialect:
    """Any server with OpenAI's chat completions, which lists the 20 most probable tokens."""

    name = "Chat"
    """Part of the model's fingerprint, which calibration files store."""
    top_logprobs_steps: Sequence[int] = (_DEFAULT_TOP_LOGPROBS,)
    """The `top_logprobs` of the first request, and of each retry for a missing label."""
    parameter_choices: Sequence[Mapping[str, Any]] = (
        {**_NO_THINKING, "reasoning_effort": "none"},
        {"reasoning_effort": "none"},
        _NO_THINKING,
        {},
    )
    """Parameters that turn thinking off. The first set that the server accepts is used."""
    prefill_parameters: ClassVar[Mapping[str, Any] | None] = None
    """Parameters that make the server continue a partial reply, or None if it cannot."""

    def __init__(self, client: RemoteClient, model: str) -> None:
        self._client, self._model = client, model
        self.max_top_logprobs = max(self.top_logprobs_steps)
        """The largest `top_logprobs` that the server accepts."""

    def fetch_identity(self) -> Any:
        """Return the JSON that identifies the weights. Fingerprints store its hash."""
        entry = self._client.models.get(self._model, {})
        meta = entry.get("meta") or {}
        identity = [self._model, entry.get("root"), meta.get("n_params"), meta.get("size")]
        # The name may be a moving alias, or may be ignored. A `root` already resolves it.
        if not entry.get("root") and self._client.reply_model not in (None, self._model):
            identity.append(self._client.reply_model)
        return identity

    def has_changed(self, identity: object) -> bool:
        """Return whether the server shows that the name refers to other weights than `identity`."""
        return False

    def reset_context(self) -> None:
        """Restore the context size that the long prompts of an earlier batch enlarged."""

    def may_support_images(self) -> bool:
        """Return False only if the server states that the model has no vision."""
        return True

    def build_user_message(self, prompt: ImagePrompt) -> dict[str, Any]:
        if not list_images(prompt):
            return {"role": "user", "content": join_text_parts(prompt)}
        parts = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": encode_data_url(part)}}
            for part in prompt
        ]
        return {"role": "user", "content": parts}

    def fetch_distribution(self, request: TokenRequest) -> TokenDistribution:
        # Some servers report probabilities after applying the temperature.
        body = {**self._build_body(request), "max_tokens": 1, "temperature": 1}
        reply = self._client.complete_chat(body)
        content = (reply["choices"][0].get("logprobs") or {}).get("content")
        return _parse_top_logprobs(content, (reply.get("usage") or {}).get("prompt_tokens") or 0)

    def _build_body(self, request: TokenRequest) -> dict[str, Any]:
        return {
            "model": self._model,
            "messages": request.messages,
            "logprobs": True,
            "top_logprobs": min(request.top_logprobs, self.max_top_logprobs),
            **request.parameters,
        }


def _parse_top_logprobs(content: Any, prompt_tokens: int) -> TokenDistribution:
    """Parse a reply's `logprobs.content`, which is empty if the model generated no token."""
    entries = (content[0].get("top_logprobs") or []) if content else []
    # llama-server writes null for minus infinity.
    values = [0.0 if e["logprob"] is None else math.exp(min(e["logprob"], 0)) for e in entries]
    probabilities: dict[str, float] = {}
    for entry, value in zip(entries, values, strict=True):
        probabilities[entry["token"]] = probabilities.get(entry["token"], 0) + value
    if sum(values) > 1.05:
        raise ModelError(
            f"The server's token probabilities sum to {sum(values):.2f}. Turn speculative decoding"
            " off."
        )
    unlisted_bound = max(0.0, min([*values, 1 - sum(values)]))
    return TokenDistribution(probabilities, unlisted_bound, prompt_tokens)


class _LlamaCppDialect(_OpenAiDialect):
    name = "LlamaCpp"
    top_logprobs_steps = (40, 2000)
    parameter_choices = (_NO_THINKING,)
    prefill_parameters: ClassVar[Mapping[str, Any]] = {}

    def fetch_identity(self) -> Any:
        # A router lists a model's size only after a request has loaded it.
        self._client.refresh_listing()
        identity = super().fetch_identity()
        # The listed name is the file's, unless --alias replaces it. A router's path is "none".
        path = self._client.get_optional_json("props").get("model_path", "none")
        file_name = PureWindowsPath(path).name
        return identity if {path, file_name} & {"none", self._model} else [*identity, file_name]

    def has_changed(self, identity: object) -> bool:
        current = self.fetch_identity()
        entry = self._client.models.get(self._model, {})
        is_unloaded = "status" in entry and "meta" not in entry
        return current != identity and not is_unloaded

    def may_support_images(self) -> bool:
        # It refuses an image with HTTP 500, which would be retried for a minute.
        modalities = self._client.get_optional_json("props").get("modalities") or {}
        return modalities.get("vision") is not False


class _ExactLabelDialect(_OpenAiDialect):
    """A server that reports the probabilities of the token ids that a request names."""

    top_logprobs_steps = (_EXACT_LABELS, _DEFAULT_TOP_LOGPROBS)
    parameter_choices = (_NO_THINKING,)
    prefill_parameters: ClassVar[Mapping[str, Any]] = {
        "continue_final_message": True,
        "add_generation_prompt": False,
    }

    def __init__(self, client: RemoteClient, model: str) -> None:
        super().__init__(client, model)
        self._tokenize_cached = cache(self._tokenize_text)

    def _find_label_ids(self, request: TokenRequest) -> dict[str, int]:
        """Return the id of each label that is one token, or nothing if `request` needs no ids."""
        if request.top_logprobs != _EXACT_LABELS or not request.labels:
            return {}
        # Alone, a word gets a SentencePiece token with a space, which never starts a reply.
        context = "x\n"
        if not (context_ids := self._tokenize_cached(context)):
            return {}
        texts_by_id: dict[int, str] = {}
        # Templates differ on a space before the reply, so both variants are requested.
        for text in (space + label for space in ("", " ") for label in request.labels):
            *leading_ids, token_id = self._tokenize_cached(context + text) or [0]
            if leading_ids == context_ids:
                texts_by_id.setdefault(token_id, text)
        return {text: token_id for token_id, text in texts_by_id.items()}

    def _tokenize_text(self, text: str) -> list[int]:
        with suppress(RequestRefusedError):
            body = {"model": self._model, "prompt": text, "add_special_tokens": False}
            return list(self._client.post_json("tokenize", body)["tokens"])
        return []


class _VllmDialect(_ExactLabelDialect):
    name = "Vllm"

    def fetch_distribution(self, request: TokenRequest) -> TokenDistribution:
        label_ids = self._find_label_ids(request)
        request = replace(request, top_logprobs=_DEFAULT_TOP_LOGPROBS)
        if not label_ids:
            return super().fetch_distribution(request)
        parameters = {**request.parameters, "logprob_token_ids": sorted(label_ids.values())}
        distribution = super().fetch_distribution(replace(request, parameters=parameters))
        # These are not the most probable tokens, so the smallest of them is no bound.
        unlisted_bound = max(0, 1 - sum(distribution.probabilities.values()))
        return replace(distribution, unlisted_bound=unlisted_bound)


class _SglangDialect(_ExactLabelDialect):
    name = "Sglang"
    _can_score: bool | None = None
    """Whether the server can tokenize a conversation, which older releases cannot."""

    def fetch_distribution(self, request: TokenRequest) -> TokenDistribution:
        # The scoring route takes tokens, so it would drop the images.
        is_text = all(isinstance(message["content"], str) for message in request.messages)
        may_score = is_text and self._can_score is not False
        label_ids = self._find_label_ids(request) if may_score else {}
        if label_ids:
            try:
                distribution = self._score_label_ids(request, label_ids)
            except RequestRefusedError:
                if self._can_score:
                    raise
            else:
                self._can_score = True
                return distribution
        request = replace(request, top_logprobs=_DEFAULT_TOP_LOGPROBS)
        distribution = super().fetch_distribution(request)
        if label_ids:
            self._can_score = False
        return distribution

    def _score_label_ids(self, request: TokenRequest, ids: dict[str, int]) -> TokenDistribution:
        body = {"model": self._model, "messages": request.messages, **request.parameters}
        tokens = self._client.post_json("tokenize", body)["tokens"]
        body = {"model": self._model, "query": tokens[:-1], "items": [tokens[-1:]]}
        body |= {"label_token_ids": list(ids.values()), "apply_softmax": False}
        (scores,) = self._client.post_json("v1/score", body)["scores"]
        probabilities = dict(zip(ids, scores, strict=True))
        return TokenDistribution(probabilities, max(0, 1 - sum(scores)), len(tokens))


class _OllamaDialect(_OpenAiDialect):
    """Uses Ollama's native API, because its OpenAI API always truncates a long prompt."""

    name = "Ollama"
    parameter_choices = ({"think": False},)
    prefill_parameters: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, client: RemoteClient, model: str) -> None:
        super().__init__(client, model)
        self._details = client.post_json("api/show", {"model": model})
        model_info = self._details.get("model_info") or {}
        lengths = [value for key, value in model_info.items() if key.endswith(".context_length")]
        self._max_context: int = min(lengths, default=OLLAMA_INITIAL_CONTEXT)
        # The maximum context may not fit in memory, and each change reloads the model.
        self._initial_context = min(self._max_context, OLLAMA_INITIAL_CONTEXT)
        self._context = self._initial_context
        """The `num_ctx` that requests start from. Only a successful request enlarges it."""

    def fetch_identity(self) -> Any:
        names = (self._model, f"{self._model}:latest")
        entries = self._client.get_optional_json("api/tags").get("models") or []
        return [e.get("digest") for e in entries if e.get("name") in names] or self._model

    def has_changed(self, identity: object) -> bool:
        return bool(self.fetch_identity() != identity)

    def reset_context(self) -> None:
        self._context = self._initial_context

    def may_support_images(self) -> bool:
        return "vision" in self._details.get("capabilities", ["vision"])

    def build_user_message(self, prompt: ImagePrompt) -> dict[str, Any]:
        message = {"role": "user", "content": join_text_parts(prompt)}
        images = [encode_base64(image) for image in list_images(prompt)]
        return {**message, "images": images} if images else message

    def fetch_distribution(self, request: TokenRequest) -> TokenDistribution:
        body = {**self._build_body(request), "stream": False, "truncate": False, "shift": False}
        reply = self._post_with_growing_context(body, self._context)
        self._client.check_reply_model(reply)
        return _parse_top_logprobs(reply.get("logprobs"), reply.get("prompt_eval_count") or 0)

    def _post_with_growing_context(self, body: dict[str, Any], first_context: int) -> Any:
        """Post `body`, doubling `num_ctx` from `first_context` until the prompt fits."""
        context = first_context
        while True:
            options = {"num_predict": 1, "num_ctx": context, "temperature": 0}
            is_enlarged = context > self._initial_context
            try:
                # Ollama reports a lack of memory as HTTP 500, and each retry would load the model.
                reply = self._client.post_json(
                    "api/chat", {**body, "options": options}, retry_internal_errors=not is_enlarged
                )
            except RequestRefusedError as error:
                if not error.too_long or context >= self._max_context:
                    raise
                context = min(2 * context, self._max_context)
            except ServerUnavailableError as error:
                if not is_enlarged or error.status != HTTPStatus.INTERNAL_SERVER_ERROR:
                    raise
                if context > first_context:
                    raise StateTooLong(
                        f"The record is too long: Ollama failed with num_ctx={context} (HTTP 500),"
                        " probably for lack of memory."
                    ) from None
                # Another record enlarged the context, and the server can no longer load that size.
                self.reset_context()
                context = first_context = self._initial_context
            else:
                if context > first_context:
                    self._context = max(self._context, context)
                return reply
