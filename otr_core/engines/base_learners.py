"""Four kinds of regression behind one call, for any quadratic loss with several outputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from otr_core.basics.arrays import Features, Floats, Ints
from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.engines.boosting import boost, held_out
from otr_core.engines.forest import honest_forest
from otr_core.engines.grower import Binned
from otr_core.engines.losses import Quadratic, best_constant
from otr_core.engines.screening import MOST_SLOPES, affordable, strongest
from otr_core.rules.basis import Basis, Term
from otr_core.rules.linear import Linear
from otr_core.rules.trees import Trees

Base = Literal["linear", "splines", "forest", "boosting"]
FOLDS = 4
BLOCK_ROWS = 5000
KNOTS = (0.2, 0.4, 0.6, 0.8)
PENALTIES = np.geomspace(1e5, 1e-3, 17)  # in rows' worth, strongest first
HINGE_PENALTY = 4  # relative to a line's, so that a curve is straight unless the data bend it


def regress(
    base: Base,
    features: Features,
    loss: Quadratic,
    units: Units,
    run: Run,
    *,
    trees: int = 200,
    min_leaf: int = 5,
) -> list[Linear | Trees]:
    """Predictors whose sum minimizes `loss`. `trees` and `min_leaf` are the forest's."""
    run.report(0)
    rng, level = run.rng(base), best_constant(loss)
    if len(units) < 2 * FOLDS or not len(features.levels):
        return [Linear.constant(level)]
    scale = np.sqrt(loss.values(level).mean()) or 1.0
    loss, start = replace(loss, target=loss.target / scale), level / scale
    fitted: list[Linear | Trees] = []
    if base == "forest":
        binned = Binned.of(features, 64)
        fitted += honest_forest(
            binned, loss, start, units.cluster, rng, run, trees=trees, min_leaf=min_leaf
        )
    elif base == "boosting":
        held, starts = held_out(units.cluster, rng), np.tile(start, (len(units), 1))
        boosted, _ = boost(Binned.of(features), loss, starts, held, rng, run, rate=0.1, rounds=200)
        fitted += [] if boosted is None else [boosted]
    else:
        rows = affordable(features, np.arange(len(units)), rng)
        features, fold = features.take(rows), units.take(rows).folds(FOLDS, rng)
        fitted.append(_ridge(features, loss.take(rows), start, fold, base == "splines", run))
    return [Linear.constant(level), *(each.mixed(scale * np.eye(loss.outputs)) for each in fitted)]


def _ridge(
    features: Features, loss: Quadratic, start: Floats, fold: Ints, curved: bool, run: Run
) -> Linear:
    """The change to `start`, as lines or as splines."""
    outputs, x, gradient = loss.outputs, features.values, loss.slopes(start)[0]
    most, basis = MOST_SLOPES // outputs, Basis.linear(features)
    most //= 1 + curved * len(KNOTS)
    basis = basis.select(strongest(basis.expand(x), gradient, np.ones(len(x)), most))
    if curved:
        basis = _with_hinges(basis, x)
    sizes = np.r_[np.where(basis.term == Term.HINGE, HINGE_PENALTY**-0.5, 1), 1e3]

    def design(rows: Ints) -> Floats:
        return np.column_stack([basis.expand(x[rows]), np.ones(len(rows))]) * sizes

    best = tuned_ridge(design, loss, gradient, fold, PENALTIES, run) * sizes[:, None]
    return Linear(basis, best[:-1], best[-1])


def tuned_ridge(
    design: Callable[[Ints], Floats],
    loss: Quadratic,
    gradient: Floats,
    fold: Ints,
    penalties: Floats,
    run: Run,
) -> Floats:
    """(columns, outputs) under the penalty that does best in cross-validation. `design(rows)` is
    built a block at a time, and `gradient` (rows, outputs) is that of the loss at the start."""
    size, folds = design(np.arange(1)).shape[1] * loss.outputs, fold.max() + 1
    grams, moments = np.zeros((folds, size, size)), np.zeros((folds, size))
    for index in np.unique(fold):
        members = np.flatnonzero(fold == index)
        for rows in np.array_split(members, len(members) // BLOCK_ROWS + 1):
            run.report(index / folds)
            grams[index] += loss.take(rows).gram(block := design(rows))
            moments[index] += (block.T @ gradient[rows]).ravel()

    def path(gram: Floats, moment: Floats) -> Floats:
        run.report(1)
        spectrum, axes = np.linalg.eigh(gram)
        return (moment @ axes / (spectrum.clip(0) + penalties[:, None])) @ axes.T

    errors, whole = np.zeros(len(penalties)), (grams.sum(0), moments.sum(0))
    for gram, moment in zip(grams, moments, strict=True):
        trials = path(whole[0] - gram, whole[1] - moment)
        errors += ((trials @ gram / 2 - moment) * trials).sum(1)
    return path(*whole)[errors.round(6).argmin()].reshape(-1, loss.outputs)


def _with_hinges(basis: Basis, x: Floats) -> Basis:
    """A linear spline for each number: a line, and a change of slope at each inner knot."""
    terms = [
        (int(c), Term(t), float(p))
        for c, t, p in zip(basis.source, basis.term, basis.point, strict=True)
    ]
    for column in basis.source[basis.term == Term.VALUE]:
        values = x[~np.isnan(x[:, column]), column]
        knots = np.unique(np.quantile(values, KNOTS))
        inner = knots[(knots > values.min()) & (knots < values.max())]
        terms += [(int(column), Term.HINGE, knot) for knot in inner]
    return Basis.standardized(x, terms)
