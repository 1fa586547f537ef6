"""`label --append` and `export`, through the command line."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from pyarrow import parquet

from firstread.storage.store import open_finished_store
from tests.formats.exports import create_message, create_obr, create_obx
from tests.review.client import ReviewClient, create_app
from tests.support import ROOT, create_report_rows, read_csv, write_csv

# Runs the command in argv[3:], and exits without cleanup just before the argv[2]th SQL statement
# that starts with argv[1].
KILLED_COMMAND = """
import os, sqlite3, sys
from firstread.cli.app import main

prefix, limit = sys.argv[1], int(sys.argv[2])
connect, matches = sqlite3.connect, []

def trace(statement):
    matches.extend([statement] * statement.strip().startswith(prefix))
    if len(matches) == limit:
        os._exit(9)

def connect_with_trace(*args, **kwargs):
    database = connect(*args, **kwargs)
    database.set_trace_callback(trace)
    return database

sqlite3.connect = connect_with_trace
del sys.argv[1:3]
main()
"""


@pytest.fixture
def append_night(run, archive):
    """Return a function that appends one night's rows, and then deletes their file."""

    def append_rows(rows, *options, header=("id", "report")):
        input_path = write_csv(Path("night.csv"), [header, *rows])
        result = run("label", input_path, *archive.command[2:], "--append", *options)
        input_path.unlink()
        return result

    return append_rows


def run_and_kill(prefix, count, *arguments):
    command = [sys.executable, "-c", KILLED_COMMAND, prefix, str(count), *arguments]
    assert subprocess.run(command, capture_output=True).returncode == 9


def read_columns(*names, path="out.csv"):
    return [tuple(row[name] for name in names) for row in read_csv(path)]


def read_changes():
    return [tuple(row.values()) for row in read_csv("out.csv.changes.csv")]


def test_three_nights_with_an_amendment(append_night, archive):
    assert append_night([("a", "Clear."), ("b", "Normal.")]).code == 0
    assert append_night([("c", "POSITIVE.")]).code == 0
    assert read_changes() == []
    result = append_night([("d", "Clear."), ("a", "Now POSITIVE."), ("b", "Normal.")])
    assert result.code == 0
    assert "Added 1 record, amended 1 and removed 0. 1 earlier answer changed" in result.err
    archive.rows = [("a", "Now POSITIVE."), ("b", "Normal."), ("c", "POSITIVE."), ("d", "Clear.")]
    archive.check_output()
    assert read_changes() == [("a", "q", "0", "1", "amended")]
    assert sorted(archive.list_requested_states()) == [
        "Clear.",
        "Normal.",
        "Now POSITIVE.",
        "POSITIVE.",
    ]
    counts = {"added": 1, "amended": 1, "removed": 0, "changed_answers": 1}
    counts |= {"withdrawn": 0, "invalidated": 0, "reinstated": 0}
    assert archive.read_run_record()["appended"] == counts


def test_the_only_report_is_withdrawn_and_reinstated(append_night, archive):
    def append_status(status, text):
        result = append_night([("a", status, text)], header=("id", "status", "report"))
        assert result.code == 0, result.err
        return result

    append_status("cancelled", "")
    assert "this input reinstates 1 withdrawn report" in append_status("final", "POSITIVE.").err
    assert read_changes() == [("a", "q", "", "1", "reinstated")]
    result = append_status("cancelled", "POSITIVE.")
    assert "Whole archive: 1 = answered 0 + failed 1 (1 withdrawn)" in result.err
    assert "amended 0, withdrew 1 and removed 0" in result.err
    assert "ERROR" not in result.out
    assert read_changes() == [("a", "q", "1", "", "withdrawn")]
    assert read_columns("id", "q") == [("a", "")]


def test_withdrawals_in_several_feeds_are_not_failures(run, archive):
    Path("feeds").mkdir()
    Path("feeds/a.hl7").write_text(create_message(create_obr("X")))
    Path("b.hl7").write_text(create_message(create_obr("X", "A2")))
    result = run("label", "feeds", "b.hl7", *archive.command[2:])
    assert "failed 2 (2 withdrawn)" in result.err


