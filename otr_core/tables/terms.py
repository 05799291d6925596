"""The `period` column as a few terms in their order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.basics.steps import OverPeriods
from otr_core.columns import Table
from otr_core.findings import LEAST_COUNT
from otr_core.steps.periods import times
from otr_core.tables.source import Source

MOST_TERMS = 40
MOST_DATED_TERMS = 16  # dates go by month, quarter or year: the finest that makes no more


class Terms(NamedTuple):
    labels: tuple[str, ...]  # the earliest first
    code: Ints  # (rows,)

    def blocks(self, most: int) -> Ints:
        """(rows,) runs of whole terms, of about equal size."""
        sizes = np.bincount(self.code)
        if len(sizes) <= most:
            return self.code
        middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
        return np.unique((middles * most).astype(np.int64), return_inverse=True)[1][self.code]

    def pooled(self) -> "Terms":
        """A term of only a few people joins the one before it, or the first large one."""
        large = np.bincount(self.code) >= LEAST_COUNT
        large[np.bincount(self.code).argmax()] = True
        labels = tuple(self.labels[at] for at in np.flatnonzero(large))
        return Terms(labels, np.maximum(large.cumsum() - 1, 0)[self.code])


def newest_term(whole: Source, spec: Spec) -> tuple[str, Table]:
    """Its label and its rows, whether or not they have outcomes yet."""
    dated = replace(whole, rows=whole.rows[~whole.blanks(str(spec.period))])
    labels, code = read_terms(dated, spec)
    return labels[-1], whole.table.take(dated.rows[code == code.max()])


def read_terms(source: Source, spec: Spec) -> Terms:
    """Of rows whose period is not blank."""
    name = source.name(str(spec.period))
    # Steps over the same column may state its order.
    steps = [s for s in spec.prepare if isinstance(s, OverPeriods) and s.period == name]
    order, fall_first = (steps[0].order, steps[0].year_starts == "fall") if steps else ((), False)
    time = times(source.table.take(source.rows), name, order, fall_first)
    _, first, code = np.unique(time, return_index=True, return_inverse=True)
    if source.kind(name).startswith("date"):
        column, values = source.input(name)
        days = pd.DatetimeIndex([column.show(value) for value in values[first]])
        spans = (days.to_period(span) for span in "MQ")
        fitting = next((s for s in spans if s.nunique() <= MOST_DATED_TERMS), days.to_period("Y"))
        span, labels = pd.factorize(fitting)
        return Terms(tuple(map(str, labels)), span[code])
    if len(first) > MOST_TERMS:
        raise InputError(
            f"The period “{name}” takes {len(first):,} different values; the most is "
            f"{MOST_TERMS}. Use a column of terms, years or dates."
        )
    return Terms(tuple(map(str, source.labels(name)[first])), code)
