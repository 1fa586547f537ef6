import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

import firstread as fr
from firstread.pipeline.predictor import PredictorOptions
from firstread.schema.options import DEFAULT_SPAN_MODEL
from firstread.server.service import ModelService
from firstread.training import saving
from tests.support import write_csv

NOUL = "questions: {q: {type: noul, instructions: 'Is it bright?'}}\n"


def test_an_image_specialist_is_saved_with_its_base_and_served(run, tmp_path):
    torch.manual_seed(0)
    config = hf.Dinov2Config(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, patch_size=56, mlp_ratio=1
    )
    hf.Dinov2Model(config).save_pretrained("encoder")
    (tmp_path / "encoder" / "preprocessor_config.json").write_text('{"image_mean": 0.4}')
    (tmp_path / "task.yaml").write_text(NOUL + "images: {size: 32}")
    random, rows = np.random.default_rng(0), [(f"{index}.png", index % 2) for index in range(20)]
    for name, label in rows:
        Image.fromarray(random.integers(0, 60 + 190 * label, (8, 8), np.uint8)).save(name)
    write_csv("in.csv", [("file", "q"), *rows])
    assert run("fit", "in.csv", "--task", "task.yaml", "--base", "encoder", "-o", "model").code == 0
    expected = fr.load("model").ask(tmp_path / "1.png", "task.yaml").answers
    assert run("save", "model", "-o", "deep/saved").code == 0
    shutil.rmtree("encoder"), shutil.rmtree("model")
    assert fr.load("deep/saved").ask(tmp_path / "1.png", "task.yaml").answers == expected
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["saved"]
    service = ModelService(PredictorOptions("deep/saved"), [], [])
    assert list(service.warm_up(0)) == [service.default_model]
    served = service.create_warm_up_task()
    assert list(served.predictor.predict_batch([tmp_path / "1.png"], served.task)[0].answers) == [
        "q"
    ]


@pytest.mark.parametrize("kind", ["text", "noul"])
def test_a_task_with_text_questions_needs_the_span_model_too(run, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(saving, "_copy_model", lambda *_: None)
    (tmp_path / "task.yaml").write_text(NOUL.replace("noul", kind))
    saved = run("save", "--task", "task.yaml", "-o", "saved")
    assert (saved.code, DEFAULT_SPAN_MODEL in saved.err) == (0, kind == "text")


def test_a_save_that_fails_leaves_nothing(run, tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot write file/saved" in run("save", "chest-en", "-o", "file/saved").err.replace(
        "\\", "/"
    )
    assert "no model" in run("save", "mistyped", "-o", "saved").err
    assert "reads images" in run("save", "--task", "tubes-lines", "-o", "saved").err
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
