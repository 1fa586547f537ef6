import numpy as np
import pytest
import torch

from firstread.schema.errors import ModelError
from firstread.synthetic.contrastive import EDIT_PROMPT, build_edit_request
from firstread.synthetic.models import (
    ChoiceVerifier,
    Claim,
    GenerationRequest,
    load_generator,
    sample_replies,
)
from firstread.synthetic.scenarios import Fact
from tests.engine.tiny import PREFIX, VOCABULARY_SIZE, create_tiny_model
from tests.support import SMALL_MODEL

STOP_IDS = set(range(0, VOCABULARY_SIZE, 7))
PROMPTS = [
    np.append(PREFIX, np.random.default_rng(length).integers(7, VOCABULARY_SIZE, length))
    for length in (3, 17, 1, 9, 12, 5)
]


@torch.no_grad()
def decode_without_cache(model, prompt, max_tokens):
    reply = []
    for _ in range(max_tokens + 1):
        token = int(model(torch.tensor([[*prompt, *reply]])).logits[0, -1].argmax())
        if token in STOP_IDS:
            return reply
        reply.append(token)
    return None


@pytest.mark.parametrize("name", ["llama", "gemma2", "lfm2", "qwen3_5_text", "gpt_neox", "mamba"])
def test_batched_replies_equal_uncached_greedy_decoding(name):
    model = create_tiny_model(name, tie_word_embeddings=False)
    expected = [decode_without_cache(model, prompt, 8) for prompt in PROMPTS]
    assert any(reply and len(reply) > 1 for reply in expected)
    requests = [GenerationRequest("", 0, 0, 8)] * len(PROMPTS)
    assert sample_replies(model, PROMPTS, requests, STOP_IDS) == expected


def test_a_sampled_reply_depends_on_its_seed_and_not_its_batch():
    model = create_tiny_model("llama")
    requests = [GenerationRequest("", seed, 1.0, 30) for seed in range(6)]
    batched = sample_replies(model, PROMPTS, requests, STOP_IDS)
    assert sample_replies(model, PROMPTS[2:], requests[2:], STOP_IDS) == batched[2:]
    assert sample_replies(model, PROMPTS, requests[::-1], STOP_IDS) != batched


def test_a_real_model_generates_and_a_truncated_reply_is_none():
    generator = load_generator(SMALL_MODEL, "cpu")
    text = build_edit_request("The gate was left open.").text
    complete, truncated = generator.generate_replies(
        EDIT_PROMPT, [GenerationRequest(text, 0, 0, 20), GenerationRequest(text, 0, 0, 2)]
    )
    assert complete.startswith("The gate")
    assert truncated is None
    with pytest.raises(ModelError, match="too long"):
        generator.generate_replies(EDIT_PROMPT, [GenerationRequest("word " * 9000, 0, 0, 20)])


def test_a_general_model_verifies_through_a_choice(float32_labeller):
    wet = Fact(true="the box is wet", false="the box is dry")
    late = Fact(true="the van is late", false="the van is on time")
    claims = [Claim("A soaked box.", wet), Claim("A late van.", late), Claim("A dry box.", wet)]
    verifier = ChoiceVerifier(float32_labeller.model, None)
    results = verifier.verify_claims(claims)
    assert [sum(result) for result in results] == pytest.approx([1, 1, 1])
    assert results[1] == pytest.approx(verifier.verify_claims(claims[1:2])[0], abs=1e-4)
    assert results[0].true > results[2].true
    with pytest.raises(ModelError, match="could not read"):
        verifier.verify_claims([Claim("word " * 9000, wet)])
