"""Find, identify and load a model's files. Only the functions that load weights import torch."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError
from safetensors import SafetensorError

from firstread.schema.errors import ModelError, QuestionError
from firstread.schema.options import DEFAULT_GENERATOR, DEFAULT_MODEL, ModelOptions
from firstread.schema.questions import Question, Questions, format_validation_error, get_answer_type
from firstread.schema.states import View, hash_json
from firstread.tasks import list_shipped_models, list_shipped_specialists

if TYPE_CHECKING:
    import torch

SAVED_BASE_DIRECTORY, ORIGIN_FILE = "base", "origin.json"
SPECIALIST_MANIFEST, _SPECIALIST_FORMAT = "specialist.json", 1
MENTION_MANIFEST = "mentions.json"
PINNED_REVISIONS = {
    DEFAULT_MODEL: "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    DEFAULT_GENERATOR: "31b70e2e869a7173562077fd711b654946d38674",
    "facebook/bart-large-mnli": "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce",
}
"""The commits of the default models whose names have no `@revision`, as API clients send them."""
DEFAULT_MODEL_WEIGHTS = "78efe3e411e2debfb0e02574f8e9ac5873e90b8ad3946dc9a50d168ae947831e"
"""The `Checkpoint.weights` of `DEFAULT_MODEL` at its pinned commit."""

# No pickles and no code: loading a model never executes any of its files.
_CHECKPOINT_FILE_PATTERNS = ["*.json", "model*.safetensors", "*.txt", "*.jinja", "*.model"]
_MODEL_NAME_HINT = "Give a Hugging Face id (OWNER/NAME), a directory, a URL or a shipped name."
_DEFAULT_MODEL_GIGABYTES = 6.2
_DEFAULT_MODEL_ALTERNATIVES = (
    "--model takes a server's URL or a smaller, less accurate model, and --finding needs no"
    " general model."
)

_logger = logging.getLogger(__name__)

_ManifestT = TypeVar("_ManifestT", bound=BaseModel)


@dataclass(frozen=True)
class Checkpoint:
    """A pretrained model's files in the Hugging Face layout."""

    name: str
    directory: Path
    revision: str
    weights: str
    """A hash of the weights and the config, which does not depend on their location."""

    @property
    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.directory / "config.json").read_bytes()))
        except (ValueError, TypeError):
            raise ModelError(f"Cannot load '{self.name}': its config.json is damaged.") from None

    @property
    def has_span_head(self) -> bool:
        return any("ForQuestionAnswering" in a for a in self.config.get("architectures") or ())


@dataclass(frozen=True)
class ModelSource:
    """The argument of every model kind's constructor."""

    name: str
    options: ModelOptions

    @cached_property
    def directory(self) -> Path:
        return get_model_directory(self.name)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.name)


def get_model_directory(name: str) -> Path:
    return list_shipped_models().get(name) or Path(name).expanduser()


def find_checkpoint(name: str) -> Checkpoint:
    """Resolve a directory, or a hub id with an optional `@revision`, downloading it if needed."""
    directory, revision = Path(name).expanduser(), "local"
    if not directory.is_dir():
        directory = _find_saved_copy(name) or _download_snapshot(name)
        revision = _read_origin(directory).get("revision", directory.name)
    if revision == "local" and not any(directory.iterdir()):
        raise ModelError(f"'{name}' is an empty directory. A `fit` that fails writes no model.")
    if not _is_complete(directory):
        raise ModelError(
            f"'{name}' lacks a config, tokenizer or safetensors weights. {_MODEL_NAME_HINT}"
        )
    files = [directory / "config.json", *_list_weight_files(directory)]
    return Checkpoint(name, directory, revision, hash_json(list(map(_hash_file, files))))


