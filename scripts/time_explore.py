"""Time the Explore view in Chromium, on the large store that `time_search` builds. Needs Linux.

    python -m scripts.time_explore REPORTS.csv DIRECTORY --reports 400000

Each time runs from the event that changes the query to the frame after its rows are rendered. A
filter during a scan shows the rows found so far, which may be none. The output counts those cases.
The exit code is 1 if a search takes over 2 s for its first rows, or a filter or a page over 200 ms.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import sync_playwright

from scripts.time_search import build_archive

SEARCH_LIMIT_MILLISECONDS, FILTER_LIMIT_MILLISECONDS = 2000, 200
FINDINGS = ("pleural effusion", "right upper lobe subpleural nodule", "emphysema", "lung nodule")
FILTERS = {
    "side": ("left", "right", ""),
    "status": ("present", ""),
    "change": ("stable", ""),
    "exam": ("chest", ""),
    "since": ("2020-01-01", ""),
}
# `value` is assigned to the control `id`. Without one, the control is clicked.
TIME_ACTION = """async ([id, value, needsRows]) => {
  const control = document.getElementById(id) ?? document.querySelector(id);
  const nextChange = () => new Promise((resolve) =>
    new MutationObserver((_, observer) => resolve(observer.disconnect()))
      .observe(document.body, { attributeFilter: ["aria-busy", "hidden"], subtree: true }));
  const isShown = (id) => !document.getElementById(id).hidden;
  const start = performance.now();
  if (value === null) control.click();
  else {
    control.value = value;
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
  if (document.body.ariaBusy !== "true") throw new Error(`${id} did not change the query`);
  do await nextChange();
  while (document.body.ariaBusy === "true" ||
    (needsRows && isShown("progress") && !isShown("rows")));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  if (isShown("error")) throw new Error(document.getElementById("error").textContent);
  return [performance.now() - start, isShown("progress"), isShown("rows")];
}"""


class Timer:
    def __init__(self, page):
        self._page, self.missed_names = page, []

    def time_actions(self, name, actions, limit=FILTER_LIMIT_MILLISECONDS):
        needs_rows = limit == SEARCH_LIMIT_MILLISECONDS
        results = [self._page.evaluate(TIME_ACTION, [*action, needs_rows]) for action in actions]
        times, scan_flags, row_flags = zip(*results, strict=True)
        print(
            f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
            f" ({len(times)} timed, {sum(scan_flags)} during the scan, {sum(row_flags)} with rows)",
            flush=True,
        )
        self.missed_names += [name] * (max(times) > limit)

    def time_search(self, control, value, has_early_filters=False):
        start, name = time.perf_counter(), f"{control} '{value}'"
        self.time_actions(f"First rows of {name}", [(control, value)], SEARCH_LIMIT_MILLISECONDS)
        if has_early_filters:
            self.time_actions("  A filter at once", [("side", side) for side in FILTERS["side"]])
        self._page.wait_for_selector("#progress", state="hidden", timeout=600_000)
        count = self._page.inner_text("#match-count")
        print(f"  Whole scan: {time.perf_counter() - start:.1f} s, {count} matches", flush=True)


def time_view(page, url, repeat_count):
    """Return the names of the steps that exceeded their limit."""
    page.add_init_script("sessionStorage.setItem('reader', 'timer')")
    start, timer = time.perf_counter(), Timer(page)
    page.goto(f"{url}/explore")
    page.wait_for_selector("body[aria-busy=false]")
    print(f"Opening the view, which loads the model: {time.perf_counter() - start:.1f} s")
    timer.time_search("question", page.get_attribute("#question option:nth-child(2)", "value"))
    for finding in FINDINGS:
        timer.time_search("finding", finding, has_early_filters=True)
    timer.time_actions("Next page", [("next-page", None)] * repeat_count)
    for name, values in FILTERS.items():
        actions = [(name, value) for value in values] * (repeat_count // len(values))
        timer.time_actions(f"Filter by {name}", actions)
    for name, attribute, values in (
        ("Count by patient or report", "unit", ("patient", "")),
        ("Switch lists", "list", ("doubtful", "sample", "")),
    ):
        buttons = islice(cycle(values), repeat_count // len(values) * len(values))
        timer.time_actions(name, [(f'[data-{attribute}="{value}"]', None) for value in buttons])
    timer.time_search("exclude", "atelectasis")
    return timer.missed_names


def main(input_path, directory, reports, task, repeats):
    output_path = build_archive(input_path, directory, reports, task)
    command = [sys.executable, "-m", "firstread", "review", output_path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().rpartition(" at ")[2].split()[0]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                missed_names = time_view(page, url, repeats)
            status = Path(f"/proc/{server.pid}/status").read_text()
            print(f"Peak memory: {int(status.partition('VmHWM:')[2].split()[0]) / 1024:.0f} MiB")
        finally:
            # A normal stop could write the whole output, which is not timed here.
            server.kill()
    if missed_names:
        sys.exit(f"Over the limit: {'; '.join(name.strip() for name in missed_names)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input_path", type=Path, help="a table of reports")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--reports", type=int, default=400_000)
    parser.add_argument("--task", default="ct-chest")
    parser.add_argument("--repeats", type=int, default=12)
    main(**vars(parser.parse_args()))
