"""Whole visits in Chromium. The `browser_page` fixture fails any request beyond loopback."""

import json
import socket

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import app
from benchmarks.browser import STREAMLIT_RUN, Driver
from otr_core.analysis.fitting import run
from otr_core.tables.examples import EXAMPLES
from pages.session.job import UNEXPECTED
from tests.app.provider import mock_provider

COVARIATE = "![dose](http://image.invalid/a.png) **mg**"
OUTCOME = "<img src=http://image.invalid/b.png> $y$"
ARMS = ['<a href="http://link.invalid">drug</a>', "[none](http://link.invalid) :smile:"]
PRIVATE = "Zq-private-cell"


def stays_text(page):
    content = page.get_by_test_id("stMain")
    expect(content.locator("a[*|href*=invalid], img[src*=invalid], .katex")).to_have_count(0)
    expect(content).not_to_contain_text("😄")
    expect(content).not_to_contain_text(UNEXPECTED)


def test_from_an_upload_to_a_reopened_rule(serve, browser_page, tmp_path, tmp_path_factory):
    mine, rng = tmp_path_factory.mktemp("user"), np.random.default_rng(0)
    dose, arm = rng.uniform(0, 40, 400).round(1), rng.integers(2, size=400)
    outcome = (arm == 0) * (20 - dose) + rng.normal(size=400)
    columns = {COVARIATE: dose, "age": rng.integers(20, 80, 400), "arm": np.array(ARMS)[arm]}
    pd.DataFrame(columns | {OUTCOME: outcome, "note": PRIVATE}).to_csv(
        mine / "cases.csv", index=False
    )
    page, user, address = browser_page, Driver(browser_page), serve()

    page.goto(address)
    user.upload(mine / "cases.csv")
    user.click("Next: variables")
    user.choose("Treatment", "arm")
    user.choose("Outcome", OUTCOME)
    user.tick("A higher value")
    user.choose("Covariates", COVARIATE, "age")
    user.tick("Costs and limited seats")
    user.sees("All 400 rows will be used")
    stays_text(page)
    user.click("Next: fit")
    user.tick("Regression")
    user.fit()

    user.sees("Personalizing helps")
    for tab in ("Is it better?", "Who gets what", "Where advice changes", "What it rests on"):
        user.click(tab, "tab")
        expect(page.locator(".js-plotly-plot:visible").first).to_be_visible()
        stays_text(page)
    user.click("Next: checks")
    user.sees("Do effects differ between people?")
    stays_text(page)

    def advises(amount, arm):
        user.enter("dose", amount)
        expect(page.locator(".otr-advice h2").first).to_contain_text(arm)
        stays_text(page)

    user.click("Next: advise a person")
    advises(5, ARMS[0])
    user.go("Download")
    rule = user.download("Download the rule", mine / "cases.otr")
    stays_text(page)
    user.go("Variables")
    settings = json.loads(user.download("Save these settings", mine / "settings.json").read_text())
    assert (settings["outcome"], settings["method"]) == (OUTCOME, "q")

    page.context.clear_cookies()
    page.goto(f"{address}/results")  # a new visitor, who has nothing of the first one's
    user.sees("There is no table yet")
    user.go("Recommend")
    user.click("Open a rule file")
    user.upload(rule)
    page.keyboard.press("Escape")
    advises(35, ARMS[1])
    written = [path.read_bytes() for path in [rule, *tmp_path.rglob("*")] if path.is_file()]
    assert not any(PRIVATE.encode() in contents for contents in written)


def test_every_page_opens_cold_by_its_link(serve, browser_page):
    address, user = serve(), Driver(browser_page)
    for name, title, _ in reversed([*app.LEARN, *app.USE, *app.FURTHER]):
        browser_page.goto(f"{address}/{name}".removesuffix("/data"))
        heading = "Who should get" if name == "data" else title.split(". ")[-1]
        expect(browser_page.get_by_role("heading", name=heading, level=1)).to_be_visible(
            timeout=60_000
        )
        user.settle()
        expect(
            browser_page.locator(".otr-notice.serious, [data-testid=stException]")
        ).to_have_count(0)


def test_streamlit_run_prints_the_address_of_the_same_guarded_app(serve, browser_page):
    address, user = serve(command=STREAMLIT_RUN), Driver(browser_page)
    assert address.startswith("http://127.0.0.1:")
    assert "default-src 'self'" in browser_page.goto(address).headers["content-security-policy"]
    user.click("One confounder")
    user.click("Skip to the fit")
    user.fit()
    user.sees("Personalizing helps")


@pytest.fixture
def provider():
    with mock_provider() as running:
        yield running


def test_a_shared_desk_admits_only_those_on_its_list(serve, browser_page, tmp_path, provider):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text(
        f"""
        [auth]
        redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
        cookie_secret = "{"only for this test " * 3}"
        client_id = "otr"
        client_secret = "only for this test"
        server_metadata_url = "{provider.address}/.well-known/openid-configuration"
        [access]
        allowed_users = ["advisor@example.org"]
        """
    )
    example = EXAMPLES["one_confounder"]
    run(example.table(), example.spec).rule.save(tmp_path / "models/dosing.otr")
    page, user = browser_page, Driver(browser_page)
    address = serve("--desk-only", "--port", str(port))

    def refused_files():
        """Whether a download, and an upload, are turned away for lack of a sign-in."""
        return page.evaluate(
            """Promise.all([fetch("media/a.csv"), fetch("_stcore/upload_file/a/b", {method: "PUT"})]
                .map(async asked => (await (await asked).text()).startsWith("Sign in first")))"""
        )

    page.goto(address)
    assert refused_files() == [True, True]
    provider.email = "stranger@example.org"
    user.click("Sign in")
    user.sees("may not use this server")
    expect(page.get_by_role("combobox")).to_have_count(0)
    assert refused_files() == [True, True]
    user.click("Sign out")
    provider.email = "advisor@example.org"
    user.click("Sign in")
    user.choose("Rule", "dosing")
    user.sees("Enter the person's values")
    assert refused_files() == [False, False]
    expect(page.get_by_role("link", name="Data")).to_have_count(0)
    page.goto(f"{address}/download")
    expect(page.get_by_role("heading", name="Recommend", level=1)).to_be_attached()
