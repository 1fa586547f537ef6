"""Scores each date in a report as the date of a study that is used for comparison.

A date is excluded only for a positive reason: it is the report's own, or that of a clerical or
clinical event. Any other date is at least `UNLIKELY`, so it sends the answer to review unless a
later comparison is stated.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from firstread.models.statements.follow_up.examinations import find_modality_words
from firstread.models.statements.follow_up.passages import (
    CERTAIN,
    DOUBTFUL,
    EXCLUDED,
    LIKELY,
    UNLIKELY,
    Passage,
)
from firstread.schema.outputs import Candidate
from firstread.schema.questions import Date
from firstread.text.document import Document
from firstread.text.patterns import compile_spaced, compile_words, fold_characters
from firstread.text.sections import Role
from firstread.text.values import find_candidates

_WINDOW, _TITLE_PASSAGES, _MAX_EVENT_DISTANCE = 200, 2, 70
_OWN_DATE = 0.0
"""The score of the examination's own date."""
_STUDY = (
    r"(?:stud(?:y|ies)|exam\w*|scans?|imaging|images|investigation|estudios?|exploracion\w*|prueba)"
)
_COMPARISON = (
    r"compar\w+|comp|c/w|cf|vs|versus|priors?|prev|previous\w*|earlier|baseline|last|latest|former"
    r"|most recent|outside|external|old|preceding|reference|correlat\w+|relative to|against"
    r"|alongside|beside|more recent|conjunction|previ[oa]s?|anterior(?:es)?|respecto|ultim[oa]"
    rf"|extern[oa]|frente a|relacion (?:con|al?)|correlacion\w*|cotej\w+"
    rf"|(?:pre-?|preliminary ){_STUDY}"
)
_WORDS_BY_CUE = {
    "comparison": rf"(?:{_COMPARISON})(?: {_STUDY}|(?: [\w/]+){{0,2}} (?:date|{_STUDY})(?=:))?"
    r"(?: date)?",
    "change": r"back to|as it was|as on|than on|unaltered|static|as it did|same as|unchanged|stable"
    r"|new|changes?|changed|\w+creased?|improve\w+|wors\w+|progress\w+|similar|larger|smaller|grown"
    r"|growth|resolved|cleared|enlarged|measured|seen|noted|described|present|visible|shown"
    r"|estables?|cambios|nuev[oa]|crecido|media|descrit[oa]s?|mejoria",
    "size": r"[mc]m",
    "current": rf"(?:this|current|present|today's|est[ea]) (?:\w+ )?(?:{_STUDY}|ct|mri|radiograph"
    rf"|tc)|{_STUDY} (?:date|actual)|date(?: of (?:the )?(?:{_STUDY}|service))?(?=:)|dos"
    r"|today's date|^(?:study|exam\w*) (?:was )?(?:performed|done|acquired)|^realizad[oa]s?"
    r"|fecha(?: del? (?:la )?"
    rf"(?:{_STUDY}|realizacion))?(?=:)|(?:{_STUDY}|procedure|tecnica)(?=:)",
    "clerical": r"signed|dictated|dictation|none|as of|transcribed|finali[sz]ed|verified|approved"
    r"|authori[sz]ed|printed|reported (?:by|on(?! the \D))|report date|read by"
    r"|second read|discussed"
    r"|communicated"
    r"|called|\w*phoned|informed|notified|relayed|conveyed|acknowledged|dob|d\.o\.b|birth|born"
    r"|lmp|edd|referral|nacid[oa]"
    r"|imported|uploaded|received|submitted|requested|ordered|order|scheduled|booked|planned|due"
    r"|next|appointment|recommend\w*|firmad[oa]|validad[oa]|informad[oa]|comunic\w+|nacimiento|fur"
    r"|programad[oa]|cita\w*|proxim[oa]|solicit\w+|recomienda|importad[oa]|recibid[oa]",
    "procedure": r"\w+ectomy|\w+plasty|resect\w+|\w+centesis|placed|placement|inserted|insertion"
    r"|removed|removal|exchanged|implanted|repair|fixation|\w+tubat\w+|\w+ectomia|colocad[oa]"
    r"|colocacion|retirad[oa]|implantad[oa]",
    "clinical": r"admi\w+|discharged?|surgery|biops\w+|\w+scopy|cabg|transplant|\w*therapy"
    r"|radiation|treat\w+|antibiotics|ablation|diagnosed|onset|began|started|injury|trauma|fall"
    r"|fell|accident|operation|s/p|status post|pain|cough|fever|symptoms?|quit|creatinine|egfr|psa"
    r"|cea|d-dimer|culture|pathology|test|vaccin\w+|dose|cycle|ciclo|ingres\w+|alta|cirugia"
    r"|interven\w+|operad[oa]|\w*terapia|tratamiento|diagnosticad[oa]|tos|dolor|fiebre|caida",
    "study": _STUDY,
}
_CUE = compile_words("|".join(f"(?P<{cue}>{words})" for cue, words in _WORDS_BY_CUE.items()))
_HEADING = compile_spaced(
    r"\b(?:compar\w+|comp|priors?|previous|previos?|correlation|correlacion|anterior(?:es)?)"
    r"(?: \w+){0,2} ?:[^:]*(?:\d:\d\d[^:]*)*\Z"
)
_STUDY_AFTER = compile_spaced(rf"(?:'s)?[ ,(]+(?:\w+ ){{0,2}}{_STUDY}\b")
_LINK = compile_spaced(
    r"\b(?:(?P<since>since|than|desde)|from|to|with|on|in|of|en|del?|el|al?|dated|fecha|back as) "
    r"(?:the |el |at least )?\Z"
)
_COMPARISON_AFTER = compile_words(r"compar\w+|baseline|reviewed|referencia")
_PAST_AFTER = compile_spaced(
    r",? (?:[a-z-]+ ){0,4}(?:showed|demonstrated|revealed|measured|(?:is|are|was|were) (?:now )?"
    r"available|mostraba|mostro|media)\b"
)
_ACQUISITION = compile_spaced(r"\b(?:acquired on|(?:are|is|dates?) from) \Z")
_CORRECTION = compile_words(r"error\w*|wrong|\w*correct\w*|actually|misdated|should read|erronea")
_UNAVAILABLE = compile_spaced(
    r"[^.\d]{0,60}\b(?:unavailable|not (?:\w+ )?(?:available|retrieved|accessible|provided)"
    r"|no disponible|no l[ao] (?:trajo|aporta))"
)
_ARTICLE = compile_words(r"the|an?|^on|el(?! $)|la|^en|una?")
_TITLE_END = compile_spaced(rf"[:.]|[ .\d:apm]*(?:\n|\Z)|\W+(?:{_COMPARISON})\b")
_DATE_SHAPE = compile_spaced(r"(?<![\d./-])\d\d?([./-])\d\d?\1(?:\d\d){1,2}(?![./-]?\d| ?[mc]m)")
_UNKNOWN_EVENT = compile_spaced(
    r"\b(?:last|latest|previous|prior|earlier|former|most recent|ultim[oa]) (?!(?:on|of|in|is|was"
    rf"|{_STUDY}|imaged|scanned"
    r"|from|dated?|del?|the|and|one|done|performed|obtained|available|fecha)\b)[a-z]+"
    r"(?: [a-z]+){0,3}:? \Z"
)
"""An adjective such as "last" before a noun that no cue lists, as in "last seizure was on"."""
_CLOCK_TIME = compile_spaced(r",? (?:at )?\d\d?:\d\d")


