"""A table from the visitor's computer. It is held in memory and never written to disk."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import streamlit as st

from otr_core.basics.errors import InputError
from pages.views import text

if TYPE_CHECKING:
    import pandas as pd

FORMATS = "CSV, Excel, Parquet, SPSS, Stata or SAS, with one row per person."


@dataclass(eq=False)
class Upload:
    name: str
    table: pd.DataFrame | None = None
    problem: str = ""
    sheets: list[str] = field(default_factory=list)
    workbook: bytes = b""  # kept only where there is another sheet to choose

    def read(self, data: bytes, sheet: str | None = None) -> None:
        from otr_core.tables.reading import read_table, sheet_names

        self.table, self.problem = None, ""
        try:
            self.sheets = sheet_names(data, name=self.name)
            self.workbook = data if len(self.sheets) > 1 else b""
            self.table = read_table(data, name=self.name, sheet=sheet)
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
            upload.read(file.getvalue())
    if upload.workbook:
        _choose_sheet(upload, f"{key} sheet")
    if upload.problem:
        text.notice("serious", upload.problem)
    return None if upload.table is None else upload


def forget(key: str) -> None:
    st.session_state.pop(f"{key} upload", None)
    st.session_state.pop(f"{key} sheet", None)


def _choose_sheet(upload: Upload, key: str) -> None:
    from otr_core.columns import Table

    read = None if upload.table is None else Table.of(upload.table).origin.sheet
    st.selectbox(
        "Sheet",
        upload.sheets,
        upload.sheets.index(read) if read in upload.sheets else None,
        key=key,
        on_change=lambda: upload.read(upload.workbook, st.session_state[key]),
    )
