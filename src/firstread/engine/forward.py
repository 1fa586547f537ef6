"""One call of a causal language model: vectors inserted in its input, and rows of its output."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel

from firstread.engine.branches import FIRST_INSERT_ID, Tokens
from firstread.schema.errors import ModelError

_TYPES_WITH_WINDOW_ON_EVERY_LAYER = frozenset({"mistral", "mixtral", "phi3", "qwen3_moe"})


def get_sliding_windows(config: PreTrainedConfig) -> list[int | None]:
    """Return the attention window that the model's mask applies in each layer."""
    config = config.get_text_config()
    window, layer_count = getattr(config, "sliding_window", None), config.num_hidden_layers
    if config.model_type in _TYPES_WITH_WINDOW_ON_EVERY_LAYER:
        return [window] * layer_count
    layer_types = getattr(config, "layer_types", None) or ["full_attention"] * layer_count
    return [window if layer_type == "sliding_attention" else None for layer_type in layer_types]


@dataclass(frozen=True)
class EngineOutput:
    """Float32 tensors with one row for each output position."""

    hidden: Tensor
    """The final hidden states, of shape (rows, hidden size)."""
    log_probabilities: Tensor
    """Shape (rows, token ids): each id as the next token, normalized over the whole vocabulary."""

    @classmethod
    def concatenate_rows(cls, parts: Sequence[Self]) -> Self:
        return cls(
            torch.cat([part.hidden for part in parts]),
            torch.cat([part.log_probabilities for part in parts]),
        )


class EmbeddingInserts:
    """Vectors that replace token embeddings in one engine call, such as those of an image.

    Each vector gets a unique token id, so two images never share nodes of a prefix tree. With
    `is_bidirectional`, the vectors of one insert all attend to each other.
    """

    def __init__(self, is_bidirectional: bool = False) -> None:
        self._is_bidirectional = is_bidirectional
        self._vectors: list[Tensor] = []
        self._positions: list[Tensor] = []
        self._ends: list[int] = [0]

    def add_vectors(self, vectors: Tensor, positions: Tensor | None = None) -> Tokens:
        """Return the token ids of `vectors`, which must appear in a prompt in this order.

        If the model's positions have several axes, `positions` is (axes, vectors), from zero.
        """
        self._vectors.append(vectors)
        self._positions += [] if positions is None else [positions.to(vectors.device)]
        self._ends.append(self._ends[-1] + len(vectors))
        return np.arange(*self._ends[-2:], dtype=np.int32) + FIRST_INSERT_ID

    @property
    def has_axes(self) -> bool:
        return bool(self._positions)

    def compute_lookahead(self, tokens: Tokens) -> Tokens:
        """Return the number of following tokens that each token attends to."""
        if not self._is_bidirectional:
            return np.zeros_like(tokens)
        rows, ends = tokens - FIRST_INSERT_ID, np.array(self._ends, np.int32)
        return np.where(rows >= 0, ends[np.searchsorted(ends, rows, "right")] - rows - 1, 0)

    def compute_positions(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the position ids of (batch, tokens), and the (batch, 1) next position."""
        steps, offsets = mask.clone(), torch.zeros_like(tokens)
        if self._positions:
            is_inserted = tokens >= FIRST_INSERT_ID
            rows = tokens[is_inserted] - FIRST_INSERT_ID
            # An insert's vectors are offsets from one position, and text resumes after the largest.
            strides = [
                nn.functional.pad(positions.max()[None] + 1, (positions.shape[1] - 1, 0))
                for positions in self._positions
            ]
            steps[is_inserted] = torch.cat(strides)[rows]
            offsets = offsets.repeat(len(self._positions[0]), 1, 1)
            offsets[:, is_inserted] = torch.cat(self._positions, dim=1)[:, rows]
        return steps.cumsum(dim=1) - steps + offsets, steps.sum(dim=1, keepdim=True)

    @contextmanager
    def patch_embeddings(self, embeddings: nn.Module) -> Iterator[None]:
        """Make `embeddings` return the inserted vectors for their token ids."""
        if not self._vectors:
            yield
            return
        vectors, pending_tokens = torch.cat(self._vectors), []

        def mask_ids(_: nn.Module, arguments: tuple[Tensor]) -> Tensor:
            pending_tokens.append(arguments[0])
            return arguments[0].masked_fill(arguments[0] >= FIRST_INSERT_ID, 0)

        def insert_vectors(_: nn.Module, __: tuple[Tensor], output: Tensor) -> Tensor:
            tokens = pending_tokens.pop()
            is_inserted = tokens >= FIRST_INSERT_ID
            inserted = vectors[tokens[is_inserted] - FIRST_INSERT_ID].to(output.dtype)
            return output.index_put((is_inserted,), inserted)

        with (
            embeddings.register_forward_pre_hook(mask_ids),
            embeddings.register_forward_hook(insert_vectors),
        ):
            yield


def run_model(
    model: PreTrainedModel, rows: Tensor, token_ids: Tensor, **inputs: Any
) -> EngineOutput:
    """Run the model's forward pass, with its head only on `rows` of all the batch's tokens."""
    return score_rows(model, rows, token_ids, lambda: model(**inputs).logits)


def score_rows(
    model: PreTrainedModel, rows: Tensor, token_ids: Tensor, compute_logits: Callable[[], Tensor]
) -> EngineOutput:
    """Call `compute_logits`, which must call the model's head once, with the head only on `rows`.

    Hooks on the head preserve what the model does around it, such as scaling or soft-capping.
    """
    head = model.get_output_embeddings()
    hidden: list[Tensor] = []

    def select_rows(_: nn.Module, arguments: tuple[Tensor]) -> Tensor:
        hidden.append(arguments[0].flatten(0, 1)[rows].float())
        return hidden[0][None].to(head.weight.dtype)

    def recompute_logits(_: nn.Module, __: tuple[Tensor], logits: Tensor) -> Tensor:
        # bfloat16 logits near 20 are 0.125 apart, which alone moves a probability by 0.03.
        bias = None if head.bias is None else head.bias[token_ids].float()
        exact = nn.functional.linear(hidden[0], head.weight[token_ids].float(), bias)
        return logits.float().index_copy(-1, token_ids, exact[None])

    with head.register_forward_pre_hook(select_rows), head.register_forward_hook(recompute_logits):
        logits = compute_logits()
    if len(hidden) != 1:
        raise ModelError(f"{type(model).__name__} has no usable language-model head.")
    return EngineOutput(hidden[0], logits[0].float().log_softmax(dim=-1)[:, token_ids])
