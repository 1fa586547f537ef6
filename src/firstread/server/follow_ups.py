"""The service and the HTTP routes of the Follow-ups view."""

import datetime
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from starlette.responses import Response
from starlette.routing import Route

from firstread.analytics.follow_ups.building import WorklistBuilder
from firstread.analytics.follow_ups.rows import COLUMN_TYPES
from firstread.analytics.follow_ups.tracking import check_has_reports
from firstread.analytics.follow_ups.worklist import Worklist
from firstread.formats.writers import write_csv
from firstread.schema.errors import InputError
from firstread.server.follow_up_messages import (
    ActionRequest,
    ListRequest,
    ReportRequest,
    RowRequest,
    RowView,
    get_reference,
    serialize_row,
)
from firstread.server.routes import JsonObject, create_route
from firstread.storage.annotations import AnnotationStore
from firstread.storage.follow_ups import list_empty_fields
from firstread.storage.store import Store, open_finished_store

PAGE_SIZE = 50
_POLL_SECONDS = 0.4
_EXPOSED_QUESTIONS = {"follow_up_months", "follow_up_exam"}
"""The questions of the task `follow-up` whose answers a timeline shows."""
_EMPTY_FIELD_NOTICES = {
    "patient": "This output has no patient ids, so no later examination can be linked. Run"
    " firstread label again with --patient-column and the name of that column.",
    "date": "This output has no dates, so nothing can be overdue. Run firstread label again with"
    " --date-column and the name of that column, or with --date-order if the dates are ambiguous.",
}
_PAST_DATE_NOTICE = (
    "This list is as of {}, so it ignores later reports. Clear As of to see today's list."
)
_CHANGED_ROW_MESSAGE = "Nothing was saved, because this row has changed. Check it, and try again."


def create_follow_up_routes(output_path: Path) -> list[Route]:
    service = _FollowUpService(output_path)
    return [
        create_route("follow-ups/list", ListRequest, service.list_rows),
        create_route("follow-ups/download", ListRequest, service.download_rows),
        create_route("follow-ups/row", RowRequest, service.describe_row),
        create_route("follow-ups/report", ReportRequest, service.get_report),
        create_route("follow-ups/act", ActionRequest, service.save_action),
    ]


class _NotReadyError(InputError):
    """The worklist of the current run is still being built."""


class _FollowUpService:
    """Handles the view's requests for one output. It is thread-safe.

    The first request starts to build the worklist, and so does the first one after each new run.
    """

    _builder: WorklistBuilder | None = None

    def __init__(self, output_path: Path) -> None:
        self._output_path, self._lock = output_path, threading.Lock()
        self._notices: list[str] = []

    def list_rows(self, request: ListRequest) -> JsonObject:
        """Return a page of rows or, until the worklist is built, the progress."""
        try:
            return self._list_page(request)
        except _NotReadyError:
            builder = self._builder
        if builder:
            builder.join(_POLL_SECONDS)
        return {"notices": self._notices, "progress": builder.progress._asdict() if builder else {}}

    def _list_page(self, request: ListRequest) -> JsonObject:
        with self._open_worklist() as (store, worklist):
            entries, counts = worklist.select_entries(request.create_filter())
            page = min(request.page, max(1, -(-len(entries) // PAGE_SIZE)))
            page_entries = entries[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
            rows = worklist.load_rows(store, page_entries, request.as_of)
            today = datetime.date.today()
            as_of = request.as_of or today
            notices = [*self._notices, *worklist.warnings]
            return {
                "notices": [*notices, *[_PAST_DATE_NOTICE.format(as_of)] * (as_of < today)],
                "as_of": as_of.isoformat(),
                "counts": counts,
                "assignees": worklist.list_assignees(),
                "page": page,
                "page_size": PAGE_SIZE,
                "rows": list(map(serialize_row, rows)),
            }

    def download_rows(self, request: ListRequest) -> Response:
        """Return the rows of every page as CSV."""
        with open_finished_store(self._output_path) as store:
            with self._lock:
                worklist = self._update_worklist(store)
                entries, _ = worklist.select_entries(request.create_filter())
            # This takes as long as linking, so other requests must not wait for it.
            rows = worklist.load_rows(store, entries, request.as_of)
        write_csv(file := io.StringIO(newline=""), COLUMN_TYPES, (row.cells for row in rows))
        return Response(file.getvalue(), media_type="text/csv")

    def describe_row(self, request: RowRequest) -> JsonObject:
        with self._open_worklist() as (store, worklist):
            view = _find_row(store, worklist, request)
            if _EXPOSED_QUESTIONS.intersection(store.get_metadata().task.questions):
                keys = [report.record.annotation_key for report in view.timeline.reports]
                self._annotation_store.save_exposures(request.reviewer, keys)
            return view.serialize_view(store)

    def get_report(self, request: ReportRequest) -> JsonObject:
        with self._open_worklist() as (store, worklist):
            view = _find_row(store, worklist, request)
            for report in view.timeline.reports:
                if get_reference(report) == request.reference:
                    return view.serialize_text(store, report)
        raise InputError("A newer run has amended or removed this report. Open the row again.")

    def save_action(self, request: ActionRequest) -> JsonObject:
        """Store the action if the row is still as the reviewer saw it, and return the new row."""
        with self._open_worklist() as (store, worklist):
            if request.token not in worklist.action_log.by_token:
                view = _find_row(store, worklist, request)
                is_current = view.version == request.version
                if not (is_current and view.log.append_action(view.create_action(request))):
                    raise InputError(_CHANGED_ROW_MESSAGE)
                worklist.load_new_actions(store)
            return _find_row(store, worklist, request).serialize_view(store)

    @cached_property
    def _annotation_store(self) -> AnnotationStore:
        return AnnotationStore(self._output_path)

    @contextmanager
    def _open_worklist(self) -> Iterator[tuple[Store, Worklist]]:
        with open_finished_store(self._output_path) as store, self._lock:
            yield store, self._update_worklist(store)

    def _update_worklist(self, store: Store) -> Worklist:
        """Return the worklist of `store`, or start to build it. The caller must hold the lock."""
        builder = self._builder
        # This is read first, since the thread may finish between two of the checks.
        is_building = builder and builder.is_alive()
        if builder and builder.worklist and builder.worklist.revision == store.revision:
            builder.worklist.load_new_actions(store)
            return builder.worklist
        if builder and builder.error:
            # The next request tries again.
            self._builder = None
            raise builder.error
        if not is_building:
            check_has_reports(store, self._output_path)
            self._notices = [_EMPTY_FIELD_NOTICES[name] for name in list_empty_fields(store)]
            self._builder = WorklistBuilder(self._output_path)
            self._builder.start()
        raise _NotReadyError("The list had to be computed again. Check it, and try again.")


def _find_row(store: Store, worklist: Worklist, request: RowRequest) -> RowView:
    if timeline := worklist.find_timeline(store, request.key, request.as_of):
        for row in timeline.rows:
            if row.key == request.key:
                return RowView(row, timeline, worklist.action_log)
    raise InputError("This row is no longer in the list. A newer run may have amended its report.")
