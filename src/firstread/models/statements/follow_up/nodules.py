"""Scores each size in a report as the current size of a lung nodule or mass.

The words around a size's noun, and the model's mention of that noun, decide whether it is in the
lung and is still present. Where they disagree, the answer goes to review.

A size is excluded only for a positive reason: it measures a listed other thing or another organ,
its nodule is gone, or a current size replaces it. Any other size is at least `UNLIKELY`, so it
sends the answer to review unless a larger size qualifies.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from firstread.models.candidates import classify_bound
from firstread.models.statements.follow_up.advice_words import POPULATION
from firstread.models.statements.follow_up.examinations import find_regions
from firstread.models.statements.follow_up.passages import (
    CERTAIN,
    DOUBTFUL,
    EXCLUDED,
    LIKELY,
    UNLIKELY,
    Passage,
    Scope,
)
from firstread.models.statements.follow_up.sizes import (
    ATTRIBUTE_GAP,
    CLAUSE_BREAK,
    NOUN,
    Measurement,
    Noun,
    TableRow,
    find_measurements,
    find_table_rows,
    list_nouns,
)
from firstread.schema.outputs import Candidate
from firstread.schema.questions import Number
from firstread.schema.recommendations import Examination
from firstread.text.document import Document
from firstread.text.patterns import FoldedText, compile_spaced, compile_words
from firstread.text.sentences import Span
from firstread.text.values import find_bound

_LUNG = (
    r"lungs?|pulmon\w+|(?:upper|lower|middle|mid)[ -]?(?:lobes?|zones?|lung)|[rl][uml][lz]"
    r"|lingul\w+|ap(?:ex|ices|ical)|bas(?:e|al|ilar)|(?:sub|juxta)-?pleural\w*|\w*fissur\w+"
    r"|\w*cisur\w+|perihilar|lobulos? (?:superior|inferior|medio)\w*|l[si][di]|lm|vertice"
    r"|ground[ -]glass|deslustrado|esmerilado|(?:part|sub|semi)[ -]?solid\w*|[gs][gs]ns?|spn"
    r"|centrilobular|peribronch\w+|fleischner"
)
_ELSEWHERE = (
    r"(?:para)?th?[yi]roid\w*|isthm\w+|tr[1-5]|goit[er]+|bocio|istm\w+|adrenals?|suprarrenal\w*"
    r"|breasts?|mama\w*|liver|hepat\w+|higado|renal\w*|kidneys?|rinon\w*|sple\w+|esplenic\w+|bazo"
    r"|pancrea\w+|(?:sub)?cutane\w+|skin|piel|parotid\w*|(?:chest|abdominal) wall|pared toracica"
    r"|\w*periton\w+|omental|mesenter\w+|mediastin\w+|thym\w+|timic\w+|axil\w+|neck|cuello|cervical"
    r"|ovar\w+|adnex\w+|uter\w+|prostat\w+|testi\w+|brain|cerebr\w+|bone|osseous|ose[ao]"
    r"|vertebra\w*|ribs?(?= (?:lesion|mass|metast))|sclerotic|lytic|bladder|gallbladder|colon\w*"
    r"|o?esophag\w+|gastric|atri\w+|ventric\w+|para(?:vertebral|spinal)|pelvi\w+"
    r"|(?:hypo|hyper|iso)echoic|(?:hipo|hiper|iso)ec\w+|o'clock|quadrant|(?:ti|bi|li|pi)-?rads"
    r"|abdomen|supraclavicular|subcarinal|nipple"
)
_SITE = compile_words(rf"(?P<lung>{_LUNG})|{_ELSEWHERE}")
_NEIGHBOR = compile_spaced(
    r"\b(?:abut\w+|adjacent to|near|next to|behind|between|invad\w+|contact\w*|(?<!arises )"
    r"(?<!arising )from|over\w*|junto al?|sobre|history of|no|without|sin|possibly) "
    r"(?:[\w-]+ ){0,5}\Z"
)
_GONE = compile_words(
    r"resolved|resolution of|no longer (?:\w+ )?(?:seen|visible|present|identif\w+|evident"
    r"|visuali\w+|demonstrated|apparent|appreciated)|disappear\w+|cleared|healed|resected"
    r"|gone(?! from| up| down)"
    r"|excised|removed|(?:\w+ectomy|resection|excision) (?:for|of)|not (?:\w+ )?(?:seen|identified"
    r"|confirmed|reproduced|visuali[sz]ed|present)(?! (?:on|in) (?:the )?(?:prior|previous|lateral"
    r"|earlier|\d)| previously| before)|cannot be (?:found|identified|seen)(?! on)"
    r"|no (?:ct )?correlate|no trace|nothing remains|nipple shadow|art[ie]fact\w*|desapare\w+"
    r"|desaparicion|resuelt[oa]|resecad[oa]|extirpad[oa]|ya no|(?:resolucion|reseccion"
    r"|extirpacion) del?|no se (?:identifica|observa|visualiza|confirma|reconoce|aprecia)|pezon"
)
_NOT_GONE = compile_spaced(
    r"\b(?:not|nearly|almost|partial\w*|incomplete\w*|near|be|to|ensure|confirm|document|no se ha"
    r"|sin|casi|parcial\w*|may|could|versus|or|poss?ibl[ey]|probabl[ey]|likely)(?: \w+){0,2} \Z"
)
_ABSENT = compile_spaced(
    r"\b(?:no|without|sin|ni|nothing)\b(?: (?!change|growth|cambio|than|except|apart|besides|salvo"
    r"|excepto)[a-z-]+){0,4} \Z"
)
_CORRECTION = compile_words(r"error|wrong|disregard|erroneo")
_ADDITION = compile_words(
    r"also|additional\w*|another|second \w+ ?nodule|unreported|missed|tambien|otro|ademas"
)
_ROUND = compile_words(r"round\w*|(?<!no )nodul\w+|spiculated|ovoid|redonde\w+|espiculad[oa]")
_LOCATION = compile_words(
    r"(?:over|overlying|within|in) the (?!(?:right|left|prior|previous|interval|same|last)\b)\w+"
)
_GUIDELINE = compile_words(r"guidelines?|fleischner")
_RANGE = re.compile(r"\d ?(?:-|to|a) ?\d")
_BOUND_PROBABILITIES = {"measurement": CERTAIN, "ambiguous": UNLIKELY, "threshold": EXCLUDED}
_CLAUSE_CHARACTERS, _CONTEXT_PASSAGES, _MAX_OWNER_DISTANCE = 240, 3, 40


def score_nodule_sizes(
    document: Document, passages: Sequence[Passage], examination: Examination, question: Number
) -> dict[Candidate, float]:
    """Return the probability of each size that may qualify. The offsets refer to `document`."""
    rows = list(find_table_rows(document.text, question))
    in_tables = {offset for row in rows for offset in range(*row.span)}
    body = {row.size: _score_row(row) for row in rows if row.size}
    added: dict[Candidate, float] = {}
    measurements = list(find_measurements(passages, question))
    remeasured = {m.passage.index + i for m in measurements if not m.is_prior for i in (-1, 0, 1)}
    sized = {m.passage for m in measurements if m.owner and m.owner.kind == "nodule"}
    for measurement in measurements:
        size, passage = measurement.size, measurement.passage
        if measurement.is_prior and (passage.index in remeasured or passage.is_addendum):
            continue
        start, end = passage.to_document_span(size.start, size.end)
        if passage.scope != Scope.LEGEND and start not in in_tables:
            probability = _score_measurement(measurement, passages, examination, passage in sized)
            scores = added if passage.is_addendum else body
            scores[replace(size, start=start, end=end)] = probability
    if _is_corrected([passage for passage in passages if passage.is_addendum], added):
        # With several nodules, it is unclear which one the addendum is about.
        is_single = len({size.value for size, p in body.items() if p > 0.5}) == 1
        body = {size: min(p, EXCLUDED if is_single else DOUBTFUL) for size, p in body.items()}
    return {size: p for size, p in (body | added).items() if p > EXCLUDED}


def _score_row(row: TableRow) -> float:
    if site := _SITE.search(row.label):
        nouns = [match.lastgroup for match in NOUN.finditer(row.label)]
        return CERTAIN if site["lung"] and all(nouns) else EXCLUDED
    return DOUBTFUL if "nodul" in f"{row.header} {row.label}" else EXCLUDED


def _is_corrected(addenda: Sequence[Passage], added: dict[Candidate, float]) -> bool:
    """Return whether the addenda give a nodule another size, or retract it."""
    text = " ".join(passage.text for passage in addenda)
    if any(probability > 0.5 for probability in added.values()):
        return not _ADDITION.search(text)
    return any(
        _score_presence(noun, noun.start) < 0.5 or _CORRECTION.search(passage.text)
        for passage in addenda
        for noun in list_nouns(passage)
        if noun.kind == "nodule"
    )


def _score_measurement(
    measurement: Measurement, passages: Sequence[Passage], examination: Examination, is_sized: bool
) -> float:
    size, passage, owner, is_owner_inferred, is_prior, is_contested = measurement
    if owner is None:
        site = _SITE.search(passage.text)
        return UNLIKELY if site and site["lung"] else EXCLUDED
    is_own = passage is owner.passage
    if owner.kind in (None, "unlisted"):
        is_possible = not is_prior and _may_measure_nodule(measurement, owner, is_sized)
        return UNLIKELY if is_possible else EXCLUDED
    # "Known nodule" in the history names what "it now measures" is about.
    if not is_own and not owner.passage.is_current:
        presence = LIKELY
    else:
        presence = _score_presence(owner, size.start if is_own else owner.start)
    # A sentence with a site of its own may be about another nodule than the one that is gone.
    if not (is_own or is_prior) and _SITE.search(passage.text):
        presence = max(presence, UNLIKELY)
    if is_own and not is_prior and _has_ambiguous_presence(owner, size):
        presence = UNLIKELY
    return min(
        CERTAIN if passage.is_current and not (is_owner_inferred or is_prior) else UNLIKELY,
        DOUBTFUL if is_contested else CERTAIN,
        _score_site(owner, passage, passages, examination),
        presence,
        CERTAIN if is_own or not _GONE.search(passage.text) else EXCLUDED,
        _score_bound(passage, size),
    )


def _has_ambiguous_presence(owner: Noun, size: Candidate) -> bool:
    """Return whether a `_GONE` phrase may apply to only some of the nodules that `owner` names."""
    text = owner.passage.text
    start, end = _get_clause(text, owner.start)
    is_separate = not start <= size.start < end or text.startswith(" one", size.end)
    return is_separate and bool(_GONE.search(text))


def _may_measure_nodule(measurement: Measurement, owner: Noun, is_sized: bool) -> bool:
    """Return whether a size may be a lung nodule's, although the parse gave it to `owner`.

    `is_sized` is whether a nodule has another size in the same sentence.
    """
    size, passage = measurement.size, measurement.passage
    sites = [bool(site["lung"]) for site in _SITE.finditer(passage.text)]
    nodules = [noun for noun in list_nouns(passage) if noun.kind == "nodule"]
    if not all(sites):
        return False
    if owner.kind == "unlisted" or owner.passage is not passage:
        return bool(sites or nodules)
    gap = passage.text[min(owner.end, size.end) : max(owner.start, size.start)]
    is_detached = size.start > owner.end and ("," in gap or len(gap) > _MAX_OWNER_DISTANCE)
    is_present = any(n.start < size.start and _score_presence(n, n.start) > 0.5 for n in nodules)
    return bool(sites) and is_present and (is_detached or not is_sized)


def _score_site(
    owner: Noun, passage: Passage, passages: Sequence[Passage], examination: Examination
) -> float:
    """Return the probability that `owner`, measured in `passage`, is a lung nodule or mass."""
    mention = owner.find_mention()
    anatomy, word = mention and mention.anatomy, owner.passage.text[owner.start : owner.end]
    is_chest = not examination.regions or "chest" in examination.regions
    is_lung = _is_named_in_lung(owner, passage)
    if is_lung is None:
        is_lung = _is_context_lung(owner.passage, passages)
        if is_lung is False and anatomy == "lung":
            return UNLIKELY
        if anatomy not in ("lung", None):
            return (
                UNLIKELY
                if is_lung or (is_lung is None and is_chest and "nod" in word)
                else EXCLUDED
            )
        if is_lung is None and not is_chest:
            return UNLIKELY if anatomy == "lung" else EXCLUDED
        # The model's default anatomy for "nodule" is the lung, so it is no evidence by itself.
        if is_lung is None and not examination.regions and _names_other_site(owner, passages):
            return UNLIKELY
    if is_lung is None and anatomy != "lung":
        return LIKELY if "nod" in word else UNLIKELY
    if is_lung is False:
        return EXCLUDED
    if owner.kind == "nodule" or (mention and mention.is_lung_nodule):
        return CERTAIN
    return (
        DOUBTFUL
        if word.startswith(("lesion", "deposit")) or _ROUND.search(owner.passage.text)
        else UNLIKELY
    )


def _names_other_site(owner: Noun, passages: Sequence[Passage]) -> bool:
    """Return whether the text around `owner` has a site, and none that is in the chest."""
    index = owner.passage.index
    nearby = passages[max(index - _CONTEXT_PASSAGES, 0) : index + _CONTEXT_PASSAGES + 1]
    text = " ".join(other.text for other in nearby)
    regions = find_regions(text)
    if "chest" in regions or any(site["lung"] for site in _SITE.finditer(text)):
        return False
    return bool(regions or _LOCATION.search(owner.passage.text, owner.end))


def _is_named_in_lung(owner: Noun, passage: Passage) -> bool | None:
    """Return whether the site that the sentence gives `owner` is the lung, or None without one."""
    text = owner.passage.text
    start, end = _get_clause(text, owner.start)
    sites = list(_SITE.finditer(text, start, end))
    modifiers = [
        site
        for site in sites
        if owner.start <= site.start() <= owner.end + 1
        or (site.end() < owner.start and ATTRIBUTE_GAP.fullmatch(text, site.end(), owner.start))
    ]
    if modifiers:
        return all(site["lung"] for site in modifiers)
    others = (match.start() for match in NOUN.finditer(text, owner.end, end) if match.lastgroup)
    limit = next(others, end)
    ordered = [
        *(_SITE.finditer(passage.text) if passage is not owner.passage else ()),
        *(site for site in sites if owner.end < site.start() < limit),
        *(site for site in reversed(sites) if site.end() <= owner.start),
    ]
    for site in ordered:
        if not _NEIGHBOR.search(site.string[max(site.start() - 50, 0) : site.start()]):
            return bool(site["lung"])
    return None


def _is_context_lung(passage: Passage, passages: Sequence[Passage]) -> bool | None:
    """Return the same for a label such as "Thyroid:", or for the sentences before `passage`."""
    index = passage.index
    for other in reversed(passages[max(index - _CONTEXT_PASSAGES, 0) : index + 1]):
        if site := _SITE.search(other.text):
            is_label = ":" in other.text[site.end() : site.end() + 20]
            is_topic = other.index == index - 1 and "\n" not in passage.gap
            if site["lung"] or is_label or (is_topic and not other.text.startswith("no ")):
                return bool(site["lung"])
    return None


def _get_clause(text: str, offset: int) -> Span:
    start, end = max(offset - _CLAUSE_CHARACTERS, 0), min(offset + _CLAUSE_CHARACTERS, len(text))
    for match in CLAUSE_BREAK.finditer(text, start, end):
        if match.end() > offset:
            return start, match.start()
        start = match.end()
    return start, end


def _score_presence(owner: Noun, size_start: int) -> float:
    """Return the probability that the report still asserts `owner`."""
    text, first = owner.passage.text, min(owner.start, size_start)
    start, end = _get_clause(text, owner.start)
    is_gone = _ABSENT.search(text[max(start, first - 60) : first]) or any(
        not _NOT_GONE.search(text[max(match.start() - 30, 0) : match.start()])
        and not NOUN.search(text, match.end(), first)
        and not NOUN.search(text, owner.end + 1, match.start())
        for match in _GONE.finditer(text, start, end)
    )
    if (mention := owner.find_mention()) is None:
        return EXCLUDED if is_gone else LIKELY
    if is_gone:
        return UNLIKELY if mention.asserted > 0.5 else EXCLUDED
    if mention.asserted > UNLIKELY:
        return CERTAIN
    return UNLIKELY if mention.denied > 0.5 else DOUBTFUL


def _score_bound(passage: Passage, size: Candidate) -> float:
    """Return the probability that `size` is a measurement, and not a guideline's threshold."""
    if size.comparator is None:
        is_range = _RANGE.search(passage.text, size.start, size.end)
        return UNLIKELY if is_range and passage.scope == Scope.RULE else CERTAIN
    if POPULATION.search(passage.text) and not _GUIDELINE.search(passage.text, 0, size.start):
        return UNLIKELY
    folded, start, end = FoldedText(passage.text), size.start, size.end
    if bound := find_bound(folded, start, end, is_duration=False):
        start, end = min(bound.start, start), max(bound.end, end)
    return _BOUND_PROBABILITIES[classify_bound(folded, start, end, size.comparator)]
