"""Quantize linear layers to int8, for x86 CPUs with AVX2 or VNNI.

Plain rounding fails because a few channels of a transformer's activations are far larger than the
rest. The error of a dot product is proportional to the norms of its two rows, so each row is
scaled by channel, rotated, and offset by its nearest centroid before it is rounded.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from firstread.engine import avx2, hardware
from firstread.engine.branches import Indices
from firstread.engine.kernels import (
    PREPACK_ROWS,
    Bfloat16Linear,
    Floats,
    approximate_exp,
    get_thread_range,
    parallel_kernel,
    row_kernel,
    sync_thread_count,
)

_MAX_CODE = 127
_HADAMARD_RADIX = 4
_CENTROID_COUNT = 32
_PROBE_COUNT = 64
_WEIGHT_SAMPLE_STRIDE = 5
_WEIGHT_SLICE_ROWS = 128
# A channel that is small in the sample may be large on other text.
_MIN_MEDIAN_FRACTION = 0.5
# This keeps the feed-forward block's wide activations in the cache, however long the pass is.
_MAX_MLP_ROWS = 1024


class QuantizationGrid(NamedTuple):
    """The parameters with which one activation is quantized."""

    scale: Floats
    """Shape (channels,)."""
    centroids: Floats
    """Shape (centroids, channels), scaled and rotated."""
    probes: Floats
    """Shape (centroids, probes): evenly spaced channels, enough to find the nearest centroid."""
    max_code: int
    """The code of a row's largest magnitude, and the offset that makes every code unsigned."""


FittedGrids = dict[str, QuantizationGrid]
"""Each activation's grid, by the names of the layers that consume it, separated by spaces."""


class _QuantizedRows(NamedTuple):
    codes: NDArray[np.uint8]
    """Shape (rows, channels), offset by the grid's `max_code`."""
    steps: Floats
    centroid_indices: Indices

    @classmethod
    def create_empty(cls, row_count: int, channel_count: int) -> "_QuantizedRows":
        codes = torch.empty(row_count, channel_count, dtype=torch.uint8).numpy()
        return cls(codes, np.empty(row_count, np.float32), np.empty(row_count, np.int64))


class _Int8Product(NamedTuple):
    """A layer's output, which is `raw * steps + offsets[centroid_indices]` for each row."""

    raw: Floats
    steps: Floats
    centroid_indices: Indices
    offsets: Floats


# Layers


def fit_grids(model: nn.Module, run_sample: Callable[[], object]) -> FittedGrids:
    """Fit a grid to each input that the `Bfloat16Linear` layers get in `run_sample`."""
    activations, grids = _record_activations(model, run_sample), {}
    while activations:
        rows, consumers = activations.pop()
        weights = [linear.weight for linear in consumers.values()]
        grids[" ".join(consumers)] = fit_grid(rows.float(), weights)
    return grids


def quantize_linears(model: nn.Module, grids: FittedGrids) -> None:
    """Replace the layers that have a grid with int8 layers."""
    for consumers, grid in grids.items():
        quantizer = ActivationQuantizer(grid, len(consumers.split()))
        for name in consumers.split():
            linear: Any = model.get_submodule(name)
            model.set_submodule(name, Int8Linear(linear.weight, linear.bias, quantizer))
    for name, module in list(model.named_modules()):
        linears: list[Any] = [
            getattr(module, part, None) for part in ("gate_proj", "up_proj", "down_proj")
        ]
        is_silu = type(getattr(module, "act_fn", None)).__name__ in ("SiLU", "SiLUActivation")
        if is_silu and all(isinstance(linear, Int8Linear) for linear in linears):
            model.set_submodule(name, _Int8GatedMlp(*linears))


def _record_activations(
    model: nn.Module, run_sample: Callable[[], object]
) -> list[tuple[Tensor, dict[str, Bfloat16Linear]]]:
    """Return each activation with the layers that consume it, such as query, key and value."""
    activations: list[tuple[Tensor, dict[str, Bfloat16Linear]]] = []
    previous: Tensor | None = None

    def record_input(name: str, linear: Bfloat16Linear, arguments: tuple[Tensor]) -> None:
        nonlocal previous
        if arguments[0] is not previous:
            previous = arguments[0]
            activations.append((previous.flatten(0, -2).bfloat16(), {}))
        activations[-1][1][name] = linear
        hooks.pop(name).remove()

    hooks = {
        name: module.register_forward_pre_hook(partial(record_input, name))
        for name, module in model.named_modules()
        if isinstance(module, Bfloat16Linear) and module.weight.shape[1] % _HADAMARD_RADIX == 0
    }
    run_sample()
    for hook in hooks.values():
        hook.remove()
    return activations


