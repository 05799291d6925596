"""Each arm's benefit over the reference within groups that were not chosen from the outcomes."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools
from otr_core.basics.estimate import Estimate
from otr_core.evidence.arm_means import OutcomeShape
from otr_core.rules.outcome import Scale
from otr_core.scoring.scores import Scores
from otr_core.tables.groups import Grouping
from otr_core.tables.study import Stage

SMALLEST_GROUP = 20
RISK_LABELS = ("Worst outlook", "Second", "Third", "Best outlook")


def risk_quarters(scores: Scores, reference: int) -> Grouping:
    """Quarters of the cross-fitted outlook under the reference arm."""
    outlook = scores.predictions[:, reference]
    code = np.searchsorted(np.quantile(outlook, [0.25, 0.5, 0.75]), outlook)
    return Grouping("Baseline risk", RISK_LABELS, code)


def subgroup_effects(
    scores: Scores, stage: Stage, scale: Scale, groups: Grouping, tables: int = 1
) -> pd.DataFrame:
    """A row per arm and group. Intervals hold for all rows of that many `tables` at once.

    `differs` marks a benefit that differs from everyone else's. A group that is too small, or that
    lacks one of the two arms, has no estimate.
    """
    arms = [arm for arm in range(scores.arms) if arm != stage.reference]
    present = np.flatnonzero(np.bincount(groups.code))
    comparisons, rows = tables * len(arms) * len(present), []
    shape = OutcomeShape.of(scores)

    def benefits(who: Bools) -> Callable[[int], Estimate]:
        mean = cache(partial(shape.arm_mean, scores, rows=np.flatnonzero(who)))
        return lambda arm: mean(arm) - mean(stage.reference)

    for code in present:
        inside = groups.code == code
        people, benefit, elsewhere = int(inside.sum()), benefits(inside), benefits(~inside)
        tried = np.bincount(scores.arm[inside], minlength=scores.arms) > 1
        for arm in arms:
            row = {"arm": stage.arms[arm], "group": groups.labels[code], "people": people}
            row |= {"estimate": np.nan, "low": np.nan, "high": np.nan, "differs": False}
            if people >= SMALLEST_GROUP and tried[[arm, stage.reference]].all():
                mean = benefit(arm)
                found = scale.gain(mean, comparisons)
                row |= {"estimate": found.estimate, "low": found.low, "high": found.high}
                if (~inside).sum() >= SMALLEST_GROUP:
                    gap = (mean - elsewhere(arm)).interval(comparisons)
                    row["differs"] = gap.low > 0 or gap.high < 0
            rows.append(row)
    return pd.DataFrame(rows)
