"""Reports that are stored in several columns, and the columns that describe a report."""

import pytest

from firstread.formats.records import open_source
from firstread.formats.table import parse_date
from firstread.schema.errors import InputError
from tests.formats.exports import create_workbook, format_csv, get_pairs

BODY, IMPRESSION = "The heart is enlarged.", "Large right pneumothorax."


def read_text(open_input, cells, **options):
    content = format_csv(["accession", *cells], ["A1", *cells.values()])
    [(_, text)] = get_pairs(open_input(content, **options))
    return text


@pytest.mark.parametrize(
    ("body_column", "impression_column", "expected_headings"),
    [
        ("NARRATIVE", "IMPRESSION_TEXT", ("NARRATIVE", "IMPRESSION")),
        ("FINDINGS_TEXT", "IMPRESSION", ("FINDINGS", "IMPRESSION")),
        ("RadReportText", "Report Impression", ("REPORT", "IMPRESSION")),
        ("n.RESULT_NARRATIVE", "i.RESULT_IMPRESSION", ("REPORT", "IMPRESSION")),
        ("Hallazgos", "Conclusión", ("FINDINGS", "IMPRESSION")),
        ("Observations", "Opinion", ("REPORT", "IMPRESSION")),
        ("Findings", "Summary", ("Findings", "IMPRESSION")),
        ("Report", "ADDENDUM_TEXT", ("Report", "ADDENDUM")),
        ("Heart", "impression", ("Heart", "impression")),
    ],
)
def test_body_and_impression_are_joined(
    open_input, body_column, impression_column, expected_headings
):
    text = read_text(open_input, {body_column: BODY, impression_column: IMPRESSION})
    assert text == f"{expected_headings[0]}: {BODY}\n{expected_headings[1]}: {IMPRESSION}"


def test_addenda_follow_the_report_in_numeric_order(open_input):
    cells = {"Addendum 10": "Third.", "ADDENDUM_2": "Second.", "Addendum Date": "2024-03-05"}
    cells |= {"RPT_TEXT": BODY, "Addendum 1 Text": "First.", "Addendum 3": "NULL"}
    assert read_text(open_input, cells) == (
        f"REPORT: {BODY}\nADDENDUM: First.\nADDENDUM: Second.\nADDENDUM: Third."
    )


def test_history_comes_first_and_ends_at_a_standard_heading(open_input):
    cells = {
        "Report Text": BODY,
        "Reason for Exam": "Rule out pneumonia. " * 9,
        "COMPARISON": "May",
    }
    assert read_text(open_input, cells) == BODY
    assert read_text(open_input, cells, reads_context=True) == (
        f"HISTORY: {cells['Reason for Exam'].strip()}\nCOMPARISON: May\nREPORT: {BODY}"
    )
    cells = {"CLINICAL_HX": "Pneumonia", "blurb": BODY}
    assert read_text(open_input, cells, text_columns=list(cells)) == (
        f"HISTORY: Pneumonia\nREPORT:\nblurb: {BODY}"
    )


def test_history_without_a_report_is_a_failure(open_input):
    content = format_csv(["id", "history", "report"], [1, "Cough", BODY], [2, "Pneumonia.", ""])
    assert "no text" in get_pairs(open_input(content))[1][1].reason


def test_wet_read_is_marked_as_preliminary(open_input):
    cells = {"Report": BODY, "Wet Read": IMPRESSION}
    assert read_text(open_input, cells) == (
        f"PRELIMINARY REPORT: {IMPRESSION}\nFINAL REPORT:\nReport: {BODY}"
    )


def test_named_columns_give_the_text_that_annotations_were_stored_under(open_input):
    cells = {"indication": "Cough", "FINDINGS_TEXT": BODY, "IMPRESSION_TEXT": IMPRESSION}
    assert read_text(open_input, cells, text_columns=["FINDINGS_TEXT", "IMPRESSION_TEXT"]) == (
        f"FINDINGS_TEXT: {BODY}\nIMPRESSION_TEXT: {IMPRESSION}"
    )


@pytest.mark.parametrize(
    "names",
    [
        ("Report Text", "Report Text 2"),
        ("TEXT1", "TEXT2"),
        ("Report", "Report (cont'd)"),
        ("report_text", "report_overflow"),
        ("Report", "Overflow"),
    ],
)
def test_overflow_columns_continue_the_text(open_input, names):
    assert read_text(open_input, {names[1]: IMPRESSION, names[0]: BODY}) == f"{BODY}\n{IMPRESSION}"


@pytest.mark.parametrize("offset", range(12))
def test_text_split_at_the_column_width_is_rejoined(open_input, offset):
    text = "é" * (1988 + offset) + " no pneumothorax. Mild edema."
    cells = {"REPORT_1": text[:2000], "REPORT_2": text[2000:]}
    assert read_text(open_input, cells).split() == text.split()


