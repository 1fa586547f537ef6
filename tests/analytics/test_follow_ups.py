"""`firstread follow-ups` and `fr.track_follow_ups`, with the shipped mention model."""

import json
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import firstread as fr
from firstread.analytics import worker
from firstread.analytics.follow_ups import extracting
from firstread.analytics.follow_ups.rows import COLUMN_TYPES
from firstread.analytics.follow_ups.tracking import TrackingRequest, open_tracking
from firstread.models import loader
from firstread.models.mention.encoder import MentionEncoder
from firstread.models.mention.model import MentionModel
from firstread.schema.errors import InputError
from firstread.schema.outputs import Failure
from scripts.score_timelines import is_right, pair_rows, read_timelines, write_reports
from tests.support import ROOT, read_csv, write_csv

HEADER = ("id", "patient", "date", "exam", "report")
AS_OF = "2026-12-31"
NODULE = "There is an 8 mm right upper lobe nodule. Recommend follow-up chest CT in 6 months."
LIVER = "There is a 2 cm indeterminate liver lesion. Recommend liver MRI."
CLEAR = "The lungs are clear. No pleural effusion."
SOURCE = ("a", "007", "2025-01-15", "CT CHEST", NODULE)
COMPLETION = ("b", "007", "2025-07-20", "CT CHEST", CLEAR)
TRACK = ("follow-ups", "--as-of", AS_OF, "-o", "list.csv")


@pytest.fixture(scope="module")
def model():
    return fr.load("mentions")


@pytest.fixture(autouse=True)
def shared_model(model, monkeypatch, tmp_path):
    monkeypatch.setattr(loader, "_load_named_model", lambda name, options: model.model)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def encoded_texts(monkeypatch):
    texts, encode_reports = [], MentionEncoder.encode_reports

    def record_texts(self, batch):
        texts.extend(batch)
        return encode_reports(self, batch)

    monkeypatch.setattr(MentionEncoder, "encode_reports", record_texts)
    return texts


def write_input(*records, name="in.csv"):
    return write_csv(Path(name), [HEADER, *records])


def read_list(*columns, name="list.csv"):
    return [tuple(row[column] for column in columns) for row in read_csv(name)]


@pytest.fixture
def track(run):
    """Return a function from records to each row's id, status, completing report and review."""

    def track_records(*records, options=(), code=0):
        result = run(*TRACK, write_input(*records), "--overwrite", *options)
        assert result.code == code, result.err
        return read_list("id", "status", "completion_report_id", "review")

    return track_records


# Linking


def test_a_row_has_the_documented_columns(track):
    track(SOURCE, COMPLETION)
    assert read_csv("list.csv") == [
        {
            "id": "a",
            "patient": "007",
            "date": "2025-01-15",
            "finding": "lung nodule",
            "modality": "CT",
            "region": "chest",
            "interval_months": "6.0",
            "due_date": "2025-07-15",
            "status": "done",
            "completion_report_id": "b",
            "evidence": "Recommend follow-up chest CT in 6 months.",
            "review": "",
            "resolution_reason": "",
            "resolved_by": "",
            "resolved_at": "",
            "assignee": "",
        }
    ]


def test_the_fictional_timelines_have_their_expected_rows(tmp_path):
    timelines = read_timelines([Path(__file__).with_name("timelines.jsonl")])
    write_reports(timelines, tmp_path / "in.csv")
    pairs = pair_rows(timelines, list(fr.iterate_follow_ups("in.csv", as_of=AS_OF)))
    assert [pair for pair in pairs if not is_right(*pair)] == []
    assert [row["completion_report_id"] for _, row in pairs] == [e.get("by") for e, _ in pairs]


