import json
import re
from html import unescape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog

import otr_core
from otr_core.basics.spec import Spec
from otr_core.cli import main
from otr_core.report import disclosure, people
from otr_core.tables.examples import EXAMPLES
from otr_core.tables.mapping import build_study
from tests import exportable
from tests.studies import QUESTION, fit, trial


class Report:
    def __init__(self, html):
        self.html = html.split("<script>")[0]  # what follows is Plotly itself
        figures = re.findall(r'data-figure="([^"]*)"', self.html)
        self.figures = [json.loads(unescape(figure)) for figure in figures]
        self.text = unescape(re.sub("<[^>]*>", " ", self.html.split("<body>")[1]))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    arrays(
        int,
        st.tuples(st.integers(2, 5), st.integers(2, 4)),
        elements=st.sampled_from([0, 1, 4, 10, 11, 30, 200]),
    )
)
def test_no_small_count_follows_from_the_totals(counts):
    hidden, small = disclosure.withheld(counts), disclosure.is_small(counts)
    assert hidden[small].all() and hidden.any() == small.any()
    # A reader's best effort: the least and the most that each hidden cell could be.
    rows, columns = np.nonzero(hidden)
    lines = np.array([rows == r for r in set(rows)] + [columns == c for c in set(columns)], float)
    for cell in np.flatnonzero(small[hidden]):
        aim, totals = np.arange(len(rows)) == cell, lines @ counts[hidden]
        least, most = (sign * linprog(sign * aim, A_eq=lines, b_eq=totals).fun for sign in (1, -1))
        alone = counts[rows[cell], columns[cell]] in (
            counts[rows[cell]].sum(),
            counts[:, columns[cell]].sum(),
        )
        assert most - least >= 1 or alone  # then a total is that small count, and is not shown


@pytest.fixture(scope="module")
def private():
    """A study with a small count, or one person's value, at every turn."""
    table = trial(437, arms=("a", "b", "c"))
    table.loc[table.index[table.arm == "a"][7:], "arm"] = "b"
    table.loc[table.index[table.arm == "b"][:3], "arm"] = None
    table["ward"] = np.where(table.index % 2, "east", "west")
    table.loc[[20, 21], "ward"] = "Zq-rare-ward"
    table["id"] = 7_000_001 + table.index * 13
    table.loc[[30, 31, 32, 33], "y"] = np.nan
    table.loc[40, ["age", "score"]] = 83.4567, -5.4321
    question = {"covariates": ["age", "score", "ward"], "id": "id", "group": "ward"}
    where = [{"column": "id", "test": "not in", "value": [7_000_001 + 13 * 50]}]
    return table, question | {"subgroups": ["ward"], "where": where}


@pytest.mark.parametrize("method", ["q", "aipw_tree"])
def test_nothing_about_one_person_or_a_few(private, method):
    table, question = private
    result = fit(table, method=method, **question)
    report, sizes = Report(otr_core.report_html(result)), result.study.arm_sizes().people
    assert sizes["a"] == 7 and len(result.study.excluded) == 4
    for secret in [
        "Zq-rare",
        "83.45",
        "5.432",
        "700065",
        "7,000,65",
        *table.y.dropna().astype(str).str[:9],
    ]:
        assert secret not in report.html
    # Neither the small counts, nor those that would give them away by subtraction.
    assert not re.search(
        r"(?<![\d.,])([1-9]|10) (people|rows?|outcomes|of [\d,]+)\b",
        report.text.replace("5 of", ""),
    )
    assert not re.search(r"(?<![\d.,])437(?![\d.,%])", report.text)
    assert re.findall(r"Got “.”\s+(\S+)", report.text) == ["*", str(sizes["b"]), "*"]
    assert people.baseline(result.study)[0] == ["b"]
    for trace in (trace for figure in report.figures for trace in figure["data"]):
        if "people" in trace.get("hovertemplate", ""):
            assert not disclosure.is_small(trace.get("customdata", trace["y"])).any()
    rows = [figure["layout"]["yaxis"].get("ticktext", []) for figure in report.figures]
    assert not any("ward is east" in labels for labels in rows)  # a gap that is a count in disguise
    assert b"7000651" not in result.rule.to_bytes()


