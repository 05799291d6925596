"""The arms side by side, on both scales, for the outcome and for every further one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.basics.estimate import Estimate
from otr_core.evidence.both_scales import group_effects, had_event
from otr_core.evidence.ratios import ratios
from otr_core.findings.words import sentence
from otr_core.report import disclosure
from otr_core.report.blocks import Block, Grid, Heading, Paragraph
from otr_core.report.disclosure import WITHHELD
from otr_core.report.figures.theme import unit
from otr_core.report.sections import HARMS
from otr_core.report.sizes import needed_to_treat, ratio_name, ratio_span, span
from otr_core.tables.groups import Grouping
from otr_core.tables.study import Outcome


def main_result(result: Fit, shared: bool) -> Grid:
    """A `shared` table withholds whatever would give away a small count."""
    hidden = shared and disclosure.has_few_events(result)
    return _side_by_side(result, result.study.outcome, result.arm_means(), hidden, shared)


def at_horizon(result: Fit, shared: bool) -> Iterator[Block]:
    """Beside a restricted mean, the risks."""
    if len(result.study.stages) == 1 and (found := result.benefit.at_horizon):
        hidden = shared and disclosure.has_few_events(result)
        yield _side_by_side(result, found.whole.study.outcome, found.arm_means(), hidden, shared)


def further_outcomes(result: Fit, shared: bool) -> Iterator[Block]:
    if result.further:
        yield Heading(HARMS)
    for further in result.further:
        scale, arm = further.scale, result.study.stages[0].arm
        hidden = shared and disclosure.few_in_an_arm(further.outcome, arm)
        yield _side_by_side(result, further.outcome, further.means, hidden, shared)
        said = [
            "It counts toward the choice." if further.is_weighed else "It has no say in the choice."
        ]
        if not hidden:
            at = scale.value(further.advised)
            said.insert(0, f"Under the advice: {span(at.estimate, at.low, at.high, scale)}.")
        yield Paragraph(" ".join([*said, *(harm.message for harm in further.harms())]))


def further_by_group(result: Fit, groups: Grouping, shown: pd.DataFrame) -> Iterator[Block]:
    """Harm beside benefit, in the rows `shown` of the main outcome's table of these groups."""
    if not result.further:
        return
    tables = [(result.rule.scale, shown)]
    tables += [(f.scale, group_effects(f.adjustment.whole, groups).table) for f in result.further]
    header = [f"{scale.name}{', in 100' if unit(scale) == 100 else ''}" for scale, _ in tables]
    for arm, own in shown.groupby("arm", sort=False):
        rows = [
            [group, *(span(at.benefit[row], at.low[row], at.high[row], s) for s, at in tables)]
            for row, group in own.group.items()
        ]
        caption = (
            f"The benefit of “{arm}” over “{result.reference}” on each outcome, by {groups.name}, "
            "with 95% intervals. A negative benefit is a harm."
        )
        yield Grid([sentence(groups.name), *header], rows, caption, widest=4)


def _side_by_side(
    result: Fit, outcome: Outcome, means: dict[str, Estimate], hidden: bool, shared: bool
) -> Grid:
    scale, reference = outcome.scale, result.reference
    labels = [reference, *(label for label in means if label != reference)]
    leads = [means[label] - means[reference] for label in labels[1:]]
    levels = (scale.value(means[label]) for label in labels)
    columns = {"Had everyone got": labels}
    if not hidden and (seen := _seen(result, outcome, shared)):
        columns["Events seen"] = [seen[label] for label in labels]
    columns["Average"] = [
        WITHHELD if hidden else span(at.estimate, at.low, at.high, scale) for at in levels
    ]
    differences = map(scale.contrast, leads)
    columns["Difference"] = ["", *(span(d.estimate, d.low, d.high, scale) for d in differences)]
    if relative := ratios(outcome, means, reference):
        # A ratio and a difference together give both averages.
        cells = [ratio_span(at.estimate, at.low, at.high) for at in relative.values()]
        columns[ratio_name(outcome)] = ["", *([WITHHELD] * len(cells) if hidden else cells)]
    if scale.kind == "probability":
        needed = (needed_to_treat(at.estimate, at.low, at.high) for at in map(scale.gain, leads))
        columns["Number needed to treat"] = ["", *needed]
    caption = (
        f"“{scale.name}”{', in 100 people' if unit(scale) == 100 else ''} ({scale.better} is "
        f"better), against “{reference}”. Adjusted for the covariates, with 95% intervals."
    )
    if outcome.measure == "survival":
        caption += " The ratio compares the risks of the event."
    if outcome.competing is not None and outcome.measure != "mean_time":
        caption += " Risks are cumulative incidences."
    return Grid(list(columns), list(zip(*columns.values(), strict=True)), caption)


def _seen(result: Fit, outcome: Outcome, shared: bool) -> dict[str, str]:
    """The plain counts by arm; none for an amount, or with several decisions."""
    stage, events = result.study.stages[0], had_event(outcome)
    if events is None or len(result.study.stages) > 1:
        return {}
    recorded = ~np.isnan(outcome.values)
    counts = np.array(
        [
            np.bincount(stage.arm[who], minlength=len(stage.arms))
            for who in (events, recorded & ~events, ~recorded)
        ]
    )
    if shared and disclosure.is_small(counts[:2]).any():
        return {}
    # Beside the arm's size, the number with an outcome would tell how few lack one.
    vague = shared and disclosure.is_small(counts[2]).any()
    return {
        label: f"{had:,} of {disclosure.about(had + spared) if vague else f'{had + spared:,}'}"
        for label, (had, spared, _) in zip(stage.arms, counts.T.tolist(), strict=True)
    }
