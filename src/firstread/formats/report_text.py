"""Assemble the text of a report from the cells of a row.

Several columns are joined under their headings, and a text that an export split into fixed-width
chunks is concatenated again.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from firstread.formats.column_names import (
    CONTEXT_SECTIONS,
    WHOLE_SECTIONS,
    Section,
    group_overflow_columns,
    parse_text_role,
)
from firstread.formats.table import is_missing, normalize_column_name
from firstread.schema.states import Content, content_to_text

# These names are used as headings as they are spelled. Annotations are stored under a digest of
# the text, so respelling a heading would detach them.
HEADING_NAMES = frozenset(
    {"report", "reports", "reporttext", "radiologyreport", "text", "narrative", "informe"}
    | {"reportbody", "reportcontent", "resulttext", "fulltext", "fullreport"}
    | {"findings", "impression", "impressions", "conclusion", "addendum", "addenda"}
)
_CONTEXT_HEADING_NAMES = frozenset(
    {"history", "clinical history", "indication", "indications", "technique", "comparison"}
)
# Common sizes of VARCHAR columns and spreadsheet cells.
_COLUMN_WIDTHS = frozenset(
    {200, 250, 254, 255, 256, 500, 512, 1000, 1024, 2000, 2048, 4000, 4096, 8000, 32000, 32767}
)
_MIN_CHUNK_COUNT, _MIN_CHUNK_FRACTION = 3, 0.7
_MAX_CHUNK_SAMPLE = 10_000


class _ColumnGroup(NamedTuple):
    section: Section | None
    heading: str
    columns: Sequence[str]


@dataclass(frozen=True)
class TextLayout:
    """The heading and the order of each group of text columns."""

    groups: Sequence[_ColumnGroup]
    chunk_width: int | None

    @classmethod
    def from_columns(
        cls, columns: Sequence[str], is_explicit: bool, chunk_width: int | None
    ) -> "TextLayout":
        """If the user named the columns (`is_explicit`), use neutral names as headings."""
        groups: list[_ColumnGroup] = []
        for names in group_overflow_columns(columns):
            role, name = parse_text_role(names[0]), names[0]
            section = role.section if role else None
            has_context = any(group.section in CONTEXT_SECTIONS for group in groups)
            is_neutral = section in (Section.REPORT, Section.FINDINGS, Section.IMPRESSION)
            keeps_name = (
                section in (None, Section.ORGAN)
                or normalize_column_name(name) in HEADING_NAMES
                or name.casefold() in _CONTEXT_HEADING_NAMES
                or (is_explicit and section == Section.RECOMMENDATION)
                or (is_explicit and is_neutral and not has_context)
            )
            groups.append(_ColumnGroup(section, name if keeps_name else str(section), names))
        return cls(groups, chunk_width)

    def assemble_text(self, cells: Mapping[str, Any]) -> Content | None:
        """Return the report, or None if the row has no text."""
        if len(self.groups) == 1 == len(self.groups[0].columns):
            value: Content | None = cells.get(self.groups[0].columns[0])
            # A formula that references an empty cell evaluates to 0.
            return None if is_missing(value) or value in (0, "0") else value
        passages = [
            Passage(section, heading, text)
            for section, heading, columns in self.groups
            if (text := join_chunks(get_chunks(cells, columns), self.chunk_width).strip())
        ]
        if all(passage.text == "0" for passage in passages):
            return None
        if len(self.groups) == 1:
            return passages[0].text
        return join_passages(passages) or None


class Passage(NamedTuple):
    section: Section | None
    heading: str
    text: str


def join_passages(passages: Sequence[Passage]) -> str:
    """Return each passage under its heading, or "" if all of them are context such as history."""
    if all(passage.section in CONTEXT_SECTIONS for passage in passages):
        return ""
    if len(passages) == 1 and passages[0].heading == Section.REPORT:
        return passages[0].text
    lines: list[str] = []
    previous_section = None
    for section, heading, text in passages:
        # Only a standard heading is certain to end these sections.
        is_body = section not in CONTEXT_SECTIONS and section != Section.ADDENDUM
        if previous_section == Section.PRELIMINARY and is_body and section != previous_section:
            lines += [] if heading == Section.FINAL else [f"{Section.FINAL}:"]
        elif previous_section in CONTEXT_SECTIONS and section in (None, Section.ORGAN):
            lines.append(f"{Section.REPORT}:")
        elif previous_section in CONTEXT_SECTIONS and section in WHOLE_SECTIONS:
            heading = heading if heading.upper() == section else str(section)
        has_heading = heading == section and re.match(rf"{heading}\s*:", text, re.IGNORECASE)
        lines.append(text if has_heading else f"{heading}: {text}")
        previous_section = section
    return "\n".join(lines)


class ChunkSample:
    """Detects text that an export split at a fixed width, possibly inside a word."""

    def __init__(self) -> None:
        self._lengths: dict[int, int] = {}

    def add_chunks(self, chunks: Sequence[str]) -> None:
        """Add the consecutive parts of one text. Repeated boilerplate counts once."""
        if len(self._lengths) < _MAX_CHUNK_SAMPLE:
            self._lengths |= {hash(chunk): _measure_chunk(chunk) for chunk in chunks[:-1] if chunk}

    def infer_width(self) -> int | None:
        """Return the width, or None if the parts were split between words or lines."""
        counts = Counter(self._lengths.values())
        width = max(counts, default=0)
        if counts[width] >= _MIN_CHUNK_COUNT or width in _COLUMN_WIDTHS:
            # A chunk is one character shorter if the export trimmed a space at the split.
            full_count = counts[width] + min(counts[width - 1], counts[width])
            if full_count >= _MIN_CHUNK_FRACTION * counts.total():
                return width
        return None


def _measure_chunk(chunk: str) -> int:
    """Return the length without the padding of a CHAR column, in bytes if those fill a column."""
    if chunk.endswith("  "):
        return len(chunk.rstrip())
    if chunk.isascii() or len(chunk) in _COLUMN_WIDTHS:
        return len(chunk)
    byte_count = len(chunk.encode(errors="replace"))
    return byte_count if byte_count in _COLUMN_WIDTHS else len(chunk)


def join_chunks(chunks: Sequence[str], width: int | None) -> str:
    """Join with line breaks, except after a chunk that was split at `width`."""
    parts = [
        chunk if _measure_chunk(chunk) == width or chunk.endswith("\n") else f"{chunk.rstrip()}\n"
        for chunk in chunks[:-1]
    ]
    return "".join([*parts, *chunks[-1:]])


def get_chunks(cells: Mapping[str, Any], columns: Sequence[str]) -> list[str]:
    return [
        content_to_text(cells[column]) for column in columns if not is_missing(cells.get(column))
    ]
