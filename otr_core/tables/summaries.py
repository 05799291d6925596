"""The evidence that one row sums up a set of others."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.columns import HAND_BUILT, infer_kind, numbers_or_faults
from otr_core.columns.cells import UNCALCULATED

# The words that name each statistic, and how it is computed.
STATISTICS: dict[str, tuple[str, Callable[[Floats], float | np.floating]]] = {
    "mean": ("means?|average|avg|mittelwert|durchschnitt|moyenne|promedio", np.mean),
    "median": ("median", np.median),
    "sd": (r"sd|std|st\.? ?dev|std\.? dev\w*|standard deviation", lambda x: np.std(x, ddof=1)),
    "min": ("min|minimum", np.min),
    "max": ("max|maximum", np.max),
    "count": ("n|count", len),
}
ENOUGH_PEOPLE = 5
MANY_PEOPLE = 20
FEW_ROWS = 2
TOP = 100  # rows that show what a column holds
GIANT = 5  # times the largest person's value
MOST_GROUPINGS = 6


class Label(NamedTuple):
    """A word such as "Total" or "Mean" in one column."""

    column: int
    rows: Ints
    statistic: str  # "sum", or one of `STATISTICS`
    is_foreign: bool  # among numbers, dates or IDs


@dataclass
class Evidence:
    """Counts of a row's cells."""

    sums: int = 0  # the sum of the people's values
    sure_sums: int = 0  # of those, too exact to be a coincidence
    statistics: int = 0  # their mean, or the statistic that the label names
    finer: int = 0  # of those, with decimals that no person's value has
    giants: int = 0  # no sum, but far beyond any person, like a total that is out of date
    ordinary: int = 0  # none of these: a person's value


