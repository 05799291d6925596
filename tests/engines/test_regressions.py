import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import Ridge

from otr_core.engines.hazards import RIDGE, Hazards
from otr_core.engines.losses import RLoss, Squares, best_constant
from otr_core.engines.regression import ridge
from otr_core.engines.screening import strongest
from otr_core.scoring.ensemble.multinomial import multinomial
from otr_core.scoring.ensemble.sparse import SparsePrior
from otr_core.scoring.ensemble.stacking import blend, plausible_weights


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_ridge_agrees_with_scikit_learn(rng):
    x, weight = rng.normal(size=(2000, 3)), rng.uniform(size=2000)
    y = rng.normal(x[:, 0] - 1)
    theirs = Ridge(alpha=2).fit(x, y, weight)
    np.testing.assert_allclose(np.r_[ridge(x, y, weight, 2.0)], [*theirs.coef_, theirs.intercept_])


def test_the_cox_model_maximizes_breslows_partial_likelihood(rng):
    arm, weight = rng.integers(2, size=300), rng.uniform(0.5, 2, 300)
    x = rng.normal(size=(300, 3)) + arm[:, None] / 2
    death = rng.geometric(expit(x @ [0.8, -0.5, 0] - 2 + arm / 2)) - 1
    loss = rng.integers(12, size=300)
    last, ended = np.minimum(death, loss), death <= loss
    at_risk = (arm == arm[:, None]) & (last >= last[:, None])

    def objective(slopes):
        each = x @ slopes - np.log(at_risk @ (weight * np.exp(x @ slopes)))
        return RIDGE * slopes @ slopes / 2 - (weight * ended) @ each

    found = Hazards.fit(x, arm, last, ended, weight, (2, 12))
    np.testing.assert_allclose(found.coefficients, minimize(objective, np.zeros(3)).x, atol=0.003)
    plain = Hazards.fit(x[:, :0], arm, last, ended, weight, (2, 12)).of(x[:1, :0], arm[:1])[0]
    own = weight * (arm == arm[0])
    kaplan_meier = [own @ (ended & (last == t)) / (own @ (last >= t)) for t in range(6)]
    np.testing.assert_allclose(plain[:6], kaplan_meier)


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
        slopes, levels = multinomial(x, np.eye(3)[order][label], np.ones(4000))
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
        RLoss(design[:, 0], weight - 0.5, weight[:, 0]),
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
    np.testing.assert_allclose(
        blend(errors, 0, plausible_weights(prior, rng), 0), [0.2, 0.8], atol=0.03
    )
    np.testing.assert_allclose(
        blend(errors, 1e7, plausible_weights(prior, rng), 0), [0.75, 0.25], atol=0.002
    )
    np.testing.assert_array_equal(blend(errors, 1e7, plausible_weights(prior, rng), 0.3), [1, 0])
