"""Label each input of a feeds.json with the installed command, and check its rows.

python scripts/score_feeds.py CASES_DIRECTORY
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def find_mismatches(output: Path, expected_rows: list) -> list[str]:
    """An expected "error" row may fail or be skipped, and a "review" row may also be flagged."""
    rows = []
    if output.exists():
        with output.open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
    if len(rows) != len(expected_rows):
        expected_rows = [expected for expected in expected_rows if isinstance(expected, dict)]
    if len(rows) != len(expected_rows):
        return [f"{len(rows)} rows where {len(expected_rows)} are expected"]
    return [
        f"row {number} is not {expected}"
        for number, (row, expected) in enumerate(zip(rows, expected_rows, strict=True), start=1)
        if not matches_row(row, expected)
    ]


def matches_row(row: dict, expected: dict | str) -> bool:
    if isinstance(expected, dict):
        return all(row[name] in (str(value), f"{value}.0") for name, value in expected.items())
    question_count = sum(name.endswith(".p") for name in row)
    is_flagged = len(row["review"].split(";")) == question_count
    return bool(row["error"]) or (expected == "review" and is_flagged)


def main() -> None:
    cases_directory = Path(sys.argv[1])
    feeds = json.loads((cases_directory / "feeds.json").read_text(encoding="utf-8"))
    passed_count = 0
    for name, case in feeds.items():
        with tempfile.TemporaryDirectory() as directory:
            output = Path(directory) / "out.csv"
            command = ["firstread", "label", cases_directory / "feeds" / name, "-o", output]
            process = subprocess.run([*command, "--task", case["task"]], capture_output=True)
            mismatches = find_mismatches(output, case["expected"])
        mismatches += ["the command crashed"] * (b"Traceback" in process.stderr)
        passed_count += not mismatches
        print(name, f"exit code {process.returncode}", *mismatches, sep="; ", flush=True)
    print(f"{passed_count} of {len(feeds)} inputs give their expected rows")


if __name__ == "__main__":
    main()
