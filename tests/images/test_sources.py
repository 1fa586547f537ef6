import hashlib
import os
import shutil

import pandas
import pytest
from PIL import Image
from pydicom import uid
from pydicom.pixels.decoders.base import Decoder

from firstread.formats.parsers import read_frame
from firstread.formats.records import Source, open_source
from firstread.formats.table import InputOptions
from firstread.images.render import render_scan
from firstread.images.scans import open_scan
from firstread.schema.errors import InputError, StateError
from firstread.schema.states import Scan, View
from tests.images.phantoms import create_volume, write_dicom, write_nifti, write_series

SLICE = create_volume()[:, :, 5]


def write_png(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.linear_gradient("L").save(path)
    return path


def get_file_counts(source):
    """Return each record's file count, or its error."""
    return {
        r.id: len(r.state.files) if isinstance(r.state, Scan) else r.state.reason for r in source
    }


def test_directory_gives_a_record_for_each_image_series_and_volume(tmp_path, monkeypatch):
    write_series(tmp_path / "ct", name="IM{}", SeriesInstanceUID="1.1")
    write_dicom(
        tmp_path / "ct" / "scout",
        SLICE,
        SeriesInstanceUID="1.1",
        ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"],
    )
    shutil.copy(tmp_path / "ct" / "IM0", tmp_path / "ct" / "IM0 copy")
    write_series(tmp_path / "spread", name="{}/slice", SeriesInstanceUID="1.2")
    for name in ("pa", "lateral"):
        write_dicom(tmp_path / "xr" / name, SLICE)
    write_dicom(tmp_path / "report.dcm", SLICE, SOPClassUID=uid.BasicTextSRStorage)
    write_nifti(tmp_path / "mr" / "a.nii.gz")
    write_png(tmp_path / "a.PNG")
    (tmp_path / "notes.txt").write_text("Notes")
    with monkeypatch.context() as patch:
        patch.delattr(Decoder, "as_array")
        patch.delattr(hashlib, "file_digest")
        source = open_source(tmp_path, InputOptions(images=True))
    expected = {"a.PNG": 1, "ct": 6, "mr/a.nii.gz": 1, "spread": 6, "xr/lateral": 1, "xr/pa": 1}
    assert get_file_counts(source) == expected
    assert source.table.skipped_count == 4
    assert [record.row.cells["patient"] for record in source][:2] == ["", "P77"]
    assert get_file_counts(open_source(tmp_path / "ct", InputOptions(file_format="images"))) == {
        "ct": 6
    }
    assert get_file_counts(open_source(tmp_path / "a.PNG", InputOptions(images=True))) == {
        "a.PNG": 1
    }


@pytest.mark.parametrize(
    "difference",
    [
        {"SeriesInstanceUID": "1.9"},
        {"StudyInstanceUID": "1.9"},
        {"PatientID": "P78"},
        {"EchoNumbers": 2},
        {"TemporalPositionIdentifier": 2},
        {"AcquisitionNumber": 2},
        {"ImageType": ["ORIGINAL", "PRIMARY", "P"]},
        {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]},
    ],
)
def test_echoes_phases_and_orientations_are_never_merged(tmp_path, difference):
    write_series(tmp_path, name="a{}")
    write_series(tmp_path, name="b{}", **difference)
    assert get_file_counts(open_source(tmp_path, InputOptions(images=True))) == {"a0": 6, "b0": 6}
    with pytest.raises(StateError, match="contains 2 images or series"):
        open_scan(tmp_path)


@pytest.mark.parametrize("syntax", [None, uid.JPEGLSLossless])
def test_truncated_last_slice_fails_its_own_series_alone(tmp_path, syntax):
    write_series(tmp_path / "good", SeriesInstanceUID="1.1")
    last = write_series(tmp_path / "bad", name="IM{}", syntax=syntax)[-1]
    content = last.read_bytes()
    position = f"See file {int(last.name[2:]) + 1} of the series' 6, in order of name."
    expected = {"bad": f"The image is damaged or truncated. {position}", "good": 6}
    truncated = [content[:length] for length in (0, 130, *range(132, 900, 59), len(content) - 20)]
    for remainder in (*truncated, bytes(len(content))):
        last.write_bytes(remainder)
        assert get_file_counts(open_source(tmp_path, InputOptions(images=True))) == expected, len(
            remainder
        )


