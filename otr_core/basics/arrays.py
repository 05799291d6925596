"""Array types, and the covariate matrix that models read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Rows = Ints | Bools | slice


class Features(NamedTuple):
    """Covariates as numbers: a category is its level's index, and a blank is NaN."""

    values: Floats  # (rows, columns)
    levels: Ints  # (columns,) how many levels a category has; 0 for a number

    def take(self, rows: Rows) -> "Features":
        return Features(self.values[rows], self.levels)

    def select(self, columns: Ints) -> "Features":
        return Features(self.values[:, columns], self.levels[columns])


def one_hot(codes: Ints, count: int) -> Floats:
    """(rows, count), with a 1 in each row's column."""
    return (codes[:, None] == np.arange(count)).astype(np.float64)


def sums_by(codes: Ints, values: Floats, count: int) -> Floats:
    """(count, columns) the sums of `values` (rows, columns) over the rows with each code."""
    return np.stack([np.bincount(codes, column, count) for column in values.T], 1, dtype=np.float64)
