"""Parse a model's URL, select its API key, and send JSON requests to it with retries.

No error message includes the body of a reply, because a reply may quote a report.
"""

import math
import os
import re
import ssl
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential, wait_random

from firstread.schema.errors import ModelError
from firstread.schema.options import is_url

CHAT_ROUTE = "v1/chat/completions"
_MODELS_ROUTE = "v1/models"
_ROUTE = re.compile(r"/(?:(?P<route>v1/systemone|v1/chat/completions)|v1|(?P<run>ai/run/@cf/.+))$")
_DEFAULT_PORTS = {"http": 80, "https": 443}

_KEY_VARIABLE = "FIRSTREAD_REMOTE_KEY"
"""Contains the key of one server, whose origin is not stated."""
_KEYS_VARIABLE = "FIRSTREAD_REMOTE_KEYS"
"""Contains `URL=KEY` entries, separated by whitespace."""
_CA_VARIABLE = "FIRSTREAD_CA_BUNDLE"
# A vendor's key goes only to the origin to which that vendor's client would send it.
_VENDOR_KEYS = (
    ("TYPESAFE_API_KEY", "TYPESAFE_BASE_URL", "https://api.typesafe.ai"),
    ("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com"),
    ("CLOUDFLARE_API_TOKEN", "CLOUDFLARE_BASE_URL", "https://api.cloudflare.com"),
)

_origin_by_key: dict[str, str] = {}
"""The one origin to which this process sends each value of `_KEY_VARIABLE`."""


# Addresses and keys


@dataclass(frozen=True)
class ServerAddress:
    base_url: str
    origin: str
    """The normalized scheme, host and port."""
    route: str | None
    """The endpoint, if the URL names one."""
    model: str | None

    @classmethod
    def from_url(cls, url: str) -> Self:
        """Parse `URL` or `URL#model`."""
        if not (origin := _parse_origin(url)):
            raise ModelError("The model's URL is malformed. Write it like http://127.0.0.1:8080.")
        parts = urlsplit(url)
        # A model's name is printed, and is stored with every result.
        if "@" in parts.netloc or parts.query:
            raise ModelError(
                f"A model's URL must not contain credentials or a query. Set {_KEY_VARIABLE}."
            )
        path, route = parts.path.rstrip("/"), None
        if match := _ROUTE.search(path):
            path, route = path[: match.start()], match["route"] or match["run"]
        model = unquote(parts.fragment) or None
        return cls(f"{parts.scheme}://{parts.netloc}{path}", origin, route, model)

    def claim_key(self) -> str | None:
        """Return this origin's key. `_KEY_VARIABLE` goes only to the first origin to claim it."""
        if key := _find_origin_key(self.origin):
            return key
        key = _read_key(_KEY_VARIABLE)
        return key if key and _origin_by_key.setdefault(key, self.origin) == self.origin else None

    def describe_key_setup(self) -> str:
        """Return the instruction for a user whose request this server did not authorize."""
        if _read_key(_KEY_VARIABLE) and not self.claim_key():
            return (
                f"{_KEY_VARIABLE} is in use for another server, so it was not sent."
                f" Add {self.origin}=KEY to {_KEYS_VARIABLE}."
            )
        return f"Set {_KEY_VARIABLE} to its key, or add {self.origin}=KEY to {_KEYS_VARIABLE}."


def check_key_scope(model_names: Iterable[str | None]) -> None:
    """Raise `ModelError` if `_KEY_VARIABLE` could be meant for several of these servers."""
    origins = {ServerAddress.from_url(name).origin for name in model_names if name and is_url(name)}
    candidates = sorted(origin for origin in origins if not _find_origin_key(origin))
    if len(candidates) > 1 and _read_key(_KEY_VARIABLE):
        raise ModelError(
            f"{_KEY_VARIABLE} holds one server's key, but this command uses"
            f" {' and '.join(candidates)}. Unset it, and set {_KEYS_VARIABLE} to a space-separated"
            f" list such as {candidates[0]}=KEY."
        )


