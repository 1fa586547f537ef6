"""The first stage of the reader: a word lookup that selects what the rules are applied to.

The rules take milliseconds for a report, and encoding it takes tens of them. This stage takes
microseconds. `find_statements` always applies it, so a caller that skips a rejected report, to
save parsing or encoding it, gets the same result. A rule for a request without a verb needs
a stem here, which `test_the_prefilter_loses_no_statement` checks.
"""

import re
from functools import lru_cache

from firstread.models.statements.follow_up import advice_words as words
from firstread.models.statements.follow_up.examinations import (
    find_examination_phrases,
    find_modality_words,
)
from firstread.text.document import Document
from firstread.text.patterns import compile_spaced, compile_words, fold_characters

_IRRELEVANT, _TARGET, _WEAK_CUE, _STRONG_CUE = range(4)
"""The classes of a word. A sentence has the highest class of its words.

With `_TARGET` or `_WEAK_CUE`, the reader's own patterns must find a cue or a target.
"""

_STRONG_STEM = compile_spaced(
    r"rec[sd]?$|recom|advi[cs]|follow(?:ups?)?$|fu$|fup$|surveil|repe[a]?t|rpt$"
    r"|re(?:check|eval|assess|image|scan|exam|call)|plan$|actions?$|next$|workup"
    r"|aconsej|sugerenc|seguimiento|control(?:es|ar|arse)?$|vigilan|revalor|conducta"
    r"|bring$|eye$|watching$"
)
_WEAK_STEM = compile_spaced(
    r"(?:should|must|ought|will|shall|could|may|might|can|cannot|would|if|unless|due|none"
    r"|further|additional|again|then|longer|neither|nor|order|book|get|have|perform|obtain)$"
    r"|suggest(?!ive|ing)|sugi|suger|propos|propon|request|encourag|need(?!le)|necessa"
    r"|unnecessa|requir|warrant"
    r"|unwarrant|indicated|contraindic|justifi|appropriate|helpful|useful|benefi|worth|prudent"
    r"|sensible|reasonable|desirable|essential|mandatory|planned|schedul|arrang|booked|called"
    r"|value$|consider|please|kindly|organi[sz]e|proceed|procede$|continu(?!ous)|resum"
    r"|return|merit|deserv|undergo"
    r"|confirmation|characteri[sz]ation|urgent|stat$|serial|unlikely|ensure|best$|proxim[oa]$"
    r"|emergent|diagnostic$|valorable|calls?$|until$|clinically|staging|hours?$|hrs?$"
    r"|tomorrow|morning"
    r"|option|prefer|choice|correlat|eligible|candidate|refer|threshold|replaced|stands|outstanding"
    r"|cancel|discontinu|stop|omit|withdr|retracted|declin|refus|waive|rescind|supersed|disregard"
    r"|ignore$|retract$"
    r"|complete$|ceas|ended|discharg|adds?$|feasible|nothing|annual|yearly|routine|dedicated"
    r"|interval$|\d*(?:days?|weeks?|wks?|months?|mos?|mths?|years?|yrs?|52)$|(?!99m)\d+[dwmy]$"
    r"|\d*(?:h|hrs?|hours?|horas?)$"
    r"|dias?$|semanas?$|mes(?:es)?$|anos?$|anual|semestral|precis|neces|inneces|requier|amerit"
    r"|deb[ei]|pued|podri|seria|convien|conven|util(?:es|idad)?$|oportun"
    r"|indica[dn]?[oa]?s?$|solicit|plante"
    r"|anul|suspend|desestim|retira|rechaz|finaliz|falta|opcional|nuev[oa]$|si$|\w+[aei]rian?$"
    r"|deriv|(?:valor|realiz|program|complet|complement|ampli|efectu|cit)ar|mant[ei]+ne"
)
_UNNAMED_TARGET = compile_words(f"{words.FOLLOW_UP}|{words.ADVICE}")
_TIME_UNIT = compile_spaced(
    r"day|week|wk|month|\bmos?\b|year|yr|hour|dia|semana|\bmes|\bano|\d/\d|ann?ual"
)
_FUTURE = compile_words(r"in|within|after|say|next|time|from now|en|dentro|tras|los|proxim[oa]s")
_CONTEXT_HEADINGS = (
    *(b"history", b"indication", b"indications", b"comparison", b"reason for exam"),
    *(b"clinical details", b"clinical information", b"indicacion"),
)
# The start of such a section, as in "Indication: follow-up CT". The colon leads, for speed.
_CONTEXT = re.compile(
    rb":(?:%b)(?![^.:\n]{0,200}(?:recom|advis|suggest))[^.:\n]{0,200}(?=[.\n])"
    % b"|".join(rb"(?<=%b:)" % heading for heading in _CONTEXT_HEADINGS)
)
_SENTENCE_END = re.compile(rb"\.\s+")
_WORD_BYTES = bytes(c if chr(c).isalnum() and c < 128 else ord(" ") for c in range(256))
_REPLACEMENTS = (
    *((b"f/u", b"fu"), (b"x-ray", b"xray"), (b" to be ", b" should ")),
    # A past interval and an age are no cues.
    *((b" ago", b"x"), (b"s earlier", b"x"), (b"year-old", b""), (b"year old", b"")),
)
_BROKEN_WORD = re.compile(r"\n(?:(?<=[a-z]\n)|(?<=[a-z][-\r]\n)|(?<=[a-z]-\r\n))(?=[a-z])")
_FRAGMENT_SEPARATOR = re.compile(r"(?:[,;]| -+|(?<!exam)(?<!study)(?<!technique):) ")
_MAX_PLAIN_WORD_CHARACTERS, _MAX_NAME_CHARACTERS = 20, 40
_CACHED_SENTENCE_COUNT, _MAX_CACHED_CHARACTERS = 32_768, 300


