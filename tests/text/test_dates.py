import pytest

from firstread import Date
from firstread.schema.errors import QuestionError
from firstread.text.values import find_candidates, validate_value_question


def find_mentions(text, **options):
    candidates = find_candidates(text, Date(instructions="When?", **options))
    return [(text[c.start : c.end], c.value, c.alternative) for c in candidates]


def find_values(text, **options):
    return [value for _, value, _ in find_mentions(text, **options)]


@pytest.mark.parametrize(
    ("mention", "value"),
    [
        ("March 14, 2023", "2023-03-14"),
        ("MARCH 14,2023", "2023-03-14"),
        ("Mar. 14,\n2023", "2023-03-14"),
        ("May 9th, 2022", "2022-05-09"),
        ("May twenty-first, 2022", "2022-05-21"),
        ("2 February 2021", "2021-02-02"),
        ("2nd of February, 2021", "2021-02-02"),
        ("17-DEC-2019", "2019-12-17"),
        ("17-Dec-19", "2019-12-17"),
        ("10Nov2020", "2020-11-10"),
        ("2020-Nov-10", "2020-11-10"),
        ("07/26/2021", "2021-07-26"),
        ("3/17/24", "2024-03-17"),
        ("3/17/98", "1998-03-17"),
        ("26.07.2021", "2021-07-26"),
        ("08\u201313\u20132024", "2024-08-13"),
        ("2024-03-04", "2024-03-04"),
        ("2024/3/4", "2024-03-04"),
        ("20240314", "2024-03-14"),
        ("15 de febrero de 2023", "2023-02-15"),
        ("1.º de agosto de 2020", "2020-08-01"),
        ("primero de agosto de 2020", "2020-08-01"),
        ("veintidós de mayo de 2020", "2020-05-22"),
        ("4 de septiembre del 2019", "2019-09-04"),
        ("4 ago 2019", "2019-08-04"),
        ("March 2023", "2023-03"),
        ("marzo de 2023", "2023-03"),
        ("03/2023", "2023-03"),
        ("2023-03", "2023-03"),
        ("2019", "2019"),
        ("February 30, 2023", None),
    ],
)
def test_date_formats(mention, value):
    assert find_mentions(f"Compared with {mention}. Stable.") == [(mention, value, None)]


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("March 14 and June 2, 2023", ["2023-03-14", "2023-06-02"]),
        ("March 3 and 14, 2023", ["2023-03-03", "2023-03-14"]),
        ("3 y 14 de marzo de 2023", ["2023-03-03", "2023-03-14"]),
        ("3 de enero y del 14 de marzo de 2023", ["2023-01-03", "2023-03-14"]),
        ("January and March 2023", ["2023-01", "2023-03"]),
        ("December 20 and January 4, 2023", ["2022-12-20", "2023-01-04"]),
        ("March 14, 2023, 2 June 2022", ["2023-03-14", "2022-06-02"]),
        ("CTs from 2019, 2020 and 2021", ["2019", "2020", "2021"]),
        ("stable since 2019-2021", ["2019", "2021"]),
        ("1/13/2020,2/14/2021", ["2020-01-13", "2021-02-14"]),
        ("1/13/2020-2/14/2021", ["2020-01-13", "2021-02-14"]),
        ("Tuesday, March 14, 2023 at 10:30", ["2023-03-14"]),
        ("2023-03-14T10:30:00Z", ["2023-03-14"]),
        ("3/14/23 10:30 AM", ["2023-03-14"]),
        ("image 12 March 14, 2023", ["2023-03-14"]),
        ("image 143/310, series 3/17, T4/5, at 10:30, at 2015 hours, version 1.2.10", []),
        ("2 may be nodes. It may 5 mm. Mayo Clinic. 3 mm, 2000 mL, MRN 20240314, today", []),
        ("images 3/17/24; CT chest 2019; the 2017 Fleischner criteria", ["2024-03-17", "2019"]),
        ("3 Sept 21; March 14, 23.", ["2021-09-03", "2023-03-14"]),
        ("at 3/6/12 months", []),
        ("the March 14, 2023 x-ray and the 2019 x-ray", ["2023-03-14", "2019"]),
        ("obtained on 11/7/XXXX", [None]),
    ],
)
def test_absolute_dates_in_context(text, dates):
    assert find_values(text) == dates


