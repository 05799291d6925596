from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from otr_core.basics.arrays import Features
from otr_core.basics.errors import Cancelled
from otr_core.basics.run import Run
from otr_core.learners import auto
from otr_core.learners.meta import MetaOptions, t_learner
from otr_core.learners.method import Options
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.scoring.ensemble.members import RISK
from tests.samples import numbers, sample_of, scores_of


def study(means, rows=800, noise=1.0, pull=0.0, seed=0, **more):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6))
    truth = means(x)
    arms = truth.shape[1]
    arm = rng.binomial(1, expit(pull * x[:, 0])) if arms == 2 else rng.integers(arms, size=rows)
    response = rng.normal(truth[np.arange(rows), arm], noise)
    return scores_of(sample_of(numbers(x), arm, response, arms, **more)), truth


def fitted(scores):
    return auto.learn(scores, Options(), Run()).predict(scores.features.values)


def regret(truth, predicted):
    got = truth[np.arange(len(truth)), predicted.argmax(1)].mean()
    return (truth.max(1).mean() - got) / (truth.max(1).mean() - truth.mean())


def test_it_gives_one_arm_to_all_when_the_benefit_is_constant():
    regrets = []
    for seed in range(4):
        scores, truth = study(lambda x: 2 * np.abs(x[:, :1] + 0.5) + [0, 0.35], pull=0.8, seed=seed)
        regrets.append(regret(truth, fitted(scores)))
    assert np.mean(regrets) < 0.05


@pytest.mark.parametrize("known", [True, False])
def test_arms_that_share_a_program_share_its_effect(known):
    programs = (np.random.default_rng(0).permutation(8)[:, None] >> np.arange(3) & 1) * 1.0
    given, regrets = programs if known else programs[:, :0], np.zeros(2)
    for seed in range(3):
        scores, truth = study(
            lambda x: 0.35 * x[:, :3] @ programs.T, 1600, seed=seed, programs=given
        )
        apart = t_learner(scores, MetaOptions(base="linear"), Run()).predict(scores.features.values)
        regrets += regret(truth, fitted(scores)), regret(truth, apart)
    assert regrets[0] < 0.5 * regrets[1]


def test_a_member_that_is_plainly_right_gets_most_of_the_weight():
    def means(x):
        score = x @ np.linspace(0.1, 0.5, 6)
        return np.c_[np.exp(score), score]

    scores, truth = study(means, noise=0.1)
    model = auto.learn(scores, Options(), Run())
    weights = {part.name: part.weight for part in model.parts if part.name}
    assert weights[RISK] > 0.9 * sum(weights.values())
    assert np.std(model.predict(scores.features.values) - truth) < 0.03


def test_the_order_of_the_arms_does_not_matter():
    scores, _ = study(lambda x: np.c_[x[:, 0], np.sign(x[:, 1]), 0 * x[:, 0]], noise=0.5)
    order = np.array([2, 0, 1])
    other = scores_of(sample_of(scores.features, order[scores.arm], scores.response, 3))
    assert np.mean(fitted(scores).argmax(1) == fitted(other)[:, order].argmax(1)) > 0.96


def test_the_r_loss_corrects_a_biased_model():
    scores, truth = study(lambda x: np.c_[x[:, 0], x[:, 0] + 1 + (x[:, 1] > 0)], 5000, pull=1)
    blind = Model(2, (Part(Linear.constant(np.zeros(2))),))
    parts = auto._corrections(scores, blind, scores.r_loss(), 1.0, Run())
    assert np.abs(np.diff(Model(2, parts).predict(scores.features.values) - truth)).mean() < 0.15


def test_it_needs_no_members_from_the_nuisances_and_hears_a_cancel():
    scores, _ = study(lambda x: x[:, :2], rows=200)
    np.testing.assert_array_equal(fitted(replace(scores, members={})), fitted(scores))

    def cancel(share, message):
        if share > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        auto.learn(scores, Options(), Run(progress=cancel))


@pytest.mark.parametrize("rows", [3, 10, 120])
@pytest.mark.parametrize("columns", [0, 4])
@pytest.mark.parametrize("constant", [True, False])
def test_degenerate_tables_give_sane_predictions(rows, columns, constant):
    rng = np.random.default_rng(0)
    x = np.c_[np.full(rows, np.nan), np.ones(rows), np.arange(rows) % 7, np.arange(rows) == 0]
    features = Features(x[:, :columns], np.array([0, 0, 7, 0])[:columns])
    response = 100 + (not constant) * rng.uniform(-1, 1, rows)
    scores = scores_of(sample_of(features, np.arange(rows) % 2, response, arms=3))  # one is empty
    assert np.abs(fitted(scores) - 100).max() < (1e-6 if constant else 2)
