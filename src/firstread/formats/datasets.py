"""Read a local copy of a public dataset in its publisher's layout.

A dataset is recognized by its columns or its file names. Its adapter adds an id, the text or image
columns, and a label column for each question of the corresponding built-in task.
"""

import ast
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from firstread.formats.parsers import read_csv
from firstread.formats.scans import bind_path_column, read_image_directory
from firstread.formats.table import InputOptions, Row, Table, format_cell
from firstread.images.scans import create_scan
from firstread.schema.errors import InputError, StateError
from firstread.schema.states import Scan

_Cells = Mapping[str, Any]

_MAIN_FILE_GLOBS = (
    "device.txt",
    "PADCHEST_chest_x_ray_images_labels*.csv",
    "dataset/radiology_text_reports/*_reports.csv",
    "radiology_text_reports/*_reports.csv",
)


def find_dataset_file(directory: Path) -> Path | None:
    """Return the file that contains the reports, if `directory` is a dataset's."""
    files = sorted(file for pattern in _MAIN_FILE_GLOBS for file in directory.glob(pattern))
    return _get_only_part(directory, files)


def apply_report_layout(path: Path, table: Table, options: InputOptions) -> Table:
    """Adapt `table` if it has the columns of a dataset of reports."""
    columns = set(table.columns)
    if columns >= {"VolumeName", "Findings_EN", "Impressions_EN"}:
        return _adapt_ct_rate(path, table, options.encoding)
    if columns >= {"ReportID", "Report", "Labels", "MethodLabel"}:
        return _adapt_padchest(table)
    if columns >= {"PrimaryDI", "brandName", "deviceDescription"}:
        return _adapt_gudid(path, table, options.encoding)
    return table


def apply_image_layout(path: Path, table: Table) -> Table:
    """Adapt `table` if it has the columns of a dataset of images."""
    columns = set(table.columns)
    if columns >= _RANZCR_COLUMNS:
        return _adapt_ranzcr(path, table)
    if columns >= {"bids_name", "score"}:
        return _adapt_mr_art(path, table)
    return table


def read_image_dataset(directory: Path) -> Table:
    """Return a dataset's images with their labels, or else all images in `directory`."""
    if split_directory := _find_ct_rate_split(directory.absolute()):
        return _read_ct_rate_volumes(split_directory)
    for path in (directory / "train.csv", directory / "derivatives/scores.tsv"):
        table = None
        # Any directory may contain an unrelated file of that name.
        with suppress(InputError):
            table = read_csv(path, InputOptions()) if path.is_file() else None
        if table and (adapted := apply_image_layout(path, table)) is not table:
            return adapted
    return _adapt_brats(read_image_directory(directory))


def _get_only_part(directory: Path, parts: Sequence[Path]) -> Path | None:
    if len(parts) > 1:
        raise InputError(f"{directory} has several parts. Name one: {', '.join(map(str, parts))}.")
    return parts[0] if parts else None


def _convert_rows(
    table: Table,
    convert_cells: Callable[[_Cells], _Cells],
    added_columns: Iterable[str],
    id_column: str,
    text_columns: Sequence[str] = (),
    *,
    kind: str = "table",
    drops_repeated_ids: bool = False,
) -> Table:
    def read_rows() -> Iterator[Row]:
        seen_ids = set()
        for row in table.read_rows():
            cells = convert_cells(row.cells)
            if (row_id := cells.get(id_column)) not in seen_ids:
                if row_id and drops_repeated_ids:
                    seen_ids.add(row_id)
                yield Row(row.number, cells, row.error)

    columns = list(dict.fromkeys([*table.columns, *added_columns]))
    return Table(table.name, columns, read_rows, id_column, text_columns, kind)


# CT-RATE has reports, labels and metadata in separate files, with a row for each reconstruction.

_CT_RATE_SPLITS = {"train": "train", "valid": "validation"}
"""Each split's name in the volumes and labels, and its name in the reports and metadata."""
_CT_RATE_SECTIONS = {"Findings": "Findings_EN", "Impression": "Impressions_EN"}


