"""Compute raw model outputs: look up the stored ones, and run the model for the rest.

`compute_outputs` looks up, renders images, runs the model (converting extraction questions for a
model that only makes choices), and adds evidence. The functions are in that order.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from firstread.formats.table import normalize_column_name
from firstread.models.base import CandidateChoice, Model, ModelInput, get_normalized_text
from firstread.models.loader import load_model
from firstread.schema.errors import ModelError, StateError
from firstread.schema.extras import report_missing_extra
from firstread.schema.options import DEFAULT_SPAN_MODEL, ModelOptions
from firstread.schema.outputs import (
    Candidate,
    Failure,
    ModelOutput,
    QuestionOutput,
    StoredModelOutput,
    StoredOutputs,
    get_question_key,
    get_value_key,
    map_skipping_failures,
    merge_outputs,
)
from firstread.schema.questions import (
    MAX_OPTIONS,
    Date,
    Duration,
    Number,
    Question,
    Questions,
    Text,
    has_pattern,
    select_decisions,
    select_extractions,
)
from firstread.schema.states import ImageState, Scan, View, content_to_text, hash_json, is_blank
from firstread.schema.task import Task
from firstread.storage.files import hash_sources
from firstread.text.document import Document, is_about_reports, parse_document, truncate_evidence

# Volumes are large, so only about this many image prompts are rendered ahead of the model.
_MAX_RENDERED_PROMPTS = 64
_MAX_DATE_LINE_LENGTH = 60
_MODEL_KEY_LENGTH = 16
_NOT_STATED = "not stated"
_INFERENCE_SOURCES = (
    "engine/*.py",
    "models/**/*.py",
    "models/**/*.onnx",
    "pipeline/inference.py",
    "schema/*.py",
)

_NamedCandidates = dict[str, Candidate]
"""The candidates of one question, by the option names that are sent to a model."""


@dataclass(frozen=True, repr=False)
class Batch:
    """States and the task to answer on them. It has no repr, so that no log contains its text."""

    states: Sequence[object]
    task: Task
    stored: Sequence[StoredOutputs] | None = None
    """For each state, its outputs so far. They are reused, and new outputs are added in place."""


def compute_outputs(model: Model, batches: Sequence[Batch]) -> list[list[ModelOutput | Failure]]:
    """Return an output or a `Failure` for each state of each batch.

    The model runs only on the (state, question) pairs that are not stored, in passes that all the
    batches share. A state that is a `Failure` stays one.
    """
    subsets: dict[Model, dict[int, Batch]] = defaultdict(dict)
    for index, batch in enumerate(batches):
        for member, task in split_task(model, batch.task).items():
            subsets[member][index] = replace(batch, task=task)
    parts: list[list[list[ModelOutput | Failure]]] = [[] for _ in batches]
    for member, by_index in subsets.items():
        computed = _compute_model_outputs(member, list(by_index.values()))
        for index, outputs in zip(by_index, computed, strict=True):
            parts[index].append(outputs)
    return [list(map(merge_outputs, zip(*by_model, strict=True))) for by_model in parts]


def split_task(model: Model, task: Task) -> dict[Model, Task]:
    """Return the models that answer `task`, each with the part of `task` that it answers."""
    routes = model.route_questions(task.questions)
    return {
        member: task if len(routes) == 1 else task.select_questions(questions)
        for member, questions in routes.items()
    }


def _compute_model_outputs(
    model: Model, batches: Sequence[Batch]
) -> list[list[ModelOutput | Failure]]:
    lookups = [_OutputLookup(model, batch) for batch in batches]
    missing = [(lookup, index) for lookup in lookups for index in lookup.missing_questions]
    inputs = (lookup.prepare_input(index) for lookup, index in missing)
    for (lookup, index), output in zip(missing, _run_model(model, inputs), strict=True):
        lookup.add_output(index, output)
    return [lookup.collect_outputs() for lookup in lookups]


class _OutputLookup:
    """The outputs of one batch for one model, and the questions that each state still lacks."""

    def __init__(self, model: Model, batch: Batch) -> None:
        self._states, self._questions = batch.states, batch.task.questions
        self._stored = batch.stored or [{} for _ in batch.states]
        self._view = model.select_view(batch.task.images)
        self._expects_reports = any(
            is_about_reports(content_to_text(question.instructions or ""))
            for question in self._questions.values()
        )
        # The caveat no_result is stored whatever the task, but counts only if it is about reports.
        self._checks_result = self._expects_reports or bool(batch.stored)
        self._model_key = get_model_key(model, batch.task)
        self._mention_key = get_mention_key(model) if batch.stored else None
        self._keys = {name: get_question_key(q) for name, q in self._questions.items()}
        self._failures: dict[int, Failure] = {}
        self._token_counts: dict[int, int] = {}
        self._image_indices: set[int] = set()
        self.missing_questions: dict[int, Questions] = {}

        references = {
            normalize_column_name(question.reference)
            for question in self._questions.values()
            if isinstance(question, Date) and question.reference
        }
        # States that lack the same questions share one mapping, by which models group them.
        subsets: dict[tuple[str, ...], Questions] = {}
        for index, (state, stored) in enumerate(zip(self._states, self._stored, strict=True)):
            stored_outputs = stored.get(self._model_key, StoredModelOutput()).by_question_key
            if isinstance(state, Failure):
                self._failures[index] = state
            elif references and _has_only_reference_dates(state, references):
                self._failures[index] = Failure("The record has a reference date, and no text.")
            elif names := tuple(
                name for name, key in self._keys.items() if key not in stored_outputs
            ):
                subset = {name: self._questions[name] for name in names}
                self.missing_questions[index] = subsets.setdefault(names, subset)

    def prepare_input(self, index: int) -> ModelInput | Failure:
        state = render_state(self._states[index], self._view)
        if isinstance(state, Failure):
            return state
        if isinstance(state, ImageState):
            self._image_indices.add(index)
        stored = self._stored[index].get(self._mention_key or "", StoredModelOutput())
        return ModelInput(state, self.missing_questions[index], stored.mentions)

    def add_output(self, index: int, output: ModelOutput | Failure) -> None:
        if isinstance(output, Failure):
            self._failures[index] = output
            return
        self._token_counts[index] = output.input_tokens
        stored = self._stored[index].setdefault(self._model_key, StoredModelOutput())
        by_key = {self._keys[name]: value for name, value in output.by_question.items()}
        if not (output.has_quoted_evidence or index in self._image_indices):
            document = parse_document(self._states[index])
            for key, value in by_key.items():
                by_key[key] = self._add_result_caveat(document, _quote_evidence(document, value))
        stored.by_question_key.update(by_key)
        if self._mention_key and output.pack_mentions:
            self._stored[index][self._mention_key] = StoredModelOutput({}, output.pack_mentions())

    def _add_result_caveat(self, document: Document, output: QuestionOutput) -> QuestionOutput:
        is_checked = self._checks_result and not output.is_explicit
        if is_checked and not (document.has_result or "no_result" in output.caveats):
            return replace(output, caveats=(*output.caveats, "no_result"))
        return output

    def collect_outputs(self) -> list[ModelOutput | Failure]:
        outputs: list[ModelOutput | Failure] = []
        for index, stored in enumerate(self._stored):
            if index in self._failures:
                outputs.append(self._failures[index])
                continue
            stored_outputs = stored[self._model_key].by_question_key
            by_question = {name: stored_outputs[key] for name, key in self._keys.items()}
            if not self._expects_reports:
                by_question = {n: o.remove_caveat("no_result") for n, o in by_question.items()}
            outputs.append(ModelOutput(by_question, self._token_counts.get(index, 0)))
        return outputs


def get_model_key(model: Model, task: Task) -> str:
    """Return a hash of everything that determines an output, apart from its state and its question.

    It covers firstread's source code, so that an upgrade never reuses a stale output.
    """
    fingerprint, view = model.fingerprint, model.select_view(task.images)
    decisions = select_decisions(task.questions) if model.capabilities.couples_questions else {}
    parts = [
        [fingerprint.weights, fingerprint.precision, fingerprint.protocol],
        view and view.model_dump_json(),
        None if model.capabilities.scores_candidates else DEFAULT_SPAN_MODEL,
        sorted(map(get_question_key, decisions.values())),
        hash_sources("images/*.py" if view else "text/*.py", *_INFERENCE_SOURCES),
    ]
    return hash_json(parts)[:_MODEL_KEY_LENGTH]


def get_mention_key(model: Model) -> str | None:
    """Return a hash of everything that determines a text's mentions, if `model` gives any.

    The protocol's version takes the place of the source code, so most upgrades keep the mentions.
    """
    if (fingerprint := model.mention_fingerprint) is None:
        return None
    parts = [fingerprint.weights, fingerprint.precision, fingerprint.protocol]
    return hash_json(parts)[:_MODEL_KEY_LENGTH]


def _has_only_reference_dates(state: object, references: set[str]) -> bool:
    """Return whether `state` has only a reference date, so every value would seem absent."""
    if isinstance(state, dict):
        return is_blank(
            [v for key, v in state.items() if normalize_column_name(str(key)) not in references]
        )
    lines = state.strip().splitlines() if isinstance(state, str) else []
    return bool(lines) and all(
        normalize_column_name(line.partition(":")[0]) in references
        and len(line) < _MAX_DATE_LINE_LENGTH
        for line in lines
    )


@report_missing_extra()
def render_state(state: object, view: View | None) -> object:
    """Return an image as an `ImageState` and text unchanged, or a `Failure`.

    With a `view`, the state must be an image.
    """
    if isinstance(state, str) and not view:
        return state
    # A command on text does not wait for the image libraries.
    from PIL.Image import Image

    from firstread.images.render import render_image, render_scan
    from firstread.images.scans import open_scan

    try:
        if isinstance(state, os.PathLike):
            state = open_scan(Path(state))
        if isinstance(state, Scan):
            return render_scan(state, view or View())
        if isinstance(state, Image):
            view = view or View()
            return ImageState(tuple((image,) for image in render_image(state, view)), view.pool)
    except StateError as error:
        return Failure(str(error))
    if view and not isinstance(state, ImageState | Failure):
        return Failure("The task reads images, and the record is not one.")
    return state


def _run_model(
    model: Model, inputs: Iterator[ModelInput | Failure]
) -> Iterator[ModelOutput | Failure]:
    """Yield an output for each input, consuming `inputs` in chunks of a bounded image count."""
    predict_chunk = partial(_predict_with_extractions, model)
    chunk: list[ModelInput | Failure] = []
    prompt_count = 0
    for item in inputs:
        chunk.append(item)
        if isinstance(item, ModelInput) and isinstance(item.state, ImageState):
            prompt_count += len(item.state.prompts)
        if prompt_count >= _MAX_RENDERED_PROMPTS:
            yield from map_skipping_failures(chunk, predict_chunk)
            chunk, prompt_count = [], 0
    yield from map_skipping_failures(chunk, predict_chunk)


def _predict_with_extractions(
    model: Model, inputs: list[ModelInput]
) -> list[ModelOutput | Failure]:
    """Call `model.predict_batch`, converting extraction questions if the model cannot score them.

    A number, duration or date becomes a choice among its candidates. The span model answers `text`.
    """
    if model.capabilities.scores_candidates or not any(
        select_extractions(questions) for _, questions, _ in inputs
    ):
        return model.predict_batch(inputs)
    candidates = [_find_named_candidates(state, questions) for state, questions, _ in inputs]
    choice_inputs = {
        index: inputs[index]._replace(questions=choices)
        for index, by_question in enumerate(candidates)
        if not isinstance(by_question, Failure)
        and (choices := _convert_to_choices(inputs[index].questions, by_question))
    }
    predicted = model.predict_batch(list(choice_inputs.values())) if choice_inputs else []
    choice_outputs = dict(zip(choice_inputs, predicted, strict=True))

    outputs: list[ModelOutput | Failure] = []
    for index, ((state, questions, _), by_question) in enumerate(
        zip(inputs, candidates, strict=True)
    ):
        output = (
            by_question
            if isinstance(by_question, Failure)
            else choice_outputs.get(index, ModelOutput({}))
        )
        if isinstance(output, ModelOutput) and not isinstance(by_question, Failure):
            output = _convert_from_choices(output, by_question)
            if span_questions := _select_span_questions(questions):
                spans = _load_span_model(model.device).predict_states([state], span_questions)
                output = merge_outputs([output, *spans])
        outputs.append(output)
    return outputs


def _find_named_candidates(
    state: object, questions: Questions
) -> dict[str, _NamedCandidates] | Failure:
    candidates = {}
    for name, question in _select_value_questions(questions).items():
        if isinstance(text := get_normalized_text(state), Failure):
            return text
        candidates[name] = _name_candidates(text, question)
        if (count := len(candidates[name])) >= MAX_OPTIONS:
            return Failure(
                f"The record has {count:,} different values for '{name}', and a general model"
                f" chooses among {MAX_OPTIONS - 1}."
            )
    return candidates


def _name_candidates(text: str, question: Number | Duration | Date) -> _NamedCandidates:
    """Return the first mention of each distinct value, keyed by its words."""
    # Its patterns take a tenth of a second to compile, and only value questions need them.
    from firstread.text.values import find_candidates, is_subunit_word

    candidates = find_candidates(text, question)
    first_mentions = {
        (get_value_key(c.value), c.comparator, c.is_ambiguous): c for c in reversed(candidates)
    }
    named: _NamedCandidates = {}
    for candidate in sorted(first_mentions.values(), key=lambda candidate: candidate.start):
        words = " ".join(text[candidate.start : candidate.end].split())
        if candidate.comparator and not is_subunit_word(words):
            words = f"{candidate.comparator} {words}"
        # In "5 and 7 mm ... 5 and 7 cm", the same word has two values.
        named[f"{words} ({candidate.value})" if words in named else words] = candidate
    return named


def _convert_to_choices(
    questions: Questions, candidates: dict[str, _NamedCandidates]
) -> dict[str, Question]:
    """Return the decision questions, and a choice for each question that has candidates."""
    choices = {
        name: CandidateChoice(
            instructions=questions[name].instructions, criteria=dict.fromkeys([*named, _NOT_STATED])
        )
        for name, named in candidates.items()
        if named
    }
    return {**select_decisions(questions), **choices}


def _convert_from_choices(
    output: ModelOutput, candidates: dict[str, _NamedCandidates]
) -> ModelOutput:
    by_question = dict(output.by_question)
    for name, named in candidates.items():
        choice = by_question.get(name) or QuestionOutput(np.zeros(1, np.float32), 1.0)
        # "Not stated" is the last option of the choice, and absence is an extraction's first logit.
        logits = np.roll(choice.logits, 1)
        by_question[name] = replace(
            choice, logits=logits, evidence=None, candidates=tuple(named.values())
        )
    return replace(output, by_question=by_question)


def _quote_evidence(document: Document, output: QuestionOutput) -> QuestionOutput:
    """Quote the evidence from the source. A span becomes the source offsets of its sentences."""
    if span := output.evidence_span:
        source_span = document.to_source_span(*document.expand_span(*span))
        return replace(output, evidence=document.get_evidence(*span), evidence_span=source_span)
    if not (evidence := output.evidence):
        return output
    if document.offset_maps and (start := document.text.find(evidence)) >= 0:
        evidence = document.get_quotation(start, start + len(evidence))
    return replace(output, evidence=truncate_evidence(evidence))


def check_task(model: Model, task: Task) -> None:
    """Raise `ModelError` or `QuestionError` unless `model` can answer `task`. Loads no weights."""
    for member, subtask in split_task(model, task).items():
        _check_model_task(member, subtask)


def _check_model_task(model: Model, task: Task) -> None:
    name, capabilities, questions = model.fingerprint.name, model.capabilities, task.questions
    if task.images and not capabilities.accepts_images:
        raise ModelError(f"{name} reads text only, and {task.name} is a task on images.")
    if capabilities.fitted_view and task.images not in (None, capabilities.fitted_view):
        raise ModelError(f"{name} was fitted with other `images` settings than {task.name} has.")
    if not model.mention_fingerprint and (
        ids := [n for n in questions if has_pattern(questions[n])]
    ):
        raise ModelError(
            f"'{ids[0]}' has a pattern, which needs the mention model, and not {name}."
        )
    value_questions = _select_value_questions(questions)
    for question in value_questions.values():
        from firstread.text.values import validate_value_question

        validate_value_question(question)
    if not capabilities.scores_candidates:
        if span_questions := _select_span_questions(questions):
            _load_span_model(model.device).check_questions(span_questions)
        placeholder = {"1": Candidate(0, 1, 1)}
        questions = _convert_to_choices(questions, dict.fromkeys(value_questions, placeholder))
    if questions:
        model.check_questions(questions)


def get_span_model_name(model: Model, questions: Questions) -> str | None:
    """Return the name of the second model that `text` questions need, or None if none is needed."""
    is_needed = any(
        _select_span_questions(subset) and not member.capabilities.scores_candidates
        for member, subset in model.route_questions(questions).items()
    )
    return DEFAULT_SPAN_MODEL if is_needed else None


def _select_value_questions(questions: Questions) -> dict[str, Number | Duration | Date]:
    return {name: q for name, q in questions.items() if isinstance(q, Number | Duration | Date)}


def _select_span_questions(questions: Questions) -> dict[str, Text]:
    return {name: q for name, q in questions.items() if isinstance(q, Text)}


@cache
def _load_span_model(device: str) -> Model:
    local_device = "auto" if device == "remote" else device
    return load_model(ModelOptions(DEFAULT_SPAN_MODEL, device=local_device))
