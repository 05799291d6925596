"""Closes an arm to people like whom practically nobody got it, or has an outcome on it."""

from collections.abc import Iterator

import numpy as np
from scipy.special import pdtr, xlogy

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.greedy import Purity, grow
from otr_core.engines.screening import affordable, strongest
from otr_core.rules.basis import Basis
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.stage import Bar
from otr_core.rules.trees import LEAF, Trees
from otr_core.scoring.crossfit import rarity_limits
from otr_core.tables.study import Stage, Study

LEAST_EXPECTED = 8  # people who would have got the arm, at its overall share
# Poisson tail probabilities, small enough to allow for the node having been searched for.
SHOWN = 0.01
BY_CHANCE = 1e-8
RARELY_SEEN = 0.04  # of the share of the arm's people who have an outcome
LEAST_LOST = 0.25  # where nearly all had the event early, the few who were lost hide little
DEPTH = 4
MOST_TERMS = 24


def learned_bars(stage: Stage, propensities: Floats, run: Run) -> tuple[Bar, ...]:
    """Nodes of a tree of who got each arm, in which practically nobody did.

    Outcomes play no part, so these bars may serve every fold.
    """
    features = stage.features.take(stage.reached).select(stage.usable)
    shares, some = (
        propensities.mean(0),
        affordable(features, np.arange(len(propensities)), run.rng("bars")),
    )
    columns = telling_columns(features.take(some), propensities[some])
    features, encoder = features.select(columns), stage.encoder.select(stage.usable[columns])
    bars = []
    for arm, limit in enumerate(rarity_limits(propensities)):
        got = stage.arm[stage.reached] == arm
        fewest = int(np.ceil(LEAST_EXPECTED / got.mean()))
        if (propensities[:, arm] < shares[arm] / 2).sum() < fewest / 2:
            continue
        purity = class_purity(np.c_[got, ~got][some].astype(np.float64))
        tree = grow(features.take(some), purity, DEPTH, fewest, 0.01 * got.mean(), run)
        for node in _empty_nodes(tree, features.values, got, limit):
            when = conditions_to(tree, encoder, node)
            reason = f"practically nobody got it where {in_words(when, encoder)}"
            bars.append(Bar(arm, when, reason, learned=True))
    return tuple(bars)


def outcome_bars(study: Study, run: Run) -> tuple[Bar, ...]:
    """At the last stage, nodes of a tree of who has an outcome among those who got each arm.

    With a time to event, that is who was followed to the horizon, of those with no event before it.
    """
    stage, outcome, bars = study.stages[-1], study.outcome, []
    if outcome.event is None:
        seen, lack = ~np.isnan(outcome.values), "has a recorded outcome"
        asked = np.ones(len(study), bool)
    else:
        seen, lack = outcome.values >= outcome.horizon, "was followed to the horizon"
        asked = seen | ~outcome.ended
    for arm in range(len(stage.arms)):
        rows = np.flatnonzero(asked & (stage.arm == arm))
        got = seen[rows]
        if not got.any() or (~got).sum() < (fewest := int(np.ceil(LEAST_EXPECTED / got.mean()))):
            continue
        features = stage.features.take(rows).select(stage.usable)
        some = affordable(features, np.arange(len(rows)), run.rng("outcome bars"))
        counts = np.c_[got, ~got][some].astype(np.float64)
        columns = telling_columns(features.take(some), counts)
        features, encoder = features.select(columns), stage.encoder.select(stage.usable[columns])
        purity = class_purity(counts)
        tree = grow(features.take(some), purity, DEPTH, fewest, 0.01 * got.mean(), run)
        for node in _empty_nodes(tree, features.values, got, RARELY_SEEN * got.mean()):
            when = conditions_to(tree, encoder, node)
            alike = stage.encoder.meets(when, stage.x) & (stage.arm == arm)
            if asked[alike].mean() >= LEAST_LOST:
                reason = f"practically nobody who got it {lack} where {in_words(when, encoder)}"
                bars.append(Bar(arm, when, reason, learned=True))
    return tuple(bars)


def _empty_nodes(tree: Trees, x: Floats, got: Bools, limit: float) -> Iterator[int]:
    """The widest nodes with a share below `limit`. A run of zeros where an arm merely tails off is
    chance, so the count must either prove that share, or fall off a cliff from those next to it."""
    leaf, paths = tree.leaves(x)[0], tree.paths()

    def inside(node: int) -> Bools:
        depth = len(paths[node])
        return np.array([paths[other][:depth] == paths[node] for other in range(len(paths))])[leaf]

    splits = [] if tree.feature[0] == LEAF else [0]
    for parent in splits:  # grows as it is walked
        children = int(tree.left[parent]), int(tree.left[parent]) + 1
        for node, sibling in (children, children[::-1]):
            own = got[inside(node)]
            if own.mean() < limit:
                beside = np.flatnonzero(inside(sibling))
                if tree.level_set[parent] < 0:
                    distance = np.abs(x[beside, tree.feature[parent]] - tree.threshold[parent])
                    beside = beside[np.argsort(distance, kind="stable")[: len(own)]]
                proven, cliff = pdtr(own.sum(), len(own) * np.array([limit, got[beside].mean()]))
                if proven < SHOWN or cliff < BY_CHANCE:
                    yield node
                    continue
            if tree.feature[node] != LEAF:
                splits.append(node)


def telling_columns(features: Features, propensities: Floats) -> Ints:
    """The columns of a wide table that say most about who got what."""
    if len(features.levels) <= MOST_TERMS:
        return np.arange(len(features.levels))
    basis = Basis.linear(features)
    design = basis.expand(features.values)
    # Distances from the centre too, as an arm may be kept from both ends of a range.
    design = np.c_[design, np.abs(design) - np.abs(design).mean(0)]
    terms = strongest(design, propensities, np.ones(len(design)), MOST_TERMS)
    return np.unique(np.tile(basis.source, 2)[terms])


def class_purity(classes: Floats) -> Purity:
    """The log likelihood of one-hot `classes` (rows, classes)."""
    return Purity(classes, _likelihood, _shares)


def _shares(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(1, keepdims=True), 1)


def _likelihood(left: Floats, right: Floats) -> Floats:
    total = xlogy(left, _shares(left)).sum(1) + xlogy(right, _shares(right)).sum(1)
    return total / (left + right).sum(1)
