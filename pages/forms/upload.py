"""Asks for one table, and names the file that is in use."""

import streamlit as st

from pages.session.state import visit
from pages.session.uploads import Upload
from pages.views import text

FORMATS = "CSV, Excel, Parquet, SPSS, Stata or SAS."
WIDTH = 220  # pixels


def table_uploader(label: str, key: str, named: bool = True) -> Upload | None:
    """The last file given under this key, once it has been read. The project keeps it."""
    turn = st.session_state.setdefault(f"{key} turn", 0)

    def receive() -> None:
        if (file := st.session_state[f"{key} file {turn}"]) is not None:
            forget(key)
            visit().uploads[key] = Upload(file.name, file.getvalue())
        st.session_state[f"{key} turn"] += 1  # empties the widget, which a change of page would

    st.file_uploader(label, key=f"{key} file {turn}", on_change=receive, help=FORMATS)
    if (upload := visit().uploads.get(key)) is None:
        return None
    if upload.table is None and not upload.problem:
        with st.spinner("Reading the file…"):
            upload.read()
    if named or upload.problem:
        with st.container(horizontal=True, vertical_alignment="center"):
            if upload.problem:
                text.notice("serious", f"“{upload.name}” is not in use. {upload.problem}")
            else:
                text.say(f"In use: “{upload.name}”")
            st.button("Remove this file", f"{key} remove", on_click=forget, args=(key,))
    _choose_layout(upload, key)
    return None if upload.table is None else upload


def forget(key: str) -> None:
    visit().uploads.pop(key, None)
    for part in ("sheet", "header row"):
        st.session_state.pop(f"{key} {part}", None)


def _choose_layout(upload: Upload, key: str) -> None:
    from otr_core.tables.reading import has_header_row

    sheet_key, row_key = f"{key} sheet", f"{key} header row"

    def choose_sheet() -> None:
        upload.sheet, upload.header_row = st.session_state[sheet_key], None
        upload.read()

    def choose_row() -> None:
        upload.header_row = st.session_state[row_key]
        upload.read()

    if not has_header_row(upload.data):
        return
    # Set on every run, since a widget forgets its value when the page changes.
    st.session_state[sheet_key] = upload.table.origin.sheet if upload.table else upload.sheet
    st.session_state[row_key] = upload.header_row
    with st.container(horizontal=True):
        if len(upload.sheets) > 1:
            st.selectbox(
                "Sheet", upload.sheets, None, key=sheet_key, on_change=choose_sheet, width=WIDTH
            )
        st.number_input(
            "Header row",
            1,
            value=None,
            key=row_key,
            on_change=choose_row,
            placeholder="Automatic",
            help="The row with the columns' names, numbered as in a spreadsheet.",
            width=WIDTH,
        )
