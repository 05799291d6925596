"""The best tree of depth 2 or 3 on views with few bins, from sums over pairs and triples of cuts.

The sums left of one, two and three cuts give the sums of all eight leaves by subtraction. So each
set of three cuts is visited once, and serves every order in which a tree could ask them.

Cuts are numbered through all views. A table's *lanes* are each arm's loss less the first arm's,
and then the number of rows. Only entries with the cuts in rising order are filled.
"""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.compiled import entry
from otr_core.engines.exact import bits
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Codes, Problem, Split, stacked
from otr_core.engines.exact.vectors import (
    WIDTH,
    Vector,
    helper,
    if_enough,
    load,
    lower,
    lowest,
    repeat,
    store,
    store_down,
    whole_vectors,
)

MOST_BYTES = 400e6
Four = tuple[Vector, Vector, Vector, Vector]  # two cuts: left-left, left-right, right-left, …


class Sums(NamedTuple):
    """Each last axis ends in WIDTH cuts that send nobody left, so that vectors may run over."""

    totals: Floats  # (lanes,)
    singles: Floats  # (lanes, cuts) left of one cut
    pairs: Floats  # (cuts, lanes, cuts) left of both
    min_leaf: int
    leaf_penalty: float


class Histogram(NamedTuple):
    bins: Codes
    cells: Floats  # the lanes, stacked
    starts: Ints  # (views + 1,) each view's first cut
    slots: Ints  # (views + 1,) each view's first bin, numbered through all views
    binned: Floats  # (vectors, bins of one view, slots, WIDTH)
    running: Floats  # (vectors, slots, WIDTH) `binned`, summed up to a cut


def work(rows: float, sizes: Ints, arms: int, depth: int, min_leaf: int) -> float:
    views, cuts = len(sizes), int(sizes.sum()) - len(sizes)
    if _bytes(cuts, arms + 4) > MOST_BYTES:
        return np.inf
    summing = min(
        _histogram_work(rows, views, cuts, arms, depth),
        bits.work(rows, cuts, arms - (min_leaf <= 1), depth),
    )
    scanning = (depth == 3) * cuts**3 * (3 + arms) / 8
    return 6e-5 + summing + 1e-9 * (_bytes(cuts, arms + 4) / 2 + scanning)


def _bytes(cuts: int, lanes: int) -> int:
    return 8 * cuts**2 * whole_vectors(lanes)


def _histogram_work(rows: float, views: int, cuts: int, arms: int, depth: int) -> float:
    slots = views + cuts
    steps = (rows * views * (views + 6) + slots**2) / 2
    if depth == 3:
        steps += (rows * views * (views + 4) ** 2 + slots**3) / 6
    vectors = whole_vectors(arms) / WIDTH
    cached = 8 * WIDTH * vectors * slots**2 / max(views, 1) < 1e6  # a view's histogram
    return (1.2e-9 if cached else 2e-9) * steps * vectors


