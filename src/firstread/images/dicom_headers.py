"""Read DICOM headers without their pixels, and group the files into series."""

import io
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.multival import MultiValue

from firstread.images.files import (
    DAMAGED_IMAGE_ERROR,
    MAX_VOXELS,
    ImageFile,
    Units,
    check_size,
    map_files_cached,
    translate_decoder_errors,
)
from firstread.schema.errors import StateError
from firstread.schema.states import hash_json

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
RESCALE_GROUP = "PixelValueTransformationSequence"

_Numbers = tuple[float, ...]
_PROJECTION_MODALITIES = {"CR", "DX", "MG", "RG", "XA", "RF", "US", "IO", "PX", "XC", "ES", "OP"}
_CONTRAST_KEYWORDS = ("EchoNumbers", "EchoTime", "TemporalPositionIdentifier", "DiffusionBValue")
_SPACING_KEYWORDS = ("PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio")
_LOCALIZER_TYPES = {"LOCALIZER", "SCOUT"}
_SCREENSHOT_TYPES = {"SCREEN SAVE", "CT_SOM5 PROT", "DOSE_INFO"}
# Image Type value 4 of the multi-energy images that are never in HU (PS3.3 C.8.2.1.1.1).
_NON_HU_IMAGE_TYPES = {"EFF_ATOMIC_NUM", "ELECTRON_DENSITY", "MAT_FRACTIONAL"}
_EXPOSURE_KEYWORDS = (
    *("PatientID", "StudyInstanceUID", "IrradiationEventUID", "AcquisitionTime"),
    *("BodyPartExamined", "ViewPosition", "ImageLaterality"),
)
_DEFERRED_VALUE_BYTES = 1024
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MAX_INFLATED_BYTES = MAX_VOXELS // 4


@dataclass(frozen=True, slots=True)
class ConcatenationPart:
    """One file of a multi-frame image that is split into several (PS3.3 C.7.6.16.2.2.4)."""

    concatenation: str
    """A hash of the Concatenation UID."""
    number: int
    """The In-concatenation Number, from 1."""
    total: int | None
    frame_offset: int | None


@dataclass(frozen=True, slots=True)
class Exposure:
    """The hashes that pair a FOR PROCESSING image with its FOR PRESENTATION counterpart."""

    key: str
    """A hash of `_EXPOSURE_KEYWORDS`. It is empty if the file names no study."""
    source_instances: tuple[str, ...]
    is_for_processing: bool


@dataclass(frozen=True, eq=False, slots=True)
class Header:
    """A file's geometry and identity. Identifiers are hashed, so that none is cached."""

    file: ImageFile
    series: str = ""
    error: str | None = None
    instance: str = ""
    study_key: str = ""
    """A hash of the series, study and patient. Some anonymizers give every series one UID."""
    shape: tuple[int, int, int] = (0, 0, 0)
    orientation: _Numbers = ()
    positions: tuple[_Numbers, ...] = ()
    """The position of each frame. It is empty unless all frames have one."""
    spacing: _Numbers = ()
    """The distances between rows and between columns."""
    contrast: tuple[str, ...] = ()
    """The attributes that distinguish the echoes, phases and derived images of one series."""
    acquisition: str = ""
    is_slice: bool = False
    """The file is one slice of a series, and not a record by itself."""
    is_auxiliary: bool = False
    """The file is a localizer, or a screenshot such as a dose report."""
    units: Units = "unknown"
    part: ConcatenationPart | None = None
    exposure: Exposure | None = None
    metadata: tuple[str, str, str] | None = field(default=None, repr=False)
    """The patient id, accession number and series description, for the table's columns."""


# Increase its number with any change to `Header` or `read_header`.
_CACHE_NAMESPACE = "slice 3"
_CACHED_FIELDS = [
    f.name for f in fields(Header) if f.name not in ("file", "metadata", "part", "exposure")
]


def read_headers(files: Sequence[Path]) -> Iterator[Header]:
    """Yield the headers of the images in `files`. A header from the cache has no `metadata`."""
    parsed: dict[Path, Header | None] = {}

    def serialize_header(file: Path) -> str | None:
        header = parsed[file] = read_header(file)
        # Any other file is read for its `metadata` anyway. Without a series UID, the patient id
        # in `study_key` could be found by brute force.
        if not (header and header.is_slice and header.series):
            return None
        return json.dumps({name: getattr(header, name) for name in _CACHED_FIELDS})

    contents = map_files_cached(_CACHE_NAMESPACE, files, serialize_header)
    for file, content in zip(files, contents, strict=True):
        if content and file not in parsed:
            yield Header(file, **{k: _convert_to_tuples(v) for k, v in json.loads(content).items()})
        elif header := parsed.pop(file):
            yield header


