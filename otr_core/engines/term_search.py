"""A reversible-jump walk over sums of terms, with the coefficients integrated out.

A term is a product of up to three curves, switched on for some of the arms. Each step adds,
removes or alters one term, and is accepted by how well the data support it. The prior learns what
is common in this study: kinds of term, covariates, shapes, sets of arms and sizes of coefficient.
"""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.compiled import kernel
from otr_core.rules import products

# A term is one row of numbers: these fields, then its factors, then a 0 or 1 for each arm.
ORDER, ROLE, SIZE, MEAN, FACTORS = range(5)
AXIS, SHAPE, RANK, KNOT, SLOPE, FACTOR_FIELDS = range(6)
MOST_FACTORS = 3
ARMS = FACTORS + MOST_FACTORS * FACTOR_FIELDS
SHARED, CONTRAST, ONLY = range(3)  # all arms alike; some arms against the rest; some arms alone
LINE, STEP, RAMP, BEND, BUMP = (int(shape) for shape in list(products.Shape)[:5])
SCOUT_BINS = 16

# A coefficient's prior variance, relative to the noise, and how common each is beforehand.
VARIANCES = np.array([0.05, 0.12, 0.3, 0.75, 2.0, 8.0, 60.0, 1000.0]) ** 2

step, ramp = kernel()(products.step), kernel()(products.ramp)
bend, bump = kernel()(products.bend), kernel()(products.bump)


class Data(NamedTuple):
    positions: Floats  # (axes, rows)
    quantiles: Floats  # (axes, ranks) where a knot may lie
    bins: np.ndarray  # (axes, rows) uint8, which of SCOUT_BINS equal ranges of rank
    starts: Ints  # (arms + 1,) where each arm's rows begin
    root_weight: Floats
    target: Floats  # response × root weight
    programs: Floats  # (arms, programs)
    freedom: float  # rows' worth of information on the noise; 0 where its variance is known to be 1
    tune: Floats


class State(NamedTuple):
    terms: Floats  # (capacity, fields); the first 1 + arms are the intercepts
    columns: Floats  # (capacity, rows)
    norms: Floats  # (capacity,) each column's sum of squares
    covariance: Floats  # (capacity, capacity) of the coefficients, over the noise
    mean: Floats  # (capacity,)
    moment: Floats  # (capacity,) column · target
    variance: Floats  # (capacity,) prior
    overlap: Floats  # (capacity,) a proposed column · each column
    gain: Floats  # (capacity,) covariance @ overlap


@kernel()
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel(fastmath=True)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel(fastmath=True)
def _add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel()
def _below(count: int) -> int:
    return int(np.random.random() * count)


@kernel()
def _draw(weights: Floats) -> int:
    total = 0.0
    for weight in weights:
        total += weight
    total *= np.random.random()
    for index in range(len(weights)):
        total -= weights[index]
        if total <= 0:
            return index
    return len(weights) - 1


@kernel(fastmath=True)
def _multiply(column: Floats, position: Floats, shape: int, knot: float, slope: float) -> None:
    """Multiply by one factor, scaled so that every shape varies about as much as a line."""
    if shape == LINE:
        for i in range(len(column)):
            column[i] *= position[i]
    elif shape == STEP:
        for i in range(len(column)):
            column[i] *= step((position[i] - knot) * slope)
    elif shape == RAMP:
        for i in range(len(column)):
            column[i] *= ramp((position[i] - knot) * slope)
    elif shape == BEND:
        for i in range(len(column)):
            column[i] *= bend((position[i] - knot) * slope)
    else:
        for i in range(len(column)):
            column[i] *= bump((position[i] - knot) * slope)


@kernel()
def _loading(term: Floats, arm: int) -> float:
    """What multiplies a term under an arm, so that its coefficient is of a standard size."""
    loading = 1.0 if term[ROLE] == SHARED else term[ARMS + arm]
    if term[ROLE] == CONTRAST:
        for other in range(ARMS, len(term)):
            loading -= term[other] / (len(term) - ARMS)
    for at in range(FACTORS, FACTORS + int(term[ORDER]) * FACTOR_FIELDS, FACTOR_FIELDS):
        if term[at + SHAPE] == BEND:
            loading *= 1.5 / abs(term[at + SLOPE])
        elif term[at + SHAPE] != LINE:
            loading *= 2.0 if at == FACTORS else 1.4
    return loading


