"""Combines numbers and units into quantities and durations.

An amount is one number with its sign and unit. Adjacent amounts form a chain, which is split into
mentions: dimensions and a range are one mention, and a list or a change is several.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from firstread.schema.outputs import Candidate
from firstread.text.numbers import (
    ADDED_FRACTION,
    IDENTIFIER_PREFIX,
    NUMBER_PHRASE,
    Numeral,
    find_numerals,
    parse_count,
    parse_fraction,
)
from firstread.text.patterns import FoldedText, build_alternation, compile_spaced, index_by_word
from firstread.text.units import Scale, UnitMatcher


@dataclass(slots=True)
class Amount:
    start: int
    end: int
    value: float
    alternative: float | None
    needs_unit: bool
    scale: Scale | None = None
    """Converts `value` to the question's unit. None if the amount has no convertible unit."""
    unit: str = ""
    """The pint name of a unit that follows the number."""


# Quantities


_Link = Literal["times", "range", "list", "comma", "formerly"]
"""The relation of two adjacent amounts. The items of a "list" share one unit."""
Selector = Callable[[list[float]], float]
"""`min` or `max`, which selects one value of a range or of several dimensions."""


def find_quantities(
    folded: FoldedText, matcher: UnitMatcher | None, select: Selector
) -> Iterator[Candidate]:
    """Yield a candidate for each mention whose unit converts to the `matcher`'s."""
    for chain, links in _group_chains(find_amounts(folded, matcher), folded):
        for mention in _split_chain(chain, links, folded):
            first, last = mention[0], mention[-1]
            scaled = [(part, part.scale) for part in mention if part.scale]
            if not scaled or (first is last and first.needs_unit and not first.unit):
                continue
            value = select([scale(part.value) for part, scale in scaled])
            second = select([scale(part.alternative or part.value) for part, scale in scaled])
            yield Candidate(first.start, last.end, value, None if second == value else second)


_AXIS = (
    r"(?:\([a-z .-]{1,20}\)|(?:in~|en~)?(?:the~)?(?:ap|tr|tv|cc|si|ml|[lwhdt]|trans\w{0,8}"
    r"|antero[a-z -]{1,10}r|cran[ei]o-?caudal|long\w{0,8}|wide|width|length|height|high|deep"
    r"|de~(?:largo|ancho|alto))\b(?:~(?:dimension|diameter))?)"
)
_LINK = compile_spaced(
    rf"(?P<times>\.?~(?:{_AXIS}~)?-?(?:x|\*|by|por)-?~)"
    r"|(?P<dash> {0,2}--?~)"
    r"|(?P<to>-?~(?:to|a|hasta|through)-?~(?:los~)?)"
    r"|(?P<or>-?~(?:or|o|u)~)"
    r"|(?P<and>-?,?~(?:and|y|e|&|vs\.?|versus|-{0,2}>|→|±|\+/?-)~(?:(?:again~)?at~|a~los~)?)"
    r"|(?P<comma>-?,~)|(?P<slash>/)"
    r"|(?P<formerly>(?: [a-z]{1,12}){0,3}?[ ,;(]{1,3}(?:previous(?:ly)?|prior"
    r"|formerly|was|(?:up|down) from|antes|previamente|anteriormente|previo)"
    r"(?: (?:measur(?:ed|ing)|media|de))?:?~)"
)
_BARE_NUMBER_END = compile_spaced(
    r"(?>(?: ?x ?\d{1,3}(?:[.,]\d\d?)?){0,2})(?:[);\n]|[.,](?!\d)|\Z| (?:on|in|en|el)\b)"
)
_BETWEEN = compile_spaced(r"\b(?:between|entre)~(?:los~)?\Z")
_FROM = compile_spaced(
    r"(?<!measuring )(?<!measure )\b(?:from|desde)~(?:(?:approximately|about|around|los|unos)~)?\Z"
)
_RANGE_START = compile_spaced(
    r"\b(?:from|desde|de)~(?:(?:approximately|about|aproximadamente|los|unos)~)?\Z"
)
_RANGE_CUE = compile_spaced(r"\b(?:rang\w+|var[yi]\w*|oscil\w+|van|anywhere)\b[a-z\s]{0,24}\Z")
_CHANGE_CUE = compile_spaced(
    r"\b(?:(?:in|de)creas|gr[oe]w|enlarg|shr[aiu]nk|reduc|chang|progres|shorten|extend|pas[aoe]"
    r"|aument|disminu|crec|cambi|increment|redujo|acort)\w*+(?:(?!nodulos|lesiones|control)[^.;\d]){0,40}\Z"
)
_IDENTIFIER_LIST_PREFIX = compile_spaced(
    r"\b(?:images|imagenes|segments|segmentos|slices|cortes)~(?:\d+,~)+\Z"
)
_INCREMENT_PREFIX = compile_spaced(r"\b(?:(?:in|de)creased|grew|grown|shr[au]nk)~by~\Z")
_IDENTIFIER_FRAGMENT = compile_spaced(r"(?:\d[/:]|[a-z]\d?-)\Z")


