"""Finds the short tree nearest to a fitted rule, while the training rows are still at hand."""

from dataclasses import replace

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.engines.lookahead import short_tree
from otr_core.learners.readable import readable_tree
from otr_core.policy.backward import stage_capacity
from otr_core.policy.capacity import within_capacity
from otr_core.rules.short_tree import ShortTree
from otr_core.rules.stage import StageRule
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Study

DEPTH = 3
NEAR_ENOUGH = 0.05  # of the rule's predicted gain; a tree that loses no more is not deepened
MOST_ROWS = 4000  # the rule's predictions carry no noise, so a few rows show its shape
SMALLEST_LEAF = 20


def distill(study: Study, index: int, rule: StageRule, scores: Scores, run: Run) -> ShortTree:
    """A tree that loses little by the rule's own predictions."""
    stage, count = study.stages[index], len(scores.arm)
    rows = np.sort(run.rng("short tree").permutation(count)[:MOST_ROWS])
    x = stage.take(np.arange(len(study))[stage.reached][rows]).rule_x
    full, costs = rule.decide(x), rule.prices - rule.seat_prices
    features = scores.features.take(rows).select(stage.usable)
    predicted = replace(
        scores.take(rows), features=features, predictions=full.response, doubly_robust=full.response
    )
    weight, leaf = predicted.units.weight, min(SMALLEST_LEAF, len(x))

    def learn(seats: Floats) -> StageRule:
        rewards = weight[:, None] * (full.response - full.response[:, :1] - costs - seats)
        best, single = rewards.max(1).sum(), rewards.sum(0).max()
        for depth in range(1, DEPTH + 1):
            tree, earned = short_tree(features, rewards, depth, leaf, run.rng("scouts"))
            if best - earned <= NEAR_ENOUGH * (best - single):
                break
        model = readable_tree(tree, replace(predicted, prices=costs + seats))
        return ShortTree(model, seats, 0, 0).in_place_of(rule)

    short = within_capacity(learn, predicted, x, stage_capacity(study, stage), run)
    arm, net, everyone = short.decide(x).arm, full.response - costs, np.arange(len(x))
    tree = short.model.tree
    assert tree is not None
    leaves, nodes = tree.leaves(x)[0], tree.feature.size
    differing, held = (np.bincount(leaves, w, nodes) for w in (weight * (arm != full.arm), weight))
    return ShortTree(
        short.model,
        short.seat_prices,
        agreement=float(np.average(arm == full.arm, weights=weight)),
        loss=float(np.average(net[everyone, full.arm] - net[everyone, arm], weights=weight)),
        disagreement=(differing / np.where(held > 0, held, 1)).round(2),
    )
