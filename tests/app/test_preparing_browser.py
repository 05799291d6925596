"""From a simulated registrar's three exports to advice for the last term, in Chromium."""

import json

import pandas as pd

import otr_core
from benchmarks.browser import Driver
from tests.steps.university import COVARIATES, FILES, SCHOOL


def test_three_exports_become_a_rule_that_reads_raw_files(serve, browser_page, tmp_path_factory):
    mine = tmp_path_factory.mktemp("user")
    paths = {name: mine / f"{name}.csv" for name in FILES}
    for name, table in FILES.items():
        table.to_csv(paths[name], index=False)
    page, user = browser_page, Driver(browser_page)

    def add_files(*names):
        page.locator("input[type=file][multiple]").set_input_files([paths[n] for n in names])
        user.sees(f"“{names[-1]}”: ")

    page.goto(serve())
    user.upload(paths["students"])
    user.tick("Prepare it first")
    add_files("terms", "attendance")
    for proposal in (
        "Join “students”",
        "Sum up “attendance”",
        "in the next",
        "previous “term_gpa”",
    ):
        user.click(proposal)
    user.sees(f"The prepared table: {len(SCHOOL.table):,} rows, {SCHOOL.table.shape[1]} columns")

    user.click("Next: variables")
    user.choose("Treatment", "tutoring")
    user.choose("Outcome", "stayed")
    user.tick("Good: we want more of it")
    user.choose("Covariates", *COVARIATES[:2])
    user.sees("cannot be known")
    steps = json.loads(user.download("Save these settings", mine / "s.json").read_bytes())[
        "prepare"
    ]
    table = otr_core.prepare({name: otr_core.read_table(p) for name, p in paths.items()}, steps)
    assert len(steps) == 4
    pd.testing.assert_frame_equal(table, SCHOOL.table, check_like=True, check_dtype=False)

    user.click("Next: fit")
    user.tick("Regression")
    user.fit()
    user.go("Recommend")
    user.click("A cohort", "tab")
    add_files("students", "terms")
    last = SCHOOL.table.query("term == '2025FA'")
    user.sees(f"Among these {len(last):,} people")
    advised = pd.read_csv(user.download("Download as CSV", mine / "advice.csv"))
    assert list(advised.student_id) == list(last.student_id) and advised.recommended.notna().all()
    pd.testing.assert_series_equal(advised.last_gpa, last.last_gpa, check_index=False)
