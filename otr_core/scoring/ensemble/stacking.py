"""How much to trust each of several models, given their held-out errors."""

import numpy as np
from scipy.optimize import nnls

from otr_core.basics.arrays import Floats

DRAWS = 600
CONCENTRATION = 3.0  # in all: a low value expects one member to be plainly right


def plausible_weights(prior: Floats, rng: np.random.Generator) -> Floats:
    """(draws, members) from a Dirichlet prior with mean `prior`."""
    return rng.dirichlet(CONCENTRATION * prior / prior.sum(), DRAWS)


def blend(errors: Floats, rows: float, plausible: Floats, least: float) -> Floats:
    """Posterior mean weights, which sum to 1, under the prior that `plausible` was drawn from.

    `errors` (members, members) sums the products of their residuals over `rows` rows' worth of
    data. With little data the answer is the prior; with much, the least squared error. A
    member that would get less than `least` gets nothing.
    """
    errors = errors / (errors.diagonal().min() + 1e-30)
    spectrum, axes = np.linalg.eigh(errors)
    root = (axes * np.sqrt(spectrum.clip(0) + 1e-9)).T
    # Any positive multiple of the best convex weights solves this unconstrained-sum problem.
    best = nnls(np.vstack([root, np.ones(len(root))]), np.r_[np.zeros(len(root)), 1])[0]
    draws = np.vstack([best / best.sum(), plausible])
    loss = np.einsum("dm,dm->d", draws @ errors, draws) + 1e-12
    belief = np.exp(-0.5 * rows * np.log(loss / loss.min()))
    shares = belief @ draws
    shares[shares < least * shares.sum()] = 0
    return shares / shares.sum()
