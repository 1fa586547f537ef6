"""Lookup tables, CT units, concatenations and presentation intent."""

import shutil

import numpy as np
import pydicom
import pytest
from pydicom import uid

from firstread.images.render import render_image
from firstread.images.scans import find_scans
from firstread.schema.errors import StateError
from firstread.schema.states import View, Window
from tests.images.phantoms import (
    LUNG,
    create_dataset,
    render_pixels,
    write_dicom,
    write_enhanced,
    write_series,
)

BRAIN = Window(name="brain", centre=40, width=80)
RAMP = np.array([[0, 1024, 2048, 3072, 4095]] * 2, np.uint16)
RAMP_LEVELS = [0, 64, 128, 192, 255]
ENTRIES = np.arange(4096) // 16
PACKED_ENTRIES = ENTRIES.astype(np.uint8).tobytes()


def create_lut(descriptor, vr, data, **attributes):
    lut = create_dataset(**attributes)
    lut.add_new("LUTDescriptor", "US", descriptor)
    lut.add_new("LUTData", vr, data)
    return [lut]


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("vr", "data"),
    [
        pytest.param("OW", PACKED_ENTRIES, id="packed"),
        pytest.param("US", np.frombuffer(PACKED_ENTRIES, "<u2").tolist(), id="packed-us"),
        pytest.param("OW", ENTRIES.astype("<u2").tobytes(), id="padded"),
        pytest.param("US", ENTRIES.tolist(), id="padded-us"),
        pytest.param("US", (ENTRIES * 257).tolist(), id="filled-16-bits"),
    ],
)
def test_8_bit_voi_lut_maps_all_of_its_entries(tmp_path, syntax, vr, data):
    lut = create_lut([4096, 0, 8], vr, data)
    path = write_dicom(tmp_path / "a.dcm", RAMP, syntax=syntax, VOILUTSequence=lut)
    assert render_pixels(path)[0, 0].tolist() == RAMP_LEVELS


def test_voi_lut_in_a_functional_group_starts_at_a_negative_rescaled_value(tmp_path):
    lut = create_lut([4096, 2**16 - 1024, 8], "OW", PACKED_ENTRIES)
    group = create_dataset(
        FrameVOILUTSequence=[create_dataset(VOILUTSequence=lut)],
        PixelValueTransformationSequence=[create_dataset(RescaleSlope=1, RescaleIntercept=-1024)],
    )
    path = write_dicom(tmp_path / "a.dcm", RAMP, SharedFunctionalGroupsSequence=[group])
    assert render_pixels(path)[0, 0].tolist() == RAMP_LEVELS


@pytest.mark.parametrize(("bits", "data"), [(8, PACKED_ENTRIES), (12, ENTRIES.astype("<u2").data)])
def test_modality_lut_of_any_bit_depth_is_applied(tmp_path, bits, data):
    lut = create_lut([4096, 0, bits], "OW", bytes(data))
    window = {"WindowCenter": 128, "WindowWidth": 256}
    path = write_dicom(tmp_path / "a.dcm", RAMP, ModalityLUTSequence=lut, **window)
    assert render_pixels(path)[0, 0].tolist() == RAMP_LEVELS


def test_8_bit_palette_maps_all_of_its_entries(tmp_path):
    attributes = {}
    for name, data in (("Red", PACKED_ENTRIES), ("Green", bytes(4096)), ("Blue", bytes(4096))):
        attributes[f"{name}PaletteColorLookupTableDescriptor"] = [4096, 0, 8]
        attributes[f"{name}PaletteColorLookupTableData"] = data
    path = write_dicom(tmp_path / "a.dcm", RAMP, "PALETTE COLOR", **attributes)
    assert render_pixels(path)[0, 0].tolist() == [[level, 0, 0] for level in RAMP_LEVELS]


def test_truncated_lut_is_an_error(tmp_path):
    lut = create_lut([4096, 0, 8], "OW", PACKED_ENTRIES[:1000])
    with pytest.raises(StateError, match="damaged"):
        render_pixels(write_dicom(tmp_path / "a.dcm", RAMP, VOILUTSequence=lut))


