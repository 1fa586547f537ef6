"""Decodes bytes, and extracts the visible text of HTML, RTF, DOCX and PDF documents.

Struck-through, deleted and hidden text is dropped, because it is not part of the signed report.
Each format's library is imported on first use, since most feeds contain plain text only.
"""

import io
import math
import re
import threading
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from email.message import Message
from functools import lru_cache
from itertools import pairwise
from typing import Any

from firstread.schema.errors import StateError, UnsupportedPayload

ENCODING_HINT = "Name the file's encoding with --encoding, such as cp1252 or utf-16."
ENCODING_SAMPLE_BYTES = 2**24
_BINARY_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*", b"\xd0\xcf\x11\xe0")
_UNSUPPORTED_MESSAGE = "The report is not plain text, HTML, RTF, DOCX or PDF."


def extract_text(content: bytes, media_type: str | None = None, encoding: str | None = None) -> str:
    """Return the text of a file or an attachment.

    The signature in `content` overrides `media_type`, which senders often set wrongly. Raises
    `UnsupportedPayload` for an image or other binary data, and `StateError` for a damaged document.
    """
    base_type, charset = _parse_media_type(media_type or "text/plain")
    if b"%PDF-" in content[:1024]:
        return _convert_pdf(content)
    if content.startswith(b"PK\x03\x04"):
        return _convert_docx(content)
    if (
        content.startswith(_BINARY_SIGNATURES)
        or content[128:132] == b"DICM"
        or base_type.startswith(("image/", "audio/", "video/"))
    ):
        raise UnsupportedPayload(_UNSUPPORTED_MESSAGE)
    if base_type == "application/pdf":
        raise StateError("The report is declared as a PDF, but it has no PDF signature.")
    try:
        text = content.decode(charset or encoding or detect_encoding(content))
    except (UnicodeError, LookupError):
        raise StateError(f"The report is not text in its encoding. {ENCODING_HINT}") from None
    if "\0" in (text := text.removeprefix("\ufeff").rstrip("\0")):
        raise UnsupportedPayload(_UNSUPPORTED_MESSAGE)
    if text.lstrip().startswith("{\\rtf"):
        return convert_rtf(text)
    return convert_html(text) if "html" in base_type else text


def detect_encoding(content: bytes) -> str:
    """Return a codec name. An ASCII sample gives UTF-8, since later bytes may not be ASCII."""
    import chardet

    # No export is in UTF-7, but ASCII such as "CT C+MRI" is valid in it.
    detected = chardet.detect(content, max_bytes=ENCODING_SAMPLE_BYTES, exclude_encodings=["utf-7"])
    name = detected["encoding"]
    return "utf-8" if name is None or name == "ascii" else name.lower()


@lru_cache(64)
def _parse_media_type(media_type: str) -> tuple[str, str | None]:
    header = Message()
    header["Content-Type"] = media_type
    return header.get_content_type(), header.get_content_charset()


# HTML

_BLOCK_TAGS = frozenset(
    "address article aside blockquote body caption center dd details div dl dt fieldset figure"
    " footer form h1 h2 h3 h4 h5 h6 header hr html legend li main nav ol p pre section summary"
    " table tbody tfoot thead tr ul".split()
)
_HIDDEN_TAGS = frozenset("del head s script strike style template title".split())
# A tag that lays out or formats text shows that the text is HTML. An attribute is required after a
# space, so that "<b cm, or >3 cm" is not a tag.
HTML_TAG = re.compile(
    rf"<(?:{'|'.join(sorted(_BLOCK_TAGS))}|br|td|b|i|u|s|em|strong|span|font|del|ins|strike|sup)"
    r"(?:\s*/?|\s+[\w:-]+\s*=[^<>]*)>",
    re.IGNORECASE,
)
_LINE_BREAKING_TAG = re.compile(r"<(?:br|p|div|li|tr|h[1-6])\b", re.IGNORECASE)
_PLAIN_LESS_THAN = re.compile(
    r"<(?=[A-Za-z])(?![\w:-]+(?:\s*/?|\s[^<>]*(?:=|hidden|selected|nowrap|noshade)[^<>]*)>)"
)
_SELF_CLOSED_HIDDEN_TAG = re.compile(rf"<(?:{'|'.join(_HIDDEN_TAGS)})\b[^<>]*/>", re.IGNORECASE)
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.I)
# A selector with a pseudo-class, such as :hover, does not always apply.
_PLAIN_SELECTOR = re.compile(r"""[\w\s.#>+~*^$|=\[\]"'-]+""")
_CSS_COMMENT_OR_STATEMENT = re.compile(
    r"/\*.*?(?:\*/|\Z)|<!--|-->|<!\[CDATA\[|\]\]>|@(?:charset|import|namespace)\b[^;{}]*;?",
    re.DOTALL,
)
_PREFORMATTED_STYLE = re.compile(r"white-space\s*:\s*pre", re.IGNORECASE)


