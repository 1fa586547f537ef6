"""Exports that are appended one by one, against the same exports read at once."""

import csv
import io
import json
import random
from dataclasses import replace
from itertools import count, permutations

import pytest

from firstread.formats.append import get_link_keys, merge_records
from firstread.formats.clinical.feeds import decode_group
from firstread.formats.merging import inherit_fields
from firstread.formats.records import open_source, read_pending_records
from firstread.formats.table import InputOptions, Row
from firstread.schema.errors import InputError
from tests.formats.exports import (
    create_bundle,
    create_cda,
    create_cda_section,
    create_diagnostic_report,
    create_message,
    create_obr,
    create_obx,
    create_oru,
    create_segment,
    encode_base64,
    get_texts,
    save_files,
)

WITHDRAWN = "ERROR: The report was withdrawn."
PLACEHOLDER_IDS = ("NULL", "#N/A", "-", "UNKNOWN", "tbd", "1.23457E+11", "1,23457E+11")
WITH_ADDENDUM = "Mass.\nADDENDUM:\nCalled."


class Archive:
    """An in-memory store that keeps only the `site` column of each row."""

    def __init__(self, directory):
        self.directory, self.records, self.counter = directory, {}, count()
        self.warnings = []

    def open_export(self, content, **options):
        suffixes = {"M": "hl7", "{": "json", "<": "xml"}
        name = f"{next(self.counter)}.{suffixes.get(content[0], 'csv')}"
        return open_source(save_files(self.directory / name, content), InputOptions(**options))

    def add_records(self, records):
        for record in records:
            cells = {name: value for name, value in record.row.cells.items() if name == "site"}
            self.records[next(self.counter)] = replace(record, row=Row(0, cells))

    def find_stored(self, keys):
        return [(i, r) for i, r in self.records.items() if set(keys) & set(get_link_keys(r))]

    def append_exports(self, *contents, **options):
        """Return the number of changes to records, and collect the warnings."""
        change_count = 0
        for content in contents:
            for change in merge_records(self.open_export(content, **options), self.find_stored):
                old = [self.records.pop(index) for index in change.replaced]
                self.add_records(replace(r, row=inherit_fields(r, old).row) for r in change.records)
                change_count += not change.warning
                self.warnings += filter(None, [change.warning])
        return change_count

    def get_rows(self):
        return [record for record in self.records.values() if not record.is_pending]

    def get_id_text_pairs(self):
        records = self.get_rows()
        return sorted(zip((record.id for record in records), get_texts(records), strict=True))


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def create_result(day, status, *segments, accession="A1", **fields):
    return create_message(create_obr(status, accession, **fields), *segments, sent=f"2024010{day}")


def create_mdm(day, event, number, text, parent="", accession=""):
    document = create_segment("TXA", f1=1, f2="DI", f12=number, f13=parent, f15=accession, f17="AU")
    segments = [document, *([create_obx("R", text)] if text else [])]
    return create_message(*segments, message_type=f"MDM^{event}", sent=f"2024010{day}")


def create_document(number, text, relation=None, parent="D1"):
    links = [{"code": relation, "target": {"reference": f"DocumentReference/{parent}"}}]
    content = [{"attachment": {"contentType": "text/plain", "data": encode_base64(text)}}]
    resource = {"resourceType": "DocumentReference", "id": number, "content": content}
    return create_bundle(resource | ({"relatesTo": links} if relation else {}))


def create_deletion(version):
    request = {"method": "DELETE", "url": "DiagnosticReport/r1"}
    return {"request": request, "response": {"etag": f'W/"{version}"'} if version else {}}


def create_history(*entries):
    return json.dumps({"resourceType": "Bundle", "type": "history", "entry": entries})


def create_fhir_version(version, text, **fields):
    return create_bundle(
        create_diagnostic_report("A1", text, id="r1", meta={"versionId": version}, **fields)
    )


def create_cda_document(number, text, relation=None):
    parent = '<parentDocument><id root="1.2" extension="D1"/></parentDocument>'
    link = f'<relatedDocument typeCode="{relation}">{parent}</relatedDocument>' if relation else ""
    header = f'<id root="1.2" extension="{number}"/>{link}'
    return create_cda(create_cda_section("Report", text), header=header)


