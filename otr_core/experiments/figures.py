"""Figures of an experiment. Each takes a table from `Experiment.view`."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from otr_core.experiments.paired import GAP
from otr_core.experiments.text import READING_NOTE, cell_label, change_label
from otr_core.report.figures.marks import Row, banded_plot, mark_x
from otr_core.report.figures.theme import INK, Exhibit, arm_colours


def errors(table: pd.DataFrame, title: str) -> Exhibit:
    made = _by_group(table[table.group != GAP], cell_label, f"{title} (smaller is better)")
    return Exhibit(
        f"{title} by group",
        "Each dot is a geometric mean over the fits, with its 95% interval. These intervals are "
        "wide because data sets differ; judge differences by the paired ones.",
        made.update_xaxes(rangemode="tozero"),
    )


def changes(table: pd.DataFrame, title: str) -> Exhibit:
    made = _by_group(table, change_label, f"Change in {title.lower()}, % (left is better)", 100)
    return Exhibit("Is the difference real?", READING_NOTE, mark_x(made))


def _by_group(
    table: pd.DataFrame, label: Callable[[Any], str], x_title: str, factor: float = 1.0
) -> go.Figure:
    colours = arm_colours(sorted(set(table.group) - {GAP})) | {GAP: INK}
    rows = [
        (label(row), Row(row.group, row.estimate, row.low, row.high, colours[row.group]))
        for row in table.itertuples()
    ]
    return banded_plot(rows, x_title, factor)
