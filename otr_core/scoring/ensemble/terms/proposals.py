"""New and altered terms. They borrow axes, shapes and sets of arms from the terms in use, so a
covariate that matters once is tried again, and arms that act alike come to share their terms."""

import numpy as np
from numpy.random import random

from otr_core.basics.arrays import Floats
from otr_core.engines.compiled import inner
from otr_core.scoring.ensemble.terms import columns as at
from otr_core.scoring.ensemble.terms.columns import Data, Factor, Term, Terms, build, members
from otr_core.scoring.ensemble.terms.posterior import State, add, copy
from otr_core.scoring.ensemble.terms.prior import A_PRODUCT, FIRST_EFFECT, LINE_SHARE, TRIPLE_SHARE

# A factor is new as if this many terms, that hold nothing to borrow, stood beside the real ones.
NEW_AXES, NEW_AXES_PER_TERM, NEW_CURVES = 3, 0.5, 4
CURVES = np.repeat([at.STEP, at.SIGN, at.RAMP, at.BEND, at.BUMP], [3, 1, 2, 3, 2])
LEAST_SLOPE, SLOPE_RANGE, BUMP_SLOPE_RANGE = 0.35, 7.0, 3.5  # log-uniform, per standard deviation
RANK_REACH = 0.48  # a knot's rank is triangular about ½
WIDEST_SHIFT, SHIFT_RANGE = 0.5, 0.03  # of a rank; log-uniform

KEEP_CURVE = 0.3  # of the borrowed curves; the rest lend only their axis
KEEP_ARMS = 0.7  # of the borrowed effects
EFFECT_SHARE = 0.6  # of the sets of arms drawn for a term that exists
TOGGLE_PER_ARM, MOST_TOGGLES = 0.06, 0.5  # of the changes to an effect among three or more arms
SCOUTED_LINE, SCOUTED_STEP = 0.7, 0.4  # of a scout's new parents, and of the curves it adds

# Each choice, then how often it is made.
ONE_PROGRAM, HALF_THE_ARMS, ONE_ARM = range(3)
WITH_PROGRAMS, WITHOUT_PROGRAMS = np.array([[0.7, 0.15, 0.15], [0, 0.35, 0.65]])
NEW_ARMS, ADD_FACTOR, DROP_FACTOR, NEW_FACTOR, NEW_CURVE, SHIFT, STRETCH = range(7)
CHANGES = np.array([0.12, 0.12, 0.12, 0.06, 0.18, 0.25, 0.15])
A_TERM, A_TERM_ON_NEW_ARMS, NO_PARENT, A_NEW_FACTOR = range(4)
PARENTS, FIRST_PARENTS = np.array([[0.25, 0.35, 0.25, 0.15], [0, 0, 0.625, 0.375]])


@inner()
def below(count: int) -> int:
    return int(random() * count)


@inner()
def pick(shares: Floats) -> int:
    """A position, drawn by `shares`, which sum to 1."""
    left = random()
    for index in range(len(shares) - 1):
        left -= shares[index]
        if left < 0:
            return index
    return len(shares) - 1


@inner()
def _place(knots: Floats, factor: Factor, rank: float) -> None:
    factor.rank = min(max(rank, 0.0), 0.999999)
    factor.knot = knots[factor.axis, int(factor.rank * knots.shape[1])]


@inner()
def _reshape(others: Terms, factor: Factor, lines: float) -> None:
    """A line with probability `lines`, or else a curve of any side and width."""
    curve = CURVES[below(len(CURVES))]
    for _ in range(2):
        drawn = below(len(others) + NEW_CURVES)
        if drawn < len(others):
            known = others[drawn].factors[below(others[drawn].order)].curve
            curve = curve if known == at.LINE else known
    factor.curve = at.LINE if random() < lines else curve
    steepness = LEAST_SLOPE * (BUMP_SLOPE_RANGE if curve == at.BUMP else SLOPE_RANGE) ** random()
    factor.slope = steepness if random() < 0.5 else -steepness


@inner()
def _central_rank() -> float:
    return 0.5 + RANK_REACH * (random() + random() - 1)


@inner()
def _draw_factor(knots: Floats, others: Terms, term: Term, index: int, lines: float) -> None:
    line, factor = random() < lines, term.factors[index]
    if random() * (NEW_AXES + (1 + NEW_AXES_PER_TERM) * len(others)) >= len(others):
        factor.axis = below(len(knots))
    else:
        lender = others[below(len(others))]
        term.factors[index] = lender.factors[below(lender.order)]
        if not line and factor.curve != at.LINE and random() < KEEP_CURVE:
            factor.slope *= 1.0 if random() < 0.5 else -1.0
            return
    _reshape(others, factor, 1.0 * line)
    _place(knots, factor, _central_rank())