class Ledger:
    """A table's numbers, and the rows that have been found to be summaries."""

    def __init__(self, frame: pd.DataFrame, labels: list[Label]) -> None:
        self.frame = frame
        self._numbers: dict[int, Floats | None] = {}
        self.found = np.zeros(len(frame), bool)
        self.suspected = np.zeros(len(frame), bool)  # no summary covers these
        for label in labels:
            if label.statistic == "sum" or label.is_foreign or len(label.rows) <= FEW_ROWS:
                self.suspected[label.rows] = True

    def mark(self, rows: list[int]) -> None:
        self.found[rows] = self.suspected[rows] = True

    def proves(self, row: int, label: Label) -> bool:
        """Whether a labelled row is certainly a summary."""
        has_gap, is_sum = self._has_gap(row, self.suspected), label.statistic == "sum"
        is_bare = self.blank[row].sum() == self.frame.shape[1] - 1
        if is_sum and has_gap and (label.is_foreign or is_bare):
            return True
        has_id = self._has_id(row, label.column)
        beside_summary = self.found[max(row - 1, 0) : row + 2].any()
        for people in self._covered(row, self.suspected):
            seen = self._weigh(row, people, label)
            if is_sum and seen.sure_sums > 1:
                return True
            if label.is_foreign:
                if seen.sure_sums or (is_sum and seen.giants):
                    return True
                if not seen.ordinary and (seen.sums or seen.statistics):
                    return True
            elif not has_id:
                if is_sum and seen.sure_sums and (has_gap or not seen.ordinary):
                    return True
                signs = seen.statistics + seen.giants if len(people) >= MANY_PEOPLE else 0
                convinces = signs > 0 if beside_summary else signs > 1 and has_gap
                if not seen.ordinary and (seen.finer or convinces):
                    return True
        return False

    def adds_up(self, row: int, label: Label) -> bool:
        """Whether it holds the sums of the rows next to it: by chance once, but not each time."""
        blocks = islice(self._covered(row, self.suspected), 2)
        weighed = (self._weigh(row, people, label) for people in blocks)
        matches = any(seen.sums and not seen.ordinary for seen in weighed)
        return matches and not self._has_id(row, label.column)

    def fits(self, row: int, label: Label) -> bool:
        """Whether a row looks like the proven summaries that share its label."""
        return label.is_foreign or self._has_gap(row, self.suspected)

    def proves_unlabelled(self, row: int, suspects: Ints) -> bool:
        others = self.found.copy()
        others[suspects] = True
        return any(self.sums_up(row, people, others) for people in self._covered(row, others))

    def sums_up(self, row: int, people: Ints, suspects: Bools) -> bool:
        """Whether the numbers alone prove it: it takes two signs, as one may be chance."""
        seen = self._weigh(row, people, None)
        if len(people) >= MANY_PEOPLE and seen.sure_sums > max(seen.ordinary, 1):
            return True
        if seen.ordinary or not seen.sure_sums or self._has_id(row, None):
            return False
        return seen.sums > 1 or seen.finer > 0 or self._has_gap(row, suspects)

    def numbers(self) -> Iterator[tuple[int, Floats]]:
        """The columns that hold mostly numbers. A few often settle a row, so they are read late."""
        columns = map(self._as_numbers, range(self.frame.shape[1]))
        return ((at, values) for at, values in enumerate(columns) if values is not None)

    def _as_numbers(self, at: int) -> Floats | None:
        if at not in self._numbers:
            column, self._numbers[at] = self.frame.iloc[:, at], None
            with suppress(InputError):
                column = column if column.dtype.kind in "iuf" else column.mask(self.blank[:, at])
                if infer_kind(column) == "number":
                    read = numbers_or_faults(column, "number, decimal point", HAND_BUILT)
                    self._numbers[at] = read[0]
        return self._numbers[at]

    @cached_property
    def blank(self) -> Bools:
        """(rows, columns). A total's formula that was never calculated is as good as blank."""
        blank = np.array(self.frame.isna(), order="F")
        for at, (_, column) in enumerate(self.frame.items()):
            if column.dtype == "str":
                blank[:, at] |= column.isin(["", UNCALCULATED]).to_numpy()
        return blank

    @cached_property
    def _groupings(self) -> list[Ints]:
        """Codes by row, for the columns that could hold arms or sites."""
        found: list[Ints] = []
        for _, column in self.frame.items():
            with suppress(TypeError, NotImplementedError):  # lists
                if len(found) < MOST_GROUPINGS and column[:TOP].nunique() <= MANY_PEOPLE:
                    found.append(pd.factorize(column)[0])
        return found

    @cached_property
    def _id_columns(self) -> list[int]:
        """Those whose cells are text with digits, and differ from each other."""
        found = []
        for at, (_, column) in enumerate(self.frame.items()):
            top = column[:TOP][~(self.blank[:TOP, at] | self.suspected[:TOP])].astype("str")
            is_text = self._as_numbers(at) is None and len(top) > 1
            if is_text and top.is_unique and top.str.contains(r"\d").mean() > 0.5:
                found.append(at)
        return found

    def _has_id(self, row: int, label_column: int | None) -> bool:
        cells = (self.frame.iloc[row, at] for at in self._id_columns if at != label_column)
        return any(re.search(r"\d", str(cell)) for cell in cells)

    def _has_gap(self, row: int, suspects: Bools) -> bool:
        """Whether the row lacks a value that everyone beyond suspicion has."""
        people = ~(suspects | self.suspected)
        return any(not self.blank[people, at].any() for at in np.flatnonzero(self.blank[row]))

    def _covered(self, row: int, others: Bools) -> Iterator[Ints]:
        """The sets of people that a summary in this row could cover."""
        edges = np.r_[-1, np.flatnonzero(others), len(others)]
        yield np.arange(edges[edges < row][-1] + 1, row)
        yield np.arange(row + 1, edges[edges > row][0])
        yield np.flatnonzero(~others)
        for codes in self._groupings:
            # A total of one arm bears the arm's name, or else stands in for it.
            names_own = (codes[~others] == codes[row]).any()
            for code in [codes[row]] if names_own else np.unique(codes[~others])[:MANY_PEOPLE]:
                yield np.flatnonzero((codes == code) & ~others)

    def _weigh(self, row: int, people: Ints, label: Label | None) -> Evidence:
        seen = Evidence()
        named = STATISTICS.get(label.statistic if label else "", STATISTICS["mean"])[1]
        is_grand_total = label is not None and len(people) >= np.count_nonzero(~self.suspected)
        sums = set()
        for at, column in self.numbers():
            if seen.ordinary > 2 * (seen.sums + seen.statistics + 1):
                break  # plainly a person
            if np.isnan(value := column[row]) or (label and at == label.column):
                continue
            values = column[people]
            values = values[~np.isnan(values)]
            if len(values) < 2:
                seen.ordinary += 1
            elif (values == value).all():
                continue  # the code of the site or arm
            elif _rounds_to(values.sum(), value, 1e-4) and np.count_nonzero(values) > 1:
                seen.sums += 1
                if is_grand_total or _is_telling(value, values):
                    sums.add(value)  # columns that copy each other count once
            elif _rounds_to(named(values), value):
                seen.statistics += 1
                seen.finer += _decimals(value) > max(map(_decimals, values[:TOP]))
            elif abs(value) > GIANT * np.abs(values).max():
                seen.giants += 1
            elif value != len(people):
                seen.ordinary += 1
        seen.sure_sums = len(sums)
        return seen


def _is_telling(total: float, values: Floats) -> bool:
    """A person's 7 visits may well equal those of the few above. 31 or 412.5 hardly will."""
    people = int(np.count_nonzero(values))
    has_digits = abs(total) * 10 ** _decimals(total) >= 100
    return people >= (ENOUGH_PEOPLE if has_digits else 2 * ENOUGH_PEOPLE - 1)


def _decimals(value: float) -> int:
    return len(np.format_float_positional(value, precision=9).partition(".")[2])


def _rounds_to(exact: float | np.floating, shown: float, slack: float = 1e-9) -> bool:
    rounding = 0.501 * 10.0 ** -_decimals(shown)
    return bool(abs(exact - shown) <= max(rounding, slack * abs(shown)))
