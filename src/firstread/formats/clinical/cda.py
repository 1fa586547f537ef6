"""Read HL7 CDA documents, as files and as attachments, and stream the records of XML files."""

import html
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import TextIO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from firstread.formats.clinical.reports import (
    Observation,
    Relation,
    Report,
    Status,
    classify_section,
    create_observation,
    decode_base64,
    format_date,
    format_timestamp,
    is_other_specialty,
    parse_version_number,
    render_text,
)
from firstread.formats.files import MAX_RECORD_SIZE, TOO_LARGE_MESSAGE
from firstread.schema.errors import InputError, StateError
from firstread.text.payloads import ENCODING_HINT, convert_html, detect_encoding, extract_text

_HTML_TAGS = {
    "text": "div",
    "paragraph": "p",
    "list": "ul",
    "item": "li",
    "caption": "div",
    "content": "span",
    "linkHtml": "span",
    "footnote": "div",
}
_RELATIONS = {"RPLC": Relation.REPLACES, "XFRM": Relation.REPLACES, "APND": Relation.APPENDS}
# The values of sdtc:statusCode.
_STATUSES = {
    **dict.fromkeys(("new", "active", "held", "suspended"), Status.PRELIMINARY),
    **dict.fromkeys(("nullified", "cancelled", "aborted"), Status.WITHDRAWN),
    "obsolete": Status.SUPERSEDED,
}
_OBJECT_CATALOG_CODE = "121181"
# zlib's `wbits` for deflate, and for zlib or gzip.
_COMPRESSION_WINDOWS = {"DF": -15, "ZL": 47, "GZ": 47}
_CDA_ROOT = re.compile(rb"<(?:\w+:)?ClinicalDocument\b")
_ROOT_SEARCH_BYTES = 4096


def extract_document_text(content: bytes, media_type: str) -> str:
    """Return the text of an attachment, which is CDA or a type that `extract_text` reads."""
    if not _CDA_ROOT.search(content[:_ROOT_SEARCH_BYTES].replace(b"\0", b"")):
        # Detection would be the largest cost of reading a feed of plain ASCII attachments.
        is_ascii = content.isascii() and b"\0" not in content and b"\x1b" not in content
        return extract_text(content, media_type or None, "ascii" if is_ascii else None)
    try:
        stream = io.StringIO(content.decode(detect_encoding(content)).rstrip("\0"))
        records = list(read_xml_records("The report's CDA attachment", stream))
    except UnicodeError:
        raise StateError("The report's CDA attachment is not text in its encoding.") from None
    except InputError as error:
        raise StateError(str(error)) from None
    return render_text([observation for record in records for observation in _read_body(record)])


def read_cda_report(document: Element) -> Report:
    """Return the report in a ClinicalDocument element whose namespaces have been removed."""
    try:
        observations, error = _read_body(document), None
    except StateError as state_error:
        observations, error = [], str(state_error)
    related = document.find("relatedDocument")
    relation_code = related.get("typeCode", "") if related is not None else ""
    relation = _RELATIONS.get(relation_code, Relation.NONE)
    parents = [
        _get_identifier(parent, "id") or _get_identifier(parent, "setId")
        for parent in document.iterfind("relatedDocument/parentDocument")
    ]
    instance = _get_identifier(document, "id")
    # An addendum can share its parent's setId, but it is not a version of the parent.
    version_set = "" if relation == Relation.APPENDS else _get_identifier(document, "setId")
    event, order = "documentationOf/serviceEvent", "inFulfillmentOf/order"
    exam_codes = (f"{event}/code", f"{order}/code")
    title = _get_text(document.find("title"))
    type_name = _get_attribute(document, "displayName", "code")
    exam = _get_attribute(document, "displayName", *exam_codes) or title or type_name
    status = Status.CORRECTED if relation_code == "RPLC" else Status.FINAL
    exam_times = (f"{event}/effectiveTime", f"{event}/effectiveTime/low")
    signing_times = ("legalAuthenticator/time", "effectiveTime")
    return Report(
        id=_get_attribute(document, "extension", f"{order}/accessionNumber", f"{order}/id"),
        fallback_id=_get_attribute(document, "extension", "id")
        or _get_attribute(document, "root", "id"),
        observations=observations,
        error=error,
        patient=_get_attribute(document, "extension", "recordTarget/patientRole/id")
        or _get_attribute(document, "root", "recordTarget/patientRole/id"),
        date=format_date(_get_attribute(document, "value", *exam_times, "effectiveTime")),
        exam=exam,
        procedure=_get_attribute(document, "code", *exam_codes, "code"),
        order=_get_attribute(document, "extension", f"{order}/id"),
        status=_STATUSES.get(_get_attribute(document, "code", "statusCode"), status),
        issued=format_timestamp(_get_attribute(document, "value", *signing_times)),
        revision=(parse_version_number(_get_attribute(document, "value", "versionNumber")),),
        document=version_set or instance,
        instance=instance,
        relation=relation,
        parents=list(filter(None, parents)),
        is_other_specialty=is_other_specialty(
            [code.get("code", "") for code in document.iterfind("code")], [title, type_name]
        ),
    )


