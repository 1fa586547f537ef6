"""Decides what each size in a report measures, and whether it is a current measurement.

A size belongs to a noun: the one that it qualifies, or else the last subject before it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from firstread.models.statements.follow_up.passages import Mention, Passage
from firstread.schema.outputs import Candidate
from firstread.schema.questions import Date, Number
from firstread.text.patterns import compile_spaced, compile_words, fold_characters, remove_overlaps
from firstread.text.sentences import Span
from firstread.text.values import find_candidates

_NODULE = (
    r"(?:micro)?nodul(?:es?|os?|illos?|ations?|acion\w*|arity)|nod\b\.?|mass(?:es)?|masas?"
    r"|[gs][gs]ns?|spn|granulom\w+|hamartoma|tumou?r\w*|(?:adeno)?carcinoma|neoplas\w+|cancer"
    r"|malignancy|metastas[ie]s|ggos?|(?:nodular|rounded|round|mass-?like"
    r"|spiculated) (?:\w+ )?(?:opacit"
    r"|densit|foc|lesion)\w*|(?:opacidad|imagen|densidad|formacion|lesion)\w* (?:\w+ )?(?:pseudo)?"
    r"(?:nodular|redondead)\w*|(?:intrapulmonary|perifissural) (?:lymph )?nodes?"
    r"|ground[ -]glass foc\w+|coin lesions?|nodular formation|(?<=morfologia )nodular"
)
_VAGUE = r"lesion(?:s|es)?|opacit\w+|opacidad\w*|densit(?:y|ies)|focus|foci|foco|deposits?|shadow"
_OTHER = (
    r"(?:lymph |nodal )?nodes?|nodal \w+|\w*adenopat\w+|ganglio\w*|\w*cysts?|quistes?|bull?ae?s?"
    r"|blebs?|aort\w+|arter\w+|trunk|tronco|aneur\w+|effusions?|derrame|pneumothorax|neumotorax"
    r"|hernia|ducts?|\w*stones?|calcul\w+|litiasis|walls?(?! of)|pared|thick(?:ness|ening)|grosor"
    r"|espesor|(?<!cross-)(?:slices?|sections?|cortes?)(?! \d+[,)])|collimation"
    r"|reconstruc\w+|tubes?|tip"
    r"|cath?eter|tubo|components?|componente|cavity|cavidad|plaques?|collection|fluid|adenoma"
    r"|ha?emangioma|lipoma|island|spleen|bazo|kidneys?|consolidation|condensacion|consolidacion"
    r"|atelectas\w+|scar|bronch(?:us|i)|trachea|rind|abscess|p?neumatocele|threshold|cut-?off"
    r"|\w+listhesis|fracture|shift|stripe|polyp|heart|diverticul\w+|distance|gap|needle|introducer"
    r"|cores?|appendix|sum|suma\w*"
)
NOUN = compile_spaced(rf"\b(?:(?P<nodule>{_NODULE})|(?P<vague>{_VAGUE})|{_OTHER})(?!\w)")
ATTRIBUTE_GAP = compile_spaced(
    r"[ -](?:\([^()]*\) )?(?:(?!(?:and|with|in|on|at|from|to|of|is|are|was|has|the|an?|which|that"
    r"|or|y|con|en|de|del|el|la|que|un|una|previously|versus|vs|without|no)\b)[a-z/-]+,? ){0,7}"
)
"""The adjectives between a word and the noun that it qualifies."""
CLAUSE_BREAK = compile_spaced(
    r";|\.\s|\b(?:but|while|whereas|pero|mientras)\b|,? \b(?:and|y) (?=(?:an?|the|there|una?|el)\b)"
)
_DESCRIPTOR = compile_spaced(
    r"(?:(?:the|an?|el|la|one|larger?|largest|smaller|representative|dominant|ap|long|short|axis"
    r"|transverse|craniocaudal|(?:part|sub|semi|non)?[ -]?(?:solid[oa]?|calcifi\w+)|spiculated"
    r"|cavita\w+|mixed|attenuation|central|necrosis)\b ?)+"
)
"""Words that the model may tag as a finding, and that only describe or select one."""
_TEXTURE = compile_spaced(r"(?:\w+ )?(?:ground[ -]glass|vidrio \w+)(?=[,:;)]| \d|$)")
_ABOUT = r"(?:(?:ap?prox\w*\.?|about|around|up to|at|only|just|an?|the|de|unos|hasta|los) )*\x7e?"
_PREPOSITION = compile_spaced(
    r"\b(?:with|without|abut\w+|adjacent to|near|next to|from|behind|beside|against|along|around"
    r"|encas\w+|invad\w+|contact\w*|(?:lateral|medial|anterior|posterior|close) to|above|below|on"
    r"|in|within|containing|compress\w+|narrow\w+|con|sin|junto al?|adyacente al?|en|contacta \w+"
    r"|of|no|likely|probabl[ey]|possibl[ey]|for|represent\w*|favou?r\w*"
    r"|(?:sugestiv|sospechos)[oa] de) (?:[a-z-]+ ){0,4}\Z"
)
_WHOLE = compile_words(r"overall|total|whole|entire|global")
_PRONOUN_SUBJECT = compile_spaced(r"(?:an?|the|another)(?: \w+){0,3} one\b")
_DEFINITE = compile_spaced(r"\b(?:the|to|la|al?) (?:\w+ ){0,3}\Z")
_DIRECT_GAP = compile_spaced(
    rf"[ :(]*(?:(?:that|which|que|now|is|of|de|measur\w+|mide\w*) )*{_ABOUT}"
)
_ANAPHOR = compile_words(
    r"it|its|this|these|they|one|another|other|second|largest|biggest|dominant|size|diameters?|axis"
    r"|larger|bigger|smaller|dimensions?|measurements?|now|today|current\w*|se|series"
    r"|image|[rl][uml]l|lobe"
    r"|lingula|su|otros?|mayor|tamano|diametro|ahora|hoy|actual\w*|l[si][di]|lobulo"
    r"|^(?:measur\w+|mide\w*|tiene|is|\d\w*)"
)
_EARLIER = (
    r"previous(?:ly)?|prior|prev|former(?:ly)?|before|earlier|initial(?:ly)?|originally|baseline"
    r"|last|outside|ago|antes|previ[oa]|previamente|anterior(?:mente)?(?! (?:seg|asp|to|port))"
    r"|inicial\w*|hace"
)
_MONTH = r"(?:jan|febr)uary|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber"
_PRIOR_BEFORE = compile_spaced(
    rf"(?:\b(?:{_EARLIER})\b\.?(?: (?:it|this|size|measur\w+|was|were|media|tamano|diameter|exam"
    r"|study|ct|time|year|[\d/.-]{6,10}))*"
    r"|\b(?:compared (?:to|with)|versus|vs\.?|against|was|were"
    r"|had (?:been|measured)|having (?:measured|been)|frente a|respecto a|median?|midio|era|desde"
    r"|pasado de|pasa de|starting at|not|no|instead of|rather than|(?<=\()basal|(?<=, )basal"
    r"|(?<!ranging )(?<!range )(?<!size )from|(?:\w+creas|grown"
    rf"|reduc)\w* in size from))[ :,]+{_ABOUT}\Z"
)
_LABEL_END = compile_spaced(r"(?:from .{0,7}|former |: )\Z")
_PRIOR_AFTER = compile_spaced(
    rf"\)? (?:(?:on|in|at|en) (?:the |el |la )?(?:\w+ )?(?:{_EARLIER})\b|(?:\w+ ){{1,2}}ago\b"
    rf"|(?:in|at) (?:diagnosis|presentation|(?:19|20)\d\d|{_MONTH})\b|hace\b|(?:previously|before"
    r"|previamente|antes|anteriormente|initially|inicialmente)(?=[,.;)]|$| (?:and|y|to"
    r"|but)\b))|\)? ?(?:-+>|→|>) ?\d"
    r"|(?: previously)?,? (?:and |but )?(?:is )?(?:now|ahora|actualmente|hoy)\b(?! with| con)"
    r"|.{0,12}\b(?:incorrect|wrong|typo|error|erronea)\b"
)
_STUDY_AFTER = compile_spaced(
    r",? (?:on|in|at|en|el)\b[^,;()]{0,30}?\b(?:stud|exam|scan|ct\b|estudio|tc\b|control|"
    rf"{_MONTH}|\d+[/.-]\d+[/.-]\d|\d+ de )[^()]{{0,40}}\)"
)
"""The rest of "(14 mm on the March study)"."""
_CHANGE_START = compile_spaced(
    r"\b(?:crec|aument|disminu|redu[cj]|increment|pas)\w* (?:\w+ ){0,9}de \Z"
)
_CHANGE_END = compile_spaced(r" (?:a|hasta) (?:los )?\d")
_LIST_GAP = compile_spaced(r",? (?:and |y )?")
_PAST = compile_words(
    rf"(?:on|in|at|en) (?:the |el |la )?(?:\w+ )?(?:{_EARLIER})|measured|showed|described|reported"
    r"|median?|habia|mostraba|tenia"
)
_TIME = compile_words(rf"{_EARLIER}|(?:19|20)\d\d")
_PRESENT = compile_words(
    r"now|today\S*|current(?:ly)?|measures|unchanged|stable|remains|is|has|ahora|hoy"
    r"|actual(?:mente)?|mide|estable|ha"
)
_NOW = compile_spaced(r"\b(?:now|today\S*|current(?:ly)?|ahora|hoy|actual(?:mente)?)(?!\w)")
_PAIR_HEADER = compile_spaced(
    rf"(?P<current_first>{_NOW.pattern}(?: \w+)? ?(?:[(/\[]|vs\.? ) ?(?:{_EARLIER})\b"
    rf"|\b(?:{_EARLIER})(?: \w+){{0,2}} (?:in|entre) (?:\w+ )?(?:bracket|parent[eh]))"
    rf"|\b(?:{_EARLIER})(?: \w+)? ?(?:[(/\[]|vs\.? |-*> ) ?{_NOW.pattern}"
)
"""A header such as "current (previous)", which gives the order of each later pair of sizes."""
_PAIR_GAP = compile_spaced(r" ?(?:[(/\[]|vs\.?|-*>) ?")
_PRIOR_GAP = compile_spaced(rf"(?:\b(?:{_EARLIER}) (?:of|de)|\bwhen it \w+|\([\d/.-]{{6,10}}:) \Z")
_AXIS = (
    r"mean|average\w*|medio|long|short|axis|ap|transvers\w+|cranio\w+|cc|overall|total|solid[oa]?"
    r"|component\w*"
)
_ANOTHER_SIZE = compile_spaced(
    r"^, \Z|\b(?:and|y|e|x|by|\w*other\w*|otr[oa]s?|second|one|\w+est|mayor|smaller|right|left"
    rf"|larger|[rl][uml]l|l[si][di]|lobe|lobulo|lingula|{_AXIS})\b|^ (?:to|a|up to) \Z"
)
"""Words that explain why one noun has two sizes."""
_AXIS_AFTER = compile_spaced(rf" \(?(?:in |on )?(?:{_AXIS})\b")
_REMEASURED = compile_spaced(
    r"[^.;]{0,80}?\b(?:now|today|currently|measures|(?:grown|\w+creased|enlarged|shrunk) to|ahora"
    r"|hoy|actualmente|mide|(?:crecido|reducido|aumentado|disminuido) "
    r"(?:a|hasta))\b[a-z ,]{0,24}\d[\d.,x ]*[mc]m"
)
_DISTANCE_AFTER = compile_spaced(
    r" (?:from(?! \d| (?:the |a )?(?:prior|previous)| approx)|above|below(?! the \d)|away|beneath"
    r"|short of|(?:deep|proximal|distal|\w+rior|lateral|medial|cranial|caudal) to|larger|smaller"
    r"|bigger|more|less|(?:of |interval )?(?:growth|increase)|thick(?![ -]walled)"
    r"|de (?:grosor|espesor|crecimiento|distancia)|por (?:encima|debajo)|del? (?:la )?(?:pleura"
    r"|carina|cisura|hilio|diafragma|pared)|mas|menos)\b"
)
_DISTANCE_BEFORE = compile_spaced(
    r"\b(?:(?:\w+ed|grown|grew|shrunk|size|grow|enlarge|increase) by|within|(?:growth|increase"
    r"|decrease|change|length|distance|depth|thickness|margin|area|span) of"
    r"|(?:crecimiento|aumento"
    r"|incremento) de|(?:crecido|aumentado|disminuido)(?: en)?"
    rf"|(?:situa\w*|localiza\w*) a) {_ABOUT}\Z|\b(?:if|should(?! read| be)|unless"
    r"|si)\b[^,;]{0,60}\Z"
)
_MAX_ANTECEDENT_PASSAGES = 8


class Noun(NamedTuple):
    start: int
    end: int
    passage: Passage
    kind: str | None
    """`nodule`, `vague` for a word such as "lesion", `unlisted` for a finding that only the model
    names, or None for any other listed noun."""

    def find_mention(self) -> Mention | None:
        mentions = self.passage.mentions
        return next((m for m in mentions if m.start < self.end and self.start < m.end), None)


class Measurement(NamedTuple):
    size: Candidate
    """Its offsets refer to the text of `passage`."""
    passage: Passage
    owner: Noun | None
    is_owner_inferred: bool
    """True if the sentence neither names the owner nor refers back to it."""
    is_prior: bool = False
    is_contested: bool = False
    """True if its sentence gives the owner two sizes, and no rule explains the difference."""


def find_measurements(passages: Sequence[Passage], question: Number) -> Iterator[Measurement]:
    """Yield the sizes that are not distances, changes or hypothetical limits."""
    header = None
    for passage in passages:
        text, measurements = passage.text, []
        header = _PAIR_HEADER.search(text) or header
        sizes = find_candidates(text, question) if passage.may_be_current else []
        nouns, is_prior, previous_end = list_nouns(passage) if sizes else [], False, 0
        paired = _label_pairs(text, sizes, bool(header["current_first"])) if header else {}
        following = " ".join(p.text for p in passages[passage.index + 1 : passage.index + 2])
        for size in sizes:
            qualified = _find_qualified_noun(text, size, nouns)
            is_listed = is_prior and _LIST_GAP.fullmatch(text, previous_end, size.start)
            is_prior = bool(is_listed) or _is_prior(text, size, bool(qualified), following)
            is_prior, previous_end = paired.get(size, is_prior), size.end
            before = text[max(size.start - 80, 0) : size.start]
            is_distance = _DISTANCE_AFTER.match(text, size.end) or (
                _DISTANCE_BEFORE.search(before) and not qualified
            )
            if is_distance:
                continue
            if owner := qualified or _find_preceding_noun(text, size, nouns):
                measurement = Measurement(size, passage, owner, False)
            else:
                measurement = _resolve_antecedent(size, passage, nouns, passages)
            measurements.append(measurement._replace(is_prior=is_prior))
        yield from _compare_sizes(measurements)


def _label_pairs(
    text: str, sizes: Sequence[Candidate], is_current_first: bool
) -> dict[Candidate, bool]:
    """Return whether each size of a pair such as "9 mm (12 mm)" is the prior one."""
    labels: dict[Candidate, bool] = {}
    for first, second in pairwise(sizes):
        if _PAIR_GAP.fullmatch(text, first.end, second.start):
            labels |= {first: not is_current_first, second: is_current_first}
    return labels


def _compare_sizes(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Two sizes of one noun need an explanation, because either may be prior in unknown wording."""
    prior, contested = {m.size for m in measurements if m.is_prior}, set()
    for first, second in pairwise(m for m in measurements if not m.is_prior):
        if first.owner != second.owner or first.size.value == second.size.value:
            continue
        text = first.passage.text
        gap = text[first.size.end : second.size.start]
        if _PRIOR_GAP.search(gap) and not _NOW.search(gap):
            prior.add(second.size)
        elif not (_ANOTHER_SIZE.search(gap[-40:]) or _AXIS_AFTER.match(text, second.size.end)):
            contested |= {first.size, second.size}
    return [
        m._replace(is_prior=m.size in prior, is_contested=m.size in contested) for m in measurements
    ]


