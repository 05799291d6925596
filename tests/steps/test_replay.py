"""A rule keeps the steps that it needs, and does them again on new files."""

import json
from pathlib import Path

import pandas as pd
import pytest

import otr_core
from benchmarks.registrar import university
from otr_core import InputError
from otr_core.cli import main
from tests.steps.university import FILES, QUESTION, SCHOOL, STEPS
from tests.studies import codes, fit, trial


@pytest.fixture(scope="module")
def result():
    return otr_core.fit(FILES, prepare=STEPS, **QUESTION)


@pytest.fixture(scope="module")
def rule(result):
    return otr_core.load_rule(result.rule.to_bytes())


def test_three_exports_give_the_registrars_table(result):
    table = result.study.table
    pd.testing.assert_frame_equal(table, SCHOOL.table, check_like=True, check_dtype=False)
    assert "“stayed” is 1 if the same “student_id” appears" in otr_core.report_html(result)


def test_raw_files_need_only_what_the_rule_reads_and_may_have_new_names(rule):
    expected = rule.recommend(SCHOOL.table)
    files = {"roster 26": SCHOOL.students.drop(columns="group"), "terms 26": SCHOOL.terms}
    pd.testing.assert_frame_equal(rule.recommend(files), expected)
    pd.testing.assert_frame_equal(rule.recommend(FILES), expected)
    assert "stayed" not in rule.prepare(FILES)


def test_what_new_files_lack_is_named(rule):
    with pytest.raises(InputError, match=r"needs a table “students” with .*“hs_gpa”"):
        rule.recommend(SCHOOL.terms)
    with pytest.raises(InputError, match="“terms” lacks “term_gpa”"):
        rule.recommend(FILES | {"terms": SCHOOL.terms.drop(columns="term_gpa")})
    with pytest.raises(InputError, match="“last_gpa” needs more than one period"):
        rule.recommend(FILES | {"terms": SCHOOL.terms.query("term == '2025FA'")})


def test_a_value_that_is_given_is_not_made_again(rule):
    last = SCHOOL.table.query("term == '2025FA'")
    terms = last[["student_id", "term_number", "credits", "unmet_need", "last_gpa"]]
    found = rule.recommend({"terms": terms, "students": SCHOOL.students})
    pd.testing.assert_frame_equal(found, rule.recommend(last))


def test_a_rule_is_checked_on_raw_files(rule):
    other = university(seed=1, intake=150)
    files = {"a": other.attendance, "b": other.students, "c": other.terms}
    raw, tidy = (
        otr_core.check_rule(rule, cases).summary()
        for cases in (files, other.table.dropna(subset="stayed"))
    )
    assert raw["rule"] == pytest.approx(tidy["rule"])


@pytest.mark.parametrize("as_step", [False, True])
def test_last_years_filter_does_not_block_this_year(as_step):
    old, new = trial().assign(year=2023), trial(200, seed=1).assign(year=2024)
    when = [{"column": "year", "test": "in", "value": [2023]}]
    settings = {"prepare": [{"step": "keep", "when": when}]} if as_step else {"where": when}
    rule = fit(old, **settings).rule
    assert len(rule.recommend(new)) == 200
    for cases, code in (new, "filter_lapsed"), (pd.concat([old, new]), "later_periods"):
        check = otr_core.check_rule(rule, cases)
        assert len(check.study) == 200 and code in codes(check)


def test_one_table_keeps_its_index_and_an_unknown_grade_costs_one_row():
    table = trial().assign(grade=["poor", "fair", "good"] * 100)
    scores = {"poor": 0, "fair": 1, "good": 2}
    step = {"step": "score", "name": "points", "column": "grade", "scores": scores}
    rule = fit(table, prepare=[step], covariates=["age", "points"]).rule
    people = pd.DataFrame({"age": 70, "grade": ["good", "superb", "poor"]}, index=list("xyz"))
    assert rule.recommend(people).recommended.to_dict() == {"x": "b", "y": "", "z": "b"}


def test_no_rare_value_reaches_the_rule_or_the_report():
    table = trial().assign(name=[f"Person {n:03d}" for n in range(300)], ward="north")
    table.loc[:99, "ward"], table.loc[0, "ward"] = "south", "Zq ward"
    table["notes"] = ["Zq note", *["calm"] * 299]
    wards = [{"column": "ward", "test": "in", "value": ["south", "Zq ward"]}]
    steps = [
        {"step": "keep", "when": [{"column": "name", "test": "not in", "value": ["Person 007"]}]},
        {"step": "flag", "name": "far", "when": wards},
        {"step": "split", "column": "notes"},
        {"step": "summarize", "on": "name", "values": [{"how": "any", "each": "ward"}]},
        {"step": "keep", "when": [{"column": "score", "test": "<", "value": 2.34567}]},
    ]
    result = fit(table, prepare=steps, covariates=["age", "far"])
    saved = json.dumps(json.loads(result.rule.to_bytes()))
    report = otr_core.report_html(result)
    assert "south" in saved and "south" in report and "step_values_withheld" in codes(result)
    for private in ("Person 007", "Zq ward", "Zq note", "2.34567"):
        assert private not in saved and private not in report


def test_the_command_line_takes_named_files_and_advises_the_latest_term(tmp_path, capsys):
    for name, table in FILES.items():
        table.to_csv(tmp_path / f"{name} 25.csv", index=False)
    files = [f"{name}={tmp_path / name} 25.csv" for name in FILES]
    spec, rule, out = (str(tmp_path / name) for name in ("spec.json", "rule.otr", "out.csv"))
    assert main(["prepare", *files]) == 0 and '"step":"join"' in capsys.readouterr().out
    Path(spec).write_text(json.dumps(QUESTION | {"prepare": STEPS, "evaluate": False}))
    assert main(["fit", *files, "--spec", spec, "--out", rule]) == 0
    unnamed = [file.split("=", 1)[1] for file in files]
    assert main(["recommend", rule, *unnamed, "--out", out]) == 0
    last, advised = SCHOOL.table.query("term == '2025FA'"), pd.read_csv(out)
    assert list(advised.student_id) == list(last.student_id)
    assert list(advised.recommended) == list(otr_core.load_rule(rule).recommend(last).recommended)


def test_a_new_term_s_file_is_stacked_with_the_others():
    terms = {
        str(term): rows for term, rows in SCHOOL.table.drop(columns="last_gpa").groupby("term")
    }
    *old, newest = terms
    steps = [{"step": "stack", "others": old[1:]}, STEPS[2]]
    question = QUESTION | {"outcome": "term_gpa", "covariates": ["last_gpa"], "evaluate": False}
    rule = otr_core.fit({name: terms[name] for name in old}, prepare=steps, **question).rule
    found = rule.prepare(terms, period=newest)
    expected = SCHOOL.table.last_gpa[terms[newest].index]
    pd.testing.assert_series_equal(found.last_gpa, expected, check_index=False)
    assert len(rule.allocate(terms, {"Y": 5})) == (SCHOOL.table.term == "2025FA").sum()
