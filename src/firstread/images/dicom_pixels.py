"""Decode the pixels of a DICOM image or series into an ordered stack of slices."""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import Decoder, get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from firstread.images.dicom_headers import (
    PIXEL_KEYWORDS,
    RESCALE_GROUP,
    Header,
    get_element_values,
    get_frame_attributes,
    group_series,
    is_parallel,
    open_dataset,
    parse_numbers,
    read_header,
)
from firstread.images.files import (
    DAMAGED_IMAGE_ERROR,
    NOT_AN_IMAGE_ERROR,
    UINT8_WINDOW,
    ImageFile,
    Stack,
    Values,
    WindowFunction,
    add_file_position,
    check_size,
    create_linear_window,
    permits_structural_mri,
    translate_decoder_errors,
)
from firstread.schema.errors import StateError

_MIN_SLICE_DISTANCE_MM = 0.01
_MAX_GAP_RATIO = 1.5
_DIRECTION_BY_LETTER = {"L": (1, 0, 0), "R": (-1, 0, 0), "H": (0, 0, 1), "F": (0, 0, -1)}
_TRUNK_BODY_PARTS = ("", "CHEST", "THORAX", "ABDOMEN")


def read_dicom(files: Sequence[ImageFile]) -> Stack:
    """Return the frames of one image or series, sorted by position. Raises `StateError`."""
    headers = _read_series_headers(files)
    first = headers[0]
    frames = [(header.file, frame) for header in headers for frame in range(header.shape[0])]
    shape = (len(frames), *first.shape[1:])
    check_size(*shape)
    with translate_decoder_errors(), first.file.open("rb") as stream:
        dataset = open_dataset(stream)
        is_color = _is_color(dataset)
        window_function = UINT8_WINDOW if is_color else _read_voi_window(dataset)
        # In a radiograph that has both attributes, they state the same single inversion.
        is_inverted = not is_color and (
            dataset.PhotometricInterpretation == "MONOCHROME1"
            or dataset.get("PresentationLUTShape") == "INVERSE"
        )
        directions = _get_directions(first, dataset)
        may_be_structural_mri = permits_structural_mri(
            lambda keyword: get_element_values(dataset.get(keyword))
        )
    slice_spacing = 1.0
    if len(frames) > 1 and first.positions and directions is not None:
        depths = np.array([position for h in headers for position in h.positions]) @ directions[0]
        frames = [frames[index] for index in depths.argsort()]
        slice_spacing = _compute_slice_spacing(np.diff(np.sort(depths)))
        # Scanners set a window per slice and NIfTI has none, so a volume ignores them.
        window_function = window_function if is_color else None
    elif len(headers) > 1 and not first.part:
        raise StateError("The series' slices have no positions, so their order is unknown.")
    elif len(frames) > 1:
        directions = None

    def read_slices(indices: Sequence[int]) -> Iterator[Values]:
        for file, group in groupby((frames[index] for index in indices), itemgetter(0)):
            try:
                yield from _read_frames(file, [frame for _, frame in group])
            except StateError as error:
                raise StateError(add_file_position(str(error), file, files)) from None

    return Stack(
        shape,
        read_slices,
        (slice_spacing, first.spacing[0], first.spacing[1]),
        directions,
        units=first.units,
        window_function=window_function,
        is_inverted=is_inverted,
        is_cross_sectional=first.is_slice or len(frames) > 1,
        may_be_structural_mri=may_be_structural_mri,
    )


def _read_series_headers(files: Sequence[ImageFile]) -> list[Header]:
    headers = []
    for file in files:
        header = read_header(file)
        if header is None or header.error:
            message = (header and header.error) or NOT_AN_IMAGE_ERROR
            raise StateError(add_file_position(message, file, files))
        if header.exposure and header.exposure.is_for_processing:
            raise StateError(
                "The image is FOR PROCESSING: unprocessed detector data that is not meant for"
                " display. Export its FOR PRESENTATION counterpart."
            )
        headers.append(header)
    if len(group_series(headers)) > 1:
        raise StateError("The files are not one series.")
    return _sort_concatenation(headers) if headers[0].part else headers


