"""Score intervals for a mean whose own spread understates its error.

An arm that happened to see no event, or none of the very large costs, looks both better and more
certain than it is. These intervals take the variance at each candidate mean, not at the estimate.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.estimate import Estimate

EVENTS_TO_TRUST = 3  # at this many, an arm's own variance counts as much as the binomial one
LONG_TAILED = 1.0  # skewness


@dataclass(frozen=True)
class Followers:
    """The people whose outcomes a mean rests on."""

    size: float  # effective, after weighting
    clusters: int

    @classmethod
    def of(cls, weight: Floats, cluster: Ints) -> "Followers":
        """`weight` (rows,) is 0 for everyone else."""
        size = weight.sum() ** 2 / ((weight @ weight) or 1)
        return cls(max(float(size), 1.0), int(np.count_nonzero(np.bincount(cluster, weight))))

    def quantile(self, tail: float) -> float:
        return float(stdtrit(max(self.clusters - 1, 1), 1 - tail))


@dataclass(frozen=True)
class Tail:
    """The long side of an outcome, as all arms together show it."""

    direction: int  # 1 if it points to larger values
    edge: float  # where the short side ends, such as a cost of 0
    dispersion: float  # the variance over the mean distance from the edge
    skewness: float  # in size
    kurtosis: float

    @classmethod
    def of(cls, values: Floats, residuals: Floats) -> "Tail | None":
        """None unless what the models leave unexplained is clearly skewed."""
        spread = float(residuals.std())
        if not spread or not np.ptp(values):
            return None
        standard = (residuals - residuals.mean()) / spread
        squares = standard**2  # higher powers are many times slower
        if abs(skewness := np.mean(squares * standard)) < LONG_TAILED:
            return None
        edge = float(values.min() if skewness > 0 else values.max())
        dispersion = spread**2 / abs(float(values.mean()) - edge)
        shape = float(abs(skewness)), float(np.mean(squares**2))
        return cls(1 if skewness > 0 else -1, edge, dispersion, *shape)


def as_risk(mean: Estimate, followers: Followers) -> Estimate:
    """Wilson's interval at the effective sample size."""
    risk = min(max(mean.value, 0.0), 1.0)
    events = followers.size * risk * (1 - risk)
    # The variance found over the binomial one, drawn toward 1 where few events show it.
    design_effect = ((followers.size * mean.se) ** 2 + EVENTS_TO_TRUST) / (events + EVENTS_TO_TRUST)
    reaches = partial(_risk_reaches, risk, followers.size / design_effect, followers)
    return replace(mean, value=risk, lopsided=reaches)


def _risk_reaches(
    risk: float, size: float, followers: Followers, tail: float
) -> tuple[float, float]:
    added = followers.quantile(tail) ** 2

    def reach_down(share: float) -> float:
        count = share * size
        half = np.sqrt(added * (count * (1 - share) + added / 4))
        wilson = (count + added / 2 - half) / (size + added)
        # Wilson's end is too high after one or two events (Brown, Cai and DasGupta 2001).
        exact = betaincinv(count, size - count + 1, 2 * tail) if count > 1e-6 else 0.0
        return float(share - max(min(wilson, exact), 0))

    return reach_down(risk), reach_down(1 - risk)


def with_tail(mean: Estimate, followers: Followers, tail: Tail) -> Estimate:
    """The variance is taken to grow as the mean moves toward the tail."""
    distance = max(tail.direction * (mean.value - tail.edge), 0.0)
    pooled = tail.dispersion / followers.size
    own = mean.se**2 / distance if distance else pooled
    # It takes many more people than the kurtosis to have seen one's own tail.
    trust = followers.size / (followers.size + tail.kurtosis)
    slope = max(own, trust * own + (1 - trust) * pooled)
    # The third cumulant over the second is how fast the variance of a tilted distribution grows.
    growth = max(slope, tail.skewness * np.sqrt(slope * distance / followers.size))
    sides = Spread(mean.se**2, -own), Spread(slope * distance, growth)
    return replace(mean, lopsided=partial(_tail_reaches, sides[:: tail.direction], followers))


class Spread(NamedTuple):
    """A mean's variance at its estimate, and its change per unit of distance to one side."""

    variance: float
    growth: float

    def reach(self, quantile: float) -> float:
        """The distance that is `quantile` standard errors, as they are at that distance."""
        lean = quantile**2 * self.growth / 2
        return float(lean + np.sqrt(lean**2 + quantile**2 * self.variance))


def _tail_reaches(
    sides: tuple[Spread, ...], followers: Followers, tail: float
) -> tuple[float, float]:
    below, above = (side.reach(followers.quantile(tail)) for side in sides)
    return below, above
