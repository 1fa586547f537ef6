"""Reports that are stored as one row for each line or section."""

import textwrap

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firstread as fr
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.schema.errors import InputError
from firstread.text.document import parse_document
from firstread.text.sections import Role
from tests.formats.exports import create_workbook, format_csv, get_pairs, save_files

REPORTS = {
    "501": ["FINDINGS: There is no", "effusion.", "", "Pneumothorax:", "None", *"abcdefg"],
    "502": ["Mild edema.", "Mild edema."],
    "503": ["Clear."],
}
LINE_ROWS = [
    [name, number, line] for name, lines in REPORTS.items() for number, line in enumerate(lines, 1)
]
EXPECTED = [(name, "\n".join(lines)) for name, lines in REPORTS.items()]
PROSE = (
    "There is no pneumothorax or pleural effusion on either side, and the cardiomediastinal"
    " silhouette is unchanged since the previous examination. A calcified granuloma is again seen"
    " in the right upper lobe, and there are degenerative changes of the thoracic spine."
)


@pytest.mark.parametrize(
    "header",
    [
        ["ORDER_PROC_ID", "LINE", "NARRATIVE"],
        ["NOTE_CSN_ID", "LINE", "NOTE_TEXT"],
        ["Accession", "Line Number", "Line Text"],
        ["report_id", "seq_no", "text"],
    ],
)
def test_lines_are_joined(open_input, header):
    source = open_input(format_csv(header, *LINE_ROWS))
    assert get_pairs(source) == get_pairs(source) == EXPECTED
    assert "rows joined" in source.describe_layout()


@settings(max_examples=25)
@given(st.permutations(LINE_ROWS + LINE_ROWS[:2]))
def test_row_order_and_duplicates_do_not_matter(tmp_path_factory, rows):
    content = format_csv(["ORDER_PROC_ID", "LINE", "NARRATIVE"], *rows)
    records = get_pairs(
        open_source(save_files(tmp_path_factory.mktemp("rows") / "in.csv", content))
    )
    assert sorted(records) == EXPECTED
    assert [name for name, _ in records] == list(dict.fromkeys(row[0] for row in rows))


def test_key_of_the_line_table_is_not_the_report_id(open_input):
    rows = [[index, *row] for index, row in enumerate(LINE_ROWS)]
    assert get_pairs(open_input(format_csv(["id", "report_id", "line", "text"], *rows))) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "id,text\nA,No\nB,Mild\nA,edema.\nB,edema.",
        "line,id,text\n1,A,No\n2,B,Mild\n3,A,edema.\n4,B,edema.",
        "id,row_num,text\nA,2,edema.\nB,1,Mild\nA,1,No\nB,2,edema.",
        "id,line,text\nA,2.00,edema.\nB,1E+00,Mild\nA,1.00,No\nB,2E+00,edema.",
        "id,line,text\nA,10,No\nB,10,Mild\nA,20,edema.\nB,20,edema.",
        "accession,order_id,line,text\n,A,1,No\n,B,1,Mild\n,A,2,edema.\n,B,2,edema.",
        "ID|LINE|TEXT\n--|----|----\nA|0|No\nA|1|edema.\nB|0|Mild\nB|1|edema.\n\n(4 rows affected)",
    ],
)
def test_other_ways_to_number_lines(open_input, content):
    assert get_pairs(open_input(content)) == [("A", "No\nedema."), ("B", "Mild\nedema.")]


def test_quotes_in_an_unquoted_export_are_text(open_input):
    content = 'id\tline\ttext\n1\t1\t"Tree-in-bud" opacities\n1\t2\tare 2" wide.'
    assert get_pairs(open_input(content)) == [("1", '"Tree-in-bud" opacities\nare 2" wide.')]


def test_unreadable_row_fails_the_reports_that_it_may_belong_to(open_input):
    lines = [
        '{"id": 1, "line": 1, "text": "Clear."}',
        "{damaged",
        '{"id": 2, "line": 2, "text": "Clear."}',
        '{"id": 3, "line": 1, "text": "No"}',
        '{"id": 3, "line": 2, "text": "edema."}',
    ]
    first, second, third = get_pairs(open_input("\n".join(lines), "in.jsonl"))
    assert "Line 2 is not a JSON object" in first[1].reason
    assert "line is missing" in second[1].reason
    assert third == ("3", "No\nedema.")


def test_lines_without_a_known_id_column_need_one_named(open_input):
    content = format_csv(["thing", "line", "text"], *LINE_ROWS)
    with pytest.raises(InputError, match="--id"):
        open_input(content)
    assert get_pairs(open_input(content, id_column="thing")) == EXPECTED


