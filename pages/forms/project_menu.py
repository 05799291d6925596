"""Saves, opens and closes the project, from the sidebar of every page."""

from collections.abc import Callable

import streamlit as st

from otr_core.basics.errors import InputError
from pages.session.project import Project
from pages.session.state import visit
from pages.views import text, widgets

FILE = "project file"


def save_and_close() -> None:
    if (project := visit()).table is None:
        return
    from pages.session import project_file
    from pages.views.file_names import stem

    name = f"{stem(project.table_name)} (holds records){project_file.SUFFIX}"
    with st.sidebar:
        widgets.download("Save project", lambda: project_file.to_bytes(project), name)
        st.caption("The file holds the people's records.")
        with st.popover("Close project", type="tertiary"):
            st.write("The table, the settings and the results leave the app's memory.")
            st.button(
                "Close it", on_click=project.become, args=(Project(edition=project.edition + 1),)
            )


def open_saved(wait_for_libraries: Callable[[], None]) -> None:
    """Its results come back in the background, as those of a fit do."""
    with st.expander("Open a saved project", icon=":material/folder_open:", type="compact"):
        file = st.file_uploader("Project file", key=f"{FILE} {visit().edition}")
    if file is None:
        return
    wait_for_libraries()
    from pages.session import project_file
    from pages.session.fitting import start_fit

    try:
        with st.spinner("Opening the project…"):
            fitted = project_file.open_into(visit(), file.getvalue())
    except InputError as error:
        text.notice("serious", error.plain)
        return
    if fitted is None or (table := visit().table) is None:
        widgets.open_page("variables")
    start_fit(visit(), table, fitted, is_reopening=True)
    widgets.open_page("results")