def test_full_excel_cell_with_an_overflow_column_is_whole(open_input):
    start = "x" * 32_760 + " pneumo"
    rows = [["id", "Report", "Report 2"], ["1", start, "thorax."], ["2", start, ""]]
    whole, truncated = get_pairs(open_input(create_workbook(Data=rows), "in.xlsx"))
    assert whole == ("1", f"{start}thorax.")
    assert "Excel's limit" in truncated[1].reason


def test_number_or_flag_under_a_text_name_is_not_text(open_input):
    cells = {
        "Report #": "5521",
        "Final": "Y",
        "Result": "Abnormal",
        "Lungs": "abnormal",
        "NOTE_TEXT": BODY,
    }
    assert read_text(open_input, cells) == BODY


def test_only_prose_column_is_the_text(open_input):
    assert (
        read_text(open_input, {"Site": "North", "Patient Name": "Roe, Test.", "X7": BODY}) == BODY
    )


@pytest.mark.parametrize(
    "cells",
    [
        {"report": BODY, "report_text": IMPRESSION},
        {"report": "5521", "blurb": BODY},
        {"findings": BODY, "blurb": IMPRESSION},
        {"blurb": BODY, "impression": IMPRESSION},
        {"first": BODY, "second": IMPRESSION},
    ],
)
def test_ambiguous_text_columns_require_the_text_option(open_input, cells):
    with pytest.raises(InputError, match="--text"):
        read_text(open_input, cells)


@pytest.mark.parametrize("column", ["Comments", "Prior Report", "report_html"])
def test_prose_that_is_not_read_is_reported_wherever_it_starts(open_input, column):
    rows = [[number, BODY, ""] for number in range(1500)]
    source = open_input(format_csv(["id", "report", column], *rows, ["last", BODY, IMPRESSION]))
    assert get_pairs(source)[-1] == ("last", BODY)
    [warning] = source.warnings
    assert f"not read: '{column}'" in warning


@pytest.mark.parametrize("name", ["Report Impression", "NOTE_TEXT", "RPT_CLOB", "col_a", "Notes"])
def test_single_text_column(open_input, name):
    assert get_pairs(open_input(f"{name}\n{BODY}\n{IMPRESSION}\n")) == [
        ("1", BODY),
        ("2", IMPRESSION),
    ]


def test_commas_in_a_single_column_are_punctuation(open_input):
    content = 'Report\nNo effusion, no edema; 1,5 cm nodule.\n"Clear,\nstable."\n'
    assert get_pairs(open_input(content)) == [
        ("1", "No effusion, no edema; 1,5 cm nodule."),
        ("2", "Clear,\nstable."),
    ]


def test_report_that_starts_with_a_title_is_not_a_column(open_input):
    with pytest.raises(InputError, match="--format text or csv"):
        open_input(f"RADIOLOGY REPORT\n{BODY}\nIMPRESSION: {IMPRESSION}", "in.txt")


def test_omop_note_table_skips_pathology(open_input):
    header = "note_id,person_id,note_date,note_datetime,note_type_concept_id,note_class_concept_id"
    source = open_input(
        f"{header},note_title,note_text,provider_id,note_source_value\n"
        f"71,5,2024-02-01,,32841,0,XR chest,{BODY},9,\n"
        "72,5,2024-02-02,,32835,0,Lung biopsy,Organising pneumonia.,9,\n"
    )
    [record] = source
    assert (record.id, record.state, record.patient) == ("71", BODY, "5")
    assert (record.date, record.exam, source.table.skipped_count) == ("2024-02-01", "XR chest", 1)


@pytest.mark.parametrize(
    ("column", "values", "expected_ids"),
    [
        ("Order Type", ["Imaging", "Lab", "Pathology and Cytology", "Cath Lab"], ["1", "4"]),
        ("REPORT_TYPE", ["SURGICAL PATHOLOGY REPORT", "CT CHEST", "Microbiology"], ["2"]),
        ("category", ["Radiology", "Pathology", ""], ["1", "3"]),
        ("category", ["Normal", "Pathology"], ["1", "2"]),
        ("note_type", ["Pathology", "Pathology"], ["1", "2"]),
    ],
)
def test_laboratory_rows_of_a_mixed_table_are_skipped(open_input, column, values, expected_ids):
    source = open_input(format_csv([column, "text"], *([value, BODY] for value in values)))
    assert [record.id for record in source] == expected_ids
    assert source.table.skipped_count == len(values) - len(expected_ids)


