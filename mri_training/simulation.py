"""Simulate a labelled training image from one patient's real slice.

The stages are contrast, scalp, enhancement, tumor, acquisition in k-space, and display. Whether an
image has a scalp, a tumor or motion is drawn independently of its sequence, so that none of them
can serve as a shortcut. Intensities are relative to the brain's median.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import fft, ndimage

from mri_training.sources import MOTION_SLICE, SIDE, Mask, Pixels, SourceSlice

SEQUENCES = ("T1", "T1c", "T2", "FLAIR")
OTHER_CONTRASTS = ("PD", "DWI", "ADC", "SWI", "CT", "DIR")
"""Images of the brain that are none of the options, which the scope head learns to reject."""
MOTION_THRESHOLDS = (0.04, 0.1)
"""The brain's RMS errors, over its 90th percentile, from which motion is moderate and severe."""

_Range = tuple[float, float]


@dataclass(frozen=True)
class _Contrast:
    """The range of each tissue's intensity."""

    fluid: _Range
    gray_matter: _Range
    white_matter: _Range
    fat: _Range
    edema: _Range
    necrosis: _Range


_T1 = _Contrast((0.1, 0.5), (0.65, 0.92), (1.05, 1.2), (1.0, 3.2), (0.65, 0.9), (0.35, 0.7))
_CONTRASTS = {
    "T1": _T1,
    "T1c": _T1,
    "T2": _Contrast((2.0, 3.6), (1.05, 1.35), (0.7, 0.9), (0.3, 2.6), (1.5, 2.2), (2.0, 3.0)),
    "FLAIR": _Contrast((0.05, 0.4), (1.05, 1.3), (0.8, 0.95), (0.3, 2.0), (1.4, 2.2), (0.5, 1.7)),
    "PD": _Contrast((0.9, 1.4), (1.05, 1.2), (0.8, 0.95), (0.6, 1.6), (1.1, 1.4), (1.1, 1.4)),
    "DWI": _Contrast((0.1, 0.4), (1.05, 1.3), (0.8, 1.0), (0, 0.2), (1.1, 2.4), (0.3, 2.4)),
    "ADC": _Contrast((2.5, 4.0), (1.0, 1.15), (0.9, 1.0), (0, 0.3), (1.4, 2.0), (2.0, 3.0)),
    "SWI": _Contrast((0.7, 1.3), (0.95, 1.1), (0.95, 1.05), (0.2, 0.9), (1.0, 1.2), (0.1, 1.0)),
    "CT": _Contrast((0.1, 0.5), (1.05, 1.2), (0.85, 0.95), (0, 0.5), (0.5, 0.8), (0.4, 1.8)),
    "DIR": _Contrast((0, 0.2), (1.4, 2.0), (0.1, 0.4), (0.2, 1.2), (1.8, 2.6), (0.3, 1.8)),
}
_ECHO_PLANAR_CONTRASTS = ("DWI", "ADC")
_ROWS, _COLUMNS = np.mgrid[:SIDE, :SIDE].astype(np.float32)
_FREQUENCIES = fft.fftfreq(SIDE).astype(np.float32)


@dataclass(frozen=True)
class Example:
    pixels: NDArray[np.uint8]
    patient: str
    contrast: str
    """One of `SEQUENCES` or `OTHER_CONTRASTS`."""
    motion_grade: int


def simulate_example(sources: Sequence[SourceSlice], seed: int) -> Example:
    """Return the example for `seed`. Its pixels come from one slice, and so from one patient."""
    random = np.random.default_rng(seed)
    contrast = str(random.choice(SEQUENCES if random.random() < 0.8 else OTHER_CONTRASTS))
    source = _select_source(sources, contrast, random)
    pixels = _create_brain(source, contrast, random)
    if not source.has_scalp or contrast == "CT" or random.random() < 0.15:
        pixels = _replace_scalp(pixels, source, contrast, random)
    if contrast == "T1c" and (source.sequence == "T1" or random.random() < 0.5):
        pixels = _add_enhancement(pixels, source, random)
    if contrast == "SWI":
        pixels = pixels * (1 - 0.8 * _draw_vessels(source.brain_mask, 70, random))
    if random.random() < 0.35:
        pixels = _add_tumor(pixels, source, contrast, random)
    pixels, motion_error = _acquire_image(pixels, source.brain_mask, contrast, random)
    if contrast != "CT" and random.random() < 0.3:
        pixels = pixels * (source.brain_distance < random.uniform(-1, 2))
    grade = int(np.digitize(motion_error, MOTION_THRESHOLDS))
    return Example(_display_image(pixels, random), source.patient, contrast, grade)


