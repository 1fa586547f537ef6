"""Multiple inputs, metadata columns and incomplete inputs of `firstread label`."""

import json
from pathlib import Path

from firstread.storage.store import open_finished_store
from tests.support import create_report_rows, read_csv, write_csv


def read_metadata():
    with open_finished_store(Path("out.csv")) as store:
        return [(record.patient, record.date, record.exam) for record in store.iterate_records()]


def test_several_inputs_are_labelled_in_order(run, archive):
    write_csv("first.csv", [("id", "report"), *create_report_rows(2)])
    write_csv("second.csv", [("id", "report"), *create_report_rows(4)[2:]])
    command = ["label", "first.csv", "second.csv", *archive.model_options]
    assert run(*command).code == 0
    assert [row["id"] for row in read_csv("first.labels.csv")] == ["0000", "0001", "0002", "0003"]
    assert "also an input" in run(*command, "-o", "second.csv", "--overwrite").err


def test_an_output_inside_the_input_directory_is_not_read(run, archive):
    Path("exports").mkdir()
    write_csv("exports/first.csv", [("id", "report"), *create_report_rows(2)])
    command = ["label", "exports", *archive.model_options, "-o", "exports/labels.csv"]
    for _ in range(3):
        assert run(*command).code == 0
        assert len(read_csv("exports/labels.csv")) == 2
        with open("exports/labels.csv", "a") as file:
            file.write("added,1,1,,\n")
    assert Path("exports/labels.csv.backup-2").exists()


def test_patient_date_and_exam_are_stored_and_updated(run, archive):
    options = ["--patient-column", "who", "--date-column", "when", "--exam-column", "what"]
    header = ("id", "report", "who", "when", "what")
    write_csv("in.csv", [header, ("1", "Clear.", "P1", "03/04/2025", "CT chest")])
    assert "--date-order" in run(*archive.command, *options).err
    assert read_metadata() == [("P1", None, "CT chest")]
    assert len(archive.read_run_record()["input"]["warnings"]) == 1
    assert run(*archive.command, *options, "--date-order", "day-first").code == 0
    assert read_metadata() == [("P1", "2025-04-03", "CT chest")]
    assert archive.list_requested_states() == ["Clear."]
    assert "no column 'nobody'" in run(*archive.command, "--patient-column", "nobody").err


def test_an_incomplete_input_is_labelled_and_exits_with_3(run, archive):
    report = {"resourceType": "DiagnosticReport", "id": "1", "status": "final"}
    bundle = {
        "resourceType": "Bundle",
        "type": "searchset",
        "link": [{"relation": "next", "url": "https://fhir.example/DiagnosticReport?page=2"}],
        "entry": [{"resource": report | {"conclusion": "No pleural effusion."}}],
    }
    Path("page.json").write_text(json.dumps(bundle))
    result = run("label", "page.json", *archive.command[2:])
    (message,) = archive.read_run_record()["input"]["incomplete"]
    assert result.code == 3
    assert f"The input is incomplete: {message}" in result.err
    assert [row["error"] for row in read_csv("out.csv")] == [""]
