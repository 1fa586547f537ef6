"""`firstread search` and `fr.search`, with the shipped mention model."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

import firstread as fr
from firstread.analytics import worker
from firstread.analytics.search import searching
from firstread.analytics.search.coverage import Coverage
from firstread.calibration.decisions import Calibration
from firstread.models import loader
from firstread.models.mention.encoder import MentionEncoder
from firstread.models.mention.manifest import ADAPTATION_WIDTH
from firstread.schema.errors import CalibrationError, InputError, OutputError, QuestionError
from firstread.storage import scanning
from firstread.storage.database import order_for_pages
from firstread.tasks import list_shipped_models, resolve_task
from tests.review.client import ReviewClient
from tests.support import EXAMPLE_REPORTS, ROOT, read_csv, write_csv

pytestmark = pytest.mark.filterwarnings("ignore:.*doubtful answer")

EFFUSION = "pleural effusion"
HEADER = ("id", "patient", "date", "exam", "report")
RECORDS = [
    ("a", "P1", "2024-01-05", "XR Chest", "There is a new left pleural effusion."),
    ("b", "P1", "2024-03-10", "CT CHEST", "Stable right pleural effusion. Small pneumothorax."),
    ("c", "P2", "2024-03-31", "XR Chest", "No pleural effusion. The lungs are clear."),
    ("d", "P2", "2024-04-01", "XR Chest", "FINDINGS: Small pleural effusion.\n"
        "IMPRESSION: No pleural effusion."),
    ("e", "", "", "", "There is a large left pleural effusion."),
    ("f", "P3", "2024-04-02", "CT CHEST", "FINDINGS: There is a 4 mm nodule in the left lung."
        " There is a 9 mm nodule in the right lung.\nIMPRESSION: 9 mm right lung nodule."),
]  # fmt: skip
LABEL = ("label", "in.csv", "-o", "out.csv")
SEARCH = ("search", "out.csv", "--finding", EFFUSION, "-o", "hits.csv")


@pytest.fixture(scope="module")
def model():
    return fr.load("mentions")


@pytest.fixture(autouse=True)
def shared_model(model, monkeypatch, tmp_path):
    """Load the weights once, and divide even a small store into several batches."""
    load_named_model = loader._load_named_model
    monkeypatch.setattr(
        loader,
        "_load_named_model",
        lambda name, options: (
            model.model if name == "mentions" else load_named_model(name, options)
        ),
    )
    monkeypatch.setattr(scanning, "_BATCH_SIZE", 4)
    write_csv(tmp_path / "in.csv", [HEADER, *RECORDS])


@pytest.fixture
def labelled(run):
    assert run(*LABEL, "--finding", "ascites").code == 0


def search_rows(*columns, finding=EFFUSION, **options):
    rows = fr.iterate_search("out.csv", finding, **options)
    return [tuple(row[column] for column in columns) for row in rows]


def search_ids(finding=EFFUSION, **options):
    return "".join(record_id for (record_id,) in search_rows("id", finding=finding, **options))


def check_agreement(name, question_id, **options):
    """Compare a search with the output's own columns for the finding."""
    fields = ("p", "evidence", "status", "side", "change", "severity", "size_mm")
    labelled_rows = map(json.loads, Path("expected.jsonl").read_text().splitlines())
    expected = [
        (row["id"], row[question_id], is_flagged, *(row[f"{question_id}.{f}"] for f in fields))
        for row in labelled_rows
        if (is_flagged := question_id in row["review"].split(";")) or row[question_id]
    ]
    rows = search_rows(
        "id", "match", "review", *fields, finding=name, include_review=True, **options
    )
    assert expected
    assert [(row[0], row[1], bool(row[2]), *row[3:]) for row in rows] == [
        (*row[:3], pytest.approx(row[3], abs=1e-5), *row[4:]) for row in expected
    ]