@pytest.mark.parametrize(
    ("text", "order", "expected"),
    [
        ("CT of 03/04/2024", None, ("2024-03-04", "2024-04-03")),
        ("TC del 03/04/2024", None, ("2024-04-03", "2024-03-04")),
        ("CT of 03/04/2024 and 26/07/2021", None, ("2024-04-03", "2024-03-04")),
        ("CT of 04/04/2024", None, ("2024-04-04", None)),
        ("CT of 03/04/2024", "day-first", ("2024-04-03", None)),
        ("TC del 03/04/2024", "month-first", ("2024-03-04", None)),
        ("CT of 26/07/2021", "month-first", ("2021-07-26", "2021-07-26")),
        ("CT of 31/31/2021", None, None),
    ],
)
def test_the_order_of_day_and_month(text, order, expected):
    assert next((entry[1:] for entry in find_mentions(text, order=order)), None) == expected


@pytest.mark.parametrize(
    ("before", "mention", "value"),
    [
        ("CT from", "yesterday", "2024-04-30"),
        ("TC de", "ayer", "2024-04-30"),
        ("TC de", "antes de ayer", "2024-04-29"),
        ("CT from", "3 months ago", "2024-02-01"),
        ("CT from", "a year ago", "2023-05-01"),
        ("CT from", "two days earlier", "2024-04-29"),
        ("TC de", "hace 2 semanas", "2024-04-17"),
        ("CT from", "last Tuesday", "2024-04-30"),
        ("CT from", "last Wednesday", "2024-04-24"),
        ("TC del", "miércoles pasado", "2024-04-24"),
        ("CT from", "last year", "2023"),
        ("CT from", "March 14", "2024-03-14"),
        ("CT from", "June 14", "2023-06-14"),
        ("TC de", "marzo del año pasado", "2023-03"),
        ("CT ON", "MAY 5", "2023-05-05"),
        ("CT on", "3/17", "2024-03-17"),
        ("CT is scheduled for", "June 14", "2024-06-14"),
    ],
)
def test_relative_dates_need_a_reference(before, mention, value):
    text = f"{before} {mention}."
    assert find_mentions(text, reference="2024-05-01") == [(mention, value, None)]
    assert find_mentions(text) == [(mention, None, None)]


def test_an_offset_range_is_approximate():
    mention = "hace 2-3 semanas"
    assert find_mentions(mention, reference="2024-05-01") == [(mention, "2024-04-10", "2024-04-10")]


def test_today_is_a_candidate_only_with_a_reference():
    assert find_values("hoy, today") == []
    assert find_values("hoy, today", reference="2024-05-01") == ["2024-05-01"] * 2


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("exam_date: 2024-05-01", "exam_date"),
        ('{"exam_date": "2024-05-01 10:00:00"', "Exam Date"),
        ("DATE OF EXAMINATION: Wednesday, May 1, 2024", "date_of_examination"),
        ("Prior exam date: 2020-01-01\nExam date: 2024-05-01", "exam date"),
        ("prior_exam_date: 2020-01-01\nexam_date: 2024-05-01", "exam_date"),
        ("Fecha de exploracio\u0301n: 1 de mayo de 2024", "fecha de exploración"),
    ],
)
def test_a_reference_by_name(heading, name):
    assert find_values(f"{heading}\nCT from yesterday", reference=name)[-1] == "2024-04-30"