def solve(
    problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace, expected: float
) -> Split:
    bins, sizes, losses, penalty = problem
    (rows, views), arms = bins.shape, losses.shape[1]
    cells = stacked(losses[:, 1:] - losses[:, :1])
    slots = np.concatenate([[0], sizes.cumsum()])
    starts = slots - np.arange(views + 1)
    cuts, totals = int(starts[-1]), np.einsum("vrl->vl", cells).ravel()[:arms]
    # An empty leaf stands for a split not made, so a limit of one row needs no counting.
    needed, lanes = (min_leaf, arms) if min_leaf > 1 else (0, arms - 1)

    triples = None
    if bits.work(rows, cuts, lanes, depth) < _histogram_work(rows, views, cuts, arms, depth):
        pace.spend(expected)
        counted = bits.sums(bins, cells, starts, lanes, depth, pace)
        pairs, triples = counted[0], counted[1:]
    else:
        pairs = np.zeros((cuts, len(cells) * WIDTH, cuts + WIDTH))
        pair_work, seconds = _histogram_work(rows, views, cuts, arms, 2), iter(range(views))

        def fill_pairs() -> None:
            histogram = _histogram(bins, cells, starts, slots)
            for second in seconds:
                pace.spend(pair_work * 2 * (views - second) / views**2)
                pace.call(_fill_pairs, histogram, second, pairs)

        pace.share(fill_pairs, pair_work)

    sums = Sums(totals, np.zeros(pairs.shape[1:]), pairs, needed, penalty)
    # The least loss on each of the four sides of two cuts: as a leaf, and then with one more split.
    least = np.zeros((cuts, 4, cuts + WIDTH))
    pace.call(_as_leaves, sums, least)
    if depth == 3 and triples is not None:
        pace.call(_scan_all, sums, triples, np.empty((arms, 4)), least)
    elif depth == 3:
        _scan_by_view(bins, cells, starts, slots, sums, least, pace, expected)

    loss, cut = pace.call(_best_first_cut, sums, least, np.empty((2, cuts)))
    view = int(starts.searchsorted(cut, "right")) - 1
    return min(Split(cap), Split(loss + float(losses[:, 0].sum()), view, cut - int(starts[view])))


def _scan_by_view(
    bins: Codes,
    cells: Floats,
    starts: Ints,
    slots: Ints,
    sums: Sums,
    least: Floats,
    pace: Pace,
    expected: float,
) -> None:
    """Lower `least` by every triple of cuts, without ever holding the sums of all triples."""
    views, cuts = bins.shape[1], len(least)
    step = max(int(views**2 * 0.01 / expected), 1)
    tasks = iter([(a, b) for a in range(views) for b in range(a, views, step)])

    def strand() -> Floats:
        histogram, mine, sorted_by = _histogram(bins, cells, starts, slots), least.copy(), -1
        row, corners = np.zeros(sums.singles.shape), np.empty((len(sums.totals), 4))
        for first, second in tasks:
            stop = min(second + step, views)
            share = (stop - second) * (views - (second + stop - 1) / 2) * 6 / (views + 1) ** 3
            pace.spend(expected * share)
            if first != sorted_by:
                order, sorted_by = bins[:, first].astype(np.uint16).argsort(kind="stable"), first
                histogram = histogram._replace(bins=bins.take(order, 0), cells=cells.take(order, 1))
            pace.call(_scan_views, histogram, first, second, stop, sums, row, corners, mine)
        return mine

    copies = 1 + int(MOST_BYTES / (_bytes(cuts, 4) + bins.nbytes + cells.nbytes))
    for theirs in pace.share(strand, expected, max(copies, 2)):
        np.minimum(least, theirs, out=least)


def _histogram(bins: Codes, cells: Floats, starts: Ints, slots: Ints) -> Histogram:
    binned = np.empty((len(cells), np.diff(slots).max(), slots[-1], WIDTH))
    return Histogram(bins, cells, starts, slots, binned, np.empty((len(cells), slots[-1], WIDTH)))


@helper
def _clear(histogram: Histogram, second: int) -> None:
    slots = histogram.slots
    for vector in range(len(histogram.cells)):
        for code in range(slots[second + 1] - slots[second]):
            for slot in range(slots[second], slots[-1]):
                store(histogram.binned, (vector, code, slot, 0), repeat(0))


@helper
def _add(histogram: Histogram, second: int, start: int, stop: int) -> None:
    """Count rows by their bin in view `second` and their bin in each view from there on."""
    bins, cells, _, slots, binned, _ = histogram
    views, last = np.uint64(bins.shape[1]), slots[second + 1] - slots[second] - 1
    for vector in range(len(cells)):
        for row in range(np.uint64(start), np.uint64(stop)):
            code = bins[row, np.uint64(second)]
            if code < last:  # the last bin is left of no cut
                cell, target = load(cells, (vector, row, 0)), binned[vector, code]
                for third in range(np.uint64(second), views):
                    at = slots[third] + bins[row, third], 0
                    store(target, at, load(target, at) + cell)


