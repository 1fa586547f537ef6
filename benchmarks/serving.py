"""Measure `firstread serve` under load and under overload."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from itertools import islice
from statistics import mean, median
from typing import Any

import psutil

from benchmarks.servers import (
    HOST,
    post_json,
    run_clients,
    score_prompts,
    start_firstread_server,
    start_llama_server,
)
from benchmarks.workload import LlamaServerOptions, ResultTable, Workload
from firstread.engine.branches import Branch, count_cached_tokens
from firstread.pipeline.api import Labeller
from firstread.schema.errors import InputError, ModelError

_QUESTION_COUNT = 6
_CLIENT_COUNTS = (1, 8, 64)
_MIN_REQUEST_COUNT = 16
_MODEL_SECONDS_METRIC = "firstread_model_seconds_total"

_OVERLOAD_FACTOR = 10
_OVERLOAD_MINUTES = 5
_CAPACITY_REQUEST_COUNT = 32
_COMPARED_REPLY_COUNT = 60
# This exceeds the capacity of the server's queue, so a thread is always free.
_SENDER_COUNT = 256


class _ServedModel:
    """The model to serve, and the questions that every request asks."""

    def __init__(self, workload: Workload) -> None:
        self.model = model = workload.check_language_model(workload.load_model(is_general=True))
        self.questions = dict(islice(workload.task.questions.items(), _QUESTION_COUNT))
        name, precision = model.fingerprint.name, model.fingerprint.precision
        self.arguments = ["--model", name, "--dtype", precision, "--device", model.device]

    def post_text(self, connection: HTTPConnection, text: str) -> tuple[int, Any]:
        questions = {name: q.model_dump(exclude_none=True) for name, q in self.questions.items()}
        return post_json(connection, "/v1/systemone", {"state": text, "questions": questions})

    def send_request(self, connection: HTTPConnection, _: int, text: str) -> None:
        status, reply = self.post_text(connection, text)
        if status != HTTPStatus.OK:
            raise ModelError(f"The server answered HTTP {status}: {reply}")


def measure_serving(workload: Workload) -> ResultTable:
    """Measure requests per second beside each llama-server, and the overhead of HTTP."""
    served = _ServedModel(workload)
    request_counts = [max(_MIN_REQUEST_COUNT, count) for count in _CLIENT_COUNTS]
    text_count = workload.repeats * sum(request_counts) + 1
    distinct = list(dict.fromkeys(workload.read_texts(default_count=2 * text_count)))
    if len(distinct) < text_count:
        raise InputError(f"Give {text_count} different records, so no server reuses its cache.")
    warm_up_text, unused_texts = distinct[0], iter(distinct[1:])
    table: ResultTable = [("Clients", "Server", "Requests a second", "Note")]
    with start_firstread_server([*served.arguments, "--max-wait", "3600"]) as server:
        run_clients(server.port, 1, [warm_up_text], served.send_request)
        for client_count, request_count in zip(_CLIENT_COUNTS, request_counts, strict=True):
            rates, overheads = [], []
            for _ in range(workload.repeats):
                texts = list(islice(unused_texts, request_count))
                model_start = server.read_metric(_MODEL_SECONDS_METRIC)
                seconds = run_clients(server.port, client_count, texts, served.send_request)
                model_seconds = server.read_metric(_MODEL_SECONDS_METRIC) - model_start
                overheads.append((seconds - model_seconds) / request_count)
                baselines = [
                    _time_llama_server(options, served, client_count, [warm_up_text, *texts])
                    for options in workload.llama_servers
                ]
                rates.append([request_count / duration for duration in (seconds, *baselines)])
            rate, *baseline_rates = map(median, zip(*rates, strict=True))
            note = f"HTTP adds {1000 * median(overheads):.2f} ms, the client's time included"
            name = f"firstread {served.model.fingerprint.precision}"
            table.append((str(client_count), name, f"{rate:.2f}", note * (client_count == 1)))
            for options, baseline in zip(workload.llama_servers, baseline_rates, strict=True):
                name = f"llama-server {options.gguf.name}"
                table.append(("", name, f"{baseline:.2f}", f"{rate / baseline:.2f}x"))
    return table


def _time_llama_server(
    options: LlamaServerOptions, served: _ServedModel, client_count: int, texts: list[str]
) -> float:
    """Return the seconds for all `texts` but the first, which warms the server up.

    The server gets tokens, and a slot for each client so that every state stays in its cache.
    """
    chat, plan = served.model.chat, served.model.get_plan(served.questions)
    groups = [plan.build_branches(chat.encode_state(text)) for text in texts]
    context = max(len(branch.tokens) for group in groups for branch in group) + 1
    with start_llama_server(options, context, slot_count=client_count) as port:
        # Every slot then holds the system prompt, as firstread's engine does.
        cached = served.model.cached_prefix
        prefix = [Branch.from_tokens(cached[: count_cached_tokens(groups[0], cached)])]
        run_clients(port, client_count, [prefix] * client_count, score_prompts)
        run_clients(port, 1, groups[:1], score_prompts)
        return run_clients(port, client_count, groups[1:], score_prompts)


def measure_overload(workload: Workload) -> ResultTable:
    """Send ten times the server's capacity, and compare its answers with unbatched ones."""
    served, reports = _ServedModel(workload), workload.read_texts(default_count=1000)

    def create_text(number: int) -> str:
        # The leading number prevents a hit in the server's state cache.
        return f"{number}. {reports[number % len(reports)]}"

    def send_text(number: int) -> tuple[str, Any]:
        try:
            with closing(HTTPConnection(HOST, server.port, timeout=120)) as connection:
                status, reply = served.post_text(connection, create_text(number))
        except (OSError, HTTPException) as error:
            return type(error).__name__, None
        return str(status), reply.get("answers")

    with start_firstread_server(served.arguments) as server:
        texts = [create_text(-number) for number in range(1, _CAPACITY_REQUEST_COUNT + 1)]
        capacity = len(texts) / run_clients(server.port, 8, texts, served.send_request)
        per_minute, memory, futures = round(60 * _OVERLOAD_FACTOR * capacity), [], []
        with ThreadPoolExecutor(_SENDER_COUNT) as pool:
            start = time.monotonic()
            for number in range(_OVERLOAD_MINUTES * per_minute):
                time.sleep(max(0, start + 60 * number / per_minute - time.monotonic()))
                futures.append(pool.submit(send_text, number))
                if len(futures) % per_minute == 0:
                    memory.append(psutil.Process(server.pid).memory_info().rss)
        seconds, replies = time.monotonic() - start, [future.result() for future in futures]
        batch_count = server.read_metric("firstread_batch_size_count")
        batch_size = server.read_metric("firstread_batch_size_sum") / batch_count

    answered = [(number, answers) for number, (_, answers) in enumerate(replies) if answers]
    labeller, differences = Labeller(served.model), []
    for number, answers in answered[:: max(1, len(answered) // _COMPARED_REPLY_COUNT)]:
        unbatched = labeller.ask(create_text(number), served.questions).model_dump()["answers"]
        for name, answer in unbatched.items():
            pairs = zip(
                _list_probabilities(answers[name]), _list_probabilities(answer), strict=True
            )
            differences += [abs(actual - expected) for actual, expected in pairs]
    statuses = Counter(status for status, _ in replies)
    return [
        ("Measure", "Result"),
        ("Capacity, requests a second", f"{capacity:.2f}"),
        *((f"Requests that got {status}", f"{n:,}") for status, n in sorted(statuses.items())),
        ("Answered a second", f"{statuses[str(HTTPStatus.OK.value)] / seconds:.2f}"),
        ("Requests a batch", f"{batch_size:.1f}"),
        ("Resident memory each minute, MB", ", ".join(f"{size / 1e6:.0f}" for size in memory)),
        (f"Difference from unbatched, worst of {len(differences)}", f"{max(differences):.2g}"),
        ("Difference from unbatched, mean", f"{mean(differences):.2g}"),
    ]


def _list_probabilities(answer: dict[str, Any]) -> list[float]:
    return [answer["noul"]] if "noul" in answer else list(answer["probabilities"].values())
