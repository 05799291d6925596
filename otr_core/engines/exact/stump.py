"""The best single split."""

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.compiled import entry
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Codes, Problem, Split, stacked
from otr_core.engines.exact.vectors import WIDTH, load, lower, store

BINS_AT_ONCE = 8192  # their sums stay in the processor's cache


def work(rows: float, sizes: Ints, arms: int) -> float:
    return 2e-5 + 1e-9 * (rows * (len(sizes) + 4) * (1 + arms / 4) + float(sizes.sum()) * 2 * arms)


def solve(
    problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace, expected: float
) -> Split:
    bins, sizes, losses, _ = problem
    cells, best, most = stacked(losses), Split(cap), int(sizes.max())
    step = min(max(BINS_AT_ONCE // most, 1), len(sizes))
    for start in range(0, len(sizes), step):
        pace.spend(expected * step / len(sizes))
        sums = np.zeros((min(step, len(sizes) - start), most, len(cells) * WIDTH))
        found = pace.call(_best_cut, bins, sizes, start, cells, losses.shape[1], min_leaf, sums)
        best = min(best, Split(*found))
    return best


@entry
def _best_cut(
    bins: Codes, sizes: Ints, start: int, cells: Floats, arms: int, min_leaf: int, sums: Floats
) -> tuple[float, int, int]:
    """Among as many views from `start` as `sums` (views, bins, lanes) has room for."""
    for vector in range(len(cells)):
        lane = vector * WIDTH
        for row in range(len(bins)):
            cell, codes = load(cells, (vector, row, 0)), bins[row, start:]
            for view in range(len(sums)):
                at = view, codes[view], lane
                store(sums, at, load(sums, at) + cell)
        for view in range(len(sums)):
            for code in range(1, sizes[start + view]):
                at = view, code, lane
                store(sums, at, load(sums, at) + load(sums, (view, code - 1, lane)))
    best = np.inf, 0, 0
    for view in range(len(sums)):
        last = sizes[start + view] - 1
        for code in range(last):
            left = right = np.inf
            for arm in range(arms):
                left = lower(left, sums[view, code, arm])
                right = lower(right, sums[view, last, arm] - sums[view, code, arm])
            if (
                left + right < best[0]
                and min_leaf <= sums[view, code, arms] <= len(bins) - min_leaf
            ):
                best = left + right, start + view, code
    return best