def _select_source(sources: Sequence[SourceSlice], contrast: str, random: Generator) -> SourceSlice:
    has_scalp = random.random() < 0.55
    is_cut = not has_scalp and random.random() < 0.6
    if contrast == "T1c":
        sequences = ["T1" if has_scalp or random.random() < 0.2 else "T1c"]
    elif contrast in SEQUENCES and random.random() < 0.8:
        sequences = [contrast]
    else:
        sequences = ["T1", "T2"]
    candidates = [
        source
        for source in sources
        if (source.has_scalp, source.path is None) == (has_scalp, is_cut)
        and source.sequence in sequences
        and not (source.path and source.path.name == MOTION_SLICE)
    ]
    return candidates[random.integers(len(candidates))]


# Anatomy


def _create_brain(source: SourceSlice, contrast: str, random: Generator) -> Pixels:
    """Return the real pixels if they have `contrast`, or else synthesize it from the tissue map."""
    if source.sequence == contrast or (source.sequence, contrast) == ("T1", "T1c"):
        brain, scalp_gain = source.pixels ** random.uniform(0.75, 1.4), random.uniform(0.5, 1.4)
    else:
        ranges = _CONTRASTS[contrast]
        levels = [
            random.uniform(*r) for r in (ranges.fluid, ranges.gray_matter, ranges.white_matter)
        ]
        brain = np.interp(source.tissue_map, [0, 1, 2], levels)
        scalp_gain = random.uniform(*ranges.fat) / max(float(np.percentile(source.pixels, 99)), 1)
    return _blend(source.pixels * scalp_gain, brain, np.clip(0.5 - source.brain_distance / 2, 0, 1))


def _replace_scalp(pixels: Pixels, source: SourceSlice, contrast: str, random: Generator) -> Pixels:
    """Surround the brain with layers of fluid, bone, marrow, muscle, fat and skin."""
    ranges = _CONTRASTS[contrast]
    fluid, fat = random.uniform(*ranges.fluid), random.uniform(*ranges.fat)
    soft_tissue = min(fat, random.uniform(0.3, 0.8))
    bone, marrow = (6.0, 5.0) if contrast == "CT" else (0.08, fat * random.uniform(0.1, 0.7))
    levels = [fluid * random.uniform(0.3, 1), bone, marrow, bone, soft_tissue, fat, soft_tissue, 0]
    thicknesses = random.uniform([0.5, 1.5, 1.5, 1.5, 1, 2, 1.5, 1], [2, 3, 3.5, 3, 3, 4.5, 4, 2])
    distance = source.brain_distance * np.exp(0.12 * _create_noise_field(7, random))
    scalp = np.interp(
        distance + 0.4 * _create_noise_field(40, random), thicknesses.cumsum(), levels
    )
    scalp *= np.exp(0.15 * _create_noise_field(12, random) + 0.15 * _create_noise_field(90, random))
    return _blend(scalp, pixels, np.clip(0.5 - source.brain_distance / 2, 0, 1))


