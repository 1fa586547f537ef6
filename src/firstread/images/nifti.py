"""Decode a NIfTI-1 or NIfTI-2 file into a stack of slices."""

import gzip
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from firstread.images.files import (
    DAMAGED_IMAGE_ERROR,
    UINT8_WINDOW,
    ImageFile,
    Stack,
    Values,
    batch_indices,
    check_size,
    permits_structural_mri,
    translate_decoder_errors,
)
from firstread.schema.errors import StateError
from firstread.schema.states import Scan

_RAS_TO_LPS = np.array([-1, -1, 1])
_THICK_SLICE_RATIO = 1.5
_MAX_NIFTI_HEADER_BYTES = 2**26
# Anatomical scans have finer pixels, and a 2 mm template has 91 voxels on its shortest axis.
_MIN_EPI_VOXEL_MM = 1.5
_MAX_EPI_SLICES = 80
_MAX_SIDECAR_BYTES = 2**20
_NIFTI_EXTENSION = re.compile(r"\.nii(?:\.gz)?$", re.IGNORECASE)
_NONSTRUCTURAL_SUFFIX = re.compile(
    r"(?:^|_)(?:bold|cbv|dwi|sbref|epi|asl|m0scan|adc|fa|trace)$", re.IGNORECASE
)
"""The BIDS suffixes of functional, diffusion and perfusion images."""
_GZIP_SIGNATURE = b"\x1f\x8b"
NIFTI_SIGNATURE = re.compile(_GZIP_SIGNATURE + rb"|.{344}n\+1\0|.{4}n\+2\0", re.DOTALL)


def read_nifti(file: ImageFile, scan: Scan) -> Stack:
    # nibabel takes a tenth of a second to import.
    from nibabel import Nifti1Header, Nifti2Header

    with translate_decoder_errors():
        # Unlike `nibabel.load`, this reads no extensions and prints nothing.
        with _open_nifti(file) as stream:
            prefix = stream.read(Nifti2Header.sizeof_hdr)
        header = _parse_nifti_header(
            prefix, Nifti2Header if prefix[4:7] == b"n+2" else Nifti1Header
        )
        column_count, row_count, slice_count, *rest = (*map(int, header.get_data_shape()), 1, 1)
        if (volume_count := math.prod(rest)) > 1:
            raise StateError(
                f"The image contains {volume_count:,} volumes. Save one of them alone."
            )
        shape = (slice_count, row_count, column_count)
        check_size(*shape)
        dtype = header.get_data_dtype()
        if dtype.kind == "c":
            raise StateError("The image contains complex numbers. Save their magnitude.")
        slope, intercept = scan.rescale or header.get_slope_inter()
        data_offset = max(header.get_data_offset(), header.single_vox_offset)
        if data_offset > _MAX_NIFTI_HEADER_BYTES or not dtype.itemsize:
            raise StateError(DAMAGED_IMAGE_ERROR)
        steps = header.get_best_affine()[:3, 2::-1].T * _RAS_TO_LPS
        lengths = np.linalg.norm(steps, axis=1)
        directions = steps / lengths[:, None]
        if not abs(np.linalg.det(directions)) > 0.1:
            raise StateError("The image has an invalid orientation or voxel size.")
    spacing = np.array(scan.spacing[::-1]) if scan.spacing else lengths

    def read_slices(indices: Sequence[int]) -> Iterator[Values]:
        for voxels in _read_nifti_slices(file, data_offset, shape, dtype, indices):
            with np.errstate(all="ignore"):
                if dtype.names:
                    values = np.dstack([voxels[channel] for channel in "RGB"]).astype(np.float32)
                else:
                    values = (voxels * float(slope or 1) + (intercept or 0)).astype(np.float32)
            yield values

    has_thick_slices = slice_count > 1 and spacing.max() > _THICK_SLICE_RATIO * np.median(spacing)
    has_epi_grid = spacing.min() >= _MIN_EPI_VOXEL_MM and min(shape) <= _MAX_EPI_SLICES
    return Stack(
        shape,
        read_slices,
        tuple(spacing),
        directions if header["sform_code"] or header["qform_code"] else None,
        acquired_axis=int(spacing.argmax()) if has_thick_slices else 0,
        units="other" if dtype.names else "unknown",
        window_function=UINT8_WINDOW if dtype.names else None,
        is_upright=False,
        is_cross_sectional=slice_count > 1,
        may_be_structural_mri=not has_epi_grid and _metadata_permits_structural_mri(file),
    )


def _metadata_permits_structural_mri(file: ImageFile) -> bool:
    """Check the BIDS suffix of the file's name, and the DICOM attributes in its JSON sidecar."""
    if not isinstance(file, Path):
        return True
    stem, sidecar = _NIFTI_EXTENSION.sub("", file.name), {}
    path = file.with_name(f"{stem}.json")
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file() and path.stat().st_size <= _MAX_SIDECAR_BYTES:
            sidecar = json.loads(path.read_bytes())

    def get_values(keyword: str) -> list[object]:
        value = sidecar.get(keyword) if isinstance(sidecar, dict) else None
        if keyword == "ScanningSequence" and isinstance(value, str):
            # Converters join its values with a backslash or an underscore.
            return [*re.split(r"[\\_]", value)]
        return value if isinstance(value, list) else [value or ""]

    return not _NONSTRUCTURAL_SUFFIX.search(stem) and permits_structural_mri(get_values)


def _parse_nifti_header(prefix: bytes, header_class: Any) -> Any:
    header = header_class(prefix[: header_class.sizeof_hdr], check=False)
    if header["magic"] != header_class.single_magic:
        raise StateError(DAMAGED_IMAGE_ERROR)
    # The standard treats 0 as 1 in these fields.
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1
    header["pixdim"][1:4] = np.abs(header["pixdim"][1:4]) + (header["pixdim"][1:4] == 0)
    return header


def _read_nifti_slices(
    file: ImageFile,
    data_offset: int,
    shape: tuple[int, int, int],
    dtype: Any,
    indices: Sequence[int],
) -> Iterator[Values]:
    slice_bytes = shape[1] * shape[2] * dtype.itemsize
    batches = batch_indices(indices, slice_bytes)
    with ExitStack() as stack:
        with translate_decoder_errors():
            stream = stack.enter_context(_open_nifti(file))
        for batch in batches:
            slices = {}
            with translate_decoder_errors():
                # Read in file order, because gzip restarts from the beginning to seek backwards.
                for index in sorted(batch):
                    stream.seek(data_offset + index * slice_bytes)
                    voxels = np.frombuffer(stream.read(slice_bytes), dtype)
                    slices[index] = voxels.reshape(shape[1:])
                if batch is batches[-1]:
                    # Only the end shows that the file is complete, and gzip's checksum is there.
                    stream.seek(data_offset + shape[0] * slice_bytes - 1)
                    if not stream.read(2):
                        raise StateError(DAMAGED_IMAGE_ERROR)
            yield from map(slices.pop, batch)


@contextmanager
def _open_nifti(file: ImageFile) -> Iterator[Any]:
    with file.open("rb") as stream:
        is_compressed = stream.read(2) == _GZIP_SIGNATURE
        stream.seek(0)
        yield gzip.GzipFile(fileobj=stream) if is_compressed else stream
