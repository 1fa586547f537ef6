"""Score `mri-sequence` on brain-mri-ms, leaving each patient out of calibrating and fitting."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import firstread as fr
from firstread.calibration.decisions import CalibrationTargets, apply_calibration
from firstread.calibration.fitting import fit_calibration
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.formats.table import InputOptions
from firstread.models.loader import load_model
from firstread.runs.cases import predict_cases
from firstread.schema.options import ModelOptions
from firstread.training.fitters import ImageFitter
from firstread.training.fitting import fit_on_labels

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the directory that holds brain-mri-ms")
parser.add_argument("--model", help="a vision model, for the zero-shot and calibrated rows")
arguments = parser.parse_args()

task, name = fr.load_task("mri-sequence"), "sequence"
source = open_source(
    arguments.data / "brain-mri-ms/slices.csv", InputOptions(label_names=[name], images=True)
)
cases = read_cases(source, task.questions, "patient")
options, labels, patients = task.questions[name].options, cases.labels[name], cases.resampling_units


def ignore_progress(done, total):
    pass


def cross_validate(predict):
    probabilities = np.zeros((len(labels), len(options)))
    for patient in np.unique(patients):
        test_rows = np.flatnonzero(patients == patient)
        probabilities[test_rows] = predict(np.flatnonzero(patients != patient), test_rows)
    return probabilities


def predict_calibrated(train_rows, test_rows):
    fit = fit_calibration(
        task,
        cases.select_cases(train_rows),
        {name: logits.select_cases(train_rows)},
        model.fingerprint,
        CalibrationTargets(),
    )
    return apply_calibration(
        task, name, logits.select_cases(test_rows), fit.calibration
    ).probabilities


def predict_fitted(train_rows, test_rows):
    with tempfile.TemporaryDirectory() as directory:
        train_items = [items[index] for index in train_rows]
        fit_on_labels(
            Path(directory),
            fitter,
            cases.select_cases(train_rows),
            train_items,
            CalibrationTargets(),
            ignore_progress,
        )
        results = fr.load(directory).ask_many(cases.select_cases(test_rows).states, task)
    return [list(result.answers[name].probabilities.values()) for result in results]


def compute_auroc(probabilities, rows, names):
    scores = [
        (labels[rows] == options.index(n), probabilities[rows, options.index(n)]) for n in names
    ]
    return np.mean([roc_auc_score(*pair) if pair[0].any() else np.nan for pair in scores])


methods = {}
if arguments.model:
    model = load_model(ModelOptions(arguments.model))
    logits = predict_cases(model, task, cases, ignore_progress).logits[name]
    methods["Zero-shot"] = apply_calibration(task, name, logits, None).probabilities
    methods["Calibrated"] = cross_validate(predict_calibrated)
fitter = ImageFitter(task, None, "auto")
items = list(map(fitter.prepare_item, cases.states))
methods["Fitted"] = cross_validate(predict_fitted)

random, units = np.random.default_rng(0), np.unique(patients)
draws = [units, *(random.choice(units, len(units)) for _ in range(500))]
samples = [np.concatenate([np.flatnonzero(patients == unit) for unit in draw]) for draw in draws]
metrics = {
    "AUROC over T1, T2 and FLAIR": lambda probabilities, rows: compute_auroc(
        probabilities, rows, ["T1", "T2", "FLAIR"]
    ),
    "AUROC for T1c": lambda probabilities, rows: compute_auroc(probabilities, rows, ["T1c"]),
    "Accuracy": lambda probabilities, rows: np.mean(
        probabilities[rows].argmax(axis=1) == labels[rows]
    ),
}
print(f"{len(labels)} slices of {len(units)} patients")
for method, probabilities in methods.items():
    for title, compute_metric in metrics.items():
        estimate, *bootstrap_estimates = (compute_metric(probabilities, rows) for rows in samples)
        low, high = np.nanpercentile(bootstrap_estimates, [2.5, 97.5])
        print(f"{method}, {title}: {estimate:.3f} ({low:.3f} to {high:.3f})")
