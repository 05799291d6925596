"""What an outcome model is fitted to: one response per row, seen under one arm."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from otr_core.basics.arrays import Features, Floats, Ints, Rows
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Link, through


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows are sorted by arm. The response has about unit variance, or is a probability."""

    features: Features
    basis: Basis  # the linear terms that smooth models may use
    design: Floats  # (rows, basis width)
    arm: Ints
    response: Floats
    weight: Floats  # what a row is worth, where an independent row is worth 1
    cluster: Ints
    programs: Floats  # (arms, programs)
    link: Link = "identity"

    def __len__(self) -> int:
        return len(self.arm)

    @property
    def arms(self) -> int:
        return len(self.programs)

    @cached_property
    def starts(self) -> Ints:
        """(arms + 1,) where each arm's rows begin."""
        return np.searchsorted(self.arm, np.arange(self.arms + 1))

    @cached_property
    def segments(self) -> list[slice]:
        return [slice(*self.starts[arm : arm + 2]) for arm in range(self.arms)]

    def take(self, rows: Rows) -> "Problem":
        """`rows` must keep the order."""
        names = ("design", "arm", "response", "weight", "cluster")
        taken = {name: getattr(self, name)[rows] for name in names}
        return replace(self, features=self.features.take(rows), **taken)

    def select(self, columns: Ints) -> "Problem":
        """With only these terms of the basis."""
        return replace(self, basis=self.basis.select(columns), design=self.design[:, columns])

    def thinned(self, most: int, rng: np.random.Generator) -> "Problem":
        """At most about `most` rows, at random."""
        return self if len(self) <= most else self.take(rng.random(len(self)) < most / len(self))

    def linearized(self, index: Floats) -> tuple[Floats, Floats]:
        """The response and weights whose least squares is a Newton step from `index` (rows,)."""
        if self.link == "identity":
            return self.response, self.weight
        chance = through(self.link, index)
        residual = self.response - chance
        # More curvature leaves the optimum where it is, and keeps one surprise from throwing the
        # step far off.
        slope = np.maximum(chance * (1 - chance), 0.002 + np.abs(residual) / 10)
        return index + residual / slope, self.weight * slope
