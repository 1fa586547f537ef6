"""Render a scan as the images that a model receives: pixels only, with no name or header value.

A reader returns a `Stack`, which is reoriented to the view's plane. The selected slices are then
windowed, resized and tiled. The readers are in `dicom_pixels`, `nifti` and `raster`.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import islice, permutations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firstread.images.files import (
    NOT_AN_IMAGE_ERROR,
    UINT8_WINDOW,
    ImageFile,
    InMemoryFile,
    Stack,
    Values,
    WindowFunction,
    batch_indices,
    create_linear_window,
    detect_image_kind,
)
from firstread.images.nifti import NIFTI_SIGNATURE, read_nifti
from firstread.images.raster import create_raster_stack, read_raster
from firstread.images.scans import check_unchanged
from firstread.schema.errors import OutputError, StateError
from firstread.schema.states import ImageState, RenderedImage, Scan, View, Window
from firstread.storage.files import create_private_directory, create_private_file

_Pixels = NDArray[np.uint8]

_BLANK_IMAGE_ERROR = "The image is blank."
_MAX_BUFFERED_VOXELS = 2**25
_MAX_RENDERED_PIXELS = 2**30
# A small compressed upload can declare a large volume.
_MAX_UPLOADED_VOXELS = 2**26
_MAX_SAMPLED_VOXELS = 2**21
_CLIPPED_PERCENT = 0.5
_MAX_STEM_LENGTH = 80


def render_scan(scan: Scan, view: View) -> ImageState:
    """Return one prompt for each slice or montage of slices, in each window."""
    # A run lists its images long before it reads them, and stores the outputs by their digests.
    check_unchanged(scan)
    images = _render_stack(_read_stack([Path(file) for file in scan.files], scan), view)
    check_unchanged(scan)
    return ImageState(tuple((image,) for image in images), view.pool)


def render_image(
    image: Image.Image | bytes, view: View, accepts_volume: bool = False
) -> list[RenderedImage]:
    """Render an image from memory, once in each of the view's windows.

    With `accepts_volume`, it may be NIfTI or multi-frame DICOM if `view` limits the slice count.
    """
    accepts_volume = accepts_volume and view.slices is not None
    if not isinstance(image, bytes):
        stack = create_raster_stack(image)
    elif accepts_volume and NIFTI_SIGNATURE.match(image) and image[128:132] != b"DICM":
        stack = read_nifti(InMemoryFile(image), Scan((), ""))
    else:
        stack = _read_stack([InMemoryFile(image)])
    if stack.shape[0] > 1 and not accepts_volume:
        raise StateError(f"The image has {stack.shape[0]:,} frames. Send each as an image.")
    if (voxel_count := math.prod(stack.shape)) > _MAX_UPLOADED_VOXELS:
        raise StateError(
            f"The volume has {voxel_count:,} voxels, and a request may have"
            f" {_MAX_UPLOADED_VOXELS:,}. Use `firstread label`."
        )
    return _render_stack(stack, view)


def encode_png(image: RenderedImage) -> bytes:
    content = BytesIO()
    Image.fromarray(image.pixels).save(content, "PNG", compress_level=1)
    return content.getvalue()


def save_images(state: ImageState, output_directory: Path, stem: str) -> list[Path]:
    """Write each image as a private PNG file, named by `stem`, its number and its caption."""
    name = _sanitize_file_name(stem)
    # Ids that differ only in case or in sanitized characters must not share files.
    if name != stem or not name or name != name.lower():
        name += f"-{hashlib.sha256(ascii(stem).encode()).hexdigest()[:8]}"
    images = [part for prompt in state.prompts for part in prompt if not isinstance(part, str)]
    paths = []
    try:
        create_private_directory(output_directory)
        for number, image in enumerate(images, start=1):
            parts = (name.lstrip("-"), f"{number:04}", _sanitize_file_name(image.caption))
            path = output_directory / f"{'_'.join(filter(None, parts))}.png"
            path.unlink(missing_ok=True)
            create_private_file(path)
            path.write_bytes(encode_png(image))
            paths.append(path)
    except OSError as error:
        raise OutputError(f"Cannot write images to {output_directory}: {error.strerror}.") from None
    return paths


def _sanitize_file_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text)[-_MAX_STEM_LENGTH:].strip("-")


def _read_stack(files: Sequence[ImageFile], scan: Scan | None = None) -> Stack:
    first = files[0]
    kind = "dicom" if len(files) > 1 else detect_image_kind(first)
    if kind == "dicom":
        # pydicom takes a tenth of a second to import.
        from firstread.images.dicom_pixels import read_dicom

        return read_dicom(files)
    if kind == "nifti" and scan:
        return read_nifti(first, scan)
    if kind == "raster":
        return read_raster(first)
    raise StateError(NOT_AN_IMAGE_ERROR if scan else "The image is not PNG, JPEG, WebP or DICOM.")


def _render_stack(stored: Stack, view: View) -> list[RenderedImage]:
    """Render with the view's windows, or else the file's window, or else the range of values."""
    stack = _reorient_stack(stored, view.plane)
    indices = _select_slice_indices(stack.shape[0], view)
    voxel_count = len(indices) * stack.shape[1] * stack.shape[2]
    if voxel_count <= _MAX_BUFFERED_VOXELS or len(indices) == 1:
        slices = list(stack.read_slices(indices))
        stack = replace(stack, read_slices=lambda _: iter(slices))
    windows = [
        create_linear_window(window.centre - window.width / 2, window.centre + window.width / 2)
        for window in view.windows
    ] or ([stack.window_function] if stack.window_function else [])
    if windows and (images := _render_slices(stack, view, indices, windows)):
        return images
    if view.windows:
        raise StateError("The image is blank in the task's windows.")
    # A file's own window can exclude all of its values.
    windows = [_create_percentile_window(stack.read_slices(indices), voxel_count)]
    if images := _render_slices(stack, view, indices, windows):
        return images
    if len(indices) < stack.shape[0]:
        raise StateError(
            f"The image is blank in the {len(indices):,} of its {stack.shape[0]:,} slices that the"
            " task's `slices` and `extent` select."
        )
    raise StateError(_BLANK_IMAGE_ERROR)


def _select_slice_indices(slice_count: int, view: View) -> list[int]:
    """Return the centers of equal parts of the extent, so a single slice is the central one."""
    start = min(round(view.extent[0] * slice_count), slice_count - 1)
    length = max(round(view.extent[1] * slice_count) - start, 1)
    part_count = min(view.slices or length, length)
    return [start + (2 * part + 1) * length // (2 * part_count) for part in range(part_count)]


def _render_slices(
    stack: Stack, view: View, indices: Sequence[int], windows: Sequence[WindowFunction]
) -> list[RenderedImage]:
    """Return a montage of each group of slices in each window, or [] if all would be blank."""
    # A few slices are not shrunk for tiles that would stay empty.
    grid_size = min(view.tile, math.isqrt(len(indices) - 1) + 1)
    size = _compute_tile_size(stack, view.size // grid_size)
    if len(indices) * len(windows) * math.prod(size) > _MAX_RENDERED_PIXELS:
        raise StateError(
            f"The rendered images exceed the limit of {_MAX_RENDERED_PIXELS:,} pixels."
        )
    names = [f"{window.name} window" for window in view.windows] or [""]
    note = "orientation unknown" if stack.directions is None and not stack.is_upright else ""
    images, slices, min_value, is_blank = [], stack.read_slices(indices), math.inf, True
    for start in range(0, len(indices), grid_size**2):
        tiles_by_window: list[list[_Pixels]] = [[] for _ in windows]
        for values in islice(slices, grid_size**2):
            min_value = min(min_value, float(np.fmin.reduce(values, axis=None)))
            for window, tiles in zip(windows, tiles_by_window, strict=True):
                pixels = _apply_window(values, window, stack.is_inverted)
                # A uniform gray is a failed export, but a uniform color is intended.
                is_blank = is_blank and bool(pixels.min() == pixels.max())
                tiles.append(_resize_pixels(pixels, size))
        position = _format_slice_caption(indices[start : start + grid_size**2], stack.shape[0])
        for name, tiles in zip(names, tiles_by_window, strict=True):
            caption = ", ".join(filter(None, (position, name, note)))
            montage = _create_montage(tiles, grid_size)
            images.append(RenderedImage(montage, caption, stack.may_be_structural_mri))
    _check_units(stack, view.windows, min_value)
    return [] if is_blank else images


# Orientation

_LEFT, _POSTERIOR, _SUPERIOR = range(3)
# The patient's axis and its sign, for the order of slices, then down, then across an image.
_PLANES = {
    "sagittal": ((_LEFT, 1), (_SUPERIOR, -1), (_POSTERIOR, 1)),
    "coronal": ((_POSTERIOR, 1), (_SUPERIOR, -1), (_LEFT, 1)),
    "axial": ((_SUPERIOR, -1), (_POSTERIOR, 1), (_LEFT, 1)),
}


def _reorient_stack(stack: Stack, plane: str) -> Stack:
    """Return `stack` in radiological orientation. An oblique stack takes the nearest axes."""
    directions = stack.directions
    if directions is None:
        if plane != "acquired" and stack.is_cross_sectional:
            raise StateError(f"The file gives no orientation, so its {plane} plane is unknown.")
        # NIfTI viewers display the second axis upwards.
        row_flip = (False, True, False)
        return stack if stack.is_upright else _transpose_stack(stack, (0, 1, 2), row_flip)
    # `axes[n]` is the stack's axis that is closest to the patient's axis n.
    axes = max(permutations(range(3)), key=lambda order: abs(directions[order, range(3)]).sum())
    unit_axes = [axis for axis in range(3) if stack.shape[axis] == 1]
    acquired = list(_PLANES)[axes.index(unit_axes[0] if unit_axes else stack.acquired_axis)]
    if unit_axes and plane not in ("acquired", acquired):
        raise StateError(f"The image is one {acquired} slice, and the task needs {plane} ones.")
    target = _PLANES.get(plane, _PLANES[acquired])
    flips = [directions[axes[axis], axis] * sign < 0 for axis, sign in target]
    return _transpose_stack(stack, [axes[axis] for axis, _ in target], flips)


def _transpose_stack(stack: Stack, order: Sequence[int], flips: Sequence[bool]) -> Stack:
    def read_slices(indices: Sequence[int]) -> Iterator[Values]:
        stored = [stack.shape[order[0]] - 1 - index if flips[0] else index for index in indices]
        for values in (
            _reslice_stack(stack, order[0], stored) if order[0] else stack.read_slices(stored)
        ):
            transposed = values.swapaxes(0, 1) if order[1] > order[2] else values
            yield transposed[:: -1 if flips[1] else 1, :: -1 if flips[2] else 1]

    shape: Any = tuple(stack.shape[axis] for axis in order)
    spacing: Any = tuple(stack.spacing[axis] for axis in order)
    return replace(stack, shape=shape, spacing=spacing, read_slices=read_slices)


def _reslice_stack(stack: Stack, axis: int, indices: Sequence[int]) -> Iterator[Values]:
    """Yield the planes at `indices` along `axis`. Each batch decodes every stored slice."""
    for batch in batch_indices(indices, 4 * stack.shape[0] * stack.shape[3 - axis]):
        lines = [v.take(batch, axis - 1) for v in stack.read_slices(range(stack.shape[0]))]
        for index in range(len(batch)):
            yield np.stack([line.take(index, axis - 1) for line in lines])
        lines.clear()


# Windowing


def _create_percentile_window(slices: Iterable[Values], voxel_count: int) -> WindowFunction:
    """Return one window for all `slices`, which ignores the background and a few outliers."""
    stride = voxel_count // _MAX_SAMPLED_VOXELS | 1
    samples, extremes = [], []
    for values in slices:
        if (finite := values[np.isfinite(values)]).size:
            samples.append(finite[::stride].copy())
            extremes += [finite.min(), finite.max()]
    if not extremes:
        raise StateError(_BLANK_IMAGE_ERROR)
    sample, minimum, maximum = np.concatenate(samples), float(min(extremes)), float(max(extremes))
    if minimum == maximum:
        # A single value is still visible against padding.
        return create_linear_window(minimum - 1, maximum)
    low = float(np.percentile(sample, _CLIPPED_PERCENT))
    foreground = sample[sample > low]
    if not foreground.size:
        return create_linear_window(minimum, maximum)
    return create_linear_window(low, float(np.percentile(foreground, 100 - _CLIPPED_PERCENT)))


def _apply_window(values: Values, window: WindowFunction, is_inverted: bool) -> _Pixels:
    if window is UINT8_WINDOW and values.dtype == np.uint8:
        return values
    with np.errstate(all="ignore"):
        brightness = np.clip(window(values), 0, 1)
    brightness = np.nan_to_num(1 - brightness if is_inverted else brightness, copy=False)
    return np.asarray(np.rint(brightness * 255), np.uint8)


def _check_units(stack: Stack, windows: Sequence[Window], min_value: float) -> None:
    """Refuse a CT window on other units. It gives a white or gray image, which appears normal."""
    for window in windows:
        if stack.units == "derived-ct":
            raise StateError(
                f"The {window.name} window needs Hounsfield units, and this CT declares other units"
                " in Rescale Type, Modality LUT Type or Image Type. Give the conventional CT"
                " series."
            )
        starts_below_zero = window.centre - window.width / 2 < -1
        lacks_air = stack.units != "hounsfield" and window.centre < min(0, min_value)
        if lacks_air or (stack.units == "other" and starts_below_zero and min_value >= 0):
            raise StateError(
                f"The {window.name} window needs Hounsfield units, which this image does not have."
                " Give the CT as DICOM, or as NIfTI with its rescale."
            )


# Tiling


def _compute_tile_size(stack: Stack, max_side: int) -> tuple[int, int]:
    """Return the width and height in the true aspect ratio, at no more than the finer spacing."""
    _, row_spacing, column_spacing = stack.spacing
    width, height = stack.shape[2] * column_spacing, stack.shape[1] * row_spacing
    scale = min(1 / min(row_spacing, column_spacing), max_side / max(width, height))
    # NIfTI stores spacing as float32, whose error must not change how a half is rounded.
    return max(1, int(width * scale + 0.501)), max(1, int(height * scale + 0.501))


def _resize_pixels(pixels: _Pixels, size: tuple[int, int]) -> _Pixels:
    if pixels.ndim == 3 and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


def _create_montage(tiles: Sequence[_Pixels], grid_size: int) -> _Pixels:
    """Arrange `tiles` in row-major order on a black square grid."""
    if grid_size == 1:
        return tiles[0]
    height, width = tiles[0].shape[:2]
    mode = "RGB" if any(tile.ndim == 3 for tile in tiles) else "L"
    canvas = Image.new(mode, (width * grid_size, height * grid_size))
    for index, tile in enumerate(tiles):
        row, column = divmod(index, grid_size)
        canvas.paste(Image.fromarray(tile), (column * width, row * height))
    return np.array(canvas)


def _format_slice_caption(indices: Sequence[int], slice_count: int) -> str:
    first, last = indices[0] + 1, indices[-1] + 1
    if slice_count == 1:
        return ""
    if first == last:
        return f"slice {first} of {slice_count}"
    if last - first + 1 == len(indices):
        return f"slices {first} to {last} of {slice_count}"
    return f"slices {', '.join(str(index + 1) for index in indices)} of {slice_count}"
