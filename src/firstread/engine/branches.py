"""Represent prompts as branches, pack them into passes, and merge them into a prefix tree.

This module does not import torch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]
Indices = NDArray[np.int64]

FIRST_INSERT_ID = 2**30
"""Token ids from this value up refer to `EmbeddingInserts`, and are valid for one engine call."""
NO_TOKENS: Tokens = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Branch:
    """One whole prompt, whose output does not depend on any other branch."""

    tokens: Tokens
    output_positions: Sequence[int]
    """The zero-based positions at which the engine returns an output row."""

    @classmethod
    def from_tokens(cls, tokens: Sequence[int] | Tokens, output_count: int = 1) -> Self:
        """Create a branch with outputs at its last `output_count` positions."""
        return cls(np.asarray(tokens, np.int32), range(len(tokens) - output_count, len(tokens)))


BranchGroup = Sequence[Branch]
"""Branches with a long common prefix, such as all the questions on one state."""


def count_shared_tokens(first: Tokens, second: Tokens) -> int:
    """Return the length of the longest common prefix."""
    length = min(len(first), len(second))
    index = (first[:length] != second[:length]).tobytes().find(True)
    return length if index < 0 else index


def count_prefix_tokens(group: BranchGroup) -> int:
    """Return the length of the prefix that all branches share and that has no output position."""
    return min(
        min(count_shared_tokens(group[0].tokens, branch.tokens), *branch.output_positions)
        for branch in group
    )


def count_cached_tokens(branches: Sequence[Branch], cached_prefix: Tokens) -> int:
    """Return the greatest number of tokens that one of `branches` shares with `cached_prefix`."""
    return max(count_shared_tokens(cached_prefix, branch.tokens) for branch in branches)


def count_new_tokens(branches: Sequence[Branch], cached_prefix: Tokens) -> int:
    """Return the number of tokens that one tree pass computes for `branches`."""
    node_count = len(PrefixTree.from_branches(branches).tokens)
    return node_count - count_cached_tokens(branches, cached_prefix)


def pack_groups(
    groups: Sequence[BranchGroup], max_tokens: int, cached_prefix: Tokens = NO_TOKENS
) -> Iterator[list[BranchGroup]]:
    """Yield consecutive groups in batches of about `max_tokens` tokens.

    The tokens that a branch shares with `cached_prefix` are already computed, and are not counted.
    """
    batch: list[BranchGroup] = []
    batch_tokens = 0
    for group in groups:
        for part, token_count in _split_group(group, max_tokens, cached_prefix):
            new_tokens = max(token_count, 1)
            if batch and batch_tokens + new_tokens > max_tokens:
                yield batch
                batch, batch_tokens = [], 0
            batch.append(part)
            batch_tokens += new_tokens
    if batch:
        yield batch


def _split_group(
    group: BranchGroup, max_tokens: int, cached_prefix: Tokens
) -> Iterator[tuple[BranchGroup, int]]:
    """Yield the parts of a group with their uncached token counts, so that memory stays bounded.

    Each part repeats the common prefix, so it may add as many tokens as the prefix has. The total
    work therefore at most doubles.
    """
    uncached_counts = [len(b.tokens) - count_shared_tokens(cached_prefix, b.tokens) for b in group]
    prefix_length = count_prefix_tokens(group)
    uncached_length = max(prefix_length - count_shared_tokens(cached_prefix, group[0].tokens), 0)
    limit = uncached_length + max(2 * max_tokens, prefix_length)
    start, token_count = 0, uncached_counts[0]
    for index in range(1, len(group)):
        tokens = group[index].tokens
        new_tokens = len(tokens) - count_shared_tokens(group[index - 1].tokens, tokens)
        new_tokens = min(new_tokens, uncached_counts[index])
        if token_count + new_tokens > limit:
            yield group[start:index], token_count
            start, token_count = index, uncached_counts[index]
        else:
            token_count += new_tokens
    yield group[start:], token_count


@dataclass(frozen=True)
class PrefixTree:
    """A trie of prompts as one sequence, with its nodes in depth-first order.

    Node `j` is node `i` or one of its ancestors if `j <= i < subtree_ends[j]`.
    """

    tokens: Tokens
    depths: Indices
    subtree_ends: Indices
    output_nodes: Indices
    """The node of each output position, in the order of the branches."""
    lookahead: Tokens | None = None
    """The number of following nodes that each node also attends to."""

    @classmethod
    def from_branches(cls, branches: Sequence[Branch], first_path: Tokens = NO_TOKENS) -> Self:
        """The first nodes are the longest prefix of `first_path` that any branch starts with."""
        # Sorting puts every branch next to the one with which it shares the longest prefix.
        keys = [(-count_shared_tokens(first_path, b.tokens), b.tokens.tobytes()) for b in branches]
        order = sorted(range(len(branches)), key=keys.__getitem__)
        tokens, depths, finished_subtrees = [], [], []
        outputs_by_branch: dict[int, Indices] = {}
        path = np.empty(0, np.int64)
        previous_tokens = NO_TOKENS
        node_count = 0
        for index in order:
            branch = branches[index]
            shared_count = count_shared_tokens(previous_tokens, branch.tokens)
            end = node_count + len(branch.tokens) - shared_count
            finished_subtrees.append((path[shared_count:].copy(), node_count))
            path = np.concatenate([path[:shared_count], np.arange(node_count, end)])
            tokens.append(branch.tokens[shared_count:])
            depths.append(np.arange(shared_count, len(branch.tokens)))
            outputs_by_branch[index] = path[list(branch.output_positions)]
            previous_tokens, node_count = branch.tokens, end
        subtree_ends = np.full(node_count, node_count)
        for nodes, end in finished_subtrees:
            subtree_ends[nodes] = end
        output_nodes = np.concatenate([outputs_by_branch[index] for index in range(len(branches))])
        return cls(np.concatenate(tokens), np.concatenate(depths), subtree_ends, output_nodes)

    def find_visible_nodes(
        self, rows: Indices, window: int | None
    ) -> tuple[Indices, NDArray[np.bool_]]:
        """Return the nodes that any of the ascending `rows` attends to, and a (rows, nodes) mask.

        `window` is the size of the layer's sliding attention window, if it has one.
        """
        last_nodes = rows if self.lookahead is None else rows + self.lookahead[rows]
        nodes = np.flatnonzero(self.subtree_ends[: last_nodes[-1] + 1] > rows[0])
        mask = (nodes <= last_nodes[:, None]) & (rows[:, None] < self.subtree_ends[nodes])
        if window is not None:
            mask &= self.depths[rows, None] - self.depths[nodes] < window
        is_visible = mask.any(axis=0)
        return nodes[is_visible], mask[:, is_visible]