def convert_html(html: str) -> str:
    """Return the text that a browser shows, with one line for each block and table row."""
    from selectolax.lexbor import LexborHTMLParser

    html = _PLAIN_LESS_THAN.sub("&lt;", _SELF_CLOSED_HIDDEN_TAG.sub("", html))
    tags = [name.lower() for name in re.findall(r"<(/?\w+)[\s>]", html)]
    for name in _HIDDEN_TAGS - {"head"}:
        if tags.count(name) > tags.count(f"/{name}"):
            raise StateError(f"The report's HTML has an unclosed <{name}> tag that hides the rest.")
    # In plain text with only inline tags, line breaks are preserved.
    is_plain_text = not _LINE_BREAKING_TAG.search(html)
    parts: list[str] = []
    tree = LexborHTMLParser(html)
    _apply_hiding_rules(tree)
    stack: list[tuple[Any, bool] | str] = [(tree.root, is_plain_text)]
    while stack:
        if isinstance(item := stack.pop(), str):
            parts.append(item)
            continue
        node, is_preformatted = item
        if node.is_text_node:
            text = node.text_content
            parts.append(text if is_preformatted else re.sub(r"[ \t\r\n]+", " ", text))
        elif node.is_element_node and not _is_hidden(node):
            style = node.attributes.get("style") or ""
            is_preformatted |= node.tag == "pre" or bool(_PREFORMATTED_STYLE.search(style))
            # NUL marks a block boundary. Adjacent boundaries give one line break.
            separator = "\0" if node.tag in _BLOCK_TAGS else "\t" * (node.tag in ("td", "th"))
            parts.append("\n" if node.tag == "br" else "\0" * (separator == "\0"))
            if node.tag == "input":
                parts.append(_format_input(node.attributes))
            children = list(node.iter(include_text=True))
            stack += [separator, *((child, is_preformatted) for child in reversed(children))]
    blocks = (block.strip(" \t").removesuffix("\n") for block in "".join(parts).split("\0"))
    lines = "\n".join(filter(None, blocks)).replace("\xa0", " ").split("\n")
    return "\n".join(line.strip() for line in lines).strip()


def _apply_hiding_rules(tree: Any) -> None:
    """Mark the elements that a style sheet hides, and the options that are not selected."""
    from selectolax.lexbor import SelectolaxError

    selectors = ["option:not([selected])"]
    for style in tree.css("style"):
        sheet = _CSS_COMMENT_OR_STATEMENT.sub("", style.text())
        # A rule inside an at-rule, such as @media print, does not always apply.
        sheet = re.sub(r"@[^{};]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}", "", sheet)
        for rule in sheet.split("}"):
            selector_list, _, declarations = rule.partition("{")
            if _HIDDEN_STYLE.search(declarations):
                # The commas in ":not(a, b, c)" do not separate selectors.
                selector_list = re.sub(r"\([^()]*\)", "()", selector_list)
                selectors += filter(_PLAIN_SELECTOR.fullmatch, selector_list.split(","))
    for selector in selectors:
        with suppress(SelectolaxError):
            for node in tree.css(selector):
                node.attrs["hidden"] = "hidden"


