"""No patient leaves the worklist silently: recurring advice, and retracted recommendations."""

import sqlite3
from contextlib import closing
from itertools import chain
from pathlib import Path

import pytest

import firstread as fr
from firstread.storage.staging import Staging
from tests.formats.exports import (
    create_bundle,
    create_message,
    create_obr,
    create_obx,
    create_segment,
    encode_base64,
)
from tests.review.client import OUTPUT
from tests.review.scripted import label_rows
from tests.review.test_follow_up_worklist import (  # noqa: F401
    ADVICE,
    CLEAR,
    COMPLETION,
    HEADER,
    NODULE,
    SCHEDULE,
    SOURCE,
    WorklistClient,
    label_reports,
    model,
    open_worklist,
    share_model,
)
from tests.support import read_csv

AS_OF = "2030-01-01"
EXAMINATION_DATES = ("2021-01-20", "2022-02-01")
RETRACTED = f"IMPRESSION: {NODULE}\nADDENDUM: The nodule is calcified. No follow-up CT is needed."
REMOVED_ROW = ("a", None, "removed_recommendation")


def create_timeline(advice, *later_texts, patient="7"):
    """Return a report of 2020 with `advice`, and a chest CT about a year apart for each text."""
    first = (f"{patient} 0", patient, "2020-01-15", "CT CHEST", NODULE.replace(ADVICE, advice))
    return [first] + [
        (f"{patient} {index + 1}", patient, EXAMINATION_DATES[index], "CT CHEST", text)
        for index, text in enumerate(later_texts)
    ]


def list_rows(*columns, as_of=AS_OF):
    return [tuple(map(row.get, columns)) for row in fr.iterate_follow_ups(OUTPUT, as_of=as_of)]


def test_recurring_advice_is_due_again_after_each_examination():
    first, second = ("2021-01-15", "done", None), ("2022-01-20", "done", None)
    open_ended = [first, second, ("2023-02-01", "overdue", None)]
    expected = {
        "Recommend annual CT.": open_ended,
        "Recommend CT every 12 months.": open_ended,
        "Recommend CT at 12-month intervals.": open_ended,
        "Se recomienda TC anual.": open_ended,
        "Recommend CT in 12 months and annually thereafter.": open_ended,
        "Recommend CT in 12 months. Then annual CT for 2 years.": open_ended,
        "Recommend annual CT for at least 2 years.": open_ended,
        "Recommend annual CT until stable for 2 years.": open_ended,
        "Recommend annual CT for 2 years.": [first, second],
        "Recommend CT in 12 months, then annually until 2 years.": [first, second],
        "Recommend annual CT, starting in 9 months.": [
            ("2020-10-15", "done", None),
            *open_ended[1:],
        ],
        "Recommend annual CT for 2 years, then every 2 years.": [
            first,
            second,
            ("2024-02-01", "overdue", None),
        ],
        "Recommend serial CT.": [
            *(("2020-04-15", "done", None), ("2021-04-20", "done", None)),
            ("2022-05-01", "overdue", "unknown_period"),
        ],
        "Recommend CT next year.": [first],
    }
    advices = {f"P{index}": advice for index, advice in enumerate(expected)}
    timelines = (create_timeline(a, CLEAR, CLEAR, patient=p) for p, a in advices.items())
    label_reports(*chain.from_iterable(timelines))
    actual = {advice: [] for advice in expected}
    for patient, *cells in list_rows("patient", "due_date", "status", "review"):
        actual[advices[patient]].append(tuple(cells))
    assert actual == expected


def test_later_advice_or_a_cancellation_ends_a_recurrence():
    ended = "The right upper lobe nodule has resolved. No further follow-up is needed."
    label_reports(
        *create_timeline("Recommend annual CT.", ended, patient="1"),
        *create_timeline("Recommend annual CT.", NODULE, patient="2"),
    )
    assert list_rows("id", "status") == [("1 0", "done"), ("2 0", "done"), ("2 1", "overdue")]


def test_closing_a_repeat_lists_the_next_one_and_dismissing_it_ends_the_series():
    client = open_worklist(*create_timeline("Recommend annual CT.", CLEAR))
    columns = ("step", "step_count", "due_date", "status")
    assert client.list_cells(*columns, category="to_do") == [(2, None, "2022-01-20", "overdue")]
    client.save_action("close")
    assert client.list_cells(*columns, category="to_do") == [(3, None, "2023-01-20", "overdue")]
    for as_of in ("2021-01-19", "2021-01-20", "2023-01-20", "2023-01-21"):
        listed = client.list_cells("due_date", "status", as_of=as_of)
        assert sorted(listed) == list_rows("due_date", "status", as_of=as_of)
    client.save_action("dismiss")
    assert list_rows("status") == [("done",), ("closed",), ("dismissed",)]