def _group_chains(
    amounts: Iterable[Amount], folded: FoldedText
) -> list[tuple[list[Amount], list[_Link]]]:
    """Return each run of linked amounts, with the links between them."""
    chains: list[tuple[list[Amount], list[_Link]]] = []
    for amount in amounts:
        if chains and (link := _classify_link(chains[-1][0][-1], amount, folded)):
            chain, links = chains[-1]
            chain.append(amount)
            links.append(link)
        else:
            chains.append(([amount], []))
    return chains


def _classify_link(left: Amount, right: Amount, folded: FoldedText) -> _Link | None:
    if not (match := _LINK.fullmatch(folded.text, left.end, right.start)):
        return None
    kind = match.lastgroup
    if kind == "times":
        is_size = right.unit not in _TIME_UNITS and (right.unit or not _is_year(right))
        return "times" if is_size else None
    if kind == "formerly" or (match[0].strip(" ,.") in ("vs", "versus") and left.unit):
        # The 6 of "8 mm (previously 6)" is in mm. The 9 of "1.2 cm (previously 9)" is not in cm.
        is_similar = left.value / 5 <= right.value <= left.value * 5
        is_bare = left.unit and not right.scale and _BARE_NUMBER_END.match(folded.text, right.end)
        return "formerly" if is_similar and is_bare else None
    if left.scale is None and _is_identifier(left, folded):
        return None
    if kind == "slash":
        return "list" if right.unit in _TIME_UNITS or right.unit == "millimeter_Hg" else None
    if kind == "comma":
        return "comma"
    if left.scale and left.unit and not right.scale:
        return None
    left_scale, right_scale = left.scale or right.scale, right.scale or left.scale
    is_ascending = right.value < 0 or (
        (left_scale or Scale())(left.value) < (right_scale or Scale())(right.value)
    )
    if kind == "dash":
        return "range" if is_ascending else None
    if kind == "and":
        return "range" if is_ascending and folded.match_before(left.start, _BETWEEN) else "list"
    return "range" if is_ascending and not _is_change(left.start, right.unit, folded) else "list"


def _is_year(amount: Amount) -> bool:
    return amount.end - amount.start == 4 and 1900 < amount.value < 2100 and amount.value % 50 != 0


def _is_identifier(amount: Amount, folded: FoldedText) -> bool:
    """Return whether `amount` is a year, an image number or another label, which has no unit."""
    return _is_year(amount) or bool(
        folded.match_before(amount.start, IDENTIFIER_PREFIX)
        or folded.match_before(amount.start, _IDENTIFIER_LIST_PREFIX)
        or folded.match_before(amount.start, _IDENTIFIER_FRAGMENT, 3)
    )


def _is_change(start: int, unit: str, folded: FoldedText) -> bool:
    """Return whether the "6 to 9 mm" at `start` is a change over time, as opposed to a range."""
    if not folded.match_before(start, _RANGE_START):
        return bool(folded.match_before(start, _INCREMENT_PREFIX))
    return not folded.match_before(start, _RANGE_CUE, 40) and bool(
        folded.match_before(start, _CHANGE_CUE, 60)
        or (unit not in _TIME_UNITS and folded.match_before(start, _FROM))
    )


