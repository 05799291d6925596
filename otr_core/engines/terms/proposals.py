"""New and altered terms. They borrow axes, shapes and sets of arms from the terms in use, so a
covariate that matters once is tried again, and arms that act alike come to share their terms."""

import numpy as np
from numpy.random import random

from otr_core.basics.arrays import Floats
from otr_core.engines.compiled import kernel
from otr_core.engines.terms import columns as at
from otr_core.engines.terms.columns import Data, build, factor_of, members
from otr_core.engines.terms.posterior import State, add, copy
from otr_core.engines.terms.prior import FIRST_EFFECT, LINE_SHARE, TRIPLE_SHARE

CURVES = np.repeat([at.STEP, at.SIGN, at.RAMP, at.BEND, at.BUMP], [3, 1, 2, 3, 2])


@kernel()
def below(count: int) -> int:
    return int(random() * count)


@kernel()
def _place(data: Data, factor: Floats, rank: float) -> None:
    factor[at.RANK] = rank = min(max(rank, 0.0), 0.999999)
    factor[at.KNOT] = data.knots[int(factor[at.AXIS]), int(rank * data.knots.shape[1])]


@kernel()
def _borrow(others: Floats, fresh: float, factor: Floats) -> bool:
    """Copy a factor of another term, unless one of `fresh` imagined terms is drawn instead."""
    if random() * (len(others) + fresh) >= len(others):
        return False
    term = others[below(len(others))]
    copy(factor_of(term, below(int(term[at.ORDER]))), factor)
    return True


@kernel()
def _reshape(others: Floats, factor: Floats, lines: float) -> None:
    """A line with chance `lines`, or else a curve of any side and width."""
    shape = CURVES[below(len(CURVES))]
    for _ in range(2):
        drawn = int(random() * (len(others) + 4))
        if drawn < len(others):
            known = factor_of(others[drawn], below(int(others[drawn, at.ORDER])))[at.SHAPE]
            shape = shape if known == at.LINE else int(known)
    factor[at.SHAPE] = at.LINE if random() < lines else shape
    steepness = 0.35 * (3.5 if shape == at.BUMP else 7.0) ** random()
    factor[at.SLOPE] = steepness if random() < 0.5 else -steepness


@kernel()
def _central_rank() -> float:
    return 0.02 + 0.48 * (random() + random())


@kernel()
def _draw_factor(data: Data, others: Floats, factor: Floats, lines: float) -> None:
    line = random() < lines
    if not _borrow(others, 3 + 0.5 * len(others), factor):
        factor[at.AXIS] = below(len(data.positions))
    elif not line and factor[at.SHAPE] != at.LINE and random() < 0.3:
        factor[at.SLOPE] *= 1.0 if random() < 0.5 else -1.0
        return
    _reshape(others, factor, 1.0 * line)
    _place(data, factor, _central_rank())


@kernel()
def _draw_arms(data: Data, others: Floats, term: Floats, effect: bool) -> None:
    """The arms of another effect, those of one program, a random half, or a single arm."""
    term[at.ROLE] = at.SHARED if not effect else at.CONTRAST if random() < 0.5 else at.ONLY
    if not effect:
        return
    if len(others):
        known = others[below(len(others))]
        if known[at.ROLE] != at.SHARED and random() < 0.7:
            term[at.ROLE] = known[at.ROLE]
            copy(known[at.ARMS :], term[at.ARMS :])
            return
    (arms, programs), how = data.programs.shape, random()
    program = below(programs)
    for arm in range(arms):
        if programs and how < 0.7:
            term[at.ARMS + arm] = data.programs[arm, program]
        else:
            term[at.ARMS + arm] = arms > 3 and 0.5 < how < 0.85 and random() < 0.5
    if not members(term):
        term[at.ARMS + below(arms)] = 1.0


@kernel()
def draw_term(data: Data, others: Floats, term: Floats, kind: int) -> None:
    """A term of one kind, from the prior."""
    _draw_arms(data, others, term, kind >= FIRST_EFFECT)
    term[at.ORDER] = 1 if kind % 3 < 2 else 3 if random() < TRIPLE_SHARE else 2
    for index in range(int(term[at.ORDER])):
        _draw_factor(data, others, factor_of(term, index), (1.0, 0.0, LINE_SHARE)[kind % 3])


