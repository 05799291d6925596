"""Several intervals for each label, side by side in a band."""

from collections.abc import Sequence

import plotly.graph_objects as go

from otr_core.report.figures.marks import Row, interval, labelled_rows
from otr_core.report.figures.theme import GREY, legend_height, safe, tint

STRIPE = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below", "line": {"width": 0}}


def banded_plot(rows: Sequence[tuple[str, Row]], x_title: str, factor: float = 1.0) -> go.Figure:
    """Each row inside the band that it is paired with; the rows' own labels make the legend."""
    bands = list(dict.fromkeys(name for name, _ in rows))
    series = list(dict.fromkeys(row.label for _, row in rows))
    made, named = labelled_rows(bands, x_title, row_height=24 + 13 * len(series)), set()
    for middle in range(0, len(bands), 2):
        made.add_shape(STRIPE, fillcolor=tint(GREY, 0.08), y0=middle - 0.5, y1=middle + 0.5)
    for name, row in rows:
        number = series.index(row.label)
        place = bands.index(name) + 0.7 * ((number + 0.5) / len(series) - 0.5)
        legend = {"name": safe(row.label, 40), "legendgroup": str(number)}
        made.add_trace(interval(row, place, factor, showlegend=number not in named, **legend))
        named.add(number)
    return made.update_layout(
        showlegend=True, height=made.layout.height + 18 + legend_height(series)
    )
