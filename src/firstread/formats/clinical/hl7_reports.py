"""Read the reports in HL7 v2 ORU and MDM messages, and the cancellations in order messages.

The segments of a message are grouped by order. Each order, or each MDM document, becomes one
`Report`, whose observations come from the OBX and NTE segments and from their attachments.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from firstread.formats.clinical.cda import extract_document_text
from firstread.formats.clinical.hl7_messages import Delimiters, Message, Segment, read_messages
from firstread.formats.clinical.identity import format_issuer
from firstread.formats.clinical.reports import (
    ADDENDUM,
    ADDENDUM_HEADING,
    FINDINGS,
    HISTORY,
    IMPRESSION,
    ORDER_NOTE,
    REPORT,
    UNKNOWN_CODE_ERROR,
    Action,
    FeedItem,
    MissingInput,
    Observation,
    Order,
    OrderControl,
    Relation,
    Report,
    Status,
    classify_section,
    classify_specialty,
    decode_base64,
    describe_code,
    format_date,
    format_timestamp,
    get_label,
    has_report_heading,
    is_other_specialty,
    is_placeholder_text,
    is_whole_report,
    join_text,
    pack_observation,
    render_text,
    repeats_text,
    states_result,
)
from firstread.formats.files import File
from firstread.schema.errors import StateError, UnsupportedPayload
from firstread.text.payloads import HTML_TAG, convert_html, convert_rtf

_RESULT_MESSAGE_TYPES = ("ORU", "ORF", "MDM", "")
_ORDER_MESSAGE_TYPES = ("ORM", "OMG", "OMI", "ORR", "ORG", "ORI")
_CANCELLATION_CODES = frozenset({"CA", "OC", "CR"})
_NON_PRODUCTION_IDS = ("T", "D")
_MAX_COMBINED_ORDERS = 100
_MIN_CHUNK_LENGTH = 1000
_TEXT_TYPES = frozenset({"TX", "FT", "ST", ""})
_CODED_TYPES = ("CE", "CWE", "CNE", "CF", "ID", "IS")
_NUMERIC_TYPES = ("NM", "SN", "NR", "CQ")

# HL7 tables 0123 (OBR-25) and 0085 (OBX-11). M is "corrected, not final".
_ORDER_STATUSES = {
    **dict.fromkeys("OISPRNMA", Status.PRELIMINARY),
    **dict.fromkeys("CB", Status.CORRECTED),
    **dict.fromkeys("XDWYZ", Status.WITHDRAWN),
}
_PRELIMINARY_CODES = frozenset("IPRS")
_CORRECTION_CODES = frozenset("ABCDW")
_DELETION_CODES = frozenset("DWX")
# Some interfaces spell a status out. The keys are prefixes.
_STATUS_WORDS = {
    **dict.fromkeys(("FINAL", "SIGNED", "VERIFIED", "COMPLETE", "AUTH", "APPROVED"), "F"),
    **dict.fromkeys(("PREL", "DRAFT", "DICTATED", "TRANSCRIBED", "UNSIGNED", "UNVERIF"), "P"),
    **dict.fromkeys(("PEND", "PARTIAL", "IN PROG", "INCOMPLETE", "ORDERED", "SCHED", "WET"), "P"),
    **dict.fromkeys(("CORR", "AMEND", "MODIFIED", "REVISED", "EDITED"), "C"),
    **dict.fromkeys(("ADDEND", "APPEND"), "A"),
    **dict.fromkeys(("CANCEL", "DISCONT"), "X"),
    **dict.fromkeys(("DELETE", "WRONG", "IN ERROR", "ERROR", "VOID", "RETRACT"), "W"),
}
# HL7 tables 0271 (TXA-17), 0273 (TXA-19) and 0270 (TXA-2).
_UNSIGNED_COMPLETION_CODES = ("DI", "DO", "IP", "IN", "PA")
_AVAILABILITY_STATUSES = {"CA": Status.WITHDRAWN, "OB": Status.SUPERSEDED}
_OTHER_DOCUMENT_TYPES = ("AR", "CN", "DS", "ED", "HP", "OP", "PC", "PH", "PR", "SP", "TS")
_DOCUMENT_RELATIONS = {
    **dict.fromkeys(("T05", "T06"), Relation.APPENDS),
    **dict.fromkeys(("T09", "T10"), Relation.REPLACES),
}

_UNNAMED_SECTIONS = (FINDINGS, IMPRESSION, HISTORY, ADDENDUM)
_SET, _CONFIRM, _DELETE = map(int, Action)
_STATUS_CODE = re.compile("[A-Z]")
_LINK_OR_UID = re.compile(r"\s*(?:(?:https?|file)://\S*|\d+(?:\.\d+){3,})\s*")
_DOCUMENT_LINK = re.compile(r"\b(?:pdf|rtf|docx?)\b", re.IGNORECASE)
_PATHOLOGY_HEADING = re.compile(r"^\W*(?:gross|m[ai]croscopic) (?:description|exam)", re.I | re.M)


class _Patient(NamedTuple):
    id: str = ""
    issuer: str = ""


@dataclass
class _OrderGroup:
    """The segments of one order. A segment that the message lacks is empty."""

    patient: _Patient
    control: Segment
    request: Segment
    results: list[Segment] = field(default_factory=list)
    """The OBX and NTE segments."""
    has_specimen: bool = False
    combined_orders: list[tuple[str, str]] = field(default_factory=list)

    def is_cancelled(self) -> bool:
        return not _CANCELLATION_CODES.isdisjoint(map(self.control.get_component, (1, 5)))

    def get_order_control(self) -> OrderControl | None:
        """Return None if the order's ORC segment is not about a cancellation."""
        code = self.control.get_component(1)
        if self.is_cancelled():
            return OrderControl.REQUESTED if code == "CA" else OrderControl.CANCELLED
        return OrderControl.REFUSED if code == "UC" else None

    def get_filler_number(self) -> str:
        request, control = self.request, self.control
        return request.get_component(3) or control.get_component(3) or request.get_component(18)

    def get_order(self) -> Order:
        request, control = self.request, self.control
        procedure = request.get_component(4)
        return Order(
            id=self.get_filler_number() or request.get_component(2),
            procedure=procedure,
            order=request.get_component(2) or control.get_component(2),
            exam=request.get_component(4, 2) or request.get_component(4, 5) or procedure,
        )


