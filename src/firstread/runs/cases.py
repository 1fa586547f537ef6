"""Run a model over labeled cases, reusing cached outputs and measuring the cost per case.

`calibrate`, `eval` and `fit` share a cache in the user's cache directory. It holds no text: states
are keyed by their hashes, and neither evidence nor the outputs of extractions are saved.
"""

import sqlite3
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from firstread.calibration.decisions import stack_logits
from firstread.engine.energy import EnergyMeter
from firstread.models.base import Model
from firstread.pipeline.inference import (
    check_task,
    get_model_key,
    split_task,
)
from firstread.pipeline.predictor import Predictor
from firstread.schema.cases import CaseLogits, Cases
from firstread.schema.outputs import (
    Failure,
    ModelOutput,
    StoredModelOutput,
    StoredOutputs,
    get_question_key,
    is_extraction_key,
)
from firstread.schema.states import State, get_state_key, hash_json
from firstread.schema.task import Task
from firstread.storage.database import open_cache
from firstread.storage.store import OUTPUT_SCHEMA, OutputTable, hash_text

ProgressCallback = Callable[[int, int], None]
"""Receives the number of states that are done, and the number that need the model."""

# A case can be timed only in a batch of its own. The other cases share batches, which is faster.
_TIMED_CASE_COUNT = 40
_CACHE_NAME = "outputs-1.sqlite"
_COST_SCHEMA = """
CREATE TABLE IF NOT EXISTS costs (
    setup_key TEXT, state_key BLOB, seconds REAL, joules REAL, PRIMARY KEY (setup_key, state_key)
) WITHOUT ROWID;
"""


@dataclass(frozen=True)
class InferenceCost:
    """`metrics.json` uses these field names."""

    timed_cases: int = 0
    median_seconds: float | None = None
    p95_seconds: float | None = None
    joules_per_case: float | None = None


@dataclass(frozen=True)
class CaseOutputs:
    logits: dict[str, CaseLogits]
    failures: dict[int, str]
    """The reason for each failure, by case index."""
    cost: InferenceCost


def predict_cases(
    model: Model, task: Task, cases: Cases, on_progress: ProgressCallback
) -> CaseOutputs:
    """Return the uncalibrated logits of each question that has labels in `cases`."""
    task = task.select_questions(cases.labels)
    outputs, cost = predict_cached(model, task, cases.states, on_progress)
    return CaseOutputs(
        {name: stack_logits(outputs, name, question) for name, question in task.questions.items()},
        {i: output.reason for i, output in enumerate(outputs) if isinstance(output, Failure)},
        cost,
    )


def predict_cached(
    model: Model, task: Task, states: Sequence[State | Failure], on_progress: ProgressCallback
) -> tuple[list[ModelOutput | Failure], InferenceCost]:
    """Return an output for each state. The model runs once on each pair that is not cached."""
    check_task(model, task)
    keys = [s if isinstance(s, Failure) else hash_text(get_state_key(s)) for s in states]
    distinct = {key: s for key, s in zip(keys, states, strict=True) if isinstance(key, bytes)}
    predictor = Predictor(model)
    model_keys = predictor.get_model_keys(task)
    output_keys = {
        (get_model_key(member, subtask), get_question_key(question))
        for member, subtask in split_task(model, task).items()
        for question in subtask.questions.values()
    }
    setup_key = hash_json([model.hardware, sorted(output_keys)])
    outputs: dict[bytes, ModelOutput | Failure] = {}
    with open_cache(_CACHE_NAME, OUTPUT_SCHEMA + _COST_SCHEMA) as database:
        table = OutputTable(database)
        try:
            stored = {key: table.load_outputs(key, key, model_keys) for key in distinct}
        except (ValueError, TypeError):
            # `open_cache` reports this as damage, without quoting the content.
            raise sqlite3.DatabaseError from None

        def compute_batch(batch_keys: list[bytes]) -> None:
            batch_states = [distinct[key] for key in batch_keys]
            computed = predictor.compute_outputs(
                batch_states, task, [stored[k] for k in batch_keys]
            )
            outputs.update(zip(batch_keys, computed, strict=True))

        missing = {key: output_keys - _list_output_keys(stored[key]) for key in distinct}
        compute_batch([key for key in distinct if not missing[key]])
        cached_count = len(outputs)
        batches, single_count = _plan_batches(missing, len(output_keys), model.batch_size)
        for index, batch_keys in enumerate(batches):
            on_progress(len(outputs) - cached_count, len(distinct) - cached_count)
            meter, start_time = EnergyMeter(model.device), time.perf_counter()
            compute_batch(batch_keys)
            cost = (time.perf_counter() - start_time, meter.measure_joules())
            with database:
                for key in batch_keys:
                    table.save_outputs(key, key, _remove_text(stored[key]))
                    # The first batch also loads the weights, so its time is not recorded.
                    if 0 < index < single_count and isinstance(outputs[key], ModelOutput):
                        row = (setup_key, key, *cost)
                        database.execute("REPLACE INTO costs VALUES (?, ?, ?, ?)", row)
        summary = _summarize_costs(database, setup_key, distinct)
    return [key if isinstance(key, Failure) else outputs[key] for key in keys], summary


def _list_output_keys(stored: StoredOutputs) -> set[tuple[str, str]]:
    return {(model, key) for model, outputs in stored.items() for key in outputs.by_question_key}


def _plan_batches(
    missing: Mapping[bytes, set[tuple[str, str]]], question_count: int, batch_size: int
) -> tuple[list[list[bytes]], int]:
    """Batch the states that lack a question, and count the leading batches of one timed state."""
    pending = [key for key, question_keys in missing.items() if question_keys]
    # Shuffled, so that the timed states are a random sample even of a sorted file.
    pending = [pending[index] for index in np.random.default_rng(0).permutation(len(pending))]
    timed = [key for key in pending if len(missing[key]) == question_count][:_TIMED_CASE_COUNT]
    rest = [key for key in pending if key not in timed]
    shared = [rest[start : start + batch_size] for start in range(0, len(rest), batch_size)]
    return [[key] for key in timed] + shared, len(timed)


def _remove_text(stored: StoredOutputs) -> StoredOutputs:
    """Return `stored` without evidence, details, mentions or the outputs of extractions."""
    return {
        model_key: StoredModelOutput(
            {
                key: replace(output, evidence=None, evidence_span=None, details=None)
                for key, output in outputs.by_question_key.items()
                if not is_extraction_key(key)
            }
        )
        for model_key, outputs in stored.items()
    }


def _summarize_costs(
    database: sqlite3.Connection, setup_key: str, state_keys: Container[bytes]
) -> InferenceCost:
    query = "SELECT state_key, seconds, joules FROM costs WHERE setup_key = ?"
    rows = [row for row in database.execute(query, [setup_key]) if row[0] in state_keys]
    if not rows:
        return InferenceCost()
    median, p95 = np.percentile([seconds for _, seconds, _ in rows], [50, 95]).tolist()
    joules = [joules for _, _, joules in rows if joules is not None]
    return InferenceCost(len(rows), median, p95, float(np.mean(joules)) if joules else None)
