from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import otr_core
from otr_core.analysis.fitting import run
from otr_core.policy.population import well_compared
from tests.studies import codes, fit, trial


def assigned(table, chance, effect):
    got = np.random.default_rng(5).random(len(table)) < chance
    return table.assign(arm=np.where(got, "b", "a"), y=table.y + effect * got)


PLAIN = trial(1500, effect=0)
YOUNG, OLD = PLAIN.age < 45, PLAIN.age > 60
# The young never got it and the old always did. It helps those between by 1, and others by 5.
PARTLY = assigned(PLAIN, np.select([YOUNG, OLD], [0, 1], 0.5), np.where(YOUNG | OLD, 5, 1))


@cache
def partly(**settings):
    return fit(PARTLY, folds=2, **settings)


def test_poor_overlap_gets_an_answer_for_those_who_can_be_compared():
    summary, study = partly().summary(), partly().study
    assert summary["causal"]
    assert summary["population"]["name"] == "comparable"
    assert summary["population"]["rows"] == pytest.approx((~YOUNG & ~OLD).sum(), rel=0.05)
    assert summary["contrasts"]["b"]["low"] < 1 < summary["contrasts"]["b"]["high"] < 1.5
    assert summary["effect_on_treated"]["b"]["estimate"] == pytest.approx(1, abs=0.3)
    assert len(study) + len(study.excluded) == len(PARTLY)


def test_the_saved_rule_says_whom_it_is_for_and_leaves_the_others_as_they_were():
    rule = otr_core.load_rule(partly().rule.to_bytes())
    (caution,) = (note for note in rule.cautions if note.code == "comparable_only")
    assert "age is above 4" in caution.message
    assert str(len(partly().study)) not in caution.message
    people = pd.DataFrame({"age": [25, 52, 75], "score": 0.0})
    advice = rule.recommend(people)
    assert list(advice.recommended) == ["a", "b", "b"]
    assert list(advice["flags"].str.contains("no personalized advice")) == [True, False, True]
    assert list(advice.advantage.isna()) == [True, False, True]


def test_the_population_holds_where_the_rule_may_not_use_its_column():
    rule = partly(rule_covariates=("score",), evaluate=False).rule
    assert set(rule.recommend(PARTLY[PARTLY.age < 44]).recommended) == {"a"}


def test_asking_about_everyone_gets_no_causal_answer():
    summary = partly(population="everyone").summary()
    assert summary["population"] == {"name": "everyone", "rows": 1500}
    assert (summary["causal"], summary["effect_on_treated"]) == (False, {})


def test_a_second_fit_reuses_both_adjustments():
    first = partly()
    second = run(PARTLY, first.study.spec.changed(min_benefit=0.1), previous=first)
    assert second.adjustment.whole.last is first.adjustment.whole.last
    assert second.adjustment.untrimmed.whole.last is first.adjustment.untrimmed.whole.last


@pytest.mark.parametrize("slant", [0, 15])
def test_a_sharp_cut_off_leaves_nobody_to_compare(slant):
    result = fit(assigned(PLAIN, PLAIN.age + slant * PLAIN.score > 50, 1), evaluate=False)
    assert "no_overlap" in codes(result)
    assert result.summary()["population"]["name"] == "everyone"


def test_the_effect_on_those_who_took_part_is_not_the_effect_on_everyone():
    table = trial(3000, effect=0)
    table = assigned(table, expit(table.score - 1), 2 * table.score)
    took = table.arm == "b"
    summary = fit(table, population="treated", evaluate=False).summary()
    found = summary["contrasts"]["b"]
    assert summary["population"] == {"name": "treated", "rows": took.sum()}
    assert 0.5 < found["low"] < 2 * table.score[took].mean() < found["high"]
    assert summary["arms"]["b"]["estimate"] == pytest.approx(table.y[took].mean())
    assert summary["effect_on_treated"]["b"] == pytest.approx(found)


def test_trimming_meets_crumps_bound():
    chance = np.random.default_rng(0).uniform(size=50_000)
    kept = well_compared(np.c_[chance, 1 - chance])
    variance = 1 / (chance * (1 - chance))[kept]
    assert variance.max() == pytest.approx(2 * variance.mean(), rel=0.01)
    assert chance[kept].min() == pytest.approx(0.1, abs=0.01)


def test_warnings_travel_in_the_rule_without_their_counts():
    table = trial(300).assign(y=lambda t: t.y.mask(t.index < 7))
    result = fit(table, evaluate=False)
    (caution,) = otr_core.load_rule(result.rule.to_bytes()).cautions
    assert caution.code == "missing_outcomes"
    assert not any(character.isdigit() for character in caution.message)


def test_an_export_leaves_the_others_as_they_were_too():
    exported = {}
    exec(partly().rule.export("python").decode(), exported)
    advice = [exported["advice"]({"age": age, "score": 0}) for age in (25, 52)]
    assert [each["recommended"] for each in advice] == ["a", "b"]
    assert "no personalized advice" in advice[0]["flags"][0]
