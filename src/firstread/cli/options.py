"""The options that several commands share, and the groups in which commands receive them."""

import inspect
import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from firstread.schema.options import (
    DEFAULT_MODEL,
    AnnotationSubset,
    Dtype,
    InputFormat,
    ModelOptions,
    ReadoutStyle,
)

if TYPE_CHECKING:
    from firstread.formats.records import Source
    from firstread.formats.table import InputOptions
    from firstread.pipeline.predictor import PredictorOptions
    from firstread.schema.task import Task

_InputOption = partial(Option, rich_help_panel="Input")
_ModelOption = partial(Option, rich_help_panel="Model")
EXIT_PARTIAL = 3
"""The exit code of a command that answered only some of its records."""

_MODEL_HELP = f"A hub id, directory or URL. Without it: a shipped model, or {DEFAULT_MODEL}."

InputFile = Annotated[
    Path, Argument(metavar="INPUT", help="A file, a directory, or - for standard input.")
]
LabelledFile = Annotated[
    Path, Argument(metavar="LABELLED", help="A table with a column of labels for each question.")
]
OptionalTask = Annotated[
    str | None, Option("--task", help="A built-in task's name, or a YAML file.")
]
FindingNames = Annotated[
    list[str] | None,
    Option(
        "--finding", metavar="NAME", help='A finding, such as "left ovarian cyst". May be repeated.'
    ),
]
Details = Annotated[
    bool, Option("--details", help="Add each finding's status, side, change, severity and size.")
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace a file that this command did not write. Keeps a backup."),
]
Group = Annotated[
    str | None, _InputOption(help="A column whose cases go together. Default: the patient.")
]
Subset = Annotated[
    AnnotationSubset,
    _InputOption(
        "--labels",
        help="Of a reviewed output: two thirds of the blind sample, its other third, all of it,"
        " or the queue's labels too.",
    ),
]
ModelName = Annotated[str | None, _ModelOption("--model", help=_MODEL_HELP)]
ModelNames = Annotated[
    list[str] | None, _ModelOption("--model", help=f"{_MODEL_HELP} Repeat it to compare.")
]
DtypeName = Annotated[Dtype, _ModelOption(help="auto is the fastest that stays close to float32.")]
Device = Annotated[str, _ModelOption(help="auto, cpu, cuda, cuda:1 or mps.")]
MaxError = Annotated[
    float, Option(help="The highest error rate among answers that need no review.")
]
MaxMissed = Annotated[
    float | None,
    Option(
        help="Certify this limit on the fraction of each finding's positives that are answered"
        ' "no" without review. Default: an estimated limit over all findings.'
    ),
]


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with each dataclass parameter replaced by its fields, as typer requires."""
    groups, parameters = {}, list[inspect.Parameter]()
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            fields = inspect.signature(parameter.annotation).parameters  # type: ignore[arg-type]
            groups[name] = parameter.annotation, list(fields)
            parameters += fields.values()
        else:
            parameters.append(parameter)

    def run_command(**values: Any) -> None:
        for name, (group, field_names) in groups.items():
            values[name] = group(*map(values.pop, field_names))  # type: ignore[operator]
        command(**values)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    run_command.__signature__ = signature  # type: ignore[attr-defined]
    run_command.__annotations__ = {p.name: p.annotation for p in parameters}
    run_command.__doc__ = command.__doc__
    return run_command


@dataclass(frozen=True)
class QuestionArguments:
    """The tasks and findings that together form a command's task."""

    task_names: Annotated[
        list[str] | None,
        Option("--task", help="A built-in task's name, or a YAML file. May be repeated."),
    ] = None
    finding_names: FindingNames = None

    @property
    def is_empty(self) -> bool:
        return not (self.task_names or self.finding_names)

    @property
    def paths(self) -> list[Path]:
        """The files that the tasks may have been read from."""
        return list(map(Path, self.task_names or ()))

    def load_task(self, nouls: Sequence[str] = ()) -> "Task":
        """Return the combined task. Each of `nouls` is a question that is its own id."""
        if self.is_empty and not nouls:
            raise BadParameter("Give --task TASK or --finding NAME.")
        from firstread.tasks import TaskLike, resolve_task

        tasks: list[TaskLike] = [*(self.task_names or ())]
        if nouls:
            tasks.append({text: {"type": "noul", "instructions": text} for text in nouls})
        return resolve_task(tasks, self.finding_names or ())

    def format_options(self) -> str:
        """Return these options as they are typed in a shell."""
        words = [f"--task {shlex.quote(name)}" for name in self.task_names or ()]
        words += [f"--finding {shlex.quote(name)}" for name in self.finding_names or ()]
        return " ".join(words) or "--task TASK"