def create_csv(*rows, header=("id", "text")):
    content = io.StringIO()
    csv.writer(content).writerows([header, *rows])
    return content.getvalue()


def summarize_records(records):
    return sorted(repr((r.id, r.state, r.patient, r.date, r.exam)) for r in records)


FINAL = create_result(2, "F", create_obx("&GDT", "Mass."))
ADDENDUM = create_result(4, "C", create_obx("&ADT", "Called.", "C"))
CANCELLATION = create_message("ORC|OC||A1", message_type="ORM", sent="20240105")
COMBINED = create_message(
    "ORC|CN", create_obr("F", "A1"), "ORC|RE", create_obr("F", "A2"), create_obx("R", "Mass.")
)
LABORATORY = create_result(1, "F", create_obx("K", "Normal."), accession="L1", f4="CBC", f24="LAB")
FEEDS = {
    "draft, final and correction": (
        [
            create_result(1, "P", create_obx("&GDT", "Draft.", "P")),
            FINAL,
            create_result(3, "C", create_obx("&GDT", "No mass.", "C")),
        ],
        [("A1", "No mass.")],
    ),
    "addenda": (
        [FINAL, ADDENDUM, create_result(5, "A", create_obx("&GDT", "Effusion."))],
        [("A1", f"{WITH_ADDENDUM}\nADDENDUM:\nEffusion.")],
    ),
    "corrected observation": (
        [
            create_result(1, "F", create_obx("L^Lungs", "Mass."), create_obx("H^Heart", "Large.")),
            create_result(2, "C", create_obx("H^Heart", "Normal.", "C")),
        ],
        [("A1", "Lungs: Mass.\nHeart: Normal.")],
    ),
    "withdrawal": ([FINAL, create_result(3, "X"), ADDENDUM], [("A1", WITHDRAWN)]),
    "reissue": (
        [FINAL, create_result(3, "X"), create_result(4, "F", create_obx("&GDT", "New."))],
        [("A1", "New.")],
    ),
    "order cancellation": (
        [FINAL, CANCELLATION],
        [("A1", "ERROR: An order message cancelled the order after the report was sent.")],
    ),
    "combined orders": ([COMBINED, ADDENDUM], [("A1", WITH_ADDENDUM), ("A2", WITH_ADDENDUM)]),
    "two reports under one id": (
        [
            create_oru("1", "A.") + create_oru("1", "B.", code="MR"),
            create_oru("1", "C.", patient="P2"),
        ],
        [("1", "A."), ("1", "B."), ("1", "C.")],
    ),
    "laboratory report": ([FINAL, LABORATORY], [("A1", "Mass.")]),
    "malformed message": (
        [FINAL, create_message(create_obx("R", "Mass.")) + ADDENDUM],
        None,
    ),
    "MDM addendum": (
        [create_mdm(1, "T02", "D1", "Mass."), create_mdm(2, "T06", "D2", "Called.", "D1")],
        [("D1", WITH_ADDENDUM)],
    ),
    "MDM replacements": (
        [
            create_mdm(1, "T02", "D1", "Mass."),
            create_mdm(2, "T10", "D2", "Cyst.", "D1"),
            create_mdm(3, "T10", "D3", "Clear.", "D2"),
        ],
        [("D3", "Clear.")],
    ),
    "MDM cancellation": (
        [create_mdm(1, "T02", "D1", "Mass.", accession="A1"), create_mdm(2, "T11", "D1", "")],
        [("A1", WITHDRAWN)],
    ),
    "FHIR versions": (
        [create_fhir_version("1", "Mass."), create_fhir_version("2", "Cyst.", status="amended")],
        [("A1", "Cyst.")],
    ),
    "FHIR deletion": (
        [create_fhir_version("1", "Mass."), create_history(create_deletion("2"))],
        [("A1", WITHDRAWN)],
    ),
    "FHIR deletion of a laboratory report": (
        [
            create_fhir_version("1", "Normal.", category=[{"coding": [{"code": "LAB"}]}]),
            create_history(create_deletion("2")),
            create_document("D1", "Mass."),
        ],
        [("D1", "Mass.")],
    ),
    "FHIR addendum": (
        [create_document("D1", "Mass."), create_document("D2", "Called.", "appends")],
        [("D1", WITH_ADDENDUM)],
    ),
    "CDA replacement": (
        [create_cda_document("D1", "Mass."), create_cda_document("D2", "Cyst.", "RPLC")],
        [("D2", "Cyst.")],
    ),
}


