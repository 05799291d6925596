"""Cross-fitted models of who got which arm, and of the response under each arm."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.basics.run import Run
from otr_core.rules.basis import Basis
from otr_core.scoring.scores import Sample


def class_probabilities(
    features: Features, label: Ints, classes: int, weight: Floats, fold: Ints, run: Run
) -> Floats:
    """(rows, classes) the chance of each label given the features, from the other folds."""
    design = np.c_[Basis.linear(features).expand(features.values), np.zeros(len(label))]
    chances = np.zeros((len(label), classes))
    for held in (fold == index for index in np.unique(fold)):
        seen = np.unique(label[~held])
        chances[np.ix_(held, seen)] = 1
        if len(seen) > 1:
            model = LogisticRegression(C=0.2).fit(design[~held], label[~held], weight[~held])
            chances[np.ix_(held, seen)] = model.predict_proba(design[held])
    return chances


def outcome_predictions(sample: Sample, observed: Bools, run: Run) -> Floats:
    """(rows, arms) the expected response of every row, from the other folds' observed rows."""
    features, response = sample.features, sample.response
    design = np.c_[Basis.linear(features).expand(features.values), np.zeros(len(response))]
    predictions = np.empty((len(response), sample.arms))
    for held in (sample.fold == index for index in np.unique(sample.fold)):
        for arm in range(sample.arms):
            rows = ~held & observed & (sample.arm == arm)
            rows = rows if rows.any() else ~held & observed
            model = Ridge().fit(design[rows], response[rows], sample.units.weight[rows])
            predictions[held, arm] = model.predict(design[held])
    return predictions.clip(0, 1) if sample.is_probability else predictions
