"""Methods and remedies, compared on studies whose true effects are known."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.columns.writing import to_csv
from otr_core.experiments import figures
from otr_core.experiments import text as tables
from otr_core.experiments.known_effects import SIMULATIONS, KnownStudy, arms_of
from otr_core.experiments.paired import ERRORS, Experiment
from otr_core.experiments.running import Design, run_experiment
from otr_core.learners.registry import METHODS
from pages.forms.methods import is_installed, title
from pages.forms.suitable import as_groups
from pages.session import jobs
from pages.session.state import visit
from pages.views import progress_bar, text, widgets
from pages.views.file_names import file_name

OWN = "My table, which has columns of true effects"
SIDES = {"test": "Test rows", "training": "Training rows"}
JOB = "experiment"
FOLDS = range(1, 11)

Maker = Callable[[Design], KnownStudy]


def own_study() -> tuple[Maker | None, bool, object]:
    """How to make the study (None until it can be), whether heads are possible, the choices."""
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
        groups = as_groups(table, table.columns)
        group = choose("Group", options=groups, key="experiment group", placeholder=spec.group)
        group = group or spec.group
    with middle:
        dataset = choose("Data set number", key="data set", placeholder="None: random splits")
    with right:
        test = dataset and choose(
            "Marks the test rows", key="test rows", placeholder="None: a random quarter"
        )
    if group is None or len(truth) < len(arms) - 1:
        text.notice("info", "Still to choose: a group, and the truth under each arm but one.")
        return None, False, None
    known = KnownStudy(name, table, spec.changed(group=group), truth, dataset, test)
    heads_possible = group in (spec.rule_covariates or spec.covariates or ())
    return lambda _: known, heads_possible, (name, table.shape, known.spec, truth, dataset, test)


def ask_study() -> tuple[Maker | None, bool, object]:
    simulations = {simulation.title: simulation for simulation in SIMULATIONS.values()}
    studies = {name: simulation.description for name, simulation in simulations.items()}
    if not ((spec := visit().spec) and (spec.stages or spec.event)):
        studies[OWN] = "Such as the IHDP benchmark."
    chosen = st.radio(
        "Study",
        list(studies),
        captions=list(studies.values()),
        key="experiment study",
        persist_state="session",
    )
    if chosen == OWN:
        return own_study()
    simulation = simulations[chosen]
    return lambda d: simulation.study(d.datasets, d.seed), "group" in simulation.covariates, chosen


def usable_folds(methods: list[str]) -> list[int]:
    def is_usable(folds: int) -> bool:
        try:
            return bool(Design.build(methods=methods, folds=[folds]).cells())
        except InputError:
            return False

    return list(filter(is_usable, FOLDS)) if methods else list(FOLDS)


def ask_design(heads_possible: bool) -> Design:
    several = partial(st.multiselect, select_all=False, persist_state="session")
    count = partial(st.number_input, max_value=100, persist_state="session")
    switch = partial(st.checkbox, value=True, persist_state="session")
    offered = list(filter(is_installed, METHODS))
    usual = "tarnet" if "tarnet" in offered else "q"
    methods = several("Methods", offered, [usual], format_func=title, key="methods tried")
    left, right = st.columns(2)
    with left:
        dro = switch("With and without training for the worst-served group (DRO)", key="try dro")
    with right:
        heads = heads_possible and switch("With and without a head per group", key="try heads")
    left, middle, right = st.columns(3)
    with left:
        folds = several("Cross-fitting folds", usable_folds(methods), [2], key="folds tried")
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
        for label, what, rows in (
            ("Every fit's errors (CSV)", "errors", found.runs),
            ("Paired intervals (CSV)", "paired intervals", found.changes),
        ):
            name = file_name(what, ".csv", found.runs.study.iloc[0])
            widgets.download(label, partial(to_csv, rows), name)


widgets.header(
    "Experiments", "For specialists: which methods and remedies help, where the truth is known?"
)
with st.container(border=True):
    make, heads_possible, question = ask_study()
with st.container(border=True):
    design = ask_design(heads_possible)
asked, choices = (question, design), visit().choices
is_clicked = st.button(
    f"Run {design.fits:,} fits",
    key="run experiment",  # the same button whatever the count, so that a click on it is not lost
    type="primary",
    icon=":material/play_arrow:",
    disabled=jobs.running(JOB) or make is None,
)
if is_clicked and make:
    study = partial(make, design)
    jobs.start(JOB, lambda progress: (asked, run_experiment([study()], design, progress)))
    st.rerun()
if job := progress_bar.watch(JOB):
    choices[JOB] = job.value
if JOB in choices:
    answered, found = choices[JOB]
    show(found, answered == asked)
