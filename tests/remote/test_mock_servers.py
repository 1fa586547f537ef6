"""Mocks of servers that the tests cannot run, based on their documentation and source."""

import math

import pytest
from tenacity import wait_none

import firstread as fr
from firstread.models import remote_client as client
from firstread.models.remote_client import ServerAddress
from firstread.pipeline.results import list_review_reasons
from tests.servers import respond_with_hash, start_mock_server

NOUL = {"q": fr.Noul(instructions="Is it?")}
CHOICE = {"q": fr.Choice(criteria={"a": None, "b": None, "c": None})}
TOKENS = {"No": 1, "Yes": 2, " Yes": 3}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(client, "RETRY_BACKOFF", wait_none())


def create_chat_responder(probabilities, owner="other"):
    def respond_to_request(path, body):
        if path == "/v1/models":
            return {"data": [{"id": "m", "owned_by": owner}]}
        if path == "/tokenize":
            line, _, label = body.get("prompt", "").partition("\n")
            # As SentencePiece does, a word at the start of the text gets a leading space.
            first = [TOKENS.get(f" {line}", 7), 8]
            return {
                "tokens": first + ([TOKENS[label]] if label in TOKENS else [8, 9] * bool(label))
            }
        if path == "/v1/score":
            names = {token: name for name, token in TOKENS.items()}
            return {
                "scores": [
                    [probabilities.get(names[token], 0) for token in body["label_token_ids"]]
                ]
            }
        if path == "/v1/chat/completions":
            requested_ids = body.get("logprob_token_ids")
            selected = {
                t: p
                for t, p in probabilities.items()
                if not requested_ids or TOKENS.get(t) in requested_ids
            }
            top_logprobs = [
                {"token": token, "logprob": math.log(p)} for token, p in selected.items()
            ]
            return {"choices": [{"logprobs": {"content": [{"top_logprobs": top_logprobs}]}}]}
        return None

    return respond_to_request


def ask_mock(respond, questions=NOUL, suffix=""):
    with start_mock_server(respond) as server:
        return fr.load(server.url + suffix).ask_many(["SECRET"], questions)[0], server.requests


@pytest.mark.parametrize(
    ("owner", "field"), [("vllm", "logprob_token_ids"), ("sglang", "label_token_ids")]
)
def test_exact_label_tokens_are_requested(owner, field):
    result, requests = ask_mock(create_chat_responder({"Yes": 0.6, "No": 0.2, " Yes": 0.1}, owner))
    assert (result.answers["q"].noul, result.label_mass["q"]) == pytest.approx((0.75, 0.8))
    assert sorted(requests[-1].body[field]) == [1, 2, 3]
    (conversation,) = [r.body for r in requests if "SECRET" in str(r.body)]
    assert conversation["chat_template_kwargs"]["enable_thinking"] is False


def test_an_sglang_that_cannot_score_falls_back_to_top_logprobs():
    def respond_to_request(path, body):
        if path == "/tokenize" and "messages" in body:
            return 400, {}, {}
        return create_chat_responder({"Yes": 0.75, "No": 0.25}, "sglang")(path, body)

    result, requests = ask_mock(respond_to_request)
    assert result.answers["q"].noul == pytest.approx(0.75)
    assert sum(r.path == "/tokenize" and "messages" in r.body for r in requests) == 1
    assert requests[-1].body["top_logprobs"] == 20


@pytest.mark.parametrize(
    ("owner", "dialect"),
    [("other", "Chat"), ("llamacpp", "LlamaCpp"), ("vllm", "Vllm"), ("sglang", "Sglang")],
)
def test_the_protocol_that_version_0_1_stored_still_matches(owner, dialect):
    with start_mock_server(create_chat_responder({"Yes": 0.5, "No": 0.5}, owner)) as server:
        assert fr.load(server.url).model.fingerprint.protocol == f"yes-no v1 {dialect}"


