"""One advice everywhere, and evidence that is graded against known truth."""

import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import otr_core
from otr_core.basics.arrays import Features
from otr_core.basics.run import Run
from otr_core.evidence import crossover
from otr_core.evidence.best_choice import shrunken_merits
from otr_core.evidence.grading import graded
from otr_core.policy.backward import Regime
from otr_core.report.answers import answers
from otr_core.report.desk import advice_sheet
from otr_core.report.text import as_text
from tests.cases import awkward_studies as awkward
from tests.studies import fit, trial


def for_everyone(rows=400, seed=1, lead=0.2):
    return trial(rows, seed, effect=0).assign(y=lambda t: t.y + lead * (t.arm == "b"))


@pytest.mark.parametrize("method", ["q", "aipw_tree", "t"])
def test_without_a_sign_the_rule_is_one_arm_in_every_form(method):
    table, people = for_everyone(), trial(200, 9).assign(score=lambda t: 4 * t.score)
    result = fit(table, method=method)
    summary, rule = result.summary(), otr_core.load_rule(result.rule.to_bytes())
    assert (summary["advice"], summary["evidence"]) == ("one_arm", "no_sign")
    best = summary["best_arm"]
    assert set(rule.recommend(people).recommended) == {best}
    assert set(rule.expected(people).idxmax(axis=1)) == {best}
    assert advice_sheet(rule, people.iloc[0].to_dict()).arm == best
    exec(rule.export("python"), function := {})
    exported = pd.DataFrame(function["expected"](person) for person in people.to_dict("records"))
    pd.testing.assert_frame_equal(exported, rule.expected(people))
    people.to_sql("people", database := sqlite3.connect(":memory:"))
    query = f"SELECT DISTINCT {rule.export('sql').decode()} FROM people"
    assert database.execute(query).fetchall() == [(best,)]


def test_an_untested_rule_is_the_plain_one():
    people = trial(200, 9).assign(score=lambda t: 4 * t.score)
    assert fit(for_everyone(), evaluate=False).rule.recommend(people).recommended.nunique() == 2


def test_one_arm_for_all_still_seats_those_who_gain_most():
    table = trial(800, effect=0).assign(y=lambda t: t.y + (t.arm == "b") * (t.age - 15) / 20)
    result = fit(table, propensity="randomized")
    assert (result.summary()["advice"], result.summary()["benefit_varies"]) == ("one_arm", True)
    seated = result.rule.allocate(table, {"b": 100}).recommended == "b"
    assert table.age[seated].min() > 65
    works, varies, differ = answers(result)
    assert works.headline == "Yes: “b” does better than “a”" and works.tone == "good"
    assert "“age”" in varies.headline and differ.headline == "No sign of it"
    text = as_text(result)
    assert "“b” changes “y” by +1." in text and "practice" not in text


def test_what_is_only_likely_is_followed_unless_proof_is_required():
    tables = (trial(200, seed, effect=0.3) for seed in range(20))
    table = next(t for t in tables if fit(t).summary()["evidence"] == "likely")
    usual, cautious = fit(table), fit(table, require="proof")
    assert (usual.summary()["advice"], usual.summary()["verdict"]) == (
        "personalize",
        "no_proven_gain",
    )
    assert usual.summary()["more_people"] > 0 and "(not randomized)" in usual.rule.headline
    assert usual.rule.recommend(table).recommended.nunique() == 2
    assert cautious.summary()["advice"] == "one_arm"
    assert cautious.rule.recommend(table).recommended.nunique() == 1


def test_no_sign_counts_once_the_held_out_people_plainly_did_worse():
    result = fit(trial(600))
    evaluation, verdict = result.evaluation, result.rule.verdict
    assert verdict.evidence == "proven"
    loss = structs.replace(verdict.gains[verdict.best_arm], estimate=-2, low=-3, high=-1)
    worse = structs.replace(verdict, gains=verdict.gains | {verdict.best_arm: loss})
    regime = Regime(result.rule.stages, result.scores)
    whole, evaluation = result.adjustment.whole, replace(evaluation, verdict=worse)
    verdict = graded(evaluation, whole, regime, result.fixed, False, Run()).verdict
    assert (verdict.evidence, verdict.advice) == ("no_sign", "one_arm")


def test_a_rule_is_not_proven_by_covariates_that_it_may_not_use():
    assert fit(trial(), method="auto").summary()["evidence"] == "proven"
    assert fit(trial(), method="auto", rule_covariates=["score"]).summary()["evidence"] != "proven"


def test_a_closed_arm_stays_closed_in_every_one_arm_rule():
    table, settings = awkward.contraindication()
    result = otr_core.fit(table, **settings, method="q")
    assert result.summary()["advice"] == "one_arm"
    for rule in (result.rule, result.single_arm_rule()):
        advised = rule.recommend(table).recommended
        assert set(advised[table.egfr < 28]) == {"control"}
        assert set(advised[table.egfr > 35]) == {"drug"}


@pytest.mark.parametrize("size", [1, 4])
def test_the_left_out_ridge_ignores_a_row_s_own_cluster(size):
    table = trial(200).assign(site=np.arange(200) // size)
    scores = fit(table, cluster="site", evaluate=False).scores[0]
    design = crossover.dense_design(scores.features, scores.units.weight)
    own = scores.units.cluster == scores.units.cluster[0]
    before = crossover.left_out_ridge(scores, design)
    scores.doubly_robust[own, 1] += 0.5
    shift = np.abs(crossover.left_out_ridge(scores, design) - before)
    assert shift[own].max() < shift[~own].max() / 10


def test_the_test_of_variation_holds_its_level():
    scores, rng = fit(for_everyone(), evaluate=False).scores[0], np.random.default_rng(0)
    found = []
    for _ in range(300):
        unrelated = Features(rng.normal(size=(400, 5)), np.zeros(5, np.int64))
        design = crossover.dense_design(unrelated, scores.units.weight)
        shuffled = replace(scores, doubly_robust=rng.permutation(scores.doubly_robust))
        found.append(crossover.heterogeneity(shuffled, design))
    assert 0.02 < np.mean(np.array(found) > 1.645) < 0.1  # the larger of two tests at 5%


def test_small_arms_seldom_win_by_luck_but_do_by_merit():
    rng, errors = np.random.default_rng(0), np.array([0.06] * 2 + [0.22] * 6)
    luck = [shrunken_merits(rng.normal(0, errors), errors).argmax() > 1 for _ in range(300)]
    assert np.mean(luck) < 0.35  # by their plain means, nineteen times in twenty
    assert shrunken_merits(np.eye(8)[5] + rng.normal(0, errors), errors).argmax() == 5
