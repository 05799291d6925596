"""Turns every kind of column into views: ordered bins, which is all that the searches know.

A number with blanks has two views, with the blanks last and first. A category has enough orderings
of its levels for every set of them to come first in one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from otr_core.basics.arrays import Features, Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.exact.problem import Codes, Problem

MOST_SETS = 512  # of one category's levels: all those of ten levels, a blank counting as one


@dataclass(frozen=True, eq=False)
class Column:
    ranks: Codes  # (rows,) among the distinct values; blanks come last
    values: int  # how many are distinct, without a number's blank but with a category's
    is_category: bool
    has_blanks: bool  # as a number

    def is_whole(self, grid: int | None) -> bool:
        """Whether its views on this grid offer every split that there is."""
        if self.is_category:
            return self.values <= min(grid or MOST_SETS, MOST_SETS).bit_length()
        return grid is None or self.values <= grid

    def sizes(self, grid: int | None, arms: int) -> list[int]:
        """The most bins that each of its views can have, without making them."""
        size = min(self.values, grid or self.values)
        if size + self.has_blanks < 2:
            return []
        if not self.is_category:
            return [size + 1] * 2 if self.has_blanks else [size]
        if self.is_whole(grid):
            return (_orderings(self.values).max(1) + 1).tolist()
        return [size] * (arms if arms > 2 else 1)

    def views(self, grid: int | None, losses: Floats) -> Iterator[Codes]:
        """Each row's bin in each view."""
        if not (count := len(self.sizes(grid, losses.shape[1]))):
            return
        if self.is_category and self.is_whole(grid):
            yield from (bins[self.ranks] for bins in _orderings(self.values))
        elif self.is_category:  # too many sets: order the levels by how well each arm suits them
            rows = np.bincount(self.ranks)
            for loss in losses.T[:count] - losses.mean(1):
                order = np.argsort(np.bincount(self.ranks, loss) / rows, kind="stable")
                yield _quantile_bins(rows[order], grid)[order.argsort()][self.ranks]
        elif self.is_whole(grid) and not self.has_blanks:
            yield self.ranks
        else:
            bins = _quantile_bins(np.bincount(self.ranks)[: self.values], grid)
            yield np.append(bins, bins[-1:] + 1)[self.ranks]
            if self.has_blanks:
                yield np.append(bins + 1, bins[:1])[self.ranks]


def ranked(features: Features, run: Run) -> list[Column]:
    columns = []
    for start in range(0, len(features.levels), 8):  # a row's eight neighbours are read together
        run.report(0)
        together = np.ascontiguousarray(features.values[:, start : start + 8].T)
        for values, levels in zip(together, features.levels[start:].tolist(), strict=False):
            ranks, count, blanks = _ranks(values)
            is_number = levels == 0
            has_blanks = blanks and is_number
            columns.append(Column(ranks, count - has_blanks, not is_number, has_blanks))
    return columns


def as_problem(
    columns: list[Column], grid: int | None, losses: Floats
) -> tuple[Problem, list[int]]:
    """The problem, and the column behind each of its views."""
    views = [(j, bins) for j, column in enumerate(columns) for bins in column.views(grid, losses)]
    table = np.array([bins for _, bins in views], np.uint32).reshape(len(views), len(losses))
    sizes = table.max(1).astype(np.int64) + 1
    return Problem(np.ascontiguousarray(table.T), sizes, losses), [j for j, _ in views]


def _ranks(values: Floats) -> tuple[Codes, int, bool]:
    """The ranks, how many there are, and whether the last is the blanks'."""
    low, high = float(values.min()), float(values.max())
    if low >= 0 and high < len(values) and ((whole := values.astype(np.int64)) == values).all():
        ranks = (np.bincount(whole) > 0).cumsum(dtype=np.uint32)  # counting is faster than sorting
        return (ranks - 1).take(whole), int(ranks[-1]), False
    distinct, inverse = np.unique(values, return_inverse=True)
    return inverse.astype(np.uint32), len(distinct), bool(np.isnan(low))


def _quantile_bins(rows: Ints, grid: int | None) -> Codes:
    """A bin for each value, given how many rows have it: at most `grid`, of like size."""
    if grid is None or len(rows) <= grid:
        return np.arange(len(rows), dtype=np.uint32)
    # A very common value counts for one bin, so that it does not use up those of the others.
    weight = np.minimum(rows, rows.sum() / grid)
    for _ in range(8):
        weight = np.minimum(weight, weight.sum() / grid)
    bins = ((weight.cumsum() - weight / 2) * (grid / weight.sum())).astype(np.int64)
    return (np.diff(bins, prepend=bins[0]) > 0).cumsum(dtype=np.uint32)


@cache
def _orderings(levels: int) -> Codes:
    """The fewest orderings in which each set of levels without the last comes first once.

    They are the symmetric chains of de Bruijn, Tengbergen and Kruyswijk, with sets as bit masks.
    """
    chains = [[0]]
    for level in range(levels - 1):
        longer = [[*chain, chain[-1] | 1 << level] for chain in chains]
        shorter = [[members | 1 << level for members in chain[:-1]] for chain in chains]
        chains = [chain for chain in longer + shorter if chain]
    # A level's bin is the number of its chain's sets that lack it.
    lacking = [~np.array([s for s in chain if s])[:, None] >> np.arange(levels) for chain in chains]
    return np.array([(bits & 1).sum(0) for bits in lacking], np.uint32)
