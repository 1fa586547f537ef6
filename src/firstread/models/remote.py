"""Use another server as a model.

`RemoteModel` sends requests concurrently, and separates a record's errors from the server's.
`SystemOneModel` implements it for `/v1/systemone`, and `remote_chat` for chat servers.
"""

import base64
import os
import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from http import HTTPStatus
from io import BytesIO
from itertools import islice
from typing import Any, Literal, get_args
from uuid import uuid4

import numpy as np
from PIL import Image

from firstread.models.base import (
    Capabilities,
    Model,
    ModelInput,
    get_normalized_text,
    pool_image_outputs,
)
from firstread.models.prompts import add_image_instructions, get_instructions
from firstread.models.remote_client import (
    ModelChangedError,
    RemoteClient,
    RequestRefusedError,
    ServerUnavailableError,
)
from firstread.schema.errors import ModelError, StateError, StateTooLong
from firstread.schema.outputs import Failure, Fingerprint, ModelOutput, QuestionOutput
from firstread.schema.questions import Finding, Noul, Question, Questions
from firstread.schema.states import (
    ImagePrompt,
    ImageState,
    RenderedImage,
    content_to_text,
    hash_json,
)

MIN_LABEL_MASS = 0.1
"""With less total probability on the labels, the model was not answering the question."""
MIN_PROBABILITY = 1e-12
PROBE_TEXT = "Hello."

_DEFAULT_CONCURRENCY = 4
_MAX_CONSECUTIVE_FAILURES = 8
_SERVING_RETRY_TIMEOUT_SECONDS = 3
_MALFORMED_REPLY_ERRORS = (LookupError, TypeError, ValueError, AttributeError)

# TypeSafe refuses an image under 280 pixels, and firstread refuses one of a single color.
_DARK_PIXELS = np.pad(np.full((32, 32), 255, np.uint8), 208)
_IMAGE_PROBE_TEXT = "See the picture."
_DARK_PROMPT = (RenderedImage(_DARK_PIXELS), _IMAGE_PROBE_TEXT)
_IMAGE_PROBE_QUESTIONS = {"q": Noul(instructions="Is the picture mostly black?")}
# A server that drops an image may leave a few placeholder tokens.
_MIN_IMAGE_TOKENS = 24
# A server's cache and batching change a probability by far less than this.
_MIN_PROBE_DIFFERENCE = 0.25


def read_concurrency() -> int:
    """Return the number of concurrent requests that the environment allows."""
    value = os.environ.get("FIRSTREAD_REMOTE_CONCURRENCY") or str(_DEFAULT_CONCURRENCY)
    if not (value.isdecimal() and 1 <= int(value) <= 100):
        raise ModelError(
            f"FIRSTREAD_REMOTE_CONCURRENCY must be a number from 1 to 100, not '{value}'."
        )
    return int(value)


def list_images(prompt: ImagePrompt) -> list[RenderedImage]:
    return [part for part in prompt if isinstance(part, RenderedImage)]


def join_text_parts(prompt: ImagePrompt) -> str:
    """Return the text for a server that takes a list of images and puts them before the text.

    An image that follows some text is replaced with a reference to its number.
    """
    leading_count = next((i for i, part in enumerate(prompt) if isinstance(part, str)), len(prompt))
    text, image_number = "", leading_count
    for part in prompt[leading_count:]:
        image_number += isinstance(part, RenderedImage)
        text += part if isinstance(part, str) else f"(image {image_number})"
    return text


def encode_base64(image: RenderedImage) -> str:
    content = BytesIO()
    Image.fromarray(image.pixels).convert("RGB").save(content, "PNG", compress_level=1)
    return base64.b64encode(content.getvalue()).decode()


def encode_data_url(image: RenderedImage) -> str:
    return f"data:image/png;base64,{encode_base64(image)}"


