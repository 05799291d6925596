"""Multinomial logistic regression under a sparse prior that treats all classes alike."""

import numpy as np

from otr_core.basics.arrays import Floats, one_hot
from otr_core.engines.losses import LogLoss, softmax
from otr_core.engines.problem import contrasts
from otr_core.engines.regression import gram, row_products, spread_over_arms
from otr_core.engines.sparse import FLAT, SparsePrior

STEPS = 12


def log_shares(loss: LogLoss, classes: int) -> Floats:
    """(classes,) log odds without covariates; a class with no rows gets a sliver."""
    return np.log(np.bincount(loss.label, loss.weight, classes) + 0.05)


def multinomial(design: Floats, loss: LogLoss, classes: int) -> tuple[Floats, Floats]:
    """Coefficients (columns, classes) and intercepts (classes,) of the log odds."""
    rows = np.column_stack([design, np.ones(len(design))])
    loadings, offset, width = contrasts(classes), log_shares(loss, classes), rows.shape[1]
    column = np.repeat(np.arange(width), classes - 1)
    prior = SparsePrior(np.where(column < width - 1, 0, FLAT), column)
    steadying = np.diag(0.1 * (column == width - 1))
    given, slopes = one_hot(loss.label, classes), np.zeros((width, classes - 1))
    index = np.tile(offset, (len(rows), 1))
    current = loss.values(index).sum()
    for step in range(STEPS):
        chances = softmax(index)
        if classes == 2:
            precision = gram(rows, 4 * loss.weight * chances[:, 0] * chances[:, 1])
        else:
            grams = np.array([gram(rows, loss.weight * chance) for chance in chances.T])
            outer = row_products(rows, chances @ loadings)
            precision = spread_over_arms(grams, loadings) - gram(outer, loss.weight)
        score = rows.T @ (loss.weight[:, None] * (given - chances)) @ loadings
        target = score.ravel() + precision @ slopes.ravel()
        change = prior.update(precision + steadying, target) - slopes.ravel()
        for length in (1, 0.4, 0.1, 0):
            trial = slopes + length * change.reshape(slopes.shape)
            index = rows @ (trial @ loadings.T) + offset
            if (value := loss.values(index).sum()) <= current + slopes.size:
                break
        slopes, current = trial, value
        if step >= 2 and length * change @ precision @ change < 1:
            break
    coefficients = slopes @ loadings.T
    return coefficients[:-1], coefficients[-1] + offset
