"""Word lists, regular-expression helpers and case folding for English and Spanish reports.

The word lists determine layout and scope only, and never the answer to a question.

`re` skips to a pattern's first character if that is a case-sensitive literal or set, and is then
ten times faster. A pattern that scans every report therefore starts with a rare character, and
tests the preceding text with a lookbehind.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, lru_cache
from typing import Protocol, TypeVar, cast

GAP = r" {0,8}+\n? {0,16}+"
"""The whitespace allowed inside a mention of a value: at most one line break."""


class _HasSpan(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


_SpanT = TypeVar("_SpanT", bound=_HasSpan)
_ValueT = TypeVar("_ValueT")


class _LazyPattern:
    """Compiles at the first use of a method. A short command uses few of the many patterns."""

    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        value = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return value


def compile_words(alternatives: str) -> re.Pattern[str]:
    """Return a case-insensitive pattern for any of `alternatives` as whole words."""
    return compile_spaced(rf"\b(?:{alternatives})\b", re.IGNORECASE)


def compile_spaced(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compile `pattern`, in which each tilde stands for `GAP`."""
    return cast(re.Pattern[str], _LazyPattern(pattern.replace("~", f"(?:{GAP})"), flags))


def build_alternation(words: Iterable[str]) -> str:
    """Return a pattern for any of `words`, longest first, and grouped by first letter for speed."""
    suffixes: dict[str, list[str]] = {}
    for word in sorted(words, key=lambda word: (-len(word), word)):
        suffixes.setdefault(word[0], []).append(re.escape(word[1:]))
    branches = (f"{letter}(?:{'|'.join(group)})" for letter, group in suffixes.items())
    return f"(?:{'|'.join(branches)})"


def index_by_word(spellings: Mapping[_ValueT, str]) -> dict[str, _ValueT]:
    """Invert a mapping from each value to its space-separated spellings."""
    return {word: value for value, words in spellings.items() for word in words.split()}


def remove_overlaps(matches: Iterable[_SpanT]) -> list[_SpanT]:
    """Sort `matches` by offset. Of two that overlap, keep the earlier, or else the longer."""
    selected: list[_SpanT] = []
    for match in sorted(matches, key=lambda match: (match.start, -match.end)):
        if not selected or match.start >= selected[-1].end:
            selected.append(match)
    return selected


# Report vocabulary

_CLINICAL_STEMS = """effusion pneumon pneumot pneumop pneumom cardiomegal cardiomediast cardiac
    atelecta consolidat opacit nodul edema emphysem granulom fractur pleura pulmonar mediastin
    pericardi adenopath bronch infiltrat interstitial calcifi atheroscler stenos hernia hemorrhag
    haemorrhag hematoma haematoma aneurysm embol thromb metasta lesion hydronephr parenchym osseous
    vertebra scolios fibro catheter pacemaker congestion tortuo aort hepat splen renal lungs infarct
    coronar degenerativ septal mosaic silhouette vascula costophrenic sternotom thecal foramin
    protrusion osteophyt spondyl lordos menisc tendin ligament arthro effac calculi gallstone
    gallbladder cholecyst pancrea diverticul appendic steatos ascites endometri adnex ventricl
    ventricular ischemi ischaemi sinusit thyroid echogenic hyperintens hypodens diaphragm cardiothor
    hemothora hemitora hemitóra trachea adenopat diafragm atrapamiento infiltrad consolidac lesión
    espondil artrosis pulmon derrame bronqui neumo nódul condensac pulmón enfisem"""
CLINICAL_STEM = re.compile(build_alternation(_CLINICAL_STEMS.split()))
"""Matches lowercase text, also inside a word, so that it works before markup is removed."""

FUNCTION_WORDS = frozenset(
    "a an and are as at be been but by for from has have in is may no nor not of on or than that"
    " the there to versus vs was were which with within without"
    " al con de del el en la las los ni o para por que se sin un una y".split()
)
MODIFIERS = frozenset(
    "acute additional any bilateral definite focal gross hiatal large mild moderate new obvious"
    " overt pericardial pleural pulmonary residual significant sizable small suspicious visible"
    " lobe lower middle upper".split()
)
"""Words that normally precede a noun, and so rarely end a sentence."""

