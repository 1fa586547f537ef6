"""Time `firstread serve` over HTTP, and plain transformers in process, on the same requests.

    python -m scripts.time_gpu MODEL

It prints Markdown tables of latency, throughput, energy, and error against float32.
"""

import argparse
import csv
import itertools
import time
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM

import firstread as fr
from benchmarks.servers import post_json, run_clients, start_firstread_server
from firstread.engine.branches import count_new_tokens
from firstread.engine.energy import EnergyMeter
from firstread.models.llm import LanguageModel
from firstread.models.loader import load_model
from firstread.schema.options import ModelOptions
from firstread.schema.questions import parse_questions

Request = dict[str, Any]

CLIENT_COUNT = 64
CHECKED_REQUEST_COUNT = 4

MESSAGE = (
    "My scan was moved twice and nobody called me. Now I have a bill for both dates. Can somebody"
    " please sort this out today?"
)
# Four choices, a noul and a score: the shape of the short request that kev publishes times for.
ROUTING = {
    "team": {
        "type": "choice",
        "instructions": "Which team should answer this?",
        "criteria": {
            "booking": "New, moved or cancelled appointments",
            "results": "Reports, images, second opinions",
            "accounts": "Bills, insurance, payment plans",
        },
    },
    "urgent": {"type": "noul", "instructions": "Does this message need a reply within the hour?"},
    "reason": {
        "type": "choice",
        "instructions": "If the patient wants to change an appointment, why?",
        "criteria": {
            "bad_time": "The time doesn't suit",
            "wrong_exam": "A different examination was booked",
            "unwell": "The patient is too ill to travel",
            "not_needed": "The booking is right, the scan is no longer needed",
            "other": "A reason that matches none of these options",
        },
    },
    "outcome": {
        "type": "choice",
        "instructions": "What does the patient ask us to do?",
        "criteria": {
            "rebook": "Move the scan to a different day",
            "refund": "Return money",
            "resend": "Send the same letter again",
            "explain": "Only a reply, nothing to change",
        },
    },
    "mood": {
        "type": "choice",
        "instructions": "What is the patient's mood?",
        "criteria": {"neutral": None, "worried": None, "annoyed": None},
    },
    "distress": {
        "type": "score",
        "instructions": "How distressed is the patient?",
        "criteria": ["Relaxed", "Concerned", "Very upset"],
    },
}


def create_workloads() -> dict[str, Callable[[], Request]]:
    """Each function returns a request. A serial number makes its text new to the server's cache."""
    with (Path(__file__).parents[1] / "examples" / "ct_reports.csv").open(encoding="utf-8") as file:
        reports = [row["report"] for row in csv.DictReader(file)]
    words = " ".join(reports * 2).split()
    long_text = " ".join(words[:1450])
    task = fr.load_task("ct-chest")
    findings = {name: q.model_dump(exclude_none=True) for name, q in task.questions.items()}
    serials, random = itertools.count(10_000), Random(0)

    def create_request(text: str, questions: dict[str, Any], count: int) -> Request:
        selected = dict(itertools.islice(questions.items(), count))
        return {"state": f"{next(serials)}. {text}", "questions": selected}

    def create_varied_request() -> Request:
        start, length = random.randrange(1000), random.randint(5, 300)
        text = " ".join(words[start : start + length])
        return create_request(text, random.choice([ROUTING, findings]), random.randint(1, 6))

    repeated = create_request(long_text, ROUTING, 5)
    return {
        "short-6": lambda: create_request(MESSAGE, ROUTING, 6),
        "short-2": lambda: create_request(MESSAGE, ROUTING, 2),
        "ct-18": lambda: create_request(random.choice(reports), findings, 18),
        "varied": create_varied_request,
        "long-5": lambda: create_request(long_text, ROUTING, 5),
        "long-5-repeated": lambda: repeated,
    }


def measure_calls(call: Callable[[], object], seconds: float, device: str) -> list[str]:
    """Return the median and 95th percentile in milliseconds, and the joules of one call."""
    durations: list[float] = []
    meter = EnergyMeter(device)
    while sum(durations) < seconds:
        start = time.perf_counter()
        call()
        durations.append(time.perf_counter() - start)
    median, p95 = 1000 * np.percentile(durations, [50, 95])
    return [f"{median:.1f}", f"{p95:.1f}", format_joules(meter, len(durations))]


def format_joules(meter: EnergyMeter, request_count: int) -> str:
    joules = meter.measure_joules()
    return "" if joules is None else f"{joules / request_count:.2f}"


