"""A column as a rule may hold it: with nothing that points to a few people."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Condition
from otr_core.findings import LEAST_COUNT, Finding
from otr_core.findings import study as found
from otr_core.rules.encoder import Input
from otr_core.tables.sharing import shareable_recode, shareable_value_labels
from otr_core.tables.source import Source

MOST_LEVELS = 500
MANY_LEVELS = 30
# Among many levels, the models shrink one with fewer people too much to adjust for it alone.
SMALL_LEVEL = 100
NOT_POOLED = -1


class Covariate(NamedTuple):
    input: Input
    values: Floats  # (rows,) coded; NaN also for a level that the rule does not name


def uselessness(column: Input, values: Floats) -> Finding | None:
    """Why a covariate is left out, if it is."""
    known = values[~np.isnan(values)]
    if not len(known) or (len(known) == len(values) and (known == known[0]).all()):
        return found.ConstantCovariate(column.name)
    if column.is_category:
        return found.IdCovariate(column.name) if _names_individuals(known) else None
    return found.SparseCovariate(column.name) if _describes_a_few(known) else None


def _names_individuals(levels: Floats) -> bool:
    counts = np.bincount(levels.astype(np.int64))
    return bool(counts[counts > 1].sum() < 0.2 * len(levels))


def _describes_a_few(known: Floats) -> bool:
    """Whether the mean and the range would give away a few people's values. A flag's cannot."""
    if len(np.unique(known[:1000])) > LEAST_COUNT:  # most columns are spared the median
        return False
    apart = known[known != np.median(known)] if len(known) >= LEAST_COUNT else known
    return 0 < len(apart) < LEAST_COUNT and not np.isin(known, np.arange(10)).all()


def for_rule(
    source: Source, column: Input, values: Floats, conditions: list[Condition]
) -> Covariate:
    """Rare levels count as blanks, but for those that the user's own `conditions` name."""
    column = structs.replace(
        column,
        recode=shareable_recode(source, column.name),
        value_labels=shareable_value_labels(source, column.name, column.value_labels),
    )
    known = values[~np.isnan(values)]
    if not column.is_category:
        if _describes_a_few(known):
            column = structs.replace(column, low=-1e100, high=1e100, mean=0.0, spread=0.0)
        return Covariate(column, values)
    if conditions and len(known) >= LEAST_COUNT and _names_individuals(known):
        raise InputError(
            f"Eligibility by “{column.name}” would put people's names or IDs into the rule file. "
            "Mark these people in a yes/no column, and use that."
        )
    counts = np.bincount(known.astype(np.int64), minlength=len(column.levels))
    ranked = _by_size(known, counts)
    commonest = ranked[:MOST_LEVELS]
    named = [level for condition in conditions for level in column.operands(condition)]
    kept = ranked[np.isin(ranked, [*commonest[counts[commonest] >= LEAST_COUNT], *named])]
    code = np.full(len(counts) + 1, np.nan)
    code[kept] = np.arange(len(kept))
    values = code[np.nan_to_num(values, nan=-1).astype(np.int64)]
    outline = structs.replace(
        column,
        levels=tuple(column.levels[at] for at in kept),
        shares=tuple(column.shares[at] if counts[at] >= LEAST_COUNT else 0.0 for at in kept),
        blank_share=float(np.isnan(values).mean()),
    )
    return Covariate(outline, values)


def _by_size(known: Floats | Ints, counts: Ints) -> Ints:
    """The levels, commonest first. Their names play no part, and so change no estimate."""
    appearing = pd.unique(known).astype(np.int64)
    return appearing[np.argsort(-counts[appearing], kind="stable")]


def small_levels(column: Input, values: Floats) -> Ints | None:
    """(rows,) the level of those who are adjusted for by partial pooling, else NOT_POOLED."""
    if not column.is_category:
        return None
    level = np.nan_to_num(values, nan=NOT_POOLED).astype(np.int64)
    counts = np.bincount(level[level >= 0], minlength=len(column.levels))
    small = counts < (SMALL_LEVEL if len(counts) > MANY_LEVELS else LEAST_COUNT)
    small[_by_size(level[level >= 0], counts)[MOST_LEVELS:]] = True
    return np.where(np.append(small, False)[level], level, NOT_POOLED) if small.any() else None
