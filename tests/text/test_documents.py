import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import firstread as fr
from firstread.schema.errors import StateError
from firstread.text.document import MAX_EVIDENCE_CHARACTERS, parse_document
from scripts.score_layouts import LAYOUTS
from tests.servers import start_firstread_thread
from tests.support import read_csv, write_csv

REPORT = """CLINICAL HISTORY: Cough and fever. Evaluate for pneumonia.

FINDINGS: The heart is mildly enlarged, and the mediastinal contours are otherwise within normal \
limits. There is no convincing evidence of focal consolidation, pulmonary edema or pneumothorax on \
either side. Moderate left pleural effusion is present, with atelectasis at the adjacent base.
Bones: No displaced rib fracture is identified on these views.

IMPRESSION:
1. Moderate left pleural effusion with adjacent atelectasis.
2. Mild cardiomegaly without any evidence of pulmonary edema or vascular congestion."""


def get_sentence_words(state):
    sentences = parse_document(state).sentences
    return [(sentence.role, re.findall(r"\w+", sentence.text.lower())) for sentence in sentences]


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "no findings heading"])
def test_layout_changes_no_sentence(layout):
    assert get_sentence_words(LAYOUTS[layout](REPORT)) == get_sentence_words(REPORT)


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if "base64" not in name])
def test_offsets_refer_to_the_original(layout):
    source = LAYOUTS[layout](REPORT)
    document = parse_document(source)
    for word in re.finditer("cardiomegaly|effusion|fracture", document.text, re.IGNORECASE):
        start, end = document.to_source_span(*word.span())
        assert source[start:end] == word[0]
        assert document.to_text_span(start, end) == word.span()


TOKENS = ["effusion", "No", " ", "\n", "\r\n", ". ", "\\n", "<br>", "**", "\f", "Page 2", "é", ":"]
HEADINGS = ["History:", "FINDINGS:", "ADDENDUM:", "WET READ:", "FINAL REPORT\n", "Prior report:"]


@given(st.lists(st.sampled_from(TOKENS + HEADINGS), max_size=30))
def test_normalization_loses_no_clinical_word(tokens):
    source = "effusion " + " ".join(tokens)
    document = parse_document(source)
    assert sum(s.text.count("effusion") for s in document.sentences) == source.count("effusion")
    for word in re.finditer("effusion", document.text):
        assert source[slice(*document.to_source_span(*word.span()))] == "effusion"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("No edema or\nPAGE 1 Signed\n12 Main St. Ward 4\neffusion.", "No edema or\neffusion."),
        (
            "Nodisplaced fracture. A nodule of 1.\n2 cm.",
            "No displaced fracture. A nodule of 1.2 cm.",
        ),
        (
            "Nodiform opacity: Nocardia or nocardiosis.",
            "Nodiform opacity: Nocardia or nocardiosis.",
        ),
        ("Effusion, called at 14:30. No edema.", "Effusion, called at 14:30. No edema."),
        ("Cardiac ratio of 0.6. No edema.", "Cardiac ratio of 0.6. No edema."),
        ("1. Fracture of T12.2. No edema.", "1. Fracture of T12.\n2. No edema."),
        ("Nocardiomegaly. Nodiffuse opacity.", "No cardiomegaly. No diffuse opacity."),
        ("No edema.Impression:no effusion.", "No edema.\nImpression:\nno effusion."),
        ("No pneumo-\nthorax.", "No pneumothorax."),
        ("There is nopleural effusion.", "There is no pleural effusion."),
        ("Derrame y neumotÃ³rax.", "Derrame y neumotórax."),
        ("Derrame y neumoto\u0301rax.", "Derrame y neumotórax."),
        ("| Effusion | None |\n|---|---|\n| Mass | Yes |", "Effusion: None\nMass: Yes"),
        ("There is ~~no~~ effusion.", "There is  effusion."),
        ("No effusion.~Mass of ~5 mm.", "No effusion.\nMass of ~5 mm."),
        ("&lt;p&gt;No effusion&lt;/p&gt;", "No effusion"),
        (
            "Nodule <6 mm\n>8 mm mass, 12 mGy, PowerPort",
            "Nodule <6 mm\n>8 mm mass, 12 mGy, PowerPort",
        ),
        ("<a href='x'>Win</a> **now**\\n", "<a href='x'>Win</a> **now**\\n"),
    ],
)
def test_normalized_text(source, expected):
    assert parse_document(source).text == expected


