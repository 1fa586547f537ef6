"""Archives, directories, several inputs and document files."""

import gzip
import io
import json
import sys
import zipfile
from pathlib import Path

import pytest

from firstread.formats.discovery import detect_format
from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.schema.errors import InputError
from tests.formats.exports import (
    create_docx,
    create_every_format,
    create_oru,
    create_parquet,
    create_pdf,
    create_workbook,
    get_pairs,
    save_files,
)

ROWS = [("007", "No effusion."), ("008", "Large pneumothorax.")]
CSV = b"id,report\n007,No effusion.\n008,Large pneumothorax.\n"
FORMATS = create_every_format(ROWS) | {"in.csv": CSV}


def create_zip(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


TEXT = "The lungs are clear. There is a small right pleural effusion."
DOCUMENTS = {
    "a.html": f"<html><title>Portal</title><p>{TEXT}</p></html>".encode(),
    "b.HTM": f"<p>{TEXT}</p>".encode("utf-16"),
    "c.rtf": f"{{\\rtf1\\ansi {TEXT}}}".encode(),
    "d.docx": create_docx(TEXT),
    "e.pdf": create_pdf(TEXT),
}


@pytest.mark.parametrize("name", sorted(FORMATS))
def test_every_format_in_a_zip_archive(open_input, name):
    content = FORMATS[name]
    files = content if isinstance(content, dict) else {f"export/{name}": content}
    assert get_pairs(open_input(create_zip(files | {"__MACOSX/._x.csv": "\0"}), "in.zip")) == ROWS


def test_only_names_that_end_in_a_journal_suffix_are_hidden(open_input):
    journals = {f"out.csv.journal{suffix}": CSV for suffix in ("", "-wal", "-shm", "-journal")}
    files = {"rad.journal.2024.csv": CSV, **journals}
    assert get_pairs(open_input(files, "export")) == ROWS
    assert get_pairs(open_input(create_zip(files), "in.zip")) == ROWS


@pytest.mark.parametrize("name", [name for name in sorted(FORMATS) if "." in name])
def test_every_format_with_gzip(open_input, name):
    assert get_pairs(open_input(gzip.compress(FORMATS[name]), f"{name}.gz")) == ROWS


@pytest.mark.parametrize("content", [gzip.compress(CSV), create_zip({"a.csv": CSV})])
def test_archive_on_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert get_pairs(open_source(Path("-"))) == ROWS


@pytest.mark.parametrize("content", [gzip.compress(CSV), create_zip({"a.csv": CSV})])
def test_truncated_or_corrupt_archive_is_rejected(open_input, content):
    corrupt = content[:45] + bytes([content[45] ^ 0xFF]) + content[46:]
    for damaged in (content[:-9], content[:30], corrupt):
        with pytest.raises(InputError, match="truncated or damaged"):
            open_input(damaged, "in.zip")


@pytest.mark.parametrize(
    ("pack", "message"),
    [
        (gzip.compress, "200 times its size"),
        (lambda data: create_zip({f"{n}.csv": data[: 2**21] for n in range(40)}), "200 times"),
        (lambda data: create_zip({"a.csv.gz": gzip.compress(data)}), "200 times its size"),
        (lambda _: gzip.compress(gzip.compress(gzip.compress(CSV))), "over 2 levels"),
        (lambda _: create_zip({"a.csv": CSV}, zipfile.ZIP_BZIP2), "other than Deflate"),
    ],
)
def test_decompression_limits(open_input, pack, message):
    with pytest.raises(InputError, match=message):
        open_input(pack(b"a" * 2**26), "in.zip")


def test_member_name_never_becomes_a_path(open_input, tmp_path):
    source = open_input(create_zip({"../a.txt": "Clear.", "b.txt": "Edema."}), "in.zip")
    assert get_pairs(source) == [("../a", "Clear."), ("b", "Edema.")]
    assert not (tmp_path.parent / "a.txt").exists()


def test_directory_of_tables(tmp_path):
    files = {
        "1.csv": "id,report,MRN\n1,A.,7",
        "2.csv.gz": gzip.compress(b"Report;mrn;ID\nB.;8;2"),
        "3.xlsx": create_workbook(Data=[["Accession", "Report Text"], ["3", "C."]]),
        "4.zip": create_zip({"a.parquet": create_parquet(note_id=["4"], note_text=["D."])}),
        "5.txt": "Accession|Report Text\n5|E.",
        "6.jsonl": json.dumps({"id": "6", "text": "F."}),
        "README.txt": "Monthly export.",
        "empty.csv": "",
        "patients.csv": "MRN,sex\n7,F",
        "out.csv": "id,report,edema\n1,A.,0",
        "out.csv.run.json": "{}",
        "out.csv.backup-1": "id,report,edema\n1,A.,0",
    }
    source = open_source(save_files(tmp_path, files))
    assert sorted(get_pairs(source)) == [(str(n), f"{c}.") for n, c in enumerate("ABCDEF", 1)]
    assert [record.patient for record in source][:3] == ["7", "8", None]
    assert source.table.skipped_count == 3
    assert ["patients.csv" in warning for warning in source.warnings] == [True]


def test_tables_in_txt_files_are_not_single_reports(tmp_path):
    files = {"a.txt": "Chest CT, May\n\nAccession,Report\n1,A.", "b.txt": "MRN|Report\n7|B."}
    assert get_pairs(open_source(save_files(tmp_path / "usual", files))) == [
        ("1", "A."),
        ("2", "B."),
    ]
    unusual = save_files(tmp_path / "unusual", {"a.txt": "id|blurb\n1|A."})
    assert get_pairs(
        open_source(unusual, InputOptions(text_columns=["blurb"], file_format="csv"))
    ) == [("1", "A.")]


def test_table_without_a_header_is_never_skipped(tmp_path):
    save_files(tmp_path, {"part1.csv": CSV, "part2.csv": "009,Small left effusion.\n010,Clear."})
    with pytest.raises(InputError, match=r"part2\.csv"):
        open_source(tmp_path)


def test_damaged_archive_in_a_directory_makes_the_input_incomplete(tmp_path):
    source = open_source(save_files(tmp_path, {"a.csv": CSV, "b.csv.gz": gzip.compress(CSV)[:-9]}))
    assert get_pairs(source) == ROWS
    assert [
        "b.csv.gz is truncated" in message for message in source.table.missing_input_messages
    ] == [True]


def test_table_beside_text_files_counts_only_if_it_holds_reports(tmp_path):
    save_files(tmp_path, {"a.txt": "Clear.", "labels.csv": "id,edema\na,0"})
    assert get_pairs(open_source(tmp_path)) == [("a", "Clear.")]
    save_files(tmp_path, {"more.csv": CSV})
    with pytest.raises(InputError, match="1 text and 1 csv files"):
        open_source(tmp_path)
    assert get_pairs(open_source(tmp_path, InputOptions(file_format="csv"))) == ROWS


def test_several_inputs(tmp_path):
    files = {
        "a.csv": "report\nA.\nB.",
        "b.csv": "text\nC.",
        "c.txt": "D.",
        "d.hl7": create_oru("9", "E."),
    }
    paths = [save_files(tmp_path / name, content) for name, content in files.items()]
    source = open_source([*paths, paths[0]])
    assert get_pairs(source) == [("1", "A."), ("2", "B."), ("3", "C."), ("c", "D."), ("9", "E.")]
    assert source.paths == paths


def test_files_of_one_name_in_two_directories_are_both_read(tmp_path):
    save_files(tmp_path, {"may": {"1.txt": "A."}, "june": {"1.txt": "B."}})
    records = get_pairs(open_source([tmp_path / "may", tmp_path / "june"]))
    assert records == [("1", "A."), ("june/1", "B.")]


@pytest.mark.parametrize("name", sorted(DOCUMENTS))
def test_document_is_one_report(open_input, name):
    assert get_pairs(open_input(DOCUMENTS[name], name)) == [(name[0], TEXT)]


def test_documents_in_a_directory_or_an_archive(tmp_path):
    files = DOCUMENTS | {"f.pdf": create_pdf(""), "g.docx": DOCUMENTS["d.docx"][:999]}
    for path in (
        save_files(tmp_path / "in", files),
        save_files(tmp_path / "in.zip", create_zip(files)),
    ):
        *records, scanned, damaged = get_pairs(open_source(path))
        assert records == [(name, TEXT) for name in "abcde"]
        assert "text layer" in scanned[1].reason
        assert "damaged" in damaged[1].reason


def test_viewer_page_of_a_feed_is_not_a_report(tmp_path):
    source = open_source(
        save_files(tmp_path, {"a.hl7": create_oru("1", "Clear."), "index.htm": "<p>Open</p>"})
    )
    assert (get_pairs(source), source.table.skipped_count) == ([("1", "Clear.")], 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("namespace", ['"urn:hl7-org:v3"', "'http://hl7.org/fhir'"])
def test_clinical_xml_is_detected_by_its_namespace(tmp_path, namespace, encoding):
    content = f'<?xml version="1.0"?><!-- Export --><x:Root xmlns:x={namespace}/>'
    assert detect_format(save_files(tmp_path / "export.dat", content.encode(encoding))) == "xml"
