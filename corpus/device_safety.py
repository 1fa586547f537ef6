"""Rebuild the shipped specialist `devices`, and print its cross-validation by company."""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import yaml
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from corpus import markup
from firstread.calibration.decisions import softmax
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.models import devices
from firstread.models.checkpoint import SpecialistManifest
from firstread.tasks import load_task
from firstread.text.document import parse_document
from firstread.text.vocabulary import build_vocabulary
from firstread.training.saving import guard_model_directory, save_specialist

_TASK = load_task("device-mri-safety")
_OPTIONS = list(_TASK.questions["safety"].options)
_SEED = 0
_INVERSE_L2_PENALTY, _DOMAIN_INVERSE_L2_PENALTY = 8.0, 10.0
_WRITTEN_RECORD_WEIGHT = 0.5
# The logits are a weighted mean of two regressions: one on term groups, and one on n-grams.
_TERM_GROUP_WEIGHT = 1 / 3
_DIRECTORY = markup.CORPUS_DIRECTORY / "devices"
_INDEPENDENT_FILE = "independent.yaml"
_RECORD_FILES = (_INDEPENDENT_FILE, "records.yaml", "implants_and_life_support.yaml")
_STATEMENT_COUNT, _REPORT_COUNT = 150, 1500
_ACCEPT_FROM, _MIN_COVERAGE = 0.9, 0.5
_MIN_REPORTS_PER_NGRAM = 10
_FOLD_COUNT = 7

_CARD = """# devices

A firstread specialist for `device-mri-safety`: a linear model on hashed character n-grams and on
groups of terms, such as metals, polymers and electronics.

It was trained on {count:,} distinct records of {company_count} companies from the US FDA's Global
Unique Device Identification Database (CC0), with the statuses that the manufacturers declared, and
on the model-written and model-labelled records and terms in `corpus/devices/`, which no clinician
checked. It estimates what labelling typically declares for a kind of device, and knows nothing of
an exact model. It never clears a patient for scanning, and is not a medical device.

Rebuild it with `python -m corpus.device_safety gudid/train.csv DIR`. The split and the measurements
are in `docs/measurements.md`.
"""


class Record(NamedTuple):
    text: str
    label: int
    company: str | None = None
    """None for a model-written record."""


def read_registry_records(path: Path) -> list[Record]:
    """Return the distinct labelled records of a GUDID table, without their company's name."""
    cases = read_cases(open_source(path), _TASK.questions, "companyName")
    assert cases.groups is not None
    records = []
    for state, label, company in zip(
        cases.states, cases.labels["safety"], cases.groups, strict=True
    ):
        text = devices.remove_field_names(parse_document(state).text)
        # The rest of a name is mostly common words, such as "Medical Technology".
        first_word = re.findall(r"\w{2,}", company)[0]
        text = re.sub(rf"(?i)\b{first_word}\b", " ", text)
        records.append(Record(text, int(label), company))
    # Records that differ only in their sizes have the same n-grams.
    return list({(devices.hash_ngrams(r.text).tobytes(), *r[1:]): r for r in records}.values())


def generate_written_records(file_names: Sequence[str] = _RECORD_FILES) -> Iterator[Record]:
    """Yield each description with and without its type, and some that state another status."""
    files = [yaml.safe_load((_DIRECTORY / name).read_bytes()) for name in file_names]
    random, texts = Random(_SEED), []
    for product_type, by_status in (item for file in files for item in file.items()):
        for status, descriptions in by_status.items():
            label = _OPTIONS.index(f"MR {status.title()}")
            for description in descriptions.split("; "):
                texts.append(f"{product_type}\n{description}")
                yield Record(texts[-1], label)
                yield Record(description, label)
    for text in random.sample(texts, _STATEMENT_COUNT):
        for label, option in enumerate(_OPTIONS):
            yield Record(f"{text}, {option}", label)


def read_term_groups() -> tuple[devices.Hashes, NDArray[np.uint8]]:
    """Return the hashes of the terms in ascending order, and the index of each one's group."""
    groups = yaml.safe_load((_DIRECTORY / "terms.yaml").read_bytes())
    by_group = list(map(devices.hash_terms, groups.values()))
    hashes, first_indices = np.unique(np.concatenate(by_group), return_index=True)
    group_indices = np.arange(len(by_group), dtype=np.uint8).repeat(list(map(len, by_group)))
    if len(hashes) < len(group_indices):
        raise ValueError("A term is in more than one group of terms.yaml.")
    return hashes, group_indices[first_indices]


def sample_report_texts() -> list[str]:
    """Return report passages, which are the negatives of the domain score."""
    paths = markup.list_files("passages", "train")
    texts = [passage.text for path in paths for passage in markup.load_passages(path)]
    return Random(_SEED).sample(texts, _REPORT_COUNT)


def fit_weights(records: Sequence[Record], report_texts: Sequence[str]) -> devices.DeviceWeights:
    texts = [record.text for record in records] + list(report_texts)
    text_hashes = list(map(devices.hash_ngrams, texts))
    known_hashes, idf = _select_ngrams(records, text_hashes)
    indices, values = zip(
        *(devices.compute_features(hashes, known_hashes, idf) for hashes in text_hashes),
        strict=True,
    )
    offsets = np.cumsum([0, *map(len, indices)])
    features = csr_matrix(
        (np.concatenate(values), np.concatenate(indices), offsets), (len(texts), len(idf)), float
    )
    labels, sample_weights = [r.label for r in records], _compute_sample_weights(records)
    by_ngrams = LogisticRegression(C=_INVERSE_L2_PENALTY, max_iter=1000).fit(
        features[: len(records)], labels, sample_weights
    )
    terms = read_term_groups()
    by_groups = LogisticRegression(max_iter=1000).fit(
        [devices.compute_group_features(r.text, *terms) for r in records], labels, sample_weights
    )
    # Without an intercept, a text with no known n-gram scores 0 and is out of scope.
    domain = LogisticRegression(C=_DOMAIN_INVERSE_L2_PENALTY, fit_intercept=False).fit(
        features, np.arange(len(texts)) < len(records)
    )
    ngram_weight = 1 - _TERM_GROUP_WEIGHT
    coefficients = np.vstack([ngram_weight * by_ngrams.coef_, domain.coef_])
    bias = ngram_weight * by_ngrams.intercept_ + _TERM_GROUP_WEIGHT * by_groups.intercept_
    return devices.DeviceWeights(
        known_hashes,
        idf,
        np.ascontiguousarray(coefficients.T, np.float32),
        *terms,
        np.ascontiguousarray(_TERM_GROUP_WEIGHT * by_groups.coef_.T, np.float32),
        np.append(bias, 0).astype(np.float32),
    )


