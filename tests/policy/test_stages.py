import numpy as np
import pandas as pd
import pytest

import otr_core

STAGES = [{"treatment": "first", "covariates": ["x"]}, {"treatment": "second", "covariates": ["z"]}]


def delayed_payoff(rows=3000):
    """The first arm "invest" costs 1, but triples what a well chosen second arm brings.

    A fifth of people never reach the second decision.
    """
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, rows))
    invest, up, stays = rng.uniform(size=(3, rows)) < [[0.5], [0.5], [0.8]]
    payoff = stays * (1 + 2 * invest) * np.sign(z) * np.where(up, 1, -1)
    return pd.DataFrame(
        {
            "x": x,
            "first": np.where(invest, "invest", "wait"),
            "z": np.where(stays, z, np.nan),
            "second": np.where(stays, np.where(up, "up", "down"), None),
            "y": payoff - invest + rng.normal(size=rows),
        }
    )


@pytest.fixture(scope="module")
def result():
    return otr_core.fit(
        delayed_payoff(), stages=STAGES, outcome="y", better="higher", method="aipw_tree"
    )


def test_the_first_decision_looks_ahead_to_the_second(result):
    assert result.shares()["invest"] > 0.95
    people = pd.DataFrame({"x": 0, "first": "invest", "z": [-1, 1]})
    assert list(result.rule.recommend(people, stage=2).recommended) == ["down", "up"]
    assert set(result.rule.recommend(people[["x"]]).recommended) == {"invest"}


def test_the_regime_and_each_fixed_sequence_have_their_true_values(result):
    summary = result.summary()
    truths = {"invest → down": -1, "invest → up": -1, "wait → down": 0, "wait → up": 0}
    assert summary["arms"].keys() == truths.keys()
    for label, found in summary["arms"].items():
        assert abs(found["estimate"] - truths[label]) < 3 * found["se"]
    assert summary["rule"]["estimate"] == pytest.approx(0.8 * 3 - 1, abs=0.25)
    assert summary["verdict"] == "personalize"


def test_a_stage_that_does_not_exist_is_refused(result):
    with pytest.raises(otr_core.InputError, match="no stage 3"):
        result.rule.recommend(delayed_payoff(5), stage=3)
