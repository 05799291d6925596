"""The small language in which a rule is written out for SQL. Its builders fold what is constant.

An expression may be part of several others. SQL has no variables, so it is printed in each.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from otr_core.basics import settings

OPPOSITE: dict[settings.Test, settings.Test] = {
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
    "in": "not in",
    "not in": "in",
}
LONGEST_SUM = 30  # databases limit how deeply an expression may nest

Operator = Literal["and", "or", "+", "-", "*", "/", ">", ">="]
Function = Literal["max", "min", "abs", "sign", "square", "exp", "ln", "tanh", "sin", "asin"]


@dataclass(frozen=True)
class Value:
    """A column's number."""

    column: str
    if_blank: float


@dataclass(frozen=True)
class Test:
    column: str
    test: settings.Test
    operands: tuple[float, ...]  # numbers, or places among a category's levels
    or_blank: bool


@dataclass(frozen=True)
class Lookup:
    """A number for each level of a category."""

    column: str
    if_level: tuple[float, ...]
    if_blank: float


@dataclass(frozen=True, eq=False)
class Apply:
    operator: Operator | Function
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Choice:
    """The result of the first branch whose condition holds."""

    branches: tuple[tuple["Expression", "Expression"], ...]
    otherwise: "Expression"


@dataclass(frozen=True, eq=False)
class Best:
    """The first of the labels with the highest score."""

    labels: tuple[str, ...]
    scores: tuple["Expression", ...]


Expression: TypeAlias = "bool | float | str | Value | Test | Lookup | Apply | Choice | Best"


def call(operator: Operator | Function, *arguments: Expression) -> Apply:
    return Apply(operator, arguments)


def clip(value: Expression, low: float, high: float) -> Apply:
    return call("min", call("max", value, low), high)


def minus(value: Expression, constant: float) -> Expression:
    return call("-", value, constant) if constant else value


def is_blank(column: str) -> Test:
    return Test(column, "in", (), or_blank=True)


def all_of(conditions: Iterable[Expression]) -> Expression:
    return _joined("and", conditions)


def any_of(conditions: Iterable[Expression]) -> Expression:
    return _joined("or", conditions)


def _joined(operator: Literal["and", "or"], conditions: Iterable[Expression]) -> Expression:
    neutral = operator == "and"
    kept = tuple(dict.fromkeys(each for each in conditions if each is not neutral))
    if any(isinstance(each, bool) for each in kept):
        return not neutral
    return Apply(operator, kept) if len(kept) > 1 else next(iter(kept), neutral)


def negated(condition: Expression) -> Expression:
    """Pushed down to the tests, so that SQL's "unknown" never has to be negated."""
    if isinstance(condition, Test):
        opposite = OPPOSITE[condition.test]
        return Test(condition.column, opposite, condition.operands, not condition.or_blank)
    if isinstance(condition, Apply):
        return (any_of if condition.operator == "and" else all_of)(
            map(negated, condition.arguments)
        )
    return not condition


def choice(branches: Iterable[tuple[Expression, Expression]], otherwise: Expression) -> Expression:
    kept = []
    for condition, result in branches:
        if condition is True:
            otherwise = result
            break
        if condition is not False:
            kept.append((condition, result))
    while kept and kept[-1][1] == otherwise:
        kept.pop()
    if kept and isinstance(otherwise, Choice):
        return Choice((*kept, *otherwise.branches), otherwise.otherwise)
    return Choice(tuple(kept), otherwise) if kept else otherwise


def split(test: Test, if_met: Expression, otherwise: Expression) -> Expression:
    """The more deeply nested side comes last, where its branches join this choice's.

    So a tree nests only by the logarithm of its leaves. Among equals, the test that a blank fails
    is printed, as it reads its column once.
    """
    if (_nesting(if_met), test.or_blank) > (_nesting(otherwise), False):
        return choice([(negated(test), otherwise)], if_met)
    return choice([(test, if_met)], otherwise)


def _nesting(node: Expression) -> int:
    return 1 + max(_nesting(then) for _, then in node.branches) if isinstance(node, Choice) else 0


def total(*terms: Expression) -> Expression:
    kept = tuple(term for term in terms if term != 0)
    if len(kept) > LONGEST_SUM:
        starts = range(0, len(kept), LONGEST_SUM)
        return total(*(total(*kept[start : start + LONGEST_SUM]) for start in starts))
    return Apply("+", kept) if len(kept) > 1 else next(iter(kept), 0.0)


def product(*factors: Expression) -> Expression:
    kept = tuple(factor for factor in factors if factor != 1)
    if 0 in kept:
        return 0.0
    return Apply("*", kept) if len(kept) > 1 else next(iter(kept), 1.0)
