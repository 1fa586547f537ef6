"""Time `firstread review` in Chromium, on a large run by a fake model. Requires Linux."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from playwright.sync_api import sync_playwright

import firstread as fr
from firstread.formats.records import Source, open_source
from firstread.formats.table import Row, Table
from firstread.pipeline.rows import Columns
from firstread.runs.ingestion import RunOptions
from firstread.runs.prediction import RunConfiguration
from firstread.runs.run import open_run
from firstread.schema.outputs import Fingerprint
from firstread.storage.staging import DerivedRow, Prediction

EXAMPLE_REPORTS = Path(__file__).parents[1] / "examples" / "ct_reports.csv"
# Measures from the key event's timestamp to the frame after the next case is rendered.
INSTALL_TIMER = """() => {
  window.latencies = [];
  let keyTime = null;
  document.addEventListener("keydown", (event) => (keyTime = event.timeStamp), true);
  new MutationObserver(() => {
    if (keyTime === null) return;
    const start = keyTime;
    keyTime = null;
    requestAnimationFrame(() => setTimeout(() => latencies.push(performance.now() - start)));
  }).observe(document.getElementById("record-id"), { childList: true });
}"""
WAIT_FOR_LATENCY = """async (index) => {
  while (latencies.length <= index) await new Promise((resolve) => setTimeout(resolve, 20));
}"""


class FakeExecutor:
    """Flags 3% of each question's answers for review, but one in 4,000 for the last question."""

    def __init__(self, task):
        model = Fingerprint("fake", "local", "0", "float32", "none")
        columns = Columns(task, evidence=True)
        self.configuration = RunConfiguration(
            task, model, ["fake"], "CPU", 2048, columns, None, None, None
        )
        self._random, (*common_names, rare_name) = Random(0), task.questions
        self._review_rates = dict.fromkeys(common_names, 0.03) | {rare_name: 1 / 4000}

    def predict_batches(self, batches):
        for batch in batches:
            yield [
                Prediction(text.text_key, text.annotation_key, self._create_row(text.state), None)
                for text in batch
            ]

    def _create_row(self, text):
        rates = self._review_rates
        review = ";".join(name for name, rate in rates.items() if self._random.random() < rate)
        cells = [*[0, 0.2, text[500:570]] * len(rates), review, None]
        return DerivedRow(review, '["review"]' if review else "[]", 0, json.dumps(cells))


def build_output(output_path, task, record_count):
    texts = [record.state for record in open_source(EXAMPLE_REPORTS)]

    def iterate_rows():
        for i in range(record_count):
            yield Row(i, {"id": f"R{i}", "report": f"{texts[i % len(texts)]}\nStudy {i}."})

    source = Source(Table("generated", ["id", "report"], iterate_rows), "id", ["report"])
    start = time.perf_counter()
    with open_run(source, FakeExecutor(task), RunOptions(output_path)) as run:
        run.predict_rows(lambda *_: None)
        run.publish_output()
    seconds = time.perf_counter() - start
    print(f"Built {record_count:,} different reports in {seconds:.0f} s.", flush=True)


def time_key_presses(page, name, url, key, press_count):
    page.goto(url)
    page.wait_for_selector("body[aria-busy=false]")
    page.evaluate(INSTALL_TIMER)
    for index in range(press_count):
        previous_id = page.inner_text("#record-id")
        page.keyboard.press(key)
        # Enter ends a letter's wait for a next character, and restarts the timer.
        if len(key) == 1:
            page.keyboard.press("Enter")
        page.evaluate(WAIT_FOR_LATENCY, index)
        page.wait_for_selector("body[aria-busy=false]")
        assert page.inner_text("#record-id") != previous_id, "the page did not open another case"
    latencies = sorted(page.evaluate("latencies"))
    median, p95 = statistics.median(latencies), latencies[round(0.95 * (press_count - 1))]
    summary = f"median {median:.0f} ms, 95% {p95:.0f} ms, slowest {latencies[-1]:.0f} ms"
    print(f"{name}: {summary}", flush=True)


def main(record_count, press_count, directory):
    task, output_path = fr.load_task("ct-chest"), directory / "labels.parquet"
    if not output_path.exists():
        build_output(output_path, task, record_count)
    command = [sys.executable, "-m", "firstread", "review", output_path, "--port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().rpartition(" at ")[2].split()[0]
            print(f"Start-up: {time.perf_counter() - start:.1f} s", flush=True)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page()
                page.add_init_script("sessionStorage.setItem('reader', 'timer')")
                common, *_, rare = task.questions
                for name, query, key in (
                    ("Next in the queue", "mode=queue", "Space"),
                    ("Next, with a common question", f"question={common}", "Space"),
                    ("Next, with a rare question", f"question={rare}", "Space"),
                    ("Next in the audit", "mode=audit", "Space"),
                    ("A label and then next, in the queue", f"question={common}", "y"),
                    ("18 labels and then next, in the sample", "mode=sample", "r"),
                ):
                    time_key_presses(page, name, f"{url}/?{query}", key, press_count)
            status = Path(f"/proc/{server.pid}/status").read_text()
            print(f"Peak memory: {int(status.partition('VmHWM:')[2].split()[0]) / 1024:.0f} MiB")
        finally:
            start = time.perf_counter()
            server.terminate()
            server.stderr.read()
    print(f"Writing the output on stopping: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=400_000)
    parser.add_argument("--presses", type=int, default=40)
    parser.add_argument("--directory", type=Path, help="keep the run here, to time it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(arguments.records, arguments.presses, arguments.directory or Path(temporary_directory))
