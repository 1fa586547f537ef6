"""Finds a report's follow-up recommendations, and the statements that end follow-up.

`read_follow_up` is the entry point. `passages` sets guidelines aside, `targets` and `requests`
read each clause, `subjects` adds the finding and the region, and `revisions` reconciles the
statements of one report.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from firstread.models.mention import packing
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.lexicon import Lexicon
from firstread.models.statements.follow_up import advice_words as words
from firstread.models.statements.follow_up.advice_words import Stance
from firstread.models.statements.follow_up.examinations import describe_examination
from firstread.models.statements.follow_up.intervals import (
    TIME_WORD,
    IntervalPhrase,
    find_intervals,
    parse_schedule,
)
from firstread.models.statements.follow_up.passages import (
    CERTAIN,
    DOUBTFUL,
    Passage,
    Scope,
    split_passages,
)
from firstread.models.statements.follow_up.prefilter import may_have_statements
from firstread.models.statements.follow_up.requests import find_requests
from firstread.models.statements.follow_up.revisions import Draft, Drafts
from firstread.models.statements.follow_up.subjects import Subject, find_subject
from firstread.models.statements.follow_up.targets import Target, list_targets
from firstread.schema.recommendations import (
    Cancellation,
    Examination,
    FollowUpStatements,
    Recommendation,
)
from firstread.text.document import Document
from firstread.text.patterns import compile_spaced, compile_words
from firstread.text.sections import Role

_CAVEAT_FLAGS: dict[Literal["out_of_scope", "no_result"], int] = {
    "out_of_scope": packing.OUT_OF_SCOPE,
    "no_result": packing.NO_RESULT,
}
_OTHER_MODALITY = compile_words(
    r"(?:further|additional|dedicated|cross[ -]sectional|advanced)(?: \w+)? (?:imaging|evaluation"
    r"|assessment|characteri[sz]ation|work-?up|investigation|stud\w+)(?!.*\bviews?\b)"
    r"|pruebas de imagen"
)
_CHANGE_OVER_TIME = compile_words(r"resol\w+|e?stab\w+|clear\w+|interval|short[ -]term|evolutivo")
_TIMING = compile_spaced(
    r"(?:this|it|that|these|ideally|preferably|timing|time ?frame|interval|due|when|suggested"
    r"|the (?:\w+ )?(?:interval|timing)|recommended|plazo|intervalo|debe\w*|\w+mente)\b"
)
_CLINICAL = compile_words(words.CLINICAL)
_SENTENCE_END = compile_spaced(r"[a-z]{4}\. ")
_IMPOSSIBLE = compile_words(r"contraindica\w+|poss?ible|feasible|cannot|declin\w+|refus\w+")
_CLEARLY_OPTIONAL = compile_spaced(r"optional|opcional|could|may|might|podria|possib")


def read_follow_up(
    document: Document, mentions: bytes, lexicon: Lexicon, exam: str | None = None
) -> FollowUpStatements:
    """Return what `document` states about follow-up imaging.

    `mentions` is its packed mentions, as a store has them, and `lexicon` is that of the model
    that packed them. `exam` is the examination's name, if the record has one.
    """
    batch = ReportBatch([mentions])
    passages = split_passages(document, batch.get_rows(np.arange(batch.mention_count)), lexicon)
    caveats = tuple(name for name, flag in _CAVEAT_FLAGS.items() if batch.has_flag(flag)[0])
    return replace(find_statements(document, passages, exam), caveats=caveats)


def find_statements(
    document: Document, passages: Sequence[Passage], exam: str | None = None
) -> FollowUpStatements:
    """Implement `read_follow_up` for the `passages` of `document`."""
    examination = describe_examination(exam, document)
    if not may_have_statements(document):
        return FollowUpStatements(examination)
    targets = find_requests(passages, examination)
    drafts, cancellations = Drafts(), []
    # An addendum may be printed above the report that it corrects.
    for target in sorted(filter(_is_stated_now, targets), key=lambda t: t.passage.is_addendum):
        subject = find_subject(document, target, passages, examination)
        if target.stance == Stance.REQUEST:
            statement = _create_recommendation(document, passages, target, subject, examination)
            drafts.add_request(Draft(statement, target, subject))
        elif target.passage.scope == Scope.PATIENT and target.passage.is_current:
            cancellations.append(_create_cancellation(document, target, subject))
            drafts.add_denial(target, subject)
    return FollowUpStatements(
        examination,
        tuple(sorted(drafts.list_recommendations(), key=lambda r: r.exam_span or r.span)),
        tuple(sorted(cancellations, key=lambda cancellation: cancellation.span)),
        tuple(drafts.list_retractions()),
    )


def _is_stated_now(target: Target) -> bool:
    """Advice in the history is the reason for this examination, unless that section has ended."""
    passage = target.passage
    if passage.is_current:
        return True
    if passage.sentence.role == Role.HISTORY and words.ADVICE_HEADING.match(passage.text):
        return "\n" in passage.gap
    is_explicit = target.cue or any(phrase.is_forward for phrase in target.intervals)
    return passage.may_be_current and bool(is_explicit)


def _create_recommendation(
    document: Document,
    passages: Sequence[Passage],
    target: Target,
    subject: Subject,
    examination: Examination,
) -> Recommendation:
    passage, clause = target.passage, target.clause_text
    timed, phrases = _find_schedule(target, passages)
    steps = [phrase for phrase in phrases if not phrase.is_gestational]
    # "Annual CT, starting in 3 months" is first due in 3 months.
    if len(steps) == 2 and steps[0].is_recurring and _is_earlier_start(*steps):
        steps.reverse()
    first = steps[0] if steps else None
    schedule = parse_schedule(timed.text, steps, clause)
    interval_span = timed.to_document_span(first.start, first.end) if first else None
    target_span = passage.to_document_span(target.start, target.end)
    modalities = tuple(target.modalities)
    if not modalities and (steps or not _OTHER_MODALITY.search(clause)):
        modalities = examination.modalities[:1]
    # A bare "follow-up" may mean a visit.
    is_imaging = target.modalities or phrases or words.IMAGING.search(clause)
    is_clear = passage.is_current and (is_imaging or _CHANGE_OVER_TIME.search(clause))
    probability = min(target.probability, CERTAIN if is_clear else DOUBTFUL)
    # "Consider CT" and "could be followed in a year" can be meant as requests.
    hedge = None if target.has_condition else target.hedge
    is_vague = hedge and "option" not in hedge and (steps or not _CLEARLY_OPTIONAL.search(hedge))
    is_doubtful = is_vague or subject.is_doubtful or len(steps) < len(phrases) or not modalities
    # Without its stated time, the recommendation would get the default due date.
    if not steps and (time := TIME_WORD.search(clause)):
        is_doubtful = is_doubtful or not _CLINICAL.search(clause, 0, time.start())
    return Recommendation(
        span=(passage.sentence.start, timed.sentence.end),
        evidence=document.get_evidence(
            target_span[0], max(target_span, interval_span or target_span)[1]
        ),
        finding=subject.finding,
        is_finding_ambiguous=subject.is_ambiguous,
        modalities=modalities,
        regions=subject.regions,
        probability=min(probability, DOUBTFUL if is_doubtful else CERTAIN),
        request_probability=probability,
        exam=document.get_source_text(*target_span) if target.modalities else None,
        exam_span=target_span if target.modalities else None,
        interval=first.interval if first else None,
        interval_span=interval_span,
        later_intervals=schedule.later_intervals,
        recurrences=schedule.recurrences,
        is_conditional=target.has_condition or bool(hedge and not (hedge == "can" and steps)),
    )


def _is_earlier_start(period: IntervalPhrase, other: IntervalPhrase) -> bool:
    is_earlier = other.interval.upper_months < period.interval.upper_months
    return is_earlier and other.is_forward and not (other.is_recurring or other.is_periodic)


def _find_schedule(
    target: Target, passages: Sequence[Passage]
) -> tuple[Passage, list[IntervalPhrase]]:
    """Return the intervals with their passage, which may be "This should be done in 6 weeks"."""
    passage = target.passage
    # A duration before the stated interval is of something else, such as a course of steroids.
    due = next((p.start for p in target.intervals if p.is_forward and not p.is_periodic), 0)
    phrases = [
        phrase
        for phrase in target.intervals
        if not (phrase.is_treatment or _SENTENCE_END.search(passage.text, phrase.end, target.start))
        and (phrase.start >= due or phrase.is_forward or abs(target.start - phrase.end) < 12)
    ]
    if phrases := phrases or [phrase for phrase in target.intervals if phrase.is_forward]:
        return passage, phrases
    for following in passages[passage.index + 1 : passage.index + 2]:
        text = following.text
        if _TIMING.match(text) and all("interval" in t.text for t in list_targets(following)):
            is_field = ":" in text or "interval" in text
            if phrases := [p for p in find_intervals(text, False) if p.is_forward or is_field]:
                return following, phrases
    return passage, []


def _create_cancellation(document: Document, target: Target, subject: Subject) -> Cancellation:
    passage = target.passage
    # If an examination is impossible, the finding may still need follow-up.
    is_doubtful = target.has_condition or _IMPOSSIBLE.search(target.clause_text)
    return Cancellation(
        span=(passage.sentence.start, passage.sentence.end),
        evidence=document.get_evidence(*passage.to_document_span(target.start, target.end)),
        finding=subject.finding,
        is_finding_ambiguous=subject.is_ambiguous,
        modalities=tuple(target.modalities),
        regions=subject.regions,
        probability=DOUBTFUL if is_doubtful or subject.is_doubtful else CERTAIN,
    )
