"""Prices the arms that have a largest share, so that one person can be advised alone."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.policy.narrowing import linear_fit
from otr_core.rules.model import Part
from otr_core.rules.prices import clearing_prices
from otr_core.rules.stage import StageRule
from otr_core.scoring.scores import Scores

TREE_REFITS = 7
UNFILLED = 0.01  # a priced arm this far below its capacity has lost people to a tie
TIE_BREAK = 1e-5


def within_capacity(
    learn: Callable[[Floats], StageRule], scores: Scores, x: Floats, capacity: Floats
) -> StageRule:
    """`learn(seat_prices)` fits a rule on the people `x`; the result keeps within `capacity`."""
    weight, free = scores.units.weight, np.zeros(scores.arms)
    rule = learn(free)
    if (_shares(rule, x, weight) <= capacity).all():
        return rule
    if rule.model.tree is None:
        priced = _priced(rule, x, weight, capacity)
        unfilled = (capacity - _shares(priced, x, weight))[priced.seat_prices > 0]
        if not (unfilled > UNFILLED).any():
            return priced
        # Where the model ranks nobody, the faintest linear sign of benefit decides.
        covariates = rule.encoder.features(x)
        hint = linear_fit(covariates, scores.doubly_robust - scores.response[:, None], weight, 100)
        parts = (*rule.model.parts, Part(hint, TIE_BREAK, "Tie-break for scarce seats"))
        return _priced(replace(rule, model=replace(rule.model, parts=parts)), x, weight, capacity)

    # A tree splits only where the advice changes, so it is regrown at trial prices.
    capped, rewards = capacity < 1, scores.doubly_robust - rule.prices
    low, high = free, 2 * capped * np.ptp(rule.model.tree.values, axis=1).max()
    candidates = [_priced(rule, x, weight, capacity)]
    for _ in range(TREE_REFITS):
        trial = learn((low + high) / 2)
        overfull = _shares(trial, x, weight) > capacity
        low = np.where(overfull, trial.seat_prices, low)
        high = np.where(overfull, high, trial.seat_prices)
        candidates.append(_priced(trial, x, weight, capacity))
    return max(candidates, key=lambda c: weight @ rewards[np.arange(len(x)), c.decide(x).arm])


def _shares(rule: StageRule, x: Floats, weight: Floats) -> Floats:
    return np.bincount(rule.decide(x).arm, weight, len(rule.arms)) / weight.sum()


def _priced(rule: StageRule, x: Floats, weight: Floats, capacity: Floats) -> StageRule:
    seats = clearing_prices(rule.decide(x).net + rule.seat_prices, weight, capacity)
    return replace(rule, prices=rule.prices - rule.seat_prices + seats, seat_prices=seats)