def _format_input(attributes: dict[str, str | None]) -> str:
    input_type = attributes.get("type") or "text"
    if input_type in ("checkbox", "radio"):
        return "[X] " if "checked" in attributes else "[ ] "
    return attributes.get("value") or "" if input_type in ("text", "number", "date") else ""


def _is_hidden(node: Any) -> bool:
    attributes = node.attributes
    return (
        node.tag in _HIDDEN_TAGS
        or "hidden" in attributes
        or bool(_HIDDEN_STYLE.search(attributes.get("style") or ""))
    )


# RTF

_RTF_TOKEN = re.compile(r"\\(?:([a-z]+)(-?\d+)? ?|'[0-9a-fA-F]{2}|.)|[{}]|[^\\{}]+", re.DOTALL)
_RTF_HIDING_WORDS = frozenset({"strike", "striked", "deleted", "v"})


def convert_rtf(rtf: str) -> str:
    """Return the text of the RTF documents in `rtf`, and any plain text around them."""
    from striprtf.striprtf import rtf_to_text

    parts, offset = [], 0
    while (start := rtf.find("{\\rtf", offset)) >= 0:
        parts.append(rtf[offset:start])
        offset = _find_rtf_end(rtf, start)
        try:
            parts += [rtf_to_text("".join(_filter_rtf_tokens(rtf[start:offset]))), "\n"]
        except (ValueError, LookupError):
            raise StateError("The report's RTF has a character that its code page lacks.") from None
    return "".join([*parts, rtf[offset:]]).strip()


def _find_rtf_end(text: str, start: int) -> int:
    """Return the offset after the brace that closes the RTF group at `start`."""
    depth = 0
    for brace in re.compile(r"\\.|[{}]", re.DOTALL).finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.end()
    raise StateError("The report's RTF is truncated: a group has no closing brace.")


def _filter_rtf_tokens(rtf: str) -> Iterator[str]:
    """Drop struck-through, deleted and hidden text, which striprtf would keep."""
    active_words: list[frozenset[str]] = [frozenset()]
    for token in _RTF_TOKEN.finditer(rtf):
        word, argument = token.groups()
        if token[0] == "{":
            active_words.append(active_words[-1])
        elif token[0] == "}":
            active_words.pop()
        elif word == "plain":
            active_words[-1] = frozenset()
        elif word in _RTF_HIDING_WORDS:
            others = active_words[-1] - {word}
            active_words[-1] = others if argument == "0" else others | {word}
        elif word in ("cell", "nestcell", "page"):
            yield "\f" if word == "page" else "\\tab "
            continue
        elif active_words[-1] and word in (None, "u") and token[0] != "\\*":
            yield "{}"
            continue
        yield token[0]


# DOCX

_MAX_DOCX_BYTES = 2**26
_WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SEPARATORS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n"}
_WORD_HIDDEN_RUN = (
    "w:rPr/*[self::w:strike or self::w:dstrike or self::w:vanish]"
    "[not(@w:val = '0' or @w:val = 'false' or @w:val = 'off')]"
)


def _convert_docx(content: bytes) -> str:
    import docx
    from lxml.etree import LxmlError

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if not any(name.startswith("word/") for name in archive.namelist()):
                raise UnsupportedPayload(_UNSUPPORTED_MESSAGE)
            if sum(member.file_size for member in archive.infolist()) > _MAX_DOCX_BYTES:
                raise StateError(f"The report's DOCX unpacks to over {_MAX_DOCX_BYTES:,} bytes.")
        document = docx.Document(io.BytesIO(content))
        body, styles = document.element.body, document.styles.element
    except (zipfile.BadZipFile, LxmlError, KeyError, ValueError, OSError, RuntimeError, EOFError):
        raise StateError("The report's DOCX is damaged or encrypted.") from None
    if body.xpath(".//w:altChunk"):
        raise StateError("The report's DOCX embeds another document. Save it again in Word.")
    # `Paragraph.text` omits tracked insertions, content controls and text boxes.
    hidden_xpath = f".//w:r[{_WORD_HIDDEN_RUN}] | .//w:del | .//w:moveFrom | .//w:tabs"
    for element in body.xpath(f"{hidden_xpath} | .//*[local-name() = 'Fallback']"):
        element.getparent().remove(element)
    hidden_styles = set(styles.xpath(f"w:style[{_WORD_HIDDEN_RUN}]/@w:styleId"))
    for reference in body.xpath(".//w:pPr/w:pStyle | .//w:r/w:rPr/w:rStyle"):
        if reference.get(f"{_WORD_NAMESPACE}val") in hidden_styles:
            reference.getparent().getparent().clear()
    # A table row is one line, so the first paragraph of each later cell continues it.
    continuations = set(body.xpath(".//w:tc[preceding-sibling::w:tc]/w:p[1]"))
    parts = []
    for element in body.iter(f"{_WORD_NAMESPACE}*"):
        name = element.tag.removeprefix(_WORD_NAMESPACE)
        if name == "t":
            parts.append(element.text or "")
        else:
            parts.append("\t" if element in continuations else _WORD_SEPARATORS.get(name, ""))
    return "".join(parts).strip()


