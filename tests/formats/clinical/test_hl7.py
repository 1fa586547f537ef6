import pytest

from tests.formats.exports import (
    create_cda,
    create_cda_section,
    create_docx,
    create_message,
    create_obr,
    create_obx,
    create_oru,
    create_pdf,
    create_segment,
    encode_base64,
    get_pairs,
    get_texts,
)

REPORT = "FINDINGS: " + "The lungs are clear. " * 5 + "IMPRESSION: Normal."
PDF = encode_base64(create_pdf("Large mass."))
SPANISH = "Síndrome de Sjögren. El corazón es pequeño y no hay neumotórax ni más lesión."


@pytest.fixture
def read_texts(open_feed):
    return lambda content, **settings: get_texts(open_feed(content, "in.hl7", **settings))


@pytest.mark.parametrize(
    ("observations", "expected"),
    [
        (["One.", "", "Two.~Three."], "One.\n\nTwo.\nThree."),
        ([("FT", r"\H\A\N\ \T\ B\.br\C\.sp2\D\X0A\\XC3\\XB6\ ")], "A & B\nC\nD\nö"),
        ([r"\Zab\No\Zb\ caf\XE9\ \P\2\.in+4\\F\\S\\R\\E\ \X00E9\."], "No café #2 |^~\\ é."),
        (["A & E, 2^3, L4\\L5 and a large effusion."], "A & E, 2^3, L4\\L5 and a large effusion."),
        (["An unescaped\nline break."], "An unescaped\nline break."),
        ([("CE", "J90^Effusion~J93"), ("SN", ">^6")], "Result: Effusion\nResult: J93\nResult: > 6"),
        (["Clear.", ("XCN", "1^NAME"), ("TS", "2024"), ("ST", "1.2.840.1")], "Clear."),
        ([r"{\E\rtf1\E\ansi No", r" effusion.\E\par Mass.}"], "No effusion.\nMass."),
        (["<p>There is no", "effusion.</p>"], "There is no effusion."),
        ([("ED", f"^TEXT^PLAIN^Base64^{encode_base64(SPANISH)}")], SPANISH),
        ([("ED", f"^TEXT^^Hex^{b'Clear.'.hex()}")], "Clear."),
        ([("ED", "^TEXT^HTML^A^<p>A \\T\\amp; B</p><p>C</p>")], "A & B\nC"),
        ([("ED", "^TEXT^RTF^Base64^" + encode_base64("{\\rtf1 Mass.}"))], "Mass."),
        ([("ED", f"^AP^MSWORD^Base64^{encode_base64(create_docx('Mass.'))}")], "Mass."),
        ([("ED", f"^AP^PDF^Base64^{PDF}")], "Large mass."),
        ([("ED", f"application^pdf^Base64^{PDF}")], "Large mass."),
        (
            [("ED", f"^AP^PDF^Base64^{PDF[i : i + 70]}") for i in range(0, len(PDF), 70)],
            "Large mass.",
        ),
        (["See the attached report.", ("ED", f"^AP^PDF^Base64^{PDF}")], "Large mass."),
        ([REPORT, ("ED", f"^AP^PDF^Base64^{encode_base64('%PDF-1.4')}")], REPORT),
        (["Large mass.", ("ED", "^IM^JPEG^Base64^/9j/4AAQ")], "Large mass."),
        (
            ["Large effusion. Image attached.", ("ED", "^IM^JPEG^Base64^/9j/4AAQ")],
            "Large effusion. Image attached.",
        ),
        (["Clear.", ("RP", "https://pacs.example/1^^IMAGE")], "Clear."),
        (
            [
                (
                    "ED",
                    "^TEXT^XML^Base64^"
                    + encode_base64(create_cda(create_cda_section("Findings", "Mass."))),
                )
            ],
            "Mass.",
        ),
    ],
)
def test_value_types_and_escapes(read_texts, observations, expected):
    assert read_texts(create_oru("007", *observations)) == [expected]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (
            create_oru("1", "See attached.", ("ED", f"^AP^PDF^Base64^{encode_base64('%PDF-1.4')}")),
            "damaged",
        ),
        (
            create_oru("1", "See the scanned report.", ("ED", "^IM^TIFF^Base64^SUkqAA==")),
            "not plain",
        ),
        (create_oru("1", ("ED", f"^AP^PDF^Base64^{PDF[:101]}")), "not base64"),
        (
            create_oru("1", "IMPRESSION: Mass.", ("RP", "//server/report.pdf^^AP^PDF")),
            "only a link",
        ),
        (create_oru("1", r"{\E\rtf1 No effusion."), "truncated"),
        (create_oru("1", "No effusion | large pneumothorax"), "unescaped field separator"),
        (create_oru("1", "Lesion | Size | Prior | Now | a| b| c"), "unescaped field separator"),
        (create_oru("1", "FINDINGS:\nRUL|nodule"), "unescaped field separator"),
        (create_oru("1"), "no text"),
        (
            create_oru("1", "Clear.") + "NTE|1||No effusion | large mass\r",
            "unescaped field separator",
        ),
        (create_oru("1", "Mass.", "Clear.").replace("OBX", ">OBX", 1), "does not start a line"),
        (create_oru("1", "No effusion.", "Large mass.")[:-12] + "\r", "ends before OBX-11"),
        (create_oru("1", status="S") + "NTE|1||Rule out pneumothorax\r", "no text"),
        (create_oru("1", "https://pacs.example/1"), "no text"),
        (create_oru("1", "There is no#").replace("^~\\&", "^~\\&#"), "truncation character"),
        (create_message(create_obr(accession="1"), create_obx("&TCM", "Fracture")), "history"),
    ],
)
def test_incomplete_report_fails_alone(open_feed, content, reason):
    (row_id, failure), intact = get_pairs(open_feed(content + create_oru("2", "Clear."), "in.hl7"))
    assert (row_id, intact) == ("1", ("2", "Clear."))
    assert reason in failure.reason


