"""Mocks of chat servers that swap models, run out of memory or reject parameters."""

import math
from string import ascii_uppercase
from types import SimpleNamespace

import pytest

import firstread as fr
from firstread.schema.states import hash_json
from firstread.synthetic.models import FewShotPrompt, GenerationRequest, RemoteGenerator
from tests.remote.test_mock_servers import NOUL, create_chat_responder
from tests.servers import start_mock_server

YES_NO = {"Yes": 0.75, "No": 0.25}
ROUTE = "/v1/chat/completions"


def load_fingerprint(url):
    return fr.load(url).model.fingerprint


@pytest.fixture
def llama():
    """Start a mock that, like llama-server, accepts any model name."""
    state = SimpleNamespace(name="a.gguf", path="/models/a.gguf", size=2, entry={})

    def respond_to_request(path, body):
        if path == "/v1/models":
            meta = {"meta": {"n_params": 1, "size": state.size}} if state.size else {}
            return {"data": [{"id": state.name, "owned_by": "llamacpp", **meta, **state.entry}]}
        if path == "/props":
            return {"model_path": state.path}
        return create_chat_responder(YES_NO)(path, body) | {"model": state.name}

    with start_mock_server(respond_to_request) as server:
        state.url, state.requests = server.url, server.requests
        yield state


def test_an_ignored_name_does_not_hide_another_model(llama):
    first = load_fingerprint(f"{llama.url}#requested")
    assert first.revision == RemoteGenerator(f"{llama.url}#requested").identity.name == "a.gguf"
    llama.name, llama.path = "b.gguf", "/models/b.gguf"
    assert load_fingerprint(f"{llama.url}#requested").get_differences(first) == ["weights"]


def test_the_fingerprints_that_version_0_1_stored_still_match(llama):
    assert load_fingerprint(llama.url).weights == hash_json(["a.gguf", None, 1, 2])
    with start_mock_server(
        lambda *r: (reply := create_chat_responder(YES_NO)(*r)) and reply | {"model": "m"}
    ) as server:
        assert load_fingerprint(server.url).weights == hash_json(["m", None, None, None])


def test_an_alias_does_not_hide_another_file_of_the_same_size(llama):
    llama.name = "alias"
    first = load_fingerprint(llama.url)
    llama.path = "C:\\moved\\a.gguf"
    assert load_fingerprint(llama.url).get_differences(first) == []
    llama.path = "/models/fine-tuned.gguf"
    assert load_fingerprint(llama.url).get_differences(first) == ["weights"]


@pytest.mark.parametrize("change", [{"name": "b.gguf"}, {"size": 3}, {"path": "/models/b.gguf"}])
def test_a_model_that_changes_during_a_run_gives_no_answer(llama, change):
    model = fr.load(llama.url)
    assert model.ask("Text.", NOUL).answers
    vars(llama).update(change)
    with pytest.raises(fr.FirstreadError, match="changed its model"):
        model.ask("Text.", NOUL)


def test_a_router_gets_the_name_and_may_unload_the_model(llama):
    llama.entry, llama.path = {"status": {}}, "none"
    fr.load(f"{llama.url}#requested")
    assert {request.body["model"] for request in llama.requests if request.body} == {"requested"}
    model, llama.size = fr.load(llama.url), None
    assert model.ask("Text.", NOUL).answers


def test_a_retargeted_chat_alias_is_another_model():
    served = {"model": "m-2026"}
    with start_mock_server(
        lambda *r: (reply := create_chat_responder(YES_NO)(*r)) and reply | served
    ) as server:
        first = fr.load(server.url)
        served["model"] = "m-2027"
        assert load_fingerprint(server.url).get_differences(first.model.fingerprint) == ["weights"]
        with pytest.raises(fr.FirstreadError, match="changed its model"):
            first.ask("Text.", NOUL)


@pytest.fixture
def ollama():
    """Start a mock whose tokens are words. A context over `max_context` exhausts its memory."""
    state = SimpleNamespace(max_context=16_384, digest="1", on_answer=lambda: None)

    def respond_to_request(path, body):
        if path != "/api/chat":
            return {
                "/v1/models": {"data": [{"id": "m"}]},
                "/api/version": {"version": "0.24.0"},
                "/api/tags": {"models": [{"name": "m:latest", "digest": state.digest}]},
                "/api/show": {"model_info": {"llama.context_length": 131_072}},
            }.get(path)
        context = body["options"]["num_ctx"]
        if context > state.max_context:
            return 500, {"error": "model requires more system memory"}, {}
        if len(body["messages"][-1]["content"].split()) > context:
            return 400, {"error": "the input length exceeds the context length"}, {}
        state.on_answer()
        top_logprobs = [{"token": token, "logprob": math.log(p)} for token, p in YES_NO.items()]
        return {"model": "m", "logprobs": [{"top_logprobs": top_logprobs}]}

    with start_mock_server(respond_to_request) as server:
        state.url = server.url
        state.get_contexts = lambda: [
            r.body["options"]["num_ctx"] for r in server.requests if r.path == "/api/chat"
        ][2:]
        yield state


@pytest.fixture
def serial_requests(monkeypatch):
    monkeypatch.setenv("FIRSTREAD_REMOTE_CONCURRENCY", "1")


