import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstread.text.sections import Role, segment_text


def get_sentences(report, role=Role.BODY):
    return [sentence.text for sentence in segment_text(report) if sentence.role == role]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("A 1.5 cm nodule.No fluid", ["A 1.5 cm nodule.", "No fluid"]),
        ("IMPRESSION: 1. Mass vs. scar. 2. Fluid.", ["Mass vs. scar.", "Fluid."]),
        ("There is no\nPneumothorax or fluid.", ["There is no Pneumothorax or fluid."]),
        ("Effusion:\nNone\nHeart:\n\nEnlarged", ["Effusion: None", "Heart: Enlarged"]),
        ("No effusion\nMild cardiomegaly", ["No effusion", "Mild cardiomegaly"]),
        (
            "- no effusion at either of the bases\n- a mass",
            ["no effusion at either of the bases", "a mass"],
        ),
        (
            "Fluid was seen. It has resolved. A mass.",
            ["Fluid was seen. It has resolved.", "A mass."],
        ),
        ("No pneumothorax\nlarge effusion", ["No pneumothorax", "large effusion"]),
        ("Findings:", ["Findings:"]),
        ("Correction of scoliosis. No fluid.", ["Correction of scoliosis.", "No fluid."]),
        ("Fluid - no\nMass - yes", ["Fluid - no", "Mass - yes"]),
        ("Fluid ...... absent\nMass ...... present", ["Fluid: absent", "Mass: present"]),
        (
            "Any fluid? No. Any mass? Yes, a small one.",
            ["Any fluid? No.", "Any mass? Yes, a small one."],
        ),
        (
            "Normal heart    No fluid    Mass    Present",
            ["Normal heart", "No fluid", "Mass Present"],
        ),
    ],
)
def test_sentence_boundaries(report, expected):
    assert get_sentences(report) == expected


@pytest.mark.parametrize("width", [40, 55, 72])
@pytest.mark.parametrize("case", [str, str.upper])
def test_hard_wrapping_changes_nothing(width, case):
    report = case(
        "There is no convincing evidence of focal consolidation, pleural effusion or pneumothorax"
        " on either side. The previously described right lower lobe nodule has completely resolved."
    )
    assert get_sentences(textwrap.fill(report, width)) == get_sentences(report)


@pytest.mark.parametrize(
    ("report", "history"),
    [
        ("INDICATION: Cough. Pneumonia. FINDINGS: Mass.", ["Cough.", "Pneumonia."]),
        (
            "Clinical history\nCough.\nPneumonia.\nComparison: None.\nMass.",
            ["Cough.", "Pneumonia."],
        ),
        ("Reason for exam: Cough. Pneumonia.\n\nMass.", ["Cough.", "Pneumonia."]),
        ("History: Cough. Mass. Impression: See above.", ["Cough."]),
        ("History: Cough.\nLungs: Mass.\nTechnique: PA.", ["Cough."]),
        ("Motivo de consulta: Tos. Hallazgos: Mass.", ["Tos."]),
        ("History of cancer and a new Mass.", []),
    ],
)
def test_history_ends_before_the_findings(report, history):
    assert get_sentences(report, Role.HISTORY) == history
    assert any("Mass" in text for text in get_sentences(report))


def test_a_marker_ends_an_addendum():
    report = "***Addendum Begins***\nNo fluid.\n***Addendum Ends***\nFluid."
    assert get_sentences(report, Role.ADDENDUM) == ["No fluid."]
    assert get_sentences(report) == ["Fluid."]


def test_an_addendum_runs_to_the_end():
    report = "Fluid.\nADDENDUM 3/4/2024: No fluid.\nIMPRESSION: Normal."
    assert get_sentences(report, Role.ADDENDUM) == ["No fluid.", "Normal."]


@given(st.lists(st.sampled_from(["mass", "No", "History:", ". ", "\n", " ", "1. ", ":", "It is "])))
def test_no_word_is_lost_or_read_twice(tokens):
    report = " ".join(tokens)
    sentences = segment_text(report)
    assert sum(sentence.text.count("mass") for sentence in sentences) == report.count("mass")
    assert all(
        re.sub(r"\s", "", report[p.start : p.end]) == re.sub(r"\s", "", p.text) for p in sentences
    )
