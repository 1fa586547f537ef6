"""The request queue, with a fake remote model that a test can block."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.server.test_requests import NOUL, get_metric, post_request
from tests.servers import (
    compute_hash_probability,
    respond_with_hash,
    start_firstread_server,
    start_firstread_thread,
    start_mock_server,
    wait_until,
)
from tests.support import write_csv


@pytest.fixture
def blocked_server(tmp_path):
    is_unblocked = threading.Event()

    def respond_to_request(path, body):
        if body and body["state"] == "Block.":
            is_unblocked.wait(60)
        errors = {"Fail.": (401, {}, {}), "Busy.": (429, {}, {"Retry-After": 60})}
        return errors.get(body and body["state"]) or respond_with_hash(path, body)

    with (
        start_mock_server(respond_to_request) as model,
        start_firstread_server(tmp_path, "--model", model.url, "--queue", 3) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        server.get_model_states = lambda: [
            request.body["state"] for request in model.requests if request.body
        ]
        server.post_async, server.unblock_model = (
            lambda state: pool.submit(post_request, server, state=state),
            is_unblocked.set,
        )
        server.first_response = server.post_async("Block.")
        wait_until(lambda: "Block." in server.get_model_states())
        try:
            yield server
        finally:
            is_unblocked.set()


def test_a_full_queue_gets_429_while_the_rest_is_served(blocked_server):
    waiting = [blocked_server.post_async("One."), blocked_server.post_async("Two.")]
    wait_until(lambda: get_metric(blocked_server, "firstread_waiting") == 2)
    rejected = post_request(blocked_server)
    assert (rejected.status_code, int(rejected.headers["retry-after"]) >= 1) == (429, True)
    assert blocked_server.http.get("/health").status_code == 200
    blocked_server.unblock_model()
    assert [
        future.result().status_code for future in (blocked_server.first_response, *waiting)
    ] == [200] * 3


def test_the_request_of_a_disconnected_client_is_dropped(blocked_server):
    with pytest.raises(httpx2.ReadTimeout):
        blocked_server.http.post(
            "/v1/systemone", json={"state": "Gone.", "questions": {"q": NOUL}}, timeout=0.2
        )
    wait_until(lambda: get_metric(blocked_server, "firstread_dropped_total") == 1)
    blocked_server.unblock_model()
    assert post_request(blocked_server).status_code == 200
    assert "Gone." not in blocked_server.get_model_states()


def test_a_remote_error_reaches_only_its_own_client(blocked_server):
    failing, succeeding = blocked_server.post_async("Fail."), blocked_server.post_async("One.")
    wait_until(lambda: get_metric(blocked_server, "firstread_waiting") == 2)
    blocked_server.unblock_model()
    assert [failing.result().status_code, succeeding.result().status_code] == [503, 200]
    busy = post_request(blocked_server, state="Busy.")
    assert (busy.status_code, busy.headers["retry-after"]) == (429, "60")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_completes_accepted_requests(blocked_server):
    waiting = blocked_server.post_async("One.")
    wait_until(lambda: get_metric(blocked_server, "firstread_waiting") == 1)
    blocked_server.process.terminate()

    def is_refusing_connections():
        try:
            httpx2.get(f"{blocked_server.url}/health", trust_env=False)
        except httpx2.TransportError:
            return True

    wait_until(is_refusing_connections)
    blocked_server.unblock_model()
    assert [blocked_server.first_response.result().status_code, waiting.result().status_code] == [
        200,
        200,
    ]
    assert blocked_server.process.wait() == 0


def test_a_calibration_applies_to_its_own_wording_on_both_routes(run, tmp_path):
    (tmp_path / "mine.yaml").write_text("questions: {q: {type: noul, instructions: 'Is it?'}}")
    rows = [(f"Case {index} {'POSITIVE' * (index % 2)}", index % 2) for index in range(400)]
    write_csv("labeled.csv", [("report", "q"), *rows])
    with start_mock_server(respond_with_hash) as model:
        arguments = ("--task", "mine.yaml", "--model", model.url)
        assert run("calibrate", "labeled.csv", *arguments, "-o", "fit.json").code == 0
        with start_firstread_thread(*arguments, "--calibration", "fit.json") as server:
            task = server.http.post("/v1/tasks/mine", json={"state": "POSITIVE"}).json()
            questions = {"renamed": NOUL, "q": NOUL | {"instructions": "Other?"}}
            answers = post_request(server, state="POSITIVE", questions=questions).json()["answers"]
    assert task["review"] == []
    assert task["answers"]["q"]["noul"] == answers["renamed"]["noul"] > 0.96
    assert answers["q"]["noul"] == pytest.approx(compute_hash_probability("POSITIVE"))


def test_choice_is_the_most_probable_option_whatever_the_calibration_decides(run, tmp_path):
    question = {"type": "choice", "criteria": {"common": None, "rare": None}}
    (tmp_path / "mine.yaml").write_text(json.dumps({"questions": {"q": question}}))
    rows = [(f"Case {n} {'POSITIVE' * (n % 2)}", ("common", "rare")[n % 2]) for n in range(400)]
    write_csv("labeled.csv", [("report", "q"), *rows])

    def respond_to_request(path, body):
        if not body:
            return respond_with_hash(path, body)
        rare = compute_hash_probability(body["state"])
        answer = {"probabilities": {"common": 1 - rare, "rare": rare}}
        return {"model": body["model"], "answers": dict.fromkeys(body["questions"], answer)}

    with start_mock_server(respond_to_request) as model:
        arguments = ("--task", "mine.yaml", "--model", model.url)
        assert run("calibrate", "labeled.csv", *arguments, "-o", "fit.json").code == 0
        calibration = json.loads((tmp_path / "fit.json").read_text())
        calibration["questions"]["q"]["scaling"]["decision_bias"] = [0, 100]
        (tmp_path / "fit.json").write_text(json.dumps(calibration))
        with start_firstread_thread(*arguments, "--calibration", "fit.json") as server:
            task = server.http.post("/v1/tasks/mine", json={"state": "Normal."}).json()
            answer = post_request(server, state="Normal.", questions={"q": question}).json()[
                "answers"
            ]["q"]
    assert answer == task["answers"]["q"]
    assert answer["probabilities"]["common"] > 0.5
    assert (answer["choice"], task["decisions"]["q"]) == ("common", "rare")
