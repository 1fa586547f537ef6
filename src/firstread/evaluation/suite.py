"""Load a suite, and score models on it family by family, with optional robustness probes.

A suite is a YAML file of families of labeled examples. Each family has a development part and a
test part, which are frozen by checksum. Each use of a test part is recorded in a usage log.
"""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any, Literal, Self

import numpy as np
from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from firstread.calibration.decisions import CalibratedPredictions, softmax
from firstread.evaluation.intervals import (
    RESAMPLE_COUNT,
    Estimates,
    bootstrap_means,
    compute_macro_average,
    subtract_estimates,
    summarize_estimates,
)
from firstread.evaluation.metrics import Predictions, bootstrap_metrics
from firstread.evaluation.report import write_report_files
from firstread.formats.labels import read_examples, read_table_examples, serialize_example
from firstread.models.base import Model
from firstread.runs.cases import ProgressCallback, predict_cached
from firstread.schema.cases import NO_LABEL, Example, Floats
from firstread.schema.errors import InputError, OutputError
from firstread.schema.outputs import Failure, Fingerprint, ModelOutput
from firstread.schema.questions import MAX_OPTIONS, Choice, Question, format_validation_error
from firstread.schema.states import hash_json
from firstread.schema.task import Task
from firstread.synthetic.examples import HARD_SUITES
from firstread.tasks import read_yaml

PartName = Literal["development", "test"]
ExampleLogits = Mapping[str, Floats] | None
"""One example's logits by question id, or None if the model gave no answer."""
PredictExamples = Callable[[Sequence[Example]], list[ExampleLogits]]
_FamilyEstimates = dict[str, Estimates]

_SUITE_FORMAT = 1
_USAGE_LOG_FORMAT = 1
_METRICS_FORMAT = 1
_BUILT_IN_DIRECTORY = Path(__file__).parent / "suites"
_LABEL_COLUMN = "label"
_FAMILY_METRICS = ("balanced_accuracy", "ece", "accuracy", "auroc", "brier", "log_loss", "mae")
_ERROR_BUDGET = 0.02
# Few permutations, so that the examples of one question still share forward passes.
_PERMUTATION_COUNT = 6
_IRRELEVANT_OPTIONS = ("a recipe for lentil soup", "the tides of the Baltic Sea")


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Part(_FrozenModel):
    """The first `rows` of a file, or `rows` examples generated from `seed`."""

    file: Path | None = None
    seed: int | None = None
    rows: int | None = Field(None, ge=1)
    sha256: str | None = None


class Family(_FrozenModel):
    section: str = "all"
    """The families of one section are averaged."""
    question: Question | None = None
    """If set, a part's file is a table with a `label` column. Otherwise it contains examples."""
    reworded: Question | None = None
    generate: str | None = None
    development: Part | None = None
    test: Part | None = None

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.generate and (self.generate not in HARD_SUITES or self.question):
            raise ValueError(f"`generate` takes no question, and one of {', '.join(HARD_SUITES)}")
        for part in filter(None, (self.development, self.test)):
            if self.generate and (part.file or part.seed is None or part.rows is None):
                raise ValueError("a generated part has `seed` and `rows`, and no `file`")
            if not self.generate and (not part.file or part.seed is not None):
                raise ValueError("a part has a `file`, and no `seed`")
        shapes = {q and (q.type, len(q.options)) for q in (self.question, self.reworded)}
        if self.reworded and len(shapes) > 1:
            raise ValueError("`reworded` needs a `question` of its type, with as many options")
        return self


class Suite(_FrozenModel):
    format: int = _SUITE_FORMAT
    name: str
    families: dict[str, Family] = Field(min_length=1)

    @classmethod
    def from_name_or_path(cls, name: str) -> "Suite":
        built_in = {path.stem: path for path in _BUILT_IN_DIRECTORY.glob("*.yaml")}
        path = built_in.get(name, Path(name))
        if not path.is_file():
            raise InputError(f"There is no suite '{name}'. Use {', '.join(built_in)}, or a file.")
        content = read_yaml(path)
        if not isinstance(content, dict):
            raise InputError(f"{path.name} must contain `families:`.")
        if content.get("format", str(_SUITE_FORMAT)) != str(_SUITE_FORMAT):
            raise InputError(f"{path.name}: this version reads only `format: {_SUITE_FORMAT}`.")
        try:
            return cls.model_validate({"name": path.stem, **content})
        except ValidationError as error:
            raise InputError(f"{path.name}: {format_validation_error(error)}") from None


@dataclass(frozen=True)
class SuiteSample:
    """The examples of one part of a suite on which every model is scored, by family name."""

    suite: Suite
    part: PartName
    examples: dict[str, list[Example]]
    checksums: dict[str, str]

    @property
    def row_counts(self) -> dict[str, int]:
        return {name: len(examples) for name, examples in self.examples.items()}


