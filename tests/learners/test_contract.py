"""What users have met in other tools, put to every registered method."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.learners.registry import METHODS
from tests import studies
from tests.studies import codes, trial

pytestmark = pytest.mark.parametrize("method", METHODS)

TABLE = trial(240, arms=("0", "1000", "None"))
PEOPLE = trial(200, seed=1)[["age", "score"]]


def fit(table, method, **settings):
    small = {"folds": 2, "width": 64} if method.endswith("net") else None  # to keep the suite quick
    return studies.fit(table, method=method, options=small, **settings)


def rule_for(method, table=TABLE, **settings):
    return fit(table, method=method, evaluate=False, **settings).rule


@cache
def usual_rule(method):
    return rule_for(method)


def assert_same_advice(rule, other, unit=1.0):
    assert (rule.recommend(PEOPLE).recommended == other.recommend(PEOPLE).recommended).mean() > 0.98
    np.testing.assert_allclose(
        rule.effects(PEOPLE) * unit, other.effects(PEOPLE), atol=0.03 * abs(unit)
    )


def test_it_finds_who_benefits_and_keeps_labels_exact(method):
    rule = usual_rule(method)
    advice = rule.recommend(PEOPLE).recommended
    assert list(rule.effects(PEOPLE).columns) == ["0", "1000", "None"]
    assert ((advice == "None") == (PEOPLE.age > 50)).mean() > 0.85


def test_columns_are_matched_by_name(method):
    shuffled = PEOPLE.assign(extra="x")[["extra", "score", "age"]].set_axis(PEOPLE.index + 7)
    advice = usual_rule(method).recommend(shuffled)
    assert list(advice.index) == list(shuffled.index)
    assert list(advice.recommended) == list(usual_rule(method).recommend(PEOPLE).recommended)


def test_flipping_the_outcome_and_the_direction_changes_nothing(method):
    flipped = rule_for(method, TABLE.assign(y=-TABLE.y), better="lower")
    assert_same_advice(usual_rule(method), flipped, unit=-1)


def test_the_outcomes_origin_and_unit_change_nothing(method):
    assert_same_advice(usual_rule(method), rule_for(method, TABLE.assign(y=500 + 30 * TABLE.y)), 30)


def test_weights_have_no_unit_and_zero_drops_the_row(method):
    weighted = TABLE.assign(w=np.random.default_rng(0).integers(1, 4, len(TABLE)))
    ignored = trial(30, seed=5, arms=("0", "other")).assign(w=0, y=1e6)
    padded = pd.concat([ignored, weighted.assign(w=10 * weighted.w)], ignore_index=True)
    first, second = (rule_for(method, table, weight="w") for table in (weighted, padded))
    pd.testing.assert_frame_equal(first.effects(PEOPLE), second.effects(PEOPLE))


def test_blanks_text_and_unseen_levels(method):
    rng = np.random.default_rng(2)
    table = trial(400, effect=0).assign(site=rng.choice(["n", "e", "s", "w"], 400))
    table["y"] += np.where(table.site.isin(["n", "s"]), 3, -3) * (table.arm == "b")
    table.loc[rng.uniform(size=400) < 0.05, "score"] = np.nan
    rule = rule_for(method, table, covariates=["age", "score", "site"])
    people = pd.DataFrame(
        {"site": ["n", "e", "s", "w", "moon"], "age": [50, 50, 50, 50, None], "score": None}
    )
    advice = rule.recommend(people)
    assert list(advice.recommended[:4]) == ["b", "a", "b", "a"]
    assert list(advice["flags"].str.contains("site")) == [False] * 4 + [True]
    assert np.isfinite(rule.effects(people).to_numpy()).all()


def test_a_lone_yes_no_modifier_is_found(method):
    table = trial(300, effect=0).assign(marker=np.arange(300) % 2)
    table["y"] += (4 * table.marker - 2) * (table.arm == "b")
    advice = rule_for(method, table, covariates=["age", "score", "marker"]).recommend(table)
    assert ((advice.recommended == "b") == table.marker).mean() > 0.95


def test_an_arm_of_two_is_named_and_never_recommended(method):
    table = pd.concat([TABLE, TABLE.head(2).assign(arm="rare", y=100)], ignore_index=True)
    result = fit(table, method=method, evaluate=False)
    assert any(f.code == "tiny_arm" and "rare" in f.message for f in result.findings)
    assert "rare" not in set(result.rule.recommend(PEOPLE).recommended)


def test_risks_stay_within_bounds_with_sixteen_arms(method):
    table = trial(480, arms=[f"arm {number}" for number in range(16)])
    rule = rule_for(method, table.assign(y=np.where(table.y > 1, "yes", "no")), better="lower")
    risks = rule.expected(PEOPLE * 3).to_numpy()
    assert risks.shape[1] == 16
    assert risks.min() >= 0
    assert risks.max() <= 1


def test_a_tiny_study_gets_a_whole_answer(method):
    summary = fit(trial(25, effect=0), method=method).summary()
    assert json.loads(json.dumps(summary, allow_nan=False))["verdict"] == "no_proven_gain"
    assert summary["rule"]["low"] < summary["rule"]["high"]


def test_a_treatment_decided_by_a_threshold_gets_no_causal_claim(method):
    table = trial(300).assign(arm=lambda t: np.where(t.age < 40, "b", "a"))
    result = fit(table, method=method, folds=2)
    assert "no_overlap" in codes(result)
    assert (result.summary()["verdict"], result.summary()["causal"]) == ("no_proven_gain", False)


def test_a_covariate_barred_from_the_rule_still_adjusts(method):
    rng = np.random.default_rng(3)
    table = trial(600, effect=0)
    table["arm"] = np.where(rng.logistic(size=600) < table.score, "b", "a")
    table["y"] = 3 * table.score - (table.arm == "b") + rng.normal(size=600) / 2
    rule = rule_for(method, table, rule_covariates=["age"])
    assert rule.effects(PEOPLE[["age"]])["b"].mean() == pytest.approx(-1, abs=0.5)


def test_with_no_covariate_everyone_gets_the_best_arm(method):
    rule = rule_for(
        method, trial(60).assign(y=lambda t: t.score + 4 * (t.arm == "b")), covariates=[]
    )
    assert set(rule.recommend(PEOPLE).recommended) == {"b"}


def test_a_refit_is_identical_and_a_saved_rule_advises_alike(method, tmp_path):
    usual_rule(method).save(tmp_path / "rule.otr")
    assert rule_for(method).to_bytes() == (tmp_path / "rule.otr").read_bytes()
    reopened = otr_core.load_rule(tmp_path / "rule.otr").recommend(PEOPLE)
    pd.testing.assert_frame_equal(reopened, usual_rule(method).recommend(PEOPLE))
