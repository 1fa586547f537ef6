"""The format-independent form of a report's version, which every clinical parser returns.

The data types come first. The functions then classify a report's sections and specialty, render
its observations as text with headings, and parse the values that all formats share.
"""

import base64
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from enum import IntEnum
from functools import lru_cache, partial
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from firstread.schema.errors import StateError
from firstread.schema.outputs import FailureKind
from firstread.text.patterns import CLINICAL_STEM, OBSERVATION, QUALIFIED_FINDING, index_by_word
from firstread.text.sections import SectionKind, classify_label

# Each section is the heading that the text pipeline expects for it.
HISTORY = "HISTORY"
TECHNIQUE = "TECHNIQUE"
COMPARISON = "COMPARISON"
FINDINGS = "FINDINGS"
IMPRESSION = "IMPRESSION"
REPORT = "REPORT"
PRIOR_REPORT = "PRIOR REPORT"
PRELIMINARY_REPORT = "PRELIMINARY REPORT"
FINAL_REPORT = "FINAL REPORT"
ADDENDUM = "ADDENDUM"
ORDER_NOTE = "ORDER NOTE"
"""A comment on the order. It is history, unless the report has no other text."""

CONTEXT_SECTIONS = frozenset({HISTORY, TECHNIQUE, COMPARISON, PRIOR_REPORT, ORDER_NOTE})
"""The sections that do not state the examination's result."""


class Action(IntEnum):
    SET = 0
    CONFIRM = 1
    """Keep the value that an earlier message sent."""
    DELETE = 2


class Observation(NamedTuple):
    """An OBX segment, FHIR attachment or Observation, SR content item, or CDA section."""

    text: str
    section: str = ""
    label: str = ""
    """The name of an observation that is not a standard section, such as "Heart"."""
    identifier: str = ""
    sub_id: str = ""
    set_id: str = ""
    action: int = Action.SET.value
    is_preliminary: bool = False
    addendum_index: int = 0
    is_correction: bool = False
    """OBX-11 is C."""
    is_unconfirmed: bool = False
    """A correction omitted this line, which may or may not have removed it."""


pack_observation = partial(tuple.__new__, Observation)
"""Create an `Observation` from all of its fields. Unlike `_make`, it runs no Python code."""


class Status(IntEnum):
    """In order of precedence among versions that no timestamp orders."""

    PRELIMINARY = 0
    FINAL = 1
    CORRECTED = 2
    SUPERSEDED = 3
    WITHDRAWN = 4


class Relation(IntEnum):
    """How a version relates to the report that precedes it."""

    NONE = 0
    REPLACES = 1
    APPENDS = 2
    MAY_APPEND = 3
    """The text is either an addendum or the whole report with its addendum."""
    PARTIAL_OR_APPENDS = 4
    """OBR-25 = A: partial results by the standard, but "addended" after a signed version."""


class OrderControl(IntEnum):
    """What an order message states about a cancellation (HL7 table 0119)."""

    CANCELLED = 0
    REQUESTED = 1
    REFUSED = 2
    """The reply "unable to cancel", which voids the earlier requests."""


class Order(NamedTuple):
    """The identifying columns of an order that shares another order's document."""

    id: str
    procedure: str
    order: str
    exam: str


