"""Each block of people, advised by a rule that was learned on earlier blocks only."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.run import Run
from otr_core.evidence.deciders import Decider
from otr_core.policy.backward import arm_prices
from otr_core.scoring.crossfit import ScoredStudy


@dataclass(frozen=True, eq=False)
class Advised:
    """The held-out people who reached one stage."""

    row: Ints  # position in the study
    block: Ints
    predicted: Floats  # (people, arms) by the rule that had not seen them
    chosen: Ints
    doubly_robust: Floats  # (people, arms) with later stages following that rule


@dataclass(frozen=True, eq=False)
class HeldOut:
    stages: tuple[Advised, ...]
    value: Floats  # (people,) an unbiased score of each one's response under the rule
    cost: Floats  # (people,) of the arm chosen

    @property
    def row(self) -> Ints:
        return self.stages[0].row

    @property
    def net(self) -> Floats:
        return self.value - self.cost

    @classmethod
    def joined(cls, blocks: Sequence["HeldOut"]) -> "HeldOut":
        stages = tuple(
            Advised(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Advised)))
            for parts in zip(*(block.stages for block in blocks), strict=True)
        )
        value, cost = (
            np.concatenate(v) for v in zip(*((b.value, b.cost) for b in blocks), strict=True)
        )
        return cls(stages, value, cost)


def advise_block(
    scored: ScoredStudy, deciders: Sequence[Decider], block: slice, number: int, run: Run
) -> HeldOut:
    """Score the whole study's rows in `block` under `deciders`, backwards through the stages."""
    study, value = scored.study, scored.response
    advised: list[Advised] = []
    cost = np.zeros(len(study))
    for index in reversed(range(len(deciders))):
        stage = study.stages[index]
        reached = np.arange(len(study))[stage.reached]
        scores = scored.scores(index, value, run).doubly_robust
        inside = (reached >= block.start) & (reached < block.stop)
        # An earlier stage's outcome model needs everyone's value, not just the block's.
        needed = np.ones(len(reached), bool) if index else inside
        arm, predicted = deciders[index].decide(reached[needed])
        value = value.copy()
        value[reached[needed]] = scores[needed, arm]
        kept, rows = inside[needed], reached[inside]
        cost[rows] += arm_prices(study, stage)[arm[kept]]
        numbers = np.full(len(rows), number)
        advised.insert(0, Advised(rows, numbers, predicted[kept], arm[kept], scores[inside]))
    return HeldOut(tuple(advised), value[block], cost[block].copy())
