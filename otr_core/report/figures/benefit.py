"""Benefit by baseline risk and by subgroup, and against the threshold for treating."""

import numpy as np
import pandas as pd

from otr_core.evidence.risk_model import BaselineRisk
from otr_core.report.figures.marks import (
    Row,
    band,
    banded_plot,
    bin_of,
    cross_counts,
    line,
    mark_x,
    people_bars,
    round_edges,
    whole_ticks,
)
from otr_core.report.figures.theme import (
    ACCENT,
    GREY,
    INK,
    Exhibit,
    arm_colours,
    figure,
    gain_title,
    legend_height,
    unit,
)
from otr_core.rules.outcome import Scale
from otr_core.tables.study import Stage

RISK_BINS = 16
RATIO_TICKS = [0.02, 0.05, 0.1, 0.2, 0.5, 0.7, 1, 1.5, 2, 5, 10, 20, 50]


def forest(table: pd.DataFrame, stage: Stage, scale: Scale, by: str) -> Exhibit:
    """`table` is that of `GroupEffects`, with a `label` for each group."""
    rows = _rows(table[["label", "arm", "benefit", "low", "high"]], stage)
    return Exhibit(
        f"Benefit over “{stage.arms[stage.reference]}”, by {by}",
        "With ordinary 95% intervals. To the right of the dashed line, the arm does better.",
        mark_x(banded_plot(rows, gain_title(scale), unit(scale))),
    )


def ratio_forest(table: pd.DataFrame, stage: Stage, name: str, by: str) -> Exhibit:
    bounded = table[(table.ratio_low > 0) & np.isfinite(table.ratio_high)]
    rows = _rows(bounded[["label", "arm", "ratio", "ratio_low", "ratio_high"]], stage)
    made = mark_x(banded_plot(rows, name), 1).update_xaxes(type="log")
    if bounded.ratio_high.max() > 2.5 * bounded.ratio_low.min():
        made.update_xaxes(tickvals=RATIO_TICKS)
    return Exhibit(
        f"{name} against “{stage.arms[stage.reference]}”, by {by}",
        "With ordinary 95% intervals. The dashed line is no effect. A ratio that is withheld, or "
        "has an open interval, is left out.",
        made,
    )


def _rows(table: pd.DataFrame, stage: Stage) -> list[tuple[str, Row]]:
    colours = arm_colours(stage.arms)
    return [
        (label, Row(arm, estimate, low, high, colours[arm]))
        for label, arm, estimate, low, high in table.dropna().to_numpy()
    ]


def risk_spread(risk: BaselineRisk, stage: Stage, least_count: int) -> Exhibit:
    values = 100 * risk.predicted
    low, high = np.quantile(values, [0.02, 0.98])
    edges = round_edges(low, high, RISK_BINS)
    shape = len(stage.arms), len(edges) - 1
    counts = cross_counts(stage.arm, bin_of(values, edges), shape, least_count)
    made = figure("Predicted risk, in 100", "People", 300 + legend_height(stage.arms))
    made.add_traces(people_bars(stage.arms, (edges[1:] + edges[:-1]) / 2, counts))
    made.update_layout(barmode="stack", bargap=0.06, showlegend=True, legend_traceorder="normal")
    made.update_yaxes(whole_ticks(0, counts.sum(0).max()))
    return Exhibit(
        "The spread of baseline risk",
        "By the arm that people got. The end bars include those beyond them.",
        made,
    )


def decision_curve(curve: pd.DataFrame, scale: Scale, arm: str, over: str) -> Exhibit:
    """`curve` is the table of `net_benefit`."""
    at = curve[["threshold", "estimate", "low", "high", "everyone"]] * unit(scale)
    x_title = gain_title(scale, "Least benefit worth treating for")
    made = figure(x_title, gain_title(scale, "Net benefit"), showlegend=True)
    made.add_traces(
        [
            band(at.threshold, at.low, at.high, GREY),
            line(at.threshold, at.estimate, "Treat by predicted benefit", INK),
            line(at.threshold, at.everyone, "Treat everyone", ACCENT, dash="dash"),
            line(at.threshold, 0 * at.threshold, "Treat nobody", GREY, dash="dot"),
        ]
    )
    return Exhibit(
        f"When “{arm}” is worth its burden, in place of “{over}”",
        "Choose on the horizontal axis the benefit that would just outweigh the treatment's harm "
        "or cost. The highest line there did best, though one inside the 95% band may be as good. "
        "On held-out people, and without limits on seats or eligibility.",
        made,
    )