def _add_enhancement(pixels: Pixels, source: SourceSlice, random: Generator) -> Pixels:
    """Brighten vessels in the sulci, the choroid plexus, the dura, the falx and the sinuses."""
    brain, distance = source.brain_mask, source.brain_distance
    fluid = brain & (pixels < np.percentile(pixels[brain], 14))
    weights = _draw_vessels(fluid | (np.abs(distance) < 1), int(random.integers(15, 70)), random)
    weights *= ndimage.gaussian_filter((fluid | (distance > -2)).astype(np.float32), 1.5) ** 0.4
    rows, columns = np.nonzero(brain)
    midline = columns.mean()
    near_midline = np.abs(_COLUMNS - midline)
    is_plexus = fluid & (distance < -38) & (rows.mean() < _ROWS) & (near_midline > 5)
    plexus = ndimage.binary_erosion(is_plexus) & (_create_noise_field(50, random) > 0.2)
    dura = np.exp(-((distance - 0.5) ** 2)) * np.clip(_create_noise_field(20, random), 0, 1)
    falx = np.exp(-(near_midline**2)) * (distance < 0) * (distance > -random.uniform(15, 45))
    layers = [weights, ndimage.gaussian_filter(plexus.astype(np.float32), 0.8)]
    layers += [dura * random.uniform(0, 0.7), falx * random.uniform(0, 0.5)]
    midline_rows = np.flatnonzero(brain[:, round(midline)])
    for row, radius in ((midline_rows[0], 2.5), (midline_rows[-1] - 1, 5)):
        radii = np.hypot(_ROWS - row, near_midline)
        layers.append(np.clip(radius * random.uniform(0.7, 1.4) - radii, 0, 1))
    return _blend(pixels, random.uniform(1.5, 2.8), np.max(layers, axis=0))


def _draw_vessels(start_mask: Mask, count: int, random: Generator) -> Pixels:
    """Return weights from 0 to 1 with `count` dots and short curves that start in `start_mask`."""
    canvas = Image.new("L", (2 * SIDE, 2 * SIDE))
    draw = ImageDraw.Draw(canvas)
    for start in random.choice(np.argwhere(start_mask)[:, ::-1], count):
        angles = random.uniform(0, 2 * np.pi) + random.normal(0, 0.5, random.geometric(0.3) + 1)
        steps = 4 * np.column_stack([np.cos(angles), np.sin(angles)])
        points = (2 * start + steps.cumsum(axis=0)).ravel().tolist()
        draw.line(points, int(random.integers(130, 256)), int(random.integers(2, 5)))
    return np.asarray(ndimage.gaussian_filter(np.asarray(canvas.reduce(2)) / 255, 0.5))


def _add_tumor(pixels: Pixels, source: SourceSlice, contrast: str, random: Generator) -> Pixels:
    """Add edema around a solid or necrotic mass, which usually enhances on T1c."""
    ranges, distance = _CONTRASTS[contrast], source.brain_distance
    row, column = random.choice(np.argwhere(distance < distance.min() / 5))
    radii = np.hypot(_ROWS - row, _COLUMNS - column) / random.uniform(5, 26)
    edema_radii = radii * np.exp(0.25 * _create_noise_field(22, random)) / random.uniform(1, 2)
    radii = radii * np.exp(0.14 * _create_noise_field(16, random))
    texture = np.exp(0.1 * _create_noise_field(60, random))
    edema, necrosis = random.uniform(*ranges.edema), random.uniform(*ranges.necrosis)
    is_enhancing = contrast == "T1c" and random.random() < 0.85
    solid = random.uniform(1.4, 2.4) if is_enhancing else edema * random.uniform(0.75, 1.05)
    for weights, values in (
        (4 * (1 - edema_radii), edema * np.clip(pixels, 0.3, 1.5) ** 0.2),
        (10 * (1 - radii), solid * texture),
        (8 * (random.uniform(0, 0.9) - radii), necrosis * texture),
    ):
        pixels = _blend(pixels, values, np.clip(weights, 0, 1) * np.clip(-distance / 3, 0, 1))
    return pixels


# Acquisition


