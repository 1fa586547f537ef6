"""Finds the targets of advice in a clause, and gives each its stance and its intervals.

A target is an examination, a word such as "follow-up", or a clinical action. It takes the stance
of the cue that governs it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise, zip_longest
from typing import NamedTuple

from firstread.models.statements.follow_up import advice_words as words
from firstread.models.statements.follow_up.advice_words import Stance
from firstread.models.statements.follow_up.examinations import find_examination_phrases
from firstread.models.statements.follow_up.intervals import IntervalPhrase
from firstread.models.statements.follow_up.passages import (
    CERTAIN,
    DOUBTFUL,
    Passage,
)
from firstread.schema.recommendations import Modality
from firstread.text.patterns import compile_spaced, compile_words, remove_overlaps
from firstread.text.sentences import Span

_MAX_CUE_DISTANCE, _CONTEXT_CHARACTERS = 160, 70
_MIN_UNNAMED_MONTHS = 0.2
"""A shorter time is usually that of a technique, as in "uptake at 24 hours"."""


class TargetKind(Enum):
    EXAMINATION = auto()
    FOLLOW_UP = auto()
    CLINICAL = auto()
    ADVICE = auto()
    """A phrase such as "this recommendation", which matters only if it is denied."""


class Cue(NamedTuple):
    start: int
    end: int
    stance: Stance
    has_subject: bool


@dataclass(repr=False, eq=False)
class Target:
    """Its offsets refer to the text of `passage`."""

    passage: Passage
    start: int
    end: int
    kind: TargetKind
    modalities: list[Modality] = field(default_factory=list)
    stance: Stance = Stance.NEUTRAL
    cue: Cue | None = None
    is_reference: bool = False
    """Whether it names an examination that exists, as in "seen on the prior CT"."""
    intervals: list[IntervalPhrase] = field(default_factory=list)
    probability: float = CERTAIN
    clause: Span = (0, 0)
    """The part of its clause that is not another request's."""
    alternatives_end: int = 0
    has_condition: bool = False
    hedge: str | None = None
    """The word, such as "could", that leaves a request to the reader's judgment."""

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def clause_text(self) -> str:
        return self.passage.text[slice(*self.clause)]