class Report(NamedTuple):
    """One version of a report. Archives store its fields by position (`feeds.encode_version`)."""

    id: str = ""
    """The accession number, where the version states one."""
    fallback_id: str = ""
    """The row's id if no version states an accession number."""
    observations: Sequence[Observation] = ()
    error: str | None = None
    patient: str = ""
    date: str = ""
    """The examination's local date, in ISO format."""
    exam: str = ""
    procedure: str = ""
    order: str = ""
    """The placer order number."""
    issuer: str = ""
    """The authority that assigned `id`, as `identity.format_issuer` writes it."""
    facility: str = ""
    """The sending facility, which substitutes for an unknown `issuer`."""
    shared_orders: Sequence[Order] = ()
    combined_orders: Sequence[tuple[str, str]] = ()
    """The `id` and `procedure` of each order that ORC-1 = CN combines, including this one."""
    status: Status = Status.FINAL
    issued: str = ""
    """The time of signing, from `format_timestamp`."""
    sent: str = ""
    """The time of transmission. `issued` takes precedence, since a version can be resent."""
    revision: Sequence[int | str | None] = ()
    """Sort keys that precede `issued`. A key applies only if no version has None for it."""
    document: str = ""
    """The identifier that all versions of one document share. An ORU message has none."""
    instance: str = ""
    """The identifier of this version alone, where the format has one."""
    relation: Relation = Relation.NONE
    parents: Sequence[str] = ()
    """The `document` or `instance` of each report that `relation` applies to."""
    has_attachment_error: bool = False
    """`error` is about an attachment or a link, which can be a copy of an earlier text."""
    is_incremental: bool = False
    """Observations that this version omits remain valid, as in an ORU message."""
    has_original_set_ids: bool = False
    """The observations are numbered as in the original message, not from 1."""
    is_supplement: bool = False
    """Measurements that are not a separate record if the examination has a report."""
    is_order_message: bool = False
    """An order message, which can fail a report (`matching`)."""
    is_other_specialty: bool = False
    """A laboratory or pathology report, or a clinical note."""
    is_from_table: bool = False
    """An archived table row, which `formats.merging` joins with the versions of a feed."""
    order_issuer: str = ""
    """The application that assigned `order`."""
    has_placer_id: bool = False
    """The version states no filler number, so `id` is its placer number."""
    patient_issuer: str = ""
    """The authority that assigned `patient`."""
    order_control: int = OrderControl.CANCELLED.value
    """What an order message states."""
    failure_kind: int = FailureKind.OTHER.value
    """The cause of `error`. Only a resolved report has one."""

    def list_orders(self) -> list[Order]:
        return [Order(self.id, self.procedure, self.order, self.exam), *self.shared_orders]


class MissingInput(NamedTuple):
    """A part of the feed that is known to be absent."""

    message: str


FeedItem = Report | MissingInput | None
"""None represents a message, resource or file that is not a report."""


def requires_original(version: Report) -> bool:
    """Return whether the status of `version` implies an earlier version."""
    return version.status > Status.FINAL or version.relation == Relation.PARTIAL_OR_APPENDS


def was_sent_after(first: Report, second: Report) -> bool:
    return bool(second.sent) and first.sent > second.sent


def get_set_observations(version: Report) -> list[Observation]:
    """Return the observations whose action is `Action.SET`."""
    return [observation for observation in version.observations if not observation.action]


def has_action(version: Report, action: Action) -> bool:
    return any(observation.action == action for observation in version.observations)


# Sections and coded values

