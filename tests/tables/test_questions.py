"""Each kind of open meaning raises a question, whose answer gives the right result."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import otr_core
from otr_core import InputError, OpenQuestions
from tests.cases import awkward_studies as awkward
from tests.studies import QUESTION, answered, codes, fit, trial

ROWS = 600
TABLE = trial(ROWS)
NUMBER = np.arange(ROWS)
RNG = np.random.default_rng(0)


def asked(table, **settings):
    with pytest.raises(OpenQuestions) as raised:
        otr_core.review(table, **QUESTION | settings)
    return [question.finding for question in raised.value.questions]


def effect(table, settings, *answers):
    settings = answered(table, settings, *answers)
    summary = otr_core.fit(table, **{"method": "q", "evaluate": False} | settings).summary()
    return summary["contrasts"]["drug"]


@pytest.mark.parametrize(
    ("study", "answers", "truth"),
    [
        (awkward.event_is_yes_or_blank, ["did not happen"], 0.6),
        (awkward.two_missing_codes, ["missing", "missing"], -1),
        (awkward.people_repeated_by_a_join, ["Join"], 0),
        (awkward.people_repeated_by_a_join, ["cluster"], 0),
        (awkward.confounder_named_like_an_id, [], 0.3),
        (awkward.five_hundred_sites, [], 0.3),
        (awkward.numeric_school_codes, ["Codes"], 0.2),
        (awkward.one_mistyped_outcome, ["missing"], 0.5),
        # (1 − e^(−4 × rate)) / rate at the rates 0.36 and 0.28
        (awkward.death_competes_with_relapse, ["event too"], 2.119 - 2.406),
    ],
)
def test_an_awkward_study_gives_its_true_effect(study, answers, truth):
    found = effect(*study(), *answers)
    assert abs(found["estimate"] - truth) < 3 * found["se"] < 0.6


def test_genotypes_stay_apart_in_the_rule_and_in_a_cohort_of_one():
    table, settings = awkward.genotypes()
    rule = otr_core.fit(table, **settings, method="aipw_tree").rule
    for genotype, arm in [("AA", "drug"), ("Aa", "drug"), ("aa", "control")]:
        person = pd.DataFrame({"age": [60], "genotype": [genotype]})
        assert rule.recommend(person).recommended.item() == arm
    review = otr_core.review(table, **settings, recode={"genotype": {"aa": "rare"}})
    assert review.study.stages[0].encoder.inputs[1].levels == ("AA", "Aa", "rare")


@pytest.mark.parametrize(
    ("outcome", "values"),
    [
        (np.where(NUMBER % 30, NUMBER % 5 + 1, 9), ["9"]),
        (np.where(NUMBER % 30, NUMBER % 7 + 1, 9), ["9"]),
        (np.where(NUMBER % 30, NUMBER % 101, -1), ["-1"]),
        (np.where(NUMBER % 30, NUMBER % 11, NUMBER % 4 // 2 - 99), ["-99", "-98"]),
        (np.where(NUMBER % 30, RNG.uniform(0, 700, ROWS).round(1), 999.9), ["999.9"]),
        (np.where(NUMBER, RNG.uniform(0, 4, ROWS).round(2), 35), ["35"]),
        (np.where(NUMBER > 1, RNG.normal(70, 5, ROWS).round(), -700 + NUMBER), ["-700", "-699"]),
        (np.array(["Yes", "No", "Yes", "No", "Verzogen"])[NUMBER % 5], ["Verzogen"]),
    ],
)
def test_odd_outcome_values_are_asked_about(outcome, values):
    assert [doubt.value for doubt in asked(TABLE.assign(y=outcome))] == values


@pytest.mark.parametrize(
    "outcome",
    [
        RNG.poisson(3, ROWS),
        RNG.lognormal(0, 1.5, ROWS),
        RNG.standard_t(3, ROWS),
        RNG.integers(-5, 6, ROWS),
        RNG.integers(0, 100, ROWS),
        RNG.exponential(100, ROWS).round() * (RNG.random(ROWS) < 0.1),
        np.where(NUMBER % 9, NUMBER % 2, np.nan),
    ],
)
def test_ordinary_outcomes_raise_no_question(outcome):
    assert len(otr_core.review(TABLE.assign(y=outcome), **QUESTION).study) == ROWS


def test_one_and_two_are_asked_about():
    table = TABLE.assign(y=np.where(TABLE.y > 0, 1, 2))
    review = otr_core.review(table, **answered(table, QUESTION, "“1”"))
    assert review.arms.share.tolist() == (table.y == 1).groupby(table.arm).mean().tolist()


@pytest.mark.parametrize("unknown", ["Unknown", "9"])
def test_an_unknown_treatment_is_no_arm(unknown):
    table = TABLE.assign(arm=np.where(NUMBER % 20, (NUMBER // 20 % 2).astype(str), unknown))
    review = otr_core.review(table, **answered(table, QUESTION, "not known"))
    assert review.study.stages[0].arms == ("0", "1") and len(review.rows) == 30


def test_a_time_that_is_blank_without_an_event():
    time = RNG.exponential(5, ROWS).round(2) + 0.01
    whole = TABLE.assign(y=time.clip(max=4), died=(time < 4) * 1)
    table, settings = whole.assign(y=whole.y.where(time < 4)), {"event": "died", "horizon": 4}
    found = fit(table, **answered(table, QUESTION | settings, "followed up to 4")).summary()
    assert found["arms"] == fit(whole, **settings).summary()["arms"]


def test_a_flag_that_marks_those_still_followed_is_asked_about():
    time = RNG.exponential(5, ROWS).round(2) + 0.01
    table = TABLE.assign(y=time.clip(max=4), flag=(time >= 4) * 1)
    assert asked(table, event="flag")[0].code == "open_event"


def test_codes_in_a_covariate_are_asked_about_but_curves_and_steps_are_not():
    table = TABLE.assign(age=np.where(NUMBER % 50, TABLE.age, 999))
    assert asked(table)[0].value == "999"
    large = trial(20_000).assign(age=lambda t: t.age.round())
    large["y"] += (large.age - 50) ** 2 / 100 + 5 * (large.age >= 65)
    assert otr_core.review(large, **QUESTION).findings == ()


def test_a_rank_is_not_taken_for_an_id():
    table = TABLE.assign(score=TABLE.score.rank().astype(int))
    review = otr_core.review(table, **answered(table, QUESTION, "measurement"))
    assert review.study.stages[0].encoder.names == ["age", "score"]
    assert answered(table, QUESTION, "An ID")["covariates"] == ["age"]


def visits(**changes):
    """150 people, four visits each, in no order."""
    people = trial(150).assign(who=RNG.permutation(10**6)[:150])
    table = people.loc[people.index.repeat(4)].sample(frac=1, random_state=0)
    return table.assign(y=table.y + RNG.normal(size=600), **changes).reset_index(drop=True)


@pytest.mark.parametrize("kept", [["who"], []], ids=["an ID", "no ID"])
@pytest.mark.parametrize("arms_vary", [False, True])
def test_repeated_people_never_fall_on_both_sides_of_a_split(kept, arms_vary):
    table = visits(arm=RNG.choice(["a", "b"], 600)) if arms_vary else visits()
    shown = table[["age", "score", "arm", "y", *kept]]
    result = fit(shown, **answered(shown, QUESTION, *([] if arms_vary else ["cluster"])))
    person = table.who.to_numpy()[result.study.units.row]
    held = result.evaluation.held.row
    assert not set(person[held]) & set(np.delete(person, held))
    assert pd.Series(result.scores[0].fold).groupby(person).nunique().max() == 1


def test_repeated_people_who_changed_sites_join_the_clusters():
    table = visits().assign(site=lambda t: t.who % 40 + 40 * (t.index % 2))
    study = otr_core.review(
        table, **answered(table, QUESTION | {"cluster": "site"}, "cluster")
    ).study
    assert study.units.cluster_count == (table.who % 40).nunique()


def test_conflicting_rows_are_not_joined():
    with pytest.raises(InputError, match="“y” differs"):
        otr_core.review(visits(), **QUESTION, id="who", repeats="join")


def test_schools_and_coarse_covariates_are_not_people():
    school = NUMBER // 20
    table = TABLE.assign(school=school, arm=np.where(school % 2, "a", "b"))
    coarse = table.assign(age=(table.age // 10), score=table.score > 0, y=table.y > 0)
    for each in (table, coarse):
        assert "repeated_people" not in codes(otr_core.review(each, **QUESTION))


def test_a_totals_row_of_a_hand_built_table_is_listed():
    total = pd.DataFrame([{"arm": "a", **TABLE[:300].drop(columns="arm").abs().sum()}])
    positive = TABLE.assign(score=TABLE.score.abs(), y=TABLE.y.abs())
    table = pd.concat([positive[:300], total, positive[300:]], ignore_index=True)
    assert otr_core.review(table, **QUESTION).rows.row.tolist() == [301]


def test_heaps_at_zero_and_at_a_top_code_are_not_people():
    rng, rows = np.random.default_rng(0), 6000
    earnings = rng.normal(15_000, 10_000, (rows, 1)) + rng.normal(0, 2000, (rows, 2))
    table = pd.DataFrame(earnings.clip(0, 25_564).round(2), columns=["score", "earlier"])
    table = table.assign(age=rng.integers(18, 55, rows), y=rng.normal(size=rows))
    table["arm"] = np.where(rng.random(rows) < 0.02, "b", "a")
    settings = QUESTION | {"covariates": ["age", "score", "earlier"]}
    assert otr_core.review(table, **settings).study.units.cluster_count == rows


def test_hidden_rows_are_asked_about_and_never_mistaken_for_others(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "filtered.xlsx", engine="openpyxl") as book:
        trial(100).to_excel(book, sheet_name="People", index=False)
        book.sheets["People"].row_dimensions.group(5, 7, hidden=True)
    table = otr_core.read_table(path).sort_values("age")
    settings = answered(table, QUESTION, "leave them out")
    assert sorted(otr_core.review(table, **settings).rows.row) == [5, 6, 7]
    with pytest.raises(InputError, match="lost the index"):
        otr_core.review(table.reset_index(drop=True), **settings)


def test_a_labelled_code_is_asked_about_and_a_labelled_score_is_not(tmp_path):
    table = TABLE.assign(y=np.where(NUMBER % 30, NUMBER % 5 - 2, 5.0))
    labels = {"y": {-2: "Declined a lot", 5: "keine Angabe"}}
    pyreadstat.write_sav(table, path := tmp_path / "survey.sav", variable_value_labels=labels)
    (doubt,) = asked(otr_core.read_table(path))
    assert (doubt.value, doubt.label) == ("5", "keine Angabe")
