"""Terms that a walk is handed, so that it need not stumble on what a score test finds."""

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.engines.regression import gram, ridge
from otr_core.engines.screening import largest
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.terms import columns as at
from otr_core.scoring.ensemble.terms.columns import TERM, Terms
from otr_core.scoring.ensemble.terms.prior import VARIANCES

MOST_LINES, MOST_PRODUCTS = 50, 4
LEAST_VARIANCE = 0.05  # of a product of standardized columns; two levels of a category have none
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
    """The products of two lines that `index` plainly lacks. Squares are left out: one would stand
    in for the steps or bends that the walk finds by itself."""
    response, weight = problem.linearized(index)
    pull, design = weight * (response - index), problem.design.clip(-3, 3)
    means, sums, variances = design.T @ design / len(design), [], []
    for rows in problem.segments:
        own, lines = pull[rows], design[rows]
        # Halfway to a robust variance, which a rare product needs.
        noise = (own**2 + own @ own / max(len(own), 1)) / 2
        sums.append((lines.T * own) @ lines - means * own.sum())
        variance = gram(lines**2, noise) - means**2 * noise.sum()
        variances.append(np.maximum(variance, LEAST_VARIANCE * noise.sum() + 1e-30))
    # All arms alike, then each against the rest.
    contrasted = np.arange(problem.arms) if problem.arms > 2 else np.arange(1, problem.arms)
    contrasts = np.eye(problem.arms)[contrasted] - np.diff(problem.starts) / len(problem)
    loadings = np.vstack([np.ones(problem.arms), contrasts])
    variance = np.tensordot(loadings**2, variances, 1) + 1e-30
    merit = np.triu(np.tensordot(loadings, sums, 1) ** 2 / variance, 1)
    by_chance = 2 * np.log(np.count_nonzero(merit) + 1) - LENIENCE
    found = np.flatnonzero(merit > max(by_chance, 0))
    best = found[largest(merit.ravel()[found], MOST_PRODUCTS)]
    role, first, second = np.unravel_index(best, merit.shape)
    terms = np.zeros(len(best), TERM)
    terms["order"], terms["magnitude"], terms["factors"]["rank"] = 2, 2, 0.5
    terms["factors"]["axis"][:, :2] = np.c_[first, second]
    effects = np.flatnonzero(role)
    terms["role"][effects], terms["arms"][effects, contrasted[role[effects] - 1]] = at.CONTRAST, 1
    return terms
