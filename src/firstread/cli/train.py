"""The `fit`, `train` and `save` commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from firstread.cli import options
from firstread.schema.options import DEFAULT_MODEL, DEFAULT_SPAN_MODEL, ModelOptions
from firstread.schema.plurals import format_count

if TYPE_CHECKING:
    from firstread.calibration.decisions import CalibrationTargets
    from firstread.formats.records import Source
    from firstread.schema.task import Task
    from firstread.training.recipe import Dataset
    from firstread.training.trainer import Trainer

_OutputDirectory = Annotated[Path, Option("--out", "-o", help="The directory to write.")]


@dataclass(frozen=True)
class _FitOptions:
    task: "Task"
    output_directory: Path
    base: str | None
    device: str


def fit_model(
    *,
    input_path: options.InputFile,
    questions: options.QuestionArguments,
    output_directory: _OutputDirectory,
    teacher: Annotated[
        str | None, Option(help="A general model that labels the reports, instead of annotations.")
    ] = None,
    teacher_reports: Annotated[
        int, Option(min=20, help="The most reports, sampled at random, that the teacher labels.")
    ] = 1000,
    base: Annotated[
        str | None, Option(help="A shipped model or an encoder. Default: the task's shipped model.")
    ] = None,
    compare: Annotated[
        str | None, Option(help="The baseline model. Default: the shipped model.")
    ] = None,
    max_error: options.MaxError = 0.02,
    max_missed: options.MaxMissed = None,
    labels: options.Subset = "fitting",
    group: options.Group = None,
    table: options.TableArguments,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt findings to your own labels, or fit a small, fast specialist to reports or images."""
    if teacher and (group or compare or table.patient_column or max_missed is not None):
        raise BadParameter(
            "--teacher excludes --group, --patient-column, --compare and --max-missed."
        )
    for option, limit in (("--max-error", max_error), ("--max-missed", max_missed)):
        if limit is not None and not 0 < limit < 1:
            raise BadParameter(f"{option} must be between 0 and 1. Write 2% as 0.02.")
    from firstread.calibration.decisions import CalibrationTargets
    from firstread.cli import terminal
    from firstread.models.checkpoint import MENTION_MANIFEST, SPECIALIST_MANIFEST
    from firstread.tasks import MENTION_MODEL, list_shipped_models
    from firstread.training.fitting import is_mention_task
    from firstread.training.saving import guard_model_directory

    task = questions.load_task()
    if base == MENTION_MODEL and (teacher or task.images):
        raise BadParameter(f"--base {base} needs labelled reports, and excludes --teacher.")
    if not (base or teacher) and is_mention_task(task):
        base = MENTION_MODEL
    if teacher and task.images:
        raise BadParameter(f"{task.name} reads images, and --teacher labels only reports.")
    if teacher:
        source = table.open_source(input_path, task)
    else:
        source = table.open_labelled_source(input_path, task, labels)
    manifest_name = MENTION_MANIFEST if base == MENTION_MODEL else SPECIALIST_MANIFEST
    guard_model_directory(output_directory, overwrite, manifest_name)
    fit_options = _FitOptions(task, output_directory, base, device)
    if teacher:
        _fit_on_teacher(source, fit_options, teacher, teacher_reports)
    else:
        targets = CalibrationTargets(max_error=max_error, max_missed=max_missed)
        _fit_on_labels(source, fit_options, group, compare, targets)
    # In --model, a shipped model's name takes precedence over a directory.
    prefix = "./" if str(output_directory) in list_shipped_models() else ""
    terminal.print_message(f"Wrote {prefix}{output_directory}. Pass it to any command as --model.")


