"""The base install, simulated by blocking the imports of every extra."""

import json
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

import firstread as fr
from firstread.schema.extras import MODULES_BY_EXTRA
from tests.support import ROOT, read_csv, write_csv

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SCRIPT = """
import contextlib, io, json, os, sys

class BlockedFinder:
    def find_spec(self, name, *_):
        if name in json.loads(os.environ["BLOCKED_MODULES"]):
            return None
        return next(filter(None, (f.find_spec(name, *_) for f in finders)), None)

    def find_distributions(self, context):
        if context.name in json.loads(os.environ["BLOCKED_MODULES"]):
            return []
        return importlib.metadata.MetadataPathFinder.find_distributions(context)

import importlib.metadata
finders, sys.meta_path[:] = sys.meta_path[:], [BlockedFinder()]
network_events = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in network_events and os._exit(99))
from firstread.cli.app import main

codes = []
for command in sys.argv[1:]:
    sys.argv = ["firstread", *command.split()]
    try:
        main()
    except SystemExit as exit:
        codes.append(exit.code or 0)
print(json.dumps(codes))
"""


@pytest.fixture
def run_with_extras(tmp_path):
    """Return a function that gives each command's exit code or error, offline, in one process."""
    rows = [(i, "Cardiomegaly." if i % 2 else f"Normal heart {i}.", i % 2) for i in range(60)]
    write_csv(tmp_path / "in.csv", [("id", "report", "cardiomegaly"), *rows])

    def run_commands(commands, extras=()):
        blocked = set().union(*MODULES_BY_EXTRA.values())
        blocked = blocked.difference(*(MODULES_BY_EXTRA[extra] for extra in extras))
        environment = os.environ | {"BLOCKED_MODULES": json.dumps(list(blocked))}
        environment |= dict.fromkeys(("HF_HOME", "HF_HUB_CACHE"), str(tmp_path / "empty"))
        command = [sys.executable, "-c", SCRIPT, *commands]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        return dict(zip(commands, json.loads(result.stdout.splitlines()[-1]), strict=True))

    return run_commands


def test_the_base_install_labels_reports_offline(run_with_extras, tmp_path):
    question = "{type: noul, instructions: 'Is there cardiomegaly?'}"
    (tmp_path / "own.yaml").write_text(f"questions: {{q: {question}}}")
    tasks = ("cxr", "cxr-es", "ct-chest", "whole-body", "follow-up")
    commands = [f"label in.csv --task {task} -o {task}.csv" for task in tasks]
    commands += [
        "label in.csv --finding cardiomegaly --finding heart-shadow --details -o out.xlsx",
        "search cxr.csv --finding cardiomegaly -o found.csv",
        "follow-ups in.csv -o tracked.csv",
        "export cxr.csv -o copy.jsonl",
        "ask Cardiomegaly. --task cxr",
        "ask Cardiomegaly. --task own.yaml",
        "save --task cxr -o saved",
        "ask Stent. --task device-mri-safety",
        "save --task device-mri-safety -o saved-devices",
        "tasks",
    ]
    assert run_with_extras(commands) == dict.fromkeys(commands, 0)
    assert [row["cardiomegaly"] for row in read_csv(tmp_path / "cxr.csv")[:2]] == ["0", "1"]


def test_a_command_names_the_extra_that_it_lacks(run_with_extras, tmp_path):
    (tmp_path / "scans").mkdir()
    Image.linear_gradient("L").save(tmp_path / "scans/a.png")
    expected = {
        "ask Text. --noul Clear?": "general",
        "ask Text. --task follow-up --model follow-up-en-es": "general",
        "ask Text. --task cxr --device cuda": "general",
        "ask Text. --task cxr --dtype bfloat16": "general",
        "label in.csv --task cxr -o out.parquet": "parquet",
        "label in.csv --task cxr -o out.csv --workers 2": "cluster",
        "label scans --task mri-sequence -o scans.csv": "images",
        "ask scans/a.png --task mri-sequence": "images",
        "calibrate in.csv --task cxr -o calibration.json": "calibrate",
        "calibrate in.csv --task cxr --model chest-en -o calibration.json": "calibrate,general",
        "eval in.csv --task cxr -o report": "eval",
        "fit in.csv --task cxr -o model": "eval",
        "curate specialist chest-en -o model": "curate",
        "review labels.csv": "review",
        "serve": "serve",
        "serve --model mentions": "review",
        "serve --task cxr --finding ascites": "review",
        "serve --task follow-up": "review",
        "serve --model mentions --device cuda": "serve",
    }
    errors = run_with_extras(["label in.csv --task cxr -o labels.csv", *expected])
    for command, extra in expected.items():
        assert str(errors[command]).endswith(f'pip install "firstread[{extra}]"'), command


def test_calibration_needs_no_torch(run_with_extras):
    commands = [
        "calibrate in.csv --finding cardiomegaly -o calibration.json",
        "label in.csv --finding cardiomegaly --calibration calibration.json -o out.csv",
    ]
    assert run_with_extras(commands, ["calibrate"]) == dict.fromkeys(commands, 0)


def test_the_python_api_names_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(fr.FirstreadError, match=r"firstread\[pandas\]"):
        fr.label(["Cardiomegaly."], "cxr")


def list_distributions(extra):
    for requirement in map(Requirement, PROJECT["optional-dependencies"][extra]):
        yield canonicalize_name(requirement.name)
        for nested in requirement.extras:
            yield from list_distributions(nested)


def test_each_extra_installs_the_modules_that_errors_attribute_to_it():
    indirect = {"llvmlite": "numba", "starlette": "fastapi", "dask": "distributed"}
    providers = packages_distributions()
    for extra, modules in MODULES_BY_EXTRA.items():
        installed = set(list_distributions(extra))
        assert installed <= {*list_distributions("all")}
        for module in modules:
            assert installed & set(map(canonicalize_name, providers[indirect.get(module, module)]))
