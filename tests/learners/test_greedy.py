from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otr_core.basics.rounding import roundest_between
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.trees import LEAF
from tests.studies import fit, trial

STUMP = {"depth": 1, "min_leaf": 10, "min_gain": 0}


def candidate_sides(x):
    sides = (column <= cut for column in x.T for cut in np.unique(column))
    return [left for left in sides if 10 <= left.sum() <= len(x) - 10]


def test_the_aipw_split_has_the_highest_purity():
    result = fit(trial(80, arms="abc"), method="aipw_tree", options=STUMP, evaluate=False)
    scores = result.scores[0].doubly_robust
    best = max(
        scores[s].sum(0).max() + scores[~s].sum(0).max() for s in candidate_sides(result.people())
    )
    assert result.rule.stage().model.tree.purity[0] == pytest.approx(best / 80)


def test_the_ipw_split_has_the_highest_purity():
    result = fit(trial(120, arms="abc"), method="ipw_tree", options=STUMP, evaluate=False)
    scores, x = result.scores[0], result.people()
    centred = scores.response - scores.predictions.max(1)
    weight = 1 / scores.propensities[np.arange(120), scores.arm]

    def purity(left):
        pairs = [(a, b) for a, b in product(set(scores.arm[left]), set(scores.arm[~left]))]
        followed = (scores.arm == np.where(left, a, b) for a, b in pairs)
        return max(np.average(centred[rows], weights=weight[rows]) for rows in followed)

    tree = result.rule.stage().model.tree
    assert purity(tree.leaves(x)[0] == 1) == pytest.approx(max(map(purity, candidate_sides(x))))


@pytest.mark.parametrize("method", ["aipw_tree", "ipw_tree"])
def test_blanks_get_the_side_that_suits_them(method):
    table = trial(600)
    table.loc[table.age > 72, "age"] = np.nan
    stage = (rule := fit(table, method=method, options=STUMP).rule).stage()
    assert rule.recommend(pd.DataFrame({"age": [None], "score": [0]})).recommended[0] == "b"
    assert in_words(conditions_to(stage.model.tree, stage.encoder, 2)).endswith("(or blank)")


@pytest.mark.parametrize("method", ["aipw_tree", "ipw_tree", "tree"])
@pytest.mark.parametrize("seed", range(3))
def test_conditions_counts_and_advice_agree_on_25_rows(method, seed):
    table = trial(25, seed).assign(site=list("nesw" * 7)[:25])
    table.loc[::6, "score"] = np.nan
    options = {"depth": 3, "min_leaf": 1} | ({} if method == "tree" else {"min_gain": 0})
    covariates = ["age", "score", "site"]
    rule = fit(table, method=method, options=options, covariates=covariates, evaluate=False).rule
    stage, advice = rule.stage(), rule.recommend(table).recommended
    tree, x = stage.model.tree, stage.encoder.encode(table)[0]
    for leaf in np.flatnonzero(tree.feature == LEAF):
        inside = stage.encoder.meets(conditions_to(tree, stage.encoder, leaf), x)
        np.testing.assert_array_equal(inside, tree.leaves(x)[0] == leaf)
        assert list(tree.counts[leaf]) == [(table.arm[inside] == arm).sum() for arm in "ab"]
        (arm,) = set(advice[inside])
        assert (table.arm[inside] == arm).any()


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_round_threshold_keeps_the_partition(ends):
    assert ends[0] <= roundest_between(*ends) < ends[1]


@pytest.mark.parametrize(
    ("low", "high", "cut"), [(49.6, 50.2, 50), (0, 1, 0), (2.31, 2.48, 2.4), (17, 18, 17)]
)
def test_thresholds_are_round(low, high, cut):
    assert roundest_between(low, high) == cut
