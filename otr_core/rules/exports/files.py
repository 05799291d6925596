"""The three exports that spell the rule out."""

import re
import unicodedata

import msgspec

from otr_core.basics.rounding import decimals_for
from otr_core.basics.templates import template
from otr_core.columns.cells import BLANKS_AMONG_NUMBERS
from otr_core.rules.advice import (
    DISCLAIMER,
    INTERVAL_NOTE,
    after_prices,
    blank_flag,
    unfamiliar_flag,
)
from otr_core.rules.encoder import Input
from otr_core.rules.exports.logic import CLOSED, logic_of
from otr_core.rules.exports.source import JAVASCRIPT, PYTHON, function_body
from otr_core.rules.exports.spellings import spellings_of
from otr_core.rules.fitted import FittedRule


def _inputs(rule: FittedRule, stage: int) -> list[Input]:
    return [rule.stage(stage).encoder.inputs[index] for index in rule.stage(stage).used]


def sql(rule: FittedRule, stage: int, dialect: str) -> str:
    from otr_core.rules.exports.sql import sql_text  # SQLGlot is slow to import

    columns = {column.name: spellings_of(column) for column in _inputs(rule, stage)}
    text = sql_text(logic_of(rule.stage(stage)).arm, columns, dialect)
    verdict = re.split(r"[^\w ,:]", rule.headline)[0]  # no label may end the comment
    short = " This short tree imitates the tested rule." * (rule.method == "short_tree")
    return f"/* {verdict}.{short} {DISCLAIMER} */\n{text}\n"


def python(rule: FittedRule, stage: int) -> str:
    logic, columns = logic_of(rule.stage(stage)), {}
    for column in _inputs(rule, stage):
        kind, words, numbers, keeps_case = spellings_of(column)
        folded = {_folded(word, keeps_case): meaning for word, meaning in words.items()}
        columns[column.name] = kind, folded, numbers, keeps_case
    return template(__package__, "function.jinja").render(
        rule=rule,
        arms=rule.stage(stage).arms,
        columns=columns,
        blanks=(*BLANKS_AMONG_NUMBERS, "none"),
        arm=function_body(logic.arm, PYTHON),
        responses=function_body(logic.responses, PYTHON),
        disclaimer=DISCLAIMER,
    )


def _folded(word: str, keeps_case: bool) -> str:
    """As the exported function folds a cell."""
    word = "".join(unicodedata.normalize("NFKC", word).split())
    return word if keeps_case else word.lower()


def calculator(rule: FittedRule, stage: int) -> str:
    chosen = rule.stage(stage)
    inputs = [
        {
            "name": column.name,
            "kind": column.kind.split(",")[0],
            "levels": column.levels,
            "low": column.low,
            "high": column.high,
            "span": "" if column.is_category else column.span,
            "recoded": list(spellings_of(column).numbers.items()),
            "blank": spellings_of(column).words.get(""),
            "if_unfamiliar": unfamiliar_flag(column),
            "if_blank": blank_flag(column),
        }
        for column in _inputs(rule, stage)
    ]
    facts = {
        "arms": chosen.arms,
        "inputs": inputs,
        "scale": rule.scale,
        "prices": chosen.prices,
        "calibration": chosen.calibration,
        "closed": CLOSED,
        "decimals": _decimals(rule),
    }
    return template(__package__, "calculator.html").render(
        rule=rule,
        stage=stage,
        treatment=", ".join(chosen.treatment),
        inputs=inputs,
        facts=msgspec.to_builtins(facts, enc_hook=lambda array: array.tolist()),
        priced=after_prices(chosen),
        unproven=rule.verdict and rule.verdict.verdict == "no_proven_gain",
        interval_note=INTERVAL_NOTE,
        decide=function_body(tuple(logic_of(chosen)), JAVASCRIPT),
        disclaimer=DISCLAIMER,
    )


def _decimals(rule: FittedRule) -> int | None:
    unit = 100 if rule.scale.kind == "probability" else 1
    precision = unit * rule.verdict.precision if rule.verdict else 0
    return decimals_for(precision) if precision > 1e-9 else None
