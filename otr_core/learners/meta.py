"""The S-, T-, X-, R- and DR-learners and the causal forest, for any number of arms."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from otr_core.basics.arrays import Floats, one_hot
from otr_core.basics.run import Run
from otr_core.engines.base_learners import Base, regress
from otr_core.engines.losses import Quadratic, Squares, best_constant
from otr_core.learners.method import Method, Options
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Predictor
from otr_core.rules.trees import Trees
from otr_core.scoring.scores import Scores

TREES = 200  # shared among a learner's forests, so that advising stays quick


class MetaOptions(Options, frozen=True):
    base: Annotated[
        Base,
        Meta(
            title="Kind of model",
            description="Straight lines with shrinkage, a curve per covariate (splines), "
            "a random forest, or boosted trees.",
        ),
    ] = "boosting"


class ForestOptions(Options, frozen=True):
    trees: Annotated[
        int, Meta(title="Trees", description="More give steadier advice, slowly.", ge=1, le=2000)
    ] = TREES
    min_leaf: Annotated[
        int, Meta(title="Smallest leaf", description="About this many people.", ge=1, le=10_000)
    ] = 5


def with_baseline(scores: Scores, effects: Sequence[Predictor], run: Run) -> Model:
    """`effects`, plus a curve that all arms share, so that the sum is an expected response."""
    fitted = Model.of(scores.arms, effects).predict(scores.features.values)
    rest = np.average(scores.predictions - fitted, axis=1, weights=scores.propensities)
    level = np.average(rest, weights=scores.units.weight, keepdims=True)
    loss = Squares.of((rest - level)[:, None], scores.units.weight)
    baseline = regress("splines", scores.features, loss, scores.units, run)
    return Model.of(scores.arms, [Linear.constant(level), *baseline, *effects])


def _effects(scores: Scores, base: Base, loss: Quadratic, run: Run, **forest: int) -> Model:
    effects = regress(base, scores.features, loss, scores.units, run.part(0, 0.9), **forest)
    return with_baseline(scores, effects, run.part(0.9, 1))


def s_learner(scores: Scores, options: MetaOptions, run: Run) -> Model:
    """One model of the response: a part that all arms share, then each arm's departure from it."""
    level = np.average(scores.response, weights=scores.units.weight, keepdims=True)
    given, weight = one_hot(scores.arm, scores.arms), scores.units.weight
    # The shared part leaves the arms' own levels alone, or it would take up part of the effect.
    centred = scores.response - level
    levels = best_constant(scores.r_loss(), 1.0)
    shared = Squares.of((centred - levels[scores.arm])[:, None], weight)
    fit = partial(regress, options.base, scores.features, units=scores.units, trees=TREES // 2)
    predictors = fit(shared, run=run.part(0, 0.5))
    rest = centred[:, None] - Model.of(1, predictors).predict(scores.features.values)
    own = Squares(np.broadcast_to(rest, given.shape), weight[:, None] * given)
    predictors += fit(own, run=run.part(0.5, 1))
    return Model.of(scores.arms, [Linear.constant(level), *predictors])


def _within_arm(
    scores: Scores, base: Base, arm: int, target: Floats, run: Run
) -> list[Linear | Trees]:
    """Regress `target` (rows, outputs) among those who got `arm`."""
    rows, part = scores.arm == arm, run.part(arm / scores.arms, (arm + 1) / scores.arms)
    units, trees = scores.units.take(rows), max(TREES // scores.arms, 20)
    loss = Squares.of(target[rows], units.weight)
    return regress(base, scores.features.take(rows), loss, units, part, trees=trees)


def t_learner(scores: Scores, options: MetaOptions, run: Run) -> Model:
    """A model of the response per arm."""
    level = np.average(scores.response, weights=scores.units.weight, keepdims=True)
    predictors: list[Predictor] = [Linear.constant(level)]
    for arm, own in enumerate(np.eye(scores.arms)):
        fitted = _within_arm(scores, options.base, arm, (scores.response - level)[:, None], run)
        predictors += [predictor.mixed(own[None]) for predictor in fitted]
    return Model.of(scores.arms, predictors)


def x_learner(scores: Scores, options: MetaOptions, run: Run) -> Model:
    """Within each arm, regress its imputed advantage over every other arm. Each pair of arms then
    has two estimates, which are blended in favour of the one whose imputations are the better."""
    imputed = scores.response[:, None] - scores.predictions
    propensities, blended = scores.propensities, np.zeros_like(scores.predictions)
    for arm in range(scores.arms):
        others = np.arange(scores.arms) != arm
        fitted = _within_arm(scores, options.base, arm, imputed * others, run.part(0, 0.6))
        advantage = Model.of(scores.arms, fitted).predict(scores.features.values)
        advantage *= propensities / (propensities + propensities[:, [arm]]) / scores.arms
        blended[:, arm] += advantage.sum(1)
        blended -= advantage
    # A saved rule has no propensities, so the blend is itself modelled.
    return _effects(
        scores, options.base, Squares.of(blended, scores.units.weight), run.part(0.6, 1)
    )


def r_learner(scores: Scores, options: MetaOptions, run: Run) -> Model:
    return _effects(scores, options.base, scores.r_loss(), run)


def dr_learner(scores: Scores, options: MetaOptions, run: Run) -> Model:
    contrasts = scores.doubly_robust - scores.doubly_robust.mean(1, keepdims=True)
    return _effects(scores, options.base, Squares.of(contrasts, scores.units.weight), run)


def causal_forest(scores: Scores, options: ForestOptions, run: Run) -> Model:
    return _effects(
        scores, "forest", scores.r_loss(), run, trees=options.trees, min_leaf=options.min_leaf
    )


_meta = partial(Method, options=MetaOptions)

META_LEARNERS = (
    Method(
        "forest",
        "Causal forest",
        "Averages many trees that each group people by how much the treatments differ for them.",
        causal_forest,
        ForestOptions,
    ),
    _meta(
        "s",
        "S-learner",
        "Fits one model of the outcome, in which the treatments differ only as far as they must.",
        s_learner,
    ),
    _meta(
        "t",
        "T-learner",
        "Fits a separate model of the outcome for each treatment, and compares them.",
        t_learner,
    ),
    _meta(
        "x",
        "X-learner",
        "Estimates each person's benefit with the other treatments' models; suits groups of "
        "very unequal size.",
        x_learner,
    ),
    _meta(
        "r",
        "R-learner",
        "Removes what the covariates predict of outcome and treatment, and models the benefit "
        "in what is left.",
        r_learner,
    ),
    _meta(
        "dr",
        "DR-learner",
        "Models a score of each person's benefit that is right if either the outcome model or "
        "the treatment model is.",
        dr_learner,
        narrowing="direct",
    ),
)