class RemoteModel(Model):
    """A model on another server. A record's error fails that record; the server's is raised."""

    device = "remote"
    capabilities = Capabilities(accepts_images=True, is_remote=True)

    def __init__(
        self, name: str, client: RemoteClient, revision: str, identity: object, protocol: str
    ) -> None:
        """`identity` is what the server reports about its weights, which cannot be verified."""
        self._client, self._concurrency = client, read_concurrency()
        self.batch_size = 4 * self._concurrency
        self.hardware = client.address.base_url
        self.fingerprint = Fingerprint(name, revision, hash_json(identity), "remote", protocol)
        self._consecutive_failures, self._is_serving = 0, False
        self._supports_images: bool | None = None
        self._probe_lock = threading.Lock()

    def prepare_for_serving(self, cache_bytes: int) -> None:
        """Stop retrying early, because a server's clients retry themselves and share one queue."""
        self._client.retry_timeout, self._is_serving = _SERVING_RETRY_TIMEOUT_SECONDS, True

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        for questions in {id(questions): questions for _, questions, _ in inputs}.values():
            self.check_questions(questions)
        self._client.cancelled.clear()
        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                pending = [
                    self._submit_input(pool, state, questions) for state, questions, _ in inputs
                ]
                return [get_output() for get_output in pending]
            except BaseException:
                self._client.cancelled.set()
                raise

    @abstractmethod
    def _request_output(self, prompt: ImagePrompt, questions: Questions) -> ModelOutput:
        """Request the output for one prompt. A text is a prompt with one part."""

    def _submit_input(
        self, pool: ThreadPoolExecutor, state: object, questions: Questions
    ) -> Callable[[], ModelOutput | Failure]:
        """Submit the requests for `state`, and return a function that waits for its output."""
        if isinstance(state, ImageState):
            image_questions = add_image_instructions(questions)
            futures = [pool.submit(self._predict_prompt, p, image_questions) for p in state.prompts]
            return lambda: pool_image_outputs(state, questions, list(map(Future.result, futures)))
        if isinstance(text := get_normalized_text(state), Failure):
            return lambda: text
        return pool.submit(self._predict_prompt, (text,), questions).result

    def _predict_prompt(self, prompt: ImagePrompt, questions: Questions) -> ModelOutput | Failure:
        """Return the prompt's output, or raise `ModelError` if every such prompt would fail."""
        has_images = bool(list_images(prompt))
        if has_images and not self._check_image_support():
            reason = f"The model at {self.hardware} reads text only: it refuses or ignores images."
            if self._is_serving:
                return Failure(reason)
            raise ModelError(reason)
        output = self._request_or_fail(prompt, questions)
        has_failed = isinstance(output, Failure)
        self._consecutive_failures = self._consecutive_failures + 1 if has_failed else 0
        if self._consecutive_failures > _MAX_CONSECUTIVE_FAILURES and not self._is_serving:
            self._consecutive_failures = 0
            probe = self._request_or_fail(_DARK_PROMPT if has_images else (PROBE_TEXT,), questions)
            if isinstance(probe, Failure):
                kind = "image" if has_images else "text"
                raise ModelError(f"These questions fail on any {kind}. {probe.reason}")
        return output

    def _request_or_fail(self, prompt: ImagePrompt, questions: Questions) -> ModelOutput | Failure:
        """Call `_request_output`, and convert an error that the record may cause to a `Failure`."""
        try:
            return self._request_output(prompt, questions)
        except StateError as error:
            return Failure.from_error(error)
        except RequestRefusedError as error:
            if not error.is_content_error:
                raise
            return Failure(str(error), error.too_long)
        except ServerUnavailableError as error:
            if error.status != HTTPStatus.INTERNAL_SERVER_ERROR or self._is_serving:
                raise
            return Failure(str(error))
        except _MALFORMED_REPLY_ERRORS:
            return Failure(f"The reply from {self.hardware} has an unknown structure.")

    def _check_image_support(self) -> bool:
        with self._probe_lock:
            if self._supports_images is None:
                self._supports_images = self._probe_image_support()
            return self._supports_images

    def _probe_image_support(self) -> bool:
        """Return whether the server uses images. Some drop them silently and answer from the text.

        A server passes if it counts the image's tokens, or distinguishes dark from bright images.
        """
        bright_prompt = (RenderedImage(255 - _DARK_PIXELS), _IMAGE_PROBE_TEXT)
        try:
            dark = self._request_output(_DARK_PROMPT, _IMAGE_PROBE_QUESTIONS)
            text_only = self._request_output((_IMAGE_PROBE_TEXT,), _IMAGE_PROBE_QUESTIONS)
            if dark.input_tokens >= text_only.input_tokens + _MIN_IMAGE_TOKENS:
                return True
            bright = self._request_output(bright_prompt, _IMAGE_PROBE_QUESTIONS)
        except (RequestRefusedError, StateError, *_MALFORMED_REPLY_ERRORS):
            return False
        no, yes = np.exp([output.by_question["q"].logits for output in (dark, bright)]).T
        dark_probability, bright_probability = yes / (no + yes)
        return bool(dark_probability - bright_probability >= _MIN_PROBE_DIFFERENCE)


