"""Matches the unit adjacent to a number, and converts it to a question's unit.

`get_unit_matcher` is the entry point. pint converts units, but this module's tables recognize them,
because pint also accepts "pm", "at" and "hands". Only single identifiers reach pint's registry.
"""

import math
import re
import unicodedata
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, NamedTuple

from firstread.schema.errors import QuestionError
from firstread.text.patterns import GAP, FoldedText, compile_spaced, fold_characters


@lru_cache(maxsize=256)
def get_unit_matcher(unit: str) -> "UnitMatcher":
    """Return the matcher for a question's `unit`. Raises `QuestionError` if it is invalid."""
    return UnitMatcher(unit)


class UnitMatcher:
    """Matches the units that convert to one target. A target unknown to pint matches literally."""

    def __init__(self, unit: str) -> None:
        folded = FoldedText(unit.strip())
        # These spellings are units only because the question uses them.
        self._extra_names: dict[str, str] = {}
        for word in re.findall(r"[^\W\d²³]+", folded.cased_text):
            if fold_characters(word) not in _UNIT_NAMES and (name := _get_pint_name(word)):
                symbol = str(_load_registry().get_symbol(name))
                self._extra_names |= dict.fromkeys((word, name, name + "s", symbol), name)
        if folded.text in _UNIT_NAMES:  # As a question's unit, "M" is meters and not male.
            self._extra_names[folded.cased_text] = _UNIT_NAMES[folded.text]
        target, end = self._parse_unit(folded, 0)
        self._target = () if folded.text[end:].strip(".") else target
        self._suffix: re.Pattern[str] | None = None
        self._prefix: re.Pattern[str] | None = None
        if not self._target:
            self._suffix, self._prefix = _compile_literal_patterns(folded)
        elif self._target[0][0] in _DEGREES.values():
            self._extra_names |= _DEGREES
        elif self._target == (("hounsfield", 1),):
            self._prefix = _HOUNSFIELD_PREFIX

    def get_scale(self, name: str) -> "Scale | None":
        """Return the conversion from the pint unit `name` to the target, if there is one."""
        return _get_scale(((name, 1),), self._target) if self._target else None

    def match_after(self, folded: FoldedText, offset: int) -> "tuple[Scale, int, str] | None":
        """Return the scale, end and pint name of a convertible unit after a number's end."""
        text = folded.text
        gap = _GAP_BEFORE_UNIT.match(text, offset)
        start = gap.end() if gap and "\n-" not in gap[0].replace(" ", "") else offset
        if self._suffix:
            match = self._suffix.match(text, start)
            return (Scale(), match.end(), "") if match else None
        unit, end = self._parse_unit(folded, start)
        if (
            not unit
            or (text[start:end] == "in" and start > offset and not _AFTER_INCHES.match(text, end))
            or (end - start == 1 and _NOT_A_UNIT.match(text, start))
            or text[offset - 2 : end] == "99m"  # This is technetium-99m.
            or (text[offset:end] == "s" and folded.match_before(offset, _DECADE, 10))
        ):
            return None
        if unit[0][0].endswith("gram") and unit[1:] == (("day", -1),) and len(self._target) == 1:
            unit = unit[:1]  # "10 mg per day" is a dose in mg.
        scale = _get_scale(unit, self._target)
        return (scale, end, unit[0][0]) if scale else None

    def match_before(self, folded: FoldedText, offset: int) -> "tuple[Scale, int] | None":
        """Return the scale and start of a number after its unit, as in "$5" or "size (mm): 6"."""
        if self._prefix and (match := folded.match_before(offset, self._prefix, 24)):
            return Scale(), match.start() if match.lastgroup else offset
        if self._target and (key := folded.match_before(offset, _UNIT_IN_KEY, 24)):
            unit, _ = self._parse_unit(folded, key.start(1))
            if unit and (scale := _get_scale(unit, self._target)):
                return scale, offset
        return None

    def _parse_unit(self, folded: FoldedText, offset: int) -> "tuple[_Unit, int]":
        """Return the longest unit at `offset` ("mm/s", not "mm") and its end. It may be empty."""
        terms: list[tuple[str, int]] = []
        end, sign, text = offset, 1, folded.text
        while len(terms) < 4 and (term := _TERM.match(text, offset)):
            if not (name := self._get_term_name(term, folded)):
                break
            power = term["before"] or term["after"]
            exponent = 1 if not power else 3 if re.search("[3³]|cu(?!a)", power) else 2
            terms.append((name, sign * exponent))
            end = term.end()
            multiplication = _DOSE_LENGTH if name.endswith("gray") else _MULTIPLICATION
            division = _DIVISION.match(text, end)
            if not (operator := division or multiplication.match(text, end)):
                break
            offset, sign = operator.end(), -1 if division else 1
        return tuple(terms), end

    def _get_term_name(self, term: re.Match[str], folded: FoldedText) -> str | None:
        if not (word := term["word"]):
            return next(key for key, text in term.groupdict().items() if text and key != "before")
        cased_word = folded.cased_text[slice(*term.span("word"))]
        if cased_word in ("Kb", "kb", "Mb", "Gb") and folded.text.startswith("/s", term.end()):
            return _UNIT_NAMES[word + "it"]  # Without "/s", "8 Gb" nearly always means bytes.
        if name := _CASED_UNITS.get(cased_word) or self._extra_names.get(cased_word):
            return name
        if word in _LOWERCASE_ONLY_UNITS and cased_word != word:
            return None
        return _UNIT_NAMES.get(word) or (self._extra_names.get(word) if len(word) > 2 else None)


