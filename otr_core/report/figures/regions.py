"""How the advice changes over one covariate or two, and where the data supports it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from scipy.ndimage import distance_transform_edt

from otr_core.analysis.result import Result
from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.rounding import plain
from otr_core.report.figures.marks import bin_of, cross_counts, line, mark_x, round_edges
from otr_core.report.figures.theme import (
    INK,
    PALE,
    Exhibit,
    arm_colours,
    figure,
    outcome_title,
    safe,
    tint,
    unit,
)
from otr_core.rules.encoder import Input
from otr_core.rules.regions import Stretch, along, decision_intervals
from otr_core.rules.stage import StageRule

CURVE_POINTS = 161
MAP_POINTS = 100
LABELLED_SHARE = 0.04  # of the map, from which a region carries its name
MOST_LEVELS = 20
FEW_VALUES = 6
MOST_CROSSINGS = 6  # that are labelled


class Axis(NamedTuple):
    """A covariate laid out for plotting. Levels stand at 0, 1, …, the commonest only."""

    column: Input
    edges: Floats  # of the bins in which people are counted
    codes: Floats | None  # the value at each place, unless the covariate is continuous

    @classmethod
    def of(cls, column: Input, bins: int) -> "Axis":
        if column.is_category:
            codes = np.sort(np.argsort(column.shares)[::-1][:MOST_LEVELS]).astype(float)
        elif column.whole and column.high - column.low < FEW_VALUES:
            codes = np.arange(column.low, column.high + 1)
        else:
            return cls(column, round_edges(column.low, column.high, bins, column.whole), None)
        return cls(column, np.arange(len(codes) + 1) - 0.5, codes)

    @property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def values(self) -> Floats:
        """A short list of round values to choose from."""
        if self.codes is not None:
            return self.codes
        edges = (self.edges + 0.5 * self.column.whole).round(12)
        return edges[(edges >= self.column.low) & (edges <= self.column.high)]

    def grid(self, points: int) -> tuple[Floats, Floats]:
        """Places along the axis, and the covariate's value at each."""
        if self.codes is not None:
            return self.centres, self.codes
        places = np.linspace(self.column.low, self.column.high, points)
        return places, places

    def bins(self, values: Floats) -> Ints:
        """Each person's bin; -1 for a blank, or a level that is not drawn."""
        if self.codes is None:
            return np.where(np.isnan(values), -1, bin_of(np.nan_to_num(values), self.edges))
        place = np.searchsorted(self.codes, values).clip(max=len(self.codes) - 1)
        return np.where(self.codes[place] == values, place, -1)

    def ticks(self) -> dict[str, Any]:
        if self.codes is None and not self.column.kind.startswith("date"):
            return {}
        places, values = self.grid(5)
        labels = [safe(self.column.show(value), 16) for value in values]
        return {"tickvals": places.tolist(), "ticktext": labels}


def typical_person(rule: StageRule) -> Floats:
    return np.array([column.typical for column in rule.encoder.inputs])


def stretch_sentences(rule: StageRule, column: int, person: Floats) -> list[str]:
    """Such as "W from 0 to 20.1: “treated”"; nothing for a category."""
    described = rule.encoder.inputs[column]
    return [
        f"{described.name} from {_short(described, low)} to {_short(described, high)}: "
        f"“{rule.arms[arm]}”"
        for low, high, arm in _stretches(rule, column, person)
    ]


def _stretches(rule: StageRule, column: int, person: Floats) -> list[Stretch]:
    continuous = Axis.of(rule.encoder.inputs[column], 1).codes is None
    return decision_intervals(rule, person, column) if continuous else []


def _short(column: Input, value: float) -> str:
    digits = 3 + max(int(np.log10(abs(value) / (column.spread or 1) + 1)), 0)
    return column.show(value) if column.kind.startswith("date") else plain(value, digits)


def _held(rule: StageRule, person: Floats, moving: Sequence[int]) -> str:
    others = [index for index in rule.used if index not in moving]
    inputs = rule.encoder.inputs
    if not others:
        return ""
    if len(others) > 5:
        return " The other covariates are held fixed, at typical values unless you set them."
    listed = ", ".join(f"{inputs[i].name} at {inputs[i].show(person[i])}" for i in others)
    return f" Held fixed: {listed}."