def test_id_in_the_first_row_only(open_input):
    rows = [[name if number == 1 else "", number, line] for name, number, line in LINE_ROWS]
    content = create_workbook(Data=[["Accession", "Line", "Text"], *rows])
    assert get_pairs(open_input(content, "in.xlsx")) == EXPECTED


@pytest.mark.parametrize("width", [23, 40, 61, 250])
def test_fixed_width_chunks_are_concatenated(open_input, width):
    chunks = [PROSE[start : start + width] for start in range(0, len(PROSE), width)]
    rows = [["1", number, chunk] for number, chunk in enumerate(chunks, 1)]
    assert get_pairs(open_input(format_csv(["note_id", "line", "note_text"], *rows))) == [
        ("1", PROSE)
    ]


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("width", range(30, 130, 7))
def test_wrapped_lines_keep_word_boundaries(open_input, width, is_padded):
    lines = [line.ljust(width * is_padded) for line in textwrap.wrap(PROSE, width)]
    rows = [["1", number, line] for number, line in enumerate(lines, 1)]
    [(_, text)] = get_pairs(open_input(format_csv(["note_id", "line", "note_text"], *rows)))
    assert text.split() == PROSE.split()


@pytest.mark.parametrize(
    "content",
    [
        "id,line,text,impression\n1,1,No,Normal chest.\n1,2,edema.,Normal chest.",
        "id,line,text,impression\n1,1,No,Normal\n1,2,edema.,chest.",
        "id,line,text,impression\n1,1,No,Normal\n1,1,No,chest.\n1,2,edema.,Normal\n1,2,edema.,chest.",
        "id,text_line,impression_line,text,impression\n"
        "1,2,2,edema.,chest.\n1,1,2,No,chest.\n1,2,1,edema.,Normal\n1,1,1,No,Normal",
    ],
)
def test_sql_join_of_narrative_and_impression(open_input, content):
    [(_, text)] = get_pairs(open_input(content))
    assert text.split() == ["text:", "No", "edema.", "impression:", "Normal", "chest."]


def test_narrative_and_impression_tables_are_joined_by_id(tmp_path):
    files = {
        "ORDER_IMPRESSION.tsv": "ORDER_PROC_ID\tLINE\tIMPRESSION\n1\t1\tEdema.\n2\t1\tNormal.",
        "ORDER_NARRATIVE.tsv": "ORDER_PROC_ID\tLINE\tNARRATIVE\n1\t1\tMild\n1\t2\tedema.",
    }
    assert get_pairs(open_source(save_files(tmp_path, files))) == [
        ("1", "NARRATIVE: Mild\nedema.\nIMPRESSION: Edema."),
        ("2", "IMPRESSION: Normal."),
    ]


def test_report_may_continue_in_the_next_file(tmp_path):
    files = {"a.csv": "id,line,text\n1,1,No", "b.csv": "ID,LINE,TEXT\n1,2,edema."}
    assert get_pairs(open_source(save_files(tmp_path, files))) == [("1", "No\nedema.")]


@pytest.mark.parametrize(
    "content",
    [
        "id,line,text\n1,1,Mild\n1,2,edema.\n1,1,No\n1,2,edema.",
        "id,line,version,text\n1,1,a,Mild\n1,1,b,No\n1,2,a,edema.\n1,2,b,edema.",
        "id,line,mrn,text\n1,1,7,Mild\n1,1,8,No\n1,2,8,edema.\n1,2,7,edema.",
    ],
)
def test_two_reports_with_one_id_stay_separate(open_input, content):
    assert get_pairs(open_input(content)) == [("1", "Mild\nedema."), ("1", "No\nedema.")]


def test_lines_that_cannot_be_attributed_fail_alone(open_input):
    content = "id,line,text\n1,1,Mild\n1,1,No\n1,2,edema.\n1,2,effusion.\n2,1,Clear."
    failed, valid = get_pairs(open_input(content))
    assert "repeat a line number" in failed[1].reason
    assert valid == ("2", "Clear.")


@pytest.mark.parametrize(
    ("header", "prefixes", "texts"),
    [
        ("id,text", ["1", "1"], ["Mild edema.", "Clear."]),
        ("id,text", ["1", "1"], ["IMPRESSION: Mild edema.", "IMPRESSION: Clear."]),
        ("id,line,text", ["1,1", "1,1"], ["Mild edema.", "Clear."]),
        (
            "id,line,text",
            ["1,1", "1,2"],
            ["FINDINGS: A. IMPRESSION: B.", "Findings: C Impression: D"],
        ),
        ("id,seq,date,text", ["1,1,2024-01-05", "1,2,2024-03-05"], ["Mild edema.", "Clear."]),
        ("id,row,text", ["2,7", "1,8", "1,9"], ["Clear.", "Mild edema.", "Clear."]),
        ("id,date,text", ["1,2024-01-05", "1,2024-03-05"], ["Clear.", "IMPRESSION: Edema."]),
        ("id,text", ["1", "1"], ["mild edema", "clear"]),
        ("id,section,text", ["1,Body", "1,Neuro"], ["Mild edema.", "Clear."]),
        ("id,status,text", ["1,Preliminary", "1,Final"], ["Mild edema.", "Clear."]),
    ],
)
def test_whole_reports_with_a_repeated_id_keep_their_rows(open_input, header, prefixes, texts):
    lines = [f"{prefix},{text}" for prefix, text in zip(prefixes, texts, strict=True)]
    assert get_pairs(open_input("\n".join([header, *lines]))) == [
        (prefix[0], text) for prefix, text in zip(prefixes, texts, strict=True)
    ]


