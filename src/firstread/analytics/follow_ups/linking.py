"""Give each step of one patient's recommendations its window, its links and its status."""

import datetime
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import NamedTuple

from dateutil.parser import parse as parse_date
from dateutil.relativedelta import relativedelta

from firstread.analytics.follow_ups.extracting import (
    ReportSummary,
    Statement,
    Topic,
)
from firstread.analytics.follow_ups.matching import Matcher
from firstread.analytics.follow_ups.removals import (
    find_removed_statements,
    list_assigned_rows,
    list_removed_rows,
    list_resolved_rows,
)
from firstread.analytics.follow_ups.rows import (
    Derivation,
    FollowUp,
    Status,
    apply_state,
    flag_changed_recommendation,
    hash_recommendation,
)
from firstread.analytics.follow_ups.timeline import (
    UNDATED,
    DatedReport,
    Links,
    Timeline,
    Window,
    parse_day,
)
from firstread.schema.questions import Date
from firstread.schema.recommendations import Interval
from firstread.schema.task import FollowUpSettings
from firstread.storage.follow_up_actions import ActionLog, compute_state
from firstread.storage.follow_ups import ReportKey, TimelineRecord
from firstread.text.patterns import compile_words
from firstread.text.values import find_candidates

_DAYS_PER_MONTH = 365.25 / 12
_MAX_MONTHS = 1200
_MIN_SURVEILLANCE_DAYS = 21
_SURVEILLANCE = compile_words(
    r"resol\w+|clear(?:ing|ance)|stabilit\w+|estabilidad|healing|surveillance|interval"
    r"|short[ -]term|(?:after|following) (?:\w+ ){0,3}(?:treatment|therapy|antibiotics)"
)
_STATED_DATE = Date(instructions="due date")
_YEAR = re.compile(r"\b20\d\d\b")
_LAST_DAY = datetime.datetime(2000, 12, 31)
"""Completes a year or a month to its last day."""
_DEADLINE = compile_words(r"by|before|prior to|no later than|antes")
_OUT_OF_SCOPE_MESSAGE = "The text was not recognized as English or Spanish."


class _Step(NamedTuple):
    """One examination of a recommendation."""

    interval: Interval | None
    is_repeat: bool
    """Whether `interval` is counted from the previous examination, instead of from the report."""


class _PreviousStep(NamedTuple):
    report: DatedReport
    """The report that completed it, or else the recommending one."""
    months: float
    day: int
    """The day from which a repeat is counted."""


