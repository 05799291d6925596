"""An honest forest: each tree is grown on some clusters, and its leaves are filled from others."""

import numpy as np
from scipy.sparse import csr_array

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.grower import Binned, Grown, as_trees, grow, leaves
from otr_core.engines.losses import Quadratic
from otr_core.rules.trees import LEAF, Trees

DEPTH = 8
MOST_CELLS = 400_000  # rows × outputs, per tree
SHRINKAGE = 8.0  # rows' worth of pull from a node toward its parent
TREES_PER_BATCH = 20  # a batch's nodes stay in the processor's cache while it predicts


def honest_forest(
    binned: Binned,
    loss: Quadratic,
    start: Floats,
    cluster: Ints,
    rng: np.random.Generator,
    run: Run,
    *,
    trees: int,
    min_leaf: int,
) -> list[Trees]:
    """Batches of trees, whose sum is the average tree's change to `start` (outputs,)."""
    gradient, curvature = loss.slopes(start)
    per_row = curvature.sum() / len(cluster) + 1e-12
    tries = min(int(np.sqrt(len(binned.codes))) + 20, max(2 * len(binned.codes) // 3, 1))
    present, member = np.unique(cluster, return_inverse=True)
    share = min(0.4, MOST_CELLS / loss.outputs**2 / len(cluster))
    grown, values = [], []
    for done in range(trees):
        run.report(done / trees)
        lot = rng.random(len(present))[member]
        growing, filling = np.flatnonzero(lot < share), np.flatnonzero(lot > 1 - share)
        slopes = gradient[growing], curvature[growing]
        tree = grow(binned, growing, *slopes, rng, DEPTH, tries, per_row, min_leaf * per_row)
        leaf = leaves(tree, binned.codes.take(filling, axis=1))
        pull = SHRINKAGE * per_row / loss.outputs
        grown.append(tree)
        values.append(
            _fill(tree, leaf, gradient[filling], loss.take(filling).hessians(), pull) / trees
        )
    batches = [slice(first, first + TREES_PER_BATCH) for first in range(0, trees, TREES_PER_BATCH)]
    return [as_trees(binned, grown[batch], values[batch]) for batch in batches]


def _fill(tree: Grown, leaf: Ints, gradient: Floats, hessians: Floats, pull: float) -> Floats:
    """(nodes, outputs) each node's minimum of the loss, shrunk toward its parent's."""
    nodes, (rows, outputs) = len(tree.left), gradient.shape
    inside = csr_array((np.ones(rows), (leaf, np.arange(rows))), shape=(nodes, rows))
    slope = inside @ gradient
    hessian = (inside @ hessians.reshape(rows, outputs**2)).reshape(nodes, outputs, outputs)
    layers, parent = [np.zeros(1, np.int64)], np.zeros(nodes, np.int64)
    while len(splits := layers[-1][tree.feature[layers[-1]] != LEAF]):
        layers.append(np.c_[tree.left[splits], tree.left[splits] + 1].ravel())
        parent[layers[-1]] = splits.repeat(2)
    for layer in layers[:0:-1]:
        for totals in (slope, hessian):
            totals[parent[layer[::2]]] = totals[layer[::2]] + totals[layer[1::2]]
    values, inverse = np.zeros((nodes, outputs)), np.linalg.inv(hessian + pull * np.eye(outputs))
    for layer in layers:
        pulled = slope[layer] + pull * values[parent[layer]]
        values[layer] = np.einsum("nab,nb->na", inverse[layer], pulled)
    return values
