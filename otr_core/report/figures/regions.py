"""How the advice changes over one covariate or two, and where the data supports it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from scipy.ndimage import distance_transform_edt

from otr_core.analysis.fit import Fit
from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.rounding import plain
from otr_core.report.figures.axis import Axis
from otr_core.report.figures.marks import cross_counts, line, mark_x, people_bars, whole_ticks
from otr_core.report.figures.theme import (
    INK,
    PALE,
    Exhibit,
    advice_note,
    arm_colours,
    figure,
    gain_title,
    legend_height,
    noting,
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
MOST_CROSSINGS = 6  # that are labelled


def typical_person(rule: StageRule) -> Floats:
    return np.array([column.typical for column in rule.encoder.inputs])


def stretch_sentences(rule: StageRule, column: int, person: Floats) -> list[str]:
    """Such as "W from 0 to 20.1: “treated”"; nothing for a category."""
    described = rule.encoder.inputs[column]
    return [
        f"{described.title} from {_short(described, low)} to {_short(described, high)}: "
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
        changed = not np.array_equal(person, typical_person(rule), equal_nan=True)
        return f" The other covariates are held at {'fixed' if changed else 'typical'} values."
    listed = ", ".join(f"{inputs[i].title} = {inputs[i].show(person[i])}" for i in others)
    return f" Held fixed: {listed}."


def arms_look_alike(rule: StageRule, column: int, person: Floats) -> bool:
    """Whether the covariate moves all arms so much that their curves would run together."""
    values = Axis.of(rule.encoder.inputs[column], 1).grid(MAP_POINTS)[1]
    response = rule.model.predict(along(person, column, values))
    return bool(np.ptp(response, axis=1).max() < 0.1 * np.ptp(response))


def one_covariate(
    result: Fit,
    column: int,
    stage: int = 1,
    person: Floats | None = None,
    least_count: int = 0,
    relative: bool | None = None,
) -> Exhibit:
    """Each arm's expected outcome (its Q-value) along a covariate, above the people there.

    If `relative`, by default where the arms look alike, its benefit over the reference instead.
    """
    rule, scale = result.rule.stage(stage), result.rule.scale
    person = typical_person(rule) if person is None else person
    axis, colours = Axis.of(rule.encoder.inputs[column], 40), arm_colours(rule.arms)
    places, values = axis.grid(CURVE_POINTS)
    decision = rule.decide(along(person, column, values))
    expected = unit(scale) * scale.outcomes(decision.response)
    what, y_title = "outcome under each arm", outcome_title(scale)
    if arms_look_alike(rule, column, person) if relative is None else relative:
        expected = np.sign(scale.factor) * (expected - expected[:, [rule.reference]])
        what, y_title = f"benefit over “{rule.arms[rule.reference]}”", gain_title(scale)
    made = figure(axis.column.title, "", 460 + legend_height(rule.arms), barmode="stack")
    made.update_yaxes(title_text=safe(y_title, 38))
    for arm, (label, colour) in enumerate(colours.items()):
        trace = line(places, expected[:, arm], label, colour)
        if axis.codes is not None:
            dodged = places + 0.5 * ((arm + 0.5) / len(colours) - 0.5)
            trace.update(x=dodged.tolist(), mode="markers", marker={"size": 12, "color": colour})
        made.add_trace(trace)

    _shade(made, rule, axis, _stretches(rule, column, person), decision.arm)
    bins, advised = axis.bins(result.people(stage)[:, column]), result.decisions[stage - 1].arm
    shape = len(colours), len(axis.centres)
    counts = cross_counts(advised[bins >= 0], bins[bins >= 0], shape, least_count)
    made.add_traces(people_bars(rule.arms, axis.centres, counts, yaxis="y2", showlegend=False))
    people: dict[str, Any] = {"title": {"text": "People", "font_size": 14}, "gridcolor": PALE}
    people |= whole_ticks(0, counts.sum(0).max(), 3)
    made.update_layout(
        xaxis=axis.ticks() | {"anchor": "y2", "showgrid": False},
        yaxis_domain=[0.26, 1],
        yaxis2=people | {"domain": [0, 0.2], "fixedrange": True, "automargin": True},
        legend_traceorder="normal",
        bargap=0.06 if axis.codes is None else 0.5,
    )
    return Exhibit(
        f"The expected {what}, by {axis.column.title}",
        "The background has the colour of the recommended arm. The bars below count the people in "
        "the table, by their own recommendation: trust the picture less where they are few."
        + _held(rule, person, [column]),
        noting(made, advice_note(rule)),
    )


def _shade(
    made: go.Figure, rule: StageRule, axis: Axis, stretches: list[Stretch], arms: Ints
) -> None:
    """The recommended arm as a backdrop: by stretch, or else by level."""
    colours = arm_colours(rule.arms)
    for crossing in stretches[1:] if len(stretches) <= MOST_CROSSINGS + 1 else []:
        label = _short(axis.column, crossing.low)
        mark_x(made, crossing.low).add_annotation(
            x=crossing.low, y=1, yref="paper", text=label, showarrow=False, bgcolor="white"
        )
    for low, high, arm in stretches:
        if high - low > 0.2 * (axis.column.high - axis.column.low):  # room for its name
            place = {"x": (low + high) / 2, "y": 0, "yref": "y domain", "yanchor": "bottom"}
            made.add_annotation(place, text=f"<b>{safe(rule.arms[arm], 18)}</b>", showarrow=False)
    shaded = stretches or list(map(Stretch, axis.edges[:-1], axis.edges[1:], arms))
    backdrop = {"type": "rect", "yref": "y domain", "y0": 0, "y1": 1, "layer": "below"}
    made.layout.shapes += tuple(
        go.layout.Shape(
            backdrop, x0=low, x1=high, fillcolor=tint(colours[rule.arms[arm]], 0.13), line_width=0
        )
        for low, high, arm in shaded
    )


def two_covariates(
    result: Fit,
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

    rows = sum(22 + 18 * label.count("<br>") for label in up.ticks(30).get("ticktext", []))
    height = (
        100 + max(350, 1.3 * rows) + legend_height(rule.arms[index] for index in np.unique(arm))
    )
    made = figure(across.column.title, up.column.title, int(height), showlegend=True)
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
            levels, places = np.nonzero(depth[1:-1, 1:-1] == depth.max())
            inmost = {"x": x[places[len(places) // 2]], "y": y[levels[len(places) // 2]]}
            inmost["yshift"] = 24 * (up.codes is not None)  # clear of its row of dots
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
        yaxis=up.ticks(30) | {"showgrid": False},
        legend={"title_text": "Recommended:", "itemclick": False, "itemdoubleclick": False},
    )
    return Exhibit(
        f"The recommended arm, by {across.column.title} and {up.column.title}",
        "A larger dot means more people in the table. Where there are no dots, the advice rests on "
        "few people or none." + _held(rule, person, columns),
        noting(made, advice_note(rule)),
    )