def test_metadata_columns_are_found_or_named(open_input):
    content = (
        "Acc #,Patient Name,MRN,DOB,Report Date,Exam Date,Exam Description,Modality,Report\n"
        f"A1,Roe,007,1950-01-02,2024-03-06,2024-03-05 14:30,CT CHEST,CT,{BODY}\n"
        f"A2,,NULL,,,,,,{BODY}"
    )
    metadata = [(record.patient, record.date, record.exam) for record in open_input(content)]
    assert metadata == [("007", "2024-03-05", "CT CHEST"), (None, None, None)]
    named = open_input(
        content, patient_column="patient name", date_column="report_date", exam_column="Modality"
    )
    record = next(iter(named))
    assert (record.patient, record.date, record.exam) == ("Roe", "2024-03-06", "CT")
    with pytest.raises(InputError, match="no column 'when'"):
        open_input(content, date_column="when")


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-25", "2024/3/25", "2024-03-25T23:30:00-05:00", "2024-03-25 00:00:00.000"),
        *("20240325", "20240325143000+0100", 20240325, "25-MAR-24", "25MAR2024:14:30:00"),
        *("March 25, 2024 2:30 PM", "Mon, 25 Mar 2024", "25 de marzo de 2024", "3/25/24 2:30 PM"),
        *("25.03.2024", "45376", 45376.6, "25-MAR-24 02.30.00.000000 PM"),
    ],
)
def test_date_spellings(cell):
    assert parse_date(cell, None) == "2024-03-25"


@pytest.mark.parametrize(
    "cell", ["2024-02-30", "2024", "2024-03", "13/13/2024", "1899-12-30", "24-03-25", "7", "soon"]
)
def test_invalid_or_partial_date_is_none(cell):
    assert parse_date(cell, "day-first") is None


@pytest.mark.parametrize(
    ("other_cell", "date_order", "expected_date"),
    [
        ("13/02/2024", None, "2024-02-01"),
        ("02/13/2024", None, "2024-01-02"),
        ("03/04/2024", None, None),
        ("03/04/2024", "month-first", "2024-01-02"),
    ],
)
def test_date_order_is_inferred_from_the_whole_column(
    open_input, other_cell, date_order, expected_date
):
    rows = [["01/02/2024", BODY]] * 1500 + [[other_cell, BODY]]
    source = open_input(format_csv(["date", "report"], *rows), date_order=date_order)
    record = next(iter(source))
    assert (record.date, record.state) == (expected_date, BODY)
    assert ["--date-order" in text for text in source.warnings] == [True] * (not expected_date)


def test_contradictory_and_invalid_dates_keep_their_reports(open_input):
    cells = ["13/02/2024", "02/13/2024", "01/02/2024", "SECRET"]
    source = open_input(format_csv(["date", "report"], *([cell, BODY] for cell in cells)))
    assert [record.date for record in source] == ["2024-02-13", "2024-02-13", None, None]
    assert {record.state for record in source} == {BODY}
    assert len(source.warnings) == 2
    assert "SECRET" not in str(source.warnings)


@pytest.mark.parametrize("column", ["status", "RESULT_STATUS", "Report Status"])
@pytest.mark.parametrize(
    "status", ["Cancelled", "CANCELED", "Entered in error", "entered-in-error"]
)
def test_withdrawn_row_fails(open_input, column, status):
    content = format_csv(["id", column, "report"], [1, status, BODY], [2, "Corrected", BODY])
    withdrawn, corrected = open_input(content)
    assert withdrawn.state.reason == f"The report was withdrawn, according to column '{column}'."
    assert corrected.state == BODY
    assert [record.state for record in open_input(content, label_names=[column])] == [BODY] * 2


def test_patient_ids_are_normalized(open_input):
    expected = dict.fromkeys(["NULL", "0", "0.0", "000000", "Unknown", "-1", "99999999", "XXXX"])
    expected |= {"123.0": "123", "123": "123", "0123": "0123", "999": "999", "1.20": "1.20"}
    content = format_csv(["MRN", "report"], *([patient, BODY] for patient in expected))
    assert [record.patient for record in open_input(content)] == list(expected.values())


def test_single_column_needs_a_header_of_any_name(open_input):
    assert get_pairs(open_input(format_csv(["Befund"], [BODY]))) == [("1", BODY)]
    with pytest.raises(InputError, match="needs a header row") as raised:
        open_input(format_csv([IMPRESSION], [BODY]))
    assert "--text" not in str(raised.value)
    with pytest.raises(InputError):
        open_input(format_csv(["Normal study"], [BODY]))


def test_text_columns_are_detected_in_each_file(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    paths[0].write_text(f"accession,report\nA1,{BODY}\n")
    paths[1].write_text(f"accession,obx_value\nB1,{IMPRESSION}\n")
    assert get_pairs(open_source(paths)) == [("A1", BODY), ("B1", IMPRESSION)]


@pytest.mark.parametrize("other_column", ["Prior.Report", "prior.report", "Outside.Report"])
@pytest.mark.parametrize("id_column", ["Accession.Number", "reports.accession", "n.ACC_NUM"])
def test_dots_in_names_are_read_as_spaces_or_table_prefixes(open_input, id_column, other_column):
    rows = ["A1", IMPRESSION, BODY], ["A2", BODY, IMPRESSION]
    with_dots = format_csv([id_column, other_column, "Report.Text"], *rows)
    with_spaces = format_csv(["accession", other_column.replace(".", " "), "Report Text"], *rows)
    expected = get_pairs(open_input(with_spaces))
    assert get_pairs(open_input(with_dots)) == expected
