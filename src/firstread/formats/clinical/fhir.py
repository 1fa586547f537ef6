"""Build reports from FHIR DiagnosticReport, DocumentReference and Composition resources."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from firstread.formats.clinical.cda import extract_document_text
from firstread.formats.clinical.fhir_store import (
    Entry,
    ResourceStore,
    get_text,
    get_values,
    is_subsetted,
    normalize_reference,
)
from firstread.formats.clinical.reports import (
    ADDENDUM,
    ADDENDUM_HEADING,
    CONTEXT_SECTIONS,
    FINAL_REPORT,
    IMPRESSION,
    REPORT,
    UNKNOWN_CODE_ERROR,
    FeedItem,
    Observation,
    Relation,
    Report,
    Status,
    classify_section,
    create_observation,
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
    nest_section,
    render_text,
    repeats_text,
    states_result,
)
from firstread.formats.table import Row
from firstread.schema.errors import StateError
from firstread.schema.plurals import format_count
from firstread.text.document import parse_for_display
from firstread.text.payloads import convert_html
from firstread.text.sections import Role, SectionKind

_STATUSES = {
    **dict.fromkeys(("registered", "partial", "preliminary", "modified"), Status.PRELIMINARY),
    **dict.fromkeys(("amended", "corrected", "appended"), Status.CORRECTED),
    **dict.fromkeys(("cancelled", "entered-in-error", "deleted"), Status.WITHDRAWN),
    **dict.fromkeys(("superseded", "deprecated"), Status.SUPERSEDED),
}
_RELATIONS = {
    **dict.fromkeys(("replaces", "transforms"), Relation.REPLACES),
    "appends": Relation.APPENDS,
}
# The paths differ between resource types and between FHIR releases.
_EXAM_TIME_PATHS = (
    ("effectiveDateTime",),
    ("effectivePeriod", "start"),
    ("context", "period", "start"),
    ("period", "start"),
    ("event", "period", "start"),
)
_QUANTITY_FIELDS = ("comparator", "value")
_INTERPRETATIONS = {"N": "normal", "A": "abnormal", "H": "high", "L": "low"}
_RESULT_KINDS = (SectionKind.FINDINGS, SectionKind.IMPRESSION)
_MAX_MEMBER_DEPTH = 16
_LINK_ONLY_ERROR = (
    "The report is only a link, which is never fetched. Export its Binary resource too."
)


def is_fhir(row: Row) -> bool:
    """Return whether a JSON row is a FHIR resource or a bundle entry."""
    cells = row.cells
    is_deletion = get_text(cells, "request", "method") == "DELETE"
    has_type = get_text(cells, "resourceType") or get_text(cells, "resource", "resourceType")
    return bool(has_type or (is_deletion and get_text(cells, "request", "url")))


def read_fhir_reports(store: ResourceStore) -> Iterator[FeedItem]:
    """Yield the reports in `store`. A document that copies a DiagnosticReport is skipped."""
    has_documents = False
    for entry in store.read_report_entries():
        if get_text(entry.resource, "resourceType") != "DiagnosticReport":
            has_documents = True
        elif error := get_text(entry.resource, "error"):
            yield Report(error=error)
        else:
            yield _ReportBuilder(store, entry).create_report()
    if has_documents:
        yield from _read_documents(store)
    yield from store.find_missing_input()
    for _ in range(store.count_unused_resources()):
        yield None


def _read_documents(store: ResourceStore) -> Iterator[FeedItem]:
    """Yield the DocumentReference and Composition resources that no DiagnosticReport covers."""
    for entry in store.read_report_entries():
        if get_text(entry.resource, "resourceType") == "DiagnosticReport":
            for key in _ReportBuilder(store, entry).get_content_keys():
                store.add_attachment_key(key)
    for entry in store.read_report_entries():
        if get_text(entry.resource, "resourceType") != "DiagnosticReport":
            builder = _ReportBuilder(store, entry)
            yield None if builder.is_copy() else builder.create_report()


def _get_concept_name(concept: Any) -> str:
    return get_text(concept, "text") or get_text(concept, "coding", "display")


def _get_concept_section(concept: Any, name: str) -> str:
    codes = map(get_text, get_values(concept, "coding", "code"))
    sections = (classify_section(code, name) for code in (*codes, ""))
    return next(filter(None, sections), "")


class _ReportBuilder:
    """Converts one resource to a `Report`, resolving its references in `store`."""

    def __init__(self, store: ResourceStore, entry: Entry) -> None:
        self._store, self._entry, self._resource = store, entry, entry.resource
        self._type = get_text(self._resource, "resourceType")
        self._visited_results: set[str] = set()
        self._missing_result_count = 0
        self._has_unknown_code = False

    def create_report(self) -> Report:
        resource = self._resource
        concept = get_values(resource, "code" if self._type == "DiagnosticReport" else "type")
        title = get_text(resource, "description") or get_text(resource, "title")
        is_other = self._is_other_specialty(concept, title)
        try:
            observations, error = [] if is_other else self._read_content(), None
        except StateError as state_error:
            observations, error = [], str(state_error)
        status_codes = [get_text(resource, n).strip().lower() for n in ("status", "docStatus")]
        statuses = [_STATUSES[code] for code in status_codes if code in _STATUSES]
        relation, parents = self._get_relation()
        if not relation and "appended" in status_codes:
            relation = Relation.MAY_APPEND
        resource_id = get_text(resource, "id")
        issued = get_text(resource, "issued") or get_text(resource, "date")
        return Report(
            id=self._get_accession(),
            fallback_id=resource_id,
            observations=observations,
            error=error,
            patient=self._get_patient(),
            date=self._get_exam_date(),
            exam=title or _get_concept_name(concept) or get_text(concept, "coding", "code"),
            procedure=get_text(concept, "coding", "code") or get_text(concept, "text"),
            order=get_text(resource, "basedOn", "reference"),
            status=max(statuses, default=Status.FINAL),
            issued=format_timestamp(issued),
            sent=self._entry.revision[1] or "",
            revision=self._entry.revision,
            document=self._get_reference(),
            instance=self._get_instance(),
            relation=relation,
            parents=parents,
            is_other_specialty=is_other,
        )

    def _get_exam_date(self) -> str:
        paths = [path for path in _EXAM_TIME_PATHS if path[0] in self._resource]
        return format_date(*[get_text(self._resource, *path) for path in paths])

    def _get_reference(self) -> str:
        resource_id = get_text(self._resource, "id")
        if resource_id:
            return f"{self._type}/{resource_id}"
        return normalize_reference(self._entry.full_url)

    def _get_instance(self) -> str:
        """Return the other name by which a `relatesTo` can refer to this resource."""
        if self._entry.full_url.startswith("urn:"):
            return self._entry.full_url
        return get_text(self._resource, "masterIdentifier", "value")

    def _resolve_reference(self, url: str) -> dict[str, Any] | None:
        return self._store.resolve_reference(url, self._entry) if url else None

    def _is_other_specialty(self, concept: Any, title: str) -> bool:
        categories = [*get_values(self._resource, "category"), *get_values(self._resource, "class")]
        concepts = [*categories, *concept]
        # The procedure code is a LOINC document type or a local code, never a service section.
        codes = [c for c in map(get_text, get_values(concept, "coding", "code")) if "-" in c]
        codes += map(get_text, get_values(categories, "coding", "code"))
        names = [*get_values(concepts, "text"), *get_values(concepts, "coding", "display"), title]
        has_specimen = "specimen" in self._resource
        return is_other_specialty(codes, map(get_text, names), default=has_specimen)

    def _get_accession(self) -> str:
        primary = get_values(self._resource, "identifier")
        identifiers = [
            *primary,
            *get_values(self._resource, "basedOn", "identifier"),
            *get_values(self._resource, "context", "related", "identifier"),
        ]
        typed = [i for i in identifiers if "ACSN" in get_values(i, "type", "coding", "code")]
        named = [i for i in identifiers if "accession" in get_text(i, "system").lower()]
        return get_text([*typed, *named, *primary], "value")

    def _get_patient(self) -> str:
        if identifier := get_text(self._resource, "subject", "identifier", "value"):
            return identifier
        url = get_text(self._resource, "subject", "reference")
        if not url.startswith(("#", "urn:")):
            return normalize_reference(url)
        # Such a reference is local to its resource or bundle, so it does not identify the patient.
        patient = self._resolve_reference(url)
        identifiers = get_values(patient, "identifier")
        typed = [i for i in identifiers if "MR" in get_values(i, "type", "coding", "code")]
        if identifier := get_text([*typed, *identifiers], "value"):
            return identifier
        if url.startswith("#"):
            return ""
        return f"Patient/{patient_id}" if (patient_id := get_text(patient, "id")) else url

    def _get_relation(self) -> tuple[Relation, list[str]]:
        relation, parents = Relation.NONE, []
        for link in get_values(self._resource, "relatesTo"):
            code = get_text(link, "code") or get_text(link, "code", "coding", "code")
            if link_relation := _RELATIONS.get(code or get_text(link, "type")):
                names = ("target", "targetReference", "resourceReference")
                targets = [target for name in names for target in get_values(link, name)]
                url = get_text(targets, "reference") or get_text(targets, "identifier", "value")
                relation = relation or link_relation
                parents += [normalize_reference(url)] * bool(url)
        return relation, parents

    def _get_attachments(self) -> list[Any]:
        if self._type == "DiagnosticReport":
            return get_values(self._resource, "presentedForm")
        return get_values(self._resource, "content", "attachment")

    def _get_composition_urls(self) -> list[str]:
        extensions = get_values(self._resource, "extension", "valueReference", "reference")
        urls = [url for url in map(get_text, extensions) if "Composition/" in url]
        return list(filter(None, [get_text(self._resource, "composition", "reference"), *urls]))

    def get_content_keys(self) -> list[str]:
        """Return digests that are equal for two resources that expose the same document."""
        patient = self._get_patient()
        names = [normalize_reference(url) for url in self._get_composition_urls()]
        if self._type == "Composition":
            names += filter(None, (self._get_reference(), self._entry.full_url))
        for attachment in self._get_attachments():
            if (url := get_text(attachment, "url")) and not url.startswith("#"):
                names.append(normalize_reference(url))
            # Different examinations of one patient can have the same normal text.
            elif data := get_text(attachment, "data"):
                scopes = filter(None, (self._get_accession(), self._get_exam_date()))
                names += [f"{patient} {scope} {data}" for scope in scopes]
        return [hashlib.blake2b(ascii(name).encode(), digest_size=16).hexdigest() for name in names]

    def is_copy(self) -> bool:
        """Return whether a DiagnosticReport has this document's content, or is its subject."""
        if get_values(self._resource, "relatesTo"):
            return "signs" in get_values(self._resource, "relatesTo", "code")
        return any(map(self._store.has_attachment_key, self.get_content_keys()))

    def _read_content(self) -> list[Observation]:
        """Return the attachments' text, and that of the resource. Raises `StateError`."""
        if is_subsetted(self._resource) and not self._get_attachments():
            raise StateError("The resource is tagged SUBSETTED, so its text can be incomplete.")
        if self._type == "Composition":
            return self._read_composition(self._resource)
        conclusion = get_text(self._resource, "conclusion")
        try:
            observations = self._read_attachments()
        except StateError:
            # The conclusion is often the impression alone, so it cannot substitute for a document.
            if self._type == "DiagnosticReport":
                observations = self._read_structured_content(conclusion)
                results = join_text(o for o in observations if o.section != IMPRESSION)
                has_narrative = any(o.section == REPORT and o.text for o in observations)
                if (is_whole_report(render_text(observations)) and results) or has_narrative:
                    return observations
            raise
        if self._type != "DiagnosticReport":
            return observations
        if not observations:
            return self._read_structured_content(conclusion)
        candidates = [
            *self._read_referenced_content(),
            _read_report_narrative(self._resource),
            Observation(conclusion, IMPRESSION),
        ]
        is_placeholder = is_placeholder_text(join_text(observations).strip() or "attached")
        if is_placeholder and not is_whole_report(render_text(candidates)):
            return observations
        observations += _select_new_text(observations, candidates)
        is_appended = get_text(self._resource, "status") == "appended"
        lacks_addendum = is_appended and not ADDENDUM_HEADING.search(render_text(observations))
        if lacks_addendum and self._missing_result_count:
            raise StateError("The report's addendum may be a result that is not in the input.")
        return self._add_codes_and_notes(observations)

    def _add_codes_and_notes(self, observations: list[Observation]) -> list[Observation]:
        """Append each `conclusionCode` and `note` that `observations` do not already mention."""
        names = list(map(_get_concept_name, get_values(self._resource, "conclusionCode")))
        words = _normalize_words(join_text(observations)) if names else ""
        names = [name for name in names if name and _normalize_words(name) not in words]
        notes = map(get_text, get_values(self._resource, "note", "text"))
        candidates = [
            Observation(text, IMPRESSION if words.strip() else "") for text in names
        ] + list(map(Observation, notes))
        return observations + _select_new_text(observations, candidates)

    def _read_referenced_content(self) -> list[Observation]:
        observations = []
        for url in self._get_composition_urls():
            composition = self._resolve_reference(url)
            self._missing_result_count += composition is None
            observations += self._read_composition(composition)
        return observations + self._read_results(get_values(self._resource, "result"), "", 0)

    def _read_attachments(self) -> list[Observation]:
        """Read the attachments. Different media types are copies, and equal ones are parts."""
        by_section: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for attachment in self._get_attachments():
            section = classify_section("", get_text(attachment, "title"))
            media_type = get_text(attachment, "contentType").partition(";")[0].strip().lower()
            if any(get_text(attachment, name) for name in ("data", "url", "contentType")):
                by_section["" if section == REPORT else section][media_type].append(attachment)
        observations, image_error = [], None
        for section, by_type in by_section.items():
            try:
                observations += [Observation(text, section) for text in self._read_copy(by_type)]
            except StateError as error:
                if not all(media_type.startswith("image/") for media_type in by_type):
                    raise
                image_error = error
        if image_error and not any(map(states_result, observations)):
            raise image_error
        return observations

    def _read_copy(self, by_type: dict[str, list[Any]]) -> list[str]:
        """Return the distinct texts of the first media type whose attachments are all readable."""
        first_error, placeholders = None, []
        for media_type in sorted(by_type, key=lambda t: (t != "text/plain", "html" not in t)):
            try:
                texts = list(dict.fromkeys(map(self._read_attachment, by_type[media_type])))
            except StateError as error:
                first_error = first_error or error
                continue
            if not is_placeholder_text("\n".join(texts).strip() or "attached"):
                return texts
            placeholders = texts
        if first_error:
            raise first_error
        return placeholders

    def _read_attachment(self, attachment: Any) -> str:
        data, media_type = get_text(attachment, "data"), get_text(attachment, "contentType")
        url = get_text(attachment, "url")
        if not data and url.startswith("data:") and ";base64," in url:
            declared_type, _, data = url.removeprefix("data:").partition(";base64,")
            media_type = media_type or declared_type
        elif not data:
            binary = self._resolve_reference(url)
            data = get_text(binary, "data") or get_text(binary, "content")
            media_type = get_text(binary, "contentType") or media_type
        if not data:
            raise StateError(_LINK_ONLY_ERROR)
        return extract_document_text(decode_base64(data), media_type)

    def _read_structured_content(self, conclusion: str) -> list[Observation]:
        """Combine the composition, results, narrative and conclusion, without repetition."""
        resource, observations = self._resource, self._read_referenced_content()
        narrative = _read_narrative(resource)
        is_generated = get_text(resource, "text", "status") == "generated"
        if is_generated and (exam := _get_concept_name(get_values(resource, "code"))):
            # A generated title can contain a finding, as in "CT pulmonary embolism".
            lines = narrative.split("\n")
            narrative = "\n".join(line for line in lines if line.casefold() != exam.casefold())
        if narrative and observations and repeats_text(narrative, join_text(observations)):
            if has_report_heading(narrative) or not is_generated:
                observations = [Observation(narrative)]
        elif narrative and not (is_generated and observations and not is_whole_report(narrative)):
            observations.insert(0, Observation(narrative))
        has_text = bool(join_text(observations).strip())
        if " ".join(conclusion.split()) not in " ".join(join_text(observations).split()):
            omits_section = not has_text or ADDENDUM_HEADING.match(conclusion)
            observations.append(Observation(conclusion, "" if omits_section else IMPRESSION))
        if self._missing_result_count and not is_whole_report(f"{narrative}\n{conclusion}"):
            results = format_count(self._missing_result_count, "result that is", "results that are")
            raise StateError(
                f"The report refers to {results} not in the"
                " input. Export its Observation resources too (_include=DiagnosticReport:result)."
            )
        if self._has_unknown_code and not is_whole_report(render_text(observations)):
            raise StateError(UNKNOWN_CODE_ERROR)
        return self._add_codes_and_notes(observations)

    def _read_results(self, references: list[Any], section: str, depth: int) -> list[Observation]:
        observations = []
        for reference in references:
            url = get_text(reference, "reference")
            if url and url in self._visited_results:
                continue
            self._visited_results.add(url)
            result = self._resolve_reference(url) if depth < _MAX_MEMBER_DEPTH else None
            if result is None or self._has_other_subject(result):
                self._missing_result_count += 1
            elif _STATUSES.get(get_text(result, "status")) != Status.WITHDRAWN:
                try:
                    observation = _read_observation(result, section)
                except StateError:
                    observation, self._has_unknown_code = Observation("", section), True
                members = [
                    *get_values(result, "hasMember"),
                    *get_values(result, "related", "target"),
                ]
                observations += [observation] * bool(observation.text)
                observations += self._read_results(members, observation.section, depth + 1)
        return observations

    def _has_other_subject(self, result: Any) -> bool:
        """Detect a result of another patient that has the same id in a separate export."""
        subjects = {
            normalize_reference(get_text(resource, "subject", "reference"))
            for resource in (result, self._resource)
        }
        return len(subjects) > 1 and all(subject.startswith("Patient/") for subject in subjects)

    def _read_composition(self, element: Any, parent_section: str = "") -> list[Observation]:
        observations = []
        for section in get_values(element, "section"):
            title = get_text(section, "title") or _get_concept_name(get_values(section, "code"))
            code = get_text(section, "code", "coding", "code")
            observation = create_observation(_read_narrative(section), code, title, parent_section)
            observations.append(observation)
            if not observation.text:
                entries = get_values(section, "entry")
                results = [e for e in entries if "Observation/" in get_text(e, "reference")]
                observations += self._read_results(results, observation.section, 0)
            observations += self._read_composition(section, observation.section)
        if element is self._resource and self._missing_result_count:
            raise StateError("The Composition refers to results that are not in the input.")
        if element is self._resource and self._has_unknown_code:
            raise StateError(UNKNOWN_CODE_ERROR)
        return observations