@kernel(fastmath=True)
def _build(data: Data, term: Floats, column: Floats, centred: bool) -> None:
    for i in range(len(column)):
        column[i] = 1.0
    for at in range(FACTORS, FACTORS + int(term[ORDER]) * FACTOR_FIELDS, FACTOR_FIELDS):
        position = data.positions[int(term[at + AXIS])]
        _multiply(column, position, int(term[at + SHAPE]), term[at + KNOT], term[at + SLOPE])
    mean = 0.0
    if centred and term[ORDER]:
        for i in range(len(column)):
            mean += column[i]
        mean /= len(column)
    term[MEAN] = mean
    for arm in range(len(data.starts) - 1):
        rows = slice(data.starts[arm], data.starts[arm + 1])
        loading, part, root_weight = _loading(term, arm), column[rows], data.root_weight[rows]
        for i in range(len(part)):
            part[i] = (part[i] - mean) * loading * root_weight[i]


@kernel()
def _weigh(data: Data, state: State, count: int) -> tuple[float, float]:
    """For the term after the last: its column's novelty, and its product with the residual."""
    term, column = state.terms[count], state.columns[count]
    _build(data, term, column, count >= 0)
    first, last = 0, len(data.starts) - 1
    while term[ROLE] == ONLY and not term[ARMS + first]:
        first += 1
    while term[ROLE] == ONLY and not term[ARMS + last - 1]:
        last -= 1
    rows = slice(data.starts[first], data.starts[last])
    part = column[rows]
    novelty = state.norms[count] = _dot(part, part)
    score = state.moment[count] = _dot(part, data.target[rows])
    overlap = state.overlap[:count]
    for other in range(count):
        overlap[other] = _dot(part, state.columns[other][rows])
    for other in range(count):
        state.gain[other] = _dot(overlap, state.covariance[other])
    return novelty - _dot(overlap, state.gain), score - _dot(overlap, state.mean)


@kernel()
def _insert(state: State, count: int, novelty: float, score: float) -> None:
    spread = 1 / (max(novelty, 0.0) + 1 / state.variance[count])
    gain = state.gain[: count + 1]
    gain[count] = -1.0
    state.mean[count] = 0.0
    for other in range(count + 1):
        state.covariance[other, count] = state.covariance[count, other] = 0.0
    for other in range(count + 1):
        _add(state.covariance[other][: count + 1], spread * gain[other], gain)
    _add(state.mean[: count + 1], -spread * score, gain)


@kernel()
def _remove(state: State, count: int, index: int) -> None:
    """Take a term out, and move the last into its place."""
    covariance, pivot, last = state.covariance, state.gain[:count], count - 1
    _copy(covariance[index][:count], pivot)
    _add(state.mean[:count], -state.mean[index] / pivot[index], pivot)
    for other in range(count):
        _add(covariance[other][:count], -pivot[other] / pivot[index], pivot)
    _copy(covariance[last][:count], covariance[index])
    for other in range(count):
        covariance[other, index] = covariance[other, last]
    _copy(state.terms[last], state.terms[index])
    _copy(state.columns[last], state.columns[index])
    for values in (state.norms, state.mean, state.moment, state.variance):
        values[index] = values[last]


@kernel()
def _kind(term: Floats) -> int:
    """Line, curve or interaction; plus 3 where the term differs by arm."""
    kind = 2 if term[ORDER] > 1 else int(term[FACTORS + SHAPE] != LINE)
    return kind + 3 * int(term[ROLE] != SHARED)


@kernel()
def _support(
    tune: Floats, sizes: Floats, term: Floats, novelty: float, score: float, chances: Floats
) -> float:
    """The log Bayes factor of a term; `chances` gets the posterior of its coefficient's size."""
    effect = int(term[ROLE] != SHARED)
    best, total, prior_total = -np.inf, 0.0, 0.0
    for size in range(len(VARIANCES)):
        chances[size] = 0.5 * score**2 / (novelty + 1 / VARIANCES[size])
        best = max(best, chances[size])
    for size in range(len(VARIANCES)):
        prior = sizes[effect, size] + tune[20 + 8 * effect + size]
        chances[size] = (
            prior * np.exp(chances[size] - best) / np.sqrt(1 + novelty * VARIANCES[size])
        )
        total += chances[size]
        prior_total += prior
    return best + np.log(total / prior_total)