def _adapt_ct_rate(path: Path, table: Table, encoding: str | None) -> Table:
    labels: Mapping[str, _Cells] = {}
    for split, name in _CT_RATE_SPLITS.items():
        if path.name == f"{name}_reports.csv":
            labels = _read_ct_rate_labels(path.absolute().parent.parent, split, encoding)

    def convert_cells(cells: _Cells) -> _Cells:
        # valid_53_a_1.nii.gz is split, patient, scan and reconstruction.
        parts = (volume := cells.get("VolumeName", "")).split("_")
        ids = {"scan": "_".join(parts[:3]), "patient": "_".join(parts[:2])}
        texts = {name: cells.get(column, "") for name, column in _CT_RATE_SECTIONS.items()}
        return {**cells, **labels.get(volume, {}), **ids, **texts}

    columns = [*next(iter(labels.values()), ()), "scan", "patient", *_CT_RATE_SECTIONS]
    return _convert_rows(
        table, convert_cells, columns, "scan", list(_CT_RATE_SECTIONS), drops_repeated_ids=True
    )


def _find_ct_rate_split(directory: Path) -> Path | None:
    """Return the directory of one split's volumes, given that directory or the dataset's."""
    if any(_find_volumes(directory)):
        return directory
    root = directory / "dataset" if (directory / "dataset").is_dir() else directory
    latest_releases = (
        next((d for d in (root / f"{split}_fixed", root / split) if any(_find_volumes(d))), None)
        for split in _CT_RATE_SPLITS
    )
    return _get_only_part(directory, list(filter(None, latest_releases)))


def _find_volumes(directory: Path) -> Iterable[Path]:
    split = directory.name.removesuffix("_fixed")
    pattern = f"{split}_*/{split}_*_*/{split}_*_*_*.nii.gz"
    return directory.glob(pattern) if split in _CT_RATE_SPLITS else ()


def _read_ct_rate_volumes(directory: Path) -> Table:
    """Return a row for each volume that is present, since few copies have them all."""
    split, paths = directory.name.removesuffix("_fixed"), sorted(_find_volumes(directory))
    labels = _read_ct_rate_labels(directory.parent, split)
    # The first release has its rescale and spacing in a table, and not in the volumes' headers.
    metadata_path = directory.parent / "metadata" / f"{_CT_RATE_SPLITS[split]}_metadata.csv"
    metadata = _read_rows_by_volume(metadata_path) if directory.name == split else None
    if metadata == {}:
        raise InputError(f"CT-RATE's '{split}' volumes need {metadata_path} for their rescale.")

    def read_rows() -> Iterator[Row]:
        for number, path in enumerate(paths, start=1):
            ids = {"VolumeName": path.name, "file": path.relative_to(directory).as_posix()}
            ids |= {"scan": path.parent.name, "patient": path.parent.parent.name}
            yield Row(number, {**labels.get(path.name, {}), **ids})

    def get_scan(row: Row) -> Scan:
        path = directory / row.cells["file"]
        if metadata is None:
            return create_scan([path])
        try:
            cells = metadata[path.name]
            slope, intercept = float(cells["RescaleSlope"]), float(cells["RescaleIntercept"])
            x, y = map(float, cells["XYSpacing"].strip("[]").split(","))
            z = abs(float(cells["ZSpacing"]))
            if not math.isfinite(slope + intercept + x + y + z) or min(slope, x, y, z) <= 0:
                raise ValueError
        except (KeyError, ValueError):
            message = f"{metadata_path.name} gives no rescale or spacing for this volume."
            raise StateError(message) from None
        return create_scan([path], (slope, intercept), (x, y, z))

    label_columns = next(iter(labels.values()), ())
    columns = list(dict.fromkeys(["VolumeName", "file", "scan", "patient", *label_columns]))
    table = Table(directory.name, columns, read_rows, "VolumeName", ["file"], "CT-RATE")
    return replace(table, get_scan=get_scan)


def _read_ct_rate_labels(root: Path, split: str, encoding: str | None = None) -> dict[str, _Cells]:
    path = root / "multi_abnormality_labels" / f"{split}_predicted_labels.csv"
    return _read_rows_by_volume(path, encoding)


def _read_rows_by_volume(path: Path, encoding: str | None = None) -> dict[str, _Cells]:
    if not path.is_file():
        return {}
    table = read_csv(path, InputOptions(text_columns=["VolumeName"], encoding=encoding))
    column = table.require_column("VolumeName")
    return {row.cells[column]: row.cells for row in table.read_rows() if not row.error}


