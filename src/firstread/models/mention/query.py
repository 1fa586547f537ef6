"""Compiles a finding into criteria, and weighs the rows that they match by their attributes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from firstread.models.mention.batch import ReportBatch, Rows
from firstread.models.mention.lexicon import Lexicon
from firstread.models.mention.manifest import MatcherWeights
from firstread.models.mention.matching import (
    ConceptMatcher,
    Matcher,
    Matches,
    NameEncoder,
    OpenNameMatcher,
)
from firstread.models.mention.names import NameParser, ParsedName
from firstread.models.mention.report import BILATERAL, LEFT, RIGHT, UNSTATED, Flags, Floats, Indices
from firstread.schema.errors import QuestionError
from firstread.schema.mentions import ATTRIBUTES
from firstread.schema.questions import Finding

# A mention that leaves a required attribute unstated gets this weight. For a side it is a "no"
# that goes to review, because the finding is on some side.
_UNSTATED_WEIGHTS = {"side": 0.3, "change": 0.0, "severity": 0.05}

_Requirements = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Criterion:
    """One name of a finding, with the attributes that it requires."""

    matcher: Matcher
    required: _Requirements
    """The accepted values of `side`, `change` or `severity`."""
    needs_review: bool = False

    def weigh_rows(self, rows: Rows, by_side: Floats, matches: Floats) -> Floats:
        """Return the probability that each row matches, is asserted and has the attributes.

        `by_side` is the (rows, sides) probability that a row is asserted on each side.
        """
        for name, probabilities in (("change", rows.changes), ("severity", rows.severities)):
            if name in self.required:
                matches = matches * (probabilities @ self._get_value_weights(name))
        if "side" not in self.required:
            return np.asarray(np.einsum("ij->i", by_side) * matches)
        strengths = by_side * matches[:, None]
        weighted: Floats = strengths @ self._get_value_weights("side")
        if "bilateral" in self.required["side"] and len(strengths):
            # One mention on each side is as good as a bilateral one.
            count = int(rows.owners.max()) + 1
            left, right = (find_maxima(strengths[:, s], rows.owners, count) for s in (LEFT, RIGHT))
            both = np.minimum(left, right)[rows.owners]
            weighted += np.minimum(strengths[:, LEFT] + strengths[:, RIGHT], both)
        return weighted

    def _get_value_weights(self, name: str) -> Floats:
        weights = np.array([value in self.required[name] for value in ATTRIBUTES[name]], np.float32)
        weights[UNSTATED] = _UNSTATED_WEIGHTS[name]
        if name == "side":
            weights[BILATERAL] = 1
        return weights


@dataclass(frozen=True)
class Query:
    """A finding, compiled for scoring."""

    criteria: Sequence[Criterion]
    exclusions: Sequence[Criterion]

    @classmethod
    def from_finding(
        cls, finding: Finding, parser: NameParser, encode_name: NameEncoder, weights: MatcherWeights
    ) -> "Query":
        """Raises `QuestionError` if a name has no meaning, or contradicts the finding's fields."""
        lexicon = parser.lexicon
        names = [p for name in (finding.name, *finding.synonyms) for p in parser.parse_name(name)]
        exclusions = [parsed for name in finding.exclusions for parsed in parser.parse_name(name)]
        # Removing these concepts is exact. Subtracting a match would cancel half of a compound.
        plain = [name for name in exclusions if name.is_known and not name.attributes]
        is_excluded = lexicon.select_descendants(c for name in plain for c in name.concepts)

        def create_criteria(
            names: Iterable[ParsedName], fields: _Requirements, is_allowed: Flags
        ) -> list[Criterion]:
            criteria = []
            known: dict[tuple[Any, ...], list[ParsedName]] = {}
            for name in names:
                required = _merge_attributes(name, fields)
                if name.is_known:
                    known.setdefault(tuple(sorted(required.items())), []).append(name)
                else:
                    matcher = OpenNameMatcher(name, lexicon, encode_name, weights)
                    criteria.append(Criterion(matcher, required, name.needs_review))
            for items, group in known.items():
                selected = lexicon.select_descendants(c for name in group for c in name.concepts)
                if not (selected := selected & is_allowed).any():
                    raise QuestionError(f"The exclusions of '{finding.name}' exclude all of it.")
                concepts = ConceptMatcher(selected.astype(np.float32))
                criteria.append(
                    Criterion(concepts, dict(items), any(n.needs_review for n in group))
                )
            return criteria

        if all(name.is_known for name in names):
            exclusions = [name for name in exclusions if name not in plain]
        exclusions += _list_modified_names(plain, names, lexicon)
        fields = {"side": (finding.side,) if finding.side else (), "change": finding.change}
        return cls(
            create_criteria(names, fields, ~is_excluded),
            create_criteria(exclusions, {}, np.ones_like(is_excluded)),
        )

    @cached_property
    def has_open_name(self) -> bool:
        criteria = (*self.criteria, *self.exclusions)
        return any(isinstance(criterion.matcher, OpenNameMatcher) for criterion in criteria)

    def match_rows(self, batch: ReportBatch) -> Matches:
        """Return the rows that may match, and the (criteria, rows) matches less any exclusion's."""
        found = [criterion.matcher.match_rows(batch) for criterion in self.criteria]
        row_ids, matches = found[0][0], found[0][1][None]
        if len(found) > 1:
            row_ids = np.unique(np.concatenate([ids for ids, _ in found]))
            matches = np.array([align_matches(part, row_ids) for part in found])
        for exclusion in self.exclusions if len(row_ids) else ():
            excluded_ids, excluded = exclusion.matcher.match_rows(batch)
            rows = batch.get_rows(excluded_ids)
            sides = rows.sides.copy()
            if exclusion.required.get("side") in (("left",), ("right",)):
                sides[:, BILATERAL] = 0  # The other side remains.
            excluded = exclusion.weigh_rows(rows, sides, excluded)
            matches = np.maximum(matches - align_matches((excluded_ids, excluded), row_ids), 0)
        return row_ids, matches