@pytest.mark.parametrize(
    ("date", "exam", "text", "status", "review"),
    [
        ("2025-01-25", "CT CHEST", CLEAR, "overdue", ""),
        ("2025-05-03", "CT CHEST", CLEAR, "overdue", "early_examination"),
        ("2025-05-04", "CT CHEST", CLEAR, "done", ""),
        ("2026-07-15", "CT CHEST", CLEAR, "done", ""),
        ("2026-07-16", "CT CHEST", CLEAR, "overdue", "late_examination"),
        ("2024-07-20", "CT CHEST", CLEAR, "overdue", ""),
        ("", "CT CHEST", CLEAR, "overdue", "undated_examination"),
        ("07/08/2025", "CT CHEST", CLEAR, "overdue", "undated_examination"),
        ("2025-07-20", "CT HEAD", CLEAR, "overdue", ""),
        ("2025-07-20", "XR CHEST", CLEAR, "overdue", ""),
        ("2025-07-20", "MRI CHEST", CLEAR, "overdue", "other_modality"),
        ("2025-07-20", "CT HEAD, XR CHEST", CLEAR, "overdue", "unknown_examination"),
        ("2025-07-20", "IMG4471", CLEAR, "overdue", "unknown_examination"),
        ("2025-07-20", "", CLEAR, "overdue", "unknown_examination"),
        ("2025-07-20", "", f"EXAM: CT CHEST\nFINDINGS: {CLEAR}", "done", ""),
        ("2025-07-20", "CT GUIDED LUNG BIOPSY", CLEAR, "overdue", "other_technique"),
        *(
            ("2025-07-20", "CT CHEST", text, "overdue", "incomplete_examination")
            for text in (
                "Examination cancelled. The patient did not attend.",
                "The lung nodule was to be assessed, but the scan was not performed.",
                "The nodule is obscured by motion.",
                "Pt is claustrophobic and there was no sedation available.",
                "Order was entered in error. There are no images.",
                "The wrong patient was scanned. Images show a normal chest.",
                "The examination could not be carried out because the patient was too unwell.",
                "El estudio no se pudo realizar por claustrofobia.",
                "Patient did not show for the examination.",
                "The patient left before the lung nodule was imaged.",
                "Lung nodule. The patient was unable to tolerate the scan.",
                "The lungs are clear. The nodule is not\nincluded on these images.",
                "Nódulo pulmonar. El paciente no acude a la cita.",
                "ADDENDUM: There is also an old rib fracture.",
            )
        ),
        ("2025-07-20", "CT CHEST", "Patient refused contrast. The nodule is stable.", "done", ""),
        ("2025-07-20", "CT CHEST", "CT did not show a nodule.", "done", ""),
        ("2025-07-20", "CT CHEST", f"ADDENDUM: Rib fracture.\nFINDINGS: {CLEAR}", "done", ""),
    ],
)
def test_only_a_certain_link_closes_a_row(track, date, exam, text, status, review):
    rows = track(SOURCE, ("b", "007", date, exam, text))
    assert rows[0] == ("a", status, "b" * (status == "done"), review)


@pytest.mark.parametrize(
    ("exam", "text"),
    [
        ("CT CHEST", "Follow-up CT of the lung nodule cancelled."),
        ("XR CHEST", f"{CLEAR} The follow-up chest CT was cancelled."),
        ("CT CHEST", "The right upper lobe nodule is seen. The patient declines follow-up CT."),
        ("CT CHEST", "There is a separate tiny right lung nodule, which needs no follow-up."),
        ("XR CHEST", "The right upper lobe nodule is small. No follow-up is needed."),
    ],
)
def test_a_doubtful_cancellation_leaves_the_row_open(track, exam, text):
    rows = track(SOURCE, ("b", "007", "2025-02-01", exam, text))
    assert rows[0] == ("a", "overdue", "", "possible_cancellation")


@pytest.mark.parametrize(
    ("exam", "lesion", "incidental", "advice", "finding"),
    [
        ("CT CHEST", "8 mm right lung nodule", "Mild emphysema", "Chest CT", "lung nodule"),
        ("CT ABDOMEN", "Indeterminate liver lesion", "Simple renal cyst", "MRI", "liver"),
        ("CT ABDOMEN", "2 cm adrenal nodule", "Renal cyst", "Adrenal protocol CT", "adrenal"),
        ("US PELVIS", "Complex ovarian cyst", "Nabothian cysts", "Pelvic ultrasound", "ovarian"),
    ],
)
def test_dismissing_an_incidental_finding_closes_no_row(
    track, exam, lesion, incidental, advice, finding
):
    first = f"{lesion}. {incidental}. {advice} in 6 months is recommended."
    second = f"{incidental}, which needs no follow-up."
    rows = track(("a", "7", "2025-01-01", exam, first), ("b", "7", "2025-01-20", exam, second))
    assert rows[0][1] == "overdue"
    assert finding in read_list("finding")[0][0]
    assert read_list("evidence")[0][0].startswith(advice)


