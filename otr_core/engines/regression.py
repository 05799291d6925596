"""Weighted least squares. The intercept is never penalized."""

from functools import cache

import numpy as np
from scipy.linalg import helmert
from scipy.linalg.lapack import dposv

from otr_core.basics.arrays import Floats

JITTER = 1e-10  # relative to the diagonal: keeps repeated columns solvable


def solve(precision: Floats, target: Floats) -> Floats:
    """`precision`⁻¹ `target`, for a symmetric matrix that may be only semidefinite."""
    steadied = precision + np.diag(JITTER * precision.diagonal() + 1e-12)
    if not target.size:
        return target
    _, solution, failed = dposv(steadied, target)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return solution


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
    share = weight / weight.sum()
    centre, level = share @ design, share @ response
    centred = design - centre
    precision = gram(centred, weight) + penalty * np.eye(len(centre))
    coefficients = solve(precision, centred.T @ (weight * (response - level).T).T)
    return coefficients, level - centre @ coefficients


@cache
def contrasts(arms: int) -> Floats:
    """(arms, arms − 1) orthogonal differences between arms, which favour none of them."""
    return helmert(arms).T * np.sqrt(arms)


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
