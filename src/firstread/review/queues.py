"""Select the next record to review in each mode, and measure agreement and audit error rates.

A mode's state is a boolean mask of shape (questions, records). New annotations update only the
columns of the records that they affect, so selecting a record takes a few array operations and no
query, even in a large archive.
"""

import hashlib
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from firstread.runs.annotations import (
    AnnotationResolver,
    compute_blind_consensus,
    compute_consensus,
    get_comparison_key,
    resolve_annotations,
)
from firstread.schema.outputs import get_value_key
from firstread.schema.task import Task
from firstread.storage.annotations import AnnotationEvent, AnnotationStore, CaseId, ReviewMode
from firstread.storage.store import Store

_Mask = NDArray[np.bool_]
_Indices = NDArray[np.intp]

_KEY_BYTES = 16
_Z_95 = 1.959964


class ReviewQueues:
    """The queues of one revision of a store. A record is identified by its index in the store."""

    def __init__(self, store: Store, annotation_store: AnnotationStore, seed: int) -> None:
        self.revision, self.metadata, self._seed = store.revision, store.get_metadata(), seed
        self.resolver = resolve_annotations(store, annotation_store)
        self.question_indices = {name: i for i, name in enumerate(self.metadata.task.questions)}
        self._amended_records: dict[int, tuple[str, bytes]] = {}
        # Few distinct `review` cells occur, so each is parsed once and referenced by index.
        review_cells: dict[str | None, int] = {}
        key_bytes, id_hashes, cell_indices = bytearray(), array("Q"), array("I")
        folded_id_hashes = array("q")
        for index, (record_id, key, review_cell) in enumerate(store.iterate_review_flags()):
            key_bytes += key or bytes(_KEY_BYTES)
            id_hashes.append(_hash_text(record_id))
            folded_id_hashes.append(hash(record_id.casefold()))
            cell_indices.append(review_cells.setdefault(review_cell, len(review_cells)))
            if key and record_id in self.resolver.superseded_keys:
                self._amended_records[index] = (record_id, key)
        keys = np.frombuffer(key_bytes, f"S{_KEY_BYTES}")
        self._id_hashes = np.asarray(id_hashes, np.uint64)
        self._folded_id_hashes = np.asarray(folded_id_hashes, np.int64)
        self._key_order = np.argsort(keys, kind="stable")
        self._sorted_keys = keys[self._key_order]
        self._initial_masks = _build_initial_masks(
            self.metadata.task, review_cells, np.asarray(cell_indices), has_content=keys != b""
        )
        self._pending_masks: dict[tuple[ReviewMode, str], _Mask] = {}
        self._shuffle_keys = _compute_shuffle_keys(self._id_hashes)
        self._orders: dict[ReviewMode, _Indices] = {"queue": np.arange(len(self))}

    def __len__(self) -> int:
        return len(self._id_hashes)

    def get_initial_mask(self, mode: ReviewMode) -> _Mask:
        """Return the questions that would be pending in `mode` if there were no annotations."""
        return self._initial_masks[mode]

    def get_pending_mask(self, mode: ReviewMode, reviewer: str) -> _Mask:
        """Return the pending questions. Each blind mode has a mask for each reviewer."""
        mask_key = (mode, "" if mode == "queue" else reviewer.casefold())
        if mask_key not in self._pending_masks:
            self._pending_masks[mask_key] = self._initial_masks[mode].copy()
            self._update_mask(*mask_key, set(self.resolver.annotation_store.by_annotation_key))
        return self._pending_masks[mask_key]

    def select_records(self, mask: _Mask, question: str | None) -> _Mask:
        """Reduce `mask` to shape (records,), for `question` or, if it is None, for any question."""
        return np.asarray(mask[self.question_indices[question]] if question else mask.any(axis=0))

    def find_next_index(
        self, mode: ReviewMode, is_pending: _Mask, after: int | None, leased: Sequence[int] = ()
    ) -> int | None:
        """Return the first pending record that follows the record `after` in the order of `mode`.

        The search wraps around to skipped records. It returns one of the `leased` records, which
        other reviewers have open, only if no other record is pending.
        """
        order, is_available = self.get_order(mode), is_pending.copy()
        is_available[list(leased)] = False
        is_candidate = (is_available if is_available.any() else is_pending)[order]
        start = 0 if after is None else int((order == after).argmax()) + 1
        start = start if is_candidate[start:].any() else 0
        return int(order[start + is_candidate[start:].argmax()]) if is_candidate.any() else None

    def find_by_id(self, record_id: str) -> _Indices:
        return np.flatnonzero(self._id_hashes == np.uint64(_hash_text(record_id)))

    def search_ids(self, record_id: str) -> list[int]:
        """Return the records that have `record_id` in any letter case, exact matches first."""
        folded = np.flatnonzero(self._folded_id_hashes == hash(record_id.casefold()))
        return list(dict.fromkeys([*self.find_by_id(record_id).tolist(), *folded.tolist()]))

    def list_annotated_indices(
        self, mode: ReviewMode, reviewer: str, question: str | None
    ) -> list[int]:
        """Return the records that `reviewer` annotated in `mode`, in order of first annotation."""
        case_ids = dict.fromkeys(
            a.event.case_id
            for a in sorted(self.resolver, key=lambda annotation: annotation.event_id)
            if a.reviewer_key == reviewer.casefold()
            and self.counts_toward_mode(a.event, mode)
            and question in (None, a.answer.question)
        )
        matches = (self.find_by_annotation_key(key, record_id) for record_id, key in case_ids)
        return [index for indices in matches for index in indices.tolist()]

    def find_by_annotation_key(self, key: bytes, record_id: str | None = None) -> _Indices:
        """Return the records with that content and, if `record_id` is given, with that id."""
        query = np.array([key], self._sorted_keys.dtype)
        start = self._sorted_keys.searchsorted(query, "left")[0]
        indices = self._key_order[start : self._sorted_keys.searchsorted(query, "right")[0]]
        if record_id is not None:
            indices = indices[self._id_hashes[indices] == np.uint64(_hash_text(record_id))]
        return indices

    def update_masks(self, changed_keys: set[bytes]) -> None:
        """Recompute the pending questions of the texts whose annotations have changed."""
        for mode, reviewer_key in self._pending_masks if changed_keys else ():
            self._update_mask(mode, reviewer_key, changed_keys)

    def _update_mask(self, mode: ReviewMode, reviewer_key: str, changed_keys: set[bytes]) -> None:
        mask, rows = self._pending_masks[mode, reviewer_key], self.question_indices
        if mode == "queue":
            self._update_queue_mask(mask, changed_keys)
            return
        for key in changed_keys:
            indices, annotations = self.find_by_annotation_key(key), self.resolver.list_current(key)
            mask[:, indices] = self._initial_masks[mode][:, indices]
            if mode == "second":
                answered = {
                    a.answer.question for a in annotations if a.reviewer_key == reviewer_key
                }
                for name in {a.answer.question for a in annotations} - answered:
                    mask[rows[name], indices[:1]] = True
                continue
            # A case whose annotation is not blind stays pending for the other reviewers.
            annotations = [
                a
                for a in annotations
                if self.counts_toward_mode(a.event, mode)
                and (a.event.is_blind or a.reviewer_key == reviewer_key)
            ]
            record_ids = {annotation.event.record_id for annotation in annotations}
            columns = {
                record_id: self.find_by_annotation_key(key, record_id) for record_id in record_ids
            }
            for annotation in annotations:
                mask[rows[annotation.answer.question], columns[annotation.event.record_id]] = False

    def _update_queue_mask(self, mask: _Mask, changed_keys: set[bytes]) -> None:
        resolver, rows = self.resolver, self.question_indices
        # An amended record also depends on the annotations of its earlier content.
        changed_keys = changed_keys | {
            key
            for record_id, key in self._amended_records.values()
            if changed_keys & resolver.superseded_keys[record_id]
        }
        for key in changed_keys:
            indices = self.find_by_annotation_key(key)
            mask[:, indices] = self._initial_masks["queue"][:, indices]
            for name, consensus in resolver.get_consensus(key).items():
                mask[rows[name], indices] = consensus.is_disputed
            for name in resolver.find_stale_questions("", key):
                mask[rows[name], indices] = True
        for index, (record_id, key) in self._amended_records.items():
            for name in (
                resolver.find_stale_questions(record_id, key) if key in changed_keys else ()
            ):
                mask[rows[name], index] = True

    def counts_toward_mode(self, event: AnnotationEvent, mode: ReviewMode) -> bool:
        """Return whether `event` was made in `mode` and, for an audit, on the current model.

        An audit does not carry over, because another model accepts a different set of answers.
        """
        is_same_configuration = event.configuration_key == self.metadata.configuration_key
        return event.mode == mode and (mode != "audit" or is_same_configuration)

    def get_order(self, mode: ReviewMode) -> _Indices:
        """Return the indices of all records, in the order in which `mode` presents them."""
        if mode not in self._orders:
            # SplitMix64's finalizer makes the orders of different modes and seeds independent.
            keys = self._shuffle_keys ^ np.uint64(_hash_text(f"{mode} {self._seed}"))
            for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
                keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
            self._orders[mode] = np.argsort(keys, kind="stable")
        return self._orders[mode]


