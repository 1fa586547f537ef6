"""An output with its journal, records and annotations as commit 070b0fa wrote them.

Twelve records of six patients have a blind label. That version split them by text.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import firstread as fr
from firstread.formats.labels import read_cases
from firstread.review.dataset import open_annotated_source
from firstread.schema.errors import OutputError
from firstread.storage.annotations import AnnotationStore
from firstread.storage.store import open_finished_store
from tests.review.client import OUTPUT, ReviewClient
from tests.support import read_csv, write_csv

FIXTURES = Path(__file__).with_name("format_1")
LABEL = ("label", "in.csv", "--task", "task.yaml", "--model", "follow-up-en-es", "-o", OUTPUT)
ANNOTATED_IDS = {f"r{index}" for index in range(12)}
RELEASED_VALIDATION_IDS = {"r1", "r3", "r4", "r7"}
# Exits without cleanup just before the statement that matches argv[1] for the argv[2]th time.
INTERRUPTED_MIGRATION = """
import os, sqlite3, sys
from pathlib import Path
from firstread import load_task
from firstread.storage.annotations import AnnotationStore

connect, matches = sqlite3.connect, []

def trace(statement):
    matches.extend([statement] * (sys.argv[1] in statement))
    if len(matches) == int(sys.argv[2]):
        os._exit(9)

def connect_with_trace(*args, **kwargs):
    database = connect(*args, **kwargs)
    database.set_trace_callback(trace)
    return database

