"""The API's wire format: its schemas, the validation of requests, and the decoding of their images.

Class names and class docstrings of the pydantic models appear in the OpenAPI document.
"""

import base64
import json
import operator
import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Annotated, Any, Literal, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.json_schema import models_json_schema

from firstread.images.render import render_image
from firstread.models.base import Model
from firstread.schema.errors import StateError
from firstread.schema.outputs import Answer, Caveat, FindingDetails, Result, Usage
from firstread.schema.questions import (
    MAX_LEVELS,
    MAX_OPTIONS,
    MAX_RELATED_NAMES,
    QUESTION_TYPES,
    Question,
    get_problem_message,
    select_extractions,
)
from firstread.schema.states import (
    Content,
    ImagePrompt,
    ImageState,
    RenderedImage,
    View,
    content_to_text,
    get_state_text,
    is_blank,
)
from firstread.schema.task import Task
from firstread.server.http import (
    HttpError,
    MultipartFiles,
    create_length_error,
    create_usage_error,
    create_validation_error,
)
from firstread.text.document import is_placeholder, parse_document

MAX_CHARACTERS = 262_144
"""For the state, and for the questions: about 64,000 tokens. It is checked before tokenization."""

_MAX_QUESTIONS = 300
_MAX_QUESTION_KEYS = 16
_MAX_CRITERIA = {"choice": MAX_OPTIONS, "score": MAX_LEVELS}
_MAX_TOTAL_OPTIONS = 2048
_MAX_IMAGES = 16
_MAX_IMAGE_BYTES = 16 * 2**20
_TOO_MANY_IMAGES_MESSAGE = f"A request may have at most {_MAX_IMAGES} images."
_DEFAULT_VIEW = View(size=2048)
_DATA_URL_PREFIX = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_SCHEMA_REFERENCE = "#/components/schemas/{model}"

_Request = TypeVar("_Request", bound="TaskRequest")
_Placeholder = Annotated[str, Field(min_length=1, max_length=200)]


class Asset(BaseModel):
    type: Literal["image"] | None = None
    format: str | None = None
    """Ignored, since the format is detected from the bytes."""
    data_base64: str | None = None
    part: str | None = None
    """The name of the multipart part that contains the bytes."""


class TaskRequest(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"state": "Small left pleural effusion."}]}
    )

    state: Content | None = None
    """Required unless there are `images`."""
    images: list[str] | None = Field(None, max_length=_MAX_IMAGES)
    """Base64 or data URLs. They precede the state in the prompt."""
    assets: dict[_Placeholder, Asset] | None = Field(None, max_length=_MAX_IMAGES)
    """Each image replaces its key in any string of the state."""


_EXAMPLE_REQUEST: dict[str, Any] = {
    "model": "jev-latest",
    "state": "I was charged twice.",
    "questions": {"billing": {"type": "noul", "instructions": "About billing?"}},
}


class SystemOneRequest(TaskRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE_REQUEST]})

    model: str = Field("jev-latest", examples=["jev-latest"])
    questions: dict[Annotated[str, Field(min_length=1)], Question] = Field(
        min_length=1, max_length=_MAX_QUESTIONS
    )


class Diagnostics(BaseModel):
    label_mass: float


class SystemOneResponse(BaseModel):
    model: str
    answers: dict[str, Answer]
    usage: Usage
    answered_by: dict[str, str] = Field(default={}, exclude_if=operator.not_)
    """If several models answered, the model that gave each answer."""
    details: dict[str, FindingDetails] = Field(default={}, exclude_if=operator.not_)
    """This and the next three fields are as in `Result`, for `finding` questions only."""
    evidence: dict[str, str] = Field(default={}, exclude_if=operator.not_)
    evidence_spans: dict[str, tuple[int, int]] = Field(default={}, exclude_if=operator.not_)
    caveats: dict[str, list[Caveat]] = Field(default={}, exclude_if=operator.not_)
    diagnostics: dict[str, Diagnostics] | None = None
    """Only for a request with the header `X-Firstread-Diagnostics`."""


