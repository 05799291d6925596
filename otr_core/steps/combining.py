"""Several tables as one: side by side, or end to end."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.basics.limits import check_shape
from otr_core.basics.steps import Join, Stack
from otr_core.columns import HAND_BUILT, Origin, Table
from otr_core.columns.cells import Cells, quoted
from otr_core.findings.steps import Unmatched
from otr_core.findings.words import listed
from otr_core.steps.applied import Applied
from otr_core.steps.cells import holds, picked, taken, with_columns
from otr_core.steps.conventions import described_as, reconciled, settled
from otr_core.steps.keys import first_rows, found_in, key_codes, key_text, matched_keys, no_match


def join(step: Join, table: Table, other: Table) -> Applied:
    own, theirs = matched_keys(step, table, other, step.other)
    used = np.flatnonzero(found_in(theirs, own))
    if not len(used):
        raise no_match(step, table, other, step.other)
    partner = first_rows(theirs[used], int(own.max()) + 2, used)
    rows, again = partner[own], used[partner[theirs[used]] != used]
    if len(again):
        key = key_text([other.column(name) for name in step.other_key], again[0])
        raise InputError(
            f"This join would repeat people: {quoted(step.other)} has several rows for "
            f"{quoted(key)} (rows {other.row_number(partner[theirs[again[0]]])} and "
            f"{other.row_number(again[0])}). Add a column to the key, or summarize its rows."
        )
    names = _brought(step, table, other, rows)
    table, other = reconciled(table, other, list(names))
    wider = with_columns(table, {new: taken(other.column(old), rows) for old, new in names.items()})
    origin = described_as(wider.origin, other.origin, {new: old for old, new in names.items()})
    lone = np.flatnonzero(rows < 0)
    remark = Unmatched(step.table or "", step.other, len(lone), "the new columns are blank there")
    return Applied(
        replace(wider, origin=origin),
        structs.replace(step, columns=names),
        (remark,) if len(lone) else (),
        table.take(lone),
        other.take(np.flatnonzero(~found_in(theirs, own))),
    )


def _brought(step: Join, table: Table, other: Table, rows: Ints) -> dict[str, str]:
    """From old names to new. A column that both have is brought only if its cells differ."""
    if isinstance(step.columns, dict):
        return {other.name(old): new for old, new in step.columns.items()}
    key = set(map(other.name, step.other_key))
    asked = other.frame.columns if step.columns is None else map(other.name, step.columns)
    names, matched = {}, np.flatnonzero(rows >= 0)
    for name in (name for name in asked if name not in key):
        if name not in table.frame.columns:
            names[name] = name
            continue
        sides = [table.column(name).iloc[matched]], [other.column(name).iloc[rows[matched]]]
        own, theirs = key_codes(sides)
        if (own != theirs).any():
            names[name] = f"{name} ({step.other})"
    return names


def stack(step: Stack, table: Table, others: Mapping[str, Table], replaying: bool) -> Applied:
    """The rows are numbered anew, from 1. A replay keeps the columns that all tables have."""
    parts = {step.table or "": table, **others}
    if not replaying and len(parts) <= len(step.others):
        raise InputError("A table is named twice, which would repeat its rows.")
    names = [n for n in table.frame.columns if all(holds(part, n) for part in others.values())]
    for name, part in () if replaying else others.items():
        lacking = [own for own in table.frame.columns if not holds(part, own)]
        if odd := lacking + [theirs for theirs in part.frame.columns if not holds(table, theirs)]:
            raise InputError(
                f"Only one of {quoted(step.table)} and {quoted(name)} has {listed(odd, 5)}. "
                "Stacked tables need the same columns: rename them in an earlier step."
            )
    check_shape(sum(map(len, parts.values())), len(names))
    origin = _shared_origin([part.origin for part in parts.values()])
    tables = [
        part if _reads_alike(part.origin, origin) else settled(part) for part in parts.values()
    ]
    frame = pd.DataFrame(
        {name: _end_to_end([part.column(name) for part in tables]) for name in names}, copy=False
    )
    whole = Table(frame, origin, frame.index)
    if step.name is not None:
        source = np.repeat(np.arange(len(parts), dtype=float), list(map(len, tables)))
        whole = with_columns(whole, {step.name: picked(list(parts), source)})
    return Applied(whole, step)


def _reads_alike(one: Origin, other: Origin) -> bool:
    return (one.decimal_mark, one.day_first) == (other.decimal_mark, other.day_first)


def _shared_origin(origins: list[Origin]) -> Origin:
    first = origins[0]
    if all(origin is HAND_BUILT for origin in origins):
        return HAND_BUILT
    marks = {origin.decimal_mark for origin in origins}
    return Origin(
        decimal_mark=first.decimal_mark
        if len(marks) == 1
        else None
        if marks == {".", None}
        else "unclear",
        day_first=first.day_first if len({origin.day_first for origin in origins}) == 1 else None,
        value_labels=first.value_labels,
        column_labels=first.column_labels,
        percent_columns=first.percent_columns,
        clocks=first.clocks,
    )


def _end_to_end(columns: list[pd.Series]) -> pd.Series:
    """Numbers beside text become text, so that 007 keeps its zeros."""
    kinds = {column.dtype.kind for column in columns}
    if len(kinds) > 1 and not kinds <= set("iuf"):
        cells = list(map(Cells.of, columns))
        texts = (pd.array(c.text, dtype="str").take(c.codes, allow_fill=True) for c in cells)
        columns = list(map(pd.Series, texts))
    return pd.concat(columns, ignore_index=True)