def _acquire_image(
    pixels: Pixels, brain_mask: Mask, contrast: str, random: Generator
) -> tuple[Pixels, float]:
    """Return the image with a coil's bias, a finite matrix, motion and noise, and the RMS error."""
    pixels = pixels * np.exp(random.uniform(0, 0.15) * _create_noise_field(3, random))
    pixels = pixels.astype(np.float32)
    is_echo_planar = contrast in _ECHO_PLANAR_CONTRASTS
    limits = random.uniform(0.15, 0.27, 2) if is_echo_planar else random.uniform(0.3, 0.7, 2)
    window = np.outer(*(np.abs(_FREQUENCIES) <= limit for limit in limits))
    signal, error = np.abs(fft.ifft2(fft.fft2(pixels) * window)), 0.0
    if contrast != "CT" and random.random() < 0.62:
        is_transposed = random.random() < 0.5
        k_space = simulate_motion(pixels.T if is_transposed else pixels, random)
        moved = np.abs(fft.ifft2((k_space.T if is_transposed else k_space) * window))
        rms_error = np.sqrt(np.mean((moved - signal)[brain_mask] ** 2))
        signal, error = moved, float(rms_error / np.percentile(signal[brain_mask], 90))
    noise_level = random.uniform(0, 0.3) ** 2 + 0.04 * (is_echo_planar or contrast == "CT")
    noise = fft.ifft2(fft.fft2(random.normal(0, noise_level, (SIDE, SIDE, 2)) @ [1, 1j]) * window)
    return np.abs(signal + noise), error


def simulate_motion(pixels: Pixels, random: Generator) -> NDArray[np.complexfloating]:
    """Return the k-space of `pixels`, with some rows acquired while the head was displaced.

    The central rows keep the original pose, so that the result stays aligned with `pixels`.
    """
    k_space = fft.fft2(pixels)
    amplitude, row_numbers = np.exp(random.uniform(0, 2.2)), np.rint(_FREQUENCIES * SIDE)
    # A fast spin echo fills k-space in interleaved shots, and a 3D scan fills it in order.
    shot_count = int(random.integers(6, 24)) if random.random() < 0.3 else 0
    for _ in range(random.integers(2, 7)):
        if shot_count:
            is_moved = row_numbers % shot_count == random.integers(shot_count)
        else:
            start = random.uniform(2, 12 + 90 / amplitude)
            offsets = row_numbers * random.choice([-1, 1]) - start
            is_moved = (offsets >= 0) & (offsets < np.exp(random.uniform(1.2, 4)))
        is_moved &= np.abs(row_numbers) > 2
        angle, row_shift, column_shift = random.normal(0, amplitude, 3) * [0.7, 1, 1]
        rotated = Image.fromarray(pixels).rotate(angle, Image.Resampling.BICUBIC)
        phases = _FREQUENCIES[is_moved, None] * row_shift + _FREQUENCIES * column_shift
        k_space[is_moved] = fft.fft2(np.asarray(rotated))[is_moved] * np.exp(-2j * np.pi * phases)
    return np.asarray(k_space)


def _display_image(pixels: Pixels, random: Generator) -> NDArray[np.uint8]:
    """Apply a random pose, deformation, window, gamma, size and compression."""
    angle = random.normal(0, 0.14) + np.pi / 2 * random.choice(4, p=[0.79, 0.07, 0.07, 0.07])
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scales = random.uniform(0.95, 1.12, 2) * [1, random.choice([-1, 1])]
    coordinates = np.tensordot(rotation * scales, np.stack([_ROWS, _COLUMNS]) - SIDE / 2, 1)
    coordinates += [SIDE / 2 + 2 * _create_noise_field(6, random) for _ in range(2)]
    pixels = ndimage.map_coordinates(pixels, coordinates, order=3)
    high = np.percentile(pixels[pixels > 0.2], 99.5) * random.uniform(0.8, 1.3)
    low = random.uniform(0, 0.25) * (random.random() < 0.4)
    brightness = np.clip((pixels - low) / (high - low), 0, 1) ** random.uniform(0.8, 1.25)
    image = Image.fromarray(np.rint(brightness * 255).astype(np.uint8))
    if random.random() < 0.3:
        side = int(random.integers(150, 240))
        image = image.resize((side, side), Image.Resampling.BICUBIC)
    if random.random() < 0.2:
        image.save(content := BytesIO(), "JPEG", quality=int(random.integers(50, 95)))
        image = Image.open(content)
    return np.asarray(image)


def _create_noise_field(cell_count: int, random: Generator) -> Pixels:
    """Return smooth noise of about unit variance, with `cell_count` values along each side."""
    cells = Image.fromarray(random.standard_normal((cell_count, cell_count), np.float32))
    return np.asarray(cells.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def _blend(background: Pixels, foreground: Pixels | float, weights: Pixels) -> Pixels:
    return background * (1 - weights) + foreground * weights