@dataclass(frozen=True)
class Linker:
    matcher: Matcher
    settings: FollowUpSettings
    action_log: ActionLog
    has_ids: bool
    earlier_versions: Mapping[ReportKey, Sequence[ReportSummary]]
    """The summaries of the texts that each report had before an amendment, the newest first."""

    def link_reports(self, reports: Sequence[DatedReport], as_of: datetime.date) -> list[FollowUp]:
        """Return the rows of one patient's `reports`, which must be in date order."""
        rows: list[FollowUp] = []
        timeline, seen, occurrences = None, set[object](), Counter[str]()

        def create_key(record: TimelineRecord, statement: Statement | None) -> str:
            digest = hash_recommendation(record, statement, self.has_ids)
            occurrences[digest] += 1
            return f"{digest}-{occurrences[digest]}"

        current_reports = [report for report in reports if not report.record.is_withdrawn]
        for report in current_reports:
            record, summary = report.record, report.summary
            if summary.error or ("out_of_scope" in summary.flags and not summary.recommendations):
                row = FollowUp(
                    Derivation(record, caveat_day=0),
                    key := create_key(record, None),
                    *(record.id, record.patient, record.date),
                    evidence=summary.error or _OUT_OF_SCOPE_MESSAGE,
                    review="unreadable_report",
                )
                rows.append(apply_state(row, compute_state(self.action_log.get_history(key))))
            for statement in summary.recommendations:
                timeline = timeline or Timeline(self.matcher, current_reports, as_of.toordinal())
                duplicate_keys = {(statement, key) for key in _list_duplicate_keys(record)}
                if seen.isdisjoint(duplicate_keys):
                    key = create_key(record, statement)
                    rows += self._link_statement(key, statement, report, timeline)
                seen |= duplicate_keys
        rows = [flag_changed_recommendation(row, rows, self.action_log) for row in rows]
        current_count = len(rows)
        # A generated id is a row number, so another text under it is not an amendment.
        has_actions = self.has_ids and self.action_log.by_token
        if has_actions:
            rows += list_assigned_rows((r.record for r in reports), rows, self.action_log)
        removed = [
            (report.record, statement)
            for report in reports
            for statement in find_removed_statements(
                report.summary,
                self.earlier_versions.get((report.record.id, report.record.patient_key), ()),
            )
        ]
        rows += list_removed_rows(removed, rows, self.action_log, self.has_ids) if removed else ()
        if has_actions:
            rows += list_resolved_rows((r.record for r in reports), rows, self.action_log)
        if len(rows) > current_count:
            rows.sort(key=lambda row: (not row.date, row.date or "", row.id))
        return rows

    def _link_statement(
        self, key_prefix: str, statement: Statement, source: DatedReport, timeline: Timeline
    ) -> Iterator[FollowUp]:
        """Yield its row. In a schedule, each step that is done adds the next, with its assignee."""
        record, topic = source.record, statement.topic
        gaps = {
            "no_patient": not record.patient,
            "no_date": not record.date,
            "future_date": timeline.as_of < source.day < UNDATED,
        }
        caveats = {
            "doubtful_recommendation": statement.needs_review,
            "out_of_scope": "out_of_scope" in source.summary.flags,
            "incomplete_recommendation": not (topic.modalities and topic.regions),
        }
        reasons = {reason for reason, applies in (gaps | caveats).items() if applies}
        caveat_day = 0 if reasons else timeline.repeat_days.get(record.id)
        if record.id in timeline.repeat_days:
            reasons.add("repeated_id")
        previous: _PreviousStep | None = None
        start_day, assignee = 0, None
        for number, (step, next_step) in enumerate(_iterate_steps(statement), start=1):
            key, interval = f"{key_prefix}-{number}", step.interval
            state = compute_state(self.action_log.get_history(key), assignee)
            assignee = state.assignee
            timing = interval
            if not (interval or previous):
                timing = _find_stated_date(statement.evidence, source.day)
            window = self._compute_window(
                statement, source, _Step(timing, step.is_repeat), previous
            )
            status: Status | None = "optional" if statement.is_conditional else None
            links, closer = Links(), None
            if window and not (status or any(gaps.values())):
                links = timeline.find_links(statement, source, window, state.rejected_report_ids)
                closer = min(
                    filter(None, (links.examination, links.update)),
                    key=attrgetter("day"),
                    default=None,
                )
                is_late = timeline.as_of > window.due + self.settings.grace_days
                status = "done" if closer else "overdue" if is_late else "pending"
            if previous and not interval:
                links.add_doubt("unknown_period", previous.report)
            has_due_date = window and (timing or not statement.is_conditional)
            doubts = {reason: report.record for reason, report in links.doubts.items()}
            closing_record = closer.record if closer else None
            if closer and closer is links.update and _is_retraction(closer, topic):
                # A retracted row is the last step of its schedule, so no other row gets the reason.
                reasons.add("retracted_by_addendum")
                caveat_day = closer.day if caveat_day is None else min(caveat_day, closer.day)
            row = FollowUp(
                Derivation(
                    *(record, statement.span, start_day, closing_record, doubts, caveat_day),
                    *(number, statement.step_count),
                    next_step and ("repeat" if next_step.is_repeat else "scheduled"),
                ),
                *(key, record.id, record.patient, record.date, topic.finding),
                topic.modalities[0] if topic.modalities else None,
                topic.regions[0] if topic.regions else None,
                round(interval.upper_months, 1) if interval else None,
                _format_day(window.due) if window and has_due_date else None,
                status,
                closer.record.id if closer else None,
                statement.evidence,
                ";".join(sorted(reasons if closer else reasons.union(doubts))) or None,
            )
            yield apply_state(row, state)
            has_next_step = not _ends_schedule(closer, links, topic) if closer else state.resolution
            is_dismissed = state.resolution and state.resolution.kind == "dismiss"
            if not (next_step and has_next_step) or (is_dismissed and next_step.is_repeat):
                return
            report = closer or source
            # A resolution applies on every day, so the next due date must not depend on `closer`.
            day = window.due if window and state.resolution else report.day
            previous = _PreviousStep(report, interval.upper_months if interval else 0, day)
            start_day = start_day if state.resolution else report.day

    def _compute_window(
        self,
        statement: Statement,
        source: DatedReport,
        step: _Step,
        previous: _PreviousStep | None,
    ) -> Window | None:
        if source.day == UNDATED:
            return None
        settings, interval = self.settings, step.interval
        day = previous.day if previous and step.is_repeat else source.day
        due_months = interval.upper_months if interval else settings.default_interval_months
        due, doubt_start, start = _add_months(day, due_months), day, day
        if interval and not interval.is_deadline:
            base = _add_months(day, previous.months) if previous and not step.is_repeat else day
            wait_days = _add_months(day, interval.lower_months) - base
            start = base + round(settings.earliest_fraction * wait_days)
            doubt_start = (base + start) // 2
        elif not interval and _SURVEILLANCE.search(statement.evidence):
            # Another modality is a work-up, which cannot come too early.
            own = source.describe_study().examination
            if self.matcher.covers_modality(statement.topic, own):
                start = min(day + _MIN_SURVEILLANCE_DAYS, due)
        first_day = previous.report.day + 1 if previous else day
        end = _add_months(due, settings.max_late_months)
        return Window(max(doubt_start, first_day), max(start, first_day), due, end)