@kernel()
def _expected(tune: Floats, kinds: Floats, kind: int) -> float:
    """How many terms of a kind the prior expects, given how many others there are."""
    expected = (kinds[kind] + tune[kind]) * tune[6 + kind]
    if kind >= 3 and kinds[3] + kinds[4] + kinds[5] == 0:
        expected *= tune[12]
    return expected


@kernel()
def _intensity(tune: Floats, kinds: Floats, term: Floats) -> float:
    """A term's prior, relative to drawing its role and each of its factors at random."""
    kind = _kind(term)
    share = (1 / 0.3, 1 / 0.7, 1 - tune[13] if term[ORDER] == 2 else tune[13])[kind % 3]
    return _expected(tune, kinds, kind) * share


@kernel()
def _tally(term: Floats, kinds: Floats, sizes: Floats, change: float) -> None:
    kinds[_kind(term)] += change
    sizes[int(term[ROLE] != SHARED), int(term[SIZE])] += change


@kernel()
def _place(data: Data, factor: Floats, rank: float) -> None:
    factor[RANK] = rank = min(max(rank, 0.0), 0.999999)
    factor[KNOT] = data.quantiles[int(factor[AXIS]), int(rank * data.quantiles.shape[1])]


@kernel()
def _reshape(factor: Floats, shape: int) -> None:
    factor[SHAPE] = shape
    side = 1.0 if np.random.random() < 0.5 else -1.0
    low, high = (0.35, 1.2) if shape == BUMP else (0.35, 2.5)
    factor[SLOPE] = side * low * (high / low) ** np.random.random()


@kernel()
def _borrow(others: Floats, novelty: float) -> Floats:
    """A factor of one of the other terms, or an empty array: the more terms, the likelier."""
    if np.random.random() * (len(others) + novelty) >= len(others):
        return np.empty(0)
    term = others[_below(len(others))]
    at = FACTORS + _below(int(term[ORDER])) * FACTOR_FIELDS
    return term[at : at + (FACTOR_FIELDS if term[ORDER] else 0)]


@kernel()
def _draw_shape(others: Floats, lines: float) -> int:
    if np.random.random() < lines:
        return LINE
    for _ in range(2):
        known = _borrow(others, 4.0)
        if len(known) and known[SHAPE] != LINE:
            return int(known[SHAPE])
    return (STEP, STEP, STEP, RAMP, RAMP, BEND, BEND, BEND, BUMP, BUMP)[_below(10)]


@kernel()
def _draw_factor(data: Data, others: Floats, factor: Floats, lines: float) -> None:
    known = _borrow(others, data.tune[14] + data.tune[15] * len(others))
    factor[AXIS] = known[AXIS] if len(known) else _below(len(data.positions))
    _reshape(factor, _draw_shape(others, lines))
    _place(data, factor, 0.02 + 0.48 * (np.random.random() + np.random.random()))
    if len(known) and known[SHAPE] != LINE and factor[SHAPE] != LINE and np.random.random() < 0.3:
        _copy(known, factor)
        factor[SLOPE] *= 1.0 if np.random.random() < 0.5 else -1.0


@kernel()
def _draw_arms(data: Data, others: Floats, term: Floats, effect: bool) -> None:
    arms, programs = data.programs.shape
    term[ROLE] = SHARED if not effect else CONTRAST if np.random.random() < 0.5 else ONLY
    if not effect:
        return
    known = others[_below(len(others))] if len(others) else term
    if len(others) and known[ROLE] != SHARED and np.random.random() < 0.7:
        term[ROLE] = known[ROLE]
        _copy(known[ARMS:], term[ARMS:])
        return
    single, program = _below(arms), _below(programs)
    how = np.random.random()
    for arm in range(arms):
        if programs and how < 0.7:
            term[ARMS + arm] = data.programs[arm, program]
        else:
            term[ARMS + arm] = arms > 3 and 0.5 < how < 0.85 and np.random.random() < 0.5
    if not programs or how >= 0.7 or not _members(term):
        term[ARMS + single] = 1.0


@kernel()
def _members(term: Floats) -> float:
    return _dot(term[ARMS:], term[ARMS:])


@kernel()
def _factor(term: Floats, index: int) -> Floats:
    return term[FACTORS + index * FACTOR_FIELDS : FACTORS + (index + 1) * FACTOR_FIELDS]


@kernel()
def _draw_term(data: Data, others: Floats, term: Floats, kind: int) -> None:
    _draw_arms(data, others, term, kind >= 3)
    term[ORDER] = 1 if kind % 3 < 2 else 3 if np.random.random() < data.tune[13] else 2
    for index in range(int(term[ORDER])):
        _draw_factor(data, others, _factor(term, index), (1.0, 0.0, 0.3)[kind % 3])


