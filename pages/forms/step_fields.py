"""The widgets of which the forms for steps are made. What they build is only data."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import streamlit as st

from otr_core.basics.settings import Condition
from otr_core.columns import Table
from pages.forms.conditions import as_list, condition_form, is_finished


class Fields:
    """One run of a form: it starts from the fields `old`, and fills in `new`."""

    def __init__(self, key: str, table: Table, old: Mapping[str, Any]) -> None:
        self.key, self.table, self.old = key, table, old
        self.new: dict[str, Any] = {}
        self.is_complete = True

    def put(self, field: str, value: Any, required: bool = True) -> Any:
        if value in (None, "", [], {}):
            self.is_complete &= not required
        else:
            self.new[field] = value
        return value

    def names(self, table: Table | None = None) -> list[str]:
        return list(map(str, (self.table if table is None else table).frame.columns))

    def column(
        self, label: str, field: str, table: Table | None = None, required: bool = True
    ) -> str | None:
        return self.one_of(label, field, self.names(table), required)

    def one_of(
        self, label: str, field: str, options: Sequence[str], required: bool = True
    ) -> str | None:
        was, key = self.old.get(field), f"{self.key} {field}"
        st.session_state.setdefault(key, was if was in options else None)  # so it can be cleared
        chosen = st.selectbox(
            label,
            options,
            None,
            key=key,
            placeholder="Choose one" if required else "None",
        )
        return self.put(field, chosen, required)

    def several(
        self, label: str, field: str, options: Sequence[str], required: bool = True, **details: Any
    ) -> list[str]:
        was = [name for name in as_list(self.old.get(field)) if name in options]
        key = f"{self.key} {field}"
        chosen = st.multiselect(label, options, was, key=key, select_all=False, **details)
        return self.put(field, chosen, required)

    def choice(self, label: str, field: str, options: Mapping[Any, str]) -> Any:
        """The first option is the usual one."""
        values, was = list(options), self.old.get(field)
        words = st.selectbox(
            label,
            list(options.values()),
            values.index(was) if was in values else 0,
            key=f"{self.key} {field}",
        )
        return self.put(field, values[list(options.values()).index(words)], required=False)

    def words(
        self, label: str, field: str, usual: str = "", required: bool = True, **details: Any
    ) -> str:
        typed = st.text_input(
            label, self.old.get(field, usual), key=f"{self.key} {field}", **details
        )
        return self.put(field, typed.strip(), required)

    def name(self) -> str:
        return self.words("Name of the new column", "name")

    def number(self, label: str, field: str, **details: Any) -> float | None:
        key = f"{self.key} {field}"
        value = st.number_input(label, value=self.old.get(field), format="%g", key=key, **details)
        return self.put(field, value, required=False)

    def conditions(
        self, add_label: str, field: str, table: Table | None = None, required: bool = True
    ) -> None:
        source, key = self.table if table is None else table, f"{self.key} {field}"
        given = msgspec.convert(self.old.get(field, ()), tuple[Condition, ...])
        found = condition_form(key, source.frame, self.names(source), given, add_label)
        self.is_complete &= is_finished(key, found)
        self.put(field, list(msgspec.to_builtins(found)), required)
