import re

import numpy as np
import pandas as pd
import pytest

from otr_core.basics.errors import InputError
from otr_core.report.cohort import cohort_list, cohort_sentence
from otr_core.report.desk import advice_sheet, sheet_html, typical_cell
from otr_core.rules import reasons
from otr_core.rules.drift import drift
from otr_core.rules.library import add_rule, file_stem, saved_rules
from tests import exportable
from tests.studies import fit, trial


@pytest.fixture(scope="module")
def linear():
    return fit(trial(600)).rule


@pytest.mark.parametrize("name", ["tree with untried arms", "logit with limits", "second stage"])
def test_the_sheet_agrees_with_recommend(name):
    rule = exportable.rule(name)
    people, stage = exportable.people(rule).head(5), len(rule.stages)
    people = people.assign(smoker=people.smoker.replace("former", "No"))
    advised = rule.recommend(people, stage)
    for person, advice in zip(people.to_dict("records"), advised.itertuples(), strict=True):
        sheet = advice_sheet(rule, person, stage)
        assert (sheet.arm, sheet.too_close) == (advice.recommended, advice.too_close)
        assert sheet.options[0].arm == sheet.arm
        assert not re.search("<(img|b>{|/script)", sheet_html(rule, "<img>", sheet, stage))


@pytest.mark.parametrize("name", ["tree with limits", "logit with limits"])
def test_each_change_is_the_nearest_on_a_full_grid(name):
    stage = exportable.rule(name).stage()
    for person in stage.encoder.encode(exportable.cases(8, seed=3))[0]:
        found, advised = reasons.smallest_changes(stage, person), stage.decide(person[None]).arm[0]
        assert found == sorted(found)
        for index in (0, 2, 4):  # a measurement, a date and a count
            column, varied = stage.encoder.inputs[index], np.tile(person, (4000, 1))
            varied[:, index] = (
                (column.low + column.step * np.arange(4000)).round(6).clip(max=column.high)
            )
            altering = varied[stage.decide(varied).arm != advised, index]
            distances = [c.distance * column.spread for c in found if c.column == index]
            own = column.mean if np.isnan(person[index]) else person[index]
            assert distances == pytest.approx(sorted(abs(altering - own))[:1])


def test_the_reason_is_the_covariate_that_changes_the_benefit(linear):
    sheet = advice_sheet(linear, {"age": 75, "score": 2.0})
    assert sheet.why[0].startswith("age is 75, which favours “b” over “a”")
    assert "score" not in " ".join(sheet.why)  # it moves both arms alike
    assert float(
        re.match(r"If age were (\S+) instead of 75", sheet.changes[0])[1]
    ) == pytest.approx(50, abs=2)
    assert "clearly ahead" in sheet.sureness and not sheet.flags
    assert "Too close to call" in advice_sheet(linear, {"age": 50, "score": 0}).sureness


def test_a_tree_gives_its_path():
    sheet = advice_sheet(fit(trial(600), method="aipw_tree").rule, {"age": 30})
    assert re.fullmatch(r"age is at most (49|50)[.\d]*\.", sheet.why[0])
    assert list(sheet.values) == ["age"] and not sheet.flags


def test_odd_and_missing_values_are_flagged(linear):
    flags = " ".join(advice_sheet(linear, {"age": 140}).flags)
    assert "age is outside the training range" in flags and "Left blank: score" in flags


def test_a_better_arm_that_lost_on_cost_is_explained():
    sheet = advice_sheet(fit(trial(600), costs={"b": 2}).rule, {"age": 56, "score": 0})
    assert sheet.arm == "a" and "“b” is expected to do better" in sheet.why[-1]


def test_yes_no_results_are_so_many_in_100():
    rule = exportable.rule("logit with limits")
    person = {column.name: typical_cell(column) for column in rule.stage().encoder.inputs}
    expected = rule.expected(pd.DataFrame([person])).iloc[0]
    for option in advice_sheet(rule, person).options:
        assert float(option.expected.removesuffix(" in 100")) == pytest.approx(
            100 * expected[option.arm], abs=0.5
        )


def test_without_proven_gain_the_desk_still_leads_with_the_file_s_advice():
    result = fit(trial(effect=0))
    rule, person = result.rule, {"age": 30, "score": 0}
    html = sheet_html(rule, "null", advice_sheet(rule, person))
    (in_the_file,) = rule.recommend(pd.DataFrame([person])).recommended
    assert re.search(f"<h2>Recommended: .*</i>{in_the_file}</span></h2>", html)
    assert advice_sheet(result.single_arm_rule(), {}).arm == rule.verdict.best_arm


def test_drift_is_found_where_it_is_and_not_by_chance(linear):
    def drifted(people):
        return [f.columns[0] for f in drift(linear.stage(), linear.rows, people)]

    assert not any(drifted(trial(rows, seed)) for rows in (1, 8, 50, 5000) for seed in range(1, 8))
    people = trial(300, seed=9)
    assert drifted(people.assign(score=people.score + 0.6)) == ["score"]
    assert drifted(people.assign(score=3 * people.score)) == ["score"]
    assert drifted(people.assign(age=people.age.where(people.index % 3 > 0))) == ["age"]
    rule, cases = exportable.rule("linear"), exportable.cases(600, seed=4)
    (found,) = drift(rule.stage(), rule.rows, cases[cases.smoker == "Yes"])
    assert re.search(r"“smoker” is (Yes for 100|No for 0)% of them", found.message)


def test_the_cohort_list_leads_with_the_files_first_column(linear):
    people = trial(40, seed=2).assign(recommended="theirs")
    advised = linear.allocate(people, {"b": 5})
    listed = cohort_list(linear, people, advised)
    assert list(listed.columns[:2]) == ["age", "Recommended"] and listed.columns.is_unique
    assert "“b” for 5" in cohort_sentence(advised) and "Waiting" in cohort_sentence(advised)


def test_the_library_never_replaces_or_strays(linear, tmp_path):
    folder = tmp_path / "new" / "models"
    assert saved_rules(folder) == {}
    path = add_rule(folder, "Term 1", linear)
    with pytest.raises(InputError, match="already exists"):
        add_rule(folder, "Term 1", exportable.rule("tree"))
    assert path.read_bytes() == linear.to_bytes()
    for name in ["../out", "a/b", "", ".hidden", "NUL", "Example-private"]:
        with pytest.raises(InputError):
            add_rule(folder, name, linear)
    add_rule(folder, file_stem("../Señor's <data>.csv"), linear)
    assert list(saved_rules(folder)) == ["Señor s data csv", "Term 1"]
