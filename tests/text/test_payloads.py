import base64
import io

import docx
import pytest
from docx.oxml import parse_xml
from PIL import Image

from firstread.schema.errors import StateError, UnsupportedPayload
from firstread.text.document import parse_document
from firstread.text.payloads import convert_html, convert_rtf, extract_text

FULL_PAGE_IMAGE = "ET 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI"
WORD_NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def create_pdf(*pages):
    """Each page is a list of lines, or of PDF operators that move the cursor or draw an image."""
    objects = [b"<< /Type /Catalog /Pages 2 0 R >>", b""]
    for lines in pages:
        commands = (line if line.endswith(("Td", "EI")) else f"({line}) Tj T*" for line in lines)
        stream = f"BT /F1 11 Tf 14 TL 50 750 Td {' '.join(commands)} ET"
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream".encode())
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects)} 0 R"
            " /Resources << /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica"
            " >> >> >> >>".encode()
        )
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects[1] = f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>".encode()
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, start=1))
    return b"%PDF-1.4\n" + body + b"trailer << /Root 1 0 R >>\n%%EOF"


def save_to_bytes(save, *arguments):
    save(stream := io.BytesIO(), *arguments)
    return stream.getvalue()


def test_a_pdf_sentence_continues_over_a_page_break():
    pdf = create_pdf(
        ["FINDINGS: There is no consolidation, pleural ef-", "fusion or", "Page 1 of 2"],
        ["MRN: 0041001", "pneumothorax.", "Page 2 of 2"],
    )
    expected = ["There is no consolidation, pleural effusion or pneumothorax."]
    for state in (extract_text(pdf), base64.encodebytes(pdf).decode()):
        assert [sentence.text for sentence in parse_document(state).sentences] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (save_to_bytes(Image.new("L", (40, 40)).save, "PDF"), "no text layer"),
        (create_pdf([]), "no text layer"),
        (create_pdf(["Clear."], ["Page 2 of 2", FULL_PAGE_IMAGE]), "Page 2 .* no text layer"),
        (b"%PDF-1.4 1 0 obj", "damaged"),
        (create_pdf(*[["Clear."]] * 501), "limit is 500"),
        (b"PK\x03\x04 truncated", "damaged"),
        (b"{\\rtf1\\ansi No effusion.\\par Large pneumo", "truncated"),
    ],
    ids=range(7),
)
def test_an_unreadable_document_is_an_error(content, message):
    with pytest.raises(StateError, match=message):
        extract_text(content)


def test_a_pdf_form_is_read_row_by_row():
    pdf = create_pdf(["HISTORY:", "FINDINGS:", "100 28 Td", "Pneumonia.", "Clear lungs."])
    assert extract_text(pdf) == "HISTORY: Pneumonia.\nFINDINGS: Clear lungs."


def test_an_image_is_not_a_text_payload():
    with pytest.raises(UnsupportedPayload):
        extract_text(save_to_bytes(Image.new("L", (4, 4)).save, "JPEG"))


def test_docx_text_includes_insertions_and_tables_and_omits_deletions():
    document = docx.Document()
    paragraph = document.add_paragraph("There is ")
    paragraph.add_run("no ").font.strike = True
    for tag, text in (("del", "<w:delText>small </w:delText>"), ("ins", "<w:t>pneumonia.</w:t>")):
        paragraph._p.append(parse_xml(f"<w:{tag} {WORD_NAMESPACE}><w:r>{text}</w:r></w:{tag}>"))
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Effusion", "None"
    assert extract_text(save_to_bytes(document.save)) == "There is pneumonia.\nEffusion\tNone"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>No sign of\n\t\tEffusion.</p><p>Mass</p>", "No sign of Effusion.\nMass"),
        (
            "<p>There is <del>no </del>fluid<span style='display:none'> x</span></p>",
            "There is fluid",
        ),
        ("<p>Nodule <6 mm, <a few mm, or >3 cm</p>", "Nodule <6 mm, <a few mm, or >3 cm"),
        ("<style>p.h {display: none}</style><p class=h>Mass</p><p>Fluid</p>", "Fluid"),
        ("<p>Mass: <select><option selected>No<option>Yes</select></p>", "Mass: No"),
        ("<b>FINDINGS:</b>\nNo fluid\nMass", "FINDINGS:\nNo fluid\nMass"),
        ("<title/><table><tr><td>Fluid</td><td>No</td></tr></table>", "Fluid\tNo"),
    ],
)
def test_html_gives_its_visible_text(html, expected):
    assert convert_html(html) == expected


@pytest.mark.parametrize(
    "selector",
    [
        "/* edits */ .del",
        "/* .kept {display: none} */ .del",
        "<!-- .del",
        "/*<![CDATA[*/ .del",
        "@charset 'utf-8'; @import url(a.css); .del",
        "p:hover, .del",
        "span[class='del']",
    ],
)
def test_a_style_sheet_removes_struck_text(selector):
    style = f"<style>{selector} {{text-decoration: line-through}}</style>"
    assert convert_html(f"{style}<p class=kept><span class=del>No </span>Mass</p>") == "Mass"


def test_html_with_an_unclosed_hiding_tag_is_an_error():
    with pytest.raises(StateError, match="unclosed <s>"):
        convert_html("<p><s>No fluid.<p>Large pneumothorax.")


def test_rtf_omits_struck_and_hidden_text():
    rtf = r"{\rtf1\ansi There is {\strike no }neumot\'f3rax\v hidden\v0 .\par Mass}"
    assert convert_rtf(rtf) == "There is neumotórax.\nMass"


@pytest.mark.parametrize("encoding", ["cp850", "cp1252", "mac_roman", "utf-16", "utf-8-sig"])
def test_plain_text_is_decoded(encoding):
    text = "HALLAZGOS: Derrame pleural pequeño. Índice cardiotorácico aumentado. No hay neumotórax."
    assert extract_text(text.encode(encoding)) == text


def test_ascii_with_plus_signs_is_not_utf_7():
    content = b'id,report\n1,"CT C+MRI. XR+MAM, ok"'
    assert extract_text(content) == content.decode()