_OTHER_TARGET = compile_spaced(
    rf"\b(?:(?P<CLINICAL>{words.CLINICAL})|(?P<ADVICE>{words.ADVICE})"
    rf"|(?P<FOLLOW_UP>{words.FOLLOW_UP}))\b"
)
_PRONOUN = re.compile(r"^[A-Z].*\bus\b|(?i:\b(?:contact|call|let|allow\w*|notify) us\b)")
_ENGLISH = compile_words(r"the|for|and|of|is|with|to|was")
_ENGLISH_CONTROL = compile_spaced(r"control (?:stud|exam|scan|in |after|is recomm)")
_DETERMINERS = (
    r"(?:(?:an?|the|any|another|further|additional|routine|dedicated|specific|repeat|interval|new"
    r"|follow[ -]?up|f/u|short[ -]\w+|close|continued|annual|screening|surveillance|diagnostic"
    r"|possible|targeted|planned|scheduled|non-?\w+|urgent|outpatient|elective|staging|formal"
    r"|un[ao]?|el|l[ao]s?|nuev[oa]s?|otr[oa]s?|mas|right|left|bilateral|\d+[ -](?:month|week|year)"
    r"|[\w-]+ly) )*"
)
_REFERENCE_BEFORE = compile_spaced(
    r"\b(?:this(?: is(?: the| an?)?)?|today'?s|current|present|prior|previous|recent|outside|old"
    r"|earlier|(?<!\ba )last|initial|preceding|concurrent|same[ -]day|accompanying|comparison"
    r"|baseline|see|original|normal|negative|abnormal|unremarkable|stable|benign|positive"
    r"|inconclusive|lost to|(?:limitations|sensitivity|absence|lack|time|results?|report|review"
    r"|part) of|rather than|instead of|in (?:place of|preference to|lieu of)|(?<=, )not|compar\w+ "
    r"(?:with|to)|awaiting|(?:small|suitable|amenable) (?:for|to)|if|unless|whether|si|relative to"
    r"|refer to|completes|(?:returns|presents|here) for|guided by|under|despite|est[ea](?: es el)?"
    r"|presente|anterior|ultim[oa]|(?:lugar|vez) de|respecto al?|y no|bajo|ver|guiad[oa] por"
    rf"|compara\w* con|acude (?:a|para|por)) {_DETERMINERS}\Z"
)
_LOCATION_BEFORE = compile_spaced(
    rf"\b(on|by|from|since|than|in|at|during|given|before|en|desde|por|del?) {_DETERMINERS}\Z"
)
_REFERENCE_AFTER = compile_spaced(
    r"[ -](?:guid\w+|findings?|features?|appearances?|evidence|characteristics|criteria|reports?"
    r"|results?|occult|abnormalit\w+|signs?|correlate|department|compatible|conditional|safe\w*|age"
    r"|technique|technologist|reserved|ratio|(?:of|from|dated|on|del?) (?:\d+[/.-]\d+[/.-]|\d+ de"
    r"|\d{4}|today|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w* \d)\w*|previ[oa]s?"
    r"|anterior(?:es)?|actual|de hoy|normal|negativ[ea]|guiad[oa]|stable|benign|visible)\b"
)
SEPARATOR = compile_spaced(r"[,:]|\b(?:and|y|e)\b| - ")
MEANS = compile_spaced(
    r"(?:^|[:,(]|\b(?:with|by|via|using|on|at|for|is|be|that|to \w+|such as|including|e\.g\."
    r"|i\.e\.,?|preferably|ideally|and|or|con|mediante|por|es|de|\w+[aei]r|y|o))"
    rf" ?{_DETERMINERS}\Z"
)
"""The words that introduce the examination in "follow-up is advised with a CT"."""
_NEGATED_LIST = compile_spaced(
    rf" {_DETERMINERS}(?:[\w/-]+(?: \w+)?,? (?:or|nor|ni) {_DETERMINERS}|imaging |\w+ic(?:al)? "
    r"|ct |mri |ultrasound |follow[ -]?up ){0,4}"
)
_NEGATED_ADJECTIVE = compile_spaced(rf" {_DETERMINERS}[\w-]+ {_DETERMINERS}")
_COMMA_SPLICE = compile_spaced(r"[^,]*,(?![^,]*(?:,|\b(?:and|or|y|o)\b))[^,]*[a-z][^,]*")
_ADJECTIVE_GAP = compile_spaced(rf"'?s?'?[ -](?:interval |time )?{_DETERMINERS}(?:\w+ with )?")
_CIRCUMSTANCE = compile_spaced(
    r"\b(?:after|following|post|despite|completion of|course of|weeks of|tras|despues de"
    r"|semanas de)[ -](?:\w+ ){0,2}\Z"
)
_INTERVAL_NOUN = compile_words(r"interval|follow[ -]?up|timing|time ?frame|next|recommend\w+")
_BETTER = compile_spaced(r"\b(?:best|better) (?:evaluated|assessed|characteri[sz]ed) \Z")
_DEFINITE = compile_spaced(rf"\b(?:the|la|el) {_DETERMINERS}\Z")
_RELATIVE_GAP = compile_spaced(r"[^,]*, (?:which|que|l[ao] cual|el cual) ")
_WITHDRAWAL = compile_spaced(
    r"cancel|withdr|retract|rescind|supersed|disregard|ignore|no longer|error"
)
_ADVICE_NOUN = compile_spaced(r"recommendations? for")
_OBJECT_GAP = compile_spaced(r" (?:the|our|my|this|that|any)(?: (?!and)\w+){0,2} ")
_PRONOUN_ADVICE = compile_spaced(
    r"\b(?:this|that|which|it) is (?:\w+ )?(?:recommended|advised)\b(?! that| to)"
)
_COMPANION_GAP = compile_spaced(rf",? (?:with|for|con) {_DETERMINERS}")


def list_targets(passage: Passage) -> list[Target]:
    text = passage.text
    named = [
        Target(passage, start, end, TargetKind.EXAMINATION, [modality])
        for start, end, modality in find_examination_phrases(text)
        if text[start:end] != "us" or not _PRONOUN.search(passage.sentence.text)
    ]
    others = [
        Target(passage, *match.span(), TargetKind[str(match.lastgroup)])
        for match in _OTHER_TARGET.finditer(text)
        if not any(other.start < match.end() and match.start() < other.end for other in named)
        # In English, "control" is seldom follow-up: "rate control".
        if match[0] != "control"
        or not _ENGLISH.search(text)
        or _ENGLISH_CONTROL.match(text, match.start())
    ]
    return remove_overlaps([*named, *others])


