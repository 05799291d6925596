"""Estimates that keep their influence values, so that differences get paired errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Floats


class Interval(Struct, frozen=True):
    """An estimate with its standard error and 95% interval."""

    estimate: float
    se: float
    low: float
    high: float


# From the chance left in each tail to how far an interval reaches below and above its estimate.
Reaches = Callable[[float], tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    influence: Floats  # each cluster's share of the error, over all clusters of the study
    clusters: int  # how many of them the estimate rests on
    lopsided: Reaches | None = None  # in place of the t interval, for rare events or a long tail

    def __sub__(self, other: "Estimate") -> "Estimate":
        clusters = min(self.clusters, other.clusters)
        reaches = partial(_apart, self, other) if self.lopsided or other.lopsided else None
        influence = self.influence - other.influence
        return Estimate(self.value - other.value, influence, clusters, reaches)

    def rescaled(self, factor: float, offset: float = 0.0) -> "Estimate":
        reaches = partial(_stretched, self.lopsided, factor) if self.lopsided else None
        value, influence = offset + factor * self.value, factor * self.influence
        return Estimate(value, influence, self.clusters, reaches)

    def reaching_like(self, other: "Estimate") -> "Estimate":
        """With the lopsided interval, if any, of an estimate that has nearly the same error."""
        return Estimate(self.value, self.influence, self.clusters, other.lopsided)

    @cached_property
    def se(self) -> float:
        correction = self.clusters / max(self.clusters - 1, 1)
        return float(np.sqrt(correction * (self.influence @ self.influence)))

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's: few when the error rests on a few clusters, as with a small arm."""
        shares = self.influence**2
        shares /= shares.sum() or 1
        unevenness = float(shares @ shares) - 1 / self.clusters
        return max(min(2 / max(unevenness, 1e-12), self.clusters - 1), 1)

    def reaches(self, tail: float) -> tuple[float, float]:
        from scipy.special import stdtrit  # slow to import, and advising never needs it

        if self.lopsided:
            return self.lopsided(tail)
        reach = self.se * float(stdtrit(self.degrees_of_freedom, 1 - tail))
        return reach, reach

    def interval(self, comparisons: int = 1) -> Interval:
        """The 95% interval, widened (Bonferroni) to hold for that many comparisons at once."""
        below, above = self.reaches(0.025 / comparisons)
        return Interval(self.value, self.se, self.value - below, self.value + above)


def _stretched(reaches: Reaches, factor: float, tail: float) -> tuple[float, float]:
    below, above = (abs(factor) * reach for reach in reaches(tail))
    return (below, above) if factor > 0 else (above, below)


def _apart(first: Estimate, second: Estimate, tail: float) -> tuple[float, float]:
    """Newcombe's method: each end of a difference joins the two reaches that point its way."""
    sizes = np.linalg.norm(first.influence) * np.linalg.norm(second.influence)
    correlation = float(first.influence @ second.influence / sizes) if sizes else 0.0
    below, above = (
        max(mine**2 + its**2 - 2 * correlation * mine * its, 0) ** 0.5
        for mine, its in zip(first.reaches(tail), second.reaches(tail)[::-1], strict=True)
    )
    return below, above
