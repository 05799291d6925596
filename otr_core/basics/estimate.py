"""Estimates that keep their influence values, so that differences get paired errors."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Floats


class Interval(Struct, frozen=True):
    """An estimate with its standard error and 95% interval."""

    estimate: float
    se: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    influence: Floats  # each cluster's share of the error, over all clusters of the study
    clusters: int  # how many of them the estimate rests on

    def __sub__(self, other: "Estimate") -> "Estimate":
        clusters = min(self.clusters, other.clusters)
        return Estimate(self.value - other.value, self.influence - other.influence, clusters)

    def rescaled(self, factor: float, offset: float = 0.0) -> "Estimate":
        return Estimate(offset + factor * self.value, factor * self.influence, self.clusters)

    @property
    def se(self) -> float:
        correction = self.clusters / max(self.clusters - 1, 1)
        return float(np.sqrt(correction * (self.influence @ self.influence)))

    @property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's: few when the error rests on a few clusters, as with a small arm."""
        squares = self.influence**2
        shares = squares / (squares.sum() or 1)
        unevenness = float(shares @ shares) - 1 / self.clusters
        return max(min(2 / max(unevenness, 1e-12), self.clusters - 1), 1)

    def interval(self, comparisons: int = 1) -> Interval:
        """The 95% t interval, widened (Bonferroni) to hold for that many comparisons at once."""
        from scipy.special import stdtrit  # slow to import, and advising never needs it

        se = self.se
        reach = se * float(stdtrit(self.degrees_of_freedom, 1 - 0.025 / comparisons))
        return Interval(self.value, se, self.value - reach, self.value + reach)
