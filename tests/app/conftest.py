"""The app without a browser (`open_app`), and in one (`serve` and `browser_page`)."""

import os
import re
import sys
from contextlib import ExitStack
from html import unescape
from urllib.parse import urlsplit

import msgspec
import pytest
from playwright.sync_api import sync_playwright
from streamlit.testing.v1 import AppTest

from benchmarks.browser import ROOT, launch_chromium, server
from pages.session.project import Project


@pytest.fixture(scope="session")
def turn_to():
    return lambda app, page: app.switch_page(str(ROOT / f"pages/{page}.py")).run()


@pytest.fixture
def open_app(tmp_path, monkeypatch, turn_to):
    """open_app("results", result=...) runs a page for a visitor who has these `Project` fields."""
    monkeypatch.setenv("OTR_MODELS", str(tmp_path / "models"))
    # AppTest leaves its script as __main__, which processes that later tests spawn would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def opened(page="data", **fields):
        if result := fields.get("result"):
            study = result.study
            settings = msgspec.to_builtins(study.spec)
            fields = {"table": study.table, "settings": settings, "rule": result.rule} | fields
        app = AppTest.from_string("import app; app.main()", default_timeout=120)
        app.session_state["visit"] = Project(**fields)
        app.run()
        return app if page == "data" else turn_to(app, page)

    return opened


@pytest.fixture(scope="session")
def words():
    """words(app): all of the prose on an AppTest page."""

    def of(app):
        assert not app.exception, app.exception
        prose = [
            e.value for kind in ("title", "subheader", "markdown", "caption") for e in app.get(kind)
        ]
        marked_up = [
            e.proto.body for e in app.get("html") if not re.match("<(style|script)", e.proto.body)
        ]
        return "\n".join(prose + [unescape(re.sub("<[^>]+>", " ", body)) for body in marked_up])

    return of


@pytest.fixture
def serve(tmp_path):
    """serve(*flags) starts `otr` in tmp_path, with its library in models/; gives its address."""
    (tmp_path / "models").mkdir(exist_ok=True)
    with ExitStack() as servers:
        yield lambda *flags, **how: servers.enter_context(server(tmp_path, *flags, **how))


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """For tests that need no server of their own: its address and its library."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "models").mkdir()
    with server(folder) as address:
        yield address, folder / "models"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if (chromium := launch_chromium(playwright)) is None:
            missing = "no Chromium: install it, or run `playwright install chromium`"
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(missing)
        yield chromium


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
