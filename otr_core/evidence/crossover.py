"""Is the best arm the same for everyone? The statistics behind the grade, each as a z-value.

To refute "arm a is best for all", take the mean of w × (score of a predicted better arm − score of
a), with w ≥ 0 learned without that person. Were a best for all, no term could have a positive mean.
"""

import numpy as np
from scipy.special import chdtr, ndtri

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.basics.units import Units
from otr_core.evidence.held_out import Advised
from otr_core.rules.basis import Basis, Term
from otr_core.scoring.scores import Scores

MOST_TERMS = 400  # of the dense statistics; numbers and the commonest levels are kept
PRIOR_SHARES = np.geomspace(0.1, 1000, 17)  # ridge penalties per row


def z_value(terms: Floats, units: Units) -> float:
    """Of a sum against 0. It cannot pass the root of the number of clusters that take part."""
    totals = np.bincount(units.cluster, units.weight * terms)
    size = np.sqrt(totals @ totals)
    return float(totals.sum() / size) if size > 0 else 0.0


def weighted_gains(
    scores: Scores, predicted: Floats, costs: Floats, allowed: Bools, chosen: Ints | None = None
) -> Floats:
    """(arms,) a z-value against each arm. No row of `predicted` may have seen its own outcome."""
    return np.array(
        [
            z_value(terms, scores.units)
            for terms in _terms(scores, predicted, costs, allowed, chosen)[0].T
        ]
    )


def sequential_gains(scores: Scores, advised: Advised, costs: Floats, allowed: Bools) -> Floats:
    """The same for held-out people. Later blocks count for more, as their rules knew more."""
    terms, weights = _terms(scores, advised.predicted, costs, allowed, advised.chosen)
    for block in np.unique(advised.block):
        rows = advised.block == block
        terms[rows] *= np.sqrt(block / np.maximum((weights[rows] ** 2).mean(0), 1e-300))
    return np.array([z_value(against, scores.units) for against in terms.T])


def _terms(
    scores: Scores, predicted: Floats, costs: Floats, allowed: Bools, chosen: Ints | None
) -> tuple[Floats, Floats]:
    """(rows, arms) the terms against each arm, and their weights: predicted lead over variance."""
    net, found = predicted - costs, scores.doubly_robust - costs
    chosen = np.where(allowed, net, -np.inf).argmax(1) if chosen is None else chosen
    own = np.arange(len(net))[:, None], chosen[:, None]
    lead = net[own] - net
    # A lead within rounding error is none, or scaling would make it count.
    lead = np.where(allowed & (lead > 1e-9 * np.std(scores.response)), lead, 0)
    weights = lead / (1 / scores.propensities[own] + 1 / scores.propensities)
    return weights * (found[own] - found), weights


def dense_design(features: Features, weight: Floats) -> Floats:
    """Centred normal scores of the numbers, and indicators of levels and blanks."""
    values = features.values.copy()
    for at in np.flatnonzero(features.levels == 0):
        column = values[:, at]
        known = ~np.isnan(column)
        _, place, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        column[known] = ndtri((counts.cumsum() - counts / 2) / known.sum())[place]
    basis = Basis.linear(Features(values, features.levels))
    # Indicators keep their own small spread, or rare levels would drown the rest.
    design = basis.expand(values) * np.where(basis.term == Term.VALUE, 1, basis.scale)
    if design.shape[1] > MOST_TERMS:
        design = design[:, np.argsort(-design.var(0).round(6), kind="stable")[:MOST_TERMS]]
    return design - weight @ design / weight.sum()


def left_out_ridge(scores: Scores, design: Floats) -> Floats:
    """(rows, arms) each arm's advantage by a ridge regression without the row's own cluster.

    It has no random split, so it steadies the verdict, and it suits many small effects.
    """
    weight, cluster = scores.units.weight, np.unique(scores.units.cluster, return_inverse=True)[1]
    target = scores.doubly_robust - scores.doubly_robust.mean(1, keepdims=True)
    spread, axes = np.linalg.eigh((design.T * weight) @ design)
    rotated = np.c_[np.ones(len(design)), design @ axes]
    spread = np.r_[weight.sum(), np.maximum(spread, 0)]
    centred = target - weight @ target / weight.sum()
    sums = (rotated.T * weight) @ centred
    penalty = _likeliest_penalty(spread[1:], sums[1:], weight @ centred**2, len(design))
    scaled = rotated / (spread + np.r_[0, np.full(len(spread) - 1, penalty)])
    fitted = weight @ target / weight.sum() + scaled @ sums
    if cluster.max() + 1 == len(cluster):
        return fitted - (weight * (scaled * rotated).sum(1))[:, None] * centred
    for arm in range(scores.arms):
        own = np.zeros((cluster.max() + 1, len(spread)))
        np.add.at(own, cluster, rotated * (weight * centred[:, arm])[:, None])
        fitted[:, arm] -= (scaled * own[cluster]).sum(1)
    return fitted


def _likeliest_penalty(spread: Floats, sums: Floats, squares: Floats, rows: int) -> float:
    """By the marginal likelihood of a normal prior on the slopes."""
    penalties = rows * PRIOR_SHARES[:, None]
    explained = ((sums**2).sum(1) / (spread + penalties)).sum(1)
    left = np.maximum(squares.sum() - explained, 1e-300)
    return float(penalties[(rows * np.log(left) + np.log1p(spread / penalties).sum(1)).argmin(), 0])


def heterogeneity(scores: Scores, design: Floats) -> float:
    """The larger of two score tests of "every effect is the same for all".

    For many small differences, the sum of squared covariances with the covariates is referred to a
    scaled chi-square (Satterthwaite). For one large one, the largest is corrected for their number.
    The outlook without regard to the arm is one more covariate.
    """
    units, chances = scores.units, scores.propensities
    outlook = (scores.predictions * chances).sum(1)
    outlook = (outlook - outlook.mean()) / (outlook.std() or 1)
    design = np.c_[design, outlook * np.sqrt(design.var(0).sum() / 4)]
    precision = units.weight / (1 / chances).sum(1)
    design = design - precision @ design / precision.sum()
    effects = scores.doubly_robust - scores.doubly_robust.mean(1, keepdims=True)
    effects = precision[:, None] * (effects - precision @ effects / precision.sum())
    cluster = np.unique(units.cluster, return_inverse=True)[1]
    observed = expected = variance = largest = 0.0
    for effect in effects.T:
        terms = design * effect[:, None]
        if cluster.max() + 1 < len(cluster):
            terms = np.column_stack([np.bincount(cluster, column) for column in terms.T])
        covariance = terms.T @ terms
        observed += (terms.sum(0) ** 2).sum()
        expected += (squares := (terms**2).sum(0)).sum()
        largest = max(largest, (terms.sum(0) ** 2 / np.maximum(squares, 1e-300)).max())
        # The arms' effects add up to 0, so one of them is no news.
        variance += 2 * (covariance**2).sum() * scores.arms / (scores.arms - 1)
    if not variance > 0:
        return 0.0
    scale = variance / (2 * expected)
    tests = design.shape[1] * (scores.arms if scores.arms > 2 else 1)
    below = max(chdtr(expected / scale, observed / scale), chdtr(1, largest) ** tests)
    return float(ndtri(np.clip(below, 1e-9, 1 - 1e-9)))