def test_an_error_that_starts_like_a_withdrawal_is_a_failure(run, archive):
    write_csv(Path("The report was withdrawn.csv"), [("id", "report"), ("a", "Clear.", "Extra.")])
    write_csv(Path("b.csv"), [("id", "report"), ("b", "Clear.")])
    result = run("label", "The report was withdrawn.csv", "b.csv", *archive.command[2:], "--append")
    assert read_columns("error")[0][0].startswith("The report was withdrawn.csv")
    assert (result.code, "(1 withdrawn)" in result.err) == (3, False)


def test_an_order_cancellation_is_counted_and_fails_its_report(run, archive):
    def append_message(*segments, **header):
        Path("night.hl7").write_text(create_message(*segments, **header))
        return run("label", "night.hl7", *archive.command[2:], "--append")

    append_message(create_obr(), create_obx("GDT", "POSITIVE."))
    result = append_message("ORC|CA||A1", message_type="ORM", sent="20240102")
    assert (result.code, read_changes()) == (3, [("A1", "q", "1", "", "failed")])
    assert "Read 1 order cancellation." in result.err
    assert "amended 0, invalidated 1 and removed 0" in result.err
    assert "Skipped" not in result.err
    counts = archive.read_run_record()["input"]
    assert (counts["order_cancellations"], counts["skipped"]) == (1, 0)
    result = append_message("ORC|UC||A1", message_type="ORR", sent="20240103")
    assert (result.code, read_changes()) == (0, [("A1", "q", "", "1", "amended")])


@pytest.mark.parametrize("append", [False, True])
def test_unmatched_and_ambiguous_cancellations_are_reported(run, archive, append):
    report = create_message(create_obr(f2="O1"), create_obx("GDT", "POSITIVE."))
    orders = create_message("ORC|CA|O1", "ORC|CA|O2", message_type="ORM", patient="")
    for content in [report, orders] if append else [report + orders]:
        Path("night.hl7").write_text(content)
        result = run("label", "night.hl7", *archive.command[2:], *["--append"] * append)
    assert (result.code, read_columns("id", "q")) == (3, [("A1", "1"), ("cancellation O1", "")])
    assert "may apply to A1" in result.err
    assert "1 order cancellation matches no report" in result.err
    assert archive.read_run_record()["input"]["unmatched_cancellations"] == 1


@pytest.mark.parametrize("append", [False, True])
def test_correction_without_an_original_is_counted(run, archive, append):
    report = create_message(create_obr(), create_obx("GDT", "POSITIVE."))
    corrections = "".join(
        create_message(create_obr("C", accession), create_obx("GDT", "Clear.", "C"))
        for accession in ("A1", "A2")
    )
    for content in [report, corrections] if append else [report + corrections]:
        Path("night.hl7").write_text(content)
        result = run("label", "night.hl7", *archive.command[2:], *["--append"] * append)
    assert "1 correction matches no earlier report" in result.err
    assert archive.read_run_record()["input"]["unmatched_corrections"] == 1


def test_first_input_with_only_a_cancellation_must_be_appended_again(run, archive):
    Path("night.hl7").write_text(create_message("ORC|CA||A1", message_type="ORM"))
    result = run("label", "night.hl7", *archive.command[2:], "--append")
    assert result.code == 1
    assert "Nothing was stored, so append it again" in result.err


def test_a_stored_cancellation_fails_a_later_table_row(run, append_night, archive):
    append_night([("A0", "POSITIVE.")])
    Path("night.hl7").write_text(create_message("ORC|CA||A1", message_type="ORM"))
    run("label", "night.hl7", *archive.command[2:], "--append")
    for expected_code in (3, 0):
        assert append_night([("A1", "POSITIVE.")]).code == expected_code
        assert read_columns("id", "q") == [("A0", "1"), ("A1", "")]
        assert "cancelled the order" in read_columns("error")[1][0]


