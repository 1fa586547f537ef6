import json

import pytest

from firstread.schema.errors import InputError
from tests.formats.exports import (
    create_bundle,
    create_diagnostic_report,
    create_pdf,
    encode_base64,
    get_pairs,
    get_texts,
)

WITHDRAWN = "ERROR: The report was withdrawn."
WHOLE_REPORT = "Findings: Large mass.\nImpression: Cancer."


def create_attachment(content_type, content, **fields):
    return {"contentType": content_type, "data": encode_base64(content), **fields}


def create_narrative(text, status="generated"):
    paragraphs = "".join(f"<p>{line}</p>" for line in text.split("\n"))
    return {
        "status": status,
        "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</div>',
    }


def create_result(resource_id, name, **fields):
    return {"resourceType": "Observation", "id": resource_id, "code": {"text": name}, **fields}


def create_references(*urls):
    return [{"reference": url} for url in urls]


def create_document(resource_id, text, relation=None, target="a", **fields):
    if relation:
        fields["relatesTo"] = [
            {"code": relation, "target": {"reference": f"DocumentReference/{target}"}}
        ]
    content = [{"attachment": create_attachment("text/plain", text)}]
    return {"resourceType": "DocumentReference", "id": resource_id, "content": content, **fields}


def create_page(number, *relations, **fields):
    """Return a search result with one report, and links to the pages next to `number`."""
    targets = {"self": number, "next": number + 1, "previous": number - 1}
    links = [{"relation": r, "url": f"https://fhir.example/r?page={targets[r]}"} for r in relations]
    entries = [{"resource": create_diagnostic_report(str(number), "Clear.")}]
    page = {"resourceType": "Bundle", "entry": entries, "type": "searchset", "link": links}
    return json.dumps(page | fields)


@pytest.fixture
def read_report(open_feed):
    def read_text(*other_resources, **fields):
        report = create_diagnostic_report("007", conclusion="Cancer.") | fields
        (text,) = get_texts(open_feed(create_bundle(report, *other_resources), "in.json"))
        return text

    return read_text


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        ([], "Cancer."),
        (
            [
                create_attachment("text/html", "<p>Copy.</p>"),
                create_attachment("text/plain", "Whole."),
            ],
            "Whole.",
        ),
        (
            [create_attachment("text/plain", "Report."), create_attachment("text/plain", "More.")],
            "Report.\nMore.",
        ),
        ([create_attachment("text/plain; charset=ISO-8859-2", "Łódź".encode("latin2"))], "Łódź"),
        ([create_attachment("application/xhtml", "<p>No\n<b>mass</b></p><p>B</p>")], "No mass\nB"),
        ([create_attachment("text/rtf", "{\\rtf1 Mass.}")], "Mass."),
        (
            [
                create_attachment("text/plain", "See attached."),
                create_attachment("application/pdf", create_pdf("Mass.")),
            ],
            "Mass.",
        ),
        (
            [
                {"contentType": "text/plain", "url": "Binary/absent"},
                create_attachment("text/html", "Mass."),
            ],
            "Mass.",
        ),
        ([{"url": f"data:text/plain;base64,{encode_base64('Mass.')}"}], "Mass."),
        ([{"url": "https://fhir.example/r4/Binary/b/_history/2"}], "Binary text."),
        (
            [
                create_attachment("text/plain", "Called.", title="Addendum"),
                create_attachment("text/html", "Mass.", title="Narrative"),
                create_attachment("text/plain", "Cancer.", title="Impression"),
            ],
            "Mass.\nIMPRESSION:\nCancer.\nADDENDUM:\nCalled.",
        ),
    ],
)
def test_presented_form_is_read(read_report, forms, expected):
    binary = {
        "resourceType": "Binary",
        "id": "b",
        **create_attachment("text/plain", "Binary text."),
    }
    conclusion = None if forms else "Cancer."
    assert read_report(binary, presentedForm=forms, conclusion=conclusion) == expected


def create_contained_result(name, **fields):
    return {"contained": [create_result("o", name, **fields)], "result": create_references("#o")}


