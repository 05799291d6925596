"""The app without a browser (`open_app`), and in one (`serve` and `browser_page`)."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from html import unescape
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from streamlit.testing.v1 import AppTest

from pages.shared.state import Visit

ROOT = Path(__file__).parents[2]
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture
def open_app(tmp_path, monkeypatch):
    """open_app("results", result=...) runs a page for a visitor who has these `Visit` fields."""
    monkeypatch.setenv("OTR_MODELS", str(tmp_path / "models"))

    def opened(page="data", **fields):
        if result := fields.get("result"):
            study = result.study
            settings = {name: getattr(study.spec, name) for name in study.spec.__struct_fields__}
            fields = {"table": study.table, "settings": settings, "rule": result.rule} | fields
        app = AppTest.from_string("import app; app.main()", default_timeout=120)
        app.session_state["visit"] = Visit(**fields)
        app.run()
        return app if page == "data" else app.switch_page(str(ROOT / f"pages/{page}.py")).run()

    return opened


@pytest.fixture(scope="session")
def words():
    """words(app): all of the prose on an AppTest page."""

    def of(app):
        assert not app.exception, app.exception
        prose = [
            e.value for kind in ("title", "subheader", "markdown", "caption") for e in app.get(kind)
        ]
        marked_up = [e.proto.body for e in app.get("html") if "<style" not in e.proto.body]
        return "\n".join(prose + [unescape(re.sub("<[^>]+>", " ", body)) for body in marked_up])

    return of


@contextmanager
def _server(folder, *flags):
    """`otr` on a free loopback port, with `folder` as its home, temporary and working folder."""
    places = dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], str(folder))
    command = [sys.executable, "-m", "otr_core", "--no-browser", "--port", "0"]
    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(
            [*command, "--models", str(folder / "models"), *flags],
            cwd=folder,
            env=os.environ | places | {"PYTHONPATH": str(ROOT)},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            announced = re.search(r"http://\S+", process.stdout.readline())
            assert announced, (folder / "server.log").read_text()
            yield announced[0]
        finally:
            process.kill()


@pytest.fixture
def serve(tmp_path):
    """serve(*flags) starts `otr` in tmp_path, with its library in models/; gives its address."""
    (tmp_path / "models").mkdir(exist_ok=True)
    with ExitStack() as servers:
        yield lambda *flags: servers.enter_context(_server(tmp_path, *flags))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        found = [shutil.which(name) for name in ("chromium", "chromium-browser")]
        found.append(playwright.chromium.executable_path)
        path = next((path for path in found if path and Path(path).exists()), None)
        if path is None:
            missing = "no Chromium: install it, or run `playwright install chromium`"
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(missing)
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def browser_page(browser):
    """A tab. The test fails if it asks for anything beyond loopback, even if that is blocked."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(60_000)
    asked = []
    context.on("request", lambda request: asked.append(request.url))
    page = context.new_page()
    page.on("websocket", lambda socket: asked.append(socket.url))
    yield page
    context.close()
    hosts = {urlsplit(url).hostname for url in asked if url.startswith(("http", "ws"))}
    assert hosts <= {"127.0.0.1", "localhost"}
