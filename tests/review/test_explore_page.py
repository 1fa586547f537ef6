"""The Explore view in a browser. The tests share a server, and each judges its own finding."""

import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from firstread.schema.states import View
from firstread.storage.annotations import AnnotationStore
from tests.images.phantoms import SOFT, create_volume, write_nifti
from tests.review.client import OUTPUT
from tests.review.pages import type_slowly
from tests.review.scripted import FINDINGS, MIXED, label_rows
from tests.servers import FIRSTREAD_COMMAND, start_process, wait_until
from tests.support import read_csv, write_csv

NODULES = [
    (f"n{i}", f"P{i // 3}", f"2024-{1 + i % 3:02}-15", "CT CHEST", text)
    for i in range(30)
    for text in [f"There is a {i + 3} mm nodule in the {('left', 'right')[i % 2]} lung."]
]
OTHERS = [
    ("e0", "P0", "2024-04-01", "XR CHEST", "New <b>left</b> pleural effusion."),
    ("e1", "P0", "2024-04-02", "XR CHEST", "Stable pleural effusion. Small pneumothorax."),
    ("e2", "P0", "2024-05-03", "CT CHEST", "Possible pleural effusion."),
    ("e3", "P1", "", "XR CHEST", "FINDINGS: Pleural effusion.\nIMPRESSION: No pleural effusion."),
    ("blank", "P1", "2024-05-03", "XR CHEST", ""),
    *((f"g{i}", "P2", "2024-05-04", "US", f"There are {i + 2} gallstones.") for i in range(3)),
    ("long", "P3", "2024-05-05", "CT", "The spleen is normal.\n" * 60 + "There is mild ascites."),
]

# On a busy machine, the pauses between real key events could exceed those of a typist.
TYPE_WORD = """(word) => [...word].forEach((key) =>
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))"""
# Timers of one length fire in order, so a key that saves has been handled by then.
WAIT_FOR_KEY_TIMER = "new Promise((resolve) => setTimeout(resolve, 300))"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("explore")
    output, log = directory / OUTPUT, directory / "review.log"
    write_csv(
        directory / "in.csv", [("id", "patient", "date", "exam", "report"), *NODULES, *OTHERS]
    )
    label = ["label", directory / "in.csv", "--finding", "gallstones", "-o", output]
    subprocess.run([*FIRSTREAD_COMMAND, *label], capture_output=True)
    review = ["review", output, "--port", 0, "--finding", "lung nodule"]
    with start_process([*FIRSTREAD_COMMAND, *review], log) as process:
        wait_until(lambda: "Ctrl+C" in log.read_text() or process.poll() is not None)
        url = re.search(r" at (\S+)", log.read_text())[1]
        yield SimpleNamespace(start_url=url, url=url.partition("/explore")[0], output=output)


def open_page(page, server, query=""):
    page.add_init_script("sessionStorage.setItem('reader', 'A')")
    page.goto(f"{server.url}/explore?{query}")
    page.wait_for_selector("body[aria-busy=false]")


def wait_for_report(page, record_id=None):
    """Wait until the report has been on screen long enough for a verdict, and return its id."""
    if record_id:
        expect(page.locator("#record-id")).to_have_text(record_id)
    page.wait_for_selector("#verdicts[aria-disabled=false]")
    return page.inner_text("#record-id")


def expect_ids(page, *ids):
    expect(page.locator("#rows li b")).to_have_text(list(ids))


def list_verdicts(output, id_prefix):
    annotations = sorted(AnnotationStore(output), key=lambda annotation: annotation.event_id)
    verdicts = [(a.event.record_id, a.answer.value) for a in annotations]
    return [verdict for verdict in verdicts if verdict[0].startswith(id_prefix)]