def read_hl7(file: File, encoding: str | None) -> Iterator[FeedItem]:
    for message in read_messages(file, encoding):
        if isinstance(message, MissingInput):
            yield message
        elif not message.segments:
            yield Report(error=message.error)
        elif (message_type := message.segments[0].get_component(9)[:3]) in _RESULT_MESSAGE_TYPES:
            yield from _read_reports(message, message_type == "MDM")
        elif message_type in _ORDER_MESSAGE_TYPES:
            yield from _read_cancellations(message.segments) or [None]
        else:
            # A type of under three characters belongs to a truncated header.
            yield Report(error=message.error) if message.error and not message_type[2:] else None


def _read_cancellations(segments: list[Segment]) -> list[FeedItem]:
    """Return the cancellations and their refusals in an order message. OBR is optional in it."""
    header = segments[0]
    if header.get_component(11).upper() in _NON_PRODUCTION_IDS:
        return []
    empty = Segment("", header.delimiters)
    patient = next((_read_patient(s) for s in segments if s.name == "PID"), _Patient())
    groups: list[_OrderGroup] = []
    for previous, segment in pairwise(s for s in segments if s.name in ("MSH", "ORC", "OBR")):
        if segment.name == "ORC":
            groups.append(_OrderGroup(patient, segment, empty))
        elif previous.name == "ORC":
            groups[-1].request = segment
    controls = ((group, group.get_order_control()) for group in groups)
    return [
        _create_cancellation(header, g, control) for g, control in controls if control is not None
    ]


