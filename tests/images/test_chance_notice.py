"""A model that was not fitted for a task that needs fitting says so in every row."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import firstread as fr
from firstread.models.base import Capabilities
from firstread.models.notices import CHANCE_NOTICE
from firstread.pipeline.predictor import Predictor
from tests.images.phantoms import write_nifti
from tests.pipeline.fakes import FakeModel, _predict_outputs
from tests.support import read_csv, write_csv


class FakeVisionModel(FakeModel):
    capabilities = Capabilities(accepts_images=True)

    def predict_batch(self, inputs):
        return [_predict_outputs([""], questions)[0] for _, questions, _ in inputs]


@pytest.mark.parametrize("task_name", ["tubes-lines", "ct-chest-volume"])
def test_every_row_has_the_notice(run, monkeypatch, task_name):
    monkeypatch.setattr("firstread.models.loader._load_named_model", lambda *_: FakeVisionModel())
    write_nifti(Path("a.nii"))
    Path("broken.nii").write_bytes(b"broken")
    write_csv(Path("in.csv"), [("file",), ("a.nii",), ("broken.nii",)])
    expected = f"{CHANCE_NOTICE} {fr.load_task(task_name).notice}"
    options = ("--task", task_name, "--model", "any")

    assert run("label", "in.csv", *options, "-o", "out.csv").code == 3
    assert run("export", "out.csv", "-o", "exported.csv").code in (0, 3)
    for path in ("out.csv", "exported.csv"):
        cells = [(bool(row["error"]), row["notice"]) for row in read_csv(Path(path))]
        assert cells == [(False, expected), (True, expected)]
    assert json.loads(run("ask", "a.nii", *options, "--json").out)["notice"] == expected
    with pytest.warns(UserWarning, match="Not locally calibrated"):
        frame = fr.label(pd.read_csv("in.csv"), task_name, model="any")
    assert frame["notice"].tolist() == [expected, expected]


def test_the_notice_follows_the_questions_and_the_models():
    task, general, fitted = fr.load_task("tubes-lines"), FakeVisionModel(), FakeVisionModel()
    fitted.capabilities = replace(fitted.capabilities, fitted_view=task.images)

    def get_notice(predictor, task):
        return predictor.predict_batch([Image.linear_gradient("L")], task)[0].notice

    copy = task.select_questions(["ett"]).model_copy(update={"name": "mine", "notice": ""})
    assert get_notice(Predictor(general), copy) == CHANCE_NOTICE
    assert get_notice(Predictor(fitted), task) == task.notice
    assert CHANCE_NOTICE in get_notice(Predictor(fitted, None, Predictor(general)), task)
    assert CHANCE_NOTICE not in get_notice(Predictor(general), fr.load_task("mri-sequence"))