class ActivationQuantizer:
    """Quantizes an activation once for the `consumer_count` consecutive layers that take it."""

    def __init__(self, grid: QuantizationGrid, consumer_count: int) -> None:
        self.grid, self._consumer_count = grid, consumer_count
        self._cached: tuple[Tensor, _QuantizedRows] | None = None
        self._use_count = 0

    def __call__(self, inputs: Tensor) -> _QuantizedRows:
        if self._cached is None or self._cached[0] is not inputs:
            self._cached = (inputs, _quantize_tensor(inputs.flatten(0, -2), self.grid))
            self._use_count = 0
        quantized = self._cached[1]
        self._use_count += 1
        if self._use_count == self._consumer_count:
            self._cached = None
        return quantized


class _VnniWeight:
    """Signed codes of shape (columns, channels), and the step of each column."""

    def __init__(self, codes: Tensor, steps: Tensor) -> None:
        self._codes = torch.ops.onednn.qlinear_prepack(codes, [PREPACK_ROWS, codes.shape[1]])
        self._steps, self._zero_points = steps, torch.zeros(len(codes), dtype=torch.long)

    def multiply_codes(self, codes: NDArray[np.uint8]) -> Floats:
        # The inputs are unsigned, because oneDNN may use a slow reference kernel for signed ones.
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(torch.from_numpy(codes), 1.0, _MAX_CODE),
            *(self._codes, self._steps, self._zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return product.numpy()


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, quantizer: ActivationQuantizer) -> None:
        super().__init__()
        self.quantizer = quantizer
        grid = _create_weight_grid(quantizer.grid)
        centroids = torch.from_numpy(quantizer.grid.centroids)
        codes, steps = torch.empty(weight.shape, dtype=torch.uint8), torch.empty(len(weight))
        offsets = torch.empty(len(centroids), len(weight))
        # Whole float32 copies, freed between the layers that stay, would fragment the heap.
        for start in range(0, len(weight), _WEIGHT_SLICE_ROWS):
            rows = slice(start, start + _WEIGHT_SLICE_ROWS)
            part = weight[rows].float()
            codes.numpy()[rows], steps.numpy()[rows], _ = _quantize_tensor(part, grid)
            # The centroids multiply unquantized weights, so their part of the output is exact.
            offsets[:, rows] = centroids @ scale_and_rotate(part, grid.scale).T
        signed = codes.sub_(grid.max_code).view(torch.int8)
        weight_class = avx2.Avx2Weight if grid.max_code == avx2.MAX_CODE else _VnniWeight
        self._weight = weight_class(signed, steps)
        self._offsets = (offsets if bias is None else offsets + bias).numpy()

    def multiply_quantized(self, quantized: _QuantizedRows) -> _Int8Product:
        raw = self._weight.multiply_codes(quantized.codes)
        return _Int8Product(raw, quantized.steps, quantized.centroid_indices, self._offsets)

    def forward(self, inputs: Tensor) -> Tensor:
        product = self.multiply_quantized(self.quantizer(inputs))
        return _dequantize_product(product).view(*inputs.shape[:-1], -1)


