"""What `optimal_tree` promises besides the optimum."""

import csv
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import msgspec
import numpy as np
import pandas as pd
import pytest

from benchmarks import tree_cases
from otr_core import InputError, optimal_tree
from otr_core.basics.arrays import Features
from otr_core.basics.errors import Cancelled
from otr_core.basics.run import Run
from otr_core.engines.exact import find_tree, pace, stump, warm_up
from otr_core.engines.tree_limits import Limits

with Path(tree_cases.__file__).with_name("peer_trees.csv").open() as file:
    OPTIMA = {row["case"]: float(row["optimum"]) for row in csv.DictReader(file)}


def noise(rows, columns, arms=2, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((rows, columns)), rng.normal(size=(rows, arms))


def prefer(second):
    """Rewards that are 1 for the second arm where it holds, and for the first elsewhere."""
    return np.c_[~second, second].astype(float)


def plain(tree):
    return msgspec.json.encode(tree.trees, enc_hook=np.ndarray.tolist)


def within_work(x, rewards, limits):
    features = Features(x, np.zeros(x.shape[1], np.int64))
    return find_tree(features, rewards, np.ones(len(x)), limits, Run())


@pytest.mark.parametrize("name", OPTIMA)
def test_reaches_the_optimum_that_two_other_solvers_found(name):
    (x, rewards), case = tree_cases.make(name), tree_cases.CASES[name]
    tree = optimal_tree(x, rewards, case.depth, case.min_leaf)
    assert tree.status == "exact"
    earned = rewards[np.arange(len(x)), tree.predict(x)].sum()
    assert earned == pytest.approx(OPTIMA[name], abs=1e-5)


def test_thresholds_are_round_and_needless_splits_are_left_out():
    age = np.array([31.7, 44.2, 48.9, 53.4, 61.5, 77.1])
    tree = optimal_tree(np.c_[np.arange(6) % 2, age], prefer(age > 50), depth=4).trees
    assert tree.feature.tolist() == [1, -1, -1]
    assert tree.threshold[0] == 50


def test_blanks_go_where_they_do_best_or_else_with_the_majority():
    x = np.array([[1], [2], [3], [8], [np.nan]])
    assert optimal_tree(x, prefer(~(x[:, 0] < 5)), 1).predict([[np.nan]]) == [1]
    assert optimal_tree(x, prefer(x[:, 0] > 5), 1).predict([[np.nan]]) == [0]
    assert optimal_tree(x[:4], prefer(x[:4, 0] < 5), 1).predict([[np.nan]]) == [1]
    only_blanks = optimal_tree(x, prefer(np.isnan(x[:, 0])), 1)
    assert only_blanks.predict([[np.nan], [1e9], [-1e9]]).tolist() == [1, 0, 0]


@pytest.mark.parametrize(("levels", "status"), [(10, "exact"), (40, "exact on a grid")])
def test_one_split_separates_any_set_of_levels(levels, status):
    code = np.arange(400) % levels
    tree = optimal_tree(code[:, None], prefer(code % 3 > 0), 1, categories=[0])
    assert (tree.reward, tree.status) == (400, status)
    assert tree.predict([[levels + 5]]) == [1]  # never seen: with the majority


def test_scale_shift_and_zero_weights_change_nothing():
    x, rewards = noise(300, 4, arms=3)
    weights = np.random.default_rng(1).integers(3, size=300)
    tree = optimal_tree(x, rewards, 2, 15, weights=weights)
    kept = weights > 0
    other = optimal_tree(x[kept], 1e-9 * (rewards[kept] + 50), 2, 15, weights=10 * weights[kept])
    assert np.array_equal(tree.predict(x), other.predict(x))


def test_a_huge_penalty_costs_no_precision():
    x, rewards = noise(200, 3)
    barred = np.c_[rewards, np.full(200, -1e30)]
    assert optimal_tree(x, barred).reward == pytest.approx(optimal_tree(x, rewards).reward)


def test_accepts_data_frames_and_lists():
    x, rewards = noise(60, 3)
    tree = optimal_tree(pd.DataFrame(x), pd.DataFrame(rewards))
    assert np.array_equal(tree.predict(x.tolist()), optimal_tree(x, rewards).predict(x))
    assert tree.predict(x[:0]).shape == (0,)


def test_a_grid_gives_the_optimum_of_the_binned_columns():
    x, rewards = noise(400, 4)
    tree = optimal_tree(x, rewards, 3, grid=8)
    assert (tree.status, tree.grid) == ("exact on a grid", 8)
    assert tree.reward == pytest.approx(
        optimal_tree(x.argsort(0).argsort(0) // 50, rewards, 3).reward
    )
    assert optimal_tree(np.floor(x * 8), rewards, grid=8).status == "exact"


def test_less_work_allowed_coarsens_the_grid_and_then_looks_less_far():
    x, rewards = noise(400, 6)
    trees = [within_work(x, rewards, Limits(3, work=work)) for work in (10, 0.02, 1e-5)]
    assert [tree.status for tree in trees] == ["exact", "exact on a grid", "stopped early"]
    assert [tree.lookahead for tree in trees] == [3, 3, 1]
    assert trees[0].reward > trees[1].reward > trees[2].reward


def test_a_search_that_cannot_prune_falls_back_to_a_grid():
    x, rewards = noise(500, 6)
    limits = Limits(3, 25, work=0.25)
    assert within_work(x, rewards, limits).status == "exact"
    assert within_work(x, rewards + np.array([0, 2]), limits).status == "exact on a grid"


def test_running_out_of_time_still_gives_a_tree(monkeypatch):
    x, rewards = noise(400, 6)
    ticks = itertools.count(pace.time.monotonic())
    monkeypatch.setattr(pace.time, "monotonic", lambda: next(ticks))  # a second per look
    tree = optimal_tree(x, rewards, 3, time_budget=60)
    assert tree.status == "stopped early"
    assert tree.reward > rewards.sum(0).max()


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setattr(pace, "WORTH_THREADS", 0)
    return lambda count: monkeypatch.setattr(joblib, "cpu_count", lambda: count)


@pytest.mark.parametrize(
    ("rows", "levels", "depth"), [(3000, 3000, 2), (200, 200, 3), (2000, 12, 3), (300, 4, 4)]
)
def test_ties_fall_alike_on_any_number_of_threads(threads, rows, levels, depth):
    x, rewards = noise(rows, 3)
    x, rewards = np.tile(np.floor(x * levels), 2), np.sign(rewards)  # every column twice
    trees = []
    for count in (1, 2, 5):
        threads(count)
        trees.append(plain(optimal_tree(x, rewards, depth)))
    assert len(set(trees)) == 1


def test_searches_at_the_same_time_do_not_disturb_each_other(threads):
    threads(2)
    inputs = [(*noise(300, 4, seed=seed), 2 + seed % 2) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda given: plain(optimal_tree(*given)), inputs))
    assert together == [plain(optimal_tree(*given)) for given in inputs]


@pytest.mark.parametrize("count", [1, 3])
def test_progress_rises_and_can_cancel(threads, monkeypatch, count):
    threads(count)
    monkeypatch.setattr(pace, "REPORT_EVERY", 0)
    shares = []

    def progress(share, message):
        shares.append(share)
        if share > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        optimal_tree(*noise(300, 5), 3, progress=progress)
    assert shares == sorted(shares)
    assert sum(share > 0.3 for share in shares) <= count


def test_first_use_is_announced_and_warming_up_covers_it(monkeypatch):
    warm_up()
    messages = []
    for name in ("d2-continuous-2k", "d3-ordinal-10k", "d4-binary-2k"):
        depth = tree_cases.CASES[name].depth
        optimal_tree(*tree_cases.make(name), depth, progress=lambda _, text: messages.append(text))
    assert set(messages) == {"Searching for the best tree"}
    monkeypatch.setattr(stump, "_best_cut", stump.entry(stump._best_cut.py_func))
    optimal_tree(*noise(20, 2), 1, progress=lambda _, text: messages.append(text))
    assert any(text.startswith("Preparing") for text in messages)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": [1.0, 2.0]}, "x must be a table"),
        ({"x": [["a"], ["b"]]}, "only numbers"),
        ({"x": [[1.0], [np.inf]]}, "infinite"),
        ({"x": np.empty((2, 0))}, "at least one row and one column"),
        ({"rewards": [[0, 1]]}, "x has 2 rows, but rewards has 1"),
        ({"rewards": [[0, 1], [np.nan, 0]]}, "rewards holds a value that is blank"),
        ({"rewards": np.empty((2, 0))}, "a column per arm"),
        ({"weights": [1, -1]}, "negative"),
        ({"weights": [0, 0]}, "all zero"),
        ({"depth": 5}, "from 1 to 4"),
        ({"depth": 1.5}, "whole number"),
        ({"min_leaf": 0}, "at least 1"),
        ({"min_leaf": 3}, "only 2 rows"),
        ({"grid": 1}, "at least 2"),
        ({"time_budget": 0}, "positive"),
        ({"categories": [1]}, "from 0 to 0"),
        ({"categories": 0}, "must list"),
        ({"categories": [0]}, "must hold whole numbers"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        optimal_tree(**{"x": [[0.5], [1.5]], "rewards": [[0, 1], [1, 0]], **change})


def test_predicting_needs_the_same_columns():
    with pytest.raises(InputError, match="fitted on 3"):
        optimal_tree(*noise(20, 3)).predict(np.zeros((5, 2)))