def _build_initial_masks(
    task: Task, review_cells: Iterable[str | None], cell_indices: _Indices, has_content: _Mask
) -> dict[ReviewMode, _Mask]:
    """Record i has `review_cells[cell_indices[i]]`, which is None if it has no answers."""

    def build_mask(name_sets: list[set[str]]) -> _Mask:
        by_cell = np.array([[name in names for name in task.questions] for names in name_sets])
        return np.ascontiguousarray(by_cell[cell_indices].T)

    flagged = [set(task.questions if cell is None else cell.split(";")) for cell in review_cells]
    is_queued = build_mask([names | _find_undecided_inputs(task, names) for names in flagged])
    return {
        "queue": is_queued & has_content,
        "sample": np.broadcast_to(has_content, is_queued.shape),
        "audit": ~build_mask(flagged) & has_content,
        "second": np.broadcast_to(False, is_queued.shape),
    }


def _find_undecided_inputs(task: Task, flagged: set[str]) -> set[str]:
    """Return the compared values of each rule that is flagged although none of its inputs is."""
    return {
        condition.of
        for name, rule in task.rules.items()
        if name in flagged and flagged.isdisjoint(condition.of for condition in rule.conditions)
        for condition in rule.conditions
        if condition.limits
    }


def _compute_shuffle_keys(id_hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return keys that depend only on the id, so that the sample order survives added records.

    A repeated or empty id is mixed with the record's index, so that its records are not adjacent.
    """
    offsets = np.arange(len(id_hashes), dtype=np.uint64)
    offsets[np.unique(id_hashes, return_index=True)[1]] = 0
    return id_hashes + offsets * np.uint64(0x9E3779B97F4A7C15)


def _hash_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


@dataclass(frozen=True)
class Agreement:
    reviewers: tuple[str, str]
    question: str
    case_count: int
    agreed_count: int
    kappa: float | None


@dataclass(frozen=True)
class ErrorRate:
    error_count: int
    total_count: int
    interval: tuple[float, float]


@dataclass(frozen=True)
class AuditResult:
    by_answer: ErrorRate
    by_case: ErrorRate
    """A case is an error if any of its audited answers is."""
    by_question: dict[str, ErrorRate]
    undecided_count: int
    """The number of disputed and "cannot tell" answers, which every rate excludes."""


def compute_agreements(resolver: AnnotationResolver) -> Iterator[Agreement]:
    """Yield the agreement of each pair of reviewers on each question.

    An annotation that resolved a dispute is excluded, because it is not independent.
    """
    pairs: dict[tuple[str, str, str], list[tuple[Hashable, Hashable]]] = defaultdict(list)
    names = {a.reviewer_key: a.event.reviewer for a in resolver.annotation_store}
    for key in resolver.annotation_store.by_annotation_key if len(names) > 1 else ():
        independent = (a for a in resolver.list_current(key) if not a.answer.resolves_dispute)
        for question, consensus in compute_consensus(independent).items():
            answers = {a.reviewer_key: get_comparison_key(a.answer) for a in consensus.annotations}
            for first, second in combinations(sorted(answers), 2):
                pairs[first, second, question].append((answers[first], answers[second]))
    for (first, second, question), answer_pairs in sorted(pairs.items()):
        agreed_count, kappa = sum(a == b for a, b in answer_pairs), compute_kappa(answer_pairs)
        reviewers = (names[first], names[second])
        yield Agreement(reviewers, question, len(answer_pairs), agreed_count, kappa)


def compute_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Return Cohen's kappa, or None if it is undefined because every answer is the same."""
    first, second = (Counter(answers) for answers in zip(*pairs, strict=True))
    expected = sum(count * second[answer] for answer, count in first.items()) / len(pairs) ** 2
    observed = sum(a == b for a, b in pairs) / len(pairs)
    return None if expected == 1 else (observed - expected) / (1 - expected)


def compute_audit(store: Store, queues: ReviewQueues) -> AuditResult | None:
    """Compare the current model's answers with its audit. Return None if none is comparable."""
    metadata, resolver = queues.metadata, queues.resolver
    audited: dict[CaseId, set[str]] = defaultdict(set)
    for annotation in resolver:
        if annotation.event.is_blind and queues.counts_toward_mode(annotation.event, "audit"):
            audited[annotation.event.case_id].add(annotation.answer.question)
    cases: list[dict[str, bool]] = []
    undecided_count = 0
    for (record_id, key), questions in audited.items():
        for index in queues.find_by_annotation_key(key, record_id)[:1].tolist():
            record = store.get_record(index)
            row = dict(zip(metadata.columns, record.build_row(metadata), strict=True))
            is_error = {
                name: get_value_key(consensus.answer.value) != get_value_key(row[name])
                for name, consensus in compute_blind_consensus(resolver.list_current(key)).items()
                if name in questions and consensus.answer
            }
            undecided_count += len(questions) - len(is_error)
            if is_error and record.error is None:
                cases.append(is_error)
    if not cases:
        return None
    by_question = {
        n: [(case[n], 1) for case in cases if n in case] for n in metadata.task.questions
    }
    return AuditResult(
        estimate_error_rate([(sum(case.values()), len(case)) for case in cases]),
        estimate_error_rate([(any(case.values()), 1) for case in cases]),
        {name: estimate_error_rate(counts) for name, counts in by_question.items() if counts},
        undecided_count,
    )


def estimate_error_rate(cases: Sequence[tuple[int, int]]) -> ErrorRate:
    """Pool each case's (error count, answer count), and compute a 95% Wilson interval.

    Errors within a case are correlated, so the sample size is divided by the design effect.
    """
    error_count, total_count = map(sum, zip(*cases, strict=True))
    rate = error_count / total_count
    variance = rate * (1 - rate)
    residual_squares = sum((errors - rate * answers) ** 2 for errors, answers in cases)
    design_effect = max(1, residual_squares / (total_count * variance)) if variance else 1
    size = total_count / design_effect
    center = rate + _Z_95**2 / (2 * size)
    margin = _Z_95 * math.sqrt(variance / size + _Z_95**2 / (4 * size**2))
    low, high = ((center + sign * margin) / (1 + _Z_95**2 / size) for sign in (-1, 1))
    return ErrorRate(error_count, total_count, (max(0, low), min(1, high)))
