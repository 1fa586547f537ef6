"""Comparators before and after a quantity."""

import pytest

from firstread import Duration, Number
from firstread.text.values import find_candidates

SIZE = Number(instructions="Size?", unit="mm")
INTERVAL = Duration(instructions="When?", unit="months")
SIZES = {
    "<": "<6 mm|< 0.6 cm|\N{FULLWIDTH LESS-THAN SIGN}6 mm|LESS THAN 6 MM|smaller than\n6 mm"
    "|under 6 mm|below 6 mm|sub-6 mm|a less-than-6-mm nodule|"
    "less than approximately six millimeters|menor de 6 mm"
    "|de menos de 6 mm|inferiores a 6 mm|por debajo de los 6 mm|diámetro menor a 6 mm",
    "<=": "≤6 mm|<=6 mm|</= 6 mm|=< 6 mm|less than or equal to 6 mm|equal to or less than 6 mm"
    "|no larger than 6 mm|not exceeding 6 mm|does not exceed 6 mm|at most 6 mm|6 mm or less"
    "|6 mm in diameter or smaller|6 mm and under|menor o igual a 6 mm|igual o inferior a 6 mm"
    "|no supera los 6 mm|sin superar los 6 mm|como máximo 6 mm|6 mm o menos",
    ">": ">6 mm|mass>6 mm|greater than 6 mm|more than 6 mm|over 6 mm|exceeding 6 mm"
    "|in excess of 6 mm|mayor de 6 mm|de más de 6 mm|superior a 6 mm|supera los 6 mm",
    ">=": "≥6 mm|>=6 mm|at least 6 mm|no less than 6 mm|6 mm or larger|6 mm and above"
    "|greater than or equal to 6 mm|al menos 6 mm|por lo menos 6 mm|mayor o igual a 6 mm"
    "|6 mm o más|6+ mm|0.6+ cm|6 mm+|an at-least-6-mm mass|a 6-mm-or-larger mass",
    None: "6 mm|up to 6 mm|de hasta 6 mm|5 -> 6 mm|5 mm > 6 mm|el mayor de 6 mm|antes de 6 mm"
    "|eje mayor de 6 mm|lóbulo inferior a 6 mm de la pleura|6 mm above the carina"
    "|6 mm and larger than before|6 mm and more solid|moreover 6 mm|as above - 6 mm|"
    "6 mm at least partly solid",
}
INTERVALS = {
    "<": "in <6 months|in less than half a year|antes de 6 meses|en menos de 6 meses",
    "<=": "within 6 months|within the next 6 months|no later than 6 months|in up to 6 months"
    "|in 6 months or sooner|a más tardar en 6 meses",
    ">": "in more than 6 months|más de 6 meses",
    ">=": "in at least 6 months|no sooner than 6 months|no antes de 6 meses|in 6+ months",
    None: "over 6 months|within 6-12 months",
}


@pytest.mark.parametrize(
    ("question", "mention", "comparator"),
    [
        (question, mention, comparator)
        for question, mentions in ((SIZE, SIZES), (INTERVAL, INTERVALS))
        for comparator, joined in mentions.items()
        for mention in joined.split("|")
    ],
)
def test_a_bound_has_its_comparator(question, mention, comparator):
    *_, candidate = find_candidates(f"Result, {mention}.", question)
    assert (candidate.value, candidate.comparator, candidate.is_ambiguous) == (6, comparator, False)


@pytest.mark.parametrize(
    ("word", "limit"),
    [("subcentimeter", 10), ("Sub-centimetre", 10), ("subcentimétricos", 10), ("submillimeter", 1)],
)
def test_a_subunit_word_is_an_upper_bound(word, limit):
    (candidate,) = find_candidates(f"A {word} nodule.", SIZE)
    assert (candidate.value, candidate.comparator, candidate.end - candidate.start) == (
        limit,
        "<",
        len(word),
    )
    assert find_candidates(word, Number(instructions="Mass?", unit="kg")) == []


def test_a_bound_on_a_range_is_doubtful():
    (candidate,) = find_candidates("A mass of more than 4-5 cm.", SIZE)
    assert (candidate.value, candidate.comparator, candidate.is_ambiguous) == (50, ">", True)


def test_up_to_states_no_smallest_value():
    (candidate,) = find_candidates("Up to 6 mm.", SIZE.model_copy(update={"take": "smallest"}))
    assert (candidate.value, candidate.comparator) == (6, "<=")
