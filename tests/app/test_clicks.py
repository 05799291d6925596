"""A click acts on what the screen shows. People type, and then click without pressing Enter."""

import json

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.browser import PATIENCE, Driver
from tests.studies import fit, trial


@pytest.fixture
def user(shared_server, browser_page):
    browser_page.goto(shared_server[0])
    return Driver(browser_page)


def saved_settings(user, folder):
    return json.loads(user.download("Save these settings", folder / "settings.json").read_text())


def test_the_desk_acts_on_what_was_typed(shared_server, user, tmp_path):
    page, path, rule = user.page, shared_server[1] / "desk.otr", fit(trial()).rule
    rule.save(path)
    user.go("Recommend")
    user.choose("Rule", "desk")
    user.enter("age", 25)
    page.evaluate(
        "window.print = () => window.printed = document.querySelector('.otr-advice').textContent; 0"
    )
    user.type("age", "70,5")
    page.get_by_role("button", name="Print this advice").click()
    for _ in range(600):  # the page's policy forbids the script that Playwright's own wait needs
        if printed := page.evaluate("window.printed"):
            break
        page.wait_for_timeout(100)
    assert "age: 70.5" in printed

    people = trial(200, seed=1)[["score", "age"]]
    people.to_csv(tmp_path / "autumn.csv", index=False)
    user.click("A cohort", "tab")
    user.upload(tmp_path / "autumn.csv")
    user.tick("Limit the seats")
    user.enter("Seats in b", 50)
    user.type("Seats in b", 25)
    with page.expect_download() as started:
        page.get_by_role("button", name="Download as CSV").click()
    assert (pd.read_csv(started.value.path()).recommended == "b").sum() == 25
    assert started.value.suggested_filename == "advice for autumn by desk, seats 25 b.csv"

    user.click("One person", "tab")
    user.click("A cohort", "tab")
    user.sees("“b” for 25")
    user.sees("In use: “autumn.csv”")
    user.click("Remove this file")
    user.sees("Download an empty file")

    user.click("One person", "tab")
    fit(trial(seed=5)).rule.save(path, overwrite=True)
    user.type("age", 40)
    page.keyboard.press("Enter")
    user.sees("was replaced in the library")


def test_the_mapping_keeps_what_was_typed(user, tmp_path):
    page = user.page
    user.click("Survival times")
    user.click("Next: variables")
    user.type("Look ahead this far", 36)
    assert saved_settings(user, tmp_path)["horizon"] == 36

    user.tick("Correct a column's kind or values")
    user.choose("Correct a column", "stage")
    page.get_by_label("Replace these values").click()
    page.get_by_role("option").first.click()
    page.keyboard.press("Escape")
    user.type("becomes", "early")
    page.get_by_role("button", name="Next: fit").click()
    user.sees("Fit the rule")
    user.go("Variables")
    assert list(saved_settings(user, tmp_path)["recode"]["stage"].values()) == ["early"]


def test_a_new_file_keeps_the_mapping_and_enter_takes_one_column(user, tmp_path):
    page, table = user.page, trial(300).assign(goodstanding_year1=1, goodstanding_year2=0)
    table.to_csv(tmp_path / "first.csv", index=False)
    table.assign(extra=1).to_csv(tmp_path / "wider.csv", index=False)
    (tmp_path / "empty.csv").write_text("")
    user.upload(tmp_path / "first.csv")
    user.click("Next: variables")
    user.choose("Treatment", "arm")
    user.choose("Outcome", "y")
    user.tick("A higher value")
    user.type("Covariates", "age")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    assert saved_settings(user, tmp_path)["covariates"] == ["age"]

    user.go("Data")
    user.sees("In use: “first.csv”")
    user.upload(tmp_path / "wider.csv")
    user.sees("In use: “wider.csv”")
    user.sees("Skip to the fit")
    user.upload(tmp_path / "empty.csv")
    user.sees("“empty.csv” is not in use")
    user.sees("In use: “wider.csv”")
    user.click("Remove this table")
    user.sees("Or try an example")


def test_the_first_decision_is_not_offered_what_is_known_later(user):
    user.click("Two decisions in a row")
    user.click("Next: variables")
    user.type("Covariates", "interim")
    user.sees("No results")
    expect(user.page.get_by_role("option", name="interim")).to_have_count(0)


def test_results_say_when_they_are_not_the_settings(user):
    page = user.page
    user.click("One confounder")
    user.click("Skip to the fit")
    user.tick("Best short tree")  # its rival takes long enough to be cancelled
    user.fit()
    user.click("Other methods", "tab")
    page.get_by_role("button", name="Compare with").click()
    page.get_by_role("button", name="Cancel").click()
    user.sees("Nothing was changed")
    expect(page.get_by_text("out of date")).to_have_count(0)

    user.go("Data")
    user.tick("Open an example instead")
    user.click("Student programs")
    user.click("Skip to the fit")
    page.get_by_role("button", name="Fit the rule").click()
    user.sees("Cancel")
    page.get_by_role("link", name="Checks").click()
    user.sees("from the fit of “One confounder (simulated)”, and a new fit is running")
    page.get_by_role("button", name="Cancel").click()
    user.sees("Nothing was changed")


def test_a_fit_that_ended_elsewhere_does_not_skip_the_next(user):
    user.click("One confounder")
    user.click("Skip to the fit")
    user.tick("Automatic")  # long enough to leave the page meanwhile
    user.page.get_by_role("button", name="Fit the rule").click()
    user.page.get_by_role("button", name="Cancel").wait_for()
    user.go("Variables")
    user.tick("A lower value")
    user.click("Next: fit")
    expect(user.page.get_by_role("button", name="Fit the rule")).to_be_enabled(timeout=PATIENCE)
    user.settle()
    assert user.page.url.endswith("/fit")


def test_an_experiment_s_results_say_when_its_design_has_changed(user):
    user.go("Experiments")
    user.type("Methods", "")
    user.page.keyboard.press("Backspace")
    user.page.keyboard.press("Escape")
    user.sees("Choose at least one method")
    user.choose("Methods", "Regression (Q-learning)")
    user.type("Data sets", 2)
    user.page.get_by_role("button", name="fits").click()
    user.sees("Every fit's errors")
    expect(user.page.get_by_text("out of date")).to_have_count(0)
    user.enter("Data sets", 3)
    user.sees("the design has changed")
