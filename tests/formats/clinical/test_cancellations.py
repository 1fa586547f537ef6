"""Cancellations, withdrawals and amendments, whose patient and either number are optional."""

from itertools import permutations

import pytest

from firstread.formats.append import is_unmatched_cancellation
from firstread.formats.records import read_pending_records
from tests.formats.exports import create_message, create_obr, create_obx, create_segment, get_texts
from tests.formats.test_append import (
    WITH_ADDENDUM,
    WITHDRAWN,
    Archive,
    create_csv,
    summarize_records,
)

CANCELLED = "ERROR: An order message cancelled the order after the report was sent."


def create_result(accession="A1", order="O1", patient="P1", sent="20240102", control="ORC|RE"):
    segments = control, create_obr("F", accession, f2=order), create_obx("R", "Mass.")
    return create_message(*segments, patient=patient, sent=sent)


def create_order(*segments, patient="P1", message_type="ORM^O01", sent="20240103"):
    """With `patient` None, the message has no PID segment."""
    message = create_message(*segments, message_type=message_type, patient=patient, sent=sent)
    return message.replace("PID|1||None\r", "")


def create_withdrawal(accession="A1", order="O1", patient="P1", **fields):
    """With `patient` None, the message has no PID segment."""
    request = create_obr("X", accession, f2=order, **fields)
    return create_message(request, patient=patient, sent="20240103").replace("PID|1||None\r", "")


def create_amendment(accession="A1", order="O1", patient="P1", status="C", obx=None, **fields):
    """With `patient` None, the message has no PID segment."""
    request = create_obr(status, accession, f2=order, **fields)
    segment = obx or create_obx("R", "Cyst.", "C")
    message = create_message(request, segment, patient=patient, sent="20240103")
    return message.replace("PID|1||None\r", "")


def set_facility(message, facility):
    return message.replace("MSH|^~\\&||", f"MSH|^~\\&||{facility}")


def create_document(*requests, event="T02", patient="P1", **fields):
    document = create_segment("TXA", f2="DI", f12="D1", f17="AU", **fields)
    segments = *requests, document, create_obx("R", "Mass.")
    return create_message(*segments, message_type=f"MDM^{event}", patient=patient)


def format_ambiguity(report_ids, kind="order cancellation"):
    return (
        f"ERROR: This {kind} may apply to {report_ids}, but the patient cannot be"
        " confirmed (PID-3). No report was changed. Check the order."
    )


def list_rows(records):
    return sorted(zip((record.id for record in records), get_texts(records), strict=True))


