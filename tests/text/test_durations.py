import pytest

from firstread import Duration
from firstread.text.values import find_candidates


def find_mentions(text, unit="months", **options):
    question = Duration(instructions="When?", unit=unit, **options)
    return [(text[c.start : c.end], c.value) for c in find_candidates(text, question)]


@pytest.mark.parametrize(
    ("before", "mention", "shortest", "longest"),
    [
        ("in", "3-6 months", 3, 6),
        ("in", "3 to 6 months", 3, 6),
        ("from", "three to six months", 3, 6),
        ("a", "6- to 12-month", 6, 12),
        ("control de", "3 a 6 meses", 3, 6),
        ("entre", "3 y 6 meses", 3, 6),
        ("entre", "6 meses y un año", 6, 12),
        ("de", "uno a dos años", 12, 24),
        ("in", "6 months to 1 year", 6, 12),
        ("in", "6 months to a year", 6, 12),
        ("a", "three-month", 3, 3),
        ("in", "3 mo", 3, 3),
        ("in", "1 yr", 12, 12),
        ("in", "a year", 12, 12),
        ("en", "un año", 12, 12),
        ("EN", "UN AN\u0303O", 12, 12),
        ("in", "half a year", 6, 6),
        ("in", "a half year", 6, 6),
        ("en", "medio año", 6, 6),
        ("en", "un año y medio", 18, 18),
        ("en", "año y medio", 18, 18),
        ("in", "a year and a half", 18, 18),
        ("in", "1 year and 6 months", 18, 18),
        ("in", "2 and a half years", 30, 30),
        ("an", "annual", 12, 12),
        ("screen", "annually", 12, 12),
        ("screen", "every year", 12, 12),
        ("screen", "6-monthly", 6, 6),
        ("control", "anual", 12, 12),
        ("control", "semestral", 6, 6),
    ],
)
def test_duration_formats(before, mention, shortest, longest):
    text = f"{before} {mention} CT"
    assert find_mentions(text) == [(mention, shortest)]
    assert find_mentions(text, take="largest") == [(mention, longest)]


@pytest.mark.parametrize(
    ("text", "unit", "values"),
    [
        ("48 hours, then 5 wks", "days", [2, 35]),
        ("at 3, 6 and 12 months", "months", [3, 6, 12]),
        ("a los 3, 9 y 24 meses", "months", [3, 9, 24]),
        ("at 6 months and 1 year", "months", [6, 12]),
        ("at 3-6 months and 18-24 months", "months", [3, 18]),
        ("at 3-6 and 18-24 months", "months", [3, 18]),
        ("shortened from 12 to 6 months", "months", [12, 6]),
        ("cough x2 weeks", "days", [14]),
        ("q6 months; un trimestre; a couple of months; un par de meses", "months", [6, 3, 2, 2]),
        ("30 años-paquete; mujer, 67 años", "years", []),
        ("1 h 30 min", "minutes", [90]),
        ("35 pack-year, 67-year-old, 70 years of age, mujer de 67 años, 5 yr old", "years", []),
        ("a second nodule, 2 packs a day, 3D images, at 14:30 h, 5 mm/year", "days", []),
    ],
)
def test_durations_in_context(text, unit, values):
    assert [value for _, value in find_mentions(text, unit)] == values


def test_biannual_is_ambiguous():
    [candidate] = find_candidates("biannual CT", Duration(instructions="When?", unit="months"))
    assert (candidate.value, candidate.alternative) == (6, 24)


@pytest.mark.parametrize("text", ["CT at 3 and at 9 months", "TC a los 3 y a los 9 meses"])
def test_a_schedule_shares_its_unit(text):
    candidates = find_candidates(text, Duration(instructions="When?", unit="months"))
    assert [candidate.value for candidate in candidates] == [3, 9]


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("a quarter of an hour; un cuarto de hora; una hora y cuarto", "minutes", [15, 15, 75]),
        ("an hour and a half; 1h30; 3h; media hora", "minutes", [90, 90, 180, 30]),
        ("a couple of days; a fortnight; una quincena; 2 nights", "days", [2, 14, 15, 2]),
        ("32+4 weeks; two more weeks", "days", [228, 14]),
        ("two decades; half a decade; a century; un lustro", "years", [20, 5, 100, 5]),
        ("en 3 meses con medio de contraste", "months", [3]),
        ("the 1990s; in her 60s; twice daily; $20 an hour; al día siguiente", "days", []),
    ],
)
def test_fractions_and_uncommon_units(text, unit, expected):
    assert [value for _, value in find_mentions(text, unit)] == expected
