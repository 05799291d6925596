"""Samples and Scores straight from arrays, for tests below the level of tables."""

import numpy as np

from otr_core.basics.arrays import Features
from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.scoring import nuisances
from otr_core.scoring.crossfit import score_sample
from otr_core.scoring.scores import Sample


def numbers(x):
    return Features(np.asarray(x, float), np.zeros(x.shape[1], np.int64))


def sample_of(features, arm, response, arms=2, units=None, **more):
    units = units or Units.independent(len(arm))
    fold = units.folds(5, np.random.default_rng(0), arm)
    programs = more.pop("programs", np.zeros((arms, 0)))
    return Sample(features, arm, response.astype(float), units, fold, programs, **more)


def scores_of(sample):
    run = Run()
    chances = nuisances.class_probabilities(
        sample.features, sample.arm, sample.arms, sample.units.weight, sample.fold, run
    ).clip(0.01)
    return score_sample(sample, chances, run)
