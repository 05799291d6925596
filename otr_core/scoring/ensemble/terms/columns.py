"""How a term is written down, and the column of the design that it stands for.

A term is a product of up to three factors, each a shape along one axis, which applies to all arms
alike or to some of them.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.limits import MAX_ARMS
from otr_core.engines.compiled import inner
from otr_core.rules import products

MOST_FACTORS = 3
# Records, which compiled code reads as `term.order` and Python as `terms["order"]`.
FACTOR = np.dtype(
    [("axis", "i8"), ("curve", "i8"), ("rank", "f8"), ("knot", "f8"), ("slope", "f8")]
)
TERM = np.dtype(
    [
        ("order", "i8"),  # how many of its factors are in use
        ("role", "i8"),
        ("magnitude", "i8"),  # which prior variance its coefficient has
        ("centre", "f8"),  # subtracted from the product
        ("factors", FACTOR, MOST_FACTORS),
        ("arms", "u1", MAX_ARMS + 1),  # 0 or 1; never reaching a stage may count as an arm
    ],
    align=True,
)
Factor: TypeAlias = Any  # type checkers cannot see a record's fields
Term: TypeAlias = Any
Terms = NDArray[np.void]
SHARED, CONTRAST, ONLY = range(3)  # all arms alike; some arms against the rest; some arms alone
LINE, STEP, RAMP, BEND, BUMP, SIGN = (int(shape) for shape in list(products.Shape)[:6])
BINS = 16

ramp, bend, bump = map(inner(fastmath=True), (products.ramp, products.bend, products.bump))


class Data(NamedTuple):
    positions: Floats  # (axes, rows)
    knots: Floats  # (axes, ranks) ascending
    bins: NDArray[np.uint8]  # (axes, rows) which of BINS equal ranges of rank
    starts: Ints  # (arms + 1,) where each arm's rows begin
    programs: Floats  # (arms, programs)
    root_weight: Floats
    target: Floats  # response × root weight
    freedom: float  # rows' worth of information on the noise; 0 if its variance is known to be 1


@inner(fastmath=True)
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


@inner()
def members(term: Term) -> int:
    count = 0
    for arm in range(MAX_ARMS + 1):
        count += term.arms[arm]
    return count


@inner()
def loading(term: Term, arm: int, arms: int) -> float:
    """What multiplies a term under an arm, scaled so that all shapes vary about as a line does."""
    value = 1.0 if term.role == SHARED or term.arms[arm] else 0.0
    if term.role == CONTRAST:
        value -= members(term) / arms
    for index in range(term.order):
        factor = term.factors[index]
        if factor.curve == BEND:
            value *= 1.5 / abs(factor.slope)
        elif factor.curve != LINE and factor.curve != SIGN:
            value *= 1.4 if index else 2.0
    return value


@inner(fastmath=True)
def build(data: Data, term: Term, column: Floats, centring: float) -> None:
    """Write the term's weighted column, less `centring` × the product's mean, which it records."""
    for i in range(len(column)):
        column[i] = 1.0
    for index in range(term.order):
        factor = term.factors[index]
        _multiply(column, data.positions[factor.axis], factor.curve, factor.knot, factor.slope)
    total, arms = 0.0, len(data.programs)
    for i in range(len(column)):
        total += column[i]
    centre = term.centre = centring * total / len(column) if term.order else 0.0
    for arm in range(arms):
        rows = slice(data.starts[arm], data.starts[arm + 1])
        scale, part, root_weight = loading(term, arm, arms), column[rows], data.root_weight[rows]
        for i in range(len(part)):
            part[i] = (part[i] - centre) * scale * root_weight[i]
