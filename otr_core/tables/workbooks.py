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
from otr_core.columns.cells import UNCALCULATED, cell_text, quoted
from otr_core.columns.origin import ReaderNote
from otr_core.columns.tidy import conventions
from otr_core.tables.headers import EMPTY, MOST_HEADER_ROWS, TOP_ROWS, Row, find_header, stripped
from otr_core.tables.layout import Grid
from otr_core.tables.markup import Markup, column_number, read_markup
from otr_core.tables.sheets import Outline, is_preface, may_be_a_preface

VISIBLE = SheetVisibleEnum.Visible
CHUNK_BYTES = 1 << 22
# A cell's address, in the cells that hold something: formatting alone takes no memory.
ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,8})(\d{1,18})["'][^<>]*(?<!/)>""")
SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<v>(\d{1,18})<""")

Rows = list[list[Any]]


class Percent(float):
    """A share in hundredths, as its cell shows it."""


def list_sheets(data: bytes) -> list[str]:
    return _open(data)[1]


def read_workbook(data: bytes, sheet: str | None, header_row: int | None) -> Grid:
    """The named sheet, or else the first that holds a table of people."""
    workbook, names = _open(data)
    if sheet is not None and sheet not in names:
        raise InputError(
            f"The workbook has no sheet {quoted(sheet)}. "
            f"Its sheets are {', '.join(map(quoted, names))}."
        )
    chosen, passed_over = _choose(workbook, names if sheet is None else [sheet])
    if chosen is None:
        raise InputError(EMPTY if sheet is None else f"The sheet {quoted(sheet)} is empty.")
    markup = read_markup(data, chosen.name)
    rows = _rows(chosen, markup)
    header = find_header(_top(rows, (header_row or 0) - MOST_HEADER_ROWS), header_row)
    start = header.rows[-1] + 1
    body = list(zip(*rows[start:], strict=True))
    # Only text cells can show a convention. Numbers then follow it, to be read back unchanged.
    texts = [cell for column in body for cell in column[:TOP_ROWS] if isinstance(cell, str)]
    origin = structs.replace(
        conventions([pa.chunked_array([texts], pa.string())], delimiter=""),
        sheet=chosen.name if len(names) > 1 else None,
        hidden_rows=tuple(row + 1 for row in markup.hidden_rows),
        dates_from_1904=markup.from_1904,
        notes=(ReaderNote("sheet_chosen"),) if passed_over else (),
    )
    columns = [_column(column, ".") for column in body]
    respelled = dict(enumerate(columns)) if origin.decimal_mark == "," else {}
    if respelled:
        columns = [_column(column, ",") for column in body]
    percent = {column for row, column in markup.percent if row >= start}
    return Grid(
        header, columns, np.arange(start, len(rows)), origin, percent=percent, respelled=respelled
    )


def _choose(workbook: CalamineWorkbook, names: list[str]) -> tuple[CalamineSheet | None, bool]:
    """The sheet to read, and whether an earlier table was passed over for it."""
    visible = {each.name for each in workbook.sheets_metadata if each.visible == VISIBLE}
    chosen, outline, passed_over = None, None, False
    for name in names:
        if outline is not None and not (name in visible and may_be_a_preface(outline)):
            break
        found = workbook.get_sheet_by_name(name, load_merged_cells=True)
        is_table = found.height > 1 and found.width > 1  # unlike a cover sheet or a page of notes
        if is_table and (top := _top(found.to_python(nrows=10 * TOP_ROWS))):
            later = Outline(name, found.height, top)
            if outline is None or is_preface(outline, later):
                chosen, outline, passed_over = found, later, outline is not None
        elif found.height and chosen is None:
            chosen = found
    return chosen, passed_over


def _top(rows: Rows, first: int = 0) -> dict[int, Row]:
    """The rows that hold anything, from this one on, by number."""
    top = {}
    for number in range(max(first, 0), len(rows)):
        if any(cells := stripped([_text(cell, ".") for cell in rows[number]])):
            top[number] = cells
        if len(top) == TOP_ROWS:
            break
    return top


def _text(cell: object, decimal_mark: str) -> str:
    if not isinstance(cell, float):
        return cell_text(cell)
    number = cell_text(cell).replace(".", decimal_mark)
    return f"{number}%" if isinstance(cell, Percent) else number


def _column(cells: tuple[object, ...], decimal_mark: str) -> pa.ChunkedArray:
    return pa.chunked_array([[_text(cell, decimal_mark) or None for cell in cells]], pa.string())


def _rows(sheet: CalamineSheet, markup: Markup) -> Rows:
    """The cells as Excel shows them. One merged down a column holds for each of its rows."""
    rows: Rows = sheet.to_python(skip_empty_area=False)
    for row, column in markup.percent:
        if type(rows[row][column]) in (int, float):
            rows[row][column] = Percent(f"{100 * rows[row][column]:.15g}")
    if markup.uncalculated:  # the library leaves out empty cells at the sheet's edges
        height, width = np.maximum(np.max(markup.uncalculated, 0) + 1, [len(rows), len(rows[0])])
        limits.check_sheet(height, width)
        rows = [row + [""] * (width - len(row)) for row in rows + [[]] * (height - len(rows))]
    for row, column in markup.uncalculated:
        rows[row][column] = UNCALCULATED
    filled = 0
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
        if column == right < len(rows[0]):
            below = rows[top + 1 : bottom + 1]
            if (filled := filled + len(below)) > len(rows) * len(rows[0]):
                raise ValueError("merged cells overlap")
            for cells in below:
                cells[column] = rows[top][column]
    return rows


def _open(data: bytes) -> tuple[CalamineWorkbook, list[str]]:
    _check_size(data)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != VISIBLE)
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
                    columns = max(columns, *(column_number(each.decode()) for each in letters))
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
