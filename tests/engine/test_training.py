"""The training engine's gradients, against plain transformers and peft in float32."""

import pytest
import torch

from firstread.engine import hardware
from firstread.engine.training import TrainingAttention, create_training_engine
from firstread.models.checkpoint import ModelDesign
from firstread.training.trainer import add_lora
from tests.engine.tiny import TOKEN_IDS, compute_reference, create_random_groups, create_tiny_model

needs_bfloat16 = pytest.mark.skipif(
    not hardware.has_bfloat16(torch.device("cpu")), reason="needs a CPU with bfloat16"
)


def create_lora_model(name, dtype, **changes):
    model = create_tiny_model(name, dtype, **changes)
    factors = add_lora(model, ModelDesign(rank=4, alpha=8))
    torch.manual_seed(1)
    for factor in factors.values():
        factor.data = 0.03 * torch.randn(factor.shape)
    return model, factors


def compute_relative_errors(name, precision, **changes):
    """Return the engine, its output's relative error, and the largest one of any gradient."""
    groups = create_random_groups(lengths=(9, 70, 1))
    plain, expected = create_lora_model(name, torch.float32, **changes)
    reference = compute_reference.__wrapped__(plain, groups)
    reference[:, 0].sum().backward()
    model, factors = create_lora_model(name, getattr(torch, precision), **changes)
    engine = create_training_engine(model, precision)
    output = engine.compute_outputs(groups, TOKEN_IDS).log_probabilities
    output[:, 0].sum().backward()
    errors = [(factors[n].grad - p.grad).norm() / p.grad.norm() for n, p in expected.items()]
    return engine, ((output - reference).norm() / reference.norm()).item(), max(errors).item()


@pytest.mark.parametrize("name", ["llama", "gemma2", "lfm2", "qwen3_5_text", "gpt_neox"])
def test_float32_gradients_are_those_of_separate_prompts(name):
    assert max(compute_relative_errors(name, "float32")[1:]) < 1e-3


def test_bfloat16_gradients_without_the_cpu_kernels(monkeypatch):
    """This is also the path of every GPU."""
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: False)
    _, output, gradient = compute_relative_errors("qwen3", "bfloat16", initializer_range=0.06)
    assert output < 0.01
    assert gradient < 0.2


@needs_bfloat16
@pytest.mark.parametrize(
    ("name", "head_size", "has_kernels"),
    [
        ("llama", 64, True),
        ("mistral", 64, True),
        ("qwen3", 128, True),
        ("llama", 16, False),
        ("gemma3_text", 64, False),
        ("qwen3_moe", 64, False),
    ],
)
def test_bfloat16_gradients_stay_close(name, head_size, has_kernels):
    engine, output, gradient = compute_relative_errors(
        name, "bfloat16", head_dim=head_size, initializer_range=0.06
    )
    assert isinstance(engine.model.model.layers[0].self_attn, TrainingAttention) == has_kernels
    assert output < 0.01
    assert gradient < (0.04 if has_kernels else 0.2)
