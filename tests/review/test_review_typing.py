"""A word that is typed outside a field saves no label, although its letters are shortcuts."""

from playwright.sync_api import expect

from tests.review.pages import list_labels, press_keys, type_slowly, wait_for_idle
from tests.review.scripted import MIXED

ROWS = [(name, f"Case {name}. A possible effusion.") for name in "abc"]
TEXTS = (
    *("no change", "No change", "yes", "negative", "new", "recheck", "check", "any", "scan"),
    *("a nodule", "n/a", "r/o mass", "s/p", "c5", "nfa", "mass", "unclear", "prior"),
    *("nystagmus", "3 mm nodule", "12 mm", "2nd read", "(no)", "question a mass", "knee"),
)
# The events are synchronous, so a busy machine cannot insert a pause. Each text ends with Esc.
TYPE_TEXTS = """(texts) => {
  for (const key of texts.flatMap((text) => [...text, "Escape"])) {
    const options = { key, shiftKey: /^[A-Z]$/.test(key), bubbles: true };
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", options));
  }
}"""


def test_no_word_sends_a_request(page, open_review):
    open_review(ROWS, MIXED, "mode=sample")
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.evaluate(TYPE_TEXTS, TEXTS)
    wait_for_idle(page)
    assert (urls, "not a shortcut" in page.inner_text("#ignored")) == ([], True)
    press_keys(page, "j", "n")
    assert [label[1:] for label in list_labels()] == [("nodule", 0)]


def test_the_answer_of_a_slowly_typed_word_is_undone(page, open_review):
    open_review(ROWS)
    for keys in ("no", "re"):
        type_slowly(page, keys)
        expect(page.locator("#ignored")).to_contain_text("undone")
        wait_for_idle(page)
        assert (page.inner_text("#record-id"), list_labels()) == ("a", [])
        press_keys(page, "Escape")