def _iterate_steps(statement: Statement) -> Iterator[tuple[_Step, _Step | None]]:
    """Yield each step with the next one. There is no last one if a recurrence has no end."""
    scheduled = (_Step(interval, False) for interval in statement.intervals or (None,))
    repeats = (
        islice(repeat(_Step(each.interval, True)), each.repeat_count)
        for each in statement.recurrences
    )
    steps = chain(scheduled, *repeats)
    step: _Step | None = next(steps)
    while step:
        next_step = next(steps, None)
        yield step, next_step
        step = next_step


def _find_stated_date(evidence: str, day: int) -> Interval | None:
    """Return the time from `day` to a later date in `evidence`, as in "CT is due in July 2026"."""
    for candidate in find_candidates(evidence, _STATED_DATE) if _YEAR.search(evidence) else ():
        # A date may lack its day or its month, or may have two readings.
        dates = [str(date) for date in (candidate.value, candidate.alternative) if date]
        first = min(parse_day(f"{date}-01-01"[:10]) for date in dates)
        if first > day:
            last = max(parse_date(date, default=_LAST_DAY).toordinal() for date in dates)
            months = ((end - day) / _DAYS_PER_MONTH for end in (first, last))
            return Interval(next(months), next(months), bool(_DEADLINE.search(evidence)))
    return None


def _list_duplicate_keys(record: TimelineRecord) -> list[tuple[object, ...]]:
    """Return what a duplicate or an amended copy of `record` shares with it: its id or its day."""
    if not record.patient:
        return [(record.id, record.date, record.annotation_key)] if record.id else []
    return [key for key in (("id", record.id), ("date", record.date)) if key[1]]


def _ends_schedule(closer: DatedReport, links: Links, topic: Topic) -> bool:
    """Return whether the report that closed a step also gives the advice for the next one."""
    if links.update and links.update.day <= closer.day:
        return True
    later_topics = (r.topic for r in closer.summary.recommendations if not r.is_conditional)
    return any(
        (later.modalities[:1], later.regions[:1]) == (topic.modalities[:1], topic.regions[:1])
        and (later.finding == topic.finding or not (later.finding and topic.finding))
        for later in later_topics
    )


def _is_retraction(update: DatedReport, topic: Topic) -> bool:
    """Return whether `update` is a separate addendum with no new advice for the main region."""
    return "only_addendum" in update.summary.flags and not any(
        not statement.is_conditional and statement.topic.regions[:1] == topic.regions[:1]
        for statement in update.summary.recommendations
    )


@lru_cache(65_536)
def _add_months(day: int, months: float) -> int:
    """Whole months follow the calendar, and any other interval is rounded to days."""
    months = min(max(months, 0), _MAX_MONTHS)
    if months != int(months):
        return day + round(months * _DAYS_PER_MONTH)
    date: datetime.date = datetime.date.fromordinal(day) + relativedelta(months=int(months))
    return date.toordinal()


def _format_day(day: int) -> str:
    return datetime.date.fromordinal(day).isoformat()
