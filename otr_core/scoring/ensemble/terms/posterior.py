"""The Gaussian posterior of the terms' coefficients, updated as one term comes or goes."""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.engines.compiled import inner
from otr_core.scoring.ensemble.terms.columns import BINS, ONLY, TERM, Data, Terms, build

SPARE = 4  # slots after the last term, for a proposal and as scratch


class State(NamedTuple):
    """The first `count` slots hold the terms in use; a proposed term waits in the next."""

    terms: Terms  # (slots,)
    columns: Floats  # (slots, rows)
    histogram: Floats  # (BINS, 2) scratch for a scout
    covariance: Floats  # (slots, slots) of the coefficients, over the noise variance
    mean: Floats  # (slots,) as are the rest
    variance: Floats  # prior, over the noise variance
    norms: Floats  # column · column
    moment: Floats  # column · target
    overlap: Floats  # column · proposed column
    gain: Floats  # covariance @ overlap

    @classmethod
    def empty(cls, slots: int, rows: int) -> "State":
        tables = np.zeros((slots, rows)), np.zeros((BINS, 2)), np.zeros((slots, slots))
        return cls(np.zeros(slots, TERM), *tables, *np.zeros((6, slots)))


# Plain loops compile many times faster than array expressions.
@inner()
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inner(fastmath=True)
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inner(fastmath=True)
def add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@inner(fastmath=True)
def _overlaps(columns: Floats, count: int, start: int, end: int, overlap: Floats) -> None:
    """Most of the search's time goes here; four at once read the proposed column less often."""
    part = columns[count][start:end]
    for at in range(0, count, 4):
        a, b = columns[at][start:end], columns[min(at + 1, count)][start:end]
        c, d = columns[min(at + 2, count)][start:end], columns[min(at + 3, count)][start:end]
        first = second = third = fourth = 0.0
        for i in range(len(part)):
            first += a[i] * part[i]
            second += b[i] * part[i]
            third += c[i] * part[i]
            fourth += d[i] * part[i]
        overlap[at], overlap[at + 1], overlap[at + 2] = first, second, third
        overlap[at + 3] = fourth


@inner()
def weigh(data: Data, state: State, count: int) -> tuple[float, float]:
    """The proposed column's squared length beyond the others, and its product with the residual."""
    term, column = state.terms[count], state.columns[count]
    build(data, term, column, 1.0)
    first, last = 0, len(data.starts) - 1
    if term.role == ONLY:
        while not term.arms[first]:
            first += 1
        while not term.arms[last - 1]:
            last -= 1
    start, end = data.starts[first], data.starts[last]
    part, overlap = column[start:end], state.overlap[:count]
    norm = state.norms[count] = dot(part, part)
    moment = state.moment[count] = dot(part, data.target[start:end])
    _overlaps(state.columns, count, start, end, state.overlap)
    for other in range(count):
        state.gain[other] = dot(overlap, state.covariance[other])
    return norm - dot(overlap, state.gain), moment - dot(overlap, state.mean)


@inner()
def insert(state: State, count: int, novelty: float, score: float) -> None:
    """Take in the term that was just weighed."""
    # The floor outweighs rounding, where the term all but repeats one that it is to replace.
    spread = 1 / max(novelty + 1 / state.variance[count], 1e-11 * state.norms[count] + 1e-12)
    gain = state.gain[: count + 1]
    gain[count], state.mean[count] = -1.0, 0.0
    for other in range(count + 1):
        state.covariance[other, count] = state.covariance[count, other] = 0.0
    for other in range(count + 1):
        add(state.covariance[other][: count + 1], spread * gain[other], gain)
    add(state.mean[: count + 1], -spread * score, gain)


@inner()
def remove(state: State, count: int, index: int) -> None:
    """Take a term out, and move the last into its place."""
    covariance, pivot, last = state.covariance, state.gain[:count], count - 1
    copy(covariance[index][:count], pivot)
    add(state.mean[:count], -state.mean[index] / pivot[index], pivot)
    for other in range(count):
        add(covariance[other][:count], -pivot[other] / pivot[index], pivot)
    copy(covariance[last][:count], covariance[index])
    for other in range(count):
        covariance[other, index] = covariance[other, last]
    state.terms[index] = state.terms[last]
    copy(state.columns[last], state.columns[index])
    state.norms[index], state.mean[index] = state.norms[last], state.mean[last]
    state.moment[index], state.variance[index] = state.moment[last], state.variance[last]