RESULT, OTHER_PATIENT = create_result(), create_result("A2", patient="P2")
WITH_NAMESPACE = create_result(order="O1^EHR")
MATCHED = {
    "ORC-2": [RESULT, create_order("ORC|CA|O1")],
    "OBR-2": [RESULT, create_order("ORC|CA", "OBR|1|O1")],
    "ORC-2 in the result": [
        create_result(order="", control="ORC|RE|O1"),
        create_order("ORC|CA|O1"),
    ],
    "no PID": [RESULT, create_order("ORC|CA||A1", patient=None)],
    "placeholder patient": [RESULT, create_order("ORC|CA|O1|A1", patient="UNKNOWN")],
    "no patient in the result": [create_result(patient=""), create_order("ORC|CA||A1")],
    "leading zeros": [create_result(patient="0071"), create_order("ORC|CA|O1", patient="71")],
    "namespace and no PID": [WITH_NAMESPACE, create_order("ORC|CA|O1^EHR", patient=None)],
    "ORC before another order": [RESULT, create_order("ORC|CA|O1", "ORC|NW|O2", "OBR|1|O2")],
    "ORC after another order": [RESULT, create_order("ORC|NW|O2", "OBR|1|O2", "ORC|CA|O1")],
    "equal placer and filler": [create_result(order=""), create_order("ORC|CA|A1")],
    "rewritten namespace": [create_result(order="A1^RIS"), create_order("ORC|CA|A1^EHR|A1")],
    "escaped namespace": [create_result("A1^R\\X49\\S"), create_order("ORC|CA||A1^RIS")],
    "TXA-14": [create_document(f14="O1", f15="A1"), create_order("ORC|CA|O1")],
}
UNMATCHED = {
    "other placer number": [RESULT, create_order("ORC|CA|O2")],
    "other patient": [RESULT, create_order("ORC|CA|O1|A1", patient="P2")],
    "other filler number": [RESULT, create_order("ORC|CA|O1|A2")],
    "placer number equal to an accession": [RESULT, create_order("ORC|CA|A1")],
    "other placer": [WITH_NAMESPACE, create_order("ORC|CA|O1^LAB", patient=None)],
    "other filler": [create_result("A1^RIS"), create_order("ORC|CA||A1^LAB", patient=None)],
    "other procedure": [RESULT, create_order("ORC|CA|O1", "OBR|1|||MR")],
}
AMBIGUOUS_WITHDRAWAL = format_ambiguity("A1", "withdrawal")
WITHDRAWALS = {
    "no PID": ([RESULT, create_withdrawal(patient=None)], [("A1", WITHDRAWN)]),
    "placer number": ([RESULT, create_withdrawal("")], [("A1", WITHDRAWN)]),
    "namespace and no PID": (
        [WITH_NAMESPACE, create_withdrawal("", "O1^EHR", None)],
        [("A1", WITHDRAWN)],
    ),
    "equal placer and filler, and no PID": (
        [create_result(order="A1"), create_withdrawal(order="A1", patient=None)],
        [("A1", WITHDRAWN)],
    ),
    "no patient in the result": (
        [create_result(patient=""), create_withdrawal()],
        [("A1", WITHDRAWN)],
    ),
    "no filler number in the result": (
        [create_result(""), create_withdrawal()],
        [("O1", WITHDRAWN)],
    ),
    "no patient or filler number on either side": (
        [create_result("", patient=""), create_withdrawal("", patient=None)],
        [("O1", WITHDRAWN)],
    ),
    "results with and without a filler number": (
        [create_result(""), RESULT, create_withdrawal("")],
        [("A1", WITHDRAWN), ("O1", WITHDRAWN)],
    ),
    "placer number of two patients": (
        [RESULT, OTHER_PATIENT, create_withdrawal("")],
        [("A1", WITHDRAWN), ("A2", "Mass.")],
    ),
    "one of two procedures": (
        [RESULT, RESULT.replace("71046", "71250"), create_withdrawal(patient=None)],
        [("A1", WITHDRAWN), ("A1", "Mass.")],
    ),
    "later text": (
        [
            RESULT,
            create_withdrawal(patient=None),
            create_result(sent="20240104").replace("Mass.", "Cyst."),
        ],
        [("A1", "Cyst.")],
    ),
    "cancelled order": (
        [RESULT, create_withdrawal(patient=None), create_order("ORC|CA|O1")],
        [("A1", WITHDRAWN)],
    ),
    "other patient": (
        [RESULT, create_withdrawal("", patient="P2")],
        [("A1", "Mass."), ("O1", WITHDRAWN)],
    ),
    "other filler number": (
        [RESULT, create_withdrawal("A2")],
        [("A1", "Mass."), ("A2", WITHDRAWN)],
    ),
    "placer number alone": (
        [RESULT, create_withdrawal("", patient=None)],
        [("A1", "Mass."), ("withdrawal O1", AMBIGUOUS_WITHDRAWAL)],
    ),
    "placer number alone, before the report": (
        [create_result(sent="20240104"), create_withdrawal("", patient=None)],
        [("A1", "Mass."), ("withdrawal O1", AMBIGUOUS_WITHDRAWAL)],
    ),
    "accession of two patients": (
        [RESULT, create_result(patient="P2"), create_withdrawal(patient=None)],
        [("A1", "Mass."), ("A1", "Mass."), ("withdrawal A1", AMBIGUOUS_WITHDRAWAL)],
    ),
    "other facility": (
        [set_facility(RESULT, "H1"), set_facility(create_withdrawal(""), "H2")],
        [("A1", "Mass."), ("withdrawal O1", AMBIGUOUS_WITHDRAWAL)],
    ),
    "resent with the patient": (
        [RESULT, create_withdrawal("", patient=None), create_withdrawal()],
        [("A1", WITHDRAWN)],
    ),
}
AT_H1, AT_H2 = create_result(patient="P1^^^H1"), create_result("A2", patient="P1^^^H2")
# The authority of the report's patient, that of the cancellation's, and whether they match.
PATIENT_AUTHORITIES = [
    ("H1", "H2", False),
    ("H1", "", True),
    ("", "H1", True),
    ("H1&1.2&ISO", "h1", True),
    ("H1", "&1.2&ISO", True),
    ("H1&1.2&ISO", "H2&1.2&ISO", True),
    ("H1&1.2&ISO", "H1&1.3&ISO", False),
]
AUTHORITIES = {
    "cancellation at one of two hospitals": (
        [AT_H1, AT_H2, create_order("ORC|CA|O1", patient="S1^^^H1^SS~P1^^^H2^MR")],
        [("A1", "Mass."), ("A2", CANCELLED)],
    ),
    "cancellation at either hospital": (
        [AT_H1, AT_H2, create_order("ORC|CA|O1")],
        [("A1", "Mass."), ("A2", "Mass."), ("cancellation O1", format_ambiguity("A1, A2"))],
    ),
    "cancellation from one of two facilities": (
        [
            set_facility(RESULT, "H1"),
            set_facility(create_result("A2"), "H2"),
            set_facility(create_order("ORC|CA|O1"), "H2"),
        ],
        [("A1", "Mass."), ("A2", CANCELLED)],
    ),
    "cancellation of either placer": (
        [WITH_NAMESPACE, create_result("A2", "O1^LAB"), create_order("ORC|CA|O1")],
        [("A1", "Mass."), ("A2", "Mass."), ("cancellation O1", format_ambiguity("A1, A2"))],
    ),
    "equal accessions": (
        [AT_H1, create_result(patient="P1^^^H2", sent="20240104").replace("Mass.", "Cyst.")],
        [("A1", "Cyst."), ("A1", "Mass.")],
    ),
    "withdrawal by the placer number": (
        [AT_H1, create_withdrawal("", patient="P1^^^H2")],
        [("A1", "Mass."), ("O1", WITHDRAWN)],
    ),
    "withdrawal by the accession": (
        [AT_H1, create_withdrawal(patient="P1^^^H2")],
        [("A1", WITHDRAWN), ("A1", "Mass.")],
    ),
    "withdrawal at either hospital": (
        [AT_H1, create_result(patient="P1^^^H2"), create_withdrawal()],
        [("A1", "Mass."), ("A1", "Mass."), ("withdrawal A1", AMBIGUOUS_WITHDRAWAL)],
    ),
    "withdrawal of another placer": (
        [create_result("", "O1^EHR"), create_withdrawal("", "O1^LAB")],
        [("O1", WITHDRAWN), ("O1", "Mass.")],
    ),
    "each side omits another field": (
        [RESULT, create_withdrawal(order="", patient="P1^^^H1")],
        [("A1", WITHDRAWN)],
    ),
    "filler's namespace on one side": (
        [set_facility(create_result("A1^RIS"), "H1"), set_facility(create_withdrawal(), "H1")],
        [("A1", WITHDRAWN)],
    ),
    "equal document numbers": (
        [create_document(patient="P1^^^H1"), create_document(event="T11", patient="P1^^^H2")],
        [("D1", WITHDRAWN), ("D1", "Mass.")],
    ),
}
UNMATCHED |= {
    "other universal ID": [create_result(order="O1^^1.2^ISO"), create_order("ORC|CA|O1^^1.3^ISO")],
    "other filler in ORC-3": [
        create_result(control="ORC|RE||A1^RIS"),
        create_order("ORC|CA||A1^LAB"),
    ],
}
CALLED = create_obx("&ADT", "Called.")
AMENDMENTS = {
    "no PID": ([RESULT, create_amendment(patient=None)], [("A1", "Cyst.")]),
    "placer number": ([RESULT, create_amendment("")], [("A1", "Cyst.")]),
    "namespace and no PID": (
        [WITH_NAMESPACE, create_amendment("", "O1^EHR", None)],
        [("A1", "Cyst.")],
    ),
    "no filler number in the result": ([create_result(""), create_amendment()], [("O1", "Cyst.")]),
    **{
        f"addendum with status {status}": (
            [RESULT, create_amendment("", status=status, obx=CALLED)],
            [("A1", WITH_ADDENDUM)],
        )
        for status in "ACF"
    },
    "results with and without a filler number": (
        [create_result(""), RESULT, create_amendment()],
        [("A1", "Cyst."), ("O1", "Mass.")],
    ),
    "addendum to a correction without an original": (
        [create_amendment(), create_amendment(patient=None, obx=CALLED, f22="20240104")],
        [("A1", "Cyst.\nADDENDUM:\nCalled.")],
    ),
    "cancelled correction without an original": (
        [create_amendment(), create_order("ORC|CA|O1")],
        [("A1", CANCELLED)],
    ),
    "placer number of two patients": (
        [RESULT, OTHER_PATIENT, create_amendment("")],
        [("A1", "Cyst."), ("A2", "Mass.")],
    ),
    "one of two hospitals": (
        [AT_H1, AT_H2, create_amendment("", patient="P1^^^H2")],
        [("A1", "Mass."), ("A2", "Cyst.")],
    ),
    "other patient": (
        [RESULT, create_amendment("", patient="P2")],
        [("A1", "Mass."), ("O1", "Cyst.")],
    ),
    "placer number alone": (
        [RESULT, create_amendment("", patient=None)],
        [("A1", "Mass."), ("amendment O1", format_ambiguity("A1", "amendment"))],
    ),
    "accession of two patients": (
        [RESULT, create_result(patient="P2"), create_amendment(patient=None, obx=CALLED)],
        [("A1", "Mass."), ("A1", "Mass."), ("amendment A1", format_ambiguity("A1", "amendment"))],
    ),
    "two accessions of one order": (
        [RESULT, create_result("A2"), create_amendment("")],
        [
            ("A1", "Mass."),
            ("A2", "Mass."),
            (
                "amendment O1",
                "ERROR: This amendment may apply to A1, A2, but the examination cannot be"
                " confirmed (OBR-3, OBR-4). No report was changed. Check the order.",
            ),
        ],
    ),
}
AMENDMENTS["placer number and another procedure"] = (
    [RESULT, create_amendment("", f4="MR")],
    [
        ("A1", "Mass."),
        (
            "amendment O1",
            "ERROR: This amendment may apply to A1, but the examination cannot be confirmed"
            " (OBR-3, OBR-4). No report was changed. Check the order.",
        ),
    ],
)
OUTDATED = (
    "ERROR: A later update has this accession number but another procedure (OBR-4), facility"
    " (MSH-4), placer number (OBR-2) or assigning authority, so this text may be outdated."
)
# The messages of one facility, and the texts of their rows, which all have the id A1.
ONE_FACILITY = {
    "patient authority": ([AT_H1, create_amendment(patient="P1^^^H2")], ["Cyst.", OUTDATED]),
    "filler authority": ([create_result("A1^RIS"), create_amendment("A1^PS")], ["Cyst.", OUTDATED]),
    "placer number": ([RESULT, create_amendment(order="O2")], ["Cyst.", OUTDATED]),
    "authority of a withdrawal": (
        [AT_H1, create_withdrawal(patient="P1^^^H2")],
        [OUTDATED, WITHDRAWN],
    ),
    "placer number of a withdrawal": (
        [RESULT, create_withdrawal(order="O2")],
        [WITHDRAWN, "Mass."],
    ),
    "authority with its own original": (
        [AT_H1, create_result(patient="P1^^^H2"), create_amendment(patient="P1^^^H2")],
        ["Cyst.", "Mass."],
    ),
}
REQUEST, REFUSAL = create_order("ORC|CA|O1"), create_order("ORC|UC|O1", message_type="ORR^O02")
REFUSALS = {
    "in the same second": ([REQUEST, REFUSAL], "Mass."),
    "by the filler number": (
        [REQUEST, create_order("ORC|UC||A1", patient=None, sent="20240104")],
        "Mass.",
    ),
    "without a request": ([REFUSAL], "Mass."),
    "before a second request": ([REFUSAL, create_order("ORC|CA|O1", sent="20240104")], CANCELLED),
    "of another order": ([REQUEST, create_order("ORC|UC|O2")], CANCELLED),
    "of the filler's cancellation": ([create_order("ORC|OC|O1"), REFUSAL], CANCELLED),
    "of an order that is already cancelled": ([REQUEST, create_order("ORC|UC|O1|||CA")], CANCELLED),
}
MATCHED["response"] = [RESULT, create_order("ORC|CR|O1", message_type="ORG^O20")]
FEEDS = {
    **{
        f"refusal {name}": ([RESULT, *messages], [("A1", text)], 0)
        for name, (messages, text) in REFUSALS.items()
    },
    "ambiguous refusal": (
        [RESULT, REQUEST, create_order("ORC|UC|O1", patient=None)],
        [
            ("A1", CANCELLED),
            ("cancellation refusal O1", format_ambiguity("A1", "order cancellation refusal")),
        ],
        0,
    ),
    **{
        f"one facility, other {name}": (
            [set_facility(message, "HUB") for message in messages],
            [("A1", text) for text in texts],
            0,
        )
        for name, (messages, texts) in ONE_FACILITY.items()
    },
    **{f"amendment: {name}": (*case, 0) for name, case in AMENDMENTS.items()},
    **{f"authority: {name}": (*case, 0) for name, case in AUTHORITIES.items()},
    **{f"withdrawal: {name}": (*case, 0) for name, case in WITHDRAWALS.items()},
    **{name: (messages, [("A1", CANCELLED)], 0) for name, messages in MATCHED.items()},
    **{name: (messages, [("A1", "Mass.")], 1) for name, messages in UNMATCHED.items()},
    "later report": (
        [create_result(sent="20240104"), create_order("ORC|CA|O1")],
        [("A1", "Mass.")],
        0,
    ),
    "no filler number in the result": (
        [create_result(""), create_order("ORC|CA|O1|A1")],
        [("O1", CANCELLED)],
        0,
    ),
    "second order of a document": (
        [create_document(create_obr(), create_obr("F", "A2", f2="O2")), create_order("ORC|CA|O2")],
        [("A1", CANCELLED), ("A2", CANCELLED)],
        0,
    ),
    "two accessions of one order": (
        [RESULT, create_result("A2"), create_order("ORC|CA|O1")],
        [("A1", CANCELLED), ("A2", CANCELLED)],
        0,
    ),
    "placer number of two patients": (
        [RESULT, OTHER_PATIENT, create_order("ORC|CA|O1")],
        [("A1", CANCELLED), ("A2", "Mass.")],
        0,
    ),
    "placer number alone": (
        [RESULT, create_order("ORC|CA|O1", patient=None)],
        [("A1", "Mass."), ("cancellation O1", format_ambiguity("A1"))],
        0,
    ),
    "placer number alone, before the report": (
        [create_result(sent="20240104"), create_order("ORC|CA|O1", patient=None)],
        [("A1", "Mass.")],
        0,
    ),
    "namespace of two patients": (
        [
            WITH_NAMESPACE,
            create_result("A2", "O1^EHR", "P2"),
            create_order("ORC|CA|O1^EHR", patient=None),
        ],
        [("A1", "Mass."), ("A2", "Mass."), ("cancellation O1", format_ambiguity("A1, A2"))],
        0,
    ),
    "accession of two patients": (
        [RESULT, create_result(patient="P2"), create_order("ORC|CA||A1", patient=None)],
        [("A1", "Mass."), ("A1", "Mass."), ("cancellation A1", format_ambiguity("A1"))],
        0,
    ),
    "other facility and no PID": (
        [set_facility(RESULT, "H1"), set_facility(create_order("ORC|CA||A1", patient=None), "H2")],
        [("A1", "Mass."), ("cancellation A1", format_ambiguity("A1"))],
        0,
    ),
    "other facility and the same patient": (
        [set_facility(RESULT, "H1"), set_facility(create_order("ORC|CA||A1"), "H2")],
        [("A1", CANCELLED)],
        0,
    ),
    "filler number equal to a placer number, and no PID": (
        [create_result(""), create_order("ORC|CA||O1", patient=None)],
        [("O1", "Mass."), ("cancellation O1", format_ambiguity("O1"))],
        0,
    ),
    "document without a filler number": (
        [create_document(f14="O1"), create_order("ORC|CA|O1|A1")],
        [("D1", CANCELLED)],
        0,
    ),
    "resent with the patient": (
        [RESULT, create_order("ORC|CA|O1", patient=None), create_order("ORC|CA|O1")],
        [("A1", CANCELLED)],
        0,
    ),
}