SENTENCE_OPENERS = frozenset(
    "No There The This These An Mild Moderate Severe Small Large Minimal Normal Stable Unchanged"
    " Both In Recommend Compared Interval Negative Sin Se".split()
)
"""Capitalized words that start a sentence wherever they follow a lowercase word."""

COMMON_WORDS = (
    (FUNCTION_WORDS - {"a", "o", "y", "al", "el", "en", "de", "la", "se", "un", "an", "be", "at"})
    | MODIFIERS
    | frozenset(
        "absent airspace aorta aortic artery atelectasis bibasilar bronchiectasis calcification"
        " calcified cardiomegaly catheter clear consolidation coronary edema effusion effusions"
        " emphysema enlarged evidence fracture granuloma heart hernia identified left lung lungs"
        " lymphadenopathy mass nodule nodules normal noted observed opacities opacity pneumonia"
        " pneumothorax present removed resolved right scarring seen size stable thickening"
        " unchanged".split()
    )
)
"""Two of these in one token, such as "nopleural", show where a line break was deleted."""

OBSERVATION = re.compile(
    r"\b(?:there (?:is|are|was|were|has been|have been)|normal(?:es|ly)?|unremarkable|clear"
    r"|(?:is|are|was|were|again|be|been) (?:\w+ ){0,2}(?:seen|noted|observed|identified|present"
    r"|detected|demonstrated|visuali[sz]ed|visible|evident|enlarged|patent|open|intact|evaluated)"
    r"|shows?|demonstrates?|reveals?|appears?|measur(?:es?|ing)|terminates?|projects?|remains?"
    r"|ha(?:s|ve) (?:\w+ )?(?:increased|decreased|resolved|improved|worsened|developed)"
    r"|unchanged|no (?:acute|evidence|focal|significant|pleural|pneumothorax)|negative for"
    r"|se (?:observ|identific|apreci|visualiz|evidenci)an?|sin (?:alteraciones|hallazgos))\b",
    re.IGNORECASE,
)
"""The wording of a radiologist who describes images."""

QUALIFIED_FINDING = re.compile(
    r"(?:an? )?(?:large|small|moderate|mild|tiny|trace|minimal|severe|stable|no)\b", re.IGNORECASE
)
"""The start of a telegraphic finding. A history line seldom starts with these words."""

CLINICAL_CONTEXT = re.compile(
    r"\?|\b(?:\d+[ -]?(?:y/?o|yrs?|years?[ -]old|años)|male|female|man|woman|history|hx|h/o|pmh"
    r"|known|r/o|rule out|exclude|eval(?:uate|uation)?|assess(?:ment)?|concern(?:ing)? for"
    r"|query|question|suspected|please|check|screening|staging|follow[ -]?up|presents?(?:ing)? with"
    r"|complain\w+|admitted|treated|smok\w+|pain|cough|fever|dyspn\w+|breath\w*|sob|h[a]?emoptysis"
    r"|weight loss|fall|fell|trauma|symptoms?|mother|father|brother|sister|pre-?op\w*|last year"
    r"|ago|tos|fiebre|disnea|dolor|descartar|valorar|sospecha|antecedentes?|fumador\w*)\b",
    re.IGNORECASE,
)
"""The wording of a referrer who states why an examination is requested."""

