"""Drive the review page in a browser, against a server in this process."""

import socket
import threading
from contextlib import contextmanager

from firstread.server.http import create_http_server
from firstread.storage.annotations import AnnotationStore
from tests.review.client import OUTPUT, create_app

_TYPE_SLOWLY = """async ([first, second]) => {
  const getId = () => document.getElementById("record-id").textContent;
  const [startTime, firstId] = [performance.now(), getId()];
  const pressKey = (key, value) => {
    const event = new KeyboardEvent("keydown", { key, bubbles: true });
    document.body.dispatchEvent(Object.defineProperty(event, "timeStamp", { value }));
  };
  pressKey(first, startTime);
  while (getId() === firstId) {
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  pressKey(second, startTime + 500);
}"""


@contextmanager
def serve_review():
    """Serve `OUTPUT` in a thread, and yield its URL."""
    server = create_http_server(create_app(), None, None)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def wait_for_idle(page):
    page.wait_for_function("() => document.body.ariaBusy === 'false'")


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        wait_for_idle(page)


def type_slowly(page, keys):
    """Press two keys 0.5 s apart by their timestamps. The first must open another record."""
    page.evaluate(_TYPE_SLOWLY, list(keys))


def click_element(page, selector):
    page.click(selector)
    wait_for_idle(page)


@contextmanager
def delay_request(page, route_name):
    """Hold back the one request to `route_name` that the block causes, until the block ends."""
    routes = []
    page.route(f"**/api/{route_name}", lambda route: routes.append(route), times=1)
    yield
    while not routes:
        page.evaluate("0")  # Playwright delivers events only during a call.
    routes[0].continue_()
    wait_for_idle(page)


def list_labels():
    """Return the id, question and value of each stored annotation, oldest first."""
    annotations = sorted(AnnotationStore(OUTPUT), key=lambda annotation: annotation.event_id)
    return [(a.event.record_id, a.answer.question, a.answer.value) for a in annotations]
