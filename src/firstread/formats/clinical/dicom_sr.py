"""Read DICOM structured reports, and encapsulated PDF and CDA documents."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

import pydicom
from pydicom import uid
from pydicom.filereader import read_dataset, read_preamble

from firstread.formats.clinical.cda import extract_document_text
from firstread.formats.clinical.reports import (
    ADDENDUM,
    COMPARISON,
    PRIOR_REPORT,
    REPORT,
    Observation,
    Relation,
    Report,
    Status,
    classify_section,
    format_date,
    format_timestamp,
    get_label,
    is_other_specialty,
    nest_section,
)
from firstread.formats.files import MAX_RECORD_SIZE, TOO_LARGE_MESSAGE, File, open_bytes
from firstread.images.dicom_headers import get_element_text
from firstread.schema.errors import StateError

_REPORT_CLASSES = (
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.ExtensibleSRStorage,
)
_DOCUMENT_CLASSES = (uid.EncapsulatedPDFStorage, uid.EncapsulatedCDAStorage)
_CONTEXT_RELATIONSHIPS = ("HAS OBS CONTEXT", "HAS ACQ CONTEXT")
_DOSE_REPORT_CODES = ("113701", "113500")
_MEASUREMENT_REPORT_CODES = ("126000", "126001", "126002", "126003")
_PROCEDURE_REPORTED_CODE, _TRACKING_IDENTIFIER_CODE = "121058", "112039"
_MEASUREMENT_GROUP_CODE = "125007"
# Language, equivalent meaning of the concept name, procedure reported, and image library.
_METADATA_CODES = ("121049", "121050", _PROCEDURE_REPORTED_CODE, "111028")
# "Dose" and "protocol" also occur in the names of examinations: "Low-dose CT, Stone Protocol".
_ADMINISTRATIVE_TITLE = re.compile(
    r"\b(?:consent|requisition|questionnaire|radiation dose|protocol (?:sheet|form|page))\b"
    r"|(?<!low.)(?<!reduced.)\bdose (?:report|sheet|summary|record|info|page)"
    r"|^(?:(?:patient|scan|exam|study|acquisition|imaging|ct|mri?) )*(?:dose|protocol)$",
    re.IGNORECASE,
)
_SIZE_NAME = re.compile(r"(?:\w+ )?(?:diameter|size|length|measurement)|long axis", re.IGNORECASE)
_UNDEFINED_LENGTH = 0xFFFFFFFF
_HEADER_BYTES = 2**14
_MAX_DEFLATE_RATIO = 1032


def read_dicom_report(file: File) -> Report | None:
    """Return the file's report, or None if it is an image, a dose report or another object."""
    # pydicom's warnings and errors quote the values of elements.
    with open_bytes(file) as stream, warnings.catch_warnings(action="ignore"):
        try:
            dataset = _read_dataset(stream)
            return None if dataset is None else _create_report(dataset)
        except StateError as error:
            return Report(fallback_id=file.name, error=str(error))
        except Exception:
            return Report(fallback_id=file.name, error="The DICOM file is damaged or truncated.")


