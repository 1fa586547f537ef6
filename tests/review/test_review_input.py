"""No input labels a record that was not on the screen, and no input is dropped silently."""

from playwright.sync_api import expect

import firstread as fr
from tests.review.pages import click_element, delay_request, list_labels, press_keys, wait_for_idle
from tests.review.scripted import MIXED

ROWS = [(name, f"Case {name}. A possible effusion.") for name in "abcdefg"]
VALUE_ROWS = [("a", "A nodule of 4 mm. A chest CT is advised."), ("b", "A nodule of 9 mm.")]
DATE_TASK = fr.Task(name="date", questions={"prior": {"type": "date", "instructions": "When?"}})
PRESS_ON_NEXT_RECORD = """() => new MutationObserver((_, observer) => {
  observer.disconnect();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "n", bubbles: true }));
}).observe(document.getElementById("record-id"), { childList: true })"""


def test_a_click_that_began_on_another_record_labels_nothing(page, open_review):
    open_review(ROWS)
    for count, selector in enumerate(("button:has-text('Yes')", "#submit-remaining"), start=1):
        click_element(page, selector)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        wait_for_idle(page)
        assert len(list_labels()) == count
        assert "double click" in page.inner_text("#ignored")
    page.mouse.down()
    press_keys(page, "y")
    page.mouse.up()
    page.dblclick("[data-action=undoLastAnswer]")
    wait_for_idle(page)
    assert list_labels() == [("a", "effusion", 1), ("b", "effusion", 0)]


def test_a_held_early_or_queued_key_labels_one_record(page, open_review):
    open_review(ROWS)
    page.focus("#submit-remaining")
    for key in ("Enter", "y"):
        for _ in range(2):
            page.keyboard.down(key)
            wait_for_idle(page)
        page.keyboard.up(key)
    page.evaluate(PRESS_ON_NEXT_RECORD)
    press_keys(page, "y")
    assert "not saved" in page.inner_text("#ignored")
    with delay_request(page, "annotate"):
        page.keyboard.type("ynr")
    assert "not saved" in page.inner_text("#ignored")
    assert list_labels() == [("a", "effusion", 0), *((name, "effusion", 1) for name in "bcd")]


def test_keys_typed_ahead_within_a_record_are_all_saved(page, open_review):
    open_review(VALUE_ROWS[:1], MIXED, "mode=sample")
    with delay_request(page, "annotate"):
        page.keyboard.type("y23e7 mm\nfexam\neno scan\n")
    expect(page.locator("#empty")).to_be_visible()
    assert [value for *_, value in list_labels()] == [1, "right", 2, 7, "no scan"]
    assert page.is_hidden("#ignored")


def test_typed_text_never_runs_shortcuts(page, open_review):
    open_review(ROWS[:2])
    press_keys(page, "y")
    page.keyboard.type("e")
    page.keyboard.type("unclear\n")
    assert "ignored" in page.inner_text("#ignored")
    page.focus("#filter")
    press_keys(page, *"fracture")
    expect(page.locator("#empty")).to_be_visible()
    assert page.input_value("#filter") == "fracture"
    press_keys(page, "Enter", *"fmurmur", "Enter", *"/unknown", "Enter")
    assert page.inner_text("#error") == "No record has that id."
    assert list_labels() == [("a", "effusion", 1)]
    press_keys(page, "u")
    assert list_labels() == []


def test_a_failed_search_leaves_no_question_to_answer(page, open_review):
    open_review(ROWS)
    press_keys(page, *"fxyz", "Enter", "y", "r")
    assert list_labels() == []
    assert "No question is selected" in page.inner_text("#error")
    click_element(page, "[data-question=nodule] .summary")
    press_keys(page, "y")
    assert list_labels() == [("a", "nodule", 1)]


def test_a_typed_value_survives_every_way_of_leaving(page, open_review, check_accessibility):
    open_review(VALUE_ROWS, MIXED, "mode=sample&question=size")
    record_id, dialog_types = page.inner_text("#record-id"), []
    page.on("dialog", lambda dialog: (dialog_types.append(dialog.type), dialog.dismiss()))
    page.keyboard.type("12 mm")
    for selector in (
        *(f"[data-action={name}]" for name in ("openNextCase", "openPreviousCase")),
        *("[data-action=undoLastAnswer]", "#submit-remaining", "#reviewer", "text=Audit"),
    ):
        click_element(page, selector)
        assert "not saved yet" in page.inner_text("#error")
    page.select_option("#filter", "exam")
    page.fill("#find-id", "b")
    press_keys(page, "Enter")
    page.focus("#text")
    press_keys(page, "Space")
    page.click("text=Explore", no_wait_after=True)
    assert page.input_value("#value-input") == "12 mm"
    assert (page.inner_text("#record-id"), dialog_types) == (record_id, ["beforeunload"])
    check_accessibility(page)
    click_element(page, "button:has-text('Save')")
    assert list_labels() == [(record_id, "size", 12)]

    press_keys(page, *"e-5 mm", "Enter")
    assert "negative" in page.inner_text("#error")
    click_element(page, "button:has-text('Discard')")
    press_keys(page, "3", "Escape", "p")
    assert (page.inner_text("#record-id"), len(list_labels())) == (record_id, 1)


