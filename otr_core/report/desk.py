"""One person's advice, with its reasons, as a sheet to read or print."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.basics.templates import template
from otr_core.report.figures.theme import arm_colours
from otr_core.report.sentences import amount, tone, verdict_sentences
from otr_core.rules import advice, reasons
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.encoder import Input
from otr_core.rules.rule import Rule
from otr_core.rules.stage import StageRule

MOST_REASONS = 4
MOST_CHANGES = 3
INTERVAL_NOTE = (
    "A lead is net of any costs. Its 95% interval is for the average of people with the same "
    "predicted lead; one person's own result varies far more."
)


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


def advice_sheet(rule: Rule, values: Mapping[str, object], stage: int = 1) -> Sheet:
    """`values` holds a number, a level or a date by column; any that is left out is blank."""
    chosen = _without_level_recoding(rule.stage(stage))
    inputs = chosen.encoder.inputs
    cells = {column.name: [values.get(column.name)] for column in inputs}
    person = pd.DataFrame(cells, index=[0])
    (x, unfamiliar), options = (
        chosen.encoder.encode(person),
        advice.options(chosen, rule.scale, person),
    )
    arm, rivals = int(options.recommended.argmax()), options.advantage.dropna()
    rival = chosen.arms.index(rivals.idxmin()) if len(rivals) else None
    flags = [advice.unfamiliar_flag(inputs[i]) for i in chosen.used if unfamiliar[0, i]]
    if blanks := [inputs[i] for i in chosen.used if np.isnan(x[0, i]) and not unfamiliar[0, i]]:
        flags += _blank_flags(
            [c.name for c in blanks], [c.name for c in blanks if not c.blank_share]
        )
    return Sheet(
        arm=chosen.arms[arm],
        too_close=rival is not None and bool(options.too_close.iloc[rival]),
        sureness=_sureness(rule, options, arm, rival),
        options=[
            Option(label, _amount(rule, row.expected), _lead(rule, row))
            for label, row in options.iterrows()
        ],
        why=_why(rule, chosen, x[0], arm, rival),
        changes=_changes(chosen, x[0]),
        flags=[f"{flag}." for flag in flags],
        values={inputs[i].name: inputs[i].show(x[0, i]) for i in chosen.used},
    )


def sheet_html(rule: Rule, rule_name: str, sheet: Sheet, stage: int = 1) -> str:
    """A fragment of a page, which pages/shared/desk.css styles."""
    unproven = rule.verdict is not None and rule.verdict.verdict == "no_proven_gain"
    return template(__package__, "advice.html").render(
        rule=rule,
        rule_name=rule_name,
        sheet=sheet,
        stage=stage,
        unproven=unproven,
        tone=tone(rule),
        colours=arm_colours(rule.stage(stage).arms),
        evidence=verdict_sentences(rule),
        interval_note=INTERVAL_NOTE,
        disclaimer=advice.DISCLAIMER,
        today=datetime.date.today(),
    )


def typical_cell(column: Input) -> object:
    """An ordinary person's value, as a form would hold it."""
    if column.kind.startswith("date"):
        return datetime.date.fromisoformat(column.show(column.typical))
    return column.show(column.typical) if column.is_category else column.typical


def _without_level_recoding(stage: StageRule) -> StageRule:
    """A form offers the levels as they are after recoding."""
    inputs = (replace(c, recode={}) if c.is_category else c for c in stage.encoder.inputs)
    return replace(stage, encoder=replace(stage.encoder, inputs=tuple(inputs)))


def _blank_flags(blank: list[str], never_blank: list[str]) -> list[str]:
    flag = f"Left blank: {', '.join(blank)}"
    if never_blank:
        which = "these" if never_blank == blank else ", ".join(never_blank)
        flag += f". Nobody in the training data lacked {which}, so the rule is guessing"
    return [flag]


def _amount(rule: Rule, value: float) -> str:
    return amount(value, rule.scale, rule.verdict and rule.verdict.precision)


def _lead(rule: Rule, option: pd.Series) -> str:
    if option.recommended:
        return ""
    if option.closed_because:
        return f"Ruled out: {option.closed_because}"
    if np.isnan(option.advantage_low):
        return _amount(rule, option.advantage)
    low, high = (_amount(rule, end) for end in (option.advantage_low, option.advantage_high))
    ends = f"{low} to {high}".replace(" in 100", "")
    return f"{_amount(rule, option.advantage)} ({ends})" + ", too close to call" * option.too_close


def _sureness(rule: Rule, options: pd.DataFrame, arm: int, rival: int | None) -> str:
    if rival is None:
        return "It is the only option open to this person."
    if np.isnan(options.advantage_low.iloc[rival]):
        return "There is no interval to say how sure this is."
    if close := [f"“{label}”" for label in options.index[options.too_close]]:
        listed = " or ".join(close) if len(close) < 4 else f"{len(close)} other options"
        return f"Too close to call: {listed} may be just as good for people like this one."
    return (
        f"For people like this one, “{options.index[arm]}” is clearly ahead of every other option."
    )


def _why(rule: Rule, stage: StageRule, x: Floats, arm: int, rival: int | None) -> list[str]:
    lines, decision = [], stage.decide(x[None])
    if (tree := stage.model.tree) is not None:
        path = conditions_to(tree, stage.encoder, int(tree.leaves(x[None])[0, 0]))
        blank = {
            name for name, value in zip(stage.encoder.names, x, strict=True) if np.isnan(value)
        }
        lines = [f"{in_words([c], None if c.column in blank else stage.encoder)}." for c in path]
    elif rival is not None:
        for push in reasons.pushes(stage, x, arm, rival)[:MOST_REASONS]:
            column, size = stage.encoder.inputs[push.column], abs(rule.scale.factor * push.lead)
            if (shown := _amount(rule, size)) != _amount(rule, 0):
                lines.append(
                    f"{column.name} is {column.show(x[push.column])}, not the typical "
                    f"{column.show(column.typical)}: that favours "
                    f"“{stage.arms[arm if push.lead > 0 else rival]}” by {shown}."
                )
    lines = lines or ["None of this person's values sets them apart: this is the usual advice."]
    best = int(np.where(np.isinf(decision.net[0]), -np.inf, decision.response[0]).argmax())
    if decision.response[0, best] > decision.response[0, arm]:
        scarce = stage.seat_prices[best] > stage.seat_prices[arm]
        hurdle = "claim one of its few seats" if scarce else "be worth its cost or the change"
        lines.append(
            f"“{stage.arms[best]}” is expected to do better, but not by enough to {hurdle}."
        )
    return lines


def _changes(stage: StageRule, x: Floats) -> list[str]:
    lines = []
    for change in reasons.smallest_changes(stage, x)[:MOST_CHANGES]:
        column = stage.encoder.inputs[change.column]
        lines.append(
            f"If {column.name} were {column.show(change.value)} instead of "
            f"{column.show(x[change.column])}, the rule would pick “{stage.arms[change.arm]}”."
        )
    return lines or ["No change in one value, within the training range, was found to alter it."]