def test_findings_with_counts_are_reworded(private):
    table, question = private
    table = table.assign(arm=table.arm.mask(table.index == 60, "typo"))
    found = {f.code: f for f in fit(table, **question | {"id": None, "where": None}).findings}
    for code in ("rows_excluded", "tiny_arm", "missing_outcomes"):
        assert re.search(r"\d", found[code].message)
        assert not re.search(r"\d|typo", found[code].shareable().message), code


def test_the_baseline_table_against_pandas():
    table = trial(900).assign(sex=lambda t: np.where(t.score > 0.3, "F", "M"))
    study = build_study(table, Spec.build(**QUESTION | {"covariates": ["age", "sex"]}))
    arms, lines = people.baseline(study)
    cells, by_arm = {line.label: list(line.cells) for line in lines}, table.groupby("arm")
    assert arms == ["a", "b"]
    assert cells["F"] == [f"{(s == 'F').sum()} ({(s == 'F').mean():.0%})" for _, s in by_arm.sex]
    assert cells["age, mean (SD)"] == [
        f"{age.mean():.1f} ({age.std():.1f})" for _, age in by_arm.age
    ]


def test_few_events_keep_average_outcomes_out():
    table = trial(400).assign(y=lambda t: (t.index % 33 == 0).astype(int))
    text = Report(otr_core.report_html(fit(table))).text
    assert "averaged" not in text and "average outcome under each way" not in text


def test_survival_steps_hold_at_least_eleven_events():
    example = EXAMPLES["survival_trial"]
    table = example.table().head(300).assign(died=1)
    result = otr_core.analysis.fitting.run(table, example.spec.changed(horizon=30))
    for arm, size in result.study.arm_sizes().people.items():
        curve, exact = result.survival_curves(11)[arm], result.survival_curves()[arm]
        events = (-np.diff(curve, prepend=1) * size).round()
        assert events[events > 0].min() >= 11 and curve.iloc[-1] == pytest.approx(exact.iloc[-1])


def test_labels_stay_text_in_two_stages_without_a_test():
    question = {"stages": exportable.STAGES, "outcome": "final", "better": "higher"}
    question["recode"] = {"dose": {999: None}}
    result = otr_core.fit(exportable.cases(), method="q", evaluate=False, **question)
    report = Report(otr_core.report_html(result, "<i>name</i>"))
    assert not re.search("<img|<b>{|<i>|</script", report.html)
    assert exportable.ARMS[2] in report.text and "The rule: decision 2" in report.text
    assert "Not tested on held-out people" in report.text


def test_the_reports_settings_reproduce_it(tmp_path, capsys):
    trial().to_csv(data := tmp_path / "trial.csv", index=False)
    flags = "--treatment arm --outcome y --better higher --covariates age,score --method q --seed 3"
    assert main(["fit", str(data), *flags.split(), "--report", str(tmp_path / "first.html")]) == 0
    first = (tmp_path / "first.html").read_text(encoding="utf-8")
    (spec := tmp_path / "settings.json").write_text(
        unescape(re.search("<pre>(.*?)</pre>", first, re.S)[1])
    )
    assert (
        main(["fit", str(data), "--spec", str(spec), "--report", str(tmp_path / "again.html")]) == 0
    )
    assert (tmp_path / "again.html").read_text(encoding="utf-8") == first
    text = Report(first).text
    for part in [
        "The question",
        "Flow of rows",
        "Baseline table",
        "Methods",
        "Personalizing helps",
        "Checks",
        "Group audit",
        "Assumptions",
        "not a validated medical device",
        "numpy",
    ]:
        assert part in text
