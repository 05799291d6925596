"""Each program's own effect, its call for one person, and its course over the terms."""

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.cli import main
from otr_core.report.answers import does_it_work
from otr_core.report.programs import program_sentences, refreshed_sentences, term_table
from tests.policy.test_programs import BOTH, factorial, gets
from tests.studies import QUESTION, codes, fit

TERMS = ["2022FA", "2023SP", "2023FA", "2024SP"]


@pytest.fixture(scope="module")
def result():
    return fit(factorial(), treatment=BOTH, folds=3)


def over_terms(ends=4, rows=2400):
    """Outcomes and uptake both drift. From term number `ends`, tutoring does nothing."""
    table = factorial(rows).assign(number=np.arange(rows) % 4)
    table["y"] += table.number - (table.number >= ends) * table.tutoring * (table.age - 20) / 20
    fewer = (table.number > 1) & (table.tutoring == 1) & (np.arange(rows) % 3 == 0)
    return table[~fewer].assign(term=lambda t: np.array(TERMS)[t.number])


def test_each_program_has_its_average_effect_and_its_beneficiaries(result):
    effects = result.summary()["programs"]
    for program, truth in {"tutoring": 1.5, "grant": 1.0}.items():
        assert effects[program]["low"] < truth < effects[program]["high"] < truth + 0.25
    tutoring, grant, _ = program_sentences(result)
    assert "where age is above" in tutoring and "where score is above" in grant


def test_whether_it_works_is_answered_by_program_and_not_by_combination(result):
    answer = does_it_work(result)
    assert answer.headline.startswith("Yes: “tutoring”, “grant” do good")
    changes = [sentence.split(" changes")[0] for sentence in answer.sentences[:2]]
    assert changes == ["Adding “tutoring”", "Adding “grant”"]
    assert " + " not in " ".join(answer.sentences)


@pytest.mark.parametrize(
    ("together", "better", "reading"),
    [(0, "higher", "add_up"), (-1, "higher", "overlap"), (-1, "lower", "reinforce")],
)
def test_two_programs_add_up_overlap_or_reinforce(together, better, reading):
    table = factorial(1200, together=together)
    (pair,) = fit(table, treatment=BOTH, better=better, evaluate=False).programs.pairs()
    assert pair.reading == reading
    assert abs(pair.extra.estimate) == pytest.approx(abs(together), abs=3 * pair.extra.se)


def test_one_program_can_be_clear_while_another_is_too_close(result):
    rule = otr_core.load_rule(result.rule.to_bytes())
    calls = rule.calls(pd.DataFrame({"age": [75] * 3, "score": [-0.9, -3, 2]}))
    assert list(calls.tutoring) == ["clearly yes"] * 3
    assert "too close" in calls.grant[0] and list(calls.grant[1:3]) == ["clearly no", "clearly yes"]


def test_the_test_goes_forward_in_time_and_a_drift_is_no_change():
    table = over_terms()
    newest = factorial(50, seed=1).assign(term="2024FA", y=np.nan)
    result = fit(pd.concat([newest, table], ignore_index=True), treatment=BOTH, period="term")
    held, terms = result.evaluation.held.stages[0], result.study.source.labels("term")
    assert dict(zip(held.block, terms[held.row], strict=True)) == dict(enumerate(TERMS[1:], 1))
    assert len(result.study) == len(table) and "effect_changed" not in codes(result)
    assert list(term_table(result).Term) == TERMS


def test_a_program_that_stops_working_is_no_longer_advised():
    table = over_terms(ends=2)
    result = fit(table, treatment=BOTH, period="term", folds=2)
    (change,) = result.adjustment.changes
    assert (change.program, change.term, change.stopped) == ("tutoring", "2023FA", True)
    advice = result.rule.recommend(table)
    assert not gets(advice, "tutoring").any() and gets(advice, "grant").mean() > 0.7
    assert advice["flags"].iloc[0].count("no benefit since 2023FA") == 1
    assert len(result.study) == (table.number >= 2).sum() == len(table) - len(result.study.excluded)
    found = [row["estimate"] for row in result.summary()["terms"] if row["program"] == "tutoring"]
    assert found == pytest.approx([1.5, 1.5, 0, 0], abs=0.45)
    assert "The benefit of “tutoring” fell in 2023FA" in otr_core.report_html(result)


def test_dates_go_by_month_and_a_single_treatment_column_has_terms_too():
    table = over_terms(ends=2)
    days = pd.to_timedelta(182 * table.number + np.arange(len(table)) % 80, "D")
    table["day"] = pd.Timestamp("2022-01-05") + days
    result = fit(table, treatment="tutoring", period="day", evaluate=False)
    assert [(c.program, c.term) for c in result.adjustment.changes] == [("1", "2023-01")]


