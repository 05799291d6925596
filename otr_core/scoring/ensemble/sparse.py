"""Regression that learns how many coefficients matter, and how much, from the data."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from otr_core.basics.arrays import Floats, Ints

FLAT = -1  # the family of a coefficient that is not shrunk

# Prior variances, in units of one coefficient's squared standard error.
VARIANCES = np.array([0, 1, 4, 16, 64, 256, 4e3, 1e5, 1e8])
LEAST_VARIANCE = 1e-4


def _hypotheses() -> tuple[Floats, Floats]:
    """Mixtures of VARIANCES that a family may follow, and the log of each one's prior chance."""
    sizes = np.arange(1, len(VARIANCES))
    slabs = 0.2 ** np.abs(sizes[:, None] - sizes)  # a typical size, with heavy tails
    slabs /= slabs.sum(0)
    typical = np.array([2, 3, 3, 2, 1, 0.5, 0.25, 0.25]) / 12
    shares, chances = [0.01, 0.04, 0.15, 0.45, 1.0], [0.1, 0.15, 0.2, 0.15, 0.1]
    mixtures = [np.vstack([np.full(len(sizes), 1 - share), share * slabs]) for share in shares]
    nothing = np.eye(len(VARIANCES))[:, :1]
    return np.hstack([nothing, *mixtures]), np.log(np.r_[0.3, np.outer(chances, typical).ravel()])


MIXTURES, LOG_CHANCES = _hypotheses()


class SparsePrior:
    """A Gaussian prior per coefficient that stands in for a spike and slab per family.

    Each `update` asks what the data say of each coefficient given the others, weighs hypotheses
    about its family (all zero, a few large, many small, ...), and takes the prior variance that
    shrinks it as much as that posterior would. Coefficients of one group are in or out together.
    """

    def __init__(self, family: Ints, group: Ints | None = None) -> None:
        """`family` is FLAT or a small index; `group` ascends within the shrunk coefficients."""
        self.shrunk = np.flatnonzero(family != FLAT)
        group = self.shrunk if group is None else group[self.shrunk]
        _, self.starts, self.member, self.sizes = np.unique(group, True, True, True)
        self.family = family[self.shrunk][self.starts]
        self.families = (self.family == np.arange(family.max(initial=0) + 1)[:, None]) * 1.0
        self.variance = np.full(len(self.starts), 64.0)
        self.freedom = 0.0  # effective number of coefficients in the last fit

    def update(self, precision: Floats, target: Floats) -> Floats:
        """The posterior mean, given design'design and design'response, both over the noise."""
        shrunk, starts, member = self.shrunk, self.starts, self.member
        diagonal = precision.diagonal()
        information = np.add.reduceat(diagonal[shrunk], starts) / self.sizes
        unit = (self.families @ information / self.families.sum(1).clip(1))[self.family] + 1e-12
        penalty = 1e-10 * diagonal + 1e-12
        penalty[shrunk] += (unit / self.variance)[member]
        root = dtrtri(dpotrf(precision + np.diag(penalty), lower=1)[0], lower=1)[0]
        mean, spread = root.T @ (root @ target), np.einsum("ij,ij->j", root, root)
        self.freedom = float(len(mean) - spread @ penalty)
        if not len(shrunk):
            return mean

        # What each group's data say once its own prior is divided out.
        own = np.maximum(1 / spread - penalty, 1e-9 * penalty)[shrunk]
        squared_z = np.add.reduceat((mean / spread)[shrunk] ** 2 / own, starts)
        strength = np.add.reduceat(own, starts) / self.sizes / unit
        ratio = 1 + strength[:, None] * VARIANCES
        evidence = -0.5 * (self.sizes[:, None] * np.log(ratio) + squared_z[:, None] / ratio)
        evidence = np.exp((evidence - evidence.max(1, keepdims=True)).clip(-300))
        fit = evidence @ MIXTURES
        belief = self.families @ np.log(fit) + LOG_CHANCES
        belief = np.exp(belief - belief.max(1, keepdims=True))
        belief /= belief.sum(1, keepdims=True)
        posterior = evidence * ((belief[self.family] / fit) @ MIXTURES.T)
        removed = (posterior / ratio).sum(1)
        self.variance = np.maximum((1 / removed - 1) / strength, LEAST_VARIANCE)
        return mean
