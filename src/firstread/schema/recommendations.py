"""What one report states about follow-up imaging. Offsets refer to its normalized text."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Modality = Literal["CT", "MR", "US", "XR", "MG", "PET", "NM"]
Region = Literal["head", "neck", "chest", "heart", "breast", "abdomen", "pelvis", "spine", "limb"]

MIN_ACCEPTED_PROBABILITY = 0.85
"""A statement with a lower probability needs review."""


class Interval(NamedTuple):
    """The time from the report to the follow-up. The ends are equal unless it is a range."""

    lower_months: float
    upper_months: float
    is_deadline: bool = False
    """True for "within 4 weeks", where no examination is too early."""


class Recurrence(NamedTuple):
    """Examinations that each follow the previous one by `interval`, as in "annual CT"."""

    interval: Interval | None
    """None if the period is not stated, as in "serial CT", or cannot be computed."""
    repeat_count: int | None
    """The number of examinations after the steps before it. None if it has no stated end."""


class Examination(NamedTuple):
    """What an examination covers. A tuple is empty if its name does not say."""

    modalities: tuple[Modality, ...] = ()
    regions: tuple[Region, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class FollowUpStatement:
    span: tuple[int, int]
    evidence: str
    finding: str | None = None
    """The catalogue's name of the finding that it is for, such as "lung nodule".

    If that name is uncertain, a recommendation has the report's own words instead, or None.
    """
    is_finding_ambiguous: bool = False
    """Whether it may be for another of the report's findings."""
    modalities: tuple[Modality, ...] = ()
    """The first choice, and then its alternatives, as in "CT or MRI"."""
    regions: tuple[Region, ...] = ()
    """The main region, and then the others of a request such as "CT of the abdomen and pelvis"."""
    probability: float = 1.0
    """That the statement and its fields were read correctly."""

    @property
    def modality(self) -> Modality | None:
        return self.modalities[0] if self.modalities else None

    @property
    def region(self) -> Region | None:
        return self.regions[0] if self.regions else None

    @property
    def needs_review(self) -> bool:
        return self.probability < MIN_ACCEPTED_PROBABILITY


@dataclass(frozen=True, slots=True, kw_only=True)
class Recommendation(FollowUpStatement):
    """A request for imaging. One that names no modality asks to repeat the report's own."""

    request_probability: float = 1.0
    """That the report makes this request, whether or not its region and condition are right."""
    exam: str | None = None
    """The words that name the examination, or None for "follow-up is recommended"."""
    exam_span: tuple[int, int] | None = None
    interval: Interval | None = None
    """For a schedule, its first step."""
    interval_span: tuple[int, int] | None = None
    later_intervals: tuple[Interval, ...] = ()
    """The other steps of a schedule, such as "at 6, 12 and 24 months"."""
    recurrences: tuple[Recurrence, ...] = ()
    """What follows those steps. "Every 6 months for 2 years, then annually" has two."""
    is_conditional: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Cancellation(FollowUpStatement):
    """A statement that ends follow-up, such as "no further imaging is needed".

    `modalities` has only those that it names. Without any, it applies to every modality.
    """


@dataclass(frozen=True, slots=True)
class FollowUpStatements:
    """All that one report states about follow-up, in text order."""

    examination: Examination
    """The report's own examination."""
    recommendations: tuple[Recommendation, ...] = ()
    cancellations: tuple[Cancellation, ...] = ()
    retractions: tuple[Recommendation, ...] = ()
    """The recommendations that the report's own addendum retracts, and does not replace."""
    caveats: tuple[Literal["out_of_scope", "no_result"], ...] = ()
    """Why the report may have a recommendation that was not found, or be no examination at all."""
