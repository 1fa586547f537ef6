"""`python -m benchmarks`, and `firstread bench`, which forwards to it."""

import subprocess
import sys
from pathlib import Path

import pytest

import firstread
from tests.support import EXAMPLE_REPORTS

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "model_options", [(), ("--model", "chest-en")], ids=["default", "specialist"]
)
def test_a_shipped_model_is_compared_with_onnx_runtime(run, model_options):
    options = ("--task", "ct-chest", "--records", 1, "--repeats", 1, *model_options)
    result = run("bench", EXAMPLE_REPORTS, *options)
    assert result.code == 0, result.err
    assert "ONNX Runtime int8" in result.out
    assert "repeated" in result.out


def test_the_module_reports_an_error_without_a_traceback():
    command = [sys.executable, "-m", "benchmarks", "speed", "README.md", "--task", "missing"]
    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert (result.returncode, result.stderr.startswith("Error:")) == (1, True)
    assert "missing" in result.stderr


def test_bench_does_not_import_from_the_current_directory(tmp_path):
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks" / "__init__.py").write_text("raise SystemExit('imported')")
    command = [sys.executable, "-m", "firstread", "bench", CHECKOUT / "README.md", "--suite=other"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert "no suite 'other'" in result.stderr


def test_bench_without_a_checkout_names_the_command(run, tmp_path, monkeypatch):
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks" / "__main__.py").touch()
    installed = tmp_path / "site-packages" / "firstread" / "__init__.py"
    monkeypatch.setattr(firstread, "__file__", str(installed))
    result = run("bench", "in.csv", "--suite", "precision")
    assert result.code == 1
    assert "python -m benchmarks precision" in result.err
