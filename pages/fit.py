"""Step 3: the method, and the fit itself."""

from typing import Literal

import streamlit as st

from otr_core.basics.spec import Spec
from otr_core.tables.study import Study
from pages.forms.form import Form
from pages.forms.methods import ask_method
from pages.forms.questions import checked_study, take_answer
from pages.session import jobs
from pages.session.fitting import start_fit
from pages.session.state import visit
from pages.views import progress_bar, text, widgets


def question(study: Study) -> str:
    spec, title = study.spec, study.whole.title
    decisions = " and then ".join(
        " + ".join(f"“{name}”" for name in stage.treatment) for stage in study.stages
    )
    aim = f"a {spec.better} “{title(spec.outcome)}”"
    if spec.event is not None:
        aim = f"a {'longer' if spec.better == 'higher' else 'shorter'} “{title(spec.outcome)}”"
    used = {name for stage in study.stages for name in stage.encoder.names[: stage.covariates]}
    asked = (study.whole.name(name) for stage in spec.decisions for name in stage.covariates)
    known = [title(name) for name in asked if name in used] or ["nothing about the person"]
    listed = ", ".join(known[:12])
    if len(known) > 12:
        listed += f" and {len(known) - 12} more"
    return f"How should {decisions} be chosen for {aim}, knowing {listed}?"


widgets.header("Fit", "Learn a rule, and test it on people it has not seen.")
table = widgets.need_table()
if (spec := visit().spec) is None:
    widgets.empty_state("First say which column is which.", "variables", "Go to the variables")
mapping = spec.changed(method=None, options=None, compare=None)
if (study := checked_study("study", table, mapping, take_answer)) is None:
    widgets.go_to("variables", "Back to the variables")
    st.stop()
text.notice("info", question(study))
form = Form(table)
ask_method(form, spec, study)
visit().settings |= form.new
spec = Spec.build(**visit().settings)

up_to_date = visit().result is not None and not visit().stale
with st.container(horizontal=True):
    kind: Literal["primary", "secondary"] = "secondary" if up_to_date else "primary"
    if st.button(
        "Fit the rule", type=kind, icon=":material/play_arrow:", disabled=jobs.running("fit")
    ):
        start_fit(visit(), table, spec)
        st.rerun()
    if up_to_date:
        widgets.go_to("results", "See the results")
project = visit()  # asked first: a pending rerun could take over there, once the job is forgotten
if progress_bar.watch("fit") and not project.stale:
    widgets.open_page("results")
