"""Time `firstread search` on a large store, with its peak memory and the store's size. Needs Linux.

    python -m scripts.time_search REPORTS.csv DIRECTORY --reports 400000

The reports of REPORTS.csv, of which a few hundred are enough, are labelled once. Their stored rows
are then replicated under distinct texts, with no encoder. DIRECTORY needs 10 KB for each report. A
store that is already there is reused, so delete it after a change to the model or the formats.
"""

import argparse
import csv
import os
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

import firstread as fr
from firstread.models.mention import packing
from firstread.models.mention.batch import ReportBatch
from firstread.schema.states import get_state_text
from firstread.storage import staging, store
from firstread.storage.database import order_for_pages

EXIT_PARTIAL = 3
PAGE_ROW_COUNT = 50
BATCH_SIZE = 128
SEARCHES = (
    ("--finding", "pulmonary embolism"),
    ("--finding", "pleural effusion"),
    ("--finding", "lung nodule", "--group-by", "mention"),
    ("--finding", "lung nodule", "--side", "left", "--exclude", "emphysema"),
    ("--finding", "lung nodule", "--group-by", "patient"),
    ("--finding", "lung nodule", "--group-by", "month"),
    ("--finding", "right upper lobe subpleural nodule"),
    ("--finding", "subpleural nodule", "--group-by", "mention"),
)
SELECT_SEEDS = """
SELECT content, model_key, payload, rows.*
FROM records JOIN texts USING (text_key) JOIN rows USING (text_key)
JOIN mentions USING (annotation_key)
"""


def time_command(*arguments):
    command = [sys.executable, "-m", "firstread", *map(str, arguments)]
    start_time = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    messages = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    seconds, cpu_seconds = time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime
    if os.waitstatus_to_exitcode(status) not in (0, EXIT_PARTIAL):
        sys.exit(f"This command failed: {' '.join(command)}\n{messages}")
    summary = next(line for line in messages.splitlines() if line.startswith(("Searched", "Read ")))
    return (
        f"{seconds:.2f} s, {cpu_seconds:.2f} CPU s, {usage.ru_maxrss / 1024:.0f} MiB."
        f" {summary.partition(' Wrote')[0]}"
    )


def load_seeds(database):
    """Yield each labelled report, without the parts that are compressed against its text."""
    for content, mention_key, packed, row_key, _, *row in database.execute(SELECT_SEEDS).fetchall():
        text = get_state_text(store.decompress_content(content))
        (compressed,) = ReportBatch([packed]).list_appendices(np.arange(1))
        quoted = packing.restore_quoted_text(text, packing.compute_text_checksum(text), compressed)
        prefix = bytearray(packed.removesuffix(compressed))
        cells = store.create_record([None] * 8 + [row[3], content]).cells.decode()
        yield text, prefix, quoted[len(text) :], mention_key, row_key, row[:3], cells


def replicate_records(directory, report_count):
    """Replace the store's records with `report_count` copies, and write their input table."""
    with (
        closing(sqlite3.connect(directory / "labels.csv.store")) as database,
        (directory / "reports.csv").open("w", newline="", encoding="utf-8") as file,
    ):
        seeds, writer, batch = list(load_seeds(database)), csv.writer(file), []
        writer.writerow(["id", "patient", "date", "exam", "report"])
        database.execute("PRAGMA cache_size = -200000")
        for table in ("records", "texts", "mentions", "rows", "locations"):
            database.execute(f"DELETE FROM {table}")
        database.executescript("VACUUM")
        for index, seed in zip(range(report_count), cycle(seeds)):
            text, prefix, appendix, mention_key, row_key, row, cells = seed
            # The length is unchanged, so the offsets of the quotations stay valid.
            text = f"{text[:-7]}{index:07}"
            header = np.frombuffer(prefix, packing.HEADER_DTYPE, 1)
            header["text_checksum"] = packing.compute_text_checksum(text)
            packed = bytes(prefix) + packing.compress_appendix(appendix, text)
            content = store.compress_content(text)
            text_key, key, _ = store.encode_state(text)
            fields = (f"P{index // 4}", f"{2015 + index % 11}-{1 + index % 12:02}-15", "CT CHEST")
            writer.writerow([index, *fields, text])
            for table, values in (
                ("records", (index, "[]", text_key, key, None, *fields, 0, None, None)),
                ("texts", (text_key, content)),
                ("rows", (row_key, text_key, *row, store.compress_cells(cells, content), 0)),
            ):
                placeholders = ",".join("?" * len(values))
                database.execute(f"INSERT INTO {table} VALUES ({placeholders})", values)
            batch.append((key, mention_key, zlib.adler32(packed), packed))
            if len(batch) == BATCH_SIZE or index == report_count - 1:
                order = order_for_pages([len(r[-1]) for r in batch], store.STORE_FORMAT.page_size)
                statement = "INSERT INTO mentions VALUES (?, ?, ?, ?)"
                database.executemany(statement, map(batch.__getitem__, order))
                batch.clear()
        database.execute(staging.FILL_LOCATIONS, [mention_key])
        database.commit()
        characters = np.mean([len(seed[0]) for seed in seeds])
        mention_count = np.mean([ReportBatch([bytes(s[1])]).mention_count for s in seeds])
        print(f"A report has {characters:.0f} characters and {mention_count:.1f} mentions.")


def time_pages(output_path):
    """Time a page of rows with a loaded model, as a server would serve it."""
    model = fr.load("mentions")
    for options in ({}, {}, {"side": "left"}, {"since": "2024-01-01"}):
        start_time = time.perf_counter()
        with closing(fr.iterate_search(output_path, "lung nodule", model=model, **options)) as rows:
            row_count = len(list(zip(range(PAGE_ROW_COUNT), rows, strict=False)))
        print(f"First {row_count} rows with {options}: {time.perf_counter() - start_time:.3f} s")


def build_archive(input_path, directory, reports, task):
    """Return the output in `directory`, after building its store unless it exists."""
    directory.mkdir(parents=True, exist_ok=True)
    output_path, store_path = directory / "labels.csv", directory / "labels.csv.store"
    if not store_path.exists():
        print("Labelling:", time_command("label", input_path, "--task", task, "-o", output_path))
        with closing(sqlite3.connect(store_path)) as database:
            (seed_count,) = database.execute("SELECT count(*) FROM records").fetchone()
        for path in (store_path, output_path):
            print(f"{path.name} has {path.stat().st_size / seed_count:,.0f} bytes a report.")
        replicate_records(directory, reports)
    print(
        f"The replicated store has {store_path.stat().st_size / reports:,.0f} bytes a report.",
        flush=True,
    )
    return output_path


def main(input_path, directory, reports, task, relabel):
    output_path = build_archive(input_path, directory, reports, task)
    for options in SEARCHES:
        result = time_command("search", output_path, *options, "-o", directory / "hits.csv")
        print(f"{' '.join(options)}: {result}", flush=True)
    time_pages(output_path)
    if relabel:
        options = ("--task", task, "--finding", "aortic dissection", "--overwrite")
        result = time_command("label", directory / "reports.csv", *options, "-o", output_path)
        print(f"Labelling with another finding: {result}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input_path", type=Path, help="a table of reports")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--reports", type=int, default=400_000)
    parser.add_argument("--task", default="ct-chest")
    parser.add_argument("--relabel", action="store_true", help="also time `label` with a finding")
    main(**vars(parser.parse_args()))