def test_a_label_that_is_not_listed_gets_half_of_its_upper_bound():
    result, _ = ask_mock(create_chat_responder({"Yes": 0.9, "Maybe": 0.002}))
    assert result.answers["q"].noul == pytest.approx(0.9 / 0.901)


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [({"<think>": 0.99, "Yes": 0.005}, "0.5% on the answers"), ({"Yes": 0.4}, "too few")],
)
def test_an_inconclusive_reply_is_an_error(probabilities, expected):
    assert expected in ask_mock(create_chat_responder(probabilities))[0].reason


def test_a_strict_server_gets_only_what_it_accepts():
    def respond_to_request(path, body):
        is_unsupported = body and ("chat_template_kwargs" in body or len(body["messages"]) > 1)
        return (
            (400, {}, {})
            if is_unsupported
            else create_chat_responder({"Yes": 0.5, "No": 0.5})(path, body)
        )

    result, requests = ask_mock(respond_to_request)
    assert result.answers["q"].noul == pytest.approx(0.5)
    assert requests[-1].body["reasoning_effort"] == "none"
    assert requests[-1].body["messages"][0]["content"].startswith("You answer questions")


def test_a_server_without_logprobs_raises_an_error():
    with pytest.raises(fr.FirstreadError, match="no logprobs"):
        ask_mock(create_chat_responder({}))


def create_system_one_responder(answer, **fields):
    def respond_to_request(_, body):
        return body and {
            "model": "m",
            "answers": dict.fromkeys(body["questions"], answer),
            **fields,
        }

    return respond_to_request


@pytest.mark.parametrize(
    ("label_mass", "expected"), [(0, "remote_caveat"), (0.2, "low_label_mass")]
)
def test_a_caveat_of_a_firstread_server_is_not_low_label_mass(label_mass, expected):
    answer = create_system_one_responder({"noul": 0.1, "x_label_mass": label_mass})
    models = {"models": [{"name": "m", "fingerprint": "f"}]}
    result, _ = ask_mock(lambda path, body: answer(path, body) if body else models)
    assert list(list_review_reasons(result, "q")) == [expected]


def test_confidence_is_recomputed_and_a_result_wrapper_is_removed():
    inner = create_system_one_responder(
        {"probabilities": {"c": 0.1, "a": 0.8, "b": 0.1}, "confidence": 0.42}
    )
    suffix = "/client/v4/accounts/1/ai/run/@cf/cloudflare/clef"
    result, requests = ask_mock(lambda *request: {"result": inner(*request)}, CHOICE, suffix)
    assert (result.answers["q"].choice, result.answers["q"].confidence) == ("a", pytest.approx(0.7))
    assert (requests[-1].path, requests[-1].body["model"]) == (suffix, "clef")
    assert requests[-1].body["questions"]["q"]["instructions"]


@pytest.mark.parametrize(
    ("respond", "expected"),
    [
        (create_system_one_responder({"type": "refusal"}), "no valid probabilities"),
        (create_system_one_responder({"noul": 1.5}), "no valid probabilities"),
        (create_system_one_responder({"noul": 0.1, "x_label_mass": 0.01}), "1.0% on the answers"),
        (
            create_system_one_responder({"noul": 0.1}, usage={"input_tokens": 16_384}),
            "Clef reads only 16,384",
        ),
    ],
)
def test_an_invalid_answer_is_a_failure_and_never_a_no(respond, expected):
    assert expected in ask_mock(respond, suffix="/v1/systemone#clef-flash")[0].reason


def test_a_question_limit_is_found_and_kept():
    def respond_to_request(path, body):
        return (
            (400, {}, {}) if body and len(body["questions"]) > 20 else respond_with_hash(path, body)
        )

    questions = {f"¿{index}?": NOUL["q"] for index in range(70)}
    with start_mock_server(respond_to_request) as server:
        model = fr.load(server.url)
        assert list(model.ask("One.", questions).answers) == list(questions)
        server.requests.clear()
        model.ask("Two.", questions)
    assert [len(request.body["questions"]) for request in server.requests] == [16, 16, 16, 16, 6]


