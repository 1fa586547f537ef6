"""Keep the answers of recent searches in memory, and filter, count and sample them.

A scan stores 14 bytes for each record, so a filter is a few array operations and no query. It
advances only while a caller asks for it. An abandoned scan therefore costs nothing, and none keeps
the store locked. The model's answers and the reviewers' verdicts are separate arrays, so a verdict
never changes the population from which the random sample is drawn.
"""

import hashlib
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firstread.analytics.search.deciding import UNDECIDED, apply_exclusions
from firstread.analytics.search.grouping import HIT_TYPES, OMISSION_ERRORS
from firstread.analytics.search.subjects import (
    CHANGES,
    DETAIL_NAMES,
    NOT_SEARCHED,
    SIDES,
    Description,
    ModelAnswers,
    Subject,
    get_attribute_bit,
)
from firstread.runs.annotations import resolve_annotations
from firstread.schema.cases import Flags
from firstread.schema.questions import Change, Side
from firstread.storage.annotations import AnnotationStore
from firstread.storage.scanning import RecordFilter, load_fields
from firstread.storage.store import Store
from firstread.text.document import parse_document

ListName = Literal["matches", "doubtful", "unsearched", "sample"]
NO_VERDICT = -3

_Positions = NDArray[np.intp]
_STEP_RECORD_COUNT = 1024
_CACHED_SCAN_COUNT = 8
_KEY_BYTES = 16


class _CodedColumn:
    """A text field of every record, as indices into its distinct values."""

    def __init__(self, record_count: int) -> None:
        self.codes = np.zeros(record_count, np.int32)
        self.codes_by_value: dict[Any, int] = defaultdict(count().__next__)

    def store_values(self, positions: slice, values: Iterable[Hashable]) -> None:
        self.codes[positions] = list(map(self.codes_by_value.__getitem__, values))

    def select_records(self, predicate: Callable[[Any], bool], record_count: int) -> Flags:
        is_selected = np.array(list(map(predicate, self.codes_by_value)), bool)
        return np.asarray(is_selected.take(self.codes[:record_count]))


class _FinalAnswers(NamedTuple):
    values: NDArray[Any]
    needs_review: Flags


class Scan:
    """A subject's answers and verdicts on the first `scanned_count` records."""

    def __init__(self, subject: Subject, record_count: int) -> None:
        self.subject, self.scanned_count = subject, 0
        self.answers = ModelAnswers.create_negative(record_count)
        self.verdicts = np.full(record_count, NO_VERDICT, np.int8)
        """1 or 0 by whether reviewers made the record a match, `UNDECIDED` or `NO_VERDICT`."""
        self.is_sampled = np.zeros(record_count, bool)
        """Whether the record has a verdict that was given in the random sample."""
        self.is_stale, self.is_conflicting = np.zeros((2, record_count), bool)

    def update_verdict(self, position: int, record_id: str, annotation_key: bytes) -> None:
        finder = self.subject.verdict_finder
        consensus, self.is_stale[position], is_denied = finder.find_verdict(
            record_id, annotation_key
        )
        self.is_conflicting[position] = is_denied and self.answers.values[position] == 1
        self.verdicts[position], self.is_sampled[position] = NO_VERDICT, False
        if consensus:
            answer = consensus.answer
            self.verdicts[position] = self.subject.is_match(answer.value) if answer else UNDECIDED
            modes = (a.event.mode for a in finder.list_annotations(annotation_key))
            self.is_sampled[position] = "explore_sample" in modes

    def apply_verdicts(self, record_count: int) -> _FinalAnswers:
        own = slice(record_count)
        verdicts, has_verdict = self.verdicts[own], self.verdicts[own] != NO_VERDICT
        is_flagged = self.answers.needs_review[own] | self.is_stale[own] | self.is_conflicting[own]
        return _FinalAnswers(
            np.where(has_verdict, verdicts, self.answers.values[own]),
            is_flagged & ~has_verdict | (verdicts == UNDECIDED),
        )


