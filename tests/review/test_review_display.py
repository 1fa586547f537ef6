"""The review page's layout, addresses and status messages."""

from playwright.sync_api import expect

import firstread as fr
from tests.review.client import OUTPUT
from tests.review.pages import click_element, list_labels, press_keys, wait_for_idle
from tests.review.test_blindness import read_sample

ROWS = [(f"Acc{index}", f"Case {index}. A possible effusion.") for index in range(4)]
LONG_TASK = fr.Task(
    name="long",
    questions={f"q{index}": {"type": "noul", "instructions": "Is it? " * 9} for index in range(20)},
)


def reload_page(page):
    page.reload()
    wait_for_idle(page)


def test_each_viewport_shows_the_question_and_is_accessible(page, open_review, check_accessibility):
    open_review(ROWS, LONG_TASK, "mode=sample")
    for width, height, scheme in ((1366, 768, "light"), (683, 384, "dark"), (390, 780, "light")):
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=scheme)
        press_keys(page, "ArrowUp", "Space")
        assert page.evaluate("document.getElementById('questions').scrollTop") == 0
        for selector in (".name", "button >> nth=0"):
            expect(page.locator(f"[aria-current=true] {selector}")).to_be_in_viewport(ratio=0.99)
        for pane in ("#text", "#questions"):
            assert page.locator(pane).bounding_box()["height"] > 180
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    check_accessibility(page)
    for key, scheme in (("?", "light"), ("q", "dark")):
        page.emulate_media(color_scheme=scheme)
        press_keys(page, key)
        check_accessibility(page)
        press_keys(page, "Escape")


def test_ids_match_in_any_case_and_a_reload_keeps_the_record(page, open_review):
    url = open_review(ROWS, query="id=UNKNOWN")
    assert page.inner_text("#error") == "No record has that id."
    assert page.inner_text("#record-id") == "Acc0"
    page.goto(f"{url}/?id=ACC2")
    wait_for_idle(page)
    press_keys(page, "Space")
    reload_page(page)
    assert page.inner_text("#record-id") == "Acc3"
    click_element(page, "[data-action=openPreviousCase]")
    assert page.inner_text("#record-id") == "Acc2"


def test_a_blind_label_is_corrected_blind_after_a_reload(page, open_review):
    open_review(ROWS, query="mode=sample&question=nodule")
    press_keys(page, "y", "y")
    first, second = (record_id for record_id, *_ in list_labels())
    page.evaluate("sessionStorage.clear()")
    reload_page(page)
    third = page.inner_text("#record-id")
    click_element(page, "[data-action=openPreviousCase]")
    press_keys(page, "n", "/", *first.upper(), "Enter", "n")
    assert read_sample() == ({first: 0, second: 0}, False)
    press_keys(page, "/", *third, "Enter")
    assert "would bias" in page.inner_text("#error")
    assert page.locator("#text mark, #questions .bar").count() == 0

    click_element(page, "button:text-is('Queue')")
    press_keys(page, "/", *third, "Enter", "m")
    assert "does not count as blind" in page.inner_text("#record-notice")
    press_keys(page, "y", "q")
    assert "Blind sample: 1 record" in page.inner_text("#dialog")
    assert read_sample() == ({first: 0, second: 0}, True)


def test_the_output_status_and_the_counts_are_true(page, open_review):
    open_review([*ROWS, *((f"copy {name}", text) for name, text in ROWS)], query="mode=sample")
    assert "1 other record with the same text" in page.inner_text("#record-tags")
    assert page.inner_text("#write") == "Output up to date"
    OUTPUT.unlink()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#write")).to_have_text("Update the output")
    click_element(page, "#write")
    assert (page.inner_text("#write"), OUTPUT.exists()) == ("Output up to date", True)

    press_keys(page, "r", "y", "q")
    rows = page.locator("#dialog table >> nth=0").locator("tbody tr").all_inner_texts()
    counts = [[int(cell) for cell in row.split("\t")[1:]] for row in rows]
    assert [sum(column) for column in zip(*counts[:2], strict=True)] == [1, 1]
    labelled_count = len({record_id[-1] for record_id, *_ in list_labels()})
    assert f"{8 - 2 * labelled_count} records are waiting in the queue" in page.inner_text(
        "#dialog"
    )
