"""Outcomes to report beside the main one, or to weigh into the choice."""

from typing import Any

import streamlit as st

from pages.forms.form import Form
from pages.forms.roles import Stage
from pages.views import text

DIRECTIONS = {"lower": "Less is better", "higher": "More is better"}


def ask_further(form: Form, stage: Stage) -> None:
    old = {form.spelled(each["outcome"])[0]: each for each in form.old.get("also") or ()}
    taken = {*stage["treatment"], *stage["covariates"]}
    taken |= {form.new.get("outcome"), form.new.get("event")}
    free = [name for name in form.names if name not in taken]
    help = "Each is shown for every arm and under the advice, and a harm goes in the headline."
    names = form.columns("Also report", "also", list(old), free, help=help)
    form.new["also"] = [_details(form, name, old.get(name, {})) for name in names]


def _details(form: Form, name: str, old: dict[str, Any]) -> dict[str, Any]:
    left, right = st.columns(2)
    event = "" if old.get("event_value") is None else f" is {old['event_value']}"
    better = left.radio(
        text.literal(f"{name}{event}"),
        list(DIRECTIONS),
        None,
        DIRECTIONS.__getitem__,
        key=form.key(f"also better {name}", old.get("better")),
        horizontal=True,
    )
    form.need(better, f"which way “{name}” is better")
    weight = None
    if form.new.get("event") is None:
        weight = right.number_input(
            "One of it counts as this much of the main outcome",
            min_value=0.0,
            value=None,
            format="%g",
            key=form.key(f"also weight {name}", old.get("weight")),
            placeholder="Only report it",
            help="If a major bleed counts as half a stroke, enter 0.5.",
        )
    return {**old, "outcome": name, "better": better, "weight": weight or None}