def load_sample(
    suite: Suite,
    part_name: PartName,
    data_directory: Path,
    selection: Sequence[str] = (),
    max_rows: int | None = None,
) -> SuiteSample:
    """Load one part of the families, or sections, in `selection`. An empty selection means all.

    Raises `InputError` if the data does not match its checksum.
    """
    parts = {
        name: part
        for name, family in suite.families.items()
        if (part := family.test if part_name == "test" else family.development)
    }
    if not parts:
        raise InputError(f"The suite '{suite.name}' has no {part_name} part.")
    selectors = {name: {name, suite.families[name].section} for name in parts}
    if unknown := set(selection).difference(*selectors.values()):
        raise InputError(f"The {part_name} part has no '{min(unknown)}'. Use {', '.join(parts)}.")
    sample = SuiteSample(suite, part_name, {}, {})
    for name, part in parts.items():
        if not selection or selectors[name].intersection(selection):
            examples = _load_examples(name, suite.families[name], part, data_directory)
            sample.examples[name] = [replace(e, family=name) for e in examples[:max_rows]]
            sample.checksums[name] = str(part.sha256)
    return sample


def _load_examples(name: str, family: Family, part: Part, data_directory: Path) -> list[Example]:
    if family.generate:
        examples = list(HARD_SUITES[family.generate](part.rows or 0, part.seed or 0))
        _verify_checksum(name, part, hash_json(list(map(serialize_example, examples))))
        return examples
    path = data_directory / (part.file or "")
    try:
        _verify_checksum(name, part, hashlib.sha256(path.read_bytes()).hexdigest())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if family.question is None:
        return list(read_examples(path))[: part.rows]
    examples = []
    for number, example in enumerate(
        read_table_examples(path, {_LABEL_COLUMN: family.question}), 1
    ):
        if isinstance(example, Failure):
            raise InputError(f"{path.name}, labelled row {number}: {example.reason}")
        examples.append(example)
    return examples[: part.rows]


def _verify_checksum(name: str, part: Part, actual: str) -> None:
    if part.sha256 is None:
        raise InputError(f"'{name}' is not frozen. Add this to its part: sha256: {actual}")
    if part.sha256 != actual:
        data = part.file or "the generated data"
        raise InputError(f"'{name}' has changed since it was frozen: {data} has SHA-256 {actual}.")


@dataclass(frozen=True)
class SuiteResult:
    families: _FamilyEstimates
    summary: dict[str, Any]
    """The model's entry in `metrics.json`."""


def run_suite(
    sample: SuiteSample, model: Fingerprint, predict: PredictExamples, probe_names: Sequence[str]
) -> SuiteResult:
    """Score one model on each family. A test part is recorded in the usage log first."""
    earlier_reads = _log_test_usage(sample, model) if sample.part == "test" else None
    families, reworded_families, failure_counts = {}, {}, {}
    probes: dict[str, dict[str, Any]] = {name: {} for name in probe_names if name in _PROBES}
    for name, examples in sample.examples.items():
        rewording = sample.suite.families[name].reworded if "rewording" in probe_names else None
        if rewording:
            # Both wordings share each state's forward pass here, and are then read from the cache.
            predict([replace(e, questions=e.questions | {"reworded": rewording}) for e in examples])
        logits = predict(examples)
        families[name] = score_family(examples, logits)
        failure_counts[name] = logits.count(None)
        if rewording:
            reworded = [
                replace(e, questions=dict.fromkeys(e.questions, rewording)) for e in examples
            ]
            reworded_families[name] = score_family(reworded, predict(reworded))
        for probe_name, by_family in probes.items():
            if estimates := _PROBES[probe_name](examples, logits, predict):
                by_family[name] = summarize_estimates(estimates)
    summary = {
        "name": model.name,
        **_summarize_results(sample, families),
        "failed": failure_counts,
        "probes": probes,
        "earlier_reads": earlier_reads,
        "fingerprint": asdict(model),
    }
    if reworded_families:
        summary["reworded"] = _summarize_results(sample, reworded_families)
        summary["rewording_change"] = _summarize_results(sample, reworded_families, families)
    return SuiteResult(families, summary)


