import json
import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from pyarrow import parquet

import firstread as fr
from firstread.runs.output import rewrite_output
from firstread.schema.errors import InputError, OutputError
from firstread.storage.annotations import AnnotatedAnswer, AnnotationEvent, AnnotationStore
from firstread.storage.files import walk_directory
from tests.review.client import OUTPUT, UNSURE, ApiError, ReviewClient, create_app
from tests.review.scripted import FINDINGS, MIXED, label_rows
from tests.support import disable_compression, read_csv

ROWS = [("a", "A possible effusion."), ("b", "Clear."), ("c", "A possible nodule. A fracture.")]


def write_and_read_columns(*columns):
    rewrite_output(OUTPUT)
    return [tuple(row[column] for column in columns) for row in read_csv(OUTPUT)]


def test_an_annotation_overrides_the_model_in_later_runs():
    label_rows(ROWS)
    client = ReviewClient().open_case().submit_answers(effusion=0)
    columns = ("id", "effusion", "effusion.p", "effusion.evidence", "review", "reviewed")
    expected = ("a", "0", "0.0", "", "", "effusion")
    assert write_and_read_columns(*columns)[0] == expected
    assert write_and_read_columns("reviewed.by") == [("A",), ("",), ("",)]
    Path("out.csv.store").unlink()
    summary = label_rows([("new", "A possible fracture."), *reversed(ROWS)], model="second")
    assert not rewrite_output(OUTPUT)
    assert write_and_read_columns(*columns)[3] == expected
    assert (summary.annotated_count, summary.review_count) == (1, 2)
    assert [client.open_case().record_id for _ in range(3)] == ["new", "c", "new"]
    assert [name for name, _ in walk_directory(Path())] == ["in.csv"]
    if os.name == "nt":
        pytest.skip("the remaining assertions check POSIX modes")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in Path().glob("out.*")}
    assert modes == {0o600}


def test_rewriting_the_output_matches_a_new_run():
    label_rows([*ROWS, ("d", "")], MIXED)
    ReviewClient().open_case().submit_answers(side=1, size={"text": "1.2 cm"})
    rewrite_output(OUTPUT)
    written = OUTPUT.read_bytes()
    OUTPUT.unlink()
    label_rows([*ROWS, ("d", "")], MIXED)
    assert OUTPUT.read_bytes() == written


def test_undo_appends_an_event_and_requests_are_idempotent():
    label_rows(ROWS)
    client = (
        ReviewClient()
        .open_case()
        .submit_answers(effusion=0)
        .submit_answers("the same", effusion=1)
        .submit_answers("the same", effusion=1)
    )
    client.undo_answers("once more").undo_answers("once more")
    assert write_and_read_columns("effusion")[0] == ("0",)
    assert ReviewClient().undo_answers().get_fields() == {"effusion": True}
    assert write_and_read_columns("effusion", "review", "reviewed")[0] == ("1", "effusion", "")
    with closing(sqlite3.connect("out.csv.people")) as database:
        assert database.execute("SELECT undoes FROM acts").fetchall() == [
            (None,),
            (None,),
            (2,),
            (1,),
        ]
    with pytest.raises(ApiError, match="400: You have no label to undo"):
        client.undo_answers()


def test_an_amended_text_or_a_reworded_question_returns_to_review():
    label_rows(ROWS)
    client = (
        ReviewClient()
        .open_case("b")
        .submit_answers(nodule=1)
        .open_case("c")
        .submit_answers(nodule=0, fracture=0)
        .open_case("b")
    )
    questions = FINDINGS.questions | {"fracture": fr.Noul(instructions="An acute fracture?")}
    task = FINDINGS.model_copy(update={"questions": questions})
    summary = label_rows([ROWS[0], ("b", "Clear lungs."), ROWS[2], ("d", "Clear lungs.")], task)
    with pytest.raises(ApiError, match=r"400: .*amended or removed"):
        client.submit_answers(effusion=1)
    assert summary.stale_count == 2
    assert client.open_case("b").get_fields("reason") == {"nodule": "amended"}
    assert client.open_case().get_fields("reason") == {"fracture": "reworded"}
    expected = [("0", "0", "nodule"), ("0", "1", "fracture"), ("0", "0", "")]
    assert write_and_read_columns("nodule", "fracture", "review")[1:] == expected
    assert client.open_case("b").submit_answers(nodule=0).view["pending_count"] == 2


