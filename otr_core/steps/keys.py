"""Which rows of two tables, or of one, have the same key. Keys are text: 007 is not 7."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.steps import Matching
from otr_core.columns import Table
from otr_core.columns.cells import BLANKS, Cells, among, cell_text, quoted
from otr_core.findings.steps import OpenKeys
from otr_core.findings.words import listed
from otr_core.steps.applied import Unsettled


def key_codes(sides: Sequence[Sequence[pd.Series]], loose: bool = False) -> list[Ints]:
    """Per side, a number for each row's key, from 0 in order of appearance; −1 for a blank."""
    joint = np.zeros(sum(len(side[0]) for side in sides), np.int64)
    for columns in zip(*sides, strict=True):
        part = _shared_codes(columns, loose)
        known = (joint >= 0) & (part >= 0)
        joint[known] = pd.factorize(joint[known] * (part.max(initial=0) + 1) + part[known])[0]
        joint[~known] = -1
    return np.split(joint, np.cumsum([len(side[0]) for side in sides])[:-1])


def _shared_codes(columns: Sequence[pd.Series], loose: bool) -> Ints:
    if all(isinstance(c.dtype, np.dtype) and c.dtype.kind == "i" for c in columns):
        return pd.factorize(np.concatenate([column.to_numpy() for column in columns]))[0]
    sides = [cells.without(among(cells.text, BLANKS)) for cells in map(Cells.of, columns)]
    text = pa.concat_arrays([cells.text for cells in sides])
    if loose:
        text = pc.utf8_lower(pc.replace_substring_regex(text, r"^0+(.)", r"\1"))
    shared = np.array(text.dictionary_encode().indices, np.int64)
    parts = np.split(shared, np.cumsum([len(cells.text) for cells in sides])[:-1])
    return np.concatenate([np.append(p, -1)[c.codes] for p, c in zip(parts, sides, strict=True)])


def own_keys(table: Table, names: Sequence[str]) -> Ints:
    """For a step within one table, where each row must say whose it is."""
    keys = key_codes([[table.column(name) for name in names]])[0]
    if (keys < 0).any():
        raise InputError(
            f"The key {listed(names)} is blank in row {table.row_number((keys < 0).argmax())}. "
            "Fill it in, or leave such rows out in an earlier step."
        )
    return keys


def found_in(keys: Ints, others: Ints) -> Bools:
    present = np.zeros(max(keys.max(initial=0), others.max(initial=0)) + 2, bool)
    present[others] = True
    present[-1] = False
    return present[keys]


def matched_keys(step: Matching, table: Table, other: Table, name: str) -> tuple[Ints, Ints]:
    """The keys of both tables. `name` is the other's."""
    if len(step.own_key) != len(step.other_key):
        raise InputError("The key must have as many columns in one table as in the other.")
    sides = [[table.column(n) for n in step.own_key], [other.column(n) for n in step.other_key]]
    own, theirs = key_codes(sides, step.keys == "loose")
    lone, stray = np.flatnonzero(~found_in(own, theirs)), np.flatnonzero(~found_in(theirs, own))
    if step.keys is None and len(lone) and len(stray):
        rest = [
            [column.iloc[rows] for column in side]
            for side, rows in zip(sides, (lone, stray), strict=True)
        ]
        near, others = key_codes(rest, loose=True)
        if (close := found_in(near, others)).any():
            first = int(close.argmax())
            partner = int((others == near[first]).argmax())
            raise Unsettled(
                OpenKeys(name, key_text(rest[0], first), key_text(rest[1], partner)),
                {"They are the same": {"keys": "loose"}, "They differ": {"keys": "exact"}},
            )
    return own, theirs


def no_match(step: Matching, table: Table, other: Table, name: str) -> InputError:
    own = key_text([table.column(column) for column in step.own_key], 0)
    theirs = key_text([other.column(column) for column in step.other_key], 0)
    return InputError(
        f"No row has a match in {quoted(name)} by {listed(step.own_key)}. The first key is "
        f"{quoted(own)} here and {quoted(theirs)} there."
    )


def key_text(columns: Sequence[pd.Series], position: int) -> str:
    return ", ".join(cell_text(column.iloc[position]) for column in columns)


def first_rows(groups: Ints, count: int, rows: Ints | None = None) -> Ints:
    """(count,) each group's first entry of `rows`, or its first position; −1 if it has none."""
    first = np.full(count, len(groups), np.int64)
    np.minimum.at(first, groups, np.arange(len(groups)))
    return np.append(np.arange(len(groups)) if rows is None else rows, -1)[first]