def test_a_cancellation_applies_to_a_table_in_the_same_command(run, archive):
    rows = [(f"A{n}", "P1", "North", "POSITIVE.") for n in range(1, 5)]
    write_csv(Path("in.csv"), [("id", "mrn", "site", "report"), *rows])
    Path("orders.hl7").write_text(
        create_message("ORC|CA||A1", "ORC|CA||A9", message_type="ORM")
        + create_message(create_obr("X", "A3"))
        + create_message("ORC|CA||A4", message_type="ORM", patient="P2")
    )
    result = run("label", "in.csv", "orders.hl7", *archive.command[2:], "--keep", "site")
    assert read_columns("id", "site", "q", "error") == [
        ("A1", "North", "", "An order message cancelled the order after the report was sent."),
        ("A2", "North", "1", ""),
        ("A3", "North", "", "The report was withdrawn."),
        ("A4", "North", "1", ""),
    ]
    assert (result.code, archive.read_run_record()["input"]["unmatched_cancellations"]) == (3, 2)


def test_a_store_of_format_3_gets_its_failure_kinds(run, append_night, archive):
    Path("night.hl7").write_text(
        create_message(create_obr("X"))
        + create_message(create_obr("F", "A2"), create_obx("GDT", "Clear."))
        + create_message("ORC|CA||A2", message_type="ORM")
        + create_message(create_obr("C", "A3"), create_obx("&ADT", "POSITIVE."))
    )
    run("label", "night.hl7", *archive.command[2:])
    with closing(sqlite3.connect("out.csv.store")) as database:
        database.executescript("""
            UPDATE records SET failure_kind = 0 WHERE id != 'A1';
            ALTER TABLE records RENAME failure_kind TO is_withdrawn;
            ALTER TABLE previous_records RENAME failure_kind TO is_withdrawn;
            PRAGMA user_version = 3;
        """)
    result = append_night([("A2", "POSITIVE."), ("A3", "Clear.")])
    assert read_columns("id", "q") == [("A1", ""), ("A2", ""), ("A3", "1")]
    assert "Its order was cancelled." in result.err
    assert "failed 2 (1 withdrawn)" in result.err


def test_an_ordinary_output_can_be_appended_to_and_a_night_repeated(run, append_night, archive):
    archive.write_input(create_report_rows(3))
    run(*archive.command)
    archive.rows.append(("new", "POSITIVE."))
    for added_count in (1, 0):
        assert append_night(archive.rows[-1:]).code == 0
        archive.check_output()
        assert archive.read_run_record()["appended"]["added"] == added_count


def test_a_feed_keeps_its_latest_version_and_joins_a_separate_addendum(run, archive):
    def append_message(accession, status, text):
        segments = create_obr(status, accession), create_obx("GDT", text, status)
        Path("night.hl7").write_text(create_message(*segments))
        assert run("label", "night.hl7", *archive.command[2:], "--append").code == 0

    append_message("A1", "F", "Clear lungs.")
    append_message("A2", "P", "Draft.")
    append_message("A1", "P", "An outdated draft.")
    append_message("A2", "F", "POSITIVE.")
    assert read_columns("id", "q") == [("A1", "0"), ("A2", "1")]
    append_message("A1", "C", "ADDENDUM: POSITIVE after all.")
    assert archive.list_requested_states()[-1].startswith("Clear lungs.")
    assert read_changes() == [("A1", "q", "0", "1", "amended")]
    assert "An outdated draft." not in archive.list_requested_states()


def test_input_or_an_output_without_ids_is_refused(run, append_night, archive):
    assert "needs an id" in append_night([("Clear.",)], header=("report",)).err
    assert "needs an id" in append_night([("a", "Clear."), ("", "Normal.")]).err
    assert not Path("out.csv").exists()
    write_csv("in.csv", [("report",), ("Clear.",)])
    run(*archive.command)
    assert "its records have no ids" in append_night([("1", "Normal.")]).err