def test_truncation_character_is_text_unless_declared_and_last(read_texts):
    version_27 = create_oru("2", r"Rib #5 \P\ ").replace("^~\\&", "^~\\&#")
    assert read_texts(create_oru("1", "Rib #") + version_27) == ["Rib #", "Rib #5 #"]


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("\r", "\r\n"),
        lambda text: text.replace("\r", "  \r"),
        lambda text: text.replace("\r", "\n").replace("MSH", "\nMSH"),
        lambda text: text.replace("MSH", "\x1c\r\x0bMSH"),
        lambda text: text.replace("\rMSH", "\x1c\x0bMSH"),
        lambda text: text.replace("\rMSH", "MSH"),
        lambda text: text.replace("|", "#").replace("^", "$"),
        lambda text: text.encode("cp1252"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\r", "\n  "),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"FHS|^~\\&\rBHS|^~\\&\r{text}BTS|2\rFTS|1",
        lambda text: f"MSH|^~\\&|||||||ADT^A08\rPID|1\rOBX|1|ST|W||Obese\r{text}",
        lambda text: f"{text}MSH|^~\\&|||||||ACK\rMSA|AA|1\r",
    ],
)
def test_framing_and_file_encodings(open_feed, transform):
    source = open_feed(
        transform(create_oru("007", SPANISH) + create_oru("008", "Clear.")), "in.hl7"
    )
    assert get_pairs(source) == [("007", SPANISH), ("008", "Clear.")]
    assert not source.table.missing_input_messages


@pytest.mark.parametrize(
    ("declared", "codec", "text"),
    [
        ("8859/1", "cp1252", "Sjögren."),
        ("8859/1", "utf-8", "Sjögren."),
        ("8859/2", "iso8859-2", "Płuca."),
        ("8859/5", "iso8859-5", "Пневмоторакс."),
        ("8859/15", "iso8859-15", "Œdème."),
        ("windows-1250", "cp1250", "Płuca są."),
        ("GB 18030-2000", "gb18030", "气胸億."),
        ("BIG-5", "big5", "四會功."),
        ("KS X 1001", "euc_kr", "기흉."),
        ("~ISO IR87", "iso2022_jp", "気胸なし、日本."),
    ],
)
def test_each_message_uses_its_own_character_set(read_texts, declared, codec, text):
    message = create_message(create_obr(), create_obx("R", text), f18=declared).encode(codec)
    assert read_texts(create_oru("1", "Sjögren.").encode() + message) == ["Sjögren.", text]


