"""Open questions about a table, each with a button per answer."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.findings import Answer, OpenQuestions
from otr_core.tables.mapping import build_study
from otr_core.tables.study import Study
from pages.session.state import visit
from pages.views import text


def checked_study(
    name: str, table: pd.DataFrame, spec: Spec, on_answer: Callable[[Answer], None]
) -> Study | None:
    """None while something stands in the way, which is then shown."""
    found = visit().remember(name, table, spec, partial(_study_or_error, table, spec))
    if isinstance(found, OpenQuestions):
        for number, question in enumerate(found.questions):
            with st.container(border=True):
                text.notice("warning", question.finding.message)
                answer_buttons(f"{name} {number}", question.answers, on_answer)
    elif isinstance(found, InputError):
        text.notice("serious", found.plain)
    return None if isinstance(found, InputError) else found


def answer_buttons(
    key: str, answers: tuple[Answer, ...], on_answer: Callable[[Answer], None]
) -> None:
    with st.container(horizontal=True):
        for answer in answers:
            # The key holds the answer, so that a late second click cannot answer the next question.
            own = f"{key} {answer.label} {answer.instruction}"
            st.button(text.literal(answer.label), own, on_click=on_answer, args=(answer,))


def take_answer(answer: Answer) -> None:
    """Into the visitor's own settings."""
    settings = answer.merged_with(visit().settings)
    if answer.changes_meaning(visit().settings):
        settings.pop("better", None)
    visit().load_settings(settings)


def _study_or_error(table: pd.DataFrame, spec: Spec) -> Study | InputError:
    try:
        with st.spinner("Checking the table…"):
            return build_study(table, spec)
    except InputError as error:
        return error.with_traceback(None)
