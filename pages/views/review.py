"""How the table will be read: every value's role, and every row and cell that is not as it was."""

from functools import partial

import streamlit as st

from otr_core.columns.writing import to_csv
from otr_core.report.review import arm_table, cell_table, rows_used, value_table
from otr_core.tables.review import Review
from pages.views import text, widgets


def review_view(review: Review) -> None:
    text.say(rows_used(review))
    widgets.table(arm_table(review))
    text.aside("What each value of the treatment and the outcome counts as:")
    widgets.table(value_table(review))
    text.findings(review.findings)
    for title, listed, file in (
        ("The rows that are left out", review.rows.rename(columns=str.capitalize), "left-out.csv"),
        ("The values that are not read as written", cell_table(review), "cells.csv"),
    ):
        if len(listed):
            with st.expander(f"{title} ({len(listed):,}), and why"):
                widgets.table(listed)
                widgets.download(f"Download {file}", partial(to_csv, listed), file)
