"""Finds the people who could have had any arm, as a few conditions on their covariates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Bools, Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.basics.spec import Condition
from otr_core.engines.greedy import grow
from otr_core.engines.screening import affordable
from otr_core.policy.support import class_purity, telling_columns
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.encoder import Encoder
from otr_core.rules.stage import Bar
from otr_core.rules.trees import LEAF, Trees
from otr_core.tables.study import Stage

DEPTH = 4
SMALLEST_LEAF = 30
FEWEST_PER_ARM = 20
LEAST_GAIN = 0.03  # of a split, in log likelihood per person, times the share who are comparable
OUTSIDE = (
    "people of this kind could not be compared, so they get what was usual for them and no "
    "personalized advice"
)


class Comparable(NamedTuple):
    inside: Bools  # (rows,)
    kinds: tuple[tuple[Condition, ...], ...]  # a person inside meets all conditions of one kind
    description: str
    bars: tuple[Bar, ...]  # leave everyone outside just the arm that was usual for them

    def confined(self, bars: tuple[Bar, ...]) -> tuple[Bar, ...]:
        """Bars learned from the people inside, which must not close the usual arm of the others."""
        if not self.bars:
            return bars
        return tuple(replace(bar, when=bar.when + kind) for bar in bars for kind in self.kinds)


def well_compared(chances: Floats) -> Bools:
    """Those among whom the arms' means are most precise (Crump et al. 2009, for any arms)."""
    variance = (1 / np.maximum(chances, 1e-6)).sum(1)
    ordered, count = np.sort(variance), np.arange(1, len(variance) + 1)
    return variance <= ordered[np.argmin(ordered.cumsum() / count**2)]


def find_comparable(stage: Stage, chances: Floats, run: Run) -> Comparable | None:
    """A short tree that tells them from the rest. It reads covariates and arms, never outcomes."""
    arms, features = len(stage.arms), stage.features
    # A class for each arm that is all but certain, and a last one for the comparable.
    label = np.where(well_compared(chances), arms, chances.argmax(1))
    some = affordable(features, np.arange(len(label)), run.rng("population"))
    columns = telling_columns(features.take(some), chances[some])
    features, encoder = features.select(columns), stage.encoder.select(columns)
    purity, share = class_purity(one_hot(label[some], arms + 1)), float(np.mean(label == arms))
    tree = grow(features.take(some), purity, DEPTH, SMALLEST_LEAF, LEAST_GAIN * share, run)
    leaf, classes = tree.leaves(features.values)[0], np.full(len(tree.feature), -1)
    for node in np.unique(leaf):
        given = np.bincount(stage.arm[leaf == node], minlength=arms)
        mixed = np.mean(label[leaf == node] == arms) >= 0.5 and given.all()
        classes[node] = arms if mixed else given.argmax()
    inside = classes[leaf] == arms
    if np.bincount(stage.arm[inside], minlength=arms).min() < FEWEST_PER_ARM:
        return None
    nodes = [(conditions_to(tree, encoder, node), kind) for node, kind in _widest(tree, classes)]
    kinds = tuple(when for when, kind in nodes if kind == arms)
    bars = tuple(
        Bar(arm, when, OUTSIDE, learned=True)
        for when, usual in nodes
        for arm in range(arms)
        if usual not in (arm, arms)
    )
    described = (in_words([_plainly(each, encoder) for each in when], encoder) for when in kinds)
    return Comparable(inside, kinds, "; or ".join(described), bars)


def _plainly(condition: Condition, encoder: Encoder) -> Condition:
    """A cut in a column of 0s and 1s, as the value that it keeps."""
    column = encoder.inputs[encoder.names.index(condition.column)]
    if column.whole and (column.low, column.high) == (0, 1) and condition.test in ("<=", ">"):
        return replace(condition, test="in", value=int(condition.test == ">"))
    return condition


def _widest(tree: Trees, classes: Ints) -> Iterator[tuple[int, int]]:
    """The highest nodes whose leaves are all of one class, with that class."""
    merged, splits = classes.copy(), np.flatnonzero(tree.feature != LEAF)
    for node in splits[::-1]:  # children come after their parent
        left, right = merged[tree.left[node] : tree.left[node] + 2]
        if left == right >= 0:
            merged[node], merged[tree.left[node] : tree.left[node] + 2] = left, -1
    return ((int(node), int(merged[node])) for node in np.flatnonzero(merged >= 0))