class ExplainedResult(Result):
    """The response of both POST routes to a request with the header `X-Firstread-Explain`."""

    review_reasons: dict[str, list[str]]
    """For each id in `review`, a sentence for each reason."""


class ModelCard(BaseModel):
    name: str
    description: str
    release_date: str
    answers_as: str
    fingerprint: str
    """Changes with the weights, the precision, the prompts and the calibrations."""
    reads_text: bool
    sees_images: bool
    accepts_findings: bool
    """Whether a `finding` question goes to this model, and not to another served model."""
    question_types: list[str]
    """The types of question that a request for this name may have, in any wording."""
    fitted_questions: list[Question]
    """The questions of a specialist, which answers no other wording."""
    max_questions: int = _MAX_QUESTIONS


class ModelList(BaseModel):
    models: list[ModelCard]


class Cause(BaseModel):
    error_type: str
    message: str


class Problem(BaseModel):
    loc: list[str | int]
    msg: str
    type: str


class ErrorBody(BaseModel):
    detail: Cause | list[Problem] | str


def parse_request(
    schema: type[_Request], content: Any, files: MultipartFiles
) -> tuple[_Request, "str | StateWithImages"]:
    """Validate a decoded body, and return it with its state. Raises `HttpError` or `StateError`."""
    has_questions = schema is SystemOneRequest
    if not isinstance(content, dict):
        message = 'The request body must be a JSON object, such as {"state": "..."}'
        raise create_validation_error([], message, "model_type")
    images = [content.get("assets"), content.get("images")]
    if sum(len(value) for value in images if isinstance(value, dict | list)) > _MAX_IMAGES:
        raise StateError(_TOO_MANY_IMAGES_MESSAGE)
    if not has_questions and content.get("questions"):
        raise create_usage_error(
            "A task's route answers only that task's questions. Send `questions` to /v1/systemone."
        )
    if isinstance(content.get("questions"), dict):
        _check_questions(content["questions"])
    try:
        request = schema.model_validate(content)
    except ValidationError as error:
        # pydantic's `input` would repeat the state.
        first = error.errors(include_input=False, include_url=False)[0]
        message = get_problem_message(first)
        raise create_validation_error(list(first["loc"]), message, first["type"]) from None
    state = request.state
    if len(content_to_text(state or "")) > MAX_CHARACTERS:
        raise create_length_error(f"`state` exceeds {MAX_CHARACTERS:,} characters.")
    if request.images or request.assets or files:
        questions = content["questions"].values() if has_questions else ()
        question_content = [[q.get("instructions"), q.get("criteria")] for q in questions]
        return request, StateWithImages(request, files, question_content)
    if state is None:
        raise create_validation_error(["state"], "Field required", "missing")
    # Text such as "?" is not a report, but is a valid state for the questions in a request.
    is_text = isinstance(state, str) and state.strip()
    if has_questions and is_text and (is_blank(state) or is_placeholder(str(state))):
        state = content_to_text({"text": state})
    if is_blank(state):
        raise StateError("`state` has no text. Send the text or JSON that the questions are about.")
    # The source is not normalized, so that spans index the characters that the client sent.
    return request, parse_document(state).source


def serialize_answers(result: Result, findings: Container[str], include_diagnostics: bool) -> str:
    """Return the JSON of the `SystemOneResponse` for `result`."""
    finding_fields: dict[str, Any] = {
        field: {name: value for name, value in getattr(result, field).items() if name in findings}
        for field in ("details", "evidence", "evidence_spans", "caveats")
    }
    response = SystemOneResponse(
        model=result.model,
        answers=result.answers,
        usage=result.usage,
        answered_by=result.answered_by,
        **finding_fields,
    )
    if not include_diagnostics:
        return response.model_dump_json(exclude={"diagnostics"})
    response.diagnostics = {n: Diagnostics(label_mass=m) for n, m in result.label_mass.items()}
    return response.model_dump_json()


