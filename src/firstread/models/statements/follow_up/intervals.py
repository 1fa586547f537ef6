"""Finds the durations in a passage that can be the time until a follow-up, and their schedule."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from firstread.schema.questions import Duration
from firstread.schema.recommendations import Interval, Recurrence
from firstread.text.patterns import compile_spaced, compile_words, remove_overlaps
from firstread.text.values import find_candidates

_LOWER_END = Duration(instructions="interval", unit="months", take="smallest")
_UPPER_END = Duration(instructions="interval", unit="months", take="largest")
_DAY = 12 / 365.25
_MIN_MONTHS = _DAY / 25
_MONTHS_BY_UNIT = {"7": _DAY, "52": 7 * _DAY, "12": 1, "d": _DAY, "w": 7 * _DAY, "m": 1, "y": 12}
# "6/52" is British for six weeks. The preposition tells these from dates and image numbers.
_SHORTHAND = compile_spaced(
    r"(?:(?<=\bin )|(?<=\bat )|(?<=\bwithin )|(?<=\bafter )|(?<=\ben )|(?<=\ba las )|(?<=\b[qx])"
    r"|(?<=\b[qx] ))(?P<lower>\d\d?)(?:/(?:52|12)(?= ?-|\ to))?(?: ?(?:-|to) ?(?P<upper>\d\d?))?"
    r"(?:/(?P<fraction>52|12|7)(?![/\d])| ?(?P<unit>[dwmy])(?:os?|onths?|ks?|rs?)?\b(?!/)| semanas)"
    r"|(?<![\d/(:])(?<!on )(?<!of )(?<!from )(?<!since )(?<!image )(?<!dated )\b(?P<first>\d\d?)/"
    r"(?P<base>52|12)\b(?![/-])|\b(?P<tomorrow>tomorrow|in the (?:morning|am)|manana)\b"
)
_APPROXIMATELY = r"(?: (?:about|around|approx\w*\.?|roughly|some|aprox\w*\.?|unos|unas|\x7e))?"
_FORWARD = compile_spaced(
    r"(?:\b(?:in|at|within|after|every|by|q|en|a l[oa]s?|dentro de|tras|entre(?: l[oa]s)?|cada"
    r"|pasad[oa]s|cabo de|at the"
    r"|(?:the )?next|proxim[oa]s|(?:interval|plazo|intervalo)(?: maximo)? "
    r"(?:of|de)|antes de(?: l[oa]s)?|(?:later|more|sooner|earlier) than)|@)(?: an?| another"
    rf"| a further| l[oa]s)?(?: at least| al menos)?{_APPROXIMATELY}(?: between| entre)? ?\Z"
)
_BOOKED_FOR = compile_spaced(
    rf"\b(?:book|schedul|arrang|organi[sz]|request|program|cit)\w* [^,;]{{0,34}}"
    rf"\b(?:for|para){_APPROXIMATELY} \Z|\bsay,? \Z"
)
_DEADLINE = compile_spaced(
    r"\b(?:within(?: the next)?|no (?:later|more) than|in the next|antes de(?: l[oa]s)?|maximo de"
    rf"|proxim[oa]s){_APPROXIMATELY} \Z"
)
_PERIODIC = compile_spaced(
    r"(?:ly|annual|anual\w*|mestral\w*|mensual\w*)\Z|^(?:next|al|every|cada) "
)
_RECURRING = compile_spaced(
    r"(?:ly|annual|ennial|(?:anual|mestral|mensual|bienal|semanal)\w*)\Z|^(?:every|each|cada) "
)
_RECURRING_BEFORE = compile_spaced(r"\b(?:every|each|cada|q) ?\Z")
_RECURRING_AFTER = compile_spaced(r"[ -]intervals\b")
_RECURRING_WITHOUT_PERIOD = compile_words(
    r"periodic\w*|serial|seriad[oa]s?|life[ -]?long|for life|indefinitely|de por vida|regularly"
    r"|regular (?:follow[ -]?up|surveillance|imaging|intervals)|at intervals"
    r"|(?:once|twice|times|vez|veces) (?:a|per|al|por) (?:year|month|week|ano|mes|semana)"
)
# The text between a period and the duration that ends it. "Stable for 2 years" is no such end.
_SERIES_END = compile_spaced(
    r"(?: (?!stab|estab|unchanged|been|present|if |until )[\w-]+){0,3}?,? (?:(?P<total>until|hasta"
    r"|for a total of|(?:up )?to)|for|durante|x)(?: up to| the next| a further| another| los)? ?"
)
_TIME_AFTER = compile_spaced(r"'?s?'? (?:time|from now|hence)\b")
_ELAPSED_BEFORE = compile_spaced(
    r"\b(?:for|over|than|of|past|last|since|from|until|till|through|only|usual|completed?|total"
    r"|durante|hace|desde|hasta|ultim[oa]s|por|lleva|completar|change|control de)"
    rf"(?: the| a| los| at least| up to)?{_APPROXIMATELY} \Z"
)
_REJECTED_BEFORE = compile_spaced(
    r"\b(?:not|no|instead of|rather than|(?:lugar|vez) de)"
    r"(?: (?:in|at|the|usual|previously|\w+ed|en|a|los))* \Z"
)
_ELAPSED_AFTER = compile_spaced(
    r"'?s?'?[ -](?:ago|earlier|previously|old|history|pregnant|post-?partum|wait|rule"
    r"|(?:of )?stability|of (?:age|surveillance)|atras|de (?:edad|estabilidad|evolucion))\b"
)
_EARLIER_AFTER = compile_spaced(r" (?:prior|before|antes)\b")
_GESTATION_AFTER = compile_spaced(r"'?s?'? (?:of |de )?(?:gestat|gestac|pregnancy|embarazo|e?ga\b)")
_TREATMENT = compile_spaced(
    r"'?s?'? (?:of|de|course|trial)\b(?! (?:this|the (?:current|present)|today|intervalo))"
)
_GESTATIONAL_PREFIX = compile_spaced(rf"\b(?:at|by|around|between|las|entre){_APPROXIMATELY} \Z")
_MIN_GESTATIONAL_MONTHS = 2.2
TIME_WORD = compile_words(
    r"(?:days?|weeks?|wks?|fortnight|months?|mos?|years?|yrs?|cycles?|menses|dias"
    r"|semanas?|mes(?:es)?"
    r"|anos?|ciclos?)(?![ -](?:ago|old|earlier))|\d+/(?:52|12)(?!/)|spring|summer|autumn|winter"
)
"""Words that state a time, whether or not `find_intervals` can compute it."""
PREGNANCY = compile_words(
    r"fo?etal|fo?etus|gestation\w*|pregnancy|placenta\w*|obstetric\w*|feto|gestacion|embarazo"
)


class IntervalPhrase(NamedTuple):
    start: int
    end: int
    interval: Interval
    is_forward: bool
    """Whether its own words point to the future, as "in 6 months" and "annually" do."""
    is_periodic: bool
    is_treatment: bool
    """True for "after 6 weeks of antibiotics", which counts only if there is no other interval."""
    is_gestational: bool
    """True for "at 32 weeks" in a pregnancy, which is not counted from the report's date."""
    is_recurring: bool
    """True for "annual" and "every 6 months", and False for "next year"."""