def test_search_agrees_with_label_and_encodes_no_report(run, monkeypatch):
    texts = [row["report"] for row in read_csv(EXAMPLE_REPORTS)[:4]] + [r[-1] for r in RECORDS]
    texts += [
        "FINDINGS:\r\nThere is a small\r\npleural  effusion on the\r\nleft side.\r\n",
        "<html><body><p>FINDINGS: A <b>lung nodule</b> &amp; an effusion.</p></body></html>",
        "the study was reviewed on the workstation and " * 20 + "she has a headache and pneumonia",
        "She reports headache. L4-5: Central disc protrusion.",
        "Kein Pleuraerguss.",
        "Study cancelled.",
    ]
    write_csv("in.csv", [("id", "report"), *enumerate(texts)])
    names = [EFFUSION, "left lung nodule", "headache", "L4-5 disc herniation"]
    options = [word for name in names for word in ("--finding", name)]
    assert run("label", "in.csv", *options, "--details", "-o", "expected.jsonl").code == 0
    run(*LABEL, "--finding", "ascites")
    monkeypatch.delattr(MentionEncoder, "encode_reports")
    for name, question_id in zip(names, resolve_task(None, names).questions, strict=True):
        check_agreement(name, question_id)
    assert run(*LABEL, *options, "--details").code == 0
    run("export", "out.csv", "-o", "again.jsonl")
    assert Path("again.jsonl").read_text() == Path("expected.jsonl").read_text()


def test_command_writes_matches_and_reports_doubtful_answers(run, labelled):
    result = run(*SEARCH)
    assert (result.code, "Searched 6 reports: 3 matches," in result.err) == (0, True)
    assert "Searched 6 reports: 1 match," in run(*SEARCH[:3], "pneumothorax").err
    assert "1 other report has a doubtful answer. --include-review lists them." in result.err
    first, *others = read_csv("hits.csv")
    assert [first[name] for name in HEADER[:4]] == list(RECORDS[0][:4])
    assert (first["evidence"], first["side"], first["change"]) == (RECORDS[0][4], "left", "new")
    assert [row["id"] for row in others] == ["b", "e"]
    assert run(*SEARCH, "--include-review").code == 0
    doubtful = read_csv("hits.csv")[2]
    assert [doubtful[n] for n in ("id", "match", "review")] == ["d", "0", "conflicting_mentions"]
    lines = run(*SEARCH[:4], "--finding", "lung nodule").out.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["id", "a", "b", "e", "f"]


def test_command_replaces_only_its_own_files(run, labelled):
    for grouping in ("month", "patient", "mention", "report"):
        assert run(*SEARCH, "--group-by", grouping).code == 0
    for name in ("in.csv", "out.csv"):
        content = Path(name).read_bytes()
        assert run(*SEARCH[:-1], name).code == 1
        assert Path(name).read_bytes() == content


def test_python_returns_a_frame_with_nullable_columns(labelled, model):
    with pytest.warns(UserWarning, match="1 other report has a doubtful answer"):
        frame = fr.search("out.csv", EFFUSION, model=model)
    assert (frame["id"].tolist(), frame["match"].dtype) == (["a", "b", "e"], "Int64")
    assert list(fr.search("out.csv", "gallstones").columns) == list(frame.columns)


@pytest.mark.filterwarnings("ignore:Not searched")
@pytest.mark.filterwarnings("ignore:No record passes")
def test_filters_select_reports(labelled):
    assert search_ids(side="left") == "ae"
    assert search_ids(change=["new", "worse"]) == "a"
    assert search_ids(exclude="pneumothorax") == "ae"
    assert search_ids(exam="ct ch") == "b"
    assert search_ids(exam="%") == ""
    assert search_ids(since="2024-03-10") == "b"
    assert search_ids(until=date(2024, 3, 10)) == "ab"
    assert search_ids(fr.Finding(name="gallstones", synonyms=["pneumothorax"])) == "b"


