"""Link the records of a new export to those of an archive, for `label --append`.

New and stored records that share a link key form a component, which `merging` then merges alone.
Without `--append`, the only link is that of a feed's cancellation to a table's row.
"""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, permutations, repeat
from typing import NamedTuple

from firstread.formats.clinical.feeds import decode_group
from firstread.formats.clinical.identity import get_filler_number
from firstread.formats.clinical.matching import (
    is_cancellation,
    is_refusal,
    is_update,
    list_order_numbers,
)
from firstread.formats.clinical.reports import Report
from firstread.formats.merging import (
    NewRecord,
    classify_record,
    decode_versions,
    is_missing_id,
    is_unidentified,
    merge_component,
    merge_feed_versions,
    remove_namespace,
)
from firstread.formats.records import Record, Source, escape_surrogates, read_pending_records
from firstread.formats.table import format_cell, is_missing
from firstread.schema.errors import InputError
from firstread.schema.states import hash_json

StoredLookup = Callable[[Sequence[str]], Iterable[tuple[int, Record]]]
"""Return the index and record of each stored record that has any of the given link keys."""

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE records (position INTEGER PRIMARY KEY, content BLOB);
CREATE TABLE links (key TEXT, position INTEGER, PRIMARY KEY (key, position)) WITHOUT ROWID;
"""
_ORDER_PREFIX, _UPDATE_PREFIX = "\torder ", "\tcancellation "
"""These start the link keys of a secondary number, which links a report only to an update."""


class Change(NamedTuple):
    replaced: Sequence[int]
    """The indices of the stored records to delete, in ascending order."""
    records: Sequence[Record]
    """The records that replace them, including pending ones."""
    warning: str | None = None
    """A message, without cell values, about a new row that is not applied or must be checked."""


def merge_records(
    source: Source, find_stored: StoredLookup, validate: Callable[[Record], Record] = lambda r: r
) -> Iterator[Change]:
    """Yield the disjoint changes that add `source` to an archive. A repeated export yields none.

    All of `source` is read before the first change, and `InputError` is raised if it lacks ids.
    `validate` returns a new record, with a `Failure` for its state if the archive cannot store it.
    """
    # An empty name gives a private file that is deleted even if the process is killed.
    with closing(sqlite3.connect("")) as database:
        record_count = _stage_records(database, source, validate)
        for position in range(record_count):
            stored, new = _pop_component(database, position, find_stored)
            old = [stored[index] for index in sorted(stored)]
            warnings: list[str] = []
            records = merge_component(old, new, source, warnings)
            if not _are_equal(old, records):
                yield Change(sorted(stored), records)
            yield from (Change((), (), warning) for warning in warnings)


def read_records(source: Source) -> Iterator[Record]:
    """Yield the records of `source`, including pending ones, for a run without `--append`.

    A feed's cancellation that has no report in the feed is merged with the table rows of its id.
    """
    cancellations = _read_unmatched_cancellations(source)
    rows = defaultdict(list)
    for record in source if cancellations else ():
        if not record.versions and record.id in cancellations:
            rows[record.id].append(record)
    cancelled_ids = set(rows)
    for record in chain(source, read_pending_records(source)):
        if not cancelled_ids or (record_id := _get_linked_id(record)) not in cancelled_ids:
            yield record
        elif not record.versions and record_id in rows:
            yield from merge_feed_versions(rows.pop(record_id), cancellations[record_id], source)


def _read_unmatched_cancellations(source: Source) -> dict[str, list[Report]]:
    """Return the cancellations without a report, by number, if a table's ids can match them."""
    feeds = [part for part in source.parts if part.table.pending_version_readers]
    # A row's number can equal an order number by coincidence.
    if len(feeds) == len(source.parts) or any(part.id_column is None for part in source.parts):
        return {}
    cancellations: dict[str, list[Report]] = defaultdict(list)
    for record in chain(*feeds, read_pending_records(source)):
        if record.versions and (number := _get_linked_id(record)):
            cancellations[number] += decode_versions([record])
    return cancellations


def _get_linked_id(record: Record) -> str:
    """Return the id of a table row, or the number of a cancellation without a report, or ""."""
    if not record.versions:
        return record.id
    versions = decode_versions([record]) if record.is_pending or record.is_withdrawn else []
    is_unmatched = versions and all(map(is_cancellation, versions))
    return versions[0].id or versions[0].order if is_unmatched else ""


def is_unmatched_cancellation(record: Record) -> bool:
    """Return whether `record` is an order cancellation that matches no report."""
    versions = decode_versions([record]) if record.is_pending else []
    return bool(versions) and all(v.is_order_message and not is_refusal(v) for v in versions)


def is_unmatched_correction(record: Record) -> bool:
    """Return whether `record` is the text of an HL7 correction that matches no earlier report."""
    # The status avoids decoding most records. A table in the same input can rename its column.
    if record.error or not record.versions or "corrected" not in record.row.cells.values():
        return False
    return all(map(is_update, decode_versions([record])))


