"""The RADS systems, and the spellings of their categories. Patterns match folded text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from firstread.models.statements.categories import Scale
from firstread.models.statements.category_context import (
    ITEM_END,
    LIST_SEPARATOR,
    NOT_A_QUANTITY,
    RANGE_SEPARATOR,
    SIDE_WORDS,
    CategoryMention,
)
from firstread.text.patterns import index_by_word

DENSITY_GRADES = ("1", "2", "3", "4")
"""The values that were also grades of breast density, before BI-RADS changed those to letters."""
_MAX_ITEMS = 20

# A number

_DIGITS = index_by_word(
    {
        "0": "0 o zero cero",
        "1": "1 i one uno",
        "2": "2 ii two dos",
        "3": "3 iii three tres",
        "4": "4 iv four cuatro",
        "5": "5 v five cinco",
        "6": "6 vi six seis",
    }
)
_NUMERAL = "|".join(sorted(_DIGITS, key=len, reverse=True))
# After a space, "a" is a subcategory only if no phrase continues from it.
_SUBCATEGORY = (
    r"(?:-?| (?=[bcx]\b|a\b(?! +(?!low|baja|susp|left|right|on\b|in\b|and\b|y\b|en\b)\w))"
    r"| ?\((?=.\)))"
    r"(?P<letter>[abcx])(?:(?<=\(.)\))?"
)
_NUMBER = re.compile(
    rf"0?(?P<numeral>{_NUMERAL})(?:{_SUBCATEGORY})?"
    r"(?:[-/ ]?s|c)?"  # Lung-RADS modifiers
    r"(?P<upgrade> ?\+ ?1)?"  # PI-RADS "3+1"
    r"(?: ?(?:/|out of|of|de|sobre) ?(?:[56]|five))??(?! ?(?:out )?of [56f])"  # "4 out of 5"
    rf"{NOT_A_QUANTITY}"
    # "I recommend", "i.e.", "v2.1" and the Spanish "o" (or) are not numerals. "2+" is a grade.
    r"(?!'|\.e\b|(?<=i) (?:have|am|would|recommend|agree)|(?<=v)\.? ?\d|(?<=\bo) *\w|\+)"
)
_DENOMINATOR = re.compile(r" ?/ ?5\b")
_ITEM_SEPARATOR = re.compile(rf"{RANGE_SEPARATOR}|{LIST_SEPARATOR}|\s?(?:->|→|[;/])\s?")
LIST_MARK = re.compile(r"\d[.)] +(?=\w)")
_ROW_NUMBER = re.compile(
    rf"{LIST_MARK.pattern}|\d *\||\d +(?!(?:{SIDE_WORDS}|and|y)\b)\w.{{0,80}}\d"
)
"""At the start of a line, numbers an item of a list or a row of a table."""
DESCRIPTOR_END = re.compile(
    r"(?: (?:findings?|abnormality|appearance|(?:bilateral |screening )*mammogram|study"
    r"|exam\w*|(?:for|of|de|para) malign\w+))?[ \t]*(?:[^\w ]|\Z)"
)

# The words between a name or a label and its category

_VERSION = (
    r"(?:v|ver|version)\.? ?\d+(?:\.\d)?|[12]\.[01]|20[012]\d|2(?= (?:score|category)\W+\d)"
    r"|(?:\d(?:th|a|ª|\.ª)|fifth|fourth|quinta) ed(?:ition|icion|\.)?"
)
_LABEL_WORDS = (
    r"categor(?:y|ies|ias?|i[sz]ation)|cat\.?|class|classification|score|assessment|code|grade"
    r"|level|type|rating|result|clase|clasificacion|puntuacion|valoracion|evaluacion|grado|nivel"
    r"|tipo"
)
_MODALITIES = r"ct/mri?|mri?|ceus|us|mammo\w+|ultrasound|ecografic[oa]|mamografic[oa]"
_LINKING_WORDS = (
    r"acr|atlas|overall|final|combined|global|risk|diagnostic|highest|is|was|remains|now|still|of"
    r"|for|the|this|today|exam(?:ination)?|study|assigned|tm|r(?=\))|actual|es|de|la|lr|tr|br"
    r"|(?<=category )m/|prostate|thyroid|liver|index|suspicion"
)
_LESION_LABEL = r"(?:lesion|nodule|mass)(?=:| is )|(?:lesion|nodule|observation|nodulo) #?\d(?=:)"
_FILLER = re.compile(
    r"(?>(?:[\s:=,()\[\]®™#*_|\"<>≥≤-]|\.{2,}"
    rf"|(?:{_VERSION}|{_LABEL_WORDS}|{SIDE_WORDS}|{_MODALITIES}|{_LINKING_WORDS}|{_LESION_LABEL})"
    r"(?![a-z])){0,40})"
)


def skip_filler(text: str, offset: int) -> int:
    """Return the offset after words such as "v2.1 assessment category:" that start at `offset`."""
    filler = _FILLER.match(text, offset)
    return filler.end() if filler else offset


@dataclass(frozen=True)
class System:
    name: str
    """A pattern for the system's name."""
    abbreviation: str
    """A pattern for a prefix such as "TR", which is doubtful in a report not on `topic`."""
    topic: str
    scale: Scale
    descriptors: Mapping[str, str]
    """A pattern for the words that stand for each category. The first match applies."""

    @cached_property
    def name_pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![a-z])(?:(?P<name>{self.name})|{self.abbreviation})")

    @cached_property
    def topic_pattern(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{self.topic})")

    @cached_property
    def _descriptor_pattern(self) -> re.Pattern[str]:
        groups = "|".join(f"({words})" for words in self.descriptors.values())
        return re.compile(rf"[ \t:=,(-]*(?:hallazgos? )?(?:{groups})\b")

    def match_descriptor(self, text: str, offset: int) -> CategoryMention | None:
        if not (match := self._descriptor_pattern.match(text, offset)) or not match.lastindex:
            return None
        value = list(self.descriptors)[match.lastindex - 1]
        return CategoryMention(*match.span(match.lastindex), value)

    def is_described(self, text: str, mention: CategoryMention) -> bool:
        """Return whether the category's own descriptor follows `mention`."""
        offset = mention.end + text.startswith((".", ")"), mention.end)
        descriptor = self.match_descriptor(text, offset)
        return descriptor is not None and str(descriptor.value)[0] == str(mention.value)[0]

    def parse_number(self, text: str, offset: int) -> CategoryMention | None:
        if not (match := _NUMBER.match(text, offset)):
            return None
        digit, end, order = _DIGITS[match["numeral"]], match.end(), self.scale.order
        value = str(int(digit) + bool(match["upgrade"]))
        if (subcategory := value + (match["letter"] or "").upper()) in order:
            value = subcategory
        if "0" not in order and (denominator := _DENOMINATOR.match(text, end)):
            end = denominator.end()
        return CategoryMention(offset, end, value) if value in order else None

    def parse_code(self, text: str, offset: int) -> CategoryMention | None:
        """Parse a number, or a category of letters such as "M"."""
        mention = self.match_descriptor(text, offset)
        if mention and str(mention.value).lower() == text[offset : mention.end]:
            return mention
        return self.parse_number(text, offset)

    def parse_list(self, text: str, offset: int) -> list[CategoryMention]:
        """Parse the list or range of numeric categories that starts at `offset`."""
        mention = self.parse_number(text, offset)
        is_row_number = text[offset - 1 : offset] == "\n" and _ROW_NUMBER.match(text, offset)
        if not mention or (is_row_number and not self.is_described(text, mention)):
            return []
        mentions = [mention]
        while len(mentions) < _MAX_ITEMS:
            separator = _ITEM_SEPARATOR.match(text, mentions[-1].end)
            if not separator or not (mention := self.parse_number(text, separator.end())):
                break
            # In "TR3, 2 nodules", the second number is a count.
            may_be_count = separator[0].strip() in (",", ";", "-") or text[mention.start].isalpha()
            if may_be_count and not ITEM_END.match(text, mention.end):
                break
            mentions.append(mention)
        return mentions