def _parse_origin(url: str) -> str | None:
    """Return `scheme://host:port`, or None if `url` is not a valid HTTP or HTTPS URL."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not (is_url(url) and host and port != 0 and url.isprintable()):
        return None
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}:{port or _DEFAULT_PORTS[parts.scheme]}"


def _find_origin_key(origin: str) -> str | None:
    """Return the key that `_KEYS_VARIABLE` or a vendor's variable assigns to `origin`."""
    keys = {}
    for number, entry in enumerate(os.environ.get(_KEYS_VARIABLE, "").split(), 1):
        url, _, key = entry.partition("=")
        # With another separator, such as a comma, `key` would include the next server's key.
        if not (_parse_origin(url) and key) or "://" in key:
            raise ModelError(
                f"Entry {number} of {_KEYS_VARIABLE} is not URL=KEY. Separate entries with spaces."
            )
        keys[_parse_origin(url)] = _validate_key(key, _KEYS_VARIABLE)
    if origin in keys:
        return keys[origin]
    for variable, url_variable, default_url in _VENDOR_KEYS:
        is_vendor = _parse_origin(os.environ.get(url_variable) or default_url) == origin
        if is_vendor and (key := _read_key(variable)):
            return key
    return None


def _read_key(variable: str) -> str:
    return _validate_key(os.environ.get(variable, "").strip(), variable)


