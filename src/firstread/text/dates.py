"""Finds dates in English and Spanish text, as ISO strings of a year, a month or a day.

`find_dates` combines four parsers: numeric dates, dates with a month name, relative dates
("yesterday") and offset dates ("3 months ago"). A date that cannot be resolved has the value None,
and an ambiguous one has an `alternative`. A date that is approximate or inconsistent is flagged
with an `alternative` equal to its value.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Any

from firstread.schema.errors import QuestionError
from firstread.schema.outputs import Candidate, Value
from firstread.text.numbers import (
    IDENTIFIER_PREFIX,
    NUMBER_PHRASE,
    convert_number_words,
    parse_number_phrase,
)
from firstread.text.patterns import (
    FoldedText,
    build_alternation,
    compile_spaced,
    fold_characters,
    index_by_word,
    remove_overlaps,
)
from firstread.text.quantities import Amount, find_amounts
from firstread.text.units import get_unit_matcher

_DATE_LITERAL = re.compile(r"[\d\s/.:+TZ-]+")
_FIELD_START = re.compile(r"(?:\A|[^a-z ]|  ) ?\Z")
_FIELD_SEPARATOR = r"[\s\"'*:=|,>-]{0,40}+(?:[a-z]{2,6}(?:day|es|do|go),?\s)?"
_FUTURE_CUE = compile_spaced(
    r"(?:\b(?:will|scheduled?|due|next|return|planned|until|recommend\w*|programad[oa]|proxim[oa]"
    r"|cita|citad[oa]|previst[oa]|recomienda|let's|going to|deadline|vence|(?:voy|vamos) a)"
    r"|'ll)\b[^.;]*\Z"
)
_BIRTH_DATE_PREFIX = compile_spaced(
    r"\b(?:dob|d\.o\.b|born|birth\w*|nacimiento|nacid[oa]|nacio)\b[^\d\n]{0,8}\Z"
)
_WORD_BEFORE = re.compile(r"([a-z]+),? (?:the |el )?\Z")
_MAX_TWO_DIGIT_YEAR = 2039
_LEAP_YEAR = 2000


def find_dates(folded: FoldedText, order: str | None, reference: str | None) -> list[Candidate]:
    """Return the dates in text order. `order` and `reference` are those of a `Date` question."""
    context = _DateContext(folded, order, parse_reference_date(reference), reference is not None)
    absolute = _find_absolute_dates(context)
    field_name = None if context.reference else reference
    references = _find_reference_dates(field_name, folded, absolute) if field_name else []
    if not references:
        return _find_all_dates(context, absolute)
    contexts = [replace(context, reference=reference_date) for reference_date in references]
    candidates, *others = (_find_all_dates(item, _find_absolute_dates(item)) for item in contexts)
    # A date that depends on an ambiguous reference is ambiguous too.
    alternatives = {candidate.start: candidate.value for other in others for candidate in other}
    return [
        candidate
        if alternatives.get(candidate.start, candidate.value) == candidate.value
        else replace(candidate, alternative=alternatives[candidate.start])
        for candidate in candidates
    ]


def _find_absolute_dates(context: "_DateContext") -> list[Candidate]:
    return remove_overlaps([*_find_named_dates(context), *_find_numeric_dates(context)])


def _find_all_dates(context: "_DateContext", absolute: list[Candidate]) -> list[Candidate]:
    dates = remove_overlaps([*absolute, *_find_relative_dates(context, absolute)])
    return remove_overlaps([*dates, *_find_offset_dates(context, dates)])


def parse_reference_date(reference: str | None) -> date | None:
    """Return None if `reference` is a field name. Raises `QuestionError` for a non-ISO date."""
    if reference is None or not _DATE_LITERAL.fullmatch(reference):
        return None
    try:
        return date.fromisoformat(re.split("[T ]", reference.strip())[0])
    except ValueError:
        message = f"The reference {reference!r} is not an ISO date such as 2024-05-01."
        raise QuestionError(message) from None


def _find_reference_dates(name: str, folded: FoldedText, dates: Iterable[Candidate]) -> list[date]:
    """Return the date that follows the field `name` in the text, and any alternative to it."""
    if not (words := re.findall(r"[^\W_]+", FoldedText(name).text)):
        return []
    pattern = (
        r"(?<![^\W_])(?<!\w_)" + r"[\s_.-]{0,3}".join(map(re.escape, words)) + _FIELD_SEPARATOR
    )
    by_start = {candidate.start: candidate for candidate in dates}
    for match in re.finditer(pattern, folded.text):
        # At the end of a longer name, as in "Prior exam date", the words name another date.
        candidate = by_start.get(match.end())
        if candidate and folded.match_before(match.start(), _FIELD_START):
            values = candidate.value, candidate.alternative
            return list(filter(None, map(_parse_full_date, values)))
    return []


@dataclass(frozen=True)
class _DateContext:
    folded: FoldedText
    order: str | None
    reference: date | None
    has_reference: bool
    """Whether the question names a reference, even one that this record lacks."""

    def parse_year(self, year: str, offset: int) -> int:
        """Parse "2.020", "'23" or "nineteen eighty six", which starts a date at `offset`.

        Two digits mean the latest such year that is at most ten years after the reference.
        """
        digits = year.replace(".", "").lstrip("'")
        if year[0].isalpha():
            first, *rest = (int(value) for _, _, value in parse_number_phrase(year))
            digits = str(first * 100 + sum(rest) if first < 100 else first)
        if len(digits) > 2:
            return int(digits)
        max_year = self.reference.year + 10 if self.reference else _MAX_TWO_DIGIT_YEAR
        max_year -= 10 if self.folded.match_before(offset, _BIRTH_DATE_PREFIX) else 0
        return max_year - (max_year - int(digits)) % 100

    def is_future(self, offset: int) -> bool:
        return bool(self.folded.match_before(offset, _FUTURE_CUE, 60))

    def infer_year(self, offset: int, month: int, day: int | None) -> str | None:
        """Return the last such date up to the reference, or the next one after a future cue."""
        if (reference := self.reference) is None:
            return None
        direction = 1 if self.is_future(offset) else -1
        match = self.folded.match_before(offset, _WORD_BEFORE, 16)
        word = match[1] if match else ""
        if day and word in _load_weekdays():  # The weekday of "Monday 6 May" determines the year.
            for year in (reference.year + shift for shift in (0, direction, -direction)):
                option = _parse_full_date(_format_iso_date(year, month, day))
                is_near = option and abs((option - reference).days) <= 366
                if option and is_near and option.weekday() == _load_weekdays()[word]:
                    return option.isoformat()
        allows_reference = word not in ("last", "next", "proximo", "pasado")
        for year in range(reference.year, reference.year + 9 * direction, direction):
            if value := _format_iso_date(year, month, day):
                current = reference.isoformat()[: len(value)]
                if allows_reference if value == current else (value > current) == (direction > 0):
                    return value
        return None


# Calendar words and arithmetic

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_SPANISH_DAYS = """primero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece
    catorce quince dieci[a-z]{4,5} veint[a-z]{1,7} treinta(?:~y~uno)?"""

_DAY = (
    r"(?:[0-3]?\d(?:st|nd|rd|th|\.?°|ro|ero?|o\b)?(?!\d)"
    rf"|(?:(?:(?:twenty|thirty)[ -])?{build_alternation([*_ORDINALS.split(), 'thirtieth'])}"
    r"|(?:twenty|thirty)(?>(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?)"
    r"(?=,? \d{4}| [a-z]| \Z)"
    rf"|{'|'.join(_SPANISH_DAYS.split())})\b)"
)
_YEAR = r"(?:19|20)\d\d"
_NOT_MEASUREMENT = (
    r"(?![.,:/]?\d|[ -]?(?:%|(?:[cm]m|ml|cc|mc?g|kg|g|hu|uh|mgy|x ?\d+|h|hrs?|hours?|horas|days?"
    r"|dias|weeks?|semanas|months?|meses|years?|anos|[ap]\.?m)\b))"
)


@cache
def _load_months() -> dict[str, int]:
    return _load_name_numbers(_MONTHS, 1)


@cache
def _load_weekdays() -> dict[str, int]:
    """Return full names only, because "sat", "sun" and "mar" are also ordinary words."""
    indices = _load_name_numbers(_WEEKDAYS, 0)
    return {name: index for name, index in indices.items() if len(name) > 4}


def _load_name_numbers(english_names: str, first_number: int) -> dict[str, int]:
    """Number `english_names`, and return the number of each spelling that dateparser has."""
    from dateparser.languages.loader import default_loader

    return {
        fold_characters(spelling): number
        for language in ("en", "es")
        for number, name in enumerate(english_names.split(), first_number)
        for spelling in default_loader.get_locale(language).info[name]
    }


def _parse_day(day: str) -> int:
    """Return the value of a match of `_DAY`, or 0 if it is not a number."""
    if not day[0].isdigit():
        is_english = day.endswith(("st", "nd", "rd", "th")) or day.startswith(("tw", "th"))
        day = convert_number_words(day.split(), "en" if is_english else "es")
    digits = re.match(r"\d+", day)
    return int(digits[0]) if digits else 0


def _format_iso_date(year: int, month: int, day: int | None = None) -> str | None:
    """Return YYYY-MM-DD, or YYYY-MM without a `day`, or None if the date does not exist."""
    try:
        text = date(year, month, 1 if day is None else day).isoformat()
    except (OverflowError, ValueError):
        return None
    return text[:7] if day is None else text


def _parse_full_date(value: Value | None) -> date | None:
    return date.fromisoformat(value) if isinstance(value, str) and len(value) == 10 else None


def _shift_date(origin: date | None, **offset: Any) -> str | None:
    """Return `origin + relativedelta(**offset)` in ISO format, or None if that is undefined."""
    from dateutil.relativedelta import relativedelta

    try:
        return None if origin is None else (origin + relativedelta(**offset)).isoformat()
    except (OverflowError, ValueError):
        return None


# Numeric dates: "3/14/2023", "2023-03", "in 2019"

_NUMERIC_DATE = compile_spaced(
    r"(?=\d)(?<![a-z\d])(?<!\d[./])(?:"
    rf"(?P<year>{_YEAR})(?P<mark>[-/.])~(?P<month>\d\d?)(?P=mark)~(?P<day>\d\d?)(?![./]?\d)"
    r"|(?P<first>\d\d?) ?(?P<sep>[-/.])~(?P<second>\d\d?) ?(?P=sep)~"
    rf"(?P<last>{_YEAR}(?![./]?\d)|\d\d(?![a-z]){_NOT_MEASUREMENT})"
    r"|(?P<masked>\d\d?/\d{1,3}/ ?xx++)"
    rf"|(?P<compact>{_YEAR}[01]\d[0-3]\d)(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?(?![\da-su-z]|[.,-]\d)"
    rf"|(?P<leading_month>\d\d?)[-/](?P<trailing_year>{_YEAR}){_NOT_MEASUREMENT}"
    rf"|(?P<iso_year>{_YEAR})[-/](?P<iso_month>[01]\d)(?!-\d){_NOT_MEASUREMENT}"
    rf"|(?P<left>\d\d?)/(?P<right>\d\d?)(?![a-z]){_NOT_MEASUREMENT}"
    rf"|(?P<bare>{_YEAR})(?![a-z]){_NOT_MEASUREMENT})"
)
_NON_DATE_PREFIX = compile_spaced(
    IDENTIFIER_PREFIX.pattern + "|"
    r"(?:\b(?:mrn|nhc|id|accession|acc|phone|tel|telefono|ext|room|suite|code|codigo|v)"
    r"[\s\"':#.]{0,5}|[$€£]|[a-z]{2}\d{0,9}-(?<!mid-))\Z"
)
_BEFORE_DAY = compile_spaced(
    r"\b(?:compared (?:to|with)|on|dated|since|from|until|el|del|dia|date:?|fecha:?|comparison:"
    r"|due|next|proximo|(?:mon|tues|wednes|thurs|fri|satur|sun)day,?|lunes|martes|miercoles|jueves"
    r"|viernes|sabado|domingo)~\Z"
)
_BEFORE_YEAR = compile_spaced(
    r"(?:\b(?:in|since|from|of|during|until|before|after|circa|dated|year|early|late|mid|to|with"
    r"|the|en|de|del|desde|hasta|ano|ct|mri?|tc|tac|rm|study|exam|estudio|prior|previo|between"
    r"|entre|comparison|comparacion|date|fecha|xxxx|chest|torax|radiograph|radiografia|x-ray|scan|imaging|pet)\"?[:,-]?~\"?|\(|\A\s*"
    rf"|{_YEAR}(?:,|,? and| y|-| -)~)\Z"
)
_NON_YEAR_SUFFIX = compile_spaced(
    r" (?:fleischner|guidelines?|acr|criteria|patients|"
    r"pacientes|cases|casos|images|imagenes|people|units|dollars)\b"
)


def _find_numeric_dates(context: _DateContext) -> Iterator[Candidate]:
    if matches := list(_NUMERIC_DATE.finditer(context.folded.text)):
        is_day_first = _infer_day_first(matches, context)
        yield from filter(None, (_parse_numeric_date(m, context, is_day_first) for m in matches))


def _infer_day_first(matches: list[re.Match[str]], context: _DateContext) -> bool:
    """Use the question's order, or else that of the unambiguous dates, or else the language's."""
    if context.order:
        return context.order == "day-first"
    pairs = [(int(match["first"]), int(match["second"])) for match in matches if match["first"]]
    orders = {pair[0] > 12 for pair in pairs if 0 < min(pair) <= 12 < max(pair) <= 31}
    return orders.pop() if len(orders) == 1 else context.folded.is_spanish


def _parse_numeric_date(
    match: re.Match[str], context: _DateContext, is_day_first: bool
) -> Candidate | None:
    folded, (start, end) = context.folded, match.span()
    if match["masked"]:  # De-identification removed the year.
        return Candidate(start, end, None)
    may_be_identifier = not match["year"] and match["sep"] != "/" and len(match["last"] or "") < 4
    if may_be_identifier and folded.match_before(start, _NON_DATE_PREFIX):
        return None
    value = alternative = None
    if match["year"]:
        value = _format_iso_date(int(match["year"]), int(match["month"]), int(match["day"]))
    elif match["first"]:
        is_version = match["sep"] == "." and len(match["second"]) == 1
        if len(match["last"]) == 2 and (is_version or " " in match[0]):
            return None  # This is a version number, or unrelated adjacent numbers.
        year = context.parse_year(match["last"], start)
        pair = int(match["first"]), int(match["second"])
        options = _format_iso_date(year, *pair), _format_iso_date(year, pair[1], pair[0])
        value, alternative = _select_by_order(*options, is_day_first, context)
    elif digits := match["compact"]:
        value = _format_iso_date(int(digits[:4]), int(digits[4:6]), int(digits[6:]))
        end = match.end("compact")
    elif year_digits := match["trailing_year"] or match["iso_year"]:
        month = int(match["leading_month"] or match["iso_month"])
        value = _format_iso_date(int(year_digits), month)
    elif match["left"] and folded.match_before(start, _BEFORE_DAY):
        left, right = int(match["left"]), int(match["right"])
        if _format_iso_date(_LEAP_YEAR, left, right) or _format_iso_date(_LEAP_YEAR, right, left):
            options = context.infer_year(start, left, right), context.infer_year(start, right, left)
            return Candidate(start, end, *_select_by_order(*options, is_day_first, context))
    elif match["bare"] and folded.match_before(start, _BEFORE_YEAR):
        value = None if _NON_YEAR_SUFFIX.match(folded.text, end) else match["bare"]
    return Candidate(start, end, value, alternative) if value else None


def _select_by_order(
    month_first: str | None, day_first: str | None, is_day_first: bool, context: _DateContext
) -> tuple[str | None, str | None]:
    """Return the value and its alternative. Flag a date that violates the question's order."""
    preferred, other = (day_first, month_first) if is_day_first else (month_first, day_first)
    if preferred is None:
        return other, other if context.order else None
    return preferred, None if context.order or other == preferred else other


