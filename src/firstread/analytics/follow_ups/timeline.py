"""Find the reports of one patient that close a recommendation, or that put its link in doubt.

A `Timeline` groups the later reports by what they cover or state. A recommendation is compared
once with each group, and bisects its dates, so a long history does not take quadratic time.
"""

import datetime
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import NamedTuple

from firstread.analytics.follow_ups.extracting import (
    ReportSummary,
    Statement,
    Topic,
    describe_exam_name,
)
from firstread.analytics.follow_ups.matching import CLOSES, Doubt, Matcher, Study, Update, Verdict
from firstread.analytics.follow_ups.scope import find_scope
from firstread.storage.follow_ups import TimelineRecord

_MAX_COMPARED_REPORTS = 16
UNDATED = datetime.date.max.toordinal()
"""The day of a report without a date, which sorts last."""
_NAME_SEPARATOR = re.compile(r"[;,+&/]| and | y ", re.IGNORECASE)
_get_day = attrgetter("day")


@dataclass(slots=True)
class DatedReport:
    record: TimelineRecord
    summary: ReportSummary
    day: int = field(init=False)
    """The date's ordinal."""

    def __post_init__(self) -> None:
        self.day = parse_day(self.record.date) if self.record.date else UNDATED

    def is_version_of(self, other: "DatedReport") -> bool:
        """Return whether both are one report: by their id, or by their day and text."""
        first, second = self.record, other.record
        is_copy = first.date == second.date and first.annotation_key == second.annotation_key
        return is_copy or bool(first.id and first.id == second.id)

    def describe_study(self) -> Study:
        summary, exam = self.summary, self.record.exam
        doubt: Doubt | None = None
        if summary.error or "out_of_scope" in summary.flags:
            doubt = "unreadable_examination"
        elif summary.is_incomplete or not summary.flags.isdisjoint(("no_result", "only_addendum")):
            doubt = "incomplete_examination"
        examination = summary.examination or describe_exam_name(exam)
        # "CT head, XR chest" does not include a CT of the chest.
        if min(map(len, examination)) > 1 and _NAME_SEPARATOR.search(exam or ""):
            doubt = doubt or "unknown_examination"
        scope = find_scope(summary.title or exam or "")
        return Study(examination, scope, doubt, summary.unassessed_sites)


class Window(NamedTuple):
    """Ordinals of days. An examination from `start` to `end` closes the recommendation."""

    doubt_start: int
    """An examination before this is far too early, and is ignored."""
    start: int
    due: int
    end: int


@dataclass(slots=True)
class Links:
    examination: DatedReport | None = None
    """The first examination that closes the recommendation."""
    update: DatedReport | None = None
    """The first report that cancels or replaces it."""
    doubts: dict[str, DatedReport] = field(default_factory=dict)
    """The first report that gives each reason for review."""

    def add_doubt(self, reason: str, report: DatedReport) -> None:
        self.doubts[reason] = _select_earlier(self.doubts.get(reason), report)