class Archive:
    """One revision of a store: the fields of its records, and its recent scans."""

    def __init__(self, store: Store, annotations: AnnotationStore, seed: int) -> None:
        self.revision, self.metadata, self._seed = store.revision, store.get_metadata(), seed
        self.resolver = resolve_annotations(store, annotations)
        self.record_count, self._loaded_count = store.count_records(), 0
        self.patients, self.dates, self.exams = map(_CodedColumn, [self.record_count] * 3)
        self.annotation_keys = np.zeros(self.record_count, f"V{_KEY_BYTES}")
        self._shuffle_keys = np.zeros(self.record_count, np.uint64)
        """These depend only on the seed and the record, so a sample survives a later run."""
        self.exam_counts: Counter[str | None] = Counter()
        self._annotated_records: dict[int, tuple[str, bytes]] = {}
        self._scans: OrderedDict[Hashable, Scan] = OrderedDict()

    @cached_property
    def shuffled_positions(self) -> _Positions:
        """Valid only after a scan has finished, which loads every record's key."""
        return np.argsort(self._shuffle_keys)

    def get_scan(self, key: Hashable, create_subject: Callable[[], Subject]) -> Scan:
        """Return the cached scan for `key`, or else a new one that has not started."""
        if key not in self._scans:
            self._scans[key] = Scan(create_subject(), self.record_count)
        self._scans.move_to_end(key)
        if len(self._scans) > _CACHED_SCAN_COUNT:
            self._scans.popitem(last=False)
        return self._scans[key]

    def advance_scans(self, store: Store, scans: Sequence[Scan], seconds: float) -> None:
        """Advance the scan that is furthest behind, for about `seconds` or until all finish."""
        deadline = time.monotonic() + seconds
        while True:
            scan = min(scans, key=lambda each: each.scanned_count)
            if (start := scan.scanned_count) == self.record_count:
                return
            positions = range(start, min(start + _STEP_RECORD_COUNT, self.record_count))
            if start == self._loaded_count:
                self._load_fields(store, positions)
            answers = scan.answers.select_records(slice(start, positions.stop))
            scan.subject.scan_records(store, positions, answers)
            for position in self._annotated_records.keys() & set(positions):
                scan.update_verdict(position, *self._annotated_records[position])
            scan.scanned_count = positions.stop
            if time.monotonic() >= deadline:
                return

    def load_new_annotations(self, store: Store) -> None:
        changed_keys = self.resolver.annotation_store.load_new_events()
        for position in self.find_positions(changed_keys).tolist() if changed_keys else ():
            record = store.get_record(position).id, self.annotation_keys[position].tobytes()
            self._annotated_records[position] = record
            for scan in self._scans.values():
                if position < scan.scanned_count:
                    scan.update_verdict(position, *record)

    def find_positions(self, annotation_keys: set[bytes]) -> _Positions:
        """Return the loaded records that have any of these keys."""
        keys = self.annotation_keys[: self._loaded_count]
        prefixes = np.frombuffer(b"".join(annotation_keys), np.uint64)[::2]
        candidates = np.flatnonzero(np.isin(keys.view(np.uint64)[::2], prefixes))
        return np.array([p for p in candidates if keys[p].tobytes() in annotation_keys], np.intp)

    def find_annotated_position(self, record_id: str, annotation_key: bytes) -> int | None:
        records = self._annotated_records.items()
        return next((p for p, record in records if record == (record_id, annotation_key)), None)

    def _load_fields(self, store: Store, positions: range) -> None:
        own = slice(positions.start, positions.stop)
        with store.translate_parse_errors():
            ids, keys, patients, dates, exams = zip(*load_fields(store, positions), strict=True)
            filled_keys = [key or bytes(_KEY_BYTES) for key in keys]
            self.annotation_keys[own] = np.frombuffer(b"".join(filled_keys), f"V{_KEY_BYTES}")
            digests = (
                hashlib.blake2b(f"{self._seed} {record_id}".encode() + key, digest_size=8).digest()
                for record_id, key in zip(ids, filled_keys, strict=True)
            )
            self._shuffle_keys[own] = np.frombuffer(b"".join(digests), "<u8")
            # As in `grouping`, leading zeros are ignored, and a record without a patient is one.
            pairs = zip(patients, positions, strict=True)
            self.patients.store_values(own, (p.lstrip("0") if p else index for p, index in pairs))
        self.dates.store_values(own, dates)
        self.exams.store_values(own, exams)
        self.exam_counts.update(exams)
        if self.resolver.annotation_store.last_event_id:
            for position, record_id, key in zip(positions, ids, keys, strict=True):
                if key and self.resolver.affects_record(record_id, key):
                    self._annotated_records[position] = record_id, key
        self._loaded_count = positions.stop


