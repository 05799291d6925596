"""How the table will be read: every value's role, and every row and cell that is not as it was."""

from functools import partial

import streamlit as st

from otr_core.columns.writing import to_csv
from otr_core.report.review import arm_table, cell_table, rows_used, value_table
from otr_core.tables.review import Review
from pages.views import text, widgets
from pages.views.file_names import file_name

MOST_WRAPPED_CELLS = 120


def review_view(review: Review, table_name: str) -> None:
    text.say(rows_used(review))
    text.table(arm_table(review))
    text.aside("What each value of the treatment and the outcome counts as:")
    values = value_table(review)
    # A grid keeps its first widths, and would cut off the names that arms are given later.
    (text.table if values.size <= MOST_WRAPPED_CELLS else widgets.table)(values)
    text.findings(review.findings)
    for title, listed, what in (
        ("The rows that are left out", review.rows.rename(columns=str.capitalize), "rows left out"),
        ("The values that are not read as written", cell_table(review), "values changed"),
    ):
        if len(listed):
            with st.expander(f"{title} ({len(listed):,}), and why"):
                widgets.table(listed)
                name = file_name(what, ".csv", table_name)
                widgets.download(f"Download the {what}", partial(to_csv, listed), name)
