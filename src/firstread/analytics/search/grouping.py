"""Turn a search into a table with a row for each lesion, report, patient or month."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, get_args

from firstread.analytics.search.searching import Search, SearchedBatch
from firstread.schema.errors import InputError
from firstread.schema.options import SearchGrouping
from firstread.schema.outputs import Cell
from firstread.storage.scanning import ScannedRecord

HIT_TYPES: dict[str, type] = {
    **dict.fromkeys(("id", "patient", "date", "exam"), str),
    "match": int,
    "p": float,
    **dict.fromkeys(("status", "side", "change", "severity"), str),
    "size_mm": float,
    **dict.fromkeys(("evidence", "review"), str),
    "annotated": int,
    "error": str,
}
_GROUP_TYPES: dict[str, type] = {
    **dict.fromkeys(("report_count", "match_count", "review_count", "unsearched_count"), int),
    **dict.fromkeys(("first_date", "last_date", "id", "evidence", "review"), str),
    "annotated": int,
}
OMISSION_ERRORS = {
    "no_date": "The record has no date.",
    "no_exam": "The record has no examination.",
    "no_mentions": "The record has no stored mentions.",
}
_get_record_cells = attrgetter("id", "patient", "date", "exam")

_GroupKey = str | int
"""A patient or a month. A record without a patient is a group of its own, under its position."""


class _GroupedBatch(NamedTuple):
    """The keys of a batch's records, as the records spell them."""

    keys: list[list[_GroupKey]]
    """Those of the searched, the matching, the doubtful and the omitted records."""
    match_dates: list[str | None]
    latest_matches: list[tuple[_GroupKey, tuple[Any, ...]]]
    """For each key, the cells from `last_date` on, in the records' order."""


def build_table(
    search: Search, grouping: SearchGrouping, includes_review: bool
) -> tuple[dict[str, type], Iterator[list[Cell]]]:
    """Return the column types and the rows. The search runs as the rows are consumed."""
    if grouping in ("mention", "report"):
        batches = search.map_batches(partial(_list_rows, includes_omitted=includes_review))
        return HIT_TYPES, chain.from_iterable(batches)
    if grouping == "patient":
        search.require_field("patient")
        rows = _iterate_groups(search, _get_patient_key)
        return {"patient": str, **_GROUP_TYPES}, (
            row for row in rows if row[2] or (includes_review and (row[3] or row[4]))
        )
    if grouping == "month":
        search.require_field("date")
        return {"month": str, **_GROUP_TYPES}, _iterate_groups(search, _get_month_key)
    allowed = ", ".join(get_args(SearchGrouping))
    raise InputError(f"There is no grouping '{grouping}'. Use {allowed}.")


def _list_rows(batch: SearchedBatch, includes_omitted: bool) -> list[list[Cell]]:
    records, rows = list[ScannedRecord](), list[list[Cell]]()
    if (hits := batch.hits) and (records := hits.records):
        columns = [
            *zip(*map(_get_record_cells, records), strict=True),
            *hits.list_answers(),
            *(hits.load_evidence(), hits.list_reviews(), hits.is_annotated, [None] * len(records)),
        ]
        rows = list(map(list, zip(*columns, strict=True)))
    if not (includes_omitted and batch.omitted):
        return rows
    rows += map(_format_omitted_record, batch.omitted)
    positions = (record.position for record in (*records, *batch.omitted))
    return [row for _, row in sorted(zip(positions, rows, strict=True), key=itemgetter(0))]


def _format_omitted_record(record: ScannedRecord) -> list[Cell]:
    cells, error = _get_record_cells(record), record.error or OMISSION_ERRORS[str(record.omission)]
    return [*cells, *[None] * (len(HIT_TYPES) - len(cells) - 1), error]


def _get_patient_key(record: ScannedRecord) -> _GroupKey:
    return record.patient or record.position


def _get_month_key(record: ScannedRecord) -> _GroupKey:
    return (record.date or "")[:7]


def _group_batch(
    batch: SearchedBatch, get_key: Callable[[ScannedRecord], _GroupKey]
) -> _GroupedBatch:
    hits = batch.hits
    indices = hits.list_matches() if hits else []
    matches = [hits.records[index] for index in indices] if hits else []
    parts = (batch.searched, matches, batch.doubtful, batch.omitted)
    keys, dates = [list(map(get_key, records)) for records in parts], [r.date for r in matches]
    if not hits:
        return _GroupedBatch(keys, dates, [])
    # The sort is stable, and a dictionary keeps the last value of each key.
    by_date = sorted(range(len(matches)), key=[date or "" for date in dates].__getitem__)
    latest = sorted({keys[1][number]: number for number in by_date}.values())
    reviews, all_evidence = hits.list_reviews(), hits.load_evidence([indices[n] for n in latest])
    latest_matches = []
    for number, evidence in zip(latest, all_evidence, strict=True):
        index, record = indices[number], matches[number]
        cells = record.date, record.id, evidence, reviews[index], hits.is_annotated[index]
        latest_matches.append((keys[1][number], cells))
    return _GroupedBatch(keys, dates, latest_matches)


def _iterate_groups(
    search: Search, get_key: Callable[[ScannedRecord], _GroupKey]
) -> Iterator[list[Cell]]:
    """Yield each group's counts, and some cells of its latest match."""
    searched, _, _, omitted = counters = [Counter[_GroupKey]() for _ in range(4)]
    first_spellings, first_dates = dict[str, str](), dict[_GroupKey, str]()
    latest: dict[_GroupKey, tuple[Any, ...]] = {}

    def normalize_key(key: _GroupKey) -> _GroupKey:
        """Leading zeros do not distinguish patients, as in `--append`."""
        return first_spellings.setdefault(key.lstrip("0"), key) if isinstance(key, str) else key

    for batch in search.map_batches(partial(_group_batch, get_key=get_key)):
        all_keys = [list(map(normalize_key, keys)) for keys in batch.keys]
        for counter, keys in zip(counters, all_keys, strict=True):
            counter.update(keys)
        for key, date in zip(all_keys[1], batch.match_dates, strict=True):
            if date and date <= first_dates.get(key, date):
                first_dates[key] = date
        for spelling, cells in batch.latest_matches:
            key = normalize_key(spelling)
            if key not in latest or (cells[0] or "") >= (latest[key][0] or ""):
                latest[key] = cells
    groups = {**searched, **omitted}
    names = sorted(key for key in groups if isinstance(key, str) and key)
    unnamed = sorted(key for key in groups if isinstance(key, int) or not key)
    for name, key in chain(zip(names, names, strict=True), zip(repeat(None), unnamed)):
        counts = [counter.get(key, 0) for counter in counters]
        yield [name, *counts, first_dates.get(key), *latest.get(key, [None] * 5)]
