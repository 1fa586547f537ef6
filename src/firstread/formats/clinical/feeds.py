"""Read the files of an HL7, FHIR, CDA or DICOM SR feed into one table of reports.

A report's versions can be in any order, and a feed can exceed memory, so the versions are grouped
in a temporary SQLite database. Each row stores the versions of its group as JSON, from which
`formats.merging` resolves the report again when later versions arrive.
"""

import json
import marshal
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import groupby, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from firstread.formats.clinical.fhir import read_fhir_reports
from firstread.formats.clinical.fhir_store import ResourceStore
from firstread.formats.clinical.hl7_reports import read_hl7
from firstread.formats.clinical.identity import get_filler_number, get_patient_key
from firstread.formats.clinical.matching import (
    apply_cancellations,
    convert_updates,
    create_failure,
    find_matching_error,
    get_identity,
    is_cancellation,
    is_refusal,
    is_update,
    list_order_numbers,
    list_originals,
    rank_update,
    select_candidates,
    select_other_procedures,
    shares_identity,
)
from firstread.formats.clinical.reports import (
    HISTORY,
    PRIOR_REPORT,
    FeedItem,
    MissingInput,
    Order,
    Relation,
    Report,
    Status,
    has_report_heading,
    pack_observation,
    render_text,
)
from firstread.formats.clinical.versions import find_root, resolve_versions, select_shared_updates
from firstread.formats.files import File
from firstread.formats.table import Row, Table
from firstread.schema.errors import InputError
from firstread.schema.options import InputFormat
from firstread.schema.outputs import FailureKind

_VERSIONS_FORMAT = 3
"""The format of `Row.versions`. It stores the fields of `Report` and `Observation` by position."""
_READABLE_FORMATS = (1, 2, _VERSIONS_FORMAT)
"""Each earlier format lacks the last fields of `Report`, which take their defaults."""
_COLUMNS = ["id", "text", "patient", "date", "exam", "procedure", "order", "status", "issued"]
_FORMAT_NAMES = {"hl7": "HL7 v2", "dicom": "DICOM SR", "xml": "FHIR or CDA"}
_OTHER_SPECIALTY_ERROR = (
    "This is a laboratory, pathology or other report that is not about imaging."
)
# A report is a few kilobytes, so the default page size would cost a system call for each one.
_SCHEMA = """
PRAGMA page_size = 32768;
PRAGMA journal_mode = OFF;
CREATE TABLE versions (report_key TEXT, content TEXT);
CREATE TABLE names (name TEXT, report_key TEXT, id TEXT, patient TEXT, revision TEXT, is_parent);
CREATE TABLE order_numbers (number TEXT, is_secondary, patient TEXT, identity TEXT, position);
CREATE TABLE updates (sort_key TEXT, content TEXT UNIQUE, position INTEGER);
CREATE TABLE report_rows (position INTEGER, is_other_specialty INTEGER, content BLOB);
CREATE TABLE pending_groups (position INTEGER PRIMARY KEY, is_other_specialty, versions TEXT);
"""
_INSERT_VERSION = "INSERT INTO versions VALUES (?, ?)"
_MOVE_VERSION = "UPDATE versions SET report_key = ? WHERE rowid = ?"
# Sources reuse identifiers such as "1", so a shared name links two groups only if their patients
# and accession numbers do not conflict, or if revision numbers show that one corrects the other.
_LINK_QUERY = """
SELECT DISTINCT a.report_key, b.report_key FROM names a JOIN names b ON a.name = b.name
WHERE a.report_key != b.report_key AND NOT b.is_parent AND (
    (a.patient = b.patient OR a.patient = '' OR b.patient = '')
        AND (a.is_parent OR a.id = b.id OR a.id = '' OR b.id = '')
    OR a.revision != b.revision AND (a.patient = b.patient OR a.id = b.id)
) AND a.name IN (SELECT name FROM names GROUP BY name HAVING count(*) BETWEEN 2 AND 1000)
"""
_ORDER_GROUP_QUERY = """
SELECT DISTINCT report_key FROM order_numbers JOIN versions ON versions.rowid = position
WHERE number IN (?, ?) AND is_secondary IN (0, ?)
"""
_IDENTITY_QUERY = """
SELECT report_key FROM order_numbers JOIN versions ON versions.rowid = position
WHERE number = ? AND is_secondary = 0 AND patient = ? AND identity = ? LIMIT 1
"""
_ROW_QUERY = """
SELECT r.content, v.content FROM report_rows r JOIN versions v ON v.rowid = r.position
WHERE r.is_other_specialty = ? ORDER BY r.position, r.rowid
"""