@kernel()
def _alter(data: Data, others: Floats, term: Floats) -> float:
    """Change one thing about a term. Returns the prior odds that the proposal leaves unpaid."""
    order, arms, move = int(term[ORDER]), len(data.programs), np.random.random()
    factor = _factor(term, _below(order))
    if arms > 2 and term[ROLE] != SHARED and np.random.random() < min(0.06 * arms, 0.5):
        before, arm = _members(term), _below(arms)
        term[ARMS + arm] = 1 - term[ARMS + arm]
        after = _members(term)
        return 0.0 if after == 0 else 0.5 if before == 1 else 2.0 if after == 1 else 1.0
    if move < 0.12:
        _draw_arms(data, others, term, np.random.random() < 0.6)
    elif move < 0.24 and order < MOST_FACTORS:
        _draw_factor(data, others, _factor(term, order), 0.3)
        term[ORDER] += 1
    elif 0.24 <= move < 0.36 and order > 1:
        _copy(_factor(term, order - 1), factor)
        term[ORDER] -= 1
    elif 0.36 <= move < 0.42:
        _draw_factor(data, others, factor, 0.3)
    elif 0.42 <= move < 0.6:
        if factor[SHAPE] == LINE:
            _place(data, factor, 0.02 + 0.48 * (np.random.random() + np.random.random()))
        _reshape(factor, _draw_shape(others, 0.3))
    elif move >= 0.6 and factor[SHAPE] != LINE:
        before = 0.52 - abs(factor[RANK] - 0.5)
        _place(
            data,
            factor,
            factor[RANK] + (np.random.random() - 0.5) * 0.5 * 0.03 ** np.random.random(),
        )
        if move > 0.85:
            slope = factor[SLOPE] * np.exp(np.random.random() - 0.5)
            factor[SLOPE] = slope if 0.25 < abs(slope) < 5 else factor[SLOPE]
        return (0.52 - abs(factor[RANK] - 0.5)) / before
    else:
        return 0.0
    return 1.0


@kernel()
def _scout(data: Data, state: State, count: int, others: Floats) -> None:
    """Propose a known product times the step, along any axis, that best fits the residual."""
    term, parent, residual = state.terms[count], state.columns[count], state.columns[count + 1]
    how = np.random.random()
    if how < 0.6 and len(others):
        _copy(others[_below(len(others))], term)
        if term[ORDER] == MOST_FACTORS or (term[ORDER] == 2 and np.random.random() < 0.5):
            term[ORDER] -= 1
            _copy(_factor(term, int(term[ORDER])), _factor(term, _below(int(term[ORDER]) + 1)))
    else:
        term[ORDER] = how > 0.85
        _draw_factor(data, others, _factor(term, 0), 0.7)
    if how > 0.25 or not len(others):
        _draw_arms(data, others, term, np.random.random() < 0.6)
    _build(data, term, parent, how > 0.85)
    _copy(data.target, residual)
    for other in range(count):
        _add(residual, -state.mean[other], state.columns[other])
    for i in range(len(parent)):
        residual[i] *= parent[i]
        parent[i] *= parent[i]
    factor, best = _factor(term, int(term[ORDER])), -1.0
    histogram = np.empty((SCOUT_BINS, 2))
    for axis in range(len(data.bins)):
        bins, total, mass = data.bins[axis], 0.0, 1e-9
        for at in range(SCOUT_BINS):
            histogram[at, 0] = histogram[at, 1] = 0.0
        for i in range(len(bins)):
            histogram[bins[i], 0] += residual[i]
            histogram[bins[i], 1] += parent[i]
        for at in range(SCOUT_BINS):
            total += histogram[at, 0]
            mass += histogram[at, 1]
        left, left_mass = 0.0, 0.0
        for at in range(SCOUT_BINS - 1):
            left += histogram[at, 0]
            left_mass += histogram[at, 1]
            spread = left_mass * (1 - left_mass / mass) + 0.01 * mass
            merit = (left - total * left_mass / mass) ** 2 / spread
            if merit > best * (1 + 1e-6):
                best, factor[AXIS], factor[RANK] = merit, axis, (at + 1) / SCOUT_BINS
    _place(data, factor, factor[RANK])
    _reshape(factor, _draw_shape(others, 0.3) if np.random.random() < 0.6 else STEP)
    term[ORDER] += 1


