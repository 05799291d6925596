"""Ratios, the risk model, and benefit by its quarters."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from otr_core.basics.lopsided import Followers, as_risk
from otr_core.basics.units import Units
from otr_core.evidence.ratios import ratio
from tests.studies import fit, trial


def risk(events, people, start, total):
    units = Units.independent(total).take(slice(start, start + people))
    mean = units.mean((np.arange(people) < events).astype(float))
    return as_risk(mean, Followers.of(units.weight, units.cluster))


def test_a_risk_ratio_against_scipy():
    found = ratio(risk(270, 2950, 0, 6020), risk(520, 3070, 2950, 6020))
    usual = stats.contingency.relative_risk(270, 2950, 520, 3070)
    assert found.estimate == pytest.approx(usual.relative_risk)
    assert (found.low, found.high) == pytest.approx(usual.confidence_interval(), abs=0.002)


def test_an_arm_without_events_leaves_one_end_open():
    none, some = risk(0, 100, 0, 200), risk(12, 100, 100, 200)
    assert ratio(none, some).low == 0 and 0.2 < ratio(none, some).high < 0.5
    assert ratio(some, none).high == np.inf
    assert ratio(some, none).low == pytest.approx(1 / ratio(none, some).high)


def test_paired_means_get_fieller_s_interval():
    rng, units = np.random.default_rng(0), Units.independent(400)
    bottom = rng.normal(5, 2, 400)
    top = bottom + rng.normal(1, 1, 400)
    found = ratio(units.mean(top), units.mean(bottom))
    for end in (found.low, found.high):
        assert stats.ttest_1samp(top - end * bottom, 0).pvalue == pytest.approx(0.05, abs=0.002)


@pytest.fixture(scope="module")
def halved():
    """Arm b halves everyone's risk."""
    table = trial(4000)
    table["risk"] = expit(-1 + table.score + (table.age - 50) / 30)
    chance = table.risk * np.where(table.arm == "b", 0.5, 1)
    table["y"] = (np.random.default_rng(1).random(len(table)) < chance).astype(int)
    return table, fit(table, better="lower", evaluate=False, propensity="randomized")


def test_a_constant_ratio_gives_a_benefit_that_grows_with_risk(halved):
    table, result = halved
    found, quarter = result.by_risk(), pd.qcut(table.risk, 4, labels=False)
    truth = (table.risk / 2).groupby(quarter).mean().to_numpy()
    assert found.quarter.tolist() == [1, 2, 3, 4] and found.events.sum() == table.y.sum()
    assert (abs(found.benefit - truth) < 0.75 * (found.high - found.low)).all()
    assert (abs(found.ratio - 0.5) < 0.75 * (found.ratio_high - found.ratio_low)).all()
    tests = result.benefit.by_risk.interaction.iloc[0]
    assert tests.benefit < 0.001 < 0.05 < tests.ratio
    calibration = result.benefit.risk_calibration
    np.testing.assert_allclose(calibration.predicted, calibration.observed, atol=0.035)


def test_the_c_statistic_against_scikit_learn_and_the_bootstrap(halved):
    model, rng = halved[1].benefit.risk, np.random.default_rng(0)
    assert model.c_statistic.estimate == pytest.approx(
        roc_auc_score(model.observed, model.predicted)
    )
    draws = rng.integers(4000, size=(100, 4000))
    spread = np.std([roc_auc_score(model.observed[at], model.predicted[at]) for at in draws])
    assert model.c_statistic.se == pytest.approx(spread, rel=0.2)


def test_the_risk_model_learns_nothing_from_noise_or_from_the_arm():
    table = trial(500).assign(y=lambda t: (t.arm == "a").astype(int))
    noise = pd.DataFrame(np.random.default_rng(2).normal(size=(500, 40))).add_prefix("x")
    result = fit(table.join(noise), covariates=list(noise), evaluate=False, propensity="randomized")
    assert result.benefit.risk.c_statistic.estimate == pytest.approx(0.5, abs=0.08)


def test_subgroups_are_cut_at_round_values(halved):
    table, result = halved
    found = result.benefit.by_column("age").table
    assert found.group[1] == "above 35, up to 50"
    assert found.people[1] == ((table.age > 35) & (table.age <= 50)).sum()


def test_an_amount_has_no_ratio_and_its_worst_outlook_is_the_highest_risk():
    result = fit(trial(600, effect=0), evaluate=False)
    found = result.by_risk()
    assert result.summary()["ratios"] == {} and found.ratio.isna().all()
    assert found.with_reference.is_monotonic_decreasing