def test_row_numbers_do_not_replace_the_archive(append_night, archive):
    def list_rows(prefix):
        row_count = 12 if prefix == "a" else 30
        return [(number, f"Report {prefix}{number}.") for number in range(1, row_count + 1)]

    append_night(list_rows("a"))
    assert "look like row numbers" in append_night(list_rows("b")).err
    assert append_night(list_rows("b"), "--overwrite").code == 0


def test_an_output_without_stored_texts_is_not_appended_to(run, append_night, archive):
    archive.write_input(create_report_rows(3))
    run(*archive.command, "--no-records")
    assert "--no-records" in append_night([("new", "Clear.")]).err
    Path("out.csv.store").unlink()
    assert "out.csv.store is missing" in append_night([("new", "Clear.")], "--overwrite").err
    archive.check_output()


@pytest.mark.parametrize("is_output_deleted", [False, True])
def test_no_run_deletes_appended_records_without_overwrite(
    run, append_night, archive, is_output_deleted
):
    append_night(create_report_rows(10))
    if is_output_deleted:
        Path("out.csv").unlink()
    for rows in (create_report_rows(9), [*create_report_rows(9), ("0009", "Another text.")]):
        archive.write_input(rows)
        assert "drop 1 of the 10 records" in run(*archive.command).err
    archive.write_input(create_report_rows(10))
    assert "only copy" in run(*archive.command, "--no-records").err
    assert run(*archive.command).code == 0
    archive.write_input(create_report_rows(9))
    assert run(*archive.command).code == 1
    assert run(*archive.command, "--overwrite").code == 0
    archive.check_output()


def test_an_unreadable_row_neither_replaces_a_report_nor_fails_later_nights(append_night):
    append_night([("a", "POSITIVE.")])
    result = append_night([("a", ""), ("b", ""), ("c", "Clear.")])
    assert (result.code, "does not replace the stored report" in result.err) == (3, True)
    assert append_night([("d", "Clear.")]).code == 0
    assert read_columns("id", "q") == [("a", "1"), ("b", ""), ("c", "0"), ("d", "0")]


@pytest.mark.parametrize("line", [b'{"id": "a", "report": 12}', b'{"id": "a", "report": "\xff"}'])
def test_a_text_that_cannot_be_stored_replaces_no_report(run, append_night, archive, line):
    append_night([("a", "POSITIVE.")])
    Path("night.jsonl").write_bytes(b'{"id": "b", "report": "Clear."}\n' + line)
    options = ("--append", "--encoding", "utf-8")
    assert run("label", "night.jsonl", *archive.command[2:], *options).code == 3
    assert read_columns("id", "q") == [("a", "1"), ("b", "0")]


def test_an_amendment_keeps_the_patient_that_its_export_omits(append_night):
    append_night([("a", "Clear.", "P1")], header=("id", "report", "MRN"))
    append_night([("a", "Amended.")])
    with open_finished_store(Path("out.csv")) as store:
        assert store.get_record(0).patient == "P1"


def test_a_repeated_append_keeps_the_list_of_changes(append_night):
    append_night([("a", "Clear.")])
    for _ in range(2):
        append_night([("a", "POSITIVE.")])
        assert read_changes() == [("a", "q", "0", "1", "amended")]
    append_night([("b", "Clear.")])
    assert read_changes() == []


def test_an_older_store_does_not_drop_later_records(append_night):
    append_night([("a", "Clear.")])
    backup = Path("out.csv.store").read_bytes()
    append_night([("b", "Clear.")])
    Path("out.csv.store").write_bytes(backup)
    assert "1 record that is not in out.csv.store" in append_night([("c", "Clear.")]).err
    assert append_night([("b", "Clear.")], "--overwrite").code == 0
    assert read_columns("id") == [("a",), ("b",)]


def test_a_task_that_reads_columns_that_were_not_stored_is_refused(run, append_night):
    header = ("id", "comparison", "findings", "impression")
    append_night(
        [("a", "CT of 5 March 2024.", "The lungs are clear.", "Normal study.")], header=header
    )
    append_night([("b", "Clear.")])
    assert "'comparison'" in run("label", "--append", "--task", "follow-up", "-o", "out.csv").err


