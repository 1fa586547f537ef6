"""Removes storage and transport artifacts from a report, and maps offsets to the original.

Each step yields a list of edits, and none for a clean report. A `*_TRIGGER` pattern is a cheap test
that lets a step skip a slower search.
"""

import base64
import binascii
import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import compress, takewhile
from typing import NamedTuple

from firstread.schema.errors import StateError
from firstread.text.patterns import CLINICAL_STEM, COMMON_WORDS, OBSERVATION, SENTENCE_OPENERS
from firstread.text.payloads import HTML_TAG, convert_html, convert_rtf, extract_text
from firstread.text.sections import classify_label, find_headings, split_at_headings
from firstread.text.sentences import Layout, Span, split_logical_lines

# These are the starts of a PDF, an RTF and a DOCX file in base64.
_BASE64_DOCUMENT = re.compile(
    r"(?:JVBERi0|e1xydGY|UEsDBBQ)[A-Za-z0-9+/]*+(?>(?:\s[A-Za-z0-9+/]++(?![: .,]))*)\s?={0,2}"
)
_RAW_BINARY = re.compile(r"%PDF-\d|PK\x03\x04")
_ESCAPED_HTML_TAG = re.compile(r"&lt;/?(?:p|br|div|html|b|span)\s*/?&gt;", re.IGNORECASE)
_HTML_MARKUP = re.compile(
    r"<(style|script|head|del|s|strike)\b.*?</\1>|<[A-Za-z/!][^<>]*>|&#?\w+;", re.I | re.DOTALL
)
_RTF_MARKUP = re.compile(r"\{\\(?:\*|fonttbl|colortbl)[^}]*\}|\\(?:[a-z]+-?\d*|'[0-9a-fA-F]{2})")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_MAX_ALIGNMENT_GAP = 20_000


def convert_payloads(edited: "EditedText") -> None:
    """Normalize line endings, and convert RTF and base64 documents to text.

    Raises `StateError` for a document that cannot be read.
    """
    if _RAW_BINARY.search(edited.text):
        raise StateError(
            "The record contains the raw bytes of a PDF or DOCX file, which text cannot store."
            " Give the file itself, or its base64 encoding."
        )
    edited.apply_steps(_normalize_line_endings, _decode_base64_documents)
    if "{\\\\rtf" in edited.text:  # JSON doubles each backslash.
        edited.apply_steps(partial(_replace_all, r"\\\\", "\\"))
    if "{\\rtf" in edited.text:
        edited.apply_converter(convert_rtf, _RTF_MARKUP)


def normalize_layout(edited: "EditedText") -> None:
    """Remove markup, escapes, page headers and footers, double spacing and hard wraps."""
    if "&lt;" in edited.text and _ESCAPED_HTML_TAG.search(edited.text):
        edited.apply_steps(_replace_escapes)
    if "<" in edited.text and HTML_TAG.search(edited.text):
        edited.apply_converter(convert_html, _HTML_MARKUP)
    if not edited.text.isascii():
        from ftfy import fix_encoding

        # An export may contain UTF-8 that an earlier system decoded as a single-byte encoding.
        edited.apply_converter(fix_encoding, _NON_ASCII)
    edited.apply_steps(
        _replace_escapes,
        _join_table_cells,
        _remove_markdown,
        _remove_double_spacing,
        _remove_page_breaks,
        _join_fixed_width_lines,
        _join_broken_words,
        _join_broken_decimals,
        _separate_joined_lines,
        _separate_joined_words,
        _unwrap_lines,
        _normalize_line_endings,
    )


# Edits and offsets


class _Edit(NamedTuple):
    """Replaces `text[start:end]`."""

    start: int
    end: int
    replacement: str


class OffsetMap:
    """Maps offsets between the input and the output of one list of edits."""

    def __init__(self, get_edits: Callable[[], Iterable[_Edit]]) -> None:
        self._get_edits = get_edits

    @cached_property
    def _boundaries(self) -> tuple[list[int], list[int]]:
        """Each edit's start and end in the input, and the same in the output."""
        inputs, outputs, shift = [0], [0], 0
        for start, end, replacement in self._get_edits():
            inputs += [start, end]
            outputs += [start + shift, start + shift + len(replacement)]
            shift += len(replacement) - (end - start)
        return inputs, outputs

    def map_span(self, span: Span, to_input: bool) -> Span:
        """Map `span`. If it starts or ends inside an edit, extend it to cover that edit."""
        sources, targets = self._boundaries[::-1] if to_input else self._boundaries
        index = bisect_right(sources, span[0]) - 1
        start = targets[index] + (0 if index % 2 else span[0] - sources[index])
        index = max(bisect_left(sources, span[1]) - 1, 0)
        end = targets[index + 1] if index % 2 else targets[index] + span[1] - sources[index]
        return start, max(start, end)


