import json

import numpy as np
import pytest

import otr_core
from otr_core.cli import main
from otr_core.report.checked import check_sentences
from otr_core.tables import simulated
from otr_core.tables.examples import EXAMPLES
from tests.studies import QUESTION, fit, trial

OVER_50 = {
    "give": [{"arm": "b", "when": [{"column": "age", "test": ">", "value": 50}]}],
    "otherwise": "a",
}


@pytest.fixture(scope="module")
def rule():
    return fit(trial(600), method="aipw_tree", propensity="randomized").rule


def covers(interval, truth):
    return abs(interval.estimate - truth) < 3 * interval.se


def test_a_sound_rule_shows_its_true_value_and_gain(rule):
    check = otr_core.check_rule(otr_core.load_rule(rule.to_bytes()), trial(1500, seed=1))
    assert check.verdict.verdict == "personalize" and check.verdict.held_out == 1500
    assert covers(check.verdict.rule, 1.5) and covers(check.verdict.gain_over_best_arm, 1.5)
    assert check.calibration().estimate.tolist() == pytest.approx([3, -3], abs=0.4)
    assert check.advantages().predicted.tolist() == pytest.approx([3, 3], abs=0.4)


def test_a_rule_that_has_stopped_working_is_exposed(rule):
    check = otr_core.check_rule(rule, trial(1500, seed=1, effect=-1))
    assert check.headline.startswith("The rule does worse") and covers(check.verdict.rule, -0.5)
    assert "is off" in check_sentences(check)[-1]
    assert (check.advantages().high < 0).all()


def test_new_people_are_not_taken_to_be_randomized(rule):
    people, rng = trial(4000, seed=2, effect=0), np.random.default_rng(0)
    # Those with a high score, who do better anyway, mostly got what the rule recommends.
    follows = rng.random(4000) < 1 / (1 + np.exp(-people.score))
    people["arm"] = np.where(follows == (people.age > 50), "b", "a")
    check = otr_core.check_rule(rule, people)
    assert not check.study.stages[0].randomized and covers(check.verdict.gain_over_current, 0)


def test_arms_and_columns_are_matched_by_name(rule):
    people = trial(900, seed=1, arms=("A", "0 new", "B"))
    check = otr_core.check_rule(rule, people[people.columns[::-1]])
    assert check.shares()["0 new"] == 0 and covers(check.verdict.rule, 1.5)
    assert set(check.calibration().arm) <= {"A", "B"}
    with pytest.raises(otr_core.InputError, match="recommends “b”"):
        otr_core.check_rule(rule, trial(seed=1, arms=("a", "c")))
    with pytest.raises(otr_core.InputError, match="higher is better"):
        otr_core.check_rule(rule, people, better="lower")


def test_the_training_people_give_no_verdict(rule):
    check = otr_core.check_rule(rule, trial(600).sample(frac=1, random_state=0))
    assert check.headline.startswith("No verdict") and check.verdict.verdict == "no_proven_gain"


def test_a_written_rule_equals_the_same_rule_learned(rule):
    people = trial(800, seed=3).query("abs(age - 50) > 2")
    written = otr_core.check_rule(OVER_50, people, **QUESTION | {"covariates": ["score"]})
    learned = otr_core.check_rule(rule, people, covariates=["score", "age"])
    assert written.verdict == learned.verdict
    assert written.predicted is None and written.calibration() is None


def test_a_fit_s_evaluation_answers_the_same_questions_as_a_check():
    tested = fit(trial(2000), method="aipw_tree").evaluation
    assert tested.advantages().estimate.tolist() == pytest.approx([3, 3], abs=0.4)
    assert tested.predicted == pytest.approx(1.5, abs=0.3)
    assert tested.shares()["b"] == pytest.approx(0.5, abs=0.05)


def test_the_first_clause_wins_and_blanks_meet_none():
    people = trial(400, arms=("a", "b", "c"))
    people.loc[:39, "age"] = np.nan
    over = [
        {"arm": arm, "when": [{"column": "age", "test": ">", "value": age}]}
        for arm, age in [("c", 65), ("b", 40)]
    ]
    shares = otr_core.check_rule({"give": over, "otherwise": "a"}, people, **QUESTION).shares()
    assert shares["c"] == pytest.approx((people.age > 65).mean())
    assert shares["a"] == pytest.approx(1 - (people.age > 40).mean())


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"give": []}, "otherwise"),
        (OVER_50 | {"otherwise": "z"}, "not an arm"),
        (
            {
                "give": [{"arm": "b", "when": [{"column": "y", "test": ">", "value": 0}]}],
                "otherwise": "a",
            },
            "the outcome",
        ),
    ],
)
def test_bad_written_rules_are_refused(written, cause):
    with pytest.raises(otr_core.InputError, match=cause):
        otr_core.check_rule(written, trial(), **QUESTION)


@pytest.mark.parametrize("name", ["survival_trial", "two_stages"])
def test_times_and_stages_hold_up_on_new_people(name):
    example = EXAMPLES[name]
    rule = otr_core.analysis.fitting.run(example.table(), example.spec.changed(evaluate=False)).rule
    check = otr_core.check_rule(rule, getattr(simulated, name)(simulated.Rng(7)))
    assert check.scale == rule.scale and check.verdict.verdict == "personalize"
    assert check.verdict.rule.estimate == pytest.approx(check.predicted, rel=0.1)


def test_the_command_gives_what_python_does(rule, tmp_path, capsys):
    trial(400, seed=1).to_csv(data := tmp_path / "new.csv", index=False)
    rule.save(tmp_path / "rule.otr")
    assert main(["check", str(tmp_path / "rule.otr"), str(data), "--json"]) == 0
    assert (
        json.loads(capsys.readouterr().out)
        == otr_core.check_rule(rule, otr_core.read_table(data)).summary()
    )
    (tmp_path / "mine.json").write_text(json.dumps(OVER_50))
    flags = "--treatment arm --outcome y --better higher --covariates score"
    assert main(["check", str(tmp_path / "mine.json"), str(data), *flags.split()]) == 0
    assert capsys.readouterr().out.startswith("The rule beats every single choice")
