"""Finds unsigned numbers in digits and in English and Spanish words.

`find_numerals` is the entry point. Patterns locate number words, and text2num converts them.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from firstread.text.patterns import FoldedText, build_alternation, compile_spaced, index_by_word


class Numeral(NamedTuple):
    start: int
    end: int
    value: float
    alternative: float | None = None
    """The second interpretation of an ambiguous number such as 1,250."""
    needs_unit: bool = False
    """True for "a" and "un", which are numbers only before a unit, as in "a year"."""
    multiplier: float = 1.0
    """The value of the last word, if that is a multiplier such as "million"."""

    def multiply_by(self, factor: float) -> "Numeral":
        alternative = self.alternative and self.alternative * factor
        return self._replace(value=self.value * factor, alternative=alternative)


@lru_cache(maxsize=2)
def find_numerals(folded: FoldedText) -> "list[Numeral]":
    """Return every number in text order. The list is cached, so the caller must not modify it."""
    numerals: list[Numeral] = []
    offset = 0
    while match := _NUMERAL.search(folded.text, offset):
        for numeral in _parse_match(match, folded):
            if numeral.start >= offset:
                numeral = _apply_suffixes(numeral, folded)
                if numeral.value <= _MAX_VALUE:
                    _append_numeral(numerals, numeral, folded.text)
                offset = numeral.end
        offset = max(offset, match.end())
    return numerals


# Number words

_ENGLISH_NUMBERS = """zero nought one two three four five six seven eight nine ten eleven twelve
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty
    seventy eighty ninety hundred thousand million billion"""
_SPANISH_NUMBERS = """cero un uno una dos tres cuatro cinco seis siete ocho nueve diez once doce
    trece catorce quince dieciseis diecisiete dieciocho diecinueve veinte veintiun veintiuno
    veintiuna veintidos veintitres veinticuatro veinticinco veintiseis veintisiete veintiocho
    veintinueve treinta cuarenta cincuenta sesenta setenta ochenta noventa cien ciento doscientos
    doscientas trescientos trescientas cuatrocientos cuatrocientas quinientos quinientas seiscientos
    seiscientas setecientos setecientas ochocientos ochocientas novecientos novecientas mil millon
    millones"""
_WORD_LANGUAGES = index_by_word({"en": _ENGLISH_NUMBERS, "es": _SPANISH_NUMBERS})
# text2num needs these spellings, including the accents that folding removes.
_TEXT2NUM_SPELLINGS = {
    "nought": "zero",
    "punto": "coma",
    "veintiun": "veintiuno",
    "veintidos": "veintidós",
    "veintitres": "veintitrés",
}
_CONNECTORS = ("and", "y", "point", "coma", "punto")

_NUMBER_WORD = build_alternation(_WORD_LANGUAGES) + r"\b"
_CONNECTOR = rf"[\s-]{{1,3}}(?:{build_alternation(_CONNECTORS)}\s{{1,3}})?"
NUMBER_PHRASE = rf"{_NUMBER_WORD}(?>(?:{_CONNECTOR}{_NUMBER_WORD}){{0,15}})"


@lru_cache(maxsize=4096)
def parse_number_phrase(phrase: str) -> tuple[tuple[int, int, float], ...]:
    """Return the start, end and value of each number in a match of `NUMBER_PHRASE`."""
    tokens = list(re.finditer(r"[a-z]+", phrase))
    words = [token[0] for token in tokens]
    numbers = []
    index = 0
    while index < len(words):
        next_index = index + 1
        for end in () if words[index] in _CONNECTORS else range(len(words), index, -1):
            if (value := _parse_number_words(words[index:end])) is not None:
                numbers.append((tokens[index].start(), tokens[end - 1].end(), value))
                next_index = end
                break
        index = next_index
    return tuple(numbers)


def parse_count(count: str) -> float:
    """Return the value of an integer in digits or in words."""
    return int(count) if count.isdigit() else parse_number_phrase(count)[0][2]


def convert_number_words(words: list[str], language: str) -> str:
    """Join folded `words`, with each cardinal or ordinal number converted to digits."""
    from text_to_num import alpha2digit

    phrase = " ".join(_TEXT2NUM_SPELLINGS.get(word, word) for word in words)
    return str(alpha2digit(phrase, language, 0))


def _parse_number_words(words: list[str]) -> float | None:
    """Return the value of `words`, or None if they are not exactly one number."""
    if words[-1] in _CONNECTORS:
        return None
    for previous, word in pairwise(words):
        # text2num converts "twenty and five" to 25, but in a report they are two numbers.
        if word == "and" and previous not in ("hundred", "thousand", "million"):
            return None
    digits = convert_number_words(words, _WORD_LANGUAGES[words[0]]).replace(",", ".")
    return float(digits) if re.fullmatch(r"\d+(?:\.\d+)?", digits) else None


# Fractions

_DENOMINATORS = index_by_word(
    {2: "half medio media", 3: "third tercio", 4: "quarter fourth cuarto", 5: "fifth quinto"}
    | {8: "eighth octavo", 10: "tenth decimo", 16: "sixteenth"}
)
_DENOMINATOR = build_alternation(word for word, number in _DENOMINATORS.items() if number > 2)
_PLURAL_FRACTION = rf"(?:two|three|four|five|seven|nine|dos|tres|cuatro|cinco)[ -]{_DENOMINATOR}s"

_VULGAR_FRACTION = "[¼-¾⅐-⅞]"
# Other pairs of numbers are dates or images far more often than fractions.
_DIGIT_FRACTION = (
    r"(?:1/[2348]|2/3|3/[48]|[57]/8|\d\d?/(?:16|32|64)(?=[ -]?(?:in|pulg)))(?![\d/]|[.,]\d)"
)
_WORD_FRACTION = (
    rf"(?:{_PLURAL_FRACTION}|one[ -]{_DENOMINATOR}|(?:an?|un)[ -]{_DENOMINATOR}(?= of | de ))\b"
)
_FRACTION_BEFORE_UNIT = r"(?:(?:an? |one[ -])?(?:half(?:[ -]an?\b)?|quarter)|medi[oa])\b"
# This excludes "and a third" and "y un cuarto", which are ordinals in a list of nodules.
ADDED_FRACTION = (
    rf"[\s-](?:and|y)[\s-](?P<added>{_PLURAL_FRACTION}|one[ -]{_DENOMINATOR}"
    r"|(?:a|one)[\s-](?:half|quarter)|half|medi[oa](?! de contraste)|cuarto(?! [a-z]{3}))\b"
)
"""Matches the end of "two and a half" and "una hora y cuarto"."""


def parse_fraction(fraction: str) -> float:
    """Return the value of a match of any of the fraction patterns."""
    if len(fraction) == 1:
        return unicodedata.numeric(fraction)
    first, *rest = re.split(r"[\s/-]", fraction)
    if first.isdigit():
        return int(first) / int(rest[0])
    if first in _DENOMINATORS:
        return 1 / _DENOMINATORS[first]
    numerator = 1 if first in ("a", "an") else parse_count(first)
    return numerator / _DENOMINATORS[rest[0].removesuffix("s")]


# Numerals, in digits or in words

# Larger numbers are not measurements, and could overflow in a unit conversion.
_MAX_DIGITS, _MAX_VALUE = 24, 1e200
_NUMERAL = compile_spaced(
    # Digits must start a word, except in "12x8", "q6 months", JSON's "\n5" and "measuring1.5 cm".
    r"(?=[\d.])(?<!\d[.^])(?:(?<![^\W_])|(?<=[\dm ]x)|(?<=\bq)|(?<=\\n)"
    r"|(?<=[a-z]{4})(?=\d[\d.,]{0,5} ?(?:[cm]m|x)))"
    r"(?P<digits>\d++(?>(?:[.,]\d++)*)|(?<![.)\]%])\.\d++)"
    rf"|\b(?:(?P<fraction>{_WORD_FRACTION})|(?P<half>{_FRACTION_BEFORE_UNIT})"
    r"|(?P<pair>a couple(?: of)?|un par de)\b"
    r"|(?P<article>an?)\b"
    rf"|(?P<words>{NUMBER_PHRASE}))|(?P<vulgar>{_VULGAR_FRACTION})"
)
_FRACTION = re.compile(_DIGIT_FRACTION)
_POINT = re.compile(r"\bpoint \Z")
_LAKH_GROUPS = re.compile(r"[1-9]\d?(?:,\d\d){1,4},\d{3}(?:\.\d{1,6})?")
_THOUSANDS_GROUPS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?>(?:\1\d{3})*)(?:(?!\1)[.,](\d+))?")
_SPACED_GROUPS = re.compile(r"[1-9]\d{0,2}(?>(?: \d{3}){1,4})(?:[.,]\d{1,6})?(?!\d)")
_DECIMAL_SEPARATOR = re.compile(r"(?<![\d.,])\d{1,3}([.,])\d{1,2}(?![.,]?\d)")
_SPLIT_DECIMAL = re.compile(r"(\d\d?)(?:\. |')(\d)(?= ?(?:[cm]m\b|x ?\d|(?:centi|mill?i)met))")
_AFTER_WORD_AND_DOT = re.compile(r"[a-z]\.\Z")
_MEASUREMENT_PREFIX = compile_spaced(
    r"\b(?:measur\w+|approximately|about|an?|x|by|mide|midiendo|unos)~\Z"
)
IDENTIFIER_PREFIX = compile_spaced(
    r"(?:\b(?:images?|imagen(?:es)?|img?|series?|se|slices?|cortes?|segment(?:o|s|os)?|levels?"
    r"|nivel|grade|grado|stage|type|tipo|rads|category|categoria|station|ribs?|figure|page"
    r"|version|no\.|number|numero)\.?:?|#)~\Z"
)
"""The words that make the next number an identifier, as in "image 45"."""

_MULTIPLIERS = index_by_word(
    {12.0: "dozen dozens docena docenas", 1e2: "hundred", 1e3: "thousand mil", 1e5: "lakh lakhs"}
    | {1e6: "million millon millones mln", 1e7: "crore crores", 1e9: "billion bn bln"}
    | {1e12: "trillion tln billon billones"}
)
_MULTIPLIER_LETTERS = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9}
_SUFFIX = compile_spaced(
    rf"(?:[ -]| and | y )?(?P<fraction>{_VULGAR_FRACTION}|(?<!\d){_DIGIT_FRACTION})"
    rf"|{ADDED_FRACTION}|(?: of an?| de)?~(?P<multiplier>{build_alternation(_MULTIPLIERS)})\b"
    r"|(?<=\d)(?P<letter>k|m[mn]?|b)\b"
    # A blood count's "x 10^9/L" is its unit.
    r"|(?:(?<=\d)e| ?[x*] ?10\^)(?P<exponent>[+-]?\d\d?)(?![\w/])"
)
_CURRENCY_PREFIX = re.compile(r"(?:[$€£]|\b(?:usd|eur|gbp)) ?(?:[\d.,]{1,8}-)?\Z")
_CONTINUATION = re.compile(r" |(?<=hundred) and ")
_RANGE_SEPARATOR = re.compile(r" ?- ?| (?:to|a|or|o|and|y) [$€£]?")


def _parse_match(match: re.Match[str], folded: FoldedText) -> Iterator[Numeral]:
    start, end = match.span()
    if match.lastgroup == "digits":
        if numeral := _parse_split_digits(start, folded):
            yield numeral
        else:
            yield from _parse_digits(match[0], start, folded)
    elif match.lastgroup == "words":
        for words_start, words_end, value in parse_number_phrase(match[0]):
            words = match[0][words_start:words_end]
            needs_unit = words in ("un", "una") or (words == "once" and not folded.is_spanish)
            multiplier = _MULTIPLIERS.get(words.rpartition(" ")[2], 1.0)
            span, alternative = (start + words_start, start + words_end), None
            if value in range(1, 10) and folded.match_before(span[0], _POINT, 7):
                value, alternative = value / 10, value
            yield Numeral(*span, value, alternative, needs_unit, multiplier)
    elif match.lastgroup in ("article", "pair"):
        yield Numeral(start, end, 2.0 if match["pair"] else 1.0, needs_unit=True)
    else:
        yield Numeral(start, end, parse_fraction(match[0]), needs_unit=bool(match["half"]))


def _parse_split_digits(start: int, folded: FoldedText) -> Numeral | None:
    """Parse digits that continue after a space or a slash: "1 000", "1. 5 cm" or "3/4"."""
    text = folded.text
    if groups := _SPACED_GROUPS.match(text, start):
        # With an ordinary space, "2 250 mg" is two tablets of 250 mg.
        if " " not in folded.cased_text[start : groups.end()] or " 0" in groups[0]:
            return Numeral(start, groups.end(), float(groups[0].replace(" ", "").replace(",", ".")))
    elif decimal := _SPLIT_DECIMAL.match(text, start):
        # In any other context, "1. 5 cm" starts an item of a numbered list.
        if "'" in decimal[0] or folded.match_before(start, _MEASUREMENT_PREFIX):
            return Numeral(start, decimal.end(), float(f"{decimal[1]}.{decimal[2]}"))
    elif fraction := _FRACTION.match(text, start):
        follows_slash = text[start - 1 : start] == "/"
        if not follows_slash and not folded.match_before(start, IDENTIFIER_PREFIX):
            return Numeral(start, fraction.end(), parse_fraction(fraction[0]))
    return None


def _parse_digits(digits: str, start: int, folded: FoldedText) -> Iterator[Numeral]:
    """Parse a run of digits, dots and commas that starts at offset `start`."""
    end = start + len(digits)
    separator_count = digits.count(".") + digits.count(",")
    is_within_limit = len(digits) <= _MAX_DIGITS
    if separator_count and is_within_limit and (grouped := _THOUSANDS_GROUPS.fullmatch(digits)):
        value = float(digits.replace(grouped[1], "").replace(",", "."))
        if separator_count > 1:
            yield Numeral(start, end, value)
        else:
            yield Numeral(start, end, *_disambiguate_separator(value, grouped[1], folded))
    elif separator_count > 1 and _LAKH_GROUPS.fullmatch(digits):
        yield Numeral(start, end, float(digits.replace(",", "")))
    elif separator_count <= 1:
        if is_within_limit:
            # In "measures.5 cm" the dot may be a period or a decimal point.
            follows_dot = len(digits) == 1 and folded.match_before(start, _AFTER_WORD_AND_DOT, 2)
            alternative = int(digits) / 10 if follows_dot else None
            yield Numeral(start, end, float(digits.replace(",", ".")), alternative)
    elif "," in digits:  # This is a list without spaces. With only dots, it is a date or a version.
        for item in digits.split(","):
            yield from _parse_digits(item, start, folded)
            start += len(item) + 1


def _disambiguate_separator(
    integer: float, separator: str, folded: FoldedText
) -> tuple[float, float | None]:
    """Return the value and alternative of "1,250", for which `integer` is 1250."""
    decimal_separators = _find_decimal_separators(folded)
    if len(decimal_separators) == 1 and separator not in decimal_separators:
        return integer, None
    if decimal_separators == {"."} and not folded.is_spanish:
        return integer / 1000, None
    if decimal_separators == {separator} or separator == ("," if folded.is_spanish else "."):
        return integer / 1000, integer
    return integer, integer / 1000 if integer % 1000 else None


@lru_cache(maxsize=2)
def _find_decimal_separators(folded: FoldedText) -> frozenset[str]:
    return frozenset(_DECIMAL_SEPARATOR.findall(folded.text))


def _apply_suffixes(numeral: Numeral, folded: FoldedText) -> Numeral:
    """Apply a following fraction, multiplier or exponent: "1 1/2", "$5k" or "1.3e6"."""
    for _ in range(3):
        if not (suffix := _SUFFIX.match(folded.text, numeral.end)):
            break
        if fraction := suffix["fraction"] or suffix["added"]:
            if numeral.needs_unit or not numeral.value.is_integer():
                break
            value = numeral.value + parse_fraction(fraction) * numeral.multiplier
            numeral = Numeral(numeral.start, suffix.end(), value)
            continue
        if letter := suffix["letter"]:
            is_money = folded.match_before(numeral.start, _CURRENCY_PREFIX, 14)
            if not (letter == "k" or is_money or folded.text.startswith("€", suffix.end())):
                break
            factor = _MULTIPLIER_LETTERS[letter]
        else:
            factor = _MULTIPLIERS.get(suffix["multiplier"]) or 10.0 ** int(suffix["exponent"])
        if suffix[0].startswith((" of", " de")) and numeral.value >= 1:
            break
        numeral = numeral.multiply_by(factor)
        numeral = numeral._replace(end=suffix.end(), needs_unit=False, multiplier=factor)
    return numeral


def _append_numeral(numerals: list[Numeral], numeral: Numeral, text: str) -> None:
    """Append `numeral`, merging "2 million 500" and sharing the multiplier of "5-10 million"."""
    if numerals and not (previous := numerals[-1]).needs_unit and not numeral.needs_unit:
        gap = previous.end, numeral.start
        ends_in_multiplier = previous.multiplier >= 100 and text[previous.end - 1].isalpha()
        if ends_in_multiplier and numeral.value < previous.multiplier:
            is_word = text[previous.end - 3 : previous.end].isalpha()
            if is_word and _CONTINUATION.fullmatch(text, *gap):
                total = numerals.pop().value + numeral.value
                numeral = numeral._replace(start=previous.start, value=total)
        elif previous.multiplier == 1 < numeral.multiplier:
            scaled = previous.multiply_by(numeral.multiplier)
            if scaled.value < numeral.value and _RANGE_SEPARATOR.fullmatch(text, *gap):
                numerals[-1] = scaled
    numerals.append(numeral)
