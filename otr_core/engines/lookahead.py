"""A good short tree for rewards that carry no noise, without the exact search."""

import numpy as np

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.engines.assembly import assemble
from otr_core.engines.grower import Binned, grow
from otr_core.rules.trees import LEAF, Trees

SCOUTS = 12  # greedy trees, whose splits are the candidates


def short_tree(
    features: Features, rewards: Floats, depth: int, min_leaf: int, rng: np.random.Generator
) -> tuple[Trees, float]:
    """Its shape, and its total of `rewards` (rows, arms). Each split is the first of the best two
    in a row, which finds interactions that no single split shows."""
    columns, sides = _candidates(features, rewards, rng)
    counted = np.c_[rewards, np.ones(len(rewards))]

    def as_leaf(sums: Floats) -> Floats:
        return np.where(sums[-1] >= min_leaf, sums[:-1].max(0), -np.inf)

    def divide(rows: Ints, level: int) -> tuple[int, Bools] | None:
        if level == depth or not columns:
            return None
        goes_left, own = sides[:, rows] * 1.0, counted[rows].T
        total, left = own.sum(1, keepdims=True), own @ goes_left.T  # (arms + 1, candidates)
        earned = at_once = as_leaf(left) + as_leaf(total - left)
        if level + 1 < depth:
            both = np.array([(goes_left * values) @ goes_left.T for values in own])
            first, second = (
                np.maximum(as_leaf(side), (as_leaf(part) + as_leaf(side[..., None] - part)).max(1))
                for side, part in ((left, both), (total - left, left[:, None] - both))
            )
            earned = first + second
        # Of two splits that do as well in either order, the one that does more alone goes first.
        best = int((earned + 1e-6 * at_once).argmax())
        gains = earned[best] > total[:-1].max() + 1e-9 * np.abs(own[:-1]).sum()
        return (columns[best], sides[best, rows]) if gains else None

    tree, members = assemble(features, divide)
    ends = np.flatnonzero(tree.feature == LEAF)
    return tree, sum(rewards[members[leaf]].sum(0).max() for leaf in ends)


def _candidates(
    features: Features, rewards: Floats, rng: np.random.Generator
) -> tuple[list[int], Bools]:
    """Each split's column, and (splits, rows) who goes left. The scouts predict the best arm, with
    each row weighted by that arm's lead."""
    binned, ordered = Binned.of(features), np.sort(rewards, 1)
    lead = ordered[:, -1:] - ordered[:, -2:-1]
    lead = np.repeat(lead / (lead.mean() or 1), rewards.shape[1], 1)
    wins, found = lead * (rewards == ordered[:, -1:]), {}
    for scout in range(SCOUTS):
        rows = np.flatnonzero(rng.random(len(lead)) < (0.5 if scout else 1))
        tries = len(binned.codes) // (2 if scout else 1) + 1
        tree = grow(
            binned, rows, wins[rows], lead[rows], rng, depth=3, tries=tries, penalty=1, least=1
        )
        for node in np.flatnonzero(tree.feature != LEAF):
            column = int(tree.feature[node])
            goes_left = tree.goes_left[node, binned.codes[column]]
            found[goes_left.tobytes()] = column, goes_left
    return [column for column, _ in found.values()], np.array([side for _, side in found.values()])
