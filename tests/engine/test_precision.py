"""The bfloat16 and int8 layers, against plain transformers in float32."""

import numpy as np
import pytest
import torch

from firstread.engine import avx2, hardware
from firstread.engine.attention import TreeAttention
from firstread.engine.branches import Branch, PrefixTree
from firstread.engine.inference import choose_precision, create_inference_engine, get_weights_dtype
from firstread.engine.int8 import ActivationQuantizer, Int8Linear, fit_grid, scale_and_rotate
from firstread.schema.errors import ModelError
from tests.engine.tiny import (
    ARCHITECTURES,
    PREFIX,
    TOKEN_IDS,
    compute_reference,
    create_random_groups,
    create_tiny_model,
)

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not hardware.has_int8(CPU), reason="needs a CPU with AVX2")
needs_bfloat16 = pytest.mark.skipif(
    not hardware.has_bfloat16(CPU), reason="needs a CPU with bfloat16"
)
SHARING_ARCHITECTURES = [name for name, (sharing, _) in ARCHITECTURES.items() if sharing != "none"]


def simulate_cpu(monkeypatch, *features):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))


def compute_median_error(name, precision, device=CPU):
    """Return the median error, relative to the standard deviation of the log-probabilities."""
    model = create_tiny_model(name, get_weights_dtype(precision)).to(device)
    engine = create_inference_engine(model, precision, PREFIX, create_random_groups(1))
    groups = create_random_groups()
    with torch.inference_mode():
        actual = engine.compute_outputs(groups, TOKEN_IDS).log_probabilities.cpu()
    expected = compute_reference(create_tiny_model(name), groups)
    return float((actual - expected).abs().median() / expected.std())


@pytest.mark.parametrize("name", SHARING_ARCHITECTURES)
@pytest.mark.parametrize(
    "precision",
    [pytest.param("bfloat16", marks=needs_bfloat16), pytest.param("int8", marks=needs_int8)],
)
def test_fast_layers_compute_the_same_model(name, precision):
    """Random weights amplify rounding. An incorrect layer gives an error near 1."""
    assert compute_median_error(name, precision) < (0.1 if precision == "int8" else 0.03)


@pytest.mark.parametrize("name", SHARING_ARCHITECTURES)
def test_bfloat16_weights_on_a_cpu_without_bfloat16(monkeypatch, name):
    simulate_cpu(monkeypatch, "avx2")
    assert compute_median_error(name, "bfloat16") < 0.03


@needs_int8
def test_int8_on_a_cpu_without_bfloat16(monkeypatch):
    simulate_cpu(monkeypatch, "avx2", *["avx512_vnni"] * hardware.has_vnni())
    assert compute_median_error("llama", "int8") < 0.05


@pytest.mark.skipif(hardware.choose_device() == CPU, reason="needs a GPU")
@pytest.mark.parametrize("name", SHARING_ARCHITECTURES)
def test_a_gpu_agrees_with_the_cpu(name):
    assert compute_median_error(name, "float32", hardware.choose_device()) < 1e-4
    assert compute_median_error(name, "bfloat16", hardware.choose_device()) < 0.02


@pytest.mark.parametrize(
    ("features", "name", "checked", "expected"),
    [
        ({"avx2", "avx512_bf16", "avx512_vnni"}, "llama", True, "int8"),
        ({"avx2", "avx512_bf16", "avx512_vnni"}, "llama", False, "bfloat16"),
        ({"avx2", "avx512_bf16", "avx512_vnni"}, "gpt_neox", False, "float32"),
        ({"avx2", "avx_vnni"}, "llama", True, "int8"),
        ({"avx2", "avx_vnni"}, "llama", False, "float32"),
        ({"avx2"}, "llama", True, "int8"),
        ({"avx"}, "llama", True, "float32"),
    ],
)
def test_auto_needs_the_hardware_and_a_checked_model(
    monkeypatch, features, name, checked, expected
):
    simulate_cpu(monkeypatch, *features)
    assert choose_precision("auto", create_tiny_model(name).config, CPU, checked) == expected


def test_int8_is_refused_without_its_instructions(monkeypatch):
    simulate_cpu(monkeypatch, "avx")
    with pytest.raises(ModelError, match="AVX2"):
        choose_precision("int8", create_tiny_model("llama").config, CPU, True)


