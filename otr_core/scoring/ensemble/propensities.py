"""Three models of a label's probabilities, from flat to flexible, for the propensity stack."""

import numpy as np
from scipy.special import logit

from otr_core.basics.arrays import Bools, Features, Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.engines.regression import row_products
from otr_core.engines.screening import MOST_CELLS, MOST_SLOPES, affordable, largest, strongest
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model
from otr_core.scoring.ensemble.multinomial import log_shares, multinomial, softmax
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.terms import Effort, fit_terms

MOST_ROWS = 100_000
MOST_COLUMNS = 150
MOST_SEARCHED_ROWS = 12_000
MOST_SEARCHES = 4  # of more classes, only those that the logistic model fits worst are searched
CLEAR_MISFIT = 3.5  # standard errors
MOST_PAIRED = 8
EFFORT = Effort(chains=1, stages=2, tries=12, work=5e7)


def class_models(
    features: Features, label: Ints, classes: int, weight: Floats, held: Bools, run: Run
) -> list[Floats]:
    """(held rows, classes) probabilities, fitted on the other rows: the plain shares, a sparse
    logistic model, and one with thresholds and interactions."""
    run.report(0)
    rng, x = run.rng(f"classes {held.argmax()}"), features.values[held]
    rows = affordable(features, np.flatnonzero(~held), rng)
    rows = rng.choice(rows, MOST_ROWS, replace=False) if len(rows) > MOST_ROWS else rows
    features, given, weight = features.take(rows), one_hot(label[rows], classes), weight[rows]
    basis = Basis.linear(features)
    design = basis.expand(features.values)
    columns = strongest(design, given, weight, min(MOST_SLOPES // classes, MOST_COLUMNS))
    basis, design = basis.select(columns), design[:, columns]
    few = rng.random(len(rows)) * design.size * classes <= MOST_CELLS
    slopes, levels = multinomial(design[few], given[few], weight[few])
    logistic = softmax(Model.of(classes, [Linear(basis, slopes, levels)]).predict(x))
    flat = softmax(np.tile(log_shares(given, weight), (len(x), 1)))
    if not basis.width:
        return [flat, logistic, logistic]

    # Each class against the rest; of two, the second follows from the first.
    few = rng.random(len(rows)) * len(rows) <= MOST_SEARCHED_ROWS
    features, design, given, weight = features.take(few), design[few], given[few], weight[few]
    fitted, flexible = softmax(design @ slopes + levels), logistic.copy()
    searched = np.arange(classes if classes > 2 else 1)
    if classes > MOST_SEARCHES:
        misfit = _misfit(design, slopes, given, fitted, weight)
        searched = largest(misfit, min(MOST_SEARCHES, int((misfit > CLEAR_MISFIT).sum())))
    one_arm, programs = np.zeros(len(design), np.int64), np.zeros((1, 0))
    for each in searched:
        problem = Problem(
            features, basis, design, one_arm, given[:, each], weight, rows[few], programs, "logit"
        )
        start = logit(fitted[:, each].clip(0.01, 0.99))
        terms = fit_terms(problem, start, EFFORT, rng, run.part(0.5, 0.5))
        flexible[:, [each]] = Model.of(1, [terms]).predict(x) + 1e-9
    if classes == 2:
        flexible[:, 1] = 1 + 2e-9 - flexible[:, 0]
    return [flat, logistic, flexible / flexible.sum(1, keepdims=True)]


def _misfit(
    design: Floats, slopes: Floats, given: Floats, fitted: Floats, weight: Floats
) -> Floats:
    """(classes,) the largest score statistic for a bend, or a product of two strong columns."""
    strong = design[:, largest(np.abs(slopes).sum(1), MOST_PAIRED)]
    added = np.c_[np.abs(design), row_products(strong, strong)]
    added -= added.mean(0)
    variance = (added**2).T @ (weight[:, None] * fitted * (1 - fitted))
    return (np.abs(added.T @ (weight[:, None] * (given - fitted))) / np.sqrt(variance + 1)).max(0)
