"""Multiply int8 matrices on a CPU with AVX2 and without VNNI.

Such a CPU multiplies bytes into int16 sums. oneDNN widens every sum to int32, with a second
multiplication. This kernel adds 10 sums in int16 first, which nearly halves the multiplications.

The channels whose products share an int16 sum are a *group*. The quantizer bounds the norm of each
group in both operands, so by the Cauchy-Schwarz inequality no sum overflows. The product is exact.
"""

from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray
from torch import Tensor, nn

from firstread.engine.kernels import (
    Floats,
    get_thread_range,
    inline_kernel,
    parallel_kernel,
    row_kernel,
    sync_thread_count,
)

MAX_CODE = 90
"""Each pair of products is added with saturation. An input is offset to be unsigned, so that sum is
at most 2 * (2 * code) * code, which is 32,400 for this value."""
# Rounding 20 channels adds at most 2.24 to their norm, and (178.5 + 2.24) ** 2 fits in an int16.
_MAX_GROUP_NORM = 178.5

# A step multiplies four consecutive channels, which are one pair from each of two groups.
_BLOCK_STEPS = 10
# Twelve accumulators leave four registers for the operands.
_TILE_ROWS, _TILE_COLUMNS = 6, 16

_BYTES = ir.VectorType(ir.IntType(8), 32)
_WORDS = ir.VectorType(ir.IntType(16), 16)
_SUMS = ir.VectorType(ir.IntType(32), 8)


