"""Provide the engine's layers: bfloat16 products, RMS norm and rotary embeddings.

On a CPU they use Numba kernels, each of which fuses several steps so that it reads a row once.
Numba needs no C compiler. The kernels compute no gradients; `engine.training` adds those.
"""

from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from firstread.engine.hardware import has_bfloat16

Floats = NDArray[np.float32]
Bfloat16Bits = NDArray[np.uint16]
"""bfloat16 values, for which NumPy has no type."""
Bfloat16Pairs = NDArray[np.uint32]
"""Two bfloat16 values in each element, from consecutive steps of a dot product."""

PREPACK_ROWS = 512
"""The number of input rows for which oneDNN optimizes the layout of a weight."""

# Row kernels allocate nothing, and threads would contend for their arguments' reference counts.
row_kernel = numba.njit(fastmath=True, cache=True, error_model="numpy", _nrt=False)
inline_kernel = numba.njit(fastmath=True, cache=True, error_model="numpy", inline="always")
parallel_kernel = numba.njit(fastmath=True, cache=True, error_model="numpy", parallel=True)


def sync_thread_count() -> int:
    """Make Numba use as many threads as torch does, and return that number."""
    torch_count = torch.get_num_threads()
    thread_count: int = min(torch_count, numba.config.NUMBA_NUM_THREADS)
    if numba.get_num_threads() != thread_count:
        numba.set_num_threads(thread_count)
    # If the two share an OpenMP runtime, Numba's initialization resets torch's thread count.
    if torch.get_num_threads() != torch_count:
        torch.set_num_threads(torch_count)
    return thread_count


@inline_kernel
def get_thread_range(row_count: int, thread: int, thread_count: int) -> range:
    """Return the contiguous rows that `thread` processes."""
    return range(row_count * thread // thread_count, row_count * (thread + 1) // thread_count)


@inline_kernel
def approximate_exp(x: np.float32) -> np.float32:
    """Return `exp(x)` within 0.006%, or exactly 0 below -88, from operations that vectorize."""
    power = min(max(x * np.float32(1.442695), np.float32(-127)), np.float32(126))
    exponent = np.floor(power + np.float32(0.5))
    rest = (power - exponent) * np.float32(0.6931472)
    series = np.float32(1 / 6) + rest * np.float32(1 / 24)
    series = np.float32(1) + rest * (np.float32(1) + rest * (np.float32(0.5) + rest * series))
    result: np.float32 = series * np.int32((np.int32(exponent) + 127) << 23).view(np.float32)
    return result


@inline_kernel
def to_bfloat16_bits(value: np.float32) -> np.uint16:
    return np.uint16(np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16)


# Linear layers


class Bfloat16Linear(nn.Module):
    """A frozen linear layer with a bfloat16 matrix product and float32 output."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.detach().bfloat16()
        self.bias = None if linear.bias is None else linear.bias.detach().bfloat16()
        self._has_bfloat16 = has_bfloat16(self.weight.device)

    def prepack_weight(self) -> None:
        """Convert the weight to oneDNN's layout once, instead of in every product."""
        if self._has_bfloat16 and self.weight.is_cpu:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, PREPACK_ROWS)

    def forward(self, inputs: Tensor) -> Tensor:
        if not self._has_bfloat16:
            bias = None if self.bias is None else self.bias.float()
            return nn.functional.linear(inputs, self.weight.float(), bias)
        inputs = inputs.bfloat16()
        if not self.weight.is_mkldnn:
            return nn.functional.linear(inputs, self.weight, self.bias).float()
        return multiply_prepacked(inputs, self.weight, self.bias).float()


