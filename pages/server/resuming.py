"""Ties a browser to its projects with a cookie that holds a random secret and nothing else."""

import secrets

import streamlit as st
from starlette.requests import HTTPConnection
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.session.visitors import Visitor, Visitors

COOKIE = "otr_visitor"

VISITORS = Visitors(lambda tab: runtime.get_instance().is_active_session(tab))


def cookie_for(request: HTTPConnection) -> str | None:
    """For a browser that asks for a page and has none yet. It ends when the browser closes."""
    if COOKIE in request.cookies or "text/html" not in request.headers.get("accept", ""):
        return None
    cookie = f"{COOKIE}={secrets.token_urlsafe(32)}; Path=/; HttpOnly; SameSite=Lax"
    return f"{cookie}; Secure" if request.url.scheme == "https" else cookie


def is_admitted(request: HTTPConnection) -> bool:
    """Only those who have passed the sign-in are given a project."""
    return VISITORS.has(request.cookies.get(COOKIE, ""))


def resume() -> None:
    """Give this tab its project. Without the cookie, it lasts only until a refresh."""
    browser, context = st.context.cookies.get(COOKIE), get_script_run_ctx()
    if not (isinstance(browser, str) and browser and context):
        return
    visitor = Visitor(browser, str(st.user.get("email") or "").lower())
    project = VISITORS.project_for(visitor, context.session_id)
    if st.session_state.get("visit") is not project:
        st.session_state.clear()  # what the widgets hold was said of another project
        st.session_state["visit"] = project


def sign_out() -> None:
    VISITORS.close_browser(st.context.cookies.get(COOKIE, ""))
    st.session_state.clear()
    st.logout()
