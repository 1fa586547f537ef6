"""The review page's service and its HTTP routes."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import numpy as np
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from firstread.images.render import encode_png, render_scan
from firstread.images.scans import decode_unchanged_scan
from firstread.review.progress import compute_progress
from firstread.review.queues import ReviewQueues, compute_agreements, compute_audit
from firstread.runs.output import rewrite_output
from firstread.schema.errors import InputError
from firstread.schema.states import RenderedImage, View, hash_json
from firstread.server import http
from firstread.server.explore import create_explore_routes
from firstread.server.follow_ups import create_follow_up_routes
from firstread.server.review_messages import (
    AnnotateRequest,
    CaseSerializer,
    ImageRequest,
    NavigateRequest,
    RecordReference,
    ReviewerContext,
    UndoRequest,
    serialize_task,
)
from firstread.server.routes import JsonObject, RequestModel, create_route
from firstread.storage.annotations import AnnotationEvent, AnnotationStore
from firstread.storage.files import compute_checksum
from firstread.storage.store import Store, open_finished_store

_LEASE_SECONDS = 600
_SCAN_CACHE_SIZE = 3


def create_review_app(output_path: Path, seed: int, api_key: str | None) -> ASGIApp:
    """Return the app that serves every view of an output. Each view's module has its routes."""
    routes = [
        *_create_review_routes(output_path, seed),
        *create_follow_up_routes(output_path),
        *create_explore_routes(output_path, seed),
    ]
    app = Starlette(routes=routes)
    # This must run inside Starlette's error handler, which would log an exception's message.
    app.add_middleware(http.AccessMiddleware, api_key=api_key, metrics=http.ServerMetrics())
    return http.StaticFilesMiddleware(app, api_key, Path(__file__).with_name("static") / "review")


def _create_review_routes(output_path: Path, seed: int) -> list[Route]:
    service = _ReviewService(output_path, seed)
    return [
        create_route("run", RequestModel, service.describe_run),
        create_route("navigate", NavigateRequest, service.navigate_to_case),
        create_route("annotate", AnnotateRequest, service.save_annotations),
        create_route("undo", UndoRequest, service.undo_annotations),
        create_route("quality", RequestModel, service.compute_quality),
        create_route("output", RequestModel, service.get_output_status),
        create_route("write", RequestModel, lambda _: rewrite_output(output_path, force=True)),
        create_route("captions", ImageRequest, service.list_captions),
        create_route("image", ImageRequest, service.get_image),
    ]