@kernel()
def walk(
    data: Data, state: State, count: int, steps: int, seed: int, draws: Floats, every: int
) -> tuple[int, int]:
    """Take `steps` from the first `count` terms; return how many terms, and draws, there are now.

    Every `every` steps each term is written to a row of `draws`, with its loading × coefficient
    for each arm in place of the 0 or 1.
    """
    np.random.seed(seed)
    terms, tune, fixed, drawn = state.terms, data.tune, len(data.starts), 0
    kinds, sizes, chances = np.zeros(6), np.zeros((2, len(VARIANCES))), np.zeros(len(VARIANCES))
    for index in range(count):
        novelty, score = _weigh(data, state, index)
        _insert(state, index, novelty, score)
        if index >= fixed:
            _tally(terms[index], kinds, sizes, 1.0)
    squares = _dot(data.target, data.target)
    scouting = 1 / (tune[16] + tune[17] * len(data.positions))
    for done in range(steps):
        noise = 1.0
        if data.freedom:
            residual = squares - _dot(state.mean[:count], state.moment)
            noise = max(residual, 1e-7 * squares + 1e-30) / data.freedom
        others, term, move = terms[fixed:count], terms[count], np.random.random()
        kind, old, odds, adding = _below(6), -1, 1.0, True
        if move < scouting:
            _scout(data, state, count, others)
            odds = tune[18] / len(data.positions) / (kinds[_kind(term)] + 1)
        elif move < tune[19]:
            adding = np.random.random() < 0.5
            if adding:
                _draw_term(data, others, term, kind)
                odds = 1 / (kinds[kind] + 1)
            else:
                odds, skip = kinds[kind], _below(int(kinds[kind]))
                for index in range(fixed, count):
                    if _kind(terms[index]) == kind:
                        old = index if skip == 0 else old
                        skip -= 1
        elif count > fixed:
            old = fixed + _below(count - fixed)
            _copy(terms[old], term)
            odds = _alter(data, others, term)
        else:
            odds = 0.0
        if adding and (
            count + 3 > len(terms) or (term[ROLE] != SHARED and _members(term) == fixed - 1)
        ):
            odds = (
                odds if old >= 0 and count + 3 > len(terms) and _members(term) < fixed - 1 else 0.0
            )

        if odds:
            support, novelty, score, spread = 0.0, 0.0, 0.0, 1.0
            if old >= 0:
                _tally(terms[old], kinds, sizes, -1.0)
                spread = state.covariance[old, old]
                own = max(1 / spread - 1 / state.variance[old], 0.0)
                pull = state.mean[old] / spread / np.sqrt(noise)
                support -= _support(tune, sizes, terms[old], own, pull, chances)
                odds /= (
                    _intensity(tune, kinds, terms[old]) if adding else _expected(tune, kinds, kind)
                )
            if adding:
                novelty, score = _weigh(data, state, count)
                own, pull, norm = novelty, score, state.norms[count]
                if old >= 0:
                    own += state.gain[old] ** 2 / spread
                    pull += state.gain[old] * state.mean[old] / spread
                for other in range(count):
                    overlap = state.overlap[other] ** 2
                    if other != old and overlap > 0.999 * norm * state.norms[other]:
                        odds = 0.0  # a repeat
                if own <= 1e-7 * norm + 1e-9:
                    odds, own = 0.0, 0.0
                support += _support(tune, sizes, term, own, pull / np.sqrt(noise), chances)
                odds *= (
                    _intensity(tune, kinds, term)
                    if old >= 0
                    else _expected(tune, kinds, _kind(term))
                )
            if np.log(np.random.random()) < support + np.log(odds):
                if adding:
                    term[SIZE] = _draw(chances)
                    state.variance[count] = VARIANCES[int(term[SIZE])]
                    _tally(term, kinds, sizes, 1.0)
                    _insert(state, count, novelty, score)
                    count += 1
                if old >= 0:
                    _remove(state, count, old)
                    count -= 1
            elif old >= 0:
                _tally(terms[old], kinds, sizes, 1.0)

        if (done + 1) % every == 0:
            for index in range(count):
                _copy(terms[index], draws[drawn])
                for arm in range(fixed - 1):
                    draws[drawn, ARMS + arm] = _loading(terms[index], arm) * state.mean[index]
                drawn += 1
    return count, drawn
