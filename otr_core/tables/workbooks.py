"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from otr_core.basics import limits
from otr_core.basics.errors import InputError
from otr_core.columns.cells import cell_text, quoted
from otr_core.columns.tidy import conventions
from otr_core.tables.layout import EMPTY, TOP_ROWS, Grid, find_header, stripped

CHUNK_BYTES = 1 << 22
# A cell's address, in the cells that hold something: formatting alone takes no memory.
ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,8})(\d{1,18})["'][^<>]*(?<!/)>""")
SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<v>(\d{1,18})<""")

Rows = list[list[Any]]


def list_sheets(data: bytes) -> list[str]:
    return _open(data)[1]


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    """The named sheet, or else the first that holds a table."""
    workbook, names = _open(data)
    if sheet is not None and sheet not in names:
        raise InputError(
            f"The workbook has no sheet {quoted(sheet)}. "
            f"Its sheets are {', '.join(map(quoted, names))}."
        )
    chosen = None
    for name in names if sheet is None else [sheet]:
        found = workbook.get_sheet_by_name(name, load_merged_cells=True)
        if found.height > 1 and found.width > 1:  # unlike a cover sheet or a page of notes
            chosen = found
            break
        if found.height and chosen is None:
            chosen = found
    if chosen is None:
        raise InputError(EMPTY if sheet is None else f"The sheet {quoted(sheet)} is empty.")
    rows = _rows(chosen)

    top: dict[int, list[str]] = {}
    for number, row in enumerate(rows):
        if any(cells := stripped([cell_text(cell) for cell in row])):
            top[number] = cells
        if len(top) == TOP_ROWS:
            break
    header = list(top)[find_header(list(top.values()))]
    body = list(zip(*rows[header + 1 :], strict=True))
    # Only text cells can show a convention. Numbers then follow it, to be read back unchanged.
    texts = [cell for column in body for cell in column[:TOP_ROWS] if isinstance(cell, str)]
    origin = conventions([pa.chunked_array([texts], pa.string())], delimiter="")
    if len(names) > 1:
        origin = structs.replace(origin, sheet=chosen.name)
    columns = [_column(column, origin.decimal_mark == ",") for column in body]
    return Grid(top[header], columns, np.arange(header + 1, len(rows)), origin)


def _column(cells: tuple[object, ...], decimal_comma: bool) -> pa.ChunkedArray:
    if decimal_comma:
        cells = tuple(
            cell_text(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in cells
        )
    return pa.chunked_array([[cell_text(cell) or None for cell in cells]], pa.string())


def _rows(sheet: CalamineSheet) -> Rows:
    """A cell that is merged down a column holds for each of its rows."""
    rows: Rows = sheet.to_python(skip_empty_area=False)
    filled = 0
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
        if column == right < len(rows[0]):
            below = rows[top + 1 : bottom + 1]
            if (filled := filled + len(below)) > len(rows) * len(rows[0]):
                raise ValueError("merged cells overlap")
            for row in below:
                row[column] = rows[top][column]
    return rows


def _open(data: bytes) -> tuple[CalamineWorkbook, list[str]]:
    _check_size(data)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    return workbook, [sheet.name for sheet in sheets]


def _check_size(data: bytes) -> None:
    """Measure first, because the library ends the process when it cannot have enough memory.

    A sheet takes memory up to its farthest cell, even if that is its only one, and a text that is
    stored once takes it in every cell that shows it.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if "xl/workbook.xml" not in names:
            raise InputError(
                "The file is a zip archive but not an Excel workbook. Unpack it, or save it as "
                ".xlsx or CSV."
            )
        limits.check_bytes(sum(part.file_size for part in archive.infolist()))
        texts = b"".join(archive.read(n) for n in names if n.lower() == "xl/sharedstrings.xml")
        lengths = np.array([*map(len, texts.split(b"<si")[1:]), 0])
        for name in names:
            rows = columns = size = 0
            for chunk in _chunks(archive, name):
                if found := ADDRESS.findall(chunk):
                    letters, numbers = map(set, zip(*found, strict=True))
                    rows = max(rows, *map(int, numbers))
                    columns = max(columns, *map(_column_number, letters))
                    limits.check_sheet(rows, columns)
                shown = np.array(SHARED_TEXT.findall(chunk)).astype(np.int64)
                limits.check_bytes(size := size + int(lengths.take(shown, mode="clip").sum()))


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """They overlap, so that no cell is cut in two."""
    tail = b""
    with archive.open(name) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield tail + chunk
            tail = chunk[-200:]


def _column_number(letters: bytes) -> int:
    places = enumerate(reversed(letters.upper()))
    return sum((letter - ord("A") + 1) * 26**place for place, letter in places)