def test_digest_follows_content_and_not_names(tmp_path):
    files = write_series(tmp_path / "a")
    (tmp_path / "b").mkdir()
    for number, file in enumerate(files):
        shutil.copy(file, tmp_path / "b" / str(number))
    before = open_scan(tmp_path / "a").digest
    assert open_scan(tmp_path / "b").digest == before
    write_series(tmp_path / "a", create_volume() + 1)
    assert open_scan(tmp_path / "a").digest != before


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_table_of_paths(tmp_path, monkeypatch, suffix):
    write_png(tmp_path / "p1" / "a.png")
    write_series(tmp_path / "p2" / "ct")
    paths = ["p1\\a.png", "p2/ct", "p1/lost.png", None]
    frame = pandas.DataFrame({"id": list("abcd"), "patient": ["p1", "p2"] * 2, "where": paths})
    frame["origin"] = "elsewhere/a.nii.gz"
    table = tmp_path / f"list.{suffix}"
    (frame.to_csv if suffix == "csv" else frame.to_excel)(table, index=False)
    expected = {"a": 1, "b": 6, "c": "There is no file at the path in row 4."}
    assert get_file_counts(open_source(table, InputOptions(images=True))) == {
        **expected,
        "d": "The record names no image.",
    }
    monkeypatch.chdir(tmp_path)
    unnamed = Source.from_table(read_frame(frame[["where"]][:2]), InputOptions(images=True))
    assert get_file_counts(unnamed) == {"p1\\a.png": 1, "p2/ct": 6}


def test_two_columns_of_paths_need_a_choice(tmp_path):
    write_png(tmp_path / "a.png"), write_png(tmp_path / "mask.png")
    (table := tmp_path / "list.csv").write_text("image,mask\na.png,mask.png\n")
    with pytest.raises(InputError, match=r"paths in image and mask\. Name one with --text"):
        open_source(table, InputOptions(images=True))
    assert get_file_counts(
        open_source(table, InputOptions(text_columns=["Mask"], images=True))
    ) == {"mask.png": 1}


def test_error_states_which_kind_of_input_it_reads(tmp_path):
    slices = write_series(tmp_path / "ct")
    png = write_png(tmp_path / "xr" / "a.png")
    write_nifti(tmp_path / "bids" / "a.nii")
    (tmp_path / "bids" / "a.json").write_text('{"EchoTime": 0.1}')
    (paths := tmp_path / "paths.csv").write_text("id,file\n1,xr/a.png\n")
    for path in (tmp_path / "ct", slices[0], png, png.parent, tmp_path / "bids", paths):
        with pytest.raises(InputError, match="this task reads text"):
            open_source(path)
    (reports := tmp_path / "text" / "reports.csv").parent.mkdir()
    reports.write_text("id,report\n1,Small left effusion.\n")
    for path, text_columns in ((reports, ()), (reports, ["report"]), (reports.parent, ())):
        with pytest.raises(InputError, match="This task reads images") as error:
            open_source(path, InputOptions(text_columns=text_columns, images=True))
        assert "effusion" not in str(error.value)


def test_damaged_slice_fails_a_series_of_two(tmp_path):
    _, last = write_series(tmp_path, create_volume()[:, :, :2])
    last.write_bytes(last.read_bytes()[:-20])
    (reason,) = get_file_counts(open_source(tmp_path, InputOptions(images=True))).values()
    assert "damaged" in reason


def test_scanner_screenshot_is_no_volume(tmp_path):
    write_series(tmp_path / "ct")
    screen = {"Modality": "CT", "RescaleIntercept": -1024, "SeriesInstanceUID": "1.999"}
    write_dicom(
        tmp_path / "dose", SLICE, ImageType=["DERIVED", "SECONDARY", "SCREEN SAVE"], **screen
    )
    assert get_file_counts(open_source(tmp_path, InputOptions(images=True))) == {"ct": 6}
    unmarked = open_scan(write_dicom(tmp_path / "other", SLICE, **screen))
    with pytest.raises(StateError, match="its axial plane is unknown"):
        render_scan(unmarked, View(plane="axial"))


def test_directory_that_cannot_be_read_fails_alone(tmp_path, monkeypatch):
    write_png(tmp_path / "a.png"), write_png(tmp_path / "unreadable" / "b.png")

    def scan_directory(path, original=os.scandir):
        if str(path).endswith("unreadable"):
            raise PermissionError(13, "Permission denied", path)
        return original(path)

    monkeypatch.setattr(os, "scandir", scan_directory)
    expected = {"a.png": 1, "unreadable": "The directory cannot be read."}
    assert get_file_counts(open_source(tmp_path, InputOptions(images=True))) == expected
    with pytest.raises(InputError, match="Permission denied"):
        open_source(tmp_path / "unreadable", InputOptions(images=True))


def test_no_error_names_a_file(tmp_path):
    for name in ("Smith.png", "Smith.nii", "Smith.dcm", "Smith.doc", "Smith/a.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Not an image.")
    write_series(tmp_path / "Smith ct", name="Smith{}.dcm")[0].write_bytes(b"")
    for path in (*tmp_path.glob("Smith*"), tmp_path / "Smith lost.png"):
        with pytest.raises(StateError) as error:
            render_scan(open_scan(path), View())
        assert "Smith" not in str(error.value)
