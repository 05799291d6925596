"""One person's advice, with its reasons, as a sheet to read or print."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats
from otr_core.basics.templates import template
from otr_core.report import bedside
from otr_core.report.figures.theme import arm_colours
from otr_core.report.sentences import amount, tone, verdict_sentences
from otr_core.rules import advice, reasons
from otr_core.rules.calls import coded_calls
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.encoder import Input
from otr_core.rules.rule import Rule
from otr_core.rules.stage import StageRule

MOST_REASONS = 4
NOTABLE = 0.1  # the least share of the lead that is worth naming as a reason
MOST_CHANGES = 3


class Option(NamedTuple):
    arm: str
    expected: str
    lead: str  # of the recommended arm over this one, or why this one is ruled out


@dataclass(frozen=True)
class Sheet:
    """All of it is plain text."""

    arm: str
    too_close: bool
    sureness: str
    options: list[Option]
    why: list[str]
    changes: list[str]
    flags: list[str]
    values: dict[str, str]
    calls: dict[str, str]  # on each program
    both_scales: str
    further: list[bedside.Expected]
    icons: list[bedside.Icons]


def advice_sheet(rule: Rule, values: Mapping[str, object], stage: int = 1) -> Sheet:
    """`values` holds a number, a level or a date by column; any that is left out is blank."""
    chosen = rule.stage(stage)
    inputs = chosen.encoder.inputs
    coded = [_coded(column, values.get(column.name)) for column in inputs]
    x, unfamiliar = (np.array([[pair[side] for pair in coded]]) for side in (0, 1))
    options = advice.options(chosen, rule.scale, x)
    arm, rivals = int(options.recommended.argmax()), options.advantage.dropna()
    rival = chosen.arms.index(rivals.idxmin()) if len(rivals) else None
    read = bedside.inputs_read(rule, stage)
    flags = [advice.unfamiliar_flag(inputs[i]) for i in read if unfamiliar[0, i]]
    if blanks := [inputs[i] for i in read if np.isnan(x[0, i]) and not unfamiliar[0, i]]:
        flags += _blank_flags(
            [c.title for c in blanks], [c.title for c in blanks if not c.blank_share]
        )
    best_first = options.sort_values(["recommended", "advantage"], ascending=[False, True])
    main = bedside.Expected(rule.scale, options.expected.to_numpy())
    further = bedside.further_outcomes(rule, x)
    # The pick against the reference if that is open, or else against the next best.
    other = chosen.reference if chosen.arms[chosen.reference] in rivals else rival
    pair = {chosen.arms[at]: at for at in (arm, other) if at is not None}
    is_causal = tone(rule) != "serious"
    return Sheet(
        arm=chosen.arms[arm],
        too_close=rival is not None and bool(options.too_close.iloc[rival]),
        sureness=_sureness(options, arm, rival, advice.after_prices(chosen)),
        options=[
            Option(label, _amount(rule, row.expected), _lead(rule, row))
            for label, row in best_first.iterrows()
        ],
        why=_why(rule, chosen, x[0], arm, rival),
        changes=_changes(chosen, x[0]),
        flags=[f"{flag}." for flag in flags],
        calls={k: str(call[0]) for k, call in coded_calls(chosen, rule.program_lines, x).items()},
        values={inputs[i].title: inputs[i].show(x[0, i]) for i in read},
        both_scales=bedside.both_scales(rule, main, pair) if is_causal else "",
        further=further,
        icons=bedside.icon_arrays([main, *further], pair) if is_causal else [],
    )


def sheet_html(rule: Rule, rule_name: str, sheet: Sheet, stage: int = 1) -> str:
    """A fragment of a page, which pages/views/desk.css styles."""
    return template(__package__, "advice.html").render(
        rule=rule,
        rule_name=rule_name,
        sheet=sheet,
        stage=stage,
        tone=tone(rule),
        colours=arm_colours(rule.stage(stage).arms),
        evidence=verdict_sentences(rule),
        priced=advice.after_prices(rule.stage(stage)),
        interval_note=advice.INTERVAL_NOTE,
        disclaimer=advice.DISCLAIMER,
        today=datetime.date.today(),
    )


def typical_cell(column: Input) -> object:
    """An ordinary person's value, as a form would hold it."""
    if column.kind.startswith("date"):
        return datetime.date.fromisoformat(column.show(column.typical))
    return column.written(column.typical) if column.is_category else column.typical


def _coded(column: Input, cell: object) -> tuple[float, bool]:
    """The value, and whether it is unfamiliar. A form offers levels as they are after recoding."""
    if cell is None or cell in column.levels:
        return (np.nan if cell is None else float(column.levels.index(cell))), False
    if column.is_two_valued and cell in (column.low, column.high):
        return float(cell == column.high) + column.low, False
    values, unfamiliar, _ = column.encode(pd.Series([cell], name=column.name))
    return values[0], unfamiliar[0]


