"""Fit the head that estimates the default general model's bias towards each option of a choice.

    python -m corpus.option_bias

An option's bias is its mean logit over a question's texts, with equal weight for each label. A
ridge regression predicts it from the option's hidden state on a single text. The script overwrites
the shipped weights, which were fitted in int8 on a CPU.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import yaml
from numpy.typing import NDArray

from firstread.models import few_shot
from firstread.models.checkpoint import ModelSource
from firstread.models.llm import run_plans
from firstread.schema.options import DEFAULT_MODEL, ModelOptions
from firstread.schema.questions import Choice
from firstread.schema.states import Content, content_to_text

TEXT_DIRECTORY = Path(__file__).with_name("choices")
_RIDGE_PENALTY = 3
"""A multiple of the mean squared norm of the hidden states, chosen by cross-validation."""


@dataclass(frozen=True)
class ScoredQuestion:
    labels: NDArray[np.int64]
    """The index of each text's option."""
    logits: NDArray[np.float32]
    """Shape (texts, options), after the fixed correction."""
    hidden: NDArray[np.float32]
    """Shape (texts, options, hidden size), centred over the options."""


def read_questions() -> Iterator[tuple[Choice, list[tuple[Content, int]]]]:
    """Yield each question with its texts and the indices of their labels."""
    for path in sorted(TEXT_DIRECTORY.glob("*.yaml")):
        for entry in yaml.safe_load(path.read_bytes()):
            question = Choice(instructions=entry["instructions"], criteria=entry["criteria"])
            labelled_texts = [
                (text, question.options.index(option))
                for option, texts in entry["texts"].items()
                for text in texts
            ]
            yield question, labelled_texts


@torch.inference_mode()
def score_question(
    model: few_shot.FewShotModel, question: Choice, labelled_texts: Sequence[tuple[Content, int]]
) -> ScoredQuestion:
    plan, logits, hidden = model.get_plan({"q": question}), [], []
    for text, _ in labelled_texts:
        branches = plan.build_branches(model.chat.encode_state(content_to_text(text)))
        ((_, output),) = run_plans(model.engine.compute_outputs, [(plan, branches)])
        raw_logits, _ = plan.compute_scores(output.log_probabilities.cpu().numpy())["q"]
        logits.append(few_shot.compute_corrected_logits("letters", raw_logits))
        rows = output.hidden.cpu().numpy()
        hidden.append(few_shot.average_option_rows(plan.option_cells["q"], rows))
    labels = np.array([label for _, label in labelled_texts])
    return ScoredQuestion(labels, np.array(logits), np.array(hidden))


def fit_weights(questions: Sequence[ScoredQuestion]) -> NDArray[np.float32]:
    """Return the weights that predict each option's bias from its hidden state."""
    targets = []
    for question in questions:
        text_weights = 1 / np.bincount(question.labels)[question.labels]
        biases = np.average(question.logits, axis=0, weights=text_weights)
        targets.append(np.tile(biases - biases.mean(), len(question.labels)))
    features = np.concatenate([np.concatenate(q.hidden) for q in questions], dtype=np.float64)
    gram = features.T @ features
    penalty = _RIDGE_PENALTY * np.trace(gram) / len(features) * np.eye(len(gram))
    return np.linalg.solve(gram + penalty, features.T @ np.concatenate(targets)).astype(np.float32)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    default_model = few_shot.FewShotModel(ModelSource(DEFAULT_MODEL, ModelOptions()))
    scored_questions = [score_question(default_model, *entry) for entry in read_questions()]
    np.save(few_shot.BIAS_WEIGHTS_PATH, fit_weights(scored_questions))