def _normalize_words(text: str) -> str:
    return " {} ".format(" ".join(re.findall(r"\w+", text.casefold())))


def _select_new_text(
    observations: list[Observation], candidates: list[Observation]
) -> list[Observation]:
    """Return the sentences of `candidates` that state a result and are not in `observations`."""
    candidates = [o for o in candidates if o.text.strip() and o.section not in CONTEXT_SECTIONS]
    if not candidates:
        return []
    sentences = parse_for_display(join_text(observations)).sentences
    existing_keys = {_normalize_words(sentence.text) for sentence in sentences}
    # Without a heading, text after an addendum would be part of that addendum.
    body = join_text(o for o in observations if o.section != ADDENDUM)
    follows_addendum = parse_for_display(body).sentences[-1].role == Role.ADDENDUM
    selected = []
    for candidate in candidates:
        if is_placeholder_text(candidate.text):
            continue
        sentences = parse_for_display(candidate.text).sentences
        # A value such as "Present" has no meaning without its label.
        prefix = candidate.label if len(sentences) == 1 else ""
        keys = [_normalize_words(f"{prefix} {sentence.text}") for sentence in sentences]
        new = [
            sentence
            for sentence, key in zip(sentences, keys, strict=True)
            if key not in existing_keys
        ]
        existing_keys.update(keys)
        for role, group in groupby(new, lambda sentence: sentence.role):
            text = "\n".join(sentence.text for sentence in group)
            if role == Role.ADDENDUM or (role == Role.BODY and candidate.section == ADDENDUM):
                selected.append(Observation(text, ADDENDUM))
            elif role == Role.BODY:
                section = FINAL_REPORT if follows_addendum else candidate.section
                selected.append(Observation(text, section, candidate.label))
    return selected


