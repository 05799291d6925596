import numpy as np
import pandas as pd
import pytest

from benchmarks import scenarios
from otr_core.rules.regions import decision_intervals
from tests.studies import codes, fit, trial


def rising_benefit(rows=3000, seed=0):
    """Arm b adds (age − 20) / 20, from 0 to 3."""
    table = trial(rows, seed, effect=0)
    return table.assign(y=table.y + (table.age - 20) / 20 * (table.arm == "b"))


@pytest.mark.parametrize("method", ["q", "aipw_tree"])
@pytest.mark.parametrize("settings", [{"costs": {"b": 1.5}}, {"min_benefit": 1.5}])
def test_an_arm_must_be_worth_its_price(method, settings):
    rule = fit(rising_benefit(), method=method, **settings).rule
    stretches = decision_intervals(rule.stage(), np.array([50.0, 0.0]), 0)
    assert [stretch.arm for stretch in stretches] == [0, 1]
    assert stretches[0].high == pytest.approx(50, abs=6)


def test_gains_are_net_of_costs():
    summary = fit(rising_benefit(), costs={"b": 1.5}).summary()
    assert summary["verdict"] == "personalize"
    assert summary["gain_over_best_arm"]["estimate"] == pytest.approx(0.375, abs=0.1)


@pytest.mark.parametrize("method", ["q", "aipw_tree", "tree", "auto"])
def test_a_capacity_holds_for_new_people_and_serves_those_who_gain_most(method):
    result = fit(rising_benefit(), method=method, capacity={"b": 0.2})
    people = rising_benefit(5000, seed=1)
    served = result.rule.recommend(people).recommended == "b"
    assert served.mean() == pytest.approx(0.2, abs=0.03)
    assert people.age[served].mean() > 68
    assert result.summary()["verdict"] == "personalize"  # against a lottery for the same seats


def test_seats_are_filled_even_when_all_gain_alike():
    table = trial(1500, effect=0).assign(y=lambda t: t.y + (t.arm == "b"))
    assert fit(table, method="auto", capacity={"b": 0.2}).shares()["b"] == pytest.approx(
        0.2, abs=0.02
    )


@pytest.mark.parametrize(("required", "best"), [(0.5, "b"), (1.5, "a")])
def test_one_arm_for_all_must_bring_the_required_benefit(required, best):
    table = trial(1000, effect=0).assign(y=lambda t: t.y + (t.arm == "b"))
    result = fit(table, min_benefit=required)
    assert result.summary()["best_arm"] == best and result.shares()[best] == 1


def test_the_rule_buys_more_for_a_budget_than_a_lottery():
    curves = fit(rising_benefit()).budget_curves()
    at_third = {
        name: np.interp(1 / 3, c.spend, c.estimate) for name, c in curves.groupby("strategy")
    }
    assert at_third["By the rule"] == pytest.approx(2.5 / 3, abs=0.1)
    assert at_third["At random"] == pytest.approx(1.5 / 3, abs=0.1)


def test_a_budget_buys_no_more_seats_than_there_are():
    table = trial(3000, arms="abc", effect=0)
    table["y"] += (table.arm == "b") * (table.age - 20) / 20 + 0.5 * (table.arm == "c")
    result = fit(table, costs={"c": 0.2}, capacity={"b": 0.2}, propensity="randomized")
    curve = result.budget_curves().query("strategy == 'By the rule'")
    # The oldest fifth gain 2.7 from "b", which is free. The rest can have "c".
    assert curve.estimate.iloc[[0, -1]].tolist() == pytest.approx([0.54, 0.94], abs=0.12)
    assert curve.spend.iloc[[0, -1]].tolist() == pytest.approx([0, 0.16], abs=0.01)
    verdict = result.rule.verdict
    assert verdict.detectable_gain >= 2.8 * verdict.gains[verdict.best_arm].se


def test_a_forbidden_arm_is_never_given_even_when_its_column_is_blank():
    table = trial().assign(allergy=np.where(np.arange(300) % 5, "no", "yes"))
    result = fit(
        table, forbid=[{"arm": "b", "when": [{"column": "allergy", "test": "in", "value": "yes"}]}]
    )
    people = pd.DataFrame({"age": 75, "score": 0, "allergy": ["no", "yes", None, "unsure"]})
    advice = result.rule.recommend(people)
    assert list(advice.recommended) == ["b", "a", "a", "a"]
    assert "not eligible" in advice["flags"][1]
    assert set(result.single_arm_rule().recommend(people).recommended[1:]) == {"a"}


@pytest.mark.parametrize("idle_columns", [0, 40])
def test_an_arm_is_closed_where_nobody_got_it(idle_columns):
    idle = pd.DataFrame(np.random.default_rng(1).normal(size=(3000, idle_columns))).add_prefix("x")
    table = rising_benefit().join(idle)
    table = table[(table.arm == "a") | (table.age < 68)]
    result = fit(table, covariates=[*idle, "age", "score"], folds=2)
    advice = result.rule.recommend(table.head(2).assign(age=[60, 75])).reset_index()
    assert list(advice.recommended) == ["b", "a"]
    assert "practically nobody got it where age is above 6" in advice["flags"][1]
    assert {"weak_overlap", "arm_closed"} <= codes(result)
    assert result.summary()["verdict"] == "no_proven_gain"


def test_a_rule_on_fewer_covariates_keeps_a_curved_effect():
    table = trial(1500, effect=0)
    table["y"] += np.where((table.age - 50).abs() < 15, 2, -2) * (table.arm == "b")
    rule = fit(table, method="auto", rule_covariates=["age"], evaluate=False).rule
    assert list(rule.recommend(pd.DataFrame({"age": [25, 50, 75]})).recommended) == ["a", "b", "a"]


def test_a_small_study_closes_an_arm_at_a_cliff_but_not_where_it_tails_off():
    cliff = rising_benefit(400).assign(arm=lambda t: t.arm.where(t.age < 68, "a"))
    (bar,) = fit(cliff, evaluate=False).rule.stage().bars
    assert bar.when[0].value == pytest.approx(68, abs=1.5)
    for seed in range(5):
        tailing = scenarios.sample("one_confounder", seed)
        assert not fit(tailing, covariates=["x1"], evaluate=False).rule.stage().bars