# PadChest has a row for each image, with the report's findings as a list of names. The names form
# a tree and a row lists only leaves, so the pattern of a finding includes its descendants.

_PADCHEST_FINDINGS = {
    "cardiomegaly": "cardiomegaly",
    "pleural_effusion": "(loculated )?(pleural|fissural) effusion|hydropneumothorax|empyema"
    "|hemothorax",
    "atelectasis": ".*atelectasis.*",
    "lung_opacity": "infiltrates|alveolar pattern|consolidation|air bronchogram|increased density"
    "|ground glass pattern|(reticular |reticulonodular )?interstitial pattern|miliary opacities",
    "consolidation": "consolidation|air bronchogram",
    "pneumonia": "(atypical )?pneumonia",
    "pulmonary_edema": "pulmonary edema",
    "vascular_congestion": "hilar congestion|(central )?vascular redistribution"
    "|pulmonary venous hypertension",
    "pneumothorax": "(hydro)?pneumothorax",
    "lung_nodule": "nodule|multiple nodules",
    "granuloma": "(calcified )?granuloma",
    "emphysema": "emphysema|copd signs",
    "scarring": "fibrotic band|pulmonary fibrosis",
    "interstitial_pattern": "(reticular |reticulonodular )?interstitial pattern|miliary opacities"
    "|ground glass pattern|kerley lines",
    "aortic_tortuosity": "((ascendent|descendent) )?aortic elongation|supra aortic elongation"
    "|aortic button enlargement",
    "aortic_atherosclerosis": "aortic atheromatosis",
    "hiatal_hernia": "hiatal hernia",
    "scoliosis": "scoliosis",
    "fracture": ".*fracture",
    "medical_device": ".*(pacemaker|catheter|tube|prosthesis|heart valve).*|dai|electrical device"
    "|(single|dual) chamber device|osteosynthesis material|suture material|sternotomy",
}
_PADCHEST_PATTERNS = {name: re.compile(pattern) for name, pattern in _PADCHEST_FINDINGS.items()}
_PADCHEST_UNINFORMATIVE_LABELS = {"unchanged", "exclude", "suboptimal study", ""}


def _adapt_padchest(table: Table) -> Table:
    def convert_cells(cells: _Cells) -> _Cells:
        try:
            names = {name.strip().casefold() for name in ast.literal_eval(cells.get("Labels", ""))}
        except (ValueError, SyntaxError, TypeError, AttributeError):
            names = set()
        if names <= _PADCHEST_UNINFORMATIVE_LABELS:
            return cells  # The findings are unknown, which differs from absent.
        patterns = _PADCHEST_PATTERNS.items()
        return {**cells, **{name: int(any(map(p.fullmatch, names))) for name, p in patterns}}

    return _convert_rows(
        table, convert_cells, _PADCHEST_FINDINGS, "ReportID", ["Report"], drops_repeated_ids=True
    )


# GUDID is the FDA's device registry: the delimited release, or a table with its column names.

# The model reads only these columns, and so never the safety status that it is asked for.
_GUDID_TEXTS = {"Brand": "brandName", "Type": "productCodeName", "Description": "deviceDescription"}


def _adapt_gudid(path: Path, table: Table, encoding: str | None) -> Table:
    product_types: dict[str, list[str]] = {}
    if path.name == "device.txt":
        # The release quotes nothing, and its descriptions contain inch marks.
        options = InputOptions(text_columns=["PrimaryDI"], encoding=encoding)
        table = read_csv(path, options, is_quoted=False)
        if (codes_path := path.with_name("productCodes.txt")).is_file():
            for row in read_csv(codes_path, options, is_quoted=False).read_rows():
                names = product_types.setdefault(row.cells["PrimaryDI"], [])
                names.append(row.cells.get("productCodeName", ""))

    def convert_cells(cells: _Cells) -> _Cells:
        names = product_types.get(cells.get("PrimaryDI", ""))
        cells = {"productCodeName": names and " | ".join(names), **cells}
        status = cells.get("MRISafetyStatus") or ""
        texts = {name: cells.get(column) for name, column in _GUDID_TEXTS.items()}
        safety = "" if status.startswith("Labeling does not contain") else status
        return {"safety": safety, **cells, **texts}

    return _convert_rows(
        table, convert_cells, [*_GUDID_TEXTS, "safety"], "PrimaryDI", [*_GUDID_TEXTS]
    )


