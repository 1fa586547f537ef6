from datetime import date, datetime

import pytest

from firstread import Date, Duration, Number, Text
from firstread.text.values import parse_bounded_cell, parse_cell

SIZE = Number(instructions="Size?", unit="mm")
INTERVAL = Duration(instructions="When?", unit="months")
DATE = Date(instructions="When?", reference="2024-05-01")


@pytest.mark.parametrize(
    ("question", "cells", "value"),
    [
        (SIZE, [12, 12.0, "12", " 12 mm ", "1.2 cm", "12 x 8", "twelve", "1.2e1"], 12.0),
        (SIZE, ["1,2", "1.200", "1,2 mm"], 1.2),
        (SIZE, [-5, "-5", "-5 mm", "-5,0"], -5.0),
        (INTERVAL, [6, "6 months", "6-12", "half a year", "semestral"], 6.0),
        (DATE, ["2023-03-14", "March 14, 2023", "14/03/2023", 20230314], "2023-03-14"),
        (DATE, [date(2023, 3, 14), datetime(2023, 3, 14, 9), "2023-03-14 00:00:00"], "2023-03-14"),
        (DATE, [2019, 2019.0, "2019"], "2019"),
        (DATE, ["2023-03", "March 2023"], "2023-03"),
        (Date(instructions="When?", order="day-first"), ["03/04/2024"], "2024-04-03"),
        (Text(instructions="Which?"), [" chest CT "], "chest CT"),
    ],
)
def test_a_valid_cell_is_parsed(question, cells, value):
    assert [parse_cell(cell, question) for cell in cells] == [value] * len(cells)


@pytest.mark.parametrize(
    ("question", "cells", "cause"),
    [
        (
            SIZE,
            ["12 kg", "<6 kg", "not 6 mm", "5 and 7 mm", "big", True, date(2023, 3, 14), [1]],
            "a number",
        ),
        (SIZE, [float("nan"), float("inf"), "1e999"], "number"),
        (SIZE, ["1,250"], "two different numbers"),
        (SIZE, ["1" * 300], "longer than"),
        (DATE, ["03/04/2024"], "day and month are ambiguous"),
        (DATE, ["yesterday", "March 14", "2023-02-30", 45000], "date"),
    ],
)
def test_an_invalid_cell_raises(question, cells, cause):
    for cell in cells:
        with pytest.raises(ValueError, match=cause):
            parse_cell(cell, question)


@pytest.mark.parametrize(
    ("question", "cells", "expected"),
    [
        (SIZE, ["<6", "< 6.000", "<6 mm", "less than 0.6 cm", "menor de 6 mm", "<6,0"], (6, "<")),
        (SIZE, [">=30", "≥3 cm", "at least 3 cm", "30 mm or more"], (30, ">=")),
        (SIZE, ["subcentimeter"], (10, "<")),
        (SIZE, ["6", "up to 6 mm"], (6, None)),
        (INTERVAL, ["within 6 months", "<=6"], (6, "<=")),
    ],
)
def test_a_cell_keeps_its_comparator(question, cells, expected):
    assert [parse_bounded_cell(cell, question) for cell in cells] == [expected] * len(cells)
