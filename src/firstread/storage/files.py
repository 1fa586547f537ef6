"""Write files without losing data: atomically, privately, and only over an earlier output.

Before any work, `guard_output` checks that an existing output is of the kind that it writes. It
recognizes a kind by content, so copied outputs and those of earlier releases match too. A false
match loses nothing: `replace_atomically` records the SHA-256 of each output in a hidden file beside
it, and backs up any file that it replaces whose checksum is not recorded.
"""

import glob
import hashlib
import itertools
import json
import logging
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TextIO

from firstread.schema.errors import InputError, OutputError

STANDARD_INPUT = Path("-")
# The suffixes of the files that accompany an output.
STORE_SUFFIX, RUN_SUFFIX, CHANGES_SUFFIX = ".store", ".run.json", ".changes.csv"
JOURNAL_SUFFIX, RECORDS_SUFFIX = ".journal", ".records"  # Only release 0.1.0 wrote these two.
ANNOTATIONS_SUFFIX, RENDERED_IMAGES_SUFFIX = ".people", ".pictures"

_logger = logging.getLogger(__name__)

# Atomic writes


@contextmanager
def replace_atomically(path: Path, is_tracked: bool = True) -> Iterator[TextIO]:
    """Yield a private file beside `path`, and rename it to `path` once it is on disk.

    With `is_tracked` false, no checksum is recorded and no backup is made.
    """
    with convert_output_errors(path):
        target = resolve_symlinks(path)
        create_private_file(partial_path := get_partial_path(target))
        backup_path = None
        try:
            with partial_path.open("r+", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _check_not_annotations(path)
            if is_tracked:
                backup_path = _track_replacement(target, partial_path)
        except BaseException:
            partial_path.unlink(missing_ok=True)
            raise
        try:
            os.replace(partial_path, target)
        except OSError:
            # The original is unchanged, for example because Excel has locked it.
            if backup_path:
                backup_path.unlink()
            raise
        if backup_path:
            _log_backup(path, backup_path)


def write_bytes(path: Path, content: bytes, is_tracked: bool = True) -> None:
    with replace_atomically(path, is_tracked) as file:
        file.buffer.write(content)


def write_text(path: Path, text: str, is_tracked: bool = True) -> None:
    with replace_atomically(path, is_tracked) as file:
        file.write(text)


def get_partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")


def remove_partial_files(path: Path) -> None:
    """Remove the partial files of a killed process. No other process may be writing `path`."""
    with convert_output_errors(path):
        target = resolve_symlinks(path)
        for name in (target.name, get_checksum_path(target).name):
            pattern = f"{glob.escape(name)}.{'[0-9a-f]' * 8}.*partial"
            for partial_path in target.parent.glob(pattern):
                shutil.rmtree(partial_path) if partial_path.is_dir() else partial_path.unlink()


def get_checksum_path(path: Path) -> Path:
    target = resolve_symlinks(path)
    return target.with_name(f".{target.name}.sha256")


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def hash_sources(*patterns: str) -> str:
    """Return a hash of the package's source files that match the glob `patterns`."""
    package_directory, digest = Path(__file__).parents[1], hashlib.sha256()
    for pattern in patterns:
        for path in sorted(package_directory.glob(pattern), key=Path.as_posix):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def read_checksums(path: Path) -> list[str]:
    """Return the checksums of the last contents that firstread wrote to `path`, newest first."""
    try:
        return get_checksum_path(path).read_text(encoding="ascii", errors="replace").split()
    except FileNotFoundError:
        return []


def write_checksums(path: Path, checksums: Iterable[str]) -> None:
    lines = "".join(f"{checksum}\n" for checksum in dict.fromkeys(checksums))
    write_text(get_checksum_path(path), lines, is_tracked=False)


def _track_replacement(target: Path, partial_path: Path) -> Path | None:
    """Record the new checksum, and return the path of a backup if `target` needed one.

    The old checksum is kept too, so a kill before or after the rename leaves a tracked file.
    """
    checksums, backup_path = [compute_checksum(partial_path)], None
    if target.exists() and target.stat().st_size:
        if (current := compute_checksum(target)) in (*checksums, *read_checksums(target)):
            checksums.append(current)
        else:
            backup_path = _copy_to_backup(target)
    write_checksums(target, checksums)
    return backup_path


def iterate_backup_paths(path: Path) -> Iterator[Path]:
    return (path.with_name(f"{path.name}.backup-{number}") for number in itertools.count(1))


def _copy_to_backup(target: Path) -> Path:
    for backup_path in iterate_backup_paths(target):
        if not os.path.lexists(backup_path):
            with suppress(FileExistsError):
                create_private_file(backup_path)
                break
    try:
        with target.open("rb") as original, backup_path.open("r+b") as backup:
            shutil.copyfileobj(original, backup)
            backup.flush()
            os.fsync(backup.fileno())
    except BaseException:
        backup_path.unlink()
        raise
    return backup_path


def move_to_backup(path: Path) -> None:
    """Move `path` to a backup, before a write that records no checksum."""
    with convert_output_errors(path):
        _check_not_annotations(path)
        backup_path = _copy_to_backup(target := resolve_symlinks(path))
        target.unlink()
    _log_backup(path, backup_path)


def _log_backup(path: Path, backup_path: Path) -> None:
    _logger.warning(
        "The previous %s was edited, or has no checksum from firstread. It is kept as %s.",
        path,
        backup_path,
    )


def resolve_symlinks(path: Path) -> Path:
    """Return the file that a write to `path` changes. It need not exist."""
    if not path.is_symlink():
        return path
    # A dangling link is written through. A loop raises OSError.
    with suppress(FileNotFoundError):
        path.stat()
    return Path(os.path.realpath(path))


@contextmanager
def convert_output_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = f" The result is in {error.filename}." if error.filename2 else ""
        raise OutputError(f"Cannot write {path}: {error.strerror}.{hint}") from error


# Checks before a command starts

_SQLITE_MAGIC = b"SQLite format 3\0"
_APPLICATION_ID_OFFSET, _ANNOTATIONS_APPLICATION_ID = 68, b"frsp"
_MAX_JSON_BYTES = 2**27
_PREFIX_BYTES = 2**20
_GENERATED_FAMILIES = (
    *("contrastive", "policies", "none_of_the_above"),
    *("date_arithmetic", "multi_hop", "paraphrase"),
)


@dataclass(frozen=True)
class OutputKind:
    description: str
    matches: Callable[[Path], bool]
    """Whether an existing, non-empty file is of this kind."""


def guard_output(
    path: Path, kind: OutputKind, overwrite: bool, inputs: Iterable[Path | None] = ()
) -> None:
    """Raise `OutputError` unless `path` is writable and is new, empty or of `kind`.

    `overwrite` permits any other file, except one of `inputs` or an annotation database.
    """
    check_output(path, inputs)
    if not overwrite and has_other_content(path, kind):
        raise OutputError(
            f"{path} exists, and is not {kind.description}. Name another output, or pass"
            " --overwrite to replace it and keep a backup."
        )


def check_output(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Raise `OutputError` if `path` cannot be written, or must not be even with --overwrite."""
    with convert_output_errors(path):
        target = resolve_symlinks(path)
        if target.is_dir():
            raise OutputError(f"{path} is a directory. Name a file.")
        if target.exists() and not target.is_file():
            raise OutputError(f"{path} is not a regular file. Name another output.")
        if target.exists() and any(other and _is_same_file(target, other) for other in inputs):
            raise OutputError(f"{path} is also an input. Name another output.")
        _check_not_annotations(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        # On Windows, tempfile treats a permission error as a name collision, and retries forever.
        create_private_file(probe := get_partial_path(target))
        probe.unlink(missing_ok=True)


def _is_same_file(path: Path, input_path: Path) -> bool:
    with suppress(OSError, ValueError):
        other = os.fstat(sys.stdin.fileno()) if input_path == STANDARD_INPUT else input_path.stat()
        return os.path.samestat(path.stat(), other)
    return False


def _check_not_annotations(path: Path) -> None:
    """Check the name, in case the database is damaged, and the header, in case it is renamed."""
    names = (p.name.lower().removesuffix("-journal") for p in (path, resolve_symlinks(path)))
    size = _APPLICATION_ID_OFFSET + len(_ANNOTATIONS_APPLICATION_ID)
    if any(name.endswith(ANNOTATIONS_SUFFIX) for name in names) or (
        path.is_file()
        and (header := _read_prefix(path, size)).startswith(_SQLITE_MAGIC)
        and header.endswith(_ANNOTATIONS_APPLICATION_ID)
    ):
        raise OutputError(
            f"{path} is an annotation database, or has the name of one. No command replaces it,"
            " even with --overwrite. Name another output."
        )


def has_other_content(path: Path, kind: OutputKind) -> bool:
    """Return whether `path` has content that is not of `kind`."""
    with convert_output_errors(path):
        return path.is_file() and path.stat().st_size > 0 and not kind.matches(path)


def read_json_object(path: Path) -> dict[str, object]:
    """Return an empty dict unless `path` contains a JSON object."""
    if not path.is_file() or path.stat().st_size > _MAX_JSON_BYTES:
        return {}
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _read_prefix(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _define_json_kind(description: str, *keys: str) -> OutputKind:
    return OutputKind(description, lambda path: {"format", *keys} <= read_json_object(path).keys())


def _define_text_kind(description: str, pattern: str) -> OutputKind:
    match = re.compile(pattern.encode()).match
    return OutputKind(description, lambda path: bool(match(_read_prefix(path, _PREFIX_BYTES))))


CALIBRATION_OUTPUT = _define_json_kind(
    "a calibration from `firstread calibrate`", "model", "aims", "questions", "data_sha256"
)
RUN_RECORD_OUTPUT = _define_json_kind(
    "a run record from `firstread label`", "versions", "input", "task", "counts"
)
METRICS_OUTPUT = _define_json_kind("a metrics file from `firstread eval`", "models", "resamples")
REPORT_OUTPUT = _define_text_kind(
    "a report from `firstread eval`",
    r"(?s)\s*<!doctype html>.{0,400}default-src 'none'.{0,400}<title>(Validation of|Suite) ",
)
EXAMPLES_OUTPUT = _define_text_kind(
    "a file of examples from `firstread curate`",
    rf'\{{"format": \d+, "id": "[^"]*", "family": "({"|".join(_GENERATED_FAMILIES)})"',
)
REJECTED_PAIRS_OUTPUT = _define_text_kind(
    "a file of rejected pairs from `firstread curate`", r'\{"format": \d+, "id": "[^"]*", "gate": '
)
CURATION_RECORD_OUTPUT = _define_json_kind(
    "a run record from `firstread curate`", "planned", "accepted", "gates"
)
MANIFEST_OUTPUT = _define_json_kind("a firstread model's manifest", "base", "weights_file")
MODEL_CARD_OUTPUT = _define_text_kind("a firstread model's card", r"# .*\s+A firstread ")
TRAINING_RECORD_OUTPUT = _define_json_kind(
    "a training record from `firstread train`", "recipe", "data_sha256", "held_out"
)

# Listing a directory without firstread's outputs and side files

_SIDE_FILE_SUFFIXES = (
    *(STORE_SUFFIX, RUN_SUFFIX, ANNOTATIONS_SUFFIX),
    *(JOURNAL_SUFFIX, RECORDS_SUFFIX, ".partial"),
)
_WRITE_AHEAD_LOG_SUFFIXES = (f"{JOURNAL_SUFFIX}-wal", f"{JOURNAL_SUFFIX}-shm")
_BACKUP_PATTERN = re.compile(r"\.backup-\d+$")


def walk_directory(
    directory: Path, on_unreadable: Callable[[Path], None] | None = None
) -> Iterator[tuple[str, Path]]:
    """Yield the relative and the full path of each file that is not hidden.

    `on_unreadable` is called for each unreadable subdirectory, which is otherwise an error.
    """

    def handle_error(error: OSError) -> None:
        if on_unreadable is None or Path(error.filename) == directory:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.")
        on_unreadable(Path(error.filename))

    visited = set()
    for parent, subdirectories, names in os.walk(directory, onerror=handle_error, followlinks=True):
        if (real_path := os.path.realpath(parent)) in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(name for name in subdirectories if not is_hidden_directory(name))
        parent_path, sibling_names = Path(parent), set(names)
        prefix = "".join(f"{part}/" for part in parent_path.relative_to(directory).parts)
        for name in sorted(names):
            if not is_hidden_file(name, sibling_names):
                yield prefix + name, parent_path / name


def is_hidden_directory(name: str) -> bool:
    return name.startswith((".", "__MACOSX")) or name.endswith(RENDERED_IMAGES_SUFFIX)


def is_hidden_file(name: str, sibling_names: Container[str]) -> bool:
    """Return True for a system file, an output of firstread, or an output's side file."""
    return (
        name.startswith((".", "~$"))
        or name.removesuffix("-journal").endswith(_SIDE_FILE_SUFFIXES)
        or name.endswith(_WRITE_AHEAD_LOG_SUFFIXES)
        or bool(_BACKUP_PATTERN.search(name))
        or name + RUN_SUFFIX in sibling_names
        or name + JOURNAL_SUFFIX in sibling_names
        or name.removesuffix(CHANGES_SUFFIX) + STORE_SUFFIX in sibling_names
        or f".{name}.sha256" in sibling_names
    )


def is_evaluation_output(path: Path) -> bool:
    """Recognize a file from `firstread eval` by its content, since it may have no checksum file."""
    kind = {"report.html": REPORT_OUTPUT, "metrics.json": METRICS_OUTPUT}.get(path.name)
    with suppress(OSError):
        return kind is not None and path.is_file() and kind.matches(path)
    return False


# Private files. Windows ignores POSIX modes, so there each is created with a protected DACL. The
# DACL names the user's SID and not OWNER RIGHTS, because the Administrators group owns the files of
# an elevated process. SYSTEM and Administrators keep access, as root does on POSIX.


def ensure_private_file(path: Path) -> None:
    """Create `path`, or the file that it links to. An existing file keeps its permissions."""
    if not path.exists():
        with suppress(FileExistsError):
            create_private_file(Path(os.path.realpath(path)))


def create_private_directory(path: Path) -> None:
    """Create `path` and its parents. An existing directory keeps its permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _create_directory(path)
    except OSError:
        if not path.is_dir():
            raise


if sys.platform != "win32":

    def create_private_file(path: Path) -> None:
        """Create an empty file. Raise `FileExistsError` if `path` exists."""
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))

    def _create_directory(path: Path) -> None:
        path.mkdir(mode=0o700)

else:
    import ctypes
    from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID, LPWSTR

    _GENERIC_WRITE, _CREATE_NEW, _FILE_ATTRIBUTE_NORMAL = 0x40000000, 1, 0x80
    _FILE_SHARE_READ_WRITE_DELETE = 0x7
    _TOKEN_QUERY, _TOKEN_USER, _SDDL_REVISION_1 = 0x8, 1, 1
    _INVALID_HANDLE_VALUE = HANDLE(-1).value
    # A TOKEN_USER is at most 16 bytes, and its SID at most 68.
    _TOKEN_USER_BYTES = 256

    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)
    _convert_sddl = _advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _kernel32.GetCurrentProcess.restype = HANDLE
    _kernel32.CreateFileW.restype = HANDLE
    _kernel32.CreateFileW.argtypes = (LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
    _kernel32.CreateDirectoryW.argtypes = (LPCWSTR, LPVOID)
    _kernel32.CloseHandle.argtypes = (HANDLE,)
    _kernel32.LocalFree.argtypes = (LPVOID,)
    _advapi32.OpenProcessToken.argtypes = (HANDLE, DWORD, LPVOID)
    _advapi32.GetTokenInformation.argtypes = (HANDLE, ctypes.c_int, LPVOID, DWORD, LPVOID)
    _advapi32.ConvertSidToStringSidW.argtypes = (LPVOID, LPVOID)
    _convert_sddl.argtypes = (LPCWSTR, DWORD, LPVOID, LPVOID)

    class _SecurityAttributes(ctypes.Structure):
        _fields_ = (("nLength", DWORD), ("lpSecurityDescriptor", LPVOID), ("bInheritHandle", BOOL))

    def create_private_file(path: Path) -> None:
        with _build_security_attributes(ace_flags="") as attributes:
            handle = _kernel32.CreateFileW(
                str(path),
                _GENERIC_WRITE,
                _FILE_SHARE_READ_WRITE_DELETE,
                ctypes.byref(attributes),
                _CREATE_NEW,
                _FILE_ATTRIBUTE_NORMAL,
                None,
            )
            _check_result(handle != _INVALID_HANDLE_VALUE)
        _kernel32.CloseHandle(handle)

    def _create_directory(path: Path) -> None:
        with _build_security_attributes(ace_flags="OICI") as attributes:
            _check_result(_kernel32.CreateDirectoryW(str(path), ctypes.byref(attributes)))

    @contextmanager
    def _build_security_attributes(ace_flags: str) -> Iterator[_SecurityAttributes]:
        """`D:P` blocks inheritance from the parent. The flags `OICI` pass an ACE on to children."""
        aces = (f"(A;{ace_flags};FA;;;{sid})" for sid in (_get_user_sid(), "SY", "BA"))
        sddl, descriptor = f"D:P{''.join(aces)}", LPVOID()
        _check_result(_convert_sddl(sddl, _SDDL_REVISION_1, ctypes.byref(descriptor), None))
        try:
            yield _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
        finally:
            _kernel32.LocalFree(descriptor)

    @cache
    def _get_user_sid() -> str:
        token, size, sid_text = HANDLE(), DWORD(), LPWSTR()
        process = _kernel32.GetCurrentProcess()
        _check_result(_advapi32.OpenProcessToken(process, _TOKEN_QUERY, ctypes.byref(token)))
        buffer = ctypes.create_string_buffer(_TOKEN_USER_BYTES)
        try:
            arguments = (token, _TOKEN_USER, buffer, len(buffer), ctypes.byref(size))
            _check_result(_advapi32.GetTokenInformation(*arguments))
        finally:
            _kernel32.CloseHandle(token)
        # A TOKEN_USER starts with the pointer to its SID.
        sid = LPVOID.from_buffer(buffer)
        _check_result(_advapi32.ConvertSidToStringSidW(sid, ctypes.byref(sid_text)))
        try:
            return str(sid_text.value)
        finally:
            _kernel32.LocalFree(sid_text)

    def _check_result(succeeded: int) -> None:
        if not succeeded:
            raise ctypes.WinError(ctypes.get_last_error())
