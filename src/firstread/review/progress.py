"""Count the annotated records of each review mode."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from firstread.review.dataset import assign_case_splits, find_exposed_cases
from firstread.review.queues import ReviewQueues
from firstread.storage.annotations import CaseId, ReviewMode
from firstread.storage.store import Store


@dataclass(frozen=True)
class CaseCounts:
    complete_count: int
    """The number of cases in which every question that the mode asks is answered."""
    partial_count: int


@dataclass(frozen=True)
class Progress:
    fitting: CaseCounts
    validation: CaseCounts
    audit: CaseCounts
    queue: CaseCounts
    queue_pending_count: int
    exposed_sample_count: int
    """The number of sampled cases with a question whose only annotations are not blind."""
    exposed_audit_count: int


def compute_progress(store: Store, queues: ReviewQueues) -> Progress:
    """The counts of the sample and of the audit include only blind annotations."""
    resolver = queues.resolver
    current = [a for a in resolver if not resolver.is_superseded(*a.event.case_id)]
    by_mode = {
        mode: [a for a in current if queues.counts_toward_mode(a.event, mode)]
        for mode in get_args(ReviewMode)
    }

    def list_completions(mode: ReviewMode) -> dict[CaseId, bool]:
        """Return whether each case that has an annotation in `mode` is complete."""
        answered: dict[CaseId, set[str]] = defaultdict(set)
        for annotation in by_mode[mode]:
            if mode == "queue" or annotation.event.is_blind:
                answered[annotation.event.case_id].add(annotation.answer.question)
        return {
            case_id: _is_complete(queues, mode, case_id, names)
            for case_id, names in answered.items()
        }

    cases = assign_case_splits(resolver.annotation_store, store)
    validation_ids = {case.case_id for case in cases if case.is_validation}
    sample = list_completions("sample")
    return Progress(
        _count_cases(sample[case_id] for case_id in sample.keys() - validation_ids),
        _count_cases(sample[case_id] for case_id in sample.keys() & validation_ids),
        _count_cases(list_completions("audit").values()),
        _count_cases(list_completions("queue").values()),
        int(queues.get_pending_mask("queue", "").any(axis=0).sum()),
        len(find_exposed_cases(by_mode["sample"])),
        len(find_exposed_cases(by_mode["audit"])),
    )


def _is_complete(
    queues: ReviewQueues, mode: ReviewMode, case_id: CaseId, answered: set[str]
) -> bool:
    if mode == "sample":
        return answered == set(queues.question_indices)
    indices = queues.find_by_annotation_key(case_id[1])[:1]
    if mode == "queue":
        return not queues.get_pending_mask(mode, "")[:, indices].any()
    is_asked = queues.get_initial_mask(mode)[:, indices]
    return all(n in answered for n, row in queues.question_indices.items() if is_asked[row].any())


def _count_cases(completions: Iterable[bool]) -> CaseCounts:
    values = list(completions)
    return CaseCounts(values.count(True), values.count(False))
