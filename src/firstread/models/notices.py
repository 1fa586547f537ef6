"""The warning that accompanies every answer of a model that may be at chance on its task."""

from collections.abc import Iterable
from functools import cache

from firstread.models.base import Model
from firstread.schema.task import Task
from firstread.tasks import load_task

CHANCE_NOTICE = (
    "The model was not fitted for this task. Small vision models answer it at chance, so assume"
    " that these answers are at chance unless you have validated the model on labelled images."
)

_CHANCE_TASKS = ("ct-chest-volume", "tubes-lines")


def add_chance_notice(task: Task, models: Iterable[Model]) -> Task:
    """Prefix `CHANCE_NOTICE` to the notice, if `task` needs fitting and one of `models` had none.

    No list of names is used, because a copy or a server can give a model any name.
    """
    if (
        not task.images
        or CHANCE_NOTICE in task.notice
        or all(model.capabilities.fitted_view for model in models)
        or _list_chance_hashes().isdisjoint(q.meaning_hash for q in task.questions.values())
    ):
        return task
    return task.model_copy(update={"notice": f"{CHANCE_NOTICE} {task.notice}".strip()})


@cache
def _list_chance_hashes() -> frozenset[str]:
    tasks = map(load_task, _CHANCE_TASKS)
    return frozenset(q.meaning_hash for task in tasks for q in task.questions.values())
