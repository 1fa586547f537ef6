import json

import numpy as np
import pytest
import torch
from scipy.special import softmax

import firstread as fr
from firstread.engine.forward import EmbeddingInserts
from firstread.engine.hardware import has_int8
from firstread.models.checkpoint import find_checkpoint
from firstread.schema.states import ImageState
from firstread.training.saving import save_model
from tests.vision.tiny import KINDS, QUESTIONS, VISION_MODEL, Reference, create_image

ONE_QUESTION = {"mass": QUESTIONS["mass"]}


def load_cpu_model(name, dtype="float32"):
    return fr.load(name, dtype=dtype, device="cpu").model


def get_probabilities(output):
    return np.concatenate([softmax(r.logits) for r in output.by_question.values()])


def predict_prompts(model, prompts, questions=QUESTIONS):
    states = [
        prompt[0] if isinstance(prompt[0], str) and not prompt[1:] else ImageState((prompt,))
        for prompt in prompts
    ]
    return np.array(
        [get_probabilities(output) for output in model.predict_states(states, questions)]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_packed_answers_equal_separate_ones(get_tiny_model, kind):
    model, reference = load_cpu_model(get_tiny_model(kind)), Reference(get_tiny_model(kind))
    model.engine.pass_tokens = 4096
    model.prepare_for_serving(2**26)
    wide, tall = create_image(3, 24, 40), create_image(4, 48, 16)
    prompts = [
        (create_image(1),),
        (create_image(2),),
        ("Only text.",),
        ("Old:", wide, "and new:", tall, "Compare."),
    ]
    edges = [
        {"size": {"longest_edge": edge}} if kind == "smolvlm" else {} for edge in (24, 24, 24, 48)
    ]
    expected = np.array(
        [
            np.concatenate(
                [reference.compute_probabilities(prompt, q, **edge) for q in QUESTIONS.values()]
            )
            for prompt, edge in zip(prompts, edges, strict=True)
        ]
    )
    assert np.abs(expected[0] - expected[1]).max() > 0.005
    assert predict_prompts(model, prompts) == pytest.approx(expected, abs=1e-4)
    # In separate calls, two images get the same insert ids, which must not hit the state cache.
    for prompt, row in zip(prompts, expected, strict=True):
        assert predict_prompts(model, [prompt])[0] == pytest.approx(row, abs=1e-4)
    assert predict_prompts(model, prompts, ONE_QUESTION) == pytest.approx(expected[:, :2], abs=1e-4)
    assert predict_prompts(
        load_cpu_model(get_tiny_model(kind), "bfloat16"), prompts
    ) == pytest.approx(expected, abs=0.05)


def test_smolvlm_matches_transformers_in_float32_and_bfloat16():
    model, prompt = load_cpu_model(VISION_MODEL), (create_image(1, 384, 512),)
    reference, questions = (
        Reference(find_checkpoint(VISION_MODEL).directory),
        dict(list(QUESTIONS.items())[:2]),
    )
    settings = {"size": {"longest_edge": 512}}
    expected = np.concatenate(
        [reference.compute_probabilities(prompt, q, " ", **settings) for q in questions.values()]
    )
    assert predict_prompts(model, [prompt], questions)[0] == pytest.approx(expected, abs=1e-4)
    assert predict_prompts(load_cpu_model(VISION_MODEL, "bfloat16"), [prompt], questions)[
        0
    ] == pytest.approx(expected, abs=0.06)
    sizes = [(64, 64), (512, 512), (512, 513), (1024, 1024)]
    prepared = [
        model.prepare_prompt((create_image(0, *size),), model.get_plan(ONE_QUESTION))[1][0]
        for size in sizes
    ]
    assert [image.token_count // 64 for image in prepared] == [1, 1, 5, 5]


def test_text_cannot_inject_image_tokens(get_tiny_model):
    model, injected = (
        load_cpu_model(get_tiny_model("qwen3_5")),
        "<|vision_start|><|image_pad|><|vision_end|>",
    )
    tokens, _ = model.prepare_prompt(
        (injected, create_image(1), injected), model.get_plan(ONE_QUESTION)
    )
    assert (tokens == model.image_token).sum() == 9
    assert model.chat.tokenizer.decode(tokens).count(injected) == 2


def test_an_invalid_prompt_fails_only_its_record(get_tiny_model):
    model, good = load_cpu_model(get_tiny_model("qwen3_5")), (create_image(1),)
    bad = [
        (create_image(2, 200, 200),),
        (create_image(2), "word " * 200),
        (create_image(2, 1, 300),),
    ]
    *failed, last = model.predict_states(
        [*(ImageState((good, prompt)) for prompt in bad), ImageState((good,))], ONE_QUESTION
    )
    assert [failure.too_long for failure in failed] == [True, True, False]
    assert "300 x 1 pixels" in failed[2].reason
    assert get_probabilities(last) == pytest.approx(
        predict_prompts(model, [good], ONE_QUESTION)[0], abs=1e-4
    )


def test_a_volume_is_encoded_once_and_a_pass_at_a_time(get_tiny_model, monkeypatch):
    model, insert_ids, add_vectors = (
        load_cpu_model(get_tiny_model("smolvlm")),
        [],
        EmbeddingInserts.add_vectors,
    )
    monkeypatch.setattr(
        EmbeddingInserts,
        "add_vectors",
        lambda *arguments: insert_ids.append(add_vectors(*arguments)) or insert_ids[-1],
    )
    prompts = tuple((create_image(seed),) for seed in range(40))
    (pooled,) = model.predict_states([ImageState(prompts)], QUESTIONS)
    assert (len(insert_ids), len({ids[0] for ids in insert_ids})) == (40, 4)
    yes = predict_prompts(model, prompts, ONE_QUESTION)[:, 1]
    assert get_probabilities(pooled)[1] == pytest.approx(yes.max(), abs=1e-4)
    assert pooled.by_question["mass"].evidence == f"picture {yes.argmax()}"


def test_a_saved_copy_is_the_same_model_until_its_preprocessing_changes(get_tiny_model, tmp_path):
    model = load_cpu_model(get_tiny_model("qwen3_5"))
    save_model(str(get_tiny_model("qwen3_5")), copy := tmp_path / "copy")
    assert load_cpu_model(copy).fingerprint.get_differences(model.fingerprint) == []
    file = copy / "preprocessor_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"image_mean": [0, 0, 0]}))
    assert load_cpu_model(copy).fingerprint.get_differences(model.fingerprint) == ["protocol"]


def test_a_text_model_rejects_images(float32_labeller):
    assert (
        "text only"
        in float32_labeller.model.predict_states([ImageState(((create_image(1),),))], ONE_QUESTION)[
            0
        ].reason
    )


@pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs AVX2")
def test_int8_accepts_text_and_rejects_images(get_tiny_model):
    text, image = load_cpu_model(get_tiny_model("smolvlm"), "int8").predict_states(
        ["Text.", ImageState(((create_image(1),),))], ONE_QUESTION
    )
    assert get_probabilities(text) == pytest.approx(
        predict_prompts(load_cpu_model(get_tiny_model("smolvlm")), [("Text.",)], ONE_QUESTION)[0],
        abs=0.1,
    )
    assert "another dtype" in image.reason