def list_nouns(passage: Passage) -> list[Noun]:
    """Return the nouns that `NOUN` lists, and the other findings that the passage asserts."""
    nouns = [Noun(*match.span(), passage, match.lastgroup) for match in NOUN.finditer(passage.text)]
    for mention in passage.mentions:
        is_listed = any(
            noun.start < mention.end and mention.start <= noun.end + 1 for noun in nouns
        )
        is_descriptor = _DESCRIPTOR.fullmatch(passage.text, mention.start, mention.end) or (
            _TEXTURE.match(passage.text, mention.start)
            and passage.text[: mention.start].endswith((", ", ": ", "("))
        )
        if not (is_listed or is_descriptor) and mention.asserted > 0.5:
            kind = "vague" if mention.is_lung_nodule else "unlisted"
            nouns.append(Noun(mention.start, mention.end, passage, kind))
    return remove_overlaps(nouns)


def _is_prior(text: str, size: Candidate, is_attribute: bool, next_text: str) -> bool:
    """`is_attribute` is true in "the previous 6 mm nodule", whose size may still be current."""
    before, after = text[max(size.start - 120, 0) : size.start], text[size.end : size.end + 160]
    if (
        (_PRIOR_BEFORE.search(before) and (not is_attribute or _LABEL_END.search(before)))
        or (_PRIOR_AFTER.match(after) and not _NOW.search(before[-24:].rpartition(" and ")[2]))
        or (before.endswith("(") and _STUDY_AFTER.match(after) and not _NOW.search(after[:30]))
        or (_CHANGE_START.search(before) and _CHANGE_END.match(after))
    ):
        return True
    clause = CLAUSE_BREAK.split(before)[-1]
    past = list(_PAST.finditer(clause))
    if past and not is_attribute:
        if _PRESENT.search(clause, past[-1].end()):
            return False
        # Many radiologists write "measured" and "showed" of the current study.
        if past[-1][0] not in ("measured", "showed") or _TIME.search(f"{clause} {after[:40]}"):
            return True
    if past and not NOUN.search(next_text[:30]):
        after = f"{after.rstrip('.')} {next_text}"
    remeasured = _REMEASURED.match(after)
    return bool(remeasured and len(NOUN.findall(remeasured[0])) <= is_attribute) and not (
        _PRESENT.search(clause) and not is_attribute
    )


