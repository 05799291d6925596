"""What trees and regressions minimize, as a function of (rows, outputs) predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from otr_core.basics.arrays import Floats, Rows
from otr_core.engines.regression import gram, row_products, spread_over_arms


@dataclass(frozen=True, eq=False)
class Squares:
    """½ Σ weight × (target − prediction)², output by output. Both are (rows, outputs)."""

    target: Floats
    weight: Floats

    @classmethod
    def of(cls, target: Floats, weight: Floats) -> "Squares":
        """With one weight per row."""
        return cls(target, np.broadcast_to(weight[:, None], target.shape))

    @property
    def outputs(self) -> int:
        return self.weight.shape[1]

    def take(self, rows: Rows) -> "Squares":
        return Squares(self.target[rows], self.weight[rows])

    def values(self, predictions: Floats) -> Floats:
        """(rows,) each row's loss."""
        return 0.5 * np.einsum("ij,ij->i", self.weight, (self.target - predictions) ** 2)

    def slopes(self, predictions: Floats) -> tuple[Floats, Floats]:
        """The direction of descent and the curvature, for each row and output."""
        return self.weight * (self.target - predictions), self.weight

    def hessians(self) -> Floats:
        """(rows, outputs, outputs)"""
        return self.weight[:, :, None] * np.eye(self.outputs)

    def gram(self, design: Floats) -> Floats:
        """The Hessian of a linear model, whose coefficients run column by output."""
        grams = np.array([gram(design, weight) for weight in self.weight.T])
        return spread_over_arms(grams, np.eye(self.outputs))


@dataclass(frozen=True, eq=False)
class RLoss:
    """½ Σ weight × (target − loadings · predictions)², where the loadings are the one-hot arm
    less the propensities (Nie and Wager 2017)."""

    target: Floats  # (rows,)
    loadings: Floats  # (rows, outputs)
    weight: Floats  # (rows,)

    @property
    def outputs(self) -> int:
        return self.loadings.shape[1]

    def take(self, rows: Rows) -> "RLoss":
        return RLoss(self.target[rows], self.loadings[rows], self.weight[rows])

    def residuals(self, predictions: Floats) -> Floats:
        return self.target - (self.loadings * predictions) @ np.ones(self.outputs)

    def values(self, predictions: Floats) -> Floats:
        return 0.5 * self.weight * self.residuals(predictions) ** 2

    def slopes(self, predictions: Floats) -> tuple[Floats, Floats]:
        return (self.weight * self.residuals(predictions))[:, None] * self.loadings, self._bound

    def hessians(self) -> Floats:
        return np.einsum("i,ia,ib->iab", self.weight, self.loadings, self.loadings)

    def gram(self, design: Floats) -> Floats:
        return gram(row_products(design, self.loadings), self.weight)

    @cached_property
    def _bound(self) -> Floats:
        """A diagonal at least as large as each row's Hessian, so that no step overshoots."""
        size = np.abs(self.loadings)
        return size * (self.weight * size.sum(1))[:, None]


Quadratic = Squares | RLoss


def best_constant(loss: Quadratic, penalty: float = 1e-3) -> Floats:
    """(outputs,) the prediction, the same for all rows, with the least penalized loss."""
    gradient = loss.slopes(np.zeros(loss.outputs))[0]
    hessian = loss.gram(np.ones((len(gradient), 1)))
    return np.linalg.solve(hessian + penalty * np.eye(loss.outputs), gradient.sum(0))
