import pytest

import firstread as fr
from firstread.models.by_sentence import BySentenceModel

QUESTIONS = {
    "fluid": fr.Noul(instructions="Is there a pleural effusion?"),
    "bone": fr.Noul(instructions="Is there a broken rib?"),
    "side": fr.Choice(
        instructions="Is there fluid on a side?", criteria={"left": None, "right": None}
    ),
}
REPORT = "HISTORY: Pleural effusion.\nFINDINGS: Left pleural effusion. The third rib is broken."


def test_a_general_model_scores_the_nearest_sentences_once(float32_labeller, monkeypatch):
    pairs, predict_batch = [], float32_labeller.model.predict_batch

    def record_inputs(inputs):
        pairs.extend((s, q.wording_hash) for s, questions, _ in inputs for q in questions.values())
        return predict_batch(inputs)

    monkeypatch.setattr(float32_labeller.model, "predict_batch", record_inputs)
    model = fr.Labeller(BySentenceModel(float32_labeller.model))
    result, again, failure = model.ask_many([REPORT, f"{REPORT} ", ""], QUESTIONS)
    assert result == again
    assert "no text" in failure.reason
    assert 0 < len(pairs) == len(set(pairs))
    assert not any("History" in state for state, _ in pairs)
    assert result.evidence["fluid"] == "Left pleural effusion."
    assert result.evidence["bone"] == "The third rib is broken."
    assert REPORT[slice(*result.evidence_spans["bone"])] == "The third rib is broken."
    alone = float32_labeller.ask("Left pleural effusion.", QUESTIONS).answers["fluid"].noul
    assert result.answers["fluid"].noul == pytest.approx(alone, abs=1e-4)
    assert model.model.fingerprint.get_differences(float32_labeller.model.fingerprint) == [
        "protocol"
    ]
