"""What a rule has to beat: one arm, or one sequence of arms, for everybody."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.run import Run
from otr_core.evidence.deciders import Decider
from otr_core.policy.backward import arm_prices, stage_capacity
from otr_core.rules.programs import Capacity
from otr_core.scoring.crossfit import ScoredStudy
from otr_core.tables.study import NOT_REACHED, Study

THEN = " → "


class Fixed(NamedTuple):
    """Scores (rows,) of a choice that ignores who the person is."""

    arms: tuple[int, ...]  # per stage
    value: Floats
    cost: Floats

    @property
    def net(self) -> Floats:
        return self.value - self.cost


def sequence_label(study: Study, arms: Sequence[int]) -> str:
    return THEN.join(stage.arms[arm] for stage, arm in zip(study.stages, arms, strict=True))


def fixed_choices(scored: ScoredStudy, deciders: Sequence[Decider], run: Run) -> dict[str, Fixed]:
    """Every sequence that was tried, under the same bars and capacity as the rule.

    Whoever an arm is closed to, or has no seat for, gets the next best on average. Otherwise a rule
    could win just by comparison with something impossible.
    """
    study = scored.study
    choices = [Fixed((), scored.response, np.zeros(len(study)))]
    for index in reversed(range(len(deciders))):
        stage, later, choices = study.stages[index], choices, []
        allowed = deciders[index].allowed(np.arange(len(study))[stage.reached])
        costs, capacity = arm_prices(study, stage), stage_capacity(study, stage)
        for then in later:
            scores = scored.scores(index, then.value, run)
            by_merit = np.argsort(costs - scores.units.weight @ scores.doubly_robust / len(allowed))
            for arm in range(len(stage.arms)):
                if _was_tried(study, index, (arm, *then.arms)):
                    order = [arm, *by_merit[by_merit != arm]]
                    shares = _shares(order, allowed, capacity, scores.units.weight)
                    value, cost = then.value.copy(), then.cost.copy()
                    value[stage.reached] = (shares * scores.doubly_robust).sum(1)
                    cost[stage.reached] += shares @ costs
                    choices.append(Fixed((arm, *then.arms), value, cost))
    return {sequence_label(study, c.arms): c for c in sorted(choices, key=lambda c: c.arms)}


def _was_tried(study: Study, first: int, arms: tuple[int, ...]) -> bool:
    given = np.column_stack([stage.arm for stage in study.stages[first:]])
    return bool(((given == arms) | (given == NOT_REACHED))[given[:, 0] == arms[0]].all(1).any())


def _shares(order: list[int], allowed: Bools, capacity: Capacity, weight: Floats) -> Floats:
    """(rows, arms) each person's chance of each arm, when arms are filled in order by lottery."""
    shares, unplaced = np.zeros(allowed.shape), np.ones(len(allowed))
    room = capacity.share.copy()
    for arm in order:
        wanted, limits = unplaced * allowed[:, arm], capacity.counted[arm]
        demand = max(np.average(wanted, weights=weight), 1e-12)
        served = room[limits].min(initial=demand)
        shares[:, arm] = wanted * served / demand
        room[limits] -= served
        unplaced = unplaced - shares[:, arm]
        if unplaced.max() < 1e-9:
            return shares
    shares[np.arange(len(allowed)), allowed.argmax(1)] += unplaced  # those with no other arm
    return shares
