"""No command replaces or deletes a file that it did not write."""

import json
import os
import shutil
from pathlib import Path

import openpyxl
import pytest

from firstread.runs.annotations import resolve_annotations
from firstread.storage.annotations import AnnotationStore
from firstread.storage.store import open_finished_store
from tests.review.client import ReviewClient, create_app
from tests.support import create_report_rows, read_csv, write_csv

SUFFIXES = ["csv", "jsonl", "parquet", "xlsx"]
USER_CONTENT = b"id,q\n1,0\n"
needs_symlinks = pytest.mark.skipif(os.name == "nt", reason="creating symlinks needs a privilege")


def list_backups():
    return sorted(path.as_posix() for path in Path().rglob("*.backup-*"))


def read_files():
    files = (path for path in Path().rglob("*") if path.is_file() and path.parts[0] != "cache")
    return {path: path.read_bytes() for path in files}


def annotate_output(run, output_path="out.csv"):
    ReviewClient(app=create_app(output_path), mode="sample").open_case().submit_answers(q=1)
    assert run("review", output_path, "--write").code == 0


@pytest.fixture
def commands(archive):
    """Return the arguments of each command by name, without -o."""
    archive.write_input(create_report_rows(3))
    labelled_rows = [(f"Case {index} {'POSITIVE' * (index % 2)}", index % 2) for index in range(20)]
    write_csv("labelled.csv", [("report", "q"), *labelled_rows])
    return {
        "label": ["label", "in.csv", *archive.model_options],
        "calibrate": ["calibrate", "labelled.csv", *archive.model_options],
        "eval": ["eval", "labelled.csv", *archive.model_options],
        "policies": ["curate", "policies", "--count", 2],
        "none": ["curate", "none-of-the-above", "--count", 2],
        "hard": ["curate", "hard", "multi_hop", "--count", 2],
    }


@pytest.mark.parametrize(
    ("command", "output_path", "file_name"),
    [
        *(("label", f"gold.{suffix}", f"gold.{suffix}") for suffix in SUFFIXES),
        ("label", "out.csv", "out.csv.run.json"),
        ("calibrate", "settings.json", "settings.json"),
        ("eval", ".", "report.html"),
        ("eval", ".", "metrics.json"),
        *((command, "mine.jsonl", "mine.jsonl") for command in ("policies", "none", "hard")),
    ],
)
def test_a_foreign_file_needs_overwrite(run, archive, commands, command, output_path, file_name):
    Path(file_name).write_bytes(USER_CONTENT)
    before = read_files()
    for _ in range(2):
        result = run(*commands[command], "-o", output_path)
        assert result.code == 1
        assert f"{file_name} exists" in result.err
        assert "--overwrite" in result.err
    assert (read_files(), archive.list_requested_states()) == (before, [])

    overwrite_result = run(*commands[command], "-o", output_path, "--overwrite")
    assert overwrite_result.code == 0
    assert f"kept as {file_name}.backup-1" in overwrite_result.err
    assert Path(f"{file_name}.backup-1").read_bytes() == USER_CONTENT
    assert Path(file_name).read_bytes() != USER_CONTENT
    assert run(*commands[command], "-o", output_path).code == 0
    assert list_backups() == [f"{file_name}.backup-1"]


def test_a_table_with_the_same_columns_is_foreign(run, archive, commands):
    run(*archive.command)
    shutil.copy("out.csv", "gold.csv")
    assert "--overwrite" in run(*commands["label"], "-o", "gold.csv").err
    # A glob that clears an output's files misses the hidden checksum file.
    for path in Path().glob("out.csv*"):
        path.unlink()
    Path("out.csv").write_text(Path("gold.csv").read_text().replace("0001", "mine"))
    assert "--overwrite" in run(*archive.command).err


def test_an_unfinished_run_does_not_own_a_later_file(run, archive):
    archive.write_input(create_report_rows(3))
    archive.on_request = lambda _: (401, {}, {})
    assert run(*archive.command).code == 1
    Path("out.csv").write_text("id,q,review,error\n1,0,,\n")
    assert "--overwrite" in run(*archive.command).err


