"""Reduces a report's requests to its final recommendations.

A later statement can repeat an earlier one, continue its schedule, correct it or retract it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from firstread.models.statements.follow_up import advice_words as words
from firstread.models.statements.follow_up.passages import DOUBTFUL, UNLIKELY, Scope
from firstread.models.statements.follow_up.subjects import Subject
from firstread.models.statements.follow_up.targets import Target
from firstread.schema.recommendations import Recommendation, Recurrence
from firstread.text.patterns import compile_spaced, compile_words

_MAX_COMPARED_DRAFTS = 50
_REGIONS_WITH_SEVERAL_ORGANS = frozenset({"neck", "chest", "abdomen", "pelvis"})
_NEXT_STEP = compile_spaced(rf"[ ,]*(?:and |y )?(?:{words.LATER_STEP})\b")
_RISK_LEVEL = compile_spaced(r"\b(low|high|bajo|alto)(?:er)?[ -](?:risk|riesgo)")
_RISK = compile_words(r"risk|riesgo")


@dataclass(frozen=True, repr=False, eq=False)
class Draft:
    """A recommendation with the context that decides whether a later statement changes it."""

    statement: Recommendation
    target: Target
    subject: Subject

    @property
    def is_general(self) -> bool:
        """Whether it is about a class of patients or of findings."""
        passage = self.target.passage
        is_population = words.POPULATION.search(self.target.clause_text)
        return passage.scope == Scope.RULE or bool(is_population and not _RISK.search(passage.text))


class Drafts:
    """A report's recommendations so far. Statements are added in the order of writing."""

    def __init__(self) -> None:
        self._drafts: list[Draft] = []
        self._retracted_by_addendum: list[Draft] = []
        self._has_denial = False

    def _list_recent_indices(self) -> range:
        return range(len(self._drafts))[: -_MAX_COMPARED_DRAFTS - 1 : -1]

    def add_request(self, new: Draft) -> None:
        """Append `new`, or merge it into the draft that it repeats, continues or corrects."""
        for index in self._list_recent_indices():
            old = self._drafts[index]
            if merged := _merge_statements(old, new):
                is_new = merged.span == new.statement.span
                self._drafts[index] = replace(new if is_new else old, statement=merged)
                return
        self._drafts.append(new)

    def add_denial(self, denial: Target, subject: Subject) -> None:
        """Remove the draft that `denial` retracts. If it may mean several, they all need review."""
        self._has_denial = True
        drafts = self._drafts
        indices = [i for i in self._list_recent_indices() if _retracts(denial, subject, drafts[i])]
        if len(indices) == 1:
            draft = drafts.pop(indices[0])
            if _is_amended_by(denial, draft) and not draft.is_general:
                self._retracted_by_addendum.append(draft)
            return
        for index in indices:
            drafts[index] = replace(drafts[index], statement=_add_doubt(drafts[index].statement))

    def list_retractions(self) -> Iterator[Recommendation]:
        """Yield what an addendum retracts, unless it requests another examination in its place."""
        added = [
            draft.subject
            for draft in self._drafts[-_MAX_COMPARED_DRAFTS:]
            if draft.target.passage.is_addendum and not draft.statement.is_conditional
        ]
        for draft in self._retracted_by_addendum:
            if not any(_has_same_subject(draft.subject, subject) for subject in added):
                yield draft.statement

    def list_recommendations(self) -> Iterator[Recommendation]:
        """A general rule counts only if it is all that the report says about a finding."""
        specific = [draft.statement for draft in self._drafts if not draft.is_general]
        yield from specific
        modalities = {statement.modality for statement in specific}
        for draft in self._drafts:
            statement = draft.statement
            if not draft.is_general or self._has_denial or not draft.subject.has_finding:
                continue
            if draft.target.passage.scope == Scope.RULE and statement.modality not in modalities:
                yield _add_doubt(statement)
            elif not specific and statement.exam and not draft.target.hedge:
                yield _add_doubt(statement, UNLIKELY)


def _add_doubt(statement: Recommendation, probability: float = DOUBTFUL) -> Recommendation:
    probability = min(probability, statement.request_probability)
    return replace(statement, probability=probability, request_probability=probability)


def _is_amended_by(target: Target, draft: Draft) -> bool:
    return target.passage.is_addendum and not draft.target.passage.is_addendum