def _select_ngrams(
    records: Sequence[Record], text_hashes: Sequence[devices.Hashes]
) -> tuple[devices.Hashes, NDArray[np.float32]]:
    """Return the hashes and the IDF of the n-grams that are not specific to one company.

    `text_hashes` has the n-grams of each of `records`, and then those of the reports.
    """
    by_company: dict[str | None, set[int]] = {}
    for record, hashes in zip(records, text_hashes, strict=False):
        by_company.setdefault(record.company, set()).update(hashes.tolist())
    selected = by_company.pop(None)
    company_counts = Counter(value for hashes in by_company.values() for value in hashes)
    selected |= {value for value, count in company_counts.items() if count > 1}
    report_hashes, counts = np.unique(
        np.concatenate(text_hashes[len(records) :]), return_counts=True
    )
    selected.update(report_hashes[counts >= _MIN_REPORTS_PER_NGRAM].tolist())
    record_counts = Counter(np.concatenate(text_hashes[: len(records)]).tolist())
    known_hashes = sorted(selected)
    frequencies = np.array([1 + record_counts[value] for value in known_hashes])
    idf = 1 + np.log((1 + len(records)) / frequencies)
    return np.array(known_hashes, np.uint32), idf.astype(np.float32)


def _compute_sample_weights(records: Sequence[Record]) -> NDArray[np.float64]:
    """Weight the n records of one company and status by 1/sqrt(n), and balance the statuses."""
    counts = Counter((r.company, r.label) for r in records)
    weights = np.array(
        [
            counts[r.company, r.label] ** -0.5 if r.company else _WRITTEN_RECORD_WEIGHT
            for r in records
        ]
    )
    labels = np.array([record.label for record in records])
    totals = np.bincount(labels, weights)
    balanced: NDArray[np.float64] = weights * totals.mean() / totals[labels]
    return balanced


def predict_held_out(
    registry: Sequence[Record], written: Sequence[Record], report_texts: Sequence[str]
) -> NDArray[np.float64]:
    """Return the scores of each record of `registry`, from a fit without its company."""
    companies = sorted({str(record.company) for record in registry})
    Random(_SEED).shuffle(companies)
    scores = np.zeros((len(registry), len(_OPTIONS) + 1))
    for fold in range(_FOLD_COUNT):
        held_out = set(companies[fold::_FOLD_COUNT])
        training = [record for record in registry if record.company not in held_out]
        weights = fit_weights([*training, *written], report_texts)
        for index, record in enumerate(registry):
            if record.company in held_out:
                scores[index] = weights.compute_scores(record.text)
    return scores


def print_estimates(registry: Sequence[Record], report_texts: Sequence[str]) -> None:
    """Print the metrics on `registry` of models that were fitted without the record's company."""
    independent = list(generate_written_records([_INDEPENDENT_FILE]))
    weights = fit_weights(independent, report_texts)
    scores_by_method = {
        f"{_INDEPENDENT_FILE} alone": np.array([weights.compute_scores(r.text) for r in registry]),
        "Cross-validation": predict_held_out(
            registry, list(generate_written_records()), report_texts
        ),
    }
    labels = [record.label for record in registry]
    for method, scores in scores_by_method.items():
        probabilities = softmax(scores[:, :-1].astype(float))
        auroc = roc_auc_score(labels, probabilities, multi_class="ovr")
        loss = log_loss(labels, probabilities)
        print(f"{method}, {len(labels)} records: AUROC {auroc:.3f}, log loss {loss:.3f}")


def build_specialist(table: Path, output_directory: Path, cross_validate: bool = False) -> None:
    registry, report_texts = read_registry_records(table), sample_report_texts()
    records = [*registry, *generate_written_records()]
    if cross_validate:
        print_estimates(registry, report_texts)
    manifest = SpecialistManifest(
        tasks=[_TASK.name],
        questions=list(_TASK.questions.values()),
        base="",
        base_weights="",
        accept_from=_ACCEPT_FROM,
        has_domain_score=True,
        min_scope_score=_MIN_COVERAGE,
        vocabulary=build_vocabulary((record.text for record in records), min_texts=2),
    )
    weights = safetensors.numpy.save(vars(fit_weights(records, report_texts)))
    company_count = len({record.company for record in registry})
    card = _CARD.format(count=len(registry), company_count=company_count)
    save_specialist(output_directory, manifest, weights, None, card)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m corpus.device_safety", description=__doc__)
    parser.add_argument("table", type=Path, help="train.csv from scripts/split_gudid.py")
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--cross-validate", action="store_true")
    parser.add_argument("--overwrite", action="store_true")
    arguments = parser.parse_args()
    guard_model_directory(arguments.output_directory, arguments.overwrite)
    build_specialist(arguments.table, arguments.output_directory, arguments.cross_validate)


if __name__ == "__main__":
    main()
