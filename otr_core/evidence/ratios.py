"""The relative scale: one mean over another, with an interval built from those of the two."""

import math

import numpy as np
from msgspec import Struct

from otr_core.basics.estimate import Estimate
from otr_core.tables.study import Outcome

TAIL = 0.025


class Ratio(Struct, frozen=True):
    """With its 95% interval. An end is infinite where the denominator may be 0."""

    estimate: float
    low: float
    high: float


def has_ratio(outcome: Outcome) -> bool:
    """Risks and times have a true zero. Other amounts need not."""
    return outcome.event is not None or outcome.scale.kind == "probability"


def level(outcome: Outcome, mean: Estimate) -> Estimate:
    """From a mean response to what a ratio compares: the event's risk, or the restricted mean."""
    value = mean.rescaled(outcome.scale.factor, outcome.scale.offset)
    return value.rescaled(-1, 1) if outcome.measure == "survival" else value


def ratios(outcome: Outcome, means: dict[str, Estimate], reference: str) -> dict[str, Ratio]:
    """Each choice over the reference; empty for an outcome that has no ratio."""
    if not has_ratio(outcome):
        return {}
    base = level(outcome, means[reference])
    return {arm: ratio(level(outcome, at), base) for arm, at in means.items() if arm != reference}


def ratio(top: Estimate, bottom: Estimate) -> Ratio:
    """The values r at which the interval of top − r × bottom holds 0 (Donner and Zou's MOVER).

    With t intervals that is Fieller's interval. With score intervals it holds for rare events too.
    """
    inverse = _lower_end(bottom, top)
    estimate = top.value / bottom.value if bottom.value > 0 else math.inf if top.value else math.nan
    return Ratio(estimate, _lower_end(top, bottom), 1 / inverse if inverse else math.inf)


def _lower_end(top: Estimate, bottom: Estimate) -> float:
    down, up = top.reaches(TAIL)[0], bottom.reaches(TAIL)[1]
    if top.value - down <= 1e-12:
        return 0.0
    sizes = np.linalg.norm(top.influence) * np.linalg.norm(bottom.influence)
    correlation = float(top.influence @ bottom.influence / sizes) if sizes else 0.0
    # The smaller root of (top − r bottom)² = down² + r² up² − 2 correlation r down up.
    constant, square = top.value**2 - down**2, bottom.value**2 - up**2
    half = top.value * bottom.value - correlation * down * up
    divisor = half + math.sqrt(max(half**2 - constant * square, 0))
    return constant / divisor if divisor > 0 else 0.0
