import unicodedata

import pytest

from firstread import Number
from firstread.schema.errors import QuestionError
from firstread.text import units
from firstread.text.values import find_candidates, validate_value_question


def find_mentions(text, unit="mm", **options):
    question = Number(instructions="Size?", unit=unit, **options)
    return [
        (text[c.start : c.end], c.value, *([] if c.alternative is None else [c.alternative]))
        for c in find_candidates(text, question)
    ]


def find_values(text, unit, **options):
    return [mention[1] for mention in find_mentions(text, unit, **options)]


@pytest.mark.parametrize(
    ("mention", "largest", "smallest"),
    [
        ("1.4 cm", 14, 14),
        ("1,2 cm", 12, 12),
        (".8 cm", 8, 8),
        ("5mm", 5, 5),
        ("2-cm", 20, 20),
        ("5 MM", 5, 5),
        ("1.2 x 0.8 cm", 12, 8),
        ("12 mm x 1.4 cm", 14, 12),
        ("12mmx8mm", 12, 8),
        ("12X8X20 mm", 20, 8),
        ("12 by 8 mm", 12, 8),
        ("12 por 8 mm", 12, 8),
        ("12 mm (AP) x 18 mm", 18, 12),
        ("1.2 AP x 1.8 transverse x 0.9 cm", 18, 9),
        ("12\u2009\u00d7\u20098\u00a0mm", 12, 8),
        ("12 x\r\n8\nmm", 12, 8),
        ("6-8 mm", 8, 6),
        ("6\u20138 mm", 8, 6),
        ("6 - 8 mm", 8, 6),
        ("6- to 8-mm", 8, 6),
        ("8 mm to 1.2 cm", 12, 8),
        ("5-6 x 8 mm", 8, 5),
        ("six millimeters", 6, 6),
        ("fifteen millimetre", 15, 15),
        ("twenty-one mm", 21, 21),
        ("one point five cm", 15, 15),
        ("one and a half cm", 15, 15),
        ("half a centimeter", 5, 5),
        ("a centimeter", 10, 10),
        ("siete milímetros", 7, 7),
        (unicodedata.normalize("NFD", "VEINTIDÓS MILÍMETROS"), 22, 22),
        ("once milímetros", 11, 11),
        ("un centímetro y medio", 15, 15),
        ("1 1/2 inches", 38.1, 38.1),
        ("½ inch", 12.7, 12.7),
        ("5 feet 10 inches", 1778, 1778),
        ("1.75 m", 1750, 1750),
        ("1,234.5 mm", 1234.5, 1234.5),
        ("1.234,5 mm", 1234.5, 1234.5),
        ("1\u202f250 mm", 1250, 1250),
        ("0,250 mm", 0.25, 0.25),
        ("1. 5 cm", 15, 15),
    ],
)
def test_length_formats(mention, largest, smallest):
    text = f"Lo\u0301bulo: it measures {mention} overall."
    assert find_mentions(text) == [(mention, largest)]
    assert find_mentions(text, take="smallest") == [(mention, smallest)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("nodules of 5 and 7 mm", [5, 7]),
        ("nodules of 3, 5, and 7 mm", [3, 5, 7]),
        ("between 5 and 7 mm", [7]),
        ("from 17 to 8 mm", [17, 8]),
        ("increased from 6 to 9 mm", [6, 9]),
        ("The nodule has grown from 6 mm to 1.1 cm", [6, 11]),
        ("from 12 x 8 to 14 x 9 mm", [12, 14]),
        ("from 12 x 8 mm to 14 x 9 mm", [12, 14]),
        ("ha pasado de 6 a 9 mm", [6, 9]),
        ("crecimiento del nódulo de 6 a 9 mm", [6, 9]),
        ("ha aumentado de tamaño, de 6 a 9 mm", [6, 9]),
        ("6 -> 9 mm", [6, 9]),
        ("ranging in size from 3 to 6 mm", [6]),
        ("nódulos de 3 a 6 mm", [6]),
        ("series 3, image 45, 6 mm", [6]),
        ("image 4 - 6 mm nodule", [6]),
        ("(3/45) and 6 mm", [6]),
        ("in 2019 and 7 mm now", [7]),
        ("at T4-5 and 7 mm", [7]),
        ("two 5 mm nodules", [5]),
        ("IMPRESSION: 1. 5 mm nodule. 2. 8 mm nodule", [5, 8]),
        ("Nodules:\n- 5 mm\n-7 mm", [5, 7]),
        ('{"report": "Nodule:\\n5 mm", "size_cm": 1.2}', [5, 12]),
        ("5 mm3, 4 cm², 3 cc, 120 mm Hg, 9 mmHg, 40 mm/s, 300 mGy-cm, 2 mM, 5 cm H2O", []),
        ("4 in the left lung, 67 M, Tc-99m, at 3 pm, a foot ulcer, 10 a.m.", []),
        ("de 1'5 cm", [15]),
        ("measuring1.5 cm", [15]),
        ("2 x 10^3 mm", [2000]),
        ("10 mm by 2024", [10]),
        ("6.0 +/- 1.2 mm", [6, 1.2]),
        ("images 45, 46 and 6 mm", [6]),
        ("increased by 2 mm to 8 mm", [2, 8]),
        ("has grown, measuring from 6 to 9 mm", [6, 9]),
        ("nodules measuring from 6 to 9 mm", [9]),
        ("2 in. long", [50.8]),
    ],
)
def test_lengths_in_context(text, values):
    assert [entry[1:] for entry in find_mentions(text)] == [(value,) for value in values]


