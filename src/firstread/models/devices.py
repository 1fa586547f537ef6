"""The specialist for device records: a linear model that needs no torch.

Its features are character n-grams, and counts of terms by group, such as metals or electronics.
`corpus/device_safety.py` trains it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from firstread.engine.cpu import describe_cpu
from firstread.models.base import Capabilities, Model, ModelInput, predict_texts
from firstread.models.checkpoint import ModelSource, SpecialistManifest, verify_weights_file
from firstread.schema.outputs import Caveat, Failure, Fingerprint, ModelOutput, QuestionOutput
from firstread.schema.questions import Question, Questions
from firstread.schema.states import hash_json
from firstread.text.patterns import remove_accents
from firstread.text.vocabulary import compute_vocabulary_coverage

# Increment this if a change alters a record's logits or caveats. That invalidates calibrations.
_VERSION = 4
_NGRAM_LENGTHS = (3, 4, 5)
_WORD = re.compile(r"[^\W\d_]+")
# Field names are layout, so a record scores alike with and without them.
_FIELD_NAME = re.compile(
    r"\b(?:(?:brand|company|product[ _]?code)(?:[ _]?name)?|type|(?:device[ _]?)?description)\"?:",
    re.IGNORECASE,
)
# N-grams cannot tell "MRI compatible" from "not MRI compatible", and the words for a device's kind
# outweigh one word for a magnet or a warning.
_MRI_TERM = re.compile(
    r"(?<![a-z])(?:[nf]?m\.?r\.?i?s?(?:(?:un|non)?(?:safe|conditional|compatible)\w*)?|tesla"
    r"|scan(?:ned|ning|s)?|unsafe|(?:non-?)?ferrous)(?![a-z])|magnet|contraindicat"
    r"|(?<![\w.-])(?:1[.,]5|[37](?:[.,]0)?)[ -]?T\b",
    re.IGNORECASE,
)
# The status of these devices differs between models of one kind, and an error can injure.
_HIGH_RISK_TERM = re.compile(
    r"pacemaker|defibrillator|cardioverter|stimulat|cochlear|stapes|stapedi|shrapnel|martensitic"
    r"|\b(?:pacers?|pacing|ppm|a?icds?|crt(?:-?[dp])?|ipg|dbs|vns|scs|l?vad|bullets?|pellets?|halo"
    r"|shunts?|expanders?|fixators?|lengthening|foreign\s+bod(?:y|ies)|carbon\s+steel|oxygen"
    r"|(?:aneurysm|cerebral|intracranial|brain)\W+(?:\w+\W+){0,3}clip\w*"
    r"|clip\w*\W+(?:\w+\W+){0,3}(?:aneurysms?|cerebral|intracranial|brain))\b",
    re.IGNORECASE,
)
_UNSAFE_INDEX = 2
"""The index of "MR Unsafe" among the options."""

Hashes = NDArray[np.uint32]
_Floats = NDArray[np.float32]


def remove_field_names(text: str) -> str:
    return _FIELD_NAME.sub(" ", text)


def _split_words(text: str) -> set[str]:
    return set(_WORD.findall(remove_accents(text.casefold())))


def hash_terms(text: str) -> Hashes:
    """Return the distinct words of `text` without a plural "s", as sorted hashes."""
    hashes = (crc32(word.removesuffix("s").encode()) for word in _split_words(text))
    return np.unique(np.fromiter(hashes, np.uint32))


def hash_ngrams(text: str) -> Hashes:
    """Return the distinct n-grams of the words of `text`, as sorted hashes."""
    words = {f" {word} " for word in _split_words(text)}
    hashes = (
        crc32(word[start : start + length].encode())
        for word in words
        for length in _NGRAM_LENGTHS
        for start in range(len(word) - length + 1)
    )
    return np.unique(np.fromiter(hashes, np.uint32))


@dataclass(frozen=True)
class DeviceWeights:
    """The tensors of the weights file."""

    hashes: Hashes
    """The known n-grams, in ascending order."""
    idf: _Floats
    """The inverse document frequency of each known n-gram."""
    coefficients: _Floats
    """Shape (n-grams, options + 1). The last column scores whether the text describes a device."""
    term_hashes: Hashes
    """The known terms, in ascending order."""
    term_groups: NDArray[np.uint8]
    """The index of each known term's group."""
    group_coefficients: _Floats
    """Shape (groups, options)."""
    bias: _Floats

    def compute_scores(self, text: str) -> _Floats:
        indices, values = compute_features(hash_ngrams(text), self.hashes, self.idf)
        scores: _Floats = values @ self.coefficients[indices] + self.bias
        group_features = compute_group_features(text, self.term_hashes, self.term_groups)
        scores[:-1] += group_features @ self.group_coefficients
        return scores

    def has_unsafe_term(self, text: str) -> bool:
        """Return whether `text` has a term of a group that favors "MR Unsafe", such as tools."""
        features = compute_group_features(text, self.term_hashes, self.term_groups)
        return bool(features[self.group_coefficients.argmax(1) == _UNSAFE_INDEX].any())