def test_the_command_opens_a_search_whose_address_keeps_the_query(
    page, server, check_accessibility
):
    page.goto(server.start_url)
    expect(page.locator("#match-count")).to_have_text("30")
    expect(page.locator("#rows")).to_be_hidden()
    page.keyboard.type("Yann\n")
    wait_for_report(page, "n0")
    expect(page.locator("#text mark.value")).to_contain_text("nodule")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#page-range")).to_contain_text("26")
    page.keyboard.press("j")
    expect(page.locator("#record-id")).to_have_text("n26")
    page.reload()
    expect(page.locator("#record-id")).to_have_text("n26")
    page.click("#previous-page")
    page.select_option("#side", "left")
    expect(page.locator("#match-count")).to_have_text("15")
    page.get_by_role("button", name="Patients").click()
    expect(page.locator("#match-count")).to_have_text("10")
    page.get_by_role("button", name="Jan 2024: 5 patients").press("ArrowRight")
    page.keyboard.press("Enter")
    expect_ids(page, "n4", "n10", "n16", "n22", "n28")
    assert page.url.endswith("side=left&count=patient&since=2024-02-01&until=2024-02-29")
    page.go_back()
    expect(page.locator("#since")).to_have_value("")
    expect(page.locator("#match-count")).to_have_text("10")
    page.go_forward()
    expect(page.locator("#match-count")).to_have_text("5")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "lung_nodule_matches.csv"
    assert [row["id"] for row in read_csv(download.value.path())][:2] == ["n4", "n10"]
    assert list_verdicts(server.output, "n") == []
    check_accessibility(page)
    page.keyboard.press("?")
    expect(page.locator("#keys")).to_be_visible()
    check_accessibility(page)


def test_filters_doubts_and_errors_are_visible(page, server, check_accessibility):
    open_page(page, server)
    check_accessibility(page)
    page.keyboard.type("pleural efusion\n")
    expect_ids(page, "e0", "e1", "e2")
    expect(page.locator("#notice")).to_contain_text("is read as 'pleural effusion'")
    expect(page.locator("#count-note")).to_contain_text("1 more may match · 1 not searched")
    for name, value, expected in (
        ("status", "uncertain", ["e2"]),
        ("change", "new,worse", ["e0"]),
        ("exam", "xr", ["e0", "e1"]),
        ("exclude", "pneumothorax", ["e0", "e2"]),
        ("until", "2024-04-01", ["e0"]),
    ):
        if name in ("status", "change"):
            page.select_option(f"#{name}", value)
        else:
            page.fill(f"#{name}", value)
            page.keyboard.press("Enter")
        expect_ids(page, *expected)
        page.click("#clear")
        expect_ids(page, "e0", "e1", "e2")
    page.get_by_role("button", name="Patients").click()
    expect(page.locator("#count-note")).to_contain_text("Reports: 1 more may match")
    page.click("[data-list=doubtful]")
    expect(page.locator("#report-notes")).to_contain_text("both asserts and denies")
    page.emulate_media(color_scheme="dark")
    check_accessibility(page)
    page.click("[data-list=unsearched]")
    expect(page.locator("#record-id")).to_have_text("blank")
    expect(page.locator("#verdicts")).to_be_hidden()
    page.keyboard.press("/")
    page.keyboard.type("no effusion\n")
    expect(page.locator("#error")).to_contain_text("is a negation")
    expect(page.locator("#results")).to_be_hidden()
    open_page(page, server, "finding=ascites&since=2025-01-01&until=2024-01-01")
    expect(page.locator("#error")).to_have_text("From (2025-01-01) is after To (2024-01-01).")


def test_a_verdict_is_saved_once_and_only_for_the_report_on_screen(page, server):
    open_page(page, server, "finding=pleural+effusion")
    wait_for_report(page, "e0")
    page.focus("#side")
    page.keyboard.type("ync")
    page.keyboard.press("Escape")
    page.keyboard.down("n")
    wait_for_report(page, "e1")
    page.evaluate(TYPE_WORD, "cyst")
    page.evaluate(WAIT_FOR_KEY_TIMER)
    expect(page.locator("#status-line")).to_contain_text("Typing was ignored")
    page.keyboard.down("n")
    page.keyboard.up("n")
    page.evaluate(WAIT_FOR_KEY_TIMER)
    assert list_verdicts(server.output, "e") == [("e0", 0)]
    box = page.locator("#verdict-yes").bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    wait_for_report(page, "e2")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.press("u")
    expect(page.locator("#status-line")).to_have_text("Undid e1")
    assert list_verdicts(server.output, "e") == [("e0", 0)]
    expect(page.locator("#rows li.rejected")).to_have_count(1)
    wait_for_report(page, "e1")
    # While the next report is loading, the list already has it selected.
    held_requests = []
    page.route("**/explore/report", lambda route: held_requests.append(route), times=1)
    with page.expect_request("**/explore/report"):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("y")
    page.evaluate(WAIT_FOR_KEY_TIMER)
    wait_until(lambda: page.evaluate("true") and held_requests)[0].continue_()
    wait_for_report(page, "e2")
    page.dblclick("#undo")
    wait_for_report(page, "e0")
    assert list_verdicts(server.output, "e") == []
    type_slowly(page, "no")
    expect(page.locator("#status-line")).to_have_text("Undid e0")
    assert list_verdicts(server.output, "e") == []


