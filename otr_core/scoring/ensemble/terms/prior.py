"""How many terms of each kind to expect, and how large; both are learned from those in use."""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.engines.compiled import inner
from otr_core.scoring.ensemble.terms.columns import LINE, SHARED, Term

# Kinds of term: a line, a curve or an interaction that all arms share; then the same as effects.
# Each kind's count is negative binomial, so one term makes the next of its kind likelier.
A_LINE, A_CURVE, A_PRODUCT, FIRST_EFFECT = range(4)
KINDS = 2 * FIRST_EFFECT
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


class Tallies(NamedTuple):
    kinds: Floats  # (KINDS,) how many terms of each are in use
    sizes: Floats  # (2, VARIANCES) how many shared terms, and effects, have each variance
    odds: Floats  # (VARIANCES,) of each, for the term that was last weighed

    @classmethod
    def empty(cls) -> "Tallies":
        return cls(np.zeros(KINDS), np.zeros(IMAGINED.shape), np.zeros(len(VARIANCES)))


@inner()
def kind_of(term: Term) -> int:
    kind = A_PRODUCT if term.order > 1 else A_LINE if term.factors[0].curve == LINE else A_CURVE
    return kind + FIRST_EFFECT * int(term.role != SHARED)


@inner()
def tally(term: Term, kinds: Floats, sizes: Floats, change: float) -> None:
    kinds[kind_of(term)] += change
    sizes[int(term.role != SHARED), term.magnitude] += change


@inner()
def expected(kinds: Floats, kind: int) -> float:
    """The prior rate of a kind of term, given the counts of the other terms."""
    rate = (kinds[kind] + DISPERSION[kind]) * PERSISTENCE[kind]
    first = kind >= FIRST_EFFECT and kinds[-3] + kinds[-2] + kinds[-1] == 0
    return rate * ANY_EFFECT if first else rate


@inner()
def intensity(kinds: Floats, term: Term) -> float:
    """A term's prior, relative to drawing each of its factors at random."""
    kind = kind_of(term)
    product = TRIPLE_SHARE if term.order > 2 else 1 - TRIPLE_SHARE
    return (
        expected(kinds, kind) * (1 / LINE_SHARE, 1 / (1 - LINE_SHARE), product)[kind % FIRST_EFFECT]
    )


@inner()
def support(sizes: Floats, term: Term, novelty: float, score: float, odds: Floats) -> float:
    """The log Bayes factor of a term; `odds` gets those of each size of coefficient."""
    effect = int(term.role != SHARED)
    most, total, prior_total = 0.5 * score**2 / (novelty + 1 / VARIANCES[-1]), 0.0, 0.0
    for size in range(len(VARIANCES)):
        prior, variance = sizes[effect, size] + IMAGINED[effect, size], VARIANCES[size]
        fit = np.exp(0.5 * score**2 / (novelty + 1 / variance) - most)
        odds[size] = prior * fit / np.sqrt(1 + novelty * variance)
        total += odds[size]
        prior_total += prior
    return most + np.log(total / prior_total)