def may_have_statements(document: Document) -> bool:
    return not is_rejected_unparsed(document.source) and may_state_follow_up(document.text)


def is_rejected_unparsed(source: str) -> bool:
    """Return whether a report has no statement, if that is known without parsing its `source`."""
    return is_plain_text(source) and not any(map(may_state_follow_up, list_spellings(source)))


def is_plain_text(source: str) -> bool:
    """Return False if markup, base64 or an encoding error may hide words."""
    has_markup = any(map(source.__contains__, "<\\&")) or not source.isascii()
    return not has_markup and len(source) <= _MAX_PLAIN_WORD_CHARACTERS * source.count(" ")


def list_spellings(source: str) -> list[str]:
    """Return `source`, and also a version without the hard wraps that may divide a word."""
    pieces = _BROKEN_WORD.split(source)
    return [source, "".join(p.rstrip("-\r") for p in pieces)] if len(pieces) > 1 else [source]


# A caller and then the reader test the same text, in each of its spellings.
@lru_cache(4)
def may_state_follow_up(text: str) -> bool:
    """Return whether a sentence of `text`, apart from its history and comparison, has a cue."""
    folded = _CONTEXT.sub(b":", _replace_phrases(fold_characters(text)))
    return any(map(_is_candidate, _SENTENCE_END.split(folded)))


def may_be_statement(passage_text: str) -> bool:
    return _is_candidate(_replace_phrases(passage_text).rstrip(b"."))


def _replace_phrases(folded: str) -> bytes:
    encoded = folded.encode("ascii", "replace")
    for phrase, replacement in _REPLACEMENTS:
        encoded = encoded.replace(phrase, replacement)
    return encoded


def _is_candidate(sentence: bytes) -> bool:
    is_short = len(sentence) <= _MAX_CACHED_CHARACTERS
    return (_check_cached_sentence if is_short else _check_sentence)(sentence)


def _check_sentence(sentence: bytes) -> bool:
    if (word_class := _classify_sentence(sentence)) in (_IRRELEVANT, _STRONG_CUE):
        return word_class == _STRONG_CUE
    text = " ".join(sentence.decode().split())
    if word_class == _TARGET:
        return _ends_with_examination(text) or any(
            words.CUE_KINDS[(cue.lastindex or 1) - 1].stance in words.STATED_STANCES
            for cue in words.CUE.finditer(text)
        )
    return bool(
        any(find_modality_words(text, 0, len(text)))
        or _UNNAMED_TARGET.search(text)
        or (_TIME_UNIT.search(text) and (words.ADVISING.search(text) or _FUTURE.search(text)))
    )


_check_cached_sentence = lru_cache(_CACHED_SENTENCE_COUNT)(_check_sentence)


def _ends_with_examination(text: str) -> bool:
    """Return True for a bare name, which may be a request: "Thyroid nodule - ultrasound"."""
    name = _FRAGMENT_SEPARATOR.split(text)[-1].rstrip(". ")
    return len(name) <= _MAX_NAME_CHARACTERS and any(
        phrase[:2] == (0, len(name)) for phrase in find_examination_phrases(name)
    )


def _classify_sentence(sentence: bytes) -> int:
    return max(map(_classify_word, sentence.translate(_WORD_BYTES).split()), default=_IRRELEVANT)


@lru_cache(100_000)
def _classify_word(encoded: bytes) -> int:
    if _STRONG_STEM.match(word := encoded.decode()):
        return _STRONG_CUE
    if _WEAK_STEM.match(word):
        return _WEAK_CUE
    is_target = any(find_modality_words(word, 0, len(word))) or _UNNAMED_TARGET.match(word)
    return _TARGET if is_target else _IRRELEVANT