# LOINC and DICOM section codes (CID 7001 and 7002), and the suffixes of OBX-3.
_SECTION_CODES = {
    HISTORY: "11329-0 55752-0 18785-6 55108-5 55115-0 10164-2 11348-0 29299-5 42349-1 10154-3"
    " 121060 121062 121109 121110 TCM HX HIS HIST IND RFE CLIN",
    TECHNIQUE: "55111-9 121064 121065 TECH",
    COMPARISON: "55114-3 121066 111424",
    PRIOR_REPORT: "18834-2 121068 121069",
    FINDINGS: "59776-5 18782-3 121070 121071 FIND FND",
    IMPRESSION: "19005-8 55110-1 55112-7 121072 121073 121076 121077 121111 IMP IMPR",
    ADDENDUM: "55107-7 121078 ADT ADD ADDEN",
    REPORT: "18748-4 11528-7 68604-8 GDT RPT REP BODY TXT",
}
_SECTION_BY_CODE = index_by_word(_SECTION_CODES)
_ADDENDUM_WORDS = r"addend(?:um|a|ed)|amendment|ad[dé]?end[au]m?"
_IMPRESSION_WORDS = r"impressions?|conclusi[oó]n(?:e?s)?|impresi[oó]n(?: diagn[oó]stica)?"
# Names of fields in feeds that `classify_label` does not recognize as headings in text.
_SECTION_NAMES = {
    ADDENDUM: rf"(?:report )?(?:{_ADDENDUM_WORDS})\b.*",
    PRIOR_REPORT: r"(?:prior|previous) (?:\w+ )?(?:findings?|reports?|impressions?|results?)",
    COMPARISON: r"comparisons?(?: (?:to|with|stud|exam).*)?|comparaci[oó]n"
    r"|(?:prior|previous) (?:procedure|stud|exam).*",
    IMPRESSION: rf"(?:final|overall) (?:{_IMPRESSION_WORDS})",
    HISTORY: r"(?:\w+ ){0,3}(?:history|indications?)(?: (?:for|and|of) .*)?"
    r"|(?:\w+ )?reasons?(?: for .*)?|\w+ clinical info\w*|patient presentation"
    r"|(?:admit\w*|order\w*|working|associated|pre ?op\w*) (?:diagnos[ie]s|dx)"
    r"|(?:order|tech\w*)(?: s)? (?:comments?|notes?)",
    TECHNIQUE: r"technique|protocol|t[eé]cnica|(?:current |imaging )?procedure descriptions?",
    REPORT: r"(?:(?:final|full|radiology|diagnostic|imaging|report|results?|narrative|text|body"
    r"|observation|transcription|document|content|informe|as|html|rtf|pdf)(?: |$))+",
}
_SECTION_BY_KIND: dict[SectionKind | None, str] = {
    SectionKind.HISTORY: HISTORY,
    SectionKind.FINDINGS: FINDINGS,
    SectionKind.IMPRESSION: IMPRESSION,
    SectionKind.PRELIMINARY: PRELIMINARY_REPORT,
    SectionKind.PRIOR: PRIOR_REPORT,
    SectionKind.FINAL: REPORT,
}
_SECTION_PATTERNS = {section: re.compile(names) for section, names in _SECTION_NAMES.items()}
_NAME_QUALIFIERS = re.compile(r"^(?:(?:radiology|imaging|study|exam) )+| (?:text|section)$")
_IMAGING_NAME = re.compile(
    r"(?<!\bon )(?<!\bby )"
    r"\b(?:cta?|mr[ia]?|xr|cxr|x-?ray|us|pet|spect|nm|dexa|dxa|tac|rx|imaging|doppler|fluoro\w*"
    r"|radio(?:graph|log|graf)\w*|ultraso\w+|sonogra\w+|tomogra\w+|mamm?ogra\w+|angiogra\w+)\b",
    re.IGNORECASE,
)
# SNOMED CT qualifiers, LOINC answers, and HL7 tables 0078 (interpretation) and 0136 (yes/no).
_QUALIFIER_CODES = {
    "absent": "2667000 260385009 260415000 272519000 410516002 260413007 373067005 LA9634-2"
    " LA6577-6 LA11883-8 LA32-8 NEG ND N NO FALSE",
    "present": "52101004 10828004 260373001 410515003 373066001 LA9633-4 LA6576-8 LA11882-0"
    " LA33-6 POS DET Y YES TRUE",
    "normal": "17621005 LA6626-1",
    "abnormal": "263654008",
    "mild": "255604002",
    "moderate": "6736007",
    "severe": "24484000",
}
_QUALIFIER_BY_CODE = index_by_word(_QUALIFIER_CODES)
_CODE_WORDS = re.compile(r"[^\W\d_]{4,}(?:[ -][^\W\d_]+)*|(?:not?|non)[ -][^\W\d_]+", re.I)
_SCALE_NAME = re.compile(r"rads\b|\b(?:assessment|category|score|grade|stage)\b", re.IGNORECASE)
UNKNOWN_CODE_ERROR = (
    "A finding's value is an unknown code with no display text. Export the display text."
)
_MAX_NAME_LENGTH = 80


@lru_cache(4096)
def classify_section(code: str, name: str) -> str:
    """Return the section that `name` or `code` denotes, or "" if it is not a standard one."""
    by_name = _classify_name(name)
    by_code = _SECTION_BY_CODE.get(code.upper()) or _classify_name(code)
    # A suffix such as &IMP is more specific than a name such as "Radiology report".
    return by_name if by_name not in ("", REPORT) else by_code or by_name