def one_covariate(
    result: Result, column: int, stage: int = 1, person: Floats | None = None, least_count: int = 0
) -> Exhibit:
    """Each arm's expected outcome (its Q-value) along a covariate, above the people there."""
    rule, scale = result.rule.stage(stage), result.rule.scale
    person = typical_person(rule) if person is None else person
    axis, colours = Axis.of(rule.encoder.inputs[column], 40), arm_colours(rule.arms)
    places, values = axis.grid(CURVE_POINTS)
    decision = rule.decide(along(person, column, values))
    expected = unit(scale) * scale.outcomes(decision.response)
    made = figure(axis.column.name, f"Expected {outcome_title(scale)}", 480, barmode="stack")
    for arm, (label, colour) in enumerate(colours.items()):
        trace = line(places, expected[:, arm], label, colour)
        if axis.codes is not None:
            dodged = places + 0.5 * ((arm + 0.5) / len(colours) - 0.5)
            trace.update(x=dodged.tolist(), mode="markers", marker={"size": 12, "color": colour})
        made.add_trace(trace)

    stretches = _stretches(rule, column, person)
    for crossing in stretches[1:] if len(stretches) <= MOST_CROSSINGS + 1 else []:
        label = _short(axis.column, crossing.low)
        mark_x(made, crossing.low).add_annotation(
            x=crossing.low, y=1, yref="paper", text=label, showarrow=False, bgcolor="white"
        )
    shaded = stretches or list(map(Stretch, axis.edges[:-1], axis.edges[1:], decision.arm))
    backdrop = {"type": "rect", "yref": "y domain", "y0": 0, "y1": 1, "layer": "below"}
    made.layout.shapes += tuple(
        go.layout.Shape(
            backdrop, x0=low, x1=high, fillcolor=tint(colours[rule.arms[arm]], 0.13), line_width=0
        )
        for low, high, arm in shaded
    )

    bins, advised = axis.bins(result.people(stage)[:, column]), result.decisions[stage - 1].arm
    shape = len(colours), len(axis.centres)
    counts = cross_counts(advised[bins >= 0], bins[bins >= 0], shape, least_count)
    for (label, colour), row in zip(colours.items(), counts, strict=True):
        if row.any():
            made.add_bar(
                x=axis.centres.tolist(),
                y=row.tolist(),
                yaxis="y2",
                name=safe(label, 40),
                marker_color=colour,
                showlegend=False,
                hovertemplate="%{y:,} people",
            )
    people = {
        "title": {"text": "People", "font_size": 14},
        "domain": [0, 0.2],
        "gridcolor": PALE,
        "nticks": 3,
    }
    made.update_layout(
        xaxis=axis.ticks() | {"anchor": "y2", "showgrid": False},
        yaxis_domain=[0.26, 1],
        yaxis2=people | {"fixedrange": True, "automargin": True},
        legend_traceorder="normal",
        bargap=0.06 if axis.codes is None else 0.5,
    )
    return Exhibit(
        f"The expected outcome under each arm, by {axis.column.name}",
        "The background has the colour of the recommended arm. The bars below count the people in "
        "the table, by their own recommendation: trust the picture less where they are few."
        + _held(rule, person, [column]),
        made,
    )


def two_covariates(
    result: Result,
    columns: tuple[int, int],
    stage: int = 1,
    person: Floats | None = None,
    least_count: int = 0,
) -> Exhibit:
    rule = result.rule.stage(stage)
    person = typical_person(rule) if person is None else person
    across, up = (Axis.of(rule.encoder.inputs[column], 20) for column in columns)
    (x, x_values), (y, y_values) = across.grid(MAP_POINTS), up.grid(MAP_POINTS)
    grid = along(person, columns[0], np.tile(x_values, len(y)))
    grid[:, columns[1]] = np.repeat(y_values, len(x))
    arm = rule.decide(grid).arm.reshape(len(y), len(x))

    made = figure(across.column.name, up.column.name, 480, showlegend=True)
    shades = [tint(colour, 0.55) for colour in arm_colours(rule.arms).values()]
    steps = [[(index + end) / len(shades), s] for index, s in enumerate(shades) for end in (0, 1)]
    made.add_heatmap(
        x=x,
        y=y,
        z=arm.astype(np.int8),
        zmin=-0.5,
        zmax=len(shades) - 0.5,
        colorscale=steps,
        showscale=False,
        hoverinfo="skip",
    )
    for index in np.unique(arm):
        label, square = safe(rule.arms[index], 24), {"color": shades[index], "symbol": "square"}
        made.add_scatter(
            x=[None], y=[None], mode="markers", marker=square, marker_size=14, name=label
        )
        if (arm == index).mean() > LABELLED_SHARE:  # so that no reader depends on colour alone
            depth = distance_transform_edt(np.pad(arm == index, 1), (1 / len(y), 1 / len(x)))
            rows, places = np.nonzero(depth[1:-1, 1:-1] == depth.max())
            inmost = {"x": x[places[len(rows) // 2]], "y": y[rows[len(rows) // 2]]}
            made.add_annotation(inmost, text=label, showarrow=False, bgcolor=tint("#ffffff", 0.8))

    people = result.people(stage)
    first, second = across.bins(people[:, columns[0]]), up.bins(people[:, columns[1]])
    drawn, shape = (first >= 0) & (second >= 0), (len(across.centres), len(up.centres))
    counts = cross_counts(first[drawn], second[drawn], shape, least_count)
    at = np.nonzero(counts)
    made.add_scatter(
        x=across.centres[at[0]].clip(x[0], x[-1]).tolist(),
        y=up.centres[at[1]].clip(y[0], y[-1]).tolist(),
        customdata=counts[at].tolist(),
        mode="markers",
        marker={
            "size": (2 + 18 * np.sqrt(counts[at] / max(counts.max(), 1))).round(1).tolist(),
            "color": tint(INK, 0.45),
            "line_width": 0,
        },
        hovertemplate="%{customdata:,} people<extra></extra>",
        showlegend=False,
    )
    made.update_layout(
        xaxis=across.ticks() | {"showgrid": False},
        yaxis=up.ticks() | {"showgrid": False},
        legend={"title_text": "Recommended:", "itemclick": False, "itemdoubleclick": False},
    )
    return Exhibit(
        f"The recommended arm, by {across.column.name} and {up.column.name}",
        "A larger dot means more people in the table. Where there are no dots, the advice is "
        "extrapolation." + _held(rule, person, columns),
        made,
    )
