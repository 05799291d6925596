"""Keeps small groups of people out of a report that others will read."""

import numpy as np
from numpy.typing import ArrayLike

from otr_core.analysis.fit import Fit
from otr_core.basics.arrays import Bools, Ints
from otr_core.findings import LEAST_COUNT
from otr_core.tables.study import Outcome, Stage

WITHHELD = "*"
FEW_VALUES = 3  # of a number; its mean and spread would give away how many hold each


def is_small(counts: ArrayLike) -> Bools:
    counts = np.asarray(counts)
    return (counts > 0) & (counts < LEAST_COUNT)


def withheld(counts: Ints) -> Bools:
    """Which cells of a table to withhold, given that the totals of its rows and columns are known.

    They form a rectangle with at least two cells, and no small sum, in each of its lines. Any one
    of them could then be larger or smaller without changing what is shown. A table with one column
    is taken to have no row totals.
    """
    rows, columns = (np.array(is_small(counts).any(axis)) for axis in (1, 0))
    while rows.any():
        block = counts[np.ix_(rows, columns)]
        if not rows.all() and (rows.sum() < 2 or is_small(block.sum(0)).any()):
            rows[_smallest(counts[:, columns].sum(1), ~rows)] = True
        elif not columns.all() and (columns.sum() < 2 or is_small(block.sum(1)).any()):
            columns[_smallest(counts[rows].sum(0), ~columns)] = True
        else:
            break
    return np.outer(rows, columns)


def _smallest(sums: Ints, among: Bools) -> int:
    """Withholding zeros hides nothing, so they come last."""
    return int(np.lexsort((sums, sums == 0, ~among))[0])


def shown_counts(counts: ArrayLike) -> list[str]:
    """The parts of a known total."""
    counts = np.asarray(counts, np.int64)
    hidden = withheld(counts[:, None])[:, 0]
    return [WITHHELD if hide else f"{n:,}" for n, hide in zip(counts, hidden, strict=True)]


def about(count: int) -> str:
    """For the size of a group that might differ by only a few people from another one shown."""
    return f"about {max(round(count, -1), 15):,}"


def has_few_events(result: Fit) -> bool:
    """Whether an arm's average outcome would be a small count in disguise."""
    parts = [result.study.outcome, *(f.outcome for f in result.further if f.is_weighed)]
    return any(few_in_an_arm(outcome, result.study.stages[0].arm) for outcome in parts)


def few_in_an_arm(outcome: Outcome, arm: Ints) -> bool:
    if outcome.event is not None:
        marks = [outcome.event & (outcome.values <= outcome.horizon)]
    elif outcome.scale.kind == "number":
        return False
    else:
        marks = [outcome.values == 0, outcome.values == 1]
    return any(is_small(np.bincount(arm[who])).any() for who in marks)


def sparse_terms(stage: Stage) -> set[str]:
    """The levels, blanks and few-valued numbers that only a few in some arm have, or lack.

    A coefficient or a gap between arms for one of these describes those few people.
    """
    arm, found = stage.arm[stage.reached], set()
    for column, values in zip(stage.encoder.inputs, stage.x[stage.reached].T, strict=True):
        distinct, code = np.unique(values, return_inverse=True)  # blanks count as one value
        if column.is_category or np.isfinite(distinct).sum() <= FEW_VALUES:
            listed = np.arange(len(distinct))
        else:
            listed = np.flatnonzero(np.isnan(distinct))
        for at in listed:
            if any(is_small(np.bincount(arm[who])).any() for who in (code == at, code != at)):
                found.add(f"{column.name} is {column.show(distinct[at])}")
                if np.isfinite(distinct[at]):
                    found.add(column.name)
    return found
