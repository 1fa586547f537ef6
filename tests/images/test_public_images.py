import nibabel
import numpy as np
import pydicom

import firstread as fr
from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.images.render import render_scan
from firstread.schema.states import View
from tests.images.phantoms import LUNG, render_pixels


def test_every_public_image_loads(data_directory):
    counts = {"brain-mri-ms": 42, "chest-ct-tcia": 1, "cxr-hannover": 12, "dicom-encodings": 8}
    counts |= {"brain-mri-ms/slices.csv": 38, "cxr-hannover/labels.csv": 12}
    for name, count in counts.items():
        records = list(open_source(data_directory / name, InputOptions(images=True)))
        assert len(records) == count
        for record in records:
            assert render_scan(record.state, View(slices=1)).prompts[0][0].pixels.std() > 10


def test_five_encodings_of_one_mri_agree(data_directory):
    first, *others = map(render_pixels, (data_directory / "dicom-encodings").glob("emri*"))
    assert (first.shape, len(others)) == ((10, 64, 64), 4)
    assert all(np.array_equal(first, other) for other in others)


def test_monochrome1_chest_has_dark_lungs_and_its_heart_on_the_right(data_directory):
    (chest,) = render_pixels(data_directory / "dicom-encodings" / "RG1_J2KI.dcm", size=100)
    lung, spine = chest[25:35, 25:35].mean(), chest[50:70, 44:50].mean()
    assert lung + 30 < spine
    assert chest[58:68, 55:63].mean() > chest[58:68, 31:39].mean()


def test_ct_has_its_tumour_on_the_patients_right_and_equals_its_nifti(data_directory, tmp_path):
    directory = data_directory / "chest-ct-tcia"
    rendered = render_pixels(directory, windows=[LUNG], slices=1)[0]
    assert rendered[285:310, 130:190].mean() > 200 > 130 > rendered[285:310, 340:400].mean()

    slices = [pydicom.dcmread(file) for file in sorted(directory.rglob("*.dcm"))]
    volume = np.stack([s.pixel_array.astype(np.int16) - 1024 for s in slices]).T
    across = float(slices[0].PixelSpacing[0])
    affine = np.diag([-across, -across, -8, 1])
    image = nibabel.as_closest_canonical(nibabel.Nifti1Image(volume, affine))
    image.to_filename(tmp_path / "ct.nii")
    for view in (
        fr.load_task("ct-chest-volume").images.model_dump(),
        {"plane": "coronal", "slices": 3},
    ):
        assert np.array_equal(
            render_pixels(directory, **view), render_pixels(tmp_path / "ct.nii", **view)
        )


def test_every_slice_that_the_mri_tasks_average_holds_brain(data_directory):
    for file in (data_directory / "brain-mri-ms" / "patient19").iterdir():
        for task in ("mri-motion", "mri-sequence"):
            rendered = render_pixels(file, **fr.load_task(task).images.model_dump())
            assert (rendered > 0).mean(axis=(1, 2)).min() > 0.1