@pytest.mark.parametrize(
    ("text", "unit", "values"),
    [
        ("30 cc and 1.2 L, 500 mm3", "mL", [30, 1200, 0.5]),
        ("2 cubic centimeters, 3 centímetros cúbicos", "mL", [2, 3]),
        ("250 mg, 2 g, an 18G needle, 5 mg/dL", "mg", [250, 2000]),
        ("154 lb", "kg", [69.85322498]),
        ("50-60%, 70 por ciento, 45 degrees", "%", [60, 70]),
        ("45°, 30 grados, 50%", "degrees", [45, 30]),
        ("-20 HU, \u221230 UH, minus 5 Hounsfield units, HU of 12", "HU", [-20, -30, -5, 12]),
        ("-100 to -50 HU, 10-20 HU", "HU", [-50, 20]),
        ("120/80 mm Hg, 5 mm", "mmHg", [120, 80]),
        ("2 Gy, 12 mGy, 5 mSv, 300 mGy*cm", "mGy", [2000, 12]),
        ("12 mGy, 300 mGy-cm, 200 mGycm", "mGy·cm", [300, 200]),
        ("1.2 m/s", "cm/s", [120]),
        ("10 mCi", "MBq", [370]),
        ("98.6 °F, 32°F, 38 grados", "°C", [37, 0, 38]),
        ("a 3 T magnet, 1.5 Tesla", "T", [3, 1.5]),
        ("3 furlongs", "furlong", [3]),
        ("35 pack-year history, 20 pack years, 3 years", "pack-years", [35, 20]),
        ("$1,250.50, 30$, $2 million, 7 mm", "$", [1250.5, 30, 2e6]),
        ("SUV of 4.5, SUVmax 3", "SUV", [4.5, 3]),
        ("4 points, 5 mm", "points", [4]),
        ("a 67-year-old", "years", [67]),
        (
            "two of the ribs, 3.5, -4, once, a T4, 1,234,567, treinta y dos",
            None,
            [2, 3.5, -4, 1234567, 32],
        ),
    ],
)
def test_other_units(text, unit, values):
    assert find_values(text, unit) == values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is 1,250 mm.", (1250, 1.25)),
        ("It is 1.250 mm.", (1.25, 1250)),
        ("El tubo es de 1.250 mm.", (1250, 1.25)),
        ("It is 1,250 mm and weighs 2.5 kg.", (1250,)),
        ("It is 1,000 mm.", (1000,)),
        ("measures XXXX.5 mm", (5, 0.5)),
        ("shift of -5 mm", (5, -5)),
    ],
)
def test_an_ambiguous_number_has_an_alternative(text, expected):
    assert [entry[1:] for entry in find_mentions(text)] == [expected]


def test_halves_round_up():
    assert [value for _, value in find_mentions("4.5 mm; 0.55 cm; 5.4 mm", decimals=0)] == [5, 6, 5]


@pytest.mark.parametrize("unit", ["9**9**9**9", "mm/", "(", " ", "__import__('os')", "5"])
def test_an_invalid_unit_raises(unit):
    with pytest.raises(QuestionError, match="unit"):
        validate_value_question(Number(instructions="Size?", unit=unit))


