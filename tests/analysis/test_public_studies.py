"""Published figures, from the files as they were published."""

import pytest

import otr_core
from benchmarks.public_studies import fit_study
from tests.studies import codes


def test_the_hiv_trials_arm_means(shared_data):
    arms = fit_study("ACTG175", shared_data, evaluate=False).summary()["arms"]
    for found, raw in zip(arms.values(), [336.1, 403.2, 372.0, 374.3], strict=True):
        assert found["low"] < raw < found["high"]
    timed = fit_study("ACTG175, days", shared_data, method="q", evaluate=False).summary()
    assert all(found["low"] > 0 for found in timed["contrasts"].values())


def test_quitting_smoking_adds_about_3_4_kg(shared_data):
    summary = fit_study("NHEFS", shared_data, evaluate=False).summary()
    assert summary["contrasts"]["1"]["estimate"] == pytest.approx(3.4, abs=0.3)
    assert summary["rows"]["missing_outcome"] == 63


def test_levamisole_with_fluorouracil_is_ahead_at_five_years(shared_data):
    summary = fit_study("Colon", shared_data, evaluate=False).summary()
    assert (summary["reference"], summary["rows"]["used"]) == ("Obs", 929)
    assert summary["contrasts"]["Lev+5FU"]["estimate"] > 50
    assert summary["contrasts"]["Lev"]["low"] < 0


def test_the_stroke_trial_gets_no_invented_gain(shared_data):
    assert fit_study("Stroke", shared_data).rule.verdict.verdict == "no_proven_gain"


def test_the_catheterization_study_shows_weak_overlap(shared_data):
    result = fit_study("Catheterization", shared_data, method="q", evaluate=False)
    assert "weak_overlap" in codes(result)
    assert "no_overlap" not in codes(result)


def test_intervals_respect_the_schools(shared_data):
    settings = {"method": "q", "evaluate": False, "propensity": "randomized"}
    by_school, by_pupil = (
        fit_study("Schools", shared_data, cluster=cluster, **settings).summary()["contrasts"]["1"]
        for cluster in ("school", None)
    )
    assert by_school["se"] > 1.5 * by_pupil["se"]
    assert by_school["low"] < 4.33 < by_school["high"]


def test_a_two_stage_study_in_which_some_values_are_blank(shared_data):
    stages = [
        {"treatment": "a1", "covariates": ["o11", "o12", "o13", "o14"]},
        {"treatment": "a2", "covariates": ["r", "o21", "o22"]},
    ]
    table = otr_core.read_table(shared_data / "smart_adhd_simulated.csv")
    result = otr_core.fit(table, stages=stages, outcome="y", better="higher")
    assert list(result.summary()["arms"]) == ["-1 → -1", "-1 → 1", "1 → -1", "1 → 1"]
    assert set(result.rule.recommend(table, stage=2).recommended) <= {"-1", "1"}
