"""How each column was read, and the user's corrections to that."""

from functools import partial

import pandas as pd
import streamlit as st

from otr_core.columns import KINDS, Table, describe_columns
from otr_core.columns.recoding import BLANK, recoded
from pages.forms.conditions import column_labels
from pages.forms.form import Form
from pages.session.state import visit
from pages.views import text, widgets


def described(table: pd.DataFrame) -> pd.DataFrame:
    """`describe_columns` after the corrections. Only a column whose own changed is read again."""
    kinds, recode = (visit().settings.get(name, {}) for name in ("kinds", "recode"))

    def column(name: str) -> pd.DataFrame:
        cells = recoded(table[name], recode.get(name, {}), Table.of(table).origin)
        return describe_columns(cells.to_frame(name).__finalize__(table), kinds)

    def whole() -> pd.DataFrame:
        with st.spinner("Reading the columns…"):
            rows = [
                visit().remember(
                    f"reading of {name}",
                    table,
                    (kinds.get(name), recode.get(name)),
                    partial(column, name),
                )
                for name in table.columns
            ]
        return pd.concat(rows, ignore_index=True)

    return visit().remember("reading", table, (kinds, recode), whole)


def reading_view(table: pd.DataFrame) -> None:
    overview = st.container()
    with st.container(border=True):
        ask_corrections(Form(table))
    with overview:
        columns, recode = described(table), visit().settings.get("recode", {})
        changes = [
            ", ".join(
                f"{old or 'blank'} → {'blank' if new is None else new}"
                for old, new in pairs.items()
            )
            for pairs in (recode.get(name, {}) for name in columns.column)
        ]
        shown = columns.assign(replaced=changes).rename(columns={"kind": "read as"})
        widgets.table(shown.loc[:, (shown != "").any()].rename(columns=str.capitalize))


def ask_corrections(form: Form) -> None:
    """They go straight into the visitor's settings, as every other question depends on them."""
    name = st.selectbox("Correct a column", form.names, None, placeholder="Choose a column")
    if name is None:
        return
    kinds, recode = (dict(form.old.get(setting, {})) for setting in ("kinds", "recode"))
    left, right = st.columns(2)
    kinds[name] = left.selectbox(
        "Read it as",
        KINDS,
        None,
        key=form.key(f"kind of {name}", kinds.get(name)),
        placeholder="As detected",
        help="Choose “category” where numbers are codes, such as 1 = north and 2 = south.",
    )
    before = recode.get(name, {})
    values = right.multiselect(
        "Replace these values",
        list(dict.fromkeys([*column_labels(form.table, name), BLANK, *before])),
        key=form.key(f"values of {name}", list(before)),
        format_func=lambda value: value or "(blank)",
        accept_new_options=True,
        select_all=False,
        placeholder="Such as 999 for “missing”",
    )
    recode[name] = {}
    for value in values:
        was = "" if before.get(value) is None else str(before[value])
        key = form.key(f"{value} of {name} becomes", was)
        new = right.text_input(
            f"{text.literal(value or 'A blank')} becomes", key=key, placeholder="blank"
        )
        recode[name][value] = new.strip() or None
    for setting, given in (("kinds", kinds), ("recode", recode)):
        visit().settings[setting] = {column: value for column, value in given.items() if value}
