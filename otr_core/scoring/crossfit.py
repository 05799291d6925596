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
REHEARSAL_FOLDS = 2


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
        found = _scores(self.study, index, response, self.fold, propensities, self.estimators, run)
        return replace(found, is_rehearsal=self.last.is_rehearsal)


def score_study(study: Study, run: Run, estimators: Estimators = BUILT_IN) -> ScoredStudy:
    """The models see the arms in order of appearance, so that their names change nothing."""
    nameless, orders = _nameless(study)
    fold = _folds(study, NUISANCE_FOLDS, run)
    propensities = tuple(
        _propensities(nameless, stage, fold, estimators, run.part(0, 0.3))[:, np.argsort(order)]
        for stage, order in zip(nameless.stages, orders, strict=True)
    )
    return _score_outcome(study, fold, propensities, estimators, False, run.part(0.3, 1))


def score_like(scored: ScoredStudy, study: Study, run: Run) -> ScoredStudy:
    """The people of `scored`, or its first rows, with new outcome models.

    The propensities are kept: no outcome has a part in them, so they tell nothing of later rows'.
    """
    propensities = tuple(
        chances[: len(stage.arm[stage.reached])]
        for chances, stage in zip(scored.propensities, study.stages, strict=True)
    )
    is_rehearsal = len(study) < len(scored.study)
    fold = _folds(study, REHEARSAL_FOLDS if is_rehearsal else NUISANCE_FOLDS, run)
    return _score_outcome(study, fold, propensities, scored.estimators, is_rehearsal, run)


def _folds(study: Study, count: int, run: Run) -> Ints:
    return study.units.folds(count, run.rng("nuisance folds"), study.stages[0].arm)


def _nameless(study: Study) -> tuple[Study, list[Ints]]:
    orders = [stage.arms_as_they_appear() for stage in study.stages]
    return replace(study, stages=tuple(map(Stage.with_arms, study.stages, orders))), orders


def _score_outcome(
    study: Study,
    fold: Ints,
    propensities: tuple[Floats, ...],
    estimators: Estimators,
    is_rehearsal: bool,
    run: Run,
) -> ScoredStudy:
    nameless, (*_, order) = _nameless(study)
    response, completeness = complete_outcome(nameless, fold, run.part(0, 0.15))
    response = without_site_effects(nameless, response)
    chances = propensities[-1][:, order]
    last = _scores(nameless, -1, response, fold, chances, estimators, run.part(0.15, 1))
    last = replace(last.with_arms(np.argsort(order)), is_rehearsal=is_rehearsal)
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
        sample = stage_sample(study, stage, study.outcome.values, fold)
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
    sample = stage_sample(study, stage, response, fold)
    if estimators.outcome is None:
        return score_sample(sample, bounded, run)
    # A user's model gets the outcome as recorded where that will do, and a number in its own sign
    # and unit, which a classifier or a Poisson regression needs.
    outcome, scale = study.outcome, study.outcome.scale
    as_recorded = stage is study.stages[-1] and outcome.event is None
    target = outcome.values[stage.reached] if as_recorded else sample.response
    offset, factor = (0.0, 1.0) if sample.is_probability else (scale.offset, scale.factor)
    predictions = supplied_predictions(estimators.outcome, sample, offset + factor * target, run)
    return with_nuisances(sample, bounded, (predictions - offset) / factor, {})


def score_sample(sample: Sample, propensities: Floats, run: Run) -> Scores:
    """Cross-fit the outcome models. `propensities` (rows, arms) are already bounded."""
    everyone = np.ones(len(sample.arm), bool)
    members = member_predictions(sample, everyone, run)
    predictions = stacked_predictions(sample, everyone, members, run)
    return with_nuisances(sample, propensities, predictions, members)


def with_nuisances(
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


def stage_sample(study: Study, stage: Stage, response: Floats, fold: Ints) -> Sample:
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