# Spellings

# Each entry is a pint name, a colon, and its folded spellings.
_SI_PREFIXES = """nano: nano; micro: micro; milli: milli mili; centi: centi; deci: deci; kilo: kilo;
    mega: mega; giga: giga; tera: tera; peta: peta; pico: pico; deca: deca deka; hecto: hecto"""
_SI_STEMS = """meter: meter metre metro; liter: liter litre litro; gram: gram gramme gramo;
    second: second segundo; gray: gray; sievert: sievert; curie: curie curio;
    becquerel: becquerel; mole: mol; pascal: pascal; volt: volt voltio; watt: watt vatio;
    hertz: hertz hercio; byte: byte; bit: bit; joule: joule; calorie: calorie caloria"""
_SPELLINGS = """nanometer: nm; micrometer: µm um micron microns micra micras; millimeter: mm mms;
    centimeter: cm cms; meter: m mts; kilometer: km kms; inch: in inch inches pulgada pulgadas;
    foot: ft foot feet pie pies; yard: yd yds yard yards yarda yardas;
    mile: mile miles milla millas; nautical_mile: nmi; league: legua leguas;
    fathom: fathom fathoms braza brazas; angstrom: angstrom angstroms; parsec: parsec parsecs;
    acre: acre acres; hectare: hectare hectares hectarea hectareas;
    microliter: µl ul mcl; milliliter: ml mls cc ccs; centiliter: cl; deciliter: dl;
    liter: l lt lts ltr; hectoliter: hl; quart: qt quart quarts;
    oil_barrel: bbl barrel barrels barril barriles;
    teaspoon: tsp teaspoon teaspoons cucharadita cucharaditas;
    tablespoon: tbsp tablespoon tablespoons cucharada cucharadas;
    gallon: gal gallon gallons galon galones; pint: pint pints pinta pintas;
    picogram: pg; nanogram: ng; microgram: µg ug mcg; milligram: mg mgs; gram: g gm gms gr grs;
    kilogram: kg kgs kilo kilos; metric_ton: tonne tonnes tonelada toneladas; ton: ton tons;
    stone: stone; carat: carat carats quilate quilates; pound: lb lbs pound pounds libra libras;
    ounce: oz ounce ounces onza onzas;
    millisecond: ms msec; second: s sec secs seg; minute: min mins minute minutes minuto minutos;
    hour: h hr hrs hra hras hs hour hours hora horas; day: d day days dia dias nights noches;
    week: wk wks week weeks sem semana semanas; fortnight: fortnight fortnights;
    month: mo mos mth mths month months mes meses; year: yr yrs year years ano anos;
    trimestre: trimestre trimestres; semestre: semestre semestres;
    decade_of_years: decade decades decada decadas decenio decenios;
    lustro: lustro lustros quinquenio quinquenios; century: century centuries siglo siglos;
    bimestre: bimestre bimestres; quincena: quincena quincenas;
    percent: % percent pct porciento; degree: ° deg degree degrees grado grados;
    degree_Celsius: celsius centigrade centigrados degc ℃; degree_Fahrenheit: fahrenheit degf ℉;
    millimeter_Hg: mmhg torr; centimeter_H2O: cmh2o; kilopascal: kpa;
    gray: gy; centigray: cgy; milligray: mgy; microgray: µgy ugy; sievert: sv; millisievert: msv;
    microsievert: µsv usv; millicurie: mci; microcurie: µci uci; becquerel: bq;
    kilobecquerel: kbq; megabecquerel: mbq; gigabecquerel: gbq; millimole: mmol;
    micromole: µmol umol; nanomole: nmol; kilovolt: kv kvp; hertz: hz; kilohertz: khz;
    megahertz: mhz; tesla: tesla teslas;
    kilobyte: kb; megabyte: mb; gigabyte: gb; terabyte: tb; kibibyte: kib; mebibyte: mib;
    gibibyte: gib; tebibyte: tib; kilobit: kbit; megabit: mbit; gigabit: gbit;
    kilobit_per_second: kbps; megabit_per_second: mbps; gigabit_per_second: gbps;
    kilocalorie: kcal; mile_per_hour: mph; kilometer_per_hour: kph kmh kmph;
    knot: knot knots nudo nudos;
    hounsfield: hu uh hounsfield; french: fr french; international_unit: iu ui;
    milliequivalent: meq; beat_per_minute: bpm lpm"""


