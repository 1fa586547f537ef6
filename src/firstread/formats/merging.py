"""Merge the stored and the new records of one component, which `append` has linked.

A table row replaces the stored records that have its id and patient, unless it is only a part of a
report or states no result. A feed's versions are resolved together with the stored versions, so the
result is that of reading all exports at once.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from firstread.formats.clinical.addenda import is_orphan_addendum
from firstread.formats.clinical.feeds import create_report_table, decode_group, encode_version
from firstread.formats.clinical.identity import get_filler_number
from firstread.formats.clinical.matching import is_update
from firstread.formats.clinical.reports import (
    ADDENDUM_HEADING,
    FINDINGS_HEADING,
    IMPRESSION_HEADING,
    Observation,
    Relation,
    Report,
    Status,
    has_report_heading,
    render_text,
    repeats_text,
)
from firstread.formats.column_detection import parse_line_number
from firstread.formats.column_names import (
    WHOLE_SECTIONS,
    Section,
    parse_section_name,
    parse_text_role,
)
from firstread.formats.records import Record, Source, read_pending_records
from firstread.formats.table import (
    InputOptions,
    format_cell,
    is_missing,
    normalize_patient,
    unify_column_names,
)
from firstread.schema.errors import StateError
from firstread.schema.outputs import Failure, FailureKind
from firstread.schema.states import hash_json
from firstread.text.document import is_placeholder, parse_document

_GENERATED_ID = re.compile(r"row \d+")
# A spreadsheet rounds a long number to scientific notation, which many ids then share.
_PLACEHOLDER_ID = re.compile(
    r"unk(?:nown)?|tb[ad]|pending|missing|undefined|not ?available|desconocido"
    r"|\d(?:[.,]\d+)?e\+\d+",
    re.IGNORECASE,
)
_FHIR_PATIENT_REFERENCE = re.compile(r"(?:^|/)Patient/|^urn:")
_NOT_APPLIED = "does not replace the stored report that has its id."
_PARTIAL_ROW_WARNING = f"{_NOT_APPLIED} It is only a part of a report. Export the whole report."
_HISTORY_RANK_INDEX = 2
"""The item of a FHIR version's `revision` that is its position in a history bundle."""


class NewRecord(NamedTuple):
    """A record of the export, and the part of a report that its table declares it to be."""

    record: Record
    section: Section | None
    is_continuation: bool
    """Whether its line numbers start after 1."""


def classify_record(record: Record, source: Source) -> NewRecord:
    """Read the part of a report that `record` is from the columns of its table."""
    if record.versions or not isinstance(record.state, str):
        return NewRecord(record, None, False)
    cells = record.row.cells
    roles = map(parse_text_role, source.text_columns)
    sections = {role.section if role and not role.is_generic else None for role in roles}
    section = sections.pop() if len(sections) == 1 else None
    if any(ADDENDUM_HEADING.match(format_cell(cells.get(c))) for c in source.status_columns):
        section = Section.ADDENDUM
    elif source.section_column:
        # The text of joined rows already has the heading of each.
        is_joined = len(record.row.input_indices) > 1
        name = format_cell(cells.get(source.section_column)).rstrip(":")
        section = None if is_joined else parse_section_name(name)
    elif source.line_columns and source.text_columns[0].casefold() == "narrative":
        section = Section.FINDINGS  # Epic exports the impression as another table.
    numbers = [parse_line_number(cells.get(column)) for column in source.line_columns]
    is_continuation = min((n for n in numbers if n is not None), default=0) > 1
    is_whole = section in (*WHOLE_SECTIONS, Section.PRELIMINARY)
    return NewRecord(record, None if is_whole else section, is_continuation)


