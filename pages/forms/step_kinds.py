"""A form for each kind of step."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from otr_core.columns import Table
from otr_core.columns.recoding import BLANK
from otr_core.steps.proposals.shapes import shared_key
from pages.forms.conditions import column_labels
from pages.forms.step_fields import Fields
from pages.session.state import visit
from pages.views import text

Others = Mapping[str, Table]

MOST_GRADES = 30
UNITS = {"days": "Days", "weeks": "Weeks", "months": "Months", "years": "Years"}
SUMMARIES = {
    "only": "Its one value, as at a named visit",
    "first": "The first",
    "last": "The last",
    "nearest": "The nearest to a date",
    "any": "Whether there is any",
    "count": "The count",
    "sum": "The sum",
    "mean": "The mean",
    "min": "The lowest",
    "max": "The highest",
}
SIDES = {None: "Any time", "before": "Before the decision", "after": "After the decision"}
CALCULATIONS = {
    "difference": "The first minus the second, as for a change from baseline",
    "ratio": "The first divided by the second",
    "percent_change": "The change in percent, from the second to the first",
    "sum": "Their sum",
    "mean": "Their mean",
    "product": "Their product",
}


def _key(form: Fields, others: Others) -> Table | None:
    """Asks for the other table and the key, starting from the one that their values suggest."""
    if (name := form.one_of("The other table", "other", list(others))) is None:
        return None
    other = others[name]
    if form.old.get("other") != name:
        found = visit().remember("key", form.table, other, partial(shared_key, form.table, other))
        form.old = dict(zip(["on", "other_on"], found or (), strict=False))
    form.old = {"other_on": form.old.get("on"), **form.old}
    form.key = f"{form.key} {name}"
    left, right = st.columns(2)
    with left:
        form.several("Key in this table", "on", form.names())
    with right:
        form.several("Key in the other table", "other_on", form.names(other))
    form.put("keys", form.old.get("keys"), required=False)
    return other


def join(form: Fields, others: Others) -> None:
    if (other := _key(form, others)) is not None:
        form.several("Columns to add", "columns", form.names(other), False, placeholder="All")


def stack(form: Fields, others: Others) -> None:
    form.several("Tables to add below", "others", list(others))
    form.words("A column that says which table a row is from", "name", required=False)


def reduce_rows(form: Fields, others: Others) -> None:
    form.several(
        "One row for each", "on", form.names(), placeholder="The person, or person and term"
    )
    st.caption("A column that has one value for each is kept. For the others, add a value below.")
    _summaries(form, form.table)


def summarize_other(form: Fields, others: Others) -> None:
    if (other := _key(form, others)) is not None:
        _summaries(form, other, required=True)


def _summaries(form: Fields, source: Table, required: bool = False) -> None:
    left, right = st.columns(2)
    with left:
        form.column("The rows' date, term or visit number", "order", source, required=False)
    with right:
        decision = form.column("The decision's date", "decision", required=False)
    old, counter, values = form.old.get("values", ()), f"{form.key} count", []
    count = st.session_state.setdefault(counter, max(len(old), int(required)))
    for number in range(count):
        with st.container(border=True):
            one = Fields(f"{form.key} {number}", source, old[number] if number < len(old) else {})
            _summary(one, is_dated=decision is not None)
        form.is_complete &= one.is_complete
        values.append(one.new)
    form.put("values", values, required)
    with st.container(horizontal=True):
        for label, change in [("Add a value", 1), ("Remove the last value", -1)][: 1 + bool(count)]:
            recount = partial(st.session_state.update, {counter: count + change})
            st.button(label, f"{counter} {change}", on_click=recount, type="tertiary")


def _summary(form: Fields, is_dated: bool) -> None:
    with st.container(horizontal=True):
        how = form.choice("Take", "how", SUMMARIES)
        form.column("Of the column", "column", required=how not in ("any", "count"))
        form.choice("From rows" if is_dated else "These rows are from", "when", SIDES)
    with st.container(horizontal=True):
        form.column("A column for each value of", "each", required=False)
        form.words("Name", "name", required=False, placeholder="Automatic")
    if is_dated:
        with st.container(horizontal=True):
            form.number("Target, in days from the decision", "offset", placeholder="0")
            form.number("At most so many days from it", "within", min_value=0.0)
    form.conditions("Only some rows, such as one visit", "where", required=False)


def calculate(form: Fields, others: Others) -> None:
    form.several("Columns, in order", "columns", form.names())
    form.is_complete &= len(form.new.get("columns", ())) > 1
    form.choice("Work out", "how", CALCULATIONS)
    form.name()


def bands(form: Fields, others: Others) -> None:
    form.column("Column", "column")
    typed = st.text_input(
        "A new band starts at", key=f"{form.key} cuts", placeholder="18; 40; 65.5"
    )
    try:
        form.put("cuts", [float(cut) for cut in re.split(r",? +|; *", typed.strip()) if cut])
    except ValueError:
        text.aside("Write numbers with a decimal point and a space between them.")
        form.is_complete = False
    form.name()


def flag(form: Fields, others: Others) -> None:
    form.conditions("Add a condition", "when")
    form.choice("It is yes if", "need", {"all": "All are met", "any": "Any is met"})
    form.name()


def score(form: Fields, others: Others) -> None:
    if (column := form.column("Column", "column")) is None:
        return
    if len(grades := column_labels(form.table.frame, column)) > MOST_GRADES:
        text.aside(f"It has more than {MOST_GRADES} values, which is too many for grades.")
        form.is_complete = False
        return
    with st.container(horizontal=True):
        ask = partial(st.number_input, value=None, format="%g", placeholder="Blank", width=140)
        scores = {g: ask(text.literal(g), key=f"{form.key} {column} {g}") for g in grades}
    form.put("scores", scores if any(value is not None for value in scores.values()) else None)
    form.name()


def split(form: Fields, others: Others) -> None:
    form.column("Column", "column")
    form.words("Between the choices stands", "separator", ",")
    meanings = {"unknown": "The answer is unknown", "none chosen": "None was chosen"}
    form.choice("A blank means", "blank", meanings)


def elapsed(form: Fields, others: Others) -> None:
    with st.container(horizontal=True):
        form.column("From the date", "start")
        form.column("To the date", "end")
        form.choice("In", "unit", UNITS | {"age": "Completed years, as for an age"})
    form.name()


def time_to_event(form: Fields, others: Others) -> None:
    form.column("The decision's date", "start")
    form.several("The event's date; of several, the earliest counts", "dates", form.names())
    form.column("The date last seen, for those without the event", "last_seen")
    form.choice("In", "unit", UNITS)
    with st.container(horizontal=True):
        form.words("Name of the time", "name", "time")
        form.words("Name of the yes/no column", "event", "event")


def _over_periods(form: Fields) -> None:
    with st.container(horizontal=True):
        form.column("Person", "person")
        period = form.column("Term or date", "period")
    if period is not None:
        labels, hint = column_labels(form.table.frame, period), "As their labels show"
        form.several("The terms' order", "order", labels, False, placeholder=hint)


def previous(form: Fields, others: Others) -> None:
    form.column("The previous value of", "column")
    _over_periods(form)
    form.name()


def appears_next(form: Fields, others: Others) -> None:
    _over_periods(form)
    st.caption("It is left blank in the last term, and for those who meet these conditions:")
    form.conditions("Add a condition, such as having graduated", "unless", required=False)
    form.name()


def keep(form: Fields, others: Others) -> None:
    form.conditions("Add a condition", "when")


def replace(form: Fields, others: Others) -> None:
    if (column := st.selectbox("Column", form.names(), None, key=f"{form.key} column")) is None:
        form.is_complete = False
        return
    values = st.multiselect(
        "Replace these values",
        [*column_labels(form.table.frame, column), BLANK],
        format_func=lambda value: value or "(blank)",
        key=f"{form.key} {column}",
        accept_new_options=True,
        select_all=False,
    )
    changes = {}
    for old in values:
        label, key = f"{text.literal(old or 'A blank')} becomes", f"{form.key} {column} {old}"
        changes[old] = st.text_input(label, key=key, placeholder="blank").strip() or None
    form.put("values", {column: changes} if changes else None)


def rename(form: Fields, others: Others) -> None:
    old = st.selectbox("Column", form.names(), None, key=f"{form.key} column")
    new = st.text_input("New name", key=f"{form.key} new").strip()
    form.put("names", {old: new} if old and new else None)


Ask = Callable[[Fields, Others], None]

# By its title: the kind of step, its form, and whether it needs a second table.
FORMS: dict[str, tuple[str, Ask, bool]] = {
    "Join another table": ("join", join, True),
    "Sum up another table for each row": ("summarize", summarize_other, True),
    "Stack tables with the same columns": ("stack", stack, True),
    "One row per person, or per person and term": ("summarize", reduce_rows, False),
    "Difference, ratio or change from baseline": ("calculate", calculate, False),
    "Bands": ("bands", bands, False),
    "Yes/no from a threshold or several conditions": ("flag", flag, False),
    "Grades as scores": ("score", score, False),
    "A multi-select as yes/no columns": ("split", split, False),
    "Age, or time between two dates": ("elapsed", elapsed, False),
    "Time to an event": ("time_to_event", time_to_event, False),
    "Last term's value": ("previous", previous, False),
    "Appears in the next term": ("appears_next", appears_next, False),
    "Keep only some rows": ("keep", keep, False),
    "Replace values": ("replace", replace, False),
    "Rename a column": ("rename", rename, False),
}
