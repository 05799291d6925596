"""The best single split."""

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Codes, Problem, Split, stacked
from otr_core.engines.exact.vectors import WIDTH, entry, load, repeat, store


def work(rows: float, sizes: Ints, arms: int) -> float:
    return 1e-9 * (rows * len(sizes) * (2 + arms / 2) + float(sizes.sum()) * 3 * arms)


def solve(
    problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace, expected: float
) -> Split:
    bins, sizes, losses = problem
    cells, best = stacked(losses), Split(cap)
    sums = np.empty((int(sizes.max()), len(cells) * WIDTH))
    for view, size in enumerate(sizes.tolist()):
        pace.spend(expected / len(sizes))
        loss, last = pace.call(_best_cut, bins, view, size, cells, losses.shape[1], min_leaf, sums)
        best = min(best, Split(loss, view, last))
    return best


@entry
def _best_cut(
    bins: Codes, view: int, size: int, cells: Floats, arms: int, min_leaf: int, sums: Floats
) -> tuple[float, int]:
    for vector in range(len(cells)):
        lane = vector * WIDTH
        for code in range(size):
            store(sums, (code, lane), repeat(0))
        for row in range(len(bins)):
            at = bins[row, view], lane
            store(sums, at, load(sums, at) + load(cells, (vector, row, 0)))
        for code in range(1, size):
            store(sums, (code, lane), load(sums, (code, lane)) + load(sums, (code - 1, lane)))
    best, last = np.inf, 0
    for code in range(size - 1):
        left = right = np.inf
        for arm in range(arms):
            left = min(left, sums[code, arm])
            right = min(right, sums[size - 1, arm] - sums[code, arm])
        if left + right < best and min_leaf <= sums[code, arms] <= len(bins) - min_leaf:
            best, last = left + right, code
    return best, last
