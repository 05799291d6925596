"""How soon the desk answers a change, in Chromium: python -m benchmarks.desk"""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

import otr_core
from benchmarks.browser import Driver, launch_chromium, server
from otr_core.analysis.fitting import run
from otr_core.report.desk import advice_sheet, sheet_html, typical_cell
from otr_core.rules.rule import Rule
from otr_core.tables.examples import EXAMPLES

CHANGES = 15
# From the key press that confirms a value to the page's showing advice for it.
WATCH = """shown => {
    let pressed;
    addEventListener("keydown", () => pressed = performance.now(), {once: true, capture: true});
    window.answered = new Promise(resolve => new MutationObserver((_, observer) => {
        if (!document.querySelector(".otr-advice")?.textContent.includes(shown)) return;
        observer.disconnect();
        resolve(performance.now() - pressed);
    }).observe(document.body, {subtree: true, childList: true, characterData: true}));
}"""


def rules() -> dict[str, Rule]:
    found = {
        name: run(EXAMPLES[name].table(), EXAMPLES[name].spec).rule
        for name in ("survival_trial", "student_programs")
    }
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.integers(18, 80, (2000, 30))).add_prefix("x").rename(columns={"x0": "age"})
    )
    arm = rng.integers(4, size=len(table))
    cases = table.assign(arm=arm, y=(arm == table.age // 20) + rng.normal(size=len(table)))
    wide = otr_core.fit(
        cases, treatment="arm", outcome="y", better="higher", covariates=list(table)
    )
    return found | {"thirty_covariates": wide.rule}


def in_the_browser(page: Page, column: str) -> list[float]:
    """Milliseconds per change of the first number, which is named `column`."""
    field, waits = page.get_by_role("spinbutton").first, []
    for value in range(20, 20 + CHANGES):
        field.fill(str(value))
        page.evaluate(WATCH, f"{column}: {value}")
        field.press("Enter")
        waits.append(page.evaluate("window.answered"))
        Driver(page).settle()
    return waits


def main() -> None:
    fitted = rules()
    print("rule, inputs, arms: processor ms per sheet; ms in the browser, median and slowest")
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        (library := Path(name, "models")).mkdir()
        browser = launch_chromium(playwright)
        assert browser, "Chromium is needed"
        for label, rule in fitted.items():
            rule.save(library / f"{label}.otr")
        with server(Path(name), "--desk-only") as address:
            user = Driver(page := browser.new_page())
            page.goto(address)
            for label, rule in fitted.items():
                inputs = rule.stage().encoder.select(rule.stage().used).inputs
                person, began = {c.name: typical_cell(c) for c in inputs}, time.process_time()
                for _ in range(CHANGES):
                    sheet_html(rule, label, advice_sheet(rule, person))
                own = 1000 * (time.process_time() - began) / CHANGES
                user.choose("Rule", label)
                user.click("Try a typical one")
                waits = in_the_browser(page, next(c.name for c in inputs if not c.is_category))
                shape = f"{len(inputs)}, {len(rule.stage().arms)}"
                print(f"{label}, {shape}: {own:.0f}; {median(waits):.0f} and {max(waits):.0f}")


if __name__ == "__main__":
    main()
