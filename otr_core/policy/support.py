"""Closes an arm to people like whom practically nobody got it."""

import numpy as np
from scipy.special import xlogy

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.engines.greedy import Purity, grow
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.stage import Bar
from otr_core.tables.study import Stage

PRACTICALLY_NEVER = 0.04  # of the arm's overall share: 2% with two equal arms
LEAST_EXPECTED = 8  # people who would have got the arm, at its overall share
DEPTH = 4
ROWS_TO_GROW = 100_000


def rarity_limits(propensities: Floats) -> Floats:
    """(arms,) a chance below this counts as practically never."""
    return PRACTICALLY_NEVER * propensities.mean(0)


def learned_bars(stage: Stage, propensities: Floats, run: Run) -> tuple[Bar, ...]:
    """Leaves of a tree of who got each arm, where both the count and the cross-fitted chance are
    that low. Outcomes play no part, so these bars may serve every fold."""
    features = stage.features.take(stage.reached).select(stage.usable)
    encoder, limits = stage.encoder.select(stage.usable), rarity_limits(propensities)
    some = slice(None, None, len(propensities) // ROWS_TO_GROW + 1)
    bars = []
    for arm, limit in enumerate(limits):
        got = stage.arm[stage.reached] == arm
        fewest = int(np.ceil(LEAST_EXPECTED / got.mean()))
        if (propensities[:, arm] < limit).sum() < fewest / 2:
            continue
        purity = Purity(np.c_[got, ~got][some].astype(np.float64), _likelihood, _shares)
        tree = grow(features.take(some), purity, DEPTH, fewest, 0.01 * got.mean(), run)
        leaf = tree.leaves(features.values)[0]
        barred = np.zeros(len(leaf), bool)
        for node, path in tree.paths().items():  # parents first, so that the widest bar is kept
            inside = np.isin(leaf, [n for n, p in tree.paths().items() if p[: len(path)] == path])
            rare = max(got[inside].mean(), propensities[inside, arm].mean()) < limit
            if rare and not barred[inside].any():
                barred |= inside
                when = conditions_to(tree, encoder, node)
                reason = f"practically nobody got it where {in_words(when, encoder)}"
                bars.append(Bar(arm, when, reason, learned=True))
    return tuple(bars)


def _shares(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(1, keepdims=True), 1)


def _likelihood(left: Floats, right: Floats) -> Floats:
    total = xlogy(left, _shares(left)).sum(1) + xlogy(right, _shares(right)).sum(1)
    return total / (left + right).sum(1)
