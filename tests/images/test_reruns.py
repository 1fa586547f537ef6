import hashlib
import os
import sys
import time
from pathlib import Path

import pydicom
import pytest
from PIL import Image

from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.images.render import render_scan
from firstread.images.scans import open_scan
from firstread.pipeline import inference
from firstread.pipeline.predictor import Predictor
from firstread.schema.errors import StateError
from firstread.schema.states import View
from firstread.storage.store import decode_state, encode_state
from tests.images.phantoms import create_volume, write_nifti, write_series
from tests.review.scripted import FINDINGS, ScriptedModel


@pytest.fixture(params=["new", "old"])
def file_age(request, monkeypatch):
    if request.param == "old":
        later = time.time_ns() + 3600 * 10**9
        monkeypatch.setattr(time, "time_ns", lambda: later)


def record_directories(monkeypatch, module, name):
    """Return a list that receives the directory name of each stream that the function reads."""
    directories, function = [], getattr(module, name)

    def record_call(stream, *arguments, **options):
        directories.append(Path(stream.name).parent.name)
        return function(stream, *arguments, **options)

    monkeypatch.setattr(module, name, record_call)
    return directories


def list_records(directory):
    return [(r.id, r.row.cells, r.state) for r in open_source(directory, InputOptions(images=True))]


@pytest.mark.parametrize("file_age", ["old"], indirect=True)
def test_rerun_reads_only_what_is_new(tmp_path, monkeypatch, file_age):
    directory = tmp_path / "Smith"
    write_series(directory / "a", SeriesInstanceUID="1.2.840.77", AccessionNumber="A4455")
    write_series(directory / "a", name="echo{}", SeriesInstanceUID="1.2.840.77", EchoNumbers=2)
    first = list_records(directory)
    write_series(directory / "b", SeriesInstanceUID="1.3")
    parsed = record_directories(monkeypatch, pydicom, "dcmread")
    hashed = record_directories(monkeypatch, hashlib, "file_digest")
    second = list_records(directory)
    # The patient and accession number are not cached, so one header of each series is read.
    assert (sorted(parsed), hashed) == (["a"] * 2 + ["b"] * 6, ["b"] * 6)
    assert (second[:2], len(second), first[0][1]["accession"]) == (first, 3, "A4455")
    (cache,) = Path(os.environ["FIRSTREAD_CACHE"]).iterdir()
    for identifier in (b"Smith", b"P77", b"A4455", b"1.2.840.77"):
        assert identifier not in cache.read_bytes()


def test_file_that_changed_after_listing_is_not_rendered(tmp_path, file_age):
    scan = open_scan(path := write_nifti(tmp_path / "a.nii"))
    before = path.stat()
    write_nifti(tmp_path / "b.nii", create_volume() + 1).replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(StateError, match="have changed"):
        render_scan(scan, View())
    assert len(render_scan(open_scan(path), View()).prompts) == 6


def test_file_that_changes_while_it_is_read_is_not_rendered(tmp_path, monkeypatch):
    scan, original = open_scan(path := write_nifti(tmp_path / "a.nii")), Image.fromarray
    monkeypatch.setattr(
        Image, "fromarray", lambda a: write_nifti(path, create_volume() + 1) and original(a)
    )
    with pytest.raises(StateError, match="have changed"):
        render_scan(scan, View())


def test_images_are_read_without_a_usable_cache(tmp_path, monkeypatch, file_age):
    write_series(tmp_path / "ct")
    expected = list_records(tmp_path / "ct")
    (tmp_path / "file").touch()
    monkeypatch.setenv("FIRSTREAD_CACHE", str(tmp_path / "file" / "cache"))
    assert list_records(tmp_path / "ct") == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_name_that_is_not_text_is_read(tmp_path, file_age):
    write_series(tmp_path / "in" / os.fsdecode(b"Mu\xf1oz"))
    ((name, _, scan),) = list_records(tmp_path / "in")
    second = decode_state(encode_state(scan)[2])
    assert (name, len(render_scan(second, View()).prompts)) == ("Mu\\udcf1oz", 6)


def test_change_to_the_renderer_invalidates_only_image_outputs(monkeypatch):
    tasks = [FINDINGS.model_copy(update={"images": View()}), FINDINGS]
    predictor, read_bytes = Predictor(ScriptedModel()), Path.read_bytes
    image_keys, text_keys = map(predictor.get_model_keys, tasks)
    monkeypatch.setattr(inference, "hash_sources", inference.hash_sources.__wrapped__)
    monkeypatch.setattr(Path, "read_bytes", lambda p: read_bytes(p) + b"#" * (p.stem == "render"))
    assert predictor.get_model_keys(tasks[0]) != image_keys
    assert predictor.get_model_keys(tasks[1]) == text_keys
