"""Attention over a prefix tree, in blocks of queries that skip their masked keys.

A CPU with AVX512-BF16 uses Numba kernels, which compute no gradients. Other devices use torch.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray
from torch import Tensor, nn

from firstread.engine.branches import Indices, PrefixTree
from firstread.engine.hardware import has_bfloat16
from firstread.engine.kernels import (
    Bfloat16Bits,
    Bfloat16Pairs,
    Floats,
    approximate_exp,
    get_thread_range,
    parallel_kernel,
    row_kernel,
    sync_thread_count,
    to_bfloat16_bits,
)

# Matrix product tiles, for CPUs with AVX512-BF16

# A tile has 16 accumulators, which hide the instruction's latency and leave registers for operands.
TILE_ROWS = 4
LANES = 64

_VECTOR_WIDTH = 16
_PAIR_VECTOR = ir.VectorType(ir.IntType(32), _VECTOR_WIDTH)
_SUM_VECTOR = ir.VectorType(ir.FloatType(), _VECTOR_WIDTH)


@intrinsic
def multiply_tile(
    _: Any, left: Any, row_stride: Any, step_stride: Any, right: Any, steps: Any, output: Any
) -> Any:
    """Compute one register tile of a matrix product of `Bfloat16Pairs`, without bounds checks.

    `output[row, lane]` becomes the float32 sum, over `step < steps`, of
    `left.flat[row * row_stride + step * step_stride] · right[step, lane]`. The arrays must be
    contiguous, and `right` and `output` must be `LANES` wide. This is an intrinsic because no
    Python loop compiles to the CPU's bfloat16 dot product.
    """
    return types.void(left, types.intp, types.intp, right, types.intp, output), _emit_tile_product


def _emit_tile_product(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    left, right, output = (
        context.make_array(signature.args[i])(context, builder, arguments[i]).data
        for i in (0, 3, 5)
    )
    row_stride, step_stride, steps = arguments[1], arguments[2], arguments[4]
    index = steps.type
    dot_product = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(_SUM_VECTOR, [_SUM_VECTOR, _PAIR_VECTOR, _PAIR_VECTOR]),
        "llvm.x86.avx512bf16.dpbf16ps.512",
    )

    def get_pointer(array: Any, offset: Any, vector_type: Any) -> Any:
        return builder.bitcast(builder.gep(array, [offset]), vector_type.as_pointer())

    def broadcast_pair(value: Any) -> Any:
        vector = builder.insert_element(_PAIR_VECTOR(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(vector, vector, _PAIR_VECTOR(None))

    lanes = range(0, LANES, _VECTOR_WIDTH)
    sums = {
        (row, lane): cgutils.alloca_once_value(builder, _SUM_VECTOR(None))
        for row in range(TILE_ROWS)
        for lane in lanes
    }
    with cgutils.for_range(builder, steps) as loop:
        right_row = builder.gep(right, [builder.mul(loop.index, index(LANES))])
        right_vectors = [
            builder.load(get_pointer(right_row, index(lane), _PAIR_VECTOR), align=4)
            for lane in lanes
        ]
        left_column = builder.gep(left, [builder.mul(loop.index, step_stride)])
        for row in range(TILE_ROWS):
            pair = builder.load(builder.gep(left_column, [builder.mul(index(row), row_stride)]))
            pairs = broadcast_pair(pair)
            for lane, values in zip(lanes, right_vectors, strict=True):
                total = builder.call(dot_product, [builder.load(sums[row, lane]), pairs, values])
                builder.store(total, sums[row, lane])
    for (row, lane), total in sums.items():
        target = get_pointer(output, index(row * LANES + lane), _SUM_VECTOR)
        builder.store(builder.load(total), target, align=4)


# Attention, for CPUs with AVX512-BF16

_KEY_MULTIPLE = 2 * TILE_ROWS
_MASKED_SCORE = np.float32(-1e30)


def create_keys_and_bias(nodes: Indices, mask: NDArray[np.bool_]) -> tuple[Indices, Floats]:
    """Convert a (rows, nodes) attention mask to the padded `keys` and `bias` of `attend_rows`.

    The bias has shape (trailing keys, rows padded to a multiple of `LANES`). It omits the leading
    keys that every row attends to.
    """
    row_count, key_count = mask.shape
    keys = np.pad(nodes, (0, -key_count % _KEY_MULTIPLE))
    unmasked_count = int(np.argmin(np.append(mask.all(axis=0), False)))
    bias = np.full((len(keys) - unmasked_count, row_count + -row_count % LANES), _MASKED_SCORE)
    bias[: key_count - unmasked_count, :row_count][mask[:, unmasked_count:].T] = 0
    return keys, bias


class BlockAttention:
    """Attention for blocks of queries that fit the cache, with float32 scores.

    Each query takes one vector lane, so the softmax runs down columns and needs no shuffles. The
    scaled queries, the keys and the values are bfloat16, of shape (heads, tokens, head size).
    """

    def __init__(self, query: Tensor, key: Tensor, value: Tensor, max_keys: int) -> None:
        self._query = query.contiguous().view(torch.uint32).numpy()
        self._key = key.contiguous().view(torch.uint32).numpy()
        self._value = value.contiguous().view(torch.uint16).numpy()
        thread_count, size = sync_thread_count(), query.shape[-1]
        # torch aligns memory to the vector width, which NumPy does not.
        self._buffers = (
            torch.empty(thread_count, max_keys + size + 2, LANES).numpy(),
            torch.empty(thread_count, (max_keys + size) // 2, LANES, dtype=torch.uint32).numpy(),
            torch.empty(thread_count, 2, max_keys * size // 2, dtype=torch.uint32).numpy(),
        )

    def attend_rows(self, rows: Indices, keys: Indices, bias: Floats, output: Floats) -> None:
        """Fill at most `LANES` `rows` of `output`, whose shape is (tokens, heads, head size)."""
        _attend_block(self._query, self._key, self._value, rows, keys, bias, output, *self._buffers)


@parallel_kernel
def _attend_block(
    query: Bfloat16Pairs,
    key: Bfloat16Pairs,
    value: Bfloat16Bits,
    rows: Indices,
    keys: Indices,
    bias: Floats,
    output: Floats,
    float_buffers: Floats,
    pair_buffers: Bfloat16Pairs,
    gather_buffers: Bfloat16Pairs,
) -> None:
    group_size = len(query) // len(key)
    for thread in numba.prange(len(float_buffers)):
        heads = get_thread_range(len(query), thread, len(float_buffers))
        gathered = gather_buffers[thread]
        for head in heads:
            if head == heads.start or head % group_size == 0:
                gather_keys_and_values(
                    key[head // group_size],
                    value[head // group_size],
                    keys,
                    gathered[0],
                    gathered[1],
                )
            _attend_head(
                query[head],
                rows,
                len(keys),
                gathered,
                bias,
                output[:, head],
                float_buffers[thread],
                pair_buffers[thread],
            )


@row_kernel
def gather_keys_and_values(
    key: Bfloat16Pairs,
    value: Bfloat16Bits,
    keys: Indices,
    key_rows: Bfloat16Pairs,
    value_pairs: Bfloat16Pairs,
) -> None:
    """Copy `key[keys]` to `key_rows`, and interleave `value[keys]` in pairs into `value_pairs`."""
    half, size = key.shape[1], value.shape[1]
    for index in range(len(keys)):
        source, target = key[keys[index]], key_rows[index * half :]
        for i in range(half):
            target[i] = source[i]
    for pair in range(len(keys) // 2):
        low, high, target = (
            value[keys[2 * pair]],
            value[keys[2 * pair + 1]],
            value_pairs[pair * size :],
        )
        for i in range(size):
            target[i] = low[i] | high[i] << 16


@row_kernel
def _attend_head(
    query: Bfloat16Pairs,
    rows: Indices,
    key_count: int,
    gathered: Bfloat16Pairs,
    bias: Floats,
    output: Floats,
    floats: Floats,
    pairs: Bfloat16Pairs,
) -> None:
    half, size = query.shape[1], output.shape[1]
    queries, weights = pairs[:half], pairs[half:]
    maximum, total, sums, scores = floats[0], floats[1], floats[2:], floats[2 + size :][:key_count]
    for lane in range(LANES):
        source = query[rows[min(lane, len(rows) - 1)]]
        for i in range(half):
            queries[i, lane] = source[i]
    for start in range(0, key_count, TILE_ROWS):
        multiply_tile(gathered[0, start * half :], half, 1, queries, half, scores[start:])
    exponentiate_scores(scores, bias, weights, maximum, total)
    for start in range(0, size, TILE_ROWS):
        multiply_tile(gathered[1, start:], 1, size, weights, key_count // 2, sums[start:])
    for lane in range(len(rows)):
        target, inverse_total = output[rows[lane]], np.float32(1) / total[lane]
        for i in range(size):
            target[i] = sums[i, lane] * inverse_total


@row_kernel
def exponentiate_scores(
    scores: Floats, bias: Floats, weights: Bfloat16Pairs, maximum: Floats, total: Floats
) -> None:
    """Write the softmax of each column to `weights`, without the division by `total`."""
    masked = scores[len(scores) - len(bias) :]
    for key in range(len(bias)):
        for lane in range(LANES):
            masked[key, lane] += bias[key, lane]
    for lane in range(LANES):
        maximum[lane], total[lane] = scores[0, lane], 0
    for key in range(len(scores)):
        for lane in range(LANES):
            maximum[lane] = max(maximum[lane], scores[key, lane])
    for pair in range(len(scores) // 2):
        first, second, packed = scores[2 * pair], scores[2 * pair + 1], weights[pair]
        for lane in range(len(packed)):
            low = approximate_exp(first[lane] - maximum[lane])
            high = approximate_exp(second[lane] - maximum[lane])
            total[lane] += low + high
            packed[lane] = to_bfloat16_bits(low) | to_bfloat16_bits(high) << 16


# Tree attention, for any device

# On a GPU, a few large kernels are faster than skipping every masked key.
_GPU_BLOCK_ROWS = 2048

KeysAndValues = Tensor
"""Shape (layers, 2, key heads, tokens, head size), with the keys before the values."""


@dataclass(frozen=True)
class _AttentionBlock:
    """Query rows, with the keys and bias that `create_keys_and_bias` returns for them."""

    rows: Tensor
    keys: Tensor
    bias: Tensor


class TreeAttention:
    """The attention of one tree pass, in blocks of queries that skip their masked keys.

    `prefix` contains the keys and values of the tree's first nodes, which are not recomputed. With
    `is_recorded`, each layer writes those of the other nodes to `recorded`.
    """

    def __init__(
        self,
        tree: PrefixTree,
        windows: list[int | None],
        dtype: torch.dtype,
        device: torch.device,
        prefix: KeysAndValues | None = None,
        is_recorded: bool = False,
    ) -> None:
        self._tree, self._dtype, self._device = tree, dtype, device
        self._start = 0 if prefix is None else prefix.shape[-2]
        self._prefix, self._is_recorded = prefix if self._start else None, is_recorded
        self.recorded: KeysAndValues = torch.empty(0)
        rows = np.arange(self._start, len(tree.tokens))
        blocks = {window: self._create_blocks(rows, window) for window in set(windows[:-1])}
        self.blocks_by_layer = [blocks[window] for window in windows[:-1]]
        # The last layer computes only the output rows.
        self.blocks_by_layer.append(self._create_blocks(np.unique(tree.output_nodes), windows[-1]))
        is_cpu_bfloat16 = device.type == "cpu" and dtype == torch.bfloat16
        self._has_kernel = is_cpu_bfloat16 and has_bfloat16(device)

    def _create_blocks(self, rows: Indices, window: int | None) -> list[_AttentionBlock]:
        block_size = LANES if self._device.type == "cpu" else _GPU_BLOCK_ROWS
        blocks = []
        for start in range(0, len(rows), block_size):
            block_rows = rows[start : start + block_size]
            keys, bias = create_keys_and_bias(*self._tree.find_visible_nodes(block_rows, window))
            arrays = (block_rows - self._start, keys, bias)
            blocks.append(_AttentionBlock(*(torch.from_numpy(a).to(self._device) for a in arrays)))
        return blocks

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, cap: float | None
    ) -> Tensor:
        """Map (heads, tokens, head size) to float32 (tokens, heads, head size).

        `cap` is the soft cap of the attention scores, if the model has one.
        """
        query = query if scale == 1 else query * scale
        query, key, value = (part.to(self._dtype) for part in (query, key, value))
        if self._is_recorded:
            if layer == 0:
                self.recorded = key.new_empty(len(self.blocks_by_layer), 2, *key.shape)
            self.recorded[layer, 0], self.recorded[layer, 1] = key, value
        if self._prefix is not None:
            key = torch.cat([self._prefix[layer, 0], key], dim=1)
            value = torch.cat([self._prefix[layer, 1], value], dim=1)
        blocks = self.blocks_by_layer[layer]
        head_count, token_count, size = query.shape
        allocate = torch.zeros if blocks is self.blocks_by_layer[-1] else torch.empty
        output = allocate(token_count, head_count, size, dtype=torch.float32, device=self._device)
        needs_gradients = any(part.requires_grad for part in (query, key, value))
        if self._has_kernel and cap is None and size % TILE_ROWS == 0 and not needs_gradients:
            kernel = BlockAttention(query, key, value, max(len(block.keys) for block in blocks))
            for block in blocks:
                arrays = (block.rows.numpy(), block.keys.numpy(), block.bias.numpy())
                kernel.attend_rows(*arrays, output.numpy())
        else:
            for block in blocks:
                attended = _attend_with_torch(query, key, value, block, cap)
                output[block.rows] = attended.transpose(0, 1).float()
        return output


def _attend_with_torch(
    query: Tensor, key: Tensor, value: Tensor, block: _AttentionBlock, cap: float | None
) -> Tensor:
    """Compute one block on any device, with gradients."""
    query = query.index_select(1, block.rows)
    key, value = key.index_select(1, block.keys), value.index_select(1, block.keys)
    head_count, row_count, size = query.shape
    key_head_count, key_count, _ = key.shape
    mask = nn.functional.pad(block.bias[:, :row_count].T, (key_count - len(block.bias), 0))
    mask = mask.to(query.dtype)
    if cap is None and not query.is_cpu:
        # CUDA's memory-efficient kernel takes a mask, but not grouped keys.
        group_size = head_count // key_head_count
        key, value = (part.repeat_interleave(group_size, dim=0) for part in (key, value))
        return nn.functional.scaled_dot_product_attention(
            query[None], key[None], value[None], mask.contiguous(), scale=1.0
        )[0]
    scores = torch.bmm(query.view(key_head_count, -1, size), key.mT).view(-1, row_count, key_count)
    if cap is not None:
        scores = torch.tanh(scores / cap) * cap
    weights = scores.add_(mask).softmax(dim=-1)
    return torch.bmm(weights.view(key_head_count, -1, key_count), value).view(query.shape)
