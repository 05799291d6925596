"""The advisor's desk: one person's advice, or a whole cohort's."""

from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from otr_core.columns import Table
from otr_core.columns.writing import to_csv, to_xlsx
from otr_core.findings import LEAST_COUNT
from otr_core.report.bedside import inputs_read
from otr_core.report.cohort import (
    cohort_list,
    cohort_remarks,
    cohort_sentence,
    seats_sentence,
    with_calls,
)
from otr_core.report.dean import DeansPage
from otr_core.report.desk import advice_sheet, sheet_html
from otr_core.report.sentences import tone, verdict_sentences
from otr_core.rules.advice import beside
from otr_core.rules.allocation import Allocation
from otr_core.rules.drift import drift
from otr_core.rules.offer import Offer
from otr_core.rules.rule import Rule
from otr_core.tables.terms import newest_term
from pages.forms.lasting import lasting
from pages.forms.new_files import cohort_upload
from pages.forms.offer import ask_offer
from pages.forms.person import ask_person
from pages.forms.rule_choice import is_just_fitted, need_rule, restart_if_replaced
from pages.session.state import visit
from pages.views import text, widgets
from pages.views.file_names import file_name

MOST_LISTED = 20_000
OWN_TERM = "own term"
PRINT = """<button class="otr-print">Print this advice</button>
<script>document.querySelector(".otr-print").onclick = () => window.print()</script>"""


@st.fragment  # a change redraws only this part
def one_person(rule: Rule, stage: int) -> None:
    restart_if_replaced()
    chosen = rule.stage(stage)
    inputs = list(chosen.encoder.select(inputs_read(rule, stage)).inputs)
    form, answer = st.columns([2, 3], gap="large")
    with form, st.container(key="person"):
        values = ask_person(rule, inputs)
    with answer:
        if values is None:
            text.say("Correct the marked value to see the advice.")
            return
        if inputs and all(value is None for value in values.values()):
            text.say("Enter the person's values. The advice appears here as you go.")
            return
        st.html(sheet_html(rule, visit().rule_name, advice_sheet(rule, values, stage), stage))
        st.html(PRINT, unsafe_allow_javascript=True)


def own_newest_term() -> Table | None:
    """A table with terms often ends with the people who are still to be advised."""
    result = visit().result
    if result is None or not is_just_fitted() or result.study.spec.period is None:
        return None
    study = result.study
    term, table = visit().remember(
        "newest", result, None, lambda: newest_term(study.whole, study.spec)
    )
    label = text.literal(f"Advise the people of {term} in this study")
    return table if lasting(st.toggle, label, key=OWN_TERM, initial=False) else None


def deans_page(rule: Rule, found: Allocation, offer: Offer) -> None:
    source = (is_just_fitted() and visit().result) or rule
    name, file = f"{visit().rule_name}, for {people_name()}", named("summary", ".html", offer)
    page = visit().remember("dean", found, None, lambda: DeansPage(source, found))
    st.html(visit().remember("dean's words", page, name, lambda: page.html(name, whole=False)))
    with st.container(horizontal=True):
        widgets.download("Download this page", lambda: page.html(name), file, True)
        st.html(PRINT.replace("advice", "page"), unsafe_allow_javascript=True, width="content")


def cohort(rule: Rule, stage: int) -> None:
    names = rule.stage(stage).encoder.names
    described = [
        column.name if column.title == column.name else f"{column.name} for “{column.title}”"
        for column in rule.stage(stage).encoder.inputs
    ]
    if (table := own_newest_term()) is None and (table := cohort_upload(rule, names)) is None:
        text.aside(
            f"A file with a row per person needs these columns, in any order and among any "
            f"others: {', '.join(described)}."
        )
        widgets.download(
            "Download an empty file",
            lambda: to_csv(pd.DataFrame(columns=names)),
            file_name("people to advise", ".csv", rule=visit().rule_name),
        )
        return
    people, key, remember = table.frame, (rule, stage), visit().remember
    text.findings(
        remember("drift", people, key, lambda: drift(rule.stage(stage), rule.rows, people))
    )
    if (offer := ask_offer(rule, stage, people)) is None:
        advice = remember("cohort", people, key, lambda: with_calls(rule, people, stage))
        show_list(rule, table, advice, None)
        return
    found = remember("seats", people, (key, offer), lambda: rule.allocation(people, offer, stage))
    if len(found.seating.values) >= LEAST_COUNT and st.toggle("Show the dean's page"):
        deans_page(rule, found, offer)
    else:
        text.say(seats_sentence(found.seating))
        show_list(rule, table, found.table, offer)


def people_name() -> str:
    if st.session_state.get(OWN_TERM):
        return f"the newest term of {visit().result_name}"
    return visit().upload_name("cohort")


def named(what: str, ending: str, offer: Offer | None) -> str:
    return file_name(what, ending, people_name(), visit().rule_name, offer)


def show_list(rule: Rule, table: Table, advice: pd.DataFrame, offer: Offer | None) -> None:
    text.say(cohort_sentence(advice))
    if remarks := cohort_remarks(table, advice):
        text.notice("warning", *remarks)
    first = table.take(np.arange(min(len(table), MOST_LISTED))).as_typed(keep_numbers=True)
    listed = cohort_list(rule, first, advice.head(MOST_LISTED))
    wide = {"Flags": st.column_config.Column(width="large")} if advice["flags"].any() else None
    st.dataframe(listed, hide_index=True, placeholder="", column_config=wide)
    hint = "Click a column's name to sort by it."
    if len(table) > MOST_LISTED:
        hint = f"The first {MOST_LISTED:,} are listed; the downloads hold all. {hint}"
    st.caption(hint)
    with st.container(horizontal=True):
        widgets.download(
            "Download as CSV",
            lambda: to_csv(beside(table.as_typed(), advice)),
            named("advice", ".csv", offer),
            True,
        )
        widgets.download(
            "Download for Excel",
            lambda: to_xlsx(beside(table.as_typed(keep_numbers=True), advice)),
            named("advice", ".xlsx", offer),
        )


st.html(Path(__file__).with_name("views") / "desk.css")
st.title("Recommend", anchor=False)
rule = need_rule()
text.notice(tone(rule), f"{rule.headline}.")
stage = widgets.choose_stage(len(rule.stages), "desk stage")
person_tab, cohort_tab = st.tabs(["One person", "A cohort"], key="desk view", on_change="rerun")
if cohort_tab.open:
    with cohort_tab:
        cohort(rule, stage)
        text.aside(*verdict_sentences(rule))
else:
    with person_tab:
        one_person(rule, stage)
