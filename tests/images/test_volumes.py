import gzip
from itertools import permutations

import nibabel
import numpy as np
import pytest
from pydicom import uid
from pydicom.pixels.decoders.base import Decoder

from firstread.schema.errors import StateError
from tests.images.phantoms import (
    LUNG,
    SOFT,
    create_volume,
    render_images,
    render_pixels,
    write_dicom,
    write_enhanced,
    write_nifti,
    write_series,
)

SIGNS = [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, 1), (-1, -1, -1)]
LAYOUTS = [
    tuple(zip(axes, signs, strict=True))
    for axes, signs in zip(permutations(range(3)), SIGNS, strict=True)
]


@pytest.mark.parametrize(
    ("plane", "shape", "slices", "index"),
    [
        # From the head, seen from the feet: the front is up and the left is on the right.
        ("axial", (6, 30, 24), [0], (5.5, 19.5)),
        # From the front: the head is up and the left is on the right.
        ("coronal", (20, 18, 24), [2, 3, 4, 5], (1, 19.5)),
        # From the right to the left: the head is up and the front is on the left.
        ("sagittal", (24, 12, 20), [18, 19, 20, 21], (0.5, 3.5)),
    ],
)
def test_marker_is_where_a_radiologist_expects_it(tmp_path, plane, shape, slices, index):
    write_series(tmp_path)
    rendered = render_pixels(tmp_path, plane=plane, windows=[SOFT])
    bright_voxels = np.argwhere(rendered > 127)
    assert rendered.shape == shape
    assert sorted(set(bright_voxels[:, 0])) == slices
    assert bright_voxels[:, 1:].mean(axis=0) == pytest.approx(index, abs=0.3)


def test_nifti_coordinates_run_to_the_right_the_front_and_the_head(tmp_path):
    volume = np.zeros((8, 8, 8), np.uint8)
    volume[7, 7, 7] = 9
    nibabel.Nifti1Image(volume, np.eye(4)).to_filename(tmp_path / "a.nii")
    assert np.argwhere(render_pixels(tmp_path / "a.nii")).tolist() == [[0, 0, 0]]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_volume_gives_the_same_images_however_it_is_stored(tmp_path, layout):
    reference = write_nifti(tmp_path / "plain.nii", kind=nibabel.Nifti2Image)
    write_series(tmp_path / "series", layout=layout)
    enhanced = write_enhanced(tmp_path / "enhanced.dcm", layout)
    for path in (tmp_path / "series", enhanced, write_nifti(tmp_path / "a.nii.gz", layout=layout)):
        for view in (
            {"plane": "axial"},
            {"plane": "coronal", "windows": [LUNG, SOFT], "tile": 3},
            {"plane": "sagittal", "slices": 5},
        ):
            assert np.array_equal(render_pixels(path, **view), render_pixels(reference, **view))


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
    ],
)
def test_lossless_syntaxes_give_the_same_images(tmp_path, syntax):
    expected = render_pixels(write_nifti(tmp_path / "a.nii"), windows=[LUNG])
    write_series(tmp_path / "series", syntax=syntax)
    for path in (tmp_path / "series", write_enhanced(tmp_path / "a.dcm", syntax=syntax)):
        assert np.array_equal(render_pixels(path, windows=[LUNG]), expected)


def test_acquired_plane_of_a_reordered_nifti_is_that_of_its_thick_slices(tmp_path):
    path = write_nifti(tmp_path / "a.nii", layout=LAYOUTS[0])
    assert np.array_equal(render_pixels(path), render_pixels(path, plane="axial"))


def test_windows_tiles_and_captions(tmp_path):
    volume = np.full((24, 20, 6), -600, np.int16) + np.arange(6, dtype=np.int16) * 100
    volume[0, 0] = -1000
    write_series(tmp_path, volume)
    montages = render_images(tmp_path, windows=[LUNG, SOFT], tile=2)
    assert [montage.caption for montage in montages] == [
        f"slices {numbers} of 6, {name} window"
        for numbers in ("1 to 4", "5 to 6")
        for name in ("lung", "soft")
    ]
    assert montages[0].pixels[15::30, 12::24].tolist() == [[212, 196], [178, 162]]
    assert montages[2].pixels[15::30, 12::24].tolist() == [[144, 128], [0, 0]]
    assert montages[1].pixels[15, 12] == 38
    assert [p.caption for p in render_images(tmp_path, slices=2)] == [
        "slice 2 of 6",
        "slice 5 of 6",
    ]
    assert render_images(tmp_path, slices=3, tile=4)[0].caption == "slices 2, 4, 6 of 6"
    assert [p.caption for p in render_images(tmp_path, extent=(1, 1))] == ["slice 6 of 6"]
    assert render_pixels(tmp_path, tile=3, size=45).shape == (1, 45, 36)


def test_only_the_slices_that_are_rendered_are_decoded(tmp_path, monkeypatch):
    write_series(tmp_path)
    decoded, original = [], Decoder.as_array
    monkeypatch.setattr(Decoder, "as_array", lambda *a, **k: decoded.append(k) or original(*a, **k))
    render_images(tmp_path, slices=2)
    assert len(decoded) == 2


def test_missing_voxels_are_black_and_set_no_scale(tmp_path):
    volume = create_volume().astype(np.float32)
    volume[:4], volume[10, 10, 0] = np.nan, np.inf
    rendered = render_pixels(write_nifti(tmp_path / "a.nii", volume))
    assert not rendered[:, :, :4].any()
    assert rendered[0, 5, 20] == 255