def test_an_unknown_word_is_not_named_as_the_finding(track):
    track(("a", "7", "2025-01-01", "CT CHEST", "Lung-RADS 4A. 3 month LDCT."))
    assert read_list("finding", "region") == [("", "chest")]


@pytest.mark.parametrize(
    ("advice", "exam", "review"),
    [
        ("Subdural hematoma. Repeat head CT in 6 months.", "CT SINUS", "other_site"),
        ("Subdural hematoma. Repeat head CT in 6 months.", "CT HEAD AND FACE", ""),
        ("Recommend abdominal ultrasound in 6 months.", "US RENAL", "other_site"),
        ("Recommend abdominal ultrasound in 6 months.", "US ABDOMEN COMPLETE", ""),
    ],
)
def test_an_examination_of_one_site_does_not_cover_its_region(track, advice, exam, review):
    rows = track((*SOURCE[:3], "CT", advice), (*COMPLETION[:3], exam, "There is no mass."))
    assert rows == [("a", "overdue", "", review) if review else ("a", "done", "b", "")]


@pytest.mark.parametrize(
    ("advice", "due_date", "status"),
    [
        ("Follow-up chest CT is due in November 2025.", "2025-11-30", "overdue"),
        ("Recommend chest CT in 2026.", "2026-12-31", "pending"),
        ("Recommend chest CT by 15 July 2025.", "2025-07-15", "done"),
        ("Recommend chest CT for comparison with that of June 2023.", "2025-04-15", "done"),
    ],
)
def test_a_stated_future_date_is_the_due_date(track, advice, due_date, status):
    track((*SOURCE[:4], f"Lung nodule. {advice}"), ("b", "007", "2025-02-20", *COMPLETION[3:]))
    assert read_list("interval_months", "due_date", "status") == [("", due_date, status)]


def test_many_early_examinations_do_not_hide_the_completing_one(track):
    early = [(f"e{day}", "007", f"2025-04-{day:02}", "CT CHEST", CLEAR) for day in range(1, 31)]
    assert track(SOURCE, *early, COMPLETION) == [("a", "done", "b", "")]


@pytest.mark.parametrize(
    ("as_of", "status"),
    [("2025-07-15", "pending"), ("2025-07-19", "overdue"), ("2025-07-20", "done")],
)
def test_a_report_after_the_as_of_date_is_ignored(track, as_of, status):
    later = ("c", "007", "2025-08-01", "US ABDOMEN", LIVER)
    rows = track(SOURCE, COMPLETION, later, options=("--as-of", as_of))
    assert [row[:2] for row in rows] == [("a", status)]


def test_a_future_date_is_flagged_without_an_as_of_date(run):
    write_input(("a", "1", "2205-01-15", "CT CHEST", NODULE))
    assert "a date in the future" in run("follow-ups", "in.csv", "-o", "list.csv").err
    assert read_list("status", "review") == [("", "future_date")]


def test_a_recommendation_without_an_interval_is_due_after_three_months(track):
    track(("a", "1", "2025-11-30", "US ABDOMEN", LIVER))
    assert read_list("interval_months", "due_date", "status") == [("", "2026-02-28", "overdue")]


def test_the_same_day_closes_a_row_only_with_another_modality(track):
    text = "There is a 2 cm left adrenal nodule. Recommend adrenal CT."
    other = ("b", "1", "2025-01-15", "CT ABDOMEN", "The liver and the kidneys are normal.")
    assert track(("a", "1", "2025-01-15", "US ABDOMEN", text), other) == [("a", "done", "b", "")]
    assert track(("a", "1", "2025-01-15", "CT CHEST", text), other) == [
        ("a", "overdue", "", "same_day_examination")
    ]


def test_copies_of_a_report_give_one_row_and_do_not_close_it(track):
    text = "There is a 2 cm left adrenal nodule. Recommend adrenal CT."
    original = ("a", "1", "2025-01-15", "CT ABDOMEN", text)
    assert track(original, original, ("b", *original[1:])) == [("a", "overdue", "", "")]
    amended = ("1", "2025-01-20", "CT ABDOMEN", f"IMPRESSION: {text}\nADDENDUM: Also gallstones.")
    assert track(original, ("a", *amended)) == [("a", "overdue", "", "repeated_id")]
    assert track(original, ("b", *amended))[0] == ("a", "overdue", "", "possible_duplicate")