@inner()
def _draw_arms(programs: Floats, others: Terms, term: Term, effect: bool) -> None:
    """The arms of another effect, those of one program, a random half, or a single arm."""
    term.role = at.SHARED if not effect else at.CONTRAST if random() < 0.5 else at.ONLY
    if not effect:
        return
    if len(others):
        known = others[below(len(others))]
        if known.role != at.SHARED and random() < KEEP_ARMS:
            term.role = known.role
            copy(known.arms, term.arms)
            return
    arms, count = programs.shape
    how, program = pick(WITH_PROGRAMS if count else WITHOUT_PROGRAMS), below(count)
    for arm in range(arms):
        if how == ONE_PROGRAM:
            term.arms[arm] = programs[arm, program] > 0
        else:
            term.arms[arm] = how == HALF_THE_ARMS and arms > 3 and random() < 0.5
    if not members(term):
        term.arms[below(arms)] = True


@inner()
def draw_term(knots: Floats, programs: Floats, others: Terms, term: Term, kind: int) -> None:
    """A term of one kind, from the prior."""
    _draw_arms(programs, others, term, kind >= FIRST_EFFECT)
    form = kind % FIRST_EFFECT
    term.order = 1 if form != A_PRODUCT else 3 if random() < TRIPLE_SHARE else 2
    for index in range(term.order):
        _draw_factor(knots, others, term, index, (1.0, 0.0, LINE_SHARE)[form])


@inner()
def alter(knots: Floats, programs: Floats, others: Terms, term: Term) -> float:
    """Change one thing about a term. Returns the prior odds that the proposal leaves unpaid."""
    arms, change, index = len(programs), pick(CHANGES), below(term.order)
    factor, toggles = term.factors[index], min(TOGGLE_PER_ARM * arms, MOST_TOGGLES)
    if arms > 2 and term.role != at.SHARED and random() < toggles:
        before, arm = members(term), below(arms)
        term.arms[arm] = not term.arms[arm]
        after = members(term)
        return 0.0 if after == 0 else 0.5 if before == 1 else 2.0 if after == 1 else 1.0
    if change == NEW_ARMS:
        _draw_arms(programs, others, term, random() < EFFECT_SHARE)
    elif change == ADD_FACTOR and term.order < at.MOST_FACTORS:
        _draw_factor(knots, others, term, term.order, LINE_SHARE)
        term.order += 1
    elif change == DROP_FACTOR and term.order > 1:
        term.order -= 1
        term.factors[index] = term.factors[term.order]
    elif change == NEW_FACTOR:
        _draw_factor(knots, others, term, index, LINE_SHARE)
    elif change == NEW_CURVE:
        if factor.curve == at.LINE:
            _place(knots, factor, _central_rank())
        _reshape(others, factor, LINE_SHARE)
    elif change in (SHIFT, STRETCH) and factor.curve != at.LINE:
        rank, slope = factor.rank, factor.slope * np.exp(random() - 0.5)
        _place(knots, factor, rank + (random() - 0.5) * WIDEST_SHIFT * SHIFT_RANGE ** random())
        if change == STRETCH and 0.25 < abs(slope) < 5:
            factor.slope = slope
        # The triangular prior, widened so that no rank is ruled out.
        return (1 - RANK_REACH - abs(factor.rank - 0.5)) / (1 - RANK_REACH - abs(rank - 0.5))
    else:
        return 0.0
    return 1.0


@inner()
def _best_step(
    binned: np.ndarray, slope: Floats, mass: Floats, histogram: Floats, factor: Factor
) -> None:
    """Set the axis and rank of the step that best fits `slope` / `mass`, weighted by `mass`."""
    best = -1.0
    for axis in range(len(binned)):
        bins, total, total_mass, left, left_mass = binned[axis], 0.0, 1e-9, 0.0, 0.0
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
                best, factor.axis, factor.rank = merit, axis, (code + 1) / at.BINS


@inner()
def scout(data: Data, state: State, count: int, others: Terms) -> None:
    """Propose a parent product, or none, times a curve on whichever axis best fits the residual."""
    term, parent, residual = state.terms[count], state.columns[count], state.columns[count + 1]
    how = pick(PARENTS if len(others) else FIRST_PARENTS)
    if how in (A_TERM, A_TERM_ON_NEW_ARMS):
        state.terms[count] = others[below(len(others))]
        if term.order == at.MOST_FACTORS or (term.order == 2 and random() < 0.5):
            term.factors[below(term.order)] = term.factors[term.order - 1]
            term.order -= 1
    else:
        term.order = 0
        _draw_factor(data.knots, others, term, term.order, SCOUTED_LINE)
        term.order += how == A_NEW_FACTOR
    if how != A_TERM:
        _draw_arms(data.programs, others, term, random() < EFFECT_SHARE)
    build(data, term, parent, 1.0 * (how == A_NEW_FACTOR))
    copy(data.target, residual)
    for other in range(count):
        add(residual, -state.mean[other], state.columns[other])
    for i in range(len(parent)):
        residual[i] *= parent[i]
        parent[i] *= parent[i]
    factor = term.factors[term.order]
    _best_step(data.bins, residual, parent, state.histogram, factor)
    _place(data.knots, factor, factor.rank)
    _reshape(others, factor, LINE_SHARE)
    if random() < SCOUTED_STEP:
        factor.curve = at.STEP
    term.order += 1