def _create_cancellation(header: Segment, group: _OrderGroup, control: OrderControl) -> Report:
    """Return a cancellation, whose `id` is empty unless it states a filler number."""
    order = group.get_order()._replace(id=group.get_filler_number())
    return _create_report(header, group, order, is_order_message=True, order_control=control)


def _read_reports(message: Message, is_document: bool) -> Iterator[Report]:
    header = message.segments[0]
    groups, document = _group_segments(message.segments, is_document)
    if not groups:
        error = f"HL7 message {message.number} has no {'TXA' if is_document else 'OBR'} segment."
        yield Report(error=message.error or error)
        return
    first_set_id = next((s[1].strip() for s in message.segments if s.name == "OBX"), "")
    is_renumbered = first_set_id.lstrip("0") in ("", "1")
    if document:
        reports = [_create_document_report(message, groups, document)]
    else:
        _share_combined_results(groups)
        reports = [_create_order_report(message, group, is_renumbered) for group in groups]
    processing_id = header.get_component(11).upper()
    for report in reports:
        if processing_id in _NON_PRODUCTION_IDS:
            # Without an id or a document, it cannot supersede a production report.
            error = f"This is a training or debugging message (MSH-11 is {processing_id})."
            row_id = report.id or report.fallback_id
            report = Report(fallback_id=row_id, error=error, patient=report.patient)
        yield report


def _group_segments(
    segments: list[Segment], is_document: bool
) -> tuple[list[_OrderGroup], Segment | None]:
    """Return the orders and the TXA segment. Notes about the patient belong to no order."""
    empty = Segment("", segments[0].delimiters)
    groups: list[_OrderGroup] = []
    patient, control, document = _Patient(), empty, None
    results: list[Segment] = []
    for segment in segments:
        name = segment.name
        if name in ("OBX", "NTE"):
            results.append(segment)
        elif name == "PID":
            patient, results = _read_patient(segment), []
        elif name == "ORC":
            control, results = segment, []
        elif name == "OBR":
            groups.append(_OrderGroup(patient, control, segment, results := []))
            control = empty
        elif name == "SPM" and groups:
            groups[-1].has_specimen = True
        elif name == "TXA" and is_document:
            document = segment
            if not groups:
                groups.append(_OrderGroup(patient, control, empty))
            results = groups[-1].results
    return groups, document


def _read_patient(segment: Segment) -> _Patient:
    """Prefer the medical record number, since the order of PID-3's repetitions can vary."""
    delimiters = segment.delimiters
    values = segment[3].split(delimiters.repetition)
    identifiers = [value.split(delimiters.component) for value in (*values, segment[2])]
    record_numbers = [cx for cx in identifiers[:-1] if cx[4:5] in (["MR"], ["MRN"])]
    for number, *components in (*record_numbers, identifiers[0], identifiers[-1]):
        if number := delimiters.unescape_text(number).strip():
            authority = "".join(components[2:3])
            return _Patient(number, _parse_issuer(authority, delimiters.subcomponent))
    return _Patient()


def _get_issuer(segment: Segment, number: int) -> str:
    """Return the assigning authority of the order number in field `number` (EI-2 and EI-3)."""
    delimiters = segment.delimiters
    identifier = segment[number].partition(delimiters.repetition)[0]
    authority = identifier.partition(delimiters.component)[2]
    return authority and _parse_issuer(delimiters.unescape_text(authority), delimiters.component)


@lru_cache(256)
def _parse_issuer(authority: str, separator: str) -> str:
    """Parse a namespace and a universal ID. A feed has few distinct values of `authority`."""
    namespace, universal_id, *_ = (part.strip(' "') for part in (*authority.split(separator), ""))
    return format_issuer(namespace, universal_id)


