"""The R-learner's last step: kernel ridge on random ReLU features, so that no rows are kept."""

import numpy as np

from otr_core.basics.arrays import Floats, Ints, Rows
from otr_core.basics.run import Run
from otr_core.engines.problem import contrasts
from otr_core.engines.regression import gram, ridge, solve
from otr_core.rules.basis import Basis
from otr_core.rules.network import Layer, Network

MOST_FEATURES = 256
MOST_COEFFICIENTS = 1024
FEWEST_FEATURES = 8
PENALTIES = np.logspace(4, -2, 13)
CONSTANT_SCALE = 100.0  # so large that the average effect is hardly penalized
BLOCK_ROWS = 4096
BASELINE_ROWS = 20_000


def effect_network(
    basis: Basis,
    x: Floats,
    given: Floats,
    propensities: Floats,
    residual: Floats,
    weight: Floats,
    fold: Ints,
    run: Run,
) -> Network:
    """What each arm adds to E[Y|x], from `residual` = Y − E[Y|x] and (rows, arms) one-hot `given`.

    Effects τ minimize Σ weight (residual − Σ_a (given_a − e_a) τ_a(x))², with a ridge penalty that
    treats all arms alike and is chosen by cross-validation over `fold`.
    """
    rng, directions = run.rng("random features"), contrasts(given.shape[1])
    affordable = min(MOST_COEFFICIENTS, 2 * len(x)) // directions.shape[1]
    hidden = _random_layer(basis.width, np.clip(affordable, FEWEST_FEATURES, MOST_FEATURES), rng)

    def features(rows: Rows) -> Floats:
        found = np.maximum(hidden.apply(basis.expand(x[rows])[None])[0], 0)
        return np.c_[found, np.full(len(found), CONSTANT_SCALE)]

    loadings, folds = (given - propensities) @ directions, np.unique(fold)
    size = directions.shape[1] * (hidden.bias.size + 1)
    grams, moments = np.zeros((len(folds), size, size)), np.zeros((len(folds), size))
    for index, number in enumerate(folds):
        members = np.flatnonzero(fold == number)
        for rows in np.array_split(members, len(members) // BLOCK_ROWS + 1):
            run.report(index / len(folds))
            design = (features(rows)[:, :, None] * loadings[rows, None]).reshape(len(rows), -1)
            grams[index] += gram(design, weight[rows])
            moments[index] += design.T @ (weight[rows] * residual[rows])

    whole, moment, identity = grams.sum(0), moments.sum(0), np.eye(size)
    losses = np.zeros(len(PENALTIES))
    for own_gram, own_moment in zip(grams, moments, strict=True):
        for index, penalty in enumerate(PENALTIES):
            run.report(1)
            trial = solve(whole - own_gram + penalty * identity, moment - own_moment)
            losses[index] += trial @ (own_gram @ trial - 2 * own_moment)
    best = solve(whole + PENALTIES[losses.argmin()] * identity, moment)
    effects = best.reshape(-1, directions.shape[1]) @ directions.T

    # E[Y|x] already holds the effects of the arms that people usually get: take those out.
    some = slice(None, None, len(x) // BASELINE_ROWS + 1)
    design = features(some)
    usual = (propensities[some] * (design @ effects)).sum(1)
    slopes, level = ridge(design[:, :-1], usual, weight[some], 0.1)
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