class _ReviewService:
    """Handles the page's requests for one output. It is thread-safe.

    Another process may replace the run or append annotations at any time, so every request starts
    by checking for both. Each record that is opened is leased to its reviewer, so that concurrent
    reviewers get different cases.
    """

    def __init__(self, output_path: Path, seed: int) -> None:
        self._output_path, self._seed = output_path, seed
        self._lock, self._render_lock = threading.Lock(), threading.Lock()
        self._render_cached = lru_cache(_SCAN_CACHE_SIZE)(_render_images)
        # The file's modification time and size are only the cache key.
        self._checksum_cached = lru_cache(1)(lambda *_: compute_checksum(output_path))
        with open_finished_store(output_path) as store:
            self._annotation_store = AnnotationStore(output_path)
            self._load_queues(store)

    def describe_run(self, _: RequestModel) -> JsonObject:
        with self._open_current_store():
            return {
                "version": self._version,
                "output_name": self._output_path.name,
                "model": self._queues.metadata.model,
                "record_count": len(self._queues),
                "task": serialize_task(self._queues.metadata.task),
            }

    def navigate_to_case(self, request: NavigateRequest) -> JsonObject:
        with self._open_current_store(request.question) as store:
            if request.target:
                return self._build_view(store, request, self._require_index(request.target))
            after = self._find_index(request.after) if request.after else None
            if request.id is not None:
                index: int | None = self._find_index_by_id(request, request.id, after)
            elif request.is_backward:
                index = self._find_previous_index(request, after)
            else:
                index = self._find_next_index(request, after)
            return self._build_view(store, request, index)

    def save_annotations(self, request: AnnotateRequest) -> JsonObject:
        with self._open_current_store(request.question) as store:
            index, metadata = self._require_index(request.record), self._queues.metadata
            record = store.get_record(index)
            key, content = record.annotation_key, record.content
            if not (key and record.text_key and content):
                raise InputError("This record has no text or image, so it cannot be labelled.")
            if len({answer.question for answer in request.answers}) < len(request.answers):
                raise InputError("`answers` has more than one answer for the same question.")
            consensus = self._queues.resolver.get_consensus(key) if request.mode == "queue" else {}
            disputed = {name for name, entry in consensus.items() if entry.is_disputed}
            report = content if isinstance(content, str) else ""
            answers = [
                answer.to_annotated_answer(metadata.task, report, answer.question in disputed)
                for answer in request.answers
            ]
            keys = (key, record.text_key, metadata.configuration_key)
            event = AnnotationEvent(request.reviewer, request.mode, record.id, *keys)
            kept_cells = dict(zip(metadata.kept, json.loads(record.kept), strict=True))
            self._annotation_store.append_event(
                request.token, event, answers, content, kept_cells, record.patient
            )
            self._load_new_annotations()
            has_advanced = request.should_advance and self._is_case_complete(request, index)
            next_index = self._find_next_index(request, index) if has_advanced else index
            return self._build_view(store, request, next_index) | {
                "has_advanced": has_advanced,
                "saved_values": [{"value": a.value, "comparator": a.comparator} for a in answers],
            }

    def undo_annotations(self, request: UndoRequest) -> JsonObject:
        with self._open_current_store(request.question) as store:
            undone = self._annotation_store.undo_last_event(
                request.token, request.reviewer, request.mode
            )
            if not undone:
                raise InputError("You have no label to undo in this mode.")
            self._load_new_annotations()
            (record_id, key), questions = undone
            reference = RecordReference(index=0, id=record_id, annotation_key=key.hex())
            index = self._find_index(reference)
            index = self._find_next_index(request, None) if index is None else index
            view = self._build_view(store, request, index)
            return view | {"undone": {"id": record_id, "questions": questions}}

    def compute_quality(self, _: RequestModel) -> JsonObject:
        with self._open_current_store() as store:
            audit = compute_audit(store, self._queues)
            return {
                "progress": asdict(compute_progress(store, self._queues)),
                "agreements": list(map(asdict, compute_agreements(self._queues.resolver))),
                "audit": audit and asdict(audit),
            }

    def get_output_status(self, _: RequestModel) -> JsonObject:
        with self._open_current_store() as store:
            return {"is_output_current": self._is_output_current(store)}

    def list_captions(self, request: ImageRequest) -> list[str]:
        return [image.caption for image in self._load_images(request.record)]

    def get_image(self, request: ImageRequest) -> Response:
        if request.image_index >= len(images := self._load_images(request.record)):
            raise InputError(f"image_index must be below {len(images)} for this record.")
        return Response(encode_png(images[request.image_index]), media_type="image/png")

    def _load_images(self, reference: RecordReference) -> list[RenderedImage]:
        with self._open_current_store() as store:
            content = store.get_record(self._require_index(reference)).content
            view = (self._queues.metadata.task.images or View()).remove_tiling()
        if not isinstance(content, bytes):
            raise InputError("This record is not an image.")
        # Rendering is slow, so it has a separate lock and does not block other requests.
        with self._render_lock:
            return self._render_cached(content, view.model_dump_json())

    @contextmanager
    def _open_current_store(self, question: str | None = None) -> Iterator[Store]:
        """Lock the service, bring the queues up to date, and check that `question` exists."""
        with self._lock, open_finished_store(self._output_path) as store:
            self._load_new_annotations()
            if store.revision != self._queues.revision:
                self._load_queues(store)
            if question is not None and question not in self._queues.question_indices:
                raise InputError(f"The current run has no question '{question}'. Reload the page.")
            yield store

    def _load_new_annotations(self) -> None:
        self._queues.update_masks(self._annotation_store.load_new_events())

    def _load_queues(self, store: Store) -> None:
        self._queues = ReviewQueues(store, self._annotation_store, self._seed)
        self._version = hash_json(store.revision)[:16]
        self._leases: dict[str, tuple[int, float]] = {}
        """The record index and the expiry time of each reviewer's lease."""
        # These are cached on first use. Computing them now keeps the first request fast.
        self._queues.get_pending_mask("queue", "")
        self._queues.get_order("sample")
        self._queues.get_order("audit")
        self._is_output_current(store)

    def _is_output_current(self, store: Store) -> bool:
        """Return whether the output file exists, is unchanged, and has every annotation."""
        if not store.is_written(self._annotation_store):
            return False
        try:
            status = self._output_path.stat()
            checksum = self._checksum_cached(status.st_mtime_ns, status.st_size)
        except OSError:
            return False
        # A migrated store has no checksum.
        return store.read_run_field("written_checksum") in (None, checksum)

    def _find_index_by_id(self, context: ReviewerContext, record_id: str, after: int | None) -> int:
        """Repeating the request cycles through the records that share the id."""
        if not (indices := self._queues.search_ids(record_id)):
            raise InputError("No record has that id.")
        if context.mode != "queue":
            annotated = set(self._list_annotated_indices(context))
            if not (indices := [index for index in indices if index in annotated]):
                raise InputError(
                    "You have not labelled that record in this mode, so opening it would bias the"
                    " results. Queue opens any record, and shows the model's answers."
                )
        offset = indices.index(after) + 1 if after in indices else 0
        return indices[offset % len(indices)]

    def _find_previous_index(self, context: ReviewerContext, after: int | None) -> int:
        indices = self._list_annotated_indices(context)
        if not (earlier := indices[: indices.index(after)] if after in indices else indices):
            raise InputError("You have labelled no earlier case in this mode.")
        return earlier[-1]

    def _list_annotated_indices(self, context: ReviewerContext) -> list[int]:
        return self._queues.list_annotated_indices(context.mode, context.reviewer, context.question)

    def _find_next_index(self, context: ReviewerContext, after: int | None) -> int | None:
        leased_indices = [
            index
            for reviewer_key, (index, expiry_time) in self._leases.items()
            if reviewer_key != context.reviewer.casefold() and time.monotonic() < expiry_time
        ]
        mask = self._queues.get_pending_mask(context.mode, context.reviewer)
        is_pending = self._queues.select_records(mask, context.question)
        return self._queues.find_next_index(context.mode, is_pending, after, leased_indices)

    def _is_case_complete(self, request: AnnotateRequest, index: int) -> bool:
        """Check the answered questions too, since an answer that starts a dispute stays pending."""
        is_pending = self._queues.get_pending_mask(request.mode, request.reviewer)[:, index]
        if not request.question:
            return not is_pending.any()
        names = [request.question, *(answer.question for answer in request.answers)]
        return not any(is_pending[self._queues.question_indices[name]] for name in names)

    def _find_index(self, reference: RecordReference) -> int | None:
        queues, key = self._queues, bytes.fromhex(reference.annotation_key)
        indices = queues.find_by_annotation_key(key, reference.id).tolist()
        if not indices and not queues.metadata.has_ids:
            indices = queues.find_by_annotation_key(key).tolist()
        return reference.index if reference.index in indices else next(iter(indices), None)

    def _require_index(self, reference: RecordReference) -> int:
        if (index := self._find_index(reference)) is None:
            raise InputError("A newer run has amended or removed this record. Open the next case.")
        return index

    def _build_view(self, store: Store, context: ReviewerContext, index: int | None) -> JsonObject:
        """Lease the record at `index`, and return it with the progress counts of the mode."""
        queues, case = self._queues, None
        if index is not None:
            self._leases[context.reviewer.casefold()] = (index, time.monotonic() + _LEASE_SECONDS)
            record, reasons = store.get_record(index), store.get_review_reasons(index)
            if context.mode == "queue":
                self._annotation_store.save_exposures(context.reviewer, [record.annotation_key])
            case = CaseSerializer(queues, index, record, reasons).serialize_case(context)
        pending_mask = queues.get_pending_mask(context.mode, context.reviewer)
        pending_count, initial_count = (
            int(np.count_nonzero(queues.select_records(mask, context.question)))
            for mask in (pending_mask, queues.get_initial_mask(context.mode))
        )
        return {
            "version": self._version,
            "case": case,
            "pending_count": pending_count,
            "completed_count": max(0, initial_count - pending_count),
            "pending_counts_by_question": [int(np.count_nonzero(row)) for row in pending_mask],
            "is_output_current": self._is_output_current(store),
        }


def _render_images(content: bytes, view_json: str) -> list[RenderedImage]:
    """Render a stored scan. The view is passed as JSON, so that it can be a cache key."""
    view = View.model_validate_json(view_json)
    prompts = render_scan(decode_unchanged_scan(content), view).prompts
    return [part for prompt in prompts for part in prompt if isinstance(part, RenderedImage)]