# Dates with a month name, and lists that share a month or a year: "March 3 and 14, 2023"

_CONJUNCTION = r"(?:,?~(?:and|y|&|or|o|to|al)\b~(?:(?:on|el|del?|en)\b~)?|,~|-)"
_DAY_BEFORE = compile_spaced(
    rf"(?<![a-z\d$€£])(?<!\d[.,:/])(?<![$€£] )({_DAY})"
    r"(?:~(?:(?:day~)?of|de)\b~|\.?~[-/]?~)\Z"
)
_DAY_AFTER = compile_spaced(
    rf"(?:,(?= \d\d? {_YEAR})|\.)?~[-/]?~(?:the~)?({_DAY})(?![a-z])"
    rf"(?:(?=[,/]{_YEAR}|/\d\d\b)|{_NOT_MEASUREMENT})"
)
_YEAR_AFTER = compile_spaced(
    r"(?:\.? ?,?~(?:(?:of|del?|in)\b~(?:ano~)?|[-/]~)?)"
    # In "March 14 1630" the last number is the time.
    r"((?:(?<!\d )1[6-8]|19|20)\d\d(?![ -]?(?:h|hrs|hours)\b)|2\.0\d\d|'\d\d"
    r"|(?=two thousand|dos mil|mil novec|(?:nineteen|twenty)[ -](?:[a-z]+(?:ty|teen)|ten)\b)"
    rf"{NUMBER_PHRASE})(?!\d)"
)
_SHORT_YEAR = re.compile(rf"[-/.]?(\d\d)(?![a-z]){_NOT_MEASUREMENT}")
_SPACED_YEAR = re.compile(rf",? (\d\d)(?![a-z]){_NOT_MEASUREMENT}(?=[.,;)\n]|\Z| at )")
_RELATIVE_YEAR = compile_spaced(
    r",?~(?:(?:of~)?(?:this|last|next)~year|del~ano~(?:pasado|que~viene|proximo)"
    r"|del~proximo~ano|de~este~ano)\b"
)
_YEARS_BACK = {"last": 1, "pasado": 1, "next": -1, "viene": -1, "proximo": -1}
_YEAR_BEFORE = re.compile(rf"(?<!\d)({_YEAR})[-/ ]\Z")
_EARLIER_DAY = compile_spaced(rf"(?<![\w/.:-])({_DAY}){_CONJUNCTION}\Z")
_LATER_DAY = compile_spaced(rf"{_CONJUNCTION}({_DAY})(?![a-z]){_NOT_MEASUREMENT}")
_LIST_SEPARATOR = compile_spaced(_CONJUNCTION)
_BEFORE_MONTH = compile_spaced(
    r"\b(?:in|since|from|of|last|next|until|en|de|desde|hasta|pasado|proximo)~\Z"
)
_DATE_PREPOSITION = re.compile(r"\b(?:on|in|el) \Z")
_AMBIGUOUS_MONTHS = ("may", "mar", "ago", "set", "march")
_MAX_LISTED_DAYS = 6


