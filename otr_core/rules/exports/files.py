"""The calculator and the Python function: the rule's plain data, beside an interpreter for it."""

import json
from importlib import resources

from otr_core.basics.rounding import decimals_for
from otr_core.basics.templates import template
from otr_core.rules.advice import DISCLAIMER, INTERVAL_NOTE, after_prices
from otr_core.rules.exports.plain import cautions_of, must_not_act, plain_rule
from otr_core.rules.fitted import FittedRule

LINE = 88  # characters of the rule's JSON


def python(rule: FittedRule, stage: int) -> str:
    plain = plain_rule(rule, stage)
    data = json.dumps(plain, separators=(",", ":"))
    source = resources.files(__package__).joinpath("interpreter.py").read_text("utf-8")
    # Its imports must come first in the file, and the verdict soon after.
    _, _, code = source.split('"""', 2)
    future, imports, interpreter = code.strip().split("\n\n", 2)
    return template(__package__, "function.jinja").render(
        rule=rule,
        cautions=cautions_of(rule),
        arms=rule.stage(stage).arms,
        inputs=plain["inputs"],
        imports=f"{future}\n\n{imports}",
        interpreter=interpreter,
        rule_lines=[data[start : start + LINE] for start in range(0, len(data), LINE)],
        disclaimer=DISCLAIMER,
    )


def calculator(rule: FittedRule, stage: int) -> str:
    chosen = rule.stage(stage)
    return template(__package__, "calculator.html").render(
        rule=rule,
        stage=stage,
        treatment=", ".join(chosen.treatment),
        columns=chosen.encoder.select(chosen.used).inputs,
        serious=must_not_act(rule),
        proven=rule.verdict is not None and rule.verdict.is_good_news,
        cautions=cautions_of(rule),
        plain=plain_rule(rule, stage),
        # A single arm's prices only enforce the choice, so its leads mean nothing.
        display={"decimals": _decimals(rule), "leads": rule.method != "single_arm"},
        priced=after_prices(chosen),
        interval_note=INTERVAL_NOTE,
        disclaimer=DISCLAIMER,
    )


def _decimals(rule: FittedRule) -> int | None:
    unit = 100 if rule.scale.kind == "probability" else 1
    precision = unit * rule.verdict.precision if rule.verdict else 0
    return decimals_for(precision) if precision > 1e-9 else None