def _classify_name(name: str) -> str:
    if len(name) > _MAX_NAME_LENGTH:
        return ""
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())
    normalized = _NAME_QUALIFIERS.sub("", " ".join(words))
    matches = (s for s, pattern in _SECTION_PATTERNS.items() if pattern.fullmatch(normalized))
    return next(matches, "") or _SECTION_BY_KIND.get(classify_label(normalized), "")


def get_label(name: str, section: str) -> str:
    """Return `name` unless it names a section, or an examination ("CT pulmonary embolism")."""
    return "" if section or _IMAGING_NAME.search(name) else name


def describe_code(code: str, name: str, section: str) -> str | None:
    """Return the text for a `code` with no display text, the value of the observation `name`.

    Return None if `code` is unknown and decides a finding, since "Pneumothorax: 123" would be read
    as a positive finding, and its omission as a negative one.
    """
    if qualifier := _QUALIFIER_BY_CODE.get(code.upper()):
        return qualifier
    is_finding = section in (FINDINGS, IMPRESSION) or (
        section not in CONTEXT_SECTIONS and CLINICAL_STEM.search(get_label(name, "").lower())
    )
    is_readable = not code or _CODE_WORDS.fullmatch(code) or _SCALE_NAME.search(name)
    return code if is_readable or not is_finding else None


def nest_section(section: str, parent_section: str) -> str:
    """Return the section of a nested item. A "Finding" under "History" is still history."""
    is_inherited = not section or parent_section in (HISTORY, PRIOR_REPORT, ADDENDUM)
    return parent_section if is_inherited else section


def create_observation(text: str, code: str, name: str, parent_section: str = "") -> Observation:
    section = classify_section(code, name)
    return Observation(text, nest_section(section, parent_section), get_label(name, section))


# Text

_MAX_LABELED_VALUE_LENGTH = 40

ADDENDUM_HEADING = re.compile(rf"^[^\w\n]{{0,40}}(?:{_ADDENDUM_WORDS})\b", re.I | re.M)
FINDINGS_HEADING = re.compile(r"\b(?:findings|hallazgos)[ *]{0,4}[:\r\n]", re.I)
IMPRESSION_HEADING = re.compile(rf"\b(?:{_IMPRESSION_WORDS})[ *]{{0,4}}[:\r\n]", re.I)
_LEADING_NAME = re.compile(r"[\s*#=]*([^\W\d][\w /]{0,40}?)[ *=]*(?::|[\r\n])")
_ATTACHMENT_WORD = re.compile(r"\b(?:attach\w*|scanned|pdf|link\w*|adjunto)\b", re.IGNORECASE)
_MIN_WHOLE_REPORT_LENGTH = 100
_MAX_PLACEHOLDER_LENGTH = 300
_MIN_REPEATED_FRACTION = 0.8
_SECTION_RANKS = {HISTORY: -1, ORDER_NOTE: -1, PRIOR_REPORT: -1, ADDENDUM: 1}
_get_block_key = attrgetter("section", "label", "addendum_index")


def states_result(observation: Observation) -> bool:
    """Return whether `observation` has text that is neither context nor an addendum."""
    is_result = observation.section not in CONTEXT_SECTIONS and observation.section != ADDENDUM
    return is_result and bool(observation.text.strip())


def join_text(observations: Iterable[Observation]) -> str:
    return "\n".join([observation.text for observation in observations])


def has_report_heading(text: str) -> bool:
    return bool(FINDINGS_HEADING.search(text) or IMPRESSION_HEADING.search(text))


def is_whole_report(text: str) -> bool:
    """Return whether `text` can substitute for a document that is missing or unreadable."""
    impression = IMPRESSION_HEADING.search(text)
    if FINDINGS_HEADING.search(text):
        return bool(impression) or len(text) >= _MIN_WHOLE_REPORT_LENGTH
    return bool(impression and impression.start() >= _MIN_WHOLE_REPORT_LENGTH)


