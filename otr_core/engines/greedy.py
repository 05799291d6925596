"""Grows one tree a split at a time, on any purity that depends only on sums over rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from otr_core.basics.arrays import Bools, Features, Floats, Ints, sums_by
from otr_core.basics.run import Run
from otr_core.engines.assembly import assemble
from otr_core.rules.trees import Trees

MOST_CUTS = 2048  # a column with more distinct values is cut at quantiles
MOST_RIVALS = 6  # a category's levels are ordered for each pair of this many leading arms


@dataclass(frozen=True)
class Purity:
    statistics: Floats  # (rows, statistics), summed over each side of a cut
    of_split: Callable[[Floats, Floats], Floats]  # sums (cuts, statistics) per side → (cuts,)
    arm_values: Callable[[Floats], Floats]  # sums (groups, statistics) → (groups, arms)


def grow(
    features: Features, purity: Purity, depth: int, min_leaf: int, min_gain: float, run: Run
) -> Trees:
    """A node splits when both sides hold `min_leaf` rows and purity rises by over `min_gain`.

    The result has the shape of the tree; its values are left for the caller to fill.
    """
    bins = [_bins(features.values[:, j], levels) for j, levels in enumerate(features.levels)]

    def divide(rows: Ints, level: int) -> tuple[int, Bools] | None:
        run.report(level / (depth + 1))
        if level == depth or len(rows) < 2 * min_leaf:
            return None
        return _best_split(bins, features.levels, purity, rows, min_leaf, min_gain)

    return assemble(features, divide)[0]


def _bins(values: Floats, levels: int) -> Ints:
    """Each row's bin, in order of value; blanks are in bin MOST_CUTS."""
    blank = np.isnan(values)
    if not levels:
        edges = np.unique(values[~blank])
        if len(edges) > MOST_CUTS:
            edges = edges[np.linspace(0, len(edges) - 1, MOST_CUTS).astype(np.int64)]
        values = np.searchsorted(edges, values).astype(np.float64)
    return np.where(blank, MOST_CUTS, values).astype(np.int16)


def _best_split(
    bins: list[Ints], levels: Ints, purity: Purity, rows: Ints, min_leaf: int, min_gain: float
) -> tuple[int, Bools] | None:
    """The column, and which of the rows go left."""
    statistics = np.vstack([purity.statistics[rows].T, np.ones(len(rows))])  # the last counts rows
    total = statistics.sum(1)
    unsplit = purity.of_split(total[None, :-1], np.zeros((1, len(total) - 1)))[0]
    # Splits closer than rounding error are tied, and the first wins, whatever the outcome's unit.
    slack = 1e-9 * float(np.ptp(purity.arm_values(total[None, :-1]))) + 1e-13 * abs(unsplit)
    best, to_beat = None, unsplit + min_gain + slack
    for column, binned in enumerate(bins):
        codes = binned[rows].astype(np.int64)
        sums = sums_by(codes, statistics.T, MOST_CUTS + 1)
        present, blanks = np.flatnonzero(sums[:-1, -1]), sums[-1]
        for order in _orders(present, sums, purity) if levels[column] else [present]:
            for blank_left in (False, True) if blanks[-1] else (False,):
                left = sums[order].cumsum(0) + blank_left * blanks
                right = total - left
                cuts = np.flatnonzero(np.minimum(left[:, -1], right[:, -1]) >= min_leaf)
                purities = purity.of_split(left[cuts, :-1], right[cuts, :-1])
                if not len(cuts) or purities.max() <= to_beat:
                    continue
                cut = cuts[np.argmax(purities >= purities.max() - slack)]
                left_bins = np.zeros(MOST_CUTS + 1, bool)
                left_bins[order[: cut + 1]], left_bins[-1] = True, blank_left
                best, to_beat = (column, left_bins[codes]), purities.max() + slack
    return best


def _orders(present: Ints, sums: Floats, purity: Purity) -> Iterator[Ints]:
    """Levels by one arm's lead over another: the best set for that pair is a first stretch."""
    values = purity.arm_values(sums[present, :-1])
    overall = purity.arm_values(sums.sum(0)[None, :-1])[0]
    for first, second in combinations(np.sort(np.argsort(-overall)[:MOST_RIVALS]), 2):
        yield present[np.argsort(values[:, first] - values[:, second], kind="stable")]