@pytest.mark.parametrize(
    ("first", "second", "second_output_path"),
    [
        ("label", "calibrate", "out.jsonl"),
        ("label", "calibrate", "out.jsonl.run.json"),
        ("label", "calibrate", "out.jsonl.store"),
        ("label", "policies", "out.jsonl"),
        ("policies", "label", "out.jsonl"),
        ("calibrate", "label", "out.jsonl"),
    ],
)
def test_an_output_of_another_kind_is_foreign(run, commands, first, second, second_output_path):
    assert run(*commands[first], "-o", "out.jsonl").code == 0
    before = read_files()
    assert "--overwrite" in run(*commands[second], "-o", second_output_path).err
    assert read_files() == before


def test_an_empty_file_is_replaced(run, archive, commands):
    Path("out.csv").touch()
    assert run(*archive.command).code == 0
    assert list_backups() == []


def test_annotations_are_never_replaced(run, archive, commands):
    run(*archive.command)
    annotate_output(run)
    shutil.copy("out.csv.people", "copy.jsonl")
    Path("damaged.people").write_bytes(b"truncated")
    before = read_files()
    targets = [("calibrate", name) for name in ("out.csv.people", "damaged.people", "new.people")]
    targets += [(command, "copy.jsonl") for command in ("calibrate", "label", "policies")]
    for command, output_path in targets:
        assert (
            "annotation database" in run(*commands[command], "-o", output_path, "--overwrite").err
        )
    assert read_files() == before


def test_each_manual_edit_gets_its_own_backup(run, archive, commands):
    run(*archive.command)
    Path("out.csv.backup-1").write_bytes(USER_CONTENT)
    edits = {}
    for number, arguments in enumerate(
        [archive.command, [*archive.command, "--overwrite"], ["review", "out.csv", "--write"]], 2
    ):
        edited = Path("out.csv").read_bytes().replace(b"0001,0", b"0001,%d" % number)
        Path("out.csv").write_bytes(edited)
        edits[f"out.csv.backup-{number}"] = edited
        assert f"kept as out.csv.backup-{number}." in run(*arguments).err
        archive.check_output()
    backups = {name: Path(name).read_bytes() for name in list_backups()}
    assert backups == {"out.csv.backup-1": USER_CONTENT, **edits}


def test_an_edited_workbook_and_calibration_are_kept(run, commands):
    run(*commands["label"], "-o", "out.xlsx")
    workbook = openpyxl.load_workbook("out.xlsx")
    workbook.active["B2"] = 1
    workbook.save("out.xlsx")
    run(*commands["calibrate"], "-o", "fit.json")
    calibration = json.loads(Path("fit.json").read_text()) | {"accept_from": 0.75}
    Path("fit.json").write_text(json.dumps(calibration))
    edited = [Path(name).read_bytes() for name in ("fit.json", "out.xlsx")]
    assert run(*commands["label"], "-o", "out.xlsx").code == 0
    assert run(*commands["calibrate"], "-o", "fit.json").code == 0
    assert [Path(name).read_bytes() for name in list_backups()] == edited


def test_a_file_that_appears_during_the_run_is_kept(run, archive, commands):
    archive.on_request = lambda _: Path("out.csv").write_bytes(USER_CONTENT) and None
    assert "kept as out.csv.backup-1" in run(*archive.command).err
    assert Path("out.csv.backup-1").read_bytes() == USER_CONTENT


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("is_renamed", [True, False])
@pytest.mark.parametrize("file_name", [".out.csv.sha256", "out.csv", "out.csv.run.json"])
def test_an_interrupted_write_is_not_a_manual_edit(
    run, archive, monkeypatch, file_name, is_renamed, is_first_run
):
    command = [*archive.command, "--no-records"]
    archive.write_input(create_report_rows(2))
    if not is_first_run:
        run(*command)
    archive.write_input(create_report_rows(3))
    original_replace = os.replace

    def interrupt_replace(source, target):
        if is_renamed or target.name != file_name:
            original_replace(source, target)
        if target.name == file_name:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", interrupt_replace)
        assert run(*command).code != 0
    archive.write_input(create_report_rows(4))
    assert run(*command).code == 0
    archive.check_output()
    assert list_backups() == list(Path().glob("*.partial")) == []


def test_a_locked_output_gets_no_backup_until_it_is_replaced(run, archive, commands, monkeypatch):
    run(*archive.command)
    Path("out.csv").write_text("edited")
    original_replace = os.replace

    def deny_replace(source, target):
        if target.name == "out.csv":
            raise PermissionError(13, "Access is denied", str(source), None, str(target))
        original_replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", deny_replace)
        assert "Cannot write out.csv" in run(*archive.command).err
    assert (Path("out.csv").read_text(), list_backups()) == ("edited", [])
    run(*archive.command)
    assert Path("out.csv.backup-1").read_text() == "edited"