def is_placeholder_text(text: str) -> bool:
    """Return whether `text` only refers to an attachment."""
    if len(text) >= _MAX_PLACEHOLDER_LENGTH or not _ATTACHMENT_WORD.search(text):
        return False
    sentences = re.split(r"[.;\n]", text)
    others = (sentence for sentence in sentences if not _ATTACHMENT_WORD.search(sentence))
    return not any(OBSERVATION.search(s) or QUALIFIED_FINDING.match(s.strip()) for s in others)


def repeats_text(text: str, original: str) -> bool:
    """Return whether `text` contains most word pairs of `original`, ignoring layout."""
    original_words, words = (re.findall(r"\w+", value.casefold()) for value in (original, text))
    if len(original_words) == 1:
        return original_words[0] in words
    expected = set(pairwise(original_words))
    repeated = expected.intersection(pairwise(words))
    return len(repeated) >= _MIN_REPEATED_FRACTION * len(expected)


def render_text(observations: Sequence[Observation]) -> str:
    """Return the report's text, with a heading at each change of section.

    The history is first, so that a heading marks its end, and the addenda are last.
    """
    blocks = [
        (section, label, text)
        for (section, label, _), group in groupby(observations, _get_block_key)
        if (text := join_text(group).strip())
    ]
    if len(blocks) == 1:
        section, label, text = blocks[0]
        is_named_value = label and len(text) <= _MAX_LABELED_VALUE_LENGTH
        if not is_named_value and section not in (HISTORY, PRIOR_REPORT, ADDENDUM):
            return text
    blocks.sort(key=lambda block: _SECTION_RANKS.get(block[0], 0))
    # Text between a history and an impression could be findings with no heading.
    ranks = {section: _SECTION_RANKS.get(section, 0) for section, _, _ in blocks}
    is_impression_only = -1 in ranks.values() and not ranks.keys() & {"", REPORT, FINDINGS}
    lines, previous = [], REPORT
    for section, label, text in blocks:
        section = HISTORY if section == ORDER_NOTE else section
        section = REPORT if section == IMPRESSION and is_impression_only else section
        leading = _LEADING_NAME.match(text)
        leading_section = classify_section("", leading[1]) if leading else ""
        if label and not leading_section and not text.casefold().startswith(label.casefold()):
            text = f"{label}: {text}"
        if section == ADDENDUM:
            needs_heading = not ADDENDUM_HEADING.search(text)
        elif section in ("", REPORT):
            is_continued = previous == REPORT or (not section and previous == FINDINGS)
            needs_heading = not is_continued and not leading_section
            section = previous if is_continued else REPORT
        else:
            needs_heading = section not in (leading_section, previous)
        lines.append(f"{section}:\n{text}" if needs_heading else text)
        # Text that has headings may end in any section.
        previous = "" if leading_section and leading_section != section else section
    return "\n".join(lines)


# Specialties

# HL7 table 0074, FHIR observation categories, and LOINC document types.
_IMAGING_CODES = frozenset(
    "RAD RX CT NMR NMS RUS VUS OUS CUS XRC CTH IMG IMAGING RADIOLOGY MR MRI US XR CR MG NM"
    " LP29684-5 18748-4 11528-7 68604-8 18726-0".split()
)
_OTHER_SPECIALTY_CODES = frozenset(
    "LAB BG BLB CH CP CG GE HM IMM MB MCB MYC OSL SP SR TX VR URN PAR PAT PATH CYT MIC LABORATORY"
    " AU EC EN PF PHR NRS LP7839-6 LP29693-6 11502-2 11526-1 11529-5 60568-3 47527-7 33717-0"
    " 18743-5 18842-5 11506-3 11488-4 34117-2 34133-9 11504-8 34111-5 34878-9 57133-1".split()
)
_PATHOLOGY_NAME = re.compile(
    r"\b(?:(?:surgical|anatomic\w*) pathology|pathology (?:report|study|exam\w*)|^pathology$"
    r"|(?:cyto|histo)(?:patho)?log\w+|anatom[ií]a patol\w+|citolog\w+|naat|ct/(?:ng|gc))\b",
    re.IGNORECASE,
)
_OTHER_SPECIALTY_NAME = re.compile(
    r"\b(?:lab|laborator\w+|pathology|microbiology|h(?:a?e)matology|chemistry|serology|culture"
    r"|cbc|blood (?:count|gas)|(?:metabolic|lipid|function) panel|urinalysis|troponin|pap smear"
    r"|discharge summar\w+|(?:progress|consult\w*|operative|nursing) notes?|history and physical"
    r"|continuity of care)\b",
    re.IGNORECASE,
)