@pytest.mark.parametrize(
    ("form", "fields", "expected_suffix"),
    [
        (WHOLE_REPORT, {"text": create_narrative(WHOLE_REPORT)}, ""),
        (WHOLE_REPORT, {"text": create_narrative("CT pulmonary embolism")}, ""),
        (WHOLE_REPORT, {"conclusion": "See attached PDF."}, ""),
        (WHOLE_REPORT, {"result": create_references("Observation/absent")}, ""),
        (WHOLE_REPORT, create_contained_result("Reason for exam", valueString="Pneumonia."), ""),
        ("See attached.", {}, ""),
        ("FINDINGS: Mass.", {}, "\nIMPRESSION:\nCancer."),
        ("Cancer. ADDENDUM: Benign.", {"conclusion": "Mass."}, "\nFINAL REPORT:\nMass."),
        (
            "No effusion. Cancer.",
            create_contained_result("Addendum", valueString="Effusion."),
            "\nADDENDUM:\nEffusion.",
        ),
        (
            "IMPRESSION: Cancer.",
            create_contained_result("Narrative", valueString="Effusion. Cancer."),
            "\nREPORT:\nEffusion.",
        ),
        (
            "Cancer.",
            {"text": create_narrative("Cancer.\nADDENDUM: Effusion.")},
            "\nADDENDUM:\nEffusion.",
        ),
    ],
)
def test_content_that_the_form_lacks_is_appended(read_report, form, fields, expected_suffix):
    forms = [create_attachment("text/plain", form)]
    assert read_report(presentedForm=forms, **fields) == form + expected_suffix


def test_appended_report_with_a_missing_result_fails(read_report):
    forms, results = [create_attachment("text/plain", "Mass.")], create_references("Observation/1")
    assert "not in the input" in read_report(presentedForm=forms, result=results, status="appended")


@pytest.mark.parametrize(
    ("element", "code", "expected"),
    [
        ("valueCodeableConcept", "2667000", "Pneumothorax: absent"),
        ("valueCodeableConcept", "52101004", "Pneumothorax: present"),
        ("valueCodeableConcept", "small", "Pneumothorax: small"),
        ("valueCodeableConcept", "99999", "ERROR: A finding's value is an unknown code"),
        ("interpretation", "POS", "Pneumothorax: present"),
        ("interpretation", "NEG", "Pneumothorax: absent"),
    ],
)
def test_codes_without_display_text(read_report, element, code, expected):
    fields = create_contained_result("Pneumothorax", **{element: {"coding": [{"code": code}]}})
    assert read_report(**fields).startswith(expected)


@pytest.mark.parametrize(
    ("version", "expected"), [("1", "Version 1."), ("2", "Version 2."), ("3", "ERROR: ")]
)
def test_versioned_reference_resolves_to_that_version(read_report, version, expected):
    results = [
        create_result("o", "Narrative", valueString=f"Version {n}.", meta={"versionId": n})
        for n in "12"
    ]
    references = create_references(f"Observation/o/_history/{version}")
    assert read_report(*results, result=references).startswith(expected)


def test_subsetted_report_fails_and_is_incomplete_input(open_feed):
    report = create_diagnostic_report(
        "1", conclusion="Mass.", meta={"tag": [{"code": "SUBSETTED"}]}
    )
    source = open_feed(create_bundle(report), "in.json")
    assert get_texts(source)[0].startswith("ERROR: The resource is tagged SUBSETTED")
    assert len(source.table.missing_input_messages) == 1


