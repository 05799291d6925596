import pandas as pd
import pytest

from tests import exportable

# Types each person into the form, as the browser's own input events would, and reads the page.
FILL = """people => people.map(cells => {
    const form = document.forms[0];
    cells.forEach((cell, at) => { form.elements[at].value = cell; });
    form.dispatchEvent(new Event("input"));
    const byId = id => document.getElementById(id);
    return byId("advice").hidden ? null : [byId("recommended").textContent, !byId("close").hidden];
})"""


def typed(column, cells):
    """A level is picked from a list, in which an unseen one is "none of these"."""
    if column.is_category:
        cells = pd.Series(column.encode(cells)[0]).astype("Int64")
    return ["" if pd.isna(cell) else str(cell) for cell in cells]


@pytest.mark.parametrize("name", exportable.RULES)
def test_the_calculator_agrees(name, browser_page, tmp_path):
    rule = exportable.rule(name)
    people, stage, problems = exportable.people(rule), len(rule.stages), []
    (path := tmp_path / "calculator.html").write_bytes(rule.export("html", stage))
    browser_page.on("pageerror", lambda error: problems.append(error))
    browser_page.goto(path.as_uri())
    assert browser_page.is_hidden("#advice")  # nobody has been described yet

    inputs = rule.stage(stage).encoder.select(rule.stage(stage).used).inputs
    rows = list(zip(*(typed(column, people[column.name]) for column in inputs), strict=True))
    advice = rule.recommend(people, stage)[["recommended", "too_close"]].to_numpy().tolist()
    described = [answer if any(row) else None for row, answer in zip(rows, advice, strict=True)]
    assert browser_page.evaluate(FILL, rows) == described
    assert rule.headline in browser_page.inner_text(".verdict")
    assert not problems and not browser_page.locator("img, b").count()
