"""Regressions for the diagnostics, quick enough to be refitted without a covariate."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.engines.regression import gram, solve
from otr_core.engines.screening import strongest
from otr_core.rules.basis import Basis, Term
from otr_core.scoring.scores import Scores

MOST_TERMS = 80
ROWS_PER_TERM = 10  # of an average arm
FEW_VALUES = 5  # a number with more also gets a bend at its mean
RIDGE = 0.01  # rows' worth: only enough to keep a separated or repeated column finite
NEWTON_STEPS = 12


class Design(NamedTuple):
    columns: Floats  # (rows, terms) the first is 1
    source: Ints  # (terms,) the covariate of each; −1 for the first

    @classmethod
    def of(cls, scores: Scores, response: Floats) -> "Design":
        """In a wide table, the terms that say most about the arm or the response."""
        basis, x = Basis.linear(scores.features), scores.features.values
        lines = basis.expand(x)
        numbers = np.flatnonzero(basis.term == Term.VALUE)
        bent = numbers[[len(np.unique(lines[:500, at])) > FEW_VALUES for at in numbers]]
        columns = np.c_[lines, np.abs(lines[:, bent]) - np.abs(lines[:, bent]).mean(0)]
        source = np.r_[basis.source, basis.source[bent]]
        targets = np.c_[one_hot(scores.arm, scores.arms), response]
        targets = (targets - targets.mean(0)) / np.maximum(targets.std(0), 1e-300)
        most = int(np.clip(len(x) // (ROWS_PER_TERM * scores.arms), 1, MOST_TERMS))
        kept = strongest(columns, targets, scores.units.weight, most)
        return cls(np.c_[np.ones(len(x)), columns[:, kept]], np.r_[-1, source[kept]])

    def without(self, covariate: int) -> "Design":
        kept = self.source != covariate
        return Design(self.columns[:, kept], self.source[kept])

    @property
    def _penalty(self) -> Floats:
        return np.diag(RIDGE * (self.source >= 0))

    def outcome_slopes(self, scores: Scores, response: Floats) -> Floats:
        """(terms, arms) least squares within each arm."""
        slopes = []
        for own in (scores.arm == arm for arm in range(scores.arms)):
            rows, weight = self.columns[own], scores.units.weight[own]
            precision = gram(rows, weight) + self._penalty
            slopes.append(solve(precision, rows.T @ (weight * response[own])))
        return np.column_stack(slopes)

    def log_odds(self, got: np.ndarray, weight: Floats, start: Floats | None = None) -> Floats:
        """(terms,) logistic regression of `got`."""
        if start is None:
            start = (self.source < 0) * logit(np.clip(got.mean(), 1e-6, 1 - 1e-6))
        slopes = start
        for _ in range(NEWTON_STEPS):
            fitted = expit(self.columns @ slopes)
            precision = gram(self.columns, weight * (fitted * (1 - fitted) + 1e-6)) + self._penalty
            score = self.columns.T @ (weight * (got - fitted)) - self._penalty @ slopes
            step = solve(precision, score)
            typical = float(np.sqrt(np.mean((self.columns @ step) ** 2)))
            slopes = slopes + step / max(typical, 1)  # a long step may overshoot
            if typical < 0.01:
                break
        return slopes
