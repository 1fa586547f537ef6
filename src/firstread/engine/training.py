"""Optimize a model for LoRA training.

On a CPU with bfloat16, the linear layers, norms, gates and attention are replaced with fused
versions that have explicit backward passes. `grad_x` is the gradient of the loss with respect to
`x`.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.activations import SiLUActivation

from firstread.engine import hardware
from firstread.engine.attention import (
    LANES,
    TILE_ROWS,
    TreeAttention,
    exponentiate_scores,
    gather_keys_and_values,
    multiply_tile,
)
from firstread.engine.branches import Indices
from firstread.engine.core import Engine, choose_sharing_strategy
from firstread.engine.kernels import (
    LLAMA_ATTENTION_CLASSES,
    PREPACK_ROWS,
    Bfloat16Bits,
    Bfloat16Pairs,
    Floats,
    FusedRmsNorm,
    FusedRotaryAttention,
    apply_rotary,
    approximate_exp,
    get_thread_range,
    inline_kernel,
    multiply_prepacked,
    parallel_kernel,
    row_kernel,
    sync_thread_count,
    to_bfloat16_bits,
)
from firstread.schema.options import Precision

_HALF_LANES = LANES // 2


def create_training_engine(model: PreTrainedModel, precision: Precision) -> Engine:
    """Optimize `model` in place. It must have peft's layers and `get_weights_dtype(precision)`.

    The parameters of those layers remain the trainable ones. Dropout stays off.
    """
    # A fork pass deep-copies a cache, through which gradients cannot flow.
    engine = Engine(model.eval(), share=choose_sharing_strategy(model.config) == "tree")
    if model.device.type == "cpu":
        hardware.reuse_freed_memory(keep_all=True)
        is_bfloat16 = precision == "bfloat16" and hardware.has_bfloat16(model.device)
        if is_bfloat16 and engine.sharing == "tree":
            _optimize_for_cpu(model)
    return engine


def _optimize_for_cpu(model: PreTrainedModel) -> None:
    for name, module in list(model.named_modules()):
        if hasattr(module, "lora_A"):
            model.set_submodule(name, _Bfloat16Lora(module))
    layers: Any = model.get_decoder().layers
    if not all(map(_has_kernels, layers)):
        return
    for layer in layers:
        layer.self_attn = TrainingAttention(layer.self_attn)
        layer.mlp = _TrainingGatedMlp(layer.mlp)
        layer.input_layernorm = _TrainingRmsNorm(layer.input_layernorm.float())
        layer.post_attention_layernorm = _TrainingRmsNorm(layer.post_attention_layernorm.float())
    # As in inference, the residual stream is float32.
    model.get_input_embeddings().register_forward_hook(lambda _, __, output: output.float())


def _has_kernels(layer: Any) -> bool:
    return (
        type(layer.self_attn).__name__ in LLAMA_ATTENTION_CLASSES
        and layer.self_attn.head_dim % LANES == 0
        and isinstance(getattr(layer.mlp, "act_fn", None), SiLUActivation)
    )


def _view_as_bits(tensor: Tensor) -> Bfloat16Bits:
    return tensor.detach().contiguous().view(torch.uint16).numpy()


@inline_kernel
def _to_float32(bits: np.uint16) -> np.float32:
    result: np.float32 = np.uint32(np.uint32(bits) << 16).view(np.float32)
    return result


# LoRA


class _Bfloat16Lora(nn.Module):
    """Replaces a peft layer, and trains that layer's LoRA factors.

    The frozen weight and its transpose are converted to oneDNN's layout once, instead of in every
    product.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        (adapter,) = layer.active_adapters
        self.down, self.up = layer.lora_A[adapter].weight, layer.lora_B[adapter].weight
        self.scale = float(layer.scaling[adapter])
        weight, bias = layer.base_layer.weight.detach().bfloat16(), layer.base_layer.bias
        self.bias = None if bias is None else bias.detach().bfloat16()
        self.forward_weight, self.backward_weight = (
            torch.ops.mkldnn._reorder_linear_weight(matrix.contiguous(), PREPACK_ROWS)
            for matrix in (weight, weight.T)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).bfloat16()
        output: Tensor = _LoraFunction.apply(rows, self.down, self.up, self)
        return output.view(*inputs.shape[:-1], -1)


