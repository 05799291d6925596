"""A figure as PNG or SVG, and its numbers as a table.

Plotly needs a browser to save a picture, so the few kinds of mark in use are drawn again by
Matplotlib, from the very figure that the app shows.
"""

import io
import re
from html import unescape
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator, StrMethodFormatter
from matplotlib.transforms import blended_transform_factory

from otr_core.report.figures.theme import GREY, INK, PALE

WIDTH, TALLEST = 6.5, 8.3  # inches
PIXELS_PER_INCH = 115  # of the figure on screen
POINTS = 72 / PIXELS_PER_INCH  # per pixel
FONT_SIZE = 8.5
DASHES = {"dash": "--", "dot": ":"}
SYMBOLS = {"square": "s", "diamond": "D"}


def picture(figure: go.Figure, format: str, dots_per_inch: int = 200) -> bytes:
    saved = io.BytesIO()
    drawing(figure).savefig(saved, format=format, dpi=dots_per_inch)
    return saved.getvalue()


def drawing(figure: go.Figure) -> Figure:
    layout = figure.layout
    size = WIDTH, min(layout.height / PIXELS_PER_INCH, TALLEST)
    canvas = Figure(size, layout="constrained")
    if any(trace.yaxis == "y2" for trace in figure.data):
        upper, lower = canvas.subplots(2, sharex=True, height_ratios=[4, 1])
    else:
        upper = lower = canvas.subplots()
    for axes in (upper, lower):
        axes.set_axisbelow(True)
        axes.spines[:].set_visible(False)
        axes.tick_params(which="both", length=0, labelsize=FONT_SIZE, colors=INK)
    _draw_traces(figure, upper, lower)
    for shape in layout.shapes:
        _draw_shape(upper, shape)
    for note in layout.annotations:
        _draw_note(upper, note, shrunk=size[1] * PIXELS_PER_INCH / layout.height)
    _style_axis(lower, "x", layout.xaxis)
    _style_axis(upper, "y", layout.yaxis)
    if lower is not upper:
        _style_axis(lower, "y", layout.yaxis2)
    handles, names = upper.get_legend_handles_labels()
    if names and layout.showlegend is not False:
        columns = max(80 // (max(map(len, names)) + 8), 1)
        style = {"ncols": columns, "frameon": False, "fontsize": FONT_SIZE}
        canvas.legend(handles, names, loc="outside upper left", **style)
    return canvas


def numbers(figure: go.Figure) -> pd.DataFrame:
    """A row per point that is drawn. A place on a labelled axis is given by its label."""
    parts = []
    for trace in figure.data:
        x, y = _values(trace.x), _values(trace.y)
        if trace.type == "heatmap":
            (x, y), more = (grid.ravel() for grid in np.meshgrid(x, y)), {"arm": np.ravel(trace.z)}
        elif (error := trace.error_x).array is not None:
            more = {"low": x - _values(error.arrayminus), "high": x + _values(error.array)}
        else:
            more = {} if trace.customdata is None else {"people": _values(trace.customdata)}
        name = "95% band" if trace.type == "scatter" and trace.fill else _plain(trace.name or "")
        part = pd.DataFrame({"series": name, "x": x, "y": y, **more}).dropna(subset=["x", "y"])
        for key, axis in (("x", figure.layout.xaxis), ("y", figure.layout.yaxis)):
            if axis.ticktext and not (key == "y" and trace.yaxis == "y2"):
                places = (
                    part[key]
                    if getattr(trace, "base", None) is None or key == "x"
                    else 0 * part[key] + trace.base
                )
                gaps = np.abs(np.subtract.outer(places.to_numpy(), _values(axis.tickvals)))
                labels = np.array([_plain(text, " ") for text in axis.ticktext], object)
                part[f"{key}_label"] = np.where(gaps.min(1) < 0.5, labels[gaps.argmin(1)], "")
        parts.append(part)
    return pd.concat(parts, ignore_index=True).round(6)


def _plain(text: str, line_break: str = "\n") -> str:
    """Undoes `theme.safe`."""
    return unescape(re.sub("</?b>", "", text).replace("<br>", line_break))


def _text(text: str | None) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return re.sub(r"[\x00-\x09\x0b-\x1f]", " ", _plain(text or "")).replace("$", r"\$")


def _values(values: Any) -> np.ndarray:
    return np.array(values, dtype=np.float64)


def _colour(colour: Any) -> Any:
    if not isinstance(colour, str):
        return to_rgba(INK) if colour is None else list(map(_colour, colour))
    if not colour.startswith("rgba"):
        return to_rgba(colour)
    *channels, opacity = map(float, colour[5:-1].split(","))
    return (*(channel / 255 for channel in channels), opacity)


def _draw_traces(figure: go.Figure, upper: Axes, lower: Axes) -> None:
    lying = [trace for trace in figure.data if trace.type == "bar" and trace.orientation == "h"]
    is_stacked, stack = figure.layout.barmode == "stack", np.zeros(1)
    for trace in figure.data:
        axes, x, y = lower if trace.yaxis == "y2" else upper, _values(trace.x), _values(trace.y)
        # A leading space, as Matplotlib drops a label that starts with an underscore.
        label = f" {_text(trace.name)}" if trace.name and trace.showlegend is not False else ""
        if trace.type == "heatmap":
            shades = ListedColormap([_colour(shade) for _, shade in trace.colorscale[::2]])
            limits = {"vmin": trace.zmin, "vmax": trace.zmax}
            axes.pcolormesh(x, y, trace.z, cmap=shades, rasterized=True, **limits)
        elif trace.type == "scatter":
            _draw_scatter(axes, trace, label)
        elif trace.orientation == "h":
            thickness = 0.8 / (1 if is_stacked else len(lying))
            number = next(at for at, other in enumerate(lying) if other is trace)
            shift, left = (0, stack) if is_stacked else (thickness * (number + 0.5) - 0.4, 0)
            colour = _colour(trace.marker.color)
            bars = axes.barh(y + shift, x, thickness, left, color=colour, label=label)
            axes.bar_label(bars, _bar_texts(trace), padding=3, fontsize=FONT_SIZE)
            axes.margins(x=0.3)
            stack = stack + x if is_stacked else stack
        else:
            width = (np.diff(x).min() if len(x) > 1 else 1) * (1 - (figure.layout.bargap or 0.2))
            bottom = stack if is_stacked else trace.base or 0
            axes.bar(x, y, width, bottom, color=_colour(trace.marker.color), label=label)
            stack = stack + y if is_stacked else stack


def _bar_texts(trace: go.Bar) -> list[str]:
    def filled(template: str, value: float) -> str:
        return re.sub(r"%\{x:(\.\d%)\}", lambda found: format(value, found[1]), template)

    given = trace.texttemplate or ""
    templates = [given] * len(trace.x) if isinstance(given, str) else given
    return [_text(filled(*pair)) for pair in zip(templates, trace.x, strict=True)]


def _draw_scatter(axes: Axes, trace: go.Scatter, label: str) -> None:
    x, y, line, marker = _values(trace.x), _values(trace.y), trace.line, trace.marker
    if trace.fill:
        axes.fill(x, y, color=_colour(trace.fillcolor), linewidth=0)
    elif trace.mode == "lines":
        axes.plot(
            x,
            y,
            color=_colour(line.color),
            linewidth=POINTS * (line.width or 2),
            linestyle=DASHES.get(line.dash, "-"),
            drawstyle="steps-post" if line.shape == "hv" else "default",
            label=label,
        )
    else:
        colour, (symbol, *is_open) = _colour(marker.color), (marker.symbol or "").split("-")
        if (error := trace.error_x).array is not None:
            axes.hlines(y, x - _values(error.arrayminus), x + _values(error.array), [colour])
        axes.scatter(
            x,
            y,
            (POINTS * _values(marker.size or 8)) ** 2,
            marker=SYMBOLS.get(symbol, "o"),
            facecolors="none" if is_open else [colour],
            edgecolors=[colour] if is_open else "none",
            label=label,
            zorder=3,
        )


def _placed(axes: Axes, item: Any) -> Any:
    """Each of a mark's coordinates is in the data, or else a share of the plot."""
    sides = (
        axes.transData if ref in (None, "x", "y") else axes.transAxes
        for ref in (item.xref, item.yref)
    )
    return blended_transform_factory(*sides)


def _draw_shape(axes: Axes, shape: Any) -> None:
    if shape.type == "line":  # always upright
        axes.axvline(shape.x0, color=GREY, linewidth=1, linestyle="--")
        return
    size, colour = (shape.x1 - shape.x0, shape.y1 - shape.y0), _colour(shape.fillcolor)
    style = {"facecolor": colour, "zorder": 0, "transform": _placed(axes, shape)}
    axes.add_artist(Rectangle((shape.x0, shape.y0), *size, **style))


def _draw_note(axes: Axes, note: Any, shrunk: float) -> None:
    """A figure that was shrunk to fit the page gets smaller notes, lest they overlap."""
    edge = _colour(note.bordercolor) if note.bordercolor else "none"
    *shade, opacity = _colour(note.bgcolor or "rgba(0,0,0,0)")
    # A framed box hides the line behind it, so it is mixed with white instead.
    fill = [1 - opacity * (1 - part) for part in shade] if note.bordercolor else [*shade, opacity]
    axes.text(
        note.x,
        note.y,
        _text(note.text),
        transform=_placed(axes, note),
        fontsize=(FONT_SIZE - 1) * shrunk,
        horizontalalignment=note.xanchor or "center",
        verticalalignment=note.yanchor or "center",
        bbox={"facecolor": fill, "edgecolor": edge, "pad": 4 * shrunk},
    )


def _style_axis(axes: Axes, side: str, given: Any) -> None:
    axis, set_limits = (axes.xaxis, axes.set_xlim) if side == "x" else (axes.yaxis, axes.set_ylim)
    if given.type == "log":
        axes.set(**{f"{side}scale": "log"})
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(StrMethodFormatter("{x:g}"))
    low, high = axes.get_xlim() if side == "x" else axes.get_ylim()
    if given.tickvals is not None:
        texts = given.ticktext or [f"{value:,.12g}" for value in given.tickvals]
        axis.set_ticks(given.tickvals, [_text(str(text)) for text in texts])
        axis.set_minor_locator(NullLocator())
    elif (given.tickformat or "").endswith("%"):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    set_limits(given.range or (min(low, 0) if given.rangemode == "tozero" else low, high))
    axis.set_label_text(_text(given.title.text), fontsize=FONT_SIZE, color=INK)
    if given.visible is False or given.showticklabels is False:
        axis.set_ticks([])
    elif given.showgrid is not False:
        axis.grid(color=PALE)
