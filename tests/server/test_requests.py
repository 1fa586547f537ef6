import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

import firstread as fr
from firstread.server.http import MAX_BODY_BYTES, zstd
from tests.support import read_csv, write_csv

NOUL = {"type": "noul", "instructions": "Is it?"}
REQUEST = {"state": "SECRET", "questions": {"q": NOUL}}
BODY = json.dumps(REQUEST).encode()
ZSTD = {"Content-Encoding": "zstd"}


def post_request(server, **overrides):
    return server.http.post("/v1/systemone", json=REQUEST | overrides)


def get_metric(server, name):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return sum(s.value for family in families for s in family.samples if s.name == name)


def create_choice(count):
    return {"type": "choice", "criteria": dict.fromkeys(map(str, range(count)))}


LONG_OPTIONS = create_choice(27)
LONG_OPTIONS["criteria"] |= {"a " * 200: None, "a " * 201: None}


def test_the_response_has_typesafes_fields_and_no_others(general_server):
    response = post_request(general_server, unknown_field=1).json()
    assert list(response) == ["model", "answers", "usage"]
    assert list(response["answers"]["q"]) == ["type", "noul"]


def test_multipart_and_zstd_bodies_are_the_same_request(general_server):
    expected = post_request(general_server).json()
    for name in (None, "request.json"):
        parts = {"request": (name, BODY, "application/json")}
        assert general_server.http.post("/v1/systemone", files=parts).json() == expected
    frames = zstd.compress(BODY[:9]) + zstd.compress(BODY[9:])
    assert (
        general_server.http.post("/v1/systemone", content=frames, headers=ZSTD).json() == expected
    )


@pytest.mark.parametrize(
    ("content", "headers", "status"),
    [
        (b" " * (MAX_BODY_BYTES + 1), {}, 413),
        (iter([b" " * 2**20] * 5), {}, 413),
        (zstd.compress(b" " * 2**28), ZSTD, 413),
        (zstd.compress(BODY)[:-3], ZSTD, 400),
        (BODY, {"Content-Encoding": "br"}, 415),
        (BODY, {"Content-Type": "multipart/form-data; boundary=x"}, 400),
        (BODY, {"Content-Type": "multipart/form-data"}, 400),
        (BODY[:-1], {}, 422),
        (BODY.replace(b"Is it", b"\\ud800"), {}, 422),
        (BODY.replace(b'"SECRET"', b"[" * 70 + b"]" * 70), {}, 422),
        (b"[" * 2**17, {}, 422),
        (b"[" + b"[]," * 2**18 + b"0]", {}, 413),
        (BODY.replace(b'"Is it?"', b"[1e999]"), {}, 422),
    ],
    ids=range(13),
)
def test_an_invalid_body_is_rejected(general_server, content, headers, status):
    response = general_server.http.post("/v1/systemone", content=content, headers=headers)
    assert response.status_code == status
    assert "SECRET" not in response.text + general_server.log.read_text()
    assert response.headers["x-typesafe-request-id"]


@pytest.mark.parametrize(
    ("overrides", "status", "message"),
    [
        ({"questions": dict.fromkeys(map(str, range(301)), NOUL)}, 400, "300 questions"),
        ({"questions": {"q": create_choice(256)}}, 400, "may have 255"),
        ({"questions": dict.fromkeys("abcdefghi", create_choice(255))}, 400, "2,048 options"),
        ({"questions": {"q": NOUL | {"instructions": "a" * 300_000}}}, 400, "max_tokens_exceeded"),
        ({"questions": {"q": NOUL | {"instructions": "a " * 9000}}}, 400, "max_tokens_exceeded"),
        ({"state": "SECRET" * 50_000}, 400, "max_tokens_exceeded"),
        (
            {"questions": {"q": NOUL | {"criteria": create_choice(99)["criteria"]}}},
            422,
            "unknown keys",
        ),
        ({"questions": {"q": LONG_OPTIONS}}, 400, "128 tokens"),
        (
            {"state": "?", "questions": {"q": {"type": "score", "criteria": [None, "a"]}}},
            200,
            "legend",
        ),
        ({"state": " "}, 400, "no text"),
        ({"images": ["http://127.0.0.1:1/a.png"]}, 400, "text only"),
        ({"questions": {}}, 422, "at least 1"),
        ({"questions": None}, 422, "questions"),
    ],
)
def test_a_request_over_a_limit_is_rejected(general_server, overrides, status, message):
    response = post_request(general_server, **overrides)
    assert (response.status_code, message in response.text) == (status, True)
    assert "SECRET" not in response.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_key_only_local_programs_are_answered(general_server, headers, status):
    assert (
        general_server.http.post("/v1/systemone", json=REQUEST, headers=headers).status_code
        == status
    )


