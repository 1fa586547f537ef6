"""Filter, count and sort the follow-up rows of an output, as of any day, without linking again.

Every timeline is linked once, as of the last possible day. The index keeps only the days on which
each row changes, and the fields that are filtered. The rows of a page are then linked again from
the store, by the code that `firstread follow-ups` uses.
"""

import datetime
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from firstread.analytics.follow_ups.rows import FollowUp
from firstread.analytics.follow_ups.timeline import DatedReport, parse_day
from firstread.analytics.follow_ups.tracking import Tracking, load_reports
from firstread.schema.recommendations import Modality
from firstread.storage.follow_ups import FollowUpTable
from firstread.storage.store import Store

Category = Literal[
    "to_do", "overdue", "pending", "review", "optional", "done", "closed", "dismissed", "all"
]

Entries = NDArray[np.void]

_STATUSES = ("overdue", None, "pending", "optional", "done", "closed", "dismissed")
"""In the order of the list. None is a status that cannot be computed."""
_OVERDUE, _UNKNOWN, _PENDING, _OPTIONAL, _DONE, _CLOSED, _DISMISSED = range(len(_STATUSES))
_MODALITIES = (None, *get_args(Modality))
_NEVER = datetime.date.max.toordinal() + 1
_DAY_FIELDS = (
    *("report_day", "start_day", "end_day"),
    *("due_day", "done_day", "caveat_day", "doubt_day"),
)
_ENTRY_TYPE = np.dtype(
    [
        *(("key_hash", "i8"), ("timeline", "i4"), ("assignee", "i4")),
        *((name, "i4") for name in _DAY_FIELDS),
        *(("final_status", "i1"), ("modality", "i1")),
    ]
)
_TIMELINES_PER_QUERY = 1000


@dataclass(frozen=True)
class WorklistFilter:
    category: Category = "to_do"
    modality: Modality | None = None
    assignee: str | None = None
    """In any letter case. An empty string selects the rows without an assignee."""
    patient: str | None = None
    """A patient's id or, if no patient with a row has that id, a part of one."""
    as_of: datetime.date | None = None
    """As in `TrackingRequest`."""


class Selection(NamedTuple):
    entries: Entries
    """The most overdue first."""
    counts: dict[Category, int]
    """The number of rows in each category that pass the other filters."""


class LinkedTimeline(NamedTuple):
    reports: list[DatedReport]
    rows: list[FollowUp]


