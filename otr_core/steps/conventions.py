"""Cells that move between files keep the meaning that their own file gave them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from otr_core.basics.errors import InputError
from otr_core.columns import Origin, Table, certain_kind, numbers_or_faults
from otr_core.steps.cells import as_dates, with_columns


def reconciled(table: Table, other: Table, names: list[str]) -> tuple[Table, Table]:
    """Both tables, such that the other's columns `names` read rightly under the first's origin."""
    ours, theirs = table.origin, other.origin
    if _habits(ours) == _habits(theirs):
        return table, other
    other, is_whole = _settled(other, names)
    if is_whole:
        return table, other
    # What one file leaves open must not be decided by the habits of the other.
    table = _settled(table, list(table.frame.columns))[0]
    neutral = structs.replace(
        ours,
        decimal_mark=ours.decimal_mark if ours.decimal_mark == theirs.decimal_mark else "unclear",
        day_first=ours.day_first if ours.day_first == theirs.day_first else None,
    )
    return replace(table, origin=neutral), other


def settled(table: Table) -> Table:
    return _settled(table, list(table.frame.columns))[0]


def described_as(origin: Origin, source: Origin, names: Mapping[str, str]) -> Origin:
    """`origin`, with what `source` says of some columns. `names` go from new to old."""

    def moved(notes: Mapping) -> dict:
        return {new: notes[old] for new, old in names.items() if old in notes}

    percent = moved(dict.fromkeys(source.percent_columns))
    # A column under a new name holds something else, or has the name that the user chose.
    labels = {new: text for new, text in moved(source.column_labels).items() if names[new] == new}
    if not (percent or labels or moved(source.value_labels) or moved(source.clocks)):
        return origin
    return structs.replace(
        origin,
        value_labels=origin.value_labels | moved(source.value_labels),
        column_labels=origin.column_labels | labels,
        clocks=origin.clocks | moved(source.clocks),
        percent_columns=tuple(dict.fromkeys([*origin.percent_columns, *percent])),
    )


def _habits(origin: Origin) -> tuple[object, ...]:
    return origin.decimal_mark, origin.day_first, origin.dates_from_1904


def _settled(table: Table, names: list[str]) -> tuple[Table, bool]:
    """Text that spells numbers or dates becomes them. Also says whether all such text could."""
    read: dict[str, np.ndarray] = {}
    is_whole = True
    for name in names:
        column = table.column(name)
        try:
            kind = certain_kind(column, table.origin) if column.dtype.kind == "O" else "category"
        except InputError:  # it is asked about if it is used
            is_whole = False
            continue
        if kind == "category":
            continue
        values, unreadable = numbers_or_faults(column, kind, table.origin)
        if unreadable.any():
            is_whole = False
        elif kind == "date" or not (np.abs(values) >= 2.0**53).any():
            read[name] = as_dates(values) if kind == "date" else values
    return with_columns(table, read, replacing=True) if read else table, is_whole
