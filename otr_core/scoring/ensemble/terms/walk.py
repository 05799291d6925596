"""A reversible-jump walk over sums of terms, with the coefficients integrated out.

Each step adds, removes or alters one term, and is accepted by its Bayes factor and prior odds.
Scouted and borrowed proposals are priced only roughly, so the walk follows the posterior
approximately. It serves prediction; no interval rests on it.
"""

import numpy as np
from numpy.random import random

from otr_core.basics.arrays import Floats
from otr_core.engines.compiled import entry, inner
from otr_core.scoring.ensemble.terms import posterior, prior
from otr_core.scoring.ensemble.terms.columns import SHARED, Data, Terms, loading, members
from otr_core.scoring.ensemble.terms.posterior import SPARE, State, dot
from otr_core.scoring.ensemble.terms.prior import KINDS, VARIANCES, Tallies, kind_of, tally
from otr_core.scoring.ensemble.terms.proposals import alter, below, draw_term, scout

JUMP_SHARE = 0.5  # of the steps add or remove a term
STEPS_PER_SCOUT, STEPS_PER_SCOUTED_AXIS = 20, 2  # a scout reads every axis
FEWEST_ROWS = 3
LEAST_NOISE = 1e-7  # of the response's variance


@inner()
def _draw(weights: Floats) -> int:
    chosen, total = 0, 0.0
    for index in range(len(weights)):
        total += weights[index]
        if random() * total < weights[index]:
            chosen = index
    return chosen


@inner(inline="always")  # or all that it calls is compiled once more
def _propose(data: Data, state: State, count: int, kinds: Floats) -> tuple[bool, int, float]:
    """Whether a term waits to come in, which one is to go (or -1), and the proposal's odds."""
    fixed, axes, move, kind = len(data.starts), len(data.positions), random(), below(KINDS)
    others, term, old, odds = state.terms[fixed:count], state.terms[count], -1, 0.0
    if move < 1 / (STEPS_PER_SCOUT + STEPS_PER_SCOUTED_AXIS * axes):
        scout(data, state, count, others)
        odds = 1 / axes / (kinds[kind_of(term)] + 1)
    elif move < JUMP_SHARE and random() < 0.5:
        draw_term(data.knots, data.programs, others, term, kind)
        odds = 1 / (kinds[kind] + 1)
    elif move < JUMP_SHARE:
        skip = below(int(kinds[kind]))
        for index in range(fixed, count):
            if kind_of(state.terms[index]) == kind:
                old, skip = index if skip == 0 else old, skip - 1
        return False, old, kinds[kind]
    elif len(others):
        old = fixed + below(len(others))
        state.terms[count] = state.terms[old]
        odds = alter(data.knots, data.programs, others, term)
    full = old < 0 and count + SPARE >= len(state.terms)
    every_arm = term.role != SHARED and members(term) == fixed - 1
    return True, old, 0.0 if full or every_arm else odds


@inner()
def _is_redundant(norms: Floats, overlap: Floats, count: int, old: int, novelty: float) -> bool:
    norm = norms[count]
    for other in range(count):
        if other != old and overlap[other] ** 2 > 0.999 * norm * norms[other]:
            return True
    return novelty <= 1e-6 * norm + 1e-9


@inner(fastmath=True)
def _rests_on_few(column: Floats, norm: float) -> bool:
    """Such a term would describe single people, and chase their noise."""
    fourth = 0.0
    for value in column:
        fourth += value**4
    return FEWEST_ROWS * fourth > norm**2


@entry
def walk(
    data: Data,
    state: State,
    tallies: Tallies,
    count: int,
    every: int,
    draws: Terms,
    coefficients: Floats,
    seed: int,
) -> int:
    """Walk on from the first `count` terms, of which 1 + arms stay put. Returns the new count.

    After each `every` steps the terms are written to the next row of `draws` (draws, slots), and
    their multiples under each arm to `coefficients` (draws, slots, arms).
    """
    np.random.seed(seed)
    terms, fixed, squares = state.terms, len(data.starts), dot(data.target, data.target)
    kinds, sizes, by_size = tallies
    for index in range(count):
        novelty, score = posterior.weigh(data, state, index)
        posterior.insert(state, index, novelty, score)
        if index >= fixed:
            tally(terms[index], kinds, sizes, 1.0)

    for step in range(1, every * len(draws) + 1):
        adding, old, odds = _propose(data, state, count, kinds)
        if odds:
            unexplained = max(
                squares - dot(state.mean[:count], state.moment), LEAST_NOISE * squares
            )
            noise = np.sqrt(unexplained / data.freedom + 1e-30) if data.freedom else 1.0
            term, evidence = terms[count], 0.0
            novelty, score = posterior.weigh(data, state, count) if adding else (0.0, 0.0)
            own, pull = novelty, score
            if old >= 0:
                # Judge both terms by what they add to the model that has neither.
                tally(terms[old], kinds, sizes, -1.0)
                spread, mean = state.covariance[old, old], state.mean[old]
                held = max(1 / spread - 1 / state.variance[old], 0.0)
                evidence -= prior.support(sizes, terms[old], held, mean / spread / noise, by_size)
                own += state.gain[old] ** 2 / spread
                pull += state.gain[old] * mean / spread
            if not adding:
                odds /= prior.expected(kinds, kind_of(terms[old]))
            elif _is_redundant(state.norms, state.overlap, count, old, own):
                odds = 0.0
            else:
                evidence += prior.support(sizes, term, own, pull / noise, by_size)
                if old >= 0:
                    odds *= prior.intensity(kinds, term) / prior.intensity(kinds, terms[old])
                else:
                    odds *= prior.expected(kinds, kind_of(term))

            accepted = np.log(random()) < evidence + np.log(odds)
            if accepted and not (
                adding and _rests_on_few(state.columns[count], state.norms[count])
            ):
                if adding:
                    term.magnitude = _draw(by_size)
                    state.variance[count] = VARIANCES[term.magnitude]
                    tally(term, kinds, sizes, 1.0)
                    posterior.insert(state, count, novelty, score)
                    count += 1
                if old >= 0:
                    posterior.remove(state, count, old)
                    count -= 1
            elif old >= 0:
                tally(terms[old], kinds, sizes, 1.0)

        if step % every == 0:
            draw, arms = step // every - 1, fixed - 1
            for index in range(count):
                draws[draw, index] = term = terms[index]
                for arm in range(arms):
                    coefficients[draw, index, arm] = loading(term, arm, arms) * state.mean[index]
    return count
