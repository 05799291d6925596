import numpy as np
import pytest
from scipy.stats import multivariate_normal

from otr_core.basics.run import Run
from otr_core.engines.evidence_ridge import EvidenceRidge, posteriors
from otr_core.learners import auto
from otr_core.learners.dense import noise
from otr_core.learners.dense.columns import Columns
from otr_core.learners.dense.effects import fit_dense
from otr_core.learners.dense.noise import REACHES
from otr_core.learners.dense.prior import LEARNED, hypotheses
from otr_core.rules.model import Model
from otr_core.scoring.ensemble.members import Library
from otr_core.scoring.scores import Scores
from tests.samples import numbers, sample_of


def library_of(sample):
    return Library(sample, np.ones(len(sample.arm), bool), Run())


def estimate(x, arm, response, claimed=0.0, prior=LEARNED):
    """The trust and each row's benefit in a trial, given the benefit that other models claim."""
    sample, even = sample_of(numbers(x), arm, response, 2), np.full((len(x), 2), 0.5)
    held_out = response.mean() + np.outer(claimed + np.zeros(len(x)), [-0.5, 0.5])
    scores = Scores(
        **vars(sample),
        propensities=even,
        predictions=held_out,
        doubly_robust=held_out,
        prices=np.zeros(2),
    )
    library = library_of(sample)
    claims = auto.small_effects_input(library, scores.r_loss(), Model(2, ()), held_out, Run())
    dense = fit_dense(claims._replace(final=claims.held_out), prior)
    return dense.trust, dense.trust * claimed + library.spread * np.diff(dense.effects.predict(x))[
        :, 0
    ]


def people(seed, rows=1000, columns=12):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(rows, columns)), rng.integers(2, size=rows)


def test_posteriors_equal_the_gaussian_process_form():
    rng, design, _ = people(0, 30, 4)
    target, variances = rng.normal(size=(30, 1)), np.array([[1, 0.1, 0, 3], [0, 0, 0, 0]])
    moments = design.T @ target
    for variance, mean, volume in zip(
        variances, *posteriors(design.T @ design, moments, variances), strict=True
    ):
        covariance = design * variance @ design.T + np.eye(30)
        np.testing.assert_allclose(
            mean, variance[:, None] * design.T @ np.linalg.solve(covariance, target)
        )
        gain = multivariate_normal(cov=covariance).logpdf(target.T) - multivariate_normal(
            cov=np.eye(30)
        ).logpdf(target.T)
        assert (moments * mean).sum() / 2 - volume == pytest.approx(gain)


def test_the_ridge_keeps_a_real_slope_and_shrinks_noise():
    rng, x, _ = people(1)
    ridge, noise = (
        EvidenceRidge(x - x.mean(0), np.ones(1000), np.full(12, 1 / 12)),
        rng.normal(size=(1000, 1)),
    )
    real = ridge.fit(x[:, [3]] + noise)
    assert real.slopes[3, 0] == pytest.approx(1, abs=0.08)
    assert real.relevance.argmax() == 3
    assert np.std(ridge.fit(noise).slopes) < 0.4 * np.std(np.linalg.lstsq(x, noise)[0])


def test_the_saved_predictor_is_the_fitted_design_and_flat_far_out():
    rng, x, arm = people(2, 400, 3)
    x = np.c_[np.exp(x), x[:, 0] > 1]
    x[:40, 1] = np.nan
    problem = library_of(sample_of(numbers(x), arm, x[:, 0], 2)).problem
    columns = Columns(problem, 100)
    slopes = rng.normal(size=(columns.design.shape[1], 2))
    predictor = columns.predictor(np.array([1.0, 2.0]), slopes)
    assert predictor.check(4) == 2
    np.testing.assert_allclose(
        predictor.predict(problem.features.values), [1, 2] + columns.design @ slopes
    )
    np.testing.assert_allclose(*predictor.predict(np.array([[1e3, 1, 1, 0], [1e9, 1, 1, 0]])))


def test_each_trust_has_a_whole_prior():
    chances = np.exp(hypotheses(LEARNED)[1])
    np.testing.assert_allclose(chances.sum(0), 1)


def test_a_true_claim_is_believed_and_a_false_one_is_not():
    rng, x, arm = people(3)
    claim, noise = np.sign(x[:, 0] * x[:, 1]), rng.normal(size=1000)
    assert estimate(x, arm, (arm - 0.5) * claim + noise, claim)[0] > 0.9
    trust, benefit = estimate(x, arm, noise, claim)
    assert trust < 0.1
    assert benefit.std() < 0.1


def test_small_effects_are_about_as_large_as_they_are_said_to_be():
    said, true = [], []
    for seed in range(30):
        rng, x, arm = people(seed)
        true.append(x @ rng.normal(0, 0.08, 12))
        said.append(estimate(x, arm, (arm - 0.5) * true[-1] + rng.normal(size=1000))[1])
    assert np.polyfit(np.ravel(said), np.ravel(true), 1)[0] == pytest.approx(1, abs=0.2)
    assert np.corrcoef(np.ravel(said), np.ravel(true))[0, 1] > 0.65


def test_heavy_tails_cost_less_than_in_least_squares(monkeypatch):
    errors = np.zeros(2)
    for seed in range(8):
        rng, x, arm = people(seed)
        benefit = x @ rng.normal(0, 0.15, 12)
        response = (arm - 0.5) * benefit + rng.standard_t(2, 1000)
        for index, reaches in enumerate([REACHES, np.array([np.inf])]):
            monkeypatch.setattr(noise, "REACHES", reaches)
            errors[index] += np.mean((estimate(x, arm, response)[1] - benefit) ** 2)
    assert errors[0] < 0.7 * errors[1]


def test_a_tail_that_only_one_arm_has_is_not_drawn_in():
    rng, x, arm = people(0, 20_000, 3)
    windfall = 10.0 * (rng.random(20_000) < 0.05)  # half a unit on average
    benefit = estimate(x, arm, arm * windfall + rng.normal(size=20_000))[1]
    assert benefit.mean() == pytest.approx(0.5, abs=0.07)


def test_an_effect_that_lies_in_the_tail_of_a_mostly_zero_outcome_is_kept():
    rng, x, arm = people(4, 20_000, 3)
    change = 0.04 * np.tanh(x[:, 0])
    spent = 100.0 * (rng.random(20_000) < 0.05 + (arm - 0.5) * change)
    benefit = estimate(x, arm, spent * rng.uniform(0.5, 1.5, 20_000))[1]
    assert np.polyfit(100 * change, benefit, 1)[0] == pytest.approx(1, abs=0.3)
