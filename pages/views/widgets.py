"""The parts that every page is made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import streamlit as st

from pages.session import jobs
from pages.session.state import visit
from pages.views import progress_bar, text

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from otr_core.analysis.fit import Fit
    from otr_core.report.figures.theme import Exhibit

MOST_ROWS_SHOWN = 1000


def header(title: str, purpose: str) -> None:
    st.title(title, anchor=False)
    st.caption(purpose)


def go_to(page: str, label: str, primary: bool = True, disabled: bool = False) -> None:
    """A button that opens pages/<page>.py."""
    if st.button(
        label,
        type="primary" if primary else "secondary",
        icon=":material/arrow_forward:",
        icon_position="right",
        disabled=disabled,
    ):
        open_page(page)


def open_page(page: str) -> NoReturn:
    st.switch_page(Path(__file__).parents[1] / f"{page}.py")


def empty_state(message: str, page: str, label: str) -> NoReturn:
    """End a page that has nothing to show yet, with the way to get something."""
    text.notice("info", message)
    go_to(page, label)
    st.stop()


def need_table() -> pd.DataFrame:
    if (table := visit().table) is None:
        message = "There is no table yet. Upload your past cases, or open an example."
        empty_state(message, "data", "Choose the data")
    return table


def need_result() -> Fit:
    """The last result, under a warning if it is stale; or else the page ends here."""
    progress_bar.watch("fit")
    if (result := visit().result) is None:
        need_table()
        if jobs.running("fit"):
            st.stop()
        empty_state("Nothing has been fitted yet.", "fit", "Go to the fit")
    earlier = f"These results are out of date: they are from the fit of “{visit().result_name}”"
    if jobs.running("fit"):
        text.notice("warning", f"{earlier}, and a new fit is running.")
    elif visit().stale:
        text.notice("warning", f"{earlier}, and the table or the settings have changed since.")
        go_to("fit", "Fit again", primary=False)
    return result


def choose_stage(stages: int, key: str) -> int:
    """The number of a decision, from 1. Nothing is asked where there is only one."""
    if stages == 1:
        return 1
    numbers = range(1, stages + 1)
    return st.radio(
        "Decision",
        numbers,
        format_func="Decision {}".format,
        horizontal=True,
        key=key,
        label_visibility="collapsed",
        persist_state="session",
    )


def chart(figure: Figure, key: str | None = None) -> None:
    from otr_core.report.figures.theme import CONFIG

    st.plotly_chart(figure, theme=None, config=CONFIG, key=key)


def exhibit(shown: Exhibit, key: str | None = None) -> None:
    """A figure under its title and the way to read it."""
    with st.container(gap="xsmall"):
        text.heading(shown.title)
        text.aside(shown.caption)
        chart(shown.figure, key)


def choose_pair(arms: Sequence[str], usual: tuple[int, int], key: str) -> tuple[int, int]:
    """An arm and another to compare it with. Nothing is asked where there are only two."""
    if len(arms) == 2:
        return usual
    left, right = st.columns(2)
    first = left.selectbox("Benefit of", arms, usual[0], key=f"{key} of {arms} {usual}")
    others = [arm for arm in arms if arm != first]
    start = others.index(arms[usual[1]]) if arms[usual[1]] in others else 0
    second = right.selectbox("Over", others, start, key=f"{key} over {others}")
    return arms.index(first), arms.index(second)


def table(rows: pd.DataFrame) -> None:
    """The first rows of a table, without its index. Cells and headers stay text."""
    st.dataframe(rows.head(MOST_ROWS_SHOWN), hide_index=True, placeholder="")
    if len(rows) > MOST_ROWS_SHOWN:
        st.caption(f"The first {MOST_ROWS_SHOWN:,} of {len(rows):,} rows.")


def download(
    label: str, make: Callable[[], bytes | str], file_name: str, primary: bool = False
) -> None:
    """The file is made on the click, so no link to it outlives the page.

    `make` runs in another thread, where it cannot use Streamlit or `visit()`.
    """
    st.download_button(
        label,
        make,
        file_name,
        mime="application/octet-stream",
        on_click="ignore",
        type="primary" if primary else "secondary",
        icon=":material/download:",
    )