@pytest.mark.parametrize("name", FEEDS)
def test_cancellation_fails_only_the_reports_that_it_identifies(open_feed, name):
    messages, expected, unmatched_count = FEEDS[name]
    source = open_feed("".join(messages), "in.hl7")
    assert list_rows(list(source)) == expected
    assert sum(map(is_unmatched_cancellation, read_pending_records(source))) == unmatched_count


@pytest.mark.parametrize("name", FEEDS)
def test_appending_in_any_order_equals_reading_at_once(tmp_path, name):
    for number, messages in enumerate(permutations(FEEDS[name][0])):
        archive = Archive(tmp_path / str(number))
        archive.append_exports(*messages)
        at_once = archive.open_export("".join(messages))
        assert summarize_records(archive.get_rows()) == summarize_records(at_once)
        assert archive.append_exports(*messages, "".join(messages)) == 0


@pytest.mark.parametrize(("first", "second", "is_match"), PATIENT_AUTHORITIES)
def test_patients_differ_only_if_both_authorities_are_stated(open_feed, first, second, is_match):
    order = create_order("ORC|CA|O1", patient=f"P1^^^{second}")
    source = open_feed(create_result(patient=f"P1^^^{first}") + order, "in.hl7")
    assert get_texts(source) == [CANCELLED if is_match else "Mass."]