def _list_modified_names(
    exclusions: Sequence[ParsedName], names: Sequence[ParsedName], lexicon: Lexicon
) -> list[ParsedName]:
    """Return the exclusions that are one of `names` plus a modifier, as names with a qualifier.

    An "old rib fracture" has the concept of a rib fracture, so removing the concept of an old
    fracture does not exclude it. Its words do.
    """
    organs = {
        name.text: {lexicon.concepts[c].anatomy for c in name.concepts}
        for name in (*exclusions, *names)
    }
    return [
        replace(
            excluded, concepts=name.concepts, qualifiers=frozenset(excluded.terms) - set(name.terms)
        )
        for excluded in exclusions
        for name in names
        if set(name.terms) < set(excluded.terms) and organs[name.text] == organs[excluded.text]
    ]


def align_matches(matches: Matches, row_ids: Indices, default: float = 0) -> Floats:
    """Return the value in `matches` of each of the ascending `row_ids`, or `default`."""
    _, sources, targets = np.intersect1d(matches[0], row_ids, True, return_indices=True)
    aligned = np.full(len(row_ids), default, np.float32)
    aligned[targets] = matches[1][sources]
    return aligned


def find_maxima(values: Floats, groups: Indices, group_count: int) -> Floats:
    """Return the maximum of the non-negative `values` in each group, or 0 for an empty group."""
    maxima = np.zeros(group_count, values.dtype)
    np.maximum.at(maxima, groups, values)
    return maxima


def _merge_attributes(name: ParsedName, fields: _Requirements) -> _Requirements:
    required = {attribute: values for attribute, values in fields.items() if values}
    for attribute, values in name.attributes.items():
        accepted = required.get(attribute, values)
        if not (shared := tuple(value for value in values if value in accepted)):
            raise QuestionError(
                f"The finding '{name.text}' contradicts its {attribute}, {' or '.join(accepted)}."
            )
        required[attribute] = shared
    return required