@pytest.mark.parametrize("width", [28, 40])
def test_cuts_at_a_fixed_column_are_joined(width):
    findings = REPORT.split("\n")[2]
    lines = [findings[start : start + width] for start in range(0, len(findings), width)]
    assert parse_document("\n".join(lines)).text == findings


@pytest.mark.parametrize(
    "report",
    [
        "L4-5: broad disc bulge indenting the thecal sac.",
        "Gallstones.",
        "The graft lies flat against the inner table, and its screws sit flush with the bone on"
        " every side, exactly as before.",
    ],
)
def test_a_report_of_any_body_part_states_a_result(report):
    assert parse_document(report).has_result


def test_rtf_is_read_inside_json():
    document = parse_document({"report": r"{\rtf1\ansi No effusion\par Mass}"})
    assert "No effusion\nMass" in document.text


@pytest.mark.parametrize("state", ["See attached.", "(CLOB)", "%PDF-1.4 1 0 obj", "a\0b\0"])
def test_a_placeholder_or_binary_content_fails(chest_labeller, state):
    with pytest.raises(StateError):
        chest_labeller.ask(state, "cxr")


@pytest.mark.parametrize(
    "state",
    [
        "A1234567",
        "FINDINGS:\nLungs: ***\nHeart:\nIMPRESSION:",
        "Lung cancer screening",
        "Wrong patient. This report has been removed.",
        "<html><p></p></html>",
        "DOE, SAMPLE",
        "https://pacs.example/viewer?id=12",
        "CT PULMONARY ANGIOGRAM",
        "Examination cancelled. No charge.",
        "The chest radiograph report is pending.",
        "INDICATION: Pneumonia.\nTECHNIQUE: PA and lateral chest.\nFINDINGS:",
    ],
)
def test_text_that_is_not_a_report_goes_to_review(chest_labeller, state):
    result = chest_labeller.ask(state, "cxr")
    assert set(result.review) == set(result.decisions)


@pytest.mark.parametrize(
    ("report", "decision", "is_reviewed"),
    [
        ("History: Cough.\nThere is a large right pneumothorax.\nTechnique: PA", 1, False),
        ("History: Cough.\nRight pneumothorax.\nThe heart is normal.", 1, True),
        ("History: Cough. Right pneumothorax.\nThe heart is normal.", 0, True),
        ("History: Cough. Right pneumothorax.\n\nThe heart is normal. Lungs are clear.", 0, False),
        ("HISTROY: Right pneumothorax.\nFINDINGS: The lungs are clear.", 0, False),
        ("Prelim: Right pneumothorax.\nFinal: Lungs are clear. No pneumothorax.", 0, False),
        ("Prelim: Right pneumothorax.\nFinal: Left pleural effusion.", 0, True),
        ("Prelim: Right pneumothorax.\nFinal: Left pleural effusion is also present.", 1, False),
        ("Ward remarks: Right pneumothorax.\nFINDINGS: The lungs are clear.", 1, True),
        ("FINDINGS: Clear lungs.\nPrevious report\nFINDINGS: Right pneumothorax.", 0, False),
        ("FINDINGS: Right pneumothorax.\nAMENDED REPORT: There is no pneumothorax.", 0, False),
        ("FINDINGS: Right pneumothorax.\n" + "ADDENDUM: No pleural effusion.\n" * 40, 1, True),
        ("Prelim: Large right pneumothorax.\nFinal: Agree with the preliminary report.", 1, False),
        ("FINDINGS: Clear lungs.\nIMPRESSION: Normal.\nWET READ: Right pneumothorax.", 0, False),
        ("PRIOR REPORT: Right pneumothorax.\nFINDINGS: The lungs are clear.", 0, False),
        ("ADDENDUM: No pneumothorax.\nORIGINAL REPORT\nSmall right pneumothorax.", 0, False),
        ("Lungs are clear.\nAddendum: Small pneumothorax.\nAddendum: No pneumothorax.", 1, True),
    ],
)
def test_sections_decide_the_answer(chest_labeller, report, decision, is_reviewed):
    result = chest_labeller.ask(report, "cxr")
    assert result.decisions["pneumothorax"] == decision
    assert ("pneumothorax" in result.review) == is_reviewed
    assert "cardiomegaly" not in result.review


