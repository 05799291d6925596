"""How a term is written down, and the column of the design that it stands for.

A term is a product of up to three factors, each a shape along one axis, which applies to all arms
alike or to some of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.compiled import kernel
from otr_core.rules import products

# A term is one row of numbers: these fields, then its factors, then a 0 or 1 for each arm.
ORDER, ROLE, SIZE, MEAN, FACTORS = range(5)
AXIS, SHAPE, RANK, KNOT, SLOPE, FACTOR_FIELDS = range(6)
MOST_FACTORS = 3
ARMS = FACTORS + MOST_FACTORS * FACTOR_FIELDS
SHARED, CONTRAST, ONLY = range(3)  # all arms alike; some arms against the rest; some arms alone
LINE, STEP, RAMP, BEND, BUMP, SIGN = (int(shape) for shape in list(products.Shape)[:6])
BINS = 16

ramp, bend, bump = map(kernel(fastmath=True), (products.ramp, products.bend, products.bump))


class Data(NamedTuple):
    positions: Floats  # (axes, rows)
    knots: Floats  # (axes, ranks) ascending
    bins: NDArray[np.uint8]  # (axes, rows) which of BINS equal ranges of rank
    starts: Ints  # (arms + 1,) where each arm's rows begin
    programs: Floats  # (arms, programs)
    root_weight: Floats
    target: Floats  # response × root weight
    freedom: float  # rows' worth of information on the noise; 0 if its variance is known to be 1


@kernel(inline="always")
def factor_of(term: Floats, index: int) -> Floats:
    return term[FACTORS + index * FACTOR_FIELDS : FACTORS + (index + 1) * FACTOR_FIELDS]


@kernel(fastmath=True)
def _multiply(column: Floats, position: Floats, shape: int, knot: float, slope: float) -> None:
    # A loop per shape, since a branch inside one would keep it from being vectorized.
    if shape == LINE:
        for i in range(len(column)):
            column[i] *= position[i]
    elif shape in (STEP, SIGN):
        low = 0.0 if shape == STEP else -1.0
        for i in range(len(column)):
            column[i] *= 1.0 if (position[i] - knot) * slope > 0 else low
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
def members(term: Floats) -> float:
    """How many arms are marked."""
    total = 0.0
    for at in range(ARMS, len(term)):
        total += term[at]
    return total


@kernel()
def loading(term: Floats, arm: int) -> float:
    """What multiplies a term under an arm, scaled so that all shapes vary about as a line does."""
    value = 1.0 if term[ROLE] == SHARED else term[ARMS + arm]
    if term[ROLE] == CONTRAST:
        value -= members(term) / (len(term) - ARMS)
    for index in range(int(term[ORDER])):
        factor = factor_of(term, index)
        if factor[SHAPE] == BEND:
            value *= 1.5 / abs(factor[SLOPE])
        elif factor[SHAPE] != LINE and factor[SHAPE] != SIGN:
            value *= 1.4 if index else 2.0
    return value


@kernel(fastmath=True)
def build(data: Data, term: Floats, column: Floats, centring: float) -> None:
    """Write the term's weighted column, less `centring` × the product's mean, which it records."""
    for i in range(len(column)):
        column[i] = 1.0
    for index in range(int(term[ORDER])):
        factor = factor_of(term, index)
        position = data.positions[int(factor[AXIS])]
        _multiply(column, position, int(factor[SHAPE]), factor[KNOT], factor[SLOPE])
    total = 0.0
    for i in range(len(column)):
        total += column[i]
    mean = term[MEAN] = centring * total / len(column) if term[ORDER] else 0.0
    for arm in range(len(data.starts) - 1):
        rows = slice(data.starts[arm], data.starts[arm + 1])
        scale, part, root_weight = loading(term, arm), column[rows], data.root_weight[rows]
        for i in range(len(part)):
            part[i] = (part[i] - mean) * scale * root_weight[i]
