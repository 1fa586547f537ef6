"""Build an output's worklist in a thread, while `firstread label` may run on that output."""

import logging
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from firstread.analytics.follow_ups.tracking import Tracking, TrackingRequest
from firstread.analytics.follow_ups.worklist import Worklist
from firstread.schema.errors import FirstreadError, OutputError
from firstread.storage.database import lock_run
from firstread.storage.follow_up_actions import ActionLog
from firstread.storage.store import Store, open_finished_store

Stage = Literal["loading", "extracting", "waiting", "linking"]
"""`waiting` is for a run that holds the store's run lock."""

_logger = logging.getLogger("firstread.server")


class Progress(NamedTuple):
    stage: Stage
    completed_count: int = 0
    total_count: int = 0


class _CancelledError(Exception):
    """The process is exiting, or a run has replaced the records."""


class WorklistBuilder(threading.Thread):
    """It ends with a `worklist` or an `error`, or with neither if a run replaced the records."""

    def __init__(self, output_path: Path) -> None:
        # A daemon thread could be stopped inside the model's native code, and abort the process.
        super().__init__(name="follow-up worklist", daemon=False)
        self._output_path = output_path
        self.progress = Progress("loading")
        self.worklist: Worklist | None = None
        self.error: FirstreadError | None = None

    def run(self) -> None:
        try:
            with suppress(_CancelledError), open_finished_store(self._output_path) as store:
                self.worklist = self._build_worklist(store)
        except FirstreadError as error:
            self.error = error
        except Exception as error:
            # The exception's message may quote a report, so only its type and traceback are logged.
            frames = "".join(traceback.format_tb(error.__traceback__))
            _logger.error("Follow-up tracking failed with %s\n%s", type(error).__name__, frames)
            self.error = OutputError("Follow-up tracking failed. The server's log has the cause.")

    def _build_worklist(self, store: Store) -> Worklist:
        path, revision = self._output_path, store.revision
        settings = store.get_metadata().task.follow_ups
        tracking = Tracking(store, TrackingRequest([path]), settings, ActionLog(path))

        def check_revision() -> None:
            if store.revision != revision:
                raise _CancelledError

        # Extraction can take many minutes, so it locks out a run only while it commits.
        @contextmanager
        def lock_writes() -> Iterator[None]:
            with lock_run(path, on_wait=partial(self._set_progress, "waiting")):
                check_revision()
                yield

        store.database.commit()
        tracking.extract_statements(partial(self._set_progress, "extracting"), lock_writes)
        store.database.execute("BEGIN")
        check_revision()
        return Worklist(store, tracking, partial(self._set_progress, "linking"))

    def _set_progress(self, stage: Stage, completed_count: int = 0, total_count: int = 0) -> None:
        if not threading.main_thread().is_alive():
            raise _CancelledError
        self.progress = Progress(stage, completed_count, total_count)
