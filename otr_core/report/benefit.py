"""Benefit by baseline risk, by chosen subgroups and over the threshold, for one decision.

What is `shared` withholds small counts, and every figure from which one could be worked out.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.basics.rounding import plain
from otr_core.evidence.both_scales import QUARTERS, GroupEffects, had_event
from otr_core.evidence.ratios import has_ratio
from otr_core.evidence.subgroups import SMALLEST_GROUP
from otr_core.evidence.thresholds import net_benefit
from otr_core.report.arms import further_by_group
from otr_core.report.blocks import Block, Grid, Heading, Paragraph
from otr_core.report.disclosure import LEAST_COUNT, WITHHELD, is_small, withheld
from otr_core.report.figures import benefit as figures
from otr_core.report.figures.diagnostics import ranking_groups
from otr_core.report.figures.effects import usual_pair
from otr_core.report.figures.marks import round_edges
from otr_core.report.figures.theme import unit
from otr_core.report.sections import BY_RISK, BY_SUBGROUP, BY_THRESHOLD
from otr_core.report.sizes import level, needed_to_treat, one_in, ratio_name, ratio_span, span

LEVELS = ["events", "with_reference", "with_arm", "ratio", "ratio_low", "ratio_high"]
THRESHOLDS = 8


def can_compare(result: Fit) -> bool:
    is_causal = all(caution.severity != "serious" for caution in result.rule.cautions)
    return is_causal and len(result.study.stages) == 1


def by_risk(result: Fit, shared: bool) -> Iterator[Block]:
    risk, found, stage = result.benefit.risk, result.benefit.by_risk, result.study.stages[0]
    table = _shown(result, found, shared)
    yield Heading(BY_RISK)
    yield Paragraph(_risk_model(result))
    yield from _tables(result, found, table)
    yield from _forests(result, table, "baseline risk")
    yield from further_by_group(result, found.groups, table)
    if not risk.is_chance:
        return
    # A quarter's observed risk is its count of events in disguise.
    open_groups = set(table.group) - set(table.group[table.events.isna()])
    rows = [
        [
            str(name),
            f"{100 * at.predicted:.1f}",
            f"{100 * at.observed:.1f}" if name in open_groups else WITHHELD,
        ]
        for name, at in result.benefit.risk_calibration.iterrows()
    ]
    caption = "Calibration of the risk model: the chance of the worse result, in 100, in all arms."
    yield Grid(["Quarter", "Predicted", "Observed"], rows, caption)
    yield figures.risk_spread(risk, stage, LEAST_COUNT if shared else 0)


def risk_in_short(result: Fit) -> Iterator[Block]:
    """For a shared summary, about the arm that is recommended most."""
    found, scale = result.benefit.by_risk, result.rule.scale
    arm, table = result.rule.stage().arms[usual_pair(result)[0]], _shown(result, found, True)
    ends = table[(table.arm == arm) & table.group.isin([QUARTERS[0], QUARTERS[-1]])]
    if len(ends) == 2:
        lowest, highest = (span(at.benefit, at.low, at.high, scale) for at in ends.itertuples())
        yield Paragraph(
            f"The benefit of “{arm}”{', in 100 people,' if unit(scale) == 100 else ''} was "
            f"{lowest} in the quarter at the lowest baseline risk, and {highest} in that at the "
            "highest. " + _interactions(found, arm)
        )


def _risk_model(result: Fit) -> str:
    risk = result.benefit.risk
    what = (
        "risk of the worse result" if risk.is_chance else "outlook (the worst is the highest risk)"
    )
    said = [
        f"Each person's {what} was predicted from the covariates alone, by a ridge "
        f"{'logistic ' if risk.is_chance else ''}regression that saw neither the arms nor that "
        "person."
    ]
    if found := risk.c_statistic:
        said.append(
            f"Its c-statistic is {found.estimate:.2f} (95% interval {found.low:.2f} to "
            f"{found.high:.2f}), where 0.5 is chance and 1 is perfect."
        )
        if found.low <= 0.5:
            said.append("It is not shown to tell people apart, so the quarters may mean little.")
    if risk.is_chance:
        low, middle, high = 100 * np.quantile(risk.predicted, [0.25, 0.5, 0.75])
        said.append(
            f"The median risk is {middle:.1f} in 100, and the middle half of people lie between "
            f"{low:.1f} and {high:.1f}."
        )
    return " ".join(said)


def by_subgroup(result: Fit, names: list[str], shared: bool) -> Iterator[Block]:
    if not names:
        return
    yield Heading(BY_SUBGROUP)
    tables = []
    for name in names:
        found = result.benefit.by_column(name)
        found = replace(found, groups=found.groups._replace(name=result.study.whole.title(name)))
        table = _shown(result, found, shared)
        yield from _tables(result, found, table)
        tables.append(
            table.assign(label=[f"{found.groups.name}: {label}" for label in table.label])
        )
    yield from _forests(result, pd.concat(tables), "subgroup")
    yield Paragraph(
        "Nothing here allows for the number of subgroups, so about one test in twenty will come "
        f"out below 0.05 by chance. Groups of fewer than {SMALLEST_GROUP} are left out.",
        "quiet",
    )


def _shown(result: Fit, found: GroupEffects, shared: bool) -> pd.DataFrame:
    """The rows that have an estimate, with `size` and `label` as text and blanks where withheld."""
    stage, groups, outcome = result.study.stages[0], found.groups, result.study.outcome
    table = found.table.astype({"events": float})
    group = np.array([groups.labels.index(label) for label in table.group], np.int64)
    table["size"] = table.people.map("{:,}".format)
    if shared:
        shape, cell = (
            (len(groups.labels), len(stage.arms)),
            groups.code * len(stage.arms) + stage.arm,
        )

        def counts(who: np.ndarray | slice) -> np.ndarray:
            return np.bincount(cell[who], minlength=shape[0] * shape[1]).reshape(shape)

        people, hidden = counts(slice(None)), np.zeros(shape[0], bool)
        for part in (outcome, *(f.outcome for f in result.further if f.is_weighed)):
            if (events := had_event(part)) is not None:
                for who in (events, ~events & ~np.isnan(part.values)):
                    hidden |= withheld(counts(who)).any(1)
        table.loc[hidden[group], LEVELS] = np.nan
        table.loc[withheld(people.sum(1, keepdims=True))[group, 0], "size"] = WITHHELD
        arm = np.array([stage.arms.index(label) for label in table.arm], np.int64)
        table = table[np.minimum(people[group, arm], people[group, stage.reference]) >= LEAST_COUNT]
    table = table[table.benefit.notna()]
    sizes = zip(table.group, table["size"], strict=True)
    return table.assign(label=[g if n == WITHHELD else f"{g} (n = {n})" for g, n in sizes])


def _tables(result: Fit, found: GroupEffects, table: pd.DataFrame) -> Iterator[Block]:
    outcome, scale, reference = result.study.outcome, result.rule.scale, result.reference
    name = found.groups.name
    if table.empty:
        yield Paragraph(f"The groups by {name} are too small to compare the arms in them.")
    for arm, rows in table.groupby("arm", sort=False):
        own = list(rows.itertuples())
        columns = {name[0].upper() + name[1:]: list(rows.group), "People": list(rows["size"])}
        if had_event(outcome) is not None:
            columns["Events"] = [WITHHELD if np.isnan(n) else f"{n:,.0f}" for n in rows.events]
        columns["Without → with"] = [
            WITHHELD
            if np.isnan(at.with_arm)
            else " → ".join(level(value, scale) for value in (at.with_reference, at.with_arm))
            for at in own
        ]
        columns["Benefit"] = [span(at.benefit, at.low, at.high, scale) for at in own]
        if has_ratio(outcome):
            columns[ratio_name(outcome)] = [
                WITHHELD
                if np.isnan(at.with_arm)
                else ratio_span(at.ratio, at.ratio_low, at.ratio_high)
                for at in own
            ]
        if scale.kind == "probability":
            columns["Number needed to treat"] = [
                needed_to_treat(at.benefit, at.low, at.high) for at in own
            ]
        caption = (
            f"“{arm}” in place of “{reference}”, by {name}: “{scale.name}”"
            f"{', in 100 people' if unit(scale) == 100 else ''}, with 95% intervals."
        )
        yield Grid(list(columns), list(zip(*columns.values(), strict=True)), caption)
        if said := _interactions(found, str(arm)):
            yield Paragraph(said)


def _interactions(found: GroupEffects, arm: str) -> str:
    tests = found.interaction.set_index("arm").loc[arm].dropna()
    return " ".join(_interaction(what, p_value) for what, p_value in tests.items())


def _interaction(what: str, p_value: float) -> str:
    subject = "The benefit" if what == "benefit" else "The ratio"
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"
    finding = "differs" if p_value < 0.05 else "is not shown to differ"
    return f"{subject} {finding} between the groups (test of interaction, {shown})."


def _forests(result: Fit, table: pd.DataFrame, by: str) -> Iterator[Block]:
    stage, outcome = result.study.stages[0], result.study.outcome
    if table.with_arm.isna().any():
        yield Paragraph(
            "A * stands where an arm had so few events in a group that the figure would give the "
            "count away, and where another group's figures would. The app shows them all.",
            "quiet",
        )
    if len(table):
        yield figures.forest(table, stage, outcome.scale, by)
    if table.ratio.notna().sum() > 1:
        yield figures.ratio_forest(table, stage, ratio_name(outcome), by)


def by_threshold(result: Fit, shared: bool) -> Iterator[Block]:
    """Needs held-out people. It is about the arm that is recommended most."""
    (arm, over), scale = usual_pair(result), result.rule.scale
    if (ranking := result.diagnostics[0].ranking(arm, over)) is None:
        return
    arms, groups = result.rule.stage().arms, ranking.groups()
    yield Heading(BY_THRESHOLD)
    yield Paragraph(f"For “{arms[arm]}” in place of “{arms[over]}”, on held-out people.")
    if not (shared and is_small(groups.people).any()):
        yield ranking_groups(groups, ranking)
    if (most := abs(scale.factor) * np.quantile(ranking.predicted, 0.95)) <= 0:
        yield Paragraph("Hardly anyone was predicted to benefit, whatever the threshold.")
        return
    curve = net_benefit(ranking, round_edges(0, most, THRESHOLDS))
    if shared:  # two rows that differ by a few people would describe those few
        steps = np.abs(np.subtract.outer(curve.people.to_numpy(), [0, len(ranking.units)]))
        curve = curve[~is_small(steps).any(1)]
        while (close := is_small(-np.diff(curve.people))).any():
            curve = curve.drop(curve.index[close.argmax() + 1])
    if len(curve) < 2:
        return
    yield figures.decision_curve(curve, scale, arms[arm], arms[over])
    rows = [
        [
            plain(unit(scale) * at.threshold)
            + (f" (1 in {one_in(at.threshold)})" if unit(scale) == 100 and at.threshold else ""),
            f"{at.share:.0%}",
            span(at.estimate, at.low, at.high, scale),
            plain(unit(scale) * at.everyone, 2),
        ]
        for at in curve.itertuples()
    ]
    header = [
        "Least benefit worth treating for",
        "Share treated",
        "Net benefit",
        "If all are treated",
    ]
    yield Grid(
        header, rows, f"The same in figures{', in 100 people' if unit(scale) == 100 else ''}."
    )