@dataclass
class _NamedDate:
    start: int
    end: int
    month: int
    day: int | None = None
    year: int | None = None
    is_date: bool = True
    """False for a word such as "may", unless its context identifies a month."""


def _find_named_dates(context: _DateContext) -> Iterator[Candidate]:
    text, following = context.folded.text, None
    for named in reversed(_parse_month_mentions(context)):
        start, end, month, day = named.start, named.end, named.month, named.day
        is_listed = following and _LIST_SEPARATOR.fullmatch(text, end, following.start)
        if is_listed and following and following.year and not named.year:
            # "December 20 and January 4, 2023" spans two years. A list in reverse order does not.
            named.year, named.is_date = following.year - (month - following.month > 8), True
        following = named
        if not named.year and (relative_year := _RELATIVE_YEAR.match(text, end)):
            years_back = sum(_YEARS_BACK.get(word, 0) for word in relative_year[0].split())
            reference = context.reference
            value = _format_iso_date(reference.year - years_back, month, day) if reference else None
            yield Candidate(start, relative_year.end(), value)
        elif named.is_date and named.year:
            # A nonexistent date, such as February 30, has no value and so goes to review.
            yield Candidate(start, end, _format_iso_date(named.year, month, day))
        elif named.is_date and _format_iso_date(_LEAP_YEAR, month, day):
            yield Candidate(start, end, context.infer_year(start, month, day))


