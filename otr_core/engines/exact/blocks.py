"""The best tree of depth 2 on views with many bins, by branch and bound.

Two bounds do the work, both because leaving rows out cannot raise the least loss.

- A range of first cuts is bounded by the rows that are left of all of them plus the rows that are
  right of all of them. Ranges that might still win are halved.
- Each view is dealt into blocks of about sqrt(rows) rows. The second cuts inside a block are
  bounded by leaving that block out, and only blocks that might win are read row by row.

Bounds cover only splits with a different arm on each side. Leaves are known exactly, and bounding
them too would rule out nothing where one arm is best for all.
"""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.compiled import entry
from otr_core.engines.exact.pace import Pace
from otr_core.engines.exact.problem import Codes, Problem, Split, stacked
from otr_core.engines.exact.vectors import (
    WIDTH,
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
    leaves: Floats  # (2, rows) for each of them, each side's loss as a leaf
    ranges: Ints  # (HALVINGS, 2) a stack of ranges in `cuts`
    floors: Floats  # (HALVINGS, 2, views) for each range, side and second view, a least loss


def work(rows: float, sizes: Ints, arms: int) -> float:
    """Near the worst case, in which many trees almost tie; a clear winner takes a quarter."""
    firsts = float(np.minimum(sizes, rows / 20).sum())
    seconds = float(np.minimum(sizes, (rows * arms) ** 0.5).sum())
    return 6e-5 + 1e-9 * (len(sizes) ** 2 * rows * (2 + arms / 2) + 7 * firsts * seconds * arms)


def solve(
    problem: Problem, depth: int, min_leaf: int, cap: float, pace: Pace, expected: float
) -> Split:
    bins, sizes, losses, penalty = problem
    (rows, views), cells = bins.shape, stacked(losses)
    block_rows = int(0.6 * (rows / losses.shape[1]) ** 0.5) + 1
    narrow = 4 * block_rows  # for wider ranges of first cuts, reading blocks gains too little
    most = whole_vectors(min(2 * rows // block_rows + 1, int(sizes.max())))
    layout = Layout(
        losses,
        cells,
        order=np.empty((views, rows), np.uint32),
        rank=np.empty((views, rows), np.uint32),
        block=np.empty((views, rows), np.uint32),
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
            leaves=np.empty((2, rows)),
            ranges=np.empty((HALVINGS, 2), np.int64),
            floors=np.empty((HALVINGS, 2, views)),
        )
        for start in starts:
            stop = min(start + step, views)
            pace.spend(expected * (stop - start) / views)
            best = min(found)
            to_beat = best.loss + (best.view > start)  # an earlier view wins a tie
            loss, view, cut = pace.call(
                _search, layout, scratch, start, stop, min_leaf, penalty, to_beat, narrow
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
    penalty: float,
    best: float,
    narrow_rows: int,
) -> tuple[float, int, int]:
    """The best loss below `best` with a first split on these views; that view; its cut."""
    cuts, leaves, ranges, floors = scratch.cuts, scratch.leaves, scratch.ranges, scratch.floors
    views, best_view, best_cut = len(layout.blocks), -1, 0
    for root in range(start, stop):
        top, ranges[0, 0], ranges[0, 1] = 0, 0, _begin(layout, scratch, root, min_leaf)
        for index in range(ranges[0, 1]):
            if leaves[0, index] + leaves[1, index] < best:
                best, best_view, best_cut = leaves[0, index] + leaves[1, index], root, cuts[index]
        while top >= 0:
            low, high = ranges[top, 0], ranges[top, 1]
            if low == high:
                top -= 1
                continue
            split_left = split_right = np.inf
            for view in range(views):
                split_left = lower(split_left, floors[top, 0, view] + penalty)
                split_right = lower(split_right, floors[top, 1, view] + penalty)
                for side in range(2):
                    floors[top + 1, side, view] = floors[top, side, view]
            left, right = lower(split_left, leaves[0, low]), lower(split_right, leaves[1, high - 1])
            if lower(split_left + right, left + split_right) >= best:
                top -= 1
                continue
            middle = (low + high) // 2
            cut = cuts[middle]
            # The later half stays in this slot and gets new floors on the left; the earlier half
            # goes on top and gets new ones on the right.
            ranges[top, 0], ranges[top + 1, 0], ranges[top + 1, 1] = middle + 1, low, middle
            narrow = cuts[high - 1] - cuts[low] < narrow_rows
            # Four turns: bound the left and the right, then, if the cut may win, solve them.
            other, other_split = right, split_right
            for turn in range(4):
                side, solving = turn % 2, turn >= 2
                slot, needed = top + side, min_leaf
                if solving:  # on a copy, as these losses bound no other cut
                    slot = top + 2
                    for view in range(views):
                        floors[slot, side, view] = floors[top + side, side, view]
                else:  # a leaf may be short of as many rows as other cuts in the range would add
                    needed -= cut - cuts[low] if side else cuts[high - 1] - cut
                cap, exactly = best - penalty - (left if turn == 1 else other), solving or narrow
                split = _best_side(layout, scratch, root, cut, side, needed, slot, cap, exactly)
                split += penalty
                loss = lower(split, leaves[side, middle])
                total = lower(split + other, loss + other_split)
                if turn and total >= best:
                    break
                if turn == 3:
                    best, best_view, best_cut = total, root, cut
                other, other_split = loss, split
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
    losses, running, totals = layout.losses, scratch.running, scratch.before[:, 1]
    for arm in range(len(running)):
        running[arm] = totals[arm] = 0
        for block in range(layout.blocks[root]):
            totals[arm] += layout.whole[arm // WIDTH, root, block, arm % WIDTH]
    count = 0
    for cut in range(1, len(losses) - max(min_leaf, 1) + 1):
        left = right = np.inf
        for arm in range(len(running)):
            running[arm] += losses[layout.order[root, cut - 1], arm]
            left, right = lower(left, running[arm]), lower(right, totals[arm] - running[arm])
        scratch.cuts[count], scratch.leaves[0, count], scratch.leaves[1, count] = cut, left, right
        count += (cut >= min_leaf) & (layout.rank[root, layout.order[root, cut]] == cut)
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
    """Raise one side's floors and return the lowest: if `exactly` and below `cap`, a loss."""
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
    """One side's least loss with a cut between blocks, and a bound for the other cuts."""
    before, blocks, arms = scratch.before, layout.blocks[view], layout.losses.shape[1]
    for vector in range(len(layout.cells)):
        sums = repeat(0)
        for block in range(blocks):
            cell = load(scratch.left, (vector, view, block, 0))
            sums = sums + (load(layout.whole, (vector, view, block, 0)) - cell if side else cell)
            store_down(before, (vector * WIDTH, block + 1), sums)
    loss = bound = repeat(np.inf)
    rows, needed = repeat(before[arms, blocks]), repeat(min_leaf)
    for block in range(0, blocks, WIDTH):
        head = tail = later_tail = edge = inside = repeat(np.inf)  # over the arms so far
        for arm in range(arms):
            total, sums = repeat(before[arm, blocks]), load(before, (arm, block))
            rest, later = total - sums, total - load(before, (arm, block + 1))
            edge = lower(edge, lower(head + rest, sums + tail))
            inside = lower(inside, lower(head + later, sums + later_tail))
            head, tail, later_tail = lower(head, sums), lower(tail, rest), lower(later_tail, later)
        count, later_count = load(before, (arms, block)), load(before, (arms, block + 1))
        loss = lower(loss, if_enough(edge, lower(count, rows - count), needed))
        inside = inside + load(layout.closed, (view, block))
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
        head = tail = loss = np.inf
        for arm in range(arms):
            running[arm] += share * layout.losses[row, arm]
            rest = before[arm, blocks] - running[arm]
            loss = lower(loss, lower(head + rest, running[arm] + tail))
            head, tail = lower(head, running[arm]), lower(tail, rest)
        if min_leaf <= count <= most and layout.rank[view, layout.order[view, place + 1]] > place:
            best = lower(best, loss)
    return best
