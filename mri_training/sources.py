"""Load the real slices of brain-mri-ms, and derive their masks and tissue maps."""

import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

Pixels = NDArray[np.floating]
Mask = NDArray[np.bool_]

SIDE = 256
"""The side of every source slice, in pixels of about 0.9 mm."""
VOLUME_PATIENT = "cs_patient19"
MOTION_SLICE = "844c665c.png"
"""The one slice with obvious real motion (model-labelled). It is used only for measurement."""

_VOLUME_PREFIXES = {"T1": "T1_", "T1c": "T1POST_", "T2": "T2_", "FLAIR": "FLAIR_"}
# For each axis of the MNI volume, the indices of the slices that are used.
_VOLUME_INDICES = (range(58, 126, 8), range(66, 156, 8), range(48, 132, 2))
# The percentiles of the brain's intensities that represent fluid, gray matter and white matter.
_TISSUE_PERCENTILES = {"T1": (3, 35, 80), "T2": (97, 62, 20)}


@dataclass(frozen=True, eq=False)
class SourceSlice:
    patient: str
    sequence: str
    raw_pixels: Pixels
    has_scalp: bool
    path: Path | None = None
    """The PNG file. It is None for a slice that was cut from a volume."""

    @cached_property
    def brain_mask(self) -> Mask:
        smooth = ndimage.gaussian_filter(self.raw_pixels, 1)
        foreground = ndimage.binary_closing(smooth > 16, iterations=4)
        components, _ = ndimage.label(ndimage.binary_fill_holes(foreground))
        head: Mask = components == np.bincount(components.ravel())[1:].argmax() + 1
        if not self.has_scalp:
            return head
        # The skull is the darkest layer under the scalp.
        depth = ndimage.distance_transform_edt(head).astype(int)
        depths = np.arange(8, 19)
        skull_depth = depths[ndimage.mean(self.raw_pixels, depth, depths).argmin()]
        return np.asarray(depth > skull_depth + 2)

    @cached_property
    def pixels(self) -> Pixels:
        """The intensities, scaled so that the brain's median is 1."""
        return np.asarray(self.raw_pixels / np.median(self.raw_pixels[self.brain_mask]))

    @cached_property
    def tissue_map(self) -> Pixels:
        """For a T1 or T2 slice: 0 is fluid, 1 is gray matter and 2 is white matter."""
        smooth = ndimage.gaussian_filter(self.pixels, 0.6)
        levels = np.percentile(smooth[self.brain_mask], _TISSUE_PERCENTILES[self.sequence])
        order = np.argsort(levels)
        return np.asarray(np.interp(smooth, levels[order], order))

    @cached_property
    def brain_distance(self) -> Pixels:
        """The distance from the brain's surface, in pixels. It is negative inside the brain."""
        outside = ndimage.distance_transform_edt(~self.brain_mask)
        signed = outside - ndimage.distance_transform_edt(self.brain_mask)
        return np.asarray(ndimage.gaussian_filter(signed, 3))


def load_slices(directory: Path) -> list[SourceSlice]:
    """Return the slices that `slices.csv` lists."""
    with (directory / "slices.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    slices = []
    for row in rows:
        path, has_scalp = directory / row["file"], row["skull_stripped"] == "0"
        with Image.open(path) as image:
            pixels = _pad_to_square(image.convert("L"))
        slices.append(SourceSlice(row["patient"], row["sequence"], pixels, has_scalp, path))
    return slices


def cut_volumes(directory: Path) -> list[SourceSlice]:
    """Return sagittal, coronal and axial slices of the four volumes of `VOLUME_PATIENT`."""
    import nibabel

    slices = []
    for sequence, prefix in _VOLUME_PREFIXES.items():
        (path,) = (directory / "patient19").glob(f"{prefix}*")
        volume = nibabel.Nifti1Image.from_filename(path).get_fdata(dtype=np.float32)
        volume = np.clip(volume * 255 / np.percentile(volume[volume > 0], 99.9), 0, 255)
        for axis, indices in enumerate(_VOLUME_INDICES):
            for index in indices:
                image = Image.fromarray(np.rot90(volume.take(index, axis)).astype(np.uint8))
                slices.append(SourceSlice(VOLUME_PATIENT, sequence, _pad_to_square(image), False))
    return slices


def _pad_to_square(image: Image.Image) -> Pixels:
    return np.asarray(ImageOps.pad(image, (SIDE, SIDE), Image.Resampling.BICUBIC), np.float32)