class _LoraFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, down: Tensor, up: Tensor, layer: Any) -> Tensor:
        down, up = down.bfloat16(), (up * layer.scale).bfloat16()
        low_rank = rows @ down.T
        context.save_for_backward(rows, low_rank, down, up)
        context.layer = layer
        return multiply_prepacked(rows, layer.forward_weight, layer.bias).addmm_(low_rank, up.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        rows, low_rank, down, up = context.saved_tensors
        grad_output, grad_rows = gradients[0].contiguous(), None
        grad_low_rank = grad_output @ up
        if context.needs_input_grad[0]:
            grad_rows = multiply_prepacked(grad_output, context.layer.backward_weight, None)
            grad_rows.addmm_(grad_low_rank, down)
        grad_up = (low_rank.T @ grad_output).T.float() * context.layer.scale
        return grad_rows, (grad_low_rank.T @ rows).float(), grad_up, None


# RMS normalization


class _TrainingRmsNorm(FusedRmsNorm):
    """A frozen norm with float32 input and bfloat16 output."""

    def forward(self, inputs: Tensor) -> Tensor:
        output: Tensor = _RmsNormFunction.apply(inputs.contiguous(), self)
        return output


class _RmsNormFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, norm: _TrainingRmsNorm) -> Tensor:
        context.save_for_backward(inputs)
        context.norm = norm
        return FusedRmsNorm.forward(norm, inputs.detach()).bfloat16()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        (inputs,), norm = context.saved_tensors, context.norm
        grad_inputs = torch.empty_like(inputs)
        arrays = (inputs.detach().numpy(), _view_as_bits(gradients[0]), grad_inputs.numpy())
        rows = (array.reshape(-1, inputs.shape[-1]) for array in arrays)
        _backpropagate_norm(*rows, norm.gain, norm.epsilon, sync_thread_count())
        return grad_inputs, None


@parallel_kernel
def _backpropagate_norm(
    rows: Floats,
    grad_output: Bfloat16Bits,
    grad_rows: Floats,
    gain: Floats,
    epsilon: float,
    thread_count: int,
) -> None:
    for thread in numba.prange(thread_count):
        for row in get_thread_range(len(rows), thread, thread_count):
            _backpropagate_norm_row(rows[row], grad_output[row], grad_rows[row], gain, epsilon)


@row_kernel
def _backpropagate_norm_row(
    row: Floats, grad_output: Bfloat16Bits, grad_row: Floats, gain: Floats, epsilon: float
) -> None:
    square_sum, projection = np.float32(0), np.float32(0)
    for i in range(len(row)):
        square_sum += row[i] * row[i]
        projection += row[i] * gain[i] * _to_float32(grad_output[i])
    inverse_rms = np.float32(1 / np.sqrt(square_sum / len(row) + epsilon))
    projection *= inverse_rms * inverse_rms / np.float32(len(row))
    for i in range(len(row)):
        grad_row[i] = (gain[i] * _to_float32(grad_output[i]) - row[i] * projection) * inverse_rms


# Gated feed-forward block


class _TrainingGatedMlp(nn.Module):
    def __init__(self, mlp: Any) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = mlp.gate_proj, mlp.up_proj, mlp.down_proj

    def forward(self, inputs: Tensor) -> Tensor:
        gated = _SiluGateFunction.apply(self.gate_proj(inputs), self.up_proj(inputs))
        output: Tensor = self.down_proj(gated)
        return output