class _DateContext(NamedTuple):
    before: str
    """The folded text before the date, in its passage and that passage's heading."""
    after: str
    is_under_heading: bool
    """Whether the last heading before the date is one such as "Comparison:"."""
    is_title: bool
    """Whether the passage is one of the opening lines, and has no finding."""
    is_first: bool


def score_prior_dates(
    document: Document, passages: Sequence[Passage], question: Date
) -> dict[Candidate, float]:
    folded = fold_characters(document.text)
    starts = [passage.sentence.start for passage in passages]
    scores: dict[Candidate, float] = {}
    unconfirmed, own_date = set(), None
    for date in _find_dates(document.text, question):
        passage = passages[max(bisect_right(starts, date.start) - 1, 0)]
        if passage.sentence.role == Role.SUPERSEDED or date.start >= passage.sentence.end:
            continue
        context = _create_context(folded, date, passage)
        scores[date] = _score_date(context)
        if scores[date] == _OWN_DATE and not date.is_ambiguous:
            own_date = max(own_date or "", str(date.value))
        # A date in the opening lines is probably the report's own, unless that is known.
        is_own = context.is_title and scores[date] == DOUBTFUL and not own_date
        is_compared = _HEADING.search(context.before) or "compar" in context.before
        if is_own or not (passage.is_current or is_compared):
            unconfirmed.add(date)
    # A study in the history may not have been available. A stated comparison overrides it.
    has_comparison = any(p >= LIKELY and date not in unconfirmed for date, p in scores.items())
    # An addendum may correct the date of the body, or only add another.
    is_corrected = any(p.is_addendum and _CORRECTION.search(p.text) for p in passages)
    for date, probability in scores.items():
        # A report has one own date, so an earlier one may be a prior study's.
        if probability == _OWN_DATE and own_date and str(date.value) < own_date:
            probability = EXCLUDED if has_comparison else UNLIKELY
        if date in unconfirmed:
            limit = EXCLUDED if has_comparison else UNLIKELY
        elif own_date and not date.is_ambiguous and str(date.value) >= own_date:
            limit = DOUBTFUL if probability >= LIKELY else EXCLUDED
        elif has_comparison and probability < LIKELY:
            limit = UNLIKELY
        else:
            limit = DOUBTFUL if is_corrected else CERTAIN
        scores[date] = min(probability, limit)
    return {date: probability for date, probability in scores.items() if probability > EXCLUDED}