def _find_hashes(
    hashes: Hashes, known_hashes: Hashes
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return an index in `known_hashes` for each of `hashes`, and whether that entry equals it."""
    indices = np.searchsorted(known_hashes, hashes).clip(max=len(known_hashes) - 1)
    return indices, known_hashes[indices] == hashes


def compute_group_features(
    text: str, term_hashes: Hashes, term_groups: NDArray[np.uint8]
) -> _Floats:
    """Return the square root of the number of distinct terms that `text` has of each group."""
    indices, is_known = _find_hashes(hash_terms(text), term_hashes)
    counts = np.bincount(term_groups[indices[is_known]], minlength=term_groups.max() + 1)
    return np.sqrt(counts.astype(np.float32))


def compute_features(
    hashes: Hashes, known_hashes: Hashes, idf: _Floats
) -> tuple[NDArray[np.intp], _Floats]:
    """Return the indices of `hashes` in `known_hashes`, and their normalized IDF values.

    Unknown n-grams count in the norm, so an unfamiliar record gets less extreme probabilities.
    """
    indices, is_known = _find_hashes(hashes, known_hashes)
    values = np.where(is_known, idf[indices], idf.max())
    return indices[is_known], values[is_known] / np.linalg.norm(values)


class DeviceSpecialist(Model):
    """Answers the one choice question of its manifest."""

    batch_size = 256
    # With this, `check_questions` also gets the extraction questions, and rejects them.
    capabilities = Capabilities(scores_candidates=True)

    def __init__(self, source: ModelSource) -> None:
        self._directory = source.directory
        self._manifest = manifest = SpecialistManifest.from_directory(source.directory)
        self.device, self.hardware = "cpu", describe_cpu()
        self._vocabulary = frozenset(manifest.vocabulary)
        weights = hash_json([manifest.weights_file, manifest.temperature])
        self.fingerprint = Fingerprint(
            source.name, "local", weights, "float32", f"n-grams v{_VERSION}"
        )
        self.accept_from, self.fitted_questions = manifest.accept_from, manifest.questions

    def check_questions(self, questions: Questions) -> None:
        self._manifest.check_questions(questions, self.fingerprint.name)

    def get_sample_question(self) -> Question:
        return self._manifest.questions[0]

    @cached_property
    def _weights(self) -> DeviceWeights:
        path = verify_weights_file(self._directory, self._manifest.weights_file)
        return DeviceWeights(**safetensors.numpy.load(path.read_bytes()))

    def load_weights(self) -> None:
        self._weights  # noqa: B018

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        return predict_texts(inputs, self._predict_texts)

    def _predict_texts(self, texts: list[str], questions: Questions) -> Iterator[ModelOutput]:
        self.check_questions(questions)
        for text in map(remove_field_names, texts):
            scores = self._weights.compute_scores(text)
            output = QuestionOutput(
                scores[:-1] / self._manifest.temperature,
                1.0,
                caveats=tuple(self._find_caveats(text, scores)),
            )
            # There is no evidence, so the pipeline need not parse the text as a report.
            yield ModelOutput(dict.fromkeys(questions, output), has_quoted_evidence=True)

    def _find_caveats(self, text: str, scores: _Floats) -> Iterator[Caveat]:
        option_scores, domain_score = scores[:-1], scores[-1]
        coverage = compute_vocabulary_coverage(text, self._vocabulary)
        is_familiar = domain_score > 0 and coverage >= self._manifest.min_scope_score
        if not is_familiar:
            yield "unfamiliar_device"
        if _MRI_TERM.search(text):
            yield "mri_statement"
        # The scores are sums over words, so a passive implant outweighs a second device beside it.
        elif is_familiar and (
            _HIGH_RISK_TERM.search(text)
            or (option_scores.argmax() != _UNSAFE_INDEX and self._weights.has_unsafe_term(text))
        ):
            yield "high_risk_device"