def merge_component(
    stored: list[Record], new: list[NewRecord], source: Source, warnings: list[str]
) -> list[Record]:
    """Return the component's current records, and add messages about its rows to `warnings`."""
    warnings += (
        _format_warning(record, f"has no id and cannot be read. {record.error}")
        for record, *_ in new
        # A failure without an id can equal another, and then adds no row that reports it.
        if (stored or len(new) > 1) and is_unidentified(record) and _is_unreadable(record)
    )
    # Overlapping exports repeat most of a feed's reports.
    if [record.versions for record in stored] == [row.record.versions or "" for row in new]:
        return stored
    new_versions = decode_versions(row.record for row in new)
    if not stored and len(new) <= 1 and not any(v.is_other_specialty for v in new_versions):
        return list(map(_add_heading, new))
    # Files apply one after another, but rows that repeat an id in one file each keep a record.
    batches = defaultdict(list)
    for row in new:
        if not row.record.versions:
            batches[row.record.row.file_index, row.record.id].append(row)
    records = stored
    for key in sorted(batches):
        records = _apply_rows(records, batches[key], warnings)
    if new_versions or _has_unmerged_records(records):
        records = merge_feed_versions(records, new_versions, source)
    return records


def inherit_fields(record: Record, stored: list[Record]) -> Record:
    """Fill the fields and cells that `record` omits from its own patient's `stored` record."""
    matches = [r for r in stored if r.id == record.id and not _have_different_patients(r, record)]
    matches = [r for r in matches if r.patient == record.patient] or matches
    matches = [r for r in matches if r.state == record.state] or matches
    if not matches or any(_have_different_patients(r, matches[-1]) for r in matches):
        return record
    old = matches[-1]
    return replace(
        record,
        row=replace(record.row, cells={**old.row.cells, **record.row.cells}),
        patient=record.patient or old.patient,
        date=record.date or old.date,
        exam=record.exam or old.exam,
    )


def _has_unmerged_records(records: list[Record]) -> bool:
    """Return whether an addendum or an order cancellation may join a table's row and a feed."""
    versions = decode_versions(records)
    if any(v.is_order_message for v in versions) and not all(r.versions for r in records):
        return True
    return bool(versions) and any(_is_addendum_row(r) or _is_orphan(r) for r in records)


def _is_unreadable(record: Record) -> bool:
    return bool(record.error) and not (record.is_pending or record.is_withdrawn)


def _is_orphan(record: Record) -> bool:
    return record.failure_kind == FailureKind.ORPHAN_ADDENDUM


def is_missing_id(record_id: str) -> bool:
    return is_missing(record_id) or bool(_PLACEHOLDER_ID.fullmatch(record_id.strip()))


def is_unidentified(record: Record) -> bool:
    is_generated = record.error and _GENERATED_ID.fullmatch(record.id)
    return bool(is_generated) or is_missing_id(record.id)


def _format_warning(record: Record, predicate: str) -> str:
    return f"Row {record.row.number:,} {predicate}"


def _get_patient_key(patient: str | None) -> str:
    """Return the comparable form of a medical record number, or "" if `patient` is not one."""
    return "" if not patient or _FHIR_PATIENT_REFERENCE.search(patient) else patient.lstrip("0")


def _have_different_patients(first: Record, second: Record) -> bool:
    return len({_get_patient_key(first.patient), _get_patient_key(second.patient)} - {""}) > 1


def remove_namespace(reference: str) -> str:
    """Return the id in a FHIR reference (`Type/id`) or a CDA identifier (`root^id`)."""
    return re.split("[/^]", reference)[-1]


# Tables


def _apply_rows(records: list[Record], rows: list[NewRecord], warnings: list[str]) -> list[Record]:
    """Return `records` after the `rows` that have one id in one file, patient by patient."""
    record_id = rows[0].record.id
    stored = [r for r in records if r.id == record_id and not (r.is_pending or _is_orphan(r))]
    stored_patients = {_get_patient_key(record.patient) for record in stored} - {""}
    if is_unidentified(rows[0].record):
        stored_patients.clear()
    patients = {_get_patient_key(row.record.patient) for row in rows} - {""} or stored_patients
    default_patient = min(patients) if len(patients) == 1 else ""
    # The archive has the only copy of a text, so an unreadable row must not replace it.
    has_text = any(record.versions or not record.error for record in stored)
    groups = defaultdict(list)
    for row in rows:
        if has_text and _is_unreadable(row.record):
            warnings.append(_format_warning(row.record, f"{_NOT_APPLIED} {row.record.error}"))
        else:
            groups[_get_patient_key(row.record.patient) or default_patient].append(row)
    for patient, group in groups.items():
        old = [r for r in stored if (_get_patient_key(r.patient) or default_patient) == patient]
        if not old and not patient and len(stored_patients) > 1:
            message = f"{_NOT_APPLIED} It names no patient, and several patients have that id."
            warnings += (_format_warning(row.record, message) for row in group)
            continue
        if not old and stored_patients:
            message = "has the id of another patient's stored report, and is added as a new record."
            warnings += (_format_warning(row.record, message) for row in group)
        index = records.index(old[0]) if old else len(records)
        following = [record for record in records[index:] if record not in old]
        records = [*records[:index], *_merge_rows(old, group, warnings), *following]
    return records


