"""Fits a rule that may use only some of the covariates, while adjusting for all of them."""

from dataclasses import replace

import numpy as np

from otr_core.basics.arrays import Features, Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.base_learners import regress
from otr_core.engines.losses import Squares
from otr_core.engines.regression import ridge
from otr_core.learners.method import Method, Options
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.scoring.scores import Scores


def learn_on(usable: Ints, method: Method, scores: Scores, options: Options, run: Run) -> Model:
    """A model that reads only the `usable` columns, numbered in that order."""
    if len(usable) == len(scores.features.levels):
        return method.learn(scores, options, run)
    features = scores.features.select(usable)
    if method.narrowing == "direct":
        inputs = tuple(scores.inputs[column] for column in usable)
        return method.learn(replace(scores, features=features, inputs=inputs), options, run)
    full = method.learn(scores, options, run)
    target = full.predict(scores.features.values)
    linear = linear_fit(features, target, scores.units.weight, 1e-6)
    parts = [Part(linear, name="A summary in the covariates that the rule may use")]
    if method.narrowing == "flexible" and len(usable):
        left = target - linear.predict(features.values)
        # What all arms share is fitted apart, or its far larger spread would decide every split.
        shared = left.mean(1, keepdims=True)
        for rest in (shared, left - shared):
            loss = Squares.of(rest, scores.units.weight)
            parts += map(Part, regress("boosting", features, loss, scores.units, run.part(1, 1)))
    return Model(scores.arms, tuple(parts), full.notes)


def linear_fit(features: Features, target: Floats, weight: Floats, penalty: float) -> Linear:
    basis = Basis.linear(features)
    if not basis.width:
        return Linear.constant(np.average(target, axis=0, weights=weight))
    return Linear(basis, *ridge(basis.expand(features.values), target, weight, penalty))
