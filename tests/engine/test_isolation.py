"""The output of a branch does not depend on the other branches of its pass."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from firstread.engine import core
from firstread.engine.branches import Branch, PrefixTree
from firstread.engine.core import Engine
from tests.engine.tiny import (
    ARCHITECTURES,
    PREFIX,
    TOKEN_IDS,
    compute_reference,
    create_random_groups,
    create_tiny_model,
)

TOLERANCE = 1e-4


def compute_max_error(name, groups, engine=None):
    with torch.no_grad():
        packed = (
            (engine or Engine(create_tiny_model(name)))
            .compute_outputs(groups, TOKEN_IDS)
            .log_probabilities
        )
    return float((packed - compute_reference(create_tiny_model(name), groups)).abs().max())


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_packed_equals_plain_transformers(name):
    engine, groups = Engine(create_tiny_model(name)), create_random_groups()
    assert engine.sharing == ARCHITECTURES[name][0]
    assert compute_max_error(name, groups, engine) < TOLERANCE
    engine.cache_prefix(PREFIX)
    reordered = [group[::-1] for group in groups[::-1]]
    assert compute_max_error(name, reordered, engine) < TOLERANCE


def test_every_architecture_that_shares_work_is_tested():
    assert set(ARCHITECTURES) >= core.TREE_TYPES | core.FORK_TYPES


@pytest.mark.parametrize("name", ["qwen3", "gemma3_text", "qwen3_5_text", "lfm2"])
@pytest.mark.parametrize("pass_tokens", [4, 150])
def test_pass_tokens_does_not_change_the_output(name, pass_tokens):
    groups = create_random_groups(1)
    groups += [
        groups[0][:1],
        [Branch.from_tokens([9, 8, 7], output_count=3), Branch.from_tokens([3, 4])],
    ]
    groups.append([Branch.from_tokens([*groups[0][0].tokens, last]) for last in range(70)])
    engine = Engine(create_tiny_model(name), pass_tokens)
    engine.cache_prefix(PREFIX)
    assert compute_max_error(name, groups, engine) < TOLERANCE


@pytest.mark.parametrize("name", ["qwen3", "gemma3_text"])
def test_branches_may_share_different_lengths_of_the_cached_prefix(name):
    prefix, first, second = np.random.default_rng(0).integers(1, 90, (3, 40), np.int32)
    groups = [
        [Branch.from_tokens([*prefix[:length], *state, last]) for length, last in branches]
        for state, branches in [
            (first, [(10, 1), (10, 2)]),
            (second, [(10, 1), (40, 2), (25, 3)]),
            (first, [(40, 1), (40, 2)]),
        ]
    ]
    engine, token_counts = Engine(create_tiny_model(name)), []
    engine.cache_prefix(prefix)
    engine.enable_state_cache(2**24)
    embeddings = engine.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: token_counts.append(inputs[0].numel()))
    with torch.no_grad():
        for _ in range(2):
            assert compute_max_error(name, groups, engine) < TOLERANCE
    assert token_counts == [42 + 3 * 41 + 42, 2, 3 * 41, 2]


@torch.no_grad()
def test_groups_with_one_prefix_share_a_cached_state_and_a_pass():
    prefix = np.random.default_rng(0).integers(7, 90, 40)
    groups = [[Branch.from_tokens([*prefix, order, last]) for order in (1, 2)] for last in range(8)]
    engine, passes = Engine(create_tiny_model("qwen3")), []
    engine.cache_prefix(PREFIX)
    engine.enable_state_cache(2**24)
    engine.compute_outputs(groups, TOKEN_IDS)
    assert len(engine.state_cache._states) == 1
    engine.model.register_forward_pre_hook(lambda *_: passes.append(None))
    assert compute_max_error("qwen3", groups, engine) < TOLERANCE
    assert len(passes) == 1


def test_the_check_fails_under_a_plain_causal_mask(monkeypatch):
    def find_causal_nodes(self, rows, window):
        nodes = np.arange(rows[-1] + 1)
        return nodes, nodes <= rows[:, None]

    monkeypatch.setattr(PrefixTree, "find_visible_nodes", find_causal_nodes)
    assert compute_max_error("qwen3", create_random_groups()) > 100 * TOLERANCE


def test_the_check_fails_when_windows_are_ignored(monkeypatch):
    monkeypatch.setattr("firstread.engine.tree.get_sliding_windows", lambda _: [None] * 3)
    assert compute_max_error("gemma3_text", create_random_groups()) > 100 * TOLERANCE


def test_a_tree_would_leak_through_convolutions(monkeypatch):
    monkeypatch.setattr(core, "choose_sharing_strategy", lambda _: "tree")
    model = create_tiny_model("lfm2")
    last = model.model.layers[-1]
    last.mlp, last.self_attn = last.feed_forward, torch.nn.Module()
    last.self_attn.o_proj = last.conv.out_proj
    assert compute_max_error("lfm2", create_random_groups(), Engine(model)) > 100 * TOLERANCE


def test_gradients_equal_those_of_separate_prompts():
    packed, plain, groups = (
        create_tiny_model("qwen3"),
        create_tiny_model("qwen3"),
        create_random_groups(lengths=(9, 70)),
    )
    Engine(packed).compute_outputs(groups, TOKEN_IDS).log_probabilities.sum().backward()
    compute_reference.__wrapped__(plain, groups).sum().backward()
    for actual, expected in zip(packed.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(actual.grad, expected.grad, atol=1e-3, rtol=1e-3)


def test_hidden_states_are_those_of_the_output_positions():
    branch = Branch(np.arange(10, 30, dtype=np.int32), [3, 19])
    expected = (
        create_tiny_model("llama").model(torch.arange(10, 30)[None]).last_hidden_state[0, [3, 19]]
    )
    hidden = Engine(create_tiny_model("llama")).compute_outputs([[branch]], []).hidden
    torch.testing.assert_close(hidden, expected, atol=TOLERANCE, rtol=0)


def test_threads_may_share_an_engine():
    engine = Engine(create_tiny_model("llama").requires_grad_(False))
    inputs = [create_random_groups(seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        outputs = list(pool.map(lambda groups: engine.compute_outputs(groups, TOKEN_IDS), inputs))
    for groups, output in zip(inputs, outputs, strict=True):
        expected = compute_reference(create_tiny_model("llama"), groups)
        torch.testing.assert_close(output.log_probabilities, expected, atol=TOLERANCE, rtol=0)
