"""The models and tasks of a server, and the queue that batches requests for them."""

import asyncio
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from firstread.calibration.decisions import Calibration, QuestionCalibration
from firstread.models.base import LRUCache, Model
from firstread.models.loader import is_routed_by_state, route_task
from firstread.models.named_findings import find_named_finding, is_radiology_report
from firstread.models.remote_client import ServerUnavailableError
from firstread.models.routing import RoutedModel
from firstread.models.statements import prefers_mention_model
from firstread.pipeline.inference import Batch, check_task
from firstread.pipeline.predictor import (
    Predictor,
    PredictorOptions,
    create_calibrated_cache,
    create_predictor,
    predict_batches,
)
from firstread.schema.errors import CalibrationError, FirstreadError, ModelError, QuestionError
from firstread.schema.options import DEFAULT_MODEL
from firstread.schema.outputs import Failure, Result
from firstread.schema.questions import Finding, Question, Questions, parse_questions
from firstread.schema.states import ImageState, RenderedImage, hash_json
from firstread.schema.task import Task
from firstread.server.http import HttpError, create_error, create_length_error, create_usage_error
from firstread.server.wire import MAX_CHARACTERS, SystemOneRequest
from firstread.tasks import MENTION_MODEL

_CACHED_QUESTION_SETS = 64
# A vision encoder takes about as long for one tile as a language model for this many characters.
_TILE_SIDE, _TILE_COST = 512, 4000
# Throughput peaks well below this duration, and a longer batch only delays its first request.
_MAX_BATCH_SECONDS = 1.0
_SPEED_SMOOTHING = 0.2
_MAX_SLOWDOWN_FACTOR = 5
_WARM_UP_TEXT = "The lungs are clear. There is no pleural effusion or pneumothorax. " * 6
_WARM_UP_FINDING = Finding(name="pleural effusion")
_SAMPLE_FIELDS_BY_TYPE: dict[str, dict[str, object]] = {
    "noul": {},
    "choice": {"criteria": {"red": None, "blue": None}},
    "score": {"criteria": ["low", "high"]},
    "finding": {"name": _WARM_UP_FINDING.name, "instructions": None},
    "text": {},
    "number": {},
    "date": {},
    "duration": {"unit": "days"},
}
_WARM_UP_IMAGE = ImageState(((RenderedImage(np.tri(_TILE_SIDE, dtype=np.uint8) * np.uint8(255)),),))


@dataclass(frozen=True, eq=False)
class ServedTask:
    """A predictor and a task. Requests that share one instance form one `Batch`."""

    predictor: Predictor
    task: Task
    needs_report: bool = False
    """Whether it has no general model for a noul that the mention model answers only on reports."""

    def select_for_state(self, state: object, keeps_model: bool = False) -> "ServedTask":
        """Return the instance that answers `state`. With `keeps_model`, any fallback does."""
        if self.needs_report and not is_radiology_report(state):
            raise create_usage_error(
                "`state` is not recognized as a radiology report, so its noul questions need a"
                " general model. To ask the mention model anyway, use the type finding."
            )
        if keeps_model or self.predictor.select_for_state(state) is not self.predictor:
            return self.fallback or self
        return self

    @cached_property
    def fallback(self) -> "ServedTask | None":
        """The instance for the predictor's fallback, since the queue batches requests by model."""
        return ServedTask(self.predictor.fallback, self.task) if self.predictor.fallback else None

    @cached_property
    def question_characters(self) -> int:
        return len(self.task.model_dump_json(include={"questions"}, exclude_none=True))


@dataclass(frozen=True, eq=False, repr=False)
class InferenceRequest:
    served_task: ServedTask
    state: str | ImageState

    @property
    def model(self) -> Model:
        return self.served_task.predictor.model

    @cached_property
    def cost(self) -> int:
        """The length of the prompts in characters, with each image tile as `_TILE_COST`."""
        prompts = [(self.state,)] if isinstance(self.state, str) else self.state.prompts
        cost = len(prompts) * self.served_task.question_characters
        for part in (part for prompt in prompts for part in prompt):
            if isinstance(part, str):
                cost += len(part)
            else:
                tile_counts = (math.ceil(side / _TILE_SIDE) for side in part.pixels.shape[:2])
                cost += _TILE_COST * math.prod(tile_counts)
        return cost