def _split_chain(
    chain: list[Amount], links: list[_Link], folded: FoldedText
) -> Iterator[list[Amount]]:
    """Propagate units along `chain`, and yield the amounts of each mention."""
    # A unit propagates backward, and across commas only in a list such as "3, 6 and 12 months".
    is_in_list = False
    for index in reversed(range(len(links))):
        left, right, link = chain[index], chain[index + 1], links[index]
        is_in_list = link == "list" or (is_in_list and right.end - right.start < 12)
        if left.scale is None and (link != "comma" or is_in_list):
            left.scale = right.scale
    mention = [chain[0]]
    for index, link in enumerate(links):
        left, right, window = chain[index], chain[index + 1], links[max(0, index - 1) : index + 2]
        if link in ("times", "formerly", "range"):
            right.scale = right.scale or left.scale
        # "12 x 8 to 14 x 9 mm" is two mentions, and "5-6 x 8 mm" is one.
        is_two_sizes = "times" in window and folded.text[left.end : right.start].strip() != "-"
        if link != "times" and (link != "range" or window.count("range") > 1 or is_two_sizes):
            yield mention
            mention = []
        mention.append(right)
    yield mention


# Amounts

_TIME_UNITS = frozenset(
    "second minute hour day week fortnight quincena month bimestre trimestre semestre year lustro"
    " decade_of_years century".split()
)
_COMPOUND_UNITS = _TIME_UNITS | {"foot", "inch", "stone", "pound", "ounce"}
_METRIC_COMPOUNDS = (("meter", "centimeter"), ("kilogram", "gram"))
_NONNEGATIVE_UNITS = ("meter", "liter", "gram", "inch", "foot", "pound")
_ARTICLE_UNITS = (
    *(_TIME_UNITS - {"second"}),
    *"meter liter gram inch mile acre hectare gallon pint pound ounce ton byte".split(),
)
_ADDED = compile_spaced(ADDED_FRACTION)
_PREPOSITION = compile_spaced(r" (?:of an?|de(?: una?)?)\b")
_BELOW_ZERO = compile_spaced(r"~(?:below~zero|bajo~cero)\b")
_COMPOUND_SEPARATOR = compile_spaced(r",?~(?:(?:and|y|con)\b~)?")
_RATE = compile_spaced(
    r"(?:\b(?:once|twice|times|half|packs?|cigarettes|[a-z]?g|ml|[cmk]m|miles|hours|days|dollars)"
    r"|[$€£][\d.,]{1,12})~\Z"
)
_MINUS_WORD = compile_spaced(r"(?<!al )(?<!or )(?<!lo )(?<! o )\b(?:minus|negative|menos) \Z")
_BULLET = compile_spaced(r"(?:\A|[\n.;])\s*\Z")
# The smaller unit is implied in "5 foot 10", "1h30" and "32+4 weeks".
_SUBUNIT_COUNTS = {"foot": 12, "hour": 60, "week": 7, "meter": 100}
_COMPOUND_END = r"(?=[,;)\n]|\.(?!\d)|\Z| (?:tall|and|y|de)\b)"
_COMPOUND_SUFFIX = compile_spaced(
    rf"(?:' ?(?=\d\d?(?:\"|”|''))|[ -]?(?:foot|feet|ft)[ -](?=\d\d?{_COMPOUND_END}))"
    r"(?P<foot>1[01]|\d)(?!\d)(?:\"|”|'')?"
    r"|h(?P<hour>[0-5]\d)(?:m|min)?\b"
    r"|\+(?P<week>[0-6]) ?(?:weeks|wks?|semanas|sem)\b"
    rf"|(?:m| metros? (?:con )?)(?P<meter>\d\d|{NUMBER_PHRASE}){_COMPOUND_END}"
)


def find_amounts(folded: FoldedText, matcher: UnitMatcher | None) -> list[Amount]:
    """Return the amounts in text order. Without a `matcher`, units are ignored."""
    amounts: list[Amount] = []
    for numeral in find_numerals(folded):
        previous = amounts[-1] if amounts else None
        if previous and numeral.start < previous.end:
            continue
        if amount := _create_amount(numeral, folded, matcher):
            _apply_sign(amount, folded, previous.end if previous else None)
            if previous and _merge_compound(previous, amount, folded.text):
                amounts.pop()
            amounts.append(amount)
    return amounts


