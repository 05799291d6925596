"""Where the table lies in a sheet or a text file: its header, its rows, and what surrounds them."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.columns.cells import (
    DASHES,
    INVISIBLE,
    SPACES,
    flags,
    quoted,
    trimmed,
)
from otr_core.columns.origin import Origin
from otr_core.columns.table import Table
from otr_core.columns.tidy import Values, typed

Columns = list[pa.ChunkedArray]

TOP_ROWS = 60  # the header is among the first so many rows that hold anything
NOTE_ROWS = 30  # and at most so many notes follow the table
NUMERIC = re.compile(r"[-+$€£]?[\d.,/: -]*\d%?")
NOTE = re.compile(r"[#*†©]+ ?\D|(notes?|sources?)\b.*:|(exported|generated|printed)\b", re.I)
TOTAL = re.compile(
    r"(grand |sub-?|overall )?(totals?|totale|sum|summe|gesamt|mean|average)\b[ :]*(\(.*\))?", re.I
)
EMPTY = "The file is empty."


@dataclass(frozen=True, eq=False)
class Grid:
    """A file's cells below its header, before they are tidied and typed."""

    names: list[str]
    columns: Columns
    rows: Ints  # (rows,) where each stands in the file, from 0
    origin: Origin
    padded: bool = True  # whether empty rows and notes may stand among the records


def stripped(cells: list[str]) -> list[str]:
    return [cell.strip(SPACES + INVISIBLE) for cell in cells]


def find_header(rows: list[list[str]]) -> int:
    """Which of a file's top rows, none of them empty, names the columns. Titles are narrower."""
    if not rows:
        raise InputError(EMPTY)
    filled = np.array([sum(map(bool, row)) for row in rows])
    worded = [not any(NUMERIC.fullmatch(cell) for cell in row if len(cell) < 40) for row in rows]
    usual = np.quantile(filled, 0.75, method="higher")
    first = int(np.argmax(filled >= usual))
    if worded[first]:
        return first
    # The first full row is a record, so the header leaves some columns without a name.
    earlier = [at for at in range(first) if worded[at] and filled[at] >= max(usual / 2, 2)]
    if not earlier and first and not rows[first - 1][0] and filled[first - 1] == usual - 1:
        return first - 1
    return earlier[-1] if earlier else first


def is_note(cells: list[str], set_apart: bool) -> bool:
    """Whether a row below the table is a remark, such as its source, rather than a record."""
    filled = [cell for cell in cells if cell]
    if len(filled) != 1 or TOTAL.fullmatch(filled[0]):
        return False
    return bool(NOTE.match(filled[0])) or (set_apart and " " in filled[0])


def to_table(grid: Grid) -> Table:
    kept = _records(grid) if grid.padded and len(grid.rows) else np.ones(len(grid.rows), bool)
    rows = grid.rows[kept]
    if not len(rows):
        raise InputError("The file is empty apart from its header: it has no rows of data.")

    names, columns = [], []
    for at, (name, column) in enumerate(zip(stripped(grid.names), grid.columns, strict=True)):
        column = column if kept.all() else column.filter(pa.array(kept))
        if name or not empty_rows([column]).all():
            names.append(" ".join(name.split()) or f"Unnamed column {at + 1}")
            columns.append(typed(column, grid.origin))
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"The header has a duplicate: {count} columns are named {quoted(name)}. "
                "Give each column a name of its own."
            )
    if grid.padded:
        _refuse_totals(columns, rows)

    table = pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)
    skipped = np.ones(rows[-1] + 1, bool)
    skipped[rows] = False
    origin = structs.replace(
        grid.origin, skipped_rows=tuple((np.flatnonzero(skipped) + 1).tolist())
    )
    return Table.read(table, origin, {})


def empty_rows(columns: Columns) -> Bools:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        if empty.any():
            cells = column if empty.all() else column.filter(pa.array(empty))
            is_text = pa.types.is_string(cells.type)
            filled = pc.not_equal(trimmed(cells), "") if is_text else cells.is_valid()
            empty[empty] = ~flags(filled)
    return empty


def _records(grid: Grid) -> Bools:
    """Which rows are neither empty nor notes below the table."""
    if len(grid.columns) == 1:  # a quoted blank is how programs write a person without a value
        return ~empty_rows(grid.columns) | flags(pc.equal(grid.columns[0], ""))
    empty = empty_rows(grid.columns)
    kept = ~empty
    if len(kept) > 1 and _is_ruler(_cells(grid, 0), _cells(grid, 1)):
        kept[0] = False

    # Notes run to the end of the file, and one that follows a gap sets the later ones apart too.
    present = np.flatnonzero(kept)
    lone = []
    for at in present[:0:-1][:NOTE_ROWS]:
        cells = _cells(grid, at)
        if not is_note(cells, set_apart=True):
            break
        lone.append((at, cells))
    for at, cells in reversed(lone):
        if is_note(cells, set_apart=bool(empty[at - 1] or grid.rows[at] > grid.rows[at - 1] + 1)):
            kept[at:] = False
            break
    return kept


def _cells(grid: Grid, at: int) -> list[str]:
    return stripped([column[at].as_py() or "" for column in grid.columns])


def _is_ruler(cells: list[str], below: list[str]) -> bool:
    """Whether a row holds only dashes above numbers, as a row of units without any does."""
    pairs = zip(cells, below, strict=True)
    return all(not cell or (cell in DASHES and NUMERIC.fullmatch(under)) for cell, under in pairs)


def _refuse_totals(columns: list[Values], rows: Ints) -> None:
    """Look in the last rows for one that is labelled as a total, or that adds up the others.

    A label alone is not enough, since "Total" can be an operation and "Average" a rating.
    """
    last = len(rows) - 1
    for at in range(max(last - 2, 1), last + 1):
        cells = [(column, column[at]) for column in columns]
        labelled = any(
            isinstance(cell, str) and TOTAL.fullmatch(cell) and (column == cell).sum() == 1
            for column, cell in cells
        )
        if not labelled and at < last:
            continue
        gaps = sum(
            pd.isna(cell) is True and not pd.isna(column[:at]).any() for column, cell in cells
        )
        signs = [
            _summarizes(np.asarray(column[:at]), cell, labelled)
            for column, cell in cells
            if column.dtype.kind in "if"
        ]
        if (labelled and (any(signs) or gaps)) or (any(signs) and sum(signs) + gaps >= 2):
            raise InputError(
                f"Row {rows[at] + 1} is a totals row: it sums up other rows and is not "
                "a person. Delete it."
            )


def _summarizes(above: Floats, value: float, labelled: bool) -> bool:
    """Whether the value is the sum of those above; beside a label, a mean or a giant will do."""
    if not labelled and not abs(value) > np.fmax.reduce(np.abs(above[-TOP_ROWS:]), initial=0):
        return False
    above = above[~np.isnan(above)]
    if np.count_nonzero(above) < (2 if labelled else 5):
        return False
    if abs(above.sum() - value) <= 1e-4 * abs(value):
        return True
    is_mean = value % 1 != 0 and abs(above.mean() - value) < 0.01 * above.std()
    return bool(labelled and (is_mean or abs(value) > 5 * np.abs(above).max()))
