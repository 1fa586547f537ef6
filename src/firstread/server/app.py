"""The API's routes, and the function that serves them.

An inference request goes from its route to `_RequestHandler.answer_request`, which is the outline
of its path. The steps are in three modules, each of which can be read once, in this order:

1. `http`: `AccessMiddleware` checks the API key, and `read_body` and `decode_body` give the JSON.
2. `wire`: `parse_request` validates the JSON. `serialize_answers` formats the response.
3. `service`: `ModelService.get_served_task` binds the questions to a predictor, `RequestQueue`
   batches the request, and `_predict_requests` calls `pipeline.predictor.predict_batches`.
"""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from http import HTTPStatus
from pathlib import Path

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect

from firstread import __version__
from firstread.pipeline.results import explain_review
from firstread.schema.errors import StateError
from firstread.schema.outputs import Failure, Result
from firstread.schema.questions import select_findings
from firstread.schema.task import Task
from firstread.server import http, wire
from firstread.server.service import InferenceRequest, ModelService, RequestQueue, ServedTask

# The official SDKs time out after ten seconds by default.
_SDK_MAX_WAIT_SECONDS = 8.0
_DEFAULT_MAX_WAIT_SECONDS = 60.0
_MAX_IMAGE_BODY_BYTES = 32 * 2**20
# A smaller body is parsed on the event loop, since a thread would cost more than the parsing.
_MAX_INLINE_BYTES = 16_384
_CLIENT_CLOSED_STATUS = 499
_DIAGNOSTICS_HEADER = "x-firstread-diagnostics"
_EXPLAIN_HEADER = "x-firstread-explain"


@dataclass(frozen=True)
class ServerOptions:
    api_key: str | None
    queue_capacity: int
    max_wait_seconds: float | None
    cache_bytes: int
    certificate: Path | None
    private_key: Path | None


def run_server(
    service: ModelService,
    listener: socket.socket,
    options: ServerOptions,
    on_ready: Callable[[], None],
) -> None:
    """Load the models and serve until a signal arrives. Accepted requests are completed first."""
    # Its warnings quote bytes of the body.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    # Models load in the thread that runs them, since each thread has a separate worker pool.
    with ThreadPoolExecutor(1, "model") as model_thread:
        metrics = http.ServerMetrics()
        queue = RequestQueue(model_thread, options.queue_capacity, metrics.registry)
        handler = _RequestHandler(service, queue, options)
        app = _create_app(service, handler, metrics, options.api_key)
        server = http.create_http_server(app, options.certificate, options.private_key)
        queue.seconds_per_cost = model_thread.submit(service.warm_up, options.cache_bytes).result()
        http.stop_on_signals(server, signal.SIGTERM)
        on_ready()
        server.run([listener])


