from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.review.pages import serve_review, wait_for_idle
from tests.review.scripted import FINDINGS, label_rows
from tests.servers import FIRSTREAD_COMMAND, find_free_port, start_process, wait_until
from tests.support import CHROMIUM_PATH

expect.set_options(timeout=15_000)


@pytest.fixture(autouse=True)
def change_to_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM_PATH:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH)


@pytest.fixture
def page(browser):
    """Fail on a JavaScript error, a Content Security Policy violation or an external request."""
    errors = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, local_urls = context.new_page(), ("http://127.0.0.1:", "blob:", "data:")
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        page.on("request", lambda r: r.url.startswith(local_urls) or errors.append(r.url))
        yield page
    assert not errors


@pytest.fixture
def open_review(page):
    """Return a function that labels rows, opens their review page as "A", and returns its URL."""
    with ExitStack() as stack:

        def open_page(rows, task=FINDINGS, query=""):
            label_rows(rows, task)
            url = stack.enter_context(serve_review())
            page.add_init_script("sessionStorage.setItem('reader', 'A')")
            page.goto(f"{url}/?{query}")
            wait_for_idle(page)
            return url

        yield open_page


@pytest.fixture
def start_review(tmp_path):
    """Return a context manager that runs `firstread review out.csv`, always on the same port."""
    port, log = find_free_port(), tmp_path / "review.log"

    @contextmanager
    def start_server(**environment):
        with start_process(
            [*FIRSTREAD_COMMAND, "review", "out.csv", "--port", port], log, **environment
        ) as server:
            wait_until(lambda: "Reviewing" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}", process=server, log=log)

    return start_server
