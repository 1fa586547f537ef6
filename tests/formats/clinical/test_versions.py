"""The version rules, through the HL7 messages that exercise all of them."""

import pytest

from firstread.text.document import parse_document
from firstread.text.sections import Role
from tests.formats.exports import (
    create_message,
    create_obr,
    create_obx,
    create_oru,
    encode_base64,
    get_pairs,
    get_texts,
)

WITHDRAWN = "ERROR: The report was withdrawn."
SECTIONS = [create_obx("L^Lungs", "Mass.", sub_id=1), create_obx("H^Heart", "Large.", sub_id=1)]
LINES = [create_obx("R", text, sub_id=n, set_id=n) for n, text in enumerate("ABC", start=1)]
UNNUMBERED_LINES = [create_obx("R", text, set_id=n) for n, text in enumerate("ABC", start=1)]
NARRATIVE = [create_obx("&GDT", "Large mass."), create_obx("&IMP", "Cancer.")]
NARRATIVE_TEXT = "Large mass.\nIMPRESSION:\nCancer."


@pytest.fixture
def read_updates(open_feed):
    """Return a function that sends (OBR-25, segments) pairs on successive days."""

    def read_versions(*versions):
        messages = [
            create_message(create_obr(status), *segments, sent=f"2024010{day}")
            for day, (status, segments) in enumerate(versions, start=1)
        ]
        texts = get_texts(open_feed("".join(messages), "in.hl7"))
        assert get_texts(open_feed("".join(reversed(messages)), "reversed.hl7")) == texts
        return texts

    return read_versions


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ([("P", "", "Draft."), ("F", "", "Final."), ("C", "", "Fixed.")], "Fixed."),
        ([("C", "", "Fixed."), ("F", "", "Final."), ("P", "", "Draft.")], "Fixed."),
        ([("F", "20240102", "Final."), ("P", "20240103", "Draft.")], "Final."),
        ([("F", "20240103", "Signed again."), ("C", "20240102", "Fixed.")], "Signed again."),
        ([("F", "20240103", "Again."), ("C", "20240102", "Fixed."), ("P", "", "Draft.")], "Again."),
        ([("C", "202401021100+0000", "Later."), ("C", "202401021200+0300", "Sooner.")], "Later."),
        ([("F", "", "Sent twice."), ("F", "", "Sent twice.")], "Sent twice."),
        ([("F", "", "Mass."), ("A", "", "ADDENDUM: Called.")], "Mass.\nADDENDUM: Called."),
        ([("F", "", "Mass."), ("A", "", "Effusion.")], "Mass.\nADDENDUM:\nEffusion."),
        ([("A", "", "Some results."), ("F", "", "All results.")], "All results."),
        ([("F", "", "Mass."), ("C", "", "Mass.~Addendum: Called.")], "Mass.\nAddendum: Called."),
        ([("F", "", "Mass."), ("C", "", "EXAM: CT~ADDENDUM: X.")], "Mass.\nEXAM: CT\nADDENDUM: X."),
        (
            [("F", "", "Mass."), ("C", "", "FINDINGS: Clear.~ADDENDUM: X.")],
            "FINDINGS: Clear.\nADDENDUM: X.",
        ),
        ([("F", "", "Mass."), ("C", "", "")], "Mass."),
    ],
)
def test_latest_version_prevails_and_the_others_are_counted(open_feed, versions, expected):
    messages = [
        create_oru("1", text, status=status, signed=time) for status, time, text in versions
    ]
    source = open_feed(messages[0] + create_oru("2", "Other.") + "".join(messages[1:]), "in.hl7")
    assert get_pairs(source) == [("1", expected), ("2", "Other.")]
    assert source.table.superseded_count == len(versions) - 1


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([*"OISPRNMA", "Preliminary", "p"], "preliminary"),
        (["F", "", "Final", "F^Final^HL70123"], "final"),
        (["C", "Corrected"], "corrected"),
        ([*"XYZ", "Cancelled", "In Error"], "withdrawn"),
    ],
)
def test_order_status_codes(open_feed, codes, expected):
    source = open_feed(
        "".join(create_oru(str(n), "Mass.", status=c) for n, c in enumerate(codes)), "a.hl7"
    )
    assert [record.row.cells["status"] for record in source] == [expected] * len(codes)


