from pathlib import Path

import httpx2
from playwright.sync_api import expect

from firstread.schema.states import View
from tests.images.phantoms import LUNG, SOFT, create_volume, write_nifti
from tests.review.client import ReviewClient
from tests.review.pages import press_keys, wait_for_idle
from tests.review.scripted import FINDINGS, MIXED, label_rows
from tests.support import read_csv

MARKUP = "<img src=x onerror=\"document.title='x'\"><script>document.title='x'</script> 🫁"
ROWS = [
    ("<b>1</b>", f"{MARKUP}. A possible effusion. A possible nodule."),
    ("2", "Clear."),
    ("3", "A possible fracture."),
    ("4", "A possible effusion."),
]


def submit_dialog(page, expected_text, text):
    expect(page.get_by_role("dialog")).to_contain_text(expected_text)
    page.keyboard.type(f"{text}\n")


def open_page(page, url):
    page.goto(url)
    submit_dialog(page, "Your name", "Reader A")
    page.wait_for_selector("body[aria-busy=false]")


def test_keyboard_review_escapes_markup_and_resumes_after_a_server_restart(page, start_review):
    label_rows(ROWS)
    with start_review() as server:
        open_page(page, server.url)
        assert page.inner_text("#record-id") == "<b>1</b>"
        assert page.inner_text("#text") == ROWS[0][1]
        assert (page.title(), page.locator("#text img, #text script").count()) == (
            "firstread review",
            0,
        )
        assert page.inner_text("mark.current") == "A possible effusion."
        assert "Fluid in the pleural space." in page.inner_text("[aria-current=true]")
        for width in (380, 1280):
            page.set_viewport_size({"width": width, "height": 720})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        press_keys(page, "n")
        server.process.kill()
        server.process.wait()
    page.keyboard.press("y")
    expect(page.locator("#error")).to_contain_text("not saved yet")
    page.keyboard.press("n")
    with start_review() as server:
        expect(page.locator("#record-id")).to_have_text("3")
        expect(page.locator("#error")).to_be_hidden()
        wait_for_idle(page)
        press_keys(page, "y", "u")
        assert page.inner_text("#record-id") == "3"
        press_keys(page, "c", "Space")
        assert (page.inner_text("#record-id"), page.inner_text("#progress")) == ("4", "1 left")
        press_keys(page, "p")
        assert page.inner_text("#record-id") == "3"
        page.goto(f"{server.url}/?id=2")
        expect(page.locator("#text")).to_have_text("Clear.")
        press_keys(page, "f", *"frac", "Enter", "y", "/", *"none", "Enter")
        assert page.inner_text("#error") == "No record has that id."
        page.select_option("#filter", "nodule")
        expect(page.locator("#empty")).to_have_text("Nothing is left to review.")
    assert server.process.returncode == 0
    columns = ("effusion", "nodule", "fracture", "review", "reviewed.by")
    assert [tuple(map(row.get, columns)) for row in read_csv("out.csv")] == [
        ("0", "1", "0", "", "Reader A"),
        ("0", "0", "1", "", "Reader A"),
        ("0", "0", "", "fracture", "Reader A"),
        ("1", "0", "0", "effusion", ""),
    ]


def test_a_queued_key_does_not_resolve_a_new_dispute(page, start_review):
    label_rows(ROWS)
    with start_review() as server:
        open_page(page, server.url)
        ReviewClient("B").open_case().submit_answers(effusion=0)
        page.evaluate(
            """() => ["y", "n"].forEach((key) =>
              document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))"""
        )
        page.wait_for_selector("body[aria-busy=false]")
        assert "Readers disagree" in page.inner_text("[data-question=effusion]")
    assert read_csv("out.csv")[0]["reviewed.disputed"] == "effusion"


def test_values_and_a_blind_sample_can_be_annotated_with_an_api_key(page, start_review):
    text = "🫁 A nodule of 4 mm.\r\nA chest CT is advised."
    label_rows([("1", text), ("2", "A nodule of 9 mm.")], MIXED)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    with start_review(FIRSTREAD_API_KEY="right") as server:
        assert httpx2.post(f"{server.url}/api/run", json={}, trust_env=False).status_code == 403
        page.goto(server.url)
        submit_dialog(page, "FIRSTREAD_API_KEY", "wrong")
        submit_dialog(page, "That key is wrong", "right")
        submit_dialog(page, "Your name", "Reader A")
        expect(page.locator("#record-id")).to_have_text("1")
        wait_for_idle(page)
        press_keys(page, "2", "3")
        assert page.inner_text("mark.value") == "4 mm"
        press_keys(page, "e", *"6 kg", "Enter")
        assert "not a number in mm" in page.inner_text("#error")
        press_keys(page, *"1 cm", "Enter")
        assert page.inner_text("[data-rule=recall] .answer") == "Yes"
        page.evaluate("window.find('chest CT', true, false, true)")
        press_keys(page, "s")
        page.keyboard.type("aayeno scan\n")
        expect(page.locator("#empty")).to_be_visible()
        page.click("#write")
        expect(page.locator("#write")).to_have_text("Output up to date")
        first, second = read_csv("out.csv")
        columns = ("side", "grade", "size", "exam", "recall")
        assert tuple(map(first.get, columns)) == ("right", "2", "10.0", "chest CT", "1")
        assert text[int(first["exam.start"]) : int(first["exam.end"])] == "chest CT"
        assert tuple(map(second.get, columns)) == ("left", "0", "9.0", "no scan", "1")

        press_keys(page, "m")
        assert page.locator("#text mark, #questions .bar, #questions .tag").count() == 0
        press_keys(page, "y", "r", "1", "1", "q")
        assert page.inner_text("#progress") == "1 done"
        assert "Sample, for validation" in page.inner_text("#dialog")
    assert not any("right" in url for url in urls)


def test_a_volume_opens_on_its_evidence_and_a_replaced_one_is_not_shown(page, start_review):
    Path("scans").mkdir()
    for name, shift in (("a", 0), ("b", 1)):
        write_nifti(Path(f"scans/{name}.nii"), create_volume() + shift)
    label_rows(
        Path("scans"), FINDINGS.model_copy(update={"images": View(windows=[LUNG, SOFT], tile=2)})
    )
    write_nifti(Path("scans/b.nii"), create_volume() + 2)
    with start_review() as server:
        cross_origin = {"headers": {"Origin": "http://other.invalid"}, "trust_env": False}
        assert httpx2.post(f"{server.url}/api/run", json={}, **cross_origin).status_code == 403
        open_page(page, server.url)
        for key, caption in (
            (None, "3 of 6, soft"),
            ("]", "4 of 6, soft"),
            ("w", "4 of 6, lung"),
        ):
            press_keys(page, *filter(None, [key]))
            expect(page.locator("#caption")).to_have_text(f"slice {caption} window")
        page.click("#window")
        expect(page.locator("#caption")).to_have_text("slice 4 of 6, soft window")
        assert page.evaluate("document.getElementById('image').decode().then(() => true)")
        wait_for_idle(page)
        press_keys(page, "r")
        expect(page.locator("#failure")).to_contain_text("have changed since they were listed")
        assert page.get_attribute("#image", "src") is None
        press_keys(page, "r")
        assert "not on the screen" in page.inner_text("#error")
        press_keys(page, "c")
    assert [(r["reviewed"], r["reviewed.unsure"]) for r in read_csv("out.csv")][1] == (
        "",
        "effusion",
    )
