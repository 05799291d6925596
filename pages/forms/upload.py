"""A table from the visitor's computer. It is held in memory and never written to disk."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import streamlit as st

from otr_core.basics.errors import InputError
from pages.views import text

if TYPE_CHECKING:
    from otr_core.columns import Table

FORMATS = "CSV, Excel, Parquet, SPSS, Stata or SAS."
WIDTH = 220  # pixels


@dataclass(eq=False)
class Upload:
    name: str
    data: bytes = b""  # kept, to be read again with another sheet or header row
    table: Table | None = None
    problem: str = ""
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None  # the user's choices
    header_row: int | None = None

    def read(self) -> None:
        from otr_core.tables.reading import read_file, sheet_names

        self.table, self.problem = None, ""
        try:
            self.sheets = sheet_names(self.data, name=self.name)
            self.table = read_file(
                self.data, name=self.name, sheet=self.sheet, header_row=self.header_row
            )
        except InputError as error:
            self.problem = str(error)


def table_uploader(label: str, key: str) -> Upload | None:
    """The last file given under this key, once it has been read. It outlives a change of page."""
    widget, kept = f"{key} file", f"{key} upload"

    def receive() -> None:
        forget(key)
        if (file := st.session_state[widget]) is not None:
            st.session_state[kept] = Upload(file.name)

    file = st.file_uploader(label, key=widget, on_change=receive, help=FORMATS)
    upload: Upload | None = st.session_state.get(kept)
    if upload is None:
        return None
    if file is not None and upload.table is None and not upload.problem:
        with st.spinner("Reading the file…"):
            upload.data = file.getvalue()
            upload.read()
    _choose_layout(upload, key)
    if upload.problem:
        text.notice("serious", upload.problem)
    return None if upload.table is None else upload


def forget(key: str) -> None:
    for part in ("upload", "sheet", "header row"):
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