def find_base_checkpoint(directory: Path, name: str, weights: str) -> Checkpoint:
    """Return the base of the model in `directory`: the copy saved with it, or else `name`.

    Raises `ModelError` unless the base's hash equals `weights`.
    """
    saved = directory / SAVED_BASE_DIRECTORY
    checkpoint = find_checkpoint(str(saved) if saved.is_dir() else name)
    if checkpoint.weights != weights:
        raise ModelError(f"'{checkpoint.name}' has changed since {directory} was trained on it.")
    return checkpoint


def list_checkpoint_files(directory: Path) -> list[Path]:
    matches = {file for pattern in _CHECKPOINT_FILE_PATTERNS for file in directory.glob(pattern)}
    return sorted(matches | set(_list_weight_files(directory)))


def _find_saved_copy(name: str) -> Path | None:
    """Return the directory under FIRSTREAD_MODELS to which `firstread save` copied this hub id.

    A name without a revision matches any copy, and a copy of its pinned commit first.
    """
    repository, _, revision = name.partition("@")
    root = os.environ.get("FIRSTREAD_MODELS")
    copies: dict[str | None, Path] = {}
    for file in sorted(Path(root).rglob(ORIGIN_FILE)) if root else ():
        origin = _read_origin(file.parent)
        if origin.get("repository") == repository:
            copies.setdefault(origin.get("revision"), file.parent)
    if revision:
        return copies.get(revision)
    return copies.get(PINNED_REVISIONS.get(repository)) or next(iter(copies.values()), None)


