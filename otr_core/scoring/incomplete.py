"""A pseudo-outcome for outcomes that are missing or censored."""

import numpy as np

from otr_core.basics.arrays import Features, Floats, Ints
from otr_core.basics.run import Run
from otr_core.scoring.censoring import uncensored
from otr_core.scoring.nuisances import class_probabilities, few_are_missing, outcome_predictions
from otr_core.scoring.scores import Sample
from otr_core.tables.study import Study

LEAST_RECORDED = 0.05


def complete_outcome(study: Study, fold: Ints, run: Run) -> tuple[Floats, Floats]:
    """A response whose mean, given covariates and arms, is that of the full outcome; and each
    row's weight as a complete case. Right if either the outcome or its absence is modelled well."""
    outcome, stage, units = study.outcome, study.stages[-1], study.units
    observed = ~np.isnan(outcome.values)
    if outcome.event is None and observed.all():
        return outcome.values, np.ones(len(study))
    # Never reaching the last stage counts as one more arm.
    arms = len(stage.arms) + int(stage.arm.min() < 0)
    arm, scale = stage.arm % arms, outcome.scale
    known = np.where(
        observed, outcome.values, np.mean(outcome.values[observed]) if observed.any() else 0
    )
    if outcome.event is None and few_are_missing(observed):
        fold = fold % 2
    sample = Sample(
        stage.features, arm, known, units, fold, np.empty((arms, 0)), scale.kind != "number"
    )
    if outcome.event is not None:
        values, completeness = uncensored(sample, outcome, run)
        return (values - scale.offset) / scale.factor, completeness
    with_arm = Features(np.c_[stage.features.values, arm], np.r_[stage.features.levels, arms])
    recorded = class_probabilities(with_arm, observed.astype(np.int64), 2, units.weight, fold, run)
    completeness = observed / np.maximum(recorded[:, 1], LEAST_RECORDED)
    expected = outcome_predictions(sample, observed, run)[np.arange(len(arm)), arm]
    return expected + completeness * (known - expected), completeness
