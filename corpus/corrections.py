"""Fit the corrections in `firstread.models.few_shot`, and print them.

    python -m corpus.corrections DATA [--form FORM]

DATA is the directory of the suite `general`. Only its training files are read.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from firstread.evaluation.suite import Suite
from firstread.models.checkpoint import ModelSource
from firstread.models.few_shot import FewShotModel, compute_features, get_reply_form
from firstread.models.llm import LanguageModel
from firstread.schema.options import DEFAULT_MODEL, ModelOptions
from firstread.schema.outputs import ModelOutput
from firstread.schema.questions import Choice, Question, Score

_ROWS_PER_LABEL = {"ag_news": 16, "boolq": 160, "mnli": 24, "sst5": 30, "banking77": 9}
# These few of banking77's options are hard to distinguish, and are answered by letter.
_BANKING_OPTIONS = (
    "card_arrival card_delivery_estimate card_not_working declined_card_payment compromised_card"
    " lost_or_stolen_card"
).split()

_LabelledStates = list[tuple[object, int]]
_LabelledFeatures = tuple[NDArray[np.float64], int]
"""The (options, features) array of one answer, and the index of its label."""


class _UncorrectedModel(FewShotModel):
    _compute_scores = LanguageModel._compute_scores


def read_questions(data_directory: Path) -> Iterator[tuple[Question, _LabelledStates]]:
    """Yield the model-written scales, and the first rows of each label of each family."""
    for scale in yaml.safe_load(Path(__file__).with_name("scores.yaml").read_bytes()):
        question = Score(instructions=scale["instructions"], criteria=list(scale["levels"]))
        levels = enumerate(scale["levels"].values())
        yield question, [(text, level) for level, texts in levels for text in texts]
    families = Suite.from_name_or_path("general").families
    for name, row_count in _ROWS_PER_LABEL.items():
        family_question, states, counts = families[name].question, [], Counter[int]()
        assert family_question is not None
        if name == "banking77":
            criteria = dict.fromkeys(_BANKING_OPTIONS)
            family_question = Choice(instructions=family_question.instructions, criteria=criteria)
        indices = {option: index for index, option in enumerate(family_question.options)}
        for line in (data_directory / name / "train.jsonl").read_bytes().splitlines():
            row = json.loads(line)
            label = row["label"]
            index = indices.get(label) if isinstance(label, str) else int(label)
            if index is not None and counts[index] < row_count:
                counts[index] += 1
                states.append((row["state"], index))
        yield family_question, states


def fit_weights(answers: Sequence[_LabelledFeatures]) -> NDArray[np.float64]:
    """Return the weights of the features that minimize the log loss."""

    def compute_loss(weights: NDArray[np.float64]) -> float:
        return -float(np.mean([log_softmax(rows @ weights)[label] for rows, label in answers]))

    return np.asarray(minimize(compute_loss, np.zeros(answers[0][0].shape[1])).x)


def print_corrections(data_directory: Path, model_name: str, selected_form: str | None) -> None:
    model = _UncorrectedModel(ModelSource(model_name, ModelOptions()))
    answers_by_form: dict[str, list[_LabelledFeatures]] = defaultdict(list)
    for question, rows in read_questions(data_directory):
        form = get_reply_form(question)
        if selected_form not in (None, form):
            continue
        outputs = model.predict_states([state for state, _ in rows], {"q": question})
        for output, (_, label) in zip(outputs, rows, strict=True):
            assert isinstance(output, ModelOutput), output
            features = compute_features(form, output.by_question["q"].logits)
            answers_by_form[form].append((features, label))
    for name, answers in answers_by_form.items():
        print(f"{name}, {len(answers)} answers: {fit_weights(answers).round(2)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--model", dest="model_name", default=DEFAULT_MODEL)
    parser.add_argument("--form", dest="selected_form", choices=["yes-no", "letters", "levels"])
    print_corrections(**vars(parser.parse_args()))