def _create_amount(
    numeral: Numeral, folded: FoldedText, matcher: UnitMatcher | None
) -> Amount | None:
    """Return `numeral` with its unit, or None if it is not a number in this context."""
    text, (start, end, value, alternative, needs_unit, multiplier) = folded.text, numeral
    amount = Amount(start, end, value, alternative, needs_unit)
    if matcher is None:
        amount.scale = Scale()
        return None if needs_unit else amount
    if compound := _COMPOUND_SUFFIX.match(text, end):
        name = str(compound.lastgroup)
        if (fraction := parse_count(compound[name]) / _SUBUNIT_COUNTS[name]) < 1:
            amount.scale, amount.end, amount.unit = matcher.get_scale(name), compound.end(), name
            amount.value += fraction
            return amount if amount.scale else None
    # A preposition precedes the unit in "a quarter of an inch" and "dos millones de años".
    preposition = _PREPOSITION.match(text, end) if value < 1 or multiplier > 1 else None
    if unit := matcher.match_after(folded, preposition.end() if preposition else end):
        amount.scale, amount.end, amount.unit = unit
        if added := _ADDED.match(text, amount.end):
            # In "an hour and half a day" "half" has a separate unit.
            if added[1] != "half" and not matcher.match_after(folded, added.end()):
                amount.value, amount.end = value + parse_fraction(added[1]), added.end()
        elif below_zero := _BELOW_ZERO.match(text, amount.end):
            amount.value, amount.end = -value, below_zero.end()
    elif not needs_unit and (prefix := matcher.match_before(folded, start)):
        amount.scale, amount.start = prefix
    return amount if not needs_unit or _is_used_as_number(amount, end, folded) else None


def _is_used_as_number(amount: Amount, word_end: int, folded: FoldedText) -> bool:
    """Return whether the word that starts `amount`, such as "a", "un" or "half", is a number."""
    word, unit_text = folded.text[amount.start : word_end], folded.text[word_end : amount.end]
    if word == "once":
        return True
    if amount.scale is None:  # "Un" may start a range, as in "de un a dos años".
        return word.startswith("un")
    if word in ("a", "an") and (
        unit_text.endswith("s") or folded.match_before(amount.start, _RATE)
    ):
        return False
    return (len(unit_text) > 3 or word.startswith("un")) and amount.unit.endswith(_ARTICLE_UNITS)


def _apply_sign(amount: Amount, folded: FoldedText, previous_end: int | None) -> None:
    """Negate `amount` if a minus sign or a word such as "minus" precedes it."""
    if amount.unit in _TIME_UNITS:
        return
    text, dash = folded.text, amount.start - 1
    is_nonnegative = amount.unit.endswith(_NONNEGATIVE_UNITS)
    if dash >= 0 and text[dash] == "-":
        preceding = text[dash - 1 : dash]
        if preceding.isalnum() or preceding in ("/", "+", ")") or previous_end in (dash, dash - 1):
            return
        if is_nonnegative and folded.cased_text[dash] != "\N{MINUS SIGN}":
            # Before a size, a dash is nearly always a bullet or punctuation.
            if not folded.match_before(dash, _BULLET) and amount.alternative is None:
                amount.alternative = -amount.value
            return
        amount.start = dash
    else:
        word = folded.match_before(amount.start, _MINUS_WORD, 10)
        if not word or is_nonnegative or (previous_end and previous_end >= word.start() - 1):
            return
        amount.start = word.start()
    amount.value, amount.alternative = -amount.value, amount.alternative and -amount.alternative


def _merge_compound(major: Amount, minor: Amount, text: str) -> bool:
    """Add `major` to `minor` and return True if they are one amount, as "5 feet 10 inches" is."""
    units = major.unit, minor.unit
    is_metric = units in _METRIC_COMPOUNDS and text[major.end] != ","
    if (
        not (major.scale and minor.scale and (is_metric or _COMPOUND_UNITS.issuperset(units)))
        or major.scale.factor <= minor.scale(max(minor.value, 1))
        or not _COMPOUND_SEPARATOR.fullmatch(text, major.end, minor.start)
    ):
        return False
    minor.value += major.scale(major.value) / minor.scale.factor
    minor.start = major.start
    return True


# Durations


