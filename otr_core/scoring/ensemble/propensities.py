"""Three models of a label's probabilities, from flat to flexible, for the propensity stack."""

import numpy as np
from scipy.special import logit

from otr_core.basics.arrays import Bools, Features, Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.engines.screening import (
    MOST_CELLS,
    MOST_SLOPES,
    affordable,
    affordable_basis,
    largest,
    strongest,
)
from otr_core.rules.basis import Term
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model
from otr_core.scoring.ensemble.multinomial import log_shares, multinomial, softmax
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.terms import Effort, fit_terms

MOST_ROWS = 100_000
MOST_COLUMNS = 150
MOST_SEARCHED_ROWS = 12_000
MOST_SEARCHES = 4  # those classes that the logistic model fits worst
MARGIN = 0.3  # standard errors
RULED_OUT = 0.05  # of a class's usual chance, for as large a share of the rows
MOST_PAIRED = 16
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
    basis = affordable_basis(features)
    design = basis.expand(features.values)
    columns = strongest(design, given, weight, min(MOST_SLOPES // classes, MOST_COLUMNS))
    basis, design = basis.select(columns), design[:, columns]
    few = rng.random(len(rows)) * design.size * classes <= MOST_CELLS
    slopes, levels = np.zeros((basis.width, classes)), log_shares(given, weight)
    if basis.width and not _looks_random(design, given, weight):
        slopes, levels = multinomial(design[few], given[few], weight[few])
    logistic = softmax(Model.of(classes, [Linear(basis, slopes, levels)]).predict(x))
    flat = softmax(np.tile(log_shares(given, weight), (len(x), 1)))
    if not basis.width:
        return [flat, logistic, logistic]

    # Each class against the rest.
    few = rng.random(len(rows)) * len(rows) <= MOST_SEARCHED_ROWS
    features, design, given, weight = features.take(few), design[few], given[few], weight[few]
    fitted, flexible = softmax(design @ slopes + levels), logistic.copy()
    one_arm, programs = np.zeros(len(design), np.int64), np.zeros((1, 0))
    for each in _misfitted(design, basis.term == Term.VALUE, slopes, given, fitted, weight):
        problem = Problem(
            features, basis, design, one_arm, given[:, each], weight, rows[few], programs, "logit"
        )
        start = logit(fitted[:, each].clip(0.01, 0.99))
        terms = fit_terms(problem, start, EFFORT, rng, run.part(0.5, 0.5))
        flexible[:, [each]] = Model.of(1, [terms]).predict(x) + 1e-9
    if classes == 2:
        flexible[:, 1] = 1 + 2e-9 - flexible[:, 0]
    return [flat, logistic, flexible / flexible.sum(1, keepdims=True)]


def _by_chance(statistics: int) -> float:
    """The largest of so many z statistics seldom exceeds this."""
    return float(np.sqrt(2 * np.log(statistics + 1))) + MARGIN


def _looks_random(design: Floats, given: Floats, weight: Floats) -> bool:
    """Whether no column goes with any class, and all together do not either, as in a trial."""
    shares = weight @ given / weight.sum()
    scores = design.T @ (weight[:, None] * (given - shares))
    squares = scores**2 / (np.outer(weight @ design**2, shares * (1 - shares)) + 1)
    free = design.shape[1] * (len(shares) - 1)
    together = squares.mean() < 1 + 2 * np.sqrt(2 / free)
    return bool(together and squares.max() < _by_chance(free) ** 2)


def _misfitted(
    design: Floats, is_number: Bools, slopes: Floats, given: Floats, fitted: Floats, weight: Floats
) -> Ints:
    """The classes worth a search: a score test finds a bend, a step or a product of two columns,
    or the class is all but ruled out for some people."""
    residual, spread = weight[:, None] * (given - fitted), weight[:, None] * fitted * (1 - fitted)

    def z_values(added: Floats) -> Floats:
        added -= added.mean(0)
        return np.abs(added.T @ residual) / np.sqrt((added**2).T @ spread + 1)

    numbers, strong = design[:, is_number], design.T[largest(np.abs(slopes).sum(1), MOST_PAIRED)]
    found = [z_values((strong[at] * strong[at:]).T) for at in range(len(strong))]
    for curve in (np.abs(numbers), np.tanh(3 * numbers)):
        tilt = ((curve - curve.mean(0)) * numbers).sum(0) / ((numbers**2).sum(0) + 1e-9)
        found.append(z_values(curve - tilt * numbers))
    misfit, tests = np.vstack(found).max(0), sum(map(len, found))
    ruled_out = (fitted < RULED_OUT * fitted.mean(0)).mean(0) > RULED_OUT
    classes = given.shape[1]
    wanted = (misfit > _by_chance(tests * (classes - 1))) | ruled_out
    if classes == 2:  # the second follows from the first
        return np.arange(int(wanted.any()))
    return largest(misfit * wanted, min(MOST_SEARCHES, int(wanted.sum())))
