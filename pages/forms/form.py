"""Widgets that start from the visitor's settings, and so survive a change of page."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from otr_core.columns import find_column
from pages.session.state import visit
from pages.views import text


class Form:
    """One run of a form: it reads `old` settings, and fills in `new` ones or what is lacking."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.names = table, list(table.columns)
        self.old = visit().settings
        self.new: dict[str, Any] = {}
        self.unanswered: list[str] = []

    def place(self, name: str) -> str:
        return f"{visit().edition} {name}"

    def key(self, name: str, initial: object) -> str:
        """A widget's key. The widget starts at `initial` whenever it comes into view."""
        st.session_state.setdefault(self.place(name), initial)
        return self.place(name)

    def spelled(self, names: str | Iterable[str] | None) -> list[str]:
        """Column names from the settings, as the table spells them."""
        listed = [names] if isinstance(names, str) else names or ()
        return [str(find_column(self.table, name).name) for name in listed]

    def column(
        self, label: str, setting: str, among: Sequence[str] | None = None, **details: Any
    ) -> str | None:
        """Ask for the column of one of the Spec's fields."""
        initial = next(iter(self.spelled(self.old.get(setting))), None)
        details.setdefault("placeholder", "None")
        options = self.names if among is None else among
        self.new[setting] = st.selectbox(
            label, options, None, key=self.key(setting, initial), **details
        )
        return self.new[setting]

    def columns(
        self, label: str, name: str, initial: Any, among: Sequence[str], **details: Any
    ) -> list[str]:
        details.setdefault("placeholder", "Choose columns")
        key = self.key(name, self.spelled(initial))
        # With “Select all” on offer, Enter would take every column that resembles what was typed.
        return st.multiselect(label, among, key=key, wrap=True, select_all=False, **details)

    def suggest(self, name: str, columns: Sequence[str], as_list: bool = False) -> None:
        """While the widget `name` is empty, a button per column that fills it in."""
        if not columns or st.session_state[self.place(name)]:
            return
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption("Perhaps:", width="content")
            for column in columns:
                st.button(
                    text.literal(column),
                    f"suggested {name} {column}",
                    on_click=st.session_state.update,
                    args=({self.place(name): [column] if as_list else column},),
                    size="small",
                )

    def need(self, answer: object, question: str) -> None:
        if not answer:
            self.unanswered.append(question)
