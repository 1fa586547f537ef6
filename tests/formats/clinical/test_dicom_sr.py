import io
import random

import pydicom
import pytest
from pydicom import uid

from firstread.schema.outputs import Failure
from tests.formats.exports import (
    create_cda,
    create_cda_section,
    create_concept_name,
    create_dataset,
    create_item,
    create_pdf,
    create_structured_report,
    get_pairs,
    get_texts,
)


def create_text(text, name="Finding"):
    return create_item("TEXT", name, TextValue=text)


def create_measurement(name, value):
    units = [create_dataset(CodeValue="mm")]
    measured = create_dataset(NumericValue=value, MeasurementUnitsCodeSequence=units)
    return create_item("NUM", name, MeasuredValueSequence=[measured])


def create_report(*items, title_code="18748-4", instance="2.25.1", predecessor=None, **fields):
    if predecessor:
        series = create_dataset(
            ReferencedSOPSequence=[create_dataset(ReferencedSOPInstanceUID=predecessor)]
        )
        fields["PredecessorDocumentsSequence"] = [create_dataset(ReferencedSeriesSequence=[series])]
    report = pydicom.dcmread(io.BytesIO(create_structured_report("1", *items, **fields)))
    report.ConceptNameCodeSequence[0].CodeValue = title_code
    report.SOPInstanceUID = instance
    report.save_as(file := io.BytesIO())
    return file.getvalue()


def create_verified(text, time, **fields):
    observers = [create_dataset(VerificationDateTime=time)]
    fields = {"VerificationFlag": "VERIFIED", "VerifyingObserverSequence": observers} | fields
    return create_report(create_text(text), **fields)


