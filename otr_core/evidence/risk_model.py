"""Baseline risk, from a model that sees neither the arm nor the person it is asked about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from otr_core.basics.arrays import Features, Floats, Ints
from otr_core.basics.estimate import Interval
from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.rules.basis import Basis
from otr_core.scoring.crossfit import ScoredStudy

FOLDS = 5
PENALTIES = np.logspace(0, 4, 17)  # in rows, on standardized terms
MOST_TO_TUNE = 5000


@dataclass(frozen=True, eq=False)
class BaselineRisk:
    """For a yes/no outcome or a time, the chance of the worse result (by the horizon).

    For an amount, the expected outcome with the sign that makes larger worse.
    """

    predicted: Floats  # (rows,) from the other folds
    observed: Floats  # (rows,) anything where `completeness` is 0
    completeness: Floats
    units: Units
    is_chance: bool

    @classmethod
    def of(cls, scored: ScoredStudy, run: Run) -> "BaselineRisk":
        study, outcome = scored.study, scored.study.outcome
        is_chance = outcome.event is not None or outcome.scale.kind != "number"
        if outcome.event is not None:
            struck = outcome.event & (outcome.values <= outcome.horizon)
            observed = (struck == (study.spec.better == "higher")).astype(np.float64)
        else:
            observed = np.nan_to_num(is_chance - outcome.values)
        weight = study.units.weight * scored.completeness
        # Folds with equal shares of events, or else a fold's own events would lower its risks.
        strata = np.where(weight > 0, observed, 2).astype(np.int64) if is_chance else None
        fold = study.units.folds(FOLDS, run.rng("risk folds"), strata)
        design, predicted = _design(study.stages[0].features), np.empty(len(study))
        for held in (fold == index for index in np.unique(fold)):
            seen = ~held & (weight > 0)
            training = design[seen], observed[seen], weight[seen]
            predicted[held] = _predict(*training, design[held], is_chance, run)
        return cls(predicted, observed, scored.completeness, study.units, is_chance)

    @cached_property
    def quarter(self) -> Ints:
        """(rows,) from 0, the lowest risk. People with the same risk stay together."""
        cuts = np.quantile(
            self.predicted, [0.25, 0.5, 0.75], weights=self.units.weight, method="inverted_cdf"
        )
        return np.searchsorted(cuts, self.predicted)

    @cached_property
    def c_statistic(self) -> Interval | None:
        """The chance that someone with the worse result had the higher risk; DeLong's interval."""
        weight = self.units.weight * self.completeness
        cases, others = weight * self.observed, weight * (1 - self.observed)
        if not self.is_chance or min(np.count_nonzero(cases), np.count_nonzero(others)) < 2:
            return None
        rank = np.unique(self.predicted, return_inverse=True)[1]

        def share_below(group: Floats) -> Floats:
            at = np.bincount(rank, group) / group.sum()
            return (at.cumsum() - at / 2)[rank]

        placed = np.where(self.observed == 1, share_below(others), 1 - share_below(cases))
        value = float(np.clip(cases @ placed / cases.sum(), 1e-9, 1 - 1e-9))
        share = np.where(self.observed == 1, cases.mean(), others.mean())
        found = self.units.estimate(value, self.completeness * (placed - value) / share)
        odds = found.rescaled(1 / (value * (1 - value))).reaches(0.025)[0]
        low, high = expit(logit(value) + np.array([-odds, odds])).tolist()
        return Interval(value, found.se, low, high)


def _design(features: Features) -> Floats:
    """Standardized terms, and a bend in each number, scaled down so that it shrinks harder."""
    basis = Basis.linear(features)
    linear = basis.expand(features.values).clip(-4, 4)
    return np.hstack([linear, np.abs(linear[:, features.levels[basis.source] == 0]) / 2])


def _predict(
    design: Floats, target: Floats, weight: Floats, new: Floats, is_chance: bool, run: Run
) -> Floats:
    """Ridge regression, logistic for a chance, with the penalty that leave-one-out picks."""
    from sklearn.linear_model import LogisticRegression, RidgeCV  # slow to import

    if len(target) < 3 or not design.shape[1] or not np.ptp(target):
        return np.full(len(new), np.average(target, weights=weight) if len(target) else 0.0)
    weight = weight / weight.mean()
    some = (
        run.rng("risk penalty").permutation(len(target))[:MOST_TO_TUNE]
        if is_chance
        else slice(None)
    )
    linear = RidgeCV(PENALTIES).fit(design[some], target[some], weight[some])
    if not is_chance:
        return linear.predict(new)
    # A slope in log odds is about the linear one over the variance, which converts the penalty.
    share = np.average(target, weights=weight)
    looseness = 1 / (linear.alpha_ * share * (1 - share))
    logistic = LogisticRegression(C=looseness, solver="newton-cholesky")
    return logistic.fit(design, target, weight).predict_proba(new)[:, 1]
