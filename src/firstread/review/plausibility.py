"""Reject a reviewer's value that is probably a typing error."""

from datetime import date, timedelta

from firstread.schema.outputs import Value
from firstread.schema.questions import Date, Duration, Extraction, Number, Text
from firstread.text.units import get_unit_matcher
from firstread.text.values import find_candidates

# The largest plausible quantity of each dimension that cannot be negative, by pint unit.
_MAXIMUM_BY_UNIT = {"meter": 3.0, "liter": 100.0, "kilogram": 700.0, "year": 130.0}
_EARLIEST_DATE = "1895"
_RELATIVE_DATE_HORIZON = timedelta(days=3653)


def check_plausibility(value: Value, question: Extraction, report: str) -> None:
    """Raise `ValueError` if `value` is outside its plausible range and is not in `report`."""
    if isinstance(question, Text):
        return
    if isinstance(question, Date):
        cause = _find_date_problem(str(value), question)
    else:
        cause = _find_quantity_problem(float(value), question)
    if cause and not any(
        value in (candidate.value, candidate.alternative)
        for candidate in find_candidates(report, question)
    ):
        raise ValueError(f"{cause}, and the report does not state it")


def _find_date_problem(value: str, question: Date) -> str | None:
    """ISO dates compare as text, and a year or a month sorts before each of its days."""
    # With a `reference`, "in 6 months" is a valid answer that lies in the future.
    horizon = _RELATIVE_DATE_HORIZON if question.reference else timedelta()
    if value > (date.today() + horizon).isoformat():
        return "it is too far in the future" if horizon else "it is in the future"
    return f"it is before {_EARLIEST_DATE}" if value < _EARLIEST_DATE else None


def _find_quantity_problem(value: float, question: Number | Duration) -> str | None:
    if question.unit is None:
        return None
    for unit, maximum in _MAXIMUM_BY_UNIT.items():
        if scale := get_unit_matcher(question.unit).get_scale(unit):
            if value > scale(maximum):
                return f"it is over {scale(maximum):,.0f} {question.unit}"
            return "it is negative" if value < 0 else None
    return None