def test_writes_by_review_and_deleted_side_files_are_not_manual_edits(run, archive, commands):
    run(*archive.command)
    annotate_output(run)
    for suffix in ("store", "run.json"):
        Path(f"out.csv.{suffix}").unlink()
    archive.write_input(create_report_rows(4))
    assert run(*archive.command).code == 0
    assert (len(read_csv("out.csv")), list_backups()) == (4, [])


@needs_symlinks
def test_a_symlink_is_written_through(run, archive, commands):
    Path("share").mkdir()
    for command, name in (("label", "out.csv"), ("calibrate", "fit.json")):
        Path(name).symlink_to(f"share/{name}")
        for _ in range(2):
            assert run(*commands[command], "-o", name).code == 0
        assert Path(name).is_symlink()
    assert len(read_csv("share/out.csv")) == 3
    assert (list(Path("share").glob("*.store")), list_backups()) == ([], [])

    Path("gold.csv").write_bytes(USER_CONTENT)
    for target, message in (
        ("gold.csv", "--overwrite"),
        ("in.csv", "also an input"),
        ("link.csv", "Cannot write link.csv"),
        ("new.parquet", "another format"),
        ("out.csv.people", "annotation database"),
    ):
        Path("link.csv").symlink_to(target)
        assert message in run(*commands["label"], "-o", "link.csv").err
        Path("link.csv").unlink()


@needs_symlinks
def test_a_symlink_to_an_output_shares_its_annotations(run, archive, commands):
    run(*archive.command)
    annotate_output(run)
    Path("latest.csv").symlink_to("out.csv")
    archive.write_input(create_report_rows(4))
    assert run(*commands["label"], "-o", "latest.csv").code == 0
    assert sorted(row["reviewed"] for row in read_csv("out.csv")) == ["", "", "", "q"]


@pytest.mark.skipif(os.name == "nt", reason="needs a FIFO")
def test_a_special_file_is_never_replaced(run, commands):
    os.mkfifo("pipe.json")
    result = run(*commands["calibrate"], "-o", "pipe.json", "--overwrite")
    assert "not a regular file" in result.err


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_reviewed_columns_without_the_database_stop_the_run(run, commands, suffix):
    output_path = Path(f"out.{suffix}")
    command = [*commands["label"], "-o", output_path]
    run(*command)
    annotate_output(run, output_path)
    reviewed_content = output_path.read_bytes()
    Path(f"{output_path}.people").rename("saved")
    Path(f"{output_path}.store").unlink()
    for options in ((), ("--overwrite",), ("--no-records",)):
        result = run(*command, *options)
        assert result.code == 1
        assert f"{output_path}.people is missing" in result.err
    assert output_path.read_bytes() == reviewed_content
    Path("saved").rename(f"{output_path}.people")
    assert run(*command).code == 0