@pytest.mark.parametrize("name", FEEDS)
def test_appending_in_any_order_equals_reading_at_once(tmp_path, name):
    exports, expected = FEEDS[name]
    for number, ordered in enumerate(permutations(exports)):
        archive = Archive(tmp_path / str(number))
        archive.append_exports(*ordered)
        at_once = list(open_source(archive.directory))
        if expected is None:
            assert sorted(get_texts(archive.get_rows())) == sorted(get_texts(at_once))
        else:
            assert summarize_records(archive.get_rows()) == summarize_records(at_once)
            assert archive.get_id_text_pairs() == expected
        assert archive.append_exports(*ordered) == 0
        assert expected is None or archive.warnings == []


def create_random_message(generator, number):
    accession, text = generator.choice(["A1", "A2"]), f"Finding {number}."
    sent = f"2024010100{number:02}"
    if generator.random() < 0.3:
        event = generator.choice(["T02", "T06", "T08", "T10", "T11"])
        document, parent = generator.sample(["D1", "D2", "D3"], 2)
        parent = parent if event in ("T06", "T10") else ""
        message = create_mdm(1, event, document, text, parent, generator.choice([accession, ""]))
        return message.replace("20240101", sent)
    if generator.random() < 0.1:
        return create_message(f"ORC|OC||{accession}", message_type="ORM", sent=sent)
    identifier = generator.choice(["&GDT", "&IMP", "&ADT", "H^Heart"])
    segments = [
        *(["ORC|CN", create_obr("F", "A3"), "ORC|RE"] if generator.random() < 0.1 else []),
        create_obr(generator.choice("PFFCCAX"), accession, f4=generator.choice(["CT", "CT", "MR"])),
        create_obx(identifier, text, generator.choice("FFFCD")),
    ]
    return create_message(*segments, sent=sent, patient=generator.choice(["P1"] * 5 + ["P2"]))


@pytest.mark.parametrize("seed", [*range(30), 405])
def test_random_feed_appended_out_of_order_equals_reading_at_once(archive, seed):
    generator = random.Random(seed)
    messages = [create_random_message(generator, number) for number in range(10)]
    generator.shuffle(messages)
    exports = ["".join(messages[start : start + 2]) for start in range(0, 10, 2)]
    archive.append_exports(*exports)
    at_once = archive.open_export("".join(exports))
    assert summarize_records(archive.get_rows()) == summarize_records(at_once)
    assert archive.append_exports(*exports) == 0


def test_records_of_an_ordinary_run_can_be_updated(archive):
    source = archive.open_export(CANCELLATION + create_oru("2", "Mass."))
    archive.add_records([*source, *read_pending_records(source)])
    archive.append_exports(FINAL, create_oru("2", "Called.", status="A", sent="20240102"))
    assert archive.get_id_text_pairs() == [
        ("2", WITH_ADDENDUM),
        ("A1", "ERROR: An order message cancelled the order after the report was sent."),
    ]


def test_later_history_bundle_outranks_a_stored_one(archive):
    first, other = ({"resource": create_diagnostic_report(a, "Mass.", id=f"r{a}")} for a in "12")
    archive.append_exports(create_history(first), create_history(other, create_deletion(None)))
    assert archive.get_id_text_pairs() == [("1", WITHDRAWN), ("2", "Mass.")]


