"""From a table's columns, matched by name, to the numbers that a model reads."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import Struct

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.rounding import plain
from otr_core.basics.spec import Condition, Label
from otr_core.columns import (
    HAND_BUILT,
    Kind,
    Origin,
    Table,
    as_labels,
    as_learned,
    as_numbers,
    certain_kind,
    match_labels,
    numbers_or_faults,
)
from otr_core.columns.labels import NO_ANSWER, in_natural_order, label_counts
from otr_core.columns.recoding import NUMBER, recoded
from otr_core.rules.checks import require

LARGEST_SHARE = 2  # an input that never passed this was learned as 0.44, not as 44
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Coded(NamedTuple):
    """Each is (people,) for one input, and (people, inputs) for an encoder."""

    values: Floats
    unfamiliar: Bools  # outside what training saw
    unreadable: Bools  # NaN in `values`, though not blank; only where that was tolerated


class Input(Struct, frozen=True):
    """One column that a rule reads, and in outline what it held in training."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()  # of each level
    low: float = 0.0  # the range, rounded outwards
    high: float = 0.0
    mean: float = 0.0
    spread: float = 0.0
    whole: bool = False  # only whole numbers
    blank_share: float = 0.0
    recode: dict[str, Label | None] = {}  # applied to new people as it was in training
    percent: bool = False  # learned from a workbook's 44% as 44
    label: str = ""  # with its unit; read it as `title`
    value_labels: dict[str, str] = {}

    @classmethod
    def learn(
        cls,
        column: pd.Series,
        kind: Kind | None = None,
        origin: Origin = HAND_BUILT,
        stated: Sequence[str] = (),
    ) -> tuple["Input", Floats]:
        """Describe a training column, and code it. A `stated` label is never a blank."""
        name, kind = str(column.name), kind or certain_kind(column, origin)
        if kind == "category":
            labels = as_labels(column, stated)
            counts = label_counts(labels)
            values = np.where(labels.codes < 0, np.nan, labels.codes)
            shares = tuple((counts / len(values)).round(3).tolist())
            levels = tuple(labels.categories)
            return cls(name, kind, levels, shares, blank_share=_blank_share(values)), values
        values = as_numbers(column, kind, origin)
        known = values[~np.isnan(values)]
        known = known if len(known) else np.zeros(1)
        if np.abs(known).max() > 1e100:
            raise InputError(f"Column “{name}” holds a number too large to be a measurement.")
        step = 10.0 ** (math.floor(math.log10(np.ptp(known) or 1)) - 1)
        whole = bool((known == known.round()).all())
        step = max(step, 1.0) if whole else step
        low, high = np.floor(known.min() / step + 1e-9), np.ceil(known.max() / step - 1e-9)
        described = cls(
            name,
            kind,
            low=min(float(f"{low * step:.12g}"), float(known.min())),
            high=max(float(f"{high * step:.12g}"), float(known.max())),
            mean=float(known.mean()),
            spread=float(known.std()),
            whole=whole,
            blank_share=_blank_share(values),
            percent=name in origin.percent_columns,
        )
        return described, values

    @property
    def title(self) -> str:
        """What a reader is shown. `name` only finds the column in a table."""
        return self.label or self.name

    @property
    def is_two_valued(self) -> bool:
        """A number such as 0 or 1, which is chosen rather than typed."""
        return self.kind.startswith("number") and self.whole and self.high - self.low == 1

    @property
    def options(self) -> dict[float, str]:
        """Each coded value to choose from, with its words. Empty where a value is typed."""
        if self.is_category:
            places = {level: float(at) for at, level in enumerate(self.levels)}
            return {places[level]: self.called(level) for level in self.choices}
        if not self.is_two_valued:
            return {}
        if self.low == 0 and not self.value_labels:
            return {1.0: "Yes (1)", 0.0: "No (0)"}
        return {value: self.show(value) for value in (self.low, self.high)}

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def choices(self) -> list[str]:
        """The levels in the order in which people look for them."""
        return in_natural_order(self.levels)

    @property
    def typical(self) -> float:
        """The coded value of an ordinary person: the commonest level, or the rounded mean."""
        if self.is_category:
            return float(np.argmax(self.shares)) if self.shares else math.nan
        digits = 0 if self.whole else 1 - math.floor(math.log10(self.spread or 1))
        return float(round(self.mean, digits))

    @property
    def step(self) -> float:
        """A power of ten that divides a number's range into a hundred to a thousand parts."""
        step = 10.0 ** (math.floor(math.log10(self.high - self.low or 1)) - 2)
        return max(step, 1.0) if self.whole else step

    @property
    def span(self) -> str:
        """A number's training range."""
        return f"{self.written(self.low)} to {self.written(self.high)}"

    def encode(
        self, column: pd.Series, origin: Origin = HAND_BUILT, tolerant: bool = False
    ) -> Coded:
        """An unreadable cell is refused, unless `tolerant` and the column is otherwise sound."""
        column = as_learned(column, self.kind, (*self.levels, *self.recode), origin)
        column = recoded(column, self.recode, origin, self.levels)
        if self.is_category:
            labels = as_labels(column, known=self.levels)
            found = np.r_[match_labels(list(labels.categories), self.levels), -1][labels.codes]
            unfamiliar = (found < 0) & (labels.codes >= 0)
            return Coded(np.where(found < 0, np.nan, found), unfamiliar, np.zeros_like(unfamiliar))
        values, unreadable = numbers_or_faults(column, self.kind, origin)
        readable = max(np.count_nonzero(~np.isnan(values)), min(len(values) - 1, 1))
        if unreadable.sum() > (readable if tolerant else 0):
            as_numbers(column, self.kind, origin)  # raises, naming the first such cell
        values = self._as_learned(values, str(column.name), origin)
        return Coded(values, (values < self.low) | (values > self.high), unreadable)

    def _as_learned(self, values: Floats, name: str, origin: Origin) -> Floats:
        """Allows for what a file's format says of its numbers."""
        if name in origin.percent_columns and not self.percent and self.high <= LARGEST_SHARE:
            return values / 100
        for code, label in origin.value_labels.get(name, {}).items():
            if NO_ANSWER.search(label) and NUMBER.fullmatch(code):
                unseen = not self.low <= float(code) <= self.high
                values = np.where(unseen & (values == float(code)), np.nan, values)
        return values

    def show(self, value: float) -> str:
        """A coded value as a reader is shown it."""
        return self.called(self.written(value))

    def called(self, written: str) -> str:
        if (label := self.value_labels.get(written)) is None:
            return written
        return label if self.is_category or self.is_two_valued else f"{written} ({label})"

    def written(self, value: float) -> str:
        """A coded value as the user would write it."""
        if math.isnan(value):
            return "blank"
        if self.is_category:
            return self.levels[int(value)]
        if self.kind.startswith("date") and abs(value) < 1e6:
            return str(np.datetime64(math.floor(value), "D"))
        return plain(value, 12)

    def operands(self, condition: Condition) -> Floats:
        """A condition's values, coded. A level that this column never held is refused."""
        written = pd.Series([str(value) for value in condition.values], name=self.name, dtype=str)
        ordered = condition.test in COMPARISONS
        if ordered and (self.is_category or len(written) != 1):
            need = "is a category: use “in” or “not in”" if self.is_category else "needs one value"
            raise InputError(f"The condition on “{self.name}” {need}.")
        if self.is_category:
            found = match_labels(list(written), self.levels)
            coded = np.where(found < 0, np.nan, found)
        else:  # the column's own spelling, such as a decimal comma, does not bind the settings
            coded = as_numbers(written, "date" if self.kind.startswith("date") else "number")
        if np.isnan(coded).any():
            value = written[np.isnan(coded)].iloc[0]
            raise InputError(
                f"The condition on “{self.name}” names “{value}”, which it never holds."
            )
        return coded

    def meets(self, condition: Condition, values: Floats, blank_default: bool) -> Bools:
        operands = self.operands(condition)
        if condition.test in COMPARISONS:
            met = COMPARISONS[condition.test](values, operands[0])
        else:
            met = np.isin(values, operands, invert=condition.test == "not in")
        blank = blank_default if condition.or_blank is None else condition.or_blank
        return np.where(np.isnan(values), blank, met)