def _sort_concatenation(headers: Sequence[Header]) -> list[Header]:
    """Return the parts in frame order. Raise `StateError` unless they form one whole image."""
    pairs = sorted(((h.part, h) for h in headers if h.part), key=lambda pair: pair[0].number)
    numbers, first = [part.number for part, _ in pairs], pairs[0][1]
    # The total is optional. Without it, a concatenation has at least two parts.
    declared_totals = [part.total for part, _ in pairs if part.total]
    total = max(*(declared_totals or [2]), *numbers)
    if missing := sorted(set(range(1, total + 1)) - set(numbers)):
        raise StateError(
            f"The image is a concatenation of {total if declared_totals else 'several'} files, and"
            f" part {missing[0]} is missing. Give a directory that contains all of its files."
        )
    offsets = accumulate((header.shape[0] for _, header in pairs), initial=0)
    is_consistent = len(numbers) == total and all(
        part.frame_offset in (None, offset)
        and (h.shape[1:], h.spacing, h.units) == (first.shape[1:], first.spacing, first.units)
        and bool(h.positions) == bool(first.positions)
        and is_parallel(h, first)
        for (part, h), offset in zip(pairs, offsets, strict=False)
    )
    if not is_consistent:
        raise StateError(
            "The files of the concatenation disagree on their part numbers, frame offsets,"
            " geometry or units."
        )
    return [header for _, header in pairs]


def _get_directions(header: Header, dataset: Any) -> Any:
    """Return `Stack.directions`. A frontal radiograph of the trunk gives Patient Orientation."""
    letters = [str(code)[:1] for code in get_element_values(dataset.get("PatientOrientation"))]
    is_frontal = "".join(sorted(letters)) in ("FL", "FR", "HL", "HR")
    is_trunk = (dataset.get("BodyPartExamined") or "") in _TRUNK_BODY_PARTS
    if header.orientation:
        across, down = np.reshape(header.orientation, (2, 3))
    elif is_frontal and is_trunk and dataset.get("Modality") in ("CR", "DX"):
        across, down = np.array([_DIRECTION_BY_LETTER[letter] for letter in letters], float)
    else:
        return None
    normal = np.cross(across, down)
    if not 0.9 < np.linalg.norm(normal) < 1.1:
        raise StateError("The image's orientation is not two perpendicular unit vectors.")
    return np.array([normal, down, across])


def _compute_slice_spacing(distances: Any) -> float:
    if not distances.min() >= _MIN_SLICE_DISTANCE_MM:
        raise StateError(
            "The series has several slices at one position, such as phases or echoes."
            " Export one of them alone."
        )
    median = float(np.quantile(distances, 0.5, method="lower"))
    if distances.max() > _MAX_GAP_RATIO * median:
        raise StateError(
            f"The series has a gap: two slices are {distances.max():.3g} mm apart, and the median"
            f" is {median:.3g} mm. Slices may be missing."
        )
    return float(distances.mean())


# Stored values, rescaling and lookup tables


def _read_frames(file: ImageFile, frames: Sequence[int]) -> Iterator[Values]:
    with translate_decoder_errors():
        stream = file.open("rb")
    with stream:
        with translate_decoder_errors():
            dataset = open_dataset(stream)
            decoder = _select_decoder(dataset.file_meta.TransferSyntaxUID)
            keyword = next(filter(dataset.__contains__, PIXEL_KEYWORDS))
            raw = dataset.get_item(keyword, keep_deferred=True)
            options = as_pixel_options(dataset, pixel_keyword=keyword, pixel_vr=raw.VR or "OW")
        for frame in frames:
            with translate_decoder_errors():
                stream.seek(raw.value_tell)
                source = dataset if raw.value else stream
                stored, _ = decoder.as_array(source, index=frame, **options)
                values = _convert_stored_values(stored, dataset, frame)
            yield values


