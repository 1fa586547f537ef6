"""Write model directories atomically, and copy models for offline use.

Weights and calibrations are named by their content, and the manifest that refers to them is
replaced last, so an interrupted save leaves the previous model intact.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable
from itertools import filterfalse
from pathlib import Path

from firstread.calibration.decisions import Calibration
from firstread.models import checkpoint
from firstread.models.checkpoint import (
    MENTION_MANIFEST,
    SPECIALIST_MANIFEST,
    TRAINED_MANIFEST_FILE,
    Checkpoint,
    SpecialistManifest,
    get_weights_file_name,
)
from firstread.models.mention.manifest import TOKENIZER_FILE, MentionManifest
from firstread.schema.errors import ModelError, OutputError
from firstread.schema.options import is_url
from firstread.schema.states import hash_json
from firstread.storage import files
from firstread.tasks import MENTION_MODEL

_CARD_NAME = "README.md"
_MANIFEST_NAMES = (MENTION_MANIFEST, SPECIALIST_MANIFEST, TRAINED_MANIFEST_FILE)
_MANIFESTS_WITH_BASE = (SPECIALIST_MANIFEST, TRAINED_MANIFEST_FILE)
_CONTENT_ADDRESSED = re.compile(r"weights-[0-9a-f]{16}\.safetensors|calibration-[0-9a-f]{16}\.json")


def guard_model_directory(
    directory: Path, overwrite: bool, manifest_name: str = SPECIALIST_MANIFEST
) -> None:
    """Apply `guard_output` to each file with a fixed name that saving a model replaces."""
    if directory.exists() and not directory.is_dir():
        raise OutputError(f"{directory} is a file. Name a directory, which --overwrite also needs.")
    for name in _MANIFEST_NAMES:
        # `fit` writes either of the other two manifests, so it may replace one with the other.
        is_same_command = (name == TRAINED_MANIFEST_FILE) == (
            manifest_name == TRAINED_MANIFEST_FILE
        )
        if is_same_command:
            files.guard_output(directory / name, files.MANIFEST_OUTPUT, overwrite)
        elif not overwrite and (directory / name).exists():
            raise OutputError(
                f"{directory} contains another kind of model ({name}). Name another directory, or"
                " pass --overwrite to replace the model and keep a backup of that file."
            )
    if manifest_name == MENTION_MANIFEST:
        # Another tokenizer belongs to a model that an interrupted save would leave inconsistent.
        checksum = files.compute_checksum(
            checkpoint.get_model_directory(MENTION_MODEL) / TOKENIZER_FILE
        )
        kind = files.OutputKind(
            "the shipped mention model's tokenizer", lambda p: files.compute_checksum(p) == checksum
        )
        files.guard_output(directory / TOKENIZER_FILE, kind, overwrite)
    # The user may have rewritten a card that firstread wrote here. It then gets a backup.
    has_checksum = files.get_checksum_path(directory / _CARD_NAME).exists()
    files.guard_output(directory / _CARD_NAME, files.MODEL_CARD_OUTPUT, overwrite or has_checksum)


def get_pinned_name(base: Checkpoint) -> str:
    """Return an absolute path or `repository@revision`, which resolves to the same files again."""
    if base.revision == "local":
        return str(base.directory.resolve())
    return f"{base.name.partition('@')[0]}@{base.revision}"


def save_specialist(
    directory: Path,
    manifest: SpecialistManifest,
    weights: bytes,
    calibration: Calibration | None,
    card: str,
) -> None:
    _save_fitted_model(directory / SPECIALIST_MANIFEST, manifest, weights, calibration, card)


def save_mention_model(
    directory: Path, manifest: MentionManifest, source: Path, calibration: Calibration, card: str
) -> None:
    """Save `manifest` with the weights and the tokenizer of the mention model in `source`."""
    weights = (source / manifest.weights_file).read_bytes()
    files.write_bytes(directory / TOKENIZER_FILE, (source / TOKENIZER_FILE).read_bytes())
    _save_fitted_model(directory / MENTION_MANIFEST, manifest, weights, calibration, card)


def _save_fitted_model(
    path: Path,
    manifest: SpecialistManifest | MentionManifest,
    weights: bytes,
    calibration: Calibration | None,
    card: str,
) -> None:
    directory, names = path.parent, {"weights_file": get_weights_file_name(weights)}
    files.write_bytes(directory / names["weights_file"], weights)
    if calibration:
        names["calibration_file"] = _get_calibration_name(calibration.model_dump(mode="json"))
        content = calibration.model_dump_json(indent=2)
        files.write_text(directory / names["calibration_file"], content)
    text = manifest.model_copy(update=names).model_dump_json()
    replace_manifest(path, text, card, names.values())


def replace_manifest(path: Path, text: str, card: str, current_names: Collection[str]) -> None:
    """Write a manifest for the existing files `current_names`, and delete the previous model's."""
    with files.convert_output_errors(directory := path.parent):
        previous = files.read_json_object(path)
        previous_names = [previous.get("weights_file"), previous.get("calibration_file")]
        files.write_text(path, text + "\n")
        for other in map(directory.joinpath, _MANIFEST_NAMES):
            if other != path and other.exists():
                files.move_to_backup(other)
        files.write_text(directory / _CARD_NAME, card)
        for file in sorted(directory.iterdir()):
            if file.name not in current_names and _is_obsolete(file, file.name in previous_names):
                files.get_checksum_path(file).unlink(missing_ok=True)
                file.unlink()


