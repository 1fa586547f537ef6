"""The Follow-ups view in a browser. The tests share a server, and each acts on its own patients."""

import csv
from contextlib import chdir

import httpx2
import pytest
from playwright.sync_api import expect

from tests.review.scripted import label_rows
from tests.review.test_follow_up_worklist import ADVICE, CLEAR, HEADER, NODULE
from tests.servers import FIRSTREAD_COMMAND, find_free_port, start_process, wait_for_url

MARKUP = "<img src=x onerror=\"document.title='x'\">"
LIVER = "A 2 cm liver lesion. Recommend liver MRI."
RECORDS = [
    ("liver", MARKUP, "2020-01-01", "US ABDOMEN", f"{LIVER} {MARKUP}"),
    ("liver 2", MARKUP, "2020-03-01", "CT ABDOMEN", "The liver lesion is unchanged."),
    ("liver 3", MARKUP, "2021-01-01", "XR KNEE", "No fracture of the knee."),
    ("done", "D", "2020-01-01", "CT CHEST", NODULE),
    ("done 2", "D", "2020-07-01", "CT CHEST", CLEAR),
    *((f"r{n}", f"P{n}", f"2021-01-0{n % 9 + 1}", "CT CHEST", NODULE) for n in range(10, 70)),
]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    directory, port = tmp_path_factory.mktemp("follow_ups"), find_free_port()
    with chdir(directory):
        label_rows(RECORDS, header=HEADER)
    command = [*FIRSTREAD_COMMAND, "review", directory / "out.csv", "--port", port]
    with start_process(command, directory / "review.log") as server:
        wait_for_url(server, f"http://127.0.0.1:{port}")
        yield f"http://127.0.0.1:{port}"


def wait_until_idle(page):
    page.wait_for_selector("body[aria-busy=false]", timeout=120_000)


def open_view(page, url, fragment=""):
    page.add_init_script("sessionStorage.setItem('reader', 'Reader A')")
    page.goto(f"{url}/follow-ups#{fragment}")
    wait_until_idle(page)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        wait_until_idle(page)


def post_json(url, route, **body):
    response = httpx2.post(f"{url}/api/follow-ups/{route}", json=body, trust_env=False)
    return response.raise_for_status().json()


def get_view(url, patient):
    (row,) = post_json(url, "list", category="all", patient=patient)["rows"]
    return post_json(url, "row", reviewer="B", key=row["key"])


def list_action_kinds(url, patient):
    return [action["kind"] for action in get_view(url, patient)["history"]]


def test_the_mouse_filters_pages_downloads_and_shows_a_timeline(page, url, check_accessibility):
    open_view(page, url, "category=unknown&page=x&as_of=never&modality=none")
    expect(page.locator("#rows li").first).to_contain_text("with another modality")
    assert page.inner_text(".text mark.current") == "Recommend liver MRI."
    assert MARKUP in page.inner_text("#row-summary")
    assert not page.locator("img").count()
    page.get_by_text("XR KNEE").first.click()
    expect(page.locator(".text").last).to_have_text("No fracture of the knee.")
    check_accessibility(page)
    page.click("#categories [value=all]")
    expect(page.locator("#range")).to_have_text("1 to 50 of 62")
    page.click("#next-page")
    expect(page.locator("#range")).to_have_text("51 to 62 of 62")
    page.locator("#rows button").last.click()
    expect(page.locator("summary", has_text="Completes it").locator("mark")).to_have_text(
        "CT CHEST"
    )
    page.reload()
    expect(page.locator("#range")).to_have_text("51 to 62 of 62")
    expect(page.locator("#row-summary")).to_contain_text("Patient D")
    page.select_option("[name=modality]", "MR")
    expect(page.locator("#range")).to_have_text("1 to 1 of 1")
    page.go_back()
    expect(page.locator("#range")).to_have_text("51 to 62 of 62")
    page.fill("[name=as_of]", "2020-06-30")
    expect(page.locator("#rows .status")).to_have_text(["90 days overdue", "Due in 1 day"])
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), newline="", encoding="utf-8") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["liver", "done"]
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#reviewer")).to_have_text("Reader A")


