"""Combines the targets of each clause into requests and denials, with their conditions.

A target that no cue governs is a request if an interval, a purpose or a heading makes it one, as
in "CT in 6 months". With a weaker sign, it becomes a doubtful request, so that advice in
unfamiliar words goes to review.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from firstread.models.statements.follow_up import advice_words as words
from firstread.models.statements.follow_up.advice_words import Stance
from firstread.models.statements.follow_up.examinations import find_regions
from firstread.models.statements.follow_up.intervals import PREGNANCY, TIME_WORD, find_intervals
from firstread.models.statements.follow_up.passages import (
    CERTAIN,
    DOUBTFUL,
    LIKELY,
    Passage,
    Scope,
)
from firstread.models.statements.follow_up.prefilter import may_be_statement
from firstread.models.statements.follow_up.targets import (
    MEANS,
    SEPARATOR,
    Clause,
    Target,
    TargetKind,
    list_targets,
)
from firstread.schema.recommendations import Examination
from firstread.text.patterns import compile_spaced, compile_words
from firstread.text.sections import SectionKind

_CONTEXT_CHARACTERS, _MAX_LABEL_CHARACTERS = 160, 60
_ADVICE_FIELD = compile_spaced(
    rf"{words.ADVICE_HEADING.pattern}\W{{1,4}}(?:exam\w*|study|modality|procedure|test) ?:"
)
_IMPERATIVE = compile_spaced(
    r"(?:^|[,:;.-] |\b(?:and|then|y) )(?:(?:a|short[ -]\w+|routine|annual|close|\d+[ -]\w+) )*"
    r"(?:repeat|rpt|follow[ -]?up|f/u|next|re-?(?:check|evaluate|assess|image|scan)|annual|routine"
    r"|further|additional|urgent|stat|serial|diagnostic|dedicated|(?:re)?control|nuev[oa]"
    r"|proxim[oa]|siguiente|seguimiento|reevaluar|controlar|correlation)\b(?: [\w/-]+){0,6}\Z"
)
_MODAL = compile_words(
    r"should|would|will|could|may(?! \d)|might|must|ought|better|best|worth|important"
    r"|\w+[aei]rian?|deb\w+"
    r"|pued\w+|mejor"
)
_EARLIER_ADVICE = compile_words(r"last|ago|previous\w*|prior|earlier|outside|previ[oa]|anterior")
_FUTURE_LOCATION = compile_spaced(r"\b(?:on|at) (?:[\w-]+ ){1,4}in \w")
_REIMAGING = compile_words(r"re-?(?:scan|image)|bring|keep\w*|(?:see|look) .*again")
_UNKNOWN_OBJECT = compile_spaced(
    r"(?:repeat|recheck) (?!in |at |after |within |with |the (?:study|exam)|study|exam|imag|scan)"
)
_OBSERVED = compile_spaced(
    r"\b(?:no|not|normal|negative|sin|as an?)\b|\b(?:(?<!repeat )the|on(?: \w+){1,4}) \Z"
)
_ADVISING_MODAL = compile_words(r"should|must|ought|would|better|best|worth|important|deb\w+|mejor")
_MODAL_AFTER = compile_spaced(rf"(?: (?:[\w-]+ ){{0,3}}){_MODAL.pattern}")
_RESULT = compile_spaced(r"[:\d]|\bnormal")
_VIEWS = compile_words(r"views?|proyecciones")
_FOLLOW_UP_AFTER = compile_spaced(r" (?:follow[ -]?up|f/u|surveillance|correlation)\b")
_REPORTING_VERB = compile_words(
    r"was|were|had|show(?:s|ed)|demonstrates|muestra|discussed|\w+ed on|fue|se realizo"
)
_ALTERNATIVE_GAP = compile_spaced(
    r"(?:^ ?/ ?|\b(?:or|and/or|versus|vs\.?|alternatively|o|u|y/o|o bien)\b[^;]{0,45})\Z"
)
_LIST_TAIL = compile_spaced(r"[^;]{0,30}?,? (?:and/)?(?:or|o)\b")
_TECHNIQUE_GAP = compile_spaced(r" ?(?:\(|with |including |con |w/ ?|and |y |, )?(?:[\w-]+ ){0,2}")
_COORDINATION = compile_spaced(
    r",? (?:and|y|e|with|plus|\+|&) (?:an? |una? )?(?:\w+ed |possible |right |left )*"
)
_LATER_STEP = compile_words(words.LATER_STEP)
_ALTERNATIVE_CONDITION = compile_spaced(
    r"\b(?:or|o),? (?:if|si)\b|\b(?:if|si) [^,;]*\b(?:contraind|cannot|unable|not |no )"
)
_ANOTHER_ACTION = compile_spaced(r", (?:and|with|y) (?:\w+ ){0,2}\Z")
_OPTIONAL_TAIL = compile_spaced(r"[^;]{0,40}\b(optional|opcional)")
_PERMISSION = compile_spaced(
    r"(?:may|can|puede) (?:now )?(?:return|resume|continu|volver)|be (?:resumed|continued)"
    r"|you [cw]ould"
)
_AFTER_EVENT = compile_words(r"after|following|post|tras|despues")
_FUTURE_TIME = compile_spaced(r"\b(?:in|within|every|en|dentro de|cada) (?:\w+ )?\Z")


def find_requests(passages: Sequence[Passage], examination: Examination) -> Iterator[Target]:
    """Yield the examinations and the follow-up that a report requests or denies, in text order."""
    is_pregnancy = examination == (("US",), ("pelvis",)) or any(
        PREGNANCY.search(passage.text) for passage in passages
    )
    is_under_heading = False
    unnamed_index = -2
    for index, passage in enumerate(passages):
        text, gap = passage.text, passage.gap
        if any(map(str.isalpha, gap)) or gap.count("\n") > 1 or words.OTHER_HEADING.match(text):
            is_under_heading = _is_advice_field(passage, passages)
        heading = words.ADVICE_HEADING.search(text)
        heading_end = 0 if is_under_heading else heading.end() if heading else len(text)
        is_under_heading = is_under_heading or bool(heading)
        is_candidate = is_under_heading or unnamed_index == index - 1 or may_be_statement(text)
        if passage.scope == Scope.LEGEND or not is_candidate:
            continue
        targets = list_targets(passage)
        if not (targets or TIME_WORD.search(text) or words.ADVISING.search(text)):
            continue
        has_finding = any(
            m.asserted > 0.5 and m.end < targets[0].start for m in passage.mentions if targets
        )
        is_title = (
            index == 0 and not has_finding
        ) or passage.sentence.section == SectionKind.TECHNIQUE
        for target in targets:
            if not target.modalities and _VIEWS.search(target.text):
                target.modalities = [m for m in examination.modalities[:1] if m in ("MG", "XR")]
        intervals = find_intervals(text, is_pregnancy)
        breaks = [match.span() for match in words.CLAUSE_BREAK.finditer(text)]
        for (_, start), (end, _) in pairwise([(0, 0), *breaks, (len(text), 0)]):
            clause = Clause(passage, (start, end), targets, intervals)
            if not is_under_heading and _dates_own_examination(clause, passages, examination):
                continue
            for target in clause.targets:
                # A fragment after "Further imaging is needed" names that imaging.
                is_announced = target.start >= heading_end or bool(
                    target.modalities and unnamed_index == index - 1
                )
                if probability := _infer_request(
                    clause, target, is_announced, is_title, examination
                ):
                    target.stance, target.probability = Stance.REQUEST, probability
            stated = _merge_alternatives(text, _absorb_follow_up_words(text, clause.targets))
            _share_intervals(text, stated)
            _set_conditions(clause, stated)
            if any(t.stance == Stance.REQUEST and not t.modalities for t in stated):
                unnamed_index = index
            yield from stated


def _is_advice_field(passage: Passage, passages: Sequence[Passage]) -> bool:
    """Return whether `passage` is a field such as "Exam: CT" directly below an advice heading."""
    previous = passages[passage.index - 1].text[-_MAX_LABEL_CHARACTERS:] if passage.index else ""
    text = " ".join(f"{previous}{passage.gap}{passage.text[:_MAX_LABEL_CHARACTERS]}".split())
    return any(match.end() > len(previous) for match in _ADVICE_FIELD.finditer(text))


def _dates_own_examination(
    clause: Clause, passages: Sequence[Passage], examination: Examination
) -> bool:
    """Return whether `clause` introduces the findings, as "CT after 3 months of therapy" may."""
    text = clause.text[clause.start : clause.end]
    if not (clause.targets and _AFTER_EVENT.search(text)):
        return False
    first = clause.targets[0]
    passage, own = first.passage, examination.modalities
    if passage.is_addendum or passage.sentence.section == SectionKind.IMPRESSION:
        return False
    for target in clause.targets:
        cue = target.cue if target.stance in words.STATED_STANCES else None
        has_cue = cue and not clause.text.startswith("repeat", cue.start)
        is_future = any(
            p.is_periodic or _FUTURE_TIME.search(clause.get_text_before(p.start))
            for p in target.intervals
        )
        if has_cue or is_future or (own and not set(target.modalities) <= set(own)):
            return False
    if any(pattern.search(text) for pattern in (words.ADVISING, words.CONDITION, _MODAL)):
        return False
    # Advice comes after a finding, and a description of the examination before all of them.
    if any(m.end <= first.start for m in passage.mentions):
        return False
    is_opening = not any(
        p.is_current and (p.mentions or p.sentence.section != SectionKind.TECHNIQUE)
        for p in islice(passages, passage.index)
    )
    return is_opening and any(p.mentions for p in islice(passages, passage.index + 1, None))


def _infer_request(
    clause: Clause, target: Target, is_announced: bool, is_title: bool, examination: Examination
) -> float | None:
    """Return the probability that `target` is a request although no cue says so, if it may be."""
    if target.kind in (TargetKind.CLINICAL, TargetKind.ADVICE):
        return None
    is_scheduled = any(p.is_forward and not p.is_periodic for p in target.intervals)
    is_reported = _REPORTING_VERB.search(target.clause_text)
    if target.is_reference:
        # "On CT in 4 months" is a future examination, unlike "on CT at 4 months".
        is_future = is_scheduled and _FUTURE_LOCATION.search(clause.text, clause.start, clause.end)
        return DOUBTFUL if is_future and not is_reported else None
    if target.stance == Stance.DESCRIPTION:
        is_planned = any(phrase.is_forward for phrase in target.intervals)
        return DOUBTFUL if is_planned and not is_reported else None
    if target.stance != Stance.NEUTRAL:
        return None
    if is_scheduled and _REPORTING_VERB.search(clause.text, clause.start, target.start):
        return None if _EARLIER_ADVICE.search(clause.text, clause.start, target.start) else DOUBTFUL
    if is_announced or is_scheduled:
        # "Repeat X in 3 months" may be a laboratory test that `words.CLINICAL` lacks.
        return DOUBTFUL if _UNKNOWN_OBJECT.match(clause.text, target.start) else CERTAIN
    text, end = clause.text, min(clause.end, target.end + _CONTEXT_CHARACTERS)
    before = clause.get_text_before(target.start, _CONTEXT_CHARACTERS)
    start = target.start - len(before)
    has_condition = words.CONDITION.search(text, start, end)
    has_modal = _MODAL.search(text, start, end)
    # A title has its interval first, as in "Annual screening CT".
    is_dated = any(phrase.start > target.start for phrase in target.intervals)
    if is_title and not (has_condition or has_modal or is_dated or SEPARATOR.search(before)):
        return None
    is_imperative = _IMPERATIVE.search(before.lstrip() + target.text) or _FOLLOW_UP_AFTER.match(
        text, target.end
    )
    has_reason = has_condition or words.PURPOSE.search(text, target.end, end)
    if any(p.is_periodic or p.start < target.end + 5 for p in target.intervals):
        return LIKELY
    # An advice cue without a target may belong to this examination, whatever the syntax.
    may_be_advised = target.modalities and clause.has_unassigned_advice
    if _REPORTING_VERB.search(text, start, end) and not has_condition:
        return DOUBTFUL if may_be_advised else None
    if has_reason and (is_imperative or target.modalities):
        return LIKELY
    if not target.modalities:
        return DOUBTFUL if _REIMAGING.match(target.text) and not clause.has_description else None
    # Without the report's own modality, only a full stop tells a request from a subheading.
    is_other = target.modalities[0] not in examination.modalities and bool(
        examination.modalities or text.endswith(".")
    )
    is_remark = is_title or clause.has_description or _RESULT.search(text, target.end, end)
    if _OBSERVED.search(before):
        return None
    if may_be_advised:
        return DOUBTFUL
    is_hinted = _ADVISING_MODAL.search(before) or _MODAL_AFTER.match(text, target.end)
    return DOUBTFUL if is_imperative or is_hinted or (is_other and not is_remark) else None


def _absorb_follow_up_words(text: str, targets: Sequence[Target]) -> list[Target]:
    """Return the requests and denials, with "follow-up" merged into the examination for it."""
    kept: list[Target] = []
    for index, target in enumerate(targets):
        stances = (Stance.DENIAL,) if target.kind == TargetKind.ADVICE else words.STATED_STANCES
        if target.kind == TargetKind.CLINICAL or target.stance not in stances:
            continue
        # The interval of "CT follow-up in 6 months" is that of the second target.
        for name in targets[max(index - 1, 0) : index]:
            is_compound = text[name.end : target.start] in (" ", " de ")
            if name.modalities and name.stance == Stance.NEUTRAL and is_compound:
                name.stance, name.probability = target.stance, target.probability
                kept.append(name)
        following = targets[index + 1 : index + 4]
        host = None if target.modalities else _select_host(text, target, kept[-1:], following)
        if host is None:
            kept.append(target)
            continue
        is_stated = host.stance == target.stance
        host.probability = max(host.probability * is_stated, target.probability)
        host.stance, host.cue = target.stance, host.cue or target.cue
        host.intervals = sorted([*host.intervals, *target.intervals])
    return kept


def _select_host(
    text: str, target: Target, preceding: Sequence[Target], following: Sequence[Target]
) -> Target | None:
    """Return the target that says more exactly what the follow-up `target` is."""
    previous = next((other for other in preceding if other.stance == target.stance), None)
    if previous and not SEPARATOR.search(text, previous.end, target.start):
        return previous
    for other in following:
        is_means = other.stance == Stance.NEUTRAL and MEANS.search(text[target.end : other.start])
        if other.modalities and (is_means or other.stance == target.stance):
            return other
    return previous


def _merge_alternatives(text: str, targets: Sequence[Target]) -> list[Target]:
    """Make one request of "CT or MRI", of "ultrasound with Doppler", and of a schedule."""
    merged = list(targets[:1])
    for previous, target in pairwise(targets):
        last, gap = merged[-1], text[previous.end : target.start]
        if last.stance != target.stance or not (last.modalities and target.modalities):
            merged.append(target)
            continue
        is_same = target.modalities[0] in last.modalities
        is_another_region = gap.strip(" ,").startswith(("and", "y ")) and find_regions(target.text)
        if _ALTERNATIVE_GAP.search(gap) or (
            gap.endswith((", ", ", a ", ", an ")) and _LIST_TAIL.match(text, target.end)
        ):
            last.modalities += [] if is_same else target.modalities
            last.intervals, last.alternatives_end = last.intervals or target.intervals, target.end
        elif is_same and (
            _LATER_STEP.search(gap) or (_TECHNIQUE_GAP.fullmatch(gap) and not is_another_region)
        ):
            last.intervals = [*last.intervals, *target.intervals]
        else:
            merged.append(target)
    return merged


def _share_intervals(text: str, targets: Sequence[Target]) -> None:
    """Give both examinations of "mammogram and ultrasound in 6 months" the interval."""
    for first, second in pairwise(targets):
        if _COORDINATION.fullmatch(text, first.end, second.start):
            second.intervals = second.intervals or first.intervals
            first.intervals = first.intervals or second.intervals


def _set_conditions(clause: Clause, targets: Sequence[Target]) -> None:
    """A condition applies to the target in whose part of the clause it is, or that it leads."""
    text, bounds = clause.text, [clause.start]
    for first, second in pairwise(targets):
        start = max([first.end, *(p.end for p in first.intervals if p.end < second.start)])
        separators = list(SEPARATOR.finditer(text, start, second.start))
        conjunctions = [match for match in separators if match[0].isalpha()]
        bounds.append((conjunctions or separators)[-1].start() if separators else second.start)
    for target, start, end in zip(targets, bounds, [*bounds[1:], clause.end], strict=False):
        target.clause = start, end
        # These conditions are those of a clinical action, a later step or an alternative.
        for other in clause.targets:
            is_later = other.kind == TargetKind.CLINICAL and target.end < other.start < end
            action = _ANOTHER_ACTION.search(text, target.end, other.start) if is_later else None
            end = action.start() if action else end
        if len(target.intervals) > 1:
            step = _LATER_STEP.search(text, target.intervals[0].end, end)
            end = step.start() if step else end
        if target.alternatives_end:
            alternative = _ALTERNATIVE_CONDITION.search(text, target.end, end)
            end = alternative.start() if alternative else end
        is_led = target.cue == targets[0].cue and words.CONDITION.search(
            text, clause.start, targets[0].start
        )
        target.has_condition = bool(is_led or words.CONDITION.search(text, start, end))
        target.hedge = _find_hedge(clause, target, end)


def _find_hedge(clause: Clause, target: Target, end: int) -> str | None:
    if optional := _OPTIONAL_TAIL.match(clause.text, target.end, end):
        return optional[1]
    phrases = [clause.get_text_before(target.start, 22).rpartition(",")[2]]
    if target.cue is None:
        phrases.append(" ".join(_MODAL.findall(clause.text, *target.clause)))
    if cue := target.cue:
        phrases.insert(0, clause.get_text_before(cue.start, 8) + clause.text[cue.start : cue.end])
    phrase = " ".join(phrases)
    hedges = words.HEDGE.findall(phrase)
    return " ".join(dict.fromkeys(hedges)) if hedges and not _PERMISSION.search(phrase) else None