@pytest.mark.parametrize(
    ("original", "update", "expected"),
    [
        (SECTIONS, [create_obx("H^Heart", "Normal.", "C", 1)], "Lungs: Mass.\nHeart: Normal."),
        (SECTIONS, [create_obx("H^Heart", "", "D", 1)], "Lungs: Mass."),
        (SECTIONS, [create_obx("H^Heart", "Large.", "W", 1)], "Lungs: Mass."),
        (
            SECTIONS,
            [create_obx("B^Bones", "Intact.", "C")],
            "Lungs: Mass.\nHeart: Large.\nBones: Intact.",
        ),
        (SECTIONS, [create_obx("L", "", "W"), create_obx("H", "", "W")], WITHDRAWN),
        (SECTIONS, [create_obx("R", "Sent in error.", "W")], WITHDRAWN),
        (
            SECTIONS,
            [create_obx("L", "", "V"), create_obx("H", "", "A")],
            "Lungs: Mass.\nHeart: Large.",
        ),
        (LINES, [create_obx("R", "X", "C", 2)], "A\nX\nC"),
        (LINES, [create_obx("R", "", "D", 2)], "A\nC"),
        (LINES, [LINES[0], create_obx("R", "Y", "C", 2, 2)], "A\nY"),
        (LINES, [create_obx("R", "X", "B", 4)], "A\nB\nC\nADDENDUM:\nX"),
        (LINES, [*LINES, create_obx("R", "X", "B", 4, 4)], "A\nB\nC\nADDENDUM:\nX"),
        (UNNUMBERED_LINES, [create_obx("R", "B", "C")], "B"),
        (UNNUMBERED_LINES, [create_obx("R", "X", "C", set_id=2)], "A\nX\nC"),
        (UNNUMBERED_LINES, [create_obx("R", "B", "D")], "A\nC"),
        (NARRATIVE, [create_obx("&IMP", "Benign.", "C")], "Large mass.\nIMPRESSION:\nBenign."),
        (
            NARRATIVE,
            [create_obx("&GDT", "Clear. IMPRESSION: Normal.", "C")],
            "Clear. IMPRESSION: Normal.",
        ),
        (NARRATIVE, [create_obx("&GDT", ""), create_obx("&IMP", "Cancer.", "C")], NARRATIVE_TEXT),
        (NARRATIVE, [create_obx("X", "FINDINGS: Clear.", "C")], "FINDINGS: Clear."),
        (NARRATIVE, [create_obx("&ADT", "Called.", "C")], f"{NARRATIVE_TEXT}\nADDENDUM:\nCalled."),
        (
            NARRATIVE,
            [create_obx("&ADT", "Called."), *NARRATIVE],
            f"{NARRATIVE_TEXT}\nADDENDUM:\nCalled.",
        ),
    ],
)
def test_observation_status_applies_to_its_own_observation(
    read_updates, original, update, expected
):
    assert read_updates(("F", original), ("C", update)) == [expected]


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ([create_obx("&GDT", "", "U"), create_obx("&IMP", "", "U")], NARRATIVE_TEXT),
        (
            [create_obx("&GDT", "", "U"), create_obx("&IMP", "Benign.")],
            "Large mass.\nIMPRESSION:\nBenign.",
        ),
        ([create_obx("&GDT", "Clear.")], "Clear."),
        ([create_obx("X", "Clear.")], "Clear."),
        (["NTE|1||FINDINGS: Clear."], "FINDINGS: Clear."),
    ],
)
def test_final_message_confirms_or_replaces_a_draft(read_updates, update, expected):
    draft = [segment.removesuffix("F") + "P" for segment in NARRATIVE]
    assert read_updates(("P", draft), ("F", update)) == [expected]


@pytest.mark.parametrize(
    "update",
    [
        create_obx("LINK", "https://pacs.example/1", value_type="ST"),
        create_obx("PDF", "https://pacs.example/1.pdf", value_type="RP"),
        create_obx("PDF", f"^AP^PDF^Base64^{encode_base64('%PDF-1.4')}", value_type="ED"),
        create_obx("KEY", "^IM^JPEG^Base64^/9j/4AAQ", value_type="ED"),
    ],
)
def test_later_link_or_copy_keeps_the_text(read_updates, update):
    assert read_updates(("F", NARRATIVE), ("F", [update])) == [NARRATIVE_TEXT]


def test_unreadable_correction_hides_the_outdated_text(read_updates):
    update = create_obx("PDF", f"^AP^PDF^Base64^{encode_base64('%PDF-1.4')}", "C", value_type="ED")
    assert "damaged" in read_updates(("F", NARRATIVE), ("C", [update]))[0]


def test_addenda_accumulate_without_repetition(read_updates):
    first, second = (create_obx("&ADT", text, "C") for text in ("One.", "Two."))
    assert read_updates(("F", NARRATIVE), ("C", [first]), ("C", [first]), ("C", [second])) == [
        f"{NARRATIVE_TEXT}\nADDENDUM:\nOne.\nADDENDUM:\nTwo."
    ]
    assert read_updates(("F", NARRATIVE), ("C", [first]), ("C", [*NARRATIVE, first, second])) == [
        f"{NARRATIVE_TEXT}\nADDENDUM:\nOne.\nTwo."
    ]


