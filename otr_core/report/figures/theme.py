"""One look for every figure, and one colour per arm."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from itertools import cycle
from typing import Any, NamedTuple

import plotly.graph_objects as go

from otr_core.basics.spec import Spec
from otr_core.rules.advice import after_prices
from otr_core.rules.outcome import Scale
from otr_core.rules.stage import StageRule

# Okabe and Ito's colours, then Paul Tol's: both sets were made for colour-blind readers.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#ddcc77"),
    *("#882255", "#44aa99", "#999933", "#aa4499"),
)
INK, GREY, PALE, ACCENT = "#1f2a37", "#7d8a96", "#e6ebef", "#14607a"
FONT = '"Source Sans", "Source Sans Pro", system-ui, sans-serif'
PERCENT = ".4~%"  # for ticks: with as many decimals as tell them apart
CONFIG = {"displayModeBar": False, "showSendToCloud": False, "responsive": True}


class Exhibit(NamedTuple):
    """A figure with what to call it and how to read it, both in plain text."""

    title: str
    caption: str
    figure: go.Figure

    @property
    def lead(self) -> str:
        """The title, as the first sentence of a caption."""
        return self.title if self.title.endswith("?") else f"{self.title}."


def arm_colours(arms: Sequence[str]) -> dict[str, str]:
    """Pass all of a stage's arms, in their own order, so that each keeps its colour everywhere."""
    return dict(zip(arms, cycle(PALETTE), strict=False))


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def safe(text: object, width: int = 60, most_lines: int = 4, slack: int = 6) -> str:
    """The user's words for Plotly, which reads tags and %{…} in its labels; wrapped into lines."""
    longest_word = max(map(len, str(text).split()), default=0)
    width = min(max(width, longest_word), width + slack)  # a slightly long word stays whole
    lines = textwrap.wrap(str(text), width, max_lines=most_lines, placeholder="…")
    return "<br>".join(escape(line, quote=False).replace("%{", "%&#123;") for line in lines)


def tick_labels(labels: Sequence[str], width: int, most_lines: int = 4) -> list[str]:
    """Long labels are cut short, but not so that two look alike."""
    short = [safe(label, width, most_lines) for label in labels]
    times = Counter(short)
    return [
        cut if times[cut] == 1 else safe(label, width, len(label) + 1)
        for label, cut in zip(labels, short, strict=True)
    ]


def unit(scale: Scale) -> float:
    """What outcomes are multiplied by for display: yes/no ones are shown as so many in 100."""
    return 100.0 if scale.kind == "probability" else 1.0


def _name_and_unit(scale: Scale) -> str:
    return f"{scale.name}, in 100" if unit(scale) == 100 else scale.name


def outcome_title(scale: Scale) -> str:
    return f"{_name_and_unit(scale)} ({scale.better} is better)"


def gain_title(scale: Scale, what: str = "Benefit") -> str:
    return f"{what} ({_name_and_unit(scale)})"


def noting(made: go.Figure, *notes: str) -> go.Figure:
    """Says under the plot what it allows for, as a picture may be copied without its caption."""
    if said := ", ".join(filter(None, notes)):
        lines = filter(None, [made.layout.xaxis.title.text, safe(said, 32)])
        made.update_layout(xaxis_title_text="<br>".join(lines), height=made.layout.height + 20)
    return made


def under_limits(made: go.Figure, spec: Spec | None, is_net: bool) -> go.Figure:
    """For a plot of how a rule did."""
    costs, seats = (spec.costs, spec.capacity) if spec else ({}, {})
    counted = "net of costs" if is_net else "before costs"
    return noting(made, counted if any(costs.values()) else "", "within the seats" if seats else "")


def advice_note(rule: StageRule) -> str:
    """For a plot of who is advised what."""
    priced = after_prices(rule).removeprefix(", ")
    return priced and f"Advice {priced}"


def legend_height(labels: Iterable[str]) -> int:
    """The pixels that a legend of these labels takes on a tablet."""
    return 22 * math.ceil(sum(len(label) + 8 for label in labels) / 50)


def figure(x_title: str = "", y_title: str = "", height: int = 380, **layout: Any) -> go.Figure:
    """An empty figure in the house style. The titles are plain text."""
    axis = {"gridcolor": PALE, "zeroline": False, "automargin": True, "fixedrange": True}
    axis |= {"ticklabelstandoff": 6, "ticks": "", "separatethousands": True}
    title = {"standoff": 10, "font": {"size": 14}}
    legend = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}
    legend |= {"title_font_size": 14, "title_side": "top", "maxheight": 0.7}
    made = go.Figure(
        layout={
            "template": {},
            "height": height,
            "font": {"family": FONT, "size": 14, "color": INK},
            "paper_bgcolor": "white",
            "plot_bgcolor": "white",
            "margin": {"l": 10, "r": 20, "t": 16, "b": 10},
            "legend": legend,
            "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "namelength": -1},
            "xaxis": axis | {"title": {"text": safe(x_title, 56), **title}},
            "yaxis": axis | {"title": {"text": safe(y_title, height // 10), **title}},
        }
    )
    return made.update_layout(layout)