def _read_report_narrative(resource: Any) -> Observation:
    """Return the narrative. A generated one is reduced to its results, since it has a title."""
    narrative = _read_narrative(resource)
    if narrative and get_text(resource, "text", "status") == "generated":
        narrative = "\n".join(
            f"{ADDENDUM}: {sentence.text}" if sentence.role == Role.ADDENDUM else sentence.text
            for sentence in parse_for_display(narrative).sentences
            if sentence.role == Role.ADDENDUM
            or (sentence.role == Role.BODY and sentence.section in _RESULT_KINDS)
        )
    return Observation(narrative)


def _read_narrative(element: Any) -> str:
    """Return `text.div` as text, unless it is a placeholder or a dump of the resource's fields."""
    div = get_text(element, "text", "div")
    if not div or get_text(element, "text", "status") == "empty" or "Generated Narrative" in div:
        return ""
    return convert_html(div)


def _read_observation(result: Any, parent_section: str) -> Observation:
    concept = get_values(result, "code")
    name = _get_concept_name(concept)
    section = _get_concept_section(concept, name)
    value = _format_value(result, name, nest_section(section, parent_section))
    details = [
        f"{component_name}: {component_value}"
        for component in get_values(result, "component")
        for component_name in [_get_concept_name(get_values(component, "code"))]
        if (component_value := _format_value(component, component_name, parent_section))
    ]
    if site := _get_concept_name(get_values(result, "bodySite")):
        details.insert(0, site)
    if details and (value or get_values(result, "component")):
        value = f"{value} ({'; '.join(details)})" if value else "; ".join(details)
    notes = map(get_text, [*get_values(result, "note", "text"), get_text(result, "comment")])
    text = "\n".join(filter(None, [value, *notes])) or _read_narrative(result)
    label = get_label(name, section)
    if label and text and not get_text(result, "valueString"):
        text, label = f"{label}: {text}", ""
    return Observation(text, nest_section(section, parent_section), label)