@inline_kernel
def _count_blocks(channel_count: int) -> int:
    """Step `s` of block `b` starts at channel `4 * (s * block count + b)`.

    A group then spans the whole row, so that a region of large channels does not raise its norm.
    """
    return -(-channel_count // (4 * _BLOCK_STEPS))


@row_kernel
def find_max_code(row: Floats, magnitude: np.float32, buffer: Floats) -> np.float32:
    """Return the largest code for `magnitude`, the largest in `row`, that bounds every group."""
    width = 4 * _count_blocks(len(row))
    for i in range(width):
        buffer[i] = 0
    for start in range(0, len(row), width):
        part = row[start : start + width]
        for i in range(len(part)):
            buffer[i] += part[i] * part[i]
    max_square = np.float32(0)
    for i in range(0, width, 2):
        max_square = max(max_square, buffer[i] + buffer[i + 1])
    code = np.floor(_MAX_GROUP_NORM * magnitude / np.sqrt(np.float64(max_square)))
    return np.float32(min(code, MAX_CODE) if max_square > 0 else MAX_CODE)


class Avx2Weight:
    """Signed codes of shape (columns, channels), and the step of each column."""

    def __init__(self, codes: Tensor, steps: Tensor) -> None:
        self._steps = steps.numpy()
        block_count = _count_blocks(codes.shape[1])
        padding = block_count * _BLOCK_STEPS * 4 - codes.shape[1]
        quads = nn.functional.pad(codes, (0, padding, 0, -len(codes) % _TILE_COLUMNS))
        quads = quads.view(torch.int32).view(-1, _TILE_COLUMNS, _BLOCK_STEPS, block_count)
        # Each block holds the accumulators' initial values, and then its steps.
        panels = torch.empty(
            len(quads), block_count, 1 + _BLOCK_STEPS, _TILE_COLUMNS, dtype=torch.int32
        )
        panels[:, :, 1:] = quads.permute(0, 3, 2, 1)
        self._panels = panels.numpy()
        _cancel_input_offset(self._panels.view(np.int8), self._panels.view(np.int16))

    def multiply_codes(self, codes: NDArray[np.uint8]) -> Floats:
        """Return the (rows, columns) product with `codes`, which are offset by `MAX_CODE`."""
        tile_shape = (-(-len(codes) // _TILE_ROWS), self._panels.shape[1], _BLOCK_STEPS, _TILE_ROWS)
        tiles, thread_count = np.zeros(tile_shape, np.int32), sync_thread_count()
        output = torch.empty(len(codes), len(self._steps)).numpy()
        _multiply_panels(
            codes.view(np.int32), tiles, self._panels, self._steps, output, thread_count
        )
        return output


@row_kernel
def _cancel_input_offset(codes: NDArray[np.int8], words: NDArray[np.int16]) -> None:
    """Start each sum at minus the offset's contribution. int16 addition wraps, so it cancels."""
    for panel in range(codes.shape[0]):
        for block in range(codes.shape[1]):
            steps = codes[panel, block, 1:]
            for lane in range(words.shape[3]):
                total = 0
                for step in range(_BLOCK_STEPS):
                    total += steps[step, 2 * lane] + steps[step, 2 * lane + 1]
                words[panel, block, 0, lane] = np.int16(-MAX_CODE * total)


@parallel_kernel
def _multiply_panels(
    quads: NDArray[np.int32],
    tiles: NDArray[np.int32],
    panels: NDArray[np.int32],
    steps: Floats,
    output: Floats,
    thread_count: int,
) -> None:
    for thread in numba.prange(thread_count):
        for tile in get_thread_range(len(tiles), thread, thread_count):
            _pack_tile(quads[tile * _TILE_ROWS : (tile + 1) * _TILE_ROWS], tiles[tile])
    for thread in numba.prange(thread_count):
        sums = np.empty((_TILE_ROWS, _TILE_COLUMNS), np.int32)
        for panel in get_thread_range(len(panels), thread, thread_count):
            _multiply_panel(tiles, panels[panel], panel * _TILE_COLUMNS, steps, sums, output)


@row_kernel
def _pack_tile(rows: NDArray[np.int32], tile: NDArray[np.int32]) -> None:
    """Copy `rows` to `tile`, of shape (blocks, steps, rows), which is the order of reading."""
    for row in range(len(rows)):
        for step in range(_BLOCK_STEPS):
            quads = rows[row, step * len(tile) : (step + 1) * len(tile)]
            for block in range(len(quads)):
                tile[block, step, row] = quads[block]


@row_kernel
def _multiply_panel(
    tiles: NDArray[np.int32],
    panel: NDArray[np.int32],
    first_column: int,
    steps: Floats,
    sums: NDArray[np.int32],
    output: Floats,
) -> None:
    column_steps = steps[first_column : first_column + _TILE_COLUMNS]
    for tile in range(len(tiles)):
        _multiply_tile(tiles[tile], panel, len(panel), sums)
        for row in range(min(_TILE_ROWS, len(output) - tile * _TILE_ROWS)):
            target = output[tile * _TILE_ROWS + row, first_column:]
            for i in range(len(column_steps)):
                target[i] = np.float32(sums[row, i]) * column_steps[i]


@intrinsic
def _multiply_tile(_: Any, tile: Any, panel: Any, block_count: Any, sums: Any) -> Any:
    """Write the product of one tile and one panel to `sums`, without bounds checks.

    This is an intrinsic because no Python loop compiles to the CPU's multiplication of bytes.
    """
    return types.void(tile, panel, types.intp, sums), _emit_tile_product


def _emit_tile_product(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    tile, panel, sums = (
        context.make_array(signature.args[i])(context, builder, arguments[i]).data
        for i in (0, 1, 3)
    )
    index = arguments[2].type

    def call_instruction(name: str, result_type: Any, *operands: Any) -> Any:
        function_type = ir.FunctionType(result_type, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, operands)

    def get_row(array: Any, row: Any, width: int) -> Any:
        return builder.gep(array, [builder.mul(row, index(width))])

    def get_vector(array: Any, offset: int, vector_type: Any) -> Any:
        return builder.bitcast(builder.gep(array, [index(offset)]), vector_type.as_pointer())

    def broadcast_quad(array: Any, offset: int) -> Any:
        quad = builder.load(builder.gep(array, [index(offset)]))
        vector = builder.insert_element(_SUMS(None), quad, ir.IntType(32)(0))
        return builder.bitcast(builder.shuffle_vector(vector, vector, _SUMS(None)), _BYTES)

    columns = range(0, _TILE_COLUMNS, _SUMS.count)
    cells = [(row, column) for row in range(_TILE_ROWS) for column in columns]
    words = {cell: cgutils.alloca_once(builder, _WORDS) for cell in cells}
    totals = {(r, c): get_vector(sums, r * _TILE_COLUMNS + c, _SUMS) for r, c in cells}
    for total in totals.values():
        builder.store(_SUMS(None), total, align=4)
    with cgutils.for_range(builder, arguments[2]) as block:
        tile_block = get_row(tile, block.index, _BLOCK_STEPS * _TILE_ROWS)
        panel_block = get_row(panel, block.index, (1 + _BLOCK_STEPS) * _TILE_COLUMNS)
        for row, column in cells:
            initial = builder.load(get_vector(panel_block, column, _WORDS), align=4)
            builder.store(initial, words[row, column])
        with cgutils.for_range(builder, index(_BLOCK_STEPS)) as step:
            inputs = get_row(tile_block, step.index, _TILE_ROWS)
            weights = get_row(panel_block, builder.add(step.index, index(1)), _TILE_COLUMNS)
            vectors = {c: builder.load(get_vector(weights, c, _BYTES), align=4) for c in columns}
            for row, column in cells:
                operands = broadcast_quad(inputs, row), vectors[column]
                product = call_instruction("llvm.x86.avx2.pmadd.ub.sw", _WORDS, *operands)
                word = words[row, column]
                builder.store(builder.add(builder.load(word), product), word)
        for cell, total in totals.items():
            operands = builder.load(words[cell]), _WORDS([1] * _WORDS.count)
            widened = call_instruction("llvm.x86.avx2.pmadd.wd", _SUMS, *operands)
            builder.store(builder.add(builder.load(total, align=4), widened), total, align=4)
