"""FHIR XML and CDA."""

import gzip
import io
import tracemalloc

import pytest

from firstread.formats.clinical.cda import read_xml_records
from firstread.schema.errors import InputError
from tests.formats.exports import (
    create_cda,
    create_cda_section,
    create_pdf,
    encode_base64,
    get_pairs,
    get_texts,
)

FHIR_BUNDLE = """<?xml version="1.0" encoding="UTF-8"?>
<Bundle xmlns="http://hl7.org/fhir"><type value="searchset"/><total value="9"/>
<link><relation value="next"/><url value="https://fhir.example/r?page=2"/></link>
<entry><resource><DiagnosticReport><id value="r"/>
  <text><status value="additional"/>
    <div xmlns="http://www.w3.org/1999/xhtml"><p>There is <b>no</b>
      effusion.<br/>Nodule &lt;6 mm.</p></div></text>
  <contained><Observation><id value="c"/><code><text value="Pneumothorax"/></code>
    <valueBoolean value="false"/></Observation></contained>
  <identifier><value value="other"/></identifier>
  <identifier><type><coding><code value="ACSN"/></coding></type><value value="007"/></identifier>
  <status value="final"/><effectiveDateTime value="2024-03-01"/>
  <result><reference value="#c"/></result><result><reference value="Observation/o"/></result>
</DiagnosticReport></resource></entry>
<entry><resource><Observation><id value="o"/><code><text value="Impression"/></code>
  <valueString value="Sjögren.&#10;Stable."/></Observation></resource></entry></Bundle>"""


def create_version(number, text, extra="", set_id="S"):
    header = (
        f'<id root="1.2" extension="D{number}"/><setId root="1.3" extension="{set_id}"/>'
        f'<versionNumber value="{number}"/>{extra}'
    )
    return create_cda(create_cda_section("Findings", text), header=header)


def create_relation(code):
    parent = '<parentDocument><id root="1.2" extension="D1"/></parentDocument>'
    return f'<relatedDocument typeCode="{code}">{parent}</relatedDocument>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fhir_bundle(open_feed, encoding):
    source = open_feed(FHIR_BUNDLE.encode(encoding), "in.xml")
    (record,) = source
    assert (record.id, record.date) == ("007", "2024-03-01")
    assert record.state == (
        "There is no effusion.\nNodule <6 mm.\nPneumothorax: absent\nIMPRESSION:\nSjögren.\nStable."
    )
    assert len(source.table.missing_input_messages) == 1


def test_bundle_is_streamed_in_bounded_memory():
    entry = f'<entry><resource><Binary><data value="{"A" * 10_000}"/></Binary></resource></entry>'
    content = f'<Bundle xmlns="http://hl7.org/fhir">{entry * 2000}</Bundle>'.encode()
    stream = io.TextIOWrapper(io.BytesIO(content))
    tracemalloc.start()
    try:
        assert sum(element.tag == "entry" for element in read_xml_records("x", stream)) == 2000
        assert tracemalloc.get_traced_memory()[1] < len(content) / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('<!DOCTYPE x [<!ENTITY a "SECRET">]><ClinicalDocument>&a;</ClinicalDocument>', "entities"),
        ('<!DOCTYPE x [<!ENTITY a SYSTEM "absent.txt">]><ClinicalDocument/>', "entities"),
        ("<ClinicalDocument>&SECRET;</ClinicalDocument>", "not valid XML, at line 1"),
        (FHIR_BUNDLE[:-20], "truncated"),
        ("<ClinicalDocument>" + "<a>" * 200, "nests over 128 levels"),
        ("<settings><a/></settings>", "no FHIR resource or CDA document"),
    ],
)
def test_invalid_xml_is_refused_without_quoting_it(open_feed, content, reason):
    with pytest.raises(InputError, match=reason) as raised:
        open_feed(content, "in.xml")
    assert "SECRET" not in str(raised.value)


