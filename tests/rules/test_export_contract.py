"""Every export against `rule.recommend`, on every row, for each method and kind of study."""

import io
import re
from contextlib import ExitStack
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest

from otr_core.rules.exports.size import TooLongForSql
from otr_core.rules.network import Network
from tests import exportable
from tests.app.conftest import browser, browser_page  # noqa: F401
from tests.databases import DATABASES, script

# Types each person into the form, as the browser's own input events would, and reads the page.
FILL = """people => people.map(cells => {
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
})"""
LEADS = ["advantage", "advantage_low", "advantage_high"]


@pytest.fixture(scope="module", params=exportable.RULES)
def case(request):
    rule = exportable.rule(request.param)
    people, stage = exportable.people(rule), len(rule.stages)
    advice = rule.recommend(people, stage)
    assert advice.recommended.nunique() > 1 or request.param == "no overlap"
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
    """A level is picked from a list, in which an unseen one is "none of these"."""
    if not column.is_category:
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


def test_calculator(case, browser_page, tmp_path):  # noqa: F811
    rule, stage, people, advice = case
    chosen, problems = rule.stage(stage), []
    (path := tmp_path / "calculator.html").write_bytes(rule.export("html", stage))
    browser_page.on("pageerror", lambda error: problems.append(error))
    browser_page.goto(path.as_uri())
    assert browser_page.is_hidden("#advice")  # nobody has been described yet

    asked = chosen.encoder.select(chosen.used).inputs
    rows = list(zip(*(typed(column, people[column.name]) for column in asked), strict=True))
    pages = browser_page.evaluate(FILL, rows)
    assert [page is not None for page in pages] == list(map(any, rows))
    # The form has no field for the others, and no way to type a label that is recoded to a blank.
    unasked = tuple(set(chosen.encoder.names) - {column.name for column in asked})
    unit = 100 if rule.scale.kind == "probability" else 1
    for page, (_, wanted) in zip(pages, advice.iterrows(), strict=True):
        if page is None:
            continue
        for key in ("recommended", "next_best", "too_close"):
            assert page[key] == wanted[key]
        if "aid" not in chosen.encoder.names or people.aid[wanted.name] != "refused":
            flags = [flag for flag in wanted["flags"].split("; ") if not flag.startswith(unasked)]
            assert page["flags"] == "; ".join(flags)
        for arm, shown in zip(chosen.arms, page["expected"], strict=True):
            assert_shows(shown, [wanted[f"expected: {arm}"]], unit)
        if wanted.next_best:
            assert_shows(page["behind"][chosen.arms.index(wanted.next_best)], wanted[LEADS], unit)
    verdict = browser_page.text_content(".verdict")
    assert all(line in verdict for line in [rule.headline, *(c.message for c in rule.cautions)])
    assert not problems and not browser_page.locator("img, b").count()


@pytest.mark.parametrize("dialect", DATABASES)
def test_sql(case, dialect, database):
    rule, stage, people, advice = case
    parts = [part.predictor for part in rule.stage(stage).model.parts]
    if any(isinstance(part, Network) and part.width >= 64 for part in parts):
        with pytest.raises(TooLongForSql, match="short tree"):
            rule.export("sql", stage, dialect)
        return
    # SQL takes only NULL and the empty text for a blank.
    columns = people[rule.stage(stage).encoder.names].replace("n/a", None)
    statements = script(dialect, rule.export("sql", stage, dialect), columns)
    assert database(dialect)(statements) == advice.recommended.tolist()


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.parametrize("name", ["spellings", "spellings in bars", "logit with limits"])
def test_sql_reads_columns_of_any_fitting_type(name, dialect, database):
    rule = exportable.rule(name)
    people = exportable.cases(200, seed=3).replace("n/a", None)
    people = people.assign(flag=people.flag == 1, smoker=people.smoker == "Yes")
    types = {"ward": "NUMERIC(6,2)", "visits": "NUMERIC(4,1)", "seen": "DATE", "dose": "SMALLINT"}
    statements = script(dialect, rule.export("sql", dialect=dialect), people, types)
    assert database(dialect)(statements) == rule.recommend(people).recommended.tolist()


def test_joblib(case):
    rule, stage, people, advice = case
    estimator = joblib.load(io.BytesIO(rule.export("joblib", stage)))
    advised = advice.recommended.tolist()
    assert estimator.predict(people[people.columns[::-1]]).tolist() == advised
    assert estimator.predict(people[estimator.feature_names_in_].to_numpy()).tolist() == advised
