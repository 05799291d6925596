"""Each arm's benefit over the reference within groups that were not chosen from the outcomes."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Ints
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

    def reference_mean(who: Ints) -> Estimate | None:
        return shape.arm_mean(scores, stage.reference, who) if len(who) >= SMALLEST_GROUP else None

    for code in present:
        inside, outside = np.flatnonzero(groups.code == code), np.flatnonzero(groups.code != code)
        people, tried = len(inside), np.bincount(scores.arm[inside], minlength=scores.arms) > 1
        base, base_outside = reference_mean(inside), reference_mean(outside)
        for arm in arms:
            row = {"arm": stage.arms[arm], "group": groups.labels[code], "people": people}
            row |= {"estimate": np.nan, "low": np.nan, "high": np.nan, "differs": False}
            if base is not None and tried[[arm, stage.reference]].all():
                mean = shape.arm_mean(scores, arm, inside) - base
                found = scale.gain(mean, comparisons)
                row |= {"estimate": found.estimate, "low": found.low, "high": found.high}
                if base_outside is not None:
                    elsewhere = shape.arm_mean(scores, arm, outside) - base_outside
                    gap = (mean - elsewhere).interval(comparisons)
                    row["differs"] = gap.low > 0 or gap.high < 0
            rows.append(row)
    return pd.DataFrame(rows)
