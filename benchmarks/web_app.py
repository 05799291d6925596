"""The web app in Chromium: `python -m benchmarks.web_app [start] [visitors] [pages] [--rows N]`"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.browser import Driver, launch_chromium, server
from benchmarks.speed import study
from otr_core.analysis.fitting import run
from otr_core.basics.spec import Spec
from otr_core.report.sentences import verdict_sentences
from otr_core.tables.reading import read_table
from pages.session.job import UNEXPECTED

HOUR = 3_600_000  # milliseconds
VISITORS = 10

# Notes, in the page itself, how long each run of its script keeps the user waiting.
STOPWATCH = """
addEventListener("click", () => window.clicked = performance.now(), true)
new MutationObserver(changes => {
  if (changes.some(change => change.target.dataset.testScriptState === "notRunning"))
    window.waited = performance.now() - window.clicked
}).observe(document, {subtree: true, attributeFilter: ["data-test-script-state"]})
"""


def server_seconds() -> float:
    """The processor time that the server has used, which other work does not swell."""
    (process,) = (p for p in psutil.Process().children() if "otr_core" in p.cmdline())
    return sum(process.cpu_times()[:2])


def start(browser: Browser, folder: Path, _: argparse.Namespace) -> None:
    times = []
    for _attempt in range(3):
        page, started = browser.new_page(), time.perf_counter()
        with server(folder) as address:
            page.goto(address)
            page.get_by_text("Or try an example").wait_for()
            times.append((time.perf_counter() - started, server_seconds()))
        page.close()
    waited, used = map(median, zip(*times, strict=True))
    print(f"From `otr` to the first page, nothing cached: {waited:.1f} s; server CPU {used:.1f} s")


def prepare(page: Page, address: str, path: Path, spec: Spec) -> Driver:
    """A visitor who has uploaded a table and its settings, and stands at the Fit page."""
    user, settings = Driver(page), path.with_suffix(".json")
    settings.write_bytes(spec.to_json())
    page.set_default_timeout(HOUR)
    page.goto(address)
    user.upload(path)
    user.click("Next: variables")
    user.tick("Restore saved settings")
    user.upload(settings)
    user.click("Next: fit")
    return user


def question(columns: int, **settings: object) -> Spec:
    covariates = [f"x{index}" for index in range(columns)]
    return Spec.build(
        treatment="arm", outcome="y", better="higher", covariates=covariates, **settings
    )


def visitors(browser: Browser, folder: Path, given: argparse.Namespace) -> None:
    spec, paths = question(8, method=given.method), [folder / f"{n}.csv" for n in range(VISITORS)]
    for number, path in enumerate(paths):
        study(400 + 20 * number, 8, 2).to_csv(path, index=False)
    with server(folder) as address:
        users = [prepare(browser.new_page(), address, path, spec) for path in paths]
        at = 1000 * (time.time() + 10)
        for user in users:  # all at the same moment
            button = user.page.get_by_role("button", name="Fit the rule")
            button.evaluate("(button, at) => setTimeout(() => button.click(), at - Date.now())", at)
        for user, path in zip(users, paths, strict=True):
            user.page.wait_for_url("**/results")
            user.sees(verdict_sentences(run(read_table(path), spec).rule)[0])
            user.page.close()
    print(f"{VISITORS} visitors fitted at once, and each saw the figures of their own table.")


def visit_steps(user: Driver) -> dict[str, Callable[[], object]]:
    """Every page and tab that shows something of the fit, in an order that can be clicked."""

    def tabs(*names: str) -> dict[str, Callable[[], object]]:
        return {name: partial(user.click, name, "tab") for name in names}

    def links(*names: str) -> dict[str, Callable[[], object]]:
        return {name: partial(user.go, name) for name in names}

    return {
        **tabs("How large?", "Other methods", "What it rests on", "Who gets what"),
        "Another pair of arms": partial(user.choose, "Over", "1"),
        **tabs("Where advice changes"),
        "Another covariate": partial(user.choose, "Covariate", "x7"),
        **links("Checks"),
        "Ranking of another pair": partial(user.choose, "Benefit of", "0"),
        "Benefit by a covariate": partial(user.choose, "Group people by", "x3"),
        **links("Recommend"),
        "One person's advice": partial(user.click, "Try a typical one"),
        **links("Download", "Check a rule", "Groups"),
        "Audit of a column": partial(user.choose, "Group people by", "x7"),
        **links("Experiments", "Data", "Variables", "Fit", "Results"),
    }


def pages(browser: Browser, folder: Path, given: argparse.Namespace) -> None:
    study(given.rows, 30, 3).to_parquet(folder / "cases.parquet")
    page, sizes = browser.new_page(), list[int]()
    page.add_init_script(STOPWATCH)
    page.on("websocket", lambda s: s.on("framereceived", lambda frame: sizes.append(len(frame))))
    spec = question(30, method=given.method, folds=given.folds)
    with server(folder) as address:
        user = prepare(page, address, folder / "cases.parquet", spec)
        user.fit(HOUR)
        print(f"\n| After a fit of {given.rows:,} rows | Waited, s | Server CPU, s | kB sent |")
        print("|---|---|---|---|")
        for name, step in visit_steps(user).items():
            sizes.clear()
            before = server_seconds()
            step()
            page.wait_for_timeout(1000)
            user.settle()
            assert not page.get_by_text(UNEXPECTED).count(), name
            waited, used = page.evaluate("waited") / 1000, server_seconds() - before
            print(f"| {name} | {waited:.2f} | {used:.2f} | {sum(sizes) / 1000:.0f} |", flush=True)
        save_and_reopen(user, address, folder / "saved.otrproject")


def save_and_reopen(user: Driver, address: str, path: Path) -> None:
    started = time.perf_counter()
    size = user.download("Save project", path).stat().st_size
    print(f"\nSave project: {time.perf_counter() - started:.1f} s, {size / 1e6:,.0f} MB")
    user.click("Close project")
    user.click("Close it")
    user.page.goto(address)
    started = time.perf_counter()
    user.open_project(path)
    print(f"From opening it to its results: {time.perf_counter() - started:.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (start, visitors, pages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--folds", type=int, default=5)
    given = parser.parse_args()
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        if (browser := launch_chromium(playwright)) is None:
            raise SystemExit("Install Chromium, or run `playwright install chromium`.")
        for name in given.parts:
            parts[name](browser, Path(folder), given)


if __name__ == "__main__":
    main()
