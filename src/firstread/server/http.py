"""The HTTP layer that the API and the review page share.

It is ordered as a request passes through it: the listening socket, connection timeouts, static
files, access control, and reading and decoding the body. No error response or log entry repeats
a request's content.
"""

import asyncio
import hmac
import io
import ipaddress
import json
import logging
import os
import re
import signal
import socket
import time
import traceback
from codecs import BOM_UTF8
from http import HTTPStatus
from pathlib import Path
from typing import Any
from uuid import uuid4

import uvicorn
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from pydantic_core import from_json
from python_multipart import create_form_parser
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from firstread.schema.errors import FirstreadError
from firstread.schema.outputs import REVIEW_REASON_MESSAGES
from firstread.schema.states import MAX_NESTING, exceeds_max_nesting
from firstread.storage.compression import zstd

API_KEY_VARIABLE = "FIRSTREAD_API_KEY"
MAX_BODY_BYTES = 4 * 2**20
"""Applies to the body as sent, and again after decompression."""
BODY_TIMEOUT_SECONDS = 30
HEADER_TIMEOUT_SECONDS = 10
WRITE_TIMEOUT_SECONDS = 75
# Longer than the SDKs keep an idle connection, so that they never write to one that is closing.
KEEP_ALIVE_SECONDS = 75

MultipartFiles = dict[str, bytes]
"""The parts of a multipart body that follow the JSON, by name."""

_MAX_JSON_VALUES = 200_000
_MAX_MULTIPART_PARTS = 64
_MAX_ZSTD_WINDOW_LOG = 24
_LOOPBACK_HOST = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?", re.IGNORECASE)
_STATIC_DIRECTORY = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows reads a registry that may map .js to text/plain.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_STATIC_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        " img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}

_logger = logging.getLogger("firstread.server")


class ServerError(FirstreadError):
    """The server cannot start with the given options."""


class HttpError(Exception):
    """An error response in TypeSafe's format, which `AccessMiddleware` sends."""

    def __init__(self, status: int, detail: Any, headers: dict[str, str] | None = None) -> None:
        super().__init__(status)
        self.response = JSONResponse({"detail": detail}, status, headers)


def create_error(
    status: int, error_type: str, message: str, headers: dict[str, str] | None = None
) -> HttpError:
    return HttpError(status, {"error_type": error_type, "message": message}, headers)


def create_usage_error(message: str, status: int = HTTPStatus.BAD_REQUEST) -> HttpError:
    return create_error(status, "api_usage_error", message)


def create_length_error(message: str) -> HttpError:
    return create_error(HTTPStatus.BAD_REQUEST, "max_tokens_exceeded", message)


def create_validation_error(location: list[str | int], message: str, error_type: str) -> HttpError:
    problem = {"loc": ["body", *location], "msg": message, "type": error_type}
    return HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, [problem])


def get_api_key() -> str | None:
    return os.environ.get(API_KEY_VARIABLE, "").strip() or None


def open_listener(host: str, port: int, api_key: str | None) -> socket.socket:
    """Listen on `host`, preferring IPv4. Any address but loopback requires an `api_key`."""
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(addresses, key=lambda entry: entry[0] != socket.AF_INET)
        if not api_key and not ipaddress.ip_address(address[0]).is_loopback:
            raise ServerError(f"Other machines can reach {host}, so set {API_KEY_VARIABLE} first.")
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise ServerError(f"Cannot listen on {host}:{port}: {error}.") from None
    # Connections inherit this. Without it, a response's body waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def format_url(host: str, listener: socket.socket, has_tls: bool) -> str:
    host = f"[{host}]" if ":" in host else host
    return f"{'https' if has_tls else 'http'}://{host}:{listener.getsockname()[1]}"


def create_http_server(
    app: ASGIApp, certificate: Path | None, private_key: Path | None
) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        http=_TimeoutProtocol,
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        ssl_certfile=certificate,
        ssl_keyfile=private_key,
    )
    try:
        config.load()
    except OSError as error:
        raise ServerError(f"Cannot use the TLS certificate and key: {error}.") from None
    return uvicorn.Server(config)


def stop_on_signals(server: uvicorn.Server, *signals: signal.Signals) -> None:
    """Exit normally on `signals`, which uvicorn raises again after a graceful shutdown."""
    for number in signals:
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))


