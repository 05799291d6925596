"""Any column as a few named groups."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints, Rows
from otr_core.basics.errors import InputError
from otr_core.basics.rounding import roundest_between
from otr_core.rules.encoder import Input

FEW_VALUES = 8  # a number with more distinct values is cut at its quartiles
MOST_GROUPS = 50


class Grouping(NamedTuple):
    name: str
    labels: tuple[str, ...]
    code: Ints  # (rows,) an index into `labels`

    def take(self, rows: Rows) -> "Grouping":
        return self._replace(code=self.code[rows])


def grouping(column: Input, values: Floats) -> Grouping:
    """A group per level, per value or per quartile, and one for blanks."""
    blank = np.isnan(values)
    distinct = np.unique(values[~blank])
    if column.is_category or len(distinct) <= FEW_VALUES:
        labels, code = [column.show(v) for v in distinct], np.searchsorted(distinct, values)
    else:
        quartiles = np.quantile(values[~blank], [0.25, 0.5, 0.75], method="lower")
        places = np.unique(np.searchsorted(distinct, quartiles).clip(max=len(distinct) - 2))
        cuts = [roundest_between(distinct[at], distinct[at + 1]) for at in places.tolist()]
        shown = [column.show(cut) for cut in cuts]
        between = [f"above {low}, up to {high}" for low, high in pairwise(shown)]
        labels = [f"up to {shown[0]}", *between, f"above {shown[-1]}"]
        code = np.searchsorted(cuts, values)
    if len(labels) > MOST_GROUPS:
        raise InputError(f"“{column.name}” makes {len(labels)} groups; the most is {MOST_GROUPS}.")
    code = np.where(blank, len(labels), code)
    return Grouping(column.name, (*labels, "(blank)") if blank.any() else tuple(labels), code)
