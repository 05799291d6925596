"""How a cohort differs from the training people, judged from the outline that a rule keeps."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.rounding import plain
from otr_core.columns import Table
from otr_core.findings.rule import Drift
from otr_core.rules.advice import read_cohort, readable
from otr_core.rules.encoder import Input
from otr_core.rules.stage import StageRule

# A difference counts if it is large enough to matter and too large for chance.
LEAST_SHIFT = 0.25  # standard deviations
LEAST_SHARE = 0.1
STANDARD_ERRORS = 3.5
UNFAMILIAR_SHARE = 0.05


def drift(rule: StageRule, trained_on: int, people: pd.DataFrame | Table) -> tuple[Drift, ...]:
    """At most one finding for each input that can change the advice."""
    encoder = rule.encoder.select(rule.used)
    found: list[Drift] = []
    x, unfamiliar = readable(read_cohort(encoder, people))
    for column, values, strange in zip(encoder.inputs, x.T, unfamiliar.T, strict=True):
        if len(values):
            found += islice(_differences(column, values, strange, trained_on), 1)
    return tuple(found)


def _differences(column: Input, values: Floats, strange: Bools, trained_on: int) -> Iterator[Drift]:
    known = values[~np.isnan(values)]
    if len(known) and not column.is_category:
        error = np.sqrt(1 / len(known) + 1 / max(trained_on * (1 - column.blank_share), 1))
        if abs(known.mean() - column.mean) > column.spread * max(
            LEAST_SHIFT, STANDARD_ERRORS * error
        ):
            show = column.show if column.kind.startswith("date") else plain
            yield Drift(column.title, "mean", show(known.mean()), show(column.mean))
    if strange.mean() > UNFAMILIAR_SHARE and strange.sum() > 1:
        what = "a category not learned from" if column.is_category else f"outside {column.span}"
        yield Drift(column.title, "share", f"{strange.mean():.0%}", None, what)
    counts = [np.count_nonzero(known == level) for level in range(len(column.levels))]
    now = np.r_[len(values) - len(known), counts] / len(values)
    before = np.r_[column.blank_share, column.shares]
    pooled = (now * len(values) + before * trained_on) / (len(values) + trained_on)
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(values) + 1 / trained_on))
    excess = np.abs(now - before) - np.maximum(LEAST_SHARE, STANDARD_ERRORS * error)
    if excess[at := int(excess.argmax())] > 0:
        level = column.show(at - 1) if at else "blank"
        yield Drift(column.title, "share", f"{now[at]:.0%}", f"{before[at]:.0%}", level)