def _share_combined_results(groups: list[_OrderGroup]) -> None:
    """Give each order with ORC-1 = CN the results of the next order that is not CN."""
    for index in reversed(range(len(groups) - 1)):
        group, following = groups[index], groups[index + 1]
        is_combined = group.control.get_component(1) == "CN" and group.patient == following.patient
        if is_combined and all(segment.name != "OBX" for segment in group.results):
            group.results = following.results
            group.combined_orders = following.combined_orders
            for member in (group,) if group.combined_orders else (following, group):
                order = member.get_order()
                group.combined_orders.append((order.id, order.procedure))
            if not group.request[25]:
                group.request[22:26] = following.request[22:26]


@lru_cache(256)
def _normalize_status(value: str) -> str:
    """Return a status as its one-letter code. An unknown word is returned in capitals."""
    word = re.split(r"[\^&\n]", value, maxsplit=1)[0].strip(' "').upper()
    return next((code for prefix, code in _STATUS_WORDS.items() if word.startswith(prefix)), word)


# Orders and documents


def _create_report(header: Segment, group: _OrderGroup, order: Order, **fields: Any) -> Report:
    """Return a report with `fields`, and with those that identify its order and its message."""
    return Report(
        id=order.id,
        patient=group.patient.id,
        patient_issuer=group.patient.issuer,
        exam=order.exam,
        procedure=order.procedure,
        order=order.order,
        order_issuer=_get_issuer(group.request, 2) or _get_issuer(group.control, 2),
        issuer=_get_issuer(group.request, 3) or _get_issuer(group.control, 3),
        facility=header.get_component(4) or header.get_component(4, 2),
        sent=format_timestamp(header.get_component(7)),
        **fields,
    )


def _create_order_report(message: Message, group: _OrderGroup, is_renumbered: bool) -> Report:
    request, order = group.request, group.get_order()
    codes = {_normalize_status(s[11]) for s in group.results if s.name == "OBX"}
    status, relation = _get_order_status(group, codes)
    observations: list[Observation] = []
    error, has_attachment_error = message.error, False
    combined_orders = group.combined_orders
    if len(combined_orders) > _MAX_COMBINED_ORDERS:
        error, combined_orders = f"The report combines over {_MAX_COMBINED_ORDERS} orders.", []
    # Before there are results, a note belongs to the request and is not a report.
    if not error and (codes or relation or status != Status.PRELIMINARY):
        try:
            observations = _read_observations(group.results, status, codes)
        except StateError as state_error:
            error = str(state_error)
            has_attachment_error = any(s[2] in ("ED", "RP") for s in group.results)
    is_ambiguous = relation == Relation.PARTIAL_OR_APPENDS
    if is_ambiguous and ADDENDUM_HEADING.search(render_text(observations)):
        status, relation = Status.CORRECTED, Relation.MAY_APPEND
    date = format_date(request[7] or request[8]) or format_date(*[s[14] for s in group.results[:1]])
    return _create_report(
        message.segments[0],
        group,
        order,
        observations=observations,
        error=error,
        date=date,
        combined_orders=combined_orders,
        status=status,
        issued=format_timestamp(request.get_component(22)),
        relation=relation,
        has_attachment_error=has_attachment_error,
        is_incremental=True,
        has_original_set_ids=not is_renumbered,
        has_placer_id=order.id == order.order != "" and not group.get_filler_number(),
        is_other_specialty=_is_other_specialty(group, order, observations),
    )