class Timeline:
    """One patient's reports up to the day `as_of`, with the undated ones last."""

    def __init__(self, matcher: Matcher, reports: Sequence[DatedReport], as_of: int) -> None:
        self._matcher, self.as_of = matcher, as_of
        self._reports = [report for report in reports if not as_of < report.day < UNDATED]
        self._groups_by_topic: dict[Topic, list[tuple[Verdict, bool, list[DatedReport]]]] = {}
        self.repeat_days: dict[str, int] = {}
        """For each id with several texts or dates, the day of the second, or 0 if undated."""
        first_versions: dict[str, object] = {}
        for day, record in sorted(
            ((r.day % UNDATED, r.record) for r in reports), key=itemgetter(0)
        ):
            version = day, record.annotation_key
            if record.id and first_versions.setdefault(record.id, version) != version:
                self.repeat_days.setdefault(record.id, day)

    @cached_property
    def _groups(self) -> dict[Study | Update, list[DatedReport]]:
        groups: dict[Study | Update, list[DatedReport]] = defaultdict(list)
        for report in self._reports:
            summary, study = report.summary, report.describe_study()
            groups[study].append(report)
            is_addendum = "only_addendum" in summary.flags
            statements = [(True, each) for each in summary.cancellations]
            statements += ((False, r) for r in summary.recommendations if not r.is_conditional)
            for is_cancellation, each in statements:
                details = (bool(each.intervals), each.reference, is_addendum, each.needs_review)
                groups[Update(each.topic, study, is_cancellation, *details)].append(report)
        return groups

    def _list_groups(self, topic: Topic) -> list[tuple[Verdict, bool, list[DatedReport]]]:
        """Return the verdict and the reports of each related group, and whether it is a study."""
        if topic not in self._groups_by_topic:
            related = self._groups_by_topic[topic] = []
            for key, reports in self._groups.items():
                if isinstance(key, Study):
                    related.append((self._matcher.compare_study(topic, key), True, reports))
                else:
                    related.append((self._matcher.compare_update(topic, key), False, reports))
            related[:] = [group for group in related if group[0]]
        return self._groups_by_topic[topic]

    def find_links(
        self,
        statement: Statement,
        source: DatedReport,
        window: Window,
        rejected_ids: Collection[str],
    ) -> Links:
        """The reports with `rejected_ids` are ignored, since a reviewer has rejected their link."""
        links = Links()
        for group_verdict, is_study, reports in self._list_groups(statement.topic):
            if reports[-1].day == UNDATED and not reports[-1].is_version_of(source):
                links.add_doubt("undated_examination", reports[-1])
            closer: DatedReport | None = None
            if is_study:
                verdicts = self._check_studies(statement, source, reports, window, group_verdict)
            else:
                later = _select_days(reports, source.day, UNDATED - 1)
                verdicts = ((r, _check_update(statement, source, r, group_verdict)) for r in later)
            for report, verdict in verdicts:
                if report.record.id in rejected_ids:
                    continue
                if verdict == CLOSES:
                    closer = report
                elif verdict:
                    links.add_doubt(verdict, report)
                # No later report of the group can say more.
                if verdict == group_verdict:
                    break
            if closer and is_study:
                links.examination = _select_earlier(links.examination, closer)
            elif closer:
                links.update = _select_earlier(links.update, closer)
        return links

    def _check_studies(
        self,
        statement: Statement,
        source: DatedReport,
        reports: Sequence[DatedReport],
        window: Window,
        verdict: Verdict,
    ) -> Iterator[tuple[DatedReport, Verdict]]:
        """Refine the `verdict` of a group by each report's date and content, in date order."""

        def select_others(first: int, last: int) -> Iterator[DatedReport]:
            return (r for r in _select_days(reports, first, last) if not r.is_version_of(source))

        if verdict != CLOSES:
            yield from ((report, verdict) for report in select_others(window.start, window.end))
            return
        for report in select_others(window.doubt_start, window.start - 1):
            yield report, "early_examination"
        for report in select_others(window.start, window.end):
            yield report, self._check_closer(statement, source, report)
        for report in select_others(window.end + 1, UNDATED - 1):
            yield report, "late_examination"

    def _check_closer(
        self, statement: Statement, source: DatedReport, report: DatedReport
    ) -> Verdict:
        """Check a report that is in the window, and whose examination covers the main region."""
        if _may_be_copy(statement, source, report):
            return "possible_duplicate"
        # Without times, only a change of modality shows which of one day's examinations came later.
        if report.day == source.day:
            own = source.describe_study().examination
            if not own.modalities or self._matcher.covers_modality(statement.topic, own):
                return "same_day_examination"
        return CLOSES if self._covers_regions(statement.topic, report) else "other_site"

    def _covers_regions(self, topic: Topic, report: DatedReport) -> bool:
        """Return whether the examinations of the report's day cover each region of `topic`."""
        # For a finding of one organ, "abdomen and pelvis" is only the protocol's usual name.
        if len(topic.regions) == 2 and topic.scope.sites:
            return True
        return all(
            any(
                is_study and verdict == CLOSES and _select_days(reports, report.day, report.day)
                for verdict, is_study, reports in self._list_groups(
                    topic._replace(regions=(region,))
                )
            )
            for region in topic.regions[1:]
        )


def _check_update(
    statement: Statement, source: DatedReport, report: DatedReport, verdict: Verdict
) -> Verdict:
    is_addendum = "only_addendum" in report.summary.flags
    if report.day == source.day:
        # Of one day's reports, only an addendum is known to be the later one.
        if not is_addendum or "only_addendum" in source.summary.flags:
            return None
    elif report.is_version_of(source) and not is_addendum:
        return None
    # A report that repeats the statement does not end it, and may have no row of its own.
    return None if statement in report.summary.recommendations else verdict


def _may_be_copy(statement: Statement, source: DatedReport, report: DatedReport) -> bool:
    """Return whether `report` may be `source` again, under another id and date."""
    if report.record.annotation_key == source.record.annotation_key:
        # Annual screening repeats a template word for word.
        return not statement.intervals
    is_repeated = any(r.evidence == statement.evidence for r in report.summary.recommendations)
    return is_repeated and "has_addendum" in report.summary.flags


def _select_days(reports: Sequence[DatedReport], first: int, last: int) -> Sequence[DatedReport]:
    """Return the first `reports` from the day `first` to `last`.

    The limit on their number can only leave a row open, never close one.
    """
    start = bisect_left(reports, first, key=_get_day)
    end = bisect_right(reports, last, start, key=_get_day)
    return reports[start : min(end, start + _MAX_COMPARED_REPORTS)]


def _select_earlier(first: DatedReport | None, second: DatedReport) -> DatedReport:
    return min(filter(None, (first, second)), key=lambda report: (report.day, report.record.id))


def parse_day(date: str) -> int:
    return datetime.date.fromisoformat(date).toordinal()
