"""What effects are expected to be like, before a study is seen."""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats


class Prior(NamedTuple):
    """`python -m benchmarks.priors` gives these. Variances are over that of the noise."""

    size: float = 0.02  # the typical variance, among people, of all the small effects together
    lead: float = 0.005  # of an arm's mean, where the outcome models are not to be believed
    along_risk: float = 0.1  # of an effect along the prognosis, beside `size`
    along_choice: float = 0.15  # of one along an arm's own propensity, likewise
    correlated: float = 1.0  # the odds that correlated columns share an effect
    prognostic: float = 0.7  # the power of a column's relevance to the outcome, in its variance
    bend: float = 0.15  # a bend's variance, beside a line's
    level: float = 0.5  # that of a category's level, or a blank
    reach: float = 2.0  # mean absolute residuals, beyond which a residual is drawn in
    sharp: float = 1.0  # the odds for believing the outcome models whole, against any one share
    nothing: float = 0.25  # the odds against small effects, where those models are not believed
    nothing_more: float = 2.0  # and where they are


LEARNED = Prior()

TRUSTS = np.linspace(0, 1, 5)  # the shares of the outcome models' effects that may be real
LOG_SIZES = np.linspace(-2, 2, 5)  # in standard deviations of the prior
LOG_SPREAD = 1.1
SHRINKAGE_BY_TRUST = 1.5  # what believed models leave is smaller, by so many of those deviations
FOCUS = 8.0  # how much the two scores may stand out from the other small effects
SETTLED_LEAD = 1e-4


def hypotheses(prior: Prior) -> tuple[Floats, Floats]:
    """The (hypotheses, 4) variances of the leads, the small effects, and those along risk and
    choice; and the (hypotheses, trusts) log of their prior chances."""
    bell = np.exp(-0.5 * (LOG_SIZES[:, None] + SHRINKAGE_BY_TRUST * TRUSTS) ** 2)
    odds = prior.nothing * (prior.nothing_more / prior.nothing) ** (TRUSTS**2)
    shapes = np.array([[1, prior.along_risk, prior.along_choice]]) * [
        [1, 1, 1],
        [1 / FOCUS, FOCUS / 2, FOCUS / 2],
    ]
    sizes = prior.size * np.exp(LOG_SPREAD * LOG_SIZES)
    effects = np.vstack([np.zeros(3), np.kron(sizes[:, None], shapes)])
    chances = np.vstack([odds, np.kron(bell / bell.sum(0), [[0.75], [0.25]])]) / (1 + odds)
    settled = 0.02 + 0.88 * TRUSTS**2
    variances = np.c_[np.repeat([SETTLED_LEAD, prior.lead], len(effects)), np.tile(effects, (2, 1))]
    chances = np.vstack([settled * chances, (1 - settled) * chances])
    return variances, np.log(chances * np.where(TRUSTS == 1, prior.sharp, 1))
