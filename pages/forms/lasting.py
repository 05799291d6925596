"""Choices that are no part of the settings, yet outlast a change of tab or page and a refresh."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.session.state import visit


def lasting(
    widget: Callable[..., Any], *arguments: Any, key: str, initial: Any = None, **details: Any
) -> Any:
    """Draw the widget, starting from what it last held. Give it no default but `initial`."""
    choices = visit().choices
    st.session_state.setdefault(key, choices.get(key, initial))
    choices[key] = widget(*arguments, key=key, **details)
    return choices[key]