def test_cancellation_without_a_number_gets_a_failed_row(open_feed):
    assert list_rows(list(open_feed(RESULT + create_order("ORC|CA|||G1"), "in.hl7"))) == [
        ("A1", "Mass."),
        (
            "cancellation",
            "ERROR: This order cancellation has no placer or filler order number (ORC-2, ORC-3),"
            " so no report was changed.",
        ),
    ]


def create_table(*patients, text="Mass."):
    rows = (("A1", patient, text) for patient in patients)
    return create_csv(*rows, header=("id", "mrn", "text"))


def get_texts_by_patient(archive):
    records = archive.get_rows()
    return dict(zip((record.patient for record in records), get_texts(records), strict=True))


@pytest.mark.parametrize("is_table_first", [True, False])
@pytest.mark.parametrize(
    ("patients", "patient", "expected"),
    [
        (["P1"], None, {"P1": CANCELLED}),
        (["P1"], "P2", {"P1": "Mass."}),
        (["P1", "P2"], "P2", {"P1": "Mass.", "P2": CANCELLED}),
        (["P1", "P2"], None, {"P1": "Mass.", "P2": "Mass.", None: format_ambiguity("A1")}),
    ],
)
def test_cancellation_distinguishes_the_patients_of_table_rows(
    tmp_path, patients, patient, expected, is_table_first
):
    archive = Archive(tmp_path)
    exports = [create_table(*patients), create_order("ORC|CA||A1", patient=patient)]
    archive.append_exports(*(exports if is_table_first else reversed(exports)))
    assert get_texts_by_patient(archive) == expected
    assert (archive.append_exports(*exports), archive.warnings) == (0, [])