class ModelService:
    """The served models, tasks and calibrations. Constructing it loads no weights."""

    def __init__(
        self, options: PredictorOptions, tasks: Sequence[Task], calibrations: Sequence[Calibration]
    ) -> None:
        """Without a model in `options`, each question goes to its default model."""
        self._options = options
        self._load_named_model = create_calibrated_cache(options, calibrations)
        self.models: dict[str, Model] = {}
        self.tasks: dict[str, ServedTask] = {}
        for task in tasks:
            if task.name in self.tasks:
                raise QuestionError(f"Two tasks are named '{task.name}'.")
            matches = [c for c in calibrations if c.task == task.name or len(tasks) == 1]
            if len(matches) > 1:
                raise CalibrationError(f"Two calibrations are for '{task.name}'. Give one.")
            calibration = next(iter(matches), None)
            predictor = create_predictor(
                options, task, calibration, None, self._load_model, defers_general_model=False
            )
            (predictor.fallback or predictor).check_task(task)
            self.tasks[task.name] = ServedTask(predictor, task)
        self.default_model = self._get_default_model()
        """The model for the questions in a request, except for findings."""
        self.finding_model = self.default_model
        if options.model is None and not options.needs_general_model:
            self.finding_model = self._load_model(MENTION_MODEL)
        self._mixed_model = self._route_questions(prefers_mention_model)
        self._mixed_report_model = self._route_questions(self._prefers_mention_model_on_reports)
        self._has_calibrations = bool(calibrations)

        self._calibrations: dict[Model, list[Calibration]] = defaultdict(list)
        for calibration in calibrations:
            if len(tasks) > 1 and calibration.task not in self.tasks:
                raise CalibrationError(
                    f"A calibration is for '{calibration.task}', which is not served."
                )
            self._add_calibration(calibration)
        for model in self.models.values():
            if model.calibration_file:
                self._calibrations[model].append(Calibration.from_file(model.calibration_file))
        self._question_cache: LRUCache[str, ServedTask] = LRUCache(_CACHED_QUESTION_SETS)
        self._cache_lock = threading.Lock()

    def _load_model(self, name: str) -> Model:
        return self.models.setdefault(name, self._load_named_model(name))

    def _get_default_model(self) -> Model:
        """Return the most general of the first task's models."""
        if not self.tasks:
            return route_task(self._options, None, None, self._load_model)
        first = next(iter(self.tasks.values()))
        return min(
            (first.fallback or first).predictor.model.route_questions(first.task.questions),
            key=lambda m: (m.fingerprint.name != DEFAULT_MODEL, m.capabilities.gives_details),
        )

    def _add_calibration(self, calibration: Calibration) -> None:
        """Give each served model the questions that `calibration` has for it."""
        is_used = False
        for model in self.models.values():
            # A calibration for replaced weights is an error, even if other questions still match.
            own_names = [
                n
                for n in calibration.questions
                if calibration.get_model(n).name == model.fingerprint.name
            ]
            calibration.check_model(model.fingerprint, own_names)
            if entries := {
                name: entry.model_copy(update={"model": None})
                for name, entry in calibration.questions.items()
                if not calibration.get_model(name).get_differences(model.fingerprint)
            }:
                is_used = True
                subset = calibration.model_copy(update={"questions": entries})
                self._calibrations[model].append(subset)
        if not is_used:
            calibration.check_model(self.default_model.fingerprint)

    def _route_questions(self, is_for_finding_model: Callable[[Question], bool]) -> Model:
        models = (self.default_model, self.finding_model)
        if self.finding_model is self.default_model:
            return self.default_model
        return RoutedModel(models, lambda question: models[is_for_finding_model(question)])

    def _prefers_mention_model_on_reports(self, question: Question) -> bool:
        if prefers_mention_model(question):
            return True
        if not self._has_calibrations:
            return find_named_finding(question) is not None
        return question.wording_hash in self._index_calibrations(self.finding_model, False)

    def _select_request_model(self, questions: Questions, is_report: bool = False) -> Model:
        model = self._mixed_report_model if is_report else self._mixed_model
        first, *others = model.route_questions(questions)
        return model if others else first

    def list_question_types(self, named_model: Model | None) -> list[str]:
        """Return the types that `named_model`, or the default models, answer in any wording."""
        types = []
        for kind, fields in _SAMPLE_FIELDS_BY_TYPE.items():
            questions = parse_questions({"q": {"type": kind, "instructions": "Which?", **fields}})
            model = named_model or self._select_request_model(questions)
            # `check_task` would download the span model, which answers `text` for such a model.
            if kind == "text" and not model.capabilities.scores_candidates:
                types.append(kind)
                continue
            with suppress(FirstreadError):
                check_task(model, Task(name="sample", questions=questions))
                types.append(kind)
        return types

    def compute_fingerprint(self, model: Model) -> str:
        """Return a hash that changes with the model's outputs or its calibrations."""
        fingerprint = model.fingerprint
        digests = [calibration.get_summary()["digest"] for calibration in self._calibrations[model]]
        return hash_json(
            [fingerprint.weights, fingerprint.precision, fingerprint.protocol, digests]
        )

    def get_served_task(
        self, request: SystemOneRequest, questions_json: object, has_images: bool
    ) -> ServedTask:
        """Return the cached `ServedTask` for the questions in a request. This is thread-safe."""
        is_alias = request.model == "firstread" or request.model.partition("-")[0] == "jev"
        named_model, questions = self.models.get(request.model), request.questions
        if not (named_model or is_alias):
            raise create_usage_error(
                f"Unknown model. Use one of: {', '.join(['jev-latest', *self.models])}."
            )

        def create_served_task() -> ServedTask:
            model = named_model or self._select_request_model(questions)
            served = self.bind_questions(model, questions, has_images)
            routes = model.route_questions(questions)
            report_model = named_model or self._select_request_model(questions, is_report=True)
            if report_model.route_questions(questions) != routes:
                served = self.bind_questions(report_model, questions, False, served.predictor)
            needs_report = any(
                member.mention_fingerprint and any(map(is_routed_by_state, subset.values()))
                for member, subset in routes.items()
            )
            return replace(served, needs_report=needs_report)

        key = hash_json([request.model, questions_json, has_images])
        with self._cache_lock:
            return self._question_cache.get_or_compute([key], lambda _: [create_served_task()])[0]

    def _index_calibrations(self, model: Model, has_images: bool) -> dict[str, QuestionCalibration]:
        """Return the calibrations that apply to `model`, by their question's `wording_hash`."""
        return {
            entry.question.wording_hash: entry
            for calibration in reversed(self._calibrations[model])
            # An image calibration needs its task's view, and a text calibration needs text.
            if model.capabilities.fitted_view or not (has_images or calibration.images)
            for entry in calibration.questions.values()
        }

    def bind_questions(
        self,
        model: Model,
        questions: dict[str, Question],
        has_images: bool,
        fallback: Predictor | None = None,
    ) -> ServedTask:
        """Calibrate each question whose exact wording is in a calibration, under any id."""
        entries: dict[str, QuestionCalibration] = {}
        calibrations, combined = [], None
        for member, subset in model.route_questions(questions).items():
            calibrations += self._calibrations[member]
            by_wording = self._index_calibrations(member, has_images)
            entries |= {
                name: by_wording[question.wording_hash]
                for name, question in subset.items()
                if question.wording_hash in by_wording
            }
        if calibrations:
            update = {"model": model.fingerprint, "questions": entries}
            combined = calibrations[0].model_copy(update=update)
        served_task = ServedTask(
            Predictor(model, combined, fallback=fallback),
            Task(name="questions", questions=questions),
        )
        if served_task.question_characters > MAX_CHARACTERS:
            raise create_length_error(f"`questions` exceeds {MAX_CHARACTERS:,} characters.")
        return served_task

    def warm_up(self, cache_bytes: int) -> dict[Model, float]:
        """Load the weights, and return each model's seconds per unit of request cost."""
        for model in self.models.values():
            model.load_weights()
            model.prepare_for_serving(cache_bytes)
        seconds_per_cost = {}
        served_tasks = list(self.tasks.values())
        served_tasks += [served.fallback for served in served_tasks if served.fallback]
        timed_models = {served.predictor.model for served in served_tasks}
        served_tasks += [
            self.create_warm_up_task(m) for m in self.models.values() if m not in timed_models
        ]
        for served_task in served_tasks:
            model = served_task.predictor.model
            is_image = served_task.task.images or model.capabilities.fitted_view
            first_state = _WARM_UP_IMAGE if is_image else "A first pass compiles kernels."
            _predict_requests([InferenceRequest(served_task, first_state)])
            request = InferenceRequest(served_task, _WARM_UP_IMAGE if is_image else _WARM_UP_TEXT)
            start = time.monotonic()
            _predict_requests([request])
            seconds_per_cost[model] = (time.monotonic() - start) / request.cost
        slowest = max(seconds_per_cost[m] for m in (self.default_model, self.finding_model))
        return (
            dict.fromkeys((self._mixed_model, self._mixed_report_model), slowest) | seconds_per_cost
        )

    def create_warm_up_task(self, model: Model | None = None) -> ServedTask:
        model = model or self.default_model
        question = (
            _WARM_UP_FINDING if model.capabilities.gives_details else model.get_sample_question()
        )
        return self.bind_questions(model, {"q": question}, has_images=False)


