import numpy as np
import pytest

from otr_core.basics.arrays import Features
from otr_core.basics.run import Run
from otr_core.engines.boosting import boost, held_out
from otr_core.engines.forest import honest_forest
from otr_core.engines.grower import Binned, as_trees, grow, leaves
from otr_core.engines.losses import Squares
from tests.samples import numbers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def grown(binned, gradient, rng, depth):
    rows, curvature = np.arange(len(gradient)), np.ones_like(gradient)
    return grow(binned, rows, gradient, curvature, rng, depth=depth, tries=9, penalty=1, least=1)


def test_a_split_is_the_best_of_all_by_brute_force(rng):
    x, gradient = rng.integers(8, size=(80, 4)), rng.normal(size=(80, 3))

    def merit(left):
        return sum((gradient[side].sum(0) ** 2).sum() / (side.sum() + 1) for side in (left, ~left))

    binned = Binned.of(numbers(x))
    found = leaves(grown(binned, gradient, rng, 1), binned.codes) == 1
    best = max(merit(x[:, column] <= cut) for column in range(4) for cut in range(7))
    assert merit(found) == pytest.approx(best)


def test_saved_trees_send_rows_where_they_were_grown(rng):
    x = np.c_[rng.normal(size=3000), rng.integers(5, size=3000), rng.integers(400, size=3000)]
    x[rng.uniform(size=x.shape) < 0.2] = np.nan
    binned = Binned.of(Features(x, np.array([0, 5, 400])))
    trees = [grown(binned, rng.normal(size=(3000, 2)) + np.isnan(x[:, :2]), rng, 7) for _ in "ab"]
    saved = as_trees(binned, trees, [tree.sums for tree in trees])
    assert saved.check(3) == 4
    ends = [leaves(tree, binned.codes) for tree in trees]
    np.testing.assert_array_equal(saved.leaves(x) - saved.roots[:, None], ends)


def test_one_split_takes_any_set_of_levels(rng):
    level = rng.integers(9, size=400)
    chosen = np.isin(level, [1, 4, 8])
    binned = Binned.of(Features(level[:, None] * 1.0, np.array([9])))
    leaf = leaves(grown(binned, chosen[:, None] - 0.5, rng, 1), binned.codes)
    assert (leaf == leaf[chosen][0]).tolist() == chosen.tolist()


def test_boosting_learns_a_signal_and_declines_noise(rng):
    x, noise = rng.normal(size=(2000, 4)), rng.normal(size=(2000, 1))
    truth, held = 2.0 * (x[:, :1] > 0) * (x[:, 1:2] > 0), held_out(np.arange(2000), rng)

    def boosted(target):
        return boost(
            Binned.of(numbers(x)), Squares(target, 1 + 0 * target), 0 * target, held, rng, Run()
        )

    trees, fitted = boosted(truth + noise)
    np.testing.assert_allclose(trees.predict(x), fitted)
    assert np.mean((fitted - truth) ** 2) < 0.08
    assert boosted(noise)[0] is None


def test_a_forest_does_not_fill_leaves_from_the_clusters_that_grew_them(rng):
    x, noise = rng.normal(size=(400, 3)).repeat(5, 0), rng.normal(size=(400, 1)).repeat(5, 0)
    loss, binned = Squares(noise, np.ones_like(noise)), Binned.of(numbers(x))

    def spread(cluster):
        forest = honest_forest(binned, loss, np.zeros(1), cluster, rng, Run(), trees=60, min_leaf=5)
        return sum(batch.predict(x) for batch in forest).std()

    # Copies of a row on both sides let a tree confirm the noise that it split on.
    assert spread(np.arange(2000) // 5) < 0.75 * spread(np.arange(2000))
