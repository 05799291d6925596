"""Keeps a regression within bounds of time and memory, by choosing rows and columns."""

import numpy as np

from otr_core.basics.arrays import Features, Floats, Ints
from otr_core.engines.regression import ridge
from otr_core.rules.basis import Basis

MOST_CELLS = 10_000_000  # of a design matrix
MOST_SLOPES = 900  # of one regression
LEVELS_ALWAYS_KEPT = 30
FEWEST_IN_A_FURTHER_LEVEL = 20


def affordable_basis(features: Features) -> Basis:
    """The linear basis, without the tiny levels of a category that has many.

    Each would cost a column and say next to nothing; partial pooling adjusts for them instead.
    """
    wide = np.flatnonzero(features.levels > LEVELS_ALWAYS_KEPT)
    values, tiny_code = features.values.copy() if len(wide) else features.values, -1.0
    for column in wide:
        known = np.flatnonzero(~np.isnan(values[:, column]))
        level = values[known, column].astype(np.int64)
        counts = np.bincount(level).astype(np.float64)
        tiny = counts < FEWEST_IN_A_FURTHER_LEVEL
        tiny[largest(counts, LEVELS_ALWAYS_KEPT)] = False
        values[known[tiny[level]], column] = tiny_code
    basis = Basis.linear(Features(values, features.levels))
    return basis.select(np.flatnonzero(basis.point != tiny_code))


def affordable(features: Features, rows: Ints, rng: np.random.Generator) -> Ints:
    """All of `rows`, or as many at random as a design matrix can hold."""
    most = max(MOST_CELLS // max(features.levels.clip(1).sum(), 20), 2000)
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def largest(merit: Floats, count: int) -> Ints:
    """The positions of the `count` largest, ascending."""
    return np.sort(np.argsort(-merit.round(6), kind="stable")[:count])


def strongest(design: Floats, targets: Floats, weight: Floats, most: int) -> Ints:
    """At most `most` columns, ascending, that say most about `targets` (rows, outputs).

    They are picked in two rounds, so that what strong columns hide is found in the second.
    """
    if design.shape[1] <= most:
        return np.arange(design.shape[1])
    chosen = np.empty(0, np.int64)
    for count in (most // 4, most):
        slopes, level = ridge(design[:, chosen], targets, weight, 10.0)
        residual = (targets - design[:, chosen] @ slopes - level) * weight[:, None]
        merit = ((design.T @ residual) ** 2 / ((residual**2).sum(0) + 1e-12)).sum(1)
        merit[chosen] = np.inf
        chosen = largest(merit, count)
    return chosen