def read_clinical_feed(
    name: str, file_format: InputFormat, files: Mapping[str, File], encoding: str | None
) -> Table:
    """Return one row for each report in `files`, which maps relative paths to files."""
    items = _read_items(files, file_format, encoding)
    return create_report_table(name, _FORMAT_NAMES.get(file_format, "FHIR"), items)


def create_report_table(
    name: str, kind: str, items: Iterable[FeedItem], skips_other_specialties: bool = False
) -> Table:
    """Resolve the versions in `items`, and return one row for each current report.

    If there is no imaging report, each report of another specialty gets a failed row that states
    the cause, unless `skips_other_specialties` is set.
    """
    counts: Counter[str] = Counter()
    with ExitStack() as on_error:
        # An empty name gives a private file that is deleted even if the process is killed.
        database = on_error.enter_context(closing(sqlite3.connect("", check_same_thread=False)))
        try:
            database.executescript(_SCHEMA)
            missing_input_messages = _store_versions(database, items, counts)
            _merge_linked_groups(database)
            _store_rows(database, _assign_updates(database), counts)
        except sqlite3.Error as error:
            raise InputError(f"Cannot sort {name} in the temporary directory: {error}.") from None
        on_error.pop_all()
    includes_others = not (counts["imaging"] or skips_other_specialties)

    def read_rows() -> Iterator[Row]:
        rows = database.execute(_ROW_QUERY, (includes_others,))
        for number, (content, first_version) in enumerate(rows, start=1):
            *cells, error, kind_value, contents = marshal.loads(content)
            versions = _encode_group(cells[0], [first_version] if contents is None else contents)
            named_cells = dict(zip(_COLUMNS, cells, strict=True))
            yield Row(
                number,
                named_cells,
                error,
                versions=versions,
                failure_kind=_FAILURE_KINDS[kind_value],
            )

    def read_pending_versions() -> Iterator[str]:
        query = "SELECT versions FROM pending_groups WHERE NOT (is_other_specialty AND ?)"
        return map(
            itemgetter(0), database.execute(f"{query} ORDER BY position", (includes_others,))
        )

    weakref.finalize(read_rows, database.close)
    return Table(
        name,
        _COLUMNS,
        read_rows,
        id_column="id",
        text_columns=["text"],
        kind=kind,
        superseded_count=counts["superseded"],
        skipped_count=counts["skipped"] + (0 if includes_others else counts["other"]),
        order_cancellation_count=counts["order_cancellation"],
        preliminary_count=counts["preliminary"],
        iso_date_columns=("date", "issued"),
        missing_input_messages=missing_input_messages,
        pending_version_readers=[read_pending_versions],
    )


# Parsing


def _read_items(
    files: Mapping[str, File], file_format: InputFormat, encoding: str | None
) -> Iterator[FeedItem]:
    with closing(ResourceStore()) as resources:
        for path, file in files.items():
            try:
                yield from _read_file(file, file_format, encoding, resources)
            except InputError as error:
                if len(files) == 1:
                    raise
                yield Report(fallback_id=path, error=str(error))
        # A reference can point into any file, so FHIR reports are built after the last one.
        yield from read_fhir_reports(resources)


def _read_file(
    file: File, file_format: InputFormat, encoding: str | None, resources: ResourceStore
) -> Iterable[FeedItem]:
    if file_format == "dicom":
        # pydicom takes a tenth of a second to import.
        from firstread.formats.clinical.dicom_sr import read_dicom_report

        return [read_dicom_report(file)]
    if file_format == "hl7":
        return read_hl7(file, encoding)
    suffix = file.suffix.lower()
    if suffix == ".xml" or (file_format == "xml" and suffix not in (".json", ".jsonl", ".ndjson")):
        return resources.add_xml_file(file, encoding)
    is_json_lines = file_format == "jsonl" or suffix in (".ndjson", ".jsonl")
    resources.add_json_file(file, "jsonl" if is_json_lines else "json", encoding)
    return []


# Grouping


