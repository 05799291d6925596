"""Step 2: the role of each column."""

import msgspec
import pandas as pd
import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.columns.writing import to_csv
from otr_core.tables.mapping import build_study
from otr_core.tables.study import Study
from pages.forms import roles
from pages.forms.form import Form
from pages.forms.reading import ask_corrections, described
from pages.forms.refinements import ask_refinements
from pages.session.state import visit
from pages.views import text, widgets

ASKED_ELSEWHERE = ("kinds", "recode", "method", "options", "compare", "folds", "seed", "evaluate")


def restore(table: pd.DataFrame) -> None:
    """Settings that do not suit the table are refused whole, so that none is silently lost."""
    if (file := st.session_state["settings file"]) is None:
        return
    try:
        spec = Spec.from_json(file.getvalue())
        build_study(table, spec)
    except InputError as error:
        st.session_state["restored"] = "serious", f"The settings were not restored. {error}"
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
    columns = described(table)
    with boxes[0]:
        stages = roles.ask_treatments(form, columns)
    with boxes[1]:
        roles.ask_outcome(form, columns, stages)
    with boxes[2]:
        roles.ask_covariates(form, columns, stages)
    ask_refinements(form, stages)
    for stage in stages:
        if len(stage["treatment"]) == 1:
            stage["treatment"] = stage["treatment"][0]
    form.new |= stages[0] if len(stages) == 1 else {"stages": stages}
    kept = {name: form.old[name] for name in ASKED_ELSEWHERE if name in form.old}
    visit().settings, visit().unanswered = kept | form.new, form.unanswered


def checked(table: pd.DataFrame, spec: Spec) -> Study | str:
    try:
        with st.spinner("Checking the table…"):
            return build_study(table, spec)
    except InputError as error:
        return str(error)


def as_category(name: str) -> None:
    settings = visit().settings
    visit().load_settings(settings | {"kinds": settings.get("kinds", {}) | {name: "category"}})


def show_study(study: Study) -> None:
    used = f"{len(study):,} of the" if len(study.excluded) else "All"
    text.say(f"{used} {len(study.table):,} rows will be used.")
    for number in range(1, len(study.stages) + 1):
        sizes, stage = study.arm_sizes(number), study.stages[number - 1]
        sizes = sizes.loc[:, sizes.any()].reset_index()
        sizes.loc[stage.reference, "arm"] += " (reference)"
        names = {"arm": f"Arm at decision {number}" if len(study.stages) > 1 else "Arm"}
        names |= {"people": "People", "missing_outcome": "Outcome missing", "events": "Events"}
        widgets.table(sizes.rename(columns=names))
    text.findings(study.findings)
    with st.container(horizontal=True):
        for name in (f.columns[0] for f in study.findings if f.code == "numeric_codes"):
            label = text.literal(f"Read “{name}” as categories")
            st.button(label, f"categories {name}", on_click=as_category, args=(name,), size="small")
    if len(study.excluded):
        with st.expander(f"The rows that are left out ({len(study.excluded):,}), and why"):
            widgets.table(study.excluded.rename(columns=str.capitalize))
            widgets.download("Download the list", lambda: to_csv(study.excluded), "left-out.csv")


widgets.header("Variables", "Say which column is which. Three answers are enough to start.")
table = widgets.need_table()
with st.expander("Restore saved settings", icon=":material/upload:", type="compact"):
    st.file_uploader("Settings file", key="settings file", on_change=restore, args=(table,))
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
study = visit().remember("study", table, question, lambda: checked(table, question))
if isinstance(study, str):
    text.notice("serious", study)
else:
    show_study(study)
with st.container(horizontal=True):
    widgets.go_to("fit", "Next: fit", disabled=isinstance(study, str))
    widgets.download("Save these settings", spec.to_json, "settings.json")
