"""Trees grown one split at a time on AIPW or IPW purity."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from otr_core.basics.arrays import Floats, one_hot
from otr_core.basics.run import Run
from otr_core.engines.greedy import Purity, grow
from otr_core.learners.method import Method, Options
from otr_core.learners.readable import readable_tree
from otr_core.rules.model import Model
from otr_core.rules.trees import Trees
from otr_core.scoring.scores import Scores


class GreedyOptions(Options, frozen=True):
    depth: Annotated[
        int, Meta(ge=1, le=8, title="Largest depth", description="The most questions in a row.")
    ] = 4
    min_leaf: Annotated[
        int, Meta(ge=1, title="Smallest group", description="The fewest people in a node.")
    ] = 20
    min_gain: Annotated[
        float,
        Meta(
            ge=0,
            title="Smallest gain",
            description="What a split must add to its node's purity, as a share of the "
            "outcome's unexplained standard deviation.",
        ),
    ] = 0.1


def aipw_tree(scores: Scores, options: GreedyOptions, run: Run) -> Model:
    """Purity is the node's mean doubly robust score when each side gets its best arm."""
    rewards = scores.doubly_robust - scores.prices
    rewards -= rewards.mean(1, keepdims=True)  # changes no gain, and keeps the sums small
    weight = scores.units.weight[:, None]

    def of_split(left: Floats, right: Floats) -> Floats:
        return (left[:, :-1].max(1) + right[:, :-1].max(1)) / (left[:, -1] + right[:, -1])

    statistics = np.hstack([weight * rewards, weight])
    purity = Purity(statistics, of_split, lambda sums: sums[:, :-1] / sums[:, -1:])
    return readable_tree(_grown(scores, purity, options, run), scores)


def ipw_tree(scores: Scores, options: GreedyOptions, run: Run) -> Model:
    """Purity is the weighted mean centred outcome of those who got their side's arm."""
    arms, centre = scores.arms, scores.predictions.max(1)
    weights = one_hot(scores.arm, arms) * scores.units.weight[:, None] / scores.propensities
    residuals = weights * (scores.response - centre)[:, None]

    def ratio(sums: Floats, tried: Floats, otherwise: float) -> Floats:
        return np.divide(sums, tried, out=np.full(sums.shape, otherwise), where=tried > 1e-9)

    def of_split(left: Floats, right: Floats) -> Floats:
        best = np.full(len(left), -np.inf)
        # A side may only get an arm that someone on it had. An empty side asks for nothing.
        closed = (right[:, arms:] <= 1e-9) & right.any(1, keepdims=True)
        for arm in range(arms):
            sums, tried = left[:, [arm]] + right[:, :arms], left[:, [arms + arm]] + right[:, arms:]
            tried[closed | (left[:, [arms + arm]] <= 1e-9)] = 0
            best = np.maximum(best, ratio(sums, tried, -np.inf).max(1, initial=-np.inf))
        return best

    statistics = np.hstack([residuals - weights * scores.prices, weights])
    purity = Purity(statistics, of_split, lambda sums: ratio(sums[:, :arms], sums[:, arms:], 0.0))
    shape = _grown(scores, purity, options, run)

    # Each leaf's mean centre goes back on, so that its values are expected outcomes.
    leaf = shape.leaves(scores.features.values)[0]
    weight = scores.units.weight
    level = np.bincount(leaf, weight * centre)[leaf] / np.bincount(leaf, weight)[leaf]
    return readable_tree(shape, scores, (residuals + weights * level[:, None], weights))


def _grown(scores: Scores, purity: Purity, options: GreedyOptions, run: Run) -> Trees:
    residual = scores.response - scores.predictions[np.arange(len(scores.arm)), scores.arm]
    spread = float(np.sqrt(np.average(residual**2, weights=scores.units.weight)))
    least_gain = options.min_gain * spread
    return grow(scores.features, purity, options.depth, options.min_leaf, least_gain, run)


AIPW_TREE = Method(
    "aipw_tree",
    "Step-by-step tree (doubly robust)",
    "Builds a short flowchart one question at a time, using both an outcome model and the "
    "chance of each treatment.",
    aipw_tree,
    GreedyOptions,
    narrowing="direct",
)
IPW_TREE = Method(
    "ipw_tree",
    "Step-by-step tree (weighting)",
    "Builds a short flowchart one question at a time, by reweighting the people who got each "
    "treatment.",
    ipw_tree,
    GreedyOptions,
    narrowing="direct",
)