def test_annotations_follow_their_text_with_duplicate_or_missing_ids():
    label_rows([("a", "Clear lungs."), ("a", "Clear chest.")])
    client = ReviewClient().open_case("a").open_case("a").submit_answers(nodule=1)
    assert (client.case["text"], client.case["same_id_count"]) == ("Clear chest.", 2)
    label_rows([("a", "Clear chest."), ("a", "Clear lungs.")])
    assert write_and_read_columns("nodule", "review") == [("1", ""), ("0", "")]
    for texts in (["Clear lungs.", "Clear chest."], ["Clear chest.", "Clear lungs."]):
        label_rows([[text] for text in texts], output="numbered.csv", header=["report"])
        if texts[0] == "Clear lungs.":
            ReviewClient(app=create_app("numbered.csv")).open_case("1").submit_answers(nodule=1)
    assert [(r["nodule"], r["review"]) for r in read_csv("numbered.csv")] == [("0", ""), ("1", "")]


def test_a_disputed_cell_is_empty_until_the_dispute_is_resolved():
    label_rows(ROWS)
    first = ReviewClient().open_case().submit_answers(effusion=1)
    second = ReviewClient("B", "second").open_case()
    assert second.get_fields("annotations") == {}
    second.submit_answers(effusion=0)
    columns = ("effusion", "effusion.p", "review", "reviewed.disputed", "reviewed.by")
    assert write_and_read_columns(*columns)[0] == ("", "", "effusion", "effusion", "A;B")
    assert first.open_case("a").get_fields("reason") == {"effusion": "disputed"}
    ReviewClient("C").open_case().submit_answers(
        effusion={"option_index": 0, "resolves_dispute": True}
    )
    assert write_and_read_columns(*columns)[0] == ("0", "0.0", "", "", "C")
    (pair,) = first.get_quality()["agreements"]
    assert (pair["reviewers"], pair["agreed_count"], pair["case_count"]) == (["A", "B"], 0, 1)


def test_annotated_and_unsure_values_update_cells_and_rules():
    rows = [(name, f"{name}: a nodule of 4 mm.\r\nCT advised.") for name in "abcd"]
    label_rows(rows, MIXED, "out.parquet")
    client = ReviewClient(app=create_app("out.parquet"))
    client.open_case().submit_answers(
        size={"text": "0.8 cm"}, grade=2, exam={"text": "CT", "span": [22, 24]}
    )
    client.open_case().submit_answers(size=UNSURE, side=UNSURE).open_case().submit_answers(
        size=UNSURE, nodule=0
    )
    with pytest.raises(ApiError, match=r"400: .*not a number in mm"):
        client.open_case().submit_answers(size={"text": "6 kg"})
    assert client.submit_answers(size={"is_absent": True}).view["pending_counts_by_question"] == [
        0,
        3,
        3,
        0,
        3,
    ]
    rewrite_output(Path("out.parquet"))
    table = parquet.read_table("out.parquet").to_pydict()
    assert table["size"] == [8, None, None, None]
    assert table["size.p_absent"] == [0, None, None, 1]
    assert table["size.start"] == [None] * 4
    assert table["recall"] == [1, None, 0, 0]
    assert table["review"][:3] == ["side", "side;grade;size;exam;recall", "side;grade;size;exam"]
    assert table["reviewed.unsure"] == ["", "side;size", "size", ""]
    assert (table["side"][1], table["grade"][0], table["grade.p.2"][0]) == (None, 2, 1)
    assert rows[0][1][table["exam.start"][0] : table["exam.end"][0]] == "CT"


def test_a_report_removed_from_the_input_is_deleted_from_the_store(monkeypatch):
    disable_compression(monkeypatch)
    label_rows([*ROWS, ("gone", "Unmistakable words.")])
    assert b"Unmistakable" in Path("out.csv.store").read_bytes()
    label_rows(ROWS)
    assert b"Unmistakable" not in Path("out.csv.store").read_bytes()
    label_rows(ROWS, stores_texts=False)
    assert label_rows(ROWS).rows.reused_count == 3
    assert ReviewClient().open_case().case["text"] == ROWS[0][1]


