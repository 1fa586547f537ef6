"""Simulated copies of public datasets, in the layouts that their publishers describe."""

import nibabel
import numpy as np
import pytest
from PIL import Image

import firstread as fr
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.images.render import render_scan
from firstread.schema.errors import InputError
from tests.images.phantoms import create_volume, write_nifti


def load_cases(path, name):
    """Return the cases, their labels, and their pixels in the view of the task `name`."""
    task = fr.load_task(name)
    cases = read_cases(open_source(path, InputOptions(images=True)), task.questions, "patient")
    rendered = [
        [prompt[0].pixels for prompt in render_scan(scan, task.images).prompts]
        for scan in cases.states
    ]
    return cases, {question: labels.tolist() for question, labels in cases.labels.items()}, rendered


def write_lines(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def test_ct_rate_volumes_render_equally_in_both_releases(tmp_path):
    root, name = tmp_path / "dataset", "valid_1/valid_1_a/valid_1_a_1.nii.gz"
    write_nifti(root / "valid_fixed" / name)
    (root / "valid" / name).parent.mkdir(parents=True)
    nibabel.Nifti1Image(create_volume() + 1024, np.diag([-1, -1, 1, 1])).to_filename(
        root / "valid" / name
    )
    write_lines(
        root / "multi_abnormality_labels" / "valid_predicted_labels.csv",
        "VolumeName,Lung nodule,Emphysema",
        "valid_2_a_1.nii.gz,0,1",
        "valid_1_a_1.nii.gz,1,0",
    )
    with pytest.raises(InputError, match=r"validation_metadata\.csv for their rescale"):
        open_source(root / "valid", InputOptions(images=True))
    metadata = root / "metadata" / "validation_metadata.csv"
    header = "VolumeName,RescaleSlope,RescaleIntercept,XYSpacing,ZSpacing"
    write_lines(metadata, header, 'valid_1_a_1.nii.gz,1,-1024,"[1.0, 1.5]",3')

    cases, labels, fixed = load_cases(tmp_path, "ct-chest-volume")
    assert (cases.ids, cases.groups) == (["valid_1_a_1.nii.gz"], ["valid_1"])
    assert labels == {"lung_nodule": [1], "emphysema": [0]}
    assert len(fixed[0]) == 12
    first, _, unfixed = load_cases(root / "valid", "ct-chest-volume")
    assert np.array_equal(fixed, unfixed)

    write_lines(metadata, header, 'valid_1_a_1.nii.gz,1,-1000,"[1.0, 1.5]",3')
    assert (
        load_cases(root / "valid", "ct-chest-volume")[0].states[0].digest != first.states[0].digest
    )
    write_lines(metadata, header, 'valid_1_a_1.nii.gz,1,-1024,"[1.0, 1.5]",nan')
    (record,) = open_source(root / "valid", InputOptions(images=True))
    assert "gives no rescale or spacing" in record.state.reason


def test_ranzcr_takes_the_worst_position_of_each_device(tmp_path):
    write_lines(
        tmp_path / "train.csv",
        "StudyInstanceUID,ETT - Abnormal,ETT - Borderline,ETT - Normal,NGT - Abnormal,"
        "NGT - Borderline,NGT - Incompletely Imaged,NGT - Normal,CVC - Abnormal,"
        "CVC - Borderline,CVC - Normal,Swan Ganz Catheter Present,PatientID",
        "1.1,0,0,1,0,0,1,0,1,0,1,1,a",
        "1.2,0,0,0,,,,,0,1,1,0,b",
    )
    (tmp_path / "train").mkdir()
    for name in ("1.1", "1.2"):
        Image.linear_gradient("L").save(tmp_path / "train" / f"{name}.jpg")
    for path in (tmp_path, tmp_path / "train.csv"):
        cases, labels, _ = load_cases(path, "tubes-lines")
        assert (cases.ids, cases.groups) == (["1.1", "1.2"], ["a", "b"])
        assert labels == {"ett": [1, 0], "ngt": [4, -1], "cvc": [3, 2], "swan_ganz": [1, 0]}


def test_mr_art_scores_become_levels(tmp_path):
    names = [f"sub-01_acq-{kind}_T1w" for kind in ("standard", "headmotion1", "headmotion2")]
    rows = [f"{name}\t{score}" for score, name in enumerate(names, start=1)]
    write_lines(tmp_path / "derivatives" / "scores.tsv", "bids_name\tscore", *rows)
    for name in names:
        write_nifti(tmp_path / "sub-01" / "anat" / f"{name}.nii.gz")
    for path in (tmp_path, tmp_path / "derivatives" / "scores.tsv"):
        cases, labels, _ = load_cases(path, "mri-motion")
        assert (cases.ids, cases.groups, labels) == (names, ["sub-01"] * 3, {"motion": [0, 1, 2]})


@pytest.mark.parametrize(
    ("case", "suffixes", "patient"),
    [
        ("BraTS2021_00002", "_t1 _t1ce _t2 _flair _seg", "BraTS2021_00002"),
        ("BraTS-GLI-00002-001", "-t1n -t1c -t2w -t2f -seg", "BraTS-GLI-00002"),
    ],
)
def test_brats_names_give_the_sequence(tmp_path, case, suffixes, patient):
    names = [f"{case}/{case}{suffix}.nii.gz" for suffix in suffixes.split()]
    for name in names:
        write_nifti(tmp_path / name)
    cases, labels, _ = load_cases(tmp_path, "mri-sequence")
    assert dict(zip(cases.ids, labels["sequence"], strict=True)) == dict(
        zip(names, range(4), strict=False)
    )
    assert cases.groups == [patient] * 4
    assert open_source(tmp_path, InputOptions(images=True)).table.skipped_count == 1


def test_volume_task_asks_what_the_report_task_asks_of_every_slice():
    task = fr.load_task("ct-chest-volume")
    assert list(task.questions) == list(fr.load_task("ct-chest").questions)
    assert (task.images.slices, task.images.extent, task.images.pool) == (None, (0, 1), "any")


@pytest.mark.parametrize("name", ["ct-chest-volume", "tubes-lines", "mri-motion", "mri-sequence"])
def test_imaging_tasks_define_every_question_and_print_as_themselves(run, tmp_path, name):
    task = fr.load_task(name)
    assert list(task.definitions) == list(task.questions)
    assert name in run("tasks").out
    (tmp_path / "copy.yaml").write_text(run("tasks", name, "--yaml").out)
    assert fr.load_task(tmp_path / "copy.yaml") == task
