"""How many terms of each kind to expect, and how large; both are learned from those in use."""

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.engines.compiled import kernel
from otr_core.engines.terms.columns import FACTORS, LINE, ORDER, ROLE, SHAPE, SHARED, SIZE

# Kinds of term: a line, a curve or an interaction that all arms share; then the same as effects.
# Each kind's count is negative binomial, so one term makes the next of its kind likelier.
KINDS, FIRST_EFFECT = 6, 3
DISPERSION = np.array([1, 0.5, 0.5, 0.7, 0.4, 0.4])
PERSISTENCE = np.array([0.8, 0.7, 0.7, 0.6, 0.5, 0.5])
ANY_EFFECT = 0.4  # extra odds against the first effect: often one arm is best for all
LINE_SHARE = 0.3  # of the factors in a product
TRIPLE_SHARE = 0.25  # of the products

# A coefficient's prior variance over the noise's, and how many shared terms and effects of each
# size are imagined before any is seen.
VARIANCES = np.array([0.05, 0.12, 0.3, 0.75, 2.0, 8.0, 60.0, 1000.0]) ** 2
IMAGINED = np.array(
    [[0.4, 0.8, 1, 0.8, 0.4, 0.1, 0.02, 0.01], [0.4, 1, 1.2, 0.8, 0.3, 0.05, 0.01, 0.005]]
)


@kernel()
def kind_of(term: Floats) -> int:
    kind = 2 if term[ORDER] > 1 else int(term[FACTORS + SHAPE] != LINE)
    return kind + FIRST_EFFECT * int(term[ROLE] != SHARED)


@kernel()
def tally(term: Floats, kinds: Floats, sizes: Floats, change: float) -> None:
    kinds[kind_of(term)] += change
    sizes[int(term[ROLE] != SHARED), int(term[SIZE])] += change


@kernel()
def expected(kinds: Floats, kind: int) -> float:
    """The prior rate of a kind of term, given the counts of the other terms."""
    rate = (kinds[kind] + DISPERSION[kind]) * PERSISTENCE[kind]
    first = kind >= FIRST_EFFECT and kinds[3] + kinds[4] + kinds[5] == 0
    return rate * ANY_EFFECT if first else rate


@kernel()
def intensity(kinds: Floats, term: Floats) -> float:
    """A term's prior, relative to drawing each of its factors at random."""
    kind = kind_of(term)
    product = TRIPLE_SHARE if term[ORDER] > 2 else 1 - TRIPLE_SHARE
    return expected(kinds, kind) * (1 / LINE_SHARE, 1 / (1 - LINE_SHARE), product)[kind % 3]


@kernel()
def support(sizes: Floats, term: Floats, novelty: float, score: float, chances: Floats) -> float:
    """The log Bayes factor of a term; `chances` gets the odds of each size of coefficient."""
    effect = int(term[ROLE] != SHARED)
    most, total, prior_total = 0.5 * score**2 / (novelty + 1 / VARIANCES[-1]), 0.0, 0.0
    for size in range(len(VARIANCES)):
        prior, variance = sizes[effect, size] + IMAGINED[effect, size], VARIANCES[size]
        fit = np.exp(0.5 * score**2 / (novelty + 1 / variance) - most)
        chances[size] = prior * fit / np.sqrt(1 + novelty * variance)
        total += chances[size]
        prior_total += prior
    return most + np.log(total / prior_total)