class _SiluGateFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, gate: Tensor, up: Tensor) -> Tensor:
        context.save_for_backward(gate, up)
        output = torch.empty_like(gate)
        parts = (gate, up, output)
        _apply_gate(*(_view_as_bits(part.flatten(0, -2)) for part in parts), sync_thread_count())
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        gate, up = context.saved_tensors
        grad_gate, grad_up = torch.empty_like(gate), torch.empty_like(up)
        parts = (gate, up, gradients[0], grad_gate, grad_up)
        arrays = (_view_as_bits(part.flatten(0, -2)) for part in parts)
        _backpropagate_gate(*arrays, sync_thread_count())
        return grad_gate, grad_up


@parallel_kernel
def _apply_gate(
    gate: Bfloat16Bits, up: Bfloat16Bits, output: Bfloat16Bits, thread_count: int
) -> None:
    for thread in numba.prange(thread_count):
        for row in get_thread_range(len(gate), thread, thread_count):
            _apply_gate_row(gate[row], up[row], output[row])


@row_kernel
def _apply_gate_row(gate: Bfloat16Bits, up: Bfloat16Bits, output: Bfloat16Bits) -> None:
    for i in range(len(gate)):
        x = _to_float32(gate[i])
        output[i] = to_bfloat16_bits(x * _to_float32(up[i]) / (np.float32(1) + approximate_exp(-x)))


@parallel_kernel
def _backpropagate_gate(
    gate: Bfloat16Bits,
    up: Bfloat16Bits,
    grad_output: Bfloat16Bits,
    grad_gate: Bfloat16Bits,
    grad_up: Bfloat16Bits,
    thread_count: int,
) -> None:
    for thread in numba.prange(thread_count):
        for i in get_thread_range(len(gate), thread, thread_count):
            _backpropagate_gate_row(gate[i], up[i], grad_output[i], grad_gate[i], grad_up[i])


@row_kernel
def _backpropagate_gate_row(
    gate: Bfloat16Bits,
    up: Bfloat16Bits,
    grad_output: Bfloat16Bits,
    grad_gate: Bfloat16Bits,
    grad_up: Bfloat16Bits,
) -> None:
    one = np.float32(1)
    for i in range(len(gate)):
        x = _to_float32(gate[i])
        sigmoid = one / (one + approximate_exp(-x))
        scaled = _to_float32(grad_output[i]) * sigmoid
        grad_gate[i] = to_bfloat16_bits(scaled * _to_float32(up[i]) * (one + x * (one - sigmoid)))
        grad_up[i] = to_bfloat16_bits(scaled * x)


# Attention


class TrainingAttention(FusedRotaryAttention):
    """Tree attention whose backward pass recomputes the scores block by block.

    The head size must be a multiple of `LANES`, and the engine must have no cached prefix.
    """

    def _compute_attention(
        self, query: Tensor, key: Tensor, value: Tensor, cos_sin: tuple[Tensor, Tensor], attend: Any
    ) -> Any:
        return _AttentionFunction.apply(
            query, key, value, *cos_sin, attend, self._layer_index, self._scale
        )


