"""Worst-group training by reweighting, for any method that honours the weights of its rows."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.run import Run
from otr_core.findings.rule import NotReweighted, Reweighted
from otr_core.learners.method import Method, Options
from otr_core.rules.model import Model
from otr_core.scoring.scores import Sample, Scores

FEWEST_IN_GROUP = 12  # clusters; the loss of fewer is noise, which must not steer a whole fit
FOLDS = 3
ROUNDS = 3  # of reweighting, the first with even shares
LEAST_SHARE = 0.2  # of an even share, so that no group is given up


def training_groups(sample: Sample) -> Ints:
    """The audit groups, numbered from 0. The very small are pooled, or else join the largest."""
    if sample.group is None:
        raise InputError("`group_dro` needs groups: choose the `group` column of the audit.")
    code, count = sample.group, sample.units.cluster_count
    for pooled in (True, False):
        sizes = np.bincount(np.unique(code * count + sample.units.cluster) // count)
        code = np.where(
            sizes[code] < FEWEST_IN_GROUP, len(sizes) if pooled else sizes.argmax(), code
        )
    return np.unique(code, return_inverse=True)[1]


def with_group_dro(method: Method) -> Method:
    return method if method.own_dro else replace(method, learn=partial(_learn, method))


def _learn(method: Method, scores: Scores, options: Options, run: Run) -> Model:
    """Weights move to the group with the largest cross-validated R-loss. They are kept only if
    the worst group's loss falls by more than two standard errors."""
    if not options.group_dro:
        return method.learn(scores, options, run)
    group, units = training_groups(scores), scores.units
    totals, kept = np.bincount(group, units.weight), None
    fold = units.folds(FOLDS, run.rng("worst group"), group)

    def fitted(boost: Floats | None, rows: Bools, part: Run) -> Model:
        weighted = units if boost is None else replace(units, weight=units.weight * boost[group])
        return method.learn(replace(scores, units=weighted).take(rows), options, part)

    def tried(boost: Floats | None, number: int) -> tuple[Floats, Floats]:
        """The out-of-fold loss of each row, and of each group."""
        predicted, span = np.empty_like(scores.predictions), (ROUNDS + 1) * FOLDS + 1
        for index in range(FOLDS):
            done, held = number * FOLDS + index, fold == index
            model = fitted(boost, ~held, run.part(done / span, (done + 1) / span))
            predicted[held] = model.predict(scores.features.values[held])
        loss = scores.r_loss().residuals(predicted) ** 2
        return loss, np.bincount(group, units.weight * loss) / totals

    if len(totals) > 1:
        plain, plain_losses = tried(None, 0)
        least, shares = plain_losses.max(), np.ones(len(totals))
        worst = group == plain_losses.argmax()
        for number in range(1, ROUNDS + 1):
            boost = (shares / shares.mean() + LEAST_SHARE) / totals
            loss, losses = tried(boost, number)
            fall = units.take(worst).mean((plain - loss)[worst])
            if losses.max() < least and fall.value > 2 * fall.se:
                least, kept = losses.max(), boost
            shares *= np.exp(losses / (losses.mean() or 1))
    if kept is None:
        model = method.learn(scores, options, run.part(0.92, 1))
        note = NotReweighted().note
    else:
        model = fitted(kept, np.ones(len(group), bool), run.part(0.92, 1))
        note = Reweighted(float(1 - least / plain_losses.max())).note
    return structs.replace(model, notes=(*model.notes, note))