def _find_qualified_noun(text: str, size: Candidate, nouns: Sequence[Noun]) -> Noun | None:
    """Return the noun of "a 9 mm left lower lobe nodule"."""
    heads = [noun for noun in nouns if noun.start >= size.end][:3]
    heads = [noun for noun in heads if ATTRIBUTE_GAP.fullmatch(text, size.end, noun.start)]
    # The last noun of "soft tissue density nodule" is its head.
    while len(heads) > 1 and heads[1].start - heads[0].end == 1:
        heads.pop(0)
    return heads[0] if heads else None


def _find_preceding_noun(text: str, size: Candidate, nouns: Sequence[Noun]) -> Noun | None:
    """Return the component of "nodule with a component of 4 mm", and otherwise the subject."""
    if not (nouns := [noun for noun in nouns if noun.end <= size.start]):
        return None
    if _PRONOUN_SUBJECT.match(text[: nouns[0].start]):
        return None
    if _WHOLE.search(text, nouns[-1].end, size.start):
        return next((noun for noun in reversed(nouns) if noun.kind == "nodule"), nouns[0])
    last = nouns[-1]
    before = text[max(last.start - 50, 0) : last.start]
    is_landmark = _PREPOSITION.search(before) and _DEFINITE.search(before)
    is_direct = _DIRECT_GAP.fullmatch(text, last.end, size.start)
    return last if is_direct and not is_landmark else _find_subject(nouns)


