"""Find the images, series and volumes in a directory, from their headers alone."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonpath, exists, isdir, isfile
from pathlib import Path

from firstread.images.files import (
    MAX_VOXELS,
    NOT_AN_IMAGE_ERROR,
    add_file_position,
    detect_image_kind,
    map_files_cached,
    translate_decoder_errors,
)
from firstread.schema.errors import InputError, StateError
from firstread.schema.states import Scan, hash_json
from firstread.storage.files import walk_directory
from firstread.storage.store import decode_scan

_MAX_FILE_BYTES = 8 * MAX_VOXELS
_UNREADABLE_DIRECTORY_ERROR = "The directory cannot be read."
_EMPTY_METADATA = ("", "", "")


@dataclass(frozen=True)
class ScanEntry:
    """The files of one image, series or volume, before they are hashed."""

    files: Sequence[Path]
    metadata: tuple[str, str, str] = field(default=_EMPTY_METADATA, repr=False)
    """The patient id, accession number and series description."""
    error: str | None = None

    def create_scan(self) -> Scan:
        if self.error:
            raise StateError(self.error)
        return create_scan(self.files)


def open_scan(path: Path) -> Scan:
    """Return the scan in a file, or in a directory with one series. Raises `StateError`."""
    if isdir(path):
        try:
            entries, _ = find_scans(path)
        except InputError:
            raise StateError(_UNREADABLE_DIRECTORY_ERROR) from None
        if len(entries) != 1:
            count = f"{len(entries):,} images or series, not one" if entries else "no images"
            raise StateError(f"The directory contains {count}.")
        return next(iter(entries.values())).create_scan()
    if not isfile(path):
        raise StateError("There is no such file.")
    if not detect_image_kind(path):
        raise StateError(NOT_AN_IMAGE_ERROR)
    return create_scan([path])


def create_scan(
    files: Sequence[Path],
    rescale: tuple[float, float] | None = None,
    spacing: tuple[float, float, float] | None = None,
) -> Scan:
    file_hashes = sorted(map(str, map_files_cached("sha256", files, _hash_file)))
    paths = tuple(str(file.absolute()) for file in files)
    return Scan(paths, hash_json([file_hashes, rescale, spacing]), rescale, spacing)


def _hash_file(file: Path) -> str:
    with translate_decoder_errors():
        if file.stat().st_size > _MAX_FILE_BYTES:
            raise StateError(f"The file exceeds the limit of {_MAX_FILE_BYTES:,} bytes.")
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


def check_unchanged(scan: Scan) -> None:
    """Raise `StateError` if a file was modified or replaced. A `Scan` stores paths, not copies."""
    if create_scan(list(map(Path, scan.files)), scan.rescale, scan.spacing).digest != scan.digest:
        raise StateError("The image's files have changed since they were listed.")


def find_scans(directory: Path) -> tuple[dict[str, ScanEntry], int]:
    """Return the scans by their relative paths, and the number of files that belong to none."""
    unreadable: list[Path] = []
    names = {path: name for name, path in walk_directory(directory, unreadable.append)}
    kinds = {path: detect_image_kind(path) for path in names if isfile(path) or not exists(path)}
    entries = [ScanEntry([path]) for path, kind in kinds.items() if kind in ("raster", "nifti")]
    names |= {path: path.relative_to(directory).as_posix() for path in unreadable}
    entries += [ScanEntry([path], error=_UNREADABLE_DIRECTORY_ERROR) for path in unreadable]
    if dicom_files := [path for path, kind in kinds.items() if kind == "dicom"]:
        entries += _find_dicom_scans(dicom_files)

    def get_common_path(entry: ScanEntry) -> str:
        if len(entry.files) == 1:
            return names[entry.files[0]]
        parent = Path(commonpath([path.parent.absolute() for path in entry.files]))
        relative = parent.relative_to(directory.absolute())
        return relative.as_posix() if relative.parts else directory.resolve().name

    common_paths = list(map(get_common_path, entries))
    path_counts = Counter(common_paths)
    by_name = {}
    for entry, common_path in zip(entries, common_paths, strict=True):
        # Series that share a directory are named by their first files.
        name = common_path if path_counts[common_path] == 1 else min(names[f] for f in entry.files)
        by_name[names[entry.files[0]] if name in by_name else name] = entry
    used_files = {path for entry in entries for path in entry.files}
    return dict(sorted(by_name.items())), len(names) - len(used_files)


def _find_dicom_scans(files: Sequence[Path]) -> Iterator[ScanEntry]:
    # pydicom takes a tenth of a second to import.
    from firstread.images import dicom_headers

    headers = [header for header in dicom_headers.read_headers(files) if not header.is_auxiliary]
    for group in dicom_headers.group_series(dicom_headers.drop_unprocessed_duplicates(headers)):
        paths, first = [header.file for header in group if isinstance(header.file, Path)], group[0]
        metadata = first.metadata or (dicom_headers.read_header(first.file) or first).metadata
        errors = (add_file_position(h.error, h.file, paths) for h in group if h.error)
        yield ScanEntry(paths, metadata or _EMPTY_METADATA, next(errors, None))


def contains_images(path: Path) -> bool:
    """Return whether `path` is an image, or a directory with an image at any depth."""
    if isdir(path):
        return any(contains_images(file) for _, file in walk_directory(path))
    kind = detect_image_kind(path) if isfile(path) else None
    if kind == "dicom":
        from firstread.images.dicom_headers import read_header

        return (header := read_header(path)) is not None and not header.error
    return kind is not None


def decode_unchanged_scan(content: bytes) -> Scan:
    """Return a stored scan. Raise `StateError` if its files have changed since it was stored."""
    scan = decode_scan(content)
    check_unchanged(scan)
    return scan