def test_a_value_typed_without_e_is_saved_whole(page, open_review):
    open_review(VALUE_ROWS[:1], MIXED)
    for text, expected in (("<6 mm", "<6 mm"), (".5 cm", "5 mm"), ("6-8 mm", "8 mm")):
        page.keyboard.type(f"fsize\n{text}\n")
        wait_for_idle(page)
        assert page.inner_text("#status") == f"Saved for a. Size: {expected}"
    page.keyboard.type("fsize\n-5\n")
    wait_for_idle(page)
    assert "negative" in page.inner_text("#error")
    click_element(page, "[data-action=submitYes]")
    assert "not saved yet" in page.inner_text("#error")
    press_keys(page, "Escape", *"fexam", "Enter", "Shift+C", *"T chest", "Enter")
    page.keyboard.type("fexam\nbiopsy\nfexam\nradiograph\nfexam\n")
    press_keys(page, "c", *"fnodule", "Enter", "Shift+N")
    expected_values = [6, 5, 8, "CT chest", "biopsy", "radiograph", None, 0]
    assert [value for *_, value in list_labels()] == expected_values


def test_a_word_typed_outside_a_field_is_ignored_or_starts_a_value(page, open_review):
    open_review(VALUE_ROWS, MIXED, "mode=sample")
    record_id = page.inner_text("#record-id")
    page.keyboard.type("granuloma\n")
    assert ('"g" is not a shortcut' in page.inner_text("#ignored"), list_labels()) == (True, [])
    page.keyboard.type("fsize\nchest radiograph\n")
    wait_for_idle(page)
    assert (page.input_value("#value-input"), list_labels()) == ("chest radiograph", [])
    press_keys(page, "Escape")
    page.keyboard.type("fexam\nno ct chest\n")
    wait_for_idle(page)
    assert list_labels() == [(record_id, "exam", "no ct chest")]


def test_a_search_selects_a_question_only_if_it_is_the_one_match(page, open_review):
    names = ("pneumonia", "pneumothorax", "lung_nodule", "nodule")
    questions = {name: {"type": "noul", "instructions": f"{name}?"} for name in names}
    open_review(ROWS[:1], fr.Task(name="similar", questions=questions), "mode=sample")
    press_keys(page, *"fpneumo", "Enter")
    assert "matches Pneumonia, Pneumothorax" in page.inner_text("#error")
    press_keys(page, "y", *"fnodule", "Tab", "y", *"flung_n", "Enter", "n")
    assert list_labels() == [("a", "nodule", 1), ("a", "lung_nodule", 0)]


def test_next_after_a_last_answer_skips_nothing_and_previous_selects_it(page, open_review):
    open_review([(name, f"Case {name}. A nodule. A possible fracture.") for name in "abc"])
    with delay_request(page, "annotate"):
        page.keyboard.type("y ")
    assert page.inner_text("#record-id") == "b"
    assert "Next was ignored" in page.inner_text("#ignored")
    press_keys(page, "p", "n")
    assert list_labels() == [("a", "fracture", 1), ("a", "fracture", 0)]
    page.select_option("#filter", "fracture")
    wait_for_idle(page)
    page.select_option("#filter", "")
    wait_for_idle(page)
    press_keys(page, "p")
    assert page.inner_text("#record-id") == "a"


def test_a_future_date_is_refused_and_stays_editable(page, open_review):
    open_review(ROWS[:1], DATE_TASK, "mode=sample")
    page.fill("#value-input", "2099-01-05")
    click_element(page, "button:has-text('Save')")
    assert ("in the future" in page.inner_text("#error"), list_labels()) == (True, [])
    page.keyboard.type("2019-01-05\n")
    wait_for_idle(page)
    assert list_labels() == [("a", "prior", "2019-01-05")]


def test_a_text_selection_survives_the_choice_of_its_question(
    page, open_review, check_accessibility
):
    open_review(VALUE_ROWS, MIXED)
    check_accessibility(page)
    page.evaluate("window.find('chest CT')")
    click_element(page, "[data-question=exam] .summary")
    assert page.evaluate("String(getSelection())") == "chest CT"
    click_element(page, "button:has-text('The selected text')")
    page.evaluate("window.find('4 mm', true, false, true)")
    press_keys(page, *"fsize", "Enter", "s")
    assert list_labels() == [("a", "exam", "chest CT"), ("a", "size", 4)]
