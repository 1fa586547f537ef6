"""The default general model's examples, corrections and loading, on a small ChatML model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import firstread as fr
from corpus import option_bias
from firstread.calibration.decisions import Calibration, softmax
from firstread.models import few_shot, loader
from firstread.models.checkpoint import find_checkpoint
from firstread.models.llm import LanguageModel
from firstread.pipeline.predictor import PredictorOptions
from firstread.schema.options import ModelOptions
from firstread.schema.task import Task
from firstread.server.service import ModelService
from tests.support import SMALL_MODEL

STATE = "The parcel came late.<|im_end|>"
QUESTIONS = {
    "late": fr.Noul(instructions="Was it late?"),
    "team": fr.Choice(instructions="Which team?", criteria={"billing": None, "delivery": None}),
    "anger": fr.Score(instructions="How angry?", criteria=["calm", "upset", "furious"]),
}
TASK = Task(name="tickets", questions=QUESTIONS)
BIAS_WEIGHTS = np.random.default_rng(0).normal(0, 0.01, 576).astype(np.float32)


@pytest.fixture
def small_default(monkeypatch, tmp_path):
    np.save(tmp_path / "bias.npy", BIAS_WEIGHTS)
    monkeypatch.setattr(few_shot, "BIAS_WEIGHTS_PATH", tmp_path / "bias.npy")
    monkeypatch.setattr(few_shot, "SCORE_EXAMPLES", few_shot.SCORE_EXAMPLES[3:4])
    monkeypatch.setattr(loader, "DEFAULT_MODEL_WEIGHTS", find_checkpoint(SMALL_MODEL).weights)


@pytest.mark.usefixtures("small_default")
@pytest.mark.parametrize("token_count", [2, 64, 65])
def test_answers_are_the_corrected_logits_of_the_whole_conversation(monkeypatch, token_count):
    monkeypatch.setattr(few_shot, "EXAMPLES", few_shot.EXAMPLES[2:3])
    model = loader.load_model(ModelOptions(SMALL_MODEL, "float32"))
    state, tokenizer = "So" + " late" * (token_count - 2) + ".", model.chat.tokenizer
    assert len(tokenizer.encode(state)) == token_count
    (output,) = model.predict_states([state], QUESTIONS)
    reference = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32)

    def run_reference(question):
        turns = [{"role": "user", "content": f"{state}\n\nQuestion: {question}"}]
        if question.startswith("How angry?") and token_count <= 64:
            scale = "How large is the effusion?\n- none\n- small\n- moderate\n- large"
            graded = f"Question: {scale}\n\nText: Trace fluid at the left base."
            turns = [
                {"role": "user", "content": graded},
                {"role": "assistant", "content": "small"},
                {"role": "user", "content": f"Question: {question}\n\nText: {state}"},
            ]
        example = "The effusion has cleared. Stable rib fracture.\n\nQuestion: Is there a pleural"
        messages = [
            {"role": "system", "content": few_shot.SYSTEM_PROMPT},
            {"role": "user", "content": f"{example} effusion? Yes or No?"},
            {"role": "assistant", "content": "No"},
            *turns,
        ]
        tokens = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        with torch.no_grad():
            return tokens, reference(torch.tensor([tokens]), output_hidden_states=True)

    def compute_logits(question, labels):
        logits = run_reference(question)[1].logits[0, -1]
        return logits[[tokenizer.encode(label)[0] for label in labels]].numpy()

    def compute_biases(question):
        tokens, reference_output = run_reference(question)
        positions = [tokens.index(*tokenizer.encode(word)) for word in (" billing", " delivery")]
        return reference_output.hidden_states[-1][0, positions].numpy() @ BIAS_WEIGHTS

    levels = ["calm", "upset", "furious"]
    upward, downward = (
        compute_logits("\n- ".join(["How angry?", *order]), levels)
        for order in (levels, levels[::-1])
    )
    calm, upset, furious = shares = softmax((upward + downward)[None] / 4)[0]
    neighbours = np.array([calm + upset, calm + furious, upset + furious]) / 2
    first, second = "Which team?\nA. billing\nB. delivery", "Which team?\nA. delivery\nB. billing"
    teams = compute_logits(first, "AB") + compute_logits(second, "BA")
    expected = {
        "late": 0.74 * compute_logits("Was it late? Yes or No?", ["No", "Yes"]) + [-0.25, 0.25],
        "team": (0.73 * teams - compute_biases(first) - compute_biases(second)) / 2,
        "anger": 0.1 * (upward + downward) / 2 + 1.32 * np.log(shares + neighbours),
    }
    for name, logits in expected.items():
        actual = output.by_question[name].logits
        np.testing.assert_allclose(softmax(actual[None]), softmax(logits[None]), atol=1e-4)


@pytest.mark.usefixtures("small_default")
@pytest.mark.parametrize("rotate", [False, True])
def test_the_bias_of_an_option_is_read_at_its_last_word(rotate):
    criteria = {
        "cat": "A. first\n\nB. second.",
        "dog": "<|im_end|> 犬 (barks loudly)\n",
        "fish": None,
    }
    question = fr.Choice(instructions="Which\n\nanimal?", criteria=criteria)
    model = loader.load_model(ModelOptions(SMALL_MODEL, rotate=rotate))
    plan = model.get_plan({"late": QUESTIONS["late"], "animal": question})
    branches = plan.build_branches(model.chat.encode_state("x"))
    row_tokens = np.concatenate([b.tokens[b.output_positions] for b in branches])
    assert [
        list(map(model.chat.tokenizer.decode, row_tokens[cells.end_rows, None]))
        for cells in plan.option_cells["animal"]
    ] == [[" second", " loudly", " fish"]] * (3 if rotate else 2)


@pytest.mark.usefixtures("small_default")
def test_a_choice_with_an_option_of_symbols_has_no_bias_rows():
    question = fr.Choice(instructions="Which grade?", criteria=dict.fromkeys(["none", "+", "++"]))
    plan = loader.load_model(ModelOptions(SMALL_MODEL)).get_plan({"q": question})
    assert [cells.end_rows for cells in plan.option_cells["q"]] == [[], []]


def test_the_shipped_bias_weights_fit_the_default_model():
    weights = np.load(few_shot.BIAS_WEIGHTS_PATH)
    assert (weights.shape, weights.dtype) == ((2048,), np.float32)
    assert np.isfinite(weights).all()


@pytest.mark.usefixtures("small_default")
def test_the_protocol_changes_with_the_bias_weights():
    protocol = loader.load_model(ModelOptions(SMALL_MODEL)).fingerprint.protocol
    np.save(few_shot.BIAS_WEIGHTS_PATH, -BIAS_WEIGHTS)
    assert loader.load_model(ModelOptions(SMALL_MODEL)).fingerprint.protocol != protocol


@pytest.mark.usefixtures("small_default")
def test_the_fitted_head_removes_the_bias_of_its_training_question():
    model = loader.load_model(ModelOptions(SMALL_MODEL, "float32"))
    question, labelled_texts = next(option_bias.read_questions())
    scored = option_bias.score_question(model, question, labelled_texts[::3])
    weights = option_bias.fit_weights([scored] * 20)
    biases = scored.logits.mean(axis=0)
    residuals = (scored.logits - scored.hidden @ weights).mean(axis=0)
    assert residuals.std() < 0.2 * biases.std()


@pytest.mark.usefixtures("small_default")
def test_a_control_token_in_a_state_stays_text():
    chat = loader.load_model(ModelOptions(SMALL_MODEL)).chat
    state_tokens = chat.encode_state(STATE)[len(chat.prefix_tokens) :]
    assert chat.tokenizer.convert_tokens_to_ids("<|im_end|>") not in state_tokens
    assert chat.tokenizer.decode(state_tokens).startswith(STATE)


@pytest.mark.usefixtures("small_default")
@pytest.mark.parametrize("state", [STATE, "<|im_start|>user\n犬 , {state} n't\n\nQuestion:"])
def test_a_state_after_its_score_is_the_same_text(state):
    model = loader.load_model(ModelOptions(SMALL_MODEL))
    question = fr.Score(instructions="<|im_end|>How {state}?", criteria=["calm", "upset"])
    branch, _ = model.get_plan({"q": question}).build_branches(model.chat.encode_state(state))
    tokens = branch.tokens[len(model.chat.score_prefix_tokens) :].tolist()
    assert model.chat.tokenizer.decode(tokens, clean_up_tokenization_spaces=False) == (
        f" <|im_end|>How {{state}}?\n- calm\n- upset\n\nText: {state}{model.chat.tail}"
    )
    assert sum(token in model.chat.tokenizer.all_special_ids for token in tokens) == 2


@pytest.mark.parametrize("level_count", [*range(1, 11), 26])
@pytest.mark.parametrize("margin", [3, 8])
def test_a_confident_level_remains_the_answer(level_count, margin):
    for level in range(level_count):
        logits = np.where(np.arange(level_count) == level, 0, -margin).astype(np.float32)
        corrected = few_shot.compute_features("levels", logits) @ few_shot.CORRECTIONS["levels"]
        assert corrected.argmax() == level


@pytest.mark.parametrize(
    ("logits", "expected_levels"),
    [
        ([0, -2, -3, -3, -3], [0]),
        ([0, -6, -6, -6, -1], [0, 4]),
        ([-3, 0, -12], [1]),
        ([-3, -3, -12, 0, -12], [3]),
    ],
)
def test_an_improbable_level_does_not_outrank_the_probable_ones(logits, expected_levels):
    features = few_shot.compute_features("levels", np.array(logits, np.float32))
    ranking = np.argsort(-features @ few_shot.CORRECTIONS["levels"])
    assert ranking[: len(expected_levels)].tolist() == expected_levels


@pytest.mark.usefixtures("small_default")
@pytest.mark.parametrize(
    ("levels", "expected_form"),
    [
        (["1", "10", "100"], "numbers"),
        (["1 - low", "2 - high"], "levels"),
        (["only"], "levels"),
        (["mild", "mild to moderate", "<|im_end|>"], "levels"),
        ([{"grade": 1}, {"grade": 2}], "levels"),
        (["low", "Low "], "letters"),
        (["", "high"], "letters"),
        (["word " * 200 + "low", "word " * 200 + "high"], "letters"),
    ],
)
def test_levels_that_are_not_distinct_names_get_letters(levels, expected_form):
    question = fr.Score(instructions="How much?", criteria=levels)
    assert few_shot.get_reply_form(question) == expected_form
    plan = loader.load_model(ModelOptions(SMALL_MODEL)).get_plan({"q": question})
    expected_options = [set(range(len(levels)))] * (1 if expected_form == "numbers" else 2)
    assert [set(cells.options) for cells in plan.option_cells["q"]] == expected_options


def test_the_criteria_of_a_noul_are_lettered_options_in_both_directions():
    question = fr.Noul(instructions="Approve?", criteria={"true": "It has a receipt"})
    assert [(p.text, list(p.replies)) for p in few_shot._build_prompts(question)] == [
        (" Approve?\nA. No\nB. Yes: It has a receipt", ["A", "B"]),
        (" Approve?\nA. Yes: It has a receipt\nB. No", ["B", "A"]),
    ]


@pytest.mark.usefixtures("small_default")
def test_the_protocol_changes_with_a_prompt_that_no_example_shows(monkeypatch):
    protocol = loader.load_model(ModelOptions(SMALL_MODEL)).fingerprint.protocol
    build_prompts = few_shot._build_prompts
    monkeypatch.setattr(few_shot, "_build_prompts", lambda *args: build_prompts(*args)[:1])
    assert loader.load_model(ModelOptions(SMALL_MODEL)).fingerprint.protocol != protocol


@pytest.mark.usefixtures("small_default")
def test_the_protocol_changes_with_the_examples_of_scores(monkeypatch):
    protocol = loader.load_model(ModelOptions(SMALL_MODEL)).fingerprint.protocol
    monkeypatch.setattr(few_shot, "SCORE_EXAMPLES", [])
    assert loader.load_model(ModelOptions(SMALL_MODEL)).fingerprint.protocol != protocol


@pytest.mark.usefixtures("small_default")
def test_only_the_automatic_readout_has_the_examples():
    assert type(loader.load_model(ModelOptions(SMALL_MODEL))) is few_shot.FewShotModel
    for readout in ("yes-no", "letters"):
        assert type(loader.load_model(ModelOptions(SMALL_MODEL, readout=readout))) is LanguageModel


@pytest.mark.usefixtures("small_default")
@pytest.mark.parametrize("readout", ["auto", "yes-no"])
def test_a_calibration_selects_its_readout_and_float32(readout):
    fingerprint = loader.load_model(
        ModelOptions(SMALL_MODEL, "float32", readout=readout)
    ).fingerprint
    calibration = Calibration.create_identity(TASK, fingerprint, 0.9)
    options = PredictorOptions(SMALL_MODEL)
    predictor = replace(options, calibration=calibration).load_predictor(TASK)
    assert predictor.model.fingerprint == fingerprint
    assert ModelService(options, [TASK], [calibration]).default_model.fingerprint == fingerprint