def test_selected_id_column_applies_to_updated_records(archive):
    original = create_result(2, "F", create_obx("&GDT", "Mass."), f2="O1")
    archive.append_exports(original, ADDENDUM.replace("OBR|1||", "OBR|1|O1|"), id_column="order")
    assert archive.get_id_text_pairs() == [("O1", WITH_ADDENDUM)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Mass.", "Cyst."], "Cyst."),
        (["Negative.", "Positive."], "Positive."),
        (["Mass.", "ADDENDUM: Called."], "Mass.\nADDENDUM: Called."),
        (["ADDENDUM: Called.", "Mass."], "Mass.\nADDENDUM: Called."),
        (["Mass.", "ADDENDUM: Called.", "Mass."], "Mass.\nADDENDUM: Called."),
        (["Mass.", "ADDENDUM: One.", "ADDENDUM: Two."], "Mass.\nADDENDUM: One.\nADDENDUM: Two."),
        (["Mass.", "ADDENDUM: Called.", "Cyst."], "Cyst."),
        (["Large mass.", "ADDENDUM: Called.\nLarge mass."], "ADDENDUM: Called.\nLarge mass."),
    ],
)
def test_later_table_row_replaces_or_extends_its_id(archive, texts, expected):
    exports = [create_csv(("1", text), ("2", "Clear.")) for text in texts]
    archive.append_exports(*exports)
    assert archive.get_id_text_pairs() == [("1", expected), ("2", "Clear.")]
    assert archive.append_exports(exports[-1]) == 0


@pytest.mark.parametrize("line", ["1,", "1,Cyst.,a,b"])
def test_unreadable_row_keeps_the_stored_text_and_gives_a_warning(archive, line):
    archive.append_exports(create_csv(("1", "Mass."), ("2", "Clear.")))
    source = archive.open_export(f"id,text\n2,Clear.\n{line}\n")
    ((replaced, records, warning),) = merge_records(source, archive.find_stored)
    assert (replaced, records) == ((), ())
    assert warning.startswith("Row 3 does not replace the stored report")


@pytest.mark.parametrize("other_header", [("id", "text"), ("id", "report")])
@pytest.mark.parametrize("file_count", [2, 3])
def test_later_file_wins_and_repeated_ids_in_one_file_remain(tmp_path, other_header, file_count):
    headers = [("id", "text"), other_header, ("id", "text")][:file_count]
    for n, header in enumerate(headers, start=1):
        rows = [("1", f"Mass {n}."), ("1", f"Cyst {n}.")]
        save_files(tmp_path / f"{n}.csv", create_csv(*rows, header=header))
    (change,) = merge_records(open_source(tmp_path), lambda keys: [])
    assert get_texts(change.records) == [f"Mass {file_count}.", f"Cyst {file_count}."]


def test_later_file_wins_when_rows_are_joined_by_id(tmp_path):
    for n in "12":
        row = ("1", f"Mass {n}.", "Cancer.")
        save_files(tmp_path / f"{n}.csv", create_csv(row, header=("id", "findings", "impression")))
    (change,) = merge_records(open_source(tmp_path), lambda keys: [])
    assert get_texts(change.records) == ["findings: Mass 2.\nimpression: Cancer."]


def test_table_addendum_of_another_patient_is_not_joined(archive):
    rows = [("1", "P1", "Mass."), ("1", "P2", "ADDENDUM: Called.")]
    archive.append_exports(*(create_csv(row, header=("id", "mrn", "text")) for row in rows))
    assert archive.get_id_text_pairs() == [("1", "ADDENDUM: Called."), ("1", "Mass.")]


def create_table(header, *rows):
    return create_csv(*(("A1", *row) for row in rows), header=("accession", *header.split(",")))


def create_report(text):
    return create_table("text", [text])


def create_lines(column, *lines):
    return create_table(f"LINE,{column}", *lines)


FINDINGS, IMPRESSION = "FINDINGS: There is a right pneumothorax.", "IMPRESSION: Pneumothorax."
REPORT = f"{FINDINGS}\n{IMPRESSION}"
OTHER_REPORT = "FINDINGS: The heart size is normal.\nIMPRESSION: Normal heart."
SENTENCE = "The heart size is normal."
LONG_ADDENDUM = "ADDENDUM: " + "The result was discussed by telephone. " * 30 + "End."


