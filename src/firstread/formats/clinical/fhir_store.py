"""Index the FHIR resources of a feed on disk, so that references resolve across its files."""

import marshal
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TextIO
from urllib.parse import parse_qsl, urlsplit
from xml.etree.ElementTree import Element

import ijson

from firstread.formats.clinical.cda import (
    BUNDLE_END,
    read_cda_report,
    read_xml_records,
    serialize_html,
)
from firstread.formats.clinical.reports import (
    FeedItem,
    MissingInput,
    format_timestamp,
    parse_version_number,
)
from firstread.formats.files import File, open_text, resolve_encoding
from firstread.formats.parsers import open_json_rows
from firstread.schema.errors import InputError
from firstread.schema.options import InputFormat

_REPORT_TYPES = ("DiagnosticReport", "DocumentReference", "Composition")
_REFERENCED_TYPES = (*_REPORT_TYPES, "Observation", "Binary", "Patient")
_RELATIVE_REFERENCE = re.compile(r"(?:^|/)([A-Z][A-Za-z]+/[^/?#]+)(?:/_history/[^/]*)?/?$")
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE entries (
    reference TEXT, full_url TEXT, is_report INTEGER, scope INTEGER, version INTEGER,
    updated TEXT, history_rank INTEGER, version_id TEXT, content BLOB
);
CREATE TABLE used_entries (entry_id INTEGER PRIMARY KEY);
CREATE TABLE attachments (digest TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_INDEXES = """
CREATE INDEX IF NOT EXISTS by_scope ON entries (reference, scope, version, updated, history_rank);
CREATE INDEX IF NOT EXISTS by_version ON entries (reference, version, updated, history_rank);
CREATE INDEX IF NOT EXISTS by_full_url ON entries (full_url) WHERE full_url IS NOT NULL;
"""
_PAGED_BUNDLE_TYPES = ("searchset", "history")
_INCOMPLETE_ISSUE_CODES = ("incomplete", "too-costly", "timeout", "throttled")
_NEWEST_FIRST = "ORDER BY version DESC, updated DESC, history_rank DESC LIMIT 1"
_JSON_HEADER_PATHS = frozenset({"resourceType", "type", "total", "link.item.relation"}) | {
    *("", "entry.item", "entry.item.search.mode", "link.item", "link.item.url")
}


def get_values(value: Any, *path: str) -> list[Any]:
    """Return every value at `path`, flattening the lists along it."""
    # Most optional elements are absent.
    if path and type(value) is dict and path[0] not in value:
        return []
    values = value if type(value) is list else [value]
    for key in path:
        containers, values = values, []
        for container in containers:
            if type(container) is dict and (inner := container.get(key)) is not None:
                values += inner if type(inner) is list else [inner]
        if not values:
            break
    return values


def get_text(value: Any, *path: str) -> str:
    """Return the first primitive value at `path` as text, or ""."""
    node = value
    for key in path:
        if not node:
            return ""
        if type(node) is not dict:
            node = get_values(value, *path)
            break
        if (node := node.get(key)) is None:
            return ""
    if type(node) is str:
        return node
    for item in node if type(node) is list else (node,):
        if isinstance(item, (str, int, float)):
            return str(item)
    return ""


def normalize_reference(url: str) -> str:
    """Return `Type/id` for a relative, absolute or versioned URL, and any other URL unchanged."""
    match = _RELATIVE_REFERENCE.search(url)
    return match[1] if match else url


def is_subsetted(resource: Any) -> bool:
    """Return whether the server omitted elements of `resource`, as `_summary` makes it do."""
    return "SUBSETTED" in get_values(resource, "meta", "tag", "code")


class Entry(NamedTuple):
    resource: dict[str, Any]
    """A deletion has the status "deleted", and an unreadable line has only an "error"."""
    scope: int
    """The number of the bundle or file that contains the resource."""
    revision: tuple[int | None, str | None, int | None]
    full_url: str


@dataclass
class _Page:
    """The paging information of one bundle."""

    file_name: str
    bundle_type: str = ""
    total: int | None = None
    links: dict[str, str] = field(default_factory=dict)
    match_count: int = 0

    def add_link(self, relation: str, url: str) -> None:
        """Normalize `url`, since servers vary the order and the escaping of its parameters."""
        with suppress(ValueError):
            parts = urlsplit(url)
            url = repr((parts.path.rstrip("/"), sorted(parse_qsl(parts.query, True))))
        self.links["previous" if relation == "prev" else relation] = url

    def add_field(self, name: str, value: Any) -> None:
        """Record one top-level field of the bundle, or one item of a repeated field."""
        if name == "type":
            self.bundle_type = get_text(value)
        elif name == "total":
            self.total = parse_version_number(get_text(value))
        elif name == "link" and get_text(value, "url"):
            self.add_link(get_text(value, "relation"), get_text(value, "url"))
        elif name == "entry":
            self.match_count += get_text(value, "search", "mode") not in ("include", "outcome")


class _Utf8Reader:
    """Presents a text stream as the UTF-8 bytes that ijson reads."""

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()


class ResourceStore:
    """A temporary database of a feed's resources. Add every file before reading the reports."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._pages: list[_Page] = []
        self._incomplete_messages: dict[str, None] = {}
        self._entry_count = self._scope = self._ignored_count = 0

    def close(self) -> None:
        self._database.close()

    def add_json_file(self, file: File, kind: InputFormat, encoding: str | None) -> None:
        self._scope += 1
        encoding = resolve_encoding(file, encoding)
        first_id, has_entries = self._entry_count + 1, False
        for row in open_json_rows(file, kind, encoding)():
            has_entries |= "resourceType" not in row.cells
            if row.error:
                self._insert_entry({"resourceType": _REPORT_TYPES[0], "error": row.error}, "")
            else:
                self._add_entry(row.cells, file.name)
        # The rows of a JSON document are its bundle's entries, without the bundle's other fields.
        if kind == "json" and (has_entries or self._entry_count < first_id):
            for page in _read_json_pages(file, encoding):
                self._finish_page(page, first_id)

    def add_xml_file(self, file: File, encoding: str | None) -> Iterator[FeedItem]:
        """Store the file's FHIR resources, and yield the reports of its CDA documents."""
        self._scope += 1
        page, first_id, has_records = _Page(file.name), self._entry_count + 1, False
        with open_text(file, resolve_encoding(file, encoding)) as stream:
            for element in read_xml_records(file.name, stream):
                has_records = True
                if element.tag == "ClinicalDocument":
                    yield read_cda_report(element)
                elif element.tag == BUNDLE_END:
                    self._finish_page(page, first_id)
                    page, first_id = _Page(file.name), self._entry_count + 1
                    self._scope += 1
                else:
                    value = _convert_element(element)
                    page.add_field(element.tag, value)
                    if element.tag == "entry" or element.tag[0].isupper():
                        self._add_entry(value, file.name)
        if not has_records:
            raise InputError(f"{file.name} is XML, but contains no FHIR resource or CDA document.")

    def _add_entry(self, entry: Any, file_name: str) -> None:
        """Store a resource, or a bundle entry that wraps one."""
        resource = next(iter(get_values(entry, "resource")), entry)
        resource_type = get_text(resource, "resourceType")
        if resource_type == "Bundle":
            self._add_bundle(resource, file_name)
            return
        full_url = get_text(entry, "fullUrl")
        is_deleted = get_text(entry, "request", "method").upper() == "DELETE"
        if is_deleted or get_text(entry, "response", "status").startswith("410"):
            url = get_text(entry, "request", "url") or full_url
            resource_type, _, resource_id = normalize_reference(url).partition("/")
            version = get_text(entry, "response", "etag").removeprefix("W/").strip('"')
            meta = {
                "versionId": version,
                "lastUpdated": get_text(entry, "response", "lastModified"),
            }
            resource = {"resourceType": resource_type, "id": resource_id, "meta": meta}
            resource["status"] = "deleted"
        if resource_type == "OperationOutcome":
            for code in get_values(resource, "issue", "code"):
                if code in _INCOMPLETE_ISSUE_CODES:
                    message = f'{file_name} has an OperationOutcome "{code}". Repeat the export.'
                    self._incomplete_messages[message] = None
        elif resource_type in (*_REPORT_TYPES, "Observation") and is_subsetted(resource):
            message = f"{file_name} has SUBSETTED resources. Export without _summary or _elements."
            self._incomplete_messages[message] = None
        if resource_type in _REFERENCED_TYPES:
            self._insert_entry(resource, full_url)
        else:
            self._ignored_count += 1

    def _add_bundle(self, bundle: Any, file_name: str) -> None:
        page, first_id = _Page(file_name), self._entry_count + 1
        self._scope += 1
        for name in ("type", "total", "link", "entry"):
            for value in get_values(bundle, name):
                page.add_field(name, value)
                if name == "entry":
                    self._add_entry(value, file_name)
        self._finish_page(page, first_id)

    def _insert_entry(self, resource: Any, full_url: str) -> None:
        resource_type, resource_id = get_text(resource, "resourceType"), get_text(resource, "id")
        reference = normalize_reference(full_url)
        if resource_id:
            reference = f"{resource_type}/{resource_id}"
        self._entry_count += 1
        self._database.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, NULL, ?, ?)",
            (
                ascii(reference),
                ascii(full_url) if full_url.startswith("urn:") else None,
                resource_type in _REPORT_TYPES,
                self._scope,
                parse_version_number(get_text(resource, "meta", "versionId")),
                format_timestamp(get_text(resource, "meta", "lastUpdated")) or None,
                ascii(get_text(resource, "meta", "versionId")),
                marshal.dumps((resource, full_url)),
            ),
        )

    def _finish_page(self, page: _Page, first_id: int) -> None:
        if page.bundle_type == "history":
            # A history bundle lists the newest version first.
            query = "UPDATE entries SET history_rank = -rowid WHERE rowid >= ?"
            self._database.execute(query, (first_id,))
        if page.bundle_type in _PAGED_BUNDLE_TYPES or page.links.keys() - {"self"}:
            self._pages.append(page)

    def read_report_entries(self) -> Iterator[Entry]:
        """Yield the resources of `_REPORT_TYPES` in feed order. No file can be added afterwards."""
        self._database.executescript(_INDEXES)
        query = "SELECT scope, version, updated, history_rank, content FROM entries WHERE is_report"
        for scope, version, updated, history_rank, content in self._database.execute(query):
            resource, full_url = marshal.loads(content)
            yield Entry(resource, scope, (version, updated, history_rank), full_url)

    def resolve_reference(self, url: str, source: Entry) -> dict[str, Any] | None:
        """Return the resource that `source` refers to, or None if it is not in the feed.

        A resource of the same bundle comes first, since separate exports can reuse an id.
        """
        if url.startswith("#"):
            contained = get_values(source.resource, "contained")
            return next((c for c in contained if get_text(c, "id").lstrip("#") == url[1:]), None)
        reference = ascii(normalize_reference(url))
        lookups: list[tuple[str, tuple[Any, ...]]] = [
            ("reference = ? AND scope = ?", (reference, source.scope)),
            ("reference = ?", (reference,)),
        ]
        if url.startswith("urn:"):
            lookups = [("full_url = ?", (ascii(url),))]
        elif version_id := url.partition("/_history/")[2].rstrip("/"):
            # A resource that states no version can be the requested one.
            lookups = [
                (f"{condition} AND version_id = ?", (*parameters, ascii(candidate)))
                for condition, parameters in lookups
                for candidate in (version_id, "")
            ]
        for condition, parameters in lookups:
            query = f"SELECT rowid, content FROM entries WHERE {condition} {_NEWEST_FIRST}"
            if row := self._database.execute(query, parameters).fetchone():
                self._database.execute("INSERT OR IGNORE INTO used_entries VALUES (?)", row[:1])
                resource: dict[str, Any] = marshal.loads(row[1])[0]
                return resource
        return None

    def add_attachment_key(self, key: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO attachments VALUES (?)", (key,))

    def has_attachment_key(self, key: str) -> bool:
        query = "SELECT 1 FROM attachments WHERE digest = ?"
        return self._database.execute(query, (key,)).fetchone() is not None

    def count_unused_resources(self) -> int:
        """Return the number of resources that are not reports and that no report refers to."""
        query = "SELECT count(*) FROM entries WHERE NOT is_report AND rowid NOT IN used_entries"
        unused_count: int = self._database.execute(query).fetchone()[0]
        return self._ignored_count + unused_count

    def find_missing_input(self) -> Iterator[MissingInput]:
        """Yield a message for each missing page, and for each result that the server shortened."""
        yield from map(MissingInput, self._incomplete_messages)
        # A page that was saved twice counts once.
        pages = list({repr(p.links) if p.links else id(p): p for p in self._pages}.values())
        urls = {
            relation: {page.links[relation] for page in pages if relation in page.links}
            for relation in ("self", "next", "previous")
        }
        match_counts: Counter[int | None] = Counter()
        for page in pages:
            match_counts[page.total] += page.match_count
        last_pages = [page for page in pages if "next" not in page.links]
        last_page_totals = {page.total for page in last_pages}
        has_anonymous_last_page = any("self" not in page.links for page in last_pages)
        reported_totals: set[int | None] = {None}
        for page in pages:
            if page.total is None:
                # With neither a total nor `self` links, only a missing last page is detectable.
                is_complete = has_anonymous_last_page and len(pages) > 1
            else:
                is_complete = match_counts[page.total] + match_counts[None] >= page.total and (
                    bool(last_page_totals & {page.total, None}) or page.match_count >= page.total
                )
            for relation, inverse in (("next", "previous"), ("previous", "next")):
                if is_complete or relation not in page.links:
                    continue
                if page.links[relation] in urls["self"] or page.links.get("self") in urls[inverse]:
                    continue
                reported_totals.add(page.total)
                total = f" The search has {page.total:,} results." if page.total else ""
                yield MissingInput(
                    f"{page.file_name} links to a {relation} page that is not in the input.{total}"
                    " Save all pages in one directory, and give that directory as the input."
                )
        for page in pages:
            match_count = match_counts[page.total] + match_counts[None]
            if page.total not in reported_totals and match_count < (page.total or 0):
                reported_totals.add(page.total)
                yield MissingInput(
                    f"{page.file_name} declares {page.total:,} results, but the input has"
                    f" {match_count:,}. Export all pages of the search."
                )


def _read_json_pages(file: File, encoding: str) -> Iterator[_Page]:
    """Yield the paging information of a JSON file's bundles. The file is known to be valid."""
    page, link, is_bundle = _Page(file.name), {}, False
    with open_text(file, encoding) as text:
        for path, event, value in ijson.parse(_Utf8Reader(text), multiple_values=True):
            if path not in _JSON_HEADER_PATHS or event == "map_key":
                continue
            if path == "entry.item":
                page.match_count += event == "start_map"
            elif path == "entry.item.search.mode":
                page.match_count -= value in ("include", "outcome")
            elif path.startswith("link.item."):
                link[path.removeprefix("link.item.")] = value
            elif path == "link.item":
                page.add_field("link", link)
                link = {}
            elif path:
                is_bundle |= path == "resourceType" and value == "Bundle"
                page.add_field(path, value)
                if path == "type" and page.bundle_type not in _PAGED_BUNDLE_TYPES:
                    return
            elif event == "end_map":
                yield from [page] * is_bundle
                page, is_bundle = _Page(file.name), False


def _convert_element(element: Element) -> Any:
    """Return the JSON form of a FHIR element, with each child as a list."""
    if element.tag == "div":
        return serialize_html(element)
    if (value := element.get("value")) is not None:
        return value
    if len(element) == 1 and element[0].tag[0].isupper():
        return _convert_element(element[0])
    converted: dict[str, Any] = {"resourceType": element.tag} if element.tag[0].isupper() else {}
    for child in element:
        if child.tag != "resourceType":
            converted.setdefault(child.tag, []).append(_convert_element(child))
    return converted
