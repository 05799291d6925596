"""The columns that can serve a purpose, so that no list offers one that would be refused."""

from collections.abc import Iterable

import pandas as pd

from otr_core.tables.groups import MOST_GROUPS
from pages.forms.reading import described


def as_groups(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """A number with many values is cut into quarters; names and IDs cannot be."""
    return _with_few_levels(table, names, MOST_GROUPS)


def as_test_outcomes(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return _with_few_levels(table, names, 2)


def as_amounts(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    columns = described(table)
    # One with unreadable cells stays: it is asked about once it is chosen.
    able = set(columns.column[columns.kind.str.startswith("number") | (columns.problem != "")])
    return [name for name in names if name in able]


def _with_few_levels(table: pd.DataFrame, names: Iterable[str], most: int) -> list[str]:
    columns = described(table)
    varies = columns.distinct + (columns.blanks > 0) > 1
    able = set(columns.column[varies & ((columns.kind != "category") | (columns.distinct <= most))])
    return [name for name in names if name in able]