def _fit_on_labels(
    source: "Source",
    fit: _FitOptions,
    group_column: str | None,
    baseline_name: str | None,
    targets: "CalibrationTargets",
) -> None:
    from firstread.cli import evaluate, terminal
    from firstread.evaluation.report import compare_with_baseline
    from firstread.formats.labels import read_cases
    from firstread.models.checkpoint import find_shipped_specialist
    from firstread.models.loader import load_model
    from firstread.pipeline.inference import check_task
    from firstread.schema.questions import select_findings
    from firstread.tasks import MENTION_MODEL
    from firstread.training import fitters, fitting

    task, cases = fit.task, read_cases(source, fit.task.questions, group_column)
    fitter = fitting.create_fitter(task, fit.base, fit.device)
    baseline_name = baseline_name or fitter.starting_model
    if not baseline_name and not task.images:
        default_name = MENTION_MODEL if fitting.is_mention_task(task) else None
        baseline_name = find_shipped_specialist(task.questions) or default_name
        if not (fit.base or default_name) and select_findings(task.questions):
            terminal.print_message(
                f"{task.name} has other questions besides findings, so a specialist is trained for"
                " all of them. Fit the findings separately to adapt the mention model instead."
            )
    baseline = load_model(ModelOptions(baseline_name, device=fit.device)) if baseline_name else None
    if baseline:
        check_task(baseline, task)
    with terminal.show_progress("Predicting") as update:
        cases, items, reasons = fitting.prepare_cases(fitter, cases, update)
    terminal.print_case_counts(cases, source)
    if reasons:
        terminal.print_message(
            f"Skipped {format_count(len(reasons), 'unreadable case')}. The first: {reasons[0]}"
        )
    for name, indices in fitters.find_unmatched_values(task, cases, items).items():
        # The message gives a case number, because a shifted id column can contain report text.
        terminal.print_message(
            f"{len(indices):,} values of {name} are not in their text, such as that of labelled"
            f" case {indices[0] + 1:,}. They are not trained on, and count as errors."
        )
    with terminal.show_progress("Fitting") as update:
        result = fitting.fit_on_labels(fit.output_directory, fitter, cases, items, targets, update)
    with terminal.show_progress("Comparing") as update:
        logits, calibration_fit = result.logits, result.calibration_fit
        metrics = compare_with_baseline(task, cases, baseline, logits, calibration_fit, update)
    evaluate.show_macro(metrics)
    evaluate.show_calibration(calibration_fit, source)
    if fitter.starting_model:
        names = terminal.escape_control_characters(", ".join(result.tuned_questions))
        subject = "Adaptations" if fit.base == MENTION_MODEL else "Fine-tuned weights"
        terminal.stdout.print(f"{subject} are used for: {names or 'no question'}.", soft_wrap=True)
    if baseline and baseline_name != fitter.starting_model:
        _warn_if_less_accurate(baseline.fingerprint.name, *metrics.values())


def _warn_if_less_accurate(
    baseline_name: str, baseline_metrics: dict[str, Any], fitted_metrics: dict[str, Any]
) -> None:
    """`fit` can keep only its starting model, so it may write one that is worse than a baseline."""
    from firstread.cli.terminal import print_message

    before, after = baseline_metrics.get("accuracy"), fitted_metrics.get("accuracy")
    if before is not None and after is not None and after < before:
        print_message(
            f"Warning: The fitted model is less accurate than {baseline_name} on these cases"
            f" ({after:.3f} against {before:.3f}). Label more cases, or keep that model and run"
            " `firstread calibrate`."
        )


def _fit_on_teacher(source: "Source", fit: _FitOptions, name: str, max_reports: int) -> None:
    from firstread.cli import terminal
    from firstread.models.loader import load_model
    from firstread.training import fitters, fitting

    texts = fitting.sample_texts((record.state for record in source), max_reports)
    layout = source.describe_layout()
    terminal.print_message(f"Input: a sample of {len(texts):,} different reports, {layout}")
    fitter = fitters.ReportFitter(fit.task, fit.base, fit.device)
    teacher = load_model(ModelOptions(name, device=fit.device, by_sentence=True))
    terminal.print_model(teacher)
    with terminal.show_progress("Labelling") as update:
        data = fitting.label_with_teacher(teacher, fit.task, texts, update)
    with terminal.show_progress("Fitting") as update:
        fitting.fit_on_teacher(fit.output_directory, fitter, data, name, update)
    terminal.print_message("Without annotations, accuracy is unknown. Run `firstread calibrate`.")