def test_the_keyboard_assigns_closes_and_undoes(page, url, check_accessibility):
    open_view(page, url)
    press_keys(page, "]")
    assert page.inner_text("#range").startswith("51 to")
    # The letters in a field are shortcuts elsewhere.
    press_keys(page, "/", *"cd", "Backspace", "Backspace", *"P1")
    expect(page.locator("#rows li")).to_have_count(10)
    page.locator("[name=patient]").blur()
    press_keys(page, "j", "ArrowDown", "k", "a", *"Clinic", "Enter")
    expect(page.locator("#dialog-title")).to_contain_text("Patient P10")
    assert list_action_kinds(url, "P10") == []
    check_accessibility(page)
    page.keyboard.type("just a call\n")
    expect(page.locator("#rows [aria-current=true]")).to_contain_text("assigned to Clinic")
    page.keyboard.type("cdone elsewhere")
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(page.locator("#rows li")).to_have_count(9)
    expect(page.locator("#row-status")).to_have_text("Closed")
    press_keys(page, "u")
    expect(page.locator("#dialog-description")).to_contain_text("action of Reader A: Closed")
    press_keys(page, "Enter")
    expect(page.locator("#rows li")).to_have_count(10)
    expect(page.locator(".history li").nth(1)).to_contain_text("Closed: done elsewhereReader A")
    assert list_action_kinds(url, "P10") == ["assign", "close", "undo"]
    # The first letter is no shortcut, so "c" and "d" must not open a dialog.
    page.keyboard.type("nice and clear\n")
    expect(page.locator("#dialog")).to_be_hidden()
    page.wait_for_timeout(700)
    # Reopen is refused, so the reason that follows it must not dismiss the row.
    page.keyboard.type("rdone twice\n")
    expect(page.locator("#dialog")).to_be_hidden()
    assert list_action_kinds(url, "P10") == ["assign", "close", "undo"]


def test_a_double_click_saves_one_action_on_the_row_that_is_shown(page, url):
    open_view(page, url, "patient=P2")
    page.get_by_role("button", name="Dismiss", exact=True).dblclick()
    expect(page.locator("#dialog-evidence")).to_have_text(ADVICE)
    expect(page.locator("#dialog-description")).to_contain_text("No further row follows")
    page.fill("[name=reason]", "Benign")
    page.dblclick("#dialog-submit")
    expect(page.locator("#rows li")).to_have_count(9)
    expect(page.locator("#row-summary")).to_contain_text("Patient P27")
    page.get_by_role("button", name="Reopen").click()
    page.fill("[name=reason]", "A mistake")
    page.click("#dialog-submit")
    expect(page.locator("#rows li")).to_have_count(10)
    histories = {n: kinds for n in range(20, 30) if (kinds := list_action_kinds(url, f"P{n}"))}
    assert histories == {27: ["dismiss", "reopen"]}


def test_a_failed_action_keeps_its_reason_and_a_changed_row_is_shown_again(page, url):
    open_view(page, url, "patient=P30")
    page.route("**/act", lambda route: route.abort(), times=1)
    page.keyboard.type("cMy reason\n")
    expect(page.locator("#dialog-error")).to_contain_text("does not respond")
    view = get_view(url, "P30")
    action = {"kind": "assign", "assignee": "Team", "reason": "First", "token": "12345678"}
    post_json(url, "act", reviewer="B", key=view["row"]["key"], version=view["version"], **action)
    page.click("#dialog-submit")
    expect(page.locator("#error")).to_contain_text("Nothing was saved")
    expect(page.locator(".history")).to_contain_text("Assigned to Team: First")
    press_keys(page, "c", "Enter")
    expect(page.locator(".history")).to_contain_text("Closed: My reason")


def test_a_small_window_shows_progress_and_then_one_pane(page, url, check_accessibility):
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme="dark")
    progress = {"stage": "linking", "completed_count": 1000, "total_count": 4000}
    held_routes = []
    page.route("**/list", lambda route: held_routes.append(route), times=1)
    page.route("**/list", lambda r: r.fulfill(json={"notices": [], "progress": progress}), times=1)
    page.goto(f"{url}/follow-ups")
    expect(page.get_by_role("dialog")).to_contain_text("Your name")
    with page.expect_response("**/list"):
        page.keyboard.type("Reader A\n")
    expect(page.locator("#progress")).to_contain_text("1,000 of 4,000 reports")
    check_accessibility(page)
    held_routes[0].continue_()
    page.locator("#rows button").first.click(timeout=120_000)
    expect(page.locator("#list-pane")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    check_accessibility(page)
    page.click("#back")
    expect(page.locator("#rows button").first).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
