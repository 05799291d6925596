from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from otr_core.basics.units import Units
from otr_core.evidence.ranking import rate
from otr_core.evidence.sensitivity import Unexplained, robustness_value
from otr_core.scoring.scores import doubly_robust
from tests.studies import fit, trial

BENEFIT = np.array([3.0, -1, 2, 0, 1, -2, 4, 1])
PRIORITY = np.array([8.0, 2, 6, 4, 6, 1, 7, 3])


def checks_of(result):
    return {check["code"]: check for check in result.summary()["checks"]}


@pytest.mark.parametrize(("target", "by_grf"), [("autoc", 1.261904762), ("qini", 0.4921875)])
@pytest.mark.parametrize("seed", range(3))
def test_ranking_areas_match_grf_in_any_row_order(target, by_grf, seed):
    order = np.random.default_rng(seed).permutation(8)
    assert rate(
        BENEFIT[order], PRIORITY[order], Units.independent(8), target
    ).value == pytest.approx(by_grf)


def test_a_real_ranking_is_seen_in_the_curve_the_groups_and_the_test():
    result = fit(trial(2000))
    ranking = result.checks[0].ranking(1, 0)
    curve = ranking.curve().set_index("share").estimate
    np.testing.assert_allclose(curve.iloc[[4, 9, 19]], [3, 3, 0], atol=0.4)
    np.testing.assert_allclose(ranking.groups().estimate, [3, 3, -3, -3], atol=0.6)
    assert checks_of(result)["ranking"]["figures"][0]["p_value"] < 1e-6


def test_subgroups_differ_only_by_the_covariate_that_matters():
    checks = fit(trial(2000)).checks[0]
    np.testing.assert_allclose(checks.subgroups("age").estimate, [-3, -3, 3, 3], atol=0.5)
    assert checks.subgroups("age").differs.all()
    assert not checks.subgroups("score").differs.any()


def confounded(rows=4000):
    rng = np.random.default_rng(1)
    table = trial(rows, effect=0)
    table["arm"] = np.where(rng.logistic(size=rows) < table.score, "b", "a")
    return table.assign(y=table.y + 0.5 * (table.arm == "b"))


def test_weighting_balances_a_confounder_and_it_is_rated_the_strongest():
    checks = fit(confounded()).checks[0]
    score = checks.balance.set_index("covariate").loc["score"]
    assert score.before > 0.7
    assert score.after < 0.1
    strengths = checks.covariate_strengths.set_index("covariate")
    assert strengths.outcome_share["score"] == pytest.approx(0.83, abs=0.08)
    assert strengths.strength["age"] < 0.01


def test_the_robustness_value_of_a_trial_follows_from_its_effect_and_noise():
    assert robustness_value(0.5) == pytest.approx(0.390388, abs=1e-6)
    table = trial(6000, effect=0).assign(y=lambda t: t.y + (t.arm == "b"))  # σ = 1 and ν = 2
    assert fit(table).checks[0].robustness.robustness_value[0] == pytest.approx(0.39, abs=0.02)
    assert "confounding" not in checks_of(fit(trial(), propensity="randomized"))


def test_the_robustness_value_matches_doubleml():
    """DoubleML 0.11.4's interactive model, given the same nuisance predictions, printed these."""
    index = np.arange(200)
    x = np.sin(index)
    chances, predictions = np.c_[0.5 - 0.3 * x, 0.5 + 0.3 * x], np.c_[x, x + 0.7]
    arm = (index * 0.618 % 1 < chances[:, 1]).astype(int)
    y, units, contrast = (
        x + 0.8 * arm + np.cos(7 * index),
        Units.independent(200),
        np.array([-1, 1]),
    )
    effect = units.mean(doubly_robust(arm, y, chances, predictions) @ contrast).value
    scores = SimpleNamespace(arm=arm, response=y, units=units)
    left = Unexplained.of(scores, chances, predictions, contrast)
    assert effect == pytest.approx(0.81136507)
    assert robustness_value(effect / np.sqrt(np.prod(left))) == pytest.approx(0.39216494, abs=1e-5)


def test_the_covariate_benchmark_matches_doubleml():
    """DoubleML 0.11.4's `sensitivity_benchmark`, given scikit-learn's linear and logistic fits on
    each covariate and its distance from its mean, printed these cf_y and cf_d."""
    index = np.arange(1000)
    x, z = np.sin(index), np.cos(3.3 * index)
    arm = 1 * (index * 0.618 % 1 < 1 / (1 + np.exp(0.8 - x - 0.5 * z)))
    y = x + 0.5 * z + 0.8 * arm + np.cos(7 * index)
    table = pd.DataFrame({"x": x, "z": z, "arm": arm, "y": y})
    found = fit(table, covariates=["x", "z"], evaluate=False).checks[0].covariate_strengths
    by_doubleml = [[0.931982, 0.16957], [0.251873, 0.050246]]
    np.testing.assert_allclose(found[["outcome_share", "treatment_share"]], by_doubleml, atol=5e-4)