def test_the_dean_s_figures_match_the_truth_and_hide_small_groups(result):
    people = factorial(500, seed=1).assign(site=["<i>big"] * 300 + ["mid"] * 197 + ["tiny"] * 3)
    seats = {"tutoring": 100, "grant": 60}
    terms = {"group": "site", "least_share": {"mid": 0.7}, "lottery": 0.2}
    page = otr_core.deans_page(result, people, seats, **terms)
    listed, found = result.rule.allocate(people, seats, **terms), page.summary()
    true = {"tutoring": (people.age - 20) / 20, "grant": 1 + people.score}
    gain = sum(true[name][gets(listed, name)].sum() for name in BOTH)
    assert found["expected_gain"] == pytest.approx(gain, rel=0.1)
    assert found["tested"] is None and "could not be applied" in page.html()  # no past `site`
    assert found["price_of_shares"] > 0 and found["price_of_lottery"] > 0
    assert "tiny" not in page.html() and "<i>" not in page.html()

    found = otr_core.deans_page(result, people, seats).summary()
    best, tested = sum(true[k].nlargest(n).sum() for k, n in seats.items()), found["tested"]
    assert tested["over_nothing"]["low"] < best < tested["over_nothing"]["high"]
    assert tested["over_current"]["high"] < 0 < tested["over_risk_first"]["low"]  # half had each
    following = true["tutoring"].nlargest(110).tail(10).sum()
    assert found["ten_more_seats"]["tutoring"] == pytest.approx(following, rel=0.15)


def test_the_command_line_takes_every_term_of_an_offer(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = factorial(200, seed=1).assign(site=["a", "b"] * 100)
    people.to_csv("people.csv", index=False)
    result.rule.save("rule.otr")
    flags = "--seats grant=40 --money tutoring=3 --money grant=5 --budget 260 --most-programs 1"
    flags += " --group site --least-share b=0.8 --lottery 0.2 --seed 4 --dean dean.html"
    assert main(f"allocate rule.otr people.csv {flags} --out list.csv".split()) == 0
    listed = pd.read_csv("list.csv")
    counts = listed.recommended.value_counts()
    assert set(counts.index) == {"none", *BOTH} and set(listed.lottery_seed) == {4}
    assert 250 < 3 * counts.tutoring + 5 * counts.grant <= 260
    assert (listed.site[listed.recommended == "grant"] == "b").mean() >= 0.8
    assert "These are predictions" in (tmp_path / "dean.html").read_text(encoding="utf-8")


def test_a_refreshed_rule_is_compared_with_the_one_in_use(tmp_path, monkeypatch, capsys):
    table, question = over_terms(ends=2), {"treatment": BOTH, "costs": {"tutoring": 0.5}}
    in_use = fit(table[table.number < 2], evaluate=False, **question).rule
    refreshed = fit(table, period="term", **question)
    found, newest = otr_core.compare_rules(refreshed, in_use), table[table.number == 3]
    wasted = gets(in_use.recommend(newest), "tutoring")
    assert (found.terms, found.people, found.is_fair) == (("2024SP",), len(newest), True)
    assert 0 < found.gain.low < 0.5 * wasted.mean() < found.gain.high
    assert found.changes.people[found.changes.in_use.str.contains("tutoring")].sum() == wasted.sum()
    assert refreshed_sentences(found, in_use.scale)[0].startswith("Refreshing did better")
    assert not otr_core.compare_rules(refreshed, refreshed.rule).is_fair

    monkeypatch.chdir(tmp_path)
    table.to_csv("cases.csv", index=False)
    in_use.save("old.otr")
    (tmp_path / "settings.json").write_bytes(refreshed.study.spec.changed(folds=2).to_json())
    assert main(["fit", "cases.csv", "--spec", "settings.json", "--against", "old.otr"]) == 0
    assert "Refreshing did better" in capsys.readouterr().err


def test_a_check_shows_how_the_rule_serves_each_group(result, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cases = factorial(600, seed=2).assign(band=lambda t: np.where(t.age > 50, "older", "younger"))
    cases.to_csv("cases.csv", index=False)
    result.rule.save("rule.otr")
    assert main(["check", "rule.otr", "cases.csv", "--group", "band"]) == 0
    assert f"older ({(cases.age > 50).sum()} people): would do better" in capsys.readouterr().out
    written = {"give": [], "otherwise": "grant"}
    question = QUESTION | {"treatment": BOTH, "group": "band"}
    assert otr_core.check_rule(written, cases, **question).summary()["groups"]


def test_a_change_of_effect_keeps_the_answer_to_those_who_can_be_compared():
    table = over_terms(ends=2, rows=3200)
    table = table.assign(tutoring=table.tutoring.mask(table.age > 65, 1))
    settings = {"treatment": "tutoring", "period": "term", "population": "comparable"}
    result = fit(table, **settings, evaluate=False)
    assert {"effect_changed", "comparable_only"} <= codes(result)
    assert table.number.iloc[result.study.units.row].min() == 2
    assert len(result.study) + len(result.study.excluded) == len(table)
