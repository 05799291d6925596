"""Closes an arm to people like whom practically nobody got it."""

import numpy as np
from scipy.special import pdtr, xlogy

from otr_core.basics.arrays import Features, Floats, Ints, sums_by
from otr_core.basics.run import Run
from otr_core.engines.greedy import Purity, grow
from otr_core.engines.screening import affordable, strongest
from otr_core.rules.basis import Basis
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.stage import Bar
from otr_core.scoring.crossfit import rarity_limits
from otr_core.tables.study import Stage

UNLIKELY = 0.2  # of the arm's overall share: 10% with two equal arms
LEAST_EXPECTED = 8  # people who would have got the arm, at its overall share
BY_CHANCE = 1e-6  # small enough to allow for the leaf having been searched for
DEPTH = 4
MOST_TERMS = 24


def learned_bars(stage: Stage, propensities: Floats, run: Run) -> tuple[Bar, ...]:
    """Nodes of a tree of who got each arm, in which practically nobody did.

    The tree seeks out such nodes, so either the cross-fitted chances must agree, or the count must
    be too low even for an unlikely arm. Outcomes play no part, so these bars may serve every fold.
    """
    features = stage.features.take(stage.reached).select(stage.usable)
    shares, some = (
        propensities.mean(0),
        affordable(features, np.arange(len(propensities)), run.rng("bars")),
    )
    columns = _telling(features.take(some), propensities[some])
    features, encoder = features.select(columns), stage.encoder.select(stage.usable[columns])
    bars = []
    for arm, limit in enumerate(rarity_limits(propensities)):
        got = stage.arm[stage.reached] == arm
        fewest = int(np.ceil(LEAST_EXPECTED / got.mean()))
        if (propensities[:, arm] < shares[arm] / 2).sum() < fewest / 2:
            continue
        purity = Purity(np.c_[got, ~got][some].astype(np.float64), _likelihood, _shares)
        tree = grow(features.take(some), purity, DEPTH, fewest, 0.01 * got.mean(), run)
        leaf, paths = tree.leaves(features.values)[0], tree.paths()
        sums = sums_by(leaf, np.c_[np.ones(len(got)), got, propensities[:, arm]], len(paths))
        barred: set[int] = set()
        for node, path in paths.items():  # parents first, so that the widest bar is kept
            below = [other for other, its in paths.items() if its[: len(path)] == path]
            people, given, expected = sums[below].sum(0)
            beyond_chance = pdtr(given, UNLIKELY * shares[arm] * people) < BY_CHANCE
            rare = given < limit * people and (expected < limit * people or beyond_chance)
            if rare and node not in barred:
                barred.update(below)
                when = conditions_to(tree, encoder, node)
                reason = f"practically nobody got it where {in_words(when, encoder)}"
                bars.append(Bar(arm, when, reason, learned=True))
    return tuple(bars)


def _telling(features: Features, propensities: Floats) -> Ints:
    """The columns of a wide table that say most about who got what."""
    if len(features.levels) <= MOST_TERMS:
        return np.arange(len(features.levels))
    basis = Basis.linear(features)
    design = basis.expand(features.values)
    # Distances from the centre too, as an arm may be kept from both ends of a range.
    design = np.c_[design, np.abs(design) - np.abs(design).mean(0)]
    terms = strongest(design, propensities, np.ones(len(design)), MOST_TERMS)
    return np.unique(np.tile(basis.source, 2)[terms])


def _shares(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(1, keepdims=True), 1)


def _likelihood(left: Floats, right: Floats) -> Floats:
    total = xlogy(left, _shares(left)).sum(1) + xlogy(right, _shares(right)).sum(1)
    return total / (left + right).sum(1)