class EditedText:
    """A text, and the offset map of each change that was applied to it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.offset_maps: list[OffsetMap] = []

    def apply_steps(self, *steps: Callable[[str], Iterable[_Edit]]) -> None:
        """Apply the edits of each step, which must be in order and must not overlap."""
        for find_edits in steps:
            if edits := list(find_edits(self.text)):
                parts, offset = [], 0
                for start, end, replacement in edits:
                    parts += [self.text[offset:start], replacement]
                    offset = end
                self.text = "".join([*parts, self.text[offset:]])
                self.offset_maps.append(OffsetMap(edits.copy))

    def apply_converter(self, convert: Callable[[str], str], syntax: re.Pattern[str]) -> None:
        """Apply a converter that reports no offsets. `syntax` matches the markup it removes."""
        markup, self.text = self.text, convert(self.text)
        if self.text != markup:
            self.offset_maps.append(OffsetMap(partial(_align_words, markup, self.text, syntax)))


def _replace_all(pattern: str | re.Pattern[str], replacement: str, text: str) -> Iterator[_Edit]:
    return (_Edit(*match.span(), replacement) for match in re.finditer(pattern, text))


def _align_words(markup: str, text: str, syntax: re.Pattern[str]) -> Iterator[_Edit]:
    """Derive the edits that convert `markup` to `text`, by finding each word of `text` in it."""
    masked = syntax.sub(lambda match: " " * len(match[0]), markup)
    markup_end = text_end = 0
    for word in re.finditer(r"[A-Za-z0-9]+", text):
        limit = markup_end + _MAX_ALIGNMENT_GAP if markup_end else len(masked)
        if (start := masked.find(word[0], markup_end, limit)) >= 0:
            if markup[markup_end:start] != (gap := text[text_end : word.start()]):
                yield _Edit(markup_end, start, gap)
            markup_end, text_end = start + len(word[0]), word.end()
    yield _Edit(markup_end, len(markup), text[text_end:])


# Line endings and embedded documents


def _normalize_line_endings(text: str) -> Iterator[_Edit]:
    if "\r" not in text and "\xa0" not in text and text == text.strip():
        return
    content_start, content_end = len(text) - len(text.lstrip()), len(text.rstrip())
    yield _Edit(0, content_start, "")
    for match in re.compile(r"\r\n?|\xa0").finditer(text, content_start, content_end):
        yield _Edit(*match.span(), " " if match[0] == "\xa0" else "\n")
    yield _Edit(max(content_start, content_end), len(text), "")


def _decode_base64_documents(text: str) -> Iterator[_Edit]:
    has_signature = "JVBERi0" in text or "e1xydGY" in text or "UEsDBBQ" in text
    for match in _BASE64_DOCUMENT.finditer(text) if has_signature else ():
        try:
            content = base64.b64decode("".join(match[0].split()).rstrip("=") + "==")
        except binascii.Error:
            raise StateError("The record's base64 document is truncated.") from None
        yield _Edit(*match.span(), f"{extract_text(content)}\n")


# Escapes and Markdown

_ESCAPE = re.compile(
    r"(?P<line_break>(?:\\{1,2}r|(?i:_x000d_|\\X0D\\|&#x0?d;)|&#13;)"
    r"(?:\\{1,2}n|_x000[aA]_|\\X0[aA]\\|&#10;|&#x0?[aA];|\n)?"
    r"|\\{1,2}n|_x000[aA]_|\\X(?:0[dD])?0[aA]\\|\\\.(?i:br|sp ?\d*|ce)\\|[\x0b\x85\u2028\u2029¶]"
    r"|(?<![~\s])~(?=~?[A-Z][A-Za-z ])|(?<=[.:~])~(?=~?(?:[A-Z]|\d\. )))"
    r"|(?P<tab>\\t|_x0009_|\\X09\\)"
    r"|(?P<invisible>(?<!\S)~~[^~\n]+~~(?!\w)|\\[HN]\\"
    r"|\\\.(?:fi|nf|[it][in] ?[+-]?\d+)\\|[\xad\u200b-\u200f\u2060\ufeff])"
    r"|(?P<space>[\u2000-\u200a\u202f\u3000])|(?P<hyphen>[\u2010\u2011])"
    r"|(?P<entity>&(?:#\d+|#x[0-9a-fA-F]+|[a-zA-Z]{2,6});)"
    r"|(?P<composable>[^\W\d][\u0300-\u036f]+|[\ufb00-\ufb06])"
)
_ESCAPE_TRIGGER = re.compile(r"[\\_&~\x0b]")
_REPLACEMENTS = {"line_break": "\n", "tab": "\t", "invisible": "", "space": " ", "hyphen": "-"}

_MARKDOWN = re.compile(
    r"\*{2,3}(?=\w)|(?<=[^\s*])\*{2,3}(?!\*)|(?<!\w)__(?=[^\W_])|(?<=[^\s_])__(?!\w)|^```\w*$"
    r"|(?<![\w*])[*_](?=[^\W\d_][^*_\n]{0,200}[^\s*_][*_](?![\w*]))|(?<=[A-Za-z.:])[*_](?![\w*])"
    r"|^ {0,3}(?:#{2,6} +|> +(?=[^\d\s])|# +(?=[A-Z]\w+[ :\n])(?=[\s\S]{0,2000}(?:##|\*\*)))"
    r"|^\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:?)? *\n|^\| *| *\| *$|\\(?=[.*_#()-])",
    re.MULTILINE,
)
_MARKDOWN_TRIGGER = re.compile(r"[*_`#|>\\]")
_TABLE_CELL_SEPARATOR = re.compile(r"^\|[^|\n]+?( *\| *)(?=[^|\n]+\|)", re.MULTILINE)


def _replace_escapes(text: str) -> Iterator[_Edit]:
    if text.isascii() and not _ESCAPE_TRIGGER.search(text):
        return
    # Among real line breaks, a lone "\n" between spaces is literal text.
    keeps_literal_newlines = text.count("\\n") == text.count(" \\n ") < text.count("\n")
    for match in _ESCAPE.finditer(text):
        if keeps_literal_newlines and match[0] == "\\n":
            continue
        if match.lastgroup == "entity":
            yield _Edit(*match.span(), html.unescape(match[0]))
        elif match.lastgroup == "composable":
            yield _Edit(*match.span(), unicodedata.normalize("NFKC", match[0]))
        else:
            yield _Edit(*match.span(), _REPLACEMENTS[str(match.lastgroup)])


def _join_table_cells(text: str) -> Iterator[_Edit]:
    """Convert the Markdown row "| Effusion | None |" to a field and its value."""
    for row in _TABLE_CELL_SEPARATOR.finditer(text) if "|" in text else ():
        if "---" not in row[0]:
            yield _Edit(*row.span(1), ": ")


def _remove_markdown(text: str) -> Iterable[_Edit]:
    return _replace_all(_MARKDOWN, "", text) if _MARKDOWN_TRIGGER.search(text) else ()


def _remove_double_spacing(text: str) -> Iterator[_Edit]:
    """Halve each run of line breaks, or of spaces, where the text has no single one."""
    if text.count("  ") > 3 and not re.search(r"\S \S", text):
        yield from _replace_all("  ", " ", text)
    elif "\n\n" in text:
        runs = list(re.finditer(r"\n(?:[ \t]*\n)*", text))
        counts = [run[0].count("\n") for run in runs]
        # Paragraph breaks are pairs too, but they start with a capital and end with a period.
        is_doubled = min(counts) > 1 and (
            max(counts) > 2 or any(text[run.start() - 1] != "." for run in runs)
        )
        for run, count in zip(runs, counts, strict=True) if is_doubled else ():
            yield _Edit(*run.span(), "\n" * ((count + 1) // 2))


# Page breaks

_PAGE_NUMBER = re.compile(
    r"\f|[(\[]?\b(?:page|p[aá]g(?:ina|\.))\s*:?\s*\d+(?:\s*(?:of|de|/)\s*\d+)?\b[)\]]?"
    r"|^\s*-+ ?\d+ ?-+\s*$|[(\[]continued[^()\[\]\n]{0,30}[)\]]|\bcontinued on next page\b"
    r"|\bpage break\b",
    re.IGNORECASE | re.MULTILINE,
)
_PAGE_NUMBER_TRIGGER = re.compile(r"\f|pag|pág|continued|- ?\d+ ?-")
_HEADER_TEXT = re.compile(
    r"\b(?:mrn|dob|d\.o\.b|date of birth|accession|acc ?#|nhs (?:no|number)|nhc|printed|hospital"
    r"|medical cent(?:er|re)|department of|confidential|radiology report)\b"
    r"|\b(?:patient|name|paciente|id|date)(?: name| id)? ?[:#]|^\W*$",
    re.IGNORECASE,
)
# These occur in a header or footer that is written as a sentence, and not in a finding.
_BOILERPLATE = re.compile(r"\b(?:mrn|dob|date of birth|printed|confidential)\b", re.IGNORECASE)
_PROSE = re.compile(r"(?<![\w.@/'-])(?!and\b|del\b|for\b|the\b)[a-z]{3,}\b(?![.@]\w)|\w\w\.$")
_FINDING_TERM = re.compile(
    r"\b(?:mass(?:es)?(?! general)|masas?|cysts?|tumou?rs?|abscess|fluid|bleed|\d+ ?[cm]m)\b"
    r"|carcinom|malignan|obstruct|dissect|perforat|ruptur|infect|itis\b|\boutside\b",
    re.IGNORECASE,
)
_MODALITY = re.compile(r"\b(?:CTA?|MR[AI]?|XR|US|PET)\b")
_DATE = re.compile(r"\d[/.-]\d+[/.-]\d|\b(?:19|20)\d\d\b")
_MAX_HEADER_LINES, _MAX_HEADER_CHARACTERS = 8, 160


def _remove_page_breaks(text: str) -> Iterator[_Edit]:
    """Remove page numbers with the header and footer lines around them, even in mid-sentence."""
    if not (_PAGE_NUMBER_TRIGGER.search(text.lower()) and _PAGE_NUMBER.search(text)):
        return
    lines = text.split("\n")
    is_break = [bool(_PAGE_NUMBER.search(line)) for line in lines]
    keys = [" ".join(_PAGE_NUMBER.sub("", line).split()) for line in lines]
    key_counts = Counter(keys)

    def is_header_or_footer(index: int) -> bool:
        key = keys[index]
        if len(key) > _MAX_HEADER_CHARACTERS or _may_state_finding(key, key_counts[key] > 1):
            return False
        if _HEADER_TEXT.search(key):
            return True
        has_page_number = bool(_PAGE_NUMBER.search(lines[index].replace("\f", "")))
        is_title = key[0].isupper() and not key.endswith((".", ":")) and not classify_label(key)
        is_running_title = key_counts[key] > 1 and key in keys[:_MAX_HEADER_LINES]
        return is_title and (has_page_number or is_running_title)

    removed_indices: set[int] = set()
    for index in compress(range(len(lines)), is_break):
        if is_header_or_footer(index):
            removed_indices.add(index)
        else:
            removed_indices.discard(index)
        for neighbors in _get_neighbor_indices(index, len(lines)):
            removed_indices.update(takewhile(is_header_or_footer, neighbors))
        # Any line that interrupts a sentence at a page break is a header or a footer.
        removed_indices.update(_find_interrupting_lines(keys, index))
    removed_keys = {keys[index] for index in removed_indices} - {""}
    for index, key in enumerate(keys[:_MAX_HEADER_LINES]):
        if _DATE.search(key):  # The first header may be the only source of the examination's date.
            removed_indices.discard(index)
        elif key in removed_keys:
            removed_indices.add(index)
    start = 0
    for index, line in enumerate(lines):
        end = start + len(line)
        if index in removed_indices:
            yield _Edit(start, min(end + 1, len(text)), "")
        elif is_break[index]:
            for match in _PAGE_NUMBER.finditer(line):
                yield _Edit(start + match.start(), start + match.end(), " ")
        start = end + 1


def _may_state_finding(line: str, is_repeated: bool) -> bool:
    """Return whether `line` has clinical terms or is prose, whatever header words it contains."""
    if OBSERVATION.search(line) or _FINDING_TERM.search(line):
        return True
    is_prose = bool(_PROSE.search(line))
    if CLINICAL_STEM.search(line.lower()):
        # A running header may name a department or an examination: "CT PULMONARY ANGIOGRAM".
        is_name = _HEADER_TEXT.search(line) or _MODALITY.match(line)
        return is_prose or not (is_repeated and is_name)
    return is_prose and not (_BOILERPLATE.search(line) or _HEADER_TEXT.match(line))


def _get_neighbor_indices(index: int, line_count: int) -> tuple[range, range]:
    """Return the lines that a footer before line `index` and a header after it may occupy."""
    earlier = range(index - 1, max(index - _MAX_HEADER_LINES, 0) - 1, -1)
    return earlier, range(index + 1, min(index + _MAX_HEADER_LINES + 1, line_count))


def _find_interrupting_lines(lines: list[str], break_index: int) -> range:
    """Return the lines around a page break that are between two parts of one sentence."""
    earlier, later = _get_neighbor_indices(break_index, len(lines))
    start = next((i for i in earlier if (c := lines[i][-1:]).islower() or c in (",", ".")), None)
    end = next((i for i in (break_index, *later) if lines[i][:1].islower()), None)
    if start is None or end is None or lines[start].endswith("."):
        return range(0)
    between = " ".join(lines[start + 1 : end])
    is_report_text = any(
        pattern.search(between.lower()) for pattern in (OBSERVATION, CLINICAL_STEM, _FINDING_TERM)
    )
    return range(0) if is_report_text or find_headings(between) else range(start + 1, end)


# Inserted and deleted line breaks

_JOINED_LINE = re.compile(
    r"(?:(?=[-*•\dA-Z])|(?<=:))"
    r"(?:(?<=[\w)%][.?])(?<!\b[A-Za-z]\.)(?=[A-Z](?:[a-z ]|[A-Z]|\d\d?[ -]))"
    # A time or a decimal that ends a sentence, such as 14:30 or 1.5, contains no list mark.
    r"|(?<=[\w)][.:])(?=(?<![\s(:@]\d[.:])(?<![\s(:@]\d\d[.:])\d{1,2}[.)] ?[A-Z]|[-*•] )"
    r"|(?<=[A-Za-z]{3}:)(?=[A-Za-z])"
    r"|(?<=[A-Za-z]{3})(?=[-•] [A-Z]|\d[.)] [A-Z])"
    r"|(?P<camel_case>(?<=[a-z\d)])(?=[A-Z][A-Za-z ])|(?<=[A-Z]{2})(?=[A-Z][a-z])))"
)
_JOINED_LINE_TRIGGER = re.compile(
    r"[-•.:A-Z](?:(?<=[a-z\d).:?][A-Z])|(?<=[.:])(?:\d\d?[.)]|[-*•]) |(?<=[A-Z]{3})[a-z:]"
    r"|(?<=[a-z][-•]) )"
)
_CAPITAL_AFTER_WORD = re.compile(r"[A-Z](?:(?<=[a-z]{3}.)|(?<=[a-z]{3}\..))")
_JOINED_HEADING = re.compile(
    r"(?<=[A-Z])(?=(?:FINDINGS|IMPRESSION|INDICATION|HISTORY|COMPARISON|TECHNIQUE|CONCLUSION"
    r"|CLINICAL [A-Z]+|REASON FOR [A-Z]+|ADDENDUM)S?:)"
)
_MIN_FIXED_WIDTH, _MIN_FIXED_WIDTH_LINES = 20, 4
_SPLIT_AT_SPACE = re.compile(r"[a-z]\n [a-z]|[a-z] \n[a-z](?s:.{0,400}?)[a-z]\n[a-z]")
_JOINED_NEGATION = re.compile(
    r"no(?!d[aeou]|[nrtvwmxz]|cardia(?!c)|cardios|cic|ct|difor|is|so|st)[a-z]{5,}"
)
_BROKEN_DECIMAL = re.compile(r"\b(?:an?|measur\w+|of|to|x) \d\d?\.(\n)(?=\d\d? ?[cm]m\b)")
_BROKEN_DECIMAL_TRIGGER = re.compile(r"\.\n\d\d? ?[cm]m")
_BROKEN_WORD = re.compile(r"(?:-(?<=[^\W\d_]{2}-)\n|\n(?<=[^\W\d_]{2}\n))(?=[^\W\d_]{2})")
_WORD_BEFORE, _WORD_AFTER = re.compile(r"[^\W\d_]*\Z"), re.compile(r"[^\W\d_]*")
_LABEL_AFTER = re.compile(r"[A-Z][A-Za-z]+(?:[ /,]+[A-Za-z]+){0,3}:")


def _join_fixed_width_lines(text: str) -> Iterator[_Edit]:
    """Join the lines of an export that splits text at a fixed column, even inside a word."""
    lines = text.split("\n")[:-1]
    width = max(map(len, lines), default=0)
    full_count = sum(len(line) == width for line in lines)
    short_count = sum(width // 2 < len(line) < width - 1 and line[-1] != "." for line in lines)
    if width < _MIN_FIXED_WIDTH or full_count < max(_MIN_FIXED_WIDTH_LINES, 4 * short_count):
        return
    # Wrapping between words can fill several lines too, but it never splits a word.
    if not any(_join_broken_words(text)) and not _SPLIT_AT_SPACE.search(text):
        return
    full_line = re.compile(rf"^.{{{width}}}\n(?<![.:]\n)(?<!  \n)(?![A-Z][a-z])", re.MULTILINE)
    for line in full_line.finditer(text):
        yield _Edit(line.end() - 1, line.end(), "")


def _join_broken_words(text: str) -> Iterator[_Edit]:
    """Join a clinical term that hyphenation or a fixed field width has split over two lines."""
    for match in _BROKEN_WORD.finditer(text) if "\n" in text else ():
        left, right = map(str.lower, _get_adjacent_words(text, *match.span()))
        if left in COMMON_WORDS or right in COMMON_WORDS:
            continue
        is_term = any(
            stem.start() < len(left) < stem.end() for stem in CLINICAL_STEM.finditer(left + right)
        )
        if is_term or left + right in COMMON_WORDS:
            yield _Edit(*match.span(), "")


def _get_adjacent_words(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the letters directly before `start`, and those directly after `end`."""
    before, after = text[max(start - 24, 0) : start], text[end : end + 24]
    return _WORD_BEFORE.findall(before)[0], _WORD_AFTER.findall(after)[0]


