from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest

import otr_core
from otr_core.basics.lopsided import Followers, Tail, as_risk, with_tail
from otr_core.basics.units import Units
from tests.cases import awkward_studies
from tests.studies import codes, fit, trial

CASES = Path(__file__).parents[1] / "cases"


def risk(events, people):
    units = Units.independent(people)
    mean = units.mean(1.0 * (np.arange(people) < events))
    return as_risk(mean, Followers.of(units.weight, units.cluster))


def test_a_plain_risk_gets_wilsons_interval():
    found, wilson = risk(60, 2000).interval(), binomtest(60, 2000).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(wilson), rel=2e-3)


@pytest.mark.parametrize(("chance", "people"), [(0.005, 100), (0.01, 150), (0.02, 500), (0.05, 60)])
def test_the_exact_coverage_of_a_rare_risk(chance, people):
    intervals = [risk(events, people).interval() for events in range(30)]
    covered = [found.low <= chance <= found.high for found in intervals]
    assert 0.93 < binom.pmf(range(30), people, chance) @ covered < 0.99


def test_no_events_prove_no_safety():
    table = pd.read_csv(CASES / "arm_without_events.csv")
    result = fit(table, outcome="stroke", better="lower", covariates=["age", "sex"])
    assert result.summary()["arms"]["new"]["high"] == pytest.approx(0.019, abs=0.003)
    assert result.rule.verdict.rule.high > 0.02
    assert "few_events" in codes(result)
    assert "few_events" not in codes(fit(trial().assign(y=lambda t: 1 * (t.y > 0)), evaluate=False))


def test_a_pilot_without_events_is_not_clearly_best():
    table, settings = awkward_studies.pilot_arm_without_events()
    result = fit(table, **settings)
    summary, verdict = result.summary(), result.rule.verdict
    assert 0.06 < summary["arms"]["pilot"]["high"] < 0.11
    assert summary["contrasts"]["pilot"]["low"] < 0 < summary["contrasts"]["pilot"]["high"]
    assert verdict.best_arm != "pilot" or set(verdict.rivals) == {"control", "drug"}


def test_a_rule_that_picks_the_pilot_has_no_proven_gain_over_current_practice():
    table, settings = awkward_studies.pilot_arm_without_events()
    verdict = otr_core.check_rule({"give": [], "otherwise": "pilot"}, table, **settings).verdict
    assert verdict.rule.high > 0.06
    assert verdict.gain_over_current.low < -0.04


def test_a_small_arm_borrows_the_tail_of_the_costs():
    rng, small, truth = np.random.default_rng(0), np.arange(400) < 30, np.exp(1.5**2 / 2)
    units, covered = Units.independent(400).take(small), []
    for costs in rng.lognormal(0, 1.5, (400, 400)):
        plain = units.mean(costs[small])
        tailed = with_tail(plain, Followers(30, 30), Tail.of(costs, costs - costs.mean()))
        covered.append([m.interval().low < truth < m.interval().high for m in (plain, tailed)])
    usual, ours = np.mean(covered, 0)
    assert usual < 0.9
    assert 0.93 < ours < 0.995


def test_a_lopsided_interval_follows_the_outcomes_unit_and_direction():
    table = trial(200).assign(y=lambda t: np.exp(t.y / 2))
    found = fit(table, evaluate=False).summary()["arms"]["b"]
    assert found["high"] - found["estimate"] > 1.2 * (found["estimate"] - found["low"])
    flipped = fit(table.assign(y=7 - 10 * table.y), better="lower", evaluate=False).summary()
    ends = [(7 - flipped["arms"]["b"][end]) / 10 for end in ("high", "low")]
    assert ends == pytest.approx([found["low"], found["high"]], rel=1e-3)
