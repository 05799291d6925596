import numpy as np
import pytest
from scipy.special import expit

from otr_core.basics.run import Run
from otr_core.rules.basis import Basis
from otr_core.rules.products import Axes
from otr_core.scoring.ensemble import index
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.terms import Effort, chains, fit_terms
from otr_core.scoring.ensemble.terms.columns import CONTRAST, SHARED
from otr_core.scoring.ensemble.terms.starts import lacking_products
from tests.samples import numbers

EFFORT = Effort(2, 3, 60, 1e9)


def problem_of(means, noise, rows=800, columns=5):
    """`means(x)` is (rows, arms). Without `noise`, the response is yes or no."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    arms = means(x).shape[1]
    arm, basis = np.arange(rows) * arms // rows, Basis.linear(numbers(x))
    mean = means(x)[np.arange(rows), arm]
    response = rng.binomial(1, mean) * 1.0 if noise is None else rng.normal(mean, noise)
    rest = (
        np.ones(rows),
        np.arange(rows),
        np.zeros((arms, 0)),
        "logit" if noise is None else "identity",
    )
    return Problem(numbers(x), basis, basis.expand(x), arm, response, *rest)


def error(predictor, means, columns=5):
    x = np.random.default_rng(1).normal(size=(2000, columns)).clip(-2.5, 2.5)
    predictor.check(columns)
    return np.sqrt(np.mean((predictor.predict(x) - means(x)) ** 2))


def searched(problem):
    return fit_terms(problem, np.zeros(len(problem)), EFFORT, np.random.default_rng(0), Run())


def mixed(x):
    return np.c_[x[:, 0], np.abs(x[:, 1]), (x[:, 2] > 0) * (x[:, 3] > 0)] + x[:, [4]] ** 2 / 2


def test_the_running_posterior_equals_a_direct_solve_and_the_saved_terms():
    problem = problem_of(mixed, 0.5)
    axes = Axes.spanning(problem.basis, np.empty((5, 0)), problem.design)
    walker = chains._Walker(problem, axes, np.zeros(len(problem)), EFFORT)
    state, prior = walker.state, walker.state.variance[:4].copy()
    walker.response, walker.weight = problem.response, problem.weight
    draws, fitted, _ = walker._stage(0)
    count = walker.count
    columns, variance = state.columns[:count], np.r_[prior, state.variance[4:count]]
    covariance = np.linalg.inv(columns @ columns.T + np.diag(1 / variance))
    assert count > 7
    np.testing.assert_allclose(state.covariance[:count, :count], covariance, atol=1e-7)
    np.testing.assert_allclose(
        state.mean[:count], covariance @ columns @ problem.response, atol=1e-6
    )
    saved = chains._averaged(axes, chains.Draws(*(field[-1:] for field in draws)), problem)
    own = saved.predict(problem.features.values)[np.arange(len(problem)), problem.arm]
    np.testing.assert_allclose(own, fitted, atol=1e-9)


@pytest.mark.parametrize(
    ("means", "noise", "most"),
    [
        (mixed, 0.5, 0.16),
        (lambda x: np.c_[0 * x[:, 0], np.sign(x[:, 0] * x[:, 1])], 0.5, 0.25),
        (lambda x: np.c_[x[:, 0], x[:, 0] + 0.002 * x[:, 1]], 0.001, 0.0003),
        (lambda x: np.c_[x[:, 0], x[:, 1]], 0.0, 0.001),
        (lambda x: expit(np.c_[x[:, 0], x[:, 0] + 2 * (x[:, 1] > 0)] - 1), None, 0.06),
    ],
)
def test_the_search_recovers_known_surfaces(means, noise, most):
    assert error(searched(problem_of(means, noise)), means) < most


def test_many_rows_are_warmed_on_a_few_and_then_all_used():
    assert error(searched(problem_of(mixed, 1.0, rows=9000)), mixed) < 0.11


def test_one_wild_response_makes_no_pocket_of_benefit():
    problem = problem_of(lambda x: x[:, [0, 0]], 0.5)
    problem.response[-1] = 30
    effects = np.diff(searched(problem).predict(problem.features.values))
    assert np.ptp(effects) < 0.5


@pytest.mark.parametrize("sign", [1, -1])
def test_a_shared_score_fits_an_exponential_arm_beside_a_straight_one(sign):
    def means(x):
        score = x @ [0.4, 0.3, 0, -0.5, 0]
        return sign * np.c_[np.exp(score) - 3, 0.1 * score]

    problem = problem_of(means, 0.02)
    fitted = index.fit_shared(problem, index.fit_straight(problem))
    assert error(index.as_products(problem, fitted), means) < 0.006


@pytest.mark.parametrize("curve", [np.exp, np.negative])
def test_curves_are_fitted_only_where_the_response_bends(curve):
    problem = problem_of(lambda x: np.c_[curve(x[:, 0] / 2), x[:, 0]], 0.5)
    assert index.is_curved(problem, index.fit_straight(problem)) == (curve is np.exp)


def test_a_stage_that_rounding_wrecks_is_undone(monkeypatch):
    def means(x):
        return x[:, :2]

    sound, calls = chains._Walker._stage, []

    def wreck_the_second(walker, seed):
        draws, fitted, noise = sound(walker, seed)
        calls.append(seed)
        if len(calls) != 2:
            return draws, fitted, noise
        return draws._replace(coefficients=100 * draws.coefficients), 100 * fitted, 1e4

    monkeypatch.setattr(chains._Walker, "_stage", wreck_the_second)
    assert error(searched(problem_of(means, 0.1)), means) < 0.05


@pytest.mark.parametrize(("by_arm", "role"), [([1, 1], SHARED), ([-1, 1], CONTRAST)])
def test_a_product_that_no_single_column_shows_is_handed_to_the_walk(by_arm, role):
    problem = problem_of(lambda x: 0.3 * np.outer(x[:, 7] * x[:, 21], by_arm), 1.0, columns=30)
    terms = lacking_products(problem, np.zeros(800))
    found = np.c_[terms["role"], terms["factors"]["axis"][:, :2]].tolist()
    assert [role, 7, 21] in found and len(found) <= 3  # of 870 candidates
