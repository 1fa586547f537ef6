"""File detection, limits, errors, `Stack` and a per-file cache, shared by all image readers.

No error message names a file, because a file's name often identifies a patient.
"""

import re
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from firstread.schema.errors import OutputError, StateError
from firstread.schema.states import hash_json
from firstread.storage.database import open_cache

ImageKind = Literal["dicom", "nifti", "raster"]

MAX_VOXELS = 2**30
MAX_BATCH_BYTES = 2**29
SIGNATURE_BYTES = 132
NOT_AN_IMAGE_ERROR = "The file is not a PNG, JPEG, WebP, DICOM or NIfTI image."
DAMAGED_IMAGE_ERROR = "The image is damaged or truncated."

_MAX_PIXELS = 50_000_000
_MAX_SLICES = 4096
_KIND_BY_SUFFIX: dict[str, ImageKind] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".webp"), "raster"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), "dicom"),
}
IMAGE_SUFFIXES = tuple(_KIND_BY_SUFFIX)
# Scanners give slices names with no suffix, such as IM0001 and CT.1.2.840.
_NUMBERED_NAME = re.compile(r"(?:[a-z]{2}\.|[a-z_-]*)\d[\d._-]*")
# An export that was converted from another format has no modality, or "other".
_POSSIBLE_MR_MODALITIES = ("MR", "OT", "SC")
_NONSTRUCTURAL_MR_VALUES = {
    "ImageType": (
        *("DIFFUSION", "ADC", "EADC", "TRACEW", "FA", "FMRI", "PERFUSION", "ASL", "SWI"),
        *("ANGIO", "MIP", "MNIP", "MIN IP", "P", "PHASE", "PHASE MAP"),
    ),
    "ScanningSequence": ("EP",),
    "EchoPlanarPulseSequence": ("YES",),
    "ComplexImageComponent": ("PHASE",),
    "AcquisitionContrast": (
        *("DIFFUSION", "PERFUSION", "PROTON_DENSITY", "STIR", "T2_STAR", "TOF", "FLOW_ENCODED"),
    ),
}
# A DICOM file with no preamble starts with a low element of group 2 or 8.
_NO_PREAMBLE_SIGNATURES = tuple(
    bytes([group, 0, element, 0]) for group in (2, 8) for element in (0, 1, 5, 8)
)


@dataclass(frozen=True, eq=False)
class InMemoryFile:
    """A file's content, with the part of `Path`'s interface that the readers use."""

    content: bytes = field(repr=False)
    name = ""

    def open(self, mode: Literal["rb"]) -> BinaryIO:
        return BytesIO(self.content)


ImageFile = Path | InMemoryFile


def detect_image_kind(file: ImageFile) -> ImageKind | None:
    """Detect by content, or else by name, so that an empty image file fails and is not skipped."""
    try:
        with file.open("rb") as stream:
            prefix = stream.read(SIGNATURE_BYTES)
    except OSError:
        prefix = b""
    if prefix[128:] == b"DICM" or prefix.startswith(_NO_PREAMBLE_SIGNATURES):
        return "dicom"
    if prefix.startswith((b"\x89PNG\r\n", b"\xff\xd8\xff")) or prefix[8:15] == b"WEBPVP8":
        return "raster"
    name = file.name.lower()
    # An interrupted copy leaves a short file, or a file of zeros.
    is_empty = not any(prefix if len(prefix) == SIGNATURE_BYTES else prefix[:128])
    if is_empty and _NUMBERED_NAME.fullmatch(name):
        return "dicom"
    return next((kind for suffix, kind in _KIND_BY_SUFFIX.items() if name.endswith(suffix)), None)


def check_size(slice_count: int, row_count: int, column_count: int) -> None:
    if min(slice_count, row_count, column_count) < 1:
        raise StateError("The image has no pixels.")
    size = f"The image is {column_count:,} x {row_count:,}"
    if row_count * column_count > _MAX_PIXELS:
        raise StateError(f"{size} pixels, which exceeds the limit of {_MAX_PIXELS:,}.")
    if slice_count > _MAX_SLICES or slice_count * row_count * column_count > MAX_VOXELS:
        raise StateError(
            f"{size} x {slice_count:,} voxels, which exceeds the limit of {_MAX_SLICES:,} slices"
            f" or {MAX_VOXELS:,} voxels."
        )


def add_file_position(message: str, file: ImageFile, files: Sequence[ImageFile]) -> str:
    """Add the position of `file` in its series to an error message, in place of its name."""
    if len(files) == 1:
        return message
    number = sorted(files, key=str).index(file) + 1
    return f"{message} See file {number:,} of the series' {len(files):,}, in order of name."


@contextmanager
def translate_decoder_errors() -> Iterator[None]:
    """Raise `StateError` for any exception, and hide warnings. Both can quote the header."""
    with warnings.catch_warnings(action="ignore"):
        try:
            yield
        except (StateError, ModuleNotFoundError):
            raise
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise StateError(f"Cannot read the image: {error.strerror}.") from None
        except MemoryError:
            raise StateError("There is not enough memory to decode the image.") from None
        except Exception:
            raise StateError(DAMAGED_IMAGE_ERROR) from None


