"""Measure the recipe by leave-one-patient-out cross-validation, on real and on simulated images."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from firstread.calibration.decisions import apply_calibration, stack_logits
from firstread.images.render import render_image
from firstread.models.brain_mri import BrainEncoder, BrainNetwork
from firstread.models.vision import SliceEmbeddings
from firstread.schema.outputs import Fingerprint
from firstread.schema.states import View
from firstread.schema.task import Task
from mri_training.fitting import Examples, create_review_band, fit_networks
from mri_training.simulation import OTHER_CONTRASTS
from mri_training.sources import MOTION_SLICE, SourceSlice

_BOOTSTRAP_DRAWS = 2000


class _Prediction(NamedTuple):
    patient: str
    expected: str
    decision: str
    first_probability: float
    is_in_scope: bool
    is_accepted: bool


def print_cross_validation(
    tasks: Sequence[Task], examples: Examples, slices: Sequence[SourceSlice], encoder: BrainEncoder
) -> None:
    """Refit every head and threshold without each patient, and score that patient's images."""
    paths = [source.path for source in slices if source.path]
    real = Examples(
        encoder([render_image(path.read_bytes(), View())[0] for path in paths]).numpy(),
        np.array([source.patient for source in slices]),
        np.array([source.sequence for source in slices]),
        np.array([int(path.name == MOTION_SLICE) for path in paths]),
    )
    subsets = {
        "real": real,
        "simulated": examples.select_rows(examples.is_in_scope),
        "simulated, other contrasts": examples.select_rows(~examples.is_in_scope),
    }
    predictions: dict[str, list[_Prediction]] = defaultdict(list)
    for patient in np.unique(real.patients):
        networks, minimum = fit_networks(tasks, examples.select_rows(examples.patients != patient))
        for task, network in zip(tasks, networks, strict=True):
            for title, subset in subsets.items():
                held_out = subset.select_rows(subset.patients == patient)
                predictions[f"{task.name}, {title}"] += _predict(task, network, minimum, held_out)
    for title, rows in predictions.items():
        _print_scores(title, rows)


def _predict(
    task: Task, network: BrainNetwork, min_scope_score: float, examples: Examples
) -> list[_Prediction]:
    ((name, question),) = task.questions.items()
    records = [SliceEmbeddings(row[None], [""]) for row in torch.from_numpy(examples.vectors)]
    outputs = network.predict_embeddings(records, task.questions, min_scope_score)
    logits = stack_logits(outputs, name, question)
    band = create_review_band(task, Fingerprint("", "", "", "", ""))
    result = apply_calibration(task, name, logits, band)
    has_grades = name == "motion" and examples.is_in_scope.all()
    columns = (
        examples.patients.tolist(),
        map(str, examples.motion_grades if has_grades else examples.contrasts),
        [question.options[index] for index in result.decisions],
        result.probabilities[:, 0],
        logits.label_mass > 0,
        ~result.review,
    )
    return [_Prediction(*row) for row in zip(*columns, strict=True)]


def _print_scores(title: str, rows: Sequence[_Prediction]) -> None:
    accepted = [row for row in rows if row.is_accepted]
    print(
        f"{title}: {len(rows)} images, {sum(not row.is_in_scope for row in rows)} out of scope,"
        f" {len(accepted)} accepted, of which {sum(r.decision != r.expected for r in accepted)}"
        " wrong"
    )
    if rows[0].expected in OTHER_CONTRASTS:
        print(f"  Accepted: {dict(Counter(row.expected for row in accepted))}")
        return
    totals = Counter(row.patient for row in rows)
    correct = Counter(row.patient for row in rows if row.decision == row.expected)
    counts = np.array([(correct[patient], total) for patient, total in totals.items()])
    draws = np.random.default_rng(0).choice(counts, (_BOOTSTRAP_DRAWS, len(counts))).sum(axis=1)
    low, high = np.percentile(draws[:, 0] / draws[:, 1], [2.5, 97.5])
    print(f"  Accuracy: {correct.total() / len(rows):.3f} ({low:.3f} to {high:.3f})")
    for (expected, decision), count in sorted(Counter(row[1:3] for row in rows).items()):
        print(f"  {expected} answered as {decision}: {count}")
    if rows[0].expected.isdigit():
        is_still = [row.expected == "0" for row in rows]
        auroc = roc_auc_score(is_still, [row.first_probability for row in rows])
        print(f"  AUROC for moderate or severe motion: {auroc:.3f}")