@pytest.mark.parametrize(
    ("export", "expected"),
    [
        (create_table("section,text", ["Addendum", SENTENCE]), f"{REPORT}\nADDENDUM: {SENTENCE}"),
        (create_table("status,text", ["Addendum", SENTENCE]), f"{REPORT}\nADDENDUM: {SENTENCE}"),
        (
            create_table("status,text", ["Addendum", OTHER_REPORT]),
            f"{REPORT}\nADDENDUM: {OTHER_REPORT}",
        ),
        (create_report(f"ADDENDUM\n{OTHER_REPORT}"), f"{REPORT}\nADDENDUM\n{OTHER_REPORT}"),
        (create_report(LONG_ADDENDUM), f"{REPORT}\n{LONG_ADDENDUM}"),
        (
            create_lines("NARRATIVE", [3, "ADDENDUM:"], [4, "Called."]),
            f"{REPORT}\nADDENDUM:\nCalled.",
        ),
        (create_report(f"ADDENDUM: Called.\n{REPORT}"), f"ADDENDUM: Called.\n{REPORT}"),
        (create_table("status,text", ["Addended", f"{REPORT} Called."]), f"{REPORT} Called."),
        (create_lines("IMPRESSION", [1, "Pneumothorax."]), REPORT),
        (create_lines("NARRATIVE", [2, IMPRESSION]), REPORT),
        (create_lines("NARRATIVE", [57, OTHER_REPORT]), OTHER_REPORT),
    ],
)
def test_part_is_joined_and_whole_report_replaces(archive, export, expected):
    archive.append_exports(create_report(REPORT), export)
    assert archive.get_id_text_pairs() == [("A1", expected)]
    assert archive.append_exports(export) == 0
    assert archive.warnings == []


@pytest.mark.parametrize(
    "first", [create_report(REPORT), create_oru("A1", REPORT.replace("\n", " "))]
)
@pytest.mark.parametrize(
    "export",
    [
        create_lines("IMPRESSION", [1, SENTENCE]),
        create_lines("NARRATIVE", [1, SENTENCE]),
        create_lines("text", [3, SENTENCE]),
        create_lines("text", [4, "No effusion."], [3, SENTENCE]),
        create_report(f"XR CHEST\nIMPRESSION: {SENTENCE}"),
        create_report(f"FINDINGS: {SENTENCE}"),
        *(
            create_table("section,text", [s, SENTENCE])
            for s in ("Findings", "Impression", "History")
        ),
        *map(create_report, ["See PACS for report.", "Report pending.", "See the findings above."]),
    ],
)
def test_overlapping_part_or_stub_keeps_the_report_and_gives_a_warning(archive, first, export):
    archive.append_exports(first)
    assert archive.append_exports(export) == 0
    (warning,) = archive.warnings
    assert warning.startswith("Row 2 does not replace the stored report")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("findings", [FINDINGS, SENTENCE])
def test_narrative_and_impression_tables_are_joined(archive, step, findings):
    exports = [create_lines("NARRATIVE", [1, findings]), create_lines("IMPRESSION", [1, "Stable."])]
    archive.append_exports(*exports[::step])
    assert archive.get_id_text_pairs() == [("A1", f"{findings}\nIMPRESSION: Stable.")]
    assert archive.append_exports(*exports) == 0
    assert len(archive.warnings) == (step == 1 and findings == SENTENCE)


@pytest.mark.parametrize(
    ("exports", "expected"),
    [
        ([create_table("impression", [text]) for text in ("Mass.", "Cyst.")], "IMPRESSION: Cyst."),
        (
            [create_report("Mass."), create_lines("text", [2, "Cyst."], [1, "Liver:"])],
            "Liver:\nCyst.",
        ),
        ([create_report("Report pending."), create_report("See PACS.")], "See PACS."),
        (
            [create_table("status,text", ["Addendum", "Called."]), create_report("Mass.")],
            "Mass.\nADDENDUM: Called.",
        ),
    ],
)
def test_row_that_loses_no_section_or_result_is_applied(archive, exports, expected):
    archive.append_exports(*exports)
    assert (archive.get_id_text_pairs(), archive.warnings) == ([("A1", expected)], [])


def test_row_of_another_patient_is_added_with_one_warning(archive):
    other = create_table("mrn,text", ["M2", "Cyst."])
    archive.append_exports(create_table("mrn,site,text", ["M1", "North", "Mass."]), other, other)
    assert archive.warnings == [
        "Row 2 has the id of another patient's stored report, and is added as a new record."
    ]
    archive.append_exports(create_table("mrn,text", ["M1", "Clear."]))
    assert [(r.patient, r.state, r.row.cells) for r in archive.get_rows()] == [
        ("M1", "Clear.", {"site": "North"}),
        ("M2", "Cyst.", {}),
    ]
    assert archive.append_exports(other, create_report("Nodule.")) == 0
    assert archive.warnings[1].endswith("It names no patient, and several patients have that id.")


