"""Fitting on images, with simulated volumes in which one slice may hold a bright disc."""

import base64
import json

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import firstread as fr
from firstread.calibration.decisions import CalibrationTargets
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.schema.errors import ModelError, StateError
from firstread.training.fitters import ImageFitter
from firstread.training.fitting import fit_on_labels, prepare_cases
from tests.servers import start_firstread_thread
from tests.support import SMALL_MODEL, read_csv, write_csv

TASK = """
images: {plane: axial, tile: 2, windows: [{name: all, centre: 500, width: 1000}]}
questions:
  disc: {type: noul, instructions: "Is there a disc?"}
"""


def write_volume(path, seed, slices, disc_index=None):
    random = np.random.default_rng(seed)
    values = random.normal(300, 25, (48, 48, slices))
    if disc_index is not None:
        x, y = np.ogrid[:48, :48]
        left, top = random.integers(12, 36, 2)
        values[(x - left) ** 2 + (y - top) ** 2 < 50, disc_index] = 950
    nibabel.save(nibabel.Nifti1Image(values.astype(np.int16), np.eye(4)), path)
    return path


@pytest.fixture(scope="module")
def specialist_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("volumes")
    (directory / "task.yaml").write_text(TASK)
    rows = [
        (
            write_volume(directory / f"{index}.nii", index, 2, 1 if index % 2 else None).name,
            index % 2,
        )
        for index in range(20)
    ]
    (directory / "broken.nii").write_bytes((directory / "0.nii").read_bytes()[:900])
    table = write_csv(directory / "labels.csv", [("file", "disc"), *rows, ("broken.nii", 1)])
    task = fr.load_task(directory / "task.yaml")
    fitter = ImageFitter(task, None, "cpu")
    all_cases = read_cases(
        open_source(table, InputOptions(label_names=["disc"], images=True)), task.questions
    )
    cases, items, causes = prepare_cases(fitter, all_cases, lambda *_: None)
    assert (len(items), len(causes)) == (20, 1)
    (directory / "model").mkdir()
    fit_on_labels(directory / "model", fitter, cases, items, CalibrationTargets(), lambda *_: None)
    return directory


@pytest.fixture(scope="module")
def model(specialist_directory):
    return fr.load(specialist_directory / "model")


def test_one_slice_decides_a_volume_and_is_the_evidence(specialist_directory, model, tmp_path):
    paths = [
        write_volume(tmp_path / "a.nii", 50, 6, disc_index=4),
        write_volume(tmp_path / "b.nii", 51, 6),
    ]
    found, clear = model.ask_many(paths, specialist_directory / "task.yaml")
    assert (found.decisions, clear.decisions) == ({"disc": 1}, {"disc": 0})
    assert found.evidence["disc"].startswith("slice 2 of 6")
    frame = fr.label(
        pd.DataFrame({"path": map(str, paths)}), specialist_directory / "task.yaml", model=model
    )
    assert frame["disc"].tolist() == [1, 0]


def test_the_commands_accept_an_image_specialist(run, specialist_directory, tmp_path):
    options = (
        "--task",
        specialist_directory / "task.yaml",
        "--model",
        specialist_directory / "model",
    )
    write_volume(tmp_path / "a.nii", 50, 2, disc_index=0)
    assert json.loads(run("ask", "a.nii", *options, "--json").out)["decisions"] == {"disc": 1}
    table = write_csv(
        tmp_path / "in.csv",
        [("file", "disc"), ("a.nii", 1), (specialist_directory / "broken.nii", 0)],
    )
    assert run("label", table, *options, "-o", "out.csv").code == 3
    assert [(row["disc"], bool(row["error"])) for row in read_csv(tmp_path / "out.csv")] == [
        ("1", False),
        ("", True),
    ]
    assert run("label", table, *options, "-o", "dry.csv", "--dry-run").code == 0
    assert len(list((tmp_path / "dry.csv.pictures").iterdir())) == 2
    assert run("eval", table, *options, "--show-errors", 2, "-o", "report").code == 0
    (entry,) = json.loads((tmp_path / "report" / "metrics.json").read_text())["models"]
    assert (entry["failed"], entry["macro"]["accuracy"]) == (1, 0.5)


def test_a_served_specialist_warms_up_and_answers(specialist_directory, model, tmp_path):
    Image.linear_gradient("L").save(file := tmp_path / "a.png")
    expected = model.ask(file, specialist_directory / "task.yaml").answers["disc"].noul
    questions = {"disc": {"type": "noul", "instructions": "Is there a disc?"}}
    body = {"images": [base64.b64encode(file.read_bytes()).decode()], "questions": questions}
    with start_firstread_thread("--model", specialist_directory / "model") as server:
        answers = server.http.post("/v1/systemone", json=body).json()["answers"]
        assert answers["disc"]["noul"] == pytest.approx(expected)
        response = server.http.post("/v1/systemone", json=body | {"state": "A history."})
        assert "images only" in response.text


def test_other_views_and_state_types_are_rejected(
    run, specialist_directory, model, float32_labeller
):
    task = fr.load_task(specialist_directory / "task.yaml")
    with pytest.raises(ModelError, match="other `images` settings"):
        model.ask(
            specialist_directory / "0.nii",
            task.model_copy(update={"images": task.images.remove_tiling()}),
        )
    with pytest.raises(StateError, match="reads images"):
        model.ask("A disc.", task)
    with pytest.raises(StateError, match="text only"):
        float32_labeller.ask(Image.linear_gradient("L"), task.questions)
    options = ("ask", specialist_directory / "0.nii", "--task", specialist_directory / "task.yaml")
    assert "no default model" in run(*options).err
    assert "text only" in run(*options, "--model", SMALL_MODEL).err


def test_sequences_of_unseen_patients(run, data_directory, tmp_path):
    rows = pd.read_csv(data_directory / "brain-mri-ms" / "slices.csv")
    rows["file"] = [data_directory / "brain-mri-ms" / file for file in rows["file"]]
    is_held_out = rows["patient"].isin(rows["patient"].unique()[-3:])
    rows[~is_held_out].to_csv(tmp_path / "train.csv", index=False)
    rows[is_held_out].to_csv(tmp_path / "test.csv", index=False)
    options = ("--task", "mri-sequence", "--group", "patient")
    assert run("fit", "train.csv", *options, "-o", "model").code == 0
    assert run("eval", "test.csv", *options, "--model", "model", "-o", "report").code == 0
    (entry,) = json.loads((tmp_path / "report" / "metrics.json").read_text())["models"]
    assert entry["macro"]["auroc"] >= 0.95
    radiograph = next((data_directory / "cxr-hannover" / "png").iterdir())
    assert fr.load(tmp_path / "model").ask(radiograph, "mri-sequence").label_mass == {"sequence": 0}
