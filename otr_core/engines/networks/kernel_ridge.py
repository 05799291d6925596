"""The R-learner's last step: kernel ridge on random ReLU features, so that no rows are kept."""

from dataclasses import replace

import numpy as np

from otr_core.basics.arrays import Floats, Ints, Rows
from otr_core.basics.run import Run
from otr_core.engines.base_learners import tuned_ridge
from otr_core.engines.losses import RLoss
from otr_core.engines.regression import contrasts, ridge
from otr_core.rules.basis import Basis
from otr_core.rules.network import Layer, Network

MOST_FEATURES = 256
MOST_COEFFICIENTS = 1024
FEWEST_FEATURES = 8
PENALTIES = np.logspace(4, -2, 13)
CONSTANT_SCALE = 100.0  # so large that the average effect is hardly penalized
BASELINE_ROWS = 20_000


def effect_network(
    basis: Basis, x: Floats, loss: RLoss, propensities: Floats, fold: Ints, run: Run
) -> Network:
    """What each arm adds to E[Y|x]: the least R-loss, under a ridge that treats all arms alike."""
    rng, directions = run.rng("random features"), contrasts(loss.outputs)
    affordable = min(MOST_COEFFICIENTS, 2 * len(x)) // directions.shape[1]
    hidden = _random_layer(basis.width, np.clip(affordable, FEWEST_FEATURES, MOST_FEATURES), rng)

    def features(rows: Rows) -> Floats:
        found = np.maximum(hidden.apply(basis.expand(x[rows])[None])[0], 0)
        return np.c_[found, np.full(len(found), CONSTANT_SCALE)]

    loss = replace(loss, loadings=loss.loadings @ directions)
    gradient = loss.slopes(np.zeros(loss.outputs))[0]
    effects = tuned_ridge(features, loss, gradient, fold, PENALTIES, run) @ directions.T

    # E[Y|x] already holds the effects of the arms that people usually get: take those out.
    some = slice(None, None, len(x) // BASELINE_ROWS + 1)
    design = features(some)
    usual = np.average(design @ effects, axis=1, weights=propensities[some])
    slopes, level = ridge(design[:, :-1], usual, loss.weight[some], 0.1)
    last = Layer(
        (effects[:-1].T - slopes)[:, :, None], CONSTANT_SCALE * effects[-1:].T - float(level)
    )
    return Network(basis, (hidden,), ((last,),))


def _random_layer(inputs: int, count: int, rng: np.random.Generator) -> Layer:
    """Features of the arc-cosine kernel. Each comes with its mirror image, so lines are exact."""
    half = rng.normal(size=(inputs + 1, count // 2)) / count**0.5
    half[:-1] /= max(inputs, 1) ** 0.5
    both = np.hstack([half, -half]).round(6)
    return Layer(both[None, :-1], both[-1:])
