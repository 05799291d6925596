"""Checks the values that a step names, and takes out those that could point to a few people."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics import steps as kinds
from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.basics.settings import Condition
from otr_core.basics.steps import Conditions, Step
from otr_core.columns import Table, as_labels, match_labels
from otr_core.columns.cells import cell_text, quoted
from otr_core.columns.labels import NO_ANSWER
from otr_core.findings import LEAST_COUNT
from otr_core.steps.cells import COMPARE, holds
from otr_core.steps.keys import key_codes

SAMPLE_ROWS = 20_000
ROUND_NUMBER = re.compile(r"-?[0.]*(\d\.?){1,3}0*(\.0)?|\d{4}-\d\d-\d\d|(19|20)\d\d")
CODE = re.compile(r"-?([789]|9+[5-9]|6{2,}|7+|8+)(\.9+)?|-[1-6]")  # usual for “missing”


def holders(labels: pd.Categorical, values: Sequence[str], person: Ints | None = None) -> Ints:
    """How many rows hold each value; or how many people, given each row's."""
    found, size = match_labels(values, list(labels.categories)), len(labels.categories) + 1
    codes = labels.codes.astype(np.int64) + 1
    if person is not None:
        rows = np.isin(codes, found + 1)
        codes = pd.unique((person[rows] + 1) * size + codes[rows]) % size
    return np.append(np.bincount(codes, minlength=size)[1:], 0)[found]


class Screen:
    """The table whose values a step names. `people` are columns that may say whose a row is."""

    def __init__(self, table: Table, people: Sequence[str]) -> None:
        self.table, self.people = table, [name for name in people if holds(table, name)]
        self._held: dict[tuple[str, ...], Ints] = {}

    def held(self, column: str, values: Sequence[str]) -> Ints:
        """People per value; exact only below LEAST_COUNT, as a sample mostly settles the rest."""
        if (column, *values) not in self._held:
            for step in dict.fromkeys([len(self.table) // SAMPLE_ROWS + 1, 1]):
                some = self.table.take(np.arange(0, len(self.table), step))
                person = key_codes([[some.column(self.people[0])]])[0] if self.people else None
                counts = holders(as_labels(some.column(column), values), values, person)
                if (counts >= LEAST_COUNT).all():
                    break
            self._held[column, *values] = counts
        return self._held[column, *values]

    def conditions(self, conditions: Conditions, name: str = "") -> Conditions:
        """A value that gives the new column its `name` is no more private than that."""
        return tuple(self._condition(condition, name) for condition in conditions)

    def _condition(self, condition: Condition, name: str) -> Condition:
        values = [str(value) for value in condition.values]
        if condition.test in COMPARE or not values:
            return condition
        held = self.held(condition.column, values)
        if not held.any():
            raise InputError(
                f"The condition on {quoted(condition.column)} names {quoted(values[0])}, which it "
                "never holds."
            )
        is_key = self.table.name(condition.column) in map(self.table.name, self.people)
        kept = tuple(
            value
            for value, count in zip(condition.values, held, strict=True)
            if count >= LEAST_COUNT
            or (is_usual(str(value)) and not is_key)
            or name == value
            or name.endswith(f"({value})")
        )
        return condition if len(kept) == len(values) else structs.replace(condition, value=kept)

    def common(self, column: str, changes: dict) -> dict:
        """A value that nobody holds, as in a data dictionary, points to nobody."""
        held = self.held(column, list(changes))
        return {
            old: new
            for (old, new), count in zip(changes.items(), held, strict=True)
            if not 0 < count < LEAST_COUNT or is_usual(old)
        }


def is_usual(value: str) -> bool:
    return bool(len(value) <= 2 or CODE.fullmatch(value) or NO_ANSWER.fullmatch(value))


def shareable(step: Step, screen: Screen) -> Step:
    """A settled step for rule files and reports."""
    match step:
        case kinds.Flag():
            return structs.replace(step, when=screen.conditions(step.when))
        case kinds.Keep():
            return structs.replace(step, when=tuple(map(_rounded, screen.conditions(step.when))))
        case kinds.AppearsNext():
            return structs.replace(step, unless=screen.conditions(step.unless))
        case kinds.Summarize():
            values = (
                structs.replace(s, where=screen.conditions(s.where, s.name or ""))
                for s in step.values
            )
            return structs.replace(step, values=tuple(values))
        case kinds.Score():
            return structs.replace(step, scores=screen.common(step.column, step.scores))
        case kinds.Replace():
            common = {name: screen.common(name, changes) for name, changes in step.values.items()}
            return structs.replace(step, values=common)
    return step


def _rounded(condition: Condition) -> Condition:
    """A filter's cut can be as exact as an ID. Without it, the condition lets every row pass."""
    cut = cell_text(condition.values[0]) if condition.test in COMPARE else "0"
    is_private = not (ROUND_NUMBER.fullmatch(cut) or CODE.fullmatch(cut))
    if is_private or (condition.test == "in" and not condition.values and not condition.or_blank):
        return Condition(condition.column, "not in", (), True)
    return condition
