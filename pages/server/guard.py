"""Who may come in, and what may go out."""

import logging
import traceback
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from otr_core.basics.errors import InputError
from otr_core.hosting import address, is_loopback, require_protection, sign_in
from pages.server import resuming
from pages.views import text

FILE_ROUTES = ("/media/", "/_stcore/upload_file/")
RESPONSE_HEADERS = {
    # Should a label ever be taken for a link or an image, the browser still fetches nothing.
    "Content-Security-Policy": "default-src 'self' data: blob:; "
    "script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval' blob:; style-src 'self' 'unsafe-inline'; "
    "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Guard:
    """ASGI middleware. It holds however the server was started."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(RESPONSE_HEADERS)
                if "/media/" in scope["path"]:  # a download
                    headers["Cache-Control"] = "no-store"
                if cookie := resuming.cookie_for(HTTPConnection(scope)):
                    headers.append("Set-Cookie", cookie)
            await send(message)

        if scope["type"] == "lifespan":
            await self._start_if_protected(scope, receive, send)
        elif _is_welcome(scope) and _lacks_sign_in(scope):
            await PlainTextResponse("Sign in first.\n", 403)(scope, receive, send)
        elif _is_welcome(scope):
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse(_refusal(), 403)(scope, receive, send)

    async def _start_if_protected(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            require_protection(own_host())
        except InputError as error:
            await receive()
            await send({"type": "lifespan.startup.failed", "message": str(error)})
        else:
            await self.app(scope, receive, send)


def own_host() -> str:
    return st.get_option("server.address") or "0.0.0.0"  # unset, Streamlit listens everywhere


def own_address() -> str:
    return address(own_host(), st.get_option("server.port"))


def _refusal() -> str:
    refused = "To protect your data, OTR Advisor does not answer other addresses or web sites."
    remedy = f"Type {own_address()} into the address bar"
    if sign_in():
        return f"{refused}\n\n{remedy}.\n"
    return (
        f"{refused}\n\n{remedy} of a browser on the computer where it runs.\n\n"
        "To reach it from another computer or through a proxy, set up sign-in first. "
        "docs/deployment.md says how, under “A shared server”.\n"
    )


def _is_welcome(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    try:
        # Streamlit would answer another site's page by looking up this machine's public address.
        if urlsplit(headers.get("origin", f"//{host}")).netloc != host:
            return False
        named = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return sign_in() is not None or (is_loopback(scope["server"][0]) and is_loopback(named))


def _lacks_sign_in(scope: Scope) -> bool:
    """Whether this is an upload or a download by someone who has not been let in."""
    moves_a_file = scope["type"] == "http" and any(part in scope["path"] for part in FILE_ROUTES)
    return moves_a_file and bool(sign_in()) and not resuming.is_admitted(HTTPConnection(scope))


def require_sign_in() -> None:
    """Where sign-in is set up, stop everyone who is not on its list before any page runs."""
    if (access := sign_in()) is None:
        return
    if st.user.get("is_logged_in"):
        st.sidebar.button("Sign out", on_click=resuming.sign_out, icon=":material/logout:")
        if access.admits(st.user.to_dict()):
            return
    st.title("OTR Advisor", anchor=False)
    if st.user.get("is_logged_in"):
        text.notice("serious", "This account may not use this server. Ask its administrator.")
    else:
        st.write("Sign in with your organization's account to continue.")
        st.button("Sign in", on_click=st.login, type="primary")
    st.stop()


def keep_uploads_off_disk() -> None:
    """Starlette moves an upload to a temporary file once it passes this size; 0 means never."""
    MultiPartParser.spool_max_size = 0


def keep_cells_out_of_logs() -> None:
    """An exception's message may quote a cell, so only its type and its place are logged."""
    make_record = logging.getLogRecordFactory()

    def without_message(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        if record.exc_info and record.exc_info[0]:
            kind, _, frames = record.exc_info
            record.exc_info, record.args = None, ()
            record.exc_text = "".join(traceback.format_tb(frames)) + kind.__name__
        return record

    logging.setLogRecordFactory(without_message)