@pytest.mark.parametrize(
    ("report", "size", "months"),
    [
        ("WET READ: 20 mm right upper lobe nodule.\nFINAL REPORT\n{}", "12 mm", 6),
        ("ADDENDUM: Follow-up CT is recommended in 3 months.\nHISTORY: Cough.\n{}", "12 mm", 3),
    ],
)
def test_sections_decide_an_extracted_value(report, size, months):
    report = report.format(
        "FINDINGS: There is a 12 mm nodule in the right upper lobe.\n"
        "IMPRESSION: Recommend follow-up chest CT in 6 months."
    )
    answers = fr.load("follow-up-en-es").ask(report, "follow-up").answers
    assert report[slice(*answers["largest_nodule_mm"].span)] == size
    assert report[slice(*answers["follow_up_months"].span)] == f"{months} months"


def test_a_specialists_evidence_has_a_bounded_length(english_labeller):
    result = english_labeller.ask("effusion" * 1000, "cxr")
    assert {len(text) for text in result.evidence.values()} == {MAX_EVIDENCE_CHARACTERS}


def test_truncated_evidence_contains_the_mention(default_labeller):
    clauses = "the ribs are intact and " * 40
    report = f"{clauses}there is a large pneumothorax and {clauses}the heart is normal"
    evidence = default_labeller.ask(report, "cxr").evidence["pneumothorax"]
    assert len(evidence) <= MAX_EVIDENCE_CHARACTERS
    assert "large pneumothorax" in evidence


def test_the_command_python_and_http_agree(default_labeller, run, tmp_path):
    reports = [apply_layout(REPORT) for apply_layout in LAYOUTS.values()]
    write_csv(tmp_path / "in.csv", [("id", "report"), *enumerate(reports)])
    options = ("--task", "cxr", "--dtype", "float32")
    assert run("label", "in.csv", *options, "-o", "out.csv").code == 0
    expected = default_labeller.ask(REPORT, "cxr").decisions
    assert [name for name in expected if expected[name]][:3] == [
        "cardiomegaly",
        "pleural_effusion",
        "atelectasis",
    ]
    with start_firstread_thread(*options) as server:
        for report, row in zip(reports, read_csv(tmp_path / "out.csv"), strict=True):
            result = default_labeller.ask(report, "cxr")
            reply = server.http.post("/v1/tasks/cxr", content=json.dumps({"state": report})).json()
            assert {name: int(row[name]) for name in expected} == expected
            assert result.decisions == reply["decisions"] == expected
            assert row["review"] == ";".join(result.review) == ";".join(reply["review"])
            assert row["cardiomegaly.evidence"] == reply["evidence"]["cardiomegaly"]
        assert server.http.post("/v1/tasks/cxr", json={"state": "%PDF-1.4"}).status_code == 400


def test_one_row_in_another_encoding_changes_no_other_answer(run, tmp_path):
    rows = "id,report\n" + "".join(f"{i},Neumotórax derecho de {i} mm.\n" for i in range(1, 9))
    (tmp_path / "in.csv").write_bytes(rows.encode() + b"9,Neumot\xf3rax izquierdo.\n")
    assert run("label", "in.csv", "--task", "cxr-es", "-o", "out.csv").code in (0, 3)
    for row in read_csv(tmp_path / "out.csv")[:8]:
        assert row["pneumothorax"] == "1"
        assert row["pneumothorax.evidence"].startswith("Neumotórax")


@pytest.mark.parametrize(
    "line",
    [
        "Liver mass, larger than on outside hospital CT.",
        "LIVER MASS, LARGER THAN ON OUTSIDE HOSPITAL CT",
        "Volvulus, as on the outside radiology report",
        "VOLVULUS, AS ON OUTSIDE HOSPITAL CT.",
        "Nodule as at the outside hospital.",
        "Liver mass",
        "Free air",
        "Pulmonary Embolism",
    ],
)
@pytest.mark.parametrize(
    "layout", ["{0}\nPage 1 of 2", "{0} Page 1 of 2", "{0}\nIMPRESSION:\n{0}\nPage 1 of 2"]
)
def test_a_finding_next_to_a_page_number_is_kept(line, layout):
    source = f"FINDINGS:\n{layout.format(line)}\nMercy Hospital\nThis report is confidential."
    text = parse_document(source).text
    assert text.count(line) == source.count(line)
    assert not re.search("Page|Mercy|confidential", text)


@pytest.mark.parametrize(
    ("text", "cause"), [("No nodule.\0\0", "pad a fixed-width"), ("N\0o\0", "--encoding")]
)
def test_an_error_for_nul_characters_names_their_cause(text, cause):
    with pytest.raises(StateError, match=cause):
        parse_document(text)
