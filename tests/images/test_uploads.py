"""Volumes that arrive as bytes, as they do in an HTTP request."""

import gzip

import nibabel
import numpy as np
import pytest

from firstread.images.render import render_image
from firstread.schema.errors import StateError
from firstread.schema.states import View
from tests.images.phantoms import render_pixels, write_enhanced, write_nifti

VIEW = View(plane="axial", slices=3)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "version2.nii", "a.dcm"])
def test_an_uploaded_volume_renders_as_its_file_does(tmp_path, name):
    path = tmp_path / name
    if name == "a.dcm":
        write_enhanced(path)
    else:
        write_nifti(path, kind=nibabel.Nifti2Image if "2" in name else nibabel.Nifti1Image)
    images = render_image(path.read_bytes(), VIEW, accepts_volume=True)
    assert np.array_equal([i.pixels for i in images], render_pixels(path, **VIEW.model_dump()))
    with pytest.raises(StateError, match=r"not PNG|6 frames"):
        render_image(path.read_bytes(), VIEW)
    with pytest.raises(StateError, match=r"not PNG|6 frames"):
        render_image(path.read_bytes(), View(), accepts_volume=True)


def test_a_damaged_or_oversized_upload_is_refused(tmp_path):
    content = write_nifti(tmp_path / "a.nii").read_bytes()
    no_data_type = content[:70] + bytes(2) + content[72:]
    truncated = (content[:-10], gzip.compress(content)[:-10])
    for damaged in (no_data_type, *truncated, gzip.compress(b"text")):
        with pytest.raises(StateError, match="damaged"):
            render_image(damaged, VIEW, accepts_volume=True)
    header = nibabel.Nifti1Header(content[:348])
    header.set_data_shape((512, 512, 512))
    with pytest.raises(StateError, match="134,217,728 voxels"):
        render_image(header.binaryblock + content[348:], VIEW, accepts_volume=True)