def test_a_missing_or_ambiguous_reference_propagates():
    assert find_values("exam_date:\nCT from yesterday", reference="exam_date") == [None]
    assert find_values("Prior exam date: 2020-01-01. Yesterday", reference="exam date")[-1] is None
    last = find_mentions("date: 03/04/2024\nyesterday", reference="date")[-1]
    assert last == ("yesterday", "2024-03-03", "2024-04-02")


@pytest.mark.parametrize("reference", ["2024-13-01", "2024-05", "05/01/2024"])
def test_a_malformed_reference_raises(reference):
    with pytest.raises(QuestionError, match="ISO date"):
        validate_value_question(Date(instructions="When?", reference=reference))


def find_interpretations(text, reference="2024-05-01"):
    """Return each value, paired with any alternative. The default reference is a Wednesday."""
    mentions = find_mentions(text, reference=reference)
    return [(value, alternative) if alternative else value for _, value, alternative in mentions]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("CT in 6 months", "2024-11-01"),
        ("control en dos semanas", "2024-05-15"),
        ("dentro de tres días", "2024-05-04"),
        ("two days from now", "2024-05-03"),
        ("the day after tomorrow", "2024-05-03"),
        ("pasado mañana", "2024-05-03"),
        ("three weeks from tomorrow", "2024-05-23"),
        ("dos días después de hoy", "2024-05-03"),
        ("next Monday", "2024-05-06"),
        ("next Friday", ("2024-05-03", "2024-05-10")),
        ("this coming Friday", "2024-05-03"),
        ("Friday next week", "2024-05-10"),
        ("el lunes de la semana que viene", "2024-05-06"),
        ("It is due on the 14th.", "2024-05-14"),
        ("in 3 business days", ("2024-05-04", "2024-05-04")),
    ],
)
def test_a_future_date_is_a_candidate_only_with_a_reference(text, value):
    assert find_interpretations(text) == [value]
    assert find_interpretations(text, None) == []
    assert find_interpretations(text, "exam_date") == [None]


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        (
            "January first; primero de mayo; 1er de abril",
            ["2024-01-01", "2024-05-01", "2024-04-01"],
        ),
        ("Seen on the 14th. Vino el día 21.", ["2024-04-14", "2024-04-21"]),
        (
            "Monday 6 May; Friday the 10th; Friday 5/17",
            ["2024-05-06", "2024-05-10", ("2024-05-17")],
        ),
        ("Monday the 10th", ["2024-06-10"]),
        ("Saturday the 10th", [("2024-04-10", "2024-04-10")]),
        ("last May; March 14 next year", ["2023-05", "2025-03-14"]),
        (
            "2 de octubre de dos mil veinte; 13 Sept nineteen seventy two",
            ["2020-10-02", "1972-09-13"],
        ),
        (
            "Dec. 31 , 1994; 12 March 1885; March 14 1630",
            ["1994-12-31", "1885-03-12", "2024-03-14"],
        ),
        ("for $12 December 27; DOB 3/14/30", ["2023-12-27", "1930-03-14"]),
        ("2 days before March 14, 2023", ["2023-03-12", "2023-03-14"]),
        ("March twenty one 2020; twenty five January 1986", ["2020-03-21", "1986-01-25"]),
        ("dos días antes de ayer", ["2024-04-28"]),
        ("CT 1/20/2020 and MRI two days earlier", ["2020-01-20", ("2020-01-18", "2024-04-29")]),
        ("2 weeks before Christmas", [None]),
        ("every Monday, cada mañana, Dr. Domingo, in the past year, on the 5th rib", []),
    ],
)
def test_relative_dates_in_context(text, dates):
    assert find_interpretations(text) == dates


def test_a_reference_name_does_not_match_a_longer_field_name():
    assert find_interpretations("Signed date: 2020-01-02\nCT from yesterday", "date") == [
        "2020-01-02",
        None,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Gastó en marzo dos mil quinientos millones", [None]),
        ("99999999999999e99 x 10^99 x 10^99 years ago", []),
    ],
)
def test_a_huge_number_does_not_overflow(text, expected):
    assert find_interpretations(text) == expected
