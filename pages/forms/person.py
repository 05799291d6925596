"""The desk's form: one person's values."""

import datetime
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from otr_core.basics.errors import InputError
from otr_core.report.desk import typical_cell
from otr_core.rules.encoder import Input
from otr_core.rules.rule import Rule
from pages.forms.numbers import typed_number
from pages.session.state import visit
from pages.views import text

NARROW_LABEL = 16  # letters that fit in half of the form
DATES = datetime.date(1900, 1, 1), datetime.date(2200, 1, 1)


@dataclass
class Desk:
    """It outlives the widgets, so that a later decision starts from what is known."""

    entries: dict[str, Any] = field(default_factory=dict)  # as the fields hold them
    person: int = 0

    def start_over(self, typical_of: list[Input]) -> None:
        self.entries = {
            column.name: f"{column.typical:.12g}" if _is_typed(column) else typical_cell(column)
            for column in typical_of
        }
        self.person += 1


def ask_person(rule: Rule, inputs: list[Input]) -> dict[str, object] | None:
    """None while a field holds something unreadable, which is then marked."""
    if not inputs:
        text.say("This rule asks nothing about the person.")
        return {}
    desk = visit().remember("desk", rule, None, Desk)
    with st.container(horizontal=True, gap="xsmall"):
        icon = ":material/person_add:"
        st.button("Next person", on_click=desk.start_over, args=([],), icon=icon, size="small")
        st.button("Try a typical one", on_click=desk.start_over, args=(inputs,), size="small")
    labels = rule.question.labels if rule.question else {}  # older files have them only there
    values: dict[str, object] = {}
    places: list[DeltaGenerator] = []
    for column in inputs:
        label = column.label or labels.get(column.name, column.name)
        wide = len(inputs) <= 4 or max(map(len, [label, *column.options.values()])) > NARROW_LABEL
        if wide or not places:
            places = list(st.columns(1 if wide else 2, vertical_alignment="bottom"))
        with places.pop(0):
            key = f"person {id(rule)} {desk.person} {column.name}"
            st.session_state.setdefault(key, desk.entries.get(column.name))
            entry = desk.entries[column.name] = _field(column, text.literal(label), key)
            try:
                values[column.name] = _number(entry) if _is_typed(column) else entry
            except InputError as error:
                text.notice("serious", error.plain)
    return values if len(values) == len(inputs) else None


def _is_typed(column: Input) -> bool:
    return not (column.is_category or column.kind.startswith("date") or column.is_two_valued)


def _number(entry: str | None) -> float | None:
    return typed_number(entry) if entry and entry.strip() else None


def _field(column: Input, label: str, key: str) -> Any:
    if column.is_category:
        return st.selectbox(
            label, column.choices, None, column.called, key=key, placeholder="Blank"
        )
    if options := column.options:
        return st.selectbox(
            label, list(options), None, options.__getitem__, key=key, placeholder="Blank"
        )
    if column.kind.startswith("date"):
        return st.date_input(label, None, *DATES, key=key)
    return st.text_input(label, None, key=key, placeholder=column.span, autocomplete="off")