def _is_obsolete(path: Path, is_in_previous_manifest: bool) -> bool:
    """Return whether `path` is an unmodified part of a model that was saved in its directory.

    A file that was copied in from another model is in no manifest here, and has no checksum file.
    """
    if not _CONTENT_ADDRESSED.fullmatch(path.name) or path.is_symlink() or not path.is_file():
        return False
    if checksums := files.read_checksums(path):
        return files.compute_checksum(path) in checksums
    if not is_in_previous_manifest:
        return False
    if path.suffix == ".json":
        return path.name == _get_calibration_name(files.read_json_object(path))
    return path.name == get_weights_file_name(path.read_bytes())


def _get_calibration_name(content: dict[str, object]) -> str:
    return f"calibration-{hash_json(content)[:16]}.json"


def save_model(name: str, directory: Path, overwrite: bool = False) -> Path | None:
    """Copy the model `name` and its base to `directory`, which then loads without a network.

    A non-empty `directory` needs `overwrite`. It is moved to a backup, whose path is returned.
    """
    if is_url(name):
        raise ModelError("A remote model cannot be saved. Name a hub id or a directory.")
    target, backup_path = directory.resolve(), None
    staging = files.get_partial_path(target)
    try:
        if is_non_empty := target.exists() and any(target.iterdir()):
            _guard_non_empty_directory(directory, overwrite)
        # The copy is private, because fitted weights were learned from reports.
        files.create_private_directory(staging)
        _copy_model(name, staging)
        if is_non_empty:
            # Files left from another model could change what loads, so the whole directory moves.
            backup_path = next(filterfalse(os.path.lexists, files.iterate_backup_paths(target)))
            target.rename(backup_path)
        elif target.exists():
            target.rmdir()
        staging.rename(target)
    except OSError as error:
        raise OutputError(f"Cannot write {directory}: {error.strerror}.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return backup_path


def _guard_non_empty_directory(path: Path, overwrite: bool) -> None:
    if not overwrite:
        raise OutputError(
            f"{path} is not empty. Name a new directory, or pass --overwrite to replace it and keep"
            " a backup."
        )
    if Path.cwd().is_relative_to(path.resolve()):
        raise OutputError(f"{path} contains the current directory, so --overwrite cannot move it.")
    if annotations := next(path.rglob(f"*{files.ANNOTATIONS_SUFFIX}"), None):
        raise OutputError(f"{annotations} contains annotations, so --overwrite cannot move {path}.")


def _copy_model(name: str, target: Path) -> None:
    source = checkpoint.get_model_directory(name)
    if (source / MENTION_MANIFEST).is_file():
        manifest = MentionManifest.from_directory(source)
        names = [MENTION_MANIFEST, TOKENIZER_FILE, manifest.weights_file, manifest.calibration_file]
        _copy_files([*map(source.joinpath, filter(None, names)), *source.glob(_CARD_NAME)], target)
    else:
        _copy_with_base(name, source, target)


def _copy_with_base(name: str, source: Path, target: Path) -> None:
    manifest_paths = map(source.joinpath, _MANIFESTS_WITH_BASE)
    if manifest_path := next(filter(Path.is_file, manifest_paths), None):
        try:
            manifest = json.loads(manifest_path.read_bytes())
            base_name, base_weights = manifest["base"], manifest["base_weights"]
            base = base_name and checkpoint.find_base_checkpoint(source, base_name, base_weights)
        except (ValueError, KeyError, TypeError):
            raise ModelError(f"{manifest_path} is damaged.") from None
        # Other files in the directory are skipped, because they may be reports.
        suffixes = (".json", ".safetensors", ".md")
        _copy_files((path for path in source.iterdir() if path.suffix in suffixes), target)
        if not base:
            return
        target /= checkpoint.SAVED_BASE_DIRECTORY
    else:
        base = checkpoint.find_checkpoint(name)
    _copy_files(checkpoint.list_checkpoint_files(base.directory), target)
    if base.revision != "local" and not (origin_path := target / checkpoint.ORIGIN_FILE).exists():
        origin = {"format": 1, "repository": base.name.partition("@")[0], "revision": base.revision}
        origin_path.write_text(json.dumps(origin))


def _copy_files(paths: Iterable[Path], target: Path) -> None:
    target.mkdir(exist_ok=True)
    for path in paths:
        shutil.copyfile(path, target / path.name)