def test_a_retraction_in_a_separate_addendum_goes_to_review(track):
    text = "The right upper lobe nodule is stable since 2019. No follow-up CT is needed."
    addendum = ("b", "007", "2025-01-16", "CT CHEST", f"ADDENDUM: {text}")
    assert track(SOURCE, addendum) == [("a", "done", "b", "retracted_by_addendum")]
    assert track(SOURCE, (*addendum[:4], text)) == [("a", "done", "b", "")]
    advice = "ADDENDUM: Recommend PET/CT of the chest for the right upper lobe nodule instead."
    assert track(SOURCE, (*addendum[:4], advice))[0] == ("a", "done", "b", "")


def test_leading_zeros_do_not_distinguish_patients(track):
    assert track(SOURCE, ("b", "7", *COMPLETION[2:])) == [("a", "done", "b", "")]
    assert read_list("patient") == [("007",)]
    assert track(SOURCE, ("b", "70", *COMPLETION[2:])) == [("a", "overdue", "", "")]


@pytest.mark.parametrize("patient", ["", "unknown", "0"])
def test_records_without_a_patient_are_never_linked(track, patient):
    records = [(record[0], patient, *record[2:]) for record in (SOURCE, COMPLETION)]
    assert track(*records, ("c", patient, *SOURCE[2:])) == [
        (record_id, "", "", "no_patient") for record_id in "ac"
    ]


def test_a_missing_column_is_reported_and_the_rows_are_listed(run):
    write_csv(Path("in.csv"), [("id", "report"), ("a", NODULE), ("b", NODULE)])
    result = run(*TRACK, "in.csv")
    assert result.code == 0
    assert "--patient-column" in result.err
    assert "--date-column" in result.err
    assert re.search(r"not computed +2 +2", result.out)
    rows = read_list("modality", "interval_months", "due_date", "status", "review")
    assert rows == [("CT", "6.0", "", "", "no_date;no_patient")] * 2


def test_an_ambiguous_date_needs_its_order(track):
    record = ("a", "1", "03/04/2025", "CT CHEST", NODULE)
    assert track(record) == [("a", "", "", "no_date")]
    track(record, options=("--date-order", "day-first"))
    assert read_list("due_date", "status") == [("2025-10-03", "overdue")]


@pytest.mark.parametrize(
    "text", ["", "See attached", "Kein Pleuraerguss. Rundherd rechts, Kontrolle nicht vergessen."]
)
def test_an_unreadable_report_has_a_row_and_closes_nothing(track, text):
    assert track(SOURCE, (*COMPLETION[:4], text), code=3) == [
        ("a", "overdue", "", "unreadable_examination"),
        ("b", "", "", "unreadable_report"),
    ]


def test_a_failure_of_the_model_is_flagged_and_tried_again(track, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(MentionModel, "_encode_reports", lambda _, t: [Failure("No.")] * len(t))
        assert track(SOURCE, code=3) == [("a", "", "", "unreadable_report")]
    assert track(SOURCE) == [("a", "overdue", "", "")]


def test_a_withdrawn_report_closes_nothing(run):
    rows = [(*HEADER, "status"), (*SOURCE, "final"), (*COMPLETION, "cancelled")]
    assert "1 report: withdrawn" in run(*TRACK, write_csv(Path("in.csv"), rows)).err
    assert read_list("id", "status") == [("a", "overdue")]
    assert run(*TRACK, "in.csv", "--append").code == 0


def test_rows_and_their_keys_do_not_depend_on_the_order_or_on_other_reports():
    def list_rows(*records):
        with open_tracking(TrackingRequest([write_input(*records)])) as tracking:
            tracking.extract_statements()
            return list(tracking.iterate_rows())

    records = [SOURCE, COMPLETION, ("c", "7", "2025-07-20", "CT CHEST ABDOMEN", LIVER)]
    rows = list_rows(*records)
    assert [(row.key, row.cells) for row in list_rows(*reversed(records))] == [
        (row.key, row.cells) for row in rows
    ]
    assert len({row.key for row in rows}) == len(rows) == 2
    (amended,) = list_rows((*SOURCE[:4], f"{NODULE}\nADDENDUM: There is also a hiatal hernia."))
    assert (amended.key, amended.status, rows[0].status) == (rows[0].key, "overdue", "done")


# Settings


@pytest.mark.parametrize(
    ("settings", "exam", "status"),
    [
        ("earliest_fraction: 0.3", "CT CHEST", "done"),
        ("grace_days: 600", "CT CHEST", "pending"),
        ("{earliest_fraction: 0, substitutes: {CT: [MR]}}", "MRI CHEST", "done"),
    ],
)
def test_a_task_file_changes_the_window(track, settings, exam, status):
    records = (SOURCE, ("b", "007", "2025-04-01", exam, CLEAR))
    Path("task.yaml").write_text(f"follow_ups:\n  {settings}\n")
    assert track(*records)[0][1] == "overdue"
    assert track(*records, options=("--task", "task.yaml"))[0][1] == status


def test_an_output_has_the_settings_of_its_task(run):
    questions = "questions: {ascites: {type: finding, name: ascites}}"
    Path("task.yaml").write_text(f"{questions}\nfollow_ups: {{default_interval_months: 1}}")
    write_input(("a", "1", "2025-01-15", "US ABDOMEN", LIVER))
    assert run("label", "in.csv", "--task", "task.yaml", "-o", "out.csv").code == 0
    assert run(*TRACK, "out.csv").code == 0
    assert read_list("due_date") == [("2025-02-15",)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("follow_ups: {earliest_fraction: 60}", "earliest_fraction"),
        ("follow_ups: {window: 3}", "window"),
        ("grace_days: 3", "must be under `follow_ups:`"),
    ],
)
def test_invalid_settings_are_refused(run, content, message):
    Path("task.yaml").write_text(content)
    result = run(*TRACK, write_input(SOURCE), "--task", "task.yaml")
    assert (result.code, message in result.err) == (1, True)