def _get_order_status(group: _OrderGroup, result_codes: set[str]) -> tuple[Status, Relation]:
    """Combine OBR-25 with the OBX-11 codes of the order's observations."""
    code = _normalize_status(group.request[25])
    is_draft = bool(result_codes & _PRELIMINARY_CODES)
    is_corrected = bool(result_codes & _CORRECTION_CODES)
    relation = Relation.APPENDS if result_codes == {"B"} else Relation.NONE
    if code == "A" and not is_draft:
        if is_corrected:
            return Status.CORRECTED, relation or Relation.MAY_APPEND
        return Status.PRELIMINARY, Relation.PARTIAL_OR_APPENDS
    if code in _ORDER_STATUSES:
        return _ORDER_STATUSES[code], relation
    if not code and group.is_cancelled():
        return Status.WITHDRAWN, relation
    if code != "F" and (is_draft or result_codes == {"O"}):
        return Status.PRELIMINARY, relation
    return Status.CORRECTED if is_corrected else Status.FINAL, relation


def _is_other_specialty(
    group: _OrderGroup, order: Order, observations: list[Observation], document_type: str = ""
) -> bool:
    # The procedure code is a LOINC document type or a local code, never a service section.
    codes = (group.request.get_component(24), order.procedure if "-" in order.procedure else "")
    names = (order.exam, document_type)
    if (decision := classify_specialty(codes, names)) is not None:
        return decision
    result_types = {s[2] for s in group.results if s.name == "OBX"}
    has_reference_ranges = "NM" in result_types and any(s[7] for s in group.results)
    if group.has_specimen or (has_reference_ranges and not result_types & {"TX", "FT", "ED"}):
        return True
    text = "\n".join([o.label for o in observations] + [o.text for o in observations]).lower()
    return ("gross " in text or "croscopic " in text) and bool(_PATHOLOGY_HEADING.search(text))


def _create_document_report(
    message: Message, groups: list[_OrderGroup], document: Segment
) -> Report:
    """Return the report of an MDM message, whose OBX segments are the whole document."""
    header, request = message.segments[0], groups[0].request
    event = header.get_component(9, 2) or next(
        (segment.get_component(1) for segment in message.segments if segment.name == "EVN"), ""
    )
    group = _OrderGroup(groups[0].patient, groups[0].control, request, groups[-1].results)
    report = _create_order_report(message, group, is_renumbered=True)
    completion, status = document.get_component(17).upper(), report.status
    if completion in _UNSIGNED_COMPLETION_CODES or _normalize_status(completion) == "P":
        status = Status.PRELIMINARY
    elif completion in ("AU", "LA") and status == Status.PRELIMINARY:
        status = Status.FINAL
    status = _AVAILABILITY_STATUSES.get(document.get_component(19).upper(), status)
    # Some senders put the number in the namespace or universal ID component.
    number, parent = (
        next(filter(None, (document.get_component(n, c) for c in (1, 3, 2))), "") for n in (12, 13)
    )
    parents = [parent] if parent not in ("", number) else []
    # A status change or an edit of a child document names the parent, but not the relation.
    relation = _DOCUMENT_RELATIONS.get(event, Relation.MAY_APPEND if parents else report.relation)
    type_code, type_name = document.get_component(2).upper(), document.get_component(2, 2)
    is_other = type_code != "DI" and (
        _is_other_specialty(group, group.get_order(), list(report.observations), type_name)
        or is_other_specialty(
            (request.get_component(24), type_code if "-" in type_code else ""),
            (report.exam, type_name or type_code),
            default=type_code in _OTHER_DOCUMENT_TYPES,
        )
    )
    edit_time = document[8].rpartition(document.delimiters.repetition)[2]
    return report._replace(
        id=report.id or document.get_component(15),
        fallback_id=number,
        facility="",
        date=format_date(request[7], document[4], report.date),
        exam=report.exam or type_name,
        order=report.order or document.get_component(14),
        order_issuer=report.order_issuer or _get_issuer(document, 14),
        issuer=report.issuer or _get_issuer(document, 15),
        shared_orders=[other.get_order() for other in groups[1:]],
        status=Status.WITHDRAWN if event == "T11" else status,
        issued=format_timestamp(document.get_component(22, 15) or edit_time) or report.issued,
        document=number,
        relation=relation,
        parents=parents,
        has_attachment_error=False,
        is_incremental=False,
        is_other_specialty=is_other,
    )


