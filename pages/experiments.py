"""Methods and remedies, compared on studies whose true effects are known."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from otr_core.columns.writing import to_csv
from otr_core.experiments import figures
from otr_core.experiments import text as tables
from otr_core.experiments.known_effects import SIMULATIONS, KnownStudy, arms_of
from otr_core.experiments.paired import ERRORS, Experiment
from otr_core.experiments.running import Design, run_experiment
from otr_core.learners.registry import METHODS
from pages.forms.methods import title
from pages.session import jobs
from pages.session.state import visit
from pages.views import progress_bar, text, widgets

OWN = "My table, which has columns of true effects"
SIDES = {"test": "Test rows", "training": "Training rows"}
JOB = "experiment"

Maker = Callable[[Design], KnownStudy]


def own_study() -> tuple[Maker, bool, object]:
    """How to make the study, whether its rule may use the group, and what was chosen for it."""
    table, spec, name = widgets.need_table(), visit().spec, visit().table_name
    if spec is None:
        widgets.empty_state("First say which column is which.", "variables", "Go to the variables")
    arms = visit().remember("experiment arms", table, spec, lambda: arms_of(table, spec))
    text.aside(
        f"“{name}”, read as set under Variables. For each treatment, choose the column of its true "
        "mean outcome. If the columns hold effects over one treatment, leave that one empty."
    )
    choose = partial(st.selectbox, options=list(table.columns), index=None, persist_state="session")
    truth: dict[str, str] = {}
    for index, arm in enumerate(arms):
        if index % 3 == 0:
            row = st.columns(3)
        with row[index % 3]:
            if column := choose(text.literal(f"Truth under “{arm}”"), key=f"truth {arm}"):
                truth[arm] = column
    left, middle, right = st.columns(3)
    with left:
        group = choose("Group", key="experiment group", placeholder=spec.group) or spec.group
    with middle:
        dataset = choose("Data set number", key="data set", placeholder="None: random splits")
    with right:
        test = choose("Marks the test rows", key="test rows", placeholder="None: a random quarter")
    known = KnownStudy(name, table, spec.changed(group=group), truth, dataset, test)
    heads_possible = group in (spec.rule_covariates or spec.covariates or ())
    return lambda _: known, heads_possible, (name, table.shape, known.spec, truth, dataset, test)


def ask_study() -> tuple[Maker, bool, object]:
    simulations = {simulation.title: simulation for simulation in SIMULATIONS.values()}
    chosen = st.radio(
        "Study",
        [*simulations, OWN],
        captions=[*(s.description for s in simulations.values()), "Such as the IHDP benchmark."],
        key="experiment study",
        persist_state="session",
    )
    if chosen == OWN:
        return own_study()
    simulation = simulations[chosen]
    return lambda d: simulation.study(d.datasets, d.seed), "group" in simulation.covariates, chosen


def ask_design(heads_possible: bool) -> Design:
    several = partial(st.multiselect, select_all=False, persist_state="session")
    count = partial(st.number_input, max_value=100, persist_state="session")
    switch = partial(st.checkbox, value=True, persist_state="session")
    methods = several("Methods", list(METHODS), ["tarnet"], format_func=title, key="methods tried")
    left, right = st.columns(2)
    with left:
        dro = switch("With and without training for the worst-served group (DRO)", key="try dro")
    with right:
        heads = heads_possible and switch("With and without a head per group", key="try heads")
    left, middle, right = st.columns(3)
    with left:
        folds = several("Cross-fitting folds", range(1, 11), [2], key="folds tried")
    with middle:
        datasets = count("Data sets", min_value=2, value=5, key="data sets")
    with right:
        why = "Each starts the same fit from other random numbers."
        repeats = count("Initializations", min_value=1, value=1, key="initializations", help=why)
    if not (methods and folds):
        text.notice("info", "Choose at least one method and one number of folds.")
        st.stop()
    return Design.build(
        methods=methods,
        group_dro=[False, dro],
        group_heads=[False, heads],
        folds=sorted(folds),
        datasets=datasets,
        initializations=repeats,
    )


def show(found: Experiment, is_current: bool) -> None:
    st.divider()
    if not is_current:
        text.notice("warning", "These results are out of date: the design has changed since.")
    text.heading(f"Results: {found.runs.study.iloc[0]}")
    with st.container(horizontal=True, gap="large"):
        measure = st.radio("Error", list(ERRORS), format_func=ERRORS.__getitem__, horizontal=True)
        side = st.radio("Measured on", list(SIDES), format_func=SIDES.__getitem__, horizontal=True)
    errors, changes = found.view(found.runs.study.iloc[0], measure, side)
    if len(changes):
        widgets.exhibit(figures.changes(changes, ERRORS[measure]))
        widgets.table(tables.change_table(changes))
    widgets.exhibit(figures.errors(errors, ERRORS[measure]))
    with st.container(horizontal=True):
        widgets.download("Every fit's errors (CSV)", partial(to_csv, found.runs), "errors.csv")
        widgets.download("Paired intervals (CSV)", partial(to_csv, found.changes), "changes.csv")


widgets.header(
    "Experiments", "For specialists: which methods and remedies help, where the truth is known?"
)
with st.container(border=True):
    make, heads_possible, question = ask_study()
with st.container(border=True):
    design = ask_design(heads_possible)
asked, choices = (question, design), visit().choices
if st.button(
    f"Run {design.fits:,} fits",
    key="run experiment",  # the same button whatever the count, so that a click on it is not lost
    type="primary",
    icon=":material/play_arrow:",
    disabled=jobs.running(JOB),
):
    jobs.start(JOB, lambda progress: (asked, run_experiment([make(design)], design, progress)))
    st.rerun()
if job := progress_bar.watch(JOB):
    choices[JOB] = job.value
if JOB in choices:
    answered, found = choices[JOB]
    show(found, answered == asked)
