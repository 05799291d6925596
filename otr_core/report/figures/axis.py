"""A covariate of any kind as the axis of a plot."""

from typing import Any, NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.report.figures.marks import bin_of, round_edges, whole_ticks
from otr_core.report.figures.theme import tick_labels
from otr_core.rules.encoder import Input

MOST_LEVELS = 20
FEW_VALUES = 6


class Axis(NamedTuple):
    """A covariate laid out for plotting. Levels stand at 0, 1, …, the commonest only."""

    column: Input
    edges: Floats  # of the bins in which people are counted
    codes: Floats | None  # the value at each place, unless the covariate is continuous

    @classmethod
    def of(cls, column: Input, bins: int) -> "Axis":
        if column.is_category:
            codes = np.sort(np.argsort(column.shares)[::-1][:MOST_LEVELS]).astype(float)
        elif column.whole and column.high - column.low < FEW_VALUES:
            codes = np.arange(column.low, column.high + 1)
        else:
            return cls(column, round_edges(column.low, column.high, bins, column.whole), None)
        return cls(column, np.arange(-0.5, len(codes), dtype=np.float64), codes)

    @property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def values(self) -> Floats:
        """A short list of round values to choose from."""
        if self.codes is not None:
            return self.codes
        edges = (self.edges + 0.5 * self.column.whole).round(12)
        return edges[(edges >= self.column.low) & (edges <= self.column.high)]

    def grid(self, points: int) -> tuple[Floats, Floats]:
        """Places along the axis, and the covariate's value at each."""
        if self.codes is not None:
            return self.centres, self.codes
        places = np.linspace(self.column.low, self.column.high, points)
        return places, places

    def bins(self, values: Floats) -> Ints:
        """Each person's bin; -1 for a blank, or a level that is not drawn."""
        if self.codes is None:
            return np.where(np.isnan(values), -1, bin_of(np.nan_to_num(values), self.edges))
        place = np.searchsorted(self.codes, values).clip(max=len(self.codes) - 1)
        return np.where(self.codes[place] == values, place, -1)

    def ticks(self, letters: int = 16) -> dict[str, Any]:
        if self.codes is None and not self.column.kind.startswith("date"):
            return whole_ticks(self.column.low, self.column.high) if self.column.whole else {}
        # Several places may fall on one day.
        places = {self.column.show(value): at for at, value in zip(*self.grid(5), strict=True)}
        return {"tickvals": list(places.values()), "ticktext": tick_labels(list(places), letters)}
