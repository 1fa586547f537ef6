"""Files that commit 070b0fa stored load completely, and give the results that it recorded.

These tests use only the CLI, the `firstread` package's public names and HTTP. A failure calls for
a migration, never for new fixtures. `generate_fixtures.py` documents how each file was written.
Journals, `OUT.records` and `OUT.people` have their fixtures in `tests/runs` and `tests/review`.
"""

import csv
import errno
import json
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

import firstread as fr
from tests.compatibility.scripted_servers import CURATE_COMMAND, serve_curation_models
from tests.servers import start_firstread_thread

FLOAT32 = ("--dtype", "float32", "--device", "cpu")
CHEST_TASK, BOX_TASK = "inputs/chest_task.yaml", "inputs/box_task.yaml"
PROBABILITY_COLUMN = re.compile(r"[^.]+\.(p|p\..+|p_absent|confidence)")
# Keys of `metrics.json` that depend on the machine, the time or the installed versions.
VOLATILE_KEYS = {"created", "versions", "hardware", "cost"}


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(Path(path).read_bytes())


def assert_rows_match(rows, expected_name, tolerance=1e-3):
    """Compare every cell that the release wrote. Columns that were added since are ignored."""
    for row, expected_row in zip(rows, read_rows(f"expected/{expected_name}.csv"), strict=True):
        for column, expected in expected_row.items():
            cell = row[column]
            if expected and PROBABILITY_COLUMN.fullmatch(column):
                cell, expected = float(cell), pytest.approx(float(expected), abs=tolerance)
            assert cell == expected, f"column {column} of record {expected_row['id']}"


