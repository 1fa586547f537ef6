"""The predictor, through which every interface turns states and questions into results.

states -> model outputs -> calibration -> escalation -> annotations and rules -> results
"""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import distributions
from itertools import chain, pairwise, starmap
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

from firstread.calibration.decisions import Calibration
from firstread.engine.cpu import get_thread_count
from firstread.models.base import Model, get_normalized_text
from firstread.models.loader import create_model_cache, load_model, route_reports, route_task
from firstread.models.named_findings import is_radiology_report
from firstread.models.notices import add_chance_notice
from firstread.models.routing import DeferredGeneralModel, RoutedModel
from firstread.models.statements import find_reader
from firstread.pipeline import inference
from firstread.pipeline.inference import Batch, split_task
from firstread.pipeline.results import build_results, finalize_result, merge_escalated_result
from firstread.pipeline.rows import Columns
from firstread.schema.extras import report_missing_extra
from firstread.schema.options import DEFAULT_MODEL, ModelOptions
from firstread.schema.outputs import Failure, ModelOutput, Result, StoredOutputs
from firstread.schema.task import Task
from firstread.tasks import MENTION_MODEL

if TYPE_CHECKING:
    from firstread.formats.records import Source

_RECORDED_PACKAGES = ("firstread", "onnxruntime", "torch", "transformers")
_COLLECTION_THRESHOLD = 50_000

_Batch = TypeVar("_Batch")
_Results = TypeVar("_Results")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model with its calibration. Raises `CalibrationError` if that is for another model."""

    model: Model
    calibration: Calibration | None = None
    """By default, the calibration that was fitted with the model, if there is one."""
    escalation: "Predictor | None" = None
    """The predictor that answers again whatever this one would send to review."""
    fallback: "Predictor | None" = field(default=None, kw_only=True)
    """If set, the predictor for the states that are not radiology reports."""
    _binds_by_meaning: bool = field(default=False, init=False)
    """Whether `calibration` is a fitted mention model's own, which suits every task."""

    def __post_init__(self) -> None:
        if self.calibration is not None:
            # With several models, the comparison needs the questions, so `check_task` makes it.
            if not self._has_several_models():
                self.calibration.check_model(self.model.fingerprint)
        elif path := self.model.calibration_file:
            # This one applies at every precision, so that a model directory works on any machine.
            object.__setattr__(self, "calibration", Calibration.from_file(path))
            object.__setattr__(self, "_binds_by_meaning", self.model.capabilities.gives_details)

    def _has_several_models(self) -> bool:
        is_routed = isinstance(self.model, RoutedModel)
        return is_routed or bool(self.calibration and self.calibration.has_several_models)

    def check_task(self, task: Task) -> None:
        """Raise a `FirstreadError` unless the models and calibrations suit `task`."""
        inference.check_task(self.model, task)
        if self.calibration is not None and not self._binds_by_meaning:
            self.calibration.check_questions(task)
            if self._has_several_models():
                for model, questions in self.model.route_questions(task.questions).items():
                    self.calibration.check_model(model.fingerprint, questions)
        if self.escalation is not None:
            self.escalation.check_task(task)

    def select_for_state(self, state: object) -> "Predictor":
        """Return this predictor or its fallback, whichever answers `state`."""
        return self.fallback if self.fallback and _needs_fallback(state) else self

    def predict_batch(
        self, states: Sequence[object], task: Task, stored: Sequence[StoredOutputs] | None = None
    ) -> list[Result | Failure]:
        """Return a result or a `Failure` for each state. `task` must have passed `check_task`.

        `stored` holds each state's outputs so far. They are reused, and new ones are added in
        place. If none is missing, no weights are loaded.
        """
        if self.fallback is None:
            return predict_batches([(self, Batch(states, task, stored))])[0]
        indices_by_predictor: dict[Predictor, list[int]] = defaultdict(list)
        for index, state in enumerate(states):
            indices_by_predictor[self.select_for_state(state)].append(index)
        results: dict[int, Result | Failure] = {}
        for predictor, indices in indices_by_predictor.items():
            subset = stored and [stored[index] for index in indices]
            batch = Batch([states[index] for index in indices], task, subset)
            names = predictor.get_model_names(task)
            for index, result in zip(indices, *predict_batches([(predictor, batch)]), strict=True):
                if isinstance(result, Result):
                    result.answered_by = names | result.answered_by
                results[index] = result
        return [results[index] for index in range(len(states))]

    def map_batches(
        self, predict: Callable[[_Batch], _Results], batches: Iterable[_Batch]
    ) -> Iterator[_Results]:
        """Yield `predict` of each batch in order, overlapping two batches if the model allows it.

        The network then runs on one batch while the other's reports are parsed or scored.
        """
        if self.escalation or not self.model.overlaps_batches or get_thread_count() == 1:
            yield from map(predict, batches)
            return
        with ThreadPoolExecutor(2) as executor:
            futures = (executor.submit(predict, batch) for batch in batches)
            for future, _ in pairwise(chain(futures, [Future()])):
                yield future.result()

    def compute_outputs(
        self, states: Sequence[object], task: Task, stored: Sequence[StoredOutputs] | None = None
    ) -> list[ModelOutput | Failure]:
        """Run only the first stage of `predict_batch`, and return the uncalibrated outputs."""
        return inference.compute_outputs(self.model, [Batch(states, task, stored)])[0]

    def get_model_keys(self, task: Task) -> list[str]:
        """Return the keys of `StoredOutputs` of this predictor, its escalation and its fallback."""
        subtasks = split_task(self.model, task)
        keys = list(starmap(inference.get_model_key, subtasks.items()))
        keys += filter(None, map(inference.get_mention_key, subtasks))
        for other in filter(None, (self.escalation, self.fallback)):
            keys += other.get_model_keys(task)
        return list(dict.fromkeys(keys))

    def get_model_names(self, task: Task) -> dict[str, str]:
        """Return the name of the model that answers each question, before any escalation."""
        routes = self.model.route_questions(task.questions).items()
        return {name: model.fingerprint.name for model, questions in routes for name in questions}

    def get_calibration(self, task: Task) -> Calibration | None:
        """Return the calibration to apply, which for a shipped model is its review band."""
        if self.calibration is not None:
            calibration = self.calibration
            return calibration.bind_questions(task) if self._binds_by_meaning else calibration
        bands = [
            Calibration.create_identity(subtask, model.fingerprint, model.accept_from)
            for model, subtask in split_task(self.model, task).items()
            if model.accept_from is not None
        ]
        if len(bands) < 2:
            return next(iter(bands), None)
        questions = {
            name: entry.model_copy(update={"model": band.model, "accept_from": band.accept_from})
            for band in bands
            for name, entry in band.questions.items()
        }
        return bands[0].model_copy(update={"model": self.model.fingerprint, "questions": questions})

    def add_notice(self, task: Task) -> Task:
        """Return `task` with any warning about this predictor's models in its notice."""
        return add_chance_notice(task, [p.model for p in (self, self.escalation) if p])

    def get_columns(self, task: Task) -> Columns:
        task = self.add_notice(task)
        routes = self.model.route_questions(task.questions)
        has_evidence = any(m.capabilities.gives_evidence for m in routes) or bool(task.images)
        details = [n for m, names in routes.items() if m.capabilities.gives_details for n in names]
        readers = {name: find_reader(task.questions[name]) for name in details}
        details = [name for name, reader in readers.items() if not reader or reader.gives_details]
        has_several_models = bool(self.escalation or self.fallback) or len(routes) > 1
        return Columns(task, has_evidence, has_several_models, details)