def _merge_rows(stored: list[Record], rows: list[NewRecord], warnings: list[str]) -> list[Record]:
    """Return the current records of one id and patient, after the new table `rows`."""
    old_reports = [record for record in stored if not _is_addendum_row(record)]
    updates = [r for row in rows if (r := _resolve_row(row, old_reports, warnings))]
    addenda = {str(r.state): r for r in (*stored, *updates) if _is_addendum_row(r)}
    reports = [record for record in updates if not _is_addendum_row(record)]
    # A row that is not applied may stand for any of the stored reports.
    if not reports or (len(updates) < len(rows) and len(old_reports) > 1):
        states = [record.state for record in old_reports]
        reports = old_reports + [record for record in reports if record.state not in states]
    # An addendum to a feed's report becomes one of its versions, in `merge_feed_versions`.
    if len(reports) != 1 or reports[0].versions or not isinstance(text := reports[0].state, str):
        return [*reports, *addenda.values()]
    for addendum in addenda:
        if " ".join(addendum.split()) not in " ".join(text.split()):
            text = addendum if repeats_text(addendum, text) else f"{text}\n{addendum}"
    return [replace(reports[0], state=text)]


def _resolve_row(row: NewRecord, stored: list[Record], warnings: list[str]) -> Record | None:
    """Return the record that `row` gives beside the `stored` reports, or None if they must stay."""
    if any(old.state == row.record.state for old in stored):
        return _keep_joined_parts(row.record, stored)
    record = _add_heading(row)
    # A table has no timestamps, so its row cannot show that it was sent after the cancellation.
    is_cancelled = {old.failure_kind for old in stored} == {FailureKind.ORDER_CANCELLED}
    if is_cancelled and not (record.is_withdrawn or _is_addendum_row(record)):
        texts = [render_text(version.observations) for version in decode_versions(stored)]
        if str(record.state).strip() not in texts:
            warnings.append(_format_warning(record, f"{_NOT_APPLIED} Its order was cancelled."))
        return None
    reports = [old for old in stored if not old.error]
    if not reports or record.error:
        return record
    if (joined := _keep_joined_parts(record, reports)) is not record:
        return joined
    text, warning = record.state, None
    old_texts = [old.state for old in reports if isinstance(old.state, str)]
    if isinstance(text, str) and old_texts:
        if _is_addendum_row(record):
            # The added heading would make an addendum of a repeated report.
            is_whole = any(repeats_text(text, old_text) for old_text in old_texts)
            return row.record if is_whole else record
        is_part = any(_is_part(row, text, old_text) for old_text in old_texts)
        if is_part and any(_contains_text(old, _get_part_text(row)) for old in old_texts):
            return None
        if is_part:
            can_join = len(reports) == 1 and not reports[0].versions
            if can_join and (joined_text := _join_part(row, old_texts[0], warnings)):
                return replace(record, state=joined_text)
            warning = _PARTIAL_ROW_WARNING
    if not warning and not _has_result(text) and any(_has_result(old.state) for old in reports):
        warning = f"{_NOT_APPLIED} Its text states no result."
    if warning:
        warnings.append(_format_warning(record, warning))
    return None if warning else record


def _is_part(row: NewRecord, text: str, stored: str) -> bool:
    """Return whether `row`, whose text with its heading is `text`, lacks a part of `stored`."""
    if row.section == Section.ADDENDUM or ADDENDUM_HEADING.match(text.lstrip()):
        return not repeats_text(text, stored) or _contains_text(stored, text)
    has_impression = IMPRESSION_HEADING.search(text)
    if has_impression and FINDINGS_HEADING.search(text):
        return False
    if _is_impression_only(text) and not _is_impression_only(stored):
        return True
    if row.is_continuation or row.section not in (None, Section.FINDINGS, Section.IMPRESSION):
        # Some tables number their lines across reports, so a whole report can start at any line.
        first_line = stored.strip().splitlines()[0]
        return not (_contains_text(text, first_line) and repeats_text(text, stored))
    is_findings = row.section == Section.FINDINGS or FINDINGS_HEADING.search(text)
    return bool(is_findings and not has_impression and IMPRESSION_HEADING.search(stored))


