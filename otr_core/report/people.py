"""Who was in a study: the flow of rows and the baseline table, without small counts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.rounding import decimals_for
from otr_core.report.disclosure import (
    FEW_VALUES,
    LEAST_COUNT,
    WITHHELD,
    is_small,
    shown_counts,
    withheld,
)
from otr_core.rules.encoder import Input
from otr_core.tables.study import NOT_REACHED, Study

MOST_LEVELS = 12


class Line(NamedTuple):
    label: str
    cells: Sequence[str] = ()
    indented: bool = False


def flow(study: Study) -> list[Line]:
    """From the rows read to the people in each arm."""
    reasons = np.array([left.count for left in study.left_out], np.int64)
    small, read = is_small(reasons), f"{len(study.table):,}"
    if small.any():  # no more than the other lines tell
        least = len(study) + reasons[~small].sum() + small.sum()
        read = f"{least:,} to {least + (LEAST_COUNT - 2) * small.sum():,}"
    lines = [Line("Rows read", [read])]
    for why, count, hide in zip(study.left_out, reasons, small, strict=True):
        shown = WITHHELD if hide else f"{count:,}"
        lines.append(Line(f"Left out: {why.shareable().reason}", [shown], True))
    lines.append(Line("People analysed", shown_counts([len(study)])))
    for number, stage in enumerate(study.stages, 1):
        at = f"Decision {number}: " if len(study.stages) > 1 else ""
        labels = [f"{at}got “{arm}”" if at else f"Got “{arm}”" for arm in stage.arms]
        counts = np.bincount(stage.arm[stage.reached], minlength=len(labels)).tolist()
        if left := int((stage.arm == NOT_REACHED).sum()):
            labels, counts = [*labels, f"{at}not reached"], [*counts, left]
        cells = zip(labels, shown_counts(counts), strict=True)
        lines += [Line(label, [count], True) for label, count in cells]
    return lines


def baseline(study: Study) -> tuple[list[str], list[Line]]:
    """The first decision's arms, and a line per covariate or level. Figures are unweighted.

    An arm whose size is withheld has no column.
    """
    stage, outcome = study.stages[0], study.outcome
    sizes = np.bincount(stage.arm, minlength=len(stage.arms))
    shown = ~withheld(sizes[:, None])[:, 0]
    table = _Baseline(stage.arm, sizes, shown)
    lines = [Line("People", [f"{size:,}" for size in sizes[shown]])]
    for column, values in zip(stage.encoder.inputs[: stage.covariates], stage.x.T, strict=False):
        lines += table.of_covariate(column, values)
    if (missing := np.isnan(outcome.values)).any():
        lines.append(Line("Outcome missing", table.of_those(missing)))
    if outcome.event is not None:
        events = outcome.event & (outcome.values <= outcome.horizon)
        lines.append(Line("Events seen up to the horizon", table.of_those(events)))
    return [arm for arm, show in zip(stage.arms, shown, strict=True) if show], lines


class _Baseline(NamedTuple):
    arm: Ints
    sizes: Ints
    shown: Bools

    def counts(self, code: Ints, groups: int) -> Ints:
        """(groups, arms)"""
        arms = len(self.sizes)
        return np.bincount(code * arms + self.arm, minlength=groups * arms).reshape(groups, arms)

    def cells(self, counts: Ints) -> list[list[str]]:
        hidden = withheld(counts)
        return [
            [
                WITHHELD
                if hidden[row, arm]
                else f"{count[arm]:,} ({count[arm] / self.sizes[arm]:.0%})"
                for arm in np.flatnonzero(self.shown)
            ]
            for row, count in enumerate(counts)
        ]

    def of_those(self, who: Bools) -> list[str]:
        return self.cells(self.counts(who.astype(np.int64), 2))[1]

    def of_covariate(self, column: Input, values: Floats) -> Iterator[Line]:
        blank = np.isnan(values)
        distinct, code, totals = np.unique(values[~blank], return_inverse=True, return_counts=True)
        if not column.is_category and len(distinct) > FEW_VALUES:
            means = [
                self.mean(column, values[~blank & (self.arm == a)])
                for a in np.flatnonzero(self.shown)
            ]
            yield Line(f"{column.title}, mean (SD)", means)
            if blank.any():
                yield Line("Blank", self.of_those(blank), True)
            return
        # Rare levels are pooled, so that not even their names appear.
        commonest = np.argsort(-totals, kind="stable")[:MOST_LEVELS]
        kept = commonest[totals[commonest] >= LEAST_COUNT]
        rest = "Blank" if len(kept) == len(distinct) else "All others"
        if len(kept) > 1 and is_small(len(values) - totals[kept].sum()):
            rest, kept = f"{column.show(distinct[kept[-1]])}, and a few others", kept[:-1]
        kept = np.sort(kept)
        if column.is_category:
            places = {level: at for at, level in enumerate(column.choices)}
            kept = kept[np.argsort([places[column.written(value)] for value in distinct[kept]])]
        place = np.full(len(distinct), len(kept))
        place[kept] = np.arange(len(kept))
        groups = np.full(len(values), len(kept))
        groups[~blank] = place[code]
        labels = [column.show(value) for value in distinct[kept]]
        if (groups == len(kept)).any():
            labels.append(rest)
        yield Line(column.title)
        for label, cells in zip(labels, self.cells(self.counts(groups, len(labels))), strict=True):
            yield Line(label, cells, True)

    @staticmethod
    def mean(column: Input, values: Floats) -> str:
        # Where all but a few hold one value, the mean would describe those few.
        apart = len(values) - np.unique(values, return_counts=True)[1].max(initial=0)
        if len(values) < LEAST_COUNT or is_small(apart):
            return WITHHELD
        if column.kind.startswith("date"):
            return f"{column.show(values.mean())} ({values.std(ddof=1):,.0f} days)"
        decimals = decimals_for(column.spread / 20)
        return f"{values.mean():,.{decimals}f} ({values.std(ddof=1):,.{decimals}f})"
