"""Requests to the model hub, which a mock server on loopback replaces."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import yaml

from firstread.cli.curate import DEFAULT_VERIFIER
from firstread.models import checkpoint
from firstread.models.encoder import DEFAULT_ENCODER, DEFAULT_IMAGE_ENCODER
from firstread.models.loader import load_model
from firstread.schema.errors import ModelError
from firstread.schema.options import DEFAULT_MODEL, DEFAULT_SPAN_MODEL, ModelOptions
from tests.servers import start_mock_server

RECIPES = sorted((Path(__file__).parents[2] / "recipes").glob("*.yaml"))
PINNED_COMMIT = checkpoint.PINNED_REVISIONS[DEFAULT_MODEL]


@pytest.fixture
def requested_revisions(monkeypatch):
    revisions = []

    def record_revision(repository, revision, **_):
        revisions.append(revision)
        raise OSError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", record_revision)
    return revisions


@pytest.mark.parametrize(
    "name",
    [
        *(DEFAULT_MODEL, DEFAULT_SPAN_MODEL, DEFAULT_ENCODER, DEFAULT_IMAGE_ENCODER),
        DEFAULT_VERIFIER,
        *(yaml.safe_load(recipe.read_text())["base"] for recipe in RECIPES),
    ],
)
def test_every_default_model_is_requested_by_commit(requested_revisions, name):
    with pytest.raises(ModelError, match="Could not download"):
        checkpoint.find_checkpoint(name)
    (revision,) = set(requested_revisions)
    assert re.fullmatch("[0-9a-f]{40}", revision)


def test_an_explicit_revision_overrides_the_pin(requested_revisions):
    with pytest.raises(ModelError, match="Could not download"):
        checkpoint.find_checkpoint(f"{DEFAULT_MODEL}@main")
    assert set(requested_revisions) == {"main"}


def test_the_default_download_is_announced_before_it_starts(monkeypatch, caplog):
    is_announced = {}

    def record_request(repository, local_files_only, **_):
        is_announced[local_files_only] = "6.2 GB" in caplog.text
        raise OSError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", record_request)
    with pytest.raises(ModelError, match=r"firstread save .* FIRSTREAD_MODELS .* smaller"):
        checkpoint.find_checkpoint(DEFAULT_MODEL)
    assert is_announced == {True: False, False: True}


@pytest.mark.parametrize(
    ("gigabytes", "options", "is_refused"),
    [
        (4, ModelOptions(), True),
        (8, ModelOptions(), False),
        (8, ModelOptions(dtype="float32"), True),
        (4, ModelOptions(device="cuda"), False),
        (4, ModelOptions("owner/other"), False),
    ],
)
def test_too_little_memory_is_refused_before_the_download(
    requested_revisions, monkeypatch, gigabytes, options, is_refused
):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=gigabytes * 1e9))
    expected = f"this machine has {gigabytes}.0 GB" if is_refused else "Could not download"
    with pytest.raises(ModelError, match=expected):
        load_model(options)
    assert bool(requested_revisions) != is_refused


def write_saved_copy(directory, revision):
    directory.mkdir()
    for name in ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"):
        (directory / name).write_text("{}")
    origin = {"format": 1, "repository": DEFAULT_MODEL, "revision": revision}
    (directory / "origin.json").write_text(json.dumps(origin))


def test_saved_copies_resolve_with_the_pinned_one_first(requested_revisions, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRSTREAD_MODELS", str(tmp_path))
    write_saved_copy(tmp_path / "a", "0" * 40)
    assert checkpoint.find_checkpoint(DEFAULT_MODEL).revision == "0" * 40
    write_saved_copy(tmp_path / "b", PINNED_COMMIT)
    found = checkpoint.find_checkpoint(DEFAULT_MODEL)
    assert (found.name, found.revision) == (DEFAULT_MODEL, PINNED_COMMIT)
    assert checkpoint.find_checkpoint(f"{DEFAULT_MODEL}@{'0' * 40}").directory == tmp_path / "a"
    assert requested_revisions == []


@pytest.mark.parametrize(
    ("preamble", "setting", "has_telemetry"),
    [("", "", False), ("import huggingface_hub.constants", "", False), ("", "0", True)],
)
def test_a_download_from_python_sends_no_telemetry(tmp_path, preamble, setting, has_telemetry):
    script = f"{preamble}\nimport firstread.models.checkpoint as c\nc.find_checkpoint('a/b')"
    with start_mock_server(lambda *_: None) as hub:
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("HF_") and name not in ("DO_NOT_TRACK", "DISABLE_TELEMETRY")
        }
        environment |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        environment["HF_HUB_DISABLE_TELEMETRY"] = setting
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert hub.requests
    assert (
        any("torch/" in request.headers["user-agent"] for request in hub.requests) == has_telemetry
    )
