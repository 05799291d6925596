"""Study → Scores"""

from dataclasses import dataclass

import numpy as np

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.scoring.incomplete import complete_outcome
from otr_core.scoring.nuisances import class_probabilities, member_predictions, stacked_predictions
from otr_core.scoring.scores import Sample, Scores, doubly_robust
from otr_core.tables.study import Stage, Study

NUISANCE_FOLDS = 5


@dataclass(frozen=True, eq=False)
class ScoredStudy:
    """A study with every nuisance estimate that does not depend on the rule."""

    study: Study
    fold: Ints
    response: Floats  # (rows,) allowing for missing or censored outcomes
    completeness: Floats  # (rows,) 0 without a full outcome, else 1 / the chance of having one
    propensities: tuple[Floats, ...]  # per stage, (rows that reached it, arms), not yet bounded
    last: Scores

    def scores(self, index: int, response: Floats, run: Run) -> Scores:
        """One stage's scores. Before the last, `response` (rows,) reflects later decisions."""
        if index == len(self.study.stages) - 1:
            return self.last
        return _scores(self.study, index, response, self.fold, self.propensities[index], run)


def score_study(study: Study, run: Run) -> ScoredStudy:
    fold = study.units.folds(NUISANCE_FOLDS, run.rng("nuisance folds"), study.stages[0].arm)
    response, completeness = complete_outcome(study, fold, run.part(0, 0.1))
    propensities = tuple(_propensities(study, s, fold, run.part(0.1, 0.4)) for s in study.stages)
    last = _scores(study, -1, response, fold, propensities[-1], run.part(0.4, 1))
    return ScoredStudy(study, fold, response, completeness, propensities, last)


def rarity_limits(propensities: Floats) -> Floats:
    """(arms,) a chance below this counts as practically never.

    It is 2% with two equal arms, and falls in a large study, which has cases even of the unlikely.
    """
    rows = len(propensities)
    return np.maximum(propensities.mean(0), 1 / rows) * min(0.04, 2 / np.sqrt(rows))


def propensity_floor(stage: Stage, propensities: Floats) -> Floats:
    """(arms,) the least that a score divides by. Known chances are taken as they are."""
    return np.full(len(stage.arms), 1e-6) if stage.randomized else rarity_limits(propensities)


def _propensities(study: Study, stage: Stage, fold: Ints, run: Run) -> Floats:
    rows, arms = stage.reached, len(stage.arms)
    arm, weight = stage.arm[rows], study.units.take(rows).weight
    if stage.known_propensities is not None:
        return stage.known_propensities[rows]
    if stage.randomized:
        return np.tile(weight @ one_hot(arm, arms) / len(arm), (len(arm), 1))
    return class_probabilities(stage.features.take(rows), arm, arms, weight, fold[rows], run)


def _scores(
    study: Study, index: int, response: Floats, fold: Ints, propensities: Floats, run: Run
) -> Scores:
    stage = study.stages[index]
    bounded = np.maximum(propensities, propensity_floor(stage, propensities))
    return score_sample(_sample(study, stage, response, fold), bounded, run)


def score_sample(sample: Sample, propensities: Floats, run: Run) -> Scores:
    """Cross-fit the outcome models. `propensities` (rows, arms) are already bounded."""
    everyone = np.ones(len(sample.arm), bool)
    members = member_predictions(sample, everyone, run)
    predictions = stacked_predictions(sample, everyone, members, run)
    return Scores(
        **vars(sample),
        propensities=propensities,
        predictions=predictions,
        doubly_robust=doubly_robust(sample.arm, sample.response, propensities, predictions),
        prices=np.zeros(sample.arms),
        members=members,
    )


def _sample(study: Study, stage: Stage, response: Floats, fold: Ints) -> Sample:
    rows, group = stage.reached, study.group
    usable = {stage.encoder.inputs[column].name: int(column) for column in stage.usable}
    return Sample(
        features=stage.features.take(rows),
        arm=stage.arm[rows],
        response=response[rows],
        units=study.units.take(rows),
        fold=fold[rows],
        programs=stage.programs,
        is_probability=study.outcome.scale.kind != "number",
        group=None if group is None else group.code[rows],
        group_column=None if group is None else usable.get(group.name),
    )
