"""How one person's rows relate, and the record that they make together."""

from dataclasses import replace
from typing import Literal

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Bools
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.tables.people import CHANCE, Column, People, pairs
from otr_core.tables.source import Source

Shape = Literal["copies", "parts", "visits", "intervals"]


def shape_of(people: People, source: Source, spec: Spec) -> Shape:
    """How one person's rows relate."""
    columns = [Column(name, source.written(name)) for name in _used(source, spec)]
    among = pairs(people.person)
    if all((c.codes[among[0]] == c.codes[among[1]]).all() for c in columns):
        return "copies"
    if spec.event is not None and _are_intervals(people, source, spec):
        return "intervals"
    return "visits" if any(_conflicts(people, c).any() for c in columns) else "parts"


def conflicting(people: People, source: Source, spec: Spec) -> list[str]:
    """The used columns in which some person has two values."""
    columns = (Column(name, source.written(name)) for name in _used(source, spec))
    return [column.name for column in columns if _conflicts(people, column).any()]


def has_one_arm(people: People, source: Source, spec: Spec) -> bool:
    among = pairs(people.person)
    found = (Column(n, source.written(n)).agreement(among) for n in spec.decisions[0].treatments)
    return all(share >= 0.9 or not count for share, count in found)


def _are_intervals(people: People, source: Source, spec: Spec) -> bool:
    """Some column starts each row where the one before stopped, or only last rows have events."""
    time = source.numbers(spec.outcome)
    earlier, later = pairs(people.person, time)
    if not (time[later] > time[earlier]).mean() > 0.9:
        return False
    for _, cells in source.table.frame.items():
        if cells.dtype.kind in "if":
            start = cells.iloc[source.rows[later]].to_numpy(np.float64, na_value=np.nan)
            if np.isin(start - time[earlier], (0, 1)).mean() > 0.9:
                return True
    status = source.labels(spec.event or "").codes
    is_last = ~np.isin(np.arange(len(time)), earlier)
    if len(np.unique(status[earlier])) > 1:
        return False
    as_often = (status[is_last] == status[earlier[0]]).mean()
    return bool(as_often ** len(earlier) < CHANCE)


def _used(source: Source, spec: Spec) -> list[str]:
    names = structs.replace(spec, id=None, where=()).columns
    return list(dict.fromkeys(map(source.name, names)))


def _conflicts(people: People, column: Column) -> Bools:
    """The rows whose value differs from an earlier one of the same person."""
    earlier, later = pairs(np.where(column.codes >= 0, people.person, -1))
    found = np.zeros(len(people.person), bool)
    found[later] = column.codes[earlier] != column.codes[later]
    return found


def joined(people: People, source: Source, spec: Spec) -> Source:
    """The same rows, each holding its person's whole record.

    Of intervals, the last gives the time and the event, and the first the covariates.
    """
    intervals = shape_of(people, source, spec) == "intervals"
    order = np.arange(len(source.rows))
    if intervals:
        order = np.argsort(source.numbers(spec.outcome), kind="stable")
    treatments = {source.name(name) for stage in spec.decisions for name in stage.treatments}
    ends = {source.name(name) for name in (spec.outcome, spec.event) if name and intervals}
    frame = source.table.frame.copy(deep=False)
    for name in _used(source, spec):
        column = Column(name, source.written(name))
        if (not intervals or name in treatments) and (clash := _conflicts(people, column)).any():
            raise InputError(
                f"One person's rows cannot be joined: “{name}” differs between them, first in "
                f"{source.row(clash.argmax())}. Choose one row each with a filter (`where`)."
            )
        # The last one assigned counts.
        rows = order if name in ends else order[::-1]
        rows = rows if intervals else rows[column.codes[rows] >= 0]
        giver = source.rows[~people.repeats]
        giver[people.person[rows]] = source.rows[rows]
        taken = np.arange(len(frame))
        taken[source.rows] = giver[people.person]
        at = [str(own) for own in frame.columns].index(name)
        frame.isetitem(at, frame.iloc[:, at].array.take(taken))
    return replace(source, table=replace(source.table, frame=frame))