def test_nifti_without_orientation_has_no_named_plane(tmp_path):
    nibabel.Nifti1Image(create_volume(), None).to_filename(path := tmp_path / "a.nii")
    assert render_images(path)[0].caption == "slice 1 of 6, orientation unknown"
    with pytest.raises(StateError, match="gives no orientation"):
        render_images(path, plane="axial")


def test_fourth_dimension_must_hold_one_volume(tmp_path):
    nibabel.Nifti1Image(create_volume()[..., None], np.eye(4)).to_filename(
        path := tmp_path / "a.nii"
    )
    assert len(render_images(path)) == 6
    nibabel.Nifti1Image(np.stack([create_volume()] * 3, -1), np.eye(4)).to_filename(path)
    with pytest.raises(StateError, match="contains 3 volumes"):
        render_images(path)


def test_gaps_and_shared_positions_are_refused(tmp_path):
    write_series(tmp_path / "gap")[2].unlink()
    with pytest.raises(StateError, match="are 6 mm apart, and the median is 3 mm"):
        render_images(tmp_path / "gap")
    write_series(tmp_path / "twice")
    write_series(tmp_path / "twice", name="again{}")
    with pytest.raises(StateError, match="several slices at one position"):
        render_images(tmp_path / "twice")


def test_one_slice_has_no_other_plane(tmp_path):
    with pytest.raises(StateError, match="one axial slice, and the task needs coronal"):
        render_images(write_series(tmp_path)[0], plane="coronal")


def test_hounsfield_windows_need_hounsfield_units(tmp_path):
    write_series(tmp_path / "mr", create_volume() + 1000, Modality="MR")
    for path, window in (
        (tmp_path / "mr", SOFT),
        (write_nifti(tmp_path / "unscaled.nii", create_volume() + 1024), LUNG),
    ):
        with pytest.raises(StateError, match="needs Hounsfield units"):
            render_images(path, windows=[window])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_truncated_nifti_fails_even_where_the_rendered_slice_is_complete(tmp_path, name):
    content = write_nifti(path := tmp_path / name).read_bytes()
    for length in (0, 100, 400, len(content) - 9, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(StateError, match="damaged or truncated"):
            render_images(path, slices=1)


def test_an_oversized_volume_is_refused_from_its_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock))
    with pytest.raises(StateError, match="2,000 x 2,000 x 2,000 voxels, which exceeds the limit"):
        render_images(tmp_path / "a.nii.gz")


@pytest.mark.parametrize("plane", ["axial", "coronal", "sagittal"])
def test_volume_too_large_to_buffer_is_read_in_batches(tmp_path, monkeypatch, plane):
    expected = render_pixels(path := write_nifti(tmp_path / "a.nii.gz"), plane=plane)
    monkeypatch.setattr("firstread.images.files.MAX_BATCH_BYTES", 4000)
    assert np.array_equal(render_pixels(path, plane=plane), expected)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M", "NORM"], "ScanningSequence": "SE"}, True),
        ({"ImageType": ["DERIVED", "SECONDARY", "MPR"], "AcquisitionContrast": "T1"}, True),
        ({"Modality": "OT"}, True),
        ({"Modality": "CT"}, False),
        ({"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]}, False),
        ({"ScanningSequence": ["EP", "SE"]}, False),
        ({"AcquisitionContrast": "PROTON_DENSITY"}, False),
    ],
)
def test_a_header_can_exclude_structural_mri(tmp_path, attributes, expected):
    write_series(tmp_path, **{"Modality": "MR", **attributes})
    assert {image.may_be_structural_mri for image in render_images(tmp_path)} == {expected}


def test_blank_selected_slices_are_not_reported_as_a_blank_volume(tmp_path):
    volume = create_volume()
    volume[..., 1:5] = 0
    with pytest.raises(StateError, match="blank in the 1 of its 6 slices"):
        render_images(write_nifti(tmp_path / "a.nii", volume), slices=1)


def test_frames_without_positions_have_no_named_plane(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", create_volume(), Modality="NM")
    assert len(render_images(path)) == 24
    with pytest.raises(StateError, match="its coronal plane is unknown"):
        render_images(path, plane="coronal")


@pytest.mark.parametrize(
    ("name", "shape", "spacing", "sidecar", "expected"),
    [
        ("a.nii", (128, 96, 24), (2, 2, 2.2), None, False),
        ("a.nii", (104, 104, 72), (2, 2, 2), None, False),
        ("template.nii", (91, 109, 91), (2, 2, 2), None, True),
        ("sub-dwi_FLAIR.nii", (24, 24, 6), (0.9, 0.9, 5), None, True),
        ("sub-01_dwi.nii.gz", (24, 24, 6), (0.9, 0.9, 5), None, False),
        ("a.nii.gz", (24, 24, 6), (1, 1, 5), r'{"ScanningSequence": "EP\\SE"}', False),
        ("a.nii", (24, 24, 6), (1, 1, 5), '{"ImageType": ["DERIVED", "DIFFUSION"]}', False),
        ("a.nii", (24, 24, 6), (1, 1, 5), '{"Modality": "MR", "ScanningSequence": "SE_IR"}', True),
        ("a.nii", (24, 24, 6), (1, 1, 5), "[1]", True),
        ("a.nii", (24, 24, 6), (1, 1, 5), "{", True),
    ],
)
def test_a_nifti_grid_name_or_sidecar_can_exclude_structural_mri(
    tmp_path, name, shape, spacing, sidecar, expected
):
    voxels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    nibabel.Nifti1Image(voxels, np.diag([*spacing, 1])).to_filename(tmp_path / name)
    if sidecar:
        (tmp_path / "a.json").write_text(sidecar)
    (image,) = render_images(tmp_path / name, slices=1)
    assert image.may_be_structural_mri == expected
