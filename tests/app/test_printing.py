import re

import otr_core
from benchmarks.browser import Driver
from tests import exportable
from tests.studies import fit, trial


def pages_of(pdf):
    return len(re.findall(rb"/Type\s*/Page\b", pdf))


def test_the_advice_prints_alone_on_one_page(serve, browser_page, tmp_path):
    fit(trial(900, arms=tuple("abcdefgh"))).rule.save(tmp_path / "models/eight.otr")
    user = Driver(browser_page)
    browser_page.goto(f"{serve()}/recommend")
    user.choose("Rule", "eight")
    user.enter("age", 70)
    user.sees("What would change the advice")
    browser_page.evaluate("window.print = () => { window.printed = true }; 0")
    user.click("Print this advice")
    assert browser_page.evaluate("window.printed")
    browser_page.emulate_media(media="print")
    printed = browser_page.inner_text("body")
    assert "age: 70" in printed and "Next person" not in printed
    assert pages_of(browser_page.pdf(format="Letter")) == 1


def test_the_report_draws_every_figure_offline(browser_page, tmp_path):
    question = {"covariates": exportable.COVARIATES, "group": exportable.SITE, "folds": 2}
    question["recode"] = {"dose": {999: None}}
    html, problems = otr_core.report_html(fit(exportable.cases(), **question)), []
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    browser_page.on("pageerror", lambda error: problems.append(error))
    browser_page.goto((tmp_path / "report.html").as_uri())
    drawn = browser_page.locator("[data-figure]:has(.main-svg .trace)")
    assert drawn.count() == browser_page.locator("figure").count() > 8
    assert not problems and not browser_page.locator("body :is(img, a)").count()
    assert browser_page.evaluate(
        "[...document.querySelectorAll('table')].every(t => t.offsetWidth <= 680)"
    )