_PendingRequests = dict[InferenceRequest, asyncio.Future[Result | Failure]]


class RequestQueue:
    """A bounded queue in front of the model thread. Use it on the event loop only."""

    def __init__(self, model_thread: Executor, capacity: int, registry: CollectorRegistry) -> None:
        self.seconds_per_cost: dict[Model, float] = {}
        """Each model's estimated speed. It must be set before the first request."""
        self._model_thread, self._capacity, self._reserved_count = model_thread, capacity, 0
        self._waiting: _PendingRequests = {}
        self._consumer: asyncio.Task[None] | None = None
        self._batch_end_time = 0.0
        waiting = Gauge("firstread_waiting", "Requests in the queue.", registry=registry)
        waiting.set_function(lambda: len(self._waiting))
        self._dropped = Counter(
            "firstread_dropped", "Queued requests whose client disconnected.", registry=registry
        )
        self._batch_sizes = Histogram(
            "firstread_batch_size",
            "Requests that shared a batch.",
            buckets=[2**power for power in range(9)],
            registry=registry,
        )
        self._model_seconds = Counter(
            "firstread_model_seconds", "Time in the model.", registry=registry
        )

    def check_capacity(self) -> None:
        """Raise status 429 if every slot is reserved."""
        if self._reserved_count >= self._capacity:
            raise _create_overload_error(self._estimate_backlog() / 2)

    @contextmanager
    def reserve_slot(self) -> Iterator[None]:
        self.check_capacity()
        self._reserved_count += 1
        try:
            yield
        finally:
            self._reserved_count -= 1

    async def submit_request(
        self, request: InferenceRequest, max_wait_seconds: float
    ) -> Result | Failure:
        """Wait for the result of `request`. Cancellation drops it, unless its batch has started.

        Raises status 429 if the estimated wait exceeds `max_wait_seconds`, since an answer that
        arrives after the client's timeout only delays other requests.
        """
        backlog = self._estimate_backlog()
        # A long request counts for at most half, or a busy server would never admit it.
        if backlog + min(self._estimate_seconds(request), max_wait_seconds / 2) > max_wait_seconds:
            raise _create_overload_error(backlog / 2)
        self._waiting[request] = asyncio.get_running_loop().create_future()
        if self._consumer is None:
            self._consumer = asyncio.create_task(self._drain_queue())
            self._batch_end_time = time.monotonic()
        try:
            return await self._waiting[request]
        finally:
            if self._waiting.pop(request, None):
                self._dropped.inc()

    def _estimate_seconds(self, request: InferenceRequest) -> float:
        return request.cost * self.seconds_per_cost[request.model]

    def _estimate_backlog(self) -> float:
        # A batch that has overrun its estimate is expected to overrun by as much again.
        running = abs(self._batch_end_time - time.monotonic()) if self._consumer else 0
        return running + sum(map(self._estimate_seconds, self._waiting))

    async def _drain_queue(self) -> None:
        try:
            while self._waiting:
                await self._run_batch(self._take_batch())
        finally:
            self._consumer = None

    def _take_batch(self) -> _PendingRequests:
        """Remove the oldest request from the queue, with later requests for the same model."""
        model = next(iter(self._waiting)).model
        batch: _PendingRequests = {}
        seconds = 0.0
        for request in [request for request in self._waiting if request.model is model]:
            total_seconds = seconds + self._estimate_seconds(request)
            # A remote model answers a batch concurrently, so its duration is not the sum.
            is_too_long = total_seconds > _MAX_BATCH_SECONDS and not model.capabilities.is_remote
            if len(batch) == model.batch_size or (batch and is_too_long):
                break
            batch[request], seconds = self._waiting.pop(request), total_seconds
        self._batch_end_time = time.monotonic() + seconds
        return batch

    async def _run_batch(self, batch: _PendingRequests) -> None:
        loop, requests, start = asyncio.get_running_loop(), list(batch), time.monotonic()
        try:
            results = await loop.run_in_executor(self._model_thread, _predict_requests, requests)
        except Exception as error:
            # Unless the remote server is down, retry singly so that one request cannot fail others.
            is_outage = isinstance(error, ServerUnavailableError) and error.status != 500
            for request, future in batch.items():
                if future.done():
                    continue
                if len(batch) == 1 or is_outage:
                    future.set_exception(_translate_error(error))
                else:
                    await self._run_batch({request: future})
            return
        self._batch_sizes.observe(len(batch))
        self._model_seconds.inc(seconds := time.monotonic() - start)
        # A rejected request takes no time, so its batch does not measure the model's speed.
        if all(isinstance(result, Result) for result in results.values()):
            self._update_speed(requests[0].model, seconds / sum(r.cost for r in requests))
        for request, future in batch.items():
            if not future.done():
                future.set_result(results[request])

    def _update_speed(self, model: Model, measured: float) -> None:
        estimate = self.seconds_per_cost[model]
        # Clipped, so that one stall, such as a remote server's start-up, has a bounded effect.
        measured = min(measured, _MAX_SLOWDOWN_FACTOR * estimate)
        self.seconds_per_cost[model] += _SPEED_SMOOTHING * (measured - estimate)


