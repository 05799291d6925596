"""Finds the rows that are one person's, from the data alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.spec import Spec
from otr_core.tables.source import Source

ROWS_TO_SEARCH = 50_000
CELLS_TO_SEARCH = 5_000_000
MOST_WITNESSES = 60
MOST_PAIRS = 2_000
MOST_ROWS_EACH = 12  # on average; larger groups are sites unless every covariate is theirs
FEWEST_PEOPLE = 10
FEWEST_RUNS = 30
HEAP = 20
CHANCE = 1e-4

Pairs = tuple[Ints, Ints]


class People(NamedTuple):
    person: Ints  # (rows,) numbered from 0 in order of appearance
    key: str | None  # the column that names them, if one does

    @property
    def size(self) -> int:
        return int(self.person.max()) + 1

    @property
    def repeats(self) -> Bools:
        """The rows of someone who has come before."""
        return self.person <= np.maximum.accumulate(np.r_[-1, self.person[:-1]])


def numbered(codes: Ints) -> Ints:
    """Groups in order of appearance. Each blank, −1, is one of its own."""
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0].astype(np.int64)


def pairs(person: Ints, time: Floats | None = None) -> Pairs:
    """Each row that has a next one in its group, and that one."""
    order = np.argsort(person, kind="stable") if time is None else np.lexsort((time, person))
    follows = (person[order[1:]] == person[order[:-1]]) & (person[order[1:]] >= 0)
    return order[:-1][follows], order[1:][follows]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pd.Series

    @cached_property
    def codes(self) -> Ints:
        """Ascending where the cells are numbers; −1 for a blank."""
        if self.cells.dtype.kind == "O" and not isinstance(self.cells.dtype, pd.StringDtype):
            return pd.factorize(self.cells.astype("str"))[0]  # which lists survive too
        return pd.factorize(self.cells, sort=self.is_ordered)[0]

    @property
    def is_ordered(self) -> bool:
        return self.cells.dtype.kind in "iufMm"

    @cached_property
    def shares(self) -> Floats:
        return np.bincount(self.codes + 1)[1:] / max((self.codes >= 0).sum(), 1)

    @cached_property
    def tie_chance(self) -> float:
        return float((self.shares**2).sum()) if len(self.shares) else 1.0

    @property
    def in_heap(self) -> Bools:
        """The rows whose value is far commoner than the column's usual one."""
        counts = np.bincount(self.codes + 1)
        return (counts > HEAP * np.median(counts[counts > 0]))[self.codes + 1]

    def agreement(self, among: Pairs) -> tuple[float, int]:
        """The share of the pairs that agree, and how many pairs have no blank."""
        first, second = self.codes[among[0]], self.codes[among[1]]
        known = (first >= 0) & (second >= 0)
        return float((first == second)[known].mean()) if known.any() else 0.0, int(known.sum())

    def is_steady(self, among: Pairs) -> bool:
        """Whether nearly all pairs agree, which chance would not do."""
        share, count = self.agreement(among)
        return share >= max(0.9, (1 + self.tie_chance) / 2) and self.tie_chance**count < 0.01

    def likeness(self, among: Pairs) -> float:
        """About the rank correlation within pairs, where that is beyond chance."""
        known = (self.codes[among[0]] >= 0) & (self.codes[among[1]] >= 0)
        if not self.is_ordered or known.sum() < 20 or self.tie_chance > 0.9:
            return 0.0
        ranks = self.shares.cumsum() - self.shares / 2
        apart = ranks[self.codes[among[0][known]]] - ranks[self.codes[among[1][known]]]
        found = 1 - (apart**2).mean() / (2 * self.shares @ (ranks - 0.5) ** 2)
        return float(found) if found * np.sqrt(known.sum()) > 5 else 0.0


