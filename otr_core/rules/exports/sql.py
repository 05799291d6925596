"""Prints the choice of an arm as one SQL expression."""

import re
from collections.abc import Iterable
from functools import cache

from otr_core.rules.advice import DISCLAIMER
from otr_core.rules.exports.dialects import Dialect
from otr_core.rules.exports.expression import Apply, Best, Choice, Expression, Lookup, Test, Value
from otr_core.rules.exports.logic import chosen_arm
from otr_core.rules.exports.plain import cautions_of
from otr_core.rules.exports.size import MOST_CHARACTERS, TooLongForSql
from otr_core.rules.exports.sql_cells import Cell
from otr_core.rules.fitted import FittedRule
from otr_core.rules.model import Predictor
from otr_core.rules.network import Network
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import Trees

# Each weight or node prints as 20 characters or more, so these need no trying.
MOST_NUMBERS = MOST_CHARACTERS // 20
OPERATORS = ("and", "or", "+", "-", "*", "/", ">", ">=")


def sql(rule: FittedRule, stage: int, dialect: str) -> str:
    chosen = rule.stage(stage)
    try:
        if sum(_numbers(part.predictor) for part in chosen.model.parts) > MOST_NUMBERS:
            raise TooLongForSql
        expression = _Printer(chosen, Dialect(dialect)).text(chosen_arm(chosen))
    except TooLongForSql:
        raise TooLongForSql(_refusal(rule, stage)) from None
    lines = [f"{rule.headline}.", *cautions_of(rule), DISCLAIMER]
    comment = "\n   ".join(map(_harmless, lines))
    return f"/* {comment} */\n{expression}\n"


def _refusal(rule: FittedRule, stage: int) -> str:
    if stage not in rule.short_trees:
        return TooLongForSql.STATEMENT
    return (
        f"{TooLongForSql.STATEMENT} For SQL, export its nearest short tree (`--short-tree`, or "
        f"`rule.short_tree()`). {rule.short_trees[stage].in_words(rule.scale)}"
    )


def _harmless(line: str) -> str:
    """No label may end the comment or open another, or pass for a client's parameter."""
    line = line.translate(str.maketrans({"%": " percent", ";": ",", ":": ",", "'": "’"}))
    return re.sub(r"[^\w ,.()“”’<>=+-]", " ", line)


def _numbers(predictor: Predictor) -> int:
    """Those of a forest or a network that bear on the choice of an arm."""
    if isinstance(predictor, Trees) and predictor.values.shape[1] > 1 and not predictor.counts.size:
        return predictor.feature.size
    if isinstance(predictor, Network) and predictor.outputs > 1:
        return predictor.outputs * sum(layer.weight[0].size for layer in predictor.layers)
    return 0


class _Printer:
    def __init__(self, rule: StageRule, dialect: Dialect) -> None:
        inputs = dict(zip(rule.encoder.names, rule.encoder.inputs, strict=True))
        self.dialect, self.cell = dialect, cache(lambda name: Cell(inputs[name], dialect))
        self.printed: dict[int, tuple[Expression, str]] = {}  # holding a node keeps its id its own

    def text(self, node: Expression) -> str:
        if id(node) not in self.printed:
            self.printed[id(node)] = node, _joined([self._text(node)])
        return self.printed[id(node)][1]

    def _text(self, node: Expression) -> str:
        match node:
            case Value(column, if_blank):
                return f"COALESCE({self.cell(column).number}, {self.text(if_blank)})"
            case Test(column):
                return self.cell(column).test(node)
            case Lookup(column):
                return self.cell(column).lookup(node)
            case Apply(operator, arguments) if operator in OPERATORS:
                return f"({_joined(map(self.text, arguments), f' {operator.upper()} ')})"
            case Apply("max" | "min" as which, arguments):
                return f"{self.dialect.extreme(which)}({_joined(map(self.text, arguments), ', ')})"
            case Apply(function, (argument,)):
                return self.dialect.filled(function, self.text(argument))
            case Choice(branches, otherwise):
                return f"CASE {self._branches(branches, otherwise)}"
            case Best(labels, scores):
                highest, pairs = Apply("max", scores), zip(scores[:-1], labels, strict=False)
                return f"CASE {self.text(highest)} {self._branches(pairs, labels[-1])}"
        assert isinstance(node, float | str)
        return self.dialect.constant(node)

    def _branches(self, pairs: Iterable[tuple[Expression, Expression]], last: Expression) -> str:
        whens = _joined(f"WHEN {self.text(when)} THEN {self.text(then)}" for when, then in pairs)
        return f"{whens} ELSE {self.text(last)} END"


def _joined(pieces: Iterable[str], separator: str = " ") -> str:
    """Gives up at the first piece too many, so that a refusal is quick."""
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece)
        if length > MOST_CHARACTERS:
            raise TooLongForSql
    return separator.join(kept)
