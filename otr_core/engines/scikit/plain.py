"""A fitted estimator as plain predictors: exactly where it is linear or trees, else distilled."""

from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import logit

from otr_core.basics.arrays import Features, Floats
from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.engines.base_learners import regress
from otr_core.engines.losses import Squares
from otr_core.engines.scikit.fitted import Fitted
from otr_core.engines.scikit.trees import as_trees
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Linear, Link
from otr_core.rules.model import Model
from otr_core.rules.trees import LEAF, Trees

PROBES = 4000  # rows on which an estimator is questioned
SWAPPED_SHARE = 0.3  # of a probe's cells, which come from other rows
TOLERANCE = 1e-6  # of an exact copy, relative to the predictions' range
SATURATED = 1e-6  # a probability this near 0 or 1 has lost the digits of its log odds


class Copy(NamedTuple):
    predictors: list[Linear | Trees]  # to be summed
    fidelity: float | None = None  # R² against the estimator, where it was distilled


def plain_copy(
    fitted: Fitted, features: Features, most_nodes: int, run: Run, arms: int | None = None
) -> Copy:
    """One output; or one for each of `arms`, if the estimator's last covariate is the arm.

    `features` are the rows on which the copy must hold, without the arm.
    """
    probes = _probes(features, run.rng("probes"))
    x = probes.values
    if arms is None:
        target, asked = fitted.predict(x)[:, None], probes
    else:
        target = np.transpose([fitted.predict(np.c_[x, np.full(len(x), a)]) for a in range(arms)])
        asked = Features(np.c_[x, np.zeros(len(x))], np.r_[features.levels, arms])

    def residual(predictors: list[Linear | Trees]) -> Floats:
        return target - Model.of(target.shape[1], predictors).predict(x)

    def is_exact(predictors: list[Linear | Trees]) -> bool:
        return np.abs(residual(predictors)).max() <= TOLERANCE * np.ptp(target) + 1e-12

    trees = as_trees(fitted, asked)
    if trees and sum(len(each.left) for each in trees) * (arms or 1) <= most_nodes:
        copy: list[Linear | Trees] = [*trees]
        if arms is not None:
            copy = [_given(each, x.shape[1], a, arms) for each in trees for a in range(arms)]
        copy.append(Linear.constant(residual(copy).mean(0)))
        if is_exact(copy):
            return Copy(copy)
    # The estimator's own basis, where it has one, also knows what stands in for a blank.
    basis = fitted.columns.basis or Basis.linear(features)
    basis = basis.select(np.flatnonzero(basis.source < len(features.levels)))
    link: Link = "logit" if hasattr(fitted.estimator, "predict_proba") else "identity"
    copy = [_linear(basis, x, target, link)]
    if is_exact(copy):
        return Copy(copy)

    # Probes carry no noise, so curves and then trees can follow the estimator closely. What the
    # arms share is fitted apart, or its far larger spread would decide every split.
    copy, units = [], Units.independent(len(x))
    for base in ("splines", "boosting"):
        rest = residual(copy)
        shared = rest.mean(1, keepdims=True)
        for part in (shared, rest - shared) if arms else (shared,):
            copy += regress(base, probes, Squares(part, np.ones_like(part)), units, run)
    return Copy(copy, float(1 - residual(copy).var(0).sum() / target.var(0).sum()))


def _probes(features: Features, rng: np.random.Generator) -> Features:
    """Real rows, and as many or more that mix them, so that the gaps between them are tried too."""
    x = features.values
    real = x[rng.permutation(len(x))[:PROBES]]
    count = max(PROBES, 4 * int(features.levels.clip(1).sum()))
    rows = np.repeat(rng.integers(len(x), size=(count, 1)), x.shape[1], axis=1)
    swapped = rng.random(rows.shape) < SWAPPED_SHARE
    rows[swapped] = rng.integers(len(x), size=swapped.sum())
    return Features(np.vstack([real, np.take_along_axis(x, rows, 0)]), features.levels)


def _linear(basis: Basis, x: Floats, target: Floats, link: Link) -> Linear:
    """Least squares through the link, which recovers any Pipeline that is linear as a whole."""
    if link == "logit":
        telling = (np.minimum(target, 1 - target) > SATURATED).all(1)
        x, target = x[telling], logit(target[telling])
    solved = np.linalg.lstsq(np.c_[basis.expand(x), np.ones(len(x))], target)[0].astype(np.float64)
    return Linear(basis, solved[:-1], solved[-1], link)


def _given(trees: Trees, column: int, arm: int, arms: int) -> Trees:
    """The trees with `column` held at `arm`, as that arm's output."""
    target = np.arange(len(trees.left))
    asks = np.flatnonzero(trees.feature == column)
    target[asks] = trees.left[asks] + ~trees.level_sets[trees.level_set[asks], arm]
    while (trees.feature[target] == column).any():
        target = target[target]
    layers = [target[trees.roots]]
    while len(splits := layers[-1][trees.feature[layers[-1]] != LEAF]):
        layers.append(target[np.c_[trees.left[splits], trees.left[splits] + 1].ravel()])
    kept = np.concatenate(layers)
    splitting = trees.feature[kept] != LEAF
    copied = ("feature", "threshold", "blank_left", "level_set", "values")
    return structs.replace(
        trees,
        left=np.where(splitting, len(trees.roots) + 2 * (np.cumsum(splitting) - 1), 0),
        **{name: getattr(trees, name)[kept] for name in copied},
    ).mixed(np.eye(arms)[[arm]])