def test_character_set_escapes(read_texts):
    message = create_oru("1", "P\\C2D42\\\xb3uca\\C2842\\ \\M2442\\F|K\\\\C2842\\.").encode(
        "latin-1"
    )
    assert read_texts(message) == ["Płuca 日本."]


def test_named_encoding_overrides_the_declared_one(read_texts):
    message = create_message(create_obr(), create_obx("R", "Płuca."), f18="8859/1")
    assert read_texts(message.encode("cp852"), encoding="cp852") == ["Płuca."]


def test_missing_batch_trailer_and_messages_are_reported(open_feed):
    messages = create_oru("1", "Clear.") + create_oru("2", "FINDINGS:")
    source = open_feed(f"BHS|^~\\&\r{messages}", "a.hl7")
    assert get_texts(source)[0] == "Clear."
    assert "no BTS trailer" in get_texts(source)[1]
    assert "no BTS trailer" in source.table.missing_input_messages[0]
    (message,) = open_feed(f"BHS|^~\\&\r{messages}BTS|3\r", "b.hl7").table.missing_input_messages
    assert "has 2 messages, but BTS-1 declares 3" in message


def test_continued_messages_are_joined(read_texts):
    first = create_message(create_obr(), "OBX|1|TX|R||There is no pneumo", "ADD", "DSC|K1")
    header = create_segment("MSH", f2="^~\\&", f9="ORU^R01", f14="K1")
    second = f"{header}\rADD|thorax.||||||F\r{create_obx('R', 'Mass.', set_id=2)}\r"
    assert read_texts(first + second) == ["There is no pneumothorax.\nMass."]
    for fragment in (first, second):
        assert "split over several messages" in read_texts(fragment)[0]


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [
        ("Clinical history", "HISTORY:\nValue.\nFINDINGS:\nClear."),
        ("REASON_FOR_EXAM", "HISTORY:\nValue.\nFINDINGS:\nClear."),
        ("7^Indicaton", "HISTORY:\nValue.\nFINDINGS:\nClear."),
        ("18785-6", "HISTORY:\nValue.\nFINDINGS:\nClear."),
        ("71046&TCM^XR CHEST", "HISTORY:\nValue.\nFINDINGS:\nClear."),
        ("18834-2", "PRIOR REPORT:\nValue.\nFINDINGS:\nClear."),
        ("W^Wet read", "FINDINGS:\nClear.\nPRELIMINARY REPORT:\nValue."),
        ("71046&IMP^Radiology report", "FINDINGS:\nClear.\nIMPRESSION:\nValue."),
        ("&ADT", "FINDINGS:\nClear.\nADDENDUM:\nValue."),
        ("&REC", "FINDINGS:\nClear.\nRecommendation: Value."),
        ("P^Pneumothorax", "FINDINGS:\nClear.\nPneumothorax: Value."),
        ("9^CT pulmonary embolism", "FINDINGS:\nClear.\nValue."),
    ],
)
def test_observation_identifier_names_the_section(read_texts, identifier, expected):
    segments = [create_obx("Findings", "Clear."), create_obx(identifier, "Value.")]
    assert read_texts(create_message(create_obr(), *segments)) == [expected]


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        (["NTE|1||Patient note", create_obr(), create_obx("R", "Clear.")], "Clear."),
        (
            [create_obr(), "NTE|1||Mass?", create_obx("R", "Clear.")],
            "HISTORY:\nMass?\nREPORT:\nClear.",
        ),
        (
            [create_obr(), create_obx("R", "Clear."), "NTE|1||Old fracture."],
            "Clear.\nOld fracture.",
        ),
        (
            [create_obr(), create_obx("R", "Clear."), "NTE|1|P|Mass?"],
            "HISTORY:\nMass?\nREPORT:\nClear.",
        ),
        ([create_obr(), "NTE|1||Large mass.", "NTE|2||No effusion."], "Large mass.\nNo effusion."),
        (
            [create_obr(), create_obx("X", "Mass.", "W"), "NTE|1||Big.", create_obx("R", "Clear.")],
            "Clear.",
        ),
        (
            [create_obr(), create_obx("Q", "Mass?", "O"), create_obx("&IMP", "Clear.")],
            "HISTORY:\nMass?\nREPORT:\nClear.",
        ),
        ([create_obr(), create_obx("Q", "Mass", "N"), create_obx("R", "Clear.")], "Clear."),
    ],
)
def test_notes_and_order_details(read_texts, segments, expected):
    assert read_texts(create_message(*segments)) == [expected]