# Observations


def _read_observations(
    results: list[Segment], status: Status, codes: set[str]
) -> list[Observation]:
    """Return the text of an order's OBX and NTE segments. `codes` are its OBX-11 values."""
    observations: list[Observation] = []
    attachments: list[tuple[Observation, Segment]] = []
    has_document_link = has_unknown_code = is_in_addendum = False
    current = None
    for segment in results:
        if segment.name == "NTE":
            notes = _read_note(segment, current, bool(codes))
            if current is None:
                is_in_addendum |= bool(ADDENDUM_HEADING.match(notes[0].text))
                if is_in_addendum:
                    notes = [notes[0]._replace(section=ADDENDUM)]
            observations += notes
            continue
        code, value_type = _normalize_status(segment[11]), segment[2]
        current, is_unknown_code = _read_observation(segment, code, status)
        if is_unknown_code and code not in ("N", "O", *_DELETION_CODES):
            has_unknown_code = True
        if code == "B" and len(codes) > 1:
            current = current._replace(section=ADDENDUM, label="")
        if code == "N":
            current = current._replace(action=_DELETE)
        elif current.action:
            observations.append(current)
        elif value_type == "ED":
            attachments.append((current, segment))
        elif value_type == "RP":
            has_document_link |= bool(_DOCUMENT_LINK.search(segment[5]))
        elif not current.text:
            observations += [current] * (value_type in _TEXT_TYPES)
        elif " " in current.text.strip() or not _LINK_OR_UID.fullmatch(current.text):
            observations.append(current)
    text = join_text(observations)
    if not codes and (is_in_addendum or has_report_heading(text)):
        observations = [observation._replace(section=REPORT) for observation in observations]
    if "{\\rtf" in text or ("<" in text and HTML_TAG.search(text)):
        observations = _convert_markup(observations)
    if attachments or has_document_link:
        observations = _add_attachments(observations, attachments, has_document_link)
    elif not text.strip():
        observations = [observation for observation in observations if observation.action]
    if has_unknown_code and not is_whole_report(render_text(observations)):
        raise StateError(UNKNOWN_CODE_ERROR)
    return observations


def _read_note(note: Segment, current: Observation | None, has_results: bool) -> list[Observation]:
    """Read an NTE as part of the `current` observation, or of the order if there is none."""
    text = note.get_text(3)
    if note[4] and (text.endswith(" ") or note[4].startswith(" ")):
        raise StateError("An NTE has an unescaped field separator, which truncates its text.")
    if current is None:
        return [Observation(text, HISTORY if has_results else ORDER_NOTE, identifier="NTE")]
    if current.action == Action.DELETE:
        return [current._replace(text=text)] if text else []
    # NTE-2 = P marks a comment from the orderer.
    is_history = note[2] == "P" and not has_report_heading(text)
    section, label = (HISTORY, "") if is_history else (current.section, current.label)
    return [current._replace(text=text, section=section, label=label, action=_SET)]


def _read_observation(segment: Segment, code: str, status: Status) -> tuple[Observation, bool]:
    """Return the observation, and whether its value is omitted because it is an unknown code."""
    text: str | None
    # Indexing a subclass of list is slow, and a feed can have millions of OBX segments.
    _, set_id, value_type, raw_identifier, sub_id, value, unit, reference_range = segment[:8]
    identifier, section, label, name = _classify_identifier(raw_identifier, segment.delimiters)
    if value_type in _TEXT_TYPES:
        if (unit or reference_range or segment[12]) and _has_shifted_fields(segment, code):
            raise StateError("An OBX has an unescaped field separator, which truncates its text.")
        text = segment.get_text(5)
    else:
        text, label = _format_value(segment, name, section), ""
    action = _SET
    if code in _DELETION_CODES:
        action = _DELETE
    elif code in ("U", "V", "A") and not value.strip():
        action = _CONFIRM
    elif code == "O":
        section, label = HISTORY, ""
    is_preliminary = code != "F" and (code in _PRELIMINARY_CODES or status == Status.PRELIMINARY)
    fields = (text or "", section, label, identifier, sub_id.strip(), set_id.strip(), action)
    # The 0 is `addendum_index`, and the last two are `is_correction` and `is_unconfirmed`.
    return pack_observation((*fields, is_preliminary, 0, code == "C", False)), text is None