def find_durations(
    folded: FoldedText, matcher: UnitMatcher, select: Selector
) -> Iterator[Candidate]:
    """Yield the quantities that are neither ages nor clock times, then words such as "annual"."""
    for candidate in find_quantities(folded, matcher, select):
        if not (
            _AGE_AFTER.match(folded.text, candidate.end)
            or folded.match_before(candidate.start, _AGE_BEFORE)
            or folded.match_before(candidate.start, _CLOCK_TIME_PREFIX)
        ):
            yield candidate
    yield from _find_periods(folded, matcher)


_PERIODS = {
    (1, "hour"): "hourly",
    (1, "day"): "daily diario diaria diariamente",
    (1, "week"): "weekly semanal semanales semanalmente",
    (2, "week"): "fortnightly quincenal quincenales",
    (1, "month"): "monthly mensual mensuales mensualmente",
    (2, "month"): "bimestral bimestrales",
    (3, "month"): "quarterly trimestral trimestrales trimestralmente",
    (4, "month"): "cuatrimestral cuatrimestrales",
    (6, "month"): "semiannual semiannually semi-annual semi-annually half-yearly semestral"
    " semestrales semestralmente",
    (1, "year"): "annual annually yearly anual anuales anualmente",
    (2, "year"): "biennial biennially bienal bienales",
}
_PERIOD_WORDS = index_by_word(_PERIODS)
_AMBIGUOUS_PERIODS = {"biannual": (6, 24), "bi-annual": (6, 24), "bianual": (24, 6)}
_PERIOD_UNITS = index_by_word(
    {"hour": "hour hora", "day": "day dia", "week": "week semana", "month": "month mes"}
    | {"year": "year ano"}
)
_PERIOD = compile_spaced(
    rf"\b(?:(?P<word>{build_alternation(_PERIOD_WORDS)})|(?P<ambiguous>{build_alternation(_AMBIGUOUS_PERIODS)})(?:ly|es|mente)?"
    rf"|(?:every|each|cada|next|al)\s(?P<other>other~)?(?P<unit>{build_alternation(_PERIOD_UNITS)})(?!~(?:y~medi|siguiente))"
    rf"|(?:al\s)?(?P<half>ano|mes|hora|semana|dia)~y~medi[oa])\b"
)
_PERIOD_COUNT = compile_spaced(r"\b(\d\d?|two|three|four|six|twelve)[ -]\Z")
_FREQUENCY_PREFIX = compile_spaced(r"\b(?:twice|thrice|times|half|semi|bi|veces)[ -]\Z")
_RATE_PREFIX = compile_spaced(r"\b(?:vez|paquetes?|cigarrillos|[a-z]?g|ml|[cm]m)~\Z")
_AGE_AFTER = compile_spaced(r"[ -]?~(?:olds?|of~age|de~(?:edad|vida)|/?paquetes?)\b|\.?/o\b")
_AGE_BEFORE = compile_spaced(
    r"\b(?:aged?|edad|(?:paciente|varon|mujer|hombre|nin[oa]|masculino|femenin[oa]|lactante)(?:~de|,))"
    r":?~(?:de~|of~)?\Z"
)
_CLOCK_TIME_PREFIX = compile_spaced(r"(?:\d:|\ba las )\Z")


def _find_periods(folded: FoldedText, matcher: UnitMatcher) -> Iterator[Candidate]:
    for match in _PERIOD.finditer(folded.text):
        start, alternative = match.start(), None
        is_rate = match["unit"] and folded.match_before(start, _RATE_PREFIX)
        if is_rate or folded.match_before(start, _FREQUENCY_PREFIX):
            continue
        count: float
        if word := match["word"]:
            count, unit = _PERIOD_WORDS[word]
            if word.endswith("ly") and (factor := folded.match_before(start, _PERIOD_COUNT, 8)):
                start, count = factor.start(), count * parse_count(factor[1])  # "6-monthly"
        elif match["ambiguous"]:
            (count, alternative), unit = _AMBIGUOUS_PERIODS[match["ambiguous"]], "month"
        else:
            unit = _PERIOD_UNITS[match["unit"] or match["half"]]
            count = 1.5 if match["half"] else 2 if match["other"] else 1
        if scale := matcher.get_scale(unit):
            yield Candidate(start, match.end(), scale(count), alternative and scale(alternative))
