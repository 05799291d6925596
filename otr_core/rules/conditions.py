"""Conditions on people: read off a tree, and put into words."""

from collections.abc import Sequence

import numpy as np

from otr_core.basics.rounding import plain
from otr_core.basics.spec import Condition, Label
from otr_core.rules.encoder import Encoder, Input
from otr_core.rules.trees import Trees

WORDS = {"<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}
BEYOND_ANY_NUMBER = 1e300  # a threshold past this separates blanks from all numbers


def branch(tree: Trees, encoder: Encoder, node: int, left: bool) -> Condition:
    """What sends a person down one side of a split."""
    column, or_blank = encoder.inputs[tree.feature[node]], bool(tree.blank_left[node]) == left
    if tree.level_set[node] >= 0:
        sides = zip(column.levels, tree.level_sets[tree.level_set[node]], strict=False)
        return Condition(column.name, "in", tuple(v for v, on in sides if on == left), or_blank)
    threshold = float(tree.threshold[node])
    if abs(threshold) > BEYOND_ANY_NUMBER:
        return Condition(column.name, "not in" if left == (threshold > 0) else "in", (), or_blank)
    value = column.show(threshold) if column.kind.startswith("date") else threshold
    return Condition(column.name, "<=" if left else ">", value, or_blank)


def conditions_to(tree: Trees, encoder: Encoder, node: int) -> tuple[Condition, ...]:
    """The conditions that lead to a node; two of a kind on one column become one."""
    kept: dict[tuple[str, str], Condition] = {}
    for step, left in tree.paths()[node]:
        new = branch(tree, encoder, step, left)
        if old := kept.get((new.column, new.test)):
            value: Label | tuple[Label, ...] = new.value  # the later cut is the tighter
            if new.test == "in":
                value = tuple(level for level in new.values if level in old.values)
            new = Condition(new.column, new.test, value, old.or_blank and new.or_blank)
        kept[new.column, new.test] = new
    return tuple(kept.values())


def in_words(
    conditions: Sequence[Condition], encoder: Encoder | None = None, with_blanks: bool = False
) -> str:
    """Such as "age is above 60 and site is A or B".

    Given the encoder, columns and values go by their labels. Blanks are then mentioned only for
    columns that had some in training, unless `with_blanks`.
    """
    inputs = {column.name: column for column in encoder.inputs} if encoder else {}
    named = list(dict.fromkeys(condition.column for condition in conditions))
    ordered = sorted(conditions, key=lambda c: (named.index(c.column), c.test.startswith("<")))
    phrases = (_in_words(c, inputs.get(c.column), with_blanks) for c in ordered)
    return " and ".join(phrases) or "everyone"


def _in_words(condition: Condition, column: Input | None, with_blanks: bool) -> str:
    if column is None:
        column, with_blanks = Input(condition.column, "number"), True
    blanks = condition.or_blank and condition.values and (with_blanks or column.blank_share)
    return f"{column.title} {_test_in_words(condition, column)}" + (" (or blank)" if blanks else "")


def _test_in_words(condition: Condition, column: Input) -> str:
    shown = [plain(v, 12) if isinstance(v, float) else str(v) for v in condition.values]
    if not shown:
        return "is blank" if condition.test == "in" else "is not blank"
    verb = WORDS.get(condition.test, "is" if condition.test == "in" else "is not")
    if column.is_two_valued and column.value_labels and condition.test in WORDS:
        both = np.array([column.low, column.high])
        if len(kept := both[column.meets(condition, both, blank_default=False)]) == 1:
            return f"is {column.show(kept[0])}"
    others = [level for level in column.levels if level not in shown]
    if verb == "is" and 0 < len(others) < len(shown) - 2:
        verb, shown = "is any known value but", others
    return f"{verb} {' or '.join(map(column.called, shown))}"
