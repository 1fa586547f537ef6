"""Score models against labeled cases, and write `metrics.json` and the validation report.

The report is one HTML file with no scripts and no external resources.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from firstread.calibration.decisions import FOUND, OTHER, Calibration, select_probabilities
from firstread.calibration.fitting import (
    CalibrationFit,
    ReviewWorkload,
    format_limit,
    measure_workload,
)
from firstread.evaluation.intervals import RESAMPLE_COUNT, format_interval, summarize_estimates
from firstread.evaluation.metrics import Predictions, Scores, bootstrap_metrics, build_predictions
from firstread.evaluation.plots import build_confidence_plots, build_forest_plot, build_roc_plots
from firstread.evaluation.verdicts import (
    Verdict,
    VerdictOptions,
    format_upper_bound,
    judge_questions,
)
from firstread.formats.records import Source
from firstread.models.base import Model
from firstread.pipeline.predictor import Predictor, build_provenance
from firstread.runs.cases import CaseOutputs, ProgressCallback, predict_cases
from firstread.schema.cases import NO_LABEL, CaseLogits, Cases, Flags, Labels
from firstread.schema.errors import CalibrationError, InputError
from firstread.schema.outputs import Failure, Fingerprint
from firstread.schema.plurals import format_count
from firstread.schema.questions import Extraction, Question
from firstread.schema.states import Scan, content_to_text
from firstread.schema.task import Task
from firstread.storage.files import write_text

_METRICS_FORMAT = 1
_MAX_STRATA = 50
_MIN_EXAMPLES_PER_OPTION = 10
_MIN_RESAMPLING_UNITS = 20

REPORT_FILES = ("report.html", "metrics.json")
METRIC_NAMES = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "f1": "F1",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "ece": "ECE",
    "ece_per_question": "ECE, mean of questions",
    "ece_absent": "ECE of absence",
    "within_tolerance": "Within tolerance",
    "span_f1": "Span F1",
    "confident_half_accuracy": "Accuracy, more confident half",
    "coverage": "Coverage",
    "mae": "MAE",
    "weighted_kappa": "Weighted kappa",
    "answers_changed": "Answers changed",
    "probability_moved": "Total variation distance",
    "log_odds_shift": "Shift in log-odds",
    "probability_taken": "Probability of the added option",
}


@dataclass(frozen=True)
class EvaluatedModel:
    """A model's outputs on the cases. It keeps no reference to the model's weights."""

    fingerprint: Fingerprint
    hardware: str
    calibration: Calibration | None
    task: Task
    cases: Cases
    outputs: CaseOutputs

    @cached_property
    def predictions(self) -> dict[str, Predictions]:
        return build_predictions(self.task, self.cases, self.outputs.logits, self.calibration)

    @property
    def workload(self) -> ReviewWorkload:
        is_correct = {name: p.is_correct for name, p in self.predictions.items()}
        is_accepted = {name: ~p.needs_review for name, p in self.predictions.items()}
        # In `metrics.json`, `review` has misses for findings only. `verdicts` has the others.
        findings = {n: p.decisions for n, p in self.predictions.items() if n in self.task.findings}
        return measure_workload(self.task, self.cases, is_correct, is_accepted, findings)

    @cached_property
    def is_fitting_case(self) -> Flags:
        """Whether each case has a text that the calibration was fitted on."""
        digests = set(self.calibration.case_digests if self.calibration else ())
        return np.array([digest in digests for digest in self.cases.text_digests])


def write_report(
    output_directory: Path,
    models: Sequence[EvaluatedModel],
    source: Source,
    error_budget: float,
    error_count: int,
    verdict_options: VerdictOptions | None = None,
) -> dict[str, Any]:
    """Write `REPORT_FILES`, and return the metrics.

    The page lists each model's `error_count` worst errors. With 0, it contains no case text.
    """
    task = models[0].task
    metrics = compute_metrics(models, error_budget, verdict_options or VerdictOptions())
    metrics |= build_provenance(source, task)
    by_question = {name: [m.predictions[name] for m in models] for name in models[0].predictions}
    findings = [[p for name, p in m.predictions.items() if name in task.findings] for m in models]
    metrics["warnings"] += source.sampling_warnings
    write_report_files(
        output_directory,
        "report.html",
        metrics,
        pooled_plots=build_confidence_plots(findings, error_budget) if findings[0][1:] else [],
        plots={
            name: build_roc_plots(by_model)
            + build_confidence_plots([[predictions] for predictions in by_model], error_budget)
            for name, by_model in by_question.items()
        },
        forest_plots=[build_forest_plot(difference) for difference in metrics["differences"]],
        worst_errors=[_find_worst_errors(model, error_count) for model in models if error_count],
    )
    return metrics


def write_report_files(
    output_directory: Path, template_name: str, metrics: Mapping[str, Any], **variables: Any
) -> None:
    """Write `metrics` as JSON, and the page that the template renders from it and `variables`."""
    environment = Environment(
        loader=PackageLoader("firstread.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        metric_names=METRIC_NAMES,
        Verdict=Verdict,
        format_bounds=format_interval,
        format_count=format_count,
        format_limit=format_limit,
        format_upper_bound=format_upper_bound,
    )
    page = environment.get_template(template_name).render(metrics, **variables)
    contents = (page, json.dumps(metrics, indent=1, allow_nan=False))
    for name, content in zip(REPORT_FILES, contents, strict=True):
        write_text(output_directory / name, content)


def compute_metrics(
    models: Sequence[EvaluatedModel], error_budget: float, verdict_options: VerdictOptions
) -> dict[str, Any]:
    """Return the content of `metrics.json`, without its provenance, for models on equal cases."""
    task, cases = models[0].task, models[0].cases
    scored = [
        (model, bootstrap_metrics(model.predictions, cases.resampling_units, error_budget))
        for model in models
    ]
    return {
        "format": _METRICS_FORMAT,
        "cases": len(cases.ids),
        "groups": len(set(cases.groups)) if cases.groups else None,
        "data_sha256": cases.digest,
        "resamples": RESAMPLE_COUNT,
        "error_budget": error_budget,
        "warnings": list(_list_data_warnings(task, cases)),
        "models": [
            _summarize_model(model, scores, error_budget, verdict_options)
            for model, scores in scored
        ],
        "differences": [
            {"model": model.fingerprint.name, "baseline": baseline.fingerprint.name}
            | scores.subtract_baseline(baseline_scores).to_summary()
            for (baseline, baseline_scores), (model, scores) in combinations(scored, 2)
        ],
    }


def _summarize_model(
    model: EvaluatedModel, scores: Scores, error_budget: float, verdict_options: VerdictOptions
) -> dict[str, Any]:
    summary = scores.to_summary()
    for name, predictions in model.predictions.items():
        summary["questions"][name] |= {
            "cases": int(predictions.is_labeled.sum()),
            "options": list(predictions.question.options),
            "confusion": predictions.compute_confusion_matrix().tolist(),
        }

    def summarize_stratum(column: str, value: str) -> dict[str, Any]:
        mask = np.array(model.cases.strata[column]) == value
        predictions = {name: p.select_cases(mask) for name, p in model.predictions.items()}
        scores = bootstrap_metrics(predictions, model.cases.resampling_units[mask], error_budget)
        return {"cases": int(mask.sum()), **scores.to_summary()}

    return {
        "name": model.fingerprint.name,
        "verdicts": _summarize_verdicts(model, verdict_options),
        **summary,
        "failed": len(model.outputs.failures),
        "review": asdict(model.workload),
        "by": {
            column: {value: summarize_stratum(column, value) for value in sorted(set(values))}
            for column, values in model.cases.strata.items()
        },
        "cost": {**asdict(model.outputs.cost), "hardware": model.hardware},
        "fingerprint": asdict(model.fingerprint),
        "calibration": model.calibration and model.calibration.get_summary(),
        "warnings": [*_list_sampling_caveats(model, verdict_options), *_list_model_warnings(model)],
    }


def _summarize_verdicts(model: EvaluatedModel, options: VerdictOptions) -> dict[str, Any]:
    always_reviewed = {name: set(answers) for name, answers in model.task.always_review.items()}
    for name, entry in (model.calibration.questions if model.calibration else {}).items():
        always_reviewed.setdefault(name, set()).update(entry.always_review)
    limits = options.select_limits(model.calibration)
    is_unbiased = ~model.is_fitting_case & options.is_random_sample
    verdicts = judge_questions(
        model.predictions, model.cases.resampling_units, limits, always_reviewed, is_unbiased
    )
    return {
        "limits": asdict(limits),
        "caveats": list(_list_sampling_caveats(model, options)),
        "questions": {name: asdict(verdict) for name, verdict in verdicts.items()},
    }


def _list_sampling_caveats(model: EvaluatedModel, options: VerdictOptions) -> Iterator[str]:
    if not options.is_random_sample:
        yield "The cases are not a random sample, so they cannot show that an answer is acceptable."
    if overlap := int(model.is_fitting_case.sum()):
        yield (
            f"{overlap:,} of the {len(model.cases.ids):,} cases have a text that was used for"
            " fitting, so these results may be optimistic."
        )


def _list_data_warnings(task: Task, cases: Cases) -> Iterator[str]:
    if unlabeled := [name for name in task.questions if name not in cases.labels]:
        yield f"Not evaluated, because there are no labels: {', '.join(unlabeled)}."
    rare_options = [
        f"{name} = {option} ({count})"
        for name, labels in cases.labels.items()
        for index, option in enumerate(task.questions[name].options)
        if (count := int((labels == index).sum())) < _MIN_EXAMPLES_PER_OPTION
        and not (name in cases.values and index == OTHER)
    ]
    if rare_options:
        yield (
            f"With under {_MIN_EXAMPLES_PER_OPTION} examples, figures are loose:"
            f" {', '.join(rare_options)}."
        )
    if (unit_count := cases.resampling_units.max() + 1) < _MIN_RESAMPLING_UNITS:
        yield f"Only {unit_count} groups or cases were resampled, so the intervals are rough."


def _list_model_warnings(model: EvaluatedModel) -> Iterator[str]:
    cases = model.cases
    if model.calibration is None:
        yield "The probabilities are not locally calibrated, so every answer goes to review."
    elif not model.calibration.is_local:
        yield "The probabilities are not locally calibrated, and the review band has no guarantee."
    if failures := model.outputs.failures:
        first = next(iter(failures.values()))
        subject = format_count(
            len(failures), "case got no answer and counts", "cases got no answer and count"
        )
        yield f"{subject} as wrong. The first: {first}"
    never_predicted = []
    for name, predictions in model.predictions.items():
        matrix = predictions.compute_confusion_matrix()
        never_predicted += [
            f"{name} = {option}"
            for index, option in enumerate(predictions.question.options)
            if matrix[index].any()
            and not matrix[:, index].any()
            and not (name in cases.values and index == OTHER)
        ]
    if never_predicted:
        yield f"Never chosen, though it occurs: {', '.join(never_predicted)}."


def _find_worst_errors(model: EvaluatedModel, count: int) -> list[dict[str, Any]]:
    """Describe the `count` wrong answers that gave their label the least probability."""
    errors = []
    for name, predictions in model.predictions.items():
        is_wrong = predictions.is_labeled & predictions.answered & ~predictions.is_correct
        likelihoods = select_probabilities(predictions.probabilities, predictions.labels)
        for index in np.flatnonzero(is_wrong)[np.argsort(likelihoods[is_wrong])[:count]]:
            errors.append((float(likelihoods[index]), name, int(index)))
    errors.sort(key=lambda error: error[0])
    return [
        _describe_error(model, name, index) | {"probability": likelihood}
        for likelihood, name, index in errors[:count]
    ]


def _describe_error(model: EvaluatedModel, name: str, index: int) -> dict[str, Any]:
    cases, predictions = model.cases, model.predictions[name]
    options, decision = predictions.question.options, predictions.decisions[index]
    label, answer = options[predictions.labels[index]], options[decision]
    if name in cases.values:
        label = " or ".join(map(str, cases.values[name][index])) or label
        if (best := model.outputs.logits[name].get_best_candidate(index)) and decision == FOUND:
            answer = "an unresolved value" if best.value is None else str(best.value)
    state = cases.states[index]
    return {
        "case": cases.ids[index],
        "question": name,
        "label": label,
        "answer": answer,
        "needs_review": predictions.needs_review[index],
        "text": "" if isinstance(state, Failure | Scan) else content_to_text(state),
    }


def check_strata(cases: Cases) -> None:
    for column, values in cases.strata.items():
        if (count := len(set(values))) > _MAX_STRATA:
            raise InputError(f"--by {column} has {count:,} values; the limit is {_MAX_STRATA}.")


def pair_calibrations(
    models: Sequence[Model], calibrations: Sequence[Calibration], task: Task
) -> list[tuple[Model, Calibration | None]]:
    """Return each model with the calibration that was fitted for it, or else its bundled one.

    Raises `CalibrationError` if a calibration matches no model, or two match the same one.
    """
    paired: dict[int, Calibration] = {}
    for calibration in calibrations:
        calibration.check_questions(task)
        distances = [_count_differences(calibration, model, task) for model in models]
        nearest = distances.index(min(distances))
        Predictor(models[nearest], calibration).check_task(task)
        if nearest in paired:
            raise CalibrationError(f"Two calibrations are for {calibration.model.name}. Give one.")
        paired[nearest] = calibration
    return [
        (model, paired.get(index) or Predictor(model).get_calibration(task))
        for index, model in enumerate(models)
    ]


def _count_differences(calibration: Calibration, model: Model, task: Task) -> int:
    return sum(
        len(calibration.get_model(name).get_differences(member.fingerprint))
        for member, questions in model.route_questions(task.questions).items()
        for name in questions
        if name in calibration.questions
    )


def compare_with_baseline(
    task: Task,
    cases: Cases,
    baseline: Model | None,
    held_out: Mapping[str, CaseLogits],
    fit: CalibrationFit,
    on_progress: ProgressCallback,
) -> dict[str, dict[str, Any]]:
    """Return the macro metrics of `baseline` and of a fit's held-out logits, by column heading.

    Without a `baseline`, the comparison is with a model that predicts the label frequencies.
    """
    if baseline is None:
        name, calibration = "always the most frequent answer", None
        logits = {n: _build_prior_logits(cases.labels[n], task.questions[n]) for n in cases.labels}
    else:
        name, calibration = baseline.fingerprint.name, Predictor(baseline).get_calibration(task)
        logits = predict_cases(baseline, task, cases, on_progress).logits
    columns = {
        f"Before: {name}": build_predictions(task, cases, logits, calibration),
        "Fitted, held out": build_predictions(task, cases, held_out, fit.calibration),
    }
    units, error_budget = cases.resampling_units, fit.calibration.aims.max_error
    return {
        heading: summarize_estimates(bootstrap_metrics(predictions, units, error_budget).macro)
        for heading, predictions in columns.items()
    }


def _build_prior_logits(labels: Labels, question: Question) -> CaseLogits:
    count = len(labels)
    frequencies = np.bincount(labels[labels != NO_LABEL], minlength=len(question.options)) + 0.5
    logits = np.tile(np.log(frequencies), (count, 1))
    no_candidates = np.full(count, None) if isinstance(question, Extraction) else None
    return CaseLogits(logits, np.ones(count), np.ones(count, bool), no_candidates)
