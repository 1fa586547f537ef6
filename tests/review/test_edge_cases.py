"""Annotations with missing files, failed runs, concurrent reviewers, and non-unique ids."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from firstread.formats.labels import read_cases
from firstread.review.dataset import open_annotated_source
from firstread.runs import output as run_output
from firstread.runs.output import rewrite_output
from firstread.schema.errors import InputError, OutputError
from firstread.storage.store import compress_content, decompress_content
from tests.review.client import OUTPUT, ApiError, ReviewClient
from tests.review.scripted import FINDINGS, label_rows
from tests.review.test_annotations import ROWS
from tests.support import create_report_rows, read_csv

ANNOTATION_PATH = Path("out.csv.people")


def read_sample_labels(question):
    cases = read_cases(open_annotated_source(OUTPUT, FINDINGS, "sample"), FINDINGS.questions)
    return cases.labels[question].tolist()


@pytest.mark.parametrize("is_restored", [False, True])
def test_answers_are_rejected_after_the_annotation_database_is_replaced(is_restored):
    label_rows(ROWS)
    client = ReviewClient().open_case().submit_answers(effusion=0)
    backup = ANNOTATION_PATH.read_bytes()
    client.submit_answers(nodule=1)
    ANNOTATION_PATH.write_bytes(backup) if is_restored else ANNOTATION_PATH.unlink()
    with pytest.raises(ApiError, match=r"400: .*deleted or replaced"):
        client.submit_answers(fracture=1)
    assert ANNOTATION_PATH.exists() == is_restored


def test_missing_annotations_are_detected_after_a_failed_run(monkeypatch):
    label_rows(ROWS)
    client = ReviewClient("A", "sample").open_case().submit_answers(effusion=0)
    shutil.copy(ANNOTATION_PATH, "backup")
    client.submit_answers(nodule=0)
    rewrite_output(OUTPUT)

    def raise_output_error(*_):
        raise OutputError("The output is open in a spreadsheet.")

    with monkeypatch.context() as patch:
        patch.setattr(run_output, "write_table", raise_output_error)
        with pytest.raises(OutputError):
            label_rows([*ROWS, ("d", "New.")])
    assert not client.open_case().view["is_output_current"]
    shutil.copy("backup", ANNOTATION_PATH)
    for step in (
        lambda: label_rows(ROWS),
        lambda: label_rows(ROWS, stores_texts=False),
        lambda: read_sample_labels("nodule"),
    ):
        with pytest.raises(InputError, match="lacks annotations that the output has"):
            step()
    assert len(read_csv(OUTPUT)) == 3


def test_the_queue_changes_a_blind_label_only_by_resolving_a_blind_dispute():
    label_rows(ROWS[:1])
    app = ReviewClient("A", "sample").open_case().submit_answers(effusion=0, nodule=0).app
    ReviewClient("B", "second", app=app).open_case().submit_answers(nodule=1)
    adjudicator = ReviewClient("C", app=app).open_case("a").submit_answers(effusion=1)
    assert list(adjudicator.get_fields("prediction")) == ["fracture"]
    resolution = {"option_index": 1, "resolves_dispute": True}
    adjudicator.submit_answers(effusion=resolution, nodule=resolution)
    assert (read_sample_labels("effusion"), read_sample_labels("nodule")) == ([0], [1])
    adjudicator.submit_answers(nodule=0)
    assert read_sample_labels("nodule") == [0]


def test_concurrent_reviewers_get_different_cases_if_possible():
    label_rows(ROWS)
    first = ReviewClient().open_case()
    second = ReviewClient("B", app=first.app).open_case()
    assert (first.record_id, second.record_id) == ("a", "c")
    assert second.submit_answers(nodule=0).open_case().record_id == "a"


@pytest.mark.parametrize("name", ["", "same"])
def test_the_sample_is_shuffled_with_empty_or_duplicate_ids(name):
    label_rows([(name, text) for _, text in create_report_rows(200)])
    client = ReviewClient("A", "sample")
    indices = [client.open_case().case["record"]["index"] for _ in range(20)]
    assert indices != sorted(indices)
    assert 60 < sum(indices) / 20 < 140


def test_a_sample_without_ids_persists_after_the_input_changes():
    label_rows([["One."], ["Two."]], header=["report"])
    ReviewClient("A", "sample").open_case().submit_answers(nodule=1).open_case().submit_answers(
        nodule=1
    )
    label_rows([["Three."], ["Four."]], header=["report"])
    assert read_sample_labels("nodule") == [1, 1]


def test_a_kept_column_is_not_used_as_a_label():
    header = ("id", "report", "Nodule", "fracture")
    label_rows([("a", "Clear.", "1", "1")], header=header, kept_columns=header[2:])
    ReviewClient("A", "sample").open_case().submit_answers(nodule=0, fracture=0)
    assert (read_sample_labels("nodule"), read_sample_labels("fracture")) == ([0], [0])


def test_compression_keeps_every_byte_and_damage_is_named():
    for value in ("é🫁\r\n\0 a\n", b"{}\n"):
        assert decompress_content(compress_content(value)) == value
    label_rows(ROWS)
    with closing(sqlite3.connect("out.csv.store")) as store, store:
        store.execute("UPDATE texts SET content = substr(content, 1, 12)")
    with pytest.raises(ApiError, match=r"503: .*is damaged"):
        ReviewClient().open_case()
