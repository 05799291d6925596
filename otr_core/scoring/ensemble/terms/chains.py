"""Runs a few walks over sums of terms, and averages what they visit into one predictor."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.engines.regression import ridge
from otr_core.rules.products import NO_FACTOR, Axes, Products
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.terms import columns as at
from otr_core.scoring.ensemble.terms.columns import TERM, Terms
from otr_core.scoring.ensemble.terms.posterior import SPARE, State
from otr_core.scoring.ensemble.terms.prior import VARIANCES, Tallies
from otr_core.scoring.ensemble.terms.starts import lacking_products, plain_lines
from otr_core.scoring.ensemble.terms.walk import LEAST_NOISE, walk

RANKS = 512
MOST_TERMS = 150
MOST_SAVED_TERMS = 800
DRAWS = 5  # per stage
FEWEST_STAGES = 2
MOST_WARMING = 8  # stages
MOST_RETRIED = 30  # stages
WARMING_ROWS = 4000
ARM_SPREAD = 0.3  # a first guess at how far the arms' levels differ, in units of noise
OUTLIER = 4.0  # root mean squared residuals


class Effort(NamedTuple):
    chains: int  # several short walks cover more than one long one
    stages: int  # that each walk contributes, once warm
    tries: int  # steps of a stage, per term in use
    work: float  # the most that a stage may take, in steps × rows × terms


class Draws(NamedTuple):
    terms: Terms  # (draws, slots)
    coefficients: Floats  # (draws, slots, arms) 0 in a slot that is not in use


class _Walker:
    def __init__(self, problem: Problem, axes: Axes, start: Floats, effort: Effort) -> None:
        self.problem, self.effort, arms = problem, effort, problem.arms
        positions = axes.along(problem.design)
        knots = _knots(positions)
        edges = knots[:, RANKS // at.BINS :: RANKS // at.BINS]
        bins = np.array([np.searchsorted(*axis) for axis in zip(edges, positions, strict=True)])
        programs = np.array(problem.programs, np.float64, order="C")  # one type, one compilation
        self.layout = (positions, knots, bins.astype(np.uint8), problem.starts, programs)
        self.response, self.weight = _working(problem, start)
        self.count = self.fixed = 1 + arms
        slots = self.fixed + SPARE + min(len(problem) // 4, MOST_TERMS)
        self.state = state = State.empty(slots, len(problem))
        state.terms["role"][1 : self.fixed] = at.ONLY
        state.terms["arms"][1 : self.fixed, :arms] = np.eye(arms)
        state.variance[0], state.variance[1 : self.fixed] = 1e4, ARM_SPREAD**2

    @property
    def terms(self) -> Terms:
        """Those in use, besides the intercepts."""
        return self.state.terms[self.fixed : self.count]

    def _add(self, terms: Terms) -> None:
        terms = terms[: max(len(self.state.terms) - SPARE - self.count, 0)]
        new = slice(self.count, self.count + len(terms))
        self.state.terms[new], self.state.variance[new] = terms, VARIANCES[terms["magnitude"]]
        self.count = new.stop

    def stages(self, terms: Terms, rng: np.random.Generator, run: Run) -> Iterator[Draws]:
        """Walk on from `terms` without end, yielding the draws of each stage once it is warm."""
        problem, state, warm = self.problem, self.state, False
        self.count = self.fixed
        self._add(terms)
        fitted = None
        for stage in count():
            run.report(0)
            before = np.inf if fitted is None else self.weight @ (self.response - fitted) ** 2
            sound = self.count, state.terms[: self.count].copy(), state.variance.copy()
            draws, found, noise = self._stage(int(rng.integers(2**31)))
            gain = float(before - self.weight @ (self.response - found) ** 2)
            # With next to no noise, rounding can wreck the running posterior. That stage is undone.
            if -gain > before + LEAST_NOISE * len(found) and stage < MOST_RETRIED:
                self.count, state.terms[: sound[0]], state.variance[:] = sound
                continue
            fitted = found
            # Any sooner, a curve that is not yet fitted would pass for a product.
            if stage == 0:
                self._add(lacking_products(problem, fitted))
            # Warm means that a stage no longer improves the fit by more than chance would.
            warm = warm or stage >= MOST_WARMING or gain < noise * (10 + self.count)
            if warm:
                yield draws
            self.response, self.weight = _working(problem, fitted)

    def _stage(self, seed: int) -> tuple[Draws, Floats, float]:
        """The draws, each row's fitted index, and the noise variance."""
        state, effort, root = self.state, self.effort, np.sqrt(self.weight)
        freedom = float(self.weight.sum()) if self.problem.link == "identity" else 0.0
        data = at.Data(*self.layout, root, self.response * root, freedom)
        steps = effort.tries * (self.count + 6 + len(data.positions) / 4)
        steps = min(steps, effort.work / len(root) / (self.count + 10))
        shape = DRAWS, len(state.terms)
        draws = Draws(np.zeros(shape, TERM), np.zeros((*shape, self.problem.arms)))
        self.count = walk(
            data, state, Tallies.empty(), self.count, int(steps / DRAWS) + 1, *draws, seed
        )
        fitted = state.mean[: self.count] @ state.columns[: self.count]
        noise = np.sum((data.target - fitted) ** 2) / freedom + LEAST_NOISE if freedom else 1.0
        # The spread of the arms' levels is learned too, which steadies small arms among many.
        arms = slice(1, self.fixed)
        used = np.sum(1 - state.covariance.diagonal()[arms] / state.variance[arms]).clip(0)
        spread = np.sum(state.mean[arms] ** 2) / noise + ARM_SPREAD**2 / max(self.fixed - 2, 1)
        state.variance[arms] = min(spread / (used + 1), 1e5)
        return draws, fitted / root, float(noise)


