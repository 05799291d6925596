"""Who is recommended what, how much they are expected to benefit, and what that rests on."""

import numpy as np
import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.evidence.drivers import reliance
from otr_core.report.figures.marks import (
    bin_of,
    cross_counts,
    labelled_bars,
    labelled_rows,
    mark_x,
    people_bars,
    round_edges,
    share_bars,
    whole_ticks,
)
from otr_core.report.figures.theme import (
    Exhibit,
    advice_note,
    arm_colours,
    figure,
    gain_title,
    legend_height,
    noting,
    tint,
    unit,
)
from otr_core.rules.model import Model

BINS = 50
TAIL = 0.002  # the end bins take this share on each side, lest one outlier squeeze the picture
MOST_DRIVERS = 12


def shares(result: Fit, stage: int = 1, least_count: int = 0) -> Exhibit:
    arms, scores = result.rule.stage(stage).arms, result.scores[stage - 1]
    made = labelled_rows(arms, "Share of people", row_height=42)
    colours, weight = list(arm_colours(arms).values()), scores.units.weight
    note = ""
    for name, arm, opacity in (
        ("Recommended", result.decisions[stage - 1].arm, 1.0),
        ("Given", scores.arm, 0.3),
    ):
        share, counts = (np.bincount(arm, w, len(arms)) for w in (weight / weight.sum(), None))
        few, label = (counts > 0) & (counts < least_count), f"%{{x:.0%}} {name.lower()}"
        shades = [tint(colour, opacity) for colour in colours]
        bars = labelled_bars(share.round(3), shades, label)
        if few.any():  # shares of the rest alone, as those of everyone would give the few away
            rest = np.where(few, 0, share) / (share[~few].sum() or 1)
            labels = [f"a few {name.lower()}" if small else label for small in few]
            bars.update(x=rest.round(2).tolist(), texttemplate=labels)
            note = f" “A few” is fewer than {least_count}; they are left out of the other shares."
        made.add_trace(bars.update(showlegend=False))
    noting(made, advice_note(result.rule.stage(stage)))
    return Exhibit(
        "Who would get what",
        "The share who are recommended each arm (dark), beside the share who got it (pale)." + note,
        made.update_layout(margin_r=135, xaxis={"showticklabels": False, "showgrid": False}),
    )


def usual_pair(result: Fit, stage: int = 1) -> tuple[int, int]:
    """The arm that is recommended most, apart from the reference; and the reference."""
    reference, given = result.rule.stage(stage).reference, list(result.shares(stage).values())
    return max((a for a in range(len(given)) if a != reference), key=given.__getitem__), reference


def benefits(result: Fit, arm: int, over: int, stage: int = 1, least_count: int = 0) -> Exhibit:
    """The distribution of the conditional average treatment effect, by recommendation."""
    arms, scale = result.rule.stage(stage).arms, result.rule.scale
    decision = result.decisions[stage - 1]
    first, second = (scale.outcomes(decision.response[:, index]) for index in (arm, over))
    benefit = unit(scale) * np.sign(scale.factor) * (first - second)
    low, high = np.quantile(benefit, [TAIL, 1 - TAIL])
    edges = round_edges(min(low, 0), max(high, 0), BINS)
    counts = cross_counts(
        decision.arm, bin_of(benefit, edges), (len(arms), len(edges) - 1), least_count
    )
    pair = f"“{arms[arm]}” over “{arms[over]}”"
    title, height = gain_title(scale, "Expected benefit"), 350 + legend_height(arms)
    made = figure(title, "People", height, barmode="stack", showlegend=True)
    made.add_traces(people_bars(arms, (edges[1:] + edges[:-1]) / 2, counts))
    made.update_layout(bargap=0.06, legend={"title_text": "Recommended:", "traceorder": "normal"})
    made.update_yaxes(whole_ticks(0, counts.sum(0).max()))
    noting(made, advice_note(result.rule.stage(stage)))
    return Exhibit(
        f"Expected benefit of {pair}",
        f"To the right of the dashed line, the rule expects “{arms[arm]}” to do better; to the "
        f"left, “{arms[over]}”. These are predictions (the CATE), so some of the spread is noise.",
        mark_x(made),
    )


def drivers(found: pd.DataFrame) -> Exhibit:
    """`found` is the table of `benefit_drivers`."""
    top = found[found.share >= 0.005].head(MOST_DRIVERS)
    return Exhibit(
        "What drives the differences in benefit",
        "How much of the variation in expected benefit goes with each covariate. One that only "
        "predicts the outcome, under every arm alike, does not count. This describes the rule: it "
        "does not show that changing the covariate would change the benefit.",
        share_bars(list(top.covariate), top.share.to_numpy(), "Share of the variation"),
    )


def members(model: Model) -> Exhibit | None:
    if len(weights := reliance(model)) < 2:
        return None
    return Exhibit(
        "What the automatic method relied on",
        "It tried several kinds of pattern, and weighted each by how well it predicted benefit for "
        "people it had not seen.",
        share_bars(list(weights), np.array(list(weights.values())), "Weight in the rule"),
    )
