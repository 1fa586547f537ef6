"""The commands `firstread calibrate` and `firstread eval`, and the tables that they print.

Imports of the rest of firstread are deferred, so that `firstread --help` starts quickly.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from firstread.cli import options
from firstread.schema.extras import report_missing_extra
from firstread.schema.options import CalibrationObjective
from firstread.schema.plurals import format_count

if TYPE_CHECKING:
    from firstread.calibration.fitting import CalibrationFit
    from firstread.evaluation.suite import SuiteSample
    from firstread.formats.records import Source
    from firstread.models.base import Model

_SHOWN_METRICS = ("auroc", "accuracy", "balanced_accuracy", "sensitivity", "ppv", "brier", "ece")
_EXTRACTION_METRICS = ("within_tolerance", "span_f1", "ece_absent")
_FAMILY_METRICS = ("balanced_accuracy", "ece", "log_loss")
_DEFAULT_ERROR_BUDGET = 0.02

_RateOption = partial(Option, min=0, max=1)
_SuiteOption = partial(Option, rich_help_panel="Suite")


class Probe(StrEnum):
    ORDER = "order"
    IRRELEVANT = "irrelevant"
    REWORDING = "rewording"


@dataclass(frozen=True)
class _SuiteArguments:
    suite: Annotated[
        str | None, _SuiteOption(help="general, or a suite's YAML file. Replaces --task.")
    ] = None
    part: Annotated[
        Literal["development", "test"] | None,
        _SuiteOption(help="Default: development. Each use of test is recorded."),
    ] = None
    family: Annotated[
        list[str] | None, _SuiteOption(help="Only this family or section. May be repeated.")
    ] = None
    rows: Annotated[int | None, _SuiteOption(min=1, help="Only each family's first rows.")] = None
    probe: Annotated[
        list[Probe] | None, _SuiteOption(help="Also perturb the questions. May be repeated.")
    ] = None


def calibrate_model(
    *,
    input_path: options.LabelledFile,
    questions: options.QuestionArguments,
    output_path: Annotated[Path, Option("--out", "-o", help="The JSON file to write.")],
    max_error: options.MaxError = 0.02,
    max_missed: options.MaxMissed = None,
    aim: Annotated[
        CalibrationObjective | None, Option(help="The decisions' objective. Default: least-error.")
    ] = None,
    sensitivity: Annotated[
        float | None, Option(help="The target sensitivity of the thresholds, such as 0.9.")
    ] = None,
    labels: options.Subset = "fitting",
    group: options.Group = None,
    table: options.TableArguments,
    model: options.ModelName = None,
    inference: options.InferenceArguments,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit probabilities, thresholds and a review band to your own labelled cases."""
    from pydantic import ValidationError

    from firstread.calibration.decisions import CalibrationTargets
    from firstread.cli import terminal
    from firstread.formats.labels import read_cases
    from firstread.models.loader import load_model_for_cases
    from firstread.pipeline.predictor import Predictor, record_models
    from firstread.runs.cases import predict_cases
    from firstread.schema.questions import format_validation_error
    from firstread.storage.files import CALIBRATION_OUTPUT, guard_output, write_text

    try:
        targets = CalibrationTargets(
            decisions=aim or ("least-error" if sensitivity is None else "sensitivity"),
            sensitivity=sensitivity,
            max_error=max_error,
            max_missed=max_missed,
        )
    except ValidationError as error:
        raise BadParameter(f"{format_validation_error(error)}. Write 2% as 0.02.") from None
    task = questions.load_task()
    source = table.open_labelled_source(input_path, task, labels)
    guard_output(
        output_path, CALIBRATION_OUTPUT, overwrite, [*source.paths, source.path, *questions.paths]
    )
    cases = read_cases(source, task.questions, group)
    terminal.print_case_counts(cases, source)
    # The model is loaded before scipy is imported, so that one error names both extras.
    with report_missing_extra("calibrate,images" if task.images else "calibrate,general"):
        loaded_model = load_model_for_cases(inference.select_model(model), task, cases.states)
    from firstread.calibration.fitting import fit_calibration

    terminal.print_model(loaded_model)
    with terminal.show_progress("Predicting") as on_progress:
        outputs = predict_cases(loaded_model, task, cases, on_progress)
    if reasons := list(outputs.failures.values()):
        subject = format_count(
            len(reasons), "prediction failed and is", "predictions failed and are"
        )
        terminal.print_message(f"{subject} left out. The first: {reasons[0]}")
    initial = Predictor(loaded_model).get_calibration(task)
    fit = fit_calibration(task, cases, outputs.logits, loaded_model.fingerprint, targets, initial)
    calibration = record_models(fit.calibration, loaded_model)
    write_text(output_path, calibration.model_dump_json(indent=2) + "\n")
    show_calibration(fit, source)
    if task.notice:
        terminal.print_message(task.notice)
    terminal.print_message(f"Wrote {output_path}. Pass it to label and eval as --calibration.")