def _parse_spellings(table: str) -> dict[str, str]:
    """Return the pint name of each spelling in `table`."""
    entries = re.findall(r"(\w+):([^;]+)", table)
    return {spelling: name for name, spellings in entries for spelling in spellings.split()}


_UNIT_NAMES = {
    prefix + stem + plural: prefix_name + name
    for prefix, prefix_name in ({"": ""} | _parse_spellings(_SI_PREFIXES)).items()
    for stem, name in _parse_spellings(_SI_STEMS).items()
    for plural in ("", "s")
} | _parse_spellings(_SPELLINGS)
_CASED_UNITS = {"mM": "millimolar", "uM": "micromolar", "µM": "micromolar", "nM": "nanomolar"}
_LOWERCASE_ONLY_UNITS = frozenset("mgsd")
"""In uppercase, these mean male, a needle's gauge, a sacral segment and a dimension."""
_COUNT_NOUNS = frozenset(
    "point pt pixel px dot hand link rod chain count cycle turn grade molar cup stere"
    " pica pole perch cable unit u revolution bag shot drop pack gauge case".split()
)
"""As a question's unit, these are matched literally, even if pint defines them."""


# Conversion

_Unit = tuple[tuple[str, int], ...]
"""pint names with their exponents: mg/dL is (("milligram", 1), ("deciliter", -1))."""

_MILLIMETERS: dict[_Unit, int] = {
    (("millimeter", 1),): 1,
    (("centimeter", 1),): 10,
    (("meter", 1),): 1000,
}
_LENGTH_SUFFIXES = tuple(
    "meter inch foot yard mile league fathom angstrom parsec light_year".split()
)
_BASE_UNITS = "hounsfield french international_unit milliequivalent beat_per_minute"
_EXTRA_DEFINITIONS = (
    "quincena = 15 * day",
    "bimestre = 2 * month",
    "trimestre = 3 * month",
    "semestre = 6 * month",
    "lustro = 5 * year",
    "decade_of_years = 10 * year",
    *(f"{prefix}bit_per_second = {prefix}bit / second" for prefix in ("kilo", "mega", "giga")),
    *(f"{name} = [{name}]" for name in _BASE_UNITS.split()),
)


class Scale(NamedTuple):
    """An affine conversion between two units."""

    factor: float = 1.0
    offset: float = 0.0

    def __call__(self, value: float) -> float:
        # Adding an offset leaves a rounding error that is large relative to a result near zero.
        return round(value * self.factor + self.offset, 8) if self.offset else value * self.factor


