"""The Follow-ups view's API, and its actions in `firstread follow-ups`, with the shipped model."""

import csv
import datetime
import io
import re
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from typing import get_args
from uuid import uuid4

import pytest

import firstread as fr
from firstread.analytics.follow_ups import extracting, matching
from firstread.analytics.follow_ups.rows import COLUMN_TYPES, REASON_MESSAGES
from firstread.analytics.follow_ups.worklist import Category
from firstread.models import loader
from firstread.schema.errors import OutputError
from firstread.server import follow_ups
from firstread.storage.annotations import AnnotationStore
from firstread.storage.database import lock_run
from firstread.storage.follow_up_actions import ActionLog
from scripts.score_timelines import read_timelines, write_reports
from tests.review.client import OUTPUT, ApiError, ReviewClient
from tests.review.scripted import label_rows
from tests.servers import wait_until
from tests.support import ROOT, read_csv

HEADER = ("id", "patient", "date", "exam", "report")
ADVICE = "Recommend follow-up chest CT in 6 months."
NODULE = f"There is an 8 mm right upper lobe nodule. {ADVICE}"
CLEAR = "The lungs are clear. No pleural effusion."
SOURCE = ("a", "007", "2025-01-15", "CT CHEST", NODULE)
SCHEDULE = (*SOURCE[:4], NODULE.replace("in 6 months", "at 6 and 18 months"))
COMPLETION = ("b", "007", "2025-07-20", "CT CHEST", CLEAR)
LIVER = ("c", "P70", "2024-03-01", "US ABDOMEN", "A 2 cm liver lesion. Recommend liver MRI.")


@pytest.fixture(scope="module")
def model():
    return fr.load("mentions").model


@pytest.fixture(autouse=True)
def share_model(model, monkeypatch):
    monkeypatch.setattr(loader, "_load_named_model", lambda name, options: model)


class WorklistClient(ReviewClient):
    def get_page(self, **query):
        while "progress" in (page := self.post_json("follow-ups/list", **query)):
            pass
        return page

    def list_cells(self, *columns, category="all", **query):
        rows = self.get_page(category=category, **query)["rows"]
        return [tuple(row[column] for column in columns) for row in rows]

    def open_row(self, index=0):
        key = self.get_page(category="all")["rows"][index]["key"]
        return self.post_json("follow-ups/row", reviewer="A", key=key)

    def save_action(self, kind, view=None, **fields):
        view = view or self.open_row()
        row = {"key": view["row"]["key"], "version": view["version"]}
        fields = {"reviewer": "A", "token": uuid4().hex, "reason": "A reason"} | fields
        return self.post_json("follow-ups/act", kind=kind, **row, **fields)


def label_reports(*records, header=HEADER, **options):
    label_rows(records, header=header, **options)


def open_worklist(*records, header=HEADER):
    label_reports(*records, header=header)
    return WorklistClient()


def list_highlights(report):
    return [(report["text"][slice(*h["span"])], h["kind"]) for h in report["highlights"]]


# The list


def test_every_category_and_day_has_the_rows_of_the_python_function(monkeypatch):
    monkeypatch.setattr(follow_ups, "PAGE_SIZE", 1000)
    write_reports(read_timelines([ROOT / "tests/analytics/timelines.jsonl"]), Path("reports.csv"))
    records = [tuple(row.values()) for row in read_csv("reports.csv")]
    client = open_worklist(
        *records,
        ("undated", "Q1", "", *SOURCE[3:]),
        ("future", "Q2", "2099-01-01", *SOURCE[3:]),
        ("unreadable", "Q3", "2025-01-01", "CT CHEST", ""),
        ("early", "Q4", *SOURCE[2:]),
        ("early 2", "Q4", "2025-04-01", *COMPLETION[3:]),
        ("early 3", "Q4", "2026-03-01", *COMPLETION[3:]),
        ("twice", "Q5", *SOURCE[2:]),
        ("twice", "Q5", "2026-03-01", "XR KNEE", "No fracture."),
    )
    for index, kind in enumerate(["close", "dismiss", "assign"]):
        client.save_action(kind, client.open_row(index), assignee="Clinic")
    for as_of in (None, "2024-09-30", "2025-05-01", "2025-12-31", "2026-06-30", "2099-01-01"):
        with pytest.warns(UserWarning, match="not computed|could not be read|no patient"):
            rows = list(fr.iterate_follow_ups(OUTPUT, as_of=as_of))
        counts = client.get_page(as_of=as_of)["counts"]
        for category in get_args(Category):
            expected = [tuple(row.values()) for row in rows if category in list_categories(row)]
            listed = client.list_cells(*COLUMN_TYPES, category=category, as_of=as_of)
            assert sorted(listed, key=str) == sorted(expected, key=str), (as_of, category)
            assert counts[category] == len(expected), (as_of, category)