def _check_questions(questions: dict[str, Any]) -> None:
    """Check the limits that must precede pydantic, and those for which TypeSafe returns 400.

    A score's null level, which the JavaScript SDK sends for no description, becomes its index.
    """
    if len(questions) > _MAX_QUESTIONS:
        raise create_usage_error(f"A request may have at most {_MAX_QUESTIONS} questions.")
    option_count = 0
    for name, question in questions.items():
        if not isinstance(question, dict) or not isinstance(kind := question.get("type"), str):
            continue
        if kind == "box":
            raise create_usage_error(f"'{name}' is a box question, which is not supported.")
        if kind not in QUESTION_TYPES:
            message = f"'{name}' has an unknown type. Use {', '.join(QUESTION_TYPES)}."
            raise create_usage_error(message)
        criteria = question.get("criteria")
        criteria_keys = criteria if kind == "noul" and isinstance(criteria, dict) else ()
        # pydantic would build an error for each of a million unknown keys.
        if max(len(question), len(criteria_keys)) > _MAX_QUESTION_KEYS:
            message = "The question has unknown keys"
            raise create_validation_error(["questions", name], message, "extra_forbidden")
        if kind == "finding" and any(
            isinstance(value, list) and len(value) > MAX_RELATED_NAMES
            for value in question.values()
        ):
            raise create_usage_error(f"'{name}' has a list of over {MAX_RELATED_NAMES} items.")
        if kind == "score" and isinstance(criteria, list):
            question["criteria"] = [str(i) if c is None else c for i, c in enumerate(criteria)]
        if kind in _MAX_CRITERIA and isinstance(criteria, dict | list):
            option_count += len(criteria)
            if len(criteria) > _MAX_CRITERIA[kind]:
                noun, limit = "levels" if kind == "score" else "options", _MAX_CRITERIA[kind]
                message = f"'{name}' has too many {noun}: a {kind} may have {limit}."
                raise HttpError(HTTPStatus.BAD_REQUEST, message)
    try:
        json.dumps(questions, allow_nan=False)
    except ValueError:
        message = "A number is out of range"
        raise create_validation_error(["questions"], message, "finite_number") from None
    if option_count > _MAX_TOTAL_OPTIONS:
        raise create_usage_error(
            f"A request may have at most {_MAX_TOTAL_OPTIONS:,} options and levels."
        )


@dataclass(frozen=True, repr=False)
class StateWithImages:
    """A request's state, with images that are not yet decoded. No URL or path is ever opened."""

    request: TaskRequest
    files: Mapping[str, bytes]
    question_content: list[Any]
    """The instructions and criteria of the questions in the request. Empty for a named task."""

    def decode_images(self, model: Model, task: Task) -> ImageState:
        """Render the images, or raise `StateError`. This is too slow for the event loop."""
        if not model.capabilities.accepts_images:
            raise StateError("This model reads text only, and the request has an image.")
        if not (task.images or self.question_content):
            raise StateError("This task reads text only, and the request has an image.")
        if select_extractions(task.questions):
            raise StateError("Values are extracted from text only, and the request has an image.")
        parts = self._interleave_parts()
        images = [part for part in parts if isinstance(part, bytes)]
        has_text = len(images) < len(parts)
        if has_text and model.capabilities.fitted_view:
            raise StateError("This model reads images only, and the request has text.")
        if max(map(len, images)) > _MAX_IMAGE_BYTES:
            raise StateError(f"An image exceeds the limit of {_MAX_IMAGE_BYTES:,} bytes.")
        view = model.select_view(task.images)
        if view is None or has_text or len(images) == 1:
            view = view or _DEFAULT_VIEW
            return ImageState(tuple(_render_prompts(parts, view, "")), view.pool)
        # With a view, each image gets separate prompts and the outputs are pooled, as for slices.
        prompts = []
        for number, image in enumerate(images, start=1):
            prompts += _render_prompts([image], view, f"image {number} of {len(images)}")
        return ImageState(tuple(prompts), view.pool)

    def _interleave_parts(self) -> list[bytes | str]:
        """Return `images`, followed by the state's text with each asset at its placeholder."""
        images, assets = self.request.images or [], self.request.assets or {}
        if sorted(a.part for a in assets.values() if a.part is not None) != sorted(self.files):
            raise StateError("Each part after the first must be named by exactly one asset.")
        asset_bytes = {
            name: _decode_base64(a.data_base64 or "") if a.part is None else self.files[a.part]
            for name, a in assets.items()
        }
        pattern = re.compile("|".join(map(re.escape, sorted(assets, key=len)[::-1])) or "(?!)")
        separator = uuid4().hex
        occurrences: list[str] = []

        def replace_placeholder(match: re.Match[str]) -> str:
            occurrences.append(match[0])
            if len(occurrences) + len(images) > _MAX_IMAGES:
                raise StateError(_TOO_MANY_IMAGES_MESSAGE)
            return separator

        _map_strings(self.question_content, lambda text: pattern.sub(replace_placeholder, text))
        if occurrences:
            raise StateError("An image belongs in the state, not in instructions or criteria.")
        state = _map_strings(
            self.request.state, lambda text: pattern.sub(replace_placeholder, text)
        )
        if len(set(occurrences)) < len(assets):
            raise StateError("The state does not contain the placeholder of every asset.")
        parts: list[bytes | str] = list(map(_decode_base64, images))
        if is_blank(_map_strings(state, lambda text: text.replace(separator, ""))):
            return parts + [asset_bytes[name] for name in occurrences]
        first, *texts = get_state_text(state).split(separator)
        parts.append(first)
        for name, text in zip(occurrences, texts, strict=True):
            parts += [asset_bytes[name], text]
        return [part for part in parts if part != ""]