def test_a_kept_column_named_reviewed_does_not_stop_the_run(run, archive):
    write_csv("in.csv", [("id", "report", "reviewed"), ("1", "Clear.", "yes")])
    assert [run(*archive.command, "--keep", "reviewed").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("deleted_suffixes", [(), ("store",), ("store", "run.json")])
def test_dropping_over_half_of_the_records_needs_overwrite(run, archive, deleted_suffixes, suffix):
    output_path = Path(f"out.{suffix}")
    command = [*archive.command, "-o", output_path]
    archive.write_input(create_report_rows(10))
    run(*command)
    content = output_path.read_bytes()
    for side_suffix in deleted_suffixes:
        Path(f"{output_path}.{side_suffix}").unlink()
    # The input grows, so only the records' identities show the loss.
    archive.write_input(create_report_rows(30)[6:])
    result = run(*command)
    assert result.code == 1
    assert "drop 6 of the 10 records" in result.err
    assert "--overwrite" in result.err
    assert (output_path.read_bytes(), len(archive.list_requested_states())) == (content, 10)
    archive.write_input(create_report_rows(30)[5:])
    assert run(*command).code == 0
    archive.write_input(create_report_rows(1))
    assert run(*command, "--overwrite").code == 0


@pytest.mark.parametrize("options", [(), ("--no-records",)])
@pytest.mark.parametrize("columns", [slice(0, 2), slice(1, 2)], ids=["same ids", "no ids"])
def test_two_inputs_with_one_name_do_not_share_a_default_output(run, archive, columns, options):
    for site in ("north", "south"):
        Path(site).mkdir()
        rows = [("id", "report"), *((index, f"Report {index} {site}.") for index in range(4))]
        write_csv(f"{site}/reports.csv", [row[columns] for row in rows])
    options = [*archive.model_options, *options]
    assert run("label", "north/reports.csv", *options).code == 0
    message = run("label", "south/reports.csv", *options).err
    assert "drop 4 of the 4 records" in message
    assert f"because {Path('south/reports.csv')} does not" in message
    Path("north").rename("moved")
    assert run("label", "moved/reports.csv", *options).code == 0


def test_amended_reports_and_a_new_id_column_drop_nothing(run, archive):
    archive.write_input(create_report_rows(4))
    run(*archive.command)
    archive.write_input((name, f"{text} Addendum.") for name, text in create_report_rows(4))
    assert run(*archive.command).code == 0
    write_csv("in.csv", [("key", "report"), *((f"K{name}", text) for name, text in archive.rows)])
    assert run(*archive.command, "--id", "key").code == 0


def test_a_released_output_is_replaced_without_a_backup(run, archive, released_outputs):
    archive.write_input(create_report_rows(5))
    assert run(*archive.command).code == 0
    archive.check_output()
    assert list_backups() == []


def test_a_released_output_is_protected(run, archive, released_outputs):
    archive.write_input(create_report_rows(1))
    assert "drop 2 of the 3 records" in run(*archive.command).err
    archive.write_input((name, f"{text} Another site.") for name, text in create_report_rows(3))
    assert "drop 3 of the 3 records" in run(*archive.command).err
    archive.write_input(create_report_rows(3))
    Path("out.csv").write_bytes(edited := Path("out.csv").read_bytes().replace(b"1,0", b"1,1"))
    assert run(*archive.command).code == 0
    assert Path("out.csv.backup-1").read_bytes() == edited


@pytest.mark.parametrize(
    ("command", "output_path"),
    [("calibrate", "calibration.json"), ("eval", "report"), ("policies", "policies.jsonl")],
)
def test_other_released_outputs_are_backed_up_once(
    run, commands, released_outputs, command, output_path
):
    assert run(*commands[command], "-o", output_path).code == 0
    backups = list_backups()
    assert run(*commands[command], "-o", output_path).code == 0
    assert list_backups() == backups != []


def test_records_of_format_1_are_migrated_completely(run, archive, released_outputs):
    expected_rows = read_csv("out.csv")
    assert run("review", "out.csv", "--write").code == 0
    assert (read_csv("out.csv"), list_backups()) == (expected_rows, [])
    with open_finished_store(Path("out.csv")) as store:
        records = [(r.id, r.content, r.patient) for r in map(store.get_record, range(3))]
    assert records == [(name, text, None) for name, text in create_report_rows(3)]

    write_csv("in.csv", [("id", "report", "MRN"), *((*row, "P1") for row in create_report_rows(3))])
    assert run(*archive.command).code == 0
    with open_finished_store(Path("out.csv")) as store:
        assert [patient for *_, patient in store.iterate_patients()] == ["P1"] * 3


def test_a_released_eval_report_is_not_an_input(run, archive, released_outputs):
    Path("texts").mkdir()
    Path("report").rename("texts/report")
    Path("texts/report.html").write_text("<p>The lungs are clear.</p>")
    assert run("label", "texts", *archive.model_options, "-o", "new.csv").code == 0
    assert [row["id"] for row in read_csv("new.csv")] == ["report"]
    write_csv("texts/more.csv", [("id", "report"), *create_report_rows(1)])
    result = run("label", "texts", *archive.model_options, "-o", "new.csv")
    assert "report.html (text), more.csv (csv)" in result.err


def test_a_table_in_an_input_directory_is_never_replaced(run, archive):
    Path("export").mkdir()
    write_csv("export/in.csv", [("id", "report"), *create_report_rows(3)])
    command = ["label", "export", *archive.model_options, "--overwrite", "-o"]
    before = read_files()
    assert "also an input" in run(*command, "export/in.csv").err
    assert read_files() == before
    assert [run(*command, "export/out.csv").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", ["store", "records"])
def test_a_foreign_side_file_gets_no_advice_to_delete_it(run, archive, commands, suffix):
    Path(f"out.csv.{suffix}").write_bytes(USER_CONTENT)
    message = run(*archive.command).err
    assert "or is not a" in message
    assert "Delete" not in message
    assert Path(f"out.csv.{suffix}").read_bytes() == USER_CONTENT


@pytest.mark.parametrize("has_records", [True, False])
def test_a_released_output_is_backed_up_unless_its_side_files_prove_it_unedited(
    run, archive, released_outputs, monkeypatch, has_records
):
    monkeypatch.setattr("tests.servers.compute_hash_probability", lambda _: 0.75)
    if not has_records:
        Path("out.csv.records").unlink()
    Path("task.yaml").write_text("questions: {q: {type: noul, instructions: Absent}}")
    content = Path("out.csv").read_bytes()
    archive.write_input(create_report_rows(3))
    assert run(*archive.command, "--no-records").code == 0
    assert Path("out.csv").read_bytes() != content
    assert [Path(name).read_bytes() for name in list_backups()] == [content] * (not has_records)
    assert not any(Path(f"out.csv.{suffix}").exists() for suffix in ("records", "journal"))


def test_a_foreign_file_with_the_old_journals_name_is_kept(run, archive, commands):
    Path("out.csv.journal").write_bytes(USER_CONTENT)
    assert run(*archive.command).code == 0
    assert Path("out.csv.journal").read_bytes() == USER_CONTENT


@pytest.mark.parametrize("is_released", [True, False])
@pytest.mark.parametrize("id_options", [(), ("--id", "key")], ids=["numbered", "new id column"])
def test_other_text_columns_return_annotated_records_to_review(
    run, archive, id_options, is_released
):
    rows = [(f"K{index}", f"Body {index}.", f"Summary {index}.") for index in range(4)]
    write_csv("in.csv", [("key", "Hallazgos", "Conclusion"), *rows])
    run(*archive.command, "--text", "Conclusion")
    annotate_output(run)
    expected = [row["reviewed"] for row in read_csv("out.csv")]
    if is_released:
        record = archive.read_run_record()
        del record["input"]["path_digests"]
        Path("out.csv.run.json").write_text(json.dumps(record))
    result = run(*archive.command, *id_options)
    assert result.code == 0
    assert "1 is on a record whose text has changed" in result.err
    assert "--text Conclusion" in result.err
    with open_finished_store(Path("out.csv")) as store:
        resolver = resolve_annotations(store, AnnotationStore(Path("out.csv")))
        assert [
            ";".join(resolver.find_stale_questions(*pair)) for pair in store.iterate_keys()
        ] == expected
    assert "no longer match" not in run(*archive.command, *id_options).err
    assert run(*archive.command, *id_options, "--text", "Conclusion").code == 0
    assert [row["reviewed"] for row in read_csv("out.csv")] == expected


def test_newly_joined_rows_are_not_dropped(run, archive):
    rows = [(name, line, f"Line {line} of {name}.") for name in (900, 901) for line in (1, 2, 3)]
    write_csv("in.csv", [("a", "b", "NARRATIVE"), *rows])
    run(*archive.command)
    annotate_output(run)
    write_csv("in.csv", [("ORDER_PROC_ID", "LINE", "NARRATIVE"), *rows])
    result = run(*archive.command)
    assert result.code == 0
    assert "joins the rows of each id" in result.err
    assert "1 record goes back to review" in result.err


def test_annotations_on_dropped_records_are_counted(run, archive, commands):
    run(*archive.command)
    annotate_output(run)
    archive.write_input(create_report_rows(6)[3:])
    result = run(*archive.command, "--overwrite")
    assert "1 is on a record that is no longer in the input" in result.err


def test_dry_run_shows_the_metadata_columns(run, archive):
    write_csv("in.csv", [("id", "MRN", "exam_date", "report"), (1, "P1", "2024-01-02", "Clear.")])
    expected = "Patient column: 'MRN'\nDate column: 'exam_date'\nExam column: none\n"
    assert expected in run(*archive.command, "--dry-run").out


def test_eval_counts_rows_without_any_label(run, archive):
    rows = [(f"Lung nodule {size} mm.", size if size > 5 else "?") for size in range(5, 9)]
    write_csv("sizes.csv", [("report", "largest_nodule_mm"), *rows])
    result = run("eval", "sizes.csv", "--task", "follow-up", "-o", "report")
    assert "3 values, 0 absent, 1 not labelled" in result.err
