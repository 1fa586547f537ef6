"""Split an HL7 v2 file into messages and segments, and decode their characters and escapes.

python-hl7 parses the header. The other segments are split only where they are read, because the
library's full parse costs ten times as much, and its unescaping drops the text after a lone
backslash and logs it.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache

import hl7

from firstread.formats.clinical.reports import MissingInput
from firstread.formats.files import (
    MAX_RECORD_SIZE,
    TOO_LARGE_MESSAGE,
    File,
    read_lines,
    read_prefix,
    resolve_encoding,
)
from firstread.schema.errors import InputError, StateError
from firstread.text.payloads import ENCODING_HINT, detect_encoding

# A network capture keeps the MLLP bytes that frame each message.
FRAMING_CHARACTERS = "\x0b\x1c\x1a\ufeff"
HEADER_PATTERN = re.compile(r"(?:MSH|FHS|BHS)([^\w\s])[^\w\s]{3}")

_LINE_ENDS = f"\r\n{FRAMING_CHARACTERS}"
_STATUS_FIELD = 11
_MAX_FIELDS = 64
_START_BYTES = 4096
_EMPTY_FIELDS = [""] * 26
_MAX_PENDING_FRAGMENTS = 100
_BOUNDARY_SEGMENTS = ("MSH", "FHS", "BHS", "BTS", "FTS")
_SEGMENTS_AFTER_OBX = frozenset("NTE OBR ORC PID PRT TXA SPM FT1 CTI DSC AL1 DG1".split())
_RESULT_SEGMENT = re.compile(r"(?:OBX|OBR|ORC|PID|TXA|NTE)([^\w\s])\w{0,6}\1")
_CONCATENATED_HEADER = re.compile(
    r"(?<=[\x0b\x1c\ufeff])(?=MSH[^\w\s]{4})|(?<=.)(?=MSH\|\^~\\&#?\|)"
)
_ESCAPES = r"[FRSTEHNP]|X(?:[0-9A-Fa-f]{2})+|\.(?:br|BR|sp|ce|fi|nf|in|ti|sk) ?[+-]?\d*|Z\w*"

# HL7 table 0211. Windows-1252 is the superset that senders of 8859/1 use.
_CODECS = {
    "8859/1": "cp1252",
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(2, 10), 15)},
    **dict.fromkeys(("ISO IR87", "ISO IR159", "JIS X 0202", "JAS2020"), "iso2022_jp_ext"),
    "ISO IR14": "shift_jis",
    "GB 18030-2000": "gb18030",
    "KS X 1001": "cp949",
    "BIG-5": "cp950",
    "UNICODE UTF-8": "utf-8",
}
# The ISO 2022 designations that follow \C or \M.
_ESCAPED_CODECS = {
    "2842": "ascii",
    "2D41": "cp1252",
    "2D42": "iso8859-2",
    "2D43": "iso8859-3",
    "2D44": "iso8859-4",
    "2D4C": "iso8859-5",
    "2D47": "iso8859-6",
    "2D46": "iso8859-7",
    "2D48": "iso8859-8",
    "2D4D": "iso8859-9",
    "284A": "shift_jis",
    "2949": "shift_jis",
    "2442": "iso2022_jp_ext",
    "242844": "iso2022_jp_ext",
}


@dataclass(frozen=True, eq=False)
class Delimiters:
    field: str
    repetition: str
    component: str
    subcomponent: str
    escape: str
    truncation: str
    """Empty before version 2.7."""
    codec: str
    """The character set of hexadecimal escapes, or "" if MSH-18 names none."""

    def unescape_text(self, value: str) -> str:
        value = "" if value == '""' else value.replace(self.repetition, "\n")
        if self.escape not in value:
            return value
        escape = re.escape(self.escape)
        # Each byte of one character can have its own escape.
        if f"{self.escape}X" in value:
            value = re.sub(f"(?<=X[89A-Fa-f][0-9A-Fa-f]){escape}{escape}X(?=[89A-Fa-f])", "", value)
        return re.sub(f"{escape}({_ESCAPES}){escape}", self._replace_escape, value)

    def _replace_escape(self, match: re.Match[str]) -> str:
        code = match[1]
        if code.startswith("X"):
            content = bytes.fromhex(code[1:])
            for codec in ("utf-16-be",) if content[0] == 0 else ("utf-8", self.codec or "cp1252"):
                with suppress(UnicodeError):
                    return content.decode(codec)
            return content.decode("cp1252", "replace")
        if code.startswith("."):
            return "\n" if code[1:3].lower() in ("br", "sp", "ce") else " "
        plain = (self.field, self.repetition, self.component, self.subcomponent, self.escape)
        return dict(zip("FRSTEP", (*plain, self.truncation or "#"), strict=True)).get(code, "")


@lru_cache(32)
def _parse_delimiters(header_start: str, codec: str) -> Delimiters | None:
    """Parse the first nine characters of an MSH segment. Return None if they are malformed."""
    try:
        message = hl7.parse(header_start)
    except (hl7.ParseException, AssertionError, IndexError):
        return None
    _, separator, repetition, component, subcomponent = message.separators
    truncation = header_start[8:] if separator not in header_start[4:] else ""
    return Delimiters(
        separator, repetition, component, subcomponent, message.esc, truncation, codec
    )


class Segment(list[str]):
    """A segment's fields by number, padded with empty fields up to OBR-25.

    They are not split or unescaped, since senders often leave ^ and & in text unescaped.
    """

    __slots__ = ("delimiters", "name")

    def __init__(self, text: str, delimiters: Delimiters) -> None:
        fields = text.rstrip().split(delimiters.field, _MAX_FIELDS)
        self += fields + _EMPTY_FIELDS[len(fields) :]
        self.delimiters, self.name = delimiters, fields[0]
        if self.name == "MSH":
            # MSH-1 is the field separator itself.
            self.insert(1, delimiters.field)

    def get_text(self, number: int) -> str:
        """Return field `number` unescaped, with a line for each repetition."""
        if self.delimiters.truncation:
            self.check_not_truncated(number)
        return self.delimiters.unescape_text(self[number])

    def check_not_truncated(self, number: int) -> None:
        if self.delimiters.truncation and self[number].endswith(self.delimiters.truncation):
            raise StateError(
                f"The sender truncated {self.name}-{number}: it ends in the truncation character."
            )

    def get_component(self, number: int, component: int = 1) -> str:
        """Return a component of the first repetition of field `number`, unescaped."""
        if not (value := self[number]):
            return ""
        if value.isalnum():
            return value if component == 1 else ""
        delimiters = self.delimiters
        parts = value.partition(delimiters.repetition)[0].split(delimiters.component, component)
        if component > len(parts):
            return ""
        return delimiters.unescape_text(parts[component - 1]).strip()


@dataclass
class Message:
    number: int
    """The message's position in its file, from 1."""
    segments: list[Segment]
    """Empty if the MSH segment is malformed."""
    error: str | None


