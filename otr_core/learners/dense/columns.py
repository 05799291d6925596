"""A line along each column and a bend in each number, both flat beyond nearly all the rows."""

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.learners.dense.prior import Prior
from otr_core.rules.basis import Term
from otr_core.rules.products import Axes, Products, Shape, bend
from otr_core.scoring.ensemble.problem import Problem

QUANTILES = [0.005, 0.15, 0.5, 0.85, 0.995]
GRAIN = 0.1  # standard deviations; bounds and knots are rounded so as to reveal nobody's value
RARITY_POWER = 0.7  # at 1, a rare level would expect no larger an effect than a common one


class Columns:
    """`design` (rows, columns) is standardized, and a bend is uncorrelated with its line."""

    def __init__(self, problem: Problem, most: int) -> None:
        basis, lines = problem.basis, problem.basis.width
        low, lower, middle, upper, high = np.quantile(problem.design, QUANTILES, axis=0) / GRAIN
        least, largest = problem.design.min(0), problem.design.max(0)
        graded = ((problem.design > least) & (problem.design < largest)).any(0)
        graded &= basis.term == Term.VALUE
        bounds = np.where(
            graded,
            GRAIN * np.array([np.floor(low), np.ceil(high)]),
            [np.floor(least), np.ceil(largest)],
        )
        axes = Axes(basis, np.empty((lines, 0)), bounds)
        self.bent = bent = np.flatnonzero(graded)[: max(most - lines, 0)]
        knot = GRAIN * middle[bent].round()
        slope = 2 / GRAIN / (upper - lower)[bent].round().clip(2)
        positions = axes.along(problem.design).T
        design = np.c_[positions, bend((positions[:, bent] - knot) * slope)]
        self.centre = np.average(design, axis=0, weights=problem.weight)
        design -= self.centre
        straight = design[:, bent]
        self.tilt = (straight * design[:, lines:]).sum(0) / ((straight**2).sum(0) + 1e-12)
        design[:, lines:] -= self.tilt * straight
        self.scale = design.std(0).clip(0.02)
        self.design = design / self.scale
        # A column of two values, a distance d apart once standardized, has variance 1 / d².
        self.balance = np.where(graded, 1, 2 / (largest - least).clip(2)) ** (2 * RARITY_POWER)
        self.is_level = (basis.term == Term.BLANK) | (basis.term == Term.LEVEL) & (
            problem.features.levels[basis.source] > 2
        )
        self.shapes = Products(
            axes,
            axis=np.r_[np.arange(lines), bent],
            shape=np.repeat([Shape.LINE, Shape.BEND], [lines, len(bent)]),
            knot=np.r_[np.zeros(lines), knot],
            slope=np.r_[np.ones(lines), slope],
            terms=np.arange(design.shape[1])[:, None],
            coefficients=np.zeros((design.shape[1], 1)),
            intercepts=np.zeros(1),
        )

    def variance(self, prior: Prior) -> Floats:
        """(columns,) each one's share of the prior variance."""
        lines = self.balance * np.where(self.is_level, prior.level, 1)
        variance = np.r_[lines, np.full(len(self.bent), prior.bend)]
        return variance / variance.sum()

    def predictor(self, intercepts: Floats, slopes: Floats) -> Products:
        """What gives `intercepts + design @ slopes`, for anybody."""
        slopes = slopes / self.scale[:, None]
        slopes[self.bent] -= self.tilt[:, None] * slopes[len(self.balance) :]
        return replace(
            self.shapes, coefficients=slopes, intercepts=intercepts - self.centre @ slopes
        )
