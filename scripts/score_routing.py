"""Count the texts that are recognized as radiology reports, in reports and in other text.

Usage: python -m scripts.score_routing DATA OPENI_TRAIN_CSV
The rules were adjusted on the even rows of the report files, and on the first 1,000 of the others.
"""

import csv
import json
import sys
import time
from pathlib import Path

from firstread.models.named_findings import is_radiology_report

_DEVELOPMENT_ROW_COUNT = 1000
_GENERAL_FAMILIES = ("ag_news", "banking77", "boolq", "mnli", "sst5")


def read_texts(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            return [row["report"] for row in csv.DictReader(file)]
        rows = list(map(json.loads, file))
    states = [row.get("text") or row["state"] for row in rows]
    # JSON is never a report, so its values are tested as plain text.
    return [" ".join(state.values()) if isinstance(state, dict) else state for state in states]


def main() -> None:
    data_directory, openi_path = map(Path, sys.argv[1:])
    texts_by_name = {"openi": read_texts(openi_path)[_DEVELOPMENT_ROW_COUNT:]}
    for name in ("lumbar_mri", "mammography", "mtsamples"):
        texts_by_name[name] = read_texts(data_directory / "whole-body" / f"{name}.jsonl")[1::2]
    for name in _GENERAL_FAMILIES:
        texts = read_texts(data_directory / "general" / name / "train.jsonl")
        texts_by_name[name] = texts[_DEVELOPMENT_ROW_COUNT : 2 * _DEVELOPMENT_ROW_COUNT]
    for name, texts in texts_by_name.items():
        start = time.process_time()
        count = sum(map(is_radiology_report, texts))
        milliseconds = 1000 * (time.process_time() - start) / len(texts)
        print(f"{name}: {count:,} of {len(texts):,}, {milliseconds:.2f} ms of CPU each")


if __name__ == "__main__":
    main()
