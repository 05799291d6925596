"""Sparse models in which each arm's response follows one weighted score of the covariates.

An arm's score is a part that all arms share plus its own deviation. The response is either the
score itself, or a straight or exponential curve of the shared part.
Kept because it is nearer the truth than LassoCV, and faster: benchmarks/models.py.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Bools, Floats
from otr_core.engines.newton import Move, newton
from otr_core.engines.regression import contrasts, gram, ridge, spread_over_arms
from otr_core.rules.linear import Linear
from otr_core.rules.products import Axes, Products, Shape
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.sparse import FLAT, SparsePrior

# Each arm's level + scale × log(1 + TURN × (exp(bend × score) − 1)) / (TURN × bend).
LEVEL, SCALE, BEND = range(3)
STRAIGHT = np.array([0, 1, 1e-3])
CURVE_SPREAD = np.array([0.5, 1, 3])  # prior standard deviations about STRAIGHT
LEAST_BEND = 1e-3
TURN = 1e-5  # far beyond the data, the exponential turns into a line
FEWEST_TO_BEND = 10  # rows of an arm
CLEAR_BEND = 2.0  # standard deviations of a χ²


class Index(NamedTuple):
    slopes: Floats  # (basis width, patterns): the shared score, then contrasts between arms
    curves: Floats  # (arms, 3)

    @property
    def directions(self) -> Floats:
        """(basis width, arms)"""
        return self.slopes @ _loadings(len(self.curves), self.slopes.shape[1]).T


@cache
def _loadings(arms: int, patterns: int) -> Floats:
    return np.hstack([np.ones((arms, 1)), contrasts(arms)])[:, :patterns]


def _evaluate(problem: Problem, index: Index, curved: bool) -> tuple[Floats, Floats]:
    """Each row's fitted index, and its derivatives by the slopes and the curve of its arm."""
    design, directions = problem.design, index.directions
    score = np.concatenate(
        [design[rows] @ directions[:, a] for a, rows in enumerate(problem.segments)]
    )
    level, scale, bend = np.repeat(index.curves.T, np.diff(problem.starts), axis=1)
    derivatives = np.ones((design.shape[1] + (3 if curved else 1), len(design)))
    if not curved:
        derivatives[:-1] = design.T
        return level + score, derivatives.T
    grown = np.expm1((bend * score).clip(-50, 50))
    height = np.log1p(TURN * grown) / (TURN * bend)
    damping = 1 / (1 + TURN * grown)
    slope = (1 + grown) * damping
    np.multiply(design.T, scale * slope, out=derivatives[:-3])
    derivatives[-2] = height
    derivatives[-1] = scale * (score * slope - height) / bend
    return level + scale * height, derivatives.T


def _normal_equations(
    problem: Problem, derivatives: Floats, residual: Floats, weight: Floats, loadings: Floats
) -> tuple[Floats, Floats]:
    """Over the slopes (column by pattern), then the curves (arm by parameter)."""
    width, arms = problem.design.shape[1], problem.arms
    joined = np.column_stack([derivatives, residual])
    grams = np.array([gram(joined[rows], weight[rows]) for rows in problem.segments])
    own, slopes = derivatives.shape[1] - width, width * loadings.shape[1]
    precision = np.empty((slopes + arms * own,) * 2)
    precision[:slopes, :slopes] = spread_over_arms(grams[:, :width, :width], loadings)
    cross = np.einsum("aic,ap->ipac", grams[:, :width, width:-1], loadings)
    cross = cross.reshape(slopes, arms * own)
    precision[:slopes, slopes:], precision[slopes:, :slopes] = cross, cross.T
    curves = np.einsum("acd,ab->acbd", grams[:, width:-1, width:-1], np.eye(arms))
    precision[slopes:, slopes:] = curves.reshape(arms * own, -1)
    score = np.r_[(grams[:, :width, -1].T @ loadings).ravel(), grams[:, width:-1, -1].ravel()]
    return precision, score


