"""The check of an existing rule, in words and tables."""

import pandas as pd

from otr_core.checking.rule_check import RuleCheck
from otr_core.report.figures.marks import Row, interval_plot, mark_x
from otr_core.report.figures.theme import (
    ACCENT,
    GREY,
    Exhibit,
    arm_colours,
    figure,
    gain_title,
    safe,
    under_limits,
    unit,
)
from otr_core.report.groups import group_sentences
from otr_core.report.sentences import amount, with_interval


def check_sentences(check: RuleCheck) -> list[str]:
    """What follows `check.headline`."""
    verdict, scale, rival = check.verdict, check.scale, check.strongest_rival
    net = ", net of costs," if check.study.spec.costs else ""
    sentences = [
        f"On {verdict.held_out:,} people, the rule's gain{net} over “{rival}” "
        f"{check.for_whom} was {with_interval(verdict.gains[rival], scale)}, and over what "
        f"was actually done {with_interval(verdict.gain_over_current, scale)}.",
        f"Had the rule been followed, “{scale.name}” would have averaged "
        f"{with_interval(verdict.rule, scale)}; {scale.better} is better.",
    ]
    if check.predicted is not None:
        inside = verdict.rule.low <= check.predicted <= verdict.rule.high
        sentences.append(
            f"The rule itself expected {amount(check.predicted, scale, verdict.rule.se)}, which "
            + ("fits." if inside else "is off: take its expected results with care.")
        )
    return sentences


def calibration_sentence(table: pd.DataFrame) -> str:
    """`table` is `check.calibration()`."""
    missed = int(((table.predicted < table.low) | (table.predicted > table.high)).sum())
    if not missed:
        return "In every group, the predicted benefit lies within the interval of the one found."
    return f"In {missed} of {len(table)} groups, the prediction lies outside the interval found."


def gains_exhibit(check: RuleCheck) -> Exhibit:
    verdict, colours = check.verdict, arm_colours(check.study.stages[0].arms)
    rows = [Row.of("What was actually done", verdict.gain_over_current, GREY)]
    for arm, gain in verdict.gains.items():
        if arm != check.one_choice:
            rows.append(Row.of(f"“{arm}” {check.for_whom}", gain, colours.get(arm, ACCENT)))
    made = mark_x(
        interval_plot(rows, gain_title(check.scale, "The rule's gain"), unit(check.scale))
    )
    return Exhibit(
        "What the rule gains over each alternative",
        "To the right of the dashed line, the rule does better. The lines are 95% intervals.",
        under_limits(made, check.study.spec, is_net=True),
    )


def calibration_exhibit(check: RuleCheck, stage: int = 1) -> Exhibit | None:
    if (table := check.calibration(stage)) is None:
        return None
    known, factor = check.study.stages[stage - 1], unit(check.scale)
    made = figure(gain_title(check.scale, "Predicted benefit"), gain_title(check.scale, "Found"))
    for arm, rows in table.groupby("arm", sort=False):
        predicted, found, low, high = (
            factor * rows[["predicted", "estimate", "low", "high"]].values.T
        )
        made.add_scatter(
            x=predicted,
            y=found,
            error_y={"array": high - found, "arrayminus": found - low, "width": 0},
            name=safe(arm, 40),
            mode="markers",
            marker={"color": arm_colours(known.arms)[arm], "size": 11},
            showlegend=True,
        )
    ends = [factor * min(table.predicted.min(), 0), factor * max(table.predicted.max(), 0)]
    made.add_scatter(
        x=ends, y=ends, mode="lines", line={"color": GREY, "dash": "dash"}, showlegend=False
    )
    return Exhibit(
        "Are its predictions sound? (calibration)",
        f"Each arm's benefit over “{known.arms[known.reference]}”, by quarter of predicted "
        f"benefit. Sound predictions lie near the dashed line. {calibration_sentence(table)}",
        made,
    )


def advantage_table(check: RuleCheck, stage: int = 1) -> pd.DataFrame:
    rows = []
    for arm, rival, people, *figures in check.advantages(stage).values:
        precision = (figures[-1] - figures[-2]) / 4
        predicted, found, low, high = (
            amount(one, check.scale, precision) if pd.notna(one) else "" for one in figures
        )
        rows.append((arm, f"{people:,}", rival, predicted, found, f"{low} to {high}"))
    columns = ["Recommended", "People", "Instead of", "Predicted lead", "Found lead", "Interval"]
    table = pd.DataFrame(rows, columns=columns)
    return table if check.predicts else table.drop(columns="Predicted lead")


def as_text(check: RuleCheck) -> str:
    lines = [f"{check.headline}.", *(f"  {sentence}" for sentence in check_sentences(check))]
    for stage in range(1, len(check.study.stages) + 1):
        at = f", stage {stage}" if len(check.study.stages) > 1 else ""
        if len(leads := advantage_table(check, stage)):
            lines += ["", f"Where it recommends each arm{at}", leads.to_string(index=False)]
        if (calibration := check.calibration(stage)) is not None:
            lines += ["", f"Calibration{at}", f"  {calibration_sentence(calibration)}"]
    if audit := check.groups:
        lines += ["", f"Groups of {audit.column}"]
        lines += [f"  {sentence}" for sentence in group_sentences(audit, check.scale)]
    if check.findings:
        lines += ["", "Findings", *(f"  [{f.severity}] {f.message}" for f in check.findings)]
    return "\n".join(lines)