def _spell_name(prefix: str) -> str:
    return (
        rf"(?:{prefix})[\s._-]{{0,3}}(?:rad'?s|rad|ards|rdas|rats)(?:tm)?"
        r"(?:(?![a-z])|(?=v\d|[iv]+\b))"
    )


def _create_scale(order: str, listing: str = "", incomparable: Mapping[str, str] = {}) -> Scale:
    pairs = [frozenset((a, b)) for a, others in incomparable.items() for b in others.split()]
    return Scale(order.split(), (listing or order).split(), "0", pairs)


_RESPONSES = "TR-nonevaluable TR-nonviable TR-nonprogressing TR-equivocal TR-viable"
_RESPONSE_PREFIX = r"(?:tra?|treatment response)\W{1,3}(?:category\W+)?"
SYSTEMS = {
    # The ACR ranks 6 and 0 between 3 and 4, by the urgency of the next step.
    "birads": System(
        _spell_name("b[iy]?") + r"|breast imaging reporting (?:and|&) data system",
        r"(?:br|bi-?rds)(?=[- :]*\d)",
        r"breast|ma(?:mm?|st)ogra|mamas?\b|mamari|tomos[yi]nt",
        _create_scale("1 2 3 6 0 4 4A 4B 4C 5", "0 1 2 3 4 4A 4B 4C 5 6", {"6": "0 4 4A 4B 4C 5"}),
        {
            "0": r"incomplet[eoa]|needs? additional imaging(?: evaluation)?|no concluyente",
            "1": r"negativ[eoa]|normal",
            "2": r"benign[oa]?s?",
            "3": r"probabl[ye]\w* benign\w*",
            "4A": r"low suspicion|baja sospecha|sospecha baja",
            "4B": r"(?:moderate|intermediate) suspicion|sospecha (?:moderada|intermedia)"
            r"|moderada sospecha",
            "4C": r"high suspicion|alta sospecha|sospecha alta",
            "4": r"suspicious|(?:anomalia )?sospechos[oa]s?",
            "5": r"highly (?:suggestive|suspicious)|(?:altamente|muy) (?:su|sospech)\w+",
            "6": r"known (?:biopsy.proven )?(?:malignancy|cancer)|biopsy.proven malignancy"
            r"|malignidad (?:conocida|confirmada|comprobada|demostrada)",
        },
    ),
    "lungrads": System(
        _spell_name("lung|l"),
        "(?!)",
        r"lung (?:cancer )?screen|ldct|low.dose (?:chest )?ct|cribado (?:de cancer )?(?:de )?pulm",
        _create_scale("1 2 3 0 4 4A 4B 4X", "0 1 2 3 4 4A 4B 4X", {"0": "3"}),
        {
            "0": r"incomplet[eoa]",
            "1": r"negativ[eoa]",
            "2": r"benign[oa]?(?: appearance or behaviou?r)?",
            "3": r"probabl[ye]\w* benign\w*",
            "4A": r"suspicious|sospechos[oa]",
            "4B": r"very suspicious|muy sospechos[oa]",
        },
    ),
    "pirads": System(
        _spell_name("p[iy]") + r"|prostate imaging.{1,3}reporting (?:and|&) data system",
        r"p-?rads",
        r"prostat",
        _create_scale("1 2 3 4 5"),
        {
            "1": r"very low|muy baj[oa]",
            "2": r"low|baj[oa]",
            "3": r"intermedi(?:ate|[oa])|equivoc(?:al|[oa])",
            "4": r"high|alt[oa]",
            "5": r"very high|muy alt[oa]",
        },
    ),
    "lirads": System(
        _spell_name("li") + r"|lr(?=-|[1-5]\b|m\b| ?(?:tiv|nc|tr)\b| m\b)",
        r"lr(?=[ :])",
        r"liver|observa[tc]ion|washout|segment|hepat|cirr?h?o|higado|hcc",
        _create_scale(
            f"{_RESPONSES} NC 1 2 3 4 5 M TIV",
            f"NC 1 2 3 4 5 M TIV {_RESPONSES}",
            {"M": "5", "NC": "1 2 3", "TR-viable": "NC 1 2 3 4", "TR-equivocal": "NC 1 2 3"},
        ),
        {
            "M": r"m|probably or definitely malignant",
            "TIV": r"(?:5[- ]?)?tiv|5v|tumou?r in vein",
            "NC": r"nc|no[nt][- ]?categori[sz]able",
            "1": r"definite(?:ly)? benign|definitivamente benign[oa]",
            "2": r"probabl[ye]\w* benign\w*",
            "3": r"intermediate probability|probabilidad intermedia",
            "4": r"probabl[ye]\w* (?:hcc|chc|hepatoc\w+)",
            "5": r"definit\w+ (?:hcc|chc|hepatoc\w+)",
            **{
                f"TR-{name}": rf"(?:{_RESPONSE_PREFIX})?(?:{words})"
                for name, words in {
                    "nonevaluable": "no[nt]?[- ]?evaluable",
                    "nonviable": "no[nt]?[- ]?viable",
                    "nonprogressing": "non[- ]?progressing",
                    "equivocal": "equivoc(?:al|[oa])",
                    "viable": "viable",
                }.items()
            },
        },
    ),
    "tirads": System(
        rf"(?:eu|k|acr)?{_spell_name('t[iy]?')}|tr(?=-?[1-5]\b(?![+.]\d|\+))"
        r"|thyroid imaging,? reporting (?:and|&) data system",
        r"tr(?=[- :]{0,2}[1-5]| (?:category|level|categoria|nivel))",
        r"thyroid|tiroid|isthm|istmo|nodul|fna\b|paaf|\w*ech?oic",
        _create_scale("1 2 3 4 4A 4B 4C 5 6"),
        {
            "1": r"benign[oa]?",
            "2": r"not suspicious|no sospechos[oa]",
            "3": r"mildly suspicious|(?:leve|ligera)mente sospechos[oa]",
            "4": r"moderately suspicious|moderadamente sospechos[oa]",
            "5": r"highly suspicious|(?:altamente|muy) sospechos[oa]",
        },
    ),
}
