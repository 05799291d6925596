"""The posterior mean of a sum of lines, curves, steps and their products, under each arm."""

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.engines import term_search as search
from otr_core.engines.problem import Problem
from otr_core.rules.products import NO_FACTOR, Axes, Products

RANKS = 512
TUNE = np.array(
    [1, 0.5, 0.5, 0.7, 0.4, 0.4]
    + [0.8, 0.7, 0.7, 0.6, 0.5, 0.5]
    + [0.4, 0.25, 3, 0.5, 20, 2, 1, 0.6]
    + [0.4, 0.8, 1, 0.8, 0.4, 0.1, 0.02, 0.01]
    + [0.4, 1, 1.2, 0.8, 0.3, 0.05, 0.01, 0.005]
    + [0.3, 0.3, 40]
)


def fit_terms(
    problem: Problem,
    directions: Floats,
    start: Floats,
    steps: int,
    rng: np.random.Generator,
    run: Run,
) -> Products:
    """`directions` (basis width, scores) are further axes; `start` (rows,) is a first index."""
    rows, arms = len(problem), problem.arms
    axes = Axes.spanning(problem.basis, directions, problem.design)
    positions = axes.along(problem.design)
    quantiles = _knots(positions)
    edges = quantiles[:, RANKS // search.SCOUT_BINS :: RANKS // search.SCOUT_BINS]
    bins = (positions[:, None] > edges[:, :, None]).sum(1, dtype=np.uint8)
    capacity = arms + 4 + min(rows // 4, 150)
    state = search.State(
        np.zeros((capacity, search.ARMS + arms)),
        np.empty((capacity, rows)),
        np.zeros(capacity),
        np.zeros((capacity, capacity)),
        *np.zeros((5, capacity)),
    )
    count = fixed = 1 + arms
    state.terms[1:fixed, search.ROLE] = search.ONLY
    state.terms[1:fixed, search.ARMS :] = np.eye(arms)
    state.variance[0], state.variance[1:fixed] = 1e6, TUNE[36] ** 2

    stages, snapshots = 6, int(TUNE[38]) // 4
    index, kept = start, []
    every = max(steps // stages // snapshots, 1)
    for stage in range(stages):
        run.report(stage / stages)
        response, weight = problem.linearized(index)
        root = np.sqrt(weight)
        freedom = weight.sum() if problem.link == "identity" else 0.0
        data = search.Data(
            positions,
            quantiles,
            bins,
            problem.starts,
            root,
            response * root,
            problem.programs,
            freedom,
            TUNE,
        )
        draws = np.empty((snapshots * capacity, search.ARMS + arms))
        seed = int(rng.integers(2**31))
        count, drawn = search.walk(data, state, count, every * snapshots, seed, draws, every)
        fitted = state.mean[:count] @ state.columns[:count]
        index = fitted / root
        noise = (data.target @ (data.target - fitted) / freedom + 1e-12) if freedom else 1.0
        used = arms - state.covariance.diagonal()[1:fixed].sum() / state.variance[1]
        levels = state.mean[1:fixed]
        state.variance[1:fixed] = (levels @ levels / noise + TUNE[37] ** 2) / (used + 1)
        if stage >= 2:
            kept.append(draws[:drawn])
    return _average(axes, np.vstack(kept), len(kept) * snapshots, problem)


def _knots(positions: Floats) -> Floats:
    """(axes, RANKS) quantiles, each moved halfway to the next value, so that it splits rows."""
    knots = np.empty((len(positions), RANKS))
    picks = np.arange(RANKS) * positions.shape[1] // RANKS
    for axis, ordered in enumerate(np.sort(positions, 1)):
        above = np.searchsorted(ordered, ordered[picks], "right")
        above = above.clip(max=np.searchsorted(ordered, ordered[-1]))
        knots[axis] = (ordered[above - 1] + ordered[above]) / 2
    return knots


def _distinct(table: Floats) -> tuple[Floats, np.ndarray]:
    """The distinct rows, ascending in the first column, and which of them each row is."""
    order = np.lexsort(table.T[::-1])
    fresh = np.r_[True, (np.diff(table[order], axis=0) != 0).any(1)][: len(table)]
    which = np.empty(len(table), np.int64)
    which[order] = np.cumsum(fresh) - 1
    return table[order[fresh]], which


def _average(axes: Axes, draws: Floats, count: int, problem: Problem) -> Products:
    effects = draws[:, search.ARMS :] / count
    constant = draws[:, search.ORDER] == 0
    intercepts = (constant - draws[:, search.MEAN]) @ effects
    draws, effects = draws[~constant], effects[~constant]
    used = np.arange(search.MOST_FACTORS) < draws[:, [search.ORDER]]
    fields = draws[:, search.FACTORS : search.ARMS].reshape(*used.shape, search.FACTOR_FIELDS)
    factors = fields[used][:, [search.SHAPE, search.AXIS, search.KNOT, search.SLOPE]]
    factors[factors[:, 0] == search.LINE, 2:] = 0, 1
    steps = factors[:, 0] == search.STEP
    factors[steps, 3] = np.sign(factors[steps, 3])
    factors, which = _distinct(factors)
    terms = np.full(used.shape, NO_FACTOR)
    terms[used] = which
    terms, which = _distinct(-np.sort(-terms, 1))
    coefficients = np.zeros((len(terms), problem.arms))
    np.add.at(coefficients, which, effects)
    shape, axis, knot, slope = factors.T.copy()
    return Products(
        axes,
        axis.astype(np.int64),
        shape.astype(np.int64),
        knot,
        slope,
        terms,
        coefficients,
        intercepts,
        problem.link,
    )