def get_link_keys(record: Record) -> list[str]:
    """Return the ids and document names by which another record can update `record`."""
    keys = set() if is_unidentified(record) else {record.id}
    if record.versions:
        row_id, versions = decode_group(record.versions)
        keys.add(row_id)
        report_ids = {version.id for version in versions if not is_update(version)} - {""}
        for version in versions:
            keys |= {version.id or version.fallback_id, version.document, version.instance}
            keys |= {*version.parents, *map(remove_namespace, version.parents)}
            keys |= {order[0] for order in (*version.shared_orders, *version.combined_orders)}
            if is_update(version):
                # An amendment that has found its report by the id needs no other link.
                if is_cancellation(version) or version.id not in report_ids:
                    keys.add(version.order)
                if version.order and not get_filler_number(version):
                    keys.add(_UPDATE_PREFIX + version.order)
            if not is_cancellation(version):
                primary, secondary = list_order_numbers(version)
                keys |= {*primary, *(_ORDER_PREFIX + number for number in secondary)}
    # A failure with no id is keyed by its content, so that a repeated export does not add it again.
    keys = {escape_surrogates(key) for key in keys if not is_missing(key)}
    return sorted(keys) or [hash_json(record.versions or [record.id, record.state])]


def list_documents(group_json: str) -> tuple[list[str], list[str]]:
    """Return the names of the documents in a value of `Row.versions`, and of their parents."""
    _, versions = decode_group(group_json)
    documents = {name for v in versions for name in (v.document, v.instance) if name}
    parents = {parent for version in versions for parent in version.parents}
    return sorted(documents), sorted({*parents, *map(remove_namespace, parents)})


# Components


def _stage_records(
    database: sqlite3.Connection, source: Source, validate: Callable[[Record], Record]
) -> int:
    """Insert the records of `source` with their link keys, and return their number."""
    for part in source.parts or [source]:
        if part.id_column is None:
            raise InputError(
                f"--append needs an id for each report, and {part.table.name} has no id column."
                f" Name it with --id. {part.table.describe_columns()}"
            )
    position = 0
    try:
        database.executescript(_SCHEMA)
        for part in source.parts or [source]:
            for record in chain(part, read_pending_records(part)):
                if is_missing_id(record.id) and not record.error:
                    raise InputError(
                        f"--append needs an id for each report, and row {record.row.number:,} of"
                        f" {part.table.name} has none, or a placeholder or rounded number."
                    )
                if record.row.file_index < part.table.file_index:
                    row = replace(record.row, file_index=part.table.file_index)
                    record = replace(record, row=row)
                keys = get_link_keys(record)
                content = pickle.dumps((classify_record(validate(record), part), keys))
                database.execute("INSERT INTO records VALUES (?, ?)", (position, content))
                database.executemany("INSERT INTO links VALUES (?, ?)", zip(keys, repeat(position)))
                position += 1
    except sqlite3.Error as error:
        name = source.table.name
        raise InputError(f"Cannot sort {name} in the temporary directory: {error}.") from None
    return position


def _pop_component(
    database: sqlite3.Connection, position: int, find_stored: StoredLookup
) -> tuple[dict[int, Record], list[NewRecord]]:
    """Return the stored and the new records that are linked to the new record at `position`.

    The new records are removed from `database`, so each component is returned once.
    """
    stored: dict[int, Record] = {}
    new: dict[int, NewRecord] = {}
    visited_keys: set[str] = set()
    positions, keys = {position}, set[str]()
    while positions or keys:
        for found in positions:
            query = "SELECT content FROM records WHERE position = ?"
            for (content,) in database.execute(query, (found,)).fetchall():
                new[found], own_keys = pickle.loads(content)
                keys.update(own_keys)
                database.execute("DELETE FROM records WHERE position = ?", (found,))
        frontier, keys = sorted(set(map(_get_lookup_key, keys)) - visited_keys), set()
        visited_keys.update(frontier)
        query = "SELECT position FROM links WHERE key = ?"
        positions = {p for key in frontier for (p,) in database.execute(query, (key,))} - set(new)
        for index, record in find_stored(frontier) if frontier else ():
            if stored.setdefault(index, record) is record:
                keys.update(get_link_keys(record))
    return stored, [new[found] for found in sorted(new)]


def _get_lookup_key(key: str) -> str:
    """Return the link key of the records that a record with `key` is merged with."""
    for own, other in permutations((_ORDER_PREFIX, _UPDATE_PREFIX)):
        if key.startswith(own):
            return other + key.removeprefix(own)
    return key


def _are_equal(stored: list[Record], records: list[Record]) -> bool:
    """Compare records, and those of their cells that the archive keeps."""
    return len(stored) == len(records) and all(
        replace(old, row=new.row) == new
        and all(
            format_cell(value) == format_cell(new.row.cells.get(column))
            for column, value in old.row.cells.items()
        )
        for old, new in zip(
            sorted(stored, key=lambda record: record.is_pending),
            sorted(records, key=lambda record: record.is_pending),
            strict=True,
        )
    )
