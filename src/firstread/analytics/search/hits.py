"""The reports or the lesions of a batch that a search lists, as columns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from firstread.analytics.search.deciding import UNDECIDED, Decisions
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.report import LEFT, RIGHT, UNCERTAIN, Indices
from firstread.models.mention.scoring import NO_CANDIDATE, NO_STATUS, Details, Scores
from firstread.schema.cases import Flags, Labels
from firstread.schema.outputs import Cell
from firstread.storage.scanning import ScannedRecord, Scanner


class Answers(NamedTuple):
    """A search's answers on a batch, after its exclusions. Each array has an item a report."""

    records: Sequence[ScannedRecord]
    decisions: Decisions
    """Those for the finding itself."""
    matches: Labels
    """1, 0 or `UNDECIDED`."""
    needs_review: Flags
    is_exclusion_doubtful: Flags
    batch: ReportBatch
    scanner: Scanner


class Hits:
    """Each column has one item for each hit. Load the evidence inside `open_search`."""

    def __init__(self, answers: Answers, is_listed: Flags, by_lesion: bool) -> None:
        self._answers, decisions = answers, answers.decisions
        scores, indices = decisions.scores, np.flatnonzero(is_listed)
        details = scores.describe_answers(indices)
        # A calibration or an annotation may have reversed the model's own decision.
        is_reversed = decisions.values[indices] != (details.statuses <= UNCERTAIN)
        for column in details:
            column[is_reversed] = 0
        details.statuses[is_reversed] = NO_STATUS
        evidence = np.where(decisions.is_overruled, NO_CANDIDATE, scores.evidence)[indices]
        columns: list[Any] = [indices, evidence, *details]
        if by_lesion:
            columns = _replace_with_lesions(columns, scores, answers.matches == 1)
        self._indices, self._evidence_rows, *detail_columns = columns
        self._details = Details._make(detail_columns)
        self.records = list(map(answers.records.__getitem__, self._indices.tolist()))
        self.is_annotated: list[int] = decisions.is_annotated[self._indices].astype(int).tolist()
        """Whether the answer for the finding is the reviewers'."""

    def list_matches(self) -> list[int]:
        """Return the indices of the hits that match. The others are listed for review."""
        matches: list[int] = np.flatnonzero(self._answers.matches[self._indices] == 1).tolist()
        return matches

    def list_answers(self) -> list[list[Cell]]:
        """Return the columns `match` and `p`, and then those of the details."""
        decisions, indices = self._answers.decisions, self._indices
        matches = self._answers.matches[indices].tolist()
        pairs = zip(
            decisions.values[indices].tolist(),
            decisions.probabilities[indices].tolist(),
            strict=True,
        )
        return [
            [None if match == UNDECIDED else match for match in matches],
            [None if value == UNDECIDED else float(f"{p:.6g}") for value, p in pairs],
            *self._details.list_values(),
        ]

    def list_reviews(self) -> list[str | None]:
        """Return the reasons for review, separated by semicolons."""
        answers, decisions = self._answers, self._answers.decisions
        reviews: list[str | None] = [None] * len(self._indices)
        positions = np.flatnonzero(answers.needs_review[self._indices])
        indices = self._indices[positions]
        for position, index, caveats in zip(
            positions.tolist(), indices.tolist(), decisions.scores.get_caveats(indices), strict=True
        ):
            reasons: list[str] = []
            if decisions.values[index] == UNDECIDED:
                reasons = ["undecided"]
            elif decisions.needs_review[index]:
                is_conflicting = bool(decisions.has_conflicting_annotation[index])
                reasons = [*caveats, *["conflicting_annotation"] * is_conflicting] or ["doubtful"]
            reasons += ["doubtful_exclusion"] * bool(answers.is_exclusion_doubtful[index])
            reviews[position] = ";".join(reasons)
        return reviews

    def load_evidence(self, selection: list[int] | slice = slice(None)) -> list[str | None]:
        """Return the evidence of the selected hits. It is most of a hit's cost."""
        row_indices = self._evidence_rows[selection]
        has_evidence = row_indices != NO_CANDIDATE
        records, decisions, *_, batch, scanner = self._answers
        rows = decisions.scores.rows.select_rows(row_indices[has_evidence])
        owners = [records[index] for index in np.unique(rows.owners).tolist()]
        with scanner.store.translate_parse_errors():
            quotations = iter(batch.quote_rows(rows, scanner.load_texts(owners)))
        return [next(quotations) if is_quoted else None for is_quoted in has_evidence.tolist()]


def _replace_with_lesions(columns: list[Any], scores: Scores, is_match: Flags) -> list[Any]:
    """Replace each match that has lesions with them. The columns are those of `_list_lesions`."""
    lesions = _list_lesions(scores)
    is_listed = is_match[lesions[0]]
    is_kept = ~np.isin(columns[0], lesions[0][is_listed])
    pairs = zip(columns, lesions, strict=True)
    joined = [np.concatenate([column[is_kept], own[is_listed]]) for column, own in pairs]
    order = np.argsort(joined[0], kind="stable")
    return [column[order] for column in joined]


def _list_lesions(scores: Scores) -> list[Any]:
    """Return each lesion's report, its index in `scores.rows`, and the columns of its details."""
    supports, details = scores.describe_supporting_rows()
    owners, ranks = scores.rows.owners[supports], scores.rows.ranks[supports]
    order = np.lexsort(np.array([ranks, owners]))
    owners, ranks, supports = owners[order], ranks[order], supports[order]
    details = Details._make(column[order] for column in details)
    is_lesion = _merge_restatements(owners, ranks.tolist(), details)
    return [column[is_lesion] for column in (owners, supports, *details)]


def _merge_restatements(owners: Indices, ranks: list[int], details: Details) -> Flags:
    """Return whether each support is a lesion, and complete its `details` in place.

    A mention in the impression or an addendum restates a lesion of an earlier section, unless its
    side or its size differs. It then only supplies the details that the earlier one lacks. The
    supports are ordered by report, and then by rank.
    """
    is_lesion = np.ones(len(owners), bool)
    columns: Sequence[Any] = details[1:]
    sides, _, _, sizes = attributes = [column.tolist() for column in columns]
    bounds = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()
    for start, end in pairwise(bounds):
        if ranks[start] == ranks[end - 1]:
            continue
        lesions = [start]
        for later in range(start + 1, end):
            restated = [
                earlier
                for earlier in lesions
                if ranks[earlier] < ranks[later]
                and (sizes[earlier] == sizes[later] or not (sizes[earlier] and sizes[later]))
                and {sides[earlier], sides[later]} != {LEFT, RIGHT}
            ]
            if not restated:
                lesions.append(later)
                continue
            is_lesion[later] = False
            for values in attributes if len(restated) == 1 else ():
                values[restated[0]] = values[restated[0]] or values[later]
    for column, values in zip(columns, attributes, strict=True):
        column[:] = values
    return is_lesion