@dataclass(frozen=True)
class Filters:
    records: RecordFilter = field(default_factory=RecordFilter)
    status: Literal["present", "uncertain"] | None = None
    side: Side | None = None
    changes: Sequence[Change] = ()

    def select_attributes(self, attributes: NDArray[np.uint32]) -> tuple[Flags, Flags]:
        """Return whether `attributes` have a listed change on the side, and on no stated side."""
        changes = [CHANGES.index(change) for change in self.changes or CHANGES]

        def has_sides(*sides: str | None) -> Flags:
            mask = sum(get_attribute_bit(SIDES.index(s), c) for s in sides for c in changes)
            return np.asarray(attributes & mask != 0)

        if self.side == "bilateral":
            return has_sides("left", "bilateral") & has_sides("right", "bilateral"), has_sides(None)
        return has_sides(*((self.side, "bilateral") if self.side else SIDES)), has_sides(None)

    def accepts_mention(self, details: dict[str, Any]) -> bool:
        is_on_side = self.side in (None, "bilateral") or details["side"] in (self.side, "bilateral")
        return is_on_side and (not self.changes or details["change"] in self.changes)


class Sample(NamedTuple):
    """The model's matches in a seeded random order, and the verdicts on the start of that order."""

    positions: _Positions
    verdicts: NDArray[np.int8]
    """They end before the first match without a verdict from the sample, so none can be skipped."""


class Counts(NamedTuple):
    """Numbers of records after verdicts, except for the last two."""

    searched: int
    matches: int
    doubtful: int
    unsearched: int
    doubtful_matches: int
    rejected: int
    searched_patients: int
    matching_patients: int


