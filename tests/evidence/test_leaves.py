import numpy as np
import pandas as pd
import pytest

from otr_core.basics.errors import Cancelled
from tests.studies import fit, trial


def evidence(table, method="tree", **settings):
    settings = {"options": {"depth": 2} if method == "tree" else {}, **settings}
    return fit(table, method=method, evaluate=False, **settings).trees[0]


@pytest.mark.parametrize("method", ["tree", "aipw_tree", "ipw_tree"])
def test_real_leaves_are_proven_and_stable(method):
    found = evidence(trial(500), method, options={"depth": 1})
    leaves = found.leaves
    assert leaves[["arm", "against"]].to_numpy().tolist() == [["a", "b"], ["b", "a"]]
    assert leaves.people.sum() == 500
    assert ((leaves.low > 2) & (leaves.low < 3) & (leaves.high > 3)).all()
    stability = found.stability()
    assert stability.columns == {"age": 1}
    assert (stability.resamples, stability.same_columns) == (40, 1)
    assert stability.agreement > 0.97
    by_leaf = pd.Series(stability.agreement_by_leaf)
    assert (by_leaf * leaves.share).sum() == pytest.approx(stability.agreement)


def test_leaves_picked_from_noise_are_not_proven():
    leaves = pd.concat(evidence(trial(seed=seed, effect=0)).leaves for seed in range(12)).dropna()
    assert (leaves.low <= 0).mean() > 0.9
    plain_low = 2 * leaves.advantage - leaves.high
    assert (plain_low <= 0).mean() < 0.7


def test_a_tree_of_noise_is_unstable():
    stability = evidence(trial(effect=0)).stability()
    assert stability.agreement < 0.9
    assert stability.same_columns < 0.9


def test_advantage_is_in_outcome_units_and_positive_when_better():
    table = trial()
    flipped = evidence(table.assign(y=-10 * table.y), better="lower").leaves
    numbers = ["advantage", "low", "high"]
    assert np.allclose(flipped[numbers], 10 * evidence(table).leaves[numbers], equal_nan=True)


def test_copies_of_a_person_buy_no_precision():
    table = trial(200).assign(person=range(200))
    tables = table, pd.concat([table] * 4, ignore_index=True)
    once, copied = (evidence(t, cluster="person", options={"depth": 1}).leaves for t in tables)
    assert np.allclose(copied.high - copied.low, once.high - once.low, rtol=0.25)


def test_no_interval_rests_on_a_handful_of_people():
    leaves = evidence(trial(40, effect=0), options={"depth": 3, "min_leaf": 2}).leaves
    small = leaves[leaves.people < 10]
    assert len(small)
    assert small[["low", "high"]].isna().all(axis=None)


def test_resampling_keeps_to_the_usable_columns_and_can_be_cut_short():
    found = evidence(trial(), rule_covariates=["score"])
    stability = found.stability(seconds=0)
    assert stability.resamples == 1
    assert set(stability.columns) <= {"score"}

    def cancel(share, message):
        raise Cancelled

    with pytest.raises(Cancelled):
        found.stability(cancel)


def test_only_a_readable_tree_has_leaves():
    assert evidence(trial(), "q") is None
