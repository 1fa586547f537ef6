import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from firstread.runs.output import find_shifts
from firstread.storage.staging import OutcomeCounts
from tests.support import SMALL_MODEL, create_report_rows, read_csv, write_csv


def test_an_extended_export_answers_only_new_and_amended_reports(run, archive):
    archive.write_input(create_report_rows(5))
    assert run(*archive.command).code == 0
    archive.write_input(
        [("9", "New."), *create_report_rows(4), ("0004", "Amended."), ("9", "New.")]
    )
    stderr = run(*archive.command).err
    assert sorted(archive.list_requested_states()[5:]) == ["Amended.", "New."]
    archive.check_output()
    assert archive.read_run_record()["counts"] == {
        "read": 7,
        "answered": 7,
        "failed": 0,
        "reused": 4,
    }
    assert archive.read_run_record()["input"]["repeated_ids"] == ["9"]
    assert "1 record repeats an earlier id, such as 9" in stderr


def test_an_edited_or_deleted_output_is_written_again(run, archive, tmp_path):
    archive.write_input(create_report_rows(3))
    for modify_file in (lambda _: None, Path.unlink, lambda path: path.write_text("id\n")):
        modify_file(tmp_path / "out.csv")
        run(*archive.command)
        archive.check_output()
    archive.write_input(reversed(create_report_rows(3)))
    run(*archive.command)
    archive.check_output()
    assert len(archive.list_requested_states()) == 3


def test_another_task_or_model_reuses_nothing_and_loses_nothing(run, archive, tmp_path):
    archive.write_input(create_report_rows(3))
    run(*archive.command)
    (tmp_path / "other.yaml").write_text("questions: {q: {type: noul, instructions: Absent}}")
    for change in (("--task", "other.yaml"), ("--model", f"{archive.command[5]}#another")):
        assert "has changed" in run(*archive.command, *change).err
        assert archive.read_run_record()["counts"]["reused"] == 0
    run(*archive.command)
    assert archive.read_run_record()["counts"]["reused"] == 3


def test_another_calibration_or_rule_needs_no_model(run, archive, tmp_path):
    archive.write_input(create_report_rows(3))
    run(*archive.command)
    labelled_rows = [(f"Case {index} {'POSITIVE' * (index % 2)}", index % 2) for index in range(80)]
    write_csv(tmp_path / "labelled.csv", [("report", "q"), *labelled_rows])
    assert run("calibrate", "labelled.csv", *archive.command[2:6], "-o", "fit.json").code == 0
    before, request_count = read_csv("out.csv"), len(archive.list_requested_states())
    with open("task.yaml", "a") as file:
        file.write("\nrules: {negative: {conditions: [{of: q, is: 'no'}]}}")
    assert run(*archive.command, "--calibration", "fit.json").code == 0
    assert (
        archive.read_run_record()["counts"]["reused"],
        len(archive.list_requested_states()),
    ) == (3, request_count)
    for old_row, row in zip(before, read_csv("out.csv"), strict=True):
        assert float(row["q.p"]) < min(0.5, float(old_row["q.p"]))
        assert row["negative"] == "1"


def test_only_an_added_question_is_asked(run, archive):
    archive.write_input(create_report_rows(3))
    run(*archive.command)
    questions = (
        "{renamed: {type: noul, instructions: Present}, added: {type: noul, instructions: New}}"
    )
    Path("task.yaml").write_text(f"questions: {questions}")
    before = [row["q.p"] for row in read_csv("out.csv")]
    assert run(*archive.command).code == 0
    assert [
        next(iter(body["questions"].values()))["instructions"]
        for body in archive.list_request_bodies()[3:]
    ] == ["New"] * 3
    assert all(len(body["questions"]) == 1 for body in archive.list_request_bodies())
    assert [row["renamed.p"] for row in read_csv("out.csv")] == before


def test_other_line_endings_reuse_decisions_and_move_spans(run, archive):
    text = "FINDINGS:\nClear.\nA 7 mm lung nodule."
    for variant in (text, text.replace("\n", "\r\n")):
        archive.write_input([("1", variant)])
        run(*archive.command)
        assert run("label", "in.csv", "--task", "follow-up", "-o", "values.csv").code == 0
        (row,) = read_csv("values.csv")
        start, end = (int(row[f"largest_nodule_mm.{part}"]) for part in ("start", "end"))
        assert variant[start:end] == "7 mm"
    assert len(archive.list_requested_states()) == 1


def test_a_failed_escalation_is_retried(run, archive):
    archive.write_input(create_report_rows(2))
    run(*archive.command)
    escalation = f"{archive.command[5]}#larger"
    archive.on_request = lambda state: (400, {}, {}) if "0" in state else None
    for expected in ([archive.command[5], escalation], [escalation] * 2):
        assert run(*archive.command, "--escalate", escalation).code == 0
        assert [row["q.model"] for row in read_csv("out.csv")] == expected
        archive.on_request = lambda state: None


