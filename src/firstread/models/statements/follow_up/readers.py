"""The readers of the task `follow-up`."""

import math
import re
from collections.abc import Mapping
from itertools import islice

from firstread.models.candidates import order_candidates
from firstread.models.statements.follow_up.comparisons import score_prior_dates
from firstread.models.statements.follow_up.nodules import score_nodule_sizes
from firstread.models.statements.follow_up.passages import (
    DOUBTFUL,
    UNLIKELY,
    Passage,
    split_passages,
)
from firstread.models.statements.follow_up.recommendations import find_statements
from firstread.models.statements.reports import ParsedReport, create_value_output
from firstread.schema.outputs import Candidate, QuestionOutput
from firstread.schema.questions import Date, Duration, Number, Text
from firstread.schema.recommendations import FollowUpStatements, Recommendation
from firstread.text.patterns import fold_characters
from firstread.text.values import find_candidates

_NODULE_WORDS = ("lung", "nodul", "pulmonary")
_CORRECTION = re.compile(r"\b(?:error|correction|correcci[oó]n)\b", re.IGNORECASE)


def _split_report(report: ParsedReport) -> list[Passage]:
    return split_passages(report.document, report.mentions, report.model.lexicon)


def _find_report_statements(report: ParsedReport) -> FollowUpStatements:
    return find_statements(report.document, report.compute_once(_split_report))


def read_nodule_size(report: ParsedReport, _: str, question: Number) -> QuestionOutput:
    examination = report.compute_once(_find_report_statements).examination
    scores = score_nodule_sizes(
        report.document, report.compute_once(_split_report), examination, question
    )
    return _pick_candidate(report, scores, question.pick)


def read_prior_date(report: ParsedReport, _: str, question: Date) -> QuestionOutput:
    scores = score_prior_dates(report.document, report.compute_once(_split_report), question)
    return _pick_candidate(report, scores, question.pick)


def _pick_candidate(
    report: ParsedReport, scores: Mapping[Candidate, float], pick: str
) -> QuestionOutput:
    """Return an output whose answer is the most extreme candidate that qualifies."""
    qualifying = list(scores.values())
    log_odds = [math.log(p / (1 - p)) for p in qualifying]
    candidates, order = order_candidates(report.document.text, list(scores), log_odds, pick)
    probabilities, remaining, seen = {}, 1.0, set()
    for index in order:
        # Repetitions of a value are one piece of evidence, and the likeliest comes first.
        if (key := (candidates[index].value, candidates[index].comparator)) not in seen:
            seen.add(key)
            probabilities[candidates[index]] = remaining * qualifying[index]
            remaining *= 1 - qualifying[index]
    return create_value_output(probabilities)


def read_interval(report: ParsedReport, _: str, question: Duration) -> QuestionOutput:
    ranked, candidates = _rank_recommendations(report), {}
    durations = (
        {c.start: c for c in find_candidates(report.document.text, question)} if ranked else {}
    )
    for recommendation in ranked:
        if (span := recommendation.interval_span) and recommendation.interval:
            # `find_candidates` has the comparator, but does not know shorthand such as "6/52".
            months = recommendation.interval.lower_months
            value = months if question.decimals is None else round(months, question.decimals)
            candidates[recommendation] = durations.get(span[0], Candidate(*span, value))
    if candidates:
        return _select_main_answer(report, candidates)
    # A duration in the sentence of a recommendation may be its interval after all.
    unused = (
        duration
        for recommendation in ranked
        for start, duration in durations.items()
        if start in range(*recommendation.span)
    )
    return create_value_output(dict.fromkeys(islice(unused, 1), UNLIKELY))


def read_exam(report: ParsedReport, _: str, question: Text) -> QuestionOutput:
    recommendations = _rank_recommendations(report)
    return _select_main_answer(
        report, {r: Candidate(*r.exam_span, r.exam) for r in recommendations if r.exam_span}
    )


def _rank_recommendations(report: ParsedReport) -> list[Recommendation]:
    """Put a lung nodule's recommendation first, then the unconditional and the certain ones."""
    return sorted(
        report.compute_once(_find_report_statements).recommendations,
        key=lambda r: (
            r.request_probability < 0.5,
            not _is_for_nodule(r),
            r.is_conditional,
            r.request_probability <= DOUBTFUL,
        ),
    )


def _is_for_nodule(recommendation: Recommendation) -> bool:
    finding = fold_characters(recommendation.finding or "")
    return recommendation.region == "chest" and any(word in finding for word in _NODULE_WORDS)


def _select_main_answer(
    report: ParsedReport, candidates: Mapping[Recommendation, Candidate]
) -> QuestionOutput:
    """Answer with the first candidate. It goes to review if another has an equal claim."""
    if not candidates:
        return create_value_output({})
    (main, candidate), *others = candidates.items()
    # After a correction that was not applied, any other recommendation may be the valid one.
    has_correction = _CORRECTION.search(report.document.text)
    rank = _is_for_nodule(main), main.is_conditional
    rivals = [
        other
        for r, other in others
        if other.value != candidate.value
        and (has_correction or (_is_for_nodule(r), r.is_conditional) == rank)
    ]
    probability = main.request_probability
    if not rivals:
        return create_value_output({candidate: probability})
    return create_value_output(
        {candidate: probability * DOUBTFUL, rivals[0]: probability * (1 - DOUBTFUL)}
    )