def test_a_filter_that_leaves_no_record_is_named(run, labelled):
    message = (
        "No record passes --exam 'CT chset' and --since '2024-01-01'."
        " The most common examinations are: XR Chest, CT CHEST."
    )
    assert message in run(*SEARCH, "--exam", "CT chset", "--since", "2024-01-01").err
    assert "No record passes" not in run(*SEARCH, "--exam", "CT").err
    with pytest.warns(UserWarning, match="No record passes|Not searched") as warnings:
        assert search_ids(until="2000-01-01") == ""
    assert str(warnings[0].message) == "No record passes --until '2000-01-01'."


def test_a_corrected_spelling_is_reported_once(labelled, caplog):
    assert search_ids("pleural efusion") == "abe"
    assert caplog.messages == ["The finding 'pleural efusion' is read as 'pleural effusion'."]


def test_a_doubtful_exclusion_is_flagged(labelled):
    rows = search_rows("id", "match", "review", finding="effusion", exclude="left effusion")
    assert rows == [("b", 1, None)]
    assert search_rows("id", "review", finding="lung nodule", exclude="nodule > 8 mm") == []
    assert search_rows(
        "id", "match", "review", finding="lung nodule", exclude="nodule > 8 mm", include_review=True
    ) == [("f", 0, "doubtful_exclusion")]


def test_rows_are_grouped(labelled):
    counts = ("report_count", "match_count", "review_count")
    assert search_rows("patient", *counts, "first_date", "last_date", "id", group_by="patient") == [
        ("P1", 2, 2, 0, "2024-01-05", "2024-03-10", "b"),
        (None, 1, 1, 0, None, None, "e"),
    ]
    assert search_rows("patient", group_by="patient", include_review=True)[1] == ("P2",)
    assert search_rows("month", *counts, "evidence", group_by="month") == [
        ("2024-01", 1, 1, 0, RECORDS[0][4]),
        ("2024-03", 2, 1, 0, "Stable right pleural effusion."),
        ("2024-04", 2, 0, 1, None),
        (None, 1, 1, 0, RECORDS[4][4]),
    ]
    assert search_rows("id", "side", "size_mm", finding="lung nodule", group_by="mention") == [
        ("f", "left", 4),
        ("f", "right", 9),
    ]


def test_a_group_loads_only_the_evidence_of_its_last_match(labelled, monkeypatch):
    loaded_ids, load_texts = [], scanning.Scanner.load_texts

    def record_loads(scanner, records):
        loaded_ids.extend(record.id for record in records)
        return load_texts(scanner, records)

    monkeypatch.setattr(scanning.Scanner, "load_texts", record_loads)
    assert search_rows("id", group_by="patient") == [("b",), ("e",)]
    assert loaded_ids == ["b", "e"]


@pytest.mark.parametrize("failure", [None, "start", "exit"])
def test_a_worker_changes_no_result_even_if_it_fails(run, labelled, monkeypatch, failure):
    command = (*SEARCH[:4], "--group-by", "month" if failure else "mention", "--include-review")
    monkeypatch.setattr(scanning, "_BATCH_SIZE", 2)
    expected, futures, submit_item = run(*command), [], worker._Worker.submit_item

    def submit_and_wait(self, item):
        if failure == "exit" and not futures:
            item = None
        futures.append(submit_item(self, item))
        futures[-1].exception()
        self.is_ready |= failure == "exit"
        return futures[-1]

    monkeypatch.setattr(worker._Worker, "submit_item", submit_and_wait)
    monkeypatch.setattr(scanning, "_BATCHES_PER_RANGE", 1)
    monkeypatch.setattr(searching, "_MIN_RANGES_FOR_WORKER", 1)
    monkeypatch.setattr("firstread.engine.cpu._thread_count", 2)
    if failure == "start":
        monkeypatch.setattr(sys, "executable", "missing-python")
    result = run(*command)
    assert (result.code, result.out, result.err) == (0, expected.out, expected.err)
    expected_failures = {None: [False] * 3, "start": [], "exit": [True] * 3}[failure]
    assert [bool(future.exception()) for future in futures] == expected_failures


