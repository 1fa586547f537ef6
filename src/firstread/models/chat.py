"""Tokenize prompts in a model's chat template."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from jinja2 import TemplateError

from firstread.engine.branches import Tokens, count_shared_tokens
from firstread.models.prompts import QUESTION_PREFIX
from firstread.schema.errors import ModelError

_CONTENT_MARKER, _REPLY_MARKER = "FIRSTREAD_CONTENT", "FIRSTREAD_REPLY"
# Some templates print today's date, which would change every answer daily.
_CURRENT_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_FIXED_DATE = date(2025, 1, 1)
_MARKUP = re.compile(r"<.+>|\[.+\]")


class ChatFormat:
    """Tokenizes prompts in a model's chat template. Control tokens in a user's text stay text.

    A prompt is `encode_state(state)` followed by `encode_question(question)`. The two meet at a
    space after a colon, which no token spans, so each is tokenized once.
    """

    def __init__(self, tokenizer: Any, system: str | None, in_parts: bool = False) -> None:
        """With `in_parts`, a message's content is a list of parts, as vision models expect."""
        if not tokenizer.chat_template:
            raise ModelError("The model has no chat template. Use its instruction-tuned version.")
        self.tokenizer, self._in_parts = tokenizer, in_parts
        self._template = _CURRENT_DATE_CALL.sub(
            lambda call: repr(_FIXED_DATE.strftime(call[2])), tokenizer.get_chat_template()
        )
        self._control_ids = {
            token_id
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special or _MARKUP.fullmatch(token.content)
        }
        self._messages = self._build_messages(system)
        self.head, _, self.tail = self._render_template(self._messages).partition(_CONTENT_MARKER)
        reply = {"role": "assistant", "content": _REPLY_MARKER}
        answered = self._render_template([*self._messages, reply], is_prompt=False)
        self._before_reply = " " if f"{self.tail} {_REPLY_MARKER}" in answered else ""
        self._after_reply = answered.partition(_REPLY_MARKER)[2] or tokenizer.eos_token
        # Some templates ignore `enable_thinking`, so the reasoning block is closed empty.
        if self.tail.rstrip().endswith("<think>"):
            self.tail += "\n</think>\n\n"
        self._placeholder_state = self.encode_state("x")

    @property
    def prefix_tokens(self) -> Tokens:
        """The tokens that every prompt starts with, whatever its state."""
        tokens = self.encode_state("x")
        return tokens[: count_shared_tokens(tokens, self.encode_state("1"))]

    @cached_property
    def image_head(self) -> str:
        """`head` for a message that starts with an image. Its whitespace may differ."""
        one, two = (
            self._render_template(self._messages, image_count=count).partition(_CONTENT_MARKER)[0]
            for count in (1, 2)
        )
        return one[: 2 * len(one) - len(two)]

    def encode_state(self, state: str) -> Tokens:
        return self._encode_pieces((self.head, False), (state, True), (QUESTION_PREFIX, False))

    def encode_image_prompt(self, pieces: Sequence[tuple[str, bool]]) -> Tokens:
        """As `encode_state`, for (text, is user text) pieces. The other pieces represent images."""
        head = self.image_head if pieces and not pieces[0][1] else self.head
        return self._encode_pieces((head, False), *pieces, (QUESTION_PREFIX, False))

    def encode_question(self, question: str, reply: str = "", end_turn: bool = False) -> Tokens:
        """Return the tokens from the question up to the reply, or to the end of `reply`."""
        tokens = self._encode_pieces(
            (f"{self.head}x{QUESTION_PREFIX}", False),
            (question, True),
            (self.tail + (self._before_reply if reply else ""), False),
            (reply, True),
            (self._after_reply if end_turn else "", False),
        )
        return _strip_token_prefix(self._placeholder_state, tokens, "a question")

    def encode_reply(self, reply: str, end_turn: bool = False) -> Tokens:
        """Return the tokens of `reply` as they are directly after a prompt."""
        prompt, answered = self.encode_question(" x"), self.encode_question(" x", reply, end_turn)
        return _strip_token_prefix(prompt, answered, f"the reply '{reply}'")

    def _build_messages(self, system: str | None) -> list[dict[str, str]]:
        """Put the system prompt in the user's message if the template has no system role."""
        user = {"role": "user", "content": _CONTENT_MARKER}
        if system is None:
            return [user]
        messages = [{"role": "system", "content": system}, user]
        with suppress(TemplateError):
            if system in self._render_template(messages):
                return messages
        return [{"role": "user", "content": f"{system}\n\n{_CONTENT_MARKER}"}]

    def _render_template(
        self, messages: list[dict[str, str]], is_prompt: bool = True, image_count: int = 0
    ) -> str:
        text: str = self.tokenizer.apply_chat_template(
            [_split_content(m, image_count) for m in messages] if self._in_parts else messages,
            tokenize=False,
            add_generation_prompt=is_prompt,
            enable_thinking=False,
            thinking=False,
            chat_template=self._template,
        )
        if text.count(_CONTENT_MARKER) != 1:
            raise ModelError("The model's chat template does not print the user's message once.")
        return text

    def _encode_pieces(self, *pieces: tuple[str, bool]) -> Tokens:
        """Tokenize (text, is user text) pieces as one string.

        A control token that overlaps user text is encoded character by character.
        """
        text, user_spans = "", []
        for piece, is_user_text in pieces:
            if is_user_text:
                user_spans.append((len(text), len(text) + len(piece)))
            text += piece
        encoded = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        tokens: list[int] = []
        for token, (start, end) in zip(encoded.input_ids, encoded.offset_mapping, strict=True):
            if token in self._control_ids and any(
                text[max(start, first) : min(end, last)].strip() for first, last in user_spans
            ):
                characters = self.tokenizer(list(text[start:end]), add_special_tokens=False)
                tokens += chain.from_iterable(characters.input_ids)
            else:
                tokens.append(token)
        return np.array(tokens, np.int32)


def _split_content(message: dict[str, str], image_count: int) -> dict[str, Any]:
    before, marker, _ = message["content"].partition(_CONTENT_MARKER)
    parts = [{"type": "text", "text": before}] if before else []
    if marker:
        parts += [*[{"type": "image"}] * image_count, {"type": "text", "text": marker}]
    return {**message, "content": parts}


def _strip_token_prefix(prefix: Tokens, tokens: Tokens, description: str) -> Tokens:
    if count_shared_tokens(prefix, tokens) != len(prefix):
        raise ModelError(f"The model's tokenizer merges {description} with the text before it.")
    return tokens[len(prefix) :]
