"""From a file's cells to its table: which rows are people, and what each column is called."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from otr_core.basics.arrays import Bools, Ints
from otr_core.basics.errors import InputError
from otr_core.columns.cells import DASHES, cell_text, flags, matches, trimmed
from otr_core.columns.names import numbered
from otr_core.columns.numbers import widened
from otr_core.columns.origin import HAND_BUILT, Origin, ReaderNote
from otr_core.columns.table import Table
from otr_core.columns.tidy import typed
from otr_core.tables.headers import NUMERIC, Header, stripped
from otr_core.tables.totals import is_total_label, totals_rows

Columns = list[pa.ChunkedArray]

NOTE_ROWS = 30  # at most so many notes follow the table
NOTE = re.compile(r"[#*†©]+ ?\D|(notes?|sources?)\b.*:|(exported|generated|printed)\b", re.I)
COMMENT = r"^#+ +[^\d\s]"  # unlike an ID such as #1042, or #N/A


@dataclass(frozen=True, eq=False)
class Grid:
    """A file's cells below its header, before they are tidied and typed."""

    header: Header
    columns: Columns
    rows: Ints  # (rows,) where each stands in the file, from 0
    origin: Origin  # so far
    padded: bool = True  # whether empty rows and notes may stand among the records
    comments: list[int] = field(default_factory=list)  # rows that were left out, from 0
    percent: set[int] = field(default_factory=set)  # columns
    respelled: dict[int, pa.ChunkedArray] = field(default_factory=dict)  # those columns, as typed


def typed_grid(names: list[str], columns: Columns, origin: Origin = HAND_BUILT) -> Grid:
    """For the formats that know their own types, and have no header row."""
    rows = np.arange(len(columns[0]) if columns else 0)
    return Grid(Header([], names, {}), list(map(_simplified, columns)), rows, origin, padded=False)


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Leave numbers and moments as they are, and make text of what a float would blur."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if pa.types.is_float32(kind):
        return widened(column)
    if pa.types.is_floating(kind) or pa.types.is_nested(kind) or pa.types.is_temporal(kind):
        return column
    if pa.types.is_integer(kind) and not column.null_count:
        return column
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return column.cast(pa.string())
    cells = [None if cell is None else cell_text(cell) for cell in column.to_pylist()]
    return pa.chunked_array([pa.array(cells, pa.string())])


def is_note(cells: list[str], set_apart: bool) -> bool:
    """Whether a row below the table is a remark, such as its source, rather than a record."""
    filled = [cell for cell in cells if cell]
    if len(filled) != 1 or is_total_label(filled[0]):
        return False
    return bool(NOTE.match(filled[0])) or (set_apart and " " in filled[0])


def to_table(grid: Grid) -> Table:
    kept = np.ones(len(grid.rows), bool)
    header_rows, comment_rows = list(grid.header.rows), list(grid.comments)
    if grid.padded and len(grid.rows):
        kept = _records(grid)
        repeated, comments = kept & _repeated_headers(grid), kept & _comments(grid)
        header_rows += grid.rows[repeated].tolist()
        comment_rows += grid.rows[comments & ~repeated].tolist()
        kept &= ~(repeated | comments)
    names, frame = _frame(grid, kept)
    totals = np.flatnonzero(kept)[totals_rows(frame)]
    if len(totals):
        kept[totals] = False
        names, frame = _frame(grid, kept)  # without "Total", a column may be one of numbers

    rows = grid.rows[kept]
    skipped = np.ones(rows[-1] + 1, bool)
    skipped[rows] = False
    notes = [
        ReaderNote("header_rows", _from_one(header_rows if len(header_rows) > 1 else [])),
        ReaderNote("comment_rows", _from_one(comment_rows)),
        ReaderNote("totals_rows", _from_one(grid.rows[totals])),
    ]
    hidden = np.array(grid.origin.hidden_rows, np.int64) - 1
    others = grid.header.other_names
    origin = structs.replace(
        grid.origin,
        skipped_rows=_from_one(np.flatnonzero(skipped)),
        hidden_rows=_from_one(hidden[np.isin(hidden, rows)]),
        percent_columns=tuple(name for at, name in names.items() if at in grid.percent),
        other_names={
            name: others[at] for at, name in names.items() if others.get(at, name) != name
        },
        notes=(*grid.origin.notes, *(note for note in notes if note.rows)),
    )
    as_typed = {
        name: _only(kept, grid.respelled.get(at, grid.columns[at]))
        for at, name in names.items()
        if pa.types.is_string(grid.columns[at].type)
    }
    return Table.read(frame, origin, as_typed)


def _from_one(rows: Ints | list[int]) -> tuple[int, ...]:
    return tuple((np.sort(np.array(rows, np.int64)) + 1).tolist())


def _only(kept: Bools, column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column if kept.all() else column.filter(pa.array(kept))


def _frame(grid: Grid, kept: Bools) -> tuple[dict[int, str], pd.DataFrame]:
    """The kept rows, and the name of each of the grid's columns that is named or holds anything."""
    if not kept.any():
        raise InputError("The file is empty apart from its header: it has no rows of data.")
    names, columns = {}, []
    for at, (name, cells) in enumerate(zip(stripped(grid.header.names), grid.columns, strict=True)):
        cells = _only(kept, cells)
        if name or not empty_rows([cells]).all():
            names[at] = " ".join(name.split()) or f"Unnamed column {at + 1}"
            columns.append(typed(cells, grid.origin))
    names = dict(zip(names, _told_apart(list(names.values())), strict=True))
    return names, pd.DataFrame(dict(zip(names.values(), columns, strict=True)), copy=False)


def _told_apart(names: list[str]) -> list[str]:
    """Columns that share a name are all numbered, so that the bare name finds none of them."""
    counts, last, distinct = Counter(names), Counter[str](), []
    for name in names:
        own = name
        while counts[name] > 1 and own in counts:
            last[name] += 1
            own = numbered(name, last[name])
        distinct.append(own)
    return distinct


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


def _repeated_headers(grid: Grid) -> Bools:
    """The header again, as where files were joined end to end or printed page by page."""
    named = [pair for pair in zip(grid.header.names, grid.columns, strict=True) if pair[0]]
    same = np.full(
        len(grid.rows), len(named) > 1 and not all(NUMERIC.fullmatch(n) for n, _ in named)
    )
    for name, column in named:
        if same.any():
            same &= flags(pc.equal(column, name))
    return same


def _comments(grid: Grid) -> Bools:
    """Rows with a remark in the first cell and nothing else."""
    found = flags(pc.starts_with(grid.columns[0], "#"))
    if len(grid.columns) == 1 or not found.any():
        return np.zeros_like(found)
    first, *others = (_only(found, column) for column in grid.columns)
    found[found] = matches(first, COMMENT) & empty_rows(others)
    return found


def _cells(grid: Grid, at: int) -> list[str]:
    return stripped([column[at].as_py() or "" for column in grid.columns])


def _is_ruler(cells: list[str], below: list[str]) -> bool:
    """Whether a row holds only dashes above numbers, as a row of units without any does."""
    pairs = zip(cells, below, strict=True)
    return all(not cell or (cell in DASHES and NUMERIC.fullmatch(under)) for cell, under in pairs)
