"""New files for a rule, which does its own steps on them."""

from collections.abc import Callable, Sequence

import streamlit as st

from otr_core.columns import Table
from otr_core.rules.rule import Rule
from otr_core.steps.replay import (
    ALL_PERIODS,
    files_needed,
    in_period,
    periods_in,
    replay,
    takes_several,
)
from otr_core.steps.running import Preparation
from pages.forms.files import files_uploader, kept_tables
from pages.forms.upload import table_uploader
from pages.session.state import visit
from pages.views import text


def prepared_upload(
    label: str,
    key: str,
    rule: Rule,
    columns: Sequence[str],
    prepare: Callable[[dict[str, Table]], Table],
) -> Table | None:
    """One file or several, as the rule's steps need for these columns."""
    needs = files_needed(rule.steps, columns) if rule.steps else {}
    if takes_several(rule.steps, columns):
        files_uploader("The raw files, or one that is prepared already", key)
        tables = kept_tables(key)
    else:
        upload = table_uploader(label, key)
        tables = {} if upload is None or upload.table is None else {upload.name: upload.table}
    if not tables:
        if any(set(needed) != set(columns) for needed in needs.values()):
            text.aside("The rule prepares raw files as it did when it was learned. They need:")
            text.bullets(f"“{name}”: {', '.join(needed)}" for name, needed in needs.items())
        return None
    given = list(tables.values())
    table = visit().remember(f"{key} prepared", rule, (given, columns), lambda: prepare(tables))
    text.findings(Preparation.of(table).findings)
    return table


def cohort_upload(rule: Rule, names: Sequence[str]) -> Table | None:
    """The people to advise: of raw files with several terms, those of one."""
    label = "A file with one row per person"
    table = prepared_upload(label, "cohort", rule, names, lambda t: replay(rule.steps, t, names))
    if table is None:
        return None
    periods = visit().remember("periods", table, rule, lambda: list(periods_in(rule.steps, table)))
    if len(periods) < 2:
        return table
    period = st.selectbox("Advise the people of", [*reversed(periods), ALL_PERIODS], width=220)
    return visit().remember("period", table, period, lambda: in_period(rule.steps, table, period))
