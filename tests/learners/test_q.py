import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import otr_core
from benchmarks import scenarios
from otr_core.rules.regions import decision_intervals
from tests.studies import fit, trial


@pytest.mark.parametrize("form", ["interactions", "separate"])
def test_coefficients_and_errors_match_least_squares(form):
    table = trial()
    found = fit(table, better="lower", options={"form": form}, evaluate=False).coefficients()
    base = np.c_[np.ones(len(table)), table.age, table.score]
    design = np.c_[base, base * (table.arm == "b").to_numpy()[:, None]]
    inverse = np.linalg.inv(design.T @ design)
    expected = inverse @ design.T @ table.y
    influence = inverse @ design.T * (table.y - design @ expected).to_numpy()
    np.testing.assert_allclose(found.estimate, expected, atol=1e-5)
    np.testing.assert_allclose(found.se, np.sqrt((influence**2).sum(1)), rtol=0.03)


def test_a_yes_no_outcome_gets_logistic_regression():
    table = trial(2000, effect=1).assign(y=lambda t: t.y > 0)
    rule, own = fit(table, evaluate=False).rule, table[table.arm == "b"]
    columns = ["age", "score"]
    plain = LogisticRegression(C=1e9, tol=1e-8, max_iter=1000).fit(own[columns], own.y)
    np.testing.assert_allclose(
        rule.expected(own)["b"], plain.predict_proba(own[columns])[:, 1], atol=2e-3
    )


def test_the_logit_link_refuses_a_number():
    with pytest.raises(otr_core.InputError, match="yes/no"):
        fit(trial(), options={"link": "logit"})


def test_the_one_confounder_threshold_is_near_twenty():
    rule = fit(scenarios.sample("one_confounder", 0, 4000), covariates=["x1"], evaluate=False).rule
    treat, leave = decision_intervals(rule.stage(), np.zeros(1), 0)
    assert (treat.arm, leave.arm) == (1, 0)
    assert treat.high == pytest.approx(20, abs=2)


def test_decision_intervals_are_exact_and_an_arm_may_have_none():
    x = np.tile(np.linspace(-3, 3, 30), 4)
    arm = np.repeat(["a", "b", "c", "never"], 30)
    lines = {"a": 0 * x, "b": 0.3 + 0.6 * x, "c": -0.18 + 1.2 * x, "never": -0.01 + 0.3 * x}
    table = pd.DataFrame({"x": x, "arm": arm, "y": [lines[a][i] for i, a in enumerate(arm)]})
    stretches = decision_intervals(fit(table, covariates=["x"]).rule.stage(), np.zeros(1), 0)
    np.testing.assert_allclose(stretches, [(-3, -0.5, 0), (-0.5, 0.8, 1), (0.8, 3, 2)], atol=1e-6)