def assert_json_contains(actual, expected, path=""):
    """Compare every value in `expected`. Keys that were added since are ignored.

    The release's intervals were bootstrap percentiles alone, which today's intervals must contain.
    """
    if path.split("/")[-2:-1] == ["intervals"] and expected is not None:
        low, high = actual
        assert low - 1e-3 <= expected[0] <= expected[1] <= high + 1e-3, path
        assert low < high, path
    elif isinstance(expected, dict):
        for key in expected.keys() - VOLATILE_KEYS:
            assert key in actual, f"{path}/{key} is missing"
            assert_json_contains(actual[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, items in enumerate(zip(actual, expected, strict=True)):
            assert_json_contains(*items, f"{path}/{index}")
    else:
        assert actual == pytest.approx(expected, abs=1e-3), path


@pytest.fixture
def run_successfully(run):
    def run_command(*arguments):
        result = run(*arguments)
        assert result.code == 0, result.err
        return result

    return run_command


@pytest.fixture
def label_table(run_successfully):
    def run_label(table, task, *options):
        arguments = (f"inputs/{table}.csv", "--task", task, *options, *FLOAT32)
        run_successfully("label", *arguments, "-o", "out.csv")
        return read_rows("out.csv")

    return run_label


def test_the_recorded_rows_cover_both_decisions_and_both_review_flags():
    for name, question, values in (
        ("specialist", "pneumothorax", {"0", "1"}),
        ("specialist", "effusion_side", {"left", "right", "neither"}),
        ("specialist", "edema_grade", {"0", "1", "2"}),
        ("specialist", "follow_up_months", {"", "3.0", "6.0", "12.0"}),
        ("cxr", "cardiomegaly", {"0", "1"}),
    ):
        rows = read_rows(f"expected/{name}.csv")
        assert {row[question] for row in rows} >= values
        assert {question in row["review"].split(";") for row in rows} == {False, True}


@pytest.mark.usefixtures("offline_hub")
@pytest.mark.parametrize(
    ("model", "table", "task"),
    [
        ("specialist", "reports", CHEST_TASK),
        ("image_specialist", "images", "inputs/image_task.yaml"),
        ("pointer", "boxes", BOX_TASK),
    ],
)
def test_a_fitted_or_trained_model_gives_the_recorded_rows(label_table, model, table, task):
    assert_rows_match(label_table(table, task, "--model", model), model)


@pytest.mark.usefixtures("offline_hub")
def test_a_specialist_gives_the_recorded_answers_in_python():
    model = fr.load("specialist", dtype="float32", device="cpu")
    labels = fr.label(pd.read_csv("inputs/reports.csv", dtype=str), CHEST_TASK, model=model)
    labels.to_csv("out.csv", index=False)
    assert_rows_match(read_rows("out.csv"), "specialist")


@pytest.mark.usefixtures("offline_hub")
def test_a_specialist_gives_the_recorded_answers_over_http():
    records, expected_rows = read_rows("inputs/reports.csv"), read_rows("expected/specialist.csv")
    options = ("--model", "specialist", "--task", CHEST_TASK, *FLOAT32)
    with start_firstread_thread(*options) as server:
        for record, row in zip(records, expected_rows, strict=True):
            result = server.http.post("/v1/tasks/chest_task", json={"state": record["report"]})
            answers, decisions, review = map(result.json().get, ("answers", "decisions", "review"))
            assert ";".join(review) == row["review"]
            probability = answers["pneumothorax"]["noul"]
            assert probability == pytest.approx(float(row["pneumothorax.p"]), abs=1e-3)
            assert decisions["pneumothorax"] == int(row["pneumothorax"])
            assert decisions["effusion_side"] == row["effusion_side"]
            assert (answers["prior_study_date"]["value"] or "") == row["prior_study_date"]


@pytest.mark.parametrize("task", ["cxr", "follow-up"])
def test_a_calibration_of_a_shipped_specialist_gives_the_recorded_rows(label_table, task):
    rows = label_table("reports", task, "--calibration", f"calibrations/{task}.json")
    assert_rows_match(rows, task)


@pytest.mark.usefixtures("offline_hub")
@pytest.mark.parametrize(
    ("name", "model"),
    [("readout", "readout"), ("general", "fixtures/decoder"), ("general", "bases/decoder")],
)
def test_a_calibration_of_a_language_model_gives_the_recorded_rows(label_table, name, model):
    options = ("--model", model, "--calibration", f"calibrations/{name}.json")
    assert_rows_match(label_table("boxes", BOX_TASK, *options), name)


@pytest.mark.usefixtures("offline_hub")
@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize(
    ("name", "table", "task"),
    [("specialist", "reports", CHEST_TASK), ("pointer", "boxes", BOX_TASK)],
)
def test_a_saved_model_needs_no_other_copy_of_its_base(
    run_successfully, label_table, name, table, task, is_saved_again
):
    shutil.rmtree("bases")
    model = f"saved_{name}"
    if is_saved_again:
        run_successfully("save", model, "-o", "copy")
        shutil.rmtree(model)
        model = "copy"
    assert_rows_match(label_table(table, task, "--model", model), name)


@pytest.mark.usefixtures("offline_hub")
def test_training_resumes_from_a_checkpoint_with_its_recipe_and_examples(
    run_successfully, label_table
):
    result = run_successfully("train", "inputs/recipe.yaml", *FLOAT32, "-o", "interrupted")
    record, expected = (read_json(f"{name}/training.json") for name in ("interrupted", "pointer"))
    steps = list(map(int, re.findall(r"Saved step (\d+)", result.err)))
    assert steps == list(range(5, expected["steps"] + 1))
    for key in ("format", "recipe", "data_sha256", "examples", "steps"):
        assert_json_contains(record[key], expected[key], key)
    rows = label_table("boxes", BOX_TASK, "--model", "interrupted")
    assert_rows_match(rows, "pointer", tolerance=5e-3)


@pytest.mark.usefixtures("offline_hub")
def test_training_can_start_from_a_trained_model(run_successfully, label_table):
    settings = ("--set", "start_from=pointer", "--set", "epochs=0")
    run_successfully("train", "inputs/recipe.yaml", *settings, *FLOAT32, "-o", "continued")
    assert_rows_match(label_table("boxes", BOX_TASK, "--model", "continued"), "pointer")


@pytest.mark.usefixtures("offline_hub")
@pytest.mark.parametrize("has_cache", [True, False])
def test_metrics_keep_every_recorded_value(run_successfully, has_cache):
    if not has_cache:
        shutil.rmtree("cache")
    options = ("--task", CHEST_TASK, "--model", "specialist", *FLOAT32)
    run_successfully("eval", "inputs/labelled_reports.csv", *options, "-o", "report")
    expected = read_json("expected/metrics.json")
    obsolete_clause = " and bootstrap intervals too narrow"
    expected["warnings"] = [text.replace(obsolete_clause, "") for text in expected["warnings"]]
    assert_json_contains(read_json("report/metrics.json"), expected)


@pytest.mark.usefixtures("offline_hub")
def test_a_suite_gives_the_recorded_metrics_and_counts_the_recorded_read(run_successfully):
    recorded_reads = Path("test-reads.jsonl").read_bytes()
    suite = ("--suite", "inputs/suite.yaml", "--part", "test", "--probe", "rewording")
    run_successfully("eval", "inputs", *suite, "--model", "pointer", *FLOAT32, "-o", "report")
    expected = read_json("expected/suite_metrics.json")
    expected["models"][0]["earlier_reads"] = {"boxes": 1, "colours": 1}
    assert_json_contains(read_json("report/metrics.json"), expected)
    reads = Path("test-reads.jsonl").read_bytes()
    assert reads.startswith(recorded_reads)
    assert len(reads.splitlines()) == 2


@pytest.mark.parametrize("has_cache", [True, False])
def test_scenarios_give_the_recorded_pairs_and_cached_text_is_reused(run_successfully, has_cache):
    if not has_cache:
        shutil.rmtree("cache")
    with ExitStack() as stack:
        try:
            generator, _ = stack.enter_context(serve_curation_models())
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            pytest.skip("a port that the curation cache's keys contain is in use")
        run_successfully(*CURATE_COMMAND, "-o", "pairs.jsonl")
    assert Path("pairs.jsonl").read_text() == Path("expected/pairs.jsonl").read_text()
    assert any(request.body for request in generator.requests) != has_cache