def count_steps_to_list_cases(monkeypatch, case_count):
    """Return the number of SQLite instructions, in hundreds, with every second case sampled."""
    store = AnnotationStore(Path(f"{case_count}.csv"))
    event = AnnotationEvent("A", "sample", "0", b"0", b"", "")
    for token in ("first", "second"):
        store.append_event(token, event, [AnnotatedAnswer("q", "", 1)], "", {}, None)
    store.load_new_events()
    rows = [(str(n), b"%d" % n, "queue" if n % 2 else "sample") for n in range(1, case_count)]
    with closing(sqlite3.connect(store.path)) as database, database:
        database.executemany("INSERT INTO acts (record, label_key, mode) VALUES (?, ?, ?)", rows)
        database.executemany(
            "INSERT INTO cases VALUES (?, ?, '', '{}', NULL, 0)", [row[:2] for row in rows]
        )
    steps, connect = [], sqlite3.connect

    def connect_with_counter(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_progress_handler(lambda: steps.append(None), 100)
        return database

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_with_counter)
        cases = store.list_cases()
    expected = sorted((str(n), n % 2 == 0) for n in range(case_count))
    assert [(case.record_id, case.is_sampled) for case in cases] == expected
    return len(steps)


def test_listing_cases_takes_a_linear_number_of_steps(monkeypatch):
    small, large = (count_steps_to_list_cases(monkeypatch, count) for count in (200, 800))
    assert 0 < large < 6 * small


def test_a_damaged_or_newer_annotation_database_stops_a_run():
    label_rows(ROWS)
    ReviewClient().open_case().submit_answers(effusion=0)
    with closing(sqlite3.connect("out.csv.people")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(OutputError, match="has format 99"):
        label_rows(ROWS)
    Path("out.csv.people").write_text(json.dumps(ROWS) * 9)
    with pytest.raises(OutputError, match="restore it from a backup"):
        label_rows(ROWS)


def test_an_output_is_not_overwritten_if_its_annotations_are_missing():
    label_rows(ROWS)
    ReviewClient().open_case().submit_answers(effusion=0)
    rewrite_output(OUTPUT)
    Path("out.csv.people").unlink()
    for step in (ReviewClient, lambda: label_rows(ROWS), lambda: rewrite_output(OUTPUT)):
        with pytest.raises(InputError, match="lacks annotations that the output has"):
            step()
    assert read_csv(OUTPUT)[0]["reviewed"] == "effusion"


def test_format_1_annotations_are_applied():
    with closing(sqlite3.connect("out.csv.people")) as database:
        database.executescript((Path(__file__).parent / "people_1.sql").read_text())
    label_rows(ROWS)
    assert write_and_read_columns("effusion", "reviewed.by")[0] == ("0", "A")


def redefine_effusion(definition):
    return FINDINGS.model_copy(update={"definitions": {"effusion": definition}})


def test_a_changed_definition_makes_annotations_stale_until_it_is_reverted():
    columns = ("effusion", "nodule", "review", "reviewed")
    label_rows(ROWS)
    ReviewClient().open_case("b").submit_answers(effusion=1, nodule=1)
    label_rows(ROWS, redefine_effusion("Fluid in the\npleural   space. "))
    assert write_and_read_columns(*columns)[1] == ("1", "1", "", "effusion;nodule")
    assert label_rows(ROWS, redefine_effusion("More than trace fluid.")).stale_count == 1
    assert tuple(map(read_csv(OUTPUT)[1].get, columns)) == ("0", "1", "effusion", "nodule")
    assert ReviewClient().open_case("b").get_fields("reason") == {"effusion": "redefined"}
    ReviewClient().open_case("b").submit_answers(effusion=0)
    assert write_and_read_columns(*columns)[1] == ("0", "1", "", "effusion;nodule")
    label_rows(ROWS)
    assert write_and_read_columns(*columns)[1] == ("1", "1", "", "effusion;nodule")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("size", {"instructions": "How wide?"}),
        ("size", {"unit": "cm"}),
        ("size", {"pick": "largest"}),
        ("size", {"take": "smallest"}),
        ("side", {"criteria": {"left": None, "right": "the viewer's"}}),
    ],
)
def test_a_changed_question_setting_makes_annotations_stale(name, change):
    label_rows(ROWS, MIXED)
    ReviewClient().open_case("b").submit_answers(side=1, size={"text": "4"})
    questions = MIXED.questions | {name: MIXED.questions[name].model_copy(update=change)}
    label_rows(ROWS, MIXED.model_copy(update={"questions": questions}))
    assert ReviewClient().open_case("b").get_fields("reason") == {name: "reworded"}


