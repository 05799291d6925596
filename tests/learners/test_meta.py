from functools import cache

import numpy as np
import pytest
from scipy.special import softmax

from otr_core.basics.arrays import Features
from otr_core.basics.run import Run
from otr_core.learners.meta import META_LEARNERS, MetaOptions, r_learner
from tests.samples import numbers, sample_of, scores_of

BASES = ["linear", "splines", "forest", "boosting"]
CHOICES = [
    pytest.param(method, method.options(**settings), id=f"{method.name} {settings}")
    for method in META_LEARNERS
    for settings in ([{}] if method.name == "forest" else [{"base": base} for base in BASES])
]


@cache
def confounded():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, size=(1500, 4))
    truth = 10 + 1.5 * x[:, [0]] + np.c_[0 * x[:, 0], 2 * x[:, 1], 0.5 - 2 * x[:, 2]]
    chances = softmax(np.outer(x[:, 0], [-1, 0, 1]), 1)
    arm = (rng.uniform(size=(1500, 1)) > chances.cumsum(1)[:, :-1]).sum(1)
    response = rng.normal(truth[np.arange(1500), arm], 0.5)
    return scores_of(sample_of(numbers(x), arm, response, 3)), truth


@cache
def tiny():
    features = Features(np.c_[np.arange(12) % 3, np.full(12, np.nan)], np.array([3, 0]))
    return scores_of(sample_of(features, (np.arange(12) == 0) * 1, np.full(12, 7.0), 3))


@pytest.mark.parametrize(("method", "options"), CHOICES)
def test_every_learner_and_base_predicts_each_arms_response(method, options):
    scores, truth = confounded()
    model = method.learn(scores, options, Run())
    model.check(4)
    error = np.sqrt(np.mean((model.predict(scores.features.values) - truth) ** 2))
    assert error < (0.12 if getattr(options, "base", "") in BASES[:2] else 0.5)


@pytest.mark.parametrize(("method", "options"), CHOICES)
def test_a_constant_response_and_empty_arms_are_taken(method, options):
    predicted = method.learn(tiny(), options, Run()).predict(tiny().features.values)
    np.testing.assert_allclose(predicted, 7, atol=1e-6)


def test_the_linear_r_learner_is_least_squares_on_the_r_loss():
    scores, _ = confounded()
    x, loss = scores.features.values, scores.r_loss()
    design = np.c_[np.ones(len(x)), x]
    rows = np.hstack([design * loss.loadings[:, [arm]] for arm in (1, 2)])
    plain = design @ np.linalg.lstsq(rows, loss.target)[0].reshape(2, -1).T
    predicted = r_learner(scores, MetaOptions(base="linear"), Run()).predict(x)
    assert np.abs(predicted[:, 1:] - predicted[:, :1] - plain).mean() < 0.02
