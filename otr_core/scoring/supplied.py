"""Cross-fits the user's own scikit-learn estimators in place of the built-in nuisance models."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.scoring.scores import Sample

if TYPE_CHECKING:
    from otr_core.engines.scikit.fitted import Template


@dataclass(frozen=True)
class Estimators:
    """They are no JSON, so they travel beside the Spec. None leaves the built-in model."""

    outcome: "Template | None" = None
    propensity: "Template | None" = None
    base: "Template | None" = None  # of a meta-learner

    @classmethod
    def of(cls, outcome_model: Any, propensity_model: Any, base: Any) -> "Estimators":
        given = {"outcome_model": outcome_model, "propensity_model": propensity_model, "base": base}
        if all(estimator is None for estimator in given.values()):
            return BUILT_IN
        from otr_core.engines.scikit.fitted import Template

        found = cls(*(None if own is None else Template(own, key) for key, own in given.items()))
        if found.propensity and not found.propensity.classifies:
            raise found.propensity.refusal("must be a classifier, with `predict_proba`")
        return found


BUILT_IN = Estimators()


def supplied_propensities(template: "Template", sample: Sample, run: Run) -> Floats:
    """(rows, arms) from a classifier of the arm, fitted on the other folds."""
    propensities = np.full((len(sample.arm), sample.arms), 1 / sample.arms)
    for held in (sample.fold == index for index in np.unique(sample.fold)):
        if not held.all():
            features, units = sample.features.take(~held), sample.units.take(~held)
            fitted = template.fit(features, sample.inputs, sample.arm[~held], units, run)
            propensities[held] = fitted.probabilities(sample.features.values[held], sample.arms)
    return propensities


def supplied_predictions(template: "Template", sample: Sample, target: Floats, run: Run) -> Floats:
    """(rows, arms) the mean of `target`, NaN where unknown, by a clone for each arm and fold."""
    known = ~np.isnan(target)
    require_labels(template, target[known])
    predictions = np.full((len(target), sample.arms), target[known].mean())
    for held in (sample.fold == index for index in np.unique(sample.fold)):
        others = known & ~held
        for arm in range(sample.arms if others.any() else 0):
            rows = others & (sample.arm == arm)
            rows = rows if rows.any() else others
            features, units = sample.features.take(rows), sample.units.take(rows)
            fitted = template.fit(features, sample.inputs, target[rows], units, run)
            predictions[held, arm] = fitted.predict(sample.features.values[held])
    return predictions


def require_labels(template: "Template", target: Floats) -> None:
    if template.classifies and not np.isin(target, (0, 1)).all():
        raise template.refusal(
            "is a classifier, but its target here is a number: an outcome that is not yes/no, an "
            "effect, or an outcome adjusted for blanks, censoring or later stages. Give a regressor"
        )