def test_with_a_key_only_health_is_public(chest_server):
    for header, status in (("", 403), ("Bearer wrong", 401), ("bearer right", 200)):
        headers = {"Authorization": header, "Host": "behind-a-proxy.example"}
        for path in ("/v1/models", "/metrics", "/openapi.json", "/v1/tasks"):
            assert chest_server.http.get(path, headers=headers).status_code == status
        assert chest_server.http.get("/health", headers=headers).status_code == 200


def test_a_non_loopback_address_needs_a_key(run, monkeypatch):
    monkeypatch.delenv("FIRSTREAD_API_KEY", raising=False)
    result = run("serve", "--host", "0.0.0.0", "--port", 0)
    assert (result.code, "set FIRSTREAD_API_KEY" in result.err) == (1, True)


def test_a_task_gives_decisions_evidence_and_review_flags(chest_server):
    state = "Heart size is normal. Small left pleural effusion."
    result = chest_server.http.post("/v1/tasks/cxr", json={"state": state}).json()
    assert (result["decisions"]["pleural_effusion"], result["decisions"]["cardiomegaly"]) == (1, 0)
    assert result["evidence"]["pleural_effusion"] == "Small left pleural effusion."
    assert result["review"] == fr.load("mentions").ask(state, "cxr").review
    assert "cxr, ct-chest" in chest_server.http.post("/v1/tasks/other", json={"state": state}).text
    assert "general model" in post_request(chest_server).text


def test_a_task_route_rejects_questions_and_a_body_that_is_not_an_object(chest_server):
    body = {"state": "Renal cyst.", "questions": {"cyst": {"type": "finding", "name": "cyst"}}}
    response = chest_server.http.post("/v1/tasks/cxr", json=body)
    assert (response.status_code, "to /v1/systemone" in response.text) == (400, True)
    response = chest_server.http.post("/v1/tasks/cxr", json=["Renal cyst."])
    assert (response.status_code, "must be a JSON object" in response.text) == (422, True)


def test_the_shipped_mention_model_answers_findings(chest_server, monkeypatch):
    state = "Heart size is normal.\r\nSmall left pleural effusion."
    questions = {
        "effusion": {"type": "finding", "name": "pleural effusion"},
        "heart": fr.load_task("cxr").questions["cardiomegaly"].model_dump(),
    }
    body = {"state": state, "questions": questions}
    response = chest_server.http.post("/v1/systemone", json=body).json()
    assert response["model"] == "mentions"
    assert response["answers"]["effusion"]["noul"] > 0.5 > response["answers"]["heart"]["noul"]
    assert response["details"]["effusion"]["side"] == "left"
    assert response["evidence"] == {"effusion": "Small left pleural effusion."}
    assert state[slice(*response["evidence_spans"]["effusion"])] == "Small left pleural effusion."

    monkeypatch.setenv("FIRSTREAD_REMOTE_KEY", "right")
    remote = fr.load(f"{chest_server.url}#mentions").ask(state, findings="pleural effusion")
    assert remote.decisions == {"pleural_effusion": 1}


def test_a_firstread_server_works_as_a_remote_model(run, chest_server, monkeypatch):
    write_csv(
        "in.csv", [("id", "report"), ("1", "Large pneumothorax."), ("2", "Dear tenant, pay.")]
    )
    label_command = ("label", "in.csv", "--task", "cxr")
    assert "FIRSTREAD_REMOTE_KEY" in run(*label_command, "--model", chest_server.url).err
    monkeypatch.setenv("FIRSTREAD_REMOTE_KEY", "right")
    remote = run(*label_command, "--model", chest_server.url, "-o", "remote.csv")
    assert (remote.code, "states no result" in remote.err) == (0, True)
    run(*label_command, "-o", "local.csv")
    for remote_row, local_row in zip(read_csv("remote.csv"), read_csv("local.csv"), strict=True):
        assert float(remote_row["pneumothorax.p"]) == pytest.approx(
            float(local_row["pneumothorax.p"]), abs=0.01
        )


@pytest.mark.parametrize(
    ("overrides", "status", "message"),
    [
        *(({"state": state}, 400, "`state` has no text") for state in ("", " ", [], {"a": None})),
        ({"questions": {"q": {"instructions": "Is it?"}}}, 422, "needs a `type`: noul, choice"),
        ({"questions": {"q": {"type": "score", "criteria": ["a"] * 27}}}, 400, "too many levels"),
        ({"questions": {"billing": NOUL}}, 400, "not 'billing'."),
    ],
)
def test_an_error_names_the_field_and_its_fault(chest_server, overrides, status, message):
    response = post_request(chest_server, **overrides)
    assert (response.status_code, message in response.text) == (status, True)
