"""Every export against `rule.recommend`, on every row, for each method and kind of study."""

import io
import json
import re
from contextlib import ExitStack
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest

from otr_core.rules.exports.size import TooLongForSql
from tests import exportable
from tests.app.conftest import browser  # noqa: F401
from tests.databases import DATABASES, script

# Types each person into the form, as the browser's own input events would, and reads the page.
FILL = """people => JSON.stringify(JSON.parse(people).map(cells => {
    const form = document.forms[0], byId = id => document.getElementById(id);
    const texts = selector => [...document.querySelectorAll(selector)].map(e => e.textContent);
    cells.forEach((cell, at) => { form.elements[at].value = cell; });
    form.dispatchEvent(new Event("input"));
    return byId("advice").hidden ? null : {
        recommended: byId("recommended").textContent,
        next_best: byId("rival").textContent,
        too_close: !byId("close").hidden,
        flags: texts("#flags li").map(flag => flag.slice(0, -1)).join("; "),
        expected: texts("td:nth-child(2)"),
        behind: texts("td:nth-child(3)"),
    };
}))"""
MAY_BE_ONE_ARM = ("no overlap", "mean time", "survival", "programs in schools")
LEADS = ["advantage", "advantage_low", "advantage_high"]


@pytest.fixture(scope="module", params=exportable.RULES)
def case(request):
    rule = exportable.rule(request.param)
    people, stage = exportable.people(rule), len(rule.stages)
    advice = rule.recommend(people, stage)
    assert advice.recommended.nunique() > 1 or request.param in MAY_BE_ONE_ARM
    return rule, stage, people, advice


@pytest.fixture(scope="module")
def database():
    """database(dialect) runs statements. Each server starts when it is first needed."""
    with ExitStack() as running:
        yield cache(lambda dialect: running.enter_context(DATABASES[dialect]()))


def test_python(case):
    rule, stage, people, advice = case
    module, records = exportable.as_module(rule.export("python", stage)), people.to_dict("records")
    answers = list(map(module["advice"], records))
    found = pd.DataFrame(answers).astype(dict.fromkeys(LEADS, float))
    found = found.join(pd.DataFrame(list(found.expected)).add_prefix("expected: "))
    found["flags"] = found["flags"].map("; ".join)
    pd.testing.assert_frame_equal(found[advice.columns], advice, rtol=1e-9, atol=1e-9)
    assert {caution.message for caution in rule.cautions} <= set(answers[0]["cautions"])
    assert module["recommend"](records[0]) == answers[0]["recommended"]
    assert module["expected"](records[0]) == answers[0]["expected"]


def typed(column, cells):
    """A level or a 0/1 is picked from a list, in which an unseen level is "none of these"."""
    if not column.options:
        return ["" if pd.isna(cell) else str(cell) for cell in cells]
    codes, unfamiliar, _ = column.encode(cells)
    if "" in column.recode:  # the form's blank then stands for a level
        unfamiliar = np.isnan(codes)
    picked = ["" if np.isnan(code) else str(int(code)) for code in codes]
    return np.where(unfamiliar, "other", np.where(cells.isna(), "", picked)).tolist()


def assert_shows(text, values, unit):
    """Each figure is its value, rounded to the digits shown."""
    figures = re.findall(r"-?[\d.]+", text.replace(" in 100", "").replace(",", ""))
    values = [unit * value for value in values if not np.isnan(value)]
    for figure, value in zip(figures, values, strict=True):
        assert abs(float(figure) - value) <= 0.5001 * 10.0 ** -len(figure.partition(".")[2])


@pytest.fixture(scope="module")
def tab(browser):  # noqa: F811
    """One for all calculators. None may fail, or ask for anything but its own file."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda asked: asked.url.startswith("file:") or problems.append(asked.url))
    yield page
    assert not problems


def test_calculator(case, tab, tmp_path):
    rule, stage, people, advice = case
    chosen = rule.stage(stage)
    (path := tmp_path / "calculator.html").write_bytes(rule.export("html", stage))
    tab.goto(path.as_uri())
    assert tab.is_hidden("#advice")  # nobody has been described yet

    asked = chosen.encoder.select(chosen.used).inputs
    rows = list(zip(*(typed(column, people[column.name]) for column in asked), strict=True))
    pages = json.loads(tab.evaluate(FILL, json.dumps(rows)))
    assert [page is not None for page in pages] == list(map(any, rows))
    # The form has no field for the others, and no way to type a label that is recoded to a blank.
    unasked = tuple(set(chosen.encoder.names) - {column.name for column in asked})
    unit = 100 if rule.scale.kind == "probability" else 1
    for page, wanted, aid in zip(pages, advice.to_dict("records"), people.aid, strict=True):
        if page is None:
            continue
        for key in ("recommended", "next_best", "too_close"):
            assert page[key] == wanted[key]
        if "aid" not in chosen.encoder.names or aid != "refused":
            flags = [flag for flag in wanted["flags"].split("; ") if not flag.startswith(unasked)]
            assert page["flags"] == "; ".join(flags)
        for arm, shown in zip(chosen.arms, page["expected"], strict=True):
            assert_shows(shown, [wanted[f"expected: {arm}"]], unit)
        if rival := wanted["next_best"]:
            assert_shows(page["behind"][chosen.arms.index(rival)], map(wanted.get, LEADS), unit)
    verdict = tab.text_content(".verdict")
    assert all(line in verdict for line in [rule.headline, *(c.message for c in rule.cautions)])
    assert not tab.locator("img, b").count()


@pytest.mark.parametrize("dialect", DATABASES)
def test_sql(case, dialect, database):
    rule, stage, people, advice = case
    try:
        expression = rule.export("sql", stage, dialect)
    except TooLongForSql as refusal:
        assert rule.method.endswith("net") and "short tree" in str(refusal)
        return
    # SQL takes only NULL and the empty text for a blank.
    columns = people[rule.stage(stage).encoder.names].replace("n/a", None)
    statements = script(dialect, expression, columns)
    assert database(dialect)(statements) == advice.recommended.tolist()


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.parametrize("name", ["spellings", "spellings in bars", "logit with limits"])
def test_sql_reads_columns_of_any_fitting_type(name, dialect, database):
    rule = exportable.rule(name)
    people = exportable.cases(100, seed=3)[rule.stage().encoder.names].replace("n/a", None)
    people = people.assign(
        **{c: people[c].isin([1, "Yes"]) for c in ("flag", "smoker") if c in people}
    )
    types = {"ward": "NUMERIC(6,2)", "visits": "NUMERIC(4,1)", "seen": "DATE", "dose": "SMALLINT"}
    statements = script(dialect, rule.export("sql", dialect=dialect), people, types)
    assert database(dialect)(statements) == rule.recommend(people).recommended.tolist()


@pytest.mark.parametrize("name", ["every predictor", "spellings in bars", "second stage"])
def test_joblib(name):
    """It holds the rule file, so the method makes no difference."""
    rule = exportable.rule(name)
    people, stage = exportable.people(rule), len(rule.stages)
    estimator = joblib.load(io.BytesIO(rule.export("joblib", stage)))
    advised = rule.recommend(people, stage).recommended.tolist()
    assert estimator.predict(people[people.columns[::-1]]).tolist() == advised
    assert estimator.predict(people[estimator.feature_names_in_].to_numpy()).tolist() == advised