@lru_cache(maxsize=4096)
def _get_scale(source: _Unit, target: _Unit) -> Scale | None:
    """Return the conversion from `source` to `target`, or None if their dimensions differ."""
    if source == target or (source == (("degree", 1),) and target[0][0].startswith("degree_")):
        return Scale()
    # Loading pint takes up to a second, and the sizes in reports seldom need it.
    if target in _MILLIMETERS:
        if source in _MILLIMETERS:
            return Scale(_MILLIMETERS[source] / _MILLIMETERS[target])
        if len(source) > 1 or source[0][1] != 1 or not source[0][0].endswith(_LENGTH_SUFFIXES):
            return None
    return _compute_pint_scale(source, target)


def _compute_pint_scale(source: _Unit, target: _Unit) -> Scale | None:
    from pint import PintError

    try:
        if _get_dimension(source) != _get_dimension(target):
            return None
        units = _build_pint_unit(source), _build_pint_unit(target)
        zero, one = (float(_load_registry().convert(value, *units)) for value in (0.0, 1.0))
    except PintError:
        return None
    return Scale(one - zero, zero)


def _get_dimension(unit: _Unit) -> object:
    # Root units distinguish an angle from a percentage, but not a gray from a sievert.
    is_effective_dose = any(name.endswith(("sievert", "rem")) for name, _ in unit)
    return _load_registry().get_root_units(_build_pint_unit(unit))[1], is_effective_dose


def _build_pint_unit(unit: _Unit) -> Any:
    first, *rest = (_load_registry().Unit(name) ** exponent for name, exponent in unit)
    return math.prod(rest, start=first)


@lru_cache(maxsize=256)
def _get_pint_name(word: str) -> str | None:
    from pint import PintError

    if not word.isidentifier() or word.lower().removesuffix("s") in _COUNT_NOUNS:
        return None
    try:
        return str(_load_registry().get_name(word)) or None
    except PintError:
        return None


@cache
def _load_registry() -> Any:
    from pint import UnitRegistry

    registry: Any = UnitRegistry()
    for definition in _EXTRA_DEFINITIONS:
        registry.define(definition)
    return registry


# Patterns of `UnitMatcher`

_TERM = compile_spaced(
    r"(?:(?P<before>square|sq\.?|cubic|cu(?:\b|(?=ft))\.?)~)?(?:"
    r"(?P<millimeter_Hg>(?:mm|mill?imet[a-z]{2,3})[ .]?(?:de |of )?(?:hg|mercury|mercurio)\b)"
    r"|(?P<centimeter_H2O>cm ?(?:de |of )?(?:h2o|water|agua)\b)"
    r"|(?P<degree_Celsius>(?:°|degrees?|grados?) ?(?:c|celsius|centigrade|centigrados?)\b)"
    r"|(?P<degree_Fahrenheit>(?:°|degrees?|grados?) ?(?:f|fahrenheit)\b)"
    r"|(?P<percent>(?:per cent|por ciento)\b)|(?P<fluid_ounce>(?:fl\.? ?oz|fluid ounces?)\b)"
    r"|(?P<hounsfield>(?:hounsfield~units?|unidades~(?:de~)?hounsfield)\b|h\.u\.|u\.h\.)"
    r"|(?P<beat_per_minute>(?:beats|latidos)(?:/| per | por )min(?:ute|uto)?\b)"
    r"|(?P<nautical_mile>(?:nautical miles?|millas? (?:nautica|marina)s?)\b)"
    r"|(?P<light_year>(?:light[ -]years?|anos? luz)\b)|(?P<metric_ton>metric ton(?:ne)?s?\b)"
    r"|(?P<word>[%°℃℉]|[a-zµ_]{1,30}?(?=x ?\.?\d|(?<=gy)c?m|[^a-zµ_]|\Z)))"
    r"(?P<after>(?:\^|\*\*)?[23](?![.,]?\d)|[²³]|~(?:cuadrad[oa]s?|cubic[oa]s?|squared|cubed)\b)?"
)
_DIVISION = compile_spaced(
    r" ?/ ?|~(?:per|por|(?<=[ms] )(?:an?|a la|al)(?= (?:hour|hora|second|segundo)\b))\b~"
)
_MULTIPLICATION = re.compile(r" ?[*·⋅] ?")
_DOSE_LENGTH = re.compile(r" ?[-.x*·⋅]? ?(?=c?m(?![a-z]))")
_GAP_BEFORE_UNIT = compile_spaced(
    r"~(?:-~)?\+? ?"
    r"(?:(?:more|additional|further|full|whole|consecutive|calendar|business|working) )?"
)
_DECADE = re.compile(r"(?:\b(?:19|20)\d|(?:\b(?:the|his|her|their|my|early|mid|late)[ -]|')\d)0\Z")
_DEGREES = {"C": "degree_Celsius", "F": "degree_Fahrenheit"}
_AFTER_INCHES = compile_spaced(r" ?(?:[.,;)]|\Z|x ?\d|(?:by|in|long|wide|tall|deep|thick|high)\b)")
_NOT_A_UNIT = re.compile(r"m ?-?tc|g needle|d-dimer|[a-z](?:-?\d|-[a-z]|\.[a-z]\.|'|/[op]\b)")
_UNIT_IN_KEY = compile_spaced(r"[_(\[]([a-zµ%]{1,12}[23]?)[)\]]?\"?~[:=]~\"?\Z")


