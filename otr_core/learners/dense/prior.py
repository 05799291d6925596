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
    caution: float = 0.1  # what the bias of drawing in the tails costs, beside noise
    nothing: float = 0.25  # the odds against small effects, where those models are not believed
    nothing_more: float = 2.0  # and where they are


LEARNED = Prior()

TRUSTS = np.linspace(0, 1, 5)  # the shares of the outcome models' effects that may be real
LOG_SIZES = np.linspace(-2, 2, 5)  # in standard deviations of the prior
LOG_SPREAD = 1.1
SHRINKAGE_BY_TRUST = 1.5  # what believed models leave is smaller, by so many of those deviations
# Effects are spread over the columns, or else lie mostly along risk and choice.
EMPHASES, EMPHASIS_CHANCES = np.array([[1, 1, 1], [1 / 8, 4, 4]]), np.array([[0.75], [0.25]])
# That the outcome models have the arms' means right is likelier the more they are believed.
SETTLED_LEAD, SETTLED_CHANCES = 1e-4, 0.02 + 0.88 * TRUSTS**2


def hypotheses(prior: Prior) -> tuple[Floats, Floats]:
    """The (hypotheses, 4) variances of the leads, the small effects, and those along risk and
    choice; and the (hypotheses, trusts) log of their prior chances at each trust."""
    sizes = prior.size * np.exp(LOG_SPREAD * LOG_SIZES)
    shapes = EMPHASES * [1, prior.along_risk, prior.along_choice]
    effects = np.vstack([np.zeros(3), np.kron(sizes[:, None], shapes)])
    variances = np.c_[np.repeat([SETTLED_LEAD, prior.lead], len(effects)), np.tile(effects, (2, 1))]

    bell = np.exp(-0.5 * (LOG_SIZES[:, None] + SHRINKAGE_BY_TRUST * TRUSTS) ** 2)
    nothing = prior.nothing * (prior.nothing_more / prior.nothing) ** (TRUSTS**2)
    chances = np.vstack([nothing, np.kron(bell / bell.sum(0), EMPHASIS_CHANCES)]) / (1 + nothing)
    chances = np.vstack([SETTLED_CHANCES * chances, (1 - SETTLED_CHANCES) * chances])
    return variances, np.log(chances)
