import numpy as np
import pytest

from otr_core import InputError, optimal_tree
from otr_core.learners import exact_tree
from tests.studies import codes, fit, trial


def learn(table, **settings):
    return fit(table, method="tree", evaluate=False, **settings)


def depth(result):
    return max(map(len, result.rule.stages[0].model.tree.paths().values()))


def crossed(rows=600):
    """Neither covariate says anything alone."""
    table = trial(rows, effect=0)
    sign = np.where((table.age > 50) == (table.score > 0), 1, -1)
    return table.assign(y=table.y + 2 * sign * (table.arm == "b")), np.where(sign > 0, "b", "a")


def test_finds_an_interaction_and_its_depth():
    table, best = crossed()
    result = learn(table)
    assert depth(result) == 2
    assert (result.rule.recommend(table).recommended == best).mean() > 0.95
    assert "tree_exact" in codes(result)


def test_chooses_one_split_or_none_where_that_is_the_truth():
    assert depth(learn(trial(600))) == 1
    table = trial(600, effect=0)
    result = learn(table.assign(y=table.y + 2 * (table.arm == "b")))
    assert depth(result) == 0
    assert result.shares() == {"a": 0, "b": 1}
    assert "tree_no_split" in codes(result)


def test_maximizes_weighted_scores_less_costs():
    table = trial(arms="abc").assign(w=np.tile([1, 4], 150))
    result = learn(table, weight="w", costs={"c": 2}, options={"depth": 2, "min_leaf": 25})
    scores = result.scores[0]
    rewards = (scores.doubly_robust - [0, 0, 2]) * scores.units.weight[:, None]
    earned = rewards[np.arange(300), result.decisions[0].arm].sum()
    assert earned == pytest.approx(optimal_tree(scores.features.values, rewards, 2, 25).reward)


def test_says_when_the_search_was_not_exact(monkeypatch):
    for work, code in [(0.01, "tree_on_grid"), (1e-6, "tree_stopped_early")]:
        monkeypatch.setattr(exact_tree, "WORK", work)
        assert code in codes(learn(crossed()[0], options={"depth": 3}))


def test_a_leaf_limit_above_the_table_gives_one_leaf():
    assert depth(learn(trial(60), options={"depth": 2, "min_leaf": 100})) == 0


def test_refuses_a_depth_that_it_cannot_search():
    with pytest.raises(InputError, match="depth"):
        learn(trial(), options={"depth": 5})


def test_spare_leaves_are_not_spent_on_noise():
    table = trial(900, effect=0)
    table["y"] += np.where(table.age > 50, 3 * np.sign(table.score), -0.7) * (table.arm == "b")
    chosen, free = learn(table), learn(table, options={"depth": 2})
    assert depth(chosen) == 2
    assert [len(fit.trees[0].leaves) for fit in (chosen, free)] == [3, 4]