@pytest.mark.parametrize(("code", "message_count"), [("incomplete", 1), ("informational", 0)])
def test_operation_outcome_can_mark_incomplete_input(open_feed, code, message_count):
    outcome = {"resourceType": "OperationOutcome", "issue": [{"code": code}]}
    source = open_feed(create_bundle(create_diagnostic_report("1", "Mass."), outcome), "in.json")
    assert len(source.table.missing_input_messages) == message_count


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"presentedForm": [create_attachment("application/pdf", "%PDF-1.4")]}, "damaged"),
        ({"presentedForm": [create_attachment("image/png", b"\x89PNG")]}, "not plain text"),
        ({"presentedForm": [{"contentType": "text/plain", "url": "Binary/1"}]}, "never fetched"),
        ({"presentedForm": [{"contentType": "text/plain", "data": "Not base64."}]}, "not base64"),
        ({"result": create_references("Observation/absent")}, "not in the input"),
    ],
)
def test_conclusion_never_replaces_unreadable_content(read_report, fields, reason):
    assert reason in read_report(**fields)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": create_narrative(WHOLE_REPORT)}, WHOLE_REPORT),
        ({"text": create_narrative("Large mass.")}, "Large mass.\nIMPRESSION:\nCancer."),
        ({"text": create_narrative("No narrative.", "empty")}, "Cancer."),
        ({"text": create_narrative("Generated Narrative\nstatus: final")}, "Cancer."),
        ({"text": create_narrative("CT embolism"), "code": {"text": "CT embolism"}}, "Cancer."),
        (
            {"text": create_narrative(WHOLE_REPORT), "presentedForm": [{"url": "Binary/1"}]},
            WHOLE_REPORT,
        ),
        ({"conclusion": None, "conclusionCode": [{"coding": [{"display": "Mass"}]}]}, "Mass"),
        ({"conclusionCode": [{"text": "Effusion"}]}, "Cancer.\nIMPRESSION:\nEffusion"),
        ({"conclusion": "No mass.", "conclusionCode": [{"text": "Mass"}]}, "No mass."),
        ({"note": [{"text": "Effusion."}]}, "Cancer.\nEffusion."),
    ],
)
def test_narrative_and_conclusion(read_report, fields, expected):
    assert read_report(**fields) == expected


def test_results_of_each_value_type(read_report):
    size = {
        "code": {"text": "Size"},
        "valueQuantity": {"comparator": "<", "value": 6, "unit": "mm"},
    }
    results = [
        create_result("a", "Findings", hasMember=create_references("#b", "#c", "#a")),
        create_result("b", "Pneumothorax", valueBoolean=False),
        create_result("c", "Finding", valueCodeableConcept={"text": "Nodule"}, component=[size]),
        create_result("d", "Finding", valueString="Wrong.", status="entered-in-error"),
        create_result("e", "Reason for exam", valueString="Pneumonia."),
    ]
    assert read_report(contained=results, result=create_references("#a", "#d", "#e")) == (
        "HISTORY:\nPneumonia.\nFINDINGS:\nPneumothorax: absent\nNodule (Size: <6 mm)\n"
        "IMPRESSION:\nCancer."
    )


def test_references_resolve_across_bulk_export_files(open_feed):
    report = create_diagnostic_report(
        "1", result=create_references("Observation/o"), presentedForm=[{"url": "Binary/absent"}]
    )
    versions = [
        create_result("o", "Narrative", valueString=text, meta={"versionId": version})
        for text, version in (("Current.", "10"), ("Outdated.", "9"))
    ]
    files = {
        "DiagnosticReport.ndjson": json.dumps(report),
        "Observation.ndjson": "\n".join(map(json.dumps, versions)),
        "Patient.ndjson": '{"resourceType": "Patient", "id": "1"}',
    }
    source = open_feed(files)
    assert (get_pairs(source), source.table.skipped_count) == ([("1", "Current.")], 2)


def test_reused_ids_resolve_within_their_own_bundle(open_feed):
    files = {
        f"{name}.json": create_bundle(
            create_diagnostic_report(name, id="1", result=create_references("Observation/1")),
            create_result("1", "Narrative", valueString=name),
        )
        for name in "AB"
    }
    assert get_pairs(open_feed(files)) == [("A", "A"), ("B", "B")]


def test_columns_and_uuid_references(open_feed):
    report = create_diagnostic_report(
        "1",
        result=create_references("urn:uuid:2"),
        subject={"reference": "urn:uuid:3"},
        code={"coding": [{"code": "24627-2", "display": "CT Chest"}]},
        effectivePeriod={"start": "2024-03-01T23:30:00-05:00"},
    )
    resources = [
        report,
        create_result("o", "Narrative", valueString="Mass."),
        {"resourceType": "Patient", "identifier": [{"value": "M1"}]},
    ]
    entries = [{"fullUrl": f"urn:uuid:{n}", "resource": r} for n, r in enumerate(resources, 1)]
    (record,) = open_feed(json.dumps({"resourceType": "Bundle", "entry": entries}), "in.json")
    assert (record.state, record.patient, record.date) == ("Mass.", "M1", "2024-03-01")
    assert (record.exam, record.row.cells["procedure"]) == ("CT Chest", "24627-2")


