"""Install the package outside the checkout, with the dependencies of the test environment."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, read_csv, write_csv

PIP = [sys.executable, "-m", "pip", "--quiet"]


def run_subprocess(*command, **settings):
    return subprocess.run(command, check=True, capture_output=True, text=True, **settings).stdout


def build_wheel(directory):
    run_subprocess(sys.executable, "-m", "build", "--outdir", directory, ROOT)
    return next(directory.glob("*.whl"))


def get_git_url(directory):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs git and a clone")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("get_requirement", [build_wheel, get_git_url])
def test_an_installed_copy_labels_a_file(get_requirement, tmp_path):
    site_directory = tmp_path / "site"
    run_subprocess(
        *PIP, "install", "--no-deps", "--target", site_directory, get_requirement(tmp_path)
    )
    subprocess_options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site_directory)}}
    assert str(site_directory) in run_subprocess(
        sys.executable, "-c", "import firstread; print(firstread)", **subprocess_options
    )
    assert (site_directory / "firstread" / "evaluation" / "templates" / "report.html").is_file()
    assert (site_directory / "firstread" / "models" / "option_bias.npy").is_file()
    write_csv(tmp_path / "in.csv", [("id", "report"), ("1", "Cardiomegaly.")])
    arguments = "label in.csv --task cxr --dtype float32 -o out.csv"
    run_subprocess(sys.executable, "-m", "firstread", *arguments.split(), **subprocess_options)
    assert read_csv(tmp_path / "out.csv")[0]["cardiomegaly"] == "1"