def _predict_requests(
    requests: Sequence[InferenceRequest],
) -> dict[InferenceRequest, Result | Failure]:
    """Answer requests for one model in shared passes. Invalid questions fail only their request."""
    groups = defaultdict(list)
    for request in requests:
        groups[request.served_task].append(request)
    results: dict[InferenceRequest, Result | Failure] = {}
    for served_task in list(groups):
        try:
            check_task(served_task.predictor.model, served_task.task)
        except FirstreadError as error:
            results |= dict.fromkeys(groups.pop(served_task), Failure.from_error(error))
    batches = [
        (s.predictor, Batch([r.state for r in group], s.task)) for s, group in groups.items()
    ]
    for group, group_results in zip(groups.values(), predict_batches(batches), strict=True):
        results |= zip(group, group_results, strict=True)
    return results


def _translate_error(error: Exception) -> Exception:
    if isinstance(error, ServerUnavailableError) and error.status == HTTPStatus.TOO_MANY_REQUESTS:
        return _create_overload_error(error.retry_after or 1)
    if isinstance(error, ModelError):
        return create_error(HTTPStatus.SERVICE_UNAVAILABLE, "api_error", str(error))
    return error


def _create_overload_error(retry_after_seconds: float) -> HttpError:
    headers = {"Retry-After": str(max(1, math.ceil(retry_after_seconds)))}
    message = "The server is busy. Try again after the time in Retry-After."
    return create_error(HTTPStatus.TOO_MANY_REQUESTS, "rate_limit_error", message, headers)
