"""Turn batches of queued texts into model outputs and rows, in this process or on a worker."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

from pydantic_core import to_json

from firstread.calibration.decisions import Calibration
from firstread.models.base import Model
from firstread.models.checkpoint import get_model_directory
from firstread.pipeline.inference import (
    get_mention_key,
    get_model_key,
    get_span_model_name,
)
from firstread.pipeline.predictor import Predictor
from firstread.pipeline.results import list_review_reasons
from firstread.pipeline.rows import Columns
from firstread.schema.outputs import (
    Failure,
    Fingerprint,
    ModelOutput,
    Result,
    StoredModelOutput,
    StoredOutputs,
)
from firstread.schema.states import get_state_text, hash_json
from firstread.schema.task import Task
from firstread.storage.files import hash_sources
from firstread.tasks import MENTION_MODEL

# `ask` and `serve` use only `RunConfiguration`, so the store's modules are imported on use.
if TYPE_CHECKING:
    from firstread.storage.staging import DerivedRow, Prediction, QueuedText
    from firstread.storage.store import MentionSource


@dataclass(frozen=True)
class RunConfiguration:
    """What a run needs to know about a predictor, which may be on another machine."""

    task: Task
    model: Fingerprint
    model_keys: Sequence[str]
    model_names: dict[str, str]
    """The model that answers each question."""
    hardware: str
    batch_size: int
    columns: Columns
    calibration: Calibration | None
    escalation: RunConfiguration | None
    span_model: str | None
    fallback_names: dict[str, str] = field(default_factory=dict)
    """The model that answers each question on a state that is not a report, if that differs."""
    mention_source: MentionSource | None = None
    """The model whose mentions the run stores for a search, and `mention_key` is their key."""
    mention_key: str | None = None

    @classmethod
    def from_predictor(cls, predictor: Predictor, task: Task) -> RunConfiguration:
        model, escalation = predictor.model, predictor.escalation
        names = predictor.get_model_names(task)
        other_names = (predictor.fallback or predictor).get_model_names(task)
        return cls(
            predictor.add_notice(task),
            model.fingerprint,
            predictor.get_model_keys(task),
            names,
            model.hardware,
            model.batch_size,
            predictor.get_columns(task),
            predictor.get_calibration(task),
            cls.from_predictor(escalation, task) if escalation else None,
            get_span_model_name(model, task.questions),
            {question_id: n for question_id, n in other_names.items() if n != names[question_id]},
        )

    @property
    def is_routed(self) -> bool:
        return len(set(self.model_names.values())) > 1

    @property
    def key(self) -> str:
        """A hash of everything that changes a row. A model that was only moved keeps its key."""
        task_fields = {"questions", "always_review", "notice", "rules", "images"}
        calibration, escalation = self.calibration, self.escalation
        return hash_json(
            [
                self.task.model_dump(include=task_fields),
                self.model_keys,
                self.is_routed and self.model_names,
                calibration and calibration.model_dump(include={"accept_from", "questions"}),
                escalation and [self.model.name, escalation.model.name, escalation.key],
                list(self.columns.types),
                hash_sources(
                    "schema/*.py", "calibration/decisions.py", "pipeline/*.py", "runs/prediction.py"
                ),
            ]
        )

    def describe_provenance(self) -> dict[str, Any]:
        return {
            "model": asdict(self.model),
            **({"answered_by": self.model_names} if self.is_routed else {}),
            **({"fallback": self.fallback_names} if self.fallback_names else {}),
            "span_model": self.span_model,
            "hardware": self.hardware,
            "calibration": self.calibration and self.calibration.get_summary(),
            "escalation": self.escalation and asdict(self.escalation.model),
        }


class Executor(Protocol):
    configuration: RunConfiguration

    def predict_batches(self, batches: Iterable[list[QueuedText]]) -> Iterator[list[Prediction]]:
        """Yield each batch's predictions, in any order. Load weights only for missing outputs."""


