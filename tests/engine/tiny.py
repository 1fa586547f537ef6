"""Tiny random models of real architectures, and the reference computation."""

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from firstread.engine.branches import Branch

VOCABULARY_SIZE = 96
TOKEN_IDS = [5, 17, 40, 41]
PREFIX = np.array([1, 2, 3, 4, 5, 6], np.int32)

BASE_CONFIG = {
    "vocab_size": VOCABULARY_SIZE,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    # This is large enough for every token to affect the output, so that a leak is detectable.
    "initializer_range": 0.15,
}
_HEAD = {"head_dim": 16}
_WINDOW = {"sliding_window": 12}
_MIXED = {**_WINDOW, "layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
_RECURRENT = {
    **_HEAD,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
_CONVOLUTION = {"layer_types": ["conv", "full_attention", "conv"]}
_DYNAMIC = {"rope_type": "dynamic", "factor": 4.0, "rope_theta": 1e4}

ARCHITECTURES = {
    "llama": ("tree", {"attention_bias": True, "mlp_bias": True}),
    "mistral": ("tree", _WINDOW),
    "mixtral": ("tree", {**_WINDOW, "num_local_experts": 4}),
    "qwen2": ("tree", {**_MIXED, "use_sliding_window": True}),
    "qwen3": ("tree", _HEAD),
    "qwen3 windowed": ("tree", {**_HEAD, **_MIXED, "use_sliding_window": True}),
    "qwen3_moe": ("tree", {**_HEAD, **_EXPERTS}),
    "qwen3_moe windowed": ("tree", {**_HEAD, **_EXPERTS, **_WINDOW, "use_sliding_window": True}),
    "smollm3": ("tree", {"no_rope_layers": [1, 0, 1]}),
    "granite": ("tree", {"logits_scaling": 2.0, "attention_multiplier": 0.2}),
    "olmo2": ("tree", {}),
    "phi3": ("tree", _WINDOW),
    "gemma": ("tree", _HEAD),
    "gemma2": (
        "tree",
        {**_HEAD, **_MIXED, "attn_logit_softcapping": 1.0, "final_logit_softcapping": 3.0},
    ),
    "gemma3_text": ("tree", {**_HEAD, **_MIXED, "query_pre_attn_scalar": 16}),
    "qwen3_5_text": ("fork", _RECURRENT),
    "qwen3_5_moe_text": ("fork", {**_RECURRENT, **_EXPERTS, "shared_expert_intermediate_size": 32}),
    "lfm2": ("fork", _CONVOLUTION),
    "lfm2 biased": ("none", {**_CONVOLUTION, "conv_bias": True}),
    "llama dynamic": ("none", {"rope_parameters": _DYNAMIC}),
    "gpt_neox": ("none", {}),
    "cohere": ("none", {"logit_scale": 0.5}),
    "mamba": ("none", {"state_size": 4}),
}


def create_tiny_model(name, dtype=torch.float32, **changes):
    """Create a model with seeded weights, all of which are exact in bfloat16."""
    config = AutoConfig.for_model(name.split()[0], **BASE_CONFIG | ARCHITECTURES[name][1] | changes)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    for parameter in model.parameters():
        jitter = 0.1 * torch.randn_like(parameter) if parameter.dim() == 1 else 0
        parameter.data = (parameter.data + jitter).bfloat16().to(dtype)
    return model


def create_random_groups(seed=0, lengths=(30, 1, 75, 68, 9)):
    """Create a group for each state length. Its suffixes overlap, repeat and contain each other."""
    random = np.random.default_rng(seed)

    def draw_tokens(count):
        return random.integers(7, VOCABULARY_SIZE, count)

    groups = []
    for length in lengths:
        state = np.append(PREFIX, draw_tokens(length))
        stem, long = draw_tokens(3), draw_tokens(20)
        suffixes = [
            draw_tokens(1),
            long,
            long[:8],
            long,
            *(np.append(stem, draw_tokens(n)) for n in (2, 6)),
        ]
        groups.append(
            [
                Branch.from_tokens(np.append(state, suffix), output_count=1 + len(suffix) % 2)
                for suffix in suffixes
            ]
        )
    return groups


@torch.no_grad()
def compute_reference(model, groups, token_ids=TOKEN_IDS):
    """Return the log-probabilities from plain transformers, one prompt at a time."""
    rows = [
        model(torch.tensor(branch.tokens[None]).long()).logits[0, list(branch.output_positions)]
        for group in groups
        for branch in group
    ]
    return torch.cat(rows).float().log_softmax(dim=-1)[:, token_ids]


def assert_within_rounding(actual, name, groups, token_ids=TOKEN_IDS, **changes):
    """Allow twice the error that transformers itself has in bfloat16. A leak gives far more."""
    expected = compute_reference(create_tiny_model(name, **changes), groups, token_ids)
    rounded = compute_reference(
        create_tiny_model(name, torch.bfloat16, **changes), groups, token_ids
    )
    assert (actual - expected).norm() < 2 * (rounded - expected).norm()
