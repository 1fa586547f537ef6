"""An annotation is blind only if its reviewer had not been shown the model's answers."""

import pytest

from firstread.formats.labels import read_cases
from firstread.review.dataset import open_annotated_source
from firstread.storage.annotations import AnnotationStore
from tests.review.client import OUTPUT, ReviewClient
from tests.review.scripted import FINDINGS, label_rows

ROWS = [("a", "A nodule."), ("b", "Clear.")]


def label_all_cases(reviewer, mode, option_index):
    """Answer `nodule` in every pending case, and return the ids."""
    client, ids = ReviewClient(reviewer, mode, "nodule"), []
    while client.open_case().case:
        ids.append(client.submit_answers(nodule=option_index).record_id)
    return sorted(ids)


def read_sample():
    """Return the `nodule` labels by id, and whether the source warns of bias."""
    source = open_annotated_source(OUTPUT, FINDINGS, "sample")
    cases = read_cases(source, FINDINGS.questions)
    labels = dict(zip(cases.ids, cases.labels["nodule"].tolist(), strict=True))
    return labels, "1 sampled case are excluded" in str(source.sampling_warnings)


def test_an_exposed_case_is_reported_and_waits_for_another_reviewer():
    label_rows(ROWS)
    ReviewClient("READER A").open_case("a")
    assert label_all_cases("Reader A", "sample", 1) == ["a", "b"]
    assert read_sample() == ({"b": 1}, True)
    assert label_all_cases("Reader B", "sample", 0) == ["a"]
    assert read_sample() == ({"a": 0, "b": 1}, False)


def test_an_exposure_leaves_earlier_labels_blind_but_not_their_corrections():
    label_rows(ROWS[:1])
    client = ReviewClient(mode="sample").open_case().submit_answers(nodule=0)
    AnnotationStore(OUTPUT).save_exposures(
        "A", [bytes.fromhex(client.case["record"]["annotation_key"]), None]
    )
    client.submit_answers(nodule=1)
    assert read_sample() == ({"a": 0}, False)


@pytest.mark.parametrize(("reviewer", "expected_count"), [("A", 1), ("B", 3)])
def test_an_audit_excludes_every_record_with_an_exposed_text(reviewer, expected_count):
    label_rows([*ROWS, ("copy", "A nodule.")])
    client = ReviewClient("A").open_case("a")
    label_all_cases(reviewer, "audit", 1)
    quality = client.get_quality()
    assert quality["audit"]["by_answer"]["total_count"] == expected_count
    assert quality["progress"]["audit"] == {"complete_count": 0, "partial_count": expected_count}
    assert quality["progress"]["exposed_audit_count"] == 3 - expected_count