def test_headings_codes_and_measurements_are_kept_and_observers_are_not(open_feed):
    absent = create_item(
        "CODE",
        "Presence",
        relation="HAS CONCEPT MOD",
        ConceptCodeSequence=create_concept_name("No"),
    )
    content = create_report(
        create_item("TEXT", "Observer", relation="HAS OBS CONTEXT", TextValue="A name"),
        create_item("CONTAINER", "Indications for Procedure", create_text("Cough.")),
        create_item(
            "CONTAINER", "Prior Procedure Descriptions", create_text("CT.", "Procedure Description")
        ),
        create_item("CONTAINER", "Previous Findings", create_text("Pneumonia.")),
        create_item(
            "CONTAINER",
            "Findings",
            create_text("Sjögren."),
            create_text("None", "Pneumothorax"),
            create_item(
                "CODE", "Finding", absent, ConceptCodeSequence=create_concept_name("Effusion")
            ),
            create_measurement("Nodule", "6"),
        ),
        create_text("Stable.", "Impression"),
        PatientID="P1",
        StudyDate="20240301",
        StudyDescription="CT chest",
    )
    (record,) = open_feed(content, "IM0001")
    assert record.state == (
        "HISTORY:\nCough.\nPRIOR REPORT:\nPneumonia.\nCOMPARISON:\nCT.\nFINDINGS:\nSjögren.\n"
        "Pneumothorax: None\nEffusion (Presence: No)\nNodule: 6 mm\nIMPRESSION:\nStable."
    )
    assert (record.patient, record.date, record.exam) == ("P1", "2024-03-01", "CT chest")


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([create_text("There is no"), create_text("effusion.")], "There is no effusion."),
        (
            [
                create_text("A mass of"),
                create_measurement("Diameter", "3"),
                create_text("is seen."),
            ],
            "A mass of 3 mm is seen.",
        ),
        (
            [create_text("Nodule"), create_measurement("Distance to pleura", "22")],
            "Nodule Distance to pleura: 22 mm",
        ),
        (
            [create_text("Cough", "History"), create_text("Clear.")],
            "HISTORY:\nCough\nFINDINGS:\nClear.",
        ),
        (
            [
                create_item("CODE", "Finding", ConceptCodeSequence=create_concept_name("Nodule")),
                create_measurement("Diameter", "7"),
                create_measurement("Distance to pleura", "22"),
            ],
            "Nodule, Diameter: 7 mm, Distance to pleura: 22 mm.",
        ),
    ],
)
def test_continuous_container(open_feed, items, expected):
    content = create_report(*items, ContinuityOfContent="CONTINUOUS")
    assert get_texts(open_feed(content, "in.dcm")) == [expected]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (create_verified("Later.", "20240103", ContentDate="20230101"), "Later."),
        (create_verified("Earlier.", "20240101", ContentDate="20250101"), "Mass."),
        (create_verified("Earlier.", "202401021400", TimezoneOffsetFromUTC="+0500"), "Mass."),
        (create_verified("Draft.", "20240103", PreliminaryFlag="PRELIMINARY"), "Mass."),
        (
            create_verified(
                "Draft.",
                "",
                VerificationFlag="UNVERIFIED",
                PreliminaryFlag="FINAL",
                predecessor="2.25.9",
            ),
            "Mass.",
        ),
        (
            create_verified("Retitled.", "20240103", title_code="11528-7", predecessor="2.25.9"),
            "Retitled.",
        ),
        (
            create_report(
                create_text("Called.", "Addendum"), ContentDate="20240103", predecessor="2.25.9"
            ),
            "FINDINGS:\nMass.\nADDENDUM:\nCalled.",
        ),
        (create_report(create_measurement("Diameter", "7"), title_code="126000"), "Mass."),
        (create_report(create_measurement("DLP", "7"), title_code="113701"), "Mass."),
        (create_report(kind=uid.CTImageStorage), "Mass."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_latest_verified_version_prevails(open_feed, other, expected):
    source = open_feed(
        {"a": other, "b": create_verified("Mass.", "202401021200", instance="2.25.9")}
    )
    assert get_texts(source) == [expected]
    assert source.table.superseded_count + source.table.skipped_count == 1


@pytest.mark.parametrize(
    ("sop_class", "content", "expected"),
    [
        (uid.EncapsulatedPDFStorage, create_pdf("Mass."), "Mass."),
        (uid.EncapsulatedCDAStorage, create_cda(create_cda_section("", "Mass.")).encode(), "Mass."),
        (uid.EncapsulatedCDAStorage, create_cda(create_cda_section("", "Mass")).encode(), "Mass"),
        (
            uid.EncapsulatedPDFStorage,
            b"%PDF-1.4",
            "ERROR: The report's PDF is damaged or encrypted.",
        ),
    ],
    ids=["pdf", "cda", "cda with other padding", "damaged"],
)
def test_encapsulated_documents(open_feed, sop_class, content, expected):
    files = {
        title: create_report(kind=sop_class, EncapsulatedDocument=content, DocumentTitle=title)
        for title in ("Low-dose CT", "Dose Report")
    }
    source = open_feed(files)
    assert (get_texts(source), source.table.skipped_count) == ([expected], 1)


@pytest.mark.parametrize(
    ("title", "is_report"),
    [
        ("CT Abdomen Pancreas Protocol", True),
        ("Reduced dose CT chest", True),
        ("CT Protocol Report", True),
        ("Patient Protocol", False),
        ("CT Chest Dose Summary", False),
        ("MRI Safety Questionnaire", False),
    ],
)
def test_only_administrative_titles_are_skipped(open_feed, title, is_report):
    fields = {"EncapsulatedDocument": create_pdf("Mass."), "DocumentTitle": title}
    files = {
        "1.dcm": create_report(kind=uid.EncapsulatedPDFStorage, **fields),
        "2.dcm": create_structured_report("2", create_text("Clear.")),
    }
    assert ("Mass." in get_texts(open_feed(files))) == is_report


def test_a_large_deflated_image_is_skipped(open_feed):
    image = pydicom.dcmread(io.BytesIO(create_report(kind=uid.CTImageStorage)))
    image.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    image.add_new("PixelData", "OB", random.Random(0).randbytes(2**21))
    image.save_as(file := io.BytesIO())
    source = open_feed({"1.dcm": file.getvalue(), "2.dcm": create_report(create_text("Mass."))})
    assert (get_texts(source), source.table.skipped_count) == (["Mass."], 1)


def test_truncated_sequence_of_undefined_length_fails(open_feed):
    content = create_structured_report(
        "1", create_text("No effusion."), create_text("Mass."), streamed=True
    )
    for length in range(len(content) - 200, len(content)):
        assert isinstance(get_pairs(open_feed(content[:length], "in.dcm"))[0][1], Failure), length


@pytest.mark.parametrize("predecessor", [None, "2.25.1"])
def test_addendum_documents_are_appended(open_feed, predecessor):
    fields = {"title_code": "55107-7", "predecessor": predecessor}
    files = {
        "1.dcm": create_verified("Mass.", "20240101"),
        "2.dcm": create_verified("Effusion.", "20240102", instance="2.25.2", **fields),
        "3.dcm": create_verified("Called.", "20240103", instance="2.25.3", **fields),
    }
    assert get_texts(open_feed(files)) == [
        "FINDINGS:\nMass.\nADDENDUM:\nEffusion.\nADDENDUM:\nCalled."
    ]
    assert "whose report is not in the export" in get_texts(open_feed(files["2.dcm"], "a.dcm"))[0]