def _log_test_usage(sample: SuiteSample, model: Fingerprint) -> dict[str, int]:
    """Append an evaluation of `model` to the usage log, and return each family's earlier count.

    Selecting models by repeated evaluation overfits a test set. Data is identified by its checksum,
    so renaming a suite or a family does not reset the count.
    """
    path = get_usage_log_path()
    entry = {
        "format": _USAGE_LOG_FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "suite": sample.suite.name,
        "model": asdict(model),
        "families": {
            name: {"sha256": sample.checksums[name], "rows": row_count}
            for name, row_count in sample.row_counts.items()
        },
    }
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            lines = file.readlines()
            # A line that a crash truncated must not be joined to this one.
            separator = b"\n" if lines and not lines[-1].endswith(b"\n") else b""
            file.write(separator + json.dumps(entry).encode() + b"\n")
    except OSError as error:
        raise OutputError(
            f"Cannot write the usage log {path}: {error.strerror}. Set FIRSTREAD_LEDGER."
        ) from error
    return {
        name: sum(checksum.encode() in line for line in lines)
        for name, checksum in sample.checksums.items()
    }


def get_usage_log_path() -> Path:
    return Path(os.getenv("FIRSTREAD_LEDGER") or user_data_path("firstread") / "test-reads.jsonl")


def predict_examples(
    model: Model, on_progress: ProgressCallback, examples: Sequence[Example]
) -> list[ExampleLogits]:
    """Predict examples in groups that have the same questions, reusing cached outputs."""
    groups = defaultdict(list)
    for index, example in enumerate(examples):
        groups[tuple((name, q.wording_hash) for name, q in example.questions.items())].append(index)
    logits: dict[int, ExampleLogits] = {}

    def report_progress(completed_count: int, _: int) -> None:
        on_progress(len(logits) + completed_count, len(examples))

    for indices in groups.values():
        task = Task(name="questions", questions=examples[indices[0]].questions)
        states = [examples[index].state for index in indices]
        outputs, _ = predict_cached(model, task, states, report_progress)
        for index, output in zip(indices, outputs, strict=True):
            logits[index] = None
            if isinstance(output, ModelOutput):
                logits[index] = {n: q.logits.astype(float) for n, q in output.by_question.items()}
    return [logits[index] for index in range(len(examples))]


def score_family(examples: Sequence[Example], logits: Sequence[ExampleLogits]) -> Estimates:
    """Return the macro average over a family's questions. ECE pools the yes/no questions."""
    id_counts = Counter(name for example in examples for name in example.questions)
    question_ids: dict[str, dict[int, str]] = defaultdict(dict)
    for index, example in enumerate(examples):
        for position, (name, question) in enumerate(example.questions.items()):
            # An id that only one example uses has no classes to balance, so its position groups it.
            key = (name if id_counts[name] > 1 else position, question.type, len(question.options))
            question_ids[repr(key)][index] = name
    predictions = {key: _align_logits(examples, logits, ids) for key, ids in question_ids.items()}
    groups = [hash_json(example.group or [example.state]) for example in examples]
    group_indices = {group: index for index, group in enumerate(dict.fromkeys(groups))}
    units = np.array([group_indices[group] for group in groups])
    seed = int(hash_json(examples[0].family)[:8], 16)
    macro = bootstrap_metrics(predictions, units, _ERROR_BUDGET, seed).macro
    return {metric: macro[metric] for metric in _FAMILY_METRICS if metric in macro}


def _align_logits(
    examples: Sequence[Example], logits: Sequence[ExampleLogits], question_ids: Mapping[int, str]
) -> Predictions:
    """Build one question's predictions. `question_ids` maps example indices to its id."""
    question = next(examples[index].questions[name] for index, name in question_ids.items())
    labels, answered = np.full(len(examples), NO_LABEL), np.ones(len(examples), bool)
    stacked = np.zeros((len(examples), len(question.options)))
    for index, name in question_ids.items():
        labels[index] = examples[index].get_label_index(name)
        if (by_question := logits[index]) is None:
            answered[index] = False
        else:
            stacked[index] = by_question[name]
    uncalibrated = CalibratedPredictions(softmax(stacked), stacked.argmax(axis=1), ~answered)
    return Predictions.from_labels(question, labels, uncalibrated, answered)


def summarize_families(
    examples: Sequence[Example], logits: Sequence[ExampleLogits]
) -> dict[str, Any]:
    """Return the metrics and the number of examples of each family in `examples`."""
    summaries = {}
    for family in dict.fromkeys(example.family for example in examples):
        indices = [index for index, example in enumerate(examples) if example.family == family]
        estimates = score_family([examples[i] for i in indices], [logits[i] for i in indices])
        summaries[family] = summarize_estimates(estimates) | {"cases": len(indices)}
    return summaries


