"""The `ask` and `tasks` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, get_binary_stream

from firstread.cli import options
from firstread.schema.errors import StateError

if TYPE_CHECKING:
    from firstread.schema.outputs import Result


def ask_questions(
    *,
    text: Annotated[
        str | None, Argument(help="The text, or - to read UTF-8 from standard input.")
    ] = None,
    image: Annotated[
        Path | None, Option(help="An image, a volume or a series directory, instead of text.")
    ] = None,
    noul: Annotated[list[str] | None, Option(help="A yes/no question. May be repeated.")] = None,
    questions: options.QuestionArguments,
    details: options.Details = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    predictor_arguments: options.PredictorArguments,
) -> None:
    """Answer questions about one text or image."""
    if questions.is_empty and not noul:
        raise BadParameter("Give --noul QUESTION, --finding NAME or --task TASK.")
    if (text is None) == (image is None):
        raise BadParameter("Give either TEXT or --image FILE.")
    from firstread.cli import terminal
    from firstread.pipeline.results import list_review_reasons
    from firstread.runs.prediction import RunConfiguration
    from firstread.schema.outputs import REVIEW_REASON_MESSAGES, Failure
    from firstread.schema.states import get_state_text

    task = questions.load_task(noul or ())
    if text == "-":
        text = get_binary_stream("stdin").read().decode("utf-8-sig", "surrogateescape")
    # For a task on images, the TEXT argument is a path.
    image = Path(text) if task.images and text else image
    state: object = text
    if image:
        from firstread.images.scans import open_scan

        state = open_scan(image)
    else:
        get_state_text(text)
    predictor = predictor_arguments.load_options().load_predictor(task)
    terminal.print_models(configuration := RunConfiguration.from_predictor(predictor, task))
    # This refuses --details if no question has any.
    configuration.columns.list_hidden_columns(details)
    (result,) = predictor.predict_batch([state], task)
    if isinstance(result, Failure):
        raise StateError(result.reason)
    if predictor.fallback:
        terminal.print_message(f"Answered by: {result.model}")

    if as_json:
        exclude = None if result.notice else {"notice"}
        print(result.model_dump_json(indent=2, exclude=exclude, ensure_ascii=True))
    else:
        details |= task.status_columns
        headings = ["Question", "Answer", "Probability", "Review", "Evidence"]
        column_count = len(headings) - (not result.evidence)
        terminal.print_table(
            headings[:column_count] + ["Details"] * details,
            [
                _format_answer_row(result, n)[:column_count]
                + (_format_details(result, n),) * details
                for n in result.answers
            ],
        )
        reasons = (reason for name in result.review for reason in list_review_reasons(result, name))
        for reason in dict.fromkeys(reasons):
            terminal.print_message(f"{reason}: {REVIEW_REASON_MESSAGES[reason]}")
    terminal.print_calibration_limits(configuration, questions.format_options())


def _format_answer_row(result: "Result", name: str) -> tuple[object, ...]:
    from firstread.cli import terminal
    from firstread.pipeline.results import list_review_reasons
    from firstread.schema.outputs import ExtractedAnswer, NoulAnswer

    answer, decision = result.answers[name], result.decisions[name]
    if isinstance(answer, ExtractedAnswer):
        decision = (
            f"{answer.comparator or ''}{terminal.format_value(decision)} {answer.unit or ''}"
            if answer.span
            else "absent"
        )
        probabilities = {"correct": answer.confidence, "absent": answer.p_absent}
    elif isinstance(answer, NoulAnswer):
        decision = "unknown" if decision is None else "yes" if decision else "no"
        probabilities = {"yes": answer.noul}
    else:
        probabilities = answer.probabilities
    probability_text = ", ".join(f"P({option})={p:.3f}" for option, p in probabilities.items())
    flag = ", ".join(list_review_reasons(result, name)) or "yes"
    review_text = flag if name in result.review else ""
    return name, decision, probability_text, review_text, result.evidence.get(name, "")


def _format_details(result: "Result", name: str) -> str:
    if (details := result.details.get(name)) is None:
        return ""
    size = None if details.size_mm is None else f"{details.size_mm:g} mm"
    fields = (details.status, details.side, details.change, details.severity, size)
    return ", ".join(filter(None, fields))


def list_tasks(
    name: Annotated[str | None, Argument(help="Show this task's questions.")] = None,
    as_yaml: Annotated[bool, Option("--yaml", help="Print the task as a file to edit.")] = False,
) -> None:
    """List the built-in tasks, or show one."""
    import yaml

    from firstread.cli import terminal
    from firstread.schema.states import content_to_text
    from firstread.tasks import list_built_in_tasks, load_task

    if name is None:
        if as_yaml:
            raise BadParameter("Name the task to print.")
        rows = [
            (t.name, len(t.questions), t.description) for t in map(load_task, list_built_in_tasks())
        ]
        terminal.print_table(("Task", "Questions", "Description"), rows)
        return
    task = load_task(name)
    if as_yaml:
        fields = task.model_dump(mode="json", exclude_none=True)
        print(yaml.safe_dump(fields, sort_keys=False), end="")
        return
    description = f"{task.description} {task.notice}".strip()
    terminal.stdout.print(terminal.escape_control_characters(description))
    terminal.print_table(
        ("Id", "Question", "Definition"),
        [
            (key, content_to_text(question.instructions or ""), task.definitions.get(key, ""))
            for key, question in task.questions.items()
        ],
    )