@helper
def _advance(histogram: Histogram, second: int, code: int, row: Floats) -> None:
    """Move to the next cut of view `second`; `row` gets the sums left of it and each later cut."""
    starts, running = histogram.starts, histogram.running
    for vector in range(len(histogram.cells)):
        for third in range(second, len(starts) - 1):
            sums = repeat(0)
            for cut in range(starts[third], starts[third + 1]):
                cell = load(histogram.binned, (vector, code, cut + third, 0))
                if code:
                    cell = cell + load(running, (vector, cut + third, 0))
                store(running, (vector, cut + third, 0), cell)
                sums = sums + cell
                store_down(row, (vector * WIDTH, cut), sums)


@entry
def _fill_pairs(histogram: Histogram, second: int, pairs: Floats) -> None:
    _clear(histogram, second)
    _add(histogram, second, 0, len(histogram.bins))
    for cut in range(histogram.starts[second], histogram.starts[second + 1]):
        _advance(histogram, second, cut - histogram.starts[second], pairs[cut])


@entry
def _scan_views(
    histogram: Histogram,
    first: int,
    start: int,
    stop: int,
    sums: Sums,
    row: Floats,
    corners: Floats,
    least: Floats,
) -> None:
    """Scan the triples with a cut in view `first`, then one in the views `start` to `stop`.

    The rows are in order of the first view.
    """
    bins, starts = histogram.bins, histogram.starts
    for second in range(start, stop):
        _clear(histogram, second)
        place = 0
        for one in range(starts[first], starts[first + 1]):
            added = place
            while place < len(bins) and bins[place, first] <= one - starts[first]:
                place += 1
            _add(histogram, second, added, place)
            for two in range(starts[second], starts[second + 1]):
                _advance(histogram, second, two - starts[second], row)
                if two > one:
                    _scan(sums, one, two, row, corners, least)


@entry
def _scan_all(sums: Sums, triples: Floats, corners: Floats, least: Floats) -> None:
    for one in range(len(triples)):
        for two in range(one + 1, len(triples)):
            _scan(sums, one, two, triples[one, two], corners, least)


@helper
def _four(both: Vector, first: Vector, second: Vector, total: Vector) -> Four:
    return both, first - both, second - both, total - first - (second - both)


@helper
def _lower(a: Four, b: Four) -> Four:
    return lower(a[0], b[0]), lower(a[1], b[1]), lower(a[2], b[2]), lower(a[3], b[3])


@helper
def _if_enough(losses: Four, counts: Four, needed: Vector) -> Four:
    return (
        if_enough(losses[0], counts[0], needed),
        if_enough(losses[1], counts[1], needed),
        if_enough(losses[2], counts[2], needed),
        if_enough(losses[3], counts[3], needed),
    )


@helper
def _improve(least: Floats, one: int, two: int, losses: Four) -> None:
    store(least, (one, 0, two), lower(load(least, (one, 0, two)), losses[0]))
    store(least, (one, 1, two), lower(load(least, (one, 1, two)), losses[1]))
    store(least, (one, 2, two), lower(load(least, (one, 2, two)), losses[2]))
    store(least, (one, 3, two), lower(load(least, (one, 3, two)), losses[3]))


@entry
def _as_leaves(sums: Sums, least: Floats) -> None:
    """Fill in `sums.singles`, and `least` with the loss of each side as a leaf."""
    totals, singles, pairs, min_leaf, _ = sums
    for one in range(len(pairs)):
        for lane in range(len(singles)):
            singles[lane, one] = pairs[one, lane, one]
    for one in range(len(pairs)):
        for two in range(one + 1, len(pairs), WIDTH):
            losses = repeat(0), repeat(0), repeat(0), repeat(0)
            for lane in range(len(totals) - (min_leaf == 0)):
                both, second = load(pairs, (one, lane, two)), load(singles, (lane, two))
                sides = _four(both, repeat(singles[lane, one]), second, repeat(totals[lane]))
                if lane < len(totals) - 1:
                    losses = _lower(losses, sides)
                else:
                    losses = _if_enough(losses, sides, repeat(min_leaf))
            for side in range(4):
                store(least, (one, side, two), losses[side])


