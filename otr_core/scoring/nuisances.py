"""Cross-fitted models of who got which arm, and of the response under each arm."""

import numpy as np

from otr_core.basics.arrays import Bools, Features, Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.engines.boosting import boost, held_out
from otr_core.engines.grower import Binned
from otr_core.engines.losses import LogLoss, softmax
from otr_core.engines.multinomial import log_shares, multinomial
from otr_core.engines.screening import MOST_CELLS, MOST_SLOPES, affordable, strongest
from otr_core.engines.stacking import blend
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.scoring.members import PRIOR, Library
from otr_core.scoring.scores import Sample

CLASS_PRIOR = np.array([2.0, 3.0, 1.0])  # shares alone, logistic, logistic with trees
MOST_CLASS_ROWS = 100_000


def class_probabilities(
    features: Features, label: Ints, classes: int, weight: Floats, fold: Ints, run: Run
) -> Floats:
    """(rows, classes) the chance of each label given the features, from the other folds."""
    weight = weight * weight.sum() / (weight @ weight)
    folds = np.unique(fold)
    candidates = np.full((len(CLASS_PRIOR), len(label), classes), 1 / classes, np.float32)
    if len(folds) < 2 or classes < 2:
        return candidates[0].astype(np.float64)
    for done, held in enumerate(fold == index for index in folds):
        rng, part = run.rng(f"classes {done}"), run.part(done / len(folds), (done + 1) / len(folds))
        rows = affordable(features, np.flatnonzero(~held), rng)
        rows = rng.permutation(rows)[:MOST_CLASS_ROWS] if len(rows) > MOST_CLASS_ROWS else rows
        loss, x = LogLoss(label[rows], weight[rows]), features.values[held]
        index = np.zeros((len(x), classes))
        for member, change in enumerate(
            _class_steps(features.take(rows), loss, classes, rng, part)
        ):
            index += Model(classes, change).predict(x)
            candidates[member, held] = softmax(index)
    errors = candidates - one_hot(label, classes).astype(np.float32)
    # With more classes, a row's squared error is spread over more dimensions.
    chances = _stack(candidates, errors, weight * (classes - 1), fold, CLASS_PRIOR, run)
    return chances / chances.sum(1, keepdims=True)


def _class_steps(
    features: Features, loss: LogLoss, classes: int, rng: np.random.Generator, run: Run
) -> list[tuple[Part, ...]]:
    """What each member adds to the log odds of the one before."""
    run.report(0)
    basis, shares = Basis.linear(features), log_shares(loss, classes)
    design, given = basis.expand(features.values), one_hot(loss.label, classes)
    columns = strongest(design, given, loss.weight, min(MOST_SLOPES // classes, 150))
    design = design[:, columns]
    few = slice(None, None, design.size * classes // MOST_CELLS + 1)
    slopes, levels = multinomial(design[few], LogLoss(loss.label[few], loss.weight[few]), classes)
    held = held_out(np.arange(len(design)), rng)
    trees, _ = boost(
        Binned.of(features),
        loss,
        design @ slopes + levels,
        held,
        rng,
        run,
        rate=0.4,
        rounds=60,
        patience=4,
        penalty=5,
    )
    return [
        (Part(Linear.constant(shares)),),
        (Part(Linear(basis.select(columns), slopes, levels - shares)),),
        () if trees is None else (Part(trees),),
    ]


def member_predictions(sample: Sample, observed: Bools, run: Run) -> dict[str, Floats]:
    """For each outcome model, (rows, arms) predictions from the other folds' observed rows."""
    library, folds = Library(sample, observed, run), np.unique(sample.fold)
    shape = (len(sample.arm), sample.arms)
    members = {name: np.full(shape, library.centre) for name in library.names}
    for done, held in enumerate(sample.fold == index for index in folds):
        if held[library.rows].all():
            continue
        part, x = run.part(done / len(folds), (done + 1) / len(folds)), sample.features.values[held]
        for name, model in library.fit(~held, library.names, part).items():
            members[name][held] = model.predict(x)
    return members


def stacked_predictions(
    sample: Sample, observed: Bools, members: dict[str, Floats], run: Run
) -> Floats:
    """(rows, arms) the members, weighted by how well they predict the other folds."""
    candidates, weight = np.array(list(members.values())), sample.units.weight * observed
    fitted = candidates[:, np.arange(len(observed)), sample.arm]
    errors = np.where(observed, sample.response - fitted, 0)[:, :, None]
    prior = np.array([PRIOR[name] for name in members])
    predictions = _stack(
        candidates, errors, weight * weight.sum() / (weight @ weight), sample.fold, prior, run
    )
    return predictions.clip(0, 1) if sample.is_probability else predictions


def outcome_predictions(sample: Sample, observed: Bools, run: Run) -> Floats:
    """(rows, arms) the expected response of every row, from the other folds' observed rows."""
    return stacked_predictions(sample, observed, member_predictions(sample, observed, run), run)


def _stack(
    candidates: np.ndarray, errors: np.ndarray, weight: Floats, fold: Ints, prior: Floats, run: Run
) -> Floats:
    """Blend (members, rows, outputs) candidates, each fold by the errors in the other folds."""
    folds, products = [fold == index for index in np.unique(fold)], []
    for held in folds:
        rooted = (errors[:, held] * np.sqrt(weight[held])[:, None]).reshape(len(errors), -1)
        products.append(rooted @ rooted.T)
    stacked = np.empty(candidates.shape[1:])
    for index, held in enumerate(folds):
        others = np.delete(products, index, axis=0).sum(0)
        shares = blend(others, weight[~held].sum(), prior, run.rng("stack"))
        stacked[held] = np.tensordot(shares, candidates[:, held], 1)
    return stacked