def test_a_dry_run_migrates_nothing(run, archive, released_outputs):
    archive.write_input([("0000", "Clear.")])
    before = {path: path.read_bytes() for path in Path().glob("*out.csv*")}
    assert run(*archive.command, "--dry-run").code == 0
    assert "need migration" in run(*archive.command, "--dry-run", "--append").err
    assert {path: path.read_bytes() for path in Path().glob("*out.csv*")} == before


def test_a_model_failure_is_retried_on_the_next_night(append_night, archive):
    archive.on_request = lambda state: (400, {}, {}) if "POSITIVE" in state else None
    assert append_night([("a", "POSITIVE."), ("b", "Clear.")]).code == 3
    archive.on_request = lambda state: None
    assert append_night([("c", "Clear.")]).code == 0
    assert read_changes() == [("a", "q", "", "1", "retried")]


def test_kept_columns_accumulate(append_night):
    append_night([("a", "Clear.", "north")], "--keep", "site", header=("id", "report", "site"))
    append_night(
        [("b", "Clear.", "south", "7")], "--keep", "bed", header=("id", "report", "SITE", "bed")
    )
    append_night([("c", "Clear."), ("a", "Amended.")])
    expected = [("a", "north", ""), ("b", "south", "7"), ("c", "", "")]
    assert read_columns("id", "site", "bed") == expected


def test_the_archive_is_relabelled_without_an_input(run, append_night, archive):
    append_night([("a", "POSITIVE."), ("b", "Clear.")])
    Path("task.yaml").write_text("questions: {other: {type: noul, instructions: Absent}}")
    assert run("label", *archive.command[2:], "--append").code == 1
    assert run("label", *archive.command[2:], "--append", "--overwrite").code == 0
    assert read_columns("id", "other") == [("a", "1"), ("b", "0")]
    assert run("label", *archive.command[2:]).code == 2
    assert run("label", *archive.model_options, "--append", "-o", "new.csv").code == 1


def test_an_amended_annotated_report_returns_to_review(run, append_night):
    append_night([("a", "Clear."), ("b", "Normal.")])
    for record_id in "ab":
        ReviewClient(app=create_app("out.csv")).open_case(record_id).submit_answers(q=1)
    assert "1 record goes back to review" in append_night([("a", "Still clear.")]).err
    assert read_columns("q", "review", "reviewed") == [("0", "q", ""), ("1", "", "q")]
    assert read_changes() == [("a", "q", "1", "0", "amended")]


@pytest.mark.parametrize(
    "statement",
    ["INSERT INTO texts", "DELETE FROM records", "UPDATE run SET is_written", "DELETE FROM texts"],
)
def test_a_killed_append_loses_no_record_and_no_change(append_night, archive, statement):
    append_night([("a", "Clear."), ("b", "Normal.")])
    night_rows = [("a", "POSITIVE."), ("c", "New.")]
    write_csv("night.csv", [("id", "report"), *night_rows])
    run_and_kill(statement, 1, "label", "night.csv", *archive.command[2:], "--append")
    assert append_night(night_rows).code == 0
    assert read_columns("id", "q") == [("a", "1"), ("b", "0"), ("c", "0")]
    assert read_changes() == [("a", "q", "0", "1", "amended")]
    assert len(archive.list_requested_states()) == 4


def test_side_files_in_the_input_directory_are_not_read(run, archive):
    Path("feed").mkdir()
    write_csv("feed/night.csv", [("id", "report"), *create_report_rows(2)])
    for _ in range(2):
        assert (
            run("label", "feed", *archive.model_options, "--append", "-o", "feed/out.csv").code == 0
        )
    assert len(read_csv("feed/out.csv")) == 2