@pytest.mark.parametrize("row_count", [3, 600])
def test_id_that_names_a_study_joins_nothing(open_input, row_count):
    rows = [["S1", "Clear.", "Normal."], ["S1", "Edema.", ""], ["S1", "", "A mass."]]
    content = format_csv(["study_id", "findings", "impression"], *rows * (row_count // 3))
    expected = ["findings: Clear.\nimpression: Normal.", "findings: Edema.", "impression: A mass."]
    assert [record.state for record in open_input(content)] == expected * (row_count // 3)


def test_missing_lines(open_input):
    source = open_input(
        "id,line,text\n1,1,Clear.\n1,3,Stable.\n2,2,pneumothorax.\n3,1,No\n3,3,edema."
    )
    first, *others = get_pairs(source)
    assert first == ("1", "Clear.\nStable.")
    assert ["line is missing" in state.reason for _, state in others] == [True, True]
    assert source.warnings[0].startswith("1 report skips a line number")
    with_blank_lines = open_input("id,line,text\n1,1,Clear.\n1,3,Stable.\n2,1,\n2,2,Clear.")
    assert "line is missing" in get_pairs(with_blank_lines)[0][1].reason


def test_malformed_line_fails_its_report(open_input):
    failed, valid = get_pairs(
        open_input("id,line,text\n1,1,Clear.\n2,1,Clear.\n1,2,No edema, but a mass")
    )
    assert ("4 cells" in failed[1].reason, valid) == (True, ("2", "Clear."))


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("Section", ["Clinical History", "Findings", "Impression"]),
        ("TEXT_TYPE", ["HX", "FND", "IMP"]),
        ("component", ["REASON FOR EXAM", "FINDINGS:", "Conclusion"]),
    ],
)
def test_interleaved_sections_are_joined_under_standard_headings(open_input, column, names):
    history, findings, impression = names
    rows = [[1, history, "Pneumonia?"], [2, findings, "Edema."], [1, findings, "Clear."]]
    rows += [[1, findings, "No mass."], [3, history, "Cough."], [1, impression, "Normal."]]
    first, second, third = get_pairs(open_input(format_csv(["exam_key", column, "text"], *rows)))
    assert first == ("1", "HISTORY: Pneumonia?\nFINDINGS: Clear.\nNo mass.\nIMPRESSION: Normal.")
    assert second == ("2", "FINDINGS: Edema.")
    assert "no text" in third[1].reason


def test_history_column_beside_sections_stays_history(open_input):
    content = "id,history,section,text\n1,Pneumonia,Findings,Clear.\n1,Pneumonia,Impression,Normal."
    [record] = open_input(content, reads_context=True)
    sentences = parse_document(record.state).sentences
    assert record.state.count("Pneumonia") == 1
    assert [sentence.role for sentence in sentences] == [Role.HISTORY, Role.BODY, Role.BODY]


def test_line_numbers_may_restart_in_each_section(open_input):
    content = (
        "id,section,line,text\n1,Impression,1,Edema.\n1,Lungs,2,edema.\n1,History,1,Cough.\n"
        "1,Lungs,1,Mild\n"
    )
    assert get_pairs(open_input(content)) == [
        ("1", "HISTORY: Cough.\nREPORT:\nLungs: Mild\nedema.\nIMPRESSION: Edema.")
    ]


@pytest.mark.parametrize(
    "content",
    [
        "id,section,text\n1,Findings,A.\n1,Impression,B.\n1,Findings,C.\n1,Impression,D.",
        "id,date,section,text\n1,2024-01-05,Findings,A.\n1,2024-03-05,Findings,C.\n"
        "1,2024-01-05,Impression,B.\n1,2024-03-05,Impression,D.",
        "id,text\n1,FINDINGS: A.\n1,IMPRESSION: B.\n1,FINDINGS: C.\n1,IMPRESSION: D.",
    ],
)
def test_repeated_section_starts_another_report(open_input, content):
    assert get_pairs(open_input(content)) == [
        ("1", "FINDINGS: A.\nIMPRESSION: B."),
        ("1", "FINDINGS: C.\nIMPRESSION: D."),
    ]


def test_addendum_row_joins_its_report(open_input):
    content = "id,report\n1,ADDENDUM: A mass.\n2,Edema.\n1,Clear.\n2,Normal."
    assert get_pairs(open_input(content)) == [
        ("1", "Clear.\nADDENDUM: A mass."),
        ("2", "Edema."),
        ("2", "Normal."),
    ]
    content = "id,date,type,text\n1,2024-01-05,Report,Clear.\n1,2024-01-09,Addendum,A mass."
    [record] = open_input(content)
    assert (record.state, record.date) == ("REPORT: Clear.\nADDENDUM: A mass.", "2024-01-05")


def test_labels_come_from_any_line_and_must_agree(open_input):
    questions = {"edema": fr.Noul(instructions="?")}
    content = "id,line,text,edema\n1,1,Mild,\n1,2,edema.,1\n2,1,No,0\n2,2,edema.,"
    cases = read_cases(open_input(content, label_names=["edema"]), questions)
    assert cases.labels["edema"].tolist() == [1, 0]
    with pytest.raises(InputError, match="row 4, column 'edema': '0 / 1'"):
        read_cases(open_input(content + "1", label_names=["edema"]), questions)


def test_each_row_of_a_data_frame_gets_the_answers_of_its_report():
    rows = [
        [1, 2.0, "Imaging", "pneumothorax."],
        [2, 1.0, "Lab", "Potassium is normal."],
        [3, 1.0, "Imaging", "There is a large right pneumothorax."],
        [1, 1.0, "Imaging", "There is no evidence of"],
    ]
    frame = pd.DataFrame(rows, columns=["id", "line", "order_type", "text"], index=list("wxyz"))
    frame["embedding"] = [np.zeros(2)] * len(rows)
    with pytest.warns(UserWarning, match=r"1 laboratory|calibrated"):
        labels = fr.label(frame, "cxr")
    assert labels["pneumothorax"].dropna().to_dict() == {"w": 0, "y": 1, "z": 0}
    assert "laboratory" in labels["error"]["x"]


def test_one_id_past_the_size_limit_fails_alone(open_input):
    lines = [f"1,{number},{'x' * 1_000_000}" for number in range(1, 19)]
    failed, valid = get_pairs(open_input("\n".join(["id,line,text", *lines, "2,1,Clear."])))
    assert ("past the limit" in failed[1].reason, valid) == (True, ("2", "Clear."))


ADDENDA = ["ADDENDUM: There is a pneumothorax.", "ADDENDUM: No pneumothorax."]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01-01", "2024-01-03", "2024-01-04"),
        ("12/30/2023", "12/31/2023", "01/02/2024"),
        ("1/15/2024 8:00 AM", "1/15/2024 11:30 AM", "1/15/2024 1:05 PM"),
    ],
)
@pytest.mark.parametrize("line_column", ["line", "site"])
def test_each_addendum_has_a_heading_in_date_order(open_input, line_column, dates, step):
    sections = [("Findings", "Clear."), *(text.split(": ") for text in ADDENDA)]
    rows = [("A1", date, 1, *section) for date, section in zip(dates, sections, strict=True)]
    header = ["accession", "result_date", line_column, "section", "text"]
    expected = "\n".join(["FINDINGS: Clear.", *ADDENDA])
    assert get_pairs(open_input(format_csv(header, *rows[::step]))) == [("A1", expected)]


def test_undated_addenda_keep_their_order_and_their_continuations(open_input):
    texts = ["There is a", "pneumothorax.", "No pneumothorax."]
    rows = [("A1", "Findings", "Clear."), *(("A1", "Addendum", text) for text in texts)]
    [(_, text)] = get_pairs(open_input(format_csv(["accession", "section", "text"], *rows)))
    assert text == f"FINDINGS: Clear.\nADDENDUM: There is a\npneumothorax.\n{ADDENDA[1]}"


def test_rows_of_an_addendum_column_have_separate_headings(open_input):
    rows = [("A1", "Clear.", ""), *(("A1", "", text.split(": ")[1]) for text in ADDENDA)]
    [(_, text)] = get_pairs(open_input(format_csv(["accession", "FINDINGS", "ADDENDUM"], *rows)))
    assert text.splitlines() == ["FINDINGS: Clear.", *ADDENDA]


def test_withdrawn_line_fails_its_report(open_input):
    rows = [("A1", 1, "Final", "Clear."), ("A1", 2, "Deleted", "Mass."), ("A2", 1, "", "Clear.")]
    first, second = open_input(format_csv(["accession", "line", "status", "text"], *rows))
    assert "withdrawn" in first.state.reason
    assert second.state == "Clear."
