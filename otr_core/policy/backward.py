"""Learns the rule of each stage, from the last to the first."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.learners.method import Method, Options
from otr_core.policy.capacity import within_capacity
from otr_core.policy.narrowing import learn_on
from otr_core.rules.programs import Capacity, Programs
from otr_core.rules.stage import Bar, StageRule
from otr_core.scoring.crossfit import ScoredStudy
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Stage, Study


class Recipe(NamedTuple):
    method: Method
    options: Options
    learned_bars: tuple[tuple[Bar, ...], ...]  # per stage


class Regime(NamedTuple):
    rules: tuple[StageRule, ...]
    scores: tuple[Scores, ...]  # what each stage's rule was learned from


def arm_costs(study: Study, stage: Stage) -> Floats:
    """(arms,) in response units."""
    costs = Programs.of(stage.treatment, stage.arms).summed(study.spec.costs, "costs")
    return costs / abs(study.outcome.scale.factor)


def arm_prices(study: Study, stage: Stage) -> Floats:
    """(arms,) what each must earn: its cost, and the benefit that the user requires."""
    hurdle = study.spec.min_benefit / abs(study.outcome.scale.factor)
    return arm_costs(study, stage) + hurdle * (np.arange(len(stage.arms)) != stage.reference)


def stage_capacity(study: Study, stage: Stage) -> Capacity:
    return Programs.of(stage.treatment, stage.arms).capacity(study.spec.capacity)


def arm_capacity(study: Study, stage: Stage) -> Floats:
    """(arms,) the largest share that could get each."""
    return stage_capacity(study, stage).per_arm


def learn_regime(scored: ScoredStudy, recipe: Recipe, run: Run) -> Regime:
    study, response = scored.study, scored.response
    count, learned = len(study.stages), []
    for index in reversed(range(count)):
        stage, part = study.stages[index], run.part(1 - (index + 1) / count, 1 - index / count)
        prices = arm_prices(study, stage)
        scores = replace(scored.scores(index, response, part.part(0, 0)), prices=prices)
        x, capacity = stage.rule_x[stage.reached], stage_capacity(study, stage)
        learn = partial(_stage_rule, stage, scores, recipe, recipe.learned_bars[index], part)
        if len(capacity.share):
            usable = replace(scores, features=scores.features.select(stage.usable))
            rule = within_capacity(learn, usable, x, capacity, part)
        else:
            rule = learn(0 * prices)
        learned.append((rule, scores))
        if index:
            # What the outcome would have been under the rule: the observed one, plus the regret.
            rows, predicted = np.arange(len(x)), scores.predictions
            response = response.copy()
            response[stage.reached] += (
                predicted[rows, rule.decide(x).arm] - predicted[rows, scores.arm]
            )
    return Regime(*zip(*reversed(learned), strict=True))


def _stage_rule(
    stage: Stage, scores: Scores, recipe: Recipe, bars: tuple[Bar, ...], run: Run, seats: Floats
) -> StageRule:
    priced = replace(scores, prices=scores.prices + seats)
    order = stage.arms_as_they_appear()  # so that the arms' names change nothing
    model = learn_on(stage.usable, recipe.method, priced.with_arms(order), recipe.options, run)
    return StageRule(
        treatment=stage.treatment,
        arms=stage.arms,
        reference=stage.reference,
        encoder=stage.encoder.select(stage.rule_columns),
        model=model.with_arms(np.argsort(order)),
        prices=priced.prices,
        seat_prices=seats,
        bars=stage.bars + bars,
    )