def _create_app(
    service: ModelService,
    handler: "_RequestHandler",
    metrics: http.ServerMetrics,
    api_key: str | None,
) -> FastAPI:
    # The documentation pages are disabled, since they load their scripts from the internet.
    app = FastAPI(
        title="firstread",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        responses=wire.describe_errors(401, 403),
    )
    app.add_middleware(http.AccessMiddleware, api_key=api_key, metrics=metrics)
    app.add_middleware(http.StaticFilesMiddleware, api_key=api_key)
    model_list = _build_model_list(service)

    # A route's `name` determines its OpenAPI operationId, and its docstring the description.
    system_one = wire.describe_operation(wire.SystemOneRequest, wire.SystemOneResponse)

    @app.post("/v1/systemone", name="system_one", **system_one)
    async def answer_questions(request: Request) -> Response:
        """Answer typed questions about a state."""
        served, result = await handler.answer_request(request, None)
        if _EXPLAIN_HEADER in request.headers:
            return _create_result_response(_add_review_reasons(result, served))
        findings = select_findings(served.task.questions)
        content = wire.serialize_answers(result, findings, _DIAGNOSTICS_HEADER in request.headers)
        return Response(content, media_type="application/json")

    @app.post("/v1/tasks/{name}", name="task", **wire.describe_operation(wire.TaskRequest, Result))
    async def answer_task(name: str, request: Request) -> Response:
        """Answer a task's questions, with its calibration, evidence and review flags."""
        if name not in service.tasks:
            names = ", ".join(service.tasks) or "none. Start the server with --task"
            message = f"Unknown task. The served tasks are: {names}."
            raise http.create_usage_error(message, HTTPStatus.NOT_FOUND)
        served, result = await handler.answer_request(request, service.tasks[name])
        if _EXPLAIN_HEADER in request.headers:
            result = _add_review_reasons(result, served)
        return _create_result_response(result)

    @app.get("/v1/tasks", name="tasks", response_model_exclude_none=True)
    async def list_tasks() -> dict[str, list[Task]]:
        """The tasks that are served, with their questions."""
        return {"tasks": [served.task for served in service.tasks.values()]}

    @app.get("/v1/models", response_model_exclude_none=True)
    async def list_models() -> wire.ModelList:
        """The names that a request's `model` may have."""
        return model_list

    @app.get("/health", name="health")
    async def check_health() -> dict[str, str]:
        """Answers once the models are loaded. It needs no key."""
        return {"status": "ok"}

    @app.get("/metrics", name="prometheus", response_class=Response)
    async def export_metrics() -> Response:
        """Counts and times, in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.openapi_schema = wire.add_request_schemas(app.openapi(), has_api_key=bool(api_key))
    return app


class _RequestHandler:
    def __init__(self, service: ModelService, queue: RequestQueue, options: ServerOptions) -> None:
        self._service, self._queue = service, queue
        self._max_wait_seconds = options.max_wait_seconds
        accepts_images = any(m.capabilities.accepts_images for m in service.models.values())
        self._max_bytes = _MAX_IMAGE_BODY_BYTES if accepts_images else http.MAX_BODY_BYTES
        self._uploads = http.UploadBuffers(options.queue_capacity * self._max_bytes)
        # One thread, since a small file can decode to hundreds of megabytes.
        self._image_thread = ThreadPoolExecutor(1, "images")

    async def answer_request(
        self, request: Request, served: ServedTask | None
    ) -> tuple[ServedTask, Result]:
        """Answer the questions of `served` or, if it is None, those in the request's body."""
        is_sdk = "x-typesafe-sdk" in request.headers
        max_wait_seconds = self._max_wait_seconds or (
            _SDK_MAX_WAIT_SECONDS if is_sdk else _DEFAULT_MAX_WAIT_SECONDS
        )
        try:
            # A full queue rejects a request before its upload, but a slot needs a complete body.
            self._queue.check_capacity()
            body = await http.read_body(request, self._max_bytes, self._uploads)
            with self._queue.reserve_slot():
                inference_request = await self._parse_body(body, request.headers, served)
                del body
                prediction = asyncio.create_task(
                    self._queue.submit_request(inference_request, max_wait_seconds)
                )
                await _wait_while_connected(prediction, request)
        except ClientDisconnect:
            raise http.HttpError(_CLIENT_CLOSED_STATUS, "") from None
        except StateError as error:
            raise http.create_usage_error(str(error)) from None
        if isinstance(result := prediction.result(), Failure):
            create_error = http.create_length_error if result.too_long else http.create_usage_error
            raise create_error(result.reason)
        return inference_request.served_task, result

    async def _parse_body(
        self, body: bytes, headers: Headers, served: ServedTask | None
    ) -> InferenceRequest:
        def parse_content() -> tuple[ServedTask, str | wire.StateWithImages]:
            content, files = http.decode_body(body, headers, self._max_bytes)
            if served:
                state = wire.parse_request(wire.TaskRequest, content, files)[1]
                return served.select_for_state(state), state
            request, state = wire.parse_request(wire.SystemOneRequest, content, files)
            has_images = not isinstance(state, str)
            target = self._service.get_served_task(request, content["questions"], has_images)
            # A remote firstread client sends this header, and needs the model in `answers_as`.
            return target.select_for_state(state, _DIAGNOSTICS_HEADER in headers), state

        is_small = len(body) <= _MAX_INLINE_BYTES and "content-encoding" not in headers
        target, state = parse_content() if is_small else await asyncio.to_thread(parse_content)
        if isinstance(state, str):
            return InferenceRequest(target, state)
        images = self._image_thread.submit(state.decode_images, target.predictor.model, target.task)
        return InferenceRequest(target, await asyncio.wrap_future(images))


async def _wait_while_connected(task: asyncio.Task[Result | Failure], request: Request) -> None:
    """Wait for `task`. If the client disconnects first, cancel it and raise `ClientDisconnect`."""
    # After the body, the only message that can arrive is the disconnection.
    disconnection = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((task, disconnection), return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
    finally:
        task.cancel()
        disconnection.cancel()


def _add_review_reasons(result: Result, served: ServedTask) -> wire.ExplainedResult:
    calibration = served.predictor.get_calibration(served.task)
    reasons = {n: explain_review(result, n, served.task, calibration) for n in result.review}
    return wire.ExplainedResult(**dict(result), review_reasons=reasons)


def _create_result_response(result: Result) -> Response:
    return Response(result.model_dump_json(), media_type="application/json")


def _build_model_list(service: ModelService) -> wire.ModelList:
    cards = [
        wire.ModelCard(
            name=name,
            description=f"{model.fingerprint.name} ({model.fingerprint.precision}),"
            f" served by firstread {__version__}",
            release_date=date.today().isoformat(),
            answers_as=model.fingerprint.name,
            fingerprint=service.compute_fingerprint(model),
            reads_text=not model.capabilities.fitted_view,
            sees_images=model.capabilities.accepts_images,
            accepts_findings=name in service.models or model is service.finding_model,
            question_types=service.list_question_types(service.models.get(name)),
            fitted_questions=list(model.fitted_questions),
        )
        for name, model in {"jev-latest": service.default_model, **service.models}.items()
    ]
    return wire.ModelList(models=cards)
