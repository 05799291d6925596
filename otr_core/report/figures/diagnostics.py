"""A picture for each diagnostic."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from otr_core.evidence.diagnostics import Diagnostics
from otr_core.evidence.overlap import chance_histogram
from otr_core.evidence.ranking import Ranking
from otr_core.report.figures.marks import (
    Row,
    band,
    banded_plot,
    disclosable,
    interval_plot,
    labelled_bars,
    labelled_rows,
    line,
    mark_x,
)
from otr_core.report.figures.theme import (
    ACCENT,
    GREY,
    INK,
    PERCENT,
    Exhibit,
    arm_colours,
    figure,
    gain_title,
    tint,
    unit,
)

MOST_ROWS = 12
QUARTERS = {1: "Most benefit predicted", 2: "Second", 3: "Third", 4: "Least benefit predicted"}


def overlap(found: Diagnostics, least_count: int = 0) -> Exhibit:
    arms, histogram = found.stage.arms, chance_histogram(found.scored, found.index)
    made = labelled_rows(arms, "Chance of getting the arm, given the covariates", row_height=76)
    for place, (arm, colour) in enumerate(arm_colours(arms).items()):
        bins = histogram[histogram.arm == arm]
        for who, side, shade in (("got_it", -1, colour), ("got_another", 1, tint(GREY, 0.55))):
            counts = disclosable(bins[who].to_numpy(), least_count)
            made.add_bar(
                x=((bins.low + bins.high) / 2).tolist(),
                y=(0.45 * side * counts / max(counts.max(), 1)).tolist(),
                base=place,
                customdata=counts.tolist(),
                marker_color=shade,
                hovertemplate=f"%{{customdata:,}} people {who.replace('_', ' ')}<extra></extra>",
            )
    made.update_layout(barmode="overlay", bargap=0.06, showlegend=False)
    return Exhibit(
        "The chance of each arm",
        "Coloured bars: people who got the arm. Grey bars: people who got another. The arms can be "
        "compared where there are both.",
        made.update_xaxes(tickformat=PERCENT, range=[0, 1]),
    )


def balance(found: Diagnostics, left_out: Collection[str] = ()) -> Exhibit:
    table = found.balance[~found.balance.covariate.isin(left_out)]
    table = table.loc[table[["before", "after"]].max(axis=1).nlargest(MOST_ROWS).index]
    title = "Gap, in standard deviations"
    made = labelled_rows(
        list(table.covariate.map(found.stage.encoder.titled)), title, row_height=28
    )
    styles = {"before": (GREY, "circle-open", 2), "after": (ACCENT, "circle", 0)}
    for when, (colour, symbol, outline) in styles.items():
        made.add_scatter(
            x=table[when].round(3).tolist(),
            y=list(range(len(table))),
            name=f"{when.capitalize()} weighting",
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 10, "line_width": outline},
            hovertemplate="%{x:.2f}",
        )
    return Exhibit(
        "How far the arms differ",
        "The widest gaps between two arms. Left of the dashed line, a gap is small enough.",
        mark_x(made, found.tolerated_gap)
        .update_layout(height=made.layout.height + 40)
        .update_xaxes(rangemode="tozero")
        .update_yaxes(showgrid=True),
    )


def ranking_curve(curve: pd.DataFrame, ranking: Ranking, qini: bool = False) -> Exhibit:
    """`curve` is `ranking.curve()`: the targeting (TOC) curve, from which Qini's follows."""
    factor = unit(ranking.scale) * (curve.share if qini else 1)
    estimate, low, high = (factor * curve[key] for key in ("estimate", "low", "high"))
    title = gain_title(ranking.scale, "Gain over picking at random" if qini else "Extra benefit")
    made = figure("Share of people, from the most benefit predicted", title, showlegend=False)
    made.add_traces([band(curve.share, low, high, ACCENT), line(curve.share, estimate, "", ACCENT)])
    made.update_yaxes(zeroline=True, zerolinecolor=GREY).update_xaxes(tickformat=PERCENT)
    what = (
        "The Qini curve: what treating the top share gains, per person overall, beyond treating as "
        "many at random."
        if qini
        else "The targeting (TOC) curve: how much more the top share benefited than everyone did."
    )
    return Exhibit(
        "Do those ranked first benefit most?",
        f"{what} A 95% band that stays above zero means that the ranking works.",
        made,
    )


