"""Combines the matches of findings in a batch of reports into answers, with their details.

An answer is one query on one report, and a candidate is one row that a query may match. Only the
matching runs once for each query. All the rest is array operations on every candidate at once.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from firstread.models.mention import packing
from firstread.models.mention.batch import ReportBatch, Rows
from firstread.models.mention.query import Query, find_maxima
from firstread.models.mention.report import (
    ADDENDUM_RANK,
    LEFT,
    PRESENT,
    RIGHT,
    UNCERTAIN,
    Flags,
    Floats,
    Indices,
)
from firstread.schema.mentions import ATTRIBUTES
from firstread.schema.outputs import Caveat, FindingDetails, FindingStatus, QuestionOutput

_MIN_PROBABILITY, _MAX_PROBABILITY = 1e-5, 1 - 1e-3
# An answer for a name outside the catalogue goes to review from this probability of error.
_OPEN_NAME_REVIEW_THRESHOLD = 0.1
_MIN_MATCH, _MIN_EVIDENCE_PROBABILITY = 0.1, 0.15
# Of several lesions, the details report the one that a reader must not miss, which is the last.
VALUE_PRIORITIES = {
    "change": (None, "stable", "better", "worse", "new"),
    "severity": (None, "mild", "moderate", "severe"),
}
_CAVEATS: tuple[Caveat, ...] = (
    "out_of_scope",
    "ambiguous_section",
    "conflicting_mentions",
    "unknown_name",
    "no_result",
)
_CAVEAT_SETS = [
    tuple(caveat for bit, caveat in enumerate(_CAVEATS) if mask >> bit & 1)
    for mask in range(2 ** len(_CAVEATS))
]
_STATUSES: tuple[FindingStatus, ...] = get_args(FindingStatus)
_NEGATED, _UNMENTIONED = _STATUSES.index("negated"), _STATUSES.index("unmentioned")
_DETAIL_VALUES = [
    np.array(values, object)
    for values in ((*_STATUSES, None), ATTRIBUTES["side"], *VALUE_PRIORITIES.values())
]
_create_details = lru_cache(4096)(FindingDetails)
NO_CANDIDATE = NO_STATUS = -1


class Details(NamedTuple):
    """The fields of `FindingDetails` as columns. An attribute that is not stated is 0."""

    statuses: Indices
    sides: Indices
    changes: Indices
    severities: Indices
    sizes: Floats

    def list_values(self) -> list[list[Any]]:
        """Return the columns, with the values that `FindingDetails` has."""
        sizes, size_indices = np.unique(self.sizes, return_inverse=True)
        # A size was stored in float32, which has six exact digits.
        size_values = np.array([float(f"{size:.6g}") or None for size in sizes.tolist()], object)
        pairs = zip((*_DETAIL_VALUES, size_values), (*self[:-1], size_indices), strict=True)
        return [values[indices].tolist() for values, indices in pairs]


class Scores:
    """The answers of some queries on a batch, with the index `query * report count + report`."""

    def __init__(self, queries: Sequence[Query], batch: ReportBatch) -> None:
        self._queries, self._batch = queries, batch
        self._count = len(queries) * batch.report_count
        found = [query.match_rows(batch) for query in queries]
        self._matches = [matches for _, matches in found]
        self._bounds = np.cumsum([0, *(len(row_ids) for row_ids, _ in found)])
        self.rows = batch.get_rows(np.concatenate([row_ids for row_ids, _ in found]))
        """The row of each candidate."""
        first_answers = np.arange(len(queries)) * batch.report_count
        self._answers = np.repeat(first_answers, np.diff(self._bounds)) + self.rows.owners
        self._best_matches = np.concatenate([matches.max(axis=0) for matches in self._matches])

        self._strengths = self._weigh_candidates(self.rows.final_by_side)
        self._max_strengths = self._find_maxima(self._strengths)
        probabilities = self._combine_strengths()
        log_odds = np.log(probabilities + _MIN_PROBABILITY) - np.log1p(-probabilities)
        self.logits = np.column_stack([np.zeros(self._count), log_odds]).astype(np.float32)
        self._is_yes = self.logits[:, 1] > 0
        self._is_matched = (
            np.maximum(probabilities, self._find_maxima(self._best_matches)) >= _MIN_MATCH
        )
        thresholds = np.minimum(self._max_strengths, 0.5)[self._answers]
        self._is_strong = self._is_yes[self._answers] & (self._strengths >= thresholds)
        """Whether a candidate supports a "yes"."""
        self._denials = self._weigh_candidates(self.rows.denied_by_side)
        self._is_negated = ~self._is_yes & self._find_any(self._denials > 0.5)
        self.caveat_masks = self._find_caveats(probabilities)

    def _weigh_candidates(self, by_side: Floats) -> Floats:
        """Return the strength of each candidate under the criterion that suits it best."""
        strengths: Floats = np.einsum("ij->i", by_side) * self._best_matches
        for index, rows in self._restricted_rows.items():
            own = slice(*self._bounds[index : index + 2])
            pairs = zip(self._queries[index].criteria, self._matches[index], strict=True)
            strengths[own] = np.max([c.weigh_rows(rows, by_side[own], m) for c, m in pairs], axis=0)
        return strengths

    @cached_property
    def _restricted_rows(self) -> dict[int, Rows]:
        """The candidates' rows of each query that requires an attribute."""
        return {
            index: self.rows.select_rows(slice(*self._bounds[index : index + 2]))
            for index, query in enumerate(self._queries)
            if any(criterion.required for criterion in query.criteria)
        }

    def _find_maxima(self, values: NDArray[Any]) -> NDArray[Any]:
        return find_maxima(values, self._answers, self._count)

    def _find_any(self, is_selected: Flags) -> Flags:
        """Return whether each answer has a selected candidate."""
        has_any = np.zeros(self._count, bool)
        has_any[self._answers[is_selected]] = True
        return has_any

    def _combine_strengths(self) -> NDArray[np.float64]:
        """Return the probabilities whose odds are the Euclidean norm of the candidates' odds.

        A repeated mention then adds a little certainty, and many weak matches add almost none.
        """
        clipped = np.minimum(self._strengths, _MAX_PROBABILITY, dtype=np.float64)
        odds = np.sqrt(np.bincount(self._answers, (clipped / (1 - clipped)) ** 2, self._count))
        probabilities: NDArray[np.float64] = odds / (1 + odds)
        return probabilities

    def _find_caveats(self, probabilities: NDArray[np.float64]) -> Indices:
        """Return a bit mask of `_CAVEATS` for each answer."""
        rows, is_yes, is_strong = self.rows, self._is_yes, self._is_strong
        is_stated = self._weigh_candidates(rows.stated_by_side) > 0.5
        # A "yes" is in doubt if all of its support is, and a "no" if any assertion is.
        is_ambiguous, is_conflicting = (
            np.where(is_yes, ~self._find_any(is_strong & ~flags), self._find_any(is_stated & flags))
            for flags in map(rows.has_flag, (packing.AMBIGUOUS, packing.CONTRADICTED))
        )
        is_addendum = rows.ranks == ADDENDUM_RANK
        is_earlier_yes = is_yes & ~self._find_any(is_strong & is_addendum)
        is_conflicting |= is_earlier_yes & self._tile_flags(packing.MAY_BE_WITHDRAWN)
        if is_addendum.any():
            is_conflicting |= is_earlier_yes & self._find_disputes(is_addendum)
        is_open, needs_review = np.array(
            [(q.has_open_name, any(c.needs_review for c in q.criteria)) for q in self._queries]
        ).T.repeat(self._batch.report_count, axis=1)
        is_doubtful = np.minimum(probabilities, 1 - probabilities) > _OPEN_NAME_REVIEW_THRESHOLD
        is_unknown = needs_review | is_open & is_doubtful
        masks = 2 * (is_ambiguous & ~self._is_negated) + 4 * is_conflicting + 8 * is_unknown
        masks = masks * self._is_matched + 16 * self._tile_flags(packing.NO_RESULT)
        return np.asarray(masks + self._tile_flags(packing.OUT_OF_SCOPE))

    def _tile_flags(self, flag: int) -> Flags:
        return np.tile(self._batch.has_flag(flag), len(self._queries))

    def _find_disputes(self, is_addendum: Flags) -> Flags:
        """Return whether an addendum denies each answer, in words that did not retract it."""
        is_certain = self._strengths >= 0.5
        by_side = self.rows.denied_by_side * is_addendum[:, None]
        # A denial on one side says nothing about a finding on the other.
        for side in (LEFT, RIGHT):
            asserted = self._find_maxima(self.rows.final_by_side[:, side] * is_certain)
            by_side[:, side] *= asserted[self._answers]
        return self._find_any(is_certain) & self._find_any(self._weigh_candidates(by_side) > 0.5)

    @cached_property
    def evidence(self) -> Indices:
        """The index in `rows` of each answer's evidence, or -1. An addendum takes precedence."""
        rows, answers, strengths = self.rows, self._answers, self._strengths.astype(np.float64)
        priorities = np.select(
            [self._is_yes[answers], self._is_negated[answers]],
            [
                self._is_strong * (4 * rows.ranks + 2 * _is_certain(rows) + strengths),
                (self._denials > 0.5) * (rows.ranks + self._denials),
            ],
            # A reviewer needs to see a near miss, and a calibration may turn it into a "yes".
            strengths * (strengths >= _MIN_EVIDENCE_PROBABILITY),
        )
        return _find_first_maxima(priorities, answers, self._count)

    def describe_answers(self, answers: Indices) -> Details:
        strong = np.flatnonzero(self._is_strong)
        attributes = _summarize_rows(self.rows, strong, self._answers[strong], self._count)
        statuses = np.where(self._is_negated, _NEGATED, _UNMENTIONED)
        statuses[self._is_yes] = ~_is_certain(self.rows)[self.evidence[self._is_yes]]
        return Details._make(column[answers] for column in (statuses, *attributes))

    def describe_supporting_rows(self) -> tuple[Indices, Details]:
        """Return the index in `rows` and the details of each support of a "yes"."""
        strong = np.flatnonzero(self._is_strong)
        attributes = _summarize_rows(self.rows, strong, np.arange(len(strong)), len(strong))
        return strong, Details((~_is_certain(self.rows)[strong]).astype(np.intp), *attributes)

    def get_caveats(self, answers: Indices) -> list[tuple[Caveat, ...]]:
        return [_CAVEAT_SETS[mask] for mask in self.caveat_masks[answers].tolist()]

    def list_outputs(self, states: Mapping[int, object]) -> list[QuestionOutput]:
        """Quote the evidence of the reports whose index is in `states`. The others get its span."""
        # Most answers have no candidate, and share one object.
        answers = np.flatnonzero((self._max_strengths > 0) | self._is_matched | self.caveat_masks)
        absent_logits = np.array([0, np.log(_MIN_PROBABILITY)], np.float32)
        absent = QuestionOutput(absent_logits, 1.0, details=FindingDetails("unmentioned"))
        outputs = [absent] * self._count
        for answer, (evidence, span), details, caveats in zip(
            answers.tolist(),
            self._list_evidence(answers, states),
            map(_create_details, *self.describe_answers(answers).list_values()),
            self.get_caveats(answers),
            strict=True,
        ):
            outputs[answer] = QuestionOutput(
                self.logits[answer],
                1.0,
                evidence=evidence,
                evidence_span=span,
                details=details,
                caveats=caveats,
            )
        return outputs

    def _list_evidence(
        self, answers: Indices, states: Mapping[int, object]
    ) -> list[tuple[str | None, tuple[int, int] | None]]:
        """Return each answer's quotation if its report is in `states`, and otherwise its span."""
        evidence: list[Any] = [(None, None)] * len(answers)
        positions = np.flatnonzero(self.evidence[answers] != NO_CANDIDATE)
        rows = self.rows.select_rows(self.evidence[answers[positions]])
        starts = rows.fields["start"]
        spans = zip(starts.tolist(), (starts + rows.fields["length"]).tolist(), strict=True)
        for position, span in zip(positions.tolist(), spans, strict=True):
            evidence[position] = None, span
        if states:
            indices = np.flatnonzero(np.isin(rows.owners, list(states)))
            rows = rows.select_rows(indices)
            own_states = map(states.__getitem__, np.unique(rows.owners).tolist())
            quotations = self._batch.quote_rows(rows, own_states)
            for position, quotation in zip(positions[indices].tolist(), quotations, strict=True):
                evidence[position] = quotation, None
        return evidence


