import os
import subprocess
import sys

import pytest

from firstread.models.checkpoint import find_checkpoint
from firstread.models.encoder import DEFAULT_ENCODER
from tests.support import EXAMPLE_REPORTS, SMALL_MODEL, read_csv

OFFLINE_CLI_SCRIPT = """
import os, sys
def exit_on_network_access(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(99)
sys.addaudithook(exit_on_network_access)
from firstread.cli.app import main
main()
"""


def run_offline(*arguments, **environment):
    command = [sys.executable, "-c", OFFLINE_CLI_SCRIPT, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment).returncode


@pytest.mark.parametrize(
    ("save_options", "model_options"),
    [(("--task", "ct-chest"), ()), (("chest-en",), ("--model", "chest-en"))],
    ids=["default", "specialist"],
)
def test_a_saved_or_cached_model_makes_no_request(run, tmp_path, save_options, model_options):
    assert run("save", *save_options, "-o", "saved").code == 0
    label_command = ("label", EXAMPLE_REPORTS, "--task", "ct-chest")
    assert run_offline(*label_command, *model_options, "-o", "cached.csv") == 0
    empty_cache_environment = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE"), str(tmp_path / "empty"))
    assert (
        run_offline(
            *label_command, "--model", "saved", "-o", "saved.csv", **empty_cache_environment
        )
        == 0
    )
    assert read_csv("saved.csv") == read_csv("cached.csv")
    assert "not empty" in run("save", "chest-es", "-o", "saved").err


@pytest.mark.parametrize(("model", "hub_id"), [(SMALL_MODEL,) * 2, ("chest-en", DEFAULT_ENCODER)])
def test_hub_ids_resolve_to_saved_directories(run, tmp_path, monkeypatch, model, hub_id):
    original = find_checkpoint(hub_id)
    run("save", model, "-o", "models/one")
    monkeypatch.setenv("FIRSTREAD_MODELS", str(tmp_path / "models"))
    saved = find_checkpoint(hub_id)
    assert saved.directory.is_relative_to(tmp_path)
    assert (saved.weights, saved.revision) == (original.weights, original.revision)
