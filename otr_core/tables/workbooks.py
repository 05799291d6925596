"""Excel workbooks."""

import io
import re
import zipfile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from otr_core.basics import limits
from otr_core.basics.errors import InputError
from otr_core.columns.cells import cell_text, quoted
from otr_core.tables.layout import EMPTY, TOP_ROWS, Grid, find_header, stripped

CHUNK_BYTES = 1 << 22
# A cell's address, in the cells that hold something: formatting alone takes no memory.
ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)["'][^>]*(?<!/)>""")


def _check_size(data: bytes) -> None:
    """Measure every part as it unpacks. A sheet takes memory up to its farthest cell, even if
    that is its only one, and the library ends the process when it cannot have as much."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "The file is a zip archive but not an Excel workbook. Unpack it, or save it as "
                ".xlsx or CSV."
            )
        limits.check_bytes(sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            rows = columns = 0
            with archive.open(part) as stream:
                tail = b""
                while chunk := stream.read(CHUNK_BYTES):
                    if found := ADDRESS.findall(tail + chunk):
                        letters = max({name.upper().rjust(8) for name, _ in found}).strip()
                        rows = max(rows, *(int(row[:18]) for row in {row for _, row in found}))
                        columns = max(columns, _column_number(letters[:8]))
                        limits.check_sheet(rows, columns)
                    tail = chunk[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _open(data: bytes) -> tuple[CalamineWorkbook, list[str]]:
    _check_size(data)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    return workbook, [sheet.name for sheet in sheets]


def list_sheets(data: bytes) -> list[str]:
    return _open(data)[1]


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    """The named sheet, or else the first that holds anything."""
    workbook, names = _open(data)
    if sheet is not None and sheet not in names:
        raise InputError(
            f"The workbook has no sheet {quoted(sheet)}. "
            f"Its sheets are {', '.join(map(quoted, names))}."
        )
    for name in names if sheet is None else [sheet]:
        if rows := workbook.get_sheet_by_name(name).to_python(skip_empty_area=False):
            break
    else:
        raise InputError(EMPTY if sheet is None else f"The sheet {quoted(sheet)} is empty.")

    top: dict[int, list[str]] = {}
    for number, row in enumerate(rows):
        if any(cells := stripped([cell_text(cell) for cell in row])):
            top[number] = cells
        if len(top) == TOP_ROWS:
            break
    header = list(top)[find_header(list(top.values()))]
    columns = [_column(cells) for cells in zip(*rows[header + 1 :], strict=True)]
    return Grid(top[header], columns, np.arange(header + 1, len(rows)))


def _column(cells: tuple[object, ...]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array([cell_text(cell) or None for cell in cells], pa.string())])