def test_table_row_replaces_only_the_feed_report_of_its_patient(archive):
    feed = create_oru("A1", "Mass.") + create_oru("A1", "Cyst.", patient="P2")
    archive.append_exports(feed, create_table("mrn,text", ["P1", "Clear."]))
    assert [(r.patient, r.state) for r in archive.get_rows()] == [("P1", "Clear."), ("P2", "Cyst.")]


@pytest.mark.parametrize(
    "addendum",
    [
        create_table("mrn,text", ["456", "ADDENDUM:\nCalled."]),
        create_oru("A1", "Called.", status="A", patient="456"),
    ],
)
def test_leading_zeros_do_not_distinguish_patients(archive, addendum):
    archive.append_exports(create_table("mrn,text", ["000456", "Mass."]), addendum)
    assert (archive.get_id_text_pairs(), archive.warnings) == ([("A1", WITH_ADDENDUM)], [])


@pytest.mark.parametrize("record_id", ["0", "0000", "12E45"])
def test_id_that_resembles_a_placeholder_is_accepted(archive, record_id):
    archive.append_exports(create_csv((record_id, "Mass.")))
    assert archive.get_id_text_pairs() == [(record_id, "Mass.")]


@pytest.mark.parametrize("line", ["malformed {}", ",M{},"])
def test_unreadable_row_without_an_id_is_reported_every_night(archive, line):
    exports = [f"id,mrn,text\n{line.format(n)}\nA{n},M1,Mass.\n" for n in "12"]
    archive.append_exports(*exports)
    (warning,) = archive.warnings
    assert warning.startswith("Row 2 has no id and cannot be read.")


def test_withdrawn_table_row_replaces_its_report(archive):
    rows = [("1", "final", "Mass."), ("1", "cancelled", "")]
    archive.append_exports(*(create_csv(row, header=("id", "status", "text")) for row in rows))
    assert get_texts(archive.get_rows())[0].startswith("ERROR: The report was withdrawn")


@pytest.mark.parametrize(
    ("message", "is_withdrawn"),
    [
        (ADDENDUM, True),
        (create_result(3, "P", create_obx("R", "Draft.", "P")), True),
        (create_message("ORC|CA||A1", message_type="ORM"), True),
        (create_result(3, "F", create_obx("R", "Cyst.")), False),
    ],
)
def test_only_a_signed_text_of_a_feed_reinstates_a_withdrawn_row(archive, message, is_withdrawn):
    table = create_csv(("A1", "cancelled", "Mass."), header=("id", "status", "text"))
    archive.append_exports(table, message)
    assert [record.is_withdrawn for record in archive.get_rows()] == [is_withdrawn]


@pytest.mark.parametrize(
    ("record_id", "exports", "expected"),
    [
        ("A1", [ADDENDUM], ("A1", WITH_ADDENDUM)),
        ("A1", [create_result(3, "A", create_obx("R", "Called."))], ("A1", WITH_ADDENDUM)),
        ("A1", [create_result(3, "F", create_obx("X", "Cyst."))], ("A1", "Cyst.")),
        ("A1", [create_result(3, "P", create_obx("X", "Draft.", "P"))], ("A1", "Mass.")),
        ("A1", [ADDENDUM, create_result(5, "C", create_obx("&GDT", "Cyst.", "C"))], None),
        ("A1", [create_result(3, "X")], ("A1", WITHDRAWN)),
        ("A1", [create_fhir_version("2", "Cyst.")], ("A1", "Cyst.")),
        ("A1", [create_fhir_version("2", None, status="cancelled")], ("A1", WITHDRAWN)),
        ("A1", [create_mdm(2, "T06", "D2", "Called.", "D1", "A1")], ("A1", WITH_ADDENDUM)),
        ("D1", [create_mdm(2, "T06", "D2", "Called.", "D1")], ("D1", WITH_ADDENDUM)),
        ("D1", [create_document("D2", "Called.", "appends")], ("D1", WITH_ADDENDUM)),
        ("D1", [create_cda_document("D2", "Cyst.", "RPLC")], ("D2", "Cyst.")),
    ],
)
def test_feed_updates_a_report_from_a_table(archive, record_id, exports, expected):
    table = create_csv((record_id, "North", "Mass."), header=("id", "site", "text"))
    archive.append_exports(table, *exports)
    expected = expected or ("A1", "Cyst.\nADDENDUM:\nCalled.")
    assert archive.get_id_text_pairs() == [expected]
    assert expected[0] != record_id or archive.get_rows()[0].row.cells == {"site": "North"}
    assert archive.append_exports(*exports) == 0


