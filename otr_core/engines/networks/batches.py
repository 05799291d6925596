"""Batches of one fixed shape, in which every head gets rows of its own and sees no others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.networks.shape import Shape, Singles

STEPS = 10  # batches in one call of compiled code
ROWS = 64
FEWEST_PER_HEAD = 4


class Batches(NamedTuple):
    """Each array is (steps, groups, arms, rows, …); one step's lacks the first axis."""

    inputs: Singles
    target: Singles
    weight: Singles  # a step's weighted sum is unbiased for the weighted sum over all rows
    group: NDArray[np.int32]  # for DRO


class Sampler:
    def __init__(self, shape: Shape, head: Ints, arm: Ints, weight: Floats) -> None:
        cell = head * shape.arms + arm
        self.order = np.argsort(cell, kind="stable")
        self.cumulative = weight[self.order].cumsum()
        self.mass = np.bincount(cell, weight, shape.groups * shape.arms)
        self.rows = max(ROWS // len(self.mass), FEWEST_PER_HEAD)
        self.extent = (shape.groups, shape.arms, STEPS, self.rows)

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Singles]:
        """Rows, drawn within each cell by weight and as evenly as can be, and what each counts."""
        count, mass = STEPS * self.rows, self.mass[:, None]
        shares = (rng.permutation(count) + rng.random((len(mass), count))) / count
        found = np.searchsorted(self.cumulative, mass.cumsum(0) - mass * shares)
        rows = self.order[found.clip(max=len(self.order) - 1)]
        counts = np.broadcast_to((mass / self.rows).astype(np.float32), rows.shape)
        return self._by_step(rows), self._by_step(counts)

    def _by_step(self, values: NDArray) -> NDArray:
        return np.moveaxis(values.reshape(self.extent), 2, 0)