def _format_concept(concept: Any, name: str, section: str) -> str:
    """Return the text of a coded value of the observation `name`. Raises `StateError`."""
    if text := _get_concept_name(concept):
        return text
    codes = [get_text(code) for code in get_values(concept, "coding", "code")]
    texts = [describe_code(code, name, section) for code in codes]
    if codes and all(text is None for text in texts):
        raise StateError(UNKNOWN_CODE_ERROR)
    return next(filter(None, texts), "")


def _format_value(element: Any, name: str, section: str) -> str:
    """Return `value[x]` of an Observation or of a component, or else its `interpretation`."""
    if boolean := get_text(element, "valueBoolean").lower():
        return "present" if boolean == "true" else "absent"
    if quantity := get_values(element, "valueQuantity"):
        number = "".join(get_text(quantity, field) for field in _QUANTITY_FIELDS)
        return f"{number} {get_text(quantity, 'unit') or get_text(quantity, 'code')}".strip()
    return (
        get_text(element, "valueString")
        or get_text(element, "valueMarkdown")
        or get_text(element, "valueInteger")
        or _format_concept(get_values(element, "valueCodeableConcept"), name, section)
        or _INTERPRETATIONS.get(get_text(element, "interpretation", "coding", "code"))
        or _format_concept(get_values(element, "interpretation"), name, section)
    )
