"""One decision of a rule as JSON values, which the calculator and the Python function interpret."""

from typing import Any

import msgspec
import pandas as pd

from otr_core.basics.spec import Condition
from otr_core.columns.cells import BLANKS, BLANKS_AMONG_NUMBERS, DASHES
from otr_core.rules.advice import UNTRIED, bar_flag, blank_flag, unfamiliar_flag
from otr_core.rules.encoder import Encoder, Input
from otr_core.rules.exports.interpreter import folded
from otr_core.rules.exports.spellings import spellings_of
from otr_core.rules.fitted import FittedRule
from otr_core.rules.model import Part
from otr_core.rules.programs import Programs

DO_NOT_ACT = "Do not act on this rule."


def must_not_act(rule: FittedRule) -> bool:
    serious = any(caution.severity == "serious" for caution in rule.cautions)
    return serious or (rule.verdict is not None and not rule.verdict.causal)


def cautions_of(rule: FittedRule) -> list[str]:
    messages = [caution.message for caution in rule.cautions]
    return [DO_NOT_ACT, *messages] if must_not_act(rule) else messages


def plain_rule(rule: FittedRule, stage: int) -> dict[str, Any]:
    """The keys follow `StageRule`. Arrays are nested lists, and a level is its place."""
    chosen = rule.stage(stage)
    tree, used = chosen.model.tree, set(chosen.used)
    flagged = Programs.of(chosen.treatment, chosen.arms).briefly(chosen.bars)
    return _builtins(
        {
            "verdict": rule.headline,
            "arms": chosen.arms,
            "reference": chosen.reference,
            "inputs": [_input(c, at in used) for at, c in enumerate(chosen.encoder.inputs)],
            "parts": [_part(part) for part in chosen.model.parts],
            "lead": chosen.model.lead,
            "prices": chosen.prices,
            "bars": [
                {
                    "arm": bar.arm,
                    "learned": bar.learned,
                    "when": [_condition(condition, chosen.encoder) for condition in bar.when],
                    "reason": bar.reason,
                    "flag": bar_flag(chosen, bar) if bar in flagged else "",
                }
                for bar in chosen.bars
            ],
            "tried": None if tree is None else tree.counts > 0,
            "if_untried": UNTRIED,
            "calibration": chosen.calibration,
            "scale": rule.scale,
        }
    )


def _builtins(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=lambda array: array.tolist())


def _part(part: Part) -> dict[str, Any]:
    fields = _builtins(part.predictor) | {"weight": float(part.weight)}
    # A tree's counts of training people can be small, and advising does not need them.
    return {name: value for name, value in fields.items() if name not in ("counts", "purity")}


def _condition(condition: Condition, encoder: Encoder) -> dict[str, Any]:
    at = encoder.names.index(condition.column)
    return {
        "input": at,
        "test": condition.test,
        "operands": encoder.inputs[at].operands(condition),
        "or_blank": condition.or_blank is not False,
    }


def _input(column: Input, used: bool) -> dict[str, Any]:
    kind, words, numbers, keeps_case, blank = spellings_of(column)
    return {
        "name": column.name,
        "title": column.title,
        "kind": kind,
        "used": used,
        "levels": column.levels,
        "low": column.low,
        "high": column.high,
        "words": {folded(word, keeps_case): meaning for word, meaning in words.items()},
        "numbers": list(numbers.items()),
        "keeps_case": keeps_case,
        "blank": blank,
        "blank_words": [folded(word, keeps_case=False) for word in _blank_words(column)],
        "if_unfamiliar": unfamiliar_flag(column),
        "if_blank": blank_flag(column) if used and not column.blank_share else None,
    }


def _blank_words(column: Input) -> list[str]:
    """Whether a dash or NA is a blank depends on the levels, so the rule itself is asked."""
    if not column.is_category:
        return [*BLANKS_AMONG_NUMBERS, "none"]
    doubtful = [*DASHES, "NA", "missing"]
    cells = pd.Series([*doubtful, *column.levels], name=column.name, dtype=str)
    unknown = column.encode(cells).unfamiliar
    return [*BLANKS, *(word for at, word in enumerate(doubtful) if not unknown[at])]