@dataclass
class _MessageBuffer:
    """Collects the lines of one message into segments."""

    number: int
    separator: str
    segment_lines: list[list[str]] = field(default_factory=list)
    error: str | None = None
    size: int = 0
    has_statuses: bool = False
    is_obx_incomplete: bool = False
    """The last segment is an OBX that has not reached OBX-11."""
    field_count: int = 0

    def add_line(self, text: str) -> None:
        self.size += len(text)
        name = text[:3] if text[3:4] == self.separator else ""
        if self.size > MAX_RECORD_SIZE:
            self.error = f"The message {TOO_LARGE_MESSAGE}."
        elif name == "ADD":
            self._extend_segment(text[4:])
        elif name == "OBX":
            self.segment_lines.append([text])
            self.field_count = text.count(self.separator)
            self.is_obx_incomplete = self.field_count < _STATUS_FIELD
            self.has_statuses |= not self.is_obx_incomplete
        elif name in _SEGMENTS_AFTER_OBX or _is_segment_name(name, self.is_obx_incomplete):
            self.segment_lines.append([text])
            self.is_obx_incomplete = False
        elif text[:1] in (" ", "\t") and _RESULT_SEGMENT.match(text.lstrip()):
            self.add_line(text.lstrip())
        elif _RESULT_SEGMENT.search(text, 1):
            self.error = f"HL7 message {self.number} has a segment that does not start a line."
        elif text.strip() and text != "ADD":
            # The sender did not escape a line break.
            self._extend_segment(f"\n{text}")

    def _extend_segment(self, text: str) -> None:
        self.segment_lines[-1].append(text)
        self.field_count += text.count(self.separator)
        self.is_obx_incomplete &= self.field_count < _STATUS_FIELD

    def mark_truncated(self, cause: str) -> None:
        self.error = self.error or f"HL7 message {self.number} is truncated: {cause}."


@lru_cache(256)
def _is_segment_name(name: str, is_inside_obx: bool) -> bool:
    """Accept only a Z segment inside an OBX, where a line such as "RUL|nodule" is text."""
    return bool(re.fullmatch("Z.." if is_inside_obx else "[A-Z][A-Z0-9]{2}", name))


