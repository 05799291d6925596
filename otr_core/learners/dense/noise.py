"""Takes from the R-loss the noise that says little about effects."""

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.engines.evidence_ridge import EvidenceRidge
from otr_core.engines.losses import RLoss
from otr_core.engines.regression import gram, solve

LARGEST_SIZE = 5.0  # mean absolute residuals, when learning where the noise is large
REACHES = np.array([1.4, 2, 3, 5, np.inf])  # likewise, beyond which a residual may be drawn in
LEAST_SPREAD = 0.35
SPREAD_POWER = 1.6  # 2 would be right if each row's spread were known
TIES_TO_SPARE_TAILS = 0.3


def tail_share(response: Floats) -> float:
    """How much of a residual beyond the reach is kept.

    Where many people share one value, as with spending that is mostly 0, an arm cannot shift
    everyone's outcome. Its effect then lies in the tail, which has to stay.
    """
    ties = (np.unique(response, return_counts=True)[1].max() - 1) / len(response)
    return float(min(ties / TIES_TO_SPARE_TAILS, 1) ** 2)


def steadied(
    loss: RLoss, fitted: Floats, ridge: EvidenceRidge, caution: float, kept: float
) -> RLoss:
    """One Newton step of Huber's (1964) loss from `fitted` (rows,), as a loss whose weights are
    the rows' precisions. The noise may vary along the columns of `ridge`. The reach is the one
    with the least noise plus `caution` times the bias."""
    residual, weight = loss.target - fitted, loss.weight
    size = (np.abs(residual) / (np.average(np.abs(residual), weights=weight) + 1e-12)).clip(
        0, LARGEST_SIZE
    )
    spread = 1 + ridge.design @ ridge.fit(size[:, None]).slopes[:, 0]
    spread = spread.clip(LEAST_SPREAD) ** (SPREAD_POWER / 2)
    plain = residual / spread
    plain -= np.median(plain)
    tried = [_drawn_in(plain, weight, reach, kept) for reach in REACHES]
    noises = np.array([np.average(each**2, weights=weight) + 1e-9 for each in tried])
    precision = weight / spread**2
    plain -= np.average(plain, weights=weight)
    biases = [_bias(loss.loadings, (plain - each) * spread, precision) for each in tried]
    best = int(np.argmin(noises + caution * np.array(biases)))
    return RLoss(fitted + tried[best] * spread, loss.loadings, precision / noises[best])


def _drawn_in(residual: Floats, weight: Floats, reach: float, kept: float) -> Floats:
    """Centred, and scaled so that a small shift of the residuals moves it by as much."""
    limit = reach * (np.average(np.abs(residual), weights=weight) + 1e-300)
    drawn = kept * residual + (1 - kept) * residual.clip(-limit, limit)
    gain = kept + (1 - kept) * np.average(np.abs(residual) <= limit, weights=weight)
    return (drawn - np.average(drawn, weights=weight)) / max(gain, 0.5)


def _bias(loadings: Floats, removed: Floats, weight: Floats) -> float:
    """The squared difference between arms, beyond chance, in what drawing in removes (Hausman
    1978), on the scale of the noise. It is large where an arm stretches the outcome."""
    loadings = loadings[:, 1:]
    pull = loadings.T @ (weight * removed)
    excess = np.outer(pull, pull) - gram(loadings, (weight * removed) ** 2)
    return max(float(solve(gram(loadings, weight), excess).trace()), 0) / loadings.shape[1]