def _retracts(denial: Target, subject: Subject, draft: Draft) -> bool:
    is_retraction = _is_amended_by(denial, draft) or words.RETRACTION.search(denial.clause_text)
    if denial.has_condition or not is_retraction:
        return False
    if (
        denial.modalities
        and draft.statement.exam
        and draft.statement.modality not in denial.modalities
    ):
        return False
    # "CT in 3 months. The CT at 12 months is cancelled" rejects another examination.
    intervals = {phrase.interval for phrase in denial.intervals}
    if intervals and draft.statement.interval not in intervals:
        return False
    return not subject.is_stated or _has_same_subject(draft.subject, subject)


def _has_same_subject(first: Subject, second: Subject) -> bool:
    if first.regions and second.regions and set(first.regions).isdisjoint(second.regions):
        return False
    # One examination of a limb covers its bones and its tendons alike.
    is_single_site = _REGIONS_WITH_SEVERAL_ORGANS.isdisjoint(first.regions)
    return (
        is_single_site or not (first.anatomy and second.anatomy) or first.anatomy == second.anatomy
    )


def _merge_statements(old: Draft, new: Draft) -> Recommendation | None:
    """Return the one recommendation that both state, or None if they are two."""
    first, second = old.statement, new.statement
    if old.is_general != new.is_general:
        return None
    text = new.target.passage.text
    is_same_modality = not (first.exam and second.exam) or first.modality in second.modalities
    is_same_subject = _has_same_subject(old.subject, new.subject)
    if _is_amended_by(new.target, old):
        is_correction = is_same_modality or words.CORRECTION.search(text)
        if is_correction and (is_same_subject or not new.subject.is_stated):
            return _complete_statement(second, first)
    if not is_same_modality:
        return None
    if first.interval and second.interval and _NEXT_STEP.match(new.target.clause_text):
        steps, recurrences = [second.interval, *second.later_intervals], list(second.recurrences)
        # In "Then annually", the first interval is a period, and is not counted from the report.
        if recurrences and any(phrase.is_recurring for phrase in new.target.intervals[:1]):
            count = recurrences[0].repeat_count
            recurrences[0] = Recurrence(steps.pop(0), None if count is None else count + 1)
        return replace(
            first,
            later_intervals=(*first.later_intervals, *steps),
            recurrences=(*first.recurrences, *recurrences),
        )
    return _merge_repetition(old, new) if is_same_subject else None


def _merge_repetition(old: Draft, new: Draft) -> Recommendation | None:
    first, second = old.statement, new.statement
    earlier, later = old.target.passage, new.target.passage
    is_same_section = earlier.sentence.section == later.sentence.section
    is_same_interval = not (first.interval and second.interval) or first.interval == second.interval
    is_same_condition = first.is_conditional == second.is_conditional
    if len({*_RISK_LEVEL.findall(f"{old.target.clause_text} {new.target.clause_text}")}) > 1:
        # Every patient has one of the two risks, so only the interval is open.
        return replace(first, is_conditional=False, probability=DOUBTFUL)
    if is_same_section and not (is_same_interval and is_same_condition):
        return None
    # The later statement is the evidence, unless it says less.
    is_vaguer = first.exam and not (second.exam or second.interval)
    merged = _complete_statement(first, second) if is_vaguer else _complete_statement(second, first)
    if not is_same_interval:
        return _add_doubt(merged)
    return merged if is_same_condition else replace(merged, probability=DOUBTFUL)


def _complete_statement(main: Recommendation, other: Recommendation) -> Recommendation:
    """Return `main`, with the fields that only `other` states."""
    if other.exam and not main.exam:
        main = replace(main, exam=other.exam, exam_span=other.exam_span)
        main = replace(main, modalities=other.modalities, regions=other.regions or main.regions)
    if other.interval and not main.interval:
        main = replace(main, interval=other.interval, interval_span=other.interval_span)
        main = replace(main, later_intervals=other.later_intervals)
    return replace(
        main,
        finding=main.finding or other.finding,
        regions=main.regions or other.regions,
        recurrences=main.recurrences or other.recurrences,
        probability=max(main.probability, other.probability),
        request_probability=max(main.request_probability, other.request_probability),
    )
