"""Run a tree through a Llama-style decoder as one CUDA graph.

transformers launches thousands of kernels in a pass, and a short request mostly waits for
them. Here a layer has four matrix products, and `torch.compile` fuses the steps between them. Trees
are padded to a few shapes, and each shape's kernels are captured on first use and then replayed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from firstread.engine.attention import KeysAndValues
from firstread.engine.branches import PrefixTree
from firstread.engine.forward import get_sliding_windows
from firstread.engine.hardware import copy_to_device, has_bfloat16
from firstread.engine.kernels import Bfloat16Linear

FUSED_TYPES = frozenset({"llama", "mistral", "qwen2", "qwen3", "smollm3"})
FUSED_PASS_TOKENS = 1024
"""Attention computes every masked score, so longer passes are slower for each token."""

_MAX_NODES = 4096
"""The capacity of the buffers, for a padded prefix and the padded new nodes together."""


def can_fuse_decoder(model: PreTrainedModel) -> bool:
    """Return whether `FusedDecoder` computes what the mixed-precision `model` does, on its GPU."""
    if model.device.type != "cuda" or not has_bfloat16(model.device):
        return False
    config = model.config
    if config.model_type not in FUSED_TYPES or config.hidden_act != "silu":
        return False
    window = min(window or _MAX_NODES for window in get_sliding_windows(config))
    linears = [module for name, module in model.named_modules() if name.endswith("_proj")]
    return window >= _MAX_NODES and all(type(linear) is Bfloat16Linear for linear in linears)


def _pad_length(length: int, min_step: int) -> int:
    """Round up to one of eight lengths in each doubling, which adds at most an eighth."""
    step = max(min_step, 2 ** length.bit_length() // 16)
    return length + -length % step


def _get_padded_shape(tree: PrefixTree, start: int) -> tuple[int, int]:
    """Return the padded lengths of the prefix and of the nodes after it."""
    return _pad_length(start, 64 if start <= 64 else 256), _pad_length(len(tree.tokens) - start, 32)


@dataclass(frozen=True)
class _Projection:
    weight: Tensor
    bias: Tensor | None

    @classmethod
    def from_linears(cls, linears: Sequence[Bfloat16Linear]) -> Self:
        """Concatenate the outputs. The linears' weights become views, so no memory is added."""
        weight = torch.cat([linear.weight for linear in linears])
        views = weight.split([len(linear.weight) for linear in linears])
        for linear, view in zip(linears, views, strict=True):
            linear.weight = view
        biases = [linear.bias for linear in linears if linear.bias is not None]
        return cls(weight, torch.cat(biases) if biases else None)

    def __call__(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.weight, self.bias)


class _Layer:
    def __init__(self, layer: Any) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.heads = _Projection.from_linears(
            [attention.q_proj, attention.k_proj, attention.v_proj]
        )
        self.output = _Projection.from_linears([attention.o_proj])
        self.gate_and_up = _Projection.from_linears([mlp.gate_proj, mlp.up_proj])
        self.down = _Projection.from_linears([mlp.down_proj])
        self.attention_gain = layer.input_layernorm.weight
        self.mlp_gain = layer.post_attention_layernorm.weight
        has_norms = hasattr(attention, "q_norm")
        self.head_gains = (attention.q_norm.weight, attention.k_norm.weight) if has_norms else None
        self.has_rotary = bool(getattr(attention, "use_rope", True))
        self.scale: float = attention.scaling