def _join_broken_decimals(text: str) -> Iterator[_Edit]:
    for match in _BROKEN_DECIMAL.finditer(text) if _BROKEN_DECIMAL_TRIGGER.search(text) else ():
        yield _Edit(*match.span(1), "")


def _separate_joined_lines(text: str) -> Iterator[_Edit]:
    """Restore the line breaks that an export deleted without leaving a space."""
    if not _JOINED_LINE_TRIGGER.search(text):
        return
    if "\n" in text and not _CAPITAL_AFTER_WORD.search(text):
        return
    offsets = {match.start() for match in _JOINED_HEADING.finditer(text)}
    for match in _JOINED_LINE.finditer(text):
        offset = match.start()
        left, right = _get_adjacent_words(text, offset, offset)
        # A product name such as "PowerPort", or a unit such as "mGy", is not split.
        if (
            match["camel_case"] is None
            or (left.islower() and len(left) + len(right) > 4 and len(left) > 1)
            or (left.isupper() and len(left) > 3 and right.istitle())
            or right in SENTENCE_OPENERS
            or (len(right) > 3 and (_LABEL_AFTER.match(text, offset) or left.isupper()))
            or right.lower() in COMMON_WORDS
        ):
            offsets.add(offset)
    yield from (_Edit(offset, offset, "\n") for offset in sorted(offsets))