def _needs_fallback(state: object) -> bool:
    """A text that no model can read fails at once, so it must not load the fallback's model."""
    is_text = isinstance(state, str | dict | list)
    if isinstance(state, Failure) or (is_text and isinstance(get_normalized_text(state), Failure)):
        return False
    return not is_radiology_report(state)


def create_predictor(
    options: ModelOptions,
    task: Task | None,
    calibration: Calibration | None = None,
    escalation: Predictor | None = None,
    load_named_model: Callable[[str], Model] | None = None,
    defers_general_model: bool = True,
) -> Predictor:
    """Return the predictor with the model that `options` names, or with the defaults for `task`.

    With `defers_general_model`, a general model that only the fallback has is constructed at its
    first use.
    """
    load = load_named_model or create_calibrated_cache(options, [calibration])
    report_model = route_reports(options, task, load) if task and not calibration else None
    if task is None or report_model is None:
        calibrated = _get_calibrated_models(calibration, task) if calibration and task else None
        return Predictor(route_task(options, task, calibrated, load), calibration, escalation)
    members = {m.fingerprint.name: m for m in report_model.route_questions(task.questions)}
    if defers_general_model:
        members.setdefault(DEFAULT_MODEL, DeferredGeneralModel(load, options))
    other_model = route_task(options, task, None, lambda name: members.get(name) or load(name))
    return Predictor(
        report_model, None, escalation, fallback=Predictor(other_model, None, escalation)
    )


def create_calibrated_cache(
    options: ModelOptions, calibrations: Iterable[Calibration | None]
) -> Callable[[str], Model]:
    """Call `create_model_cache` with the models that `calibrations` record."""
    models = [c.get_model(name) for c in calibrations if c for name in c.questions]
    return create_model_cache(options, models)


def record_models(calibration: Calibration, model: Model) -> Calibration:
    """Return `calibration` with the model of each question, if `model` routes its questions."""
    if not isinstance(model, RoutedModel):
        return calibration
    entries = {}
    for name, entry in calibration.questions.items():
        (member,) = model.route_questions({name: entry.question})
        entries[name] = entry.model_copy(update={"model": member.fingerprint})
    return calibration.model_copy(update={"questions": entries})