class Selection:
    """A scan under an exclusion and filters. It covers the records that have been scanned."""

    def __init__(self, archive: Archive, scans: Sequence[Scan], filters: Filters) -> None:
        """The first of `scans` is the subject's, and the others are of excluded findings."""
        self.archive, self.filters, self.scans, self.scan = archive, filters, scans, scans[0]
        self.scanned_count = size = min(scan.scanned_count for scan in scans)
        self._model = model = self.scan.answers.select_records(slice(size))
        self.verdicts = self.scan.verdicts[:size]
        final, *exclusions = (scan.apply_verdicts(size) for scan in scans)
        self._values, self._is_exclusion_doubtful, needs_review = apply_exclusions(
            final, exclusions
        )
        model_values, _, was_doubtful = apply_exclusions(model, exclusions)

        is_exam, is_in_period, lacks_field = self._filter_records()
        is_unanswered = final.values == NOT_SEARCHED
        for exclusion in exclusions:
            lacks_field |= exclusion.values == NOT_SEARCHED
        # A certain "no" needs no filter, but any other answer would be lost silently.
        may_match = (self._values == 1) | needs_review
        is_in_scope = is_exam & is_in_period
        self.is_unsearched = is_in_scope & (is_unanswered | lacks_field & may_match)
        self._is_charted = is_exam & ~is_unanswered & ~lacks_field
        self.is_searched = is_searched = self._is_charted & is_in_period

        has_details, has_other_details, self._lacks_side, self._is_present = self._filter_details()
        self._is_charted_match = self._is_charted & (self._values == 1) & has_details
        self.is_match = self._is_charted_match & is_in_period
        self._is_model_match = is_searched & (model_values == 1) & has_details
        self._lacks_side &= (self._values == 1) | (model_values == 1)
        self.is_doubtful = is_searched & (
            needs_review & ~(has_other_details & (model.values == 1))
            | self._lacks_side & (self._values == 1)
        )
        self._was_doubtful = is_searched & (
            was_doubtful & ~(has_other_details & (model.values == 1)) | self._lacks_side
        )

    def _filter_records(self) -> tuple[Flags, Flags, Flags]:
        """Return whether the exam and the date may pass, and whether a filtered one is missing."""
        exam, size = (self.filters.records.exam or "").casefold(), self.scanned_count
        since, until = self.filters.records.since, self.filters.records.until
        select_exams = partial(self.archive.exams.select_records, record_count=size)
        select_dates = partial(self.archive.dates.select_records, record_count=size)
        is_exam, is_in_period, lacks_field = np.ones((3, size), bool)
        lacks_field[:] = False
        if exam:
            is_exam = select_exams(lambda name: name is None or exam in name.casefold())
            lacks_field |= select_exams(lambda name: name is None)
        if since or until:
            is_in_period = select_dates(lambda d: d is None or (since or d) <= d <= (until or d))
            lacks_field |= select_dates(lambda date: date is None)
        return is_exam, is_in_period, lacks_field

    def _filter_details(self) -> tuple[Flags, Flags, Flags, Flags]:
        """Return whether a "yes" passes, fails or only lacks a side, and whether it is certain."""
        filters, model = self.filters, self._model
        # A "yes" from a reviewer or a calibration alone states no attribute.
        attributes = np.maximum(model.attributes, get_attribute_bit(0, 0))
        is_accepted, is_sideless = filters.select_attributes(attributes)
        lacks_side = is_sideless & ~is_accepted
        certain_flags = filters.select_attributes(attributes & ~model.uncertain_attributes)
        is_present = certain_flags[0] | lacks_side & certain_flags[1]
        if filters.status:
            has_status = is_present == (filters.status == "present")
            is_accepted, lacks_side = is_accepted & has_status, lacks_side & has_status
        return is_accepted, ~(is_accepted | lacks_side), lacks_side, is_present

    def list_positions(self, name: ListName, keeps_judged: bool = True) -> _Positions:
        """With `keeps_judged`, a verdict removes no record, so the rows of a page do not move."""
        if name == "sample":
            positions, verdicts = self.sample
            return positions if keeps_judged else positions[: len(verdicts)]
        current, former = {
            "matches": (self.is_match, self._is_model_match),
            "doubtful": (self.is_doubtful, self._was_doubtful),
            "unsearched": (self.is_unsearched, self._model.values == NOT_SEARCHED),
        }[name]
        is_judged = former & self.is_searched & (self.verdicts != NO_VERDICT)
        return np.flatnonzero(current | is_judged & keeps_judged)

    @cached_property
    def counts(self) -> Counts:
        is_rejected = self._is_model_match & (self.verdicts == 0)
        flags: tuple[Flags, ...] = (
            self.is_searched,
            self.is_match,
            self.is_doubtful,
            self.is_unsearched,
        )
        flags += (self.is_match & self.is_doubtful, is_rejected)
        patients = self.archive.patients.codes[: self.scanned_count]
        return Counts(
            *(int(np.count_nonzero(each)) for each in flags),
            *(int(np.count_nonzero(np.bincount(patients.compress(each)))) for each in flags[:2]),
        )

    @cached_property
    def sample(self) -> Sample:
        """It is empty until the scan has finished."""
        is_finished = self.scanned_count == self.archive.record_count
        order = self.archive.shuffled_positions if is_finished else np.arange(0)
        positions = order.compress(self._is_model_match.take(order))
        judged_count = int(np.append(self.scan.is_sampled.take(positions), False).argmin())
        return Sample(positions, self.verdicts[positions[:judged_count]])

    def count_by_month(self, by_patient: bool) -> dict[str, int]:
        """Count the matches in each month that has records, whatever the date filter.

        The key is YYYY-MM, or empty for the records without a date.
        """
        dates = self.archive.dates
        names, months = np.unique(
            [(date or "")[:7] for date in dates.codes_by_value], return_inverse=True
        )
        if not len(names):
            return {}
        positions = np.flatnonzero(self._is_charted_match)
        match_months = months.take(dates.codes.take(positions))
        if by_patient:
            patients = self.archive.patients.codes.take(positions).astype(np.int64)
            pairs = np.sort(patients * len(names) + match_months)
            match_months = pairs.compress(np.diff(pairs, prepend=-1) > 0) % len(names)
        counts = np.bincount(match_months, minlength=len(names))
        return dict(zip(names.tolist(), counts.tolist(), strict=True))

    def describe_records(self, store: Store, positions: Sequence[int]) -> list[Description]:
        """Return descriptions whose cells have each column of `firstread search`."""
        descriptions = self.scan.subject.describe_records(store, positions)
        for position, description in zip(positions, descriptions, strict=True):
            ((record_id, _, patient, date, exam),) = load_fields(
                store, range(position, position + 1)
            )
            fields = {"id": record_id, "patient": patient, "date": date, "exam": exam}
            if description.cells.get("status") and (self.filters.side or self.filters.changes):
                self._select_filtered_mention(store, position, description)
            cells = dict.fromkeys(HIT_TYPES) | fields | description.cells
            if self.is_unsearched[position]:
                error = cells["error"] or self._explain_omission(cells)
                description.cells = dict.fromkeys(HIT_TYPES) | fields | {"error": error}
            else:
                description.cells = self._apply_verdict(position, cells)
        return descriptions

    def _select_filtered_mention(
        self, store: Store, position: int, description: Description
    ) -> None:
        """Make the evidence and the details those of a mention that passes the filters."""
        cells, mentions = description.cells, description.mentions
        accepted = [m for m in mentions if m.details and self.filters.accepts_mention(m.details)]
        if not accepted or self._model.values[position] != 1:
            return
        if self._is_charted_match[position]:
            cells["status"] = "present" if self._is_present[position] else "uncertain"
        # If no mention is left out, the merged details are right.
        if len(accepted) == len(mentions):
            return
        first = min(accepted, key=lambda mention: mention.details["status"] != cells["status"])
        cells |= first.details | {"status": cells["status"]}
        if first is not mentions[0]:
            description.mentions = [first, *(m for m in mentions if m is not first)]
            document = parse_document(str(store.get_record(position).content))
            cells["evidence"] = document.get_evidence(*first.span)

    def _explain_omission(self, cells: dict[str, Any]) -> str:
        record_filter = self.filters.records
        if (record_filter.since or record_filter.until) and not cells["date"]:
            return OMISSION_ERRORS["no_date"]
        lacks_exam = record_filter.exam and not cells["exam"]
        return OMISSION_ERRORS["no_exam" if lacks_exam else "no_mentions"]

    def _apply_verdict(self, position: int, cells: dict[str, Any]) -> dict[str, Any]:
        verdict, value = int(self.verdicts[position]), int(self._values[position])
        reasons = [cells["review"]] if cells["review"] else []
        if verdict == NO_VERDICT:
            if self.scan.is_conflicting[position]:
                reasons = [*(r for r in reasons if r != "doubtful"), "conflicting_annotation"]
            reasons = reasons or ["doubtful"] * bool(self.scan.is_stale[position])
        else:
            reasons = ["undecided"] * (verdict == UNDECIDED)
            if verdict != cells["match"]:
                cells |= dict.fromkeys((*DETAIL_NAMES, "evidence"))
            cells |= {"p": None if verdict == UNDECIDED else float(verdict), "error": None}
            cells |= self._read_annotated_value(position, cells.get("answer"))
        reasons += ["doubtful_exclusion"] * bool(self._is_exclusion_doubtful[position])
        reasons += ["side_not_stated"] * bool(self._lacks_side[position])
        return cells | {
            "match": None if value == UNDECIDED else int(self.is_match[position]),
            "review": ";".join(reasons) if self.is_doubtful[position] else None,
            "annotated": int(verdict != NO_VERDICT),
        }

    def _read_annotated_value(self, position: int, model_value: object) -> dict[str, Any]:
        """Return the cells to replace if the reviewers' value is not the model's."""
        key = self.archive.annotation_keys[position].tobytes()
        consensus = self.scan.subject.verdict_finder.find_verdict("", key).consensus
        answer = consensus.answer if consensus else None
        if answer and answer.value == model_value:
            return {}
        cells = dict.fromkeys(("answer", "comparator", "start", "end"))
        return cells | ({"answer": answer.value, "comparator": answer.comparator} if answer else {})
