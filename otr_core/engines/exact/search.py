"""The first split of the best tree of any depth, by whichever search is estimated to be fastest.

All estimates are seconds on one core of an ordinary machine. They depend on the input alone.
"""

import heapq
from collections.abc import Callable

import numpy as np

from otr_core.basics.arrays import Ints
from otr_core.engines.exact import blocks, stump, tables
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Problem, Split

Solver = Callable[[Problem, int, int, float, Pace, float], Split]


def fastest(rows: float, sizes: Ints, arms: int, depth: int, min_leaf: int) -> tuple[float, Solver]:
    """The estimated work, and the search that it is for."""
    if depth == 1:
        return stump.work(rows, sizes, arms), stump.solve
    if depth == 2:
        pruning: tuple[float, Solver] = blocks.work(rows, sizes, arms), blocks.solve
    else:
        tried = float(np.minimum(sizes - 1, 2 * rows**0.5).sum())
        each = fastest(rows / 2, sizes, arms, depth - 1, min_leaf)[0]
        pruning = 2 * tried * (each + 2e-5 + 1e-8 * rows), _halving
    if depth <= 3 and (work := tables.work(rows, sizes, arms, depth, min_leaf)) < pruning[0]:
        return work, tables.solve
    return pruning


def best_split(problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace) -> Split:
    """The best tree's loss and first split, or `Split(cap)` if no tree loses less than that.

    `cap` is at most the loss of a single leaf, so a returned split leaves neither side empty
    unless a shallower tree does as well.
    """
    rows, arms = problem.losses.shape
    if cap <= 0 or rows < 2 * max(min_leaf, 1):
        return Split(cap)
    expected, solve = fastest(rows, problem.sizes, arms, depth, min_leaf)
    return solve(problem, depth, min_leaf, cap, pace, expected)


def _halving(
    problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace, expected: float
) -> Split:
    """Branch and bound on the first cut, as in `blocks`, with the most promising range first."""
    rows, found = len(problem.bins), [Split(cap)]
    cuts, lefts = [], []
    for column in problem.bins.T:
        counts = np.bincount(column)
        left = counts.cumsum()
        allowed = (counts > 0) & (np.minimum(left, rows - left) >= max(min_leaf, 1))
        cuts.append(np.flatnonzero(allowed).tolist())
        lefts.append(left[allowed].tolist())
    # The bound, the view, a range of its cuts, and the bound's left and right parts.
    queue = [(0.0, view, 0, len(own), 0.0, 0.0) for view, own in enumerate(cuts) if own]

    def least(side: Problem, needed: int, below: float) -> float:
        return best_split(side, depth - 1, max(needed, 0), min(below, side.leaf_loss()), pace).loss

    def halve(view: int, low: int, high: int, floor_left: float, floor_right: float) -> None:
        best, middle, sent = min(found), (low + high) // 2, lefts[view]
        to_beat = best.loss + ((view, cuts[view][low]) < best[1:])  # an earlier cut wins a tie
        if floor_left + floor_right >= to_beat:
            return
        goes_left = problem.bins[:, view] <= cuts[view][middle]
        sides = problem.take(np.flatnonzero(goes_left)), problem.take(np.flatnonzero(~goes_left))
        # A leaf may be short of as many rows as other cuts in the range would add to it.
        short = sent[high - 1] - sent[middle], sent[middle] - sent[low]
        left = max(floor_left, least(sides[0], min_leaf - short[0], to_beat - floor_right))
        other = floor_left if low < middle else left
        right = max(floor_right, least(sides[1], min_leaf - short[1], to_beat - other))
        if low < middle:
            heapq.heappush(queue, (floor_left + right, view, low, middle, floor_left, right))
        if middle + 1 < high:
            heapq.heappush(queue, (left + floor_right, view, middle + 1, high, left, floor_right))
        if min_leaf > 1 and short[0] and left + right < to_beat:
            left = least(sides[0], min_leaf, to_beat - right)
        if min_leaf > 1 and short[1] and left + right < to_beat:
            right = least(sides[1], min_leaf, to_beat - left)
        if left + right < to_beat:
            found.append(Split(left + right, view, cuts[view][middle]))

    def strand() -> None:
        while True:
            try:
                _, *task = heapq.heappop(queue)
            except IndexError:  # asking first whether it is empty would race with other strands
                return
            halve(*task)

    pace.share(strand, expected)
    return min(found)
