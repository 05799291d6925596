from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.scoring.ensemble.members import effective_weights
from otr_core.scoring.nuisances import class_probabilities, member_predictions, outcome_predictions
from tests.samples import numbers, sample_of

ROWS = 1500
X = np.random.default_rng(0).normal(size=(ROWS, 6))


def chances(truth):
    label = (np.random.default_rng(1).uniform(size=(ROWS, 1)) > truth.cumsum(1)[:, :-1]).sum(1)
    fold = np.arange(ROWS) % 5
    return class_probabilities(numbers(X), label, truth.shape[1], np.ones(ROWS), fold, Run())


@pytest.mark.parametrize("shares", [[0.3, 0.7], [0.2, 0.3, 0.5], [1 / 6] * 6])
def test_chances_are_flat_in_a_trial(shares):
    assert chances(np.tile(shares, (ROWS, 1))).std(0).max() < 0.02


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_chances_follow_a_known_model(classes):
    truth = softmax(np.outer(X[:, 0] + np.abs(X[:, 1]), np.linspace(-0.8, 0.8, classes)), 1)
    found = chances(truth)
    np.testing.assert_allclose(found.sum(1), 1)
    assert np.abs(found - truth).mean() < 0.6 * np.abs(truth.mean(0) - truth).mean()


@pytest.mark.parametrize("treated", [X[:, 0] < -0.5, np.abs(X[:, 0]) < 0.7])
def test_chances_reach_0_and_1_where_a_threshold_decides(treated):
    found = chances(np.c_[~treated, treated] * 1.0)[:, 1]
    assert np.mean(np.abs(found - treated) < 0.02) > 0.85


def test_among_many_arms_a_threshold_that_closes_one_is_found():
    closed = np.abs(X[:, 0]) > 0.8
    found = chances(softmax(np.outer(closed, [-30, 0, 0, 0, 0, 0]), 1))[:, 0]
    assert np.median(found[closed]) < 0.02 and np.median(found[~closed]) > 0.13


def study():
    rng = np.random.default_rng(2)
    x, arm = X[:500].copy(), rng.integers(2, size=500)
    means = np.c_[x[:, 0], x[:, 0] + 2 * (x[:, 1] > 0)]
    return sample_of(numbers(x), arm, rng.normal(means[np.arange(500), arm])), means


def test_a_folds_members_do_not_learn_from_its_responses():
    sample, _ = study()
    held = sample.fold == 2
    changed = replace(sample, response=sample.response.copy())
    changed.response[held] = sample.response[held][::-1]
    first, second = (member_predictions(s, np.ones(500, bool), Run()) for s in (sample, changed))
    for name in first:
        np.testing.assert_allclose(first[name][held], second[name][held], atol=1e-9)


def test_unobserved_responses_are_ignored_and_still_predicted():
    sample, means = study()
    observed = np.arange(500) % 4 > 0
    hidden = replace(sample, response=np.where(observed, sample.response, np.nan))
    assert np.mean((outcome_predictions(hidden, observed, Run()) - means) ** 2) < 0.1


def test_a_stray_covariate_value_gets_no_wild_prediction():
    sample, _ = study()
    sample.features.values[0, 0] = 1e4
    assert np.abs(outcome_predictions(sample, np.ones(500, bool), Run())).max() < 15


def test_copies_of_a_row_in_one_cluster_are_worth_one_row():
    units = replace(Units.independent(300), cluster=np.arange(300) // 3)
    assert effective_weights(units, X[:100].repeat(3, 0)).sum() == pytest.approx(100)
    assert effective_weights(Units.independent(300), X[:300]).sum() == pytest.approx(300)