class Schedule(NamedTuple):
    """What follows the first step of a request. The fields are those of `Recommendation`."""

    later_intervals: tuple[Interval, ...]
    recurrences: tuple[Recurrence, ...]


def find_intervals(text: str, is_pregnancy: bool) -> list[IntervalPhrase]:
    """Return the durations of a passage's `text`, except elapsed times and rejected intervals."""
    phrases: list[IntervalPhrase] = []
    for start, end, lower, upper in _find_durations(text):
        if upper < _MIN_MONTHS:
            continue  # Minutes are the timing of a technique.
        before, words = text[max(start - 60, 0) : start], text[start:end]
        is_periodic = bool(_PERIODIC.search(words))
        is_forward = is_periodic or bool(
            _FORWARD.search(before) or _BOOKED_FOR.search(before) or _TIME_AFTER.match(text, end)
        )
        is_gestational = bool(_GESTATION_AFTER.match(text, end)) or (
            is_pregnancy
            and lower > _MIN_GESTATIONAL_MONTHS
            and ("w" in words or "sem" in words)
            and bool(_GESTATIONAL_PREFIX.search(before))
        )
        is_elapsed = _ELAPSED_AFTER.match(text, end) or (
            (_ELAPSED_BEFORE.search(before) or _EARLIER_AFTER.match(text, end)) and not is_forward
        )
        if is_elapsed or _REJECTED_BEFORE.search(before) or (is_gestational and not is_forward):
            continue
        interval = Interval(lower, upper, lower == upper and bool(_DEADLINE.search(before)))
        flags = is_forward, is_periodic, bool(_TREATMENT.match(text, end)), is_gestational
        is_recurring = bool(
            _RECURRING.search(words)
            or _RECURRING_BEFORE.search(before)
            or _RECURRING_AFTER.match(text, end)
        )
        phrases.append(IntervalPhrase(start, end, interval, *flags, is_recurring))
    return remove_overlaps(phrases)


def parse_schedule(text: str, steps: Sequence[IntervalPhrase], clause: str) -> Schedule:
    """Return what follows `steps[0]`. `steps` are in `text`, and `clause` states the request."""
    later_intervals, recurrences = list[Interval](), list[Recurrence]()
    end_offsets, elapsed_months = set[int](), 0.0
    for index, step in enumerate(steps):
        months = step.interval.upper_months
        if step.is_recurring:
            count = None
            for start, _, _, duration in _find_durations(text):
                if start >= step.end and (match := _SERIES_END.fullmatch(text, step.end, start)):
                    end_offsets.add(start)
                    remaining_months = duration - (elapsed_months if match["total"] else 0)
                    count = max(math.ceil(round(remaining_months / months, 1)), 1)
            elapsed_months += (count or 0) * months
            recurrences.append(Recurrence(step.interval, count and count - (index == 0)))
        elif step.start not in end_offsets:
            elapsed_months = months
            if step.interval != steps[0].interval:
                later_intervals.append(step.interval)
    if not recurrences and not later_intervals and _RECURRING_WITHOUT_PERIOD.search(clause):
        recurrences.append(Recurrence(None, None))
    return Schedule(tuple(later_intervals), tuple(recurrences))


def _find_durations(text: str) -> Iterator[tuple[int, int, float, float]]:
    """Yield the span of each duration, and its two ends in months."""
    if lower_ends := find_candidates(text, _LOWER_END):
        for lower, upper in zip(lower_ends, find_candidates(text, _UPPER_END), strict=True):
            if isinstance(lower.value, float) and isinstance(upper.value, float):
                yield lower.start, lower.end, lower.value, upper.value
    for match in _SHORTHAND.finditer(text):
        if match["tomorrow"]:
            yield *match.span(), _DAY, _DAY
            continue
        months = _MONTHS_BY_UNIT[match["fraction"] or match["unit"] or match["base"] or "w"]
        count = float(match["lower"] or match["first"])
        yield *match.span(), count * months, max(float(match["upper"] or 0), count) * months
