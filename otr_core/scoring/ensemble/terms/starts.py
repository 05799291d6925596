"""Terms that a walk is handed, so that it need not stumble on what a score test finds."""

import numpy as np

from otr_core.basics.arrays import Floats, one_hot
from otr_core.engines.regression import ridge
from otr_core.engines.screening import largest
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.terms import columns as at
from otr_core.scoring.ensemble.terms.columns import TERM, Terms
from otr_core.scoring.ensemble.terms.prior import VARIANCES

MOST_LINES, MOST_PRODUCTS = 50, 4
LENIENCE = 2.0  # in a squared z-value; the walk soon drops a term that earns nothing


def plain_lines(problem: Problem, index: Floats) -> Terms:
    """A shared line for each column along which `index` slopes by two standard errors or more."""
    response, weight = problem.linearized(index)
    error = np.sqrt(weight @ (response - index) ** 2 / len(index) / weight.sum()) + 1e-9
    size = np.abs(ridge(problem.design, index, weight, 1.0)[0]) / error
    columns = largest(size, min(int(np.sum(size > 2)), MOST_LINES))
    terms = np.zeros(len(columns), TERM)
    terms["order"], terms["factors"]["axis"][:, 0] = 1, columns
    terms["magnitude"] = np.searchsorted(VARIANCES[:-1], size[columns] ** 2 / weight.sum())
    return terms


def lacking_products(problem: Problem, index: Floats) -> Terms:
    """The products of two lines, squares among them, that `index` plainly lacks."""
    response, weight = problem.linearized(index)
    pull, given = weight * (response - index), one_hot(problem.arm, problem.arms)
    design = problem.design.clip(-3, 3)
    squares, means = design**2, design.T @ design / len(design)
    contrasted = np.arange(problem.arms) if problem.arms > 2 else np.arange(1, problem.arms)
    merit = np.zeros((1 + len(contrasted), *means.shape))
    for squared_z, loading in zip(merit, (1, *(given - given.mean(0)).T[contrasted]), strict=True):
        own = pull * loading - np.mean(pull * loading)
        noise = own**2 + np.mean(own**2)  # halfway to a robust variance, which rare products need
        variance = (squares.T * noise) @ squares - means**2 * noise.sum()
        sums = (design.T * own) @ design
        squared_z[:] = np.triu(2 * sums**2 / np.maximum(variance, 0.05 * noise.sum() + 1e-30))
    by_chance = 2 * np.log(np.count_nonzero(merit) + 1) - LENIENCE
    best = largest(merit.ravel(), min(int((merit > by_chance).sum()), MOST_PRODUCTS))
    role, first, second = np.unravel_index(best, merit.shape)
    terms = np.zeros(len(best), TERM)
    terms["order"], terms["magnitude"], terms["factors"]["rank"] = 2, 2, 0.5
    terms["factors"]["axis"][:, :2] = np.c_[first, second]
    effects = np.flatnonzero(role)
    terms["role"][effects], terms["arms"][effects, contrasted[role[effects] - 1]] = at.CONTRAST, 1
    return terms