def _list_cues(text: str, start: int, end: int) -> list[Cue]:
    cues: list[Cue] = []
    for match in words.CUE.finditer(text, start, end):
        kind = words.CUE_KINDS[(match.lastindex or 1) - 1]
        if kind is words.INTERVAL_CUE and not _INTERVAL_NOUN.search(text, start, match.start()):
            kind = words.CUE_KINDS[-1]
        is_negated = text.endswith((" not ", "n't "), 0, match.start())
        if is_negated and _WITHDRAWAL.search(match[0]):
            continue  # "Do not cancel the CT" is no denial.
        if kind.stance == Stance.REQUEST and is_negated:
            kind = kind._replace(stance=Stance.DENIAL)
        last = cues[-1] if cues and cues[-1].stance != Stance.DESCRIPTION else None
        is_infinitive = kind.stance == Stance.REQUEST and not kind.has_subject
        # The first verb decides in "no need to obtain" and in "no es necesario realizar".
        if last and is_infinitive and text[last.end : match.start()] in (" ", " to ", " de "):
            cues[-1] = last._replace(end=match.end(), has_subject=False)
        elif kind.stance != Stance.NEUTRAL:
            cues.append(Cue(*match.span(), kind.stance, kind.has_subject))
    retracted = {_find_retracted_cue(text, *pair) for pair in pairwise(cues)}
    return [cue for cue in cues if cue not in retracted]


def _find_retracted_cue(text: str, first: Cue, second: Cue) -> Cue | None:
    """Return the request cue that is the object or the subject of an adjacent denial.

    Examples are "ignore the suggested CT" and "the recommendation for CT is withdrawn".
    """
    gap, stances = text[first.end : second.start], (first.stance, second.stance)
    if stances == (Stance.DENIAL, Stance.REQUEST) and not first.has_subject:
        is_withdrawal = _WITHDRAWAL.search(text, first.start, first.end)
        return second if is_withdrawal and _OBJECT_GAP.fullmatch(gap) else None
    if stances == (Stance.REQUEST, Stance.DENIAL) and second.has_subject:
        is_separated = SEPARATOR.search(gap) or words.SUBORDINATOR.search(gap)
        is_retraction = _WITHDRAWAL.search(text, second.start, second.end) and not is_separated
        return first if is_retraction and _ADVICE_NOUN.match(text, first.start) else None
    return None


