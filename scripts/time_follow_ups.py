"""Time `firstread follow-ups` on a large store, with its peak memory. Needs Linux.

    python -m scripts.time_follow_ups SEEDS DIRECTORY --reports 400000 [--extract] [--one-patient]

SEEDS is a table of reports, or a .jsonl file of timelines as in `score_timelines`. They are
labelled with another task, and replicated as in `time_search`. Their stored recommendations are
replicated too, so that only linking is timed. With `--extract` they are not, and a first run is
timed as well. Each patient has four reports. DIRECTORY must be new.

It then times the requests of the review page's Follow-ups view, in this process.
"""

import argparse
import csv
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from starlette.testclient import TestClient

from firstread.schema.states import get_state_text
from firstread.server.review import create_review_app
from firstread.storage import store
from scripts.score_timelines import read_timelines, write_reports
from scripts.time_search import replicate_records, time_command

AS_OF = "2026-12-31"
SPAN_DAYS = 3650
INDEX_DIGITS = 7
"""The characters at the end of a text that `replicate_records` replaces."""
LIST_QUERIES = (
    {},
    {"page": 100},
    {"category": "all", "page": 2000},
    {"category": "review"},
    {"modality": "MR"},
    {"assignee": ""},
    {"patient": "123"},
    {"as_of": "2022-06-30"},
)
SELECT_SEEDS = f"""
SELECT content, coalesce(date, '2025-01-01'), exam, model_key, payload
FROM records JOIN texts USING (text_key) JOIN outputs USING (annotation_key)
WHERE instr(model_key, '{store.FOLLOW_UP_KEY_PREFIX}') = 1
    AND (exam IS NULL OR substr(model_key, -length(exam)) = exam)
"""


def restore_fields(database, directory, seeds, copies_summaries):
    """Give each copy its seed's examination, and its date less a number of days."""
    database.execute("PRAGMA cache_size = -200000")
    database.execute("DELETE FROM outputs")
    with (directory / "reports.csv").open(newline="", encoding="utf-8") as file:
        for index, row in enumerate(csv.DictReader(file)):
            seed_date, exam, model_key, payload = seeds[row["report"][:-INDEX_DIGITS]]
            day = date.fromisoformat(seed_date) - timedelta(index // len(seeds) % SPAN_DAYS)
            (key,) = database.execute(
                "UPDATE records SET date = ?, exam = ? WHERE rowid = ? RETURNING annotation_key",
                [day.isoformat(), exam, index + 1],
            ).fetchone()
            if copies_summaries:
                values = [key, model_key, payload]
                database.execute("INSERT INTO outputs VALUES (?, ?, NULL, ?)", values)
    database.commit()


def time_worklist(output_path):
    client = TestClient(create_review_app(output_path, 0, None), base_url="http://127.0.0.1")

    def post_json(route, body):
        return client.post(f"/api/follow-ups/{route}", json=body).raise_for_status().json()

    def time_request(name, route, body):
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        while "progress" in (response := post_json(route, body)):
            pass
        seconds = time.perf_counter() - start_time, time.process_time() - start_cpu_time
        print(f"{name}: {1000 * seconds[0]:,.0f} ms, {1000 * seconds[1]:,.0f} CPU ms", flush=True)
        return response

    page = time_request("Opening the view", "list", {})
    print(page["counts"])
    for query in LIST_QUERIES:
        time_request(f"The list {query}", "list", query)
    row = {"reviewer": "A", "key": page["rows"][0]["key"]}
    version = time_request("A timeline", "row", row)["version"]
    action = {"version": version, "token": version, "kind": "close", "reason": "Timing"}
    time_request("An action", "act", row | action)


def main(seed_path, directory, reports, extract, one_patient):
    directory.mkdir(parents=True)
    output_path = directory / "labels.csv"
    if seed_path.suffix == ".jsonl":
        write_reports(read_timelines([seed_path]), seed_path := directory / "seeds.csv")

    def time_tracking():
        return time_command("follow-ups", output_path, "--as-of", AS_OF, "-o", directory / "f.csv")

    time_command("label", seed_path, "--finding", "ascites", "-o", output_path)
    print("The seeds:", time_tracking(), flush=True)
    with closing(sqlite3.connect(directory / "labels.csv.store")) as database:
        rows = database.execute(SELECT_SEEDS).fetchall()
        seeds = {
            get_state_text(store.decompress_content(content))[:-INDEX_DIGITS]: fields
            for content, *fields in rows
        }
        replicate_records(directory, reports)
        restore_fields(database, directory, seeds, copies_summaries=not extract)
        if extract:
            print("Extracting and linking:", time_tracking(), flush=True)
        print("Linking:", time_tracking(), flush=True)
        time_worklist(output_path)
        if one_patient:
            with database:
                database.execute("UPDATE records SET patient = 'P'")
            print("Linking one patient:", time_tracking())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed_path", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--reports", type=int, default=400_000)
    parser.add_argument("--extract", action="store_true", help="also time a first run")
    parser.add_argument("--one-patient", action="store_true", help="also time a single timeline")
    main(**vars(parser.parse_args()))