def _store_versions(
    database: sqlite3.Connection, items: Iterable[FeedItem], counts: Counter[str]
) -> list[str]:
    """Insert each version under its group's key, and return the messages about missing input."""
    messages = []
    for position, item in enumerate(items):
        if item is None:
            counts["skipped"] += 1
        elif isinstance(item, MissingInput):
            messages.append(item.message)
        elif is_update(item):
            _store_update(database, item, position, counts)
        else:
            key = _create_key(item.id or item.document or position, item)
            rowid = database.execute(_INSERT_VERSION, (key, encode_version(item))).lastrowid
            if not item.is_other_specialty:
                _store_order_numbers(database, item, rowid)
            if item.document:
                _store_names(database, key, item)
    return messages


def _store_update(
    database: sqlite3.Connection, update: Report, position: int, counts: Counter[str]
) -> None:
    """Insert `update` once, in a group of its own, from which `_assign_updates` moves it."""
    counts["skipped" if is_refusal(update) else "order_cancellation"] += update.is_order_message
    content = encode_version(update)
    if database.execute("SELECT 1 FROM updates WHERE content = ?", (content,)).fetchone():
        counts["superseded"] += not update.is_order_message
        return
    rowid = database.execute(_INSERT_VERSION, (f"update {position}", content)).lastrowid
    sort_key = ascii((rank_update(update), get_identity(update)))
    database.execute("INSERT INTO updates VALUES (?, ?, ?)", (sort_key, content, rowid))


def _store_order_numbers(database: sqlite3.Connection, report: Report, rowid: int | None) -> None:
    patient, identity = ascii(get_patient_key(report)), ascii(get_identity(report))
    primary, secondary = list_order_numbers(report)
    rows = [(ascii(number), False, patient, identity, rowid) for number in primary]
    rows += [(ascii(number), True, patient, "", rowid) for number in secondary]
    database.executemany("INSERT INTO order_numbers VALUES (?, ?, ?, ?, ?)", rows)


def _create_key(identity: str | int, report: Report) -> str:
    # By mistake, one accession number can belong to two patients.
    return ascii((identity, report.patient, report.is_other_specialty))


def _store_names(database: sqlite3.Connection, key: str, report: Report) -> None:
    revision = ascii(list(report.revision)) if any(report.revision) else None
    identity = (key, ascii(report.id)[1:-1], ascii(report.patient)[1:-1])
    rows = [(ascii(n), *identity, revision, False) for n in {report.document, report.instance} if n]
    rows += [(ascii(name), *identity, None, True) for name in report.parents]
    database.executemany("INSERT INTO names VALUES (?, ?, ?, ?, ?, ?)", rows)


def _merge_linked_groups(database: sqlite3.Connection) -> None:
    """Give one key to the groups that share a document or refer to each other's documents."""
    database.execute("CREATE INDEX versions_by_key ON versions (report_key)")
    database.execute("CREATE INDEX names_by_name ON names (name)")
    parents: dict[str, str] = {}
    for keys in database.execute(_LINK_QUERY):
        first, second = (find_root(parents, key) for key in keys)
        if first != second:
            parents[first] = second
    updates = [(find_root(parents, key), key) for key in list(parents)]
    database.executemany("UPDATE versions SET report_key = ? WHERE report_key = ?", updates)


class _Group(NamedTuple):
    key: str
    originals: list[Report]
    reports: list[Report]


def _assign_updates(database: sqlite3.Connection) -> dict[str, Report]:
    """Move each update to the groups of its reports.

    Return a failed report for each update that cannot be applied, by its group's key.
    """
    if database.execute("SELECT 1 FROM updates").fetchone() is None:
        return {}
    database.execute(
        "CREATE INDEX numbers ON order_numbers (number, is_secondary, patient, identity)"
    )
    failures = {}
    query = "SELECT sort_key, content, position FROM updates ORDER BY sort_key, position"
    # Updates with one identity share a lookup, so that many versions of a report take linear time.
    for _, rows in groupby(database.execute(query), itemgetter(0)):
        updates = {rowid: _decode_version(json.loads(content)) for _, content, rowid in rows}
        first = next(iter(updates.values()))
        if key := _find_identical_group(database, first):
            database.executemany(_MOVE_VERSION, zip(repeat(key), updates))
            continue
        groups = _find_groups(database, first)
        reports = [report for group in groups for report in group.reports]
        for rowid, update in updates.items():
            candidates = select_candidates(update, reports)
            candidates = candidates or select_other_procedures(update, reports)
            if error := find_matching_error(update, candidates):
                failures[key := f"failure {rowid}"] = create_failure(update, error)
                database.execute(_MOVE_VERSION, (key, rowid))
            else:
                _move_update(database, rowid, update, groups, candidates)
    return failures


