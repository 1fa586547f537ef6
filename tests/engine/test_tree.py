"""Properties of prefix trees and of packing."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firstread.engine.branches import Branch, PrefixTree, pack_groups

prompts = st.lists(st.lists(st.sampled_from([0, 1, 256]), min_size=1, max_size=9), min_size=1)
paths = st.lists(st.sampled_from([0, 1, 256]), max_size=9)


def create_tree(sequences, first_path):
    branches = [Branch.from_tokens(tokens) for tokens in sequences]
    return PrefixTree.from_branches(branches, np.array(first_path, np.int32))


@given(prompts, paths, st.none() | st.integers(1, 5))
def test_each_output_attends_to_exactly_its_own_prompt(sequences, first_path, window):
    tree = create_tree(sequences, first_path)
    rows = np.unique(tree.output_nodes)
    nodes, mask = tree.find_visible_nodes(rows, window)
    for tokens, node in zip(sequences, tree.output_nodes, strict=True):
        visible = nodes[mask[rows.searchsorted(node)]]
        start = 0 if window is None else max(len(tokens) - window, 0)
        assert tree.tokens[visible].tolist() == tokens[start:]
        assert tree.depths[visible].tolist() == list(range(start, len(tokens)))


@given(prompts, paths)
def test_nothing_shared_is_computed_twice(sequences, first_path):
    prefixes = {tuple(tokens[: end + 1]) for tokens in sequences for end in range(len(tokens))}
    assert len(create_tree(sequences, first_path).tokens) == len(prefixes)


@given(prompts, st.data())
def test_the_first_nodes_are_the_first_path(sequences, data):
    path = data.draw(st.sampled_from(sequences))
    tree = create_tree(sequences, path)
    assert tree.tokens[: len(path)].tolist() == path
    assert tree.depths[: len(path)].tolist() == list(range(len(path)))


@given(st.lists(prompts, min_size=1, max_size=5), st.integers(1, 30))
def test_packing_keeps_every_branch_in_order(states, max_tokens):
    groups = [[Branch.from_tokens(tokens) for tokens in state] for state in states]
    packed = [
        branch for batch in pack_groups(groups, max_tokens) for group in batch for branch in group
    ]
    assert packed == [branch for group in groups for branch in group]


def test_short_states_share_a_pass():
    groups = [[Branch.from_tokens([state] * 10)] for state in range(7)]
    assert [len(batch) for batch in pack_groups(groups, max_tokens=30)] == [3, 3, 1]


def test_packing_counts_only_the_tokens_that_are_not_cached():
    cached_prefix = np.arange(100, 200, dtype=np.int32)
    groups = [
        [Branch.from_tokens([*cached_prefix[:length], *[state] * 5]) for length in (40, 100)]
        for state in range(7)
    ]
    assert [len(batch) for batch in pack_groups(groups, 30, cached_prefix)] == [3, 3, 1]