def train_model(
    recipe_path: Annotated[Path, Argument(metavar="RECIPE", help="A YAML file.")],
    output_directory: _OutputDirectory,
    data: Annotated[
        Path | None, Option(help="The directory of the data files. Default: the recipe's.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Replace a recipe's setting. May be repeated."),
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Exclude a source. May be repeated.")
    ] = None,
    restart: Annotated[
        bool, Option("--restart", help="Discard the output's checkpoint, and start again.")
    ] = False,
    overwrite: options.Overwrite = False,
    dtype: Annotated[
        Literal["auto", "float32", "bfloat16"],
        Option(help="auto is bfloat16 if the hardware supports it."),
    ] = "auto",
    device: options.Device = "auto",
) -> None:
    """Train a decision model from a recipe. Run it again to resume."""
    from firstread.training.recipe import load_datasets, load_recipe

    recipe = load_recipe(recipe_path, overrides or (), without or ())
    datasets = load_datasets(recipe, recipe_path.parent, data)

    from firstread.training.trainer import Trainer, TrainingOptions

    settings = TrainingOptions(output_directory, recipe_path, dtype, device, restart, overwrite)
    trainer = Trainer(recipe, datasets, settings)
    if trainer.processes.is_main_process:
        _train_and_report(trainer, datasets, output_directory)
    else:
        trainer.run_steps(lambda *_: None, lambda *_: None)
        trainer.evaluate_held_out(lambda *_: None)
    if trainer.processes.num_processes > 1:
        trainer.processes.destroy_process_group()


def _train_and_report(trainer: "Trainer", datasets: "list[Dataset]", directory: Path) -> None:
    """Train as the other processes do, and also print progress and save the model."""
    from firstread.cli.evaluate import show_families
    from firstread.cli.terminal import print_message, show_progress
    from firstread.engine.hardware import describe_device
    from firstread.evaluation.suite import summarize_families

    for dataset in datasets:
        counts = f"{len(dataset.training):,} examples, and {len(dataset.held_out):,} held out"
        if dataset.unreadable_count:
            rows = format_count(
                dataset.unreadable_count,
                "row without readable text is",
                "rows without readable text are",
            )
            counts += f"; {rows} left out"
        print_message(f"{dataset.source.family}: {counts}")
    hardware = f"{trainer.model.precision}, {describe_device(trainer.model.device)}"
    if (process_count := trainer.processes.num_processes) > 1:
        hardware += f", {process_count} processes"
    print_message(
        f"Model: {trainer.initial.design.kind} on {trainer.initial.base.name} ({hardware})"
    )
    step_count = trainer.optimizer.step_count
    if completed_steps := trainer.optimizer.completed_steps:
        print_message(f"Resuming after step {completed_steps:,} of {step_count:,}.")

    def print_checkpoint(step: int, loss: float) -> None:
        print_message(f"Saved step {step:,} of {step_count:,}: loss {loss:.3f}")

    with show_progress("Training") as update:
        trainer.run_steps(update, print_checkpoint)
    with show_progress("Scoring the held-out examples") as update:
        held_out = trainer.evaluate_held_out(update)
    metrics = summarize_families(held_out.examples, held_out.logits)
    trainer.save_model(held_out, metrics)
    if metrics:
        show_families("Held out", metrics)
        by_shape = "".join(f", {t:.2f} for {shape}" for shape, t in held_out.temperatures.items())
        print_message(
            f"Temperature {held_out.temperature:.2f}{by_shape}, fitted on those examples."
        )
    else:
        print_message("Nothing was held out, so nothing is measured and the temperature is 1.")
    print_message(f"Wrote {directory}. Pass it to any command as --model.")


def save_offline_copy(
    directory: _OutputDirectory,
    model: Annotated[
        str | None, Argument(help="A hub id, a directory or a shipped model's name.")
    ] = None,
    task_name: options.OptionalTask = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Save a model and its base to a directory, for a machine with no network."""
    if bool(model) == bool(task_name):
        raise BadParameter("Give either MODEL, or --task TASK for that task's default model.")
    from firstread.cli.terminal import print_message, stderr
    from firstread.models.checkpoint import find_shipped_specialist
    from firstread.models.loader import get_default_model
    from firstread.schema.questions import Text
    from firstread.tasks import load_task
    from firstread.training.saving import save_model

    task = load_task(task_name) if task_name else None
    if task and task.images and not find_shipped_specialist(task.questions, task.images):
        raise BadParameter(f"{task.name} reads images, and has no default model. Give MODEL.")
    name = model or get_default_model(task)
    with stderr.status("Saving"):
        backup_path = save_model(name, directory, overwrite)
    if backup_path:
        print_message(f"The previous {directory} is kept as {backup_path}.")
    print_message(f"Saved {name} to {directory}. Copy that directory, and pass it as --model.")
    if task and name == DEFAULT_MODEL and any(isinstance(q, Text) for q in task.questions.values()):
        print_message(
            "The task's `text` questions need the span model too. Run `firstread save"
            f" {DEFAULT_SPAN_MODEL} -o DIR`, and set FIRSTREAD_MODELS to that directory's copy."
        )