def _find_identical_group(database: sqlite3.Connection, update: Report) -> str | None:
    """Return the key of the report whose identifiers an amendment repeats, which is usual."""
    if is_cancellation(update) or not get_filler_number(update):
        return None
    values = map(ascii, (update.id, get_patient_key(update), get_identity(update)))
    return next((key for (key,) in database.execute(_IDENTITY_QUERY, list(values))), None)


def _find_groups(database: sqlite3.Connection, update: Report) -> list[_Group]:
    """Return the groups that have an order number of `update`, and its patient or none."""
    query = _ORDER_GROUP_QUERY
    values = [ascii(update.id), ascii(update.order), not get_filler_number(update)]
    if patient := get_patient_key(update):
        query, values = f"{query} AND patient IN (?, ?)", [*values, ascii(patient), ascii("")]
    groups = {key: _read_group(database, key) for (key,) in database.execute(query, values)}
    return [_Group(k, list_originals(v), _resolve_group(database, v)) for k, v in groups.items()]


def _move_update(
    database: sqlite3.Connection,
    rowid: int,
    update: Report,
    groups: list[_Group],
    candidates: list[Report],
) -> None:
    """Move the version at `rowid` to those of the `groups` that have one of its `candidates`."""
    keys = [group.key for group in groups if any(r in candidates for r in group.reports)]
    own_keys = [group.key for group in groups if shares_identity(update, group.originals)]
    if keys not in ([], own_keys[:1]):
        # The copies follow each group's own versions, as `list_originals` requires.
        database.executemany(_INSERT_VERSION, zip(keys, repeat(encode_version(update))))
        database.execute("DELETE FROM versions WHERE rowid = ?", (rowid,))
    elif own_keys:
        database.execute(_MOVE_VERSION, (own_keys[0], rowid))
    elif not update.is_order_message:
        database.execute(_MOVE_VERSION, (_create_key(update.id or -rowid, update), rowid))
        if not is_cancellation(update):
            _store_order_numbers(database, update, rowid)


def _read_group(database: sqlite3.Connection, key: str) -> list[Report]:
    query = "SELECT content FROM versions WHERE report_key = ? ORDER BY rowid"
    return [_decode_version(json.loads(content)) for (content,) in database.execute(query, (key,))]


# Rows


def _store_rows(
    database: sqlite3.Connection, failures: Mapping[str, Report], counts: Counter[str]
) -> None:
    """Resolve each group that is not in `failures`, and insert its rows at its first position."""
    query = "SELECT report_key, rowid, content FROM versions ORDER BY report_key, rowid"
    for key, group in groupby(database.execute(query), itemgetter(0)):
        _, (position, *_), contents = zip(*group, strict=True)
        versions = [_decode_version(json.loads(content)) for content in contents]
        reports = [failures[key]] if key in failures else _resolve_group(database, versions)
        results = [version for version in versions if not version.is_order_message]
        is_other = any(version.is_other_specialty for version in results)
        if is_other:
            counts["other"] += len(results)
            contents = tuple(encode_version(_remove_other_text(version)) for version in versions)
        else:
            counts["imaging"] += len(reports)
            counts["superseded"] += max(0, len(results) - len(reports))
            counts["preliminary"] += sum(report.status == Status.PRELIMINARY for report in reports)
        # A later version can refer to a group that has no row: a report can follow its order's
        # cancellation, and a deletion does not state the specialty of its document.
        if not reports or (is_other and any(version.document for version in versions)):
            values = (position, is_other, _encode_group("", contents))
            database.execute("INSERT INTO pending_groups VALUES (?, ?, ?)", values)
        # Without an examination date, the first signature is the closest available date.
        first_issued = min((version.issued for version in results if version.issued), default="")
        # Most reports have one version, which `_ROW_QUERY` reads without a second copy.
        copied_contents = None if len(contents) == 1 and not is_other else contents
        row_ids = set()
        for row in (r for report in reports for r in _create_rows(report, first_issued, is_other)):
            # Only the first row of an id stores the versions, so that their total size is linear.
            content = marshal.dumps((*row, () if row[0] and row[0] in row_ids else copied_contents))
            row_ids.add(row[0])
            database.execute(
                "INSERT INTO report_rows VALUES (?, ?, ?)", (position, is_other, content)
            )
    database.execute("CREATE INDEX rows_in_order ON report_rows (is_other_specialty, position)")