def _has_shifted_fields(segment: Segment, code: str) -> bool:
    """Detect text that continues into OBX-6, and a status that has moved past OBX-11."""
    if segment[6] or segment[7]:
        return len(code) != 1 or any(map(_STATUS_CODE.fullmatch, segment[12:]))
    return bool(_STATUS_CODE.fullmatch(segment[12]))


@lru_cache(4096)
def _classify_identifier(value: str, delimiters: Delimiters) -> tuple[str, str, str, str]:
    """Return the code, section, label and name of OBX-3."""
    code, name, *_ = (*map(delimiters.unescape_text, value.split(delimiters.component)), "")
    code, name = code.strip(), name.strip()
    _, has_suffix, suffix = code.rpartition(delimiters.subcomponent)
    section = classify_section(suffix.strip(), name)
    if not section and suffix == "REC":
        name = "Recommendation"
    is_word = not has_suffix and re.fullmatch(r"[^\W\d_]{4,}(?: [^\W\d_]+)*", code)
    label = get_label(name or (code if is_word else ""), section)
    return code or name, section, label, name or code


def _format_value(segment: Segment, name: str, section: str) -> str | None:
    """Return a coded or numeric OBX-5 with its name and unit, or None for an unknown code."""
    value_type, delimiters = segment[2], segment.delimiters
    if value_type not in (*_CODED_TYPES, *_NUMERIC_TYPES):
        return ""
    lines = []
    text: str | None
    for value in segment[5].split(delimiters.repetition):
        components = [*value.split(delimiters.component), *[""] * 9]
        if value_type in _CODED_TYPES:
            text = components[1] or components[8] or components[4]
            text = text or describe_code(components[0].strip() or components[3], name, section)
            if text is None:
                return None
        else:
            text = " ".join(filter(None, components))
        if text := delimiters.unescape_text(text).strip():
            text = f"{text} {segment.get_component(6)}".strip()
            lines.append(f"{name}: {text}" if name and section not in _UNNAMED_SECTIONS else text)
    return "\n".join(lines)


# Encapsulated data (ED), and RTF or HTML in text


def _convert_markup(observations: list[Observation]) -> list[Observation]:
    """Convert RTF or HTML that spans the lines of one observation, so that versions can merge."""
    converted = []
    for _, group in groupby(observations, lambda o: (o.identifier, o.section, o.action)):
        lines = list(group)
        # A sender that splits a value into chunks of one length can split a control word.
        lengths = {len(line.text) for line in lines[:-1]}
        is_chunked = len(lengths) == 1 and min(lengths) * (len(lines) - 1) >= _MIN_CHUNK_LENGTH
        text = ("" if is_chunked else "\n").join(line.text for line in lines)
        if "{\\rtf" in text and not lines[0].action:
            lines = [lines[0]._replace(text=convert_rtf(text))]
        elif HTML_TAG.search(text):
            lines = [lines[0]._replace(text=convert_html(text))]
        converted += lines
    return converted


