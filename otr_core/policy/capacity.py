"""Prices whatever has a largest share, so that one person can be advised alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.engines.greedy import Purity, grow
from otr_core.findings.rule import SplitForSeats
from otr_core.learners.readable import readable_tree
from otr_core.policy.narrowing import linear_fit
from otr_core.rules.model import Part
from otr_core.rules.prices import clearing_prices
from otr_core.rules.programs import Capacity
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import Trees
from otr_core.scoring.scores import Scores

TREE_REFITS = 7
UNFILLED = 0.01  # a priced arm this far below its capacity has lost people to a tie
TIE_BREAK = 1e-5
SMALLEST_PART = 20


def within_capacity(
    learn: Callable[[Floats], StageRule], scores: Scores, x: Floats, capacity: Capacity, run: Run
) -> StageRule:
    """`learn(seat_prices)` fits a rule on the people `x`; the result keeps within `capacity`."""
    weight, free = scores.units.weight, np.zeros(scores.arms)
    rule = learn(free)
    if (_spare(rule, x, weight, capacity) >= 0).all():
        return rule
    if rule.model.tree is None:
        priced, prices = _priced(rule, x, weight, capacity)
        if not (_spare(priced, x, weight, capacity)[prices > 0] > UNFILLED).any():
            return priced
        # Where the model ranks nobody, the faintest linear sign of benefit decides.
        hint = linear_fit(
            scores.features, scores.doubly_robust - scores.response[:, None], weight, 100
        )
        parts = (*rule.model.parts, Part(hint, TIE_BREAK, "Tie-break for scarce seats"))
        hinted = replace(rule, model=replace(rule.model, parts=parts))
        return _priced(hinted, x, weight, capacity)[0]

    # A tree splits only where the advice changes, so it is regrown at trial prices.
    rewards, low = scores.doubly_robust - rule.prices, np.zeros(len(capacity.share))
    high = low + 2 * np.ptp(rule.model.tree.values, axis=1).max()
    candidates = [_filled(rule, scores, x, capacity, run)]
    for _ in range(TREE_REFITS):
        middle = (low + high) / 2
        trial = learn(capacity.counted @ middle)
        overfull = _spare(trial, x, weight, capacity) < 0
        low, high = np.where(overfull, middle, low), np.where(overfull, high, middle)
        candidates.append(_filled(trial, scores, x, capacity, run))
    return max(candidates, key=lambda c: weight @ rewards[np.arange(len(x)), c.decide(x).arm])


def _filled(rule: StageRule, scores: Scores, x: Floats, capacity: Capacity, run: Run) -> StageRule:
    """A priced tree. A leaf too large for the seats left is split, so that they do not go empty."""
    weight, rewards = scores.units.weight, scores.doubly_robust
    rule, prices = _priced(rule, x, weight, capacity)
    searched = rule.model.tree
    for limit in np.flatnonzero(prices > 0):
        tree, (chosen, _, net), arms = rule.model.tree, rule.decide(x), capacity.counted[:, limit]
        room = _spare(rule, x, weight, capacity)[limit] * len(x)
        shortfall = np.where(arms[chosen], np.inf, net.max(1) - net[:, arms].max(1))
        if tree is None or room < UNFILLED * len(x) or not shortfall.min() < prices[limit]:
            continue
        arm = np.where(arms, net[shortfall.argmin()], -np.inf).argmax()
        leaves = tree.leaves(x)[0]
        leaf = int(leaves[shortfall.argmin()])
        rows = np.flatnonzero(leaves == leaf)
        gain = weight[rows] * (rewards[rows, arm] - rewards[rows, chosen[rows]])
        # A constant on top of each gain favours the cut that leaves the fewest seats empty.
        gain += weight[rows] * max(prices[limit], np.std(gain) / np.sqrt(room))
        purity = Purity(np.c_[gain, weight[rows]], partial(_seated, room), _lead)
        split = grow(scores.features.take(rows), purity, 1, SMALLEST_PART, 0, run)
        grown = readable_tree(_grafted(tree, leaf, split), scores, merge=False)
        rule = replace(rule, model=replace(grown, notes=rule.model.notes))
        rule, prices = _priced(rule, x, weight, capacity)
    if (
        (tree := rule.model.tree) is None
        or searched is None
        or len(tree.feature) == len(searched.feature)
    ):
        return rule
    note = SplitForSeats(max(map(len, tree.paths().values()))).note
    return replace(rule, model=replace(rule.model, notes=(*rule.model.notes, note)))


def _seated(room: float, *sides: Floats) -> Floats:
    """The summed gain of the better side among those that fit."""
    return np.max([np.where(side[:, 1] <= room, side[:, 0], 0) for side in sides], axis=0)


def _lead(sums: Floats) -> Floats:
    return np.c_[sums[:, 0] / sums[:, 1], np.zeros(len(sums))]


def _grafted(tree: Trees, leaf: int, stump: Trees) -> Trees:
    """The shape of `tree` with `stump` in the place of a leaf."""
    shifted = replace(
        stump,
        left=stump.left + len(tree.feature) - 1,
        level_set=np.where(stump.level_set < 0, -1, len(tree.level_sets)),
    )
    arrays = {}
    for name in ("feature", "threshold", "left", "blank_left", "level_set"):
        arrays[name] = np.r_[getattr(tree, name), getattr(shifted, name)[1:]]
        arrays[name][leaf] = getattr(shifted, name)[0]
    sets = [s for s in (tree.level_sets, stump.level_sets) if len(s)] or [tree.level_sets]
    return replace(tree, **arrays, level_sets=np.vstack(sets))


def _spare(rule: StageRule, x: Floats, weight: Floats, capacity: Capacity) -> Floats:
    """(limits,) the share of the people for whom there is still room."""
    return capacity.share - weight @ capacity.counted[rule.decide(x).arm] / weight.sum()


def _priced(
    rule: StageRule, x: Floats, weight: Floats, capacity: Capacity
) -> tuple[StageRule, Floats]:
    """The rule at the clearing prices, and those prices by limit."""
    prices = clearing_prices(rule.decide(x).net + rule.seat_prices, weight, capacity)
    seats = capacity.counted @ prices
    return replace(rule, prices=rule.prices - rule.seat_prices + seats, seat_prices=seats), prices
