"""Runs a few walks over sums of terms, and averages what they visit into one predictor."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.engines.problem import Problem
from otr_core.engines.regression import ridge
from otr_core.engines.terms import columns as at
from otr_core.engines.terms.posterior import SPARE, State
from otr_core.engines.terms.prior import VARIANCES
from otr_core.engines.terms.walk import LEAST_NOISE, walk
from otr_core.rules.products import NO_FACTOR, Axes, Products

RANKS = 512
MOST_TERMS = 150
DRAWS = 5  # per stage
MOST_WARMING = 6  # stages
ARM_SPREAD = 0.3  # a first guess at how far the arms' levels differ, in units of noise
OUTLIER = 4.0  # root mean squared residuals


class Effort(NamedTuple):
    chains: int  # several short walks cover more than one long one
    stages: int  # that each walk contributes, once warm
    tries: int  # steps of a stage, per term in use
    work: float  # the most that a stage may take, in steps × rows × terms


class _Walker:
    def __init__(self, problem: Problem, positions: Floats, effort: Effort) -> None:
        self.problem, self.effort, arms = problem, effort, problem.arms
        knots = _knots(positions)
        edges = knots[:, RANKS // at.BINS :: RANKS // at.BINS]
        bins = np.array([np.searchsorted(*axis) for axis in zip(edges, positions, strict=True)])
        self.layout = (positions, knots, bins.astype(np.uint8), problem.starts, problem.programs)
        self.count = self.fixed = 1 + arms
        slots = self.fixed + SPARE + min(len(problem) // 4, MOST_TERMS)
        self.state = state = State.empty(slots, arms, len(problem))
        state.terms[1 : self.fixed, at.ROLE] = at.ONLY
        state.terms[1 : self.fixed, at.ARMS :] = np.eye(arms)
        state.variance[0], state.variance[1 : self.fixed] = 1e4, ARM_SPREAD**2

    def restart(self, lines: Ints) -> None:
        """From a shared line along each of these axes."""
        state = self.state
        self.count = min(self.fixed + len(lines), len(state.terms) - SPARE)
        terms = state.terms[self.fixed : self.count]
        terms[:] = 0
        terms[:, at.ORDER], terms[:, at.SIZE] = 1, 3
        terms[:, at.FACTORS + at.AXIS] = lines[: len(terms)]
        state.variance[self.fixed : self.count] = VARIANCES[3]

    def stage(self, response: Floats, weight: Floats, seed: int) -> tuple[Floats, Floats, float]:
        """Walk on. Returns the terms drawn, each row's fitted index, and the noise variance."""
        state, effort, root = self.state, self.effort, np.sqrt(weight)
        freedom = float(weight.sum()) if self.problem.link == "identity" else 0.0
        data = at.Data(*self.layout, root, response * root, freedom)
        steps = effort.tries * (self.count + 6 + len(data.positions) / 4)
        steps = min(steps, effort.work / len(root) / (self.count + 10))
        draws = np.zeros((DRAWS, *state.terms.shape))
        self.count = walk(data, state, self.count, int(steps / DRAWS) + 1, draws, seed)
        fitted = state.mean[: self.count] @ state.columns[: self.count]
        noise = np.sum((data.target - fitted) ** 2) / freedom + LEAST_NOISE if freedom else 1.0
        # The spread of the arms' levels is learned too, which steadies small arms among many.
        arms = slice(1, self.fixed)
        used = np.sum(1 - state.covariance.diagonal()[arms] / state.variance[arms]).clip(0)
        spread = (np.sum(state.mean[arms] ** 2) / noise + ARM_SPREAD**2) / (used + 1)
        state.variance[arms] = min(spread, 1e5)
        return draws[draws[:, :, at.ARMS :].any(2)], fitted / root, noise


def _steadied(problem: Problem, fitted: Floats) -> tuple[Floats, Floats]:
    """The response with outliers drawn in, though each arm keeps its mean, and weights that allow
    for noise that differs by arm and grows or falls with the fitted value."""
    residual, weight = problem.response - fitted, problem.weight
    given = one_hot(problem.arm, problem.arms)
    reach = OUTLIER * np.sqrt(np.mean(residual**2)) + 1e-12
    excess = residual - residual.clip(-reach, reach)
    excess -= given @ ((weight * excess) @ given / (weight @ given + 1e-12))
    size = np.abs(residual).clip(1e-6, reach)
    level = ((fitted - fitted.mean()) / (fitted.std() + 1e-6)).clip(-2.5, 2.5)
    design = np.column_stack([level, given])
    slopes, usual = ridge(design, size, weight, 30.0)
    precision = weight / np.maximum(design @ slopes + usual, 0.5 * size.mean()) ** 2
    return problem.response - excess, precision * weight.sum() / precision.sum()