def _find_dates(text: str, question: Date) -> list[Candidate]:
    """A number that looks like a date and cannot be parsed gets no value, which needs review."""
    dates = find_candidates(text, question)
    parsed = {offset for date in dates for offset in range(date.start, date.end)}
    unparsed = (m.span() for m in _DATE_SHAPE.finditer(text) if parsed.isdisjoint(range(*m.span())))
    return sorted([*dates, *(Candidate(*span, None) for span in unparsed)], key=lambda d: d.start)


def _create_context(folded: str, date: Candidate, passage: Passage) -> _DateContext:
    window_start = max(date.start - _WINDOW, 0)
    start = max(passage.sentence.start - len(passage.gap), window_start)
    # The parser may split a label such as "Comparison exam:" before its last word.
    if ":" in passage.gap and "\n" not in passage.gap and folded[start - 1 : start].isalpha():
        start = max(folded.rfind("\n", window_start, start) + 1, window_start)
    has_finding = any(max(m.asserted, m.denied) > 0.5 for m in passage.mentions)
    return _DateContext(
        before=" ".join(f"{folded[start : date.start]}|".split())[:-1],
        after=folded[date.end : min(passage.sentence.end, date.end + _WINDOW)],
        is_under_heading=bool(_HEADING.search(folded[window_start : date.start])),
        is_title=passage.index < _TITLE_PASSAGES and not has_finding,
        is_first=passage.index == 0,
    )


def _score_date(context: _DateContext) -> float:
    """The nearest cue before a date decides, and a study's name defers to the cue before it."""
    before, after = context.before, context.after
    cues = [(match.end(), str(match.lastgroup)) for match in _CUE.finditer(before)]
    cues += [(word.start, "study") for word in find_modality_words(before, 0, len(before))]
    cues.sort()
    names_study = bool(
        (cues and cues[-1][1] == "study")
        or _STUDY_AFTER.match(after)
        or any(find_modality_words(after, 0, 16))
    )
    cue_end, kind = next((cue for cue in reversed(cues) if cue[1] != "study"), (0, None))
    link = _LINK.search(before)
    if _UNAVAILABLE.match(after):
        return UNLIKELY
    if kind is None:
        return _score_date_without_cue(context, names_study)
    if kind == "comparison":
        is_study = names_study or context.is_under_heading or "compar" in before
        return CERTAIN if is_study or not _UNKNOWN_EVENT.search(before) else UNLIKELY
    if kind == "current":
        # The cue is that of an earlier date in "this study (1 May) and the study of 3 March".
        return DOUBTFUL if link and any(map(str.isdigit, before[cue_end:])) else _OWN_DATE
    if kind in ("change", "size"):
        return CERTAIN if names_study or link else DOUBTFUL if kind == "size" else UNLIKELY
    if kind == "procedure" and link and link["since"]:
        return LIKELY
    if kind != "clerical" and names_study and context.is_under_heading:
        return LIKELY  # "Comparison: post-treatment CT, 3 March"
    # "Images imported on 1 May were acquired on 3 March" dates a study after all.
    if names_study or _ACQUISITION.search(before):
        is_compared = any(cue == "comparison" for _, cue in cues)
        return DOUBTFUL if is_compared or kind != "clerical" else UNLIKELY
    is_remote = kind != "clerical" and len(before) - cue_end > _MAX_EVENT_DISTANCE
    return UNLIKELY if is_remote else EXCLUDED


def _score_date_without_cue(context: _DateContext, names_study: bool) -> float:
    before, after = context.before, context.after
    link, is_title_end = _LINK.search(before), _TITLE_END.match(after)
    is_compared = _COMPARISON_AFTER.search(after) and "with" not in after and " con " not in after
    if _PAST_AFTER.match(after) or (names_study and is_compared and not is_title_end):
        return LIKELY
    if context.is_under_heading and (names_study or not before.strip(" -*•,;")):
        return LIKELY
    if link and not context.is_title:
        return LIKELY if names_study or link["since"] else DOUBTFUL
    if not names_study:
        # A bare date is a letterhead's or a signature's, unless it labels a measurement.
        is_stamp = _CLOCK_TIME.match(after) or (context.is_title and is_title_end)
        return EXCLUDED if is_stamp and not (link or after.startswith(":")) else UNLIKELY
    # A study's name and a date are the report's own title, unless they are in a sentence.
    if _ARTICLE.search(before):
        return LIKELY
    return _OWN_DATE if context.is_first and is_title_end and not link else DOUBTFUL
