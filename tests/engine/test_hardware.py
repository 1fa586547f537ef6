"""Device selection and recovery from out-of-memory errors, with a simulated GPU."""

import weakref

import pytest
import torch

import firstread as fr
from firstread.engine import hardware
from firstread.engine.core import Engine
from firstread.models.base import OUT_OF_MEMORY
from firstread.schema.errors import ModelError
from firstread.schema.states import ImageState
from tests.engine.tiny import (
    PREFIX,
    TOKEN_IDS,
    compute_reference,
    create_random_groups,
    create_tiny_model,
)
from tests.vision.tiny import QUESTIONS, create_image, save_tiny_model


def simulate_gpus(monkeypatch, capabilities, targets):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
    monkeypatch.setattr(torch.cuda, "get_arch_list", targets.split)
    monkeypatch.setattr(
        torch.cuda, "get_device_capability", lambda gpu: capabilities[torch.device(gpu).index]
    )


def raise_out_of_memory(*_):
    raise torch.OutOfMemoryError


def limit_pass_tokens(model, max_tokens):
    """Make larger passes run out of memory. Return the list that collects their token counts."""
    failed_token_counts = []

    def check_size(_, arguments):
        if arguments[0].numel() > max_tokens:
            failed_token_counts.append(arguments[0].numel())
            raise_out_of_memory()

    model.get_input_embeddings().register_forward_pre_hook(check_size)
    return failed_token_counts


@pytest.mark.parametrize(
    ("capabilities", "targets", "expected"),
    [
        ([(9, 0)], "sm_75 sm_90", "cuda"),
        ([(8, 9)], "sm_75 sm_86 sm_90", "cuda"),
        ([(8, 0)], "sm_75 sm_86 sm_90", "cpu"),
        ([(6, 1)], "sm_75 sm_120 compute_120", "cpu"),
        ([(12, 0)], "sm_80 sm_90", "cpu"),
        ([(12, 0)], "sm_90 compute_90", "cuda"),
        ([(12, 0)], "sm_90a compute_90a", "cpu"),
        ([(9, 0)], "sm_90a", "cuda"),
        ([(10, 3)], "sm_100a", "cpu"),
        ([(10, 3)], "sm_100f", "cuda"),
        ([(6, 1), (8, 6), (8, 6)], "sm_80", "cuda:1"),
        ([(8, 6), (6, 1)], "sm_80", "cuda:0"),
    ],
)
def test_auto_skips_a_gpu_without_kernels(monkeypatch, capabilities, targets, expected):
    simulate_gpus(monkeypatch, capabilities, targets)
    assert str(hardware.choose_device("auto")) == expected


@pytest.mark.parametrize("name", ["cuda", "cuda:0"])
def test_a_named_gpu_without_kernels_is_refused(monkeypatch, name):
    simulate_gpus(monkeypatch, [(6, 1), (8, 6)], "sm_80")
    with pytest.raises(ModelError, match=r"no kernels for cuda:0.* 6\.1\..*auto, cpu, cuda:1\."):
        hardware.choose_device(name)


def test_a_failed_batch_is_freed_before_the_retry():
    references = []

    def process_batch(items):
        assert all(reference() is None for reference in references)
        activations = torch.zeros(1)
        references.append(weakref.ref(activations))
        return items if len(items) == 1 else raise_out_of_memory()

    assert hardware.retry_in_halves(process_batch, [1, 2, 3]) == [1, 2, 3]


@pytest.mark.parametrize("name", ["qwen3", "qwen3_5_text"])
@torch.no_grad()
def test_a_pass_is_halved_until_it_fits(name):
    engine, groups = Engine(create_tiny_model(name)), create_random_groups()
    failed_token_counts = limit_pass_tokens(engine.model, 105)
    actual = engine.compute_outputs(groups, TOKEN_IDS).log_probabilities
    assert failed_token_counts
    torch.testing.assert_close(
        actual, compute_reference(create_tiny_model(name), groups), atol=1e-4, rtol=0
    )


@torch.no_grad()
def test_cached_states_are_evicted_before_a_prompt_is_refused():
    engine = Engine(create_tiny_model("llama"))
    engine.cache_prefix(PREFIX)
    engine.enable_state_cache(2**24)
    engine.compute_outputs(create_random_groups(1), TOKEN_IDS)
    assert engine.state_cache.byte_count
    engine.model.register_forward_pre_hook(
        lambda *_: raise_out_of_memory() if engine.state_cache.byte_count else None
    )
    assert len(engine.compute_outputs([create_random_groups()[0][:1]], TOKEN_IDS).hidden) == 2


@pytest.fixture
def model(tmp_path):
    return fr.load(save_tiny_model("smolvlm", tmp_path), dtype="float32", device="cpu").model


def test_a_record_that_cannot_fit_fails_alone(model):
    states = ["No mass.", "A mass. " * 40, "Left mass.", "Right mass."]
    expected = model.predict_states(states, QUESTIONS)
    limit_pass_tokens(model.engine.model, 250)
    actual = model.predict_states(states, QUESTIONS)
    assert actual[1] == OUT_OF_MEMORY
    for index in (0, 2, 3):
        for name, output in actual[index].by_question.items():
            logits = expected[index].by_question[name].logits
            assert output.logits == pytest.approx(logits, abs=1e-4)


def test_an_image_that_cannot_fit_fails_alone(model):
    model.engine.model.model.vision_model.register_forward_pre_hook(raise_out_of_memory)
    image, text = model.predict_states([ImageState(((create_image(1),),)), "No mass."], QUESTIONS)
    assert image == OUT_OF_MEMORY
    assert set(text.by_question) == set(QUESTIONS)


def test_weights_that_cannot_fit_are_a_model_error(tmp_path, monkeypatch):
    monkeypatch.setattr("firstread.models.llm.create_inference_engine", raise_out_of_memory)
    with pytest.raises(ModelError, match="does not fit in the free memory"):
        fr.load(save_tiny_model("smolvlm", tmp_path), dtype="float32", device="cpu")
