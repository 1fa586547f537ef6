"""The review server's checks on values, ids and the output file."""

from datetime import date, timedelta

import pytest

from firstread.review.plausibility import check_plausibility
from firstread.runs.output import rewrite_output
from firstread.schema.questions import Date, Duration, Number
from tests.review.client import OUTPUT, ApiError, ReviewClient
from tests.review.pages import list_labels
from tests.review.scripted import MIXED, label_rows

SIZE, PRIOR = Number(instructions="Size?", unit="mm"), Date(instructions="Prior study?")
NEXT_YEAR = (date.today() + timedelta(days=365)).isoformat()


@pytest.mark.parametrize(
    ("value", "question", "cause"),
    [
        (-5.0, SIZE, "negative"),
        (12000.0, SIZE, "over 3,000 mm"),
        (-1.0, Number(instructions="Volume?", unit="mL"), "negative"),
        (-3.0, Duration(instructions="Interval?", unit="months"), "negative"),
        (2024.0, Duration(instructions="Interval?", unit="months"), "over 1,560 months"),
        ("2099-01-05", PRIOR, "future"),
        (NEXT_YEAR, PRIOR, "future"),
        ("1024-03", PRIOR, "before 1895"),
        ("2099", Date(instructions="Due?", reference="date"), "future"),
    ],
)
def test_an_implausible_value_is_rejected(value, question, cause):
    with pytest.raises(ValueError, match=cause):
        check_plausibility(value, question, "Nodules of 3-5 mm. Follow up in 3 months.")


def test_signed_stated_and_relative_values_are_plausible():
    for value, question, report in (
        (-40.0, Number(instructions="Attenuation?", unit="HU"), ""),
        (-2.5, Number(instructions="T-score?"), ""),
        (0.0, SIZE, ""),
        (-2.0, SIZE, "Ulnar variance is -2 mm."),
        (date.today().isoformat(), PRIOR, ""),
        (NEXT_YEAR, PRIOR, f"The next study is booked for {NEXT_YEAR}."),
        (NEXT_YEAR, Date(instructions="Due?", reference="date"), ""),
    ):
        assert check_plausibility(value, question, report) is None


def test_the_server_stores_no_answer_of_a_request_with_an_implausible_value():
    label_rows([("a", "A nodule of 4 mm.")], MIXED)
    with pytest.raises(ApiError, match="400: That value is not saved: it is negative"):
        ReviewClient().open_case().submit_answers(nodule=1, size={"text": "-0.5 cm"})
    assert list_labels() == []


def test_an_exact_id_precedes_ids_in_another_letter_case():
    label_rows([("AB", "One."), ("ab", "Two.")])
    client = ReviewClient()
    assert [client.open_case("ab").record_id for _ in range(3)] == ["ab", "AB", "ab"]


def test_an_edited_or_deleted_output_is_not_current():
    label_rows([("a", "Clear.")])
    client, content = ReviewClient(), OUTPUT.read_bytes()
    assert client.post_json("output") == {"is_output_current": True}
    OUTPUT.write_bytes(content[:-9])
    assert client.post_json("output") == {"is_output_current": False}
    OUTPUT.unlink()
    assert rewrite_output(OUTPUT)
    assert OUTPUT.read_bytes() == content