def test_a_long_input_gives_at_most_one_mention():
    assert find_mentions("9" * 50_000 + " mm") == []
    assert [value for _, value in find_mentions("1 x " * 5000 + "2 mm")] == [2]
    assert find_mentions("1" + " " * 50_000 + "mm") == []


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("8 mm (previously 6)", "mm", [8, 6]),
        ("1.2 x 0.8 cm nodule, previously 0.9 x 0.7.", "mm", [12, 9]),
        ("8 mm (antes 6); 9 mm vs 7.", "mm", [8, 6, 9, 7]),
        ("8 mm, previously 6 months ago; 9 mm (prior 3/14/23)", "mm", [8, 9]),
        ("1.2 cm (previously 9); 8 mm, previously 3 nodules", "mm", [12, 8]),
        ("one of 8 mm and a third, of 5 mm", "mm", [8, 5]),
        ("de 8 mm y un cuarto de 5 mm; 6 mm y medio de contraste", "mm", [8, 5, 6]),
        ("a quarter of an inch; 5/16 inch; 1 3/16 inches", "inch", [0.25, 0.3125, 1.1875]),
        ("two and a quarter inches; 5'10\"; 5 foot 10.", "inch", [2.25, 70, 70]),
        ("1 m 75 cm; un metro ochenta; a $5m budget", "cm", [175, 180]),
        ("3 kilos 200 gramos; 2 toneladas", "kg", [3.2, 2000]),
        ("11 stone 4 lb; a pound", "lb", [158, 1]),
        ("10 mg per day; 5 mg/kg", "mg", [10]),
        ("2 nautical miles; 3 hectómetros", "m", [3704, 300]),
        ("2 hectáreas; 5 metros cuadrados", "m2", [20000, 5]),
        ("2 tablespoons; 1 cucharadita", "tsp", [6, 1]),
        ("60 kph; 10 nudos; 50 kilómetros a la hora", "km/h", [60, 18.52, 50]),
        ("60 miles an hour", "mph", [60]),
        ("2 TB; 500 MB; 8 Gb; 100 Mbps", "GB", [2000, 0.5, 8]),
        ("100 Mb/s; 1 Gbps; 10 MB/s", "Mbps", [100, 1000, 80]),
        ("5 grados bajo cero; 38.5 C; 212 F", "°C", [-5, 38.5, 100]),
        ("$5k; $1.2M; $3bn; 5 dollars; USD 7; 9 euros", "$", [5e3, 1.2e6, 3e9, 5, 7]),
        ("$5-10 million; $500 to $2 million", "USD", [1e7, 2e6]),
        ("half a million; tres millones y medio; two and a half million", None, [5e5, 35e5, 25e5]),
        ("2 million 500 thousand; 3 hundred and one; two dozen", None, [25e5, 301, 24]),
        (
            "1.3e6; 1,00,000; three quarters; ⅛; nought point five",
            None,
            [13e5, 1e5, 0.75, 0.125, 0.5],
        ),
    ],
)
def test_implied_units_fractions_and_multipliers(text, unit, expected):
    assert find_values(text, unit) == expected


@pytest.mark.parametrize("unit", ["milimeters", "mm.", "Millimetres"])
def test_a_variant_spelling_of_a_unit_is_accepted(unit):
    assert find_values("1.2 cm", unit) == [12]


@pytest.mark.parametrize(
    ("unit", "suggestion"),
    [
        ("milimetrs", "milimet"),
        ("mmm", "mm"),
        ("mg/dll", "mg/dl"),
        ("yeras", "year"),
        ("porcentaje", "%"),
        ("centimetos", "centimetros"),
    ],
)
def test_a_misspelled_unit_raises_with_a_suggestion(unit, suggestion):
    with pytest.raises(QuestionError, match=f"did you mean '{suggestion}"):
        validate_value_question(Number(instructions="Size?", unit=unit))


@pytest.mark.parametrize("unit", ["points", "files", "rounds", "tablets", "METs", "cells", "pages"])
def test_a_count_noun_is_a_valid_unit(unit):
    assert find_values(f"4 {unit}", unit) == [4]


def test_a_number_that_overflows_a_float_is_not_a_candidate():
    assert find_values("99999999999999e99 x 10^99 x 10^99 mm; 5 mm", "mm", decimals=2) == [5]


@pytest.mark.parametrize("target", units._MILLIMETERS)
def test_lengths_convert_without_pint_as_they_do_with_it(target):
    names = {*units._UNIT_NAMES.values(), *units._CASED_UNITS.values(), *units._TERM.groupindex}
    for source in (((name, exponent),) for name in names for exponent in (1, 3)):
        assert units._get_scale(source, target) == units._compute_pint_scale(source, target), source