def test_a_failed_record_is_retried(run, archive):
    archive.write_input(create_report_rows(2))
    archive.on_request = lambda state: (400, {}, {}) if "0" in state else None
    assert run(*archive.command).code == 3
    archive.on_request = lambda state: None
    assert run(*archive.command).code == 0
    archive.check_output()


@pytest.mark.parametrize("rows", [[], [("1", "NULL")]])
def test_a_feed_with_nothing_to_answer_fails_and_keeps_the_output(run, archive, rows):
    archive.write_input(create_report_rows(2))
    run(*archive.command)
    write_csv("in.csv", [("id", "report"), *rows])
    assert run(*archive.command).code == 1
    archive.check_output()


def test_a_rerun_loads_no_model_even_for_records_that_fail(run, archive, monkeypatch):
    archive.write_input([("1", "Clear."), ("2", "word " * 9000)])
    command = [*archive.command, "--model", SMALL_MODEL, "--dtype", "float32"]
    run(*command)
    monkeypatch.setattr("firstread.models.llm.load_pretrained", lambda *_: pytest.fail("loaded"))
    assert run(*command).code == 3
    assert archive.read_run_record()["counts"] == {
        "read": 2,
        "answered": 1,
        "failed": 1,
        "reused": 1,
    }


def test_kept_columns_and_private_files(run, archive, tmp_path):
    write_csv(
        "in.csv", [("id", "report", "MRN", "q"), ("1", "Clear.", "007", "=1"), ("2", "", "8", "")]
    )
    run(*archive.command, "-o", "out.parquet", "--keep", "mrn", "--keep", "q")
    columns = parquet.read_table("out.parquet").to_pydict()
    assert list(columns)[:4] == ["id", "MRN", "input.q", "q"]
    assert (columns["MRN"], columns["input.q"], columns["q"]) == (
        ["007", "8"],
        ["=1", ""],
        [0, None],
    )
    if os.name == "nt":
        pytest.skip("the remaining assertions check POSIX modes")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("out.*")]
    assert modes == [0o600] * 3


def test_a_dry_run_shows_the_reports_and_writes_nothing(run, archive, tmp_path):
    archive.write_input(create_report_rows(5))
    before = set(tmp_path.iterdir())
    stdout = run(*archive.command, "--dry-run").out
    for part in ("text from 'report', ids from 'id'", "--- 0000\nReport 0.", "5 distinct records"):
        assert part in stdout
    assert "Expected run time" in stdout
    assert set(tmp_path.iterdir()) == before


def test_a_dry_run_shows_the_text_that_the_model_reads(run, archive):
    archive.write_input(
        [("1", "<p>FINDINGS: No pleural <b>effusion</b>.</p>"), ("2", "See attached.")]
    )
    stdout = run(*archive.command, "--dry-run").out
    assert "No pleural effusion." in stdout
    assert "--- 2\nERROR: " in stdout


def test_a_shift_is_reported_on_the_new_records_alone(run, archive):
    def create_night_rows(number, positive_count):
        return [
            (f"{number}-{index}", "POSITIVE" if index < positive_count else "Clear.")
            for index in range(60)
        ]

    for nights in ([create_night_rows(1, 6)], [create_night_rows(1, 6), create_night_rows(2, 8)]):
        archive.write_input(row for rows in nights for row in rows)
        assert "shift" not in run(*archive.command).err
    archive.write_input([*archive.rows, *create_night_rows(3, 36)])
    assert "shift in q: 60.0% of 60 new records, against 11.7%" in run(*archive.command).err
    assert [shift["outcome"] for shift in archive.read_run_record()["shifts"]] == ["q"]


@given(st.integers(20, 10**6), st.integers(1, 1000), st.floats(0, 1))
def test_equal_rates_are_no_shift(record_count, factor, rate):
    count = int(rate * record_count)
    assert not find_shifts(
        OutcomeCounts(record_count, {"review": count}),
        OutcomeCounts(record_count * factor, {"review": count * factor}),
    )


def test_a_newer_or_damaged_store_is_refused_and_kept(run, archive):
    archive.write_input(create_report_rows(2))
    run(*archive.command)
    with closing(sqlite3.connect("out.csv.store")) as store:
        store.execute("PRAGMA user_version = 99")
    assert "format 99. Upgrade" in run(*archive.command).err
    shutil.copy("in.csv", "out.csv.store")
    assert "is damaged" in run(*archive.command).err
    assert Path("out.csv.store").read_bytes() == Path("in.csv").read_bytes()


def test_redirected_standard_input_is_not_overwritten(run, archive, monkeypatch):
    archive.write_input(create_report_rows(2))
    with open("in.csv") as input_file:
        monkeypatch.setattr("sys.stdin", input_file)
        assert "also an input" in run("label", "-", *archive.command[2:], "-o", "in.csv").err
