import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge

from otr_core.engines.losses import Loaded, LogLoss, Squares, best_constant
from otr_core.engines.multinomial import multinomial
from otr_core.engines.regression import logistic, ridge
from otr_core.engines.screening import strongest
from otr_core.engines.sparse import SparsePrior
from otr_core.engines.stacking import blend


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_ridge_and_logistic_agree_with_scikit_learn(rng):
    x, weight = rng.normal(size=(2000, 3)), rng.uniform(size=2000)
    y = rng.binomial(1, expit(x[:, 0] - 1)).astype(float)
    for ours, theirs in [(ridge, Ridge(alpha=2)), (logistic, LogisticRegression(C=0.5))]:
        slopes, level = ours(x, y, weight, 2.0)
        theirs.fit(x, y, weight)
        np.testing.assert_allclose(
            np.r_[slopes, level], np.r_[theirs.coef_.ravel(), theirs.intercept_], atol=0.005
        )


def test_logistic_takes_adjusted_and_constant_responses(rng):
    x, weight = rng.normal(size=(20_000, 1)), np.ones(20_000)
    slopes, level = logistic(x, rng.normal(expit(x[:, 0] + 0.5), 0.7), weight, 1.0)
    assert (slopes[0], level) == pytest.approx((1, 0.5), abs=0.1)
    assert -15 < logistic(x, 0 * weight, weight, 1.0)[1] < -8


@pytest.mark.parametrize(
    ("nonzero", "size", "most_error"), [(0, 0, 0.05), (3, 10, 0.2), (100, 1, 0.7)]
)
def test_the_sparse_prior_adapts_to_how_many_coefficients_matter(rng, nonzero, size, most_error):
    truth = size * rng.choice([-1, 1], 100) * (np.arange(100) < nonzero)
    seen, prior = truth + rng.normal(size=100), SparsePrior(np.zeros(100, np.int64))
    for _ in range(3):
        mean = prior.update(np.eye(100), seen)
    assert np.mean((mean - truth) ** 2) < most_error  # unshrunk, it is 1


def test_multinomial_recovers_the_odds_whichever_class_is_first(rng):
    x = rng.normal(size=(4000, 6))
    truth = softmax(x[:, :2] @ [[1, 0, -1], [0, 0.7, 0]] + [0, 0.5, -0.5], 1)
    label = (rng.uniform(size=(4000, 1)) > truth.cumsum(1)).sum(1)
    for order in ([0, 1, 2], [2, 0, 1]):
        slopes, levels = multinomial(x, LogLoss(np.array(order)[label], np.ones(4000)), 3)
        assert np.abs(softmax(x @ slopes + levels, 1)[:, order] - truth).mean() < 0.012


def test_screening_finds_a_weak_column_behind_a_strong_one(rng):
    x = rng.normal(size=(300, 400))
    target = 50 * x[:, 7] + x[:, 300] + rng.normal(size=300)
    assert {7, 300} <= set(strongest(x, target[:, None], np.ones(300), 8))


def test_each_quadratic_loss_agrees_with_its_own_derivatives(rng):
    design, weight = rng.normal(size=(30, 2)), rng.uniform(size=(30, 3))
    slopes = rng.normal(size=(2, 3))
    for loss in (
        Squares(rng.normal(size=(30, 3)), weight),
        Loaded(design[:, 0], weight - 0.5, weight[:, 0]),
    ):
        zero, moved = np.zeros(3), design @ slopes
        rise = (
            loss.values(moved).sum()
            - loss.values(zero).sum()
            + (loss.slopes(zero)[0] * moved).sum()
        )
        assert rise == pytest.approx(slopes.ravel() @ loss.gram(design) @ slopes.ravel() / 2)
        assert rise == pytest.approx(np.einsum("ia,iab,ib", moved, loss.hessians(), moved) / 2)
        np.testing.assert_allclose(loss.slopes(best_constant(loss, 0))[0].sum(0), 0, atol=1e-9)


def test_a_blend_moves_from_its_prior_to_the_least_error(rng):
    errors, prior = np.diag([1.0, 3.0]), np.array([1.0, 4.0])
    np.testing.assert_allclose(blend(errors, 0, prior, 0, rng), [0.2, 0.8], atol=0.03)
    np.testing.assert_allclose(blend(errors, 1e7, prior, 0, rng), [0.75, 0.25], atol=0.002)
    np.testing.assert_array_equal(blend(errors, 1e7, prior, 0.3, rng), [1, 0])
