"""Gradient boosting with a value per output in each leaf, stopped on held-out rows.

Kept because scikit-learn's takes neither several outputs nor the R-loss.
"""

import numpy as np

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.grower import Binned, Grown, as_trees, grow, leaves
from otr_core.engines.losses import Quadratic
from otr_core.rules.trees import Trees

HELD_SHARE = 0.2
MARGIN = 4  # rows' worth of held-out loss that the trees must save: a likelihood ratio of about 7
PENALTY = 10.0  # on a leaf's value, in rows
MOST_ROWS_PER_TREE = 30_000


def held_out(cluster: Ints, rng: np.random.Generator) -> Bools:
    """Whole clusters on which to decide when to stop."""
    present, member = np.unique(cluster, return_inverse=True)
    return rng.permutation(len(present))[member] < int(HELD_SHARE * len(present))


def boost(
    binned: Binned,
    loss: Quadratic,
    start: Floats,
    held: Bools,
    rng: np.random.Generator,
    run: Run,
    *,
    depth: int = 3,
    rate: float = 0.15,
    rounds: int = 150,
    patience: int = 10,
) -> tuple[Trees | None, Floats]:
    """The trees to add to `start` (rows, outputs), if any help, and the sum on the rows."""
    training, tries = np.flatnonzero(~held), max(len(binned.codes) // 2, 4)
    share = min(0.7, MOST_ROWS_PER_TREE / max(len(training), 1))
    grown: list[Grown] = []
    values: list[Floats] = []
    predictions = best = start
    judged = np.flatnonzero(held)
    judge = loss.take(judged)
    first = least = judge.values(start[judged]).sum()
    kept = 0
    while len(grown) < min(rounds, kept + patience + kept // 4):
        run.report(len(grown) / rounds)
        rows = training[rng.random(len(training)) < share]
        gradient, curvature = loss.take(rows).slopes(predictions[rows])
        tree = grow(binned, rows, gradient, curvature, rng, depth, tries, PENALTY, PENALTY / 2)
        outputs = start.shape[1]
        grown.append(tree)
        values.append(rate * tree.sums[:, :outputs] / (tree.sums[:, outputs:] + PENALTY))
        predictions = predictions + values[-1].take(leaves(tree, binned.codes), axis=0)
        if (current := judge.values(predictions[judged]).sum()) < least * (1 - 1e-9):
            least, kept, best = current, len(grown), predictions
    if not kept or first - least < MARGIN * least / len(judged):
        return None, start
    return as_trees(binned, grown[:kept], values[:kept]), best
