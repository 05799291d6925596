"""Figures of the group audit."""

from collections.abc import Iterator, Sequence

import plotly.graph_objects as go

from otr_core.evidence.groups import MEASURES, Audit
from otr_core.report.figures.marks import Row, banded_plot, labelled_rows, mark_x
from otr_core.report.figures.theme import (
    ACCENT,
    GREY,
    INK,
    Exhibit,
    arm_colours,
    gain_title,
    safe,
    unit,
)
from otr_core.rules.outcome import Scale

GAINS = {"gain_over_current": ACCENT, "gain_over_best_arm": GREY}
ERRORS = {"training_error": GREY, "held_out_error": ACCENT, "effect_error": INK}


def exhibits(audit: Audit, scale: Scale, arms: Sequence[str]) -> Iterator[Exhibit]:
    """Groups that are too small to judge are left out, and so may all of the figures be."""
    judged = audit.groups.group[audit.groups.verdict != "too_small"]
    measures = audit.measures[audit.measures.group.isin(judged)]
    if measures.empty:
        return

    def plot(colours: dict[str, str], title: str) -> go.Figure:
        rows = [
            (r.group, Row(MEASURES[r.measure], r.estimate, r.low, r.high, colours[r.measure]))
            for r in measures[measures.measure.isin(colours)].itertuples()
        ]
        return banded_plot(rows, gain_title(scale, title), unit(scale))

    yield Exhibit(
        f"What the rule gains, by {audit.column}",
        "On held-out people, net of any costs, with 95% intervals. Left of the dashed line, the "
        "group would do worse under the rule.",
        mark_x(plot(GAINS, "Gain")),
    )
    yield Exhibit(
        f"How far off the rule is, by {audit.column}",
        "Prediction error is about outcomes; one much larger on held-out rows means overfitting. "
        "Effect error is about benefits, which decide the advice. Nobody's own benefit is ever "
        "seen, so only the part of that error which the data reveal is shown.",
        plot(ERRORS, "Typical error").update_xaxes(rangemode="tozero"),
    )
    made, shares = labelled_rows(list(judged), ""), measures[measures.measure == "share"]
    for arm, colour in arm_colours(arms).items():
        if (own := shares.estimate[shares.arm == arm]).any():
            made.add_bar(
                x=own.round(2).tolist(),
                y=list(range(len(judged))),
                orientation="h",
                name=safe(arm, 40),
                marker_color=colour,
                hovertemplate="%{x:.0%}",
            )
    made.update_layout(barmode="stack", showlegend=True, legend_traceorder="normal")
    yield Exhibit(
        f"What the rule advises, by {audit.column}",
        "The share of each group that is sent to each treatment.",
        made.update_xaxes(tickformat=".0%", range=[0, 1]),
    )
