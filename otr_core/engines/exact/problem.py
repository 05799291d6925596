"""What every search receives and returns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.exact.vectors import WIDTH, whole_vectors

Codes = NDArray[np.uint32]


class Problem(NamedTuple):
    """Find the tree with the least total loss. A split sends a view's lower bins left."""

    bins: Codes  # (rows, views)
    sizes: Ints  # (views,) how many bins each has
    losses: Floats  # (rows, arms) see `whole_losses`
    leaf_penalty: float = 0.0  # added to the loss for each leaf after the first; a whole number

    def take(self, rows: Ints) -> "Problem":
        return self._replace(bins=self.bins.take(rows, 0), losses=self.losses.take(rows, 0))

    def leaf_loss(self) -> float:
        return float(np.einsum("ra->a", self.losses).min())


class Split(NamedTuple):
    """The first split of the best tree. Tuples compare so that ties go to the earliest."""

    loss: float
    view: int = -1  # -1: no tree beats `loss`
    bin: int = 0  # the last that goes left


def whole_losses(rewards: Floats, leaf_penalty: float) -> tuple[Floats, float]:
    """What each arm loses against the row's best, and the penalty, scaled up to whole numbers.

    Losses are never negative, so a tree's best loss on some rows bounds its loss on more. Whole
    numbers that total under 2**50 add up exactly in any order: ties are true ties, and the tree
    cannot depend on the number of threads.
    """
    best = rewards[:, 0].copy()
    for arm in rewards.T[1:]:
        np.maximum(best, arm, out=best)
    losses = np.subtract(best[:, None], rewards, order="C")
    # No best tree takes a loss above a single leaf's, so a huge penalty need not cost precision.
    one_leaf = np.einsum("ra->a", losses).min()
    np.minimum(losses, 2 * one_leaf, out=losses)
    exponent = 50 - np.frexp(losses.sum())[1]
    penalty = np.rint(np.ldexp(float(min(leaf_penalty, one_leaf)), exponent))
    return np.rint(np.ldexp(losses, exponent)), float(penalty)


def stacked(columns: Floats) -> Floats:
    """(vectors, rows, WIDTH): the columns, then ones that count the rows, then zeros."""
    rows, count = columns.shape
    cells = np.zeros((whole_vectors(count + 1) // WIDTH, rows, WIDTH))
    for lane in range(count):
        cells[lane // WIDTH, :, lane % WIDTH] = columns[:, lane]
    cells[count // WIDTH, :, count % WIDTH] = 1
    return cells