def test_the_insertion_order_fills_pages():
    sizes = [9000, 9000, 7000, 7000, 20_000, 0]
    assert [sizes[i] for i in order_for_pages(sizes, 16384)] == [20_000, 9000, 7000, 0, 9000, 7000]


def test_wrong_locations_change_no_result(labelled):
    expected = search_rows("id", "evidence")
    for statement in (
        "UPDATE locations SET mention_rowid = 3, text_rowid = 3",
        "DELETE FROM locations",
    ):
        with closing(sqlite3.connect("out.csv.store")) as database, database:
            assert database.execute(statement).rowcount == len(RECORDS)
        assert search_rows("id", "evidence") == expected


def test_rows_keep_their_evidence_when_the_texts_are_deleted_or_restored(run, monkeypatch):
    command = (*LABEL, "--finding", EFFUSION)
    run(*command)
    expected = read_csv("out.csv")
    assert expected[0]["pleural_effusion.evidence"] == RECORDS[0][4]
    assert run(*command, "--no-records").code == 0
    # This run replaces the rows, and stops before it stores the texts.
    with monkeypatch.context() as patch:
        patch.setattr("firstread.storage.staging.Staging.publish_records", lambda *_: sys.exit(1))
        assert run(*command).code == 1
    assert run("export", "out.csv", "-o", "again.csv").code == 0
    assert read_csv("again.csv") == expected


def test_groups_ignore_leading_zeros_and_repeated_ids_give_a_warning(run):
    records = [("a", "001"), ("a", "001"), ("b", "1"), ("c", "10")]
    write_csv("in.csv", [HEADER, *((*record, *RECORDS[0][2:]) for record in records)])
    run(*LABEL, "--finding", "ascites")
    with pytest.warns(UserWarning, match="1 record repeats an earlier id"):
        rows = search_rows("patient", "match_count", group_by="patient")
    assert rows == [("001", 3), ("10", 1)]
    assert "1 record repeats an earlier id" in run(*SEARCH).err
    assert "repeat" not in run(*SEARCH, "--since", "2025-01-01").err


def test_a_record_that_cannot_be_searched_is_reported(run):
    write_csv("in.csv", [HEADER, *RECORDS, ("g", "P4", "2024-04-03", "XR Chest", "")])
    command = (*LABEL, "--finding", "ascites")
    run(*command)
    with closing(sqlite3.connect("out.csv.store")) as database, database:
        first_key = "SELECT annotation_key FROM records WHERE id = 'a'"
        database.execute(f"DELETE FROM mentions WHERE annotation_key = ({first_key})")
    result = run(*SEARCH, "--since", "2024-01-01", "--include-review")
    assert result.code == 3
    for cause in ("failed in", "had no mentions", "had no date"):
        assert f"Not searched: 1 record {cause}" in result.err
    omitted = [(row["id"], row["match"]) for row in read_csv("hits.csv") if row["error"]]
    assert omitted == [("a", ""), ("e", ""), ("g", "")]
    with pytest.warns(UserWarning, match="Not searched"):
        assert search_rows("unsearched_count", group_by="month") == [(1,), (0,), (1,), (0,)]
    run(*command)
    assert "no mentions" not in run(*SEARCH).err
    assert read_csv("hits.csv")[0]["id"] == "a"


def test_an_output_without_records_is_refused_until_it_is_labelled_again(run):
    run(*LABEL, "--finding", "ascites", "--no-records")
    result = run(*SEARCH)
    assert (result.code, "without --no-records" in result.err) == (1, True)
    run(*LABEL, "--finding", "ascites")
    assert search_ids() == "abe"


def test_each_cause_of_an_unusable_store_has_its_own_message(run, labelled):
    run(*SEARCH)
    run("label", "in.csv", "--finding", "ascites", "--no-records", "-o", "private.csv")
    Path("unfinished.csv.store").touch()
    for name, expected in {
        "typo.csv": "typo.csv is missing. Check the path",
        "hits.csv": "hits.csv is not an output of `firstread label`",
        "private.csv": "private.csv was written with --no-records",
        "unfinished.csv": "unfinished.csv did not finish.",
    }.items():
        message = run("search", name, "--finding", EFFUSION).err
        assert (expected in message, f"-o {name}" in message) == (True, False)


