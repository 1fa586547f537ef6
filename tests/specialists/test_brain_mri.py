"""The default models of `mri-sequence` and `mri-motion`, and the code that trains them.

The real brain scans here were in the training data, so these tests are no measure of accuracy.
"""

import base64
import json
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import firstread as fr
from firstread.images.heads import normalize_head_slice
from firstread.models.loader import get_default_model
from firstread.pipeline.predictor import PredictorOptions
from firstread.server.service import ModelService
from firstread.server.wire import StateWithImages, TaskRequest
from mri_training.simulation import simulate_example, simulate_motion
from mri_training.sources import load_slices
from tests.images.phantoms import write_dicom
from tests.support import read_csv

T2_SLICE, T1_SLICE = "brain-mri-ms/slices/0aa590a6.png", "brain-mri-ms/slices/cbf3fc8d.png"


@pytest.fixture(scope="module")
def sequence_labeller():
    return fr.load("mri-sequence-dinov2")


@pytest.fixture(scope="module")
def motion_labeller():
    return fr.load("mri-motion-dinov2")


@pytest.mark.parametrize("name", ["mri-sequence", "mri-motion"])
def test_the_default_model_needs_the_view_that_it_was_trained_for(name):
    task = fr.load_task(name)
    assert get_default_model(task) == f"{name}-dinov2"
    changed = task.model_copy(update={"images": task.images.model_copy(update={"size": 64})})
    with pytest.raises(fr.FirstreadError, match="no default model"):
        get_default_model(changed)


def test_normalization_removes_the_margin_and_the_gain():
    head = np.asarray(Image.radial_gradient("L").resize((60, 80))) // 4 + 60
    expected = normalize_head_slice(np.pad(head, 20), 56).astype(int)
    actual = normalize_head_slice(np.pad(2 * head, ((10, 90), (70, 30))), 56)
    assert np.abs(actual - expected).max() <= 3
    assert not normalize_head_slice(np.zeros((1, 9, 3), np.uint8), 56).any()


def test_simulated_motion_keeps_the_center_of_k_space():
    pixels = np.pad(np.ones((100, 80), np.float32), ((78, 78), (88, 88)))
    errors = np.abs(simulate_motion(pixels, np.random.default_rng(0)) - np.fft.fft2(pixels))
    assert errors[[-2, -1, 0, 1, 2]].max() < 0.01
    assert errors.max() > 10


def test_a_simulated_example_uses_only_its_own_patient(data_directory):
    slices = load_slices(data_directory / "brain-mri-ms")
    example = simulate_example(slices, 0)
    for source in slices:
        if source.patient != example.patient:
            source.raw_pixels[:] = 0
    fresh = [type(s)(s.patient, s.sequence, s.raw_pixels, s.has_scalp, s.path) for s in slices]
    assert np.array_equal(simulate_example(fresh, 0).pixels, example.pixels)


def test_an_image_that_is_no_scan_is_out_of_scope(sequence_labeller, motion_labeller):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8))
    for labeller, name in ((sequence_labeller, "sequence"), (motion_labeller, "motion")):
        for result in labeller.ask_many([noise, Image.radial_gradient("L")], f"mri-{name}"):
            assert (result.review, result.caveats) == ([name], {name: ["out_of_scope"]})


def test_other_examinations_are_out_of_scope(sequence_labeller, data_directory):
    radiograph = data_directory / "cxr-hannover/png/08d780ae.png"
    chest_ct = data_directory / "chest-ct-tcia/Lung_Dx-A0002_B40f"
    for result in sequence_labeller.ask_many([radiograph, chest_ct], "mri-sequence"):
        assert result.caveats == {"sequence": ["out_of_scope"]}


def test_an_echo_planar_header_is_out_of_scope(sequence_labeller, data_directory, tmp_path):
    pixels = np.asarray(Image.open(data_directory / T2_SLICE))
    geometry = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "ImagePositionPatient": [0, 0, 0]}
    path = write_dicom(tmp_path / "a.dcm", pixels, Modality="MR", ScanningSequence="EP", **geometry)
    result = sequence_labeller.ask(path, "mri-sequence")
    assert result.answers["sequence"].probabilities["T2"] > 0.9
    assert (result.review, result.caveats) == (["sequence"], {"sequence": ["out_of_scope"]})


def test_t1_goes_to_review_however_probable(sequence_labeller, data_directory):
    result = sequence_labeller.ask(data_directory / T1_SLICE, "mri-sequence")
    assert result.answers["sequence"].probabilities["T1"] > 0.9
    assert (result.review, result.caveats) == (["sequence"], {})


def test_motion_is_detected_and_goes_to_review(motion_labeller, data_directory):
    still = Image.open(data_directory / T1_SLICE)
    k_space = np.fft.fft2(np.asarray(still))
    k_space[8:60] = np.fft.fft2(np.asarray(still.rotate(5, translate=(4, 4))))[8:60]
    moved = Image.fromarray(np.abs(np.fft.ifft2(k_space)).clip(0, 255).astype(np.uint8))
    results = motion_labeller.ask_many([still, moved], "mri-motion")
    assert [(r.decisions["motion"] > 0, r.review) for r in results] == [
        (False, []),
        (True, ["motion"]),
    ]


def test_each_format_through_each_interface(run, data_directory):
    pixels = np.asarray(Image.open(data_directory / T2_SLICE))
    (directory := Path("scans")).mkdir()
    Image.fromarray(pixels).save(directory / "a.png")
    geometry = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "ImagePositionPatient": [0, 0, 0]}
    write_dicom(directory / "b.dcm", pixels.astype(np.uint16) * 9, Modality="MR", **geometry)
    volume = np.stack([pixels.T[::-1, ::-1]] * 4, axis=2).astype(np.float32)
    nibabel.Nifti1Image(volume, np.diag([1, 1, 5, 1])).to_filename(directory / "c.nii.gz")

    assert run("label", directory, "--task", "mri-sequence", "-o", "out.csv").code == 0
    rows = read_csv(Path("out.csv"))
    assert [(row["sequence"], row["review"]) for row in rows] == [("T2", "")] * 3
    answer = json.loads(run("ask", directory / "a.png", "--task", "mri-sequence", "--json").out)
    assert (answer["model"], answer["decisions"]) == ("mri-sequence-dinov2", {"sequence": "T2"})

    with pytest.warns(UserWarning, match="Not locally calibrated"):
        frame = fr.label(pd.DataFrame({"path": ["scans/c.nii.gz"]}), "mri-sequence")
    assert frame["sequence"].tolist() == ["T2"]

    task = fr.load_task("mri-sequence")
    predictor = ModelService(PredictorOptions(), [task], []).tasks[task.name].predictor
    for path in directory.iterdir():
        request = TaskRequest(images=[base64.b64encode(path.read_bytes()).decode()])
        state = StateWithImages(request, {}, []).decode_images(predictor.model, task)
        (result,) = predictor.predict_batch([state], task)
        assert (result.decisions, result.review) == ({"sequence": "T2"}, [])
