"""Turns the shape of one tree into a Model that people can read and audit."""

import numpy as np

from otr_core.basics.arrays import Floats, one_hot, sums_by
from otr_core.rules.model import Model, Part
from otr_core.rules.trees import LEAF, Trees
from otr_core.scoring.scores import Scores


def readable_tree(
    shape: Trees, scores: Scores, ratio: tuple[Floats, Floats] | None = None, merge: bool = True
) -> Model:
    """Fill in every node's arm values, counts and purity; merge splits that change nothing.

    A node's values are its mean doubly robust scores, or else the ratio of its sums of the two
    (rows, arms) matrices in `ratio`.
    """
    weight = scores.units.weight[:, None]
    top, bottom = ratio or (weight * scores.doubly_robust, np.repeat(weight, scores.arms, axis=1))
    leaf = shape.leaves(scores.features.values)[0]
    columns = np.hstack([top, bottom, one_hot(scores.arm, scores.arms), weight])
    sums = sums_by(leaf, columns, len(shape.feature))
    splits = [node for node in reversed(shape.paths()) if shape.feature[node] != LEAF]
    for node in splits:
        sums[node] = sums[shape.left[node]] + sums[shape.left[node] + 1]
    top, bottom, counts = np.split(sums[:, :-1], 3, axis=1)
    overall = np.average(scores.predictions, axis=0, weights=scores.units.weight)
    values = np.divide(top, bottom, out=np.tile(overall, (len(top), 1)), where=bottom > 0)
    arm = np.where(counts > 0, values - scores.prices, -np.inf).argmax(1)
    own = values[np.arange(len(arm)), arm]

    is_leaf, purity = shape.feature == LEAF, own.copy()
    for node in splits:  # children first
        children = shape.left[node] + np.arange(2)
        is_leaf[node] = merge and is_leaf[children].all() and (arm[children] == arm[node]).all()
        if not is_leaf[node] and sums[node, -1]:
            purity[node] = np.average(own[children], weights=sums[children, -1])

    kept, left = [int(shape.roots[0])], []
    for node in kept:  # grows as it is walked
        left.append(0 if is_leaf[node] else len(kept))
        kept += [] if is_leaf[node] else [int(shape.left[node]), int(shape.left[node]) + 1]
    tree = Trees(
        roots=np.zeros(1, np.int64),
        feature=np.where(is_leaf, LEAF, shape.feature)[kept],
        threshold=np.where(is_leaf, 0.0, shape.threshold)[kept],
        left=np.array(left),
        blank_left=shape.blank_left[kept],
        level_set=np.where(is_leaf, -1, shape.level_set)[kept],
        level_sets=shape.level_sets,
        values=values[kept],
        counts=counts[kept].astype(np.int64),
        purity=purity[kept],
    )
    return Model(scores.arms, (Part(tree, name="Decision tree"),))
