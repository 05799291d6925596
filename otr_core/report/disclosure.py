"""Keeps small groups of people out of a report that others will read."""

from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from otr_core.analysis.fit import Fit
from otr_core.basics.arrays import Bools, Ints
from otr_core.findings import LEAST_COUNT
from otr_core.rules.encoder import Encoder, Input
from otr_core.tables.study import Stage

WITHHELD = "*"
FEW_VALUES = 3  # of a number; its mean and spread would give away how many hold each


def is_small(counts: ArrayLike) -> Bools:
    counts = np.asarray(counts)
    return (counts > 0) & (counts < LEAST_COUNT)


def withheld(counts: Ints) -> Bools:
    """Which cells of a table to withhold, given that the totals of its rows and columns are known.

    They form a rectangle with at least two cells, and no small sum, in each of its lines. Any one
    of them could then be larger or smaller without changing what is shown. A table with one column
    is taken to have no row totals.
    """
    rows, columns = (np.array(is_small(counts).any(axis)) for axis in (1, 0))
    while rows.any():
        block = counts[np.ix_(rows, columns)]
        if not rows.all() and (rows.sum() < 2 or is_small(block.sum(0)).any()):
            rows[_smallest(counts[:, columns].sum(1), ~rows)] = True
        elif not columns.all() and (columns.sum() < 2 or is_small(block.sum(1)).any()):
            columns[_smallest(counts[rows].sum(0), ~columns)] = True
        else:
            break
    return np.outer(rows, columns)


def _smallest(sums: Ints, among: Bools) -> int:
    """Withholding zeros hides nothing, so they come last."""
    return int(np.lexsort((sums, sums == 0, ~among))[0])


def shown_counts(counts: ArrayLike) -> list[str]:
    """The parts of a known total."""
    counts = np.asarray(counts, np.int64)
    hidden = withheld(counts[:, None])[:, 0]
    return [WITHHELD if hide else f"{n:,}" for n, hide in zip(counts, hidden, strict=True)]


def about(count: int) -> str:
    """For the size of a group that might differ by only a few people from another one shown."""
    return f"about {max(round(count, -1), 15):,}"


def has_few_events(result: Fit) -> bool:
    """Whether an arm's average outcome would be a small count in disguise."""
    outcome, stage = result.study.outcome, result.study.stages[0]
    if outcome.event is not None:
        marks = [outcome.event & (outcome.values <= outcome.horizon)]
    else:
        marks = [outcome.values == 0, outcome.values == 1] * (outcome.scale.kind != "number")
    return any(is_small(np.bincount(stage.arm[who])).any() for who in marks)


def sparse_terms(stage: Stage) -> set[str]:
    """The levels, blanks and few-valued numbers that only a few in some arm have, or lack.

    A coefficient or a gap between arms for one of these describes those few people.
    """
    arm, found = stage.arm[stage.reached], set()
    for column, values in zip(stage.encoder.inputs, stage.x[stage.reached].T, strict=True):
        distinct, code = np.unique(values, return_inverse=True)  # blanks count as one value
        if column.is_category or np.isfinite(distinct).sum() <= FEW_VALUES:
            listed = np.arange(len(distinct))
        else:
            listed = np.flatnonzero(np.isnan(distinct))
        for at in listed:
            if any(is_small(np.bincount(arm[who])).any() for who in (code == at, code != at)):
                found.add(f"{column.name} is {column.show(distinct[at])}")
                found.update([column.name] * bool(np.isfinite(distinct[at])))
    return found


def without_rare_labels(result: Fit) -> Fit:
    """The result with a stand-in name for each level that only a few people hold."""
    named = {c.column for stage in result.rule.stages for bar in stage.bars for c in bar.when}
    levels: dict[str, tuple[str, ...]] = {}
    for stage in result.study.stages:
        for column, values in zip(stage.encoder.inputs, stage.x.T, strict=True):
            if column.is_category and column.name not in named:  # a bar finds its levels by name
                counts = np.bincount(
                    values[~np.isnan(values)].astype(np.int64), minlength=len(column.levels)
                )
                if (rare := is_small(counts)).any():
                    numbered = zip(column.levels, rare, rare.cumsum(), strict=True)
                    levels[column.name] = tuple(
                        f"(rare {n})" if few else own for own, few, n in numbered
                    )
    if not levels:
        return result

    def renamed(encoder: Encoder) -> Encoder:
        def one(column: Input) -> Input:
            return structs.replace(column, levels=levels.get(column.name, column.levels))

        return Encoder(tuple(map(one, encoder.inputs)))

    adjustment, study = result.adjustment, result.study
    stages = tuple(replace(stage, encoder=renamed(stage.encoder)) for stage in study.stages)
    whole = replace(adjustment.whole, study=replace(study, stages=stages))
    rules = tuple(structs.replace(s, encoder=renamed(s.encoder)) for s in result.rule.stages)
    return replace(
        result,
        rule=structs.replace(result.rule, stages=rules),
        adjustment=replace(adjustment, scored=(whole, *adjustment.scored[1:])),
    )
