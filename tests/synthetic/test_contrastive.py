import json
import shutil
from itertools import islice

import pytest

from firstread.formats.labels import read_examples
from firstread.models.checkpoint import find_checkpoint
from firstread.schema.cases import split_by_group
from firstread.schema.errors import ModelError, QuestionError
from firstread.synthetic.contrastive import open_pipeline
from firstread.synthetic.models import detect_families, load_generator, load_verifier
from firstread.synthetic.scenarios import load_scenarios, plan_pairs
from tests.servers import start_mock_server
from tests.support import SMALL_MODEL
from tests.synthetic.stubs import SHOP, StubGenerator, StubVerifier, build_valid_reply


@pytest.fixture
def server(shop):
    """Serve valid replies for the shop scenario, unless `reply` is set, and answer choices."""

    def respond_to_request(path, body):
        if path == "/v1/chat/completions":
            content = f"<think>1. Hm.</think>{build_valid_reply(body['messages'][-1]['content'])}"
            return started.reply or {"choices": [{"message": {"content": content}}]}
        if path == "/v1/models":
            return {"models": [{"name": "judge", "answers_as": "gemma-3", "fingerprint": "1"}]}
        question = body["questions"]["fact"]
        facts = [*shop["shop"].facts.values(), shop["shop"].outcome]
        fact = next(fact for fact in facts if fact.true in question["instructions"])
        (result,) = StubVerifier().verify_claims([(body["state"], fact)])
        probabilities = dict(zip(question["criteria"], result, strict=True))
        return {"model": "gemma-3", "answers": {"fact": {"probabilities": probabilities}}}

    with start_mock_server(respond_to_request) as started:
        started.reply = None
        yield started


@pytest.fixture
def run_curate(run, server, shop_file):
    def run_command(*arguments, model="Qwen3-8B"):
        models = ("--generator", f"{server.url}#{model}", "--verifier", server.url)
        return run("curate", "contrastive", shop_file, *models, "-o", "p.jsonl", *arguments)

    return run_command


def test_negating_the_pivot_changes_every_plans_decision():
    scenarios = load_scenarios()
    plans = list(islice(plan_pairs(scenarios, 0), 30 * len(scenarios)))
    assert all(plan.decision != plan.flip_pivot().decision for plan in plans)
    assert 0.4 < sum(plan.decision for plan in plans) / len(plans) < 0.6
    assert {plan.pivot for plan in plans if plan.id.startswith("delivery")} == {"late", "wet"}


def test_the_generator_is_never_told_the_outcome():
    class RecordingGenerator(StubGenerator):
        def generate_replies(self, prompt, requests):
            texts.extend(request.text for request in requests)
            return [None] * len(requests)

    plans, texts = list(islice(plan_pairs(load_scenarios(), 0), 300)), []
    with open_pipeline(RecordingGenerator(), StubVerifier(), 0.7) as pipeline:
        pipeline.generate_pairs(iter(plans), len(plans), lambda *_: None)
    for plan, text in zip(plans, texts, strict=True):
        assert plan.scenario.outcome.true not in text.lower()


def test_a_second_run_makes_no_calls(shop):
    def generate_drafts(generator, verifier):
        with open_pipeline(generator, verifier, 0.7) as pipeline:
            pipeline.generate_pairs(islice(plan_pairs(shop, 0), 100), 3, lambda *_: None)
        return pipeline.accepted

    first, second = (StubGenerator(), StubVerifier()), (StubGenerator(), StubVerifier())
    assert generate_drafts(*first) == generate_drafts(*second) != []
    assert [model.call_count > 0 for model in (*first, *second)] == [True, True, False, False]


def test_the_command_writes_pairs_labelled_by_the_rule(run_curate, tmp_path):
    result = run_curate("--pairs", 2, "--rejected", "rejected.jsonl")
    assert result.code == 0
    assert "necessity" in result.out
    examples = list(read_examples(tmp_path / "p.jsonl"))
    for example in examples:
        granted = "with a receipt" in example.state and "flawless" in example.state
        assert example.get_label_index("decision") == granted
    report = json.loads((tmp_path / "p.jsonl.run.json").read_text())
    rejected = (tmp_path / "rejected.jsonl").read_text().splitlines()
    assert report["accepted"] == len(examples) / 2 == report["planned"] - len(rejected) >= 2
    assert report["generator"]["families"] == ["qwen"]
    assert report["verifier"]["families"] == ["gemma"]
    for part in split_by_group(examples, 0.5):
        assert sum(example.get_label_index("decision") for example in part) * 2 == len(part) > 0


