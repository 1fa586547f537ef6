import gc
import json
import subprocess
import sys

import pandas as pd
import pytest

import firstread as fr
from tests.support import SMALL_MODEL, read_csv, write_csv

MODEL_OPTIONS = ("--model", SMALL_MODEL, "--dtype", "float32")
TASK = """questions:
  effusion: {type: noul, instructions: "Is there an effusion?"}
  side: {type: choice, instructions: "Which side?", criteria: {left: , right: }}
  size: {type: score, instructions: "How large?", criteria: [small, large]}
"""
COLUMNS = [
    *("id", "effusion", "effusion.p", "side", "side.p.left", "side.p.right"),
    *("size", "size.p.0", "size.p.1", "review", "error"),
]
ROWS = [("001", "Left effusion."), ("002", " "), ("[red]\x1b", "word " * 9000), ("001", "Clear.")]


@pytest.fixture
def task(tmp_path):
    (tmp_path / "task.yaml").write_text(TASK)
    write_csv(tmp_path / "in.csv", [("id", "report"), *ROWS])
    return tmp_path / "task.yaml"


def test_the_counts_of_a_run_with_failures_sum_to_its_records(
    run, task, tmp_path, float32_labeller
):
    result = run("label", "in.csv", "--task", task, *MODEL_OPTIONS)
    assert result.code == 3
    assert "Read 4 = answered 2 + failed 2" in result.err
    assert "not locally calibrated" in result.err
    assert "1 record repeats an earlier id" in result.err
    assert "[red]" in result.out
    assert "\x1b" not in result.out

    rows = read_csv(tmp_path / "in.labels.csv")
    assert list(rows[0]) == COLUMNS
    assert [row["id"] for row in rows] == [name for name, _ in ROWS]
    assert rows[0]["review"] == "effusion;side;size"
    expected = float32_labeller.ask(ROWS[0][1], task).answers["effusion"].noul
    assert float(rows[0]["effusion.p"]) == pytest.approx(expected, abs=1e-4)
    assert len(rows[0]["effusion.p"].lstrip("0.")) <= 6
    for failed_row in rows[1:3]:
        assert [column for column, cell in failed_row.items() if cell] == ["id", "error"]
    record = json.loads((tmp_path / "in.labels.csv.run.json").read_text())
    assert record["counts"] == {"read": 4, "answered": 2, "failed": 2, "reused": 0}
    assert record["model"]["revision"] == float32_labeller.model.fingerprint.revision


def test_a_data_frame_gets_the_same_rows_as_the_command(run, task, tmp_path, float32_labeller):
    run("label", "in.csv", "--task", task, "-o", "new/out.jsonl", *MODEL_OPTIONS)
    expected_rows = [
        json.loads(line) for line in (tmp_path / "new/out.jsonl").read_text().splitlines()
    ]
    frame = pd.DataFrame(ROWS, columns=["id", "report"], index=[9, 3, 3, 5])
    frame.iloc[1, 1] = None
    labels = fr.label(frame, task=task, model=float32_labeller)
    assert list(labels.index) == [9, 3, 3, 5]
    assert labels.astype(object).where(labels.notna(), None).to_dict("records") == expected_rows
    assert list(fr.label(frame[:0], task, model=float32_labeller).columns) == COLUMNS


@pytest.mark.parametrize("rows", [[], [("1", "")]])
def test_a_run_with_no_answered_record_exits_with_1(run, task, tmp_path, rows):
    write_csv(tmp_path / "in.csv", [("id", "report"), *rows])
    assert run("label", "in.csv", "--task", task, *MODEL_OPTIONS).code == 1


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("--task", "chest"), "cxr, cxr-es"),
        (("--text", "body"), "id, report"),
        (("--id", "mrn"), "id, report"),
        (("--model", "smol"), "Give a Hugging Face id"),
        (("-o", "out.doc"), ".csv, .jsonl"),
        (("-o", "in.csv"), "also an input"),
        (("--calibration", "task.yaml"), "firstread calibrate"),
    ],
)
def test_an_invalid_argument_gets_a_one_line_error(run, task, arguments, expected_message):
    result = run("label", "in.csv", "--task", task, *arguments)
    assert result.code == 1
    assert expected_message in result.err.splitlines()[-1]
    assert result.err.splitlines()[-1].startswith("Error: ")


def test_ask_prints_the_same_answer_as_python(run, float32_labeller):
    result = run("ask", "Left effusion.", "--noul", "Effusion?", "--json", *MODEL_OPTIONS)
    expected = float32_labeller.ask(
        "Left effusion.", {"q": fr.Noul(instructions="Effusion?")}
    ).answers["q"]
    assert json.loads(result.out)["answers"]["Effusion?"]["noul"] == pytest.approx(expected.noul)
    assert run("ask", "Left effusion.").code == 2


def test_the_device_task_shows_its_safety_notice(run, tmp_path, shallow_model):
    write_csv(tmp_path / "in.csv", [("id", "text"), ("1", "Foam pad")])
    for command in (("label", "in.csv"), ("ask", "Foam pad")):
        assert (
            "never clears a patient"
            in run(*command, "--task", "device-mri-safety", "--model", shallow_model).err
        )
    assert "never clears a patient" in read_csv(tmp_path / "in.labels.csv")[0]["notice"]


def test_a_task_round_trips_through_its_printed_yaml(run, tmp_path):
    assert "ct-chest" in run("tasks").out
    assert "cardiothoracic" in run("tasks", "cxr").out
    (tmp_path / "copy.yaml").write_text(run("tasks", "device-mri-safety", "--yaml").out)
    assert fr.load_task(tmp_path / "copy.yaml") == fr.load_task("device-mri-safety")


def test_bench_reports_its_measurements(run, tmp_path, shallow_model):
    (tmp_path / "task.yaml").write_text(TASK)
    write_csv("in.csv", [("report",), ("Small left effusion.",), ("Mild emphysema.",)])
    arguments = ("bench", "in.csv", "--task", "task.yaml", "--model", shallow_model, "--records", 1)
    assert "Tokens after sharing" in run(*arguments, "--repeats", 1).out
    assert "Worst difference" in run(*arguments, "--suite", "precision").out


def list_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "firstread", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_commands_on_one_report_import_no_unused_library(tmp_path):
    options = ("--task", "ct-chest", "--device", "cpu")
    unused = {"torch", "scipy", "pandas", "huggingface_hub", "PIL", "pint", "dateparser"}
    imported = list_imported_modules("ask", "A 5 mm nodule.", *options)
    assert "onnxruntime" in imported
    assert not imported & (unused | {"sqlite3", "chardet"})
    path = write_csv(tmp_path / "in.csv", [("report",), ("A 5 mm nodule.",)])
    assert not list_imported_modules("label", path, *options, "-o", tmp_path / "out.csv") & unused


def test_help_imports_no_slow_library():
    imported = list_imported_modules("--help")
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "numpy", "pydantic"}


def test_ask_names_the_answer_that_a_probability_is_of(run):
    row = run("ask", "No ascites.", "--finding", "ascites").out.splitlines()[3].split()
    assert row[:2] == ["ascites", "no"]
    assert row[2].startswith("P(yes)=0.0")


def test_a_call_in_process_keeps_the_garbage_collector_settings(run):
    thresholds = gc.get_threshold()
    assert run("--version").code == 0
    assert gc.get_threshold() == thresholds
