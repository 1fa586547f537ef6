"""The tree pass, which runs a `PrefixTree` as one sequence, and its cache of recent states."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedModel

from firstread.engine.attention import KeysAndValues, TreeAttention
from firstread.engine.branches import (
    FIRST_INSERT_ID,
    NO_TOKENS,
    Branch,
    BranchGroup,
    PrefixTree,
    Tokens,
    count_cached_tokens,
    count_prefix_tokens,
    count_shared_tokens,
)
from firstread.engine.cuda import FusedDecoder
from firstread.engine.forward import (
    EmbeddingInserts,
    EngineOutput,
    get_sliding_windows,
    run_model,
    score_rows,
)
from firstread.engine.hardware import copy_to_device

_TREE_ATTENTION_NAME = "firstread_tree"
# A cached state needs a separate pass, which costs more than a short prefix saves.
_MIN_SAVED_TOKENS = 32
_MAX_CACHED_STATES = 128


@dataclass(frozen=True, eq=False)
class _CachedState:
    tokens: Tokens
    start: int
    """The first token in `layers`. The engine's cached prefix contains those before it."""
    layers: KeysAndValues

    @cached_property
    def shortest_match(self) -> bytes:
        """The tokens with which a prefix must start for this state to save enough of them."""
        return self.tokens[: self.start + _MIN_SAVED_TOKENS].tobytes()


class StateCache:
    """An LRU cache of the keys and values of group prefixes, disabled if `max_bytes` is 0."""

    def __init__(self) -> None:
        self.max_bytes = self.byte_count = 0
        self._states: list[_CachedState] = []

    def find_state(self, group: BranchGroup) -> tuple[_CachedState, int] | None:
        """Return the state that covers most of the group's prefix, and the length it covers."""
        if not self._states:
            return None
        prefix = group[0].tokens[: count_prefix_tokens(group)]
        content = prefix.tobytes()
        matches = (
            (state, count_shared_tokens(state.tokens, prefix))
            for state in self._states
            if content.startswith(state.shortest_match)
        )
        state, length = max(matches, key=itemgetter(1), default=(None, 0))
        if state is None or 2 * length < len(prefix) + state.start:
            return None
        self._states.remove(state)
        self._states.append(state)
        return state, length

    def add_state(self, state: _CachedState) -> None:
        self._states.append(state)
        self.byte_count += state.layers.nbytes
        while self.byte_count > self.max_bytes or len(self._states) > _MAX_CACHED_STATES:
            self.byte_count -= self._states.pop(0).layers.nbytes

    def evict_all(self) -> None:
        self._states, self.byte_count = [], 0