def test_too_few_pairs_are_kept_and_reported(run_curate, tmp_path):
    result = run_curate("--pairs", 50, "--max-plans", 6)
    assert (result.code, "fewer than --pairs" in result.err) == (3, True)
    assert list(read_examples(tmp_path / "p.jsonl"))


def test_a_truncated_reply_is_never_used(run_curate, server, tmp_path):
    truncated = {"finish_reason": "length", "message": {"content": "1. With a receipt.\n2. Not"}}
    server.reply = {"choices": [truncated]}
    result = run_curate("--pairs", 1, "--rejected", "rejected.jsonl")
    assert (result.code, "No pair passed" in result.err) == (1, True)
    assert not (tmp_path / "p.jsonl").exists()
    lines = (tmp_path / "rejected.jsonl").read_text().splitlines()
    assert {json.loads(line)["gate"] for line in lines} == {"form"}


def test_an_invalid_chat_completion_is_reported(run_curate, server):
    server.reply = {"choices": []}
    assert "did not answer with a chat completion" in run_curate().err


def test_an_unknown_family_must_be_stated_and_cannot_replace_a_detected_one(run_curate):
    assert "--generator-family" in run_curate(model="house-model").err
    assert run_curate("--pairs", 1, "--generator-family", "Qwen 3", model="house-model").code == 0
    result = run_curate("--generator-family", "other", "--verifier-family", "QwQ")
    assert "both of the qwen family" in result.err


def test_the_same_family_is_refused_in_a_renamed_directory(run, tmp_path):
    shutil.copytree(find_checkpoint(SMALL_MODEL).directory, tmp_path / "mine")
    models = ("--generator", SMALL_MODEL, "--verifier", "mine")
    result = run("curate", "contrastive", *models, "-o", "p.jsonl")
    assert (result.code, "both of the llama family" in result.err) == (1, True)


def test_a_remote_model_of_the_same_family_is_refused_before_generation(run_curate, server):
    assert "both of the gemma family" in run_curate(model="medgemma-4b-it").err
    assert {request.path for request in server.requests} == {"/v1/models"}


def test_a_specialist_cannot_generate_or_verify():
    for load_model in (load_generator, load_verifier):
        with pytest.raises(ModelError, match="'chest-en' answers"):
            load_model("chest-en")


@pytest.mark.parametrize(
    ("name", "families"),
    [
        ("SmolLM2-1.7B-Instruct", {"llama"}),
        ("llama3.2:3b", {"llama"}),
        ("DeepSeek-R1-Distill-Qwen-7B-Q4_K_M.gguf", {"deepseek", "qwen"}),
        ("nli-deberta-v3-large", {"bert"}),
        ("flan-t5-base", {"t5"}),
        ("medgemma-27b-it", {"gemma"}),
        ("dolphin-2.9", set()),
    ],
)
def test_families_are_detected_from_names(name, families):
    assert detect_families(name) == families


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{not: damaged}", "{not: broken}", "names 'broken'"),
        ("{not: damaged}", "{not: receipt}", "same decision"),
        ("{all:", "{every:", "a rule is a fact's name"),
        ("{all:", "{at_least: 3, of:", "at_least must be"),
        ("is undamaged", "is damaged.", "opposite clauses"),
        ("subjects: [a kettle, a coat, a lamp]", "subjects: []", "subjects"),
        ("      damaged:", "      receipt:", "line 7: 'receipt' is repeated"),
        ("scenarios:", "format: 2\nscenarios:", "format"),
        ("rule: {all: [receipt, {not: damaged}]}", "rule: &r {not: *r}", "nests too deeply"),
    ],
)
def test_an_invalid_scenario_raises_a_specific_error(shop_file, old, new, message):
    shop_file.write_text(SHOP.replace(old, new))
    with pytest.raises(QuestionError, match=message):
        load_scenarios(shop_file)


def test_a_rule_is_rendered_unless_the_scenario_has_a_policy(shop, shop_file):
    assert shop["shop"].instructions == (
        "The refund is granted exactly when the customer has a receipt and the item is undamaged."
        " Is the refund granted?"
    )
    shop_file.write_text(f"{SHOP}    policy: Keep <this> {{as|it}} is.\n")
    assert load_scenarios(shop_file)["shop"].instructions.startswith("Keep <this> {as|it} is. Is")