@dataclass(frozen=True)
class TableArguments:
    """How to read a table. The fields are named as those of `InputOptions`."""

    id_column: Annotated[str | None, _InputOption("--id", help="The id column.")] = None
    text_columns: Annotated[
        list[str] | None, _InputOption("--text", help="The text column. Repeat it to join several.")
    ] = None
    encoding: Annotated[str | None, _InputOption(help="The encoding, if it is misdetected.")] = None
    file_format: Annotated[
        InputFormat | None, _InputOption("--format", help="The format, if it is ambiguous.")
    ] = None
    sheet: Annotated[str | None, _InputOption(help="A workbook's sheet.")] = None
    patient_column: Annotated[str | None, _InputOption(help="The column of patient ids.")] = None

    def get_input_options(self) -> "InputOptions":
        from firstread.formats.table import InputOptions

        return InputOptions(**{name: value for name, value in asdict(self).items() if value})

    def open_source(self, paths: Path | Sequence[Path], task: "Task") -> "Source":
        from firstread.formats.records import open_source

        return open_source(paths, self.get_input_options().apply_task(task))

    def open_labelled_source(self, path: Path, task: "Task", subset: AnnotationSubset) -> "Source":
        """Open a labelled table, or the `subset` of the annotations on an output of `label`."""
        from firstread.review.dataset import is_output, open_annotated_source, reject_model_answers

        if is_output(path):
            return open_annotated_source(path, task, subset)
        source = self.open_source(path, task)
        reject_model_answers(source.table, task)
        return source


@dataclass(frozen=True)
class RecordArguments(TableArguments):
    date_column: Annotated[str | None, _InputOption(help="The column of exam dates.")] = None
    date_order: Annotated[
        Literal["day-first", "month-first"] | None,
        _InputOption(help="How to read an ambiguous date such as 03/04/2025."),
    ] = None
    exam_column: Annotated[str | None, _InputOption(help="The column of exam names.")] = None
    no_header: Annotated[
        bool,
        _InputOption("--no-header", help="The CSV file is one column of reports, with no header."),
    ] = False


@dataclass(frozen=True)
class InferenceArguments:
    """How to run a model. The fields are named as those of `ModelOptions`."""

    dtype: DtypeName = "auto"
    device: Device = "auto"
    readout: Annotated[
        ReadoutStyle,
        _ModelOption(
            help="yes-no omits the default model's worked examples. letters presents even yes/no"
            " questions as lettered options."
        ),
    ] = "auto"
    rotate: Annotated[
        bool, _ModelOption("--rotate", help="Average over orders of the options.")
    ] = False
    by_sentence: Annotated[
        bool, _ModelOption("--by-sentence", help="A general model reads the nearest sentences.")
    ] = False

    def select_model(self, model: str | None) -> ModelOptions:
        return ModelOptions(model, **asdict(self))


@dataclass(frozen=True)
class PredictorArguments(InferenceArguments):
    model: ModelName = None
    calibration: Annotated[
        Path | None, _ModelOption(help="A file that `firstread calibrate` wrote.")
    ] = None
    escalate: Annotated[
        str | None, _ModelOption(help="A larger model, for the uncertain answers.")
    ] = None
    escalate_calibration: Annotated[
        Path | None, _ModelOption(help="The larger model's calibration.")
    ] = None

    def load_options(self) -> "PredictorOptions":
        """Return these options with their calibration files loaded."""
        if self.escalate_calibration and not self.escalate:
            raise BadParameter("--escalate-calibration needs --escalate.")
        from firstread.pipeline.predictor import PredictorOptions, load_calibration

        calibrations: dict[str, Any] = {
            "calibration": load_calibration(self.calibration),
            "escalate_calibration": load_calibration(self.escalate_calibration),
        }
        return PredictorOptions(**asdict(self) | calibrations)