def _refine(problem: Problem, index: Index, curved: bool, steps: int) -> Index:
    """Gauss-Newton steps under a sparse prior."""
    (width, patterns), arms, own = index.slopes.shape, problem.arms, 3 if curved else 1
    loadings, slopes = _loadings(arms, patterns), index.slopes.size
    family = np.tile(np.arange(patterns) > 0, width).astype(np.int64)
    group = 2 * np.repeat(np.arange(width), patterns) + family
    flat = np.full(arms * own, FLAT)
    prior = SparsePrior(np.r_[family, flat], np.r_[group, flat])
    # Levels are held near their own mean, and the rest of a curve near a straight line.
    steadying = np.diag(np.tile(CURVE_SPREAD[:own] ** -2.0, arms))
    steadying[::own, ::own] -= 0.99 / arms / CURVE_SPREAD[LEVEL] ** 2
    anchor = steadying @ np.tile(STRAIGHT[:own], arms)
    rows, fixed = problem.weight.sum(), problem.link == "identity" and not curved

    def step(state: tuple[Index, Floats, Floats], number: int) -> tuple[float, Move]:
        index, fitted, derivatives = state
        response, weight = problem.linearized(fitted)
        residual = response - fitted
        precision, score = _normal_equations(problem, derivatives, residual, weight, loadings)
        current = np.concatenate([index.slopes.ravel(), index.curves[:, :own].ravel()])
        before = after = weight @ residual**2
        pinned = slopes + np.flatnonzero(_pinned(index, number) if curved else [])
        for _ in range(5 if fixed else 1):
            noise = 1.0
            if problem.link == "identity":
                noise = max(after, 0) / max(rows - prior.freedom, 0.1 * rows) + 1e-9
            steadied, target = precision / noise, (score + precision @ current) / noise
            steadied[slopes:, slopes:] += steadying
            target[slopes:] += anchor
            steadied[pinned, pinned] *= 1e8
            target[pinned] += steadied[pinned, pinned] * current[pinned]
            change = prior.update(steadied, target) - current
            after = before - change @ (2 * score - precision @ change)

        def move(length: float) -> tuple[tuple[Index, Floats, Floats], float]:
            trial = _unpack(current + length * change, index)
            fitted, derivatives = _evaluate(problem, trial, curved)
            return (trial, fitted, derivatives), float(weight @ (response - fitted) ** 2 / noise)

        return float(before / noise), move

    start = index, *_evaluate(problem, index, curved)
    return newton(start, step, most=steps, fewest=3, tolerance=2, slack=slopes + arms * own)[0]


def _pinned(index: Index, step: int) -> Bools:
    """(arms, 3) the parameters of the curves that are to stay as they are for a step."""
    pinned = np.zeros(index.curves.shape, bool)
    # Scale and slopes can trade off exactly, along a bent valley that would stall the steps.
    size = np.abs(index.curves[:, SCALE])
    pinned[:, SCALE] = (step > 0) & (size == size.max())
    return pinned


def _unpack(parameters: Floats, like: Index) -> Index:
    curves, slopes = like.curves.copy(), like.slopes.size
    moved = parameters[slopes:].reshape(len(curves), -1)
    curves[:, : moved.shape[1]] = moved
    curves[np.abs(curves[:, BEND]) < LEAST_BEND, BEND] = LEAST_BEND
    return Index(parameters[:slopes].reshape(like.slopes.shape), curves)


def fit_straight(problem: Problem) -> Index:
    """A linear or logistic model per arm, with sparse shared slopes and sparse differences."""
    slopes = np.zeros((problem.basis.width, problem.arms))
    curves = np.tile(STRAIGHT, (problem.arms, 1))
    return _refine(problem, Index(slopes, curves), False, 1 if problem.link == "identity" else 6)


def is_curved(problem: Problem, straight: Index) -> bool:
    """Whether, by a score test, some arm's response bends along the score that all arms share."""
    fitted = _evaluate(problem, straight, False)[0]
    response, weight = problem.linearized(fitted)
    score, residual, squares = problem.design @ straight.slopes[:, 0], response - fitted, 0.0
    for rows in problem.segments:
        if len(own := score[rows]) > FEWEST_TO_BEND:
            slope, level = ridge(own[:, None], own**2, weight[rows], 1e-9)
            pull = weight[rows] * residual[rows] * (own**2 - slope * own - level)
            squares += pull.sum() ** 2 / (pull @ pull + 1e-30)
    return bool(squares > problem.arms + CLEAR_BEND * np.sqrt(2 * problem.arms))


def fit_shared(problem: Problem, straight: Index) -> Index:
    """One score for all arms, each with its own exponential curve, which includes the line."""
    return _refine(problem, Index(straight.slopes[:, :1], straight.curves), True, 25)


def as_linear(problem: Problem, index: Index) -> Linear:
    return Linear(problem.basis, index.directions, index.curves[:, LEVEL].copy(), problem.link)


def as_products(problem: Problem, index: Index) -> Products:
    """The same curves, written as softplus(bend × score + logit TURN)."""
    level, scale, bend = index.curves.T.copy()
    directions, arm = index.directions, np.arange(problem.arms)
    spread = np.linalg.norm(directions, axis=0) + 1e-12
    height = scale / (TURN * bend)
    return Products(
        Axes.spanning(problem.basis, directions / spread, problem.design),
        axis=problem.basis.width + arm,
        shape=np.full(problem.arms, Shape.SOFTPLUS),
        knot=-np.log(TURN / (1 - TURN)) / (bend * spread),
        slope=bend * spread,
        terms=arm[:, None],
        coefficients=np.diag(height),
        intercepts=level + height * np.log1p(-TURN),
        link=problem.link,
    )
