"""A project outlasts a refresh, for its own visitor alone, and can be saved and reopened."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import Driver
from otr_core.analysis.restoring import Restored
from otr_core.basics.errors import InputError
from otr_core.result import Result
from pages.session import fitting, project_file
from pages.session.project import Project
from pages.session.visitors import KEPT_SECONDS, Visitor, Visitors
from tests.studies import fit, trial

VERSION_1 = Path(__file__).with_name("formats") / "version-1.otrproject"  # never regenerated
VERSION_2 = VERSION_1.with_name("version-2.otrproject")  # nor this
ANN, BEN = Visitor("one browser", "ann@example.org"), Visitor("one browser", "ben@example.org")


def reopened(project, spec):
    fitting.start_fit(project, project.table, spec, is_reopening=True)
    assert project.jobs["fit"].ended.wait(240)
    return project.jobs["fit"]


def test_a_refresh_resumes_for_one_browser_and_a_saved_project_reopens(
    shared_server, browser, browser_page, tmp_path
):
    page, user = browser_page, Driver(browser_page)
    page.goto(shared_server[0])
    user.click("One confounder")
    user.click("Skip to the fit")
    page.get_by_role("button", name="Fit the rule").click()
    page.get_by_text(re.compile("^Cancel$|Personalizing helps")).first.wait_for()  # it may be quick
    page.reload()
    user.sees("Personalizing helps")
    said = page.locator(".otr-answer").all_inner_texts()
    saved, address = user.download("Save project", tmp_path / "saved.otrproject"), page.url
    page.goto("about:blank")  # the project is now free to be resumed

    with browser.new_context() as another:
        stranger = Driver(another.new_page())
        stranger.page.goto(address)
        stranger.sees("There is no table yet")
        stranger.click("Choose the data")
        stranger.open_project(saved)
        stranger.sees("Personalizing helps")
        expect(stranger.page.locator(".otr-answer")).to_have_text(said, use_inner_text=True)
        expect(stranger.page.get_by_text("out of date")).to_have_count(0)
        stranger.click("Close project")
        stranger.click("Close it")
        stranger.sees("There is no table yet")


def test_only_a_project_that_its_own_visitor_left_is_resumed():
    connected, now = {"first", "second"}, [0.0]
    visitors = Visitors(connected.__contains__, lambda: now[0])
    first, second = (visitors.project_for(ANN, tab) for tab in ("first", "second"))
    assert first is not second
    connected.remove("first")
    assert visitors.project_for(BEN, "third") is not first
    assert visitors.project_for(ANN._replace(browser="another"), "fourth") is not first
    assert visitors.project_for(ANN, "refreshed") is first

    now[0] += KEPT_SECONDS + 1
    visitors.close_abandoned()
    assert visitors.project_for(ANN, "much later") not in (first, second)
    assert visitors.project_for(ANN, "second") is second


def test_a_project_of_version_1_reopens_with_its_results():
    project = Project()
    fitted = project_file.open_into(project, VERSION_1.read_bytes())
    assert (project.table_name, project.table.shape) == ("trial.csv", (300, 4))
    assert list(project.rule.recommend(project.table.head(2).assign(age=[25, 75])).recommended) == [
        "a",
        "b",
    ]
    reopened(project, fitted)
    assert project.result.rule.verdict.verdict == "personalize" and not project.stale


def test_a_project_of_version_2_reopens_with_its_figures_and_learns_nothing(monkeypatch):
    monkeypatch.delattr(fitting, "run")
    project = Project()
    assert reopened(project, project_file.open_into(project, VERSION_2.read_bytes())).succeeded
    found = Result.of(project.result).summary()
    assert not project.stale and project.rule is project.result.rule
    assert found["rows"] == {"read": 720, "used": 293, "missing_outcome": 0, "held_out": 146}
    assert (found["advice"], found["method"]) == ("personalize", "aipw_tree")
    figures = [found["shares"]["b"], found["contrasts"]["b"]["high"], found["terms"][0]["estimate"]]
    figures += [found["comparison"][1]["gain"], found["also"][0]["advised"]["estimate"]]
    assert figures == pytest.approx([0.505119, 0.379690, 3.017860, 0.049981, 0.399605], abs=1e-6)
    saved = json.loads(project_file.to_bytes(project))
    assert "holds the people's records" in saved["notice"] and saved["results"]


def test_results_that_come_out_otherwise_leave_the_saved_rule_in_use():
    project = Project()
    spec = project_file.open_into(project, VERSION_1.read_bytes())
    rule = project.rule
    job = reopened(project, spec.changed(better="lower"))
    assert "other advice" in job.failure and project.rule is rule


def test_a_table_that_is_read_otherwise_is_fitted_again():
    project, table = Project(), trial()
    project.load_table(table, "trial")
    project.keep(fit(table), "trial")
    spec = project_file.open_into(project, project_file.to_bytes(project))
    project.table = table.assign(y=table.y + 1)
    reopened(project, spec)
    assert project.result.study.outcome.values.sum() == pytest.approx(table.y.sum() + len(table))
    assert not isinstance(project.result, Restored)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"version": 3}, "newer release"),
        ({"files": {}}, "not a project"),
        ({"rule": 5}, "damaged"),
        ({"results": "AAAA"}, "damaged"),
    ],
)
def test_a_refused_project_changes_nothing(change, reason):
    project = Project(table=(table := trial()))
    data = json.dumps(json.loads(VERSION_1.read_bytes()) | change).encode()
    with pytest.raises(InputError, match=reason):
        project_file.open_into(project, data)
    assert project.table is table