def _find_subject(nouns: Sequence[Noun]) -> Noun | None:
    """Return the last noun that is not the object of a preposition."""
    for noun in reversed(nouns[1:]):
        if not _PREPOSITION.search(noun.passage.text[max(noun.start - 50, 0) : noun.start]):
            return noun
    return nouns[0] if nouns else None


def _resolve_antecedent(
    size: Candidate, passage: Passage, nouns: Sequence[Noun], passages: Sequence[Passage]
) -> Measurement:
    """Find the owner of a size that no noun precedes in its sentence, as in "It measures 6 mm"."""
    if nouns and not (
        passage.text.startswith(("it ", "this ", "they ", "the largest"))
        or _PRONOUN_SUBJECT.match(passage.text)
    ):
        return Measurement(size, passage, nouns[0], False)
    index = passage.index
    neighbors = [*reversed(passages[max(index - _MAX_ANTECEDENT_PASSAGES, 0) : index])]
    neighbors += passages[index + 1 : index + 3]
    owner = next(filter(None, (_find_subject(list_nouns(other)) for other in neighbors)), None)
    return Measurement(size, passage, owner, not _ANAPHOR.search(passage.text))


# Tables

_LINE = re.compile(r".+")
_CELL = re.compile(r"[^|\s]+(?: [^|\s]+)*")
_COLUMN_NAME = re.compile(r"(?!.*\d ?[mc]m)[^.:]{1,30}")
_CURRENT_COLUMN = compile_words(
    r"current|today|now|follow-?up|size|diameter|actual|hoy|tamano|diametro"
)
_UNIT = compile_words(r"[mc]m")
_DATE_QUESTION = Date(instructions="date")