def ranking_groups(groups: pd.DataFrame, ranking: Ranking) -> Exhibit:
    """`groups` is `ranking.groups()`."""
    rows = [
        Row(QUARTERS[quarter] if len(groups) > 1 else "Everyone", *found)
        for quarter, *found in groups[["quarter", "estimate", "low", "high"]].values
    ]
    made = interval_plot(rows, gain_title(ranking.scale), unit(ranking.scale))
    made.update_traces({"name": "Found in held-out people", "showlegend": True}, selector=0)
    made.add_scatter(
        x=(unit(ranking.scale) * groups.predicted).tolist(),
        y=list(range(len(groups))),
        name="Predicted",
        mode="markers",
        marker={"color": INK, "symbol": "diamond-open", "size": 12, "line_width": 2},
        hovertemplate="%{x:.3~r}",
    )
    return Exhibit(
        "Predicted and found benefit",
        "Held-out people in quarters of predicted benefit. If the predictions are sound, each "
        "diamond lies within its interval.",
        mark_x(made).update_layout(height=made.layout.height + 40),
    )


def subgroups(found: Diagnostics, table: pd.DataFrame, by: str, least_count: int = 0) -> Exhibit:
    """`table` is `found.subgroups(column)`, and `by` says what its groups are."""
    scale, stage = found.study.outcome.scale, found.stage
    table = table[(table.people >= least_count) & table.estimate.notna()]
    colours = arm_colours(stage.arms)
    rows = [
        (at.group, Row(at.arm, at.estimate, at.low, at.high, colours[at.arm]))
        for at in table.itertuples()
    ]
    return Exhibit(
        f"Benefit over “{stage.arms[stage.reference]}”, by {by}",
        "The intervals are widened for the number of comparisons. Groups that are too small are "
        "left out.",
        mark_x(banded_plot(rows, gain_title(scale), unit(scale))),
    )


def confounding(found: Diagnostics) -> Exhibit:
    claims, measured = found.robustness, found.covariate_strengths.head(3)
    labels = [f"Needed to undo: {claim}" for claim in claims.claim]
    labels += [f"Measured: {found.stage.encoder.titled(name)}" for name in measured.covariate]
    made = labelled_rows(labels, "Share of variation explained", row_height=42)
    strengths = np.r_[claims.to_lose_proof, measured.strength]
    colours = [ACCENT] * len(claims) + [GREY] * len(measured)
    made.add_trace(labelled_bars(strengths.round(6), colours, "%{x:.1%}"))
    caption = (
        "Dark bars: the strength that would leave each result unproven, which is 0 if it already "
        "is. Grey bars: the strongest covariates."
    )
    if (plausible := found.plausible_strength) is not None:
        made = mark_x(made, plausible)
        caption += " A proven result is fragile if its bar ends before the dashed line."
    widest = 1.15 * max(strengths.max(), plausible or 0.05)
    made.update_xaxes(tickformat=PERCENT, range=[0, widest])
    return Exhibit("How strong a hidden factor would have to be", caption, made)


def negative_control(table: pd.DataFrame) -> Exhibit:
    """`table` is `found.negative_control(column)`."""
    rows = [Row(at.arm, at.estimate, at.low, at.high) for at in table.itertuples()]
    return Exhibit(
        f"The apparent effect on “{table.column.iloc[0]}”",
        "The true effect is 0, so an interval that misses the dashed line shows a bias.",
        mark_x(interval_plot(rows, "Apparent effect, in standard deviations", 1)),
    )
