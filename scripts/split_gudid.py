"""Split a labelled GUDID table by company, into train.csv and test.csv."""

import argparse
import csv
import hashlib
from collections import defaultdict
from pathlib import Path

# Two companies supply half of some classes, so each company's record count is capped.
RECORDS_PER_COMPANY = 40


def hash_text(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def main(table: Path, output_directory: Path) -> None:
    with table.open(newline="", encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: hash_text(row["PrimaryDI"]))
    by_company: dict[str, dict[tuple[str, str], dict[str, str]]] = defaultdict(dict)
    for row in rows:
        by_company[row["companyName"]].setdefault((row["brandName"], row["deviceDescription"]), row)
    companies = sorted(by_company, key=hash_text)
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, part in (("train", companies[::2]), ("test", companies[1::2])):
        with (output_directory / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            for company in part:
                writer.writerows(list(by_company[company].values())[:RECORDS_PER_COMPANY])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("output_directory", type=Path)
    main(**vars(parser.parse_args()))