def _is_color(dataset: Any) -> bool:
    return not dataset.PhotometricInterpretation.startswith("MONOCHROME")


def _convert_stored_values(stored: Any, dataset: Any, frame: int) -> Values:
    """Return color values from 0 to 255, or rescaled gray values with NaN for padding."""
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        colors = _apply_palette(stored, dataset)
        return np.asarray(colors / (257 if colors.max() > 255 else 1), np.float32)
    if _is_color(dataset):
        return np.asarray(stored * (255 / (2**dataset.BitsStored - 1)), np.float32)
    if luts := dataset.get("ModalityLUTSequence"):
        inputs, outputs = _decode_lut(dataset, luts[0].LUTDescriptor, luts[0].LUTData)
        values: Values = np.interp(stored, inputs, outputs).astype(np.float32)
    else:
        slope, intercept = _get_rescale(dataset, frame)
        values = (stored * slope + intercept).astype(np.float32)
    padding = [dataset.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    # Writers confuse the signed and unsigned forms of these attributes.
    if limits := [np.array(v).astype(stored.dtype) for v in padding if isinstance(v, int)]:
        values[(stored >= min(limits)) & (stored <= max(limits))] = np.nan
    return values


def _get_rescale(dataset: Any, frame: int) -> tuple[float, float]:
    attributes = get_frame_attributes(dataset, frame, RESCALE_GROUP)
    slopes = parse_numbers(attributes.get("RescaleSlope")) or (1.0,)
    intercepts = parse_numbers(attributes.get("RescaleIntercept")) or (0.0,)
    return slopes[0], intercepts[0]


def _apply_palette(stored: Values, dataset: Any) -> Values:
    if "SegmentedRedPaletteColorLookupTableData" in dataset:
        return apply_color_lut(stored, dataset)[..., :3]
    descriptor = dataset.RedPaletteColorLookupTableDescriptor
    luts = [dataset.get(f"{name}PaletteColorLookupTableData") for name in ("Red", "Green", "Blue")]
    return np.stack([np.interp(stored, *_decode_lut(dataset, descriptor, lut)) for lut in luts], -1)


def _read_voi_window(dataset: Any) -> WindowFunction | None:
    """Return the first VOI lookup table or window, as PS3.3 C.11.2 defines them."""
    voi = get_frame_attributes(dataset, 0, "FrameVOILUTSequence")
    if luts := voi.get("VOILUTSequence"):
        # The input of a VOI LUT is the rescaled value, which can be negative for unsigned pixels.
        is_signed = min(_get_rescale(dataset, 0)) < 0
        inputs, outputs = _decode_lut(dataset, luts[0].LUTDescriptor, luts[0].LUTData, is_signed)
        # The entries give the bit depth, because some LUTs declare 16 bits and fill 12.
        brightness = outputs / (2 ** max(8, int(outputs.max()).bit_length()) - 1)
        return lambda values: np.interp(values, inputs, brightness).astype(np.float32)
    centers, widths = parse_numbers(voi.get("WindowCenter")), parse_numbers(voi.get("WindowWidth"))
    if not (centers and widths and widths[0] > 0):
        return None
    center, width, function = centers[0], widths[0], voi.get("VOILUTFunction")
    if function == "SIGMOID":
        return lambda values: (1 + np.tanh(2 * (values - center) / width)) / 2
    is_exact = function == "LINEAR_EXACT" or width <= 1
    return create_linear_window(center - width / 2, center + width / 2 - (0 if is_exact else 1))


def _decode_lut(
    dataset: Any, descriptor: Sequence[int], data: Any, has_signed_input: bool = False
) -> tuple[Values, Values]:
    """Return the input values and entries of a lookup table (PS3.3 C.11.1.1 and C.11.2.1.1).

    pydicom 3.0 indexes a LUT with the data type of its entries, so its indices wrap at 256 for
    8-bit entries.
    """
    entry_count, first_input = descriptor[0] % 2**16 or 2**16, descriptor[1]
    # Implicit VR does not record whether the first input value is US or SS.
    if first_input >= 2**15 and (has_signed_input or dataset.get("PixelRepresentation") == 1):
        first_input -= 2**16
    if isinstance(data, bytes):
        is_little_endian = dataset.file_meta.TransferSyntaxUID.is_little_endian
        words = np.frombuffer(data, "<u2" if is_little_endian else ">u2").astype("<u2")
    else:
        words = np.array(get_element_values(data)).astype("<u2")
    # 8-bit entries are packed two to a word. Some writers pad each entry to a word instead.
    is_packed = descriptor[2] == 8 and len(words) == (entry_count + 1) // 2
    entries = (words.view(np.uint8) if is_packed else words)[:entry_count]
    if len(entries) < entry_count:
        raise StateError(DAMAGED_IMAGE_ERROR)
    return np.arange(first_input, first_input + entry_count), entries


# A pydicom plugin that decodes the JPEG family with imagecodecs. pydicom requires the names
# `DECODER_DEPENDENCIES` and `is_available`. Of its own plugins for lossless JPEG, one is under the
# GPL and the other aborts the process on some damaged files.

DECODER_DEPENDENCIES = dict.fromkeys(
    (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes),
    ("imagecodecs",),
)
_END_OF_IMAGE = b"\xff\xd9"
_MAX_PADDING_BYTES = 16
# Every start-of-frame marker of JPEG, and that of JPEG-LS.
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


@cache
def _select_decoder(syntax: uid.UID) -> Decoder:
    """Add the plugin to a private decoder, so that pydicom's global decoders stay unchanged."""
    if is_available(syntax):
        decoder = Decoder(syntax)
        decoder.add_plugin("imagecodecs", (__name__, _decode_frame.__name__))
        return decoder
    try:
        return get_decoder(syntax)
    except NotImplementedError:
        raise StateError("The image has an unsupported transfer syntax, such as video.") from None


def _decode_frame(frame: bytes, runner: Any) -> bytes:
    syntax, shape = runner.transfer_syntax, (runner.rows, runner.columns)
    # A decoder fills in missing data, and allocates whatever size the frame itself declares.
    is_truncated = _END_OF_IMAGE not in frame[-_MAX_PADDING_BYTES:]
    if is_truncated or _read_frame_shape(frame, syntax) != shape:
        raise ValueError(f"the frame is truncated, or its shape is not {shape}")
    if syntax in uid.JPEG2000TransferSyntaxes:
        pixels = imagecodecs.jpeg2k_decode(frame)
    elif syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(frame)
    else:
        # The header names the color space, and pydicom converts from it.
        color_space = "RGB" if runner.samples_per_pixel == 3 else None
        pixels = imagecodecs.jpeg8_decode(frame, colorspace=color_space, outcolorspace=color_space)
    if runner.samples_per_pixel == 3:
        if pixels.shape[:2] != shape:
            pixels = np.moveaxis(pixels, 0, -1)
        runner.set_option("planar_configuration", 0)
    return bytes(pixels.astype(f"<{pixels.dtype.kind}{runner.bits_allocated // 8}").tobytes())


def _read_frame_shape(frame: bytes, syntax: str) -> tuple[int, int]:
    """Return the rows and columns in the SIZ segment of JPEG 2000, or in a start-of-frame one."""
    if syntax in uid.JPEG2000TransferSyntaxes:
        offset = frame.index(b"\xff\x4f\xff\x51") + 8
        right, bottom, left, top = struct.unpack_from(">4I", frame, offset)
        return bottom - top, right - left
    offset = 2
    while (marker := frame[offset + 1]) not in _FRAME_MARKERS:
        offset += 1 if marker == 0xFF else 2 + int.from_bytes(frame[offset + 2 : offset + 4])
    return struct.unpack_from(">2H", frame, offset + 5)
