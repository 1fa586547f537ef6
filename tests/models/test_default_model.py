"""The mention model as the default of the chest tasks: routing, precisions and loading."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import firstread as fr
from firstread.calibration.decisions import Calibration
from firstread.engine import hardware
from firstread.models.loader import get_default_model, load_model
from firstread.pipeline.predictor import PredictorOptions
from firstread.schema.errors import ModelError
from firstread.schema.options import ModelOptions
from firstread.tasks import list_shipped_models
from tests.review.client import ReviewClient
from tests.support import EXAMPLE_REPORTS, read_csv, write_csv

CPU = torch.device("cpu")
REPORTS = [row["report"] for row in read_csv(EXAMPLE_REPORTS)[:3]]
LABEL = ("label", "in.csv", "--task", "cxr", "--dtype", "float32", "-o", "out.csv")

needs_gpu = pytest.mark.skipif(hardware.choose_device() == CPU, reason="needs a GPU")


@pytest.fixture
def input_table(tmp_path):
    write_csv(tmp_path / "in.csv", [("id", "report"), ("1", "Small left pleural effusion.")])


def get_probabilities(labeller):
    results = labeller.ask_many(REPORTS, "ct-chest")
    return np.array([answer.noul for result in results for answer in result.answers.values()])


@pytest.mark.parametrize("task", ["cxr", "cxr-es", "ct-chest", "follow-up"])
def test_a_chest_task_defaults_to_the_mention_model(task):
    assert get_default_model(fr.load_task(task)) == "mentions"
    PredictorOptions().load_predictor(fr.load_task(task))


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize(
    ("name", "task_name"), [("chest-en", "ct-chest"), ("chest-es", "cxr-es"), ("mentions", "cxr")]
)
def test_a_calibration_of_one_question_selects_its_model_for_the_task(name, task_name, is_copy):
    task, fingerprint = fr.load_task(task_name), load_model(ModelOptions(name)).fingerprint
    recorded = replace(fingerprint, name="saved") if is_copy else fingerprint
    calibration = Calibration.create_identity(task.select_questions(["emphysema"]), recorded, 0.9)
    predictor = PredictorOptions(calibration=calibration).load_predictor(task)
    assert predictor.model.fingerprint == fingerprint


def test_a_calibration_of_the_follow_up_specialist_selects_it_for_the_task():
    task = fr.load_task("follow-up")
    fingerprint = load_model(ModelOptions("follow-up-en-es")).fingerprint
    calibrated = task.select_questions(["follow_up_months"])
    calibration = Calibration.create_identity(calibrated, fingerprint, 0.9)
    predictor = PredictorOptions(calibration=calibration).load_predictor(task)
    assert predictor.model.fingerprint == fingerprint


@pytest.mark.parametrize(
    ("features", "expected"),
    [((), "float32"), (("avx_vnni",), "float32"), (("avx512_bf16", "avx512_vnni"), "bfloat16")],
)
def test_auto_selects_the_precision_of_a_specialist(monkeypatch, features, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    assert load_model(ModelOptions("chest-en", device="cpu")).fingerprint.precision == expected
    assert load_model(ModelOptions("mentions", device="cpu")).fingerprint.precision == "int8"


def test_a_specialist_refuses_int8_without_avx2(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    with pytest.raises(ModelError, match="needs an x86 CPU with AVX2"):
        load_model(ModelOptions("chest-en", "int8", "cpu"))


@pytest.mark.parametrize(
    ("dtype", "device"),
    [
        ("bfloat16", "auto"),
        ("int8", "auto"),
        pytest.param("bfloat16", "cpu", marks=needs_gpu),
    ],
)
def test_a_reduced_precision_stays_close_to_float32(default_labeller, dtype, device):
    labeller = fr.load("mentions", dtype=dtype, device=device)
    assert labeller.model.fingerprint.precision == dtype
    errors = np.abs(get_probabilities(labeller) - get_probabilities(default_labeller))
    assert 0 < errors.mean() < 0.01


@pytest.mark.usefixtures("input_table")
def test_a_cpu_imports_no_torch(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "firstread", *LABEL, "--device", "cpu"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "transformers", "numba"}


@pytest.mark.usefixtures("input_table")
def test_an_unmentioned_finding_has_no_evidence_in_exports_or_review(run):
    assert run(*LABEL).code == 0
    for suffix in ("xlsx", "parquet", "jsonl", "csv"):
        assert run("export", "out.csv", "-o", f"copy.{suffix}").code == 0
    (row,) = read_csv("copy.csv")
    assert row["pleural_effusion.evidence"] == "Small left pleural effusion."
    assert (row["scoliosis"], row["scoliosis.evidence"]) == ("0", "")
    client = ReviewClient().open_case("1")
    predictions = {q["name"]: q["prediction"] for q in client.case["questions"]}
    assert predictions["pleural_effusion"]["evidence_span"] == [0, 28]
    assert not predictions["scoliosis"].get("evidence_span")
    client.submit_answers(scoliosis=1)
    assert run("review", "out.csv", "--write").code == 0
    assert read_csv("out.csv")[0]["scoliosis"] == "1"


def test_a_damaged_tokenizer_gives_a_model_error(tmp_path):
    directory = shutil.copytree(list_shipped_models()["mentions"], tmp_path / "model")
    (directory / "tokenizer.json").write_text("{")
    with pytest.raises(ModelError, match="Cannot load"):
        fr.load(directory)
