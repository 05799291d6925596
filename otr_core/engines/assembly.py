"""Builds one tree from the top down, given a way to divide a node's rows."""

from collections.abc import Callable

import numpy as np

from otr_core.basics.arrays import Bools, Features, Ints
from otr_core.basics.rounding import roundest_between
from otr_core.rules.trees import LEAF, Trees

EVERY_NUMBER = float(np.finfo(np.float64).max)  # the threshold that parts numbers from blanks

# From a node's rows and its depth to the column asked and who goes left, or to None at a leaf.
Divide = Callable[[Ints, int], tuple[int, Bools] | None]


def assemble(features: Features, divide: Divide) -> tuple[Trees, list[Ints]]:
    """The tree's shape, with its values left for the caller to fill, and each node's rows.

    Thresholds are the roundest that divide the rows as asked. Blanks and levels that a node has
    not seen go to its larger side.
    """
    members, depths = [np.arange(len(features.values))], [0]
    nodes: list[tuple[int, float, int, bool, int]] = []
    level_sets: list[Bools] = []
    widest = int(features.levels.max(initial=0))
    for rows, depth in zip(members, depths, strict=True):  # both grow as they are walked
        if (split := divide(rows, depth)) is None:
            nodes.append((LEAF, 0.0, 0, False, -1))
            continue
        column, goes_left = split
        values = features.values[rows, column]
        blank = np.isnan(values)
        if blank[goes_left].all():
            goes_left = ~goes_left
        mostly_left = 2 * np.count_nonzero(goes_left) >= len(rows)
        blank_left = bool(goes_left[blank.argmax()] if blank.any() else mostly_left)
        below, above = values[goes_left & ~blank], values[~(goes_left | blank)]
        level_set = -1
        if features.levels[column]:
            level_set, sides = len(level_sets), np.full(widest, mostly_left)
            sides[below.astype(np.int64)], sides[above.astype(np.int64)] = True, False
            level_sets.append(sides)
            threshold = EVERY_NUMBER if mostly_left else 0.0  # for codes beyond the table
        elif len(above):
            threshold = roundest_between(float(below.max()), float(above.min()))
        else:
            threshold = EVERY_NUMBER
        nodes.append((column, threshold, len(members), blank_left, level_set))
        members += [rows[goes_left], rows[~goes_left]]
        depths += [depth + 1] * 2
    feature, thresholds, left, blanks, sets = map(np.array, zip(*nodes, strict=True))
    table = np.array(level_sets, bool).reshape(len(level_sets), widest)
    root, empty = np.zeros(1, np.int64), np.zeros((len(nodes), 1))
    return Trees(root, feature, thresholds, left, blanks, sets, table, empty), members