def test_only_the_random_sample_gives_a_precision(page, server, check_accessibility):
    open_page(page, server)
    page.focus("#question")
    page.keyboard.type("g")
    wait_for_report(page, "g0")
    page.keyboard.press("Escape")
    page.keyboard.press("y")
    wait_for_report(page, "g1")
    page.get_by_role("button", name="Check a random sample").click()
    expect(page.locator("#precision")).to_have_text("Not measured yet")
    first_id = wait_for_report(page)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#record-id")).not_to_have_text(first_id)
    wait_for_report(page)
    page.keyboard.press("y")
    expect(page.locator("#status-line")).to_contain_text("the sample will ask again")
    wait_for_report(page, first_id)
    for count, key in enumerate("ync", start=1):
        wait_for_report(page)
        page.keyboard.press(key)
        expect(page.locator("[data-list=sample] .tag")).to_have_text(str(count))
    page.reload()
    expect(page.locator("#precision")).to_have_text("50%")
    expect(page.locator("#precision-note")).to_contain_text(
        re.compile("9% to 91%.*1 of 2 confirmed. 1 undecided")
    )
    check_accessibility(page)


@pytest.mark.parametrize(("width", "height"), [(390, 800), (683, 384)])
def test_a_small_window_shows_the_report_before_it_takes_a_verdict(
    page, server, check_accessibility, width, height
):
    page.set_viewport_size({"width": width, "height": height})
    open_page(page, server, "finding=ascites&status=present")
    wait_for_report(page, "long")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.keyboard.press("y")
    expect(page.locator("#text mark.value")).to_be_in_viewport()
    wait_for_report(page)
    assert list_verdicts(server.output, "long") == []
    page.keyboard.press("y")
    expect(page.locator("#rows .tag.yes")).to_have_count(1)
    wait_for_report(page)
    page.keyboard.press("u")
    expect(page.locator("#rows .tag.yes")).to_have_count(0)
    check_accessibility(page)
    open_page(page, server, "finding=lung+nodule")
    page.keyboard.press("j")
    expect(page.locator("#text mark.value")).to_be_in_viewport()


def test_identifiers_become_labels(page, server):
    labels = {
        "birads": "BI-RADS",
        "lungrads": "Lung-RADS",
        "largest_nodule_mm": "Largest nodule (mm)",
        "follow_up_months": "Follow-up (months)",
        "ett": "ETT",
        "brain_infarct": "Brain infarct",
    }
    open_page(page, server)
    script = "async (names) => names.map((await import('./static/dom.js')).formatName)"
    assert page.evaluate(script, list(labels)) == list(labels.values())


def test_an_output_without_mentions_offers_its_questions(page, start_review, check_accessibility):
    label_rows([("a", "A nodule of 7 mm."), ("b", "A nodule of 9 mm.")], MIXED)
    with start_review() as server:
        open_page(page, server)
        expect(page.locator("#finding")).to_be_disabled()
        expect(page.locator("#search-problem")).to_contain_text("this output has none")
        page.get_by_role("button", name="Grade").click()
        wait_for_report(page, "a")
        expect(page.locator("#side")).to_be_disabled()
        page.keyboard.press("n")
        expect(page.locator("#correction")).to_be_visible()
        check_accessibility(page)
        page.keyboard.press("Escape")
        expect(page.locator("#correction")).to_be_hidden()
        page.click("#verdict-no")
        page.locator("#correct-options").get_by_role("button", name="3").click()
        wait_for_report(page, "b")
        page.select_option("#answer", label="3")
        expect_ids(page, "a")
        assert list_verdicts(OUTPUT, "") == [("a", 2)]

        wait_for_report(page, "a")
        label_rows([("a", "A nodule of 7 mm."), ("c", "A nodule of 5 mm.")], MIXED)
        page.click("#verdict-unsure")
        expect(page.locator("#error")).to_contain_text("This is the new list")
        page.select_option("#answer", index=0)
        expect(page.locator("#rows li b").last).to_have_text("c")
        assert list_verdicts(OUTPUT, "") == [("a", 2)]

        Path("scans").mkdir()
        write_nifti(Path("scans/a.nii"), create_volume())
        label_rows(Path("scans"), FINDINGS.model_copy(update={"images": View(windows=[SOFT])}))
        open_page(page, server, "question=nodule&list=doubtful")
        wait_for_report(page)
        assert page.evaluate("document.querySelector('#text img').naturalWidth") > 0