@pytest.mark.parametrize("options", [(), ("--no-records",)])
def test_export_writes_every_format_without_a_model(run, archive, options):
    archive.write_input([("a", "POSITIVE."), ("b", ""), ("c", "Clear.")])
    run(*archive.command)
    ReviewClient(app=create_app("out.csv")).open_case("c").submit_answers(q=1)
    run(*archive.command, *options)
    Path("in.csv").unlink()
    for suffix in ("csv", "jsonl", "parquet", "xlsx") * 2:
        assert run("export", "out.csv", "-o", f"copy.{suffix}").code == 0
    assert Path("copy.csv").read_bytes() == Path("out.csv").read_bytes()
    rows = list(map(json.loads, Path("copy.jsonl").read_text().splitlines()))
    assert [(row["q"], row["reviewed"]) for row in rows] == [(1, None), (None, None), (1, "q")]
    assert parquet.read_table("copy.parquet").to_pylist() == rows
    assert openpyxl.load_workbook("copy.xlsx").active.max_row == 4
    assert (len(archive.list_requested_states()), list(Path().glob("*.backup-*"))) == (2, [])


def test_another_calibration_loads_no_specialist(run, archive):
    archive.write_input([("a", "Small left pleural effusion."), ("b", "The lungs are clear.")])
    command = ["label", "in.csv", "--task", "cxr", "--dtype", "float32", "-o", "out.csv"]
    run(*command, "--model", "chest-en")
    before = read_csv("out.csv")
    calibration = ROOT / "tests/compatibility/release_070b0fa/calibrations/cxr.json"
    arguments = ["-X", "importtime", "-m", "firstread", *command, "--calibration", calibration]
    result = subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    # No weights can be loaded without transformers.
    assert b"| transformers" not in re.sub(b" +", b" ", result.stderr)
    assert read_csv("out.csv") != before


def test_export_imports_no_torch(run, archive):
    archive.write_input(create_report_rows(1))
    run(*archive.command)
    command = [sys.executable, "-X", "importtime", "-m", "firstread", "export", "out.csv"]
    result = subprocess.run([*command, "-o", "out.jsonl"], capture_output=True, check=True)
    assert b"torch" not in result.stderr


def test_export_replaces_no_other_file(run, archive):
    archive.write_input(create_report_rows(2))
    assert "is missing" in run("export", "out.csv", "-o", "copy.csv").err
    run(*archive.command)
    run(*archive.command, "-o", "other.csv")
    for target, message in (
        ("out.csv", "also an input"),
        ("other.csv", "belongs to a run"),
        ("in.csv", "--overwrite"),
        ("copy.txt", "Cannot write"),
    ):
        assert message in run("export", "out.csv", "-o", target).err


@pytest.mark.parametrize(
    ("statement", "count"),
    [("CREATE TABLE", 3), ("INSERT INTO records", 2), ("INSERT INTO rows", 3), ("UPDATE run", 1)],
)
def test_an_interrupted_migration_loses_nothing(
    run, append_night, released_outputs, statement, count
):
    expected = Path("out.csv").read_bytes()
    run_and_kill(statement, count, "export", "out.csv", "-o", "copy.csv")
    assert run("export", "out.csv", "-o", "copy.csv").code == 0
    assert Path("copy.csv").read_bytes() == expected
    assert append_night([("new", "POSITIVE.")]).code == 0
    assert read_columns("id", "q") == [("0000", "0"), ("0001", "0"), ("0002", "0"), ("new", "1")]


def test_the_preview_has_the_added_and_amended_records(run, archive, append_night):
    def list_ids(result):
        return re.findall(r"^ *(N\d+) ", result.out, re.MULTILINE)

    rows = [(f"N{index}", f"Report {index}.") for index in range(12)]
    assert list_ids(append_night(rows)) == [row[0] for row in rows[:10]]
    night = [("N20", "A new report."), rows[0], ("N11", "An amended report.")]
    assert list_ids(append_night(night)) == ["N11", "N20"]
    assert append_night(night).out == ""
    assert "Findings" in run("label", *archive.command[2:], "--append").out
