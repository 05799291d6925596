"""Step 5: how far the result can be trusted."""

from functools import partial
from typing import Any

import msgspec
import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.errors import InputError
from otr_core.evidence.diagnostics import Diagnostics
from otr_core.evidence.other_columns import columns_in_use
from otr_core.report.answers import overall
from otr_core.report.diagnostics import GRAVE, NO_ACTION, Diagnosis, diagnose, diagnose_control
from otr_core.report.figures import diagnostics as figures
from otr_core.report.figures.theme import Exhibit
from otr_core.report.population import population_sentences
from pages.forms import suitable
from pages.session.fitting import diagnosis_exhibits, ranking_exhibits
from pages.session.state import visit
from pages.views import text, widgets

LOOKS: dict[str, tuple[Any, str]] = {
    "good": ("green", "check"),
    "neutral": ("gray", "info"),
    "unknown": ("yellow", "help"),
    "untestable": ("yellow", "help"),
    "caution": ("orange", "warning"),
    "failed": ("red", "close"),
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
        names = suitable.as_groups(made.study.table, names)
        title = made.study.whole.title
        if name := st.selectbox("Group people by", names, None, title, placeholder="Baseline risk"):
            try:
                return [figures.subgroups(made, made.subgroups(name), title(name))]
            except InputError as error:
                text.notice("info", error.plain)
    return diagnosis_exhibits(visit(), result, diagnosis)


def show(diagnosis: Diagnosis) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(diagnosis.title, anchor=False, width="stretch")
        colour, icon = LOOKS[diagnosis.status]
        st.badge(diagnosis.badge, color=colour, icon=f":material/{icon}:")
    text.say(diagnosis.sentence)
    if diagnosis.next_step != NO_ACTION:
        text.aside(f"What to do: {diagnosis.next_step}")


def draw(shown: Exhibit) -> None:
    widgets.chart(shown.figure)
    title = (
        f"{shown.title}." if shown.title[-1].isalnum() or shown.title[-1] == "”" else shown.title
    )
    text.aside(f"{title} {shown.caption}")


def ask_about_unused(made: Diagnostics) -> None:
    """Only the user knows which came before the decision."""
    if not made.unused_confounders or visit().stale:
        return
    known = st.multiselect(
        "Which of the unused columns were known before the decision?",
        made.unused_confounders,
        select_all=False,
        placeholder="Choose columns",
        help="Leave out anything recorded later: adjusting for it would add bias.",
    )
    if st.button("Add them to the covariates", disabled=not known, icon=":material/add:"):
        settings = msgspec.to_builtins(made.study.spec)
        first = settings["stages"][0] if made.study.spec.stages else settings
        first["covariates"] = [*first["covariates"], *known]
        visit().load_settings(settings)
        widgets.open_page("fit")


def offer_control(result: Fit, made: Diagnostics) -> None:
    taken, table = columns_in_use(made.study), made.study.table
    if not (names := suitable.as_test_outcomes(table, (n for n in table if n not in taken))):
        return
    with st.container(border=True):
        column = st.selectbox(
            "Test for hidden bias with an outcome that the treatment cannot have changed",
            names,
            None,
            placeholder="Choose a column, such as a result from before the decision",
            help="A negative control. If the arms seem to change it, their people differ in ways "
            "that the covariates miss.",
        )
        if column is None:
            return
        try:
            found = visit().remember(
                "control", result, column, partial(made.negative_control, column)
            )
        except InputError as error:
            text.notice("info", error.plain)
            return
        show(diagnose_control(made, found))
        draw(figures.negative_control(found))


widgets.header("Checks", "How far the result can be trusted. These support its one verdict.")
result = widgets.need_result()
everything = [diagnosis for stage in result.diagnostics for diagnosis in diagnose(stage)]
verdict = visit().remember("overall", result, None, partial(overall, result))
text.notice(verdict.tone, f"The verdict: {verdict.headline}.", *verdict.sentences)
if about_whom := population_sentences(result):
    text.notice("info", *about_whom)
made = result.diagnostics[widgets.choose_stage(len(result.rule.stages), "stage checked") - 1]
own = [diagnosis for diagnosis in everything if diagnosis.stage == made.index + 1]
for diagnosis in sorted(own, key=lambda diagnosis: diagnosis.status not in GRAVE):
    with st.container(border=True):
        show(diagnosis)
        if diagnosis.code == "confounding":
            ask_about_unused(made)
        for shown in pictures(result, diagnosis):
            draw(shown)
if not (made.index or made.stage.randomized or made.study.spec.negative_control):
    offer_control(result, made)
with st.container(horizontal=True):
    widgets.go_to("recommend", "Next: advise a person")
    widgets.go_to("download", "Download the rule or a report", primary=False)
