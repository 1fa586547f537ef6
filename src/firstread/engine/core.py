"""Run branches through a causal language model, sharing the computation of common prefixes.

`Engine` packs branches into passes, and runs each pass in one of three ways:

- A tree pass runs a `PrefixTree` as one sequence, if the model mixes tokens only in attention.
- A fork pass runs each group's prefix once, and copies its cache for each branch. It is for
  recurrent and convolution layers, which ignore an attention mask.
- A plain pass runs one branch at a time, so it is correct for any architecture.
"""

import copy
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, PreTrainedConfig, PreTrainedModel

from firstread.engine import hardware
from firstread.engine.attention import KeysAndValues
from firstread.engine.branches import (
    NO_TOKENS,
    Branch,
    BranchGroup,
    Tokens,
    count_prefix_tokens,
    pack_groups,
)
from firstread.engine.cpu import CPU_LOCK
from firstread.engine.forward import EmbeddingInserts, EngineOutput, run_model
from firstread.engine.tree import StateCache, TreePass

# Each type has a parity test. A tree mask on a recurrent or convolution layer leaks between
# branches without any error, so an architecture is never assumed to be safe.
TREE_TYPES = frozenset(
    {"llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "smollm3", "granite", "olmo2"}
    | {"phi3", "gemma", "gemma2", "gemma3_text"}
)
FORK_TYPES = frozenset({"qwen3_5_text", "qwen3_5_moe_text", "lfm2"})
# Other types rescale positions by the longest sequence in the pass, which couples the branches.
_FIXED_ROPE_TYPES = frozenset({"default", "linear", "llama3", "yarn"})

# A CPU reaches its peak speed by a few hundred rows, and larger activations exceed its cache.
_CPU_PASS_TOKENS = 1024
_GPU_PASS_TOKENS = 8192


def choose_sharing_strategy(config: PreTrainedConfig) -> Literal["tree", "fork", "none"]:
    """Return the prefix-sharing strategy that leaves each branch's output unchanged."""
    config = config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    rope_by_layer_type = [value for value in rope.values() if isinstance(value, dict)] or [rope]
    rope_types = {parameters.get("rope_type", "default") for parameters in rope_by_layer_type}
    if getattr(config, "use_bidirectional_attention", False) or rope_types - _FIXED_ROPE_TYPES:
        return "none"
    if config.model_type in TREE_TYPES:
        return "tree"
    # With a bias, the left padding of a short prefix would change the convolution's output.
    if config.model_type in FORK_TYPES and not getattr(config, "conv_bias", False):
        return "fork"
    return "none"


class Engine:
    """Runs a transformers causal language model, which it modifies. Gradients flow through it."""

    def __init__(
        self, model: PreTrainedModel, pass_tokens: int | None = None, share: bool = True
    ) -> None:
        self.model = model
        self.sharing = choose_sharing_strategy(model.config) if share else "none"
        is_cpu = model.device.type == "cpu"
        self.pass_tokens = pass_tokens or (_CPU_PASS_TOKENS if is_cpu else _GPU_PASS_TOKENS)
        self.state_cache = StateCache()
        self.tree_pass = TreePass(model, self.state_cache) if self.sharing == "tree" else None
        run_without_tree = _run_fork_pass if self.sharing == "fork" else _run_plain_pass
        self._run_pass = self.tree_pass or partial(run_without_tree, model)
        # A pass adds hooks to the model's modules, so concurrent passes would exchange their rows.
        self.lock = CPU_LOCK if is_cpu else threading.Lock()

    def cache_prefix(
        self, tokens: Tokens, layers: KeysAndValues | None = None
    ) -> KeysAndValues | None:
        """Precompute `tokens`, whose start most prompts share. The weights must then stay fixed.

        Return their keys and values, which save the computation if they are passed as `layers`.
        """
        if not (self.tree_pass and len(tokens)):
            return None
        with self.lock, torch.no_grad():
            return self.tree_pass.cache_prefix(tokens, layers)

    def enable_state_cache(self, max_bytes: int) -> None:
        """Cache recent prefixes in inference, so that a repeated state is not recomputed."""
        self.state_cache.max_bytes = max_bytes

    def compute_outputs(
        self,
        groups: Sequence[BranchGroup],
        token_ids: Sequence[int],
        inserts: EmbeddingInserts | None = None,
    ) -> EngineOutput:
        """Return a row for each output position of each branch. `token_ids` must be distinct.

        A pass that exceeds the GPU's memory is halved. `torch.OutOfMemoryError` is raised only if
        a single branch does not fit.
        """
        columns = hardware.copy_to_device(np.array(token_ids, np.int64), self.model.device)
        inserts = inserts or EmbeddingInserts()

        def run_branches(indexed: Sequence[tuple[int, Branch]]) -> list[EngineOutput]:
            batch = [[branch for _, branch in run] for _, run in groupby(indexed, itemgetter(0))]
            try:
                return [self._run_pass(batch, columns, inserts)]
            except torch.OutOfMemoryError:
                if not self.state_cache.byte_count:
                    raise
            # Cached states are evicted before any prompt is refused.
            self.state_cache.evict_all()
            return run_branches(indexed)

        with self.lock, inserts.patch_embeddings(self.model.get_input_embeddings()):
            outputs = []
            for batch in self._pack_passes(groups):
                indexed = [(index, branch) for index, group in enumerate(batch) for branch in group]
                outputs += hardware.retry_in_halves(run_branches, indexed)
            return EngineOutput.concatenate_rows(outputs)

    def _pack_passes(self, groups: Sequence[BranchGroup]) -> Iterator[list[BranchGroup]]:
        cached_prefix = self.tree_pass.prefix_tokens if self.tree_pass else NO_TOKENS
        # A cached state becomes the prefix of its pass, so only groups with that state share it.
        for _, run in groupby(groups, self.state_cache.find_state):
            yield from pack_groups(list(run), self.pass_tokens, cached_prefix)


# Plain pass


def _run_plain_pass(
    model: PreTrainedModel,
    groups: Sequence[BranchGroup],
    token_ids: Tensor,
    inserts: EmbeddingInserts,
) -> EngineOutput:
    outputs = []
    for branch in (branch for group in groups for branch in group):
        tokens = torch.tensor(branch.tokens[None], dtype=torch.long, device=model.device)
        inputs = {"input_ids": tokens}
        if inserts.has_axes:
            inputs["position_ids"], _ = inserts.compute_positions(tokens, torch.ones_like(tokens))
        rows = torch.tensor(list(branch.output_positions), device=model.device)
        outputs.append(run_model(model, rows, token_ids, **inputs, use_cache=False))
    return EngineOutput.concatenate_rows(outputs)


# Fork pass

# Every fork has a copy of the prefix's keys, values and recurrent state.
_MAX_FORKS = 32
_MAX_FORKED_PREFIX_TOKENS = 32_768
_MAX_PADDED_SUFFIX_TOKENS = 4096


def _run_fork_pass(
    model: PreTrainedModel,
    groups: Sequence[BranchGroup],
    token_ids: Tensor,
    inserts: EmbeddingInserts,
) -> EngineOutput:
    outputs: list[EngineOutput] = []
    for has_prefix, run in groupby(groups, lambda g: len(g) > 1 and count_prefix_tokens(g) > 0):
        if has_prefix:
            for batch in _batch_prefixes(list(run)):
                outputs += _fork_groups(model, batch, token_ids, inserts)
        else:
            outputs.append(_run_plain_pass(model, list(run), token_ids, inserts))
    return EngineOutput.concatenate_rows(outputs)


def _fork_groups(
    model: PreTrainedModel,
    groups: Sequence[BranchGroup],
    token_ids: Tensor,
    inserts: EmbeddingInserts,
) -> Iterator[EngineOutput]:
    """Run the groups' prefixes as one batch, and then their suffixes on copies of the cache."""
    lengths = [count_prefix_tokens(group) for group in groups]
    prefixes = [group[0].tokens[:length] for group, length in zip(groups, lengths, strict=True)]
    # Left padding makes each recurrent state end on the last token of its prefix.
    tokens, prefix_mask = _pad_tokens(prefixes, "left", model.device)
    positions, next_positions = inserts.compute_positions(tokens, prefix_mask)
    output = model.get_decoder()(
        input_ids=tokens, attention_mask=prefix_mask, position_ids=positions, use_cache=True
    )
    # The keyword of the cache differs between releases of transformers.
    keyword, cache = next(item for item in output.items() if isinstance(item[1], Cache))

    for batch in _batch_forks(groups, lengths):
        parents = torch.tensor([parent for parent, _ in batch], device=model.device)
        suffixes = [branch.tokens[lengths[parent] :] for parent, branch in batch]
        tokens, _ = _pad_tokens(suffixes, "right", model.device)
        # Right padding follows every output position, so it needs no mask.
        suffix_mask = torch.ones_like(tokens)
        rows = [
            index * tokens.shape[1] + position - lengths[parent]
            for index, (parent, branch) in enumerate(batch)
            for position in branch.output_positions
        ]
        forked_cache = copy.deepcopy(cache)
        forked_cache.reorder_cache(parents)
        positions, _ = inserts.compute_positions(tokens, suffix_mask)
        yield run_model(
            model,
            torch.tensor(rows, device=model.device),
            token_ids,
            input_ids=tokens,
            attention_mask=torch.cat([prefix_mask[parents], suffix_mask], dim=1),
            position_ids=next_positions[parents] + positions,
            use_cache=True,
            **{keyword: forked_cache},
        )


def _pad_tokens(
    sequences: Sequence[Tokens], side: str, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return the padded (sequences, tokens) ids and their attention mask."""
    tensors = [torch.tensor(tokens, dtype=torch.long) for tokens in sequences]
    padded = pad_sequence(tensors, batch_first=True, padding_value=-1, padding_side=side).to(device)
    return padded.clamp(min=0), (padded >= 0).long()


def _batch_prefixes(groups: Sequence[BranchGroup]) -> Iterator[list[BranchGroup]]:
    """Batch consecutive groups while padding stays under a third of their prefixes' tokens."""
    batch: list[BranchGroup] = []
    lengths: list[int] = []
    for group in groups:
        length = count_prefix_tokens(group)
        padded_count = (len(batch) + 1) * max([*lengths, length])
        if len(batch) == _MAX_FORKS or padded_count > 1.5 * (sum(lengths) + length):
            yield batch
            batch, lengths = [], []
        batch.append(group)
        lengths.append(length)
    yield batch


def _batch_forks(
    groups: Sequence[BranchGroup], prefix_lengths: Sequence[int]
) -> Iterator[list[tuple[int, Branch]]]:
    """Yield batches of (group index, branch) whose caches and padded suffixes fit the limits."""
    batch: list[tuple[int, Branch]] = []
    width = 0
    for parent, group in enumerate(groups):
        for branch in group:
            suffix_length = len(branch.tokens) - prefix_lengths[parent]
            width, fork_count = max(width, suffix_length), len(batch) + 1
            if batch and (
                fork_count > _MAX_FORKS
                or fork_count * width > _MAX_PADDED_SUFFIX_TOKENS
                or fork_count * max(prefix_lengths) > _MAX_FORKED_PREFIX_TOKENS
            ):
                yield batch
                batch, width = [], suffix_length
            batch.append((parent, branch))
    yield batch
