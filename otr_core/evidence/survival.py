"""Survival curves under each arm and under the rule, weighted for treatment and censoring."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats
from otr_core.evidence.held_out import Advised
from otr_core.scoring.crossfit import ScoredStudy

POINTS = 101


def survival_curves(scored: ScoredStudy, advised: Advised | None) -> pd.DataFrame:
    """The share free of the event by time (the index), a column per arm; and, where the rule was
    tested, a last column for held-out people who got the arm that it chose."""
    outcome, scores, arms = scored.study.outcome, scored.last, scored.study.stages[0].arms
    assert outcome.event is not None
    times = np.linspace(0, outcome.horizon, POINTS)
    chance = scores.propensities[np.arange(len(scores.arm)), scores.arm]
    weight = scores.units.weight * scored.completeness / chance
    step = np.where(outcome.event, np.searchsorted(times, outcome.values), POINTS)

    def curve(who: Bools | np.ndarray) -> Floats:
        ended = np.bincount(step[who], weight[who], POINTS + 1).cumsum()
        return 1 - ended[:POINTS] / (ended[-1] or np.nan)

    curves = [curve(scores.arm == arm) for arm in range(len(arms))]
    if advised is not None:
        curves.append(curve(advised.row[scores.arm[advised.row] == advised.chosen]))
    labels = [*arms, "Under the rule"][: len(curves)]
    return pd.DataFrame(np.column_stack(curves), pd.Index(times, name="time"), labels)
