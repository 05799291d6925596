"""Why one person got their advice, and what would change it. `person` is coded: (inputs,)."""

import math
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.rules.encoder import Input
from otr_core.rules.stage import StageRule

MOST_SEARCHED = 30  # inputs; of more, those whose extremes move the predictions most
COARSE_STEPS = 20
NORMAL_NINTHS = np.array([-1.59, -0.97, -0.59, -0.28, 0, 0.28, 0.59, 0.97, 1.59])  # their middles
ANOTHER_LEVEL = 2.0  # how far that counts, in standard deviations; as for an even yes/no column


class Push(NamedTuple):
    column: int
    lead: float  # what this value adds to the lead, in response units, beside other people's values


class Change(NamedTuple):
    distance: float  # in standard deviations
    column: int
    value: float
    arm: int


def pushes(rule: StageRule, person: Floats, arm: int, rival: int) -> list[Push]:
    """For each input, the largest first: how it moves `arm` against `rival`."""
    searched = _searched(rule, person)
    others = {column: _usual_values(rule.encoder.inputs[column]) for column in searched}
    columns = np.repeat(np.array(searched, np.int64), len(NORMAL_NINTHS))
    varied = _varied(person, columns, np.concatenate([np.empty(0), *others.values()]))
    responses = rule.model.predict(np.vstack([person, varied]))
    leads = responses[:, arm] - responses[:, rival]
    added = leads[0] - leads[1:].reshape(-1, len(NORMAL_NINTHS)).mean(1)
    return sorted(map(Push, searched, added.tolist()), key=lambda push: -abs(push.lead))


def smallest_changes(rule: StageRule, person: Floats) -> list[Change]:
    """For each input that can alter the advice alone, the nearest round value that does.

    Values stay within the training range. The nearest change comes first.
    """
    inputs, advised = rule.encoder.inputs, rule.decide(person[None]).arm[0]

    def nearest(trials: dict[int, Floats]) -> list[Change]:
        columns = np.repeat(np.array(list(trials), np.int64), [len(v) for v in trials.values()])
        values = np.concatenate([np.empty(0), *trials.values()])
        arms, found = rule.decide(_varied(person, columns, values)).arm, []
        for column in np.unique(columns[arms != advised]).tolist():
            rows = np.flatnonzero((columns == column) & (arms != advised))
            distances = _distances(inputs[column], person[column], values[rows])
            row = rows[distances.argmin()]
            found.append(Change(float(distances.min()), column, float(values[row]), int(arms[row])))
        return sorted(found)

    first = nearest({column: _coarse(rule, column) for column in _searched(rule, person)})
    return nearest({c.column: _fine(inputs[c.column], c.value) for c in first})


def _usual_values(column: Input) -> Floats:
    """Nine values that stand for the training people, from the outline that the rule keeps."""
    places = (np.arange(9) + 0.5) / 9
    if column.is_category:
        return np.searchsorted(np.cumsum(column.shares), places * sum(column.shares)).astype(float)
    if column.whole and column.high - column.low == 1:
        return np.where(places > column.high - column.mean, column.high, column.low)
    return (column.mean + column.spread * NORMAL_NINTHS).clip(column.low, column.high)


def _varied(person: Floats, columns: Ints, values: Floats) -> Floats:
    """A copy of the person for each column and value."""
    people = np.repeat(person[None], len(columns), axis=0)
    people[np.arange(len(columns)), columns] = values
    return people


def _searched(rule: StageRule, person: Floats) -> list[int]:
    used = np.array(rule.used, np.int64)
    if len(used) > MOST_SEARCHED:
        ends = [(c.low, len(c.levels) - 1 if c.levels else c.high) for c in rule.encoder.inputs]
        low, high = (
            rule.model.predict(_varied(person, used, end[used])) for end in np.array(ends).T
        )
        used = used[np.argsort(-np.ptp(high - low, axis=1), kind="stable")[:MOST_SEARCHED]]
    return used.tolist()


def _rounded(column: Input, values: Floats) -> Floats:
    digits = -round(math.log10(column.step))
    return np.unique(values.round(digits).clip(column.low, column.high))


def _coarse(rule: StageRule, index: int) -> Floats:
    column = rule.encoder.inputs[index]
    if column.is_category:
        return np.arange(len(column.levels), dtype=np.float64)
    values = np.linspace(column.low, column.high, COARSE_STEPS + 1)
    if (tree := rule.model.tree) is not None:  # a leaf may be narrower than a step
        cuts = tree.threshold[tree.feature == index].clip(column.low, column.high)
        values = np.r_[values, cuts, cuts - column.step, cuts + column.step]
    return _rounded(column, values)


def _fine(column: Input, around: float) -> Floats:
    if column.is_category:
        return np.array([around])
    reach = (column.high - column.low) / COARSE_STEPS + column.step
    return _rounded(column, np.r_[around, around + np.arange(-reach, reach, column.step / 1.5)])


def _distances(column: Input, own: float, values: Floats) -> Floats:
    if column.is_category:
        return ANOTHER_LEVEL + 1 - np.array(column.shares)[values.astype(np.int64)]
    return np.abs(values - (column.mean if math.isnan(own) else own)) / (column.spread or 1)
