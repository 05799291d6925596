"""Prints expressions as Python or JavaScript. The person's values are in `value`."""

import json
from collections.abc import Callable
from typing import NamedTuple

from otr_core.rules.exports.expression import Apply, Best, Choice, Expression, Named, Test, Value

LINE = 80


class Syntax(NamedTuple):
    constant: Callable[[object], str]
    forms: dict[str, str]


PYTHON = Syntax(
    repr,
    {
        "value": "value[{}]",
        "blank": "{} is None",
        "not blank": "{} is not None",
        "in": "{0} in {1}",
        "not in": "{0} not in {1}",
        "and": "and",
        "or": "or",
        "max": "max({})",
        "tanh": "math.tanh({})",
        "branch": "{result} if {condition} else",
        "assign": "{} = {}",
    },
)
JAVASCRIPT = Syntax(
    lambda constant: json.dumps(constant).replace("<", r"\u003c"),  # no label can end the script
    {
        "value": "value.get({})",
        "blank": "{} === null",
        "not blank": "{} !== null",
        "in": "{1}.includes({0})",
        "not in": "!{1}.includes({0})",
        "and": "&&",
        "or": "||",
        "max": "Math.max({})",
        "tanh": "Math.tanh({})",
        "branch": "{condition} ? {result} :",
        "assign": "const {} = {};",
    },
)


def function_body(result: Expression, syntax: Syntax) -> str:
    """Statements that return `result`. They call `best(labels, scores)`, which the file defines."""
    forms, variables = syntax.forms, dict[str, str]()

    def text(node: Expression) -> str:
        match node:
            case tuple():
                return _bracketed("[]", [f"{text(item)}," for item in node])
            case Value(column):
                return forms["value"].format(text(column))
            case Test():
                return test(node)
            case Apply(operator, arguments) if operator in ("max", "tanh"):
                return forms[operator].format(", ".join(map(text, arguments)))
            case Apply(operator, (first, *rest)):
                sign = forms.get(operator, operator)
                return _bracketed("()", [text(first), *(f"{sign} {text(item)}" for item in rest)])
            case Choice(branches, otherwise):
                lines = [
                    forms["branch"].format(condition=text(c), result=text(r)) for c, r in branches
                ]
                return _bracketed("()", [*lines, text(otherwise)])
            case Best(labels, scores):
                return f"best({text(labels)}, {text(scores)})"
            case Named(name, expression):
                if name not in variables:
                    variables[name] = text(expression)
                return name
        return syntax.constant(node)

    def test(node: Test) -> str:
        cell = text(Value(node.column))
        if node.test in ("in", "not in"):
            if not node.operands and node.or_blank == (node.test == "in"):
                return forms["blank" if node.or_blank else "not blank"].format(cell)
            met = forms[node.test].format(cell, text(node.operands))
        else:
            met = f"{cell} {node.test} {text(node.operands[0])}"
        guard, sign = ("blank", "or") if node.or_blank else ("not blank", "and")
        return f"({forms[guard].format(cell)} {forms[sign]} {met})"

    returned = text(result)
    assignments = [forms["assign"].format(*variable) for variable in variables.items()]
    return "\n".join([*assignments, f"return {returned}"])


def _bracketed(brackets: str, pieces: list[str]) -> str:
    if sum(map(len, pieces)) <= LINE:
        return brackets[0] + " ".join(pieces).removesuffix(",") + brackets[1]
    inside = "\n".join(["", *pieces]).replace("\n", "\n    ")
    return f"{brackets[0]}{inside}\n{brackets[1]}"
