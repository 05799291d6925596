"""From the university example to the term's list and the dean's page, in Chromium."""

import pandas as pd

from benchmarks.browser import Driver

SEATS = {"tutoring": 230, "mentoring": 180, "grant": 90}


def test_the_example_leads_to_the_list_and_the_dean_s_page(serve, browser_page, tmp_path_factory):
    mine, page, user = tmp_path_factory.mktemp("user"), browser_page, Driver(browser_page)
    page.goto(serve())
    user.click("A university, term by term")
    user.go("3. Fit")
    user.tick("Regression")
    user.fit()
    user.click("Programs and terms", "tab")
    user.sees("No effect is shown to have changed")
    user.sees("Is it better than the rule in use?")

    user.go("Recommend")
    user.click("A cohort", "tab")
    user.tick("Advise the people of 2025FA")
    for program, count in SEATS.items():
        user.enter(f"Seats in {program}", count)
    user.choose("Show the seats by", "group")
    user.sees("Waiting for a seat")
    user.sees("90 of 90 in “grant”")
    listed = pd.read_csv(user.download("Download as CSV", mine / "list.csv"))
    assert {name: listed.recommended.str.contains(name).sum() for name in SEATS} == SEATS
    assert set(listed.term) == {"2025FA"} and listed.chance.between(0, 1, "right").all()

    user.tick("Show the dean's page")
    user.sees("than by today's practice")
    user.sees("Who gets the seats")
    assert b"/Count 1\n" in page.pdf()
    saved = user.download("Download this page", mine / "dean.html").read_text(encoding="utf-8")
    assert "highest risk first" in saved and "10 more seats" in saved
