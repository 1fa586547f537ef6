"""Use a chat server as a model, through the log-probabilities of its first reply token.

`_RemoteChatModel` builds the prompts and turns token probabilities into logits. `remote_dialects`
defines what differs between servers.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from firstread.models import prompts
from firstread.models.base import Model, ModelInput
from firstread.models.checkpoint import ModelSource
from firstread.models.remote import (
    MIN_LABEL_MASS,
    MIN_PROBABILITY,
    PROBE_TEXT,
    RemoteModel,
    SystemOneModel,
    list_images,
)
from firstread.models.remote_client import (
    CHAT_ROUTE,
    ModelChangedError,
    RemoteClient,
    RequestRefusedError,
)
from firstread.models.remote_dialects import (
    Messages,
    TokenDistribution,
    TokenRequest,
    choose_dialect,
)
from firstread.schema.cases import Floats
from firstread.schema.errors import ModelError, QuestionError, StateError
from firstread.schema.options import PromptStyle
from firstread.schema.outputs import Failure, ModelOutput, QuestionOutput
from firstread.schema.questions import Questions
from firstread.schema.states import ImagePrompt, RenderedImage

# These bound the probability of unlisted labels, as a fraction of the listed labels' probability.
_RETRY_ABOVE_UNLISTED_FRACTION, _MAX_UNLISTED_FRACTION = 0.005, 0.1
_MIN_EXPANDED_PROBABILITY = 0.002
# A server would parse these as control tokens of its template. A zero-width space prevents that.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|\uff5c]|\w+\|>|/?(?:s|[be]os|[se]op|pad|unk|think|image|[a-z]+[_:][\w:]{1,40})>"
    r"|(?:SPECIAL_\d+|[A-Z_]{1,30}_TOKEN|__media\w*|__image__|global-img|/?img)>)"
    r"|\[(?=(?:/?(?:INST|SYSTEM_PROMPT|THINK|ARGS|[A-Z_]{0,12}TOOL[A-Z_]*)|[gs]MASK|IMG\w*|img(?:-\d+)?)\])"
)


class _OptionProbabilities(NamedTuple):
    listed: Floats
    estimated: Floats
    """Estimates for the options whose tokens the server did not list."""
    prompt_tokens: int


def open_remote_model(source: ModelSource) -> Model:
    """Connect to the URL in `source`, and return the model for the protocol of that server."""
    client, style, rotate = (
        RemoteClient(source.name),
        source.options.prompt_style,
        source.options.rotate,
    )
    if route := client.address.route:
        is_chat = route == CHAT_ROUTE
    else:
        # TypeSafe lists models under "models", and OpenAI under "data".
        is_chat = "data" in client.listing or "models" not in client.listing
    if is_chat:
        return _RemoteChatModel(source.name, client, style, rotate)
    if style != "yes-no" or rotate:
        raise ModelError("A System One server writes its own prompts: drop --readout and --rotate.")
    return SystemOneModel(source.name, client)


class _RemoteChatModel(RemoteModel):
    def __init__(self, name: str, client: RemoteClient, style: PromptStyle, rotate: bool) -> None:
        self._dialect, self._style, self._rotate = choose_dialect(client), style, rotate
        protocol = f"{prompts.describe_protocol(style, rotate)} {self._dialect.name}"
        # Negotiation comes first, because only a reply shows which model the name refers to.
        self._negotiate_prompt(client.address.base_url)
        self._negotiate_top_logprobs()
        self._identity = self._dialect.fetch_identity()
        revision = client.reply_model or client.resolve_model_name()
        super().__init__(name, client, revision, self._identity, protocol)

    def _negotiate_prompt(self, base_url: str) -> None:
        """Find whether the template takes a system message, and how to turn thinking off."""
        last_error, self._dialect.max_top_logprobs = None, 1
        for has_system_role, parameters in product((True, False), self._dialect.parameter_choices):
            self._has_system_role, self._parameters = has_system_role, parameters
            try:
                if self._send_probe(self._dialect.top_logprobs_steps[0]).probabilities:
                    return
            except RequestRefusedError as error:
                last_error = error
            except (LookupError, TypeError, AttributeError):
                break
        raise last_error or ModelError(f"{base_url} gives no logprobs for this model.")

    def _negotiate_top_logprobs(self) -> None:
        """Find the server's limit by bisection, since each server has a different error message."""

        def is_refused(top_logprobs: int) -> bool:
            self._dialect.max_top_logprobs = top_logprobs
            try:
                self._send_probe(top_logprobs)
            except RequestRefusedError as error:
                if not error.is_content_error:
                    raise
                return True
            return False

        limit = max(self._dialect.top_logprobs_steps)
        if is_refused(limit):
            limit = bisect_left(range(limit), True, lo=2, key=is_refused) - 1
        self._dialect.max_top_logprobs = limit

    def _send_probe(self, top_logprobs: int) -> TokenDistribution:
        messages = self._build_messages((PROBE_TEXT,), " Is it a greeting? Answer Yes or No.")
        request = TokenRequest(messages, ("Yes", "No"), top_logprobs, self._parameters)
        return self._dialect.fetch_distribution(request)

    def check_questions(self, questions: Questions) -> None:
        for name, question in questions.items():
            (prompt,) = prompts.build_question_prompts(question, self._style, rotate=False)
            if prompt.uses_option_names and self._dialect.prefill_parameters is None:
                raise QuestionError(
                    f"Question '{name}' has {len(question.options)} options, and this server"
                    " supports at most 26."
                )

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        self._dialect.reset_context()
        outputs = super().predict_batch(inputs)
        if self._dialect.has_changed(self._identity):
            raise ModelChangedError(self.hardware)
        return outputs

    def _probe_image_support(self) -> bool:
        return self._dialect.may_support_images() and super()._probe_image_support()

    def _request_output(self, prompt: ImagePrompt, questions: Questions) -> ModelOutput:
        question_prompts = [
            (question_prompt, name)
            for name, question in questions.items()
            for question_prompt in prompts.build_question_prompts(
                question, self._style, self._rotate
            )
        ]
        rotations: dict[str, list[tuple[Floats, float]]] = {name: [] for name in questions}
        token_count = 0
        # Requests are sequential and sorted, so that each reuses most of the server's prompt cache.
        for question_prompt, name in sorted(question_prompts, key=lambda item: item[0].text):
            messages = self._build_messages(prompt, question_prompt.text)
            score = self._score_names if question_prompt.uses_option_names else self._score_labels
            listed, estimated, prompt_tokens = score(messages, question_prompt.replies)
            if (mass := float(listed.sum())) < MIN_LABEL_MASS:
                raise StateError(
                    f"The model put {mass:.1%} on the answers to '{name}'. Turn its thinking off."
                )
            if estimated.max() > _MAX_UNLISTED_FRACTION * mass:
                raise StateError(f"The server lists too few tokens to answer '{name}'.")
            # Unlisted labels share the remaining probability, so they cannot all be at their bound.
            if estimated.sum() > (max_total := max(0, 1 - mass) / 2):
                estimated *= max_total / estimated.sum()
            rotations[name].append((np.log((listed + estimated).clip(MIN_PROBABILITY)), mass))
            token_count += prompt_tokens
        by_question = {}
        for name, scores in rotations.items():
            logits, mass = (np.mean(values, axis=0) for values in zip(*scores, strict=True))
            by_question[name] = QuestionOutput(logits.astype(np.float32), min(float(mass), 1))
        return ModelOutput(by_question, token_count)

    def _score_labels(self, messages: Messages, labels: Sequence[str]) -> _OptionProbabilities:
        """Score single-token labels, requesting more tokens if the unlisted labels could matter."""
        for top_logprobs in self._dialect.top_logprobs_steps:
            request = TokenRequest(messages, labels, top_logprobs, self._parameters)
            distribution = self._dialect.fetch_distribution(request)
            variants = [
                np.array([distribution.probabilities.get(space + label, 0.0) for label in labels])
                for space in ("", " ")
            ]
            listed = max(variants, key=np.sum)
            # An unlisted label gets the midpoint between zero and the bound.
            estimated, mass = (listed == 0) * distribution.unlisted_bound / 2, listed.sum()
            if mass >= MIN_LABEL_MASS and estimated.sum() <= _RETRY_ABOVE_UNLISTED_FRACTION * mass:
                break
        return _OptionProbabilities(listed, estimated, distribution.prompt_tokens)

    def _score_names(
        self, messages: Messages, names: Sequence[str], prefix: str = "", prefix_mass: float = 1.0
    ) -> _OptionProbabilities:
        """Score multi-token names, recursing into each likely `prefix` that several names share."""
        dialect = self._dialect
        request = TokenRequest(messages, (), dialect.top_logprobs_steps[0], self._parameters)
        if prefix:
            reply = {"role": "assistant", "content": _escape_control_tokens(prefix)}
            parameters = {**self._parameters, **(dialect.prefill_parameters or {})}
            request = replace(request, messages=[*messages, reply], parameters=parameters)
        distribution = dialect.fetch_distribution(request)
        listed, estimated = np.zeros(len(names)), np.zeros(len(names))
        token_count = distribution.prompt_tokens
        has_prefix = np.array([name.startswith(prefix) for name in names])
        is_complete = np.array([name == prefix for name in names])
        needs_bytes = has_prefix & [not name[len(prefix) :][:2].isascii() for name in names]
        for token, probability in distribution.probabilities.items():
            extended, mass = (prefix + token).lstrip(), prefix_mass * probability
            matches = np.array([name.startswith(extended) for name in names])
            if not token.strip("\ufffd") and needs_bytes.any():
                # The token is part of a multi-byte character, so it cannot extend the prefix.
                estimated += mass * needs_bytes
            elif not extended or extended == prefix or not matches.any():
                # A token that leads to no longer name ends the name that is already complete.
                listed += mass * is_complete
            elif matches.sum() == 1 or mass < _MIN_EXPANDED_PROBABILITY:
                listed += mass * matches / matches.sum()
            else:
                subtree = self._score_names(messages, names, extended, mass)
                listed, estimated = listed + subtree.listed, estimated + subtree.estimated
                token_count += subtree.prompt_tokens
        if not distribution.probabilities:
            listed += prefix_mass * is_complete
        is_unlisted = has_prefix & (listed + estimated == 0)
        estimated += is_unlisted * prefix_mass * distribution.unlisted_bound / 2
        return _OptionProbabilities(listed, estimated, token_count)

    def _build_messages(self, prompt: ImagePrompt, question: str) -> Messages:
        system = prompts.get_system_prompt(self._style, images=bool(list_images(prompt)))
        preamble = [f"{system}\n\n"] if system and not self._has_system_role else []
        parts = [*preamble, *prompt, prompts.QUESTION_PREFIX + question]
        # Adjacent texts are joined first, because a control token could span two of them.
        escaped: list[RenderedImage | str] = []
        for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
            group = list(run)
            escaped += [_escape_control_tokens("".join(map(str, group)))] if is_text else group
        user_message = self._dialect.build_user_message(tuple(escaped))
        if system and self._has_system_role:
            return [{"role": "system", "content": system}, user_message]
        return [user_message]


def _escape_control_tokens(text: str) -> str:
    return _CONTROL_TOKEN.sub("\\g<0>\u200b", text)
