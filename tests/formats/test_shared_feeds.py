import json

import pytest

from scripts.score_feeds import find_mismatches


def test_each_feed_gives_its_expected_rows(run, data_directory, tmp_path):
    cases_directory = data_directory.parent / "cases"
    if not (cases_directory / "feeds.json").exists():
        pytest.skip("needs cases/feeds.json beside the public datasets")
    mismatches = {}
    for name, case in json.loads((cases_directory / "feeds.json").read_text()).items():
        output = tmp_path / f"{name}.csv"
        run("label", cases_directory / "feeds" / name, "--task", case["task"], "-o", output)
        mismatches[name] = find_mismatches(output, case["expected"])
    assert mismatches
    assert {name: found for name, found in mismatches.items() if found} == {}
