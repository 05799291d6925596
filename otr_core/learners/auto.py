"""The default method: a blend of outcome models, weighted by how well they predict effects."""

from dataclasses import replace

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.engines.boosting import boost, held_out
from otr_core.engines.grower import Binned
from otr_core.engines.losses import RLoss, best_constant
from otr_core.learners.method import Method, Options
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.scoring.ensemble.members import FEWEST_ROWS_TO_BOOST, PRIOR, Library
from otr_core.scoring.ensemble.stacking import blend
from otr_core.scoring.nuisances import member_predictions
from otr_core.scoring.scores import Scores

# A member that predicts the response badly is probably biased, whatever its luck on effects.
RESPONSE_SHARE = 0.3
# A fold's fit is rougher than the final one, so its errors count for less.
TRUST = 0.5
LEAST_SHARE = 0.1
MOST_CORRECTED_ROWS = 200_000


def learn(scores: Scores, options: Options, run: Run) -> Model:
    everyone, loss = np.ones(len(scores.arm), bool), scores.r_loss()
    members = scores.members or member_predictions(scores, everyone, run.part(0, 0))
    library = Library(scores, everyone, run)
    rows = library.problem.weight.mean() * len(everyone)
    shares = _shares(scores, members, loss, rows, run)
    fitted = library.fit(everyone, shares, run.part(0, 0.8))
    merged: dict[int, Part] = {}  # members have parts in common
    for name, share in shares.items():
        for part in fitted[name].parts:
            weight = merged[id(part)].weight if id(part) in merged else 0.0
            merged[id(part)] = Part(part.predictor, weight + share * part.weight, part.name)
    blended = Model(scores.arms, tuple(merged.values()))
    corrections = _corrections(scores, blended, loss, library.spread, run.part(0.8, 1))
    return Model(scores.arms, blended.parts + corrections)


def _shares(
    scores: Scores, members: dict[str, Floats], loss: RLoss, rows: float, run: Run
) -> dict[str, float]:
    """The weight of each member that earns one, from held-out errors in effect and response."""
    given = np.arange(len(scores.arm)), scores.arm
    effects = np.array([loss.residuals(each) for each in members.values()])
    responses = np.array([scores.response - each[given] for each in members.values()])
    errors = (1 - RESPONSE_SHARE) * (effects * loss.weight) @ effects.T
    errors += RESPONSE_SHARE * (responses * loss.weight) @ responses.T
    prior = np.array([PRIOR[name] for name in members])
    shares = blend(errors, TRUST * rows, prior, LEAST_SHARE, run.rng("blend"))
    return {name: float(share) for name, share in zip(members, shares, strict=True) if share}


def _corrections(
    scores: Scores, model: Model, loss: RLoss, spread: float, run: Run
) -> tuple[Part, ...]:
    """Effects that the R-loss still finds. An outcome model that leaves a confounder half adjusted
    is biased; the R-loss, which uses the propensities too, is not."""
    rng = run.rng("corrections")
    rows = np.sort(rng.permutation(len(scores.arm))[:MOST_CORRECTED_ROWS])
    features, loss = scores.features.take(rows), loss.take(rows)
    loss = replace(loss, target=loss.residuals(model.predict(features.values)) / spread)
    shift = best_constant(loss, 1.0)
    # A shift that chance would explain is left out.
    before, after = loss.values(0 * shift), loss.values(shift)
    squared_z = (before - after).sum() / (after.mean() + 1e-12) / max(scores.arms - 1, 1)
    shift *= 1 - 1 / max(squared_z, 1)
    parts = [Part(Linear.constant(shift), spread)]
    if len(rows) >= FEWEST_ROWS_TO_BOOST and len(features.levels):
        held, start = held_out(scores.units.cluster[rows], rng), np.tile(shift, (len(rows), 1))
        trees, _ = boost(Binned.of(features), loss, start, held, rng, run, rate=0.2, rounds=60)
        parts += [] if trees is None else [Part(trees, spread)]
    return tuple(parts)


AUTO = Method(
    "auto",
    "Automatic (recommended)",
    "Tries many kinds of pattern, and relies on those that predict benefit for unseen people.",
    learn,
)
