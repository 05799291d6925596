"""The launcher, the guard in front of the app, and the wheel."""

import asyncio
import logging
import socket
import zipfile
from functools import partial

import pytest
import streamlit as st
from hatchling.builders.wheel import WheelBuilder
from starlette.requests import Request
from starlette.responses import PlainTextResponse

import app
from benchmarks.browser import ROOT
from otr_core import hosting
from otr_core.cli import main, serve
from pages.server import guard
from pages.views import text

AUTH = "[auth]\n" + "".join(
    f'{key} = "https://otr.invalid/oauth2callback"\n' for key in hosting.PROVIDER_KEYS
)
ACCESS = '[access]\nallowed_users = ["Advisor@example.org"]\n'


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """launch(secrets, *flags): the exit status, and the options with which a server would start."""
    from streamlit import config
    from streamlit.runtime.secrets import Secrets

    started, path = {}, tmp_path / "secrets.toml"
    monkeypatch.setattr(st.App, "run", lambda _, config: started.update(config))
    monkeypatch.setenv(hosting.NO_BROWSER, "1")
    monkeypatch.setattr(serve, "_free_port", lambda *_: 8501)
    monkeypatch.setattr(st, "secrets", Secrets())
    monkeypatch.setattr("sys.argv", [])
    usual = config.get_option("secrets.files")
    config.set_option("secrets.files", [str(path)])

    def launched(secrets, *flags):
        if secrets:
            path.write_text(secrets)
        return main(["--no-browser", *flags]), started

    yield launched
    config.set_option("secrets.files", usual)


def test_by_default_it_listens_on_loopback_only(launch):
    status, options = launch("")
    assert status == 0 and options["server.address"] == "127.0.0.1"


@pytest.mark.parametrize(
    ("secrets", "cause"),
    [
        ("", "Set up sign-in"),
        (AUTH, "allowed_users"),
        (AUTH + "[access]\nallowed_users = []", "allowed_users"),
        (ACCESS, "client_id"),
        (AUTH + "[access", "not valid TOML"),
    ],
)
def test_other_machines_are_refused_without_a_whole_sign_in(launch, capsys, secrets, cause):
    assert launch(secrets, "--host", "0.0.0.0") == (2, {})
    assert cause in capsys.readouterr().err


def test_with_sign_in_it_answers_to_the_name_that_the_provider_knows(launch):
    status, options = launch(AUTH + ACCESS, "--host", "0.0.0.0")
    assert status == 0 and "otr.invalid" in options["server.allowedHosts"]
    access = hosting.sign_in()
    assert access.admits({"email": "advisor@EXAMPLE.org"})
    assert not access.admits({"email": "advisor@example.org", "email_verified": False})
    assert not access.admits({"email": "other@example.org"}) and not access.admits({})


def test_with_sign_in_no_page_runs_without_it(open_app, turn_to, words, monkeypatch):
    monkeypatch.setattr(guard, "sign_in", lambda: hosting.SignIn("", frozenset({"a@example.org"})))
    visitor = open_app()
    for name, *_ in [*app.LEARN, *app.USE, *app.FURTHER]:
        assert "Sign in with" in words(turn_to(visitor, name))
        assert [button.label for button in visitor.button] == ["Sign in"]


def test_a_port_in_use_is_named(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--no-browser", "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another --port" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("bound", "headers", "status"),
    [
        ("127.0.0.1", {"host": "localhost:8501", "origin": "http://localhost:8501"}, 200),
        ("::1", {"host": "[::1]:8501"}, 200),
        ("127.0.0.1", {"host": "rebound.invalid:8501"}, 403),
        ("127.0.0.1", {"host": "localhost:8501", "origin": "https://other.invalid"}, 403),
        ("192.0.2.1", {"host": "localhost:8501"}, 403),
    ],
)
def test_the_guard_answers_only_this_machine_s_own_pages(monkeypatch, bound, headers, status):
    """No socket is involved: the middleware is called with a made-up request."""
    monkeypatch.setattr(guard, "sign_in", lambda: None)
    encoded, sent = [(name.encode(), value.encode()) for name, value in headers.items()], []
    scope = {"type": "http", "path": "/", "server": (bound, 8501), "headers": encoded}

    async def send(message):
        sent.append(message)

    asyncio.run(guard.Guard(PlainTextResponse("page"))(scope, None, send))
    assert sent[0]["status"] == status
    assert (b"set up sign-in first" in sent[1]["body"]) == (status == 403)
    assert (b"content-security-policy" in dict(sent[0]["headers"])) == (status == 200)


def test_however_it_is_started_it_stops_rather_than_listen_unprotected(monkeypatch):
    """No socket is involved: the middleware is told that the server is starting."""
    monkeypatch.setattr(hosting, "sign_in", lambda: None)
    monkeypatch.setattr(guard, "own_host", lambda: "0.0.0.0")
    sent = asyncio.Queue()
    starting = partial(asyncio.sleep, 0, {"type": "lifespan.startup"})
    asyncio.run(guard.Guard(None)({"type": "lifespan"}, starting, sent.put))
    answer = sent.get_nowait()
    assert answer["type"] == "lifespan.startup.failed" and "Set up sign-in" in answer["message"]


def test_a_large_upload_is_not_spooled_to_disk(monkeypatch):
    cells = b"1,2\n" * 1_000_000
    part = b'--edge\r\nContent-Disposition: form-data; name="f"; filename="f.csv"\r\n\r\n'
    scope = {"type": "http", "headers": [(b"content-type", b"multipart/form-data; boundary=edge")]}

    async def receive():
        return {"type": "http.request", "body": part + cells + b"\r\n--edge--\r\n"}

    async def upload():
        async with app.lifespan(app.app), Request(scope, receive).form() as form:
            return await form["f"].read()

    monkeypatch.setenv(hosting.DESK_ONLY, "1")  # no warm-up
    monkeypatch.setenv(hosting.NO_BROWSER, "1")
    monkeypatch.setattr(guard, "keep_cells_out_of_logs", lambda: None)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: pytest.fail("written to disk"))
    assert asyncio.run(upload()) == cells


def test_the_log_names_a_fault_s_place_but_not_its_message(caplog):
    usual, cell = logging.getLogRecordFactory(), "Private Name"
    try:
        guard.keep_cells_out_of_logs()
        float(cell)
    except ValueError as error:
        logging.getLogger("any").exception("Failed: %s", error)
    finally:
        logging.setLogRecordFactory(usual)
    assert "ValueError" in caplog.text and "float(cell)" in caplog.text and cell not in caplog.text


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Lev+5FU", "Lev+5FU"),
        ("sat_math", "sat_math"),
        ("1. _first_", r"1\. \_first\_"),
        ("![x](//x.invalid)", "` ![x](//x.invalid) `"),
        ("www.x.invalid", "` www.x.invalid `"),
        ("`a`\n\n:smile:", "`` `a` :smile: ``"),
    ],
)
def test_a_label_cannot_become_markdown(name, shown):
    assert text.literal(name) == shown


def test_the_wheel_holds_the_whole_app_and_nothing_private(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    pages = [path for path in ROOT.glob("pages/**/*.*") if path.suffix != ".pyc"]
    wanted = [ROOT / "app.py", ROOT / ".streamlit/config.toml", *pages]
    shipped = {f"otr_core/web/{path.relative_to(ROOT).as_posix()}" for path in wanted}
    assert {name for name in files if name.startswith("otr_core/web/")} == shipped
    assert all(name.startswith("otr_core/") and "__pycache__" not in name for name in files)