@helper
def _eight(
    sums: Sums, one: int, two: int, three: int, lane: int, row: Floats, corners: Floats
) -> tuple[Four, Four]:
    left = _four(
        load(row, (lane, three)),
        load(sums.pairs, (one, lane, three)),
        load(sums.pairs, (two, lane, three)),
        load(sums.singles, (lane, three)),
    )
    return left, (
        repeat(corners[lane, 0]) - left[0],
        repeat(corners[lane, 1]) - left[1],
        repeat(corners[lane, 2]) - left[2],
        repeat(corners[lane, 3]) - left[3],
    )


@helper
def _scan(sums: Sums, one: int, two: int, row: Floats, corners: Floats, least: Floats) -> None:
    """Try every later cut with these two. `row` has the sums left of all three."""
    totals, singles, pairs, min_leaf, penalty = sums
    for lane in range(len(totals) - (min_leaf == 0)):
        both, first, second = pairs[one, lane, two], singles[lane, one], singles[lane, two]
        corners[lane, 0], corners[lane, 1], corners[lane, 2] = both, first - both, second - both
        corners[lane, 3] = totals[lane] - first - second + both
    best = repeat(np.inf), repeat(np.inf), repeat(np.inf), repeat(np.inf)
    charge = repeat(penalty)
    for three in range(two + 1, len(pairs), WIDTH):
        # The four sides of the first two cuts, left and right of the third.
        left = right = repeat(0), repeat(0), repeat(0), repeat(0)
        for lane in range(len(totals) - 1):
            part, rest = _eight(sums, one, two, three, lane, row, corners)
            left, right = _lower(left, part), _lower(right, rest)
        if min_leaf:
            part, rest = _eight(sums, one, two, three, len(totals) - 1, row, corners)
            left = _if_enough(left, part, repeat(min_leaf))
            right = _if_enough(right, rest, repeat(min_leaf))
        (a, b, c, d), (e, f, g, h) = left, right
        # Each pair of leaves below holds just one of these four, and so pays the penalty once.
        a, d, f, g = a + charge, d + charge, f + charge, g + charge
        best = _lower(best, (a + e, b + f, c + g, d + h))  # the third cut asked last
        _improve(least, one, three, (a + b, e + f, c + d, g + h))  # the second
        _improve(least, two, three, (a + c, e + g, b + d, f + h))  # the first
    least[one, 0, two] = lower(least[one, 0, two], lowest(best[0]))
    least[one, 1, two] = lower(least[one, 1, two], lowest(best[1]))
    least[one, 2, two] = lower(least[one, 2, two], lowest(best[2]))
    least[one, 3, two] = lower(least[one, 3, two], lowest(best[3]))


@entry
def _best_first_cut(sums: Sums, least: Floats, sides: Floats) -> tuple[float, int]:
    """The least loss of a whole tree, and its first cut."""
    totals, singles, cuts, count = sums.totals, sums.singles, len(least), len(sums.totals) - 1
    for cut in range(cuts):
        left = right = 0.0
        for lane in range(count):
            left = lower(left, singles[lane, cut])
            right = lower(right, totals[lane] - singles[lane, cut])
        if sums.min_leaf and not sums.min_leaf <= singles[count, cut] <= totals[-1] - sums.min_leaf:
            left = right = np.inf
        sides[0, cut], sides[1, cut] = left, right
    best, best_cut = np.inf, 0
    for one in range(cuts):
        left, right = sides[0, one], sides[1, one]
        for two in range(one + 1, cuts):
            a, b = least[one, 0, two] + sums.leaf_penalty, least[one, 1, two]
            c, d = least[one, 2, two], least[one, 3, two] + sums.leaf_penalty
            left, right = lower(left, a + b), lower(right, c + d)
            sides[0, two], sides[1, two] = lower(sides[0, two], a + c), lower(sides[1, two], b + d)
        if left + right < best:
            best, best_cut = left + right, one
    return best, best_cut
