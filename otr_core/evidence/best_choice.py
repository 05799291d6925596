"""Which single choice is best, allowing for the luck of small arms."""

import numpy as np

from otr_core.basics.arrays import Floats

SPREADS = np.geomspace(0.1, 30, 25)  # of the true means, in the smallest standard error
CAUTION = 0.5  # posterior standard deviations; between near equals, the better known one wins


def shrunken_merits(means: Floats, errors: Floats) -> Floats:
    """Posterior means under a normal prior of unknown spread, less some of their doubt."""
    if not errors.min() > 0:
        return means
    between = (SPREADS[:, None] * errors.min()) ** 2
    precision = 1 / (errors**2 + between)
    total = precision.sum(1, keepdims=True)
    centre = (precision * means).sum(1, keepdims=True) / total
    fit = (np.log(precision) - precision * (means - centre) ** 2).sum(1) - np.log(total[:, 0])
    belief = np.exp((fit - fit.max()) / 2)
    belief /= belief.sum()
    trust = between * precision
    shrunken = centre + trust * (means - centre)
    expected = belief @ shrunken
    doubt = belief @ (trust * errors**2 + (shrunken - expected) ** 2)
    return expected - CAUTION * np.sqrt(doubt)
