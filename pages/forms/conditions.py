"""A form for conditions on people, such as "gpa is below 2.5". What it builds is only data."""

from collections.abc import Sequence
from datetime import date
from typing import Any
from uuid import uuid4

import msgspec
import pandas as pd
import streamlit as st

from otr_core.basics.spec import Condition
from otr_core.columns import as_labels, find_column, infer_kind
from otr_core.rules.conditions import WORDS
from otr_core.tables.wording import NO_WORDING, Wording
from pages.session.state import visit

TESTS = {"in": "is", "not in": "is not", **WORDS}
MOST_CHOICES = 250
FEW_VALUES = 12


def column_labels(table: pd.DataFrame, name: str) -> list[str]:
    """A column's distinct values as text, to choose among; of very many, those at both ends."""

    def read() -> list[str]:
        labels = as_labels(find_column(table, name)).categories
        return list(dict.fromkeys([*labels[:MOST_CHOICES], *labels[-MOST_CHOICES:]]))

    return visit().remember(f"labels of {name}", table, None, read)


def condition_form(
    key: str,
    table: pd.DataFrame,
    names: Sequence[str],
    given: Sequence[Condition] = (),
    add_label: str = "Add a condition",
    is_lasting: bool = False,
    wording: Wording = NO_WORDING,
) -> tuple[Condition, ...]:
    """The finished conditions on the columns `names`. `given` fills the form the first time.

    Those that are no part of the settings outlast a refresh only if `is_lasting`.
    """
    kept = visit().choices if is_lasting else st.session_state
    rows: dict[str, dict[str, Any]] = kept.setdefault(
        key, {uuid4().hex: msgspec.to_builtins(condition) for condition in given}
    )
    for row_key, row in rows.items():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _edit(row_key, row, table, names, wording)
            st.button("Remove", f"{row_key} remove", on_click=remove, args=(rows, row_key))
    st.button(
        add_label,
        f"{key} add",
        icon=":material/add:",
        on_click=rows.update,
        args=({uuid4().hex: {}},),
    )
    finished = [row for row in rows.values() if row["column"] and row.get("value") is not None]
    if len(finished) < len(rows):
        st.caption("A condition counts only once it has a column and a value.")
    return tuple(msgspec.convert(row, Condition) for row in finished)


def as_list(setting: Any) -> list[Any]:
    """A setting that may be absent, one value or several."""
    if setting is None:
        return []
    return list(setting) if isinstance(setting, list | tuple) else [setting]


def remove(rows: dict[str, Any], key: str) -> None:
    rows.pop(key, None)  # a double click asks twice


def is_finished(key: str, conditions: Sequence[Condition]) -> bool:
    """Whether these, from the form under `key`, are all that it shows."""
    return len(conditions) == len(st.session_state[key])


def _edit(
    key: str, row: dict[str, Any], table: pd.DataFrame, names: Sequence[str], wording: Wording
) -> None:
    was = row.get("column")
    place = names.index(was) if was in names else None
    name = st.selectbox("Column", names, place, wording.title, key=key)
    if name != was:
        row.clear()
    row["column"] = name
    if name is None:
        return
    key, replaced = f"{key} {name}", visit().settings.get("recode", {}).get(name, {})
    now = [*(replaced.get(label, label) for label in column_labels(table, name)), replaced.get("")]
    labels = list(dict.fromkeys(str(label) for label in now if label is not None))
    inferred = visit().remember(f"kind of {name}", table, None, lambda: infer_kind(table[name]))
    kind = visit().settings.get("kinds", {}).get(name, inferred)
    tests = list(TESTS)[: 2 if kind == "category" else None]
    usual = "in" if kind == "category" or len(labels) <= FEW_VALUES else "<"
    before = row["test"] if row.get("test") in tests else usual
    row["test"] = st.selectbox(
        "Test", tests, tests.index(before), format_func=TESTS.__getitem__, key=f"{key} test"
    )
    value = row.get("value") if (row["test"] in WORDS) == (before in WORDS) else None
    if row["test"] not in WORDS:
        chosen = [str(one) for one in as_list(value)]
        options = list(dict.fromkeys([*labels, *chosen]))
        called = dict(zip(options, wording.values(name, options), strict=True))
        picked = st.multiselect(
            "Value",
            options,
            chosen,
            lambda value: called.get(value, value),
            key=f"{key} in",
            accept_new_options=True,
            select_all=False,
        )
        # An unchanged value keeps its type, so that restored settings stay as they were.
        row["value"] = value if picked == chosen else picked or None
    elif kind.startswith("date"):
        day = st.date_input("Date", value, date(1900, 1, 1), date(2100, 1, 1), key=f"{key} date")
        row["value"] = day and str(day)
    else:
        number = pd.to_numeric(value, errors="coerce")
        start = None if pd.isna(number) else float(number)
        row["value"] = st.number_input("Value", value=start, format="%g", key=f"{key} number")
