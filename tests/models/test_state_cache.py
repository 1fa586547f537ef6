import numpy as np
import pytest

import firstread as fr
from tests.support import SMALL_MODEL

LEFT, RIGHT = (f"{side} effusion. " + "The heart is normal. " * 12 for side in ("Left", "Right"))
FIRST = {"a": fr.Noul(instructions="Left?"), "b": fr.Noul(instructions="Is there an effusion?")}
LATER = {"c": fr.Choice(instructions="Which side?", criteria={"left": None, "right": None})}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("auto", 0.05)])
def test_a_cached_state_is_not_recomputed_and_gives_equal_answers(dtype, tolerance):
    model = fr.load(SMALL_MODEL, dtype=dtype, device="cpu").model
    if dtype == "auto" and model.fingerprint.precision == "float32":
        pytest.skip("dtype auto selects float32 on this hardware")
    states = [RIGHT, "New text.", LEFT + "An addendum.", LEFT]
    expected = model.predict_states(states, LATER)
    model.prepare_for_serving(2**24)
    model.predict_states([LEFT, RIGHT], FIRST)

    tokens = []
    embeddings = model.engine.model.get_input_embeddings()
    embeddings.register_forward_hook(lambda _, inputs, __: tokens.append(inputs[0].numel()))
    for uncached, cached in zip(expected, model.predict_states(states, LATER), strict=True):
        first, second = (np.exp(r.by_question["c"].logits) for r in (uncached, cached))
        assert second / second.sum() == pytest.approx(first / first.sum(), abs=tolerance)
    assert max(tokens) < 40

    model.predict_states([f"{index} {LEFT}" for index in range(9)], FIRST)
    assert 0 < model.engine.state_cache.byte_count <= 2**24
