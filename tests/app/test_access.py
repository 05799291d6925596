"""The app on a phone, and without a mouse."""

from itertools import combinations

import numpy as np
from playwright.sync_api import expect

import otr_core
from benchmarks.browser import Driver
from pages.session import project_file
from pages.session.project import Project
from tests.studies import fit, trial

PHONE = {"width": 390, "height": 844}
MOST_TABS = 80
ARMS = ("usual care", "cognitive_behavioural_therapy", "sertraline and weekly group exercise")
OUTCOME = "hamilton_depression_score_at_twelve_weeks"

BOXES = "found => found.map(each => each.getBoundingClientRect().toJSON())"
KEY_TOWARD = """control => control === document.activeElement ? null
    : control.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING
    ? 'Shift+Tab' : 'Tab'"""
HAS_RING = """control => [control, control.parentElement,
        ...(control.closest("label")?.querySelectorAll("*") ?? [])]
    .map(part => getComputedStyle(part))
    .some(style => style.outlineStyle !== "none" || style.boxShadow !== "none")"""


def deep_tree_project():
    table = trial(1200, arms=ARMS, effect=0)
    # Every question pays at once, so the tree's depth does not hang on the scores' noise.
    best = np.digitize(table.age, [40, 60]) + np.digitize(table.score, [-1, 1]) - 1
    table[OUTCOME] = 0.1 * table.y + (table.arm == np.array(ARMS)[best % 3])
    names = {"age": "age_in_years_at_the_first_visit", "score": "Baseline severity score"}
    table = table.rename(columns=names)
    settings = {"outcome": OUTCOME, "covariates": list(names.values()), "costs": {ARMS[1]: 0.1}}
    project = Project()
    project.load_table(table, "depression")
    project.keep(fit(table, method="aipw_tree", options={"depth": 4}, folds=2, **settings), "")
    return project_file.to_bytes(project)


def on_screen(parts):
    """Their boxes, none of which may reach beyond the screen or hold more than it shows."""
    expect(parts.first).to_be_visible()
    boxes = parts.evaluate_all(BOXES)
    assert all(0 <= box["left"] < box["right"] <= PHONE["width"] - 10 for box in boxes)
    assert parts.evaluate_all("found => found.every(e => e.scrollWidth <= e.clientWidth + 1)")
    return boxes


def test_a_deep_tree_and_the_advice_fit_a_phone(shared_server, browser_page, tmp_path):
    page, user, saved = browser_page, Driver(browser_page), tmp_path / "saved.otrproject"
    saved.write_bytes(deep_tree_project())
    page.set_viewport_size(PHONE)
    page.goto(shared_server[0])
    user.open_project(saved)
    user.click("Who gets what", "tab")
    boxes = on_screen(page.locator(".js-plotly-plot").first.locator(".annotation rect"))
    assert len(boxes) > 15
    for one, other in combinations(boxes, 2):
        beside = one["right"] <= other["left"] or other["right"] <= one["left"]
        assert beside or one["bottom"] <= other["top"] or other["bottom"] <= one["top"]
    cells = page.locator(".otr-table td")
    on_screen(cells)
    assert "People" in cells.nth(1).evaluate("td => getComputedStyle(td, '::before').content")

    page.get_by_test_id("stExpandSidebarButton").click()
    user.go("Recommend")
    page.mouse.click(PHONE["width"] - 20, 400)  # beside the menu, which closes it
    user.click("Try a typical one")
    assert len(on_screen(page.locator(".otr-advice :is(th, td)"))) == 12


class Keyboard(Driver):
    """It reaches each control with Tab and Shift+Tab alone."""

    def reach(self, control):
        expect(control).to_be_attached(timeout=60_000)
        for _ in range(MOST_TABS):
            if (key := control.evaluate(KEY_TOWARD)) is None:
                assert control.evaluate(HAS_RING), f"Nothing shows that the focus is on {control}"
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"Tab never reaches {control}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def use(self, role, name, *keys):
        self.reach(self.page.get_by_role(role, name=name).first)
        self.press(*keys or ["Enter"])

    def write(self, role, name, words):
        self.reach(self.page.get_by_role(role, name=name).first)
        self.page.keyboard.type(words)
        if role == "combobox":
            self.page.get_by_role("option", name=words, exact=True).wait_for()
        self.press("Enter")
        if self.page.get_by_role("listbox").count():  # one of several choices stays open
            self.page.keyboard.press("Escape")


def test_from_an_upload_to_a_download_by_keyboard(shared_server, browser_page, tmp_path):
    page, user = browser_page, Keyboard(browser_page)
    trial().rename(columns={"y": "relief"}).to_csv(tmp_path / "trial.csv", index=False)
    page.on("filechooser", lambda _: None)  # a key press can outrun a listener added just before
    page.goto(shared_server[0])
    user.reach(page.get_by_test_id("stFileUploaderDropzone").locator("button").first)
    with page.expect_file_chooser() as asked:
        user.press("Enter")
    asked.value.set_files(tmp_path / "trial.csv")
    user.use("button", "Next: variables")
    user.write("combobox", "Treatment", "arm")
    user.write("combobox", "Outcome", "relief")
    user.use("radio", "A higher value", "Space")
    user.write("combobox", "Covariates", "age")
    user.use("button", "Next: fit")
    user.use("button", "Fit the rule")
    user.sees("Personalizing helps")
    user.use("tab", "Is it better?", "ArrowRight", "ArrowRight", "Enter")
    user.sees("Who would get what")
    user.use("link", "Recommend")
    user.write("textbox", "age", "70")
    expect(page.locator(".otr-advice h2")).to_have_text("Recommended: b")
    user.use("link", "Download")
    with page.expect_download() as started:
        user.use("button", "Download the rule")
    assert otr_core.load_rule(started.value.path()).stage().encoder.names == ["age"]