def _draws(
    walker: _Walker, start: Floats, lines: Ints, rng: np.random.Generator, run: Run
) -> Iterator[Floats]:
    problem, effort = walker.problem, walker.effort
    response, weight = problem.linearized(start)
    for chain in range(effort.chains):
        walker.restart(lines)
        kept, stage, misfit = 0, 0, np.inf
        while kept < effort.stages:
            run.report((chain + kept / effort.stages) / effort.chains)
            draws, fitted, noise = walker.stage(response, weight, int(rng.integers(2**31)))
            before, misfit = misfit, weight @ (response - fitted) ** 2
            # A walk is warm once a stage no longer improves the fit by more than chance would.
            if kept or stage >= MOST_WARMING or before - misfit < noise * (10 + walker.count):
                kept += 1
                yield draws
            linear = problem.link == "identity"
            response, weight = _steadied(problem, fitted) if linear else problem.linearized(fitted)
            stage, misfit = stage + 1, weight @ (response - fitted) ** 2


def fit_terms(
    problem: Problem, start: Floats, lines: Ints, effort: Effort, rng: np.random.Generator, run: Run
) -> Products:
    """`start` (rows,) is a first fitted index, and `lines` the columns that plainly matter."""
    axes = Axes.spanning(problem.basis, np.empty((problem.basis.width, 0)), problem.design)
    walker = _Walker(problem, axes.along(problem.design), effort)
    draws = np.vstack(list(_draws(walker, start, lines, rng, run)))
    draws[:, at.ARMS :] /= effort.chains * effort.stages * DRAWS
    return _summed(axes, draws, problem)


def _knots(positions: Floats) -> Floats:
    """(axes, RANKS) quantiles, each moved halfway to the next value, so that it parts rows."""
    knots = np.empty((len(positions), RANKS))
    picks = np.arange(RANKS) * positions.shape[1] // RANKS
    for axis, ordered in enumerate(np.sort(positions, 1)):
        above = np.searchsorted(ordered, ordered[picks], "right")
        above = np.minimum(above, np.searchsorted(ordered, ordered[-1]))
        knots[axis] = (ordered[above - 1] + ordered[above]) / 2
    return knots


def _distinct(table: np.ndarray) -> tuple[np.ndarray, Ints]:
    """The distinct rows, in order, and which each row is; much faster than np.unique by rows."""
    order = np.lexsort(table.T[::-1])
    fresh = np.r_[True, np.diff(table[order], axis=0).any(1)][: len(table)]
    which = np.empty(len(table), np.int64)
    which[order] = np.cumsum(fresh) - 1
    return table[order[fresh]], which


def _summed(axes: Axes, draws: Floats, problem: Problem) -> Products:
    """The sum of the drawn terms, with each distinct factor and product written once."""
    constant = draws[:, at.ORDER] == 0
    intercepts = (constant - draws[:, at.MEAN]) @ draws[:, at.ARMS :]
    draws = draws[~constant]
    used = np.arange(at.MOST_FACTORS) < draws[:, [at.ORDER]]
    fields = draws[:, at.FACTORS : at.ARMS].reshape(*used.shape, at.FACTOR_FIELDS)[used]
    shape, axis, knot, slope = fields[:, [at.SHAPE, at.AXIS, at.KNOT, at.SLOPE]].T
    slope = np.where(np.isin(shape, (at.STEP, at.SIGN)), np.sign(slope), slope)
    line = shape == at.LINE
    factors, which = _distinct(
        np.c_[shape, axis, np.where(line, 0, knot), np.where(line, 1, slope)]
    )
    terms = np.full(used.shape, NO_FACTOR)
    terms[used] = which
    terms, which = _distinct(-np.sort(-terms, 1))
    coefficients = np.zeros((len(terms), problem.arms))
    np.add.at(coefficients, which, draws[:, at.ARMS :])
    shape, axis, knot, slope = factors.T.copy()
    codes = axis.astype(np.int64), shape.astype(np.int64)
    return Products(axes, *codes, knot, slope, terms, coefficients, intercepts, problem.link)