# These tests also occur in the names of imaging procedures, which `_IMAGING_HINT` detects.
_OTHER_TEST_NAME = re.compile(
    r"\b(?:antigens?|ag|pcr|bronch\w+ (?:alveolar )?(?:lavage|washings?)|autopsy"
    r"|^final diagnosis$|^tissue exam\w*|spirometry|pulmonary function|pfts?|e[ck]g"
    r"|electrocardiogra\w+|telephone (?:encounter|note)|patient instructions)\b",
    re.IGNORECASE,
)
_IMAGING_HINT = re.compile(
    r"\b(?:chest|thorax|\d?v(?:iews?|ws?)|\dv|films?|scan|scinti\w+|perfusion|gated|gating|muga"
    r"|triggered|echo\w*|nuclear|virtual|contrast|psma|hrct|ccta|cmr)\b",
    re.IGNORECASE,
)


def is_other_specialty(codes: Iterable[str], names: Iterable[str], default: bool = False) -> bool:
    """Return whether a report's category codes and titles show that it is not about imaging.

    Evidence of imaging takes precedence, because sites reuse codes such as SP and CH for local
    radiology sections. `default` applies if neither the codes nor the names decide.
    """
    decision = classify_specialty(tuple(codes), tuple(names))
    return default if decision is None else decision


@lru_cache(4096)
def classify_specialty(codes: tuple[str, ...], names: tuple[str, ...]) -> bool | None:
    """Return the result of `is_other_specialty`, or None if there is no evidence."""
    upper_codes = {code.upper() for code in codes}
    if upper_codes & _IMAGING_CODES:
        return False
    if any(map(_PATHOLOGY_NAME.search, names)):
        return True
    if any(map(_IMAGING_NAME.search, names)):
        return False
    if upper_codes & _OTHER_SPECIALTY_CODES or any(map(_OTHER_SPECIALTY_NAME.search, names)):
        return True
    if any(map(_OTHER_TEST_NAME.search, names)) and not any(map(_IMAGING_HINT.search, names)):
        return True
    return None


# Dates, numbers and attachments

_DATE = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)")
_COMPACT_TIMESTAMP = re.compile(r"(\d{8})((?:\d\d){1,3}(?:\.\d+)?)?([+-]\d{4}|Z)?")


def format_timestamp(value: str) -> str:
    """Return an ISO 8601, HL7 or DICOM timestamp as sortable text, or "" if it is invalid.

    A timestamp with an offset is converted to UTC. One without an offset is left as it is.
    """
    if not value:
        return ""
    if compact := _COMPACT_TIMESTAMP.fullmatch(value):
        value = f"{compact[1]}T{compact[2] or '00'}{compact[3] or ''}"
    try:
        time = datetime.fromisoformat(value)
        return (time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time).isoformat()
    except (ValueError, OverflowError):
        return ""


@lru_cache(4096)
def _is_valid_date(date: str) -> bool:
    return bool(format_timestamp(date))


def format_date(*values: str) -> str:
    """Return the local date of the first valid timestamp in `values`, in ISO format."""
    for value in values:
        if (match := _DATE.match(value)) and _is_valid_date(date := "-".join(match.groups())):
            return date
    return ""


def parse_version_number(value: str) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,18}", value) else None


def decode_base64(data: str) -> bytes:
    """Decode `data`, which may be wrapped over lines or made of separately padded chunks."""
    chunks = re.findall("[^=]+=*", "".join(data.split()))
    try:
        return b"".join(base64.b64decode(chunk, validate=True) for chunk in chunks)
    except ValueError:
        raise StateError("The report's attachment is not base64, or is truncated.") from None