class TableRow(NamedTuple):
    span: Span
    size: Candidate | None
    label: str
    """The folded text of the row."""
    header: str


def find_table_rows(text: str, question: Number) -> Iterator[TableRow]:
    """Yield the rows of each table that has a column of current sizes."""
    header, names, column = "", [], None
    for line in _LINE.finditer(text):
        cells, folded = list(_CELL.finditer(text, *line.span())), fold_characters(line[0])
        if column is None or len(cells) != len(names):
            header, names = folded, [fold_characters(cell[0]) for cell in cells]
            is_header = len(names) > 1 and all(map(_COLUMN_NAME.fullmatch, names))
            column = _select_current_column(names) if is_header else None
            continue
        cell, unit = cells[column], _UNIT.search(f"{names[column]} {header}")
        sizes = find_candidates(cell[0], question) or (
            find_candidates(f"{cell[0]} {unit[0]}", question) if unit else []
        )
        size = replace(sizes[0], start=cell.start(), end=cell.end()) if sizes else None
        yield TableRow(line.span(), size, folded, header)


def _select_current_column(names: Sequence[str]) -> int | None:
    for index, name in enumerate(names):
        if _CURRENT_COLUMN.search(name) and not _TIME.search(name):
            return index
    dates = {
        str(date.value): index
        for index, name in enumerate(names)
        for date in find_candidates(name, _DATE_QUESTION)
    }
    return dates[max(dates)] if len(dates) > 1 else None