def _read_dataset(stream: IO[bytes]) -> Any:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    start = io.BytesIO(stream.read(_HEADER_BYTES))
    read_preamble(start, force=False)
    # The file meta information, group 2, is never deflated.
    header = read_dataset(start, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if header.MediaStorageSOPClassUID not in (*_REPORT_CLASSES, *_DOCUMENT_CLASSES):
        return None
    # pydicom inflates the whole file at once.
    is_deflated = header.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    if is_deflated and size * _MAX_DEFLATE_RATIO > 4 * MAX_RECORD_SIZE:
        raise StateError("The DICOM file is deflated and large. Export it uncompressed.")
    if size > MAX_RECORD_SIZE:
        raise StateError(f"The file {TOO_LARGE_MESSAGE}.")
    stream.seek(0)
    return pydicom.dcmread(stream)


def _create_report(dataset: Any) -> Report | None:
    title_code, title = _get_concept(dataset)
    is_encapsulated = dataset.file_meta.MediaStorageSOPClassUID in _DOCUMENT_CLASSES
    title = get_element_text(dataset, "DocumentTitle") or title
    if title_code in _DOSE_REPORT_CODES or (
        is_encapsulated and _ADMINISTRATIVE_TITLE.search(title)
    ):
        return None
    try:
        read_content = _read_encapsulated_document if is_encapsulated else _read_content_tree
        observations, error = read_content(dataset), None
    except StateError as state_error:
        observations, error = [], str(state_error)
    is_measurement = title_code in _MEASUREMENT_REPORT_CODES
    if is_measurement and not observations and not error:
        return None
    study = get_element_text(dataset, "StudyInstanceUID")
    instance = get_element_text(dataset, "SOPInstanceUID")
    request: Any = next(iter(dataset.get("ReferencedRequestSequence") or ()), {})
    accession = (
        get_element_text(dataset, "AccessionNumber")
        or get_element_text(request, "AccessionNumber")
        or str(dataset.StudyInstanceUID)
    )
    order = get_element_text(request, "PlacerOrderNumberImagingServiceRequest")
    parents = _get_predecessors(dataset)
    is_addendum = classify_section(title_code, title) == ADDENDUM
    relation = Relation.REPLACES if parents else Relation.NONE
    status = _get_status(dataset, bool(parents) or is_addendum)
    is_verified = dataset.get("VerificationFlag") != "UNVERIFIED"
    # The SR documents of one study and title are versions. A study can have many measurement
    # reports, encapsulated documents and addenda, so each of those is a separate document.
    is_separate = is_measurement or is_encapsulated or is_addendum
    return Report(
        id=accession,
        observations=observations,
        error=error,
        patient=get_element_text(dataset, "PatientID"),
        date=format_date(
            get_element_text(dataset, "StudyDate"), get_element_text(dataset, "ContentDate")
        ),
        exam=_get_exam(dataset, request) or title,
        procedure="" if is_addendum else title_code,
        order=order,
        status=status,
        issued=_get_verification_time(dataset) or _get_time(dataset, "Content"),
        sent=_get_time(dataset, "InstanceCreation"),
        revision=(int(is_verified),),
        document=instance if is_separate else f"{study}/{accession}/{title_code}/{order}",
        instance=instance,
        relation=Relation.APPENDS if is_addendum else relation,
        parents=parents,
        is_supplement=is_measurement,
        is_other_specialty=is_other_specialty([title_code], [title]),
    )


def _get_concept(item: Any, keyword: str = "ConceptNameCodeSequence") -> tuple[str, str]:
    """Return the value and the meaning of the first code in the sequence `keyword`."""
    code: Any = next(iter(item.get(keyword) or ()), {})
    return get_element_text(code, "CodeValue"), get_element_text(code, "CodeMeaning")


def _get_exam(dataset: Any, request: Any) -> str:
    reported = (
        _get_concept(item, "ConceptCodeSequence")[1] or get_element_text(item, "TextValue")
        for item in dataset.get("ContentSequence") or ()
        if _get_concept(item)[0] == _PROCEDURE_REPORTED_CODE
    )
    return (
        get_element_text(dataset, "StudyDescription")
        or _get_concept(dataset, "ProcedureCodeSequence")[1]
        or _get_concept(dataset, "PerformedProcedureCodeSequence")[1]
        or get_element_text(request, "RequestedProcedureDescription")
        or next(reported, "")
    )


def _get_predecessors(dataset: Any) -> list[str]:
    return [
        get_element_text(reference, "ReferencedSOPInstanceUID")
        for study in dataset.get("PredecessorDocumentsSequence") or ()
        for series in study.get("ReferencedSeriesSequence") or ()
        for reference in series.get("ReferencedSOPSequence") or ()
    ]


def _get_status(dataset: Any, is_amendment: bool) -> Status:
    if (
        dataset.get("PreliminaryFlag") == "PRELIMINARY"
        or dataset.get("CompletionFlag") == "PARTIAL"
        or dataset.get("VerificationFlag") == "UNVERIFIED"
    ):
        return Status.PRELIMINARY
    return Status.CORRECTED if is_amendment else Status.FINAL


def _get_verification_time(dataset: Any) -> str:
    observers = dataset.get("VerifyingObserverSequence") or ()
    times = (_format_time(dataset, get_element_text(o, "VerificationDateTime")) for o in observers)
    return max(times, default="")


def _get_time(dataset: Any, event: str) -> str:
    date = get_element_text(dataset, f"{event}Date")
    return _format_time(dataset, date + get_element_text(dataset, f"{event}Time")) if date else ""


def _format_time(dataset: Any, value: str) -> str:
    has_offset = "+" in value or "-" in value
    offset = "" if has_offset else get_element_text(dataset, "TimezoneOffsetFromUTC")
    return format_timestamp(value + offset)


def _check_complete(dataset: Any, keyword: str) -> None:
    """Raise `StateError` if the end of the file truncates a value, which pydicom accepts."""
    raw = dataset.get_item(keyword)
    if raw is None or (raw.is_raw and len(raw.value or b"") < raw.length != _UNDEFINED_LENGTH):
        raise StateError("The DICOM file has no content, or is truncated.")


def _read_encapsulated_document(dataset: Any) -> list[Observation]:
    _check_complete(dataset, "EncapsulatedDocument")
    # A value of odd length is padded with one NUL.
    content = bytes(dataset.EncapsulatedDocument or b"")
    content = content[: dataset.get("EncapsulatedDocumentLength") or None]
    media_type = get_element_text(dataset, "MIMETypeOfEncapsulatedDocument")
    return [Observation(extract_document_text(content, media_type))]


def _read_content_tree(dataset: Any) -> list[Observation]:
    _check_complete(dataset, "ContentSequence")
    observations = list(_read_container(dataset, ""))
    if any("\ufffd" in observation.text for observation in observations):
        raise StateError("The report's text is not in the character set that the file declares.")
    return observations


def _get_content_items(parent: Any) -> Iterator[Any]:
    """Yield the children of `parent`, without the observers' names and other metadata."""
    for item in parent.get("ContentSequence") or ():
        code = _get_concept(item)[0]
        is_context = item.get("RelationshipType") in _CONTEXT_RELATIONSHIPS
        if code == _TRACKING_IDENTIFIER_CODE or not (is_context or code in _METADATA_CODES):
            yield item


def _read_container(container: Any, section: str, heading: str = "") -> Iterator[Observation]:
    """Yield the items of a container whose name is `heading` and whose section is `section`."""
    items = list(_get_content_items(container))
    is_continuous = container.get("ContinuityOfContent") == "CONTINUOUS"
    # The items of a continuous container are the words of a sentence only if some are text.
    is_sentence = is_continuous and any(map(_is_free_text, items))
    is_one_line = is_continuous or _get_concept(container)[0] == _MEASUREMENT_GROUP_CODE
    phrases: list[str] = []
    phrase_section, follows_text = section, False

    def flush_phrases() -> Iterator[Observation]:
        if phrases:
            text = " ".join(phrases) if is_sentence else ", ".join(phrases) + "." * is_one_line
            yield Observation(text, phrase_section)
            phrases.clear()

    for item in items:
        code, name = _get_concept(item)
        named_section = classify_section(code, name)
        # Under "Prior Procedure Descriptions", a "Procedure Description" is not a technique.
        is_generic = named_section == REPORT or (
            section == COMPARISON and named_section != PRIOR_REPORT
        )
        item_section = nest_section("" if is_generic else named_section, section)
        if item.get("ValueType") == "CONTAINER" or not (value := _format_value(item)):
            if children := list(_read_container(item, item_section, name)):
                yield from flush_phrases()
                if get_label(name, named_section) and code != _MEASUREMENT_GROUP_CODE:
                    children[0] = children[0]._replace(text=f"{name}:\n{children[0].text}")
                yield from children
            continue
        if is_one_line and not named_section and phrases:
            item_section = phrase_section
        if item_section != phrase_section or not is_one_line:
            yield from flush_phrases()
        if item.get("ValueType") == "NUM":
            is_named = not (is_sentence and follows_text and _SIZE_NAME.fullmatch(name))
        else:
            is_named = not (is_sentence or named_section or code == _TRACKING_IDENTIFIER_CODE)
        is_named = is_named and bool(name) and name.casefold() != heading.casefold()
        phrases.append(_format_item(item, name if is_named else "", value))
        phrase_section, follows_text = item_section, _is_free_text(item)
    yield from flush_phrases()


def _is_free_text(item: Any) -> bool:
    return bool(item.get("ValueType") == "TEXT" and item.get("RelationshipType") == "CONTAINS")


def _format_item(item: Any, name: str, value: str) -> str:
    # The children stay on the item's line, since "Presence: absent" changes its meaning.
    details = "; ".join(child.text.replace("\n", " ") for child in _read_container(item, ""))
    text = f"{name}: {value}" if name else value
    return f"{text} ({details})" if details else text


def _format_value(item: Any) -> str:
    if measured := item.get("MeasuredValueSequence"):
        unit = _get_concept(measured[0], "MeasurementUnitsCodeSequence")[0]
        # In UCUM, "1" means unitless, and braces enclose an annotation.
        unit = "" if unit == "1" else re.sub(r"\{[^{}]*\}|[\[\]]", "", unit)
        return f"{measured[0].NumericValue} {unit}".strip()
    return (
        get_element_text(item, "TextValue")
        or format_date(get_element_text(item, "Date"), get_element_text(item, "DateTime"))
        or _get_concept(item, "ConceptCodeSequence")[1]
    )
