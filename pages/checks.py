"""Step 5: how far the result can be trusted."""

from typing import Any

import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.errors import InputError
from otr_core.report.diagnostics import NO_ACTION, Diagnosis, diagnose
from otr_core.report.figures import diagnostics as figures
from otr_core.report.figures.theme import Exhibit
from otr_core.report.sentences import tone
from pages.session.fitting import diagnosis_exhibits, ranking_exhibits
from pages.session.state import visit
from pages.views import text, widgets

BADGES: dict[str, tuple[str, Any, str]] = {
    "good": ("Fine", "green", "check"),
    "neutral": ("For information", "gray", "info"),
    "caution": ("Take care", "orange", "warning"),
    "failed": ("Failed", "red", "close"),
}


def pictures(result: Fit, diagnosis: Diagnosis) -> list[Exhibit]:
    made = result.diagnostics[diagnosis.stage - 1]
    if diagnosis.code == "ranking":
        pair = widgets.choose_pair(made.stage.arms, made.clearest_pair, "ranking")
        drawn = ranking_exhibits(visit(), result, diagnosis.stage, pair)
        return [
            drawn[st.radio("Picture", list(drawn), horizontal=True, label_visibility="collapsed")]
        ]
    if diagnosis.code == "subgroups":
        names = made.stage.encoder.names[: made.stage.covariates]
        if name := st.selectbox("Group people by", names, None, placeholder="Baseline risk"):
            try:
                return [figures.subgroups(made, made.subgroups(name), name)]
            except InputError as error:
                text.notice("info", str(error))
    return diagnosis_exhibits(visit(), result, diagnosis)


def show(result: Fit, diagnosis: Diagnosis) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(diagnosis.title, anchor=False, width="stretch")
        label, colour, icon = BADGES[diagnosis.status]
        st.badge(label, color=colour, icon=f":material/{icon}:")
    text.say(diagnosis.sentence)
    if diagnosis.next_step != NO_ACTION:
        text.aside(f"What to do: {diagnosis.next_step}")
    for shown in pictures(result, diagnosis):
        widgets.chart(shown.figure)
        title = f"{shown.title}." if shown.title[-1].isalnum() else shown.title
        text.aside(f"{title} {shown.caption}")


widgets.header("Checks", "How far the result can be trusted. These support its one verdict.")
result = widgets.need_result()
text.notice(tone(result.rule), f"The verdict: {result.rule.headline}.")
stage = widgets.choose_stage(len(result.rule.stages), "stage checked")
for diagnosis in diagnose(result.diagnostics[stage - 1]):
    with st.container(border=True):
        show(result, diagnosis)
with st.container(horizontal=True):
    widgets.go_to("recommend", "Next: advise a person")
    widgets.go_to("download", "Download the rule or a report", primary=False)
