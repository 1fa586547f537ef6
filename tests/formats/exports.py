"""Build reports in the formats that hospital systems export."""

import base64
import csv
import io
import json

import docx
import pydicom
import xlsxwriter
from pyarrow import parquet, table
from pydicom import Dataset, FileMetaDataset, uid


def get_pairs(source):
    """Return the id and the state of each record."""
    return [(record.id, record.state) for record in source]


def encode_base64(content):
    return base64.b64encode(content if isinstance(content, bytes) else content.encode()).decode()


def create_oru(
    accession, *observations, status="F", signed="", code="CT", patient="P1", sent="20240101"
):
    """An observation is the text of a TX, or a (type, value) pair."""
    request = ["OBR", "1", "", accession, code, *[""] * 17, signed, "", "", status]
    segments = [f"MSH|^~\\&|RIS||||{sent}||ORU^R01|1|P|2.5", f"PID|1||{patient}", "|".join(request)]
    for number, observation in enumerate(observations, start=1):
        kind, value = ("TX", observation) if isinstance(observation, str) else observation
        segments.append(f"OBX|{number}|{kind}|R^Result||{value}||||||F")
    return "\r".join(segments) + "\r"


def escape_hl7(text):
    escapes = {"\\": "E", "|": "F", "^": "S", "&": "T", "~": "R", "\n": ".br"}
    return "".join(f"\\{escapes[c]}\\" if c in escapes else c for c in text)


def create_diagnostic_report(accession, text=None, **fields):
    identifier = [{"value": "other"}, {"type": {"coding": [{"code": "ACSN"}]}, "value": accession}]
    forms = (
        {"presentedForm": [{"contentType": "text/plain", "data": encode_base64(text)}]}
        if text
        else {}
    )
    kind = {"resourceType": "DiagnosticReport"}
    return {"identifier": identifier, "status": "final", **forms, **fields, **kind}


def create_bundle(*resources):
    entries = [{"resource": resource} for resource in resources]
    return json.dumps({"meta": {"tag": [1]}, "entry": entries, "resourceType": "Bundle"})


def create_dataset(**fields):
    dataset = Dataset()
    dataset.update(fields)
    return dataset


def create_concept_name(meaning):
    return [create_dataset(CodeValue="1", CodingSchemeDesignator="99X", CodeMeaning=meaning)]


def create_item(kind, name, *children, relation="CONTAINS", **fields):
    content = {"ContentSequence": list(children)} if children else {}
    heading = {"RelationshipType": relation, "ValueType": kind}
    return create_dataset(
        **heading, ConceptNameCodeSequence=create_concept_name(name), **content, **fields
    )


def create_structured_report(
    accession, *items, kind=uid.BasicTextSRStorage, streamed=False, **fields
):
    report = create_dataset(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=kind,
        SOPInstanceUID="2.25.1",
        AccessionNumber=accession,
        ConceptNameCodeSequence=create_concept_name("Report"),
        ContentSequence=list(items),
        **fields,
    )
    report["ContentSequence"].is_undefined_length = streamed
    report.file_meta = FileMetaDataset()
    report.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file = io.BytesIO()
    pydicom.dcmwrite(file, report, enforce_file_format=True)
    return file.getvalue()


def create_workbook(**sheets):
    """A cell may be a (number, format) pair. A text that starts with "#" is a formula error."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, cells in enumerate(rows):
                for column_index, cell in enumerate(cells):
                    value, number_format = cell if isinstance(cell, tuple) else (cell, "General")
                    if str(value).startswith("#"):
                        sheet.write_formula(number, column_index, "=NA()", None, value)
                        continue
                    sheet.write(
                        number, column_index, value, book.add_format({"num_format": number_format})
                    )
    return file.getvalue()


def create_parquet(**columns):
    file = io.BytesIO()
    parquet.write_table(table(columns), file, compression="zstd")
    return file.getvalue()


def format_csv(*rows):
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    return content.getvalue()


def create_docx(text):
    document, content = docx.Document(), io.BytesIO()
    document.add_paragraph(text)
    document.save(content)
    return content.getvalue()


def create_pdf(text):
    stream = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def create_every_format(rows):
    """Return the (id, text) `rows` in each format, by file name. A directory is a dict."""
    reports = [create_diagnostic_report(name, text) for name, text in rows]
    objects = [{"id": name, "text": text} for name, text in rows]
    return {
        "in.hl7": "".join(create_oru(name, escape_hl7(text)) for name, text in rows).encode(),
        "fhir.json": create_bundle(*reports).encode(),
        "fhir.ndjson": "\n".join(map(json.dumps, reports)).encode(),
        "array.json": json.dumps(objects, indent=1).encode(),
        "wrapped.json": json.dumps({"count": 1, "reports": objects}).encode(),
        "in.xlsx": create_workbook(Reports=[["Chest CT"], [], ["ID", "Report"], *rows]),
        "in.parquet": create_parquet(id=[r[0] for r in rows], report=[r[1] for r in rows]),
        "texts": {f"{name}.txt": text.encode() for name, text in rows},
        "sr": {
            name: create_structured_report(name, create_item("TEXT", "", TextValue=t))
            for name, t in rows
        },
    }


def save_files(path, content):
    if isinstance(content, dict):
        for name, inner in content.items():
            save_files(path / name, inner)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def get_texts(source):
    """Return each record's text, or "ERROR: " and its reason."""
    states = (record.state for record in source)
    return [state if isinstance(state, str) else f"ERROR: {state.reason}" for state in states]


def create_segment(name, **fields):
    """`fields` are named f1, f2 and so on, by their HL7 numbers."""
    values = {int(key[1:]): value for key, value in fields.items()}
    first = 2 if name == "MSH" else 1
    return "|".join([name, *(str(values.get(n, "")) for n in range(first, max(values) + 1))])


def create_message(*segments, message_type="ORU^R01", sent="20240101", patient="P1", **header):
    header = {"f2": "^~\\&", "f7": sent, "f9": message_type, "f11": "P", "f12": "2.5"} | header
    return "\r".join([create_segment("MSH", **header), f"PID|1||{patient}", *segments, ""])


def create_obr(status="F", accession="A1", **fields):
    defaults = {"f1": 1, "f3": accession, "f4": "71046^XR CHEST", "f25": status}
    return create_segment("OBR", **defaults | fields)


def create_obx(identifier, value, status="F", sub_id="", set_id=1, value_type="TX"):
    fields = {"f1": set_id, "f2": value_type, "f3": identifier, "f4": sub_id, "f5": value}
    return create_segment("OBX", **fields, f11=status)


def create_cda(*sections, header='<id root="1.2" extension="D1"/>', body=None):
    components = "".join(f"<component>{section}</component>" for section in sections)
    body = body or f"<structuredBody>{components}</structuredBody>"
    namespaces = 'xmlns="urn:hl7-org:v3" xmlns:ps3-20="urn:dicom-org:ps3-20" xmlns:sdtc="urn:s"'
    return (
        f"<ClinicalDocument {namespaces}>{header}<component>{body}</component></ClinicalDocument>"
    )


def create_cda_section(title, text, extra=""):
    return f"<section><title>{title}</title><text>{text}</text>{extra}</section>"