def test_withdrawal_prevails_until_a_new_text_is_sent(read_updates):
    assert read_updates(("F", NARRATIVE), ("X", []), ("F", NARRATIVE)) == [WITHDRAWN]
    assert read_updates(("F", NARRATIVE), ("X", []), ("C", [create_obx("&ADT", "X.")])) == [
        WITHDRAWN
    ]
    assert read_updates(("F", NARRATIVE), ("X", []), ("F", [create_obx("&GDT", "New.")])) == [
        "New."
    ]


def test_cancellation_without_a_procedure_applies_to_the_accession(open_feed):
    messages = (
        create_oru("1", "A.")
        + create_oru("1", "B.", code="MR")
        + create_oru("1", status="X", code="")
    )
    assert get_texts(open_feed(messages, "in.hl7")) == [WITHDRAWN] * 2


@pytest.mark.parametrize("difference", [{"code": "MR"}, {"patient": "P2"}, {}])
def test_different_reports_under_one_id_are_not_merged(open_feed, difference):
    source = open_feed(create_oru("1", "A.") + create_oru("1", "B.", **difference), "in.hl7")
    assert get_pairs(source) == [("1", "A."), ("1", "B.")]


@pytest.mark.parametrize(
    "segment",
    [
        create_obx("R", "ADDENDUM: Called."),
        create_obx("&ADT", "Also an effusion.", "C"),
        create_obx("R", "Also an effusion.", "B"),
        create_obx("R", "The heart is normal.", "C", set_id=7),
    ],
)
def test_update_without_its_report_fails(read_updates, segment):
    assert "whose report is not in the export" in read_updates(("C", [segment]))[0]


def create_lines(texts, status="F", has_sub_ids=True):
    return [
        create_obx("&GDT", text, status, sub_id=n if has_sub_ids else "", set_id=n)
        for n, text in enumerate(texts, start=1)
    ]


@pytest.mark.parametrize("has_sub_ids", [True, False])
@pytest.mark.parametrize("message_count", [1, 2])
@pytest.mark.parametrize("line_count", [1, 2])
def test_lines_that_a_correction_may_remove_are_ambiguous(
    read_updates, has_sub_ids, message_count, line_count
):
    old, new = ["No mass.", "No effusion.", "Hernia."], ["Mass.", "Effusion."][:line_count]
    original = [*create_lines(old, "F", has_sub_ids), create_obx("&IMP", "Abnormal.")]
    corrections = [("C", create_lines(new, "C", has_sub_ids))] * message_count
    (text,) = read_updates(("F", original), *corrections)
    assert [(s.text, s.role, s.alternative_role) for s in parse_document(text).sentences] == [
        *((line, Role.BODY, Role.BODY) for line in new),
        *((line, Role.BODY, Role.SUPERSEDED) for line in old[line_count:]),
        ("Abnormal.", Role.BODY, Role.BODY),
    ]


def test_lines_after_a_replaced_deletion_are_ambiguous(read_updates):
    update = [create_obx("R", "A", "W"), create_obx("R", "X", "C")]
    assert read_updates(("F", UNNUMBERED_LINES), ("C", update)) == [
        "FINDINGS:\nX\nPRELIMINARY REPORT:\nB\nC"
    ]


@pytest.mark.parametrize(
    ("has_sub_ids", "expected"),
    [(True, "Mass.\nIMPRESSION: Hernia."), (False, "ERROR: A correction has fewer OBX lines")],
)
def test_correction_that_omits_the_impression(read_updates, has_sub_ids, expected):
    original = create_lines(["No mass.", "IMPRESSION: Hernia."], "F", has_sub_ids)
    (text,) = read_updates(("F", original), ("C", create_lines(["Mass."], "C", has_sub_ids)))
    assert text.startswith(expected)


@pytest.mark.parametrize("original", [create_obx("&GDT", "Mass."), "NTE|1||Mass."])
@pytest.mark.parametrize(
    ("status", "note"), [("A", "X."), ("A", "ADDENDUM: X."), ("C", "ADDENDUM: X.")]
)
def test_addendum_in_a_note_is_appended(read_updates, original, status, note):
    (text,) = read_updates(("F", [original]), (status, [f"NTE|1||{note}"]))
    assert text.split() == ["Mass.", "ADDENDUM:", "X."]


def test_note_before_the_signature_is_no_addendum(read_updates):
    assert read_updates(("A", ["NTE|1||Pneumonia?"]), ("F", NARRATIVE)) == [NARRATIVE_TEXT]