def multiply_prepacked(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Apply a linear layer whose bfloat16 `weight` is in oneDNN's layout."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


# RMS normalization


class FusedRmsNorm(nn.Module):
    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.epsilon = float(getattr(norm, "variance_epsilon", None) or norm.eps)
        # Calling the module covers both conventions: a gain of `weight`, and of `1 + weight`.
        ones = torch.ones_like(norm.get_parameter("weight"))
        self.gain = (norm(ones[None])[0] * (1 + self.epsilon) ** 0.5).detach().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.contiguous().view(-1, inputs.shape[-1])
        output = torch.empty_like(rows)
        _normalize_rows(rows.numpy(), self.gain, self.epsilon, output.numpy(), sync_thread_count())
        return output.view(inputs.shape)


@parallel_kernel
def _normalize_rows(
    rows: Floats, gain: Floats, epsilon: float, output: Floats, thread_count: int
) -> None:
    for thread in numba.prange(thread_count):
        for row in get_thread_range(len(rows), thread, thread_count):
            _normalize_row(rows[row], gain, epsilon, output[row])


@row_kernel
def _normalize_row(row: Floats, gain: Floats, epsilon: float, output: Floats) -> None:
    square_sum = np.float32(0)
    for i in range(len(row)):
        square_sum += row[i] * row[i]
    inverse_rms = np.float32(1 / np.sqrt(square_sum / len(row) + epsilon))
    for i in range(len(row)):
        output[i] = row[i] * inverse_rms * gain[i]


# Rotary position embeddings

LLAMA_ATTENTION_CLASSES = frozenset(
    {"LlamaAttention", "MistralAttention", "Qwen2Attention", "Qwen3Attention", "Qwen3MoeAttention"}
)
"""The transformers modules that compute the same function as `FusedRotaryAttention`."""


class FusedRotaryAttention(nn.Module):
    """Fuses the rotary embedding, the scaling, the cast to bfloat16 and the split into heads."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.q_proj, self.k_proj = attention.q_proj, attention.k_proj
        self.v_proj, self.o_proj = attention.v_proj, attention.o_proj
        self.q_norm = getattr(attention, "q_norm", nn.Identity())
        self.k_norm = getattr(attention, "k_norm", nn.Identity())
        self._layer_index, self._head_size = attention.layer_idx, attention.head_dim
        self._scale = attention.scaling

    def forward(
        self,
        hidden_states: Tensor,
        position_embeddings: tuple[Tensor, Tensor],
        tree_attention: Any,
        **_: Any,
    ) -> tuple[Tensor, None]:
        shape = (hidden_states.shape[1], -1, self._head_size)
        query = self.q_norm(self.q_proj(hidden_states).view(shape))
        key = self.k_norm(self.k_proj(hidden_states).view(shape))
        value = self.v_proj(hidden_states).view(shape)
        attended = self._compute_attention(query, key, value, position_embeddings, tree_attention)
        return self.o_proj(attended.flatten(1)[None]), None

    def _compute_attention(
        self, query: Tensor, key: Tensor, value: Tensor, cos_sin: tuple[Tensor, Tensor], attend: Any
    ) -> Any:
        """Map inputs of shape (tokens, heads, head size) to an output of that shape."""
        query, key = apply_rotary(query, *cos_sin, self._scale), apply_rotary(key, *cos_sin, 1.0)
        return attend(self._layer_index, query, key, value.transpose(0, 1), 1.0, None)


def apply_rotary(heads: Tensor, cos: Tensor, sin: Tensor, scale: float) -> Tensor:
    """Map float32 (tokens, heads, head size) to bfloat16 (heads, tokens, head size)."""
    output = torch.empty(heads.transpose(0, 1).shape, dtype=torch.bfloat16)
    arrays = (tensor.contiguous().numpy() for tensor in (heads, cos[0], sin[0]))
    _rotate_heads(
        *arrays, np.float32(scale), output.view(torch.uint16).numpy(), sync_thread_count()
    )
    return output


@parallel_kernel
def _rotate_heads(
    heads: Floats,
    cos: Floats,
    sin: Floats,
    scale: np.float32,
    output: Bfloat16Bits,
    thread_count: int,
) -> None:
    token_count, head_count, _ = heads.shape
    for thread in numba.prange(thread_count):
        for token in get_thread_range(token_count, thread, thread_count):
            for head in range(head_count):
                _rotate_head(heads[token, head], cos[token], sin[token], scale, output[head, token])


@row_kernel
def _rotate_head(
    head: Floats, cos: Floats, sin: Floats, scale: np.float32, output: Bfloat16Bits
) -> None:
    half = len(head) // 2
    first, second, second_output = head[:half], head[half:], output[half:]
    for i in range(half):
        output[i] = to_bfloat16_bits((first[i] * cos[i] - second[i] * sin[i]) * scale)
    for i in range(half):
        second_output[i] = to_bfloat16_bits((second[i] * cos[i] + first[i] * sin[i]) * scale)