def test_a_retraction_by_an_addendum_needs_review_until_it_is_dismissed():
    replaced = f"{RETRACTED} Recommend PET/CT instead."
    client = open_worklist((*SOURCE[:4], RETRACTED), ("b", "8", *SOURCE[2:4], replaced))
    assert list_rows("id", "status", "review")[0] == REMOVED_ROW
    assert list_rows("id", "modality") == [("a", "CT"), ("b", "PET")]
    assert client.list_cells("id", "evidence", category="to_do", patient="7") == [("a", ADVICE)]
    client.save_action("dismiss", client.open_row(1))
    assert client.list_cells("id", category="to_do") == [("b",)]


@pytest.mark.parametrize("text", [CLEAR, RETRACTED])
def test_a_listed_row_that_a_new_version_removes_needs_review(text):
    open_worklist(SOURCE).get_page()
    for suffix in ("", " The heart is normal."):
        label_reports((*SOURCE[:4], text + suffix), append=True)
        assert list_rows("id", "status", "review") == [REMOVED_ROW]
    label_reports(SOURCE)
    assert list_rows("id", "status", "review") == [("a", "overdue", None)]


def test_a_removed_row_is_listed_before_its_run_finishes(monkeypatch):
    open_worklist(SOURCE).get_page()
    monkeypatch.setattr(Staging, "finish_run", lambda *_: None)
    label_reports((*SOURCE[:4], CLEAR), append=True)
    assert list_rows("id", "status", "review") == [REMOVED_ROW]


@pytest.mark.parametrize(
    ("record", "options"),
    [(("b", *SOURCE[1:4], CLEAR), {}), ((*SOURCE[:4], CLEAR), {"stores_texts": False})],
)
def test_an_earlier_version_is_erased_with_its_report(record, options):
    def count_versions():
        with closing(sqlite3.connect("out.csv.store")) as database:
            return database.execute("SELECT count(*) FROM earlier_follow_ups").fetchone()[0]

    open_worklist(SOURCE).get_page()
    label_reports((*SOURCE[:4], CLEAR))
    assert count_versions() == 1
    label_reports(record, **options)
    assert count_versions() == 0


def withdraw_source():
    label_reports(("a", *[""] * 4, "cancelled"), header=(*HEADER, "status"), append=True)


@pytest.mark.parametrize("assignee", [None, "X"])
def test_an_open_row_of_a_withdrawn_report_needs_review_until_it_is_dismissed(assignee):
    client = open_worklist(SOURCE, ("z", "8", *COMPLETION[2:]))
    client.get_page()
    if assignee:
        client.save_action("assign", assignee=assignee)
    withdraw_source()
    columns = ("id", "status", "review", "evidence", "assignee")
    expected = [("a", None, "withdrawn_report", ADVICE, assignee)]
    assert list_rows(*columns) == client.list_cells(*columns, category="to_do") == expected
    assert "withdrawn" in client.open_row()["reports"][0]["error"]
    client.save_action("dismiss")
    assert list_rows("status", "review") == [("dismissed", None)]
    label_reports(SOURCE, append=True)
    assert len(client.list_cells("id", category="to_do")) == 1


@pytest.mark.parametrize(
    ("record", "open_rows"), [(SOURCE, []), (SCHEDULE, [(None, "withdrawn_report", None)])]
)
def test_a_withdrawal_keeps_a_closed_row_and_the_next_step_of_its_schedule(record, open_rows):
    open_worklist(record, ("z", "8", *COMPLETION[2:])).save_action("close", reason="Elsewhere")
    withdraw_source()
    expected = [*open_rows, ("closed", None, "Elsewhere")]
    assert list_rows("status", "review", "resolution_reason") == expected


def test_a_table_row_that_is_reissued_under_another_id_keeps_its_assignee():
    open_worklist(SOURCE).save_action("assign", assignee="X")
    rows = [(*SOURCE, "cancelled"), ("a2", *SOURCE[1:], "final")]
    label_reports(*rows, header=(*HEADER, "status"), append=True)
    assert ("X",) in list_rows("assignee")


def write_documents(*texts, start=0):
    """Write HL7 documents with the ids D0, D1 and so on, each of which replaces the previous."""
    messages = [
        f"MSH|^~\\&|RIS|H|||2025011{n}||MDM^{'T10' if n else 'T02'}|{n}|P|2.5\rPID|1||7\r"
        f"TXA|1|DI|TX|20250110||||||||D{n}|{f'D{n - 1}' if n else ''}||||AU\r"
        f"OBX|1|TX|GDT||{text}||||||F\r"
        for n, text in enumerate(texts, start)
    ]
    Path("in.hl7").write_bytes("".join(messages).encode())
    return Path("in.hl7")


@pytest.mark.parametrize("append", [False, True])
def test_a_replacement_under_another_id_keeps_the_removed_row_and_its_assignee(append):
    label_rows(write_documents(NODULE))
    WorklistClient().save_action("assign", assignee="X")
    texts = [NODULE]
    for text in (CLEAR, f"{CLEAR} The heart is normal."):
        texts.append(text)
        start = len(texts) - 1 if append else 0
        label_rows(write_documents(*texts[start:], start=start), append=append)
        expected = (f"D{len(texts) - 1}", "removed_recommendation", "X")
        assert list_rows("id", "review", "assignee") == [expected]