# RANZCR CLiP has a 0/1 column for each device and position, and a directory of radiographs.

# The worst position comes first, since a patient with two lines may have two positions.
_RANZCR_POSITIONS = {
    "ett": ("Abnormal", "Borderline", "Normal"),
    "ngt": ("Abnormal", "Borderline", "Incompletely Imaged", "Normal"),
    "cvc": ("Abnormal", "Borderline", "Normal"),
}
_RANZCR_ALIASES = {"swan_ganz": "Swan Ganz Catheter Present", "patient": "PatientID"}
_RANZCR_COLUMNS = {"StudyInstanceUID", *_RANZCR_ALIASES.values()}
_RANZCR_COLUMNS |= {f"ETT - {position}" for position in _RANZCR_POSITIONS["ett"]}


def _adapt_ranzcr(path: Path, table: Table) -> Table:
    def convert_cells(cells: _Cells) -> _Cells:
        added = {name: format_cell(cells.get(column)) for name, column in _RANZCR_ALIASES.items()}
        for device, positions in _RANZCR_POSITIONS.items():
            flags = [format_cell(cells.get(f"{device.upper()} - {p}")) for p in positions]
            position = positions[flags.index("1")].lower() if "1" in flags else "absent"
            # A blank flag leaves the device unlabelled, which differs from absent.
            added[device] = position if set(flags) <= {"0", "1"} else ""
        return {**added, "image": f"train/{cells.get('StudyInstanceUID')}.jpg", **cells}

    columns = [*_RANZCR_POSITIONS, *_RANZCR_ALIASES, "image"]
    table = _convert_rows(table, convert_cells, columns, "StudyInstanceUID", kind="RANZCR CLiP")
    return bind_path_column(table, ["image"], path.parent)


# MR-ART is a BIDS directory, with a score of 1 to 3 for the motion in each scan.

_MR_ART_LEVELS = {"1": "0", "2": "1", "3": "2", "": "", "n/a": ""}


def _adapt_mr_art(path: Path, table: Table) -> Table:
    def convert_cells(cells: _Cells) -> _Cells:
        name, score = format_cell(cells.get("bids_name")), format_cell(cells.get("score"))
        subject, motion = name.partition("_")[0], _MR_ART_LEVELS.get(score, f"score {score}")
        image = f"{subject}/anat/{name}.nii.gz"
        return {"motion": motion, "patient": subject, "image": image, **cells}

    columns, directory = ["motion", "patient", "image"], path.absolute().parent
    table = _convert_rows(table, convert_cells, columns, "bids_name", kind="MR-ART")
    root = directory.parent if directory.name == "derivatives" else directory
    return bind_path_column(table, ["image"], root)


# BraTS has a directory for each case, in which a file's name ends in its sequence.

_BRATS_SEQUENCES = {"t1": "T1", "t1ce": "T1c", "t2": "T2", "flair": "FLAIR"}
_BRATS_SEQUENCES |= {"t1n": "T1", "t1c": "T1c", "t2w": "T2", "t2f": "FLAIR"}
# BraTS2021_00000_t1ce.nii.gz, and from 2023 BraTS-GLI-00000-000-t1c.nii.gz, whose 000 is a visit.
_BRATS_FILE_PATTERN = re.compile(
    r"(?:.*/)?(?P<patient>BraTS\d+_(?:[A-Za-z]+_)?\d+|BraTS-[A-Z]+-\d+)(?:-\d+)?"
    rf"[_-](?P<suffix>seg|{'|'.join(_BRATS_SEQUENCES)})\.nii(?:\.gz)?"
)


def _adapt_brats(table: Table) -> Table:
    """Add each file's sequence, and skip the masks, if all files in `table` are BraTS files."""
    rows, skipped_count = [], table.skipped_count
    for row in table.read_rows():
        if not (match := _BRATS_FILE_PATTERN.fullmatch(row.cells["file"])):
            return table
        if match["suffix"] == "seg":
            skipped_count += 1
        else:
            added = {"sequence": _BRATS_SEQUENCES[match["suffix"]], "patient": match["patient"]}
            rows.append(replace(row, cells={**row.cells, **added}))
    table = replace(table, columns=[*table.columns, "sequence"], read_rows=lambda: iter(rows))
    return replace(table, kind="BraTS", skipped_count=skipped_count)