def _convert_to_tuples(value: Any) -> Any:
    return tuple(map(_convert_to_tuples, value)) if isinstance(value, list) else value


def read_header(file: ImageFile) -> Header | None:
    """Return None for a non-image object, such as a report, a dose grid or a DICOMDIR."""
    series = ""
    try:
        with translate_decoder_errors(), file.open("rb") as stream:
            dataset = open_dataset(stream)
            # In a file that ends before Rows, the UID may be truncated too.
            series = _hash_attributes(dataset, "SeriesInstanceUID") if "Rows" in dataset else ""
            sop_class = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.SOPClassUID
            if "Image Storage" not in sop_class.name:
                if sop_class.type != "SOP Class" and "SOPInstanceUID" not in dataset:
                    raise StateError(DAMAGED_IMAGE_ERROR)
                if sop_class.type == "SOP Class" or "PixelData" not in dataset:
                    return None
            _check_pixel_data_length(dataset, stream.seek(0, io.SEEK_END))
            return _create_header(file, dataset, series, sop_class)
    except StateError as error:
        return Header(file, series, str(error))


def open_dataset(stream: BinaryIO) -> Any:
    """Return the dataset in `stream`. Large values are deferred, so the stream must stay open."""
    read_preamble(stream, force=True)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
    is_deflated = meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    if is_deflated:
        # pydicom inflates the whole file at once.
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while block := stream.read(2**14):
            if (size := size + len(inflater.decompress(block))) > _MAX_INFLATED_BYTES:
                raise StateError(
                    f"The deflated image exceeds the limit of {_MAX_INFLATED_BYTES:,} bytes."
                    " Export it uncompressed."
                )
    stream.seek(0)
    dataset = pydicom.dcmread(stream, None if is_deflated else _DEFERRED_VALUE_BYTES, force=True)
    if not dataset:
        # pydicom drops every element if compressed pixel data is truncated.
        stream.seek(0)
        dataset = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def get_frame_attributes(dataset: Any, frame: int, group: str) -> Any:
    """Return a frame's functional `group` in an enhanced file, or else `dataset` itself."""
    per_frame = (dataset.get("PerFrameFunctionalGroupsSequence") or ())[frame : frame + 1]
    for groups in (*per_frame, *(dataset.get("SharedFunctionalGroupsSequence") or ())):
        if items := groups.get(group):
            return items[0]
    return dataset


def get_element_values(value: Any) -> list[Any]:
    """Return the non-empty values of an element with any multiplicity."""
    values = value if isinstance(value, MultiValue | list) else [value]
    return [item for item in values if item not in (None, "")]


def parse_numbers(value: Any) -> _Numbers:
    return tuple(map(float, get_element_values(value)))