def write_suite_report(
    output_directory: Path, sample: SuiteSample, results: Sequence[SuiteResult]
) -> None:
    metrics = {
        "format": _METRICS_FORMAT,
        "suite": sample.suite.name,
        "part": sample.part,
        "rows": sample.row_counts,
        "sha256": sample.checksums,
        "resamples": RESAMPLE_COUNT,
        "models": [result.summary for result in results],
        "differences": [
            {"model": result.summary["name"], "baseline": baseline.summary["name"]}
            | _summarize_results(sample, result.families, baseline.families)
            for baseline, result in combinations(results, 2)
        ],
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "version": version("firstread"),
    }
    write_report_files(output_directory, "suite.html", metrics)


def _summarize_results(
    sample: SuiteSample, families: _FamilyEstimates, baseline: _FamilyEstimates | None = None
) -> dict[str, Any]:
    """Summarize `families`, minus `baseline` if given: overall, by section and by family."""
    if baseline:
        families = {name: subtract_estimates(families[name], baseline[name]) for name in families}
    sections = defaultdict(list)
    for name, estimates in families.items():
        sections[sample.suite.families[name].section].append(estimates)
    return {
        "macro": summarize_estimates(average_families(list(families.values()))),
        "sections": {
            name: summarize_estimates(average_families(sections[name])) for name in sections
        },
        "families": {
            name: summarize_estimates(estimates) | {"cases": len(sample.examples[name])}
            for name, estimates in families.items()
        },
    }


def average_families(families: Sequence[Estimates]) -> Estimates:
    """Average families without pooling them. Each is resampled separately (stratified)."""
    return {
        metric: compute_macro_average([estimates[metric] for estimates in families])
        for metric in _FAMILY_METRICS
        if all(metric in estimates for estimates in families)
    }


def probe_option_order(
    examples: Sequence[Example], logits: Sequence[ExampleLogits], predict: PredictExamples
) -> Estimates:
    """Permute each choice's options. An order-invariant model scores 0 on both metrics."""

    def permute_options(question: Choice, example_index: int) -> dict[str, Any]:
        items, rng = list(question.criteria.items()), Random(example_index % _PERMUTATION_COUNT)
        while [name for name, _ in items] == list(question.criteria):
            rng.shuffle(items)
        return dict(items)

    pairs = list(_predict_perturbed(examples, logits, predict, permute_options))
    distances = [np.abs(np.diff(softmax(np.array(pair)), axis=0)).sum() / 2 for pair in pairs]
    is_changed = [float(before.argmax() != after.argmax()) for before, after in pairs]
    columns = {"answers_changed": is_changed, "probability_moved": distances}
    return bootstrap_means(columns, fractions=list(columns))


def probe_irrelevant_option(
    examples: Sequence[Example], logits: Sequence[ExampleLogits], predict: PredictExamples
) -> Estimates:
    """Add an option that cannot be correct, and measure the log-odds of the two likeliest others.

    A model that scores options independently leaves those odds unchanged. A listwise model may
    shift them, so the result describes a model and is not a measure of its quality.
    """

    def add_option(question: Choice, _: int) -> dict[str, Any] | None:
        names = {name.strip() for name in question.criteria}
        extra = next((name for name in _IRRELEVANT_OPTIONS if name not in names), None)
        return {**question.criteria, extra: None} if extra and len(names) < MAX_OPTIONS else None

    shifts, probabilities = [], []
    for before, after in _predict_perturbed(examples, logits, predict, add_option):
        second, first = np.argsort(before)[-2:]
        shifts.append(abs(after[first] - after[second] - before[first] + before[second]))
        probabilities.append(softmax(after[None])[0, -1])
    columns = {"log_odds_shift": shifts, "probability_taken": probabilities}
    return bootstrap_means(columns, fractions=["probability_taken"])


def _predict_perturbed(
    examples: Sequence[Example],
    logits: Sequence[ExampleLogits],
    predict: PredictExamples,
    perturb: Callable[[Choice, int], dict[str, Any] | None],
) -> Iterator[tuple[Floats, Floats]]:
    """Yield each answered choice's logits before and after `perturb` replaces its criteria.

    Both arrays list the original options first, in their original order.
    """
    originals, perturbed = [], []
    for index, (example, before) in enumerate(zip(examples, logits, strict=True)):
        questions: dict[str, Question] = {
            name: question.model_copy(update={"criteria": criteria})
            for name, question in example.questions.items()
            if isinstance(question, Choice) and len(question.options) > 1
            if (criteria := perturb(question, index))
        }
        if before and questions:
            originals.append((example.questions, before))
            perturbed.append(replace(example, questions=questions, labels={}))
    for (questions, before), example, after in zip(
        originals, perturbed, predict(perturbed), strict=True
    ):
        if after is None:
            continue
        for name, question in example.questions.items():
            options = dict.fromkeys([*questions[name].options, *question.options])
            yield before[name], after[name][list(map(question.options.index, options))]


_PROBES = {"order": probe_option_order, "irrelevant": probe_irrelevant_option}
