import numpy as np
import pytest
from scipy.special import softmax

import firstread as fr
from firstread.models.base import pool_image_outputs
from firstread.schema.outputs import Failure, ModelOutput, QuestionOutput
from firstread.schema.states import ImageState
from tests.vision.tiny import create_image

NOUL = fr.Noul(instructions="Is it?")


def pool_rows(question, rows, pool):
    """Pool one row of probabilities for each prompt. As with a real model, they sum to under 1."""
    state = ImageState(tuple((create_image(index),) for index in range(len(rows))), pool)
    outputs = [
        row
        if isinstance(row, Failure)
        else ModelOutput({"q": QuestionOutput(np.log(row), sum(row))}, 5)
        for row in rows
    ]
    return pool_image_outputs(state, {"q": question}, outputs)


@pytest.mark.parametrize(
    ("question", "rows", "pool", "expected", "deciding"),
    [
        (NOUL, [[0.6, 0.4], [0.1, 0.3], [0.99, 0.01]], "any", [0.25, 0.75], 1),
        (NOUL, [[0.05, 0.45], [0.2, 0.8]], "mean", [1 / 7, 6 / 7], 0),
        (
            fr.Choice(criteria=dict.fromkeys(["none", "left", "right"])),
            [[0.98, 0.01, 0.01], [0.98, 0.01, 0.01], [0.2, 0.1, 0.7]],
            "any",
            [0.2, 0.1, 0.7],
            2,
        ),
        (
            fr.Score(criteria=list("abc")),
            [[0.2, 0.1, 0.7], [0.05, 0.9, 0.05]],
            "any",
            [0.2, 0.1, 0.7],
            0,
        ),
    ],
)
def test_pooling_selects_the_probabilities_and_evidence(question, rows, pool, expected, deciding):
    result = pool_rows(question, rows, pool)
    assert softmax(result.by_question["q"].logits) == pytest.approx(expected)
    assert result.by_question["q"].evidence == f"picture {deciding}"
    assert result.input_tokens == 5 * len(rows)


def test_a_failed_or_missing_prompt_fails_the_state():
    assert pool_rows(NOUL, [[0.9, 0.1], Failure("Lost.")], "any") == Failure("Lost.")
    assert "no images" in pool_rows(NOUL, [], "any").reason


@pytest.mark.parametrize(("names", "expected"), [(["T1", "T2"], 0.75), (["mass", "None"], 0.9)])
def test_choice_pooling_depends_on_option_names_and_not_their_order(names, expected):
    result = pool_rows(fr.Choice(criteria=dict.fromkeys(names)), [[0.9, 0.1], [0.5, 0.5]], "any")
    assert softmax(result.by_question["q"].logits)[0] == pytest.approx(expected)
