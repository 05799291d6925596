"""What the columns outside the analysis say about confounding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from otr_core.basics.arrays import Floats, one_hot
from otr_core.basics.errors import InputError
from otr_core.evidence.working_models import Design
from otr_core.rules.basis import Basis
from otr_core.rules.encoder import Encoder
from otr_core.scoring.scores import Scores, doubly_robust
from otr_core.tables.study import Stage, Study

MOST_ROWS = 10_000
MOST_COLUMNS = 300
MOST_LEVELS = 50
BY_CHANCE = 0.005  # for each of the two associations
LEAST_SHARE = 0.001  # of the unexplained variation
COPY = 0.6  # a column that explains more of it repeats the arm or the outcome
FEWEST_ALIKE = 30


def columns_in_use(study: Study) -> set[str]:
    """The outcome, the treatments and the covariates."""
    spec = study.spec
    named = [name for stage in spec.decisions for name in (*stage.treatments, *stage.covariates)]
    named += [further.outcome for further in spec.also]
    return {study.whole.name(name) for name in (*named, spec.outcome, spec.event) if name}


def comes_later(study: Study, values: Floats) -> bool:
    """Whether a column seems to follow from the outcome or the arm: it varies widely, except in
    one arm or on one side of a yes/no outcome. "Ever died" never varies among the early deaths."""
    outcome, arm = study.outcome, study.stages[0].arm
    sides = [arm == each for each in np.unique(arm)]
    if outcome.event is not None:
        sides += [outcome.event, ~outcome.event]
    elif outcome.scale.kind != "number":
        sides += [outcome.values == 0, outcome.values == 1]
    for coded in (np.nan_to_num(values, nan=np.inf), np.isnan(values)):
        for side in (side for side in sides if side.sum() >= FEWEST_ALIKE):
            same = coded == coded[side][0]
            if same[side].all() and (1 - same.mean()) * side.sum() >= FEWEST_ALIKE / 2:
                return True
    return False


def unused_confounders(study: Study, scores: Scores) -> tuple[str, ...]:
    """The columns that predict what the covariates leave of both the first arm and the outcome,
    strongest first. Only the user can know whether they came before the decision."""
    some = slice(None, None, len(study) // MOST_ROWS + 1)
    study, scores = study.take(some), scores.take(some)
    left = np.c_[
        one_hot(scores.arm, scores.arms) - scores.propensities,
        scores.response - scores.predictions[np.arange(len(study)), scores.arm],
    ]
    left = (left - left.mean(0)) / np.maximum(left.std(0), 1e-300)
    strengths = {}
    for name, values, terms in _unused(study):
        fitted = terms @ np.linalg.lstsq(terms.T @ terms, terms.T @ left, rcond=1e-9)[0]
        explained = (fitted**2).mean(0)
        shares = np.array([explained[:-1].max(), explained[-1]])
        chance = chdtrc(terms.shape[1], len(study) * shares) * [scores.arms - 1, 1]
        real = chance.max() < BY_CHANCE and LEAST_SHARE < shares.min() <= shares.max() < COPY
        if real and not comes_later(study, values):
            strengths[name] = shares.prod()
    return tuple(sorted(strengths, key=strengths.__getitem__, reverse=True))


def _unused(study: Study) -> Iterator[tuple[str, Floats, Floats]]:
    """Each column's name, coded values and centred terms."""
    source, spec = study.source, study.spec
    roles = filter(None, (spec.id, spec.weight, spec.negative_control))
    taken = columns_in_use(study) | set(map(source.name, roles))
    for name in [str(n) for n in source.table.frame.columns if str(n) not in taken][:MOST_COLUMNS]:
        try:
            column, values = source.input(name)
        except InputError:  # nobody is asked about a column that plays no part
            continue
        if len(column.levels) <= MOST_LEVELS:
            features = Encoder((column,)).features(values[:, None])
            if (basis := Basis.linear(features)).width:
                yield name, values, basis.expand(features.values)


def control_values(study: Study, name: str) -> Floats:
    """A negative-control outcome, as numbers."""
    if study.whole.name(name) in columns_in_use(study):
        raise InputError(
            f"“{name}” is already in the analysis, so it cannot serve as a test of it."
        )
    column, values = study.source.input(name)
    if len(column.levels) > 2:
        raise InputError(f"A test outcome is a number or a yes/no column, which “{name}” is not.")
    known = values[~np.isnan(values)]
    if len(known) < FEWEST_ALIKE or not np.ptp(known):
        raise InputError(f"“{name}” has too few values, or only one, to serve as a test outcome.")
    return values


def negative_control(study: Study, stage: Stage, scores: Scores, name: str) -> pd.DataFrame:
    """Each arm's apparent effect over the reference on a column that no arm can change, in standard
    deviations, among those who have a value. The intervals hold for all arms at once."""
    values = control_values(study, name)[stage.reached]
    known = ~np.isnan(values)
    scores, response = scores.take(known), values[known] / (values[known].std() or 1)
    if np.bincount(scores.arm, minlength=scores.arms).min() < 2:
        raise InputError(f"“{name}” is blank for a whole arm, so it cannot be a test outcome.")
    design, predictions = Design.of(scores, response), np.zeros_like(scores.predictions)
    for held in (scores.fold == fold for fold in np.unique(scores.fold)):
        others = replace(scores.units, weight=scores.units.weight * ~held)
        slopes = design.outcome_slopes(replace(scores, units=others), response)
        predictions[held] = (design.columns[held] @ slopes).clip(response.min(), response.max())
    robust, rows = doubly_robust(scores.arm, response, scores.propensities, predictions), []
    for arm in np.delete(np.arange(scores.arms), stage.reference):
        gap = scores.units.mean(robust[:, arm] - robust[:, stage.reference])
        found = gap.interval(scores.arms - 1)
        rows.append((name, stage.arms[arm], found.estimate, found.low, found.high))
    return pd.DataFrame(rows, columns=["column", "arm", "estimate", "low", "high"])