class _AttentionFunction(torch.autograd.Function):
    """Maps inputs of shape (tokens, heads, head size) to an output of that shape."""

    @staticmethod
    def forward(
        context: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        cos: Tensor,
        sin: Tensor,
        attention: TreeAttention,
        layer_index: int,
        scale: float,
    ) -> Tensor:
        query = apply_rotary(query.detach().float(), cos, sin, scale)
        key = apply_rotary(key.detach().float(), cos, sin, 1.0)
        value = value.detach().transpose(0, 1).contiguous()
        context.save_for_backward(query, key, value, cos, sin)
        context.blocks, context.scale = attention.blocks_by_layer[layer_index], scale
        return attention(layer_index, query, key, value, 1.0, None).bfloat16()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, cos, sin = context.saved_tensors
        (head_count, token_count, size), thread_count = query.shape, sync_thread_count()
        max_keys = max(len(block.keys) for block in context.blocks)
        grad_query = torch.zeros(token_count, head_count, size)
        # Heads that share their keys may run on different threads, so the sums are per thread.
        grad_key_value = torch.zeros(thread_count, 2, token_count, len(key), size)
        inputs = [_view_as_bits(part) for part in (query, key, value, gradients[0].transpose(0, 1))]
        buffers = (
            torch.empty(thread_count, 2 * max_keys + size + 3, LANES).numpy(),
            torch.empty(thread_count, 2 * size + 2 * max_keys, LANES, dtype=torch.uint32).numpy(),
            torch.empty(thread_count, 4, max_keys * size // 2, dtype=torch.uint32).numpy(),
        )
        outputs = (grad_query.numpy(), grad_key_value.numpy())
        for block in context.blocks:
            arrays = (block.rows.numpy(), block.keys.numpy(), block.bias.numpy())
            _backpropagate_block(*inputs, *arrays, *outputs, *buffers)
        grad_key, grad_value = grad_key_value.sum(dim=0)
        return (
            apply_rotary(grad_query, cos, -sin, context.scale).transpose(0, 1),
            apply_rotary(grad_key, cos, -sin, 1.0).transpose(0, 1),
            grad_value,
            *[None] * 5,
        )


@parallel_kernel
def _backpropagate_block(
    query: Bfloat16Bits,
    key: Bfloat16Bits,
    value: Bfloat16Bits,
    grad_output: Bfloat16Bits,
    rows: Indices,
    keys: Indices,
    bias: Floats,
    grad_query: Floats,
    grad_key_value: Floats,
    float_buffers: Floats,
    pair_buffers: Bfloat16Pairs,
    gather_buffers: Bfloat16Pairs,
) -> None:
    group_size = len(query) // len(key)
    key_pairs, value_pairs = key.view(np.uint32), value.view(np.uint32)
    for thread in numba.prange(len(float_buffers)):
        heads = get_thread_range(len(query), thread, len(float_buffers))
        gathered = gather_buffers[thread]
        for head in heads:
            key_head = head // group_size
            if head == heads.start or head % group_size == 0:
                gather_keys_and_values(
                    key_pairs[key_head], key[key_head], keys, gathered[0], gathered[1]
                )
                gather_keys_and_values(
                    value_pairs[key_head], value[key_head], keys, gathered[2], gathered[3]
                )
            _backpropagate_head(
                query[head],
                grad_output[head],
                rows,
                keys,
                key_head,
                gathered,
                bias,
                grad_query[:, head],
                grad_key_value[thread],
                float_buffers[thread],
                pair_buffers[thread],
            )


@row_kernel
def _backpropagate_head(
    query: Bfloat16Bits,
    grad_output: Bfloat16Bits,
    rows: Indices,
    keys: Indices,
    key_head: int,
    gathered: Bfloat16Pairs,
    bias: Floats,
    grad_query: Floats,
    grad_key_value: Floats,
    floats: Floats,
    pairs: Bfloat16Pairs,
) -> None:
    size, key_count = query.shape[1], len(keys)
    half = size // 2
    query_lanes, query_rows = pairs[:half], pairs[half:size]
    grad_lanes, grad_rows = pairs[size : size + half], pairs[size + half : 2 * size]
    paired, buffer = pairs[2 * size :], pairs[2 * size + key_count :]
    maximum, total, mean, tile = floats[0], floats[1], floats[2], floats[3:]
    scores = tile[size : size + key_count]
    grad_scores = tile[size + key_count : size + 2 * key_count]
    _pack_operands(query, rows, query_lanes, query_rows)
    _pack_operands(grad_output, rows, grad_lanes, grad_rows)
    for start in range(0, key_count, TILE_ROWS):
        multiply_tile(gathered[0, start * half :], half, 1, query_lanes, half, scores[start:])
        multiply_tile(gathered[2, start * half :], half, 1, grad_lanes, half, grad_scores[start:])
    exponentiate_scores(scores, bias, paired, maximum, total)
    _backpropagate_softmax(scores, grad_scores, paired, total, mean)
    for start in range(0, size, TILE_ROWS):
        multiply_tile(gathered[1, start:], 1, size, paired, key_count // 2, tile[start:])
    for lane in range(len(rows)):
        target = grad_query[rows[lane]]
        for i in range(size):
            target[i] = tile[i, lane]
    _accumulate_over_rows(grad_scores, query_rows, keys, grad_key_value[0], key_head, buffer, tile)
    _accumulate_over_rows(scores, grad_rows, keys, grad_key_value[1], key_head, buffer, tile)


@row_kernel
def _pack_operands(
    source: Bfloat16Bits, rows: Indices, by_lane: Bfloat16Pairs, by_row: Bfloat16Pairs
) -> None:
    """Pack `source[rows]` as two right operands of `multiply_tile`.

    `by_lane` is for a sum over the channels of the head, and `by_row` for a sum over the rows.
    """
    for index in range(len(by_lane)):
        for lane in range(LANES):
            by_lane[index, lane], by_row[index, lane] = 0, 0
    for lane in range(len(rows)):
        row = source[rows[lane]]
        pairs = row.view(np.uint32)
        for i in range(len(pairs)):
            by_lane[i, lane] = pairs[i]
        for part in range(len(row) // LANES):
            target, values = by_row[part * _HALF_LANES + lane // 2], row[part * LANES :]
            for i in range(LANES):
                target[i] |= np.uint32(values[i]) << 16 * (lane % 2)


@row_kernel
def _backpropagate_softmax(
    weights: Floats, grad: Floats, paired: Bfloat16Pairs, total: Floats, mean: Floats
) -> None:
    """Compute the softmax `weights` from the exponentials in `paired`, and the scores' gradient.

    On entry `grad` is the gradient of the weights. On return both `grad` and `paired` contain the
    gradient of the scores.
    """
    for lane in range(LANES):
        total[lane], mean[lane] = 1 / total[lane], 0
    for pair in range(len(weights) // 2):
        first, second, packed = weights[2 * pair], weights[2 * pair + 1], paired[pair]
        for lane in range(len(packed)):
            first[lane] = _to_float32(np.uint16(packed[lane])) * total[lane]
            second[lane] = _to_float32(np.uint16(packed[lane] >> 16)) * total[lane]
    for key in range(len(weights)):
        for lane in range(LANES):
            mean[lane] += weights[key, lane] * grad[key, lane]
    for key in range(len(weights)):
        for lane in range(LANES):
            grad[key, lane] = weights[key, lane] * (grad[key, lane] - mean[lane])
    for pair in range(len(weights) // 2):
        first, second, packed = grad[2 * pair], grad[2 * pair + 1], paired[pair]
        for lane in range(len(packed)):
            packed[lane] = to_bfloat16_bits(first[lane]) | to_bfloat16_bits(second[lane]) << 16


@row_kernel
def _accumulate_over_rows(
    left: Floats,
    right: Bfloat16Pairs,
    keys: Indices,
    sums: Floats,
    head: int,
    buffer: Bfloat16Pairs,
    tile: Floats,
) -> None:
    """Add the product of `left` (keys, lanes) and `right` (lanes, size) to `sums[keys, head]`."""
    flat = buffer.reshape(-1)
    bits = flat.view(np.uint16)
    for key in range(len(keys)):
        source, target = left[key], bits[key * LANES :]
        for lane in range(len(source)):
            target[lane] = to_bfloat16_bits(source[lane])
    for part in range(len(right) // _HALF_LANES):
        for key in range(0, len(keys), TILE_ROWS):
            left_rows, right_rows = flat[key * _HALF_LANES :], right[part * _HALF_LANES :]
            multiply_tile(left_rows, _HALF_LANES, 1, right_rows, _HALF_LANES, tile)
            for row in range(TILE_ROWS):
                total, product = sums[keys[key + row], head, part * LANES :], tile[row]
                for i in range(len(product)):
                    total[i] += product[i]