def test_an_answer_to_an_outdated_definition_is_rejected():
    label_rows(ROWS)
    client = ReviewClient().open_case("b")
    outdated = {"option_index": 1, "definition": FINDINGS.definitions["effusion"]}
    label_rows(ROWS, redefine_effusion("More than trace fluid."))
    with pytest.raises(ApiError, match=r"400: .*changed this question"):
        client.submit_answers(effusion=outdated)


def test_a_typed_bound_keeps_its_comparator_and_rules_respect_it():
    label_rows([(name, f"{name}: a nodule of 8 mm.") for name in "abcd"], MIXED)
    for name, typed in zip("abcd", ("<6 mm", "subcentimeter", ">3 cm", "6"), strict=True):
        ReviewClient().open_case(name).submit_answers(size={"text": typed})
    ReviewClient("B").open_case("d").submit_answers(size={"text": "<6"})
    assert write_and_read_columns(
        "size", "size.status", "size.comparator", "recall", "reviewed.disputed"
    ) == [
        ("6.0", "present", "<", "0", ""),
        ("10.0", "present", "<", "", ""),
        ("30.0", "present", ">", "1", ""),
        ("", "", "", "", "size"),
    ]


def test_a_report_with_markup_is_shown_as_text_with_its_spans():
    source = "<p><b>FINDINGS:</b> A nodule of 4 mm.</p><p>CT advised.</p>"
    label_rows([("a", source)], MIXED)
    client = ReviewClient().open_case("a")
    text = client.case["text"]
    assert text == "FINDINGS: A nodule of 4 mm.\nCT advised."
    assert text[slice(*client.get_fields("prediction")["size"]["span"])] == "4 mm"
    client.submit_answers(exam={"text": "CT", "span": [text.index("CT"), text.index("CT") + 2]})
    assert text[slice(*client.open_case("a").get_fields("annotations")["exam"][0]["span"])] == "CT"
    rewrite_output(OUTPUT)
    (row,) = read_csv(OUTPUT)
    assert source[int(row["exam.start"]) : int(row["exam.end"])] == "CT"


def test_a_failed_record_can_be_annotated_and_keeps_its_error():
    label_rows([("a", "FAILURE. No nodule.")], MIXED)
    client = ReviewClient().open_case()
    assert (client.case["error"], client.get_fields("prediction")) == ("The model failed.", {})
    client.submit_answers(nodule=0)
    assert client.case["rules"] == [{"name": "recall", "value": 0, "needs_review": False}]
    columns = ("nodule", "nodule.p", "side", "size.status", "recall", "recall.p", "review", "error")
    assert write_and_read_columns(*columns) == [
        ("0", "0.0", "", "", "0", "0.0", "side;grade;size;exam", "The model failed.")
    ]


def test_a_kept_column_with_the_name_of_an_unused_output_column_is_unchanged():
    header = ("id", "report", "nodule.model")
    label_rows([("a", "Clear.", "kept")], header=header, kept_columns=header[2:])
    ReviewClient().open_case("a").submit_answers(nodule=1)
    assert write_and_read_columns("nodule", "nodule.model") == [("1", "kept")]


def test_an_open_session_sees_appended_and_amended_records():
    label_rows(ROWS, append=True)
    client = ReviewClient().open_case("b").submit_answers(nodule=1)
    label_rows([("d", "A possible fracture."), ("b", "Clear lungs.")], append=True)
    assert client.open_case("b").get_fields("reason") == {"nodule": "amended"}
    assert client.open_case("d").case["text"] == "A possible fracture."
    assert client.view["pending_count"] == 4