# The result of every reader

Values = NDArray[Any]
"""A slice of shape (rows, columns) or (rows, columns, 3): float32, or uint8 for an 8-bit raster."""
WindowFunction = Callable[[Values], Values]
"""Maps values to brightness, which the caller clips to the range 0 to 1."""
Units = Literal["hounsfield", "derived-ct", "other", "unknown"]
"""`derived-ct` is a CT in declared units other than HU, and `other` is any other modality."""


@dataclass(frozen=True, eq=False)
class Stack:
    """Slices that are decoded on demand, and their geometry."""

    shape: tuple[int, int, int]
    """The numbers of slices, rows and columns."""
    read_slices: Callable[[Sequence[int]], Iterator[Values]]
    """Yields the rescaled slices at the given indices. Padding is NaN."""
    spacing: tuple[float, float, float] = (1, 1, 1)
    directions: NDArray[np.float64] | None = None
    """One row for each axis: its unit vector in LPS coordinates (left, posterior, superior)."""
    acquired_axis: int = 0
    units: Units = "unknown"
    window_function: WindowFunction | None = None
    """The display window that the file specifies."""
    is_inverted: bool = False
    """Low values are white."""
    is_upright: bool = True
    """Without `directions`, the slices are stored in their display orientation."""
    is_cross_sectional: bool = False
    """The slices are known to be cross-sections, so a task's plane applies to them."""
    may_be_structural_mri: bool = True
    """False if the file's metadata suggests another modality, or a sequence such as diffusion."""


def permits_structural_mri(get_values: Callable[[str], Iterable[object]]) -> bool:
    """Return False if DICOM attributes declare another modality, or a sequence such as diffusion.

    `get_values` returns the non-empty values of a keyword.
    """

    def get_codes(keyword: str) -> set[str]:
        return {str(value).strip().upper() for value in get_values(keyword)} - {""}

    return get_codes("Modality").issubset(_POSSIBLE_MR_MODALITIES) and all(
        get_codes(keyword).isdisjoint(codes) for keyword, codes in _NONSTRUCTURAL_MR_VALUES.items()
    )


def batch_indices(indices: Sequence[int], slice_bytes: int) -> list[Sequence[int]]:
    """Bound the memory of a reader that must buffer many slices before it yields the first."""
    size = max(1, MAX_BATCH_BYTES // slice_bytes)
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def create_linear_window(low: float, high: float) -> WindowFunction:
    origin, span = np.float32(low), np.float32(high - low or 1)
    return lambda values: (values - origin) / span


UINT8_WINDOW = create_linear_window(0, 255)


# The cache of values that are computed from files

_CACHE_NAME = "image-files-1.sqlite"
_CACHE_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS facts (file TEXT PRIMARY KEY, stamp TEXT, fact TEXT) WITHOUT ROWID;
"""
_CACHE_BATCH_SIZE = 500
# Some file systems have a timestamp resolution of two seconds, which can hide a second write.
_MIN_FILE_AGE_NS = 3 * 10**9


def map_files_cached(
    namespace: str, files: Sequence[Path], compute_value: Callable[[Path], str | None]
) -> Iterator[str | None]:
    """Yield `compute_value` of each file, cached until the file changes. None is not cached.

    The cache only saves time, so the values are computed anyway if it cannot be used.
    """
    for start in range(0, len(files), _CACHE_BATCH_SIZE):
        batch = files[start : start + _CACHE_BATCH_SIZE]
        keys = [
            (hash_json([namespace, str(file.absolute())])[:32], _get_file_signature(file))
            for file in batch
        ]
        cached = _read_cache([path_hash for path_hash, signature in keys if signature])
        values = [cached.get(key) or compute_value(f) for f, key in zip(batch, keys, strict=True)]
        pairs = zip(keys, values, strict=True)
        rows = [(*key, value) for key, value in pairs if key[1] and value and key not in cached]
        if rows:
            with suppress(OutputError), open_cache(_CACHE_NAME, _CACHE_SCHEMA) as cache, cache:
                cache.executemany("REPLACE INTO facts VALUES (?, ?, ?)", rows)
        yield from values


def _get_file_signature(file: Path) -> str:
    """Return the file's inode, size and times, or "" if a change might not alter them."""
    try:
        status = file.stat()
    except OSError:
        return ""
    times = (status.st_mtime_ns, status.st_ctime_ns)
    if any(abs(time.time_ns() - timestamp) < _MIN_FILE_AGE_NS for timestamp in times):
        return ""
    return repr((status.st_ino, status.st_size, *times))


def _read_cache(path_hashes: Sequence[str]) -> dict[tuple[str, str], str]:
    if path_hashes:
        query = f"SELECT * FROM facts WHERE file IN ({','.join('?' * len(path_hashes))})"
        with suppress(OutputError), open_cache(_CACHE_NAME, _CACHE_SCHEMA) as cache:
            return {row[:2]: row[2] for row in cache.execute(query, path_hashes)}
    return {}
