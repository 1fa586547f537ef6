import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typesafe_sdk as sdk

STATE = "I was charged twice, and nobody answers my letters. " * 24
QUESTIONS = {
    "billing": {"type": "noul", "instructions": "Is this about billing?"},
    "tone": {
        "type": "choice",
        "instructions": "What is the tone?",
        "criteria": {"angry": "Upset", "calm": None},
    },
    "urgency": {
        "type": "score",
        "instructions": "How urgent is it?",
        "criteria": ["low", {"level": "high"}],
    },
}
JS_DIRECTORY = Path(__file__).parent / "js"


@pytest.fixture
def client(general_server):
    with sdk.TypeSafeClient(
        api_key="any", base_url=general_server.url, compression="zstd", timeout=120
    ) as sdk_client:
        yield sdk_client


def assert_local_answers(answers, float32_labeller):
    expected = float32_labeller.ask(STATE, QUESTIONS).answers
    assert answers["billing"]["noul"] == pytest.approx(expected["billing"].noul, abs=1e-4)
    assert answers["tone"]["choice"] == expected["tone"].choice
    assert answers["tone"]["confidence"] == pytest.approx(expected["tone"].confidence, abs=1e-4)
    assert answers["urgency"]["score"] == pytest.approx(expected["urgency"].score, abs=1e-4)
    assert list(answers["urgency"]["legend"].values()) == ["low", {"level": "high"}]


def test_python_gets_the_local_answers_to_a_compressed_request(client, float32_labeller):
    question_types = {"noul": sdk.Noul, "choice": sdk.Choice, "score": sdk.Score}
    response = client.system_one(
        STATE, {n: question_types[q["type"]](**q) for n, q in QUESTIONS.items()}
    )
    assert_local_answers(
        {name: answer.model_dump() for name, answer in response.answers.items()}, float32_labeller
    )
    assert response.request_id
    assert response.usage.input_tokens > 200
    assert response.model in [model.name for model in client.models.list().models]


@pytest.mark.parametrize(
    ("overrides", "error_type", "message"),
    [
        ({"model": "other"}, sdk.TypeSafeBadRequestError, "Unknown model"),
        ({"questions": {"q": sdk.Box(instructions="Where?")}}, sdk.TypeSafeBadRequestError, "box"),
        ({"questions": {"q": {"type": "essay"}}}, sdk.TypeSafeBadRequestError, "unknown type"),
        (
            {"state": [STATE, sdk.Image(b"\x89PNG\r\n\x1a\n")]},
            sdk.TypeSafeBadRequestError,
            "text only",
        ),
        ({"state": "word " * 9000}, sdk.TypeSafeBadRequestError, "context length is 8,192"),
        ({"extra_body": {"state": 1}}, sdk.TypeSafeUnprocessableEntityError, "state"),
    ],
)
def test_python_raises_its_own_errors(client, overrides, error_type, message):
    with pytest.raises(error_type, match=message) as exception_info:
        client.system_one(**{"state": STATE, "questions": QUESTIONS, **overrides})
    assert exception_info.value.request_id


def test_python_raises_on_a_wrong_key(chest_server):
    with pytest.raises(sdk.TypeSafeAuthenticationError):
        sdk.TypeSafeClient(api_key="wrong", base_url=chest_server.url).models.list()


def test_javascript_gets_the_local_answers(general_server, chest_server, float32_labeller):
    if not (shutil.which("node") and (JS_DIRECTORY / "node_modules").is_dir()):
        pytest.skip("needs Node 22.15 or later, and `npm install` in tests/server/js")
    command = ["node", JS_DIRECTORY / "check.js", general_server.url, chest_server.url, STATE]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert_local_answers(json.loads(result.stdout)["answers"], float32_labeller)


def test_schemathesis_finds_no_server_error(general_server, chest_server, vision_server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "cxr"\n')
    for server, phases in (
        (general_server, "examples,fuzzing"),
        (vision_server, "coverage,fuzzing"),
        (chest_server, "examples,coverage,fuzzing"),
    ):
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        command += ["--checks", checks, "--phases", phases, "--max-examples", "25", "--seed", "0"]
        command += ["--header", "Authorization: Bearer right", "--request-timeout", "120"]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert result.returncode == 0, result.stdout
        assert "Traceback" not in server.log.read_text()