# Inputs, outputs and appending


def test_only_reports_that_may_have_a_statement_are_encoded_and_only_once(track, encoded_texts):
    completion = (*COMPLETION[:4], f"INDICATION: Follow-up CT.\nFINDINGS: {CLEAR}")
    assert track(SOURCE, completion) == track(SOURCE, completion) == [("a", "done", "b", "")]
    assert encoded_texts == [NODULE]


def test_an_output_is_read_once_and_is_not_encoded_again(run, encoded_texts, monkeypatch):
    label = ("label", "--finding", "ascites", "--append", "-o", "out.csv")
    rtf = r"{\rtf1 There is a 2 cm liver lesion. Liver M\'52I is rec\'6fmmended.}"
    assert run(*label, write_input(SOURCE, ("r", "9", "2025-01-15", "US LIVER", rtf))).code == 0
    encoded_texts.clear()
    assert run(*TRACK, "out.csv").code == 0
    assert read_list("id", "status") == [("a", "overdue"), ("r", "overdue")]
    assert (encoded_texts, list(Path().glob("list.csv.*"))) == ([], [])
    assert run(*label, write_input(COMPLETION)).code == 0
    monkeypatch.setattr(extracting, "read_follow_up", None)
    assert run(*TRACK, "out.csv").code == 0
    assert read_list("id", "status") == [("a", "done"), ("r", "overdue")]


def test_a_worker_changes_no_row(run, monkeypatch):
    write_input(SOURCE, COMPLETION, ("c", "9", "2025-01-15", "US LIVER", LIVER))
    assert run("label", "in.csv", "--finding", "ascites", "-o", "out.csv").code == 0
    futures, submit_item = [], worker._Worker.submit_item

    def submit_and_wait(self, item):
        futures.append(submit_item(self, item))
        futures[-1].exception()
        return futures[-1]

    monkeypatch.setattr(worker._Worker, "submit_item", submit_and_wait)
    monkeypatch.setattr(extracting, "_MIN_REPORTS_FOR_WORKER", 1)
    monkeypatch.setattr("firstread.engine.cpu._thread_count", 2)
    assert run(*TRACK, "out.csv").code == 0
    assert [future.exception() for future in futures] == [None, None]
    assert read_list("id", "status") == [("a", "done"), ("c", "overdue")]


def test_no_records_erases_the_stored_statements(run):
    label = ("label", write_input(SOURCE), "--finding", "ascites", "-o", "out.csv")
    assert run(*label).code == run(*TRACK, "out.csv").code == run(*label, "--no-records").code == 0
    with closing(sqlite3.connect("out.csv.store")) as database:
        query = "SELECT * FROM outputs WHERE model_key LIKE 'follow-ups%'"
        assert database.execute(query).fetchall() == []
    assert "--no-records" in run(*TRACK, "out.csv").err


