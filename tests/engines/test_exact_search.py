"""Every search against a plain enumeration of all trees."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otr_core import optimal_tree
from otr_core.engines.exact import bits, tables, views


def all_splits(x, categories):
    """Who goes left, for every question that a tree may ask."""
    for j, column in enumerate(x.T):
        blank = np.isnan(column)
        values = np.unique(column[~blank])
        if j in categories:
            sets = (s for size in range(len(values) + 1) for s in combinations(values, size))
            lefts = [np.isin(column, members) for members in sets]
        else:
            lefts = [column <= value for value in values]
        yield from lefts
        yield from (left | blank for left in lefts)


def brute_force(x, rewards, depth, min_leaf, categories=(), penalty=0.0):
    """The best total. Sets of rows are the bits of an integer."""
    splits = {sum(1 << int(i) for i in np.flatnonzero(s)) for s in all_splits(x, categories)}

    @cache
    def best(rows, depth):
        if depth == 0:
            return rewards[[i for i in range(len(x)) if rows >> i & 1]].sum(0).max()
        sides = {(rows & split, rows & ~split) for split in splits}
        totals = [
            best(left, depth - 1) + best(right, depth - 1) - penalty
            for left, right in sides
            if min(left.bit_count(), right.bit_count()) >= min_leaf
        ]
        return max([best(rows, 0), *totals])

    return best((1 << len(x)) - 1, depth)


def force(patch, search):
    """Make one search look cheapest wherever it applies."""
    if search == "blocks":
        patch.setattr(tables, "work", lambda *_: np.inf)
    else:
        patch.setattr(tables, "work", lambda *_: 1e-9)
        patch.setattr(bits, "work", lambda *_: 0.0 if search == "bits" else np.inf)


KINDS = ["constant", "binary", "ordinal", "continuous", "category", "blank"]
SEARCHES = ["blocks", "histograms", "bits"]


def draw(seed, rows, kinds, arms, tied):
    rng = np.random.default_rng(seed)
    make = {
        "constant": lambda: np.full(rows, 2.5),
        "binary": lambda: rng.integers(2, size=rows),
        "ordinal": lambda: rng.integers(-2, 3, size=rows) / 10,
        "continuous": lambda: rng.normal(size=rows),
        "category": lambda: rng.integers(4, size=rows),
        "blank": lambda: np.full(rows, np.nan),
    }
    x = np.column_stack([make[kind]() for kind in kinds]).astype(float)
    x[rng.random(x.shape) < rng.choice([0, 0, 0.2], len(kinds))] = np.nan
    rewards = rng.integers(-1, 2, (rows, arms)) if tied else rng.normal(size=(rows, arms))
    return x, rewards.astype(float), [j for j, kind in enumerate(kinds) if kind == "category"]


def net_reward(tree, penalty):
    return tree.reward - penalty * np.count_nonzero(tree.trees.feature >= 0)


def check(x, rewards, depth, min_leaf, categories, weights=None, penalty=0.0):
    tree = optimal_tree(
        x, rewards, depth, min_leaf, categories=categories, weights=weights, leaf_penalty=penalty
    )
    weighted = rewards if weights is None else rewards * weights[:, None]
    assert tree.status == "exact"
    best = brute_force(x, weighted, depth, min_leaf, categories, penalty)
    assert net_reward(tree, penalty) == pytest.approx(best)
    assert weighted[np.arange(len(x)), tree.predict(x)].sum() == pytest.approx(tree.reward)
    tree.trees.check(x.shape[1])
    assert max(map(len, tree.trees.paths().values())) <= depth
    sizes = np.bincount(tree.trees.leaves(x)[0], minlength=len(tree.trees.feature))
    assert sizes[tree.trees.feature < 0].min() >= min_leaf


@pytest.mark.parametrize("search", SEARCHES)
@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([1, 2, 5, 9, 14, 17, 20, 24]),
    kinds=st.lists(st.sampled_from(KINDS), min_size=1, max_size=4),
    arms=st.sampled_from([2, 3, 1, 4, 5, 9]),
    depth=st.sampled_from([3, 2, 4, 1]),
    min_leaf=st.sampled_from([1, 2, 3, 5]),
    tied=st.booleans(),
    weighted=st.booleans(),
    penalty=st.sampled_from([0, 0, 0.4, 1, 2.5]),
)
def test_equals_brute_force(
    search, seed, rows, kinds, arms, depth, min_leaf, tied, weighted, penalty
):
    x, rewards, categories = draw(seed, rows, kinds, arms, tied)
    weights = np.random.default_rng(seed).uniform(0.1, 3, rows) if weighted else None
    with pytest.MonkeyPatch.context() as patch:
        force(patch, search)
        check(x, rewards, depth, min(min_leaf, rows), categories, weights, penalty)


@pytest.mark.parametrize("seed", range(24))
def test_pruning_searches_agree_with_exhaustive_ones_on_many_rows(seed):
    """Bounds bite only with more rows than brute force can take."""
    depth, min_leaf = 2 + seed % 2, [1, 4, 15, 40][seed // 2 % 4]
    kinds = ["continuous", "ordinal", "continuous", "category"]
    x, rewards, categories = draw(seed, 450 if depth == 2 else 130, kinds, 2 + seed % 3, seed > 15)
    x = np.round(x, 2 if depth == 2 else 1)
    totals, penalty = [], [0, 0, 2, 4, 7][seed % 5]
    for search in SEARCHES:
        with pytest.MonkeyPatch.context() as patch:
            force(patch, search)
            tree = optimal_tree(
                x, rewards, depth, min_leaf, categories=categories, leaf_penalty=penalty
            )
            totals.append(net_reward(tree, penalty))
    assert totals == pytest.approx([totals[0]] * 3)


@pytest.mark.parametrize("levels", range(2, 11))
def test_orderings_offer_every_set_of_levels_once(levels):
    offered = [
        frozenset(np.flatnonzero(bins <= cut))
        for bins in views._orderings(levels)
        for cut in range(bins.max())
    ]
    assert len(offered) == len(set(offered)) == 2 ** (levels - 1) - 1
    assert all(members and levels - 1 not in members for members in offered)