# PDF

_MAX_PDF_PAGES = 500
_MAX_SCAN_CHARACTERS, _MIN_SCAN_AREA_FRACTION, _MIN_PROSE_CHARACTERS = 150, 0.4, 25
# PDFium is not thread-safe.
_PDFIUM_LOCK = threading.Lock()


def _convert_pdf(content: bytes) -> str:
    import pypdfium2

    try:
        with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(content)) as pdf:
            if len(pdf) > _MAX_PDF_PAGES:
                raise StateError(
                    f"The report's PDF has {len(pdf):,} pages; the limit is {_MAX_PDF_PAGES}."
                )
            pages = [_read_pdf_page(page, number) for number, page in enumerate(pdf, start=1)]
    except pypdfium2.PdfiumError:
        raise StateError("The report's PDF is damaged or encrypted.") from None
    if not any(pages):
        raise StateError("The report's PDF has no text layer. Run OCR on it first.")
    # PDFium writes U+FFFE or U+0002 for a hyphen at the end of a line.
    return re.sub("[\ufffe\x02]", "-\n", "\n\f".join(pages).replace("\r\n", "\n"))


def _read_pdf_page(page: Any, page_number: int) -> str:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    text_page = page.get_textpage()
    text: str = text_page.get_text_range().strip()
    image_boxes = (image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    image_area = sum((right - left) * (top - bottom) for left, bottom, right, top in image_boxes)
    # A scanned page may have a page number or a fax header as text.
    is_large_image = image_area > _MIN_SCAN_AREA_FRACTION * math.prod(page.get_size())
    is_scan = is_large_image and len(text) < _MAX_SCAN_CHARACTERS
    if is_scan or (not text and any(page.get_objects())):
        raise StateError(
            f"Page {page_number} of the report's PDF has no text layer. Run OCR on it first."
        )
    return _read_in_position_order(text_page) or text


def _read_in_position_order(text_page: Any) -> str | None:
    """Return a page's text row by row, or None if it was drawn in reading order.

    A form draws all of its labels, and then all of its values. Columns of prose are drawn one after
    the other, which is their reading order.
    """
    # Each box is (left, bottom, right, top), in points from the bottom left corner.
    boxes = [text_page.get_rect(index) for index in range(text_page.count_rects())]
    rows: list[list[int]] = []
    for index in sorted(range(len(boxes)), key=lambda index: -boxes[index][3]):
        _, bottom, _, top = boxes[index]
        row_bottom = boxes[rows[-1][0]][1] if rows else math.inf
        if top > row_bottom and bottom + top > 2 * row_bottom - 4:
            rows[-1].append(index)
        else:
            rows.append([index])
    rows = [sorted(row, key=lambda index: boxes[index][0]) for row in rows]
    if all(max(upper) < min(lower) for upper, lower in pairwise(rows)):
        return None
    cells = [[text_page.get_text_bounded(*boxes[index]).strip() for index in row] for row in rows]
    if sum(sum(len(cell) > _MIN_PROSE_CHARACTERS for cell in row) > 1 for row in cells) > 2:
        return None
    return "\n".join(" ".join(row) for row in cells)