def test_combined_orders_share_a_report_and_others_do_not(open_feed):
    message = create_message(
        *("ORC|CN", create_obr("", "A1"), "ORC|CN", create_obr("", "A2")),
        *("ORC|RE", create_obr("P", "A3"), create_obx("R", "Mass.", "P")),
        *("ORC|RE", "NTE|1||Order note", create_obr("F", "A4"), create_obx("R", "Clear.")),
    )
    source = open_feed(message, "in.hl7")
    assert get_pairs(source) == [
        ("A1", "Mass."),
        ("A2", "Mass."),
        ("A3", "Mass."),
        ("A4", "Clear."),
    ]
    assert source.table.preliminary_count == 3


@pytest.mark.parametrize("processing_id", ["T", "D", "T^T"])
def test_training_message_fails_and_supersedes_nothing(read_texts, processing_id):
    training = create_message(create_obr("C"), create_obx("R", "Test.", "C"), f11=processing_id)
    production, failure = read_texts(
        create_message(create_obr(), create_obx("R", "Mass.")) + training
    )
    assert production == "Mass."
    assert "MSH-11" in failure


@pytest.mark.parametrize(
    ("segments", "is_skipped"),
    [
        ([create_obr(f4="1^Fluid", f24="SP"), create_obx("R", "Text.")], True),
        ([create_obr(f4="1^CT guided biopsy cytology"), create_obx("R", "Text.")], True),
        ([create_obr(f4="1^Blood culture"), create_obx("R", "Text.")], True),
        ([create_obr(f4="1^Fluid"), create_obx("R", "Text."), "SPM|1"], True),
        ([create_obr(f4="1^Lung"), create_obx("R", "GROSS DESCRIPTION: Text.")], True),
        ([create_obr(f4="K"), "OBX|1|NM|K||4.1|mmol/L|3.5-5||||F"], True),
        ([create_obr(f4="1^XR CHEST", f24="CH"), create_obx("R", "Text.")], False),
        ([create_obr(f4="1^Breast specimen", f24="RAD"), create_obx("R", "Text."), "SPM|1"], False),
        ([create_obr(f4="CH^Chest"), create_obx("R", "No acute pathology.")], False),
    ],
)
def test_laboratory_reports_are_skipped_and_counted(open_feed, segments, is_skipped):
    source = open_feed(create_message(*segments) + create_oru("2", "Clear."), "in.hl7")
    assert (len(get_pairs(source)), source.table.skipped_count) == (2 - is_skipped, is_skipped)


def test_feed_of_only_laboratory_reports_states_the_cause(read_texts):
    (text,) = read_texts(
        create_message(create_obr(f4="1^Fluid", f24="CP"), create_obx("R", "Text."))
    )
    assert text.startswith("ERROR: This is a laboratory")


def test_metadata_columns(open_feed):
    request = create_obr(f2="O1", f7="202403012330-0500", f22="202403021000+0100")
    message = create_message(request, create_obx("R", "Clear."), patient="S1^^^^SS~M1^^^H^MR")
    (record,) = open_feed(message, "in.hl7")
    assert (record.patient, record.date, record.exam) == ("M1", "2024-03-01", "XR CHEST")
    assert record.row.cells == {
        "id": "A1",
        "text": "Clear.",
        "patient": "M1",
        "procedure": "71046",
        "order": "O1",
        "status": "final",
        "issued": "2024-03-02T09:00:00",
        "date": "2024-03-01",
        "exam": "XR CHEST",
    }


def create_mdm(event, number, text=None, parent="", completion="LA", document_type="DI", **fields):
    header = create_segment(
        "TXA", f2=document_type, f12=number, f13=parent, f17=completion, **fields
    )
    segments = [header, *([create_obx("R", text)] if text else [])]
    return create_message(*segments, message_type=f"MDM^{event}", sent=f"202401{event[1:]}")