def test_appending_links_across_inputs_and_applies_amendments(run):
    assert run(*TRACK, write_input(COMPLETION), "--append").code == 0
    assert run(*TRACK, write_input(SOURCE), "--append").code == 0
    assert read_list("id", "status") == [("a", "done")]
    assert run(*TRACK, "--append", "--as-of", "2025-02-01").code == 0
    assert read_list("id", "status") == [("a", "pending")]
    assert run("follow-ups", "list.csv", "--as-of", "2025-07-16", "-o", "copy.jsonl").code == 0
    assert json.loads(Path("copy.jsonl").read_text())["status"] == "overdue"
    result = run(*TRACK, write_input(SOURCE))
    assert (result.code, "would drop 1 of the 2" in result.err) == (1, True)
    assert run(*TRACK, write_input((*SOURCE[:4], CLEAR)), "--append").code == 0
    assert read_list("id", "status", "review") == [("a", "", "removed_recommendation")]


def test_outputs_can_be_appended(run):
    for name, record in (("first.csv", SOURCE), ("second.csv", COMPLETION)):
        assert run("label", write_input(record), "--finding", "ascites", "-o", name).code == 0
        assert run(*TRACK, name, "--append").code == 0
    assert read_list("id", "patient", "status") == [("a", "007", "done")]


def test_misuse_of_an_output_is_refused(run):
    assert run("label", write_input(SOURCE), "--finding", "ascites", "-o", "out.csv").code == 0
    assert run(*TRACK, "out.csv").code == 0
    write_csv(Path("moved.csv"), [("id", "finding", "evidence", "review"), ("a", "cyst", "", "")])
    expected = {
        (*TRACK, "out.csv", "in.csv"): "must be the only input",
        (*TRACK, "out.csv", "--date-order", "day-first"): "already chosen",
        (*TRACK, "in.csv", "--append"): "Cannot append",
        (*TRACK, "moved.csv"): "without its store",
        ("follow-ups", "list.csv", "-o", "copy.csv"): "without its store",
        (*TRACK, "in.csv", "--as-of", "31/12/2026"): "must be a date",
        ("follow-ups", "in.csv", "-o", "out.csv"): "belongs to a run",
        ("follow-ups", "in.csv", "-o", "in.csv", "--overwrite"): "also an input",
        ("follow-ups", "out.csv", "-o", "in.csv"): "--overwrite",
    }
    for arguments, message in expected.items():
        result = run(*arguments)
        assert (result.code, message in result.err) == (1, True), (arguments, result.err)
    assert read_list("id") == [("a",)]


def test_a_damaged_summary_is_an_error(run, track):
    track(SOURCE)
    with closing(sqlite3.connect("list.csv.reports.store")) as database, database:
        database.execute("UPDATE outputs SET payload = substr(payload, 1, 20)")
    assert "is damaged" in run(*TRACK, "--append").err
    assert read_list("id") == [("a",)]


def test_the_python_function_takes_a_frame_and_stores_nothing():
    frame = pd.DataFrame([SOURCE, ("c", None, *SOURCE[2:])], columns=HEADER)
    with pytest.warns(UserWarning, match="no patient") as caught:
        result = fr.track_follow_ups(frame, as_of=AS_OF)
    assert {warning.filename for warning in caught} == {__file__}
    assert list(result) == list(COLUMN_TYPES)
    assert result["status"].fillna("").tolist() == ["overdue", ""]
    assert not list(Path().glob("*.store"))
    with pytest.raises(InputError, match="no column 'mrn'"):
        fr.track_follow_ups(frame, patient_column="mrn")


def test_the_documented_example_gives_the_documented_rows(run):
    page = (ROOT / "docs" / "follow-ups.md").read_text(encoding="utf-8")
    command = shlex.split(re.search(r"^firstread (follow-ups examples/.*)", page, re.M)[1])
    assert run(command[0], ROOT / command[1], *command[2:]).code == 0
    columns = ("id", "finding", "modality", "region", "due_date", "status")
    rows = read_list(*columns, "completion_report_id", "review", name=command[-1])
    lines = re.findall(r"^\| A1.*", page, re.M)
    assert rows == [tuple(cell.strip() for cell in line.split("|")[1:-1]) for line in lines]
