"""How well the rule does: against single arms, other methods, time and a budget."""

import numpy as np

from otr_core.analysis.fit import Fit
from otr_core.basics.estimate import Interval
from otr_core.learners.registry import METHODS
from otr_core.policy.backward import arm_costs
from otr_core.report.figures.marks import Row, band, interval_plot, line, mark_x
from otr_core.report.figures.theme import (
    ACCENT,
    GREY,
    INK,
    PERCENT,
    Exhibit,
    advice_note,
    arm_colours,
    figure,
    gain_title,
    noting,
    outcome_title,
    under_limits,
    unit,
)
from otr_core.rules.rule import Rule
from otr_core.rules.verdict import Verdict

CURRENT = "Current practice"
MOST_CHOICES = 16


def _choices(rule: Rule, verdict: Verdict, shown: dict[str, Interval]) -> list[Row]:
    """A row for each choice for everyone: if there are many, for the best."""
    colours = arm_colours(rule.stages[0].arms)
    best = sorted(verdict.gains, key=lambda key: verdict.gains[key].estimate)[:MOST_CHOICES]
    limited = any(stage.seat_prices.any() or stage.bars for stage in rule.stages)
    who = "Where possible" if limited else "Everyone"
    kept = (key for key in verdict.gains if key in best)
    return [Row.of(f"{who}: {key}", shown[key], colours.get(key, ACCENT)) for key in kept]


def _current(verdict: Verdict, found: Interval) -> list[Row]:
    """A trial's allocation is nobody's practice."""
    return [] if verdict.randomized else [Row.of(CURRENT, found, GREY)]


def _tested(verdict: Verdict) -> str:
    return "Personalizing" if verdict.advice == "one_arm" else "Following the rule"


def values(rule: Rule, verdict: Verdict) -> Exhibit:
    rows = [Row.of(_tested(verdict), verdict.rule, INK), *_current(verdict, verdict.current)]
    rows += _choices(rule, verdict, verdict.values)
    made = interval_plot(rows, outcome_title(rule.scale), unit(rule.scale))
    return Exhibit(
        "The average outcome under each way of choosing",
        f"Estimated on {verdict.held_out:,} held-out people, with 95% intervals. Intervals can "
        "overlap although one way is clearly better: the gains compare them on the same people.",
        under_limits(made, rule.question, is_net=False),
    )


def gains(rule: Rule, verdict: Verdict) -> Exhibit:
    rows = _current(verdict, verdict.gain_over_current)
    rows += _choices(rule, verdict, verdict.gains)
    made = interval_plot(rows, gain_title(rule.scale, "The rule's gain"), unit(rule.scale))
    return Exhibit(
        "What personalizing gains over each alternative",
        "On held-out people, with 95% intervals. To the right of the dashed line, the personalized "
        "rule does better.",
        under_limits(mark_x(made), rule.question, is_net=True),
    )


def arms(result: Fit) -> Exhibit:
    """The plain comparison of the arms, which needs no held-out people."""
    scale, colours = result.rule.scale, arm_colours(result.rule.stages[0].arms)
    means = {label: scale.value(mean) for label, mean in result.arm_means().items()}
    best = sorted(means, key=lambda label: -scale.factor * means[label].estimate)[:MOST_CHOICES]
    rows = [Row.of(arm, at, colours.get(arm, ACCENT)) for arm, at in means.items() if arm in best]
    return Exhibit(
        "The arms on their own",
        f"The average outcome had everyone got the same, from all {result.rule.rows:,} people and "
        "adjusted for the covariates, with 95% intervals.",
        interval_plot(rows, outcome_title(scale), unit(scale)),
    )


def comparison(result: Fit) -> Exhibit | None:
    compared, scale = result.comparison(), result.rule.scale
    if len(compared) < 2:
        return None
    first = METHODS[compared.method.iloc[0]].title
    rows = []
    for at in compared.itertuples():
        mark, colour = (" ✓", INK) if at.chosen else ("", GREY)
        rows.append(Row(METHODS[at.method].title + mark, at.gain, at.low, at.high, colour))
    made = interval_plot(rows, gain_title(scale, "Gain"), unit(scale))
    return Exhibit(
        "The methods, on the same held-out people",
        f"Each method's gain over “{first}”, with a 95% interval; ✓ marks the one that is kept. "
        "The verdict allows for this choice: each held-out person was advised by the method that "
        "was ahead before their turn.",
        under_limits(mark_x(made), result.study.spec, is_net=True),
    )


def survival(result: Fit, least_count: int = 0) -> Exhibit | None:
    if (curves := result.survival_curves(least_count)) is None:
        return None
    arms = result.rule.stages[0].arms
    title, y_title, caveat = "Time without the event", "Still without the event", ""
    if result.study.outcome.competing is not None:
        title, y_title, curves = "Cumulative incidence of the event", "Had the event", 1 - curves
        caveat = " A competing event keeps a curve low too, so read this beside that harm."
    made = figure(
        result.study.whole.title(result.study.spec.outcome), y_title, hovermode="x unified"
    )
    colours = list(arm_colours(arms).values())
    for index, (label, curve) in enumerate(curves.items()):
        colour, dash = (colours[index], "solid") if index < len(arms) else (INK, "dash")
        trace = line(curves.index, curve.round(3), str(label), colour, dash=dash, shape="hv")
        made.add_trace(trace.update(hovertemplate="%{y:.0%}"))
    return Exhibit(
        title,
        "Had everyone got one arm, or followed the rule; adjusted for who got which arm and for "
        "those lost to follow-up. The rule's curve rests on fewer people, so it is the roughest."
        + caveat,
        noting(made, advice_note(result.rule.stages[0])).update_yaxes(
            tickformat=PERCENT, range=[0, 1.02]
        ),
    )


def budget(result: Fit) -> Exhibit | None:
    if (curves := result.budget_curves()) is None:
        return None
    scale, costed = result.rule.scale, np.ptp(arm_costs(result.study, result.study.stages[0])) > 0
    made = figure(
        "Average cost per person" if costed else "Share of people served",
        gain_title(scale, "Gain before costs" if costed else "Gain"),
    )
    styles = [(INK, "solid"), (GREY, "dot"), (ACCENT, "dash")]
    for (strategy, rows), (colour, dash) in zip(
        curves.groupby("strategy", sort=False), styles, strict=False
    ):
        if colour == INK:
            made.add_trace(band(rows.spend, unit(scale) * rows.low, unit(scale) * rows.high, GREY))
        made.add_trace(
            line(rows.spend, unit(scale) * rows.estimate, str(strategy), colour, dash=dash)
        )
    return Exhibit(
        "What a limited budget buys",
        "The average gain over serving nobody, on held-out people. The band is the rule's 95% "
        "interval; its line ends where it expects no one else to benefit.",
        made.update_xaxes(tickformat="" if costed else PERCENT),
    )