def read_messages(file: File, encoding: str | None) -> Iterator[Message | MissingInput]:
    """Yield the messages of `file` one at a time. `encoding` overrides MSH-18."""
    start_codec = encoding or detect_encoding(read_prefix(file, _START_BYTES))
    is_decoded = bool(encoding) or start_codec.startswith(("utf-16", "utf-32"))
    # UTF-8 with surrogate escapes keeps every byte, so each message can be decoded separately.
    buffers = _split_messages(file, start_codec if is_decoded else "utf-8")
    get_file_codec = None if is_decoded else cache(lambda: resolve_encoding(file, None))
    for buffer in _join_fragments(buffers):
        if isinstance(buffer, MissingInput):
            yield buffer
            continue
        texts = list(map("".join, buffer.segment_lines))
        header_fields = texts[0].split(buffer.separator, 18)
        codec = _get_codec(header_fields[17]) if len(header_fields) > 17 else ""
        if (delimiters := _parse_delimiters(texts[0][:9], codec)) is None:
            error = f"HL7 message {buffer.number} has a malformed MSH segment."
            yield Message(buffer.number, [], error)
            continue
        try:
            texts = _decode_segments(texts, delimiters, get_file_codec)
        except UnicodeError:
            error = f"HL7 message {buffer.number} is not in its character set. {ENCODING_HINT}"
            buffer.error = buffer.error or error
        yield Message(buffer.number, [Segment(text, delimiters) for text in texts], buffer.error)


@lru_cache(32)
def _get_codec(character_sets: str) -> str:
    """Return the codec for MSH-18, whose last repetition is the alternate character set."""
    name = re.split("[~^]", character_sets)[-1].strip().upper()
    try:
        return _CODECS.get(name) or ("" if name == "ASCII" else _lookup_text_codec(name))
    except (LookupError, ValueError):
        return ""


def _lookup_text_codec(name: str) -> str:
    """Accept IANA names, which senders use in place of those of table 0211."""
    return codecs.lookup(name).name if b"MSH|".decode(name) == "MSH|" else ""


def _decode_segments(
    texts: list[str], delimiters: Delimiters, get_file_codec: Callable[[], str] | None
) -> list[str]:
    """Decode by MSH-18, or else by the file's codec. None means that `texts` are decoded.

    This precedes field splitting, since the second byte of a character can equal a delimiter.
    """
    text, escape = "\r".join(texts), delimiters.escape
    if f"{escape}C2" in text or f"{escape}M24" in text:
        escape = re.escape(escape)
        first, *rest = re.split(f"{escape}[CM]({'|'.join(_ESCAPED_CODECS)}){escape}", text)
        parts = [_decode_text(first, delimiters.codec, get_file_codec)]
        for designation, part in zip(rest[::2], rest[1::2], strict=True):
            codec = _ESCAPED_CODECS[designation]
            if codec.startswith("iso2022"):
                part = f"\x1b{bytes.fromhex(designation).decode()}{part}"
            parts.append(_decode_text(part, codec, get_file_codec))
        return "".join(parts).split("\r")
    if text.isascii() and "\x1b" not in text:
        return texts
    return _decode_text(text, delimiters.codec, get_file_codec).split("\r")


def _decode_text(text: str, declared_codec: str, get_file_codec: Callable[[], str] | None) -> str:
    if text.isascii() and declared_codec.startswith("iso2022"):
        return text.encode().decode(declared_codec)
    if get_file_codec is None:
        return text
    content = text.encode("utf-8", "surrogateescape")
    # Interface engines convert to UTF-8 and leave MSH-18 unchanged, so valid UTF-8 comes first.
    with suppress(UnicodeError):
        return content.decode()
    return content.decode(get_file_codec() if declared_codec in ("", "utf-8") else declared_codec)


