"""Competing events, and further outcomes beside the main one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.cli import main
from otr_core.scoring.censoring import _expected_beyond, augmented
from tests.studies import answered, codes, fit, trial

CASE = Path(__file__).parents[1] / "cases" / "competing_event.csv"
RELAPSE = {"treatment": "arm", "outcome": "months", "event": "status", "event_value": "relapse"}
RELAPSE |= {"better": "higher", "horizon": 18, "measure": "survival", "method": "q"}
RELAPSE |= {"covariates": ["age", "sex"], "reference": "usual", "propensity": "randomized"}


def aalen_johansen(table, cause, horizon):
    free, incidence = 1.0, 0.0
    for time, now in table[table.months <= horizon].groupby("months").status:
        at_risk = (table.months >= time).sum()
        incidence += free * (now == cause).sum() / at_risk
        free *= 1 - (now != "censored").sum() / at_risk
    return incidence


@pytest.mark.parametrize("wrong", ["neither", "events", "loss"])
def test_the_cumulative_incidence_is_exact_under_ties_with_either_model_wrong(wrong):
    event, rival, loss, steps = 0.2, 0.3, 0.15, np.arange(4)
    reached = ((1 - event) * (1 - rival) * (1 - loss)) ** np.arange(5)
    ways = event, (1 - event) * rival, (1 - event) * (1 - rival) * loss
    chance = np.r_[np.outer(ways, reached[:4]).ravel(), reached[4]]
    value, complete = np.repeat([1.0, 0, 0, 0], [4, 4, 4, 1]), np.repeat([1, 0, 1], [8, 4, 1]) > 0
    hazards = [np.full((13, 4), 0.5 if wrong == "events" else at) for at in (event, rival)]
    expected = _expected_beyond(hazards[0], np.ones(4), 0, hazards[1])
    lost = np.full((13, 4), 0.4 if wrong == "loss" else loss)
    found = chance @ augmented(value, complete, np.r_[steps, steps, steps, 4], expected, lost)[0]
    assert found == pytest.approx(event * (((1 - event) * (1 - rival)) ** steps).sum())


def test_a_death_that_rules_out_relapse_is_a_harm_in_the_headline():
    table = pd.read_csv(CASE)
    lost = np.random.default_rng(1).exponential(50, len(table)).round(1)
    table.loc[lost < table.months, "status"] = "censored"
    table["months"] = table.months.clip(upper=lost)
    settings = answered(table, RELAPSE, "unrelated", "rules the event out")
    assert settings["competing_value"] == ["died"]
    result = otr_core.fit(table, **settings)
    summary, curves = result.summary(), result.survival_curves()
    for arm, own in table.groupby("arm"):
        relapse, death = (aalen_johansen(own, cause, 18) for cause in ("relapse", "died"))
        assert 1 - summary["arms"][arm]["estimate"] == pytest.approx(relapse, abs=0.01)
        assert 1 - curves[arm].iloc[-1] == pytest.approx(relapse, abs=0.01)
        assert summary["also"][0]["arms"][arm]["estimate"] == pytest.approx(death, abs=0.01)
    risks = {arm: 1 - at["estimate"] for arm, at in summary["arms"].items()}
    assert summary["ratios"]["new"]["estimate"] == pytest.approx(risks["new"] / risks["usual"])
    assert "worse for “status is died" in otr_core.load_rule(result.rule.to_bytes()).headline
    assert otr_core.load_rule(result.single_arm_rule().to_bytes()).harms
    roles = otr_core.review(table, **settings).values.set_index("value").role
    assert roles["died"] == "rules the event out"


def test_without_censoring_a_competing_event_is_never_having_the_event():
    table = pd.read_csv(CASE).query("status != 'censored'")
    asked = RELAPSE | {"measure": "mean_time", "evaluate": False}
    timed = otr_core.fit(table, **asked, competing_value="died").summary()
    spared = table.assign(months=table.months.where(table.status == "relapse", 18).clip(upper=18))
    plain = dict.fromkeys(["event", "event_value", "horizon", "measure"])
    assert timed["arms"] == otr_core.fit(spared, **asked | plain).summary()["arms"]


def test_a_value_cannot_be_the_event_and_rule_it_out():
    with pytest.raises(otr_core.InputError, match="cannot both"):
        otr_core.review(pd.read_csv(CASE), **RELAPSE, competing_value="relapse")


def with_bleeds(rows=900):
    """Arm b gains 1 for everyone, and makes 40 in 100 of those over 50 bleed."""
    table, rng = trial(rows, effect=0), np.random.default_rng(1)
    treated = table.arm == "b"
    bleed = rng.random(rows) < 0.05 + 0.4 * treated * (table.age > 50)
    return table.assign(y=table.y + treated, bleed=np.where(bleed, "Yes", "No"))


def test_a_further_outcome_is_reported_and_changes_no_advice():
    table = with_bleeds()
    alone, beside = fit(table), fit(table, also=[{"outcome": "bleed", "better": "lower"}])
    assert beside.summary()["arms"] == alone.summary()["arms"]
    assert beside.rule.recommend(table).recommended.equals(alone.rule.recommend(table).recommended)
    found = beside.summary()["also"][0]["contrasts"]["b"]
    assert found["low"] < 0.2 < found["high"] and "advice_harms" in codes(beside)
    assert "worse for “bleed”" in beside.rule.headline and not alone.rule.harms
    assert not fit(table, also=[{"outcome": "bleed", "better": "higher"}]).rule.harms


def test_a_weight_is_the_same_as_a_combined_column(tmp_path, capsys):
    (table := with_bleeds()).to_csv(path := tmp_path / "trial.csv", index=False)
    flags = "--treatment arm --outcome y --better higher --covariates age,score --method q --json"
    assert main(["fit", str(path), *flags.split(), "--also", "bleed:lower:5"]) == 0
    weighed = json.loads(capsys.readouterr().out)
    combined = fit(table.assign(y=table.y - 5 * (table.bleed == "Yes"))).summary()
    assert weighed["contrasts"]["b"] == pytest.approx(combined["contrasts"]["b"])
    assert weighed["shares"]["b"] == pytest.approx(0.5, abs=0.1)
    assert [each["outcome"] for each in weighed["also"]] == ["y", "bleed"]


def test_a_further_outcome_s_values_are_asked_about():
    table = with_bleeds(300).replace({"bleed": {"Yes": "major", "No": "minor"}})
    asked = {"treatment": "arm", "outcome": "y", "better": "higher", "covariates": ["age"]}
    settings = answered(table, asked | {"also": [{"outcome": "bleed", "better": "lower"}]}, "major")
    assert settings["also"][0]["event_value"] == "major" and "event_value" not in settings
    with pytest.raises(otr_core.InputError, match="one role"):
        otr_core.review(table, **settings | {"covariates": ["bleed"]})
