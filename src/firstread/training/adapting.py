"""Learn the mention model's adaptations. The encoder is frozen, so each report is encoded once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from firstread.models.base import ModelInput, get_normalized_text
from firstread.models.checkpoint import ModelSource
from firstread.models.mention.adaptation import AdaptedQuery, compute_features
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.manifest import ADAPTATION_WIDTH, Adaptation
from firstread.models.mention.model import MentionModel
from firstread.models.mention.query import align_matches
from firstread.schema.cases import Floats, Labels
from firstread.schema.mentions import VECTOR_WIDTH
from firstread.schema.options import ModelOptions
from firstread.schema.outputs import Failure
from firstread.schema.task import Task
from firstread.tasks import MENTION_MODEL
from firstread.training.fitters import BatchPredictor, Fitter, TrainingSet
from firstread.training.loop import ProgressCallback

# The standard deviations of the weights' Gaussian prior: the vector, the attributes and the bias.
_PRIOR_STD = np.repeat([6.0, 2.0, 1.0], [VECTOR_WIDTH, ADAPTATION_WIDTH - VECTOR_WIDTH - 1, 1])
# The assumed rate of wrong labels, which bounds the loss of any one report.
_LABEL_NOISE = 0.01
_MIN_ASSERTION, _MAX_STRENGTH = 0.02, 0.999
_MAX_ITERATIONS = 200


@dataclass(frozen=True)
class EncodedReport:
    state: object
    mentions: bytes
    features: np.ndarray
    """(rows, `ADAPTATION_WIDTH`), for the rows that the report asserts."""
    linear_terms: Mapping[str, np.ndarray]
    """For each question, the (2, rows) logits and gates of `AdaptedQuery.compute_linear_terms`."""


class MentionFitter(Fitter[EncodedReport]):
    """Adapts each question of `task` independently, starting from the shipped mention model."""

    starting_model = MENTION_MODEL

    def __init__(self, task: Task, device: str) -> None:
        source = ModelSource(MENTION_MODEL, ModelOptions(device=device, dtype="float32"))
        self.task, self.directory, self.model = task, source.directory, MentionModel(source)
        self.accept_from = self.model.accept_from
        self._queries = {
            name: AdaptedQuery.from_query(query, [0.0] * ADAPTATION_WIDTH)
            for name, query in self.model.compile_questions(task.questions).items()
        }

    def prepare_item(self, state: object) -> EncodedReport | Failure:
        text = state if isinstance(state, Failure) else get_normalized_text(state)
        if isinstance(text, Failure):
            return text
        if isinstance(output := self.model.predict_states([state], {})[0], Failure):
            return output
        assert output.pack_mentions is not None
        batch = ReportBatch([mentions := output.pack_mentions()])
        found = {name: query.compute_linear_terms(batch) for name, query in self._queries.items()}
        row_ids = np.unique(np.concatenate([ids for ids, _, _ in found.values()]))
        row_ids = row_ids[batch.get_rows(row_ids).final_by_side.sum(axis=1) > _MIN_ASSERTION]
        terms = {
            name: np.array(
                [
                    align_matches((ids, logits), row_ids, -np.inf),
                    align_matches((ids, gates), row_ids),
                ]
            )
            for name, (ids, logits, gates) in found.items()
        }
        return EncodedReport(state, mentions, compute_features(batch, row_ids), terms)

    def count_steps(self, items: Sequence[EncodedReport]) -> int:
        return len(self.task.questions)

    def fit_model(
        self,
        data: TrainingSet[EncodedReport],
        names: Collection[str],
        on_progress: ProgressCallback,
    ) -> MentionModel:
        """Return the shipped model with an adaptation for each of the questions `names`."""
        features = np.concatenate([item.features for item in data.items], dtype=float)
        owners = np.repeat(np.arange(len(data.items)), [len(i.features) for i in data.items])
        adaptations = {}
        for step, (name, question) in enumerate(self.task.questions.items(), 1):
            if name in names:
                terms = np.hstack([item.linear_terms[name] for item in data.items], dtype=float)
                rows = _TrainingRows(features, owners, *terms)
                adaptations[question.meaning_hash] = _fit_adaptation(rows, data.targets[name])
            on_progress(step, len(self.task.questions))
        return self.model.replace_adaptations(adaptations)


def create_batch_predictor(model: MentionModel) -> BatchPredictor[EncodedReport]:
    return lambda items, questions: model.predict_batch(
        [ModelInput(item.state, questions, item.mentions) for item in items]
    )


class _TrainingRows(NamedTuple):
    """The rows of all training reports, for one question."""

    features: Floats
    owners: Labels
    """The index of each row's report."""
    logits: Floats
    gates: Floats


def _fit_adaptation(rows: _TrainingRows, targets: Floats) -> Adaptation:
    """Return the weights of highest posterior probability. `targets` is (reports, 2)."""
    start, options = np.zeros(ADAPTATION_WIDTH), {"maxiter": _MAX_ITERATIONS}
    result = minimize(_compute_loss, start, (rows, targets), "L-BFGS-B", jac=True, options=options)
    weights: Adaptation = (result.x * _PRIOR_STD).round(4).tolist()
    return weights


def _compute_loss(scaled: Floats, rows: _TrainingRows, targets: Floats) -> tuple[float, Floats]:
    """Return the negative log posterior and its gradient, at the weights `scaled * _PRIOR_STD`.

    As in scoring, a report's odds are the Euclidean norm of its rows' odds.
    """
    matches = expit(rows.logits + rows.features @ (scaled * _PRIOR_STD))
    strengths = matches * np.minimum(rows.gates, _MAX_STRENGTH)
    row_odds = strengths / (1 - strengths)
    odds = np.sqrt(np.bincount(rows.owners, row_odds**2, len(targets)) + 1e-12)
    yes = _LABEL_NOISE + (1 - 2 * _LABEL_NOISE) * odds / (1 + odds)
    is_no, is_yes = targets.T
    loss = scaled @ scaled / 2 - is_no @ np.log1p(-yes) - is_yes @ np.log(yes)
    odds_gradient = (is_no / (1 - yes) - is_yes / yes) * (1 - 2 * _LABEL_NOISE) / (1 + odds) ** 2
    offset_gradient = (
        (odds_gradient / odds)[rows.owners] * row_odds**2 * (1 - matches) / (1 - strengths)
    )
    return float(loss), scaled + _PRIOR_STD * (offset_gradient @ rows.features)
