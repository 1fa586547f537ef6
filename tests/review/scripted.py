"""Tasks, and runs by a fake model whose answers are known."""

import re
from pathlib import Path

import numpy as np

import firstread as fr
from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.models.base import Capabilities, Model
from firstread.pipeline.predictor import Predictor
from firstread.runs.ingestion import RunOptions
from firstread.runs.prediction import LocalExecutor
from firstread.runs.run import open_run
from firstread.schema.outputs import Candidate, Failure, Fingerprint, ModelOutput, QuestionOutput
from firstread.schema.states import ImageState
from firstread.text.document import parse_document
from tests.support import write_csv

FINDINGS = fr.Task.model_validate(
    {
        "name": "findings",
        "questions": {
            name: {"type": "noul", "instructions": f"Is there {name}?"}
            for name in ("effusion", "nodule", "fracture")
        },
        "definitions": {"effusion": "Fluid in the pleural space."},
    }
)
MIXED = fr.Task.model_validate(
    {
        "name": "mixed",
        "questions": {
            "nodule": {"type": "noul", "instructions": "Is there a nodule?"},
            "side": {"type": "choice", "criteria": {"left": None, "right": "the patient's"}},
            "grade": {"type": "score", "criteria": ["1", "2", "3"]},
            "size": {"type": "number", "instructions": "How large?", "unit": "mm"},
            "exam": {"type": "text", "instructions": "Which examination?"},
        },
        "rules": {
            "recall": {"conditions": [{"of": "nodule", "is": "yes"}, {"of": "size", "at_least": 6}]}
        },
    }
)


class ScriptedModel(Model):
    """Answers yes to a noul whose id is in the text, and finds a number before "mm".

    An answer is accepted without review only for a noul whose id does not follow "possible".
    A text that contains "FAILURE" fails.
    """

    device, hardware, batch_size, accept_from = "cpu", "CPU", 64, 0.9
    capabilities = Capabilities(accepts_images=True, gives_evidence=True, scores_candidates=True)

    def __init__(self, name="first"):
        self.fingerprint = Fingerprint(name, "local", name, "float32", "none")

    def check_questions(self, questions):
        """Accept every question."""

    def predict_batch(self, inputs):
        return [
            Failure("The model failed.")
            if "FAILURE" in str(state)
            else ModelOutput({n: _predict_question(state, n, q) for n, q in questions.items()})
            for state, questions, _ in inputs
        ]


def _predict_question(state, name, question):
    if isinstance(state, ImageState):
        return _create_output([0.625, 0.375], evidence="slices 3 to 4 of 6, soft window")
    text = parse_document(state).text
    if question.type == "number" and (match := re.search(r"(\d+) mm", text)):
        return _create_output([0.2, 0.8], candidates=(Candidate(*match.span(), float(match[1])),))
    if question.type in ("number", "text", "date"):
        # With no candidate, absence would have probability 1, and would not go to review.
        return _create_output([0.8, 0.2], candidates=(Candidate(0, 1, None),))
    match = re.search(rf"[^.\s][^.]*{name}[^.]*\.", text)
    if question.type != "noul":
        return _create_output([0.625, 0.375, 1e-9][: len(question.options)])
    probabilities = [0.625, 0.375] if f"possible {name}" in text.lower() else [0.99, 0.01]
    if match:
        return _create_output(probabilities[::-1], evidence=match[0])
    return _create_output(probabilities)


def _create_output(probabilities, **fields):
    return QuestionOutput(np.log(probabilities, dtype=np.float32), 1.0, **fields)


def label_rows(
    rows, task=FINDINGS, output="out.csv", model="first", header=("id", "report"), **options
):
    """Label a list of rows or a path, and return the run's summary. `options` are `RunOptions`."""
    path = rows if isinstance(rows, Path) else Path(write_csv("in.csv", [header, *rows]))
    source = open_source(path, InputOptions(images=bool(task.images)))
    executor = LocalExecutor(Predictor(ScriptedModel(model)), task)
    run_options = RunOptions(Path(output), overwrite=not options.get("append"), **options)
    with open_run(source, executor, run_options) as run:
        run.predict_rows(lambda *_: None)
        return run.publish_output()