@kernel()
def alter(data: Data, others: Floats, term: Floats) -> float:
    """Change one thing about a term. Returns the prior odds that the proposal leaves unpaid."""
    order, arms, move = int(term[at.ORDER]), len(data.programs), random()
    factor = factor_of(term, below(order))
    if arms > 2 and term[at.ROLE] != at.SHARED and random() < min(0.06 * arms, 0.5):
        before, arm = members(term), at.ARMS + below(arms)
        term[arm] = 1 - term[arm]
        after = members(term)
        return 0.0 if after == 0 else 0.5 if before == 1 else 2.0 if after == 1 else 1.0
    if move < 0.12:
        _draw_arms(data, others, term, random() < 0.6)
    elif move < 0.24 and order < at.MOST_FACTORS:
        _draw_factor(data, others, factor_of(term, order), LINE_SHARE)
        term[at.ORDER] += 1
    elif 0.24 <= move < 0.36 and order > 1:
        copy(factor_of(term, order - 1), factor)
        term[at.ORDER] -= 1
    elif 0.36 <= move < 0.42:
        _draw_factor(data, others, factor, LINE_SHARE)
    elif 0.42 <= move < 0.6:
        if factor[at.SHAPE] == at.LINE:
            _place(data, factor, _central_rank())
        _reshape(others, factor, LINE_SHARE)
    elif move >= 0.6 and factor[at.SHAPE] != at.LINE:
        rank, slope = factor[at.RANK], factor[at.SLOPE] * np.exp(random() - 0.5)
        _place(data, factor, rank + (random() - 0.5) * 0.5 * 0.03 ** random())
        if move > 0.85 and 0.25 < abs(slope) < 5:
            factor[at.SLOPE] = slope
        return (0.52 - abs(factor[at.RANK] - 0.5)) / (0.52 - abs(rank - 0.5))
    else:
        return 0.0
    return 1.0


@kernel()
def _best_step(data: Data, slope: Floats, mass: Floats, factor: Floats) -> None:
    """Set the axis and rank of the step that best fits `slope` / `mass`, weighted by `mass`."""
    histogram, best = np.empty((at.BINS, 2)), -1.0
    for axis in range(len(data.bins)):
        bins, total, total_mass, left, left_mass = data.bins[axis], 0.0, 1e-9, 0.0, 0.0
        for code in range(at.BINS):
            histogram[code, 0] = histogram[code, 1] = 0.0
        for i in range(len(bins)):
            histogram[bins[i], 0] += slope[i]
            histogram[bins[i], 1] += mass[i]
        for code in range(at.BINS):
            total += histogram[code, 0]
            total_mass += histogram[code, 1]
        for code in range(at.BINS - 1):
            left += histogram[code, 0]
            left_mass += histogram[code, 1]
            share = left_mass / total_mass
            merit = (left - total * share) ** 2 / (share * (1 - share) + 0.01)
            if merit > best * (1 + 1e-6):
                best, factor[at.AXIS], factor[at.RANK] = merit, axis, (code + 1) / at.BINS


@kernel()
def scout(data: Data, state: State, count: int, others: Floats) -> None:
    """Propose a product, or none, times a curve on whichever axis best fits the residual."""
    term, parent, residual = state.terms[count], state.columns[count], state.columns[count + 1]
    how = random() if len(others) else 0.6 + 0.4 * random()
    if how < 0.6:
        copy(others[below(len(others))], term)
        order = int(term[at.ORDER])
        if order == at.MOST_FACTORS or (order == 2 and random() < 0.5):
            copy(factor_of(term, order - 1), factor_of(term, below(order)))
            term[at.ORDER] -= 1
    else:
        term[at.ORDER] = how > 0.85
        _draw_factor(data, others, factor_of(term, 0), 0.7)
    if how > 0.25:
        _draw_arms(data, others, term, random() < 0.6)
    build(data, term, parent, 1.0 * (how > 0.85))
    copy(data.target, residual)
    for other in range(count):
        add(residual, -state.mean[other], state.columns[other])
    for i in range(len(parent)):
        residual[i] *= parent[i]
        parent[i] *= parent[i]
    factor = factor_of(term, int(term[at.ORDER]))
    _best_step(data, residual, parent, factor)
    _place(data, factor, factor[at.RANK])
    _reshape(others, factor, LINE_SHARE)
    if random() < 0.4:
        factor[at.SHAPE] = at.STEP
    term[at.ORDER] += 1