def _get_attribute(element: Element, name: str, *paths: str) -> str:
    """Return the first value of attribute `name` among the elements at `paths`."""
    values = (match.get(name, "").strip() for path in paths for match in element.iterfind(path))
    return next(filter(None, values), "")


def _get_identifier(element: Element, tag: str) -> str:
    root, extension = (_get_attribute(element, name, tag) for name in ("root", "extension"))
    return f"{root}^{extension}" if root or extension else ""


def _get_text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def _read_body(document: Element) -> list[Observation]:
    if (body := document.find("component/nonXMLBody/text")) is not None:
        return [Observation(_read_unstructured_body(body))]
    sections = document.iterfind("component/structuredBody/component/section")
    return [observation for section in sections for observation in _read_section(section, "")]


def _read_unstructured_body(body: Element) -> str:
    data = "".join([body.text or "", *(child.tail or "" for child in body)])
    media_type = body.get("mediaType", "text/plain")
    if not data.strip() and body.find("reference") is not None:
        raise StateError("The report is only a link, which is never fetched. Export its text.")
    if body.get("representation") != "B64":
        return extract_text(data.encode(), media_type.partition(";")[0], "utf-8")
    content = decode_base64(data)
    if compression := body.get("compression"):
        content = _decompress_body(content, compression)
    return extract_text(content, media_type)


def _decompress_body(content: bytes, compression: str) -> bytes:
    try:
        decompressor = zlib.decompressobj(_COMPRESSION_WINDOWS[compression])
        content = decompressor.decompress(content, MAX_RECORD_SIZE)
    except (KeyError, zlib.error):
        raise StateError("The report's body is not valid deflate, zlib or gzip data.") from None
    if not decompressor.eof:
        raise StateError(f"The report's compressed body is truncated, or {TOO_LARGE_MESSAGE}.")
    return content


def _read_section(section: Element, parent_section: str) -> Iterator[Observation]:
    code = _get_attribute(section, "code", "code")
    if code == _OBJECT_CATALOG_CODE:
        return
    title = _get_text(section.find("title")) or _get_attribute(section, "displayName", "code")
    narrative = section.find("text")
    text = "" if narrative is None else _convert_narrative(narrative)
    text = text or "\n".join(_read_entries(section))
    observation = create_observation(text, code, title.rstrip(": "), parent_section)
    yield observation
    for subsection in section.iterfind("component/section"):
        yield from _read_section(subsection, observation.section)


def _convert_narrative(narrative: Element) -> str:
    # Text with no markup keeps its line breaks, since converters from HL7 v2 write it so.
    if len(narrative) == 0:
        return "\n".join(line.strip() for line in (narrative.text or "").strip().splitlines())
    return convert_html(serialize_html(narrative, _HTML_TAGS))


def _read_entries(section: Element) -> Iterator[str]:
    """Yield the values of a section's coded observations, for a section with no narrative."""
    for entry in section.iterfind("entry//observation"):
        name = _get_attribute(entry, "displayName", "code")
        quantity = (_get_attribute(entry, attribute, "value") for attribute in ("value", "unit"))
        value = (
            _get_text(entry.find("value"))
            or _get_attribute(entry, "displayName", "value")
            or " ".join(quantity).strip()
        )
        if value and entry.get("negationInd") == "true":
            yield f"{value}: absent"
        elif value:
            yield f"{name}: {value}" if name and not classify_section("", name) else value