@pytest.mark.parametrize(
    ("patients", "expected"),
    [
        (["P1"], {"P1": WITHDRAWN}),
        (["P1", "P2"], {"P1": "Mass.", "P2": "Mass.", None: AMBIGUOUS_WITHDRAWAL}),
    ],
)
def test_withdrawal_distinguishes_the_patients_of_table_rows(tmp_path, patients, expected):
    archive = Archive(tmp_path)
    archive.append_exports(create_table(*patients), create_withdrawal(patient=None))
    assert get_texts_by_patient(archive) == expected


@pytest.mark.parametrize(
    ("patients", "obx", "expected"),
    [
        (["P1"], CALLED, [WITH_ADDENDUM]),
        (["P1"], None, ["Cyst."]),
        (["P1"], create_obx("&IMP", "Benign.", "C"), ["ERROR: A correction changes single"]),
        (["P1", "P2"], None, ["Mass.", "Mass.", format_ambiguity("A1", "amendment")]),
    ],
)
def test_amendment_without_a_patient_matches_one_table_row(tmp_path, patients, obx, expected):
    archive = Archive(tmp_path)
    archive.append_exports(create_table(*patients), create_amendment(patient=None, obx=obx))
    texts = get_texts_by_patient(archive)
    assert list(texts)[: len(patients)] == patients
    assert all(text.startswith(s) for text, s in zip(texts.values(), expected, strict=True))