def _working(problem: Problem, fitted: Floats) -> tuple[Floats, Floats]:
    """The response with outliers drawn in, though each arm keeps its mean, and weights that allow
    for noise that differs by arm and grows or falls with the fitted value."""
    if problem.link != "identity":
        return problem.linearized(fitted)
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


def fit_terms(
    problem: Problem, start: Floats, effort: Effort, rng: np.random.Generator, run: Run
) -> Products:
    """`start` (rows,) is the fitted index of a linear model."""
    axes = Axes.spanning(problem.basis, np.empty((problem.basis.width, 0)), problem.design)
    walker, lines = _Walker(problem, axes, start, effort), plain_lines(problem, start)
    draws: list[Draws] = []
    for chain in range(effort.chains):
        terms, part = lines, run.part(chain / effort.chains, (chain + 1) / effort.chains)
        if len(problem) > 2 * WARMING_ROWS:  # the large terms are found as well on a few rows
            few = rng.random(len(problem)) < WARMING_ROWS / len(problem)
            early = _Walker(problem.take(few), axes, start[few], effort)
            next(early.stages(lines, rng, part))
            terms = early.terms
        for stage in islice(walker.stages(terms, rng, part), effort.stages):
            draws.append(stage)
            if _is_enough(problem, draws):
                break
        if _is_enough(problem, draws):
            break
    # Records are joined as plain bytes, which NumPy does many times faster.
    terms = np.concatenate([each.terms.view(np.uint8) for each in draws]).view(TERM)
    coefficients = np.concatenate([each.coefficients for each in draws])
    for stride in (1, 2, DRAWS):  # fewer draws where advising would otherwise be slow
        thinned = Draws(terms[::stride], coefficients[::stride])
        if len((mean := _averaged(axes, thinned, problem)).terms) <= MOST_SAVED_TERMS:
            break
    return mean


def _is_enough(problem: Problem, draws: list[Draws]) -> bool:
    """More would refine only what all arms share, which is not worth a large table's time."""
    is_large = len(problem) > WARMING_ROWS
    return is_large and len(draws) >= FEWEST_STAGES and not all(map(_always_has_an_effect, draws))


def _always_has_an_effect(draws: Draws) -> bool:
    effects = (draws.terms["role"] != at.SHARED) & (draws.terms["order"] > 0)
    return bool((effects & draws.coefficients.any(2)).any(1).all())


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


def _averaged(axes: Axes, draws: Draws, problem: Problem) -> Products:
    """The mean of the draws, with each distinct factor and product written once."""
    in_use = draws.coefficients.any(2)
    drawn, shares = draws.terms[in_use], draws.coefficients[in_use] / len(draws.terms)
    constant = drawn["order"] == 0
    intercepts = (constant - drawn["centre"]) @ shares
    used = np.arange(at.MOST_FACTORS) < drawn["order"][~constant, None]
    fields = drawn["factors"][~constant][used]
    shape, axis, knot, slope = (fields[name] for name in ("curve", "axis", "knot", "slope"))
    slope = np.where((shape == at.STEP) | (shape == at.SIGN), np.sign(slope), slope)
    line = shape == at.LINE
    factors, which = _distinct(
        np.c_[shape, axis, np.where(line, 0, knot), np.where(line, 1, slope)]
    )
    terms = np.full(used.shape, NO_FACTOR)
    terms[used] = which
    terms, which = _distinct(-np.sort(-terms, 1))
    coefficients = np.zeros((len(terms), problem.arms))
    np.add.at(coefficients, which, shares[~constant])
    shape, axis, knot, slope = factors.T.copy()
    read, axis = np.unique(axis.astype(np.int64), return_inverse=True)
    axes = Axes(axes.basis.select(read), axes.directions[read], axes.bounds[:, read])
    codes = axis, shape.astype(np.int64)
    return Products(axes, *codes, knot, slope, terms, coefficients, intercepts, problem.link)
