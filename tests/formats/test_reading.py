import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import firstread as fr
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.schema.errors import InputError, StateError
from firstread.schema.outputs import Failure
from firstread.schema.states import get_state_text
from firstread.text.document import parse_document
from tests.formats.exports import get_pairs

CLEAN = [("007", "Sjögren, stable; no effusion."), ("008", 'A "tight"\nchest')]
BODY = '007,"Sjögren, stable; no effusion."\n008,"A ""tight""\nchest"\n'


@pytest.mark.parametrize(
    "content",
    [
        f"id,report\n{BODY}",
        f"\ufeffAccession Number, Report Text\n\n{BODY},\n  \n",
        f"Chest CT, March\n\nID,REPORT,,\n{BODY}",
        f"Report,Chest CT\nRadiology Report,\n,\nid,report\n{BODY}(2 rows affected)\n",
        f"Chest CT\nid,body\n{BODY}\x1a",
        f"```csv\nid,report\n{BODY}```\n",
        f"sep=,\nid,report\n{BODY}id,report\n",
        'id;report\n007;"Sjögren, stable; no effusion."\n008;"A ""tight""\nchest"',
        'id\tnotes\n007\tSjögren, stable; no effusion.\n008\t"A ""tight""\nchest"',
    ],
)
def test_csv_dialects_titles_and_footers(open_input, content):
    assert get_pairs(open_input(content)) == CLEAN


@given(
    st.lists(
        st.text(st.sampled_from('ab ,;"\n\t|é\r'), max_size=12).map("x{}x".format), min_size=1
    ),
    st.sampled_from(",;\t|"),
)
def test_csv_and_json_lines_round_trip(tmp_path_factory, texts, delimiter):
    rows, file = [(f"0{index}", text) for index, text in enumerate(texts)], io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("id", "report"), *rows])
    directory = tmp_path_factory.mktemp("table")
    (directory / "a.csv").write_bytes(file.getvalue().encode())
    (directory / "a.jsonl").write_text("\n".join(json.dumps({"id": i, "text": t}) for i, t in rows))
    assert (
        get_pairs(open_source(directory / "a.csv"))
        == get_pairs(open_source(directory / "a.jsonl"))
        == rows
    )


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b"1,", "no text"),
        (b"1,NULL", "no text"),
        (b"1,No effusion, but a large pneumothorax", "3 cells where the header has 2"),
        (b"1", "1 cells where the header has 2"),
    ],
)
def test_malformed_row_fails_only_its_record(open_input, row, reason):
    (_, failed), valid = get_pairs(
        open_input(b"id,report\n" + row + b"\n2,Clear.\n", encoding="utf-8")
    )
    assert reason in failed.reason
    assert valid == ("2", "Clear.")


def test_unquoted_line_break_fails_the_report(open_input):
    states = [
        state
        for _, state in get_pairs(open_input("id,report\n1,No effusion.\nPneumothorax.\n2,Ok"))
    ]
    assert [isinstance(state, Failure) for state in states] == [True, True, False]


def test_ids_that_are_phrases_get_advice_that_works(open_input):
    ((_, failure), *_) = get_pairs(open_input("id,report\nd1,Clear.\nhip stem,Ok"))
    assert "move 'id' to the last column" in failure.reason
    pairs = get_pairs(open_input("report,id\nClear.,d1\nOk,hip stem"))
    assert pairs == [("d1", "Clear."), ("hip stem", "Ok")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (f"id,report\n{BODY}".encode("utf-16"), {"encoding": "utf-8"}, "--encoding"),
        ('id,report\n1,"Open\n2,"Clear."\n', {}, "line 2 has an unclosed or stray quote"),
        ("id,a,b\n1,x,y", {}, "--text. Its columns are: id, a, b"),
        ("id,report,narrative\n1,x,x", {}, "--text"),
        ("id,report,report\n1,x,y", {}, "--text"),
        ("id,report\n1,x", {"text_columns": ["body"]}, "no column 'body'.*id, report"),
        ("id,report\n1,x", {"encoding": "klingon"}, "no encoding"),
        ("FINDINGS\nNo effusion.", {"name": "in.txt"}, "--format text or csv"),
        ('{"items": [], "report": "B"}', {"name": "in.json"}, "--format jsonl"),
        ("x", {"name": "in.odt"}, r"\.csv"),
        ("[1, 2]", {"name": "in.jsonl"}, "Line 1 is not a JSON object. Try --format json"),
        ('[{"text": "A.", "size": NaN}]', {"name": "in.json"}, "not valid JSON.*NaN"),
    ],
)
def test_invalid_or_ambiguous_file_error_names_the_cause(open_input, content, options, message):
    with pytest.raises(InputError, match=message):
        get_pairs(open_input(content, **options))


def test_headerless_file_is_not_quoted_in_the_message(open_input):
    with pytest.raises(InputError) as exception_info:
        open_input("1,Ann Example,1950-01-02,Pneumonia\n2,Clear.")
    assert "Example" not in str(exception_info.value)


SPANISH = "Neumotórax pequeño en el hemitórax derecho.\nConsolidación del lóbulo inferior."
POLISH = "Płuca bez zagęszczeń miąższowych.\nKąty przeponowo-żebrowe wolne, śródpiersie wąskie."


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, SPANISH) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *((name, SPANISH) for name in ("cp850", "mac-roman")),
        ("cp1250", POLISH),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encoding_and_line_endings_are_detected(open_input, encoding, text, line_end):
    content = f'id,report\n007,"{text}"\n'.replace("\n", line_end).encode(encoding)
    assert [(name, get_state_text(state)) for name, state in get_pairs(open_input(content))] == [
        ("007", text)
    ]