def _split_messages(file: File, encoding: str) -> Iterator[_MessageBuffer | MissingInput]:
    message: _MessageBuffer | None = None
    separator, message_count, sends_statuses, line = "|", 0, False, None
    batch_start: int | None = None
    for line in _read_segment_lines(file, encoding):
        text = (line or "").strip(_LINE_ENDS)
        if text.startswith(_BOUNDARY_SEGMENTS) and (
            HEADER_PATTERN.match(text) or text[3:4] in (separator, "")
        ):
            if message:
                sends_statuses |= message.has_statuses
                yield _check_last_segment(message, message.has_statuses)
            message, separator = None, text[3:4] or separator
            if text.startswith("MSH"):
                message_count += 1
                message = _MessageBuffer(message_count, separator)
                message.add_line(text.ljust(4, separator))
                continue
            if text.startswith("BTS") and batch_start is not None:
                yield from _check_batch_count(file, text, message_count - batch_start)
            batch_start = message_count if text.startswith("BHS") else None
        elif message is None:
            if line is None or text.strip():
                raise InputError(f"{file.name} is not HL7: it has text outside any MSH message.")
        elif line is None:
            message.error = f"The message {TOO_LARGE_MESSAGE}."
        else:
            message.add_line(text)
    if message:
        if batch_start is not None:
            message.mark_truncated("its batch has no BTS trailer")
        ends_mid_line = line is not None and line[-1] not in _LINE_ENDS
        yield _check_last_segment(
            message, message.has_statuses or (sends_statuses and ends_mid_line)
        )
    if batch_start is not None:
        yield MissingInput(f"{file.name} is truncated: its last batch has no BTS trailer.")


def _read_segment_lines(file: File, encoding: str) -> Iterator[str | None]:
    """Also split before an MSH that follows a segment with no terminator, as `cat` leaves it."""
    for line in read_lines(file, encoding):
        if line and "MSH" in line[1:]:
            yield from _CONCATENATED_HEADER.split(line)
        elif line and line[0] in " \t" and HEADER_PATTERN.match(line.lstrip()):
            yield line.lstrip()
        else:
            yield line


def _check_last_segment(message: _MessageBuffer, expects_status: bool) -> _MessageBuffer:
    if message.is_obx_incomplete and expects_status:
        message.mark_truncated("its last OBX ends before OBX-11")
    return message


def _check_batch_count(file: File, trailer: str, message_count: int) -> Iterator[MissingInput]:
    declared = re.match(r"BTS.([0-9]{1,12})\b", trailer)
    if declared and int(declared[1]) > message_count:
        yield MissingInput(
            f"A batch in {file.name} has {message_count:,} messages, but BTS-1 declares"
            f" {int(declared[1]):,}."
        )


def _join_fragments(
    buffers: Iterator[_MessageBuffer | MissingInput],
) -> Iterator[_MessageBuffer | MissingInput]:
    """Join each message that ends in DSC to the later one that has its pointer in MSH-14."""
    pending: dict[str, _MessageBuffer] = {}
    for buffer in buffers:
        if isinstance(buffer, MissingInput):
            yield buffer
            continue
        header_fields = buffer.segment_lines[0][0].split(buffer.separator, 14)
        if pointer := "".join(header_fields[13:14]).strip(' "'):
            if first := pending.pop(pointer, None):
                buffer = _append_fragment(first, buffer)
            else:
                buffer.error = buffer.error or _describe_missing_fragment(buffer)
        last_line = buffer.segment_lines[-1][0]
        if last_line.startswith("DSC") and (pointer := last_line.split(buffer.separator)[1]):
            buffer.segment_lines.pop()
            if pointer in pending or len(pending) >= _MAX_PENDING_FRAGMENTS:
                oldest = pointer if pointer in pending else next(iter(pending))
                yield _mark_unjoined(pending.pop(oldest))
            pending[pointer] = buffer
        else:
            yield buffer
    yield from map(_mark_unjoined, pending.values())


def _append_fragment(first: _MessageBuffer, fragment: _MessageBuffer) -> _MessageBuffer:
    header_lines, *segments = fragment.segment_lines
    first.size += fragment.size
    first.error = first.error or fragment.error
    if first.size > MAX_RECORD_SIZE:
        first.error = f"The message {TOO_LARGE_MESSAGE}."
        first.segment_lines += [lines for lines in segments if lines[0].startswith("DSC")]
        return first
    # An ADD segment after the fragment's MSH continues the last segment of `first`.
    first.segment_lines[-1] += header_lines[1:]
    # Some senders repeat the patient and order segments in each fragment.
    repeated = {lines[0] for lines in first.segment_lines if lines[0][:3] not in ("OBX", "NTE")}
    first.segment_lines += [lines for lines in segments if lines[0] not in repeated]
    return first


def _mark_unjoined(message: _MessageBuffer) -> _MessageBuffer:
    message.error = message.error or _describe_missing_fragment(message)
    return message


def _describe_missing_fragment(message: _MessageBuffer) -> str:
    return (
        f"HL7 message {message.number} is part of a report that is split over several messages"
        " (DSC, MSH-14), and the other parts are not in its file."
    )
