"""One or many decision trees in flat arrays, with a value per arm in each leaf."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct, field, structs

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.rules.checks import require

LEAF = -1
DEEPEST = 64


class Trees(Struct, frozen=True, eq=False, tag="trees"):
    """The sum of the trees that start at `roots`.

    A row goes to node `left` if its number is at most `threshold`, if its level is in the node's
    set, or if it is blank and `blank_left`; otherwise to `left + 1`. Children follow their parent.
    """

    roots: Ints
    feature: Ints  # (nodes,) LEAF at a leaf
    threshold: Floats  # (nodes,) finite
    left: Ints
    blank_left: Bools
    level_set: Ints  # (nodes,) a row of `level_sets`, or -1 where the split is on a number
    level_sets: Bools  # (sets, most levels) the levels that go left
    values: Floats  # (nodes, outputs)
    # Only a single tree that people will read has these: training rows per arm, and purity.
    counts: Ints = field(default_factory=lambda: np.empty((0, 0), np.int64))  # (nodes, arms)
    purity: Floats = field(default_factory=lambda: np.empty(0))  # (nodes,)

    @property
    def width(self) -> int:
        """Numbers held per row while predicting."""
        return len(self.roots) * self.values.shape[1]

    def leaves(self, x: Floats) -> Ints:
        """(trees, rows) the leaf in which each row ends."""
        ends = self.feature == LEAF
        # A leaf points to itself, so that all rows can take the same number of steps.
        left = np.where(ends, np.arange(len(ends)), self.left)
        threshold = np.where(ends, np.inf, self.threshold)
        blank_right = ~(ends | self.blank_left)
        feature, by_level = np.maximum(self.feature, 0), ~ends & (self.level_set >= 0)
        cells, offsets = np.ascontiguousarray(x).ravel(), np.arange(len(x)) * x.shape[1]
        has_blanks = np.isnan(cells).any()
        node = np.repeat(self.roots[:, None], len(x), axis=1)
        for _ in self._layers():
            cell = cells.take(feature.take(node) + offsets)
            right = cell > threshold.take(node)
            if len(self.level_sets):
                coded = np.flatnonzero(by_level.take(node) & (cell < self.level_sets.shape[1]))
                sets, levels = self.level_set.take(node.take(coded)), cell.take(coded)
                right.put(coded, ~self.level_sets[sets, levels.astype(np.int64)])
            if has_blanks:
                blank = np.isnan(cell)
                right[blank] = blank_right.take(node[blank])
            node = left.take(node) + right
        return node

    def predict(self, x: Floats) -> Floats:
        return self.values.take(self.leaves(x), axis=0).sum(0)

    def mixed(self, matrix: Floats) -> "Trees":
        """With the values multiplied by `matrix` (outputs, new outputs)."""
        return structs.replace(self, values=self.values @ matrix)

    def _layers(self) -> Iterator[Ints]:
        """The splitting nodes at each depth."""
        nodes = self.roots
        while len(nodes := nodes[self.feature[nodes] != LEAF]):
            yield nodes
            nodes = np.r_[self.left[nodes], self.left[nodes] + 1]

    def paths(self) -> dict[int, tuple[tuple[int, bool], ...]]:
        """For each node of the first tree, left side first: the (node, went left) steps to it."""
        paths: dict[int, tuple[tuple[int, bool], ...]] = {}

        def visit(node: int, path: tuple[tuple[int, bool], ...]) -> None:
            paths[node] = path
            if self.feature[node] != LEAF:
                visit(int(self.left[node]), (*path, (node, True)))
                visit(int(self.left[node]) + 1, (*path, (node, False)))

        visit(int(self.roots[0]), ())
        return paths

    def check(self, inputs: int) -> int:
        """Raise ValueError unless predicting is safe; return the number of outputs."""
        nodes = self.feature.size
        arrays = (self.feature, self.threshold, self.left, self.blank_left, self.level_set)
        require(all(a.shape == (nodes,) for a in arrays), "a tree's arrays differ in length")
        require(self.values.ndim == 2 and len(self.values) == nodes, "a tree lacks values")
        require(self.counts.shape in [(0, 0), self.values.shape], "a tree lacks counts")
        require(self.purity.shape in [(0,), (nodes,)], "a tree lacks purities")
        require(self.roots.ndim == 1 and self.roots.size, "a tree has no root")
        require(self.level_sets.ndim == 2, "a tree's level sets are not a table")
        require(np.isin(self.feature, range(LEAF, inputs)).all(), "a tree reads a missing column")
        known = (self.level_set >= -1) & (self.level_set < len(self.level_sets))
        require(known.all(), "a tree reads a missing level set")
        children = self.left[self.feature != LEAF]
        reached = np.sort(np.r_[self.roots, children, children + 1])
        require(np.array_equal(reached, np.arange(nodes)), "a tree's nodes are not linked")
        require(
            all(depth < DEEPEST for depth, _ in enumerate(self._layers())), "a tree is too deep"
        )
        return self.values.shape[1]