def test_byte_order_mark_in_a_named_encoding(open_input):
    content = f"\ufeffid,report\n{BODY}\ufeffid,report\n"
    assert get_pairs(open_input(content, encoding="utf-8")) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-16", "mac-roman"])
def test_named_encoding(open_input, encoding):
    assert get_pairs(open_input(f"id,report\n{BODY}".encode(encoding), encoding=encoding)) == CLEAN


def test_sections_are_joined_under_their_headings(open_input):
    assert get_pairs(open_input("Findings,Impression\nFluid.,Effusion.\n,Normal.")) == [
        ("1", "Findings: Fluid.\nImpression: Effusion."),
        ("2", "Impression: Normal."),
    ]


def test_json_lines_keep_json_states_and_fail_line_by_line(open_input):
    lines = ['{"id": 1, "state": {"a": [1]}}', "{oops", "[" * 100_000, '{"id": "x", "state": null}']
    records = get_pairs(open_input("\n".join(lines), "in.jsonl"))
    assert records[0] == ("1", {"a": [1]})
    assert [state.reason[:6] for _, state in records[1:]] == ["Line 2", "Line 3", "The re"]


QUESTIONS = {
    "pleural_effusion": fr.Noul(instructions="?"),
    "status": fr.Choice(criteria={"MR Safe": None, "MR Unsafe": None}),
    "size": fr.Score(criteria=["small", "large"]),
    "stars": fr.Score(criteria=["1", "2", "3"]),
}


def test_label_spellings(open_input):
    table = open_input(
        "report,Pleural Effusion,STATUS,size,stars\n"
        "a,1,MR Safe,small,1\nb, Yes ,mr_unsafe,1,3\nc,TRUE,,Large,\nd,absent,,0.0,2.0\n"
        "e,,,,\nf,0.0,,,\n"
    )
    cases = read_cases(table, QUESTIONS)
    assert cases.states == list("abcdf")
    assert {name: labels.tolist() for name, labels in cases.labels.items()} == {
        "pleural_effusion": [1, 1, 1, 0, 0],
        "status": [0, 1, -1, -1, -1],
        "size": [0, 1, 1, 0, -1],
        "stars": [0, 2, -1, 1, -1],
    }


@pytest.mark.parametrize("value", ["maybe", "-1", "-1.0", "2", "0.5", "1.000", "1_", "n/a"])
def test_invalid_label_error_names_row_and_column(open_input, value):
    with pytest.raises(InputError, match=f"row 3, column 'pleural effusion': '{value}'"):
        read_cases(open_input(f"report,pleural effusion\na,1\nb,{value}"), QUESTIONS)


def test_heading_inside_a_report_is_not_the_header(open_input):
    assert get_pairs(open_input('id,body\nA1,"CT\nFINDINGS\nEffusion."\nA2,Normal.')) == [
        ("A1", "CT\nFINDINGS\nEffusion."),
        ("A2", "Normal."),
    ]


@pytest.mark.parametrize(
    "rest", ["Mr Example is ill", "Mr Example has cancer, spreading", "Mr Example,ill"]
)
def test_continuation_line_never_becomes_an_id(open_input, rest):
    records = get_pairs(open_input(f"id,report\n1,No pneumothorax.\n{rest}"))
    assert [(name, type(state)) for name, state in records] == [("1", Failure), ("row 3", Failure)]


def test_placeholders_in_several_columns_are_no_text(open_input):
    assert "no text" in get_pairs(open_input("id,findings,impression\n1,-,."))[0][1].reason


@pytest.mark.parametrize("name", ["report", "impression"])
def test_longer_text_in_another_column_is_ambiguous(open_input, name):
    with pytest.raises(InputError, match="--text"):
        open_input(f"accession,{name},blurb\n1,See above,{'A long report. ' * 9}")


def test_undecodable_bytes_fail_one_record(open_input):
    content = "id,report\n1,Neumotórax\n".encode() + b"2,Neumot\xf3rax"
    valid, failed = get_pairs(open_input(content, encoding="utf-8"))
    assert valid == ("1", "Neumotórax")
    with pytest.raises(StateError):
        parse_document(failed[1])


def test_document_in_a_cell_reaches_the_text_pipeline(open_input):
    [(_, state)] = get_pairs(open_input("id,report\n1,{\\rtf1 No effusion.}"))
    assert parse_document(state).text == "No effusion."


def test_addendum_column_is_part_of_the_report(open_input):
    assert get_pairs(open_input("id,report,Addendum\n1,Clear.,A mass."))[0][1].endswith(
        "Addendum: A mass."
    )


def test_record_with_a_list_is_not_a_wrapper(open_input):
    assert get_pairs(open_input('{"id": 2, "report": "B.", "items": []}', "in.json")) == [
        ("2", "B.")
    ]


def test_cell_equal_to_a_column_name_is_data(open_input):
    assert get_pairs(open_input("MRN,State,Report\n7,ID,Clear.")) == [("1", "Clear.")]


def test_a_text_file_with_an_empty_header_raises_an_input_error(tmp_path):
    (path := tmp_path / "reports.txt").write_text('""\n')
    with pytest.raises(InputError, match="--text"):
        open_source(path)