ASSESSMENT = compile_words(
    "positive|"
    "negative|stable|nad|wnl|abnormal\\w*|no change|improv\\w+|wors\\w+|resolved|removed|enlarged"
    "|recommend\\w*|advised?|suggest\\w*|follow[ -]?up|repeat|compared|mass(?:es)?|cysts?|tubes?"
    "|scar\\w*|ptx|ett|picc|cvc|copd|chf|heart|disease|clips?|wires?|stents?|\\w{0,4}-?rads"
    "|lobes?|lung|bases?|ribs?|spine|nodes?|enlargement|position|ggos?|cannulas?|lines?|collapsed?"
    "|noted|seen|bulg\\w+|discs?|tears?|spasm|stones?|fluid|swelling|thicken\\w+|dilat\\w+|atrophy"
    "|hilios?|aument\\w+|elongad[oa]|patr[oó]n|sonda|sng|reservorio|epoc|mejor[ií]a|ap[ie]c\\w+|apex"
    "|liver|kidneys?|bladder|bowel|brain|bones?|joints?|arter\\w+|veins?|aort\\w+|ducts?|cavity"
    "|estables?|sugiere|aconseja|l[oó]bulos?|pulmonar|coraz[oó]n"
    r"|\d+ ?[mc]m|sin cambios|recomienda|control|masa|quiste|cat[eé]ter|marcapasos"
)
"""Further words that show that a sentence states a result."""


# Folding

_INVISIBLE = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")
_CHARACTER_REPLACEMENTS = {
    "\n": "\n",
    "\N{MULTIPLICATION SIGN}": "x",
    "\N{MINUS SIGN}": "-",
    "\N{MASCULINE ORDINAL INDICATOR}": "°",
    "\N{GREEK SMALL LETTER MU}": "µ",
    "\N{GREEK CAPITAL LETTER MU}": "µ",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{FRACTION SLASH}": "/",
    "\N{FULLWIDTH LESS-THAN SIGN}": "<",
    "\N{FULLWIDTH GREATER-THAN SIGN}": ">",
}
_SPANISH_STOP_WORDS = frozenset("de del el la los las en con sin y un que se por".split())
_ENGLISH_STOP_WORDS = frozenset("the of and in is are with to on for from was".split())


class FoldedText:
    """A text in lowercase, without accents, invisible characters or typographic variants.

    Patterns match `text`. `cased_text` has the same offsets, and the source's case and accents.
    """

    def __init__(self, source: str) -> None:
        invisible = () if source.isascii() else _INVISIBLE.finditer(source)
        self._removed_offsets = [match.start() - index for index, match in enumerate(invisible)]
        self.cased_text = _INVISIBLE.sub("", source) if self._removed_offsets else source
        self.text = fold_characters(self.cased_text)

    @cached_property
    def is_spanish(self) -> bool:
        words = self.text[:4000].split()
        spanish_count = sum(map(_SPANISH_STOP_WORDS.__contains__, words))
        return spanish_count > sum(map(_ENGLISH_STOP_WORDS.__contains__, words))

    def to_source_offset(self, offset: int) -> int:
        return offset + bisect_right(self._removed_offsets, offset)

    def to_folded_offset(self, source_offset: int) -> int:
        return bisect_left(range(len(self.text)), source_offset, key=self.to_source_offset)

    def match_before(
        self, offset: int, pattern: re.Pattern[str], window: int = 30
    ) -> re.Match[str] | None:
        r"""Search the `window` characters before `offset` for a `pattern` that ends in `\Z`."""
        return pattern.search(self.text, max(0, offset - window), offset)


@lru_cache(maxsize=2)  # The questions of a task fold the same text consecutively.
def fold_text(source: str) -> FoldedText:
    return FoldedText(source)


def remove_accents(text: str) -> str:
    """Return the compatibility decomposition of `text` without marks. The length may change."""
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", text)
    return "".join(c for c in decomposed if not unicodedata.category(c).startswith("M"))


def fold_characters(text: str) -> str:
    """Return `text` in lowercase and without accents. The length does not change."""
    if text.isascii():
        return text.lower().replace("\r", " ").replace("\t", " ")
    return text.translate({ord(character): _fold_character(character) for character in set(text)})


@cache
def _fold_character(character: str) -> str:
    if character in _CHARACTER_REPLACEMENTS:
        return _CHARACTER_REPLACEMENTS[character]
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(int(character))
    if unicodedata.category(character) == "Pd":
        return "-"
    return unicodedata.normalize("NFD", character.lower())[0]
