"""Rules that do not personalize. A closed arm stays closed in them."""

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.rules.linear import Linear
from otr_core.rules.model import Lead, Model, Part
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import LEAF, Trees
from otr_core.scoring.scores import Scores

LEAST_LEAD = 0.1  # as a share of the average one


def single_arm_stage(rule: StageRule, scores: Scores, arm: int) -> StageRule:
    """`arm` for everyone to whom it is open, with each arm's mean as its result."""
    means = _means(scores)
    needed = sorted({rule.encoder.names.index(c.column) for bar in rule.bars for c in bar.when})
    # An arm with a better mean, passed over for its cost or its few seats, is priced out.
    excess = means - means[arm]
    prices = np.where((excess >= 0) & (np.arange(len(means)) != arm), 2 * excess + 1e-12, 0)
    return replace(
        rule,
        encoder=rule.encoder.select(needed),
        model=Model(len(means), (Part(Linear.constant(means), name="One arm for all"),)),
        prices=prices,
        seat_prices=0 * prices,
        calibration=None,
    )


def led_by(rule: StageRule, scores: Scores, arm: int, benefit_varies: bool) -> StageRule:
    """The rule with `arm` ahead for everyone. It still tells who gains more, for scarce seats."""
    prices, means = rule.prices - rule.seat_prices, _means(scores)
    net, grain = means - prices, 1e-9 * (np.abs(scores.response).max() or 1)
    margins = prices[arm] - prices + np.maximum(LEAST_LEAD * (net[arm] - net), grain)
    margins[arm] = 0
    lead, model = Lead(arm, margins), rule.model
    if (tree := model.tree) is None:
        model = replace(model, lead=lead)
    else:
        if not (benefit_varies and (tree.counts[:, arm] > 0).all()):
            tree, model = _stump(tree, means), replace(model, notes=())
        tree = replace(tree, values=lead.applied(tree.values))
        model = replace(model, parts=(replace(model.parts[0], predictor=tree),))
    return replace(rule, model=model, prices=prices, seat_prices=0 * prices)


def _means(scores: Scores) -> Floats:
    return np.average(scores.doubly_robust, axis=0, weights=scores.units.weight)


def _stump(tree: Trees, means: Floats) -> Trees:
    root, leaf = tree.roots[:1], np.array([LEAF])
    return Trees(
        roots=np.zeros(1, np.int64),
        feature=leaf,
        threshold=np.zeros(1),
        left=np.zeros(1, np.int64),
        blank_left=np.zeros(1, bool),
        level_set=np.array([-1]),
        level_sets=np.zeros((0, 0), bool),
        values=means[None],
        counts=tree.counts[root],
        purity=tree.purity[root] if tree.purity.size else tree.purity,
    )