def _blank_share(values: Floats) -> float:
    return float(np.isnan(values).mean())


class Encoder(Struct, frozen=True):
    inputs: tuple[Input, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def titled(self) -> Callable[[str], str]:
        """From an input's name, or a term such as "site is B", to what a reader is shown."""
        titles = {column.name: column.title for column in self.inputs}

        def shown(term: str) -> str:
            name = term
            while name and name not in titles:
                name = name.rpartition(" is ")[0]
            return titles.get(name, "") + term.removeprefix(name)

        return shown

    def features(self, values: Floats) -> Features:
        return Features(values, np.array([len(i.levels) for i in self.inputs], np.int64))

    def encode(self, people: pd.DataFrame | Table, tolerant: bool = False) -> Coded:
        """See `Input.encode`."""
        table, shape = Table.of(people), (len(people), len(self.inputs))
        values = np.empty(shape, order="F")
        unfamiliar, unreadable = np.empty(shape, bool, "F"), np.empty(shape, bool, "F")
        for at, column in enumerate(self.inputs):
            coded = column.encode(table.column(column.name), table.origin, tolerant)
            values[:, at], unfamiliar[:, at], unreadable[:, at] = coded
        return Coded(values, unfamiliar, unreadable)

    def meets(self, conditions: Sequence[Condition], x: Floats) -> Bools:
        """Who meets all of the conditions. A blank cannot rule a condition out, unless it says."""
        met = np.ones(len(x), bool)
        for condition in conditions:
            index = self.names.index(condition.column)
            met &= self.inputs[index].meets(condition, x[:, index], blank_default=True)
        return met

    def select(self, columns: Ints | Sequence[int]) -> "Encoder":
        return Encoder(tuple(self.inputs[index] for index in columns))

    def check(self) -> None:
        require(len(set(self.names)) == len(self.inputs), "two inputs share a name")
        for column in self.inputs:
            require(len(column.shares) == len(column.levels), "a category lacks its shares")
            require(len(set(column.levels)) == len(column.levels), "a level is repeated")
            require(column.is_category or not column.levels, "a number has levels")
            require(column.low <= column.high and column.spread >= 0, "a range is reversed")
