"""Adjusts for a category with many small levels, such as hundreds of sites, by partial pooling.

Shrinking a site's mean toward the overall one would leave part of its confounding in. So it is
shrunk toward what the site's mix of arms predicts (Mundlak 1978), which makes the comparison of
arms one within sites. A row's own outcome never enters its site's mean.
"""

import numpy as np

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.rules.basis import Basis
from otr_core.tables.study import Study

EVIDENCE = 2.0  # standard errors, beyond which sites are taken to differ in who got what
RIDGE = 1e-6


def without_site_effects(study: Study, response: Floats) -> Floats:
    """(rows,) the response had every small site been an average one."""
    stage = study.stages[0]
    for pool in study.pools:
        rows, site = _sites(pool)
        if not _shares_a_site(site):
            continue
        weight, given = study.units.weight[rows], one_hot(stage.arm[rows], len(stage.arms))
        features = stage.features.take(rows)
        # A site that the rule names would otherwise explain itself.
        others = _varies_within(site, design := Basis.linear(features).expand(features.values))
        own = np.c_[np.ones(len(site)), design[:, others]]
        surprise = given - own @ _least_squares(own, given, weight)
        mix = np.empty((len(site), 0))
        correlation, evidence = _kinship(site, surprise)
        if not stage.randomized and evidence > EVIDENCE:
            size = np.bincount(site)[site, None]
            means = _site_sums(site, np.c_[surprise[:, 1:], own[:, 1:]]) / size
            # The mix says more of a larger site.
            trusted = means[:, : len(stage.arms) - 1] * size / (size - 1 + 1 / correlation)
            mix = np.c_[means, trusted]
        terms = np.c_[mix, given[:, 1:], own]
        slopes = _least_squares(terms, response[rows], weight)
        residual = (response[rows] - terms @ slopes)[:, None]
        effect = mix @ slopes[: mix.shape[1]] + _pooled(site, residual)[:, 0]
        response = response.copy()
        response[rows] -= effect - np.average(effect, weights=weight)
    return response


def with_site_shares(propensities: Floats, arm: Ints, pools: list[Ints]) -> Floats:
    """(rows, arms) moved toward what the others at each small site got."""
    for pool in pools:
        rows, site = _sites(pool)
        surprise = one_hot(arm[rows], propensities.shape[1]) - propensities[rows]
        if _shares_a_site(site) and _kinship(site, surprise)[1] > EVIDENCE:
            moved = np.maximum(propensities[rows] + _pooled(site, surprise), 1e-3)
            propensities = propensities.copy()
            propensities[rows] = moved / moved.sum(1, keepdims=True)
    return propensities


def _sites(pool: Ints) -> tuple[Ints, Ints]:
    rows = np.flatnonzero(pool >= 0)
    return rows, np.unique(pool[rows], return_inverse=True)[1]


def _shares_a_site(site: Ints) -> bool:
    return bool(np.count_nonzero(np.bincount(site) > 1) > 1)


def _site_sums(site: Ints, values: Floats) -> Floats:
    """(rows, columns) the sums over each row's site."""
    sums = np.zeros((site.max() + 1, values.shape[1]))
    np.add.at(sums, site, values)
    return sums[site]


def _varies_within(site: Ints, design: Floats) -> np.ndarray:
    first = np.unique(site, return_index=True)[1]
    return (design != design[first[site]]).any(0)


def _kinship(site: Ints, residuals: Floats) -> tuple[float, float]:
    """The correlation between two people of one site, and that in standard errors."""
    residuals = residuals - residuals.mean(0)
    pairs = (np.bincount(site)[site] - 1).sum()
    products = (residuals * (_site_sums(site, residuals) - residuals)).sum()
    correlation = float(products / pairs / ((residuals**2).sum(1).mean() or 1))
    return correlation, correlation * np.sqrt(pairs / 2)


def _pooled(site: Ints, residuals: Floats) -> Floats:
    """(rows, columns) each row's site effect, as the others there predict it."""
    correlation = min(max(_kinship(site, residuals)[0], 0.0), 0.999)
    others = np.bincount(site)[site, None] - 1
    residuals = residuals - residuals.mean(0)
    sums = _site_sums(site, residuals) - residuals
    return sums * correlation / (1 - correlation + others * correlation)


def _least_squares(design: Floats, target: Floats, weight: Floats) -> Floats:
    weighted = design.T * weight
    gram = weighted @ design + RIDGE * len(design) * np.eye(design.shape[1])
    return np.linalg.solve(gram, weighted @ target).astype(np.float64)
