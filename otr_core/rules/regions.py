"""Where the advice changes as one covariate moves and the others stay fixed."""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.rules.stage import StageRule

GRID = 257
HALVINGS = 52


class Stretch(NamedTuple):
    low: float
    high: float
    arm: int


def along(person: Floats, column: int, values: Floats) -> Floats:
    """Copies of one coded person (inputs,) that differ only in `column`."""
    people = np.repeat(person[None], len(values), axis=0)
    people[:, column] = values
    return people


def decision_intervals(rule: StageRule, person: Floats, column: int) -> list[Stretch]:
    """The arm on each stretch of a numeric input's training range.

    End points are exact for trees and linear models. For other models, a stretch narrower than a
    256th of the range may be missed.
    """
    low, high = rule.encoder.inputs[column].low, rule.encoder.inputs[column].high
    changes = np.r_[np.linspace(low, high, GRID), _candidate_changes(rule, person, column)]
    changes = np.unique(changes[(changes >= low) & (changes <= high)])
    points = np.sort(np.r_[changes, (changes[1:] + changes[:-1]) / 2])
    arms = rule.decide(along(person, column, points)).arm
    steps = np.flatnonzero(arms[1:] != arms[:-1])
    below, above = points[steps], points[steps + 1]
    for _ in range(HALVINGS if len(steps) else 0):
        middle = (below + above) / 2
        same = rule.decide(along(person, column, middle)).arm == arms[steps]
        below, above = np.where(same, middle, below), np.where(same, above, middle)
    ends = [low, *below.tolist(), high]
    chosen = [*arms[steps].tolist(), int(arms[-1])]
    return [Stretch(*stretch) for stretch in zip(ends[:-1], ends[1:], chosen, strict=True)]


def _candidate_changes(rule: StageRule, person: Floats, column: int) -> Floats:
    if (tree := rule.model.tree) is not None:
        return tree.threshold[tree.feature == column]
    if (linear := rule.model.linear) is None:
        return np.empty(0)
    index = linear.basis.expand(along(person, column, np.array([0.0, 1.0]))) @ linear.coefficients
    at_zero = index[0] + linear.intercepts - rule.prices * (linear.link == "identity")
    slope = index[1] - index[0]
    with np.errstate(all="ignore"):
        return (np.subtract.outer(at_zero, at_zero) / -np.subtract.outer(slope, slope)).ravel()
