import io
import zipfile

import pytest

import firstread as fr
from firstread.formats.labels import read_cases
from firstread.schema.errors import InputError
from tests.formats.exports import create_parquet, create_workbook, format_csv, get_pairs

HEADER = ["Accession", "Report"]


def test_cells_are_read_as_excel_shows_them(open_input):
    rows = [["Report"], HEADER, [(41, "00000"), "A\r\nB"], [], [42, "x" * 32_767], ["043", "=1"]]
    first, truncated, last = get_pairs(
        open_input(create_workbook(Notes=[["Made on Monday"]], Data=rows), "in.xlsx")
    )
    assert (first, last) == (("00041", "A\r\nB"), ("043", "=1"))
    assert (truncated[0], "Excel's limit" in truncated[1].reason) == ("42", True)


def test_several_sheets_of_reports_need_one_named(open_input):
    content = create_workbook(May=[HEADER, ["1", "A."]], June=[HEADER, ["2", "B."]])
    with pytest.raises(InputError, match="--sheet: May, June"):
        open_input(content, "in.xlsx")
    assert get_pairs(open_input(content, "in.xlsx", sheet="june")) == [("2", "B.")]


def test_rows_beyond_a_wrongly_stated_range_are_read(open_input):
    changed, original = io.BytesIO(), create_workbook(Data=[HEADER, ["1", "A."], ["2", "B."]])
    with zipfile.ZipFile(io.BytesIO(original)) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'ref="A1:B3"', b'ref="A1:B2"'))
    assert len(get_pairs(open_input(changed.getvalue(), "in.xlsx"))) == 2


def test_styled_empty_cells_in_the_last_column_and_row_are_ignored(open_input):
    far_cells = (
        b'<c r="XFD2" s="0"/></row><row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    )
    changed, original = io.BytesIO(), create_workbook(Data=[HEADER, ["1", "A."]])
    with zipfile.ZipFile(io.BytesIO(original)) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</row></sheetData>", far_cells))
    assert b"XFD2" in changed.getvalue()
    assert get_pairs(open_input(changed.getvalue(), "in.xlsx")) == [("1", "A.")]


def test_parquet_as_pandas_and_databases_write_it(open_input):
    content = create_parquet(id=[41.0, float("nan")], report=["Sjögren".encode(), None])
    first, second = get_pairs(open_input(content, "in.parquet"))
    assert (first, second[0], second[1].reason) == (
        ("41", "Sjögren"),
        "",
        "The record has no text.",
    )


def test_titles_that_name_a_column_and_cells_beyond_the_header(open_input):
    titles = [["Report", "Chest CT"], ["Run on", 2024], []]
    rows = [[(41, '"CT"00-00'), "A."], ["2", "Clear", "but a mass"], ["3", 0]]
    first, second, third = get_pairs(
        open_input(create_workbook(Data=[*titles, HEADER, *rows]), "in.xlsx")
    )
    assert first == ("CT00-41", "A.")
    assert ("beyond the header" in second[1].reason, "no text" in third[1].reason) == (True, True)


@pytest.mark.parametrize("name", ["in.xlsx", "in.csv"])
@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!"])
def test_formula_error_is_no_label_and_no_text(open_input, name, error):
    questions = {"mass": fr.Noul(instructions="?"), "size": fr.Number(instructions="?", unit="mm")}
    rows = [["report", *questions], ["A.", 1, 4], ["B.", 0, error], ["C.", error, 3]]
    rows += [["D.", 0, ""], [error, 1, 5]]
    content = create_workbook(Data=rows) if name == "in.xlsx" else format_csv(*rows)
    cases = read_cases(open_input(content, name, label_names=list(questions)), questions)
    assert cases.labels["mass"].tolist() == [1, 0, -1, 0, 1]
    assert cases.labels["size"].tolist() == [1, -1, 1, 0, 1]
    assert "no text" in cases.states[-1].reason


def test_row_with_only_formula_errors_is_skipped(open_input):
    content = create_workbook(Data=[[*HEADER, "size"], ["1", "A.", 4], ["#N/A", "", "#N/A"]])
    assert get_pairs(open_input(content, "in.xlsx", label_names=["size"])) == [("1", "A.")]