def send_request(connection: HTTPConnection, request: Request) -> list[float]:
    """Return the probability of each question's last option."""
    status, reply = post_json(connection, "/v1/systemone", request)
    if status != HTTPStatus.OK:
        raise SystemExit(f"The server answered {status}: {reply}")
    return [
        answer["noul"] if "noul" in answer else list(answer["probabilities"].values())[-1]
        for answer in reply["answers"].values()
    ]


def measure_server(
    port: int, create: Callable[[], Request], seconds: float, device: str
) -> list[str]:
    def measure_throughput(request_count: int) -> float:
        requests = [create() for _ in range(request_count)]
        elapsed = run_clients(port, CLIENT_COUNT, requests, lambda c, _, r: send_request(c, r))
        return request_count / elapsed

    rounds = max(round(seconds * measure_throughput(CLIENT_COUNT) / CLIENT_COUNT), 1)
    connection = HTTPConnection("127.0.0.1", port)
    cells = measure_calls(lambda: send_request(connection, create()), seconds, device)
    meter = EnergyMeter(device)
    rate = measure_throughput(rounds * CLIENT_COUNT)
    return [*cells, f"{rate:.1f}", format_joules(meter, rounds * CLIENT_COUNT)]


def compile_request(llm: LanguageModel, request: Request) -> tuple[Any, list[Any]]:
    plan = llm.get_plan(parse_questions(request["questions"]))
    return plan, plan.build_branches(llm.chat.encode_state(request["state"]))


@torch.inference_mode()
def predict_plain(model: Any, llm: LanguageModel, request: Request) -> list[float]:
    """Return what `send_request` does, from one left-padded batch of the whole prompts."""
    plan, branches = compile_request(llm, request)
    prompts = [torch.from_numpy(branch.tokens).long() for branch in branches]
    tokens = pad_sequence(prompts, True, -1, padding_side="left").to(model.device)
    output = model(
        tokens.clamp(min=0), attention_mask=tokens >= 0, use_cache=False, logits_to_keep=1
    )
    cells = output.logits[:, -1].float().log_softmax(-1)[:, plan.token_ids].cpu().numpy()
    # A branch's first row is its reply's. Any others only give hidden states, which are not used.
    row_counts = [len(branch.output_positions) for branch in branches]
    scores = plan.compute_scores(cells.repeat(row_counts, axis=0)).values()
    return [float(torch.tensor(logits).softmax(0)[-1]) for logits, _ in scores]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def run_benchmark(name: str, selected: list[str] | None, seconds: float, plain: bool) -> None:
    workloads = {k: v for k, v in create_workloads().items() if not selected or k in selected}
    checked = [create() for create in workloads.values() for _ in range(CHECKED_REQUEST_COUNT)]
    llm = load_model(ModelOptions(name))
    assert isinstance(llm, LanguageModel), f"{name} is not a general model."
    print(f"{name}, {llm.fingerprint.precision}, {llm.hardware}, torch {torch.__version__}")
    latency_titles = ("Median ms", "95th percentile", "Joules")
    with start_firstread_server(["--model", name, "--max-wait", "3600"]) as server:
        print_header("firstread", "Tokens", *latency_titles, "Requests a second", "Joules, batched")
        for label, create in workloads.items():
            groups = [compile_request(llm, create())[1] for _ in range(20)]
            token_count = np.mean([count_new_tokens(group, llm.cached_prefix) for group in groups])
            cells = measure_server(server.port, create, seconds, llm.device)
            print_row(label, f"{token_count:.0f}", *cells)
        connection = HTTPConnection("127.0.0.1", server.port)
        served = np.concatenate([send_request(connection, request) for request in checked])
    if not plain:
        return

    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).to(llm.device)
    rounded = np.concatenate([predict_plain(model, llm, request) for request in checked])
    print_header("transformers", *latency_titles)
    for label, create in workloads.items():
        predict = lambda create=create: predict_plain(model, llm, create())  # noqa: E731
        print_row(label, *measure_calls(predict, seconds, llm.device))
    model.float()
    reference = np.concatenate([predict_plain(model, llm, request) for request in checked])
    print_header(f"Error of {len(reference)} probabilities", "Mean", "Largest")
    for label, values in (("firstread", served), ("transformers in bfloat16", rounded)):
        print_row(
            label, f"{abs(values - reference).mean():.4f}", f"{abs(values - reference).max():.4f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="A model's directory or Hugging Face id.")
    parser.add_argument("--workload", dest="selected", action="append", choices=create_workloads())
    parser.add_argument("--seconds", type=float, default=3, help="Duration of each measurement.")
    parser.add_argument("--plain", action=argparse.BooleanOptionalAction, default=True)
    run_benchmark(**vars(parser.parse_args()))
