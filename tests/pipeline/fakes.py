"""Deterministic models that record their inputs."""

import json
from dataclasses import replace

import numpy as np

from firstread.models.base import Capabilities, Model, get_normalized_text, predict_texts
from firstread.schema.outputs import FindingDetails, ModelOutput, QuestionOutput
from tests.support import SIMULATED_FINGERPRINT


class FakeModel(Model):
    """Give 0.98 to the second-last option: "no" for a noul, and the last candidate of a value."""

    device, hardware, batch_size = "cpu", "none", 4

    def __init__(self, accept_from=0.4, **fingerprint_fields):
        self.accept_from, self.fingerprint = (
            accept_from,
            replace(SIMULATED_FINGERPRINT, **fingerprint_fields),
        )
        self.calls = []

    def check_questions(self, questions):
        assert all(
            question.type in ("choice", "noul", "finding") for question in questions.values()
        )

    def predict_batch(self, inputs):
        self.calls.append([(state, list(questions)) for state, questions, _ in inputs])
        return predict_texts(inputs, _predict_outputs)


def _predict_outputs(texts, questions):
    by_question = {}
    for name, question in questions.items():
        probabilities = np.full(len(question.options), 0.02 / (len(question.options) - 1))
        probabilities[-2] = 0.98
        by_question[name] = QuestionOutput(np.log(probabilities).astype(np.float32), 1.0)
    return [ModelOutput(by_question, 1)] * len(texts)


class FakeMentionModel(FakeModel):
    """Find a finding's name in the text. It is negated after "no", and may have the side "left"."""

    capabilities = Capabilities(gives_evidence=True, gives_details=True)

    def __init__(self, accept_from=0.8, **fingerprint_fields):
        super().__init__(accept_from, **{"name": "mentions", "weights": "m", **fingerprint_fields})
        self.mention_fingerprint, self.encoded_texts = self.fingerprint, []

    def check_questions(self, questions):
        assert all(question.type == "finding" for question in questions.values())

    def predict_batch(self, inputs):
        self.calls.append([(state, list(questions)) for state, questions, _ in inputs])
        return [self._predict_output(*model_input) for model_input in inputs]

    def _predict_output(self, state, questions, mentions):
        if mentions is None:
            self.encoded_texts.append(text := get_normalized_text(state))
            mentions = json.dumps({"encoded": text.lower()}).encode()
        text = json.loads(mentions)["encoded"]
        by_question = {name: _match_name(text, q.name.lower()) for name, q in questions.items()}
        return ModelOutput(by_question, 1, lambda: mentions)


def _match_name(text, name):
    start = text.find(name)
    if start < 0:
        details, span, log_odds = FindingDetails("unmentioned"), None, -6
    elif text[:start].endswith("no "):
        details, span, log_odds = FindingDetails("negated"), (start, start + len(name)), -4
    else:
        is_left = text[:start].endswith("left ")
        details = FindingDetails("present", "left", "new", "mild", 4.5)
        details = details if is_left else FindingDetails("uncertain")
        span, log_odds = (start, start + len(name)), 4 if is_left else 0.5
    return QuestionOutput(np.float32([0, log_odds]), 1.0, evidence_span=span, details=details)