class TreePass:
    """Runs groups as one tree, after the keys and values of a cached prefix or state."""

    def __init__(self, model: PreTrainedModel, state_cache: StateCache) -> None:
        AttentionInterface.register(_TREE_ATTENTION_NAME, _forward_tree_attention)
        model.set_attn_implementation(_TREE_ATTENTION_NAME)
        self._model, self._state_cache = model, state_cache
        self._windows = get_sliding_windows(model.config)
        self.prefix_tokens = NO_TOKENS
        self._prefix: KeysAndValues = torch.empty(0, 0, 0, 0, 0)
        self.fused_decoder: FusedDecoder | None = None
        """Runs the trees that fit its buffers, in place of the model's own layers."""

    def cache_prefix(self, tokens: Tokens, layers: KeysAndValues | None) -> KeysAndValues:
        if layers is None:
            tree = PrefixTree.from_branches([Branch.from_tokens(tokens)])
            no_ids = torch.empty(0, dtype=torch.long, device=self._model.device)
            layers = self._run_tree(tree, no_ids, self._prefix[..., :0, :], True)[1]
            # The fused decoder returns a view of its buffer, which the next pass overwrites.
            layers = layers.clone(memory_format=torch.contiguous_format)
        self.prefix_tokens, self._prefix = tokens, layers
        return layers

    def __call__(
        self, groups: Sequence[BranchGroup], token_ids: Tensor, inserts: EmbeddingInserts
    ) -> EngineOutput:
        assert not inserts.has_axes, "The positions of a tree are its depths, which have one axis."
        branches = [branch for group in groups for branch in group]
        tree = PrefixTree.from_branches(branches, self.prefix_tokens)
        tree = replace(tree, lookahead=inserts.compute_lookahead(tree.tokens))
        find_state = self._state_cache.find_state
        if find_state(groups[0]) and (match := find_state(branches)):
            return self._run_tree(tree, token_ids, self._join_with_prefix(*match), False)[0]
        # The cached tokens are the tree's first nodes. An output node is always computed.
        start = min(count_cached_tokens(branches, self.prefix_tokens), int(tree.output_nodes.min()))
        max_bytes, bytes_per_token = self._state_cache.max_bytes, self._prefix[..., :1, :].nbytes
        is_cached = max_bytes > 0 and bytes_per_token * len(tree.tokens) <= max_bytes
        output, recorded = self._run_tree(tree, token_ids, self._prefix[..., :start, :], is_cached)
        if is_cached:
            self._cache_states(groups, tree, start, recorded)
        return output

    def _join_with_prefix(self, state: _CachedState, length: int) -> KeysAndValues:
        """Return the keys and values of the first `length` tokens of `state`."""
        layers = state.layers[..., : length - state.start, :]
        if not state.start:
            return layers
        return torch.cat([self._prefix[..., : state.start, :], layers], dim=-2)

    def _cache_states(
        self, groups: Sequence[BranchGroup], tree: PrefixTree, start: int, recorded: KeysAndValues
    ) -> None:
        """Cache each distinct prefix of `groups` from `recorded`, whose first node is `start`."""
        row, prefixes = 0, {}
        for group in groups:
            tokens = group[0].tokens[: count_prefix_tokens(group)]
            prefixes[tokens.tobytes()] = tokens, row
            row += sum(len(branch.output_positions) for branch in group)
        for tokens, row in prefixes.values():
            # Another group of the pass can share more tokens with the cached prefix.
            state_start = min(start, count_shared_tokens(self.prefix_tokens, tokens))
            # The next engine call gives the ids of inserts to another image.
            if len(tokens) - state_start >= _MIN_SAVED_TOKENS and tokens.max() < FIRST_INSERT_ID:
                path, _ = tree.find_visible_nodes(tree.output_nodes[row : row + 1], None)
                nodes = copy_to_device(path[state_start : len(tokens)] - start, recorded.device)
                layers = recorded[..., nodes, :]
                self._state_cache.add_state(_CachedState(tokens.copy(), state_start, layers))

    def _run_tree(
        self, tree: PrefixTree, token_ids: Tensor, prefix: KeysAndValues, is_recorded: bool
    ) -> tuple[EngineOutput, KeysAndValues]:
        """With `is_recorded`, the new nodes' keys and values are valid until the next pass."""
        model, device, start = self._model, self._model.device, prefix.shape[-2]
        rows = copy_to_device(tree.output_nodes - start, device)
        if self.fused_decoder and self.fused_decoder.can_run(tree, start):
            hidden, layers = self.fused_decoder.run_tree(tree, prefix)
            compute_logits = partial(model.get_output_embeddings(), hidden[None])
            return score_rows(model, rows, token_ids, compute_logits), layers
        # On a CPU without bfloat16, the embeddings are float32 in every precision.
        dtype = next(model.get_input_embeddings().parameters()).dtype
        attention = TreeAttention(tree, self._windows, dtype, device, prefix, is_recorded)
        last_layer: Any = model.get_decoder().layers[-1]
        unique_rows = rows.unique()
        with (
            _restrict_to_rows(last_layer.self_attn.o_proj, unique_rows),
            _restrict_to_rows(last_layer.mlp, unique_rows),
        ):
            output = run_model(
                model,
                rows,
                token_ids,
                input_ids=copy_to_device(tree.tokens[None, start:], device).long(),
                position_ids=copy_to_device(tree.depths[None, start:], device),
                use_cache=False,
                tree_attention=attention,
            )
        return output, attention.recorded


@contextmanager
def _restrict_to_rows(module: nn.Module, rows: Tensor) -> Iterator[None]:
    """Run a module that treats tokens independently on `rows` only, and output 0 for the rest."""
    lengths: list[int] = []

    def gather_rows(_: nn.Module, arguments: tuple[Tensor]) -> Tensor:
        lengths.append(arguments[0].shape[1])
        return arguments[0][:, rows]

    def scatter_rows(_: nn.Module, __: tuple[Tensor], output: Tensor) -> Tensor:
        return output.new_zeros(1, lengths.pop(), output.shape[-1]).index_copy(1, rows, output)

    with module.register_forward_pre_hook(gather_rows), module.register_forward_hook(scatter_rows):
        yield


def _forward_tree_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_attention: TreeAttention,
    scaling: float,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Implement transformers' `AttentionInterface`, which every layer calls."""
    output = tree_attention(module.layer_idx, query[0], key[0], value[0], scaling, softcap)
    return output[None].to(value.dtype), None
