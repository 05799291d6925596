"""Several files or sheets from the visitor's computer, each a table with a name."""

import streamlit as st

from otr_core.basics.steps import table_name
from otr_core.columns import Table
from pages.forms.conditions import remove
from pages.forms.upload import FORMATS
from pages.session.state import visit
from pages.session.uploads import Upload
from pages.views import text


def _kept(key: str) -> dict[str, Upload]:
    return visit().upload_sets.setdefault(key, {})


def kept_tables(key: str) -> dict[str, Table]:
    return {name: upload.table for name, upload in _kept(key).items() if upload.table is not None}


def files_uploader(label: str, key: str, first: Upload | None = None) -> None:
    """A file replaces an earlier one of its name. `first` may offer further sheets."""
    kept, turn = _kept(key), st.session_state.setdefault(f"{key} turn", 0)

    def keep(name: str, upload: Upload) -> None:
        upload.read()
        is_taken = first is not None and name == table_name(first.name)
        kept[f"{name} (2)" if is_taken else name] = upload

    def receive() -> None:
        for file in st.session_state[f"{key} files {turn}"] or ():
            keep(table_name(file.name), Upload(file.name, file.getvalue()))
        st.session_state[f"{key} turn"] += 1  # which empties the widget: the list below has them

    st.file_uploader(
        label,
        accept_multiple_files=True,
        key=f"{key} files {turn}",
        on_change=receive,
        help=FORMATS,
    )
    for name, upload in kept.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            if upload.table is None:
                text.notice("serious", f"{upload.name}: {upload.problem}")
            else:
                rows, columns = upload.table.frame.shape
                remarks = " ".join(finding.message for finding in upload.table.findings)
                text.say(f"“{name}”: {rows:,} rows, {columns:,} columns. {remarks}")
            st.button(
                "Remove",
                f"{key} remove {name}",
                on_click=remove,
                args=(kept, name),
                type="tertiary",
            )
    uploads = [upload for upload in (first, *kept.values()) if upload and upload.table]
    in_use = {(u.name, u.table.origin.sheet) for u in uploads if u.table}
    spare = {
        s: u for u in uploads for s in u.sheets if len(u.sheets) > 1 and (u.name, s) not in in_use
    }

    def add_sheet() -> None:
        if (sheet := st.session_state[f"{key} sheet {turn}"]) in spare:
            keep(sheet, Upload(spare[sheet].name, spare[sheet].data, sheet=sheet))
        st.session_state[f"{key} turn"] += 1

    if spare:
        st.selectbox(
            "Add another sheet", list(spare), None, key=f"{key} sheet {turn}", on_change=add_sheet
        )