def test_a_record_too_long_for_ollamas_memory_fails_alone(ollama, serial_requests):
    long, short = fr.load(ollama.url).ask_many(["word " * 20_000, "Short."], NOUL)
    assert long.too_long
    assert "num_ctx=32768" in long.reason
    assert short.answers["q"].noul == pytest.approx(0.75)
    assert ollama.get_contexts() == [4096, 8192, 16_384, 32_768, 4096]


def test_concurrent_records_survive_a_record_that_is_too_long(ollama):
    states = [f"{'word ' * (20_000 if n % 9 == 0 else 5)}{n}" for n in range(40)]
    results = fr.load(ollama.url).ask_many(states, NOUL)
    assert [isinstance(result, fr.Result) for result in results] == [n % 9 > 0 for n in range(40)]


def test_an_enlarged_context_lasts_for_one_batch(ollama, serial_requests):
    model = fr.load(ollama.url)
    assert all(result.answers for result in model.ask_many(["word " * 5000, "Short."], NOUL))
    model.ask("Next batch.", NOUL)
    assert ollama.get_contexts() == [4096, 8192, 8192, 4096]


def test_an_enlarged_context_that_stops_fitting_is_reset(ollama, serial_requests):
    model = fr.load(ollama.url)
    ollama.on_answer = lambda: setattr(ollama, "max_context", 4096)
    assert all(result.answers for result in model.ask_many(["word " * 5000, "A.", "B."], NOUL))
    assert ollama.get_contexts() == [4096, 8192, 8192, 4096, 4096]


def test_ollamas_protocol_is_the_one_that_version_0_1_stored(ollama):
    assert load_fingerprint(ollama.url).protocol == "yes-no v1 Ollama"


def test_an_ollama_tag_that_is_replaced_during_a_run_gives_no_answer(ollama):
    model, ollama.digest = fr.load(ollama.url), "2"
    with pytest.raises(fr.FirstreadError, match="changed its model"):
        model.ask("Text.", NOUL)


def respond_as_reasoning_model(path, body):
    if path != ROUTE:
        return create_chat_responder(YES_NO)(path, body)
    if "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    elif "chat_template_kwargs" in body:
        message = "Unknown parameter: 'chat_template_kwargs'."
    elif body.get("temperature", 1) != 1:
        message = "Unsupported value: 'temperature' does not support 0.7 with this model."
    elif body["max_completion_tokens"] == 1:
        message = "Could not finish the message because the output limit was reached."
    else:
        (choice,) = create_chat_responder(YES_NO)(path, body)["choices"]
        return {"choices": [choice | {"message": {"content": "Written."}}]}
    return 400, {"error": {"message": message}}, {}


def test_a_model_that_refuses_max_tokens_gets_max_completion_tokens():
    with start_mock_server(respond_as_reasoning_model) as server:
        assert fr.load(server.url).ask("Text.", NOUL).answers["q"].noul == pytest.approx(0.75)
    assert sum("max_tokens" in (request.body or {}) for request in server.requests) == 1
    assert server.requests[-1].body["reasoning_effort"] == "none"


def test_a_generator_adapts_to_a_reasoning_model():
    requests = [GenerationRequest("Write.", seed, 0.7, 50) for seed in range(6)]
    with start_mock_server(respond_as_reasoning_model) as server:
        replies = RemoteGenerator(server.url, 100).generate_replies(
            FewShotPrompt("System.", ()), requests
        )
    assert replies == ["Written."] * 6
    assert server.requests[-1].body["max_completion_tokens"] == 150


def limit_top_logprobs(probabilities, limit, owner="other"):
    def respond_to_request(path, body):
        if path != ROUTE:
            return create_chat_responder(probabilities, owner)(path, body)
        if body["top_logprobs"] > limit:
            return 400, {"error": "The value is too large."}, {}
        return create_chat_responder(
            dict(list(probabilities.items())[: body["top_logprobs"]]), owner
        )(path, body)

    return respond_to_request


@pytest.mark.parametrize("owner", ["other", "vllm"])
@pytest.mark.parametrize("limit", [2, 5, 8, 19, 20])
def test_a_limit_on_top_logprobs_is_found(limit, owner):
    with start_mock_server(limit_top_logprobs(YES_NO, limit, owner)) as server:
        assert fr.load(server.url).ask("Text.", NOUL).answers["q"].noul == pytest.approx(0.75)
    assert server.requests[-1].body["top_logprobs"] == limit


def test_a_limit_that_hides_a_likely_label_fails_the_record():
    with start_mock_server(limit_top_logprobs(YES_NO, 1)) as server:
        assert "too few" in fr.load(server.url).ask_many(["Text."], NOUL)[0].reason


def test_unlisted_labels_share_the_remaining_probability():
    probabilities = {"A": 0.5, "B": 0.2, "C": 0.1, "D": 0.08, "E": 0.06}
    question = {"q": fr.Choice(criteria=dict.fromkeys(f"option {c}" for c in ascii_uppercase))}
    with start_mock_server(limit_top_logprobs(probabilities, 5)) as server:
        answer = fr.load(server.url).ask("Text.", question).answers["q"]
    assert answer.probabilities["option A"] == pytest.approx(0.5 / (0.94 + 0.06 / 2))