class LocalExecutor:
    def __init__(self, predictor: Predictor, task: Task) -> None:
        from firstread.storage.store import MentionSource

        self._predictor, self._mention_model = predictor, _select_mention_model(predictor, task)
        self.configuration = RunConfiguration.from_predictor(predictor, task)
        if model := self._mention_model:
            name, key = model.fingerprint.name, get_mention_key(model)
            location = name if name == MENTION_MODEL else str(get_model_directory(name).resolve())
            source = MentionSource(model=location, precision=model.fingerprint.precision)
            self.configuration = replace(self.configuration, mention_source=source, mention_key=key)
            self._finding_key = get_model_key(model, task)

    def predict_batches(self, batches: Iterable[list[QueuedText]]) -> Iterator[list[Prediction]]:
        return self._predictor.map_batches(self.predict_batch, batches)

    def predict_batch(self, batch: list[QueuedText]) -> list[Prediction]:
        from firstread.storage.staging import Prediction

        # Decisions are stored under the normalized text's hash. Only spans need the exact text.
        is_exact = self.configuration.task.has_extractions or self.configuration.task.images
        states = [text.state if is_exact else get_state_text(text.state) for text in batch]
        outputs = [text.outputs for text in batch]
        stored_counts = list(map(_count_outputs, outputs))
        # The predictor adds the outputs that it computes to each text's dictionary.
        results = self._predictor.predict_batch(states, self.configuration.task, outputs)
        pairs = zip(batch, results, strict=True)
        self._select_stored_outputs([text for text, result in pairs if isinstance(result, Result)])
        return [
            Prediction(
                text.text_key,
                text.annotation_key,
                result if isinstance(result, Failure) else self._derive_row(result),
                text.outputs if _count_outputs(text.outputs) != stored_count else None,
            )
            for text, result, stored_count in zip(batch, results, stored_counts, strict=True)
        ]

    def _select_stored_outputs(self, batch: list[QueuedText]) -> None:
        """Leave each text either its mentions, or the outputs that follow from them."""
        if not (self._mention_model and (key := self.configuration.mention_key)):
            return
        # Mentions are quick to score again, and their outputs would take another kilobyte.
        for text in batch:
            text.outputs.pop(self._finding_key if text.stores_mentions else key, None)
        if not (missing := [t for t in batch if t.stores_mentions and key not in t.outputs]):
            return
        outputs = self._mention_model.predict_states([get_state_text(t.state) for t in missing], {})
        for text, output in zip(missing, outputs, strict=True):
            # After a failure, a search reports the record as not searched.
            if isinstance(output, ModelOutput) and output.pack_mentions:
                text.outputs[key] = StoredModelOutput({}, output.pack_mentions())

    def _derive_row(self, result: Result) -> DerivedRow:
        from firstread.storage.staging import REVIEW_OUTCOME, DerivedRow

        first_models, fallbacks = self.configuration.model_names, self.configuration.fallback_names
        outcomes = [
            f"{name}: {decision}" if kind in ("choice", "score") else name
            for name, decision in result.decisions.items()
            if (decision if (kind := result.answers[name].type) == "noul" else decision is not None)
        ]
        names_by_reason: dict[str, list[str]] = {}
        for name in result.review:
            for reason in list_review_reasons(result, name):
                names_by_reason.setdefault(reason, []).append(name)
        return DerivedRow(
            ";".join(result.review),
            to_json(outcomes + [REVIEW_OUTCOME] * bool(result.review)).decode(),
            to_json(names_by_reason).decode() if names_by_reason else None,
            to_json(self.configuration.columns.format_row("", result)[1:]).decode(),
            is_provisional=self.configuration.escalation is not None
            and any(
                name in first_models
                and result.answered_by[name] in (first_models[name], fallbacks.get(name))
                for name in result.review
            ),
        )


def _select_mention_model(predictor: Predictor, task: Task) -> Model | None:
    """Return the model that answers a question of `task` and gives mentions, if any does."""
    members = predictor.model.route_questions(task.questions)
    return next((member for member in members if member.mention_fingerprint), None)


def _count_outputs(outputs: StoredOutputs) -> dict[str, int]:
    return {key: len(stored.by_question_key) for key, stored in outputs.items()}