def _parse_month_mentions(context: _DateContext) -> list[_NamedDate]:
    text = context.folded.text
    dates: list[_NamedDate] = []
    for month in _compile_month_pattern().finditer(text):
        named = _NamedDate(*month.span(), _load_months()[month[0]])
        previous_end = dates[-1].end if dates else 0
        day_before = _DAY_BEFORE.search(text, max(previous_end, month.start() - 28), month.start())
        day_after = _DAY_AFTER.match(text, month.end())
        # In "image 12 March 14, 2023" the day is the number before the year.
        if day_before and not (day_after and _YEAR_AFTER.match(text, day_after.end())):
            listed = _parse_day_first(named, day_before, context)
        else:
            listed = _parse_month_first(named, day_after, context)
        named.is_date = _is_date(named, month, context.folded)
        dates += [item for item in listed if item.start >= previous_end]
    return dates


@cache
def _compile_month_pattern() -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z]){build_alternation(_load_months())}(?![a-z])")


def _parse_day_first(
    named: _NamedDate, day: re.Match[str], context: _DateContext
) -> list[_NamedDate]:
    """Set the day and year of `named`, and return it after the days that share its month."""
    folded, text, listed = context.folded, context.folded.text, [named]
    named.start, named.day = day.start(), _parse_day(day[1])
    short_year = _SPACED_YEAR if " " in day[0] else _SHORT_YEAR
    if year := _YEAR_AFTER.match(text, named.end) or short_year.match(text, named.end):
        named.year, named.end = context.parse_year(year[1], named.start), year.end()
    while len(listed) < _MAX_LISTED_DAYS and (
        earlier := folded.match_before(listed[0].start, _EARLIER_DAY, 24)
    ):
        number = _parse_day(earlier[1])
        is_identifier = folded.match_before(earlier.start(), IDENTIFIER_PREFIX)
        if is_identifier or number >= (listed[0].day or 0):
            break
        listed.insert(0, _NamedDate(*earlier.span(1), named.month, number))
    return listed


