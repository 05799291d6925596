"""The default method: outcome models for a few sharp effects, and a prior for many small ones."""

from dataclasses import replace
from functools import reduce

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.engines import boosting
from otr_core.engines.grower import Binned
from otr_core.engines.losses import RLoss, best_constant
from otr_core.engines.screening import MOST_CELLS
from otr_core.learners.dense.effects import Claims, Dense, fit_dense, most_columns
from otr_core.learners.method import Method, Options
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part, Predictor
from otr_core.rules.trees import Trees
from otr_core.scoring.ensemble.members import FINAL, PRIOR, REHEARSAL, Library
from otr_core.scoring.ensemble.stacking import blend, plausible_weights
from otr_core.scoring.nuisances import member_predictions
from otr_core.scoring.scores import Scores

# A member that predicts the response badly is probably biased, whatever its luck on effects.
RESPONSE_SHARE = 0.3
# A fold's fit is rougher than the final one, so its errors count for less.
TRUST = 0.5
LEAST_SHARE = 0.1
MOST_CORRECTED_ROWS = 200_000
FEWEST_ROWS_TO_BOOST = 4000
SMALL_EFFECTS = "Many small effects"
FEWEST_ROWS_FOR_SMALL_EFFECTS = 30


def learn(scores: Scores, options: Options, run: Run) -> Model:
    everyone, loss = np.ones(len(scores.arm), bool), scores.r_loss()
    library = Library(scores, everyone, run)
    model, held_out = outcome_models(scores, library, run.part(0, 0.8))
    problem = library.problem
    if scores.arms > 1 and problem.basis.width and len(problem) >= FEWEST_ROWS_FOR_SMALL_EFFECTS:
        dense = fit_dense(small_effects_input(library, loss, model, held_out, run))
        model = _with_small_effects(model, dense, library)
    corrections = _corrections(scores, model, loss, library.spread, run.part(0.8, 1))
    return Model(scores.arms, model.parts + corrections)


def outcome_models(scores: Scores, library: Library, run: Run) -> tuple[Model, Floats]:
    """Their blend on all rows, and the same blend of their (rows, arms) held-out predictions."""
    everyone = np.ones(len(scores.arm), bool)
    members = scores.members or member_predictions(scores, everyone, run.part(0, 0))
    rows = library.problem.weight.mean() * len(everyone)
    shares = _shares(scores, members, scores.r_loss(), rows, run)
    fitted = library.fit(everyone, shares, REHEARSAL if scores.is_rehearsal else FINAL, run)
    merged: dict[int, Part] = {}  # members have parts in common
    for name, share in shares.items():
        for part in fitted[name].parts:
            weight = merged[id(part)].weight if id(part) in merged else 0.0
            merged[id(part)] = Part(part.predictor, weight + share * part.weight, part.name)
    held_out = reduce(np.add, (share * members[name] for name, share in shares.items()))
    return Model(scores.arms, tuple(merged.values())), held_out


def small_effects_input(
    library: Library, loss: RLoss, model: Model, held_out: Floats, run: Run
) -> Claims:
    """On as many rows as `fit_dense` can afford, and in the library's unit."""
    problem = library.problem
    slopes = min(2 * problem.basis.width, most_columns(problem.arms)) * (problem.arms - 1)
    few = run.rng("small effects").random(len(problem)) * len(problem) * slopes < MOST_CELLS
    problem, rows = problem.take(few), library.rows[few]
    loss = RLoss(loss.target[rows] / library.spread, loss.loadings[rows], problem.weight)
    claims = held_out[rows], model.predict(problem.features.values)
    return Claims(problem, loss, *((each - library.centre) / library.spread for each in claims))


def _with_small_effects(model: Model, dense: Dense, library: Library) -> Model:
    """The model's arms are drawn toward their mean as far as it is not trusted."""
    problem, trust = library.problem, dense.trust
    usual = np.bincount(problem.arm, problem.weight, problem.arms) / problem.weight.sum()
    mixing = trust * np.eye(problem.arms) + (1 - trust) * usual[:, None]
    parts = [
        structs.replace(part, predictor=_mixed(part.predictor, mixing)) for part in model.parts
    ]
    # A part's weight is what the user is told of its importance, so here it carries the distrust.
    odds = float(np.clip((1 - trust) / max(trust, 0.01), 0.01, 99))
    small = Part(
        _mixed(dense.effects, np.eye(problem.arms) / odds), odds * library.spread, SMALL_EFFECTS
    )
    return Model(model.arms, (*parts, small))


def _mixed(predictor: Predictor, mixing: Floats) -> Predictor:
    """With its outputs multiplied by `mixing`, before any link. One that all arms share stays."""
    names = ["values"] if isinstance(predictor, Trees) else ["coefficients", "intercepts"]
    if getattr(predictor, names[0]).shape[1] == 1:
        return predictor
    return structs.replace(predictor, **{name: getattr(predictor, name) @ mixing for name in names})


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
    shares = blend(errors, TRUST * rows, plausible_weights(prior, run.rng("blend")), LEAST_SHARE)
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
        held, start = (
            boosting.held_out(scores.units.cluster[rows], rng),
            np.tile(shift, (len(rows), 1)),
        )
        trees, _ = boosting.boost(
            Binned.of(features), loss, start, held, rng, run, rate=0.2, rounds=60
        )
        parts += [] if trees is None else [Part(trees, spread)]
    return tuple(parts)


AUTO = Method(
    "auto",
    "Automatic (recommended)",
    "Tries many kinds of pattern, and relies on those that predict benefit for unseen people.",
    learn,
)