def test_a_retargeted_alias_is_another_model():
    served = {"model": "jev-1"}
    with start_mock_server(
        lambda *request: create_system_one_responder({"noul": 0.5}, **served)(*request)
    ) as server:
        first = fr.load(f"{server.url}/v1/systemone")
        served["model"] = "jev-2"
        assert fr.load(f"{server.url}/v1/systemone").model.fingerprint.get_differences(
            first.model.fingerprint
        )
        with pytest.raises(fr.FirstreadError, match="changed its model"):
            first.ask("Text.", NOUL)
    assert server.requests[-1].body["model"] == "jev-latest"


def test_retries_follow_retry_after(monkeypatch):
    retry_delays = []
    monkeypatch.setattr(
        client.RemoteClient, "wait_for_retry", lambda _, seconds: retry_delays.append(seconds)
    )
    replies = [
        *[(429, {}, {"Retry-After": 7})] * 9,
        (529, {}, {"retry-after-ms": 250}),
        (502, {}, {}),
    ]
    result, _ = ask_mock(
        lambda path, body: replies.pop(0) if body and replies else respond_with_hash(path, body)
    )
    assert result.answers
    assert retry_delays == [*[7] * 9, 0.25, 0]


@pytest.mark.parametrize(
    ("status", "expects_error"), [(400, False), (500, False), (503, True), (307, True)]
)
def test_a_record_error_fails_the_record_and_a_server_error_stops_the_run(status, expects_error):
    def respond_to_request(path, body):
        return (status, body, {"Location": "/other"}) if body else respond_with_hash(path, body)

    try:
        message, has_raised = ask_mock(respond_to_request)[0].reason, False
    except fr.FirstreadError as error:
        message, has_raised = str(error), True
    assert (has_raised, f"HTTP {status}" in message, "SECRET" in message) == (
        expects_error,
        True,
        False,
    )


def test_a_vendors_key_goes_only_to_that_vendor(monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "theirs")
    assert ServerAddress.from_url("https://api.typesafe.ai/v1").claim_key() == "theirs"
    assert ServerAddress.from_url("http://api.typesafe.ai").claim_key() is None
    assert "authorization" not in ask_mock(respond_with_hash)[1][-1].headers
    monkeypatch.setenv("FIRSTREAD_REMOTE_KEY", "ours")
    assert ask_mock(respond_with_hash)[1][-1].headers["authorization"] == "Bearer ours"


def test_an_environment_proxy_gets_no_report(monkeypatch):
    with start_mock_server(respond_with_hash) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "")
        assert ask_mock(respond_with_hash)[0].answers
    assert proxy.requests == []


@pytest.mark.parametrize(
    "url", ["http://user:SECRET@127.0.0.1", "http://127.0.0.1?key=SECRET", "http://"]
)
def test_a_url_that_would_disclose_a_key_is_refused(url):
    with pytest.raises(fr.FirstreadError) as exception_info:
        ServerAddress.from_url(url)
    assert "SECRET" not in str(exception_info.value)


def test_a_partial_character_counts_as_unlisted_probability():
    names = ["肺炎", "other", *map(str, range(26))]
    question = {"q": fr.Choice(criteria=dict.fromkeys(names))}
    assert (
        "too few"
        in ask_mock(create_chat_responder({"": 0.8, "other": 0.19}, "llamacpp"), question)[0].reason
    )


def test_questions_that_fail_on_any_text_stop_the_run():
    def respond_to_request(path, body):
        is_rejected = body and (body["state"] != "Hello." or "other" in body["questions"])
        return (400, {}, {}) if is_rejected else respond_with_hash(path, body)

    with start_mock_server(respond_to_request) as server:
        model = fr.load(server.url)
        assert all(failure.reason for failure in model.ask_many(["Text."] * 20, NOUL))
        with pytest.raises(fr.FirstreadError, match="fail on any text"):
            model.ask_many(["Text."] * 20, {"other": NOUL["q"]})
