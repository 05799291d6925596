"""Proportional hazards on a grid of times, with a baseline per arm. scikit-learn has none."""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.engines.newton import Move, newton
from otr_core.engines.regression import gram, solve
from otr_core.rules.basis import Basis

NEWTON_STEPS = 12
RIDGE = 4.0  # in events, on standardized terms
WIDEST = 200  # terms; arm-by-covariate terms are added only within this


def hazard_design(features: Features, arm: Ints, arms: int) -> Floats:
    """Linear terms, then bends and slopes per arm, scaled down so that they shrink harder."""
    basis = Basis.linear(features)
    linear = basis.expand(features.values).clip(-4, 4)
    bends = np.abs(linear[:, features.levels[basis.source] == 0])
    blocks = [linear, (bends - bends.mean(0)) / 2]
    if basis.width * arms <= WIDEST:
        blocks += [linear * (arm == index)[:, None] / 3 for index in range(arms)]
    return np.hstack(blocks)


class Hazards(NamedTuple):
    coefficients: Floats
    baseline: Floats  # (arms, steps) the cumulative hazard of each step at a relative risk of 1

    @classmethod
    def fit(
        cls,
        design: Floats,
        arm: Ints,
        last: Ints,
        ended: Bools,
        weight: Floats,
        shape: tuple[int, int],
    ) -> "Hazards":
        """Cox's model. A row is at risk up to its `last` step, where it `ended` or not.

        Given Breslow's baseline the likelihood is a Poisson regression; the two are alternated.
        """
        arms, steps = shape
        cell = arm * (steps + 2) + last + 1  # `last` runs from −1 to `steps`

        def by_step(values: Floats) -> Floats:
            sums = np.bincount(cell, values, arms * (steps + 2))
            return sums.astype(np.float64).reshape(arms, -1)

        def at_risk(values: Floats) -> Floats:
            return np.maximum(by_step(values)[:, ::-1].cumsum(1)[:, ::-1], 1e-300)

        endings = by_step(weight * ended)

        def loss(coefficients: Floats) -> float:
            risk = _relative_risk(design, coefficients)
            fit = (weight * ended) @ np.log(risk) - (endings * np.log(at_risk(weight * risk))).sum()
            return RIDGE * coefficients @ coefficients / 2 - fit

        def step(now: Floats, number: int) -> tuple[float, Move[Floats]]:
            risk = weight * _relative_risk(design, now)
            expected = risk * (endings / at_risk(risk)).cumsum(1).take(cell)
            gradient = design.T @ (weight * ended - expected) - RIDGE * now
            centred = design - expected @ design / max(expected.sum(), 1e-300)
            change = solve(gram(centred, expected) + RIDGE * np.eye(len(gradient)), gradient)
            return loss(now), lambda length: (now + length * change, loss(now + length * change))

        most = NEWTON_STEPS if design.shape[1] else 0
        coefficients = newton(np.zeros(design.shape[1]), step, most=most, tolerance=1e-3)
        # With no covariates this reproduces the Kaplan–Meier hazards, however many times are tied.
        crude = -np.log1p(-np.minimum(endings / at_risk(weight), 1 - 1e-9))
        mean_risk = at_risk(weight * _relative_risk(design, coefficients)) / at_risk(weight)
        return cls(coefficients, (crude / mean_risk)[:, 1:-1])

    def of(self, design: Floats, arm: Ints) -> Floats:
        """(rows, steps) the chance of ending at each step, having reached it."""
        return -np.expm1(-self.baseline[arm] * _relative_risk(design, self.coefficients)[:, None])


def _relative_risk(design: Floats, coefficients: Floats) -> Floats:
    return np.exp((design @ coefficients).clip(-20, 20))