def _resolve_group(database: sqlite3.Connection, versions: list[Report]) -> list[Report]:
    # Most reports have one version, to which no update can apply.
    if len(versions) == 1 and not (versions[0].is_order_message or versions[0].combined_orders):
        return resolve_versions(versions)
    results, matched_updates, order_messages = [], [], []
    originals = list_originals(versions)
    for version in versions:
        if version.is_order_message:
            order_messages.append(version)
        elif (
            version is originals[0] or not is_update(version) or shares_identity(version, originals)
        ):
            results.append(version)
        else:
            matched_updates.append(version)
    results += list(_read_shared_updates(database, results))
    reports = resolve_versions(results)
    if matched_updates:
        reports = resolve_versions([*results, *convert_updates(matched_updates, reports)])
    return apply_cancellations(reports, order_messages) if order_messages else reports


def _remove_other_text(version: Report) -> Report:
    return version._replace(observations=()) if version.is_other_specialty else version


def _read_shared_updates(database: sqlite3.Connection, versions: list[Report]) -> Iterator[Report]:
    """Yield the updates of a combined report that were sent for its other orders only."""
    signed = (v for v in versions if v.combined_orders and v.status != Status.PRELIMINARY)
    for combined in {version.procedure: version for version in signed}.values():
        for order_id, procedure in combined.combined_orders:
            if (order_id, procedure) != (combined.id, combined.procedure):
                others = _read_group(database, _create_key(order_id, combined))
                yield from select_shared_updates(combined, versions, procedure, others)


def _create_rows(
    report: Report, first_issued: str, is_other_specialty: bool
) -> Iterator[tuple[Any, ...]]:
    """Yield the values of `_COLUMNS`, `error` and `failure_kind`, for each order of `report`."""
    text, error = render_text(report.observations), report.error
    sections = (o.section for o in report.observations if o.text.strip())
    is_history = text and all(section in (HISTORY, PRIOR_REPORT) for section in sections)
    if is_other_specialty:
        text, error = "", _OTHER_SPECIALTY_ERROR
    elif is_history and not error and not has_report_heading(text):
        error = "The report has a history section but no text about the examination's result."
    status, date = report.status.name.lower(), report.date or first_issued[:10]
    failure_kind = int(FailureKind.OTHER if is_other_specialty else report.failure_kind)
    primary_order = (report.id or report.fallback_id, report.procedure, report.order, report.exam)
    for row_id, procedure, order, exam in (primary_order, *report.shared_orders):
        metadata = (report.patient, date, exam, procedure, order, status, report.issued)
        yield row_id, text, *metadata, error, failure_kind


# Serialization

encode_version = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
"""Return a `Report` as an ASCII JSON array."""

_STATUSES, _RELATIONS, _FAILURE_KINDS = list(Status), list(Relation), list(FailureKind)
_CONVERTED_FIELDS = ("observations", "shared_orders", "status", "relation")
_OBSERVATIONS, _ORDERS, _STATUS, _RELATION = map(Report._fields.index, _CONVERTED_FIELDS)


def _encode_group(row_id: str, contents: Sequence[str]) -> str:
    versions = ",".join(contents)
    return f'{{"format":{_VERSIONS_FORMAT},"id":{json.dumps(row_id)},"versions":[{versions}]}}'


def decode_group(group_json: str) -> tuple[str, list[Report]]:
    """Return the row id and the versions in a value of `Row.versions`."""
    group = json.loads(group_json)
    if group["format"] not in _READABLE_FORMATS:
        raise InputError(
            f"The stored report versions have format {group['format']}, and this release reads"
            f" format {_VERSIONS_FORMAT}. Upgrade firstread."
        )
    return group["id"], list(map(_decode_version, group["versions"]))


def _decode_version(fields: list[Any]) -> Report:
    fields[_OBSERVATIONS] = list(map(pack_observation, fields[_OBSERVATIONS]))
    fields[_ORDERS] = list(map(Order._make, fields[_ORDERS]))
    fields[_STATUS], fields[_RELATION] = _STATUSES[fields[_STATUS]], _RELATIONS[fields[_RELATION]]
    return Report(*fields)