def get_element_text(dataset: Any, keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip()


def _hash_attributes(dataset: Any, *keywords: str) -> str:
    values = [get_element_text(dataset, keyword) for keyword in keywords]
    return hash_json(values)[:32] if any(values) else ""


def _check_pixel_data_length(dataset: Any, file_size: int) -> None:
    raw = dataset.get_item(next(filter(dataset.__contains__, PIXEL_KEYWORDS)), keep_deferred=True)
    if raw.value is None and raw.length != _UNDEFINED_LENGTH:
        is_complete = raw.length and raw.value_tell + raw.length <= file_size
    else:
        is_complete = raw.length == _UNDEFINED_LENGTH or len(raw.value) == raw.length
    if not is_complete:
        raise StateError(DAMAGED_IMAGE_ERROR)


def _create_header(file: ImageFile, dataset: Any, series: str, sop_class: uid.UID) -> Header:
    frame_count = int(dataset.get("NumberOfFrames") or 1)
    shape = (frame_count, int(dataset.Rows), int(dataset.Columns))
    check_size(*shape)

    def get_text(keyword: str) -> str:
        return get_element_text(dataset, keyword)

    def read_frame_numbers(group: str, keyword: str) -> tuple[_Numbers, ...]:
        frames = (get_frame_attributes(dataset, frame, group) for frame in range(frame_count))
        return tuple(parse_numbers(attributes.get(keyword)) for attributes in frames)

    orientations = read_frame_numbers("PlaneOrientationSequence", "ImageOrientationPatient")
    positions = read_frame_numbers("PlanePositionSequence", "ImagePositionPatient")
    is_projection = dataset.get("Modality") in _PROJECTION_MODALITIES
    is_oriented = not is_projection and all(len(o) == 6 and any(o) for o in orientations)
    is_volume = is_oriented and frame_count > 1
    if is_volume and not np.allclose(orientations, orientations[0], atol=0.01):
        raise StateError("The image has frames in several orientations.")
    is_cine = frame_count > 1 and "PerFrameFunctionalGroupsSequence" not in dataset
    has_positions = is_oriented and not is_cine and all(len(p) == 3 for p in positions)
    measures = get_frame_attributes(dataset, 0, "PixelMeasuresSequence")
    spacings = [parse_numbers(measures.get(keyword)) for keyword in _SPACING_KEYWORDS]
    image_type = list(map(str, get_element_values(dataset.get("ImageType"))))
    if "MOSAIC" in image_type:
        raise StateError("The image is a mosaic of slices. Convert it to NIfTI.")
    is_sectional = has_positions or dataset.get("Modality") in ("CT", "MR", "PT")
    auxiliary_types = _LOCALIZER_TYPES | _SCREENSHOT_TYPES if is_sectional else _LOCALIZER_TYPES
    part, exposure = _read_concatenation_part(dataset), _read_exposure(dataset, sop_class)
    units = {_read_units(dataset, frame, image_type) for frame in range(frame_count)}
    contrast_keywords = (*_CONTRAST_KEYWORDS, "PhotometricInterpretation")
    return Header(
        file,
        series,
        instance=_hash_attributes(dataset, "SOPInstanceUID"),
        study_key=_hash_attributes(dataset, "SeriesInstanceUID", "StudyInstanceUID", "PatientID"),
        shape=shape,
        orientation=orientations[0] if is_oriented else (),
        positions=positions if has_positions else (),
        spacing=next((s for s in spacings if len(s) == 2 and 0 < min(s) <= max(s) < 1e6), (1, 1)),
        contrast=(*image_type[:4], *map(get_text, contrast_keywords)),
        acquisition=get_text("AcquisitionNumber"),
        is_slice=is_sectional and frame_count == 1 and not (part or exposure.is_for_processing),
        is_auxiliary=not auxiliary_types.isdisjoint(image_type),
        # A single frame in other units determines the units of the file.
        units=next(u for u in ("derived-ct", "other", "unknown", "hounsfield") if u in units),
        part=part,
        exposure=exposure,
        metadata=(
            get_text("PatientID"),
            get_text("AccessionNumber"),
            get_text("SeriesDescription"),
        ),
    )


def _read_units(dataset: Any, frame: int, image_type: list[str]) -> Units:
    """Return the units of a frame's rescaled values (PS3.3 C.8.2.1 and C.11.1.1.2)."""
    modality = dataset.get("Modality")
    is_gray = str(dataset.get("PhotometricInterpretation")).startswith("MONOCHROME")
    if modality not in ("CT", "OT", "", None) or not is_gray:
        return "other"
    rescale = get_frame_attributes(dataset, frame, RESCALE_GROUP)
    luts = dataset.get("ModalityLUTSequence")
    declared = luts[0].get("ModalityLUTType") if luts else rescale.get("RescaleType")
    name = str(declared or "").strip().upper()
    has_rescale = any(
        get_element_values(rescale.get(f"Rescale{k}")) for k in ("Slope", "Intercept")
    )
    # Some scanners spell the unit out.
    if name == "HU" or name.startswith("HOUN"):
        return "hounsfield" if luts or has_rescale else "unknown"
    if name not in ("", "US") or _NON_HU_IMAGE_TYPES.intersection(image_type):
        return "derived-ct"
    if modality != "CT":
        return "unknown"
    # An original single-energy CT is in HU by definition, even if it declares US (unspecified).
    is_multienergy = dataset.get("MultienergyCTAcquisition") == "YES"
    if name == "US" and (is_multienergy or image_type[:1] != ["ORIGINAL"]):
        return "derived-ct"
    return "hounsfield" if has_rescale else "unknown"


def _read_concatenation_part(dataset: Any) -> ConcatenationPart | None:
    if not (concatenation := _hash_attributes(dataset, "ConcatenationUID")):
        return None
    return ConcatenationPart(
        concatenation,
        int(dataset.InConcatenationNumber),
        dataset.get("InConcatenationTotalNumber"),
        dataset.get("ConcatenationFrameOffsetNumber"),
    )


def _read_exposure(dataset: Any, sop_class: uid.UID) -> Exposure:
    derivation = get_frame_attributes(dataset, 0, "DerivationImageSequence")
    sources = derivation.get("SourceImageSequence") or ()
    intent = get_element_text(dataset, "PresentationIntentType").upper()
    return Exposure(
        _hash_attributes(dataset, *_EXPOSURE_KEYWORDS) if dataset.get("StudyInstanceUID") else "",
        tuple(filter(None, (_hash_attributes(s, "ReferencedSOPInstanceUID") for s in sources))),
        is_for_processing=intent == "FOR PROCESSING" or "For Processing" in sop_class.name,
    )


# Grouping files into records


def drop_unprocessed_duplicates(headers: Sequence[Header]) -> list[Header]:
    """Remove each FOR PROCESSING image whose FOR PRESENTATION counterpart is in `headers`.

    A counterpart names its source image, or has the same exposure key. Each counterpart accounts
    for one image, so an exposure that was exported only unprocessed stays, and fails when read.
    """
    exposures = [(header, header.exposure) for header in headers if header.exposure]
    unprocessed = [(h, exposure) for h, exposure in exposures if exposure.is_for_processing]
    instances = {header.instance for header, _ in unprocessed}
    presented = [e for header, e in exposures if not (e.is_for_processing or header.is_slice)]
    paired = {source for exposure in presented for source in exposure.source_instances}
    unpaired_counts = Counter(
        e.key for e in presented if e.key and instances.isdisjoint(e.source_instances)
    )
    for header, exposure in unprocessed:
        if header.instance and header.instance not in paired and unpaired_counts[exposure.key]:
            unpaired_counts[exposure.key] -= 1
            paired.add(header.instance)
    dropped = {header for header, _ in unprocessed if header.instance in paired}
    return [header for header in headers if header not in dropped]


def group_series(headers: Iterable[Header]) -> list[list[Header]]:
    """Group slices by series and kind, and the parts of a concatenation by its UID.

    A radiograph or any other multi-frame file is a record by itself.
    """
    records: list[list[Header]] = []
    series: dict[tuple[object, str], list[Header]] = defaultdict(list)
    concatenations: dict[tuple[str, str], dict[object, Header]] = defaultdict(dict)
    damaged = []
    for header in headers:
        if header.error:
            damaged.append(header)
        elif part := header.part:
            # A part that was exported twice counts once.
            key = (part.number, header.instance or header.file)
            concatenations[part.concatenation, header.study_key].setdefault(key, header)
        elif header.is_slice:
            series[header.series or _get_directory(header), header.study_key].append(header)
        else:
            records.append([header])
    stacks = [stack for slices in series.values() for stack in _split_series(slices)]
    stacks += [list(parts.values()) for parts in concatenations.values()]
    stacks_by_location = defaultdict(list)
    for stack in stacks:
        for location in {stack[0].series, *map(_get_directory, stack)}:
            stacks_by_location[location].append(stack)
    for header in damaged:
        # A missing first or last slice leaves no gap, so a damaged file fails each series that
        # it may belong to.
        candidates = stacks_by_location[header.series or _get_directory(header)]
        affected = [s for s in candidates if header.series or len(candidates) == 1 < len(s)]
        for stack in affected:
            stack.append(header)
        if not affected:
            records.append([header])
    return records + stacks


def _get_directory(header: Header) -> Path | None:
    return header.file.parent if isinstance(header.file, Path) else None


def _split_series(slices: list[Header]) -> Iterator[list[Header]]:
    """Yield the stacks of one series that differ in geometry, contrast, units or acquisition."""
    stacks_by_kind: dict[object, list[list[Header]]] = defaultdict(list)
    # A file that was exported twice is one slice.
    distinct = {
        ((h.positions and h.instance) or h.file, h.positions, h.contrast, h.acquisition, h.units): h
        for h in reversed(slices)
    }
    for header in reversed(distinct.values()):
        spacing = tuple(round(length, 3) for length in header.spacing)
        kind = (header.shape, spacing, header.contrast, header.units, len(header.positions))
        stack = next((s for s in stacks_by_kind[kind] if is_parallel(s[0], header)), None)
        if stack is None:
            stacks_by_kind[kind].append(stack := [])
        stack.append(header)
    for stack in (stack for stacks in stacks_by_kind.values() for stack in stacks):
        # Some scanners number each rotation, so acquisitions are separate only if they overlap.
        acquisitions = defaultdict(list)
        for header in stack:
            acquisitions[header.acquisition].append(header)
        positions = [{header.positions for header in group} for group in acquisitions.values()]
        overlaps = len(positions) > 1 and len(positions[0]) > 1 and set.intersection(*positions)
        yield from acquisitions.values() if overlaps else [stack]


def is_parallel(first: Header, second: Header) -> bool:
    pairs = zip(first.orientation, second.orientation, strict=False)
    return all(abs(a - b) < 0.01 for a, b in pairs)