def _join_part(row: NewRecord, stored: str, warnings: list[str]) -> str | None:
    """Return `stored` with the part in `row`, or None if the part may overlap it."""
    text = _get_part_text(row)
    if ADDENDUM_HEADING.match(text.lstrip()):
        return f"{stored}\n{text}"
    if not _is_impression_only(text):
        is_findings = not row.is_continuation and row.section in (None, Section.FINDINGS)
        can_join = is_findings and _is_impression_only(stored) and _has_result(text)
        return f"{text}\n{stored}" if can_join else None
    if IMPRESSION_HEADING.search(stored) or ADDENDUM_HEADING.search(stored):
        return None
    # A run without --append stores an impression column without a heading.
    if not FINDINGS_HEADING.search(stored):
        message = (
            "has only an impression, which is joined to a stored text without headings. If it must"
            " replace that text, export the whole report."
        )
        warnings.append(_format_warning(row.record, message))
    return f"{stored}\n{text}"


def _get_part_text(row: NewRecord) -> str:
    """Return the text of `row`, under a heading if it is declared as an addendum or impression."""
    text = str(row.record.state)
    if row.section == Section.ADDENDUM:
        needs_heading = not ADDENDUM_HEADING.match(text.lstrip())
    else:
        needs_heading = row.section == Section.IMPRESSION and not (
            has_report_heading(text) or ADDENDUM_HEADING.match(text.lstrip())
        )
    return f"{row.section}: {text}" if needs_heading else text


def _add_heading(row: NewRecord) -> Record:
    """Return the record of `row` with the heading by which a later run recognizes it as a part."""
    if row.section is None or is_placeholder(str(row.record.state)):
        return row.record
    record = replace(row.record, state=_get_part_text(row))
    # A whole report can have the status "Addendum" too.
    return record if row.section == Section.IMPRESSION or _is_addendum_row(record) else row.record


def _is_impression_only(text: str) -> bool:
    heading = IMPRESSION_HEADING.search(text)
    if heading is None or FINDINGS_HEADING.search(text):
        return False
    return not _has_result(text[: heading.start()])


def _has_result(state: object) -> bool:
    try:
        return parse_document(state).has_result
    except StateError:
        return False


def _contains_text(text: str, part: str) -> bool:
    """Return whether `part` starts at a sentence or line of `text`, whatever the whitespace."""
    words = r"\s+".join(map(re.escape, part.split()))
    return bool(re.search(rf"(?:^|[.:!?])\s*{words}(?!\w)", text, re.MULTILINE))


def _is_addendum_row(record: Record) -> bool:
    if record.versions or not isinstance(record.state, str):
        return False
    return is_orphan_addendum(Report(observations=[Observation(record.state)]))


def _keep_joined_parts(record: Record, stored: list[Record]) -> Record:
    """Keep the addenda and the impression of a stored report whose text `record` only repeats."""
    for old in stored:
        if isinstance(old.state, str) and isinstance(record.state, str):
            before, _, rest = old.state.partition(f"{record.state}\n")
            rest = rest.lstrip()
            if not before and (ADDENDUM_HEADING.match(rest) or IMPRESSION_HEADING.match(rest)):
                return old if old.versions else replace(record, state=old.state)
    return record


# Feeds


def decode_versions(records: Iterable[Record]) -> list[Report]:
    """Return the versions in `records`. Several records of one group hold the same versions."""
    groups = (decode_group(record.versions)[1] for record in records if record.versions)
    distinct = {encode_version(group): group for group in groups}
    return [version for group in distinct.values() for version in group]


