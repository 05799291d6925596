import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import otr_core
from tests.studies import codes, fit, trial

MODELS = ["lasso", "elastic net", "random forest", "gradient boosting"]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("form", ["interactions", "separate"])
@pytest.mark.parametrize("model", MODELS)
def test_each_finds_the_rule_with_weights_and_clusters_and_is_saved_exactly(model, form):
    table, new = trial(400, arms="abc").assign(home=np.arange(400) // 2), trial(seed=1)
    options = {"model": model, "form": form}
    result = fit(table, options=options, weight="age", cluster="home", evaluate=False)
    advice = otr_core.load_rule(result.rule.to_bytes()).recommend(new).recommended
    assert ((advice == "c") == (new.age > 50)).mean() > 0.9
    assert "base_converted" in codes(result) and result.coefficients() is None


def test_the_lasso_drops_idle_covariates_and_is_a_formula():
    table = trial(200).join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(200, 30))).add_prefix("x")
    )
    covariates = table.columns.drop(["arm", "y"])
    rule = fit(table, covariates=covariates, options={"model": "lasso"}, evaluate=False).rule
    effects = np.abs(np.diff(rule.stage().model.linear.coefficients)[:, 0])
    assert effects.argmax() == 0 and (effects < 1e-9).sum() > 15
    assert b"CASE" in rule.export("sql")


def test_the_elastic_net_does_not_depend_on_the_outcomes_unit():
    table, settings = trial(), {"options": {"model": "elastic net"}, "evaluate": False}
    first, second = (fit(t, **settings).rule for t in (table, table.assign(y=1000 * table.y + 7)))
    np.testing.assert_allclose(1000 * first.effects(table), second.effects(table), atol=0.01)


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_yes_no_outcome_gets_penalized_log_odds(model):
    table = trial(1500)
    risk = expit(table.score + (table.arm == "b") * (table.age - 50) / 15)
    table["y"] = np.random.default_rng(1).binomial(1, risk)
    rule = fit(table, better="lower", options={"model": model}, evaluate=False).rule
    assert rule.stage().model.linear.link == "logit"
    expected = rule.expected(table)
    assert np.abs(np.where(table.arm == "b", expected.b, expected.a) - risk).mean() < 0.03


def test_a_forest_refuses_the_logit_link():
    table = trial().assign(y=lambda t: t.y > 0)
    with pytest.raises(otr_core.InputError, match="no link"):
        fit(table, options={"model": "random forest", "link": "logit"}, evaluate=False)