class FusedDecoder:
    """The layers of a mixed-precision model, for trees whose padded shape fits `_MAX_NODES`.

    All graphs share one set of buffers, so a pass overwrites the results of the previous one.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        self._decoder: Any = model.get_decoder()
        self._layers = [_Layer(layer) for layer in self._decoder.layers]
        self._device, config = model.device, model.config
        self._epsilon: float = config.rms_norm_eps
        self._group_size: int = config.num_attention_heads // config.num_key_value_heads
        head_size = self._decoder.layers[0].self_attn.head_dim
        shape = (len(self._layers), 2, config.num_key_value_heads, _MAX_NODES, head_size)
        self._keys_and_values = torch.zeros(shape, dtype=torch.bfloat16, device=self._device)
        self._hidden = torch.zeros(_MAX_NODES, config.hidden_size, device=self._device)
        self._nodes = torch.zeros(2, _MAX_NODES, dtype=torch.long, device=self._device)
        """The depth and the subtree's end of each padded node."""
        self._graphs: dict[tuple[int, int], torch.cuda.CUDAGraph] = {}
        self._steps: list[Callable[..., Any]] = [_add_and_normalize, _split_heads, _apply_gate]
        if self._device.type == "cuda":
            self._pool, self._stream = (
                torch.cuda.graph_pool_handle(),
                torch.cuda.Stream(self._device),
            )
            self._compile_steps()

    @torch.inference_mode()
    def _compile_steps(self) -> None:
        """Without Triton and a C compiler, the steps stay unfused and a pass is slower."""
        unfused_steps = self._steps
        self._steps = [torch.compile(step) for step in unfused_steps]
        try:
            # A second length makes torch compile kernels for every length.
            for row_count in (288, 320):
                self._run_layers(0, row_count)
        except torch._dynamo.exc.TorchDynamoException:
            self._steps = unfused_steps

    def can_run(self, tree: PrefixTree, start: int) -> bool:
        is_causal = tree.lookahead is None or not tree.lookahead.any()
        return is_causal and sum(_get_padded_shape(tree, start)) <= _MAX_NODES

    @torch.inference_mode()
    def run_tree(self, tree: PrefixTree, prefix: KeysAndValues) -> tuple[Tensor, KeysAndValues]:
        """Return the final hidden states, and the keys and values, of the nodes after `prefix`."""
        start = prefix.shape[-2]
        shape = prefix_length, row_count = _get_padded_shape(tree, start)
        graph = self._get_graph(shape) if self._device.type == "cuda" else None
        # Padding precedes the prefix and follows the tree, and is visible only to itself.
        offset, new_count = prefix_length - start, len(tree.tokens) - start
        end = prefix_length + new_count
        nodes = np.stack([np.zeros(_MAX_NODES, np.int64), np.arange(1, _MAX_NODES + 1)])
        nodes[:, offset:end] = tree.depths, tree.subtree_ends + offset
        tokens = np.pad(tree.tokens[start:].astype(np.int64), (0, row_count - new_count))
        self._nodes.copy_(copy_to_device(nodes, self._device))
        self._hidden[:row_count] = self._decoder.embed_tokens(copy_to_device(tokens, self._device))
        if start:
            # A masked value still enters a product, so an earlier pass must leave no NaN.
            self._keys_and_values[..., :offset, :] = 0
            self._keys_and_values[..., offset:prefix_length, :] = prefix
        if graph:
            graph.replay()
        else:
            self._run_layers(*shape)
        return self._hidden[:new_count], self._keys_and_values[..., prefix_length:end, :]

    def _get_graph(self, shape: tuple[int, int]) -> torch.cuda.CUDAGraph:
        """Capturing runs the layers, which overwrites the buffers."""
        if shape not in self._graphs:
            graph = torch.cuda.CUDAGraph()
            # Libraries choose their kernels and allocate workspaces in a first, ordinary run.
            self._stream.wait_stream(torch.cuda.current_stream(self._device))
            with torch.cuda.stream(self._stream):
                self._run_layers(*shape)
                self._stream.synchronize()
                with torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
                    self._run_layers(*shape)
            self._graphs[shape] = graph
        return self._graphs[shape]

    def _run_layers(self, prefix_length: int, row_count: int) -> None:
        """Replace the embeddings in `_hidden` by the final hidden states."""
        add_and_normalize, split_heads, apply_gate = self._steps
        length = prefix_length + row_count
        depths, subtree_ends = self._nodes[:, :length]
        nodes = torch.arange(length, device=self._device)
        # The query heads that share a key head are rows of one head, so keys are not repeated.
        rows = nodes[prefix_length:].repeat(self._group_size)[:, None]
        mask = torch.where((nodes <= rows) & (rows < subtree_ends), 0, -torch.inf).bfloat16()
        residual = self._hidden[:row_count].clone()
        rotation = torch.cat(self._decoder.rotary_emb(residual, depths[None, prefix_length:]))
        identity = torch.stack([torch.ones_like(rotation[0]), torch.zeros_like(rotation[1])])
        update = torch.zeros_like(residual, dtype=torch.bfloat16)
        for layer, cache in zip(self._layers, self._keys_and_values[..., :length, :], strict=True):
            residual, inputs = add_and_normalize(
                residual, update, layer.attention_gain, self._epsilon
            )
            query, cache[..., prefix_length:, :] = split_heads(
                layer.heads(inputs),
                rotation if layer.has_rotary else identity,
                layer.head_gains,
                self._epsilon,
                cache.shape[1],
            )
            attended = nn.functional.scaled_dot_product_attention(
                query[None], cache[:1], cache[1:], mask, scale=layer.scale
            )
            by_row = attended[0].unflatten(1, (self._group_size, row_count)).permute(2, 0, 1, 3)
            update = layer.output(by_row.flatten(1))
            residual, inputs = add_and_normalize(residual, update, layer.mlp_gain, self._epsilon)
            update = layer.down(apply_gate(layer.gate_and_up(inputs)))
        self._hidden[:row_count] = self._decoder.norm(residual + update)


def _add_and_normalize(
    residual: Tensor, update: Tensor, gain: Tensor, epsilon: float
) -> tuple[Tensor, Tensor]:
    """Return the float32 sum, and its RMS normalization in bfloat16."""
    residual = residual + update
    return residual, nn.functional.rms_norm(residual, gain.shape, gain, epsilon).bfloat16()


def _split_heads(
    projected: Tensor,
    rotation: Tensor,
    gains: tuple[Tensor, Tensor] | None,
    epsilon: float,
    key_head_count: int,
) -> tuple[Tensor, Tensor]:
    """Return the (key heads, group size * rows, size) queries, and the stacked keys and values."""
    cos, sin = rotation
    size = rotation.shape[-1]
    heads = projected.unflatten(1, (-1, size)).transpose(0, 1)

    def rotate_heads(part: Tensor, gain: Tensor | None) -> Tensor:
        part = part.float()
        if gain is not None:
            part = nn.functional.rms_norm(part, gain.shape, gain, epsilon)
        first, second = part.chunk(2, dim=-1)
        rotated: Tensor = part * cos + torch.cat([-second, first], dim=-1) * sin
        return rotated.bfloat16()

    query_gain, key_gain = gains or (None, None)
    query = rotate_heads(heads[: -2 * key_head_count], query_gain)
    key = rotate_heads(heads[-2 * key_head_count : -key_head_count], key_gain)
    return query.reshape(key_head_count, -1, size), torch.stack([key, heads[-key_head_count:]])


def _apply_gate(gate_and_up: Tensor) -> Tensor:
    gate, up = gate_and_up.chunk(2, dim=-1)
    return nn.functional.silu(gate) * up
