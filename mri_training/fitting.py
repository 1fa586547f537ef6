"""Embed the simulated examples, and fit the heads of a `BrainNetwork` on them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import nn

from firstread.calibration.decisions import Calibration
from firstread.models.brain_mri import CLASS_TOKEN_SIZE, EXEMPLAR_COUNT, BrainEncoder, BrainNetwork
from firstread.schema.outputs import Fingerprint
from firstread.schema.states import RenderedImage
from firstread.schema.task import Task
from mri_training.simulation import SEQUENCES, simulate_example
from mri_training.sources import SourceSlice

EXAMPLE_COUNT = 2000
ALWAYS_REVIEW = {"sequence": ["T1", "T1c"], "motion": ["1", "2"]}
"""The answers that the data cannot support. It has three real T1c slices and no graded motion."""

_ACCEPT_FROM = 0.9
_SHARD_SIZE = 100
_INVERSE_L2_PENALTY = 0.01
_MIN_SCOPE_PROBABILITY = 0.8
_SIMILARITY_PERCENTILE = 7


@dataclass(frozen=True)
class Examples:
    """Arrays with one row for each simulated example."""

    vectors: NDArray[np.float32]
    patients: NDArray[np.str_]
    contrasts: NDArray[np.str_]
    motion_grades: NDArray[np.int64]

    @property
    def is_in_scope(self) -> NDArray[np.bool_]:
        return np.isin(self.contrasts, SEQUENCES)

    def select_rows(self, mask: NDArray[np.bool_]) -> "Examples":
        return Examples(*(getattr(self, field.name)[mask] for field in fields(self)))

    def get_labels(self, question_id: str) -> NDArray[np.int64]:
        """Return the index of each example's option. All examples must be in scope."""
        if question_id == "motion":
            return self.motion_grades
        return np.array([SEQUENCES.index(contrast) for contrast in self.contrasts])


def embed_examples(
    sources: Sequence[SourceSlice], encoder: BrainEncoder, cache_directory: Path
) -> Examples:
    """Return `EXAMPLE_COUNT` examples, reusing the shards that are in `cache_directory`."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    shards = []
    for start in range(0, EXAMPLE_COUNT, _SHARD_SIZE):
        if not (path := cache_directory / f"{start}.npz").is_file():
            examples = [simulate_example(sources, start + index) for index in range(_SHARD_SIZE)]
            np.savez(
                path,
                vectors=encoder([RenderedImage(e.pixels) for e in examples]).numpy(),
                patients=[e.patient for e in examples],
                contrasts=[e.contrast for e in examples],
                motion_grades=[e.motion_grade for e in examples],
            )
            print(f"Embedded {start + _SHARD_SIZE:,} of {EXAMPLE_COUNT:,} examples", flush=True)
        shards.append(dict(np.load(path)))
    return Examples(**{name: np.concatenate([s[name] for s in shards]) for name in shards[0]})


@torch.no_grad()
def fit_networks(tasks: Sequence[Task], examples: Examples) -> tuple[list[BrainNetwork], float]:
    """Return a network for each task of one question, and their minimum similarity."""
    in_scope = examples.select_rows(examples.is_in_scope)
    centre, spread = examples.vectors.mean(axis=0), examples.vectors.std(axis=0)
    vectors = torch.from_numpy(in_scope.vectors)
    scope_head = _fit_head((examples.vectors - centre) / spread, examples.is_in_scope)
    scope_head.bias.sub_(np.log(_MIN_SCOPE_PROBABILITY / (1 - _MIN_SCOPE_PROBABILITY)))
    networks = []
    for task in tasks:
        ((name, question),) = task.questions.items()
        network = BrainNetwork(len(centre), [question], "mean")
        network.centre, network.spread = torch.from_numpy(centre), torch.from_numpy(spread)
        network.head = _fit_head((in_scope.vectors - centre) / spread, in_scope.get_labels(name))
        network.scope_head = scope_head
        network.exemplars[:] = nn.functional.normalize(vectors[:EXEMPLAR_COUNT, :CLASS_TOKEN_SIZE])
        networks.append(network)
    # A new patient has no exemplar, so each example is compared only with other patients'.
    similarities = networks[0].compute_exemplar_similarities(vectors).numpy()
    similarities[in_scope.patients[:, None] == in_scope.patients[:EXEMPLAR_COUNT]] = -1
    return networks, float(np.percentile(similarities.max(axis=1), _SIMILARITY_PERCENTILE))


def _fit_head(features: NDArray[np.float32], labels: NDArray[Any]) -> nn.Linear:
    regression = LogisticRegression(C=_INVERSE_L2_PENALTY, max_iter=300).fit(features, labels)
    head = nn.Linear(features.shape[1], len(regression.coef_))
    weights = {"weight": regression.coef_, "bias": regression.intercept_}
    head.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    return head


def create_review_band(task: Task, model: Fingerprint) -> Calibration:
    """Return the uncertified review rules that ship with a model, until a user calibrates it."""
    band = Calibration.create_identity(task, model, _ACCEPT_FROM)
    questions = {
        name: entry.model_copy(update={"always_review": ALWAYS_REVIEW[name]})
        for name, entry in band.questions.items()
    }
    return band.model_copy(update={"questions": questions})
