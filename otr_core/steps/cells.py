"""How steps read a table's cells, and add their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.limits import check_shape
from otr_core.basics.settings import Condition
from otr_core.columns import Table, as_labels, as_numbers, certain_kind, infer_kind, match_labels
from otr_core.columns.cells import quoted

COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
SECONDS_A_DAY = 86_400


def holds(table: Table, name: str) -> bool:
    try:
        table.name(name)
    except InputError:
        return False
    return True


def is_dated(table: Table, name: str) -> bool:
    return infer_kind(table.column(name), table.origin) == "date"


def numbers(table: Table, name: str) -> Floats:
    """(rows,) NaN for a blank. Dates count days."""
    column = table.column(name)
    kind = certain_kind(column, table.origin)
    return as_numbers(column, "date" if kind == "date" else "number", table.origin)


def days(table: Table, name: str) -> Floats:
    return as_numbers(table.column(name), "date", table.origin)


def as_dates(count: Floats) -> np.ndarray:
    return np.round(count * SECONDS_A_DAY).astype("datetime64[s]")


def codes(column: pd.Series) -> Ints:
    """Equal for cells that mean the same; −1 for a blank."""
    if column.dtype.kind in "iufMm":
        return pd.factorize(column)[0]
    return as_labels(column).codes.astype(np.int64)


def truth(table: Table, condition: Condition) -> Floats:
    """(rows,) 1 or 0; NaN for a blank, unless the condition says what a blank does."""
    written = [str(value) for value in condition.values]
    if condition.test in COMPARE:
        if len(written) != 1:
            raise InputError(f"The condition on {quoted(condition.column)} needs one value.")
        values = numbers(table, condition.column)
        blank, cut = np.isnan(values), pd.Series(written, name=condition.column, dtype="str")
        is_date = infer_kind(cut) == "date" if blank.all() else is_dated(table, condition.column)
        met = COMPARE[condition.test](values, as_numbers(cut, "date" if is_date else "number")[0])
    else:
        labels = as_labels(table.column(condition.column), written)
        named = np.zeros(len(labels.categories) + 1, bool)
        if written and len(labels.categories):
            named[match_labels(written, list(labels.categories))] = True
        blank, met = labels.codes < 0, named[labels.codes] == (condition.test == "in")
    return np.where(blank, np.nan if condition.or_blank is None else condition.or_blank, met)


def meets(table: Table, conditions: Sequence[Condition]) -> Bools:
    met = np.ones(len(table), bool)
    for condition in conditions:
        met &= truth(table, condition) == 1
    return met


def picked(labels: Sequence[str], index: Floats) -> Any:
    """A column of text; blank where the index is NaN."""
    places = np.nan_to_num(index, nan=-1).astype(np.int64)
    return pd.array(labels, dtype="str").take(places, allow_fill=True)


def yes_or_no(answers: Floats) -> Any:
    return picked(["N", "Y"], answers)


def taken(column: pd.Series, rows: Ints) -> Any:
    """The cells at these positions; blank at −1. Long IDs are not blurred into floats."""
    if column.dtype.kind in "iu" and (rows < 0).any() and (column.abs() >= 2**53).any():
        column = column.astype("str")
    return column.array.take(rows, allow_fill=True)


def with_columns(table: Table, columns: Mapping[str, Any], replacing: bool = False) -> Table:
    if not replacing and (clash := [name for name in columns if name in table.frame.columns]):
        raise InputError(f"There is a column {quoted(clash[0])} already. Choose another name.")
    check_shape(len(table), len({*table.frame.columns, *columns}))
    frame = table.frame
    added = pd.DataFrame(dict(columns), pd.RangeIndex(len(table)), copy=False).set_axis(frame.index)
    whole = pd.concat([frame.drop(columns=list(columns), errors="ignore"), added], axis=1)
    if replacing:
        whole = whole[list(dict.fromkeys([*frame.columns, *columns]))]
    typed = {name: cells for name, cells in table.typed.items() if name not in columns}
    return replace(table, frame=whole, typed=typed)
