"""Multinomial logistic regression under a sparse prior that treats all classes alike.

Kept because it is nearer the truth than LogisticRegressionCV, and faster: benchmarks/models.py.
"""

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.engines.newton import Move, newton
from otr_core.engines.regression import contrasts, gram, row_products, spread_over_arms
from otr_core.scoring.ensemble.sparse import FLAT, SparsePrior


def softmax(index: Floats) -> Floats:
    # Reducing over a few long rows is much faster than over many short ones.
    odds = np.ascontiguousarray(index.T)
    odds = np.exp(odds - odds.max(0))
    return (odds / odds.sum(0)).T


def log_shares(given: Floats, weight: Floats) -> Floats:
    """(classes,) log odds without covariates; a class with no rows gets a sliver."""
    return np.log(weight @ given + 0.05)


def multinomial(design: Floats, given: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Coefficients (columns, classes) and intercepts of the log odds of one-hot `given`."""
    rows, classes = np.column_stack([design, np.ones(len(design))]), given.shape[1]
    loadings, offset, width = contrasts(classes), log_shares(given, weight), rows.shape[1]
    column, own = np.repeat(np.arange(width), classes - 1), given > 0
    prior = SparsePrior(np.where(column < width - 1, 0, FLAT), column)
    steadying = np.diag(0.1 * (column == width - 1))

    def loss(fitted: Floats) -> float:
        return float(-weight @ np.log(fitted[own] + 1e-12))

    def at(slopes: Floats) -> tuple[tuple[Floats, Floats], float]:
        fitted = softmax(rows @ (slopes @ loadings.T) + offset)
        return (slopes, fitted), loss(fitted)

    def step(state: tuple[Floats, Floats], number: int) -> tuple[float, Move]:
        slopes, fitted = state
        if classes == 2:
            precision = gram(rows, 4 * weight * fitted[:, 0] * fitted[:, 1])
        else:
            grams = np.array([gram(rows, weight * probability) for probability in fitted.T])
            outer = row_products(rows, fitted @ loadings)
            precision = spread_over_arms(grams, loadings) - gram(outer, weight)
        score = rows.T @ (weight[:, None] * (given - fitted)) @ loadings
        target = score.ravel() + precision @ slopes.ravel()
        change = prior.update(precision + steadying, target).reshape(slopes.shape) - slopes
        return loss(fitted), lambda length: at(slopes + length * change)

    start = at(np.zeros((width, classes - 1)))[0]
    slopes = newton(start, step, most=12, fewest=3, tolerance=1, slack=len(column))[0]
    coefficients = slopes @ loadings.T
    return coefficients[:-1], coefficients[-1] + offset