ORIGINAL = create_mdm("T02", "D1", "Large mass.", f15="A1")
WITH_ADDENDUM = "Large mass.\nADDENDUM:\nAlso an effusion."


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([create_mdm("T08", "D1", "Clear.")], "Clear."),
        ([create_mdm("T03", "D1")], "Large mass."),
        ([create_mdm("T04", "D1", "Draft.", completion="PA")], "Large mass."),
        ([create_mdm("T06", "D2", "Also an effusion.", "D1")], WITH_ADDENDUM),
        ([create_mdm("T06", "D1", "Also an effusion.")], WITH_ADDENDUM),
        ([create_mdm("T06", "D2", "Also an effusion.", "D1", "DI")], "Large mass."),
        (
            [
                create_mdm("T06", "D2", "Typo.", "D1"),
                create_mdm("T08", "D2", "Also an effusion.", "D1"),
            ],
            WITH_ADDENDUM,
        ),
        ([create_mdm("T06", "D2", "Wrong.", "D1"), create_mdm("T11", "D2")], "Large mass."),
        ([create_mdm("T10", "D2", "Clear.", "D1")], "Clear."),
        (
            [create_mdm("T10", "D2", "Second.", "D1"), create_mdm("T10", "D3", "Third.", "D2")],
            "Third.",
        ),
        ([create_mdm("T11", "D1")], "ERROR: The report was withdrawn."),
        ([create_mdm("T03", "D1", f19="CA")], "ERROR: The report was withdrawn."),
        (
            [create_mdm("T03", "D1", f19="OB")],
            "ERROR: The report was replaced by one that is not in the export.",
        ),
        (
            [create_mdm("T09", "D2", parent="D1")],
            "ERROR: A later document of this report has no text in the export.",
        ),
        ([create_mdm("T02", "D9", "Discharged.", document_type="DS")], "Large mass."),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_document_events_in_either_order(open_feed, messages, expected, direction):
    source = open_feed("".join([ORIGINAL, *messages][::direction]), "in.hl7")
    assert get_texts(source) == [expected]
    assert [record.id for record in source] == ["A1"]


def test_document_for_two_orders_gives_two_rows(open_feed):
    segments = [create_obr("", "A1"), create_obr("", "A2"), "TXA|1|DI||20240301||||||||D1|||||PA"]
    message = create_message(*segments, create_obx("R", "Mass."), message_type="MDM^T02")
    source = open_feed(message + create_mdm("T03", "D1"), "in.hl7")
    assert get_pairs(source) == [("A1", "Mass."), ("A2", "Mass.")]
    assert {(record.date, record.row.cells["status"]) for record in source} == {
        ("2024-03-01", "final")
    }


@pytest.mark.parametrize(
    ("name", "value_type", "value", "expected"),
    [
        ("Cardiomegaly", "CWE", "260385009^^SCT", "Cardiomegaly: absent"),
        ("Pneumothorax", "ID", "N", "Pneumothorax: absent"),
        ("Pneumothorax", "ID", "Y", "Pneumothorax: present"),
        ("Pneumothorax", "CWE", "123^^L", "ERROR: A finding's value is an unknown code"),
        ("BI-RADS", "CWE", "4A", "BI-RADS: 4A"),
    ],
)
def test_codes_without_display_text(read_texts, name, value_type, value, expected):
    segment = create_obx(f"1^{name}", value, value_type=value_type)
    assert read_texts(create_message(create_obr(), segment))[0].startswith(expected)


def test_unknown_code_beside_a_whole_report_is_omitted(read_texts):
    segments = [create_obx("R", REPORT), create_obx("1^Pneumothorax", "123", value_type="CWE")]
    assert read_texts(create_message(create_obr(), *segments)) == [REPORT]


@pytest.mark.parametrize(
    ("names", "is_skipped"),
    [
        (["Legionella Ag urine", "Bronchoalveolar lavage", "Autopsy", "Tissue Exam"], True),
        (["Final Diagnosis", "Spirometry", "ECG 12 LEAD", "Telephone Encounter", "CT/NG"], True),
        (["CT autopsy", "Soft tissue exam neck", "ECG gated myocardial perfusion"], False),
        (["Chest 2 views post bronchial lavage", "Stress echo with ECG", "Tendon lavage"], False),
    ],
)
def test_procedure_name_identifies_other_specialties(open_feed, names, is_skipped):
    content = "".join(create_oru(name, "Pneumonia.", code=f"1^{name}") for name in names)
    source = open_feed(content + create_oru("2", "Clear."), "in.hl7")
    assert [record.id for record in source] == (["2"] if is_skipped else [*names, "2"])
