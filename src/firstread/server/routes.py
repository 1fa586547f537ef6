"""The request types and the route factory that the views of `firstread review` share."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from firstread.schema.errors import FirstreadError, OutputError
from firstread.schema.questions import format_validation_error
from firstread.server import http

JsonObject = dict[str, Any]


def _normalize_reviewer_name(text: str) -> str:
    name = " ".join(text.split())
    if not name or ";" in name or not name.isprintable():
        raise ValueError("the name must be printable and not empty, and must not contain ';'")
    return name


ReviewerName = Annotated[str, Field(max_length=80), AfterValidator(_normalize_reviewer_name)]


class RequestModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


def create_route(name: str, model: type[RequestModel], handler: Callable[[Any], Any]) -> Route:
    """Return the POST route `/api/{name}`, which calls `handler` in a thread with the parsed body.

    `handler` returns a `Response` or JSON content. A `FirstreadError` becomes an error response.
    """

    async def handle_request(request: Request) -> Response:
        try:
            body = model.model_validate_json(await http.read_body(request))
        except ValidationError as error:
            message = format_validation_error(error)
            raise http.create_usage_error(message, HTTPStatus.UNPROCESSABLE_ENTITY) from None
        try:
            response = await run_in_threadpool(handler, body)
        except OutputError as error:
            status = HTTPStatus.SERVICE_UNAVAILABLE
            raise http.create_error(status, "api_error", str(error)) from None
        except FirstreadError as error:
            raise http.create_usage_error(str(error)) from None
        return response if isinstance(response, Response) else JSONResponse(response)

    return Route(f"/api/{name}", handle_request, methods=["POST"])
