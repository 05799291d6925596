"""What a table has a row for, and the key that two tables share, judged by their values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from otr_core.basics.steps import Stack, Step, Summarize
from otr_core.columns import Table, infer_kind
from otr_core.steps.cells import holds
from otr_core.steps.keys import found_in, key_codes
from otr_core.steps.periods import is_calendar

FEWEST_KEYS = 10
FIRST_COLUMNS = 12  # where a key is looked for, unless both tables have its name
ROWS_TO_JUDGE = 200_000


class Proposal(NamedTuple):
    title: str
    steps: tuple[Step, ...]

    @property
    def reshapes(self) -> bool:
        return any(isinstance(step, Summarize | Stack) for step in self.steps)


def is_unique(table: Table, names: Sequence[str]) -> bool:
    keys = key_codes([[table.column(name) for name in names]])[0]
    return bool(keys.max(initial=-1) + 1 == np.count_nonzero(keys >= 0))


def could_be_key(table: Table, name: str) -> bool:
    """Many labels or whole numbers, seldom blank."""
    column = table.column(name).iloc[:ROWS_TO_JUDGE]
    if column.dtype.kind not in "iufO" or (column.dtype.kind == "f" and (column % 1).any()):
        return False
    is_varied = (
        column.nunique() >= min(FEWEST_KEYS, len(column) / 2) and column.notna().mean() > 0.9
    )
    return bool(is_varied) and infer_kind(column, table.origin) != "date"


def shared_key(table: Table, other: Table) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """The columns of each: the person's, then the term where the other has several rows each."""
    alike = [(name, other.name(name)) for name in map(str, table.frame) if holds(other, name)]
    person = _most_shared(table, other, alike)
    if person is None:
        own, theirs = (list(map(str, t.frame.columns[:FIRST_COLUMNS])) for t in (table, other))
        own, theirs = (
            [n for n in ns if could_be_key(t, n)] for t, ns in ((table, own), (other, theirs))
        )
        person = _most_shared(table, other, [(one, two) for one in own for two in theirs])
    if person is None:
        return None
    key = [person]
    if not (is_unique(table, [person[0]]) or is_unique(other, [person[1]])):
        further = (pair for pair in alike if pair != person)
        key += [pair for pair in further if is_unique(table, [person[0], pair[0]])][:1]
    return tuple(own for own, _ in key), tuple(theirs for _, theirs in key)


def _most_shared(
    table: Table, other: Table, pairs: list[tuple[str, str]]
) -> tuple[str, str] | None:
    best, most = None, 0
    for own, theirs in pairs:
        if could_be_key(table, own) and could_be_key(other, theirs):
            values = [[t.column(n).drop_duplicates()] for t, n in ((table, own), (other, theirs))]
            keys, others = key_codes(values, loose=True)
            shared = int(found_in(keys, others).sum())
            if shared > max(most, min(len(keys), len(others)) / 2):
                best, most = (own, theirs), shared
    return best


def person_and_period(table: Table) -> tuple[str, str] | None:
    """Where the table has one row per person and term, and several per person."""
    names = list(map(str, table.frame.columns[:FIRST_COLUMNS]))
    periods = [
        name
        for name in names
        if 1 < table.column(name).nunique() <= len(table) / FEWEST_KEYS and is_calendar(table, name)
    ]
    for person in names if periods else ():
        if person not in periods and could_be_key(table, person):
            if is_unique(table, [person]):
                return None
            for period in periods:
                if is_unique(table, [person, period]):
                    return person, period
    return None