def _blank_flags(blank: list[str], never_blank: list[str]) -> list[str]:
    flag = f"Left blank: {', '.join(blank)}"
    if never_blank:
        which = "that" if never_blank == blank else ", ".join(never_blank)
        flag += f". Nobody in the training data lacked {which}, so the rule is guessing"
    return [flag]


def _amount(rule: Rule, value: float) -> str:
    return amount(value, rule.scale, rule.verdict.precision if rule.verdict else None)


def _lead(rule: Rule, option: pd.Series) -> str:
    if option.recommended:
        return ""
    if option.closed_because:
        return f"Ruled out: {option.closed_because}"
    if rule.method == "single_arm":  # its prices only enforce the choice
        return "–"
    if np.isnan(option.advantage_low):
        return _amount(rule, option.advantage)
    low, high = (_amount(rule, end) for end in (option.advantage_low, option.advantage_high))
    ends = f"{low} to {high}".replace(" in 100", "").replace(" ", "\N{NO-BREAK SPACE}")
    return f"{_amount(rule, option.advantage)} ({ends})" + (
        ", too close" if option.too_close else ""
    )


def _sureness(options: pd.DataFrame, arm: int, rival: int | None, priced: str) -> str:
    if rival is None:
        return "It is the only option open to this person."
    if np.isnan(options.advantage_low.iloc[rival]):
        return "There is no interval to say how sure this is."
    if close := [f"“{label}”" for label in options.index[options.too_close]]:
        listed = " or ".join(close) if len(close) < 4 else f"{len(close)} other options"
        return f"Too close to call: {listed} may be just as good for such people{priced}."
    return f"For such people, “{options.index[arm]}” is clearly ahead of the others{priced}."


def _why(rule: Rule, stage: StageRule, x: Floats, arm: int, rival: int | None) -> list[str]:
    is_one_arm = rule.verdict is not None and rule.verdict.advice == "one_arm"
    if rule.method == "single_arm" or (is_one_arm and not stage.bars):
        return ["This rule makes the same choice for all to whom it is open."]
    lines, decision = [], stage.decide(x[None])
    if (tree := stage.model.tree) is not None:
        path = conditions_to(tree, stage.encoder, int(tree.leaves(x[None])[0, 0]))
        blank = {
            name for name, value in zip(stage.encoder.names, x, strict=True) if np.isnan(value)
        }
        lines = [f"{in_words([c], stage.encoder, c.column in blank)}." for c in path]
    elif rival is not None:
        lines = _pushes(rule, stage, x, arm, rival)
    if rival is None:
        lines.append("Every other option is ruled out.")
    lines = lines or ["The rule gives the same advice whatever the person's values."]
    best = int(np.where(np.isinf(decision.net[0]), -np.inf, decision.response[0]).argmax())
    if decision.response[0, best] > decision.response[0, arm]:
        scarce = stage.seat_prices[best] > stage.seat_prices[arm]
        hurdle = "claim one of its few seats" if scarce else "be worth its cost or the change"
        lines.append(
            f"“{stage.arms[best]}” is expected to do better, but not by enough to {hurdle}."
        )
    return lines


def _pushes(rule: Rule, stage: StageRule, x: Floats, arm: int, rival: int) -> list[str]:
    def favours(lead: float) -> str:
        """Empty if the lead is too small to show."""
        ahead, behind = (stage.arms[at] for at in (arm, rival)[:: 1 if lead > 0 else -1])
        size = _amount(rule, abs(rule.scale.factor * lead))
        return f"favours “{ahead}” over “{behind}” by {size}" if size != _amount(rule, 0) else ""

    responses = stage.model.predict(x[None])[0]
    rest = responses[arm] - responses[rival]
    least, lines = NOTABLE * abs(rest), []
    for push in reasons.pushes(stage, x, arm, rival)[:MOST_REASONS]:
        if abs(push.lead) > least and (effect := favours(push.lead)):
            column, rest = stage.encoder.inputs[push.column], rest - push.lead
            lines.append(f"{column.title} is {column.show(x[push.column])}, which {effect}.")
    subject = "Everything else together" if lines else "No one value tips it. The overall picture"
    return [*lines, f"{subject} {favours(rest) or 'favours neither of the best two'}."]


def _changes(stage: StageRule, x: Floats) -> list[str]:
    lines = []
    for change in reasons.smallest_changes(stage, x)[:MOST_CHANGES]:
        column = stage.encoder.inputs[change.column]
        lines.append(
            f"If {column.title} were {column.show(change.value)} instead of "
            f"{column.show(x[change.column])}, the rule would pick “{stage.arms[change.arm]}”."
        )
    return lines or ["No change in one value, within the training range, was found to alter it."]