class Clause:
    """Constructing one sets the stance and the intervals of its `targets`."""

    def __init__(
        self,
        passage: Passage,
        span: Span,
        targets: Sequence[Target],
        intervals: Sequence[IntervalPhrase],
    ) -> None:
        self.text, (self.start, self.end) = passage.text, span
        self.targets = [target for target in targets if self.start <= target.start < self.end]
        phrases = [phrase for phrase in intervals if self.start <= phrase.start < self.end]
        self._has_pronoun_advice = bool(_PRONOUN_ADVICE.search(self.text, *span))
        needs_cues = self.targets or phrases or self._has_pronoun_advice
        self._cues = _list_cues(self.text, *span) if needs_cues else []
        for target in self.targets:
            target.clause = span
            self._set_stance(target)
        self.targets = self.targets or self._create_unnamed_targets(passage, phrases)
        for phrase in phrases if self.targets else ():
            self._find_owner(phrase).intervals.append(phrase)
        # "See the surgeon in 4 weeks with new radiographs" also dates the radiographs.
        for target in self.targets:
            if target.modalities and not target.intervals:
                ends = (
                    (p, _COMPANION_GAP.fullmatch(self.text, p.end, target.start)) for p in phrases
                )
                target.intervals = [phrase for phrase, is_shared in ends if is_shared]

    @property
    def has_description(self) -> bool:
        return any(cue.stance == Stance.DESCRIPTION for cue in self._cues)

    @property
    def has_unassigned_advice(self) -> bool:
        """Whether a cue such as "is advised" governs none of `targets`."""
        assigned = {target.cue for target in self.targets}
        return any(
            cue.stance == Stance.REQUEST
            and cue not in assigned
            and words.ADVISING.search(self.text, cue.start, cue.end)
            for cue in self._cues
        )

    def get_text_before(self, offset: int, length: int = _CONTEXT_CHARACTERS) -> str:
        return self.text[max(self.start, offset - length) : offset]

    def _create_unnamed_targets(
        self, passage: Passage, phrases: Sequence[IntervalPhrase]
    ) -> list[Target]:
        """Return a doubtful target for "X in 3 months" with an unknown X, or "this is advised".

        A time in the future needs a positive reason not to be advice: a description of change.
        """
        phrase = next((p for p in phrases if p.is_forward), None)
        cue = next((cue for cue in self._cues if cue.stance == Stance.REQUEST), None)
        if phrase is None:
            return (
                [self._create_doubtful_target(passage, cue[:2], cue)]
                if (cue and self._has_pronoun_advice)
                else []
            )
        if cue is None and (
            phrase.is_periodic
            or phrase.is_gestational
            or phrase.is_treatment
            or phrase.interval.upper_months < _MIN_UNNAMED_MONTHS
            or any(cue.stance in (Stance.DENIAL, Stance.PAST) for cue in self._cues)
            or words.ELAPSED.search(self.text, self.start, self.end)
        ):
            return []
        return [self._create_doubtful_target(passage, (cue or phrase)[:2], cue)]

    def _create_doubtful_target(self, passage: Passage, span: Span, cue: Cue | None) -> Target:
        target = Target(passage, *span, TargetKind.FOLLOW_UP, [], Stance.REQUEST, cue)
        target.probability, target.clause = DOUBTFUL, (self.start, self.end)
        return target

    def _set_stance(self, target: Target) -> None:
        if target.kind == TargetKind.FOLLOW_UP and self._is_clinical(target):
            target.kind = TargetKind.CLINICAL
        cue = target.cue = self._find_cue(target)
        target.stance = cue.stance if cue else Stance.NEUTRAL
        before = self.get_text_before(target.start)
        is_denied_follow_up = not target.modalities and target.stance == Stance.DENIAL
        target.is_reference = bool(
            _REFERENCE_AFTER.match(self.text, target.end)
            or (_REFERENCE_BEFORE.search(before) and not is_denied_follow_up)
            or self._is_location(target)
        )
        if target.is_reference:
            target.stance = Stance.DESCRIPTION

    def _is_location(self, target: Target) -> bool:
        """Return True for "seen on CT", and False for "should be reassessed on CT"."""
        if not (location := _LOCATION_BEFORE.search(self.get_text_before(target.start))):
            return False
        offset = target.start - len(location[0])
        if target.cue and target.cue.start <= offset <= target.cue.end + 1:
            return False
        if location[1] == "by" and _BETTER.search(self.get_text_before(offset)):
            return False
        previous = next((t for t in reversed(self.targets) if t.end <= offset), None)
        if location[1] in ("by", "por", "de", "del") and previous and previous.end + 12 > offset:
            return previous.is_reference  # "TC de control" and "control por TC" are one phrase.
        return not (location[1] in ("by", "por") and target.stance == Stance.REQUEST)

    def _is_clinical(self, target: Target) -> bool:
        """Return whether a word such as "follow-up" is for a visit, a test or a procedure."""
        text, index = self.text, self.targets.index(target)
        if words.IMAGING.search(text, max(target.start - 16, 0), target.end + 12):
            return False
        previous = self.targets[index - 1] if index else None
        if previous and previous.kind == TargetKind.CLINICAL:
            gap = text[previous.end : target.start]
            is_purpose = gap.endswith((" for ", " to ", " para ")) or (
                gap == " and " and target.text.startswith("further")
            )
            if is_purpose or not (SEPARATOR.search(gap) or words.CONJUNCTION.search(gap)):
                return True
        following = self.targets[index + 1] if index + 1 < len(self.targets) else None
        end = min(self.end, target.end + _CONTEXT_CHARACTERS)
        if following and following.kind == TargetKind.CLINICAL:
            gap = text[target.end : following.start]
            if len(gap) < 24 and not (SEPARATOR.search(gap) or words.CONJUNCTION.search(gap)):
                return not words.PURPOSE.search(gap)
        elif following and following.modalities:
            end = min(end, following.start)
        visit = words.CLINICIAN.search(text, target.end, end)
        # "As clinically indicated" is a condition, and "followed clinically" a visit.
        return visit is not None and not words.CONDITION.search(
            text, target.end, visit.end() + 12 * visit[0].endswith(("ly", "mente"))
        )

    def _find_cue(self, target: Target) -> Cue | None:
        """Return the predicate whose subject or object `target` is."""
        if negation := self._find_negation(target):
            return negation
        left = next((cue for cue in reversed(self._cues) if cue.start <= target.start), None)
        gap = self.text[left.end : target.start] if left else ""
        if left and (
            left.stance == Stance.DESCRIPTION
            or len(gap) > _MAX_CUE_DISTANCE
            or (left.has_subject and not MEANS.search(gap))
            or (left.stance == Stance.DENIAL and SEPARATOR.search(gap))
        ):
            left = None
        if left and left.stance != Stance.PAST and not SEPARATOR.search(gap.lstrip(":")):
            return left
        right = self._find_predicate(target)
        is_remote = right and right.stance == Stance.DESCRIPTION and right.start > target.end + 1
        return left if right is None or (left and is_remote) else right

    def _find_negation(self, target: Target) -> Cue | None:
        """Return the "no" of "no further imaging" or of "neither biopsy nor CT"."""
        start = max(self.start, target.start - _CONTEXT_CHARACTERS)
        for match in words.NEGATION.finditer(self.text, start, target.start):
            predicate, gap = self._find_predicate(target), self.text[match.end() : target.start]
            # One unknown adjective may intervene, as in "no immediate follow-up is needed".
            has_adjective = predicate and not any(
                match.start() < mention.end <= target.start for mention in target.passage.mentions
            )
            if _NEGATED_LIST.fullmatch(gap) or (
                has_adjective and _NEGATED_ADJECTIVE.fullmatch(gap)
            ):
                is_absent = predicate and predicate.stance == Stance.DESCRIPTION
                return Cue(*match.span(), Stance.DESCRIPTION if is_absent else Stance.DENIAL, False)
        return None

    def _find_predicate(self, target: Target) -> Cue | None:
        """Return the cue after `target` that has it as its subject."""
        cues = [c for c in self._cues if 0 <= c.start - target.end <= _MAX_CUE_DISTANCE]
        position = target.end
        for cue, following in zip_longest(cues, cues[1:]):
            gap = self.text[target.end : cue.start]
            is_subordinate = words.SUBORDINATOR.search(self.text, position, cue.start)
            position = cue.end
            if (is_subordinate and cue.stance != Stance.REQUEST) or (
                following and self._defers_to(target, cue, following)
            ):
                continue
            if cue.has_subject:
                is_relative = cue.stance == Stance.REQUEST and _RELATIVE_GAP.fullmatch(gap)
                is_advised = is_relative and words.ADVISING.search(self.text, cue.start, cue.end)
                return None if _COMMA_SPLICE.fullmatch(gap) and not is_advised else cue
            if not gap.endswith(("to ", "para ")):
                break
        return None

    def _defers_to(self, target: Target, cue: Cue, following: Cue) -> bool:
        """Return whether the second of two verbs after `target` is the one that decides.

        It is in "CT is more sensitive and is advised" and "the CT advised in May is not needed".
        """
        gap = self.text[cue.end : following.start]
        if not following.has_subject:
            return False
        if cue.stance == Stance.DESCRIPTION:
            return gap.endswith(" and ")
        is_participle = " " not in self.text[cue.start : cue.end]
        is_definite = _DEFINITE.search(self.get_text_before(target.start))
        is_separated = SEPARATOR.search(gap) or words.SUBORDINATOR.search(gap)
        return bool(is_participle and is_definite and not is_separated)

    def _find_owner(self, phrase: IntervalPhrase) -> Target:
        """Return the target that `phrase` qualifies, or else the one before it."""
        before = [target for target in self.targets if target.start <= phrase.start]
        after = self.targets[len(before) :]
        if not before:
            return next((target for target in after if not target.is_reference), after[0])
        is_adjective = phrase.is_periodic or not phrase.is_forward
        if (
            after
            and is_adjective
            and _ADJECTIVE_GAP.fullmatch(self.text, phrase.end, after[0].start)
        ):
            return after[0]
        # In "CT after antibiotics in 6 weeks", the treatment is no request of its own.
        owners = (
            target
            for target in reversed(before)
            if not (target.is_reference or _CIRCUMSTANCE.search(self.get_text_before(target.start)))
        )
        return next(owners, before[-1])