def _is_certain(rows: Rows) -> Flags:
    return rows.statuses[:, PRESENT] >= rows.statuses[:, UNCERTAIN]


def _find_first_maxima(priorities: NDArray[Any], groups: Indices, group_count: int) -> Indices:
    """Return the index of each group's first item of highest positive priority, or -1."""
    maxima = find_maxima(priorities, groups, group_count)
    indices = np.flatnonzero((priorities > 0) & (priorities == maxima[groups]))
    found_groups, firsts = np.unique(groups[indices], return_index=True)
    best = np.full(group_count, NO_CANDIDATE)
    best[found_groups] = indices[firsts]
    return best


def _summarize_rows(
    all_rows: Rows, indices: Indices, groups: Indices, group_count: int
) -> list[NDArray[Any]]:
    """Return each group's side, change, severity and size. An addendum takes precedence."""
    rows = all_rows.select_rows(indices)
    is_addendum = rows.ranks == ADDENDUM_RANK
    # The indices of left and right are the two bits of bilateral.
    sides = np.zeros(group_count, np.intp)
    np.bitwise_or.at(sides, groups, rows.final_by_side.argmax(axis=1))
    columns = [
        np.array(list(map(VALUE_PRIORITIES[name].index, ATTRIBUTES[name])))[values.argmax(axis=1)]
        for name, values in (("change", rows.changes), ("severity", rows.severities))
    ]
    summary: list[NDArray[Any]] = [sides]
    for values in (*columns, rows.fields["size_mm"].copy()):
        amended = find_maxima(values * is_addendum, groups, group_count)
        summary.append(np.where(amended > 0, amended, find_maxima(values, groups, group_count)))
    return summary
