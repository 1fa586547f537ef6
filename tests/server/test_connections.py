"""Clients that stall, against a server on loopback whose timeouts are shortened."""

import asyncio
import socket
import threading
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx2
import pytest
from starlette.requests import Request
from starlette.responses import Response

from firstread.server import http
from tests.server.test_requests import post_request
from tests.servers import respond_with_hash, start_firstread_server, start_mock_server, wait_until

GET = b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
SHORT_TIMEOUT_SECONDS = 0.3


def format_post(path, length):
    return f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n\r\n".encode()


def open_connection(port, content=b""):
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    connection.sendall(content)
    return connection


def read_until_closed(connection):
    received = b""
    with suppress(ConnectionError):
        while chunk := connection.recv(65_536):
            received += chunk
    return received


@pytest.fixture
def server(monkeypatch):
    """`/upload` reads its body, `/slow` exceeds every timeout and `/large` fills the socket."""
    for name in ("HEADER_TIMEOUT_SECONDS", "KEEP_ALIVE_SECONDS", "WRITE_TIMEOUT_SECONDS"):
        monkeypatch.setattr(http, name, SHORT_TIMEOUT_SECONDS)
    buffers = http.UploadBuffers(100)

    async def handle_request(scope, receive, send):
        response = Response(bytes(2**25 if scope["path"] == "/large" else 1))
        if scope["path"] == "/slow":
            await asyncio.sleep(3 * SHORT_TIMEOUT_SECONDS)
        elif scope["path"] == "/upload":
            try:
                await http.read_body(Request(scope, receive), 100, buffers)
            except http.HttpError as error:
                response = error.response
        await response(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        http_server = http.create_http_server(handle_request, None, None)
        http_server.port, http_server.buffers = listener.getsockname()[1], buffers
        thread = threading.Thread(target=http_server.run, args=[[listener]], daemon=True)
        thread.start()
        wait_until(lambda: http_server.started)
        yield http_server
        http_server.should_exit = True
        thread.join()


@pytest.mark.parametrize(
    ("content", "response_count"), [(b"", 0), (GET[:-2], 0), (GET, 1), (GET + GET[:5], 1)]
)
def test_an_idle_connection_is_closed(server, content, response_count):
    with open_connection(server.port, content) as connection:
        assert read_until_closed(connection).count(b"200 OK") == response_count


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        pytest.param(GET[:-2], b"A: b\r\n", id="headers"),
        pytest.param(GET + GET[:-2], b"A: b\r\n", id="second request's headers"),
        pytest.param(b"", b"\r\n", id="blank lines"),
        pytest.param(format_post("/", 10**9), b"a", id="body after its response"),
    ],
)
def test_sending_slowly_does_not_keep_a_connection_open(server, start, filler):
    def is_closed():
        try:
            connection.sendall(filler)
        except ConnectionError:
            return True

    with open_connection(server.port, start) as connection:
        assert wait_until(is_closed, 30)


def test_a_client_that_never_reads_is_disconnected(server):
    with open_connection(server.port, GET.replace(b"/", b"/large", 1) * 3) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert wait_until(lambda: not server.server_state.connections, 30)


def test_a_slow_answer_is_not_timed_out(server):
    slow = GET.replace(b"/", b"/slow", 1)
    with open_connection(server.port, GET + slow + GET[:5]) as connection:
        assert read_until_closed(connection).count(b"200 OK") == 2


def test_a_stalled_body_gets_408(server, monkeypatch):
    monkeypatch.setattr(http, "BODY_TIMEOUT_SECONDS", SHORT_TIMEOUT_SECONDS)
    with open_connection(server.port, format_post("/upload", 10) + b"a") as connection:
        assert read_until_closed(connection).startswith(b"HTTP/1.1 408")


def test_a_stalled_upload_releases_its_memory_to_an_active_one(server, monkeypatch):
    monkeypatch.setattr(http, "BODY_TIMEOUT_SECONDS", 3600)
    with open_connection(server.port, format_post("/upload", 100) + bytes(99)) as stalled:
        wait_until(lambda: server.buffers.total_bytes == 99)
        url = f"http://127.0.0.1:{server.port}/upload"
        assert httpx2.post(url, content=bytes(50), trust_env=False).status_code == 200
        assert read_until_closed(stalled).startswith(b"HTTP/1.1 408")
    assert server.buffers.total_bytes == 0


def test_stalled_uploads_do_not_hold_the_queue(tmp_path):
    start = format_post("/v1/systemone", 100).replace(b"\r\n", b"\r\nExpect: 100-continue\r\n", 1)
    with (
        start_mock_server(respond_with_hash) as model,
        start_firstread_server(tmp_path, "--model", model.url, "--queue", 2) as server,
        ExitStack() as stack,
    ):
        for _ in range(10):
            connection = stack.enter_context(open_connection(urlsplit(server.url).port, start))
            # Sent once the server has started to read the body.
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            connection.sendall(b"{")
        assert post_request(server).status_code == 200