class _Int8GatedMlp(nn.Module):
    """Computes `down(silu(gate(x)) * up(x))`, with one kernel between the matrix products."""

    def __init__(self, gate: Int8Linear, up: Int8Linear, down: Int8Linear) -> None:
        super().__init__()
        self.gate, self.up, self.down = gate, up, down

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        slices = rows.tensor_split(-(-len(rows) // _MAX_MLP_ROWS))
        outputs = [self._forward_rows(part) for part in slices]
        return (outputs[0] if len(outputs) == 1 else torch.cat(outputs)).view(inputs.shape)

    def _forward_rows(self, rows: Tensor) -> Tensor:
        quantized = _quantize_tensor(rows, self.gate.quantizer.grid)
        gate, up = self.gate.multiply_quantized(quantized), self.up.multiply_quantized(quantized)
        gated = _quantize_gated(gate, up, self.down.quantizer.grid)
        return _dequantize_product(self.down.multiply_quantized(gated))


# Fitting a grid


def fit_grid(rows: Tensor, weights: Sequence[Tensor]) -> QuantizationGrid:
    """Fit a grid to `rows`, a (tokens, channels) sample of the input to each of `weights`."""
    sampled = torch.cat([weight[::_WEIGHT_SAMPLE_STRIDE] for weight in weights])
    square_sums = [part.float().square().sum(0) for part in sampled.split(_WEIGHT_SLICE_ROWS)]
    weight_norm = torch.stack(square_sums).sum(0).sqrt()
    deviation = (rows - rows.mean(dim=0)).square_().mean(dim=0).sqrt()
    # This scale minimizes the product of the norms of an activation row and a weight row.
    scale = (_clamp_small_channels(weight_norm) / _clamp_small_channels(deviation)).sqrt().numpy()
    centroids = _fit_centroids(scale_and_rotate(rows, scale))
    probes = _select_probe_channels(centroids).contiguous()
    max_code = _MAX_CODE if hardware.has_vnni() else avx2.MAX_CODE
    return QuantizationGrid(scale, centroids.numpy(), probes.numpy(), max_code)


def _create_weight_grid(grid: QuantizationGrid) -> QuantizationGrid:
    """Return the weights' grid for an activation's `grid`: the inverse scale, and no offset."""
    origin, probes = np.zeros_like(grid.scale[None]), np.zeros((1, 1), np.float32)
    return QuantizationGrid(np.reciprocal(grid.scale), origin, probes, grid.max_code)


def _fit_centroids(rows: Tensor) -> Tensor:
    """Return the mean of `rows` and the means of its densest clusters, chosen greedily.

    The template tokens that end every prompt form tight clusters. They determine the answer, and
    subtracting their own centroids makes their norms about five times smaller.
    """
    points = _select_probe_channels(rows)
    to_mean = (points - points.mean(dim=0)).norm(dim=1)
    to_candidates = torch.cdist(points[::3], points)
    distances, assignments = to_mean, torch.zeros(len(rows), dtype=torch.long)
    for centroid in range(1, _CENTROID_COUNT):
        best = to_candidates[torch.minimum(to_candidates, distances).sum(dim=1).argmin()]
        assignments[best < distances] = centroid
        distances = torch.minimum(best, distances)
    members = torch.nn.functional.one_hot(assignments, _CENTROID_COUNT).T.float()
    members[members.sum(dim=1) == 0] = 1
    return members @ rows / members.sum(dim=1, keepdim=True)


def _select_probe_channels(rows: Tensor) -> Tensor:
    probe_count = min(_PROBE_COUNT, rows.shape[1])
    return rows[:, :: rows.shape[1] // probe_count][:, :probe_count]


def _clamp_small_channels(magnitudes: Tensor) -> Tensor:
    return magnitudes.clamp(min=max(_MIN_MEDIAN_FRACTION * float(magnitudes.median()), 1e-8))


# Rotation kernels


def scale_and_rotate(rows: Tensor, scale: Floats) -> Tensor:
    """Scale each channel and spread it over 256 channels, so that no outlier enlarges the step.

    The rotation is orthogonal, so it preserves the dot product of two rows.
    """
    output = torch.empty(rows.shape)
    _rotate_rows(rows.contiguous().numpy(), scale, output.numpy(), sync_thread_count())
    return output


@parallel_kernel
def _rotate_rows(rows: Floats, scale: Floats, output: Floats, thread_count: int) -> None:
    for thread in numba.prange(thread_count):
        buffer = np.empty_like(scale)
        for row in get_thread_range(len(rows), thread, thread_count):
            _rotate_row(rows[row], scale, output[row], buffer)


@row_kernel
def _rotate_row(source: Floats, scale: Floats, output: Floats, buffer: Floats) -> None:
    for i in range(len(output)):
        output[i] = source[i] * scale[i]
    for _ in range(2):
        _apply_hadamard_stage(output, buffer)
        _apply_hadamard_stage(buffer, output)


@row_kernel
def _apply_hadamard_stage(source: Floats, target: Floats) -> None:
    """Apply one constant-geometry stage, which suits any length that is a multiple of four."""
    quarter = len(source) // 4
    first, second = source[:quarter], source[quarter : 2 * quarter]
    third, fourth = source[2 * quarter : 3 * quarter], source[3 * quarter :]
    half = np.float32(0.5)
    for i in range(quarter):
        a, b = (first[i] + second[i]) * half, (first[i] - second[i]) * half
        c, d = (third[i] + fourth[i]) * half, (third[i] - fourth[i]) * half
        target[4 * i] = a + c
        target[4 * i + 1] = b + d
        target[4 * i + 2] = a - c
        target[4 * i + 3] = b - d


# Quantization kernels


def _quantize_tensor(rows: Tensor, grid: QuantizationGrid) -> _QuantizedRows:
    quantized = _QuantizedRows.create_empty(*rows.shape)
    _quantize_rows(rows.contiguous().numpy(), *grid, *quantized, sync_thread_count())
    return quantized


@parallel_kernel
def _quantize_rows(
    rows: Floats,
    scale: Floats,
    centroids: Floats,
    probes: Floats,
    max_code: int,
    codes: NDArray[np.uint8],
    steps: Floats,
    indices: Indices,
    thread_count: int,
) -> None:
    for thread in numba.prange(thread_count):
        rotated, buffer, probed = np.empty_like(scale), np.empty_like(scale), probes[0].copy()
        for row in get_thread_range(len(rows), thread, thread_count):
            _rotate_row(rows[row], scale, rotated, buffer)
            steps[row], indices[row] = _quantize_row(
                rotated, centroids, probes, max_code, codes[row], probed, buffer
            )


@row_kernel
def _quantize_row(
    row: Floats,
    centroids: Floats,
    probes: Floats,
    max_code: int,
    codes: NDArray[np.uint8],
    probed: Floats,
    buffer: Floats,
) -> tuple[np.float32, int]:
    """Fill `codes`, and return the step and the nearest centroid's index. Overwrites `row`."""
    stride = len(row) // len(probed)
    for i in range(len(probed)):
        probed[i] = row[i * stride]
    nearest, min_distance = 0, np.float32(3e38)
    for candidate in range(len(probes)):
        distance = np.float32(0)
        for i in range(len(probed)):
            distance += (probed[i] - probes[candidate, i]) * (probed[i] - probes[candidate, i])
        if distance < min_distance:
            nearest, min_distance = candidate, distance
    centroid = centroids[nearest]
    for i in range(len(row)):
        row[i] -= centroid[i]
    magnitude = _find_max_magnitude(row)
    is_avx2 = max_code == avx2.MAX_CODE
    step = magnitude / (
        avx2.find_max_code(row, magnitude, buffer) if is_avx2 else np.float32(max_code)
    )
    inverse_step = np.float32(1) / (step + np.float32(1e-30))
    offset = np.float32(max_code + 0.5)
    for i in range(len(row)):
        codes[i] = np.uint8(np.int32(row[i] * inverse_step + offset))
    return step, nearest


@row_kernel
def _find_max_magnitude(row: Floats) -> np.float32:
    # Magnitudes have the same order as their bits, and integer comparisons vectorize.
    bits = row.view(np.int32)
    max_bits = np.int32(0)
    for i in range(len(bits)):
        max_bits = max(max_bits, np.int32(bits[i] & 0x7FFFFFFF))
    result: np.float32 = np.int32(max_bits).view(np.float32)
    return result


def _quantize_gated(gate: _Int8Product, up: _Int8Product, grid: QuantizationGrid) -> _QuantizedRows:
    """Quantize `silu(gate) * up`. Both products must come from the same quantized rows."""
    quantized = _QuantizedRows.create_empty(*gate.raw.shape)
    _quantize_gated_rows(*gate, up.raw, up.offsets, *grid, *quantized, sync_thread_count())
    return quantized


@parallel_kernel
def _quantize_gated_rows(
    gate: Floats,
    input_steps: Floats,
    input_indices: Indices,
    gate_offsets: Floats,
    up: Floats,
    up_offsets: Floats,
    scale: Floats,
    centroids: Floats,
    probes: Floats,
    max_code: int,
    codes: NDArray[np.uint8],
    steps: Floats,
    indices: Indices,
    thread_count: int,
) -> None:
    for thread in numba.prange(thread_count):
        rotated, buffer, probed = np.empty_like(scale), np.empty_like(scale), probes[0].copy()
        for row in get_thread_range(len(gate), thread, thread_count):
            i = input_indices[row]
            _gate_row(gate[row], gate_offsets[i], up[row], up_offsets[i], input_steps[row], buffer)
            _rotate_row(buffer, scale, rotated, buffer)
            steps[row], indices[row] = _quantize_row(
                rotated, centroids, probes, max_code, codes[row], probed, buffer
            )


@row_kernel
def _gate_row(
    gate: Floats, gate_offset: Floats, up: Floats, up_offset: Floats, step: np.float32, out: Floats
) -> None:
    for i in range(len(out)):
        value = gate[i] * step + gate_offset[i]
        out[i] = value / (np.float32(1) + approximate_exp(-value)) * (up[i] * step + up_offset[i])


def _dequantize_product(product: _Int8Product) -> Tensor:
    """Convert `product.raw` to the layer's output in place, and return it."""
    _dequantize_rows(*product, sync_thread_count())
    return torch.from_numpy(product.raw)


@parallel_kernel
def _dequantize_rows(
    raw: Floats, steps: Floats, indices: Indices, offsets: Floats, thread_count: int
) -> None:
    for thread in numba.prange(thread_count):
        for row in get_thread_range(len(raw), thread, thread_count):
            _dequantize_row(raw[row], steps[row], offsets[indices[row]])


@row_kernel
def _dequantize_row(raw: Floats, step: np.float32, offset: Floats) -> None:
    for i in range(len(raw)):
        raw[i] = raw[i] * step + offset[i]
