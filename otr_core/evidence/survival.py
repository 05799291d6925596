"""Survival curves under each arm and under the rule, weighted for treatment and censoring."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.evidence.held_out import Advised
from otr_core.scoring.crossfit import ScoredStudy

POINTS = 101


def survival_curves(
    scored: ScoredStudy, advised: Advised | None, least_count: int = 0
) -> pd.DataFrame:
    """The share free of the event by time (the index), a column per arm; and, where the rule was
    tested, a last column for held-out people who got the arm that it chose. No step of a
    curve stands for fewer than `least_count` events."""
    outcome, scores, arms = scored.study.outcome, scored.last, scored.study.stages[0].arms
    assert outcome.event is not None
    times = np.linspace(0, outcome.horizon, POINTS)
    chance = scores.propensities[np.arange(len(scores.arm)), scores.arm]
    weight = scores.units.weight * scored.completeness / chance
    step = np.where(outcome.event, np.searchsorted(times, outcome.values), POINTS)

    def curve(who: Bools | np.ndarray) -> Floats:
        ended = np.bincount(_pooled(step[who], least_count), weight[who], POINTS + 1).cumsum()
        return 1 - ended[:POINTS] / (ended[-1] or np.nan)

    curves = [curve(scores.arm == arm) for arm in range(len(arms))]
    if advised is not None:
        curves.append(curve(advised.row[scores.arm[advised.row] == advised.chosen]))
    labels = [*arms, "Under the rule"][: len(curves)]
    return pd.DataFrame(np.column_stack(curves), pd.Index(times, name="time"), labels)


def _pooled(step: Ints, least_count: int) -> Ints:
    """Each event moved to the middle step of a run that holds at least `least_count` of them."""
    counts, moved, start = np.bincount(step, minlength=POINTS)[:POINTS], np.arange(POINTS + 1), 0
    for end in range(1, POINTS + 1) if least_count else ():
        if end == POINTS or min(counts[start:end].sum(), counts[end:].sum()) >= least_count:
            enough = counts[start:end].sum() >= least_count
            moved[start:end], start = (start + end) // 2 if enough else POINTS, end
    return moved[step]