@pytest.mark.parametrize(
    ("status", "sub_id", "expected"),
    [("C", 1, "Two."), ("C", 2, "One.\nADDENDUM:\nTwo."), ("F", 1, "One.\nADDENDUM:\nTwo.")],
)
def test_corrected_addendum_replaces_its_sub_id(read_updates, status, sub_id, expected):
    first, second = create_obx("&ADT", "One.", "F", 1), create_obx("&ADT", "Two.", status, sub_id)
    assert read_updates(("F", NARRATIVE), ("C", [first]), ("C", [second])) == [
        f"{NARRATIVE_TEXT}\nADDENDUM:\n{expected}"
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["ADDENDUM: Effusion.", "ORIGINAL REPORT:", "Mass."],
        ["***Addendum Begins***", "Effusion.", "***Addendum Ends***", "Mass."],
    ],
)
def test_addendum_above_its_report_is_a_whole_report(read_updates, lines):
    assert read_updates(("F", create_lines(lines))) == ["\n".join(lines)]


@pytest.mark.parametrize("accessions", [["A1"], ["A2"], ["A1", "A2"]])
@pytest.mark.parametrize(
    ("status", "segment", "expected"),
    [
        ("A", create_obx("&ADT", "Effusion."), "Mass.\nADDENDUM:\nEffusion."),
        ("C", create_obx("R", "Clear.", "C"), "Clear."),
    ],
)
def test_update_reaches_each_combined_order(open_feed, accessions, status, segment, expected):
    orders = ("ORC|CN", create_obr("F", "A1"), "ORC|RE", create_obr("F", "A2"))
    content = create_message(*orders, create_obx("R", "Mass."))
    for accession in accessions:
        content += create_message(create_obr(status, accession), segment, sent="20240102")
    assert get_pairs(open_feed(content, "in.hl7")) == [("A1", expected), ("A2", expected)]


@pytest.mark.parametrize(("code", "facility"), [("MR", "H1"), ("CT", "H2")])
def test_report_that_an_unmatched_correction_may_replace_fails(open_feed, code, facility):
    content = create_message(create_obr(f4="CT"), create_obx("R", "Old."), f4="H1")
    content += create_message(
        create_obr("C", f4=code), create_obx("R", "New.", "C"), f4=facility, sent="20240102"
    )
    original, correction = get_texts(open_feed(content, "in.hl7"))
    assert original.startswith("ERROR: A later update")
    assert correction == "New."


@pytest.mark.parametrize("days", ["13", "31"])
def test_latest_unmatched_correction_counts_in_any_file_order(open_feed, days):
    content = create_message(create_obr(f4="CT"), create_obx("R", "Old."), sent="20240102")
    for day in days:
        segments = create_obr("C", f4="MR"), create_obx("R", f"Day {day}.", "C")
        content += create_message(*segments, sent=f"2024010{day}")
    assert get_texts(open_feed(content, "in.hl7"))[0].startswith("ERROR: A later update")


@pytest.mark.parametrize(("accession", "expected"), [("A1", ["1", "2"]), ("A1^RIS", ["2"])])
def test_facility_separates_accessions_with_no_issuer(open_feed, accession, expected):
    content = "".join(
        create_message(create_obr("F", accession), create_obx("R", n), f4=n, sent=f"2024010{n}")
        for n in "12"
    )
    assert [record.row.cells["text"] for record in open_feed(content, "in.hl7")] == expected


@pytest.mark.parametrize(
    ("segments", "sent", "is_cancelled"),
    [
        (["ORC|CA", create_obr("X")], "20240103", True),
        (["ORC|OC||A1"], "20240103", True),
        (["ORC|CA", create_obr("X")], "20240101", False),
        (["ORC|CA", create_obr("X", f4="MR")], "20240103", False),
        (["ORC|CA", create_obr("X", "A2")], "20240103", False),
        (["ORC|SC||A1||CM", create_obr("")], "20240103", False),
    ],
)
def test_order_cancellation_applies_to_an_earlier_report(open_feed, segments, sent, is_cancelled):
    content = create_message(create_obr(), create_obx("R", "Mass."), sent="20240102")
    source = open_feed(content + create_message(*segments, message_type="ORM", sent=sent), "a.hl7")
    (text,) = get_texts(source)
    assert text.startswith("ERROR: An order message cancelled" if is_cancelled else "Mass.")
    assert not any(record.is_withdrawn for record in source)
    table, cancellation_count = source.table, int(not segments[0].startswith("ORC|SC"))
    assert table.order_cancellation_count == cancellation_count
    assert (table.skipped_count, table.superseded_count) == (1 - cancellation_count, 0)


def test_a_withdrawn_report_stays_withdrawn_after_its_order_is_cancelled(open_feed):
    content = create_message(create_obr("X"), sent="20240102")
    content += create_message("ORC|OC||A1", message_type="ORM", sent="20240103")
    source = open_feed(content, "in.hl7")
    assert (get_texts(source), [record.is_withdrawn for record in source]) == ([WITHDRAWN], [True])
