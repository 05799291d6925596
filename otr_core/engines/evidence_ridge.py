"""Ridge regressions under many Gaussian priors, weighed by marginal likelihood (MacKay 1992)."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from otr_core.basics.arrays import Floats

# The variance that all columns together may explain, over that of the noise.
SIGNAL_RATIOS = np.exp(np.arange(-7.0, 4.0))
TAIL_FREEDOM = 3  # of the Student t that a column's coefficients are taken to follow


class Posteriors(NamedTuple):
    """One for each prior, with noise of variance 1."""

    means: Floats  # (priors, columns, targets)
    log_volume: Floats  # (priors,) what a prior's freedom costs in log likelihood, per target


def posteriors(gram: Floats, moments: Floats, variances: Floats) -> Posteriors:
    """From design'design, design'targets and (priors, columns) variances, which may be 0."""
    means, log_volume = np.zeros((len(variances), *moments.shape)), np.zeros(len(variances))
    for number, variance in enumerate(variances):
        if (free := np.flatnonzero(variance)).size:
            precision = gram[free][:, free] + np.diag(1 / variance[free])
            root = dpotrf(precision, lower=1, overwrite_a=1)[0]
            means[number, free] = dpotrs(root, moments[free], lower=1)[0]
            log_volume[number] = np.log(root.diagonal() * np.sqrt(variance[free])).sum()
    return Posteriors(means, log_volume)


def beliefs(log_odds: Floats) -> Floats:
    odds = np.exp(log_odds - log_odds.max())
    return odds / odds.sum()


class Ridge(NamedTuple):
    slopes: Floats  # (columns, targets)
    relevance: Floats  # (columns,) how much larger than their prior the slopes look; averages 1


class EvidenceRidge:
    """Regressions on one centred design, each with the shrinkage that its own data support."""

    def __init__(self, design: Floats, weight: Floats, variance: Floats) -> None:
        """`variance` (columns,) is each slope's share of the prior, and sums to 1."""
        self.design, self.weight, self.variance = design, weight, variance
        self.gram = (design.T * weight) @ design
        spread = np.sqrt(variance)
        spectrum, axes = np.linalg.eigh(self.gram * spread * spread[:, None])
        self.axes = axes * spread[:, None]
        self.precisions = spectrum.clip(0) + 1 / SIGNAL_RATIOS[:, None]

    def fit(self, targets: Floats) -> Ridge:
        """`targets` (rows, targets) have noise of one size."""
        rows, count = self.weight.sum(), targets.shape[1]
        targets = targets - self.weight @ targets / rows
        total = self.weight @ (targets**2).sum(1) + 1e-12
        moments = self.axes.T @ (self.design.T @ (self.weight[:, None] * targets))
        left = (total - ((moments**2).sum(1) / self.precisions).sum(1)).clip(1e-4 * total)
        log_volume = np.log(self.precisions * SIGNAL_RATIOS[:, None]).sum(1)
        belief = beliefs(-0.5 * count * (log_volume + rows * np.log(left)))
        doubt = belief @ (1 / self.precisions)
        slopes = self.axes @ (doubt[:, None] * moments)
        noise = belief @ left / rows / count
        squares = (slopes**2).sum(1) / noise + count * self.axes**2 @ doubt
        relevance = TAIL_FREEDOM + squares / self.variance / np.exp(belief @ np.log(SIGNAL_RATIOS))
        return Ridge(slopes, relevance * len(relevance) / max(relevance.sum(), 1e-12))
