"""What a step did: its rows before and after, and who found no match."""

import pandas as pd
import streamlit as st

from otr_core.columns import Table
from otr_core.steps.lineage import made, other_table, reads
from otr_core.steps.running import Worked
from pages.views import text, widgets

PREVIEW_ROWS, PREVIEW_COLUMNS = 8, 40


def _before(worked: Worked) -> Table:
    assert worked.earlier is not None
    return worked.earlier.tables[worked.name]


def counts(worked: Worked) -> None:
    """Of the last step."""
    before, applied = _before(worked), worked.applied[-1]
    sizes = (f"{len(t):,} rows, {t.frame.shape[1]:,} columns" for t in (before, applied.table))
    parts = ["Before: {}. After: {}.".format(*sizes)]
    if applied.unmatched is not None and applied.unused is not None:
        parts.append(
            f"Matched: {len(before) - len(applied.unmatched):,}. Without a match: "
            f"{len(applied.unmatched):,} here, and {len(applied.unused):,} in "
            f"“{other_table(applied.step)}”."
        )
    text.aside(" ".join(parts))
    text.findings(applied.findings)


def preview(worked: Worked) -> None:
    """The columns that the last step read and made come first."""
    applied = worked.applied[-1]
    leading = [*reads(applied.step)[0], *made(applied.step)]
    tables = {
        "After": applied.table,
        "Before": _before(worked),
        "Without a match here": applied.unmatched,
        "Without a match in the other table": applied.unused,
    }
    shown = {title: table for title, table in tables.items() if table is not None and len(table)}
    for tab, (title, table) in zip(st.tabs(list(shown)), shown.items(), strict=True):
        with tab:
            rows = table.frame if "match" in title else table.frame.head(PREVIEW_ROWS)
            widgets.table(_led_by(rows, leading))


def _led_by(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    order = dict.fromkeys([*(name for name in names if name in rows), *rows.columns])
    return rows[list(order)[:PREVIEW_COLUMNS]]