def _validate_key(key: str, variable: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{variable} contains characters that are not printable ASCII.")
    return key


# Errors

_UNAUTHORIZED_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_CONTENT_ERROR_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
_TOO_LONG = re.compile(
    r"context|too (?:long|large)|max_tokens_exceeded|max_model_len|input length", re.IGNORECASE
)
# This is specific, because an error can quote the whole request, with every parameter's name.
_UNSUPPORTED = re.compile(r"unsupported|not support|use .?max_completion_tokens", re.IGNORECASE)


class RequestRefusedError(ModelError):
    """The server refused the request, and a retry would not succeed."""

    def __init__(self, address: ServerAddress, response: httpx2.Response) -> None:
        self.status, self._reply_text = response.status_code, response.text
        is_too_large = self.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        self.is_content_error = is_too_large or self.status in _CONTENT_ERROR_STATUSES
        self.too_long = is_too_large or bool(
            self.is_content_error and _TOO_LONG.search(response.text)
        )
        if self.status in _UNAUTHORIZED_STATUSES:
            advice = address.describe_key_setup()
        elif self.too_long:
            advice = "The record is too long for it."
        else:
            advice = "Check the URL, the model's name and the server's log."
        super().__init__(f"{address.base_url} answered HTTP {self.status}. {advice}")

    def is_unsupported(self, parameter: str) -> bool:
        """Return whether the reply states that the server does not support `parameter` as sent."""
        text = self._reply_text
        return self.is_content_error and parameter in text and bool(_UNSUPPORTED.search(text))


class ServerUnavailableError(ModelError):
    """The request failed, and a retry may succeed."""

    def __init__(self, base_url: str, cause: httpx2.Response | httpx2.RequestError) -> None:
        self.status = self.retry_after = None
        if isinstance(cause, httpx2.Response):
            self.status, seconds = cause.status_code, _parse_retry_after(cause.headers)
            # Zero, a past date and NaN request no wait.
            self.retry_after = seconds if 0 < seconds < math.inf else None
        reason = f"HTTP {self.status}" if self.status else type(cause).__name__
        super().__init__(f"{base_url} is not available ({reason}).")


class ModelChangedError(ModelError):
    def __init__(self, base_url: str) -> None:
        super().__init__(f"{base_url} has changed its model. Run the command again.")


def _parse_retry_after(headers: httpx2.Headers) -> float:
    """Return the requested wait in seconds, or 0 if no header has a valid one."""
    with suppress(ValueError):
        return float(headers.get("retry-after-ms", "")) / 1000
    with suppress(ValueError):
        return float(headers.get("retry-after", ""))
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    return 0


# Client

_TIMEOUT = httpx2.Timeout(600, connect=10)
_MAX_ATTEMPTS = 8
# A mistyped address should fail in seconds.
_MAX_ATTEMPTS_BEFORE_FIRST_REPLY = 2
_RETRY_TIMEOUT_SECONDS = 900.0
RETRY_BACKOFF = wait_exponential(0.5, max=30) + wait_random(0, 0.25)
# OpenAI's reasoning models answer HTTP 400 if the limit is too low to finish a message.
_MIN_COMPLETION_TOKENS = 16


class RemoteClient:
    """A thread-safe JSON client for the server at one model URL."""

    def __init__(self, url: str) -> None:
        self.address = ServerAddress.from_url(url)
        key = self.address.claim_key()
        # Neither a redirect nor HTTP_PROXY may send reports to a host that the user did not name.
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=_TIMEOUT,
            follow_redirects=False,
            trust_env=False,
            verify=_create_ssl_context(self.address.origin),
            proxy=os.environ.get("FIRSTREAD_PROXY") or None,
        )
        self.retry_timeout = _RETRY_TIMEOUT_SECONDS
        """The maximum total of seconds that one request waits between its attempts."""
        self.cancelled = threading.Event()
        self.reply_model: str | None = None
        """The `model` that the first chat reply named, which every later reply must repeat."""
        self._has_replied = False
        self._unsupported_parameters: set[str] = set()

    def post_json(
        self,
        route: str,
        body: object,
        headers: dict[str, str] | None = None,
        retry_internal_errors: bool = True,
    ) -> Any:
        """Post `body` and return the parsed reply. `retry_internal_errors` applies to HTTP 500."""
        return self._send_with_retries(
            "POST", route, retry_internal_errors, json=body, headers=headers
        )

    def get_optional_json(self, route: str) -> dict[str, Any]:
        """Return the JSON object at a route that only some servers have, or an empty one."""
        try:
            reply = self._send_with_retries("GET", route)
        except RequestRefusedError as error:
            is_required = route == _MODELS_ROUTE and not self.address.route
            if is_required and error.status in _UNAUTHORIZED_STATUSES:
                raise
            return {}
        return reply if isinstance(reply, dict) else {}

    def complete_chat(self, body: dict[str, Any]) -> Any:
        """Post a chat completion. A refused `max_tokens` is renamed, and `temperature` dropped."""
        sent = {name: v for name, v in body.items() if name not in self._unsupported_parameters}
        if "max_tokens" not in sent:
            sent["max_completion_tokens"] = max(body["max_tokens"], _MIN_COMPLETION_TOKENS)
        try:
            reply = self.post_json(CHAT_ROUTE, sent)
        except RequestRefusedError as error:
            for name in ("max_tokens", "temperature"):
                if name in sent and error.is_unsupported(name):
                    self._unsupported_parameters.add(name)
                    return self.complete_chat(body)
            raise
        self.check_reply_model(reply)
        return reply

    def check_reply_model(self, reply: Any) -> None:
        """Raise `ModelChangedError` if `reply` names another model than the first reply did."""
        if isinstance(reply, dict) and (model := reply.get("model")):
            self.reply_model = self.reply_model or str(model)
            if str(model) != self.reply_model:
                raise ModelChangedError(self.address.base_url)

    @cached_property
    def listing(self) -> dict[str, Any]:
        """The server's reply to `GET /v1/models`."""
        return self.get_optional_json(_MODELS_ROUTE)

    def refresh_listing(self) -> None:
        self.listing = self.get_optional_json(_MODELS_ROUTE)

    @property
    def models(self) -> dict[str, dict[str, Any]]:
        """The listed models by name, in OpenAI's format or TypeSafe's."""
        entries = self.listing.get("data") or self.listing.get("models") or []
        return {str(e.get("id") or e.get("name")): e for e in entries if isinstance(e, dict)}

    @property
    def owner(self) -> str:
        """The `owned_by` of the listed models, which identifies several kinds of server."""
        return next((str(entry.get("owned_by")) for entry in self.models.values()), "")

    def resolve_model_name(self) -> str:
        """Return the name of the model that will answer, which need not be the URL's `#NAME`."""
        if self.address.model:
            # A key may be allowed to use a model and not to list the models.
            with suppress(RequestRefusedError):
                # Except as a router, whose entries have a status, llama-server ignores the name.
                if self.owner == "llamacpp" and len(self.models) == 1:
                    ((name, entry),) = self.models.items()
                    return self.address.model if "status" in entry else name
            return self.address.model
        if len(self.models) != 1:
            listed = f" It lists {', '.join(self.models)}." if self.models else ""
            raise ModelError(f"Name the model, as in {self.address.base_url}#NAME.{listed}")
        return next(iter(self.models))

    def wait_for_retry(self, seconds: float) -> None:
        """Sleep for `seconds`, or until the client is cancelled."""
        self.cancelled.wait(seconds)

    def _send_with_retries(
        self, method: str, route: str, retry_internal_errors: bool = True, **content: Any
    ) -> Any:
        failure_count = 0

        def get_retry_after(state: RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            return (isinstance(error, ServerUnavailableError) and error.retry_after) or 0

        def should_stop(state: RetryCallState) -> bool:
            nonlocal failure_count
            # A server that sends Retry-After is busy, so that reply is not counted as a failure.
            failure_count += not get_retry_after(state)
            max_attempts = _MAX_ATTEMPTS if self._has_replied else _MAX_ATTEMPTS_BEFORE_FIRST_REPLY
            total_wait = state.idle_for + state.upcoming_sleep
            return failure_count >= max_attempts or total_wait > self.retry_timeout

        def is_retryable(error: BaseException) -> bool:
            return isinstance(error, ServerUnavailableError) and (
                retry_internal_errors or error.status != HTTPStatus.INTERNAL_SERVER_ERROR
            )

        retrying = Retrying(
            sleep=self.wait_for_retry,
            stop=should_stop,
            wait=lambda state: max(RETRY_BACKOFF(state), get_retry_after(state)),
            retry=retry_if_exception(is_retryable),
            reraise=True,
        )
        return retrying(self._send_once, method, route, content)

    def _send_once(self, method: str, route: str, content: dict[str, Any]) -> Any:
        base_url = self.address.base_url
        if self.cancelled.is_set():
            raise ModelError("The request was cancelled.")
        try:
            response = self._http.request(method, f"{base_url}/{route}", **content)
        except httpx2.RequestError as error:
            if certificate_error := _find_certificate_error(error):
                raise ModelError(
                    f"The TLS certificate of {base_url} is not trusted"
                    f" ({certificate_error.verify_message}). For a private certificate authority,"
                    f" set {_CA_VARIABLE} to its PEM file."
                ) from None
            raise ServerUnavailableError(base_url, error) from None
        self._has_replied, status = True, response.status_code
        is_busy = status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
        if is_busy or (response.is_server_error and status != HTTPStatus.NOT_IMPLEMENTED):
            raise ServerUnavailableError(base_url, response)
        if response.is_success:
            with suppress(ValueError):
                return response.json()
        raise RequestRefusedError(self.address, response)


def _create_ssl_context(origin: str) -> ssl.SSLContext:
    """Trust the system's certificate authorities, and those that the environment names."""
    if not origin.startswith("https"):
        # Loading the authorities takes tens of milliseconds, and HTTP never uses this context.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = httpx2.create_ssl_context(trust_env=False)
    for variable in (_CA_VARIABLE, "SSL_CERT_FILE"):
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(os.path.expanduser(path))
            except OSError as error:
                raise ModelError(
                    f"{variable} ({path}) is not a readable PEM file: {error.strerror}."
                ) from None
    return context


def _find_certificate_error(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error