def list_categories(row):
    is_open = row["status"] in ("overdue", "pending", None)
    flags = {"to_do": is_open or row["review"], "review": row["review"], "all": True}
    return [row["status"], *(name for name, flag in flags.items() if flag)]


def test_a_row_that_a_separate_addendum_retracts_is_to_do_until_dismissed():
    text = "ADDENDUM: The right upper lobe nodule is stable. No follow-up CT is needed."
    client = open_worklist(SOURCE, ("b", "007", "2025-01-20", "CT CHEST", text))
    assert client.list_cells("id", category="review", as_of="2025-01-19") == []
    rows = client.list_cells("status", "review", category="to_do")
    assert rows == [("done", "retracted_by_addendum")]
    client.save_action("dismiss")
    assert client.list_cells("id", category="to_do") == []


def test_filters_paging_and_download_list_the_most_overdue_first(monkeypatch):
    monkeypatch.setattr(follow_ups, "PAGE_SIZE", 2)
    client = open_worklist(SOURCE, LIVER, ("d", "70", "2024-06-01", *SOURCE[3:]))
    client.save_action("assign", assignee=" =Liver  clinic ", reason="@phone")

    def list_ids(**query):
        return "".join(record_id for (record_id,) in client.list_cells("id", **query))

    assert [list_ids(page=page) for page in (1, 2, 9)] == ["cd", "a", "a"]
    assert [list_ids(modality=name) for name in ("MR", "CT", "NM")] == ["c", "da", ""]
    assert [list_ids(assignee=name) for name in ("=liver CLINIC", "", "x")] == ["c", "da", ""]
    assert [list_ids(patient=text) for text in ("07", "70", "p7", "8")] == ["a", "d", "c", ""]
    assert client.get_page()["assignees"] == ["=Liver clinic"]
    # The due date itself is not overdue.
    statuses = [client.list_cells("status", patient="7", as_of=f"2025-07-{d}") for d in (15, 16)]
    assert statuses == [[("pending",)], [("overdue",)]]
    content = client._http.post("/api/follow-ups/download", json={}).text
    rows = [(row["id"], row["assignee"]) for row in csv.DictReader(io.StringIO(content))]
    assert rows == [("c", "'=Liver clinic"), ("d", ""), ("a", "")]


def test_an_output_without_patients_or_dates_says_what_to_do():
    page = open_worklist(("a", NODULE), header=("id", "report")).get_page()
    assert "--patient-column" in page["notices"][0]
    assert "--date-column" in page["notices"][1]
    assert [(row["status"], row["review"]) for row in page["rows"]] == [
        (None, "no_date;no_patient")
    ]


def test_each_reason_has_a_message_and_is_documented():
    assert REASON_MESSAGES.keys() >= set(get_args(matching.Doubt))
    manual = (ROOT / "docs/follow-ups.md").read_text("utf-8")
    assert [reason for reason in REASON_MESSAGES if f"`{reason}`" not in manual] == []


@pytest.mark.parametrize("template", ["🫁  {}\r\n\r\n{}", "<html><p>{}</p><p>{}</p></html>"])
def test_the_timeline_highlights_the_evidence_by_its_offsets(template):
    text = template.format(f"HISTORY: The last report said: {ADVICE}", f"IMPRESSION: {NODULE}")
    cancellation = "No further follow-up is needed."
    client = open_worklist(
        ("z", "7", "2024-01-01", "XR KNEE", "No fracture."),
        (*SOURCE[:4], text),
        (*COMPLETION[:4], f"The lung nodule has resolved. {cancellation}"),
    )
    view = client.open_row()
    other, source, completion = view["reports"]
    assert list_highlights(source) == [(ADVICE, "current")]
    assert source["highlights"][0]["span"][0] == source["text"].rindex(ADVICE)
    assert completion["is_completion"]
    assert list_highlights(completion) == [(cancellation, "current")]
    request = {"reviewer": "A", "key": view["row"]["key"], "reference": other["reference"]}
    assert "text" not in other
    assert client.post_json("follow-ups/report", **request)["text"] == "No fracture."


# Building