# Streaming XML, for CDA documents and for the entries of FHIR bundles

BUNDLE_END = "/Bundle"
"""The tag of the empty element that follows the last child of a bundle."""

_FHIR_NAMESPACE = "{http://hl7.org/fhir"
_RECORD_TAGS = ("ClinicalDocument", "DiagnosticReport", "DocumentReference")
_MAX_DEPTH = 128
_CHUNK_CHARACTERS = 2**18


class _RecordBuilder:
    """A parser target that builds a tree for each record, with the namespaces removed.

    A record is a CDA document, a FHIR resource other than a bundle, or a child of a bundle.
    """

    def __init__(self, name: str) -> None:
        self.records: list[Element] = []
        self._name = name
        self._open_tags: list[str] = []
        self._builder: TreeBuilder | None = None
        self._record_depth = 0

    def start(self, qualified_tag: str, attributes: dict[str, str]) -> None:
        namespace, _, tag = qualified_tag.rpartition("}")
        if self._builder is None:
            is_resource = namespace == _FHIR_NAMESPACE and tag[0].isupper() and tag != "Bundle"
            if is_resource or tag in _RECORD_TAGS or self._open_tags[-1:] == ["Bundle"]:
                self._builder, self._record_depth = TreeBuilder(), len(self._open_tags)
        self._open_tags.append(tag)
        if len(self._open_tags) > _MAX_DEPTH:
            raise InputError(f"{self._name} nests over {_MAX_DEPTH} levels deep.")
        if self._builder:
            self._builder.start(tag, attributes)

    def data(self, text: str) -> None:
        if self._builder:
            self._builder.data(text)

    def end(self, _: str) -> None:
        tag = self._open_tags.pop()
        if self._builder:
            element = self._builder.end(tag)
            if len(self._open_tags) == self._record_depth:
                self.records.append(element)
                self._builder = None
        elif tag == "Bundle":
            self.records.append(Element(BUNDLE_END))


def read_xml_records(name: str, stream: TextIO) -> Iterator[Element]:
    """Yield the records in `stream`. Entity declarations are refused, and nothing is fetched."""
    target = _RecordBuilder(name)
    parser = DefusedXMLParser(target=target)
    record_size = 0
    try:
        chunk = stream.read(_CHUNK_CHARACTERS).lstrip("\ufeff \t\r\n")
        while chunk:
            parser.feed(chunk)
            record_size = 0 if target.records else record_size + len(chunk)
            if record_size > MAX_RECORD_SIZE:
                raise InputError(f"A record in {name} {TOO_LARGE_MESSAGE}.")
            yield from target.records
            target.records.clear()
            chunk = stream.read(_CHUNK_CHARACTERS)
        parser.close()
        yield from target.records
    except DefusedXmlException:
        raise InputError(f"{name} declares XML entities, which are never expanded.") from None
    except UnicodeError:
        raise InputError(f"{name} is not text in its encoding. {ENCODING_HINT}") from None
    except ParseError as error:
        # The parser's own message can quote an entity from the report.
        line = getattr(error, "position", (1, 0))[0]
        raise InputError(f"{name} is truncated or is not valid XML, at line {line:,}.") from None


def serialize_html(element: Element, tag_names: Mapping[str, str] | None = None) -> str:
    """Return `element` as HTML. `tag_names` maps the tags of another vocabulary to HTML's."""
    tag = (tag_names or {}).get(element.tag, element.tag)
    if element.get("revised") == "delete":
        tag = "del"
    attributes = "".join(
        f' {name}="{html.escape(element.attrib[name])}"'
        for name in ("style", "hidden")
        if name in element.attrib
    )
    content = html.escape(element.text or "") + "".join(
        serialize_html(child, tag_names) + html.escape(child.tail or "") for child in element
    )
    return f"<br>{content}" if tag == "br" else f"<{tag}{attributes}>{content}</{tag}>"
