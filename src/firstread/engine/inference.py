"""Choose a precision, and optimize a decoder, an encoder or a vision tower for inference in it.

In mixed precision the matrix products are in bfloat16 or int8, and everything between them is in
float32. A model that runs wholly in bfloat16 rounds its residual stream in every layer, which costs
more accuracy than the products do and saves little time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedConfig, PreTrainedModel

from firstread.engine import hardware
from firstread.engine.attention import (
    LANES,
    TILE_ROWS,
    BlockAttention,
    KeysAndValues,
    create_keys_and_bias,
)
from firstread.engine.branches import BranchGroup, Tokens
from firstread.engine.core import Engine, choose_sharing_strategy
from firstread.engine.cpu import CPU_LOCK
from firstread.engine.cuda import FUSED_PASS_TOKENS, FusedDecoder, can_fuse_decoder
from firstread.engine.int8 import FittedGrids, QuantizationGrid, fit_grids, quantize_linears
from firstread.engine.kernels import (
    LLAMA_ATTENTION_CLASSES,
    Bfloat16Linear,
    FusedRmsNorm,
    FusedRotaryAttention,
)
from firstread.schema.options import Dtype, Precision

_FULL_ATTENTION_NAME = "firstread_full"
_TANH_GELU_CLASSES = frozenset({"GELUTanh", "PytorchGELUTanh"})


def choose_precision(
    dtype: Dtype, config: PreTrainedConfig, device: torch.device, int8_checked: bool
) -> Precision:
    """Resolve `dtype` for a decoder, whose faster precisions need a known architecture."""
    is_supported = choose_sharing_strategy(config) != "none"
    return hardware.resolve_dtype(dtype, device, is_supported, int8_checked)


def get_weights_dtype(precision: Precision) -> torch.dtype:
    """Return the dtype in which a model must be loaded to run in `precision`."""
    return torch.float32 if precision == "float32" else torch.bfloat16


# Decoders


@dataclass
class Preparation:
    """The results of running a model before its first request. They take most of the loading."""

    prefix_layers: KeysAndValues | None = None
    grids: FittedGrids = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        tensors = {
            f"grid/{consumers}/{name}": torch.tensor(value)
            for consumers, grid in self.grids.items()
            for name, value in grid._asdict().items()
        }
        if self.prefix_layers is not None:
            tensors["prefix"] = self.prefix_layers
        return save(tensors)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tensors = load(content)
        prefix_layers = tensors.pop("prefix", None)
        grids = {}
        for consumers in sorted({name.split("/")[1] for name in tensors}):
            scale, centroids, probes, max_code = (
                tensors[f"grid/{consumers}/{name}"].numpy() for name in QuantizationGrid._fields
            )
            grids[consumers] = QuantizationGrid(scale, centroids, probes, int(max_code))
        return cls(prefix_layers, grids)


@torch.no_grad()
def create_inference_engine(
    model: PreTrainedModel,
    precision: Precision,
    prefix: Tokens,
    sample: Sequence[BranchGroup],
    preparation: Preparation | None = None,
) -> Engine:
    """Optimize `model`, loaded in `get_weights_dtype(precision)`, in place. It then cannot train.

    The engine caches `prefix`, with which most prompts should start. int8 is fitted to the
    activations of `sample`. An empty `preparation` is filled with the results of both, and a
    filled one is used in their place.
    """
    hardware.limit_kernel_caches()
    preparation = preparation or Preparation()
    is_cpu = model.device.type == "cpu"
    if is_cpu:
        hardware.reuse_freed_memory()
    engine = Engine(model.eval().requires_grad_(False))
    is_mixed_precision = precision != "float32" and engine.sharing != "none"
    if is_mixed_precision:
        _convert_to_mixed_precision(model)
    if is_mixed_precision and engine.tree_pass and can_fuse_decoder(model):
        engine.tree_pass.fused_decoder = FusedDecoder(model)
        engine.pass_tokens = FUSED_PASS_TOKENS
    # This precedes int8, because every token attends to the prefix, whose activations are extreme.
    preparation.prefix_layers = engine.cache_prefix(prefix, preparation.prefix_layers)
    if is_mixed_precision and is_cpu:
        with CPU_LOCK:
            _fuse_norms(model)
            if precision == "int8" and not preparation.grids:
                # As one group, the whole sample runs in one pass.
                branches = [branch for group in sample for branch in group]
                run_sample = partial(engine.compute_outputs, [branches], [])
                preparation.grids = fit_grids(model, run_sample)
            quantize_linears(model, preparation.grids)
            _optimize_for_cpu(engine)
        # This call also returns the memory of the conversion to the operating system.
        hardware.reuse_freed_memory()
    return engine


def _convert_to_mixed_precision(model: PreTrainedModel) -> None:
    def cast_inputs(_: nn.Module, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(part.bfloat16() if part.is_floating_point() else part for part in arguments)

    def cast_output(_: nn.Module, __: Any, output: Tensor) -> Tensor:
        return output.float()

    head = model.get_output_embeddings()
    if not hardware.has_bfloat16(model.device):
        head.float()
        model.get_input_embeddings().float()
    convert_linears_to_bfloat16(model, excluded=head)
    for module in model.modules():
        if module is head:
            continue
        if isinstance(module, nn.Embedding):
            module.register_forward_hook(cast_output)
        elif type(module).__name__.endswith("Experts"):
            module.register_forward_pre_hook(cast_inputs)
            module.register_forward_hook(cast_output)
        else:
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.data.float()


def _fuse_norms(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if type(module).__name__.endswith("RMSNorm"):
            model.set_submodule(name, FusedRmsNorm(module))


def _optimize_for_cpu(engine: Engine) -> None:
    model = engine.model
    if engine.sharing == "tree" and hardware.has_bfloat16(model.device):
        _fuse_rotary_attention(model)
    prepack_linears(model)
    # One remaining view of the checkpoint's memory map would keep the whole file resident.
    for parameter in model.parameters():
        if parameter.dim() == 2:
            parameter.data = parameter.data.clone()


def _fuse_rotary_attention(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if type(module).__name__ in LLAMA_ATTENTION_CLASSES:
            model.set_submodule(name, FusedRotaryAttention(module))


def convert_linears_to_bfloat16(model: nn.Module, excluded: nn.Module | None = None) -> None:
    for name, module in list(model.named_modules()):
        # torch's attention module uses the weight of its projection, and never calls it.
        is_called = not isinstance(module, nn.modules.linear.NonDynamicallyQuantizableLinear)
        if isinstance(module, nn.Linear) and module is not excluded and is_called:
            model.set_submodule(name, Bfloat16Linear(module))


def prepack_linears(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, Bfloat16Linear):
            module.prepack_weight()


# Encoders


@torch.no_grad()
def optimize_encoder(
    encoder: nn.Module, precision: Precision, run_sample: Callable[[], object]
) -> None:
    """Convert the linear layers of a float32 encoder. int8 is fitted during `run_sample`."""
    hardware.limit_kernel_caches()
    hardware.reuse_freed_memory()
    encoder.eval().requires_grad_(False)
    if precision != "float32":
        convert_linears_to_bfloat16(encoder)
        if precision == "int8":
            with CPU_LOCK:
                quantize_linears(encoder, fit_grids(encoder, run_sample))
        prepack_linears(encoder)


# Vision towers


def optimize_vision_tower(model: PreTrainedModel, is_mixed_precision: bool) -> None:
    """Optimize the vision tower. Call this after `create_inference_engine`.

    The tower then applies no attention mask, so its images must not be padded.
    """
    AttentionInterface.register(_FULL_ATTENTION_NAME, _compute_full_attention)
    is_fast = is_mixed_precision and hardware.has_bfloat16(model.device)
    model.set_attn_implementation({"vision_config": _FULL_ATTENTION_NAME if is_fast else "sdpa"})
    for name, module in list(model.named_modules()):
        if type(module).__name__.endswith("VisionEmbeddings"):
            # The patches are transposed, and every layer would inherit that layout and copy them.
            module.register_forward_hook(lambda _, __, patches: patches.contiguous())
        children = list(module.children())
        linears = [c for c in children if isinstance(c, Bfloat16Linear) and c.weight.is_mkldnn]
        has_gelu = any(type(child).__name__ in _TANH_GELU_CLASSES for child in children)
        if has_gelu and (len(children), len(linears)) == (3, 2):
            model.set_submodule(name, _FusedGeluMlp(*linears))


class _FusedGeluMlp(nn.Module):
    """Applies GELU inside the first product, so that the wide activation is never in float32."""

    def __init__(self, up: Bfloat16Linear, down: Bfloat16Linear) -> None:
        super().__init__()
        self.up, self.down = up, down

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = torch.ops.mkldnn._linear_pointwise(
            inputs.bfloat16(), self.up.weight, self.up.bias, "gelu", [], "tanh"
        )
        output: Tensor = self.down(hidden)
        return output


def _compute_full_attention(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, *__: Any, scaling: float, **___: Any
) -> tuple[Tensor, None]:
    """Compute unmasked bfloat16 attention on inputs of (images, heads, patches, head size)."""
    query, key, value = ((query * scaling).bfloat16(), key.bfloat16(), value.bfloat16())
    image_count, head_count, patch_count, head_size = query.shape
    if not query.is_cpu or head_size % TILE_ROWS:
        attended = nn.functional.scaled_dot_product_attention(query, key, value, scale=1.0)
        return attended.transpose(1, 2).float(), None
    output = torch.empty(image_count, patch_count, head_count, head_size)
    rows = np.arange(patch_count)
    keys, bias = create_keys_and_bias(rows, np.ones((LANES, patch_count), bool))
    for image in range(image_count):
        kernel = BlockAttention(query[image], key[image], value[image], len(keys))
        for start in range(0, patch_count, LANES):
            kernel.attend_rows(rows[start : start + LANES], keys, bias, output[image].numpy())
    return output, None