def _parse_month_first(
    named: _NamedDate, day: re.Match[str] | None, context: _DateContext
) -> list[_NamedDate]:
    """Set the day and year of `named`, and return it before the days that share its month."""
    text, listed = context.folded.text, [named]
    if day and not _YEAR_AFTER.match(text, named.end):
        named.day, named.end = _parse_day(day[1]), day.end()
        while len(listed) < _MAX_LISTED_DAYS and (later := _LATER_DAY.match(text, listed[-1].end)):
            listed.append(_NamedDate(*later.span(1), named.month, _parse_day(later[1])))
        if not _YEAR_AFTER.match(text, listed[-1].end):
            listed = [named]
    last = listed[-1]
    short_year = _SPACED_YEAR if " " in text[named.start : named.end] else _SHORT_YEAR
    if year := _YEAR_AFTER.match(text, last.end) or (
        named.day and short_year.match(text, last.end)
    ):
        last.year, last.end = context.parse_year(year[1], named.start), year.end()
    elif year := context.folded.match_before(named.start, _YEAR_BEFORE, 5):
        named.year, named.start = int(year[1]), year.start()
    return listed


def _is_date(named: _NamedDate, month: re.Match[str], folded: FoldedText) -> bool:
    """Return whether `month` is a month, as opposed to the verb "may" or the name "Mayo"."""
    word, cased_word = month[0], folded.cased_text[month.start() : month.end()]
    if named.year:
        return word != "ago" or named.day is not None or folded.is_spanish
    is_capitalized = cased_word.istitle() or (
        cased_word.isupper() and folded.match_before(named.start, _DATE_PREPOSITION)
    )
    if word == "set" or (word in _AMBIGUOUS_MONTHS and not is_capitalized):
        return False
    is_full_name = len(word) > 4 or word in ("may", "june", "july", "mayo")
    if named.day or not is_full_name or (word == "mayo" and is_capitalized):
        return bool(named.day)
    return bool(folded.match_before(named.start, _BEFORE_MONTH))