def test_versions_in_nested_bundles_and_lines(open_feed):
    lines = [
        create_bundle(
            create_diagnostic_report(
                "1", "Fixed.", status="corrected", issued="2024-01-02T00:00:00Z"
            )
        ),
        json.dumps(create_diagnostic_report("1", "Final.", issued="2024-01-01T00:00:00Z")),
        json.dumps(create_diagnostic_report("2", "Wrong.", status="entered-in-error")),
        '{"resourceType": "Observation"}',
        '{"resourceType": "Diagno',
    ]
    source = open_feed("\n".join(lines), "in.ndjson")
    first, second, third = get_texts(source)
    assert (first, second) == ("Fixed.", WITHDRAWN)
    assert "Line 5" in third
    assert (source.table.superseded_count, source.table.skipped_count) == (1, 1)


def test_single_resource_and_truncated_bundle(open_feed):
    report = create_diagnostic_report("1", "Clear.")
    assert get_pairs(open_feed(json.dumps(report, indent=2), "in.json")) == [("1", "Clear.")]
    with pytest.raises(InputError, match="not valid JSON"):
        open_feed(create_bundle(report, report)[:-40], "in.json")


@pytest.mark.parametrize(
    ("status", "text", "expected"),
    [
        ("final", "Other.", ["Mass.", "Other."]),
        ("amended", "Other.", ["Mass.", "Other."]),
        ("entered-in-error", "Mass.", ["Mass.", WITHDRAWN]),
        ("preliminary", "Draft.", ["Mass."]),
        ("final", "Mass.", ["Mass."]),
        ("appended", "Effusion.", ["Mass.\nADDENDUM:\nEffusion."]),
        ("final", "Addendum: Effusion.", ["Mass.\nAddendum: Effusion."]),
    ],
)
def test_status_belongs_to_its_own_resource(open_feed, status, text, expected):
    reports = [
        create_diagnostic_report("1", "Mass.", id="a"),
        create_diagnostic_report("1", text, id="b", status=status),
    ]
    assert get_texts(open_feed(create_bundle(*reports), "in.json")) == expected


@pytest.mark.parametrize(
    ("newest", "expected"),
    [
        ({"request": {"method": "DELETE", "url": "DiagnosticReport/a/_history/3"}}, WITHDRAWN),
        ({"resource": create_diagnostic_report("1", "New.", id="a")}, "New."),
        (
            {
                "resource": create_diagnostic_report(
                    "1", "New.", id="a", subject={"reference": "Patient/2"}
                )
            },
            "New.",
        ),
    ],
)
def test_history_bundle_lists_the_newest_version_first(open_feed, newest, expected):
    oldest = create_diagnostic_report(
        "1", "Old.", id="a", status="amended", subject={"reference": "Patient/1"}
    )
    deletion = {"request": {"method": "DELETE", "url": "DiagnosticReport/a"}}
    history = {"resourceType": "Bundle", "entry": [newest, deletion, {"resource": oldest}]}
    source = open_feed(json.dumps(history | {"type": "history"}), "in.json")
    assert (get_texts(source), [record.id for record in source]) == ([expected], ["1"])


@pytest.mark.parametrize(
    ("first_status", "second", "expected"),
    [
        ("superseded", create_document("b", "New.", "replaces"), ["New."]),
        ("current", create_document("b", "New.", "replaces"), ["New."]),
        ("current", create_document("b", "New.", "replaces", docStatus="preliminary"), ["Mass."]),
        (
            "current",
            create_document("b", "New.", "replaces", status="entered-in-error"),
            ["Mass.", WITHDRAWN],
        ),
        ("current", create_document("b", "Effusion.", "appends"), ["Mass.\nADDENDUM:\nEffusion."]),
        ("current", create_document("b", "Signature", "signs"), ["Mass."]),
        (
            "current",
            create_document("b", "Home.", type={"coding": [{"code": "18842-5"}]}),
            ["Mass."],
        ),
        (
            "superseded",
            create_document("b", "Effusion.", "appends", "absent"),
            [
                "ERROR: The report was replaced by one that is not in the export.",
                "ERROR: This is an addendum whose report is not in the export.",
            ],
        ),
    ],
)
def test_document_relations(open_feed, first_status, second, expected):
    first = create_document("a", "Mass.", status=first_status)
    assert get_texts(open_feed(create_bundle(first, second), "in.json")) == expected