def show_calibration(fit: "CalibrationFit", source: "Source") -> None:
    from firstread.cli import terminal

    rows = [
        (
            name,
            counts.labelled,
            terminal.format_percent(1 - counts.accepted / counts.labelled),
            f"{counts.accepted_errors} of {counts.accepted}",
            "" if counts.positives is None else f"{counts.missed} of {counts.positives}",
            "" if counts.positives is None else terminal.format_percent(counts.missed_bound),
        )
        for name, counts in fit.workload.questions.items()
    ]
    headings = ("Question", "Cases", "To review", "Wrong, unreviewed", "Missed", "Missed at most")
    terminal.print_table(headings, rows)
    lines = [*_describe_limits(fit), *fit.notes]
    if fit.calibration.accept_from is None and source.annotation_subset == "fitting":
        lines.append(
            "A third of the blind sample is held out for `eval`, so the sample needs 1.5 times the"
            " required number of cases. Annotate more and run this again, or raise --max-error."
        )
    for line in lines:
        terminal.stdout.print(terminal.escape_control_characters(line), soft_wrap=True)


def _describe_limits(fit: "CalibrationFit") -> Iterator[str]:
    from firstread.calibration.fitting import format_limit
    from firstread.cli.terminal import format_percent
    from firstread.schema.questions import Extraction

    workload, calibration = fit.workload, fit.calibration
    counted = {name: c for name, c in workload.questions.items() if c.positives is not None}
    extractions = {n for n in counted if isinstance(calibration.questions[n].question, Extraction)}
    findings = [counts for name, counts in counted.items() if name not in extractions]
    if findings:
        yield (
            'Missed: positives that would be answered "no" without review, with the 95% bound that'
            " these cases support for each finding."
        )
    if extractions:
        yield (
            "Missed, for an extraction: stated values that would be answered as absent without"
            " review, with their 95% bound. No limit on misses applies to them."
        )
    if unchanged := fit.kept_questions:
        yield (
            "Kept the starting model's decisions, since held-out cases show no improvement, for"
            f" {len(unchanged)} of {len(workload.questions)} questions: {', '.join(unchanged)}."
        )
    if calibration.accept_from is None:
        return
    yield (
        f"On held-out cases, {format_percent(workload.accepted_share)} of answers need no review,"
        f" and {format_percent(workload.accepted_error)} of those are wrong."
    )
    yield (
        "Certified at 95% confidence: the error among answers that need no review, over all"
        f" questions, is at most {format_limit(calibration.aims.max_error)}."
    )
    if findings and calibration.aims.max_missed:
        yield (
            f"Certified at 95% confidence for each finding: at most"
            f" {format_limit(calibration.aims.max_missed)} of its positives are missed."
        )
    if calibration.estimated_max_missed:
        missed_count = sum(counts.missed or 0 for counts in findings)
        positive_count = sum(counts.positives or 0 for counts in findings)
        yield (
            f"Estimated, not certified: at most {format_limit(calibration.estimated_max_missed)} of"
            f" positives, over all findings, are missed ({missed_count:,} of {positive_count:,} on"
            " held-out cases). One finding can miss more. --max-missed certifies a limit for each."
        )
    review_count = 1000 * (1 - workload.accepted_share) * len(workload.questions)
    yield (
        f"Estimated workload: {review_count:,.0f} answers to check in every 1,000 cases, spread"
        f" over {format_percent(workload.cases_to_review)} of the cases."
    )