# Relative dates: "yesterday", "next Friday", "on the 14th"

_RELATIVE_DAYS = {
    -2: r"(?:the~)?day~before~yesterday|anteayer|antier|(?<!dias )antes~de~ayer|anteanoche",
    -1: r"yesterday|ayer|anoche|last~night|(?:the~)?(?:previous|prior)~day"
    r"|the~day~before(?!~\w)|(?:el~)?dia~(?:anterior|previo)",
    0: r"today|tonight|hoy|this~(?:morning|afternoon|evening)|esta~(?:manana|tarde|noche)"
    r"|(?:the~)?same[ -]day|(?:el~)?mismo~dia",
    2: r"(?:the~)?day~after~tomorrow|pasado~manana",
    1: r"tomorrow|(?<!la )(?<!una )manana|the~(?:next|following)~day|(?:el~)?dia~siguiente",
}
_PERIODS = index_by_word({"weeks": "week semana", "months": "month mes", "years": "year ano"})
_MODIFIER_BEFORE = (
    r"(?:this~)?(?:last|past|previous|next|(?:up)?coming|following)|this"
    r"|pasad[oa]|proxim[oa]|est[ae]"
)
_MODIFIER_AFTER = r"pasad[oa]|proxim[oa]|que~viene|anterior|siguiente"
_WEEK = rf"(?:(?:{_MODIFIER_BEFORE})~(?:week|semana)|semana~(?:{_MODIFIER_AFTER}))"
_FORWARD = re.compile("next|coming|following|proxim|viene|siguiente")
_BACKWARD = re.compile("last|past|previous|pasad|anterior")
_RECURRENCE_OR_TITLE = compile_spaced(r"\b(?:every|each|cada|los|dra?\.?|sra?\.?|santo)~\Z")
_TIME_SPAN_PREFIX = compile_spaced(r"\b(?:the|her|his|their)~\Z")
# The day must end its phrase, because "on the 5th rib" is not a date.
_DAY_END = r"(?=[;?!)\n]|[.,](?! ?\d)|\Z| (?:at|a las?|por la)\b)"


