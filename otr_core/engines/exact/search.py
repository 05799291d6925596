"""The first split of the best tree of any depth, by whichever search is estimated to be fastest.

All estimates are seconds on one core of an ordinary machine. They depend on the input alone.
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Ints
from otr_core.engines.exact import blocks, stump, tables
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Problem, Split

ROUND = 8  # ranges halved at once. It is fixed, so that the work done is the same on any machine

Solver = Callable[[Problem, int, int, float, Pace, float], Split]


def fastest(rows: float, sizes: Ints, arms: int, depth: int, min_leaf: int) -> tuple[float, Solver]:
    """The estimated work, and the search that it is for."""
    if depth == 1:
        return stump.work(rows, sizes, arms), stump.solve
    if depth == 2:
        pruning: tuple[float, Solver] = blocks.work(rows, sizes, arms), blocks.solve
    else:
        tried = float(np.minimum(sizes - 1, (rows * arms) ** 0.5).sum())
        each = fastest(rows / 2, sizes, arms, depth - 1, min_leaf)[0]
        pruning = 2 * tried * (each + _dividing(rows, sizes)), _halving
    if depth <= 3 and (work := tables.work(rows, sizes, arms, depth, min_leaf)) < pruning[0]:
        return work, tables.solve
    return pruning


def _dividing(rows: float, sizes: Ints) -> float:
    """The work of setting up one side of a first cut."""
    return 6e-5 + 1e-9 * rows * (10 + len(sizes))


def best_split(problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace) -> Split:
    """The best tree's loss and first split, or `Split(cap)` if no tree loses less than that.

    `cap` is at most the loss of a single leaf, so a returned split leaves neither side empty
    unless a shallower tree does as well.
    """
    rows, arms = problem.losses.shape
    if cap <= problem.leaf_penalty or rows < 2 * max(min_leaf, 1):
        return Split(cap)
    expected, solve = fastest(rows, problem.sizes, arms, depth, min_leaf)
    # The first split's penalty is paid here; each search pays for those beneath it.
    found = solve(problem, depth, min_leaf, cap - problem.leaf_penalty, pace, expected)
    return found._replace(loss=found.loss + problem.leaf_penalty)


class Range(NamedTuple):
    """Some of one view's first cuts, and the least loss that they can have on each side."""

    bound: float
    view: int
    low: int
    high: int
    left: float
    right: float


def _halving(
    problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace, expected: float
) -> Split:
    """Branch and bound on the first cut, as in `blocks`, with the most promising range first."""
    rows, best = len(problem.bins), Split(cap)
    cuts, lefts = [], []
    for column in problem.bins.T:
        counts = np.bincount(column)
        left = counts.cumsum()
        allowed = (counts > 0) & (np.minimum(left, rows - left) >= max(min_leaf, 1))
        cuts.append(np.flatnonzero(allowed).tolist())
        lefts.append(left[allowed].tolist())
    queue = [Range(0.0, view, 0, len(own), 0.0, 0.0) for view, own in enumerate(cuts) if own]
    each = expected / sum(min(len(own) + 1, rows**0.5) for own in cuts)

    def least(side: Problem, needed: int, below: float) -> float:
        return best_split(side, depth - 1, max(needed, 0), min(below, side.leaf_loss()), pace).loss

    def halve(span: Range) -> tuple[list[Range], Split]:
        _, view, low, high, floor_left, floor_right = span
        middle, sent = (low + high) // 2, lefts[view]
        to_beat = best.loss + ((view, cuts[view][low]) < best[1:])  # an earlier cut wins a tie
        if floor_left + floor_right >= to_beat:
            return [], best
        pace.spend(2 * _dividing(rows, problem.sizes))
        goes_left = problem.bins[:, view] <= cuts[view][middle]
        sides = problem.take(np.flatnonzero(goes_left)), problem.take(np.flatnonzero(~goes_left))
        # A leaf may be short of as many rows as other cuts in the range would add to it.
        short = sent[high - 1] - sent[middle], sent[middle] - sent[low]
        left = max(floor_left, least(sides[0], min_leaf - short[0], to_beat - floor_right))
        other = floor_left if low < middle else left
        right = max(floor_right, least(sides[1], min_leaf - short[1], to_beat - other))
        halves = [
            Range(floor_left + right, view, low, middle, floor_left, right),
            Range(left + floor_right, view, middle + 1, high, left, floor_right),
        ]
        if min_leaf > 1 and short[0] and left + right < to_beat:
            left = least(sides[0], min_leaf, to_beat - right)
        if min_leaf > 1 and short[1] and left + right < to_beat:
            right = least(sides[1], min_leaf, to_beat - left)
        found = Split(left + right, view, cuts[view][middle]) if left + right < to_beat else best
        return [half for half in halves if half.low < half.high], found

    while queue and queue[0].bound <= best.loss:
        pace.check_work()
        halved = map(halve, [heapq.heappop(queue) for _ in range(min(ROUND, len(queue)))])
        for halves, found in pace.drain(halved, ROUND * each, ROUND):
            best = min(best, found)
            for half in halves:
                heapq.heappush(queue, half)
    return best
