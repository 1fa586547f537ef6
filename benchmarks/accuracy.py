"""Measure precision drift, the review guarantee and extraction accuracy."""

import json
import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from benchmarks.servers import HOST, start_llama_server
from benchmarks.workload import ResultTable, Workload
from firstread.calibration.decisions import (
    CalibrationTargets,
    is_accepted_value,
    softmax,
    stack_logits,
)
from firstread.calibration.fitting import fit_calibration
from firstread.evaluation.report import EvaluatedModel
from firstread.formats.labels import read_cases
from firstread.models.checkpoint import find_shipped_specialist
from firstread.models.loader import load_model
from firstread.pipeline.api import Labeller
from firstread.runs.cases import CaseOutputs, predict_cases
from firstread.schema.cases import NO_LABEL, AcceptedValues
from firstread.schema.errors import InputError
from firstread.schema.options import ModelOptions
from firstread.schema.questions import Date, Extraction, Text, select_extractions
from firstread.schema.states import content_to_text, get_state_text, has_text
from firstread.synthetic.models import (
    FewShotPrompt,
    GenerationRequest,
    Generator,
    RemoteGenerator,
    load_generator,
)
from firstread.text.values import parse_cell

_SPLIT_COUNT = 200
_ERROR_LIMITS = (0.015, 0.02, 0.05)
_TOKENS_PER_FIELD = 30
_LLAMA_SERVER_CONTEXT = 4096

_Values = Mapping[str, object]


def measure_precision(workload: Workload) -> ResultTable:
    """Measure how far the probabilities in `--dtype` are from those in float32."""
    model, task = workload.load_model(), workload.task
    reference = load_model(replace(workload.model_options, dtype="float32"), task)
    texts = workload.read_texts(default_count=30)
    outputs = [Labeller(each).compute_outputs(texts, task) for each in (model, reference)]
    differences, changed_count = [], 0
    for name, question in task.questions.items():
        actual, expected = (stack_logits(output, name, question) for output in outputs)
        by_record = np.abs(softmax(actual.logits) - softmax(expected.logits)).max(axis=1)
        is_answered = actual.answered & expected.answered
        differences += by_record[is_answered].tolist()
        is_changed = actual.logits.argmax(axis=1) != expected.logits.argmax(axis=1)
        changed_count += int(is_changed[is_answered].sum())
    if not differences:
        raise InputError("The model answered none of the records.")
    figures = (f"{len(differences):,}", f"{np.mean(differences):.4f}", f"{max(differences):.4f}")
    return [
        ("Precision", "Answers", "Mean difference", "Worst difference", "Changed decisions"),
        (model.fingerprint.precision, *figures, f"{changed_count / len(differences):.3%}"),
    ]


def measure_error_guarantee(workload: Workload) -> ResultTable:
    """Count the random splits in which the accepted answers stay within each error limit."""
    model, task, fit_count = workload.load_model(), workload.task, workload.record_count or 300
    cases = read_cases(workload.source, task.questions)
    if len(cases.ids) < 2 * fit_count:
        raise InputError(f"Fitting on {fit_count} cases needs a file of at least {2 * fit_count}.")
    outputs = predict_cases(model, task, cases, lambda *_: None)
    table: ResultTable = [("Error limit", "Splits within it", "Accepted", "Least", "Mean error")]
    for limit in _ERROR_LIMITS:
        random, accepted, errors = np.random.default_rng(0), [], []
        for _ in range(_SPLIT_COUNT):
            fit, test = np.split(random.permutation(len(cases.ids)), [fit_count])
            fit_logits, test_logits = (
                {name: logits.select_cases(indices) for name, logits in outputs.logits.items()}
                for indices in (fit, test)
            )
            targets = CalibrationTargets(max_error=limit)
            fitted = fit_calibration(
                task, cases.select_cases(fit), fit_logits, model.fingerprint, targets
            )
            tested = EvaluatedModel(
                model.fingerprint,
                model.hardware,
                fitted.calibration,
                task,
                cases.select_cases(test),
                CaseOutputs(test_logits, {}, outputs.cost),
            ).workload
            accepted.append(tested.accepted_share)
            errors.append(tested.accepted_error or 0.0)
        within_limit = f"{sum(error <= limit for error in errors)} of {_SPLIT_COUNT}"
        figures = (f"{np.median(accepted):.1%}", f"{min(accepted):.1%}", f"{np.mean(errors):.2%}")
        table.append((f"{limit:.1%}", within_limit, *figures))
    return table


