"""Drives the web app as a user would, for the browser tests and the app's benchmark."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, Playwright, expect

ROOT = Path(__file__).parents[1]
PATIENCE = 240_000  # milliseconds; a first fit compiles its kernels
OTR = ["otr_core", "--port", "0"]
STREAMLIT_RUN = ["streamlit", "run", str(ROOT / "app.py"), "--server.port", "0"]
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def launch_chromium(playwright: Playwright) -> Browser | None:
    """The one on the PATH, or else Playwright's own."""
    found = [
        *map(shutil.which, ["chromium", "chromium-browser"]),
        playwright.chromium.executable_path,
    ]
    path = next((path for path in found if path and Path(path).exists()), None)
    return playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS) if path else None


@contextmanager
def server(folder: Path, *flags: str, command: Sequence[str] = OTR) -> Iterator[str]:
    """The address of `otr` on loopback, with `folder` as its home, temporary and working folder."""
    places = dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], str(folder))
    settings = {"OTR_MODELS": str(folder / "models"), "OTR_NO_BROWSER": "1"}
    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", *command, *flags],
            cwd=folder,
            env=os.environ | places | settings | {"PYTHONPATH": str(ROOT), "NO_PROXY": "127.0.0.1"},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            announced = process.stdout and re.search(r"http://\S+", process.stdout.readline())
            assert announced, (folder / "server.log").read_text()
            yield announced[0]
        finally:
            process.kill()


class Driver:
    """Each step waits until the page has answered it."""

    def __init__(self, page: Page) -> None:
        self.page = page

    def settle(self) -> None:
        self.page.wait_for_timeout(250)
        self.page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]').wait_for()

    def click(self, name: str, role: Any = "button") -> None:
        self.page.get_by_role(role, name=name).first.click()
        self.settle()

    def tick(self, words: str) -> None:
        """A checkbox, a radio option or a drawer."""
        self.page.get_by_text(words).first.click()
        self.settle()

    def go(self, title: str) -> None:
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.settle()

    def upload(self, path: Path | str) -> None:
        self.page.locator("input[type=file]").first.set_input_files(path)
        self.page.wait_for_timeout(500)
        self.settle()

    def choose(self, label: str, *options: str) -> None:
        """From a list of one or of several choices."""
        lists = self.page.locator('[data-testid="stSelectbox"], [data-testid="stMultiSelect"]')
        titled = self.page.get_by_test_id("stWidgetLabel").get_by_text(label, exact=True)
        field = lists.filter(has=titled).last.locator("input")
        for option in options:
            field.click()
            field.fill(option)
            self.page.get_by_role("option", name=option, exact=True).click()
            field.blur()
            self.settle()

    def enter(self, label: str, value: object) -> None:
        field = self.page.get_by_label(label).and_(self.page.locator("input:visible")).last
        field.fill(str(value))
        field.press("Enter")
        self.settle()

    def type(self, label: str, typed: object) -> None:
        """Key by key, and without Enter. It waits for nothing."""
        field = self.page.get_by_label(label).and_(self.page.locator("input:visible")).last
        field.click()
        field.press("ControlOrMeta+a")
        field.press_sequentially(str(typed))

    def open_project(self, path: Path) -> None:
        """From the first page, to the project's results."""
        self.tick("Open a saved project")
        self.page.locator("input[type=file]").last.set_input_files(path)
        self.page.get_by_text("Next: checks").wait_for()
        self.settle()

    def download(self, name: str, path: Path) -> Path:
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        started.value.save_as(path)
        return path

    def sees(self, words: str) -> None:
        expect(self.page.get_by_text(words).locator("visible=true").first).to_be_visible(
            timeout=60_000
        )

    def fit(self, patience: int = PATIENCE) -> None:
        self.page.get_by_role("button", name="Fit the rule").click()
        self.page.wait_for_url("**/results", timeout=patience)
        self.sees("Next: checks")
        self.settle()