sqlite3.connect = connect_with_trace
AnnotationStore(Path("out.csv")).assign_definitions(load_task("task.yaml"))
"""


@pytest.fixture(autouse=True)
def restore_output(change_to_tmp_path):
    for name in ("task.yaml", "in.csv", "out.csv"):
        shutil.copy(FIXTURES / name, name)
    for suffix in ("people", "records", "journal"):
        with closing(sqlite3.connect(f"out.csv.{suffix}")) as database:
            database.executescript((FIXTURES / f"{suffix}.sql").read_text())


def query_annotations(statement):
    with closing(sqlite3.connect("out.csv.people")) as database:
        return database.execute(statement).fetchall()


def read_subset(subset):
    task = fr.load_task("task.yaml")
    return read_cases(open_annotated_source(OUTPUT, task, subset), task.questions)


def read_rows():
    return {row["id"]: row for row in read_csv(OUTPUT)}


def test_review_adds_the_new_columns_to_stored_rows(run):
    before = read_rows()
    assert run("review", OUTPUT, "--write").code == 0
    after = read_rows()
    for name in before.keys() - {"bound"}:
        assert {column: after[name][column] for column in before[name]} == before[name]
    columns = ("size", "size.status", "size.comparator", "large", "review")
    assert [tuple(map(after[name].get, columns)) for name in ("r0", "bound", "clear", "blank")] == [
        ("3.0", "present", "", "0", ""),
        ("6.0", "present", "<", "0", "size;large"),
        ("", "absent", "", "0", ""),
        ("", "", "", "", ""),
    ]


def test_a_stored_withdrawal_gets_its_status():
    with closing(sqlite3.connect("out.csv.records")) as database, database:
        statement = "UPDATE records SET failure = ?, text_key = NULL, label_key = NULL WHERE id = ?"
        database.execute(statement, ["The report was withdrawn.", "r0"])
        database.execute(statement, ["The record has no text.", "r1"])
    with open_finished_store(Path(OUTPUT)) as store:
        assert [record.id for record in store.iterate_records() if record.is_withdrawn] == ["r0"]


def test_explore_lists_every_stored_value():
    results = ReviewClient().post_json("explore/results", query={"question": "size"})
    expected = [record_id for record_id, row in read_rows().items() if row["size"]]
    assert len(expected) > len(ANNOTATED_IDS)
    assert results["counts"]["matches"] == len(expected)
    assert [row["record"]["id"] for row in results["rows"]] == expected[:25]


def test_a_bound_can_be_typed_on_a_stored_row(run):
    ReviewClient().open_case("bound").submit_answers("unused token", size={"text": "≤6 mm"})
    assert run("review", OUTPUT, "--write").code == 0
    columns = ("size", "size.comparator", "large", "review")
    assert tuple(map(read_rows()["bound"].get, columns)) == ("6.0", "<=", "", "large")


def test_annotations_take_the_stored_definition(run):
    task_file = Path("task.yaml")
    current = task_file.read_text()
    for task, reviewed in [
        (current.replace("longest diameter", "mean diameter"), "months"),
        (current, "size;months"),
    ]:
        task_file.write_text(task)
        assert run(*LABEL).code == 3  # The record "blank" has no text.
        rows = read_rows()
        assert {rows[name]["reviewed"] for name in ANNOTATED_IDS} == {reviewed}
        assert rows["r0"]["review"] == ("" if "size" in reviewed else "size;large")
        assert (rows["bound"]["size.comparator"], rows["bound"]["large"]) == ("<", "0")


def test_no_case_or_patient_moves_from_fitting_to_validation(run):
    assert set(read_subset("validation").ids) == RELEASED_VALIDATION_IDS
    assert read_subset("fitting").values["size"]
    # Patient "a" has only validation cases, and patient "b" has cases in both parts.
    patients = {"r1": "a", "r3": "a", "r4": "b", "r0": "b"}
    rows = [(r["id"], r["report"], patients.get(r["id"], r["id"])) for r in read_csv("in.csv")]
    for kept_rows in (rows, rows[1:]):  # The second input lacks r0.
        write_csv("in.csv", [("id", "report", "patient"), *kept_rows])
        assert run(*LABEL).code == 3
        validation, fitting = read_subset("validation"), read_subset("fitting")
        assert set(validation.ids) == RELEASED_VALIDATION_IDS - {"r4"}
        assert set(fitting.ids) == ANNOTATED_IDS - set(validation.ids)
        assert set(validation.groups) == {"a", "r7"}
        assert fitting.groups.count("b") == 2


@pytest.mark.parametrize(
    ("statement", "count", "version"),
    [("ALTER TABLE", 3, 1), ("COMMIT", 1, 1), ("UPDATE answers", 2, 4)],
)
def test_an_interrupted_migration_loses_nothing(statement, count, version):
    query = "SELECT act, question, wording, value, unsure, span, settles FROM answers"
    before = query_annotations(query)
    command = [sys.executable, "-c", INTERRUPTED_MIGRATION, statement, str(count)]
    assert subprocess.run(command, check=False).returncode == 9
    assert query_annotations("PRAGMA user_version") == [(version,)]
    store = AnnotationStore(OUTPUT)
    assert [a.answer.definition_hash for a in store] == [None] * 24
    store.assign_definitions(task := fr.load_task("task.yaml"))
    assert {a.answer.definition_hash for a in store} == set(
        map(task.hash_definition, task.questions)
    )
    assert query_annotations(query) == before
    assert query_annotations("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("is_edited", [True, False])
def test_the_store_proves_that_a_reviewed_output_is_unedited(run, is_edited):
    # Without its one bound, whose rule is now decided differently, the stored rows are exact.
    with closing(sqlite3.connect("out.csv.records")) as database, database:
        database.execute("DELETE FROM records WHERE id = 'bound'")
    lines = [line for line in OUTPUT.read_bytes().splitlines() if not line.startswith(b"bound,")]
    OUTPUT.write_bytes(b"\r\n".join([*lines, b"edited" * is_edited]))
    assert run(*LABEL).code == 3
    assert Path("out.csv.backup-1").exists() == is_edited


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE cases SET label_key = 'text' || rowid",
        "UPDATE cases SET kept = '1'",
        "UPDATE acts SET reader = NULL",
        "UPDATE acts SET time = x'00'",
        "UPDATE answers SET span = '1'",
    ],
)
def test_a_cell_of_another_type_is_reported_as_damage(statement):
    with closing(sqlite3.connect("out.csv.people")) as database, database:
        database.execute(statement)
    with pytest.raises(OutputError, match="is damaged"):
        read_subset("sample")


def test_the_run_record_supplies_the_definitions_without_a_store(run):
    Path("out.csv.records").unlink()
    task = fr.load_task("task.yaml").model_dump(mode="json", exclude_none=True)
    record = {"format": 1, "versions": {}, "input": {}, "task": task, "counts": {}}
    Path("out.csv.run.json").write_text(json.dumps(record))
    task_file = Path("task.yaml")
    task_file.write_text(task_file.read_text().replace("longest diameter", "mean diameter"))
    assert run(*LABEL).code == 3
    assert read_rows()["r0"]["reviewed"] == "months"
