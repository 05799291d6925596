"""Figures of the group audit."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from otr_core.evidence.groups import MEASURES, Audit
from otr_core.report.figures.marks import Row, banded_plot, labelled_rows, mark_x
from otr_core.report.figures.theme import (
    ACCENT,
    GREY,
    INK,
    PERCENT,
    Exhibit,
    arm_colours,
    gain_title,
    noting,
    safe,
    unit,
)
from otr_core.rules.outcome import Scale

GAINS = {"gain_over_current": ACCENT, "gain_over_best_arm": GREY}
ERRORS = {"training_error": GREY, "held_out_error": ACCENT, "effect_error": INK}


def _judged(audit: Audit) -> pd.DataFrame:
    """The measures of the groups that are large enough. Without any, there is no figure."""
    large = audit.groups.group[audit.groups.verdict != "too_small"]
    return audit.measures[audit.measures.group.isin(large)]


def _intervals(audit: Audit, scale: Scale, colours: dict[str, str], title: str) -> go.Figure:
    rows = [
        (r.group, Row(MEASURES[r.measure], r.estimate, r.low, r.high, colours[r.measure]))
        for r in _judged(audit).itertuples()
        if r.measure in colours
    ]
    return banded_plot(rows, gain_title(scale, title), unit(scale))


def gains(audit: Audit, scale: Scale) -> Exhibit | None:
    if _judged(audit).empty:
        return None
    # A rule that comes down to the best single choice is not compared with itself.
    widths = (audit.measures.high - audit.measures.low).groupby(audit.measures.measure).max()
    colours = {measure: colour for measure, colour in GAINS.items() if widths[measure] > 0}
    return Exhibit(
        f"Who gains, by {audit.column}",
        "On people whom the rule had not seen, net of any costs, with 95% intervals. Left of the "
        "dashed line, the group would do worse under the rule.",
        noting(
            mark_x(_intervals(audit, scale, colours, "Gain")), "net of any costs and seat limits"
        ),
    )


def errors(audit: Audit, scale: Scale) -> Exhibit | None:
    if _judged(audit).empty:
        return None
    return Exhibit(
        f"How far off the rule is, by {audit.column}",
        "Prediction error is larger wherever outcomes vary more, as in a group at higher risk, so "
        "a gap in it is no sign of bias. Effect error is about benefits, which decide the advice; "
        "only the part of it that the data reveal is shown.",
        _intervals(audit, scale, ERRORS, "Typical error").update_xaxes(rangemode="tozero"),
    )


def advice(audit: Audit, arms: Sequence[str]) -> Exhibit | None:
    if (shares := _judged(audit).query("measure == 'share'")).empty:
        return None
    groups = list(shares.group.unique())
    made = labelled_rows(groups, "")
    for arm, colour in arm_colours(arms).items():
        if (own := shares.estimate[shares.arm == arm]).any():
            made.add_bar(
                x=own.round(2).tolist(),
                y=list(range(len(groups))),
                orientation="h",
                name=safe(arm, 40),
                marker_color=colour,
                hovertemplate="%{x:.0%}",
            )
    made.update_layout(barmode="stack", showlegend=True, legend_traceorder="normal")
    return Exhibit(
        f"Who gets what, by {audit.column}",
        "The share of each group that the rule sends to each treatment.",
        made.update_xaxes(tickformat=PERCENT, range=[0, 1]),
    )
