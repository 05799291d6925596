"""Step 2: the role of each column."""

from contextlib import suppress

import msgspec
import pandas as pd
import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.findings import Answer, OpenQuestions
from otr_core.learners.registry import method_and_options
from otr_core.tables.mapping import build_study
from otr_core.tables.review import Review
from otr_core.tables.study import Study
from pages.forms import roles
from pages.forms.form import Form
from pages.forms.labels import arms_by_name, arms_by_value
from pages.forms.questions import checked_study, take_answer
from pages.forms.reading import ask_corrections, described
from pages.forms.refinements import ask_refinements
from pages.session.state import visit
from pages.views import file_names, text, widgets
from pages.views.review import review_view

ASKED_ELSEWHERE = ["kinds", "recode", "method", "options", "compare", "folds", "seed", "evaluate"]
ASKED_ELSEWHERE += ["prepare", "timing"]


def read_settings(data: bytes) -> Spec:
    spec = Spec.from_json(data)
    try:
        for method in (spec.method, *spec.compare):
            method_and_options(method, spec.options if method == spec.method else {})
    except InputError:
        raise InputError(
            "They ask for a method, or an option of one, that this app lacks."
        ) from None
    return spec


def restore() -> None:
    """Settings that do not suit the table are refused whole, so that none is silently lost."""
    if (file := st.session_state["settings file"]) is None:
        return
    try:
        spec = read_settings(file.getvalue())
        table = visit().bench().with_steps(spec.prepare).worked.table.frame
        with suppress(OpenQuestions):  # they are asked below
            build_study(table, spec)
    except InputError as error:
        st.session_state["restored"] = "serious", f"The settings were not restored. {error.plain}"
        return
    settings, form = msgspec.to_builtins(spec), Form(table)
    for name in ("kinds", "recode"):
        given = getattr(spec, name)
        settings[name] = dict(zip(form.spelled(given), given.values(), strict=True))
    visit().load_settings(settings)
    st.session_state["restored"] = "good", f"The settings are restored from “{file.name}”."


def ask(table: pd.DataFrame) -> None:
    form, boxes = Form(table), [st.container(border=True) for _ in range(3)]
    st.subheader("If you need them", anchor=False)
    with st.expander("Correct a column's kind or values", icon=":material/edit:"):
        ask_corrections(form)
    columns, form.old = described(table), arms_by_value(table, form.old)
    with boxes[0]:
        stages = roles.ask_treatments(form, columns)
    with boxes[1]:
        roles.ask_outcome(form, columns, stages)
    with boxes[2]:
        roles.ask_covariates(form, columns, stages)
    ask_refinements(form, columns, stages)
    for stage in stages:
        if len(stage["treatment"]) == 1:
            stage["treatment"] = stage["treatment"][0]
    form.new |= stages[0] if len(stages) == 1 else {"stages": stages}
    kept = {name: form.old[name] for name in ASKED_ELSEWHERE if name in form.old}
    visit().settings, visit().unanswered = arms_by_name(table, kept | form.new), form.unanswered


def show_study(study: Study) -> None:
    review_view(
        visit().remember("review", study.table, study.spec, lambda: Review(study)),
        visit().table_name,
    )
    with st.container(horizontal=True):
        for finding in (f for f in study.findings if f.code == "numeric_codes"):
            name, label = finding.columns[0], text.literal(f"Read {finding.subject} as categories")
            answer = Answer(label, {"kinds": {name: "category"}})
            st.button(
                label, f"categories {name}", on_click=take_answer, args=(answer,), size="small"
            )


widgets.header("Variables", "Say which column is which. Three answers are enough to start.")
table = widgets.need_table()
with st.expander("Restore saved settings", icon=":material/upload:", type="compact"):
    st.file_uploader("Settings file", key="settings file", on_change=restore)
with st.container():
    if restored := st.session_state.pop("restored", None):
        text.notice(*restored)
ask(table)

st.subheader("Check before fitting", anchor=False)
if visit().unanswered:
    text.notice("info", f"Still to choose: {'; '.join(visit().unanswered)}.")
    st.stop()
spec = Spec.build(**visit().settings)
question = spec.changed(method=None, options=None, compare=None)
if (study := checked_study("study", table, question, take_answer)) is not None:
    show_study(study)
stem = file_names.stem(visit().table_name)
with st.container(horizontal=True):
    widgets.go_to("fit", "Next: fit", disabled=study is None)
    widgets.download("Save these settings", spec.to_json, f"{stem} settings.json")
