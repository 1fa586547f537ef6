"""Built-in tasks and their shipped weights, and tasks that users write as YAML."""

from collections.abc import Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from firstread.schema.errors import QuestionError
from firstread.schema.questions import Finding, format_validation_error, parse_questions
from firstread.schema.task import Task
from firstread.tasks.combining import combine_tasks, create_finding_task

_TASK_DIRECTORY = Path(__file__).parent

MENTION_MODEL = "mentions"
"""The name of the shipped mention model."""
DEVICE_MODEL = "devices"
"""The name of the shipped specialist for device records."""

TaskLike = Mapping[str, Any] | Task | str | PathLike[str]
"""A mapping of ids to questions, a `Task`, a built-in task's name, or a YAML file's path."""


def resolve_task(
    questions: TaskLike | Sequence[TaskLike] | None, findings: str | Sequence[str | Finding] = ()
) -> Task:
    """Return one task from `questions`, which may be a list of tasks, and from `findings`."""
    is_single = isinstance(questions, str) or not isinstance(questions, Sequence | None)
    items: Any = [questions] if is_single else questions or ()
    tasks = list(map(_resolve_single_task, items))
    if findings := [findings] if isinstance(findings, str) else list(findings):
        tasks.append(create_finding_task(findings))
    if not tasks:
        raise QuestionError("There are no questions. Give a task or a finding.")
    return combine_tasks(tasks)


def _resolve_single_task(questions: TaskLike) -> Task:
    if isinstance(questions, Task | str | PathLike):
        return load_task(questions)
    return Task(name="questions", questions=parse_questions(questions))


def load_task(task: Task | str | PathLike[str]) -> Task:
    """Load a built-in task by its name, or a YAML file that has `questions` in the wire format."""
    if isinstance(task, Task):
        return task
    if str(task) in list_built_in_tasks():
        # The caller gets a copy, because a task's dictionaries are mutable.
        return _load_built_in_task(str(task)).model_copy(deep=True)
    if not (path := Path(task)).is_file():
        names = ", ".join(list_built_in_tasks())
        raise QuestionError(f"There is no task '{task}'. Use {names}, or a YAML file.")
    return _validate_task(path, read_yaml(path))


def list_built_in_tasks() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in _TASK_DIRECTORY.glob("*.yaml")))


def list_shipped_specialists() -> dict[str, Path]:
    manifests = sorted(_TASK_DIRECTORY.glob("*/specialist.json"))
    return {path.parent.name: path.parent for path in manifests}


def list_shipped_models() -> dict[str, Path]:
    return {**list_shipped_specialists(), MENTION_MODEL: _TASK_DIRECTORY / MENTION_MODEL}


@cache
def _load_built_in_task(name: str) -> Task:
    path = list_built_in_tasks()[name]
    # libyaml is ten times faster, but a user's deeply nested file could overflow its stack.
    node = yaml.compose(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return _validate_task(path, _TextLoader("").construct_document(node))


def _validate_task(path: Path, content: object) -> Task:
    if not isinstance(content, dict):
        raise QuestionError(
            f"{path.name} must contain `questions:`, with a question under each id."
        )
    try:
        return Task.model_validate({"name": path.stem, **content})
    except ValidationError as error:
        raise QuestionError(f"{path.name}: {format_validation_error(error)}") from None


def read_yaml(path: Path) -> Any:
    """Parse a YAML file that may contain questions. Every scalar except null becomes a string."""
    try:
        return yaml.load(path.read_bytes(), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise QuestionError(f"{path.name}{line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError, OSError):
        raise QuestionError(f"{path.name} cannot be read as YAML in UTF-8 or UTF-16.") from None


class _TextLoader(yaml.SafeLoader):
    """Parses `yes`, `No` and `1` as strings, and rejects a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:
                problem = f"'{key.value}' is repeated"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            keys.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)
