"""Chooses, before searching, the most thorough search that is affordable."""

from typing import NamedTuple

import numpy as np

from otr_core.engines.exact.search import fastest
from otr_core.engines.exact.views import Column

GRIDS = (1024, 512, 256, 192, 128, 96, 64, 48, 32, 24, 16, 12, 8)
MOST_CELLS = 100_000_000  # rows times the views that categories add


class Plan(NamedTuple):
    grid: int | None  # the most bins per column
    lookahead: int  # each split is the first of the best tree of this depth
    work: float  # estimated seconds


def choose(
    columns: list[Column], arms: int, depth: int, min_leaf: int, grid: int | None, allowance: float
) -> Plan:
    """Coarsen the grid first, and only then look less far ahead. Failing all, the cheapest."""
    if not columns:
        return Plan(grid, depth, 1e-6)
    rows = len(columns[0].ranks)
    plan = Plan(grid, 0, 1e-6)  # depth 0 asks for no search
    for lookahead in range(depth, 0, -1):
        for bins in (grid, *(bins for bins in GRIDS if grid is None or bins < grid)):
            sizes = np.array([size for c in columns for size in c.sizes(bins, arms)], np.int64)
            work = sum(
                2**level * fastest(rows / 2**level, sizes, arms, ahead, min_leaf)[0]
                for level in range(depth)
                for ahead in range(1, min(lookahead, depth - level) + 1)
            )
            plan = Plan(bins, lookahead, work)
            if work <= allowance and rows * (len(sizes) - 2 * len(columns)) <= MOST_CELLS:
                return plan
    return plan
