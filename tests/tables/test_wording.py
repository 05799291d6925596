"""The user's names for arms, columns and values."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import otr_core
from otr_core.checking.refreshed import compare_rules
from otr_core.columns import Table
from otr_core.report.desk import advice_sheet, sheet_html
from otr_core.report.groups import audit_headline
from otr_core.report.tree import tree_sentences
from tests import exportable
from tests.studies import QUESTION, fit, trial

# The names put the arms in another order, and one reads like a control.
NAMES = {"0": "Zidovudine", "1": "Placebo", "2": "Didanosine"}
WORDS = {
    "labels": {"WTKG": "Weight", "sx": "Sex", "y": "CD4 count"},
    "units": {"wtkg": "kg", "y": "cells/mm³"},
    "value_labels": {"arm": NAMES, "sx": {"0": "Female", "1": "Male"}},
}


def coded(rows=600, seed=0):
    table = trial(rows, seed, arms=(0, 1, 2)).rename(columns={"age": "wtkg"})
    male = (table.pop("score") > 0).astype(int)
    return table.assign(sx=male, y=table.y + 4 * male * (table.arm == 1))


@pytest.fixture(scope="module")
def both():
    limits = {
        "covariates": ["wtkg", "sx"],
        "costs": {"1": 0.3},
        "forbid": [{"arm": 2, "when": [{"column": "wtkg", "test": ">", "value": 75}]}],
        "propensity": {"0": 1 / 3, "1": 1 / 3},
    }
    return fit(coded(), **limits), fit(coded(), **limits, **WORDS)


def test_names_change_no_estimate_and_no_advice(both):
    plain, named = (result.summary() for result in both)
    assert named["reference"] == "Zidovudine" and named["outcome"] == "CD4 count in cells/mm³"
    for key in ("arms", "values", "gains", "shares"):
        assert named[key] == {NAMES[arm]: found for arm, found in plain[key].items()}
    people = coded(50, seed=1)
    before, after = (otr_core.load_rule(r.rule.to_bytes()).recommend(people) for r in both)
    assert list(after.recommended) == list(before.recommended.map(NAMES))
    assert np.array_equal(after.advantage, before.advantage)


def test_the_desk_and_the_calculator_use_no_code(both):
    rule = otr_core.load_rule(both[1].rule.to_bytes())
    sheet = sheet_html(rule, "", advice_sheet(rule, {"wtkg": 78, "sx": 1}))
    assert "Sex: <b>Male</b>" in sheet and "not eligible where Weight (kg) is above 75" in sheet
    form = rule.export("html").decode().split("<script>")[0]
    assert '<option value="1">Male</option>' in form and "Weight (kg)" in form
    assert not re.search(r"wtkg|\bsx\b", sheet + form)
    advise = exportable.as_module(rule.export("python"))["recommend"]
    assert advise({"wtkg": 30, "sx": 1}) == "Placebo"


def test_a_tree_asks_in_the_user_s_words():
    rule = fit(coded(), covariates=["wtkg", "sx"], method="aipw_tree", **WORDS).rule
    said = " ".join(tree_sentences(rule.stage()))
    assert "Sex is Male" in said and "Weight (kg) is at most" in said


def test_the_report_names_a_column_by_its_code_only_in_the_settings(both):
    with zipfile.ZipFile(io.BytesIO(otr_core.report_docx(both[1], group="sx"))) as word:
        said = re.sub("<[^>]+>", "", word.read("word/document.xml").decode())
    said = said.split("To reproduce this report")[0]
    assert "each group of “Sex”" in said and "Weight (kg), mean (SD)" in said
    assert not re.findall(r"wtkg|\bsx\b", said)


def test_rules_with_and_without_names_can_be_checked_and_compared(both):
    new = coded(seed=2)
    plain, named = (otr_core.check_rule(result.rule, new).verdict for result in both)
    assert named.rule == plain.rule and named.best_arm == NAMES[plain.best_arm]
    assert compare_rules(both[1], both[0].rule).changes.empty
    assert compare_rules(both[0], both[1].rule).changes.empty


def test_programs_go_by_their_columns_labels():
    table = trial(600, arms=range(4))
    table = table.assign(ssp=table.arm % 2, sfp=table.arm // 2)
    asked = {"treatment": ["ssp", "sfp"], "capacity": {"ssp": 0.2}, "costs": {"ssp + sfp": 0.1}}
    plain = fit(table, **asked)
    named = fit(table, **asked, labels={"ssp": "Advising", "sfp": "Grant"})
    assert named.rule.stage().arms == ("none", "Advising", "Grant", "Advising + Grant")
    assert list(named.shares().values()) == list(plain.shares().values())
    assert named.rule.allocate(table, {"Advising": 7}).recommended.str.contains("Adv").sum() == 7


def test_a_later_decision_reads_the_earlier_arm_by_value_or_by_name():
    table = coded().assign(then=np.tile(["c", "d"], 300))
    stages = [{"treatment": "arm", "covariates": ["wtkg"]}, {"treatment": "then", "covariates": []}]
    rule = fit(table, treatment=None, covariates=None, stages=stages, **WORDS).rule
    by_name = rule.recommend(table.assign(arm=table.arm.astype(str).map(NAMES)), 2)
    pd.testing.assert_frame_equal(by_name, rule.recommend(table, 2))


def test_the_dean_s_page_calls_a_loss_a_loss():
    table = trial(600).assign(y=lambda people: people.score + 3 * (people.arm == "b"))
    page = otr_core.deans_page(fit(table, units={"y": "points"}), table, {"b": 5})
    assert re.search(r"about [\d,]+ less “y in points” in total \(\d", page.headline())


def test_a_time_s_unit_names_both_measures_of_it():
    table = trial().assign(t=np.arange(1, 301), died=np.tile([0, 1, 1], 100))
    words = {"labels": {"t": "Follow-up"}, "units": {"t": "days"}}
    result = fit(table, outcome="t", event="died", horizon=150, evaluate=False, **words)
    assert result.rule.scale.name == "Follow-up without the event, up to 150 days"
    assert result.benefit.at_horizon.whole.study.outcome.scale.name == "the event within 150 days"


def test_names_that_could_be_confused_are_told_apart_or_refused():
    asked = {"treatment": "arm", "outcome": "y", "better": "higher", "covariates": ["wtkg", "sx"]}
    words = {"labels": {"wtkg": "sx"}, "value_labels": {"arm": {"0": "Drug", "1": "Drug"}}}
    stage = otr_core.review(coded(), **asked, **words).study.stages[0]
    assert stage.arms == ("Drug [0]", "Drug [1]", "2")
    assert [column.title for column in stage.encoder.inputs] == ["sx [wtkg]", "sx"]
    with pytest.raises(otr_core.InputError, match="“1” could mean two of the arms"):
        otr_core.review(coded(), **asked, value_labels={"arm": {"0": "1", "1": "0"}})


def test_the_label_of_a_rare_value_stays_out_of_the_rule_file():
    table = trial().assign(doctor=["d1"] * 3 + ["d2", "d3", "d4"] * 99)
    labels = {"doctor": {"d1": "Dr Rare", "d2": "Dr Common"}}
    saved = fit(table, covariates=["age", "doctor"], value_labels=labels).rule.to_bytes()
    assert b"Dr Common" in saved and b"Dr Rare" not in saved


def test_a_chosen_value_is_not_recoded_again():
    table = coded().eval("sx = sx + 1")
    rule = fit(table, covariates=["wtkg", "sx"], recode={"sx": {"1": 0, "2": 1}}).rule
    assert advice_sheet(rule, {"wtkg": 30, "sx": 1.0}).values["sx"] == "1"


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_variable_labels_are_read(write, tmp_path):
    write(coded(20), tmp_path / "file", column_labels={"wtkg": " Weight  in kg", "sx": "Sex"})
    origin = Table.of(otr_core.read_table(tmp_path / "file")).origin
    assert origin.column_labels == {"wtkg": "Weight in kg", "sx": "Sex"}


def test_the_review_says_which_program_a_yes_or_no_stands_for():
    table = trial().assign(ssp=np.arange(300) % 2, sfp=np.arange(300) % 3 // 2)
    asked = QUESTION | {"treatment": ["ssp", "sfp"], "labels": {"ssp": "Advising"}}
    values = otr_core.review(table, **asked).values.query("column == 'ssp'")
    assert list(values.value + ": " + values.role) == ["0: did not get Advising", "1: got Advising"]


def test_a_group_of_yes_or_no_is_named_with_its_column():
    result = fit(coded(), covariates=["wtkg", "sx"], value_labels={"sx": {"0": "No", "1": "Yes"}})
    assert "“sx: Yes”" in audit_headline(result.audit("sx"))