def test_an_output_of_the_first_release_is_refused(run):
    fixture = json.loads((ROOT / "tests/runs/outputs_070b0fa.json").read_text())
    Path("out.csv").write_bytes(fixture["files"]["out.csv"].encode())
    for name, statements in fixture["databases"].items():
        with closing(sqlite3.connect(name)) as database:
            database.executescript("\n".join(statements))
    result = run(*SEARCH)
    assert "Nothing was searched. Not searched: 3 records had no mentions" in result.err
    assert (result.code, Path("hits.csv").exists()) == (1, False)


def test_follow_up_leaves_its_output_searchable(run):
    assert run(*LABEL, "--task", "follow-up").code == 0
    assert search_ids() == "abe"


def test_a_run_on_workers_leaves_its_output_searchable(run):
    assert run(*LABEL, "--finding", "ascites", "--workers", 1).code == 0
    assert search_ids() == "abe"


def test_annotations_override_the_same_finding(run):
    run(*LABEL, "--finding", EFFUSION)
    client = ReviewClient()
    for record_id, answer in (("a", 0), ("c", 1), ("e", 1)):
        client.open_case(record_id).submit_answers(pleural_effusion=answer)
    assert search_ids() == "bce"
    assert search_rows("p", "status", "evidence")[1:] == [
        (1, None, None),
        (1, "present", RECORDS[4][4]),
    ]
    assert search_ids(side="left") == "ae"
    assert search_rows("annotated") == [(0,), (1,), (1,)]
    assert search_rows("annotated", group_by="patient") == [(0,), (1,), (1,)]
    assert "3 reports have an annotation in place of the model's answer." in run(*SEARCH).err


@pytest.mark.parametrize("questions", [("--finding", EFFUSION), ("--task", "ct-chest")])
def test_a_match_that_contradicts_a_covering_annotation_goes_to_review(run, questions):
    run(*LABEL, *questions)
    client = ReviewClient()
    for record_id, answer in (("a", 0), ("b", 0), ("e", 1)):
        client.open_case(record_id).submit_answers(pleural_effusion=answer)
    expected = [("a", "conflicting_annotation", 0), ("e", None, 0)]
    assert search_rows("id", "review", "annotated", side="left") == expected
    result = run(*SEARCH[:3], "pleural effusions")
    assert "2 matches go to review as conflicting_annotation." in result.err
    assert search_rows("id", "review", finding="pneumothorax") == [("b", None)]
    either = fr.Finding(name=EFFUSION, synonyms=["pneumothorax"])
    assert search_rows("review", finding=either) == [(None,)] * 3


@pytest.mark.parametrize(
    ("fields", "searched_name", "expected"),
    [
        ({"name": "fracture"}, "rib fracture", True),
        ({"name": EFFUSION}, "anterior left pleural effusion", True),
        ({"name": "rib fracture"}, "fracture", False),
        ({"name": "fracture", "exclusions": ["rib fracture"]}, "rib fracture", False),
        ({"name": "left pleural effusion"}, EFFUSION, False),
        ({"name": EFFUSION, "side": "left"}, EFFUSION, False),
        ({"name": EFFUSION, "change": "new"}, EFFUSION, False),
    ],
)
def test_only_an_equal_or_broader_question_covers_a_finding(model, fields, searched_name, expected):
    coverage = Coverage(fr.Finding(name=searched_name), {"q": fr.Finding(**fields)}, model.model)
    assert coverage.is_covered_by(["q"]) == expected


