"""Score the candidate finder on the date, duration and dimension rows of the recognizers sets."""

import argparse
import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

import firstread as fr
from firstread.schema.errors import QuestionError
from firstread.schema.outputs import Candidate
from firstread.text.values import find_candidates

Row = dict[str, Any]
TEST_TASKS = ("date", "duration", "dimension")
DEVELOPMENT_TASKS = ("date", "duration", "number")
# That library's month has 30 days and its year 365, so each is compared in its own unit.
SECONDS_BY_UNIT: dict[Any, int] = {"seconds": 1, "months": 30 * 86400, "years": 365 * 86400}


def find_entity_candidates(row: Row, entity: Row | None) -> list[tuple[list[Candidate], list[Any]]]:
    """Return the candidates and the expected values, for each way to ask for an entity."""
    text, value = row["state"], entity["value"] if entity else {}
    resolved = [
        resolution
        for key in ("PastResolution", "FutureResolution")
        for resolution in value.get(key, {}).values()
    ]
    resolved += [item["value"] for item in value.get("values", []) if "value" in item]
    if row["task"] == "number":
        candidates = find_candidates(text, fr.Number(instructions="Number"))
        return [(candidates, [parse_number(value.get("value"))])]
    if row["task"] == "date":
        date = fr.Date(instructions="Date", reference=(row["reference_time"] or "")[:10] or None)
        return [(find_candidates(text, date), resolved)]
    if row["task"] == "duration":
        return [
            (
                find_candidates(text, fr.Duration(instructions="Duration", unit=unit)),
                [parse_number(item) / seconds for item in resolved],
            )
            for unit, seconds in SECONDS_BY_UNIT.items()
        ]
    try:
        size = fr.Number(instructions="Size", unit=value.get("unit") or "m")
        return [(find_candidates(text, size), [parse_number(value.get("value"))])]
    except QuestionError:
        return []


def parse_number(text_value: object) -> float:
    try:
        return float(str(text_value).replace(",", "."))
    except ValueError:
        return math.nan


def is_same_value(actual: object, expected: Any) -> bool:
    return math.isclose(actual, expected) if isinstance(actual, float) else bool(actual == expected)


def is_overlapping(span: tuple[int, int], entity: Row) -> bool:
    return bool(span[0] < entity["end"] and entity["start"] < span[1])


def score_row(row: Row) -> Counter[str]:
    counts = Counter(rows=1, entities=len(row["entities"]))
    spans = set()
    for entity in row["entities"] or [None]:
        variants = find_entity_candidates(row, entity)
        candidates = [
            ((c.start, c.end), c.value, expected) for found, expected in variants for c in found
        ]
        spans |= {span for span, _, _ in candidates}
        if entity:
            overlapping = [item for item in candidates if is_overlapping(item[0], entity)]
            counts["found"] += bool(overlapping)
            counts["exact"] += any(
                span == (entity["start"], entity["end"]) for span, _, _ in overlapping
            )
            counts["correct"] += any(
                is_same_value(actual_value, expected_value)
                for _, actual_value, expected in overlapping
                for expected_value in expected
            )
    counts["extra"] = sum(
        not any(is_overlapping(span, e) for e in row["entities"]) for span in spans
    )
    return counts


def select_development_rows(rows: list[Row]) -> list[Row]:
    """Return the datetime and number rows that share no text and no entity with a test row."""

    def collect_texts(row: Row) -> set[str]:
        return {text.casefold() for text in (row["state"], *(e["text"] for e in row["entities"]))}

    test_texts = {text for row in rows if row["task"] in TEST_TASKS for text in collect_texts(row)}
    return [
        row | {"task": task, "entities": entities}
        for row in rows
        if row["task"] in ("datetime", "number") and test_texts.isdisjoint(collect_texts(row))
        for task in DEVELOPMENT_TASKS
        if (entities := [entity for entity in row["entities"] if entity["type"] == task])
    ]


def main(data: Path, development: bool) -> None:
    print("| Set | Task | Rows | Entities | Span found | Exact span | Right value | Extra |")
    print("| --- | --- |" + " ---: |" * 6)
    for name in ("recognizers_en", "recognizers_es"):
        with (data / "general" / name / "test.jsonl").open(encoding="utf-8") as file:
            rows = [json.loads(line) for line in file]
        rows = select_development_rows(rows) if development else rows
        for task in DEVELOPMENT_TASKS if development else TEST_TASKS:
            total = sum((score_row(row) for row in rows if row["task"] == task), Counter[str]())
            rates = [f"{total[k] / total['entities']:.1%}" for k in ("found", "exact", "correct")]
            cells = [name, task, total["rows"], total["entities"], *rates, total["extra"]]
            print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds general/")
    parser.add_argument(
        "--development", action="store_true", help="score the rows that are for tuning instead"
    )
    main(**vars(parser.parse_args()))