class _TimeoutProtocol(HttpToolsProtocol):
    """Adds timeouts for request headers, idle connections and blocked writes.

    uvicorn's timeout starts only after a response, and any received byte cancels it.
    """

    _read_timer: asyncio.TimerHandle | None = None
    _write_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_read_timeout(HEADER_TIMEOUT_SECONDS)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        # A pipelined request must not time out the one that is being answered.
        if self.cycle is not None and self.cycle.response_complete:
            self._set_read_timeout(HEADER_TIMEOUT_SECONDS)

    def on_headers_complete(self) -> None:
        self._set_read_timeout(None)
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        # `cycle` is the last request received, so it is incomplete while any is pipelined.
        if self.cycle.response_complete:
            self._set_read_timeout(KEEP_ALIVE_SECONDS)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._write_timer = self.loop.call_later(WRITE_TIMEOUT_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._write_timer:
            self._write_timer.cancel()

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in filter(None, (self._read_timer, self._write_timer)):
            timer.cancel()
        super().connection_lost(exc)

    def _set_read_timeout(self, seconds: float | None) -> None:
        if self._read_timer:
            self._read_timer.cancel()
        if seconds is not None:
            # Not `close`, which waits for the client to read what is buffered.
            self._read_timer = self.loop.call_later(seconds, self.transport.abort)


class StaticFilesMiddleware:
    """Serves the shared static files and those in `directory`.

    `index.html` is at `/`, and any other `NAME.html` at `/NAME`.
    It goes outside `AccessMiddleware`: the files contain no data, and the page prompts for the key.
    """

    def __init__(
        self, app: ASGIApp, api_key: str | None, directory: Path = _STATIC_DIRECTORY / "playground"
    ) -> None:
        self._app, self._api_key = app, api_key
        self._files = {
            _get_url_path(file): (file.read_bytes(), _MEDIA_TYPES[file.suffix])
            for file in (*_STATIC_DIRECTORY.iterdir(), *directory.iterdir())
            if file.suffix in _MEDIA_TYPES
        }
        module = f"export const REVIEW_REASON_MESSAGES = {json.dumps(REVIEW_REASON_MESSAGES)};\n"
        self._files["/static/reasons.js"] = (module.encode(), _MEDIA_TYPES[".js"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._app
        if scope.get("method") in ("GET", "HEAD") and scope["path"] in self._files:
            content, media_type = self._files[scope["path"]]
            respond = Response(content, headers=_STATIC_HEADERS, media_type=media_type)
            try:
                _check_access(Headers(scope=scope), self._api_key, is_public_route=True)
            except HttpError as error:
                respond = error.response
        await respond(scope, receive, send)


def _get_url_path(file: Path) -> str:
    if file.suffix != ".html":
        return f"/static/{file.name}"
    return "/" if file.stem == "index" else f"/{file.stem}"


class ServerMetrics:
    """The Prometheus registry, with the metrics of HTTP requests. The queue adds more."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "firstread_requests", "Requests, by outcome.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "firstread_request_seconds", "Time to respond.", ["route"], registry=registry
        )


class AccessMiddleware:
    """Checks access, adds a request id, records metrics, and turns exceptions into responses."""

    def __init__(self, app: ASGIApp, api_key: str | None, metrics: ServerMetrics) -> None:
        self._app, self._api_key, self._metrics = app, api_key, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Every scope is HTTP, because `create_http_server` disables lifespan and WebSocket events.
        request_id, start, status = uuid4().hex, time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-typesafe-request-id", request_id.encode()),
                    (b"cache-control", b"no-store"),
                ]
            await send(message)

        try:
            _check_access(Headers(scope=scope), self._api_key, scope["path"] == "/health")
            await self._app(scope, receive, send_with_headers)
        except HttpError as error:
            await error.response(scope, receive, send_with_headers)
        except Exception as error:
            # The exception's message may quote a state, so only its type and traceback are logged.
            frames = "".join(traceback.format_tb(error.__traceback__))
            _logger.error("Request %s failed with %s\n%s", request_id, type(error).__name__, frames)
            failure = create_error(500, "api_error", "The server failed.")
            await failure.response(scope, receive, send_with_headers)
        # The label is the route's pattern, since clients could create any number of paths.
        route = scope["route"].path if "route" in scope else "other"
        self._metrics.requests.labels(route, int(status)).inc()
        self._metrics.seconds.labels(route).observe(time.perf_counter() - start)


def _check_access(headers: Headers, api_key: str | None, is_public_route: bool) -> None:
    if api_key is None:
        # A remote page can reach loopback through its visitor's browser, or by DNS rebinding.
        host = headers.get("host", "")
        allowed_origins = (None, f"http://{host}", f"https://{host}")
        if not _LOOPBACK_HOST.fullmatch(host) or headers.get("origin") not in allowed_origins:
            message = "Without an API key, Host must be loopback and any Origin must match it."
            raise create_error(HTTPStatus.FORBIDDEN, "permission_error", message)
    elif not is_public_route:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            message = "Send the API key as Authorization: Bearer KEY."
            raise create_error(HTTPStatus.FORBIDDEN, "authentication_error", message)
        if not hmac.compare_digest(token.strip().encode("latin-1"), api_key.encode()):
            message, challenge = "The API key is wrong.", {"WWW-Authenticate": "Bearer"}
            raise create_error(HTTPStatus.UNAUTHORIZED, "authentication_error", message, challenge)


class UploadBuffers:
    """Bounds the total memory of bodies that are still arriving. Use it on the event loop only.

    Above `max_bytes`, the uploads that have been idle longest time out early, so that stalled
    clients cannot block an active one.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self.total_bytes = max_bytes, 0
        self._sizes: dict[asyncio.Timeout, int] = {}
        """The bytes received under each upload's timeout, least recently active first."""

    def record_size(self, upload: asyncio.Timeout, size: int) -> None:
        self.release_upload(upload)
        self._sizes[upload] = size
        self.total_bytes += size
        while self.total_bytes > self._max_bytes:
            stalled = next(iter(self._sizes))
            self.release_upload(stalled)
            if not stalled.expired():
                stalled.reschedule(0)

    def release_upload(self, upload: asyncio.Timeout) -> None:
        self.total_bytes -= self._sizes.pop(upload, 0)


async def read_body(
    request: Request, max_bytes: int = MAX_BODY_BYTES, buffers: UploadBuffers | None = None
) -> bytes:
    """Return the raw body. Raises status 413 above `max_bytes`, and 408 on a timeout."""
    if (content_length := request.headers.get("content-length", "")).isdecimal():
        _check_body_size(int(content_length), max_bytes)
    body, timeout = bytearray(), asyncio.timeout(BODY_TIMEOUT_SECONDS)
    buffers = buffers or UploadBuffers(max_bytes)
    try:
        async with timeout:
            async for chunk in request.stream():
                body += chunk
                _check_body_size(len(body), max_bytes)
                buffers.record_size(timeout, len(body))
    except TimeoutError:
        message = f"The request body stalled, or did not arrive in {BODY_TIMEOUT_SECONDS} seconds."
        status, headers = HTTPStatus.REQUEST_TIMEOUT, {"Connection": "close"}
        raise create_error(status, "api_usage_error", message, headers) from None
    finally:
        buffers.release_upload(timeout)
    return bytes(body)


def _check_body_size(size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        message = f"The request body exceeds the limit of {limit:,} {unit}."
        raise create_usage_error(message, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def decode_body(body: bytes, headers: Headers, max_bytes: int) -> tuple[Any, MultipartFiles]:
    """Decompress `body`, split it if it is multipart, and return its parsed JSON and its files."""
    encoding = headers.get("content-encoding", "identity").strip().lower()
    if encoding == "zstd":
        body = _decompress_zstd(body, max_bytes)
    elif encoding != "identity":
        message = "Content-Encoding must be identity or zstd."
        raise create_usage_error(message, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
    content_type = headers.get("content-type", "")
    files: MultipartFiles = {}
    if content_type.lower().startswith("multipart/form-data"):
        body, files = _parse_multipart(body, content_type)
    # Counted before parsing, since building a million empty lists would block every request.
    _check_body_size(sum(map(body.count, (b",", b"[", b"{"))), _MAX_JSON_VALUES, "JSON values")
    try:
        content = from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        message = f"The request body is not valid JSON: {error}"
        raise create_validation_error([], message, "json_invalid") from None
    if exceeds_max_nesting(content):
        message = f"The request body is nested more than {MAX_NESTING} levels deep."
        raise create_validation_error([], message, "json_invalid")
    return content, files


def _decompress_zstd(body: bytes, max_bytes: int) -> bytes:
    options = {int(zstd.DecompressionParameter.window_log_max): _MAX_ZSTD_WINDOW_LOG}
    try:
        with zstd.ZstdFile(io.BytesIO(body), options=options) as file:
            body = file.read(max_bytes + 1)
    except (zstd.ZstdError, EOFError):
        message = "The request body is not valid zstd with a window of at most 16 MiB."
        raise create_usage_error(message) from None
    _check_body_size(len(body), max_bytes)
    return body


def _parse_multipart(body: bytes, content_type: str) -> tuple[bytes, MultipartFiles]:
    parts: list[tuple[bytes | None, bytes]] = []

    def add_part(name: bytes | None, content: bytes) -> None:
        parts.append((name, content))
        if len(parts) > _MAX_MULTIPART_PARTS:
            raise create_usage_error(f"The multipart body has over {_MAX_MULTIPART_PARTS} parts.")

    def add_file(file: Any) -> None:
        add_part(file.field_name, file.file_object.getvalue())

    try:
        parser = create_form_parser(
            {"Content-Type": content_type.encode("latin-1")},
            on_field=lambda field: add_part(field.field_name, field.value or b""),
            on_file=add_file,
            # No part is spooled to disk.
            config={"MAX_MEMORY_FILE_SIZE": len(body)},
        )
        parser.write(body)
        parser.finalize()
    except ValueError:
        raise create_usage_error("The multipart body is malformed.") from None
    if not parts or parts[0][0] != b"request":
        raise create_usage_error("The first part must be named request, and contain the JSON.")
    files = {(name or b"").decode(errors="replace"): content for name, content in parts[1:]}
    if len(files) < len(parts) - 1:
        raise create_usage_error("Two parts of the multipart body have the same name.")
    return parts[0][1], files
