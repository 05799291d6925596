"""The few kinds of mark that the figures are made of."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.estimate import Interval
from otr_core.basics.rounding import plain
from otr_core.report.figures.theme import (
    ACCENT,
    GREY,
    PERCENT,
    arm_colours,
    figure,
    legend_height,
    safe,
    tick_labels,
    tint,
)

ROW_LETTERS, TITLE_LETTERS = 24, 30  # that fit side by side on a phone
STRIPE = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below", "line": {"width": 0}}


class Row(NamedTuple):
    label: str
    estimate: float
    low: float
    high: float
    colour: str = ACCENT

    @classmethod
    def of(cls, label: str, found: Interval, colour: str) -> "Row":
        return cls(label, found.estimate, found.low, found.high, colour)


def interval_plot(rows: Sequence[Row], x_title: str, factor: float = 1.0) -> go.Figure:
    """A dot and its interval per row, from the top down."""
    made = labelled_rows([row.label for row in rows], x_title)
    return made.add_traces([_interval(row, place, factor) for place, row in enumerate(rows)])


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
        made.add_trace(_interval(row, place, factor, showlegend=number not in named, **legend))
        named.add(number)
    return made.update_layout(
        showlegend=True, height=made.layout.height + 18 + legend_height(series)
    )


def _interval(row: Row, place: float, factor: float, **trace: Any) -> go.Scatter:
    estimate, low, high = (factor * value for value in (row.estimate, row.low, row.high))
    return go.Scatter(
        {"showlegend": False} | trace,
        x=[estimate],
        y=[place],
        mode="markers",
        marker={"color": row.colour, "size": 11},
        error_x={
            "array": [high - estimate],
            "arrayminus": [estimate - low],
            "color": row.colour,
            "thickness": 2.5,
            "width": 0,
        },
        hovertext=f"{safe(row.label)}<br>{plain(estimate)} ({plain(low)} to {plain(high)})",
        hoverinfo="text",
    )


def labelled_rows(labels: Sequence[str], x_title: str, row_height: int = 36) -> go.Figure:
    """Rows stand at 0, 1, … rather than at their labels, which may repeat or look like numbers."""
    wrapped = tick_labels(labels, ROW_LETTERS)
    lines = 1 + max((label.count("<br>") for label in wrapped), default=0)
    title = safe(x_title, TITLE_LETTERS)
    height = 90 + 18 * title.count("<br>") + max(row_height, 6 + 18 * lines) * len(labels)
    made = figure(height=height, xaxis_title_text=title)
    return made.update_yaxes(
        tickvals=list(range(len(labels))),
        ticktext=wrapped,
        range=[len(labels) - 0.5, -0.5],
        showgrid=False,
    )


def labelled_bars(shares: np.ndarray, colours: str | list[str], template: str) -> go.Bar:
    """A bar for each of `labelled_rows`, with its figure at its end."""
    return go.Bar(
        x=shares.tolist(),
        y=list(range(len(shares))),
        orientation="h",
        marker_color=colours,
        texttemplate=template,
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )


def share_bars(labels: Sequence[str], shares: Floats, x_title: str) -> go.Figure:
    made = labelled_rows(labels, x_title, row_height=32)
    made.add_trace(labelled_bars(shares, ACCENT, "%{x:.0%}"))
    return made.update_xaxes(tickformat=PERCENT, range=[0, 1.15 * max(shares, default=1)])


def people_bars(arms: Sequence[str], centres: Floats, counts: Ints, **trace: Any) -> list[go.Bar]:
    """A histogram in each arm's colour. `counts` is (arms, bins)."""
    trace |= {"x": centres.tolist(), "hovertemplate": "%{y:,} people"}
    return [
        go.Bar(trace, y=row.tolist(), name=safe(label, 40), marker_color=colour)
        for (label, colour), row in zip(arm_colours(arms).items(), counts, strict=True)
        if row.any()
    ]


def line(x: Any, y: Any, name: str, colour: str, **style: Any) -> go.Scatter:
    return go.Scatter(
        x=list(x),
        y=list(y),
        name=safe(name, 40),
        mode="lines",
        line={"color": colour, "width": 2.5} | style,
        hovertemplate="%{y:.3~r}",
    )


def band(x: Any, low: Any, high: Any, colour: str) -> go.Scatter:
    return go.Scatter(
        x=[*x, *list(x)[::-1]],
        y=[*low, *list(high)[::-1]],
        fill="toself",
        fillcolor=tint(colour, 0.15),
        mode="none",
        hoverinfo="skip",
        showlegend=False,
    )


def mark_x(made: go.Figure, at: float = 0.0) -> go.Figure:
    """A dashed upright line, such as that of no difference."""
    style = {"color": GREY, "width": 1.5, "dash": "dash"}
    return made.add_shape(type="line", x0=at, x1=at, y0=0, y1=1, yref="paper", line=style)


def round_edges(low: float, high: float, bins: int, whole: bool = False) -> Floats:
    """At most about `bins` equal bins with round edges, so that no edge is someone's value."""
    wanted = (high - low) / bins or abs(high) / bins or 1.0
    power = 10.0 ** math.floor(math.log10(wanted))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= wanted)
    step = max(step, 1.0) if whole else step
    edges = np.arange(math.floor(low / step), math.floor(high / step) + 2) * step
    return edges - 0.5 * whole


def whole_ticks(low: float, high: float, steps: int = 7) -> dict[str, Any]:
    """For an axis of counts, or of another column that holds only whole numbers."""
    return {"tickvals": (round_edges(low, high, steps, whole=True) + 0.5).tolist()}


def bin_of(values: Floats, edges: Floats) -> Ints:
    """The bin of each value, among equal bins; the end bins take what lies beyond."""
    places = (values - edges[0]) / (edges[1] - edges[0])
    return places.clip(0, len(edges) - 2).astype(np.int64)


def cross_counts(first: Ints, second: Ints, shape: tuple[int, int], least_count: int) -> Ints:
    """How many fall in each cell."""
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    return disclosable(counts, least_count)


def disclosable(counts: Ints, least_count: int) -> Ints:
    """Small counts as 0, and then the others rounded, lest a total give the small ones away."""
    if not least_count:
        return counts
    fives = np.maximum((counts + 2) // 5, math.ceil(least_count / 5))
    return np.where(counts < least_count, 0, 5 * fives)
