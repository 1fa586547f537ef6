"""Property tests: a value in any supported format is found with the right span."""

import unicodedata
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from firstread import Date, Duration, Number
from firstread.schema.outputs import Candidate
from firstread.values.finding import find_candidates

deterministic = settings(derandomize=True, max_examples=200, deadline=None, database=None)
SIZE = Number(instructions="Size?", unit="mm")
INTERVAL = Duration(instructions="When?", unit="months")
SPANISH_MONTHS = """enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre
    diciembre"""
spaces = st.sampled_from([" ", "\u00a0", "\u2009", "\n", "\r\n", "  "])
styles = st.sampled_from([str, str.upper, lambda text: unicodedata.normalize("NFD", text)])


def assert_round_trip(question, mention, value, space, style):
    before, mention = style("Nódulo (ﬁ İ ß): "), style(mention.replace(" ", space))
    expected = Candidate(len(before), len(before + mention), value)
    assert find_candidates(f"{before}{mention}; estable.", question) == [expected]


@deterministic
@given(
    st.lists(st.integers(1, 300), min_size=1, max_size=3),
    st.sampled_from(["x", " x ", " \u00d7 ", " by "]),
    st.sampled_from([" mm", "mm", "-mm", " milímetros", " cm", "cm", " centimetres"]),
    st.sampled_from(".,"),
    spaces,
    styles,
)
def test_sizes_round_trip(sizes, separator, unit, decimal_separator, space, style):
    numbers = [
        f"{size // 10}{decimal_separator}{size % 10}" if "c" in unit else str(size)
        for size in sizes
    ]
    assert_round_trip(SIZE, separator.join(numbers) + unit, max(sizes), space, style)


@deterministic
@given(
    st.integers(1, 24),
    st.sampled_from(["{0}", "{0}-{1}", "{0}\u2013{1}", "{0} to {1}", "{0} a {1}"]),
    st.sampled_from([(" months", 1), ("-month", 1), (" meses", 1), (" años", 12), (" yrs", 12)]),
    spaces,
    styles,
)
def test_intervals_round_trip(count, template, unit, space, style):
    assert_round_trip(
        INTERVAL, template.format(count, count + 3) + unit[0], count * unit[1], space, style
    )


@deterministic
@given(
    st.dates(date(1950, 1, 1), date(2039, 12, 31)),
    st.sampled_from(
        [
            *("%B %d, %Y", "%b %d %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%d-%b-%y", "%Y-%m-%d"),
            *("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m.%d.%Y", "%Y%m%d", "%d de {} de %Y"),
        ]
    ),
    spaces,
    styles,
)
def test_dates_round_trip(day, template, space, style):
    mention = day.strftime(template).format(SPANISH_MONTHS.split()[day.month - 1])
    question = Date(instructions="When?", order="month-first")
    assert_round_trip(question, mention, day.isoformat(), space, style)


TOKENS = """1 0 12 2023 99999999999 . , - / x a y and to half un mil ½ mm in year meses ago hace May
    de first last Tuesday \u0301 ° ² $ million point : ٣ date"""


@settings(deterministic, max_examples=600)
@given(st.lists(st.sampled_from([*TOKENS.split(), *" " * 20, "\n"]), max_size=14).map("".join))
def test_spans_are_ordered_and_inside_any_text(text):
    for question in (
        SIZE,
        INTERVAL,
        Number(instructions="How many?", decimals=12),
        Number(instructions="Cost?", unit="$"),
        Date(instructions="When?", reference="2024-02-29"),
        Date(instructions="When?", reference="date"),
    ):
        end = 0
        for candidate in find_candidates(text, question):
            assert end <= candidate.start < candidate.end <= len(text)
            end = candidate.end


def test_the_example_in_the_released_docs():
    candidates = find_candidates("A 1.4 x 0.8 cm nodule.", SIZE)
    assert candidates == [Candidate(start=2, end=14, value=14.0)]
