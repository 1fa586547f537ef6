"""Every CUDA path, against plain transformers in float32 on the CPU. Needs no downloads."""

import time

import numpy as np
import pytest
import torch
import transformers as hf

import firstread as fr
from firstread.engine import hardware
from firstread.engine.branches import Branch
from firstread.engine.energy import EnergyMeter
from firstread.engine.inference import create_inference_engine, get_weights_dtype, optimize_encoder
from firstread.engine.training import create_training_engine
from firstread.models.checkpoint import find_checkpoint
from firstread.models.encoder import TextEncoder
from firstread.models.specialist import SentenceNetwork
from firstread.schema.states import ImageState
from tests.engine.test_training import create_lora_model
from tests.engine.tiny import (
    ARCHITECTURES,
    PREFIX,
    TOKEN_IDS,
    assert_within_rounding,
    compute_reference,
    create_random_groups,
    create_tiny_model,
)
from tests.vision.tiny import KINDS, QUESTIONS, create_image, save_tiny_model

GPU, CPU = hardware.choose_device(), torch.device("cpu")
pytestmark = pytest.mark.skipif(GPU.type != "cuda", reason="needs a CUDA GPU")


def create_engine(name, precision="bfloat16", **changes):
    model = create_tiny_model(name, get_weights_dtype(precision), **changes).to(GPU)
    return create_inference_engine(model, precision, PREFIX, [])


@torch.inference_mode()
def compute_packed(engine, groups, token_ids=TOKEN_IDS):
    return engine.compute_outputs(groups, token_ids).log_probabilities.cpu()


def compute_separately(engine, groups):
    return torch.cat([compute_packed(engine, [[branch]]) for group in groups for branch in group])


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_packed_equals_separate_in_float32(name):
    engine, groups = create_engine(name, "float32"), create_random_groups()
    expected = compute_reference(create_tiny_model(name), groups)
    torch.testing.assert_close(compute_packed(engine, groups), expected, atol=2e-4, rtol=0)
    torch.testing.assert_close(compute_separately(engine, groups), expected, atol=2e-4, rtol=0)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_packed_equals_separate_in_bfloat16(name):
    engine, groups = create_engine(name), create_random_groups()
    assert_within_rounding(compute_packed(engine, groups), name, groups)
    assert_within_rounding(compute_separately(engine, groups), name, groups)


@pytest.mark.parametrize("name", ["llama", "gemma3_text"])
def test_a_cached_state_is_not_computed_again(name):
    engine, groups, token_counts = create_engine(name), create_random_groups(lengths=(600, 700)), []
    engine.enable_state_cache(2**24)
    compute_packed(engine, groups)
    embeddings = engine.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, ids: token_counts.append(ids[0].numel()))
    assert_within_rounding(compute_packed(engine, groups), name, groups)
    assert max(token_counts) <= 64


def test_a_pass_that_exhausts_memory_is_halved():
    wide = {"intermediate_size": 8192}
    engine, groups = create_engine("llama", **wide), create_random_groups(lengths=[200] * 30)
    engine.pass_tokens = 8192
    torch.cuda.empty_cache()
    limit = torch.cuda.memory_reserved(GPU) + 100 * 2**20
    failure_count = torch.cuda.memory_stats(GPU)["num_ooms"]
    # This limits the allocator of this process, and leaves the GPU itself as it is.
    total = torch.cuda.get_device_properties(GPU).total_memory
    torch.cuda.set_per_process_memory_fraction(limit / total, GPU.index)
    try:
        with pytest.raises(torch.OutOfMemoryError):
            compute_packed(engine, [[Branch.from_tokens([7] * 20_000)]])
        actual = compute_packed(engine, groups)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, GPU.index)
    assert torch.cuda.memory_stats(GPU)["num_ooms"] > failure_count + 1
    assert_within_rounding(actual, "llama", groups, **wide)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.2)])
def test_gradients_equal_those_of_separate_prompts(precision, tolerance):
    groups = create_random_groups(lengths=(9, 70, 1))
    plain, expected = create_lora_model("qwen3", torch.float32, initializer_range=0.06)
    compute_reference.__wrapped__(plain, groups)[:, 0].sum().backward()
    model, actual = create_lora_model("qwen3", get_weights_dtype(precision), initializer_range=0.06)
    engine = create_training_engine(model.to(GPU), precision)
    engine.compute_outputs(groups, TOKEN_IDS).log_probabilities[:, 0].sum().backward()
    for name, factor in expected.items():
        assert (actual[name].grad.cpu() - factor.grad).norm() < tolerance * factor.grad.norm()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.01), ("bfloat16", 0.1)])
def test_a_vision_model_agrees_with_the_cpu(tmp_path, kind, precision, tolerance):
    """cuDNN runs the float32 patch convolution in TF32, which has ten bits of mantissa."""
    states = [
        ImageState(((create_image(1),),)),
        "Only text.",
        ImageState((("Old:", create_image(2)),)),
    ]

    def read_logits(dtype, device):
        labeller = fr.load(save_tiny_model(kind, tmp_path / device), dtype=dtype, device=device)
        results = labeller.model.predict_states(states, QUESTIONS)
        return np.concatenate([r.logits for result in results for r in result.by_question.values()])

    expected = read_logits("float32", "cpu")
    assert np.abs(read_logits(precision, GPU.type) - expected).mean() < tolerance * expected.std()


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
@torch.no_grad()
def test_a_specialist_encoder_agrees_with_the_cpu(tmp_path, precision, tolerance):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "no", "left", "small", "mass", "."]
    hf.BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"hidden_size": 96, "intermediate_size": 128, "num_hidden_layers": 2}
    config = hf.BertConfig(vocab_size=len(words), initializer_range=0.15, **sizes)
    hf.BertModel(config).save_pretrained(tmp_path)
    network = SentenceNetwork(
        TextEncoder(find_checkpoint(str(tmp_path))), list(QUESTIONS.values())
    ).eval()
    sentences = ["No mass.", "Small left mass.", "Mass.", "No small mass. Left mass. " * 40]
    expected = torch.cat([network.score_sentences([sentence]) for sentence in sentences])
    optimize_encoder(network.to(GPU).encoder, precision, lambda: None)
    torch.testing.assert_close(
        network.score_sentences(sentences).cpu(), expected, atol=tolerance, rtol=0
    )


def test_nvml_counts_energy():
    pytest.importorskip("pynvml")
    meter = EnergyMeter(str(GPU))
    time.sleep(0.5)
    # An idle GPU draws at least a watt, and none draws two kilowatts.
    assert 0.5 < meter.measure_joules() < 1000
