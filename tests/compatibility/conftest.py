import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants

FIXTURE_DIRECTORY = Path(__file__).with_name("release_070b0fa")


@pytest.fixture(autouse=True)
def release_files(tmp_path, monkeypatch, isolated_cache):
    """Copy the release's files into the working directory, and use their caches."""
    shutil.copytree(FIXTURE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FIRSTREAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FIRSTREAD_LEDGER", str(tmp_path / "test-reads.jsonl"))
    monkeypatch.setenv("FIRSTREAD_MODELS", str(tmp_path / "bases"))


@pytest.fixture
def offline_hub(monkeypatch):
    """The fixtures' base ids are fictional, so a failed lookup must not reach the hub."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