# Literal units, such as "pack-years" and "$"

_LITERAL_UNIT = re.compile(r"[^\W\d_]+\d?(?:[ /_-][^\W\d_]+\d?)*\.?|[A-Z]{0,3}[^\w\s*/^()\-.,]")
_GAP_BEFORE_NUMBER = r"[ :=]{0,3}(?:of |de )?-?\Z"
_PLURAL = "(?:e?s)?"
_CURRENCIES = {r"\$": "usd|dollars?|dolar(?:es)?", "€": "eur|euros?", "£": "gbp|pounds sterling"}
_HOUNSFIELD_PREFIX = re.compile(rf"\b(?:hu|uh){_GAP_BEFORE_NUMBER}")


def _compile_literal_patterns(unit: FoldedText) -> tuple[re.Pattern[str], re.Pattern[str] | None]:
    """Return the pattern of `unit` after a number, and its pattern before one if it has any."""
    if not _LITERAL_UNIT.fullmatch(unit.cased_text):
        raise QuestionError(f"Unknown unit {unit.cased_text!r}: name one such as mm, mL or mg/dL.")
    for symbol, names in _CURRENCIES.items():
        if re.fullmatch(f"{symbol}|{names}", unit.text):
            suffix = re.compile(rf"(?:{symbol}|{names})(?![a-z]| ?\d)")
            return suffix, re.compile(rf"(?P<symbol>{symbol}|\b{names[:3]}) ?\Z")
    _check_spelling(unit)
    words = [re.escape(word.removesuffix("s") or word) for word in re.split("[ _-]", unit.text)]
    literal = f"{_PLURAL}{GAP}[-/]?{GAP}".join(words)
    suffix = re.compile(f"{literal}{_PLURAL}(?![a-z])")
    # The unit precedes the number in "¥5" and "SUV of 4.5", but not in "nodules 5".
    if unicodedata.category(unit.text[-1]) == "Sc":
        return suffix, re.compile(rf"(?P<symbol>{literal}) ?\Z")
    if unit.cased_text.islower():
        return suffix, None
    return suffix, re.compile(rf"\b{literal}(?: ?max)?{_GAP_BEFORE_NUMBER}")


def _check_spelling(unit: FoldedText) -> None:
    """Raise `QuestionError` for a misspelled `unit`, which would match in no record."""
    for word in re.findall(r"[a-zµ]{3,}", unit.text):
        is_acronym = unit.cased_text.isupper() and len(word) < 5
        if is_acronym or word in _UNIT_NAMES or word.removesuffix("s") in _COUNT_NOUNS:
            continue
        names = [name for name in _UNIT_NAMES if name[0] == word[0] and len(name) > 1]
        similar = get_close_matches(word, names, 1, 0.85) if len(word) > 4 else []
        similar += [name for name in names if _get_typo_key(name) == _get_typo_key(word)]
        similar += ["%"] if unit.text in ("percentage", "porcentaje") else []
        if similar:
            suggestion = unit.text.replace(word, similar[0])
            raise QuestionError(
                f"Unknown unit {unit.cased_text!r}: did you mean {suggestion!r}?"
                " If not, leave the unit out."
            )


def _get_typo_key(word: str) -> list[str]:
    """Return a key that ignores letter order in a long word, and doubled letters in a short one."""
    return sorted(word) if len(word) > 4 else list(re.sub(r"(.)\1+", r"\1", word))
