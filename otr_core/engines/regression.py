"""Weighted ridge and logistic regression. The intercept is never penalized."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from otr_core.basics.arrays import Floats

NEWTON_STEPS = 50
JITTER = 1e-10  # relative to the diagonal: keeps repeated columns solvable


def solve(precision: Floats, target: Floats) -> Floats:
    """`precision`⁻¹ `target`, for a symmetric matrix that may be only semidefinite."""
    steadied = precision + np.diag(JITTER * precision.diagonal() + 1e-12)
    return cho_solve(cho_factor(steadied, check_finite=False), target, check_finite=False)


def gram(design: Floats, weight: Floats) -> Floats:
    """Σ weight × row rowᵀ"""
    rooted = design * np.sqrt(weight)[:, None]
    return rooted.T @ rooted


def ridge(
    design: Floats, response: Floats, weight: Floats, penalty: Floats | float
) -> tuple[Floats, Floats]:
    """Coefficients and intercept that minimize Σ weight × error² + Σ penalty × coefficient².

    `response` is (rows,) or (rows, outputs); `penalty` is one number or one per column.
    """
    centre, level = weight @ design / weight.sum(), weight @ response / weight.sum()
    centred = design - centre
    precision = gram(centred, weight) + np.diag(np.broadcast_to(penalty, len(centre)))
    coefficients = solve(precision, centred.T @ (weight * (response - level).T).T)
    return coefficients, level - centre @ coefficients


def logistic(
    design: Floats, response: Floats, weight: Floats, penalty: Floats | float
) -> tuple[Floats, float]:
    """Coefficients and intercept that minimize the weighted log loss + ½ Σ penalty × coefficient².

    The loss stays convex when single responses lie outside [0, 1], as adjusted outcomes do. Half
    a row at the centre with response ½ keeps the intercept finite when all responses are alike.
    """
    centre = weight @ design / weight.sum()
    rows = np.zeros((len(design) + 1, len(centre) + 1))
    rows[:-1, :-1], rows[:, -1] = design - centre, 1
    mean = weight @ response / weight.sum()
    response, weight = np.r_[response - mean + np.clip(mean, 0, 1), 0.5], np.r_[weight, 0.5]
    penalties = np.r_[np.broadcast_to(penalty, len(centre)), 0]

    def loss(slopes: Floats) -> float:
        index = rows @ slopes
        return weight @ (np.logaddexp(0, index) - response * index) + penalties @ slopes**2 / 2

    slopes = np.zeros(len(penalties))
    current = loss(slopes)
    for _ in range(NEWTON_STEPS):
        chance = expit(rows @ slopes)
        slope = rows.T @ (weight * (response - chance)) - penalties * slopes
        step = solve(
            gram(rows, weight * (chance * (1 - chance) + 1e-9)) + np.diag(penalties), slope
        )
        while (trial := loss(slopes + step)) > current and step @ slope > 1e-9:
            step /= 2
        slopes, current = slopes + step, trial
        if step @ slope < 1e-7:
            break
    return slopes[:-1], float(slopes[-1] - centre @ slopes[:-1])


def spread_over_arms(grams: Floats, loadings: Floats) -> Floats:
    """Σ_arm gram ⊗ loading loadingᵀ, from (arms, columns, columns) and (arms, patterns)."""
    (arms, columns, _), patterns = grams.shape, loadings.shape[1]
    pairs = row_products(loadings, loadings)
    blocks = (grams.reshape(arms, -1).T @ pairs).reshape(columns, columns, patterns, patterns)
    return blocks.transpose(0, 2, 1, 3).reshape(columns * patterns, columns * patterns)


def row_products(first: Floats, second: Floats) -> Floats:
    """Each column of `first` times each column of `second`, in the order of `spread_over_arms`."""
    products = first[:, :, None] * second[:, None, :]
    return products.reshape(len(first), first.shape[1] * second.shape[1])
