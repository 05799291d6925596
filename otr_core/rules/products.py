"""A sum of products of simple curves, each along one covariate or one weighted score."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Floats, Ints
from otr_core.rules.basis import Basis
from otr_core.rules.checks import require
from otr_core.rules.linear import Link, through

NO_FACTOR = -1


class Shape(IntEnum):
    LINE = 0
    STEP = 1
    RAMP = 2  # from 0 to 1, smoothly, between -1 and 1
    BEND = 3  # flat below -1, a line above 1, a parabola between
    BUMP = 4  # 1 at 0, and 0 beyond ±1
    SIGN = 5
    SOFTPLUS = 6  # exponential far below 0, a line far above


# The curves take a number or an array, so that the compiled search and a saved rule share them.
def step(position: Any) -> Any:
    return (position > 0) * 1.0


def ramp(position: Any) -> Any:
    inside = np.minimum(np.maximum(position, -1.0), 1.0)
    return 0.5 + inside * (0.75 - 0.25 * inside * inside)


def bend(position: Any) -> Any:
    inside = np.minimum(np.maximum(position, -1.0), 1.0) + 1.0
    return 0.25 * inside * inside + np.maximum(position - 1.0, 0.0)


def bump(position: Any) -> Any:
    height = np.maximum(1.0 - position * position, 0.0)
    return height * height


def softplus(position: Any) -> Any:
    return np.maximum(position, 0) + np.log1p(np.exp(-np.abs(position)))


CURVES: dict[Shape, Callable[[Floats], Floats]] = {
    Shape.STEP: step,
    Shape.RAMP: ramp,
    Shape.BEND: bend,
    Shape.BUMP: bump,
    Shape.SIGN: np.sign,
    Shape.SOFTPLUS: softplus,
}


class Axes(Struct, frozen=True, eq=False):
    """The terms of a basis, then weighted sums of them, each held within a range."""

    basis: Basis
    directions: Floats  # (basis width, scores)
    bounds: Floats  # (2, basis width + scores) so that no curve is followed far beyond the data

    @classmethod
    def spanning(cls, basis: Basis, directions: Floats, design: Floats) -> "Axes":
        """Bounds lie beyond the rows of `design`, rounded so that they reveal nobody's value."""
        scores = design @ directions
        low, high = np.r_[design.min(0), scores.min(0)], np.r_[design.max(0), scores.max(0)]
        return cls(basis, directions, np.array([np.floor(low) - 1, np.ceil(high) + 1]))

    def along(self, design: Floats) -> Floats:
        """(axes, rows) from the expanded basis."""
        positions = np.empty((self.bounds.shape[1], len(design)))
        positions[: self.basis.width] = design.T
        positions[self.basis.width :] = (design @ self.directions).T
        return positions.clip(self.bounds[0, :, None], self.bounds[1, :, None], out=positions)


class Products(Struct, frozen=True, eq=False, tag="products"):
    """A factor is a shape at (axis − knot) × slope; a term multiplies a few factors."""

    axes: Axes
    axis: Ints  # (factors,)
    shape: Ints  # ascending
    knot: Floats
    slope: Floats
    terms: Ints  # (terms, most factors) padded with NO_FACTOR
    coefficients: Floats  # (terms, outputs)
    intercepts: Floats  # (outputs,)
    link: Link = "identity"

    @property
    def width(self) -> int:
        """Numbers held per row while predicting."""
        return max(len(self.terms) // 2, self.axes.basis.width)

    def expand(self, x: Floats) -> Floats:
        """(terms, rows)"""
        factors = np.ones((len(self.axis) + 1, len(x)))  # NO_FACTOR reads the last row
        positions = self.axes.along(self.axes.basis.expand(x))
        starts = np.searchsorted(self.shape, range(len(Shape) + 1))
        for shape in map(Shape, np.flatnonzero(np.diff(starts)).tolist()):
            alike = slice(starts[shape], starts[shape + 1])
            position = positions[self.axis[alike]]
            position -= self.knot[alike, None]
            position *= self.slope[alike, None]
            factors[alike] = CURVES[shape](position) if shape in CURVES else position
        columns = factors[self.terms[:, 0]]
        for further in self.terms.T[1:]:
            used = np.flatnonzero(further != NO_FACTOR)
            columns[used] *= factors[further[used]]
        return columns

    def predict(self, x: Floats) -> Floats:
        return through(self.link, self.expand(x).T @ self.coefficients + self.intercepts)

    def check(self, inputs: int) -> int:
        """Raise ValueError unless predicting is safe; return the number of outputs."""
        basis, directions, bounds = self.axes.basis, self.axes.directions, self.axes.bounds
        basis.check(inputs)
        require(directions.ndim == 2 and len(directions) == basis.width, "a score lacks weights")
        axes, factors = basis.width + directions.shape[1], self.axis.size
        require(bounds.shape == (2, axes), "an axis lacks bounds")
        arrays = (self.axis, self.shape, self.knot, self.slope)
        require(all(array.shape == (factors,) for array in arrays), "curves are ragged")
        require(np.isin(self.axis, range(axes)).all(), "a curve reads a missing axis")
        require(np.isin(self.shape, list(Shape)).all(), "a curve has an unknown shape")
        require((np.diff(self.shape) >= 0).all(), "curves are out of order")
        require(self.terms.ndim == 2 and self.terms.shape[1], "terms are not a table")
        require(self.terms.shape[1] <= 16, "a term has too many factors")
        require(np.isin(self.terms, range(NO_FACTOR, factors)).all(), "a term lacks a curve")
        require(self.intercepts.ndim == 1, "intercepts are not a list")
        shape = (len(self.terms), self.intercepts.size)
        require(self.coefficients.shape == shape, "coefficients do not match their terms")
        return self.intercepts.size
