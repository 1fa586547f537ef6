"""Servers on loopback: real ones in a process or a thread, and mocks of remote ones."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest.mock import patch

import httpx2

from firstread.cli.app import app

FIRSTREAD_COMMAND = [sys.executable, "-m", "firstread"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"The condition was still false after {seconds} seconds."
        )
        time.sleep(0.01)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def start_process(command, log, **environment):
    with open(log, "w") as file:
        settings = {"stdout": file, "stderr": file, "env": os.environ | environment}
        with subprocess.Popen(list(map(str, command)), **settings) as process:
            try:
                yield process
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                process.kill()


def wait_for_url(process, url):
    def is_ready():
        assert process.poll() is None, "The server exited."
        with suppress(httpx2.TransportError):
            return http.get(url).is_success

    with httpx2.Client(trust_env=False) as http:
        wait_until(is_ready)


@contextmanager
def start_firstread_server(directory, *arguments, **environment):
    log = directory / f"server-{find_free_port()}.log"
    with start_process(
        [*FIRSTREAD_COMMAND, "serve", "--port", 0, *arguments], log, **environment
    ) as process:
        wait_until(lambda: "Serving at" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        url = log.read_text().partition("Serving at ")[2].split()[0]
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as http:
            yield SimpleNamespace(url=url, process=process, log=log, http=http)


@contextmanager
def start_firstread_thread(*arguments):
    """Run `firstread serve` in this process, which has already imported torch and FastAPI."""
    servers, port = [], find_free_port()
    command = ["serve", "--port", str(port), *map(str, arguments)]
    with (
        # Only the main thread may set a signal handler.
        patch("firstread.server.http.stop_on_signals", lambda server, *_: servers.append(server)),
        ThreadPoolExecutor(1) as executor,
    ):
        serving = executor.submit(app, command, standalone_mode=False)
        try:
            wait_until(lambda: (servers and servers[0].started) or serving.done())
            assert not serving.done(), serving.result()
            url = f"http://127.0.0.1:{port}"
            with httpx2.Client(base_url=url, timeout=120, trust_env=False) as http:
                yield SimpleNamespace(url=url, http=http)
        finally:
            wait_until(lambda: servers or serving.done())
            for server in servers:
                server.should_exit = True
        serving.result()


@contextmanager
def start_mock_server(respond, ssl_context=None):
    """Serve `respond(path, body)`, which returns JSON, None for 404, or (status, JSON, headers)."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            raw_body = self.rfile.read(int(self.headers.get("content-length", 0)))
            body = json.loads(raw_body) if raw_body else None
            requests.append(SimpleNamespace(path=self.path, body=body, headers=self.headers))
            reply = respond(self.path, body)
            if not isinstance(reply, tuple):
                reply = (404 if reply is None else 200, reply, {})
            content = json.dumps(reply[1]).encode()
            self.send_response(reply[0])
            for name, value in {**reply[2], "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        if ssl_context:
            server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        scheme = "https" if ssl_context else "http"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield SimpleNamespace(
                url=f"{scheme}://127.0.0.1:{server.server_port}", requests=requests
            )
        finally:
            server.shutdown()


def compute_hash_probability(state):
    """Return a probability that is high if "POSITIVE" is in `state`, and differs by text."""
    return 0.6 * ("POSITIVE" in state) + 0.1 + hashlib.sha256(state.encode()).digest()[0] / 1000


def respond_with_hash(path, body):
    """Respond as a System One server, which starts at once and never imports torch."""
    if path == "/v1/models":
        return {"models": [{"name": "hashing", "answers_as": "hashing", "fingerprint": "1"}]}
    answer = {"type": "noul", "noul": compute_hash_probability(body["state"])}
    return {"model": body["model"], "answers": dict.fromkeys(body["questions"], answer)}