def measure_extraction(workload: Workload) -> ResultTable:
    """Compare extraction with a general model that generates the same values as JSON.

    That model generates on llama-server if one is given, and otherwise in this process.
    """
    general = workload.load_model(is_general=True)
    if not (fields := select_extractions(workload.task.questions)):
        raise InputError(f"{workload.task.name} has no extraction questions.")
    cases, task = read_cases(workload.source, fields), workload.task.select_questions(fields)
    indices = [index for index, state in enumerate(cases.states) if has_text(state)]
    # The sample is evenly spaced, because a file of cases is often sorted by kind.
    indices = indices[:: math.ceil(len(indices) / (workload.record_count or 50)) or 1]
    specialist = find_shipped_specialist(fields)
    models = [load_model(ModelOptions(specialist)), general] if specialist else [general]

    def extract_values(labeller: Labeller, text: str) -> _Values:
        return labeller.ask(text, task).decisions

    methods: dict[str, Callable[[str], _Values]] = {
        f"firstread {model.fingerprint.name}": partial(extract_values, Labeller(model))
        for model in models
    }
    with ExitStack() as stack:
        if workload.llama_servers:
            server = workload.llama_servers[0]
            port = stack.enter_context(start_llama_server(server, _LLAMA_SERVER_CONTEXT))
            # Reasoning tokens would slow the baseline unfairly.
            generator: Generator = RemoteGenerator(f"http://{HOST}:{port}", reasoning_tokens=0)
            baseline = f"JSON from {server.gguf.name}"
        else:
            generator = load_generator(general.fingerprint.name)
            baseline = f"JSON from {general.fingerprint.name}"
        methods[baseline] = partial(_generate_values, generator, _build_json_prompt(fields), fields)
        for method in methods.values():
            method("A 4 mm nodule is unchanged since May 1, 2020. Repeat the CT in one year.")
        seconds, correct = dict.fromkeys(methods, 0.0), {name: list[bool]() for name in methods}
        for index, (name, method) in product(indices, methods.items()):
            start = time.perf_counter()
            values = method(get_state_text(cases.states[index]))
            seconds[name] += time.perf_counter() - start
            correct[name] += [
                field in values and _is_correct(values[field], fields[field], accepted[index])
                for field, accepted in cases.values.items()
                if cases.labels[field][index] != NO_LABEL
            ]
    table: ResultTable = [("Method", "Seconds a record", "Faster than JSON", "Exactly right")]
    for name, total in seconds.items():
        score = f"{sum(correct[name])} of {len(correct[name])} ({np.mean(correct[name]):.1%})"
        speedup = f"{seconds[baseline] / total:.1f}x"
        table.append((name, f"{total / len(indices):.4f}", speedup, score))
    return table


def _build_json_prompt(fields: Mapping[str, Extraction]) -> FewShotPrompt:
    lines = ["Reply with one line of JSON that has these keys. Use null for what the text lacks."]
    for name, question in fields.items():
        if isinstance(question, Text):
            value_format = "Copy its name from the text."
        elif isinstance(question, Date):
            value_format = "As YYYY-MM-DD."
        else:
            value_format = f"A number, in {question.unit or 'its own unit'}."
        lines.append(f'"{name}": {content_to_text(question.instructions)} {value_format}')
    example = ("Nothing to report.", json.dumps(dict.fromkeys(fields)))
    return FewShotPrompt("\n".join(lines), (example,))


def _generate_values(
    generator: Generator, prompt: FewShotPrompt, fields: Mapping[str, Extraction], text: str
) -> _Values:
    request = GenerationRequest(text, 0, 0, _TOKENS_PER_FIELD * len(fields))
    reply = generator.generate_replies(prompt, [request])[0] or ""
    try:
        return dict(json.JSONDecoder().raw_decode(reply, reply.index("{"))[0])
    except ValueError:
        return {}


def _is_correct(value: object, question: Extraction, accepted: AcceptedValues) -> bool:
    """Return whether `value` is accepted after unit conversion, so "1.2 cm" equals 12 mm."""
    if value in (None, ""):
        return not accepted
    try:
        return is_accepted_value(parse_cell(value, question), accepted)
    except ValueError:
        return False