def test_documents_that_replace_each_other_give_one_row(open_feed):
    documents = [create_document(a, f"{a}.", "replaces", b) for a, b in ("ab", "ba")]
    assert len(get_pairs(open_feed(create_bundle(*documents), "in.json"))) == 1


def test_document_that_exposes_a_report_again_is_skipped(open_feed):
    attachment = {"contentType": "text/plain", "url": "Binary/b"}
    resources = [
        {"resourceType": "DocumentReference", "id": "d", "content": [{"attachment": attachment}]},
        create_diagnostic_report("1", presentedForm=[attachment]),
        {"resourceType": "Binary", "id": "b", "data": encode_base64("Mass.")},
    ]
    source = open_feed(create_bundle(*resources), "in.json")
    assert (get_pairs(source), source.table.skipped_count) == ([("1", "Mass.")], 1)


def test_composition_is_read_once(open_feed):
    texts = {"History": "Cough.", "Findings": "Mass."}
    sections = [{"title": title, "text": create_narrative(text)} for title, text in texts.items()]
    composition = {"resourceType": "Composition", "id": "c", "section": sections}
    report = create_diagnostic_report("1", composition={"reference": "Composition/c"})
    expected = "HISTORY:\nCough.\nFINDINGS:\nMass."
    assert get_pairs(open_feed(create_bundle(composition), "a.json")) == [("c", expected)]
    assert get_pairs(open_feed(create_bundle(composition, report), "b.json")) == [("1", expected)]


@pytest.mark.parametrize(
    "fields",
    [
        {"category": [{"coding": [{"code": "LAB"}]}]},
        {"category": [{"text": "Microbiology"}]},
        {"code": {"coding": [{"code": "11526-1"}]}},
        {"specimen": create_references("Specimen/1")},
    ],
)
def test_laboratory_reports_are_skipped_and_counted(open_feed, fields):
    reports = [
        create_diagnostic_report("1", "Pleural fluid.", **fields),
        create_diagnostic_report("2", "Clear."),
    ]
    source = open_feed(create_bundle(*reports), "in.json")
    assert (get_pairs(source), source.table.skipped_count) == ([("2", "Clear.")], 1)


FIRST, MIDDLE, LAST = (
    create_page(1, "self", "next"),
    create_page(2, "self", "next", "previous"),
    create_page(3, "self", "previous"),
)


@pytest.mark.parametrize(
    ("pages", "missing_count"),
    [
        ([FIRST], 1),
        ([create_page(1, total=50)], 1),
        ([create_page(1, total=1)], 0),
        ([LAST], 1),
        ([FIRST, MIDDLE], 1),
        ([FIRST, LAST], 2),
        ([LAST, FIRST, MIDDLE], 0),
        ([create_page(1, "next", total=2), create_page(2, total=2)], 0),
        ([create_page(1, "next", total=3), create_page(3, total=3)], 1),
        ([create_page(1, "next", total=2), create_page(1, "next", total=2)], 1),
        ([create_page(1, "next", total=1)], 0),
        ([create_page(1, "next"), create_page(2)], 0),
    ],
)
@pytest.mark.parametrize("layout", ["directory", "lines", "array"])
def test_missing_pages_are_reported(open_feed, pages, missing_count, layout):
    content, name = {
        "directory": ({f"{index}.json": page for index, page in enumerate(pages)}, "feed"),
        "lines": ("\n".join(pages), "in.ndjson"),
        "array": (f"[{','.join(pages)}]", "in.json"),
    }[layout]
    messages = open_feed(content, name).table.missing_input_messages
    assert len(messages) == missing_count
    assert not any("fhir.example" in message for message in messages)


@pytest.mark.parametrize("value", [None, 1, "x", [], [[]], {"a": None}, [{"coding": 1}], True])
def test_fields_of_unexpected_types_do_not_crash(open_feed, value):
    names = "identifier category code subject result text relatesTo meta contained section content"
    for resource_type in ("DiagnosticReport", "DocumentReference", "Composition"):
        resource = dict.fromkeys(names.split(), value) | {"resourceType": resource_type}
        source = open_feed(
            create_bundle(resource, create_diagnostic_report("2", "Clear.")), "in.json"
        )
        assert ("2", "Clear.") in get_pairs(source)
