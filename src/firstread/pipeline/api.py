"""The Python API: `firstread.load`, `firstread.label` and `Labeller`."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from os import PathLike, fspath
from typing import TYPE_CHECKING

from firstread.calibration.decisions import Calibration
from firstread.formats.parsers import convert_to_frame, read_frame
from firstread.formats.records import Record, Source
from firstread.formats.table import DateOrder, InputOptions
from firstread.formats.writers import create_frame
from firstread.models.base import Model
from firstread.models.loader import create_model_cache, load_model
from firstread.models.routing import DeferredGeneralModel
from firstread.pipeline.predictor import (
    Predictor,
    create_predictor,
    load_calibrated_model,
    load_calibration,
)
from firstread.schema.errors import StateError
from firstread.schema.options import Dtype, ModelOptions, ReadoutStyle
from firstread.schema.outputs import Failure, Result
from firstread.schema.questions import Finding
from firstread.schema.task import Task
from firstread.tasks import TaskLike, resolve_task

if TYPE_CHECKING:
    from pandas import DataFrame, Series

ModelName = str | PathLike[str]
_Tasks = TaskLike | Sequence[TaskLike] | None
_Findings = str | Sequence[str | Finding]


@dataclass(frozen=True, eq=False)
class Labeller(Predictor):
    """A predictor that accepts any `TaskLike` as its questions, and validates it on every call."""

    default_options: ModelOptions | None = None
    """If set, each question goes to its default model, which is loaded at its first use."""
    load_named_model: Callable[[str], Model] | None = None
    """With `default_options`, the cache of those models."""

    def select_predictor(self, task: Task, calibration: Calibration | None = None) -> Predictor:
        """Return the predictor that answers `task`, with `calibration` if one is given."""
        if options := self.default_options:
            return create_predictor(
                options, task, calibration, self.escalation, self.load_named_model
            )
        return Predictor(self.model, calibration, self.escalation) if calibration else self

    def ask(self, state: object, questions: _Tasks = None, *, findings: _Findings = ()) -> Result:
        """Answer every question on text, JSON, a PIL image, or the `Path` of an image or series.

        Raises `StateError` if the state cannot be answered.
        """
        (result,) = self.ask_many([state], questions, findings=findings)
        if isinstance(result, Failure):
            raise StateError(result.reason)
        return result

    def ask_many(
        self, states: Sequence[object], questions: _Tasks = None, *, findings: _Findings = ()
    ) -> list[Result | Failure]:
        """Answer several states in shared passes. One that cannot be answered gives a `Failure`."""
        if isinstance(states, str | Mapping | PathLike):
            raise StateError("ask_many takes a list of states. For one state, use ask.")
        task = resolve_task(questions, findings)
        predictor = self.select_predictor(task)
        predictor.check_task(task)
        return predictor.predict_batch(list(states), task)


def load(
    model: ModelName | None = None,
    *,
    dtype: Dtype = "auto",
    device: str = "auto",
    readout: ReadoutStyle = "auto",
    rotate: bool = False,
    by_sentence: bool = False,
    calibration: ModelName | None = None,
    escalate: Labeller | None = None,
) -> Labeller:
    """Load a model by its Hugging Face id, directory, URL or shipped name, ready to `ask`.

    Without a `model` or a `calibration`, each question goes to its default model, as in `label`,
    and a model is loaded when a question first needs it.
    """
    options = ModelOptions(_to_name(model), dtype, str(device), readout, rotate, by_sentence)
    if escalate and escalate.default_options:
        # Escalation needs one model for every question.
        escalate = Labeller(load_model(escalate.default_options), None, escalate.escalation)
    if model is None and calibration is None and not options.needs_general_model:
        cache = create_model_cache(options)
        return Labeller(DeferredGeneralModel(cache, options), None, escalate, options, cache)
    loaded = load_calibration(calibration)
    calibrations = [loaded] if loaded else []
    labeller = Labeller(load_calibrated_model(options, None, calibrations), loaded, escalate)
    labeller.model.load_weights()
    return labeller


def label(
    frame: "DataFrame | Series | Sequence[object]",
    task: _Tasks = None,
    *,
    findings: _Findings = (),
    details: bool = False,
    model: Labeller | ModelName | None = None,
    calibration: ModelName | None = None,
    id: str | None = None,
    text: str | Sequence[str] = (),
    patient_column: str | None = None,
    date_column: str | None = None,
    exam_column: str | None = None,
    date_order: DateOrder | None = None,
) -> "DataFrame":
    """Return the columns that `firstread label` writes, on the index of `frame`.

    `frame` may also be a Series or a list, and `task` a dict of questions or a list of tasks.
    If a report spans several rows, each of them gets the report's answers.
    """
    task, frame = resolve_task(task, findings), convert_to_frame(frame)
    options = InputOptions(
        id_column=id,
        text_columns=[text] if isinstance(text, str) else text,
        patient_column=patient_column,
        date_column=date_column,
        exam_column=exam_column,
        date_order=date_order,
    )
    source = Source.from_table(read_frame(frame), options.apply_task(task))
    loaded_calibration = load_calibration(calibration)
    if isinstance(model, Labeller):
        predictor = model.select_predictor(task, loaded_calibration)
    else:
        predictor = create_predictor(ModelOptions(_to_name(model)), task, loaded_calibration)
    predictor.check_task(task)
    columns = predictor.get_columns(task)
    hidden_columns = set(columns.list_hidden_columns(details))
    mask = [name not in hidden_columns for name in columns.types]
    if predictor.calibration is None or not predictor.calibration.is_local:
        warnings.warn("Not locally calibrated: see `firstread calibrate`.", stacklevel=2)
    for message in source.warnings:
        warnings.warn(message, stacklevel=2)
    skipped_row = columns.format_row("", Failure("The row is a laboratory or pathology report."))
    rows, records = [skipped_row] * len(frame), iter(source)

    def predict_records(batch: list[Record]) -> Iterable[tuple[Record, Result | Failure]]:
        results = predictor.predict_batch([record.state for record in batch], task)
        return zip(batch, results, strict=True)

    batches = iter(lambda: list(islice(records, predictor.model.batch_size)), [])
    for pairs in predictor.map_batches(predict_records, batches):
        for record, result in pairs:
            row = columns.format_row(record.id, result)
            for index in record.row.input_indices:
                rows[index] = row
    types = dict(compress(columns.types.items(), mask))
    return create_frame([list(compress(row, mask)) for row in rows], types, input_frame=frame)


def _to_name(model: ModelName | None) -> str | None:
    return None if model is None else fspath(model)
