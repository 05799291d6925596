"""The project of the visitor for whom a page is running. It is never in a shared cache."""

import streamlit as st

from pages.session.project import Project


def visit() -> Project:
    return st.session_state.setdefault("visit", Project())