def _add_attachments(
    observations: list[Observation],
    attachments: list[tuple[Observation, Segment]],
    has_document_link: bool,
) -> list[Observation]:
    """Add the text of ED values. If the text is a whole report, a document is only a copy."""
    values = [observation for observation in observations if not observation.action]
    text = render_text(values)
    is_whole = is_whole_report(text)
    documents: list[Observation] = []
    image_error, document_error = None, None
    for attachment in _join_chunks(attachments):
        observation, media_type = attachment.observation, attachment.media_type
        if is_whole and observation.section != ADDENDUM:
            continue
        try:
            document_text = attachment.extract_text()
        except StateError as error:
            if isinstance(error, UnsupportedPayload) and media_type.startswith("image/"):
                image_error = error
            else:
                document_error = error
            continue
        if not any(repeats_text(document.text, document_text) for document in documents):
            section = observation.section or REPORT
            documents.append(observation._replace(text=document_text, section=section, label=""))
    if document_error and not is_whole_report(render_text(documents)):
        raise document_error
    if has_document_link and not documents and not is_whole:
        raise StateError("The report is only a link (OBX-2 is RP), which is never fetched.")
    result_text = join_text(filter(states_result, values))
    if image_error and not documents and is_placeholder_text(result_text or "attached"):
        raise image_error
    if documents and (
        is_placeholder_text(result_text) or repeats_text(join_text(documents), result_text)
    ):
        observations = [o for o in observations if o.action or not states_result(o)]
    return [*observations, *documents]


class _Attachment(NamedTuple):
    """An ED value, which can be split over several segments or repetitions."""

    observation: Observation
    media_type: str
    encoding: str
    """ED-4 in lower case: "a" (no encoding), "hex" or "base64"."""
    chunks: list[str]

    def is_continued_by(self, observation: Observation, media_type: str, data: str) -> bool:
        is_same_type = media_type in (self.media_type, "")
        if self.observation.identifier != observation.identifier or not is_same_type:
            return False
        if self.encoding == "a":
            return True
        if self.media_type == "text/plain":
            return len(self.chunks[-1]) % 4 != 0 or len(self.chunks[-1]) >= _MIN_CHUNK_LENGTH
        # A second document of the same type starts with the same signature.
        return data[:6] != self.chunks[0][:6]

    def extract_text(self) -> str:
        data = "\n".join(self.chunks)
        if self.encoding == "a":
            content = data.encode(errors="surrogatepass")
            return extract_document_text(content, f"{self.media_type}; charset=utf-8")
        try:
            is_hex = self.encoding == "hex"
            content = bytes.fromhex("".join(data.split())) if is_hex else decode_base64(data)
        except ValueError:
            raise StateError(
                "The report's attachment is not hexadecimal, or is truncated."
            ) from None
        return extract_document_text(content, self.media_type)


def _join_chunks(segments: list[tuple[Observation, Segment]]) -> list[_Attachment]:
    attachments: list[_Attachment] = []
    for observation, segment in segments:
        delimiters = segment.delimiters
        segment.check_not_truncated(5)
        is_plain = f"{delimiters.component}A{delimiters.component}" in segment[5][:200]
        for value in [segment[5]] if is_plain else segment[5].split(delimiters.repetition):
            *header, data = value.split(delimiters.component, 4)
            # Some senders omit the source application, so the components count from the end.
            data_type, subtype, encoding = ("", "", "", *map(str.lower, header))[-3:]
            media_type, data = _get_media_type(data_type, subtype), delimiters.unescape_text(data)
            if attachments and attachments[-1].is_continued_by(observation, media_type, data):
                attachments[-1].chunks.append(data)
            elif data.strip():
                attachments.append(_Attachment(observation, media_type, encoding, [data]))
    return attachments


def _get_media_type(data_type: str, subtype: str) -> str:
    """Convert ED-2 and ED-3 (HL7 tables 0191 and 0291) to a media type."""
    name = (subtype or data_type).rpartition("/")[2]
    if name == "pdf":
        return "application/pdf"
    if data_type in ("im", "image", "si", "ns") or name in ("jpeg", "jpg", "png", "gif", "tiff"):
        return f"image/{name}"
    return "text/plain" if name in ("text", "txt", "tx", "ft") else f"text/{name}" * bool(name)
