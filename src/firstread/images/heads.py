"""Normalize the field of view and the brightness of a slice through the head."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_OUTLIER_FRACTION = 0.005
_MARGIN_FACTOR = 1.12
_TISSUE_BRIGHTNESS = 105


def normalize_head_slice(pixels: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """Return a gray square of `side` pixels around the head, with tissue at a fixed brightness."""
    image = Image.fromarray(pixels).convert("L")
    values = np.asarray(image, np.float32)
    foreground = values > (values.mean() + np.percentile(values, 5)) / 2
    if foreground.any():
        (left, right), (top, bottom) = (_find_extent(foreground.sum(axis)) for axis in (0, 1))
        size = round(max(right - left, bottom - top) * _MARGIN_FACTOR)
        x, y = (left + right - size) // 2, (top + bottom - size) // 2
        image = image.crop((x, y, x + size, y + size))
    values = np.asarray(image.resize((side, side), Image.Resampling.BICUBIC), np.float32)
    center = values[side // 4 : -side // 4, side // 4 : -side // 4]
    gain = _TISSUE_BRIGHTNESS / max(float(np.median(center)), 16)
    return np.asarray(np.clip(np.rint(values * gain), 0, 255), np.uint8)


def _find_extent(counts: NDArray[np.integer]) -> tuple[int, int]:
    """Return the range of indices that holds all of `counts` except outliers, such as a label."""
    fractions = counts.cumsum() / counts.sum()
    start, end = np.searchsorted(fractions, [_OUTLIER_FRACTION, 1 - _OUTLIER_FRACTION])
    return int(start), int(end) + 1