def test_table_report_completes_an_earlier_feed_addendum(archive):
    archive.append_exports(ADDENDUM, create_csv(("A1", "Mass.")))
    assert archive.get_id_text_pairs() == [("A1", WITH_ADDENDUM)]
    assert archive.append_exports(ADDENDUM, create_csv(("A1", "Mass."))) == 0


@pytest.mark.parametrize(
    "segment", [create_obx("&IMP", "Benign.", "C"), create_obx("R", "", "D", sub_id=2)]
)
def test_partial_correction_of_a_table_report_fails(archive, segment):
    archive.append_exports(create_csv(("A1", "Mass.")), create_result(3, "C", segment))
    assert get_texts(archive.get_rows())[0].startswith("ERROR: A correction changes single")
    archive.append_exports(create_result(4, "C", create_obx("&GDT", "IMPRESSION: Cyst.", "C")))
    assert archive.get_id_text_pairs() == [("A1", "IMPRESSION: Cyst.")]


def test_feed_does_not_update_the_table_report_of_another_patient(archive):
    archive.append_exports(create_csv(("A1", "P2", "Cyst."), header=("id", "mrn", "text")), FINAL)
    assert archive.get_id_text_pairs() == [("A1", "Cyst."), ("A1", "Mass.")]


def test_table_updates_a_report_from_a_feed(archive):
    addendum = create_csv(("A1", "ADDENDUM: Called."))
    archive.append_exports(FINAL, addendum)
    assert archive.get_id_text_pairs() == [("A1", "Mass.\nADDENDUM: Called.")]
    assert archive.append_exports(addendum) == 0
    archive.append_exports(create_csv(("A1", "Cyst.")), ADDENDUM)
    assert archive.get_id_text_pairs() == [("A1", "Cyst.\nADDENDUM:\nCalled.")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (create_csv(("Mass.", "North"), header=("text", "site")), "has no id column"),
        (create_csv(("1", "Mass."), ("", "Cyst.")), "row 3 of"),
        *((create_csv(("1", "Mass."), (n, "Cyst.")), "row 3 of") for n in PLACEHOLDER_IDS),
        (create_oru("1", "Mass.") + create_oru("", "Cyst."), "row 2 of"),
    ],
)
def test_input_without_ids_is_refused_before_any_change(archive, content, message):
    with pytest.raises(InputError, match=message):
        archive.append_exports(content)
    assert archive.records == {}


def test_stored_versions_of_earlier_formats_stay_readable(archive):
    """A failure calls for a new format number and a migration, never for a new expected value."""
    format_1 = (
        '{"format":1,"id":"A1","versions":[["A1","",[["Mass.","REPORT","","&GDT","","1",0,false,0,'
        'false,false]],null,"P1","","XR CHEST","71046","","","",[],[],1,"","2024-01-02T00:00:00",'
        '[],"","",0,[],false,true,false,false,false,false,false]]}'
    )
    (record,) = archive.open_export(FINAL)
    format_2 = format_1.replace(":1,", ":2,").replace("]]}", ',"",false]]}')
    assert record.versions == format_2.replace(":2,", ":3,").replace("]]}", ',"",0,0]]}')
    assert decode_group(format_1) == decode_group(format_2) == decode_group(record.versions)
    archive.add_records([replace(record, versions=record.versions.replace(":3,", ":4,", 1))])
    with pytest.raises(InputError, match="have format 4"):
        archive.append_exports(ADDENDUM)