def _separate_joined_words(text: str) -> Iterator[_Edit]:
    """Split a token such as "nopleural", which a deleted hard wrap leaves."""
    if not any(map(_find_word_boundary, text.split())):
        return
    for token in re.finditer(r"\S+", text):
        if index := _find_word_boundary(token[0]):
            yield _Edit(token.start() + index, token.start() + index, " ")


@lru_cache(50_000)
def _find_word_boundary(token: str) -> int:
    word = token.rstrip(".,;:").lower()
    if not 7 <= len(word) <= 30 or word in COMMON_WORDS:
        return 0
    if _JOINED_NEGATION.fullmatch(word):
        return len("no")
    splits = (index for index in range(2, len(word) - 1) if word[:index] in COMMON_WORDS)
    return next((index for index in splits if word[index:] in COMMON_WORDS), 0)


def _unwrap_lines(text: str) -> Iterator[_Edit]:
    """Remove the line breaks inside each logical line of a hard-wrapped text."""
    if "\n" not in text or not (layout := Layout.from_text(text)).wrap_width:
        return
    line_break = re.compile(r"(?<=[^\s:])[ \t]*\n\s*")
    for _, start, end in split_at_headings(text):
        for line in split_logical_lines(text, start, end, layout):
            for match in line_break.finditer(text, *line):
                is_hyphenated = re.fullmatch(r"\w-", text[match.start() - 2 : match.start()])
                yield _Edit(*match.span(), "" if is_hyphenated else " ")