def evaluate_models(
    *,
    input_path: Annotated[
        Path, Argument(metavar="LABELLED", help="A labelled table, or a suite's data directory.")
    ],
    output_directory: Annotated[
        Path, Option("--out", "-o", help="A directory for report.html and metrics.json.")
    ],
    questions: options.QuestionArguments,
    calibration: Annotated[
        list[Path] | None, Option(help="Applies to the model it was fitted for. May be repeated.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="Break results down by this column. May be repeated.")
    ] = None,
    max_error: Annotated[
        float | None,
        _RateOption(
            help='The limit on wrong answers among a finding\'s unreviewed "yes" answers. Default:'
            " the calibration's, or 0.02. Coverage is also reported at this rate, or at 0.02."
        ),
    ] = None,
    max_missed: Annotated[
        float | None,
        _RateOption(
            help="The limit on the fraction of a finding's positives that are missed without"
            " review. Default: the calibration's, or 0.04."
        ),
    ] = None,
    show_errors: Annotated[
        int, Option(min=0, metavar="N", help="Report the N worst errors, with their text.")
    ] = 0,
    suite_arguments: _SuiteArguments,
    overwrite: options.Overwrite = False,
    labels: options.Subset = "validation",
    group: options.Group = None,
    table: options.TableArguments,
    models: options.ModelNames = None,
    inference: options.InferenceArguments,
) -> None:
    """Measure models against labelled cases, and write a validation report."""
    suite, part, family, rows, probe = astuple(suite_arguments)
    if questions.is_empty == (suite is None):
        raise BadParameter("Give either --task or --suite. --finding counts as a task.")
    if suite is None and (part or family or rows or probe):
        raise BadParameter("--part, --family, --rows and --probe require --suite.")
    if suite and (calibration or by or show_errors or group or any(astuple(table))):
        raise BadParameter("--suite takes no input option, --calibration, --by or --show-errors.")
    if suite and max_missed is not None:
        raise BadParameter("--suite gives no verdicts, so it takes no --max-missed.")
    from firstread.calibration.decisions import Calibration
    from firstread.cli import terminal
    from firstread.evaluation import report
    from firstread.evaluation.verdicts import VerdictOptions
    from firstread.formats.labels import read_cases
    from firstread.models.loader import load_model, load_model_for_cases
    from firstread.models.remote_client import check_key_scope
    from firstread.pipeline.predictor import load_calibrated_model
    from firstread.review.dataset import is_output
    from firstread.runs.cases import predict_cases

    model_names: list[str | None] = [*dict.fromkeys(models or ())] or [None]
    check_key_scope(model_names)
    model_options = [inference.select_model(n) for n in model_names]
    if questions.is_empty:
        from firstread.evaluation.suite import Suite, load_sample

        definition = Suite.from_name_or_path(suite or "")
        sample = load_sample(definition, part or "development", input_path, family or (), rows)
        _guard_report_files(output_directory, overwrite, [Path(suite or "")])
        probe_names = [name.value for name in probe or ()]
        _evaluate_suite(sample, list(map(load_model, model_options)), probe_names, output_directory)
    else:
        task = questions.load_task()
        source = table.open_labelled_source(input_path, task, labels)
        cases = read_cases(source, task.questions, group, by or ())
        report.check_strata(cases)
        calibrations = [Calibration.from_file(path) for path in calibration or ()]
        input_paths = [*source.paths, source.path, *questions.paths, *(calibration or ())]
        _guard_report_files(output_directory, overwrite, input_paths)
        terminal.print_case_counts(cases, source)
        pending = report.pair_calibrations(
            [
                load_calibrated_model(option, task, calibrations)
                if calibrations
                else load_model_for_cases(option, task, cases.states)
                for option in model_options
            ],
            calibrations,
            task,
        )
        evaluated = []
        # Popping frees each model's weights before the next model loads.
        while pending:
            model, model_calibration = pending.pop(0)
            terminal.print_model(model)
            with terminal.show_progress("Predicting") as on_progress:
                outputs = predict_cases(model, task, cases, on_progress)
            evaluated.append(
                report.EvaluatedModel(
                    model.fingerprint, model.hardware, model_calibration, task, cases, outputs
                )
            )
        is_random_sample = labels != "everything" or not is_output(input_path)
        verdict_options = VerdictOptions(max_missed, max_error, is_random_sample)
        error_budget = _DEFAULT_ERROR_BUDGET if max_error is None else max_error
        metrics = report.write_report(
            output_directory, evaluated, source, error_budget, show_errors, verdict_options
        )
        _show_metrics(metrics)
        if task.notice:
            terminal.print_message(task.notice)
    terminal.print_message(
        f"Wrote {' and '.join(str(output_directory / n) for n in report.REPORT_FILES)}."
    )


def _guard_report_files(
    output_directory: Path, overwrite: bool, inputs: Sequence[Path | None]
) -> None:
    from firstread.evaluation.report import REPORT_FILES
    from firstread.storage.files import METRICS_OUTPUT, REPORT_OUTPUT, guard_output

    for name, kind in zip(REPORT_FILES, (REPORT_OUTPUT, METRICS_OUTPUT), strict=True):
        guard_output(output_directory / name, kind, overwrite, inputs)


def _show_metrics(metrics: Mapping[str, Any]) -> None:
    from firstread.cli.terminal import print_message

    for entry in metrics["models"]:
        _show_verdicts(entry["name"], entry["verdicts"])
    show_macro({entry["name"]: entry["macro"] for entry in metrics["models"]})
    for entry in metrics["models"]:
        for warning in entry["warnings"]:
            print_message(f"Warning for {entry['name']}: {warning}")
    for warning in metrics["warnings"]:
        print_message(f"Warning: {warning}")


def _show_verdicts(model_name: str, verdicts: Mapping[str, Any]) -> None:
    from firstread.calibration.fitting import format_limit
    from firstread.cli import terminal
    from firstread.evaluation.verdicts import format_upper_bound

    def format_risk(entry: Mapping[str, Any], kind: str) -> str:
        if (risk := entry[kind]) is None:
            return "always reviewed"
        # The row of a choice or a score shows one option, which its population names.
        population = f" {risk['population']}" if len(entry["options"]) > 1 else ""
        if not risk["total"]:
            return f"no{population or ' cases'}"
        bound = format_upper_bound(risk["upper_bound"])
        return f"{risk['errors']:,}/{risk['total']:,}{population} ({bound})"

    limits = {name: format_limit(limit) for name, limit in verdicts["limits"].items()}
    summary = (
        f'Verdicts for {model_name}, highest risk first. Missed: positives answered "no" without'
        f' review, limit {limits["max_missed"]}. Wrong: among the unreviewed "yes" answers or'
        f" values, limit {limits['max_error']}. In parentheses: the 95% upper bound."
    )
    terminal.stdout.print(terminal.escape_control_characters(summary), soft_wrap=True)
    rows = [
        (name, entry["verdict"], format_risk(entry, "missed"), format_risk(entry, "wrong"))
        for name, entry in verdicts["questions"].items()
    ]
    terminal.print_table(("Question", "Verdict", "Missed", "Wrong"), rows)


def show_macro(macros: Mapping[str, Mapping[str, Any]]) -> None:
    """Print a table of macro metrics, with a column for each key of `macros`."""
    from firstread.cli.terminal import print_table
    from firstread.evaluation.report import METRIC_NAMES

    rows = [
        (METRIC_NAMES[metric], *(_format_estimate(macro, metric) for macro in macros.values()))
        for metric in (*_SHOWN_METRICS, *_EXTRACTION_METRICS)
        if all(metric in macro for macro in macros.values())
    ]
    print_table(("Macro average", *macros), rows)


def _format_estimate(entry: Mapping[str, Any], metric: str) -> str:
    from firstread.evaluation.intervals import format_interval

    if entry[metric] is None:
        return "undefined"
    bounds = entry["intervals"][metric]
    return f"{entry[metric]:.3f}" + (f" ({format_interval(bounds)})" if bounds else "")


def _evaluate_suite(
    sample: "SuiteSample", models: list["Model"], probe_names: Sequence[str], output_directory: Path
) -> None:
    from firstread.cli.terminal import print_message, print_model, show_progress
    from firstread.evaluation import suite

    case_count = sum(sample.row_counts.values())
    print_message(f"Input: {case_count:,} cases of the {sample.part} part of '{sample.suite.name}'")
    results = []
    # Popping frees each model's weights before the next model loads.
    while models:
        print_model(model := models.pop(0))
        with show_progress("Predicting") as on_progress:
            predict = partial(suite.predict_examples, model, on_progress)
            results.append(suite.run_suite(sample, model.fingerprint, predict, probe_names))
    suite.write_suite_report(output_directory, sample, results)
    for result in results:
        _show_suite_model(result.summary, probe_names)
    if sample.part == "test":
        count = max(results[0].summary["earlier_reads"].values())
        print_message(
            f"Earlier reads of this test data: {count}. See {suite.get_usage_log_path()}."
        )


def _show_suite_model(entry: Mapping[str, Any], probe_names: Sequence[str]) -> None:
    from firstread.cli.terminal import print_message

    for heading, results in ((entry["name"], entry), ("Reworded", entry.get("reworded"))):
        if results:
            macros = {f"Macro, {name}": macro for name, macro in results["sections"].items()}
            show_families(heading, results["families"] | macros)
    if "rewording" in probe_names and "reworded" not in entry:
        print_message("None of these families has a `reworded` question to probe.")
    for probe, families in entry["probes"].items():
        if families:
            show_families(f"Probe: {probe}", families, next(iter(families.values()))["intervals"])
        else:
            print_message(f"None of these families has a choice for the probe '{probe}'.")
    for family, count in entry["failed"].items():
        if count:
            subject = format_count(
                count, "prediction failed and counts", "predictions failed and count"
            )
            print_message(f"Warning: in {family}, {subject} as wrong.")


def show_families(
    heading: str,
    families: Mapping[str, Mapping[str, Any]],
    metrics: Sequence[str] = _FAMILY_METRICS,
) -> None:
    from firstread.cli.terminal import print_table
    from firstread.evaluation.report import METRIC_NAMES

    rows = [
        (name, entry.get("cases", ""), *(_format_estimate(entry, metric) for metric in metrics))
        for name, entry in families.items()
    ]
    print_table((heading, "Cases", *(METRIC_NAMES[metric] for metric in metrics)), rows)
