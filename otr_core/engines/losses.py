"""What trees and regressions minimize, as a function of (rows, outputs) predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from otr_core.basics.arrays import Floats, Ints, one_hot


@dataclass(frozen=True, eq=False)
class Squares:
    """½ Σ weight × (target − prediction)², output by output. Both are (rows, outputs)."""

    target: Floats
    weight: Floats

    def values(self, predictions: Floats) -> Floats:
        """(rows,) each row's loss."""
        return 0.5 * np.einsum("ij,ij->i", self.weight, (self.target - predictions) ** 2)

    def slopes(self, predictions: Floats) -> tuple[Floats, Floats]:
        """The direction of descent and the curvature, for each row and output."""
        return self.weight * (self.target - predictions), self.weight


@dataclass(frozen=True, eq=False)
class Loaded:
    """½ Σ weight × (response − loadings · predictions)², such as the R-loss."""

    response: Floats  # (rows,)
    loadings: Floats  # (rows, outputs)
    weight: Floats  # (rows,)

    def residuals(self, predictions: Floats) -> Floats:
        return self.response - np.einsum("ij,ij->i", self.loadings, predictions)

    def values(self, predictions: Floats) -> Floats:
        return 0.5 * self.weight * self.residuals(predictions) ** 2

    def slopes(self, predictions: Floats) -> tuple[Floats, Floats]:
        return (self.weight * self.residuals(predictions))[:, None] * self.loadings, self._bound

    @cached_property
    def _bound(self) -> Floats:
        """A diagonal at least as large as loadings loadingsᵀ, so that no step overshoots."""
        size = np.abs(self.loadings)
        return size * (self.weight * size.sum(1))[:, None]


def softmax(index: Floats) -> Floats:
    # Reducing over a few long rows is much faster than over many short ones.
    odds = np.ascontiguousarray(index.T)
    odds = np.exp(odds - odds.max(0))
    return (odds / odds.sum(0)).T


@dataclass(frozen=True, eq=False)
class LogLoss:
    """−Σ weight × log chance of the label, where predictions are log odds."""

    label: Ints
    weight: Floats

    def values(self, predictions: Floats) -> Floats:
        chance = softmax(predictions)[np.arange(len(self.label)), self.label]
        return -self.weight * np.log(chance + 1e-12)

    def slopes(self, predictions: Floats) -> tuple[Floats, Floats]:
        chances, weight = softmax(predictions), self.weight[:, None]
        gradient = weight * (one_hot(self.label, chances.shape[1]) - chances)
        return gradient, weight * (2 * chances * (1 - chances) + 1e-3)


Loss = Squares | Loaded | LogLoss