def _read_origin(directory: Path) -> dict[str, str]:
    try:
        return dict(json.loads((directory / ORIGIN_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _download_snapshot(name: str) -> Path:
    """Return the directory in the hub's cache. A complete cached copy needs no network."""
    import huggingface_hub

    repository, _, revision = name.partition("@")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise ModelError(f"There is no model '{name}'. {_MODEL_NAME_HINT}")
    arguments: dict[str, Any] = {
        "revision": revision or PINNED_REVISIONS.get(repository),
        "allow_patterns": _CHECKPOINT_FILE_PATTERNS,
        "ignore_patterns": ["*/*"],
    }
    with suppress(OSError, ValueError):
        cached = Path(
            huggingface_hub.snapshot_download(repository, local_files_only=True, **arguments)
        )
        if _is_complete(cached):
            return cached
    # No downloaded model runs without torch, so a missing extra is reported before the download.
    import_module("torch")
    alternatives = "Otherwise check the id and the network."
    if repository == DEFAULT_MODEL:
        alternatives = _DEFAULT_MODEL_ALTERNATIVES
        _logger.warning(
            "Downloading the default general model, %s (%s GB), to %s. %s",
            name,
            _DEFAULT_MODEL_GIGABYTES,
            huggingface_hub.constants.HF_HUB_CACHE,
            alternatives,
        )
    try:
        return Path(
            huggingface_hub.snapshot_download(repository, local_files_only=False, **arguments)
        )
    # The hub client propagates its HTTP library's errors, whose types vary by release.
    except Exception as error:
        raise ModelError(
            f"Could not download the model '{name}' ({type(error).__name__}). To install it"
            f" offline, run `firstread save {name} -o DIR` on a connected machine, copy DIR here,"
            f" and set FIRSTREAD_MODELS to it. {alternatives}"
        ) from error


def check_default_model_memory(options: ModelOptions) -> None:
    """Raise `ModelError` if the default general model's weights exceed the physical memory."""
    import psutil

    # The checkpoint is in bfloat16, in which int8 loads it too.
    required_gigabytes = _DEFAULT_MODEL_GIGABYTES * (2 if options.dtype == "float32" else 1)
    total_gigabytes = psutil.virtual_memory().total / 1e9
    if options.device in ("auto", "cpu") and total_gigabytes < required_gigabytes:
        raise ModelError(
            f"{DEFAULT_MODEL} with dtype '{options.dtype}' needs over {required_gigabytes} GB of"
            f" memory, and this machine has {total_gigabytes:.1f} GB. {_DEFAULT_MODEL_ALTERNATIVES}"
        )


def _list_weight_files(directory: Path) -> list[Path]:
    index = directory / "model.safetensors.index.json"
    if not index.is_file():
        return [directory / "model.safetensors"]
    try:
        shards = set(json.loads(index.read_bytes())["weight_map"].values())
    except (ValueError, KeyError):
        raise ModelError(f"{index} is damaged. Copy or download the model again.") from None
    return [directory / shard for shard in sorted(shards)]


def _is_complete(directory: Path) -> bool:
    if not all(map(Path.is_file, [directory / "config.json", *_list_weight_files(directory)])):
        return False
    if not (directory / "tokenizer_config.json").is_file():
        # An image encoder has no tokenizer.
        return (directory / "preprocessor_config.json").is_file()
    vocabularies = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt")
    return any((directory / name).is_file() for name in vocabularies)


def _hash_file(file: Path) -> str:
    # The hub's cache names a large file by its SHA-256, which saves reading gigabytes.
    target = file.resolve()
    if target.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", target.name):
        return target.name
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def wrap_loading_errors(name: str) -> Iterator[None]:
    """Convert the errors of loading a file to a one-line `ModelError` about `name`."""
    try:
        yield
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"Cannot load '{name}': {cause}") from error


def verify_weights_file(directory: Path, name: str) -> Path:
    """Return a weights file's path. Raises `ModelError` unless it has the hash in its `name`."""
    path = directory / name
    with wrap_loading_errors(str(directory)), path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if _format_weights_file_name(digest) != name:
        raise ModelError(f"{path} is damaged.")
    return path


def get_weights_file_name(content: bytes) -> str:
    return _format_weights_file_name(hashlib.sha256(content).hexdigest())


def _format_weights_file_name(digest: str) -> str:
    return f"weights-{digest[:16]}.safetensors"


@contextmanager
def _silence_transformers() -> Iterator[None]:
    from transformers.utils import logging as transformers_logging

    had_progress_bars = transformers_logging.is_progress_bar_enabled()
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.disable_progress_bar()
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_progress_bars:
            transformers_logging.enable_progress_bar()


def load_component(auto_class: Any, checkpoint: Checkpoint, **settings: Any) -> Any:
    """Call `from_pretrained` of a transformers class, and never run the checkpoint's code."""
    with _silence_transformers(), wrap_loading_errors(checkpoint.name):
        return auto_class.from_pretrained(checkpoint.directory, trust_remote_code=False, **settings)


def load_pretrained(
    model_class: Any, checkpoint: Checkpoint, dtype: "torch.dtype", **settings: Any
) -> Any:
    """Load a transformers model. Raises `ModelError` if the checkpoint lacks any of its weights."""
    settings |= {"dtype": dtype, "use_safetensors": True, "output_loading_info": True}
    model, report = load_component(model_class, checkpoint, **settings)
    # transformers would initialize them at random, and the answers would look valid.
    if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
        raise ModelError(f"'{checkpoint.name}' lacks weights, such as {min(missing)}.")
    return model


def read_manifest(schema: type[_ManifestT], path: Path, version: int) -> _ManifestT:
    """Parse the manifest of a fitted or trained model, whose `format` must equal `version`."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != version:
            raise ModelError(f"{path.parent} has format {content['format']}. Upgrade firstread.")
        return schema.model_validate(content)
    except ValidationError as error:
        raise ModelError(f"{path} is damaged: {format_validation_error(error)}") from None
    except (OSError, ValueError, KeyError, TypeError):
        raise ModelError(f"{path} is damaged.") from None


class SpecialistManifest(BaseModel):
    """`specialist.json`: the questions that a specialist answers, and its files."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True
    )

    format: Literal[1] = 1
    tasks: list[str]
    questions: list[Question]
    base: str
    """The encoder's name. It is empty for the n-gram model of `models.devices`, which has none."""
    base_weights: str
    weights_file: str = ""
    calibration_file: str | None = None
    temperature: float = 1.0
    accept_from: float | None = None
    """The review threshold of a shipped specialist, which is not certified on local cases."""
    images: View | None = None
    reads_brain_mri: bool = Field(default=False, exclude_if=lambda is_set: not is_set)
    """Whether it has the encoder and the network of `models.brain_mri`."""
    has_denial_scores: Annotated[bool, Field(alias="knows_denials")] = False
    """Whether the network's denial scores were trained."""
    has_domain_score: Annotated[bool, Field(alias="knows_its_subject")] = False
    """Whether the network's score for the task's kind of report was trained."""
    min_scope_score: Annotated[float, Field(alias="min_familiarity")]
    """The vocabulary coverage, or image similarity, below which a state is `out_of_scope`."""
    vocabulary: list[int] = []
    tuned_questions: list[str] = Field(default=[], exclude_if=lambda hashes: not hashes)
    """The `meaning_hash` of each question that a second, fine-tuned network answers."""

    @classmethod
    def from_directory(cls, directory: Path) -> "SpecialistManifest":
        return read_manifest(cls, directory / SPECIALIST_MANIFEST, _SPECIALIST_FORMAT)

    def find_unknown_questions(self, questions: Questions) -> list[str]:
        """Return the ids of the questions whose wording the specialist was not fitted for."""
        fitted_hashes = {question.meaning_hash for question in self.questions}
        return [
            name
            for name, question in questions.items()
            if question.meaning_hash not in fitted_hashes
        ]

    def check_questions(self, questions: Questions, model_name: str) -> None:
        if unknown := self.find_unknown_questions(questions):
            raise QuestionError(
                f"{model_name} was not fitted for the wording of {', '.join(map(repr, unknown))}."
                f" It answers {' and '.join(self.tasks)}. Fit it, or use a general model."
            )


def find_shipped_specialist(questions: Questions, view: View | None = None) -> str | None:
    """Return the name of a shipped specialist for all `questions`, on text or else in `view`."""
    hashes = {question.meaning_hash for question in questions.values()}
    shipped = _list_shipped_hashes().items()
    return next((name for name, (fitted, v) in shipped if hashes <= fitted and v == view), None)


@cache
def _list_shipped_hashes() -> dict[str, tuple[set[str], View | None]]:
    manifests = {
        name: SpecialistManifest.from_directory(directory)
        for name, directory in list_shipped_specialists().items()
    }
    return {n: ({q.meaning_hash for q in m.questions}, m.images) for n, m in manifests.items()}


# `trained.json`, the manifest of a trained model

TRAINED_MANIFEST_FILE = "trained.json"
# Increment this if the pointer's prompt or heads change, because the weights depend on them.
_TRAINED_FORMAT = 1


class ModelDesign(BaseModel):
    """The architecture of a trained model, which further training cannot change."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    kind: Literal["pointer", "readout"] = "pointer"
    score_head: Literal["ordinal", "flat"] = "ordinal"
    name_prior: bool = True
    """Whether the pointer's score includes the base model's log-probability of the name."""
    rank: int = Field(default=16, ge=1, le=512)
    alpha: int = Field(default=32, gt=0)


class TrainedManifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    format: Literal[1] = 1
    base: str
    base_weights: str
    design: ModelDesign
    weights_file: str = Field(pattern=r"^weights-[0-9a-f]{16}\.safetensors$")
    temperature: float = Field(gt=0)
    temperatures: dict[str, PositiveFloat] = {}
    """Temperatures by `get_question_shape`, for the shapes that had enough held-out answers."""

    def get_temperature(self, question: Question) -> float:
        return self.temperatures.get(get_question_shape(question), self.temperature)

    @classmethod
    def from_directory(cls, directory: Path) -> "TrainedManifest":
        return read_manifest(cls, directory / TRAINED_MANIFEST_FILE, _TRAINED_FORMAT)


def get_question_shape(question: Question) -> str:
    return f"{get_answer_type(question)} {len(question.options)}"
