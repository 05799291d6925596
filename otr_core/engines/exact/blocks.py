"""The best tree of depth 2 on views with many bins, by branch and bound.

Two bounds do the work, both because leaving rows out cannot raise the least loss.

- A range of first cuts is bounded by the rows that are left of all of them plus the rows that are
  right of all of them. Ranges that might still win are halved.
- Each view is dealt into blocks of about sqrt(rows) rows. The second cuts inside a block are
  bounded by leaving that block out, and only blocks that might win are read row by row.
"""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Codes, Problem, Split, stacked
from otr_core.engines.exact.vectors import (
    WIDTH,
    entry,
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

HALVINGS = 34  # enough for any number of rows
BLOCK = 0.7
NARROW = 4


class Layout(NamedTuple):
    """The rows in the order of each view."""

    losses: Floats  # (rows, arms)
    cells: Floats  # the losses, stacked
    order: Codes  # (views, rows)
    rank: Codes  # (views, rows) by row: how many rows have a lower bin
    block: Codes  # (views, rows) by row
    blocks: Ints  # (views,) a multiple of WIDTH, made up with empty ones
    edges: Ints  # (views, blocks + 1) where each block starts in `order`
    closed: Floats  # (views, blocks) infinite where a block has no cut inside, else 0
    whole: Floats  # (vectors, views, blocks, WIDTH) the sum of each block's cells


class Scratch(NamedTuple):
    """One thread's working memory."""

    left: Floats  # like `whole`, for the rows left of the first cut
    position: Ints  # (views,) the first cut for which `left` holds; dead views fall behind
    before: Floats  # (lanes, blocks + 1) one side's sums before each block
    inside: Floats  # (blocks,) bounds for the cuts inside each block
    running: Floats  # (arms,)
    cuts: Ints  # (rows,) the first cuts, as numbers of rows that go left
    ranges: Ints  # (HALVINGS, 2) a stack of ranges in `cuts`
    floors: Floats  # (HALVINGS, 2, views) for each range, side and second view, a least loss


def work(rows: float, sizes: Ints, arms: int) -> float:
    tried = float(np.minimum(sizes, rows**0.5).sum())
    return 2e-5 + 1e-9 * (len(sizes) ** 2 * rows * (2.5 + arms / 2) + tried**2 * (2 + arms))


def solve(
    problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace, expected: float
) -> Split:
    bins, sizes, losses = problem
    (rows, views), cells = bins.shape, stacked(losses)
    block_rows = int(BLOCK * rows**0.5) + 1
    most = whole_vectors(min(2 * rows // block_rows + 1, int(sizes.max())))
    layout = Layout(
        losses,
        cells,
        *np.empty((3, views, rows), np.uint32),
        blocks=np.empty(views, np.int64),
        edges=np.full((views, most + 1), rows),
        closed=np.full((views, most), np.inf),
        whole=np.zeros((len(cells), views, most, WIDTH)),
    )
    pace.call(_arrange, bins, sizes, block_rows, np.empty((2, int(sizes.max())), np.int64), layout)
    step = max(int(views * 0.01 / expected), 1)
    starts, found = iter(range(0, views, step)), [Split(cap)]

    def strand() -> None:
        scratch = Scratch(
            left=np.empty(layout.whole.shape),
            position=np.empty(views, np.int64),
            before=np.zeros((len(cells) * WIDTH, most + 1)),
            inside=np.empty(most),
            running=np.empty(losses.shape[1]),
            cuts=np.empty(rows, np.int64),
            ranges=np.empty((HALVINGS, 2), np.int64),
            floors=np.empty((HALVINGS, 2, views)),
        )
        for start in starts:
            stop = min(start + step, views)
            pace.spend(expected * (stop - start) / views)
            best = min(found)
            to_beat = best.loss + (best.view > start)  # an earlier view wins a tie
            loss, view, cut = pace.call(
                _search, layout, scratch, start, stop, min_leaf, to_beat, block_rows
            )
            if view >= 0:
                found.append(Split(loss, view, int(bins[layout.order[view, cut - 1], view])))

    pace.share(strand, expected)
    return min(found)


@entry
def _arrange(bins: Codes, sizes: Ints, block_rows: int, by_bin: Ints, layout: Layout) -> None:
    """Fill in the layout, with a counting sort per view."""
    for view in range(len(sizes)):
        for code in range(sizes[view]):
            by_bin[0, code] = 0
        for row in range(len(bins)):
            by_bin[0, bins[row, view]] += 1
        block = start = placed = layout.edges[view, 0] = 0
        for code in range(sizes[view]):
            count = by_bin[0, code]
            if count and placed > start:
                if placed + count - start > block_rows:
                    block += 1
                    start = layout.edges[view, block] = placed
                else:
                    layout.closed[view, block] = 0
            by_bin[0, code], by_bin[1, code] = placed, block
            placed += count
        layout.blocks[view] = block // WIDTH * WIDTH + WIDTH
        for row in range(len(bins)):
            layout.rank[view, row] = by_bin[0, bins[row, view]]
            layout.block[view, row] = by_bin[1, bins[row, view]]
        for row in range(len(bins)):
            layout.order[view, by_bin[0, bins[row, view]]] = row
            by_bin[0, bins[row, view]] += 1
        for vector in range(len(layout.cells)):
            for row in range(len(bins)):
                at = vector, view, layout.block[view, row], 0
                total = load(layout.whole, at) + load(layout.cells, (vector, row, 0))
                store(layout.whole, at, total)


@entry
def _search(
    layout: Layout,
    scratch: Scratch,
    start: int,
    stop: int,
    min_leaf: int,
    best: float,
    block_rows: int,
) -> tuple[float, int, int]:
    """The best loss below `best` with a first split on these views; that view; its cut."""
    cuts, ranges, floors = scratch.cuts, scratch.ranges, scratch.floors
    views, best_view, best_cut = len(layout.blocks), -1, 0
    for root in range(start, stop):
        ranges[0, 0], ranges[0, 1] = 0, _begin(layout, scratch, root, min_leaf)
        top = 0
        while top >= 0:
            low, high = ranges[top, 0], ranges[top, 1]
            floor_left = floor_right = np.inf
            for view in range(views):
                floor_left = min(floor_left, floors[top, 0, view])
                floor_right = min(floor_right, floors[top, 1, view])
                for side in range(2):
                    floors[top + 1, side, view] = floors[top, side, view]
            if low >= high or floor_left + floor_right >= best:
                top -= 1
                continue
            middle = (low + high) // 2
            cut = cuts[middle]
            # The later half stays in this slot and gets new floors on the left; the earlier half
            # goes on top and gets new ones on the right.
            ranges[top, 0], ranges[top + 1, 0], ranges[top + 1, 1] = middle + 1, low, middle
            narrow = cuts[high - 1] - cuts[low] < NARROW * block_rows
            # Four turns: bound the left and the right, then, if the cut may win, solve them.
            other = floor_right
            for turn in range(4):
                side, solving = turn % 2, turn >= 2
                slot, needed = top + side, min_leaf
                if solving:  # on a copy, as these losses bound no other cut
                    slot = top + 2
                    for view in range(views):
                        floors[slot, side, view] = floors[top + side, side, view]
                else:  # a leaf may be short of as many rows as other cuts in the range would add
                    needed -= cut - cuts[low] if side else cuts[high - 1] - cut
                cap = best - (floor_left if turn == 1 else other)
                loss = _best_side(
                    layout, scratch, root, cut, side, needed, slot, cap, solving or narrow
                )
                if turn and loss + other >= best:
                    break
                if turn == 3:
                    best, best_view, best_cut = loss + other, root, cut
                other = loss
            top += 1
    return best, best_view, best_cut


@helper
def _begin(layout: Layout, scratch: Scratch, root: int, min_leaf: int) -> int:
    """Clear the scratch for a new first view, list its cuts and return their number."""
    for view in range(len(layout.blocks)):
        scratch.position[view] = scratch.floors[0, 0, view] = scratch.floors[0, 1, view] = 0
        for vector in range(len(layout.cells)):
            for block in range(layout.blocks[view]):
                store(scratch.left, (vector, view, block, 0), repeat(0))
    count = 0
    for cut in range(max(min_leaf, 1), len(layout.losses) - max(min_leaf, 1) + 1):
        scratch.cuts[count] = cut
        count += layout.rank[root, layout.order[root, cut]] == cut
    return count


@helper
def _best_side(
    layout: Layout,
    scratch: Scratch,
    root: int,
    cut: int,
    side: int,
    min_leaf: int,
    slot: int,
    cap: float,
    exactly: bool,
) -> float:
    """Raise one side's floors and return the lowest: if `exactly` and below `cap`, its loss."""
    least, limit = np.inf, cap if exactly else 0.0
    for view in range(len(layout.blocks)):
        floor = scratch.floors[slot, side, view]
        if floor < cap:
            _move(layout, scratch, root, cut, view)
            loss, bound = _at_edges(layout, scratch, side, view, min_leaf)
            if bound < min(loss, limit):
                bound = np.inf
                for block in range(layout.blocks[view]):
                    if scratch.inside[block] < min(loss, limit):
                        found = _in_block(layout, scratch, root, cut, side, view, block, min_leaf)
                        loss = min(loss, found)
                    else:
                        bound = min(bound, scratch.inside[block])
            floor = scratch.floors[slot, side, view] = max(floor, min(loss, bound))
            limit = min(limit, loss)
        least = min(least, floor)
    return least


@helper
def _move(layout: Layout, scratch: Scratch, root: int, cut: int, view: int) -> None:
    """Bring one view's left-hand block sums to this first cut."""
    left, cells, position = scratch.left, layout.cells, scratch.position[view]
    order, block = layout.order[root], layout.block[view]
    for vector in range(len(cells)):
        for row in order[position:cut]:
            at = vector, view, block[row], 0
            store(left, at, load(left, at) + load(cells, (vector, row, 0)))
        for row in order[cut:position]:
            at = vector, view, block[row], 0
            store(left, at, load(left, at) - load(cells, (vector, row, 0)))
    scratch.position[view] = cut


@helper
def _at_edges(
    layout: Layout, scratch: Scratch, side: int, view: int, min_leaf: int
) -> tuple[float, float]:
    """One side's least loss with a cut between blocks or none, and a bound for the other cuts."""
    before, blocks, arms = scratch.before, layout.blocks[view], layout.losses.shape[1]
    for vector in range(len(layout.cells)):
        sums = repeat(0)
        for block in range(blocks):
            cell = load(scratch.left, (vector, view, block, 0))
            sums = sums + (load(layout.whole, (vector, view, block, 0)) - cell if side else cell)
            store_down(before, (vector * WIDTH, block + 1), sums)
    loss = bound = repeat(np.inf)
    for arm in range(arms):
        loss = lower(loss, repeat(before[arm, blocks]))
    rows, needed = repeat(before[arms, blocks]), repeat(min_leaf)
    for block in range(0, blocks, WIDTH):
        head = tail = later_tail = repeat(np.inf)
        for arm in range(arms):
            total, sums = repeat(before[arm, blocks]), load(before, (arm, block))
            head, tail = lower(head, sums), lower(tail, total - sums)
            later_tail = lower(later_tail, total - load(before, (arm, block + 1)))
        count, later_count = load(before, (arms, block)), load(before, (arms, block + 1))
        loss = lower(loss, if_enough(head + tail, lower(count, rows - count), needed))
        inside = head + later_tail + load(layout.closed, (view, block))
        inside = if_enough(inside, lower(later_count, rows - count), needed)
        store(scratch.inside, (block,), inside)
        bound = lower(bound, inside)
    return lowest(loss), lowest(bound)


@helper
def _in_block(
    layout: Layout,
    scratch: Scratch,
    root: int,
    cut: int,
    side: int,
    view: int,
    block: int,
    min_leaf: int,
) -> float:
    """One side's least loss with a cut inside this block."""
    before, running, blocks = scratch.before, scratch.running, layout.blocks[view]
    arms, best = len(running), np.inf
    for arm in range(arms):
        running[arm] = before[arm, block]
    count, most = before[arms, block], before[arms, blocks] - min_leaf
    for place in range(layout.edges[view, block], layout.edges[view, block + 1] - 1):
        row = layout.order[view, place]
        share = np.float64((layout.rank[root, row] >= cut) == side)  # cheaper than a branch
        count += share
        head = tail = np.inf
        for arm in range(arms):
            running[arm] += share * layout.losses[row, arm]
            head, tail = lower(head, running[arm]), lower(tail, before[arm, blocks] - running[arm])
        if min_leaf <= count <= most and layout.rank[view, layout.order[view, place + 1]] > place:
            best = lower(best, head + tail)
    return best