def test_a_run_may_start_during_extraction_and_its_records_are_then_listed(monkeypatch):
    client = open_worklist(SOURCE)
    has_started, may_continue = threading.Event(), threading.Event()
    extract_batch = extracting.Extractor.extract_batch

    def wait_and_extract(self, batch):
        has_started.set()
        assert may_continue.wait(60)
        return extract_batch(self, batch)

    monkeypatch.setattr(extracting.Extractor, "extract_batch", wait_and_extract)
    assert "follow-up worklist" not in [thread.name for thread in threading.enumerate()]
    client.post_json("follow-ups/list")
    assert has_started.wait(60)
    progress = client.post_json("follow-ups/list")["progress"]
    assert progress == {"stage": "extracting", "completed_count": 0, "total_count": 1}
    label_reports(LIVER)
    may_continue.set()
    assert client.list_cells("id") == [("c",)]
    # The statements of the removed report must not be stored after the run has erased it.
    with closing(sqlite3.connect("out.csv.store")) as database:
        query = "SELECT count(*) FROM outputs WHERE model_key LIKE 'follow-ups %'"
        assert database.execute(query).fetchall() == [(1,)]


def test_extraction_waits_for_a_run():
    client = open_worklist(SOURCE)
    with lock_run(OUTPUT):
        wait_until(lambda: client.post_json("follow-ups/list")["progress"]["stage"] == "waiting")
    assert client.list_cells("id") == [("a",)]


def test_a_failure_is_an_error_without_report_text_and_is_retried(monkeypatch, caplog):
    client = open_worklist(SOURCE)
    with monkeypatch.context() as patch:
        patch.setattr(extracting.Extractor, "extract_batch", lambda _, batch: int(batch[0].text))
        with pytest.raises(ApiError, match=r"503: .* tracking failed"):
            client.get_page()
    assert "ValueError" in caplog.text
    assert "nodule" not in caplog.text
    assert client.list_cells("id") == [("a",)]


# Actions


def test_actions_survive_later_runs_and_are_in_the_command_and_the_function(run):
    client = open_worklist(SOURCE, LIVER, ("x", "007", "2025-08-01", "XR CHEST", CLEAR))
    client.save_action("assign", client.open_row(1), assignee="Lung clinic")
    client.save_action("close", client.open_row(1), reason="Seen", completion_report_id="x")
    client.save_action("dismiss", reviewer="B")
    columns = "id status completion_report_id resolution_reason resolved_by assignee"
    expected = [
        ("a", "closed", "x", "Seen", "A", "Lung clinic"),
        ("c", "dismissed", None, "A reason", "B", None),
    ]
    # The new copy of the report has a lower id, so it takes over the row.
    label_reports(("0", *SOURCE[1:]), append=True, model="second")
    expected[0] = ("0", *expected[0][1:])
    for each in (client, WorklistClient()):
        assert each.list_cells(*columns.split()) == expected
        assert each.get_page()["rows"] == []
    rows = list(fr.iterate_follow_ups(OUTPUT))
    assert [tuple(map(row.get, columns.split())) for row in rows] == expected
    assert datetime.datetime.fromisoformat(rows[0]["resolved_at"]).tzinfo == datetime.UTC
    for options in ((), ("--append",)):
        path = f"list{len(options)}.csv"
        table = run("follow-ups", OUTPUT, *options, "-o", path).out
        counts = re.findall(r"(done|closed|dismissed) +(\d)", table)
        assert counts == [("done", "0"), ("closed", "1"), ("dismissed", "1")]
        assert [row["status"] for row in read_csv(path)] == ["closed", "dismissed"]