@pytest.mark.parametrize("window", [LUNG, BRAIN])
@pytest.mark.parametrize(
    "attributes",
    [
        *({"RescaleType": name} for name in ("Z_EFF", "EDW", "MGML", "HU_MOD", "PCT", "US")),
        {"RescaleType": "US", "ImageType": ["ORIGINAL"], "MultienergyCTAcquisition": "YES"},
        {"RescaleType": "MGML", "Modality": "OT"},
        {"ImageType": ["DERIVED", "SECONDARY", "AXIAL", "EFF_ATOMIC_NUM"]},
    ],
)
def test_ct_in_other_units_is_refused_by_every_window(tmp_path, attributes, window):
    write_series(tmp_path, **attributes)
    with pytest.raises(StateError, match="declares other units"):
        render_pixels(tmp_path, windows=[window])
    assert render_pixels(tmp_path).max() == 255


@pytest.mark.parametrize(
    "attributes",
    [
        {"RescaleType": "HU"},
        {"RescaleType": "Hounsfield Unit"},
        {"RescaleType": "US", "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"]},
    ],
)
def test_ct_in_hounsfield_units_is_windowed(tmp_path, attributes):
    write_series(tmp_path / "undeclared")
    write_series(tmp_path / "declared", **attributes)
    expected = render_pixels(tmp_path / "undeclared", windows=[LUNG])
    assert (render_pixels(tmp_path / "declared", windows=[LUNG]) == expected).all()


def test_rescale_type_of_every_frame_is_checked(tmp_path):
    dataset = pydicom.dcmread(write_enhanced(tmp_path / "a.dcm"))
    last_frame = dataset.PerFrameFunctionalGroupsSequence[-1]
    last_frame.PixelValueTransformationSequence[0].RescaleType = "MGML"
    dataset.save_as(tmp_path / "a.dcm")
    with pytest.raises(StateError, match="declares other units"):
        render_pixels(tmp_path / "a.dcm", windows=[LUNG])


def test_units_separate_the_volumes_of_one_series(tmp_path):
    write_series(tmp_path, name="hu{}.dcm")
    write_series(tmp_path, name="iodine{}.dcm", RescaleType="MGML")
    assert [len(scan.files) for scan in find_scans(tmp_path)[0].values()] == [6, 6]


def write_concatenation(source, directory, frame_counts, declares_total=True):
    """Split the multi-frame file `source`. The file names sort in reverse part order."""
    directory.mkdir()
    paths, offset = [], 0
    for number, count in enumerate(frame_counts, start=1):
        dataset, frames = pydicom.dcmread(source), slice(offset, offset + count)
        dataset.PixelData = dataset.pixel_array[frames].tobytes()
        if groups := dataset.get("PerFrameFunctionalGroupsSequence"):
            dataset.PerFrameFunctionalGroupsSequence = groups[frames]
        dataset.NumberOfFrames, dataset.SOPInstanceUID = count, uid.generate_uid()
        dataset.ConcatenationUID, dataset.InConcatenationNumber = "1.2.9", number
        dataset.ConcatenationFrameOffsetNumber = offset
        if declares_total:
            dataset.InConcatenationTotalNumber = len(frame_counts)
        paths.append(directory / f"{9 - number}.dcm")
        dataset.save_as(paths[-1])
        offset += count
    return paths


@pytest.mark.parametrize("declares_total", [True, False])
@pytest.mark.parametrize("frame_counts", [(3, 3), (3, 2, 1), (1,) * 6])
def test_concatenation_is_one_record(tmp_path, frame_counts, declares_total):
    source = write_enhanced(tmp_path / "whole.dcm")
    paths = write_concatenation(source, tmp_path / "parts", frame_counts, declares_total)
    shutil.copy(paths[0], tmp_path / "parts" / "copy.dcm")
    assert np.array_equal(
        render_pixels(tmp_path / "parts", windows=[LUNG]), render_pixels(source, windows=[LUNG])
    )


def test_concatenation_without_positions_is_in_frame_order(tmp_path):
    frames = np.random.default_rng(0).integers(0, 255, (4, 8, 8)).astype(np.uint8)
    source = write_dicom(tmp_path / "whole.dcm", frames, Modality="XA")
    write_concatenation(source, tmp_path / "parts", (2, 2))
    assert np.array_equal(render_pixels(tmp_path / "parts"), render_pixels(source))


