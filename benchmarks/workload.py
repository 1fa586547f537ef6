"""The inputs of a suite, and the timing helpers that the suites share."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

from firstread.cli import terminal
from firstread.formats.records import Source, open_source
from firstread.formats.table import InputOptions
from firstread.models.base import Model
from firstread.models.few_shot import FewShotModel
from firstread.models.llm import LanguageModel
from firstread.models.loader import load_model
from firstread.pipeline.inference import render_state
from firstread.schema.errors import InputError, ModelError, StateError
from firstread.schema.options import ModelOptions
from firstread.schema.outputs import Failure
from firstread.schema.states import ImagePrompt, ImageState, get_state_text
from firstread.schema.task import Task
from firstread.tasks import load_task

ResultTable = list[Sequence[str]]
"""A header and its rows."""

_Input = TypeVar("_Input")


class LlamaServerOptions(NamedTuple):
    program: Path
    gguf: Path


@dataclass(frozen=True)
class Workload:
    """The options of the command line, with methods that load what they name."""

    input_path: Path
    input_options: InputOptions
    task_name: str | None
    model_options: ModelOptions
    record_count: int | None
    repeats: int
    llama_servers: Sequence[LlamaServerOptions]
    with_openvino: bool = False

    @cached_property
    def task(self) -> Task:
        assert self.task_name is not None, "Only the training suite runs without --task."
        return load_task(self.task_name)

    @cached_property
    def source(self) -> Source:
        return open_source(self.input_path, self.input_options.apply_task(self.task))

    def load_model(self, is_general: bool = False) -> Model:
        """Load `--model`. The default is the task's, unless a general model is needed."""
        task = None if is_general or self.llama_servers else self.task
        model = load_model(self.model_options, task)
        terminal.print_model(model)
        return model

    def check_language_model(self, model: Model) -> LanguageModel:
        """Return `model` if the engine runs it, and any llama-server runs the same prompts."""
        is_comparable = not self.llama_servers or type(model) in (LanguageModel, FewShotModel)
        if not (isinstance(model, LanguageModel) and is_comparable):
            raise ModelError("This suite measures a general model. Name one with --model.")
        return model

    def read_texts(self, default_count: int) -> list[str]:
        states = (record.state for record in self.source if not isinstance(record.state, Failure))
        texts = list(map(get_state_text, islice(states, self.record_count or default_count)))
        if not texts:
            raise InputError(f"{self.source.table.name} has no readable records.")
        return texts

    def read_images(self, default_count: int) -> list[ImagePrompt]:
        """Return the middle prompt of each image or volume."""
        states = (render_state(record.state, self.task.images) for record in self.source)
        middles = (s.prompts[len(s.prompts) // 2] for s in states if isinstance(s, ImageState))
        if not (prompts := list(islice(middles, self.record_count or default_count))):
            raise InputError(f"{self.source.table.name} has no readable images.")
        return prompts


def measure_seconds(function: Callable[[], object]) -> float:
    """Time one call. A `Failure` is raised, because it would be a misleadingly short time."""
    start = time.perf_counter()
    result = function()
    elapsed = time.perf_counter() - start
    if isinstance(result, Failure):
        raise StateError(result.reason)
    return elapsed


def measure_interleaved(
    methods: Mapping[str, Callable[[_Input], object]], inputs: Sequence[_Input]
) -> dict[str, list[float]]:
    """Return each method's seconds on each input. They alternate, so load affects all equally."""
    durations: dict[str, list[float]] = {name: [] for name in methods}
    for item in inputs:
        for name, method in methods.items():
            durations[name].append(measure_seconds(partial(method, item)))
    return durations


def format_durations(durations: Mapping[str, Sequence[float]]) -> ResultTable:
    """Tabulate each method's median and range, and its ratio to the first method's median."""
    baseline = median(next(iter(durations.values())))
    table: ResultTable = [("Measure", "Median", "Note")]
    for name, seconds in durations.items():
        note = f"{min(seconds):.3f} to {max(seconds):.3f} s; {median(seconds) / baseline:.2f}x"
        table.append((name, f"{median(seconds):.3f} s", note))
    return table
