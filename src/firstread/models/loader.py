"""Resolve a model's name to its kind, and construct it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from os import fspath
from pkgutil import resolve_name
from typing import NamedTuple

from firstread.models.base import Model
from firstread.models.checkpoint import (
    DEFAULT_MODEL_WEIGHTS,
    MENTION_MANIFEST,
    SPECIALIST_MANIFEST,
    TRAINED_MANIFEST_FILE,
    ModelSource,
    SpecialistManifest,
    check_default_model_memory,
    find_shipped_specialist,
    get_model_directory,
)
from firstread.models.named_findings import find_named_finding, is_radiology_report
from firstread.models.routing import RoutedModel
from firstread.models.statements import prefers_mention_model
from firstread.schema.errors import ModelError
from firstread.schema.extras import report_missing_extra
from firstread.schema.options import DEFAULT_MODEL, ModelOptions, is_url
from firstread.schema.outputs import Fingerprint
from firstread.schema.questions import Finding, Question, has_pattern, select_findings
from firstread.schema.states import View
from firstread.schema.task import Task
from firstread.tasks import MENTION_MODEL, list_shipped_models

_SUPERSEDED_SPECIALISTS = frozenset({"chest-en", "chest-es", "follow-up-en-es"})
"""The shipped specialists whose questions go to the mention model by default."""


class _ModelKind(NamedTuple):
    factory: str
    """The `module:name` of a callable in this package that takes a `ModelSource`.

    It is imported on use, because torch takes seconds to import and a remote model needs none.
    """
    matches: Callable[[ModelSource], bool]
    restriction: str | None = None
    """Why the kind rejects `readout`, `rotate` and `by_sentence`. None for a general model."""


def _is_mention_model(source: ModelSource) -> bool:
    return (source.directory / MENTION_MANIFEST).is_file()


def _is_specialist(source: ModelSource) -> bool:
    return (source.directory / SPECIALIST_MANIFEST).is_file()


def _is_image_specialist(source: ModelSource) -> bool:
    return _is_specialist(source) and bool(
        SpecialistManifest.from_directory(source.directory).images
    )


def _is_brain_specialist(source: ModelSource) -> bool:
    return (
        _is_specialist(source)
        and SpecialistManifest.from_directory(source.directory).reads_brain_mri
    )


def _is_device_specialist(source: ModelSource) -> bool:
    return _is_specialist(source) and not SpecialistManifest.from_directory(source.directory).base


def _is_trained(source: ModelSource) -> bool:
    return (source.directory / TRAINED_MANIFEST_FILE).is_file()


def _is_vision_language(source: ModelSource) -> bool:
    from firstread.models.vision import is_vision_language_model

    return is_vision_language_model(source.checkpoint)


def _has_worked_examples(source: ModelSource) -> bool:
    return source.options.readout == "auto" and source.checkpoint.weights == DEFAULT_MODEL_WEIGHTS


# The first match applies. Kinds that use `source.checkpoint` come last, because it may download.
_MODEL_KINDS = (
    _ModelKind("remote_chat:open_remote_model", lambda source: is_url(source.name)),
    _ModelKind("mention.model:MentionModel", _is_mention_model, "is a mention model"),
    _ModelKind("brain_mri:BrainSpecialist", _is_brain_specialist, "is a specialist"),
    _ModelKind("vision:ImageSpecialist", _is_image_specialist, "is a specialist"),
    _ModelKind("devices:DeviceSpecialist", _is_device_specialist, "is a specialist"),
    _ModelKind("specialist:Specialist", _is_specialist, "is a specialist"),
    _ModelKind("trained:TrainedModel", _is_trained, "was trained for one readout"),
    _ModelKind("extraction:SpanModel", lambda s: s.checkpoint.has_span_head, "only extracts"),
    _ModelKind("vision:VisionLanguageModel", _is_vision_language),
    _ModelKind("few_shot:FewShotModel", _has_worked_examples),
    _ModelKind("llm:LanguageModel", lambda _: True),
)


def load_model(options: ModelOptions, task: Task | None = None) -> Model:
    """Return the model that `options` names, or the default for `task`. Loads no weights."""
    return route_task(options, task, None, create_model_cache(options))


def load_model_for_cases(options: ModelOptions, task: Task, states: Sequence[object]) -> Model:
    """Return one model for all labelled `states`: the one that `label` uses for most of them."""
    load_named_model = create_model_cache(options)
    model = route_reports(options, task, load_named_model)
    if model and 2 * sum(map(is_radiology_report, states)) > len(states):
        return model
    return route_task(options, task, None, load_named_model)


def create_model_cache(
    options: ModelOptions, calibrated_models: Sequence[Fingerprint] = ()
) -> Callable[[str], Model]:
    """Return a function that constructs the model of each name once.

    For the weights of one of `calibrated_models`, `auto` selects its float32 and its readout.
    """

    @cache
    def load_named_model(name: str) -> Model:
        model = _load_named_model(name, options)
        actual = model.fingerprint
        expected = next((m for m in calibrated_models if m.weights == actual.weights), actual)
        adjusted = options
        if options.dtype == "auto" and expected.precision == "float32" != actual.precision:
            adjusted = replace(adjusted, dtype="float32")
        if options.readout == "auto" and expected.protocol != actual.protocol:
            adjusted = replace(adjusted, readout="yes-no")
        if adjusted == options:
            return model
        candidates = (model, _load_named_model(name, adjusted))
        return min(candidates, key=lambda m: len(expected.get_differences(m.fingerprint)))

    return load_named_model


def route_task(
    options: ModelOptions,
    task: Task | None,
    calibrated: Mapping[str, str] | None,
    load_named_model: Callable[[str], Model],
) -> Model:
    """Implement `load_model`, calling `load_named_model` once for each model that is needed.

    With a calibration, `calibrated` has the name of the model that it records for each question.
    """
    if options.model is not None:
        return load_named_model(fspath(options.model))
    if task is None or options.needs_general_model:
        return load_named_model(DEFAULT_MODEL)
    names = select_default_models(task, calibrated)
    models = {name: load_named_model(name) for name in sorted(set(names.values()))}
    fallback = models.get(DEFAULT_MODEL) or next(iter(models.values()))
    if len(models) == 1:
        return fallback
    routes = {task.questions[q].meaning_hash: models[name] for q, name in names.items()}
    return RoutedModel(list(models.values()), lambda q: routes.get(q.meaning_hash, fallback))


def route_reports(
    options: ModelOptions, task: Task, load_named_model: Callable[[str], Model]
) -> Model | None:
    """Return the model for radiology reports, or None if it is that of `route_task`.

    In it, the mention model also answers the nouls that only name a finding.
    """
    if options.model is not None or options.needs_general_model or task.images:
        return None
    names = {name: MENTION_MODEL for name, q in task.questions.items() if is_routed_by_state(q)}
    return route_task(options, task, names, load_named_model) if names else None


def is_routed_by_state(question: Question) -> bool:
    """Return whether the default model is the mention model on reports, and otherwise general."""
    return bool(find_named_finding(question)) and (
        _select_default_model(question, _SUPERSEDED_SPECIALISTS) == DEFAULT_MODEL
    )


@report_missing_extra()
def _load_named_model(name: str, options: ModelOptions) -> Model:
    if name.partition("@")[0] == DEFAULT_MODEL:
        check_default_model_memory(options)
    source = ModelSource(name, options)
    kind = next(kind for kind in _MODEL_KINDS if kind.matches(source))
    if kind.restriction and options.needs_general_model:
        raise ModelError(f"'{name}' {kind.restriction}. That readout needs a general model.")
    model: Model = resolve_name(f"firstread.models.{kind.factory}")(source)
    if options.by_sentence:
        from firstread.models.by_sentence import BySentenceModel

        return BySentenceModel(model)
    return model


def select_default_models(
    task: Task, calibrated: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return the name of the model that answers each question if the user names no model."""
    if task.images:
        if specialist := find_shipped_specialist(task.questions, task.images):
            return dict.fromkeys(task.questions, specialist)
        raise ModelError(
            f"{task.name} reads images, and has no default model. Name a vision model, or one from"
            " `firstread fit`, with --model."
        )
    shipped = list_shipped_models()
    if calibrated is not None and shipped.keys().isdisjoint(calibrated.values()):
        # The calibration is for a general model, or for a copy of a shipped one under another name.
        findings = select_findings(task.questions)
        others = {n: q for n, q in task.questions.items() if not (n in findings or has_pattern(q))}
        names = dict.fromkeys(others, find_shipped_specialist(others) or DEFAULT_MODEL)
        names |= {name: MENTION_MODEL for name in task.questions if name not in others}
    else:
        # A calibration for a superseded specialist also keeps it for its uncalibrated questions.
        superseded = _SUPERSEDED_SPECIALISTS.difference((calibrated or {}).values())
        names = {name: _select_default_model(q, superseded) for name, q in task.questions.items()}
    recorded = (calibrated or {}).items()
    return names | {q: name for q, name in recorded if name in (*shipped, DEFAULT_MODEL)}


def _select_default_model(question: Question, superseded: frozenset[str]) -> str:
    if isinstance(question, Finding):
        return MENTION_MODEL
    specialist = find_shipped_specialist({"question": question})
    if specialist and specialist not in superseded:
        return specialist
    return MENTION_MODEL if specialist or prefers_mention_model(question) else DEFAULT_MODEL


def get_default_model(task: Task | None) -> str:
    """Return the name of the default model of `task`. Raises `ModelError` if it has several."""
    names = sorted(set(select_default_models(task).values())) if task else [DEFAULT_MODEL]
    if task and len(names) > 1:
        raise ModelError(f"{task.name} has several default models: {', '.join(names)}. Name one.")
    return names[0]


def get_image_view(name: str | None, task: Task) -> View | None:
    """Return the view in which the named model gets the task's images, without loading it."""
    is_specialist = (
        name and not is_url(name) and (get_model_directory(name) / SPECIALIST_MANIFEST).is_file()
    )
    return task.images.remove_tiling() if task.images and is_specialist else task.images