# System One

_SYSTEM_ONE_ROUTE = "v1/systemone"
_DEFAULT_MODEL_NAME = "jev-latest"
# This is the lowest limit among the supported servers. A server that refuses it gets fewer.
_MAX_QUESTIONS = 64
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_.-]{1,100}")
_SUM_TOLERANCE, _ROUNDING_ERROR = 0.02, 0.005
# Clef silently truncates a state at this many tokens, on Workers AI and on other servers.
_HOSTED_CLEF_TOKENS, _CLEF_TOKENS = 65_536, 16_384
_CONTEXT_MARGIN_TOKENS = 64
_MIN_CHARACTERS_PER_TOKEN = 2

# Workers AI, llama-server, vLLM and SGLang take data URLs, Ollama takes base64, and TypeSafe and
# firstread take assets.
_ImageFormat = Literal["data_url", "base64", "assets"]


class SystemOneModel(RemoteModel):
    """A server that implements `/v1/systemone`, and builds the prompts."""

    def __init__(self, name: str, client: RemoteClient) -> None:
        self._client, self._route = client, client.address.route or _SYSTEM_ONE_ROUTE
        if is_hosted := self._route != _SYSTEM_ONE_ROUTE:
            self._model, entry = self._route.rpartition("/")[2], {}
        else:
            is_typesafe = not client.address.model and "data" not in client.listing
            uses_default = is_typesafe and len(client.models) != 1
            self._model = _DEFAULT_MODEL_NAME if uses_default else client.resolve_model_name()
            entry = client.models.get(self._model, {})
        self._is_firstread = "fingerprint" in entry
        self._accepts_findings = bool(entry.get("accepts_findings"))
        self._image_format: _ImageFormat = "assets"
        self._max_questions: int = entry.get("max_questions", _MAX_QUESTIONS)
        self._max_tokens = None
        if "clef" in f"{self._model} {entry.get('root')}".lower():
            self._max_tokens = _HOSTED_CLEF_TOKENS if is_hosted else _CLEF_TOKENS
            # SGLang truncates earlier if its own context is shorter.
            if context := entry.get("max_model_len"):
                self._max_tokens = min(self._max_tokens, int(context) - _CONTEXT_MARGIN_TOKENS)
        revision = entry.get("answers_as") or self._resolve_alias()
        identity = entry.get("fingerprint") or [revision, entry.get("root")]
        super().__init__(name, client, revision, identity, "systemone v1")
        # A firstread server refuses the images that its model cannot use, so it needs no probe.
        if self._is_firstread:
            self._supports_images = bool(entry.get("sees_images"))

    def check_questions(self, questions: Questions) -> None:
        """Accept all questions, because the server validates them."""

    def _resolve_alias(self) -> str:
        """Return the current target of an alias such as jev-latest, which only a reply names."""
        question = {"type": "noul", "instructions": "Is it a greeting?"}
        reply = self._post_questions((PROBE_TEXT,), {"q": question})
        if not isinstance(reply, dict) or "answers" not in reply:
            base_url = self._client.address.base_url
            raise ModelError(f"{base_url} does not implement /{_SYSTEM_ONE_ROUTE}.")
        return str(reply.get("model") or self._model)

    def _probe_image_support(self) -> bool:
        """Try each image format, because a server may ignore an unrecognized field."""
        for image_format in get_args(_ImageFormat):
            self._image_format = image_format
            if super()._probe_image_support():
                return True
        return False

    def _request_output(self, prompt: ImagePrompt, questions: Questions) -> ModelOutput:
        """Send `questions` in chunks, halving the chunk size whenever the server refuses one."""
        by_question: dict[str, QuestionOutput] = {}
        token_count, chunk_size, was_too_long = 0, self._max_questions, False
        while (start := len(by_question)) < len(questions):
            chunk = dict(islice(questions.items(), start, start + chunk_size))
            try:
                output = self._request_chunk(prompt, chunk)
            except RequestRefusedError as error:
                if len(chunk) == 1 or not error.is_content_error:
                    raise
                chunk_size, was_too_long = (len(chunk) + 1) // 2, was_too_long or error.too_long
                continue
            by_question |= output.by_question
            token_count += output.input_tokens
        if not was_too_long:
            self._max_questions = min(self._max_questions, chunk_size)
        return ModelOutput(by_question, token_count)

    def _request_chunk(self, prompt: ImagePrompt, questions: Questions) -> ModelOutput:
        is_portable = all(map(_PORTABLE_ID.fullmatch, questions))
        ids = {name: name if is_portable else f"q{index}" for index, name in enumerate(questions)}
        serialized = {ids[name]: self._serialize_question(q) for name, q in questions.items()}
        reply = self._post_questions(prompt, serialized)
        if str(reply.get("model") or self._model) != self.fingerprint.revision:
            raise ModelChangedError(self.hardware)
        token_count = int((reply.get("usage") or {}).get("input_tokens") or 0)
        if limit := self._max_tokens:
            character_count = len(join_text_parts(prompt) + content_to_text(serialized))
            if (token_count or character_count // _MIN_CHARACTERS_PER_TOKEN) >= limit:
                raise StateTooLong(f"The record is too long: Clef reads only {limit:,} tokens.")
        by_question = {}
        for name, question in questions.items():
            answer = reply["answers"].get(ids[name]) or {}
            diagnostics = (reply.get("diagnostics") or {}).get(ids[name]) or {}
            mass = float(diagnostics.get("label_mass", answer.get("x_label_mass", 1.0)))
            # A specialist reports 0 for a text outside its scope, which is answered and reviewed.
            if not mass >= MIN_LABEL_MASS and not self._is_firstread:
                raise StateError(f"The model put {mass:.1%} on the answers to '{name}'.")
            logits = np.log(_parse_probabilities(name, question, answer).clip(MIN_PROBABILITY))
            by_question[name] = QuestionOutput(
                logits.astype(np.float32), mass, caveats=() if mass else ("remote_caveat",)
            )
        return ModelOutput(by_question, token_count)

    def _serialize_question(self, question: Question) -> dict[str, Any]:
        if isinstance(question, Finding) and not self._accepts_findings:
            question = question.to_noul()
        fields = question.model_dump(exclude_none=True)
        # Several servers require instructions. firstread needs the wording that it was fitted for.
        if self._is_firstread:
            return fields
        return {"instructions": get_instructions(question), **fields}

    def _post_questions(self, prompt: ImagePrompt, questions: dict[str, Any]) -> Any:
        state = _serialize_state(prompt, self._image_format)
        headers = {"X-Firstread-Diagnostics": "true"}
        if "assets" in state:
            headers["TypeSafe-Danger-Zone-Images"] = "true"
        body = {"model": self._model, **state, "questions": questions}
        reply = self._client.post_json(self._route, body, headers)
        return reply.get("result", reply) if isinstance(reply, dict) else reply


def _serialize_state(prompt: ImagePrompt, image_format: _ImageFormat) -> dict[str, Any]:
    """Return the fields of a request that encode `prompt`."""
    if not (images := list_images(prompt)):
        return {"state": join_text_parts(prompt)}
    if image_format != "assets":
        encoded = map(encode_data_url if image_format == "data_url" else encode_base64, images)
        # These servers refuse an empty state.
        return {"state": join_text_parts(prompt) or "See the image.", "images": list(encoded)}
    # The names are short, so that the probe does not count an ignored one as an image's tokens.
    names = {image: f"<image:{uuid4().hex[:8]}>" for image in images}
    return {
        "state": "".join(part if isinstance(part, str) else names[part] for part in prompt),
        "assets": {
            name: {"type": "image", "format": "png", "data_base64": encode_base64(image)}
            for image, name in names.items()
        },
    }


def _parse_probabilities(name: str, question: Question, answer: dict[str, Any]) -> np.ndarray:
    """Return each option's probability. `confidence` is ignored, as servers define it four ways."""
    if isinstance(question, Noul):
        yes = answer.get("noul")
        values = [1 - yes, yes] if isinstance(yes, int | float) else [None]
    else:
        values = [(answer.get("probabilities") or {}).get(option) for option in question.options]
    if all(isinstance(value, int | float) and 0 <= value <= 1 for value in values):
        probabilities = np.array(values, float)
        tolerance = min(0.5, _SUM_TOLERANCE + _ROUNDING_ERROR * len(values))
        if abs(probabilities.sum() - 1) <= tolerance:
            return probabilities
    raise StateError(f"The server gave no valid probabilities for '{name}'.")
