"""The steps so far, those that are proposed, and the form for another."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.basics.spec import as_steps
from otr_core.basics.steps import Step
from otr_core.findings import Answer, OpenQuestions
from otr_core.steps.lineage import other_table
from otr_core.steps.proposals import Proposal, for_known_exports, propose
from otr_core.steps.running import Worked
from otr_core.steps.words import sentence
from pages.forms.questions import answer_buttons
from pages.forms.step_fields import Fields
from pages.forms.step_kinds import FORMS
from pages.session.preparing import Bench
from pages.session.state import visit
from pages.views import steps as view
from pages.views import text

PROBLEM, DRAFT = "step problem", "step draft"
MOST_TO_EDIT = 6  # values of one step


def is_called_for(bench: Bench) -> bool:
    """One tidy file calls for nothing."""
    worked = bench.worked
    if worked.steps or bench.undone or len(bench.files) > 1:
        return True
    return bool(visit().remember("export", worked, None, partial(for_known_exports, worked.tables)))


def steps_form(bench: Bench) -> None:
    worked = bench.worked
    _done(worked)
    if bench.problem:
        text.notice("warning", "These files do not allow all of the steps you had.", bench.problem)
    with st.container(horizontal=True):
        for label, icon, steps, offered in (
            ("Undo the last step", "undo", worked.steps[:-1], worked.steps),
            ("Redo", "redo", (*worked.steps, *bench.undone[:1]), bench.undone),
        ):
            if offered:
                key = f"{label} {len(worked.steps)}"
                st.button(label, key, icon=f":material/{icon}:", on_click=_take, args=(steps,))
    _timing()
    if (problem := st.session_state.get(PROBLEM)) and problem[0] is worked:
        _show_problem("proposed", problem[1])
    with st.spinner("Looking at the tables…"):
        proposals = visit().remember(
            "proposals", worked, None, partial(propose, worked.tables, worked.steps)
        )
    if proposals:
        text.heading("Proposed")
    for proposal in proposals:
        _offer(proposal, worked)
    _new_step(bench)


def _take(steps: Sequence[Step]) -> None:
    """All of the steps from now on. If one fails, everything stays as it was."""
    bench = visit().bench()
    try:
        visit().use(bench.with_steps(as_steps(steps)))
    except InputError as error:
        st.session_state[PROBLEM] = bench.worked, error.with_traceback(None)
    else:
        _start_draft({})


def _answer(answer: Answer) -> None:
    _take(answer.settings["prepare"])


def _show_problem(key: str, error: InputError) -> None:
    if not isinstance(error, OpenQuestions):
        text.notice("serious", error.plain)
        return
    text.notice("warning", error.questions[0].finding.message)
    answer_buttons(key, error.questions[0].answers, _answer)


def _done(worked: Worked) -> None:
    if worked.earlier is None:
        return
    _done(worked.earlier)
    number = len(worked.steps)
    with st.container(border=True, gap="xsmall"):
        text.say(f"{number}. {sentence(worked.steps[-1], len(worked.tables) > 1)}")
        view.counts(worked)
        if st.toggle("Preview", key=f"preview {number}"):
            view.preview(worked)


def _timing() -> None:
    """What the user has said of when columns came about, which they can take back."""
    if said := visit().settings.get("timing"):
        with st.container(horizontal=True, vertical_alignment="center"):
            sides = (
                f"“{name}” came {when.split(',')[0]} the decision" for name, when in said.items()
            )
            text.aside(f"You said that {'; '.join(sides)}.")
            st.button("Ask me again", on_click=said.clear, type="tertiary")


def _offer(proposal: Proposal, worked: Worked) -> None:
    key = f"proposal {len(worked.steps)} {proposal.title}"
    with st.container(border=True, gap="xsmall"):
        text.aside(*(sentence(step, len(worked.tables) > 1) for step in proposal.steps[:3]))
        with st.container(horizontal=True, vertical_alignment="center"):
            steps = *worked.steps, *proposal.steps
            label = text.literal(proposal.title)
            st.button(label, key, icon=":material/check:", on_click=_take, args=(steps,))
            if (draft := _as_draft(proposal)) is not None:
                change = partial(_start_draft, draft)
                st.button("Change it first", f"{key} change", on_click=change, type="tertiary")


def _as_draft(proposal: Proposal) -> dict[str, Any] | None:
    step, *more = proposal.steps
    fields = msgspec.to_builtins(step)
    if (
        more
        or fields["step"] in ("replace", "rename")
        or len(fields.get("values", ())) > MOST_TO_EDIT
    ):
        return None
    has_other = other_table(step) is not None or fields["step"] == "stack"
    titles = (
        t for t, (kind, _, two) in FORMS.items() if (kind, two) == (fields["step"], has_other)
    )
    return fields | {"title": next(titles)}


def _start_draft(fields: Mapping[str, Any]) -> None:
    """The number is part of each widget's key, so that the form starts afresh."""
    number, _ = st.session_state.get(DRAFT, (0, {}))
    st.session_state[DRAFT] = number + 1, fields


def _new_step(bench: Bench) -> None:
    worked, (number, draft) = bench.worked, st.session_state.get(DRAFT, (0, {}))
    names, key = list(worked.tables), f"draft {number}"
    titles = [title for title, (*_, two) in FORMS.items() if len(names) > 1 or not two]
    with st.container(horizontal=True):
        st.session_state.setdefault(key, draft["title"] if draft.get("title") in titles else None)
        title = st.selectbox("Add a step", titles, None, key=key, placeholder="Choose a kind")
        name = draft["table"] if draft.get("table") in names else worked.name
        if title is not None and len(names) > 1:
            name = st.selectbox("To the table", names, names.index(name), key=f"{key} table")
    if title is None:
        return
    kind, ask, _ = FORMS[title]
    old = draft if (draft.get("title"), draft.get("table")) == (title, name) else {}
    form = Fields(f"{key} {title} {name}", worked.tables[name], old)
    ask(form, {own: table for own, table in worked.tables.items() if own != name})
    if form.is_complete:
        _try_out(bench, {"step": kind, "table": name, **form.new})


def _try_out(bench: Bench, fields: dict[str, Any]) -> None:
    def attempt() -> Bench | InputError:
        try:
            with st.spinner("Trying the step…"):
                return bench.with_steps(as_steps([*bench.worked.steps, fields]))
        except InputError as error:
            return error.with_traceback(None)

    def add(tried: Bench) -> None:
        if visit().bench() is bench:  # a double click asks twice
            visit().use(tried)
            _start_draft({})

    tried = visit().remember("tried step", bench, fields, attempt)
    if isinstance(tried, InputError):
        _show_problem("tried", tried)
        return
    text.say(sentence(tried.worked.steps[-1]))
    view.counts(tried.worked)
    view.preview(tried.worked)
    st.button("Add this step", type="primary", on_click=add, args=(tried,))
