"""Three models of a label's chances, from flat to flexible, for the propensity stack."""

import numpy as np
from scipy.special import logit

from otr_core.basics.arrays import Bools, Features, Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.engines.boosting import boost, held_out
from otr_core.engines.grower import Binned
from otr_core.engines.losses import LogLoss, softmax
from otr_core.engines.multinomial import log_shares, multinomial
from otr_core.engines.problem import Problem
from otr_core.engines.screening import MOST_CELLS, MOST_SLOPES, affordable, strongest
from otr_core.engines.terms import Effort, fit_terms
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part, Predictor

MOST_ROWS = 100_000
MOST_COLUMNS = 150
MOST_SEARCHED_ROWS = 12_000
MOST_SEARCHED_CLASSES = 4  # each needs a search of its own, where trees serve all at once
EFFORT = Effort(chains=1, stages=2, tries=12, work=5e7)


def class_models(
    features: Features, label: Ints, classes: int, weight: Floats, held: Bools, run: Run
) -> list[Floats]:
    """(held rows, classes) chances, fitted on the other rows: the plain shares, a sparse logistic
    model, and one with thresholds and interactions."""
    run.report(0)
    rng, x = run.rng(f"classes {held.argmax()}"), features.values[held]
    rows = affordable(features, np.flatnonzero(~held), rng)
    rows = rng.choice(rows, MOST_ROWS, replace=False) if len(rows) > MOST_ROWS else rows
    features, loss = features.take(rows), LogLoss(label[rows], weight[rows])
    basis, given = Basis.linear(features), one_hot(loss.label, classes)
    design = basis.expand(features.values)
    columns = strongest(design, given, loss.weight, min(MOST_SLOPES // classes, MOST_COLUMNS))
    basis, design = basis.select(columns), design[:, columns]
    few = rng.random(len(rows)) * design.size * classes <= MOST_CELLS
    logistic = Linear(basis, *multinomial(design[few], loss.take(few), classes))

    def predict(predictor: Predictor, outputs: int) -> Floats:
        return Model(outputs, (Part(predictor),)).predict(x)

    index, fitted = predict(logistic, classes), design @ logistic.coefficients + logistic.intercepts
    if basis.width and classes <= MOST_SEARCHED_CLASSES:
        # Each class against the rest; of two, the second follows from the first.
        flexible = np.zeros_like(index)
        starts = logit(softmax(fitted).clip(0.01, 0.99))
        few = rng.random(len(rows)) * len(rows) <= MOST_SEARCHED_ROWS
        for each in range(classes if classes > 2 else 1):
            alike, programs = np.zeros(len(rows), np.int64), np.zeros((1, 0))
            problem = Problem(
                features, basis, design, alike, given[:, each], loss.weight, rows, programs, "logit"
            )
            terms = fit_terms(problem.take(few), starts[few, each], EFFORT, rng, run.part(0.5, 0.5))
            flexible[:, [each]] = predict(terms, 1) + 1e-9
        if classes == 2:
            flexible[:, 1] = 1 + 2e-9 - flexible[:, 0]
        flexible /= flexible.sum(1, keepdims=True)
    else:
        judged = held_out(rows, rng)
        trees, _ = boost(
            Binned.of(features),
            loss,
            fitted,
            judged,
            rng,
            run,
            rate=0.5,
            rounds=60,
            patience=4,
            penalty=3,
        )
        flexible = softmax(index if trees is None else index + predict(trees, classes))
    return [softmax(0 * index + log_shares(loss, classes)), softmax(index), flexible]