def _map_strings(content: Any, transform: Callable[[str], str]) -> Any:
    if isinstance(content, dict):
        return {key: _map_strings(value, transform) for key, value in content.items()}
    if isinstance(content, list):
        return [_map_strings(value, transform) for value in content]
    return transform(content) if isinstance(content, str) else content


def _decode_base64(text: str) -> bytes:
    start = match.end() if (match := _DATA_URL_PREFIX.match(text)) else 0
    try:
        return base64.b64decode(text[start:].replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        raise StateError("An image must be base64 or a data URL. No URL is fetched.") from None


def _render_prompts(parts: Sequence[bytes | str], view: View, caption: str) -> list[ImagePrompt]:
    """Return one prompt for each of the view's windows, with `caption` prefixed to each caption."""

    def render_part(part: bytes | str) -> Sequence[RenderedImage | str]:
        if isinstance(part, str):
            return [part] * max(1, len(view.windows))
        return [
            replace(image, caption=", ".join(filter(None, (caption, image.caption))))
            for image in render_image(part, view, accepts_volume=len(parts) == 1 and not caption)
        ]

    return list(zip(*map(render_part, parts), strict=True))


def describe_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody} for status in statuses}


def describe_operation(request: type[BaseModel], response: type[BaseModel]) -> dict[str, Any]:
    """Return FastAPI's arguments for a route that reads the raw body, so it cannot infer them."""
    schema = {"$ref": _SCHEMA_REFERENCE.format(model=request.__name__)}
    body = {
        "required": True,
        "description": (
            "May be compressed with zstd, or be the first part, `request`, of a multipart body"
            " whose other parts are the bytes of its `assets`."
        ),
        "content": {"application/json": {"schema": schema}},
    }
    return {
        "response_model": response,
        "responses": describe_errors(400, 404, 408, 413, 415, 422, 429, 503),
        "openapi_extra": {"requestBody": body},
    }


def add_request_schemas(document: dict[str, Any], has_api_key: bool) -> dict[str, Any]:
    """Add the schemas that `describe_operation` refers to and, with a key, the bearer scheme."""
    _, schemas = models_json_schema(
        [(SystemOneRequest, "validation"), (TaskRequest, "validation")],
        ref_template=_SCHEMA_REFERENCE,
    )
    document["components"]["schemas"] |= schemas["$defs"]
    if has_api_key:
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
    return document
