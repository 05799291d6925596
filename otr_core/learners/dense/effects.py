"""The posterior mean of τ = trust × (the outcome models' effects) + small effects, in the R-loss.

The outcome models enter by their held-out predictions. Hypotheses about the trust and the size of
the small effects are weighed by marginal likelihood, which needs no further folds.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.engines.evidence_ridge import EvidenceRidge, beliefs, posteriors
from otr_core.engines.losses import RLoss
from otr_core.engines.regression import contrasts, gram, row_products
from otr_core.engines.screening import strongest
from otr_core.learners.dense.columns import Columns
from otr_core.learners.dense.noise import steadied, tail_share
from otr_core.learners.dense.prior import LEARNED, TRUSTS, Prior, hypotheses
from otr_core.rules.products import Products
from otr_core.scoring.ensemble.problem import Problem

MOST_SLOPES = 300  # columns × (arms − 1)
FEWEST_COLUMNS = 12


class Claims(NamedTuple):
    """A study's rows, and the (rows, arms) predictions that the outcome models make for them."""

    problem: Problem
    loss: RLoss
    held_out: Floats  # these are judged
    final: Floats  # these are kept, and so the small effects are what they leave


class Dense(NamedTuple):
    trust: float  # from 0 to 1
    effects: Products  # they average 0 over the arms, weighted as these were given


def most_columns(arms: int) -> int:
    return max(MOST_SLOPES // (arms - 1), FEWEST_COLUMNS)


def fit_dense(claims: Claims, prior: Prior = LEARNED) -> Dense:
    problem, loss, held_out, final = claims
    most, weight = most_columns(problem.arms), problem.weight
    # Screening on the effects themselves would make chance look like evidence.
    problem = problem.select(strongest(problem.design, problem.response[:, None], weight, most))
    columns = Columns(problem, most)
    ridge = EvidenceRidge(columns.design, weight, columns.variance(prior))
    fitted = (loss.loadings * held_out).sum(1)
    noise = np.average((loss.target - fitted) ** 2, weights=weight) + 1e-9
    tails = 1.0 if problem.link == "logit" else tail_share(problem.response)
    loss = steadied(loss, fitted, ridge, prior.caution, tails)

    patterns = contrasts(problem.arms) / np.sqrt(problem.arms - 1)
    given = one_hot(problem.arm, problem.arms)
    root, family = _prior_root(ridge, problem.response, given @ patterns, prior)
    design = row_products(np.c_[np.ones(len(weight)), columns.design], loss.loadings @ patterns)
    targets = np.c_[loss.target, fitted, (loss.loadings * final).sum(1)]
    weighted = loss.weight[:, None] * targets
    moments = root.T @ (design.T @ weighted)
    variances, log_chances = hypotheses(prior)
    means, log_volume = posteriors(
        root.T @ gram(design, loss.weight) @ root, moments, noise * variances[:, family]
    )

    # What is left to explain at each trust is a mix of the targets.
    judged, kept = (
        np.array([[1], [0], [0]]) - np.outer(np.eye(3)[claim], TRUSTS) for claim in (1, 2)
    )
    unexplained = targets.T @ weighted - moments.T @ means
    misfit = np.einsum("it,hij,jt->ht", judged, unexplained, judged)
    belief = beliefs(log_chances - log_volume[:, None] - misfit / 2)
    slopes = root @ np.einsum("hci,hi->c", means, belief @ kept.T)
    effects = slopes.reshape(-1, problem.arms - 1) @ patterns.T
    effects -= effects @ np.average(given, axis=0, weights=weight)[:, None]
    return Dense(float(belief.sum(0) @ TRUSTS), columns.predictor(effects[0], effects[1:]))


def _prior_root(
    ridge: EvidenceRidge, response: Floats, choice: Floats, prior: Prior
) -> tuple[Floats, Ints]:
    """A matrix that turns independent parameters into (intercept and columns) × patterns slopes,
    and each parameter's family, in the order of `hypotheses`. Each family varies by about 1."""
    covariance, each = ridge.gram / ridge.weight.sum(), np.eye(choice.shape[1])

    def unit(slopes: Floats) -> Floats:
        return slopes / np.sqrt((slopes * (covariance @ slopes)).sum() + 1e-12)

    risk = ridge.fit(response[:, None])
    spread = np.sqrt(ridge.variance * risk.relevance**prior.prognostic)
    apart, together = np.diag(spread**2), covariance * spread * spread[:, None]
    shared = prior.correlated * together / ((together * covariance).sum() + 1e-12)
    small = unit(np.linalg.cholesky(apart / apart.trace() + shared))
    along_choice = unit(ridge.fit(choice).slopes).reshape(-1, 1) * np.sqrt(len(each))
    families = [np.kron(small, each), np.kron(unit(risk.slopes), each), along_choice]
    sizes = [len(each), *(family.shape[1] for family in families)]
    return block_diag(each, np.hstack(families)), np.repeat(np.arange(len(sizes)), sizes)
