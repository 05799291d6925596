"""Takes from the R-loss the noise that says little about effects."""

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.engines.evidence_ridge import EvidenceRidge
from otr_core.engines.losses import RLoss

LARGEST_SIZE = 5.0  # mean absolute residuals, when learning where the noise is large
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


def steadied(loss: RLoss, fitted: Floats, ridge: EvidenceRidge, reach: float, kept: float) -> RLoss:
    """One Newton step of Huber's (1964) loss from `fitted` (rows,), as a loss whose weights are
    the rows' precisions. The noise may vary along the columns of `ridge`."""
    residual, weight = loss.target - fitted, loss.weight
    size = (np.abs(residual) / (np.average(np.abs(residual), weights=weight) + 1e-12)).clip(
        0, LARGEST_SIZE
    )
    spread = 1 + ridge.design @ ridge.fit(size[:, None]).slopes[:, 0]
    spread = spread.clip(LEAST_SPREAD) ** (SPREAD_POWER / 2)
    plain = residual / spread
    plain -= np.median(plain)
    limit = reach * np.average(np.abs(plain), weights=weight)
    drawn = kept * plain + (1 - kept) * plain.clip(-limit, limit)
    gain = kept + (1 - kept) * np.average(np.abs(plain) <= limit, weights=weight)
    drawn = (drawn - np.average(drawn, weights=weight)) / max(gain, 0.5)
    noise = np.average(drawn**2, weights=weight) + 1e-9
    return RLoss(fitted + drawn * spread, loss.loadings, weight / spread**2 / noise)