@pytest.mark.parametrize(
    ("removed", "declares_total"), [(1, True), (2, True), (3, True), (1, False), (2, False)]
)
def test_incomplete_concatenation_is_an_error(tmp_path, removed, declares_total):
    source = write_enhanced(tmp_path / "whole.dcm")
    write_concatenation(source, tmp_path / "parts", (2, 2, 2), declares_total)[removed - 1].unlink()
    with pytest.raises(StateError, match=f"part {removed} is missing"):
        render_pixels(tmp_path / "parts")


@pytest.mark.parametrize("declares_total", [True, False])
def test_single_part_is_an_error_as_a_file_and_as_an_upload(tmp_path, declares_total):
    source = write_enhanced(tmp_path / "whole.dcm")
    first = write_concatenation(source, tmp_path / "parts", (1, 5), declares_total)[0]
    with pytest.raises(StateError, match="part 2 is missing"):
        render_pixels(first)
    with pytest.raises(StateError, match="part 2 is missing"):
        render_image(first.read_bytes(), View())


def test_damaged_last_part_fails_its_concatenation(tmp_path):
    source = write_enhanced(tmp_path / "whole.dcm")
    last = write_concatenation(source, tmp_path / "parts", (2, 2, 2), declares_total=False)[-1]
    last.write_bytes(last.read_bytes()[:-10])
    with pytest.raises(StateError, match="damaged"):
        render_pixels(tmp_path / "parts")


def test_inconsistent_frame_offset_is_an_error(tmp_path):
    last = write_concatenation(write_enhanced(tmp_path / "a.dcm"), tmp_path / "parts", (3, 3))[-1]
    dataset = pydicom.dcmread(last)
    dataset.ConcatenationFrameOffsetNumber = 4
    dataset.save_as(last)
    with pytest.raises(StateError, match="disagree"):
        render_pixels(tmp_path / "parts")


@pytest.mark.parametrize(
    "attributes",
    [
        {"PresentationIntentType": "FOR PROCESSING"},
        {"SOPClassUID": uid.DigitalXRayImageStorageForProcessing},
        {"SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing},
        {"SOPClassUID": uid.DigitalIntraOralXRayImageStorageForProcessing},
    ],
)
def test_for_processing_image_is_an_error(tmp_path, attributes):
    path = write_dicom(tmp_path / "a.dcm", RAMP, **attributes)
    with pytest.raises(StateError, match="FOR PROCESSING"):
        render_pixels(tmp_path)
    with pytest.raises(StateError, match="FOR PROCESSING"):
        render_image(path.read_bytes(), View())


def test_for_processing_image_is_skipped_only_beside_its_counterpart(tmp_path):
    def write_exposure(name, intent, study, **attributes):
        attributes |= {"PresentationIntentType": f"FOR {intent}", "StudyInstanceUID": study}
        write_dicom(tmp_path / f"{name}.dcm", RAMP, **attributes)

    reference = [create_dataset(ReferencedSOPInstanceUID="1.7")]
    write_exposure("1-raw-a", "PROCESSING", "1.1")
    write_exposure("1-raw-b", "PROCESSING", "1.1", SOPInstanceUID="1.7")
    write_exposure("1-shown-b", "PRESENTATION", "1.1", SourceImageSequence=reference)
    write_exposure("2-raw-lateral", "PROCESSING", "1.2", ViewPosition="LL")
    write_exposure("2-raw-pa", "PROCESSING", "1.2", ViewPosition="PA")
    write_exposure("2-shown-pa", "PRESENTATION", "1.2", ViewPosition="PA")
    write_exposure("3-raw-pa", "PROCESSING", "1.3", ViewPosition="PA")
    scans, skipped_count = find_scans(tmp_path)
    expected = ["1-raw-a", "1-shown-b", "2-raw-lateral", "2-shown-pa", "3-raw-pa"]
    assert ([name.removesuffix(".dcm") for name in scans], skipped_count) == (expected, 2)