def create_document(number, text, patient="7", **fields):
    """Return an MDM message. `fields` are those of its TXA segment."""
    document = create_segment("TXA", f2="DI", f4="20250110", f12=number, f17="AU", **fields)
    segments = document, create_obx("GDT", text)
    return create_message(*segments, message_type="MDM^T02", patient=patient)


def label_feed(*contents, name="in.hl7"):
    Path(name).write_bytes("".join(contents).encode())
    label_rows(Path(name))


@pytest.mark.parametrize(
    ("dropped", "unrelated"),
    [
        (create_document("7", NODULE), create_document("D9", CLEAR)),
        (create_document("D0", NODULE), create_document("D9", CLEAR, f14="D0")),
        (create_document("D0", NODULE, f15="5"), create_document("5", CLEAR, f15="A9")),
        (create_document("D0", NODULE, f15="5"), create_document("D9", CLEAR, f13="5")),
        (
            create_document("1", NODULE),
            create_message(create_obr(), create_obx("GDT", CLEAR), patient="7"),
        ),
    ],
    ids=["patient", "order", "document", "parent", "set_id"],
)
def test_an_unrelated_report_with_a_field_equal_to_a_dropped_id_replaces_nothing(
    dropped, unrelated
):
    label_feed(dropped)
    assert list_rows("status") == [("overdue",)]
    label_feed(unrelated)
    assert list_rows("id", "review") == []


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        (create_document("D0", NODULE), create_document("D0", CLEAR, f15="A1")),
        (create_document("D0", NODULE, f15="A0"), create_document("A1", CLEAR, f13="D0")),
        (
            create_document("D0", NODULE),
            create_document("A1", CLEAR, f13="D0") + create_document("X", CLEAR, "8", f15="D0"),
        ),
    ],
    ids=["new_accession", "old_accession", "id_of_another_patient"],
)
def test_a_replacement_is_identified_by_its_document(original, replacement):
    label_feed(original)
    assert list_rows("status") == [("overdue",)]
    label_feed(replacement)
    assert list_rows("id", "review") == [("A1", "removed_recommendation")]


def test_a_fhir_document_replaces_the_table_row_that_it_refers_to():
    open_worklist(SOURCE).get_page()
    resource = {
        "resourceType": "DocumentReference",
        "id": "b",
        "subject": {"identifier": {"value": "7"}},
        "relatesTo": [{"code": "replaces", "target": {"reference": "DocumentReference/a"}}],
        "content": [{"attachment": {"contentType": "text/plain", "data": encode_base64(CLEAR)}}],
    }
    label_feed(create_bundle(resource), name="in.json")
    assert list_rows("id", "review") == [("b", "removed_recommendation")]


def test_an_earlier_version_has_the_recommendation_of_its_own_examination():
    text = "There is a 2 cm mass. Recommend follow-up MRI in 6 months."
    first, second = ("a", "7", "2025-01-15", "CT HEAD AND NECK"), ("b", "8", "2025-01-15", "NECK")
    label_reports((*first, text), (*second, text))
    expected = list_rows("id", "region")
    assert expected == [("a", "head"), ("b", "neck")]
    label_reports((*first, text), (*second, CLEAR))
    assert list_rows("id", "region") == expected


def write_status_change(availability):
    """Write an HL7 message that only sets TXA-19 of the document D0."""
    Path("status.hl7").write_bytes(
        b"MSH|^~\\&|RIS|H|||20250119||MDM^T03|9|P|2.5\rPID|1||7\r"
        b"TXA|1|DI|TX|20250110||||||||D0|||||AU||%b\r" % availability.encode()
    )
    return Path("status.hl7")


@pytest.mark.parametrize(
    ("availability", "code", "reasons"),
    [("CA", 0, {"withdrawn_report"}), ("OB", 3, {"unreadable_report", "removed_recommendation"})],
)
def test_a_status_change_of_the_only_report_is_stored(run, availability, code, reasons):
    options = ("--append", "-o", "list.csv")
    assert run("follow-ups", write_documents(NODULE), *options).code == 0
    assert run("follow-ups", write_status_change(availability), *options).code == code
    assert {row["review"] for row in read_csv("list.csv")} == reasons


@pytest.mark.parametrize("availability", ["CA", "OB"])
def test_a_status_change_of_the_only_report_keeps_its_closed_row(availability):
    label_rows(write_documents(NODULE))
    WorklistClient().save_action("close", reason="Elsewhere")
    label_rows(write_status_change(availability), append=True)
    assert ("closed", "Elsewhere") in list_rows("status", "resolution_reason")


def test_an_assigned_row_of_a_dropped_report_is_counted(run):
    client, other = open_worklist(SOURCE), ("z", "8", *COMPLETION[2:])
    client.save_action("assign", assignee="X")
    label_reports(other)
    (notice,) = client.get_page()["notices"]
    assert notice.startswith("1 assigned, open row is no longer listed")
    assert notice in run("follow-ups", OUTPUT, "-o", "list.csv").err
    label_reports(SOURCE, other)
    assert (client.get_page()["notices"], client.list_cells("assignee")) == ([], [("X",)])