class Search:
    """The top of a table, with the columns that could show a person to be the same."""

    def __init__(self, source: Source, spec: Spec) -> None:
        self.source, self.spec, frame = source, spec, source.table.frame
        count = min(ROWS_TO_SEARCH, CELLS_TO_SEARCH // frame.shape[1])
        whole = len(source.rows) == len(frame) <= count
        top = frame if whole else frame.iloc[source.rows[:count]]
        self.columns = {str(name): Column(str(name), cells) for name, cells in top.items()}
        decision = spec.decisions[0]
        self.covariates, self.treatments, self.outcomes = (
            [self.columns[name] for name in dict.fromkeys(map(source.name, names))]
            for names in (decision.covariates, decision.treatments, [spec.outcome])
        )
        self.rows = len(top)

    def people(self) -> People | None:
        """None if nobody is seen to be repeated."""
        if self.spec.id is not None:
            named = self._by(self.source.name(self.spec.id))
            return named if named.repeats.any() else None
        keys = [column for column in self._candidates() if self._names_people(column)]
        if keys:  # of a person's ID and a family's, the finer; of equals, the one that is no number
            best = max(keys, key=lambda c: (len(c.shares), c not in self.covariates))
            return self._by(best.name)
        return self._chained() or self._alike() or self._in_runs()

    def _by(self, name: str) -> People:
        return People(numbered(self.source.labels(name).codes.astype(np.int64)), name)

    def _candidates(self) -> list[Column]:
        taken = [*self.treatments, *self.outcomes]
        return [
            column
            for column in self.columns.values()
            if column not in taken
            and column.cells.dtype.kind not in "bMm"
            and (column.cells.dtype.kind != "f" or not (column.cells.iloc[:100] % 1).any())
            and FEWEST_PEOPLE <= len(column.shares) < (column.codes >= 0).sum()
            and (column.codes >= 0).mean() > 0.8
            and column.shares.max() < 0.2
        ]

    def _names_people(self, key: Column) -> bool:
        first, second = pairs(key.codes)
        step = len(first) // MOST_PAIRS + 1
        within = first[::step], second[::step]
        # A measurement's ties agree in whatever follows from it, but so do its near ties.
        firsts = np.unique(key.codes, return_index=True)[1][-len(key.shares) :]
        near = firsts[:-1][:MOST_PAIRS], firsts[1:][:MOST_PAIRS]

        is_covariate = key in self.covariates

        def shows(column: Column) -> bool:
            if column.is_steady(within):
                as_near = column.agreement(near)[0] > (1 + column.tie_chance) / 2
                return not (key.is_ordered and (as_near or column.likeness(near) > 0.8))
            return (
                not is_covariate and column.likeness(within) > 0.7 and column.likeness(near) < 0.3
            )

        covariates = [column for column in self.covariates if column is not key][:MOST_WITNESSES]
        steady = [column for column in covariates if shows(column)]
        same_arm = all(column.is_steady(within) for column in self.treatments)
        if self.rows / len(key.shares) > MOST_ROWS_EACH:
            return same_arm and len(covariates) == len(steady) > 0
        if self._is_split(within, covariates):
            return True
        if is_covariate and not same_arm and (len(steady) < 2 or len(first) < self.rows / 2):
            return False  # a small site, which is adjusted for, or a measurement with ties
        witnesses = [*steady, *self.treatments[:same_arm]]
        if is_covariate and any(column.agreement(within)[0] < 0.98 for column in witnesses):
            return False  # such as an age, which repeated people share with a few others
        chance = np.prod([c.tie_chance for c in witnesses])
        alike = (outcome := self.outcomes[0]).likeness(within) > 0.3 > outcome.likeness(near)
        enough = len(steady) + same_arm >= 2 or len(covariates) == len(steady) > 0
        return bool((enough and chance ** len(first) < CHANCE) or (alike and not is_covariate))

    def _is_split(self, within: Pairs, covariates: list[Column]) -> bool:
        """Whether one row of each group has the arm, and the others leave it blank."""
        filled = self.treatments[0].codes >= 0
        first, second = filled[within[0]], filled[within[1]]
        return bool((first != second).sum() >= 20 and not (first & second).any())

    def _chained(self) -> People | None:
        """Intervals without an ID: each starts where the row above it stopped."""
        if self.spec.event is None:
            return None
        time, rows = self.source.numbers(self.spec.outcome), np.arange(1, self.rows)
        for name, column in self.columns.items():
            if column.cells.dtype.kind in "if" and column not in self.outcomes:
                start = column.cells.to_numpy(np.float64, na_value=np.nan)
                later = rows[start[rows] > 0]
                chain = (start[later] == time[later - 1]) & (time[later] > start[later])
                if len(later) >= FEWEST_PEOPLE and chain.all():
                    return People(numbered(np.cumsum(~(self.source.numbers(name) > 0))), None)
        return None

    def _alike(self) -> People | None:
        """Without an ID: rows that agree in more than chance allows."""
        varied = sorted(self.covariates, key=lambda column: column.tie_chance)
        for columns in filter(None, (varied, [*self.outcomes, *varied])):
            # Strangers share a heap, such as no earnings or the top code, so it is no evidence.
            in_heap = np.any([column.in_heap for column in varied[:2] or columns], axis=0)
            joint = _joint([column.codes for column in columns], self.rows)
            tied = pairs(np.where(in_heap, -1, joint))
            expected = _expected_ties(columns)
            if len(tied[0]) < max(3, 5 * expected):
                continue
            # An outcome with heaps, such as 0 or 40 hours, ties among strangers too.
            heaped = columns is not varied and len(tied[0]) < len(pairs(columns[0].codes)[0]) / 3
            if heaped and expected > 0.01:
                continue
            arms = self.treatments
            same_arm = all(c.agreement(tied)[0] >= max(0.9, (1 + c.tie_chance) / 2) for c in arms)
            if same_arm and len(tied[0]) >= self.rows / 100:
                beyond = arms[0].tie_chance ** len(tied[0]) < CHANCE or expected < 1e-3
            else:  # two fine measurements that tie together, though neither follows the other
                two = varied[:2]
                fine = len(two) == 2 and abs(np.corrcoef(two[0].codes, two[1].codes)[0, 1]) < 0.8
                chance = _expected_ties(two)
                beyond = fine and len(tied[0]) >= max(self.rows / 20, 5 * chance)
            if beyond:
                whole = [Column(c.name, self.source.written(c.name)).codes for c in columns]
                return People(numbered(_joint(whole, len(self.source.rows))), None)
        return None

    def _in_runs(self) -> People | None:
        """Coarse covariates that repeat on neighbouring rows, in a table not sorted by them."""
        columns = [*self.treatments, *self.covariates]
        finest = min(self.covariates, key=lambda column: column.tie_chance, default=None)
        if finest is None or finest.tie_chance > 0.1:
            return None
        same = np.all([np.diff(column.codes) == 0 for column in columns], axis=0)
        steps = np.diff(finest.codes)
        steps = steps[steps != 0]
        is_sorted = len(steps) < FEWEST_RUNS or not 0.3 < (steps > 0).mean() < 0.7
        if is_sorted or not max(0.2, 5 * finest.tie_chance) < same.mean() < 1 - 1 / MOST_ROWS_EACH:
            return None
        whole = [Column(column.name, self.source.written(column.name)).codes for column in columns]
        starts = np.any(np.diff(whole) != 0, axis=0)
        return People(np.r_[0, starts.cumsum()], None)


def _expected_ties(columns: list[Column]) -> float:
    """Among independent columns. Two blanks tie as well."""
    counts = [np.bincount(column.codes + 1).astype(float) for column in columns]
    rows = counts[0].sum()
    return float(rows**2 / 2 * np.prod([n @ (n - 1) / rows**2 for n in counts]))


def _joint(codes: list[Ints], rows: int) -> Ints:
    """A group for each combination of values."""
    joint = np.zeros(rows, np.int64)
    for each in codes:
        joint = pd.factorize(joint * (int(each.max()) + 2) + each + 1)[0]
        if joint.max() == rows - 1:
            break
    return joint