def load_calibrated_model(
    options: ModelOptions, task: Task | None, calibrations: Sequence[Calibration]
) -> Model:
    """As `load_model`. By default, a question keeps the model of the first of `calibrations`."""
    calibrated = _get_calibrated_models(calibrations[0], task) if calibrations and task else None
    return route_task(options, task, calibrated, create_calibrated_cache(options, calibrations))


def _get_calibrated_models(calibration: Calibration, task: Task) -> dict[str, str]:
    """Return each calibrated question's model name, which is `MENTION_MODEL` for a copy of it."""
    return {
        q: MENTION_MODEL if calibration.get_model(q).protocol.startswith(MENTION_MODEL) else name
        for q, name in calibration.get_model_names(task).items()
    }


@contextmanager
def _reduce_garbage_collection() -> Iterator[None]:
    """Raise the collector's threshold, so that it does not keep scanning a batch and the caches."""
    threshold = gc.get_threshold()[0]
    # 0 disables collection, and a concurrent caller may have raised the threshold already.
    is_raised = 0 < threshold < _COLLECTION_THRESHOLD
    if is_raised:
        gc.set_threshold(_COLLECTION_THRESHOLD)
    try:
        yield
    finally:
        if is_raised:
            gc.set_threshold(threshold)


@_reduce_garbage_collection()
def predict_batches(requests: Sequence[tuple[Predictor, Batch]]) -> list[list[Result | Failure]]:
    """Return the results of each batch. All predictors must have the same model."""
    if not requests:
        return []
    model = requests[0][0].model
    requests = [(p, replace(batch, task=p.add_notice(batch.task))) for p, batch in requests]
    all_outputs = inference.compute_outputs(model, [batch for _, batch in requests])
    all_results = []
    for (predictor, batch), outputs in zip(requests, all_outputs, strict=True):
        calibration = predictor.get_calibration(batch.task)
        results = build_results(batch, outputs, calibration, predictor.get_model_names(batch.task))
        if predictor.escalation is not None:
            _escalate_results(predictor.escalation, batch, results)
        for result in results:
            if isinstance(result, Result):
                finalize_result(batch.task, result)
        all_results.append(results)
    return all_results


def _escalate_results(escalation: Predictor, batch: Batch, results: list[Result | Failure]) -> None:
    """Replace the answers that are in review with those of `escalation`, in place.

    If `escalation` fails on a state, the first answers remain, and remain in review.
    """
    results_by_review: dict[tuple[str, ...], dict[int, Result]] = defaultdict(dict)
    for index, result in enumerate(results):
        if isinstance(result, Result):
            result.answered_by = dict.fromkeys(result.answers, result.model) | result.answered_by
            if result.review:
                results_by_review[tuple(result.review)][index] = result
    for question_ids, group in results_by_review.items():
        states = [batch.states[index] for index in group]
        stored = batch.stored and [batch.stored[index] for index in group]
        task = batch.task.select_questions(question_ids)
        escalated = escalation.predict_batch(states, task, stored)
        for first, second in zip(group.values(), escalated, strict=True):
            if isinstance(second, Result):
                merge_escalated_result(first, second)


@dataclass(frozen=True)
class PredictorOptions(ModelOptions):
    """All that a user chooses about a predictor, in a form that can be sent to a worker."""

    calibration: Calibration | None = None
    escalate: str | None = None
    escalate_calibration: Calibration | None = None

    def load_predictor(self, task: Task | None) -> Predictor:
        """Return the predictor, checked against `task` if one is given. Loads no weights."""
        escalation = None
        if self.escalate:
            # Only two servers can share an API key, and the HTTP client is slow to import.
            from firstread.models.remote_client import check_key_scope

            check_key_scope([self.model, self.escalate])
            escalation_model = load_model(ModelOptions(self.escalate, device=self.device))
            escalation = Predictor(escalation_model, self.escalate_calibration)
        # torch is imported first, and its smallest extra cannot decode images.
        with report_missing_extra("images" if task and task.images else ""):
            predictor = create_predictor(self, task, self.calibration, escalation)
        if task:
            predictor.check_task(task)
        return predictor


def load_calibration(path: str | PathLike[str] | None) -> Calibration | None:
    return None if path is None else Calibration.from_file(path)


def build_provenance(source: "Source", task: Task) -> dict[str, Any]:
    """Return the time, library versions, input and task that runs and evaluations record."""
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {n: d.version for n in _RECORDED_PACKAGES for d in distributions(name=n)},
        "input": {
            "name": source.table.name,
            "id": source.id_column,
            "text": list(source.text_columns),
        },
        "task": task.model_dump(mode="json", exclude_none=True),
    }