@pytest.mark.parametrize("report", [RESULT, create_table("P1")])
def test_table_row_does_not_replace_the_report_of_a_cancelled_order(tmp_path, report):
    archive = Archive(tmp_path)
    archive.append_exports(report, create_order("ORC|CA||A1"), create_table("P1", text="Cyst."))
    assert get_texts_by_patient(archive) == {"P1": CANCELLED}
    assert archive.warnings == [
        "Row 2 does not replace the stored report that has its id. Its order was cancelled."
    ]


def test_withdrawal_with_a_filler_number_is_not_merged_with_other_accessions(tmp_path):
    archive = Archive(tmp_path)
    archive.append_exports(RESULT)
    stored = dict(archive.records)
    archive.append_exports(create_withdrawal("A2"))
    assert stored.items() <= archive.records.items()


def test_corrected_reports_that_share_a_placer_number_are_merged_separately(tmp_path):
    archive = Archive(tmp_path)
    archive.append_exports(RESULT + create_amendment())
    stored = dict(archive.records)
    archive.append_exports(OTHER_PATIENT, create_amendment("A2", patient="P2"))
    assert stored.items() <= archive.records.items()


def test_reports_that_share_a_placer_number_are_merged_separately(tmp_path):
    archive = Archive(tmp_path)
    archive.append_exports(RESULT)
    stored = dict(archive.records)
    archive.append_exports(OTHER_PATIENT)
    assert stored.items() <= archive.records.items()