def merge_feed_versions(
    stored: list[Record], new_versions: list[Report], source: Source
) -> list[Record]:
    """Resolve `new_versions` together with the `stored` records, which can be a table's rows."""
    versions = decode_versions(stored)
    versions += _select_new_versions(new_versions, versions)
    unmatched, table_versions = [], []
    for record in stored:
        if not record.versions:
            version = _convert_table_record(record, versions)
            table_versions += [version] if version else []
            unmatched += [] if version else [record]
    versions = _select_new_versions(table_versions, versions) + versions
    table = create_report_table(source.table.name, "feed", versions, skips_other_specialties=True)
    # The columns that the user selected for the new feed apply to the resolved rows too.
    parts = source.parts or [source]
    if part := next((part for part in parts if part.table.pending_version_readers), None):
        resolved = replace(part, table=unify_column_names([part.table, table])[1])
    else:
        resolved = Source.from_table(table, InputOptions())
    records = [replace(r, row=inherit_fields(r, stored).row) for r in resolved]
    return [*unmatched, *records, *read_pending_records(resolved)]


def _select_new_versions(candidates: list[Report], stored: list[Report]) -> list[Report]:
    """Return the `candidates` that are not stored, ranked above the stored history entries.

    A rank in a FHIR history bundle is a position in one export, so it does not identify a version.
    """

    def get_identity(version: Report) -> str:
        return encode_version(version._replace(revision=version.revision[:_HISTORY_RANK_INDEX]))

    def get_ranks(*versions: Report) -> list[int]:
        ranks = (rank for version in versions for rank in version.revision[_HISTORY_RANK_INDEX:])
        return [rank for rank in ranks if isinstance(rank, int)]

    identities = set(map(get_identity, stored))
    selected = [version for version in candidates if get_identity(version) not in identities]
    offset = 1 + max(get_ranks(*stored), default=0) - min(get_ranks(*selected), default=0)
    return [
        version._replace(revision=[*version.revision[:_HISTORY_RANK_INDEX], ranks[0] + offset])
        if (ranks := get_ranks(version))
        else version
        for version in selected
    ]


def _convert_table_record(record: Record, versions: list[Report]) -> Report | None:
    """Return a table's record as a version of the feed's report, or None if it has no such report.

    The version takes the feed's names for the patient and the document, so that both are grouped.
    """
    if not isinstance(record.state, str | Failure):
        return None
    documents = {name for version in versions for name in (version.document, version.instance)}
    for version in sorted(versions, key=is_update):
        parents = [parent for parent in version.parents if parent not in documents]
        named_parents = [parent for parent in parents if remove_namespace(parent) == record.id]
        patients = (normalize_patient(version.patient), remove_namespace(version.patient))
        is_known = record.patient and patients[0]
        is_same_patient = not is_known or (record.patient or "").lstrip("0") in (
            patient.lstrip("0") for patient in patients
        )
        other_id = version.document and version.fallback_id
        other_id = version.order if is_update(version) else other_id
        has_same_id = record.id == (version.id or other_id)
        # A FHIR reference to a patient cannot be compared with a medical record number.
        is_same_report = has_same_id and (is_same_patient or "/" in version.patient)
        if not version.is_other_specialty and (
            is_same_report or (named_parents and is_same_patient)
        ):
            break
    else:
        return None
    if is_update(version) and not (get_filler_number(version) and patients[0]):
        # `matching` must compare the record's own patient, which this version cannot confirm.
        version = version._replace(id=record.id, patient=record.patient or "")
    text = record.state if isinstance(record.state, str) else ""
    report = Report(
        id=version.id if has_same_id else record.id,
        fallback_id=record.id,
        # Marked as a draft, the text is replaced by a later text under any identifier.
        observations=[Observation(text, is_preliminary=True)],
        error=record.error or None,
        patient=version.patient,
        date=record.date or "",
        exam=record.exam or "",
        status=Status.WITHDRAWN if record.is_withdrawn else Status.FINAL,
    )
    if _is_addendum_row(record):
        return report._replace(
            status=Status.CORRECTED,
            document=f"addendum {hash_json([record.id, text])}",
            relation=Relation.APPENDS,
            parents=[] if version.id else [version.document],
        )
    own_document = "" if version.id and version.relation == Relation.APPENDS else version.document
    return report._replace(document=[*named_parents, *parents, own_document][0], is_from_table=True)