@needs_int8
@pytest.mark.parametrize("row_count", [1, 3, 200])
def test_int8_products_of_the_largest_codes_do_not_saturate(row_count):
    """Each rotated row is constant, so every pair of products has the largest possible sum."""
    ones = np.ones(256, np.float32)
    grid = fit_grid(torch.randn(99, 256), [torch.randn(8, 256)])
    grid = grid._replace(scale=ones, centroids=0 * grid.centroids)
    row = scale_and_rotate(torch.eye(256), ones) @ torch.ones(256)
    weight, rows = torch.stack([row, -row] * 16), row.repeat(row_count, 1)
    layer = Int8Linear(weight, None, ActivationQuantizer(grid, consumer_count=1))
    torch.testing.assert_close(layer(rows), rows @ weight.T, rtol=1e-4, atol=0)


@needs_int8
@pytest.mark.parametrize("shape", [(1, 4, 1), (7, 36, 20), (12, 64, 32), (13, 580, 49)])
def test_the_avx2_product_is_exact_for_any_shape(shape):
    row_count, channel_count, column_count = shape
    generator = torch.Generator().manual_seed(0)
    rows, weight = (
        torch.randint(-40, 41, (count, channel_count), generator=generator)
        for count in (row_count, column_count)
    )
    steps = 2.0 ** (torch.arange(column_count) % 3)
    packed = avx2.Avx2Weight(weight.to(torch.int8), steps)
    product = packed.multiply_codes((rows + avx2.MAX_CODE).to(torch.uint8).numpy())
    np.testing.assert_array_equal(product, (rows @ weight.T) * steps)


@needs_int8
@pytest.mark.parametrize("period", [1, 2, 4, 16, 60, 64])
def test_avx2_sums_do_not_overflow_if_a_row_equals_its_weights(monkeypatch, period):
    """After the rotation, each row has equal values at one channel in `period`, and zeros."""
    simulate_cpu(monkeypatch, "avx2")
    ones = np.ones(576, np.float32)
    grid = fit_grid(torch.randn(99, 576), [torch.randn(8, 576)])
    grid = grid._replace(scale=ones, centroids=0 * grid.centroids)
    rotated = (torch.arange(576) % period == torch.arange(period)[:, None]).float()
    rows = torch.cat([rotated, -rotated]) @ scale_and_rotate(torch.eye(576), ones).T
    layer = Int8Linear(rows, None, ActivationQuantizer(grid, consumer_count=1))
    torch.testing.assert_close(layer(rows), rows @ rows.T, rtol=0.03, atol=1e-3)


@pytest.mark.parametrize("channels", [4, 36, 576, 960])
def test_rotation_preserves_dot_products(channels):
    left, right = torch.randn(2, 9, channels, generator=torch.Generator().manual_seed(0))
    scale = np.linspace(0.5, 3, channels, dtype=np.float32)
    rotated = scale_and_rotate(left, scale) @ scale_and_rotate(right, 1 / scale).T
    torch.testing.assert_close(rotated, left @ right.T, atol=1e-3, rtol=0)


@needs_int8
def test_int8_handles_outlier_channels_and_propagates_nan():
    torch.manual_seed(0)
    weight, rows = torch.randn(128, 512), torch.randn(400, 512)
    rows[:, :4] = 300 + 50 * rows[:, :4]
    weight[:, :4] /= 50
    rows[-1, 9] = torch.nan
    layer = Int8Linear(
        weight, None, ActivationQuantizer(fit_grid(rows[:200], [weight]), consumer_count=1)
    )
    output, expected = layer(rows[200:]), rows[200:] @ weight.T
    assert (output - expected)[:-1].std() < 0.015 * expected[:-1].std()
    assert output[-1].isnan().all()


@pytest.mark.parametrize(("heads", "key_heads", "size"), [(9, 3, 64), (4, 4, 128), (1, 1, 20)])
@pytest.mark.parametrize("window", [None, 70])
@pytest.mark.parametrize("has_kernel", [False, pytest.param(True, marks=needs_bfloat16)])
def test_bfloat16_attention_equals_float32(monkeypatch, heads, key_heads, size, window, has_kernel):
    simulate_cpu(monkeypatch, "avx512_bf16" if has_kernel else "avx2")
    torch.manual_seed(0)
    branches = [branch for group in create_random_groups(lengths=(200, 3, 61)) for branch in group]
    tree = PrefixTree.from_branches([*branches, Branch.from_tokens([0])])
    parts = [
        torch.randn(count, len(tree.tokens), size).bfloat16().float()
        for count in (heads, key_heads, key_heads)
    ]
    for layer in (0, 1):
        actual, expected = (
            TreeAttention(tree, [window] * 2, dtype, CPU)(layer, *parts, 0.125, None)
            for dtype in (torch.bfloat16, torch.float32)
        )
        torch.testing.assert_close(actual, expected, atol=0.04, rtol=0)
