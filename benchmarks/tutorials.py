"""The tutorials' steps, in Chromium. `python -m benchmarks.tutorials` takes their screenshots."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.browser import ROOT, Driver, launch_chromium, server

DOCS = ROOT / "docs"
Shot = Callable[[str], None]  # called with a picture's name when the page is ready for it
KNOWN_OF_STUDENTS = ("sat_math", "high_school_gpa", "first_generation", "commute_miles")


def clinician(user: Driver, shot: Shot) -> None:
    user.upload(DOCS / "tutorial-data/patients.csv")
    user.click("Next: variables")
    user.choose("Treatment", "treatment")
    user.choose("Outcome", "recovery_score")
    user.tick("A higher value")
    user.choose("Covariates", "severity", "age", "sex")
    user.sees("All 2,400 rows will be used")
    shot("clinician-variables")
    user.click("Next: fit")
    user.tick("Regression")
    user.fit()
    user.sees("Personalizing helps")
    user.sees("A check is in doubt")
    shot("results")
    user.click("Next: checks")
    user.click("Next: advise a person")
    user.enter("severity", 70)
    user.enter("age", 60)
    user.choose("sex", "female")
    user.page.locator(".otr-advice h2", has_text="surgery").first.wait_for()
    shot("clinician-desk")


def advisor(user: Driver, shot: Shot) -> None:
    user.upload(DOCS / "tutorial-data/past-students.csv")
    user.click("Next: variables")
    user.choose("Treatment", "program")
    user.tick("The arms were assigned at random")
    user.choose("Outcome", "first_year_gpa")
    user.tick("A higher value")
    user.choose("Covariates", *KNOWN_OF_STUDENTS)
    user.click("Next: fit")
    user.tick("Regression")
    user.fit()
    user.sees("Personalizing helps")
    shot("advisor-results")
    user.go("Recommend")
    user.click("A cohort", "tab")
    user.upload(DOCS / "tutorial-data/new-students.csv")
    user.tick("Limit the seats")
    user.enter("Seats in tutoring", 40)
    user.enter("Seats in mentoring", 30)
    user.sees("“mentoring” for 30")
    shot("advisor-cohort")
    with user.page.expect_download() as started:
        user.click("Download as CSV")
    seated = pd.read_csv(started.value.path()).recommended.value_counts()
    assert seated.to_dict() == {"no program": 130, "tutoring": 40, "mentoring": 30}, seated


TUTORIALS = (clinician, advisor)


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        if (browser := launch_chromium(playwright)) is None:
            raise SystemExit("Install Chromium, or run `playwright install chromium`.")
        with server(Path(folder)) as address:
            for tutorial in TUTORIALS:
                page = browser.new_page(viewport={"width": 1280, "height": 1200})
                page.set_default_timeout(120_000)
                page.goto(address)
                tutorial(Driver(page), _camera(Driver(page)))
                page.close()


def _camera(user: Driver) -> Shot:
    def shot(name: str) -> None:
        user.page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
        if name.endswith("results"):
            user.page.locator(".js-plotly-plot .trace").first.wait_for(state="attached")
        user.page.wait_for_timeout(2000)  # for what is still fading in
        user.page.screenshot(path=DOCS / f"images/{name}.png")

    return shot


if __name__ == "__main__":
    main()
