"""One histogram tree grower, with a value per output in each leaf, for boosting and forests.

The purity trees keep `greedy.py`: grown here, they give the best arm to fewer people.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.engines.compiled import entry, inner, kernel
from otr_core.rules.trees import LEAF, Trees

Codes = NDArray[np.uint8]
EDGE_ROWS = 20_000  # enough to place bin edges


class Binned(NamedTuple):
    """Covariates as bins. The last bin holds blanks, and levels that have no bin of their own."""

    codes: Codes  # (columns, rows)
    edges: Floats  # (columns, bins) the largest number in a bin, or its level
    levels: Ints

    @classmethod
    def of(cls, features: Features, most: int = 255) -> "Binned":
        rows, columns = features.values.shape
        bins = int(np.clip(max(2 * np.sqrt(rows), features.levels.max(initial=0)), 16, most))
        codes, edges = np.empty((columns, rows), np.uint8), np.full((columns, bins + 1), np.inf)
        for column, levels in enumerate(features.levels):
            values = np.ascontiguousarray(features.values[:, column])
            sampled = values[:: rows // EDGE_ROWS + 1]
            distinct, counts = np.unique(sampled[~np.isnan(sampled)], return_counts=True)
            if levels:
                cuts = np.sort(distinct[np.argsort(-counts, kind="stable")[:bins]])
            else:
                cuts = (distinct[:-1] + distinct[1:]) / 2
                if len(distinct) > bins:
                    share = np.cumsum(counts)[:-1] * bins // counts.sum()
                    cuts = cuts[np.diff(share, prepend=0) > 0]
            edges[column, : len(cuts)] = cuts
            code = np.searchsorted(edges[column], values)
            known = np.isin(values, cuts) if levels else ~np.isnan(values)
            codes[column] = np.where(known, code, bins)
        return cls(codes, edges, features.levels)


class Grown(NamedTuple):
    feature: Ints  # (nodes,) LEAF at a leaf
    left: Ints  # the right child follows it
    goes_left: Bools  # (nodes, bins)
    sums: Floats  # (nodes, 2 × outputs) of gradients, then curvatures


class _Scratch(NamedTuple):
    """Made here, since a kernel that allocates takes twice as long to compile."""

    rows: Ints  # ordered so that each node's stand together
    deck: Ints  # the columns, shuffled as they are tried
    spans: Ints  # (nodes, 3) first row, end, and level
    histogram: Floats  # (bins, statistics)
    left: Floats  # (statistics,)
    keys: Floats  # (bins,)
    order: Ints  # (bins,)

    @classmethod
    def of(cls, binned: Binned, width: int, nodes: int) -> "_Scratch":
        (columns, rows), bins = binned.codes.shape, binned.edges.shape[1]
        places = np.arange(rows), np.arange(columns), np.zeros((nodes, 3), np.int64)
        sums = np.empty((bins, width)), np.empty(width), np.empty(bins)
        return cls(*places, *sums, np.empty(bins, np.int64))


@inner(fastmath=True)
def _fill(codes: Codes, rows: Ints, statistics: Floats, histogram: Floats) -> None:
    width = statistics.shape[1]
    for code in range(len(histogram)):
        for at in range(width):
            histogram[code, at] = 0.0
    if width == 2:
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            histogram[codes[row], 0] += statistics[row, 0]
            histogram[codes[row], 1] += statistics[row, 1]
        return
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        code = codes[row]
        for at in range(0, width, 2):
            histogram[code, at] += statistics[row, at]
            histogram[code, at + 1] += statistics[row, at + 1]


@inner(fastmath=True)
def _scan(
    histogram: Floats, order: Ints, total: Floats, left: Floats, penalty: float, least: float
) -> tuple[float, int]:
    """The best merit of sending the first bins of `order` left, and how many those are."""
    outputs, best, best_count = len(total) // 2, 0.0, 0
    for at in range(len(left)):
        left[at] = 0.0
    for count in range(len(order) - 1):
        added = 0.0
        for output in range(outputs):
            added += histogram[order[count], outputs + output]
        if added <= 0:
            continue
        merit, left_mass, right_mass = 0.0, 0.0, 0.0
        for output in range(outputs):
            left[output] += histogram[order[count], output]
            left[outputs + output] += histogram[order[count], outputs + output]
            mass = left[outputs + output]
            rest = total[outputs + output] - mass
            merit += left[output] ** 2 / (mass + penalty)
            merit += (total[output] - left[output]) ** 2 / (rest + penalty)
            left_mass, right_mass = left_mass + mass, right_mass + rest
        if merit > best * (1 + 1e-7) and min(left_mass, right_mass) >= least:
            best, best_count = merit, count + 1
    return best, best_count


@inner()
def _rank_levels(
    histogram: Floats, total: Floats, penalty: float, keys: Floats, order: Ints
) -> None:
    """Order bins by the output on which they differ most. Empty ones go last, with the blanks."""
    outputs, chosen, widest = len(total) // 2, 0, -1.0
    for output in range(outputs):
        spread = -(total[output] ** 2) / (total[outputs + output] + penalty)
        for code in range(len(histogram)):
            spread += histogram[code, output] ** 2 / (histogram[code, outputs + output] + penalty)
        if spread > widest + 1e-7 * abs(widest):
            chosen, widest = output, spread
    for code in range(len(histogram)):
        mass = histogram[code, outputs + chosen]
        key, at = histogram[code, chosen] / (mass + penalty) if mass > 0 else np.inf, code
        while at and keys[at - 1] > key:
            keys[at], order[at] = keys[at - 1], order[at - 1]
            at -= 1
        keys[at], order[at] = key, code


@entry
def _grow(
    binned: Binned,
    statistics: Floats,
    tree: Grown,
    scratch: _Scratch,
    depth: int,
    tries: int,
    penalty: float,
    least: float,
    seed: int,
) -> int:
    np.random.seed(seed)
    rows, deck, spans, histogram, left, keys, order = scratch
    (columns, bins), width = binned.edges.shape, statistics.shape[1]
    spans[0, 1], nodes, node = len(rows), 1, -1
    while (node := node + 1) < nodes:
        start, end, level = spans[node, 0], spans[node, 1], spans[node, 2]
        own, total, best = rows[start:end], tree.sums[node], 0.0
        for row in own:
            for at in range(width):
                total[at] += statistics[row, at]
        mass = 0.0
        for output in range(width // 2):
            best += total[output] ** 2 / (total[width // 2 + output] + penalty)
            mass += total[width // 2 + output]
        if level == depth or nodes + 2 > len(tree.left) or mass < 2 * least:
            continue
        for tried in range(min(tries, columns)):
            pick = tried + int(np.random.random() * (columns - tried))
            deck[tried], deck[pick] = deck[pick], deck[tried]
            column = deck[tried]
            _fill(binned.codes[column], own, statistics, histogram)
            # A number's blanks are tried on the right, and then, if there are any, on the left.
            for shift in range(1 if binned.levels[column] or not histogram[bins - 1, 0] else 2):
                for code in range(bins):
                    order[code] = (code + bins - shift) % bins
                if binned.levels[column]:
                    _rank_levels(histogram, total, penalty, keys, order)
                merit, count = _scan(histogram, order, total, left, penalty, least)
                if merit > best * (1 + 1e-7) + 1e-12:
                    best, tree.feature[node] = merit, column
                    for at in range(bins):
                        tree.goes_left[node, order[at]] = at < count
        if tree.feature[node] != LEAF:
            codes, goes_left, middle = binned.codes[tree.feature[node]], tree.goes_left[node], 0
            for i in range(len(own)):
                row = own[i]
                own[i], own[middle] = own[middle], row
                middle += goes_left[codes[row]]
            tree.left[node] = nodes
            spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = start, start + middle, level + 1
            spans[nodes + 1, 0], spans[nodes + 1, 1] = start + middle, end
            spans[nodes + 1, 2] = level + 1
            nodes += 2
    return nodes


def grow(
    binned: Binned,
    rows: Ints,
    gradient: Floats,
    curvature: Floats,
    rng: np.random.Generator,
    depth: int,
    tries: int,
    penalty: float,
    least: float,
) -> Grown:
    """Split `rows` greedily to maximize Σ_leaves Σ_outputs (Σ gradient)² / (Σ curvature + penalty).

    `gradient` and `curvature` are (len(rows), outputs). Each node tries `tries` columns at random,
    and each leaf holds `least` curvature in all.
    """
    capacity = min(2 ** (depth + 1), 2 * len(rows) + 1)
    statistics = np.ascontiguousarray(np.hstack([gradient, curvature]))
    tree = Grown(
        np.full(capacity, LEAF),
        np.zeros(capacity, np.int64),
        np.zeros((capacity, binned.edges.shape[1]), bool),
        np.zeros((capacity, statistics.shape[1])),
    )
    chosen, seed = binned._replace(codes=binned.codes.take(rows, axis=1)), int(rng.integers(2**31))
    scratch = _Scratch.of(chosen, statistics.shape[1], capacity)
    nodes = _grow(
        chosen, statistics, tree, scratch, depth, tries, float(penalty), float(least), seed
    )
    return Grown._make(array[:nodes] for array in tree)


@kernel()
def leaves(tree: Grown, codes: Codes) -> Ints:
    """The leaf of every row."""
    ends = np.empty(codes.shape[1], np.int64)
    for row in range(len(ends)):
        node = 0
        while tree.feature[node] != LEAF:
            node = tree.left[node] + 1 - tree.goes_left[node, codes[tree.feature[node], row]]
        ends[row] = node
    return ends


def as_trees(binned: Binned, grown: Sequence[Grown], values: Sequence[Floats]) -> Trees:
    """The sum of the trees, with (nodes, outputs) values for each, on the covariates' own scale."""
    sizes = [len(tree.left) for tree in grown]
    roots = np.cumsum([0, *sizes[:-1]])
    feature = np.concatenate([tree.feature for tree in grown])
    left = np.concatenate([tree.left for tree in grown]) + np.repeat(roots, sizes)
    goes_left = np.vstack([tree.goes_left for tree in grown])
    splits = np.flatnonzero(feature != LEAF)
    threshold, level_set = np.zeros(len(feature)), np.full(len(feature), -1)
    last = goes_left[splits, :-1].sum(1) - 1
    largest = np.finfo(float).max
    cuts = binned.edges[feature[splits], last].clip(max=largest)
    threshold[splits] = np.where(last < 0, -largest, cuts)
    coded = splits[binned.levels[feature[splits]] > 0]
    level_set[coded] = np.arange(len(coded))
    level_sets = np.repeat(goes_left[coded, -1:], binned.levels.max(initial=0), axis=1)
    own, code = np.nonzero(np.isfinite(binned.edges[feature[coded]]))
    level = binned.edges[feature[coded[own]], code].astype(np.int64)
    level_sets[own, level] = goes_left[coded[own], code]
    blank_left = goes_left[:, -1].copy()
    return Trees(
        roots, feature, threshold, left, blank_left, level_set, level_sets, np.vstack(values)
    )