@cache
def _compile_relative_pattern() -> re.Pattern[str]:
    days = "|".join(f"(?P<days{offset + 2}>{words})" for offset, words in _RELATIVE_DAYS.items())
    return compile_spaced(
        rf"\b(?:{days}|(?:(?P<week>{_WEEK})[ ,-]{{1,3}}(?:on |el )?|(?:{_MODIFIER_BEFORE})~)?"
        rf"(?P<weekday>{build_alternation(_load_weekdays())})(?:,?~(?:of~|de~(?:la~)?)?(?P<week_after>{_WEEK})"
        rf"|~(?:{_MODIFIER_AFTER})|,?~(?:the~|(?:el~)?dia~)?(?P<day_after>{_DAY}){_DAY_END})?"
        rf"|(?:(?:{_MODIFIER_BEFORE})~)?(?P<period>{build_alternation(_PERIODS)})(?:~(?:{_MODIFIER_AFTER}))?"
        rf"|(?:(?:(?<=\bon )|(?<=\bby )|(?<=for )|(?<=til )|(?<=since ))(?:the )?(?=\d\d?[snrt])"
        rf"|el~dia~)(?P<day>{_DAY}){_DAY_END})(?!\w)"
    )


def _find_relative_dates(context: _DateContext, absolute: list[Candidate]) -> Iterator[Candidate]:
    starts = {candidate.start for candidate in absolute}
    for match in _compile_relative_pattern().finditer(context.folded.text):
        # The weekday of "Tuesday, March 14" is not a separate date.
        if match["weekday"] and not starts.isdisjoint(range(match.end("weekday"), match.end() + 7)):
            continue
        is_one_day = not context.folded.match_before(match.start(), _RECURRENCE_OR_TITLE, 8)
        if is_one_day and (candidate := _parse_relative_date(match, context)):
            yield candidate


def _parse_relative_date(match: re.Match[str], context: _DateContext) -> Candidate | None:
    """Return None for today or a future date, unless the question names a reference."""
    reference, (start, end), group = context.reference, match.span(), str(match.lastgroup)
    if group.startswith("days"):
        days = int(group[-1]) - 2
        is_candidate = days < 0 or context.has_reference
        return Candidate(start, end, _shift_date(reference, days=days)) if is_candidate else None
    direction = 1 if _FORWARD.search(match[0]) else -1 if _BACKWARD.search(match[0]) else 0
    if (direction > 0 or match["day"]) and not context.has_reference:
        return None
    if period := _PERIODS.get(match["period"]):
        if not direction or context.folded.match_before(start, _TIME_SPAN_PREFIX):
            return None  # "In the past year" is a time span.
        value = _shift_date(reference, **{period: direction})
        if period == "weeks":  # "Last week" names no single day, so the value is approximate.
            return Candidate(start, end, value, value)
        return Candidate(start, end, value and value[: 7 if period == "months" else 4])
    if reference is None:
        return Candidate(start, end, None)
    is_future = context.is_future(start)
    if match["day"] or match["day_after"]:
        return _resolve_day_of_month(match, reference, 1 if is_future else -1)
    return _resolve_weekday(match, reference, direction, is_future)


def _resolve_day_of_month(match: re.Match[str], reference: date, direction: int) -> Candidate:
    """Select the nearest such day in `direction`. Flag it if its weekday does not match."""
    number = _parse_day(match["day"] or match["day_after"])
    month_index = reference.year * 12 + reference.month - 1
    months = (divmod(month_index + direction * shift, 12) for shift in (0, 1, 2, -1))
    values = (_format_iso_date(year, month + 1, number) for year, month in months)
    days = list(filter(None, map(_parse_full_date, values)))
    days.sort(key=lambda day: (day - reference).days * direction < 0)
    weekday = _load_weekdays().get(match["weekday"])
    matching_days = [day for day in days if weekday in (None, day.weekday())]
    value = (matching_days or days)[0].isoformat() if days else None
    return Candidate(*match.span(), value, None if matching_days else value)


def _resolve_weekday(
    match: re.Match[str], reference: date, direction: int, is_future: bool
) -> Candidate:
    days_within_week = _load_weekdays()[match["weekday"]] - reference.weekday()
    days, alternative = days_within_week % 7, None
    if match["week"] or match["week_after"]:
        days = days_within_week + 7 * direction
    elif direction > 0:
        days = days or 7
        # On a Monday, "next Friday" can mean this week's or next week's.
        if days_within_week > 0 and "coming" not in match[0]:
            alternative = _shift_date(reference, days=days + 7)
    else:
        is_later_this_week = days_within_week > 0 and match[0].startswith(("this", "este"))
        if direction < 0 or (days and not is_later_this_week and not is_future):
            days -= 7
    return Candidate(*match.span(), _shift_date(reference, days=days), alternative)


