"""Cross-fitted models of who got which arm, and of the response under each arm."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from otr_core.basics.arrays import Bools, Features, Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.scoring.ensemble.members import FOLD, LINES, PRIOR, Library
from otr_core.scoring.ensemble.propensities import class_models
from otr_core.scoring.ensemble.stacking import blend, plausible_weights
from otr_core.scoring.scores import Sample

CLASS_PRIOR = np.array([2.0, 2.0, 1.0])  # for each of `class_models`
LEAST_CLASS_SHARE = 0.1  # a sliver of a flat model would hide that a probability is nearly 0
FEW_MISSING = 0.02  # of the responses; what fills in so few needs only lines, and two folds


def _folds(fold: Ints) -> list[Bools]:
    return [fold == index for index in np.unique(fold)]


def class_probabilities(
    features: Features, label: Ints, classes: int, weight: Floats, fold: Ints, run: Run
) -> Floats:
    """(rows, classes) the probability of each label given the features, from the other folds."""
    weight = weight * weight.sum() / (weight @ weight)
    candidates = np.full((len(CLASS_PRIOR), len(label), classes), 1 / classes, np.float32)
    folds = [held for held in _folds(fold) if classes > 1 and not held.all()]
    fitted = run.map(partial(class_models, features, label, classes, weight), folds)
    for held, chances in zip(folds, fitted, strict=True):
        candidates[:, held] = chances
    errors = candidates - one_hot(label, classes).astype(np.float32)
    # A label tells as much as one number for each class but the last.
    information = weight * max(classes - 1, 1)
    probabilities = _stack(
        candidates, errors, information, fold, CLASS_PRIOR, LEAST_CLASS_SHARE, run
    )
    return probabilities / probabilities.sum(1, keepdims=True)


def member_predictions(
    sample: Sample, observed: Bools, run: Run, names: Sequence[str] = ()
) -> dict[str, Floats]:
    """For each outcome model, (rows, arms) predictions from the other folds' observed rows."""
    library, shape = Library(sample, observed, run), (len(sample.arm), sample.arms)
    members = {name: np.full(shape, library.centre) for name in names or library.names}

    def predict(held: Bools, run: Run) -> list[Floats]:
        # A stray covariate value, which the fit has not seen, must not give a wild prediction.
        seen, x = sample.response[~held & observed], sample.features.values[held]
        low, high = seen.min() - np.ptp(seen) / 2, seen.max() + np.ptp(seen) / 2
        models = library.fit(~held, members, FOLD, run).values()
        return [model.predict(x).clip(low, high) for model in models]

    folds = [held for held in _folds(sample.fold) if not held[library.rows].all()]
    for held, predicted in zip(folds, run.map(predict, folds), strict=True):
        for member, own in zip(members.values(), predicted, strict=True):
            member[held] = own
    return members


def stacked_predictions(
    sample: Sample, observed: Bools, members: dict[str, Floats], run: Run
) -> Floats:
    """(rows, arms) the members, weighted by how well they predict the other folds."""
    candidates, weight = np.array(list(members.values())), sample.units.weight * observed
    fitted = candidates[:, np.arange(len(observed)), sample.arm]
    errors = np.where(observed, sample.response - fitted, 0)[:, :, None]
    prior = np.array([PRIOR[name] for name in members])
    information = weight * weight.sum() / (weight @ weight)
    predictions = _stack(candidates, errors, information, sample.fold, prior, 0, run)
    return predictions.clip(0, 1) if sample.is_probability else predictions


def few_are_missing(observed: Bools) -> bool:
    return bool(observed.mean() > 1 - FEW_MISSING)


def outcome_predictions(sample: Sample, observed: Bools, run: Run) -> Floats:
    """(rows, arms) the expected response of every row, from the other folds' observed rows."""
    names = [LINES] if few_are_missing(observed) else []
    members = member_predictions(sample, observed, run, names)
    return stacked_predictions(sample, observed, members, run)


def _stack(
    candidates: np.ndarray,
    errors: np.ndarray,
    information: Floats,
    fold: Ints,
    prior: Floats,
    least: float,
    run: Run,
) -> Floats:
    """Blend (members, rows, outputs) candidates, each fold by the errors in the other folds."""
    folds, products = _folds(fold), []
    for held in folds:
        rooted = (errors[:, held] * np.sqrt(information[held])[:, None]).reshape(len(errors), -1)
        products.append(rooted @ rooted.T)
    stacked, plausible = np.empty(candidates.shape[1:]), plausible_weights(prior, run.rng("stack"))
    for index, held in enumerate(folds):
        others = np.delete(products, index, axis=0).sum(0)
        shares = blend(others, information[~held].sum(), plausible, least)
        stacked[held] = np.einsum("m,mro->ro", shares, candidates[:, held])
    return stacked
