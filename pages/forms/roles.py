"""The three questions that every study must answer: the treatment, the outcome, the covariates."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from otr_core.basics.spec import UNSUPPORTED_WITH_STAGES
from otr_core.columns import Table, match_labels, yes_no
from otr_core.tables.questions.roles import scorings
from otr_core.tables.source import Source
from otr_core.tables.suggestions import suggest_roles
from pages.forms.conditions import FEW_VALUES, MOST_CHOICES, as_list
from pages.forms.form import Form
from pages.forms.questions import answer_buttons, take_answer
from pages.session.state import visit
from pages.views import text

MOST_DECISIONS = 6
MANY_COLUMNS = 12  # too many to pick one by one
STAGE_SETTINGS = ("treatment", "covariates", "reference", "propensity")
MEASURES = {"mean_time": "Average time without the event", "survival": "Chance of no event"}

Stage = dict[str, Any]  # the fields of a StageSpec


def old_stages(form: Form) -> list[Stage]:
    stages = form.old.get("stages") or [{name: form.old.get(name) for name in STAGE_SETTINGS}]
    shared = {"propensity": form.old.get("propensity")}
    return [shared | {k: v for k, v in stage.items() if v is not None} for stage in stages]


def of_decision(number: int, stages: list[Stage]) -> str:
    return f" (decision {number})" if len(stages) > 1 else ""


def ask_treatments(form: Form, described: pd.DataFrame) -> list[Stage]:
    st.subheader("What was decided?", anchor=False)
    old = old_stages(form)
    count = st.session_state[form.key("decisions", len(old))]
    stages = [dict(stage) for stage in [*old, *[{}] * count][:count]]
    for number, stage in enumerate(stages, 1):
        at = of_decision(number, stages)
        stage["treatment"] = form.columns(
            f"Treatment{at}",
            f"treatment {number}",
            stage.get("treatment"),
            form.names,
            placeholder="The column that says who got what",
            help="Each of its values is one option, or *arm*. If people could get several programs "
            "at once, choose a column for each: the arms are then their combinations.",
        )
        if number == 1:
            form.suggest("treatment 1", suggest_roles(described).treatment, as_list=True)
        form.need(stage["treatment"], f"the treatment{at}")
        key = form.key(f"randomized {number}", stage.get("propensity") is not None)
        if st.checkbox(f"The arms were assigned at random{at}", key=key):
            stage["propensity"] = stage.get("propensity") or "randomized"
        else:
            stage["propensity"] = None
    with st.container(horizontal=True):
        for label, icon, change, offered in (
            ("Add a later decision", "add", 1, count < MOST_DECISIONS and not _needs_one(form)),
            ("Remove the last decision", "remove", -1, count > 1),
        ):
            if offered:
                st.button(
                    label,
                    icon=f":material/{icon}:",
                    type="tertiary",
                    on_click=st.session_state.update,
                    args=({form.place("decisions"): count + change},),
                )
    return stages


def _needs_one(form: Form) -> bool:
    """Whether something is chosen that only a study with one decision can have.

    The widgets come further down the page, and the settings are a click behind them.
    """
    held = st.session_state
    amounts = tuple(form.place(start) for start in ("cost ", "seats "))
    if form.place("timed") not in held:
        return any(form.old.get(setting) for setting in UNSUPPORTED_WITH_STAGES)
    keys = [form.place(name) for name in ("timed", "also", "period", "population")]
    return any(held.get(key) for key in keys) or any(
        held[key] is not None for key in held if str(key).startswith(amounts)
    )


def ask_outcome(form: Form, described: pd.DataFrame, stages: list[Stage]) -> None:
    st.subheader("What happened afterwards?", anchor=False)
    suggested, treatments = suggest_roles(described), _all(stages, "treatment")
    free = [name for name in form.names if name not in treatments]
    top = st.container()
    timed = len(stages) == 1 and st.checkbox(
        "The outcome is a time until an event, such as survival",
        key=form.key("timed", form.old.get("event") is not None),
        help="Some people may not have had the event when they were last seen (censoring).",
    )
    with top:
        outcome = form.column("Outcome", "outcome", free, placeholder="The result to improve")
        form.suggest("outcome", suggested.time if timed else suggested.outcome)
    form.need(outcome, "the outcome")
    marker = outcome
    if timed:
        others = [name for name in free if name != outcome]
        marker = form.column(
            "Event", "event", others, placeholder="The column that says who had it"
        )
        form.suggest("event", suggested.event)
        form.need(marker, "the column that marks the event")
    if outcome is None or marker is None:
        return
    # The answers below belong to these columns, and are asked afresh for any others.
    same = form.spelled(filter(None, map(form.old.get, ["outcome", "event"])))
    old = dict(form.old) if same == list(dict.fromkeys([outcome, marker])) else {}
    event = _ask_event(form, old, described.set_index("column").loc[marker], timed)
    _ask_direction(form, old, f"{outcome} {marker}", event, timed)
    if timed:
        _ask_horizon(form, old, outcome)


def _ask_event(form: Form, old: dict[str, Any], column: pd.Series, timed: bool) -> str | None:
    """What counts as the event, in words; None if the outcome is an amount."""
    name, given = str(column.name), old.get("event_value")
    is_category = column.kind == "category"
    if not (timed or is_category or column.distinct <= FEW_VALUES or given is not None):
        return None
    source = Source(
        Table.of(form.table), np.arange(len(form.table)), {}, form.old.get("recode", {})
    )
    labels = visit().remember(
        "event values",
        form.table,
        (name, source.recode.get(name)),
        lambda: list(source.labels(name).categories[:MOST_CHOICES]),
    )
    answers = [yes_no(label) for label in labels]
    is_plain = set(answers) == {True, False} or (is_category and {True, False} <= set(answers))
    if not timed and given is None and is_plain:
        return f"{name} is {labels[answers.index(True)]}"
    wanted = [str(value) for value in as_list(given)]
    initial = [labels[at] for at in match_labels(wanted, labels) if at >= 0]
    required = timed or is_category
    chosen = st.multiselect(
        "Which value means that the event happened?"
        if timed
        else "Which values count as “yes”" + ("?" if required else ", if these numbers are codes?"),
        labels,
        key=form.key(f"event value {name}", initial),
        select_all=False,
        placeholder="Choose one or more" if required else "None: the numbers are amounts",
    )
    if is_category and not (timed or chosen):
        answer_buttons("scoring", tuple(scorings(source, name)), take_answer)
    form.need(chosen or not required, "the value that counts as the event")
    if chosen != initial:
        old.pop("better", None)  # it was said of another event
    form.new["event_value"] = chosen[0] if len(chosen) == 1 else chosen or None
    if timed and chosen and (len(labels) > 2 or old.get("competing_value") is not None):
        _ask_competing(form, old, name, [label for label in labels if label not in chosen])
    # While a required value is lacking, the empty name holds back the question of direction.
    return f"{name} is {' or '.join(chosen)}" if chosen else "" if required else None


def _ask_competing(form: Form, old: dict[str, Any], name: str, labels: list[str]) -> None:
    wanted = [str(value) for value in as_list(old.get("competing_value"))]
    initial = [labels[at] for at in match_labels(wanted, labels) if at >= 0]
    chosen = st.multiselect(
        "Which values rule the event out, if any?",
        labels,
        key=form.key(f"competing value {name}", initial),
        select_all=False,
        placeholder="None",
        help="A competing event, such as a death before any relapse. It is shown as a harm.",
    )
    form.new["competing_value"] = chosen or None


def _ask_direction(
    form: Form, old: dict[str, Any], of: str, event: str | None, timed: bool
) -> None:
    if event == "":
        return
    question, labels = "Which is better?", ["A higher value", "A lower value"]
    if timed:
        labels = ["A longer time (the event is bad)", "A shorter time (the event is good)"]
    elif event:
        question = f"Is it good or bad when {text.literal(event)}?"
        labels = ["Good: we want more of it", "Bad: we want less of it"]
    choices = dict(zip(["higher", "lower"], labels, strict=True))
    key = form.key(f"better {of} {event}", old.get("better"))
    form.new["better"] = st.radio(
        question, list(choices), None, choices.__getitem__, key=key, horizontal=True
    )
    form.need(form.new["better"], "which way the outcome is better")


def _ask_horizon(form: Form, old: dict[str, Any], outcome: str) -> None:
    left, right = st.columns(2)
    horizon = left.number_input(
        text.literal(f"Look ahead this far, in the units of “{outcome}”"),
        min_value=0.0,
        value=None,
        format="%g",
        key=form.key(f"horizon {outcome}", old.get("horizon")),
        placeholder="As far as follow-up allows",
        help="The horizon. For five years in a column of days, enter 1826.",
    )
    form.new["horizon"] = horizon or None
    form.new["measure"] = right.selectbox(
        "Up to then, compare the",
        list(MEASURES),
        format_func=MEASURES.__getitem__,
        key=form.key("measure", old.get("measure", "mean_time")),
        help="The average time is also called the restricted mean survival time.",
    )


def ask_covariates(form: Form, described: pd.DataFrame, stages: list[Stage]) -> None:
    st.subheader("What was known before the decision?", anchor=False)
    st.caption(
        "Include whatever may have influenced who got what, or may change who benefits. "
        "**Leave out anything measured later**, such as attendance or side effects."
    )
    taken = {*_all(stages, "treatment"), form.new.get("outcome"), form.new.get("event")}
    held = [
        st.session_state[form.key(f"covariates {number}", form.spelled(stage.get("covariates")))]
        for number, stage in enumerate(stages, 1)
    ]
    for number, stage in enumerate(stages, 1):
        later = {name for names in held[number:] for name in names} - set(held[number - 1])
        free = [name for name in form.names if name not in taken and name not in later]
        name = f"covariates {number}"
        label = "Covariates" if number == 1 else f"Newly known before decision {number}"
        chosen = stage["covariates"] = form.columns(label, name, stage.get("covariates"), free)
        taken |= set(chosen)
        if number > 1:
            continue
        form.need(chosen, "at least one covariate")
        rest = [name for name in free if name not in taken]
        buttons = st.container(horizontal=True)
        if more := [name for name in suggest_roles(described).covariates if name in rest]:
            buttons.button(
                text.literal(f"Add {', '.join(more[:8])}{' and similar' if len(more) > 8 else ''}"),
                icon=":material/add:",
                size="small",
                help="Their names suggest that they were known beforehand. Check that they were.",
                on_click=st.session_state.update,
                args=({form.place(name): chosen + more},),
            )
        if len(rest) > MANY_COLUMNS:
            buttons.button(
                f"Add all {len(rest):,} other columns",
                size="small",
                help="Then remove any that was recorded after the decision.",
                on_click=st.session_state.update,
                args=({form.place(name): chosen + rest},),
            )


def _all(stages: list[Stage], setting: str) -> list[str]:
    return [name for stage in stages for name in stage[setting]]