# Offset dates: "3 months ago", "in 2 weeks", "dos días después de hoy"

_OFFSET_TRIGGER = re.compile(r"ago|earlier|prior|previous|back|before|hace|atras|antes")
_PAST_WORDS = ("ago", "earlier", "previously", "prior", "before", "back", "atras", "antes", "hace")
_ORIGIN_LINK = compile_spaced(
    r"~(?P<word>before|prior(?=~to)|antes|after|from|despues|a~partir|desde)"
    r"(?:~(?:to|del?)\b)?~(?:el\b~)?"
)
_OFFSET_SUFFIX = compile_spaced(
    r"~(?:(?P<now>ago|atras|from~now|a~partir~de~ahora)|earlier|previously|later|mas~tarde"
    r"|(?:prior|before|back|antes|despues)(?!~(?:to|del?|the|his|her|an?|pain)\b))\b"
)
_OFFSET_PREFIX = compile_spaced(
    r"\b(hace|dentro~de|in|en)~(?:(?:unos|unas|aproximadamente|casi|about|approximately)~)?"
    r"(?:\w{1,6}(?: ?- ?| a | o | to | or ))?\Z"
)
_RANGE_PREFIX = compile_spaced(
    r"(?:\d|one|two|three|four|five|six|uno?|dos|tres)(?: ?- ?| to | or | a | o )\Z"
)
_WORKING_DAYS = compile_spaced(r"business|working|habiles|laborables")
_EVENT_SUFFIX = compile_spaced(r"(?<=before) (?!and\b|show|reveal|demonstrat|w[ae])[a-z]")
_SAME_SENTENCE = re.compile(r'[^.;\n"]{4,60}')


def _find_offset_dates(context: _DateContext, dates: list[Candidate]) -> Iterator[Candidate]:
    """Yield offsets from the reference, or from one of `dates`, which must be in text order."""
    if context.has_reference or _OFFSET_TRIGGER.search(context.folded.text):
        for amount in find_amounts(context.folded, get_unit_matcher("days")):
            if amount.unit and (candidate := _parse_offset_date(amount, context, dates)):
                yield candidate


def _parse_offset_date(
    amount: Amount, context: _DateContext, dates: list[Candidate]
) -> Candidate | None:
    folded, text, start, end = context.folded, context.folded.text, amount.start, amount.end
    origin, other_origin = context.reference, None
    link = _ORIGIN_LINK.match(text, end)
    index = bisect_right(dates, link.end() if link else start, key=lambda other: other.start)
    nearest = dates[index - 1] if index else None
    if link and nearest and nearest.start == link.end():
        origin, other_origin = map(_parse_full_date, (nearest.value, nearest.alternative))
        # An explicit date remains a separate candidate, unlike the "today" of "a week from today".
        is_explicit = any(map(str.isdigit, text[nearest.start : nearest.end]))
        word, end = link["word"], link.end("word") if is_explicit else nearest.end
    elif suffix := _OFFSET_SUFFIX.match(text, end):
        word, end = suffix[0].strip(), suffix.end()
        if _EVENT_SUFFIX.match(text, end):
            origin = None
        elif nearest and (nearest_date := _parse_full_date(nearest.value)) and not suffix["now"]:
            # In "CT on 1/20/2020 and MRI two days earlier", the origin may also be the reference.
            is_near = _SAME_SENTENCE.fullmatch(text, nearest.end, start)
            other_origin = (origin or nearest_date) if is_near else None
            origin = nearest_date if is_near else origin
    elif prefix := folded.match_before(start, _OFFSET_PREFIX, 40):
        word, start = prefix[1], prefix.start()
    else:
        return None
    direction = -1 if word in _PAST_WORDS else 1
    if direction > 0 and not context.has_reference:
        return None
    days = amount.scale(amount.value) if amount.scale else 0.0
    months = round(days / 365.25 * 12, 6)
    unit, count = ("months", months) if months.is_integer() else ("days", days)
    offset = {unit: direction * round(count)}
    # A range, a fraction of a day and a count of working days determine no single date.
    is_approximate = (
        not round(count, 6).is_integer()
        or folded.match_before(amount.start, _RANGE_PREFIX, 10)
        or _WORKING_DAYS.search(text, amount.start, amount.end + 12)
    )
    value, alternative = _shift_date(origin, **offset), _shift_date(other_origin, **offset)
    return Candidate(start, end, value, alternative or (value if is_approximate else None))