class Worklist:
    """The index of one revision of a store. Each method's `store` must have that revision."""

    def __init__(
        self, store: Store, tracking: Tracking, on_progress: Callable[[int, int], None]
    ) -> None:
        """`tracking` must have extracted its statements. `on_progress` counts the records."""
        self.revision, self.action_log = store.revision, tracking.linker.action_log
        self._linker, self._summary_key = tracking.linker, tracking.summary_key
        # Only the timelines with rows are kept. The offsets delimit each one's record indices.
        self._record_indices, self._offsets = array("i"), array("i", [0])
        self._patient_keys: list[str] = []
        self._assignee_codes, self._assignee_names = {"": 0}, [""]
        self._unlisted_assignments = tracking.unlisted_assignments
        self._entries = np.fromiter(self._index_timelines(store, on_progress), _ENTRY_TYPE)
        self.warnings = self._unlisted_assignments.list_warnings()

    def _index_timelines(
        self, store: Store, on_progress: Callable[[int, int], None]
    ) -> Iterator[tuple[int, ...]]:
        completed_count, total_count = 0, store.count_records()
        on_progress(completed_count, total_count)
        for records in FollowUpTable(store, self._summary_key).iterate_timelines():
            reports = load_reports(store, records)
            rows = self._linker.link_reports(reports, datetime.date.max)
            self._unlisted_assignments.add_timeline(records, rows)
            if rows:
                yield from self._create_entries(reports, rows, len(self._patient_keys))
                self._patient_keys.append((records[0].patient_key or "").casefold())
                self._record_indices.extend(record.record_index for record in records)
                self._offsets.append(len(self._record_indices))
            on_progress(completed_count := completed_count + len(records), total_count)

    def _create_entries(
        self, reports: Sequence[DatedReport], rows: Sequence[FollowUp], timeline: int
    ) -> Iterator[tuple[int, ...]]:
        """Index `rows`, which are as of the last day, and the rows that only earlier days have.

        A resolved step adds the next one, until a report that completes it also ends the schedule.
        """
        keys, end_days, end_day = set[str](), set[int](), _NEVER
        while True:
            for row in rows:
                if row.key not in keys:
                    keys.add(row.key)
                    yield self._create_entry(row, timeline, end_day)
                derivation = row.derivation
                if row.is_resolved and derivation.closer and derivation.next_step:
                    end_days.add(_get_day(derivation.closer.date, 0))
            if not (end_day := max((day for day in end_days if day < end_day), default=0)):
                return
            earlier = [r for r in reports if r.day < end_day or not r.record.date]
            rows = self._linker.link_reports(earlier, datetime.date.max)

    def _create_entry(self, row: FollowUp, timeline: int, end_day: int) -> tuple[int, ...]:
        derivation, assignee = row.derivation, row.assignee or ""
        code = self._assignee_codes.setdefault(assignee.casefold(), len(self._assignee_names))
        if code == len(self._assignee_names):
            self._assignee_names.append(assignee)
        doubt_days = (_get_day(record.date, 0) for record in derivation.doubts.values())
        return (
            *(hash(row.key), timeline, code),
            _get_day(row.date, 0),
            derivation.start_day,
            end_day,
            _get_day(row.due_date, _NEVER),
            _get_day(derivation.closer and derivation.closer.date, _NEVER),
            _NEVER if derivation.caveat_day is None else derivation.caveat_day,
            min(doubt_days, default=_NEVER),
            _STATUSES.index(row.status),
            _MODALITIES.index(row.modality),
        )

    def load_new_actions(self, store: Store) -> None:
        """Index again each timeline that has a new action, which may add or remove a step."""
        if not (actions := self.action_log.load_new_actions()):
            return
        timelines = self._find_timelines(action.row_key for action in actions)
        entries = [
            entry
            for timeline in timelines
            for linked in self._link_timelines(store, [timeline], datetime.date.max)
            for entry in self._create_entries(*linked, timeline)
        ]
        unchanged = self._entries[~np.isin(self._entries["timeline"], timelines)]
        self._entries = np.concatenate([unchanged, np.array(entries, _ENTRY_TYPE)])

    def list_assignees(self) -> list[str]:
        codes = np.flatnonzero(np.bincount(self._entries["assignee"]))
        return sorted((self._assignee_names[code] for code in codes if code), key=str.casefold)

    def select_entries(self, filters: WorklistFilter) -> Selection:
        entries, day = self._entries, (filters.as_of or datetime.date.today()).toordinal()
        statuses, needs_review = _compute_statuses(entries, day, self._linker.settings.grace_days)
        is_listed = (entries["start_day"] <= day) & (day < entries["end_day"])
        if filters.as_of:
            is_listed &= entries["report_day"] <= day
        if filters.modality:
            is_listed &= entries["modality"] == _MODALITIES.index(filters.modality)
        if filters.assignee is not None:
            code = self._assignee_codes.get(filters.assignee.casefold(), -1)
            is_listed &= entries["assignee"] == code
        if filters.patient:
            is_listed &= np.isin(entries["timeline"], self._match_patients(filters.patient))
        masks: dict[Category, NDArray[np.bool_]] = {
            "to_do": (statuses <= _PENDING) | needs_review,
            "review": needs_review,
            "all": is_listed,
        }
        masks |= {c: statuses == _STATUSES.index(c) for c in get_args(Category) if c not in masks}
        counts = {name: int(np.count_nonzero(mask & is_listed)) for name, mask in masks.items()}
        indices = np.flatnonzero(masks[filters.category] & is_listed)
        # A resolution of an amended report may no longer hold, so it sorts with the overdue rows.
        statuses[needs_review & (statuses >= _CLOSED)] = _OVERDUE
        sort_keys = statuses[indices].astype(np.int64) << 56
        sort_keys |= entries["due_day"][indices].astype(np.int64) << 32
        sort_keys |= entries["timeline"][indices]
        return Selection(entries[indices[np.argsort(sort_keys, kind="stable")]], counts)

    def _match_patients(self, patient: str) -> list[int]:
        text = patient.lstrip("0").casefold() or patient
        indices = [index for index, key in enumerate(self._patient_keys) if text in key]
        return [index for index in indices if self._patient_keys[index] == text] or indices

    def load_rows(
        self, store: Store, entries: Entries, as_of: datetime.date | None
    ) -> list[FollowUp]:
        """Return the rows of `entries`, in their order."""
        rows: dict[int, FollowUp | None] = dict.fromkeys(entries["key_hash"].tolist())
        for linked in self._link_timelines(store, np.unique(entries["timeline"]).tolist(), as_of):
            rows.update((hash(row.key), row) for row in linked.rows if hash(row.key) in rows)
        return list(filter(None, rows.values()))

    def find_timeline(
        self, store: Store, row_key: str, as_of: datetime.date | None
    ) -> LinkedTimeline | None:
        """Return the timeline that has the row with `row_key` on some day."""
        return next(self._link_timelines(store, self._find_timelines([row_key]), as_of), None)

    def _find_timelines(self, row_keys: Iterable[str]) -> list[int]:
        has_key = np.isin(self._entries["key_hash"], list(map(hash, row_keys)))
        return sorted(set(self._entries["timeline"][has_key].tolist()))

    def _link_timelines(
        self, store: Store, timelines: Sequence[int], as_of: datetime.date | None
    ) -> Iterator[LinkedTimeline]:
        table, offsets = FollowUpTable(store, self._summary_key), self._offsets
        day = as_of or datetime.date.today()
        for start in range(0, len(timelines), _TIMELINES_PER_QUERY):
            record_indices = [
                index
                for timeline in timelines[start : start + _TIMELINES_PER_QUERY]
                for index in self._record_indices[offsets[timeline] : offsets[timeline + 1]]
            ]
            for records in table.iterate_timelines(record_indices):
                reports = load_reports(store, records, as_of)
                yield LinkedTimeline(reports, self._linker.link_reports(reports, day))


def _compute_statuses(
    entries: Entries, day: int, grace_days: int
) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
    """Return each entry's index in `_STATUSES` on `day`, and whether it then needs review."""
    final_statuses, is_future = entries["final_status"], entries["report_day"] > day
    is_resolved, is_done = final_statuses >= _CLOSED, entries["done_day"] <= day
    is_constant = is_resolved | (final_statuses == _OPTIONAL) | (final_statuses == _UNKNOWN)
    statuses = np.select(
        [is_constant, is_future, is_done, entries["due_day"] < day - grace_days],
        [final_statuses, _UNKNOWN, _DONE, _OVERDUE],
        _PENDING,
    )
    has_doubt = is_future | (~is_done & (entries["doubt_day"] <= day))
    return statuses, (entries["caveat_day"] <= day) | (has_doubt & ~is_resolved)


def _get_day(date: str | None, default: int) -> int:
    return parse_day(date) if date else default
