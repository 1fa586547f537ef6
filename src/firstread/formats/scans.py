"""Build tables whose records are scans, from a directory or from a column of paths."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

from firstread.formats.table import Row, Table, format_cell
from firstread.images.files import IMAGE_SUFFIXES
from firstread.images.scans import ScanEntry, find_scans, open_scan
from firstread.schema.errors import InputError, StateError
from firstread.schema.states import Scan

PATH_COLUMN_NAMES = frozenset(
    {"file", "filename", "filepath", "path", "image", "imagepath", "folder"}
)
IMAGE_TASK_MESSAGE = "This task reads images"
TEXT_TASK_MESSAGE = "this task reads text. Choose a task that has `images:`."

_METADATA_COLUMNS = ("patient", "accession", "series_description")
_SAMPLE_ROW_COUNT = 50


def read_image_directory(directory: Path) -> Table:
    scans, skipped_count = find_scans(directory)
    if not scans:
        raise InputError(
            f"{IMAGE_TASK_MESSAGE}, and {directory} contains none in PNG, JPEG, DICOM or NIfTI."
        )
    return _create_table(directory.resolve().name, scans, skipped_count)


def read_image_file(path: Path) -> Table:
    return _create_table(path.name, {path.name: ScanEntry([path])}, 0)


def bind_path_column(table: Table, column_names: Sequence[str], base_directory: Path) -> Table:
    """Return `table` with the scans at the paths in one column, relative to `base_directory`.

    `column_names` is the value of --text. If it is empty, the column is detected.
    """
    if len(column_names) > 1:
        raise InputError(f"{IMAGE_TASK_MESSAGE}, so --text must name only the column of paths.")
    candidates = list(map(table.require_column, column_names)) or table.columns
    column = _select_path_column(table, candidates, base_directory)

    def get_scan(row: Row) -> Scan:
        if not (text := format_cell(row.cells.get(column))):
            raise StateError("The record names no image.")
        path = _resolve_path(base_directory, text)
        # The cell may contain anything, even a report, so it is not quoted.
        if not os.path.exists(path) or not text.strip("/\\"):
            raise StateError(f"There is no file at the path in row {row.number}.")
        return open_scan(path)

    return replace(table, text_columns=[column], get_scan=get_scan)


def has_image_paths(table: Table, column: str) -> bool:
    cells = _get_cell_texts(islice(table.read_rows(), _SAMPLE_ROW_COUNT), column)
    return _is_image_name(next(cells, "")) and all(map(_is_image_name, cells))


def _create_table(name: str, scans: Mapping[str, ScanEntry], skipped_count: int) -> Table:
    def read_rows() -> Iterator[Row]:
        for number, (path, scan) in enumerate(scans.items(), start=1):
            cells = {"id": path, "file": path, "folder": str(PurePosixPath(path).parent)}
            yield Row(number, cells | dict(zip(_METADATA_COLUMNS, scan.metadata, strict=True)))

    return Table(
        name,
        ["id", "file", "folder", *_METADATA_COLUMNS],
        read_rows,
        "id",
        ["file"],
        kind="image files",
        skipped_count=skipped_count,
        get_scan=lambda row: scans[row.cells["id"]].create_scan(),
    )


def _select_path_column(table: Table, columns: Sequence[str], base_directory: Path) -> str:
    rows = list(islice(table.read_rows(), _SAMPLE_ROW_COUNT))
    cells = {column: list(_get_cell_texts(rows, column)) for column in columns}
    paths = {
        column: {_resolve_path(base_directory, cell) for cell in cells[column]} - {base_directory}
        for column in cells
    }
    existing = {column: set(filter(os.path.exists, paths[column])) for column in cells}
    # A patient id or a label is often the name of a parent directory of the images.
    parents = {parent for c in cells if existing[c] for path in paths[c] for parent in path.parents}
    matches = [column for column in cells if not existing[column] <= parents]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"{table.name} has paths in {' and '.join(matches)}. Name one with --text."
        )
    if unresolved := [column for column in cells if any(map(_is_image_name, cells[column]))]:
        if len(columns) == 1:
            return unresolved[0]
        raise InputError(
            f"The images in column '{unresolved[0]}' of {table.name} do not exist."
            f" Relative paths start at {base_directory.absolute()}."
        )
    raise InputError(
        f"{IMAGE_TASK_MESSAGE}, and {table.name} gives no paths to any."
        f" Name their column with --text. {table.describe_columns()}"
    )


def _get_cell_texts(rows: Iterable[Row], column: str) -> Iterator[str]:
    return (text for row in rows if (text := format_cell(row.cells.get(column))))


def _is_image_name(text: str) -> bool:
    return text.lower().endswith(IMAGE_SUFFIXES) and "\n" not in text and ". " not in text


def _resolve_path(base_directory: Path, text: str) -> Path:
    """Accept backslashes too, so that a table from Windows works on any system."""
    return base_directory / text.replace("\\", "/")