def test_cda_sections_and_columns(open_feed):
    header = """<id root="1.2" extension="D1"/><title>Report</title>
        <effectiveTime value="20240305"/>
        <recordTarget><patientRole><id root="1.9" extension="P1"/></patientRole></recordTarget>
        <inFulfillmentOf><order><id extension="O1"/><ps3-20:accessionNumber extension="A1"/></order>
        </inFulfillmentOf><documentationOf><serviceEvent><code code="C1" displayName="CT chest"/>
        <effectiveTime><low value="202403012330-0500"/></effectiveTime></serviceEvent>
        </documentationOf>"""
    findings = """<paragraph>There is <content>no</content>
        effusion<content revised="delete"> or mass</content>.</paragraph>
        <list><item>Mass.</item><item>Scar.</item></list>"""
    entry = """<entry><observation negationInd="true"><value displayName="Fracture"/></observation>
        </entry>"""
    subsection = create_cda_section("Findings", "Fever.")
    document = create_cda(
        create_cda_section("Catalog", "Series 1", '<code code="121181"/>'),
        create_cda_section(
            "Anamnese",
            "Cough.",
            f'<code code="55752-0"/><component>{subsection}</component>',
        ),
        create_cda_section(
            "Findings", findings, f"<component>{create_cda_section('Bones', '', entry)}</component>"
        ),
        header=header,
    )
    (record,) = open_feed(document, "in.xml")
    assert record.state == (
        "HISTORY:\nCough.\nFever.\nFINDINGS:\nThere is no effusion.\nMass.\nScar.\n"
        "Bones: Fracture: absent"
    )
    assert (record.id, record.patient, record.date) == ("A1", "P1", "2024-03-01")
    assert (record.exam, record.row.cells["order"]) == ("CT chest", "O1")


@pytest.mark.parametrize(
    ("attributes", "content", "expected"),
    [
        ("", "No effusion.\nMass.", "No effusion.\nMass."),
        ('mediaType="text/html"', "<![CDATA[<p>No\nmass.</p>]]>", "No mass."),
        (
            'mediaType="application/pdf" representation="B64"',
            encode_base64(create_pdf("Mass.")),
            "Mass.",
        ),
        (
            'representation="B64" compression="GZ"',
            encode_base64(gzip.compress(b"Mass.", mtime=0)),
            "Mass.",
        ),
        (
            'representation="B64" compression="GZ"',
            encode_base64(gzip.compress(b"Mass.")[:-9]),
            "ERROR",
        ),
        ('mediaType="application/pdf"', '<reference value="report.pdf"/>', "ERROR"),
    ],
    ids=["text", "html", "pdf", "gzip", "truncated gzip", "link"],
)
def test_cda_unstructured_body(open_feed, attributes, content, expected):
    document = create_cda(body=f"<nonXMLBody><text {attributes}>{content}</text></nonXMLBody>")
    (text,) = get_texts(open_feed(document, "in.xml"))
    assert text.partition(":")[0] == expected


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (create_version(10, "Clear."), "Clear."),
        (create_version(2, "Clear.", create_relation("RPLC"), "T"), "Clear."),
        (
            create_version(2, "Effusion.", create_relation("APND")),
            "FINDINGS:\nMass.\nADDENDUM:\nEffusion.",
        ),
        (
            create_version(2, "", '<sdtc:statusCode code="nullified"/>'),
            "ERROR: The report was withdrawn.",
        ),
        (create_version(2, "Cells.", '<code code="11526-1"/>', "T"), "Mass."),
    ],
    ids=["version number", "replacement", "addendum", "nullified", "pathology"],
)
def test_cda_versions(open_feed, later, expected):
    source = open_feed({"a.xml": later, "b.xml": create_version(1, "Mass.")})
    assert get_texts(source) == [expected]


def test_several_cda_documents_under_one_root(open_feed):
    documents = create_version(1, "Mass.") + create_version(2, "Clear.", set_id="T")
    assert get_pairs(open_feed(f"<export>{documents}</export>", "in.xml")) == [
        ("D1", "Mass."),
        ("D2", "Clear."),
    ]
