"""Study → Scores"""

from dataclasses import dataclass, replace

import numpy as np

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.scoring.incomplete import complete_outcome
from otr_core.scoring.nuisances import class_probabilities, member_predictions, stacked_predictions
from otr_core.scoring.pooling import with_site_shares, without_site_effects
from otr_core.scoring.scores import Sample, Scores, doubly_robust
from otr_core.scoring.supplied import (
    BUILT_IN,
    Estimators,
    supplied_predictions,
    supplied_propensities,
)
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
    estimators: Estimators = BUILT_IN

    def scores(self, index: int, response: Floats, run: Run) -> Scores:
        """One stage's scores. Before the last, `response` (rows,) reflects later decisions."""
        if index == len(self.study.stages) - 1:
            return self.last
        propensities = self.propensities[index]
        return _scores(self.study, index, response, self.fold, propensities, self.estimators, run)


def score_study(study: Study, run: Run, estimators: Estimators = BUILT_IN) -> ScoredStudy:
    """The models see the arms in order of appearance, so that their names change nothing."""
    orders = [stage.arms_as_they_appear() for stage in study.stages]
    nameless = replace(study, stages=tuple(map(Stage.with_arms, study.stages, orders)))
    found, back = _score_study(nameless, run, estimators), [np.argsort(order) for order in orders]
    propensities = tuple(
        chances[:, order] for chances, order in zip(found.propensities, back, strict=True)
    )
    last = found.last.with_arms(back[-1])
    return replace(found, study=study, propensities=propensities, last=last)


def _score_study(study: Study, run: Run, estimators: Estimators) -> ScoredStudy:
    fold = study.units.folds(NUISANCE_FOLDS, run.rng("nuisance folds"), study.stages[0].arm)
    response, completeness = complete_outcome(study, fold, run.part(0, 0.1))
    response = without_site_effects(study, response)
    propensities = tuple(
        _propensities(study, stage, fold, estimators, run.part(0.1, 0.4)) for stage in study.stages
    )
    last = _scores(study, -1, response, fold, propensities[-1], estimators, run.part(0.4, 1))
    return ScoredStudy(study, fold, response, completeness, propensities, last, estimators)


def rarity_limits(propensities: Floats) -> Floats:
    """(arms,) a chance below this counts as practically never.

    It is 2% with two equal arms, and falls in a large study, which has cases even of the unlikely.
    """
    rows = len(propensities)
    return np.maximum(propensities.mean(0), 1 / rows) * min(0.04, 2 / np.sqrt(rows))


def propensity_floor(stage: Stage, propensities: Floats) -> Floats:
    """(arms,) the least that a score divides by. Known chances are taken as they are."""
    return np.full(len(stage.arms), 1e-6) if stage.randomized else rarity_limits(propensities)


def _propensities(
    study: Study, stage: Stage, fold: Ints, estimators: Estimators, run: Run
) -> Floats:
    rows, arms = stage.reached, len(stage.arms)
    arm, weight = stage.arm[rows], study.units.take(rows).weight
    if stage.known_propensities is not None:
        return stage.known_propensities[rows]
    if stage.randomized:
        return np.tile(weight @ one_hot(arm, arms) / len(arm), (len(arm), 1))
    if estimators.propensity:
        sample = _sample(study, stage, study.outcome.values, fold)
        chances = supplied_propensities(estimators.propensity, sample, run)
    else:
        chances = class_probabilities(stage.features.take(rows), arm, arms, weight, fold[rows], run)
    return with_site_shares(chances, arm, [pool[rows] for pool in study.pools])


def _scores(
    study: Study,
    index: int,
    response: Floats,
    fold: Ints,
    propensities: Floats,
    estimators: Estimators,
    run: Run,
) -> Scores:
    stage = study.stages[index]
    bounded = np.maximum(propensities, propensity_floor(stage, propensities))
    sample = _sample(study, stage, response, fold)
    if estimators.outcome is None:
        return score_sample(sample, bounded, run)
    # A user's model gets the outcome as recorded where that will do, and a number in its own sign
    # and unit, which a classifier or a Poisson regression needs.
    outcome, scale = study.outcome, study.outcome.scale
    as_recorded = stage is study.stages[-1] and outcome.event is None
    target = outcome.values[stage.reached] if as_recorded else sample.response
    offset, factor = (0.0, 1.0) if sample.is_probability else (scale.offset, scale.factor)
    predictions = supplied_predictions(estimators.outcome, sample, offset + factor * target, run)
    return _with_nuisances(sample, bounded, (predictions - offset) / factor, {})


def score_sample(sample: Sample, propensities: Floats, run: Run) -> Scores:
    """Cross-fit the outcome models. `propensities` (rows, arms) are already bounded."""
    everyone = np.ones(len(sample.arm), bool)
    members = member_predictions(sample, everyone, run)
    predictions = stacked_predictions(sample, everyone, members, run)
    return _with_nuisances(sample, propensities, predictions, members)


def _with_nuisances(
    sample: Sample, propensities: Floats, predictions: Floats, members: dict[str, Floats]
) -> Scores:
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
        inputs=stage.encoder.inputs[: stage.covariates],
    )
