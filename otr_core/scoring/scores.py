"""The one thing that a learner receives."""

from dataclasses import dataclass, field, replace

import numpy as np

from otr_core.basics.arrays import Features, Floats, Ints, Rows, one_hot
from otr_core.basics.units import Units
from otr_core.engines.losses import RLoss
from otr_core.rules.encoder import Input


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one decision, before any model has seen them."""

    features: Features
    arm: Ints  # (rows,) an arm may have few rows, or none
    response: Floats  # (rows,) outcome units, larger is better
    units: Units
    fold: Ints  # (rows,) cross-fitting fold, from 0; clusters stay whole
    programs: Floats  # (arms, programs) 1 where an arm includes a program; no columns if unknown
    # The response's mean lies in [0, 1]. Single values may not, once censoring, missing outcomes
    # or later stages are adjusted for.
    is_probability: bool = False
    group: Ints | None = None  # (rows,) the audited group, for worst-group training
    group_column: int | None = None  # where `features` holds that group, if the rule may use it
    inputs: tuple[Input, ...] = ()  # the features' names and levels, for a user's estimator

    @property
    def arms(self) -> int:
        return len(self.programs)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scores(Sample):
    """A sample with (rows, arms) nuisance estimates, none fitted on the row itself."""

    propensities: Floats  # bounded away from 0
    predictions: Floats  # expected response under each arm
    doubly_robust: Floats
    prices: Floats  # (arms,) subtracted from an arm's value when choosing; only trees need them
    # The models that `predictions` blends, by name, for the default method to weigh afresh.
    members: dict[str, Floats] = field(default_factory=dict)
    # The rule will only be tested on later rows, and treat nobody, so a shorter search will do.
    is_rehearsal: bool = False

    def r_loss(self) -> RLoss:
        """The response against the arm, each less what the covariates predict of it."""
        propensities = self.propensities / self.propensities.sum(1, keepdims=True)
        residual = self.response - (propensities * self.predictions).sum(1)
        return RLoss(residual, one_hot(self.arm, self.arms) - propensities, self.units.weight)

    def with_arms(self, order: Ints) -> "Scores":
        """The same, with arm `order[i]` in place i."""
        by_arm = ("propensities", "predictions", "doubly_robust")
        return replace(
            self,
            arm=np.argsort(order)[self.arm],
            programs=self.programs[order],
            prices=self.prices[order],
            members={name: predicted[:, order] for name, predicted in self.members.items()},
            **{name: getattr(self, name)[:, order] for name in by_arm},
        )

    def take(self, rows: Rows) -> "Scores":
        by_row = ("arm", "response", "fold", "propensities", "predictions", "doubly_robust")
        return replace(
            self,
            features=self.features.take(rows),
            units=self.units.take(rows),
            group=None if self.group is None else self.group[rows],
            members={name: predicted[rows] for name, predicted in self.members.items()},
            **{name: getattr(self, name)[rows] for name in by_row},
        )


def doubly_robust(arm: Ints, response: Floats, propensities: Floats, predictions: Floats) -> Floats:
    """The AIPW score of each row under each arm; unbiased if either nuisance is right."""
    given = np.arange(len(arm)), arm
    scores = predictions.copy()
    scores[given] += (response - predictions[given]) / propensities[given]
    return scores
