"""The arithmetic and the padding of the GPU's fused decoder, run on the CPU without graphs."""

import numpy as np
import pytest
import torch

from firstread.engine import inference
from firstread.engine.branches import Branch
from firstread.engine.core import Engine
from firstread.engine.cuda import FUSED_TYPES, FusedDecoder
from tests.engine.tiny import (
    PREFIX,
    TOKEN_IDS,
    assert_within_rounding,
    create_random_groups,
    create_tiny_model,
)


def create_engine(name, **changes):
    engine = Engine(create_tiny_model(name, torch.bfloat16, **changes).requires_grad_(False))
    inference._convert_to_mixed_precision(engine.model)
    engine.tree_pass.fused_decoder = FusedDecoder(engine.model)
    engine.cache_prefix(PREFIX)
    return engine


@torch.inference_mode()
def compute_packed(engine, groups):
    return engine.compute_outputs(groups, TOKEN_IDS).log_probabilities


@pytest.mark.parametrize("name", sorted(FUSED_TYPES))
def test_new_and_cached_states_equal_plain_transformers(name):
    changes = {"sliding_window": 4096} if name in ("mistral", "qwen2") else {}
    engine, groups = create_engine(name, **changes), create_random_groups()
    engine.enable_state_cache(2**24)
    engine.model.register_forward_pre_hook(lambda *_: pytest.fail("The unfused layers ran."))
    assert_within_rounding(compute_packed(engine, groups), name, groups, **changes)
    assert engine.state_cache.byte_count
    assert_within_rounding(compute_packed(engine, groups), name, groups, **changes)


def test_branches_may_share_different_lengths_of_the_cached_prefix():
    prefix = np.random.default_rng(0).integers(1, 90, 300, np.int32)
    engine = create_engine("smollm3")
    engine.cache_prefix(prefix)
    groups = [[Branch.from_tokens([*prefix[:length], 91, 92]) for length in (100, 300, 200)]]
    assert_within_rounding(compute_packed(engine, groups), "smollm3", groups)


def test_a_pass_that_overflows_does_not_affect_the_next():
    engine, groups = create_engine("llama"), create_random_groups()
    expected = compute_packed(engine, groups)
    engine.model.get_input_embeddings().weight[95] *= torch.inf
    assert compute_packed(engine, [[Branch.from_tokens([95] * 300)]]).isnan().all()
    engine.model.get_input_embeddings().weight[95] = (
        create_tiny_model("llama").get_input_embeddings().weight[95].detach()
    )
    assert torch.equal(compute_packed(engine, groups), expected)
