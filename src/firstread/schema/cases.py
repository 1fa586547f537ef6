"""Labelled states, for calibration, evaluation and training."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from firstread.schema.errors import InputError
from firstread.schema.outputs import Candidate, Failure, Value
from firstread.schema.questions import Choice, Noul, Question
from firstread.schema.states import Content, State, get_state_key, hash_json

NO_LABEL = -1
# Soft labels that were rounded to two decimals must still pass.
_SUM_TOLERANCE = 0.021

Labels = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
AcceptedValues = tuple[Value, ...]
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Cases:
    """The states of a table, with one task's labels in a column for each question."""

    ids: list[str]
    states: list[State | Failure]
    labels: dict[str, Labels]
    """Per question, each case's option index, or `NO_LABEL`."""
    groups: list[str] | None = None
    """Each case's group, such as its patient. Cases of one group are not independent."""
    strata: dict[str, list[str]] = field(default_factory=dict)
    values: dict[str, list[AcceptedValues]] = field(default_factory=dict)
    """Per extraction question, each case's accepted values. Its label is 1 if it has any."""
    unlabeled_row_count: int = 0
    """The number of rows that have no label at all, and so are not cases."""

    @cached_property
    def text_digests(self) -> list[str]:
        """A hash of each text that ignores case and spacing. It is empty for a `Failure`."""
        return [
            ""
            if isinstance(state, Failure)
            else hash_json(get_state_key(state).casefold().split())[:16]
            for state in self.states
        ]

    @property
    def digest(self) -> str:
        # An extraction's labels are graded for each model, so only their presence counts.
        labels = {
            name: (column.clip(max=1) if name in self.values else column).tolist()
            for name, column in self.labels.items()
        }
        return hash_json([self.text_digests, labels, self.groups, *self.values.values()])

    @property
    def resampling_units(self) -> Labels:
        """The index of each case's group, or of the case itself, for a bootstrap."""
        if self.groups is None:
            return np.arange(len(self.ids))
        return np.unique(self.groups, return_inverse=True)[1]

    def select_one_per_group(self, mask: Flags) -> Flags:
        """Return `mask` with only the first selected case of each group, for independence."""
        if self.groups is None:
            return mask
        first_indices = np.unique(np.array(self.groups)[mask], return_index=True)[1]
        return np.isin(np.arange(len(mask)), np.flatnonzero(mask)[first_indices])

    def select_cases(self, indices: Labels) -> "Cases":
        def select_items(values: list[_Value]) -> list[_Value]:
            return [values[index] for index in indices]

        return Cases(
            select_items(self.ids),
            select_items(self.states),
            {name: labels[indices] for name, labels in self.labels.items()},
            self.groups and select_items(self.groups),
            {column: select_items(values) for column, values in self.strata.items()},
            {name: select_items(values) for name, values in self.values.items()},
        )


@dataclass(frozen=True)
class CaseLogits:
    """One model's outputs for one question on every case."""

    logits: Floats
    """Shape (cases, options), with zeros where the case was not answered."""
    label_mass: Floats
    answered: Flags
    best_candidates: NDArray[np.object_] | None = None
    """For an extraction: each case's best candidate, or None."""

    def get_best_candidate(self, case_index: int) -> Candidate | None:
        return None if self.best_candidates is None else self.best_candidates[case_index]

    def select_cases(self, indices: Labels) -> "CaseLogits":
        return CaseLogits(*(a[indices] for a in vars(self).values() if a is not None))


@dataclass(frozen=True)
class Example:
    """One state with its questions and labels, for training or testing a model."""

    id: str
    state: Content
    questions: dict[str, Question]
    labels: dict[str, tuple[float, ...]]
    """Per question, a probability for each of its `options`. A hard label is one-hot."""
    family: str = ""
    """The data set or generator that it came from."""
    group: str = ""
    """A split never separates the examples of a group. The default group is the state."""

    def get_label_index(self, question_id: str) -> int:
        """Return the index of the most probable option."""
        label = self.labels[question_id]
        return label.index(max(label))


def encode_one_hot(question: Question, index: int) -> tuple[float, ...]:
    return tuple(float(option == index) for option in range(len(question.options)))


def parse_label(question: Question, label: object) -> tuple[float, ...]:
    """Convert a hard or soft JSON label to a probability for each option. Raises `InputError`."""
    options = question.options
    if isinstance(question, Noul):
        if isinstance(label, int | float) and 0 <= label <= 1:
            return (1.0 - label, float(label))
        hard_forms = "true, false, the probability of yes"
    elif isinstance(question, Choice):
        hard_forms = "the name of an option"
    else:
        if isinstance(label, int | float) and not isinstance(label, bool):
            label = f"{label}".removesuffix(".0")
        hard_forms = f"a level from 0 to {len(options) - 1}"
    if isinstance(label, str) and label in options:
        return encode_one_hot(question, options.index(label))
    if isinstance(label, dict) and set(label) <= set(options):
        label = [label.get(option, 0) for option in options]
    if not isinstance(label, list) or len(label) != len(options):
        raise InputError(f"the label must be {hard_forms}, or a probability for each option")
    if not all(isinstance(p, int | float) and 0 <= p <= 1 for p in label):
        raise InputError("each probability must be a number from 0 to 1")
    if abs((total := math.fsum(label)) - 1) > _SUM_TOLERANCE:
        raise InputError(f"the probabilities add up to {total:g}, not 1")
    return tuple(p / total for p in label)


def split_by_group(
    examples: Iterable[Example], fraction: float, seed: int = 0
) -> tuple[list[Example], list[Example]]:
    """Return (remaining, held-out) examples, in order. About `fraction` of them are held out.

    No group is in both lists, and the held-out groups do not depend on the order of `examples`.
    """
    if not 0 <= fraction <= 1:
        raise InputError(f"The fraction to hold out must be from 0 to 1, not {fraction}.")
    keyed = [(hash_json([seed, example.group or [example.state]]), example) for example in examples]
    held_out, remaining = set(), fraction * len(keyed)
    for key, size in sorted(Counter(key for key, _ in keyed).items()):
        if size <= 2 * remaining:
            held_out.add(key)
            remaining -= size
    return (
        [example for key, example in keyed if key not in held_out],
        [example for key, example in keyed if key in held_out],
    )
