"""Helpers that several test directories share."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
from safetensors import safe_open

import firstread as fr
from firstread.models.checkpoint import find_checkpoint, list_checkpoint_files
from firstread.schema.cases import CaseLogits, Cases
from firstread.schema.outputs import Fingerprint

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).parents[1]
EXAMPLE_REPORTS = ROOT / "examples" / "ct_reports.csv"
# The headless shell is the same engine without the user interface, and takes far less CPU time.
CHROMIUM_PATH = shutil.which("chromium-headless-shell") or shutil.which("chromium")
SIMULATED_FINGERPRINT = Fingerprint("simulated", "local", "0" * 64, "float32", "none")


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def save_first_layers(name, layer_count, directory):
    """Copy the checkpoint `name` to `directory`, with only its first `layer_count` layers."""
    from safetensors.torch import save_file

    source, weights_name = find_checkpoint(name), "model.safetensors"
    for file in list_checkpoint_files(source.directory):
        if file.name != weights_name:
            shutil.copyfile(file, directory / file.name)
    config = source.config | {"num_hidden_layers": layer_count}
    (directory / "config.json").write_text(json.dumps(config))
    with safe_open(source.directory / weights_name, "pt") as weights:
        tensors = {
            key: weights.get_tensor(key)
            for key in weights.keys()  # noqa: SIM118
            if all(int(index) < layer_count for index in re.findall(r"layers?\.(\d+)", key))
        }
    save_file(tensors, directory / weights_name, {"format": "pt"})
    return directory


def create_noul_task(count):
    questions = {f"q{index}": fr.Noul(instructions=f"Finding {index}?") for index in range(count)}
    return fr.Task(name="simulated", questions=questions)


def create_cases(labels, **fields):
    count = len(next(iter(labels.values())))
    ids = [str(index) for index in range(count)]
    return Cases(ids, [f"text {index}" for index in ids], labels, **fields)


def create_case_logits(logits):
    """Wrap an array of shape (cases, options), or a noul's log-odds of shape (cases,)."""
    logits = np.asarray(logits, float)
    if logits.ndim == 1:
        logits = np.column_stack([0 * logits, logits])
    return CaseLogits(logits, np.ones(len(logits)), np.ones(len(logits), bool))


def simulate_predictions(
    rng, case_count, question_count, prevalence=0.05, separation=3.0, shared=0.0
):
    """Return the cases and logits of a model that ranks well and is badly calibrated.

    `shared` is the fraction of the noise variance that the questions of one case have in common.
    """
    common = rng.normal(size=case_count)
    labels, logits = {}, {}
    for index in range(question_count):
        truth = (rng.random(case_count) < prevalence).astype(int)
        noise = shared**0.5 * common + (1 - shared) ** 0.5 * rng.normal(size=case_count)
        labels[f"q{index}"] = truth
        logits[f"q{index}"] = create_case_logits(
            0.4 * (separation * truth + noise) + 0.3 * (index % 3)
        )
    return create_cases(labels), logits


def create_report_rows(count):
    return [(f"{index:04}", f"Report {index}.") for index in range(count)]


def disable_compression(monkeypatch):
    """Store each text verbatim, so that a byte search finds any that remains."""
    for name in ("compress_bytes", "decompress_bytes"):
        monkeypatch.setattr(f"firstread.storage.store.{name}", lambda content, *_: content)