def test_a_list_with_a_store_keeps_following_the_actions_of_its_output(run):
    client, path = open_worklist(SOURCE), Path("lists/list.csv")
    path.parent.mkdir()
    run("follow-ups", OUTPUT, "--append", "-o", path)
    client.save_action("close")
    with open("night.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, LIVER])
    for inputs in (["night.csv"], []):
        assert "Read 1 action of" in run("follow-ups", *inputs, "--append", "-o", path).err
        assert [row["status"] for row in read_csv(path)] == ["closed", "overdue"]
    assert [row["status"] for row in fr.iterate_follow_ups(path)] == ["closed", "overdue"]
    assert "No action from" in run("follow-ups", "night.csv", "-o", "other.csv").err
    Path("parent").mkdir()
    path = path.parent.rename("parent/lists") / path.name
    assert "that output is missing" in run("follow-ups", "--append", "-o", path).err


def test_an_unchanged_recommendation_in_an_amended_report_stays_closed_and_is_flagged():
    client = open_worklist(SOURCE, ("d", "8", "2025-02-01", *SOURCE[3:]))
    client.save_action("dismiss")
    label_reports((*SOURCE[:4], NODULE.replace("an 8 mm", "an 18 mm")), append=True)
    cells = client.list_cells("status", "review", category="to_do")
    # It sorts by its due date, and not after every open row.
    assert cells == [("dismissed", "amended_report"), ("overdue", None)]
    client.save_action("dismiss")
    assert client.list_cells("id", category="to_do") == [("d",)]


@pytest.mark.parametrize(("text", "other_count"), [(CLEAR, 0), (NODULE.replace("6 m", "3 m"), 1)])
def test_an_assigned_row_that_an_amendment_removes_stays_until_it_is_resolved(text, other_count):
    client = open_worklist(SOURCE)
    client.save_action("assign", assignee="X")
    label_reports((*SOURCE[:4], text), append=True)
    (row,) = client.get_page(assignee="X")["rows"]
    assert (row["status"], row["evidence"], row["review"]) == (
        None,
        ADVICE,
        "removed_recommendation",
    )
    assert client.list_cells("review", assignee="") == [("changed_recommendation",)] * other_count
    assert len(list(fr.iterate_follow_ups(OUTPUT))) == 1 + other_count
    view = client.post_json("follow-ups/row", reviewer="A", key=row["key"])
    assert (len(view["history"]), view["detached_history"]) == (1, [])
    view = client.save_action("dismiss", view)
    assert client.get_page(assignee="X")["rows"] == []
    client.save_action("undo", view)
    assert client.get_page(assignee="X")["rows"] == [row]


@pytest.mark.parametrize(
    "amendment",
    [("6 months", "3 months"), ("right", "left"), ("right upper lobe nodule", "hilar lymph node")],
)
def test_a_changed_recommendation_is_open_again(amendment):
    client = open_worklist(SOURCE)
    client.save_action("close", reason="Old")
    label_reports((*SOURCE[:4], NODULE.replace(*amendment)), append=True)
    ((status, review),) = client.list_cells("status", "review", category="review")
    assert (status, "changed_recommendation" in review) == ("overdue", True)
    view = client.open_row()
    assert view["history"] == []
    assert [(a["reason"], a["evidence"]) for a in view["detached_history"]] == [("Old", ADVICE)]


@pytest.mark.parametrize("closed_finding", ["adrenal nodule", "focal liver lesion"])
def test_a_resolution_stays_with_its_finding_when_two_have_the_same_sentence(closed_finding):
    advice = "Recommend abdominal MRI in 6 months."
    adrenal, liver = f"1. A 2 cm adrenal nodule. {advice}", f"2. A 2 cm liver lesion. {advice}"
    client = open_worklist((*LIVER[:4], f"IMPRESSION:\n{adrenal}\n{liver}"))
    index = client.list_cells("finding").index((closed_finding,))
    client.save_action("close", client.open_row(index))
    label_reports((*LIVER[:4], f"IMPRESSION:\n{liver}"), append=True)
    status = "closed" if closed_finding == "focal liver lesion" else "overdue"
    removed = [("adrenal nodule", None)] * (closed_finding != "adrenal nodule")
    assert client.list_cells("finding", "status") == [("focal liver lesion", status), *removed]


def test_a_row_number_does_not_pass_a_resolution_to_another_report():
    client = open_worklist([NODULE], header=["report"])
    client.save_action("close")
    label_reports([NODULE.replace("8 mm", "9 mm")], header=["report"])
    assert client.list_cells("id", "status") == [("1", None)]


def test_closing_a_step_of_a_schedule_lists_the_next_one():
    client = open_worklist(SCHEDULE)
    view = client.save_action("close")
    assert client.list_cells("interval_months", "status") == [(18, "overdue"), (6, "closed")]
    client.save_action("undo", view)
    assert client.list_cells("interval_months", "status") == [(6, "overdue")]


def test_the_next_step_of_a_schedule_has_the_assignee_until_it_is_changed():
    client = open_worklist(SCHEDULE)
    client.save_action("assign", assignee="X")
    label_reports(COMPLETION, append=True)
    assert client.list_cells("step", "step_count", category="to_do", assignee="X") == [(2, 2)]
    client.save_action("assign", assignee="")
    assert client.list_cells("step", "assignee") == [(2, None), (1, "X")]


def test_a_past_day_has_the_step_that_a_later_report_has_ended():
    client = open_worklist(SCHEDULE)
    client.save_action("close")
    label_reports((*COMPLETION[:4], NODULE.replace("6 months", "12 months")), append=True)
    for as_of, expected in [("2025-07-19", [6, 18]), ("2025-07-20", [6, 12]), (None, [6, 12])]:
        rows = fr.iterate_follow_ups(OUTPUT, as_of=as_of)
        assert [row["interval_months"] for row in rows] == expected
        assert client.list_cells("interval_months", as_of=as_of) == [(n,) for n in expected[::-1]]
        page = client.get_page(as_of=as_of)
        assert page["counts"]["all"] == 2
        assert [f"as of {as_of}" in notice for notice in page["notices"]] == [True] * bool(as_of)


def test_reopening_rejects_an_automatic_link_but_not_a_later_one():
    client = open_worklist(SOURCE, COMPLETION)
    assert client.save_action("reopen")["row"]["status"] == "overdue"
    label_reports(("d", "7", "2025-09-01", *COMPLETION[3:]), append=True)
    assert client.list_cells("status", "completion_report_id") == [("done", "d")]


def test_undo_restores_the_previous_state_once_and_the_history_keeps_everything():
    client = open_worklist(SOURCE)
    client.save_action("assign", assignee="X")
    client.save_action("close")
    assert client.save_action("reopen")["row"]["status"] == "overdue"
    view = client.save_action("undo", reason="")
    assert (view["row"]["status"], view["row"]["assignee"]) == ("closed", "X")
    assert [action["kind"] for action in view["history"]] == ["assign", "close", "reopen", "undo"]
    with pytest.raises(ApiError, match="'undo' does not apply"):
        client.save_action("undo")


def test_an_invalid_action_stores_nothing():
    client = open_worklist(SOURCE, LIVER)
    for kind, fields, message in [
        *(
            (kind, {"reason": " \n"}, "requires a reason")
            for kind in ("close", "dismiss", "assign")
        ),
        ("close", {"completion_report_id": "a"}, "a later report of this patient"),
        ("assign", {}, "Enter an assignee"),
        ("reopen", {}, "does not apply"),
    ]:
        with pytest.raises(ApiError, match=message):
            client.save_action(kind, **fields)
    assert ActionLog(OUTPUT).by_token == {}


def test_an_action_applies_once_and_only_to_the_row_as_it_was_seen():
    client = open_worklist(SOURCE)
    other_server, view = WorklistClient(), client.open_row()
    other_server.get_page()
    for _ in range(2):
        assert (
            len(client.save_action("assign", view, assignee="X", token="repeated")["history"]) == 1
        )
    with pytest.raises(ApiError, match="this row has changed"):
        other_server.save_action("close", view)
    assert other_server.list_cells("id", assignee="X") == [("a",)]
    client.save_action("assign", assignee="")
    for text, message in [(f"{NODULE} No effusion.", "has changed"), (CLEAR, "no longer in")]:
        view = client.open_row()
        label_reports((*SOURCE[:4], text), append=True)
        with pytest.raises(ApiError, match="computed again"):
            client.save_action("close", view)
        client.get_page()
        with pytest.raises(ApiError, match=message):
            client.save_action("close", view)
    first_log, second_log = ActionLog(OUTPUT), ActionLog(OUTPUT)
    action = first_log.by_token["repeated"]
    assert first_log.append_action(action._replace(token="first"))
    assert not second_log.append_action(action._replace(token="second"))


def test_a_format_1_database_takes_actions_and_keeps_its_annotations():
    label_reports(SOURCE)
    query = "SELECT * FROM acts JOIN answers ON act = id JOIN cases USING (record, label_key)"
    with closing(sqlite3.connect("out.csv.people")) as database:
        database.executescript((ROOT / "tests/review/format_1/people.sql").read_text())
        database.row_factory = sqlite3.Row
        assert database.execute("PRAGMA user_version").fetchone()[0] == 1
        before = list(map(dict, database.execute(query)))
        assert WorklistClient().save_action("close")["row"]["status"] == "closed"
        after = [{name: row[name] for name in before[0]} for row in database.execute(query)]
    assert after == before


def test_a_damaged_or_deleted_database_is_an_error():
    client = open_worklist(SOURCE)
    client.save_action("close")
    with closing(sqlite3.connect("out.csv.people")) as database, database:
        database.execute("UPDATE follow_up_actions SET kind = 'other'")
    with pytest.raises(OutputError, match="is damaged"):
        list(fr.iterate_follow_ups(OUTPUT))
    Path("out.csv.people").unlink()
    with pytest.raises(ApiError, match="deleted or replaced"):
        client.get_page()


@pytest.mark.parametrize("question", ["follow_up_exam", "other"])
def test_a_timeline_ends_blindness_only_if_it_shows_an_answer_of_the_task(question):
    task = fr.Task(name="test", questions={question: fr.Noul(instructions="Is there a nodule?")})
    label_reports(SOURCE, task=task)
    client = WorklistClient()
    client.open_row()
    key = bytes.fromhex(ReviewClient("B").open_case("a").case["record"]["annotation_key"])
    assert AnnotationStore(OUTPUT).is_exposed("A", key) == (question == "follow_up_exam")