def test_calibration_of_the_run_or_of_the_search_decides(run, model):
    task = resolve_task(None, EFFUSION)
    content = Calibration.create_identity(task, model.model.fingerprint, 0.8).model_dump()
    content["questions"]["pleural_effusion"]["scaling"]["bias"] = [0, 30]
    Path("c.json").write_text(Calibration(**content | {"case_digests": ["0"]}).model_dump_json())
    options = ("--finding", EFFUSION, "--details", "--calibration", "c.json")
    run(*LABEL, *options)
    run("export", "out.csv", "-o", "expected.jsonl")
    assert search_ids() == "abcdef"
    check_agreement(EFFUSION, "pleural_effusion")
    assert search_ids("pneumothorax") == "b"
    run(*LABEL, "--finding", "ascites")
    assert (search_ids(), search_ids(calibration="c.json")) == ("abe", "abcdef")
    with pytest.raises(CalibrationError, match="not for 'pneumothorax'"):
        search_ids("pneumothorax", calibration="c.json")
    expected = f"not for '{EFFUSION}' with side left. Its findings are: '{EFFUSION}'."
    assert expected in run(*SEARCH, "--side", "left", "--calibration", "c.json").err


def test_a_fitted_model_is_found_again_and_shares_the_mentions(run, labelled, monkeypatch):
    manifest = json.loads((list_shipped_models()["mentions"] / "mentions.json").read_bytes())
    # A large weight for "present" makes any asserted mention count.
    weights = [20.0 * (index == 128) for index in range(ADAPTATION_WIDTH)]
    manifest["adaptations"] = {fr.Finding(name=EFFUSION).meaning_hash: weights}
    Path("fitted").mkdir()
    Path("fitted/mentions.json").write_text(json.dumps(manifest))
    assert search_ids(model="fitted") == "abef"
    assert run(*LABEL, "--finding", EFFUSION, "--details", "--model", "fitted").code == 0
    run("export", "out.csv", "-o", "expected.jsonl")
    check_agreement(EFFUSION, "pleural_effusion")
    shutil.rmtree("fitted")
    assert "There is no mention model at" in run(*SEARCH).err
    assert search_ids(model="mentions") == "abe"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"since": "03/04/2024"}, InputError, "since must be a date"),
        ({"since": "2024-02-01", "until": "2024-01-01"}, InputError, "is after until"),
        ({"side": "upper"}, QuestionError, "side must be 'left', .*, not 'upper'"),
        ({"change": ["new", "bigger"]}, QuestionError, "change must be 'new', .*, not 'bigger'"),
        ({"finding": "no effusion"}, QuestionError, "is a negation"),
        ({"group_by": "year"}, InputError, "no grouping 'year'"),
        ({"sides": "left"}, TypeError, "no option 'sides'"),
        ({"exam": "CT"}, InputError, "--exam-column"),
        ({"group_by": "patient"}, InputError, "--patient-column"),
        ({"until": "2024-01-01"}, InputError, "--date-order .* --date-column"),
    ],
)
def test_a_bad_request_is_refused(run, options, error, message):
    write_csv("in.csv", [("id", "report"), ("a", "Clear lungs.")])
    run(*LABEL, "--finding", "ascites")
    with pytest.raises(error, match=message):
        search_ids(**options)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE mentions SET payload = zeroblob(length(payload))",
        "UPDATE mentions SET payload = NULL",
        "UPDATE texts SET content = (SELECT content FROM texts WHERE rowid = 3)",
        "DELETE FROM texts",
    ],
)
def test_a_damaged_store_gives_no_answer(labelled, statement):
    with closing(sqlite3.connect("out.csv.store")) as database, database:
        database.execute(statement)
    with pytest.raises(OutputError, match="is damaged"):
        search_ids()


def test_a_withdrawn_report_is_neither_a_match_nor_a_failure(run):
    rows = [(*HEADER, "status"), (*RECORDS[0], "cancelled"), (*RECORDS[1], "final")]
    write_csv(Path("in.csv"), rows)
    run(*LABEL, "--finding", EFFUSION)
    result = run(*SEARCH)
    assert (result.code, "1 record had a withdrawn report" in result.err) == (0, True)
    assert [row["id"] for row in read_csv("hits.csv")] == ["b"]
